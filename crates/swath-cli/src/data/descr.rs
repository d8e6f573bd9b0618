//! The `descr` of a structured `.npy` file: a list of `(name, dtype)` or `(name, dtype, shape)`, in Python's syntax.
//!
//! ```text
//! [('id', '<u2'), ('', '|V2'), ('position', '<f4', (3,)), ('inner', [('z', '<c8')])]
//! ```
//!
//! Fields follow each other with no gap, so padding is a field without a name.

/// No record of a kernel is larger.
const MOST_BYTES: usize = 64 << 20;
const DEEPEST: usize = 32;

pub enum Dtype {
    /// Such as `<f8`.
    Named(String),
    Record(Vec<Field>),
}

pub struct Field {
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
}

/// Reads a dtype from the start of `text`, in which all quotes are single, and leaves the rest there.
pub fn parse(text: &mut &str) -> Option<Dtype> {
    dtype(text, 0)
}

/// The size of an array with this shape, unless it is too large for a field.
pub fn size_of_array(element: usize, shape: &[usize]) -> Option<usize> {
    shape
        .iter()
        .try_fold(element, |size, &length| size.checked_mul(length).filter(|size| (1..=MOST_BYTES).contains(size)))
}

fn dtype(text: &mut &str, depth: usize) -> Option<Dtype> {
    if depth < DEEPEST && eat(text, '[') {
        return list(text, ']', |text| field(text, depth + 1)).map(Dtype::Record);
    }
    string(text).map(Dtype::Named)
}

fn field(text: &mut &str, depth: usize) -> Option<Field> {
    eat(text, '(').then_some(())?;
    // A field with a title is `(('title', 'name'), ...)`.
    let name = if eat(text, '(') { list(text, ')', string)?.pop()? } else { string(text)? };
    eat(text, ',').then_some(())?;
    let dtype = dtype(text, depth)?;
    let shape = if eat(text, ',') && eat(text, '(') { list(text, ')', number)? } else { Vec::new() };
    eat(text, ',');
    eat(text, ')').then_some(Field { name, dtype, shape })
}

fn list<T>(text: &mut &str, close: char, mut item: impl FnMut(&mut &str) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while !eat(text, close) {
        items.push(item(text)?);
        if !eat(text, ',') {
            return eat(text, close).then_some(items);
        }
    }
    Some(items)
}

/// Python 2 wrote `u'name'`.
fn string(text: &mut &str) -> Option<String> {
    eat(text, 'u');
    let (content, rest) = text.strip_prefix('\'')?.split_once('\'')?;
    *text = rest;
    Some(content.to_owned())
}

/// Python 2 wrote `3L`.
fn number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    *text = rest;
    eat(text, 'L');
    digits.parse().ok()
}

/// Skips spaces, and then `symbol` if that is next.
fn eat(text: &mut &str, symbol: char) -> bool {
    *text = text.trim_start();
    text.strip_prefix(symbol).map(|rest| *text = rest).is_some()
}
