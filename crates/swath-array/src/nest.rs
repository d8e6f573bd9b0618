//! From the views of one call to the fewest loops that visit their elements, and to the kernel that can run those.
//!
//! ```text
//! shape [5, 6, 7], strides [42, 7, 1] and [0, 0, 1]       axes:  30 by (7, 0), and 7 by (1, 1)
//!                                                         plan:   ? by (7, 0), and 7 by (1, 1)        sizes: [30]
//! ```
//!
//! The plan has the numbers that make better code as constants. The others are passed, so a kernel serves many shapes.

use crate::loops::{Axis, Loops, MOST_BLOCK_TOTALS, MOST_BLOCKS, Order, Schedule};
use crate::view::View;
use smallvec::SmallVec;
use swath::builder::{Builder, Ty, Val};
use swath::{Result, Scalar, Threads};

/// For fewer operations a kernel has no parallel loop, and so compiles sooner.
const FEWEST_THREADED: usize = 1 << 16;
/// Threads share an axis of this length evenly. A shorter one is passed over if each step has `ENOUGH_INSIDE` elements.
const LONG: usize = 16;
const ENOUGH_INSIDE: usize = 1 << 19;
/// Rows up to this long get a kernel for their length, which can work on several rows at once.
const NARROW: usize = 8;
/// Loads and shuffles can follow a constant stride up to this.
const SHUFFLED: isize = 4;
/// The fewest elements in a block of a regrouped fold.
const BLOCK: usize = 1 << 14;
/// The sizes of a row of totals. The last stays in the first-level cache, and wider rows are cut into strips.
const CAPACITIES: [usize; 3] = [64, 512, 4096];
/// A narrower strip is too short for the prefetcher.
const NARROWEST_STRIP: usize = 512;
/// In a plan, it stands for the next of the sizes.
const PASSED: i8 = i8::MIN;

/// What a nest does with its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Each gives one element of the result.
    Map,
    /// They are folded along the axes whose bits are set, which the result lacks.
    Fold(u64, Order),
    /// Each running total along this axis is stored. The order is `Forward` or `Backward`.
    Scan(usize, Order),
}

/// The loops of one call.
#[derive(Clone, Debug)]
pub struct Nest {
    /// What decides the kernel.
    pub plan: Plan,
    /// The argument for the parameter that [`Plan::declare`] adds.
    pub sizes: SmallVec<[usize; 12]>,
    /// How many elements the result has.
    pub results: usize,
}

/// All of a nest that is fixed in its kernel. It belongs in the kernel's key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    schedule: Schedule,
    views: usize,
    /// The block length and the strip width, each view's offset, and for each axis whether it is folded, its length and
    /// each view's stride.
    numbers: SmallVec<[i8; 32]>,
}

/// One or more neighbouring axes, which have the strides of the innermost.
#[derive(Clone, Copy)]
struct Merged {
    len: usize,
    innermost: usize,
    is_folded: bool,
}

impl Nest {
    /// The nest over `shape`, to which all `views` can be broadcast. Its loops follow `order`, which lists all axes from
    /// the outermost on, and so does the result, which has no gaps. An element takes about `operations` steps.
    pub fn new(shape: &[usize], order: &[usize], views: &[View], work: Work, operations: usize) -> Nest {
        let (folded, fold_order) = match work {
            Work::Map => (0, Order::Forward),
            Work::Fold(axes, order) => (axes, order),
            Work::Scan(axis, order) => (1 << axis, order),
        };
        let axes = merge(shape, order, views, folded);
        let is_large = count(&axes).saturating_mul(operations) >= FEWEST_THREADED;
        let (schedule, block, strip) = schedule(&axes, matches!(work, Work::Scan(..)), fold_order, is_large);

        let plan = Plan { schedule, views: views.len(), numbers: SmallVec::new() };
        let results = axes.iter().filter(|axis| !axis.is_folded || schedule.is_scan).map(|axis| axis.len).product();
        let mut nest = Nest { plan, sizes: SmallVec::new(), results };
        nest.push(block as isize, block == 0);
        nest.push(strip as isize, strip == 0);
        views.iter().for_each(|view| nest.push(view.offset as isize, view.offset == 0));
        let row = narrow_row(&axes);
        for (place, axis) in axes.iter().enumerate() {
            let is_last = place + 1 == axes.len();
            nest.push(axis.is_folded.into(), true);
            nest.push(axis.len as isize, is_last && row.is_some());
            for stride in views.iter().map(|view| view.stride(shape.len(), axis.innermost)) {
                let most = if is_last { SHUFFLED } else { 1 };
                nest.push(stride, (-1..=most).contains(&stride) || row == Some(stride as usize));
            }
        }
        nest
    }

    #[inline(always)]
    fn push(&mut self, number: isize, is_constant: bool) {
        self.plan.numbers.push(if is_constant { number as i8 } else { PASSED });
        if !is_constant {
            self.sizes.push(number as usize);
        }
    }
}

impl Plan {
    /// Adds the parameter `sizes: &[usize]` to a function, and gives the loops over those sizes.
    pub fn declare(&self, b: &mut Builder) -> Result<Loops> {
        let (sizes, mut passed) = (b.parameter("sizes", Ty::slice(Scalar::Usize))?, 0usize..);
        let value = |&number: &i8| match number {
            PASSED => b.read(sizes, passed.next().expect("it has no end")),
            _ => b.constant(number as usize),
        };
        let values = self.numbers.iter().map(value).collect::<Result<Vec<Val>>>()?;
        let head = 2 + self.views;
        let (mut axes, mut inside, zero) = (Vec::new(), b.constant(1usize)?, b.constant(0usize)?);
        for (values, numbers) in values[head..].chunks(head).zip(self.numbers[head..].chunks(head)).rev() {
            let (is_folded, len) = (numbers[0] == 1, values[1]);
            let is_in_result = !is_folded || self.schedule.is_scan;
            let result_stride = if is_in_result { inside } else { zero };
            axes.insert(0, Axis { len, is_folded, result_stride, strides: values[2..].to_vec() });
            inside = if is_in_result { b.mul(inside, len)? } else { inside };
        }
        let (block, strip) = (values[0], (self.numbers[1] == PASSED).then_some(values[1]));
        Ok(Loops {
            axes,
            result_offset: zero,
            offsets: values[2..head].to_vec(),
            schedule: self.schedule,
            block,
            strip,
        })
    }
}

/// How many of `length` items of `width` elements make a block, in a regrouped fold along one axis. An interpreter that
/// is to give a kernel's bits folds each block by itself, and then their totals from the left.
pub fn block_length(length: usize, width: usize) -> usize {
    block_of(length, width, width)
}

/// For an axis each of whose steps has `inside` elements, which go to `width` totals.
fn block_of(length: usize, inside: usize, width: usize) -> usize {
    if length.saturating_mul(inside) <= BLOCK || length < LONG && width > 1 || width >= 2 * NARROWEST_STRIP {
        return length;
    }
    let most = if width > 1 { MOST_BLOCK_TOTALS / width } else { MOST_BLOCKS };
    // The totals of many narrow blocks would cost as much as the blocks.
    let fewest = if width > 1 { 4 * BLOCK } else { BLOCK };
    fewest.div_ceil(inside).max(length.div_ceil(most)).min(length)
}

/// Drops the axes of length 1, and joins those where a step along the outer goes on where the inner ends.
#[inline]
fn merge(shape: &[usize], order: &[usize], views: &[View], folded: u64) -> SmallVec<[Merged; 4]> {
    let (mut axes, rank) = (SmallVec::<[Merged; 4]>::new(), shape.len());
    for &axis in order.iter().filter(|&&axis| shape[axis] != 1) {
        let inner = Merged { len: shape[axis], innermost: axis, is_folded: folded >> axis & 1 == 1 };
        let continues =
            |outer: usize, view: &View| view.stride(rank, outer) == view.stride(rank, axis) * inner.len as isize;
        match axes.last_mut() {
            Some(outer)
                if outer.is_folded == inner.is_folded && views.iter().all(|v| continues(outer.innermost, v)) =>
            {
                *outer = Merged { len: outer.len * inner.len, ..inner }
            }
            _ => axes.push(inner),
        }
    }
    if folded != 0 && !axes.iter().any(|axis| axis.is_folded) {
        axes.push(Merged { len: 1, innermost: folded.trailing_zeros() as usize, is_folded: true });
    }
    axes
}

/// Also gives the length of a block and the width of a strip, or 0 where there are none.
#[inline]
fn schedule(axes: &[Merged], is_scan: bool, order: Order, is_large: bool) -> (Schedule, usize, usize) {
    let mut schedule = Schedule { is_scan, order, ..Schedule::default() };
    let (mut kept, mut folded) = (SmallVec::<[Merged; 4]>::new(), SmallVec::<[Merged; 4]>::new());
    axes.iter().for_each(|&axis| if axis.is_folded { folded.push(axis) } else { kept.push(axis) });
    // With few rows, each column's total is better kept in a register.
    let has_rows = !folded.is_empty() && (is_scan || count(&folded) >= LONG);
    let mut width = 1;
    if let Some(row) = axes.last().filter(|row| !row.is_folded && has_rows) {
        let capacity = CAPACITIES.into_iter().find(|&capacity| capacity >= row.len).unwrap_or(CAPACITIES[2]);
        (schedule.totals, width) = (Some(narrow_row(axes).unwrap_or(capacity)), row.len);
        kept.pop();
    }
    let mut block = 0;
    if let (Order::Regrouped | Order::Dealt, Some(place), true) = (order, shared_axis(&folded, width), has_rows) {
        let length = block_of(folded[place].len, count(&folded[place + 1..]) * width, width);
        if length < folded[place].len {
            (schedule.blocks, block) = (Some(place), length);
        }
    }
    let (cell, is_wide) = (count(&folded).saturating_mul(width), width >= 2 * NARROWEST_STRIP);
    if block > 0 || is_wide {
        kept.push(Merged { len: cell, innermost: 0, is_folded: true });
    }
    schedule.threads = shared_axis(&kept, if block > 0 || is_wide { 1 } else { cell }).filter(|_| is_large);
    let sharers = if schedule.threads == kept.len().checked_sub(1) { Threads::default_count() } else { 1 };
    let strip = width.div_ceil(sharers).next_multiple_of(64).clamp(NARROWEST_STRIP, CAPACITIES[2]);
    (schedule, block, if is_wide { strip } else { 0 })
}

/// The axis that threads should share, when each position of `axes` has `inside` elements.
fn shared_axis(axes: &[Merged], inside: usize) -> Option<usize> {
    let is_best = |&place: &usize| {
        let step = count(&axes[place + 1..]).saturating_mul(inside);
        axes[place].len >= LONG || step < ENOUGH_INSIDE || place + 1 == axes.len()
    };
    (0..axes.len()).find(is_best)
}

/// The length of the innermost axis, if it is short and there are enough such rows to repay a kernel.
#[inline]
fn narrow_row(axes: &[Merged]) -> Option<usize> {
    let (row, outer) = axes.split_last()?;
    ((1..=NARROW).contains(&row.len) && count(outer) > NARROW).then_some(row.len)
}

#[inline]
fn count(axes: &[Merged]) -> usize {
    axes.iter().fold(1, |count, axis| count.saturating_mul(axis.len))
}
