//! The ARMv7 back end: A32 with VFPv4, NEON and hardware division, under AAPCS-VFP.
//!
//! The code holds no literal pools. Constants are built by `movw` and `movt`, and so are the distances to the data, which
//! therefore are never out of reach.

#[cfg(any(test, feature = "listing"))]
mod decode;
mod emit;
mod frame;
mod immediate;
mod inst;
mod jumps;
mod moves;
mod registers;
mod select;
mod table;

use crate::allocate::{Move, Registers};
use crate::assembler::Label;
use crate::backend::{self, Backend, Kept};
use crate::link::{Patcher, Reference, Unit};
use crate::machine::{Cond, Exit, RegSet};
use crate::{Code, Options};
use emit::Emitter;
use inst::Inst;
use registers::*;
use swath_ir::{Error, Module};
use swath_target::Target;

pub fn compile(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    thread_local!(static KEPT: Kept<Armv7> = const { Kept::new(None) });
    let mut unit = Unit::new(module, target, options)?;
    let mut entry = backend::compile(&mut unit, &KEPT)?;
    let pieces = unit.pieces.iter().flatten().chain([&entry]);
    if pieces.map(|piece| piece.bytes.len() + Code::ALIGNMENT).sum::<usize>() >= jumps::REACH as usize {
        unit = Unit::new(module, target, options)?;
        unit.is_far = true;
        entry = backend::compile(&mut unit, &KEPT)?;
    }
    Ok(unit.link(entry, &Patcher { padding: 0, patch: jumps::patch }))
}

#[cfg(feature = "listing")]
pub fn listing(code: &Code) -> Vec<crate::Line> {
    crate::listing::lines(code, |start, bytes| {
        let line = |(&word, offset): (&[u8; 4], u32)| {
            let word = u32::from_le_bytes(word);
            let mut text = decode::decode(word, offset).unwrap_or_else(|| format!(".inst {word:#010x}"));
            let target = decode::target(word, offset);
            text.truncate(text.find(' ').filter(|_| target.is_some()).unwrap_or(text.len()));
            crate::listing::Decoded { offset, len: 4, text, target }
        };
        bytes.as_chunks().0.iter().zip((start..).step_by(4)).map(line).collect()
    })
}

pub struct Armv7;

impl Backend for Armv7 {
    type Recent = emit::Recent;

    const LINK_BYTES: u32 = 8;
    const STACK_ALIGNMENT: u32 = 8;

    fn registers(unit: &Unit) -> Registers {
        let vectors = if unit.graph.widest_vector_bits > 0 { QUADS } else { DOUBLES };
        Registers { of_class: [GENERAL, vectors, 0], callee_saved: CALLEE_SAVED, cheap_integers: 0xffff }
    }

    fn saved(changed: RegSet, _is_entry: bool) -> (RegSet, u32) {
        frame::saved(changed)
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
        emitter.recent = Default::default();
        emitter.out.jump(cond.unwrap_or(cond::ALWAYS), to);
    }

    fn load_status(emitter: &mut Emitter, status: u32) {
        emitter.load_integer(R0, status);
    }

    fn pass_trap(emitter: &mut Emitter) {
        emitter.branch(table::B, Reference::Unwinder);
    }

    fn unwind(emitter: &mut Emitter) {
        emitter.unwind();
    }

    fn epilogue(emitter: &mut Emitter, has_moved: bool) {
        emitter.epilogue(has_moved);
    }
}
