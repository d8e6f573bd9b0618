//! Code that is linked ahead of time.

mod c_types;
mod header;
mod names;
mod system;
mod wrapper;

pub use system::System;

use crate::pipeline::Destination;
use crate::{
    Error, Function, Result, Signature, Target, pipeline,
    runtime::{arena, stack},
};
use std::fmt;
use swath_codegen::{Code, MAX_SLICE_PAIRS};
use swath_lang::Extern;
use swath_target::Arch;

/// What GNU libc 2.36 and its libm export (`nm -D`), and the functions that C23 has added since.
const C_LIBRARY: &str = include_str!("c_library.txt");

/// An object file in the making. It needs no runtime and no libm, and links into position-independent executables and
/// shared libraries. A function that recurses or has large arrays asks the system for its thread's stack.
///
/// Its functions have the convention of [`Kernel::as_ptr`](crate::Kernel::as_ptr) on its [`System`]. An `extern fn` is left as an
/// undefined symbol, with the signature that C would give it. A function that takes a view, or a slice of records or of
/// slices, gets `_flat` appended to its symbol, and the header wraps it in one that takes those whole.
///
/// ```
/// let module = swath::Module::parse("fn first<T>(xs: &[T]) -> T { xs[0] }")?;
/// let targets = ["sse4.2".parse()?, "avx2".parse()?];
/// let mut object = swath::Object::for_system(swath::System::Linux).targets(targets)?;
/// object.add("first_f32", &module.function("first")?.bind("T", "f32")?)?;
/// assert!(object.to_bytes()?.starts_with(b"\x7fELF"));
/// assert!(object.header().contains("int32_t first_f32(const float *xs, size_t xs_len, float *result);"));
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Object {
    /// `None` stands for this machine's.
    chosen_system: Option<System>,
    /// Without any, each function has its own.
    targets: Vec<Target>,
    exports: Vec<Export>,
    imports: Vec<Extern>,
}

#[derive(Clone)]
struct Export {
    name: String,
    /// It is `name`, unless the header has a wrapper of that name.
    symbol: String,
    signature: Signature,
    versions: Vec<(swath_target::Target, Code)>,
}

impl Export {
    fn arch(&self) -> Arch {
        self.versions[0].0.arch
    }
}

impl Object {
    /// An object file with no functions, for this machine's system. If that has no CPUs of the functions' architecture,
    /// it is for Linux.
    pub fn new() -> Object {
        Object::default()
    }

    /// An object file with no functions, for `system`. Any machine can write any system's.
    pub fn for_system(system: System) -> Object {
        Object { chosen_system: Some(system), ..Object::default() }
    }

    /// Has the functions that are added from now on compiled for each of `targets`, instead of their own. A call then gets
    /// the best version that the CPU can run, or returns the header's `SWATH_UNSUPPORTED_CPU` if there is none.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if two targets have different architectures, or the same features.
    pub fn targets(self, targets: impl IntoIterator<Item = Target>) -> Result<Object> {
        let targets: Vec<Target> = targets.into_iter().collect();
        for (index, later) in targets.iter().enumerate() {
            for earlier in &targets[..index] {
                let obstacle = match () {
                    _ if earlier.machine.arch != later.machine.arch => "an object file has one architecture",
                    _ if earlier.machine.features == later.machine.features => "a version is chosen by features alone",
                    _ => continue,
                };
                return Err(Error::usage(format!(
                    "cannot have versions for both `{earlier}` and `{later}`: {obstacle}"
                )));
            }
        }
        Ok(Object { targets, ..self })
    }

    /// Compiles `function` for its own target or for the [object's](Object::targets), and exports it as `symbol`.
    ///
    /// # Errors
    ///
    /// Those of [`Function::check`]. [`Usage`](crate::ErrorKind::Usage) if a target has no machine code or does not go with
    /// the system, if the function allocates or its signature differs between the targets, or if `symbol` is no name, is taken, or
    /// [belongs to the C library](Object::is_in_c_library). The object is then unchanged.
    pub fn add(&mut self, symbol: &str, function: &Function) -> Result<()> {
        if Object::is_in_c_library(symbol) {
            return Err(Error::usage(format!(
                "`{symbol}` would replace the C library's in the whole program; choose another symbol, or use \
                 `Object::add_replacing`"
            )));
        }
        self.add_replacing(symbol, function)
    }

    /// Whether the C library has something called `symbol`, or has reserved that name. The linker would silently give
    /// a function of that name to all of the program's callers, though it has another signature.
    pub fn is_in_c_library(symbol: &str) -> bool {
        names::is_implementations(symbol) || C_LIBRARY.split_ascii_whitespace().any(|name| name == symbol)
    }

    /// Does [`Object::add`], even if `symbol` replaces something of the C library's.
    ///
    /// # Errors
    ///
    /// The other ones of [`Object::add`].
    pub fn add_replacing(&mut self, symbol: &str, function: &Function) -> Result<()> {
        let is_name = symbol.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name || symbol.chars().next().is_none_or(char::is_numeric) {
            return Err(Error::usage(format!("`{symbol}` cannot be the name of a C function")));
        }
        let (export, externs) = self.compile(symbol, function)?;
        let mut imports = self.imports.clone();
        for import in externs {
            match imports.iter().find(|known| known.name == import.name) {
                Some(known) if (&known.parameters, known.result) == (&import.parameters, import.result) => {}
                Some(_) => return Err(Error::usage(format!("`extern fn {}` has two signatures", import.name))),
                None => imports.push(import),
            }
        }
        let is_exported = |name: &&String| self.exports.iter().any(|it| [&it.name, &it.symbol].contains(name));
        let own = [&export.name, &export.symbol];
        let mut imported = imports.iter().map(|import| &import.name);
        if let Some(name) =
            own.into_iter().find(is_exported).or(imported.find(|it| own.contains(it) || is_exported(it)))
        {
            return Err(Error::usage(format!("the object file would have two functions called `{name}`")));
        }
        self.imports = imports;
        self.exports.push(export);
        Ok(())
    }

    /// Also gives the `extern fn`s of all versions.
    fn compile(&self, symbol: &str, function: &Function) -> Result<(Export, Vec<Extern>)> {
        let (&first, others) = self.targets.split_first().unwrap_or((&function.options.target, &[]));
        let (entry, code) = self.compile_for(first, symbol, function)?;
        let (signature, mut externs, mut versions) = (entry.signature, entry.externs, vec![(first.machine, code)]);
        for &target in others {
            let (entry, code) = self.compile_for(target, symbol, function)?;
            if entry.signature != signature {
                return Err(Error::usage(format!(
                    "`{symbol}` is `fn{signature}` for `{first}` and `fn{}` for `{target}`, but its versions must have \
                     one signature",
                    entry.signature
                )));
            }
            externs.extend(entry.externs);
            versions.push((target.machine, code));
        }
        let suffix = if wrapper::is_needed(&signature) { wrapper::SUFFIX } else { "" };
        Ok((Export { name: symbol.to_owned(), symbol: format!("{symbol}{suffix}"), signature, versions }, externs))
    }

    fn compile_for(&self, target: Target, symbol: &str, function: &Function) -> Result<(pipeline::Entry, Code)> {
        let system = self.system_for(target.machine.arch);
        if !system.supports(target.machine.arch) && !target.is_opencl() {
            return Err(Error::usage(format!("Swath cannot write `{target}` code for the system `{system}`")));
        }
        let function = function.clone().target(target);
        let (entry, code) = stack::with_room(|| pipeline::code(&function, Destination::Object(system)))?;
        if arena::is_used_by(&code) {
            return Err(Error::usage(format!(
                "`{symbol}` allocates, which needs Swath's runtime; let the caller pass the arrays, or compile it at run time"
            )));
        } else if code.overlap_checks.is_none() {
            return Err(Error::usage(format!(
                "`{symbol}` takes over {MAX_SLICE_PAIRS} pairs of slices that could overlap, which is the limit for C"
            )));
        }
        Ok((entry, code))
    }

    fn system_for(&self, arch: Arch) -> swath_target::System {
        self.chosen_system.map_or(swath_target::System::default_for(arch), System::inner)
    }

    /// That of the first function, which should be that of all.
    fn arch(&self) -> Arch {
        self.exports.first().map_or(Arch::X86_64, Export::arch)
    }

    /// The content of the file: ELF for Linux, COFF for Windows, and Mach-O for macOS.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the functions are for different architectures.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let arch = self.arch();
        if self.exports.iter().any(|export| export.arch() != arch) {
            return Err(Error::usage("the functions of one object file must be for one architecture"));
        }
        let exports = self.exports.iter().map(|Export { symbol, versions, .. }| (symbol.as_str(), &versions[..]));
        swath_codegen::object_file(arch, self.system_for(arch), &exports.collect::<Vec<_>>())
            .map_err(|error| Error::usage(format!("cannot write the object file: {error}")))
    }

    /// A header for C and C++ that declares the functions, the `extern fn`s that they need, and the trap codes.
    pub fn header(&self) -> String {
        header::Header(self).to_string()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.exports.iter().map(|export| &export.name)).finish()
    }
}
