//! `swath.evaluate`: an expression on arrays, as one kernel.
//!
//! | step | when | where |
//! | --- | --- | --- |
//! | parse the text | once for each text | `expression` |
//! | find the operands, and fold Python's numbers | each call | `scope`, `operands` |
//! | broadcast, and order and join the loops | each call | `job`, with `swath_array` |
//! | ask NumPy for the types, and build the kernel | once for each kind of operands | `formula`, `ufuncs`, `kernel` |
//! | call it, and warn of divisions by zero | each call | `job`, `hazard` |

mod expression;
mod formula;
mod hazard;
mod job;
mod kernel;
mod last;
pub mod number;
mod operands;
mod scope;
pub mod ufuncs;

use crate::error::{OrRaise, type_name};
use crate::{array::Array, foreign};
use expression::Expression;
use job::{Job, Layout, Settings};
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use scope::Scope;
use swath::with_default_float_mode;

/// Evaluates the expression `ex` on arrays, as one fused and parallel kernel, with NumPy's broadcasting and types.
///
/// Names are looked up in `local_dict` and then in `global_dict`, which default to the caller's variables. The result
/// is written to `out`, if it is given and `casting` allows; it may overlap the operands. Otherwise a new array is laid
/// out in `order`. Unless `optimization` is "aggressive", a power such as `x**5` is not turned into multiplications.
#[pyfunction]
#[pyo3(signature = (
    ex, local_dict = None, global_dict = None, out = None, order = "K", casting = "same_kind", *,
    optimization = "aggressive"
))]
#[expect(clippy::too_many_arguments, reason = "they are numexpr's")]
pub fn evaluate<'py>(
    py: Python<'py>,
    ex: &str,
    local_dict: Option<Bound<'py, PyAny>>,
    global_dict: Option<Bound<'py, PyAny>>,
    out: Option<Bound<'py, PyAny>>,
    order: &str,
    casting: &str,
    optimization: &str,
) -> PyResult<Array<'py>> {
    start(py, [ex, order, casting, optimization], [local_dict, global_dict], out, Job::run)
}

/// Evaluates the last expression of this thread or task again, with the same options, and the same `out` if that lives.
#[pyfunction]
#[pyo3(signature = (local_dict = None, global_dict = None))]
pub fn re_evaluate<'py>(
    py: Python<'py>,
    local_dict: Option<Bound<'py, PyAny>>,
    global_dict: Option<Bound<'py, PyAny>>,
) -> PyResult<Array<'py>> {
    let (texts, out) = last::recall(py)?;
    start(py, texts.each_ref().map(String::as_str), [local_dict, global_dict], out, Job::run)
}

/// Readies `ex` for `re_evaluate`, and returns the exception that `evaluate` would raise before it computes, or None.
#[pyfunction]
#[pyo3(signature = (
    ex, local_dict = None, global_dict = None, out = None, order = "K", casting = "same_kind", *,
    optimization = "aggressive"
))]
#[expect(clippy::too_many_arguments, reason = "they are numexpr's")]
pub fn validate<'py>(
    py: Python<'py>,
    ex: &str,
    local_dict: Option<Bound<'py, PyAny>>,
    global_dict: Option<Bound<'py, PyAny>>,
    out: Option<Bound<'py, PyAny>>,
    order: &str,
    casting: &str,
    optimization: &str,
) -> PyResult<Option<PyErr>> {
    match start(py, [ex, order, casting, optimization], [local_dict, global_dict], out, |_, _| Ok(())) {
        Err(error) if !error.is_instance_of::<PyException>(py) => Err(error),
        outcome => Ok(outcome.err()),
    }
}

/// Checks the arguments of `evaluate`, and gives its job to `finish`.
fn start<'py, T>(
    py: Python<'py>,
    texts @ [ex, order, casting, optimization]: [&str; 4],
    [locals, globals]: [Option<Bound<'py, PyAny>>; 2],
    out: Option<Bound<'py, PyAny>>,
    finish: impl FnOnce(Job<'py>, &Expression) -> PyResult<T>,
) -> PyResult<T> {
    let orders = [("K", Layout::Keep), ("C", Layout::C), ("F", Layout::Fortran), ("A", Layout::Any)];
    let castings = ["same_kind", "safe", "unsafe", "equiv", "no"].map(|name| (name, name));
    let optimizations = [("aggressive", true), ("moderate", false), ("none", false)];
    let settings = Settings {
        order: choose("order", order, &orders)?,
        casting: choose("casting", casting, &castings)?,
        multiplies_powers: choose("optimization", optimization, &optimizations)?,
    };
    let no_array = |out| PyTypeError::new_err(format!("`out` must be a NumPy array, not a `{}`", type_name(out)));
    let out = out.as_ref().map(|out| out.cast::<PyUntypedArray>().map_err(|_| no_array(out))).transpose()?;
    // A mask would go on hiding results, and a unit would claim them.
    out.map(|out| foreign::plain("out", out)).transpose()?;
    // Python reads the literals and folds the numbers, with the CPU's arithmetic.
    with_default_float_mode(|| {
        let expression = Expression::parse(py, ex)?;
        let job = prepare(&expression, Scope::new(py, locals, globals)?, out, &settings)?;
        last::remember(py, texts, out.map(Bound::as_any))?;
        finish(job, &expression)
    })
}

/// What the compiler makes of the kernel that `evaluate` would run: its "remarks", its "ir" or its "asm".
#[pyfunction]
#[pyo3(signature = (ex, local_dict = None, global_dict = None, *, show = "remarks"))]
pub fn explain<'py>(
    py: Python<'py>,
    ex: &str,
    local_dict: Option<Bound<'py, PyAny>>,
    global_dict: Option<Bound<'py, PyAny>>,
    show: &str,
) -> PyResult<String> {
    use swath::Function;
    let listings: [(_, fn(&Function) -> _); 3] =
        [("remarks", Function::explain), ("ir", Function::ir), ("asm", Function::assembly)];
    let listing = choose("show", show, &listings)?;
    let settings = Settings { order: Layout::Keep, casting: "no", multiplies_powers: true };
    let job = with_default_float_mode(|| {
        prepare(&*Expression::parse(py, ex)?, Scope::new(py, local_dict, global_dict)?, None, &settings)
    })?;
    Ok(listing(job.function()).or_raise()?.to_string())
}

#[inline]
fn prepare<'py>(
    expression: &Expression,
    scope: Scope<'py>,
    out: Option<&Array<'py>>,
    settings: &Settings,
) -> PyResult<Job<'py>> {
    let job = Job::new(expression, &scope, out, settings);
    // Labels that differ are the better explanation of shapes that differ.
    let may_be_mislabelled = |error: &PyErr| error.is_instance_of::<PyValueError>(scope.py());
    if scope.has_foreign.get() && job.as_ref().err().is_none_or(may_be_mislabelled) {
        expression.check_foreign(&scope)?;
    }
    job
}

fn choose<T: Copy>(parameter: &str, given: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|(name, _)| *name == given).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        PyValueError::new_err(format!("`{parameter}` must be one of {names:?}, not {given:?}"))
    })
}
