//! Python's numbers. They are "weak": each use gives one the type that NumPy picks for the operands beside it.

use crate::dtype::Dtype;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use pyo3::{exceptions::PyOverflowError, prelude::*};
use swath::{Scalar, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Weak {
    Bool,
    Int,
    Float,
    Complex,
}

/// What a kernel needs to know of a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    /// Its value, which must fit if the type is an integer.
    As(Dtype),
    /// Its real and its imaginary part, as this real type.
    Real(Dtype),
    Imaginary(Dtype),
    /// The integer of this type that is nearest to it.
    Clamped(Dtype),
    /// -1 if it lies below the range of this type, 1 if above, and otherwise 0.
    Side(Dtype),
}

impl Weak {
    /// Instances of subclasses, such as `numpy.float64`, are not weak.
    pub fn of(object: &Bound<'_, PyAny>) -> Option<Weak> {
        match () {
            _ if object.is_exact_instance_of::<PyFloat>() => Some(Weak::Float),
            _ if object.is_exact_instance_of::<PyInt>() => Some(Weak::Int),
            _ if object.is_exact_instance_of::<PyComplex>() => Some(Weak::Complex),
            _ => object.is_exact_instance_of::<PyBool>().then_some(Weak::Bool),
        }
    }

    /// The type that it has by itself.
    pub fn dtype(self) -> Dtype {
        match self {
            Weak::Bool => Dtype::Bool,
            Weak::Int => Dtype::I64,
            Weak::Float => Dtype::F64,
            Weak::Complex => Dtype::C128,
        }
    }
}

impl Reading {
    pub fn scalar(self) -> Scalar {
        match self {
            Reading::As(dtype) | Reading::Real(dtype) | Reading::Imaginary(dtype) | Reading::Clamped(dtype) => {
                dtype.scalar()
            }
            Reading::Side(_) => Scalar::I8,
        }
    }

    pub fn read(self, number: &Bound<'_, PyAny>) -> PyResult<Value> {
        let dtype = match self {
            Reading::Real(dtype) => return Reading::As(dtype).read(&number.getattr("real")?),
            Reading::Imaginary(dtype) => return Reading::As(dtype).read(&number.getattr("imag")?),
            Reading::As(Dtype::Bool) => return Ok(number.is_truthy()?.into()),
            Reading::As(Dtype::F64) => return Ok(number.extract::<f64>()?.into()),
            Reading::As(Dtype::F32) => return Ok((number.extract::<f64>()? as f32).into()),
            Reading::As(Dtype::F16) => return Ok(nearest_half(number.extract()?).into()),
            Reading::As(dtype) | Reading::Clamped(dtype) | Reading::Side(dtype) => dtype,
        };
        let integer = match number.extract::<i64>().map(i128::from).or_else(|_| number.extract::<u64>().map(i128::from))
        {
            Ok(integer) => integer,
            Err(_) if number.lt(0)? => i128::MIN,
            Err(_) => i128::MAX,
        };
        let clamped = integer.clamp(*dtype.range().start(), *dtype.range().end());
        match self {
            Reading::Side(_) => Ok((integer.cmp(&clamped) as i8).into()),
            Reading::As(_) if clamped != integer => {
                let shown = number.str().map_or_else(|_| "of the expression".into(), |text| text.to_string());
                Err(PyOverflowError::new_err(format!("Python integer {shown} out of bounds for {dtype}")))
            }
            _ => Ok(Value::from_bits(dtype.scalar(), clamped as u64)),
        }
    }
}

/// `half::nearest`, for the host.
fn nearest_half(number: f64) -> f32 {
    let power = f64::from_bits(number.to_bits() & f64::INFINITY.to_bits());
    let spacing = power.clamp(1.0 / 16384.0, 65536.0) / 1024.0;
    let rounded = (number / spacing).round_ties_even() * spacing;
    (if rounded.abs() > 65504.0 { f64::INFINITY.copysign(number) } else { rounded }) as f32
}

pub fn whole(dtype: Dtype, number: u8) -> Value {
    match dtype.scalar() {
        Scalar::F32 => f32::from(number).into(),
        Scalar::F64 => f64::from(number).into(),
        scalar => Value::from_bits(scalar, number.into()),
    }
}

/// What a reduction by NumPy's function `ufunc` starts from, or the real part of that.
pub fn identity(ufunc: &str, dtype: Dtype) -> Value {
    let infinity = if ufunc == "minimum" { f32::INFINITY } else { f32::NEG_INFINITY };
    match (ufunc, dtype.scalar()) {
        ("add", _) | ("maximum", Scalar::Bool) => whole(dtype, 0),
        ("multiply", _) | (_, Scalar::Bool) => whole(dtype, 1),
        (_, Scalar::F32) => infinity.into(),
        (_, Scalar::F64) => f64::from(infinity).into(),
        ("minimum", scalar) => Value::from_bits(scalar, *dtype.range().end() as u64),
        (_, scalar) => Value::from_bits(scalar, *dtype.range().start() as u64),
    }
}

/// Twice an exponent, if it is one for which multiplications and a square root can stand in.
pub fn small_exponent(number: &Bound<'_, PyAny>) -> Option<i8> {
    /// Each multiplication can add half a unit in the last place to the error.
    const LARGEST: f64 = 16.0;
    let exponent = number.extract::<f64>().ok().filter(|exponent| exponent.abs() <= LARGEST)?;
    ((2.0 * exponent).fract() == 0.0).then_some((2.0 * exponent) as i8)
}
