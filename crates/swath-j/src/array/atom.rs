//! Single numbers, and the three types.

use crate::scalar;
use std::fmt::{self, Write};

/// The type of an array's atoms. Each converts to those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// 0 or 1.
    Boolean,
    /// A 64-bit integer.
    Integer,
    /// A 64-bit float that is not NaN.
    Float,
}

/// One number. It prints as J prints it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atom {
    /// 0 or 1.
    Boolean(bool),
    /// A 64-bit integer.
    Integer(i64),
    /// A 64-bit float.
    Float(f64),
}

/// How the atoms of a type are stored. A boolean is a byte, so that recycled memory needs no checking.
pub(crate) trait Element: bytemuck::Pod + PartialOrd {
    const TYPE: Type;
    fn from_atom(atom: Atom) -> Self;
    fn to_atom(self) -> Atom;
}

/// Evaluates `$body` with `$element` naming the [`Element`] of a [`Type`].
macro_rules! with_element {
    ($ty:expr, $element:ident => $body:expr) => {
        match $ty {
            $crate::Type::Boolean => {
                type $element = u8;
                $body
            }
            $crate::Type::Integer => {
                type $element = i64;
                $body
            }
            $crate::Type::Float => {
                type $element = f64;
                $body
            }
        }
    };
}
pub(crate) use with_element;

impl Type {
    pub(crate) fn bytes(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }
}

impl Atom {
    /// Its type.
    #[inline]
    pub fn ty(self) -> Type {
        match self {
            Atom::Boolean(_) => Type::Boolean,
            Atom::Integer(_) => Type::Integer,
            Atom::Float(_) => Type::Float,
        }
    }

    /// The nearest float.
    #[inline]
    pub fn to_f64(self) -> f64 {
        f64::from_atom(self)
    }

    /// Converts as `as` does, and to a boolean by comparing with 0.
    #[inline]
    pub(crate) fn to(self, ty: Type) -> Atom {
        with_element!(ty, T => T::from_atom(self).to_atom())
    }

    #[inline]
    pub(crate) fn is_true(self) -> bool {
        u8::from_atom(self) != 0
    }

    /// The integer that it equals within the tolerance, if there is one.
    pub(crate) fn to_integer(self) -> Option<i64> {
        let Atom::Float(float) = self else { return Some(i64::from_atom(self)) };
        let whole = float.round();
        (scalar::equal(self, Atom::Float(whole)) && whole >= i64::MIN as f64 && whole < i64::MAX as f64)
            .then_some(whole as i64)
    }

    pub(crate) fn to_bits(self) -> u64 {
        if let Atom::Float(float) = self { float.to_bits() } else { i64::from_atom(self) as u64 }
    }

    pub(crate) fn from_bits(ty: Type, bits: u64) -> Atom {
        if ty == Type::Float { Atom::Float(f64::from_bits(bits)) } else { Atom::Integer(bits as i64).to(ty) }
    }
}

impl Element for u8 {
    const TYPE: Type = Type::Boolean;

    #[inline]
    fn from_atom(atom: Atom) -> u8 {
        u8::from(match atom {
            Atom::Boolean(boolean) => boolean,
            Atom::Integer(integer) => integer != 0,
            Atom::Float(float) => float != 0.0,
        })
    }

    #[inline]
    fn to_atom(self) -> Atom {
        Atom::Boolean(self != 0)
    }
}

macro_rules! number_element {
    ($primitive:ty, $variant:ident) => {
        impl Element for $primitive {
            const TYPE: Type = Type::$variant;

            #[inline]
            fn from_atom(atom: Atom) -> Self {
                match atom {
                    Atom::Boolean(boolean) => boolean.into(),
                    Atom::Integer(integer) => integer as Self,
                    Atom::Float(float) => float as Self,
                }
            }

            #[inline]
            fn to_atom(self) -> Atom {
                Atom::$variant(self)
            }
        }
    };
}
number_element!(i64, Integer);
number_element!(f64, Float);

impl From<bool> for Atom {
    fn from(boolean: bool) -> Atom {
        Atom::Boolean(boolean)
    }
}

impl From<i64> for Atom {
    fn from(integer: i64) -> Atom {
        Atom::Integer(integer)
    }
}

impl From<f64> for Atom {
    fn from(float: f64) -> Atom {
        Atom::Float(float)
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.to_f64() < 0.0 {
            f.write_char('_')?;
        }
        match *self {
            Atom::Float(float) if !float.is_finite() => f.write_str(if float.is_nan() { "_." } else { "_" }),
            Atom::Float(float) => write_six_digits(f, float.abs()),
            _ => write!(f, "{}", i64::from_atom(*self).unsigned_abs()),
        }
    }
}

/// C's `%.6g`, with J's exponent.
fn write_six_digits(f: &mut fmt::Formatter<'_>, magnitude: f64) -> fmt::Result {
    fn trim(text: &str) -> &str {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
    }
    let scientific = format!("{magnitude:.5e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("the format has an exponent");
    match exponent.parse::<i32>().expect("the exponent is a number") {
        exponent @ -4..6 => f.write_str(trim(&format!("{magnitude:.*}", (5 - exponent) as usize))),
        exponent => write!(f, "{}e{}", trim(mantissa), Atom::Integer(exponent.into())),
    }
}
