//! Data files: arguments read from `.npy`, CSV or raw bytes, and outputs saved as `.npy` or CSV.
//!
//! An error here is always bad input data, so it is a finished message that names the file and the place.

mod array;
mod csv;
mod descr;
pub mod npy;
mod number;
mod save;
mod table;
#[cfg(test)]
mod tests;

use csv::Columns;
use std::{fs, path::Path};

pub(crate) use array::with_elements;
pub use array::{Array, Element};
pub(crate) use number::excerpt;
pub use save::{Contents, check_save_paths, is_csv, save, write_atomically};
pub use table::{Place, Table, to_row_major};

/// Reads what follows the `@` of an argument, `PATH` or `PATH:COLUMN`, as an array of `element`.
pub fn load(source: &str, element: Element) -> Result<Array, String> {
    let (path, column) = split_column(source);
    let bytes = fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    decode(bytes, Format::of(path), column, element).map_err(|error| format!("{}: {error}", path.display()))
}

/// Like [`load`], but keeps the shape, and takes `bool`, `i64` or `f64` as the values need. A CSV file of several
/// columns is a matrix, unless one is selected. NaN is an error.
pub fn load_shaped(source: &str) -> Result<(Vec<usize>, Array), String> {
    let (path, column) = split_column(source);
    let bytes = fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let decode = || match content(&bytes, Format::of(path), column)? {
        Format::Csv => {
            let mut array = Array::new(Element::I64);
            Ok((csv::read(&bytes, column, Columns::All, |literal| array.push_widening(literal))?, array))
        }
        Format::Npy => npy::read(&bytes).and_then(|(shape, array)| Ok((shape, array.widen()?))),
    };
    decode().map_err(|error| format!("{}: {error}", path.display()))
}

/// What an array's elements are read as, from a file that does not say.
pub enum Cells<'a> {
    /// Numbers, which with `is_matrix` may stand in several columns.
    Numbers { element: Element, is_matrix: bool },
    /// A record in each row. Each of its numbers has a name, and the index of its column among the `elements`.
    Records { cells: &'a [(String, usize)], elements: &'a [(Place, Element)] },
}

/// Reads an array of any rank, whose elements may have fields. Those of a `.npy` file keep the file's types.
pub fn load_table(source: &str, cells: Cells) -> Result<Table, String> {
    let (path, column) = split_column(source);
    let bytes = fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let decode = || match (content(&bytes, Format::of(path), column)?, cells) {
        // Only a file that `header_of` has seen may keep its order.
        (Format::Npy, _) if Format::of(path).is_none() => npy::read_table(&bytes).map(Table::into_row_major),
        (Format::Npy, _) => npy::read_table(&bytes),
        (Format::Csv, Cells::Numbers { element, is_matrix }) => {
            let columns = if is_matrix { Columns::Values } else { Columns::One };
            let mut array = Array::new(element);
            Ok(Table::plain(csv::read(&bytes, column, columns, |literal| array.push_text(literal))?, array))
        }
        (Format::Csv, Cells::Records { cells, elements }) => {
            let mut columns: Vec<_> = elements.iter().map(|(place, it)| (place.clone(), Array::new(*it))).collect();
            let names: Vec<&str> = cells.iter().map(|(name, _)| name.as_str()).collect();
            let push = |cell: usize, literal: &str| columns[cells[cell].1].1.push_text(literal);
            Ok(Table { shape: vec![csv::read_records(&bytes, column, &names, push)?], is_column_major: false, columns })
        }
    };
    decode().map_err(|error| format!("{}: {error}", path.display()))
}

/// The types and the shape that `source` declares. Only `.npy` files do.
pub fn header_of(source: &str) -> Result<Option<npy::Header>, String> {
    let (path, _) = split_column(source);
    if Format::of(path) != Some(Format::Npy) {
        return Ok(None);
    }
    let file = fs::File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    npy::header_of(file).map(Some).map_err(|error| format!("{}: {error}", path.display()))
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Csv,
}

impl Format {
    fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npy" => Some(Format::Npy),
            "csv" | "tsv" => Some(Format::Csv),
            _ => None,
        }
    }
}

/// Both a path and a column's name may hold colons, so the path is the longest part that exists.
fn split_column(source: &str) -> (&Path, Option<&str>) {
    let splits = || source.rmatch_indices(':').map(|(at, _)| (Path::new(&source[..at]), Some(&source[at + 1..])));
    let whole = (Path::new(source), None);
    let existing = [whole].into_iter().chain(splits()).find(|(path, _)| path.exists());
    existing.or_else(|| splits().find(|(path, _)| Format::of(path).is_some())).unwrap_or(whole)
}

fn decode(bytes: Vec<u8>, format: Option<Format>, column: Option<&str>, element: Element) -> Result<Array, String> {
    if format.is_none() && column.is_none() && element == Element::U8 {
        return Ok(Array::U8(bytes));
    }
    match content(&bytes, format, column)? {
        Format::Csv => {
            let mut array = Array::new(element);
            csv::read(&bytes, column, Columns::One, |literal| array.push_text(literal)).map(|_| array)
        }
        Format::Npy => npy::read(&bytes)?.1.convert(element),
    }
}

/// What a file holds, given the format that its name suggests.
fn content(bytes: &[u8], format: Option<Format>, column: Option<&str>) -> Result<Format, String> {
    if bytes.starts_with(b"PK\x03\x04") {
        return Err("this is a zip archive, such as .xlsx or .npz; save the data as CSV or with numpy.save".into());
    }
    match column {
        _ if format != Some(Format::Npy) && !bytes.starts_with(npy::MAGIC) => Ok(Format::Csv),
        Some(column) => Err(format!("a .npy file has no named or numbered columns; leave out `:{column}`")),
        None => Ok(Format::Npy),
    }
}
