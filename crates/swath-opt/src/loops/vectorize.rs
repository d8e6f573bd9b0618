//! Decides whether and how a loop is vectorized.
//!
//! ```text
//! for i in 0..n { sum += xs[i] * ys[i]; }    with `f32`, `reassoc` and AVX2: 8 lanes, unrolled 8 times, a masked tail
//! ```
//!
//! It looks for an obstacle, classifies the carried values, tests the order of the accesses, and takes the lanes from
//! the narrowest element. It then widens the body once, as a *trial*, and compares the cost of that
//! with the scalar loop's.

use super::accumulators::{self, Accumulators, packed_bits};
use super::stage::{Stage, Stages, TailPolicy};
use super::{copies, floats, tail};
use crate::Context;
use crate::analysis::cost::{self, Estimate};
use crate::analysis::recurrences::{self, Carried, Combiner, Kind};
use crate::analysis::{
    Assumption, Hoisting, MAX_FIELDS, Obstacle, Plan, Role, Site, Uniformity, array_bytes, constant_trips,
    find_obstacle, is_loop, order,
};
use crate::copier::Operands;
use smallvec::SmallVec;
use swath_ir::{Builder, Demand, Elem, Folding, Function, Op, Table, Type, Value, Values};
use swath_target::{Arch, Target};

/// How deep loops may be nested in a vectorized one, and in one that has been chosen to get the lanes.
const MAX_NESTING: u32 = 2;
const MAX_INDEPENDENT_NESTING: u32 = 4;
/// The most bytes of stack that a stage's local arrays may take.
const MAX_PRIVATE_BYTES: u64 = 128 << 10;
/// Above this size a body is worth a masked copy, rather than scalar iterations.
const HEAVY: u32 = 40;

pub struct Design {
    pub carried: Carried,
    pub accumulators: Accumulators,
    pub assumptions: Vec<Assumption>,
    pub lanes: u32,
    pub unroll: u32,
    /// How the iterations that do not fill a vector are done. With `Exact` they are scalar.
    pub tail: TailPolicy,
    /// The lanes of the stage after the unrolled one.
    pub tail_lanes: u32,
    pub is_heavy: bool,
    pub is_mirrored: bool,
    /// With fewer iterations than this, only scalar code runs.
    pub least_trips: u32,
    pub has_mask_registers: bool,
    pub nesting: u32,
    /// Why it does not count for `#[vectorize]`, though it runs in vectors.
    pub unmet_demand: Option<Obstacle>,
}

pub fn design(
    plan: &mut Plan,
    functions: &[Function],
    tables: &[Table],
    context: &Context,
) -> Result<Design, Obstacle> {
    let roles = plan.roles.clone();
    try_design(plan, functions, tables, context).inspect_err(|_| plan.roles = roles)
}

fn try_design(
    plan: &mut Plan,
    functions: &[Function],
    tables: &[Table],
    context: &Context,
) -> Result<Design, Obstacle> {
    let (source, label, target) = (plan.source, plan.label, context.target);
    let (demand, region) = (source.node(label).hints.vectorize, source.region(label, 0));
    let obstacle = |what, cure| Obstacle::new(source[label].pos, what, cure);

    if let Some(obstacle) =
        find_obstacle(functions, &plan.divergence).filter(|obstacle| demand != Demand::Never || obstacle.is_needless)
    {
        return Err(obstacle);
    } else if demand == Demand::Never {
        return Err(obstacle("`#[vectorize(never)]` forbids it", "remove the attribute"));
    } else if plan.step.is_none() {
        return Err(obstacle("its step is not a small constant", "bind the step to a constant"));
    } else if plan.nesting > if source.node(label).hints.independent { MAX_INDEPENDENT_NESTING } else { MAX_NESTING }
        || (plan.nesting > 0
            && source.contains(region, &mut |value| {
                is_loop(source, value) && source.node(value).hints.vectorize == Demand::Always
            }))
    {
        return Err(obstacle("the loops inside it come first", "its inner loops are considered instead"));
    } else if plan.divergence.has_exit
        && source.contains(region, &mut |value| is_loop(source, value) && plan.can_leave(value))
    {
        return Err(obstacle("an inner loop can leave it", "its inner loops are considered instead"));
    }
    if demand != Demand::Always
        && source.contains(region, &mut |value| {
            source.op(value) == Op::For
                && plan.divergence.flow(value).diverges
                && streams_in_lanes(functions, source, value)
        })
    {
        return Err(obstacle(
            "its inner loop's length differs from lane to lane",
            "its inner loops are considered instead",
        ));
    }
    let carried = recurrences::classify(plan, functions)?;
    let dependences = order::analyze(plan)?;
    if target.arch == Arch::Armv7
        && let Some(obstacle) = floats::find_obstacle(plan, functions, context.flush)
    {
        return Err(obstacle);
    }
    if demand != Demand::Always && constant_span(plan).is_none() && plan.is_brief() {
        return Err(obstacle("it runs only a few times", "`#[vectorize]` overrides the estimate"));
    }
    let is_record = |site: &Site| matches!(plan.divergence.address(site.value).stride(), Some(2..=MAX_FIELDS));
    let has_records = plan.accesses().any(is_record);
    let (narrowest, is_float) = narrowest(plan);
    let register_lanes = target.shape().lanes(narrowest.bits(), is_float);
    let body = tail::Body { is_repeatable: dependences.is_repeatable, is_heavy: false, has_records };
    let has_masks = || target.has_avx512() && tail::policy(plan, &carried, body, target) == TailPolicy::Mask;
    let most = match constant_span(plan).map(|trips| trips.clamp(2, 1 << 16) as u32) {
        // One masked vector does it all.
        Some(trips) if trips < register_lanes && has_masks() => trips.next_power_of_two(),
        Some(trips) => 1 << trips.ilog2(),
        None => Type::MAX_LANES,
    };
    let most = most.min(dependences.max_lanes).min(if has_records { Type::MAX_LANES / 2 } else { Type::MAX_LANES });
    let most = (0..carried.kinds.len())
        .filter_map(|k| packed_bits(plan, &carried, k))
        .fold(most, |most, (_, word)| most.min(word.bits()));

    let private_bytes = array_bytes(source, region);
    let most = most.min(1 << (MAX_PRIVATE_BYTES / private_bytes.max(1)).max(1).ilog2());
    if most < 2 {
        return Err(obstacle("its local arrays are too large to have one for each lane", "make them smaller"));
    }

    (plan.divergence.narrowest, plan.divergence.loads_records) = (narrowest, target.arch.is_arm());
    let is_sum = |(kind, _): &(&Kind, &Value)| matches!(kind, Kind::Reduction(Combiner::Op(Op::Add, _)));
    let sums: Values =
        carried.kinds.iter().zip(source.carried(label).0).filter(is_sum).map(|(_, &param)| param).collect();
    plan.divergence.find_ranges(&sums);
    let mut lanes = register_lanes.min(most);
    lanes = cost::lanes_for_delays(lanes, &dependences.delays);
    let mut estimate = trial(plan, &carried, functions, tables, target, lanes);
    let budget = target.vector_registers() - 2;
    while estimate.pressure > budget
        && (estimate.inner_chains == 0 || estimate.inner_chains > budget || !source.node(label).hints.independent)
        && lanes * 32 > target.shape().int_vector_bits
    {
        (lanes, estimate) = (lanes / 2, estimate.halved());
    }
    let scalar_cost =
        cost::with_delays(cost::scalar(plan, functions, region) + 1, estimate.latency, 1, &dependences.delays)
            .saturating_mul(lanes);
    let vector_cost = cost::with_delays(estimate.cost, estimate.latency, lanes, &dependences.delays);
    let strict_sum = carried.kinds.iter().find_map(|kind| match *kind {
        Kind::Ordered { step, .. } if source.op(step) != Op::Invoke => Some(recurrences::needs_reassoc(source, step)),
        _ => None,
    });
    if demand != Demand::Always {
        if estimate.has_nested_gather && source.contains(region, &mut |value| source.op(value) == Op::For) {
            return Err(obstacle("its inner loop would have to gather", "its inner loops are considered instead"));
        } else if estimate.has_gather && cost::is_better_packed(plan, vector_cost, scalar_cost) {
            return Err(obstacle(
                "its records lie apart, and each fills a vector",
                "its like statements are considered instead",
            ));
        } else if !cost::pays(vector_cost, scalar_cost, strict_sum.is_some()) {
            let what = if vector_cost > estimate.cost {
                "it reads what it has just written, and vectors would wait longer for that"
            } else if estimate.has_gather {
                "its elements lie apart, so vectors would be slower"
            } else {
                "vectors would be slower on this target"
            };
            return Err(strict_sum.unwrap_or(obstacle(what, "`#[vectorize]` overrides the estimate")));
        }
    }

    let is_heavy = estimate.size > HEAVY;
    let unroll = copies::count(plan, &carried, estimate, budget).min(most / lanes);
    let body = tail::Body { is_heavy, ..body };
    let tail = tail::policy(plan, &carried, body, target);
    let tail_lanes = tail::lanes(&carried, body, tail, lanes, unroll);
    let mut assumptions = dependences.assumptions;
    assumptions.extend(carried.extrema.iter().any(|extremum| extremum.is_timed).then_some(Assumption::Short));
    let accumulators = accumulators::choose(plan, &carried, target, lanes);
    let is_light_and_inner = plan.is_inner && plan.nesting == 0 && (!is_heavy || tail != TailPolicy::Mask);
    Ok(Design {
        is_mirrored: is_mirrored(plan, &carried),
        least_trips: if demand == Demand::Always {
            0
        } else {
            cost::least_trips(plan, &carried, is_light_and_inner, if tail == TailPolicy::Mask { 0 } else { tail_lanes })
        },
        carried,
        accumulators,
        assumptions,
        lanes,
        unroll,
        tail,
        tail_lanes,
        is_heavy,
        has_mask_registers: target.has_avx512(),
        nesting: plan.nesting,
        unmet_demand: strict_sum,
    })
}

/// Whether an innermost loop reads and writes neighbours, and carries only reductions, so that it can use the lanes itself.
fn streams_in_lanes(functions: &[Function], source: &Function, label: Value) -> bool {
    let mut plan = Plan::new(functions, source, label, Hoisting::Nothing);

    let paces: Option<SmallVec<[i64; 8]>> =
        plan.accesses().map(|site| plan.divergence.address(site.value).stride().map(i64::abs)).collect();
    let is_reduction = |kind: &Kind| matches!(kind, Kind::Reduction(_) | Kind::Induction);
    paces.is_some_and(|paces| paces.iter().max() == Some(&1))
        && plan.nesting == 0
        && !plan.divergence.has_exit
        && !plan.is_brief()
        && recurrences::classify(&mut plan, functions).is_ok_and(|carried| carried.kinds.iter().all(is_reduction))
}

fn constant_span(plan: &Plan) -> Option<u64> {
    constant_trips(plan.source, plan.source.for_loop(plan.label).range())
}

/// The narrowest elements that the loop streams, which decide how many lanes fill a register, and whether floats are
/// among them. A loop that streams nothing goes by what it computes.
fn narrowest(plan: &Plan) -> (Elem, bool) {
    let source = plan.source;
    let accesses = plan.accesses().map(|site| site.value);
    let streamed = accesses
        .filter(|&access| plan.roles.get(access) != Role::Dropped && !plan.divergence.address(access).is_uniform());
    let mut elems: SmallVec<[Elem; 8]> = streamed.map(|access| source.ty(source.arg(access, 0)).elem()).collect();
    if elems.is_empty() {
        let is_computed = |value: Value| {
            plan.divergence.of(value) == Uniformity::Varying
                && source.ty(value).has_lanes()
                && !source.ty(value).is_bool()
        };
        plan.divergence.walk(plan.divergence.region(), &mut |value| {
            elems.extend(is_computed(value).then(|| source.ty(value).elem()))
        });
    }
    let bytes = elems.iter().map(|elem| elem.bytes()).min().unwrap_or(4);
    (Elem::int(bytes * 8), elems.iter().any(|elem| elem.bytes() == bytes && elem.is_float()))
}

/// Whether most accesses walk down through memory, and nothing needs the lanes in the order of their iterations.
fn is_mirrored(plan: &Plan, carried: &Carried) -> bool {
    let strides =
        plan.accesses().map(|site| plan.divergence.address(site.value).stride().filter(|stride| stride.abs() <= 1));
    let is_unordered = |(k, kind): (usize, &Kind)| {
        matches!(kind, Kind::Induction | Kind::Reduction(_)) && packed_bits(plan, carried, k).is_none()
    };
    strides.sum::<Option<i64>>().is_some_and(|balance| balance < 0)
        && !plan.divergence.has_exit
        && carried.kinds.iter().enumerate().all(is_unordered)
}

/// Widens the body once, into a function of its own, to see what comes out.
fn trial(
    plan: &Plan,
    carried: &Carried,
    functions: &[Function],
    tables: &[Table],
    target: &Target,
    lanes: u32,
) -> Estimate {
    let source = plan.source;
    let mut b = Builder::folding(
        Function::new(source.name.clone(), source.pos, source.usize.elem()),
        Folding { tables, ..Folding::default() },
    );
    b.reserve(2 * source.region(plan.label, 0).len() + 48);
    let operands = Operands::of(source, plan.label, |old| b.param(source.ty(old)));
    let stages = Stages {
        plan,
        carried,
        functions,
        copier: None,
        operands: &operands,
        accumulators: &accumulators::choose(plan, carried, target, lanes),
        is_heavy: false,
        is_mirrored: is_mirrored(plan, carried),
        has_mask_registers: target.has_avx512(),
    };
    let state = stages.start(&mut b);
    let stage = Stage {
        lanes,
        range: [operands.start, operands.end],
        tail: TailPolicy::Exact,
        runs_once: false,
        is_brief: false,
    };
    let results = stages.run_in_lanes(&mut b, stage, &state);
    b.ret(results.get(1..).unwrap_or_default());
    let mut trial = b.finish();
    trial.sweep();
    trial
        .body()
        .iter()
        .find(|&&value| trial.op(value) == Op::For)
        .map_or_else(Estimate::default, |&label| cost::vector(&trial, label, target))
}
