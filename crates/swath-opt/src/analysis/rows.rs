//! What a loop may carry, if several of its iterations, its *rows*, are to run side by side.
//!
//! ```text
//! for i { let mut d = 0.0; for k { d += ...; } if d < best { best = d; } }     `best` waits until the inner loop ends
//! for i { for j { y[j] += a[i][j]; failed |= a[i][j] < 0; } }                  each row gets a `failed` of its own
//! ```

use super::loops::has_loops;
use super::plan::{Hoisting, Plan};
use super::recurrences::{Combiner, reduction};
use smallvec::SmallVec;
use swath_ir::{Function, Value};

/// How the rows get a carried value.
#[derive(Clone, Copy, PartialEq)]
pub enum Handover {
    /// No row needs it until the inner loops have ended, and then it passes from one to the next.
    Late,
    /// It is a reduction, so the rows accumulate apart.
    Apart(Combiner),
}

/// The handover of each value that the loop `label` carries, if all have one. The loop makes no calls.
pub fn handovers(source: &Function, label: Value) -> Option<SmallVec<[Handover; 2]>> {
    let (early, mut plan) = (split_after_loops(source, label).0, None);
    let handover = |(k, param): (usize, &Value)| {
        if !source.contains(early, &mut |value| source.args(value).contains(param)) {
            return Some(Handover::Late);
        }
        let plan = plan.get_or_insert_with(|| Plan::new(&[], source, label, Hoisting::Nothing));
        let (combiner, strict_step) = reduction::find(plan, &[], k)?;
        strict_step.is_none().then_some(Handover::Apart(combiner))
    };
    source.carried(label).0.iter().enumerate().map(handover).collect()
}

/// The body of the loop `label`, cut after its last inner loop.
pub fn split_after_loops(source: &Function, label: Value) -> (&[Value], &[Value]) {
    let body = source.region(label, 0);
    body.split_at(body.iter().rposition(|&value| has_loops(source, &[value])).map_or(0, |last| last + 1))
}
