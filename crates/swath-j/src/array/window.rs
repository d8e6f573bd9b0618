//! Copying parts of arrays: items by index, atoms by a pattern, and rectangular windows.

use super::{Array, Element, Shape, join, with_element};
use crate::{Result, Type};

/// What a window covers along one axis.
#[derive(Clone, Copy)]
pub struct Span {
    pub from: usize,
    pub to: usize,
    pub length: usize,
}

/// Cells of `size` atoms, which begin `stride` atoms apart.
pub struct Source {
    pub array: Array,
    pub stride: usize,
    pub size: usize,
}

impl Array {
    /// `count` cells like `pattern`. In that, 0 is a fill, and the atoms of the sources' cells are numbered from 1.
    pub(crate) fn interleave(count: usize, pattern: &Array, sources: &[Source]) -> Result<Array> {
        /// So many atoms stay in the first-level cache while each place of the pattern passes over them.
        const BLOCK: usize = 1024;
        let types =
            |least: usize| sources.iter().filter(move |source| source.size >= least).map(|source| source.array.ty());
        let ty = types(1).max().or(types(0).max()).unwrap_or(Type::Boolean);
        let (mut result, size) = (Array::blank(ty, &join(&[count], pattern.shape()))?, pattern.count());
        let arrays = sources.iter().map(|source| source.array.to(ty)).collect::<Result<Vec<_>>>()?;
        let cells = (BLOCK / size.max(1)).max(16);
        with_element!(ty, T => {
            let fill = [T::from_atom(false.into())];
            let mut columns = vec![(&fill[..], 0)];
            for (source, array) in sources.iter().zip(&arrays) {
                columns.extend((0..source.size).map(|place| (&array.elements::<T>()[place..], source.stride)));
            }
            for (block, atoms) in result.elements_mut::<T>().chunks_mut(cells * size.max(1)).enumerate() {
                for (place, &number) in pattern.elements::<i64>().iter().enumerate() {
                    let (column, stride) = columns[number as usize];
                    for (cell, at) in atoms.chunks_exact_mut(size).zip(block * cells..) {
                        cell[place] = column[at * stride];
                    }
                }
            }
        });
        Ok(result)
    }

    /// For each corner, the atoms at these distances from it.
    pub(crate) fn gather_around(&self, shape: &[usize], corners: &[usize], distances: &[usize]) -> Result<Array> {
        let mut result = Array::blank(self.ty(), shape)?;
        with_element!(self.ty(), T => {
            let source = self.elements::<T>();
            for (cell, &corner) in result.elements_mut::<T>().chunks_exact_mut(distances.len()).zip(corners) {
                cell.iter_mut().zip(distances).for_each(|(atom, distance)| *atom = source[corner + distance]);
            }
        });
        Ok(result)
    }

    /// The items at `indexes`, arranged in `frame`, which has a place for each.
    pub(crate) fn gather(&self, frame: &[usize], indexes: impl Iterator<Item = usize>) -> Result<Array> {
        let (shape, size) = (join(frame, self.item_shape()), self.item_size());
        if size == 1 {
            return with_element!(self.ty(), T => {
                let source = self.elements::<T>();
                Array::collect(&shape, indexes.map(|index| source[index]))
            });
        }
        let (mut result, size, source) = (Array::blank(self.ty(), &shape)?, size * self.ty().bytes(), self.bytes());
        for (place, index) in result.bytes_mut().chunks_exact_mut(size.max(1)).zip(indexes) {
            place.copy_from_slice(&source[index * size..][..size]);
        }
        Ok(result)
    }

    /// Copies a window of `source`, which has this array's rank, converting its atoms.
    pub(crate) fn paste(&mut self, source: &Array, spans: &[Span]) -> Result<()> {
        if spans.iter().all(|span| span.length > 0) {
            let (source, shape) = (source.to(self.ty())?, Shape::from_slice(self.shape()));
            with_element!(self.ty(), T => copy::<T>(self.elements_mut(), &shape, source.elements(), source.shape(), spans));
        }
        Ok(())
    }

    /// Copies all of `source` to the corner of this array that lies `offset` along `axis`.
    pub(crate) fn paste_at(&mut self, source: &Array, axis: usize, offset: usize) -> Result<()> {
        let source = source.raised(self.rank());
        let span = |(at, &length): (usize, &usize)| Span { from: 0, to: if at == axis { offset } else { 0 }, length };
        self.paste(&source, &source.shape().iter().enumerate().map(span).collect::<smallvec::SmallVec<[Span; 4]>>())
    }
}

fn copy<T: Element>(to: &mut [T], to_shape: &[usize], from: &[T], from_shape: &[usize], spans: &[Span]) {
    let Some((span, inner)) = spans.split_first() else { return to.copy_from_slice(from) };
    let (to_size, from_size) = (to.len() / to_shape[0], from.len() / from_shape[0]);
    let to = &mut to[span.to * to_size..][..span.length * to_size];
    let from = &from[span.from * from_size..][..span.length * from_size];
    if to_size == from_size && inner.iter().map(|span| span.length).product::<usize>() == to_size {
        return to.copy_from_slice(from);
    }
    let items = to.chunks_exact_mut(to_size).zip(from.chunks_exact(from_size));
    match inner {
        [Span { from: source, to: place, length: 1 }] => items.for_each(|(to, from)| to[*place] = from[*source]),
        _ => items.for_each(|(to, from)| copy(to, &to_shape[1..], from, &from_shape[1..], inner)),
    }
}
