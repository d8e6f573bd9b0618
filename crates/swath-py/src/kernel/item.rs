//! Swath's element types as NumPy's dtypes, and back: records are structured, and fixed arrays are trailing axes.

use crate::dtype::Dtype;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyDict};
use swath::{ItemType, Parameter, Scalar};

pub type Descr<'py> = Bound<'py, PyArrayDescr>;

pub fn descr<'py>(py: Python<'py>, item: &ItemType) -> PyResult<Descr<'py>> {
    let (base, axes) = split_axes(item);
    match (item.as_scalar(), item.as_complex()) {
        (Some(scalar), _) => scalar_descr(py, scalar),
        (_, Some(Scalar::F32)) => PyArrayDescr::new(py, "complex64"),
        (_, Some(Scalar::F64)) => PyArrayDescr::new(py, "complex128"),
        _ if !axes.is_empty() => PyArrayDescr::new(py, (descr(py, base)?, axes)),
        _ => {
            let (fields, spec) = (item.fields(), PyDict::new(py));
            spec.set_item("names", fields.iter().map(|field| field.name()).collect::<Vec<_>>())?;
            spec.set_item("formats", fields.iter().map(|it| descr(py, it.item())).collect::<PyResult<Vec<_>>>()?)?;
            spec.set_item("offsets", fields.iter().map(|field| field.offset()).collect::<Vec<_>>())?;
            spec.set_item("itemsize", item.size())?;
            spec.set_item("aligned", true)?;
            PyArrayDescr::new(py, spec)
        }
    }
}

/// Whether NumPy has no type of its own for it. Its arrays are then passed as arrays of its words.
pub fn is_borrowed(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::Bf16 | Scalar::I128 | Scalar::U128)
}

pub fn scalar_descr(py: Python<'_>, scalar: Scalar) -> PyResult<Descr<'_>> {
    match is_borrowed(scalar) {
        true => Ok(py.import("swath._dtypes")?.call_method1("of", (scalar.name(),))?.cast_into()?),
        false => Ok(Dtype::of_scalar(scalar).descr(py).clone()),
    }
}

/// `f32` and `[2, 3]` for `[[f32; 3]; 2]`.
pub fn split_axes(mut item: &ItemType) -> (&ItemType, Vec<usize>) {
    let mut axes = Vec::new();
    while let Some((element, length)) = item.as_array() {
        axes.push(length);
        item = element;
    }
    (item, axes)
}

/// Refuses a dtype whose elements are not those of `parameter`, apart from their byte order and any trailing axes.
pub fn check(parameter: &Parameter, wanted: &Descr<'_>, given: &Descr<'_>) -> PyResult<()> {
    let item = split_axes(parameter.item()).0;
    let problem = match item_type(given, false).map(|given| item.check(&given)) {
        Some(Ok(())) => return Ok(()),
        Some(Err(why)) if wanted.has_fields() && given.has_fields() => {
            let is_packed = item_type(given, true).is_some_and(|aligned| item.check(&aligned).is_ok());
            let cure = if is_packed { "; make the dtype with `align=True`" } else { "" };
            format!("`{parameter}` was given another layout: {why}{cure}")
        }
        _ => format!("`{parameter}` takes the dtype {wanted}, not {given}"),
    };
    Err(PyTypeError::new_err(problem))
}

/// With `realigns`, the fields get the offsets that C would give them. There is none if a field is text or an object.
fn item_type(descr: &Descr<'_>, realigns: bool) -> Option<ItemType> {
    if descr.has_subarray() {
        return Some(descr.shape().into_iter().rfold(item_type(&descr.base(), realigns)?, ItemType::array));
    }
    if let Some(part) = complex_part(descr) {
        let part = ItemType::scalar(part);
        return ItemType::record("Complex", descr.itemsize(), [("re", 0, part.clone()), ("im", part.size(), part)])
            .ok();
    }
    if let Some(scalar) = scalar(descr) {
        return Some(ItemType::scalar(scalar));
    }
    let names = descr.names()?;
    let (mut fields, mut end, mut alignment) = (Vec::new(), 0usize, 1);
    for name in &names {
        let (field, offset) = descr.get_field(name).ok()?;
        let item = item_type(&field, realigns)?;
        let offset = if realigns { end.next_multiple_of(item.alignment()) } else { offset };
        (end, alignment) = (offset + item.size(), alignment.max(item.alignment()));
        fields.push((name.as_str(), offset, item));
    }
    ItemType::record("a struct", if realigns { end.next_multiple_of(alignment) } else { descr.itemsize() }, fields).ok()
}

pub fn scalar(descr: &Descr<'_>) -> Option<Scalar> {
    match Dtype::of(descr) {
        Some(Dtype::F16) => Some(Scalar::F16),
        Some(dtype) => Some(dtype.scalar()),
        None => descr
            .py()
            .import("swath._dtypes")
            .and_then(|it| it.call_method1("name", (descr,)))
            .ok()?
            .extract::<&str>()
            .ok()?
            .parse()
            .ok(),
    }
}

/// The type of the two parts of a complex dtype.
pub fn complex_part(descr: &Descr<'_>) -> Option<Scalar> {
    match (descr.kind(), descr.itemsize()) {
        (b'c', 8) => Some(Scalar::F32),
        (b'c', 16) => Some(Scalar::F64),
        _ => None,
    }
}
