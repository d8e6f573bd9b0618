//! Reads a check as `index < length`, in each of the ways that the builder spells that.

use swath_ir::{Function, Op, TrapKind, Value};

/// A check that `index + offset` is below `length`, or at most `length` if it `is_inclusive`. The sum wraps.
#[derive(Clone, Copy, Debug)]
pub struct LimitCheck {
    pub index: Option<Value>,
    pub offset: i64,
    pub length: Value,
    pub is_inclusive: bool,
}

/// Offsets that are larger than this could wrap all the way around.
pub const MAX_OFFSET: i64 = 1 << 24;

impl LimitCheck {
    pub fn of(source: &Function, check: Value) -> Option<LimitCheck> {
        let condition = source.checked(check)?;
        let (index, length, is_inclusive) = match (source.op(condition), source.args(condition)) {
            (op @ (Op::LtU | Op::LeU), &[index, length]) => (index, length, op == Op::LeU),
            (Op::Ne, &[length, zero]) if source.constant(zero) == Some(0) => (zero, length, false),
            _ => return None,
        };
        let (index, offset) = source.split_constant(index);
        let is_small = offset.unsigned_abs() < MAX_OFFSET as u64 && (index.is_some() || offset >= 0);
        let applies =
            is_small && source[check].trap_kind() == TrapKind::OutOfRange && source.ty(length) == source.usize;
        applies.then_some(LimitCheck { index, offset, length, is_inclusive })
    }

    pub fn test(self) -> Op {
        if self.is_inclusive { Op::LeU } else { Op::LtU }
    }
}
