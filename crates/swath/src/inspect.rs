//! The compiler shows its work. The wording of all of it may change between releases.

use crate::{Error, Function, Location, Options, Result, pipeline, runtime::stack};
use std::{fmt, time::Duration};
use swath_opt::Log;

/// The name of the stage before all passes.
const INPUT: &str = "input";
/// Deeper remarks are numbered, so that the text of a long chain of calls does not grow quadratically.
const DEEPEST_INDENT: usize = 32;

/// Text about a kernel, as lines that know their source.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    ///
    /// # Errors
    ///
    /// Those of [`Function::check`].
    pub fn explain(&self) -> Result<Listing> {
        let mut log = Log::with_remarks();
        let entry = stack::with_room(|| pipeline::check(self, &mut log))?;
        let target = self.options.target;
        let mut listing = Listing { shows_locations: true, ..Listing::new() };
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
    ///
    /// # Errors
    ///
    /// Those of [`Function::check`].
    pub fn ir(&self) -> Result<Listing> {
        let last = Options::passes().last().filter(|_| !self.options.target.is_interpreter());
        self.ir_after(last.unwrap_or(INPUT))
    }

    /// The IR after one of [`Options::passes`] or [`Options::optional_passes`], or with `"input"` before them all. An
    /// error in a later pass is ignored.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if there is no such pass for the target, and those of [`Function::check`] up
    /// to that pass.
    pub fn ir_after(&self, pass: &str) -> Result<Listing> {
        let Some(pass) = swath_opt::pass_of(pass).or((pass == INPUT).then_some(INPUT)) else {
            return Err(Error::unknown("pass", pass, [INPUT].into_iter().chain(Options::passes())));
        };
        stack::with_room(|| {
            let entry = pipeline::lower(self)?;
            if pass == INPUT {
                return self.listing_of(&entry.module);
            }
            let (dumps, outcome) = self.dumps(&entry);
            match dumps.iter().find(|(name, _)| *name == pass) {
                Some((_, module)) => self.listing_of(module),
                None => outcome.and(Err(Error::usage(format!("`{pass}` is not run for the interpreter")))),
            }
        })
    }

    /// [`Function::ir_after`] for `"input"` and for each pass, from one compilation. It ends before a pass that fails.
    ///
    /// # Errors
    ///
    /// Those of [`Function::signature`], and [`Usage`](crate::ErrorKind::Usage) if a function-typed parameter is
    /// unbound.
    pub fn ir_by_pass(&self) -> Result<Vec<(&'static str, Listing)>> {
        stack::with_room(|| {
            let entry = pipeline::lower(self)?;
            let later = self.dumps(&entry).0;
            let all = [(INPUT, entry.module)].into_iter().chain(later);
            all.map(|(pass, module)| Ok((pass, self.listing_of(&module)?))).collect()
        })
    }

    /// The result of each pass that succeeded, and whether all did.
    fn dumps(&self, entry: &pipeline::Entry) -> (Vec<(&'static str, swath_ir::Module)>, Result<()>) {
        let mut log = Log::default();
        log.dumps = Some(Vec::new());
        let outcome = pipeline::optimize(self, entry, &mut log).map(drop);
        (log.dumps.unwrap_or_default(), outcome)
    }

    fn listing_of(&self, module: &swath_ir::Module) -> Result<Listing> {
        let mut listing = Listing::new();
        for swath_ir::Line { text, instruction, in_innermost_loop } in stack::with_room_for(module, || module.lines())?
        {
            match instruction {
                Some(pos) => listing.item(text, self.module.locate(pos), in_innermost_loop),
                None => listing.note(text),
            }
        }
        Ok(listing)
    }

    /// The machine code, in Intel syntax on x86, with the source lines as comments. The target need not be executable.
    /// For `opencl` it is OpenCL C.
    ///
    /// # Errors
    ///
    /// Those of [`Function::check`], and [`Usage`](crate::ErrorKind::Usage) for the interpreter.
    #[cfg(feature = "listing")]
    pub fn assembly(&self) -> Result<Listing> {
        if self.options.target.is_opencl() {
            return stack::with_room(|| crate::on_device::listing(&[self]));
        }
        let (_, code) = stack::with_room(|| pipeline::code(self, pipeline::Destination::Memory))?;
        let (mut listing, mut shown) = (Listing::new(), None);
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
    ///
    /// # Errors
    ///
    /// Those of [`Function::compile`].
    pub fn compile_times(&self) -> Result<Vec<(&'static str, Duration)>> {
        times(|log| pipeline::kernel(self, log))
    }

    /// [`Function::compile_times`] for [`Function::check`], which works for any target: the last phase, `publish`, is
    /// left out.
    pub fn check_times(&self) -> Result<Vec<(&'static str, Duration)>> {
        times(|log| pipeline::check(self, log))
    }
}

fn times<T>(compile: impl FnOnce(&mut Log) -> Result<T>) -> Result<Vec<(&'static str, Duration)>> {
    let mut log = Log::default();
    log.times = Some(Vec::new());
    stack::with_room(|| compile(&mut log).map(drop))?;
    Ok(log.times.unwrap_or_default())
}

impl Listing {
    /// Its lines.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub(crate) fn new() -> Listing {
        Listing { lines: Vec::new(), shows_locations: false }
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
