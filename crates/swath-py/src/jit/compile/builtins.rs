//! Python's built-in functions, the `math` module, ufuncs that are called by name, and NumPy's scalar types.

use super::super::bridge::Expected;
use super::super::element::Element;
use super::int::Int;
use super::join::is_too_narrow;
use super::loops::Sequence;
use super::value::{Arguments, Object, Value};
use super::{Compiler, Result, Stop, raise};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};
use std::rc::Rc;

impl<'py> Compiler<'_, '_, 'py> {
    /// `kind` and `detail` are what `classify` of `_jit` says.
    pub(super) fn builtin(
        &mut self,
        kind: &str,
        detail: &Object<'py>,
        arguments: Arguments<'py>,
    ) -> Result<Value<'py>> {
        let Arguments { positional: mut values, mut keywords } = arguments;
        if kind == "print" {
            let arguments = Arguments { positional: values, keywords };
            return self.send_call("print".into(), detail, arguments, None, Expected::Nothing);
        }
        values.extend(
            keywords
                .extract_if(.., |it| matches!((kind, it.0.as_str()), ("ufunc", "out") | ("enumerate", "start")))
                .map(|it| it.1),
        );
        if !keywords.is_empty() {
            return Err(Stop::Declined);
        }
        Ok(match (kind, &values[..]) {
            ("ufunc", _) => return self.call_ufunc(detail, values),
            ("math", _) => self.math(&detail.extract::<String>()?, &values)?,
            ("cast", [value]) => {
                self.intrinsic("scalar_or_array", vec![value.clone(), Value::Object(detail.clone())])?
            }
            ("range" | "prange", [_] | [_, _] | [_, _, _]) => {
                let mut ints: Vec<Int> = values.iter().map(|value| self.int(value)).collect::<Result<_>>()?;
                let step = ints.get(2).cloned().unwrap_or(1.into());
                let (stop, start) =
                    if ints.len() == 1 { (ints.remove(0), 0.into()) } else { (ints.remove(1), ints.remove(0)) };
                let is_parallel = kind == "prange" && self.frame().options.is_parallel;
                Value::Sequence(Rc::new(Sequence::Range { start, stop, step, is_parallel }))
            }
            ("enumerate" | "zip" | "reversed", [_, ..]) => self.iterator(kind, values)?,
            ("ndindex", _) => {
                let shape = if let [only] = &values[..] { self.shape(only)? } else { self.shape(&self.tuple(values))? };
                shape
                    .iter()
                    .try_for_each(|len| self.require_not_negative(len, "negative dimensions are not allowed"))?;
                Value::Sequence(Rc::new(Sequence::Subscripts(shape)))
            }
            ("len", [value]) => Value::Int(self.len(value)?),
            ("abs", [_]) => self.operate("absolute", values)?,
            ("pow", [_, _]) => self.operate("power", values)?,
            ("min" | "max", [only]) if only.as_items().is_none() => {
                self.call_routine("best_of_sequence", vec![only.clone(), Value::Object(detail.clone())])?
            }
            ("min" | "max", [_, ..]) => {
                let values = if let [only] = &values[..] { only.as_items().unwrap_or_default() } else { &values };
                let (first, others) =
                    values.split_first().ok_or_else(|| PyValueError::new_err("the sequence is empty"))?;
                others.iter().try_fold(first.clone(), |best, other| self.better(kind == "max", best, other))?
            }
            ("int", [value]) => Value::Int(self.truncated(value)?),
            ("float", [value]) => Value::number(Element::FLOAT.weak(), self.real(value)?),
            ("bool", [value]) => self.truth(value).map(|truth| self.value_of(truth))?,
            ("complex", [value]) => Value::number(Element::COMPLEX.weak(), self.convert(value, Element::COMPLEX)?),
            ("complex", [re, im]) => {
                let parts = [self.real(re)?, self.real(im)?];
                Value::number(Element::COMPLEX.weak(), self.complex(Element::COMPLEX, parts)?)
            }
            ("tuple" | "list", []) => self.sequence_of(kind == "list", Vec::new())?,
            ("tuple" | "list", [value]) if let Some(items) = value.as_items() => {
                self.sequence_of(kind == "list", items.to_vec())?
            }
            ("list", [_]) => self.call_routine("list_copy", values)?,
            ("slice", [_, _] | [_, _, _]) => {
                values.resize(3, self.none());
                Value::items(detail.clone(), values)
            }
            ("isinstance", [value, class]) => {
                self.boolean(self.class_of(value)?.is_subclass(&self.constant(class, "the class")?)?)
            }
            ("type", [value]) => Value::Object(self.class_of(value)?.into_any()),
            _ => return Err(Stop::Declined),
        })
    }

    pub(super) fn class_of(&self, value: &Value<'py>) -> Result<Bound<'py, PyType>> {
        let class = match value {
            Value::Object(object) => return Ok(object.get_type()),
            Value::List(_) => return Ok(self.py.get_type::<PyList>()),
            _ if let Some(ty) = value.number_type() => return Ok(ty.object(self.py, &[0, 0])?.get_type()),
            Value::Items(items) => items.class.clone(),
            _ if value.is_array() => self.numpy("ndarray")?,
            _ => return Err(Stop::Declined),
        };
        Ok(class.cast_into().map_err(PyErr::from)?)
    }

    fn call_ufunc(&mut self, ufunc: &Object<'py>, mut values: Vec<Value<'py>>) -> Result<Value<'py>> {
        let (name, inputs): (String, usize) = (ufunc.getattr("__name__")?.extract()?, ufunc.getattr("nin")?.extract()?);
        let out = (values.len() == inputs + 1).then(|| values.remove(inputs));
        if values.len() != inputs {
            return Err(Stop::Declined);
        }
        let result =
            if name == "matmul" { self.call_routine("matmul", values)? } else { self.elementwise(&name, values)? };
        match out.filter(|out| !out.is_none()) {
            Some(out) if out.is_array() => self.store_result(&out, result).map(|()| out),
            Some(_) => Err(Stop::Declined),
            None => Ok(result),
        }
    }

    /// `math`'s functions are the ufunc `name` on floats, and raise where that gives a new NaN or infinity.
    fn math(&mut self, name: &str, values: &[Value<'py>]) -> Result<Value<'py>> {
        if values.len() != if matches!(name, "arctan2" | "hypot" | "copysign" | "fmod" | "power") { 2 } else { 1 } {
            return Err(Stop::Declined);
        }
        let operands: Vec<_> = values.iter().map(|value| self.real(value)).collect::<Result<_>>()?;
        let floats: Vec<_> = operands.iter().map(|&val| Value::number(Element::FLOAT.weak(), val)).collect();
        let signature = self.signature(name, &floats)?;
        let (result, x) = (self.apply(&signature, &floats)?, operands[0]);
        let is_outside = match name {
            "sqrt" => Some(self.b.lt(x, 0.0)?),
            "log" | "log2" | "log10" => Some(self.b.le(x, 0.0)?),
            "log1p" => Some(self.b.le(x, -1.0)?),
            "sin" | "cos" | "tan" => Some(self.b.call("is_infinite", [x])?),
            "arctanh" => Some(self.b.call("abs", [x]).and_then(|size| self.b.ge(size, 1.0))?),
            "power" => {
                let (is_zero, is_negative) = (self.b.eq(x, 0.0)?, self.b.lt(operands[1], 0.0)?);
                Some(self.b.and(is_zero, is_negative)?)
            }
            _ => None,
        };
        is_outside.map(|fails| self.check_not::<PyValueError>(fails, "math domain error")).transpose()?;
        if matches!(name, "arcsin" | "arccos" | "arccosh" | "fmod" | "power") {
            self.check_kept::<PyValueError>("is_nan", &operands, result, "math domain error")?;
        }
        if matches!(name, "exp" | "exp2" | "expm1" | "sinh" | "cosh" | "power") {
            self.check_kept::<PyOverflowError>("is_infinite", &operands, result, "math range error")?;
        }
        Ok(Value::number(signature.output.weak(), result))
    }

    /// Python's `float(value)`.
    fn real(&mut self, value: &Value<'py>) -> Result<swath::builder::Val> {
        match value.element_type() {
            Some(ty) if ty.element.is_complex => {
                raise::<PyTypeError, _>("a real number is needed here, not a complex one")
            }
            _ => self.convert(value, Element::FLOAT),
        }
    }

    /// A step of `max` or `min`, which keep the earlier of equal values, and so also an earlier NaN.
    fn better(&mut self, is_max: bool, best: Value<'py>, other: &Value<'py>) -> Result<Value<'py>> {
        if let (Value::Int(a), Value::Int(b)) = (&best, other) {
            return if is_max { self.max(a, b) } else { self.min(a, b) }.map(Value::Int);
        }
        let ty =
            self.promoted(best.number_type().ok_or(Stop::Declined)?, other.number_type().ok_or(Stop::Declined)?)?;
        let is_wider = |value: &Value| matches!(value, Value::Int(int) if int.as_constant().is_some() && is_too_narrow(ty, self.range(int)));
        let ty = if is_wider(&best) || is_wider(other) { Element::INT.strong() } else { ty };
        let [a, b] = [self.convert(other, ty.element)?, self.convert(&best, ty.element)?];
        let val = match ty.element.is_integer() {
            true if is_max => self.b.max(a, b)?,
            true => self.b.min(a, b)?,
            false => {
                let is_better =
                    self.ufunc(if is_max { "greater" } else { "less" }, &[Value::number(ty, a), Value::number(ty, b)])?;
                self.convert(&is_better, Element::BOOL)
                    .and_then(|is_better| self.select(is_better, [a, b], ty.element))?
            }
        };
        Ok(Value::number(ty, val))
    }

    /// Over tuples it is a tuple, so that a `for` can be unrolled.
    fn iterator(&mut self, kind: &str, mut values: Vec<Value<'py>>) -> Result<Value<'py>> {
        let first = if kind == "enumerate" && values.len() == 2 { self.int(&values.remove(1))? } else { 0.into() };
        let lens: Option<Vec<usize>> = values.iter().map(|value| value.as_items().map(<[_]>::len)).collect();
        let mut inner: Vec<_> = values.into_iter().map(|value| self.sequence(value)).collect::<Result<_>>()?;
        let sequence = match kind {
            "zip" => Sequence::Zipped(inner),
            _ if inner.len() > 1 => return Err(Stop::Declined),
            "enumerate" => Sequence::Numbered(inner.remove(0), first),
            _ => Sequence::Reversed(inner.remove(0)),
        };
        let Some(count) = lens.and_then(|lens| lens.into_iter().min()) else {
            return Ok(Value::Sequence(Rc::new(sequence)));
        };
        let items =
            (0..count as i64).map(|number| self.sequence_item(&sequence, &number.into())).collect::<Result<_>>()?;
        Ok(self.tuple(items))
    }

    pub(super) fn len(&mut self, value: &Value<'py>) -> Result<Int> {
        match value {
            Value::Object(object) => Ok((object.len()? as i64).into()),
            Value::Items(items) => Ok((items.values.len() as i64).into()),
            Value::List(list) => self.list_len(list),
            Value::Sequence(sequence) => self.count(sequence),
            _ if value.is_array()
                && let Some(len) = self.formula(value)?.shape.first() =>
            {
                Ok(len.clone())
            }
            _ => raise::<PyTypeError, _>(format!("object of type '{}' has no len()", value.describe())),
        }
    }

    /// An integer, or a tuple or list of them.
    pub(super) fn shape(&mut self, value: &Value<'py>) -> Result<Vec<Int>> {
        if value.is_array() || matches!(value, Value::List(_)) {
            return Err(Stop::Declined);
        }
        value.as_items().unwrap_or(std::slice::from_ref(value)).iter().map(|len| self.int(len)).collect()
    }
}
