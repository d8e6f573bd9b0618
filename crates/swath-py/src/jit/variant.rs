//! The code for one key: how to call it, what its traps mean, and what was done to each line.

#![allow(unsafe_code)]

use super::bridge::{self, PythonCall};
use super::capture::Guard;
use super::inputs::{Input, Inputs};
use super::outputs::{Maker, Memory, Template};
use crate::error::OrRaise;
use crate::{array, interrupt, kernel::Block, python::imports};
use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyValueError};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::sync::Arc;
use swath::{Arg, ErrorKind, Function, Kernel, Output, Scalar, Trap, Values};

/// A call with at most so many iterations keeps the GIL, which a busy thread would not give back for 5 ms.
const SHORT_CALL: u64 = 2000;
/// A loop may run so many times more than the largest argument says.
pub const FEW: i64 = 8;

pub struct Variant {
    pub key: Vec<Input>,
    /// Those whose addresses are in the key.
    pub objects: Vec<Py<PyAny>>,
    pub function: Function,
    pub kernel: Kernel,
    pub notes: Notes,
    pub calls: Arc<[PythonCall]>,
    /// Whether it may write each buffer.
    pub written: Vec<bool>,
}

/// What the compiler has found out besides the code.
#[derive(Default)]
pub struct Notes {
    pub guards: Vec<Guard>,
    /// The types of the empty slices that follow the buffers, and whether they are mutable. `None` is the pool of draws.
    pub empties: Vec<Option<(Scalar, bool)>>,
    /// One for each `return`. The kernel's first result says which has run, and its words and arrays follow.
    pub results: Vec<Returned>,
    pub returns_arrays: bool,
    /// The builder's line `k` is `lines[k - 1]`, and its column `k` is `exceptions[k - 1]`.
    pub lines: Vec<Line>,
    pub exceptions: Vec<Exception>,
    pub remarks: Vec<(usize, String)>,
    /// How deep its loops nest. It is `u32::MAX` if one may run far more often than any extent or `int` among the arguments.
    pub depth: u32,
}

pub struct Returned {
    pub template: Template,
    /// For each of the template's buffers, which of the returned arrays it is if it is no argument's.
    pub slots: Vec<Option<usize>>,
}

/// A line of a Python function, and the line that has called that.
pub struct Line {
    pub code: Py<PyAny>,
    pub number: u32,
    pub caller: Option<usize>,
}

/// What to raise at a failed check.
pub enum Exception {
    /// With the message, or else the trap's.
    Class(Py<PyAny>, Option<String>),
    /// What a `raise` of constants makes.
    Made(Template),
    /// The trap's message is a float that `int` cannot convert.
    NoInt,
}

impl Variant {
    pub fn call<'py>(&self, py: Python<'py>, inputs: &Inputs<'py>) -> PyResult<Bound<'py, PyAny>> {
        if inputs.overlap(|a, b| self.written[a] || self.written[b]).is_some() {
            return Err(PyValueError::new_err(
                "an argument that is written overlaps one of another dtype; pass a copy",
            ));
        }
        let mut arguments: SmallVec<[Arg; 16]> = inputs.words.iter().map(|&word| word.into()).collect();
        for (buffer, &is_written) in inputs.buffers.iter().zip(&self.written) {
            // SAFETY: `inputs` holds the arrays, written buffers overlap no other, and the key says which are writable.
            arguments.push(unsafe { buffer.argument(is_written) }.or_raise()?);
        }
        for (scalar, is_mutable) in self.notes.empties.iter().map(|empty| empty.unwrap_or((Scalar::U64, true))) {
            // SAFETY: it has no elements.
            arguments.push(unsafe { array::Span::between(0..0).argument(scalar, is_mutable) }.or_raise()?);
        }
        let (mut words, mut blocks) = (SmallVec::<[u64; 16]>::new(), SmallVec::<[_; 2]>::new());
        let is_short = inputs.largest.saturating_add(FEW as u64).saturating_pow(self.notes.depth) <= SHORT_CALL;
        if self.notes.returns_arrays {
            for output in self.run::<Vec<Output>>(py, is_short, &mut arguments)? {
                match output {
                    Output::Scalar(word) => words.push(word.to_bits()),
                    Output::Array(mut array) => {
                        blocks.push((array.bytes_mut().as_mut_ptr().expose_provenance(), Bound::new(py, Block(array))?))
                    }
                    _ => unreachable!("a result is a word or an array"),
                }
            }
        } else {
            words.extend(self.run::<Values>(py, is_short, &mut arguments)?.iter().map(|word| word.to_bits()));
        }
        let Returned { template, slots } = &self.notes.results[words[0] as usize];
        let memory = &mut |buffer: usize, tag: u64| {
            let given =
                inputs.arrays.iter().filter(|given| given.buffer as u64 == tag).map(|given| given.array.clone());
            let arrays: SmallVec<[_; 2]> = given.collect();
            Ok(match (&arrays[..], slots[buffer]) {
                ([], Some(slot)) => Memory {
                    address: blocks[slot].0,
                    owner: Some(blocks[slot].1.clone().into_any()),
                    is_writable: true,
                    arrays,
                },
                (given, _) => Memory {
                    address: inputs.buffers[tag as usize].bytes.start,
                    owner: Some(if let [only] = given {
                        only.clone().into_any()
                    } else {
                        pyo3::types::PyTuple::new(py, given)?.into_any()
                    }),
                    is_writable: given.iter().all(array::is_writable),
                    arrays,
                },
            })
        };
        // SAFETY: the code has returned each array's own geometry, and its owner keeps its memory.
        unsafe { Maker { py, words: words[1..].iter(), memory }.make(template) }
    }

    fn run<R: swath::Results + Send>(&self, py: Python<'_>, is_short: bool, arguments: &mut [Arg]) -> PyResult<R> {
        let (outcome, raised) = match self.notes.empties.iter().rev().position(Option::is_none) {
            None if is_short => (Ok(self.kernel.call(arguments)), None),
            None => (interrupt::detached(py, || self.kernel.call(arguments)), None),
            Some(from_end) => bridge::serve(py, &self.calls, |pool| {
                let bytes = pool.as_mut_ptr_range();
                let span = array::Span::between(bytes.start.expose_provenance()..bytes.end.addr());
                // SAFETY: nothing else uses the pool until the call ends, and the argument is not used after that.
                arguments[arguments.len() - 1 - from_end] = unsafe { span.argument(Scalar::U64, true) }.or_raise()?;
                interrupt::detached(py, || self.kernel.call(arguments))
            }),
        };
        outcome?.map_err(|error| self.exception(py, error, raised).unwrap_or_else(|other| other))
    }

    #[cold]
    fn exception(&self, py: Python<'_>, error: swath::Error, raised: Option<PyErr>) -> PyResult<PyErr> {
        let location = error.location().filter(|location| location.file.is_empty());
        let (line, column) = location.map_or((0, 0), |location| (location.line as usize, location.column as usize));
        let told = || match (error.index_and_length(), error.to_string()) {
            (Some((index, len)), _) => {
                let written = if (index as i64) < 0 { index.wrapping_sub(len) } else { index };
                format!("index {} is out of bounds for axis 0 with size {len}", written as i64)
            }
            (None, text) => text.split_once("assertion failed: ").map_or(&text[..], |parts| parts.1).to_owned(),
        };
        let exception = match (raised, error.kind(), self.notes.exceptions.get(column.wrapping_sub(1))) {
            (Some(raised), ..) => raised,
            (_, ErrorKind::Trap(Trap::OutOfMemory), _) => PyMemoryError::new_err("cannot allocate the array"),
            (_, ErrorKind::Trap(Trap::AssertionFailed | Trap::OutOfRange), Some(exception)) => match exception {
                Exception::Class(class, message) => {
                    PyErr::from_value(class.bind(py).call1((message.clone().unwrap_or_else(told),))?)
                }
                Exception::NoInt if told() == "NaN" => PyValueError::new_err("cannot convert float NaN to integer"),
                Exception::NoInt => PyOverflowError::new_err(format!("{} does not fit an int of 64 bits", told())),
                Exception::Made(template) => {
                    let memory = &mut |_, _| unreachable!("it has only constants");
                    // SAFETY: it has no arrays.
                    PyErr::from_value(unsafe { Maker { py, words: [].iter(), memory }.make(template) }?)
                }
            },
            _ => Err::<(), _>(error).or_raise().expect_err("it is an error"),
        };
        Ok(self.notes.locate(py, exception, line.checked_sub(1)))
    }

    /// For each line, in order: its code object, its number, and a remark.
    pub fn remarks(&self, py: Python<'_>) -> PyResult<Vec<(Py<PyAny>, u32, String)>> {
        let listing = self.function.explain().or_raise()?;
        let is_plumbing = |text: &str| text.contains(" inlined") || text.contains("` called, because");
        let optimized =
            listing.lines().iter().filter(|line| line.is_item && !is_plumbing(&line.text)).filter_map(|line| {
                let location = line.location.as_ref().filter(|location| location.file.is_empty())?;
                Some(((location.line as usize).checked_sub(1)?, line.text.trim().to_owned()))
            });
        let all = self.notes.remarks.iter().cloned().chain(optimized);
        Ok(all
            .map(|(line, text)| (self.notes.lines[line].code.clone_ref(py), self.notes.lines[line].number, text))
            .collect())
    }
}

impl Notes {
    /// Gives `exception` a traceback through the user's lines.
    pub fn locate(&self, py: Python<'_>, exception: PyErr, line: Option<usize>) -> PyErr {
        let lines =
            std::iter::successors(line.and_then(|line| self.lines.get(line)), |line| self.lines.get(line.caller?));
        let lines: Vec<_> = lines.map(|line| (&line.code, line.number)).collect();
        let located = imports(py).jit.bind(py).call_method1("located", (exception.into_value(py), lines));
        located.map_or_else(|other| other, PyErr::from_value)
    }
}
