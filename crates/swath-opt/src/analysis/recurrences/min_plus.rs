//! Recurrences that only add to an integer and keep the least of it and other values, as most dynamic programs do.
//!
//! ```text
//! left = min(min(up, left) + 1, diagonal + cost);           edit distance
//! left = if a == b { diagonal + 1 } else { max(up, left) }; a longest common subsequence
//! run = max(run + x, x);                                    the greatest sum of a run
//! ```
//!
//! Each has the form `min(last + d, t)`, or the same with `max`, so a vector of iterations is two scans.

use smallvec::SmallVec;
use swath_ir::{Function, Op, Value};

/// More steps are not followed, which bounds the time.
const MAX_STEPS: usize = 6;

pub struct MinPlus {
    /// From the last value to the next.
    pub steps: SmallVec<[Step; MAX_STEPS]>,
    /// `MinS` or `MaxS`, whatever the sign of the steps.
    pub best: Op,
}

/// What is done to the value so far.
#[derive(Clone, Copy)]
pub enum Step {
    /// `op(value, operand)`: a sum, a difference, a minimum or a maximum.
    Apply { op: Op, operand: Value },
    /// The value is kept where `condition` is `keeps`, and elsewhere `operand` takes its place.
    Replace { condition: Value, keeps: bool, operand: Value },
}

impl MinPlus {
    /// Reads `next` as such a function of `last`. It does not show that the operands are free of `last`.
    pub fn find(source: &Function, last: Value, next: Value) -> Option<MinPlus> {
        // A byte has no room for the sums.
        (source.ty(next).is_int() && source.ty(next).lane_bits() > 8).then_some(())?;
        let steps = path(source, last, next, MAX_STEPS)?;
        let mut bests = steps.iter().filter_map(|step| match step {
            Step::Apply { op: Op::MinS | Op::MinU, .. } => Some(Op::MinS),
            Step::Apply { op: Op::MaxS | Op::MaxU, .. } => Some(Op::MaxS),
            _ => None,
        });
        let best = bests.next().filter(|&best| bests.all(|other| other == best))?;
        Some(MinPlus { steps, best })
    }

    /// The values that the steps need.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.steps.iter().flat_map(|&step| match step {
            Step::Apply { operand, .. } => [operand, operand],
            Step::Replace { condition, operand, .. } => [condition, operand],
        })
    }
}

/// The steps that lead from `last` to `value`, if there are at most `room`.
fn path(source: &Function, last: Value, value: Value, room: usize) -> Option<SmallVec<[Step; MAX_STEPS]>> {
    if value <= last || room == 0 {
        return (value == last).then(SmallVec::new);
    }
    let through = |earlier: Value, step: Step| {
        let mut steps = path(source, last, earlier, room - 1)?;
        steps.push(step);
        Some(steps)
    };
    if let Some([condition, yes, no]) = source.matches(value, Op::Select) {
        let replace = |keeps: bool, operand: Value| Step::Replace { condition, keeps, operand };
        return through(yes, replace(true, no)).or_else(|| through(no, replace(false, yes)));
    }
    let (op, &[x, y]) = (source.op(value), source.args(value)) else { return None };
    match op {
        Op::Sub => through(x, Step::Apply { op, operand: y }),
        Op::Add | Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => {
            through(x, Step::Apply { op, operand: y }).or_else(|| through(y, Step::Apply { op, operand: x }))
        }
        _ => None,
    }
}
