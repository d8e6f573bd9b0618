//! The x86 instructions that a `native` can name.
//!
//! A row repeats one line of the vendor's manual, so that adding an instruction takes one row. This crate only carries
//! the opcode column: the back end is what reads it.
//!
//! An intrinsic may use an instruction at any lane count, if all its vector operands and its result have one size: the
//! compiler applies it to each 128 bits. Its immediate is 0.

#[cfg(target_arch = "x86_64")]
pub(crate) mod model;
mod table;

pub use table::Native;

/// What the manual says of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    name: &'static str,
    pub form: Form,
    /// The mandatory prefix, the last escape byte and the opcode: `0x66_38_00` is `66 0F 38 00`.
    pub opcode: u32,
    pub wide: Wide,
    pub memory: Memory,
    pub encodings: Encodings,
    /// Whether an 8-bit immediate follows.
    pub has_immediate: bool,
}

/// Where the operands of a `native` go. The register class of each follows from its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `reg = op(r/m)`.
    Unary,
    /// `reg = op(vvvv, r/m)`.
    Binary,
    /// Like `Binary`, and the operands may be swapped.
    Commutes,
    /// Like `Binary`, on mask registers.
    Masks,
    /// `reg = op(reg, vvvv, r/m)`.
    Ternary,
    /// `reg = op(vvvv, r/m, a third register)`.
    Blend,
    /// `vvvv = op(r/m)`, with this opcode extension in the `reg` field.
    Shift(u8),
    /// `r/m = op(reg)`.
    Out,
    /// `memory = reg` under the mask `vvvv`.
    MaskedOut,
    Gather,
    Scatter,
    /// `reg = op(reg, r/m)`, or with VEX `reg = op(vvvv, r/m)`, on general registers.
    General,
    /// `rax = op(rdx, rax, r/m)`, with this opcode extension in the `reg` field.
    Double(u8),
}

/// The W bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wide {
    W0,
    W1,
    /// Set in the EVEX form alone.
    We,
}

/// How much memory the `r/m` operand takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// None: it is always a register.
    Reg,
    /// The vector length.
    Full,
    /// The vector length, or under EVEX four bytes that are broadcast.
    Full4,
    /// The vector length, or under EVEX eight bytes that are broadcast.
    Full8,
    Half,
    Quarter,
    Eighth,
    Bytes(u8),
}

/// Which of the legacy, VEX and EVEX encodings exist with the same meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encodings {
    All,
    /// Legacy and VEX.
    NoEvex,
    /// VEX and EVEX.
    Avx,
    Vex,
    Evex,
    Legacy,
}

impl Encodings {
    pub const fn has_legacy(self) -> bool {
        matches!(self, Encodings::All | Encodings::NoEvex | Encodings::Legacy)
    }

    pub const fn has_vex(self) -> bool {
        !matches!(self, Encodings::Evex | Encodings::Legacy)
    }

    pub const fn has_evex(self) -> bool {
        matches!(self, Encodings::All | Encodings::Avx | Encodings::Evex)
    }
}

crate::native::numbered!(Native from 0);

#[cfg(test)]
mod tests {
    use super::Native;

    #[test]
    fn names_and_immediates_read_back() {
        for &native in Native::ALL {
            assert_eq!(Native::from_name(&native.to_string()), Some(native));
            assert_eq!(Native::from_imm(native.imm(0xe4)), Some((native, 0xe4)));
        }
        assert_eq!(Native::from_name("vpshufb"), None);
        assert_eq!(Native::from_imm(0xffff), None);
    }
}
