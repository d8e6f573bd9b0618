//! The values that an expression's names have in one call.

use super::expression::{Expression, Node};
use super::job::{Job, Settings};
use super::number::{self, Weak};
use super::scope::Scope;
use crate::array::{self, Array};
use crate::foreign::{self, Foreign};
use crate::{dtype::Dtype, error::type_name};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyTuple};
use smallvec::SmallVec;

pub struct Operands<'py> {
    /// In the order of their nodes.
    pub arrays: SmallVec<[Operand<'py>; 6]>,
    /// For each node, its value if that is a Python number.
    pub numbers: SmallVec<[Option<Bound<'py, PyAny>>; 32]>,
    /// All that a kernel may assume about those of the numbers that are not constants.
    pub facts: Facts,
    pub foreign: Foreign<'py>,
}

pub struct Operand<'py> {
    pub node: usize,
    /// One that a kernel can [address](array::is_addressable).
    pub array: Array<'py>,
    pub dtype: Dtype,
}

pub type Facts = SmallVec<[(usize, Fact); 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fact {
    Is(Weak),
    /// Its [`number::small_exponent`].
    Exponent(i8),
}

impl<'py> Operands<'py> {
    pub fn find(expression: &Expression, scope: &Scope<'py>, settings: &Settings) -> PyResult<Operands<'py>> {
        let py = scope.py();
        let mut found = Operands {
            arrays: SmallVec::new(),
            numbers: SmallVec::new(),
            facts: Facts::new(),
            foreign: Foreign::default(),
        };
        for (index, node) in expression.nodes.iter().enumerate() {
            let value = match node {
                Node::Constant(number) => {
                    found.numbers.push(Some(number.bind(py).clone()));
                    continue;
                }
                Node::Variable(name) => Some(scope.get(name.bind(py))?),
                Node::Reduced(inner) => Some(Job::new(inner, scope, None, settings)?.run(inner)?.into_any()),
                Node::Apply { fold: Some(fold), operands, .. }
                    if operands.iter().all(|&k| found.numbers[k].is_some()) =>
                {
                    let numbers = operands.iter().map(|&k| &found.numbers[k]);
                    Some(fold.bind(py).call1(PyTuple::new(py, numbers)?)?)
                }
                Node::Apply { name, operands, .. } => {
                    if let [_, exponent] = operands[..]
                        && let (Some(number), "power") = (&found.numbers[exponent], name.as_str())
                    {
                        found
                            .facts
                            .extend(number::small_exponent(number).map(|twice| (exponent, Fact::Exponent(twice))));
                    }
                    None
                }
            };
            let weak = value.as_ref().and_then(Weak::of);
            match (weak, &value) {
                (Some(weak), _) => found.facts.push((index, Fact::Is(weak))),
                (None, Some(value)) => {
                    let array = match value.cast_exact::<PyUntypedArray>() {
                        Ok(array) => array.clone(),
                        Err(_) if array::is_numpy_scalar(value) => array::as_array(value)?,
                        Err(_) => {
                            let name = name(expression, index);
                            let array = foreign::plain(&name, value)?;
                            found.foreign.add(&name, value)?;
                            scope.has_foreign.set(true);
                            array
                        }
                    };
                    found.arrays.push(Operand::new(expression, index, value, array)?);
                }
                (None, None) => {}
            }
            found.numbers.push(value.filter(|_| weak.is_some()));
        }
        Ok(found)
    }
}

impl<'py> Operand<'py> {
    /// `array` has the elements of `value`.
    fn new(expression: &Expression, node: usize, value: &Bound<'py, PyAny>, array: Array<'py>) -> PyResult<Self> {
        let Some(dtype) = Dtype::of_number(&array.dtype()) else {
            let problem = match array.dtype().kind() {
                b'S' | b'U' | b'T' => "holds strings, which are not supported".into(),
                b'O' if !value.is_instance_of::<PyUntypedArray>() => {
                    format!("is a `{}`, not a number or an array of numbers", type_name(value))
                }
                _ => format!("has the dtype {}, which is not supported", array.dtype()),
            };
            return Err(PyTypeError::new_err(format!("`{}` {problem}", name(expression, node))));
        };
        let array = if array::is_addressable(&array, dtype) { array } else { array::plain_copy(&array, dtype)? };
        Ok(Operand { node, array, dtype })
    }
}

/// What a message calls an operand.
pub fn name(expression: &Expression, node: usize) -> String {
    if let Node::Variable(name) = &expression.nodes[node] { name.to_string() } else { "a reduction".into() }
}
