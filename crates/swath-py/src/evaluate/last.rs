//! The arguments of the last `evaluate`, for `re_evaluate`. Each thread and each `asyncio` task has its own.

use crate::python::imports;
use pyo3::types::{PyString, PyTuple, PyWeakrefReference};
use pyo3::{exceptions::PyRuntimeError, prelude::*};

/// `texts` are the expression, the order, the casting and the optimization. `out` is not kept alive.
pub fn remember(py: Python<'_>, texts: [&str; 4], out: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
    // In a loop nothing changes, and looking is quicker than setting.
    let is_known = |last: &Bound<'_, PyTuple>| {
        let is_same = |(item, text): (Borrowed<PyAny>, &str)| item.extract::<&str>().is_ok_and(|item| item == text);
        last.len() == texts.len() && last.iter_borrowed().zip(texts).all(is_same)
    };
    if out.is_none() && imports(py).get_last.bind(py).call0()?.cast().is_ok_and(is_known) {
        return Ok(());
    }
    let mut items = Vec::from(texts.map(|text| PyString::new(py, text).into_any()));
    items.extend(out.map(PyWeakrefReference::new).transpose()?.map(Bound::into_any));
    imports(py).set_last.bind(py).call1((PyTuple::new(py, items)?,)).map(drop)
}

/// Gives no `out` if that has died.
pub fn recall(py: Python<'_>) -> PyResult<([String; 4], Option<Bound<'_, PyAny>>)> {
    let Ok(last) = imports(py).get_last.bind(py).call0()?.cast_into::<PyTuple>() else {
        return Err(PyRuntimeError::new_err("`re_evaluate` needs an earlier `evaluate` or `validate` in this thread"));
    };
    let out = last.iter().nth(4).map(|reference| reference.call0()).transpose()?;
    Ok((last.get_slice(0, 4).extract()?, out.filter(|out| !out.is_none())))
}
