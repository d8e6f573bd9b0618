//! Chooses what becomes of the iterations that do not fill a vector.
//!
//! | `TailPolicy` | of 13 iterations in 8 lanes, the last 5 are |
//! | --- | --- |
//! | `Mask` | a vector for `8..16`, with three lanes off |
//! | `Overlap` | a vector for `5..13`, which does three iterations again |
//! | `Exact` | scalar |

use super::stage::TailPolicy;
use crate::analysis::recurrences::{Advance, Carried, Kind};
use crate::analysis::{MAX_FIELDS, Plan, Role, Site};
use swath_ir::Op;
use swath_target::{Feature, Target};

#[derive(Clone, Copy)]
pub struct Body {
    /// Running an iteration twice changes no memory.
    pub is_repeatable: bool,
    pub is_heavy: bool,
    pub has_records: bool,
}

pub fn policy(plan: &Plan, carried: &Carried, body: Body, target: &Target) -> TailPolicy {
    let can_repeat = |kind: &Kind| matches!(kind, Kind::Induction | Kind::Reduction(_) | Kind::Recorded(_));
    let can_overlap = body.is_repeatable
        && carried.kinds.iter().all(can_repeat)
        && (carried.extrema.is_empty() || !plan.divergence.has_exit);
    match plan.step {
        Some(1) if can_mask(plan, carried, target.has_avx512()) && masks_pay(plan, body, target) => TailPolicy::Mask,
        Some(1) if can_overlap => TailPolicy::Overlap,
        _ => TailPolicy::Exact,
    }
}

/// With no sum to keep in lanes, half a vector leaves fewer scalar iterations, or does less needless work.
pub fn lanes(carried: &Carried, body: Body, policy: TailPolicy, lanes: u32, unroll: u32) -> u32 {
    let halves = match policy {
        _ if carried.kinds.iter().any(|kind| matches!(kind, Kind::Reduction(_) | Kind::Cursor { .. })) => false,
        TailPolicy::Exact => unroll > 1 && lanes > 4,
        TailPolicy::Overlap => (body.is_heavy || body.has_records) && lanes > 16,
        TailPolicy::Mask => body.is_heavy && lanes > 32,
    };
    if halves { lanes / 2 } else { lanes }
}

/// With mask registers, a mask costs little to make, to cut up for records, and to apply to anything.
fn can_mask(plan: &Plan, carried: &Carried, has_registers: bool) -> bool {
    let source = plan.source;
    let can_access = |site: &Site| match (plan.divergence.address(site.value).stride(), plan.roles.get(site.value)) {
        (Some(0), _) | (_, Role::Packed { .. }) => true,
        (Some(1), _) => has_registers || source.ty(source.arg(site.value, 0)).elem().bits() >= 32,
        (Some(-1), _) => has_registers,
        (None, _) => plan.nesting > 0,
        (Some(stride), _) if stride > MAX_FIELDS => plan.nesting > 0,
        (Some(2..=MAX_FIELDS), Role::Strided { .. } | Role::Field { .. }) => has_registers && !site.is_conditional,
        _ => false,
    };
    let can_carry = |kind: &Kind| match kind {
        Kind::Induction | Kind::Reduction(_) | Kind::Cursor { advance: Advance::Jump(_) } => true,
        Kind::Chained { .. } => has_registers && !carried.gives_up(plan),
        _ => false,
    };
    (plan.nesting == 0 || (source.node(plan.label).hints.independent))
        && carried.kinds.iter().all(can_carry)
        && (!plan.divergence.has_exit || (has_registers && !plan.is_inner))
        && plan.accesses().all(can_access)
}

fn masks_pay(plan: &Plan, body: Body, target: &Target) -> bool {
    let (source, mut sites) = (plan.source, plan.sites.iter().map(|site| site.value));
    let is_updated = |read| source.op(read) == Op::Read && plan.writes_to(source.arg(read, 0));
    let is_masked_write =
        |write| source.op(write) == Op::Write && !matches!(plan.roles.get(write), Role::Packed { .. });
    let is_slow = |value| matches!(source.op(value), Op::FDiv | Op::Sqrt) && !plan.divergence.of(value).is_uniform();
    if body.is_heavy || plan.nesting > 0 || source.contains(plan.divergence.region(), &mut { is_slow }) {
        target.has(Feature::Avx)
    } else if plan.is_inner && sites.clone().any(is_updated) {
        // The next run would wait for the masked write to reach the cache.
        false
    } else {
        // Before AVX-512, masked reads are cheap and masked writes are not.
        target.has_avx512() || (target.has(Feature::Avx) && !sites.any(is_masked_write))
    }
}
