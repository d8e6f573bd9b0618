//! Makes new code visible to instruction fetch on ARM, whose caches do not see to that by themselves.

use std::io;

/// After this, any thread may run the code.
///
/// # Safety
/// The bytes are mapped and readable.
pub unsafe fn synchronize(start: *const u8, bytes: usize) -> io::Result<()> {
    // SAFETY: by this function's contract.
    unsafe { clean_caches(start.addr(), start.addr() + bytes) }?;
    // Another core may have fetched what these addresses held before, until it takes an interrupt. Linux before 4.16
    // lacks the first pair of commands, but returning from the interrupt of the second has the same effect on ARM.
    barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE)
        .or_else(|_| barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
        .map_err(|error| io::Error::new(error.kind(), format!("`membarrier` failed: {error}")))
}

/// A command fails until the process has registered for it.
fn barrier(command: libc::c_int, registration: libc::c_int) -> io::Result<()> {
    // SAFETY: these commands touch no memory.
    let send = |command: libc::c_int| checked(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) });
    send(command).or_else(|_| send(registration).and_then(|()| send(command)))
}

fn checked(status: libc::c_long) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// # Safety
/// As for `synchronize`.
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
/// As for `synchronize`.
#[cfg(target_arch = "arm")]
unsafe fn clean_caches(start: usize, end: usize) -> io::Result<()> {
    const CACHEFLUSH: libc::c_long = 0x0f_0002;
    // SAFETY: it changes no memory.
    checked(unsafe { libc::syscall(CACHEFLUSH, start, end, 0) })
}
