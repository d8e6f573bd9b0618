//! The parts of an address, for the addressing modes to take.

use super::{Lowering, Machine};
use swath_ir::{Op, Value};

/// Leaves room in 32 bits for the frame's size, or for the distance to the constant data.
pub const MAX_DISPLACEMENT: i64 = 1 << 29;

/// `value * scale + displacement`, where `value` may be `Value::NONE`.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub scale: i64,
    pub displacement: i64,
}

impl<M: Machine> Lowering<'_, '_, M> {
    /// The element `index` behind `pointer`, as a pointer and a count of bytes whose scale passes `allows`.
    pub fn split_address(&self, mut pointer: Value, index: Value, allows: fn(i64) -> bool) -> (Value, Term) {
        let function = self.function;
        let scale = i64::from(function.ty(pointer).elem().bytes());
        let mut term = self.term(Term { value: index, scale, displacement: 0 }, allows);
        while let Some([base, count]) = function.matches(pointer, Op::Offset) {
            let inner = self.term(Term { value: count, scale, displacement: term.displacement }, allows);
            // A frame's array or a table takes no register of its own.
            let is_fixed = matches!(function.op(base), Op::Alloca | Op::Address);
            term = match (inner.value, term.value) {
                (Value::NONE, _) if self.is_only_use(pointer) || is_fixed || self.is_in_this_loop(pointer) => {
                    Term { displacement: inner.displacement, ..term }
                }
                (_, Value::NONE) if self.is_only_use(pointer) => inner,
                _ => break,
            };
            pointer = base;
        }
        (pointer, term)
    }

    /// Moves what it can of the value into the scale and the displacement. All of it wraps alike, at the value's width.
    pub fn term(&self, mut term: Term, allows: fn(i64) -> bool) -> Term {
        let function = self.function;
        loop {
            let (op, value) = (function.op(term.value), term.value);
            let (constant, rest) = match (op, function.args(value)) {
                (Op::Const, _) => (self.immediate(value), Value::NONE),
                (Op::Sub, &[first, rest]) if function.is_constant(first) => (self.immediate(first), rest),
                (Op::Add | Op::Sub | Op::Shl | Op::Mul, &[rest, last]) => (self.immediate(last), rest),
                _ => return term,
            };
            let Some(constant) = constant.map(i64::from) else { return term };
            let (scale, displacement) = match op {
                Op::Sub if rest == function.arg(value, 1) => (-term.scale, term.displacement + constant * term.scale),
                Op::Sub => (term.scale, term.displacement - constant * term.scale),
                Op::Shl if (0..16).contains(&constant) => (term.scale << constant, term.displacement),
                Op::Shl => return term,
                Op::Mul => (term.scale * constant, term.displacement),
                _ => (term.scale, term.displacement + constant * term.scale),
            };
            if !allows(scale) || scale.abs().max(displacement.abs()) > MAX_DISPLACEMENT {
                return term;
            }
            term = Term { value: rest, scale, displacement };
            if rest == Value::NONE {
                return term;
            }
        }
    }
}
