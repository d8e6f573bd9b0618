//! The constants of scalar types: `T::MAX`, `f32::EPSILON`, `f64::consts::PI`.

use crate::Scalar;
use swath_target::Shape;

enum Definition {
    /// For integers and floats, with the constant's type.
    Computed(fn(Scalar, Shape) -> (Scalar, u128)),
    /// For floats only: a number that is rounded to the type.
    Float(fn(Format) -> f64),
    FloatCount(Scalar, fn(Format) -> i32),
}

use Definition::*;

/// A float type has `digits` bits of precision, and its finite numbers lie below `2^max_exp`.
#[derive(Clone, Copy)]
struct Format {
    digits: i32,
    max_exp: i32,
}

macro_rules! constants {
    ($($name:literal => $definition:expr,)* ; $($number:ident)*) => {
        const ROWS: &[(&str, Definition)] = &[
            $(($name, $definition),)*
            $((stringify!($number), Float(|_| std::f64::consts::$number)),)*
        ];
    };
}

constants! {
    "MIN" => Computed(|ty, shape| extreme(ty, -1.0, ty.bounds(shape).0 as u128)),
    "MAX" => Computed(|ty, shape| extreme(ty, 1.0, ty.bounds(shape).1)),
    "BITS" => Computed(|ty, shape| (Scalar::U32, ty.bits(shape).into())),
    "IS_FLOAT" => Computed(|ty, _| (Scalar::Bool, ty.is_float().into())),
    "IS_SIGNED" => Computed(|ty, _| (Scalar::Bool, (ty.is_float() || ty.is_signed()).into())),
    "MANTISSA_DIGITS" => FloatCount(Scalar::U32, |format| format.digits),
    "MIN_EXP" => FloatCount(Scalar::I32, |format| 3 - format.max_exp),
    "MAX_EXP" => FloatCount(Scalar::I32, |format| format.max_exp),
    "INFINITY" => Float(|_| f64::INFINITY),
    "NEG_INFINITY" => Float(|_| f64::NEG_INFINITY),
    "NAN" => Float(|_| f64::NAN),
    "MIN_POSITIVE" => Float(|format| power_of_two(2 - format.max_exp)),
    "EPSILON" => Float(|format| power_of_two(1 - format.digits)),
    ; PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
      FRAC_1_PI FRAC_2_PI FRAC_1_SQRT_2 FRAC_2_SQRT_PI
}

fn format(ty: Scalar) -> Option<Format> {
    let (digits, max_exp) = match ty {
        Scalar::F16 => (11, 16),
        Scalar::Bf16 => (8, 128),
        Scalar::F32 => (24, 128),
        Scalar::F64 => (53, 1024),
        _ => return None,
    };
    Some(Format { digits, max_exp })
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The largest float comes just before the infinity.
fn extreme(ty: Scalar, sign: f64, integer: u128) -> (Scalar, u128) {
    (ty, if ty.is_float() { (ty.float_lane(sign * f64::INFINITY) - 1).into() } else { integer })
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|(name, _)| *name)
}

pub(crate) fn find(name: &str) -> Option<usize> {
    names().position(|known| known == name)
}

/// The type and the bits of the constant `index` of `ty`, if `ty` has it.
pub(crate) fn value(index: usize, ty: Scalar, shape: Shape) -> Option<(Scalar, u128)> {
    let (own, bits) = match ROWS[index].1 {
        Computed(compute) => compute(ty, shape),
        Float(number) => (ty, ty.float_lane(number(format(ty)?)).into()),
        FloatCount(own, count) => (own, count(format(ty)?) as u128),
    };
    Some((own, bits & u128::MAX >> (128 - own.bits(shape))))
}
