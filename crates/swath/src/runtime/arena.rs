//! The memory that kernels allocate. A trap skips all epilogues, so each block is on a list of the thread's, and the
//! call's `Scope` frees what is left there.
//!
//! A loop whose body allocates, and keeps one array for the next iteration, does this:
//!
//! ```text
//! let start = mark();
//! loop {
//!     let (scratch, next) = (allocate(n), allocate(n));
//!     keep(next);
//!     release(start);      // frees `scratch`, and the `next` of the iteration before
//! }
//! ```

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut, Range};
use std::{cell::RefCell, marker::PhantomData, ptr::NonNull, slice, sync::Mutex};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// From this size on, the allocator may have fresh pages, which it need not clear. Smaller blocks come sooner from `alloc`.
const LARGE_BYTES: usize = 16 << 10;

/// The allocator gives the pages of such blocks back to the system, and to fault them in again takes ten times as long as
/// to clear them. So the latest that have been freed are kept, up to the larger size in all.
const SPARE_BYTES: Range<usize> = 128 << 10..32 << 20;
/// Nothing waits for the lock, so a `fork` cannot make its child hang.
static SPARE: Mutex<Vec<Allocation>> = Mutex::new(Vec::new());

/// Bytes that start at a multiple of 64.
pub struct Block {
    /// It is aligned by hand, since an aligned `alloc_zeroed` always writes its zeros.
    allocation: Option<Allocation>,
    len: usize,
}

struct Allocation(NonNull<u8>, Layout);

// SAFETY: it owns its bytes, as a `Box` does.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

/// The blocks of the calls that are in progress on a thread, from the oldest on.
struct Arena {
    entries: Vec<Entry>,
    /// Where those of the innermost call start. A host function can call another kernel.
    floor: usize,
}

struct Entry {
    block: Block,
    is_kept: bool,
}

thread_local! {
    static ARENA: RefCell<Arena> = const { RefCell::new(Arena { entries: Vec::new(), floor: 0 }) };
}

/// There is none while the thread's variables are being destroyed.
fn with_arena<T>(work: impl FnOnce(&mut Arena) -> T) -> Option<T> {
    ARENA.try_with(|arena| work(&mut arena.borrow_mut())).ok()
}

/// Lasts for one call, and frees the blocks that it has left.
pub struct Scope {
    outer_floor: usize,
    thread: PhantomData<*const ()>,
}

impl Scope {
    pub fn enter() -> Scope {
        let outer_floor = with_arena(|arena| std::mem::replace(&mut arena.floor, arena.entries.len()));
        Scope { outer_floor: outer_floor.unwrap_or(0), thread: PhantomData }
    }

    /// Moves out the call's block that starts at `address`.
    pub fn take(&self, address: usize) -> Option<Block> {
        with_arena(|Arena { entries, floor }| {
            let index = entries[*floor..].iter().rposition(|entry| entry.block.address() == address)?;
            Some(entries.remove(*floor + index).block)
        })?
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        with_arena(|arena| {
            arena.entries.truncate(arena.floor);
            arena.floor = self.outer_floor;
        });
    }
}

/// What machine code calls as it would a host function: the argument is in the first word, and the result replaces it.
pub type Import = unsafe extern "C" fn(context: usize, words: *mut u64) -> u32;

/// The function that the import `name` stands for, if it is one of the arena's.
pub fn import(name: &str) -> Option<Import> {
    macro_rules! entry {
        (|$word:ident| $work:expr) => {{
            unsafe extern "C" fn entry(_: usize, $word: *mut u64) -> u32 {
                // SAFETY: the code has a word for the argument and the result.
                unsafe { $work };
                0
            }
            Some(entry as Import)
        }};
    }
    match name {
        "swath.allocate" => entry!(|word| word.write(allocate(word.read() as usize) as u64)),
        "swath.mark" => entry!(|word| word.write(mark() as u64)),
        "swath.keep" => entry!(|word| keep(word.read() as usize)),
        "swath.release" => entry!(|word| release(word.read() as usize)),
        _ => None,
    }
}

pub fn is_used_by(code: &swath_codegen::Code) -> bool {
    code.imports.iter().any(|each| import(&each.name).is_some())
}

/// The address of so many zeros, or 0 if they cannot be had.
fn allocate(bytes: usize) -> usize {
    Block::zeroed(bytes).and_then(adopt).unwrap_or(0)
}

/// Makes `block` the current call's, and returns its address.
pub fn adopt(block: Block) -> Option<usize> {
    with_arena(|arena| {
        arena.entries.try_reserve(1).ok()?;
        Some(arena.entries.push_mut(Entry { block, is_kept: false }).block.address())
    })?
}

/// Tells the blocks that are allocated from now on from the earlier ones.
fn mark() -> usize {
    with_arena(|arena| arena.entries.len()).unwrap_or(0)
}

/// Lets the block that `address` points into, or just past, survive the next `release`.
fn keep(address: usize) {
    with_arena(|Arena { entries, floor }| {
        let holds = |entry: &&mut Entry| address.wrapping_sub(entry.block.address()) <= entry.block.len;
        entries[*floor..].iter_mut().rev().find(holds).map(|entry| entry.is_kept = true)
    });
}

/// Frees the blocks that have been allocated since `mark`, unless they are kept.
fn release(mark: usize) {
    with_arena(|Arena { entries, floor }| {
        let since = mark.clamp(*floor, entries.len());
        entries.extract_if(since.., |entry| !std::mem::take(&mut entry.is_kept)).for_each(drop);
    });
}

impl Block {
    pub fn zeroed(len: usize) -> Option<Block> {
        let layout = Block::layout(len)?;
        let spare = SPARE_BYTES.contains(&len).then(|| SPARE.try_lock().ok()).flatten().and_then(|mut spare| {
            let place = spare.iter().rposition(|it| (layout.size()..len + len / 8).contains(&it.1.size()))?;
            Some(spare.remove(place))
        });
        // SAFETY: the layout is not empty, and what the allocator has not cleared is cleared before anything reads it.
        let allocation = unsafe {
            let clear = |start: &NonNull<u8>| start.write_bytes(0, layout.size());
            match spare {
                Some(spare) => Some(spare).inspect(|spare| clear(&spare.0))?,
                None if len < LARGE_BYTES => Allocation(NonNull::new(alloc::alloc(layout)).inspect(clear)?, layout),
                None => Allocation(NonNull::new(alloc::alloc_zeroed(layout))?, layout),
            }
        };
        let block = Block { allocation: Some(allocation), len };
        block.ask_for_huge_pages();
        Some(block)
    }

    /// At least one byte follows the block, so the address past its end is in no other.
    fn layout(len: usize) -> Option<Layout> {
        Layout::array::<u8>(len.checked_add(ALIGNMENT)?).ok()
    }

    /// Most of the time that it takes to fill a large new array goes to page faults. The threshold is NumPy's.
    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if self.len >= 4 << 20 {
            // No page size is larger.
            let skipped = self.address().wrapping_neg() % (64 << 10);
            // SAFETY: the advice changes no content, and may be refused.
            unsafe { libc::madvise(self.start().add(skipped).cast(), self.len - skipped, libc::MADV_HUGEPAGE) };
        }
    }

    fn start(&self) -> *mut u8 {
        self.allocation
            .as_ref()
            .expect("only `drop` takes it")
            .0
            .as_ptr()
            .map_addr(|address| address.next_multiple_of(ALIGNMENT))
    }

    fn address(&self) -> usize {
        self.start().expose_provenance()
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the allocation has that many bytes after `start`, and they have been cleared.
        unsafe { slice::from_raw_parts(self.start(), self.len) }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(mut spare) = SPARE_BYTES.contains(&self.len).then(|| SPARE.try_lock().ok()).flatten() else { return };
        spare.extend(self.allocation.take());
        while spare.iter().map(|it| it.1.size()).sum::<usize>() > SPARE_BYTES.end {
            spare.remove(0);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_lives_until_a_release_that_does_not_keep_it() {
        let scope = Scope::enter();
        let (before, start) = (allocate(8), mark());
        let (scratch, kept) = (allocate(0), allocate(100_000));
        keep(kept + 100_000);
        release(start);
        assert!(scope.take(scratch).is_none() && mark() == start + 1);
        {
            let inner = Scope::enter();
            allocate(1);
            release(0);
            assert!(inner.take(before).is_none() && mark() == start + 1);
        }
        release(start);
        assert_eq!(mark(), start);
        let block = scope.take(before).unwrap();
        assert!(before.is_multiple_of(64) && *block == [0; 8]);
        assert_eq!(allocate(usize::MAX - 10), 0);
    }

    #[test]
    fn a_block_that_is_used_again_has_zeros() {
        for len in [1_000_000, 999_999, 950_001, 1_000_000] {
            let mut block = Block::zeroed(len).unwrap();
            assert!(block.len() == len && block.iter().all(|&byte| byte == 0));
            block.fill(1);
        }
    }
}
