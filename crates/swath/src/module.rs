//! Parsed source or bitcode, together with what the host has added to it.

use crate::host::{Host, HostFunction};
use crate::runtime::stack;
use crate::{Diagnostic, Error, Function, Location, Options, Result, Scalar, Signature, Target, Type};
use rustc_hash::{FxHashSet, FxHasher};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};
use std::{fmt, io, path::Path};
use swath_ir::Pos;
use swath_lang::{Program, Source};

/// A source file and the files that it names with `mod`, with any functions [built](crate::builder) on them; or
/// [bitcode](Module::from_bitcode). Cloning it is cheap.
///
/// Two modules are equal if they have the same files, substitutes and host functions.
#[derive(Clone)]
pub struct Module(Arc<Content>);

#[derive(Clone)]
struct Content {
    program: Program,
    /// What `Module::substitute` was given, which the source does not show.
    substitutes: Vec<[String; 3]>,
    hosts: Vec<Arc<Host>>,
    source_hash: OnceLock<u64>,
}

/// One of a module's substitutes, as a pair of functions that a test can compare.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Substitute {
    /// What is replaced, with the replacement's signature. No substitute applies to it.
    pub original: Function,
    /// What is called instead.
    pub replacement: Function,
    /// The condition under which it applies, for [`Target::satisfies`](crate::Target::satisfies).
    pub when: String,
    /// How many units in the last place its results may lie from the original's.
    pub tolerance: u64,
}

impl Module {
    /// Parses source that has no `mod` items. Messages call it `kernel.swath`.
    ///
    /// A function's body is checked when it is compiled, so a kernel pays only for what it reaches.
    ///
    /// # Errors
    ///
    /// [`Compile`](crate::ErrorKind::Compile) if the syntax, an import or a substitute is wrong, or the source has over
    /// 16 MiB.
    pub fn parse(source: &str) -> Result<Module> {
        let no_files = |_: &Path| Err(io::Error::other("only `Module::parse_with` can load modules"));
        Module::parse_with("kernel.swath", source, no_files)
    }

    /// Parses source that messages call `name`. For `mod other;`, `load` is asked for `other.swath` beside `name`.
    ///
    /// # Errors
    ///
    /// Those of [`Module::parse`], and [`Compile`](crate::ErrorKind::Compile) with the message of `load` if that fails.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// let path = "kernels/main.swath";
    /// let module = swath::Module::parse_with(path, &std::fs::read_to_string(path)?, |p| std::fs::read_to_string(p))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parse_with(name: &str, source: &str, mut load: impl FnMut(&Path) -> io::Result<String>) -> Result<Module> {
        let mut loader = |parent: &str, module: &str| {
            // The folder keeps its spelling, where `Path` would add a backslash on Windows.
            let folder = parent.trim_end_matches(|letter| !std::path::is_separator(letter));
            let path = std::path::PathBuf::from(format!("{folder}{module}.swath"));
            let text = swath_stack::on_thread(|| load(&path))
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            Ok(Source { name: path.display().to_string(), text })
        };
        let main = Source { name: name.to_owned(), text: source.to_owned() };
        let program = stack::with_room(|| Program::parse(main, &mut loader).map_err(Error::diagnosed))?;
        Ok(Module::of(program))
    }

    /// The function called `name`, or `file::name` in a `mod`, with nothing bound.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if there is no such function with a body.
    pub fn function(&self, name: &str) -> Result<Function> {
        Ok(Function::new(self, self.program().entry_name(name).map_err(Error::diagnosed)?))
    }

    /// Every function that has a body, in the order of the source.
    pub fn functions(&self) -> impl Iterator<Item = Function> {
        let defined = self.program().functions().into_iter().filter(|declaration| !declaration.is_extern);
        defined.map(|declaration| Function::new(self, declaration.name))
    }

    /// Supplies the `extern fn` called `name`, in whichever file it is declared. Its signature is compared with the
    /// declaration's when a kernel that calls it is compiled.
    ///
    /// If it returns an `Err` or panics, the kernel's call ends with [`Trap::HostFailed`](crate::Trap::HostFailed).
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the module declares no such `extern fn`.
    ///
    /// # Examples
    ///
    /// ```
    /// let mut module = swath::Module::parse(
    ///     "extern fn median(xs: &[f64]) -> f64;
    ///      fn twice_the_median(xs: &[f64]) -> f64 { 2.0 * median(xs) }",
    /// )?;
    /// module.define("median", |xs: &[f64]| xs[xs.len() / 2])?;
    /// let kernel = module.function("twice_the_median")?.compile()?;
    /// assert_eq!(kernel.call::<f64>(&[1.0, 4.0, 9.0])?, 8.0);
    /// # Ok::<(), swath::Error>(())
    /// ```
    pub fn define<Marker>(&mut self, name: &str, function: impl HostFunction<Marker>) -> Result<()> {
        self.supply(Host::new(name, function))
    }

    /// Does [`Module::define`] for a signature that is known only at run time, as a binding to another language needs.
    ///
    /// `function` gets a word for each scalar, in the form of [`Value::from_bits`](crate::Value::from_bits), and two
    /// for each slice: its address and its length. It returns the result's bits, which are ignored if there is none.
    ///
    /// # Errors
    ///
    /// Those of [`Module::define`].
    ///
    /// # Examples
    ///
    /// ```
    /// use swath::{Scalar, Type};
    ///
    /// let mut module = swath::Module::parse("extern fn next(x: u8) -> u8; fn f() -> u8 { next(41) }")?;
    /// module.define_raw("next", &[Type::Scalar(Scalar::U8)], Some(Scalar::U8), |words| Ok(words[0] + 1))?;
    /// assert_eq!(module.function("f")?.compile()?.call::<u8>(())?, 42);
    /// # Ok::<(), swath::Error>(())
    /// ```
    pub fn define_raw(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Option<Scalar>,
        function: impl Fn(&[u64]) -> Result<u64, String> + Send + Sync + 'static,
    ) -> Result<()> {
        self.supply(Host::raw(name, parameters, result, function))
    }

    /// What the `extern fn` called `name` takes and gives, for [`Module::define_raw`]. Bitcode calls the parameters `_0`,
    /// `_1` and so on.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the module declares no such `extern fn`, or is bitcode in which nothing calls
    /// it. [`Compile`](crate::ErrorKind::Compile) if the declaration is wrong.
    pub fn extern_signature(&self, name: &str) -> Result<Signature> {
        self.require_extern(name)?;
        let target = Target::native().machine;
        let declared = stack::with_room(|| self.program().extern_signature(name, &target).map_err(Error::diagnosed))?;
        Signature::new(&declared, target.shape(), |_, _| Ok(true))
    }

    fn require_extern(&self, name: &str) -> Result<()> {
        let externs = self.program().externs();
        if externs.contains(&name) { Ok(()) } else { Err(Error::unknown("`extern fn`", name, externs)) }
    }

    fn supply(&mut self, host: Host) -> Result<()> {
        let name = host.name.as_str();
        self.require_extern(name)?;
        let hosts = &mut Arc::make_mut(&mut self.0).hosts;
        hosts.retain(|host| host.name != name);
        hosts.push(Arc::new(host));
        Ok(())
    }

    /// Does what `#[substitute(original, when = "...")]` on the function `replacement` would. An empty condition always
    /// holds.
    ///
    /// # Errors
    ///
    /// Those that the attribute would give, and [`Usage`](crate::ErrorKind::Usage) if `replacement` is unknown or the
    /// module is bitcode. The module is then unchanged.
    pub fn substitute(&mut self, original: &str, replacement: &str, when: &str) -> Result<()> {
        let mut content = Content::clone(&self.0);
        stack::with_room(|| content.program.add_substitute(original, replacement, when).map_err(Error::diagnosed))?;
        content.substitutes.push([original, replacement, when].map(str::to_owned));
        self.0 = Arc::new(content);
        Ok(())
    }

    /// The substitutes of the source, and those that the host has added.
    pub fn substitutes(&self) -> impl Iterator<Item = Substitute> {
        self.program().substitutes().into_iter().map(|declared| {
            let replacement = Function::new(self, declared.replacement);
            Substitute {
                original: replacement.clone().replaced(declared.original),
                replacement,
                when: declared.when.to_string(),
                tolerance: declared.tolerance,
            }
        })
    }

    /// Checks the names and types in every function that needs no binding, and returns the warnings.
    ///
    /// # Errors
    ///
    /// [`Compile`](crate::ErrorKind::Compile), with the first mistake of each function and the warnings as its
    /// [diagnostics](Error::diagnostics).
    pub fn check_types(&self, options: &Options) -> Result<Vec<Diagnostic>> {
        let errors = stack::with_room(|| Ok(self.program().check(&options.target.machine)))?;
        self.verdict(errors.into_iter().map(Diagnostic).collect())
    }

    /// Does [`Module::check_types`], and then compiles, to find unmet demands such as `#[vectorize]`.
    ///
    /// A function is compiled as a part of those that call it, which may guard it with a feature test.
    ///
    /// # Errors
    ///
    /// Those of [`Module::check_types`], or else those of [`Function::check`].
    pub fn check(&self, options: &Options) -> Result<Vec<Diagnostic>> {
        self.check_types(options)?;
        let mut excused: FxHashSet<String> = FxHashSet::default();
        for substitute in self.substitutes() {
            if !options.target.satisfies(&substitute.when)? {
                excused.insert(substitute.replacement.name().to_owned());
            }
        }
        // Callers tend to come after their callees, which then need not be compiled by themselves.
        let mut failures = Vec::new();
        for function in self.functions().collect::<Vec<_>>().into_iter().rev() {
            if function.needs_binding() || excused.contains(function.name()) {
                continue;
            }
            let function = function.options(options.clone());
            match function.checked() {
                Ok(entry) => excused.extend(entry.module.functions.iter().map(|reached| reached.name.to_string())),
                Err(error) if error.diagnostics().is_empty() => return Err(error),
                Err(error) => failures.push((function, error)),
            }
        }
        let standing = failures.iter().rev().filter(|(function, _)| !excused.contains(function.name()));
        let mut seen = FxHashSet::default();
        let errors = standing.flat_map(|(_, error)| error.diagnostics());
        self.verdict(errors.filter(|error| seen.insert((error.location(), error.message()))).cloned().collect())
    }

    fn verdict(&self, errors: Vec<Diagnostic>) -> Result<Vec<Diagnostic>> {
        let warnings = stack::with_room(|| Ok(self.program().warnings()))?.into_iter().map(Diagnostic);
        if errors.is_empty() { Ok(warnings.collect()) } else { Err(Error::compile(warnings.chain(errors).collect())) }
    }

    pub(crate) fn of(program: Program) -> Module {
        Module(Arc::new(Content { program, substitutes: Vec::new(), hosts: Vec::new(), source_hash: OnceLock::new() }))
    }

    /// This module with another program, which has all of the present one.
    pub(crate) fn extended(&self, program: Program) -> Module {
        let (substitutes, hosts) = (self.0.substitutes.clone(), self.0.hosts.clone());
        Module(Arc::new(Content { program, substitutes, hosts, source_hash: OnceLock::new() }))
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }

    pub(crate) fn host(&self, name: &str) -> Option<&Arc<Host>> {
        if name == swath_ir::PRINT {
            return Some(crate::host::printer());
        }
        self.0.hosts.iter().find(|host| host.name == name)
    }

    pub(crate) fn locate(&self, pos: Pos) -> Option<Location> {
        self.program().locate(pos).map(Location::of)
    }

    /// Shows an error from the optimizer or a back end with its source.
    pub(crate) fn diagnose(&self, error: &swath_ir::Error) -> Error {
        Error::diagnosed(self.program().diagnose(error))
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Module) -> bool {
        let (a, b) = (&self.0, &other.0);
        Arc::ptr_eq(a, b)
            || (a.program.has_files_of(&b.program)
                && a.substitutes == b.substitutes
                && a.hosts.iter().map(Arc::as_ptr).eq(b.hosts.iter().map(Arc::as_ptr)))
    }
}

impl Eq for Module {}

impl Hash for Module {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let hash = self.0.source_hash.get_or_init(|| {
            let mut hasher = FxHasher::default();
            self.program().sources().for_each(|source| source.hash(&mut hasher));
            self.program().bitcode().hash(&mut hasher);
            hasher.finish()
        });
        hash.hash(state);
        self.0.hosts.iter().for_each(|host| Arc::as_ptr(host).hash(state));
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.program().sources().map(|s| &s.name).collect::<Vec<_>>()).finish()
    }
}
