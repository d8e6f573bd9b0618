//! The buffers of a case, and the calls that pass them to a contender.

use std::ffi::c_void;

use anyhow::{Result, ensure};
use fastrand::Rng;
use swath::{Element, Scalar, Value};

use crate::cases::{Agreement, Case};
use crate::clock::timed;

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;
/// How many elements the calls of a branchy kernel cover before they repeat: more than a predictor learns.
const BRANCHY_ELEMENTS: usize = 1 << 16;
/// Short calls take turns among a few buffers, so that none waits for the stores of the one before.
const PLAIN_ELEMENTS: usize = 1 << 9;

/// The address of a function with Swath's C calling convention.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Entry(*const c_void);

impl Entry {
    /// # Safety
    /// The code must outlive the entry, and take the arguments of each case with which it is used.
    pub unsafe fn new(address: *const c_void) -> Entry {
        Entry(address)
    }
}

/// A cycle of calls, each with its own inputs.
pub struct Workload {
    parameters: Vec<Parameter>,
    memory: Vec<u8>,
    /// Where in `memory` the bytes of each parameter begin.
    starts: Vec<usize>,
    /// The integer and pointer arguments of all calls, one call after the other.
    words: Vec<usize>,
    /// The bits of the float arguments, of either width.
    floats: [u64; 2],
    pub calls: usize,
}

/// Collects the arguments of the calls.
pub struct Arguments {
    rng: Rng,
    call_number: usize,
    parameters: Vec<Parameter>,
    next_parameter: usize,
    /// An offset into a parameter's bytes, or a plain number.
    words: Vec<(Option<usize>, usize)>,
    floats: Vec<u64>,
}

struct Parameter {
    role: Role,
    scalar: Scalar,
    length: usize,
    /// The elements before the first call. Each call's own part begins on a cache line.
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Updated,
    Constant,
    Output,
    Result,
}

/// What one call gave.
pub struct Answer {
    results: Vec<Value>,
    /// The elements of each array.
    outputs: Vec<Vec<Value>>,
}

impl Workload {
    pub fn new(case: &Case, elements: usize) -> Workload {
        let covered = if case.is_branchy { BRANCHY_ELEMENTS } else { PLAIN_ELEMENTS };
        let calls = covered.div_ceil(elements.max(16));
        let mut all = Arguments::new(elements as u64);
        for call_number in 0..calls {
            (all.call_number, all.next_parameter) = (call_number, 0);
            all.floats.clear();
            (case.arguments)(&mut all, elements);
        }
        Workload::lay_out(all, calls, PAGE)
    }

    /// A single call, whose arrays lie end to end, each from the start of a cache line.
    pub fn packed(add: impl FnOnce(&mut Arguments) -> Result<()>) -> Result<Workload> {
        let mut all = Arguments::new(0);
        add(&mut all)?;
        Ok(Workload::lay_out(all, 1, CACHE_LINE))
    }

    /// The first parameter begins on a page, so the offsets within pages are the same in every run.
    fn lay_out(all: Arguments, calls: usize, alignment: usize) -> Workload {
        let room = |parameter: &Parameter| parameter.bytes.len().max(1).next_multiple_of(alignment);
        let mut memory = vec![0u8; PAGE + all.parameters.iter().map(room).sum::<usize>()];
        let mut starts = vec![memory.as_ptr().align_offset(PAGE)];
        for (index, parameter) in all.parameters.iter().enumerate() {
            starts.push(starts[index] + room(parameter));
        }
        let bases: Vec<usize> = starts.iter().map(|start| memory.as_mut_ptr() as usize + start).collect();
        let words = all.words.iter().map(|&(parameter, word)| parameter.map_or(0, |at| bases[at]) + word).collect();
        let floats = std::array::from_fn(|index| all.floats.get(index).copied().unwrap_or_default());
        let mut workload = Workload { parameters: all.parameters, memory, starts, words, floats, calls };
        workload.restore(|_| true);
        workload
    }

    /// Makes each call once, on fresh outputs.
    pub fn answers(&mut self, entry: Entry) -> Result<Vec<Answer>> {
        let (calls, arity) = (self.calls, self.words.len() / self.calls);
        let answer = |call: usize| {
            self.restore_outputs();
            let status = call_repeatedly(entry, &self.words[call * arity..][..arity], arity, self.floats, 1);
            ensure!(status == 0, "it trapped with code {status}");
            Ok(Answer { results: self.read(Role::Result, call).concat(), outputs: self.read(Role::Output, call) })
        };
        (0..calls).map(answer).collect()
    }

    /// The seconds that one call takes, on average over `cycles` turns through all of them.
    pub fn time(&mut self, entry: Entry, cycles: usize) -> f64 {
        let arity = self.words.len() / self.calls;
        timed(|| call_repeatedly(entry, &self.words, arity, self.floats, cycles)).1 / (cycles * self.calls) as f64
    }

    /// The memory of each array of a single call, for a caller that passes it in a way of its own.
    pub fn buffers(&mut self) -> Vec<&mut [u8]> {
        let (mut rest, mut buffers) = (&mut self.memory[self.starts[0]..], Vec::new());
        for (parameter, bounds) in self.parameters.iter().zip(self.starts.windows(2)) {
            let room = rest.split_off_mut(..bounds[1] - bounds[0]).expect("the memory has room for all");
            buffers.push(&mut room[..parameter.bytes.len()]);
        }
        buffers
    }

    /// What such a caller has written.
    pub fn outputs(&self) -> Answer {
        Answer { results: Vec::new(), outputs: self.read(Role::Output, 0) }
    }

    /// Undoes what the calls have written.
    pub fn restore_outputs(&mut self) {
        self.restore(|role| matches!(role, Role::Updated | Role::Output | Role::Result));
    }

    /// Whether the first call's outputs and results are all finite, and 0 or well above the subnormal floats.
    pub fn outputs_are_ordinary(&self) -> bool {
        let values = [Role::Output, Role::Result].map(|role| self.read(role, 0).concat()).concat();
        values.into_iter().filter_map(float).all(|x| x == 0.0 || (x.is_finite() && x.abs() > 1e-36))
    }

    /// A block of C that makes the first call, with its buffers, and returns its status.
    pub fn first_call_in_c(&self, function: &str) -> String {
        let mut block = String::from("{\n");
        let argument = |(index, &word): (usize, &usize)| {
            let mut buffers = self.parameters.iter().zip(&self.starts);
            let found = buffers.find(|&(_, start)| self.memory.as_ptr() as usize + start == word);
            let Some((parameter, _)) = found else { return format!("{word}ul") };
            let bytes = &parameter.bytes[..parameter.length * parameter.scalar.bytes()];
            let text: String = bytes.iter().map(|byte| format!("\\{byte:o}")).collect();
            block += &format!("static _Alignas({CACHE_LINE}) char buffer{index}[] = \"{text}\";\n");
            format!("buffer{index}")
        };
        let words: Vec<String> = self.words[..self.words.len() / self.calls].iter().enumerate().map(argument).collect();
        let (types, [a, b]) =
            ("unsigned long, ".repeat(words.len()), self.floats.map(|bits| f32::from_bits(bits as u32)));
        let words = words.join(", (unsigned long)");
        format!(
            "{block}int (*volatile call)({types}float, float) = (void *){function};\nreturn call((unsigned long){words}, {a:?}f, {b:?}f) != 0;\n}}"
        )
    }

    fn restore(&mut self, is_restored: impl Fn(Role) -> bool) {
        for (parameter, &start) in self.parameters.iter().zip(&self.starts) {
            if is_restored(parameter.role) {
                self.memory[start..][..parameter.bytes.len()].copy_from_slice(&parameter.bytes);
            }
        }
    }

    fn read(&self, role: Role, call: usize) -> Vec<Vec<Value>> {
        let mut values = Vec::new();
        for (parameter, start) in self.parameters.iter().zip(&self.starts) {
            if parameter.role == role || (parameter.role, role) == (Role::Updated, Role::Output) {
                let elements = self.memory[start + parameter.offset(call)..].chunks(parameter.scalar.bytes());
                let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                values.push(
                    elements.take(parameter.length).map(|x| Value::from_bits(parameter.scalar, bits(x))).collect(),
                );
            }
        }
        values
    }
}

/// Returns the bitwise or of the calls' statuses.
fn call_repeatedly(entry: Entry, words: &[usize], arity: usize, floats: [u64; 2], cycles: usize) -> u32 {
    // An `f32` is passed in the low bits of the register that an `f64` would take.
    let floats = floats.map(f64::from_bits);
    macro_rules! by_arity {
        ($($arity:literal: $($index:literal)*,)*) => {
            match arity {
                $($arity => {
                    type Function = unsafe extern "sysv64" fn($(by_arity!(@word $index),)* f64, f64) -> u32;
                    // SAFETY: `Entry::new` promises a function of these arguments. System V passes each integer and
                    // pointer in a word and floats in registers of their own, so their order and widths do not matter.
                    let function = unsafe { std::mem::transmute::<*const c_void, Function>(entry.0) };
                    let mut status = 0;
                    for _ in 0..cycles {
                        for call in words.as_chunks::<$arity>().0 {
                            // SAFETY: the pointers are into the workload's memory, and the lengths are theirs.
                            status |= unsafe { function($(call[$index],)* floats[0], floats[1]) };
                        }
                    }
                    status
                })*
                _ => panic!("no caller for {arity} integer arguments"),
            }
        };
        (@word $index:literal) => { usize };
    }
    by_arity! {
        2: 0 1,
        3: 0 1 2,
        4: 0 1 2 3,
        5: 0 1 2 3 4,
        6: 0 1 2 3 4 5,
        7: 0 1 2 3 4 5 6,
        8: 0 1 2 3 4 5 6 7,
        9: 0 1 2 3 4 5 6 7 8,
        10: 0 1 2 3 4 5 6 7 8 9,
        11: 0 1 2 3 4 5 6 7 8 9 10,
        12: 0 1 2 3 4 5 6 7 8 9 10 11,
        13: 0 1 2 3 4 5 6 7 8 9 10 11 12,
        14: 0 1 2 3 4 5 6 7 8 9 10 11 12 13,
        15: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14,
        16: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15,
        17: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16,
        18: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17,
        19: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18,
    }
}

impl Parameter {
    /// Where a call's elements begin. Calls share what none of them reads after another has written it.
    fn offset(&self, call: usize) -> usize {
        let is_shared = matches!(self.role, Role::Constant | Role::Output | Role::Result);
        if is_shared { 0 } else { call * (self.length * self.scalar.bytes()).next_multiple_of(CACHE_LINE) }
    }
}

impl Arguments {
    fn new(seed: u64) -> Arguments {
        let rng = Rng::with_seed(seed);
        Arguments { rng, call_number: 0, parameters: vec![], next_parameter: 0, words: vec![], floats: vec![] }
    }

    /// Which call of the cycle is being described, from 0.
    pub fn call_number(&self) -> usize {
        self.call_number
    }

    pub fn slice<T: Element>(&mut self, elements: &[T]) -> &mut Self {
        self.add(Role::Input, elements)
    }

    /// A slice of these elements, which the kernel may also write.
    pub fn given<T: Element>(&mut self, is_updated: bool, elements: impl Iterator<Item = T>) -> &mut Self {
        self.add(if is_updated { Role::Updated } else { Role::Input }, &elements.collect::<Vec<_>>())
    }

    /// A slice of random elements.
    pub fn input<T: Element>(&mut self, length: usize, element: impl Fn(&mut Rng) -> T) -> &mut Self {
        let elements = self.draw(length, element);
        self.add(Role::Input, &elements)
    }

    /// A slice of random elements but for the last, for which a search looks.
    pub fn input_ending<T: Element>(&mut self, length: usize, element: impl Fn(&mut Rng) -> T, last: T) -> &mut Self {
        let mut elements = self.draw(length, element);
        if let Some(end) = elements.last_mut() {
            *end = last;
        }
        self.add(Role::Input, &elements)
    }

    /// A slice of random elements that the kernel reads and writes.
    pub fn updated<T: Element>(&mut self, length: usize, element: impl Fn(&mut Rng) -> T) -> &mut Self {
        let elements = self.draw(length, element);
        self.add(Role::Updated, &elements)
    }

    /// A slice that is the same in all calls.
    pub fn constant<T: Element>(&mut self, elements: &[T]) -> &mut Self {
        self.add(Role::Constant, elements)
    }

    pub fn output<T: Element + Default>(&mut self, length: usize) -> &mut Self {
        self.add(Role::Output, &vec![T::default(); length])
    }

    pub fn result<T: Element + Default>(&mut self) -> &mut Self {
        self.add(Role::Result, &[T::default()])
    }

    /// Makes the last slice a pointer to one record.
    pub fn without_length(&mut self) -> &mut Self {
        self.words.pop();
        self
    }

    pub fn integer(&mut self, value: i32) -> &mut Self {
        self.words.push((None, value as usize));
        self
    }

    pub fn float(&mut self, value: f32) -> &mut Self {
        self.floats.push(value.to_bits().into());
        self
    }

    pub fn double(&mut self, value: f64) -> &mut Self {
        self.floats.push(value.to_bits());
        self
    }

    fn draw<T>(&mut self, length: usize, element: impl Fn(&mut Rng) -> T) -> Vec<T> {
        (0..length).map(|_| element(&mut self.rng)).collect()
    }

    fn add<T: Element>(&mut self, role: Role, elements: &[T]) -> &mut Self {
        if self.call_number == 0 {
            self.parameters.push(Parameter { role, scalar: T::SCALAR, length: elements.len(), bytes: Vec::new() });
        }
        let parameter = &mut self.parameters[self.next_parameter];
        let offset = parameter.offset(self.call_number);
        parameter.bytes.resize(offset, 0);
        for &element in elements {
            let value: Value = element.into();
            parameter.bytes.extend(&value.to_bits().to_le_bytes()[..T::SCALAR.bytes()]);
        }
        self.words.push((Some(self.next_parameter), offset));
        self.words.extend((role != Role::Result).then_some((None, elements.len())));
        self.next_parameter += 1;
        self
    }
}

impl Answer {
    /// The first result, as a count.
    pub fn count(&self) -> usize {
        self.results[0].to_bits() as usize
    }

    /// Fails with the first difference that `agreement` does not allow.
    pub fn compare(answers: &[Answer], references: &[Answer], agreement: Agreement) -> Result<()> {
        let agrees = |got: Value, (want, mean): (Value, f64)| match (agreement, float(got), float(want)) {
            (Agreement::Within(tolerance), Some(got), Some(want)) => {
                (got - want).abs() <= tolerance * (1.0 + want.abs()) || got.is_nan() && want.is_nan()
            }
            (Agreement::Scaled(tolerance), Some(got), Some(want)) => {
                (got - want).abs() <= tolerance * (mean + want.abs())
            }
            _ => got.to_bits() == want.to_bits(),
        };
        let outputs: usize = references.iter().flat_map(|reference| &reference.outputs).map(Vec::len).sum();
        let mut excuses = if agreement == Agreement::Mostly { outputs / 100 } else { 0 };
        for (answer, reference) in answers.iter().zip(references) {
            for (&got, want) in answer.results.iter().zip(with_mean_size(&reference.results)) {
                ensure!(agrees(got, want), "the result is {got}, not {}", want.0);
            }
            let compared = if agreement == Agreement::Kept { reference.count() } else { usize::MAX };
            let wanted = reference.outputs.iter().flat_map(|array| with_mean_size(array));
            for (index, (&got, want)) in answer.outputs.iter().flatten().zip(wanted).take(compared).enumerate() {
                if !agrees(got, want) {
                    ensure!(excuses > 0, "output {index} is {got}, not {}", want.0);
                    excuses -= 1;
                }
            }
        }
        Ok(())
    }
}

fn float(value: Value) -> Option<f64> {
    match value {
        Value::F32(x) => Some(x.into()),
        Value::F64(x) => Some(x),
        _ => None,
    }
}

/// Each value, with the mean size of them all.
fn with_mean_size(values: &[Value]) -> impl Iterator<Item = (Value, f64)> {
    let mean = values.iter().copied().filter_map(float).map(f64::abs).sum::<f64>() / values.len() as f64;
    values.iter().map(move |&value| (value, mean))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_passes_only_where_the_agreement_allows_it() {
        let answer = |count: usize, last: f32| {
            [Answer { results: vec![count.into()], outputs: vec![vec![1f32.into(), last.into()]] }]
        };
        let agree = |count, last, agreement| Answer::compare(&answer(count, last), &answer(1, 2.0), agreement).is_ok();
        assert!(agree(1, 2.0, Agreement::Exact) && !agree(1, 2.001, Agreement::Exact));
        assert!(agree(1, 2.001, Agreement::Within(1e-3)) && !agree(1, f32::NAN, Agreement::Within(1e-3)));
        assert!(agree(1, 2.003, Agreement::Scaled(1e-3)) && !agree(1, 2.004, Agreement::Scaled(1e-3)));
        assert!(agree(1, 9.0, Agreement::Kept) && !agree(2, 2.0, Agreement::Kept));
    }
}
