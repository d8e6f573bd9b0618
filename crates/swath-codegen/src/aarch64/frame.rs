//! The code that makes and leaves a stack frame.

use super::Aarch64;
use super::emit::Emitter;
use super::encode::Indexing;
use super::inst::{Access, Direction, Inst, Plain};
use super::jumps::Jump;
use super::opcode::*;
use super::registers::*;
use crate::arm::Mem;
use crate::arm::cond;
use crate::frame::Frames;
use crate::frame::{Frame, PAGE_BYTES};
use crate::link::{Reference, Unit};
use crate::machine::{Area, Body, Class, Home, Kind, Reg, RegSet, members};
use crate::pseudo::Pseudo;
use smallvec::SmallVec;

/// The bit of FPCR that flushes subnormal results and operands.
const FLUSH: u64 = 1 << 24;
const MODE: Kind = Kind { class: Class::General, bytes: 4 };
const PAIR_BYTES: i32 = 16;

impl Frames for Aarch64 {
    const LINK_BYTES: u32 = 16;
    const STACK_ALIGNMENT: u32 = 16;

    /// C keeps only the low halves of its saved vector registers, which is of no use between Swath's own functions.
    /// There the callee may destroy them all, and the entry saves them for everyone.
    fn saved(_unit: &Unit, changed: RegSet, is_entry: bool) -> (RegSet, u32) {
        let (general, vectors) = (changed & SAVED_GENERAL, if is_entry { changed & SAVED_VECTORS } else { 0 });
        (general | vectors, 16 * (general.count_ones().div_ceil(2) + vectors.count_ones().div_ceil(2)))
    }

    /// Whether a function can leave the stack alone. One that traps cannot, since unwinding starts at its frame.
    fn is_bare(frame: &Frame, body: &Body<Inst>) -> bool {
        let needs_frame = |inst: &Inst| match inst {
            Inst::Pseudo(Pseudo::Trap { .. }) => !frame.is_entry,
            Inst::Access(access) => access.mem.area == Area::Incoming,
            _ => false,
        };
        !frame.calls
            && frame.pushed + frame.reserved == 0
            && !body.insts.iter().any(needs_frame)
            && !body.homes.iter().any(|home| matches!(home, Home::Argument(_)))
    }

    fn prologue(emitter: &mut Emitter) {
        if emitter.frame.is_bare {
            return;
        }
        emitter.push([FP, LR]);
        emitter.add_constant(FP, SP, 0);
        pairs(emitter.frame.saved).into_iter().for_each(|pair| emitter.push(pair));
        for step in emitter.frame.steps() {
            emitter.add_constant(SP, SP, -i64::from(step));
            // A callee's first push may add to the last step.
            if step + PAIR_BYTES as u32 > PAGE_BYTES {
                emitter.access(Access::new(Direction::Store, Kind::GENERAL, ZR, Mem::at(SP, 0)));
            }
        }
        if emitter.frame.flushes {
            emitter.word(MRS_FPCR | number(SCRATCH));
            let flushing = Alu::Orr.immediate(8, SCRATCH, FLUSH).expect("one bit is a logical immediate");
            emitter.put(flushing.to(OTHER_SCRATCH));
            let store = Access::new(Direction::Store, MODE, SCRATCH, Mem::within(Area::FloatModes, 0));
            emitter.access(Access { regs: [SCRATCH, OTHER_SCRATCH], ..store });
            emitter.word(MSR_FPCR | number(OTHER_SCRATCH));
        }
    }

    fn epilogue(emitter: &mut Emitter, has_moved: bool) {
        if emitter.frame.flushes {
            emitter.access(Access::new(Direction::Load, MODE, SCRATCH, Mem::within(Area::FloatModes, 0)));
            emitter.word(MSR_FPCR | number(SCRATCH));
        }
        if has_moved || emitter.frame.reserved > 0 {
            emitter.add_constant(SP, FP, -i64::from(emitter.frame.pushed));
        }
        pairs(emitter.frame.saved).into_iter().rev().for_each(|pair| emitter.pop(pair));
        if !emitter.frame.is_bare {
            emitter.pop([FP, LR]);
        }
        emitter.put(Plain::unary(RET, LR));
    }

    fn unwind(emitter: &mut Emitter) {
        emitter.load_reference(SCRATCH, Reference::EntryEnd);
        let again = emitter.out.label();
        emitter.out.bind(again);
        emitter.access(pair_at(Direction::Load, [FP, LR], Mem::at(FP, 0)));
        emitter.put(Alu::Subs.plain(8, LR, SCRATCH).to(ZR));
        emitter.out.jump(Jump::If(!cond::LOWER), again);
    }
}

impl Emitter<'_, '_> {
    fn push(&mut self, pair: [Reg; 2]) {
        self.word(pair_at(Direction::Store, pair, Mem::at(SP, -PAIR_BYTES)).encode(Indexing::Pre));
    }

    fn pop(&mut self, pair: [Reg; 2]) {
        self.word(pair_at(Direction::Load, pair, Mem::at(SP, PAIR_BYTES)).encode(Indexing::Post));
    }
}

fn pair_at(direction: Direction, regs: [Reg; 2], mem: Mem) -> Access {
    let kind = if is_general(regs[0]) { Kind::GENERAL } else { Kind::vector(8) };
    Access { regs, ..Access::new(direction, kind, regs[0], mem) }
}

/// The last of each class may be alone.
fn pairs(saved: RegSet) -> SmallVec<[[Reg; 2]; 9]> {
    let mut pairs = SmallVec::new();
    for class in [GENERAL, VECTORS] {
        let mut regs = members(saved & class);
        while let Some(first) = regs.next() {
            pairs.push([first, regs.next().unwrap_or(Reg::NONE)]);
        }
    }
    pairs
}
