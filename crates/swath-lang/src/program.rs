//! A parsed program, and all that can be asked of one.

use crate::diagnostic::{Diagnostic, Mistake, mistake};
use crate::source::{File, Location, Source, Span};
use crate::{Declaration, DeclaredSubstitute, Lowered, Request};
use std::sync::Arc;
use swath_ir::Pos;
use swath_target::Target;

/// Finds the file of a `mod`, given the name of the file that declares it and the module's name, or says why not.
pub type Loader<'a> = dyn FnMut(&str, &str) -> Result<Source, String> + 'a;

/// A main file and its modules, parsed. Bodies are checked when they are lowered.
#[derive(Clone, Debug)]
pub struct Program {
    files: Vec<Arc<File>>,
}

impl Program {
    /// Parses `main` and the modules that it declares, and checks their items and substitutes.
    pub fn parse(main: Source, _loader: &mut Loader<'_>) -> Result<Program, Diagnostic> {
        Ok(Program { files: vec![Arc::new(File::new(main, 1))] })
    }

    /// Adds a substitute as `#[substitute(original, when = "...")]` on `replacement` would.
    pub fn add_substitute(&mut self, _original: &str, _replacement: &str, _when: &str) -> Result<(), Diagnostic> {
        Err(self.unfinished())
    }

    /// Checks one entry point and all that it reaches, and turns them into IR.
    pub fn lower(&self, _request: &Request<'_>) -> Result<Lowered, Diagnostic> {
        Err(self.unfinished())
    }

    /// The errors in every item that needs no binding.
    pub fn check(&self, _target: &Target) -> Vec<Diagnostic> {
        vec![self.unfinished()]
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The functions of all files, in order.
    pub fn functions(&self) -> Vec<Declaration<'_>> {
        Vec::new()
    }

    pub fn function(&self, _name: &str) -> Result<Declaration<'_>, Diagnostic> {
        Err(self.unfinished())
    }

    pub fn substitutes(&self) -> Vec<DeclaredSubstitute> {
        Vec::new()
    }

    /// The main file, and then its modules.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().map(|file| &file.source)
    }

    pub fn locate(&self, pos: Pos) -> Option<Location<'_>> {
        self.files.iter().find(|file| file.holds(pos)).map(|file| file.locate(pos))
    }

    /// Joins an error from a later stage to its source lines.
    pub fn diagnose(&self, error: &swath_ir::Error) -> Diagnostic {
        Diagnostic::new(Mistake::from_ir(error), self.files.iter().cloned())
    }

    fn unfinished(&self) -> Diagnostic {
        Diagnostic::new(mistake(Span::NONE, "the front end is not finished"), [])
    }
}
