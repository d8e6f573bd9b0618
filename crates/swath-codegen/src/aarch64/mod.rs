//! The AArch64 back end, for Armv8.0 with NEON under the AAPCS64 convention.

mod accesses;
mod emit;
mod encode;
mod frame;
mod immediate;
mod inst;
mod jumps;
#[cfg(feature = "listing")]
mod listing;
mod moves;
mod opcode;
mod registers;
mod select;
#[cfg(all(test, feature = "listing"))]
mod tests;
mod vector;

#[cfg(feature = "listing")]
pub use listing::listing;

use crate::allocate::{Move, Registers};
use crate::assembler::Label;
use crate::backend::{self, Backend, Kept};
use crate::calls::ENTRY;
use crate::frame::Frame;
use crate::link::{Patcher, Reference, Unit};
use crate::machine::{Body, Cond, Exit, RegSet};
use crate::{Code, Options};
use emit::Emitter;
use inst::Inst;
use registers::{GENERAL, SAVED_GENERAL, SAVED_VECTORS, VECTORS, x};
use swath_ir::{Error, Module};
use swath_target::Target;

/// Within this size `adr` and literal loads reach all data, and a little past a table's end.
const MAX_NEAR_BYTES: usize = (1 << 20) - 2 * select::MAX_DATA_DISPLACEMENT as usize;
/// The reach of `b` and `bl`.
const MAX_TEXT_BYTES: u32 = 1 << 27;

/// The code runs at any address, so `adrp` is of no use. What turns out too large for one instruction to reach its data
/// is compiled again, with longer sequences.
pub fn compile(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    thread_local!(static KEPT: Kept<Aarch64> = const { Kept::new(None) });
    let attempt = |is_far| -> Result<Code, Box<Error>> {
        let mut unit = Unit::new(module, target, options)?;
        unit.is_far = is_far;
        let entry = backend::compile(&mut unit, &KEPT)?;
        Ok(unit.link(entry, &Patcher { padding: 0, patch: jumps::patch }))
    };
    if module.tables.iter().map(|table| table.bytes.len()).sum::<usize>() <= MAX_NEAR_BYTES {
        let code = attempt(false)?;
        if code.bytes.len() <= MAX_NEAR_BYTES {
            return Ok(code);
        }
    }
    let code = attempt(true)?;
    if code.text_len >= MAX_TEXT_BYTES {
        return Err(Error::new(module[ENTRY].pos, "the machine code takes more than 128 MiB, the reach of a branch"));
    }
    Ok(code)
}

pub struct Aarch64;

impl Backend for Aarch64 {
    type Recent = emit::Recent;

    const LINK_BYTES: u32 = 16;
    const STACK_ALIGNMENT: u32 = 16;

    fn registers(_unit: &Unit) -> Registers {
        Registers { of_class: [GENERAL, VECTORS, 0], callee_saved: SAVED_GENERAL | SAVED_VECTORS, cheap_integers: 0 }
    }

    fn improve(body: &mut Body<Inst>) {
        accesses::improve(body);
    }

    /// C keeps only the low halves of its saved vector registers, which is of no use between Swath's own functions.
    /// There the callee may destroy them all, and the entry saves them for everyone.
    fn saved(changed: RegSet, is_entry: bool) -> (RegSet, u32) {
        let (general, vectors) = (changed & SAVED_GENERAL, if is_entry { changed & SAVED_VECTORS } else { 0 });
        (general | vectors, 16 * (general.count_ones().div_ceil(2) + vectors.count_ones().div_ceil(2)))
    }

    fn is_bare(frame: &Frame, body: &Body<Inst>) -> bool {
        frame::is_bare(frame, body)
    }

    fn prologue(emitter: &mut Emitter) {
        emitter.prologue();
    }

    fn transfer(emitter: &mut Emitter, step: Move, _rest: &[Inst], _exit: Exit) {
        emitter.transfer(step);
    }

    fn inst(emitter: &mut Emitter, inst: &Inst, _rest: &[Inst], exit: Exit) {
        emitter.inst(inst, exit);
    }

    fn jump(emitter: &mut Emitter, cond: Option<Cond>, to: Label) {
        emitter.jump(cond, to);
    }

    fn load_status(emitter: &mut Emitter, status: u32) {
        emitter.load_integer(x(0), status.into());
    }

    fn pass_trap(emitter: &mut Emitter) {
        emitter.referring(opcode::B, Reference::Unwinder);
    }

    fn unwind(emitter: &mut Emitter) {
        emitter.unwind();
    }

    fn epilogue(emitter: &mut Emitter, has_moved: bool) {
        emitter.epilogue(has_moved);
    }
}
