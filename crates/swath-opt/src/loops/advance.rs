//! The next value of each kind of carried parameter, after one vector of iterations.
//!
//! ```text
//! sum += xs[i];                         sums += xs[i..i + 8];
//! if keep { out[n] = x; n += 1; }       n += count_true(keeps);
//! ```

use super::stage::Stages;
use crate::analysis::Scan;
use crate::analysis::recurrences::{Advance, Combiner, Kind, Widening};
use crate::widen::Widener;
use rustc_hash::FxHashMap;
use swath_ir::{Builder, Elem, Flags, Op, Type, Value, Values};

impl Stages<'_> {
    /// The next value of carried parameter `k`, which is now `own`. Only `fresh` lanes count in a reduction.
    pub(super) fn advance(
        &self,
        b: &mut Builder,
        widener: &mut Widener,
        k: usize,
        own: Value,
        fresh: Option<Value>,
    ) -> Value {
        let (source, lanes, functions) = (self.plan.source, widener.lanes, self.functions);
        let param = source.carried(self.plan.label).0[k];
        let elem = source.ty(param).elem();
        match self.carried.kinds[k] {
            Kind::Induction => own,
            Kind::Recorded(group) if self.recomputed(group, k).is_some() => own,
            Kind::Recorded(_) | Kind::Chained { scan: None | Some(Scan::MinPlus), .. } => widener.outcome(b, k, elem),
            Kind::Chained { next, .. } => {
                widener.vector(b, next);
                widener.totals.iter().rfind(|(owner, _)| *owner == param).map_or(own, |&(_, carry)| carry)
            }
            Kind::Cursor { advance } => {
                let kept = match advance {
                    Advance::Jump(jump) => widener.watched(b, jump),
                    Advance::When(keep) => widener.vector(b, keep),
                };
                let count = b.emit(Op::CountTrue, source.usize, &[kept], 0);
                let count = b.resize(count, elem, false);
                b.binary(Op::Add, own, count)
            }
            Kind::Ordered { step, operand } => {
                let operands = widener.vector(b, operand);
                self.in_order(b, step, own, operands, source.arg(step, 0) == param)
            }
            Kind::Reduction(combiner) if self.is_spread(combiner) => {
                let next = widener.outcome(b, k, elem);
                let next = if self.has_mask_registers { next } else { without_blended_sum(b, next, own) };
                match fresh {
                    Some(fresh) => b.select(fresh, next, own),
                    // The even lanes must fill a register of their own.
                    None if lanes < if self.has_mask_registers { 32 } else { 16 } => next,
                    None => evens_then_odds(b, next, own, &mut FxHashMap::default()).unwrap_or(next),
                }
            }
            Kind::Reduction(combiner) => {
                let only_fresh = |b: &mut Builder, share: Value| {
                    let identity = combiner.identity(b, functions, b.ty(share));
                    fresh.map_or(share, |fresh| b.select(fresh, share, identity))
                };
                let share = match self.accumulators[k].1 {
                    None => {
                        let share = widener.outcome(b, k, elem);
                        only_fresh(b, share)
                    }
                    Some(Widening::Bits { condition, place, is_from_top }) => {
                        let descends = (self.plan.divergence.of(place).stride() < Some(0)) != is_from_top;
                        let (mask, place) = (widener.vector(b, condition), widener.scalar(b, place));
                        let mask = fresh.map_or(mask, |fresh| b.binary(Op::And, mask, fresh));
                        let mask = if descends { b.shuffle(mask, mask, (0..lanes).rev()) } else { mask };
                        let place = if is_from_top { b.not(place) } else { place };
                        let place = b.binary_imm(Op::Sub, place, if descends { u64::from(lanes) - 1 } else { 0 });
                        let bits = b.emit(Op::ToBits, Type::I64, &[mask], 0);
                        // A shift's count wraps at the width of the word.
                        let bits = b.resize(bits, elem, false);
                        b.binary(Op::RotateLeft, bits, place)
                    }
                    Some(Widening::Count) => {
                        let share = widener.outcome(b, k, Elem::I8);
                        let mask = b.binary_imm(Op::Ne, share, 0);
                        let mask = fresh.map_or(mask, |fresh| b.binary(Op::And, mask, fresh));
                        let count = b.emit(Op::CountTrue, source.usize, &[mask], 0);
                        b.resize(count, elem, false)
                    }
                    Some(Widening::Products { factors, can_overflow }) => {
                        let [x, y] = factors.map(|factor| widener.lanes_as(b, factor, Elem::I16));
                        let x = only_fresh(b, x);
                        let pairs = b.emit(Op::PairDot, Type::vector(Elem::I32, lanes / 2), &[x, y], 0);
                        // One less always fits, and the ones are added back in the wide lanes.
                        let pairs = b.binary_imm(Op::Sub, pairs, can_overflow.into());
                        let sums = group_sum(b, pairs, true, elem);
                        b.binary_imm(Op::Add, sums, 2 * u64::from(can_overflow))
                    }
                    Some(Widening::Bytes { factors, op }) => {
                        let [x, y] = factors.map(|factor| widener.lanes_as(b, factor, Elem::I8));
                        let x = only_fresh(b, x);
                        let sums = b.emit(op, Type::vector(Elem::I32, b.ty(own).bits() / 32), &[x, y], 0);
                        group_sum(b, sums, true, elem)
                    }
                    Some(Widening::Groups { narrow, signed, halvings, stepwise }) => {
                        let share = widener.outcome(b, k, narrow);
                        let least = b.ty(own).bits() / narrow.bits();
                        // A true lane is already -1, so counts are summed as negative numbers.
                        let counted = b
                            .func()
                            .matches(share, Op::ExtendU)
                            .filter(|&[mask]| b.ty(mask).is_bool() && lanes > least);
                        let share = counted.map_or(share, |[mask]| b.convert(Op::ExtendS, mask, narrow));
                        let share = only_fresh(b, share);
                        let share =
                            combiner.fold(b, functions, share, lanes.checked_shr(halvings).unwrap_or(0).max(least));
                        let mut share = if counted.is_some() { b.neg(share) } else { share };
                        if stepwise && 2 * narrow.bits() < b.ty(own).lane_bits() {
                            let pairs = group_sum(b, share, signed, Elem::int(2 * narrow.bits()));
                            share = combiner.fold(b, functions, pairs, least / 2);
                        }
                        group_sum(b, share, signed, b.ty(own).elem())
                    }
                };
                let share = combiner.fold(b, functions, share, b.ty(own).lanes());
                combiner.apply(b, functions, own, share)
            }
        }
    }

    /// Combines `total` with each lane of `operands`, without changing their order.
    fn in_order(&self, b: &mut Builder, step: Value, total: Value, mut operands: Value, total_is_first: bool) -> Value {
        let inst = &self.plan.source[step];
        let ordered = |earlier: Value, later: Value| if total_is_first { [earlier, later] } else { [later, earlier] };
        if inst.op != Op::Invoke {
            b.flags = inst.flags;
            return (0..b.ty(operands).lanes()).fold(total, |total, k| {
                let lane = b.extract(operands, k);
                b.apply(inst.op, &ordered(total, lane))
            });
        }
        while b.ty(operands).is_vector() {
            let half = b.ty(operands).lanes() / 2;
            let [even, odd] = [0, 1].map(|first| b.shuffle(operands, operands, (0..half).map(|k| 2 * k + first)));
            let [x, y] = ordered(even, odd);
            operands = Combiner::Call(inst.function()).apply(b, self.functions, x, y);
        }
        let [x, y] = ordered(total, operands);
        Combiner::Call(inst.function()).apply(b, self.functions, x, y)
    }
}

/// select(c, sum + x, sum) => sum + select(c, x, -0.0), which keeps the blend out of the chain.
fn without_blended_sum(b: &mut Builder, next: Value, sum: Value) -> Value {
    let Some([condition, added, _]) = b.func().matches(next, Op::Select).filter(|&[_, _, other]| other == sum) else {
        return next;
    };
    let Some([x, y]) = b.func().matches(added, Op::FAdd).filter(|terms| terms.contains(&sum)) else { return next };
    b.flags = b.func()[added].flags;
    let zero = if b.flags.has(Flags::NSZ) { 0 } else { b.ty(sum).elem().sign_bit() };
    let zero = b.constant(b.ty(sum), zero);
    let term = b.select(condition, if x == sum { y } else { x }, zero);
    b.binary(Op::FAdd, sum, term)
}

/// `value` with the lanes of its data in another order, which a reduction into `own` does not notice. It is `None` unless
/// all the data are `bf16`, whose even and odd lanes are widened by a shift and by a mask, with no shuffle:
///
/// ```text
/// x as u32 << 16        =>        concat(pairs << 16, pairs & 0xffff0000), where pairs = bitcast::<u32>(x)
/// ```
fn evens_then_odds(b: &mut Builder, value: Value, own: Value, done: &mut FxHashMap<Value, Value>) -> Option<Value> {
    /// This bounds the depth of the walk, too.
    const MOST_VALUES: usize = 64;
    let (func, inst) = (b.func(), b.func()[value]);
    if value == own || matches!(inst.op, Op::Const | Op::Splat) {
        return Some(value);
    }
    if let Some(&known) = done.get(&value) {
        return Some(known);
    }
    let keeps_lanes = inst.op == Op::Bitcast && func.ty(func.arg(value, 0)).lanes() == inst.ty.lanes();
    if !(inst.op.is_lanewise() || keeps_lanes) || done.len() >= MOST_VALUES {
        return None;
    }
    done.insert(value, Value::NONE);
    let new = if let Some([word, count]) = func.matches(value, Op::Shl)
        && let Some([x]) = func.matches(word, Op::ExtendU).or_else(|| func.matches(word, Op::ExtendS))
        && (func.ty(x).elem(), inst.ty.elem(), func.constant(count)) == (Elem::I16, Elem::I32, Some(16))
    {
        let pairs = b.bitcast(x, inst.ty.with_lanes(inst.ty.lanes() / 2));
        let (even, odd) = (b.binary_imm(Op::Shl, pairs, 16), b.binary_imm(Op::And, pairs, 0xffff_0000));
        b.shuffle(even, odd, 0..inst.ty.lanes())
    } else {
        let args = Values::from_slice(func.args(value));
        let args: Values = args.into_iter().map(|arg| evens_then_odds(b, arg, own, done)).collect::<Option<_>>()?;
        b.flags = inst.flags;
        b.emit(inst.op, inst.ty, &args, inst.imm)
    };
    done.insert(value, new);
    Some(new)
}

fn group_sum(b: &mut Builder, vector: Value, signed: bool, wide: Elem) -> Value {
    let ty = Type::vector(wide, b.ty(vector).bits() / wide.bits());
    if ty == b.ty(vector) {
        vector
    } else {
        b.emit(if signed { Op::GroupSumS } else { Op::GroupSumU }, ty, &[vector], 0)
    }
}
