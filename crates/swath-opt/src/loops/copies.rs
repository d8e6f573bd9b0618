//! Decides how many times a vectorized body is unrolled.
//!
//! ```text
//! sum += xs[i] * ys[i]      8 copies, so that two units of latency 4 always have a chain to work on
//! ys[i] = xs[i] + 1         4 copies, which share the cost of the loop itself
//! ```
//!
//! Unrolling is a matter of width: a stage of four registers' lanes is split by `legalize`, which puts the four copies
//! of each operation side by side, gives a sum four chains, and keeps four vectors of an inner loop in flight.

use crate::analysis::Plan;
use crate::analysis::cost::Estimate;
use crate::analysis::recurrences::{Carried, Kind};

/// The most instructions that unrolling may make of a body.
const UNROLLED_SIZE: u32 = 160;
/// Each this many cycles of dependent work in a body are worth one copy of it, up to this size.
const LONG_CHAIN: u32 = 32;
const INTERLEAVED_SIZE: u32 = 800;

/// `budget` is the number of registers that the copies may use.
pub fn count(plan: &Plan, carried: &Carried, estimate: Estimate, budget: u32) -> u32 {
    let count = |test: fn(&Kind) -> bool| carried.kinds.iter().filter(|kind| test(kind)).count() as u32;
    let chains = count(|kind| matches!(kind, Kind::Reduction(combiner) if combiner.is_slow()));
    let records = count(|kind| matches!(kind, Kind::Recorded(_) | Kind::Chained { .. }));
    // In a nest, all the time goes to the deepest loops. They need a register for each chain, and a few for operands.
    if plan.nesting > 0 && plan.source.node(plan.label).hints.independent && estimate.inner_chains > 0 {
        let copies = (budget - 1) / estimate.inner_chains.max(estimate.pressure.div_ceil(2).min(3));
        return 1 << copies.min(16 / estimate.inner_chains).clamp(1, 4).ilog2();
    }
    let (wanted, pressure) = match plan.nesting {
        _ if count(|kind| matches!(kind, Kind::Ordered { .. })) > 0 || estimate.has_gather => (1, 1),
        // Two units that each take four cycles need eight chains. What is loaded for them is used at once.
        // A loop that starts often would lose the gain in setting them up and adding them together.
        0 if chains > 0 && estimate.size <= 8 * chains => {
            let copies = match 8u32.div_ceil(chains).next_power_of_two() {
                _ if plan.is_inner => 4.min(8 / chains),
                enough if 2 * enough * chains <= budget => enough,
                _ => 8 / chains,
            };
            (copies, chains + estimate.pressure.saturating_sub(3).max(estimate.reused))
        }
        0 => (4, estimate.pressure + chains + records / 4),
        // An inner loop is bound by latency, which is worth a few spills. The CPU overlaps one run of it with the next.
        // Eight copies fit if each has only one chain and its operand.
        _ => (if estimate.pressure <= 2 { 8 } else { 4 }, estimate.pressure.saturating_sub(2).max(1) + chains),
    };
    let most = wanted.min(budget / pressure.max(1)).min(UNROLLED_SIZE / estimate.size.max(1));
    // One long chain fills the CPU's window before the next iteration can start. Copies side by side repay their spills.
    let overlapped = if wanted > 1 && plan.nesting == 0 {
        (estimate.latency / LONG_CHAIN).min(4).min(INTERLEAVED_SIZE / estimate.size.max(1))
    } else {
        1
    };
    let most = most.max(overlapped);
    1 << most.max(1).ilog2()
}
