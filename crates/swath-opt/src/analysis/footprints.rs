//! The *footprint* of an access: the elements that it reaches in one iteration of its nest's outermost loop. Footprints
//! compare the accesses of two neighbouring nests, and need no test at run time.
//!
//! ```text
//! for i in 0..n { for j in 0..m { t[i * m + j] = ... } }          from 0 to m - 1, and m further in each row
//! for i in 0..n { for j in 1..m { ... = t[i * m + j - 1] } }      from 0 to m - 2, and m further in each row
//! ```
//!
//! Both lie within `m` elements, so a row of the one never meets another row of the other.
//!
//! Forms are only congruent to their values, and `Bounds` makes them exact by conditions. Here the bounds checks do that.
//! If every iteration makes an access, and the program does not trap, then all of its indexes lie within one slice. So
//! their differences are too small to have wrapped.

use super::accesses::Access;
use super::affine::{Affine, index_parts};
use super::length::Length;
use super::nest::Nest;
use smallvec::SmallVec;
use swath_ir::{Effect, ForLoop, Function, Op, Value};

/// The most elements that may lie unused between two rows.
const MAX_ROOM: i64 = 1 << 16;

#[derive(Clone)]
pub struct Footprint {
    /// The object.
    pub base: Value,
    /// The index where all counters are at their starts.
    first: Affine,
    /// For each loop around the access, outermost first.
    pub steps: SmallVec<[Step; 2]>,
    /// The index is an `i32` that is then extended, so the forms are congruent only in 32 bits.
    is_narrow: bool,
    /// Every iteration makes the access.
    is_certain: bool,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub stride: Affine,
    /// The loop's iterations, if it has any.
    trips: Affine,
}

impl Footprint {
    /// `None` unless the index is affine, and each loop around it has a step of 1 and a range that the nest does not change.
    pub fn of(nest: &Nest, access: &Access, equalities: &Equalities) -> Option<Footprint> {
        let source = nest.source;
        let (base, mut parts) = access.is_plain(source).then(|| index_parts(source, access.value))?;
        let narrow =
            source.matches(parts[0], Op::ExtendS).filter(|&[x]| parts.len() == 1 && source.ty(x).lane_bits() == 32);
        if let Some([narrow]) = narrow {
            parts[0] = narrow;
        }
        let (mut first, mut steps) = (equalities.form(source, &parts), SmallVec::<[Step; 2]>::new());
        for level in nest.path(access.level) {
            let ForLoop { counter, start, end, .. } =
                nest.has_unit_step(level).then(|| source.for_loop(nest.loops[level].label))?;
            let stride = first.stride(counter).filter(|stride| nest.is_invariant(stride, 0))?;
            if nest.varies(start, 0) || nest.varies(end, 0) {
                return None;
            }
            let start = equalities.form(source, &[start]);
            first = first.with(counter, &start);
            steps.insert(0, Step { stride, trips: end_form(source, end, narrow.is_some(), equalities) - &start });
        }
        let is_certain = !access.is_conditional && nest.runs_fully(access.level);
        let is_fixed = nest.is_invariant(&first, 0) && !first.is_lost && !nest.varies(base, 0);
        is_fixed.then_some(Footprint { base, first, steps, is_narrow: narrow.is_some(), is_certain })
    }

    /// How far `self` is ahead of `other`, if both index one object and move alike from one iteration to the next.
    pub fn lead(&self, other: &Footprint) -> Option<i64> {
        let is_alike = self.base == other.base && self.is_narrow == other.is_narrow;
        self.first.minus(&other.first).filter(|_| is_alike && self.steps[0].stride == other.steps[0].stride)
    }

    /// Whether the two reach one element only in the same iteration of their outermost loops, which have one range.
    pub fn meets_only_in_step(&self, other: &Footprint) -> bool {
        if self.lead(other).is_none() {
            return false;
        }
        // An index that moves by one cannot come round to where it was.
        let moves_by_one = |own: &Footprint| {
            matches!(&own.steps[..], [only] if matches!(only.stride.as_constant(), Some(1 | -1))) && !own.is_narrow
        };
        let is_same = self.first == other.first && self.steps == other.steps;
        let is_exact =
            |own: &Footprint, twin: &Footprint| own.is_certain || moves_by_one(own) || (is_same && twin.is_certain);
        let rows_lie_apart = || {
            let ((own_low, own_room), (other_low, other_room)) = (self.row()?, other.row()?);
            Some((-other_room..=own_room).contains(&own_low.minus(&other_low)?))
        };
        is_exact(self, other) && is_exact(other, self) && rows_lie_apart() == Some(true)
    }

    /// The least index of the first iteration, and how many elements lie unused between one iteration's and the next's.
    fn row(&self) -> Option<(Affine, i64)> {
        // What the loops so far reach, from `low` on.
        let (mut low, mut reach) = (self.first.clone(), Affine::default());
        for Step { stride, trips } in self.steps[1..].iter().rev().filter(|step| step.stride.as_constant() != Some(0)) {
            let (size, _) = size_and_room(stride, &reach)?;
            let covered = (trips.clone() + -1) * &size;
            if size != *stride {
                low = low - &covered;
            }
            reach = reach + &covered;
        }
        Some((low, size_and_room(&self.steps[0].stride, &reach)?.1))
    }
}

/// `stride` without its sign, and by how much that exceeds `reach + 1`, if it is a constant that is not negative.
fn size_and_room(stride: &Affine, reach: &Affine) -> Option<(Affine, i64)> {
    [1, -1].into_iter().find_map(|sign| {
        let size = stride.clone() * sign;
        let room = size.minus(reach)? - 1;
        (0..=MAX_ROOM).contains(&room).then_some((size, room))
    })
}

/// A form that is congruent to the `end` of a loop that has iterations, in 32 bits if it `is_narrow`.
fn end_form(source: &Function, end: Value, is_narrow: bool, equalities: &Equalities) -> Affine {
    let narrow = source.matches(end, Op::ExtendU).filter(|&[x]| is_narrow && source.ty(x).lane_bits() == 32);
    let end = narrow.map_or(end, |[narrow]| narrow);
    match Length::of(source, end) {
        Some(Length { top, bottom, .. }) => equalities.form(source, &[top]) - &equalities.form(source, &[bottom]),
        None => equalities.form(source, &[end]),
    }
}

/// The values that checks on the way to some place have shown to be equal, as `assert_eq!(a.len(), b.len())` does.
#[derive(Clone, Default)]
pub struct Equalities {
    /// A value, and an older one that equals it.
    pairs: Vec<(Value, Value)>,
}

impl Equalities {
    const MAX_PAIRS: usize = 64;

    /// Takes in that `condition` holds.
    pub fn learn(&mut self, source: &Function, condition: Value) {
        let mut waiting = vec![condition];
        for _ in 0..Self::MAX_PAIRS {
            let Some(condition) = waiting.pop() else { return };
            match (source.op(condition), source.args(condition)) {
                (Op::And, both) => waiting.extend(both),
                (Op::Eq, &[x, y]) if source.ty(x).is_int() && self.pairs.len() < Self::MAX_PAIRS => {
                    let [x, y] = [x, y].map(|value| self.oldest(value));
                    self.pairs.extend((x != y).then_some((x.max(y), x.min(y))));
                }
                _ => {}
            }
        }
    }

    pub fn are_equal(&self, source: &Function, x: Value, y: Value) -> bool {
        self.are_equal_within(source, x, y, 4)
    }

    fn are_equal_within(&self, source: &Function, x: Value, y: Value, depth: u32) -> bool {
        let is_same_operation = source.op(x) == source.op(y)
            && source.op(x).is_lanewise()
            && source.op(x).effect() == Effect::Pure
            && source.ty(x) == source.ty(y)
            && source.ty(x).is_int();
        let mut operands = source.args(x).iter().zip(source.args(y));
        self.oldest(x) == self.oldest(y)
            || (is_same_operation
                && depth > 0
                && operands.all(|(&x, &y)| self.are_equal_within(source, x, y, depth - 1)))
    }

    fn oldest(&self, mut value: Value) -> Value {
        while let Some(&(_, older)) = self.pairs.iter().find(|pair| pair.0 == value) {
            value = older;
        }
        value
    }

    /// The form of the sum of `values`, with one atom for all that are equal.
    fn form(&self, source: &Function, values: &[Value]) -> Affine {
        Affine::expanded(source, values, &mut |value| {
            Some(self.oldest(value)).filter(|&oldest| oldest != value).map(|oldest| Affine::of(source, oldest))
        })
    }
}
