//! What an operation on vectors costs on AArch64 and ARMv7.

use super::meter::is_slice;
use crate::analysis::{is_division, is_lane_by_lane};
use swath_ir::{Elem, Flags, Function, Op::*, Rule, Type, Value};
use swath_target::{Arch, Target};

/// `ty` is the widest vector among the operands and the result. It takes `registers` registers.
pub fn cost(trial: &Function, value: Value, ty: Type, registers: u32, target: &Target) -> u32 {
    let (inst, args) = (&trial[value], trial.args(value));
    let (lanes, is_long, is_armv7) = (ty.lanes(), ty.lane_bits() == 64, target.arch == Arch::Armv7);
    let first = args.first().map_or(ty, |&arg| trial.ty(arg));
    // Loops whose floats may not be flushed are turned down before they are measured.
    let is_on_vfp = inst.op.is_lanewise() && is_lane_by_lane(target, inst.op, first, inst.ty, Flags::FTZ);
    let each = match inst.op {
        FDiv | Sqrt if is_armv7 => return lanes * 8,
        _ if is_on_vfp => return lanes * if matches!(inst.op.rule(), Rule::Same(..)) { 1 } else { 4 },
        // An index goes to a general register, and the element comes back from memory.
        ReadEach | WriteEach | Pext | Pdep => return lanes * 4,
        ReadMasked | WriteMasked if inst.imm == 0 => return lanes * 6,
        Build => return lanes,
        Extract => return 2,
        op if is_division(op) => match (trial.is_constant(args[1]), is_long) {
            (true, false) => 5,
            (true, true) => return lanes * 8,
            (false, _) => return lanes * if is_long || is_armv7 { 20 } else { 5 },
        },
        Permute => return trial.ty(value).bits().div_ceil(128) * (2 + first.bits() / 64),
        Shuffle if is_slice(trial, value) => 0,
        Shuffle => return trial.ty(value).bits().div_ceil(128),
        WriteCompressed if ty.elem() == Elem::I8 => 24,
        WriteCompressed => 10,
        WriteMasked => 3,
        MulHighS | MulHighU | MulOverflowsS | MulOverflowsU if is_long => 14,
        Mul if is_long
            && !args.iter().all(|&arg| [true, false].iter().any(|&signed| trial.range(arg).fits(32, signed))) =>
        {
            7
        }
        Eq | Ne | LtS | LtU | LeS | LeU | MinS | MinU | MaxS | MaxU if is_long && is_armv7 => 4,
        FDiv | Sqrt => 8,
        Floor | Ceil | Trunc | Round | RoundEven if is_armv7 => 8,
        ScanBy | MulOverflowsS | MulOverflowsU => 5,
        // Ones are counted in bytes, and each doubling of the lanes takes one more addition.
        CountOnes => 1 + ty.elem().bytes().ilog2(),
        TrailingZeros if is_long => 6,
        MulHighS | MulHighU | TrailingZeros | RotateLeft | RotateRight | FMinNum | FMaxNum => 3,
        LeadingZeros if is_long => 5,
        ReverseBits if is_armv7 => 16,
        _ => 1,
    };
    each * registers.max(1)
}
