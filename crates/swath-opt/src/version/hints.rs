//! Decides what a loop that stays in its place is told. The first row that fits and can be proved wins.
//!
//! | the loop over `i` in | hint | so that |
//! | --- | --- | --- |
//! | `for i { y[i * inc] += x[i]; }` | `independent` | it can be vectorized, though its stride is unknown |
//! | `for i { for c { for k { d += p[i][k] * q[c][k]; } ... } }` | `reads_freely` too | `p[i]` is copied to a panel |
//! | `for i { for k { s += a[k][i]; } y[i] = s; }` | `independent` | it gets the lanes, and not the loop over `k` |
//! | `for i { for j { y[j] += a[i][j]; } }` | `jam` | several rows run side by side: see `jamming` |

use super::jamming;
use crate::analysis::{Access, Affine, Among, Bounds, Walk, Walks, cost, is_open_for};
use swath_ir::{Demand, Hints, Value};

/// The hints that the loop at `level` gains, if any. `decided` are the checks that are gone.
pub fn find(bounds: &mut Bounds, level: usize, decided: &[Value], may_schedule: bool) -> Option<Hints> {
    let (nest, source) = (bounds.nest, bounds.nest.source);
    let label = nest.loops[level].label;
    let hints = source.node(label).hints;
    if !is_open_for(source, label) || nest.loops[level].can_exit || hints.independent || hints.jam > 0 {
        return None;
    }
    let accesses: Vec<&Access> = nest.accesses_in(level).collect();
    let walks = Walks::new(bounds, &accesses)?;
    let prove_independent = |bounds: &mut Bounds| bounds.separate_all(&accesses, Among::iterations(level));
    let independent = Hints { independent: true, ..hints };

    if nest.is_innermost(level) {
        // The vectorizer decides constant strides by itself.
        let has_run_time_stride =
            |index: &Affine| nest.stride(index, level).is_some_and(|stride| stride.as_constant().is_none());
        if !walks.writes().any(|(_, index)| has_run_time_stride(index)) {
            return None;
        }
        prove_independent(bounds)?;
        return Some(independent);
    }

    let may_schedule = may_schedule && hints.vectorize == Demand::Auto && !nest.loops[level].has_calls;
    if may_schedule && suits_panels(bounds, &walks, level, decided) {
        let proved = bounds.attempt(|bounds| {
            prove_reads_inside(bounds, &accesses, level)?;
            prove_independent(bounds)
        });
        if proved.is_some() {
            return Some(Hints { reads_freely: true, ..independent });
        }
    }
    let suits_lanes = walks_down_columns(&walks, level)
        || ((shares_what_moves(&walks, level) || accumulates_neighbours(&walks, level))
            && jamming::has_recurrence(nest, &walks, level));
    if suits_lanes && walks.writes().next().is_some() && prove_independent(bounds).is_some() {
        return Some(independent);
    }
    if !may_schedule {
        return None;
    }
    let lag = jamming::find_lag(bounds, &walks, &accesses, level)?;
    Some(Hints { jam: if lag == 0 { cost::JAMMED_ROWS } else { cost::SKEWED_ROWS }, lag, ..hints })
}

/// Whether all that lanes at `level` would have to gather is read again in each iteration of a loop in between, as a
/// point's coordinates are for each centre that it is compared with.
fn suits_panels(bounds: &Bounds, walks: &Walks, level: usize, decided: &[Value]) -> bool {
    let nest = bounds.nest;
    let is_reread = |(access, index): &(&Access, Affine)| {
        let between = nest.loops[access.level].parent.filter(|&parent| nest.loops[parent].parent == Some(level));
        between.is_some_and(|between| walks.along(index, between) == Walk::Still)
    };
    let keeps_a_check =
        nest.checks.iter().any(|check| nest.is_within(check.level, level) && !decided.contains(&check.value));
    let mut gathered = walks.hot().filter(|(_, index)| walks.along(index, level) == Walk::Far);
    !keeps_a_check
        && walks.hot().all(|(access, _)| !access.writes)
        && walks.any_hot(level, Walk::Far)
        && gathered.all(is_reread)
        && !walks.sums_narrow_rows()
}

/// Shows that each read may be made ahead of the loops inside `level`.
fn prove_reads_inside(bounds: &mut Bounds, accesses: &[&Access], level: usize) -> Option<()> {
    for read in accesses.iter().filter(|access| !access.writes) {
        if read.is_conditional {
            return None;
        }
        bounds.require_inside(read, level)?;
    }
    Some(())
}

/// Whether an inner loop walks down a column, where lanes at `level` would reach neighbours, and gather nothing.
fn walks_down_columns(walks: &Walks, level: usize) -> bool {
    let is_column = |(access, index): &(&Access, Affine)| {
        access.level != level
            && walks.along(index, level) == Walk::Near
            && walks.along(index, access.level) == Walk::Far
    };
    walks.all.iter().any(is_column) && !walks.any_hot(level, Walk::Far)
}

/// Whether lanes at `level` gather nothing, and each accumulates in an element of its own, as a filter's outputs do.
fn accumulates_neighbours(walks: &Walks, level: usize) -> bool {
    let stays = |(access, index): &(&Access, Affine)| !access.writes || walks.along(index, access.level) == Walk::Still;
    walks.hot().all(stays) && !walks.any_hot(level, Walk::Far)
}

/// Whether lanes at `level` all read the same, but for what stays in their registers, as in a sum of the forces between
/// bodies.
fn shares_what_moves(walks: &Walks, level: usize) -> bool {
    walks.hot().all(|(access, index)| {
        walks.along(index, level) == Walk::Still || walks.along(index, access.level) == Walk::Still
    })
}
