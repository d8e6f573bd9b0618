//! The scalar types, at three levels: their names, their values, and the Rust types that stand for them.

use crate::{Arg, Error, Type, arguments::sealed::Argument};
use half::{bf16, f16};
use std::{fmt, str::FromStr};
use swath_ir::Elem;

/// A Rust type that is also one of Swath's: `bool`, an integer, `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
pub trait Element: Copy + Into<Value> + Send + Sync + 'static + sealed::Word {
    /// Swath's name for this type.
    const SCALAR: Scalar;
}

pub(crate) mod sealed {
    /// A value in 64-bit registers. A signed integer is extended by its sign, and all else by zeros.
    pub trait Word: Sized + super::Argument {
        /// Only a 128-bit integer needs the upper word.
        fn to_words(self) -> u128;
        /// Ignores the bits above the type's width.
        fn from_words(words: u128) -> Self;

        #[inline]
        fn to_word(self) -> u64 {
            self.to_words() as u64
        }

        #[inline]
        fn from_word(word: u64) -> Self {
            Self::from_words(word.into())
        }
    }
}
use sealed::Word;

macro_rules! scalars {
    ($($variant:ident $ty:ident $to_words:expr, $from_words:expr;)*) => {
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
            pub fn from_wide_bits(scalar: Scalar, bits: u128) -> Value {
                match scalar { $(Scalar::$variant => Value::$variant(<$ty>::from_words(bits)),)* }
            }

            /// The value's type.
            #[inline]
            pub const fn scalar(self) -> Scalar {
                match self { $(Value::$variant(_) => Scalar::$variant,)* }
            }

            #[inline]
            pub(crate) fn to_words(self) -> u128 {
                match self { $(Value::$variant(value) => value.to_words(),)* }
            }
        }

        /// Prints a float as the shortest text that reads back to the same bits.
        impl fmt::Display for Value {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.shortest() { $(Value::$variant(value) => write!(f, "{value:?}"),)* }
            }
        }

        $(
            impl Element for $ty {
                const SCALAR: Scalar = Scalar::$variant;
            }

            impl Word for $ty {
                #[inline]
                fn to_words(self) -> u128 {
                    let convert: fn($ty) -> u128 = $to_words;
                    convert(self)
                }

                #[inline]
                fn from_words(words: u128) -> $ty {
                    let convert: fn(u128) -> $ty = $from_words;
                    convert(words)
                }
            }

            /// One for all of `Element` would clash with that for references to records.
            impl Argument for $ty {
                const PASSED_AS: Type = Type::Scalar(Scalar::$variant);

                #[inline]
                fn to_arg(&mut self) -> Arg<'_> {
                    Arg::from(*self)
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
    Bool bool u128::from, |bits| bits as u8 != 0;
    I8 i8 |x| x as u128, |bits| bits as i8;
    I16 i16 |x| x as u128, |bits| bits as i16;
    I32 i32 |x| x as u128, |bits| bits as i32;
    I64 i64 |x| x as u128, |bits| bits as i64;
    Isize isize |x| x as u128, |bits| bits as isize;
    U8 u8 u128::from, |bits| bits as u8;
    U16 u16 u128::from, |bits| bits as u16;
    U32 u32 u128::from, |bits| bits as u32;
    U64 u64 u128::from, |bits| bits as u64;
    Usize usize |x| x as u128, |bits| bits as usize;
    F32 f32 |x| x.to_bits().into(), |bits| f32::from_bits(bits as u32);
    F64 f64 |x| x.to_bits().into(), |bits| f64::from_bits(bits as u64);
    F16 f16 |x| x.to_bits().into(), |bits| f16::from_bits(bits as u16);
    Bf16 bf16 |x| x.to_bits().into(), |bits| bf16::from_bits(bits as u16);
    I128 i128 |x| x as u128, |bits| bits as i128;
    U128 u128 |x| x, |bits| bits;
}

impl Scalar {
    /// Whether this is `f16`, `bf16`, `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether this is an integer type with negative values.
    pub const fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::Isize | Scalar::I128)
    }

    /// Whether machine code takes it as two `u64`, the low one first.
    #[inline]
    pub(crate) const fn is_wide(self) -> bool {
        matches!(self, Scalar::I128 | Scalar::U128)
    }

    /// What its address is a multiple of in this machine's memory.
    pub(crate) const fn alignment(self) -> usize {
        if self.is_wide() { align_of::<u128>() } else { self.bytes() }
    }

    /// The lane that holds it, or each of its two words. A 16-bit float is held as an integer.
    pub(crate) const fn elem(self) -> Elem {
        match self {
            Scalar::Bool => Elem::Bool,
            Scalar::F32 => Elem::F32,
            Scalar::F64 => Elem::F64,
            Scalar::I128 | Scalar::U128 => Elem::I64,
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
    /// The value of type `scalar` whose representation is the low bits of `bits`. A 128-bit integer gets zeros above them.
    #[inline]
    pub fn from_bits(scalar: Scalar, bits: u64) -> Value {
        Value::from_wide_bits(scalar, bits.into())
    }

    /// The value's representation, extended with zeros. Of a 128-bit integer, only the low half.
    pub fn to_bits(self) -> u64 {
        self.to_wide_bits() as u64
    }

    /// The whole representation of a value of any type, extended with zeros.
    pub fn to_wide_bits(self) -> u128 {
        self.to_words() & u128::MAX >> (128 - 8 * self.scalar().bytes())
    }

    /// The same number in another type, if that has it. Only from one float type to another is it rounded: once, as a
    /// literal would be, and never to an infinity. A float does not become an integer.
    pub fn convert(self, to: Scalar) -> Option<Value> {
        let float = |number: f64| Value::from_bits(to, to.inner().float_lane(number));
        match (self.float(), self.integer()) {
            _ if self.scalar() == to => Some(self),
            (Some(number), _) => {
                let converted = to.is_float().then(|| float(number))?;
                (converted.float()?.is_finite() == number.is_finite()).then_some(converted)
            }
            (_, Some((is_negative, size))) if to.is_float() => {
                let converted = float(if is_negative { -(size as f64) } else { size as f64 });
                // `as` saturates at `u128::MAX`, which no float is.
                (converted.float()?.abs() as u128 == size && size != u128::MAX).then_some(converted)
            }
            (_, integer) => {
                let converted = Value::from_wide_bits(to, self.to_words());
                (converted.integer()? == integer?).then_some(converted)
            }
        }
    }

    /// Its first register, which is all of it unless it has 128 bits.
    #[inline]
    pub(crate) fn to_word(self) -> u64 {
        self.to_words() as u64
    }

    /// The value of type `scalar` that starts `words`.
    #[inline]
    pub(crate) fn read(scalar: Scalar, words: &mut impl Iterator<Item = u64>) -> Value {
        Value::from_wide_bits(scalar, next_words(scalar, words))
    }

    fn float(self) -> Option<f64> {
        self.scalar().is_float().then(|| self.scalar().inner().float(self.to_bits()))
    }

    /// Whether an integer is negative, and its magnitude.
    fn integer(self) -> Option<(bool, u128)> {
        let (scalar, bits) = (self.scalar(), self.to_words());
        let is_negative = scalar.is_signed() && (bits as i128) < 0;
        let size = if is_negative { bits.wrapping_neg() } else { bits };
        (scalar != Scalar::Bool && !scalar.is_float()).then_some((is_negative, size))
    }

    /// For a 16-bit float, the `f64` of the fewest digits that rounds to it. Rust finds those for the other floats.
    fn shortest(self) -> Value {
        const MOST_DECIMALS: usize = 4;
        let Some(number) = self.float().filter(|_| self.scalar().inner().is_half()) else { return self };
        let rounded = (0..=MOST_DECIMALS).filter_map(|decimals| format!("{number:.decimals$e}").parse().ok());
        rounded.map(Value::F64).find(|short| short.convert(self.scalar()) == Some(self)).unwrap_or(Value::F64(number))
    }
}

/// Takes the one or two words of a `scalar`.
#[inline]
pub(crate) fn next_words(scalar: Scalar, words: &mut impl Iterator<Item = u64>) -> u128 {
    let mut next = || u128::from(words.next().unwrap_or_default());
    if scalar.is_wide() { next() | next() << 64 } else { next() }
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
        check((-1).into(), Scalar::I128, Some((-1i128).into()));
        check((-1).into(), Scalar::U128, None);
        check((1i128 << 64).into(), Scalar::U64, None);
        check(u128::MAX.into(), Scalar::F64, None);
        check(i128::MIN.into(), Scalar::F32, Some((i128::MIN as f32).into()));
        check(2049.into(), Scalar::F16, None);
        check(65520.0.into(), Scalar::F16, None);
        // Through an `f32`, this would be a tie, and round to 1.
        check((1.0 + 2f64.powi(-11) + 2f64.powi(-40)).into(), Scalar::F16, Some(f16::from_bits(0x3c01).into()));
    }

    #[test]
    fn a_half_prints_as_a_short_text_that_reads_back() {
        assert_eq!(Value::from(f16::from_f32(0.1)).to_string(), "0.1");
        assert_eq!(Value::from(bf16::from_f32(-2.7)).to_string(), "-2.7");
        for (scalar, bits) in (0..1 << 15).step_by(7).flat_map(|bits| [(Scalar::F16, bits), (Scalar::Bf16, bits)]) {
            let value = Value::from_bits(scalar, bits);
            let read: f64 = value.to_string().parse().unwrap();
            assert!(read.is_nan() || Value::F64(read).convert(scalar) == Some(value), "{value}");
        }
    }
}
