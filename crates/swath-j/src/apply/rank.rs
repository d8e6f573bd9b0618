//! Applying a verb to the cells of a frame.

use super::lift::SMALL_CELL;
use crate::array::{Assembler, agree, join};
use crate::fuse::Noun;
use crate::verb::{Form, Verb};
use crate::vocabulary::Meaning;
use crate::{Array, Error, ErrorKind, Interpreter, Result, Type, scalar};

impl Interpreter {
    /// `u"rank y`
    pub(super) fn ranked_monad(&mut self, u: &Verb, rank: i64, y: Noun) -> Result<Noun> {
        if y.is_traced() {
            return self.trace_cells(u, rank == 0, None, y);
        }
        let frame = frame_rank(y.rank(), rank);
        if frame == 0 {
            return self.monad(u, y);
        }
        if y.count() > 0 {
            let (u, is_on_atoms) = (&self.resolve(u)?, frame == y.rank());
            match u.form() {
                None if matches!(u, Verb::Primitive(u) if matches!(u.monad, Meaning::Scalar(_))) => {
                    return self.monad(u, y);
                }
                Some(Form::Insert(u)) => return self.insert(u, y, frame),
                Some(Form::Prefix(u)) if !is_on_atoms => return self.affixes(u, y, frame, false),
                Some(Form::Suffix(u)) if !is_on_atoms => return self.affixes(u, y, frame, true),
                _ => {}
            }
            if (is_on_atoms || u.ranks()[0] == 0)
                && self.fuses(y.count())
                && let Some(verb) = self.trace(u, 1, true)
            {
                return self.map(&verb, &y);
            }
        }
        // Cells without atoms are all the same.
        if (y.count() == 0 || self.fuses(y.count()))
            && y.shape()[..frame].iter().product::<usize>() > 1
            && let Some(result) = self.lift_cells(u, &y.shape()[..frame], None, (&y, frame))?
        {
            return Ok(result.into());
        }
        let y = self.force(y)?;
        self.each_cell(rank, &y, |j, cell| j.array_of(u, None, cell)).map(Noun::from)
    }

    /// `x u"ranks y`
    pub(super) fn ranked_dyad(&mut self, u: &Verb, ranks: [i64; 2], x: Noun, y: Noun) -> Result<Noun> {
        if x.is_traced() || y.is_traced() {
            return self.trace_cells(u, ranks == [0, 0], Some(x), y);
        }
        let frames = [frame_rank(x.rank(), ranks[0]), frame_rank(y.rank(), ranks[1])];
        if frames == [0, 0] {
            return self.dyad(u, x, y);
        }
        let [(x_frame, x_cell), (y_frame, y_cell)] = [x.shape().split_at(frames[0]), y.shape().split_at(frames[1])];
        let (frame, is_empty) = (agree(x_frame, y_frame)?, x.count().min(y.count()) == 0);
        if is_empty && let Some(verb) = self.resolve(u)?.scalar_dyad() {
            let shape = join(frame, agree(x_cell, y_cell)?);
            return Array::zeros(verb.result_type(x.ty(), y.ty(), false), &shape).map(Noun::from);
        }
        // `-~` has rank 0, but like `-` it promotes a whole array, which a trace would not.
        if let Ok(Some(Form::Reflex(v))) = self.resolve(u).as_ref().map(Verb::form) {
            return self.ranked_dyad(v, [ranks[1], ranks[0]], y, x);
        }
        let cell_size = x_cell.iter().product::<usize>().max(y_cell.iter().product());
        let (cells, scalar) = (frame.iter().product::<usize>(), self.resolve(u).ok().and_then(|u| u.scalar_dyad()));
        let fuses = !is_empty && self.fuses(cell_size.saturating_mul(cells));
        if fuses
            && (frames == [x.rank(), y.rank()] || self.resolve(u)?.ranks()[1..] == [0, 0])
            && let Some(verb) = self.trace(u, 2, true)
            && let Some(chain) = self.pair(&verb, [&x, &y], frames)?
        {
            return Ok(chain);
        }
        let Some(verb) = scalar else {
            let is_same = |noun: &Noun, frame: usize| frame == 0 || noun.count() == 0;
            if cells > 1
                && (fuses || is_same(&x, frames[0]) && is_same(&y, frames[1]))
                && let Some(result) = self.lift_cells(u, frame, Some((&x, frames[0])), (&y, frames[1]))?
            {
                return Ok(result.into());
            }
            return self.array_dyad(ranks, x, y, |j, x, y| j.array_of(u, Some(x), y));
        };
        // One chain cannot repeat a cell along the frame and the atoms of the other within their cell.
        if fuses && frames[0] != frames[1] && cell_size <= SMALL_CELL {
            let mut in_frame = |noun: &Noun, own: usize| {
                if own == frame.len() {
                    return Ok(noun.clone());
                }
                let (cell, count) = (&noun.shape()[own..], noun.shape()[..own].iter().product::<usize>());
                let list = self.force(noun.clone())?.view(0, &join(&[count], cell));
                list.gather(frame, (0..count).flat_map(|index| std::iter::repeat_n(index, cells / count)))
                    .map(Noun::from)
            };
            let (y, x) = (in_frame(&y, frames[1])?, in_frame(&x, frames[0])?);
            return self.scalar_dyad(verb, x, y);
        }
        // As in a chain, an overflow in one cell promotes all.
        let (y, x) = (Noun::from(self.force(y)?), Noun::from(self.force(x)?));
        let overflows = scalar::overflows();
        let result = self.array_dyad(ranks, x.clone(), y.clone(), |j, x, y| j.array_of(u, Some(x), y))?;
        if scalar::overflows() == overflows {
            return Ok(result);
        }
        self.array_dyad(ranks, x, y, |_, x, y| verb.on_each_pair(&x, &y, true))
    }

    pub(super) fn each_cell(
        &mut self,
        rank: i64,
        y: &Array,
        mut verb: impl FnMut(&mut Self, Array) -> Result<Array>,
    ) -> Result<Array> {
        let (frame, cell) = y.shape().split_at(frame_rank(y.rank(), rank));
        if frame.is_empty() {
            return verb(self, y.clone());
        }
        self.collect(frame, |j, index| verb(j, cell_or_fill(y, cell, index)?))
    }

    pub(crate) fn array_dyad(
        &mut self,
        ranks: [i64; 2],
        x: Noun,
        y: Noun,
        mut verb: impl FnMut(&mut Self, Array, Array) -> Result<Array>,
    ) -> Result<Noun> {
        let (y, x) = (self.force(y)?, self.force(x)?);
        let (x_frame, x_cell) = x.shape().split_at(frame_rank(x.rank(), ranks[0]));
        let (y_frame, y_cell) = y.shape().split_at(frame_rank(y.rank(), ranks[1]));
        let frame = agree(x_frame, y_frame)?;
        if frame.is_empty() {
            return verb(self, x, y).map(Noun::from);
        }
        let cell = |array: &Array, cell: &[usize], index: Option<usize>| {
            let repeats: usize = frame[array.rank() - cell.len()..].iter().product();
            cell_or_fill(array, cell, index.map(|index| index / repeats))
        };
        self.collect(frame, |j, index| verb(j, cell(&x, x_cell, index)?, cell(&y, y_cell, index)?)).map(Noun::from)
    }

    /// Assembles `result` for each index of the frame. If there is none, `result` is asked once, with no index, for a
    /// sample that gives the cells their shape; most errors then count as an atom.
    pub(crate) fn collect(
        &mut self,
        frame: &[usize],
        mut result: impl FnMut(&mut Self, Option<usize>) -> Result<Array>,
    ) -> Result<Array> {
        if frame.contains(&0) {
            let sample = result(self, None).or_else(|error| self.excuse(error, &[]))?;
            return Array::zeros(sample.ty(), &join(frame, sample.shape()));
        }
        let mut results = Assembler::new(frame)?;
        for index in 0..frame.iter().product() {
            self.take_step()?;
            results.push(result(self, Some(index))?)?;
        }
        results.finish()
    }

    /// What stands for a sample that has failed, unless the arguments cannot be to blame.
    pub(super) fn excuse(&self, error: Error, shape: &[usize]) -> Result<Array> {
        use ErrorKind::{Control, Interrupt, OutOfMemory, Stack, Valence, Value};
        let is_fatal = matches!(error.kind(), Value | Stack | OutOfMemory | Control | Valence | Interrupt);
        if is_fatal || self.refuse_side_effect().is_err() { Err(error) } else { Array::zeros(Type::Integer, shape) }
    }
}

/// How many axes the frame has, for a verb of `rank`.
pub fn frame_rank(axes: usize, rank: i64) -> usize {
    let magnitude = rank.unsigned_abs().min(axes as u64) as usize;
    if rank < 0 { magnitude } else { axes - magnitude }
}

/// The cell at `index`. With no index it is the first, or zeros if there is none.
pub fn cell_or_fill(array: &Array, cell: &[usize], index: Option<usize>) -> Result<Array> {
    if array.count() == 0 {
        return Array::zeros(array.ty(), cell);
    }
    Ok(array.view(index.unwrap_or(0) * cell.iter().product::<usize>(), cell))
}
