//! The constants of scalar types: `T::MAX`, `f32::EPSILON`, `f64::consts::PI`.

use crate::Scalar;
use swath_target::Shape;

enum Definition {
    /// For integers and floats, with the constant's type.
    Computed(fn(Scalar, Shape) -> (Scalar, u64)),
    /// For floats only.
    Float(f32, f64),
    FloatCount(Scalar, i32, i32),
}

use Definition::*;

macro_rules! constants {
    ($($name:literal => $definition:expr,)* ; $($limit:ident)* ; $($number:ident)*) => {
        const ROWS: &[(&str, Definition)] = &[
            $(($name, $definition),)*
            $((stringify!($limit), Float(f32::$limit, f64::$limit)),)*
            $((stringify!($number), Float(std::f32::consts::$number, std::f64::consts::$number)),)*
        ];
    };
}

constants! {
    "MIN" => Computed(|ty, shape| extreme(ty, shape, -1.0, ty.bounds(shape).0)),
    "MAX" => Computed(|ty, shape| extreme(ty, shape, 1.0, ty.bounds(shape).1)),
    "BITS" => Computed(|ty, shape| (Scalar::U32, ty.elem(shape).bits().into())),
    "IS_FLOAT" => Computed(|ty, _| (Scalar::Bool, ty.is_float().into())),
    "IS_SIGNED" => Computed(|ty, _| (Scalar::Bool, (ty.is_float() || ty.is_signed()).into())),
    "MANTISSA_DIGITS" => FloatCount(Scalar::U32, f32::MANTISSA_DIGITS as i32, f64::MANTISSA_DIGITS as i32),
    "MIN_EXP" => FloatCount(Scalar::I32, f32::MIN_EXP, f64::MIN_EXP),
    "MAX_EXP" => FloatCount(Scalar::I32, f32::MAX_EXP, f64::MAX_EXP),
    ; INFINITY NEG_INFINITY NAN MIN_POSITIVE EPSILON
    ; PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
      FRAC_1_PI FRAC_2_PI FRAC_1_SQRT_2 FRAC_2_SQRT_PI
}

fn extreme(ty: Scalar, shape: Shape, sign: f64, integer: i128) -> (Scalar, u64) {
    let elem = ty.elem(shape);
    match ty {
        Scalar::F32 => (ty, elem.float_lane(sign * f64::from(f32::MAX))),
        Scalar::F64 => (ty, elem.float_lane(sign * f64::MAX)),
        _ => (ty, integer as u64 & elem.ones()),
    }
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|(name, _)| *name)
}

pub(crate) fn find(name: &str) -> Option<usize> {
    names().position(|known| known == name)
}

/// The type and the lane of the constant `index` of `ty`, if `ty` has it.
pub(crate) fn value(index: usize, ty: Scalar, shape: Shape) -> Option<(Scalar, u64)> {
    match (&ROWS[index].1, ty) {
        (Computed(compute), _) => Some(compute(ty, shape)),
        (Float(single, _), Scalar::F32) => Some((ty, single.to_bits().into())),
        (Float(_, double), Scalar::F64) => Some((ty, double.to_bits())),
        (&FloatCount(own, count, _), Scalar::F32) | (&FloatCount(own, _, count), Scalar::F64) => {
            Some((own, u64::from(count as u32)))
        }
        _ => None,
    }
}
