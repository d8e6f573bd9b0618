//! What the native part uses of Python's side. All of it is fetched when the package is imported.
//!
//! Fetching on first use would not survive `fork`. An import, like a `PyOnceLock`, holds a lock while other threads run.
//! If one of those forks, the child inherits that lock, and waits for ever at its own first use.

use crate::{dtype::Dtype, error::type_name};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::types::{IntoPyDict, PyDict, PyMapping, PyString};
use pyo3::{prelude::*, sync::PyOnceLock};

pub struct Imports {
    pub numpy: Py<PyModule>,
    pub copy: Py<PyModule>,
    pub threading: Py<PyModule>,
    /// `_errors.py`, `_foreign.py`, `_jit` and `_syntax.py`.
    pub errors: Py<PyModule>,
    pub foreign: Py<PyModule>,
    pub jit: Py<PyModule>,
    pub syntax: Py<PyModule>,
    /// `sys._getframe`
    pub get_frame: Py<PyAny>,
    /// The methods of the `ContextVar` that has the arguments of the last `evaluate`.
    pub get_last: Py<PyAny>,
    pub set_last: Py<PyAny>,
    /// NumPy's object for each `Dtype`, in their order.
    pub descrs: Vec<Py<PyArrayDescr>>,
    pub names: Names,
}

/// The attributes that a repeated call looks up.
pub struct Names {
    pub asarray: Py<PyString>,
    pub co_flags: Py<PyString>,
    pub dtype: Py<PyString>,
    pub f_code: Py<PyString>,
    pub f_globals: Py<PyString>,
    pub f_locals: Py<PyString>,
}

static IMPORTS: PyOnceLock<Imports> = PyOnceLock::new();

#[inline]
pub fn imports(py: Python<'_>) -> &'static Imports {
    IMPORTS.get(py).expect("the package has been imported")
}

/// `module` is `_swath`, with all its functions.
pub fn import_all(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let import = |name| py.import(name).map(Bound::unbind);
    let name = |name| PyString::intern(py, name).unbind();
    let fetch = || {
        let default = [("default", py.None())].into_py_dict(py)?;
        let last = py.import("contextvars")?.call_method("ContextVar", ("swath.evaluate",), Some(&default))?;
        Ok::<_, PyErr>(Imports {
            numpy: import("numpy")?,
            copy: import("copy")?,
            threading: import("threading")?,
            errors: import("swath._errors")?,
            foreign: import("swath._foreign")?,
            jit: import("swath._jit")?,
            syntax: import("swath._syntax")?,
            get_frame: py.import("sys")?.getattr("_getframe")?.unbind(),
            get_last: last.getattr("get")?.unbind(),
            set_last: last.getattr("set")?.unbind(),
            descrs: Dtype::names().map(|name| Ok(PyArrayDescr::new(py, name)?.unbind())).collect::<PyResult<_>>()?,
            names: Names {
                asarray: name("asarray"),
                co_flags: name("co_flags"),
                dtype: name("dtype"),
                f_code: name("f_code"),
                f_globals: name("f_globals"),
                f_locals: name("f_locals"),
            },
        })
    };
    IMPORTS.get_or_try_init(py, fetch)?;
    use_bindings_once(module)
}

/// PyO3 and the `numpy` crate also fetch some things on first use. This does each operation that would reach one.
fn use_bindings_once(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let truth = imports(py).numpy.bind(py).getattr("True_")?;
    truth.extract::<bool>()?;
    truth.is_instance_of::<PyMapping>();
    type_name(&truth);
    PyDict::new(py).try_iter()?.size_hint();
    Dtype::of(Dtype::Bool.descr(py));
    py.get_type::<crate::kernel::Block>();
    crate::jit::ufunc::prepare(py);
    PyArrayDescr::new(py, [("x", "f4", 2)])?.get_field("x")?.0.shape();
    // An argument of the wrong type makes an exception, and adds a note to it.
    let _refusal = module.call_method1("set_num_threads", (py.None(),)).map_err(|error| error.to_string());
    Ok(())
}
