//! Conversions. The instructions that make integers give the least signed number for NaN and on overflow, and the
//! unsigned ones all ones.

use super::float::pick_by_order;
use super::narrow::{self, Saturate};
use super::{Lowering, Lowering::*};
use crate::legalize::expand::half;
use crate::legalize::val::Val;
use swath_ir::{Elem, Flags, Op, Op::*, Type};
use swath_target::Feature;
use swath_target::x86::Native::*;

pub fn lower(op: Op, ty: Type, v: Val, flags: Flags) -> Lowering {
    let (to, is_scalar, avx512) = (ty.elem(), ty.lanes() == 1, v.e.has_avx512());
    match op {
        ExtendS if v.ty.is_bool() && !is_scalar => Done(v.select(v.e.constant(ty, u64::MAX), 0)),
        ExtendU | ExtendS | Narrow | FloatToFloat => Legal,
        HalfToFloat | FloatToHalf if !v.e.target.has(Feature::F16c) => Portable,
        HalfToFloat | FloatToHalf if is_scalar => Done(half::in_first_lane(op, v)),
        HalfToFloat | FloatToHalf => Legal,
        SToFloat | UToFloat if v.width() < 32 => Portable,
        SToFloat if v.width() == 32 || is_scalar || avx512 => Legal,
        UToFloat if is_scalar => Done(unsigned_scalar_to_float(v, to)),
        UToFloat if avx512 => Legal,
        FloatToS | FloatToU if is_scalar && to != Elem::I64 => Done(to_small_scalar(op, to, v, flags)),
        FloatToS if (v.width(), to) == (64, Elem::I32) => Done(double_to_word(v, flags)),
        FloatToS if is_scalar || avx512 || (v.width(), to) == (32, Elem::I32) => Done(to_signed(v, to, flags)),
        FloatToU if avx512 && !is_scalar => Done(truncate(at_least_zero(v), to, false)),
        FloatToU if is_scalar || (v.width(), to) == (32, Elem::I32) => Done(to_unsigned(at_least_zero(v), to)),
        _ => Portable,
    }
}

/// One instruction's conversion. A scalar is always converted to 64 bits first.
pub fn truncate(v: Val, to: Elem, signed: bool) -> Val {
    if v.lanes() == 1 {
        return v.e.native(v.by_precision(Cvttss2si, Cvttsd2si), Type::I64, &[v]).narrow(to);
    }
    let (single, double) = match (to, signed) {
        (Elem::I32, true) => (Cvttps2dq, Cvttpd2dq),
        (Elem::I32, false) => (Cvttps2udq, Cvttpd2udq),
        (_, true) => (Cvttps2qq, Cvttpd2qq),
        (_, false) => (Cvttps2uqq, Cvttpd2uqq),
    };
    v.e.native(v.by_precision(single, double), v.ty.with_elem(to), &[v])
}

fn at_least_zero(v: Val) -> Val {
    pick_by_order(FMax, v, v.with(0.0))
}

fn without_nan<'e>(v: Val<'e>, result: Val<'e>, flags: Flags) -> Val<'e> {
    if flags.has(Flags::NNAN) { result } else { v.is_nan().select(result.with(0), result) }
}

fn to_signed(v: Val, to: Elem, flags: Flags) -> Val {
    let (truncated, overflows) = (truncate(v, to, true), v.with(to.sign_bit() as f64).fle(v));
    let is_lanes = overflows.ty == truncated.ty;
    let saturated =
        if is_lanes { truncated ^ overflows } else { overflows.select(truncated.with(to.sign_bit() - 1), truncated) };
    without_nan(v, saturated, flags)
}

/// The greatest `i32` is an `f64`, so one `min` does the clamping that the instruction does not.
fn double_to_word(v: Val, flags: Flags) -> Val {
    truncate(pick_by_order(FMin, without_nan(v, v, flags), v.with(f64::from(i32::MAX))), Elem::I32, true)
}

/// Of a number that is not negative. Where the signed conversion overflows, its result is the missing top bit.
fn to_unsigned(v: Val, to: Elem) -> Val {
    let top = to.sign_bit() as f64;
    let (small, large) = (truncate(v, to, true), truncate(v - top, to, true));
    v.with(2.0 * top).fle(v).select(small.with(u64::MAX), small | (large & small.sign_fill()))
}

/// To 8 or 16 bits, where the packing does the clamping from below.
pub fn to_small(op: Op, to: Elem, v: Val, flags: Flags) -> Val {
    let e = v.e;
    let words = e.by_parts(e.fitting(v.ty), &[v], |args| {
        let number = if op == FloatToS { without_nan(args[0], args[0], flags) } else { args[0] };
        truncate(pick_by_order(FMin, number.with(to.ones() as f64), number), Elem::I32, true)
    });
    narrow::pack(words, to, if op == FloatToS { Saturate::Signed } else { Saturate::Unsigned })
}

fn to_small_scalar(op: Op, to: Elem, v: Val, flags: Flags) -> Val {
    let wide = truncate(pick_by_order(FMin, v.with(2f64.powi(32)), v), Elem::I64, true);
    match op {
        FloatToU => wide.max_s(0).min_s(to.ones()).narrow(to),
        _ => without_nan(v, wide.max_s(to.sign_bit().wrapping_neg()).min_s(to.sign_bit() - 1).narrow(to), flags),
    }
}

/// A number with its top bit set is halved, with the lost bit kept sticky, and the float doubled.
fn unsigned_scalar_to_float(v: Val, to: Elem) -> Val {
    let v = v.extend_u(Elem::I64);
    if v.is_at_most(i64::MAX as u64) {
        return v.s_to_float(to);
    }
    let is_large = v.lt_s(0);
    let float = is_large.select(v.shr_u(1) | (v & 1), v).s_to_float(to);
    is_large.select(float + float, float)
}
