//! The code that makes and leaves a stack frame.

use super::emit::Emitter;
use super::encode::Indexing;
use super::inst::{Access, Direction, Inst, Mem, Plain};
use super::jumps::Jump;
use super::opcode::*;
use super::registers::*;
use crate::frame::{Frame, PAGE_BYTES};
use crate::link::Reference;
use crate::machine::{Area, Body, Class, Home, Kind, Reg, RegSet, members};
use crate::pseudo::Pseudo;
use smallvec::SmallVec;

/// The bit of FPCR that flushes subnormal results and operands.
const FLUSH: u64 = 1 << 24;
const MODE: Kind = Kind { class: Class::General, bytes: 4 };
const PAIR_BYTES: i32 = 16;

/// Whether a function can leave the stack alone. One that traps cannot, since unwinding starts at its frame.
pub fn is_bare(frame: &Frame, body: &Body<Inst>) -> bool {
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

impl Emitter<'_, '_> {
    pub(super) fn prologue(&mut self) {
        if self.frame.is_bare {
            return;
        }
        self.push([FP, LR]);
        self.add_constant(FP, SP, 0);
        pairs(self.frame.saved).into_iter().for_each(|pair| self.push(pair));
        let mut left = self.frame.reserved;
        while left > 0 {
            let step = left.min(PAGE_BYTES);
            self.add_constant(SP, SP, -i64::from(step));
            // A callee's first push may add to the last step.
            if step + PAIR_BYTES as u32 > PAGE_BYTES {
                self.access(Access::new(Direction::Store, Kind::GENERAL, ZR, Mem::at(SP, 0)));
            }
            left -= step;
        }
        if self.frame.flushes {
            self.word(MRS_FPCR | number(SCRATCH));
            let flushing = Alu::Orr.immediate(8, SCRATCH, FLUSH).expect("one bit is a logical immediate");
            self.put(flushing.to(OTHER_SCRATCH));
            let store = Access::new(Direction::Store, MODE, SCRATCH, Mem::within(Area::FloatModes, 0));
            self.access(Access { regs: [SCRATCH, OTHER_SCRATCH], ..store });
            self.word(MSR_FPCR | number(OTHER_SCRATCH));
        }
    }

    pub(super) fn epilogue(&mut self, has_moved: bool) {
        if self.frame.flushes {
            self.access(Access::new(Direction::Load, MODE, SCRATCH, Mem::within(Area::FloatModes, 0)));
            self.word(MSR_FPCR | number(SCRATCH));
        }
        if has_moved || self.frame.reserved > 0 {
            self.add_constant(SP, FP, -i64::from(self.frame.pushed));
        }
        pairs(self.frame.saved).into_iter().rev().for_each(|pair| self.pop(pair));
        if !self.frame.is_bare {
            self.pop([FP, LR]);
        }
        self.put(Plain::unary(RET, LR));
    }

    /// From an internal function's frame, follows the chain of frame pointers up to the frame that returns into the
    /// entry. So a call costs no test of a status.
    pub(super) fn unwind(&mut self) {
        self.load_reference(SCRATCH, Reference::EntryEnd);
        let again = self.out.label();
        self.out.bind(again);
        self.access(pair_at(Direction::Load, [FP, LR], Mem::at(FP, 0)));
        self.put(Alu::Subs.plain(8, LR, SCRATCH).to(ZR));
        self.out.jump(Jump::If(!cond::LOWER), again);
    }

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
