//! The code that makes and leaves a stack frame. Nothing in a frame needs more alignment than the stack has.

use super::Armv7;
use super::emit::Emitter;
use super::inst::{Field, Plain, Second};
use super::registers::*;
use super::table::*;
use super::{immediate, moves};
use crate::arm::Mem;
use crate::frame::Frames;
use crate::frame::PROBE_STEP;
use crate::link::Unit;
use crate::lower::convention::OWN_MODE;
use crate::machine::{Area, Reg, RegSet, members};
use crate::unwind::FrameStep::*;

/// The bit of FPSCR that flushes subnormal results and operands.
const FLUSH: u32 = 1 << 24;
const FIRST_SAVED: Reg = d(8);

impl Frames for Armv7 {
    const LINK_BYTES: u32 = 8;
    const STACK_ALIGNMENT: u32 = 8;

    /// `vpush` takes a run of registers, and an even one may stand for its neighbour too.
    fn saved(_unit: &Unit, changed: RegSet, _is_entry: bool) -> (RegSet, u32) {
        let changed = changed & CALLEE_SAVED;
        let doubles = (u64::BITS - (changed >> FIRST_SAVED.0).leading_zeros()).next_multiple_of(2);
        (changed | ((1 << doubles) - 1) << FIRST_SAVED.0, 4 * (changed & GENERAL).count_ones() + 8 * doubles)
    }

    fn prologue(emitter: &mut Emitter) {
        let (general, doubles) = (emitter.frame.saved & GENERAL | FP.bit() | LR.bit(), emitter.frame.saved & DOUBLES);
        let depth = 4 * general.count_ones();
        emitter.word(PUSH | general as u32);
        emitter.describe(StackPointer { depth });
        members(general).zip(0..).for_each(|(reg, place)| emitter.describe(Saved { reg, depth: depth - 4 * place }));
        emitter.add(FP, SP, (depth - Armv7::LINK_BYTES) as i32);
        emitter.describe(FramePointer { depth: Armv7::LINK_BYTES });
        emitter.move_doubles(VPUSH);
        let depth = Armv7::LINK_BYTES + emitter.frame.pushed;
        members(doubles).zip(0..).for_each(|(reg, place)| emitter.describe(Saved { reg, depth: depth - 8 * place }));
        for step in emitter.frame.steps() {
            emitter.add(SP, SP, -(step as i32));
            // What the next function pushes may add to the last step.
            if step > PROBE_STEP / 2 {
                emitter.access(moves::store_word(IP), Mem::at(SP, 0));
            }
        }
        if emitter.frame.flushes {
            let flush = immediate::rotated(FLUSH).map_or(IP.into(), Second::immediate);
            emitter.put(Plain::new(VMRS, Field::R12).to(IP));
            emitter.access(moves::store_word(IP), Mem::within(Area::FloatModes, 0));
            emitter.put(Plain::data(ORR, IP, flush).to(IP));
            emitter.access(moves::store_word(IP), Mem::within(Area::FloatModes, OWN_MODE));
            emitter.put(moves::set_float_mode(IP));
        }
    }

    /// Loading `pc` returns to Thumb code too.
    fn epilogue(emitter: &mut Emitter, has_trapped: bool) {
        if emitter.frame.flushes {
            emitter.access(moves::load_word().to(IP), Mem::within(Area::FloatModes, 0));
            emitter.put(moves::set_float_mode(IP));
        }
        if emitter.frame.reports_traps {
            emitter.put(Plain::data(if has_trapped { CMP } else { CMN }, R0, Second::byte(0)));
        }
        if emitter.frame.reserved > 0 {
            emitter.add(SP, FP, -(emitter.frame.pushed as i32));
        }
        emitter.describe(EpilogueStart);
        emitter.move_doubles(VPOP);
        members(emitter.frame.saved & DOUBLES).for_each(|reg| emitter.describe(Restored(reg)));
        emitter.word(POP | (emitter.frame.saved & GENERAL | FP.bit() | PC.bit()) as u32);
        emitter.describe(EpilogueEnd);
    }
}

impl Emitter<'_, '_> {
    fn move_doubles(&mut self, bits: u32) {
        let count = (self.frame.saved & DOUBLES).count_ones();
        if count > 0 {
            self.put(Plain::new(bits | count << 1, Field::Dd).to(FIRST_SAVED));
        }
    }
}
