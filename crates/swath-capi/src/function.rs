//! Bindings, options, and listings.

use crate::boundary::{Result, attempt, bytes, c_string, handle, produce, release, required, text};
use crate::{error::swath_error, module::swath_module};
use std::ffi::{CString, c_char, c_void};
use swath::{Binding, Function, Options, Scalar};

/// A function of a module, with its bindings and options: all that decides the code. A call that fails leaves it as it
/// was.
pub struct swath_function {
    pub(crate) function: Function,
    options: Options,
}

/// Takes the function called `name`, or "file::name" in a `mod`, with nothing bound and the target "native".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_new(
    module: Option<&swath_module>,
    name: *const c_char,
    out: *mut *mut swath_function,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe {
        produce(out, || {
            let function = required(module, "module")?.0.function(text(name, "name")?)?;
            Ok(handle(swath_function { function, options: Options::new() }))
        })
    }
}

/// Chooses the target by the name that the command uses, such as "sse4.2" or "avx2,-bmi1".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_set_target(
    function: Option<&mut swath_function>,
    target: *const c_char,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    configure(function, |options| Ok(options.target(unsafe { text(target, "target") }?.parse()?)))
}

/// Sets how much of the calling thread's stack a call may use before it traps: 4 MiB by default. On a thread
/// that has less left, it traps sooner.
#[unsafe(no_mangle)]
pub extern "C" fn swath_function_set_stack_budget(
    function: Option<&mut swath_function>,
    bytes: usize,
) -> Option<Box<swath_error>> {
    configure(function, |options| Ok(options.stack_budget(bytes)?))
}

/// Names the kernel for the `perf` profiler. This is off unless the environment variable SWATH_PERF_MAP is 1.
#[unsafe(no_mangle)]
pub extern "C" fn swath_function_set_perf_map(
    function: Option<&mut swath_function>,
    write: bool,
) -> Option<Box<swath_error>> {
    configure(function, |options| Ok(options.perf_map(write)))
}

/// Sets a generic to a type ("f32"), or a function-typed parameter to a function ("max", "add:reassoc,ftz").
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_name(
    function: Option<&mut swath_function>,
    name: *const c_char,
    value: *const c_char,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { bind(function, name, || Ok(text(value, "value")?.into())) }
}

/// Sets a const generic, or makes a parameter a constant that calls leave out. Compiling fails if it does not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_int(
    function: Option<&mut swath_function>,
    name: *const c_char,
    value: i64,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { bind(function, name, || Ok(value.into())) }
}

/// Does swath_function_bind_int for a value that may be over INT64_MAX.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_uint(
    function: Option<&mut swath_function>,
    name: *const c_char,
    value: u64,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { bind(function, name, || Ok(value.into())) }
}

/// Does swath_function_bind_int for the number `high * 2^64 + low`, which is an `i128` or else a `u128`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_int128(
    function: Option<&mut swath_function>,
    name: *const c_char,
    low: u64,
    high: u64,
    is_signed: bool,
) -> Option<Box<swath_error>> {
    let bits = u128::from(high) << 64 | u128::from(low);
    // SAFETY: by the header's contract.
    unsafe { bind(function, name, || Ok(if is_signed { (bits as i128).into() } else { bits.into() })) }
}

/// Makes a float parameter a constant. For a type other than `f64` it is rounded, as a literal would be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_float(
    function: Option<&mut swath_function>,
    name: *const c_char,
    value: f64,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { bind(function, name, || Ok(value.into())) }
}

/// Makes a `bool` parameter a constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_bool(
    function: Option<&mut swath_function>,
    name: *const c_char,
    value: bool,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { bind(function, name, || Ok(value.into())) }
}

/// Makes a read-only slice a constant: a copy of the `count` elements at `data`, whose type is `element` ("f32").
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_bind_slice(
    function: Option<&mut swath_function>,
    name: *const c_char,
    element: *const c_char,
    data: *const c_void,
    count: usize,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe {
        bind(function, name, || {
            let element: Scalar = text(element, "element")?.parse()?;
            Ok(Binding::from_bytes(element, bytes(data, count, element.bytes(), "data")?)?)
        })
    }
}

/// What its kernel takes and gives, such as "(xs: &[f32]) -> f32". Free the text with swath_string_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_signature(
    function: Option<&swath_function>,
    out: *mut *mut c_char,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { show(function, out, Function::signature) }
}

/// Each inlining, specialization, substitution and loop decision. Free the text with swath_string_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_explain(
    function: Option<&swath_function>,
    out: *mut *mut c_char,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { show(function, out, Function::explain) }
}

/// The optimized IR. Free the text with swath_string_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_ir(
    function: Option<&swath_function>,
    out: *mut *mut c_char,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { show(function, out, Function::ir) }
}

/// The code, with source lines, for any target. Free the text with swath_string_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_assembly(
    function: Option<&swath_function>,
    out: *mut *mut c_char,
) -> Option<Box<swath_error>> {
    // SAFETY: by the header's contract.
    unsafe { show(function, out, Function::assembly) }
}

/// Frees a function. The kernels that were compiled from it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn swath_function_free(function: Option<Box<swath_function>>) {
    release(function);
}

/// Frees a text that Swath has written to an `out` argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_string_free(string: *mut c_char) {
    if !string.is_null() {
        // SAFETY: by the header's contract it came from `show`.
        drop(unsafe { CString::from_raw(string) });
    }
}

fn configure(
    function: Option<&mut swath_function>,
    change: impl FnOnce(Options) -> Result<Options>,
) -> Option<Box<swath_error>> {
    attempt(|| {
        let handle = required(function, "function")?;
        handle.options = change(handle.options.clone())?;
        handle.function = handle.function.clone().options(handle.options.clone());
        Ok(())
    })
}

/// # Safety
/// `name` is null or a C string.
unsafe fn bind(
    function: Option<&mut swath_function>,
    name: *const c_char,
    value: impl FnOnce() -> Result<Binding>,
) -> Option<Box<swath_error>> {
    attempt(|| {
        let handle = required(function, "function")?;
        // SAFETY: by this function's contract.
        handle.function = handle.function.clone().bind(unsafe { text(name, "name") }?, value()?)?;
        Ok(())
    })
}

/// # Safety
/// `out` is null or may be written.
unsafe fn show<Text: ToString>(
    function: Option<&swath_function>,
    out: *mut *mut c_char,
    make: fn(&Function) -> swath::Result<Text>,
) -> Option<Box<swath_error>> {
    let work = || Ok(c_string(&make(&required(function, "function")?.function)?.to_string()).into_raw());
    // SAFETY: by this function's contract.
    unsafe { produce(out, work) }
}
