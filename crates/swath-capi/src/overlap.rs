//! Refuses arguments that are written to and share memory with others.
//!
//! Two views may interleave and share nothing, as two columns of a matrix do, or its left and right halves. That shows in
//! their addresses modulo a stride. With rows of 40 bytes:
//!
//! ```text
//! left     bytes  0..16 of each row
//! right    bytes 16..40 of each row
//! ```

use crate::{boundary::Result, error::swath_error};
use smallvec::SmallVec;
use std::{ffi::c_void, ops::Range};
use swath::Parameter;

pub(crate) type PerAxis<T> = SmallVec<[T; 4]>;

/// A slice, a row or a view.
pub(crate) struct Lent<'a> {
    pub parameter: &'a Parameter,
    pub data: *mut c_void,
    pub shape: &'a [usize],
    pub strides: Steps<'a>,
}

pub(crate) enum Steps<'a> {
    Given(&'a [isize]),
    RowMajor(PerAxis<isize>),
}

/// `all` are valid views, so none is larger than memory.
pub(crate) fn check(all: &[Lent]) -> Result<()> {
    if all.len() < 2 || !all.iter().any(Lent::is_mutable) {
        return Ok(());
    }
    let mut sorted = SmallVec::<[_; 8]>::new();
    for lent in all.iter().filter(|lent| !lent.shape.contains(&0)) {
        sorted.push((lent.span(|_| true), lent));
    }
    sorted.sort_unstable_by_key(|(span, _)| span.start);
    // How far the earlier ones reach: those that are written to, and all. Only one that starts before that is compared.
    let (mut written_end, mut end) = (i128::MIN, i128::MIN);
    for (index, (span, next)) in sorted.iter().enumerate() {
        if span.start < if next.is_mutable() { end } else { written_end } {
            let meets = |(earlier, other): &&(Range<i128>, &Lent)| {
                span.start < earlier.end && (next.is_mutable() || other.is_mutable()) && !other.interleaves(next)
            };
            if let Some((_, other)) = sorted[..index].iter().find(meets) {
                return Err(clash(next, other));
            }
        }
        end = end.max(span.end);
        written_end = if next.is_mutable() { written_end.max(span.end) } else { written_end };
    }
    Ok(())
}

fn clash(a: &Lent, b: &Lent) -> Box<swath_error> {
    let [written, other] = if a.is_mutable() { [a, b] } else { [b, a] }.map(|lent| lent.parameter.name());
    swath_error::usage(match std::ptr::eq(a.parameter, b.parameter) {
        true => format!("`{written}` is written to, so its rows must not overlap"),
        false => format!("`{written}` is written to, so it must not overlap `{other}`"),
    })
}

impl Lent<'_> {
    pub fn strides(&self) -> &[isize] {
        match &self.strides {
            Steps::Given(strides) => strides,
            Steps::RowMajor(strides) => strides,
        }
    }

    fn is_mutable(&self) -> bool {
        self.parameter.ty().is_mutable()
    }

    /// The extent, and the stride in bytes, of each axis that has several elements.
    fn axes(&self) -> impl Iterator<Item = (i128, i128)> {
        let (axes, size) = (self.shape.iter().zip(self.strides()), self.parameter.item().size() as i128);
        axes.filter(|axis| *axis.0 > 1).map(move |(&extent, &stride)| (extent as i128, stride as i128 * size))
    }

    /// The addresses that it reaches by the axes whose stride `counts`.
    fn span(&self, counts: impl Fn(i128) -> bool) -> Range<i128> {
        let first = self.data.addr() as i128;
        let mut span = first..first + self.parameter.item().size() as i128;
        for (extent, stride) in self.axes().filter(|&(_, stride)| counts(stride)) {
            *if stride < 0 { &mut span.start } else { &mut span.end } += (extent - 1) * stride;
        }
        span
    }

    /// Whether the two lie apart modulo one of their strides.
    fn interleaves(&self, other: &Lent) -> bool {
        let mut periods = self.axes().chain(other.axes()).map(|(_, stride)| stride.abs()).filter(|&period| period > 0);
        periods.any(|period| {
            let [a, b] = [self, other].map(|lent| lent.span(|stride| stride % period != 0));
            let distance = (b.start - a.start).rem_euclid(period);
            a.end - a.start <= distance && distance + (b.end - b.start) <= period
        })
    }
}
