//! Jump tables, from a run of `if`s that compare one value with constants.
//!
//! A run goes on in the second region of an `if`, or, where the first region always leaves an outer construct, after it.

use super::blocks::Step;
use super::{Lowering, Machine};
use crate::machine::{BlockId, Exit, Span};
use swath_ir::{Effect, Function, Op, Value};

const MIN_CASES: usize = 5;
const MAX_ENTRIES_PER_CASE: u64 = 8;
/// Bounds the search for a run, which starts again at each `if` of one that proves too sparse.
const MAX_RUN: usize = 1024;
const MAX_KEYS_PER_CASE: usize = 16;

/// A run, with the constants that lead to the first region of each of its `if`s.
struct Run<'f> {
    subject: Value,
    ifs: Vec<Value>,
    /// Each constant, and its place in `ifs`.
    keys: Vec<(u64, usize)>,
    /// Pure instructions that stand between the `if`s.
    between: Vec<&'f [Value]>,
}

impl<'unit, M: Machine> Lowering<'_, 'unit, M> {
    /// Records the run that ends `region`, if it is worth a table, and returns what comes before it.
    pub(super) fn switch(&mut self, region: &'unit [Value]) -> Option<&'unit [Value]> {
        let function = self.function;
        let (&last, mut before) = region.split_last()?;
        let mut run = Run { subject: subject(function, last)?, ifs: Vec::new(), keys: Vec::new(), between: Vec::new() };
        // First those that precede `last`, nearest first.
        let mut earlier = Vec::new();
        while let Some(place) = before.iter().rposition(|&value| function.op(value).effect() != Effect::Pure) {
            let construct = before[place];
            if earlier.len() == MAX_RUN
                || subject(function, construct) != Some(run.subject)
                || !falls_past(function, construct)
            {
                break;
            }
            earlier.push((construct, &before[place + 1..]));
            before = &before[..place];
        }
        for &(construct, between) in earlier.iter().rev() {
            run.add(function, construct);
            run.between.push(between);
        }
        run.add(function, last);
        while let Some((between, inner)) = nested(function, run.ifs[run.ifs.len() - 1])
            && subject(function, inner) == Some(run.subject)
            && run.ifs.len() < MAX_RUN
        {
            run.add(function, inner);
            run.between.push(between);
        }
        let (lowest, count) = run.table_range(function)?;
        self.table(&run, earlier.len(), lowest, count);
        Some(before)
    }

    /// `run.ifs[outermost]` is the one whose results the code after the run uses.
    fn table(&mut self, run: &Run<'unit>, outermost: usize, lowest: u64, count: u32) {
        let exit = self.start_exit(run.ifs[outermost]);
        run.ifs[outermost..].iter().for_each(|inner| self.scratch.facts[inner.index()].exit = exit);
        let otherwise = self.arm(run.ifs[run.ifs.len() - 1], 1);
        let mut arms: Vec<BlockId> = run.ifs.iter().rev().map(|&construct| self.arm(construct, 0)).collect();
        arms.reverse();
        self.prepend(run.ifs[0], |this| {
            let (index, is_outside) = M::case_index(this, run.subject, lowest, count);
            this.jump_if(is_outside, otherwise, Span::default());
            let (gap, first) = (this.plain_label(), this.body.cases.len());
            this.body.cases.resize(first + count as usize, gap);
            let ones = this.function.ty(run.subject).elem().ones();
            // Of equal constants the first wins.
            for &(key, place) in run.keys.iter().rev() {
                this.body.cases[first + (key.wrapping_sub(lowest) & ones) as usize] = arms[place];
            }
            M::switch(this, index);
            this.step(Step::End(Exit::Switch(Span::new(first, this.body.cases.len()))));
            this.start(gap);
            this.jump(otherwise, Span::default());
        });
        run.between.iter().rev().for_each(|between| self.region(between));
    }
}

impl Run<'_> {
    fn add(&mut self, function: &Function, construct: Value) {
        let place = self.ifs.len();
        self.ifs.push(construct);
        each_key(function, function.arg(construct, 0), &mut |_, key| self.keys.push((key, place)));
    }

    /// The lowest constant, and the size of the table.
    fn table_range(&self, function: &Function) -> Option<(u64, u32)> {
        let elem = function.ty(self.subject).elem();
        // Flipping the sign bit gives the signed order.
        let ranges = [0, elem.sign_bit()].into_iter().filter_map(|flip| {
            let keys = || self.keys.iter().map(|&(key, _)| key ^ flip);
            Some((keys().max()? - keys().min()?, keys().min()? ^ flip))
        });
        let (spread, lowest) = ranges.min()?;
        let is_dense = spread < self.keys.len() as u64 * MAX_ENTRIES_PER_CASE;
        (self.ifs.len() >= MIN_CASES && is_dense).then(|| (lowest, spread as u32 + 1))
    }
}

/// The one integer that the condition of an `if` compares with constants.
fn subject(function: &Function, construct: Value) -> Option<Value> {
    let [condition] = function.matches(construct, Op::If)?;
    let (mut subject, mut is_one) = (None, true);
    let is_keys =
        each_key(function, condition, &mut |compared, _| is_one &= *subject.get_or_insert(compared) == compared);
    subject.filter(|&subject| is_keys && is_one && function.ty(subject).is_int())
}

/// Visits the comparisons of `x == a || y == b || ...`, and says whether that is all of `condition`.
fn each_key(function: &Function, mut condition: Value, visit: &mut impl FnMut(Value, u64)) -> bool {
    let mut key = |test| {
        let found = function.matches(test, Op::Eq).and_then(|[x, key]| Some((x, function.constant(key)?)));
        found.map(|(x, key)| visit(x, key)).is_some()
    };
    for _ in 0..MAX_KEYS_PER_CASE {
        condition = match function.matches(condition, Op::Or) {
            Some([rest, test] | [test, rest]) if function.op(test) == Op::Eq && key(test) => rest,
            Some(_) => return false,
            None => return key(condition),
        };
    }
    false
}

/// Whether the code after an `if` runs exactly when its condition fails, with nothing done.
fn falls_past(function: &Function, construct: Value) -> bool {
    let leaves_it = |value| function.op(value) == Op::Break && function[value].label() == construct;
    matches!(function.region(construct, 1), &[only] if leaves_it(only) && function.args(only).is_empty())
        && !function.contains(function.region(construct, 0), &mut |value| leaves_it(value))
}

/// The `if` that is all of the second region of `construct`, and the pure instructions before it.
fn nested(function: &Function, construct: Value) -> Option<(&[Value], Value)> {
    let [between @ .., inner, end] = function.region(construct, 1) else { return None };
    let passes_on = |end| function[end].label() == construct && function.args(end) == function.results(*inner);
    let is_all = function.op(*inner) == Op::If
        && (function.op(*end) == Op::Break && passes_on(*end))
        && between.iter().all(|&value| function.op(value).effect() == Effect::Pure);
    is_all.then_some((between, *inner))
}
