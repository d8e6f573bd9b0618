//! The encodings of scalar instructions, with zero in the fields that vary.
//!
//! Integer instructions are in their 32-bit form, which `sized` widens, and float ones in single precision, which
//! `precise` widens.

use super::inst::Plain;
use super::registers::ZR;
use crate::machine::{Cond, Reg};

pub const LSL: u32 = 0x1ac0_2000;
pub const LSR: u32 = 0x1ac0_2400;
pub const ASR: u32 = 0x1ac0_2800;
pub const ROR: u32 = 0x1ac0_2c00;
pub const UDIV: u32 = 0x1ac0_0800;
pub const SDIV: u32 = 0x1ac0_0c00;
pub const RBIT: u32 = 0x5ac0_0000;
pub const REV16: u32 = 0x5ac0_0400;
pub const REV32: u32 = 0x5ac0_0800;
pub const REV64: u32 = 0xdac0_0c00;
pub const CLZ: u32 = 0x5ac0_1000;
pub const MADD: u32 = 0x1b00_0000;
pub const SMADDL: u32 = 0x9b20_0000;
pub const UMADDL: u32 = 0x9ba0_0000;
/// Makes any of the last three, or `FMADD`, subtract the product.
pub const MINUS_PRODUCT: u32 = 0x8000;
pub const SMULH: u32 = 0x9b40_7c00;
pub const UMULH: u32 = 0x9bc0_7c00;
pub const CSEL: u32 = 0x1a80_0000;
pub const CSINC: u32 = 0x1a80_0400;
pub const CSINV: u32 = 0x5a80_0000;
pub const CSNEG: u32 = 0x5a80_0400;
pub const CCMP: u32 = 0x7a40_0000;
pub const CCMP_IMMEDIATE: u32 = 0x7a40_0800;
pub const MOVN: u32 = 0x1280_0000;
pub const MOVZ: u32 = 0x5280_0000;
pub const MOVK: u32 = 0x7280_0000;
const SBFM: u32 = 0x1300_0000;
const UBFM: u32 = 0x5300_0000;
const EXTR: u32 = 0x1380_0000;

pub const FMUL: u32 = 0x1e20_0800;
pub const FDIV: u32 = 0x1e20_1800;
pub const FADD: u32 = 0x1e20_2800;
pub const FSUB: u32 = 0x1e20_3800;
pub const FMAX: u32 = 0x1e20_4800;
pub const FMIN: u32 = 0x1e20_5800;
pub const FMAXNM: u32 = 0x1e20_6800;
pub const FMINNM: u32 = 0x1e20_7800;
pub const FNMUL: u32 = 0x1e20_8800;
pub const FABD: u32 = 0x7ea0_d400;
pub const FABS: u32 = 0x1e20_c000;
pub const FNEG: u32 = 0x1e21_4000;
pub const FSQRT: u32 = 0x1e21_c000;
pub const FCVT_TO_SINGLE: u32 = 0x1e62_4000;
pub const FCVT_TO_DOUBLE: u32 = 0x1e22_c000;
pub const FRINTN: u32 = 0x1e24_4000;
pub const FRINTP: u32 = 0x1e24_c000;
pub const FRINTM: u32 = 0x1e25_4000;
pub const FRINTZ: u32 = 0x1e25_c000;
pub const FRINTA: u32 = 0x1e26_4000;
pub const FCMP: u32 = 0x1e20_2000;
pub const FCMP_ZERO: u32 = 0x1e20_2008;
pub const FCSEL: u32 = 0x1e20_0c00;
pub const FMADD: u32 = 0x1f00_0000;
/// `-a - n * m`.
pub const FNMADD: u32 = 0x1f20_0000;
pub const FCVTNS: u32 = 0x1e20_0000;
pub const FCVTPS: u32 = 0x1e28_0000;
pub const FCVTMS: u32 = 0x1e30_0000;
pub const FCVTZS: u32 = 0x1e38_0000;
pub const FCVTAS: u32 = 0x1e24_0000;
pub const SCVTF: u32 = 0x1e22_0000;
/// Makes any of the last six unsigned.
pub const UNSIGNED: u32 = 0x1_0000;
pub const FMOV_TO_GENERAL: u32 = 0x1e26_0000;
pub const FMOV_FROM_GENERAL: u32 = 0x1e27_0000;

// What scalars borrow from NEON.
pub const CNT_8B: u32 = 0x0e20_5800;
pub const ADDV_8B: u32 = 0x0e31_b800;
pub const BIT_8B: u32 = 0x2ea0_1c00;
pub const ORR_16B: u32 = 0x4ea0_1c00;

pub const ADR: u32 = 0x1000_0000;
pub const B: u32 = 0x1400_0000;
pub const BL: u32 = 0x9400_0000;
pub const BR: u32 = 0xd61f_0000;
pub const BLR: u32 = 0xd63f_0000;
pub const RET: u32 = 0xd65f_0000;
/// These four do nothing on a CPU that has no branch protection.
pub const BTI_C: u32 = 0xd503_245f;
pub const BTI_J: u32 = 0xd503_249f;
pub const PACIASP: u32 = 0xd503_233f;
pub const AUTIASP: u32 = 0xd503_23bf;
pub const NOP: u32 = 0xd503_201f;
/// These two have their register in the field of a result.
pub const MRS_FPCR: u32 = 0xd53b_4400;
pub const MSR_FPCR: u32 = 0xd51b_4400;

/// For integers of `bytes` bytes.
pub const fn sized(bits: u32, bytes: u32) -> u32 {
    if bytes == 8 { bits | 1 << 31 } else { bits }
}

/// For floats of `bytes` bytes.
pub const fn precise(bits: u32, bytes: u32) -> u32 {
    if bytes == 8 { bits | 1 << 22 } else { bits }
}

/// For the instructions that have a condition, other than branches.
pub const fn when(bits: u32, cond: Cond) -> u32 {
    bits | (cond.0 as u32) << 12
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    SignedRight,
    Rotate,
}

/// The instructions whose last operand may be an immediate or a shifted register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Adds,
    Sub,
    Subs,
    And,
    Orr,
    Eor,
    Ands,
}

impl Alu {
    pub const fn is_logical(self) -> bool {
        self as u32 >= Alu::And as u32
    }

    const fn bits(self, arithmetic: u32, logical: u32, bytes: u32) -> u32 {
        sized((self as u32 & 3) << 29 | if self.is_logical() { logical } else { arithmetic }, bytes)
    }

    pub const fn plain(self, bytes: u32, n: Reg, m: Reg) -> Plain {
        self.shifted(bytes, n, m, Shift::Left, 0)
    }

    /// Only the logical ones can rotate.
    pub const fn shifted(self, bytes: u32, n: Reg, m: Reg, shift: Shift, count: u32) -> Plain {
        Plain::binary(self.bits(0x0b00_0000, 0x0a00_0000, bytes) | (shift as u32) << 22 | count << 10, n, m)
    }

    /// Only for the arithmetic ones: the low `from` bytes of `m`, extended and shifted left by at most 4. Here, and
    /// with an immediate, register 31 as `n` is the stack pointer.
    pub const fn extended(self, bytes: u32, n: Reg, m: Reg, (from, signed): (u32, bool), count: u32) -> Plain {
        let option = (signed as u32) << 2 | from.ilog2();
        Plain::binary(self.bits(0x0b20_0000, 0, bytes) | option << 13 | count << 10, n, m)
    }

    /// An addition of a negative number becomes a subtraction, and the reverse. The flags are the same but for 0 and
    /// the least number, which never need that.
    pub fn immediate(self, bytes: u32, n: Reg, constant: u64) -> Option<Plain> {
        let low = |constant: u64| if bytes == 8 { constant } else { constant & 0xffff_ffff };
        let field = if self.is_logical() {
            super::immediate::logical(low(constant), bytes)? << 10
        } else {
            let negated = || Some(super::immediate::arithmetic(low(constant.wrapping_neg()))? << 10 | 1 << 30);
            super::immediate::arithmetic(low(constant)).map(|field| field << 10).or_else(negated)?
        };
        Some(Plain::unary(self.bits(0x1100_0000, 0x1200_0000, bytes) ^ field, n))
    }
}

/// Makes a logical instruction complement its shifted register: `bic`, `orn`, `eon`, `bics`.
pub const fn complementing(inst: Plain) -> Plain {
    Plain { bits: inst.bits | 1 << 21, ..inst }
}

/// `width` bits of `n` from bit `first` on, extended to `bytes`.
pub const fn extract(bytes: u32, n: Reg, signed: bool, first: u32, width: u32) -> Plain {
    Plain::unary(wide(if signed { SBFM } else { UBFM }, bytes) | first << 16 | (first + width - 1) << 10, n)
}

/// The low `width` bits of `n`, extended to `bytes` and shifted left by `count`. They must fit.
pub const fn deposit(bytes: u32, n: Reg, signed: bool, count: u32, width: u32) -> Plain {
    let rotation = count.wrapping_neg() % (8 * bytes);
    Plain::unary(wide(if signed { SBFM } else { UBFM }, bytes) | rotation << 16 | (width - 1) << 10, n)
}

/// The low `from` bytes of `n`, extended to at least `to` bytes. A zero extension fills the whole register.
pub const fn extension(from: u32, signed: bool, to: u32, n: Reg) -> Plain {
    match (from, signed) {
        (4, false) => Alu::Orr.plain(4, ZR, n),
        _ => extract(if signed && to == 8 { 8 } else { 4 }, n, signed, 0, 8 * from),
    }
}

pub const fn rotation(bytes: u32, n: Reg, right: u32) -> Plain {
    Plain::binary(wide(EXTR, bytes) | right << 10, n, n)
}

/// 1 if the flags pass the test, else 0.
pub const fn set(cond: Cond) -> Plain {
    Plain::binary(when(CSINC, Cond(cond.0 ^ 1)), ZR, ZR)
}

/// For the instructions that tell their size twice: bit fields, and `fmov` between the classes.
pub const fn wide(bits: u32, bytes: u32) -> u32 {
    precise(sized(bits, bytes), bytes)
}
