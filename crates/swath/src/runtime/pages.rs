//! Executable memory that is never writable at the same time.
//!
//! A kernel has whole pages to itself, so publishing it never disturbs code that is running. The pages are cut from
//! larger chunks, because Linux limits the number of mappings and Windows gives each at least 64 KiB. Atomic bitmaps
//! record which pages are taken, because a lock that another thread held at a `fork` would stay locked in the child for
//! ever.
//!
//! Each thread makes several pages writable and resident at once. Publishing is then a copy and one system call.
//!
//! A freed page gives its memory back at once, but its address is *retired*: another core may still hold instructions
//! from it. One `system::forget_code` frees many such addresses together, so no compilation waits for that.

#![allow(unsafe_code)]

use super::system;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::{cell::Cell, io, ptr};
use system::page_bytes;

/// The pages that one word of the bitmap covers. Larger code gets a mapping of its own.
const WORD_PAGES: usize = u64::BITS as usize;
const CHUNK_WORDS: usize = 4;
const MOST_CHUNKS: usize = 4096;
/// The most pages that a thread prepares ahead of need.
const MOST_BLANK_PAGES: usize = 16;
/// How many pages retire before their addresses are used again.
const MOST_RETIRED_PAGES: usize = 1024;

/// Each is mapped when first needed, and stays. Free pages hold no memory.
static CHUNKS: [AtomicPtr<u8>; MOST_CHUNKS] = [const { AtomicPtr::new(ptr::null_mut()) }; MOST_CHUNKS];
static TAKEN: [AtomicU64; MOST_CHUNKS * CHUNK_WORDS] = [const { AtomicU64::new(0) }; MOST_CHUNKS * CHUNK_WORDS];
/// Those of `TAKEN` that nothing owns any more, and how many pages have ever retired.
static RETIRED: [AtomicU64; MOST_CHUNKS * CHUNK_WORDS] = [const { AtomicU64::new(0) }; MOST_CHUNKS * CHUNK_WORDS];
static RETIRED_PAGES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The pages that this thread has prepared, and how many it did last time.
    static BLANK: Cell<(Option<Blank>, usize)> = const { Cell::new((None, 0)) };
}

/// Pages that are writable, and hold no code yet.
struct Blank(Pages);

/// Machine code that can be called for as long as this lives.
pub struct Pages {
    start: *mut u8,
    bytes: usize,
    /// `None` for a mapping of its own.
    claim: Option<Claim>,
}

// SAFETY: the pages never change once `publish` has returned, and any thread may free them.
unsafe impl Send for Pages {}
// SAFETY: as above.
unsafe impl Sync for Pages {}

/// Consecutive bits in one word of `TAKEN`, which retire on drop.
struct Claim {
    word: usize,
    bits: u64,
}

impl Pages {
    pub fn publish(code: &[u8]) -> io::Result<Pages> {
        let count = code.len().div_ceil(page_bytes()).max(1);
        let (blank, batch) = BLANK.try_with(Cell::take).unwrap_or_default();
        let (mut blank, batch) = match blank.filter(|blank| blank.0.bytes >= count * page_bytes()) {
            Some(blank) => (blank, batch),
            // A process that compiles one kernel pays for no more.
            None => (Blank::new(count, (2 * batch).min(MOST_BLANK_PAGES))?, (2 * batch).clamp(1, MOST_BLANK_PAGES)),
        };
        let pages = blank.0.split_off_first(count);
        // SAFETY: the pages are blank, hold at least `code.len()` bytes, and belong to this value alone.
        unsafe { system::publish(pages.start, pages.bytes, code) }?;
        let _ = BLANK.try_with(|kept| kept.set((Some(blank), batch)));
        Ok(pages)
    }

    fn split_off_first(&mut self, count: usize) -> Pages {
        let (start, bytes) = (self.start, count * page_bytes());
        (self.start, self.bytes) = (start.wrapping_add(bytes), self.bytes - bytes);
        Pages { start, bytes, claim: self.claim.as_mut().map(|claim| claim.split_off_first(count)) }
    }

    pub fn start(&self) -> *const u8 {
        self.start
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Makes a drop free the memory but not the addresses.
    pub fn reserve_for_ever(&mut self) {
        std::mem::forget(self.claim.replace(Claim { word: 0, bits: 0 }));
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.bytes == 0 {
            return;
        }
        // SAFETY: the pages belong to this value, and a call in progress would borrow it. The claim is dropped later.
        unsafe {
            system::discard(self.start, self.bytes);
            if self.claim.is_none() && system::forget_code().is_ok() {
                system::release(self.start, self.bytes);
            }
        }
    }
}

impl Blank {
    /// At least `count` pages, and up to `wanted` if they lie free behind those.
    fn new(count: usize, wanted: usize) -> io::Result<Blank> {
        let claim = Claim::take(count, wanted);
        let bytes = claim.as_ref().map_or(count, |claim| claim.bits.count_ones() as usize) * page_bytes();
        let start = claim.as_ref().map_or_else(|| system::reserve(bytes), Claim::address)?;
        let blank = Blank(Pages { start, bytes, claim });
        // SAFETY: the pages are free, and belong to this value alone.
        unsafe { system::open(start, bytes) }?;
        Ok(blank)
    }
}

impl Drop for Blank {
    fn drop(&mut self) {
        if self.0.bytes > 0 {
            // SAFETY: the pages belong to this value, which is not used again.
            unsafe { system::close(self.0.start, self.0.bytes) };
        }
    }
}

impl Claim {
    /// Takes the first free run of `count` pages, and as many free ones behind it as make `wanted`.
    fn take(count: usize, wanted: usize) -> Option<Claim> {
        let last = WORD_PAGES.checked_sub(count)?;
        let free_run = |taken: u64| {
            let free = |first: usize| ((taken >> first).trailing_zeros() as usize).min(WORD_PAGES - first);
            let first = (taken.trailing_ones() as usize..=last).find(|&first| free(first) >= count)?;
            Some(run(free(first).min(wanted.max(count))) << first)
        };
        TAKEN.iter().enumerate().find_map(|(word, taken)| {
            let before = taken.try_update(Ordering::Acquire, Ordering::Relaxed, |now| Some(now | free_run(now)?));
            Some(Claim { word, bits: free_run(before.ok()?)? })
        })
    }

    fn split_off_first(&mut self, count: usize) -> Claim {
        let bits = run(count) << self.bits.trailing_zeros();
        self.bits &= !bits;
        Claim { word: self.word, bits }
    }

    fn address(&self) -> io::Result<*mut u8> {
        let page = self.word % CHUNK_WORDS * WORD_PAGES + self.bits.trailing_zeros() as usize;
        Ok(chunk(&CHUNKS[self.word / CHUNK_WORDS])?.wrapping_add(page * page_bytes()))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        RETIRED[self.word].fetch_or(self.bits, Ordering::Release);
        let count = self.bits.count_ones() as usize;
        if RETIRED_PAGES.fetch_add(count, Ordering::Relaxed) % MOST_RETIRED_PAGES + count >= MOST_RETIRED_PAGES {
            free_retired();
        }
    }
}

/// Where a sandbox forbids `forget_code`, the addresses are never used again.
#[cold]
fn free_retired() {
    let words = RETIRED.iter().zip(&TAKEN).filter(|(retired, _)| retired.load(Ordering::Relaxed) != 0);
    let freed: Vec<_> = words.map(|(retired, taken)| (retired.swap(0, Ordering::Acquire), taken)).collect();
    if system::forget_code().is_ok() {
        for (bits, taken) in freed {
            taken.fetch_and(!bits, Ordering::Release);
        }
    }
}

/// The lowest `count` bits, which are from 1 to 64.
fn run(count: usize) -> u64 {
    u64::MAX >> (WORD_PAGES - count)
}

fn chunk(slot: &AtomicPtr<u8>) -> io::Result<*mut u8> {
    let known = slot.load(Ordering::Acquire);
    if !known.is_null() {
        return Ok(known);
    }
    let bytes = CHUNK_WORDS * WORD_PAGES * page_bytes();
    let fresh = system::reserve(bytes)?;
    if let Err(another_threads) = slot.compare_exchange(known, fresh, Ordering::AcqRel, Ordering::Acquire) {
        // SAFETY: nothing else knows of the fresh pages.
        unsafe { system::release(fresh, bytes) };
        return Ok(another_threads);
    }
    Ok(fresh)
}

#[cfg(test)]
#[cfg(any(target_os = "linux", target_os = "macos", windows))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm"))]
mod tests {
    use super::*;

    /// A function that returns `number`.
    fn code(number: u32) -> Vec<u8> {
        // ARM loads the number from behind the return.
        let words = |load: u32, ret: u32| [load, ret, number].map(u32::to_le_bytes).concat();
        match std::env::consts::ARCH {
            "aarch64" => words(0x1800_0040, 0xd65f_03c0),
            "arm" => words(0xe59f_0000, 0xe12f_ff1e),
            _ => [&[0xb8][..], &number.to_le_bytes(), &[0xc3]].concat(),
        }
    }

    fn returning(number: u32, bytes: usize) -> Pages {
        let mut code = code(number);
        code.resize(bytes.max(code.len()), 0);
        Pages::publish(&code).unwrap()
    }

    fn call(pages: &Pages) -> u32 {
        // SAFETY: `returning` made a function of this type.
        unsafe { std::mem::transmute::<*const u8, extern "C" fn() -> u32>(pages.start())() }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_hundred_thousand_kernels_with_holes_between_need_few_mappings() {
        let mappings = || std::fs::read_to_string("/proc/self/maps").unwrap();
        let mut all: Vec<_> = (0..100_000).map(|number| (number, returning(number, 6))).collect();
        assert!(mappings().lines().count() < 2000);
        all.retain(|(number, _)| number % 2 == 0);
        all.extend((0..50).map(|number| (number, returning(number, (number as usize % 5) * page_bytes() + 1))));
        assert!(mappings().lines().count() < 2000);
        assert!(!mappings().contains(" rwx"));
        assert!(all.iter().all(|(number, pages)| call(pages) == *number));
    }

    #[test]
    fn code_of_any_size_gets_whole_pages() {
        let page = page_bytes();
        let sizes = [6, page, page + 1, 5 * page, WORD_PAGES * page, WORD_PAGES * page + 1];
        for round in 0..20 {
            let all = sizes.map(|bytes| returning(round + bytes as u32, bytes));
            for (pages, bytes) in all.iter().zip(sizes) {
                assert_eq!((call(pages), pages.bytes()), (round + bytes as u32, bytes.next_multiple_of(page)));
            }
        }
    }

    #[test]
    fn another_thread_runs_new_code_at_an_old_address() {
        let (send, receive) = std::sync::mpsc::sync_channel::<(u32, Pages)>(64);
        let runner = std::thread::spawn(move || {
            let mut seen = std::collections::HashSet::new();
            let checked = receive.iter().inspect(|(number, pages)| assert_eq!(call(pages), *number));
            checked.filter(|(_, pages)| !seen.insert(pages.start().addr())).take(100).count()
        });
        // Other tests may take the addresses first.
        let _ = (0..1_000_000).try_for_each(|number| send.send((number, returning(number, 6))));
        drop(send);
        assert_eq!(runner.join().unwrap(), 100);
    }

    #[test]
    #[cfg(unix)]
    fn parent_and_child_do_not_see_each_others_code() {
        let (before, code) = (returning(1, 6), code(2));
        // SAFETY: the child only publishes and calls code, which takes no lock, and then exits at once.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let inherited = call(&before);
            drop(before);
            let own = Pages::publish(&code).map_or(0, |pages| call(&pages));
            // SAFETY: ends the child without running the parent's exit handlers.
            unsafe { libc::_exit((10 * inherited + own) as i32) }
        }
        let mut status = 0;
        // SAFETY: `status` is a place for the result.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!((libc::WEXITSTATUS(status), call(&before)), (12, 1));
    }
}
