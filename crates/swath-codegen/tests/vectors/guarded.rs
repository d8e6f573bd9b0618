//! Memory between two unmapped pages, and calls of machine code.

#![allow(unsafe_code)]

use std::{ptr, slice};

pub const PAGE: usize = 4096;

/// Whole pages, of which any access past either end faults.
pub struct Guarded {
    start: *mut u8,
    len: usize,
}

impl Guarded {
    pub fn new(content: &[u8]) -> Guarded {
        let (len, flags) = (content.len().next_multiple_of(PAGE), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping overlaps nothing, and the pages that are opened and filled lie inside it.
        unsafe {
            let mapping = libc::mmap(ptr::null_mut(), len + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            let start = mapping.byte_add(PAGE);
            assert_eq!(libc::mprotect(start, len, libc::PROT_READ | libc::PROT_WRITE), 0);
            start.cast::<u8>().copy_from_nonoverlapping(content.as_ptr(), content.len());
            Guarded { start: start.cast(), len }
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are mapped and writable for as long as `self` lives.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing borrows it any more.
        unsafe { libc::munmap(self.start.sub(PAGE).cast(), self.len + 2 * PAGE) };
    }
}

/// Runs the code of a function that takes three pointers.
pub fn call(code: &[u8], [a, b, c]: [&mut Guarded; 3]) -> u32 {
    let pages = Guarded::new(code);
    // SAFETY: the code has this signature, and the interpreter has run the same function on buffers of these sizes.
    unsafe {
        assert_eq!(libc::mprotect(pages.start.cast(), pages.len, libc::PROT_READ | libc::PROT_EXEC), 0);
        let entry: extern "C" fn(*mut u8, *mut u8, *mut u8) -> u32 = std::mem::transmute(pages.start);
        entry(a.start, b.start, c.start)
    }
}
