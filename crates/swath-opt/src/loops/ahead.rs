//! Emits what a plan does ahead of its loop, and the counters of any one iteration.
//!
//! ```text
//! for i in 0..n {                       if n > 0 {
//!     ys[i] = scale[0];                     check(0 < scale.len()); let s = scale[0]; check(n <= ys.len());
//! }                                         for i in 0..n { ys[i] = s; }      // with no checks
//!                                       }
//! ```

use super::limits;
use crate::Outcome;
use crate::analysis::{Assumption, Plan, Uniformity};
use crate::copier::{Copier, Operands, Verbatim};
use crate::widen::Widener;
use swath_ir::{Builder, Cause, Effect, ForLoop, Op, TrapKind, Value};

impl Plan<'_> {
    /// Emits `ahead`. Returns whether it has opened an `if` for a loop that runs at all, which the caller closes.
    pub fn go_ahead(&self, copier: &mut Copier, b: &mut Builder, operands: &Operands) -> Outcome<bool> {
        let source = self.source;
        let is_ranged = |value: Value| {
            source.op(value) == Op::Check && self.divergence.of(source.arg(value, 0)) != Uniformity::Invariant
        };
        let runs = operands.runs(b);
        let needs_guard = b.known(runs) != Some(true)
            && self.ahead.iter().any(|&value| match is_ranged(value) {
                true => self.checks_by_start(),
                false => source.op(value).effect() != Effect::Pure,
            });
        if needs_guard {
            b.begin_if(runs);
        }
        // A read may rely on any check before it, so only the checks between two reads stand in for each other.
        for run in
            self.ahead.split_inclusive(|&value| !matches!(source.op(value).effect(), Effect::Pure | Effect::Traps))
        {
            let ranged: Vec<Assumption> =
                run.iter().filter(|&&value| is_ranged(value)).filter_map(|&value| self.assumption_for(value)).collect();
            let mut ranged = ranged.iter().zip(limits::implied(self, &ranged));
            for &value in run {
                if !b.is_reachable() {
                    break;
                }
                copier.locate(b, value);
                if !is_ranged(value) {
                    copier.copy(b, value, &mut Verbatim)?;
                } else if let Some((assumption, false)) = ranged.next() {
                    let holds = limits::admits_all(self, assumption, copier, b, operands);
                    let explained = self.details_for_all(value, assumption, copier, b, operands);
                    copier.locate(b, value);
                    match explained {
                        Some((cause, details)) => b.check_with(holds, cause, &details),
                        None => b.check(holds, TrapKind::OutOfRange),
                    }
                }
            }
        }
        Ok(needs_guard)
    }

    /// Explains a trap of the one check that stands for `check` in all iterations.
    fn details_for_all(
        &self,
        check: Value,
        assumption: &Assumption,
        copier: &Copier,
        b: &mut Builder,
        operands: &Operands,
    ) -> Option<(Cause, [Value; 2])> {
        let &[index, limit] = self.source.details(check) else { return None };
        let stride = match *assumption {
            _ if self.divergence.of(limit) != Uniformity::Invariant => return None,
            Assumption::Below { shift: 0, .. } => self.divergence.of(index).stride()?,
            // `i >> shift` skips nothing if `i` takes small steps.
            Assumption::Below { index, shift, .. } => match self.divergence.of(index).stride()? {
                stride if stride % (1 << shift) == 0 => stride >> shift,
                stride => (stride.abs() < 1 << shift).then_some(stride.signum())?,
            },
            _ => return None,
        };
        let (cause, zero) = (self.source[check].cause().repeated(stride)?, b.usize(0));
        Some((cause, [self.iteration(Some(copier), b, operands, zero).scalar(b, index), copier.get(limit)]))
    }

    /// Gives `widener` the counter and the inductions of the iteration that is `distance` past the start.
    pub fn define_counters(&self, widener: &mut Widener, b: &mut Builder, operands: &Operands, distance: Value) {
        let ForLoop { counter, carried, .. } = self.source.for_loop(self.label);
        let now = b.binary(Op::Add, operands.start, distance);
        widener.define(b, counter, now);
        for (k, &param) in carried.iter().enumerate() {
            if let Some(value) = self.induction_at(b, operands, k, distance) {
                widener.define(b, param, value);
            }
        }
    }

    /// Gives the scalars of the iteration at `distance`.
    pub fn iteration<'w>(
        &'w self,
        copier: Option<&'w Copier>,
        b: &mut Builder,
        operands: &Operands,
        distance: Value,
    ) -> Widener<'w> {
        let mut scalars = Widener::new(&[], &self.divergence, None, copier, 1);
        self.define_counters(&mut scalars, b, operands, distance);
        scalars
    }

    /// The counter at `distance`, which may lie a part of a step past the end.
    pub fn counter_after(&self, b: &mut Builder, start: Value, distance: Value) -> Value {
        b.binary(if self.step == Some(1) { Op::Add } else { Op::AddSatU }, start, distance)
    }

    pub fn induction_at(&self, b: &mut Builder, operands: &Operands, k: usize, distance: Value) -> Option<Value> {
        let (stride, first) = (self.inductions[k]?, operands.inits[k]);
        let trips = b.binary_imm(Op::DivU, distance, self.step?);
        if b.ty(first).is_pointer() {
            let count = b.binary_imm(Op::Mul, trips, stride as u64);
            return Some(b.offset(first, count));
        }
        let trips = b.resize(trips, b.ty(first).elem(), false);
        let added = b.binary_imm(Op::Mul, trips, stride as u64);
        Some(b.binary(Op::Add, first, added))
    }
}
