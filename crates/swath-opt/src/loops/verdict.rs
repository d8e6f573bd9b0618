//! What has become of a loop, as data, and the remark or the error that says so.

use super::Loops;
use super::stage::TailPolicy;
use super::tune::Tuning;
use super::vectorize::Design;
use crate::analysis::recurrences::{Kind, Widening};
use crate::analysis::{Assumption, Obstacle, Plan};
use crate::{Outcome, Topic};
use swath_ir::{Demand, Error, Function, Value};
use swath_target::Arch;

pub enum Verdict<'a> {
    Vectorized(&'a Design),
    /// It is not vectorized, which may be because it is written in vectors.
    Scalar {
        obstacle: Obstacle,
        tuned: Option<(&'a Tuning, &'a Plan<'a>)>,
    },
    EndsAtOnce,
    AlwaysTraps,
}

impl Verdict<'_> {
    /// What keeps the loop from meeting `#[vectorize]`.
    fn obstacle(&self) -> Option<Obstacle> {
        match *self {
            Verdict::Vectorized(design) => design.unmet_demand,
            Verdict::Scalar { obstacle, .. } => Some(obstacle).filter(|obstacle| !obstacle.is_needless),
            Verdict::EndsAtOnce | Verdict::AlwaysTraps => None,
        }
    }

    fn describe(&self) -> String {
        match self {
            Verdict::Vectorized(design) => format!("loop vectorized: {}", design.describe()),
            Verdict::Scalar { obstacle, tuned } => {
                let details = tuned.map(|(tuning, plan)| tuning.describe(plan)).unwrap_or_default();
                format!("loop {}{details}", if obstacle.is_needless { "already uses vectors" } else { "stays scalar" })
            }
            Verdict::EndsAtOnce => "loop stays scalar: it ends in its first iteration".into(),
            Verdict::AlwaysTraps => "loop stays scalar: it always traps, so only the trap is left".into(),
        }
    }
}

impl Loops<'_, '_> {
    /// Makes the loop's remark, or its error if it had to be vectorized.
    pub(super) fn report(&mut self, source: &Function, label: Value, verdict: Verdict) -> Outcome {
        let (pos, obstacle, log) = (source[label].pos, verdict.obstacle(), &mut *self.context.log);
        let is_demanded =
            source.node(label).hints.vectorize == Demand::Always && self.context.options.is_enabled("vectorize");
        if let Some(obstacle) = obstacle.filter(|_| is_demanded && !self.is_copy) {
            let error =
                Error::new(pos, format!("this loop cannot be vectorized: {}", obstacle.what)).help(obstacle.cure);
            return Err(if obstacle.pos == pos { error } else { error.note(obstacle.pos, obstacle.what) });
        }
        if !self.is_copy && !source.node(label).hints.fallback && self.context.target.arch != Arch::OpenCl {
            let remark = log.open(Topic::Loop, pos);
            if let Some(obstacle) = obstacle {
                log.remark(Topic::Loop, obstacle.pos, || {
                    format!("obstacle: {}; cure: {}", obstacle.what, obstacle.cure)
                });
            }
            log.close(remark, || verdict.describe());
        }
        Ok(())
    }
}

impl Design {
    fn describe(&self) -> String {
        let mut text = format!("{} lanes", self.lanes);
        if self.unroll > 1 {
            text += &format!(", unrolled {} times", self.unroll);
        }
        text += match self.tail {
            TailPolicy::Exact => "; the tail is scalar",
            TailPolicy::Overlap => "; the tail is one overlapping vector, and less than a vector is scalar",
            TailPolicy::Mask => "; the tail is masked",
        };
        if self.least_trips > self.tail_lanes {
            text += &format!("; fewer than {} iterations are scalar", self.least_trips);
        }
        let mut features: Vec<&str> = self
            .carried
            .kinds
            .iter()
            .zip(&self.accumulators)
            .filter_map(|(kind, (_, widening))| describe(kind, *widening))
            .collect();
        features.extend((self.nesting > 0).then_some("inner loops that run in all lanes at once"));
        features.extend(
            self.assumptions
                .iter()
                .any(|assumption| matches!(assumption, Assumption::Behind { .. } | Assumption::Apart(..)))
                .then_some("a test for overlap, which falls back to scalar code"),
        );
        features.dedup();
        if features.is_empty() { text } else { format!("{text}; with {}", features.join(", ")) }
    }
}

fn describe(kind: &Kind, widening: Option<Widening>) -> Option<&'static str> {
    Some(match (kind, widening) {
        (Kind::Induction, _) => return None,
        (_, Some(Widening::Groups { .. } | Widening::Count)) => "a widening sum",
        (_, Some(Widening::Products { .. } | Widening::Bytes { .. })) => "a dot product",
        (_, Some(Widening::Bits { .. })) => "a mask that becomes bits",
        (Kind::Reduction(_), _) => "a reduction",
        (Kind::Ordered { .. }, _) => "a reduction that keeps its order",
        _ if kind.is_min_plus() => "a scan of sums and minima or maxima",
        (Kind::Chained { scan: Some(_), .. }, _) => "a scan",
        (Kind::Chained { .. }, _) => "a value from the iteration before",
        (Kind::Cursor { .. }, _) => "a filter",
        (Kind::Recorded(_), _) => "a best or last value",
    })
}
