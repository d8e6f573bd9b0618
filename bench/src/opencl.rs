//! The examples on an OpenCL device, beside kernels that are written by hand.
//!
//! All times are by the wall clock, from the call until the device has finished, so Swath's include its host's work.

use std::ptr;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{self, CL_DEVICE_TYPE_ALL};
use opencl3::kernel::Kernel;
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use swath::opencl::{Buffer, Device};
use swath::{Arg, Element, Module, Options, Value};

use crate::table::{Table, figure};

/// A slow device takes fewer rounds.
const TIME_FOR_EACH: Duration = Duration::from_secs(5);

struct Case<T> {
    name: &'static str,
    source: &'static str,
    /// The lengths of the `&mut` slices, which come first.
    outputs: Vec<usize>,
    inputs: Vec<Vec<T>>,
    scalars: Vec<Value>,
    /// The hand-written kernel's work items, in two dimensions.
    items: [usize; 2],
}

/// Seconds, for Swath and then for the hand-written kernel.
struct Times {
    kernel: [f64; 2],
    transfer: [f64; 2],
}

pub fn race(rounds: usize) -> Result<Table> {
    const OPTIONS: usize = 4_000_000;
    let device = Device::preferred()?;
    let side = if device.kind() == "gpu" { 2048 } else { 512 };
    let random = |count: usize, low: f32, high: f32| (0..count).map(|_| low + (high - low) * fastrand::f32()).collect();
    fastrand::seed(1);
    let black_scholes = Case::<f32> {
        name: "black_scholes",
        source: include_str!("../../examples/black_scholes.swath"),
        outputs: vec![OPTIONS; 2],
        inputs: [(5.0, 30.0), (1.0, 100.0), (0.25, 10.0)].map(|(low, high)| random(OPTIONS, low, high)).into(),
        scalars: vec![0.02f32.into(), 0.3f32.into()],
        items: [OPTIONS, 1],
    };
    let mandelbrot = Case::<u32> {
        name: "mandelbrot",
        source: include_str!("../../examples/mandelbrot.swath"),
        outputs: vec![side * side],
        inputs: Vec::new(),
        scalars: vec![side.into(), 256u32.into()],
        items: [side; 2],
    };
    let matrix_product = Case::<f32> {
        name: "matrix_product",
        source: include_str!("../../examples/matrix_product.swath"),
        outputs: vec![side * side],
        inputs: vec![random(side * side, -1.0, 1.0), random(side * side, -1.0, 1.0)],
        scalars: vec![side.into(); 3],
        items: [side; 2],
    };
    let hand = Hand::open(device)?;
    let rows = [
        black_scholes.race(device, &hand, rounds)?,
        mandelbrot.race(device, &hand, rounds)?,
        matrix_product.race(device, &hand, rounds)?,
    ];

    let caption =
        format!("{device} ({}), in ms. The ratio is the hand-written kernel's time over Swath's.", device.platform());
    let names = [
        format!("Black-Scholes, {OPTIONS} options"),
        format!("Mandelbrot, {side}²"),
        format!("matrix product, {side}²"),
    ];
    let mut table = Table::new(caption, ["example"].into_iter().chain(names.iter().map(String::as_str)));
    let column =
        |cell: &dyn Fn(&Times) -> f64| rows.iter().map(|row| Some(figure(cell(row)))).collect::<Vec<_>>().into_iter();
    table.add_column("Swath kernel", column(&|row| row.kernel[0] * 1e3));
    table.add_column("hand kernel", column(&|row| row.kernel[1] * 1e3));
    table.add_column("ratio", column(&|row| row.kernel[1] / row.kernel[0]));
    table.add_column("Swath transfer", column(&|row| row.transfer[0] * 1e3));
    table.add_column("hand transfer", column(&|row| row.transfer[1] * 1e3));
    Ok(table)
}

impl<T: Element + Default + Into<f64>> Case<T> {
    fn race(&self, device: Device, hand: &Hand, rounds: usize) -> Result<Times> {
        let function = Module::parse(self.source)?.function(self.name)?;
        let kernel = function.options(Options::new().device(device)).compile()?;
        let lengths = || self.outputs.iter().copied().chain(self.inputs.iter().map(Vec::len));
        let mut ours: Vec<Buffer<T>> = lengths().map(|length| device.zeros(length)).collect::<Result<_, _>>()?;
        let mut theirs = lengths().map(|length| hand.buffer(length)).collect::<Result<Vec<_>>>()?;
        let peer = hand.kernel(self.name, &theirs, &self.scalars)?;
        let mut results =
            [(); 2].map(|()| self.outputs.iter().map(|&length| vec![T::default(); length]).collect::<Vec<_>>());
        // The hand-written kernel gets the best of these work-groups.
        let groups = if self.items[1] == 1 { [[64, 1], [128, 1], [256, 1]] } else { [[256, 1], [32, 8], [16, 16]] };

        let (mut times, start) = (Times { kernel: [f64::INFINITY; 2], transfer: [f64::INFINITY; 2] }, Instant::now());
        let ((our_outputs, our_inputs), (their_outputs, their_inputs)) =
            (ours.split_at_mut(self.outputs.len()), theirs.split_at_mut(self.outputs.len()));
        for _ in (0..rounds).take_while(|&round| round < 3 || start.elapsed() < TIME_FOR_EACH) {
            let there = [
                seconds(|| Ok(our_inputs.iter_mut().zip(&self.inputs).try_for_each(|(to, from)| to.write(from))?))?,
                seconds(|| their_inputs.iter_mut().zip(&self.inputs).try_for_each(|(to, from)| hand.write(to, from)))?,
            ];
            let slices = our_outputs.iter_mut().map(Arg::from).chain(our_inputs.iter().map(Arg::from));
            let mut arguments: Vec<Arg> = slices.chain(self.scalars.iter().copied().map(Arg::from)).collect();
            for group in groups {
                times.kernel[0] = times.kernel[0].min(seconds(|| Ok(kernel.call::<()>(&mut arguments[..])?))?);
                times.kernel[1] = times.kernel[1].min(seconds(|| hand.launch(&peer, self.items, group))?);
            }
            let back = [
                seconds(|| Ok(our_outputs.iter().zip(&mut results[0]).try_for_each(|(from, to)| from.read(to))?))?,
                seconds(|| their_outputs.iter().zip(&mut results[1]).try_for_each(|(from, to)| hand.read(from, to)))?,
            ];
            times.transfer = [0, 1].map(|side| times.transfer[side].min(there[side] + back[side]));
        }
        let mut pairs = results[0].iter().flatten().zip(results[1].iter().flatten());
        let is_near = |a: f64, b: f64| (a - b).abs() < 1e-3;
        ensure!(pairs.all(|(&a, &b)| is_near(a.into(), b.into())), "the two versions of {} disagree", self.name);
        Ok(times)
    }
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// The hand-written kernels, with no Swath in their way.
struct Hand {
    context: Context,
    queue: CommandQueue,
    program: Program,
}

impl Hand {
    fn open(wanted: Device) -> Result<Hand> {
        let platforms = opencl3::platform::get_platforms()?;
        let all = platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
        let same =
            all.map(device::Device::new).find(|device| device.name().is_ok_and(|name| name.trim() == wanted.name()));
        let context = Context::from_device(&same.context("the device has gone")?)?;
        // Its successor needs OpenCL 2.0.
        #[allow(deprecated)]
        let queue = CommandQueue::create_default(&context, 0)?;
        let program = Program::create_and_build_from_source(&context, include_str!("../peers/hand.cl"), "");
        Ok(Hand { program: program.map_err(|log| anyhow!(log))?, context, queue })
    }

    fn buffer<T>(&self, length: usize) -> Result<memory::Buffer<T>> {
        // SAFETY: it is given no memory of the host.
        Ok(unsafe { memory::Buffer::create(&self.context, CL_MEM_READ_WRITE, length, ptr::null_mut()) }?)
    }

    /// The kernel of this name with its arguments, each scalar in 32 bits.
    fn kernel<T>(&self, name: &str, buffers: &[memory::Buffer<T>], scalars: &[Value]) -> Result<Kernel> {
        let (kernel, mut positions) = (Kernel::create(&self.program, name)?, 0..);
        // SAFETY: `hand.cl` declares the buffers and then the scalars.
        unsafe {
            buffers.iter().zip(&mut positions).try_for_each(|(buffer, at)| kernel.set_arg(at, &buffer.get()))?;
            scalars.iter().zip(positions).try_for_each(|(value, at)| kernel.set_arg(at, &(value.to_bits() as u32)))?;
        }
        Ok(kernel)
    }

    fn launch(&self, kernel: &Kernel, items: [usize; 2], group: [usize; 2]) -> Result<()> {
        // SAFETY: the sizes have two dimensions, and the case's buffers have an element for each work item.
        unsafe {
            self.queue.enqueue_nd_range_kernel(kernel.get(), 2, ptr::null(), items.as_ptr(), group.as_ptr(), &[])
        }?;
        Ok(self.queue.finish()?)
    }

    fn write<T>(&self, to: &mut memory::Buffer<T>, from: &[T]) -> Result<()> {
        // SAFETY: the write blocks, and the driver checks its range.
        Ok(unsafe { self.queue.enqueue_write_buffer(to, CL_BLOCKING, 0, from, &[]) }?.wait()?)
    }

    fn read<T>(&self, from: &memory::Buffer<T>, to: &mut [T]) -> Result<()> {
        // SAFETY: the read blocks, and the driver checks its range.
        Ok(unsafe { self.queue.enqueue_read_buffer(from, CL_BLOCKING, 0, to, &[]) }?.wait()?)
    }
}
