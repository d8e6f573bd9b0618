//! Decides what one test ahead of a nest can settle, and what follows from that.
//!
//! ```text
//! for i in 0..n { for j in 0..i { x[i] -= a[i * n + j] * x[j]; } }
//!
//! conditions:  `x` and `a` reach their greatest indexes
//! decided:     all bounds checks
//! cells:       `x[i]`, in the loop over `j`
//! ```

use super::schedule::{self, Schedule};
use super::{branches, hints};
use crate::analysis::{Affine, Bounds, Cell, Nest, Watchers, find_cells, is_large_nest};
use swath_ir::{Function, Hints, Op, Root, Value, Values};

/// A larger nest is not worth a second copy.
const MAX_SIZE: usize = 1200;

pub struct Version<'a> {
    pub label: Value,
    /// What the test asks: forms that are not negative, and `bool`s from before the nest. Without any there is no test.
    pub conditions: Vec<Affine>,
    pub truths: Values,
    /// The checks that then hold.
    pub decided: Values,
    /// The branches that become selects.
    pub flattened: Values,
    /// Extensions of narrow counters, and their forms.
    pub widened: Vec<(Value, Affine)>,
    /// Ends of inner loops, and the values from before the nest that they equal. A version with these has nothing else.
    pub fixed_ends: Vec<[Value; 2]>,
    /// The new hints of loops that stay in their places.
    pub hints: Vec<(Value, Hints)>,
    pub schedules: Vec<Schedule<'a>>,
    pub cells: Vec<Cell>,
}

/// What the pass may do.
#[derive(Clone, Copy)]
pub struct Permits {
    pub tests: bool,
    pub promotes: bool,
    pub reorders: bool,
    pub jams: bool,
    pub watchers: Watchers,
}

pub fn plan<'a>(source: &'a Function, functions: &[Function], label: Value, permits: Permits) -> Option<Version<'a>> {
    if !is_worth_a_look(source, label) || is_large_nest(source, label) {
        return None;
    }
    let nest = Nest::new(source, functions, label);
    let (mut bounds, may_test) = (Bounds::new(&nest), permits.tests && source.size(&[label]) <= MAX_SIZE);
    let mut version = Version {
        label,
        conditions: Vec::new(),
        truths: Values::new(),
        decided: Values::new(),
        flattened: Values::new(),
        widened: Vec::new(),
        fixed_ends: Vec::new(),
        hints: Vec::new(),
        schedules: Vec::new(),
        cells: Vec::new(),
    };
    version.fixed_ends.extend((1..nest.loops.len()).filter(|_| may_test).filter_map(|level| bounds.fix_end(level)));
    if !version.fixed_ends.is_empty() {
        return Some(Version { conditions: bounds.conditions, ..version });
    }
    let before = bounds.conditions.len();
    nest.accesses.iter().for_each(|access| _ = bounds.index(access));
    let mut needs_test = !bounds.widened.is_empty() && (before > 0 || !bounds.conditions.is_empty());
    if needs_test && !may_test {
        return None;
    }
    // The pass `loops` moves the checks of a single loop without a second copy.
    if may_test && (needs_test || nest.loops.len() > 1) {
        decide_checks(&mut bounds, &mut version);
        needs_test |= nest.checks.iter().any(|check| check.level > 0 && version.decided.contains(&check.value));
        if !needs_test {
            (version.decided, version.truths, bounds) = (Values::new(), Values::new(), Bounds::new(&nest));
        }
        for level in
            (0..nest.loops.len()).filter(|&level| needs_test && nest.is_innermost(level) && nest.runs_fully(level))
        {
            branches::find(&mut bounds, level, &mut version.flattened, &mut version.decided);
        }
    }
    let mut settled = 0;
    for level in (0..nest.loops.len()).filter(|_| may_test && permits.reorders) {
        if level >= settled
            && let Some(schedule) = schedule::find(&mut bounds, level, &version.decided)
        {
            version.schedules.push(schedule);
            settled = nest.loops[level].last + 1;
        }
    }
    let is_scheduled = |level: usize| {
        let holds = |outer: usize, inner: usize| nest.is_within(inner, outer);
        let roots = version.schedules.iter().filter_map(|schedule| nest.level_of_loop(schedule.label));
        roots.into_iter().any(|root| holds(root, level) || holds(level, root))
    };
    for level in (0..nest.loops.len()).filter(|&level| !is_scheduled(level)) {
        if permits.promotes {
            find_cells(&mut bounds, level, &version.decided, permits.watchers, may_test, &mut version.cells);
        }
        // What stands in a loop that gets the lanes is widened as it is.
        let is_widened = nest.path(level).skip(1).map(|outer| nest.loops[outer].label).any(|outer| {
            source.node(outer).hints.independent
                || version.hints.iter().any(|(label, hints)| *label == outer && hints.independent)
        });
        if may_test
            && !is_widened
            && let Some(hints) = hints::find(&mut bounds, level, &version.decided, permits.jams)
        {
            version.hints.push((nest.loops[level].label, hints));
        }
    }
    needs_test |=
        !version.hints.is_empty() || !version.schedules.is_empty() || version.cells.iter().any(|cell| cell.needs_test);
    if needs_test {
        version.conditions = bounds.conditions;
    }
    version.widened = bounds.widened;
    (needs_test || !version.widened.is_empty() || !version.cells.is_empty()).then_some(version)
}

/// A quick look for an inner loop, a narrow counter, a run-time stride, or a fixed element of an object that changes.
fn is_worth_a_look(source: &Function, label: Value) -> bool {
    let counter = source.for_loop(label).counter;
    source.contains(source.region(label, 0), &mut |value| match (source.op(value), source.args(value)) {
        (Op::For, _) => true,
        (Op::Narrow, &[wide]) => wide == counter,
        (Op::Read | Op::Write, &[pointer, index, ..]) => {
            source.root(pointer) != Root::Constant && source.split_constant(index).0 != Some(counter)
        }
        _ => false,
    })
}

/// Takes the checks that every iteration makes. The test would fail for no reason on one that a branch guards.
fn decide_checks(bounds: &mut Bounds, version: &mut Version) {
    let nest = bounds.nest;
    for &check in nest.checks.iter().filter(|check| !check.is_conditional && nest.runs_fully(check.level)) {
        let test = nest.source.arg(check.value, 0);
        if !nest.varies(test, 0) {
            version.truths.push(test);
        } else if bounds.decide(check).is_none() {
            continue;
        }
        version.decided.push(check.value);
    }
}
