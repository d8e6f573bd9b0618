//! The operations on scalars that the ARMv7 back end selects, and short ways to the rest.
//!
//! Nothing here calls a library: an object file needs no runtime.

use super::scalar::bit_count_from_table;
use crate::legalize::expand;
use crate::legalize::isa::{Lowering, Lowering::*};
use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Op::*, Type};

const TWO_32: f64 = (1u64 << 32) as f64;
const WORD_MAX: u64 = u32::MAX as u64;

pub fn lower<'e>(op: Op, ty: Type, args: &[Val<'e>]) -> Lowering<'e> {
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    let width = a.width();
    match op {
        DivS | DivU | RemS | RemU if let Some(result) = expand::by_constant(op, a, b) => Done(result),
        DivS | DivU | RemS | RemU if width == 64 => Done(long_division(op, a, b)),
        AddSatS | SubSatS | AddSatU | SubSatU if width == 64 => Portable,
        AddOverflowsS | AddOverflowsU | SubOverflowsS | SubOverflowsU if width < 32 => Portable,
        MulHighS | MulHighU if width != 32 => Portable,
        RotateLeft | RotateRight if width != 32 && !b.is_constant() => Portable,
        MulOverflowsS | MulOverflowsU | AbsDiffS | AbsDiffU | AvgS | AvgU | Pext | Pdep => Portable,
        CountOnes if let Some(count) = bit_count_from_table(a) => Done(count),
        CountOnes | LeadingZeros | TrailingZeros | SwapBytes | ReverseBits => bits(op, a),
        // Below 2^23, where not all floats are whole, an `i32` holds them.
        Trunc if width == 32 => {
            Done(a.fabs().flt(2f64.powi(23)).select(a.truncated().s_to_float(a.elem()).copysign(a), a))
        }
        // Selection only picks an operand, where the flush mode promises a zero for a subnormal.
        FMin | FMax if a.e.flush => Done(a.e.raw(op, ty, args) * 1.0),
        Floor | Ceil | Trunc | Round | RoundEven | FMinNum | FMaxNum | IsFinite => Portable,
        FloatToS | FloatToU => to_integer(op, ty.elem(), a),
        SToFloat | UToFloat => to_float(op, ty.elem(), a),
        _ => Legal,
    }
}

/// The low and the high 32 bits.
fn words(v: Val) -> (Val, Val) {
    (v.narrow(Elem::I32), v.shr_u(32).narrow(Elem::I32))
}

fn from_words<'e>(low: Val<'e>, high: Val<'e>) -> Val<'e> {
    low.extend_u(Elem::I64) | high.extend_u(Elem::I64) << 32
}

fn bits<'e>(op: Op, v: Val<'e>) -> Lowering<'e> {
    if v.width() == 64 {
        let (low, high) = words(v);
        let counted = |first: Val<'e>, then: Val<'e>| first.equals(0).select(then.unary(op) + 32, first.unary(op));
        return Done(match op {
            CountOnes => (low.count_ones() + high.count_ones()).extend_u(Elem::I64),
            LeadingZeros => counted(high, low).extend_u(Elem::I64),
            TrailingZeros => counted(low, high).extend_u(Elem::I64),
            _ => from_words(high.unary(op), low.unary(op)),
        });
    }
    let (word, unused) = (|| v.extend_u(Elem::I32), 32 - v.width());
    Done(match op {
        CountOnes => return Portable,
        TrailingZeros => (word() | (1 << v.width()) & WORD_MAX).unary(ReverseBits).leading_zeros().narrow(v.elem()),
        LeadingZeros if unused > 0 => (word().leading_zeros() - unused).narrow(v.elem()),
        ReverseBits if unused > 0 => word().unary(op).shr_u(unused).narrow(v.elem()),
        _ => return Legal,
    })
}

fn long_division<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let with_sign = |v: Val<'e>, sign: Val<'e>| (v ^ sign) - sign;
    match op {
        DivS => with_sign(a.unary(Abs).binary(DivU, b.unary(Abs)), (a ^ b).sign_fill()),
        RemS => with_sign(a.unary(Abs).binary(RemU, b.unary(Abs)), a.sign_fill()),
        _ if a.is_at_most(WORD_MAX) && b.is_at_most(WORD_MAX) => words(a).0.binary(op, words(b).0).extend_u(Elem::I64),
        // Four roundings err by under 2^-50, so an estimate is never too high, and is low by less than 2^-49 of itself
        // and 1. That leaves under 2^16 of the quotient after the first, and at most 1 after the second.
        _ => {
            let reciprocal = a.e.constant(Type::F64, (1.0 - 2f64.powi(-50)).to_bits()) / b.convert(UToFloat, Elem::F64);
            let estimate = |v: Val<'e>, elem| (v.convert(UToFloat, Elem::F64) * reciprocal).convert(FloatToU, elem);
            let first = estimate(a, Elem::I64);
            let rest = a - first * b;
            let second = estimate(rest, Elem::I32).extend_u(Elem::I64);
            let rest = rest - second * b;
            if op == DivU {
                first + second + b.le_u(rest).extend_u(Elem::I64)
            } else {
                b.le_u(rest).select(rest - b, rest)
            }
        }
    }
}

/// The instruction makes 32 bits. It saturates, and gives 0 for NaN.
fn to_integer(op: Op, to: Elem, v: Val) -> Lowering {
    Done(match (op, to) {
        (_, Elem::I32) => return Legal,
        (FloatToU, Elem::I64) => {
            let number = v.float_to_float(Elem::F64);
            let high = (number * TWO_32.recip()).convert(op, Elem::I32);
            from_words((number - high.convert(UToFloat, Elem::F64) * TWO_32).convert(op, Elem::I32), high)
        }
        (_, Elem::I64) => {
            let sign = v.to_int().sign_fill().extend_s(to);
            (v.fabs().convert(FloatToU, to).min_u(sign ^ (to.sign_bit() - 1)) ^ sign) - sign
        }
        (FloatToU, _) => v.convert(op, Elem::I32).min_u(to.ones()).narrow(to),
        _ => v.convert(op, Elem::I32).max_s(to.sign_bit().wrapping_neg()).min_s(to.sign_bit() - 1).narrow(to),
    })
}

fn to_float(op: Op, to: Elem, v: Val) -> Lowering {
    match (v.elem(), to) {
        (Elem::I32, _) => Legal,
        (Elem::I64, _) if op == UToFloat && v.is_at_most(WORD_MAX) => Done(words(v).0.convert(op, to)),
        // Both terms are exact, so only the sum rounds.
        (Elem::I64, Elem::F64) => Done(words(v).1.convert(op, to) * TWO_32 + words(v).0.convert(UToFloat, to)),
        _ => Portable,
    }
}
