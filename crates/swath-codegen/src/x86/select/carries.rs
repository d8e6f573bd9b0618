//! Sums and differences of two words, and instructions that give both a number and its overflow.
//!
//! The IR spells a 128-bit sum with an explicit carry, and has one value for each result:
//!
//! ```text
//! low   = add a0, b0
//! carry = extend_u (add_overflows_u a0, b0)                add a0, b0
//! high  = add (add a1, b1), carry                          adc a1, b1
//! check not (lt_s (and (xor a1, high), (xor b1, high)), 0)   jo  trap
//! ```
//!
//! The walk meets the last of these first. That one emits the instructions, and takes over the results of the others.

use super::Selector;
use crate::machine::{Cond, Kind, Reg};
use crate::x86::inst::{Inst, Plain, Rm};
use crate::x86::opcode::Opcode;
use crate::x86::registers::cond::{BELOW, LESS, OVERFLOW};
use crate::x86::scalar_table::*;
use swath_ir::{Op, Type, Value};

/// The high word of `a op b`, where `op` is `add` or `sub`.
struct HighWord {
    op: Op,
    lows: [Value; 2],
    /// The second is missing where it was zero.
    highs: (Value, Option<Value>),
    /// The test that gives the carry.
    carry: Value,
}

impl Selector<'_, '_> {
    /// Selects `value` if it is the high word of a sum or a difference, and returns whether it is.
    pub(super) fn select_high_word(&mut self, value: Value) -> bool {
        let Some(word) = self.high_word(value) else { return false };
        let result = self.reg(value);
        self.with_carry(&word, value, result);
        true
    }

    /// Sets the flags from `test`, if it is about numbers of two words.
    pub(super) fn condition_of_two_words(&mut self, test: Value) -> Option<Cond> {
        if !self.is_in_this_loop(test) {
            return None;
        }
        if let Some(([lows, highs], cond)) = self.order_of_two_words(test) {
            let low = self.on_words(CMP, CMP_IMM, lows);
            self.effect(low);
            let high = self.on_words(SBB, SBB_IMM, highs);
            self.compute(Kind::GENERAL, high);
            return Some(cond);
        }
        let (signs, cond) = match self.function.matches(test, Op::LtS)?.map(|side| (side, self.function.constant(side)))
        {
            [(signs, _), (_, Some(0))] => (signs, OVERFLOW),
            [(_, Some(u64::MAX)), (signs, _)] => (signs, !OVERFLOW),
            _ => return None,
        };
        let (high, word) = self.signed_overflow(signs)?;
        let result = self.take_over(high, test).unwrap_or_else(|| self.temporary(Kind::GENERAL));
        self.with_carry(&word, test, result);
        Some(cond)
    }

    pub(super) fn orders_two_words(&self, test: Value) -> bool {
        self.order_of_two_words(test).is_some()
    }

    /// Where the instructions for `user` put `op` of the operands of `test`, which they compute anyway.
    pub(super) fn register_for_result(&mut self, op: Op, test: Value, user: Value) -> Reg {
        /// The front end makes the result just before its test, but a pass may put a little between them.
        const FARTHEST: u32 = 4;
        let (function, operands) = (self.function, self.function.args(test));
        let is_result = |&value: &Value| match function.matches(value, op) {
            Some([a, b]) => operands == [a, b] || (op.commutes() && operands == [b, a]),
            None => false,
        };
        let result = (test.0.saturating_sub(FARTHEST)..test.0).map(Value).find(is_result);
        result.and_then(|result| self.take_over(result, user)).unwrap_or_else(|| self.temporary(Kind::GENERAL))
    }

    /// The intrinsic `x86::div`.
    pub(super) fn divide_two_words(&mut self, value: Value) {
        let [high, low, divisor] = [0, 1, 2].map(|k| self.reg(self.function.arg(value, k)));
        let result = self.reg(value);
        self.emit(Inst::DivideTwoWords { result, high, low, divisor });
    }

    fn with_carry(&mut self, word: &HighWord, user: Value, result: Reg) {
        let [plain, by_immediate, carrying, carrying_immediate] =
            if word.op == Op::Add { [ADD, ADD_IMM, ADC, ADC_IMM] } else { [SUB, SUB_IMM, SBB, SBB_IMM] };
        let low = self.register_for_result(word.op, word.carry, user);
        let first = self.on_words(plain, by_immediate, word.lows);
        let second = match word.highs {
            (a, Some(b)) => self.on_words(carrying, carrying_immediate, [a, b]),
            (a, None) => Plain::unary(carrying_immediate, 8, self.reg(a)),
        };
        self.effect(first.to(low));
        self.effect(second.to(result));
    }

    /// One instruction on two words. The IR names each word twice, for the result and for its carry, so a read with two
    /// uses becomes a memory operand.
    fn on_words(&mut self, plain: Opcode, by_immediate: Opcode, [a, b]: [Value; 2]) -> Plain {
        let function = self.function;
        let is_in_memory = |word: Value| {
            function.op(word) == Op::Read && self.use_count(word) <= 2 && self.is_nearby(word) && !self.is_wanted(word)
        };
        let (a, b) = if plain.commutes && is_in_memory(a) && !function.is_constant(b) { (b, a) } else { (a, b) };
        let rm: Rm = match self.immediate(b) {
            Some(immediate) => return Plain::unary(by_immediate, 8, self.reg(a)).imm(immediate),
            None if is_in_memory(b) => self.address(function.arg(b, 0), function.arg(b, 1)).into(),
            None => self.reg(b).into(),
        };
        Plain::binary(plain, 8, self.reg(a), rm)
    }

    fn high_word(&self, value: Value) -> Option<HighWord> {
        let (function, op) = (self.function, self.function.op(value));
        let (Op::Add | Op::Sub, &[a, b]) = (op, function.args(value)) else { return None };
        let with = |rest: Value, bit: Value| {
            let [carry] = self.foldable(bit, Op::ExtendU)?;
            let lows = self.foldable(carry, if op == Op::Add { Op::AddOverflowsU } else { Op::LtU })?;
            let highs = self.foldable(rest, op).map_or((rest, None), |[a, b]| (a, Some(b)));
            let are_words = [value, lows[0]].iter().all(|&word| function.ty(word) == Type::I64);
            // A comparison alone has a shorter form.
            (are_words && (op == Op::Add || highs.1.is_some())).then_some(HighWord { op, lows, highs, carry })
        };
        with(a, b).or_else(|| with(b, a).filter(|_| op == Op::Add))
    }

    /// The high word that has overflowed if `signs` is negative.
    fn signed_overflow(&self, signs: Value) -> Option<(Value, HighWord)> {
        let function = self.function;
        let [first, second] = function.matches(signs, Op::And)?.map(|side| function.matches::<2>(side, Op::Xor));
        let pairs = [first?, second?];
        pairs.into_iter().flatten().find_map(|high| {
            let word = self.high_word(high)?;
            let (a, b) = (word.highs.0, word.highs.1?);
            let has = |x: Value, y: Value| pairs.contains(&[x, y]) || pairs.contains(&[y, x]);
            let other = if word.op == Op::Add { high } else { a };
            (a != b && has(a, high) && has(b, other)).then_some((high, word))
        })
    }

    /// The low and the high words of `a < b`, which is `select(a1 == b1, a0 < b0, a1 < b1)`, and its test.
    fn order_of_two_words(&self, test: Value) -> Option<([[Value; 2]; 2], Cond)> {
        let function = self.function;
        let [is_tie, is_below, is_less] = function.matches(test, Op::Select)?;
        let ([x, y], lows) = (function.matches(is_tie, Op::Eq)?, function.matches(is_below, Op::LtU)?);
        let highs = function.matches(is_less, Op::LtS).or_else(|| function.matches(is_less, Op::LtU))?;
        let are_words = [lows[0], highs[0]].iter().all(|&word| function.ty(word) == Type::I64);
        let cond = if function.op(is_less) == Op::LtS { LESS } else { BELOW };
        (are_words && (highs == [x, y] || highs == [y, x])).then_some(([lows, highs], cond))
    }
}
