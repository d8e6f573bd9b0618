//! Code that is linked ahead of time.

mod header;

use crate::{
    Error, Function, Result, Signature, Target, pipeline,
    runtime::{arena, stack},
};
use std::fmt;
use swath_codegen::{Code, Linkage, MAX_SLICE_PAIRS};
use swath_lang::Extern;

/// What GNU libc 2.36 and its libm export (`nm -D`), and the functions that C23 has added since.
const C_LIBRARY: &str = include_str!("c_library.txt");

/// An ELF object file in the making. It needs no runtime and no libm, and links into position-independent executables
/// and shared libraries. A function that recurses or has large arrays asks the C library for its thread's stack.
///
/// Its functions have the convention of [`Kernel::as_ptr`](crate::Kernel::as_ptr). An `extern fn` is left as an
/// undefined symbol, with the signature that C would give it.
///
/// ```
/// let module = swath::Module::parse("fn first<T>(xs: &[T]) -> T { xs[0] }")?;
/// let mut object = swath::Object::new();
/// object.add("first_f32", &module.function("first")?.bind("T", "f32")?.target("avx2".parse()?))?;
/// assert!(object.to_bytes()?.starts_with(b"\x7fELF"));
/// assert!(object.header().contains("int32_t first_f32(const float *xs, size_t xs_len, float *result);"));
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Object {
    exports: Vec<Export>,
    imports: Vec<Extern>,
}

#[derive(Clone)]
struct Export {
    symbol: String,
    signature: Signature,
    target: Target,
    code: Code,
}

impl Object {
    /// An object file with no functions.
    pub fn new() -> Object {
        Object::default()
    }

    /// Compiles `function` for its own target, and exports it as `symbol`.
    ///
    /// # Errors
    ///
    /// Those of [`Function::check`]. [`Usage`](crate::ErrorKind::Usage) if the target has no machine code, or `symbol`
    /// is no name, is taken, or [belongs to the C library](Object::is_in_c_library). The object is then unchanged.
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
        header::is_implementations(symbol) || C_LIBRARY.split_ascii_whitespace().any(|name| name == symbol)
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
        let (entry, code) = stack::with_room(|| pipeline::code(function, Linkage::Object))?;
        if [&code].into_iter().chain(code.tasks.iter().map(|task| &task.code)).any(arena::is_used_by) {
            return Err(Error::usage(format!(
                "`{symbol}` allocates, which needs Swath's runtime; let the caller pass the arrays, or compile it at run time"
            )));
        } else if code.overlap_checks.is_none() {
            return Err(Error::usage(format!(
                "`{symbol}` takes over {MAX_SLICE_PAIRS} pairs of slices that could overlap, which is the limit for C"
            )));
        }
        let mut imports = self.imports.clone();
        for import in entry.externs {
            match imports.iter().find(|known| known.name == import.name) {
                Some(known) if (&known.parameters, known.result) == (&import.parameters, import.result) => {}
                Some(_) => return Err(Error::usage(format!("`extern fn {}` has two signatures", import.name))),
                None => imports.push(import),
            }
        }
        let is_exported = |name: &str| self.exports.iter().any(|export| export.symbol == name);
        let mut names = imports.iter().map(|import| import.name.as_str());
        if let Some(name) = is_exported(symbol).then_some(symbol).or(names.find(|&n| n == symbol || is_exported(n))) {
            return Err(Error::usage(format!("the object file would have two functions called `{name}`")));
        }
        self.imports = imports;
        let (symbol, target) = (symbol.to_owned(), function.options.target);
        self.exports.push(Export { symbol, signature: entry.signature, target, code });
        Ok(())
    }

    /// The content of the `.o` file.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the functions are for different architectures.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let exports: Vec<_> = self.exports.iter().map(|export| (export.symbol.as_str(), &export.code)).collect();
        swath_codegen::object_file(&exports).map_err(Error::usage)
    }

    /// A header for C and C++ that declares the functions, the `extern fn`s that they need, and the trap codes.
    pub fn header(&self) -> String {
        header::Header(self).to_string()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.exports.iter().map(|export| &export.symbol)).finish()
    }
}
