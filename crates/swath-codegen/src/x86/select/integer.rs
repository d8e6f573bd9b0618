//! Scalar integer arithmetic. Narrow integers are computed in 32 bits wherever their upper bits cannot matter.

use super::Selector;
use crate::machine::{Cond, Kind, Reg};
use crate::x86::inst::{Inst, Mem, Plain, Rm, Wide};
use crate::x86::opcode::Opcode;
use crate::x86::registers::cond;
use crate::x86::scalar_table::*;
use swath_ir::{Elem, Op, Value};
use swath_target::Feature;

/// The three forms of an instruction like `add`.
pub struct Arithmetic {
    pub plain: Opcode,
    pub by_immediate: Opcode,
    pub in_place: Opcode,
}

impl Arithmetic {
    pub fn of(op: Op) -> Option<Arithmetic> {
        let (plain, by_immediate, in_place) = match op {
            Op::Add => (ADD, ADD_IMM, ADD_TO),
            Op::Sub => (SUB, SUB_IMM, SUB_TO),
            Op::And => (AND, AND_IMM, AND_TO),
            Op::Or => (OR, OR_IMM, OR_TO),
            Op::Xor => (XOR, XOR_IMM, XOR_TO),
            _ => return None,
        };
        Some(Arithmetic { plain, by_immediate, in_place })
    }
}

/// Extends `from` bytes to at least `to` bytes. A zero extension fills the whole register.
pub fn extension(from: u32, signed: bool, to: u32, rm: Rm) -> Plain {
    match (from, signed) {
        (1, false) => Plain::unary(MOVZX_8, 4, rm),
        (2, false) => Plain::unary(MOVZX_16, 4, rm),
        (1, true) => Plain::unary(MOVSX_8, to.max(4), rm),
        (2, true) => Plain::unary(MOVSX_16, to.max(4), rm),
        (4, true) => Plain::unary(MOVSXD, 8, rm),
        _ => Plain::unary(MOV, from, rm),
    }
}

impl Selector<'_, '_> {
    pub(super) fn select_integer(&mut self, value: Value) {
        let function = self.function;
        let (op, size) = (function.op(value), self.size(value));
        if self.select_high_word(value) {
            return;
        }
        if let Some(inst) = self.bit_idiom(value).or_else(|| self.carry_idiom(value)) {
            return self.define(value, inst);
        }
        let inst = match (op, function.args(value)) {
            (Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor, &[a, b]) => self.arithmetic(op, a, b),
            (Op::Mul, &[a, b]) => self.multiply(a, b),
            (Op::MulHighS | Op::MulHighU, &[a, b]) => return self.multiply_high(value, op == Op::MulHighS, a, b),
            (Op::DivS | Op::DivU | Op::RemS | Op::RemU, &[a, b]) => return self.divide(value, op, a, b),
            (Op::Shl | Op::ShrS | Op::ShrU, &[a, count]) => self.shift(op, a, count),
            (Op::RotateLeft | Op::RotateRight, &[a, count]) => self.rotate(op, a, count),
            (Op::MinS | Op::MinU | Op::MaxS | Op::MaxU, &[a, b]) => {
                let (a_reg, b_reg) = (self.reg(a), self.reg(b));
                self.effect(Plain::binary(CMP, self.bytes(a), a_reg, b_reg));
                let is_less = if matches!(op, Op::MinS | Op::MaxS) { cond::LESS } else { cond::BELOW };
                let cond = if matches!(op, Op::MinS | Op::MinU) { is_less } else { !is_less };
                return self.choose(value, cond, a_reg, b_reg);
            }
            (Op::Abs, &[a]) => {
                let a = self.reg(a);
                let negated = self.compute(Kind::GENERAL, Plain::unary(NEG, self.bytes(value), a));
                return self.choose(value, cond::SIGN, a, negated);
            }
            (Op::Select, &[condition, yes, no]) => {
                let (cond, yes, no) = (self.condition(condition), self.reg(yes), self.reg(no));
                return self.choose(value, cond, yes, no);
            }
            (Op::ExtendS, &[a]) if function.ty(a).is_bool() => Plain::unary(NEG, size, self.reg(a)),
            (Op::ExtendS | Op::ExtendU, &[a]) => {
                let (from, signed) = (self.bytes(a), op == Op::ExtendS);
                extension(from, signed, size, self.operand(a, MOV, from))
            }
            (Op::Offset, _) => return self.offset(value),
            (Op::Distance, &[a, b]) => Plain::binary(SUB, 8, self.reg(a), self.reg(b)),
            _ => return self.select_bits(value),
        };
        self.define(value, inst);
    }

    /// Whether the register of a narrow integer is sure to be zero above it.
    pub(super) fn is_zero_extended(&self, value: Value) -> bool {
        let (op, elem) = (self.function.op(value), self.function.ty(value).elem());
        let mask = || self.immediate(self.function.arg(value, 1));
        match op {
            _ if elem == Elem::Bool => true,
            Op::Const | Op::Read | Op::Extract | Op::ExtendU | Op::ShrU | Op::DivU | Op::RemU => true,
            Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros => true,
            Op::And if mask().is_some_and(|mask| mask >= 0) => true,
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::ShrS => elem == Elem::I32,
            Op::Select | Op::MinS | Op::MinU | Op::MaxS | Op::MaxU | Op::Abs => elem == Elem::I32,
            _ => false,
        }
    }

    /// A register whose low `bytes` bytes are `value`, extended.
    pub fn extended(&mut self, value: Value, signed: bool, bytes: u32) -> Reg {
        let from = self.bytes(value);
        match self.function.constant(value) {
            _ if from >= bytes || (!signed && self.is_zero_extended(value)) => self.reg(value),
            Some(bits) => self.integer(self.function.ty(value).elem().signed(bits) as u64),
            None => {
                let rm = self.operand(value, MOV, from);
                self.compute(Kind::GENERAL, extension(from, signed, bytes, rm))
            }
        }
    }

    fn choose(&mut self, value: Value, cond: Cond, yes: Reg, no: Reg) {
        let (result, size) = (self.reg(value), self.size(value) as u8);
        self.emit(Inst::Choose { result, cond, size, yes, no });
    }

    /// `a op constant` in a new register, where `op` is `add`, `and`, `or` or `xor`.
    pub(super) fn with_constant(&mut self, op: Op, bytes: u32, a: Reg, constant: u64) -> Reg {
        let inst = self.constant_form(op, bytes, a, constant);
        self.compute(Kind::GENERAL, inst)
    }

    pub(super) fn constant_form(&mut self, op: Op, bytes: u32, a: Reg, constant: u64) -> Plain {
        let arithmetic = Arithmetic::of(op).expect("the operation has a form with an immediate");
        match i32::try_from(Elem::int(8 * bytes).signed(constant)) {
            Ok(immediate) => Plain::unary(arithmetic.by_immediate, bytes.max(4), a).imm(immediate),
            Err(_) => Plain::binary(arithmetic.plain, 8, a, self.integer(constant)),
        }
    }

    pub(super) fn arithmetic(&mut self, op: Op, a: Value, b: Value) -> Plain {
        let (function, size) = (self.function, self.size(a));
        let arithmetic = Arithmetic::of(op).expect("the caller matched the operation");
        if op == Op::Add
            && let Some(mem) = self.scaled_sum(a, b)
        {
            return Plain::unary(LEA, size, mem);
        }
        match (op, function.constant(b), self.immediate(b)) {
            (Op::Sub, ..) if function.constant(a) == Some(0) => Plain::unary(NEG, size, self.reg(b)),
            (Op::Xor, _, Some(-1)) => Plain::unary(NOT, size, self.reg(a)),
            (Op::And, Some(mask @ (0xff | 0xffff | 0xffff_ffff)), _) => {
                let from = mask.count_ones() / 8;
                extension(from, false, size, self.operand(a, MOV, from))
            }
            // A 32-bit `and` clears the upper half by itself.
            (Op::And, Some(mask @ ..=0xffff_ffff), None) => Plain::unary(AND_IMM, 4, self.reg(a)).imm(mask as i32),
            (Op::And, _, Some(mask @ 0..)) => Plain::unary(AND_IMM, 4, self.reg(a)).imm(mask),
            (_, _, Some(immediate)) => Plain::unary(arithmetic.by_immediate, size, self.reg(a)).imm(immediate),
            _ => self.binary(arithmetic.plain, size, a, b),
        }
    }

    /// `x + (a < b)` and `x - (a < b)`, unsigned, by way of the carry flag.
    fn carry_idiom(&mut self, value: Value) -> Option<Plain> {
        let (function, op) = (self.function, self.function.op(value));
        let (Op::Add | Op::Sub, &[a, b]) = (op, function.args(value)) else { return None };
        let carried = |(x, bit)| {
            let [test] = function.matches(bit, Op::ExtendU).filter(|_| self.is_only_use(bit))?;
            let operands = function.matches(test, Op::LtU).filter(|_| self.is_only_use(test))?;
            Some((x, operands))
        };
        let (x, [low, high]) = carried((a, b)).or_else(|| carried((b, a)).filter(|_| op == Op::Add))?;
        let test = match self.immediate(high) {
            Some(bound) => {
                Plain::unary(CMP_IMM, self.bytes(low), self.operand(low, CMP_IMM, self.bytes(low))).imm(bound)
            }
            None => self.binary(CMP, self.bytes(low), low, high),
        };
        self.effect(test);
        Some(Plain::unary(if op == Op::Add { ADC_IMM } else { SBB_IMM }, self.size(value), self.reg(x)))
    }

    /// `opcode` on two values, of which the second may come from memory.
    pub(super) fn binary(&mut self, opcode: Opcode, size: u32, a: Value, b: Value) -> Plain {
        let (a, b) = if opcode.commutes { self.commuted(a, b) } else { (a, b) };
        Plain::binary(opcode, size, self.reg(a), self.operand(b, opcode, size))
    }

    fn multiply(&mut self, a: Value, b: Value) -> Plain {
        let size = self.size(a);
        match self.immediate(b) {
            Some(factor @ (3 | 5 | 9)) => {
                let a = self.reg(a);
                Plain::unary(LEA, size, Mem::at(a, 0).indexed(a, factor as u8 - 1))
            }
            Some(factor) => Plain::unary(IMUL_IMM, size, self.operand(a, IMUL_IMM, size)).imm(factor),
            None => self.binary(IMUL, size, a, b),
        }
    }

    fn multiply_high(&mut self, value: Value, signed: bool, a: Value, b: Value) {
        let bytes = self.bytes(value);
        let (a, b) = (self.extended(a, signed, 8), self.extended(b, signed, 8));
        if bytes < 8 {
            let product = self.compute(Kind::GENERAL, Plain::binary(IMUL, 8, a, b));
            return self.define(value, Plain::unary(SHR_IMM, 8, product).imm(8 * bytes as i32));
        }
        let result = self.reg(value);
        if !signed && self.has(Feature::Bmi2) {
            return self.emit(Inst::MulHigh { result, a: b, b: a });
        }
        self.emit(Inst::Wide { operation: Wide::MulHigh { signed }, size: 8, result, a: b, b: a });
    }

    fn divide(&mut self, value: Value, op: Op, a: Value, b: Value) {
        let (signed, remainder) = (matches!(op, Op::DivS | Op::RemS), matches!(op, Op::RemS | Op::RemU));
        let may_overflow = signed && self.bytes(a) >= 4 && {
            let (lowest, highest) = self.function.range(b).bounds(true);
            (lowest..=highest).contains(&-1)
        };
        let (a, b, result) = (self.extended(a, signed, 4), self.extended(b, signed, 4), self.reg(value));
        let (operation, size) = (Wide::Divide { signed, remainder, may_overflow }, self.size(value) as u8);
        self.emit(Inst::Wide { operation, size, result, a, b });
    }

    /// The register of a count that the machine takes modulo `bits`, without a mask that does the same.
    pub(super) fn count(&mut self, count: Value, bits: u32) -> Reg {
        self.reg(self.bare_count(count, bits, |inner| self.is_zero_extended(inner)))
    }

    fn shift(&mut self, op: Op, a: Value, count: Value) -> Plain {
        let (bits, size) = (8 * self.bytes(a), self.size(a));
        let (by_immediate, by_cl, by_any) = match op {
            Op::Shl => (SHL_IMM, SHL, SHLX),
            Op::ShrS => (SAR_IMM, SAR, SARX),
            _ => (SHR_IMM, SHR, SHRX),
        };
        let source = |this: &mut Self| if op == Op::Shl { this.reg(a) } else { this.extended(a, op == Op::ShrS, 4) };
        if let Some(count) = self.function.constant(count) {
            let (a, count) = (source(self), (count % u64::from(bits)) as i32);
            return match (op, count) {
                (Op::Shl, 1) => Plain::binary(ADD, size, a, a),
                _ => Plain::unary(by_immediate, size, a).imm(count),
            };
        }
        let mut count = self.count(count, bits);
        if bits < 32 {
            count = self.with_constant(Op::And, 4, count, u64::from(bits - 1));
        }
        match self.has(Feature::Bmi2) {
            true if bits >= 32 => Plain::binary(by_any, size, count, self.operand(a, by_any, size)),
            true => Plain::binary(by_any, size, count, source(self)),
            false => Plain::ternary(by_cl, size, Reg::NONE, count, source(self)),
        }
    }

    /// A rotation of a narrow integer repeats within 32 steps, so the machine's masking of the count does no harm.
    fn rotate(&mut self, op: Op, a: Value, count: Value) -> Plain {
        let (bytes, bits) = (self.bytes(a), 8 * self.bytes(a));
        let Some(count) = self.function.constant(count) else {
            let opcode = if op == Op::RotateLeft { ROL } else { ROR };
            return Plain::ternary(opcode, bytes, Reg::NONE, self.count(count, bits), self.reg(a));
        };
        let left = if op == Op::RotateLeft { count } else { count.wrapping_neg() } as u32 % bits;
        if bytes >= 4 && self.has(Feature::Bmi2) {
            return Plain::unary(RORX, bytes, self.operand(a, RORX, bytes)).imm(((bits - left) % bits) as i32);
        }
        Plain::unary(ROL_IMM, bytes, self.reg(a)).imm(left as i32)
    }
}
