//! The x86-64 back end, for SSE4.2 to AVX-512 under the System V convention.

mod emit;
mod encode;
mod flags;
mod frame;
mod inst;
mod jumps;
#[cfg(feature = "listing")]
mod listing;
mod moves;
mod opcode;
mod order;
mod registers;
mod scalar_table;
mod select;
mod vector_table;

#[cfg(feature = "listing")]
pub use listing::listing;

use crate::allocate::{Move, Registers};
use crate::assembler::Label;
use crate::backend::{self, Backend, Kept};
use crate::link::{Patcher, Reference, Unit};
use crate::machine::{Cond, Exit, RegSet};
use crate::{Code, Options};
use emit::Emitter;
use inst::Inst;
use registers::{CALLEE_SAVED, GENERAL, HIGH_VECTORS, LOW_VECTORS, MASKS, RAX};
use swath_ir::{Error, Module};
use swath_target::Target;

pub fn compile(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    thread_local!(static KEPT: Kept<X86> = const { Kept::new(None) });
    let mut unit = Unit::new(module, target, options)?;
    let entry = backend::compile(&mut unit, &KEPT)?;
    Ok(unit.link(entry, &Patcher { padding: jumps::INT3, patch: jumps::patch }))
}

pub struct X86;

impl Backend for X86 {
    type Recent = emit::Recent;

    const LINK_BYTES: u32 = 16;
    const STACK_ALIGNMENT: u32 = 16;

    fn registers(unit: &Unit) -> Registers {
        let vectors = LOW_VECTORS | if unit.target.has_avx512() { HIGH_VECTORS } else { 0 };
        Registers { of_class: [GENERAL, vectors, MASKS], callee_saved: CALLEE_SAVED, cheap_integers: u32::MAX.into() }
    }

    fn saved(changed: RegSet, _is_entry: bool) -> (RegSet, u32) {
        let saved = changed & CALLEE_SAVED;
        (saved, 8 * saved.count_ones())
    }

    fn prologue(emitter: &mut Emitter) {
        emitter.prologue();
    }

    fn transfer(emitter: &mut Emitter, step: Move, rest: &[Inst], exit: Exit) {
        emitter.transfer_between(step, rest, exit);
    }

    fn inst(emitter: &mut Emitter, inst: &Inst, rest: &[Inst], exit: Exit) {
        emitter.inst(inst, rest, exit);
    }

    fn jump(emitter: &mut Emitter, cond: Option<Cond>, to: Label) {
        emitter.out.jump(cond, to);
    }

    fn load_status(emitter: &mut Emitter, status: u32) {
        emitter.load_integer(RAX, status.into());
    }

    fn pass_trap(emitter: &mut Emitter) {
        const JMP_RELATIVE: u8 = 0xe9;
        emitter.out.relative(JMP_RELATIVE, Reference::Unwinder);
    }

    fn unwind(emitter: &mut Emitter) {
        emitter.unwind();
    }

    fn epilogue(emitter: &mut Emitter, has_moved: bool) {
        emitter.epilogue(has_moved);
    }
}
