//! What lets the fuzzer see and survive a wild access or an endless loop: guard pages and child processes.

#![allow(unsafe_code)]

use std::io::{self, PipeWriter, Read};
use std::os::unix::process::ExitStatusExt;
use std::{ops::Range, process::ExitStatus, ptr, slice};

const PAGE: usize = 1 << 16;
const FILLER: u8 = 0xa5;

/// Bytes that touch an unmapped page on one side, and have filler on the other.
pub struct Guarded {
    mapping: *mut u8,
    /// The accessible bytes, which have a guard page on each side.
    size: usize,
    content: Range<usize>,
}

impl Guarded {
    pub fn new(bytes: &[u8], is_flush_left: bool) -> Guarded {
        let size = (bytes.len() + 1).next_multiple_of(PAGE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a fresh mapping is made, and only its own middle is opened.
        let mapping = unsafe {
            let mapping = libc::mmap(ptr::null_mut(), size + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
            let is_open = mapping != libc::MAP_FAILED
                && libc::mprotect(mapping.byte_add(PAGE), size, libc::PROT_READ | libc::PROT_WRITE) == 0;
            assert!(is_open, "cannot map a slice: {}", io::Error::last_os_error());
            mapping.cast()
        };
        let start = if is_flush_left { 0 } else { size - bytes.len() };
        let mut guarded = Guarded { mapping, size, content: start..start + bytes.len() };
        guarded.margin().fill(FILLER);
        guarded.content().copy_from_slice(bytes);
        guarded
    }

    pub fn content(&mut self) -> &mut [u8] {
        self.part(self.content.clone())
    }

    /// Whether nothing has written beside the content.
    pub fn is_intact(&mut self) -> bool {
        self.margin().iter().all(|&byte| byte == FILLER)
    }

    fn margin(&mut self) -> &mut [u8] {
        const BYTES: usize = 512;
        let Range { start, end } = self.content;
        self.part(if start == 0 { end..self.size.min(end + BYTES) } else { start.saturating_sub(BYTES)..start })
    }

    fn part(&mut self, range: Range<usize>) -> &mut [u8] {
        // SAFETY: these bytes are mapped, initialized, and borrowed with `self`.
        unsafe { &mut slice::from_raw_parts_mut(self.mapping.add(PAGE), self.size)[range] }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the mapping belongs to this value.
        unsafe { libc::munmap(self.mapping.cast(), self.size + 2 * PAGE) };
    }
}

/// Runs `job` in a child process for at most `seconds`, and returns what it wrote and how it ended. The program must
/// have only one thread.
pub fn isolated(seconds: u32, limits_memory: bool, job: impl FnOnce(PipeWriter)) -> io::Result<(String, ExitStatus)> {
    let (mut reader, writer) = io::pipe()?;
    // SAFETY: with one thread, the child inherits no lock that another holds.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    if child == 0 {
        // SAFETY: these only set limits on this process.
        unsafe {
            libc::alarm(seconds);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            if limits_memory {
                libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: 2 << 30, rlim_max: 2 << 30 });
            }
        }
        job(writer);
        leave();
    }
    drop(writer);
    let (mut written, mut status) = (String::new(), 0);
    reader.read_to_string(&mut written)?;
    // SAFETY: `status` is a valid place for the result.
    if unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((written, ExitStatus::from_raw(status)))
}

/// Ends a child process, without flushing the buffers that it shares with its parent.
pub fn leave() -> ! {
    // SAFETY: ending the process is always sound.
    unsafe { libc::_exit(0) }
}
