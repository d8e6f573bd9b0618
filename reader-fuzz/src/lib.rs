//! What the fuzzers in `bin/` share. `docs/fuzzing.md` says how to run them.

pub mod kernels;
pub mod seeds;
pub mod words;

use fastrand::Rng;

/// The choices that an input leaves open, such as the target. An input always gets the same, so a find can be repeated.
pub fn choices(input: &[u8]) -> Rng {
    Rng::with_seed(crc32fast::hash(input).into())
}
