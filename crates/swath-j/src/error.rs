//! J's errors.

use std::borrow::Cow;
use std::fmt;

/// A result whose error is a J [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a sentence failed. It prints as J's name for the error, and then the cause.
#[derive(Clone, Debug)]
pub struct Error(Box<(ErrorKind, Cow<'static, str>)>);

/// The errors that J tells apart, and one of this runtime's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes do not agree.
    Length,
    /// A verb has no meaning for a value.
    Domain,
    /// There is no such item.
    Index,
    /// An argument has too many axes.
    Rank,
    /// A name is not defined.
    Value,
    /// A monad was used as a dyad, or the reverse.
    Valence,
    /// A result would be NaN.
    NaN,
    /// The words do not make a sentence.
    Syntax,
    /// J has no such word.
    Spelling,
    /// Control words or braces do not match.
    Control,
    /// What follows `assert.` is not all 1.
    Assertion,
    /// Recursion or nesting is too deep.
    Stack,
    /// A word begins like a number, but is none.
    IllFormedNumber,
    /// No machine could hold the array, or it is over the [limit](crate::Interpreter::limit_arrays) that was set.
    Limit,
    /// This machine cannot hold the array.
    OutOfMemory,
    /// The sentence was [stopped](crate::Interpreter::interrupt_on).
    Interrupt,
    /// The sentence is J, but outside the subset.
    Unsupported,
}

impl ErrorKind {
    /// What J calls it, such as `length error`.
    pub fn name(self) -> &'static str {
        match self {
            ErrorKind::Length => "length error",
            ErrorKind::Domain => "domain error",
            ErrorKind::Index => "index error",
            ErrorKind::Rank => "rank error",
            ErrorKind::Value => "value error",
            ErrorKind::Valence => "valence error",
            ErrorKind::NaN => "NaN error",
            ErrorKind::Syntax => "syntax error",
            ErrorKind::Spelling => "spelling error",
            ErrorKind::Control => "control error",
            ErrorKind::Assertion => "assertion failure",
            ErrorKind::Stack => "stack error",
            ErrorKind::IllFormedNumber => "ill-formed number",
            ErrorKind::Limit => "limit error",
            ErrorKind::OutOfMemory => "out of memory",
            ErrorKind::Interrupt => "attention interrupt",
            ErrorKind::Unsupported => "outside the supported subset of J",
        }
    }

    #[cold]
    pub(crate) fn because(self, cause: impl Into<Cow<'static, str>>) -> Error {
        Error(Box::new((self, cause.into())))
    }
}

impl Error {
    /// Which error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind().name(), self.0.1)
    }
}

impl std::error::Error for Error {}

/// Returns an error of the named kind, with a formatted cause.
macro_rules! bail {
    ($kind:ident, $($cause:tt)*) => {
        return Err($crate::ErrorKind::$kind.because(format!($($cause)*)))
    };
}

/// Does `bail!` unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            $crate::error::bail!($($error)*);
        }
    };
}

pub(crate) use {bail, ensure};
