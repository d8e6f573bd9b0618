//! Where the elements of an array lie. Transposing, reversing, broadcasting and taking windows move none of them.

use smallvec::SmallVec;
use std::ops::Range;

/// The length of each axis, or a list of axes.
pub type Shape = SmallVec<[usize; 4]>;

/// The element `[i, j]` is at `offset + i * strides[0] + j * strides[1]` in a slice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// The index of the first element.
    pub offset: usize,
    /// The length and the stride of each axis.
    pub axes: SmallVec<[(usize, isize); 4]>,
}

/// A view in the address space.
#[derive(Clone, Copy, Debug)]
pub struct Placed<'a> {
    /// Its elements.
    pub view: &'a View,
    /// The address of the first.
    pub address: usize,
    /// The size of each.
    pub bytes: usize,
}

/// How an operand of a map lies to the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// They share no memory.
    Apart,
    /// Each element is read only for the one that replaces it, so the map can work in place.
    Same,
    /// The result must be computed elsewhere first.
    Partial,
}

impl View {
    /// The view with these lengths and strides whose lowest element is at index 0.
    #[inline]
    pub fn new(axes: impl IntoIterator<Item = (usize, isize)>) -> View {
        let mut view = View { offset: 0, axes: SmallVec::new() };
        // It is quicker than `collect` for so few, and each call of a kernel comes here.
        axes.into_iter().for_each(|axis| view.axes.push(axis));
        view.offset = view.reach().start.unsigned_abs();
        view
    }

    /// All elements of a slice, row by row.
    pub fn dense(shape: &[usize]) -> View {
        View::new((0..shape.len()).map(|axis| (shape[axis], shape[axis + 1..].iter().product::<usize>() as isize)))
    }

    /// The same elements, last first along `axis`.
    pub fn reversed(mut self, axis: usize) -> View {
        let (len, stride) = &mut self.axes[axis];
        self.offset = self.offset.wrapping_add_signed(len.saturating_sub(1) as isize * *stride);
        *stride = -*stride;
        self
    }

    /// All runs of `len` neighbours along `axis`. A new axis ahead of that one goes through a run, and is the one to fold.
    pub fn windows(mut self, axis: usize, len: usize) -> View {
        let (whole, stride) = self.axes[axis];
        self.axes[axis].0 = (whole + 1).saturating_sub(len);
        self.axes.insert(axis, (len, stride));
        self
    }

    /// The length of each axis.
    pub fn shape(&self) -> Shape {
        self.axes.iter().map(|&(len, _)| len).collect()
    }

    /// The stride along `axis` when it is broadcast to `rank` axes, which is 0 where it is repeated.
    #[inline]
    pub fn stride(&self, rank: usize, axis: usize) -> isize {
        let own = (axis + self.axes.len()).checked_sub(rank).and_then(|own| self.axes.get(own));
        own.filter(|&&(len, _)| len > 1).map_or(0, |&(_, stride)| stride)
    }

    /// Whether it rises in memory without gaps, when its axes are taken in `order`.
    pub fn is_dense(&self, order: &[usize]) -> bool {
        let inside = |size, (len, stride)| (len == 1 || stride == size as isize).then(|| size * len);
        order.iter().rev().map(|&axis| self.axes[axis]).try_fold(1, inside).is_some()
    }

    /// From its lowest element to past its highest, counted from the first.
    #[inline]
    fn reach(&self) -> Range<isize> {
        let widen = |reach: Range<isize>, &(len, stride): &(usize, isize)| {
            let distance = len.checked_sub(1)? as isize * stride;
            Some(reach.start + distance.min(0)..reach.end + distance.max(0))
        };
        self.axes.iter().try_fold(0..1, widen).unwrap_or(0..0)
    }
}

impl Placed<'_> {
    /// How `operand` lies to this result. Two views that interleave count as [`Overlap::Partial`].
    pub fn overlap(self, operand: Placed) -> Overlap {
        let [own, other] = [self, operand].map(|Placed { view, address, bytes }| {
            let at = |index: isize| address.wrapping_add_signed(index * bytes as isize);
            at(view.reach().start)..at(view.reach().end)
        });
        let rank = self.view.axes.len();
        let is_same = (self.address, self.bytes) == (operand.address, operand.bytes)
            && (0..rank).all(|axis| self.view.stride(rank, axis) == operand.view.stride(rank, axis));
        match own.start.max(other.start) < own.end.min(other.end) {
            false => Overlap::Apart,
            true if is_same => Overlap::Same,
            true => Overlap::Partial,
        }
    }
}

/// Widens `shape` by NumPy's rules to take in `other`, or returns false.
#[inline]
pub fn broadcast(shape: &mut Shape, other: &[usize]) -> bool {
    while shape.len() < other.len() {
        shape.insert(0, 1);
    }
    shape.iter_mut().rev().zip(other.iter().rev()).all(|(len, &other)| {
        *len = if *len == 1 { other } else { *len };
        other == 1 || other == *len
    })
}

/// The axes from the outermost in memory to the innermost. As in NumPy, an axis moves inward past another if all the
/// views that move along both agree.
pub fn memory_order<'a>(rank: usize, views: impl Iterator<Item = &'a View> + Clone) -> Shape {
    let mut axes: Shape = (0..rank).collect();
    for from in (0..rank.saturating_sub(1)).rev() {
        let mut to = from;
        for next in from + 1..rank {
            let strides = views.clone().map(|view| [from, next].map(|k| view.stride(rank, axes[k]).abs()));
            let votes = strides.filter(|pair| !pair.contains(&0)).map(|[moving, other]| moving < other);
            match votes.reduce(|all, vote| all && vote) {
                Some(true) => to = next,
                Some(false) => break,
                None => {}
            }
        }
        axes[from..=to].rotate_left(1);
    }
    axes
}
