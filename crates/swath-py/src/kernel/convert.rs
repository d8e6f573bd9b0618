//! Python's values as the scalars and arrays that parameters take. Every refusal names the parameter.

#![allow(unsafe_code)]

use super::{item, view::View};
use crate::array::{self, Array};
use crate::error::{OrRaise, type_name};
use crate::{dtype::Dtype, foreign, python::imports};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::types::{PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyMapping, PyMemoryView, PyRange, PyTuple};
use pyo3::{IntoPyObjectExt, prelude::*};
use swath::{Binding, Parameter, Scalar, Type, Value};

/// The part of `argument` that a parameter such as `p.x` or `p.0` stands for: a key, an attribute or an item.
pub fn part<'py>(parameter: &Parameter, argument: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (mut part, mut steps) = (argument.clone(), parameter.name().split('.').skip(1).peekable());
    while let Some(step) = steps.next() {
        part = field(parameter, &part, step, parameter.is_complex_part() && steps.peek().is_none())?;
    }
    Ok(part)
}

/// One step of `part`. With `is_complex`, the object may be a number.
pub fn field<'py>(
    parameter: &Parameter,
    object: &Bound<'py, PyAny>,
    name: &str,
    is_complex: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let has_keys = || object.is_instance_of::<PyMapping>() || array::is_numpy_record(object);
    let found = match name.parse::<usize>() {
        Ok(index) => object.get_item(index),
        Err(_) if has_keys() => object.get_item(name),
        Err(_) if is_complex && object.hasattr("imag")? => object.getattr(if name == "re" { "real" } else { "imag" }),
        Err(_) => object.getattr(name),
    };
    let missing = |_| format!("`{parameter}` is missing: the `{}` has no field `{name}`", type_name(object));
    found.map_err(missing).map_err(PyTypeError::new_err)
}

/// A number that fits the parameter's element type. Only a float type rounds it, and never to an infinity.
pub fn scalar(parameter: &Parameter, object: &Bound<'_, PyAny>) -> PyResult<Value> {
    scalar_of(parameter, parameter.ty().element(), object)
}

/// The same for a field of the parameter's elements.
pub fn scalar_of(parameter: &Parameter, scalar: Scalar, object: &Bound<'_, PyAny>) -> PyResult<Value> {
    let too_large = || PyOverflowError::new_err(format!("`{parameter}` was given {object}, which does not fit"));
    let refused = |error: PyErr| match error.is_instance_of::<PyOverflowError>(object.py()) {
        true => too_large(),
        false => PyTypeError::new_err(format!("`{parameter}` was given a `{}`", type_name(object))),
    };
    // An array with no dimensions can stand for a number, and may be masked.
    if !object.is_exact_instance_of::<PyFloat>()
        && !object.is_exact_instance_of::<PyInt>()
        && object.is_instance_of::<PyUntypedArray>()
    {
        foreign::plain(parameter.name(), object)?;
    }
    if scalar == Scalar::Bool {
        return Ok(object.extract::<bool>().map_err(refused)?.into());
    }
    if !scalar.is_float() {
        let number = object.extract::<i64>().map(Value::I64).or_else(|_| object.extract::<i128>().map(Value::I128));
        let number = number.or_else(|_| object.extract::<u128>().map(Value::U128));
        return number.map_err(refused)?.convert(scalar).ok_or_else(too_large);
    }
    // NumPy would let a complex number lose its imaginary part, and parse a string.
    if !object.is_instance_of::<PyFloat>()
        && (array::is_numpy_scalar(object) || object.is_instance_of::<PyUntypedArray>())
    {
        let array = array::as_array(object)?;
        if array.ndim() > 0 || item::scalar(&array.dtype()).is_none() {
            return Err(refused(PyTypeError::new_err(())));
        }
    }
    Value::F64(object.extract().map_err(refused)?).convert(scalar).ok_or_else(too_large)
}

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let (bits, unused) = (value.to_bits(), 64usize.saturating_sub(8 * value.scalar().bytes()));
    match value {
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::F16(value) => value.to_f32().into_bound_py_any(py),
        Value::Bf16(value) => value.to_f32().into_bound_py_any(py),
        Value::F32(value) => value.into_bound_py_any(py),
        Value::F64(value) => value.into_bound_py_any(py),
        Value::I128(value) => value.into_bound_py_any(py),
        Value::U128(value) => value.into_bound_py_any(py),
        _ if value.scalar().is_signed() => ((bits << unused) as i64 >> unused).into_bound_py_any(py),
        _ => bits.into_bound_py_any(py),
    }
}

/// What `numpy.array` reads as this element. A 128-bit integer is the tuple of its words.
pub fn to_element(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::I128(value) => (value as u64, (value >> 64) as i64).into_bound_py_any(py),
        Value::U128(value) => (value as u64, (value >> 64) as u64).into_bound_py_any(py),
        _ => to_python(py, value),
    }
}

/// Does `typed_array`, and views the memory as `Dtype::of_scalar` of the element type.
pub fn array<'py>(parameter: &Parameter, object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    let (py, array, element) = (object.py(), typed_array(parameter, object)?, parameter.ty().element());
    if !item::is_borrowed(element) {
        return Ok(array);
    }
    // An axis of length 1 can be split into words, whatever the strides of the others are.
    let column = array.get_item((py.Ellipsis(), py.None()))?;
    Ok(column.call_method1("view", (Dtype::of_scalar(element).descr(py),))?.cast_into()?)
}

/// Undoes the view of `array`, for contiguous `words` of one dimension.
pub fn from_words<'py>(words: Array<'py>, element: Scalar) -> PyResult<Bound<'py, PyAny>> {
    if !item::is_borrowed(element) {
        return Ok(words.into_any());
    }
    words.call_method1("view", (item::scalar_descr(words.py(), element)?,))?.call_method0("ravel")
}

/// The one number in `words`, which `array` has given.
pub fn only_element<'py>(words: &Array<'py>, element: Scalar) -> PyResult<Bound<'py, PyAny>> {
    let bytes = words.call_method0("tobytes")?.cast_into::<PyBytes>()?;
    let bits = bytes.as_bytes().iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    to_python(words.py(), Value::from_wide_bits(element, bits))
}

/// An array of the parameter's element type, in any layout. It is a view, unless `object` is a list of numbers.
fn typed_array<'py>(parameter: &Parameter, object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    let element = parameter.ty().element();
    let wanted = item::scalar_descr(object.py(), element)?;
    let is_mutable = parameter.ty().is_mutable();
    let array = match object.cast::<PyUntypedArray>() {
        Ok(_) => foreign::plain(parameter.name(), object)?,
        Err(_) if is_mutable && !array::has_buffer(object) => return Err(not_writable(parameter, object)),
        Err(_) if is_sequence(object) => {
            let mut numbers = Vec::new();
            flatten(parameter, object, 0, &mut numbers)?;
            array::numpy(object.py()).call_method1("array", (numbers, &wanted))?.cast_into()?
        }
        Err(_) => foreign_array(parameter.name(), object)?,
    };
    let fits = match item::is_borrowed(element) {
        true => array.dtype().is_equiv_to(&wanted),
        false => Dtype::of(&array.dtype()) == Some(Dtype::of_scalar(element)),
    };
    if !fits {
        return Err(PyTypeError::new_err(format!("`{parameter}` takes the dtype {wanted}, not {}", array.dtype())));
    }
    if is_mutable && !array::is_writable(&array) {
        return Err(read_only(parameter));
    }
    Ok(array)
}

pub fn not_writable(parameter: &Parameter, object: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("`{parameter}` needs an array or a buffer to write to, not a `{}`", type_name(object)))
}

pub fn read_only(parameter: &Parameter) -> PyErr {
    PyValueError::new_err(format!("`{parameter}` is written to, but its argument is read-only"))
}

/// The rows of a slice of slices: the items of a list or a tuple, or those along the first axis of an array.
pub fn rows<'py>(parameter: &Parameter, object: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if is_sequence(object) {
        return object.try_iter()?.collect();
    } else if parameter.ty().is_mutable() && !array::has_buffer(object) {
        return Err(not_writable(parameter, object));
    }
    let table = typed_array(parameter, object)?;
    if table.ndim() != 2 {
        let wanted = "a list of arrays, or an array with 2 dimensions";
        return Err(PyValueError::new_err(format!("`{parameter}` takes {wanted}, not one with {}", table.ndim())));
    }
    table.try_iter()?.collect()
}

/// A view of a buffer, or of an object such as a pandas series.
pub fn foreign_array<'py>(name: &str, object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    if array::has_buffer(object) && !array::is_numpy_scalar(object) {
        array::as_array(PyMemoryView::from(object)?.as_any())
    } else if object.is_instance_of::<PyRange>() || (object.hasattr("__array__")? && !array::is_numpy_scalar(object)) {
        foreign::plain(name, object)
    } else {
        Err(PyTypeError::new_err(format!("`{name}` cannot take a `{}`", type_name(object))))
    }
}

pub fn is_sequence(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() || object.is_instance_of::<PyRange>()
}

/// NumPy's own limit on dimensions. It also ends the walk of a list that holds itself.
pub const DEEPEST: usize = 64;

fn flatten<'py>(
    parameter: &Parameter,
    list: &Bound<'py, PyAny>,
    depth: usize,
    numbers: &mut Vec<Bound<'py, PyAny>>,
) -> PyResult<()> {
    for item in list.try_iter()? {
        match item? {
            item if is_sequence(&item) && depth < DEEPEST => flatten(parameter, &item, depth + 1, numbers)?,
            item => numbers.push(to_element(item.py(), scalar(parameter, &item)?)?),
        }
    }
    Ok(())
}

pub fn binding(parameter: &Parameter, object: &Bound<'_, PyAny>) -> PyResult<Binding> {
    match parameter.ty() {
        Type::Scalar(_) => Ok(scalar(parameter, object)?.into()),
        Type::Slice(element) => {
            let copy = array::plain_copy(&array(parameter, object)?, Dtype::of_scalar(element))?;
            Binding::from_bytes(element, copy.call_method0("tobytes")?.cast::<PyBytes>()?.as_bytes()).or_raise()
        }
        Type::Records(_) | Type::View(..) => {
            let view = View::new(parameter, &item::descr(object.py(), parameter.item())?, object)?;
            // SAFETY: the parameter is not mutable.
            Binding::from_arg(&unsafe { view.argument() }?).or_raise()
        }
        Type::Rows(_) => Err(PyTypeError::new_err(format!("cannot bind `{parameter}`: it is a slice of slices"))),
        _ => Err(PyTypeError::new_err(format!("cannot bind `{parameter}`: the function may write to it"))),
    }
}

/// A copy of a constant, which can be pickled and which later changes to `object` do not reach.
pub fn snapshot<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if array::is_numpy_record(object) {
        object.call_method0("copy")
    } else if object.is_instance_of::<super::Kernel>() || array::is_numpy_scalar(object) {
        Ok(object.clone())
    } else if array::has_buffer(object) && !object.is_instance_of::<PyUntypedArray>() {
        array::as_array(PyMemoryView::from(object)?.as_any())?.call_method0("copy")
    } else {
        imports(object.py()).copy.bind(object.py()).call_method1("deepcopy", (object,))
    }
}

/// Puts the parts of a result, named `result`, `result.0`, `result.x` and so on, together as tuples, dicts and complex
/// numbers.
pub fn assemble<'a, 'py>(
    py: Python<'py>,
    parts: &[(&'a Parameter, Bound<'py, PyAny>)],
    depth: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let field = |part: &'a Parameter| part.name().split('.').nth(depth + 1);
    let Some((parameter, first)) = parts.first() else { return Ok(py.None().into_bound(py)) };
    let Some(first_field) = field(parameter) else { return Ok(first.clone()) };
    if let [(_, re), (_, im)] = parts
        && parameter.is_complex_part()
        && parameter.name().split('.').count() == depth + 2
        && re.is_instance_of::<PyFloat>()
    {
        return Ok(PyComplex::from_doubles(py, re.extract()?, im.extract()?).into_any());
    }
    let fields = PyDict::new(py);
    for group in parts.chunk_by(|a, b| field(a.0) == field(b.0)) {
        fields.set_item(field(group[0].0), assemble(py, group, depth + 1)?)?;
    }
    let is_tuple = first_field.starts_with(|c: char| c.is_ascii_digit());
    Ok(if is_tuple { fields.values().to_tuple().into_any() } else { fields.into_any() })
}
