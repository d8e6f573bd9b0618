//! The ARMv7 back end: A32 with VFPv4, NEON and hardware division, under AAPCS-VFP.
//!
//! The code holds no literal pools. Constants are built by `movw` and `movt`, and so are the distances to the data,
//! which therefore are never out of reach.

#[cfg(any(test, feature = "listing"))]
mod decode;
mod emit;
mod frame;
mod immediate;
mod inst;
mod jumps;
mod moves;
mod overlap;
pub mod registers;
mod select;
mod table;

#[cfg(feature = "listing")]
pub use decode::listing;

use crate::Code;
use crate::allocate::Registers;
use crate::backend::Backend;
use crate::link::Unit;
use registers::{CALLEE_SAVED, DOUBLES, GENERAL, QUADS};

pub struct Armv7;

impl Backend for Armv7 {
    fn registers(unit: &Unit) -> Registers {
        let vectors = if unit.graph.widest_vector_bits > 0 { QUADS } else { DOUBLES };
        Registers { of_class: [GENERAL, vectors, 0], callee_saved: CALLEE_SAVED, cheap_integers: 0xffff }
    }

    fn is_near(code: &Code) -> bool {
        code.text_len < jumps::REACH as u32
    }
}
