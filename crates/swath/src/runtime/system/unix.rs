//! What Linux and macOS have in common.

use libc::c_int;
use std::{io, ptr};

/// Kernels keep a chain of frame pointers, which is what the profilers of these systems follow.
pub struct FunctionTable;

impl FunctionTable {
    pub unsafe fn register(_base: *const u8, _table: std::ops::Range<u32>) -> io::Result<FunctionTable> {
        Ok(FunctionTable)
    }
}

/// The guard lies outside the bounds.
pub const STACK_GUARD_BYTES: usize = 0;

/// ARM systems differ: there are pages of 4, 16 and 64 KiB.
pub fn page_bytes() -> usize {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub unsafe fn release(start: *mut u8, bytes: usize) {
    // SAFETY: the caller owns the pages.
    unsafe { libc::munmap(start.cast(), bytes) };
}

/// The loader keeps a library while any thread has a variable of it to destroy, as the pool's threads do.
pub fn stay_loaded() {}

/// Maps private memory that allows reading, and `access`.
pub fn map(bytes: usize, access: c_int, flags: c_int) -> io::Result<*mut u8> {
    let (access, flags) = (libc::PROT_READ | access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags);
    // SAFETY: a new mapping at an address of the system's choice affects no other memory.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start.cast()) }
}

/// Allows reading, and `access`.
pub unsafe fn protect(start: *mut u8, bytes: usize, access: c_int) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    let status = unsafe { libc::mprotect(start.cast(), bytes, libc::PROT_READ | access) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
