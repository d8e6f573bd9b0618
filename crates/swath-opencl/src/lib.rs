//! Swath's OpenCL back end: lowered IR becomes OpenCL C 1.2, and a runtime builds and launches that.
//!
//! This crate is internal to Swath and promises no compatibility. It knows nothing of the CPU back ends.
//!
//! Only the host can start a kernel, so a function with `#[parallel]` loops is shared out (`partition`). The host
//! follows its control flow and computes its scalars; each loop is a kernel of many work items; and each run of code
//! between the loops that touches memory is a kernel of one. Keeping all serial code on the device, as a kernel that
//! asks for each launch, would cost the commonest function, some checks and one loop, three launches instead of one.

mod c;
mod partition;
mod plan;
mod runtime;
mod survey;

pub use c::{Line, Source};
pub use plan::{Capabilities, Plan};
pub use runtime::{Argument, Buffer, Device, DriverError, Executable, Stop};
