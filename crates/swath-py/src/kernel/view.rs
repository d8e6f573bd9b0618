//! Python's objects as views of any rank and as slices of records, and the arrays that kernels return.

#![allow(unsafe_code)]

use super::convert;
use super::item::{self, Descr};
use crate::array::{self, Array};
use crate::{dtype::Dtype, error::type_name, foreign};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyList, PyMapping, PyTuple};
use smallvec::{SmallVec, smallvec};
use std::ptr;
use swath::{Arg, DynamicArray, ItemType, Parameter, Scalar, Strides};

/// The argument for a view, or for a slice of records.
pub struct View<'a, 'py> {
    parameter: &'a Parameter,
    /// The caller's elements, unless those were in a list.
    pub array: Array<'py>,
    /// What the kernel works on, if it cannot use `array`.
    pub copy: Option<Array<'py>>,
    shape: SmallVec<[usize; 4]>,
    /// In elements.
    strides: SmallVec<[isize; 4]>,
}

impl<'a, 'py> View<'a, 'py> {
    /// `descr` is the dtype of the parameter's elements.
    pub fn new(parameter: &'a Parameter, descr: &Descr<'py>, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (wanted, inner_axes) = (descr.base(), descr.shape());
        let array = elements(parameter, &wanted, object)?;
        let given = array.dtype();
        let is_exact = given.is_equiv_to(&wanted);
        if !is_exact {
            item::check(parameter, &wanted, &given)?;
        }
        let rank = parameter.ty().rank();
        // With AVX-512, `memcmp` stalls on the address of an empty `Vec`.
        let outer_axes =
            if inner_axes.is_empty() { Some(array.shape()) } else { array.shape().strip_suffix(&inner_axes[..]) };
        let Some(outer_axes) = outer_axes.filter(|axes| rank.is_none_or(|rank| axes.len() == rank)) else {
            return Err(wrong_shape(parameter, &inner_axes, &array));
        };
        if parameter.ty().is_mutable() && !array::is_writable(&array) {
            return Err(convert::read_only(parameter));
        }
        let shape = if rank.is_some() { outer_axes.into() } else { smallvec![outer_axes.iter().product()] };
        let mut view = View { parameter, array, copy: None, shape, strides: SmallVec::new() };
        let is_native = is_exact || given.getattr("isnative")?.is_truthy()?;
        if !(is_native && view.find_strides() && view.has_valid_bools()) {
            view.copy = Some(match parameter.item().as_scalar() {
                Some(Scalar::Bool) => array::plain_copy(&view.array, Dtype::Bool)?,
                _ => array::copy_as(&view.array, &wanted)?,
            });
            view.find_strides();
        }
        Ok(view)
    }

    fn memory(&self) -> &Array<'py> {
        self.copy.as_ref().unwrap_or(&self.array)
    }

    /// Sets `strides`, and says whether they and the address describe the memory.
    fn find_strides(&mut self) -> bool {
        let (memory, item) = (self.memory(), self.parameter.item());
        let (rank, size) = (self.parameter.ty().rank(), item.size() as isize);
        // The axes of a fixed array, and all those of a slice, must lie in row-major order.
        let (mut is_addressable, mut next) = (true, memory.dtype().itemsize() as isize);
        let mut strides: SmallVec<_> = smallvec![1; self.shape.len()];
        for (axis, (&extent, &stride)) in memory.shape().iter().zip(memory.strides()).enumerate().rev() {
            if rank.is_some_and(|rank| axis < rank) {
                strides[axis] = stride / size;
                is_addressable &= extent <= 1 || stride % size == 0;
            } else {
                is_addressable &= extent <= 1 || stride == next;
                next = next.wrapping_mul(extent as isize);
            }
        }
        let is_usable =
            memory.is_empty() || (is_addressable && array::address(memory).is_multiple_of(item.alignment()));
        self.strides = strides;
        is_usable
    }

    /// NumPy lets an array of `bool` hold any byte.
    fn has_valid_bools(&self) -> bool {
        // SAFETY: the argument is not used.
        self.parameter.item().as_scalar() != Some(Scalar::Bool) || unsafe { self.lend(false) }.is_ok()
    }

    /// What the kernel can be compiled for.
    pub fn strides(&self) -> Strides {
        Strides::of(&self.shape, &self.strides)
    }

    /// # Safety
    /// If the parameter is mutable, no other argument of the call shares an element with it.
    pub unsafe fn argument(&self) -> PyResult<Arg<'_>> {
        let refused = |why| PyValueError::new_err(format!("`{}`: {why}", self.parameter));
        // SAFETY: by this function's contract, and `new` has refused to write to what is read-only.
        unsafe { self.lend(self.parameter.ty().is_mutable()) }.map_err(refused)
    }

    /// # Safety
    /// If `is_mutable`, the memory is writable and not shared.
    unsafe fn lend(&self, is_mutable: bool) -> swath::Result<Arg<'_>> {
        let first = ptr::with_exposed_provenance_mut(array::address(self.memory()));
        // SAFETY: the array lives as long as `self`, and has these elements. As with any NumPy function, it is for the user
        // to keep other threads from changing it meanwhile.
        unsafe { Arg::from_raw_view(self.parameter.item(), first, &self.shape, &self.strides, is_mutable) }
    }
}

#[cold]
fn wrong_shape(parameter: &Parameter, inner_axes: &[usize], array: &Array<'_>) -> PyErr {
    let outer = parameter.ty().rank().map_or(vec!["..."], |rank| vec!["_"; rank]).into_iter().map(str::to_owned);
    let wanted: Vec<String> = outer.chain(inner_axes.iter().map(usize::to_string)).collect();
    let given: Vec<String> = array.shape().iter().map(usize::to_string).collect();
    PyValueError::new_err(format!("`{parameter}` takes the shape ({}), not ({})", wanted.join(", "), given.join(", ")))
}

/// A view of the object's memory if it has any, or else a new array with the dtype `wanted`.
fn elements<'py>(parameter: &Parameter, wanted: &Descr<'py>, object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    let (name, has_memory) = (parameter.name(), array::has_buffer(object));
    let is_number = array::is_numpy_scalar(object) && !array::is_numpy_record(object);
    // NumPy reads records and ctypes' structs better by itself than through a `memoryview`.
    if object.is_instance_of::<PyUntypedArray>() || (has_memory && !is_number && wanted.has_fields()) {
        return foreign::plain(name, object);
    } else if parameter.ty().is_mutable() && (is_number || !has_memory) {
        return Err(convert::not_writable(parameter, object));
    } else if !is_number && (has_memory || object.hasattr("__array__")?) {
        return convert::foreign_array(name, object);
    }
    let depth = if parameter.is_scalar() { 0 } else { parameter.ty().rank().unwrap_or(1) };
    let nested = Lists { parameter }.axes(object, depth, parameter.item())?;
    let array = array::numpy(object.py()).call_method1("array", (nested, wanted));
    let ragged = |error| PyValueError::new_err(format!("`{parameter}` was given lists that form no array: {error}"));
    let array: Array = array.map_err(ragged)?.cast_into()?;
    if array.shape() != [0] {
        return Ok(array);
    }
    // An empty list says nothing of the other axes.
    let shape = [vec![0; depth], item::split_axes(parameter.item()).1].concat();
    Ok(array.call_method1("reshape", (shape,))?.cast_into()?)
}

/// Rebuilds lists, tuples and dicts in the form that `numpy.array` reads, with each number checked against its type.
struct Lists<'a> {
    parameter: &'a Parameter,
}

impl Lists<'_> {
    fn axes<'py>(&self, object: &Bound<'py, PyAny>, depth: usize, item: &ItemType) -> PyResult<Bound<'py, PyAny>> {
        if depth == 0 {
            return self.element(object, item);
        }
        let rows = self.items(object, None)?.into_iter().map(|row| self.axes(&row, depth - 1, item));
        Ok(PyList::new(object.py(), rows.collect::<PyResult<Vec<_>>>()?)?.into_any())
    }

    fn element<'py>(&self, object: &Bound<'py, PyAny>, item: &ItemType) -> PyResult<Bound<'py, PyAny>> {
        let py = object.py();
        if let Some(scalar) = item.as_scalar() {
            return convert::to_element(py, convert::scalar_of(self.parameter, scalar, object)?);
        } else if let Some((element, length)) = item.as_array() {
            let elements = self.items(object, Some(length))?.into_iter().map(|each| self.element(&each, element));
            return Ok(PyList::new(py, elements.collect::<PyResult<Vec<_>>>()?)?.into_any());
        }
        let (fields, is_complex) = (item.fields(), item.as_complex().is_some());
        let values = match convert::is_sequence(object) && !object.hasattr("_fields")? {
            true => self.items(object, Some(fields.len()))?,
            false => {
                let field = |field: &swath::Field| convert::field(self.parameter, object, field.name(), is_complex);
                fields.iter().map(field).collect::<PyResult<_>>()?
            }
        };
        let values = values.iter().zip(fields).map(|(value, field)| self.element(value, field.item()));
        match (item.as_complex(), &values.collect::<PyResult<Vec<_>>>()?[..]) {
            (Some(Scalar::F32 | Scalar::F64), [re, im]) => {
                Ok(PyComplex::from_doubles(py, re.extract()?, im.extract()?).into_any())
            }
            (_, values) => Ok(PyTuple::new(py, values)?.into_any()),
        }
    }

    fn items<'py>(&self, object: &Bound<'py, PyAny>, length: Option<usize>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let parameter = self.parameter;
        let is_list = object.len().is_ok() && !object.is_instance_of::<PyMapping>();
        let Some(items) = object.try_iter().ok().filter(|_| is_list) else {
            return Err(PyTypeError::new_err(format!("`{parameter}` was given a `{}` for a list", type_name(object))));
        };
        let items = items.collect::<PyResult<Vec<_>>>()?;
        match length.filter(|&length| length != items.len()) {
            Some(length) => {
                Err(PyValueError::new_err(format!("`{parameter}` was given {} values for {length}", items.len())))
            }
            None => Ok(items),
        }
    }
}

/// The `base` of a returned array, which frees the kernel's block.
#[pyclass(frozen, module = "swath")]
pub struct Block(#[expect(dead_code, reason = "it owns the memory")] pub DynamicArray);

/// `returned` as a NumPy array, with no copy. `descr` is the dtype of its elements.
pub fn adopt<'py>(descr: &Descr<'py>, mut returned: DynamicArray) -> PyResult<Array<'py>> {
    let (shape, data) = (SmallVec::<[usize; 4]>::from(returned.shape()), returned.bytes_mut().as_mut_ptr());
    let owner = Bound::new(descr.py(), Block(returned))?;
    // SAFETY: the block has these elements, and nothing else reaches it.
    unsafe { array::over_memory(descr, &shape, data, owner.into_any()) }
}
