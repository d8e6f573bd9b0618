//! The NEON instructions that a `native` can name, on AArch64 and on ARMv7.
//!
//! An instruction has its AArch64 mnemonic on both. The size of its lanes follows from the types of its operands, and
//! it works on 64 bits where they take no more. This crate only carries the opcodes: the back ends are what read them.

mod table;

pub use table::Native;

/// What the manual says of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    name: &'static str,
    pub form: Form,
    /// The AArch64 encoding, with zero in every field that the form fills.
    pub opcode: u32,
    /// Whether ARMv7 has it too. No form has lanes of `f64` there, and no comparison lanes of 64 bits.
    pub on_armv7: bool,
    /// Whether an extra, first operand gives the result's register its old content.
    pub accumulates: bool,
}

/// How the types of the operands and the result relate. A *narrow* vector takes at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Integer lanes of one size.
    Same,
    /// Bytes or single bits, whatever the lanes.
    Bytes,
    /// Lanes of one size, of which some are floats.
    Float,
    /// Narrow operands, and a result of twice their width.
    Long,
    /// Like `Long`, but the first operand is as wide as the result.
    Wide,
    /// A narrow result, of half the operands' width.
    Narrow,
    /// Half as many lanes of twice the width, each from two neighbours.
    Pairs,
    /// Operands of bytes, and a quarter as many lanes of 32 bits, each from four neighbours.
    Quads,
    /// All lanes into lane 0. The operand takes 64 or 128 bits and has at least four lanes.
    Across,
    /// Like `Same`, with a count in `0..width` as the immediate.
    ShiftLeft,
    /// Like `Same`, with a count in `1..=width` as the immediate.
    ShiftRight,
    /// Like `Long`, with a count below the operand's width as the immediate.
    ShiftLong,
    /// Like `Narrow`, with a count from 1 to the result's width as the immediate.
    ShiftNarrow,
    /// `(table, indexes)` of bytes. The table counts as 16 bytes, and an index past them picks nothing. AArch64
    /// takes up to four tables.
    Table,
    /// A form of its own, which the row describes.
    Special,
}

// The numbers start past those of x86.
crate::native::numbered!(Native from 0x8000);

#[cfg(test)]
mod tests {
    use super::Native;
    use crate::{native_from_name, native_name};

    #[test]
    fn names_read_back_and_differ_from_those_of_x86() {
        for &native in Native::ALL {
            assert_eq!(native_from_name(&native_name(native.imm(7))), Some(native.imm(7)), "{native}");
        }
    }
}
