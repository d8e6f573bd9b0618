//! What an operation on vectors costs on x86.

use super::meter::{is_gather, is_slice};
use crate::analysis::{is_division, lane_in_memory, without_addend};
use swath_ir::{Elem, Function, Op::*, Type, Value};
use swath_target::Target;

/// `ty` is the widest vector among the operands and the result.
pub fn cost(trial: &Function, value: Value, ty: Type, registers_of: &dyn Fn(Type) -> u32, target: &Target) -> u32 {
    let (op, args) = (trial.op(value), trial.args(value));
    let (registers, lanes, elem, is_modern) = (registers_of(ty), ty.lanes(), ty.elem(), target.has_avx512());
    let is_uniform = |value: Value| matches!(trial.op(value), Const | Splat);
    let is_wide = |value: Value| trial.ty(value).elem() == Elem::I64;
    let rereads_indexes = || lane_in_memory(trial, without_addend(trial, args[1]).0, 0).is_some();
    let each = match op {
        // Lane by lane, an extract and an insert take as long as about eight units of `scalar`.
        ReadEach if !target.tuning.slow_gather && elem.bits() >= 32 => return lanes,
        ReadEach if trial.constant(args[2]).is_some() && rereads_indexes() => return lanes * 3,
        ReadEach => return lanes * 8,
        WriteEach if !is_modern && trial.constant(args[3]).is_some() && rereads_indexes() => return lanes * 3,
        WriteEach if !is_modern || target.tuning.slow_gather => return lanes * 8,
        WriteEach | Pext | Pdep => return lanes * 4,
        Build if is_gather(trial, value) => return lanes * 3 / 2,
        Extract | Build => return if op == Build { lanes } else { 2 },
        _ if is_division(op) && (!trial.is_constant(args[1]) || elem == Elem::I64) => {
            return lanes * if trial.is_constant(args[1]) || elem != Elem::I64 { 5 } else { 18 };
        }
        ReadMasked | WriteMasked
            if trial[value].imm == 0
                && !is_modern
                && trial.ty(args[if op == ReadMasked { 3 } else { 2 }]).lane_bits() < 32 =>
        {
            // A read then waits for its lanes to come back from the stack.
            return lanes * if op == ReadMasked { 8 } else { 4 };
        }
        WriteMasked if trial[value].imm == 0 && target.tuning.slow_masked_store => 12,
        WriteMasked | ReadMasked => 3,
        WriteCompressed => {
            if elem.bits() < 32 {
                30
            } else {
                12
            }
        }
        Shuffle if is_slice(trial, value) => 0,
        Permute => return registers_of(trial.ty(value)) * (trial.ty(args[0]).bits() / 64).max(1),
        Shuffle => return registers_of(trial.ty(value)) * 3,
        _ if is_division(op) => 7,
        MulHighS | MulHighU => {
            if elem == Elem::I64 {
                14
            } else {
                4
            }
        }
        Mul if elem == Elem::I8 || (elem == Elem::I64 && !is_modern) => 5,
        Shl | ShrS | ShrU | RotateLeft | RotateRight
            if !is_uniform(args[1]) && (elem.bits() < 32 || !target.has(swath_target::Feature::Avx2)) =>
        {
            8
        }
        CountOnes | ReverseBits | ScanBy => 7,
        LeadingZeros | TrailingZeros | MulOverflowsS | MulOverflowsU => 12,
        FloatToS | FloatToU | SToFloat | UToFloat if (is_wide(value) || is_wide(args[0])) && !is_modern => 10,
        FDiv | Sqrt => 8,
        FMin | FMax | FMinNum | FMaxNum | FloatToS | FloatToU | Round => 4,
        RotateLeft | RotateRight | Narrow | Splat => 2,
        _ => 1,
    };
    each * registers.max(1)
}
