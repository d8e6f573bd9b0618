//! Errors, and their parts.

use crate::boundary::{c_string, release};
use std::ffi::{CString, c_char};
use swath::ErrorKind;
use swath_error_kind::*;

/// What went wrong. Free it with swath_error_free.
pub struct swath_error {
    kind: swath_error_kind,
    message: CString,
    file: CString,
    line: u32,
    column: u32,
    index_and_length: Option<(u64, u64)>,
}

/// Whose fault an error is.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum swath_error_kind {
    /// The error is NULL.
    SWATH_ERROR_NONE,
    /// The source is wrong, or demands what cannot be done.
    SWATH_ERROR_COMPILE,
    /// A name, binding, option or argument is wrong.
    SWATH_ERROR_USAGE,
    /// This CPU cannot run the target, or the system refused memory or a file.
    SWATH_ERROR_UNAVAILABLE,
    /// A call ended early.
    SWATH_ERROR_TRAP,
    /// A bug in Swath.
    SWATH_ERROR_INTERNAL,
}

/// Whose fault it is.
#[unsafe(no_mangle)]
pub extern "C" fn swath_error_get_kind(error: Option<&swath_error>) -> swath_error_kind {
    error.map_or(SWATH_ERROR_NONE, |error| error.kind)
}

/// The whole message, with the position and source lines where it has them. It lives as long as the error, and is
/// empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn swath_error_message(error: Option<&swath_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// The name of the file that the error is about, or an empty string. It lives as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn swath_error_file(error: Option<&swath_error>) -> *const c_char {
    error.map_or(c"", |error| &error.file).as_ptr()
}

/// The line of the trap or of the first mistake, counted from 1, or 0 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn swath_error_line(error: Option<&swath_error>) -> u32 {
    error.map_or(0, |error| error.line)
}

/// The column on that line, in characters counted from 1, or 0 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn swath_error_column(error: Option<&swath_error>) -> u32 {
    error.map_or(0, |error| error.column)
}

/// For a trap that is out of range: stores the index, or the end of the range, and the length that it did not fit.
/// Returns false, and stores nothing, if the error has no such numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_error_index_and_length(
    error: Option<&swath_error>,
    index: *mut u64,
    length: *mut u64,
) -> bool {
    let Some(numbers) = error.and_then(|error| error.index_and_length) else { return false };
    for (place, number) in [(index, numbers.0), (length, numbers.1)].into_iter().filter(|pair| !pair.0.is_null()) {
        // SAFETY: by the header's contract.
        unsafe { place.write(number) };
    }
    true
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn swath_error_free(error: Option<Box<swath_error>>) {
    release(error);
}

impl swath_error {
    pub(crate) fn new(kind: swath_error_kind, message: String) -> Box<swath_error> {
        let (message, file) = (c_string(&message), CString::default());
        Box::new(swath_error { kind, message, file, line: 0, column: 0, index_and_length: None })
    }

    pub(crate) fn usage(message: String) -> Box<swath_error> {
        swath_error::new(SWATH_ERROR_USAGE, message)
    }
}

impl From<swath::Error> for Box<swath_error> {
    fn from(error: swath::Error) -> Box<swath_error> {
        let kind = match error.kind() {
            ErrorKind::Compile => SWATH_ERROR_COMPILE,
            ErrorKind::Usage => SWATH_ERROR_USAGE,
            ErrorKind::Trap(_) => SWATH_ERROR_TRAP,
            _ => SWATH_ERROR_UNAVAILABLE,
        };
        let mut made = swath_error::new(kind, error.to_string());
        made.index_and_length = error.index_and_length();
        if let Some(location) = error.location() {
            (made.file, made.line, made.column) = (c_string(&location.file), location.line, location.column);
        }
        made
    }
}
