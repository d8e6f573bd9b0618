//! Calls a compiled kernel on Python's objects.

#![allow(unsafe_code)]

use super::variant::{Feed, Variant};
use super::view::{self, View};
use super::{Given, convert, item, overlap};
use crate::array::{self, Array, Span};
use crate::foreign::{self, Foreign};
use crate::{error::OrRaise, host::Externs};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::types::PyTuple;
use pyo3::{buffer::PyUntypedBuffer, exceptions::PyValueError, prelude::*};
use smallvec::SmallVec;
use swath::{Arg, Output, Parameter, Strides, Type, Values};

/// The argument for a slice, for one row of a slice of slices, or for a view. It keeps the memory alive.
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
    let signature = &variant.signature;
    let (mut views, mut rows) = (Vec::new(), Vec::<Vec<Arg>>::new());
    let mut arguments = SmallVec::<[Arg; 8]>::new();
    let (mut slices, mut foreign) = (SmallVec::<[Slice; 4]>::new(), Foreign::default());
    for (index, (parameter, feed)) in signature.parameters().iter().zip(&variant.feeds).enumerate() {
        let object = match feed.slot.and_then(|slot| given[slot]) {
            Some(argument) if feed.is_field => convert::part(parameter, &argument)?,
            Some(argument) => argument.to_owned(),
            None => {
                let descr = feed.descr.as_ref().map(|descr| Ok(descr.bind(py).clone()));
                let descr = descr.unwrap_or_else(|| item::scalar_descr(py, feed.ty.element()))?;
                array::empty_of(&descr, &[parameter.length().unwrap_or(1)])?.into_any()
            }
        };
        match (feed.ty, &feed.descr) {
            (Type::Scalar(_), _) => {
                arguments.push(convert::scalar(parameter, &object)?.into());
                continue;
            }
            (_, Some(descr)) => {
                let view = View::new(parameter, descr.bind(py), &object)?;
                slices.push(Slice::of_view(parameter, feed, index, &view));
                views.push((index, view));
                foreign.add_if_converted(parameter.name(), &object)?;
            }
            (Type::Rows(_) | Type::RowsMut(_), _) => {
                for row in convert::rows(parameter, &object)? {
                    slices.push(Slice::new(parameter, feed, index, row, &mut Foreign::default())?);
                }
            }
            _ => slices.push(Slice::new(parameter, feed, index, object, &mut foreign)?),
        }
        arguments.push(false.into());
    }
    if let Some(values) = foreign.values().filter(|values| values.len() > 1) {
        foreign::call(py, "check_arguments", (values,))?;
    }
    overlap::for_each_clash(&slices, |slice| (&slice.span, slice.is_mutable()), Slice::check_apart)?;

    if variant.has_rows {
        rows.resize_with(variant.feeds.len(), Vec::new);
    }
    for slice in slices.iter_mut().filter(|slice| slice.feed.descr.is_none()) {
        // SAFETY: `slices` outlives the call, and none that is written overlaps another.
        let argument = unsafe { slice.argument() }?;
        match slice.feed.ty {
            Type::Rows(_) | Type::RowsMut(_) => rows[slice.index].push(argument),
            _ => arguments[slice.index] = argument,
        }
    }
    for ((argument, feed), rows) in arguments.iter_mut().zip(&variant.feeds).zip(&mut rows) {
        if let Type::Rows(element) | Type::RowsMut(element) = feed.ty {
            *argument = Arg::from_rows(element, rows).or_raise()?;
        }
    }
    let mut strides = SmallVec::<[Strides; 4]>::new();
    for (index, view) in &views {
        // SAFETY: as for the slices.
        arguments[*index] = unsafe { view.argument() }?;
        strides.extend(variant.feeds[*index].fixes_strides.then(|| view.strides()));
    }

    let (kernel, mut parts) = (variant.kernel(&strides)?, SmallVec::<[_; 4]>::new());
    if variant.returned.is_empty() {
        let values: Values = run(py, &kernel, &mut arguments, externs)?;
        for (result, &value) in signature.results().iter().zip(values.iter()) {
            parts.push((result, convert::to_python(py, value)?));
        }
    } else {
        let (outputs, mut descrs): (Vec<Output>, _) =
            (run(py, &kernel, &mut arguments, externs)?, variant.returned.iter());
        for (result, output) in signature.results().iter().zip(outputs) {
            parts.push(match output {
                Output::Scalar(value) => (result, convert::to_python(py, value)?),
                Output::Array(array) if let Some(descr) = descrs.next() => {
                    (result, view::adopt(descr.bind(py), array)?.into_any())
                }
                _ => unreachable!("a result is a scalar or an array with a dtype"),
            });
        }
    }
    for slice in slices.iter().filter(|slice| slice.is_mutable()) {
        slice.copy.as_ref().map(|copy| array::copy_into(&slice.array()?, copy)).transpose()?;
        if slice.parameter.is_result() {
            parts.push((slice.parameter, slice.result()?));
        }
    }
    match &parts[..] {
        [] => Ok(py.None().into_bound(py)),
        [(only, value)] if only.name() == "result" => Ok(value.clone()),
        [(a, first), (b, second)] if (a.name(), b.name()) == ("result.0", "result.1") => {
            Ok(PyTuple::new(py, [first, second])?.into_any())
        }
        _ => convert::assemble(py, &parts, 0),
    }
}

fn run<R: swath::Results + Send>(
    py: Python<'_>,
    kernel: &swath::Kernel,
    arguments: &mut [Arg],
    externs: &Externs,
) -> PyResult<R> {
    // Nothing tells how long a call will take, and giving up the GIL takes little.
    crate::interrupt::detached(py, || kernel.call(arguments))?.or_raise().map_err(|failure| externs.blame(py, failure))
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
        let (dtype, is_mutable) = (feed.dtype, feed.ty.is_mutable());
        let is_numpys = !item::is_borrowed(feed.ty.element());
        let object = match object.cast_into_exact::<PyUntypedArray>() {
            Ok(array) if is_numpys && let Some(span) = Span::of_plain(&array, dtype, is_mutable) => {
                let owner = Owner::Array(array);
                return Ok(Slice { parameter, feed, index, owner, span, is_contiguous: true, copy: None });
            }
            Ok(array) => array.into_any(),
            Err(other) => other.into_inner(),
        };
        // NumPy would take a microsecond to make a view of the buffer.
        if is_numpys
            && !object.is_instance_of::<PyUntypedArray>()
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
        foreign.add_if_converted(parameter.name(), &object)?;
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

    fn of_view(parameter: &'a Parameter, feed: &'a Feed, index: usize, view: &View<'a, 'py>) -> Self {
        let span = Span::with_item_size(&view.array, view.array.dtype().itemsize());
        let (is_contiguous, owner) = (view.array.is_contiguous(), Owner::Array(view.array.clone()));
        Slice { parameter, feed, index, owner, span, is_contiguous, copy: view.copy.clone() }
    }

    /// What the kernel has written here.
    fn result(&self) -> PyResult<Bound<'py, PyAny>> {
        let (array, element) = (self.array()?, self.feed.ty.element());
        match (self.parameter.is_scalar(), &self.feed.descr) {
            (true, None) => convert::only_element(&array, element),
            (true, Some(_)) => array.call_method0("item"),
            (false, None) => convert::from_words(array, element),
            (false, Some(_)) => Ok(array.into_any()),
        }
    }

    fn is_mutable(&self) -> bool {
        self.feed.ty.is_mutable()
    }

    fn array(&self) -> PyResult<Array<'py>> {
        match &self.owner {
            Owner::Array(array) => Ok(array.clone()),
            Owner::Buffer(object, _) => convert::foreign_array(self.parameter.name(), object),
        }
    }

    /// Their spans overlap, and one is written to. But views with gaps, such as two columns of a table, may interleave.
    #[cold]
    fn check_apart(&self, other: &Slice<'a, 'py>) -> PyResult<()> {
        let (first, second) = (self.array()?, other.array()?);
        let have_gaps = !(self.is_contiguous && other.is_contiguous);
        if have_gaps && !array::numpy(first.py()).call_method1("shares_memory", (&first, second))?.is_truthy()? {
            return Ok(());
        }
        if self.index == other.index {
            let name = self.parameter.name();
            return Err(PyValueError::new_err(format!("`{name}` is written to, so its rows must not overlap")));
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
