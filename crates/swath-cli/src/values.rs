//! The text after `NAME=`, and the scalar or slice that it stands for.

use crate::data::{self, Array, Element, with_elements};
use std::fs;
use swath::{Arg, Parameter, Scalar, Type, Value};

const SLICE_FORMS: &str = "write [1,2,3], zeros:N, iota:N, random:N or @FILE";

/// A scalar or a slice of scalars that the command owns. A scalar is an array of one element.
#[derive(Clone)]
pub struct Data {
    pub ty: Type,
    pub array: Array,
}

impl Data {
    pub fn parse(parameter: &Parameter, text: &str, seed: u64) -> Result<Data, String> {
        let element = storage(parameter.ty().element());
        let array = if parameter.is_scalar() {
            let mut array = Array::new(element);
            array.push_text(text.trim()).map(|()| array)
        } else {
            parse_slice(text, element, seed_for(parameter.name(), seed))
        };
        match (array, parameter.length()) {
            (Err(cause), _) => Err(format!("`{parameter}`: {cause}")),
            (Ok(array), Some(length)) if length != array.len() => {
                Err(format!("`{parameter}` takes {length} elements, not {}", array.len()))
            }
            (Ok(array), _) => Ok(Data { ty: parameter.ty(), array }),
        }
    }

    /// The elements whose representations are `bits`.
    pub fn from_bits(ty: Type, bits: impl IntoIterator<Item = u128>) -> Data {
        let mut array = Array::new(storage(ty.element()));
        with_elements!(&mut array, elements => extend_from_bits(elements, bits));
        Data { ty, array }
    }

    /// A slice of `scalar`, which `array` must have been made for.
    pub fn slice(scalar: Scalar, array: Array) -> Data {
        Data { ty: Type::SliceMut(scalar), array }
    }

    /// A slice whose elements are valid, and in this machine's byte order.
    pub fn from_bytes(scalar: Scalar, bytes: &[u8]) -> Data {
        let (mut array, each) = (Array::new(storage(scalar)), bytes.chunks_exact(scalar.bytes()));
        with_elements!(&mut array, elements => *elements = each.map(bytemuck::checked::pod_read_unaligned).collect());
        Data::slice(scalar, array)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.array.len()).map(|index| self.value(index))
    }

    pub fn value(&self, index: usize) -> Value {
        let stored = with_elements!(&self.array, elements => Value::from(elements[index]));
        Value::from_wide_bits(self.ty.element(), stored.to_wide_bits())
    }

    pub fn bytes(&self) -> &[u8] {
        with_elements!(&self.array, elements => bytemuck::cast_slice(elements))
    }

    pub fn borrow(&mut self) -> swath::Result<Arg<'_>> {
        let element = self.ty.element();
        if let Type::Scalar(_) = self.ty {
            return Ok(self.value(0).into());
        }
        // `usize` and `isize` are stored as the integers of their width.
        match &mut self.array {
            Array::U64(words) => Arg::from_bytes_mut(element, bytemuck::cast_slice_mut(words)),
            Array::I64(words) => Arg::from_bytes_mut(element, bytemuck::cast_slice_mut(words)),
            Array::U32(words) => Arg::from_bytes_mut(element, bytemuck::cast_slice_mut(words)),
            Array::I32(words) => Arg::from_bytes_mut(element, bytemuck::cast_slice_mut(words)),
            array => Ok(with_elements!(array, elements => Arg::from(&mut elements[..]))),
        }
    }
}

/// The element type that `text` declares, if it does: a `.npy` file's, or the bytes of `text:`.
pub fn declared_element(text: &str) -> Result<Option<Scalar>, String> {
    let element = match text.strip_prefix('@') {
        Some(source) => data::header_of(source)?.map(|header| header.element()),
        None => text.starts_with("text:").then_some(Element::U8),
    };
    Ok(element.and_then(|element| element.to_string().parse().ok()))
}

/// Each name has a sequence of its own, so `xs=random:8 ys=random:8` differ.
pub fn seed_for(name: &str, seed: u64) -> u64 {
    name.bytes().fold(seed, |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte))
}

pub fn storage(scalar: Scalar) -> Element {
    match (scalar, scalar.is_signed(), scalar.bytes()) {
        (Scalar::Bool, ..) => Element::Bool,
        (Scalar::F16, ..) => Element::F16,
        (Scalar::Bf16, ..) => Element::Bf16,
        (Scalar::I128, ..) => Element::I128,
        (Scalar::U128, ..) => Element::U128,
        (Scalar::F32, ..) => Element::F32,
        (Scalar::F64, ..) => Element::F64,
        (_, true, 1) => Element::I8,
        (_, true, 2) => Element::I16,
        (_, true, 4) => Element::I32,
        (_, true, _) => Element::I64,
        (_, false, 1) => Element::U8,
        (_, false, 2) => Element::U16,
        (_, false, 4) => Element::U32,
        (_, false, _) => Element::U64,
    }
}

pub fn parse_slice(text: &str, element: Element, seed: u64) -> Result<Array, String> {
    if let Some(source) = text.strip_prefix('@') {
        return data::load(source, element);
    }
    if let Some(list) = text.trim().strip_prefix('[') {
        return parse_list(list.strip_suffix(']').ok_or("the list lacks its closing `]`")?, element);
    }
    match text.split_once(':') {
        Some(("text", string)) if element == Element::U8 => Ok(Array::U8(string.into())),
        Some(("text", _)) => Err("`text:` gives a slice of u8".into()),
        Some((pattern @ ("zeros" | "iota" | "random"), count)) => {
            let mut number = Array::new(Element::U64);
            number.push_text(count).map_err(|_| format!("`{count}` is not a number of elements"))?;
            let count = with_elements!(number, number => Value::from(number[0]).to_bits());
            let mut array = Array::new(element);
            with_elements!(&mut array, elements => generate(elements, pattern, count, seed))?;
            Ok(array)
        }
        _ => Err(format!("`{text}` is not a slice: {SLICE_FORMS}")),
    }
}

fn parse_list(list: &str, element: Element) -> Result<Array, String> {
    let mut array = Array::new(element);
    for (index, item) in list.trim().split_terminator(',').map(str::trim).enumerate() {
        // JSON output spells the infinities and NaN as strings, and can be passed back.
        let item = item.strip_prefix('"').and_then(|item| item.strip_suffix('"')).unwrap_or(item);
        array.push_text(item).map_err(|cause| format!("at index {index}, {cause}"))?;
    }
    Ok(array)
}

/// Makes the elements of `zeros:N`, `iota:N` or `random:N`.
fn generate<T: swath::Element + TryFrom<Value>>(
    elements: &mut Vec<T>,
    pattern: &str,
    count: u64,
    seed: u64,
) -> Result<(), String> {
    let scalar = T::SCALAR;
    let last = count.saturating_sub(1);
    let source = if scalar.is_float() { Value::F64(last as f64) } else { Value::U64(last) };
    let fits = if scalar == Scalar::Bool { last <= 1 } else { source.convert(scalar).is_some() };
    if pattern == "iota" && !fits {
        return Err(format!("`iota:{count}` ends with {last}, which does not fit {scalar}"));
    }
    let bytes = u128::from(count) * scalar.bytes() as u128;
    if bytes > available_memory().into() || elements.try_reserve_exact(count as usize).is_err() {
        return Err(format!("{count} elements take {} MiB, which is more memory than there is", bytes >> 20));
    }
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bits = |index: u64| match (pattern, scalar) {
        ("zeros", _) => 0,
        ("iota", _) if scalar.is_float() => float_bits(scalar, index as f64),
        ("iota", _) => index.into(),
        // Each has as many bits as its type holds, so that it stays below 1.
        (_, Scalar::F16) => float_bits(scalar, f64::from(random.u32(..1 << 11)) / f64::from(1 << 11)),
        (_, Scalar::Bf16) => float_bits(scalar, f64::from(random.u32(..1 << 8)) / f64::from(1 << 8)),
        (_, Scalar::F32) => float_bits(scalar, f64::from(random.u32(..1 << 24)) / f64::from(1 << 24)),
        (_, Scalar::F64) => float_bits(scalar, random.u64(..1 << 53) as f64 / (1u64 << 53) as f64),
        (_, Scalar::Bool) => random.bool().into(),
        (_, Scalar::I128 | Scalar::U128) => random.u128(..),
        _ => random.u64(..).into(),
    };
    extend_from_bits(elements, (0..count).map(&mut bits));
    Ok(())
}

/// The nearest number of a float type, or its infinity.
pub fn float_bits(scalar: Scalar, number: f64) -> u128 {
    let convert = |number: f64| Value::F64(number).convert(scalar);
    convert(number).or_else(|| convert(f64::INFINITY.copysign(number))).map_or(0, Value::to_wide_bits)
}

/// The number that `value` is, if it is a float.
pub fn float_of(value: Value) -> Option<f64> {
    value.convert(Scalar::F64).filter(|_| value.scalar().is_float())?.try_into().ok()
}

/// Linux grants more memory than it has, and kills the process that then touches it, so ask first.
pub fn available_memory() -> u64 {
    let field = |path: &str, label: &str| {
        let text = fs::read_to_string(path).ok()?;
        text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    let free = field("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes << 10);
    free.into_iter().chain(field("/sys/fs/cgroup/memory.max", "")).min().unwrap_or(isize::MAX as u64)
}

fn extend_from_bits<T: swath::Element + TryFrom<Value>>(elements: &mut Vec<T>, bits: impl IntoIterator<Item = u128>) {
    elements.extend(bits.into_iter().filter_map(|bits| T::try_from(Value::from_wide_bits(T::SCALAR, bits)).ok()));
}
