//! Compiled code.

use crate::boundary::{attempt, handle, produce, release, required};
use crate::{error::swath_error, function::swath_function};
use std::ffi::c_void;
use swath::Kernel;

/// Machine code. Any number of threads may call it at once.
pub struct swath_kernel(pub(crate) Kernel);

/// A function pointer that has to be cast to its true type before it is called.
pub type swath_entry = Option<unsafe extern "C" fn()>;

/// Compiles a function, with no cache. Its target must be one that this CPU can run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_function_compile(
    function: Option<&swath_function>,
    out: *mut *mut swath_kernel,
) -> Option<Box<swath_error>> {
    let work = || {
        let kernel = required(function, "function")?.function.compile()?;
        if kernel.code().is_empty() {
            return Err(swath_error::usage(format!("the target `{}` has no code that C can call", kernel.target())));
        }
        Ok(handle(swath_kernel(kernel)))
    };
    // SAFETY: by the header's contract.
    unsafe { produce(out, work) }
}

/// The code, which is valid until the kernel is freed. Cast it to the function's type:
///
/// ```c
/// // fn dot(xs: &[f32], ys: &[f32]) -> f32
/// int32_t (*)(const float *xs, size_t xs_len, const float *ys, size_t ys_len, float *result)
/// ```
///
/// A slice is a pointer and a length, bound parameters are left out, and each result is a pointer at the end. It
/// returns 0, or a code for swath_kernel_trap. It traps if a `&mut` slice overlaps another, or if the thread's stack
/// would run out, and it follows the caller's floating-point mode.
///
/// It is NULL for a kernel that allocates, or has over 100,000 pairs of slices that could overlap; use swath_kernel_call.
#[unsafe(no_mangle)]
pub extern "C" fn swath_kernel_entry(kernel: Option<&swath_kernel>) -> swath_entry {
    // SAFETY: the address is that of a C function, and nothing here calls it.
    unsafe { std::mem::transmute::<*const c_void, swath_entry>(kernel?.0.as_ptr()?) }
}

/// The error that a call's return value stands for, with its message and position, or NULL for 0. To learn a trap's
/// numbers, why a host function failed, or where in a `#[parallel]` loop a trap was, ask on the thread that made the call,
/// before its next one.
#[unsafe(no_mangle)]
pub extern "C" fn swath_kernel_trap(kernel: Option<&swath_kernel>, code: i32) -> Option<Box<swath_error>> {
    attempt(|| match required(kernel, "kernel")?.0.trap(code.cast_unsigned()) {
        Some(trap) => Err(trap.into()),
        None if code == 0 => Ok(()),
        None => Err(swath_error::usage(format!("this kernel never returns the code {code}"))),
    })
}

/// Gets this thread ready for calls in real time. After it, a call that reaches no `#[parallel]` loop, `extern fn`, `dbg!`
/// or allocation makes no allocation, takes no lock and makes no system call, even if it traps. swath_kernel_trap allocates.
#[unsafe(no_mangle)]
pub extern "C" fn swath_kernel_prepare(kernel: Option<&swath_kernel>) -> Option<Box<swath_error>> {
    attempt(|| Ok(required(kernel, "kernel")?.0.prepare()?))
}

/// Frees a kernel and its code. No call of it may be in progress.
#[unsafe(no_mangle)]
pub extern "C" fn swath_kernel_free(kernel: Option<Box<swath_kernel>>) {
    release(kernel);
}
