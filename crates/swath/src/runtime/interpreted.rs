//! Runs a kernel's input IR, with no optimization, on the words that machine code would get.

use super::{Fault, Hosts, Layout};
use crate::host::Host;
use crate::pipeline::Entry;
use crate::{Function, Parameter, Signature, Trap, Type};
use std::{ptr, slice};
use swath_ir::{Argument, Binding, Buffer, FuncId, Settings, Stop};

pub struct Interpreted {
    module: swath_ir::Module,
    entry: FuncId,
    bindings: Vec<Binding>,
    hosts: Hosts,
    function: Function,
}

impl Interpreted {
    pub fn new(function: &Function, entry: Entry, hosts: Hosts) -> Box<Interpreted> {
        let Entry { module, function: entry, bindings, .. } = entry;
        Box::new(Interpreted { module, entry, bindings, hosts, function: function.clone() })
    }

    pub fn bytes(&self) -> usize {
        let code = self.module.functions.iter().map(|function| function.value_count() * size_of::<swath_ir::Inst>());
        code.chain(self.module.tables.iter().map(|table| table.bytes.len())).sum()
    }

    /// # Safety
    /// As for `Executable::run`.
    pub unsafe fn run(&self, layout: &Layout, signature: &Signature, words: &mut [u64]) -> Result<(), Fault> {
        let mut parameters = signature.parameters().iter();
        let mut given = layout.places.iter().map(|&place| words[place as usize]);
        let argument = |binding: &Binding| match *binding {
            Binding::Constant(lane) => Some(Argument::Lanes(vec![lane])),
            Binding::Table(table) => Some(Argument::Memory(Buffer::Shared(&self.module[table].bytes))),
            Binding::Function(function, flags) => Some(Argument::Function(function, flags)),
            // SAFETY: by this function's contract.
            Binding::Passed | Binding::Length(_) => unsafe { passed(parameters.next()?, &mut given) },
        };
        let arguments = self.bindings.iter().filter_map(argument).collect();

        let mut host = |function: FuncId, arguments: &mut [Argument<'_>]| {
            call_host(&self.hosts.iter().find(|(declared, _)| *declared == function)?.1, arguments)
        };
        let options = &self.function.options;
        let settings = Settings {
            features: options.target.machine.features,
            fuel: options.step_limit,
            stack: options.stack_budget.into(),
            host: Some(&mut host),
        };
        let results =
            swath_ir::interpret(&self.module, self.entry, arguments, settings).map_err(|stop| match stop {
                Stop::Trap(kind, pos) => Fault::Trap(Trap::of(kind), pos),
                Stop::OutOfFuel(pos) => Fault::Trap(Trap::StepLimit, pos),
                Stop::Invalid(error) => Fault::Other(self.function.module.diagnose(&error)),
            })?;
        words[layout.results.clone()].iter_mut().zip(results).for_each(|(word, lanes)| *word = lanes[0]);
        Ok(())
    }
}

/// # Safety
/// The next words are a valid argument for `parameter`, which may be borrowed for `'a`.
unsafe fn passed<'a>(parameter: &Parameter, words: &mut impl Iterator<Item = u64>) -> Option<Argument<'a>> {
    let (word, element) = (words.next()?, parameter.ty().element());
    if let Type::Scalar(_) = parameter.ty() {
        return Some(Argument::Lanes(vec![word & element.elem().ones()]));
    }
    let bytes = element.bytes() * parameter.length().or_else(|| words.next().map(|len| len as usize))?;
    let start = ptr::with_exposed_provenance_mut::<u8>(word as usize);
    // SAFETY: by this function's contract.
    Some(Argument::Memory(unsafe {
        match parameter.ty() {
            Type::SliceMut(_) => Buffer::Mutable(slice::from_raw_parts_mut(start, bytes)),
            _ => Buffer::Shared(slice::from_raw_parts(start, bytes)),
        }
    }))
}

/// The interpreter's memory is plain bytes, so the host function gets aligned copies.
fn call_host(host: &Host, arguments: &mut [Argument<'_>]) -> Option<Vec<u64>> {
    let (mut words, mut copies) = (Vec::new(), Vec::new());
    for (argument, ty) in arguments.iter().zip(&host.parameters) {
        let bytes: &[u8] = match argument {
            Argument::Memory(Buffer::Shared(bytes)) => bytes,
            Argument::Memory(Buffer::Mutable(bytes)) => bytes,
            Argument::Lanes(lanes) => {
                words.push(lanes[0]);
                continue;
            }
            Argument::Function(..) => return None,
        };
        let mut copy = vec![0u64; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut copy)[..bytes.len()].copy_from_slice(bytes);
        words.extend([copy.as_mut_ptr().expose_provenance(), bytes.len() / ty.element().bytes()].map(|x| x as u64));
        copies.push(copy);
    }
    // SAFETY: `Host::check` has compared the types with the declaration's, and each slice is a copy of its own.
    let result = unsafe { host.call(&words) }?;
    let slices = arguments.iter_mut().filter(|argument| matches!(argument, Argument::Memory(_)));
    for (argument, copy) in slices.zip(copies) {
        if let Argument::Memory(Buffer::Mutable(bytes)) = argument {
            bytes.copy_from_slice(&bytemuck::cast_slice(&copy)[..bytes.len()]);
        }
    }
    Some(vec![result])
}
