//! Shares numbered chunks of work between the calling thread and whichever helpers turn up.
//!
//! The caller waits for chunks, not for helpers. So a slow or busy pool costs nothing, and nested calls cannot deadlock.

use super::cancel::{Entries, is_cancelled};
use crate::Threads;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::thread::{self, Thread};
use std::time::Duration;

/// About as long as it takes to sleep and be woken.
const SPINS: u32 = 2000;

/// How long a waiting caller sleeps if it has to confirm a cancellation for its helpers.
const NAP: Duration = Duration::from_millis(2);

struct Team {
    /// Valid only until all chunks are finished.
    work: *const (dyn Fn(usize) + Sync),
    count: usize,
    next: AtomicUsize,
    finished: AtomicUsize,
    vacancies: AtomicUsize,
    threads: Threads,
    caller: Thread,
}

// SAFETY: `work` is `Sync`, and is followed only by a thread that holds an unfinished chunk.
unsafe impl Send for Team {}
// SAFETY: as for `Send`.
unsafe impl Sync for Team {}

/// Calls `work` once with each number below `count`, starting them in order. It must not unwind.
pub fn share(threads: Threads, count: usize, work: &(dyn Fn(usize) + Sync)) {
    let team = Arc::new(Team {
        // SAFETY: only the lifetime changes, and this function returns only when no thread will use it again.
        work: unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work) },
        count,
        next: AtomicUsize::new(0),
        finished: AtomicUsize::new(0),
        vacancies: AtomicUsize::new(threads.helpers().min(count - 1)),
        threads,
        caller: thread::current(),
    });
    team.join();
    for spin in 0u32.. {
        match team.finished.load(Acquire) {
            finished if finished == count => break,
            _ if spin < SPINS => std::hint::spin_loop(),
            _ if Entries::current().need_their_thread() => {
                is_cancelled();
                thread::park_timeout(NAP);
            }
            _ => thread::park(),
        }
    }
}

impl Team {
    /// Each member wakes two more, so that no one thread pays for waking them all.
    fn join(self: &Arc<Team>) {
        for _ in 0..2 {
            let has_work = self.next.load(Relaxed) < self.count;
            if has_work && self.vacancies.try_update(Relaxed, Relaxed, |vacancies| vacancies.checked_sub(1)).is_ok() {
                let team = self.clone();
                self.threads.spawn(Box::new(move || team.join()));
            }
        }
        while let chunk = self.next.fetch_add(1, Relaxed)
            && chunk < self.count
        {
            // SAFETY: this chunk is unfinished, so `share` has not returned.
            unsafe { (*self.work)(chunk) };
            if self.finished.fetch_add(1, Release) + 1 == self.count {
                self.caller.unpark();
            }
        }
    }
}
