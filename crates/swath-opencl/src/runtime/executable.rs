//! A plan whose program has been built for a device.

#![allow(unsafe_code)]

use super::fork::{self, Owned};
use super::host::Call;
use super::{Buffer, Device, DriverError, Stop};
use crate::plan::{FIRST_RESULT_WORD, LOG_COUNT_WORD, LOG_ENTRIES, Plan};
use crate::{Line, Source};
use opencl3::kernel::Kernel;
use std::sync::{Mutex, PoisonError};

/// Large enough to fill any GPU's compute units, and allowed by most.
const LARGEST_GROUP: usize = 256;
/// A CPU's driver keeps the arrays of a whole work-group on one thread's stack.
const GROUP_PRIVATE_BYTES: u64 = 256 << 10;
/// Half of the local memory that every device has.
const GROUP_LOCAL_BYTES: usize = 16 << 10;

pub struct Executable {
    pub(super) plan: Plan,
    pub device: &'static Device,
    pub(super) tables: Option<Buffer>,
    /// A kernel object holds its arguments, so calls take turns.
    resources: Mutex<Resources>,
}

pub(super) struct Resources {
    /// For each kernel of the plan: its object, and the size of its work-groups, which is a power of two.
    pub kernels: Vec<(Owned<Kernel>, usize)>,
    pub state: Buffer,
    pub notes: Buffer,
    /// The results of work-groups. It grows on demand.
    pub partials: Option<Buffer>,
}

/// For a parameter of lowered IR.
pub enum Argument<'a> {
    Scalar(u64),
    Memory(&'a Buffer),
}

impl Executable {
    /// Builds `source`, which has the kernels of `plan`.
    pub fn new(source: &Source, plan: Plan, device: &'static Device) -> Result<Executable, DriverError> {
        let text = || source.lines().map(|Line { text, .. }| text + "\n").collect();
        let program = (!plan.kernels.is_empty()).then(|| device.program(text(), &source.options())).transpose()?;
        let mut kernels = Vec::new();
        for (kernel, program) in plan.kernels.iter().zip(program.iter().cycle()) {
            let object = Kernel::create(program, &kernel.name).map_err(device.failed("load a kernel"))?;
            let limits = [
                object.get_work_group_size(device.id.id()).map_err(device.failed("describe a kernel"))?,
                device.largest_group,
                (GROUP_PRIVATE_BYTES / kernel.private_bytes.max(1)) as usize,
                GROUP_LOCAL_BYTES / (8 * kernel.result_words.max(1)),
            ];
            let group = 1 << limits.into_iter().fold(LARGEST_GROUP, usize::min).max(1).ilog2();
            kernels.push((Owned::new(object), group));
        }
        let words = FIRST_RESULT_WORD + plan.kernels.iter().map(|kernel| kernel.result_words).max().unwrap_or(0);
        let state = Buffer::with_content(device, &vec![0; 8 * words])?;
        let log_words = if plan.kernels.iter().any(|kernel| kernel.prints) { 2 * LOG_ENTRIES } else { 0 };
        let notes = Buffer::with_content(device, &vec![0; 8 * (LOG_COUNT_WORD + 1 + log_words)])?;
        let has_tables = !plan.tables.starts.is_empty();
        let tables = has_tables.then(|| Buffer::with_content(device, &plan.tables.bytes)).transpose()?;
        Ok(Executable {
            plan,
            device,
            tables,
            resources: Mutex::new(Resources { kernels, state, notes, partials: None }),
        })
    }

    /// Calls the function, and returns its results once the device has finished.
    ///
    /// # Safety
    /// The arguments fit the entry's parameters. Each buffer is on this device and as long as its length says, and
    /// nothing else uses one that is written. A device may share the host's memory, so the kernels' checks rely on
    /// that.
    pub unsafe fn run(&self, arguments: &[Argument], is_cancelled: fn() -> bool) -> Result<Vec<u64>, Stop> {
        fork::claim_driver()?;
        let mut resources = self.resources.lock().unwrap_or_else(PoisonError::into_inner);
        let mut call = Call::new(self, &mut resources, is_cancelled);
        let results = call.run(arguments);
        call.settle()?;
        results
    }

    pub fn bytes(&self) -> usize {
        self.plan.bytes()
    }
}
