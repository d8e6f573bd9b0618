//! NumPy's `.npy` format. An array of any rank becomes its elements in row-major order, as `ravel` gives them.

use std::io::{self, Read};

use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar, WriterBuilder};

use super::{Array, Element, with_elements};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit on a header is 10,000 bytes.
const HEADER_LIMIT: usize = 1 << 16;
const STRUCTURED: &str = "structured arrays are not supported; save one field, as in numpy.save(path, array['field'])";

pub fn read(bytes: &[u8]) -> Result<Array, String> {
    let (header, data) = split_header(bytes)?;
    let (element, size) = element_and_size(&header)?;
    let expected = u128::from(header.len()) * u128::from(size);
    if expected != data.len() as u128 {
        let (shape, found) = (header.shape(), data.len());
        let cause = if expected > found as u128 { "is cut short" } else { "holds more than one array" };
        return Err(format!("the file {cause}: shape {shape:?} of {element} takes {expected} bytes, not {found}"));
    }
    let mut array = Array::new(element);
    with_elements!(&mut array, elements => read_elements(header, data).map(|read| *elements = read))
        .map_err(|error| error.to_string())?;
    Ok(array)
}

pub fn shape(bytes: &[u8]) -> Result<Vec<usize>, String> {
    let length = |&length: &u64| length.try_into().map_err(|_| format!("an axis of {length} is too long"));
    split_header(bytes)?.0.shape().iter().map(length).collect()
}

pub fn element_of(file: impl Read) -> Result<Element, String> {
    let mut start = Vec::new();
    file.take(HEADER_LIMIT as u64).read_to_end(&mut start).map_err(|error| error.to_string())?;
    Ok(element_and_size(&split_header(&start)?.0)?.0)
}

pub fn write(array: &Array) -> io::Result<Vec<u8>> {
    fn write_elements<T: npyz::AutoSerialize + Copy>(elements: &[T]) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let options = npyz::WriteOptions::new().default_dtype().shape(&[elements.len() as u64]);
        let mut writer = options.writer(&mut bytes).begin_nd()?;
        writer.extend(elements.iter().copied())?;
        writer.finish()?;
        Ok(bytes)
    }
    with_elements!(array, elements => write_elements(elements))
}

fn split_header(mut bytes: &[u8]) -> Result<(NpyHeader, &[u8]), String> {
    check_header(bytes)?;
    let header = NpyHeader::from_reader(&mut bytes).map_err(|error| format!("the .npy header is damaged: {error}"))?;
    Ok((header, bytes))
}

/// `npyz` believes a header's length, recurses on its brackets and multiplies its dimensions unchecked.
fn check_header(bytes: &[u8]) -> Result<(), String> {
    let (length, rest) = match bytes.strip_prefix(MAGIC).ok_or("this is not a .npy file: it lacks NumPy's signature")? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        [major @ (0 | 4..), minor, ..] => return Err(format!(".npy version {major}.{minor} is not supported")),
        _ => return Err("the file is cut short in its header".into()),
    };
    if length as usize > HEADER_LIMIT {
        return Err(format!("the .npy header is damaged: it claims a length of {length} bytes"));
    }
    let text = String::from_utf8_lossy(rest.get(..length as usize).ok_or("the file is cut short in its header")?);
    if text.contains("[(") {
        return Err(STRUCTURED.into());
    }
    let damaged = |cause| Err(format!("the .npy header is damaged: {cause}"));
    // Only the unit of a dtype such as '<M8[ns]' adds a third bracket.
    if text.matches(['{', '[', '(']).count() > 3 || text.matches('(').count() != 1 {
        return damaged("it is not a dictionary with one shape");
    }
    let shape = text.split_once("'shape'").and_then(|(_, rest)| rest.split(['(', '[', ']', ')']).nth(1)).unwrap_or("?");
    let mut dimensions = shape.split_terminator(',').map(str::trim).filter(|dimension| !dimension.is_empty());
    let count = dimensions.try_fold(1u64, |count, dimension| count.checked_mul(dimension.parse::<u64>().ok()?.max(1)));
    if count.is_none() { damaged("no array has its shape") } else { Ok(()) }
}

fn element_and_size(header: &NpyHeader) -> Result<(Element, u64), String> {
    let DType::Plain(dtype) = header.dtype() else { return Err(STRUCTURED.into()) };
    let refuse = |kind| Err(format!("its dtype '{dtype}' ({kind}) is not supported; convert it with astype first"));
    let element = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Bool, 1) => Element::Bool,
        (TypeChar::Int, 1) => Element::I8,
        (TypeChar::Int, 2) => Element::I16,
        (TypeChar::Int, 4) => Element::I32,
        (TypeChar::Int, 8) => Element::I64,
        (TypeChar::Uint, 1) => Element::U8,
        (TypeChar::Uint, 2) => Element::U16,
        (TypeChar::Uint, 4) => Element::U32,
        (TypeChar::Uint, 8) => Element::U64,
        (TypeChar::Float, 4) => Element::F32,
        (TypeChar::Float, 8) => Element::F64,
        (TypeChar::Float, 2) => return refuse("float16"),
        (TypeChar::Float, _) => return refuse("long double"),
        (TypeChar::Complex, _) => return refuse("complex numbers"),
        (TypeChar::DateTime | TypeChar::TimeDelta, _) => return refuse("dates or times"),
        (TypeChar::Object, _) => return refuse("pickled objects"),
        _ => return refuse("strings or raw bytes"),
    };
    Ok((element, dtype.size_field()))
}

fn read_elements<T: npyz::Deserialize + Copy>(header: NpyHeader, data: &[u8]) -> io::Result<Vec<T>> {
    let stored: Vec<T> = NpyFile::with_header(header.clone(), data).into_vec()?;
    if header.order() == Order::C {
        return Ok(stored);
    }
    let stored_index = |mut row_major: u64| {
        let mut index = 0;
        for (length, stride) in header.shape().iter().zip(header.strides()).rev() {
            index += row_major % length * stride;
            row_major /= length;
        }
        index as usize
    };
    Ok((0..header.len()).map(|index| stored[stored_index(index)]).collect())
}
