//! The scalar types of the source language, which unlike the IR's have a sign.

use std::fmt;
use swath_ir::{Elem, Half};
use swath_target::Shape;

macro_rules! scalars {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar { $($variant,)* }

        impl Scalar {
            pub const ALL: [Scalar; 17] = [$($variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $($variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Scalar> {
                match name { $($name => Some($variant),)* _ => None }
            }
        }
    };
}

scalars! {
    Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" Isize "isize" U8 "u8" U16 "u16" U32 "u32" U64 "u64" Usize "usize"
    F32 "f32" F64 "f64" F16 "f16" Bf16 "bf16" I128 "i128" U128 "u128"
}

use Scalar::*;

impl Scalar {
    /// The IR's type for it, or for each of the two words of a wide integer.
    pub const fn elem(self, shape: Shape) -> Elem {
        match self {
            Bool => Elem::Bool,
            I8 | U8 => Elem::I8,
            I16 | U16 | F16 | Bf16 => Elem::I16,
            I32 | U32 => Elem::I32,
            I64 | U64 | I128 | U128 => Elem::I64,
            Isize | Usize => Elem::int(shape.usize_bits),
            F32 => Elem::F32,
            F64 => Elem::F64,
        }
    }

    pub const fn bits(self, shape: Shape) -> u32 {
        if self.is_wide() { 128 } else { self.elem(shape).bits() }
    }

    /// The size in memory.
    pub const fn bytes(self, shape: Shape) -> u32 {
        self.bits(shape).div_ceil(8)
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64 | Isize | I128)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, F32 | F64 | F16 | Bf16)
    }

    pub const fn is_int(self) -> bool {
        !matches!(self, Bool) && !self.is_float()
    }

    /// Whether it is a float of 16 bits, which has no arithmetic.
    pub const fn is_half(self) -> bool {
        self.half().is_some()
    }

    pub const fn half(self) -> Option<Half> {
        match self {
            F16 => Some(Half::F16),
            Bf16 => Some(Half::Bf16),
            _ => None,
        }
    }

    /// Whether it is an integer of 128 bits, which no lane holds.
    pub const fn is_wide(self) -> bool {
        matches!(self, I128 | U128)
    }

    /// The bits of this float type that are nearest to `number`.
    pub fn float_lane(self, number: f64) -> u64 {
        match self.half() {
            Some(half) => half.nearest(number).into(),
            None => if self == F32 { Elem::F32 } else { Elem::F64 }.float_lane(number),
        }
    }

    /// Reads the bits of this float type, exactly.
    pub fn float(self, lane: u64) -> f64 {
        match self.half() {
            Some(half) => half.value(lane as u16),
            None => if self == F32 { Elem::F32 } else { Elem::F64 }.float(lane),
        }
    }

    /// The integer type of the same width with the given sign.
    pub(crate) const fn with_sign(self, signed: bool) -> Scalar {
        let pair = match self {
            Bool | I8 | U8 => [U8, I8],
            I16 | U16 | F16 | Bf16 => [U16, I16],
            I32 | U32 | F32 => [U32, I32],
            I64 | U64 | F64 => [U64, I64],
            Isize | Usize => [Usize, Isize],
            I128 | U128 => [U128, I128],
        };
        pair[signed as usize]
    }

    /// The value of `lanes::<T>()`. A mask has as many lanes as a vector of bytes.
    pub(crate) const fn lanes(self, shape: Shape) -> u32 {
        shape.lanes(self.bytes(shape) * 8, self.elem(shape).is_float())
    }

    /// The least and the greatest value of an integer type or of `bool`.
    pub(crate) const fn bounds(self, shape: Shape) -> (i128, u128) {
        let ones = u128::MAX >> (128 - self.bits(shape));
        if self.is_signed() { (!(ones / 2) as i128, ones / 2) } else { (0, ones) }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
