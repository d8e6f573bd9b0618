//! Selecting and replacing items.

use super::arrange;
use crate::array::{Array, Lengths, Shape, Span, join, memory, to_length, with_element};
use crate::error::{Result, bail, ensure};
use crate::{ErrorKind, Type};

/// `x { y`, for `x` of any rank.
pub fn from(x: &Array, y: &Array) -> Result<Array> {
    let indexes = x.to_integers()?;
    let (indexes, tally) = (indexes.elements::<i64>(), y.tally());
    check_indexes(indexes, tally)?;
    match x.rank() {
        0 => Ok(y.item(position(indexes[0], tally))),
        _ => y.gather(x.shape(), indexes.iter().map(|&index| position(index, tally))),
    }
}

/// The places among `tally` that the atoms of `x` name, counting from the end where they are negative.
pub fn positions(x: &Array, tally: usize) -> Result<Vec<usize>> {
    let (indexes, mut positions) = (x.to_integers()?, memory::scratch(x.count())?);
    check_indexes(indexes.elements(), tally)?;
    positions.extend(indexes.elements().iter().map(|&index| position(index, tally)));
    Ok(positions)
}

/// The same for an atom.
pub fn position_of(x: &Array, tally: usize) -> Result<usize> {
    let index = x.to_integers()?.elements()[0];
    check_indexes(&[index], tally).map(|()| position(index, tally))
}

fn check_indexes(indexes: &[i64], tally: usize) -> Result<()> {
    match indexes.iter().find(|index| !(-(tally as i64)..tally as i64).contains(index)) {
        Some(&index) => bail!(Index, "{} is no index among {tally}", crate::Atom::Integer(index)),
        None => Ok(()),
    }
}

fn position(index: i64, tally: usize) -> usize {
    (if index < 0 { index + tally as i64 } else { index }) as usize
}

/// `x m} y`, checked and ready to be done.
pub struct Amendment {
    positions: Vec<usize>,
    /// The atoms in what each position names.
    size: usize,
    /// Repeated as often as is needed, and of the result's type.
    atoms: Array,
}

impl Amendment {
    pub fn new(x: &Array, m: &Array, y: &Array) -> Result<Amendment> {
        // Each row of a table has an index for each of the leading axes.
        let (frame, axes) =
            m.shape().split_last().filter(|_| m.rank() > 1).map_or((m.shape(), 1), |(&axes, frame)| (frame, axes));
        let raised = y.raised(1);
        ensure!(axes <= raised.rank(), Length, "there are more indexes than axes");
        let (lengths, cell) = raised.shape().split_at(axes);
        let (indexes, selection) = (m.to_integers()?, join(frame, cell));
        let rows = frame.iter().product();
        let mut positions = if axes == 1 { positions(m, lengths[0])? } else { memory::scratch(rows)? };
        for row in positions.len()..rows {
            let mut row = indexes.elements::<i64>()[row * axes..][..axes].iter().zip(lengths);
            positions.push(row.try_fold(0, |outer, (&index, &length)| {
                check_indexes(&[index], length).map(|()| outer * length + position(index, length))
            })?);
        }
        let misfit = |kind: ErrorKind| {
            Err(kind.because(format!("shape {} cannot replace shape {}", Lengths(x.shape()), Lengths(&selection))))
        };
        if !selection.ends_with(x.shape()) {
            return misfit(if x.rank() > selection.len() { ErrorKind::Rank } else { ErrorKind::Length });
        }
        let ty = if selection.contains(&0) { y.ty() } else { x.ty().max(y.ty()) };
        Ok(Amendment { positions, size: cell.iter().product(), atoms: x.to(ty)? })
    }

    /// Changes `y` where it is, unless its atoms are shared.
    pub fn apply(&self, y: &mut Array) -> Result<()> {
        *y = if y.ty() == self.atoms.ty() { y.take_unshared()? } else { y.to(self.atoms.ty())? };
        let size = self.size;
        with_element!(y.ty(), T => {
            let (elements, mut atoms) = (y.elements_mut::<T>(), self.atoms.elements::<T>().iter().cycle());
            if size == 1 {
                self.positions.iter().zip(atoms).for_each(|(&position, new)| elements[position] = *new);
                return Ok(());
            }
            for position in &self.positions {
                elements[position * size..][..size].iter_mut().zip(&mut atoms).for_each(|(old, new)| *old = *new);
            }
        });
        Ok(())
    }
}

/// `x {. y`
pub fn take(x: &Array, y: &Array) -> Result<Array> {
    let (counts, y) = per_axis(x, y)?;
    let mut shape = Shape::from_slice(y.shape());
    let mut spans: Vec<Span> = shape.iter().map(|&length| Span { from: 0, to: 0, length }).collect();
    for (axis, &count) in counts.iter().enumerate().filter(|&(axis, _)| x.atom(axis).to_f64().is_finite()) {
        let (old, new) = (shape[axis], to_length(count.unsigned_abs()));
        let length = old.min(new);
        shape[axis] = new;
        spans[axis] = if count < 0 {
            Span { from: old - length, to: new - length, length }
        } else {
            Span { from: 0, to: 0, length }
        };
    }
    window(&y, &shape, &spans)
}

/// `x {.!.fill y` or `x |.!.fill y`. The monad of `|.` shifts by _1.
pub fn with_fill(is_shift: bool, fill: &Array, x: Option<&Array>, y: &Array) -> Result<Array> {
    let moved = |y: &Array| match x {
        _ if is_shift => shift(x.unwrap_or(&crate::Atom::Integer(-1).into()), y),
        Some(x) => take(x, y),
        None => head(y),
    };
    let mut result = moved(&y.to(y.ty().max(fill.ty()))?)?;
    if fill.atom(0).is_true() {
        let is_kept = moved(&arrange::spread(&crate::Atom::Boolean(true).into(), y.shape())?)?;
        result = result.take_unshared()?;
        for (place, _) in is_kept.bytes().iter().enumerate().filter(|(_, is_kept)| **is_kept == 0) {
            result.set(place, fill.atom(0))?;
        }
    }
    Ok(result)
}

/// `x |.!.0 y`
fn shift(x: &Array, y: &Array) -> Result<Array> {
    let (counts, raised) = per_axis(x, y)?;
    let span = |(axis, &length): (usize, &usize)| {
        let count = counts.get(axis).copied().unwrap_or(0);
        let lost = to_length(count.unsigned_abs()).min(length);
        let (from, to) = if count < 0 { (0, lost) } else { (lost, 0) };
        Span { from, to, length: length - lost }
    };
    let spans: Vec<Span> = raised.shape().iter().enumerate().map(span).collect();
    Ok(window(&raised, raised.shape(), &spans)?.view(0, y.shape()))
}

/// `x }. y`
pub fn drop(x: &Array, y: &Array) -> Result<Array> {
    let (counts, y) = per_axis(x, y)?;
    let span = |(axis, &old): (usize, &usize)| {
        let count = counts.get(axis).copied().unwrap_or(0);
        let dropped = to_length(count.unsigned_abs()).min(old);
        Span { from: if count < 0 { 0 } else { dropped }, to: 0, length: old - dropped }
    };
    let spans: Vec<Span> = y.shape().iter().enumerate().map(span).collect();
    window(&y, &spans.iter().map(|span| span.length).collect::<Shape>(), &spans)
}

/// The counts in `x`, and `y` with an axis for each.
fn per_axis(x: &Array, y: &Array) -> Result<(smallvec::SmallVec<[i64; 3]>, Array)> {
    let counts = x.to_counts()?;
    ensure!(y.rank() == 0 || counts.len() <= y.rank(), Length, "there are more counts than axes");
    let y = y.raised(counts.len());
    Ok((counts, y))
}

pub fn window(y: &Array, shape: &[usize], spans: &[Span]) -> Result<Array> {
    let is_padded = spans.iter().zip(shape).any(|(span, &length)| span.length < length);
    if !is_padded && shape.get(1..) == y.shape().get(1..) {
        return Ok(y.view(spans.first().map_or(0, |span| span.from * y.item_size()), shape));
    }
    let mut result = if is_padded { Array::zeros(y.ty(), shape) } else { Array::blank(y.ty(), shape) }?;
    result.paste(y, spans)?;
    Ok(result)
}

/// `{. y`
pub fn head(y: &Array) -> Result<Array> {
    if y.tally() == 0 { Array::zeros(y.ty(), y.item_shape()) } else { Ok(y.item(0)) }
}

/// `{: y`
pub fn tail(y: &Array) -> Result<Array> {
    if y.tally() == 0 { head(y) } else { Ok(y.item(y.tally() - 1)) }
}

/// `}. y`
pub fn behead(y: &Array) -> Result<Array> {
    Ok(y.items(y.tally().min(1), y.tally().saturating_sub(1)))
}

/// `}: y`
pub fn curtail(y: &Array) -> Result<Array> {
    Ok(y.items(0, y.tally().saturating_sub(1)))
}

/// `x # y`
pub fn copy(x: &Array, y: &Array) -> Result<Array> {
    if x.rank() == 0 {
        let times = total(&x.to_integers()?)?;
        let frame = [times.saturating_mul(y.tally())];
        return y.gather(&frame, (0..y.tally()).flat_map(|index| std::iter::repeat_n(index, times)));
    }
    if y.rank() == 0 {
        return arrange::spread(y, &[total(x)?]);
    }
    ensure!(x.count() == y.tally(), Length, "there are {} counts for {} items", x.count(), y.tally());
    if x.ty() == Type::Boolean && y.item_size() == 1 {
        let kept = with_element!(y.ty(), T => compress::<T>(x, y.elements().iter().copied()))?;
        return Ok(kept.view(0, &join(kept.shape(), y.item_shape())));
    }
    let indexes = indices(x)?;
    y.gather(indexes.shape(), indexes.elements::<i64>().iter().map(|&index| index as usize))
}

/// `I. y`
pub fn indices(y: &Array) -> Result<Array> {
    if y.ty() == Type::Boolean {
        return compress(y, 0i64..);
    }
    let counts = y.to_integers()?;
    let repeated = counts.elements::<i64>().iter().zip(0i64..);
    Array::collect(&[total(&counts)?], repeated.flat_map(|(&count, index)| std::iter::repeat_n(index, count as usize)))
}

/// Writes every element and moves on only past those that are kept, which takes no branch on the mask.
fn compress<T: crate::array::Element>(mask: &Array, elements: impl Iterator<Item = T>) -> Result<Array> {
    let mut result = Array::blank(T::TYPE, &[total(mask)?])?;
    let (places, mut kept) = (result.elements_mut(), 0);
    for (element, &keep) in elements.zip(mask.bytes()) {
        let Some(place) = places.get_mut(kept) else { break };
        *place = element;
        kept += usize::from(keep);
    }
    Ok(result)
}

/// The sum of counts.
fn total(counts: &Array) -> Result<usize> {
    if counts.ty() == Type::Boolean {
        return Ok(counts.bytes().iter().map(|&count| usize::from(count)).sum());
    }
    let counts = counts.to_integers()?;
    let counts = counts.elements::<i64>();
    ensure!(counts.iter().all(|&count| count >= 0), Domain, "a count cannot be negative");
    Ok(counts.iter().fold(0, |total: usize, &count| total.saturating_add(to_length(count as u64))))
}
