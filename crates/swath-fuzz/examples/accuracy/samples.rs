//! Seeded arguments: the special cases, every binade, and the places where errors are largest.

use crate::functions::MathFunction;
use fastrand::Rng;
use std::f64::consts::SQRT_2;

pub trait Float: swath::Element + Into<f64> + Default {
    const DIGITS: i32;
    const LEAST_NORMAL: f64;
    const LARGEST: f64;
    fn rounded(value: f64) -> Self;
    /// Ignores the bits that do not fit.
    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! floats {
    ($($ty:ident)*) => {$(
        impl Float for $ty {
            const DIGITS: i32 = $ty::MANTISSA_DIGITS as i32;
            const LEAST_NORMAL: f64 = $ty::MIN_POSITIVE as f64;
            const LARGEST: f64 = $ty::MAX as f64;
            fn rounded(value: f64) -> $ty { value as $ty }
            fn with_bits(bits: u64) -> $ty { $ty::from_bits(bits as _) }
            fn bits(self) -> u64 { self.to_bits() as _ }
        }
    )*};
}

floats!(f32 f64);

/// All pairs of special values, if the function takes two.
pub fn special<T: Float>(function: &MathFunction) -> Vec<(T, T)> {
    let least = widen(T::with_bits(1));
    let mut sizes = vec![0.0, least, T::LEAST_NORMAL, 0.5, 1.0, 2.0, 2.5, 3.0, T::LARGEST, f64::INFINITY, f64::NAN];
    sizes.push(2f64.powi(T::DIGITS) - 1.0);
    if !function.is_binary() {
        // Overflow and underflow of the exponentials, and the floats that lie nearest to a multiple of pi / 2.
        let limits = [T::LARGEST.ln(), T::LARGEST.ln() + 2f64.ln(), T::LARGEST.log2(), least.ln(), least.log2() - 1.0];
        sizes.extend(limits.into_iter().chain([6381956970095103.0 * 2f64.powi(797), 16367173.0 * 2f64.powi(72)]));
        let beside = |size: f64| [-1, 1].map(|step| widen(nudged(T::rounded(size), step)));
        sizes.extend(sizes.iter().copied().flat_map(beside).collect::<Vec<_>>());
    }
    let values: Vec<T> = sizes.iter().flat_map(|&size| [size, -size]).map(T::rounded).collect();
    let seconds = if function.is_binary() { &values[..] } else { &values[..1] };
    values.iter().flat_map(|&x| seconds.iter().map(move |&y| (x, y))).collect()
}

pub fn random<T: Float>(function: &MathFunction, rng: &mut Rng) -> (T, T) {
    let x = argument::<T>(function, rng);
    let y = match (function.name, rng.u8(..4)) {
        // A power anywhere in the range, and a base whose logarithm is least exact.
        ("pow", 0 | 1) => {
            let x = T::rounded(if rng.bool() { widen(x).abs() } else { SQRT_2 * (0.5 + 0.5 * rng.f64()) });
            return (x, T::rounded((2.1 * rng.f64() - 1.08) * T::LARGEST.ln() / widen(x).ln()));
        }
        (_, 0) => widen(x) * (6.0 * rng.f64() - 3.0),
        ("rem", 1) => widen(x) / f64::from(rng.u32(..) >> rng.u8(..32)),
        (_, 1) => widen(x) * 2f64.powf(-60.0 * rng.f64()),
        _ => widen(argument::<T>(function, rng)),
    };
    (x, T::rounded(y))
}

fn argument<T: Float>(function: &MathFunction, rng: &mut Rng) -> T {
    let spread = |rng: &mut Rng, octaves: f64| rng.f64() * 2f64.powf(-octaves * rng.f64());
    let size = match rng.u8(..8) {
        0 | 1 => return T::with_bits(rng.u64(..)),
        2 => function.reach * spread(rng, 4.0),
        3 => 4.0 * function.period * rng.f64(),
        4 => spread(rng, 60.0),
        5 => 1.0 + spread(rng, T::DIGITS.into()) * if rng.bool() { 1.0 } else { -1.0 },
        6 => T::LEAST_NORMAL * 2f64.powf((2.0 * rng.f64() - 1.0) * f64::from(T::DIGITS)),
        _ => {
            let multiple = (function.reach / function.period * spread(rng, 20.0)).ceil() * function.period;
            widen(nudged(T::rounded(multiple), rng.i64(-999..1000) >> rng.u8(..12)))
        }
    };
    T::rounded(if rng.bool() { size } else { -size })
}

pub fn widen<T: Float>(value: T) -> f64 {
    Into::<f64>::into(value)
}

fn nudged<T: Float>(value: T, steps: i64) -> T {
    T::with_bits(value.bits().wrapping_add_signed(steps))
}
