//! One column or all of a table in a text file, which declares neither its delimiter nor its header. One rule holds:
//! **no row that could be data is skipped, and no cell has a second reading, without an error that names the row.**

mod delimiter;
mod layout;
mod notation;
mod rows;

use super::number::excerpt;
use layout::Layout;
use notation::Notation;

/// What follows the path, such as `2:header=yes`: a column, and switches that settle what the file leaves open.
#[derive(Clone, Copy, Default)]
struct Request<'a> {
    column: Option<&'a str>,
    has_header: Option<bool>,
    delimiter: Option<u8>,
    decimal_mark: Option<char>,
    keeps_totals: bool,
}

/// What is read if no column is named.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    /// The only one.
    One,
    All,
    /// All but the labels that pandas and R write before each row.
    Values,
}

/// Gives `push` each selected cell as a literal, row by row, and returns the shape that they form.
pub fn read(
    bytes: &[u8],
    selector: Option<&str>,
    columns: Columns,
    mut push: impl FnMut(&str) -> Result<(), String>,
) -> Result<Vec<usize>, String> {
    let request = parse_request(selector);
    let table = rows::parse(bytes, &request)?;
    let mut layout = Layout::find(&table, &request, columns != Columns::One)?;
    if columns == Columns::Values && layout.has_row_labels() {
        layout.columns.start += 1;
    }
    let (notation, width) = (Notation::find(&layout, table.delimiter, request.decimal_mark), layout.columns.len());
    for row in layout.rows {
        layout.check(row, &request)?;
        for column in layout.columns.clone() {
            let pushed = notation.to_literal(row.cell(column)).and_then(|literal| push(&literal));
            pushed.map_err(|cause| layout.locate(row, column, &cause))?;
        }
    }
    Ok(if width > 1 { vec![layout.rows.len(), width] } else { vec![layout.rows.len()] })
}

/// Gives `push` the index and the literal of each of the cells that `names` lists, row by row, and returns the number
/// of rows. A header says which columns those are. Without one, they are all columns in order.
pub fn read_records(
    bytes: &[u8],
    selector: Option<&str>,
    names: &[&str],
    mut push: impl FnMut(usize, &str) -> Result<(), String>,
) -> Result<usize, String> {
    let request = parse_request(selector);
    if let Some(column) = request.column {
        return Err(format!("a record takes a whole row; leave out `:{column}`"));
    }
    let table = rows::parse(bytes, &request)?;
    let by_name = |name: &&str| Layout::find(&table, &Request { column: Some(name), ..request }, false);
    let mut layouts: Vec<_> = names.iter().filter(|_| request.has_header != Some(false)).map(by_name).collect();
    if layouts.iter().all(Result::is_err) {
        let all = Layout::find(&table, &request, true)?;
        if !all.has_header || request.has_header == Some(true) {
            if all.columns.len() != names.len() {
                let (found, wanted) = (all.columns.len(), excerpt(&names.join(", ")));
                return Err(format!("there are {found} columns, but a record has {}: {wanted}", names.len()));
            }
            layouts = all.columns.clone().map(|column| Ok(all.column(column))).collect();
        }
    }
    let layouts = layouts.into_iter().collect::<Result<Vec<Layout>, String>>()?;
    let rows = layouts[0].rows;
    if let Some(other) = layouts.iter().position(|layout| layout.rows.len() != rows.len()) {
        return Err(format!("`{}` and `{}` are named in different rows", names[0], names[other]));
    }
    let notation = |layout| Notation::find(layout, table.delimiter, request.decimal_mark);
    let notations: Vec<Notation> = layouts.iter().map(notation).collect();
    for row in rows {
        layouts[0].check(row, &request)?;
        for (index, (layout, notation)) in layouts.iter().zip(&notations).enumerate() {
            let column = layout.columns.start;
            let pushed = notation.to_literal(row.cell(column)).and_then(|literal| push(index, &literal));
            pushed.map_err(|cause| layout.locate(row, column, &cause))?;
        }
    }
    Ok(rows.len())
}

/// Takes switches from the end, since a column's name may hold colons.
fn parse_request(selector: Option<&str>) -> Request<'_> {
    let mut request = Request { column: selector, ..Request::default() };
    while let Some(rest) = request.column {
        let (before, last) = rest.rsplit_once(':').map_or((None, rest), |(before, last)| (Some(before), last));
        match last {
            "header=yes" | "header=no" => request.has_header = Some(last == "header=yes"),
            "decimal=." | "decimal=," => request.decimal_mark = last.chars().last(),
            "totals=keep" => request.keeps_totals = true,
            _ if delimiter::declared(last).is_some() => request.delimiter = delimiter::declared(last),
            _ => break,
        }
        request.column = before;
    }
    request
}
