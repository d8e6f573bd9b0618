//! How J shows an array.

use super::Array;
use std::fmt::{self, Write};

/// A shape, for messages.
pub struct Lengths<'a>(pub &'a [usize]);

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (columns, frame) = self.shape().split_last().map_or((1, &[][..]), |(&last, frame)| (last, frame));
        let rows: usize = frame.iter().product();
        let mut text = String::new();
        let spell = |text: &mut String, index: usize| {
            text.clear();
            write!(text, "{}", self.atom(index))
        };
        // The text is made twice, because keeping it could take more memory than the array does.
        let mut widths = vec![0u8; if rows > 1 { columns } else { 0 }];
        for (index, column) in (0..self.count()).zip((0..widths.len()).cycle()) {
            spell(&mut text, index)?;
            widths[column] = widths[column].max(text.len() as u8);
        }
        for row in 0..rows {
            let mut cell_rows = 1;
            for length in frame.iter().rev().filter(|_| row > 0) {
                cell_rows *= length;
                if row % cell_rows == 0 {
                    f.write_char('\n')?;
                }
            }
            for column in 0..columns {
                spell(&mut text, row * columns + column)?;
                let width = widths.get(column).map_or(text.len(), |&width| width.into()) + usize::from(column > 0);
                write!(f, "{text:>width$}")?;
            }
            f.write_char('\n')?;
        }
        Ok(())
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?}, {:?})", self.ty(), self.shape())
    }
}

impl fmt::Display for Lengths<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return f.write_str("(none)") };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|length| write!(f, " {length}"))
    }
}
