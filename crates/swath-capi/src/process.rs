//! What belongs to no handle.

use std::ffi::c_char;
use swath::Threads;

/// The library's version, such as "1.2.3". The header's is SWATH_VERSION.
#[unsafe(no_mangle)]
pub extern "C" fn swath_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// How many threads, the caller included, a `#[parallel]` loop may use. At first that is the environment variable
/// SWATH_THREADS, or else the number of cores.
#[unsafe(no_mangle)]
pub extern "C" fn swath_thread_count() -> usize {
    Threads::default_count()
}

/// Sets swath_thread_count for the whole process, to between 1 and 256. It applies to kernels that exist already too.
#[unsafe(no_mangle)]
pub extern "C" fn swath_set_thread_count(count: usize) {
    Threads::set_default_count(count);
}
