//! Pointers that advance with the counter of an innermost `for`, where no addressing mode could scale the counter.
//!
//! Accesses ask for them while the body is selected, so such a loop records its latch after its body. By then it is also
//! known whether anything else wants the counter. If not, the loop counts down to zero, which needs no comparison.

use super::address::{MAX_DISPLACEMENT, Term};
use super::{Lowering, Machine};
use crate::machine::Reg;
use swath_ir::{Op, Value};

/// In each iteration, `pointer + counter * scale + bias`.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub pointer: Value,
    pub scale: i64,
    pub bias: i64,
    /// The loop's parameter.
    pub reg: Reg,
}

impl<M: Machine> Lowering<'_, '_, M> {
    /// Whether the accesses of a `for` may ask for cursors.
    pub(super) fn takes_cursors(&self, construct: Value) -> bool {
        let function = self.function;
        M::HAS_CURSORS
            && !function.node(construct).hints.cold
            && function.ty(function.arg(construct, 0)) == function.usize
            && self.immediate(function.arg(construct, 2)).is_some_and(|step| step > 0)
            && !function.contains(function.region(construct, 0), &mut |value| {
                matches!(function.op(value), Op::Loop | Op::For | Op::Invoke)
            })
    }

    /// A cursor and a displacement from it that give `pointer + term`. The displacement is a multiple of `alignment`
    /// and is within `reach`.
    pub fn cursor(&mut self, pointer: Value, term: Term, alignment: i64, reach: i64) -> Option<(Reg, i32)> {
        let (function, construct) = (self.function, self.cursor_loop?);
        let step = i64::from(self.immediate(function.arg(construct, 2))?);
        if term.value != function.loop_params(construct)[0]
            || !self.is_invariant(pointer, construct)
            || (term.scale * step).abs() > MAX_DISPLACEMENT
        {
            return None;
        }
        let serves = |cursor: &&Cursor| {
            let distance = term.displacement - cursor.bias;
            (cursor.pointer, cursor.scale) == (pointer, term.scale)
                && distance % alignment == 0
                && distance.abs() < reach
        };
        let cursor = match self.scratch.cursors.iter().find(serves) {
            Some(&cursor) => cursor,
            // More would take the registers of the loop's own values.
            None if 2 * self.scratch.cursors.len() >= self.target.general_registers() as usize => return None,
            None => {
                // Some access should be at the cursor itself, where it can also do the advancing. The walk meets the
                // last copy of an unrolled access first.
                let span = (term.scale * step).abs().max(alignment).min(reach) / alignment * alignment;
                let nearest = (term.displacement + (alignment - 1) / 2).rem_euclid(span.max(alignment));
                let bias = term.displacement - nearest / alignment * alignment;
                let cursor = Cursor { pointer, scale: term.scale, bias, reg: self.temporary(M::WORD) };
                self.scratch.cursors.push(cursor);
                cursor
            }
        };
        Some((cursor.reg, (term.displacement - cursor.bias) as i32))
    }

    /// Whether the instruction being selected stands directly in the body of the loop that takes cursors.
    pub fn is_unconditional(&self) -> bool {
        self.cursor_loop.is_some_and(|construct| self.fact(self.current).depth == self.fact(construct).depth + 1)
    }

    /// Whether `value` is defined before the innermost loop `construct`.
    fn is_invariant(&self, value: Value, construct: Value) -> bool {
        let inst = &self.function[value];
        let definer = if matches!(inst.op, Op::Param | Op::Result) { inst.owner() } else { value };
        definer == Value::NONE
            || (definer != construct && self.fact(definer).loop_depth <= self.fact(construct).loop_depth)
    }
}
