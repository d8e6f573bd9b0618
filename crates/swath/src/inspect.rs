//! The compiler shows its work. The wording of all of it may change between releases.

use crate::{Error, Function, Location, Result};
use std::{fmt, time::Duration};

/// Text about a kernel, as lines that know their source. It prints with the source lines as comments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    lines: Vec<Line>,
}

/// One line of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// The text, with its indentation.
    pub text: String,
    /// The source that it came from.
    pub location: Option<Location>,
    /// Whether it is an instruction or a remark, and not a label, a brace or a comment.
    pub is_item: bool,
    /// Whether it lies in a loop that holds no other loop.
    pub in_innermost_loop: bool,
}

impl Function {
    /// The inlining tree, and each specialization, substitution and loop decision, with its reason and position.
    pub fn explain(&self) -> Result<Listing> {
        Err(Error::unavailable("the compiler is not finished"))
    }

    /// The IR after all passes.
    pub fn ir(&self) -> Result<Listing> {
        self.explain()
    }

    /// The IR after one of [`Options::passes`](crate::Options::passes), or with `"input"` before them all.
    pub fn ir_after(&self, _pass: &str) -> Result<Listing> {
        self.explain()
    }

    /// The machine code, in Intel syntax on x86. The target need not be executable here.
    #[cfg(feature = "listing")]
    pub fn assembly(&self) -> Result<Listing> {
        self.explain()
    }

    /// Compiles it once, and returns the time that each phase took, in order.
    pub fn compile_times(&self) -> Result<Vec<(&'static str, Duration)>> {
        Err(Error::unavailable("the compiler is not finished"))
    }
}

impl Listing {
    /// Its lines.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{}", line.text))
    }
}
