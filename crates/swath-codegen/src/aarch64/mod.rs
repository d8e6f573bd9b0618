//! The AArch64 back end, for Armv8.0 with NEON under the AAPCS64 convention.

mod accesses;
mod emit;
mod encode;
mod frame;
mod immediate;
mod inst;
mod jumps;
#[cfg(feature = "listing")]
mod listing;
mod moves;
pub mod opcode;
mod overlap;
pub mod registers;
mod select;
#[cfg(all(test, feature = "listing"))]
mod tests;
mod vector;

#[cfg(feature = "listing")]
pub use listing::listing;

use crate::Code;
use crate::allocate::Registers;
use crate::backend::Backend;
use crate::link::Unit;
use crate::machine::Body;
use inst::Inst;
use registers::{GENERAL, SAVED_GENERAL, SAVED_VECTORS, VECTORS};

/// Within this size `adr` and literal loads reach all data, and a little past a table's end.
const MAX_NEAR_BYTES: usize = (1 << 20) - 2 * select::MAX_DATA_DISPLACEMENT as usize;

pub struct Aarch64;

impl Backend for Aarch64 {
    /// The reach of `b` and `bl`.
    const MAX_TEXT_BYTES: u32 = 1 << 27;

    fn registers(_unit: &Unit) -> Registers {
        Registers { of_class: [GENERAL, VECTORS, 0], callee_saved: SAVED_GENERAL | SAVED_VECTORS, cheap_integers: 0 }
    }

    fn improve(body: &mut Body<Inst>) {
        accesses::improve(body);
    }

    /// The code runs at any address, so `adrp` is of no use.
    fn is_near(code: &Code) -> bool {
        code.bytes.len() <= MAX_NEAR_BYTES
    }
}
