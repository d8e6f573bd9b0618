//! The typed steps that compute one element. NumPy itself says which types each of its functions works in.

use super::expression::{Expression, Node};
use super::hazard::HAZARDS;
use super::kernel::{NEGATIVE_POWER, Types};
use super::number::{self, Reading, Weak};
use super::{operands::Fact, ufuncs};
use crate::{array, dtype::Dtype};
use numpy::PyArrayDescr;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyTuple};
use swath::{Scalar, Value};

/// Each refers to earlier ones by their indexes.
pub enum Step {
    /// The current element of the array with this index.
    Load(usize),
    Constant(Value),
    /// The one of the formula's `numbers` with this index.
    Number(usize),
    Copy(usize),
    Cast(usize, Scalar),
    Call(String, Vec<usize>),
    /// Notes the hazard with this index in `HAZARDS`, if the step holds.
    Note(usize, usize),
}

/// What a node comes to.
#[derive(Clone, Copy)]
pub enum Term {
    /// The result of a step.
    Typed(usize, Dtype),
    /// The Python number at a node.
    Weak(usize, Weak),
}

pub struct Formula<'a, 'py> {
    pub steps: Vec<Step>,
    /// What a call passes for the Python numbers at these nodes.
    pub numbers: Vec<(usize, Reading)>,
    py: Python<'py>,
    expression: &'a Expression,
    multiplies_powers: bool,
    /// For each node, its [`number::small_exponent`].
    exponents: Vec<Option<i8>>,
}

impl Term {
    pub fn dtype(self) -> Dtype {
        match self {
            Term::Typed(_, dtype) => dtype,
            Term::Weak(_, weak) => weak.dtype(),
        }
    }
}

impl<'a, 'py> Formula<'a, 'py> {
    /// Also returns what the whole expression comes to, before any reduction.
    pub fn new(py: Python<'py>, expression: &'a Expression, types: &Types) -> PyResult<(Self, Term)> {
        let (count, multiplies_powers) = (expression.nodes.len(), types.multiplies_powers);
        let mut this = Formula {
            steps: Vec::new(),
            numbers: Vec::new(),
            py,
            expression,
            multiplies_powers,
            exponents: vec![None; count],
        };
        let mut given = vec![None; count];
        for (index, &(node, dtype, _)) in types.arrays.iter().enumerate() {
            given[node] = Some(Term::Typed(this.push(Step::Load(index)), dtype));
        }
        for &(node, fact) in &types.facts {
            match fact {
                Fact::Is(weak) => given[node] = Some(Term::Weak(node, weak)),
                Fact::Exponent(twice) => this.exponents[node] = Some(twice),
            }
        }
        let mut terms: Vec<Term> = Vec::with_capacity(count);
        for (index, node) in expression.nodes.iter().enumerate() {
            terms.push(match (given[index], node) {
                (Some(term), _) => term,
                (None, Node::Apply { name, operands, .. }) => {
                    this.apply(name, &operands.iter().map(|&operand| terms[operand]).collect::<Vec<_>>())?
                }
                (None, Node::Constant(number)) => Term::Weak(index, Weak::of(number.bind(py)).expect("it is a number")),
                (None, Node::Variable(_) | Node::Reduced(_)) => unreachable!("the types have every operand"),
            });
        }
        Ok((this, terms[count - 1]))
    }

    /// Makes `term`, as a `to`, the last step.
    pub fn finish(&mut self, term: Term, to: Dtype) -> PyResult<()> {
        let own = Term::Typed(self.convert(term, term.dtype())?, term.dtype());
        let step = self.convert(own, to)?;
        self.push(Step::Copy(step));
        Ok(())
    }

    /// The step that has `term` as a `to`, converted as by NumPy's `astype`.
    fn convert(&mut self, term: Term, to: Dtype) -> PyResult<usize> {
        let (step, from) = match term {
            Term::Weak(node, _) if to.is_complex() => {
                let parts =
                    [self.number(node, Reading::Real(to.part()))?, self.number(node, Reading::Imaginary(to.part()))?];
                return Ok(self.call("complex::complex", parts));
            }
            Term::Weak(node, _) => return self.number(node, Reading::As(to)),
            Term::Typed(step, from) => (step, from),
        };
        Ok(match to {
            _ if from == to => step,
            Dtype::Bool => {
                let zero = self.constant(from, 0);
                self.call(&ufuncs::function("not_equal", from), [step, zero])
            }
            _ if to.is_complex() => {
                let parts = [self.apply("real", &[term])?, self.apply("imag", &[term])?];
                let parts = [self.convert(parts[0], to.part())?, self.convert(parts[1], to.part())?];
                self.call("complex::complex", parts)
            }
            _ if from.is_complex() => return self.apply("real", &[term]).and_then(|real| self.convert(real, to)),
            _ if from == Dtype::Bool => {
                let (one, zero) = (self.constant(to, 1), self.constant(to, 0));
                self.call("select", [step, one, zero])
            }
            Dtype::F16 => {
                let float = if from.is_float() { step } else { self.push(Step::Cast(step, Scalar::F32)) };
                self.call("half::nearest", [float])
            }
            // What does not fit wraps, where `as` would saturate.
            _ if from.is_float() && to.is_integer() && to != Dtype::U64 => {
                let wide = self.push(Step::Cast(step, Scalar::I64));
                self.push(Step::Cast(wide, to.scalar()))
            }
            _ => self.push(Step::Cast(step, to.scalar())),
        })
    }

    fn apply(&mut self, name: &str, operands: &[Term]) -> PyResult<Term> {
        let (first, dtype) = (operands[0], operands[0].dtype());
        match (name, operands) {
            ("real" | "imag", _) if dtype.is_complex() => {
                let number = self.convert(first, dtype)?;
                return Ok(Term::Typed(self.call(&format!("complex::{name}"), [number]), dtype.part()));
            }
            ("copy" | "real", _) => return Ok(Term::Typed(self.convert(first, dtype)?, dtype)),
            ("imag" | "ones_like", _) => return Ok(Term::Typed(self.constant(dtype, u8::from(name != "imag")), dtype)),
            ("round", _) => return self.apply(if dtype.is_integer() { "copy" } else { "rint" }, operands),
            // NumPy's operator squares, which for a `bool` gives another type than its `power`.
            ("power", &[Term::Typed(_, Dtype::Bool), Term::Weak(node, Weak::Int)])
                if self.exponents[node] == Some(4) =>
            {
                return Ok(Term::Typed(self.convert(first, Dtype::I8)?, Dtype::I8));
            }
            _ => {}
        }
        let (inputs, output) = self.resolve(name, operands)?;
        let working = inputs[inputs.len() - 1];
        let step = match (name, operands) {
            (_, &[a, b]) if ufuncs::COMPARISONS.iter().any(|row| row.0 == name) => {
                self.compare(name, [a, b], &inputs)?
            }
            ("power", &[_, Term::Weak(node, _)]) if let Some(twice) = self.exponent(node, working) => {
                let base = self.convert(first, working)?;
                self.small_power(base, working, twice)?
            }
            ("complex", &[re, im]) => {
                let parts = [self.convert(re, working)?, self.convert(im, working)?];
                self.call("complex::complex", parts)
            }
            ("isnan" | "isinf" | "isfinite", _) if !working.is_float() => {
                self.constant(output, u8::from(name == "isfinite"))
            }
            ("positive", _) => self.convert(first, working)?,
            ("conj", _) if !working.is_complex() => self.convert(first, working)?,
            ("floor" | "ceil" | "trunc", _) if !working.is_float() => self.convert(first, working)?,
            ("abs", _) if !working.is_float() && !working.is_signed() => self.convert(first, working)?,
            ("negative", _) if working.is_integer() => {
                let operands = [self.constant(working, 0), self.convert(first, working)?];
                self.call("sub", operands)
            }
            _ => {
                let converted = operands.iter().zip(&inputs).map(|(&term, &to)| self.convert(term, to));
                let converted = converted.collect::<PyResult<Vec<_>>>()?;
                // The quotient of two integers is a float, and that of an integer and a float has no hazard.
                if operands.iter().all(|term| !term.dtype().is_float()) && working.is_float() == (name == "divide") {
                    self.note_hazards(name, &converted);
                }
                self.call(&ufuncs::function(name, working), converted)
            }
        };
        Ok(Term::Typed(if output == Dtype::F16 { self.call("half::nearest", [step]) } else { step }, output))
    }

    fn note_hazards(&mut self, ufunc: &str, operands: &[usize]) {
        for (index, hazard) in HAZARDS.iter().enumerate().filter(|(_, hazard)| hazard.ufunc == ufunc) {
            let is_met = self.call(hazard.test, operands);
            self.push(Step::Note(index, is_met));
        }
    }

    /// The types to which NumPy's function converts these operands, and the type of its result.
    fn resolve(&self, name: &str, operands: &[Term]) -> PyResult<(Vec<Dtype>, Dtype)> {
        let (py, numpy) = (self.py, array::numpy(self.py));
        let dtype = |descr: Bound<'_, PyAny>| {
            let unsupported = || PyTypeError::new_err(format!("`{name}` would give {descr}, which is not supported"));
            Dtype::of_number(descr.cast::<PyArrayDescr>()?).ok_or_else(unsupported)
        };
        // `result_type` takes examples of Python's numbers, and `resolve_dtypes` their classes.
        let describe = |term: &Term| {
            let class = match term {
                Term::Weak(_, Weak::Int) => py.get_type::<PyInt>(),
                Term::Weak(_, Weak::Float) => py.get_type::<PyFloat>(),
                Term::Weak(_, Weak::Complex) => py.get_type::<PyComplex>(),
                _ => return Ok(term.dtype().descr(py).clone().into_any()),
            };
            if matches!(name, "where" | "complex") { class.call0() } else { Ok(class.into_any()) }
        };
        let mut types = operands.iter().map(describe).collect::<PyResult<Vec<_>>>()?;
        if name == "where" {
            let common = dtype(numpy.call_method1("result_type", (&types[1], &types[2]))?)?;
            return Ok((vec![Dtype::Bool, common, common], common));
        }
        if name == "complex" {
            if operands.iter().any(|term| term.dtype().is_complex()) {
                return Err(PyTypeError::new_err(
                    "`complex` takes a real and an imaginary part, which are not complex",
                ));
            }
            let unit = PyComplex::from_doubles(py, 0.0, 1.0);
            let whole = dtype(numpy.call_method1("result_type", (&types[0], &types[1], unit))?)?;
            return Ok((vec![whole.part(); 2], whole));
        }
        types.push(py.None().into_bound(py));
        let resolved =
            numpy.getattr(name)?.call_method1("resolve_dtypes", (PyTuple::new(py, types)?,)).map_err(|cause| {
                let types: Vec<String> = operands.iter().map(|term| term.dtype().to_string()).collect();
                let error = PyTypeError::new_err(format!("NumPy's `{name}` does not take {}", types.join(" and ")));
                error.set_cause(py, Some(cause));
                error
            })?;
        let mut inputs = resolved.try_iter()?.map(|descr| dtype(descr?)).collect::<PyResult<Vec<_>>>()?;
        let output = inputs.remove(operands.len());
        Ok((inputs, output))
    }

    /// Integers compare exactly even if no type holds both. Each is then given a side, which decides if they differ: -1
    /// or 1 if it lies below or above the type that they are compared in, and otherwise 0.
    fn compare(&mut self, name: &str, operands: [Term; 2], inputs: &[Dtype]) -> PyResult<usize> {
        let are_integers = operands.iter().all(|term| term.dtype().is_integer());
        let (zero, mut values) = (self.constant(Dtype::I8, 0), [0; 2]);
        let mut sides = [zero; 2];
        for k in 0..2 {
            values[k] = match (operands[k], inputs[k]) {
                (Term::Weak(node, _), to) if are_integers => {
                    sides[k] = self.number(node, Reading::Side(to))?;
                    self.number(node, Reading::Clamped(to))?
                }
                (term, Dtype::I64) if inputs[1 - k] == Dtype::U64 => {
                    let (signed, count) = (self.convert(term, Dtype::I64)?, self.constant(Dtype::U8, 63));
                    let sign = self.call("shr", [signed, count]);
                    sides[k] = self.push(Step::Cast(sign, Scalar::I8));
                    self.push(Step::Cast(signed, Scalar::U64))
                }
                (term, Dtype::Bool) => self.convert(term, Dtype::U8)?,
                (term, to) => self.convert(term, to)?,
            };
        }
        let function = ufuncs::function(name, inputs[0]);
        let by_value = self.call(&function, values);
        if sides == [zero; 2] {
            return Ok(by_value);
        }
        let (is_level, by_side) = (self.call("eq", sides), self.call(&function, sides));
        Ok(self.call("select", [is_level, by_value, by_side]))
    }

    /// Twice the exponent at `node`, if the power is to be made of multiplications. NumPy does so only up to squares.
    fn exponent(&self, node: usize, dtype: Dtype) -> Option<i8> {
        let is_exact = |twice: &i8| dtype.is_integer() || [-2, 0, 1, 2, 4].contains(twice);
        let is_possible = |twice: &i8| !dtype.is_complex() || twice % 2 == 0 || *twice == 1;
        self.exponents[node].filter(is_possible).filter(|twice| self.multiplies_powers || is_exact(twice))
    }

    fn small_power(&mut self, base: usize, dtype: Dtype, twice: i8) -> PyResult<usize> {
        Ok(match twice {
            ..=-1 if dtype.is_integer() => return Err(PyValueError::new_err(NEGATIVE_POWER)),
            1 => self.call("sqrt", [base]),
            0.. => self.product(base, dtype, twice.unsigned_abs()),
            _ if twice >= -2 || dtype.is_complex() => {
                let operands = [self.constant(dtype, 1), self.product(base, dtype, twice.unsigned_abs())];
                self.call("div", operands)
            }
            _ => self.reciprocal_power(base, dtype, twice.unsigned_abs()),
        })
    }

    /// `x ** -n` as `s**n / (s * x)**n`.
    ///
    /// The division comes last, since a power of `1 / x` would multiply its rounding error by `n`. The exact factor `s`
    /// moves `x` toward 1, so that the divisor is a normal number wherever the result is neither 0 nor infinite.
    fn reciprocal_power(&mut self, base: usize, dtype: Dtype, twice: u8) -> usize {
        let is_double = dtype == Dtype::F64;
        let subnormal_bits = if is_double { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS } + 1;
        // `s` is a power of four, whose root is exact too.
        let root_bits = subnormal_bits.div_ceil(twice.into());
        let [scale, numerator] = [2, twice.into()].map(|times: u32| {
            let power = (1u128 << (root_bits * times)) as f64;
            let power = self.push(Step::Constant(if is_double { power.into() } else { (power as f32).into() }));
            self.call("float::toward_one", [base, power])
        });
        let scaled = self.call("mul", [base, scale]);
        let divisor = self.product(scaled, dtype, twice);
        self.call("div", [numerator, divisor])
    }

    /// `base ** (twice / 2)`, by squaring.
    fn product(&mut self, base: usize, dtype: Dtype, twice: u8) -> usize {
        let (mut product, mut square, mut left) = (None, base, twice / 2);
        if twice % 2 == 1 {
            product = Some(self.call("float::root", [base]));
            square = self.call("abs", [base]);
        }
        while left != 0 {
            if left % 2 == 1 {
                product = Some(product.map_or(square, |product| self.call("mul", [product, square])));
            }
            (square, left) = (self.call("mul", [square, square]), left / 2);
        }
        product.unwrap_or_else(|| self.constant(dtype, 1))
    }

    fn number(&mut self, node: usize, reading: Reading) -> PyResult<usize> {
        if let Node::Constant(number) = &self.expression.nodes[node] {
            return Ok(self.push(Step::Constant(reading.read(number.bind(self.py))?)));
        }
        if !self.numbers.contains(&(node, reading)) {
            self.numbers.push((node, reading));
        }
        Ok(self.push(Step::Number(self.numbers.iter().take_while(|&&known| known != (node, reading)).count())))
    }

    fn constant(&mut self, dtype: Dtype, number: u8) -> usize {
        let real = self.push(Step::Constant(number::whole(dtype, number)));
        if !dtype.is_complex() {
            return real;
        }
        let zero = self.constant(dtype.part(), 0);
        self.call("complex::complex", [real, zero])
    }

    fn call(&mut self, function: &str, operands: impl Into<Vec<usize>>) -> usize {
        self.push(Step::Call(function.to_owned(), operands.into()))
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }
}
