//! NumPy's `.npy` format. Complex and structured arrays are read as a column for each field.

use std::{borrow::Cow, io::Read};

use bytemuck::checked::try_pod_read_unaligned;
use regex_lite::Regex;

use super::descr::{self, Dtype};
use super::{Array, Element, Place, Table, number::excerpt, with_elements};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit on a header is 10,000 bytes.
const HEADER_LIMIT: usize = 1 << 16;

/// The ways to spell each dtype, after its byte order. The first is a letter and the size in bytes.
const DTYPES: [(Element, &str); 12] = [
    (Element::Bool, "b1 ? bool bool_"),
    (Element::I8, "i1 b int8 byte"),
    (Element::I16, "i2 h int16 short"),
    (Element::I32, "i4 i int32 intc"),
    (Element::I64, "i8 l q n p int64 int int_ intp long longlong"),
    (Element::U8, "u1 B uint8 ubyte"),
    (Element::U16, "u2 H uint16 ushort"),
    (Element::U32, "u4 I uint32 uintc"),
    (Element::U64, "u8 L Q N P uint64 uint uintp ulong ulonglong"),
    (Element::F16, "f2 e float16 half"),
    (Element::F32, "f4 f float32 single"),
    (Element::F64, "f8 d float64 float double"),
];

/// The ways to spell each complex dtype, after the dtype of its parts.
const COMPLEX_DTYPES: [(&str, &str); 2] =
    [("f4", "c8 F complex64 csingle"), ("f8", "c16 D complex128 cdouble complex")];

/// What the start of a file says.
pub struct Header {
    pub shape: Vec<usize>,
    pub is_column_major: bool,
    columns: Vec<Column>,
    /// Of one element.
    size: usize,
}

struct Column {
    place: Place,
    element: Element,
    /// As today's NumPy spells it.
    descr: String,
    size: usize,
}

impl Header {
    /// The type of the first number in an element.
    pub fn element(&self) -> Element {
        self.columns[0].element
    }
}

/// The shape, and the elements in row-major order, of an array of real numbers.
pub fn read(bytes: &[u8]) -> Result<(Vec<usize>, Array), String> {
    read_table(bytes)?.into_plain()
}

pub fn read_table(bytes: &[u8]) -> Result<Table, String> {
    let (Header { shape, is_column_major, columns, size }, data) = split_header(bytes)?;
    let expected = shape.iter().product::<usize>() as u128 * size as u128;
    if expected != data.len() as u128 {
        let found = data.len();
        let cause = if expected > found as u128 { "is cut short" } else { "holds more than one array" };
        let element = if let [only] = &columns[..] { only.element.to_string() } else { format!("{size} bytes each") };
        return Err(format!("the file {cause}: shape {shape:?} of {element} takes {expected} bytes, not {found}"));
    }
    let read = |column: &Column| match column.size == size {
        true => read_elements(column, data),
        false => read_elements(column, &column.place.gather(data, size, column.size)),
    };
    let columns = columns.iter().map(|column| Ok((column.place.clone(), read(column)?)));
    Ok(Table { shape, is_column_major, columns: columns.collect::<Result<_, String>>()? })
}

pub fn header_of(file: impl Read) -> Result<Header, String> {
    let mut start = Vec::new();
    file.take(HEADER_LIMIT as u64).read_to_end(&mut start).map_err(|error| error.to_string())?;
    Ok(split_header(&start)?.0)
}

/// The `descr` of `element` in this machine's byte order, with its quotes.
pub fn descr_of(element: Element) -> Result<String, String> {
    let found = DTYPES.iter().find(|(known, _)| *known == element);
    let names = found.ok_or_else(|| format!("NumPy has no dtype for {element}; save it as .csv"))?.1;
    Ok(format!("'{}{}'", if &names[1..2] == "1" { '|' } else { NATIVE_ORDER }, &names[..2]))
}

pub const NATIVE_ORDER: char = if cfg!(target_endian = "big") { '>' } else { '<' };

/// A file of `data`, which is in row-major order. `descr` is in Python's syntax.
pub fn write(descr: &str, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|extent| format!("{extent}, ")).collect();
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({}), }}", shape.trim_end());
    // Version 3 has a longer length, and is UTF-8. The data starts at a multiple of 64.
    let (version, width) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
    let before = MAGIC.len() + 2 + width;
    let length = (before + text.len() + 1).next_multiple_of(64) - before;
    let padding = " ".repeat(length - text.len() - 1) + "\n";
    [MAGIC, &[version, 0], &(length as u32).to_le_bytes()[..width], text.as_bytes(), padding.as_bytes(), data].concat()
}

/// Reads every spelling that NumPy has written, and trusts no length, depth of brackets or product of dimensions.
fn split_header(bytes: &[u8]) -> Result<(Header, &[u8]), String> {
    let damaged = |cause: &str| format!("the .npy header is damaged: {cause}");
    let (length, rest) = match bytes.strip_prefix(MAGIC).ok_or("this is not a .npy file: it lacks NumPy's signature")? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        [major @ (0 | 4..), minor, ..] => return Err(format!(".npy version {major}.{minor} is not supported")),
        _ => return Err("the file is cut short in its header".into()),
    };
    if length as usize > HEADER_LIMIT {
        return Err(damaged(&format!("it claims a length of {length} bytes")));
    }
    let (text, data) = rest.split_at_checked(length as usize).ok_or("the file is cut short in its header")?;
    let text = String::from_utf8_lossy(text).replace('"', "'");
    let invalid = |key: &str| damaged(&format!("it needs one valid '{key}'"));
    let pattern =
        |key: &str, value: &str| Regex::new(&format!(r"'{key}'\s*:\s*{value}")).expect("the patterns are valid");
    // A field's name may be anything, so the other keys are looked for around the dtype.
    let key = pattern("descr", "").find(&text).ok_or_else(|| invalid("descr"))?;
    let mut after = &text[key.end()..];
    let dtype =
        descr::parse(&mut after).filter(|_| after.trim_start().starts_with([',', '}']) && !after.contains("descr"));
    let (dtype, text) = (dtype.ok_or_else(|| invalid("descr"))?, [&text[..key.start()], after].concat());
    let field = |key: &str, value: &str| {
        let found = pattern(key, value).captures(&text).and_then(|found| found.get(1));
        found.filter(|_| text.matches(key).count() == 1).map(|found| found.as_str()).ok_or_else(|| invalid(key))
    };
    let mut columns = Vec::new();
    let size = add_columns(&dtype, Place::default(), &mut columns)?;
    if columns.is_empty() {
        return Err("its dtype has no fields".into());
    }
    let is_column_major = field("fortran_order", r"(True|False)\s*[,}]")? == "True";
    // Python 2 wrote `(3L,)`.
    let shape = field("shape", r"\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\)\s*[,}]")?.split_terminator(',');
    let shape = shape.map(|length| length.trim().trim_end_matches('L').parse().ok()).collect::<Option<Vec<usize>>>();
    let is_possible = |shape: &Vec<usize>| shape.iter().try_fold(1, |count, &n| n.max(1).checked_mul(count)).is_some();
    let shape = shape.filter(is_possible).ok_or_else(|| damaged("no array has its shape"))?;
    Ok((Header { shape, is_column_major, columns, size }, data))
}

/// Adds the columns of a value of `dtype` at `place`, and returns its size.
fn add_columns(dtype: &Dtype, place: Place, columns: &mut Vec<Column>) -> Result<usize, String> {
    let fields = match dtype {
        Dtype::Record(fields) => fields,
        Dtype::Named(descr) => return add_number(descr, place, columns),
    };
    let mut end = 0;
    for descr::Field { name, dtype, shape } in fields {
        let padding = if let Dtype::Named(descr) = dtype { descr.strip_prefix("|V") } else { None };
        let (first, place) = (columns.len(), place.field(name, end));
        let element = match padding.filter(|_| name.is_empty()).and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => bytes,
            None => add_columns(dtype, place, columns)?,
        };
        let too_large = || format!("its field '{}' is empty or too large", excerpt(name));
        let size = descr::size_of_array(1, &[&[element], &shape[..]].concat()).ok_or_else(too_large)?;
        let axes = (0..shape.len()).map(|axis| (shape[axis], element * shape[axis + 1..].iter().product::<usize>()));
        columns[first..].iter_mut().for_each(|column| _ = column.place.axes.splice(..0, axes.clone()));
        end = descr::size_of_array(end + size, &[1]).ok_or_else(too_large)?;
    }
    Ok(end)
}

fn add_number(descr: &str, place: Place, columns: &mut Vec<Column>) -> Result<usize, String> {
    let name = descr.trim_start_matches(['<', '>', '=', '|']);
    if let Some((part, _)) = COMPLEX_DTYPES.iter().find(|(_, names)| names.split(' ').any(|known| known == name)) {
        let part = [&descr[..descr.len() - name.len()], part].concat();
        let size = add_number(&part, place.field("re", 0), columns)?;
        return Ok(size + add_number(&part, place.field("im", size), columns)?);
    }
    let in_field =
        |error| if place.name.is_empty() { error } else { format!("field '{}': {error}", excerpt(&place.name)) };
    let (element, descr) = dtype(descr).map_err(in_field)?;
    let size = descr[2..].parse().expect("the usual spelling ends with the size");
    columns.push(Column { place, element, descr, size });
    Ok(size)
}

/// The type that a dtype such as `=f8` or `?` stands for, and its usual spelling.
fn dtype(descr: &str) -> Result<(Element, String), String> {
    let name = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    let is_big = descr.starts_with('>') || cfg!(target_endian = "big") && !descr.starts_with('<');
    if let Some((element, names)) = DTYPES.iter().find(|(_, names)| names.split(' ').any(|known| known == name)) {
        return Ok((*element, format!("{}{}", if is_big { '>' } else { '<' }, &names[..2])));
    }
    let kind = match name.as_bytes() {
        b"V2" => "raw bytes, as which NumPy saves bfloat16",
        [b'f' | b'g' | b'c' | b'G', ..] => "long double",
        [b'M' | b'm', ..] => "dates or times",
        [b'O', ..] => "pickled objects",
        [b'S' | b'U' | b'V' | b'a', ..] => "strings or raw bytes",
        _ => "unknown",
    };
    Err(format!("its dtype '{}' ({kind}) is not supported; convert it with astype first", excerpt(descr)))
}

fn read_elements(Column { element, descr, size, .. }: &Column, data: &[u8]) -> Result<Array, String> {
    let mut native = Cow::Borrowed(data);
    if !descr.starts_with(NATIVE_ORDER) {
        native.to_mut().chunks_exact_mut(*size).for_each(<[u8]>::reverse);
    }
    let (mut array, each) = (Array::new(*element), native.chunks_exact(*size));
    with_elements!(&mut array, elements => each.map(try_pod_read_unaligned).collect::<Result<_, _>>().map(|read| *elements = read))
        .map_err(|_| "it has a bool that is neither 0 nor 1")?;
    Ok(array)
}
