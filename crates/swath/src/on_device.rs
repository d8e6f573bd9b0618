//! The target `opencl`: from lowered IR to a program on a device, and its calls.

#![allow(unsafe_code)]

use crate::opencl::{Device, driver_error};
use crate::pipeline::{self, Entry, timed};
use crate::runtime::{Fault, is_cancelled, stack};
use crate::{Arg, Error, Function, Listing, Location, Options, Result, Signature, Trap, Type};
use std::{ptr, slice};
use swath_ir::{Module, Room};
use swath_opencl::{Argument, Buffer, Capabilities, Executable, Plan, Source, Stop};
use swath_opt::{Log, Remark, Topic};

/// A driver compiles on the caller's stack, some at the first launch, and may count on what a main thread has.
const DRIVER_STACK_BYTES: usize = 8 << 20;

pub struct Program {
    executable: Executable,
    /// For the driver, and for the host's part of the function, which follows nested constructs by recursion.
    stack_bytes: usize,
}

/// Succeeds if there is a device for these options.
pub fn check_available(options: &Options) -> Result<()> {
    device(options)?.check_usable()
}

fn device(options: &Options) -> Result<Device> {
    options.device.map_or_else(Device::preferred, Ok)
}

/// Finds the errors that hold for every device, and for the one that the options name.
pub fn check(function: &Function, entry: &Entry, lowered: Module, log: &mut Log) -> Result<()> {
    let plan = write(
        &mut Source::new(capabilities(function)).with_notes(),
        function,
        entry,
        lowered,
        function.options.device,
    )?;
    let remarks = plan.remarks.into_iter().map(|(pos, text)| Remark { topic: Topic::Loop, depth: 0, pos, text });
    if let Some(all) = &mut log.remarks {
        all.extend(remarks);
    }
    Ok(())
}

pub fn load(function: &Function, entry: &Entry, lowered: Module, log: &mut Log) -> Result<Box<Program>> {
    let device = device(&function.options)?;
    let mut source = Source::new(device.0.capabilities).with_notes();
    let stack_bytes = DRIVER_STACK_BYTES + Room::to_walk(&lowered.functions).bytes();
    let plan = timed("generate", log, |_| write(&mut source, function, entry, lowered, Some(device)))?;
    let build = || Executable::new(&source, plan, device.0).map_err(driver_error);
    let executable = timed("publish", log, |_| stack::with_bytes(DRIVER_STACK_BYTES, build))??;
    Ok(Box::new(Program { executable, stack_bytes }))
}

/// The OpenCL C of all `functions`.
pub fn listing(functions: &[&Function]) -> Result<Listing> {
    let mut source = Source::new(functions.first().map_or(Capabilities::ALL, |first| capabilities(first)));
    let mut ends = Vec::new();
    for &function in functions {
        let entry = pipeline::lower(function)?;
        let lowered = pipeline::optimize(function, &entry, &mut Log::default())?;
        write(&mut source, function, &entry, lowered, function.options.device)?;
        ends.push(source.statements());
    }
    let (mut listing, mut shown, mut statements) = (Listing::new(), None, 0);
    for line in source.lines() {
        let Some(pos) = line.pos else {
            shown = shown.filter(|_| !line.text.is_empty());
            listing.note(line.text);
            continue;
        };
        let place = functions[ends.partition_point(|&end| end <= statements)].module.program().locate(pos);
        statements += 1;
        if let Some(swath_lang::Location { file, line: number, text, .. }) = place
            && shown.replace((file, number)) != Some((file, number))
        {
            let indent = &line.text[..line.text.len() - line.text.trim_start().len()];
            let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
            listing.note(format!("{indent}// {}:{number}  {}", commented(name), commented(text)));
        }
        listing.item(line.text, place.map(Location::of), line.in_innermost_loop);
    }
    Ok(listing)
}

/// Text that cannot reach out of a `//` comment: C ends a line at a carriage return too, and joins it to the next at a
/// backslash, which the trigraph `??/` also spells.
fn commented(text: &str) -> String {
    let plain = |c: char| if c == ' ' || (c.is_ascii_graphic() && c != '\\') { c } else { '.' };
    text.trim().chars().take(100).map(plain).collect::<String>().replace("??/", "?? /")
}

fn capabilities(function: &Function) -> Capabilities {
    function.options.device.map_or(Capabilities::ALL, |device| device.0.capabilities)
}

fn write(
    source: &mut Source,
    function: &Function,
    entry: &Entry,
    lowered: Module,
    device: Option<Device>,
) -> Result<Plan> {
    let mut names = Vec::new();
    for parameter in entry.signature.flat().parameters() {
        if !parameter.ty().is_plain() {
            return Err(Error::usage(format!("a device cannot take `{parameter}`; use an `&Array` of rank 2")));
        }
        names.push(parameter.name().to_owned());
        names.extend(
            (parameter.ty().is_slice() && parameter.length().is_none()).then(|| format!("{}_len", parameter.name())),
        );
    }
    let fits = |plan: Plan| device.map_or(Ok(()), |it| plan.check(it.name(), it.0.capabilities)).map(|()| plan);
    let plan = Room::to_walk(&lowered.functions).run(|| source.add(lowered, function.name(), &names)).flatten();
    plan.and_then(fits).map_err(|error| function.module.diagnose(&error))
}

impl Program {
    /// Copies the host's slices to the device, runs the function `times` times, and copies the `&mut` ones back.
    ///
    /// # Safety
    /// `arguments` have the types and fixed lengths of `signature`, which is this program's, and are still borrowed.
    pub unsafe fn call(&self, signature: &Signature, arguments: &[Arg], times: u64) -> Result<Vec<u64>, Fault> {
        let (device, failed) = (self.executable.device, |error| Fault::Other(driver_error(error)));
        let start = |argument: &Arg| ptr::with_exposed_provenance_mut::<u8>(argument.word as usize);
        let bytes = |argument: &Arg| argument.len * argument.ty.element().bytes();
        let copy = |argument: &Arg| {
            // SAFETY: by this function's contract.
            let content = || unsafe { slice::from_raw_parts(start(argument), bytes(argument)) };
            (argument.ty.is_slice() && !argument.is_buffer())
                .then(|| Buffer::with_content(device, content()))
                .transpose()
        };
        let copies: Vec<Option<Buffer>> = arguments.iter().map(copy).collect::<Result<_, _>>().map_err(failed)?;

        let mut passed = Vec::new();
        for ((argument, copy), parameter) in arguments.iter().zip(&copies).zip(signature.parameters()) {
            if let Type::Scalar(scalar) = argument.ty {
                passed.push(Argument::Scalar(argument.word & scalar.elem().ones()));
                continue;
            }
            // SAFETY: an argument that has no copy is the address of a borrowed buffer.
            let buffer = copy.as_ref().unwrap_or_else(|| unsafe { &*start(argument).cast::<Buffer>() });
            if !ptr::eq(buffer.device, device) {
                let (name, other) = (parameter.name(), &buffer.device.name);
                return Err(Fault::Other(Error::usage(format!(
                    "`{name}` is on {other}, but the kernel is on {}",
                    device.name
                ))));
            }
            passed.push(Argument::Memory(buffer));
            passed.extend(parameter.length().is_none().then_some(Argument::Scalar(argument.len as u64)));
        }
        // SAFETY: the buffers are on the device and have these lengths, and the written ones are borrowed mutably.
        let run = || (0..times).try_fold(Vec::new(), |_, _| unsafe { self.executable.run(&passed, is_cancelled) });
        let results = stack::with_bytes(self.stack_bytes, run).map_err(Fault::Other)?.map_err(|stop| match stop {
            Stop::Trap(kind, pos, explanation) => Fault::Trap(Trap::of(kind), pos, explanation),
            Stop::Driver(error) => failed(error),
        })?;
        for ((argument, copy), parameter) in arguments.iter().zip(&copies).zip(signature.parameters()) {
            if let (Some(copy), Type::SliceMut(_)) = (copy, parameter.ty()) {
                // SAFETY: by this function's contract, the argument is a borrowed `&mut` slice.
                copy.read(unsafe { slice::from_raw_parts_mut(start(argument), bytes(argument)) }).map_err(failed)?;
            }
        }
        Ok(results)
    }

    pub fn bytes(&self) -> usize {
        self.executable.bytes()
    }
}

/// What no device at hand lacks is tested by denying that it has it.
#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::{Kernel, Target, runtime};

    const LACKING: Capabilities = Capabilities { f64: false, subnormals: false, rounding: false };

    fn written(source: &str) -> (Function, Entry, Source, Plan) {
        let function = crate::Module::parse(source).unwrap().function("f").unwrap().target(Target::opencl());
        let (entry, mut source) = (pipeline::lower(&function).unwrap(), Source::new(LACKING));
        let lowered = pipeline::optimize(&function, &entry, &mut Log::default()).unwrap();
        let plan = write(&mut source, &function, &entry, lowered, None).unwrap();
        (function, entry, source, plan)
    }

    #[test]
    fn a_lack_is_an_error_with_a_cure() {
        let cure = |source: &str| written(source).3.check("Modest", LACKING).err().and_then(|error| error.help);
        assert!(cure("fn f(x: f64) -> f64 { x + x }").unwrap().contains("use `f32`"));
        assert!(cure("fn f(x: f32) -> f32 { x * x }").unwrap().contains("#[fp(ftz)]"));
        assert_eq!(cure("#[fp(ftz)] fn f(x: f32) -> f32 { sqrt(exp(x) * x) }"), None);
        assert_eq!(cure("#[flush_denormals] fn f(x: f32) -> f32 { x * x }"), None);
        assert_eq!(cure("fn f(x: f32, n: i32) -> f32 { copysign(n as f32, -x) }"), None);
    }

    #[test]
    fn quotients_and_roots_are_correctly_rounded_without_the_drivers_help() {
        let Ok(device) = Device::preferred() else { return assert!(std::env::var_os("CI").is_none()) };
        let (function, entry, source, plan) = written(
            "fn f(xs: &mut [f32], ys: &mut [f32]) {
                #[parallel] for i in 0..xs.len() { (xs[i], ys[i]) = (xs[i] / ys[i], sqrt(ys[i])); }
            }",
        );
        assert_eq!(source.options(), "-cl-std=CL1.2");
        let executable = Executable::new(&source, plan, device.0).unwrap();
        let program = Box::new(Program { executable, stack_bytes: DRIVER_STACK_BYTES });
        let kernel = Kernel::new(&function, entry.signature, runtime::Executable::OnDevice(program));

        let edges =
            [0.0, -0.0, 1.0, 2.0, -3.0, 4.0, 1e-45, 4e-45, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN];
        let mut rng = fastrand::Rng::with_seed(1);
        let random = (0..200_000).map(|_| [(); 2].map(|()| f32::from_bits(rng.u32(..) >> (rng.u32(0..4) / 3 * 8))));
        let pairs: Vec<[f32; 2]> = edges.iter().flat_map(|&x| edges.map(|y| [x, y])).chain(random).collect();
        let [mut xs, mut ys] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>());
        kernel.call::<()>((&mut xs, &mut ys)).unwrap();
        let bits = |x: f32| (!x.is_nan()).then_some(x.to_bits());
        for (k, &[x, y]) in pairs.iter().enumerate() {
            assert_eq!([xs[k], ys[k]].map(bits), [x / y, y.sqrt()].map(bits), "{x:e} and {y:e}");
        }
    }
}
