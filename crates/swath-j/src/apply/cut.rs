//! `u;.n`: applying a verb to tiles, and to the pieces between marks.

use super::lift::{Cut, Groups, Lifted};
use crate::array::{Shape, Span, count_atoms, join, memory, to_length};
use crate::error::{Result, ensure};
use crate::fuse::Noun;
use crate::structural::{arrange, search, select};
use crate::verb::Verb;
use crate::{Array, Interpreter, Type};
use std::rc::Rc;

/// The tiles along one axis.
#[derive(Clone, Copy)]
struct Tiling {
    size: usize,
    step: usize,
    count: usize,
}

impl Interpreter {
    pub(super) fn cut(&mut self, u: &Verb, kind: i64, x: Option<Array>, y: Array) -> Result<Array> {
        if kind.abs() == 3 {
            let cube = || arrange::list_of(&vec![y.shape().iter().copied().min().unwrap_or(0); y.rank()]);
            return self.tiles(u, kind == 3, &x.map_or_else(cube, Ok)?, &y);
        }
        let y = y.raised(1);
        let marks = match x {
            Some(x) if x.rank() == 0 => arrange::spread(&x, &[y.tally()])?,
            Some(x) => x,
            None if kind.abs() == 1 => search::member(&y, &y.items(0, y.tally().min(1)))?,
            None => search::member(&y, &y.items(y.tally().saturating_sub(1), y.tally().min(1)))?,
        };
        ensure!(marks.count() == y.tally(), Length, "there are {} marks for {} items", marks.count(), y.tally());
        let is_boolean = marks.ty() == Type::Boolean || marks.atoms().all(|mark| [0.0, 1.0].contains(&mark.to_f64()));
        ensure!(is_boolean, Domain, "a mark is 0 or 1");
        self.pieces(u, kind, select::indices(&marks)?.elements(), &y)
    }

    /// A mark starts a piece if `kind` is 1, and ends one if it is 2. If it is negative, the marked item is left out.
    fn pieces(&mut self, u: &Verb, kind: i64, marks: &[i64], y: &Array) -> Result<Array> {
        let (mark, left_out) = (|piece: usize| marks[piece] as usize, usize::from(kind < 0));
        let range = |piece: usize| match kind.abs() {
            1 => mark(piece) + left_out..if piece + 1 < marks.len() { mark(piece + 1) } else { y.tally() },
            _ => piece.checked_sub(1).map_or(0, |before| mark(before) + 1)..mark(piece) + 1 - left_out,
        };
        if kind > 0 && y.count() > 0 && !marks.is_empty() {
            let all = range(0).start..range(marks.len() - 1).end;
            let of_item = (0..marks.len()).flat_map(|piece| range(piece).map(move |_| piece as i64));
            let groups = Rc::new(Groups { count: marks.len(), of_item: Array::collect(&[all.len()], of_item)? });
            if let Some(result) = self.lift_whole(u, Cut::Groups(groups), y.items(all.start, all.len()).into())? {
                return Ok(result);
            }
        }
        self.collect(&[marks.len()], |j, piece| {
            let range = piece.map_or(0..0, range);
            j.array_of(u, None, y.items(range.start, range.len()))
        })
    }

    /// `x` has the sizes of a tile, or the steps over the sizes.
    fn tiles(&mut self, u: &Verb, keeps_shards: bool, x: &Array, y: &Array) -> Result<Array> {
        ensure!(x.rank() < 2 || x.tally() == 2, Length, "a table for tiles has a row of steps and a row of sizes");
        let numbers = x.to_counts()?;
        let (steps, sizes) = numbers.split_at(if x.rank() == 2 { numbers.len() / 2 } else { 0 });
        ensure!(sizes.len() <= y.rank(), Length, "there are more sizes than axes");
        ensure!(steps.iter().all(|&step| step >= 0), Domain, "a step cannot be negative");
        ensure!(sizes.iter().all(|&size| size >= 0), Unsupported, "tiles of negative size");
        let tiling = |(axis, &length): (usize, &usize)| {
            let size = sizes.get(axis).filter(|&&size| size < i64::MAX).map_or(length, |&size| to_length(size as u64));
            let step = steps.get(axis).map_or(1, |&step| to_length(step as u64));
            let places = (length + 1).saturating_sub(if keeps_shards { 1 } else { size.max(1) });
            let count = if step == 0 { places.min(1) } else { places.div_ceil(step) };
            Tiling { size, step, count: if axis < sizes.len() { count } else { 1 } }
        };
        let axes: Vec<Tiling> = y.shape().iter().enumerate().map(tiling).collect();
        let frame: Shape = axes[..sizes.len()].iter().map(|axis| axis.count).collect();
        if !keeps_shards && !frame.contains(&0) && axes.iter().all(|axis| axis.size > 0) {
            if sizes.len() == 1 && axes[0].step == 1 {
                return self.infixes(u, crate::Atom::Integer(axes[0].size as i64).into(), y.clone());
            }
            if let Some(result) = self.lift_tiles(u, &axes, y)? {
                let shape = join(&frame, result.item_shape());
                return count_atoms(&shape).map(|_| result.view(0, &shape));
            }
        }
        self.collect(&frame, |j, index| {
            let Some(mut index) = index else { return j.array_of(u, None, y.clone()) };
            let mut spans = vec![Span { from: 0, to: 0, length: 0 }; axes.len()];
            for ((span, axis), length) in spans.iter_mut().zip(&axes).zip(y.shape()).rev() {
                span.from = index % axis.count * axis.step;
                span.length = axis.size.min(length - span.from);
                index /= axis.count;
            }
            j.array_of(u, None, select::window(y, &spans.iter().map(|span| span.length).collect::<Shape>(), &spans)?)
        })
    }

    /// Copies small tiles out, and applies `u` to many at once.
    fn lift_tiles(&mut self, u: &Verb, axes: &[Tiling], y: &Array) -> Result<Option<Array>> {
        let tile: Shape = axes.iter().map(|axis| axis.size).collect();
        if !self.fuses(y.count()) || tile.iter().product::<usize>() > super::lift::SMALL_CELL {
            return Ok(None);
        }
        let places = offsets(y, axes.iter().map(|axis| (axis.size, 1)))?;
        let corners = offsets(y, axes.iter().map(|axis| (axis.count, axis.step)))?;
        self.lift(u, corners.len(), y.count(), |_, batch| {
            let tiles = y.gather_around(&join(&[batch.len()], &tile), &corners[batch], &places)?;
            Ok((None, Lifted::items(Noun::from(tiles))))
        })
    }
}

/// The index in `y` of each point of a grid, which has a count and a step along each axis.
fn offsets(y: &Array, grid: impl Iterator<Item = (usize, usize)>) -> Result<Vec<usize>> {
    let mut offsets = vec![0];
    for ((count, step), &length) in grid.zip(y.shape()) {
        let mut finer = memory::scratch(offsets.len() * count)?;
        offsets.iter().for_each(|outer| finer.extend((0..count).map(|at| outer * length + at * step)));
        offsets = finer;
    }
    Ok(offsets)
}
