//! Bit counts and bit manipulation, from their own operations and from their portable spellings.

use super::Selector;
use crate::machine::{Kind, Reg};
use crate::x86::inst::{Inst, Plain};
use crate::x86::opcode::Opcode;
use crate::x86::registers::cond;
use crate::x86::scalar_table::*;
use swath_ir::{Op, Value};
use swath_target::Feature::{Bmi1, Bmi2, Lzcnt, Popcnt};

impl Selector<'_, '_> {
    pub(super) fn select_bits(&mut self, value: Value) {
        let (op, bytes, size) = (self.function.op(value), self.bytes(value), self.size(value));
        let inst = match (op, self.function.args(value)) {
            (Op::CountOnes, &[a]) if self.has(Popcnt) => self.on_extended(POPCNT, a),
            (Op::TrailingZeros, &[a]) if bytes < 4 => {
                let a = self.reg(a);
                let stopped = self.with_constant(Op::Or, 4, a, 1 << (8 * bytes));
                Plain::unary(if self.has(Bmi1) { TZCNT } else { BSF }, 4, stopped)
            }
            (Op::TrailingZeros, &[a]) if self.has(Bmi1) => self.on_extended(TZCNT, a),
            (Op::TrailingZeros, &[a]) => {
                let count = self.scan(BSF, a, u64::from(8 * bytes));
                return self.copy(value, count);
            }
            (Op::LeadingZeros, &[a]) if self.has(Lzcnt) => match self.on_extended(LZCNT, a) {
                count if bytes >= 4 => count,
                count => Plain::unary(SUB_IMM, 4, self.compute(Kind::GENERAL, count)).imm(32 - 8 * bytes as i32),
            },
            // `bits - 1 - highest` is `highest ^ (bits - 1)`, which turns `2 * bits - 1` into `bits`.
            (Op::LeadingZeros, &[a]) => {
                Plain::unary(XOR_IMM, 4, self.scan(BSR, a, u64::from(16 * bytes - 1))).imm(8 * bytes as i32 - 1)
            }
            (Op::SwapBytes, &[a]) if bytes < 4 => Plain::unary(ROL_IMM, bytes, self.reg(a)).imm(8),
            (Op::SwapBytes, &[a]) => {
                let (result, a) = (self.reg(value), self.reg(a));
                return self.emit(Inst::SwapBytes { result, size: size as u8, a });
            }
            (Op::Pext | Op::Pdep, &[a, mask]) if self.has(Bmi2) => {
                let opcode = if op == Op::Pext { PEXT } else { PDEP };
                match bytes {
                    ..4 => Plain::binary(opcode, 4, self.reg(a), self.extended(mask, false, 4)),
                    _ => self.binary(opcode, size, a, mask),
                }
            }
            _ => return self.reject(value),
        };
        self.define(value, inst);
    }

    fn on_extended(&mut self, opcode: Opcode, a: Value) -> Plain {
        match self.bytes(a) {
            ..4 => Plain::unary(opcode, 4, self.extended(a, false, 4)),
            bytes => Plain::unary(opcode, bytes, self.operand(a, opcode, bytes)),
        }
    }

    /// `bsf` or `bsr`, or `if_zero` where they give nothing.
    fn scan(&mut self, opcode: Opcode, a: Value, if_zero: u64) -> Reg {
        let scan = self.on_extended(opcode, a);
        let (no, yes) = (self.compute(Kind::GENERAL, scan), self.integer(if_zero));
        let result = self.temporary(Kind::GENERAL);
        self.emit(Inst::Choose { result, cond: cond::EQUAL, size: 4, yes, no });
        result
    }

    /// One instruction for an `and`, `or` or `xor` together with the operations that feed it.
    pub(super) fn bit_idiom(&mut self, value: Value) -> Option<Plain> {
        let (op, &[a, b]) = (self.function.op(value), self.function.args(value)) else { return None };
        if !matches!(op, Op::And | Op::Or | Op::Xor) || !self.function.ty(value).is_int() {
            return None;
        }
        self.ordered_idiom(op, a, b).or_else(|| self.ordered_idiom(op, b, a))
    }

    fn ordered_idiom(&mut self, op: Op, x: Value, y: Value) -> Option<Plain> {
        let (function, size) = (self.function, self.size(x));
        let is_whole = self.bytes(x) >= 4;
        let inverted = function.complemented(y).filter(|_| self.is_in_this_loop(y));
        let unary = |this: &mut Self, opcode| Some(Plain::unary(opcode, size, this.reg(x)));
        match op {
            // x & (x - 1), x ^ (x - 1), x & -x
            Op::And if self.has(Bmi1) && self.decremented(y) == Some(x) => return unary(self, BLSR),
            Op::Xor if self.has(Bmi1) && self.decremented(y) == Some(x) => return unary(self, BLSMSK),
            Op::And if self.has(Bmi1) && self.negated(y) == Some(x) => return unary(self, BLSI),
            _ => {}
        }
        // x & ((1 << n) - 1), x & !(!0 << n)
        if op == Op::And
            && is_whole
            && self.has(Bmi2)
            && let Some(count) = self.low_mask(y)
        {
            let bits = u64::from(8 * size);
            let mut count_reg = self.reg(count);
            if function.range(count).max() >= bits {
                count_reg = self.with_constant(Op::And, 4, count_reg, bits - 1);
            }
            return Some(Plain::binary(BZHI, size, count_reg, self.operand(x, BZHI, size)));
        }
        // (x >> c) & m, where no immediate can hold the mask of low bits `m`
        if let (Op::And, Some([inner, start]), Some(mask)) = (op, function.matches(x, Op::ShrU), function.constant(y))
            && let Some(start) = function.constant(start).filter(|_| self.has(Bmi1) && self.is_only_use(x))
            && mask > u32::MAX.into()
            && mask.wrapping_add(1).is_power_of_two()
        {
            let control = self.integer(u64::from(mask.count_ones()) << 8 | (start % 64));
            return Some(Plain::binary(BEXTR, size, control, self.operand(inner, BEXTR, size)));
        }
        // x | (1 << n), x ^ (1 << n), x & !(1 << n)
        let bit = if op == Op::And { inverted.filter(|_| self.is_only_use(y)) } else { Some(y) };
        if is_whole && let Some(count) = bit.filter(|&bit| self.is_only_use(bit)).and_then(|bit| self.single_bit(bit)) {
            let opcode = match op {
                Op::And => BTR,
                Op::Or => BTS,
                _ => BTC,
            };
            return Some(Plain::binary(opcode, size, self.count(count, 8 * size), self.reg(x)));
        }
        // x & !y
        let inverted = inverted.filter(|_| op == Op::And && self.has(Bmi1) && self.immediate(x).is_none())?;
        Some(Plain::binary(ANDN, size, self.reg(inverted), self.operand(x, ANDN, size)))
    }

    /// The `x` of `x - 1`.
    fn decremented(&self, value: Value) -> Option<Value> {
        match (self.function.op(value), self.function.args(value)) {
            (Op::Add, &[x, step]) if self.immediate(step) == Some(-1) => Some(x),
            (Op::Sub, &[x, step]) if self.immediate(step) == Some(1) => Some(x),
            _ => None,
        }
    }

    /// The `n` of `1 << n`.
    pub(super) fn single_bit(&self, value: Value) -> Option<Value> {
        let [one, count] = self.function.matches(value, Op::Shl)?;
        (self.function.constant(one) == Some(1)).then_some(count)
    }

    /// The `n` of a mask of the low `n` bits.
    fn low_mask(&self, mask: Value) -> Option<Value> {
        let shifted_ones = || {
            let [ones, count] = self.function.matches(self.function.complemented(mask)?, Op::Shl)?;
            (self.immediate(ones) == Some(-1)).then_some(count)
        };
        let count = self.decremented(mask).and_then(|bit| self.single_bit(bit)).or_else(shifted_ones);
        count.filter(|_| self.is_only_use(mask))
    }
}
