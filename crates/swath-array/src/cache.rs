//! The store of kernels.

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;

const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// Keeps a `V`, such as an `Option<Kernel>`, for each of the 4,096 keys that were used last.
///
/// A key counts as all that its [`Hash`] writes. So it may borrow, but it must leave nothing out.
pub struct Cache<V> {
    entries: LruCache<Box<[u64]>, V, FxBuildHasher>,
    key: Recorder,
}

struct Recorder(Vec<u64>);

impl<V: Default> Cache<V> {
    /// The value for `key`, which starts as the default.
    pub fn entry(&mut self, key: &impl Hash) -> &mut V {
        self.key.0.clear();
        key.hash(&mut self.key);
        if self.entries.get(&self.key.0[..]).is_none() {
            self.entries.put(self.key.0[..].into(), V::default());
        }
        self.entries.iter_mut().next().expect("the last one used comes first").1
    }
}

impl<V> Default for Cache<V> {
    fn default() -> Cache<V> {
        let mut entries = LruCache::unbounded_with_hasher(FxBuildHasher);
        entries.resize(CAPACITY);
        Cache { entries, key: Recorder(Vec::new()) }
    }
}

impl Hasher for Recorder {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let (whole, rest) = bytes.as_chunks();
        self.0.extend(whole.iter().map(|&bytes| u64::from_ne_bytes(bytes)));
        self.0.extend((!rest.is_empty()).then(|| word(rest) | (rest.len() as u64) << 56));
    }

    fn finish(&self) -> u64 {
        unreachable!("the words themselves are the key")
    }
}
