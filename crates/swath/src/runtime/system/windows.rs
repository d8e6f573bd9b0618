//! Windows on x86-64. Free pages are reserved but not committed.
//!
//! Control Flow Guard needs nothing: all of a page that becomes executable is a valid target.

use std::{io, ops::Range, ptr};
use windows_sys::Win32::Foundation::ERROR_DYNAMIC_CODE_BLOCKED;
use windows_sys::Win32::System::Diagnostics::Debug::{
    FlushInstructionCache, IMAGE_RUNTIME_FUNCTION_ENTRY, RtlAddFunctionTable, RtlDeleteFunctionTable,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_READWRITE, VirtualAlloc, VirtualFree,
    VirtualProtect,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetCurrentThreadStackLimits};

pub const HAS_CODE_PAGES: bool = true;

/// What to do where the system forbids them.
pub const HOW_TO_ALLOW: &str = "switch off Arbitrary Code Guard for the program";

pub fn page_bytes() -> usize {
    4096
}

pub fn reserve(bytes: usize) -> io::Result<*mut u8> {
    // SAFETY: a new reservation at an address of the system's choice affects no other memory.
    let start = unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_READWRITE) };
    checked(!start.is_null()).map(|()| start.cast())
}

pub unsafe fn release(start: *mut u8, _bytes: usize) {
    // SAFETY: the caller owns the pages, which are a whole reservation.
    unsafe { VirtualFree(start.cast(), 0, MEM_RELEASE) };
}

pub unsafe fn open(start: *mut u8, bytes: usize) -> io::Result<()> {
    // SAFETY: the caller owns the pages.
    checked(!unsafe { VirtualAlloc(start.cast(), bytes, MEM_COMMIT, PAGE_READWRITE) }.is_null())
}

/// `discard` follows, and does it all.
pub unsafe fn close(_start: *mut u8, _bytes: usize) {}

pub unsafe fn publish(start: *mut u8, bytes: usize, code: &[u8]) -> io::Result<()> {
    // SAFETY: the caller owns the pages, which are writable and hold at least `code.len()` bytes.
    unsafe {
        start.copy_from_nonoverlapping(code.as_ptr(), code.len());
        checked(VirtualProtect(start.cast(), bytes, PAGE_EXECUTE_READ, &mut 0) != 0)?;
        checked(FlushInstructionCache(GetCurrentProcess(), start.cast(), bytes) != 0)
    }
}

pub unsafe fn discard(start: *mut u8, bytes: usize) {
    // SAFETY: the caller owns the pages.
    unsafe { VirtualFree(start.cast(), bytes, MEM_DECOMMIT) };
}

/// An x86 core sees new code by itself.
pub fn forget_code() -> io::Result<()> {
    Ok(())
}

/// Exceptions, `longjmp`, debuggers and profilers cannot pass a function that Windows has no entry for. It holds the
/// address of the entries.
pub struct FunctionTable(Option<usize>);

impl FunctionTable {
    /// # Safety
    /// `table` is where the entries lie, counted from `base` as their own offsets are. That memory outlives the result.
    pub unsafe fn register(base: *const u8, table: Range<u32>) -> io::Result<FunctionTable> {
        if table.is_empty() {
            return Ok(FunctionTable(None));
        }
        let entries = base.wrapping_add(table.start as usize).cast::<IMAGE_RUNTIME_FUNCTION_ENTRY>();
        let count = table.len() / size_of::<IMAGE_RUNTIME_FUNCTION_ENTRY>();
        // SAFETY: by this function's contract.
        let is_added = unsafe { RtlAddFunctionTable(entries, count as u32, base.addr() as u64) } != 0;
        if is_added {
            Ok(FunctionTable(Some(entries.expose_provenance())))
        } else {
            Err(io::ErrorKind::OutOfMemory.into())
        }
    }
}

impl Drop for FunctionTable {
    fn drop(&mut self) {
        if let Some(entries) = self.0 {
            // SAFETY: `register` has added this table, and nothing else deletes it.
            unsafe { RtlDeleteFunctionTable(ptr::with_exposed_provenance(entries)) };
        }
    }
}

/// Three guard pages and the last page, and what Rust's threads set aside for reporting an overflow.
pub const STACK_GUARD_BYTES: usize = 36 << 10;

pub fn stack_bounds() -> (usize, usize) {
    let (mut low, mut high) = (0, 0);
    // SAFETY: it only writes the two numbers.
    unsafe { GetCurrentThreadStackLimits(&mut low, &mut high) };
    (low, high - low)
}

/// A host unloads a plug-in whether or not threads are still running its code.
pub fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is only an address within the library, and the handle needs no closing.
    unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut ptr::null_mut()) };
}

fn checked(has_succeeded: bool) -> io::Result<()> {
    if has_succeeded {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    let is_forbidden = error.raw_os_error() == Some(ERROR_DYNAMIC_CODE_BLOCKED as i32);
    Err(if is_forbidden { io::Error::new(io::ErrorKind::PermissionDenied, error) } else { error })
}
