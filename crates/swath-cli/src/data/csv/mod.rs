//! One column of a CSV file, as spreadsheets save it.
//!
//! CSV does not declare its delimiter, its header or its decimal mark, so each is deduced from the contents.
//! Where two readings remain, or a row would be dropped or shifted, the result is an error that names the row.

mod layout;
mod notation;
mod rows;

use super::number::excerpt;
use super::{Array, Element};
use layout::Column;
use notation::Marks;
use rows::{Row, Table};

/// Reads the column that `selector` names or numbers, or else the only one.
pub fn read(bytes: &[u8], selector: Option<&str>, element: Element) -> Result<Array, String> {
    let table = Table::parse(bytes, selector)?;
    let column = Column::find(&table, selector)?;
    let marks = Marks::deduce(&column, table.delimiter);
    let mut array = Array::new(element);
    for row in column.rows {
        let push = |array: &mut Array| array.push_text(&marks.to_literal(column.cell(row)?)?);
        push(&mut array).map_err(|cause| locate(&column, row, &cause))?;
    }
    Ok(array)
}

fn locate(column: &Column, row: &Row, cause: &str) -> String {
    let name = match column.header.map(|header| header.cell(column.index)) {
        Some(name) if !name.is_empty() => format!("`{}`", excerpt(name)),
        _ => (column.index + 1).to_string(),
    };
    format!("row {}, column {name}: {cause}", row.number)
}
