//! Where the elements of a view are. Strides and offsets count whole elements.
//!
//! With the shape `[2, 3]` and the strides `[-4, 1]`, the element `[i, j]` lies `j - 4 * i` elements from `[0, 0]`:
//!
//! ```text
//! [1,0] [1,1] [1,2]  gap  [0,0] [0,1] [0,2]      the span has 7 elements, and [0,0] has the offset 4 in it
//! ```

use crate::{Error, Result};
use smallvec::SmallVec;
use std::fmt;

pub type PerAxis<T> = SmallVec<[T; 8]>;

/// What is known of a view's strides when its kernel is compiled, for [`Function::strides`](crate::Function::strides).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strides {
    /// The axis whose stride is 1, if one is known: the last in row-major order, and 0 in column-major order.
    pub contiguous_axis: Option<usize>,
    /// Whether a stride may be negative.
    pub may_be_negative: bool,
}

impl Strides {
    /// All that can be said of a view with this shape and these strides.
    pub fn of(shape: &[usize], strides: &[isize]) -> Strides {
        let geometry = Geometry { shape, strides };
        let axes = || (0..shape.len().min(strides.len())).rev().filter(|&axis| geometry.is_contiguous(axis));
        let contiguous_axis = axes().find(|&axis| geometry.moves_along(axis)).or(axes().next());
        Strides { contiguous_axis, may_be_negative: geometry.is_reversed() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry<'a> {
    pub shape: &'a [usize],
    pub strides: &'a [isize],
}

/// The elements from the lowest address to the highest.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub len: usize,
    /// Where in it the element is whose indexes are all 0.
    pub offset: usize,
}

impl Geometry<'_> {
    /// Refuses what cannot be a view of elements of `size` bytes. All other methods rely on that.
    pub fn validate(self, size: usize, is_mutable: bool) -> Result<Span> {
        let refused = |why: &str| Err(Error::usage(format!("a view with {self} {why}")));
        if self.shape.len() != self.strides.len() || self.shape.len() > u8::MAX.into() {
            return refused("needs a stride for each axis, and at most 255 axes");
        }
        let count = self.shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent.max(1)));
        let reach = |(extent, stride): (usize, isize)| (extent - 1).checked_mul(stride.unsigned_abs());
        let len = self.long_axes().try_fold(1usize, |len, axis| len.checked_add(reach(axis)?));
        let fits = |number: Option<usize>| number.is_some_and(|number| isize::try_from(number).is_ok());
        if !fits(count) || !fits(len.and_then(|len| len.checked_mul(size.max(1)))) {
            return refused("is larger than memory");
        }
        if is_mutable && self.may_repeat_elements() {
            return refused("cannot be written to, since its elements may coincide");
        }
        Ok(self.span())
    }

    /// Does `validate` for a view whose lowest element is the first of `available`.
    pub fn validate_within(self, size: usize, is_mutable: bool, available: usize) -> Result<Span> {
        match self.validate(size, is_mutable)? {
            span if span.len <= available => Ok(span),
            Span { len, .. } => Err(Error::usage(format!("a view with {self} needs {len} elements, not {available}"))),
        }
    }

    #[inline]
    pub fn span(self) -> Span {
        if self.is_empty() {
            return Span::default();
        }
        let mut span = Span { len: 1, offset: 0 };
        for (&extent, &stride) in self.shape.iter().zip(self.strides) {
            let reach = (extent - 1) * stride.unsigned_abs();
            span.len += reach;
            span.offset += if stride < 0 { reach } else { 0 };
        }
        span
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        // `contains` is made for long slices.
        self.shape.iter().fold(false, |is_empty, &extent| is_empty | (extent == 0))
    }

    #[inline]
    pub fn is_contiguous(self, axis: usize) -> bool {
        self.strides[axis] == 1 || !self.moves_along(axis)
    }

    #[inline]
    pub fn is_reversed(self) -> bool {
        self.long_axes().any(|(_, stride)| stride < 0)
    }

    /// Whether the stride of `axis` matters.
    #[inline]
    pub fn moves_along(self, axis: usize) -> bool {
        self.shape[axis] > 1 && !self.is_empty()
    }

    /// Whether the span may hold something that is not an element.
    pub fn may_have_gaps(self) -> bool {
        self.steps().any(|(stride, covered)| stride > covered)
    }

    /// The test is that of `ndarray`: each stride must step over all that the smaller ones reach.
    fn may_repeat_elements(self) -> bool {
        self.steps().any(|(stride, covered)| stride < covered)
    }

    /// Each stride's magnitude, with the length of the span of the smaller ones. Of two equal ones the first is smaller.
    fn steps(self) -> impl Iterator<Item = (usize, usize)> {
        let axes = move || self.long_axes().map(|(extent, stride)| (stride.unsigned_abs(), extent)).enumerate();
        axes().map(move |(axis, (stride, _))| {
            let smaller = axes().filter(|&(other, (step, _))| (step, other) < (stride, axis));
            (stride, smaller.fold(1, |covered, (_, (step, extent))| covered + (extent - 1) * step))
        })
    }

    /// The extent and stride of each axis whose stride matters.
    #[inline]
    fn long_axes(self) -> impl Iterator<Item = (usize, isize)> {
        let (axes, is_empty) = (self.shape.iter().zip(self.strides), self.is_empty());
        axes.map(|(&extent, &stride)| (extent, stride)).filter(move |&(extent, _)| extent > 1 && !is_empty)
    }

    /// Calls `visit` with the distance of each element from the first, in row-major order.
    pub fn for_each_element(self, mut visit: impl FnMut(isize)) {
        self.for_each_pair(self.strides, |offset, _| visit(offset));
    }

    /// Does `for_each_element`, and also gives the distance that the element would have with `other` strides.
    pub fn for_each_pair(self, other: &[isize], mut visit: impl FnMut(isize, isize)) {
        if !self.is_empty() {
            self.walk(other, 0, [0, 0], &mut visit);
        }
    }

    fn walk(self, other: &[isize], axis: usize, [here, there]: [isize; 2], visit: &mut impl FnMut(isize, isize)) {
        let Some(&extent) = self.shape.get(axis) else { return visit(here, there) };
        for index in 0..extent as isize {
            self.walk(other, axis + 1, [here + index * self.strides[axis], there + index * other[axis]], visit);
        }
    }

    /// The same elements, without those that a stride of 0 repeats.
    pub fn distinct_shape(self) -> PerAxis<usize> {
        let extent = |(&extent, &stride): (&usize, &isize)| if stride == 0 { extent.min(1) } else { extent };
        self.shape.iter().zip(self.strides).map(extent).collect()
    }
}

impl fmt::Display for Geometry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the shape {:?} and the strides {:?}", self.shape, self.strides)
    }
}

/// Fills in the strides of row-major order. If the shape is too large for them, `Geometry::validate` refuses it.
#[inline]
pub fn row_major(shape: &[usize], strides: &mut [isize]) {
    let mut next = 1isize;
    for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
        *stride = next;
        next = next.wrapping_mul(extent.max(1) as isize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn each_answer_holds_for_the_listed_elements() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..20_000 {
            let shape: Vec<usize> = (0..rng.usize(..4)).map(|_| rng.usize(..4)).collect();
            let strides: Vec<isize> = shape.iter().map(|_| rng.isize(-7..=7)).collect();
            let (geometry, mut offsets) = (Geometry { shape: &shape, strides: &strides }, Vec::new());
            geometry.for_each_element(|offset| offsets.push(offset));
            assert_eq!(offsets.len(), shape.iter().product(), "{geometry}");
            let distinct = BTreeSet::from_iter(offsets.iter().copied());
            let (lowest, highest) = (*distinct.first().unwrap_or(&0), *distinct.last().unwrap_or(&-1));
            let span = geometry.validate(1, false).unwrap();
            assert_eq!((span.offset as isize, span.len as isize), (-lowest, highest - lowest + 1), "{geometry}");
            assert!(geometry.may_have_gaps() || distinct.len() == span.len, "{geometry}");
            assert!(geometry.validate(1, true).is_err() || distinct.len() == offsets.len(), "{geometry}");
        }
    }
}
