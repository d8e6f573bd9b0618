//! Runs scalar IR one instruction at a time, and records each iteration, check and access. It keeps no memory: a read
//! gives any small number.

use crate::analysis::affine::negated;
use crate::analysis::{Access, Affine, Nest};
use std::collections::HashMap;
use swath_ir::{Effect, ForLoop, Function, Op, Value, eval};

/// A run is cut short after this many iterations.
const FUEL: u32 = 64;

pub struct Trace<'a> {
    source: &'a Function,
    /// That of the one slice.
    pub length: u64,
    values: Vec<u64>,
    counters: Vec<u64>,
    time: usize,
    fuel: u32,
    /// The function has returned: it did not trap, and was not cut short.
    pub has_returned: bool,
    /// Sorted by their outcomes.
    events: HashMap<Value, Vec<Event<'a>>>,
}

pub struct Event<'a> {
    source: &'a Function,
    pub time: usize,
    /// An access's index, or a check's truth. For a loop it is the counter of an iteration that starts, and for its counter
    /// the length of the range.
    pub outcome: u64,
    /// Of the loops around it, outermost first.
    pub counters: Vec<u64>,
    values: Vec<u64>,
}

/// How a region ends.
enum Jump {
    Break(Value, Vec<u64>),
    Continue(Value, Vec<u64>),
    Stop,
}

impl<'a> Trace<'a> {
    /// `source` takes one slice, and then `numbers`.
    pub fn of(source: &'a Function, length: u64, numbers: &[u64]) -> Trace<'a> {
        let values = vec![0; source.value_count()];
        let mut trace = Trace {
            source,
            length,
            values,
            counters: Vec::new(),
            time: 0,
            fuel: FUEL,
            has_returned: false,
            events: HashMap::new(),
        };
        for (&param, &number) in source.params()[1..].iter().zip([length].iter().chain(numbers)) {
            trace.set(&[param], &[number & source.ty(param).elem().ones()]);
        }
        trace.region(source.body());
        trace.events.values_mut().for_each(|events| events.sort_by_key(|event| event.outcome));
        trace
    }

    pub fn arguments(&self) -> Vec<u64> {
        self.get(&self.source.params()[1..])
    }

    pub fn events(&self, value: Value) -> impl Iterator<Item = &Event<'a>> {
        self.events.get(&value).into_iter().flatten()
    }

    pub fn greatest_index(&self) -> Option<u64> {
        let accesses = self.events.iter().filter(|(value, _)| matches!(self.source.op(**value), Op::Read | Op::Write));
        accesses.flat_map(|(_, events)| events).map(|event| event.outcome).max()
    }

    /// Each time that the two accesses have reached the same element.
    pub fn meetings(&self, [first, second]: [Access; 2]) -> impl Iterator<Item = [&Event<'a>; 2]> {
        let others = self.events.get(&second.value).map_or(&[][..], |events| events);
        self.events(first.value).flat_map(move |x| {
            let same = &others[others.partition_point(|y| y.outcome < x.outcome)..];
            same.iter().take_while(|y| y.outcome == x.outcome).map(move |y| [x, y])
        })
    }

    /// Whether the nest was entered, and the test ahead of it would have passed.
    pub fn meets(&self, nest: &Nest, conditions: &[Affine]) -> bool {
        let holds = |event: &Event, condition: &Affine| {
            let is_small = |atoms: &[Value]| event.product(atoms).unsigned_abs() < 1 << 56;
            condition.terms().iter().all(|term| is_small(&term.0)) && event.value(condition) >= 0
        };
        let first = self.events(nest.loops[0].label).next();
        first.is_some_and(|event| conditions.iter().all(|condition| holds(event, condition)))
    }

    fn get(&self, values: &[Value]) -> Vec<u64> {
        values.iter().map(|value| self.values[value.0 as usize]).collect()
    }

    fn set(&mut self, values: &[Value], lanes: &[u64]) {
        values.iter().zip(lanes).for_each(|(value, &lane)| self.values[value.0 as usize] = lane);
    }

    fn record(&mut self, value: Value, outcome: u64) {
        let (counters, values) = (self.counters.clone(), self.values.clone());
        self.time += 1;
        self.events.entry(value).or_default().push(Event {
            source: self.source,
            time: self.time,
            outcome,
            counters,
            values,
        });
    }

    fn region(&mut self, region: &[Value]) -> Jump {
        let source = self.source;
        for &value in region {
            let (op, args) = (source.op(value), self.get(source.args(value)));
            match op {
                Op::Const => self.set(&[value], &[source[value].imm]),
                Op::Offset => self.set(&[value], &[args[0].wrapping_add(args[1])]),
                Op::Read | Op::Write => {
                    self.record(value, args[0].wrapping_add(args[1]));
                    self.set(&[value], &[self.time as u64 % 3]);
                }
                Op::Check => {
                    self.record(value, args[0]);
                    if args[0] == 0 {
                        return Jump::Stop;
                    }
                }
                Op::Break => return Jump::Break(source[value].label(), args),
                Op::Continue => return Jump::Continue(source[value].label(), args),
                _ if op.effect() == Effect::Ends => {
                    self.has_returned = op == Op::Return;
                    return Jump::Stop;
                }
                _ if op.effect() == Effect::Nests => match self.construct(value, &args) {
                    Jump::Break(label, results) if label == value => self.set(source.results(value), &results),
                    jump => return jump,
                },
                _ => {
                    let operands = [0, 1, 2].map(|k| args.get(k).copied().unwrap_or(0));
                    let (from, to) = (source.ty(source.arg(value, 0)).elem(), source.ty(value).elem());
                    let lane = eval::lane(op, from, to, operands, eval::Flush::Never);
                    self.set(&[value], &[lane.unwrap_or_else(|| panic!("`{}` has no result", op.name()))]);
                }
            }
        }
        Jump::Stop
    }

    fn construct(&mut self, label: Value, args: &[u64]) -> Jump {
        let source = self.source;
        match source.op(label) {
            Op::Block => return self.region(source.region(label, 0)),
            Op::If => return self.region(source.region(label, usize::from(args[0] == 0))),
            _ => {}
        }
        let (ForLoop { counter, carried, body, .. }, mut next) = (source.for_loop(label), args[3..].to_vec());
        self.record(counter, args[1].saturating_sub(args[0]));
        for count in (args[0]..args[1]).step_by(args[2].clamp(1, usize::MAX as u64) as usize) {
            if self.fuel == 0 {
                return Jump::Stop;
            }
            self.fuel -= 1;
            self.set(&[counter], &[count]);
            self.set(carried, &next);
            self.counters.push(count);
            self.record(label, count);
            let jump = self.region(body);
            self.counters.pop();
            match jump {
                Jump::Continue(target, values) if target == label => next = values,
                jump => return jump,
            }
        }
        Jump::Break(label, next)
    }
}

impl Event<'_> {
    /// What `form` is here, as an integer.
    pub fn value(&self, form: &Affine) -> i128 {
        form.terms()
            .iter()
            .fold(0, |sum: i128, (atoms, factor)| sum.wrapping_add(self.product(atoms).wrapping_mul(*factor)))
    }

    fn product(&self, atoms: &[Value]) -> i128 {
        atoms.iter().fold(1, |product: i128, &atom| product.saturating_mul(self.atom(atom).into()))
    }

    /// An atom has a sign, and a loop stands for the last value of its counter.
    fn atom(&self, atom: Value) -> i64 {
        let lane = |value: Value| self.values[value.0 as usize];
        if let Some(value) = negated(atom) {
            return self.atom(value).min(0).saturating_neg();
        } else if self.source.op(atom) != Op::For {
            return self.source.ty(atom).elem().signed(lane(atom));
        }
        let ForLoop { start, end, step, .. } = self.source.for_loop(atom);
        let (span, step) = (lane(end).saturating_sub(lane(start)).saturating_sub(1), lane(step).max(1));
        (lane(start) + span / step * step) as i64
    }
}
