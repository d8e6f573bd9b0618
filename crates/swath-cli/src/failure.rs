//! Why the command fails, and the exit status for that.

use std::io::{self, IsTerminal, Write};
use std::{fmt, process::ExitCode};
use swath::{Diagnostic, ErrorKind};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    Swath(swath::Error),
    /// Bad usage or bad input data.
    Input(String),
    /// An error in a J program.
    Sentence(String),
    /// The failures have been printed.
    Tests,
}

impl Failure {
    /// Tells the user, and gives the exit status.
    pub fn report(&self) -> ExitCode {
        match self {
            Failure::Swath(error) if !error.diagnostics().is_empty() => show_diagnostics(error.diagnostics()),
            Failure::Tests => {}
            _ => tell(format_args!("error: {self}")),
        }
        ExitCode::from(match self {
            Failure::Swath(error) if matches!(error.kind(), ErrorKind::Trap(_)) => 3,
            Failure::Swath(error) if error.kind() == ErrorKind::Compile => 1,
            Failure::Sentence(_) | Failure::Tests => 1,
            _ => 2,
        })
    }
}

pub fn show_diagnostics(diagnostics: &[Diagnostic]) {
    let color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    for diagnostic in diagnostics {
        if color { tell(format_args!("{diagnostic:#}\n")) } else { tell(format_args!("{diagnostic}\n")) }
    }
}

/// Writes a line to standard error. If that fails there is nobody left to tell.
pub fn tell(message: impl fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

impl From<swath::Error> for Failure {
    fn from(error: swath::Error) -> Failure {
        Failure::Swath(error)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Input(message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Swath(error) => error.fmt(f),
            Failure::Input(message) | Failure::Sentence(message) => f.write_str(message),
            Failure::Tests => f.write_str("some tests failed"),
        }
    }
}
