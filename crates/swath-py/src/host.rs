//! Python functions as the bodies of `extern fn`s.

#![allow(unsafe_code)]

use crate::array;
use crate::kernel::convert;
use crate::{dtype::Dtype, error::OrRaise};
use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit, prelude::*};
use std::{ptr, sync::Arc};
use swath::{Module, Signature, Type, Value};

/// All that a module's `extern fn`s hold of Python's objects.
///
/// The garbage collector cannot look into compiled code, so that shares these references instead of having its own. The
/// `Program`, which outlives its code, shows them to the collector.
pub struct Externs {
    /// The body of each, by its name.
    pub functions: Py<PyDict>,
    /// The exceptions that have yet to be reported, by the text that a trap has of each. A `#[parallel]` loop may raise
    /// several, on other threads than the one that reports the trap.
    raised: Py<PyDict>,
}

impl Externs {
    /// Supplies `functions` to `module`.
    pub fn define(module: &mut Module, functions: &Bound<'_, PyDict>) -> PyResult<Arc<Externs>> {
        let raised = PyDict::new(functions.py()).unbind();
        let externs = Arc::new(Externs { functions: functions.copy()?.unbind(), raised });
        for (name, function) in functions {
            let name: String = name.extract()?;
            if !function.is_callable() {
                return Err(PyTypeError::new_err(format!("the body of `extern fn {name}` must be callable")));
            }
            let signature = module.extern_signature(&name).or_raise()?;
            let parameters: Vec<Type> = signature.parameters().iter().map(|parameter| parameter.ty()).collect();
            let result = signature.results().first().map(|result| result.ty().element());
            let (externs, key) = (externs.clone(), name.clone());
            let body = move |words: &[u64]| {
                Python::attach(|py| {
                    let function = externs.functions.bind(py).as_any().get_item(&key);
                    // SAFETY: Swath passes the arguments of the signature that it is given below.
                    let outcome = function.and_then(|function| unsafe { call(&function, &signature, words) });
                    outcome.map_err(|exception| externs.remember(py, exception))
                })
            };
            module.define_raw(&name, &parameters, result, body).or_raise()?;
        }
        Ok(externs)
    }

    /// Gives the exception of a failed call its cause, if one of the functions has raised that.
    #[cold]
    pub fn blame(&self, py: Python<'_>, failure: PyErr) -> PyErr {
        let raised = self.raised.bind(py);
        let exceptions: Vec<_> = raised.iter().collect();
        raised.clear();
        let message = failure.value(py).to_string();
        for (text, exception) in exceptions {
            // `KeyboardInterrupt` and `SystemExit` are not the kernel's to report.
            if !exception.is_instance_of::<PyException>() {
                return PyErr::from_value(exception);
            }
            if message.ends_with(&text.to_string()) {
                failure.set_cause(py, Some(PyErr::from_value(exception)));
            }
        }
        failure
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.functions)?;
        visit.call(&self.raised)
    }

    fn remember(&self, py: Python<'_>, exception: PyErr) -> String {
        let text = exception.to_string();
        // If there is no memory for it, the trap still has the text.
        let _ = self.raised.bind(py).set_item(&text, exception.into_value(py));
        text
    }
}

/// A slice is passed as a copy, since Python could keep a view of it after the kernel has freed it.
///
/// # Safety
/// `words` holds valid arguments for `signature`.
unsafe fn call(function: &Bound<'_, PyAny>, signature: &Signature, words: &[u64]) -> PyResult<u64> {
    let (py, mut words) = (function.py(), words.iter().copied());
    let (mut arguments, mut written) = (Vec::new(), Vec::<(_, *mut u8, usize)>::new());
    for ty in signature.parameters().iter().map(|parameter| parameter.ty()) {
        let (word, element) = (words.next().unwrap_or_default(), ty.element());
        if let Type::Scalar(_) = ty {
            arguments.push(convert::to_python(py, Value::from_bits(element, word))?);
            continue;
        }
        let (start, length) =
            (ptr::with_exposed_provenance_mut(word as usize), words.next().unwrap_or_default() as usize);
        let (copy, bytes) = (array::empty(py, Dtype::of_scalar(element), &[length], &[0])?, length * element.bytes());
        // SAFETY: by this function's contract, and the copy is new and of that size.
        unsafe { ptr::copy_nonoverlapping(start, ptr::with_exposed_provenance_mut(array::address(&copy)), bytes) };
        let copy = convert::from_words(copy, element)?;
        if let Type::SliceMut(_) = ty {
            written.push((copy.clone(), start, length));
        } else {
            copy.getattr("flags")?.setattr("writeable", false)?;
        }
        arguments.push(copy);
    }
    let result = function.call1(PyTuple::new(py, arguments)?)?;
    let mutable = signature.parameters().iter().filter(|parameter| matches!(parameter.ty(), Type::SliceMut(_)));
    for (parameter, (changed, start, length)) in mutable.zip(written) {
        // The function may have given the array another size or dtype, or a `bool` another byte than 0 or 1.
        let element = parameter.ty().element();
        let copy = array::plain_copy(&convert::array(parameter, &changed)?, Dtype::of_scalar(element))?;
        if PyUntypedArrayMethods::len(&copy) != length {
            return Err(PyTypeError::new_err(format!("`{parameter}` was resized")));
        }
        // SAFETY: by this function's contract, and the copy is contiguous and of that size.
        unsafe {
            ptr::copy_nonoverlapping(
                ptr::with_exposed_provenance(array::address(&copy)),
                start,
                length * element.bytes(),
            )
        };
    }
    signature.results().first().map_or(Ok(0), |declared| Ok(convert::scalar(declared, &result)?.to_bits()))
}
