//! Decides whether several iterations of an outer loop, its *rows*, may run side by side. The pass `jam` then does it.
//!
//! ```text
//! for i { for j { y[j] += a[i][j]; } }                              a lag of 0: each `y[j]` gets its terms in order
//! for i { for j { a[i][j] = f(a[i][j - 1], a[i - 1][j + 1]); } }    a lag of 2: the row above must be past `j + 1`
//! ```
//!
//! The *lag* is how many iterations of the inner loop each row stays behind the one before. Rows with a lag run in scalar
//! code, so they are only for an inner loop that could not use vectors anyway.

use crate::analysis::{Access, Affine, Among, Bounds, Level, Nest, Walk, Walks, conflicts, handovers, is_open_for};
use std::cmp::Ordering;
use swath_ir::{Demand, Flags, ForLoop, Function, Op, Value};

/// A larger body has enough work to fill the units by itself.
const MAX_SIZE: usize = 160;
const MAX_LAG: i64 = 8;

/// The lag of the rows at `level`, if jamming them is allowed and pays.
pub fn find_lag(bounds: &mut Bounds, walks: &Walks, accesses: &[&Access], level: usize) -> Option<u8> {
    let nest = bounds.nest;
    let is_recurrent = has_recurrence(nest, walks, level);
    if !can_share_inner_loops(nest, level, is_recurrent) || !(is_recurrent || pays(nest, walks, level)) {
        return None;
    }
    handovers(nest.source, nest.loops[level].label)?;
    bounds.attempt(|bounds| least_lag(bounds, accesses, level).filter(|&lag| lag == 0 || is_recurrent))
}

/// Whether the loop at `level` is small and plain, and all of its rows run the same inner loops.
fn can_share_inner_loops(nest: &Nest, level: usize, is_recurrent: bool) -> bool {
    let source = nest.source;
    // A choice in a loop that carries a number may keep a best value, which the vectorizer must find by itself.
    let is_in_the_way = |label: Value, value: Value| match source.op(value) {
        _ if source.ty(value).is_vector() => true,
        Op::If => !is_recurrent,
        Op::Select => !is_recurrent && source.for_loop(label).inits.iter().any(|&init| !source.ty(init).is_bool()),
        _ => false,
    };
    let is_shared = |&Level { label, parent, can_exit, .. }: &Level| {
        is_open_for(source, label)
            && parent == Some(level)
            && !can_exit
            && source.node(label).hints.vectorize == Demand::Auto
            && source.for_loop(label).range().iter().all(|&bound| !nest.varies(bound, level))
            && !source.contains(source.region(label, 0), &mut |value| is_in_the_way(label, value))
    };
    let label = nest.loops[level].label;
    nest.has_unit_step(level)
        && inner_loops(nest, level).iter().all(is_shared)
        && source.size(source.region(label, 0)) <= MAX_SIZE
}

fn inner_loops<'n>(nest: &'n Nest, level: usize) -> &'n [Level] {
    &nest.loops[level + 1..=nest.loops[level].last]
}

/// Rows gain from running side by side if they update one array, if each waits for its own last result, or if together
/// they use a whole cache line of a transposed access.
fn pays(nest: &Nest, walks: &Walks, level: usize) -> bool {
    let goes = |(access, index): &(&Access, Affine), by_rows: Walk, by_columns: Walk| {
        walks.along(index, level) == by_rows && walks.along(index, access.level) == by_columns
    };
    let updates = walks.hot().any(|hot| hot.0.writes && goes(hot, Walk::Still, Walk::Near));
    let is_transposed = walks.hot().any(|hot| goes(hot, Walk::Near, Walk::Far));
    let shared = nest.source.for_loop(nest.loops[level].label).carried;
    let has_own_chain =
        |inner: &Level| nest.source.for_loop(inner.label).inits.iter().any(|init| !shared.contains(init));
    let waits = inner_loops(nest, level).iter().any(has_own_chain);
    updates || ((waits || is_transposed) && walks.any_hot(level, Walk::Far))
}

/// Whether an inner loop needs its own last result other than to accumulate it, so that it cannot use vectors.
pub fn has_recurrence(nest: &Nest, walks: &Walks, level: usize) -> bool {
    let is_inner_write = |write: &Access| write.writes && write.level != level && nest.counter(write.level).is_some();
    walks.hot().any(|(write, index)| {
        is_inner_write(write) && (is_read_back(nest, walks, write, index) || is_carried_on(nest, write))
    })
}

/// Whether the next iteration reads the element that `write` writes, as in `a[j] = f(a[j - 1])`.
fn is_read_back(nest: &Nest, walks: &Walks, write: &Access, index: &Affine) -> bool {
    let (source, data) = (nest.source, nest.source.arg(write.value, 2));
    let Some(stride) = nest.stride(index, write.level) else { return false };
    walks.hot().any(|(read, earlier)| {
        !read.writes
            && read.level == write.level
            && source.base(read.pointer) == source.base(write.pointer)
            && earlier.clone() + &stride == *index
            && !is_scan(source, data, read.value)
    })
}

/// The same through a variable, as in `last = f(last); a[j] = last;`.
fn is_carried_on(nest: &Nest, write: &Access) -> bool {
    let (source, data) = (nest.source, nest.source.arg(write.value, 2));
    let ForLoop { carried, body, .. } = source.for_loop(nest.loops[write.level].label);
    let mut updates = carried.iter().zip(source.args(body[body.len() - 1]));
    updates.any(|(&param, &next)| next == data && is_made_from(source, data, param, 6) && !is_scan(source, data, param))
}

fn is_made_from(source: &Function, value: Value, origin: Value, depth: u32) -> bool {
    if value <= origin || depth == 0 {
        return value == origin;
    }
    source.args(value).iter().any(|&arg| is_made_from(source, arg, origin, depth - 1))
}

/// Whether `next` only adds to `last`, or does the like, which vectors can do.
fn is_scan(source: &Function, next: Value, last: Value) -> bool {
    let regroups =
        source.op(next).associates() || (source.op(next) == Op::FAdd && source[next].flags.has(Flags::REASSOC));
    regroups && source.args(next).contains(&last)
}

/// By how many iterations each row must stay behind the one before it, so that what meets keeps its order.
fn least_lag(bounds: &mut Bounds, accesses: &[&Access], level: usize) -> Option<u8> {
    let (nest, mut lag) = (bounds.nest, 0);
    for [first, second] in conflicts(nest.source, accesses)? {
        if bounds.separate(first, second, Among::iterations(level)).is_some() {
            continue;
        }
        // Within one iteration of an inner loop, the rows keep their order.
        let share_a_loop = first.level == second.level && first.level != level;
        if share_a_loop && bounds.separate(first, second, Among { run: level, distinct: Some(first.level) }).is_some() {
            continue;
        }
        let [inner] = inner_loops(nest, level) else { return None };
        let (rows, columns) = bounds.offset(first, second, level)?;
        if share_a_loop {
            let needed = match rows {
                Some(rows) => -rows.signum() * columns?,
                None => columns?.abs(),
            };
            // A row that waits for the same iteration of the row before would make the two one chain.
            lag = lag.max(needed + 1).max(1);
            continue;
        }
        // What stands before the inner loop is done for all rows first, and what stands after it last.
        let part =
            |access: &Access| if access.level == level { access.value.cmp(&inner.label) } else { Ordering::Equal };
        if part(first) != part(second) {
            let rows = rows?;
            if rows != 0 && (rows > 0) != (part(first) < part(second)) {
                return None;
            }
        }
    }
    (lag <= MAX_LAG).then_some(lag as u8)
}
