//! Solves a recurrence of sums and minima for a whole vector of iterations.
//!
//! ```text
//! x[j] = min(x[j - 1] + d[j], t[j])      sums = scan(d, +)
//!                                        x = sums + min(x[-1], scan(t - sums, min))
//! ```
//!
//! That holds for integers that do not wrap, so it is only a guess. The guess is then tested: if the recurrence, applied to
//! each lane, gives the next lane, then all lanes are right. Otherwise it is applied again until it does, and each round
//! puts at least one more lane right. So the answer is exact for any data, and quick for those of a real table.

use super::{Chained, Widener};
use crate::analysis::recurrences::{MinPlus, Step};
use smallvec::SmallVec;
use swath_ir::{Builder, Hints, Op, Type, Value};

impl Widener<'_> {
    /// The lanes of `chained.next`.
    pub(super) fn min_plus(&mut self, b: &mut Builder, chained: Chained) -> Value {
        let MinPlus { mut steps, best } =
            MinPlus::find(self.source, chained.param, chained.next).expect("the analysis has found it");
        for step in &mut steps {
            match step {
                Step::Apply { operand, .. } => *operand = self.vector(b, *operand),
                Step::Replace { condition, operand, .. } => {
                    (*condition, *operand) = (self.vector(b, *condition), self.vector(b, *operand));
                }
            }
        }
        self.locate(b, chained.next);
        let guess = guess(b, &steps, best, chained.carry);

        let (_, is_wrong) = self.apply_steps(b, &steps, chained.carry, guess);
        b.begin_if_hinted(is_wrong, Hints { cold: true, ..Hints::default() });
        let rounds = [b.usize(0), b.usize(self.lanes.into()), b.usize(1)];
        let (repair, params) = b.begin_for(rounds, &[guess], &[], Hints { tuned: true, ..Hints::default() });
        let (better, has_changed) = self.apply_steps(b, &steps, chained.carry, params[1]);
        let is_right = b.not(has_changed);
        b.begin_if(is_right);
        b.break_to(repair, &[better]);
        b.end(&[]);
        let repaired = b.end(&[better]);
        b.begin_else(&repaired);
        b.end(&[guess])[0]
    }

    /// What the steps make of the lane before each of `lanes`, and whether that differs from `lanes`.
    fn apply_steps(&self, b: &mut Builder, steps: &[Step], carry: Value, lanes: Value) -> (Value, Value) {
        let before = b.shuffle(carry, lanes, self.lanes - 1..2 * self.lanes - 1);
        let next = steps.iter().fold(before, |value, &step| apply(b, step, value));
        let differs = b.binary(Op::Ne, next, lanes);
        let differs = self.present.map_or(differs, |present| b.binary(Op::And, differs, present));
        (next, b.emit(Op::Any, Type::BOOL, &[differs], 0))
    }
}

fn apply(b: &mut Builder, step: Step, value: Value) -> Value {
    match step {
        Step::Apply { op, operand } => b.binary(op, value, operand),
        Step::Replace { condition, keeps: true, operand } => b.select(condition, value, operand),
        Step::Replace { condition, keeps: false, operand } => b.select(condition, operand, value),
    }
}

/// The lanes as they are if nothing wraps. `carry` has the value before the first in its last lane.
fn guess(b: &mut Builder, steps: &[Step], best: Op, carry: Value) -> Value {
    let (ty, sign) = (b.ty(carry), if best == Op::MinS { 1 } else { u64::MAX });
    // What a step replaces must lose to all other values, and the sum of such a penalty in each lane must not wrap.
    let worst = ty.elem().sign_bit() / 2;
    let [worst, penalty] = [worst, worst / u64::from(ty.lanes())].map(|size| b.constant(ty, size.wrapping_mul(sign)));
    // The steps so far are `best(last + added, rival)`.
    let (mut added, mut rival) = (b.constant(ty, 0), None);
    for &step in steps {
        match step {
            Step::Apply { op: Op::Add | Op::Sub, .. } => {
                (added, rival) = (apply(b, step, added), rival.map(|rival| apply(b, step, rival)));
            }
            Step::Apply { operand, .. } => rival = Some(rival.map_or(operand, |rival| apply(b, step, rival))),
            Step::Replace { condition, keeps, .. } => {
                added = apply(b, Step::Replace { condition, keeps, operand: penalty }, added);
                rival = Some(apply(b, step, rival.unwrap_or(worst)));
            }
        }
    }
    let sums = match b.func().constant(added) {
        Some(each) => {
            let sums: SmallVec<[u64; 64]> = (1..=u64::from(ty.lanes())).map(|count| count.wrapping_mul(each)).collect();
            b.lanes(ty.elem(), &sums)
        }
        None => b.emit(Op::ScanBy, ty, &[added], Op::Add as u64),
    };
    let rivals = b.binary(Op::Sub, rival.unwrap_or(worst), sums);
    let bests = b.emit(Op::ScanBy, ty, &[rivals], best as u64);
    let bests = b.binary(Op::Add, bests, sums);
    let last = b.shuffle(carry, carry, (0..ty.lanes()).map(|_| ty.lanes() - 1));
    let carried = b.binary(Op::Add, last, sums);
    b.binary(best, carried, bests)
}
