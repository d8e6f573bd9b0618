//! What a Python expression stands for while it is compiled.

use super::super::element::{Element, NumberType};
use super::super::{outputs::make_items, syntax};
use super::array::Array;
use super::formula::Lazy;
use super::int::Int;
use super::list::List;
use super::loops::Sequence;
use super::{Compiler, Result, Site, refuse};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PySlice, PyTuple};
use std::rc::Rc;
use swath::builder::Val;

pub type Object<'py> = Bound<'py, PyAny>;

#[derive(Clone)]
pub enum Value<'py> {
    /// A constant that is none of the next three.
    Object(Object<'py>),
    /// Python's `int`.
    Int(Int),
    /// A tuple, a named tuple, a `slice`, or a list that never changes. A list has the site that has made it.
    Items(Rc<Items<'py>>),
    Number(Number),
    Array(Rc<Array>),
    /// An array that may still be a formula.
    Lazy(Rc<Lazy<'py>>),
    List(Rc<List<'py>>),
    Sequence(Rc<Sequence<'py>>),
    /// A receiver and the name of its method.
    Method(Rc<(Value<'py>, String)>),
    Closure(Rc<Closure<'py>>),
    /// A message or an exception: a call that Python makes if it needs the result.
    Deferred(Rc<(Object<'py>, Arguments<'py>)>),
    /// A variable that has this value only if the flag is set.
    MaybeUnset(Val, Rc<Value<'py>>),
    /// This value if the flag is set, and otherwise `None`.
    MaybeNone(Val, Rc<Value<'py>>),
    /// A variable whose paths bring these two types.
    Mixed(Rc<[String; 2]>),
}

#[derive(Clone, Copy)]
pub struct Number {
    pub ty: NumberType,
    pub val: Val,
    /// It is an accumulator that has started as Python's `int`, so it raises where NumPy's would wrap.
    pub is_guarded: bool,
}

pub struct Items<'py> {
    pub class: Object<'py>,
    pub values: Vec<Value<'py>>,
    pub site: Option<Site>,
}

pub struct Closure<'py> {
    pub function: Rc<syntax::Function<'py>>,
    pub defaults: Vec<Option<Value<'py>>>,
    /// The `Frame::id` of the call in which it was defined.
    pub frame: Site,
}

#[derive(Clone, Default)]
pub struct Arguments<'py> {
    pub positional: Vec<Value<'py>>,
    pub keywords: Vec<(String, Value<'py>)>,
}

impl<'py> From<Vec<Value<'py>>> for Arguments<'py> {
    fn from(positional: Vec<Value<'py>>) -> Self {
        Arguments { positional, keywords: Vec::new() }
    }
}

impl<'py> Arguments<'py> {
    pub fn all(&self) -> impl Iterator<Item = &Value<'py>> {
        self.positional.iter().chain(self.keywords.iter().map(|keyword| &keyword.1))
    }
}

impl<'py> Value<'py> {
    pub fn number(ty: NumberType, val: Val) -> Value<'py> {
        Value::Number(Number { ty, val, is_guarded: false })
    }

    pub fn int(number: i64) -> Value<'py> {
        Value::Int(Int::from(number))
    }

    pub fn items(class: Object<'py>, values: Vec<Value<'py>>) -> Value<'py> {
        Value::Items(Rc::new(Items { class, values, site: None }))
    }

    /// A constant, which holds no array.
    pub fn of(object: Object<'py>) -> Value<'py> {
        let class = || object.get_type().into_any();
        if let Some(number) = object.cast_exact::<PyInt>().ok().and_then(|int| int.extract().ok()) {
            Value::int(number)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            Value::items(class(), tuple.iter().map(Value::of).collect())
        } else if object.is_exact_instance_of::<PySlice>() {
            let parts = ["start", "stop", "step"].iter().filter_map(|name| object.getattr(name).ok());
            Value::items(class(), parts.map(Value::of).collect())
        } else {
            Value::Object(object)
        }
    }

    pub fn as_constant(&self, py: Python<'py>) -> Option<Object<'py>> {
        match self {
            Value::Object(object) => Some(object.clone()),
            Value::Int(int) => Some(PyInt::new(py, int.as_constant()?).into_any()),
            Value::Items(items) => {
                make_items(&items.class, items.values.iter().map(|it| it.as_constant(py)).collect::<Option<_>>()?).ok()
            }
            _ => None,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Value::Object(object) if object.is_none())
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Value::Items(items) if items.is_list()) || matches!(self, Value::List(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Value::Array(_) | Value::Lazy(_))
    }

    pub fn number_type(&self) -> Option<NumberType> {
        match self {
            Value::Object(object) => NumberType::of(object),
            Value::Int(_) => Some(Element::INT.weak()),
            Value::Number(number) => Some(number.ty),
            _ => None,
        }
    }

    /// Of a number, or of the elements of an array.
    pub fn element_type(&self) -> Option<NumberType> {
        match self {
            Value::Array(array) => Some(array.element.strong()),
            Value::Lazy(lazy) => Some(lazy.element.strong()),
            _ => self.number_type(),
        }
    }

    /// The items of a tuple, or of a list that never changes.
    pub fn as_items(&self) -> Option<&[Value<'py>]> {
        match self {
            Value::Items(items) if !items.is_slice() => Some(&items.values),
            _ => None,
        }
    }

    /// Its type, for a message.
    pub fn describe(&self) -> String {
        match self {
            _ if let Some(ty) = self.number_type() => ty.to_string(),
            Value::Object(object) if object.is_none() => "None".into(),
            Value::Object(object) => crate::error::type_name(object),
            Value::Items(items) => describe_items(&items.class, items.values.len()),
            Value::Array(array) => describe_array(array.element, array.axes.len()),
            Value::Lazy(lazy) => describe_array(lazy.element, lazy.shape.len()),
            Value::List(_) => "list".into(),
            Value::Sequence(_) => "iterator".into(),
            Value::Method(_) | Value::Closure(_) => "function".into(),
            _ => "object".into(),
        }
    }
}

pub fn describe_array(element: Element, rank: usize) -> String {
    format!("{rank}-dimensional array of {element}")
}

pub fn describe_items(class: &Object<'_>, len: usize) -> String {
    format!("{} of {len}", class.getattr("__name__").map_or_else(|_| "tuple".into(), |name| name.to_string()))
}

impl Items<'_> {
    pub fn is_slice(&self) -> bool {
        self.class.is(self.class.py().get_type::<PySlice>())
    }

    pub fn is_list(&self) -> bool {
        self.class.is(self.class.py().get_type::<PyList>())
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn none(&self) -> Value<'py> {
        Value::Object(self.py.None().into_bound(self.py))
    }

    pub(super) fn boolean(&self, holds: bool) -> Value<'py> {
        Value::Object(pyo3::types::PyBool::new(self.py, holds).to_owned().into_any())
    }

    pub(super) fn tuple(&self, values: Vec<Value<'py>>) -> Value<'py> {
        Value::items(self.py.get_type::<PyTuple>().into_any(), values)
    }

    /// `what` is how a message calls it.
    pub(super) fn constant(&self, value: &Value<'py>, what: &str) -> Result<Object<'py>> {
        match value.as_constant(self.py) {
            Some(object) => Ok(object),
            None => {
                refuse(format!("{what} must be a constant"), "write it out, or make it a global that never changes")
            }
        }
    }
}
