//! The math functions, with their references and the arguments where they are hardest.

use core_math as exact;
use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

pub struct MathFunction {
    pub name: &'static str,
    /// Correctly rounded.
    pub reference: Reference,
    /// The result stops changing, or the argument is reduced, within about this size of argument.
    pub reach: f64,
    /// The method changes at or between the multiples of this.
    pub period: f64,
}

pub enum Reference {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

const fn unary(name: &'static str, reference: fn(f64) -> f64, reach: f64, period: f64) -> MathFunction {
    MathFunction { name, reference: Reference::Unary(reference), reach, period }
}

const fn binary(name: &'static str, reference: fn(f64, f64) -> f64) -> MathFunction {
    MathFunction { name, reference: Reference::Binary(reference), reach: 100.0, period: 0.5 }
}

pub const FUNCTIONS: &[MathFunction] = &[
    unary("exp", exact::exp, 750.0, LN_2 / 2.0),
    unary("exp2", exact::exp2, 1080.0, 0.5),
    unary("exp_m1", exact::expm1, 750.0, LN_2 / 2.0),
    unary("ln", exact::log, 16.0, SQRT_2 / 2.0),
    unary("log2", exact::log2, 16.0, SQRT_2 / 2.0),
    unary("log10", exact::log10, 16.0, SQRT_2 / 2.0),
    unary("ln_1p", exact::log1p, 16.0, SQRT_2 - 1.0),
    binary("pow", exact::pow),
    unary("sin", exact::sin, 2e6, FRAC_PI_2),
    unary("cos", exact::cos, 2e6, FRAC_PI_2),
    unary("tan", exact::tan, 2e6, FRAC_PI_2),
    unary("asin", exact::asin, 1.0, 0.5),
    unary("acos", exact::acos, 1.0, 0.5),
    unary("atan", exact::atan, 16.0, 0.5),
    binary("atan2", exact::atan2),
    unary("sinh", exact::sinh, 750.0, LN_2 / 2.0),
    unary("cosh", exact::cosh, 750.0, LN_2 / 2.0),
    unary("tanh", exact::tanh, 22.0, LN_2 / 4.0),
    unary("erf", exact::erf, 7.0, 0.8125),
    unary("cbrt", exact::cbrt, 16.0, SQRT_2 / 2.0),
    binary("hypot", exact::hypot),
    binary("rem", |x, y| x % y),
];

impl MathFunction {
    pub fn is_binary(&self) -> bool {
        matches!(self.reference, Reference::Binary(_))
    }

    pub fn exact(&self, x: f64, y: f64) -> f64 {
        match self.reference {
            Reference::Unary(reference) => reference(x),
            Reference::Binary(reference) => reference(x, y),
        }
    }
}
