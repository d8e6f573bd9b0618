//! OpenCL devices, and memory that stays on them. This module needs the feature `opencl`.
//!
//! A kernel for [`Target::opencl`](crate::Target::opencl) is called like any other. Its slices are then copied to the
//! device and back in each call, unless they are [`Buffer`]s:
//!
//! ```
//! use swath::opencl::Device;
//!
//! let Ok(device) = Device::preferred() else { return Ok(()) };
//! let module = swath::Module::parse(
//!     "fn halve(xs: &mut [f32]) { #[parallel] for i in 0..xs.len() { xs[i] *= 0.5; } }",
//! )?;
//! let halve = module.function("halve")?.options(swath::Options::new().device(device)).compile()?;
//! let mut xs = device.upload(&[8.0f32, 20.0])?;
//! halve.call::<()>(&mut xs)?;
//! halve.call::<()>(&mut xs)?;
//! assert_eq!(xs.to_vec()?, [2.0, 5.0]);
//! # Ok::<(), swath::Error>(())
//! ```

mod buffer;
mod device;

pub use buffer::Buffer;
pub use device::Device;

use crate::{Error, Function, Result, on_device, runtime::stack};

/// One OpenCL C program with the kernels of all `functions`, and their source lines as comments. It needs no device.
pub fn source<'a>(functions: impl IntoIterator<Item = &'a Function>) -> Result<String> {
    let functions: Vec<&Function> = functions.into_iter().collect();
    match functions.iter().find(|function| !function.options.target.is_opencl()) {
        Some(other) => {
            Err(Error::usage(format!("OpenCL C is for the target `opencl`, not `{}`", other.options.target)))
        }
        None => stack::with_room(|| Ok(on_device::listing(&functions)?.to_string())),
    }
}

pub(crate) fn driver_error(error: swath_opencl::DriverError) -> Error {
    Error::unavailable(error.to_string())
}
