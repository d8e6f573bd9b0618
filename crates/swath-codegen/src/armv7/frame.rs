//! The code that makes and leaves a stack frame. Nothing in a frame needs more alignment than the stack has.

use super::emit::Emitter;
use super::inst::{Field, Mem, Plain, Second};
use super::registers::*;
use super::table::*;
use super::{immediate, moves};
use crate::frame::PAGE_BYTES;
use crate::link::Reference;
use crate::lower::convention::OWN_MODE;
use crate::machine::{Area, Reg, RegSet};

/// The bit of FPSCR that flushes subnormal results and operands.
const FLUSH: u32 = 1 << 24;
const FIRST_SAVED: Reg = d(8);

/// `vpush` takes a run of registers, and an even one may stand for its neighbour too.
pub fn saved(changed: RegSet) -> (RegSet, u32) {
    let changed = changed & CALLEE_SAVED;
    let doubles = (u64::BITS - (changed >> FIRST_SAVED.0).leading_zeros()).next_multiple_of(2);
    (changed | ((1 << doubles) - 1) << FIRST_SAVED.0, 4 * (changed & GENERAL).count_ones() + 8 * doubles)
}

impl Emitter<'_, '_> {
    pub(super) fn prologue(&mut self) {
        let general = (self.frame.saved & GENERAL) as u32;
        self.word(PUSH | general | (FP.bit() | LR.bit()) as u32);
        self.add(FP, SP, 4 * general.count_ones() as i32);
        self.move_doubles(VPUSH);
        let mut left = self.frame.reserved;
        while left > 0 {
            let step = left.min(PAGE_BYTES);
            self.add(SP, SP, -(step as i32));
            // What the next function pushes may add to the last step.
            if step > PAGE_BYTES / 2 {
                self.access(moves::store_word(IP), Mem::at(SP, 0));
            }
            left -= step;
        }
        if self.frame.flushes {
            let flush = immediate::rotated(FLUSH).map_or(IP.into(), Second::immediate);
            self.put(Plain::new(VMRS, Field::R12).to(IP));
            self.access(moves::store_word(IP), Mem::within(Area::FloatModes, 0));
            self.put(Plain::data(ORR, IP, flush).to(IP));
            self.access(moves::store_word(IP), Mem::within(Area::FloatModes, OWN_MODE as u32));
            self.put(moves::set_float_mode(IP));
        }
    }

    /// If `has_moved`, `sp` may be anywhere. Loading `pc` returns to Thumb code too.
    pub(super) fn epilogue(&mut self, has_moved: bool) {
        if self.frame.flushes {
            self.access(moves::load_word().to(IP), Mem::within(Area::FloatModes, 0));
            self.put(moves::set_float_mode(IP));
        }
        if has_moved || self.frame.reserved > 0 {
            self.add(SP, FP, -(self.frame.pushed as i32));
        }
        self.move_doubles(VPOP);
        self.word(POP | (self.frame.saved & GENERAL | FP.bit() | PC.bit()) as u32);
    }

    fn move_doubles(&mut self, bits: u32) {
        let count = (self.frame.saved & DOUBLES).count_ones();
        if count > 0 {
            self.put(Plain::new(bits | count << 1, Field::Dd).to(FIRST_SAVED));
        }
    }

    /// From an internal function's frame, follows the chain of `fp` up to the frame that returns into the entry, and
    /// leaves `fp` at the entry's. It keeps `r0`.
    pub(super) fn unwind(&mut self) {
        self.distant(R1, Reference::EntryEnd);
        let again = self.out.label();
        self.out.bind(again);
        self.access(moves::load_word().to(R2), Mem::at(FP, 4));
        self.access(moves::load_word().to(FP), Mem::at(FP, 0));
        self.put(Plain::data(CMP, R1, R2));
        self.out.jump(cond::LOWER, again);
    }
}
