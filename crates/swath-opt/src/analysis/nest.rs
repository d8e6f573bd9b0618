//! One walk over a loop and the loops in it, which lists them, their accesses and their checks.
//!
//! ```text
//! for i in 0..n {                 level 0
//!     y[i] = 0;                   an access at level 0
//!     for j in 0..i {             level 1, whose parent is 0
//!         if keep[j] { y[i] += 1; }    an access at level 1, and two conditional ones
//!     }
//! }
//! ```

use super::accesses::Access;
use super::affine::Affine;
use super::local::Local;
use super::loops::{has_unit_step, is_loop};
use smallvec::SmallVec;
use swath_ir::{Effect, Function, Op, Value};

pub struct Nest<'a> {
    pub source: &'a Function,
    /// Outer loops first, in the order of the source. A *level* is an index into these.
    pub loops: SmallVec<[Level; 4]>,
    pub accesses: Vec<Access>,
    pub checks: Vec<CheckSite>,
    /// For each value: one more than the level of the innermost loop that defines it, or 0 outside the nest.
    levels: Local<u32>,
}

#[derive(Clone, Copy)]
pub struct Level {
    pub label: Value,
    pub parent: Option<usize>,
    /// The last level that lies inside it, or its own.
    pub last: usize,
    /// Some iteration of its parent may pass it by.
    pub is_conditional: bool,
    /// It can end before its count does, other than by a trap. A `while` has no count.
    pub can_exit: bool,
    /// A jump in it goes past its end, as a `return` does.
    pub is_escaped: bool,
    pub has_calls: bool,
}

#[derive(Clone, Copy)]
pub struct CheckSite {
    pub value: Value,
    pub level: usize,
    pub is_conditional: bool,
}

impl<'a> Nest<'a> {
    pub fn new(source: &'a Function, functions: &[Function], label: Value) -> Nest<'a> {
        let levels = Local::new(source, label, 0);
        let mut nest = Nest { source, loops: SmallVec::new(), accesses: Vec::new(), checks: Vec::new(), levels };
        nest.add_loop(functions, label, None, false);
        nest
    }

    /// Returns the outermost construct that a jump in the loop names.
    fn add_loop(&mut self, functions: &[Function], label: Value, parent: Option<usize>, is_conditional: bool) -> Value {
        let (source, level) = (self.source, self.loops.len());
        let can_exit = source.op(label) == Op::Loop;
        self.loops.push(Level {
            label,
            parent,
            last: level,
            is_conditional,
            can_exit,
            is_escaped: false,
            has_calls: false,
        });
        self.define(source.loop_params(label), level);
        let target = self.add_region(functions, source.region(label, 0), level, false);
        self.loops[level].last = self.loops.len() - 1;
        self.loops[level].is_escaped = target < label;
        self.loops[level].can_exit |= target < label;
        if let Some(parent) = parent {
            self.loops[parent].has_calls |= self.loops[level].has_calls;
        }
        target
    }

    /// Returns the outermost construct that a jump in the region names.
    fn add_region(
        &mut self,
        functions: &[Function],
        region: &[Value],
        level: usize,
        mut is_conditional: bool,
    ) -> Value {
        let (source, mut outermost) = (self.source, Value::NONE);
        for &value in region {
            let op = source.op(value);
            self.define(&[value], level);
            if op.has_node() {
                self.define(source.results(value), level);
            }
            match op.effect() {
                Effect::Reads | Effect::Writes | Effect::Calls => {
                    self.loops[level].has_calls |= op == Op::Invoke;
                    Access::collect(source, functions, value, (level, is_conditional), &mut self.accesses);
                }
                Effect::Traps if source.op(value) == Op::Prefetch => {}
                Effect::Traps => self.checks.push(CheckSite { value, level, is_conditional }),
                Effect::Nests => {
                    let target = if is_loop(source, value) {
                        self.add_loop(functions, value, Some(level), is_conditional)
                    } else {
                        let is_branch = is_conditional || op == Op::If;
                        let targets =
                            source.regions(value).map(|inner| self.add_region(functions, inner, level, is_branch));
                        targets.fold(Value::NONE, Value::min)
                    };
                    is_conditional |= target < value;
                    outermost = outermost.min(target);
                }
                // Like a check, a branch that traps may be all that guards a later access.
                Effect::Ends if matches!(op, Op::Trap | Op::Unreachable) => {
                    self.checks.push(CheckSite { value, level, is_conditional: true })
                }
                Effect::Ends if op == Op::Return => outermost = Value(0),
                Effect::Ends if matches!(op, Op::Break | Op::Continue) => {
                    let target = source[value].label();
                    outermost = outermost.min(target);
                    if let Some(left) = self.loops.iter_mut().rfind(|found| op == Op::Break && found.label == target) {
                        left.can_exit = true;
                    }
                }
                _ => {}
            }
        }
        outermost
    }

    fn define(&mut self, values: &[Value], level: usize) {
        values.iter().for_each(|&value| self.levels.set(value, level as u32 + 1));
    }

    /// The level of the innermost loop that defines `value`.
    pub fn level_of(&self, value: Value) -> Option<usize> {
        (self.levels.get(value) as usize).checked_sub(1)
    }

    /// Whether the level `inner` is `outer`, or lies inside it.
    pub fn is_within(&self, inner: usize, outer: usize) -> bool {
        (outer..=self.loops[outer].last).contains(&inner)
    }

    pub fn is_innermost(&self, level: usize) -> bool {
        self.loops[level].last == level
    }

    /// Whether the loop at `level` defines `value`. A loop's own label stands for a value from before it.
    pub fn varies(&self, value: Value, level: usize) -> bool {
        self.level_of(value).is_some_and(|own| self.is_within(own, level)) && self.source.op(value) != Op::For
    }

    pub fn is_invariant(&self, form: &Affine, level: usize) -> bool {
        form.atoms().all(|atom| !self.varies(atom, level))
    }

    /// The counter of the loop at `level`, unless that is a `while`.
    pub fn counter(&self, level: usize) -> Option<Value> {
        let label = self.loops[level].label;
        (self.source.op(label) == Op::For).then(|| self.source.for_loop(label).counter)
    }

    /// Whether the loop at `level` is a `for` whose counter goes up by one.
    pub fn has_unit_step(&self, level: usize) -> bool {
        has_unit_step(self.source, self.loops[level].label)
    }

    /// How many loops stand around the body of `level`, its own included.
    pub fn depth(&self, level: usize) -> usize {
        self.path(level).count()
    }

    /// The level of the loop `label`, if it is in the nest.
    pub fn level_of_loop(&self, label: Value) -> Option<usize> {
        self.loops.iter().position(|level| level.label == label)
    }

    /// What `form` grows by when the counter at `level` grows by one, if nothing else in that loop changes it.
    pub fn stride(&self, form: &Affine, level: usize) -> Option<Affine> {
        let counter = self.counter(level)?;
        form.stride(counter).filter(|_| form.atoms().all(|atom| atom == counter || !self.varies(atom, level)))
    }

    /// `level`, its parent, and so on.
    pub fn path(&self, level: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(level), |&level| self.loops[level].parent)
    }

    /// Whether every iteration of `level` and of the loops around it takes place, unless something traps.
    pub fn runs_fully(&self, level: usize) -> bool {
        self.path(level).all(|level| !self.loops[level].can_exit && !self.loops[level].is_conditional)
    }

    pub fn accesses_in(&self, level: usize) -> impl Iterator<Item = &Access> + Clone {
        self.accesses.iter().filter(move |access| self.is_within(access.level, level))
    }
}
