//! Shows that a strided iterator lasts as long as the one that it is zipped with.
//!
//! ```text
//! row.iter().zip(b[j..].iter().step_by(n))      runs min(row.len(), (b.len() - j - 1) / n + 1) times
//! ```
//!
//! That is `row.len()` for every `j`, on condition that `b.len() - j > (row.len() - 1) * n`. The loop then has one range
//! throughout its nest, and can be moved.

use super::Bounds;
use crate::analysis::{Affine, Length};
use swath_ir::{Function, Op::*, Value};

impl Bounds<'_, '_> {
    /// The `end` of the loop at `level`, and a value from before the nest that new conditions make it equal to.
    pub fn fix_end(&mut self, level: usize) -> Option<[Value; 2]> {
        let (nest, source) = (self.nest, self.nest.source);
        let parent = nest.loops[level].parent.filter(|_| nest.counter(level).is_some() && nest.runs_fully(level));
        let end = source.for_loop(nest.loops[parent.map(|_| level)?].label).end;
        let [x, y] = source.matches(end, MinU)?;
        let [fixed, strided] = if nest.varies(x, 0) { [y, x] } else { [x, y] };
        let (room, step) = steps(source, strided).filter(|_| nest.varies(strided, 0) && !nest.varies(fixed, 0))?;
        self.attempt(|bounds| {
            let room = match Length::of(source, room) {
                Some(length) => bounds.read_length(length, parent, true, true)?,
                None => bounds.read(&[room], parent, true),
            };
            let last = Affine::atom(fixed) + -1;
            let too_much = Affine::from(bounds.limit(end));
            for form in [last.clone(), step.clone() + -1, room.clone() - &(last * &step) + -1, too_much - &room] {
                bounds.require_everywhere(&form, parent, true)?;
            }
            Some([end, fixed])
        })
    }
}

/// The `room` and the `step` in `if room != 0 { (room - 1) / step + 1 } else { 0 }`.
fn steps(source: &Function, count: Value) -> Option<(Value, Affine)> {
    let [has_any, count, _] = source.matches(count, Select)?;
    let (AddSatU | Add, &[quotient, one]) = (source.op(count), source.args(count)) else { return None };
    let (last, step) = match (source.op(quotient), source.args(quotient)) {
        (DivU, &[last, step]) => (last, Affine::of(source, step)),
        (ShrU, &[last, shift]) => (last, Affine::from(1 << source.constant(shift).filter(|&shift| shift < 24)?)),
        _ => return None,
    };
    let ((Some(room), -1), [x, y]) = (source.split_constant(last), source.matches(has_any, Ne)?) else { return None };
    let difference = Affine::of(source, x) - &Affine::of(source, y);
    let tests_room = [1, -1].into_iter().any(|sign| difference.clone() * sign == Affine::of(source, room));
    (tests_room && source.constant(one) == Some(1)).then_some((room, step))
}
