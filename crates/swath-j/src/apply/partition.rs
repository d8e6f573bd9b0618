//! Applying a verb to prefixes, suffixes, infixes and groups of items.

use super::insert::insert_atoms;
use super::lift::{Cut, Groups, Lifted};
use crate::array::{join, memory, to_length};
use crate::error::{Result, ensure};
use crate::fuse::{Cells, Noun, ScalarVerb};
use crate::structural::{arrange, search, totals};
use crate::verb::{Form, Verb};
use crate::{Array, Interpreter};
use std::rc::Rc;
use swath_array::PARTIALS;

impl Interpreter {
    /// `u\` or `u\.` on each cell whose items lie along `axis`.
    pub(super) fn affixes(&mut self, u: &Verb, y: Noun, axis: usize, from_right: bool) -> Result<Noun> {
        if y.shape().get(axis).is_some_and(|&length| length != 1)
            && let Some(Form::Insert(u)) = self.resolve(u)?.form()
            && let Some(result) = self.scan(u, &y, axis, from_right)?
        {
            return Ok(result.into());
        }
        if axis == 0
            && y.count() > 0
            && y.shape().first().is_some_and(|&tally| tally >= PARTIALS)
            && let Some(result) =
                self.lift_whole(u, if from_right { Cut::Suffixes } else { Cut::Prefixes }, y.clone())?
        {
            return Ok(result.into());
        }
        let y = self.force(y)?;
        let affixes = |j: &mut Self, y: Array| {
            j.collect(&[y.tally()], |j, index| match index {
                Some(index) if from_right => j.array_of(u, None, y.items(index, y.tally() - index)),
                Some(index) => j.array_of(u, None, y.items(0, index + 1)),
                None => j.sample(u, 0, &y, if from_right { &[] } else { &[0] }),
            })
        };
        self.each_cell((y.rank() - axis) as i64, &y, affixes).map(Noun::from)
    }

    /// `x u\ y`, for an atom `x`.
    pub(super) fn infixes(&mut self, u: &Verb, x: Array, y: Array) -> Result<Array> {
        let (width, y) = (x.to_counts()?[0], y.raised(1));
        let (tally, (length, step, count)) = (y.tally(), infix_layout(width, y.tally()));
        if length > 1
            && count > 1
            && let Some(Form::Insert(u)) = self.resolve(u)?.form()
            && self.scalar_fold(u, &y.clone().into(), 0)?.is_some()
        {
            if width < 0 {
                return self.insert_in_blocks(u, length, &y);
            }
            if let Some(result) = self.insert_in_windows(u, length, &y)? {
                return Ok(result);
            }
        }
        if length > 0 && count > 1 && y.count() > 0 {
            // Long windows have an order of their own, so for those the choice must not depend on when we compile.
            let lifted = match width {
                0.. if length >= PARTIALS || self.fuses(y.count()) => self.lift(u, count, y.count(), |_, batch| {
                    Ok((
                        None,
                        Lifted::noun(Cut::Windows(length), y.items(batch.start, batch.len() + length - 1).into()),
                    ))
                })?,
                ..0 if self.fuses(y.count()) => self.lift_blocks(u, length, &y)?,
                _ => None,
            };
            if let Some(result) = lifted {
                return Ok(result);
            }
        }
        let sampled = match width {
            ..0 => 0,
            i64::MAX => tally + 1,
            _ => length,
        };
        self.collect(&[count], |j, index| match index {
            Some(index) => j.array_of(u, None, y.items(index * step, length.min(tally - index * step))),
            None => j.sample(u, sampled, &y, &[0]),
        })
    }

    /// `length u/\ y`, if `u` is a scalar verb and there is a better way than to take the windows one by one.
    pub(super) fn insert_in_windows(&mut self, u: &Verb, length: usize, y: &Array) -> Result<Option<Array>> {
        let Some(verb) = self.scalar_fold(u, &y.clone().into(), 0)? else { return Ok(None) };
        let (cells, shape) = (Cells::windows(y, length), join(&[y.tally() + 1 - length], y.item_shape()));
        if length == 1 {
            return Ok(Some(y.clone()));
        }
        if let ScalarVerb::Dyad(verb) = verb
            && length >= PARTIALS
            && let Some(totals) = totals::of(verb, totals::Parts::Windows(length), y)?
        {
            return Ok(Some(totals));
        }
        // A few long windows are better folded one by one.
        if cells.width < length.min(64) && length >= PARTIALS {
            return Ok(None);
        }
        if self.fuses(cells.width.saturating_mul(length))
            && let Some(result) = self.fold_windows(&verb, cells, y, &shape)?
        {
            return Ok(Some(result));
        }
        let ScalarVerb::Dyad(verb) = verb else { return Ok(None) };
        insert_atoms(verb, y, cells, y.item_size(), &shape).map(Some)
    }

    /// `(- length) u\ y`, if the result for the last block, which may be short, is like the others.
    fn lift_blocks(&mut self, u: &Verb, length: usize, y: &Array) -> Result<Option<Array>> {
        let (blocks, rest) = (y.tally() / length, y.tally() % length);
        let cells = y.view(0, &join(&[blocks, length], y.item_shape())).into();
        let Some(whole) = self.lift_cells(u, &[blocks], None, (&cells, 1))? else { return Ok(None) };
        if rest == 0 {
            return Ok(Some(whole));
        }
        let last = self.array_of(u, None, y.items(blocks * length, rest))?;
        let rank = last.rank().max(whole.rank() - 1);
        let whole = whole.view(0, &join(&[blocks], whole.item(0).raised(rank).shape()));
        arrange::append(&whole, &arrange::itemize(&last.raised(rank))?).map(Some)
    }

    /// `x u\. y`, for an atom `x`.
    pub(super) fn outfixes(&mut self, u: &Verb, x: Array, y: Array) -> Result<Array> {
        let (width, y) = (x.to_counts()?[0], y.raised(1));
        let (length, step, count) = infix_layout(width, y.tally());
        self.collect(&[count], |j, index| {
            let Some(start) = index.map(|index| index * step) else { return j.sample(u, 0, &y, &[]) };
            let end = start.saturating_add(length).min(y.tally());
            j.array_of(u, None, arrange::append(&y.items(0, start), &y.items(end, y.tally() - end))?)
        })
    }

    /// `u/. y`: the diagonals of a table are groups.
    pub(super) fn obliques(&mut self, u: &Verb, y: Array) -> Result<Array> {
        let (rows, columns) = (y.tally(), y.shape().get(1).copied().unwrap_or(1));
        let items = y.view(0, &join(&[rows * columns], y.shape().get(2..).unwrap_or_default()));
        let diagonals = (0..rows as i64).flat_map(|row| row..row + columns as i64).take(items.tally());
        let diagonals = Array::collect(&[items.tally()], diagonals)?;
        self.key(u, diagonals, items)
    }

    /// `u` of `length` items of fill, which gives the result its shape when there is no affix or infix. If that fails,
    /// it has the shape `otherwise`.
    fn sample(&mut self, u: &Verb, length: usize, y: &Array, otherwise: &[usize]) -> Result<Array> {
        let fill = Array::zeros(y.ty(), &join(&[length], y.item_shape()))?;
        self.array_of(u, None, fill).or_else(|error| self.excuse(error, otherwise))
    }

    /// `(- length) u/\ y`, for a scalar verb.
    fn insert_in_blocks(&mut self, u: &Verb, length: usize, y: &Array) -> Result<Array> {
        let (blocks, rest) = (y.tally() / length, y.tally() % length);
        let mut insert = |start: usize, blocks: usize, length: usize| {
            let cells = y.view(start * y.item_size(), &join(&[blocks, length], y.item_shape()));
            self.insert(u, cells.into(), 1).and_then(|result| self.force(result))
        };
        let whole = insert(0, blocks, length)?;
        if rest == 0 { Ok(whole) } else { arrange::append(&whole, &insert(blocks * length, 1, rest)?) }
    }

    /// `x u/. y`
    pub(super) fn key(&mut self, u: &Verb, x: Array, y: Array) -> Result<Array> {
        ensure!(x.tally() == y.tally(), Length, "there are {} keys for {} items", x.tally(), y.tally());
        let (count, of_item) = search::groups(&x)?;
        let groups = Rc::new(Groups { count, of_item });
        if y.count() > 0
            && let Some(result) = self.lift_whole(u, Cut::Groups(groups.clone()), y.raised(1).into())?
        {
            return Ok(result);
        }
        // A counting sort by group.
        let of_item = groups.of_item.elements::<i64>();
        let (mut ends, mut order) = (memory::filled(count, 0)?, memory::filled(of_item.len(), 0)?);
        of_item.iter().for_each(|&group| ends[group as usize] += 1);
        ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        for (index, &group) in of_item.iter().enumerate() {
            order[ends[group as usize]] = index;
            ends[group as usize] += 1;
        }
        let grouped = y.gather(&[order.len()], order.into_iter())?;
        self.collect(&[ends.len()], |j, group| {
            let start = group.and_then(|group| group.checked_sub(1)).map_or(0, |previous| ends[previous]);
            j.array_of(u, None, grouped.items(start, group.map_or(0, |group| ends[group]) - start))
        })
    }
}

/// The length of the infixes that `width` asks for, how far apart they begin, and their number.
fn infix_layout(width: i64, tally: usize) -> (usize, usize, usize) {
    let length = to_length(width.unsigned_abs());
    if width < 0 { (length, length, tally.div_ceil(length)) } else { (length, 1, (tally + 1).saturating_sub(length)) }
}
