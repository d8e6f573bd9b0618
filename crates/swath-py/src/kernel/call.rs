//! Calls a compiled kernel on Python's objects.

#![allow(unsafe_code)]

use super::variant::{Feed, Variant};
use super::{Given, convert};
use crate::array::{self, Array, Span};
use crate::foreign::{self, Foreign};
use crate::{error::OrRaise, host::Externs};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::types::PyTuple;
use pyo3::{buffer::PyUntypedBuffer, exceptions::PyValueError, prelude::*};
use smallvec::SmallVec;
use swath::{Arg, Parameter, Type, Values};

/// The argument for a slice parameter. It keeps the memory alive.
struct Slice<'a, 'py> {
    parameter: &'a Parameter,
    feed: &'a Feed,
    /// Its place among the kernel's parameters.
    index: usize,
    owner: Owner<'py>,
    span: Span,
    is_contiguous: bool,
    /// What the kernel works on, if it cannot use the owner's memory.
    copy: Option<Array<'py>>,
}

enum Owner<'py> {
    Array(Array<'py>),
    /// While it is held, a `bytearray` cannot be resized, nor a file mapping closed.
    Buffer(Bound<'py, PyAny>, #[expect(dead_code)] PyUntypedBuffer),
}

/// `given` has an argument for each of the variant's slots.
pub fn call<'py>(
    py: Python<'py>,
    variant: &Variant,
    given: &Given<'_, 'py>,
    externs: &Externs,
) -> PyResult<Bound<'py, PyAny>> {
    let signature = variant.kernel.signature();
    let mut arguments = SmallVec::<[Arg; 8]>::new();
    let (mut slices, mut foreign) = (SmallVec::<[Slice; 4]>::new(), Foreign::default());
    for (index, (parameter, feed)) in signature.parameters().iter().zip(&variant.feeds).enumerate() {
        let object = match feed.slot.and_then(|slot| given[slot]) {
            Some(argument) if feed.is_field => convert::part(parameter, &argument)?,
            Some(argument) => argument.to_owned(),
            None => array::empty(py, feed.dtype, &[parameter.length().unwrap_or(1)], &[0])?.into_any(),
        };
        arguments.push(match feed.ty {
            Type::Scalar(_) => convert::scalar(parameter, &object)?.into(),
            _ => {
                slices.push(Slice::new(parameter, feed, index, object, &mut foreign)?);
                false.into()
            }
        });
    }
    if let Some(values) = foreign.values().filter(|values| values.len() > 1) {
        foreign::call(py, "check_arguments", (values,))?;
    }
    for (count, slice) in slices.iter().enumerate() {
        slices[..count].iter().try_for_each(|earlier| earlier.check_apart(slice))?;
    }
    for slice in &mut slices {
        // SAFETY: `slices` outlives the call, and none that is written overlaps another.
        arguments[slice.index] = unsafe { slice.argument() }?;
    }
    // Nothing tells how long a call will take, and giving up the GIL takes little.
    let outcome = crate::interrupt::detached(py, || variant.kernel.call(&mut arguments[..]))?;
    let values: Values = outcome.or_raise().map_err(|failure| externs.blame(py, failure))?;

    for slice in slices.iter().filter(|slice| slice.is_mutable()) {
        slice.copy.as_ref().map(|copy| array::copy_into(&slice.array()?, copy)).transpose()?;
    }
    match values[..] {
        [] if !variant.has_array_result => return Ok(py.None().into_bound(py)),
        [only] if signature.results()[0].name() == "result" => return convert::to_python(py, only),
        _ => {}
    }
    let mut parts = SmallVec::<[_; 4]>::new();
    for (result, &value) in signature.results().iter().zip(values.iter()) {
        parts.push((result.name(), convert::to_python(py, value)?));
    }
    for slice in slices.iter().filter(|slice| slice.parameter.is_result()) {
        let array = slice.array()?.into_any();
        parts.push((
            slice.parameter.name(),
            if slice.parameter.is_scalar() { array.call_method0("item")? } else { array },
        ));
    }
    match &parts[..] {
        [("result.0", first), ("result.1", second)] => Ok(PyTuple::new(py, [first, second])?.into_any()),
        _ => convert::assemble(py, &parts, 0),
    }
}

impl<'a, 'py> Slice<'a, 'py> {
    #[inline]
    fn new(
        parameter: &'a Parameter,
        feed: &'a Feed,
        index: usize,
        object: Bound<'py, PyAny>,
        foreign: &mut Foreign<'py>,
    ) -> PyResult<Self> {
        let (dtype, is_mutable) = (feed.dtype, matches!(feed.ty, Type::SliceMut(_)));
        let object = match object.cast_into_exact::<PyUntypedArray>() {
            Ok(array) if let Some(span) = Span::of_plain(&array, dtype, is_mutable) => {
                let owner = Owner::Array(array);
                return Ok(Slice { parameter, feed, index, owner, span, is_contiguous: true, copy: None });
            }
            Ok(array) => array.into_any(),
            Err(other) => other.into_inner(),
        };
        // NumPy would take a microsecond to make a view of the buffer.
        if !object.is_instance_of::<PyUntypedArray>()
            && array::has_buffer(&object)
            && let Ok(buffer) = PyUntypedBuffer::get(&object)
            && array::buffer_dtype(&buffer) == Some(dtype)
            && buffer.dimensions() > 0
            && buffer.is_c_contiguous()
            && !(buffer.readonly() && is_mutable)
        {
            let (span, owner) = (Span::of_buffer(&buffer), Owner::Buffer(object, buffer));
            return Ok(Slice { parameter, feed, index, owner, span, is_contiguous: true, copy: None });
        }
        let array = convert::array(parameter, &object)?;
        // Only an object that has been converted can have had labels.
        if !object.is_instance_of::<PyUntypedArray>() && !convert::is_sequence(&object) {
            foreign.add(parameter.name(), &object)?;
        }
        let is_contiguous = array.is_c_contiguous() && array::is_addressable(&array, dtype);
        Ok(Slice {
            parameter,
            feed,
            index,
            span: Span::of(&array, dtype),
            owner: Owner::Array(array),
            is_contiguous,
            copy: None,
        })
    }

    fn is_mutable(&self) -> bool {
        matches!(self.feed.ty, Type::SliceMut(_))
    }

    fn array(&self) -> PyResult<Array<'py>> {
        match &self.owner {
            Owner::Array(array) => Ok(array.clone()),
            Owner::Buffer(object, _) => convert::foreign_array(self.parameter.name(), object),
        }
    }

    /// Views with gaps, such as two columns of a table, may interleave. Two that are used in place have no gaps.
    fn check_apart(&self, other: &Slice<'a, 'py>) -> PyResult<()> {
        if !(self.is_mutable() || other.is_mutable()) || !self.span.overlaps(&other.span) {
            return Ok(());
        }
        let (first, second) = (self.array()?, other.array()?);
        let have_gaps = !(self.is_contiguous && other.is_contiguous);
        if have_gaps && !array::numpy(first.py()).call_method1("shares_memory", (&first, second))?.is_truthy()? {
            return Ok(());
        }
        let (written, other) = if self.is_mutable() { (self, other) } else { (other, self) };
        let (written, other) = (written.parameter.name(), other.parameter.name());
        Err(PyValueError::new_err(format!("`{written}` is written to, so it must not overlap `{other}`")))
    }

    /// # Safety
    /// `self` lives for `'b`, and has passed `check_apart` with every other slice of the call.
    unsafe fn argument<'b>(&mut self) -> PyResult<Arg<'b>> {
        let (element, dtype, is_mutable) = (self.feed.ty.element(), self.feed.dtype, self.is_mutable());
        if self.is_contiguous
            // SAFETY: by this function's contract, and `Slice::new` has refused to write to what is read-only.
            && let Ok(argument) = unsafe { self.span.argument(element, is_mutable) }
        {
            return Ok(argument);
        }
        let copy = self.copy.insert(array::plain_copy(&self.array()?, dtype)?);
        // SAFETY: by this function's contract, and nothing else knows of the copy.
        unsafe { Span::of(copy, dtype).argument(element, is_mutable) }.or_raise()
    }
}
