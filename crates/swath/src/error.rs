//! What can go wrong, from parsing to calling.

use crate::Module;
use std::{fmt, panic::AssertUnwindSafe, str::FromStr, sync::OnceLock};
use swath_ir::{Explanation, Pos, TrapKind};
use swath_lang::Severity;

/// The result of anything in Swath that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A mistake in a kernel or in its use, or a trap. It prints as a complete message, with the source where that helps.
#[derive(Clone)]
pub struct Error(Content);

#[derive(Clone)]
enum Content {
    Described(Box<Details>),
    /// It is made without allocating, and put into words only when it is printed.
    Trap(Trapped),
}

#[derive(Clone)]
struct Trapped {
    trap: Trap,
    module: Source,
    pos: Pos,
    explanation: Explanation,
    location: OnceLock<Option<Box<Location>>>,
}

/// A module of which only the source is read, so that its host functions cannot make an error unsafe to unwind past.
struct Source(AssertUnwindSafe<Module>);

impl Clone for Source {
    fn clone(&self) -> Source {
        Source(AssertUnwindSafe(self.0.0.clone()))
    }
}

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    diagnostics: Vec<Diagnostic>,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source is wrong, or it demands what the compiler cannot do.
    Compile,
    /// A name, binding, option or argument is wrong.
    Usage,
    /// This machine cannot do it: it lacks a CPU feature, or the operating system refused memory.
    Unavailable,
    /// The call ended early. Its `&mut` slices hold unspecified values.
    Trap(Trap),
}

/// Why a call ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trap {
    /// An index or a range lay outside its slice.
    OutOfRange,
    /// An integer was divided by zero.
    DivisionByZero,
    /// An assertion, or a built-in's precondition, did not hold.
    AssertionFailed,
    /// A `&mut` slice was passed together with a slice that overlaps it.
    OverlappingSlices,
    /// The [stack budget](crate::Options::stack_budget) ran out.
    StackExhausted,
    /// A host function returned an error or panicked.
    HostFailed,
    /// A [`Canceller`](crate::Canceller) has stopped it.
    Cancelled,
    /// An `Array` of that size cannot be had.
    OutOfMemory,
    /// The interpreter reached its [limit on steps](crate::Options::step_limit).
    StepLimit,
}

/// A place in the source. It prints as `FILE:LINE:COLUMN`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Location {
    /// The name that the file was parsed under.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
}

/// An error or a warning about the source. It prints in the manner of `rustc`, with the lines concerned,
/// and with `{:#}` in a terminal's colours.
#[derive(Clone, Debug)]
pub struct Diagnostic(pub(crate) swath_lang::Diagnostic);

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        match &self.0 {
            Content::Described(details) => details.kind,
            Content::Trap(trapped) => ErrorKind::Trap(trapped.trap),
        }
    }

    /// Where the trap happened, or where the first mistake stands.
    pub fn location(&self) -> Option<&Location> {
        match &self.0 {
            Content::Described(details) => details.location.as_ref(),
            Content::Trap(trapped) => trapped.location(),
        }
    }

    /// For [`Trap::OutOfRange`]: the index, or the end of the range, and the length that it did not fit. It allocates nothing.
    ///
    /// ```
    /// let third = swath::Module::parse("fn third(xs: &[u8]) -> u8 { xs[2] }")?.function("third")?.compile()?;
    /// let error = third.call::<u8>(&[7u8]).unwrap_err();
    /// assert_eq!(error.index_and_length(), Some((2, 1)));
    /// assert_eq!(error.to_string(), "kernel.swath:1:29: out of range: the index is 2, but the length is 1");
    /// # Ok::<(), swath::Error>(())
    /// ```
    pub fn index_and_length(&self) -> Option<(u64, u64)> {
        if let Content::Trap(trapped) = &self.0 { trapped.explanation.index_and_length() } else { None }
    }

    /// The mistakes and warnings that have a place in the source, one by one. Other errors have none.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        if let Content::Described(details) = &self.0 { &details.diagnostics } else { &[] }
    }

    fn new(kind: ErrorKind, message: String, location: Option<Location>) -> Error {
        Error(Content::Described(Box::new(Details { kind, message, location, diagnostics: Vec::new() })))
    }

    pub(crate) fn usage(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Usage, message.into(), None)
    }

    pub(crate) fn damaged(message: String) -> Error {
        Error::new(ErrorKind::Compile, message, None)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unavailable, message.into(), None)
    }

    /// A name that is not among `known`, with the likeliest correction or else the choices.
    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        const MOST_LISTED: usize = 20;
        let known: Vec<&str> = known.into_iter().collect();
        let hint = match swath_target::closest(name, known.iter().copied()) {
            Some(meant) => format!("; did you mean `{meant}`?"),
            None if (1..=MOST_LISTED).contains(&known.len()) => format!("; the choices are {}", known.join(", ")),
            None => String::new(),
        };
        Error::usage(format!("unknown {what} `{name}`{hint}"))
    }

    /// An error that the front end has found, or joined to its source.
    pub(crate) fn diagnosed(diagnostic: swath_lang::Diagnostic) -> Error {
        Error::compile(vec![Diagnostic(diagnostic)])
    }

    /// At least one of the diagnostics is an error.
    pub(crate) fn compile(diagnostics: Vec<Diagnostic>) -> Error {
        let first = diagnostics.iter().find(|diagnostic| !diagnostic.is_warning());
        let is_usage = first.is_some_and(|first| first.0.severity() == Severity::Usage);
        let kind = if is_usage { ErrorKind::Usage } else { ErrorKind::Compile };
        let message = diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n");
        let location = first.and_then(Diagnostic::location);
        Error(Content::Described(Box::new(Details { kind, message, location, diagnostics })))
    }

    /// `failure` is what a host function has said.
    pub(crate) fn trap(
        trap: Trap,
        (module, pos): (&Module, Pos),
        explanation: Explanation,
        failure: Option<String>,
    ) -> Error {
        let module = Source(AssertUnwindSafe(module.clone()));
        let trapped = Trapped { trap, module, pos, explanation, location: OnceLock::new() };
        match failure {
            Some(why) => Error::new(ErrorKind::Trap(trap), format!("{trapped}: {why}"), trapped.location().cloned()),
            None => Error(Content::Trap(trapped)),
        }
    }
}

impl Trapped {
    fn location(&self) -> Option<&Location> {
        self.location.get_or_init(|| self.module.0.locate(self.pos).map(Box::new)).as_deref()
    }
}

impl Trap {
    /// The traps that machine code can report, in the order of `TrapKind::ALL`.
    pub(crate) const IN_CODE: [Trap; TrapKind::ALL.len()] = {
        use Trap::*;
        [
            OutOfRange,
            DivisionByZero,
            AssertionFailed,
            OverlappingSlices,
            StackExhausted,
            HostFailed,
            Cancelled,
            OutOfMemory,
        ]
    };

    pub(crate) fn of(kind: TrapKind) -> Trap {
        Trap::IN_CODE[kind as usize]
    }

    fn message(self) -> &'static str {
        TrapKind::ALL.get(self as usize).map_or("step limit reached", |kind| kind.message())
    }
}

/// Reads what `Display` prints, such as `out of range`.
impl FromStr for Trap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Trap> {
        let all = Trap::IN_CODE.into_iter().chain([Trap::StepLimit]);
        all.clone()
            .find(|trap| trap.message() == text)
            .ok_or_else(|| Error::unknown("trap", text, all.map(Trap::message)))
    }
}

impl Diagnostic {
    /// Whether compiling can go on in spite of it.
    pub fn is_warning(&self) -> bool {
        self.0.severity() == Severity::Warning
    }

    /// The headline, without the source or the notes.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// The place that the headline is about.
    pub fn location(&self) -> Option<Location> {
        self.0.location().map(Location::of)
    }

    /// How many characters an editor should underline from [`Diagnostic::location`] on. They lie on one line.
    pub fn width(&self) -> usize {
        self.0.width()
    }
}

impl Location {
    pub(crate) fn of(location: swath_lang::Location<'_>) -> Location {
        Location { file: location.file.into(), line: location.line, column: location.column }
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Content::Described(details) => f.write_str(&details.message),
            Content::Trap(trapped) => trapped.fmt(f),
        }
    }
}

impl fmt::Display for Trapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().map_or(Ok(()), |location| write!(f, "{location}: "))?;
        let colon = if self.explanation.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.trap, self.explanation)
    }
}

/// Keeps the message's line breaks, so that `unwrap` and `main` show a readable diagnostic.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.render(f.alternate()))
    }
}
