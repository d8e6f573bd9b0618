//! What a target is: its architecture, features, tuning and lane counts.
//!
//! This crate is internal to Swath and promises no compatibility. It knows nothing of the IR, and encodes nothing.

pub mod arm;
mod feature;
mod host;
mod native;
pub mod opencl;
mod system;
mod target;
mod tuning;
pub mod x86;

pub use feature::{Feature, Features};
pub use native::{native_family, native_from_name, native_name};
pub use system::System;
pub use target::{Arch, Shape, Target, TargetError};
pub use tuning::Tuning;

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| (strsim::damerau_levenshtein(name, candidate), candidate));
    scored.min().filter(|&(distance, _)| distance <= name.len().div_ceil(3)).map(|(_, candidate)| candidate)
}
