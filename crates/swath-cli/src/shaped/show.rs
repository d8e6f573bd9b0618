//! Values as text, as JSON, and as the content of files.

use super::{Shaped, cells, has_rows, memory, split_axes};
use crate::data::{self, Contents, npy};
use crate::values::{Data, float_of, storage};
use std::{borrow::Cow, fmt};
use swath::{ItemType, Type, Value};

impl Shaped {
    /// Nested lists, or with `is_single` the one element.
    pub fn show(&self, is_single: bool, json: bool) -> impl fmt::Display {
        let quote = if json { "\"" } else { "" };
        fmt::from_fn(move |f| {
            if has_rows(self.ty) {
                let row =
                    |row| fmt::from_fn(move |f| sequence(f, "[", Data::values(row).map(|it| number(it, quote)), "]"));
                return sequence(f, "[", self.parts.iter().map(row), "]");
            }
            let parts = self.in_row_major_order();
            let mut printer = Printer { parts: &parts, printed: vec![0; parts.len()], quote };
            printer.axes(f, if is_single { &[] } else { &self.shape }, &self.item, 0).map(drop)
        })
    }

    /// Refuses what a table of rows and columns cannot hold.
    pub fn check_csv(ty: Type, item: &ItemType) -> Result<(), String> {
        let (base, axes) = split_axes(item);
        let most = if base.as_scalar().is_some() { 2 } else { 1 };
        if ty.rank().unwrap_or(1) + axes.len() <= most {
            return Ok(());
        }
        Err("a .csv file holds a matrix or a list of records, and this has more axes; save it as .npy".into())
    }

    fn in_row_major_order(&self) -> Cow<'_, [Data]> {
        let reorder = |part: &Data| Data { ty: part.ty, array: data::to_row_major(&part.array, &self.shape) };
        if self.is_column_major { self.parts.iter().map(reorder).collect() } else { Cow::Borrowed(&self.parts[..]) }
    }

    /// Its shape in a file, where a fixed array adds axes, and rows must be equally long.
    fn file_shape(&self) -> Result<Vec<usize>, String> {
        if !has_rows(self.ty) {
            return Ok([self.shape.clone(), split_axes(&self.item).1].concat());
        }
        let length = self.parts.first().map_or(0, |row| row.array.len());
        match self.parts.iter().position(|row| row.array.len() != length) {
            Some(index) => Err(format!("rows 0 and {index} differ in length")),
            None => Ok(vec![self.parts.len(), length]),
        }
    }
}

impl Contents for Shaped {
    fn to_npy(&self) -> Result<Vec<u8>, String> {
        let (descr, shape) = (descr(split_axes(&self.item).0)?, self.file_shape()?);
        let bytes: Vec<u8> = if has_rows(self.ty) {
            self.parts.iter().flat_map(Data::bytes).copied().collect()
        } else {
            let mut bytes = vec![0; self.count() * self.item.size()];
            memory::pack_into(&mut bytes, &self.item, &self.in_row_major_order());
            bytes
        };
        Ok(npy::write(&descr, &shape, &bytes))
    }

    fn to_csv(&self) -> Result<String, String> {
        let (base, shape, parts) = (split_axes(&self.item).0, self.file_shape()?, self.in_row_major_order());
        let lines = |count: usize, line: &mut dyn FnMut() -> Vec<String>| -> String {
            (0..count).map(|_| line().join(",") + "\n").collect()
        };
        if base.as_scalar().is_some() {
            let mut texts = parts.iter().flat_map(|part| (0..part.array.len()).map(|index| part.array.text(index)));
            let (rows, width) = (*shape.first().unwrap_or(&1), *shape.get(1).unwrap_or(&1));
            return Ok(lines(if width == 0 { 0 } else { rows }, &mut || texts.by_ref().take(width).collect()));
        }
        let (cells, mut printed) = (cells(base), vec![0; parts.len()]);
        let mut next = |column: usize| {
            printed[column] += 1;
            parts[column].array.text(printed[column] - 1)
        };
        let header = lines(1, &mut || cells.iter().map(|(name, _)| name.clone()).collect());
        Ok(header + &lines(self.count(), &mut || cells.iter().map(|&(_, column)| next(column)).collect()))
    }
}

/// NumPy's description of a scalar or a record, with a field for any padding.
fn descr(item: &ItemType) -> Result<String, String> {
    if let Some(scalar) = item.as_scalar() {
        return npy::descr_of(storage(scalar));
    } else if let Some(swath::Scalar::F32 | swath::Scalar::F64) = item.as_complex() {
        return Ok(format!("'{}c{}'", npy::NATIVE_ORDER, item.size()));
    }
    let (mut fields, mut end) = (Vec::new(), 0);
    let padding = |from: usize, to: usize| (to > from).then(|| format!("('', '|V{}')", to - from));
    for field in item.fields() {
        let (base, axes) = split_axes(field.item());
        let shape: String = axes.iter().map(|length| format!("{length},")).collect();
        let shape = if axes.is_empty() { shape } else { format!(", ({shape})") };
        fields.extend(padding(end, field.offset()));
        fields.push(format!("('{}', {}{shape})", field.name(), descr(base)?));
        end = field.offset() + field.item().size();
    }
    fields.extend(padding(end, item.size()));
    Ok(format!("[{}]", fields.join(", ")))
}

/// Prints elements in order, by taking the next number from the column of each field.
struct Printer<'a> {
    parts: &'a [Data],
    printed: Vec<usize>,
    quote: &'a str,
}

impl Printer<'_> {
    /// Prints an array of `item`, whose first column is `column`. Returns the column after its last.
    fn axes(
        &mut self,
        f: &mut fmt::Formatter,
        shape: &[usize],
        item: &ItemType,
        column: usize,
    ) -> Result<usize, fmt::Error> {
        let (quote, mut next) = (self.quote, column);
        if let [extent, inner @ ..] = shape {
            f.write_str("[")?;
            for index in 0..*extent {
                f.write_str(if index == 0 { "" } else { ", " })?;
                next = self.axes(f, inner, item, column)?;
            }
            f.write_str("]")?;
        } else if let Some((element, length)) = item.as_array() {
            next = self.axes(f, &[length], element, column)?;
        } else if item.as_scalar().is_some() {
            write!(f, "{}", number(self.parts[column].value(self.printed[column]), quote))?;
            self.printed[column] += 1;
            next += 1;
        } else {
            for (index, field) in item.fields().iter().enumerate() {
                write!(f, "{}{quote}{}{quote}: ", if index == 0 { "{" } else { ", " }, field.name())?;
                next = self.axes(f, &[], field.item(), next)?;
            }
            f.write_str("}")?;
        }
        Ok(next)
    }
}

fn number(value: Value, quote: &str) -> impl fmt::Display {
    let float = float_of(value).unwrap_or_default();
    fmt::from_fn(move |f| match () {
        _ if float.is_nan() => write!(f, "{quote}nan{quote}"),
        _ if float.is_infinite() => write!(f, "{quote}{value}{quote}"),
        _ => write!(f, "{value}"),
    })
}

pub fn sequence<T: fmt::Display>(
    f: &mut fmt::Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}
