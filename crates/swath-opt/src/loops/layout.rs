//! Lays a vectorized loop out as a row of stages, widest first, with scalar code for what they leave.
//!
//! ```text
//! 100 iterations, in 8 lanes, unrolled 4 times:      0..96     three iterations of a stage of 32 lanes
//!                                                    96..100   one vector of 8, masked, or moved back to 92..100
//! ```

use super::stage::{Stage, Stages, TailPolicy};
use super::vectorize::Design;
use super::{Loops, limits, tune};
use crate::analysis::recurrences::Kind;
use crate::analysis::{Assumption, Plan};
use crate::copier::{Copier, Operands};
use crate::formulas::either;
use crate::{Outcome, widen};
use smallvec::SmallVec;
use swath_ir::{Builder, Function, Hints, Op, Value, Values};

/// Emits the stages, and scalar code for the iterations that they may leave. Returns the loop's results.
pub fn emit(
    loops: &mut Loops,
    plan: &Plan,
    design: &Design,
    copier: &mut Copier,
    b: &mut Builder,
    operands: &Operands,
) -> Outcome<Values> {
    let (functions, label) = (loops.functions, plan.label);
    let is_seldom_scalar = !plan.is_inner || (design.least_trips == 0 && !plan.is_inner_search());
    let gives_up = design.carried.gives_up(plan);
    let retried: SmallVec<[usize; 2]> = design
        .carried
        .extrema
        .iter()
        .filter(|extremum| extremum.may_retry)
        .map(|extremum| extremum.members[0].0)
        .collect();
    let all_assumptions = || plan.assumptions.iter().chain(&design.assumptions);
    let is_masked = design.tail == TailPolicy::Mask;
    let is_all_or_nothing = (design.tail == TailPolicy::Overlap || (is_masked && design.least_trips > 0))
        && !gives_up
        && retried.is_empty()
        && all_assumptions().all(|assumption| matches!(assumption, Assumption::Short));
    // A search within another loop is often short, and then has no time to work out how far it may run.
    let is_search = gives_up && plan.is_inner && !is_masked;
    let is_guarded = !is_all_or_nothing && (is_search || design.least_trips > 0);
    let least = design.least_trips.max(if is_masked { 0 } else { design.tail_lanes });
    if is_guarded {
        let (span, lanes) = (operands.span(b), b.usize(least.into()));
        let is_long = b.binary(Op::LeU, lanes, span);
        b.begin_if(is_long);
    }
    let (span, limit) = limits::least(plan, all_assumptions(), copier, b, operands, design.lanes * design.unroll);
    // Where the stages do all or nothing, scalar code is an alternative to them, and does not wait for their results.
    if is_all_or_nothing {
        let (lanes, is_whole) = (b.usize(least.into()), b.binary(Op::Eq, limit, span));
        let is_long = b.binary(Op::LeU, lanes, span);
        let fits = b.binary(Op::And, is_long, is_whole);
        if b.known(fits) == Some(true) {
            return Ok(run_stages(plan, design, functions, copier, b, operands, span).1);
        }
        b.begin_if(fits);
        let results = if b.known(is_long) == Some(false) {
            operands.inits.clone()
        } else {
            run_stages(plan, design, functions, copier, b, operands, span).1
        };
        b.begin_else(&results);
        let (distance, carried) = run_short(loops, plan, design, copier, b, operands)?;
        let from = plan.counter_after(b, operands.start, distance);
        let results = loops.finish(copier, b, label, from, &carried, is_seldom_scalar)?;
        return Ok(b.end(&results));
    }
    let (mut distance, mut carried) = run_stages(plan, design, functions, copier, b, operands, limit);
    for &k in &retried {
        if !b.is_reachable() {
            break;
        }
        let (is_tied, untouched) = (b.unary(Op::IsNan, carried[k]), untouched(b, operands));
        carried.push(distance);
        b.begin_if_hinted(is_tied, Hints { cold: true, ..Hints::default() });
        b.begin_else(&untouched);
        carried = b.end(&carried);
        distance = carried.pop().unwrap_or(distance);
    }
    if is_guarded {
        carried.push(distance);
        b.begin_else(&carried);
        let (reached, mut short) = run_short(loops, plan, design, copier, b, operands)?;
        short.push(reached);
        carried = b.end(&short);
        distance = carried.pop().unwrap_or(distance);
    }
    if distance == span || !b.is_reachable() {
        return Ok(carried);
    }
    let from = plan.counter_after(b, operands.start, distance);
    loops.finish(copier, b, label, from, &carried, is_seldom_scalar)
}

/// Starts on a range that is too short for vectors. Returns the distance that it comes to, and the carried values.
///
/// Picking among lanes, packing them or scanning them needs so many iterations to pay that whole rows are often shorter. So such an inner
/// loop gets the unrolled stage that it would have had as scalar code.
fn run_short(
    loops: &mut Loops,
    plan: &Plan,
    design: &Design,
    copier: &mut Copier,
    b: &mut Builder,
    operands: &Operands,
) -> Outcome<(Value, Values)> {
    let is_slow_to_start = |kind: &Kind| matches!(kind, Kind::Recorded(_) | Kind::Cursor { .. }) || kind.is_min_plus();
    let pays = plan.is_inner && !plan.divergence.has_exit && design.carried.kinds.iter().any(is_slow_to_start);
    if pays && loops.context.options.is_enabled("tune") {
        let tuning = tune::design(plan, loops.functions, loops.context.target);
        if tuning.unroll > 1 {
            let (_, limit) = limits::least(plan, plan.assumptions.iter(), copier, b, operands, tuning.unroll);
            return tune::run_stages(loops, plan, &tuning, copier, b, operands, limit);
        }
    }
    Ok((b.usize(0), operands.inits.clone()))
}

/// The carried values and the distance before any stage has run.
fn untouched(b: &mut Builder, operands: &Operands) -> Values {
    operands.inits.iter().copied().chain([b.usize(0)]).collect()
}

/// Runs as far towards `limit` as the stages can. Returns the distance that they come to, and the carried values.
fn run_stages(
    plan: &Plan,
    design: &Design,
    functions: &[Function],
    copier: &Copier,
    b: &mut Builder,
    operands: &Operands,
    limit: Value,
) -> (Value, Values) {
    let (step, wide) = (plan.step.unwrap_or(1), design.lanes * design.unroll);
    let gives_up = design.carried.gives_up(plan);
    let stages = Stages {
        plan,
        carried: &design.carried,
        functions,
        copier: Some(copier),
        operands,
        accumulators: &design.accumulators,
        is_heavy: design.is_heavy,
        is_mirrored: design.is_mirrored,
        has_mask_registers: design.has_mask_registers,
    };
    let (mut state, mut distance) = (stages.start(b), b.usize(0));
    widen::prepare_divisors(b, &plan.divergence, copier);

    // Where a ragged vector costs much beside a light body, whole single vectors get a stage of their own.
    let is_summing = design.carried.kinds.iter().any(|kind| matches!(kind, Kind::Reduction(_)));
    let is_ragged_costly =
        (design.tail == TailPolicy::Mask && !gives_up) || (design.tail == TailPolicy::Overlap && is_summing);
    let mut row = SmallVec::<[(u32, TailPolicy); 3]>::new();
    row.extend(
        (wide > design.tail_lanes || is_ragged_costly || (design.tail == TailPolicy::Overlap && !design.is_heavy))
            .then_some((wide, TailPolicy::Exact)),
    );
    row.extend(
        (is_ragged_costly && design.unroll > 1 && !design.is_heavy).then_some((design.lanes, TailPolicy::Exact)),
    );
    row.push((design.tail_lanes, design.tail));
    for (index, &(lanes, tail)) in row.iter().enumerate() {
        copier.locate(b, plan.label);
        let or_nothing = |b: &mut Builder, end: Value, least: u32| {
            let (is_short, zero) = (b.binary_imm(Op::LtU, limit, least.into()), b.usize(0));
            b.select(is_short, zero, end)
        };
        let mut end = match tail {
            TailPolicy::Exact if gives_up => b.binary_imm(Op::SubSatU, limit, step * u64::from(lanes - 1)),
            TailPolicy::Exact => limits::covered(plan, b, limit, lanes),
            TailPolicy::Mask => limit,
            TailPolicy::Overlap => or_nothing(b, limit, lanes),
        };
        // Picking the winner among the lanes takes as long as many iterations.
        if lanes > design.lanes && design.carried.extrema.iter().any(|extremum| extremum.is_timed) {
            end = or_nothing(b, end, 4 * lanes);
        }
        let runs = b.binary(Op::LtU, distance, end);
        let width = b.func().constant(end).zip(b.func().constant(distance)).map(|(end, start)| end.wrapping_sub(start));
        let is_one_vector = tail == TailPolicy::Exact && width == Some(step * u64::from(lanes));
        let runs_once = (is_one_vector || (index > 0 && row[index - 1].0 == lanes)) && !gives_up;
        let stage = Stage { lanes, range: [distance, end], tail, runs_once, is_brief: index > 0 };
        // What the stage sets up and takes down is skipped with it.
        let before: Values = state.iter().copied().chain([distance]).collect();
        let run = |b: &mut Builder| {
            let stopped = stages.run(b, stage, &mut state);
            state.iter().copied().chain([stopped]).collect()
        };
        state = either(b, runs, run, &before);
        let reached = state.pop().unwrap_or(distance);
        if !b.is_reachable() {
            return (distance, Values::new());
        }
        distance = match tail {
            _ if !gives_up => end,
            // A masked vector counts its absent lanes too.
            TailPolicy::Mask => b.binary(Op::MinU, reached, end),
            _ => reached,
        };
    }
    copier.locate(b, plan.label);
    (distance, stages.finish(b, &state, distance))
}
