//! Emits one vector loop, and moves each kind of carried value into its lanes and out of them again.
//!
//! ```text
//! for i in from..to {                   let mut lasts = splat(last);
//!     sum += xs[i] - last;              for i in (from..to).step_by(8) {
//!     last = xs[i];                         sums += xs[i..i + 8] - slide(lasts, xs[i..i + 8], 7);
//! }                                         lasts = xs[i..i + 8];
//!                                       }
//!                                       last = lasts[7];
//! ```
//!
//! Between stages a reduction is one vector, and everything else a scalar.

use crate::analysis::recurrences::{Advance, Carried, Combiner, Kind, Room, Widening};
use crate::analysis::{Plan, Scan, square_side};
use crate::copier::{Copier, Operands};
use crate::widen::{Chained, Exit, Widener};
use smallvec::SmallVec;
use swath_ir::{Builder, Elem, Function, Hints, Op, Type, Value, Values, map_values};

pub struct Stages<'a> {
    pub plan: &'a Plan<'a>,
    pub carried: &'a Carried,
    pub functions: &'a [Function],
    /// `None` in a trial.
    pub copier: Option<&'a Copier<'a>>,

    pub operands: &'a Operands,
    /// For each reduction: its type between stages, and how a sum is widened.
    pub accumulators: &'a [(Type, Option<Widening>)],
    pub is_heavy: bool,
    pub is_mirrored: bool,
    pub has_mask_registers: bool,
}

#[derive(Clone, Copy)]
pub struct Stage {
    pub lanes: u32,
    /// The distances that it runs from, and below.
    pub range: [Value; 2],
    pub tail: TailPolicy,
    /// Its range holds one vector at most, so it needs no loop.
    pub runs_once: bool,
    /// It follows a wider stage, and so runs only a few times.
    pub is_brief: bool,
}

/// What a stage does with a vector that reaches past the end of its range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TailPolicy {
    /// There is none.
    Exact,
    /// It is moved back, and repeats some iterations.
    Overlap,
    Mask,
}

impl Stages<'_> {
    /// The state before the first stage.
    pub fn start(&self, b: &mut Builder) -> Values {
        let first = |(k, kind): (usize, &Kind)| match kind {
            Kind::Reduction(combiner) => combiner.identity(b, self.functions, self.accumulators[k].0),
            _ => self.operands.inits[k],
        };
        self.carried.kinds.iter().enumerate().map(first).collect()
    }

    /// The scalar value of each carried parameter at `distance`.
    pub fn finish(&self, b: &mut Builder, state: &[Value], distance: Value) -> Values {
        let totals = self.fold_in_groups(b, state);
        let last = |(k, kind): (usize, &Kind)| match *kind {
            _ if totals[k] != Value::NONE => totals[k],
            Kind::Reduction(combiner) => {
                let (first, mut total) = (self.operands.inits[k], combiner.fold(b, self.functions, state[k], 1));
                if b.ty(first).is_int() {
                    total = b.resize(total, b.ty(first).elem(), false);
                }
                combiner.apply(b, self.functions, first, total)
            }
            _ => self.plan.induction_at(b, self.operands, k, distance).unwrap_or(state[k]),
        };
        self.carried.kinds.iter().enumerate().map(last).collect()
    }

    /// The last values of those reductions that are enough alike to be folded together, as the sums of jammed rows are.
    fn fold_in_groups(&self, b: &mut Builder, state: &[Value]) -> Values {
        let (mut totals, inits) = (Values::from_elem(Value::NONE, state.len()), &self.operands.inits);
        for (first, kind) in self.carried.kinds.iter().enumerate() {
            let (&Kind::Reduction(combiner @ Combiner::Op(..)), ty) = (kind, b.ty(state[first])) else { continue };
            let is_alike = |&k: &usize| {
                let has_combiner = matches!(self.carried.kinds[k], Kind::Reduction(own) if own == combiner);
                has_combiner && totals[k] == Value::NONE && b.ty(state[k]) == ty && b.ty(inits[k]) == ty.lane()
            };
            let Some(side) = square_side(ty.elem()).filter(|&side| ty.lanes() >= side) else { continue };
            let group: SmallVec<[usize; 4]> = (first..state.len()).filter(is_alike).take(side as usize).collect();
            if group.len() == side as usize {
                let folded = combiner.fold_together(b, self.functions, map_values(&group, |&k| state[k]));
                let firsts = b.emit(Op::Build, b.ty(folded), &map_values(&group, |&k| inits[k]), 0);
                let lasts = combiner.apply(b, self.functions, firsts, folded);
                group.iter().zip(0..).for_each(|(&k, lane)| totals[k] = b.extract(lasts, lane));
            }
        }
        totals
    }

    /// Whether a reduction keeps a chain for each register. Otherwise each iteration's share is folded first.
    pub(super) fn is_spread(&self, combiner: Combiner) -> bool {
        combiner.is_slow() && !self.plan.divergence.has_exit
    }

    /// The affine value that a recorded parameter gets, which can be worked out again from the time of its update.
    pub(super) fn recomputed(&self, group: usize, k: usize) -> Option<Value> {
        let extremum = &self.carried.extrema[group];
        let &(_, value) = extremum.members.iter().find(|member| member.0 == k)?;
        (self.plan.divergence.of(value).is_steady() && extremum.key.is_none_or(|key| key.place != k)).then_some(value)
    }

    /// Runs a stage from `state`, which it updates. If it can give up, it returns the distance that it has come to.
    pub fn run(&self, b: &mut Builder, stage: Stage, state: &mut Values) -> Value {
        let (lanes, count) = (stage.lanes, state.len());
        let (pos, results) = (b.pos, self.run_in_lanes(b, stage, state));
        if results.is_empty() {
            return stage.range[0];
        }
        let (own, times) = results[1..].split_at(count);
        for (k, kind) in self.carried.kinds.iter().enumerate() {
            state[k] = match *kind {
                Kind::Reduction(combiner) => combiner.fold(b, self.functions, own[k], b.ty(state[k]).lanes()),
                Kind::Chained { scan: None | Some(Scan::MinPlus), .. } if stage.tail == TailPolicy::Mask => {
                    let last = b.binary_imm(Op::Sub, stage.range[1], 1);
                    let last = b.binary_imm(Op::And, last, u64::from(lanes) - 1);
                    b.emit(Op::Extract, b.ty(state[k]), &[own[k], last], 0)
                }
                Kind::Chained { .. } => b.extract(own[k], lanes - 1),
                Kind::Cursor { .. } | Kind::Ordered { .. } => own[k],
                Kind::Induction | Kind::Recorded(_) => state[k],
            };
        }
        for (group, extremum) in self.carried.extrema.iter().enumerate() {
            let won = self.resolve(b, group, own, times[group], state);
            extremum.members.iter().zip(won).for_each(|(&(k, _), won)| state[k] = won);
        }
        b.pos = pos;
        results[0]
    }

    /// The loop of a stage. Its results are the distance, the state in its form within a stage, and the times.
    pub fn run_in_lanes(&self, b: &mut Builder, stage: Stage, state: &[Value]) -> Values {
        let (lanes, step) = (stage.lanes, self.plan.step.unwrap_or(1));
        let mut first = Values::from_slice(&stage.range[..1]);
        state.iter().enumerate().for_each(|(k, &value)| first.push(self.enter(b, k, value, lanes)));
        for extremum in &self.carried.extrema {
            first.push(b.constant(Type::vector(extremum.time_elem(|k| b.ty(state[k])), lanes), 0));
        }
        let (label, params) = if stage.runs_once {
            first.insert(0, stage.range[0]);
            (b.begin_block(), first)
        } else {
            let stride = b.usize(step * u64::from(lanes));
            let hints =
                Hints { tuned: true, nonempty: true, cold: stage.is_brief, brief: stage.is_brief, ..Hints::default() };
            b.begin_for([stage.range[0], stage.range[1], stride], &first, &[], hints)
        };
        let pos = b.pos;
        let next = self.iterate(b, stage, label, &params);
        b.pos = pos;
        b.end(&next)
    }

    /// The value of each member of an extremum after a stage, from its `lanes` and its state `before`.
    fn resolve(&self, b: &mut Builder, group: usize, lanes: &[Value], times: Value, before: &[Value]) -> Values {
        let (plan, extremum) = (self.plan, &self.carried.extrema[group]);
        let best = extremum.key.map(|key| (lanes[key.place], key.best_of(b, lanes[key.place])));
        if let Some((keys, best)) = best.filter(|_| !extremum.is_timed) {
            return Values::from_elem(if extremum.may_retry { nan_if_tied(b, keys, best) } else { best }, 1);
        }
        // A key alone needs the time only to tell zeros apart.
        let alone =
            best.filter(|&(_, best)| extremum.members.len() == 1 && b.ty(best).is_float()).map(|(_, best)| best);
        if let Some(best) = alone {
            let is_zero = b.binary_imm(Op::FEq, best, 0);
            b.begin_if_hinted(is_zero, Hints { cold: true, ..Hints::default() });
        }
        let [any, lane, distance] = extremum.winner(b, best, times, plan.step.unwrap_or(1));
        let mut scalars = plan.iteration(self.copier, b, self.operands, distance);
        let pick = |&(k, _): &(usize, Value)| {
            let won = match self.recomputed(group, k) {
                Some(value) => scalars.scalar(b, value),
                None => b.emit(Op::Extract, b.ty(before[k]), &[lanes[k], lane], 0),
            };
            b.select(any, won, before[k])
        };
        let won: Values = extremum.members.iter().map(pick).collect();
        let Some(best) = alone else { return won };
        b.begin_else(&won);
        b.end(&[best])
    }

    /// The form that carried parameter `k` has within a stage.
    fn enter(&self, b: &mut Builder, k: usize, mut value: Value, lanes: u32) -> Value {
        match self.carried.kinds[k] {
            Kind::Reduction(combiner) if self.is_spread(combiner) => {
                while b.ty(value).lanes() < lanes {
                    let identity = combiner.identity(b, self.functions, b.ty(value));
                    value = b.shuffle(value, identity, 0..2 * b.ty(value).lanes());
                }
                value
            }
            Kind::Recorded(group) if self.recomputed(group, k).is_some() => value,
            Kind::Recorded(_) | Kind::Chained { .. } => b.splat(value, lanes),
            _ => value,
        }
    }

    /// The body. `params` are the counter, the distance as a carried value, the state, and the times.
    fn iterate(&self, b: &mut Builder, stage: Stage, label: Value, params: &[Value]) -> Values {
        let (plan, source, lanes) = (self.plan, self.plan.source, stage.lanes);
        let (old, mask) = (source.carried(plan.label).0, Type::vector(Elem::Bool, lanes));
        let (own, times) = params[2..].split_at(old.len());
        let (mut distance, mut present, mut fresh) = (params[0], None, None);
        // Saying that a count is below the lane count saves taking the minimum of the two.
        let first_n = |b: &mut Builder, count: Value, is_small: bool| {
            let count = if is_small { b.binary_imm(Op::And, count, u64::from(lanes) - 1) } else { count };
            b.emit(Op::FirstN, mask, &[count], 0)
        };
        if stage.tail == TailPolicy::Overlap {
            let last = b.binary_imm(Op::Sub, stage.range[1], lanes.into());
            distance = if stage.runs_once { last } else { b.binary(Op::MinU, distance, last) };
            let repeated = b.binary(Op::Sub, params[0], distance);
            let repeated = first_n(b, repeated, true);
            fresh = Some(b.not(repeated));
        } else if stage.tail == TailPolicy::Mask {
            let left = if stage.runs_once { stage.range[1] } else { b.binary(Op::Sub, stage.range[1], distance) };
            present = Some(first_n(b, left, stage.runs_once));
            fresh = present;
        }
        let mut widener = Widener::new(self.functions, &plan.divergence, Some(&plan.roles), self.copier, lanes);
        widener.fills_with_ones = stage.tail == TailPolicy::Mask && self.is_heavy;
        widener.is_mirrored = self.is_mirrored;
        let [present, fresh] = [present, fresh].map(|mask| mask.map(|mask| widener.oriented(b, mask, 1)));
        plan.define_counters(&mut widener, b, self.operands, distance);
        let at_start: Values = [params[0]].into_iter().chain(params[2..].iter().copied()).collect();
        for Room { place, offset, bound } in &self.carried.rooms {
            let (cursor, last_lane, usize) = (own[*place], u64::from(lanes) - 1, source.usize.elem());
            let offset = widener.affine(b, offset);
            let (index, bound) = (b.resize(cursor, usize, false), widener.scalar(b, *bound));
            let (index, bound) = (b.binary(Op::Add, index, offset), b.binary_imm(Op::SubSatU, bound, last_lane));
            let mut is_full = b.binary(Op::LeU, bound, index);
            // A narrow cursor stays positive, so that it does not matter how it is extended.
            if b.ty(cursor) != source.usize {
                let most = b.constant(b.ty(cursor), (b.ty(cursor).elem().sign_bit() - 1).saturating_sub(last_lane));
                let is_large = b.binary(Op::LeU, most, cursor);
                is_full = b.binary(Op::Or, is_full, is_large);
            }
            b.begin_if_hinted(is_full, Hints { cold: true, ..Hints::default() });
            b.break_to(label, &at_start);
            b.end(&[]);
        }
        if plan.divergence.has_exit {
            let skips = plan.step == Some(1)
                && self.carried.kinds.iter().all(|kind| matches!(kind, Kind::Induction))
                && plan.sites.iter().all(|site| source.op(site.value) != Op::Write);
            let mut state = at_start;
            state[0] = if skips { distance } else { state[0] };
            widener.exit = Some(Exit { label, state, skips, leaving: None });
        }
        for (k, (&param, kind)) in old.iter().zip(&self.carried.kinds).enumerate() {
            match *kind {
                Kind::Reduction(combiner) if !self.is_spread(combiner) => {
                    let identity = combiner.identity(b, self.functions, source.ty(param));
                    widener.define(b, param, identity);
                }
                Kind::Reduction(_) | Kind::Recorded(_) => widener.define(b, param, own[k]),
                Kind::Chained { next, scan } => widener.chained.push(Chained { param, next, carry: own[k], scan }),
                Kind::Cursor { .. } | Kind::Ordered { .. } => {
                    widener.define(b, param, own[k]);
                    widener.define_scalar(param, own[k]);
                }
                Kind::Induction => {}
            }
        }
        let cursors = self.carried.kinds.iter().filter_map(|kind| match *kind {
            Kind::Cursor { advance: Advance::Jump(jump) } => Some(jump),
            _ => None,
        });
        cursors
            .chain(self.carried.extrema.iter().map(|extremum| extremum.site))
            .for_each(|site| widener.watch(b, site));
        widener.body(b, present);

        let reached = b.binary_imm(Op::Add, distance, plan.step.unwrap_or(1) * u64::from(lanes));
        let mut next: Values = [reached].into_iter().collect();
        for (k, &value) in own.iter().enumerate() {
            next.push(self.advance(b, &mut widener, k, value, fresh));
        }
        for (extremum, &time) in self.carried.extrema.iter().zip(times) {
            let now = b.binary_imm(Op::Add, distance, 1);
            let now = b.resize(now, b.ty(time).elem(), false);
            let (now, updated) = (b.splat(now, lanes), widener.watched(b, extremum.site));
            next.push(if extremum.is_timed { b.select(updated, now, time) } else { time });
        }
        next
    }
}

/// `best`, or NaN if one of `keys` equals it and has other bits. No later stage beats a NaN, so it is still there at the end.
fn nan_if_tied(b: &mut Builder, keys: Value, best: Value) -> Value {
    let (ty, is_zero) = (b.ty(keys), b.binary_imm(Op::FEq, best, 0));
    b.begin_if_hinted(is_zero, Hints { cold: true, ..Hints::default() });
    let (all, bits) = (b.splat(best, ty.lanes()), ty.with_elem(Elem::int(ty.lane_bits())));
    let [key_bits, best_bits] = [keys, all].map(|lanes| b.bitcast(lanes, bits));
    let (are_equal, differ) = (b.binary(Op::FEq, keys, all), b.binary(Op::Ne, key_bits, best_bits));
    let are_tied = b.binary(Op::And, are_equal, differ);
    let (is_tied, nan) = (b.emit(Op::Any, Type::BOOL, &[are_tied], 0), b.float(ty.lane(), f64::NAN));
    let marked = b.select(is_tied, nan, best);
    b.begin_else(&[marked]);
    b.end(&[best])[0]
}
