//! `swath.jit`: compiles Python functions. `docs/jit.md` is its manual, and has a map of this folder.
//!
//! A call takes its arguments apart (`inputs`), finds the `Variant` for their key or has it compiled (`compile`), and runs that.

mod bridge;
mod capture;
mod compile;
mod element;
mod inputs;
mod liveness;
mod outputs;
mod random;
mod syntax;
pub mod ufunc;
mod variant;

use crate::error::OrRaise;
use crate::{lock, python::imports};
use capture::Place;
use compile::Outcome;
use inputs::Inputs;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit, prelude::*};
use std::sync::{Arc, Mutex};
use swath::with_default_float_mode;
use variant::Variant;

/// After this many variants, new ones are no longer compiled for which extents are equal.
const MOST_SPECIAL: usize = 8;
const MOST_KEPT: usize = 256;

/// The part of a compiled function that each call goes through.
#[pyclass(frozen, subclass, module = "swath._swath")]
pub struct Dispatcher {
    #[pyo3(get)]
    py_func: Py<PyAny>,
    options: Options,
    /// How many arguments need no binding, if they are given by position.
    arity: Option<usize>,
    /// See `Inputs::add`.
    known: Py<PyDict>,
    state: Mutex<Arc<State>>,
}

#[derive(Clone, Copy, Default)]
struct Options {
    is_fast: bool,
    is_parallel: bool,
}

/// It is replaced and never changed, so no lock is held while Python runs.
#[derive(Default)]
struct State {
    /// What is passed after the arguments.
    captures: Vec<Place>,
    variants: Vec<Arc<Variant>>,
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(function: Bound<'_, PyAny>, fastmath: bool, parallel: bool) -> PyResult<Dispatcher> {
        let py = function.py();
        Ok(Dispatcher {
            arity: imports(py).jit.bind(py).call_method1("arity", (&function,))?.extract()?,
            py_func: function.unbind(),
            options: Options { is_fast: fastmath, is_parallel: parallel },
            known: PyDict::new(py).unbind(),
            state: Mutex::default(),
        })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        with_default_float_mode(|| self.with_variant(args, kwargs, |variant, inputs| variant.call(args.py(), inputs)))
    }

    /// The remarks, the IR or the machine code for these arguments, or without any for those that were last compiled for.
    fn _inspect<'py>(
        &self,
        what: &str,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        let inspect = |variant: &Variant| match what {
            "remarks" => variant.remarks(py)?.into_pyobject(py),
            "ir" => Ok(variant.function.ir().or_raise()?.to_string().into_pyobject(py)?.into_any()),
            _ => Ok(variant.function.assembly().or_raise()?.to_string().into_pyobject(py)?.into_any()),
        };
        let last = lock(&self.state).variants.last().filter(|_| args.is_empty() && kwargs.is_empty()).cloned();
        with_default_float_mode(|| match last {
            Some(variant) => inspect(&variant),
            None => self.with_variant(args, Some(kwargs), |variant, _| inspect(variant)),
        })
    }

    fn _is_compiled(&self) -> bool {
        !lock(&self.state).variants.is_empty()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.py_func)?;
        visit.call(&self.known)?;
        // While a call shares the state, the collector takes its objects to be in use.
        let Some(state) = self.state.try_lock().ok().filter(|state| Arc::strong_count(state) == 1) else {
            return Ok(());
        };
        state.captures.iter().try_for_each(|place| visit.call(place.holder()))?;
        for variant in state.variants.iter().filter(|variant| Arc::strong_count(variant) == 1) {
            variant.objects.iter().try_for_each(|object| visit.call(object))?;
            for guard in &variant.notes.guards {
                visit.call(guard.place.holder())?;
                visit.call(&guard.expected)?;
            }
        }
        Ok(())
    }
}

impl Dispatcher {
    #[inline]
    fn with_variant<'py, T>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        work: impl FnOnce(&Variant, &Inputs<'py>) -> PyResult<T>,
    ) -> PyResult<T> {
        let (py, bound) = (args.py(), self.bind(args, kwargs)?);
        loop {
            let state = lock(&self.state).clone();
            let mut inputs = Inputs::new(state.variants.len() <= MOST_SPECIAL);
            bound.iter_borrowed().try_for_each(|argument| inputs.add(&argument, self.known.bind(py), 0))?;
            let captured =
                state.captures.iter().map(|place| place.fetch(py).unwrap_or_else(|| py.None().into_bound(py)));
            captured.into_iter().try_for_each(|object| inputs.add(&object, self.known.bind(py), 0))?;
            inputs.finish();
            let found = state.variants.iter().rfind(|variant| variant.key == inputs.key[..]);
            let changed = found.and_then(|variant| variant.notes.guards.iter().find(|guard| !guard.holds(py)));
            let next = match (found, changed) {
                (Some(variant), None) => return work(variant, &inputs),
                (_, Some(guard)) => {
                    state.capturing(py, guard.expected.as_ref().and(guard.place.fetch(py)).map(|_| &guard.place))
                }
                (None, _) => match compile::compile(py, self, &inputs, &state.captures)? {
                    Outcome::Compiled(variant) => state.with(py, variant),
                    Outcome::Needs(place) => state.capturing(py, Some(&place)),
                },
            };
            // The old state is dropped after the lock, since that may run Python.
            let _old = std::mem::replace(&mut *lock(&self.state), Arc::new(next));
        }
    }

    /// One argument for each parameter.
    #[inline]
    fn bind<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        if self.arity == Some(args.len()) && kwargs.is_none_or(|kwargs| kwargs.is_empty()) {
            return Ok(args.clone());
        }
        let py = args.py();
        Ok(imports(py).jit.bind(py).call_method1("binder", (&self.py_func,))?.call(args, kwargs)?.cast_into()?)
    }
}

impl State {
    fn capturing(&self, py: Python<'_>, place: Option<&Place>) -> State {
        State {
            captures: self.captures.iter().chain(place).map(|place| place.clone_ref(py)).collect(),
            variants: Vec::new(),
        }
    }

    fn with(&self, py: Python<'_>, variant: Box<Variant>) -> State {
        let kept = &self.variants[self.variants.len().saturating_sub(MOST_KEPT - 1)..];
        State { variants: kept.iter().cloned().chain([variant.into()]).collect(), ..self.capturing(py, None) }
    }
}
