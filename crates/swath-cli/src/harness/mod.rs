//! The test harness: everything that a source file asserts about itself.
//!
//! `rule` reads `#[test]` and `#[expect]`, `attributes` acts on them, `comments` matches `//~` comments with
//! diagnostics and traps, and `substitutes` compares substitutes with their originals.

mod attributes;
mod comments;
mod inputs;
mod rule;
mod substitutes;

use crate::failure::{Result, show_diagnostics};
use crate::source::Files;
use comments::Comments;
use rule::{Demand, Rule};
use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, fmt, fs};
use swath::{Function, Options, Target};

#[derive(Default)]
pub struct Settings {
    /// The only targets to use. Without any: the interpreter and all that have a name.
    pub targets: Vec<Target>,
    pub options: Options,
    /// Only functions whose names hold this are tested.
    pub filter: String,
    /// Leaves `opencl`, whose drivers are slow to build, to the rules that name it.
    pub spares_device: bool,
}

/// What came of one rule on one target.
pub struct Outcome {
    /// The place, the function and the rule.
    pub name: String,
    pub target: Option<Target>,
    pub status: Status,
}

#[derive(Clone)]
pub enum Status {
    Passed,
    Failed(String),
    Skipped(String),
}

/// Fails only if the file cannot be read.
pub fn run_file(path: &Path, settings: &Settings) -> Result<Vec<Outcome>> {
    let mut files = Files::read(path)?;
    let parsed = files.parse();
    let whole_file = |status| Outcome { name: path.display().to_string(), target: None, status };
    let comments = match Comments::read(&files) {
        Ok(comments) => comments,
        Err(mistake) => return Ok(vec![whole_file(Status::Failed(mistake))]),
    };
    if comments.expect_errors() {
        return Ok(vec![whole_file(comments.match_errors(parsed, &settings.options).into())]);
    }
    let options = settings.options.clone().target(settings.targets.first().copied().unwrap_or_default());
    let (module, warnings) = match parsed.and_then(|module| Ok((module.check_types(&options)?, module))) {
        Ok((warnings, module)) => (module, warnings),
        Err(error) => return Ok(vec![whole_file(Status::Failed(error.to_string()))]),
    };
    let mut outcomes = Vec::new();
    if comments.expect_warnings() {
        outcomes.push(whole_file(comments.match_diagnostics(&warnings).into()));
    } else {
        show_diagnostics(&warnings);
    }
    let is_chosen = |function: &Function| function.name().contains(&settings.filter);
    for function in module.functions().filter(is_chosen) {
        attributes::run(&function.options(settings.options.clone()), &comments, settings, &mut outcomes);
    }
    for substitute in module.substitutes().filter(|substitute| is_chosen(&substitute.replacement)) {
        substitutes::compare(&substitute, settings, &mut outcomes);
    }
    if settings.filter.is_empty() && settings.targets.is_empty() {
        outcomes.extend(comments.missed_traps().map(|missed| whole_file(Status::Failed(missed))));
    }
    Ok(outcomes)
}

/// The files among `paths`, and the `.swath` and `.swbc` files under its folders, in order.
pub fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    fn search(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            // A link to a folder is not followed, since it could lead in a circle.
            if entry.file_type()?.is_dir() {
                search(&entry.path(), found)?;
            } else if entry.path().extension().is_some_and(|ending| ending == "swath" || ending == "swbc") {
                found.push(entry.path());
            }
        }
        Ok(())
    }
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        let searched =
            if path.is_dir() { search(path, &mut found) } else { fs::metadata(path).map(|_| found.push(path.clone())) };
        searched.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if found.len() == before {
            return Err(format!("there is no .swath file under {}", path.display()).into());
        }
    }
    Ok(found)
}

impl Settings {
    /// Those of the usual targets, or of the ones that a rule names, that are in use.
    fn narrow(&self, rule: &Rule) -> Vec<Target> {
        let uses_device = rule.names_opencl() || (matches!(rule.demand, Demand::Runs(_)) && !self.spares_device);
        let usual = Target::all().chain(uses_device.then(Target::opencl));
        match (&rule.targets[..], &self.targets[..]) {
            ([], []) => [Target::native().interpreted()].into_iter().chain(usual).collect(),
            (only, []) | ([], only) => only.to_vec(),
            (own, chosen) => own.iter().copied().filter(|target| chosen.contains(target)).collect(),
        }
    }
}

pub fn counts(outcomes: &[Outcome]) -> [(&'static str, usize); 3] {
    ["passed", "failed", "skipped"].map(|word| (word, outcomes.iter().filter(|o| o.status.parts().0 == word).count()))
}

/// Such as `12 passed, 0 failed, 3 skipped`.
pub fn summary(outcomes: &[Outcome]) -> String {
    counts(outcomes).map(|(word, count)| format!("{count} {word}")).join(", ")
}

/// A line for each reason why something was skipped.
pub fn skip_reasons(outcomes: &[Outcome]) -> Vec<String> {
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for outcome in outcomes {
        if let Status::Skipped(reason) = &outcome.status {
            *reasons.entry(reason).or_default() += 1;
        }
    }
    reasons.into_iter().map(|(reason, count)| format!("{count} skipped: {reason}")).collect()
}

impl Outcome {
    pub fn is_failure(&self) -> bool {
        matches!(self.status, Status::Failed(_))
    }
}

impl Status {
    /// A word for it, and what else there is to say.
    pub fn parts(&self) -> (&'static str, Option<&str>) {
        match self {
            Status::Passed => ("passed", None),
            Status::Failed(message) => ("failed", Some(message)),
            Status::Skipped(reason) => ("skipped", Some(reason)),
        }
    }
}

impl From<Result<(), String>> for Status {
    fn from(result: Result<(), String>) -> Status {
        result.map_or_else(Status::Failed, |()| Status::Passed)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.status.parts().0, self.name)?;
        self.target.map_or(Ok(()), |target| write!(f, " on {target}"))?;
        if let Status::Failed(message) = &self.status { write!(f, "\n{}", message.trim_end()) } else { Ok(()) }
    }
}
