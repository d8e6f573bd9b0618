//! What every exported function does with its arguments and its outcome.

use crate::error::{swath_error, swath_error_kind};
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

pub(crate) type Result<T> = std::result::Result<T, Box<swath_error>>;

/// Does `work`, and gives its error or its panic in the form that C reads: null is success.
pub(crate) fn attempt(work: impl FnOnce() -> Result<()>) -> Option<Box<swath_error>> {
    catch_unwind(AssertUnwindSafe(work)).map_or_else(
        |payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            let message = format!("this is a bug in Swath: {}", text.unwrap_or("it panicked"));
            Some(swath_error::new(swath_error_kind::SWATH_ERROR_INTERNAL, message))
        },
        Result::err,
    )
}

/// As `attempt`, for work that makes something. `*out` is null after a failure, so freeing it is always right.
///
/// # Safety
/// `out` is null or may be written.
pub(crate) unsafe fn produce<T>(out: *mut *mut T, work: impl FnOnce() -> Result<*mut T>) -> Option<Box<swath_error>> {
    attempt(|| {
        let out = required(ptr::NonNull::new(out), "out")?;
        // SAFETY: by this function's contract.
        unsafe {
            out.write(ptr::null_mut());
            out.write(work()?);
        }
        Ok(())
    })
}

pub(crate) fn handle<T>(content: T) -> *mut T {
    Box::into_raw(Box::new(content))
}

/// Frees a handle. There is no way to report a failure.
pub(crate) fn release<T>(handle: Option<Box<T>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| swath_error::usage(format!("`{name}` is NULL")))
}

/// # Safety
/// `start` is null or a C string that outlives the result.
pub(crate) unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    let start = required(Some(start).filter(|start| !start.is_null()), name)?;
    // SAFETY: by this function's contract.
    utf8(unsafe { CStr::from_ptr(start) }.to_bytes(), name)
}

pub(crate) fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    let refused = |at| swath_error::usage(format!("`{name}` is not UTF-8 at byte {at}"));
    str::from_utf8(bytes).map_err(|error| refused(error.valid_up_to()))
}

/// The bytes of `count` elements of `size` bytes each. With none, `start` may be null.
///
/// # Safety
/// `start` is null, or that many bytes may be read from it while the result lives.
pub(crate) unsafe fn bytes<'a>(start: *const c_void, count: usize, size: usize, name: &str) -> Result<&'a [u8]> {
    match count.checked_mul(size).filter(|&length| isize::try_from(length).is_ok()) {
        None => Err(swath_error::usage(format!("`{name}` cannot have {count} elements"))),
        Some(0) => Ok(&[]),
        Some(length) => {
            let start = required(Some(start).filter(|start| !start.is_null()), name)?;
            // SAFETY: by this function's contract.
            Ok(unsafe { slice::from_raw_parts(start.cast(), length) })
        }
    }
}

/// A zero byte, which quoted source may hold, would cut the text short, so it is shown as `\0`.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{swath_error_get_kind, swath_error_message};

    #[test]
    fn a_panic_becomes_an_error_and_leaves_no_result() {
        let mut made: *mut u8 = ptr::dangling_mut();
        // SAFETY: `made` may be written.
        let error = unsafe { produce(&raw mut made, || panic!("planted\0here")) };
        assert!(made.is_null());
        assert!(matches!(swath_error_get_kind(error.as_deref()), swath_error_kind::SWATH_ERROR_INTERNAL));
        // SAFETY: the message lives as long as the error.
        let message = unsafe { CStr::from_ptr(swath_error_message(error.as_deref())) };
        assert_eq!(message, c"this is a bug in Swath: planted\\0here");
    }
}
