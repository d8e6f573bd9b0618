//! Which rows are the title, the header and the data, and which column is meant.

use super::notation::is_number;
use super::rows::{Row, Table};
use crate::data::number::excerpt;

/// What programs write for a missing value. Such a cell is bad data, never a column's name.
const MISSING: [&str; 8] = ["", "-", "?", "na", "n/a", "#n/a", "null", "none"];
/// Labels of a last row that sums up the others.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

pub struct Column<'a> {
    pub index: usize,
    pub header: Option<&'a Row>,
    /// The rows of data; there is at least one unless there is a header.
    pub rows: &'a [Row],
    /// The row that shows how wide the others must be.
    model: &'a Row,
    /// Whether the header was told from the layout alone, without a name to look for.
    is_deduced: bool,
}

impl<'a> Column<'a> {
    pub fn find(table: &'a Table, selector: Option<&str>) -> Result<Column<'a>, String> {
        let rows = &table.rows[..];
        let (top, width) = top_and_width(rows);
        let choices = || list_columns(&rows[top], width);
        match selector.map(|selector| (selector, selector.parse::<usize>())) {
            None if width == 1 => Ok(Column::numbered(&rows[top..], 0)),
            None => Err(format!("there are {width} columns; add one to the path, as in `:1`: {}", choices())),
            Some((_, Ok(number))) if (1..=width).contains(&number) => Ok(Column::numbered(&rows[top..], number - 1)),
            Some((name, _)) => {
                Column::named(rows, top, name)?.ok_or_else(|| format!("there is no column `{name}`: {}", choices()))
            }
        }
    }

    /// Every column. The top row is the header only if it holds no number, since it may else be data with a bad cell.
    pub fn all(table: &'a Table) -> Vec<Column<'a>> {
        let (top, width) = top_and_width(&table.rows);
        let (model, rows) = (&table.rows[top], &table.rows[top..]);
        let header = (model.cells().any(is_name) && !model.cells().any(is_number)).then_some(model);
        // Rows that are padded to the right may have a value there further down.
        let width = rows.iter().map(Row::extent).fold(width, usize::max).min(model.width().max(width));
        let rows = &rows[usize::from(header.is_some())..];
        (0..width).map(|index| Column { index, header, rows, model, is_deduced: header.is_none() }).collect()
    }

    /// This column's cell of a row of data.
    pub fn cell(&self, row: &'a Row) -> Result<&'a str, String> {
        let (model, cell) = (self.model, row.cell(self.index));
        if row.width() < model.extent() || row.extent() > model.width() {
            return Err(format!("the row has {} cells, but row {} has {}", row.width(), model.number, model.width()));
        }
        let is_last = self.rows.last().is_some_and(|last| last.number == row.number);
        if is_last && is_summary(row) && !self.rows.iter().rev().skip(1).any(is_summary) {
            return Err(format!("the row `{}` sums up the others; delete it, or label it otherwise", row.cell(0)));
        }
        if self.is_deduced && row.number == self.rows[0].number && is_name(cell) {
            let cell = excerpt(cell);
            return Err(format!("`{cell}` is not a number; if this row is the header, add `:{cell}` to the path"));
        }
        if cell.is_empty() { Err("the cell is empty".into()) } else { Ok(cell) }
    }

    fn numbered(rows: &'a [Row], index: usize) -> Column<'a> {
        let model = &rows[0];
        // A name may be a number, such as a year, if another column shows that the row is a header.
        let names_numbers = |next: &Row| model.cells().zip(next.cells()).any(|(a, b)| is_name(a) && is_number(b));
        let is_header = is_name(model.cell(index)) || rows.get(1).is_some_and(names_numbers);
        Column {
            index,
            header: is_header.then_some(model),
            rows: &rows[usize::from(is_header)..],
            model,
            is_deduced: true,
        }
    }

    fn named(rows: &'a [Row], top: usize, name: &str) -> Result<Option<Column<'a>>, String> {
        let exact = |cell: &str| cell == name;
        let folded = fold_name(name);
        let loose = |cell: &str| fold_name(cell) == folded;
        for matches in [&exact as &dyn Fn(&str) -> bool, &loose] {
            // A title may repeat the name, so rows above the top one come last. Below it, only a row
            // without numbers can be the header: a number that matches is data.
            let below = (top + 1..rows.len()).take_while(|&at| !rows[at - 1].cells().all(is_number));
            let below = below.filter(|&at| !rows[at].cells().any(is_number));
            for at in [top].into_iter().chain(below).chain((0..top).rev()) {
                let header = &rows[at];
                let mut found = (0..header.width()).filter(|&index| matches(header.cell(index)));
                let Some(index) = found.next() else { continue };
                if let Some(other) = found.next() {
                    let (row, first, second) = (header.number, index + 1, other + 1);
                    return Err(format!("row {row}: columns {first} and {second} are both `{name}`; use a number"));
                }
                return Ok(Some(Column {
                    index,
                    header: Some(header),
                    rows: &rows[at + 1..],
                    model: header,
                    is_deduced: false,
                }));
            }
        }
        Ok(None)
    }
}

fn top_and_width(rows: &[Row]) -> (usize, usize) {
    let top = top_row(rows);
    (top, rows[top..].iter().take(2).map(Row::extent).max().unwrap_or(0).max(1))
}

/// The header, or the first row of data if there is none. What stands above it is a title.
fn top_row(rows: &[Row]) -> usize {
    let has_number = |row: &Row| row.cells().any(is_number);
    let mut extents: Vec<usize> = rows.iter().filter(|row| has_number(row)).map(Row::extent).collect();
    extents.sort_unstable();
    let usual = extents.get(extents.len() / 2).copied().unwrap_or(usize::MAX);
    let is_data = |row: &Row| is_number(row.cell(0)) || row.width() >= usual && has_number(row);
    let data = rows.iter().position(is_data).unwrap_or(rows.len() - 1);
    let reach = |at: usize| rows[at].extent().min(usual);
    // Of two rows that reach equally far the later may be bad data, so it needs a sign that it is the header.
    let ends_title = |top: usize, at: usize| {
        let (row, previous, width) = (&rows[at], &rows[at - 1], rows[data].width());
        let is_set_apart = row.number > previous.number + 1 || previous.extent() == 0;
        let follows_title = is_set_apart || previous.cell(0).starts_with("# ");
        at < data && (follows_title && is_name(row.cell(0)) || rows[top].width() != width && row.width() == width)
    };
    (1..=data).fold(
        0,
        |top, at| {
            if reach(at) > reach(top) || reach(at) == reach(top) && ends_title(top, at) { at } else { top }
        },
    )
}

/// Text that begins like a number, such as `12 kg`, is taken for bad data rather than dropped as a name.
fn is_name(cell: &str) -> bool {
    let begins_with_digit = cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric);
    !is_number(cell) && !begins_with_digit && !MISSING.iter().any(|missing| cell.eq_ignore_ascii_case(missing))
}

fn is_summary(row: &Row) -> bool {
    SUMMARIES.iter().any(|label| row.cell(0).trim_end_matches(':').eq_ignore_ascii_case(label))
}

/// A name without its case, its spacing, or the `#` that `numpy.savetxt` puts before a header.
fn fold_name(name: &str) -> String {
    name.trim_start_matches('#').split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn list_columns(top: &Row, width: usize) -> String {
    const SHOWN: usize = 20;
    if top.cells().all(is_number) {
        return format!("row {} is data, so the columns have only numbers, 1 to {width}", top.number);
    }
    let names: Vec<String> = top.cells().take(width.min(SHOWN)).map(|name| format!("`{}`", excerpt(name))).collect();
    format!("row {} has {}{}", top.number, names.join(", "), if width > SHOWN { " and more" } else { "" })
}
