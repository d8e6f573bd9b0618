//! `swath.Kernel`: a function that is compiled for the arguments that it meets.

mod call;
pub mod convert;
mod item;
mod overlap;
mod variant;
mod view;

pub use view::Block;

use crate::error::OrRaise;
use crate::{lock, program::Program};
use item::Descr;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, exceptions::PyTypeError, prelude::*};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};
use swath::{Function, with_default_float_mode};
use variant::{Choice, Variant};

/// A function of a module. Call it with arguments by position or by name.
///
/// It is compiled at the first call with each combination of element types, function values and memory orders.
#[pyclass(frozen, weakref, module = "swath")]
pub struct Kernel {
    program: Py<Program>,
    /// With its target, but with nothing bound: a constant's type may depend on the arguments of a call.
    function: Function,
    target: String,
    /// The parameters in the order of the source, and then the generics.
    slots: Vec<Slot>,
    /// The slots that arguments fill by position.
    positions: Vec<usize>,
    /// The one that was called last comes first.
    variants: Mutex<Vec<Arc<Variant>>>,
}

struct Slot {
    name: String,
    role: Role,
    /// Whether it is an `&Array` that has a name.
    is_view: bool,
    /// The slot of the generic that is its rank, if one is.
    rank_generic: Option<usize>,
    /// What `bind` was given, as a copy that nothing else can change.
    constant: Option<Py<PyAny>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Data, with the slot of the generic that is its element type, if one is.
    Value(Option<usize>),
    Function,
    Generic,
}

/// What a call or `bind` has given for each slot.
type Given<'a, 'py> = SmallVec<[Option<Borrowed<'a, 'py, PyAny>>; 8]>;

#[pymethods]
impl Kernel {
    /// For unpickling.
    #[new]
    fn new(program: &Bound<'_, Program>, name: &str, target: String, bindings: &Bound<'_, PyDict>) -> PyResult<Kernel> {
        let function = program.get().module.function(name).or_raise()?;
        let mut kernel = Kernel::unbound(program, function, target)?;
        for (name, value) in bindings {
            let slot = kernel.slot(name.extract()?)?;
            kernel.slots[slot].constant = Some(convert::snapshot(&value)?.unbind());
            kernel.positions.retain(|&position| position != slot);
        }
        Ok(kernel)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let keywords = kwargs.map(|kwargs| kwargs.iter().collect::<Vec<_>>()).unwrap_or_default();
        let given = self.gather(args, &keywords)?;
        if let Some(&missing) = self.positions.iter().find(|&&slot| given[slot].is_none()) {
            return Err(self.misuse(format!("is missing the argument `{}`", self.slots[missing].name)));
        }
        // Converting arguments and results rounds too.
        with_default_float_mode(|| {
            call::call(args.py(), &*self.variant(args.py(), &given)?, &given, &self.program.get().externs)
        })
    }

    /// A kernel in which these parameters are compile-time constants, or these generics are set. Arrays are copied.
    #[pyo3(signature = (**constants))]
    fn bind(&self, py: Python<'_>, constants: Option<&Bound<'_, PyDict>>) -> PyResult<Kernel> {
        let bindings = self.bindings(py)?;
        constants.map(|constants| bindings.update(constants.as_mapping())).transpose()?;
        let kernel = Kernel::new(self.program.bind(py), self.function.name(), self.target.clone(), &bindings)?;
        // A mistake is reported here, unless a call has yet to show what the constants' types are.
        if kernel.slots.iter().all(|slot| matches!(slot.role, Role::Value(_)) || slot.constant.is_some()) {
            with_default_float_mode(|| variant::specialize(&kernel, &kernel.gather(&PyTuple::empty(py), &[])?))?;
        }
        Ok(kernel)
    }

    /// The same kernel for another target, such as "avx512", "aarch64" or "interp".
    fn for_target(&self, py: Python<'_>, target: String) -> PyResult<Kernel> {
        Kernel::new(self.program.bind(py), self.function.name(), target, &self.bindings(py)?)
    }

    /// The inlining tree, and each specialization and loop decision, with its reason.
    ///
    /// Arguments choose the types and functions as in a call, and may be left out. With none, the last call chooses.
    #[pyo3(signature = (*args, **kwargs))]
    fn explain(&self, args: &Bound<'_, PyTuple>, kwargs: Option<&Bound<'_, PyDict>>) -> PyResult<String> {
        Ok(self.inspected(args, kwargs)?.explain().or_raise()?.to_string())
    }

    /// The optimized IR, or the IR `after` a pass. It takes arguments as `explain` does.
    #[pyo3(signature = (*args, after = None, **kwargs))]
    fn ir(
        &self,
        args: &Bound<'_, PyTuple>,
        after: Option<&str>,
        kwargs: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<String> {
        let function = self.inspected(args, kwargs)?;
        Ok(after.map_or_else(|| function.ir(), |pass| function.ir_after(pass)).or_raise()?.to_string())
    }

    /// The machine code, with the source lines as comments. It takes arguments as `explain` does.
    #[pyo3(signature = (*args, **kwargs))]
    fn asm(&self, args: &Bound<'_, PyTuple>, kwargs: Option<&Bound<'_, PyDict>>) -> PyResult<String> {
        Ok(self.inspected(args, kwargs)?.assembly().or_raise()?.to_string())
    }

    /// The dtype of the parameter `name`, or of its elements. Keywords set generics.
    #[pyo3(signature = (name, /, **generics))]
    fn dtype<'py>(&self, name: &Bound<'py, PyString>, generics: Option<&Bound<'py, PyDict>>) -> PyResult<Descr<'py>> {
        let (py, name) = (name.py(), name.to_str()?);
        let signature = self.inspected(&PyTuple::empty(py), generics)?.signature().or_raise()?;
        let found = signature.parameters().iter().chain(signature.results()).find(|it| it.name() == name);
        item::descr(py, found.ok_or_else(|| self.misuse(format!("has no array or scalar `{name}`")))?.item())
    }

    /// The names of the parameters that a call passes, in order.
    #[getter]
    fn parameters(&self) -> Vec<&str> {
        self.positions.iter().map(|&slot| self.slots[slot].name.as_str()).collect()
    }

    #[getter(__name__)]
    fn name(&self) -> &str {
        self.function.name()
    }

    fn __repr__(&self) -> String {
        format!("<swath.Kernel {}({}) for {}>", self.name(), self.parameters().join(", "), self.target)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.program)?;
        self.slots.iter().try_for_each(|slot| visit.call(&slot.constant))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Kernel>(), (&self.program, self.name(), &self.target, self.bindings(py)?)).into_pyobject(py)
    }
}

impl Kernel {
    pub fn unbound(program: &Bound<'_, Program>, function: Function, target: String) -> PyResult<Kernel> {
        let function = function.target(target.parse().or_raise()?);
        // A function from bitcode may come with bindings.
        let is_open = |name: &&str| !function.is_bound(name);
        let templates: Vec<&str> = function.template_parameters().filter(is_open).collect();
        let mut names: Vec<&str> = function.parameters().filter(is_open).collect();
        let count = names.len();
        names.extend(templates.iter().filter(|name| !names.contains(name)).collect::<Vec<_>>());
        let slot = |(index, &name): (usize, &&str)| {
            let slot_of = |generic: &str| names.iter().rposition(|&other| other == generic);
            let (role, rank) = match templates.contains(&name) {
                true if index < count => (Role::Function, None),
                true => (Role::Generic, None),
                false => {
                    let generic = function.element_generic(name).or_raise()?;
                    (Role::Value(generic.and_then(slot_of)), function.declared_rank(name).or_raise()?)
                }
            };
            let (is_view, rank_generic) = (rank.is_some() && name != "_", rank.and_then(slot_of));
            Ok(Slot { name: name.to_owned(), role, is_view, rank_generic, constant: None })
        };
        let slots = names.iter().enumerate().map(slot).collect::<PyResult<_>>()?;
        let (program, positions) = (program.clone().unbind(), (0..count).collect());
        Ok(Kernel { program, function, target, slots, positions, variants: Mutex::default() })
    }

    fn gather<'a, 'py>(
        &'a self,
        args: &'a Bound<'py, PyTuple>,
        keywords: &'a [(Bound<'py, PyAny>, Bound<'py, PyAny>)],
    ) -> PyResult<Given<'a, 'py>> {
        if args.len() > self.positions.len() {
            return Err(self.misuse(format!("takes {} arguments, but was given {}", self.positions.len(), args.len())));
        }
        let constant = |slot: &'a Slot| slot.constant.as_ref().map(|constant| constant.bind_borrowed(args.py()));
        let mut given: Given = self.slots.iter().map(constant).collect();
        for (&slot, argument) in self.positions.iter().zip(args.iter_borrowed()) {
            given[slot] = Some(argument);
        }
        for (name, argument) in keywords {
            let slot = self.slot(name.extract()?)?;
            if given[slot].replace(argument.as_borrowed()).is_some() {
                let how = if self.slots[slot].constant.is_some() { "is bound" } else { "was given by position" };
                return Err(self.misuse(format!("was given `{name}`, which {how} already")));
            }
        }
        Ok(given)
    }

    fn slot(&self, name: &str) -> PyResult<usize> {
        let unknown = || self.misuse(format!("has no parameter `{name}`"));
        self.slots.iter().position(|slot| slot.name == name).ok_or_else(unknown)
    }

    /// The code for the types and functions that `given` chooses.
    fn variant(&self, py: Python<'_>, given: &Given) -> PyResult<Arc<Variant>> {
        let choices = Choice::all(self, given)?;
        if let Some(variant) = variant::move_to_front(&mut lock(&self.variants), |variant| variant.is_for(&choices)) {
            return Ok(variant.clone());
        }
        let variant = Arc::new(Variant::new(py, self, given, choices)?);
        variant::keep(&mut lock(&self.variants), variant.clone());
        Ok(variant)
    }

    fn inspected(&self, args: &Bound<'_, PyTuple>, kwargs: Option<&Bound<'_, PyDict>>) -> PyResult<Function> {
        let keywords = kwargs.map(|kwargs| kwargs.iter().collect::<Vec<_>>()).unwrap_or_default();
        let last = lock(&self.variants).first().filter(|_| args.is_empty() && keywords.is_empty()).cloned();
        match last {
            Some(variant) => variant.last_function(),
            None => with_default_float_mode(|| variant::specialize_with_strides(self, &self.gather(args, &keywords)?)),
        }
    }

    fn bindings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let bindings = PyDict::new(py);
        for slot in &self.slots {
            slot.constant.as_ref().map(|constant| bindings.set_item(&slot.name, constant)).transpose()?;
        }
        Ok(bindings)
    }

    #[cold]
    fn misuse(&self, problem: String) -> PyErr {
        PyTypeError::new_err(format!("`{}({})` {problem}", self.name(), self.parameters().join(", ")))
    }
}
