//! The compiler shows its work. The wording of all of it may change between releases.

use crate::{Error, Function, Location, Options, Result, on_device, pipeline, runtime::stack};
use std::fmt;
use std::time::{Duration, Instant};
use swath_codegen::Linkage;
use swath_opt::Log;

/// The name of the stage before all passes.
const INPUT: &str = "input";
/// Deeper remarks are numbered, so that the text of a long chain of calls does not grow quadratically.
const DEEPEST_INDENT: usize = 32;

/// Text about a kernel, as lines that know their source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    lines: Vec<Line>,
    /// Whether each line is printed with its position.
    shows_locations: bool,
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
        let mut log = Log::with_remarks();
        let entry = stack::with_room(|| {
            let entry = pipeline::lower(self)?;
            pipeline::check(self, &entry, &mut log).map(|()| entry)
        })?;
        let target = self.options.target;
        let mut listing = Listing { shows_locations: true, ..Listing::default() };
        listing.note(format!("{}{} for {target}", self.name(), entry.signature));
        if target.is_interpreter() {
            listing.note("  it is interpreted as written; what follows was done only to look for errors".into());
        }
        for remark in log.remarks.into_iter().flatten() {
            let indent = match 1 + remark.depth as usize {
                depth @ ..=DEEPEST_INDENT => "  ".repeat(depth),
                depth => format!("{}(level {depth}) ", "  ".repeat(DEEPEST_INDENT)),
            };
            listing.item(format!("{indent}{}", remark.text), self.module.locate(remark.pos), false);
        }
        Ok(listing)
    }

    /// The IR that is run: after all passes, or for the interpreter before them.
    pub fn ir(&self) -> Result<Listing> {
        let last = Options::passes().last().filter(|_| !self.options.target.is_interpreter());
        self.ir_after(last.unwrap_or(INPUT))
    }

    /// The IR after one of [`Options::passes`] or [`Options::optional_passes`], or with `"input"` before them all. An
    /// error in a later pass is ignored.
    pub fn ir_after(&self, pass: &str) -> Result<Listing> {
        let Some(pass) = swath_opt::pass_of(pass).or((pass == INPUT).then_some(INPUT)) else {
            return Err(Error::unknown("pass", pass, [INPUT].into_iter().chain(Options::passes())));
        };
        stack::with_room(|| {
            let entry = pipeline::lower(self)?;
            if pass == INPUT {
                return Ok(self.listing_of(&entry.module));
            }
            let (dumps, outcome) = self.dumps(&entry);
            match dumps.iter().find(|(name, _)| *name == pass) {
                Some((_, module)) => Ok(self.listing_of(module)),
                None => outcome.and(Err(Error::usage(format!("`{pass}` is not run for the interpreter")))),
            }
        })
    }

    /// [`Function::ir_after`] for `"input"` and for each pass, from one compilation. It ends before a pass that fails.
    pub fn ir_by_pass(&self) -> Result<Vec<(&'static str, Listing)>> {
        stack::with_room(|| {
            let entry = pipeline::lower(self)?;
            let later = self.dumps(&entry).0.into_iter().map(|(pass, module)| (pass, self.listing_of(&module)));
            Ok([(INPUT, self.listing_of(&entry.module))].into_iter().chain(later).collect())
        })
    }

    /// The result of each pass that succeeded, and whether all did.
    fn dumps(&self, entry: &pipeline::Entry) -> (Vec<(&'static str, swath_ir::Module)>, Result<()>) {
        let mut log = Log::default();
        log.dumps = Some(Vec::new());
        let outcome = pipeline::optimize(self, entry, &mut log).map(drop);
        (log.dumps.unwrap_or_default(), outcome)
    }

    fn listing_of(&self, module: &swath_ir::Module) -> Listing {
        let mut listing = Listing::default();
        for swath_ir::Line { text, instruction, in_innermost_loop } in module.lines() {
            match instruction {
                Some(pos) => listing.item(text, self.module.locate(pos), in_innermost_loop),
                None => listing.note(text),
            }
        }
        listing
    }

    /// The machine code, in Intel syntax on x86, with the source lines as comments. The target need not be executable.
    /// For `opencl` it is OpenCL C.
    #[cfg(feature = "listing")]
    pub fn assembly(&self) -> Result<Listing> {
        if self.options.target.is_opencl() {
            return stack::with_room(|| on_device::listing(&[self]));
        }
        let (_, code) = stack::with_room(|| pipeline::code(self, Linkage::Jit))?;
        let (mut listing, mut shown) = (Listing::default(), None);
        let tasks = code.tasks.iter().map(|task| &task.code);
        for line in [&code].into_iter().chain(tasks).flat_map(swath_codegen::listing) {
            line.label.into_iter().for_each(|label| listing.note(format!("{label}:")));
            let source = self.module.program().locate(line.pos);
            if let Some(swath_lang::Location { file, line, text, .. }) = source
                && shown.replace((file, line)) != Some((file, line))
            {
                listing.note(format!("    ; {file}:{line}  {}", text.trim().chars().take(100).collect::<String>()));
            }
            listing.item(format!("    {}", line.text), source.map(Location::of), line.in_inner_loop);
        }
        Ok(listing)
    }

    /// Compiles it once, and returns the time that each phase took, in order. Parsing is not among them.
    pub fn compile_times(&self) -> Result<Vec<(&'static str, Duration)>> {
        self.options.target.check_executable()?;
        self.times(true)
    }

    /// [`Function::compile_times`] for [`Function::check`], which works for any target: the last phase, `publish`, is
    /// left out.
    pub fn check_times(&self) -> Result<Vec<(&'static str, Duration)>> {
        self.times(false)
    }

    fn times(&self, publish: bool) -> Result<Vec<(&'static str, Duration)>> {
        fn timed<T>(name: &'static str, log: &mut Log, work: impl FnOnce() -> Result<T>) -> Result<T> {
            let start = Instant::now();
            work().inspect(|_| log.times.get_or_insert_default().push((name, start.elapsed())))
        }
        stack::with_room(|| {
            let mut log = Log::default();
            let entry = timed("lower", &mut log, || pipeline::lower(self))?;
            if publish {
                pipeline::hosts(self, &entry.externs)?;
            }
            let lowered = pipeline::optimize(self, &entry, &mut log)?;
            if self.options.target.is_opencl() {
                timed("generate", &mut log, || on_device::check(self, &entry, lowered.clone(), &mut Log::default()))?;
                if publish {
                    timed("publish", &mut log, || on_device::load(self, &entry, lowered))?;
                }
            } else if !self.options.target.is_interpreter() {
                let code = timed("generate", &mut log, || pipeline::generate(self, &entry, &lowered, Linkage::Jit))?;
                if publish {
                    timed("publish", &mut log, || pipeline::load(self, code))?;
                }
            }
            Ok(log.times.unwrap_or_default())
        })
    }
}

impl Listing {
    /// Its lines.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub(crate) fn item(&mut self, text: String, location: Option<Location>, in_innermost_loop: bool) {
        self.lines.push(Line { text, location, is_item: true, in_innermost_loop });
    }

    pub(crate) fn note(&mut self, text: String) {
        self.lines.push(Line { text, location: None, is_item: false, in_innermost_loop: false });
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| match &line.location {
            Some(location) if self.shows_locations => writeln!(f, "{}  [{location}]", line.text),
            _ => writeln!(f, "{}", line.text),
        })
    }
}
