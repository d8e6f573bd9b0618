//! Runs plans on a device, through a driver that is loaded when it is first needed.

mod buffer;
mod device;
mod executable;
mod fork;
mod host;
mod launch;

pub use buffer::Buffer;
pub use device::Device;
pub use executable::{Argument, Executable};

use opencl3::error_codes::ClError;
use std::fmt;
use swath_ir::{Explanation, Pos, TrapKind};

/// What the driver could not do.
#[derive(Clone, Debug)]
pub struct DriverError(String);

/// Why a call gave no result.
#[derive(Debug)]
pub enum Stop {
    Trap(TrapKind, Pos, Explanation),
    Driver(DriverError),
}

impl From<DriverError> for Stop {
    fn from(error: DriverError) -> Stop {
        Stop::Driver(error)
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Device {
    /// Turns the driver's code into an error that says what was attempted.
    fn failed(&self, attempt: impl fmt::Display) -> impl FnOnce(ClError) -> DriverError {
        move |code| DriverError(format!("the OpenCL device {} could not {attempt}: {code}", self.name))
    }
}
