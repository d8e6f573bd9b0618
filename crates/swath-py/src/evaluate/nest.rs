//! From the shapes and strides of the operands to the fewest loops that visit all elements in the order of memory.
//!
//! A broadcast operand has the stride 0, so none is ever expanded. The result has no gaps, and is written in order.

use super::operands::Operand;
use crate::array::Array;
use numpy::PyUntypedArrayMethods;
use smallvec::SmallVec;

/// About how many elements a thread takes at a time. A sum is added up task by task, whatever the number of threads.
const TASK: usize = 1 << 14;
/// A shorter axis does not fill vectors, so a reduction's innermost loop takes another if it can.
const SHORT: usize = 8;

pub type Shape = SmallVec<[usize; 4]>;

/// How a new result is laid out, as in NumPy.
#[derive(Clone, Copy)]
pub enum Order {
    Keep,
    C,
    Fortran,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// Each element gives one of the result.
    Map,
    /// All elements give one number.
    Total,
    /// The innermost loop is along the reduced axis, and gives one element of the result.
    Along,
    /// The innermost loop updates a row of the result, once for each step along the reduced axis.
    Across,
}

pub struct Axis {
    pub len: usize,
    /// For each operand, in elements.
    pub strides: SmallVec<[isize; 6]>,
}

pub struct Nest {
    pub form: Form,
    /// From the outermost to the innermost. There is at least one.
    pub axes: SmallVec<[Axis; 2]>,
    /// The axis that `Along` and `Across` reduce.
    pub reduced: Option<Axis>,
}

/// Widens `shape` by NumPy's rules to take in `other`, or returns false.
pub fn broadcast(shape: &mut Shape, other: &[usize]) -> bool {
    while shape.len() < other.len() {
        shape.insert(0, 1);
    }
    shape.iter_mut().rev().zip(other.iter().rev()).all(|(len, &other)| {
        *len = if *len == 1 { other } else { *len };
        other == 1 || other == *len
    })
}

/// The stride in bytes that `array` has along `axis` when it is broadcast to `rank` dimensions.
pub fn stride(array: &Array<'_>, rank: usize, axis: usize) -> isize {
    let own = (axis + array.ndim()).checked_sub(rank);
    own.filter(|&own| array.shape()[own] > 1).map_or(0, |own| array.strides()[own])
}

/// The axes from the outermost to the innermost.
pub fn axis_order<'a, 'py: 'a>(
    order: Order,
    rank: usize,
    arrays: impl Iterator<Item = &'a Array<'py>> + Clone,
) -> Shape {
    let mut axes: Shape = (0..rank).collect();
    match order {
        Order::Fortran => axes.reverse(),
        Order::Any if arrays.clone().all(|array| array.is_fortran_contiguous()) => axes.reverse(),
        Order::C | Order::Any => {}
        // As in NumPy, an axis moves inward past another if all the arrays that move along both agree.
        Order::Keep => {
            for from in (0..rank.saturating_sub(1)).rev() {
                let mut to = from;
                for next in from + 1..rank {
                    let strides = arrays.clone().map(|array| [from, next].map(|k| stride(array, rank, axes[k]).abs()));
                    let votes = strides.filter(|pair| !pair.contains(&0)).map(|[moving, other]| moving < other);
                    match votes.reduce(|all, vote| all && vote) {
                        Some(true) => to = next,
                        Some(false) => break,
                        None => {}
                    }
                }
                axes[from..=to].rotate_left(1);
            }
        }
    }
    axes
}

/// Whether `array` has no gaps, and rises in memory, when its axes are taken in `order`.
pub fn is_dense(array: &Array<'_>, bytes: usize, order: &[usize]) -> bool {
    let mut expected = bytes;
    order.iter().rev().map(|&axis| (array.shape()[axis], array.strides()[axis])).all(|(len, stride)| {
        let fits = len == 1 || stride == expected as isize;
        expected *= len;
        fits
    })
}

impl Nest {
    /// `reduction` is `Some(None)` if all axes are reduced.
    pub fn new(shape: &[usize], order: &[usize], operands: &[Operand<'_>], reduction: Option<Option<usize>>) -> Nest {
        let axis = |k: usize| {
            let step = |operand: &Operand| stride(&operand.array, shape.len(), k) >> operand.dtype.bytes().ilog2();
            Axis { len: shape[k], strides: operands.iter().map(step).collect() }
        };
        let mut axes = SmallVec::<[Axis; 2]>::new();
        for inner in order.iter().filter(|&&k| shape[k] != 1 && reduction != Some(Some(k))).map(|&k| axis(k)) {
            match axes.last_mut() {
                Some(outer) if outer.continues(&inner) => *outer = Axis { len: outer.len * inner.len, ..inner },
                _ => axes.push(inner),
            }
        }
        let innermost = order.iter().rfind(|&&k| shape[k] != 1);
        let (form, reduced) = match (reduction, axes.last()) {
            (None, _) => (Form::Map, None),
            (Some(None), _) => (Form::Total, None),
            (Some(Some(k)), None) => {
                axes.push(axis(k));
                (Form::Total, None)
            }
            (Some(Some(k)), Some(row)) => {
                let is_along = row.len < SHORT || (innermost == Some(&k) && shape[k] >= SHORT);
                (if is_along { Form::Along } else { Form::Across }, Some(axis(k)))
            }
        };
        if axes.is_empty() {
            axes.push(Axis { len: 1, strides: SmallVec::from_elem(0, operands.len()) });
        }
        Nest { form, axes, reduced }
    }

    /// The axis of the innermost loop.
    pub fn innermost(&self) -> &Axis {
        self.reduced.as_ref().filter(|_| self.form == Form::Along).unwrap_or(&self.axes[self.axes.len() - 1])
    }

    /// How many positions `axes` have.
    pub fn positions(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    /// How many of the positions make a task.
    pub fn task_size(&self) -> usize {
        let size = TASK / self.reduced.as_ref().map_or(1, |axis| axis.len.max(1));
        // The part of a row that is updated again and again should be long enough to stream, and stay in the cache.
        if self.form == Form::Across { size.clamp(512, 2048) } else { size.max(1) }
    }
}

impl Axis {
    /// Whether a step along this axis goes on where `inner` ends, in every operand.
    fn continues(&self, inner: &Axis) -> bool {
        self.strides.iter().zip(&inner.strides).all(|(&outer, &step)| outer == step * inner.len as isize)
    }
}
