//! The scalar types, at three levels: their names, their values, and the Rust types that stand for them.

use crate::Error;
use std::{fmt, str::FromStr};
use swath_ir::Elem;

/// A Rust type that is also one of Swath's: `bool`, an integer of up to 64 bits, `f32` or `f64`.
pub trait Element: Copy + Into<Value> + Send + Sync + 'static + sealed::Word {
    /// Swath's name for this type.
    const SCALAR: Scalar;
}

pub(crate) mod sealed {
    /// A value in a 64-bit register. A signed integer is extended by its sign, and all else by zeros.
    pub trait Word {
        fn to_word(self) -> u64;
        /// Ignores the bits above the type's width.
        fn from_word(word: u64) -> Self;
    }
}
use sealed::Word;

macro_rules! scalars {
    ($($variant:ident $ty:ident $to_word:expr, $from_word:expr;)*) => {
        /// The type of a number or a `bool`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Scalar { $(#[doc = concat!("`", stringify!($ty), "`")] $variant,)* }

        /// A number or a `bool` whose type is known only at run time.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Value { $(#[doc = concat!("A `", stringify!($ty), "`.")] $variant($ty),)* }

        impl Scalar {
            /// Every scalar type.
            pub const ALL: &[Scalar] = &[$(Scalar::$variant,)*];

            /// The type as source spells it.
            pub const fn name(self) -> &'static str {
                match self { $(Scalar::$variant => stringify!($ty),)* }
            }

            pub(crate) fn of(scalar: swath_lang::Scalar) -> Scalar {
                match scalar { $(swath_lang::Scalar::$variant => Scalar::$variant,)* }
            }

            pub(crate) fn inner(self) -> swath_lang::Scalar {
                match self { $(Scalar::$variant => swath_lang::Scalar::$variant,)* }
            }

            /// The size of an element in this machine's memory.
            pub const fn bytes(self) -> usize {
                match self { $(Scalar::$variant => size_of::<$ty>(),)* }
            }
        }

        impl Value {
            /// The value of type `scalar` whose representation is the low bits of `bits`.
            #[inline]
            pub fn from_bits(scalar: Scalar, bits: u64) -> Value {
                match scalar { $(Scalar::$variant => Value::$variant(<$ty>::from_word(bits)),)* }
            }

            /// The value's type.
            #[inline]
            pub const fn scalar(self) -> Scalar {
                match self { $(Value::$variant(_) => Scalar::$variant,)* }
            }

            #[inline]
            pub(crate) fn to_word(self) -> u64 {
                match self { $(Value::$variant(value) => value.to_word(),)* }
            }
        }

        /// Prints a float as the shortest text that reads back to the same bits.
        impl fmt::Display for Value {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $(Value::$variant(value) => write!(f, "{value:?}"),)* }
            }
        }

        $(
            impl Element for $ty {
                const SCALAR: Scalar = Scalar::$variant;
            }

            impl Word for $ty {
                #[inline]
                fn to_word(self) -> u64 {
                    let convert: fn($ty) -> u64 = $to_word;
                    convert(self)
                }

                #[inline]
                fn from_word(word: u64) -> $ty {
                    let convert: fn(u64) -> $ty = $from_word;
                    convert(word)
                }
            }

            impl From<$ty> for Value {
                #[inline]
                fn from(value: $ty) -> Value {
                    Value::$variant(value)
                }
            }

            /// Succeeds only for a value of just this type.
            impl TryFrom<Value> for $ty {
                type Error = Error;

                #[inline]
                fn try_from(value: Value) -> Result<$ty, Error> {
                    match value {
                        Value::$variant(value) => Ok(value),
                        _ => Err(Error::usage(format!("the {} {value} is not a {}", value.scalar(), Self::SCALAR))),
                    }
                }
            }
        )*
    };
}

scalars! {
    Bool bool u64::from, |word| word as u8 != 0;
    I8 i8 |x| x as u64, |word| word as i8;
    I16 i16 |x| x as u64, |word| word as i16;
    I32 i32 |x| x as u64, |word| word as i32;
    I64 i64 |x| x as u64, |word| word as i64;
    Isize isize |x| x as u64, |word| word as isize;
    U8 u8 u64::from, |word| word as u8;
    U16 u16 u64::from, |word| word as u16;
    U32 u32 u64::from, |word| word as u32;
    U64 u64 |x| x, |word| word;
    Usize usize |x| x as u64, |word| word as usize;
    F32 f32 |x| x.to_bits().into(), |word| f32::from_bits(word as u32);
    F64 f64 f64::to_bits, f64::from_bits;
}

impl Scalar {
    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    /// Whether this is an integer type with negative values.
    pub const fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::Isize)
    }

    pub(crate) const fn elem(self) -> Elem {
        match self {
            Scalar::Bool => Elem::Bool,
            Scalar::F32 => Elem::F32,
            Scalar::F64 => Elem::F64,
            _ => Elem::int(8 * self.bytes() as u32),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Scalar {
    type Err = Error;

    fn from_str(name: &str) -> Result<Scalar, Error> {
        let found = Scalar::ALL.iter().copied().find(|scalar| scalar.name() == name);
        found.ok_or_else(|| Error::unknown("type", name, Scalar::ALL.iter().map(|scalar| scalar.name())))
    }
}

impl Value {
    /// The value's representation, extended with zeros.
    pub fn to_bits(self) -> u64 {
        self.to_word() & self.scalar().elem().ones()
    }

    /// The same number in another type, if that has it. Only from one float type to the other is it rounded, as a
    /// literal would be, and even then never to an infinity.
    pub(crate) fn convert(self, to: Scalar) -> Option<Value> {
        let float = |value: f64| Value::from_bits(to, to.elem().float_lane(value));
        let integer = match self {
            _ if self.scalar() == to => return Some(self),
            Value::Bool(_) => return None,
            Value::F32(value) => return to.is_float().then(|| float(value.into())),
            Value::F64(value) => {
                return (to.is_float() && value.is_finite() == (value as f32).is_finite()).then(|| float(value));
            }
            _ => self.exact(),
        };
        let converted = if to.is_float() { float(integer as f64) } else { Value::from_bits(to, integer as u64) };
        (to != Scalar::Bool && converted.exact() == integer).then_some(converted)
    }

    /// The value, given that it is a whole number.
    fn exact(self) -> i128 {
        match self {
            Value::F32(value) => value as i128,
            Value::F64(value) => value as i128,
            _ if self.scalar().is_signed() => (self.to_word() as i64).into(),
            _ => self.to_word().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_converts_only_where_it_fits() {
        let check = |from: Value, to, want: Option<Value>| assert_eq!(from.convert(to), want, "{from} to {to}");
        check(255.into(), Scalar::U8, Some(255u8.into()));
        check(256.into(), Scalar::U8, None);
        check((-1).into(), Scalar::U64, None);
        check(u64::MAX.into(), Scalar::I64, None);
        check(3.into(), Scalar::F32, Some(3f32.into()));
        check(16_777_217.into(), Scalar::F32, None);
        check(u64::MAX.into(), Scalar::F64, None);
        check(0.1.into(), Scalar::F32, Some(0.1f32.into()));
        check(1e300.into(), Scalar::F32, None);
        check(2.0.into(), Scalar::I32, None);
        check(1.into(), Scalar::Bool, None);
        check(true.into(), Scalar::I8, None);
    }
}
