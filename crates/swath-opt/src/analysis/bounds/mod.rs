//! The least and the greatest value of an affine form over a nest, and the conditions that make them exact.
//!
//! ```text
//! for i in 0..n { for j in i + 1..n { a[j * n + i] } }
//! ```
//!
//! The index grows with `j`, so it is greatest at `j = n - 1`, and then at `i = n - 2`, the last `i` for which the inner
//! loop runs. So the check holds throughout if `a.len() - (n * n - 2) - 1 >= 0`. Such *conditions* name only values from
//! before the nest, and one test there decides them all.
//!
//! All of this is about integers. Each atom is read as a signed number, and a form equals its value once a condition
//! keeps it within the value's type.

mod checks;
mod extensions;
mod spans;
mod zips;

use super::accesses::{Access, length_of};
use super::affine::{Affine, negated, negative_part};
use super::dependence::Subscript;
use super::nest::Nest;
use super::polynomial::Monomial;
use smallvec::SmallVec;
use spans::narrow_to_nonempty;
use std::mem::replace;
use swath_ir::{Op::*, Value};

/// More would make the test ahead of a nest slower than what it saves.
const MAX_CONDITIONS: usize = 96;
/// The test adds up a condition in 64 bits, so its terms must be this few, and its numbers this small.
const MAX_TERMS: usize = 16;
const MAX_FACTOR: u128 = 1 << 24;
const MAX_CONSTANT: u128 = 1 << 57;

pub struct Bounds<'n, 'a> {
    pub nest: &'n Nest<'a>,
    /// None may be negative.
    pub conditions: Vec<Affine>,
    /// Extensions that equal these forms, given the conditions.
    pub widened: Vec<(Value, Affine)>,
    /// For each level: the spans of its own counter and of those around it, innermost first. A span is narrowed to the
    /// iterations that reach the level.
    paths: Vec<SmallVec<[Span; 1]>>,
    /// Forms that the conditions keep within `usize`.
    exact: Vec<Affine>,
    /// A stride that is known only at run time may have either sign. Otherwise it is tested not to be negative.
    takes_either_sign: bool,
    /// The indexes that have been read, which may rest on `widened`.
    pub(super) indexes: Vec<(Value, Affine)>,
    /// The questions of `separate` that the conditions answer.
    pub(super) separated: Vec<(Subscript, Subscript, usize, Option<usize>)>,
}

/// The least and the greatest value of a counter. The label of a loop, as an atom, is the last value of its counter.
#[derive(Clone)]
pub struct Span {
    pub level: usize,
    pub counter: Value,
    pub low: Affine,
    pub high: Affine,
}

impl<'n, 'a> Bounds<'n, 'a> {
    pub fn new(nest: &'n Nest<'a>) -> Self {
        let mut bounds = Bounds {
            nest,
            conditions: Vec::new(),
            widened: Vec::new(),
            paths: Vec::new(),
            exact: Vec::new(),
            separated: Vec::new(),
            takes_either_sign: false,
            indexes: Vec::new(),
        };
        for level in 0..nest.loops.len() {
            let own = bounds.attempt(|bounds| bounds.find_span(level));
            let outer = nest.loops[level].parent.map_or(&[][..], |parent| &bounds.paths[parent]);
            let mut path: SmallVec<[Span; 1]> = own.into_iter().chain(outer.iter().cloned()).collect();
            narrow_to_nonempty(&mut path);
            bounds.paths.push(path);
        }
        bounds
    }

    /// The span of the counter at `level`, as its own loop gives it.
    pub fn span(&self, level: usize) -> Option<&Span> {
        self.paths[level].first().filter(|span| span.level == level)
    }

    /// The span of the counter at `level` over a whole run of the loop `outer`, in values from before that.
    pub fn hull(&mut self, level: usize, outer: usize) -> Option<Span> {
        let span = self.span(level)?.clone();
        let Some(parent) = self.nest.loops[level].parent.filter(|_| level != outer) else { return Some(span) };
        let low = self.lowest_within(&span.low, parent, outer)?;
        Some(Span { low, high: self.lowest_within(&(span.high * -1), parent, outer)? * -1, ..span })
    }

    /// Keeps a read inside its object even where the counters from the level `outer` on range over their hulls.
    pub fn require_inside(&mut self, access: &Access, outer: usize) -> Option<()> {
        let (nest, index) = (self.nest, self.index(access)?);
        let room = length_of(nest.source, nest.source.base(access.pointer))? - &index + -1;
        let levels: SmallVec<[usize; 4]> = nest.path(access.level).take_while(|&level| level >= outer).collect();
        let hulls: Vec<Span> = levels.iter().map(|&level| self.hull(level, outer)).collect::<Option<_>>()?;
        let around = nest.loops[outer].parent.map_or(&[][..], |parent| &self.paths[parent]);
        let path = hulls.into_iter().chain(around.iter().cloned()).collect();
        let own = replace(&mut self.paths[access.level], path);
        let shown = [index, room].iter().try_for_each(|side| self.require_everywhere(side, Some(access.level), true));
        self.paths[access.level] = own;
        shown
    }

    /// Runs `prove`, and takes back the conditions that it has added if it fails.
    pub fn attempt<T>(&mut self, prove: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before =
            (self.conditions.len(), self.widened.len(), self.exact.len(), self.separated.len(), self.indexes.len());
        let result = prove(self);
        if result.is_none() {
            self.conditions.truncate(before.0);
            self.widened.truncate(before.1);
            self.exact.truncate(before.2);
            self.separated.truncate(before.3);
            self.indexes.truncate(before.4);
        }
        result
    }

    /// The least value of `form` at `level`, in values from before the nest.
    pub fn lowest(&mut self, form: &Affine, level: Option<usize>) -> Option<Affine> {
        match level {
            Some(level) => self.lowest_within(form, level, 0),
            None => Some(form.clone()),
        }
    }

    /// The least value of `form` at `level` during one run of the loop `outer`, in values from before that.
    pub fn lowest_within(&mut self, form: &Affine, level: usize, outer: usize) -> Option<Affine> {
        let mut form = form.clone();
        for index in 0..self.paths[level].len() {
            let Span { level: own, counter, .. } = self.paths[level][index];
            if own < outer || !form.has(counter) {
                continue;
            }
            // The sign of a stride such as `n - 1` is taken from its largest product, and tested. A product with
            // the negative part of an inner loop's stride is 0 as a rule, so it decides only if there is no other.
            let stride = form.stride(counter)?;
            let weight = |atoms: &Monomial<Value>| (atoms.iter().all(|&atom| negated(atom).is_none()), atoms.len());
            let grows = stride.terms().iter().max_by_key(|term| weight(&term.0))?.1 > 0;
            if let Some((size, atom)) = self.signed_stride(&stride) {
                let Span { low, high, .. } = &self.paths[level][index];
                let lost = (high.clone() - low) * &Affine::term(Monomial::of(negative_part(atom)), size);
                form = form - &lost;
            } else if stride.as_constant().is_none() {
                let parent = self.nest.loops[own].parent;
                self.require_everywhere(&if grows { stride } else { stride * -1 }, parent, true)?;
            }
            let span = &self.paths[level][index];
            form = form.with(counter, if grows { &span.low } else { &span.high });
        }
        (self.nest.is_invariant(&form, outer) && !form.is_lost).then_some(form)
    }

    /// The size of the factor and the atom of a stride such as `4 * pitch`, if no condition says that it is positive.
    fn signed_stride(&self, stride: &Affine) -> Option<(i128, Value)> {
        let [(monomial, factor)] = stride.terms() else { return None };
        let &[atom] = &monomial[..] else { return None };

        let is_value = negated(atom).is_none() && self.nest.source.op(atom) != For && !self.nest.varies(atom, 0);
        (self.takes_either_sign && is_value && !self.is_implied(&Affine::atom(atom))).then_some((factor.abs(), atom))
    }

    /// Makes `form >= 0` hold throughout `level`. Unless it `may_test`, that must be likely whatever the sizes are.
    pub fn require_everywhere(&mut self, form: &Affine, level: Option<usize>, may_test: bool) -> Option<()> {
        let lowest = self.lowest(form, level)?;
        if !may_test && !is_likely(&lowest) {
            return None;
        }
        self.require(lowest)
    }

    /// Adds the condition `form >= 0`, unless it could hardly hold.
    fn require(&mut self, form: Affine) -> Option<()> {
        if self.is_implied(&form) || self.is_evident(&form) {
            return Some(());
        }
        let can_hold = form.terms().iter().any(|(_, factor)| *factor > 0);
        if !can_hold || !can_be_tested(&form) || self.conditions.len() >= MAX_CONDITIONS {
            return None;
        }
        self.conditions.push(form);
        Some(())
    }

    /// Whether `form` is one of the conditions, plus a constant that is not negative.
    fn is_implied(&self, form: &Affine) -> bool {
        self.conditions.iter().any(|known| form.gap(known).is_some_and(|gap| gap >= 0))
    }

    /// Whether the ranges of its atoms keep `form` from being negative.
    fn is_evident(&self, form: &Affine) -> bool {
        let add_least =
            |sum: i128, (atoms, factor): &(Monomial<Value>, i128)| sum.checked_add(self.least_product(atoms, *factor)?);
        !form.is_lost && form.terms().iter().try_fold(0, add_least).is_some_and(|least| least >= 0)
    }

    /// The least that `factor` times all of `atoms` can be, by the range of each.
    fn least_product(&self, atoms: &[Value], factor: i128) -> Option<i128> {
        let (source, mut low, mut high) = (self.nest.source, factor, factor);
        for &atom in atoms {
            let (least, most) = match negated(atom) {
                Some(_) => (0, i64::MAX.into()),
                None if source.ty(atom).is_int() => source.range(atom).bounds(true),
                None => return None,
            };
            let corners =
                [low.checked_mul(least)?, low.checked_mul(most)?, high.checked_mul(least)?, high.checked_mul(most)?];
            (low, high) = (corners.into_iter().min()?, corners.into_iter().max()?);
        }
        Some(low)
    }

    /// Attempts `prove` for strides of either sign, and then for positive ones. A bitmap that is stored from the bottom up
    /// has a negative pitch, and must not fail the test for that.
    fn with_either_sign<T>(&mut self, prove: impl Fn(&mut Self) -> Option<T>) -> Option<T> {
        let outer = replace(&mut self.takes_either_sign, true);
        let proved = self.attempt(&prove);
        self.takes_either_sign = false;
        let proved = proved.or_else(|| self.attempt(&prove));
        self.takes_either_sign = outer;
        proved
    }

    /// Keeps the index `form` so small that two of them are equal as machine integers only if they are equal.
    pub fn require_exact(&mut self, form: &Affine, level: usize) -> Option<()> {
        if !self.exact.contains(form) {
            let half: i128 = 1 << (self.nest.source.usize.lane_bits() - 2).min(55);
            self.require_everywhere(&(form.clone() + half), Some(level), true)?;
            self.require_everywhere(&(form.clone() * -1 + half), Some(level), true)?;
        }
        Some(())
    }
}

/// Whether `form >= 0` holds for all sizes from 1 on, as `n * m - 1` does and `n - m` does not.
fn is_likely(form: &Affine) -> bool {
    let grows = form.terms().iter().all(|(atoms, factor)| *factor > 0 || atoms.is_empty());
    let at_one: i128 = form.terms().iter().map(|(_, factor)| factor).sum();
    grows && at_one >= 0
}

fn can_be_tested(form: &Affine) -> bool {
    let is_moderate = |(atoms, factor): &(Monomial<Value>, i128)| {
        factor.unsigned_abs() <= if atoms.is_empty() { MAX_CONSTANT } else { MAX_FACTOR }
    };
    !form.is_lost && form.terms().len() <= MAX_TERMS && form.terms().iter().all(is_moderate)
}
