//! Finds the *span* of each counter: its least and its greatest value, as affine forms.
//!
//! | loop | span |
//! | --- | --- |
//! | `for j in i + 1..n` | from `i + 1` to `n - 1` |
//! | `for j in (a..b).rev()`, whose counter counts the iterations | from 0 to `b - a - 1` |
//! | `for j in (0..n).step_by(s)` | from 0 to an atom that stands for the last `j` |

use super::{Bounds, Span};
use crate::analysis::{Affine, Length, Level};
use swath_ir::{ForLoop, Op::*, Value};

impl Bounds<'_, '_> {
    pub(super) fn find_span(&mut self, level: usize) -> Option<Span> {
        let (nest, source) = (self.nest, self.nest.source);
        let (counter, Level { label, parent, is_conditional, .. }) = (nest.counter(level)?, nest.loops[level]);
        let ForLoop { start, end, step, .. } = source.for_loop(label);
        let is_fixed = |value: Value| !nest.varies(value, 0);
        let is_certain = !is_conditional && parent.is_none_or(|parent| nest.runs_fully(parent));
        let low = self.read(&[start], parent, is_certain);
        if low.as_constant().is_none() {
            self.require_fit(&low, start, false, parent, is_certain || is_fixed(start))?;
        }
        let high = match source.constant(step) {
            Some(1) => self.read_end(end, parent, is_certain)? + -1,
            _ if [start, end, step].into_iter().all(is_fixed) => Affine::atom(label),
            _ => return None,
        };
        if high.has(label) {
            self.require(high.clone())?;
        }
        Some(Span { level, counter, low, high })
    }

    /// A form that is no less than the `end` of a loop inside `level`, and equal to it where that loop runs.
    fn read_end(&mut self, end: Value, level: Option<usize>, is_certain: bool) -> Option<Affine> {
        let source = self.nest.source;
        let is_fixed = !self.nest.varies(end, 0);
        let may_test = is_certain || is_fixed;
        if let Some([narrow]) = source.matches(end, ExtendU)
            && let Some(form) = self.attempt(|bounds| bounds.read_end(narrow, level, is_certain))
        {
            return Some(form);
        }
        if let Some(length) = Length::of(source, end)
            && let Some(form) = self.attempt(|bounds| bounds.read_length(length, level, is_certain, may_test))
        {
            return Some(form);
        }
        match (source.op(end), source.args(end)) {
            (AddSatU, &[last, one]) if source.constant(one) == Some(1) => {
                let last = self.read(&[last], level, is_certain);
                self.require_everywhere(&last, level, may_test)?;
                return self.unwrapped(last + 1, end, level);
            }
            _ if is_fixed => {}
            // An inclusive range has one more, if it has any.
            (Select, &[has_any, count, zero]) if source.constant(zero) == Some(0) => {
                let length = Length::of_inclusive(source, has_any, count)?;
                return Some(self.read_length(length, level, is_certain, may_test)? + 1);
            }
            _ => {}
        }
        let form = self.read(&[end], level, is_certain);
        self.require_everywhere(&form, level, may_test)?;
        self.unwrapped(form, end, level)
    }

    /// Keeps the `form` of a narrow `end` within its type. If it wrapped, the loop would be shorter than its span, and
    /// a schedule builds the loop anew from that.
    fn unwrapped(&mut self, form: Affine, end: Value, level: Option<usize>) -> Option<Affine> {
        if self.nest.source.ty(end).lane_bits() < 64 {
            self.require_everywhere(&(form.clone() * -1 + (2 * self.limit(end) - 1)), level, true)?;
        }
        Some(form)
    }

    /// The form `top - bottom`, once conditions make both exact.
    pub(super) fn read_length(
        &mut self,
        length: Length,
        level: Option<usize>,
        is_certain: bool,
        may_test: bool,
    ) -> Option<Affine> {
        let [top, bottom] = [length.top, length.bottom].map(|value| self.read(&[value], level, is_certain));
        self.require_fit(&top, length.top, length.signed, level, may_test)?;
        self.require_fit(&bottom, length.bottom, length.signed, level, may_test)?;
        Some(top - &bottom)
    }
}

/// Narrows each span to the iterations in which the loops inside it run: `j` in `i + 1..n` means `i <= n - 2`.
pub(super) fn narrow_to_nonempty(path: &mut [Span]) {
    for inner in 0..path.len() {
        let room = path[inner].high.clone() - &path[inner].low;
        let Some(span) = path[inner + 1..].iter_mut().find(|span| room.has(span.counter)) else { continue };
        let rest = room.with(span.counter, &Affine::default());
        match room.constant_stride(span.counter) {
            Some(1) if (rest.clone() * -1).gap(&span.low) > Some(0) => span.low = rest * -1,
            Some(-1) if span.high.gap(&rest) > Some(0) => span.high = rest,
            _ => {}
        }
    }
}
