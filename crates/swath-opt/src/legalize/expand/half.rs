//! Conversions between `f32` and the bits of an `f16`.
//!
//! No step depends on a subnormal `f32`, so the flush mode changes nothing, as it does not for the instructions.

use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Type};

/// The bits of fraction that an `f32` has more than an `f16`.
const EXTRA_BITS: u64 = 13;
/// The difference between the biases of the two exponents, at its place in an `f32`.
const BIAS: u64 = (127 - 15) << 23;
const INFINITY: u64 = 0x7c00;
const LEAST_NORMAL: u64 = 0x400;

pub fn to_float(v: Val) -> Val {
    let word = v.extend_u(Elem::I32);
    let size = word & 0x7fff;
    // Adding the bias twice takes an exponent of all ones to all ones.
    let normal = (size << EXTRA_BITS) + size.lt_s(INFINITY).select(size.with(BIAS), 2 * BIAS);
    let subnormal = (size.s_to_float(Elem::F32) * 2f64.powi(-24)).to_int();
    (size.lt_s(LEAST_NORMAL).select(subnormal, normal) | (word ^ size) << 16).view(Elem::F32)
}

pub fn from_float(v: Val) -> Val {
    let size = v.to_int() & 0x7fff_ffff;
    let kept = size.shr_u(EXTRA_BITS);
    // Just under half a step, and one more if the kept part is odd, rounds to nearest even.
    let normal = (size - (BIAS - 0xfff) + (kept & 1)).shr_s(EXTRA_BITS).min_s(INFINITY);
    // From 0.5 on, `f32`s are as far apart as subnormal `f16`s, so the sum does the rounding.
    let subnormal = (size.view(Elem::F32) + 0.5).to_int() - u64::from(0.5f32.to_bits());
    let number = size.lt_s(BIAS + (LEAST_NORMAL << EXTRA_BITS)).select(subnormal, normal);
    let is_nan = size.with(u64::from(f32::INFINITY.to_bits())).lt_s(size);
    (is_nan.select((kept & 0x3ff) | 0x7e00, number) | (v.to_int() ^ size).shr_u(16)).narrow(Elem::I16)
}

/// Either conversion of a scalar, for a target that has it for vectors. That is its own instruction, and no emulation.
pub fn in_first_lane(op: Op, v: Val) -> Val {
    v.e.for_free(|| match op {
        Op::HalfToFloat => v.extend_u(Elem::I32).view(Elem::I16).convert(op, Elem::F32).lane(0),
        _ => v.recast(Type::vector(Elem::F32, 2)).convert(op, Elem::I16).view(Elem::I32).narrow(Elem::I16),
    })
}
