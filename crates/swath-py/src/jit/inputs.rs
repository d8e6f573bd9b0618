//! Takes the arguments of a call apart: into a key that picks the compiled code, and the words and memory that it is given.
//!
//! ```text
//! f(np.zeros((5, 8)), np.ones(8), 0.5)      key:    a float64 matrix in C order, two extents of its own,
//!                                                   a float64 list whose extent is the second, a Python float
//!                                           words:  5, 8, 0.5
//! ```
//!
//! Arrays that overlap share one buffer, so the compiler sees every alias.

#![allow(unsafe_code)]

use super::element::{Element, NumberType};
use crate::array::{self, Array, Span};
use crate::{dtype::Dtype, error::type_name, python::imports};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyTuple};
use smallvec::SmallVec;
use std::ops::Range;
use swath::{Arg, Scalar};

/// No extent or stride is larger.
pub const LARGEST_EXTENT: i64 = 1 << 40;
/// The magnitude of a small `int`. A product of two cannot overflow.
pub const SMALL: i64 = 1 << 30;
/// An axis as short as this is a constant: the coordinates of a point, or the channels of a pixel.
const SHORT: usize = 4;
const DEEPEST: usize = 16;

/// The key is a list of these, in prefix order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// The next of `Inputs::objects`, by its address.
    Object(usize),
    Int(IntClass),
    Number(NumberType),
    /// Its class is the next object, and its items follow.
    Tuple {
        class: usize,
        len: usize,
    },
    /// A list of numbers of this type, which an array follows.
    List(NumberType),
    /// An `Extent` follows for each axis. Its words are those extents, its offset and its strides, where the key lacks them.
    Array {
        element: Element,
        rank: u8,
        layout: Layout,
        buffer: u8,
        has_offset: bool,
        is_writable: bool,
    },
    Extent(Extent),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntClass {
    Small,
    SmallNegative,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    C,
    Fortran,
    /// With the axis, if any, whose elements are neighbours, and a bit for each of the first eight whose stride is 0.
    Strided(Option<u8>, u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// 0 and 1 always are, since they broadcast.
    Is(u8),
    /// That of the `Own` with this number.
    Same(u8),
    Own,
}

pub struct Inputs<'py> {
    pub key: SmallVec<[Input; 24]>,
    pub words: SmallVec<[u64; 16]>,
    pub objects: SmallVec<[Bound<'py, PyAny>; 2]>,
    pub buffers: SmallVec<[Buffer; 4]>,
    pub arrays: SmallVec<[Given<'py>; 4]>,
    /// Of the extents and the `int`s, in magnitude.
    pub largest: u64,
    /// The `Own` extents, unless equal ones are not to be looked for.
    extents: Option<SmallVec<[usize; 8]>>,
}

pub struct Buffer {
    pub stored: Scalar,
    pub bytes: Range<usize>,
}

pub struct Given<'py> {
    pub array: Array<'py>,
    pub buffer: usize,
    /// Its place in the key, and that of its offset among the words.
    places: [usize; 2],
}

impl<'py> Inputs<'py> {
    pub fn new(compares_extents: bool) -> Inputs<'py> {
        let (key, words, objects, buffers, arrays) = Default::default();
        Inputs { key, words, objects, buffers, arrays, largest: 0, extents: compares_extents.then(SmallVec::new) }
    }

    /// `known` has one object for all that are equal, so that a key can hold its address.
    pub fn add(&mut self, object: &Bound<'py, PyAny>, known: &Bound<'py, PyDict>, depth: usize) -> PyResult<()> {
        let py = object.py();
        if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            return self.add_array(array.clone());
        } else if object.is_exact_instance_of::<PyInt>() {
            let too_large = |_| PyOverflowError::new_err(format!("the argument {object} does not fit 64 bits"));
            let number: i64 = object.extract().map_err(too_large)?;
            self.words.push(number as u64);
            self.largest = self.largest.max(number.unsigned_abs());
            self.key.push(Input::Int(match number {
                0..=SMALL => IntClass::Small,
                _ if (-SMALL..0).contains(&number) => IntClass::SmallNegative,
                _ => IntClass::Any,
            }));
        } else if let Some(ty) = NumberType::of(object).filter(|&ty| ty != Element::INT.weak()) {
            self.key.push(Input::Number(ty));
            self.words.extend(ty.element.words(object)?);
        } else if let Some(items) = object.cast::<PyTuple>().ok().filter(|_| depth < DEEPEST) {
            self.add_items(object, items.iter(), known, depth)?;
        } else if let Some(list) = object.cast_exact::<PyList>().ok().filter(|_| depth < DEEPEST) {
            let first = list.iter().next().map_or(Some(Element::INT.weak()), |first| NumberType::of(&first));
            match first.filter(|&ty| list.iter().all(|item| NumberType::of(&item) == Some(ty))) {
                Some(ty) => {
                    self.key.push(Input::List(ty));
                    self.add_array(array::numpy(py).call_method1("array", (list, ty.element.descr(py)))?.cast_into()?)?
                }
                None => self.add_items(object, list.iter(), known, depth)?,
            }
        } else if object.is_instance(&array::numpy(py).getattr("memmap")?)? {
            self.add_array(array::as_array(object)?)?;
        } else {
            let own = if object.is_none() {
                Ok(object.clone())
            } else {
                imports(py).jit.bind(py).call_method1("constant", (object, known))
            }?;
            self.key.push(Input::Object(own.as_ptr().addr()));
            self.objects.push(own);
        }
        Ok(())
    }

    fn add_items(
        &mut self,
        whole: &Bound<'py, PyAny>,
        mut items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        known: &Bound<'py, PyDict>,
        depth: usize,
    ) -> PyResult<()> {
        self.key.push(Input::Tuple { class: whole.get_type_ptr().addr(), len: items.len() });
        self.objects.push(whole.get_type().into_any());
        items.try_for_each(|item| self.add(&item, known, depth + 1))
    }

    fn add_array(&mut self, array: Array<'py>) -> PyResult<()> {
        let element = Element::of(&array.dtype()).filter(|element| array::is_addressable(&array, element.part));
        let Some(element) = element.filter(|_| self.arrays.len() < usize::from(u8::MAX)) else {
            return Err(refused(&array));
        };
        let (size, shape) = (element.part.bytes() as isize, array.shape());
        if shape.iter().any(|&extent| extent as i64 >= LARGEST_EXTENT) {
            return Err(refused(&array));
        }
        let is_unit = |axis: &usize| shape[*axis] > 1 && array.strides()[*axis] == size * element.width() as isize;
        let repeated = || array.strides().iter().take(8).rfold(0, |bits, &stride| bits << 1 | u8::from(stride == 0));
        let layout = match () {
            _ if array.is_c_contiguous() => Layout::C,
            _ if array.is_fortran_contiguous() => Layout::Fortran,
            _ => Layout::Strided((0..shape.len()).rfind(is_unit).map(|axis| axis as u8), repeated()),
        };
        let (place, rank, is_writable) = (self.key.len(), shape.len() as u8, array::is_writable(&array));
        self.key.push(Input::Array { element, rank, layout, buffer: 0, has_offset: false, is_writable });
        shape.iter().for_each(|&extent| self.add_extent(extent));
        let span = Span::with_item_size(&array, element.part.bytes() * element.width());
        let places = [place, self.words.len()];
        if let Layout::Strided(..) = layout {
            self.words.extend(array.strides().iter().map(|&stride| (stride / size) as u64));
        }
        self.arrays.push(Given { array, buffer: self.buffers.len(), places });
        self.buffers.push(Buffer { stored: element.stored(), bytes: span.start()..span.end() });
        Ok(())
    }

    fn add_extent(&mut self, extent: usize) {
        self.largest = self.largest.max(extent as u64);
        let earlier = self.extents.iter().flatten().take(u8::MAX.into()).position(|&own| own == extent);
        self.key.push(Input::Extent(match earlier {
            _ if extent < 2 || (extent <= SHORT && self.extents.is_some()) => Extent::Is(extent as u8),
            Some(number) => Extent::Same(number as u8),
            None => {
                self.extents.iter_mut().for_each(|extents| extents.push(extent));
                self.words.push(extent as u64);
                Extent::Own
            }
        }));
    }

    /// Merges the buffers that overlap, and completes the key.
    pub fn finish(&mut self) {
        while let Some((first, second)) = self.overlap(|a, b| self.buffers[a].stored == self.buffers[b].stored) {
            let (merged, kept) = (self.buffers.remove(second).bytes, &mut self.buffers[first].bytes);
            *kept = kept.start.min(merged.start)..kept.end.max(merged.end);
            for given in self.arrays.iter_mut().filter(|given| given.buffer >= second) {
                given.buffer = if given.buffer == second { first } else { given.buffer - 1 };
            }
        }
        for given in self.arrays.iter().rev() {
            let Buffer { stored, bytes } = &self.buffers[given.buffer];
            let offset = if bytes.is_empty() { 0 } else { array::address(&given.array) - bytes.start };
            if let Input::Array { buffer, has_offset, .. } = &mut self.key[given.places[0]] {
                (*buffer, *has_offset) = (given.buffer as u8, offset != 0);
            }
            if offset != 0 {
                self.words.insert(given.places[1], (offset / stored.bytes()) as u64);
            }
        }
    }

    /// Two buffers that share a byte and pass `test`.
    pub fn overlap(&self, test: impl Fn(usize, usize) -> bool) -> Option<(usize, usize)> {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        let mut pairs = (1..self.buffers.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        pairs.find(|&(a, b)| meet(&self.buffers[a].bytes, &self.buffers[b].bytes) && test(a, b))
    }
}

impl Buffer {
    /// # Safety
    /// Its arrays live for `'a`. If `is_mutable`, no other argument overlaps it, and only writable arrays are written.
    pub unsafe fn argument<'a>(&self, is_mutable: bool) -> swath::Result<Arg<'a>> {
        // SAFETY: by this function's contract.
        unsafe { Span::between(self.bytes.clone()).argument(self.stored, is_mutable) }
    }
}

#[cold]
fn refused(array: &Array<'_>) -> PyErr {
    let descr = array.dtype();
    let cure = match Element::of(&descr) {
        Some(_) => {
            "it is not aligned, or too large, or in another byte order; pass `a.astype(a.dtype.newbyteorder(\"=\"))`"
        }
        None if Dtype::of(&descr) == Some(Dtype::F16) => "convert it with `astype(np.float32)`",
        None => "the dtypes are bool, the integers, float32, float64, complex64 and complex128",
    };
    PyTypeError::new_err(format!("a compiled function cannot take this `{}` of {descr}: {cure}", type_name(array)))
}
