//! Python's operators. On Python's own numbers they raise where Python does. On all else they are NumPy's ufuncs.

use super::super::element::Element;
use super::int::{ANY, Int};
use super::value::{Object, Value};
use super::{Compiler, Result, raise, refuse};
use crate::evaluate::ufuncs::COMPARISONS;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError, PyZeroDivisionError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::smallvec;
use swath::Scalar;
use swath::builder::Val;

pub fn comparison(name: &str) -> Option<&'static str> {
    COMPARISONS.iter().find(|row| row.0 == name).map(|row| row.1)
}

impl<'py> Compiler<'_, '_, 'py> {
    /// `name` is NumPy's for the operator.
    pub(super) fn operate(&mut self, name: &str, operands: Vec<Value<'py>>) -> Result<Value<'py>> {
        let constants: Option<Vec<Object>> = operands.iter().map(|operand| operand.as_constant(self.py)).collect();
        let has_items = operands.iter().any(|operand| matches!(operand, Value::Items(_) | Value::List(_)));
        match (name, constants) {
            ("is" | "is not", _) => self.identical(&operands[0], &operands[1], name == "is"),
            (_, Some(constants)) if !has_items || comparison(name).is_some() || name.ends_with("in") => {
                Ok(Value::of(self.helper("OPERATORS")?.get_item(name)?.call1(PyTuple::new(self.py, constants)?)?))
            }
            ("in", _) => self.call_routine("contains", operands),
            ("not in", _) => self.call_routine("lacks", operands),
            ("matmul", _) => self.call_routine("matmul", operands),
            _ if operands.iter().any(Value::is_array) => self.elementwise(name, operands),
            _ if has_items => self.operate_on_items(name, &operands),
            _ if operands.iter().all(|it| it.number_type().is_some_and(|ty| ty.is_weak)) => {
                self.operate_weakly(name, &operands)
            }
            _ if operands.iter().all(|it| it.number_type().is_some()) => self.ufunc(name, &operands),
            _ if comparison(name).is_some_and(|test| matches!(test, "eq" | "ne")) => Ok(self.boolean(name != "equal")),
            _ => unsupported(name, &operands),
        }
    }

    fn identical(&mut self, a: &Value<'py>, b: &Value<'py>, wanted: bool) -> Result<Value<'py>> {
        let is_bool = |value: &Value| value.number_type() == Some(Element::BOOL.weak());
        match (a, b) {
            (&Value::MaybeNone(is_some, _), none) | (none, &Value::MaybeNone(is_some, _)) if none.is_none() => {
                let is_some = Value::number(Element::BOOL.weak(), is_some);
                if wanted { self.not(&is_some) } else { Ok(is_some) }
            }
            (Value::Object(a), Value::Object(b)) => Ok(self.boolean(a.is(b) == wanted)),
            _ if is_bool(a) && is_bool(b) => {
                self.operate(if wanted { "equal" } else { "not_equal" }, vec![a.clone(), b.clone()])
            }
            (Value::Object(_), _) | (_, Value::Object(_)) => Ok(self.boolean(!wanted)),
            _ => refuse("`is` on values that are known only at run time is not supported", "use `==`"),
        }
    }

    fn operate_on_items(&mut self, name: &str, operands: &[Value<'py>]) -> Result<Value<'py>> {
        match (name, operands) {
            ("add", [Value::Items(a), Value::Items(b)]) if a.is_list() == b.is_list() => {
                self.sequence_of(a.is_list(), [&a.values[..], &b.values[..]].concat())
            }
            ("add", _) if operands.iter().all(Value::is_list) => self.call_routine("list_add", operands.to_vec()),
            ("multiply", [Value::Items(items), count] | [count, Value::Items(items)]) => {
                match self.int(count)?.as_constant() {
                    Some(count @ ..=16) => {
                        let repeated =
                            std::iter::repeat_n(&items.values, count.max(0) as usize).flatten().cloned().collect();
                        self.sequence_of(items.is_list(), repeated)
                    }
                    _ => self.call_routine("repeated", vec![Value::Items(items.clone()), count.clone()]),
                }
            }
            ("equal" | "not_equal", [Value::Items(_), Value::Items(_)]) => {
                let equal = self.call_routine("equal_items", operands.to_vec())?;
                if name == "equal" { Ok(equal) } else { self.not(&equal) }
            }
            _ => refuse(format!("`{name}` on a list or a tuple is not supported"), "use an array"),
        }
    }

    fn operate_weakly(&mut self, name: &str, operands: &[Value<'py>]) -> Result<Value<'py>> {
        let all_are =
            |test: fn(Element) -> bool| operands.iter().filter_map(Value::number_type).all(|ty| test(ty.element));
        let is_logic = name.starts_with("bitwise") && all_are(|element| element == Element::BOOL);
        let fits =
            |operand: &Value| !matches!(operand, Value::Object(it) if it.is_exact_instance_of::<pyo3::types::PyInt>());
        if all_are(|element| !element.part.is_float()) && !is_logic && name != "divide" && operands.iter().all(fits) {
            let ints: Vec<Int> = operands.iter().map(|operand| self.int(operand)).collect::<Result<_>>()?;
            return self.operate_on_ints(name, &ints[0], &ints[ints.len() - 1]);
        }
        // Python compares an int with a float exactly.
        if let (Some(test), [Value::Int(int), other] | [other, Value::Int(int)]) = (comparison(name), operands)
            && other.number_type() == Some(Element::FLOAT.weak())
            && self.range(int).iter().any(|end| end.abs() > 1 << 53)
        {
            let (int, float) = (self.emit(int)?, self.convert(other, Element::FLOAT)?);
            let sides = [self.b.call("difference", (int, float))?, self.b.constant(0.0f64)?];
            let sides = if matches!(operands[0], Value::Int(_)) { sides } else { [sides[1], sides[0]] };
            return Ok(Value::number(Element::BOOL.weak(), self.b.call(test, sides)?));
        }
        if matches!(name, "divide" | "floor_divide" | "remainder") {
            self.require_nonzero(&operands[1])?;
        }
        let Value::Number(result) = self.ufunc(name, operands)? else { unreachable!("numbers give a number") };
        if name == "power" && result.ty.element.is_float() {
            let [base, exponent] =
                [self.convert(&operands[0], Element::FLOAT)?, self.convert(&operands[1], Element::FLOAT)?];
            self.check_power(base, exponent, result.val, &operands[1])?;
        }
        Ok(Value::number(result.ty.element.weak(), result.val))
    }

    fn require_nonzero(&mut self, divisor: &Value<'py>) -> Result<()> {
        if matches!(divisor, Value::Int(int) if self.is_less(&0.into(), int)) {
            return Ok(());
        }
        let is_nonzero = self.truth(divisor).and_then(|truth| self.emit_truth(truth))?;
        self.check::<PyZeroDivisionError>(is_nonzero, "division by zero")
    }

    /// Python gives no infinity or NaN as the power of finite floats.
    fn check_power(&mut self, base: Val, exponent: Val, power: Val, written: &Value<'py>) -> Result<()> {
        if !matches!(written, Value::Int(int) if self.is_at_most(&0.into(), int)) {
            let (is_zero, is_negative) = (self.b.eq(base, 0.0)?, self.b.lt(exponent, 0.0)?);
            let divides_by_zero = self.b.and(is_zero, is_negative)?;
            self.check_not::<PyZeroDivisionError>(divides_by_zero, "0.0 cannot be raised to a negative power")?;
        }
        if !matches!(written, Value::Int(_)) {
            let message = "a negative float to a fractional power is complex: write `complex(x) ** y`, or use np.power";
            self.check_kept::<PyValueError>("is_nan", &[base, exponent], power, message)?;
        }
        self.check_kept::<PyOverflowError>("is_infinite", &[base, exponent], power, "numerical result out of range")
    }

    /// Raises if `result` passes `test`, though all `operands` are finite.
    pub(super) fn check_kept<E: pyo3::PyTypeInfo>(
        &mut self,
        test: &str,
        operands: &[Val],
        result: Val,
        message: &str,
    ) -> Result<()> {
        let mut fails = self.b.call(test, [result])?;
        for &operand in operands {
            let is_finite = self.b.call("is_finite", [operand])?;
            fails = self.b.and(fails, is_finite)?;
        }
        self.check_not::<E>(fails, message)
    }

    /// An operator with one operand is given it twice.
    fn operate_on_ints(&mut self, name: &str, a: &Int, b: &Int) -> Result<Value<'py>> {
        let zero = &Int::from(0);
        if let Some(test) = comparison(name) {
            return Ok(Value::number(Element::BOOL.weak(), self.test(test, a, b)?));
        }
        Ok(Value::Int(match name {
            "add" | "subtract" | "multiply" => self.checked(name, a, b)?,
            "positive" => a.clone(),
            "negative" => self.checked("subtract", zero, a)?,
            "invert" => &Int::from(-1) - a,
            "absolute" => {
                self.checked("subtract", zero, a).and_then(|negated| self.max(a, &negated)).and_then(|it| {
                    let (val, range) = (self.emit(&it)?, [0, self.range(&it)[1]]);
                    Ok(self.symbol(val, range))
                })?
            }
            "floor_divide" | "remainder" => self.divide_ints(name == "remainder", a, b)?,
            "power" => return self.power_of_ints(a, b),
            "left_shift" | "right_shift" => self.shift(name == "left_shift", a, b)?,
            _ => self.bitwise(name, a, b)?,
        }))
    }

    pub(super) fn divide_ints(&mut self, wants_rest: bool, a: &Int, b: &Int) -> Result<Int> {
        self.require_nonzero(&Value::Int(b.clone()))?;
        let (x, y) = (self.range(a), self.range(b));
        self.shared(if wants_rest { "rem" } else { "div" }, [a, b], |this, [p, q]| {
            let is_power = b.as_constant().is_some_and(|it| it > 0 && it.count_ones() == 1);
            let val = if is_power && x[0] < 0 {
                if wants_rest { this.b.and(p, y[0] as i64 - 1)? } else { this.b.shr(p, y[0].ilog2())? }
            } else if x[0] >= 0 && y[0] >= 0 {
                let [p, q] = [this.b.cast(p, Scalar::U64)?, this.b.cast(q, Scalar::U64)?];
                let unsigned = if wants_rest { this.b.rem(p, q)? } else { this.b.div(p, q)? };
                this.b.cast(unsigned, Scalar::I64)?
            } else {
                if !wants_rest && x[0] == ANY[0] && y[0] < 0 {
                    let (is_least, is_minus_one) = (this.b.eq(p, i64::MIN)?, this.b.eq(q, -1i64)?);
                    let overflows = this.b.and(is_least, is_minus_one)?;
                    this.check_not::<PyOverflowError>(overflows, "an int has left 64 bits")?;
                }
                this.b.call(if wants_rest { "integer::remainder" } else { "integer::floor_divide" }, [p, q])?
            };
            let (largest, divisor) = (x[0].abs().max(x[1].abs()), y[0].max(1));
            let (range, above) = match (wants_rest, y[0] >= 0) {
                (true, true) => ([0, y[1] - 1], smallvec![b + -1]),
                (true, false) => ([y[0], y[1].max(0)], smallvec![]),
                (false, true) if x[0] >= 0 => ([x[0] / y[1].max(1), x[1] / divisor], smallvec![a.clone()]),
                (false, true) => ([x[0].div_euclid(divisor), x[1].max(0) / divisor], smallvec![]),
                (false, false) => ([-largest, largest], smallvec![]),
            };
            Ok(this.bounded(val, range, [smallvec![], above]))
        })
    }

    fn power_of_ints(&mut self, a: &Int, b: &Int) -> Result<Value<'py>> {
        if let Some(exponent @ 0..=4) = b.as_constant() {
            return (0..exponent)
                .try_fold(Int::from(1), |power, _| self.checked("multiply", &power, a))
                .map(Value::Int);
        } else if self.range(b)[1] < 0 {
            let base = Value::number(Element::FLOAT.weak(), self.convert(&Value::Int(a.clone()), Element::FLOAT)?);
            return self.operate_weakly("power", &[base, Value::Int(b.clone())]);
        }
        let message =
            "an int to a negative power is a float, but this one is compiled as an int: make the base a float";
        self.require_not_negative(b, message)?;
        let range = [if self.range(a)[0] >= 0 { 0 } else { ANY[0] }, ANY[1]];
        self.overflowing("overflowing_power", [a, b], range).map(Value::Int)
    }

    /// Raises a `ValueError` otherwise.
    pub(super) fn require_not_negative(&mut self, int: &Int, message: &str) -> Result<()> {
        if !self.is_at_most(&0.into(), int) {
            let holds = self.test("ge", int, &0.into())?;
            self.check::<PyValueError>(holds, message)?;
            self.assume_test(holds, true);
        }
        Ok(())
    }

    fn shift(&mut self, is_left: bool, a: &Int, count: &Int) -> Result<Int> {
        self.require_not_negative(count, "negative shift count")?;
        match (count.as_constant(), is_left) {
            (Some(count @ 0..63), true) => self.checked("multiply", a, &(1 << count).into()),
            (Some(count @ 0..63), false) => self.divide_ints(false, a, &(1 << count).into()),
            (_, true) => self.overflowing(
                "overflowing_shift",
                [a, count],
                [if self.range(a)[0] >= 0 { 0 } else { ANY[0] }, ANY[1]],
            ),
            (_, false) => self.shared("shr", [a, count], |this, operands| {
                let (val, range) =
                    (this.b.call("integer::right_shift", operands)?, super::int::hull(this.range(a), [0, 0]));
                Ok(this.symbol(val, range))
            }),
        }
    }

    fn bitwise(&mut self, name: &str, a: &Int, b: &Int) -> Result<Int> {
        let builtin = match name {
            "bitwise_and" => "and",
            "bitwise_or" => "or",
            _ => "xor",
        };
        let (x, y) = (self.range(a), self.range(b));
        let masks = [x, y].into_iter().filter(|range| range[0] >= 0).map(|range| range[1]);
        let range = match masks.min() {
            Some(most) if builtin == "and" => [0, most],
            _ if x[0] >= 0 && y[0] >= 0 => [0, (x[1].max(y[1]) as u128 + 1).next_power_of_two() as i128 - 1],
            _ => ANY,
        };
        self.shared(builtin, [a, b], |this, operands| {
            let val = this.b.call(builtin, operands)?;
            Ok(this.symbol(val, range))
        })
    }
}

fn unsupported<T>(name: &str, operands: &[Value]) -> Result<T> {
    let types: Vec<String> = operands.iter().map(Value::describe).collect();
    raise::<PyTypeError, _>(format!("unsupported operand types for `{name}`: {}", types.join(" and ")))
}
