//! Proves that no iteration of a loop reaches an element that another one writes.
//!
//! ```text
//! #[parallel] for i in 0..rows { for j in 0..n { a[i * n + j] = 0; } }
//!
//! a later iteration writes      (i + 1 + gap) * n + j'
//! the difference is             n + gap*n + j' - j,      which is positive, since j < n
//! ```
//!
//! Each address becomes a polynomial in sizes and counters. For two accesses in two iterations, the difference of the
//! polynomials must be nonzero, outright or modulo a stride. That is a proof about integers, so a run-time test ahead of
//! the loop makes sure that the machine's arithmetic does not wrap.

mod arithmetic;
mod conditions;
mod polynomial;
mod search;
mod unknowns;

pub use polynomial::{Atom, Polynomial};
pub use unknowns::{Divisor, Origin};

use super::accesses::{Access, Reach};
use super::affine::Affine;
use super::survey::Survey;
use super::views::{has_subscripts, hides_stride, is_stride};
use arithmetic::{Reader, require};
use polynomial::Life;
use rustc_hash::FxHashMap;
use search::{Claim, RuntimeChecks};
use swath_ir::{Op, Value, Values};
use unknowns::Unknowns;

/// How many values are taken apart for one access.
const FUEL: u32 = 400;

pub struct Proof<'a> {
    survey: &'a Survey<'a>,
    label: Value,
    horizon: Value,
    unknowns: Unknowns,
    given: RuntimeChecks,
}

/// What a proof goes by. Each is tried in turn, and the first is by far the quickest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// The ranges of counters.
    Counters,
    /// Also branches, checks and masks.
    Guards,
    /// The same, but of what happens in an iteration's sub-slice only that it is checked.
    SubSlices,
}

/// Where an access goes in one iteration, and what is known there.
struct Location {
    address: Claim,
    facts: Vec<Claim>,
}

impl<'a> Proof<'a> {
    /// An empty proof about the loop `label`, whose run-time test will stand ahead of the loop `horizon`.
    pub fn new(survey: &'a Survey<'a>, label: Value, horizon: Value) -> Proof<'a> {
        Proof { survey, label, horizon, unknowns: Unknowns::default(), given: 0 }
    }

    /// Covers `accesses`, which have one base, or gives a write and an access that may meet it.
    pub fn separate(&mut self, accesses: &[Access], evidence: Evidence) -> Result<(), [Access; 2]> {
        let places: Vec<Location> = accesses.iter().map(|access| self.place(access, evidence)).collect();
        let mut given = 0;
        for (first, place) in accesses.iter().zip(&places) {
            let later = self.later(place);
            for (second, earlier) in accesses.iter().zip(&places).filter(|(second, _)| first.writes || second.writes) {
                let pair = if first.writes { [*first, *second] } else { [*second, *first] };
                let is_view = has_subscripts(self.survey.source, first.pointer);
                let by_subscripts = is_view.then(|| self.differ_in_a_subscript(&later, earlier)).flatten();
                given |= by_subscripts.or_else(|| self.differ(&later, earlier)).ok_or(pair)?;
            }
        }
        self.given |= given;
        Ok(())
    }

    /// Whether the proof rests on a run-time test.
    pub fn is_conditional(&self) -> bool {
        self.given != 0
    }

    /// A rough lower bound of `low - high`, which are values of the loop, if one can be had ahead of it.
    pub fn least_difference(&mut self, low: Option<Value>, high: Value) -> Option<Polynomial> {
        let mut reader = self.reader(1, false);
        let low = low.map(|low| reader.congruent(low)).unwrap_or_default();
        let negated = low.polynomial - &reader.congruent(high).polynomial;
        Some(search::lower_bound(&reader.facts, &negated)?.polynomial)
    }

    /// The polynomials that the run-time test must find not to be negative.
    pub fn conditions(&self) -> impl Iterator<Item = &Polynomial> {
        let conditions = self.unknowns.conditions.iter().enumerate();
        conditions.filter(|(index, _)| self.given >> index & 1 == 1).map(|(_, condition)| condition)
    }

    pub fn origin(&self, atom: Atom) -> Origin {
        self.unknowns.origin(atom).0
    }

    fn reader(&mut self, lanes: u32, is_guarded: bool) -> Reader<'_> {
        Reader {
            source: self.survey.source,
            survey: self.survey,
            unknowns: &mut self.unknowns,
            label: self.label,
            horizon: self.horizon,
            lanes,
            is_guarded,
            frontier: Value::NONE,
            facts: Vec::new(),
            read: FxHashMap::default(),
            floored: Vec::new(),
            fuel: FUEL,
        }
    }

    fn place(&mut self, access: &Access, evidence: Evidence) -> Location {
        let is_guarded = evidence != Evidence::Counters;
        let (survey, source, label) = (self.survey, self.survey.source, self.label);
        let mut reader = self.reader(access.lanes, is_guarded);
        if evidence == Evidence::SubSlices {
            let offsets = std::iter::successors(Some(access.pointer), |&pointer| {
                Some(source.matches::<2>(pointer, Op::Offset)?[0])
            });
            reader.frontier = offsets.filter(|&pointer| survey.is_inside(pointer, label)).last().unwrap_or(Value::NONE);
        }
        let conditions = if is_guarded { survey.conditions(access.value, label) } else { Vec::new() };
        conditions.iter().for_each(|&(condition, holds)| reader.assume(condition, holds, access.mask));
        reader.congruent(source.for_loop(label).counter);
        let (lane, mut pointer) = (reader.lane(), access.pointer);
        let (count, mut address) = match access.reach {
            Reach::Fixed(1) => (None, Claim::default()),
            Reach::Fixed(count) => (Some(Claim::of(i128::from(count))), lane.clone()),
            Reach::Counted(count) => (Some(reader.unsigned(count)), lane.clone()),
            Reach::Indexed => (Some(Claim::of(i128::from(access.lanes))), Claim::default()),
            Reach::Unknown => (None, lane.clone()),
        };
        count.into_iter().for_each(|count| reader.order(lane.clone(), 1, count));
        if access.lanes > 1 && matches!(access.reach, Reach::Counted(_)) {
            reader.order(lane, 1, Claim::of(i128::from(access.lanes)));
        }
        reader.lift_floors();
        access.mask.filter(|_| is_guarded).into_iter().for_each(|mask| reader.assume(mask, true, None));
        let mut parts: Values = access.index.into_iter().collect();
        while let Some([inner, count]) = source.matches(pointer, Op::Offset) {
            pointer = inner;
            parts.push(count);
        }
        // The folder moves a part of an index into the pointer, and leaves the check on the whole.
        if let Some(first) = parts.iter().rposition(|&part| part > reader.frontier).filter(|&last| last > 0) {
            let tests = conditions.iter().filter_map(|&(test, _)| source.matches::<2>(test, Op::LtU));
            let whole = Affine::of_all(source, &parts[..=first]);
            if let Some(index) = tests
                .map(|[index, _]| index)
                .find(|&index| source.ty(index) == source.usize && Affine::of(source, index) == whole)
            {
                parts.drain(..=first);
                parts.push(index);
            }
        }
        for part in parts {
            let is_summed = source.ty(part).lane() == source.usize && part <= reader.frontier;
            address =
                address.with(if is_summed { reader.congruent(part) } else { reader.unsigned(part) }, |x, y| x + y);
        }
        Location { address, facts: reader.facts }
    }

    /// `place` in a later iteration.
    fn later(&mut self, place: &Location) -> Location {
        let [trips, gap] = [Origin::Trips(self.label), Origin::Gap].map(|x| self.unknowns.atom(x, Life::Own, u64::MAX));
        let moved = |atom: Atom| match atom.life {
            Life::Own if atom == trips => Polynomial::from(trips) + &gap.into() + 1,
            Life::Own => Atom { life: Life::Later, ..atom }.into(),
            _ => atom.into(),
        };
        let renamed = |claim: &Claim| Claim { polynomial: claim.polynomial.substituted(&moved), given: claim.given };
        Location { address: renamed(&place.address), facts: place.facts.iter().map(renamed).collect() }
    }

    /// For accesses to a view whose strides are not known.
    fn differ_in_a_subscript(&mut self, later: &Location, earlier: &Location) -> Option<RuntimeChecks> {
        let source = self.survey.source;
        let value = |atom: Atom| match self.origin(atom) {
            Origin::Value(value) | Origin::Quotient(value, _) => Some(value),
            _ => None,
        };
        let is_own_stride = |atom: Atom| matches!(self.origin(atom), Origin::Value(it) if is_stride(source, it));
        let gap = later.address.polynomial.clone() - &earlier.address.polynomial;
        let strides: Vec<Atom> = gap.atoms().filter(|&atom| is_own_stride(atom)).collect();
        let hides = |atom: Atom| !strides.contains(&atom) && value(atom).is_some_and(|it| hides_stride(source, it));
        if strides.is_empty() || gap.atoms().any(hides) {
            return None;
        }
        let rest = |whole: &Polynomial| whole.filtered(|atoms, _| atoms.iter().all(|atom| !strides.contains(atom)));
        strides.iter().map(Some).chain([None]).find_map(|stride| {
            let [later, earlier] = [later, earlier].map(|Location { address, facts }| {
                let whole = &address.polynomial;
                let polynomial = stride.map_or_else(|| rest(whole), |&stride| whole.factor_of(stride));
                Location { address: Claim { polynomial, given: address.given }, facts: facts.clone() }
            });
            self.differ(&later, &earlier)
        })
    }

    fn differ(&mut self, later: &Location, earlier: &Location) -> Option<RuntimeChecks> {
        let mut facts = later.facts.clone();
        facts.extend(
            earlier.facts.iter().filter(|fact| later.facts.iter().all(|f| f.polynomial != fact.polynomial)).cloned(),
        );
        let Claim { polynomial: gap, given } = later.address.clone().with(earlier.address.clone(), |x, y| x - y);
        let signed = |gap: &Polynomial| [gap.clone(), gap.clone() * -1];
        let positive = |gap: &Polynomial| search::prove(&facts, &(gap.clone() + -1));
        let is_off_the_grid = !gap.is_lost && gap.constant().checked_rem(gap.content()).is_some_and(|rest| rest != 0);
        // Interleaved iterations, as the columns of a matrix are, differ modulo the stride of an inner counter.
        let modular = || {
            let strides = gap.atoms().filter(|atom| atom.life == Life::Later).map(|atom| gap.factor_of(atom));
            strides.filter(|stride| stride.atoms().all(|atom| atom.life <= Life::Fixed)).find_map(|stride| {
                let stride = if stride.terms().last()?.1 < 0 { stride * -1 } else { stride };
                let is_between = |rest: Polynomial| Some(positive(&rest)? | positive(&(stride.clone() - &rest))?);
                signed(&gap.clone().modulo(&stride)).into_iter().find_map(is_between)
            })
        };
        let size = i128::from(self.survey.source.usize.elem().ones());
        let mut fits = |gap: Polynomial| require(&mut self.unknowns, &facts, Polynomial::from(size) - &gap, true);
        let outright = signed(&gap).into_iter().find_map(|gap| Some(positive(&gap)? | fits(gap)?));
        let apart = outright.or_else(|| {
            let apart = if is_off_the_grid { 0 } else { modular()? };
            signed(&gap).into_iter().try_fold(apart, |given, gap| Some(given | fits(gap)?))
        });
        Some(given | apart?)
    }
}
