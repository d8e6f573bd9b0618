//! Conditions as flags, for a branch, a conditional instruction or a `bool`.

use super::words::{Half, Word, ZERO};
use super::{Selector, WORD};
use crate::armv7::inst::Plain;
use crate::armv7::registers::cond::*;
use crate::armv7::table::*;
use crate::machine::{Cond, Reg};
use swath_ir::{Op, Op::*, Value};

const SIGN: u32 = 1 << 31;

impl Selector<'_, '_> {
    /// Sets the flags from a scalar `bool`, and returns the test that passes if it is true.
    pub(super) fn condition(&mut self, value: Value) -> Cond {
        let (value, is_inverted) = self.without_complements(value);
        let (op, args) = (self.function.op(value), self.function.args(value));
        let cond = match op {
            _ if !self.repeats_test(value) => {
                self.compare_with_zero(value);
                !EQUAL
            }
            _ if self.function.ty(args[0]).is_float() => self.float_condition(value),
            Eq | Ne | LtS | LtU | LeS | LeU => self.compare(op, args[0], args[1]),
            _ => self.overflow(value, args[0], args[1]),
        };
        if is_inverted { !cond } else { cond }
    }

    pub(super) fn define_truth(&mut self, value: Value, cond: Cond) {
        let inst = self.choose(cond, Word::Constant(1), ZERO);
        self.define(value, inst);
    }

    /// Sets the flags for a `select`, minimum or maximum. Returns the test, and the values if it passes and if not.
    pub(super) fn choice(&mut self, value: Value) -> (Cond, [Value; 2]) {
        match (self.function.op(value), self.function.args(value)) {
            (op, &[a, b]) => {
                let is_less = self.compare(if matches!(op, MinS | MaxS) { LtS } else { LtU }, a, b);
                (is_less, if matches!(op, MinS | MinU) { [a, b] } else { [b, a] })
            }
            (_, args) => (self.condition(args[0]), [args[1], args[2]]),
        }
    }

    pub(super) fn choose(&mut self, cond: Cond, yes: Word, no: Word) -> Plain {
        let (cond, moved, kept) = match (yes, no) {
            (Word::Of(..) | Word::In(_), Word::Constant(_)) => (!cond, no, yes),
            _ => (cond, yes, no),
        };
        self.mov(moved).when(cond).keeping(self.hold(kept))
    }

    pub(super) fn compare(&mut self, op: Op, a: Value, b: Value) -> Cond {
        let (signed, is_swapped) = (matches!(op, LtS | LeS), self.function.is_constant(a));
        let (first, second) = if is_swapped { (b, a) } else { (a, b) };
        if matches!(op, Eq | Ne) && self.function.constant(second) == Some(0) {
            self.compare_with_zero(first);
        } else if signed && self.is_pair(a) {
            // A subtraction across two words leaves no zero flag.
            return if op == LtS { self.pair_is_less(a, b) } else { !self.pair_is_less(b, a) };
        } else if self.is_pair(a) {
            self.compare_pairs(self.words(first), self.words(second));
        } else {
            let [x, y] = [first, second].map(|value| self.extended(value, signed));
            self.test(CMP, x, y, ALWAYS);
        }
        let [less, greater] = if signed { [LESS, GREATER] } else { [LOWER, HIGHER] };
        match (op, is_swapped) {
            (Eq, _) => EQUAL,
            (Ne, _) => !EQUAL,
            (LtS | LtU, false) => less,
            (LtS | LtU, true) => greater,
            (_, false) => !greater,
            (_, true) => !less,
        }
    }

    /// Emits a comparison that is made only if the flags pass `cond`.
    pub(super) fn test(&mut self, bits: u32, a: Word, b: Word, cond: Cond) {
        let inst = self.data(bits, a, b);
        self.emit(inst.when(cond));
    }

    /// Sets the flags for equality and for the unsigned order.
    fn compare_pairs(&mut self, a: [Word; 2], b: [Word; 2]) {
        if a[1] != b[1] {
            self.test(CMP, a[1], b[1], ALWAYS);
        }
        self.test(CMP, a[0], b[0], if a[1] == b[1] { ALWAYS } else { EQUAL });
    }

    fn pair_is_less(&mut self, a: Value, b: Value) -> Cond {
        let (a, b) = (self.words(a), self.words(b));
        if b[0] == ZERO {
            self.test(CMP, a[1], b[1], ALWAYS);
        } else {
            self.apply(SUB | SETS_FLAGS, a[0], b[0]);
            self.apply(SBC | SETS_FLAGS, a[1], b[1]);
        }
        LESS
    }

    /// Sets the zero flag.
    fn compare_with_zero(&mut self, value: Value) {
        let ty = self.function.ty(value);
        if self.is_pair(value) {
            let [low, high] = self.words(value);
            self.apply(ORR | SETS_FLAGS, low, high);
        } else if let Some([a, b]) = self.foldable(value, And)
            && (ty.is_bool() || ty.bits() == 32 || self.function.is_constant(b))
        {
            self.test(TST, self.word(a, Half::Low), self.word(b, Half::Low), ALWAYS);
        } else {
            let word = self.extended(value, false);
            self.test(CMP, word, ZERO, ALWAYS);
        }
    }

    fn overflow(&mut self, test: Value, a: Value, b: Value) -> Cond {
        let (op, is_pair) = (self.function.op(test), self.is_pair(a));
        if self.function.ty(a).bits() < 32 || matches!(op, MulOverflowsS | MulOverflowsU) {
            self.reject(test);
        }
        let steps = if matches!(op, AddOverflowsS | AddOverflowsU) { [ADD, ADC] } else { [SUB, SBC] };
        for (bits, half) in steps.into_iter().zip([Half::Low, Half::High]).take(1 + usize::from(is_pair)) {
            self.apply(bits | SETS_FLAGS, self.word(a, half), self.word(b, half));
        }
        match op {
            AddOverflowsU => !LOWER,
            SubOverflowsU => LOWER,
            _ => OVERFLOW,
        }
    }

    pub(super) fn compare_case(&mut self, value: Value, key: u64, signed: bool) -> [Cond; 2] {
        if !self.is_pair(value) {
            let key = if signed { self.function.ty(value).elem().signed(key) as u32 } else { key as u32 };
            let word = self.extended(value, signed);
            self.test(CMP, word, Word::Constant(key), ALWAYS);
            return [EQUAL, if signed { LESS } else { LOWER }];
        }
        // Flipping the sign bit puts signed numbers in unsigned order.
        let ([low, high], flip) = (self.words(value), if signed { SIGN } else { 0 });
        let high = if signed { self.apply(EOR, high, Word::Constant(flip)) } else { high };
        self.compare_pairs([low, high], [key as u32, (key >> 32) as u32 ^ flip].map(Word::Constant));
        [EQUAL, LOWER]
    }

    pub(super) fn case_index(&mut self, value: Value, lowest: u64, count: u32) -> (Reg, Cond) {
        let (bits, count) = (self.function.ty(value).bits(), Word::Constant(count));
        let low = self.apply(SUB | SETS_FLAGS, self.word(value, Half::Low), Word::Constant(lowest as u32));
        let mut index = self.hold(low);
        if self.is_pair(value) {
            let high = self.apply(SBC, self.word(value, Half::High), Word::Constant((lowest >> 32) as u32));
            self.compare_pairs([low, high], [count, ZERO]);
            return (index, !LOWER);
        } else if bits < 32 {
            index = self.compute(WORD, Plain::unary(if bits == 8 { UXTB } else { UXTH }, index));
        }
        self.test(CMP, Word::In(index), count, ALWAYS);
        (index, !LOWER)
    }
}
