//! Estimates what a loop costs, in instructions, and how many vector registers it needs.
//!
//! ```text
//! for i in 0..n { y[i] = x[i] * s; }      as written: a read, a product and a write      3 for each iteration
//!                                         in 8 lanes: the same, in one register each     3 for 8 iterations
//! ```
//!
//! Arithmetic on indexes, and checks that the stages leave out, count for nothing. `pays` compares the two sides.
//!
//! The vector side is measured on a trial run of the widening engine, so it counts what is really emitted.

mod meter;
mod neon;
mod packs;
mod x86;

pub use meter::{Estimate, vector};
pub use packs::{CYCLE, PLAIN, Prices, SLOWER_FORWARDING, STALL, is_better_packed};

use super::divergence::Uniformity;
use super::plan::Plan;
use super::recurrences::{Carried, Kind};
use super::roles::Role;
use super::target::is_division;
use swath_ir::{Effect, Elem, Function, Op::*, Value};
use swath_target::Target;

/// How often an inner loop is taken to run.
const INNER_TRIPS: u32 = 8;
/// What a branch on data costs on average, with its mispredictions.
const BRANCH: u32 = 4;

/// What an access to a new cache line costs, beside one to a neighbour.
pub const FAR_ACCESS: u32 = 8;
/// The rows of a register tile. With two registers in each, there are enough chains for two units of latency 5, and the
/// operands still fit 16 registers.
pub const TILE_ROWS: u8 = 6;
/// The rows that run side by side to share an operand, or to overlap their chains.
pub const JAMMED_ROWS: u8 = 4;
/// The rows of a wavefront, each of which has its own pointers and constants.
pub const SKEWED_ROWS: u8 = 4;
/// The instructions that run in a cycle.
const ISSUED: u32 = 3;
/// The cycles from a write to a read of the same bytes, and to one that straddles writes. Measured on Zen 3.
const FORWARDED: u32 = 8;
const STRADDLED: u32 = 24;
/// After this many vectors a write has reached the cache, and no read waits for it.
const IN_FLIGHT: u32 = 8;
/// The iterations of a scalar search that take as long as summing the lanes, as picking the best lane, and as
/// picking it with its position.
const FOLDING: u32 = 6;
const PICKING: u32 = 10;
const PICKING_IN_ORDER: u32 = 24;
/// In a table with shorter rows, each waits longer for the vectors of the row above than scalars take. Measured on Zen 5.
const TABLE_ROW: u32 = 24;

/// The rows of a tile for a loop with a constant number of `trips`. In a short one, a partial tile would waste too much.
pub fn tile_rows(trips: Option<u64>) -> u8 {
    let fits = |rows: &u8| trips.is_some_and(|trips| trips < 8 * u64::from(TILE_ROWS) && trips % u64::from(*rows) == 0);
    [TILE_ROWS, 8, 7, 5, 4].into_iter().find(fits).unwrap_or(TILE_ROWS)
}

/// Whether a min-plus scan of `elem` beats a wavefront of scalars.
pub fn scan_beats_wavefront(elem: Elem, target: &Target) -> bool {
    elem.bits() <= 32 || target.has_avx512()
}

/// Whether vectors are enough of a gain. Where a sum `is_ordered`, its chain hides much of what they save.
pub fn pays(vector: u32, scalar: u32, is_ordered: bool) -> bool {
    vector.saturating_mul(if is_ordered { 16 } else { 9 }) <= scalar.saturating_mul(8)
}

/// The `cost` of `lanes` iterations, if they read what was written `delays` iterations earlier and then take `latency`.
pub fn with_delays(cost: u32, latency: u32, lanes: u32, delays: &[u32]) -> u32 {
    let bound = |&delay: &u32| match delay / lanes {
        0 => cost.saturating_add(ISSUED * STRADDLED / 2),
        vectors => ISSUED * (latency + if delay % lanes == 0 { FORWARDED } else { STRADDLED }) / vectors,
    };
    delays.iter().map(bound).fold(cost, u32::max)
}

/// Halves `lanes` if the reads then get whole writes.
pub fn lanes_for_delays(lanes: u32, delays: &[u32]) -> u32 {
    let straddles = |lanes: u32| delays.iter().any(|&delay| delay % lanes != 0 && delay < IN_FLIGHT * lanes);
    if lanes >= 8 && straddles(lanes) && !straddles(lanes / 2) { lanes / 2 } else { lanes }
}

/// The fewest iterations that repay what the stages do at their start and end. A loop that `starts_often` must not set
/// them up for less than the `narrowest` can run.
pub fn least_trips(plan: &Plan, carried: &Carried, starts_often: bool, narrowest: u32) -> u32 {
    if plan.is_inner && carried.kinds.iter().any(Kind::is_min_plus) {
        return TABLE_ROW;
    }
    let picking = carried.extrema.iter().map(|extremum| if extremum.is_timed { PICKING_IN_ORDER } else { PICKING });
    let folds = carried
        .kinds
        .iter()
        .any(|kind| matches!(kind, Kind::Reduction(_) | Kind::Cursor { .. } | Kind::Chained { .. }));
    picking.sum::<u32>().max(if starts_often { narrowest.max(if folds { FOLDING } else { 0 }) } else { 0 })
}

/// The cost of one iteration as it was written.
pub fn scalar(plan: &Plan, functions: &[Function], region: &[Value]) -> u32 {
    let (source, divergence) = (plan.source, &plan.divergence);
    let cost = |&value: &Value| {
        let inner =
            || divergence.regions(value).map(|inner| scalar(plan, functions, inner)).fold(0, u32::saturating_add);
        match source.op(value) {
            _ if plan.roles.get(value) == Role::Dropped
                || matches!(divergence.of(value), Uniformity::Affine { .. }) =>
            {
                0
            }
            // The pass `strength` makes one addition of an index that has a stride.
            Mul if source.args(value).iter().all(|&arg| divergence.of(arg).is_steady()) => 0,
            If if divergence.of(source.arg(value, 0)) == Uniformity::Varying
                && divergence.flow(value).exits == [false; 2] =>
            {
                BRANCH + inner() * 3 / 4
            }
            If if divergence.regions(value).last().is_some_and(|otherwise| otherwise.len() == 1)
                && !source.node(value).hints.cold =>
            {
                1 + inner()
            }
            If => 1 + inner() / divergence.regions(value).count().max(1) as u32,
            Block => inner(),
            For | Loop => (inner() + 1).saturating_mul(INNER_TRIPS).min(1 << 24),
            Invoke => 4 + functions[source[value].function().0 as usize].value_count() as u32,
            op if is_division(op) => {
                if source.is_constant(source.arg(value, 1)) {
                    4
                } else {
                    16
                }
            }
            FDiv | Sqrt => 8,
            Select | FMin | FMax | FloatToS | FloatToU => 2,
            op => u32::from(op.effect() != Effect::Ends),
        }
    };
    region.iter().map(cost).fold(0, u32::saturating_add).min(1 << 24)
}

fn latency(op: swath_ir::Op) -> u32 {
    match op {
        FDiv | Sqrt => 12,
        MulAdd | Mul | MulHighS | MulHighU => 4,
        FAdd | FSub | FMul | SToFloat | FloatToS | FloatToFloat => 3,
        Bitcast | If => 0,
        _ => 1,
    }
}
