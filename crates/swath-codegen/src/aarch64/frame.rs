//! The code that makes and leaves a stack frame.

use super::Aarch64;
use super::emit::Emitter;
use super::encode::Indexing;
use super::inst::{Access, Direction, Inst, Plain};
use super::opcode::*;
use super::registers::*;
use crate::Linkage;
use crate::arm::Mem;
use crate::frame::Frames;
use crate::frame::{Frame, PROBE_STEP};
use crate::link::Unit;
use crate::machine::{Area, Body, Class, Home, Kind, Reg, RegSet, members};
use crate::unwind::FrameStep::*;
use smallvec::SmallVec;
use swath_target::System;

/// The bit of FPCR that flushes subnormal results and operands.
const FLUSH: u64 = 1 << 24;
const MODE: Kind = Kind { class: Class::General, bytes: 4 };
const PAIR_BYTES: i32 = 16;
/// `x19`, `x21` and so on, and `v8`, `v10` and so on.
const FIRSTS_OF_PAIRS: RegSet = 0x155 << 19 | 0x55 << v(8).0;

impl Frames for Aarch64 {
    const LINK_BYTES: u32 = 16;
    const STACK_ALIGNMENT: u32 = 16;

    /// C keeps only the low halves of its saved vector registers, which is of no use between Swath's own functions.
    /// There the callee may destroy them all, and the entry saves them for everyone.
    fn saved(unit: &Unit, mut changed: RegSet, is_entry: bool) -> (RegSet, u32) {
        if has_apples_pairs(unit) {
            let firsts = (changed | changed >> 1) & FIRSTS_OF_PAIRS;
            changed = firsts | firsts << 1;
        }
        let (general, vectors) = (changed & SAVED_GENERAL, if is_entry { changed & SAVED_VECTORS } else { 0 });
        (general | vectors, 16 * (general.count_ones().div_ceil(2) + vectors.count_ones().div_ceil(2)))
    }

    /// Whether a function can leave the stack alone.
    fn is_bare(frame: &Frame, body: &Body<Inst>) -> bool {
        let needs_frame = |inst: &Inst| matches!(inst, Inst::Access(access) if access.mem.area == Area::Incoming);
        !frame.calls
            && frame.pushed + frame.reserved == 0
            && !body.insts.iter().any(needs_frame)
            && !body.homes.iter().any(|home| matches!(home, Home::Argument(_)))
    }

    fn prologue(emitter: &mut Emitter) {
        if emitter.frame.is_bare {
            if emitter.frame.is_entry && emitter.unit.protects_branches() {
                emitter.word(BTI_C);
            }
            return;
        }
        // It is a landing pad too.
        emitter.toggle_signature(PACIASP);
        emitter.push([FP, LR], Aarch64::LINK_BYTES);
        emitter.describe(StackPointer { depth: Aarch64::LINK_BYTES });
        emitter.add_constant(FP, SP, 0);
        emitter.describe(FramePointer { depth: Aarch64::LINK_BYTES });
        for (pair, place) in emitter.saved_pairs().into_iter().zip(1..) {
            emitter.push(pair, Aarch64::LINK_BYTES + PAIR_BYTES as u32 * place);
        }
        for step in emitter.frame.steps() {
            emitter.add_constant(SP, SP, -i64::from(step));
            if step == PROBE_STEP {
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

    fn epilogue(emitter: &mut Emitter, has_trapped: bool) {
        if emitter.frame.flushes {
            emitter.access(Access::new(Direction::Load, MODE, SCRATCH, Mem::within(Area::FloatModes, 0)));
            emitter.word(MSR_FPCR | number(SCRATCH));
        }
        if emitter.frame.reports_traps {
            emitter.put(if has_trapped { Alu::Subs } else { Alu::Adds }.plain(4, ZR, ZR).to(ZR));
        }
        if emitter.frame.reserved > 0 {
            emitter.add_constant(SP, FP, -i64::from(emitter.frame.pushed));
        }
        emitter.describe(EpilogueStart);
        emitter.saved_pairs().into_iter().rev().for_each(|pair| emitter.pop(pair));
        if !emitter.frame.is_bare {
            emitter.pop([FP, LR]);
            emitter.describe(StackPointer { depth: 0 });
            emitter.toggle_signature(AUTIASP);
        }
        emitter.put(Plain::unary(RET, LR));
        emitter.describe(EpilogueEnd);
    }
}

impl Emitter<'_, '_> {
    /// Signs the return address, or checks and removes its signature.
    fn toggle_signature(&mut self, instruction: u32) {
        if self.unit.protects_branches() {
            self.word(instruction);
            self.describe(SignatureToggled);
        }
    }

    /// `depth` is that of the stack pointer afterwards.
    fn push(&mut self, pair: [Reg; 2], depth: u32) {
        self.word(pair_at(Direction::Store, pair, Mem::at(SP, -PAIR_BYTES)).encode(Indexing::Pre));
        for (reg, depth) in pair.into_iter().zip([depth, depth - 8]).filter(|(reg, _)| reg.is_some()) {
            self.describe(Saved { reg, depth });
        }
    }

    fn pop(&mut self, pair: [Reg; 2]) {
        self.word(pair_at(Direction::Load, pair, Mem::at(SP, PAIR_BYTES)).encode(Indexing::Post));
        pair.into_iter().filter(|reg| reg.is_some()).for_each(|reg| self.describe(Restored(reg)));
    }

    /// The last of each class may be alone.
    fn saved_pairs(&self) -> SmallVec<[[Reg; 2]; 9]> {
        let mut pairs = SmallVec::new();
        for class in [GENERAL, VECTORS] {
            let mut regs = members(self.frame.saved & class);
            while let Some(first) = regs.next() {
                let second = regs.next().unwrap_or(Reg::NONE);
                pairs.push(if has_apples_pairs(self.unit) { [second, first] } else { [first, second] });
            }
        }
        pairs
    }
}

fn pair_at(direction: Direction, regs: [Reg; 2], mem: Mem) -> Access {
    let kind = if is_general(regs[0]) { Kind::GENERAL } else { Kind::vector(8) };
    Access { regs, ..Access::new(direction, kind, regs[0], mem) }
}

/// The unwind tables of Mach-O can name only whole pairs, such as `x19` and `x20`, with the first at the higher address.
fn has_apples_pairs(unit: &Unit) -> bool {
    (unit.options.system, unit.options.linkage) == (System::MacOs, Linkage::Object)
}
