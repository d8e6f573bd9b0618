//! Runs a kernel's input IR, with no optimization, on the words that machine code would get.

use super::{Fault, Hosts, Layout, arena};
use crate::host::Host;
use crate::pipeline::Entry;
use crate::width::Width;
use crate::{Function, Parameter, Result, Scalar, Signature, Trap, Type};
use std::{ptr, slice};
use swath_ir::{Argument, Binding, Buffer, FuncId, Settings, Stop};

pub struct Interpreted {
    pub module: swath_ir::Module,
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
        let width = Width::of(self.function.options.target);
        let mut given = layout.places.iter().map(|&place| words[place as usize]);
        // SAFETY: by this function's contract.
        let pass = |parameter| unsafe { Passed::new(parameter, &mut given, width) };
        let mut passed: Vec<Passed> =
            signature.parameters().iter().map(pass).collect::<Result<_>>().map_err(Fault::Other)?;
        let lanes = self.interpret(&mut passed, width)?;
        passed.into_iter().try_for_each(|passed| passed.finish(width)).map_err(Fault::Other)?;
        let mut returned = Vec::new();
        for (result, lanes) in signature.results().iter().zip(lanes) {
            match result.ty() {
                Type::Scalar(scalar) => returned.push(width.word(scalar, lanes[0]).map_err(Fault::Other)?),
                ty => returned.extend(adopt(ty.element(), bytemuck::cast_slice(&lanes), width).map_err(Fault::Other)?),
            }
        }
        words[layout.results.clone()].copy_from_slice(&returned);
        Ok(())
    }

    fn interpret(&self, passed: &mut [Passed], width: Width) -> Result<Vec<Vec<u64>>, Fault> {
        let mut passed = passed.iter_mut();
        let argument = |binding: &Binding| match *binding {
            Binding::Constant(lane) => Some(Argument::Lanes(vec![lane])),
            Binding::Table(table) => Some(Argument::Memory(Buffer::Shared(&self.module[table].bytes))),
            Binding::Function(function, flags) => Some(Argument::Function(function, flags)),
            _ => passed.next().map(Passed::lend),
        };
        let arguments = self.bindings.iter().filter_map(argument).collect();

        let mut misfit = None;
        let mut host = |function: FuncId, arguments: &mut [Argument<'_>]| {
            let (_, host) = self.hosts.iter().find(|(declared, _)| *declared == function)?;
            call_host(host, arguments, width).map_err(|error| misfit = Some(error)).ok()?
        };
        let options = &self.function.options;
        let settings = Settings {
            fuel: options.step_limit,
            stack: options.stack_budget.into(),
            host: Some(&mut host),
            is_cancelled: super::is_cancelled,
            ..Settings::new(options.target.machine.features)
        };
        swath_ir::interpret(&self.module, self.entry, arguments, settings).map_err(|stop| match (stop, misfit) {
            (_, Some(error)) => Fault::Other(error),
            (Stop::Trap(kind, pos, explanation), _) => Fault::Trap(Trap::of(kind), pos, explanation),
            (Stop::OutOfFuel(pos), _) => Fault::Trap(Trap::StepLimit, pos, Default::default()),
            (Stop::Invalid(error), _) => Fault::Other(self.function.module.diagnose(&error)),
        })
    }
}

/// Copies a returned buffer to the call's arena, and gives its address and its length, as machine code would.
fn adopt(element: Scalar, bytes: &[u8], width: Width) -> Result<[u64; 2]> {
    let resized = width.differs(element).then(|| width.words(element, bytes)).transpose()?;
    let bytes = resized.as_ref().map_or(bytes, |table| &table.bytes);
    let address = arena::adopt(crate::flatten::copied(bytes)?).unwrap_or(0);
    Ok([address, bytes.len() / element.bytes()].map(|word| word as u64))
}

/// An argument of the call.
enum Passed<'a> {
    Scalar(u64),
    Slice(Slice<'a>),
    Rows(Vec<Slice<'a>>),
}

struct Slice<'a> {
    element: Scalar,
    buffer: Buffer<'a>,
    /// Its elements in the target's width, where that is not this machine's.
    resized: Option<Vec<u8>>,
}

impl<'a> Passed<'a> {
    /// # Safety
    /// The next words are a valid argument for `parameter`, which may be borrowed for `'a`.
    unsafe fn new(parameter: &Parameter, words: &mut impl Iterator<Item = u64>, width: Width) -> Result<Passed<'a>> {
        let (word, ty) = (words.next().unwrap_or_default(), parameter.ty());
        if let Type::Scalar(scalar) = ty {
            return width.lane(scalar, word).map(Passed::Scalar);
        }
        let length = parameter.length().unwrap_or_else(|| words.next().unwrap_or_default() as usize);
        // SAFETY: by this function's contract. A table of rows has two words for each.
        unsafe {
            if ty.is_plain() {
                return Slice::new(ty, [word as usize, length], width).map(Passed::Slice);
            }
            let table = slice::from_raw_parts(ptr::with_exposed_provenance(word as usize), length / 2);
            table.iter().map(|&row| Slice::new(ty, row, width)).collect::<Result<_>>().map(Passed::Rows)
        }
    }

    fn lend(&mut self) -> Argument<'_> {
        match self {
            Passed::Scalar(lane) => Argument::Lanes(vec![*lane]),
            Passed::Slice(slice) => Argument::Memory(slice.lend()),
            Passed::Rows(rows) => Argument::Rows(rows.iter_mut().map(Slice::lend).collect()),
        }
    }

    fn finish(self, width: Width) -> Result<()> {
        match self {
            Passed::Scalar(_) => Ok(()),
            Passed::Slice(slice) => slice.finish(width),
            Passed::Rows(rows) => rows.into_iter().try_for_each(|row| row.finish(width)),
        }
    }
}

impl<'a> Slice<'a> {
    /// # Safety
    /// That many elements of `ty` may be borrowed for `'a`.
    unsafe fn new(ty: Type, [address, length]: [usize; 2], width: Width) -> Result<Slice<'a>> {
        let element = ty.element();
        width.check_length(element, length)?;
        let (start, size) = (ptr::with_exposed_provenance_mut::<u8>(address), element.bytes() * length);
        // SAFETY: by this function's contract.
        let buffer = unsafe {
            match ty.is_mutable() {
                true => Buffer::Mutable(slice::from_raw_parts_mut(start, size)),
                false => Buffer::Shared(slice::from_raw_parts(start, size)),
            }
        };
        let resized = width.differs(element).then(|| width.lanes(element, bytes(&buffer))).transpose()?;
        Ok(Slice { element, buffer, resized: resized.map(|table| table.bytes.to_vec()) })
    }

    fn lend(&mut self) -> Buffer<'_> {
        match (&mut self.buffer, &mut self.resized) {
            (_, Some(bytes)) => Buffer::Mutable(bytes),
            (Buffer::Mutable(bytes), _) => Buffer::Mutable(bytes),
            (Buffer::Shared(bytes), _) => Buffer::Shared(bytes),
        }
    }

    /// Gives the caller what was written to a resized slice.
    fn finish(self, width: Width) -> Result<()> {
        if let (Buffer::Mutable(bytes), Some(resized)) = (self.buffer, self.resized) {
            bytes.copy_from_slice(&width.words(self.element, &resized)?.bytes);
        }
        Ok(())
    }
}

fn bytes<'a>(buffer: &'a Buffer) -> &'a [u8] {
    match buffer {
        Buffer::Shared(bytes) => bytes,
        Buffer::Mutable(bytes) => bytes,
    }
}

/// The interpreter's memory is plain bytes, so the host function gets aligned copies. It gives `None` if it fails.
fn call_host(host: &Host, arguments: &mut [Argument<'_>], width: Width) -> Result<Option<Vec<u64>>> {
    let (mut words, mut copies) = (Vec::new(), Vec::new());
    for (argument, ty) in arguments.iter().zip(&host.parameters) {
        let element = ty.element();
        let resized;
        let bytes: &[u8] = match argument {
            Argument::Memory(buffer) if width.differs(element) => {
                resized = width.words(element, bytes(buffer))?;
                &resized.bytes
            }
            Argument::Memory(buffer) => bytes(buffer),
            Argument::Lanes(lanes) => {
                words.push(width.word(element, lanes[0])?);
                continue;
            }
            _ => return Ok(None),
        };
        let mut copy = vec![0u64; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut copy)[..bytes.len()].copy_from_slice(bytes);
        words.extend([copy.as_mut_ptr().expose_provenance(), bytes.len() / element.bytes()].map(|x| x as u64));
        copies.push((copy, bytes.len(), element));
    }
    // SAFETY: `Host::check` has compared the types with the declaration's, and each slice is a copy of its own.
    let Some(result) = (unsafe { host.call(&words) }) else { return Ok(None) };
    let slices = arguments.iter_mut().filter(|argument| matches!(argument, Argument::Memory(_)));
    for (argument, (copy, size, element)) in slices.zip(copies) {
        let Argument::Memory(Buffer::Mutable(bytes)) = argument else { continue };
        let written = &bytemuck::cast_slice(&copy)[..size];
        if width.differs(element) {
            bytes.copy_from_slice(&width.lanes(element, written)?.bytes);
        } else {
            bytes.copy_from_slice(written);
        }
    }
    Ok(Some(vec![host.result.map_or(Ok(result), |scalar| width.lane(scalar, result))?]))
}
