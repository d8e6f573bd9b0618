//! What belongs to no handle.

use std::ffi::c_char;

/// The library's version, such as "1.2.3". The header's is SWATH_VERSION.
#[unsafe(no_mangle)]
pub extern "C" fn swath_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
