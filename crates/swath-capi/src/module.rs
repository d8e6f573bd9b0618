//! Source and bitcode.

use crate::boundary::{attempt, bytes, handle, produce, release, required, text, utf8};
use crate::error::swath_error;
use std::ffi::{c_char, c_void};
use std::{io, path::Path};
use swath::Module;

/// Parsed source or bitcode, with the host functions and substitutes that have been added to it.
pub struct swath_module(pub(crate) Module);

/// Parses `length` bytes of source, which messages call `name`. A function's body is checked when it is compiled.
///
/// It reads no file, so `mod` items are errors; see swath_module_parse_with_files.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_module_parse(
    name: *const c_char,
    source: *const c_char,
    length: usize,
    out: *mut *mut swath_module,
) -> Option<Box<swath_error>> {
    let no_files = |_: &Path| Err(io::Error::other("only `swath_module_parse_with_files` reads files"));
    // SAFETY: by the header's contract.
    unsafe { parse(name, source, length, out, no_files) }
}

/// Does swath_module_parse, and for `mod other;` reads the file other.swath that lies beside the path `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_module_parse_with_files(
    name: *const c_char,
    source: *const c_char,
    length: usize,
    out: *mut *mut swath_module,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { parse(name, source, length, out, |path| std::fs::read_to_string(path)) }
}

/// Reads and verifies `length` bytes of bitcode, as `swath build -o FILE.swbc` writes it. Messages call it `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_module_from_bitcode(
    name: *const c_char,
    bitcode: *const c_void,
    length: usize,
    out: *mut *mut swath_module,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe {
        produce(out, || {
            let bitcode = bytes(bitcode, length, 1, "bitcode")?;
            Ok(handle(swath_module(Module::from_bitcode(text(name, "name")?, bitcode)?)))
        })
    }
}

/// Does what `#[substitute(original, when = "...")]` on the function `replacement` would. An empty `when` always holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_module_substitute(
    module: Option<&mut swath_module>,
    original: *const c_char,
    replacement: *const c_char,
    when: *const c_char,
) -> Option<Box<swath_error>> {
    attempt(|| {
        // SAFETY: by the header's contract.
        let (original, replacement, when) =
            unsafe { (text(original, "original")?, text(replacement, "replacement")?, text(when, "when")?) };
        Ok(required(module, "module")?.0.substitute(original, replacement, when)?)
    })
}

/// Frees a module. The functions and kernels that were made from it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn swath_module_free(module: Option<Box<swath_module>>) {
    release(module);
}

/// # Safety
/// The header's contract holds for the pointers.
unsafe fn parse(
    name: *const c_char,
    source: *const c_char,
    length: usize,
    out: *mut *mut swath_module,
    load: impl FnMut(&Path) -> io::Result<String>,
) -> Option<Box<swath_error>> {
    // SAFETY: by this function's contract.
    unsafe {
        produce(out, || {
            let source = utf8(bytes(source.cast::<c_void>(), length, 1, "source")?, "source")?;
            Ok(handle(swath_module(Module::parse_with(text(name, "name")?, source, load)?)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The other tests are in C, which cannot make bitcode.
    #[test]
    fn bitcode_becomes_a_module() {
        let bitcode = Module::parse("fn f() -> i32 { 7 }").unwrap().to_bitcode().unwrap();
        let mut made = std::ptr::null_mut();
        // SAFETY: the pointers are valid, and a handle is a box.
        let module = unsafe {
            let error = swath_module_from_bitcode(c"k".as_ptr(), bitcode.as_ptr().cast(), bitcode.len(), &raw mut made);
            assert!(error.is_none());
            Box::from_raw(made)
        };
        assert_eq!(module.0.function("f").unwrap().compile().unwrap().call::<i32>(()).unwrap(), 7);
    }
}
