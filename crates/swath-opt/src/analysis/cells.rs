//! Finds the elements that a loop can keep in registers.
//!
//! ```text
//! for j in 0..i { x[i] -= l[j] * x[j]; }      let mut t = x[i]; for j in 0..i { t -= l[j] * x[j]; } x[i] = t;
//! ```
//!
//! A *cell* is an element whose address the loop does not change, and that none of its other accesses reaches. An
//! element that is only read is a cell too if one iteration overwrites it, as `a[i] = a[k] + 1` does where `i == k`. The
//! loop then runs in two parts, and reads it ahead of each.

use super::accesses::{Access, has_extent};
use super::affine::Affine;
use super::bounds::Bounds;
use super::dependence::Among;
use super::loops::is_open_for;
use super::nest::{Level, Nest};
use super::views::has_gaps;
use smallvec::SmallVec;
use swath_ir::{Root, Value, Values};

/// More would only be spilled.
const MAX_CELLS: usize = 24;
/// Pairs are tested one by one, so this bounds the time.
const MAX_ACCESSES: usize = 128;

pub struct Cell {
    /// The loop that keeps it.
    pub label: Value,
    pub base: Value,
    pub index: Affine,
    pub accesses: Values,
    pub is_written: bool,
    /// The first iteration reaches it, and no check comes before that.
    pub is_certain: bool,
    /// The value of the counter at which the loop overwrites it.
    pub meets: Option<Affine>,
    /// It rests on the conditions of the nest's bounds.
    pub needs_test: bool,
}

/// What other code may see of the memory while a loop runs.
#[derive(Clone, Copy)]
pub struct Watchers {
    pub has_host: bool,
    /// An element must not be written back unless the loop has written it.
    pub has_threads: bool,
}

/// Adds the cells of the loop at `level` to `cells`, which has those of the loops around it. `decided` are the checks
/// that are gone. Unless it `may_test`, it adds no condition to `bounds`.
pub fn find_cells(
    bounds: &mut Bounds,
    level: usize,
    decided: &[Value],
    watchers: Watchers,
    may_test: bool,
    cells: &mut Vec<Cell>,
) {
    let (nest, source) = (bounds.nest, bounds.nest.source);
    let Level { label, is_escaped, has_calls, .. } = nest.loops[level];
    let is_free = |access: &&Access| cells.iter().all(|cell| !cell.accesses.contains(&access.value));
    let is_mutable = |access: &&Access| source.root(access.pointer) != Root::Constant;
    let accesses: Vec<&Access> = nest.accesses_in(level).filter(is_mutable).filter(is_free).collect();
    if !is_open_for(source, label) || (has_calls && watchers.has_host) || accesses.len() > MAX_ACCESSES {
        return;
    }
    let indexes: Vec<Option<Affine>> = accesses.iter().map(|access| bounds.index(access)).collect();
    let first_check =
        nest.checks.iter().map(|check| check.value).find(|check| *check > label && !decided.contains(check));
    for (place, (&first, index)) in accesses.iter().zip(&indexes).enumerate() {
        let base = source.base(first.pointer);
        let Some(index) = index.as_ref().filter(|index| nest.is_invariant(index, level)) else { continue };
        let is_own = |k: usize| indexes[k].as_ref() == Some(index) && source.base(accesses[k].pointer) == base;
        let own = || (0..accesses.len()).filter(|&k| is_own(k)).map(|k| accesses[k]);
        let is_written = own().any(|access| access.writes);
        let is_always = |access: &&Access| access.level == level && !access.is_conditional;
        let is_watched = watchers.has_threads || has_gaps(source, base);
        let may_write_back = !is_escaped && (!is_watched || own().filter(is_always).any(|access| access.writes));
        if (0..place).any(is_own)
            || !has_extent(source, base)
            || nest.varies(base, level)
            || (is_written && !may_write_back)
            || cells.len() >= MAX_CELLS
        {
            continue;
        }
        let is_rival =
            |&k: &usize| !is_own(k) && first.shares_object(accesses[k], source) && (is_written || accesses[k].writes);
        let rivals: SmallVec<[usize; 8]> = (0..accesses.len()).filter(is_rival).collect();
        let mut cell = Cell {
            label,
            base,
            index: index.clone(),
            accesses: own().map(|access| access.value).collect(),
            is_written,
            is_certain: own().filter(is_always).any(|access| first_check.is_none_or(|check| access.value < check)),
            meets: None,
            needs_test: false,
        };
        let may_split = !is_written
            && nest.is_innermost(level)
            && cells.iter().all(|other| other.label != label || other.meets.is_none());
        let is_apart = bounds.attempt(|bounds| {
            for &k in &rivals {
                let other = indexes[k].as_ref().filter(|_| source.base(accesses[k].pointer) == base)?;
                if other.minus(index).is_some() {
                    continue;
                } else if may_test
                    && own()
                        .all(|own| bounds.separate(own, accesses[k], Among { run: level, distinct: None }).is_some())
                {
                    cell.needs_test = true;
                    continue;
                }
                let meets = meeting(nest, level, index, other)
                    .filter(|_| may_split && own().all(|own| own.value < accesses[k].value))?;
                // The loop is cut in one place only.
                if *cell.meets.get_or_insert_with(|| meets.clone()) != meets {
                    return None;
                }
            }
            Some(())
        });
        // The pass `loops` moves a read that nothing can change.
        if is_apart.is_some() && (is_written || !rivals.is_empty()) {
            cells.push(cell);
        }
    }
}

/// The value of the counter at `level` for which the index `moving` is `fixed`.
fn meeting(nest: &Nest, level: usize, fixed: &Affine, moving: &Affine) -> Option<Affine> {
    let counter = nest.counter(level)?;
    let stride = nest.stride(moving, level)?.as_constant().filter(|stride| stride.abs() == 1)?;
    let counts_each = nest.has_unit_step(level) && !nest.loops[level].can_exit;
    counts_each.then(|| (fixed.clone() - &moving.with(counter, &Affine::default())) * stride)
}
