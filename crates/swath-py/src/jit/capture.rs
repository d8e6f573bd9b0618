//! What a function reads from outside: globals, the variables of enclosing functions, and attributes of those.
//!
//! Each starts as a constant, and every call checks that it is still the same object. An array, a list, and whatever has
//! changed once, is passed like an argument instead.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// A name in a dict, or an attribute of any other object.
pub struct Place {
    holder: Py<PyAny>,
    name: Py<PyString>,
}

impl Place {
    pub fn new(holder: &Bound<'_, PyAny>, name: &str) -> Place {
        Place { holder: holder.clone().unbind(), name: PyString::intern(holder.py(), name).unbind() }
    }

    #[inline]
    pub fn fetch<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        match self.holder.bind(py).cast_exact::<PyDict>() {
            Ok(globals) => globals.get_item(&self.name).ok().flatten(),
            Err(_) => self.holder.bind(py).getattr(&self.name).ok(),
        }
    }

    pub fn is(&self, other: &Place) -> bool {
        self.holder.is(&other.holder) && self.name.is(&other.name)
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Place {
        Place { holder: self.holder.clone_ref(py), name: self.name.clone_ref(py) }
    }

    pub fn holder(&self) -> &Py<PyAny> {
        &self.holder
    }
}

/// What compiled code takes a place to hold. A global that holds nothing lets a built-in show.
pub struct Guard {
    pub place: Place,
    pub expected: Option<Py<PyAny>>,
}

impl Guard {
    #[inline]
    pub fn holds(&self, py: Python<'_>) -> bool {
        self.place.fetch(py).map(|it| it.as_ptr()) == self.expected.as_ref().map(Py::as_ptr)
    }
}
