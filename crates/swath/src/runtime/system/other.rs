//! Any system on which Swath only interprets. `reserve` fails, so nothing that takes pages is ever called.

use std::io;

pub const HAS_CODE_PAGES: bool = false;
pub const HOW_TO_ALLOW: &str = "";

pub fn page_bytes() -> usize {
    4096
}

pub fn reserve(_bytes: usize) -> io::Result<*mut u8> {
    Err(io::ErrorKind::Unsupported.into())
}

pub unsafe fn release(_start: *mut u8, _bytes: usize) {}

pub unsafe fn open(_start: *mut u8, _bytes: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub unsafe fn close(_start: *mut u8, _bytes: usize) {}

pub unsafe fn publish(_start: *mut u8, _bytes: usize, _code: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub unsafe fn discard(_start: *mut u8, _bytes: usize) {}

pub fn forget_code() -> io::Result<()> {
    Ok(())
}

pub struct FunctionTable;

impl FunctionTable {
    pub unsafe fn register(_base: *const u8, _table: std::ops::Range<u32>) -> io::Result<FunctionTable> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub const STACK_GUARD_BYTES: usize = 0;

pub fn stack_bounds() -> (usize, usize) {
    (0, 0)
}

pub fn stay_loaded() {}
