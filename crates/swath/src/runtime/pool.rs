//! The process's own pool of threads.
//!
//! No lock guards it, since a child of `fork` would inherit the lock without the thread that holds it.

use super::{Cores, system};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

struct Pool {
    /// A child of `fork` has this record, but none of the threads.
    process: u32,
    size: usize,
    /// `None` if the system has refused the threads.
    threads: Option<rayon_core::ThreadPool>,
}

/// Null, or a pool that is never freed. One is replaced only in a new process or by one twice as large.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

/// Has `job` run by a pool of at least `size` threads, or drops it if there can be no threads.
pub fn spawn(size: usize, job: Box<dyn FnOnce() + Send>) {
    let process = std::process::id();
    loop {
        let seen = POOL.load(Ordering::Acquire);
        // SAFETY: a pool that has been published is never freed or changed.
        let own = unsafe { seen.as_ref() }.filter(|pool| pool.process == process);
        if let Some(pool) = own.filter(|pool| pool.size >= size) {
            return pool.threads.as_ref().map_or((), |threads| threads.spawn(job));
        }
        let size = size.max(own.map_or(0, |pool| 2 * pool.size));
        let threads = rayon_core::ThreadPoolBuilder::new().num_threads(size).thread_name(|k| format!("swath-{k}"));
        system::stay_loaded();
        let cores = Cores::of_process();
        let threads = threads.start_handler(move |_| cores.adopt());
        let new = Box::into_raw(Box::new(Pool { process, size, threads: threads.build().ok() }));
        if POOL.compare_exchange(seen, new, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: it was made just above, and no other thread has seen it.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}
