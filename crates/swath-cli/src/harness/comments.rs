//! Comments that expect a diagnostic or a trap on a line: `//~ error: words`, with a `^` after the `~` for each line up.

use super::attributes;
use super::rule::Rule;
use crate::failure::Failure;
use crate::source::Files;
use std::cell::RefCell;
use swath::{Diagnostic, Function, Location, Module, Options, Target};

/// Errors are expected on one fixed target, so that a file passes on every machine or on none.
const USUAL_TARGET: &str = "avx2";

pub struct Comments {
    expected: Vec<Comment>,
    /// From `//~ target: NAME`.
    target: Target,
}

struct Comment {
    kind: Kind,
    file: String,
    line: u32,
    words: String,
    /// For a trap: the tests that have ended in it, and so must on every target.
    met_by: RefCell<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Error,
    Warning,
    Trap,
}

impl Comments {
    pub fn read(files: &Files) -> Result<Comments, String> {
        let (mut expected, mut target) = (Vec::new(), USUAL_TARGET);
        let lines =
            files.texts.iter().flat_map(|(file, text)| (1u32..).zip(text.lines()).map(move |line| (file, line)));
        for (file, (number, text)) in lines {
            for comment in text.split("//~").skip(1) {
                let rest = comment.trim_start_matches('^');
                let line = number.saturating_sub((comment.len() - rest.len()) as u32);
                let (word, words) = rest.split_once(':').unwrap_or((rest, ""));
                let kind = match word.trim() {
                    "error" => Kind::Error,
                    "warning" => Kind::Warning,
                    "trap" => Kind::Trap,
                    "target" => {
                        target = words.trim();
                        continue;
                    }
                    _ => {
                        return Err(format!("{file}:{number}: `//~` takes `error:`, `warning:`, `trap:` or `target:`"));
                    }
                };
                let (file, words) = (file.clone(), words.trim().to_owned());
                expected.push(Comment { kind, file, line, words, met_by: RefCell::default() });
            }
        }
        Ok(Comments { expected, target: target.parse().map_err(|error: swath::Error| error.to_string())? })
    }

    pub fn expect_errors(&self) -> bool {
        self.of(Kind::Error).next().is_some()
    }

    pub fn expect_warnings(&self) -> bool {
        self.of(Kind::Warning).next().is_some()
    }

    /// Checks the whole module, and each function as its attributes bind it.
    pub fn match_errors(&self, parsed: swath::Result<Module>, options: &Options) -> Result<(), String> {
        let options = options.clone().target(self.target);
        let diagnosed = |error: swath::Error| match error.diagnostics() {
            [] => Err(error.to_string()),
            diagnostics => Ok(diagnostics.to_vec()),
        };
        let mut found = parsed.clone().and_then(|module| module.check(&options)).or_else(diagnosed)?;
        for function in parsed.iter().flat_map(Module::functions) {
            for attribute in function.attributes() {
                let rule = Rule::read(&attribute)?;
                let target = rule.targets.first().copied().unwrap_or(self.target);
                let bound = attributes::bound(&function.clone().options(options.clone()), &rule, target);
                match bound.and_then(|function| Ok(function.check()?)) {
                    Ok(()) => {}
                    Err(Failure::Swath(error)) => found.extend(diagnosed(error)?),
                    Err(other) => return Err(other.to_string()),
                }
            }
        }
        self.match_diagnostics(&found)
    }

    /// Every diagnostic must be expected, and every expectation met.
    pub fn match_diagnostics(&self, found: &[Diagnostic]) -> Result<(), String> {
        let matches = |comment: &Comment, diagnostic: &Diagnostic| {
            let kind = if diagnostic.is_warning() { Kind::Warning } else { Kind::Error };
            comment.matches(kind, diagnostic.location().as_ref(), &without_source(diagnostic))
        };
        let unexpected = found.iter().filter(|diagnostic| !self.expected.iter().any(|c| matches(c, diagnostic)));
        let missing = self.of(Kind::Error).chain(self.of(Kind::Warning));
        let missing = missing.filter(|comment| !found.iter().any(|diagnostic| matches(comment, diagnostic)));
        let mut problems: Vec<String> = missing.map(Comment::missed).collect();
        problems.extend(unexpected.map(|diagnostic| format!("unexpected {diagnostic}")));
        if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
    }

    /// Whether a comment expects the trap that ended `test`.
    pub fn match_trap(&self, test: &Function, trap: &swath::Error) -> bool {
        let message = trap.to_string();
        let comment = self.expected.iter().find(|comment| comment.matches(Kind::Trap, trap.location(), &message));
        comment.map(|comment| comment.met_by.borrow_mut().push(test.name().to_owned())).is_some()
    }

    /// Fails for a test that has returned, if it has ended in an expected trap on another target.
    pub fn check_no_trap_is_due(&self, test: &Function) -> Result<(), String> {
        let due = self.of(Kind::Trap).find(|comment| comment.met_by.borrow().iter().any(|name| name == test.name()));
        due.map_or(Ok(()), |comment| Err(comment.missed()))
    }

    pub fn missed_traps(&self) -> impl Iterator<Item = String> {
        self.of(Kind::Trap).filter(|comment| comment.met_by.borrow().is_empty()).map(Comment::missed)
    }

    fn of(&self, kind: Kind) -> impl Iterator<Item = &Comment> {
        self.expected.iter().filter(move |comment| comment.kind == kind)
    }
}

impl Comment {
    fn matches(&self, kind: Kind, location: Option<&Location>, message: &str) -> bool {
        let is_here = location.is_some_and(|location| location.file == self.file && location.line == self.line);
        kind == self.kind && is_here && message.contains(&self.words)
    }

    fn missed(&self) -> String {
        let what = ["an error", "a warning", "a trap"][self.kind as usize];
        format!("{}:{}: expected {what} with `{}`, which did not come", self.file, self.line, self.words)
    }
}

/// The headline, notes and help. The numbered lines are left out, since they hold the comment itself.
fn without_source(diagnostic: &Diagnostic) -> String {
    let is_source = |line: &str| line.trim_start().starts_with(|c: char| c.is_ascii_digit());
    diagnostic.to_string().lines().filter(|line| !is_source(line)).collect::<Vec<_>>().join("\n")
}
