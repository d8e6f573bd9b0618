//! Linux. Free pages are executable, so that they and their neighbours are one mapping: a process may have only 65,530.

use super::unix::{map, protect};
use std::io;

pub use super::unix::{FunctionTable, STACK_GUARD_BYTES, page_bytes, release, stay_loaded};

pub const HAS_CODE_PAGES: bool = true;

/// What to do where the system forbids them.
pub const HOW_TO_ALLOW: &str =
    "lift the rule, which may be systemd's `MemoryDenyWriteExecute`, SELinux's `deny_execmem` or a seccomp filter";

pub fn reserve(bytes: usize) -> io::Result<*mut u8> {
    let start = map(bytes, libc::PROT_WRITE, 0)?;
    // SAFETY: the mapping is writable, and nothing else knows of it yet.
    unsafe {
        libc::madvise(start.cast(), bytes, libc::MADV_NOHUGEPAGE);
        // Linux joins the pieces that `mprotect` cuts only if the whole had been written to before it was cut.
        start.write_volatile(0);
        discard(start, page_bytes());
        protect(start, bytes, libc::PROT_EXEC).inspect_err(|_| release(start, bytes))?;
    }
    Ok(start)
}

pub unsafe fn open(start: *mut u8, bytes: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    unsafe {
        protect(start, bytes, libc::PROT_WRITE)?;
        // This only saves page faults, so it does not matter that Linux before 5.14 refuses it.
        libc::madvise(start.cast(), bytes, libc::MADV_POPULATE_WRITE);
    }
    Ok(())
}

pub unsafe fn close(start: *mut u8, bytes: usize) {
    // SAFETY: the caller owns the pages.
    let _ = unsafe { protect(start, bytes, libc::PROT_EXEC) };
}

/// The caches are cleaned while the pages are not yet executable, so no core can have fetched stale bytes from them.
pub unsafe fn publish(start: *mut u8, bytes: usize, code: &[u8]) -> io::Result<()> {
    // SAFETY: the caller owns the pages, which are writable and hold at least `code.len()` bytes.
    unsafe {
        start.copy_from_nonoverlapping(code.as_ptr(), code.len());
        #[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
        clean_caches(start.addr(), start.addr() + code.len())?;
        protect(start, bytes, libc::PROT_EXEC)
    }
}

pub unsafe fn discard(start: *mut u8, bytes: usize) {
    // SAFETY: the caller owns the pages.
    unsafe { libc::madvise(start.cast(), bytes, libc::MADV_DONTNEED) };
}

/// An ARM core may keep instructions that it has fetched until it takes an interrupt, which `membarrier` sends. The
/// first time takes 10 to 25 ms in a process that has threads.
pub fn forget_code() -> io::Result<()> {
    use libc::{
        MEMBARRIER_CMD_PRIVATE_EXPEDITED as INTERRUPT, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE as SYNCHRONIZE,
        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED as ALLOW_INTERRUPT,
        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE as ALLOW_SYNCHRONIZE,
    };
    if !cfg!(any(target_arch = "aarch64", target_arch = "arm")) {
        return Ok(());
    }
    // SAFETY: these commands touch no memory.
    let send = |command: libc::c_int| checked(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) });
    // A command fails until the process has registered for it.
    let barrier = |command, registration| send(command).or_else(|_| send(registration).and_then(|()| send(command)));
    // Linux before 4.16 lacks the first pair, but returning from the interrupt of the second has the same effect on ARM.
    barrier(SYNCHRONIZE, ALLOW_SYNCHRONIZE).or_else(|_| barrier(INTERRUPT, ALLOW_INTERRUPT))
}

pub fn stack_bounds() -> (usize, usize) {
    // SAFETY: the attributes are used and destroyed only once they have been filled in.
    unsafe {
        let (mut attributes, mut low, mut size) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut low, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
        (low.addr(), size)
    }
}

fn checked(status: libc::c_long) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// ARM does not keep its instruction cache in step with memory.
///
/// # Safety
/// The bytes are mapped and readable.
#[cfg(target_arch = "aarch64")]
unsafe fn clean_caches(start: usize, end: usize) -> io::Result<()> {
    use std::arch::asm;
    let cache_type: usize;
    // SAFETY: Linux lets programs read this register, and maintain the caches for memory that they can read.
    unsafe {
        asm!("mrs {}, ctr_el0", out(reg) cache_type, options(nomem, nostack));
        let lines = |field: usize| {
            let size = 4 << (cache_type >> field & 15);
            (start / size * size..end).step_by(size)
        };
        lines(16).for_each(|line| asm!("dc cvau, {}", in(reg) line, options(nostack)));
        asm!("dsb ish", options(nostack));
        lines(0).for_each(|line| asm!("ic ivau, {}", in(reg) line, options(nostack)));
        asm!("dsb ish", "isb", options(nostack));
    }
    Ok(())
}

/// # Safety
/// The bytes are mapped and readable.
#[cfg(target_arch = "arm")]
unsafe fn clean_caches(start: usize, end: usize) -> io::Result<()> {
    const CACHEFLUSH: libc::c_long = 0x0f_0002;
    // SAFETY: it changes no memory.
    checked(unsafe { libc::syscall(CACHEFLUSH, start, end, 0) })
}
