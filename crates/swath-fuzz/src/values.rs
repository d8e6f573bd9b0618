//! Random values that favour the edges, and their spelling in source.

use fastrand::Rng;
use swath::{Scalar, Value};

pub fn bits_of(scalar: Scalar) -> u32 {
    8 * scalar.bytes() as u32
}

pub fn is_wide(scalar: Scalar) -> bool {
    bits_of(scalar) == 128
}

pub fn is_integer(scalar: Scalar) -> bool {
    scalar != Scalar::Bool && !scalar.is_float()
}

/// The value nearest in spirit to a small integer.
pub fn small(scalar: Scalar, number: i64) -> Value {
    match scalar {
        Scalar::F32 => Value::F32(number as f32),
        Scalar::F64 => Value::F64(number as f64),
        Scalar::Bool => Value::Bool(number & 1 == 1),
        _ => Value::from_wide_bits(scalar, number as u128),
    }
}

pub fn any(rng: &mut Rng, scalar: Scalar) -> Value {
    match rng.u8(0..10) {
        0..4 => small(scalar, rng.i64(0..9)),
        4..6 => small(scalar, rng.i64(-130..260)),
        6..8 => edge(rng, scalar),
        _ => uniform(rng, scalar),
    }
}

/// The content of a slice. Its kind varies, so that sums saturate, maxima tie, and searches end anywhere or nowhere.
pub fn many(rng: &mut Rng, scalar: Scalar, count: usize) -> Vec<Value> {
    let (kind, usual) = (rng.u8(0..9), any(rng, scalar));
    let element = |k: usize| match kind {
        0 => small(scalar, rng.i64(0..4)),
        1 => small(scalar, rng.i64(-100..100)),
        2 => small(scalar, k as i64 + rng.i64(0..3)),
        3 if rng.u8(..) > 4 => usual,
        4 | 5 => uniform(rng, scalar),
        6 => edge(rng, scalar),
        _ => any(rng, scalar),
    };
    (0..count).map(element).collect()
}

fn uniform(rng: &mut Rng, scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool => Value::Bool(rng.bool()),
        _ if scalar.is_float() && rng.u8(0..8) > 0 => float(scalar, 200.0 * rng.f64() - 100.0),
        // Division and checked products take other paths where a number has one word.
        Scalar::I128 | Scalar::U128 => Value::from_wide_bits(scalar, (rng.i128(..) >> rng.u32(..100)) as u128),
        _ => Value::from_bits(scalar, rng.u64(..)),
    }
}

fn edge(rng: &mut Rng, scalar: Scalar) -> Value {
    let beside =
        |rng: &mut Rng, bits: u128| Value::from_wide_bits(scalar, bits.wrapping_add_signed(rng.i64(-1..=1).into()));
    if scalar.is_float() {
        let least = if scalar == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let sizes = [0.0, 0.5, 1.5, 2.5, least, f64::INFINITY, f64::NAN];
        let limits = [7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64].map(|power| 2f64.powi(power));
        let size = if rng.bool() { sizes[rng.usize(..sizes.len())] } else { limits[rng.usize(..limits.len())] };
        let value = float(scalar, if rng.bool() { size } else { -size });
        return if rng.bool() { value } else { beside(rng, value.to_wide_bits()) };
    }
    let width = bits_of(scalar);
    let power = 1u128 << if rng.bool() { width - 1 } else { rng.u32(..width) };
    match rng.u8(0..4) {
        _ if scalar == Scalar::Bool => Value::Bool(rng.bool()),
        0 => beside(rng, 0),
        1 => beside(rng, power.wrapping_neg()),
        _ => beside(rng, power),
    }
}

pub fn float(scalar: Scalar, value: f64) -> Value {
    if scalar == Scalar::F32 { Value::F32(value as f32) } else { Value::F64(value) }
}

/// Equal bits, or two NaNs.
pub fn same(a: Value, b: Value) -> bool {
    a.to_wide_bits() == b.to_wide_bits() || (is_nan(a) && is_nan(b))
}

fn is_nan(value: Value) -> bool {
    matches!(value, Value::F32(x) if x.is_nan()) || matches!(value, Value::F64(x) if x.is_nan())
}

pub fn literal(value: Value) -> String {
    let (scalar, text) = (value.scalar(), value.to_string());
    match text.as_str() {
        "true" | "false" => text,
        "NaN" => format!("{scalar}::NAN"),
        "inf" => format!("{scalar}::INFINITY"),
        "-inf" => format!("{scalar}::NEG_INFINITY"),
        _ if text.starts_with('-') => format!("({text}{scalar})"),
        _ => format!("{text}{scalar}"),
    }
}
