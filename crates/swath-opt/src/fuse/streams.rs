//! Decides whether two loops with one range may be fused, and whether that pays.
//!
//! Only *streams* are fused: nests that pass once over their arrays, and whose innermost loops can use vectors.
//!
//! | nest | is it a stream? |
//! | --- | --- |
//! | `for i { for j { t[i][j] = a[i][j] * scale[j]; } }` | yes |
//! | `for i { sum += a[i]; }` | yes |
//! | `for i { a[i] = a[i - 1] * x[i] + 1; }` | no: it would keep its neighbour from using vectors |
//! | `for i { for j { t[i][j] = a[j][i]; } }` | no: the pass `version` has better plans for a walk down a column |
//!
//! Two streams gain if both pass over the same array. A matrix product passes over none in all three of its loops.

use crate::analysis::{Access, Equalities, Footprint, Hoisting, MAX_FIELDS, Nest, Plan, is_open_for, recurrences};
use swath_ir::{Demand, Effect, Function, Op, Value, Values};

/// A larger body spends its time on arithmetic, and would run out of registers.
const MAX_SIZE: usize = 320;
/// Each slice takes a register, and a stream of the CPU's prefetcher.
const MAX_SLICES: usize = 12;
const MAX_DEPTH: usize = 5;

/// One nest, or several that have been joined.
pub struct Stream {
    accesses: Vec<(Access, Footprint)>,
    depth: usize,
    size: usize,
}

impl Stream {
    pub fn of(source: &Function, functions: &[Function], label: Value, known: &Equalities) -> Option<Stream> {
        let size = source.size(&[label]);
        let is_in_the_way =
            |value: Value| source.ty(value).is_vector() || source.op(value).effect() == Effect::Allocates;
        if size > MAX_SIZE || source.contains(&[label], &mut { is_in_the_way }) {
            return None;
        }
        let nest = Nest::new(source, functions, label);
        let depth = (0..nest.loops.len()).map(|level| nest.depth(level)).max()?;
        if depth > MAX_DEPTH || !(0..nest.loops.len()).all(|level| is_plain(&nest, level)) {
            return None;
        }
        let with_footprint = |access: &Access| Some((*access, Footprint::of(&nest, access, known)?));
        let stream = Stream { accesses: nest.accesses.iter().map(with_footprint).collect::<Option<_>>()?, depth, size };
        let mut innermost = (0..nest.loops.len()).filter(|&level| nest.is_innermost(level));
        let suits_vectors =
            |level| stream.suits_vectors(source, level) && can_carry(source, functions, nest.loops[level].label);
        innermost.all(suits_vectors).then_some(stream)
    }

    /// Adds the stream that comes `next`, if that is allowed and pays.
    pub fn join(&mut self, source: &Function, next: Stream) -> bool {
        let mut pairs = self.accesses.iter().flat_map(|own| next.accesses.iter().map(move |other| (own, other)));
        let is_shared = |((_, x), (_, y)): (&(Access, Footprint), &(Access, Footprint))| {
            x.lead(y).is_some() && self.passes_over(x) && next.passes_over(y)
        };
        let pays = self.depth == next.depth && self.size + next.size <= MAX_SIZE && pairs.clone().any(is_shared);
        let keeps_order = pairs.all(|((first, x), (second, y))| {
            !(first.writes || second.writes) || !first.shares_object(second, source) || x.meets_only_in_step(y)
        });
        let bases = self.accesses.iter().chain(&next.accesses).map(|(_, footprint)| footprint.base);
        let mut slices: Values = bases.filter(|&base| source.op(base).effect() != Effect::Allocates).collect();
        slices.sort_unstable();
        slices.dedup();
        let joins = pays && keeps_order && slices.len() <= MAX_SLICES;
        if joins {
            self.accesses.extend(next.accesses);
            self.size += next.size;
        }
        joins
    }

    /// Whether each iteration of the deepest loops comes to a new element.
    fn passes_over(&self, footprint: &Footprint) -> bool {
        let strides = strides(footprint);
        let Some((innermost, outer)) = strides.split_last() else { return false };
        strides.len() == self.depth && *innermost != Some(0) && !outer.iter().copied().any(is_small)
    }

    /// Whether no access of the innermost loop at `level` walks down a column, or needs what another iteration writes.
    fn suits_vectors(&self, source: &Function, level: usize) -> bool {
        let own = || self.accesses.iter().filter(|(access, _)| access.level == level);
        own().all(|(access, footprint)| {
            let strides = strides(footprint);
            let stride = strides[strides.len() - 1];
            let is_column = !is_small(stride) && strides.iter().any(|&outer| is_small(outer) && outer != Some(0));
            let is_same_record = |other: &Footprint| {
                let lead = footprint.lead(other).filter(|_| footprint.steps == other.steps);
                lead.is_some_and(|lead| lead == 0 || Some(lead.abs().into()) < stride.map(i128::abs))
            };
            let is_independent = || {
                own().all(|(other, its)| !access.shares_object(other, source) || is_same_record(its))
                    && (stride != Some(0) || accumulates(source, access.value))
            };
            !is_column && (!access.writes || is_independent())
        })
    }
}

/// The stride along each loop, outermost first, where it is a constant.
fn strides(footprint: &Footprint) -> Vec<Option<i128>> {
    footprint.steps.iter().map(|step| step.stride.as_constant()).collect()
}

fn is_small(stride: Option<i128>) -> bool {
    stride.is_some_and(|stride| stride.abs() <= MAX_FIELDS.into())
}

/// Whether the loop at `level` is left to the compiler, and each iteration runs to the end of its body.
fn is_plain(nest: &Nest, level: usize) -> bool {
    let (source, label) = (nest.source, nest.loops[level].label);
    let goes_on = |value: Value| source.op(value) == Op::Continue && source[value].label() == label;
    let Some((&last, rest)) = source.region(label, 0).split_last() else { return false };
    is_open_for(source, label)
        && source.node(label).hints.vectorize == Demand::Auto
        && !nest.loops[level].can_exit
        && goes_on(last)
        && !source.contains(rest, &mut { goes_on })
}

/// Whether `write` stores a sum, or the like, of what has been read from its element.
fn accumulates(source: &Function, write: Value) -> bool {
    let sum = source.arg(write, 2);
    let is_own = |&term: &Value| source.op(term) == Op::Read && source.args(term) == &source.args(write)[..2];
    (source.op(sum).associates() || source.op(sum) == Op::FAdd) && source.args(sum).iter().any(is_own)
}

/// Whether vectors can carry all that the loop `label` does.
fn can_carry(source: &Function, functions: &[Function], label: Value) -> bool {
    source.for_loop(label).carried.is_empty()
        || recurrences::classify(&mut Plan::new(functions, source, label, Hoisting::Nothing), functions).is_ok()
}
