//! `mul_add` with one rounding, on a target that has no instruction for it.
//!
//! Both versions round the small part of the exact sum *to odd*, which keeps enough of it for the last rounding to be
//! right (Boldo and Melquiond, "Emulation of a FMA and correctly rounded sums").

use crate::legalize::val::Val;
use swath_ir::Elem;

const BIAS: u64 = 1023;
const FRACTION_BITS: u64 = 52;

pub fn mul_add<'e>(a: Val<'e>, b: Val<'e>, c: Val<'e>) -> Val<'e> {
    if a.elem() == Elem::F64 {
        return double(a, b, c);
    }
    // The product of two `f32` is exact in `f64`.
    let [a, b, c] = [a, b, c].map(|v| v.float_to_float(Elem::F64));
    add_to_odd(a * b, c).float_to_float(Elem::F32)
}

/// Works on fractions near 1, so that nothing overflows or underflows until the result is scaled back.
fn double<'e>(a: Val<'e>, b: Val<'e>, c: Val<'e>) -> Val<'e> {
    // An addend this many binades from the product either is the result, or matters only by its sign.
    const FAR: u64 = 120;
    let [(x, x_exponent), (y, y_exponent), (z, z_exponent)] = [a, b, c].map(take_apart);
    let exponent = x_exponent + y_exponent;
    let distance = z_exponent - exponent;
    let addend = z * power_of_two(clamp(distance, FAR));
    let (product, product_error) = exact_product(x, y);
    let (sum, sum_error) = exact_sum(product, addend);
    let (rounded, error) = exact_sum(sum, add_to_odd(sum_error, product_error));
    let result = scale(rounded, error, exponent);

    let is_ordinary = |v: Val<'e>| v.fabs().flt(f64::INFINITY) & v.fne(0.0);
    let is_addend = !c.fabs().flt(f64::INFINITY) | (distance.with(FAR).lt_s(distance) & c.fne(0.0));
    // A product with zero, an infinity or NaN is exact.
    (is_ordinary(a) & is_ordinary(b)).select(is_addend.select(c, result), a * b + c)
}

/// `(rounded + error) * 2^exponent`. A subnormal result rounds again, which is wrong only from an apparent tie.
fn scale<'e>(rounded: Val<'e>, error: Val<'e>, exponent: Val<'e>) -> Val<'e> {
    // Further out, every result is zero or infinite.
    let exponent = clamp(exponent, 1300);
    let (first, second) = (exponent.shr_s(1), exponent - exponent.shr_s(1));
    let scaled = |v: Val<'e>| v * power_of_two(first) * power_of_two(second);
    let lost = rounded - scaled(rounded) * power_of_two(-second) * power_of_two(-first);
    let half_step = power_of_two((-exponent - (BIAS + FRACTION_BITS)).max_s((1 - BIAS as i64) as u64));
    let is_past_tie = lost.feq(half_step.copysign(error)) & error.fne(0.0);
    scaled(is_past_tie.select(rounded + lost, rounded))
}

/// A fraction of magnitude in `[1, 2)`, or zero, and its exponent.
fn take_apart(v: Val) -> (Val, Val) {
    const LIFT: u64 = 54;
    let is_tiny = v.fabs().flt(f64::MIN_POSITIVE);
    let bits = is_tiny.select(v * (1u64 << LIFT) as f64, v).to_int();
    let exponent = (bits.shr_u(FRACTION_BITS) & 0x7ff) - is_tiny.select(bits.with(BIAS + LIFT), BIAS);
    let fraction = (bits & !(0x7ff << FRACTION_BITS)) | (BIAS << FRACTION_BITS);
    (v.fne(0.0).select(fraction.view(Elem::F64), 0.0), exponent)
}

fn clamp(v: Val, most: u64) -> Val {
    v.max_s(most.wrapping_neg()).min_s(most)
}

fn power_of_two(exponent: Val) -> Val {
    ((exponent + BIAS) << FRACTION_BITS).view(Elem::F64)
}

/// The rounded sum and its error (Knuth).
fn exact_sum<'e>(a: Val<'e>, b: Val<'e>) -> (Val<'e>, Val<'e>) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The rounded product and its error (Dekker).
fn exact_product<'e>(a: Val<'e>, b: Val<'e>) -> (Val<'e>, Val<'e>) {
    let [(a1, a0), (b1, b0)] = [a, b].map(|v| {
        let spread = v * f64::from((1 << 27) + 1);
        let high = spread - (spread - v);
        (high, v - high)
    });
    let product = a * b;
    (product, a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0)
}

/// The sum, cut toward zero, with its last bit set if that lost anything.
fn add_to_odd<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let (sum, error) = exact_sum(a, b);
    let odd = (sum.to_int() - (sum ^ error).to_int().shr_u(63)) | 1;
    // The error of an infinite sum is NaN, which fails this test.
    sum.with(0.0).flt(error.fabs()).select(odd.view(Elem::F64), sum)
}
