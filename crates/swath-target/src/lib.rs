//! What a target is: its architecture, features, tuning and lane counts.
//!
//! This crate is internal to Swath and promises no compatibility. It knows nothing of the IR, and encodes nothing.

pub mod arm;
mod feature;
mod host;
pub mod opencl;
mod target;
mod tuning;
pub mod x86;

pub use feature::{Feature, Features};
pub use target::{Arch, Shape, Target, TargetError};
pub use tuning::Tuning;

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| (strsim::damerau_levenshtein(name, candidate), candidate));
    scored.min().filter(|&(distance, _)| distance <= name.len().div_ceil(3)).map(|(_, candidate)| candidate)
}

/// How the IR's text spells the instruction, with its immediate, that a `native` names.
pub fn native_name(imm: u64) -> String {
    let of_x86 = x86::Native::from_imm(imm).map(|(native, immediate)| (native.to_string(), immediate));
    match of_x86.or_else(|| arm::Native::from_imm(imm).map(|(native, immediate)| (native.to_string(), immediate))) {
        Some((native, 0)) => native,
        Some((native, immediate)) => format!("{native}.{immediate}"),
        None => opencl::builtin_name(imm).map_or_else(|| imm.to_string(), |name| format!("cl_{name}")),
    }
}

/// Undoes `native_name`.
pub fn native_from_name(text: &str) -> Option<u64> {
    let (name, immediate) = text.split_once('.').unwrap_or((text, "0"));
    let immediate = immediate.parse().ok()?;
    let of_x86 = x86::Native::from_name(name).map(|native| native.imm(immediate));
    let of_arm = || Some(arm::Native::from_name(name)?.imm(immediate));
    opencl::builtin_from_text(text).or(of_x86).or_else(of_arm)
}
