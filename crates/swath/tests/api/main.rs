//! The public API, used as an embedder uses it.

mod allocator;
mod arrays;
mod binding;
mod bitcode;
mod builder;
mod cache;
mod calls;
mod denormals;
mod determinism;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm"))]
mod float_mode;
#[cfg(unix)]
mod fold;
mod guarded;
mod host;
mod limits;
mod loops;
mod numbers;
#[cfg(all(feature = "opencl", target_arch = "x86_64"))]
mod opencl;
mod parallel;
mod parallel_proof;
// An emulator cannot pass on these restrictions.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod process;
mod raw_entry;
mod records;
#[cfg(target_arch = "x86_64")]
mod registers;
mod scale;
mod specialization;
mod surface;
mod width;
#[cfg(all(windows, target_arch = "x86_64"))]
mod windows;

use std::fmt::Debug;
use swath::{ErrorKind, Function, Kernel, Module, Target};

/// The interpreter, and every target that this machine can execute.
fn targets() -> impl Iterator<Item = Target> {
    [Target::native().interpreted()].into_iter().chain(Target::all().filter(|target| target.check_executable().is_ok()))
}

/// The function `f` of `source`.
fn function(source: &str) -> Function {
    Module::parse(source).unwrap().function("f").unwrap()
}

fn kernels(function: &Function) -> impl Iterator<Item = Kernel> {
    targets().map(|target| function.clone().target(target).compile().unwrap())
}

#[track_caller]
fn check_error(result: swath::Result<impl Debug>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "expected {kind:?} with `{words}`: {error:?}");
}

fn is_full_run() -> bool {
    std::env::var_os("SWATH_FULL").is_some()
}
