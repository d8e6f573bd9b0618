//! Arguments that are not plain arrays, such as masked arrays and series. `_foreign.py` has the rules for them.

use crate::{array::Array, python::imports};
use numpy::PyUntypedArray;
use pyo3::{call::PyCallArgs, prelude::*, types::PyDict};

/// Those of a call, by name. For most calls there is none, which costs nothing.
#[derive(Default)]
pub struct Foreign<'py>(Option<Bound<'py, PyDict>>);

impl<'py> Foreign<'py> {
    #[cold]
    pub fn add(&mut self, name: &str, value: &Bound<'py, PyAny>) -> PyResult<()> {
        self.0.get_or_insert_with(|| PyDict::new(value.py())).set_item(name, value)
    }

    /// Only an object that has been converted to an array can have had labels.
    pub fn add_if_converted(&mut self, name: &str, object: &Bound<'py, PyAny>) -> PyResult<()> {
        let is_plain = object.is_instance_of::<PyUntypedArray>() || crate::kernel::convert::is_sequence(object);
        if is_plain { Ok(()) } else { self.add(name, object) }
    }

    #[inline]
    pub fn values(&self) -> Option<&Bound<'py, PyDict>> {
        self.0.as_ref()
    }
}

/// The elements of an array of any library, or of a list. It is an error if some are masked or missing.
pub fn plain<'py>(name: &str, object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    match object.cast_exact::<PyUntypedArray>() {
        Ok(array) => Ok(array.clone()),
        Err(_) => Ok(call(object.py(), "plain", (name, object))?.cast_into()?),
    }
}

/// Calls a function of `_foreign.py`.
#[cold]
pub fn call<'py>(py: Python<'py>, function: &str, arguments: impl PyCallArgs<'py>) -> PyResult<Bound<'py, PyAny>> {
    imports(py).foreign.bind(py).call_method1(function, arguments)
}
