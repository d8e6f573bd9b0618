//! Inserts and scans in kernels.

use super::chain::prepare;
use super::formula::{Access, Formula, Operation};
use super::kernels::{Job, Template};
use super::order::{self, is_trusted};
use super::spare::Spare;
use super::{Noun, ScalarVerb};
use crate::array::join;
use crate::scalar::machine::Binary;
use crate::{Array, Interpreter, Result, Type};
use swath_array::Order;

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
        let mut formula = Spare::new();
        let arguments = [0, 1].map(|index| formula.push(Operation::Argument(index).into()));
        match verb {
            ScalarVerb::Dyad(dyad) => formula.push(Operation::Dyad(*dyad, 0, 1).into()),
            ScalarVerb::Traced(traced) => formula.absorb(traced, &arguments),
            ScalarVerb::Monad(_) => unreachable!("a fold's verb is a dyad"),
        };
        formula.fix_constants(cells.blocks * cells.length * cells.width);
        let template = match fold {
            Fold::Insert => Template::Insert,
            Fold::Prefixes => Template::Scan(Order::Forward),
            Fold::Suffixes => Template::Scan(Order::Backward),
        };
        let mut result = self.kernels.run(&Job { template, term, verb: Some(&formula), cells, stride }, shape)?;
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
}

/// Each arm is a loop without a branch, which can use vectors.
fn are_trusted(op: Binary, totals: &Array) -> bool {
    let all = |op| totals.elements::<f64>().iter().fold(true, |all, &total| all & is_trusted(op, total));
    match op {
        Binary::Add => all(Binary::Add),
        Binary::Mul => all(Binary::Mul),
        _ => true,
    }
}
