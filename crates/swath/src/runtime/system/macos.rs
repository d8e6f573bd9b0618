//! macOS, by Apple's "Porting just-in-time compilers to Apple silicon".
//!
//! The pages are mapped with `MAP_JIT`, so a program with the hardened runtime needs only the entitlement `allow-jit`,
//! and without that gets an error here instead of being killed at its first call. On Apple's CPUs such pages refuse
//! `mprotect`: each thread instead has a switch that makes all of them writable or executable for it. On Intel's there
//! is no switch, and `mprotect` works.

use super::unix::{map, protect};
use libc::{PROT_EXEC, PROT_WRITE, c_void};
use std::io;

pub use super::unix::{FunctionTable, STACK_GUARD_BYTES, page_bytes, release, stay_loaded};

pub const HAS_CODE_PAGES: bool = true;

/// What to do where the system forbids them.
pub const HOW_TO_ALLOW: &str = "sign the program with the entitlement `com.apple.security.cs.allow-jit`";

const HAS_SWITCH: bool = cfg!(target_arch = "aarch64");

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, bytes: usize);
}

pub fn reserve(bytes: usize) -> io::Result<*mut u8> {
    // A missing entitlement is reported as a bad argument.
    let start = map(bytes, PROT_WRITE | PROT_EXEC, libc::MAP_JIT).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => io::Error::new(io::ErrorKind::PermissionDenied, error),
        _ => error,
    })?;
    // SAFETY: nothing else knows of the mapping yet.
    unsafe { allow(start, bytes, PROT_EXEC).inspect_err(|_| release(start, bytes)) }?;
    Ok(start)
}

pub unsafe fn open(start: *mut u8, bytes: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    unsafe {
        allow(start, bytes, PROT_WRITE)?;
        libc::madvise(start.cast(), bytes, libc::MADV_FREE_REUSE);
    }
    Ok(())
}

pub unsafe fn close(start: *mut u8, bytes: usize) {
    // SAFETY: the caller owns the pages.
    let _ = unsafe { allow(start, bytes, PROT_EXEC) };
}

pub unsafe fn publish(start: *mut u8, bytes: usize, code: &[u8]) -> io::Result<()> {
    // SAFETY: the caller owns the pages, which hold at least `code.len()` bytes. While the switch is off, this thread
    // only copies.
    unsafe {
        #[cfg(target_arch = "aarch64")]
        libc::pthread_jit_write_protect_np(0);
        start.copy_from_nonoverlapping(code.as_ptr(), code.len());
        #[cfg(target_arch = "aarch64")]
        libc::pthread_jit_write_protect_np(1);
        sys_icache_invalidate(start.cast(), code.len());
        allow(start, bytes, PROT_EXEC)
    }
}

/// `MAP_JIT` pages cannot be mapped over. This advice, unlike `MADV_FREE`, takes them off the process's account at once.
pub unsafe fn discard(start: *mut u8, bytes: usize) {
    // SAFETY: the caller owns the pages.
    unsafe { libc::madvise(start.cast(), bytes, libc::MADV_FREE_REUSABLE) };
}

/// Apple asks for nothing beyond `sys_icache_invalidate`.
pub fn forget_code() -> io::Result<()> {
    Ok(())
}

pub fn stack_bounds() -> (usize, usize) {
    // SAFETY: they only read the record of this thread.
    let (high, size) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    (high - size, size)
}

/// Allows reading, and `access`, where the thread's switch does not decide that.
unsafe fn allow(start: *mut u8, bytes: usize, access: libc::c_int) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    if HAS_SWITCH { Ok(()) } else { unsafe { protect(start, bytes, access) } }
}
