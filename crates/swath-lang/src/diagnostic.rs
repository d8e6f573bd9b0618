//! Errors and warnings, and how they are shown.

use crate::source::{File, Location, Span};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::{fmt, sync::Arc};

pub(crate) type Result<T> = std::result::Result<T, Box<Mistake>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The source is wrong.
    Error,
    /// The request is wrong: it names no function, say, or leaves a generic unbound.
    Usage,
    Warning,
}

/// A diagnostic that has not been joined to its files yet.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// Other places that matter, each with what it has to do with the mistake.
    pub notes: Vec<(Span, String)>,
    pub help: Option<String>,
}

#[cold]
pub(crate) fn mistake(span: Span, message: impl Into<String>) -> Box<Mistake> {
    Box::new(Mistake { severity: Severity::Error, span, message: message.into(), notes: Vec::new(), help: None })
}

impl Mistake {
    pub fn note(mut self: Box<Self>, span: Span, note: impl Into<String>) -> Box<Mistake> {
        self.notes.push((span, note.into()));
        self
    }

    pub fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Mistake> {
        self.help = Some(help.into());
        self
    }

    pub fn severity(mut self: Box<Self>, severity: Severity) -> Box<Mistake> {
        self.severity = severity;
        self
    }

    /// Offers the candidate that `name` is most likely a misspelling of, if there is one.
    pub fn suggest<'a>(self: Box<Self>, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Box<Mistake> {
        // Comparing takes quadratic time, and nobody misspells a name this long.
        let plausible = candidates.into_iter().filter(|candidate| candidate.len() <= 64 && name.len() <= 64);
        match swath_target::closest(name, plausible.filter(|&candidate| candidate != name)) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")),
            None => self,
        }
    }

    pub fn from_ir(error: &swath_ir::Error) -> Box<Mistake> {
        let mut made = mistake(Span::at(error.pos), &error.message);
        made.notes = error.notes.iter().map(|(pos, note)| (Span::at(*pos), note.clone())).collect();
        made.help.clone_from(&error.help);
        made
    }
}

/// An error or a warning. It prints as rustc's do.
#[derive(Clone)]
pub struct Diagnostic {
    mistake: Box<Mistake>,
    files: Vec<Arc<File>>,
}

impl Diagnostic {
    pub(crate) fn new(mistake: Box<Mistake>, files: impl IntoIterator<Item = Arc<File>>) -> Diagnostic {
        Diagnostic { mistake, files: files.into_iter().collect() }
    }

    pub fn severity(&self) -> Severity {
        self.mistake.severity
    }

    /// The first line, without the place.
    pub fn message(&self) -> &str {
        &self.mistake.message
    }

    pub fn location(&self) -> Option<Location<'_>> {
        self.file(self.mistake.span).map(|file| file.locate(self.mistake.span.pos()))
    }

    /// The number of characters that are underlined at the location.
    pub fn width(&self) -> usize {
        let span = self.mistake.span;
        self.file(span).map_or(0, |file| file.source.text[underlined(file, span)].chars().count())
    }

    /// The message with its source lines, notes and help, in terminal colours if asked.
    pub fn render(&self, color: bool) -> String {
        let Mistake { severity, span, message, notes, help } = &*self.mistake;
        let level = if *severity == Severity::Warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(message.as_str()));
        let places = std::iter::once((*span, None)).chain(notes.iter().map(|(span, note)| (*span, Some(note))));
        let mut shown: Vec<&File> = Vec::new();
        for file in places.clone().filter_map(|(span, _)| self.file(span)) {
            if shown.iter().any(|&earlier| std::ptr::eq(earlier, file)) {
                continue;
            }
            shown.push(file);
            if file.origins.is_some() {
                // Nobody wrote this text, so only its places are shown.
                for (span, note) in places.clone().filter(|(span, _)| file.holds(span.pos())) {
                    let place = file.locate(span.pos());
                    group = match note {
                        Some(note) => group.element(Level::NOTE.message(format!("{place}: {note}"))),
                        None => {
                            let origin = Origin::path(place.file).line(place.line as usize);
                            group.element(origin.char_column(place.column as usize))
                        }
                    };
                }
                continue;
            }
            let annotations = places.clone().filter(|(span, _)| file.holds(span.pos())).map(|(span, note)| {
                let kind = if note.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
                kind.span(underlined(file, span)).label(note.map(String::as_str))
            });
            group = group.element(Snippet::source(&file.source.text).path(&file.source.name).annotations(annotations));
        }
        for (_, note) in notes.iter().filter(|(span, _)| self.file(*span).is_none()) {
            group = group.element(Level::NOTE.message(note.as_str()));
        }
        if let Some(help) = help {
            group = group.element(Level::HELP.message(help.as_str()));
        }
        if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    fn file(&self, span: Span) -> Option<&File> {
        self.files.iter().map(|file| &**file).find(|file| file.holds(span.pos()))
    }
}

/// The bytes to underline: the first line of `span`, or the word at an empty one.
fn underlined(file: &File, span: Span) -> std::ops::Range<usize> {
    let text = &file.source.text;
    let start = text.floor_char_boundary((span.start - file.start) as usize);
    let line = text[start..].lines().next().unwrap_or_default();
    let length = match span.end.saturating_sub(span.start) {
        0 => line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len()).max(1),
        length => length as usize,
    };
    start..start + line.ceil_char_boundary(length.min(line.len()))
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}
