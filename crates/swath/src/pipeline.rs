//! The way from a function to its code. Everything here recurses, so it runs inside `stack::with_room`.

use crate::binding::{Kind, fix_strides, function_and_flags};
use crate::runtime::{Executable, Hosts, Interpreted, stack};
use crate::width::Width;
use crate::{Error, Function, Kernel, Options, Parameter, Result, Scalar, Signature, Type, on_device};
use std::{iter, sync::Arc, time::Instant};
use swath_codegen::{Code, Linkage};
use swath_ir::{Binding, Flags, FuncId, Module, Room};
use swath_lang::{Extern, Lowered, Request};
use swath_opt::Log;
use swath_target::System;

/// An entry point as input IR.
pub struct Entry {
    pub module: Module,
    pub function: FuncId,
    /// One for each of its parameters.
    pub bindings: Vec<Binding>,
    pub signature: Signature,
    pub externs: Vec<Extern>,
}

/// Where machine code is to go.
#[derive(Clone, Copy)]
pub enum Destination {
    Memory,
    #[cfg(feature = "object")]
    Object(System),
}

pub fn kernel(function: &Function, log: &mut Log) -> Result<Kernel> {
    let target = function.options.target;
    if target.is_opencl() {
        let entry = timed("lower", log, |_| lower(function))?;
        let program = on_device::load(function, &entry, optimize(function, &entry, log)?, log)?;
        return Ok(Kernel::new(function, entry.signature, Executable::OnDevice(program)));
    }
    target.check_cpu()?;
    let entry = timed("lower", log, |_| lower(function))?;
    entry.signature.check_widths()?;
    let hosts = hosts(function, &entry.externs)?;
    let lowered = optimize(function, &entry, log)?;
    if target.is_interpreter() {
        let signature = entry.signature.clone();
        return Ok(Kernel::new(function, signature, Executable::Interpreted(Interpreted::new(function, entry, hosts))));
    }
    // The back end can have the memory of the input IR.
    drop(entry.module);
    let code = timed("generate", log, |_| generate(function, &entry.externs, lowered, Destination::Memory))?;
    let executable = timed("publish", log, |_| load(function, code))?;
    Ok(Kernel::new(function, entry.signature, executable))
}

/// Finds every error that compiling would.
pub fn check(function: &Function, log: &mut Log) -> Result<Entry> {
    let (target, entry) = (function.options.target, timed("lower", log, |_| lower(function))?);
    let lowered = optimize(function, &entry, log)?;
    if target.is_opencl() {
        timed("generate", log, |log| on_device::check(function, &entry, lowered, log))?;
    } else if !target.is_interpreter() {
        timed("generate", log, |_| generate(function, &entry.externs, lowered, Destination::Memory))?;
    }
    Ok(entry)
}

/// Runs a phase outside the optimizer, and notes its time if `log` collects those.
pub fn timed<T>(name: &'static str, log: &mut Log, phase: impl FnOnce(&mut Log) -> T) -> T {
    let start = log.times.is_some().then(Instant::now);
    let outcome = phase(log);
    if let Some((times, start)) = log.times.as_mut().zip(start) {
        times.push((name, start.elapsed()));
    }
    outcome
}

/// Code that is not to be loaded.
#[cfg(any(feature = "listing", feature = "object"))]
pub fn code(function: &Function, destination: Destination) -> Result<(Entry, Code)> {
    let entry = lower(function)?;
    let code = generate(function, &entry.externs, optimize(function, &entry, &mut Log::default())?, destination)?;
    Ok((entry, code))
}

/// The interpreter does not use the result, but gets the passes that can find a mistake, so that it refuses the same
/// programs.
pub fn optimize(function: &Function, entry: &Entry, log: &mut Log) -> Result<Module> {
    let Options { target, optimizer, .. } = &function.options;
    let mut options = *optimizer;
    options.check_only = target.is_interpreter();
    let run = || swath_opt::optimize(&entry.module, entry.function, &entry.bindings, &target.machine, &options, log);
    stack::with_room_for(&entry.module, run)?.map_err(|error| function.module.diagnose(&error))
}

fn generate(function: &Function, externs: &[Extern], mut lowered: Module, destination: Destination) -> Result<Code> {
    let Options { target, stack_budget, gdb, .. } = function.options;
    if target.is_interpreter() {
        return Err(Error::usage("the interpreter has no machine code; choose another target"));
    } else if target.is_opencl() {
        return Err(Error::usage("`opencl` has no machine code, but OpenCL C, which goes in a .cl file"));
    }
    let mut signed_host_params = Vec::new();
    for declared in externs {
        let types = declared.parameters.iter().filter_map(Type::of);
        let c_types = types.flat_map(|ty| iter::repeat_n(ty, 1 + usize::from(ty.is_slice())));
        let signed = c_types.enumerate().filter(|(_, ty)| matches!(ty, Type::Scalar(Scalar::I8 | Scalar::I16)));
        signed_host_params.extend(signed.map(|(place, _)| (declared.name.as_str().into(), place)));
    }
    let stack_budget = stack_budget as usize;
    let (linkage, system) = match destination {
        Destination::Memory => (Linkage::Jit, System::default_for(target.machine.arch)),
        #[cfg(feature = "object")]
        Destination::Object(system) => (Linkage::Object, system),
    };
    if linkage != Linkage::Jit && externs.iter().any(|declared| declared.name == swath_ir::PRINT) {
        return Err(Error::usage(format!("`{}` reaches `dbg!`, which an object file cannot print", function.name())));
    }
    let options = swath_codegen::Options {
        linkage,
        system,
        stack_budget,
        distrusts_caller: true,
        is_for_debugger: gdb,
        signed_host_params,
    };
    let room = Room::to_walk(&lowered.functions).bytes();
    let compile = || {
        // An object file has no runtime that a poll could ask.
        if linkage == Linkage::Jit && function.options.is_cancellable {
            lowered.add_polls();
        }
        stack::with_room_for(&lowered, || swath_codegen::compile(&lowered, &target.machine, &options))
    };
    stack::with_bytes(room, compile)??.map_err(|error| function.module.diagnose(&error))
}

/// The host functions have been checked. The kernel keeps them alive through its module.
fn load(function: &Function, code: Code) -> Result<Executable> {
    let host = |name: &str| Arc::as_ptr(function.module.host(name).expect("code imports only the entry's externs"));
    Executable::load(function, code, &host)
}

pub fn lower(function: &Function) -> Result<Entry> {
    lower_or_open(function, false)
}

pub fn signature(function: &Function) -> Result<Signature> {
    Ok(lower_or_open(function, true)?.signature)
}

fn lower_or_open(function: &Function, is_open: bool) -> Result<Entry> {
    let bound = Bound::of(function)?;
    let lowered = function.module.program().lower(&Request { is_open, ..bound.request(function) });
    bind(function, lowered.map_err(Error::diagnosed)?, bound.constants)
}

/// A function's bindings, by their kind.
#[derive(Default)]
pub struct Bound<'f> {
    pub generics: Vec<(&'f str, &'f str)>,
    functions: Vec<(&'f str, &'f str, Flags)>,
    pub constants: Vec<(&'f str, &'f crate::Binding)>,
}

impl<'f> Bound<'f> {
    pub fn of(function: &'f Function) -> Result<Bound<'f>> {
        if function.bindings.is_empty() {
            return Ok(Bound::default());
        }
        let declaration = function.declaration();
        let (mut generics, mut functions, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (name, binding) in &function.bindings {
            let is_function = declaration.parameters.iter().any(|p| p.is_function && p.name == name);
            match &binding.0 {
                Kind::Name(text) if declaration.generics.contains(&name.as_str()) => generics.push((&**name, &**text)),
                Kind::Name(text) if is_function => {
                    let (callee, flags) = function_and_flags(text)?;
                    functions.push((&**name, callee, flags));
                }
                _ => constants.push((&**name, binding)),
            }
        }
        // A constant has the last word on a generic, since a literal's type is often an accident. Slices go before numbers.
        for wants_slice in [true, false] {
            for &(name, binding) in &constants {
                let element = match binding.0 {
                    Kind::Slice(element, _) if wants_slice => element,
                    Kind::Array(ref array) if wants_slice => array.item.first(),
                    Kind::Scalar(number) if !wants_slice => number.0.scalar(),
                    _ => continue,
                };
                let generic = declaration.parameters.iter().find(|p| p.name == name).and_then(|p| p.element_generic);
                let unbound = generic.filter(|generic| generics.iter().all(|(bound, _)| bound != generic));
                generics.extend(unbound.map(|generic| (generic, element.name())));
            }
        }
        Ok(Bound { generics, functions, constants })
    }

    pub fn request(&'f self, function: &'f Function) -> Request<'f> {
        Request {
            generics: &self.generics,
            functions: &self.functions,
            original: function.original.is_some(),
            ..Request::new(&function.name, &function.options.target.machine)
        }
    }
}

fn bind(function: &Function, lowered: Lowered, mut constants: Vec<(&str, &crate::Binding)>) -> Result<Entry> {
    let Lowered { mut module, entry, signature, externs } = lowered;
    let (target, mut strides) = (function.options.target, Vec::from_iter(&function.strides));
    let mut bindings: Vec<Binding> = signature.slots.iter().map(|slot| slot.binding()).collect();
    let signature = Signature::new(&signature, target.machine.shape(), |parameter, slot| {
        if let Some(index) = constants.iter().position(|(name, _)| *name == parameter.name()) {
            constants.swap_remove(index).1.fix(parameter, Width::of(target), &mut module, &mut bindings[slot..])?;
            return Ok(false);
        }
        if parameter.ty().rank().is_some() {
            let index = strides.iter().position(|(name, _)| name == parameter.name());
            fix_strides(parameter, index.map(|index| strides.swap_remove(index).1), &mut bindings[slot..])?;
        }
        Ok(true)
    })?;
    match (constants.first(), strides.first()) {
        (Some((name, _)), _) => {
            Err(Error::unknown("parameter", name, signature.parameters().iter().map(Parameter::name)))
        }
        (_, Some((name, _))) => Err(Error::usage(format!("`{name}` has no strides: it is not a view that calls pass"))),
        _ => Ok(Entry { module, function: entry, bindings, signature, externs }),
    }
}

fn hosts(function: &Function, externs: &[Extern]) -> Result<Hosts> {
    let supplied = |declared: &Extern| {
        let missing = || Error::usage(format!("the host has not supplied `extern fn {}`", declared.name));
        let host = function.module.host(&declared.name).ok_or_else(missing)?;
        host.check(declared).map(|()| (declared.function, host.clone()))
    };
    externs.iter().map(supplied).collect()
}
