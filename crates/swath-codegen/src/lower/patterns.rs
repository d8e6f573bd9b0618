//! Questions about values that selection asks for every instruction set.

use super::{Lowering, Machine};
use crate::machine::{Class, Kind};
use swath_ir::{Op, Rule, Type, Value};

impl<M: Machine> Lowering<'_, '_, M> {
    pub fn kind_of(&self, value: Value) -> Kind {
        M::kind(self.function.ty(value))
    }

    /// Whether `value` is an integer that takes two general registers.
    pub fn is_pair(&self, value: Value) -> bool {
        M::WORD.bytes < 8 && self.function.ty(value) == Type::I64
    }

    /// The size of `value` in memory.
    pub fn bytes(&self, value: Value) -> u32 {
        let ty = self.function.ty(value);
        if ty.is_pointer() { M::WORD.bytes.into() } else { ty.bits().div_ceil(8) }
    }

    /// The kind of `value`, with its size in memory.
    pub fn exact_kind(&self, value: Value) -> Kind {
        Kind { bytes: self.bytes(value) as u8, ..self.kind_of(value) }
    }

    /// The size of the instructions that compute an integer: a narrow one is computed in 32 bits.
    pub fn size(&self, value: Value) -> u32 {
        self.bytes(value).max(4)
    }

    /// A scalar constant, if it is the sign extension of 32 bits.
    pub fn immediate(&self, value: Value) -> Option<i32> {
        let (bits, ty) = (self.function.constant(value)?, self.function.ty(value));
        i32::try_from(if ty.is_bool() { bits as i64 } else { ty.elem().signed(bits) }).ok()
    }

    /// The operand of a conversion that leaves its register as it is. `is_zero_extended` tells that of an operand.
    #[inline]
    pub fn same_register(&self, value: Value, is_zero_extended: impl Fn(Value) -> bool) -> Option<Value> {
        let function = self.function;
        if matches!(function.op(value), Op::Retype | Op::AtAddress) {
            return Some(function.arg(value, 0));
        }
        let (Op::Bitcast | Op::Recast | Op::Narrow | Op::ExtendU) = function.op(value) else { return None };
        let operand = function.arg(value, 0);
        let class = M::kind(function.ty(value)).class;
        let is_same = match function.op(value) {
            Op::Bitcast | Op::Recast => class == M::kind(function.ty(operand)).class,
            Op::Narrow => class == Class::General,
            _ => class == Class::General && is_zero_extended(operand),
        };
        is_same.then_some(operand)
    }

    /// Whether the instructions for a scalar `bool` leave it in the flags.
    pub fn sets_flags(&self, value: Value) -> bool {
        matches!(self.function.op(value).rule(), Rule::Test(..))
    }

    /// Whether the instruction being selected should make a test again, rather than take its result from a register.
    pub fn repeats_test(&self, test: Value) -> bool {
        // In a loop, these take no more registers or instructions than keeping the result would.
        let is_cheap = || {
            matches!(self.function.op(test), Op::Eq | Op::Ne | Op::LtS | Op::LtU | Op::LeS | Op::LeU)
                && self.function.args(test).iter().any(|&operand| self.immediate(operand).is_some())
        };
        self.sets_flags(test) && (self.is_in_this_loop(test) || is_cheap())
    }

    /// `value` without the `!`s around it, and whether their number is odd.
    pub fn without_complements(&self, mut value: Value) -> (Value, bool) {
        let mut is_inverted = false;
        while let Some(inner) = self.function.complemented(value) {
            (value, is_inverted) = (inner, !is_inverted);
        }
        (value, is_inverted)
    }

    /// The operands of `value`, if it is an `op` that only the instruction being selected needs.
    pub fn foldable<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.function.matches(value, op).filter(|_| self.is_only_use(value))
    }

    /// The `read` that gives the bytes of `value`, if the instruction being selected may do it.
    #[inline]
    pub fn sinkable_read(&self, value: Value) -> Option<Value> {
        if self.fact(value).comes_from_memory { self.sinkable_source(value) } else { None }
    }

    #[inline(never)]
    fn sinkable_source(&self, value: Value) -> Option<Value> {
        let read = self.foldable(value, Op::Bitcast).map_or(value, |[operand]| operand);
        let is_plain = self.function.op(read) == Op::Read && !self.function.ty(read).is_bool();
        (is_plain && self.can_sink(read)).then_some(read)
    }

    /// The operands of a `mul_add` without their negations, and whether the product and the addend are negated.
    pub fn without_negations(&self, mut operands: [Value; 3]) -> ([Value; 3], [bool; 2]) {
        let mut is_negated = [false; 3];
        for (operand, is_negated) in operands.iter_mut().zip(&mut is_negated) {
            if let Some([inner]) = self.function.matches(*operand, Op::FNeg).filter(|_| self.is_in_this_loop(*operand))
            {
                (*operand, *is_negated) = (inner, true);
            }
        }
        (operands, [is_negated[0] != is_negated[1], is_negated[2]])
    }

    /// A count that the machine takes modulo `bits`, without a mask that does the same, or an extension that is not
    /// `is_free` for its operand.
    pub fn bare_count(&self, mut count: Value, bits: u32, is_free: impl Fn(Value) -> bool) -> Value {
        loop {
            let keeps = |mask| self.function.constant(mask).is_some_and(|mask| !mask & u64::from(bits - 1) == 0);
            count = match (self.function.op(count), self.function.args(count)) {
                (Op::And, &[inner, mask]) if keeps(mask) => inner,
                (Op::ExtendU | Op::ExtendS, &[inner]) if self.function.ty(inner).is_int() && !is_free(inner) => inner,
                _ => return count,
            };
        }
    }

    /// The `x` of `0 - x`.
    pub fn negated(&self, value: Value) -> Option<Value> {
        let [zero, x] = self.function.matches(value, Op::Sub)?;
        (self.function.constant(zero) == Some(0)).then_some(x)
    }
}
