//! NumPy's number types.

use crate::python::imports;
use numpy::{PyArrayDescr, PyArrayDescrMethods, npyffi::NPY_TYPES};
use pyo3::prelude::*;
use std::{fmt, ops::RangeInclusive};
use swath::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dtype {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    C64,
    C128,
}

/// NumPy's name for each type above, and the scalar that holds one of its values, or a part of one.
const ROWS: [(&str, Scalar); 14] = [
    ("bool", Scalar::Bool),
    ("int8", Scalar::I8),
    ("int16", Scalar::I16),
    ("int32", Scalar::I32),
    ("int64", Scalar::I64),
    ("uint8", Scalar::U8),
    ("uint16", Scalar::U16),
    ("uint32", Scalar::U32),
    ("uint64", Scalar::U64),
    ("float16", Scalar::F32),
    ("float32", Scalar::F32),
    ("float64", Scalar::F64),
    ("complex64", Scalar::F32),
    ("complex128", Scalar::F64),
];

impl Dtype {
    /// Like [`Dtype::of`], but it may be complex.
    pub fn of_number(descr: &Bound<'_, PyArrayDescr>) -> Option<Dtype> {
        let complex = [(NPY_TYPES::NPY_CFLOAT, Dtype::C64), (NPY_TYPES::NPY_CDOUBLE, Dtype::C128)];
        Dtype::of(descr).or_else(|| Some(complex.into_iter().find(|&(num, _)| num as i32 == descr.num())?.1))
    }

    /// The real type that `descr` describes, in either byte order.
    pub fn of(descr: &Bound<'_, PyArrayDescr>) -> Option<Dtype> {
        // Other packages define types that share a kind and a size with these.
        let is_built_in = descr.num() < NPY_TYPES::NPY_USERDEF as i32;
        Dtype::of_kind(descr.kind(), descr.itemsize()).filter(|_| is_built_in)
    }

    pub fn of_kind(kind: u8, bytes: usize) -> Option<Dtype> {
        Some(match (kind, bytes) {
            (b'b', 1) => Dtype::Bool,
            (b'i', 1) => Dtype::I8,
            (b'i', 2) => Dtype::I16,
            (b'i', 4) => Dtype::I32,
            (b'i', 8) => Dtype::I64,
            (b'u', 1) => Dtype::U8,
            (b'u', 2) => Dtype::U16,
            (b'u', 4) => Dtype::U32,
            (b'u', 8) => Dtype::U64,
            (b'f', 2) => Dtype::F16,
            (b'f', 4) => Dtype::F32,
            (b'f', 8) => Dtype::F64,
            _ => return None,
        })
    }

    /// `usize` and `isize` are the integers of their size, and a type that NumPy lacks is its words.
    pub fn of_scalar(scalar: Scalar) -> Dtype {
        let kind = match scalar {
            Scalar::Bf16 => return Dtype::U16,
            Scalar::I128 | Scalar::U128 => return Dtype::U64,
            Scalar::Bool => b'b',
            _ if scalar.is_float() => b'f',
            _ if scalar.is_signed() => b'i',
            _ => b'u',
        };
        Dtype::of_kind(kind, scalar.bytes()).expect("NumPy has each of Swath's types")
    }

    /// NumPy's name for each type, in their order.
    pub fn names() -> impl Iterator<Item = &'static str> {
        ROWS.iter().map(|row| row.0)
    }

    #[inline]
    pub fn descr(self, py: Python<'_>) -> &Bound<'_, PyArrayDescr> {
        imports(py).descrs[self as usize].bind(py)
    }

    /// The type of a value in a kernel.
    pub fn scalar(self) -> Scalar {
        ROWS[self as usize].1
    }

    /// The type of an element in memory. Any byte can stand in an array of `bool`.
    pub fn stored(self) -> Scalar {
        match self {
            Dtype::Bool => Scalar::U8,
            Dtype::F16 => Scalar::U16,
            _ => self.scalar(),
        }
    }

    pub fn bytes(self) -> usize {
        self.stored().bytes() << usize::from(self.is_complex())
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Dtype::C64 | Dtype::C128)
    }

    /// The type of its real part.
    pub fn part(self) -> Dtype {
        if self.is_complex() { Dtype::of_scalar(self.scalar()) } else { self }
    }

    /// A complex type is one too.
    pub fn is_float(self) -> bool {
        self.scalar().is_float()
    }

    pub fn is_signed(self) -> bool {
        self.scalar().is_signed()
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Dtype::Bool
    }

    /// The values of an integer type.
    pub fn range(self) -> RangeInclusive<i128> {
        let count = 1i128 << (8 * self.bytes());
        if self.is_signed() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ROWS[*self as usize].0)
    }
}
