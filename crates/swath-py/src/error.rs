//! Swath's errors as the exceptions of `_errors.py`.

use crate::python::imports;
use pyo3::prelude::*;
use swath::ErrorKind;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for swath::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| exception(py, &error).map_or_else(|other| other, PyErr::from_value)))
    }
}

#[cold]
fn exception<'py>(py: Python<'py>, error: &swath::Error) -> PyResult<Bound<'py, PyAny>> {
    let class = match error.kind() {
        ErrorKind::Compile => "CompileError",
        ErrorKind::Usage => "UsageError",
        ErrorKind::Unavailable => "UnavailableError",
        ErrorKind::Trap(_) => "Trap",
        _ => "Error",
    };
    let exception = imports(py).errors.bind(py).getattr(class)?.call1((error.to_string(),))?;
    exception.setattr("location", error.location().map(|at| (&at.file, at.line, at.column)))?;
    if let ErrorKind::Trap(trap) = error.kind() {
        exception.setattr("kind", trap.to_string())?;
        exception.setattr("index", error.index_and_length().map(|(index, _)| index))?;
        exception.setattr("length", error.index_and_length().map(|(_, length)| length))?;
    }
    Ok(exception)
}

/// The name of an object's type, for a message.
pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string())
}
