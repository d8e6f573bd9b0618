//! Scalar floats, which live in the lowest lane of a vector register.

use super::Selector;
use crate::machine::{Cond, Kind, Reg};
use crate::x86::inst::{Plain, Rm};
use crate::x86::opcode::Opcode;
use crate::x86::registers::cond::{ABOVE, BELOW, EQUAL, PARITY};
use crate::x86::scalar_table::*;
use swath_ir::{Elem, Op, Value};
use swath_target::Feature;

const FLOAT: Kind = Kind::vector(8);
/// In the immediate of `roundss`.
const NO_INEXACT_EXCEPTION: i32 = 8;

impl Selector<'_, '_> {
    pub(super) fn select_float(&mut self, value: Value) {
        let (op, elem) = (self.function.op(value), self.function.ty(value).elem());
        let pick = |single, double| if elem == Elem::F32 { single } else { double };
        let round = |this: &mut Self, a, mode| this.merging(pick(ROUNDSS, ROUNDSD), a).imm(mode | NO_INEXACT_EXCEPTION);
        let inst = match (op, self.function.args(value)) {
            (Op::FAdd, &[a, b]) => self.binary(pick(ADDSS, ADDSD), 16, a, b),
            (Op::FSub, &[a, b]) => self.binary(pick(SUBSS, SUBSD), 16, a, b),
            (Op::FMul, &[a, b]) => self.binary(pick(MULSS, MULSD), 16, a, b),
            (Op::FDiv, &[a, b]) => self.binary(pick(DIVSS, DIVSD), 16, a, b),
            (Op::FNeg, &[a]) => Plain::binary(XORPS, 16, self.reg(a), self.lane_constant(elem, elem.sign_bit())),
            (Op::FAbs, &[a]) => Plain::binary(ANDPS, 16, self.reg(a), self.lane_constant(elem, elem.sign_bit() - 1)),
            (Op::Sqrt, &[a]) => self.merging(pick(SQRTSS, SQRTSD), a),
            (Op::RoundEven, &[a]) => round(self, a, 0),
            (Op::Floor, &[a]) => round(self, a, 1),
            (Op::Ceil, &[a]) => round(self, a, 2),
            (Op::Trunc, &[a]) => round(self, a, 3),
            (Op::FloatToFloat, &[a]) => self.merging(pick(CVTSD2SS, CVTSS2SD), a),
            (Op::SToFloat, &[a]) => {
                let opcode = if self.bytes(a) == 8 { pick(CVTSI2SS_64, CVTSI2SD_64) } else { pick(CVTSI2SS, CVTSI2SD) };
                let rm = if self.bytes(a) < 4 { self.extended(a, true, 4).into() } else { self.operand(a, opcode, 16) };
                // Taking the upper lanes from a zero cuts the wait for the register's old value.
                Plain::binary(opcode, 16, self.lane_constant(elem, 0), rm)
            }
            (Op::MulAdd, &[a, b, c]) if self.has(Feature::Fma) => {
                self.fused(pick(VFMADD213SS, VFMADD213SD), 16, [a, b, c])
            }
            (Op::Select, &[condition, yes, no]) => self.select_between(condition, yes, no),
            _ => return self.reject(value),
        };
        self.define(value, inst);
    }

    fn lane_constant(&mut self, elem: Elem, lane: u64) -> Reg {
        let lanes = if elem == Elem::F32 { lane << 32 | lane } else { lane };
        self.vector_constant(&lanes.to_le_bytes())
    }

    /// An instruction that keeps its upper lanes. They come from its operand, so that it waits for nothing else.
    fn merging(&mut self, opcode: Opcode, a: Value) -> Plain {
        let a = self.reg(a);
        Plain::binary(opcode, 16, a, a)
    }

    /// `a * b + c`, with negated operands folded in. `opcode` is a `vfmadd213`.
    pub fn fused(&mut self, opcode: Opcode, size: u32, operands: [Value; 3]) -> Plain {
        let (operands, [product, addend]) = self.without_negations(operands);
        let opcode = opcode.plus(4 * u8::from(product) + 2 * u8::from(addend));
        let ((a, b), c) = (self.commuted(operands[0], operands[1]), operands[2]);
        if self.commuted(b, c).1 == c {
            return Plain::ternary(opcode, size, self.reg(a), self.reg(b), self.operand(c, opcode, size));
        }
        // The order 231 is `b * rm + a`.
        Plain::ternary(opcode.plus(0x10), size, self.reg(c), self.reg(a), self.operand(b, opcode, size))
    }

    fn select_between(&mut self, condition: Value, yes: Value, no: Value) -> Plain {
        let is_single = self.bytes(yes) == 4;
        let pick = |single, double| if is_single { single } else { double };
        match self.function.matches(condition, Op::FLt) {
            // The machine's own minimum and maximum are these choices, for NaN and zeros too. But they would flush.
            Some(order) if order == [yes, no] && !self.unit.flushes_subnormals() => {
                return self.binary(pick(MINSS, MINSD), 16, yes, no);
            }
            Some(order) if order == [no, yes] && !self.unit.flushes_subnormals() => {
                return self.binary(pick(MAXSS, MAXSD), 16, yes, no);
            }
            _ => {}
        }
        let fits = |&first: &Value| self.bytes(first) >= self.bytes(yes) && self.is_in_this_loop(condition);
        let compared = self.function.args(condition).first().is_some_and(fits).then(|| self.float_mask(condition));
        let mask = compared.flatten().unwrap_or_else(|| {
            let bit = self.reg(condition);
            let ones = self.compute(Kind::GENERAL, Plain::unary(NEG, 8, bit));
            self.compute(FLOAT, Plain::unary(MOVQ, 16, ones))
        });
        let opcode = if self.has(Feature::Avx) { pick(VBLENDVPS, VBLENDVPD) } else { pick(BLENDVPS, BLENDVPD) };
        Plain::ternary(opcode, 16, self.reg(no), mask, self.reg(yes))
    }

    /// A comparison of floats as a lane of all ones or all zeros.
    fn float_mask(&mut self, test: Value) -> Option<Reg> {
        let (predicate, a, b) = match (self.function.op(test), self.function.args(test)) {
            (Op::FEq, &[a, b]) => (0, a, b),
            (Op::FLt, &[a, b]) => (1, a, b),
            (Op::FLe, &[a, b]) => (2, a, b),
            (Op::IsNan, &[a]) => (3, a, a),
            (Op::FNe, &[a, b]) => (4, a, b),
            _ => return None,
        };
        let opcode = if self.bytes(a) == 4 { CMPSS } else { CMPSD };
        let rm = if a == b { Rm::Reg(self.reg(a)) } else { self.operand(b, opcode, 16) };
        let inst = Plain::binary(opcode, 16, self.reg(a), rm).imm(predicate);
        Some(self.compute(FLOAT, inst))
    }

    pub(super) fn float_condition(&mut self, test: Value) -> Cond {
        let (op, args) = (self.function.op(test), self.function.args(test));
        let opcode = if self.bytes(args[0]) == 4 { UCOMISS } else { UCOMISD };
        // An unordered comparison sets the carry, so `b > a` and `b >= a` fail for NaN with one test.
        let (inst, cond) = match (op, args) {
            (Op::FLt, &[a, b]) => (self.binary(opcode, 16, b, a), ABOVE),
            (Op::FLe, &[a, b]) => (self.binary(opcode, 16, b, a), !BELOW),
            (Op::IsNan, &[a]) => (Plain::binary(opcode, 16, self.reg(a), self.reg(a)), PARITY),
            _ => {
                let Some(mask) = self.float_mask(test) else {
                    self.reject(test);
                    return EQUAL;
                };
                let bits = self.compute(Kind::GENERAL, Plain::extract(MOVD_STORE, 16, mask));
                (Plain::binary(TEST, 4, bits, bits), !EQUAL)
            }
        };
        self.effect(inst);
        cond
    }
}
