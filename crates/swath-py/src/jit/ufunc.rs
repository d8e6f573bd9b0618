//! Makes a real NumPy ufunc whose loops are compiled functions. NumPy so does the broadcasting, `out`, `axis` and `reduce`.
//!
//! ```text
//! "(n),()->(n)" on a (5, 8) matrix and a number       calls the loop with views of the shapes (5, 8), (5,) and (5, 8)
//! ```

#![allow(unsafe_code)]

use crate::array;
use numpy::npyffi::{PY_UFUNC_API, PyUFuncGenericFunction, PyUFuncObject, npy_intp};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;
use std::ffi::{CString, c_char, c_int, c_void};
use std::{ptr, sync::Mutex};

/// For one combination of dtypes.
#[derive(FromPyObject)]
struct Loop(Py<PyAny>, Vec<Operand>);

/// Its dtype, the numbers of its core dimensions, and whether it may be written.
#[derive(FromPyObject)]
struct Operand(Py<PyArrayDescr>, Vec<usize>, bool);

/// What the ufunc points into. It keeps this alive.
#[pyclass(frozen)]
struct Tables(#[expect(dead_code, reason = "it owns the memory")] Mutex<Box<dyn Send>>);

/// See `use_bindings_once`.
pub fn prepare(py: Python<'_>) {
    py.get_type::<Tables>();
    // SAFETY: the GIL is held.
    unsafe { PY_UFUNC_API.PyUFunc_clearfperr(py) };
}

/// `identity` is one of NumPy's `PyUFunc_Zero` and its kin. Each loop has the same operands but for their dtypes.
#[pyfunction]
pub fn make_ufunc<'py>(
    py: Python<'py>,
    name: CString,
    layout: Option<CString>,
    inputs: c_int,
    identity: c_int,
    loops: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let loops: Vec<Loop> = loops.extract()?;
    let outputs = loops.first().map_or(0, |first| first.1.len() as c_int) - inputs;
    let mut functions: Vec<PyUFuncGenericFunction> = vec![Some(run); loops.len()];
    let mut data: Vec<usize> = loops.iter().map(|each| ptr::from_ref(each).expose_provenance()).collect();
    let mut types: Vec<c_char> =
        loops.iter().flat_map(|each| &each.1).map(|it| it.0.bind(py).num() as c_char).collect();
    // SAFETY: the tables have an entry for each loop, and live as long as the ufunc, whose `obj` NumPy releases.
    unsafe {
        let made = PY_UFUNC_API.PyUFunc_FromFuncAndDataAndSignature(
            py,
            functions.as_mut_ptr(),
            data.as_mut_ptr().cast(),
            types.as_mut_ptr(),
            loops.len() as c_int,
            inputs,
            outputs,
            identity,
            name.as_ptr(),
            ptr::null(),
            0,
            layout.as_ref().map_or(ptr::null(), |layout| layout.as_ptr()),
        );
        let ufunc = Bound::from_owned_ptr_or_err(py, made)?;
        let tables = Py::new(py, Tables(Mutex::new(Box::new((functions, data, types, name, loops)))))?;
        (*made.cast::<PyUFuncObject>()).fields.obj = tables.into_ptr();
        Ok(ufunc)
    }
}

/// An exception stays set, and NumPy raises it when it has run out of loops to call.
unsafe extern "C" fn run(starts: *mut *mut c_char, extents: *mut npy_intp, steps: *mut npy_intp, data: *mut c_void) {
    // SAFETY: `data` is what `make_ufunc` has given NumPy for this loop.
    let Loop(function, operands) = unsafe { &*data.cast::<Loop>() };
    Python::attach(|py| {
        if PyErr::occurred(py) {
            return;
        }
        // The steps of the core dimensions follow those of the outer one.
        let mut core_steps = operands.len()..;
        // SAFETY: NumPy describes each operand so, and the compiled function keeps none of the views.
        let view = |(number, Operand(descr, core, is_writable)): (usize, &Operand)| unsafe {
            let core = core.iter().map(|dimension| dimension + 1).zip(&mut core_steps);
            let (shape, mut strides): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
                [(0, number)].into_iter().chain(core).map(|at| (*extents.add(at.0) as usize, *steps.add(at.1))).unzip();
            let address = (*starts.add(number)).expose_provenance();
            array::view_of_memory(descr.bind(py), (&shape, &mut strides), address, *is_writable, None)
        };
        let views = operands.iter().enumerate().map(view).collect::<PyResult<SmallVec<[_; 4]>>>();
        if let Err(exception) = views.and_then(|views| function.call1(py, PyTuple::new(py, views)?)) {
            exception.restore(py);
        }
        // SAFETY: the GIL is held. Vector code sets these flags in lanes that it does not use.
        unsafe { PY_UFUNC_API.PyUFunc_clearfperr(py) };
    })
}
