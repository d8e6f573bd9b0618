//! Finds the loops of a region that can become one, and what must move out from between them.
//!
//! ```text
//! for i in 0..n { sum += x[i]; }
//! let mean = sum / n as f32;                     needs the first loop, so it stays behind both
//! let mut t = [0.0; 512];                        does not, so it goes ahead of both
//! for i in 0..n { t[i] = x[i] * x[i]; }
//! ```

use super::streams::Stream;
use crate::analysis::{Equalities, is_open_for, jumps_out};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use swath_ir::{Effect, Function, Op, Root, Value, Values};

/// A search passes over this many other loops, and this many statements, which keeps it linear.
const MAX_PASSED_LOOPS: usize = 3;
const MAX_PASSED: usize = 256;

pub struct Group {
    pub loops: Values,
    /// What stands between them and goes ahead of the first, in order.
    pub ahead: Values,
}

/// Adds the groups of `region` and of the regions in it. The loops of a group are not looked into.
pub fn find(source: &Function, functions: &[Function], region: &[Value], known: &Equalities, groups: &mut Vec<Group>) {
    let Some(last) = region.iter().rposition(|&value| source.op(value).effect() == Effect::Nests) else { return };
    let (mut known, mut taken) = (known.clone(), 0);
    for (place, &value) in region[..=last].iter().enumerate() {
        if source.op(value) == Op::Check {
            known.learn(source, source.arg(value, 0));
        } else if place < taken || source.op(value).effect() != Effect::Nests {
            continue;
        } else if let Some((group, length)) = grow(source, functions, &region[place..=last], &known) {
            groups.push(group);
            taken = place + length;
        } else {
            source.regions(value).for_each(|inner| find(source, functions, inner, &known, groups));
        }
    }
}

/// The group that starts with the first of `statements`, and how many of those it spans.
fn grow(source: &Function, functions: &[Function], statements: &[Value], known: &Equalities) -> Option<(Group, usize)> {
    let (first, is_loop) = (statements[0], |value: Value| is_open_for(source, value));
    if !is_loop(first) || !statements[1..].iter().take(MAX_PASSED).any(|&value| is_loop(value)) {
        return None;
    }
    let (mut known, mut streams) = (known.clone(), None::<Stream>);
    let (mut fused, mut behind) = (Effects::of(source, first)?, Effects::default());
    let (mut group, mut waiting) = (Group { loops: Values::from_slice(&[first]), ahead: Values::new() }, Values::new());
    let (mut length, mut passed_loops) = (1, 0);
    for (place, &value) in statements.iter().enumerate().skip(1) {
        let Some(own) = Effects::of(source, value).filter(|_| place < length + MAX_PASSED) else { break };
        let is_free = !own.needs_values(&fused) && !own.needs_values(&behind) && !own.shares_memory(&behind);
        let has_same_range = || {
            let [x, y] = [first, value].map(|label| source.for_loop(label).range());
            x.iter().zip(y).all(|(&x, y)| known.are_equal(source, x, y))
        };
        if is_free && is_loop(value) && has_same_range() {
            let so_far = match &mut streams {
                Some(so_far) => so_far,
                None => streams.insert(Stream::of(source, functions, first, &known)?),
            };
            if Stream::of(source, functions, value, &known).is_some_and(|next| so_far.join(source, next)) {
                group.loops.push(value);
                group.ahead.append(&mut waiting);
                fused.add(own);
                (length, passed_loops) = (place + 1, 0);
                continue;
            }
        }
        passed_loops += usize::from(is_loop(value));
        if passed_loops > MAX_PASSED_LOOPS {
            break;
        } else if is_free && !own.shares_memory(&fused) {
            waiting.push(value);
            if source.op(value) == Op::Check {
                known.learn(source, source.arg(value, 0));
            }
        } else if own.has_check {
            // It may be all that guards what follows.
            break;
        } else {
            behind.add(own);
        }
    }
    (length > 1).then_some((group, length))
}

/// What some statements do, as far as it matters for their order.
#[derive(Default)]
struct Effects {
    operands: Values,
    defined: FxHashSet<Value>,
    /// The object of each access, and whether it writes.
    accesses: SmallVec<[(Root, bool); 8]>,
    has_check: bool,
}

impl Effects {
    /// `None` if nothing may pass `statement`: it calls, may never end, or may skip what follows.
    fn of(source: &Function, statement: Value) -> Option<Effects> {
        let mut effects = Effects::default();
        let is_barrier = source.contains(&[statement], &mut |value| {
            let (op, args) = (source.op(value), source.args(value));
            effects.operands.extend_from_slice(args);
            effects.has_check |= matches!(op, Op::Check | Op::Trap);
            if matches!(op.effect(), Effect::Reads | Effect::Writes) {
                let access = (source.root(args[0]), op.effect() == Effect::Writes);
                effects.accesses.extend((!effects.accesses.contains(&access)).then_some(access));
            }
            let ends_itself = op == Op::Break && source[value].label() == statement;
            op == Op::Loop || op.effect() == Effect::Calls || (jumps_out(source, value, statement) && !ends_itself)
        });
        effects.defined.insert(statement);
        if source.op(statement).has_node() {
            effects.defined.extend(source.results(statement));
        }
        (!is_barrier).then_some(effects)
    }

    fn add(&mut self, other: Effects) {
        self.defined.extend(other.defined);
        self.accesses.extend(other.accesses);
    }

    fn needs_values(&self, earlier: &Effects) -> bool {
        self.operands.iter().any(|operand| earlier.defined.contains(operand))
    }

    /// Whether one writes an object that the other reaches.
    fn shares_memory(&self, other: &Effects) -> bool {
        let clashes = |&(root, writes): &(Root, bool)| {
            other.accesses.iter().any(|&(other, other_writes)| (writes || other_writes) && root.interferes(other))
        };
        self.accesses.iter().any(clashes)
    }
}
