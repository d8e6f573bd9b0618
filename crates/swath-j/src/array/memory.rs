//! Memory for arrays.
//!
//! A fresh page costs a fault and a zero-fill, which is more than a kernel spends on it, so freed blocks are kept and
//! handed out again as they are. Linux grants more memory than it has and kills the process that touches it, so
//! requests are also compared with what is available.

use crate::error::{Result, ensure};
use crate::{Error, ErrorKind};
use memmap2::MmapMut;
use std::cell::{Cell, RefCell};
use std::{fs, path::Path};

/// Blocks of this size or more are mapped.
const LARGE: usize = 16 << 10;
/// A vector that straddles two of these is slow.
const CACHE_LINE: usize = 64;
const KEPT_BLOCKS: usize = 8;
const KEPT_BYTES: usize = 1 << 30;
/// Asking the system takes microseconds, so it is done once for this many bytes.
const UNCHECKED_BYTES: usize = 32 << 20;

thread_local! {
    /// Freed blocks, the oldest first. The small ones have a list of their own, so that they push out no large one.
    static KEPT: RefCell<[Vec<Block>; 2]> = const { RefCell::new([Vec::new(), Vec::new()]) };
    static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static UNCHECKED: Cell<usize> = const { Cell::new(0) };
}

/// Bytes that begin at a cache line.
pub enum Block {
    /// The words, and how many of them come before that line.
    Heap(Box<[u64]>, usize),
    Mapped(MmapMut),
}

impl Block {
    /// At least `bytes` bytes, with arbitrary contents.
    pub fn new(bytes: usize) -> Result<Block> {
        check_limit(bytes)?;
        let reused = KEPT.with_borrow_mut(|kept| {
            let kept = &mut kept[usize::from(bytes >= LARGE)];
            let fits = |block: &Block| (bytes..=bytes + bytes / 4 + CACHE_LINE).contains(&block.bytes().len());
            kept.iter().rposition(fits).map(|at| kept.remove(at))
        });
        if let Some(block) = reused {
            return Ok(block);
        }
        claim(bytes)?;
        if bytes < LARGE {
            let words: Box<[u64]> = vec![0; (bytes + CACHE_LINE - 8).div_ceil(8)].into();
            let skipped = words.as_ptr().addr().wrapping_neg() % CACHE_LINE / 8;
            return Ok(Block::Heap(words, skipped));
        }
        // Rounding up lets an array that grows by steps use the same blocks again.
        let rounded = bytes.next_multiple_of(bytes.next_power_of_two() / 16);
        let map = MmapMut::map_anon(rounded).map_err(|_| refused(bytes))?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Block::Mapped(map))
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Block::Heap(words, skipped) => bytemuck::cast_slice(&words[*skipped..]),
            Block::Mapped(map) => map,
        }
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Block::Heap(words, skipped) => bytemuck::cast_slice_mut(&mut words[*skipped..]),
            Block::Mapped(map) => map,
        }
    }

    /// Frees it, or keeps it for the next array of about its size.
    pub fn recycle(self) {
        let is_large = matches!(self, Block::Mapped(_));
        // While the thread is ending there is nowhere to keep it.
        let _ = KEPT.try_with(|kept| {
            let kept = &mut kept.borrow_mut()[usize::from(is_large)];
            kept.push(self);
            let bytes = |kept: &[Block]| kept.iter().map(|block| block.bytes().len()).sum::<usize>();
            while kept.len() > KEPT_BLOCKS || is_large && bytes(kept) > KEPT_BYTES {
                kept.remove(0);
            }
        });
    }
}

impl Default for Block {
    fn default() -> Block {
        Block::Heap(Box::default(), 0)
    }
}

/// Does `work` with no more than `bytes` for any one array or table.
#[inline]
pub fn with_limit<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let outer = LIMIT.replace(bytes.min(LIMIT.get()));
    let result = work();
    LIMIT.set(outer);
    result
}

fn check_limit(bytes: usize) -> Result<()> {
    ensure!(bytes <= LIMIT.get(), Limit, "{bytes} bytes are needed for one array, and the limit is {}", LIMIT.get());
    Ok(())
}

/// An empty vector with room for `count` elements.
pub fn scratch<T>(count: usize) -> Result<Vec<T>> {
    let (mut vector, bytes) = (Vec::new(), count.saturating_mul(size_of::<T>()));
    claim(bytes)?;
    vector.try_reserve_exact(count).map_err(|_| refused(bytes))?;
    Ok(vector)
}

/// A vector of `count` copies of `value`.
pub fn filled<T: Clone>(count: usize, value: T) -> Result<Vec<T>> {
    let mut vector = scratch(count)?;
    vector.resize(count, value);
    Ok(vector)
}

/// Checks that the system has `bytes` more to give.
pub fn claim(bytes: usize) -> Result<()> {
    check_limit(bytes)?;
    let unchecked = UNCHECKED.get().saturating_add(bytes);
    if unchecked < UNCHECKED_BYTES {
        UNCHECKED.set(unchecked);
        return Ok(());
    }
    UNCHECKED.set(0);
    let needed = (bytes as u64).saturating_add(2 * UNCHECKED_BYTES as u64);
    if available().is_some_and(|available| available < needed) {
        KEPT.take();
        let left = available().unwrap_or(0);
        ensure!(left >= needed, OutOfMemory, "{} MiB are needed, and {} MiB are available", needed >> 20, left >> 20);
    }
    Ok(())
}

pub fn refused(bytes: usize) -> Error {
    ErrorKind::OutOfMemory.because(format!("the system refused {} MiB", bytes.div_ceil(1 << 20)))
}

/// What Linux can give this process before it kills something.
fn available() -> Option<u64> {
    let system = fs::read_to_string("/proc/meminfo").ok()?;
    let system = (field(&system, "MemAvailable:")? + field(&system, "SwapFree:").unwrap_or(0)) * 1024;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    Some(group_room(Path::new("/sys/fs/cgroup"), &groups).fold(system, u64::min))
}

/// The room under each limit of the control groups that `/proc/self/cgroup` lists, and of their ancestors.
fn group_room(root: &Path, groups: &str) -> impl Iterator<Item = u64> {
    const VERSIONS: [(&str, &str, [&str; 3]); 2] = [
        ("::/", "", ["memory.max", "memory.current", "inactive_file"]),
        (":memory:/", "memory", ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"]),
    ];
    VERSIONS.iter().flat_map(move |&(marker, mount, [limit, usage, reclaimable])| {
        let group = groups.lines().find_map(|line| Some(Path::new(line.split_once(marker)?.1)));
        group.into_iter().flat_map(Path::ancestors).filter_map(move |group| {
            let read = |file: &str| fs::read_to_string(root.join(mount).join(group).join(file)).ok();
            let number = |file: &str| read(file)?.trim().parse::<u64>().ok();
            let (limit, usage) = (number(limit)?, number(usage)?);
            let cache = read("memory.stat").and_then(|stat| field(&stat, reclaimable)).unwrap_or(0);
            Some(limit.saturating_sub(usage.saturating_sub(cache)))
        })
    })
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_block_is_used_again() {
        let mut block = Block::new(1 << 20).unwrap();
        block.bytes_mut()[7] = 42;
        block.recycle();
        assert_eq!(Block::new((1 << 20) - 100).unwrap().bytes()[7], 42);
    }

    #[test]
    fn the_limits_of_enclosing_control_groups_count() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            ("jobs/memory.max", "1000\n"),
            ("jobs/memory.current", "700\n"),
            ("jobs/memory.stat", "anon 500\ninactive_file 200\n"),
            ("jobs/one/memory.max", "max\n"),
            ("jobs/one/memory.current", "100\n"),
            ("memory/memory.limit_in_bytes", "90\n"),
            ("memory/memory.usage_in_bytes", "30\n"),
        ];
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(group_room(root.path(), "0::/jobs/one\n").collect::<Vec<_>>(), [500]);
        assert_eq!(group_room(root.path(), "4:memory:/container\n").collect::<Vec<_>>(), [60]);
    }
}
