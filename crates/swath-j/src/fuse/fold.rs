//! Inserts and scans in kernels.

use super::chain::prepare;
use super::formula::{Access, Formula, Operation, Step};
use super::kernels::{Job, Template};
use super::order::{self, are_trusted, is_trusted};
use super::spare::Spare;
use super::{Noun, ScalarVerb};
use crate::array::join;
use crate::scalar::{self, Dyad};
use crate::{Array, Atom, Interpreter, Result, Type};
use swath_array::{Order, PARTIALS};

/// No rounding brings a total of integers this far unless it has overflowed.
const BEYOND_INTEGERS: f64 = u64::MAX as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Insert,
    /// Only for a verb that is associative.
    Prefixes,
    Suffixes,
}

/// An array as cells that are folded: `blocks` of them, each of `length` items of `width` atoms.
#[derive(Clone, Copy)]
pub struct Cells {
    pub blocks: usize,
    pub length: usize,
    pub width: usize,
}

impl Cells {
    pub fn along(shape: &[usize], axis: usize) -> Cells {
        Cells { blocks: shape[..axis].iter().product(), length: shape[axis], width: shape[axis + 1..].iter().product() }
    }

    /// Where the first atom of a list lies, of those that are folded.
    pub fn start(self, list: usize) -> usize {
        list / self.width * self.length * self.width + list % self.width
    }

    /// All runs of `length` items of `y`, as one cell: the first items of all runs are its first item, and so on.
    pub fn windows(y: &Array, length: usize) -> Cells {
        Cells { blocks: 1, length, width: (y.tally() - length + 1) * y.item_size() }
    }
}

impl Interpreter {
    /// Folds `y` along an axis of two or more items, if a kernel can.
    pub(crate) fn fold(&mut self, fold: Fold, verb: &ScalarVerb, y: &Noun, axis: usize) -> Result<Option<Array>> {
        let cells = Cells::along(y.shape(), axis);
        let shape = match fold {
            Fold::Insert => join(&y.shape()[..axis], &y.shape()[axis + 1..]),
            _ => y.shape().into(),
        };
        let columns = if cells.width == 1 { cells.length } else { cells.width };
        let fold_with = |j: &mut Self, term: &mut Formula| {
            prepare(term, y.count(), columns)?;
            j.fold_term(fold, verb, term, cells, columns, &shape)
        };
        let result = match y {
            Noun::Chain(chain) if chain.join(&mut Some(columns)) => fold_with(self, &mut chain.formula.borrow_mut())?,
            _ => {
                let mut term = Spare::new();
                term.input(&self.force(y.clone())?, Access::Same);
                return fold_with(self, &mut term);
            }
        };
        if result.is_some() {
            return Ok(result);
        }
        // The doubt may be the chain's, and forcing it deals with that.
        let y = self.force(y.clone())?;
        if self.kernels.was_in_doubt() { self.fold(fold, verb, &y.into(), axis) } else { Ok(None) }
    }

    /// Inserts `verb` in each window of `y`, if a kernel can.
    pub(crate) fn fold_windows(
        &mut self,
        verb: &ScalarVerb,
        cells: Cells,
        y: &Array,
        shape: &[usize],
    ) -> Result<Option<Array>> {
        let mut term = Spare::new();
        term.input(y, Access::Same);
        self.fold_term(Fold::Insert, verb, &term, cells, y.item_size(), shape)
    }

    /// Goes on with an insert in the list `y`, from a total of the items after it that has become a float.
    pub(crate) fn resume_fold(&mut self, verb: &ScalarVerb, y: &Array, total: Atom) -> Result<Option<Array>> {
        let (mut term, mut step) = (Spare::new(), step_of(verb, y.count()));
        term.input(y, Access::Same);
        let result = step.result;
        let template = Template::Resumed(step.input(&total.into(), Access::Only));
        step.result = result;
        let job =
            Job { template, term: &term, verb: Some(&step), cells: Cells::along(y.shape(), 0), stride: y.count() };
        self.kernels.run(&job, &[])
    }

    /// What a fold of integers gives if it overflows.
    fn fold_in_floats(&mut self, fold: Fold, verb: Dyad, integers: &Job, shape: &[usize]) -> Result<Option<Array>> {
        let (mut term, &Job { cells, stride, .. }) = (Spare::new(), integers);
        let atom = term.absorb(integers.term, &[]);
        term.push(Step { widened: Type::Float, ..Operation::Assemble(atom).into() });
        if (fold, verb) != (Fold::Insert, Dyad::Times) {
            return self.fold_term(fold, &ScalarVerb::Dyad(verb), &term, cells, stride, shape);
        }
        let template = Template::Regrouped(verb, order::of(verb, Type::Float, cells));
        let products = self.kernels.run(&Job { template, term: &term, verb: None, cells, stride }, shape)?;
        Ok(products.map(order::products_of_integers))
    }

    fn fold_term(
        &mut self,
        fold: Fold,
        verb: &ScalarVerb,
        term: &Formula,
        cells: Cells,
        stride: usize,
        shape: &[usize],
    ) -> Result<Option<Array>> {
        let mut regrouped = None;
        if let (Fold::Insert, &ScalarVerb::Dyad(dyad)) = (fold, verb)
            && let Some((op, ty)) = dyad.regrouped(term.result_type())
            && !(dyad == Dyad::Plus && starts_huge(term, cells.length))
        {
            let template = Template::Regrouped(dyad, order::of(dyad, ty, cells));
            let job = Job { template, term, verb: None, cells, stride };
            match self.kernels.run(&job, shape)? {
                Some(totals) if ty != Type::Float || are_trusted(op, &totals) => return Ok(Some(totals)),
                Some(totals) => regrouped = Some((op, totals)),
                None if !self.kernels.was_in_doubt() => return Ok(None),
                None => {}
            }
        }
        // A chain of booleans may have turned out wider.
        if fold == Fold::Prefixes && !matches!(verb, ScalarVerb::Dyad(dyad) if dyad.is_associative(term.result_type()))
        {
            return Ok(None);
        }
        let formula = step_of(verb, cells.blocks * cells.length * cells.width);
        let template = match fold {
            Fold::Insert => Template::Insert,
            Fold::Prefixes => Template::Scan(Order::Forward),
            Fold::Suffixes => Template::Scan(Order::Backward),
        };
        let job = Job { template, term, verb: Some(&formula), cells, stride };
        if let &ScalarVerb::Dyad(dyad) = verb
            && dyad.folds_again_in_floats(term.result_type())
        {
            return self.fold_integers(fold, dyad, &job, shape);
        }
        let mut result = self.kernels.run(&job, shape)?;
        // The total of one cell must not depend on those of the others.
        if let (Some(result), Some((op, totals))) = (&mut result, regrouped) {
            for (place, &total) in totals.elements::<f64>().iter().enumerate() {
                if is_trusted(op, total) {
                    result.set(place, total.into())?;
                }
            }
        }
        Ok(result)
    }

    /// Does `job`, and if that overflows, the same in floats.
    fn fold_integers(&mut self, fold: Fold, verb: Dyad, job: &Job, shape: &[usize]) -> Result<Option<Array>> {
        // A long product nearly always overflows, and a sum gets here only if its items are huge. Floats tell sooner.
        let is_likely =
            job.cells.length >= PARTIALS && (verb == Dyad::Times || (fold, verb) == (Fold::Insert, Dyad::Plus));
        let mut floats = if is_likely { self.fold_in_floats(fold, verb, job, shape)? } else { None };
        let is_beyond = |totals: &Array| totals.elements::<f64>().iter().any(|total| total.abs() > BEYOND_INTEGERS);
        if !floats.as_ref().is_some_and(is_beyond) {
            let integers = self.kernels.run(job, shape)?;
            // With more steps than one that reads, the doubt may be the chain's.
            if integers.is_some() || !self.kernels.was_in_doubt() || job.term.steps.len() > 1 {
                return Ok(integers);
            }
            if floats.is_none() {
                floats = self.fold_in_floats(fold, verb, job, shape)?;
            }
        }
        scalar::note_overflow();
        Ok(floats)
    }
}

/// Whether `term` just reads integers, of which the first few show that a regrouped sum of `length` would be in doubt.
fn starts_huge(term: &Formula, length: usize) -> bool {
    let ([_], [input]) = (&term.steps[..], &term.inputs[..]) else { return false };
    let is_huge = |integer: &i64| integer.checked_mul(length as i64).is_none();
    input.as_integers().is_some_and(|integers| integers.iter().take(4).any(is_huge))
}

/// The formula of one step of a fold over `count` atoms.
fn step_of(verb: &ScalarVerb, count: usize) -> Spare {
    let mut formula = Spare::new();
    let arguments = [0, 1].map(|index| formula.push(Operation::Argument(index).into()));
    match verb {
        ScalarVerb::Dyad(dyad) => formula.push(Operation::Dyad(*dyad, 0, 1).into()),
        ScalarVerb::Traced(traced) => formula.absorb(traced, &arguments),
        ScalarVerb::Monad(_) => unreachable!("a fold's verb is a dyad"),
    };
    formula.fix_constants(count);
    formula
}
