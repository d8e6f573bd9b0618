//! Chooses the types and functions that a call needs, and compiles for them.

use super::{Given, Kernel, Role, convert, item, view::View};
use crate::error::{OrRaise, type_name};
use crate::{array, dtype::Dtype, lock, python::imports};
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{buffer::PyUntypedBuffer, exceptions::PyTypeError, prelude::*};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::{LazyLock, Mutex};
use swath::{Cache, Function, Parameter, Scalar, Signature, Strides, Type};

/// How many variants a kernel finds quickly. Others come from `CACHE`.
const MOST_KEPT: usize = 64;

/// A worker process unpickles a kernel anew for each task, and should compile it once.
static CACHE: LazyLock<Cache> = LazyLock::new(Cache::default);

pub struct Variant {
    choices: Vec<Choice<'static>>,
    function: Function,
    code: Code,
    pub signature: Signature,
    /// One for each of the kernel's parameters.
    pub feeds: Vec<Feed>,
    /// The dtype of each array that is returned.
    pub returned: Vec<Py<PyArrayDescr>>,
    pub has_rows: bool,
    /// The cache would keep Python's functions alive, and free them under its lock.
    calls_python: bool,
}

enum Code {
    One(swath::Kernel),
    /// For the strides of its views, as calls show them. The one that was called last comes first.
    ByStrides(Mutex<Vec<(Vec<Strides>, swath::Kernel)>>),
}

/// What each call needs to know of a parameter.
pub struct Feed {
    /// Where its argument comes from, unless it receives a result.
    pub slot: Option<usize>,
    /// Whether it stands for only a part of that argument.
    pub is_field: bool,
    pub ty: Type,
    pub dtype: Dtype,
    /// The dtype of its elements, if it is a view or a slice of records.
    pub descr: Option<Py<PyArrayDescr>>,
    /// Whether it is a view for whose strides the kernel is compiled.
    pub fixes_strides: bool,
}

/// The value of a generic or of a function parameter.
#[derive(PartialEq)]
pub enum Choice<'a> {
    Type(Scalar),
    Number(i64),
    Name(Cow<'a, str>),
}

type Choices<'a> = SmallVec<[Choice<'a>; 4]>;

/// How well an argument shows its type. As in NumPy, Python's numbers adapt to the arrays beside them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Bool,
    Int,
    Float,
    NumpyScalar,
    Array,
}

impl Variant {
    pub fn new(py: Python<'_>, kernel: &Kernel, given: &Given, choices: Choices) -> PyResult<Variant> {
        let (function, calls_python) = (specialize(kernel, given)?, kernel.program.get().calls_python(py));
        let has_views = kernel.slots.iter().any(|slot| slot.is_view);
        let (signature, code) = match has_views {
            true => (function.signature().or_raise()?, Code::ByStrides(Mutex::default())),
            false => compile(&function, calls_python).map(|code| (code.signature().clone(), Code::One(code)))?,
        };
        let descr = |parameter: &Parameter| item::descr(py, parameter.item()).map(Bound::unbind);
        let (mut slots, parameters) = (slots_of(kernel, &signature).into_iter(), signature.parameters());
        let feed = |parameter: &Parameter| {
            let (ty, slot) = (parameter.ty(), slots.next());
            let is_view = matches!(ty, Type::Records(_) | Type::RecordsMut(_)) || ty.rank().is_some();
            Ok(Feed {
                slot,
                is_field: parameter.name().contains('.'),
                ty,
                dtype: Dtype::of_scalar(ty.element()),
                descr: is_view.then(|| descr(parameter)).transpose()?,
                fixes_strides: slot.is_some_and(|slot| kernel.slots[slot].is_view),
            })
        };
        let returned = signature.results().iter().filter(|result| result.ty().rank().is_some());
        Ok(Variant {
            feeds: parameters.iter().map(feed).collect::<PyResult<_>>()?,
            returned: returned.map(descr).collect::<PyResult<_>>()?,
            has_rows: parameters.iter().any(|parameter| matches!(parameter.ty(), Type::Rows(_) | Type::RowsMut(_))),
            choices: choices.into_iter().map(Choice::into_owned).collect(),
            function,
            code,
            signature,
            calls_python,
        })
    }

    /// The code for a call, given the strides of each feed that `fixes_strides`.
    #[inline]
    pub fn kernel(&self, strides: &[Strides]) -> PyResult<Cow<'_, swath::Kernel>> {
        let kernels = match &self.code {
            Code::One(kernel) => return Ok(Cow::Borrowed(kernel)),
            Code::ByStrides(kernels) => kernels,
        };
        if let Some((_, kernel)) = move_to_front(&mut lock(kernels), |(known, _)| known == strides) {
            return Ok(Cow::Owned(kernel.clone()));
        }
        let kernel = compile(&self.with_strides(strides)?, self.calls_python)?;
        keep(&mut lock(kernels), (strides.to_vec(), kernel.clone()));
        Ok(Cow::Owned(kernel))
    }

    /// What its last call ran.
    pub fn last_function(&self) -> PyResult<Function> {
        let Code::ByStrides(kernels) = &self.code else { return Ok(self.function.clone()) };
        let strides = lock(kernels).first().map(|(strides, _)| strides.clone());
        self.with_strides(&strides.unwrap_or_default())
    }

    fn with_strides(&self, strides: &[Strides]) -> PyResult<Function> {
        let views = self.signature.parameters().iter().zip(&self.feeds).filter(|(_, feed)| feed.fixes_strides);
        let fix =
            |function: Function, ((view, _), &strides): ((&Parameter, _), _)| function.strides(view.name(), strides);
        views.zip(strides).try_fold(self.function.clone(), fix).or_raise()
    }

    pub fn is_for(&self, choices: &[Choice]) -> bool {
        self.choices == choices
    }
}

fn compile(function: &Function, calls_python: bool) -> PyResult<swath::Kernel> {
    if calls_python { function.compile() } else { CACHE.compile(function) }.or_raise()
}

/// The first of `recent` that passes `test`, which is then the most recent.
#[inline]
pub fn move_to_front<T>(recent: &mut [T], test: impl FnMut(&T) -> bool) -> Option<&T> {
    let index = recent.iter().position(test)?;
    recent[..=index].rotate_right(1);
    recent.first()
}

pub fn keep<T>(recent: &mut Vec<T>, newest: T) {
    recent.truncate(MOST_KEPT - 1);
    recent.insert(0, newest);
}

/// Does `specialize`, and also fixes the strides of the views that are given, as a call would.
pub fn specialize_with_strides(kernel: &Kernel, given: &Given) -> PyResult<Function> {
    let mut function = specialize(kernel, given)?;
    let signature = function.signature().or_raise()?;
    for (parameter, slot) in signature.parameters().iter().zip(slots_of(kernel, &signature)) {
        if let Some(object) = given[slot].filter(|_| kernel.slots[slot].is_view) {
            let view = View::new(parameter, &item::descr(object.py(), parameter.item())?, &object)?;
            function = function.strides(parameter.name(), view.strides()).or_raise()?;
        }
    }
    Ok(function)
}

/// Binds the generics and function values, and then the constants, whose types are known by then.
pub fn specialize(kernel: &Kernel, given: &Given) -> PyResult<Function> {
    let mut function = kernel.function.clone();
    let templates = kernel.slots.iter().filter(|slot| !matches!(slot.role, Role::Value(_)));
    for (slot, choice) in templates.zip(Choice::all(kernel, given)?) {
        let bound = match choice {
            Choice::Type(scalar) => function.bind(&slot.name, scalar),
            Choice::Number(number) => function.bind(&slot.name, number),
            Choice::Name(name) => function.bind(&slot.name, &*name),
        };
        function = bound.or_raise()?;
    }
    if kernel.slots.iter().all(|slot| slot.constant.is_none()) {
        return Ok(function);
    }
    let signature = function.signature().or_raise()?;
    for (parameter, slot) in signature.parameters().iter().zip(slots_of(kernel, &signature)) {
        if let (Some(_), Some(constant)) = (&kernel.slots[slot].constant, &given[slot]) {
            let binding = convert::binding(parameter, &convert::part(parameter, constant)?)?;
            function = function.bind(parameter.name(), binding).or_raise()?;
        }
    }
    function.signature().or_raise()?;
    Ok(function)
}

/// The slot of each parameter that is not a result. They are in order, which tells apart those that are named `_`.
fn slots_of(kernel: &Kernel, signature: &Signature) -> Vec<usize> {
    let mut first = 0;
    let slot = |parameter: &Parameter| {
        let (name, field) = parameter.name().split_once('.').unwrap_or((parameter.name(), ""));
        let slot = (first..kernel.slots.len()).find(|&slot| kernel.slots[slot].name == name);
        let slot = slot.expect("a signature has only declared parameters");
        first = slot + usize::from(field.is_empty());
        slot
    };
    signature.parameters().iter().filter(|parameter| !parameter.is_result()).map(slot).collect()
}

impl<'a> Choice<'a> {
    /// One for each slot that is a function or a generic.
    pub fn all(kernel: &Kernel, given: &'a Given) -> PyResult<Choices<'a>> {
        let mut choices = Choices::new();
        for (index, (slot, argument)) in kernel.slots.iter().zip(given).enumerate() {
            let choice = match (slot.role, argument) {
                (Role::Value(_), _) => continue,
                (Role::Function, Some(argument)) => Some(Choice::function(kernel, &slot.name, argument)?),
                (Role::Generic, Some(argument)) => Some(Choice::generic(&slot.name, argument)?),
                (Role::Function, None) => None,
                (Role::Generic, None) => match infer(kernel, index, given)? {
                    Some(scalar) => Some(Choice::Type(scalar)),
                    None => infer_rank(kernel, index, given)?.map(Choice::Number),
                },
            };
            let unknown = || kernel.misuse(format!("needs `{0}`: pass or bind `{0}=...`", slot.name));
            choices.push(choice.ok_or_else(unknown)?);
        }
        Ok(choices)
    }

    fn function(kernel: &Kernel, name: &str, argument: &'a Bound<'_, PyAny>) -> PyResult<Choice<'a>> {
        if let Ok(text) = argument.cast::<PyString>() {
            return Ok(Choice::Name(text.to_str()?.into()));
        }
        let is_sibling = |other: &&Kernel| {
            other.program.get().module == kernel.program.get().module
                && other.slots.iter().all(|slot| slot.constant.is_none())
        };
        match argument.cast::<Kernel>().ok().map(Bound::get).filter(is_sibling) {
            Some(other) => Ok(Choice::Name(other.name().into())),
            None => Err(PyTypeError::new_err(format!(
                "`{name}` takes a name such as \"max\", or an unbound function of the same module, not this `{}`",
                type_name(argument)
            ))),
        }
    }

    fn generic(name: &str, argument: &Bound<'_, PyAny>) -> PyResult<Choice<'a>> {
        if let Some(scalar) = argument.extract::<&str>().ok().and_then(|text| text.parse().ok()) {
            return Ok(Choice::Type(scalar));
        }
        if let Ok(number) = argument.extract() {
            return Ok(Choice::Number(number));
        }
        let descr = PyArrayDescr::new(argument.py(), argument).ok().filter(|_| !argument.is_none());
        let refused =
            || PyTypeError::new_err(format!("`{name}` takes a type such as \"f32\" or an integer, not {argument:?}"));
        descr.as_ref().and_then(item::scalar).map(Choice::Type).ok_or_else(refused)
    }

    fn into_owned(self) -> Choice<'static> {
        match self {
            Choice::Type(scalar) => Choice::Type(scalar),
            Choice::Number(number) => Choice::Number(number),
            Choice::Name(name) => Choice::Name(name.into_owned().into()),
        }
    }
}

/// The number of dimensions of the first view whose rank is the generic in slot `generic`.
fn infer_rank(kernel: &Kernel, generic: usize, given: &Given) -> PyResult<Option<i64>> {
    let mut views = kernel.slots.iter().zip(given).filter(|(slot, _)| slot.rank_generic == Some(generic));
    let Some(view) = views.find_map(|(_, argument)| *argument) else { return Ok(None) };
    match view.cast::<PyUntypedArray>() {
        Ok(array) => Ok(Some(array.ndim() as i64)),
        Err(_) => array::numpy(view.py()).call_method1("ndim", (view,))?.extract().map(Some),
    }
}

/// The type of the first argument with the best evidence for the generic in slot `generic`.
fn infer(kernel: &Kernel, generic: usize, given: &Given) -> PyResult<Option<Scalar>> {
    let mut best: Option<(Evidence, Scalar)> = None;
    for (slot, argument) in kernel.slots.iter().zip(given).filter(|(slot, _)| slot.role == Role::Value(Some(generic))) {
        let Some(argument) = argument else { continue };
        let found = if slot.is_view { evidence_of_view(&slot.name, argument) } else { evidence(&slot.name, argument) };
        match found? {
            Some((Evidence::Array, scalar)) if slot.constant.is_none() => return Ok(Some(scalar)),
            Some(found) if best.is_none_or(|best| found.0 > best.0) => best = Some(found),
            _ => {}
        }
    }
    Ok(best.map(|(_, scalar)| scalar))
}

/// Nested lists are judged by all their numbers.
fn evidence_of_view(name: &str, argument: &Bound<'_, PyAny>) -> PyResult<Option<(Evidence, Scalar)>> {
    let mut level = vec![argument.clone()];
    for _ in 0..convert::DEEPEST {
        if !level.first().is_some_and(convert::is_sequence) {
            break;
        }
        level = level.iter().filter_map(|list| list.try_iter().ok()).flatten().collect::<PyResult<_>>()?;
    }
    evidence(
        name,
        &if convert::is_sequence(argument) { PyList::new(argument.py(), level)?.into_any() } else { argument.clone() },
    )
}

fn evidence(name: &str, argument: &Bound<'_, PyAny>) -> PyResult<Option<(Evidence, Scalar)>> {
    let typed =
        |evidence, descr: Bound<'_, PyArrayDescr>| match item::scalar(&descr).or_else(|| item::complex_part(&descr)) {
            Some(scalar) => Ok(Some((evidence, scalar))),
            None => Err(PyTypeError::new_err(format!(
                "`{name}` has the dtype {descr}, but kernels take only bool, integers, and floats of 16 to 64 bits"
            ))),
        };
    if let Ok(array) = argument.cast::<PyUntypedArray>() {
        typed(Evidence::Array, array.dtype())
    } else if array::is_numpy_scalar(argument) {
        typed(Evidence::NumpyScalar, argument.getattr(&imports(argument.py()).names.dtype)?.cast_into()?)
    } else if let Some(number) = python_number(argument) {
        Ok(Some(number))
    } else if argument.is_instance_of::<PyList>() || argument.is_instance_of::<PyTuple>() {
        let items = argument.try_iter()?.collect::<PyResult<Vec<_>>>()?;
        let of_item = |item| python_number(item).unwrap_or((Evidence::Float, Scalar::F64));
        match items.first().filter(|first| array::is_numpy_scalar(first) || array::has_buffer(first)) {
            Some(first) => evidence(name, first),
            None => Ok(items.iter().map(of_item).max_by_key(|found| found.0).or(Some((Evidence::Bool, Scalar::F64)))),
        }
    } else if let Some(dtype) = PyUntypedBuffer::get(argument).ok().as_ref().and_then(array::buffer_dtype) {
        typed(Evidence::Array, dtype.descr(argument.py()).clone())
    } else {
        typed(Evidence::Array, convert::foreign_array(name, argument)?.dtype())
    }
}

fn python_number(object: &Bound<'_, PyAny>) -> Option<(Evidence, Scalar)> {
    match () {
        _ if object.is_instance_of::<PyBool>() => Some((Evidence::Bool, Scalar::Bool)),
        _ if object.is_instance_of::<PyInt>() => Some((Evidence::Int, Scalar::I64)),
        _ if object.is_instance_of::<PyComplex>() => Some((Evidence::Float, Scalar::F64)),
        _ => object.is_instance_of::<PyFloat>().then_some((Evidence::Float, Scalar::F64)),
    }
}
