//! The thread's CPU time. By the wall clock, a busy machine would slow long samples more than short ones.

use rustix::time::{ClockId, clock_gettime};

/// The result of `work`, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = clock_gettime(ClockId::ThreadCPUTime);
    let result = work();
    let took = clock_gettime(ClockId::ThreadCPUTime) - start;
    (result, took.tv_sec as f64 + took.tv_nsec as f64 * 1e-9)
}
