//! Makes Python's objects from a kernel's words and memory: the function's result, and the arguments of a call of Python.

#![allow(unsafe_code)]

use super::element::{Element, NumberType};
use crate::array;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyTuple};
use smallvec::SmallVec;
use std::slice;

/// How to make one object. Each part takes its words in order.
pub enum Template {
    Constant(Py<PyAny>),
    Number(NumberType),
    /// With its class, which is `tuple`, `list`, `slice` or a named tuple.
    Items(Py<PyAny>, Vec<Template>),
    /// Its words are its buffer's tag, its offset, and each axis's extent and stride.
    Array {
        element: Element,
        rank: usize,
        buffer: usize,
    },
    /// What a function gives for these arguments, of which the last have names.
    Call(Py<PyAny>, Vec<Template>, Vec<String>),
}

/// The start of a buffer.
pub struct Memory<'py> {
    pub address: usize,
    /// Keeps it alive, unless it is only lent.
    pub owner: Option<Bound<'py, PyAny>>,
    pub is_writable: bool,
    /// The arguments that lie in it. A view of all of one is that object itself.
    pub arrays: SmallVec<[array::Array<'py>; 2]>,
}

pub struct Maker<'a, 'py> {
    pub py: Python<'py>,
    pub words: slice::Iter<'a, u64>,
    /// Is given the number and the tag of a buffer.
    pub memory: &'a mut dyn FnMut(usize, u64) -> PyResult<Memory<'py>>,
}

impl<'py> Maker<'_, 'py> {
    /// # Safety
    /// The words are the template's, and each array that they describe lies in its `Memory`, which outlives it.
    pub unsafe fn make(&mut self, template: &Template) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        // SAFETY: by this function's contract.
        let mut all =
            |parts: &[Template]| parts.iter().map(|part| unsafe { self.make(part) }).collect::<PyResult<Vec<_>>>();
        match template {
            Template::Constant(object) => Ok(object.bind(py).clone()),
            Template::Items(class, parts) => make_items(class.bind(py), all(parts)?),
            Template::Call(function, parts, names) => {
                let mut arguments = all(parts)?;
                let keywords = PyDict::new(py);
                names
                    .iter()
                    .zip(arguments.drain(parts.len() - names.len()..))
                    .try_for_each(|(name, it)| keywords.set_item(name, it))?;
                function.bind(py).call(PyTuple::new(py, arguments)?, Some(&keywords))
            }
            Template::Number(ty) => {
                let words: SmallVec<[u64; 2]> = self.words.by_ref().take(ty.element.width()).copied().collect();
                ty.object(py, &words)
            }
            // SAFETY: by this function's contract.
            &Template::Array { element, rank, buffer } => unsafe { self.array(element, rank, buffer) },
        }
    }

    /// # Safety
    /// As for `make`.
    unsafe fn array(&mut self, element: Element, rank: usize, buffer: usize) -> PyResult<Bound<'py, PyAny>> {
        use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
        let (size, mut next) = (element.part.bytes() as isize, || self.words.next().copied().unwrap_or_default());
        let (tag, offset) = (next(), next() as isize * size);
        let (shape, mut strides): (SmallVec<[usize; 4]>, SmallVec<[isize; 4]>) =
            (0..rank).map(|_| (next() as usize, (next() as isize).wrapping_mul(size))).unzip();
        let (memory, descr) = ((self.memory)(buffer, tag)?, element.descr(self.py));
        let address = if shape.contains(&0) { memory.address } else { memory.address.wrapping_add_signed(offset) };
        let is_same = |given: &&array::Array| {
            let mut axes = shape.iter().zip(strides.iter().zip(given.strides()));
            array::address(given) == address
                && given.shape() == &shape[..]
                && given.dtype().is_equiv_to(&descr)
                && axes.all(|(&extent, (own, other))| extent < 2 || own == other)
        };
        if let Some(given) = memory.arrays.iter().find(is_same) {
            return Ok(given.clone().into_any());
        }
        // SAFETY: by this function's contract.
        unsafe { array::view_of_memory(&descr, (&shape, &mut strides), address, memory.is_writable, memory.owner) }
            .map(Bound::into_any)
    }
}

pub fn make_items<'py>(class: &Bound<'py, PyAny>, items: Vec<Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyAny>> {
    let (py, items) = (class.py(), PyTuple::new(class.py(), items)?);
    match () {
        _ if class.is(py.get_type::<PyTuple>()) => Ok(items.into_any()),
        _ if class.is(py.get_type::<PyList>()) => Ok(items.to_list().into_any()),
        _ if class.is(py.get_type::<PySlice>()) => class.call1(items),
        _ => py.get_type::<PyTuple>().call_method1("__new__", (class, items)),
    }
}
