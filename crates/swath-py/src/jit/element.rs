//! The dtypes that compiled functions work in.

use crate::dtype::Dtype;
use crate::{array, python::imports};
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat};
use smallvec::{SmallVec, smallvec};
use std::fmt;
use swath::{Scalar, builder::Ty};

/// An array of complex numbers is one of floats, with two for each element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Element {
    pub part: Dtype,
    pub is_complex: bool,
}

/// The type of a number. Python's own are *weak*: they take the type of the array or NumPy scalar beside them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NumberType {
    pub element: Element,
    pub is_weak: bool,
}

impl Element {
    pub const BOOL: Element = Element::real(Dtype::Bool);
    pub const INT: Element = Element::real(Dtype::I64);
    pub const FLOAT: Element = Element::real(Dtype::F64);
    pub const COMPLEX: Element = Element { part: Dtype::F64, is_complex: true };

    pub const fn real(part: Dtype) -> Element {
        Element { part, is_complex: false }
    }

    pub fn of(descr: &Bound<'_, PyArrayDescr>) -> Option<Element> {
        let dtype = Dtype::of_number(descr).filter(|&dtype| dtype != Dtype::F16)?;
        Some(Element { part: dtype.part(), is_complex: dtype.is_complex() })
    }

    pub fn dtype(self) -> Dtype {
        let complex = if self.part == Dtype::F32 { Dtype::C64 } else { Dtype::C128 };
        if self.is_complex { complex } else { self.part }
    }

    pub fn descr(self, py: Python<'_>) -> Bound<'_, PyArrayDescr> {
        self.dtype().descr(py).clone()
    }

    pub fn ty(self) -> Ty {
        if self.is_complex { Ty::complex(self.part.scalar()) } else { self.part.scalar().into() }
    }

    /// The type of the slice that holds an array.
    pub fn stored(self) -> Scalar {
        self.part.stored()
    }

    /// How many elements of that slice, and how many words, one number takes.
    pub fn width(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    pub fn is_integer(self) -> bool {
        self.part.is_integer()
    }

    pub fn is_float(self) -> bool {
        self.part.is_float() && !self.is_complex
    }

    pub fn weak(self) -> NumberType {
        NumberType { element: self, is_weak: true }
    }

    pub fn strong(self) -> NumberType {
        NumberType { element: self, is_weak: false }
    }

    /// The bits of `number` as this type, which can hold it.
    pub fn words(self, number: &Bound<'_, PyAny>) -> PyResult<SmallVec<[u64; 2]>> {
        let float = |x: f64| if self.part == Dtype::F32 { (x as f32).to_bits().into() } else { x.to_bits() };
        Ok(match self.part {
            _ if self.is_complex => {
                smallvec![float(number.getattr("real")?.extract()?), float(number.getattr("imag")?.extract()?)]
            }
            Dtype::Bool => smallvec![number.is_truthy()?.into()],
            Dtype::U64 => smallvec![number.extract()?],
            part if part.is_float() => smallvec![float(number.extract()?)],
            _ => smallvec![number.extract::<i64>()? as u64],
        })
    }
}

impl NumberType {
    pub fn of(object: &Bound<'_, PyAny>) -> Option<NumberType> {
        match () {
            _ if object.is_exact_instance_of::<PyFloat>() => Some(Element::FLOAT.weak()),
            _ if object.is_exact_instance_of::<PyBool>() => Some(Element::BOOL.weak()),
            _ if object.is_exact_instance_of::<PyComplex>() => Some(Element::COMPLEX.weak()),
            _ if array::is_numpy_scalar(object) => {
                let descr = object.getattr(&imports(object.py()).names.dtype).ok()?;
                Element::of(descr.cast().ok()?).map(Element::strong)
            }
            _ => object.is_instance_of::<pyo3::types::PyInt>().then_some(Element::INT.weak()),
        }
    }

    /// The number that has these `words`.
    pub fn object<'py>(self, py: Python<'py>, words: &[u64]) -> PyResult<Bound<'py, PyAny>> {
        let Element { part, is_complex } = self.element;
        if !self.is_weak {
            let mut bytes = [0; 16];
            let parts = bytes.chunks_mut(part.bytes()).zip(words);
            parts.for_each(|(bytes, word)| bytes.copy_from_slice(&word.to_le_bytes()[..part.bytes()]));
            return array::scalar(&self.element.descr(py), u128::from_le_bytes(bytes));
        }
        Ok(match is_complex {
            true => PyComplex::from_doubles(py, f64::from_bits(words[0]), f64::from_bits(words[1])).into_any(),
            false => crate::kernel::convert::to_python(py, swath::Value::from_bits(part.scalar(), words[0]))?,
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_complex { write!(f, "complex{}", 16 * self.part.bytes()) } else { self.part.fmt(f) }
    }
}

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.element.to_string();
        f.write_str(if self.is_weak { name.trim_end_matches(char::is_numeric) } else { &name })
    }
}
