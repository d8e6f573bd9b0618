//! Which rows are the title, the header and the data, and which columns are meant.
//!
//! The *top* row is the fullest one above the data, or else the first of the data, and all above it is a title. It is
//! a header if it has names and no number. If it is like `town,2023,2024`, the user must say what it is.

use std::ops::Range;

use super::rows::{Row, Table};
use super::{Request, delimiter::SAMPLE, notation::is_number};
use crate::data::number::excerpt;

/// Never a column's name.
const MISSING: [&str; 5] = ["na", "n/a", "null", "none", "<na>"];
const SUMMARIES: [&str; 7] = ["total", "totals", "subtotal", "grand total", "sum", "average", "mean"];

pub struct Layout<'a> {
    pub columns: Range<usize>,
    pub rows: &'a [Row],
    /// The header if there is one, or else a row of data. All rows must be as wide.
    model: &'a Row,
    pub has_header: bool,
}

impl<'a> Layout<'a> {
    pub fn find(table: &'a Table, request: &Request, allows_matrix: bool) -> Result<Layout<'a>, String> {
        let rows = &table.rows[..];
        let numeric: Vec<&Row> = rows.iter().take(SAMPLE).filter(|row| row.has_number()).collect();
        let usual = numeric.get(numeric.len() / 2).copied().unwrap_or(&rows[rows.len() - 1]);
        let data = rows.iter().position(|row| row.fits(usual) && row.has_number()).unwrap_or(rows.len());
        let top = top_row(rows, data, usual, table.delimiter);
        let (row, widest) = (&rows[top], rows[top..].iter().map(Row::extent).fold(1, usize::max));
        let count = widest.min(usual.width().max(row.width()));
        let shown = row.cells().take(count.min(20)).map(excerpt).collect::<Vec<_>>().join("`, `");
        let shown = format!("row {} has `{shown}`{}", row.number, if count > 20 { " and more" } else { "" });
        let columns = match request.column.map(|column| (column, column.parse::<usize>())) {
            None if count == 1 || allows_matrix => 0..count,
            None => return Err(format!("there are {count} columns; add one to the path, as in `:1`: {shown}")),
            Some((_, Ok(number))) if (1..=count).contains(&number) => number - 1..number,
            Some((name, _)) => {
                // A title may repeat the name, so it comes late. A header may follow numbers only after a blank row.
                let is_reached = |at: usize| at < data || rows[at].follows_blank || request.has_header == Some(true);
                let places = (top..rows.len().min(SAMPLE)).chain(0..top);
                let places = places.filter(|&at| at <= top || is_reached(at) && !rows[at].has_number());
                let comments = table.comments.iter().rev().map(|comment| (comment, rows));
                let found = named(places.map(|at| (&rows[at], &rows[at + 1..])).chain(comments), name)?;
                return found.ok_or_else(|| format!("there is no column `{name}`: {shown}"));
            }
        };
        let is_value = |row: &Row| columns.clone().any(|column| is_number(row.cell(column)));
        let skips_values = !row.follows_blank && rows[..top].iter().any(is_value);
        let has_header = request.has_header.or(is_header(&rows[top..], data - top, &columns).filter(|_| !skips_values));
        let has_header = has_header.ok_or(shown + "; if that is a header add `:header=yes`, or else `:header=no`")?;
        let rows = &rows[top + usize::from(has_header)..];
        Ok(Layout { columns, rows, model: if has_header { row } else { usual }, has_header })
    }

    /// Whether the header names the second column, but not the first.
    pub fn has_row_labels(&self) -> bool {
        self.has_header && self.columns.len() > 1 && self.model.cell(0).is_empty() && !self.model.cell(1).is_empty()
    }

    /// The same rows, with only this column.
    pub fn column(&self, column: usize) -> Layout<'a> {
        Layout { columns: column..column + 1, ..*self }
    }

    /// Refuses a row whose cells may be shifted, or that sums up others.
    pub fn check(&self, row: &Row, request: &Request) -> Result<(), String> {
        let (number, model) = (row.number, self.model);
        let label = row.cells().find(|cell| !cell.is_empty()).unwrap_or_default().trim_end_matches(':');
        let is_summary = label.starts_with("Total ") || SUMMARIES.iter().any(|known| known.eq_ignore_ascii_case(label));
        if !row.fits(model) {
            Err(format!("row {number} ends at column {}, and row {} at {}", row.width(), model.number, model.width()))
        } else if is_summary && !request.keeps_totals {
            Err(format!("row {number}: `{label}` may sum up other rows; delete it, or add `:totals=keep` to the path"))
        } else {
            Ok(())
        }
    }

    pub fn locate(&self, row: &Row, column: usize, cause: &str) -> String {
        let name = Some(self.model.cell(column)).filter(|name| self.has_header && !name.is_empty());
        let name = name.map_or((column + 1).to_string(), |name| format!("`{}`", excerpt(name)));
        let hint = match row.cell(column) {
            _ if self.columns.len() > 1 => "; to read one column, add its name or number to the path".into(),
            cell if is_name(cell) && !row.has_number() => format!("; if this is the header, add `:{}`", excerpt(cell)),
            _ => String::new(),
        };
        format!("row {}, column {name}: {cause}{hint}", row.number)
    }
}

fn top_row(rows: &[Row], data: usize, usual: &Row, delimiter: u8) -> usize {
    // Of two rows that are equally full the later may be bad data, unless a blank row ends the title.
    let fullness = |row: &Row| (row.fits(usual), row.cells().filter(|cell| !cell.is_empty()).count());
    let top = (0..data).max_by_key(|&at| (fullness(&rows[at]), rows[at].follows_blank.then_some(at), data - at));
    let (Some(top), Some(first)) = (top, rows.get(data)) else { return 0 };
    let is_apart = first.follows_blank || rows[top].width() == 1 || delimiter == b' ' || may_be_header(&rows[data..]);
    let is_title = (1..usual.extent()).contains(&rows[top].extent()) && !rows[..data].iter().any(Row::has_number);
    if is_title && is_apart { data } else { top }
}

/// Looks in each possible header, which comes with the rows of data that it would have.
fn named<'a>(headers: impl Iterator<Item = (&'a Row, &'a [Row])>, name: &str) -> Result<Option<Layout<'a>>, String> {
    for (model, rows) in headers {
        let is_exact = model.cells().any(|cell| cell == name);
        let matches = |&at: &usize| if is_exact { model.cell(at) == name } else { is_like(model.cell(at), name) };
        match (0..model.width()).filter(matches).collect::<Vec<_>>()[..] {
            [] => {}
            [at] => return Ok(Some(Layout { columns: at..at + 1, rows, model, has_header: true })),
            [a, b, ..] => return Err(format!("row {}: columns {} and {} are `{name}`", model.number, a + 1, b + 1)),
        }
    }
    Ok(None)
}

/// Whether the first of `rows` is a header, if that can be told. Rows with numbers begin at `data`.
fn is_header(rows: &[Row], data: usize, columns: &Range<usize>) -> Option<bool> {
    let (row, is_indexed) = (&rows[0], rows.get(1).is_some_and(|next| next.cell(0) == "0"));
    let has_names = columns.clone().all(|column| is_name(row.cell(column)))
        || rows.get(data).is_some_and(|below| names_numbers(row, below));
    // pandas writes `,0,1,2` above its index for columns without names.
    if has_names && !row.has_number() || row.cell(0).is_empty() && counts_from_zero(row, 1) && is_indexed {
        return Some(true);
    }
    (data == 0 && !may_be_header(rows)).then_some(false)
}

fn may_be_header(rows: &[Row]) -> bool {
    let [row, next, ..] = rows else { return false };
    let is_year = |cell: &str| cell.parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
    let has_years = |row: &Row| row.cells().skip(1).all(is_year) && row.cells().filter(|c| is_year(c)).count() > 1;
    // pandas numbers columns from 0. Many a list starts with 0 too, but not one in which all else has a point.
    let is_list = row.width() == 1 && !rows[1..].iter().all(|row| row.cell(0).contains('.'));
    let has_corner = row.cell(0).is_empty() && !next.cell(0).is_empty();
    names_numbers(row, next) || counts_from_zero(row, 0) && !is_list || has_corner || has_years(row) && !has_years(next)
}

fn names_numbers(row: &Row, below: &Row) -> bool {
    row.cells().zip(below.cells()).any(|(name, cell)| is_name(name) && is_number(cell))
}

fn counts_from_zero(row: &Row, start: usize) -> bool {
    row.width() > start && row.cells().skip(start).enumerate().all(|(index, cell)| cell == index.to_string())
}

/// Text such as `12 kg`, `about 12` or `#DIV/0!` is taken for bad data, but `Week 12` is a name.
fn is_name(cell: &str) -> bool {
    let begins_with_letter = cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_alphabetic);
    let has_value = !cell.starts_with(char::is_uppercase) && cell.split(' ').any(is_number);
    let is_junk = cell.starts_with('#') && !cell.contains(char::is_lowercase) || cell.contains('\0');
    begins_with_letter && !(is_number(cell) || has_value || is_junk || MISSING.contains(&&*cell.to_lowercase()))
}

/// Without regard to case, spacing, a leading `#`, or letters that were not saved as UTF-8.
fn is_like(cell: &str, name: &str) -> bool {
    let hide = |c: char| if cell.contains('\u{fffd}') && !c.is_ascii() { '\u{fffd}' } else { c };
    let fold = |text: &str| String::from_iter(text.split_whitespace().flat_map(str::chars).map(hide)).to_uppercase();
    fold(cell.trim_start_matches('#')) == fold(name.trim_start_matches('#'))
}
