//! What lets the fuzzer see and survive a wild access or an endless loop: guard pages and child processes.

#![allow(unsafe_code)]

use region::Protection;
use std::io::{self, PipeWriter, Read};
use std::{ops::Range, process::ExitStatus, slice};

const PAGE: usize = 1 << 16;
const FILLER: u8 = 0xa5;

/// Bytes that touch an unmapped page on one side, and have filler on the other.
pub struct Guarded {
    mapping: region::Allocation,
    /// The accessible bytes, which have a guard page on each side.
    size: usize,
    content: Range<usize>,
}

impl Guarded {
    pub fn new(bytes: &[u8], is_flush_left: bool) -> Guarded {
        let size = (bytes.len() + 1).next_multiple_of(PAGE);
        let mapping = region::alloc(size + 2 * PAGE, Protection::READ_WRITE).expect("cannot map a slice");
        for guard in [0, PAGE + size] {
            // SAFETY: only the ends of the fresh mapping are closed.
            unsafe { region::protect(mapping.as_ptr::<u8>().add(guard), PAGE, Protection::NONE) }
                .expect("cannot map a slice");
        }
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
        unsafe { &mut slice::from_raw_parts_mut(self.mapping.as_mut_ptr::<u8>().add(PAGE), self.size)[range] }
    }
}

/// Runs `job` in a child process for at most `seconds`, and returns what it wrote and how it ended. The program must
/// have only one thread.
#[cfg(unix)]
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
    Ok((written, std::os::unix::process::ExitStatusExt::from_raw(status)))
}

/// Ends a child process, without flushing the buffers that it shares with its parent.
#[cfg(unix)]
pub fn leave() -> ! {
    // SAFETY: ending the process is always sound.
    unsafe { libc::_exit(0) }
}

/// Windows has no `fork`, so `job` runs on a thread, with no limits. A panic is survived, but a crash ends the fuzzer.
#[cfg(not(unix))]
pub fn isolated(
    _seconds: u32,
    _limits_memory: bool,
    job: impl FnOnce(PipeWriter) + Send,
) -> io::Result<(String, ExitStatus)> {
    let ((mut reader, writer), mut written) = (io::pipe()?, String::new());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(writer)));
            // The job's hook may be holding the pipe open.
            drop(std::panic::take_hook());
        });
        reader.read_to_string(&mut written)
    })?;
    Ok((written, ExitStatus::default()))
}

/// The panic goes on, and ends the job's thread.
#[cfg(not(unix))]
pub fn leave() {}
