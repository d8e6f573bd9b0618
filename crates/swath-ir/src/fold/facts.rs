//! What the branches and checks on the way here have established.
//!
//! Facts only decide tests. They never shape an instruction that could be moved out from under them.

use crate::{Builder, Op, Type, Value};

#[derive(Default)]
pub(crate) struct Facts {
    stack: Vec<Fact>,
    truths: Vec<Option<bool>>,
}

#[derive(Clone, Copy)]
enum Fact {
    Truth(Value),
    /// `low <= high` or, if strict, `low < high`, unsigned.
    Order {
        low: Value,
        high: Value,
        strict: bool,
    },
}

/// How many of the newest facts a question looks at, which keeps long functions linear.
const WINDOW: usize = 24;

impl Facts {
    pub fn clear(&mut self) {
        self.stack.clear();
        self.truths.clear();
    }

    pub fn len(&self) -> usize {
        self.stack.len()
    }

    pub fn truncate(&mut self, len: usize) {
        for fact in self.stack.drain(len..) {
            if let Fact::Truth(value) = fact {
                self.truths[value.index()] = None;
            }
        }
    }

    pub fn truth(&self, value: Value) -> Option<bool> {
        self.truths.get(value.index()).copied().flatten()
    }

    pub fn order(&mut self, low: Value, high: Value, strict: bool) {
        self.stack.push(Fact::Order { low, high, strict });
    }

    fn orders(&self) -> impl Iterator<Item = (Value, Value, bool)> {
        self.stack.iter().rev().take(WINDOW).filter_map(|fact| match *fact {
            Fact::Order { low, high, strict } => Some((low, high, strict)),
            Fact::Truth(_) => None,
        })
    }
}

impl Builder<'_> {
    /// Whether a condition, or every lane of a mask, is known to hold or known not to.
    pub fn known(&self, condition: Value) -> Option<bool> {
        self.func.constant(condition).map(|lane| lane != 0).or(self.scratch.facts.truth(condition))
    }

    /// Records a condition's value, for the rest of the innermost region.
    pub fn assume(&mut self, condition: Value, holds: bool) {
        self.assume_within(condition, holds, 4);
    }

    fn assume_within(&mut self, condition: Value, holds: bool, depth: u32) {
        if self.folding.is_none() || !self.is_reachable() || depth == 0 || self.known(condition).is_some() {
            return;
        }
        let truths = &mut self.scratch.facts.truths;
        truths.resize(truths.len().max(self.func.value_count()), None);
        truths[condition.index()] = Some(holds);
        self.scratch.facts.stack.push(Fact::Truth(condition));

        let &[a, b] = self.func.args(condition) else { return };
        match (self.func.op(condition), holds) {
            (Op::And, true) | (Op::Or, false) => {
                self.assume_within(a, holds, depth - 1);
                self.assume_within(b, holds, depth - 1);
            }
            (Op::Xor, _) if self.func.constant(b) == Some(1) => self.assume_within(a, !holds, depth - 1),
            (op @ (Op::LtU | Op::LeU), true) => self.scratch.facts.order(a, b, op == Op::LtU),
            (op @ (Op::LtU | Op::LeU), false) => self.scratch.facts.order(b, a, op == Op::LeU),
            (Op::Eq, true) | (Op::Ne, false) => {
                self.scratch.facts.order(a, b, false);
                self.scratch.facts.order(b, a, false);
            }
            (Op::Eq | Op::Ne, _) if self.func.constant(b) == Some(0) => self.scratch.facts.order(b, a, true),
            _ => {}
        }
    }

    pub(super) fn fold_check(&mut self, args: &[Value], cause: u64) -> Value {
        match self.known(args[0]) {
            Some(true) => {}
            Some(false) => _ = self.terminate(Op::Trap, &args[1..], cause),
            None => {
                self.append(Op::Check, Type::VOID, args, cause);
                self.assume(args[0], true);
            }
        }
        Value::NONE
    }

    /// The unsigned bounds of `value` at this place.
    pub(super) fn bounds_here(&self, value: Value) -> (i128, i128) {
        let (mut least, mut most) = self.range(value).bounds(false);
        if self.func.is_constant(value) || !self.ty(value).is_scalar() {
            return (least, most);
        }
        for (low, high, strict) in self.scratch.facts.orders() {
            if low == value {
                most = most.min(self.range(high).bounds(false).1 - i128::from(strict));
            } else if high == value {
                least = least.max(self.range(low).bounds(false).0 + i128::from(strict));
            }
        }
        match self.func.args(value) {
            // A nonzero word has its lowest and its highest set bit inside it.
            &[word] if matches!(self.func.op(value), Op::TrailingZeros | Op::LeadingZeros) && self.is_nonzero(word) => {
                (least, most.min(i128::from(self.ty(value).lane_bits()) - 1))
            }
            _ => (least, most),
        }
    }

    fn is_nonzero(&self, value: Value) -> bool {
        self.scratch.facts.orders().any(|(_, high, strict)| high == value && strict)
    }

    /// Whether `a <= b`, or `a < b` if `strict`, follows from a short chain of facts and of operations that keep order.
    pub(super) fn is_ordered(&self, a: Value, b: Value, strict: bool, depth: u32) -> bool {
        if a == b {
            return !strict;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        let below = |x: Value| self.is_ordered(x, b, strict, depth);
        let follows = match (self.func.op(a), self.func.args(a)) {
            (Op::MinU | Op::And, &[x, y]) => below(x) || below(y),
            (Op::SubSatU | Op::ShrU | Op::DivU, &[x, _]) => below(x),
            (Op::RemU, &[_, y]) if self.range(y).bounds(false).0 > 0 || self.is_nonzero(y) => {
                self.is_ordered(y, b, false, depth)
            }
            // x < b gives x + 1 <= b.
            (Op::Add, &[x, y]) if !strict && self.func.constant(y) == Some(1) => self.is_ordered(x, b, true, depth),
            // x - 1 < x unless x is 0.
            (Op::Add, &[x, y]) if self.func.constant(y) == Some(self.ty(y).elem().ones()) => {
                self.is_nonzero(x) && self.is_ordered(x, b, false, depth)
            }
            (Op::Sub, &[x, y]) => below(x) && self.is_ordered(y, x, false, depth),
            _ => false,
        };
        // a < n gives a <= n - 1.
        let is_last = || {
            !strict
                && matches!(self.func.split_constant(b), (Some(count), -1) if self.is_ordered(a, count, true, depth))
        };
        follows
            || is_last()
            || self.func.matches(b, Op::MaxU).is_some_and(|[x, y]| !strict && (x == a || y == a))
            || self
                .scratch
                .facts
                .orders()
                .any(|(low, high, is_strict)| low == a && self.is_ordered(high, b, strict && !is_strict, depth))
    }
}
