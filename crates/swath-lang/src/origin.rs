//! Places in text that Swath does not have: the code that drove a builder, or the source that bitcode was made from.

use crate::source::Location;
use std::borrow::Cow;

/// Such a place. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub file: Cow<'static, str>,
    pub line: u32,
    pub column: u32,
}

/// The origin of each run of offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origins {
    files: Vec<Cow<'static, str>>,
    /// By rising offset.
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    offset: u32,
    file: u32,
    line: u32,
    column: u32,
}

impl Origins {
    /// Says that the offsets from `offset` on come from `origin`, whatever was said of them before.
    pub fn set(&mut self, offset: u32, origin: &Origin) {
        /// A name that is not among this many recent ones is stored again, which keeps the time linear.
        const SEARCHED: usize = 8;
        while self.runs.pop_if(|run| run.offset >= offset).is_some() {}
        let recent = (0..self.files.len()).rev().take(SEARCHED).find(|&index| self.files[index] == origin.file);
        let file = recent.unwrap_or_else(|| {
            self.files.push(origin.file.clone());
            self.files.len() - 1
        });
        self.runs.push(Run { offset, file: file as u32, line: origin.line, column: origin.column });
    }

    /// Gives each offset from `first` on a line and a column of `file`.
    pub fn extend(&mut self, first: u32, file: String, places: &[(u32, u32)]) {
        let index = self.files.len() as u32;
        self.files.push(file.into());
        self.runs.extend((first..).zip(places).map(|(offset, &(line, column))| Run {
            offset,
            file: index,
            line,
            column,
        }));
    }

    pub fn find(&self, offset: u32) -> Option<Location<'_>> {
        let run = self.runs[..self.runs.partition_point(|run| run.offset <= offset)].last()?;
        Some(Location { file: &self.files[run.file as usize], line: run.line, column: run.column, text: "" })
    }
}
