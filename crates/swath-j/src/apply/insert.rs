//! `u/`, and the prefixes and suffixes of it.

use crate::array::{Assembler, join};
use crate::error::{Result, bail};
use crate::fuse::{Cells, Fold, Noun, ScalarVerb, order};
use crate::scalar::Dyad;
use crate::structural::arrange;
use crate::verb::{Form, Verb};
use crate::{Array, Atom, Interpreter, Type};

impl Interpreter {
    /// `u/` on each cell whose items lie along `axis`.
    pub(super) fn insert(&mut self, u: &Verb, y: Noun, axis: usize) -> Result<Noun> {
        if axis == y.rank() {
            return self.force(y).map(Noun::from);
        }
        let shape = |y: &[usize]| join(&y[..axis], &y[axis + 1..]);
        match y.shape()[axis] {
            0 => return self.force(y).and_then(|y| self.identity(u, &y)).map(Noun::from),
            1 => return self.reshaped(y.clone(), &shape(y.shape())),
            _ => {}
        }
        if y.count() == 0
            && let Some(verb) = self.resolve(u)?.scalar_dyad()
        {
            return Array::zeros(verb.result_type(y.ty(), y.ty(), false), &shape(y.shape())).map(Noun::from);
        }
        let verb = self.scalar_fold(u, &y, axis)?;
        if let Some(verb) = verb.as_ref().filter(|_| self.fuses(y.count()))
            && let Some(result) = self.fold(Fold::Insert, verb, &y, axis)?
        {
            return Ok(result.into());
        }
        let y = self.force(y)?;
        if let Some(ScalarVerb::Dyad(verb)) = verb {
            let cells = Cells::along(y.shape(), axis);
            return insert_atoms(verb, &y, cells, cells.width, &shape(y.shape())).map(Noun::from);
        }
        let insert_items = |j: &mut Self, y: Array| {
            if u.is(",") && y.rank() > 1 {
                return Ok(y.view(0, &join(&[y.tally() * y.shape()[1]], &y.shape()[2..])));
            }
            let last = y.tally() - 1;
            (0..last).rev().try_fold(y.item(last), |total, index| j.array_of(u, Some(y.item(index)), total))
        };
        self.each_cell((y.rank() - axis) as i64, &y, insert_items).map(Noun::from)
    }

    /// `u/\` or `u/\.` along `axis`, unless each prefix or suffix has to be folded by itself.
    pub(super) fn scan(&mut self, u: &Verb, y: &Noun, axis: usize, from_right: bool) -> Result<Option<Array>> {
        if y.count() == 0 {
            let is_scalar = self.resolve(u).is_ok_and(|u| u.scalar_dyad().is_some());
            return is_scalar.then(|| self.force(y.clone())).transpose();
        }
        let verb = self.scalar_fold(u, y, axis)?;
        if let Some(verb) = verb.as_ref().filter(|_| self.fuses(y.count()))
            && (from_right || matches!(verb, ScalarVerb::Dyad(dyad) if dyad.is_associative(y.ty())))
            && let Some(result) = self.fold(if from_right { Fold::Suffixes } else { Fold::Prefixes }, verb, y, axis)?
        {
            return Ok(Some(result));
        }
        let y = self.force(y.clone())?;
        if let Some(ScalarVerb::Dyad(verb)) = verb {
            return scan_atoms(verb, &y, axis, from_right);
        }
        let suffixes = |j: &mut Self, y: Array| {
            let (mut results, mut total) = (Assembler::new(&[y.tally()])?, y.item(y.tally() - 1));
            for index in (0..y.tally() - 1).rev() {
                results.push(total.clone())?;
                total = j.array_of(u, Some(y.item(index)), total)?;
            }
            results.push(total)?;
            arrange::reverse(&results.finish()?)
        };
        from_right.then(|| self.each_cell((y.rank() - axis) as i64, &y, suffixes)).transpose()
    }

    /// `u` as a scalar verb on the items of `y`, if it is a primitive one or `y` is large enough to find out.
    pub(super) fn scalar_fold(&mut self, u: &Verb, y: &Noun, axis: usize) -> Result<Option<ScalarVerb>> {
        if y.count() == 0 {
            return self.resolve(u).map(|_| None);
        }
        let on_atoms = axis + 1 == y.rank();
        Ok(match self.as_primitive(u, on_atoms)? {
            Some(dyad) => Some(ScalarVerb::Dyad(dyad)),
            None if self.fuses(y.count()) => self.trace(u, 2, on_atoms),
            None => None,
        })
    }

    /// What `u/` gives for `y`, which has no items.
    fn identity(&mut self, u: &Verb, y: &Array) -> Result<Array> {
        if self.is_stack_short() {
            return self.on_more_stack(|j| j.identity(u, y));
        }
        let (u, item) = (self.resolve(u)?, y.item_shape());
        if let Some(identity) = u.scalar_dyad().and_then(Dyad::identity) {
            return arrange::spread(&identity.into(), item);
        }
        match u.form() {
            None if u.is(",") => Array::zeros(y.ty(), &join(&[0], item.get(1..).unwrap_or_default())),
            None if u.is("{") && !item.is_empty() => Array::collect(&item[..1], 0i64..),
            Some(Form::Reflex(u)) => self.identity(u, y),
            Some(Form::Rank(u, [_, 0, 0])) => self.identity(u, y),
            Some(Form::Appose(u, v) | Form::Under(u, v)) => {
                let (identity, inverse) = (self.identity(u, y)?, self.inverse(v)?);
                self.array_of(&inverse, None, identity)
            }
            Some(Form::Inner(..)) if !item.is_empty() => arrange::identity_matrix(item[0]),
            _ => bail!(Domain, "there are no items, and the inserted verb has no identity"),
        }
    }
}

/// Interprets an insert. The items of a cell lie `stride` atoms apart.
pub(super) fn insert_atoms(verb: Dyad, y: &Array, cells: Cells, stride: usize, shape: &[usize]) -> Result<Array> {
    let Cells { length, width, .. } = cells;
    let mut result = Array::blank(Type::Boolean, shape)?;
    for place in 0..result.count() {
        let atom = |item: usize| y.atom((place / width * length + item) * stride + place % width);
        let total = match order::total(verb, y.ty(), cells, |item| atom(item).to_f64()) {
            Some(total) => total.into(),
            None => (0..length - 1).rev().try_fold(atom(length - 1), |total, item| verb.on_atoms(atom(item), total))?,
        };
        result.set(place, total)?;
    }
    Ok(result)
}

/// A scan in one pass, if there is a way.
fn scan_atoms(verb: Dyad, y: &Array, axis: usize, from_right: bool) -> Result<Option<Array>> {
    let is_logical = y.ty() == Type::Boolean && verb.result_type(y.ty(), y.ty(), false) == y.ty();
    let turns = match verb.alternate() {
        _ if from_right || verb.is_associative(y.ty()) => Some([verb; 2]),
        alternate => alternate.map(|alternate| [alternate, verb]),
    };
    if turns.is_none() && !is_logical {
        return Ok(None);
    }
    let Cells { blocks, length, width } = Cells::along(y.shape(), axis);
    let mut result = Array::blank(y.ty(), y.shape())?;
    for list in 0..blocks * width {
        let place = |step: usize| {
            (list / width * length + if from_right { length - 1 - step } else { step }) * width + list % width
        };
        // What the prefix so far gives when a 0, and when a 1, comes after it.
        let mut outcomes = [Atom::Boolean(false), Atom::Boolean(true)];
        let mut total = y.atom(place(0));
        for step in 0..length {
            let atom = y.atom(place(step));
            match turns {
                Some(_) if step == 0 => {}
                Some(_) if from_right => total = verb.on_atoms(atom, total)?,
                Some(turns) => total = turns[step % 2].on_atoms(total, atom)?,
                None => {
                    let outcome = |next: Atom| outcomes[usize::from(next.is_true())];
                    let then = |next: bool| verb.on_atoms(atom, next.into()).map(outcome);
                    (total, outcomes) = (outcome(atom), [then(false)?, then(true)?]);
                }
            }
            result.set(place(step), total)?;
        }
    }
    Ok(Some(result))
}
