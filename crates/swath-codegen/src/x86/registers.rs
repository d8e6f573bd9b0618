//! The registers' numbers, and the conditions.

use crate::machine::{Reg, RegSet};
use swath_target::System;

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);

pub const GENERAL: RegSet = 0xffff & !RSP.bit() & !RBP.bit();
/// Without `k0`, which as a write mask means none.
pub const MASKS: RegSet = 0xfe << 16;
pub const LOW_VECTORS: RegSet = 0xffff << 32;
pub const HIGH_VECTORS: RegSet = 0xffff << 48;
/// What System V and Swath's own functions keep.
pub const CALLEE_SAVED: RegSet = RBX.bit() | 0xf000;

/// What a C function keeps. Windows adds `rsi`, `rdi` and the low 128 bits of `xmm6` to `xmm15`.
pub const fn kept_by_c(system: System) -> RegSet {
    match system {
        System::Windows => CALLEE_SAVED | RSI.bit() | RDI.bit() | 0x3ff << xmm(6).0,
        System::Linux | System::MacOs => CALLEE_SAVED,
    }
}

pub const fn xmm(number: u32) -> Reg {
    Reg(32 + number)
}

pub const fn is_general(reg: Reg) -> bool {
    reg.0 < 16
}

pub const fn is_vector(reg: Reg) -> bool {
    matches!(reg.0, 32..64)
}

/// The number that encodes a physical register; 0 for `Reg::NONE`.
pub const fn number(reg: Reg) -> u8 {
    const NUMBERS: [u8; 256] = {
        let (mut numbers, mut reg) = ([0; 256], 0);
        while reg < Reg::PHYSICAL_COUNT {
            numbers[reg] = reg as u8 % if is_vector(Reg(reg as u32)) { 32 } else { 16 };
            reg += 1;
        }
        numbers
    };
    NUMBERS[reg.0 as u8 as usize]
}

/// The conditions whose negations `!` gives.
pub mod cond {
    use crate::machine::Cond;

    pub const OVERFLOW: Cond = Cond(0);
    /// Also the carry flag.
    pub const BELOW: Cond = Cond(2);
    /// Also the zero flag.
    pub const EQUAL: Cond = Cond(4);
    pub const ABOVE: Cond = Cond(7);
    pub const SIGN: Cond = Cond(8);
    pub const PARITY: Cond = Cond(10);
    pub const LESS: Cond = Cond(12);
    pub const GREATER: Cond = Cond(15);
}
