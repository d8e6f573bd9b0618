//! Where arguments and results travel.
//!
//! Between Swath's own functions more of them go in registers than C allows, and there is no status: a trap unwinds
//! straight to the entry. The callee-saved registers are C's.

use super::registers::*;
use crate::machine::{Class, Kind, Reg, RegSet};

/// What a function that follows the C convention may destroy.
pub const CALLER_SAVED: RegSet = GENERAL & !CALLEE_SAVED | MASKS | LOW_VECTORS | HIGH_VECTORS;

#[derive(Clone, Copy)]
pub enum Location {
    Register(Reg),
    /// At this distance from the caller's stack pointer.
    Stack(i32),
}

/// Hands out the locations of a list of values, in order.
pub struct Sequence {
    general: &'static [Reg],
    vectors: std::ops::Range<u32>,
    masks: RegSet,
    pub stack_bytes: u32,
}

impl Sequence {
    pub fn c_arguments() -> Sequence {
        Sequence { general: &[RDI, RSI, RDX, RCX, R8, R9], vectors: 0..8, masks: 0, stack_bytes: 0 }
    }

    pub fn internal_arguments() -> Sequence {
        Sequence { general: &[RDI, RSI, RDX, RCX, R8, R9, R10, R11, RAX], vectors: 0..14, masks: MASKS, stack_bytes: 0 }
    }

    /// The first location is also that of a C function's result.
    pub fn results() -> Sequence {
        Sequence { general: &[RAX, RDX, RCX, RSI, RDI, R8, R9, R10, R11], ..Sequence::internal_arguments() }
    }

    pub fn next(&mut self, kind: Kind) -> Location {
        let register = match kind.class {
            Class::General => self.general.split_off_first().copied(),
            Class::Vector => self.vectors.next().map(xmm),
            Class::Mask => crate::machine::members(self.masks).next().inspect(|taken| self.masks &= !taken.bit()),
        };
        register.map(Location::Register).unwrap_or_else(|| {
            self.stack_bytes += u32::from(kind.bytes);
            Location::Stack((self.stack_bytes - u32::from(kind.bytes)) as i32)
        })
    }
}
