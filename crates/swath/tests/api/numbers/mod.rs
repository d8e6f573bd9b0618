//! 16-bit floats against the `half` crate, and 128-bit integers against Rust's.

mod halves;
mod wide;

use swath::{Function, Kernel, Target};

/// Also on ARM, interpreted, where division takes another path, and on an OpenCL device if there is one.
fn kernels(function: &Function) -> Vec<Kernel> {
    let arm = "interp:armv7".parse().unwrap();
    let device = Some(Target::opencl()).filter(|target| target.check_executable().is_ok());
    crate::targets()
        .chain([arm])
        .chain(device)
        .map(|target| function.clone().target(target).compile().unwrap())
        .collect()
}
