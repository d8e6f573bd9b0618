//! Applies a verb to many cells, windows, prefixes or groups at once.
//!
//! The verb runs once, on a *lifted* noun that stands for all of them. The ordinary interpreter takes trains, names and
//! definitions apart, and [`super::lifted`] says what each primitive does with such a noun:
//!
//! ```text
//! (+/ % #)"1 m        (+/"1 m) % {: $ m
//! 10 (+/ % #)\ y      (10 +/\ y) % 10
//! (+/ % #)\ y         (+/\ y) % 1 + i. # y
//! ```
//!
//! The attempt ends where the cells could go different ways: at a test, at results of different shapes, at an error or
//! an overflow, and before a side effect. Nothing has changed then, so the cells can be done one by one.

use crate::array::{Shape, join, memory};
use crate::fuse::{Noun, give_up};
use crate::structural::arrange;
use crate::verb::Verb;
use crate::{Array, ErrorKind, Interpreter, Result, scalar};
use std::{ops::Range, rc::Rc};

/// A larger cell repays a call of its own.
pub const SMALL_CELL: usize = 256;
/// An array on the way may have this many bytes, or twice those of the arguments. If not, the cells go in batches.
const BATCH_BYTES: usize = 1 << 20;
const SMALLEST_BATCH: usize = 8;

pub struct Lifted {
    pub noun: Noun,
    pub cut: Cut,
    /// That of a cell. Where the cells differ in length, it has 0 for that.
    pub shape: Shape,
}

/// How the cells lie in the items of a noun.
#[derive(Clone)]
pub enum Cut {
    Items,
    Windows(usize),
    Prefixes,
    Suffixes,
    Groups(Rc<Groups>),
}

pub struct Groups {
    pub count: usize,
    /// Groups are numbered in the order of their first items.
    pub of_item: Array,
}

impl Lifted {
    pub fn noun(cut: Cut, noun: Noun) -> Noun {
        let shape = match cut {
            Cut::Items => join(&[], &noun.shape()[1..]),
            Cut::Windows(length) => join(&[length], &noun.shape()[1..]),
            _ => join(&[0], &noun.shape()[1..]),
        };
        Noun::Lifted(Rc::new(Lifted { noun, cut, shape }))
    }

    pub fn items(noun: Noun) -> Noun {
        Lifted::noun(Cut::Items, noun)
    }

    /// The number of cells.
    pub fn tally(&self) -> usize {
        match &self.cut {
            Cut::Windows(length) => self.noun.shape()[0] + 1 - length,
            Cut::Groups(groups) => groups.count,
            _ => self.noun.shape()[0],
        }
    }
}

type Arguments = (Option<Noun>, Noun);

impl Interpreter {
    /// The list of the results of `u` on `count` cells, whose arguments have about `atoms` in all.
    pub(super) fn lift(
        &mut self,
        u: &Verb,
        count: usize,
        atoms: usize,
        arguments: impl Fn(&mut Self, Range<usize>) -> Result<Arguments>,
    ) -> Result<Option<Array>> {
        let (limit, mut size) = (atoms.saturating_mul(16).max(BATCH_BYTES), count);
        while self.trace.is_none() {
            match self.in_batches(u, count, size, limit, &arguments) {
                Ok(result) => return Ok(Some(result)),
                Err(error) => match error.kind() {
                    ErrorKind::Stack | ErrorKind::Interrupt => return Err(error),
                    ErrorKind::Limit if size > SMALLEST_BATCH => size = (size / 16).max(SMALLEST_BATCH),
                    _ => break,
                },
            }
        }
        Ok(None)
    }

    /// For cells that cannot go in batches.
    pub(super) fn lift_whole(&mut self, u: &Verb, cut: Cut, y: Noun) -> Result<Option<Array>> {
        let (atoms, y) = (y.count(), Lifted::noun(cut, y));
        let count = y.lifted().map_or(0, Lifted::tally);
        self.lift(u, count, atoms, |_, batch| if batch.len() == count { Ok((None, y.clone())) } else { Err(give_up()) })
    }

    /// For cells in `frame`. Each argument comes with the rank of its own frame.
    pub(super) fn lift_cells(
        &mut self,
        u: &Verb,
        frame: &[usize],
        x: Option<(&Noun, usize)>,
        y: (&Noun, usize),
    ) -> Result<Option<Array>> {
        let (count, atoms) = (frame.iter().product(), x.map_or(0, |x| x.0.count()).max(y.0.count()));
        let result = self.lift(u, count, atoms.max(count), |j, batch| {
            let mut cells = |(noun, rank): (&Noun, usize)| j.cells(noun, rank, count, batch.clone());
            Ok((x.map(&mut cells).transpose()?, cells(y)?))
        })?;
        let framed = |result: Array| {
            let shape = join(frame, result.item_shape());
            crate::array::count_atoms(&shape).map(|_| result.view(0, &shape))
        };
        result.map(framed).transpose()
    }

    /// A batch of the cells in a frame of `rank` axes, which are repeated until they are `count`.
    pub(super) fn cells(&mut self, noun: &Noun, rank: usize, count: usize, batch: Range<usize>) -> Result<Noun> {
        let (frame, cell) = noun.shape().split_at(rank);
        if rank == 0 {
            return Ok(noun.clone());
        } else if noun.count() == 0 {
            return Array::zeros(noun.ty(), cell).map(Noun::from);
        }
        let own = frame.iter().product();
        if own == batch.len() && own == count {
            return self.reshaped(noun.clone(), &join(&[own], cell)).map(Lifted::items);
        }
        let list = self.force(noun.clone())?.view(0, &join(&[own], cell));
        let cells = match count / own {
            1 => list.items(batch.start, batch.len()),
            repeats => list.gather(&[batch.len()], batch.map(|index| index / repeats))?,
        };
        Ok(Lifted::items(cells.into()))
    }

    fn in_batches(
        &mut self,
        u: &Verb,
        count: usize,
        size: usize,
        limit: usize,
        arguments: &impl Fn(&mut Self, Range<usize>) -> Result<Arguments>,
    ) -> Result<Array> {
        let mut all: Option<Array> = None;
        for start in (0..count).step_by(size) {
            let batch = start..count.min(start + size);
            let (overflows, mark) = (scalar::overflows(), self.pending.mark());
            let outer = std::mem::replace(&mut self.is_lifting, true);
            let results = memory::with_limit(limit, || {
                let results =
                    arguments(self, batch.clone()).and_then(|(x, y)| self.apply(u, x, y)).and_then(|result| {
                        let results = self.as_items(&result)?;
                        Ok((results.is_some(), self.force(results.unwrap_or(result))?))
                    });
                let settled = self.settle(mark, None);
                results.and_then(|results| settled.map(|()| results))
            });
            self.is_lifting = outer;
            let results = match results? {
                (true, _) if scalar::overflows() != overflows => return Err(give_up()),
                (true, results) => results,
                (false, same) => arrange::repeated(&same, batch.len())?,
            };
            if size == count {
                return Ok(results);
            }
            let all = match &mut all {
                Some(all) if all.item_shape() == results.item_shape() && all.ty() == results.ty() => all,
                Some(_) => return Err(give_up()),
                None => all.insert(Array::blank(results.ty(), &join(&[count], results.item_shape()))?),
            };
            all.paste_at(&results, 0, start)?;
        }
        all.ok_or_else(give_up)
    }

    /// The list of the cells that a noun stands for, if it is lifted.
    pub(super) fn as_items(&mut self, noun: &Noun) -> Result<Option<Noun>> {
        let Some(lifted) = noun.lifted() else { return Ok(None) };
        match lifted.cut {
            Cut::Items => Ok(Some(lifted.noun.clone())),
            Cut::Windows(_) if noun.count() <= SMALL_CELL => {
                let same = crate::vocabulary::verb("]");
                self.rearranged(&same, None, noun).map(Some)
            }
            _ => Err(give_up()),
        }
    }
}
