//! Conditions as flags, for a branch, a conditional move or a `bool`.

use super::Selector;
use crate::machine::{Cond, Kind, Reg};
use crate::x86::inst::{Inst, Mem, Plain, Wide};
use crate::x86::opcode::Opcode;
use crate::x86::registers::cond::*;
use crate::x86::scalar_table::*;
use swath_ir::{Op, Value};

impl Selector<'_, '_> {
    /// Sets the flags from a scalar `bool`, and returns the test that passes if it is true.
    pub fn condition(&mut self, value: Value) -> Cond {
        let (value, is_inverted) = self.without_complements(value);
        let cond = if let Some(cond) = self.condition_of_two_words(value) {
            cond
        } else if self.repeats_test(value) {
            self.flags_of(value)
        } else if let Some((opcode, [a, b])) = self.bool_logic(value) {
            let (a, b) = (self.low_byte(a, 0), self.low_byte(b, 0));
            match opcode {
                AND => self.effect(Plain::binary(TEST, 1, a, b)),
                _ => _ = self.compute(Kind::GENERAL, Plain::binary(opcode, 1, a, b)),
            }
            !EQUAL
        } else if let Some(mem) = self.bool_in_memory(value) {
            self.effect(Plain::unary(CMP_IMM, 1, mem));
            !EQUAL
        } else {
            self.compare_with_zero(value, false);
            !EQUAL
        };
        if is_inverted { !cond } else { cond }
    }

    /// The instruction and operands of an `and` or `or` that only the instruction being selected uses.
    fn bool_logic(&self, value: Value) -> Option<(Opcode, [Value; 2])> {
        let (op, opcode) = if self.function.op(value) == Op::And { (Op::And, AND) } else { (Op::Or, OR) };
        self.function.matches(value, op).filter(|_| self.is_only_use(value)).map(|operands| (opcode, operands))
    }

    /// A register whose low byte is a `bool`.
    fn low_byte(&mut self, value: Value, depth: u32) -> Reg {
        const DEEPEST: u32 = 4;
        if let Some((opcode, [a, b])) = self.bool_logic(value).filter(|_| depth < DEEPEST) {
            let inst = Plain::binary(opcode, 1, self.low_byte(a, depth + 1), self.low_byte(b, depth + 1));
            return self.compute(Kind::GENERAL, inst);
        }
        if !self.sets_flags(value) || !self.is_only_use(value) {
            return self.reg(value);
        }
        let (cond, result) = (self.flags_of(value), self.temporary(Kind::GENERAL));
        self.emit(Inst::Set { fills: false, result, cond });
        result
    }

    fn bool_in_memory(&mut self, value: Value) -> Option<Mem> {
        let [pointer, index] = self.function.matches(value, Op::Read)?;
        self.can_sink(value).then(|| self.address(pointer, index))
    }

    fn flags_of(&mut self, value: Value) -> Cond {
        let (op, args) = (self.function.op(value), self.function.args(value));
        match (op, args) {
            _ if self.function.ty(args[0]).is_float() => self.float_condition(value),
            (Op::Eq | Op::Ne | Op::LtS | Op::LtU | Op::LeS | Op::LeU, &[a, b]) => self.compare(op, a, b),
            _ => self.overflow(value),
        }
    }

    pub(super) fn compare(&mut self, op: Op, a: Value, b: Value) -> Cond {
        let function = self.function;
        let is_swapped = function.constant(a).is_some() || (self.commuted(a, b).0 == b && self.immediate(b).is_none());
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        let cond = match (op, is_swapped) {
            (Op::Eq, _) => EQUAL,
            (Op::Ne, _) => !EQUAL,
            (Op::LtU, false) => BELOW,
            (Op::LtU, true) => ABOVE,
            (Op::LeU, false) => !ABOVE,
            (Op::LeU, true) => !BELOW,
            (Op::LtS, false) => LESS,
            (Op::LtS, true) => GREATER,
            (_, false) => !GREATER,
            (_, true) => !LESS,
        };
        let bytes = self.bytes(a);
        let is = |wanted: Cond| cond == wanted || cond == !wanted;
        match self.immediate(b) {
            Some(0) if is(EQUAL) || is(ABOVE) => {
                let is_zero = self.compare_with_zero(a, true);
                return if cond == EQUAL || cond == !ABOVE { is_zero } else { !is_zero };
            }
            Some(0) if is(LESS) => {
                self.compare_with_zero(a, false);
                return if cond == LESS { SIGN } else { !SIGN };
            }
            Some(immediate) => {
                let inst = Plain::unary(CMP_IMM, bytes, self.operand(a, CMP_IMM, bytes));
                self.effect(inst.imm(immediate));
            }
            None => {
                let inst = Plain::binary(CMP, bytes, self.reg(a), self.operand(b, CMP, bytes));
                self.effect(inst);
            }
        }
        cond
    }

    /// Returns the test that passes if `value` is zero. Unless `may_test_bit`, that is the zero flag, and the sign flag
    /// is right too.
    fn compare_with_zero(&mut self, value: Value, may_test_bit: bool) -> Cond {
        let bytes = self.bytes(value);
        let masked = self.function.matches(value, Op::And).filter(|_| self.is_only_use(value));
        let inst = match (masked, self.load_of(value)) {
            (_, Some(mem)) => Plain::unary(CMP_IMM, bytes, mem),
            (Some([a, b]), _) => {
                if may_test_bit && let Some(inst) = self.bit_test(a, b).or_else(|| self.bit_test(b, a)) {
                    self.effect(inst);
                    return !BELOW;
                }
                match (self.bit_idiom(value), self.immediate(b)) {
                    (Some(idiom), _) => {
                        let reg = self.compute(Kind::GENERAL, idiom);
                        Plain::unary(CMP_IMM, bytes, reg)
                    }
                    (None, Some(mask)) => {
                        let bytes = if (0..0x80).contains(&mask) { 1 } else { bytes };
                        Plain::unary(TEST_IMM, bytes, self.operand(a, TEST_IMM, bytes)).imm(mask)
                    }
                    (None, None) => self.binary(TEST.commutes(), bytes, a, b),
                }
            }
            (None, None) => {
                Plain::unary(CMP_IMM, if self.function.ty(value).is_bool() { 4 } else { bytes }, self.reg(value))
            }
        };
        self.effect(inst);
        EQUAL
    }

    /// `x & (1 << n)`, `(x >> n) & 1`, and a constant bit that no immediate reaches.
    fn bit_test(&mut self, x: Value, mask: Value) -> Option<Plain> {
        let (function, bytes) = (self.function, self.bytes(x));
        let (x, count) = match (function.constant(mask), function.op(x)) {
            _ if bytes < 4 => return None,
            (Some(1), Op::ShrU | Op::ShrS) => (function.arg(x, 0), function.arg(x, 1)),
            (Some(bit), _) if bit.is_power_of_two() && self.immediate(mask).is_none() => {
                return Some(Plain::unary(BT_IMM, bytes, self.reg(x)).imm(bit.ilog2() as i32));
            }
            _ => (x, self.single_bit(mask).filter(|_| self.is_only_use(mask))?),
        };
        Some(match function.constant(count) {
            Some(count) => Plain::unary(BT_IMM, bytes, self.reg(x)).imm((count % u64::from(8 * bytes)) as i32),
            None => Plain::binary(BT, bytes, self.count(count, 8 * bytes), self.reg(x)),
        })
    }

    fn overflow(&mut self, test: Value) -> Cond {
        let (op, a, b) = (self.function.op(test), self.function.arg(test, 0), self.function.arg(test, 1));
        let (bytes, a_reg, b_reg) = (self.bytes(a), self.reg(a), self.reg(b));
        let mut with_result = |wrapping: Op, opcode: Opcode| {
            let result = self.register_for_result(wrapping, test, test);
            self.effect(Plain::binary(opcode, bytes, a_reg, b_reg).to(result));
        };
        match op {
            Op::SubOverflowsS | Op::SubOverflowsU => with_result(Op::Sub, SUB),
            Op::AddOverflowsS | Op::AddOverflowsU => with_result(Op::Add, ADD),
            Op::MulOverflowsS if bytes > 1 => with_result(Op::Mul, IMUL),
            _ => {
                let (operation, result) =
                    (Wide::MulOverflows { signed: op == Op::MulOverflowsS }, self.temporary(Kind::GENERAL));
                self.emit(Inst::Wide { operation, size: bytes as u8, result, a: a_reg, b: b_reg });
            }
        }
        if matches!(op, Op::AddOverflowsU | Op::SubOverflowsU) { BELOW } else { OVERFLOW }
    }
}
