//! A parsed program, and all that can be asked of one.

use crate::bitcode::Stored;
use crate::constant::Computed;
use crate::diagnostic::{Diagnostic, Mistake, Result, mistake};
use crate::lower::{self, Lowerer};
use crate::names::{self, Resolver};
use crate::session::Session;
use crate::source::{File, Location, MAX_SOURCE_BYTES, Source, Span};
use crate::substitute::{self, Added, Original};
use crate::syntax::ast::{self, ItemKind, PatternKind, TypeKind};
use crate::unit::{Def, Namespace, Unit};
use crate::{Declaration, DeclaredParameter, DeclaredSubstitute, Lowered, Request, Signature, check, library};
use rustc_hash::FxHashSet;
use std::sync::{Arc, Mutex};
use swath_ir::{Condition, Pos};
use swath_target::Target;

/// Finds the file of a `mod`, given the name of the file that declares it and the module's name, or says why not.
/// Two files of the same name are the same module.
pub type Loader<'a> = dyn FnMut(&str, &str) -> std::result::Result<Source, String> + 'a;

type Outcome<T> = std::result::Result<T, Diagnostic>;

/// A main file and its modules, parsed, and the functions built on them; or bitcode. Bodies are checked when they are
/// lowered.
///
/// Its work is recursive. It must start with [`STACK_BYTES`](crate::STACK_BYTES) of stack, and takes more as it needs it.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The main file comes first.
    pub(crate) units: Vec<Arc<Unit>>,
    /// The unit in which the host's names are looked up: the main file, or the function that was built last.
    pub(crate) root: usize,
    pub(crate) added: Vec<Added>,
    /// What it has instead of items, if it is bitcode.
    pub(crate) stored: Option<Arc<Stored>>,
    pub(crate) constants: Arc<Mutex<Computed>>,
}

impl Program {
    /// Parses `main` and the modules that it declares, and checks their items and substitutes.
    pub fn parse(main: Source, loader: &mut Loader<'_>) -> Outcome<Program> {
        let mut files = Vec::new();
        let units = load(main, loader, &mut files).map_err(|error| Diagnostic::new(error, files))?;
        let program = Program { units: units.into_iter().map(Arc::new).collect(), ..Program::default() };
        program.defs().try_for_each(|def| program.check_links(def)).map_err(|error| program.report(error))?;
        substitute::validate(&program).map_err(|error| program.report(error))?;
        Ok(program)
    }

    /// Adds a substitute as `#[substitute(original, when = "...")]` on `replacement` would.
    pub fn add_substitute(&mut self, original: &str, replacement: &str, when: &str) -> Outcome<()> {
        if self.stored.is_some() {
            let error = lower::usage("a substitute cannot be added to bitcode".into());
            return Err(self.report(error.help("add it before the bitcode is written")));
        }
        let when = Condition::parse(when).map_err(|message| self.report(mistake(Span::NONE, message)))?;
        let mut extended = Program { constants: Arc::default(), ..self.clone() };
        extended.added.push(Added { original: original.to_owned(), replacement: replacement.to_owned(), when });
        substitute::validate(&extended).map_err(|error| self.report(error))?;
        *self = extended;
        Ok(())
    }

    /// Checks one entry point and all that it reaches, and turns them into IR.
    pub fn lower(&self, request: &Request<'_>) -> Outcome<Lowered> {
        let lowered = match &self.stored {
            Some(stored) => stored.link(self, request),
            None => {
                Session::new(self, request.target).and_then(|mut session| Lowerer::new(&mut session).entry(request))
            }
        };
        lowered.map_err(|error| self.report(error))
    }

    /// The errors in every item that has no generics, and in the instances that those use; and the unknown names in
    /// the other items.
    pub fn check(&self, target: &Target) -> Vec<Diagnostic> {
        let mut errors =
            Session::new(self, target).map_or_else(|error| vec![*error], |mut session| lower::check_all(&mut session));
        let explained: FxHashSet<u32> = errors.iter().map(|error| error.span.start).collect();
        errors.extend(check::unknown_names(self).into_iter().filter(|error| !explained.contains(&error.span.start)));
        errors.sort_by(|a, b| (a.span.start, &a.message).cmp(&(b.span.start, &b.message)));
        errors.dedup_by(|a, b| (a.span, &a.message) == (b.span, &b.message));
        errors.into_iter().map(|error| self.report(error.into())).collect()
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        substitute::warnings(self).into_iter().map(|warning| self.report(warning.into())).collect()
    }

    /// The functions of all files, in order, but not those inside other functions.
    pub fn functions(&self) -> Vec<Declaration<'_>> {
        if let Some(stored) = &self.stored {
            return stored.functions();
        }
        self.defs()
            .filter(|def| def.item.scope.is_none())
            .filter_map(|def| Some(declaration(def, def.function()?)))
            .collect()
    }

    /// The name of each `extern fn`. As in C, that is the same in whichever file or block it is declared.
    pub fn externs(&self) -> Vec<&str> {
        match &self.stored {
            Some(stored) => stored.externs().collect(),
            None => self.defs().filter(|def| def.is_extern()).map(Def::name).collect(),
        }
    }

    /// The signature of one of `externs`.
    pub fn extern_signature(&self, name: &str, target: &Target) -> Outcome<Signature> {
        let found = match (&self.stored, self.defs().find(|def| def.is_extern() && def.name() == name)) {
            (Some(stored), _) => stored.extern_signature(name),
            (None, Some(def)) => {
                Session::new(self, target).and_then(|mut it| Lowerer::new(&mut it).extern_signature(def))
            }
            (None, None) => Err(self.no_function(name)),
        };
        found.map_err(|error| self.report(error))
    }

    pub fn function(&self, name: &str) -> Outcome<Declaration<'_>> {
        self.declaration(name).map_err(|error| self.report(error))
    }

    /// `Declaration::name` of the function that the host means by `name`, which must have a body.
    pub fn entry_name(&self, name: &str) -> Outcome<String> {
        let found = match &self.stored {
            Some(_) => self.declaration(name).map(|declaration| declaration.name),
            None => self.find_entry(name).map(Def::path),
        };
        found.map_err(|error| self.report(error))
    }

    pub(crate) fn find_entry(&self, name: &str) -> Result<Def<'_>> {
        let refused = || lower::usage(format!("`{name}` is an `extern fn`, which has no body to compile"));
        Some(self.find(name)?).filter(|def| !def.is_extern()).ok_or_else(refused)
    }

    pub(crate) fn declaration(&self, name: &str) -> Result<Declaration<'_>> {
        match &self.stored {
            Some(stored) => stored.function(name).ok_or_else(|| self.no_function(name)),
            None => self.find(name).map(|def| declaration(def, def.function().expect("`find` gives a function"))),
        }
    }

    pub fn substitutes(&self) -> Vec<DeclaredSubstitute> {
        if let Some(stored) = &self.stored {
            return stored.substitutes();
        }
        let rules = substitute::declared(self).unwrap_or_default().into_iter();
        let describe = |rule: substitute::Rule| DeclaredSubstitute {
            pos: rule.span.pos(),
            original: rule.original.name(),
            replacement: rule.replacement.path(),
            when: rule.when,
            tolerance: rule.tolerance,
        };
        rules.map(describe).collect()
    }

    /// The main file, and then its modules.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.units.iter().map(|unit| &unit.file.source)
    }

    pub fn locate(&self, pos: Pos) -> Option<Location<'_>> {
        self.units.iter().find(|unit| unit.file.holds(pos)).map(|unit| unit.file.locate(pos))
    }

    /// Joins an error from a later stage to its source lines.
    pub fn diagnose(&self, error: &swath_ir::Error) -> Diagnostic {
        self.report(Mistake::from_ir(error))
    }

    /// Whether both have the same files, and name the same places.
    pub fn has_files_of(&self, other: &Program) -> bool {
        let content = |unit: &'_ Arc<Unit>, other: &Arc<Unit>| {
            Arc::ptr_eq(unit, other)
                || (&unit.file.source, &unit.file.origins) == (&other.file.source, &other.file.origins)
        };
        self.bitcode() == other.bitcode()
            && self.units.len() == other.units.len()
            && self.units.iter().zip(&other.units).all(|(a, b)| content(a, b))
    }

    #[cold]
    pub(crate) fn report(&self, error: Box<Mistake>) -> Diagnostic {
        Diagnostic::new(error, self.files())
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = Arc<File>> {
        self.units.iter().map(|unit| unit.file.clone()).chain(library::files())
    }

    pub(crate) fn root(&self) -> &Unit {
        &self.units[self.root]
    }

    pub(crate) fn defs(&self) -> impl Iterator<Item = Def<'_>> {
        self.units.iter().flat_map(|unit| unit.defs())
    }

    /// The user's function that the host means by `name`.
    pub(crate) fn find(&self, name: &str) -> Result<Def<'_>> {
        // Most names are those of the file's own functions.
        if let Some(def) = self.root().visible(name, Span::NONE).next().filter(|def| def.function().is_some()) {
            return Ok(def);
        }
        match Resolver::quiet(self).function(self.root(), &names::split(name)) {
            Ok(Original::Function(def)) if !def.unit.is_library => Ok(def),
            _ => Err(self.no_function(name)),
        }
    }

    #[cold]
    pub(crate) fn no_function(&self, name: &str) -> Box<Mistake> {
        let known: Vec<String> = self.functions().into_iter().map(|function| function.name).collect();
        let mut error = lower::usage(format!("there is no function `{name}` in {}", self.units[0].file.source.name));
        if (1..=20).contains(&known.len()) {
            error = error.help(format!("its functions are {}", known.join(", ")));
        }
        error.suggest(name, known.iter().map(String::as_str))
    }

    /// Checks that an import finds something, and that an `impl` has its struct.
    fn check_links(&self, def: Def<'_>) -> Result<()> {
        let import = |namespace| Resolver::new(self).import(def, namespace);
        let is_struct = |found: Def| matches!(found.item.kind, ItemKind::Struct { .. });
        match (&def.item.kind, &def.item.owner) {
            (ItemKind::Use(_), _) => {
                Resolver::quiet(self).import(def, Namespace::Types).or_else(|_| import(Namespace::Values)).map(drop)
            }
            (ItemKind::UseAll(_), _) => import(Namespace::Types).map(drop),
            (_, Some(owner)) if !def.unit.named(def.text(owner.name)).any(is_struct) => {
                Err(mistake(owner.name, "an `impl` belongs to a struct of the same file"))
            }
            _ => Ok(()),
        }
    }
}

/// Parses `main` and then each module, breadth first. `files` has all that were read, even after a failure.
fn load(main: Source, loader: &mut Loader<'_>, files: &mut Vec<Arc<File>>) -> Result<Vec<Unit>> {
    let mut add = |source: Source, prefix: String, declared: Span| {
        let start = files.last().map_or(1, |last| last.end() + 1);
        if start as usize - 1 + source.text.len() > MAX_SOURCE_BYTES {
            return Err(mistake(declared, format!("{} is too large: the limit is 16 MiB of source", source.name)));
        }
        files.push(Arc::new(File::new(source, start)));
        Unit::parse(files[files.len() - 1].clone(), prefix, false)
    };
    let mut units = vec![add(main, String::new(), Span::NONE)?];
    let mut next = 0;
    while let Some(unit) = units.get(next) {
        let file = unit.file.clone();
        let declared: Vec<Span> =
            unit.items.iter().filter(|it| matches!(it.kind, ItemKind::Module)).map(|it| it.name).collect();
        for span in declared {
            let name = file.text(span);
            let source = loader(&file.source.name, name)
                .map_err(|reason| mistake(span, format!("cannot load the module `{name}`: {reason}")))?;
            let index = units.iter().position(|unit| unit.file.source.name == source.name).unwrap_or(units.len());
            if index == units.len() {
                units.push(add(source, format!("{}{name}::", units[next].prefix), span)?);
                units[index].parent = Some(next);
            }
            units[next].modules.push((span.start, index));
        }
        next += 1;
    }
    Ok(units)
}

fn declaration<'a>(def: Def<'a>, function: &'a ast::Function) -> Declaration<'a> {
    let generics: Vec<&str> = def.item.generics.iter().map(|generic| def.text(generic.name)).collect();
    let parameters = function.parameters.iter().map(|(pattern, ty)| DeclaredParameter {
        name: parameter_name(def, pattern),
        text: def.text(ty.span),
        is_function: is_function(def, ty),
        element_generic: element_name(def, ty).filter(|name| generics.contains(name)),
    });
    Declaration {
        name: def.path(),
        pos: def.item.name.pos(),
        parameters: parameters.collect(),
        generics,
        is_extern: function.attributes.external,
        tests: &function.tests,
    }
}

pub(crate) fn parameter_name<'a>(def: Def<'a>, pattern: &ast::Pattern) -> &'a str {
    def.text(if let PatternKind::Name { name, .. } = pattern.kind { name } else { pattern.span })
}

/// Looks through one alias of the same file, as in `type Op<T> = fn(T, T) -> T`.
fn is_function(def: Def<'_>, ty: &ast::Type) -> bool {
    let is_written_so = |ty: &ast::Type| matches!(ty.kind, TypeKind::Function { .. });
    match &ty.kind {
        TypeKind::Reference { target, .. } => is_function(def, target),
        TypeKind::Path(path) => def
            .unit
            .named(def.text(path.name))
            .any(|it| matches!(&it.item.kind, ItemKind::Alias(ty) if is_written_so(ty))),
        _ => is_written_so(ty),
    }
}

fn element_name<'a>(def: Def<'a>, ty: &ast::Type) -> Option<&'a str> {
    match &ty.kind {
        TypeKind::Slice { elem, .. } | TypeKind::Array { elem, .. } | TypeKind::Reference { target: elem, .. } => {
            element_name(def, elem)
        }
        TypeKind::Path(path)
            if let Some(first) = path.arguments().first()
                && (matches!(def.text(path.name), "vec" | "Complex") || def.text(path.name).starts_with("Array")) =>
        {
            element_name(def, first)
        }
        TypeKind::Path(path) if path.is_bare() => Some(def.text(path.name)),
        _ => None,
    }
}
