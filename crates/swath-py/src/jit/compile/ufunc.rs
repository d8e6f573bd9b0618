//! NumPy's ufuncs and conversions, on one element. NumPy itself says which types each works in.

use super::super::element::{Element, NumberType};
use super::super::variant::Exception;
use super::arithmetic::comparison;
use super::int::{ANY, Int};
use super::value::{Number, Value};
use super::{Compiler, Result, Stop, raise, refuse};
use crate::dtype::Dtype;
use crate::evaluate::ufuncs;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyTuple};
use swath::Scalar;
use swath::builder::Val;

/// The ufuncs that are compiled for real numbers, and for complex ones. Others are left to NumPy.
const REAL: &str = "absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and bitwise_or bitwise_xor cbrt \
    ceil conjugate copysign cos cosh deg2rad degrees divide equal erf exp exp2 expm1 fabs floor floor_divide fmax fmin fmod \
    greater greater_equal hypot invert isfinite isinf isnan left_shift less less_equal log log10 log1p log2 logical_and \
    logical_not logical_or logical_xor maximum minimum multiply negative nextafter not_equal positive power rad2deg radians \
    reciprocal remainder right_shift rint sign signbit sin sinh sqrt square subtract tan tanh trunc where";
const COMPLEX: &str = "absolute add arccos arccosh arcsin arcsinh arctan arctanh conjugate cos cosh divide equal exp expm1 \
    greater greater_equal isfinite isinf isnan less less_equal log log10 log1p log2 maximum minimum multiply negative \
    not_equal positive power reciprocal rint sign sin sinh sqrt square subtract tan tanh where";

/// The types to which a ufunc converts its operands, and that of its result.
#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub inputs: Vec<Element>,
    pub output: Element,
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn signature(&self, name: &str, operands: &[Value<'py>]) -> Result<Signature> {
        let py = self.py;
        let types: Vec<NumberType> =
            operands.iter().map(Value::element_type).collect::<Option<_>>().ok_or(Stop::Declined)?;
        let element = |descr: Bound<'_, PyAny>| descr.cast().ok().and_then(Element::of).ok_or(Stop::Declined);
        let mut inputs = if name == "where" {
            let common = self.promoted(types[1], types[2])?.element;
            vec![Element::BOOL, common, common, common]
        } else {
            let described = types.iter().map(|ty| match ty.element {
                Element::INT if ty.is_weak => py.get_type::<PyInt>().into_any(),
                Element::FLOAT if ty.is_weak => py.get_type::<PyFloat>().into_any(),
                Element::COMPLEX if ty.is_weak => py.get_type::<PyComplex>().into_any(),
                element => element.descr(py).into_any(),
            });
            let described = PyTuple::new(py, described.chain([py.None().into_bound(py)]).collect::<Vec<_>>())?;
            let ufunc = self.numpy(if name == "erf" { "sin" } else { name })?;
            match (name, &types[..]) {
                // Two of Python's would be compared as objects.
                (_, [a, b]) if a.is_weak && b.is_weak && comparison(name).is_some() => {
                    let common = self.promoted(*a, *b)?.element;
                    vec![common, common, Element::BOOL]
                }
                _ => ufunc
                    .call_method1("resolve_dtypes", (described,))?
                    .try_iter()?
                    .map(|it| element(it?))
                    .collect::<Result<_>>()?,
            }
        };
        let output = inputs.pop().expect("it has a result");
        let known = if inputs.iter().any(|input| input.is_complex) { COMPLEX } else { REAL };
        let is_known = known.split(' ').any(|it| it == name) && (name != "reciprocal" || output.part.is_float());
        if is_known { Ok(Signature { name: name.into(), inputs, output }) } else { Err(Stop::Declined) }
    }

    /// The type that holds both, by NumPy's rules.
    pub(super) fn promoted(&self, a: NumberType, b: NumberType) -> Result<NumberType> {
        if a == b {
            return Ok(a);
        }
        let [x, y] = [a, b]
            .map(|ty| if ty.is_weak { ty.object(self.py, &[0, 0]) } else { Ok(ty.element.descr(self.py).into_any()) });
        let common = self.numpy("result_type")?.call1((x?, y?))?;
        let element = common.cast().ok().and_then(Element::of).expect("the dtypes are closed under promotion");
        Ok(NumberType { element, is_weak: a.is_weak && b.is_weak })
    }

    /// On numbers.
    pub(super) fn ufunc(&mut self, name: &str, operands: &[Value<'py>]) -> Result<Value<'py>> {
        let signature = self.signature(name, operands)?;
        let guarded = |operand: &Value| matches!(operand, Value::Number(Number { is_guarded: true, .. }));
        let builtin = [("add", "overflowing_add"), ("subtract", "overflowing_sub"), ("multiply", "overflowing_mul")];
        let Some((_, builtin)) = builtin
            .into_iter()
            .find(|row| row.0 == name && signature.output.is_integer())
            .filter(|_| operands.iter().any(guarded))
        else {
            let result = self.apply(&signature, operands)?;
            // What a test says of two indexes spares checks. The optimizer removes the second test.
            let is_index =
                |it: &Value| it.number_type().is_some_and(|ty| ty.element.is_integer() && ty.element.part.is_signed());
            if let (Some(test), [a, b]) = (comparison(name), operands)
                && operands.iter().all(|it| is_index(it) && !matches!(it, Value::Object(_)))
            {
                let (a, b) = (self.int(a)?, self.int(b)?);
                let says = self.test(test, &a, &b).map(|same| self.s.ints.tests[&same].clone())?;
                self.s.ints.tests.insert(result, says);
            }
            return Ok(Value::number(signature.output.strong(), result));
        };
        let operands = [self.convert(&operands[0], signature.output)?, self.convert(&operands[1], signature.output)?];
        let pair = self.b.call(builtin, operands)?;
        let (val, has_overflowed) = (self.b.field(pair, 0)?, self.b.field(pair, 1)?);
        let message =
            format!("this accumulator has become a {}, and has overflowed: start it as np.int64(0)", signature.output);
        self.check_not::<PyOverflowError>(has_overflowed, &message)?;
        Ok(Value::Number(Number { ty: signature.output.strong(), val, is_guarded: true }))
    }

    pub(super) fn apply(&mut self, signature: &Signature, operands: &[Value<'py>]) -> Result<Val> {
        let (name, element) = (signature.name.as_str(), signature.inputs[signature.inputs.len() - 1]);
        if let Some(test) = comparison(name).filter(|_| !element.part.is_float()) {
            return self.compare_integers(test, signature, operands);
        } else if name == "power"
            && let Some(power) = self.small_power(element, operands)?
        {
            return Ok(power);
        }
        let inputs =
            signature.inputs.iter().map(|&input| if name.starts_with("logical") { Element::BOOL } else { input });
        let vals: Vec<Val> = operands.iter().zip(inputs).map(|(it, to)| self.convert(it, to)).collect::<Result<_>>()?;
        let (x, is_exact) = (vals[0], !element.part.is_float());
        let function = match name {
            "positive" => return Ok(x),
            "conjugate" if !element.is_complex => return Ok(x),
            "floor" | "ceil" | "trunc" if is_exact => return Ok(x),
            "absolute" if is_exact && !element.part.is_signed() => return Ok(x),
            "isnan" | "isinf" | "isfinite" if is_exact => return Ok(self.b.constant(name == "isfinite")?),
            "square" => return Ok(self.b.mul(x, x)?),
            "reciprocal" => return self.whole(element, 1).and_then(|one| Ok(self.b.div(one, x)?)),
            "conjugate" => "complex::conj",
            "where" => return self.select(x, [vals[1], vals[2]], element),
            "power" if is_exact && element.part.is_signed() => {
                let is_negative = self.whole(element, 0).and_then(|zero| Ok(self.b.lt(vals[1], zero)?))?;
                self.check_not::<PyValueError>(is_negative, "Integers to negative integer powers are not allowed.")?;
                "integer::power"
            }
            "add" | "subtract" | "multiply" | "divide" if element.is_complex => {
                let operator = match name {
                    "add" => swath::builder::Builder::add,
                    "subtract" => swath::builder::Builder::sub,
                    "multiply" => swath::builder::Builder::mul,
                    _ => swath::builder::Builder::div,
                };
                return Ok(operator(self.b, x, vals[1])?);
            }
            "absolute" if element.is_complex => "complex::magnitude",
            "absolute" | "fabs" => "abs",
            "fmax" | "fmin" if is_exact => &name[1..],
            "fmax" => "max_num",
            "fmin" => "min_num",
            "deg2rad" | "radians" => "to_radians",
            "rad2deg" | "degrees" => "to_degrees",
            _ if let Some(operator) = name.strip_prefix("logical_") => operator,
            _ => &ufuncs::function(name, element.dtype()),
        };
        Ok(self.b.call(function, vals)?)
    }

    /// Integers compare exactly, even where no dtype holds both.
    fn compare_integers(&mut self, test: &str, signature: &Signature, operands: &[Value<'py>]) -> Result<Val> {
        let common = if signature.inputs[0] == Element::BOOL { Dtype::U8 } else { signature.inputs[0].part };
        let fits = |operand: &Value<'py>| match operand {
            Value::Int(int) => self.range(int).iter().all(|end| common.range().contains(end)),
            _ => operand.number_type() != Some(Element::INT.weak()),
        };
        let has_u64 = signature.inputs.iter().any(|input| input.part == Dtype::U64);
        let wide = match () {
            _ if signature.inputs[0] == signature.inputs[1] && operands.iter().all(fits) => common.scalar(),
            _ if has_u64 || operands.iter().any(|it| matches!(it, Value::Object(_)) && !fits(it)) => Scalar::I128,
            _ => Scalar::I64,
        };
        let widened = |operand: &Value<'py>| match operand {
            Value::Object(object) if wide == Scalar::I128 => {
                Ok(self.b.constant(self.py.get_type::<PyInt>().call1((object,))?.extract::<i128>()?)?)
            }
            _ => {
                let own = self.convert(operand, operand.number_type().expect("it is a number").element)?;
                Ok(self.b.cast(own, wide)?)
            }
        };
        let operands: Vec<Val> = operands.iter().map(widened).collect::<Result<_>>()?;
        Ok(self.b.call(test, operands)?)
    }

    /// A power whose exponent is a constant that needs no `pow`.
    fn small_power(&mut self, element: Element, operands: &[Value<'py>]) -> Result<Option<Val>> {
        let Some(exponent) = operands[1].as_constant(self.py).and_then(|it| it.extract::<f64>().ok()) else {
            return Ok(None);
        };
        let is_loose = self.frame().options.is_fast || element.is_complex;
        let base = self.convert(&operands[0], element)?;
        Ok(Some(match exponent {
            0.5 if element.part.is_float() => self.b.call("sqrt", [base])?,
            _ if exponent.fract() != 0.0 => return Ok(None),
            -1.0 if element.part.is_float() => self.whole(element, 1).and_then(|one| Ok(self.b.div(one, base)?))?,
            0.0 => self.whole(element, 1)?,
            1.0..=16.0 if exponent <= 3.0 || is_loose || element.is_integer() => {
                (1..exponent as u32).try_fold(base, |power, _| self.b.mul(power, base))?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn select(&mut self, condition: Val, [a, b]: [Val; 2], element: Element) -> Result<Val> {
        if !element.is_complex {
            return Ok(self.b.select(condition, a, b)?);
        }
        let (a, b) = (self.parts(a)?, self.parts(b)?);
        let parts = [self.b.select(condition, a[0], b[0])?, self.b.select(condition, a[1], b[1])?];
        self.complex(element, parts)
    }

    pub(super) fn parts(&mut self, complex: Val) -> Result<[Val; 2]> {
        Ok([self.b.field(complex, 0)?, self.b.field(complex, 1)?])
    }

    pub(super) fn complex(&mut self, element: Element, parts: [Val; 2]) -> Result<Val> {
        Ok(self.b.structure(element.ty(), parts)?)
    }

    /// The number 0 or 1.
    pub(super) fn whole(&mut self, element: Element, number: i64) -> Result<Val> {
        self.convert(&Value::int(number), element)
    }

    /// `value` as a `to`. As in NumPy, one of Python's `int`s must fit, and all else converts as by `astype`.
    pub(super) fn convert(&mut self, value: &Value<'py>, to: Element) -> Result<Val> {
        if let Some(constant) = value.as_constant(self.py).filter(|_| value.number_type().is_some()) {
            let typed = to.descr(self.py).getattr("type")?.call1((constant,))?;
            let words = to.words(&typed)?.into_iter().map(|word| swath::Value::from_bits(to.part.scalar(), word));
            let parts: Vec<Val> = words.map(|part| self.b.constant(part)).collect::<swath::Result<_>>()?;
            return if to.is_complex { self.complex(to, [parts[0], parts[1]]) } else { Ok(parts[0]) };
        }
        match value {
            Value::Int(int) => {
                if to.is_integer() {
                    self.require_fit(int, to.part)?;
                }
                self.emit(int).and_then(|val| self.cast(val, Element::INT, to))
            }
            Value::Number(number) => self.cast(number.val, number.ty.element, to),
            _ if value.is_array() => self.only_element(value).and_then(|element| self.convert(&element, to)),
            _ => raise::<PyTypeError, _>(format!("a number is needed here, not this {}", value.describe())),
        }
    }

    fn require_fit(&mut self, int: &Int, to: Dtype) -> Result<()> {
        let (own, wanted) = (self.range(int), to.range());
        for (test, limit, is_needed) in
            [("ge", *wanted.start(), own[0] < *wanted.start()), ("le", *wanted.end(), own[1] > *wanted.end())]
        {
            if is_needed {
                let holds = self.test(test, int, &(limit as i64).into())?;
                self.check::<PyOverflowError>(holds, &format!("Python integer out of bounds for {to}"))?;
            }
        }
        Ok(())
    }

    /// `value` as `a[i] = value` stores it. NumPy takes what goes into signed integers through Python's `int`.
    pub(super) fn convert_to_store(&mut self, value: &Value<'py>, to: Element) -> Result<Val> {
        match value.number_type() {
            Some(ty) if ty.element.is_complex && !to.is_complex && ty.is_weak => {
                raise::<PyTypeError, _>(format!("a complex number cannot be stored as {to}"))
            }
            Some(ty)
                if to.is_integer()
                    && ty.element != to
                    && (ty.is_weak || to.part.is_signed())
                    && !ty.element.is_complex =>
            {
                self.truncated(value).and_then(|int| self.convert(&Value::Int(int), to))
            }
            _ => self.convert(value, to),
        }
    }

    pub(super) fn cast(&mut self, val: Val, from: Element, to: Element) -> Result<Val> {
        let (own, part) = (Element::real(from.part), Element::real(to.part));
        Ok(match (from.is_complex, to.is_complex) {
            _ if from == to => val,
            _ if to == Element::BOOL => self.whole(from, 0).and_then(|zero| Ok(self.b.ne(val, zero)?))?,
            (true, false) => self.parts(val).and_then(|[re, _]| self.cast(re, own, to))?,
            (_, true) => {
                let [re, im] = if from.is_complex { self.parts(val)? } else { [val, self.whole(own, 0)?] };
                let parts = [self.cast(re, own, part)?, self.cast(im, own, part)?];
                self.complex(to, parts)?
            }
            // `as` takes a `bool` only to an integer, and would saturate where NumPy wraps.
            _ if from == Element::BOOL || (from.is_float() && to.is_integer() && to.part != Dtype::U64) => {
                let through = self.b.cast(val, if from == Element::BOOL { Scalar::I32 } else { Scalar::I64 })?;
                self.b.cast(through, to.part.scalar())?
            }
            _ => self.b.cast(val, to.part.scalar())?,
        })
    }

    /// Python's `operator.index`.
    pub(super) fn int(&mut self, value: &Value<'py>) -> Result<Int> {
        match value {
            Value::Int(int) => Ok(int.clone()),
            Value::Object(object) => Ok(object.extract::<i64>()?.into()),
            &Value::Number(Number { ty, val, .. }) if !ty.element.part.is_float() => {
                let range = if ty.element == Element::BOOL { 0..=1 } else { ty.element.part.range() };
                if ty.element.part == Dtype::U64 {
                    let fits = self.b.le(val, i64::MAX as u64)?;
                    self.check::<PyOverflowError>(fits, "a uint64 is too large for an int of 64 bits")?;
                }
                self.read_int(val, [*range.start(), *range.end()])
            }
            Value::Array(array) if array.axes.is_empty() => {
                self.only_element(value).and_then(|element| self.int(&element))
            }
            _ => raise::<PyTypeError, _>(format!("'{}' object cannot be interpreted as an integer", value.describe())),
        }
    }

    /// Python's `int(value)`.
    pub(super) fn truncated(&mut self, value: &Value<'py>) -> Result<Int> {
        match value {
            Value::Object(object) => Ok(self.py.get_type::<PyInt>().call1((object,))?.extract::<i64>()?.into()),
            Value::Number(Number { ty, .. }) if ty.element.is_complex => {
                refuse("`int` of a complex number", "take its `.real`")
            }
            Value::Number(Number { ty, .. }) if ty.element.is_float() => {
                let float = self.convert(value, Element::FLOAT)?;
                let fits = self.b.call("abs", [float]).and_then(|size| self.b.lt(size, -(i64::MIN as f64)))?;
                self.raising(Exception::NoInt, |b| b.assert_with(fits, "{}", [float]))?;
                // No float lies between this and 2**63.
                self.read_int(float, [ANY[0] + 1024, ANY[1] - 1023])
            }
            _ if value.is_array() => self.only_element(value).and_then(|element| self.truncated(&element)),
            _ => self.int(value),
        }
    }
}
