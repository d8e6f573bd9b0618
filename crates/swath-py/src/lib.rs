//! `swath._swath`, the native part of the Python package. `docs/python.md` is its manual.
//!
//! All that a repeated call does is here. What happens once, such as parsing an expression, is in `python/swath`.
//!
//! Locks are taken, and kernels are compiled, only while the GIL is held. `os.fork` holds it too, so a child never
//! inherits a lock that is taken. Only compiled code runs without it. Nothing is imported on first use: see `python`.

mod array;
mod dtype;
mod error;
mod evaluate;
mod foreign;
mod host;
mod interrupt;
mod jit;
mod kernel;
mod program;
mod python;

use pyo3::{
    exceptions::{PyRuntimeWarning, PyValueError},
    prelude::*,
};
use std::sync::{Mutex, MutexGuard, PoisonError};
use swath::Threads;

#[pymodule(gil_used = true)]
fn _swath(module: &Bound<'_, PyModule>) -> PyResult<()> {
    if let Some(warning) = swath::Target::native_warning() {
        module.py().import("warnings")?.call_method1("warn", (warning, module.py().get_type::<PyRuntimeWarning>()))?;
    }
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<program::Program>()?;
    module.add_class::<kernel::Kernel>()?;
    module.add_class::<jit::Dispatcher>()?;
    module.add_class::<interrupt::Canceller>()?;
    module.add_function(wrap_pyfunction!(evaluate::evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate::re_evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate::validate, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate::explain, module)?)?;
    module.add_function(wrap_pyfunction!(jit::ufunc::make_ufunc, module)?)?;
    module.add_function(wrap_pyfunction!(get_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(set_num_threads, module)?)?;
    interrupt::prepare(module.py())?;
    python::import_all(module)
}

/// How many threads share a parallel loop.
#[pyfunction]
fn get_num_threads() -> usize {
    Threads::default_count()
}

/// Sets how many threads share a parallel loop, for the whole process, and returns the previous number.
#[pyfunction]
fn set_num_threads(count: isize) -> PyResult<usize> {
    if count < 1 {
        return Err(PyValueError::new_err(format!("the number of threads must be at least 1, not {count}")));
    }
    let previous = Threads::default_count();
    Threads::set_default_count(count.unsigned_abs());
    Ok(previous)
}

/// No Python code may run while the guard lives: it could hand the GIL to a thread that then waits here.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
