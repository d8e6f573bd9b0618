//! The few operations that the routines of `_jit/routines.py` are written in. `intrinsics.py` says what each does.

use super::super::bridge::{Expected, PythonCall};
use super::super::element::Element;
use super::super::outputs::Template;
use super::array::Axis;
use super::formula::{Formula, Node};
use super::value::{Arguments, Object, Value};
use super::{Compiler, Result, Stop, raise};
use crate::dtype::Dtype;
use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use smallvec::smallvec;
use std::rc::Rc;
use swath::Scalar;

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn intrinsic(&mut self, name: &str, mut values: Vec<Value<'py>>) -> Result<Value<'py>> {
        Ok(match (name, &values[..]) {
            ("allocate", [shape, dtype]) => {
                let (shape, element) = (self.shape(shape)?, self.dtype(dtype)?);
                self.allocate(element, &shape)?.into()
            }
            ("as_array", [value]) if value.is_array() => values.remove(0),
            ("as_array", [value]) => Value::Array(self.array(value)?),
            ("scalar_or_array", [value, dtype]) if value.number_type().is_some() => {
                let element = self.dtype(dtype)?;
                let is_checked = value.number_type().is_some_and(|ty| ty.is_weak);
                Value::number(
                    element.strong(),
                    if is_checked { self.convert_to_store(value, element)? } else { self.convert(value, element)? },
                )
            }
            ("scalar_or_array" | "converted", [value, dtype]) => {
                let element = (!dtype.is_none()).then(|| self.dtype(dtype)).transpose()?;
                if !value.is_array() && !matches!(value, Value::List(_)) {
                    return self.array_of_items(value, element).map(Value::from);
                }
                let formula = self.formula(value)?;
                let element = element.unwrap_or(formula.element);
                self.lazy(Formula { node: Rc::new(Node::Cast(element, formula.node)), element, shape: formula.shape })?
            }
            ("positions", [len]) => {
                let len = self.int(len).and_then(|len| self.max(&len, &0.into()))?;
                self.lazy(Formula {
                    node: Rc::new(Node::Position(len.clone())),
                    element: Element::INT,
                    shape: vec![len],
                })?
            }
            ("where", [_, _, _]) => self.elementwise("where", values)?,
            ("common_type", [first, others @ ..]) => {
                let own = |value: &Value<'py>| value.element_type().ok_or(Stop::Declined);
                let common = others.iter().try_fold(own(first)?, |all, other| self.promoted(all, own(other)?))?;
                Value::Object(common.element.descr(self.py).into_any())
            }
            ("permuted", [array, order]) => {
                let (array, order) = (self.array(array)?, order.as_items().ok_or(Stop::Declined)?);
                let order: Vec<usize> =
                    order.iter().map(|axis| self.axis_number(axis, array.axes.len())).collect::<Result<_>>()?;
                if order.len() != array.axes.len() || !(0..order.len()).all(|axis| order.contains(&axis)) {
                    return raise::<PyValueError, _>("axes don't match array");
                }
                array.with_axes(order.iter().map(|&axis| array.axes[axis].clone()).collect()).into()
            }
            ("reshaped", [array, shape]) => {
                let (array, shape) = (self.array(array)?, self.shape(shape)?);
                self.reshape(&array, shape)?.into()
            }
            ("contiguous", [array]) => {
                let array = self.array(array)?;
                if self.is_dense(&array)? {
                    return Ok(Value::Array(array));
                }
                let (site, fits) = (self.fresh_site(), self.is_contiguous(&array)?);
                let arm = |this: &mut Self, fits: bool| match fits {
                    true => Ok(Some(array.with_axes(this.dense(array.element, &array.shape())?).into())),
                    false => Ok(Some(this.copy(&Value::Array(array.clone()), array.element)?.into())),
                };
                self.branch(site, fits, None, arm).and_then(|result| self.usable(result, "the array"))?
            }
            ("diagonal", [matrix]) => {
                let array = self.array(matrix)?;
                let [rows, columns] = &array.axes[..] else { return Err(Stop::Declined) };
                let len = self.min(&rows.len, &columns.len)?;
                array.with_axes(vec![Axis { len, stride: &rows.stride + &columns.stride }]).into()
            }
            ("reduced" | "accumulated", [ufunc, array, axis, working, dtype]) => {
                let (formula, ufunc) =
                    (self.formula(array)?, self.constant(ufunc, "the ufunc")?.getattr("__name__")?.to_string());
                let mut axes = vec![axis.is_none(); formula.shape.len()];
                for axis in axis.as_items().unwrap_or(std::slice::from_ref(axis)).iter().filter(|axis| !axis.is_none())
                {
                    axes[self.axis_number(axis, formula.shape.len())?] = true;
                }
                let types = [self.dtype(working)?, self.dtype(dtype)?];
                let has_order = !types[0].is_complex;
                if !matches!((ufunc.as_str(), has_order), ("add" | "multiply", _) | ("minimum" | "maximum", true)) {
                    return Err(Stop::Declined);
                }
                self.reduce((&ufunc, name == "accumulated"), &formula, axes, types)?
            }
            ("draw_uniform" | "draw_normal", [Value::Object(generator)]) => {
                let (name, pool) = (2 * self.source(generator)? + usize::from(name == "draw_normal"), self.pool()?);
                Value::number(Element::FLOAT.weak(), self.b.call("draw_float", (name, pool))?)
            }
            ("draw_up_to", [Value::Object(generator), most]) => {
                let (source, pool, most) = (self.source(generator)?, self.pool()?, self.int(most)?);
                let limit = self.convert(&Value::Int(most.clone()), Element::real(Dtype::U64))?;
                let drawn =
                    self.b.call(name, (source, limit, pool)).and_then(|drawn| self.b.cast(drawn, Scalar::I64))?;
                Value::Int(self.bounded(drawn, [0, self.range(&most)[1]], [smallvec![], smallvec![most]]))
            }
            ("append" | "truncate", [list, value]) => {
                let list = self.changing_list(list)?.ok_or(Stop::Declined)?;
                if name == "append" {
                    self.append(&list, value)?
                } else {
                    self.int(value).and_then(|len| self.truncate(&list, &len))?
                };
                self.none()
            }
            ("in_numpy", [Value::Object(function), arguments @ ..]) => {
                self.call_python(function, Arguments::from(arguments.to_vec()))?
            }
            _ => return Err(Stop::Declined),
        })
    }

    /// The number by which the code names `generator`.
    fn source(&mut self, generator: &Object<'py>) -> Result<usize> {
        let is_its = |call: &PythonCall| matches!(&call.template, Template::Constant(known) if known.is(generator));
        let source = self.s.calls.iter().position(is_its).unwrap_or(self.s.calls.len());
        if source == self.s.calls.len() {
            let (template, name) = (Template::Constant(generator.clone().unbind()), crate::error::type_name(generator));
            self.s.calls.push(PythonCall { template, result: Expected::Nothing, name });
        }
        Ok(source)
    }

    fn dtype(&self, value: &Value<'py>) -> Result<Element> {
        let descr = PyArrayDescr::new(self.py, self.constant(value, "a dtype")?)?;
        match Element::of(&descr) {
            Some(element) => Ok(element),
            None => super::refuse(
                format!("the dtype {descr} is not supported"),
                "use bool, integers, float32, float64 or complex numbers",
            ),
        }
    }
}
