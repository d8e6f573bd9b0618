//! Launches: their sizes, their arguments, and what comes back.
//!
//! The host waits only for a kernel that has results or can trap, so a loop of other launches keeps the device busy.

#![allow(unsafe_code)]

use super::host::{Call, Frame, Jump, Slot};
use super::{Buffer, Stop};
use crate::plan::{EXIT_WORD, FIRST_RESULT_WORD, LOG_COUNT_WORD, LOG_ENTRIES, Launch, Parameter, TRAP_WORD};
use opencl3::kernel::Kernel;
use std::ptr;
use swath_ir::{Explanation, Printer, Value};

/// A launch must fit a 32-bit `size_t`, and a trap should end a long loop soon.
const MOST_ITEMS: u64 = 1 << 28;
/// The driver holds memory for each launch that is waiting.
const MOST_PENDING: u32 = 1024;
/// For a reduction: enough to fill a large GPU, and few enough for one work-group to join.
const MOST_GROUPS: u64 = 1024;
/// How many iterations a GPU's work item reduces in a row: few, so that neighbours still share cache lines.
const SHORT_SHARE: u64 = 4;
/// The work-groups of short loops, which would leave compute units idle otherwise.
const SMALL_GROUP: usize = 32;

/// The size of one launch, and its values for the `Parameter`s of the same names.
#[derive(Clone, Copy, Default)]
struct Size {
    groups: u64,
    group: usize,
    first: u64,
    count: u64,
    share: u64,
}

impl Call<'_> {
    pub fn serial(
        &mut self,
        frame: &mut Frame,
        kernel: usize,
        outputs: &[Value],
        exits: &[Value],
    ) -> Result<Option<Jump>, Stop> {
        let gives_results = !outputs.is_empty() || !exits.is_empty();
        let state = self.launch(frame, kernel, Size { groups: 1, group: 1, ..Size::default() }, gives_results)?;
        if let Some(index) = state.get(EXIT_WORD).filter(|_| gives_results).and_then(|number| number.checked_sub(1)) {
            let exit = exits[index as usize];
            return Ok(Some((exit, results(frame, frame.function.args(exit), &state))));
        }
        frame.set_all(outputs, results(frame, outputs, &state));
        Ok(None)
    }

    /// Runs the `for` loop `label` with a work item for each iteration.
    pub fn spread(&mut self, frame: &Frame, kernel: usize, label: Value, may_spread: bool) -> Result<(), Stop> {
        let [start, end, step] = [0, 1, 2].map(|k| frame.scalar(frame.function.arg(label, k)));
        let (trips, mut done) = (end.saturating_sub(start).div_ceil(step), 0);
        let group = self.group_size(kernel, trips);
        while done < trips {
            let count = (trips - done).min(if may_spread { MOST_ITEMS } else { 1 });
            let size =
                Size { groups: count.div_ceil(group as u64), group, first: start + done * step, count, share: 1 };
            self.launch(frame, kernel, size, false)?;
            done += count;
        }
        Ok(())
    }

    /// Runs a loop whose work items take shares of its iterations, and returns its results.
    pub fn share(
        &mut self,
        frame: &Frame,
        launch: &Launch,
        kernel: usize,
        finish: Option<usize>,
        commutes: bool,
    ) -> Result<Vec<Slot>, Stop> {
        let [start, end, step] = launch.range.map(|value| frame.scalar(value));
        let (count, device) = (end.saturating_sub(start).div_ceil(step), self.executable.device);
        if count == 0 {
            return launch.firsts.iter().map(|&first| self.get(frame, first)).collect();
        }
        // A CPU runs a group's items one after another, so more of them only add work.
        let (group, most_groups) = match (frame.scalar(launch.may_spread), device.is_cpu) {
            (0, _) => (1, 1),
            (_, true) => (self.resources.kernels[kernel].1.min(SMALL_GROUP), 8 * device.compute_units),
            _ => (self.group_size(kernel, count), MOST_GROUPS),
        };
        let groups = count.div_ceil(group as u64).min(most_groups).next_power_of_two();
        let whole_share = count.div_ceil(groups * group as u64);
        let share = if commutes && !device.is_cpu { whole_share.min(SHORT_SHARE) } else { whole_share };
        let bytes = 8 * groups as usize * self.executable.plan.kernels[kernel].result_words;
        if self.resources.partials.as_ref().is_none_or(|partials| partials.bytes() < bytes) {
            self.resources.partials = Some(Buffer::unset(device, bytes)?);
        }
        self.launch(frame, kernel, Size { groups, group, first: start, count, share }, false)?;

        let Some(finish) = finish else { return Ok(Vec::new()) };
        let group = self.resources.kernels[finish].1;
        let count = groups.min(group as u64);
        let state =
            self.launch(frame, finish, Size { groups: 1, group, first: 0, count, share: groups / count }, true)?;
        Ok(results(frame, launch.firsts, &state))
    }

    /// Some drivers compile a kernel anew for each size, so there are only two.
    fn group_size(&self, kernel: usize, items: u64) -> usize {
        let (device, largest) = (self.executable.device, self.resources.kernels[kernel].1);
        let small = if device.is_cpu { 1 } else { SMALL_GROUP };
        if items >= 2 * device.compute_units * largest as u64 { largest } else { largest.min(small) }
    }

    /// Returns the words of `state` if the host has waited for the kernel.
    fn launch(&mut self, frame: &Frame, index: usize, size: Size, gives_results: bool) -> Result<Vec<u64>, Stop> {
        let (executable, device) = (self.executable, self.executable.device);
        let kernel = &executable.plan.kernels[index];
        let mut words = Vec::new();
        for &value in &kernel.words {
            words.extend(self.get(frame, value)?.lanes().iter().flat_map(|lane| lane.to_le_bytes()));
        }
        // The driver keeps a buffer that has been released until the commands that use it have run.
        let words = (!words.is_empty()).then(|| Buffer::with_content(device, &words)).transpose()?;
        for (position, &parameter) in (0..).zip(&kernel.parameters) {
            let memory = |buffer: Option<&Buffer>| Passed::Memory(buffer.map_or(ptr::null_mut(), Buffer::handle));
            let passed = match parameter {
                Parameter::State => memory(Some(&self.resources.state)),
                Parameter::Notes => memory(Some(&self.resources.notes)),
                Parameter::Tables => memory(executable.tables.as_ref()),
                Parameter::Words => memory(words.as_ref()),
                Parameter::Partials => memory(self.resources.partials.as_ref()),
                Parameter::Scratch => Passed::Local(8 * size.group * kernel.result_words),
                Parameter::First => Passed::Bits(size.first, 8),
                Parameter::Count => Passed::Bits(size.count, 8),
                Parameter::Share => Passed::Bits(size.share, 8),
                Parameter::Scalar(value) => Passed::Bits(frame.scalar(value), frame.function.ty(value).elem().bytes()),
                Parameter::Buffer(value) | Parameter::Offset(value) => match (parameter, self.get(frame, value)?) {
                    (Parameter::Buffer(_), Slot::Pointer(buffer, _)) => Passed::Memory(buffer),
                    (_, pointer) => Passed::Bits(pointer.lanes()[0], 8),
                },
            };
            let object = &self.resources.kernels[index].0;
            // SAFETY: the plan lists the kernel's own parameters, and every buffer lives until the launch is queued.
            unsafe { passed.set(object, position) }.map_err(device.failed("take a kernel's argument"))?;
        }
        let (queue, items) = (&device.session()?.queue, size.groups as usize * size.group);
        let object = self.resources.kernels[index].0.get();
        // SAFETY: the sizes have one dimension. The kernel checks its accesses against the lengths that the caller of
        // `Executable::run` has vouched for, and `partials` and `state` have room for its results.
        unsafe { queue.enqueue_nd_range_kernel(object, 1, ptr::null(), &items, &size.group, &[]) }
            .map_err(device.failed(format_args!("launch `{}`", kernel.name)))?;
        self.pending += 1;
        if kernel.prints {
            self.print_log()?;
        }
        if kernel.can_trap || gives_results {
            return self.read_state(FIRST_RESULT_WORD + kernel.result_words);
        }
        if self.pending >= MOST_PENDING {
            self.settle()?;
        }
        Ok(Vec::new())
    }

    fn read_state(&mut self, words: usize) -> Result<Vec<u64>, Stop> {
        let state = read_words(&self.resources.state, words)?;
        self.pending = 0;
        let Some(index) = state[TRAP_WORD].checked_sub(1) else { return Ok(state) };
        self.resources.state.write(&[0; 8])?;
        let (plan, (cause, pos)) = (&self.executable.plan, self.executable.plan.traps[index as usize]);
        let notes = read_words(&self.resources.notes, LOG_COUNT_WORD)?;
        self.resources.notes.write(&[0; 8])?;
        // Work items that meet different traps at once may each have won one of the two buffers.
        let details = if notes[0] == index + 1 { &notes[1..] } else { &[] };
        Err(Stop::Trap(cause.kind, pos, Explanation::new(cause, plan.module.message(cause), details)))
    }

    /// Prints what the last launch has logged, in the order of its work items.
    fn print_log(&mut self) -> Result<(), Stop> {
        let notes = &mut self.resources.notes;
        let mut head = read_words(notes, LOG_COUNT_WORD + 1)?;
        let count = std::mem::take(&mut head[LOG_COUNT_WORD]) as usize;
        let mut words = read_words(notes, head.len() + 2 * count.min(LOG_ENTRIES))?;
        notes.write(&head.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())?;
        let entries: &mut [[u64; 2]] = words[head.len()..].as_chunks_mut().0;
        entries.sort_by_key(|[tag, _]| tag / 2);
        for own in entries.chunk_by(|[one, _], [other, _]| one / 2 == other / 2) {
            let mut printer = Printer::default();
            own.iter().for_each(|&[tag, word]| printer.take(tag % 2 == 1, word));
        }
        if count > LOG_ENTRIES {
            eprintln!("`dbg!` has printed more in one launch than the device's log holds, and the rest is left out");
        }
        Ok(())
    }

    /// Waits until the device has run all launches.
    pub fn settle(&mut self) -> Result<(), Stop> {
        let device = self.executable.device;
        if std::mem::take(&mut self.pending) > 0 {
            device.session()?.queue.finish().map_err(device.failed("run a kernel"))?;
        }
        Ok(())
    }
}

enum Passed {
    /// A number of this many bytes.
    Bits(u64, u32),
    Memory(opencl3::types::cl_mem),
    /// This many bytes of local memory.
    Local(usize),
}

impl Passed {
    /// # Safety
    /// The kernel's parameter at `position` is of this kind, and a buffer is alive.
    unsafe fn set(self, kernel: &Kernel, position: u32) -> opencl3::Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Passed::Bits(bits, 1) => kernel.set_arg(position, &(bits as u8)),
                Passed::Bits(bits, 2) => kernel.set_arg(position, &(bits as u16)),
                Passed::Bits(bits, 4) => kernel.set_arg(position, &(bits as u32)),
                Passed::Bits(bits, _) => kernel.set_arg(position, &bits),
                Passed::Memory(buffer) => kernel.set_arg(position, &buffer),
                Passed::Local(bytes) => kernel.set_arg_local_buffer(position, bytes),
            }
        }
    }
}

/// The first `count` words of `buffer`.
fn read_words(buffer: &Buffer, count: usize) -> Result<Vec<u64>, Stop> {
    let mut bytes = vec![0; 8 * count];
    buffer.read(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
}

/// The results in `state`, which have the types of `values`.
fn results(frame: &Frame, values: &[Value], state: &[u64]) -> Vec<Slot> {
    let mut words = state.iter().skip(FIRST_RESULT_WORD).copied();
    let result = |&value: &Value| Slot::Lanes(words.by_ref().take(frame.function.ty(value).lanes() as usize).collect());
    values.iter().map(result).collect()
}
