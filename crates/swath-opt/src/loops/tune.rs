//! Tunes a loop that is not vectorized, most often because it is written in vectors already.
//!
//! ```text
//! for i in (0..n).step_by(8) {                    for i in (0..n / 16 * 16).step_by(16) {      // with no checks
//!     sum += load_or(xs, i, 0);                       sum += xs[i..i + 8]; other += xs[i + 8..i + 16];
//! }                                               }
//!                                                 sum += other;
//!                                                 single steps, and then the loop as it was written
//! ```
//!
//! Its stages run where every check holds and every `load_or` is whole, which peels the partial last step. The first is
//! unrolled, and gives each copy of a reduction its own accumulator.

use super::{Loops, limits};
use crate::Outcome;
use crate::analysis::recurrences::{Combiner, reduction};
use crate::analysis::{Plan, has_loops};
use crate::copier::{Copier, Operands};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Function, Hints, Op, Value, Values};
use swath_target::{Arch, Target};

/// The most instructions that unrolling may make of a body of vectors, and of scalars.
const UNROLLED_VECTOR_SIZE: usize = 64;
const UNROLLED_SCALAR_SIZE: usize = 32;
/// A larger body is not repeated only to save its checks.
const MAX_UNCHECKED_SIZE: usize = 64;
/// The most registers that accumulators may take.
const ACCUMULATORS: u32 = 8;

#[derive(Default)]
pub struct Tuning {
    pub unroll: u32,
    /// It gets a stage without checks even if it is not unrolled.
    drops_checks: bool,
    /// A partial vector is much slower than a whole one, so it is worth a stage of single steps to avoid it.
    peels: bool,
    /// For each carried parameter: how its accumulators are combined, if it has several.
    combiners: SmallVec<[Option<Combiner>; 4]>,
}

pub fn design(plan: &Plan, functions: &[Function], target: &Target) -> Tuning {
    let (source, region) = (plan.source, plan.source.region(plan.label, 0));
    if plan.step.is_none() {
        return Tuning::default();
    }
    let peels = plan
        .assumptions
        .iter()
        .filter_map(|assumption| assumption.subject())
        .any(|subject| source.op(subject) == Op::FirstN);
    // Setting up a stage would cost such a loop more than it saves.
    if !peels && (plan.is_brief() || (plan.is_inner_search() && plan.step == Some(1))) {
        return Tuning::default();
    }

    let has_calls = plan.sites.iter().any(|site| source.op(site.value).effect() == Effect::Calls);
    let spared = plan.ahead.len() + 2 * plan.assumptions.len();
    let [size, path] =
        [source.size(region), shortest_path(source, region)].map(|size| size.saturating_sub(spared).max(1));
    let is_straight = !has_loops(source, region) && !has_calls && !source.node(plan.label).hints.cold;
    let saves_checks = is_straight && !plan.assumptions.is_empty() && size <= MAX_UNCHECKED_SIZE;
    // A driver unrolls a loop by itself, but not one that a check can leave.
    if target.arch == Arch::OpenCl {
        return Tuning { unroll: 1, drops_checks: saves_checks, ..Tuning::default() };
    }
    let (mut widest, register) = (0, target.shape().float_vector_bits.max(256));
    source.walk(region, &mut |value| {
        let ty = source.ty(value);
        widest = u32::max(widest, if ty.is_vector() { ty.bits().div_ceil(register) } else { 0 })
    });
    let room = if widest > 0 { UNROLLED_VECTOR_SIZE / widest as usize } else { UNROLLED_SCALAR_SIZE };
    let params = source.carried(plan.label).0;
    let combiner = |k: usize| match reduction::find(plan, functions, k)? {
        (combiner @ Combiner::Op(..), None)
            if source.ty(params[k]).is_vector() || combiner.is_slow() || takes_two_cycles(combiner) =>
        {
            Some(combiner)
        }
        _ => None,
    };
    let can_split = !plan.divergence.has_exit && size <= room && params.len() <= ACCUMULATORS as usize;
    let combiners: SmallVec<[Option<Combiner>; 4]> =
        (0..params.len()).map(|k| can_split.then(|| combiner(k)).flatten()).collect();
    let chains = (combiners.iter().flatten().count() as u32 * widest.max(1)).max(1);
    let wanted = if combiners.iter().flatten().any(|combiner| combiner.is_slow()) { 8 } else { 4 };
    let most =
        if is_straight { wanted.min(ACCUMULATORS / chains).min((room / path).min(3 * room / size) as u32) } else { 1 };
    let unroll = 1 << most.max(1).ilog2();
    Tuning { unroll, drops_checks: peels || saves_checks, peels, combiners }
}

/// A scalar minimum is a comparison and then a move.
fn takes_two_cycles(combiner: Combiner) -> bool {
    matches!(combiner, Combiner::Op(Op::MinS | Op::MinU | Op::MaxS | Op::MaxU | Op::Mul, _))
}

/// The fewest instructions that a run through `region` takes. The shorter that is, the more the loop itself costs.
fn shortest_path(source: &Function, region: &[Value]) -> usize {
    let goes_on =
        |inner: &&[Value]| inner.last().is_some_and(|&last| matches!(source.op(last), Op::Break | Op::Continue));
    let length = |&value: &Value| match source.op(value) {
        Op::Const | Op::Break => 0,
        _ => 1 + source.regions(value).filter(goes_on).map(|inner| shortest_path(source, inner)).min().unwrap_or(0),
    };
    region.iter().map(length).sum()
}

pub fn emit(
    loops: &mut Loops,
    plan: &Plan,
    tuning: &Tuning,
    copier: &mut Copier,
    b: &mut Builder,
    operands: &Operands,
) -> Outcome<Values> {
    let label = plan.label;
    if tuning.unroll <= 1 && !tuning.drops_checks {
        return loops.finish(copier, b, label, operands.start, &operands.inits, false);
    }
    let (_, limit) = limits::least(plan, plan.assumptions.iter(), copier, b, operands, tuning.unroll);
    let was_copy = loops.is_copy;
    copier.set(label, b.begin_block());
    let (distance, carried) = run_stages(loops, plan, tuning, copier, b, operands, limit)?;
    let from = plan.counter_after(b, operands.start, distance);
    let results = if b.is_reachable() { loops.finish(copier, b, label, from, &carried, true)? } else { carried };
    loops.is_copy = was_copy;
    Ok(b.end(&results))
}

/// Runs as far towards `limit` as the stages can. Returns the distance that they come to, and the carried values.
pub fn run_stages(
    loops: &mut Loops,
    plan: &Plan,
    tuning: &Tuning,
    copier: &mut Copier,
    b: &mut Builder,
    operands: &Operands,
    limit: Value,
) -> Outcome<(Value, Values)> {
    let (mut distance, mut carried) = (b.usize(0), operands.inits.clone());
    for copies in [tuning.unroll].into_iter().chain((tuning.peels && tuning.unroll > 1).then_some(1)) {
        let end = limits::covered(plan, b, limit, copies);
        if !b.is_empty_range(distance, end) {
            carried = loops.unchecked(plan, |loops| {
                stage(loops, plan, tuning, copier, b, [operands.start, distance, end], copies, &carried)
            })?;
        }
        distance = end;
    }
    Ok((distance, carried))
}

/// A loop of `copies` iterations at a time, between two distances from `start`.
#[expect(clippy::too_many_arguments, reason = "they are what a copy of a loop is made from")]
fn stage(
    loops: &mut Loops,
    plan: &Plan,
    tuning: &Tuning,
    copier: &mut Copier,
    b: &mut Builder,
    [start, from, to]: [Value; 3],
    copies: u32,
    carried: &[Value],
) -> Outcome<Values> {
    let (step, functions) = (plan.step.unwrap_or(1), loops.functions);
    let split: SmallVec<[(usize, Combiner); 4]> =
        tuning.combiners.iter().enumerate().filter_map(|(k, combiner)| Some((k, (*combiner)?))).collect();
    // The accumulators of the copies after the first follow the carried values.
    let place = |copy: u32, index: usize| {
        if copy == 0 { split[index].0 } else { carried.len() + (copy as usize - 1) * split.len() + index }
    };
    let mut first = Values::from(carried);
    for &(k, combiner) in (1..copies).flat_map(|_| &split) {
        first.push(combiner.identity(b, functions, b.ty(carried[k])));
    }
    copier.locate(b, plan.label);
    let (runs, stride) = (b.binary(Op::LtU, from, to), b.usize(step * u64::from(copies)));
    b.begin_if(runs);
    let vectorize = plan.source.node(plan.label).hints.vectorize;
    let (_, params) = b.begin_for(
        [from, to, stride],
        &first,
        &[],
        Hints { vectorize, tuned: true, nonempty: true, cold: copies < tuning.unroll, ..Hints::default() },
    );
    let (counter, mut state) = (b.binary(Op::Add, start, params[0]), Values::from(&params[1..]));
    for copy in 0..copies {
        let mut own: Values = [b.binary_imm(Op::Add, counter, step * u64::from(copy))]
            .into_iter()
            .chain(state[..carried.len()].iter().copied())
            .collect();
        split.iter().enumerate().for_each(|(index, &(k, _))| own[k + 1] = state[place(copy, index)]);
        let next = copier.iteration(b, plan.label, &own, loops)?;
        loops.is_copy = true;
        for (k, &value) in next.iter().enumerate() {
            state[split.iter().position(|&(own, _)| own == k).map_or(k, |index| place(copy, index))] = value;
        }
    }
    copier.locate(b, plan.label);
    let mut state = b.end(&state);
    for (index, &(_, combiner)) in split.iter().enumerate() {
        for half in (0..copies.ilog2()).rev().map(|level| 1 << level) {
            for copy in 0..half {
                state[place(copy, index)] =
                    combiner.apply(b, functions, state[place(copy, index)], state[place(copy + half, index)]);
            }
        }
    }
    b.begin_else(&state[..carried.len()]);
    Ok(b.end(carried))
}

impl Tuning {
    /// What follows the verdict in the loop's remark.
    pub fn describe(&self, plan: &Plan) -> String {
        let is_check = |value: &Value| plan.source.op(*value) == Op::Check;
        let has_moved_checks = plan.ahead.iter().any(is_check)
            || (self.drops_checks
                && plan
                    .assumptions
                    .iter()
                    .filter_map(|assumption| assumption.subject())
                    .any(|subject| is_check(&subject)));
        let has_accumulators = self.unroll > 1 && self.combiners.iter().any(Option::is_some);
        let done = [
            (self.unroll > 1, format!("unrolled {} times", self.unroll)),
            (has_accumulators, format!("{} accumulators", self.unroll)),
            (self.peels, "the partial last step is peeled".into()),
            (has_moved_checks, "checks are hoisted".into()),
        ];
        let done: Vec<String> = done.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text).collect();
        if done.is_empty() { String::new() } else { format!(": {}", done.join(", ")) }
    }
}
