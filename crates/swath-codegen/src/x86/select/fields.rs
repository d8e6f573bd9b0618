//! `bzhi` and `bextr`. They read eight bits of a count, and one that is too large does not wrap, so their portable
//! meaning has a `select`.

use super::Selector;
use crate::machine::{Kind, Reg};
use crate::x86::inst::Plain;
use crate::x86::scalar_table::*;
use swath_ir::{Op, Type, Value};
use swath_target::Feature::{Bmi1, Bmi2};

impl Selector<'_, '_> {
    /// One instruction for the low bits of a value, or of a value shifted right.
    pub(super) fn bit_field(&mut self, value: Value) -> Option<Plain> {
        let (function, size) = (self.function, self.bytes(value));
        if size < 4 || !matches!(function.op(value), Op::Select | Op::And) {
            return None;
        }
        // if n < bits { x & ((1 << n) - 1) } else { x }
        if let Some((length, masked, x)) = self.under_guard(value) {
            let [a, b] = function.matches(masked, Op::And)?;
            let count = self.low_mask(if a == x { b } else { a }).filter(|_| a == x || b == x)?;
            if self.unextended(count) != length {
                return None;
            }
            if let Some((inner, start)) = self.guarded_shift(x) {
                let length = self.reg(length);
                let length = self.compute(Kind::GENERAL, Plain::unary(SHL_IMM, 4, length).imm(8));
                return Some(self.extract_field(inner, start, length));
            }
            return self.has(Bmi2).then(|| Plain::binary(BZHI, size, self.reg(length), self.operand(x, BZHI, size)));
        }
        let [x, mask] = function.matches(value, Op::And)?;
        let mask = function.constant(mask).filter(|mask| mask.wrapping_add(1).is_power_of_two())?;
        let length = u64::from(mask.count_ones()) << 8;
        if let Some((inner, start)) = self.guarded_shift(x) {
            let length = self.integer(length);
            return Some(self.extract_field(inner, start, length));
        }
        // (x >> c) & m, where no immediate can hold `m`
        let [inner, start] = function.matches(x, Op::ShrU)?;
        let start =
            function.constant(start).filter(|_| mask > u32::MAX.into() && self.has(Bmi1) && self.is_only_use(x))?;
        Some(Plain::binary(BEXTR, size, self.integer(length | (start % 64)), self.operand(inner, BEXTR, size)))
    }

    /// `length` is in the second byte of its register, above a zero.
    fn extract_field(&mut self, x: Value, start: Value, length: Reg) -> Plain {
        let (start, size) = (self.reg(start), self.bytes(x));
        let start = self.compute(Kind::GENERAL, Plain::unary(MOVZX_8, 4, start));
        let control = self.compute(Kind::GENERAL, Plain::binary(OR, 4, start, length));
        Plain::binary(BEXTR, size, control, self.operand(x, BEXTR, size))
    }

    /// The `x` and `n` of `if n < bits { x >> n } else { 0 }`, on a target that has `bextr`.
    fn guarded_shift(&self, value: Value) -> Option<(Value, Value)> {
        let (start, shifted, zero) =
            self.under_guard(value).filter(|_| self.has(Bmi1) && self.is_in_this_loop(value))?;
        let [x, count] = self.function.matches(shifted, Op::ShrU)?;
        (self.function.constant(zero) == Some(0) && self.unextended(count) == start).then_some((x, start))
    }

    /// The `n`, `yes` and `no` of `if n < bits { yes } else { no }`, where the test reads just the low byte of `n`.
    fn under_guard(&self, value: Value) -> Option<(Value, Value, Value)> {
        let function = self.function;
        let [test, yes, no] = function.matches(value, Op::Select)?;
        let [tested, bound] = function.matches(test, Op::LtU)?;
        let count = match (function.op(tested), function.args(tested)) {
            _ if function.constant(bound) != Some(function.ty(value).lane_bits().into()) => return None,
            (Op::And, &[count, mask]) if function.constant(mask) == Some(0xff) => count,
            (Op::Narrow, &[count]) if function.ty(tested) == Type::I8 => count,
            _ if function.range(tested).max() <= 0xff => tested,
            _ => return None,
        };
        Some((self.unextended(count), yes, no))
    }

    /// A value with the same low byte as a count.
    fn unextended(&self, mut count: Value) -> Value {
        while let (Op::ExtendU | Op::ExtendS | Op::Narrow, &[inner]) =
            (self.function.op(count), self.function.args(count))
            && self.function.ty(inner).is_int()
        {
            count = inner;
        }
        count
    }
}
