//! From bytes to rows of cells: the encoding and the delimiter.

use csv::{ReaderBuilder, StringRecord};

use super::notation::is_number;

/// In order of preference. A comma comes last because it also stands inside numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// How many rows decide the delimiter.
const SAMPLE: usize = 500;

pub struct Table {
    pub delimiter: u8,
    /// The rows that are not blank.
    pub rows: Vec<Row>,
}

pub struct Row {
    /// The line on which the row begins, from 1.
    pub number: u64,
    cells: StringRecord,
    /// Whether a quote that is never closed made this row swallow the following lines.
    runaway: bool,
}

impl Table {
    pub fn parse(bytes: &[u8], selector: Option<&str>) -> Result<Table, String> {
        let mut text = decode(bytes)?;
        let delimiter = match take_declared_delimiter(&mut text) {
            Some(delimiter) => delimiter,
            None => deduce_delimiter(&text, selector)?,
        };
        let rows: Vec<Row> = split(&text, delimiter).collect();
        match rows.iter().find(|row| row.runaway) {
            Some(row) => Err(format!("row {}: a quote is never closed", row.number)),
            None if rows.is_empty() => Err("the file is empty".into()),
            None => Ok(Table { delimiter, rows }),
        }
    }
}

impl Row {
    /// The cell without its padding; empty past the end of the row.
    pub fn cell(&self, index: usize) -> &str {
        let cell = self.cells.get(index).unwrap_or_default().trim();
        // Quotes survive the reader when a space follows the delimiter.
        cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|index| self.cell(index))
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// The width without the empty cells at the end, with which spreadsheets pad short rows.
    pub fn extent(&self) -> usize {
        (0..self.width()).rfind(|&index| !self.cell(index).is_empty()).map_or(0, |last| last + 1)
    }

    /// A lone `""` is how writers tell an empty cell from a blank line.
    fn is_blank(&self) -> bool {
        self.extent() == 0 && !(self.width() == 1 && self.cells[0].is_empty())
    }
}

/// A byte order mark decides. Without one, text that is not UTF-8 is what Excel on Windows writes.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let unmarked = if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    let (text, ..) = unmarked.decode(bytes);
    if text.contains('\0') {
        return Err("this is not text in UTF-8, or in UTF-16 with a byte order mark; save it as CSV UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Excel's first line `sep=;`. Its line break stays, to keep the row numbers.
fn take_declared_delimiter(text: &mut String) -> Option<u8> {
    let line = text.lines().next()?;
    let &[delimiter] = line.trim_matches('"').strip_prefix("sep=")?.as_bytes() else { return None };
    text.drain(..line.len());
    Some(delimiter)
}

/// The right delimiter is the one that lays bare the most numbers.
fn deduce_delimiter(text: &str, selector: Option<&str>) -> Result<u8, String> {
    let sample = |delimiter| split(text, delimiter).take(SAMPLE);
    let score = |&delimiter: &u8| {
        let rows = sample(delimiter).filter(|row| row.width() > 1);
        rows.map(|row| row.cells().filter(|cell| is_number(cell)).count()).sum::<usize>()
    };
    let best = DELIMITERS.into_iter().rev().max_by_key(score).filter(|best| score(best) > 0);
    let Some(best) = best else {
        // There is one column, or no number to go by.
        let splits_all = |&delimiter: &u8| sample(delimiter).all(|row| row.width() > 1);
        return Ok(DELIMITERS.into_iter().find(splits_all).unwrap_or(b'\t'));
    };
    // Under a header of one cell, `1,5` is one number with a decimal comma.
    let lines: Vec<Row> = sample(b';').collect();
    let (above, body) = lines.split_at(lines.iter().take_while(|line| !is_number(line.cell(0))).count());
    let one_name = above.last().is_some_and(|header| !header.cell(0).contains(','));
    if best != b',' || !one_name || body.is_empty() || lines.iter().any(|line| line.width() > 1) {
        return Ok(best);
    }
    match body.iter().find(|line| line.cell(0).contains(',')) {
        Some(line) if selector.is_some_and(|selector| selector.parse::<usize>().is_ok()) => Err(format!(
            "row {}: `{}` may be one number or two; select the column by its name, or give each column one",
            line.number,
            line.cell(0)
        )),
        _ => Ok(b';'),
    }
}

fn split(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    let mut reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let next_row = move || {
        let (start, mut cells) = (reader.position().clone(), StringRecord::new());
        if !reader.read_record(&mut cells).expect("a flexible reader accepts any string") {
            return None;
        }
        // The reader counts the empty lines before a row as part of it.
        let consumed = &text.as_bytes()[start.byte() as usize..reader.position().byte() as usize];
        let empty_lines = consumed.iter().take_while(|&&byte| byte == b'\n').count();
        let quotes = consumed.iter().filter(|&&byte| byte == b'"').count();
        let runaway = quotes % 2 == 1 && cells.as_slice().contains('\n');
        Some(Row { number: start.line() + empty_lines as u64, cells, runaway })
    };
    std::iter::from_fn(next_row).filter(|row| !row.is_blank())
}
