//! The x86-64 back end, for SSE4.2 to AVX-512, under the conventions of System V and of Windows.

mod emit;
mod encode;
mod flags;
pub mod frame;
mod inst;
mod jumps;
#[cfg(feature = "listing")]
mod listing;
mod moves;
mod opcode;
mod order;
mod overlap;
pub mod registers;
mod scalar_table;
mod select;
mod vector_table;

#[cfg(feature = "listing")]
pub use listing::listing;

use crate::allocate::Registers;
use crate::backend::Backend;
use crate::link::Unit;
use registers::{GENERAL, HIGH_VECTORS, LOW_VECTORS, MASKS, kept_by_c};

pub struct X86;

impl Backend for X86 {
    fn registers(unit: &Unit) -> Registers {
        let vectors = LOW_VECTORS | if unit.target.has_avx512() { HIGH_VECTORS } else { 0 };
        let callee_saved = kept_by_c(unit.options.system);
        Registers { of_class: [GENERAL, vectors, MASKS], callee_saved, cheap_integers: u32::MAX.into() }
    }
}
