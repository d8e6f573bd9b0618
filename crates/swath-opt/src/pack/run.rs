//! A run of instructions with no control flow in it, and what is known of its values.
//!
//! ```text
//! for i in 0..n {
//!     let x = a[i] + 1;          one run; `x` is needed outside it
//!     if x > 0 { f(x); }
//!     s += x; t += b[i];         another, which gives the loop's next values: the `continue` after it is its latch
//! }
//! ```

use super::memory::Memory;
use rustc_hash::FxHashMap;
use swath_ir::{Effect, Function, Op, Uses, Value};

pub struct Stretch<'a> {
    pub values: &'a [Value],
    /// The innermost loop that it stands in, or `NONE`.
    pub around: Value,
    /// The `continue` that follows it and ends the body of that loop.
    pub latch: Option<Value>,
    /// It has enough reads and additions to hold a long sum.
    pub has_sums: bool,
}

/// Facts about a whole function, which its runs share.
pub struct Layout {
    pub uses: Uses,
    /// For each value: its index in its region, and the innermost loop that it stands in.
    places: Vec<(u32, Value)>,
    /// For each result of a loop that has been packed: the first result in its vector.
    pub packed_results: FxHashMap<Value, Value>,
}

impl Layout {
    pub fn new(source: &Function) -> Layout {
        let places = vec![(0, Value::NONE); source.value_count()];
        let mut layout = Layout { uses: Uses::new(source), places, packed_results: FxHashMap::default() };
        layout.add_region(source, source.body(), Value::NONE);
        layout
    }

    fn add_region(&mut self, source: &Function, region: &[Value], around: Value) {
        for (&value, place) in region.iter().zip(0..) {
            self.places[value.index()] = (place, around);
            if !source.op(value).has_node() {
                continue;
            }
            let inner = if matches!(source.op(value), Op::For | Op::Loop) { value } else { around };
            source.results(value).iter().for_each(|result| self.places[result.index()].1 = around);
            source.loop_params(value).iter().for_each(|param| self.places[param.index()].1 = inner);
            source.regions(value).for_each(|region| self.add_region(source, region, inner));
        }
    }
}

pub struct Run<'a, 'l> {
    pub source: &'a Function,
    pub layout: &'l Layout,
    pub stretch: Stretch<'a>,
    pub memory: Memory,
    /// The parameters of the loop that can be packed, and the next value of each.
    pub carried: &'a [Value],
    pub next: &'a [Value],
    /// For each value of the run, and then for each of `carried`.
    facts: Vec<Fact>,
}

#[derive(Clone, Copy, Default)]
struct Fact {
    /// How often something uses it that is neither in the run nor its latch.
    outside_uses: u32,
    /// An address or a check depends on it, so it is needed as a scalar.
    is_index: bool,
    /// The place of the last check before it.
    check: Option<u32>,
}

impl<'a, 'l> Run<'a, 'l> {
    pub fn new(source: &'a Function, layout: &'l Layout, stretch: Stretch<'a>) -> Run<'a, 'l> {
        let label = stretch.around;
        let exits = || layout.uses.jumps(label).filter(|&jump| Some(jump) != stretch.latch);
        // A `for` takes its results from its parameters, so a `break` would have to build the vectors.
        let is_simple = || exits().all(|jump| source.op(label) == Op::Loop && source.op(jump) == Op::Break);
        let (carried, next) = match stretch.latch {
            Some(latch) if is_simple() => (source.carried(label).0, source.args(latch)),
            _ => (&[][..], &[][..]),
        };
        let exits: Vec<Value> = if carried.is_empty() { Vec::new() } else { exits().collect() };
        let count = |value: &Value| Fact { outside_uses: layout.uses.count(*value), ..Fact::default() };
        let facts = stretch.values.iter().chain(carried).map(count).collect();
        let mut run = Run { source, layout, stretch, memory: Memory::default(), carried, next, facts };
        run.survey(&exits);
        run.memory = Memory::new(&run);
        run
    }

    fn survey(&mut self, exits: &[Value]) {
        let (source, values) = (self.source, self.stretch.values);
        let mut check = None;
        for (place, &value) in values.iter().enumerate() {
            self.facts[place].check = check;
            if source.op(value) == Op::Check {
                check = Some(place as u32);
            }
        }
        for (place, &value) in values.iter().enumerate().rev() {
            let indexes = match source.op(value) {
                Op::Read | Op::Write => 2,
                Op::Check => usize::MAX,
                _ if self.facts[place].is_index => usize::MAX,
                _ => 0,
            };
            for (k, &arg) in source.args(value).iter().enumerate() {
                if let Some(slot) = self.slot(arg) {
                    self.facts[slot].outside_uses -= 1;
                    self.facts[slot].is_index |= k < indexes;
                }
            }
        }
        // A parameter is taken out of its vector only once the loop has ended.
        let results = if self.carried.is_empty() { &[] } else { source.results(self.stretch.around) };
        let is_for = !self.carried.is_empty() && source.op(self.stretch.around) == Op::For;
        let kept = self.carried.iter().zip(results).filter(|(_, result)| is_for && self.layout.uses.is_live(**result));
        let leaving = exits.iter().flat_map(|&exit| source.args(exit)).filter(|arg| self.carried.contains(arg));
        for &value in self.next.iter().chain(leaving).chain(kept.map(|(param, _)| param)) {
            if let Some(slot) = self.slot(value) {
                self.facts[slot].outside_uses -= 1;
            }
        }
    }

    /// The index of `value` in the run.
    #[inline]
    pub fn place(&self, value: Value) -> Option<usize> {
        let (values, places) = (self.stretch.values, &self.layout.places);
        let place = places[value.index()].0.wrapping_sub(places[values[0].index()].0) as usize;
        (values.get(place) == Some(&value)).then_some(place)
    }

    /// The index of `value` among the carried parameters.
    pub fn position(&self, value: Value) -> Option<usize> {
        let inst = &self.source[value];
        if inst.op != Op::Param || inst.owner() != self.stretch.around || self.carried.is_empty() {
            return None;
        }
        inst.position().checked_sub(self.source[self.carried[0]].position())
    }

    /// A number below `slots` for each value of the run and each carried parameter.
    #[inline]
    pub fn slot(&self, value: Value) -> Option<usize> {
        self.place(value).or_else(|| Some(self.stretch.values.len() + self.position(value)?))
    }

    pub fn slots(&self) -> usize {
        self.facts.len()
    }

    pub fn value_in(&self, slot: usize) -> Value {
        let values = self.stretch.values;
        values.get(slot).copied().unwrap_or_else(|| self.carried[slot - values.len()])
    }

    pub fn is_used_outside(&self, slot: usize) -> bool {
        self.facts[slot].outside_uses > 0
    }

    pub fn is_index(&self, slot: usize) -> bool {
        self.facts[slot].is_index
    }

    pub fn check_before(&self, place: usize) -> Option<usize> {
        self.facts[place].check.map(|check| check as usize)
    }

    /// Whether the run stands in a loop, and `value` outside that.
    pub fn is_invariant(&self, value: Value) -> bool {
        self.layout.places[value.index()].1 != self.stretch.around
    }

    /// Whether `value` is an operation of the run that lanes could do side by side.
    pub fn is_packable(&self, value: Value) -> bool {
        let (source, op) = (self.source, self.source.op(value));
        (op.is_lanewise() && op.effect() == Effect::Pure || op == Op::Bitcast)
            && source.ty(value).is_scalar()
            && source.ty(source.arg(value, 0)).is_scalar()
            && self.place(value).is_some_and(|place| !self.is_index(place))
    }
}
