//! Source text in which the statements and expressions are marked, so that the shrinker needs no parser.
//!
//! A piece is written `⟦zero¦text⟧`, where `zero` is the simplest expression of the piece's type. That is empty for a
//! statement. Whatever keeps a kernel finite or its result specified stands outside the inner pieces.

use std::{fmt, ops::Range};

const OPEN: char = '⟦';
const MIDDLE: char = '¦';
const CLOSE: char = '⟧';

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sketch(pub String);

struct Piece<'a> {
    whole: Range<usize>,
    zero: &'a str,
    text: &'a str,
}

pub fn expression(zero: &str, text: &str) -> String {
    format!("{OPEN}{zero}{MIDDLE}{text}{CLOSE}")
}

/// A statement or an item.
pub fn statement(text: &str) -> String {
    expression("", &format!("{text}\n"))
}

/// Text that may be left out, such as an attribute.
pub fn optional(text: &str) -> String {
    expression(" ", text)
}

impl Sketch {
    /// Shorter sketches that differ in the piece `index`, the boldest first. `None` past the last piece.
    pub fn simpler(&self, index: usize) -> Option<Vec<Sketch>> {
        const MOST_INNER: usize = 12;
        let pieces = self.pieces();
        let piece = pieces.get(index)?;
        let inner = pieces[index + 1..].iter().take_while(|inner| inner.whole.end < piece.whole.end);
        let alike = inner.filter(|inner| inner.zero == piece.zero).take(MOST_INNER);
        let mut texts = vec![piece.zero.to_owned()];
        texts.extend(alike.map(|inner| self.0[inner.whole.clone()].to_owned()));
        texts.retain(|text| text != piece.text);
        let (before, after) = (&self.0[..piece.whole.start], &self.0[piece.whole.end..]);
        Some(texts.iter().map(|text| Sketch(format!("{before}{text}{after}"))).collect())
    }

    /// Outer pieces come before the pieces in them.
    fn pieces(&self) -> Vec<Piece<'_>> {
        let (mut pieces, mut open) = (Vec::new(), Vec::new());
        for (at, mark) in self.0.match_indices([OPEN, CLOSE]) {
            if mark.starts_with(OPEN) {
                open.push(at);
            } else if let Some(start) = open.pop() {
                let (zero, text) = self.0[start + OPEN.len_utf8()..at].split_once(MIDDLE).unwrap_or_default();
                pieces.push(Piece { whole: start..at + mark.len(), zero, text });
            }
        }
        pieces.sort_by_key(|piece| piece.whole.start);
        pieces
    }
}

/// Prints the source, indented.
impl fmt::Display for Sketch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain: String = self.0.split(OPEN).map(|part| part.split_once(MIDDLE).map_or(part, |p| p.1)).collect();
        let mut depth = 0;
        for line in plain.replace(CLOSE, "").lines().map(str::trim).filter(|line| !line.is_empty()) {
            writeln!(f, "{}{line}", "    ".repeat(depth - usize::from(line.starts_with('}'))))?;
            depth = depth + line.matches('{').count() - line.matches('}').count();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_becomes_its_zero_or_a_piece_of_its_type() {
        let (x, test) = (expression("0", "x"), expression("false", "c"));
        let sketch = Sketch(statement(&format!("y = {};", expression("0", &format!("g({test}, {x})")))));
        let simpler = |index| sketch.simpler(index).map(|all| all.iter().map(Sketch::to_string).collect::<Vec<_>>());
        assert_eq!(sketch.to_string(), "y = g(c, x);\n");
        assert_eq!(simpler(0).unwrap(), [""]);
        assert_eq!(simpler(1).unwrap(), ["y = 0;\n", "y = x;\n"]);
        assert_eq!(simpler(4), None);
    }
}
