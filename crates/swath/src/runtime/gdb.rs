//! Tells a debugger of compiled kernels, through GDB's "JIT compilation interface".
//!
//! The process has a list of ELF files in memory. A debugger finds it by name, and has a breakpoint in a function that is
//! called after each change.

use crate::{Function, perf};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use swath_codegen::Code;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *mut u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    // This keeps the call, and the stores before it.
    std::hint::black_box(&raw const __jit_debug_descriptor);
}

/// Guards the descriptor and the links of its entries.
static LIST: Mutex<()> = Mutex::new(());

/// While it lives, the list has its entry. It must go before the code does.
pub struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is used only under the lock.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Registration {}

impl Registration {
    /// `code` is that of `function` or of one of its tasks, and its `bytes` are loaded at `address`.
    #[cold]
    pub fn new(function: &Function, code: &Code, address: usize) -> Registration {
        let locate = |pos| {
            let place = function.module.program().locate(pos).filter(|place| !place.file.is_empty())?;
            Some((perf::printable(place.file), place.line))
        };
        let mut file =
            swath_codegen::debugger_file(code, address as u64, perf::names(function, &code.functions), &locate);
        let (next, previous, size) = (null_mut(), null_mut(), file.len() as u64);
        let entry = Box::into_raw(Box::new(Entry { next, previous, file: file.as_mut_ptr(), size }));
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and each entry of the list is alive.
        unsafe {
            (*entry).next = __jit_debug_descriptor.first;
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
            __jit_debug_descriptor.first = entry;
            announce(ADDED, entry);
        }
        Registration { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and each entry of the list is alive. This one came from a box, and leaves the list.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            announce(REMOVED, self.entry);
            drop(Box::from_raw(self.entry));
        }
    }
}

/// # Safety
/// The lock is held.
unsafe fn announce(action: u32, entry: *mut Entry) {
    // SAFETY: by this function's contract.
    unsafe { (__jit_debug_descriptor.action, __jit_debug_descriptor.changed) = (action, entry) };
    __jit_debug_register_code();
}
