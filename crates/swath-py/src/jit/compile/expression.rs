//! Expressions, conditions, names and attributes.

use super::super::capture::{Guard, Place};
use super::super::element::Element;
use super::super::syntax::{Expr, Kind, Name};
use super::value::{Arguments, Closure, Object, Value};
use super::{Compiler, Result, Stop, derived, raise, refuse};
use pyo3::exceptions::{PyAttributeError, PyNameError, PyTypeError, PyUnboundLocalError};
use pyo3::prelude::*;
use pyo3::types::PySlice;
use std::rc::Rc;
use swath::builder::Val;

#[derive(Clone, Copy)]
pub enum Truth {
    Known(bool),
    Test(Val),
}

/// The attributes of an array that its formula can tell.
const OF_THE_SHAPE: [&str; 4] = ["shape", "ndim", "size", "dtype"];

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn expr(&mut self, expr: &Expr<'py>) -> Result<Value<'py>> {
        self.expr_or_none(expr).and_then(|value| self.not_none(value))
    }

    pub(super) fn not_none(&mut self, value: Value<'py>) -> Result<Value<'py>> {
        let Value::MaybeNone(is_some, value) = value else { return Ok(value) };
        let message =
            "this is None, which only a variable or a result may be at run time: test it with `is None` first";
        self.check::<PyTypeError>(is_some, message).map(|()| Rc::unwrap_or_clone(value))
    }

    /// It may give a `MaybeNone`.
    pub(super) fn expr_or_none(&mut self, expr: &Expr<'py>) -> Result<Value<'py>> {
        match &expr.kind {
            Kind::Constant(object) => Ok(Value::of(object.clone())),
            Kind::Name(name, is_last) => {
                let value = self.read(*name, is_last.get())?;
                let may_wait =
                    is_last.get() || matches!(&value, Value::Lazy(lazy) if lazy.is_pending() && lazy.is_cheap());
                if may_wait { Ok(value) } else { self.settled(value) }
            }
            Kind::Operator(name, operands) => {
                let operands = self.all(operands, expr)?;
                self.operate(name, operands)
            }
            Kind::Compare(first, rest) => {
                let asks_for_none =
                    matches!(&rest[..], [("is" | "is not", Expr { kind: Kind::Constant(it), .. })] if it.is_none());
                let first = if asks_for_none { self.expr_or_none(first) } else { self.expr(first) }?;
                self.compare(first, rest)
            }
            Kind::Not(operand) => self.condition(operand).and_then(|truth| self.negated(truth)),
            &Kind::Logic(is_and, ref left, ref right) => {
                let left = self.expr(left)?;
                let truth = self.truth(&left)?;
                self.choose(
                    expr,
                    truth,
                    |this, holds| if holds == is_and { this.expr(right) } else { Ok(left.clone()) },
                )
            }
            Kind::Choice(parts) => {
                let truth = self.condition(&parts[0])?;
                self.choose(expr, truth, |this, holds| this.expr_or_none(&parts[if holds { 1 } else { 2 }]))
            }
            Kind::Call(callee, positional, keywords) => {
                let (callee, positional) = (self.expr(callee)?, self.all(positional, expr)?);
                let keywords = keywords
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), self.expr(value)?)))
                    .collect::<Result<_>>()?;
                self.enter(expr.id);
                self.call(callee, Arguments { positional, keywords })
            }
            Kind::Attribute(base, name) => {
                let base = match &base.kind {
                    Kind::Name(variable, is_last) if OF_THE_SHAPE.contains(&name.as_str()) => {
                        self.read(*variable, is_last.get())?
                    }
                    _ => self.expr(base)?,
                };
                self.enter(expr.id);
                self.attribute(base, name)
            }
            Kind::Subscript(base, index) => {
                let (base, index) = (self.expr(base)?, self.expr(index)?);
                self.enter(expr.id);
                self.get_item(base, index)
            }
            Kind::Slice(parts) => {
                Ok(Value::items(self.py.get_type::<PySlice>().into_any(), self.all(&parts[..], expr)?))
            }
            Kind::Tuple(parts) | Kind::List(parts) => {
                let values = self.all(parts, expr)?;
                self.sequence_of(matches!(expr.kind, Kind::List(_)), values)
            }
            Kind::Function(function) | Kind::Comprehension(function, _) => {
                // Defaults are read in the inner function's names, so only constants can be had here.
                let default = |written: &Expr<'py>| match &written.kind {
                    Kind::Constant(object) => Ok(Value::of(object.clone())),
                    _ => refuse("a default of an inner function must be a literal", "pass the argument"),
                };
                let defaults = function
                    .parameters
                    .iter()
                    .map(|it| it.default.as_ref().map(default).transpose())
                    .collect::<Result<_>>()?;
                let closure =
                    Value::Closure(Rc::new(Closure { function: function.clone(), defaults, frame: self.frame().id }));
                self.enter(expr.id);
                if matches!(expr.kind, Kind::Function(_)) {
                    Ok(closure)
                } else {
                    self.call(closure, Arguments::default())
                }
            }
            Kind::Starred(_) => refuse("`*` is not supported here", "name each element"),
            Kind::Unsupported(what @ "`:=`") => refuse(format!("{what} is not supported"), "write an assignment"),
            Kind::Unsupported(what) => {
                refuse(format!("{what} is not supported in a compiled function"), "move it to the caller")
            }
        }
    }

    /// The parts of `whole`, which is then the present node.
    fn all(&mut self, parts: &[Expr<'py>], whole: &Expr<'py>) -> Result<Vec<Value<'py>>> {
        let mut values = Vec::with_capacity(parts.len());
        for part in parts {
            match &part.kind {
                Kind::Starred(inner) => match self.expr(inner)?.as_items() {
                    Some(items) => values.extend_from_slice(items),
                    None => return refuse("`*` takes a tuple, whose length is known", "name each element"),
                },
                _ => values.push(self.expr(part)?),
            }
        }
        self.enter(whole.id);
        Ok(values)
    }

    fn choose(
        &mut self,
        expr: &Expr<'py>,
        truth: Truth,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Value<'py>>,
    ) -> Result<Value<'py>> {
        match truth {
            Truth::Known(holds) => arm(self, holds),
            Truth::Test(test) => {
                let value =
                    self.branch(derived(self.site(expr.id), 0), test, None, |this, holds| arm(this, holds).map(Some))?;
                self.usable(value, "this expression")
            }
        }
    }

    /// `left < rest[0] < rest[1] ...`
    fn compare(&mut self, left: Value<'py>, rest: &[(&str, Expr<'py>)]) -> Result<Value<'py>> {
        let ((test, written), later) = rest.split_first().expect("it has a right side");
        let right = self.expr(written)?;
        self.enter(written.id);
        if later.is_empty() {
            return self.operate(test, vec![left, right]);
        }
        let first = self.operate(test, vec![left, right.clone()])?;
        let truth = self.truth(&first)?;
        let all = self.both(true, truth, |this| this.compare(right, later).and_then(|value| this.truth(&value)))?;
        Ok(self.value_of(all))
    }

    /// An expression of which only the truth matters, so the operands of `and` and `or` may have any types.
    pub(super) fn condition(&mut self, expr: &Expr<'py>) -> Result<Truth> {
        match &expr.kind {
            &Kind::Logic(is_and, ref left, ref right) => {
                let left = self.condition(left)?;
                self.both(is_and, left, |this| this.condition(right))
            }
            _ => self.expr_or_none(expr).and_then(|value| self.truth(&value)),
        }
    }

    /// `left and right()`, or `left or right()`.
    fn both(&mut self, is_and: bool, left: Truth, right: impl FnOnce(&mut Self) -> Result<Truth>) -> Result<Truth> {
        let first = match left {
            Truth::Known(holds) if holds == is_and => return right(self),
            Truth::Known(_) => return Ok(left),
            Truth::Test(first) => first,
        };
        self.evaluate_pending(|_| true)?;
        let (outcome, goes_on) = (self.b.variable(!is_and)?, if is_and { first } else { self.b.not(first)? });
        self.b.begin_if(goes_on)?;
        let second = self.scoped(|this| {
            this.assume_test(first, is_and);
            let second = this.recovering(|this| right(this).and_then(|truth| this.emit_truth(truth)))?;
            second.map(|second| this.b.set(outcome, second)).transpose()?;
            Ok(second)
        })?;
        self.b.end()?;
        self.s.is_reached = true;
        let (outcome, mut says) = (self.b.get(outcome)?, [Vec::new(), Vec::new()]);
        let parts = [Some(first), second].into_iter().flatten().filter_map(|test| self.s.ints.tests.get(&test));
        says[usize::from(is_and)] = parts.flat_map(|says| says[usize::from(is_and)].clone()).collect();
        self.s.ints.tests.insert(outcome, says);
        Ok(Truth::Test(outcome))
    }

    pub(super) fn truth(&mut self, value: &Value<'py>) -> Result<Truth> {
        Ok(match value {
            Value::Object(object) => Truth::Known(object.is_truthy()?),
            Value::Int(int) if let Some(number) = int.as_constant() => Truth::Known(number != 0),
            Value::Int(int) => Truth::Test(self.test("ne", int, &0.into())?),
            Value::MaybeNone(is_some, value) => self.both(true, Truth::Test(*is_some), |this| this.truth(value))?,
            Value::Items(items) => Truth::Known(!items.values.is_empty()),
            Value::List(_) | Value::Sequence(_) => self.len(value).and_then(|len| self.truth(&Value::Int(len)))?,
            Value::Number(_) | Value::Array(_) | Value::Lazy(_) => Truth::Test(self.convert(value, Element::BOOL)?),
            _ => Truth::Known(true),
        })
    }

    pub(super) fn emit_truth(&mut self, truth: Truth) -> Result<Val> {
        match truth {
            Truth::Known(holds) => Ok(self.b.constant(holds)?),
            Truth::Test(test) => Ok(test),
        }
    }

    pub(super) fn value_of(&self, truth: Truth) -> Value<'py> {
        match truth {
            Truth::Known(holds) => self.boolean(holds),
            Truth::Test(test) => Value::number(Element::BOOL.weak(), test),
        }
    }

    pub(super) fn not(&mut self, value: &Value<'py>) -> Result<Value<'py>> {
        self.truth(value).and_then(|truth| self.negated(truth))
    }

    fn negated(&mut self, truth: Truth) -> Result<Value<'py>> {
        let Truth::Test(test) = truth else { return Ok(self.boolean(matches!(truth, Truth::Known(false)))) };
        let opposite = self.b.not(test)?;
        if let Some([fails, holds]) = self.s.ints.tests.get(&test).cloned() {
            self.s.ints.tests.insert(opposite, [holds, fails]);
        }
        Ok(self.value_of(Truth::Test(opposite)))
    }

    /// The last read of a formula takes it, so that it is not evaluated for the variable's sake.
    fn read(&mut self, name: Name, is_last: bool) -> Result<Value<'py>> {
        let function = self.frame().function.clone();
        let (text, is_local) = &function.names[name];
        let local = &mut self.frame_mut().locals[name];
        let value = match is_local {
            true if is_last && matches!(local, Some(Value::Lazy(lazy)) if lazy.is_pending()) => local.take(),
            true => local.clone(),
            false => return self.outer_name(text),
        };
        self.usable(value, &format!("the variable `{text}`"))
    }

    /// Refuses what has no type, and checks what may have no value.
    pub(super) fn usable(&mut self, value: Option<Value<'py>>, what: &str) -> Result<Value<'py>> {
        let unset = || format!("cannot access {what}, which has no value here");
        match value {
            None => raise::<PyUnboundLocalError, _>(unset()),
            Some(Value::MaybeUnset(is_set, value)) => {
                self.check::<PyUnboundLocalError>(is_set, &unset())?;
                self.usable(Some((*value).clone()), what)
            }
            Some(Value::MaybeNone(_, value)) if matches!(*value, Value::Mixed(_)) => {
                self.usable(Some((*value).clone()), what)
            }
            Some(Value::Mixed(types)) => refuse(
                format!("{what} is a {} on one path, and a {} on another", types[0], types[1]),
                "give it one type",
            ),
            Some(value) => Ok(value),
        }
    }

    fn outer_name(&mut self, text: &str) -> Result<Value<'py>> {
        let mut frame = self.frame();
        while let Some(parent) = frame.parent {
            frame = &self.s.frames[parent];
            if let Some(name) = frame.function.names.iter().position(|name| name.0 == text && name.1) {
                let value = frame.locals[name].clone();
                return self.usable(value, &format!("the variable `{text}`")).and_then(|value| self.settled(value));
            }
        }
        let (function, is_routine) = (frame.python.clone(), frame.is_routine);
        let cells: Vec<String> = frame.code.getattr("co_freevars")?.extract()?;
        let places = match cells.iter().position(|name| name == text) {
            Some(number) => vec![Place::new(&function.getattr("__closure__")?.get_item(number)?, "cell_contents")],
            None => vec![
                Place::new(&function.getattr("__globals__")?, text),
                Place::new(&function.getattr("__builtins__")?, text),
            ],
        };
        for (number, place) in places.into_iter().enumerate() {
            let found =
                if is_routine || number > 0 { place.fetch(self.py).map(Value::of) } else { self.capture(place)? };
            if let Some(value) = found {
                return Ok(value);
            }
        }
        raise::<PyNameError, _>(format!("name '{text}' is not defined"))
    }

    /// What `place` holds, as a constant that is guarded, or as something that is passed.
    pub(super) fn capture(&mut self, place: Place) -> Result<Option<Value<'py>>> {
        if let Some((_, value)) = self.s.captured.iter().find(|known| known.0.is(&place)) {
            return Ok(Some(value.clone()));
        }
        let object = place.fetch(self.py);
        if let Some(object) = &object
            && self.helper("can_change")?.call1((object,))?.is_truthy()?
        {
            return Err(Stop::Needs(place));
        }
        if !self.s.notes.guards.iter().any(|guard| guard.place.is(&place)) {
            self.s.notes.guards.push(Guard { place, expected: object.clone().map(Bound::unbind) });
        }
        Ok(object.map(Value::of))
    }

    pub(super) fn attribute(&mut self, base: Value<'py>, name: &str) -> Result<Value<'py>> {
        let missing =
            || raise::<PyAttributeError, _>(format!("'{}' object has no attribute '{name}'", base.describe()));
        let is_numpy = base.element_type().is_some_and(|ty| !ty.is_weak);
        match (&base, name) {
            (Value::Object(object), _) => self.attribute_of_object(object, name),
            (Value::Items(items), _) if !items.is_list() => {
                let fields = if items.is_slice() {
                    Ok(["start", "stop", "step"].map(String::from).into())
                } else {
                    items.class.getattr("_fields").and_then(|it| it.extract())
                };
                let fields: Vec<String> = fields.unwrap_or_default();
                match fields.iter().position(|field| field == name) {
                    Some(place) => Ok(items.values[place].clone()),
                    None if items.class.hasattr(name)? => {
                        refuse(format!("`{name}` of a tuple is not supported"), "use a loop")
                    }
                    None => missing(),
                }
            }
            (_, "shape" | "ndim" | "size" | "dtype" | "itemsize") if is_numpy => {
                let formula = self.formula(&base)?;
                Ok(match name {
                    "shape" => self.tuple(formula.shape.into_iter().map(Value::Int).collect()),
                    "ndim" => Value::int(formula.shape.len() as i64),
                    "size" => Value::Int(self.size(&formula.shape)?),
                    "dtype" => Value::Object(formula.element.descr(self.py).into_any()),
                    _ => Value::int((formula.element.part.bytes() * formula.element.width()) as i64),
                })
            }
            (_, "real" | "imag") if let Some(ty) = base.element_type() => match (ty.element.is_complex, name, &base) {
                (false, "real", _) => Ok(base),
                (false, ..) => self.call_routine("no_imaginary_part", vec![base]),
                (true, _, Value::Number(number)) => {
                    let part = super::super::element::NumberType { element: Element::real(ty.element.part), ..ty };
                    Ok(Value::number(part, self.b.field(number.val, (name == "imag").into())?))
                }
                (true, ..) => self.array(&base).map(|array| self.part_of(&array, (name == "imag").into()).into()),
            },
            (_, "T") if is_numpy => self.call_routine("transpose", vec![base]),
            (_, "flat") if is_numpy => self.intrinsic("reshaped", vec![base, Value::int(-1)]),
            (_, "strides" | "flags" | "nbytes" | "base" | "data" | "ctypes") if is_numpy => {
                refuse(format!("the attribute `{name}` is not supported"), "use `shape`, or `ravel()`")
            }
            _ => Ok(Value::Method(Rc::new((base, name.to_owned())))),
        }
    }

    fn attribute_of_object(&mut self, object: &Object<'py>, name: &str) -> Result<Value<'py>> {
        let found = object.getattr(name)?;
        if self.frame().is_routine || self.helper("is_fixed")?.call1((object, &found))?.is_truthy()? {
            return Ok(Value::of(found));
        }
        Ok(self.capture(Place::new(object, name))?.unwrap_or(Value::Object(found)))
    }
}
