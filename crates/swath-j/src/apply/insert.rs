//! `u/`, and the prefixes and suffixes of it.

use crate::array::{Assembler, join};
use crate::error::{Result, bail};
use crate::fuse::{Cells, Fold, Noun, ScalarVerb, order};
use crate::scalar::Dyad;
use crate::structural::arrange;
use crate::verb::{ALL, Form, Verb};
use crate::vocabulary;
use crate::{Array, Interpreter, Type};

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
            let (verbs, last) = (u.tied(), y.tally() - 1);
            let (mut total, mut resumable) = (y.item(last), verb.as_ref().filter(|_| y.rank() == 1));
            for index in (0..last).rev() {
                total = j.array_of(&verbs[index % verbs.len()], Some(y.item(index)), total)?;
                // A kernel keeps its total in one type, so it may do the rest once that has become a float.
                if total.ty() > y.ty().max(Type::Integer)
                    && j.fuses(index)
                    && let Some(verb) = resumable.take()
                    && let Some(result) = j.resume_fold(verb, &y.items(0, index), total.atom(0))?
                {
                    return Ok(result);
                }
            }
            Ok(total)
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
        // `a - (b - c)` is `a + (- b) + c`.
        if !from_right && matches!(verb, Some(ScalarVerb::Dyad(Dyad::Minus))) {
            let signs = Array::collect(&[2], [1i64, -1])?.to(y.ty().max(Type::Integer))?;
            let signs = arrange::reshape(&arrange::list_of(&y.shape()[axis..=axis])?, &signs)?;
            let terms =
                self.ranked_dyad(&vocabulary::verb("*"), [ALL, (y.rank() - axis) as i64], signs.into(), y.clone())?;
            return self.scan(&vocabulary::verb("+"), &terms, axis, false);
        }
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
        (from_right && u.tied().len() == 1).then(|| self.each_cell((y.rank() - axis) as i64, &y, suffixes)).transpose()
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
            Some(Form::Gerund(verbs)) => self.identity(&verbs[0], y),
            Some(Form::Insert(u)) => self.identity(u, &Array::zeros(y.ty(), &[0])?),
            Some(Form::Reflex(u)) if !matches!(u.form(), Some(Form::Insert(_))) => self.identity(u, y),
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
    let integers = fold_atoms(verb, y, cells, stride, shape, false)?;
    if integers.ty() != Type::Float || !verb.folds_again_in_floats(y.ty()) {
        return Ok(integers);
    }
    let floats = fold_atoms(verb, &y.to(Type::Float)?, cells, stride, shape, true)?;
    Ok(if verb == Dyad::Times { order::products_of_integers(floats) } else { floats })
}

fn fold_atoms(verb: Dyad, y: &Array, cells: Cells, stride: usize, shape: &[usize], is_promoted: bool) -> Result<Array> {
    let Cells { length, width, .. } = cells;
    let mut result = Array::blank(Type::Boolean, shape)?;
    for place in 0..result.count() {
        let atom = |item: usize| y.atom((place / width * length + item) * stride + place % width);
        let total = match order::total(verb, y.ty(), cells, |item| atom(item).to_f64()) {
            Some((op, total)) if is_promoted || order::is_trusted(op, total) => total.into(),
            _ => (0..length - 1).rev().try_fold(atom(length - 1), |total, item| verb.on_atoms(atom(item), total))?,
        };
        result.set(place, total)?;
    }
    Ok(result)
}

/// A scan in one pass, if there is a way.
fn scan_atoms(verb: Dyad, y: &Array, axis: usize, from_right: bool) -> Result<Option<Array>> {
    let is_logical = y.ty() == Type::Boolean && verb.result_type(y.ty(), y.ty(), false) == y.ty();
    // `a % (b % c)` is `(a % b) * c`.
    let turns = match verb {
        _ if from_right || verb.is_associative(y.ty()) => Some([verb; 2]),
        Dyad::Divide => Some([Dyad::Times, verb]),
        _ => None,
    };
    if turns.is_none() && !is_logical {
        return Ok(None);
    }
    let cells = Cells::along(y.shape(), axis);
    let Some(turns) = turns else { return logical_prefixes(verb, y, cells).map(Some) };
    if (verb, from_right) == (Dyad::Divide, false)
        && let Some(quotients) = quotients(&y.to(Type::Float)?, cells)?
    {
        return Ok(Some(quotients));
    }
    let mut result = Array::blank(y.ty(), y.shape())?;
    for list in 0..cells.blocks * cells.width {
        let (first, mut total) = (cells.start(list), None);
        for step in 0..cells.length {
            let place = first + if from_right { cells.length - 1 - step } else { step } * cells.width;
            let next = match total {
                None => y.atom(place),
                Some(total) if from_right => verb.on_atoms(y.atom(place), total)?,
                Some(total) => turns[step % 2].on_atoms(total, y.atom(place))?,
            };
            result.set(place, *total.insert(next))?;
        }
    }
    if result.ty() == Type::Float && verb.folds_again_in_floats(y.ty()) {
        return scan_atoms(verb, &y.to(Type::Float)?, axis, from_right);
    }
    Ok(Some(result))
}

/// `%/\ y`, unless a NaN comes up, for which J's verbs have rules of their own.
fn quotients(y: &Array, cells: Cells) -> Result<Option<Array>> {
    let (mut result, atoms) = (Array::blank(Type::Float, y.shape())?, y.elements::<f64>());
    let totals = result.elements_mut::<f64>();
    for list in 0..cells.blocks * cells.width {
        let mut total = 1.0;
        for (step, place) in (cells.start(list)..).step_by(cells.width).take(cells.length).enumerate() {
            total = if step % 2 == 0 { total * atoms[place] } else { total / atoms[place] };
            totals[place] = total;
        }
        if total.is_nan() {
            return Ok(None);
        }
    }
    Ok(Some(result))
}

/// The prefixes of any verb from booleans to booleans. All that matters of a prefix is what it gives when a 0, and when
/// a 1, comes after it. Those are two bits, and so is what the verb does with an atom on its left.
fn logical_prefixes(verb: Dyad, y: &Array, cells: Cells) -> Result<Array> {
    let gives = |x: bool, y: bool| verb.on_atoms(x.into(), y.into()).map(|result| u8::from(result.is_true()));
    let table = [[gives(false, false)?, gives(false, true)?], [gives(true, false)?, gives(true, true)?]];
    let mut result = Array::blank(Type::Boolean, y.shape())?;
    let (totals, atoms) = (result.bytes_mut(), y.bytes());
    for list in 0..cells.blocks * cells.width {
        let mut outcomes = 0b10;
        for place in (cells.start(list)..).step_by(cells.width).take(cells.length) {
            let [on_0, on_1] = table[usize::from(atoms[place])];
            totals[place] = outcomes >> atoms[place] & 1;
            outcomes = outcomes >> on_0 & 1 | (outcomes >> on_1 & 1) << 1;
        }
    }
    Ok(result)
}
