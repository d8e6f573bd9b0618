//! The counter of a `for`.

use super::Selector;
use crate::lower::Stride;
use crate::machine::{Cond, Kind, Reg};
use crate::x86::inst::{Inst, Mem, Plain};
use crate::x86::registers::cond::{BELOW, EQUAL};
use crate::x86::scalar_table::*;
use swath_ir::{Op, Value};

impl Selector<'_, '_> {
    pub(super) fn loop_limit(&mut self, construct: Value, stride: Stride, limit: Reg) {
        let [start, end, step] = [0, 1, 2].map(|index| self.function.arg(construct, index));
        let (bytes, size, end) = (self.bytes(end), self.size(end), self.reg(end));
        let Stride::Exact(step) = stride else {
            let room = Plain::binary(SUB, bytes, end, self.reg(step));
            let (no, yes) = (self.compute(Kind::GENERAL, room), self.integer(0));
            return self.emit(Inst::Choose { result: limit, cond: BELOW, size: size as u8, yes, no });
        };
        let is_aligned = self.function.constant(start).is_some_and(|start| start.is_multiple_of(step));
        let start = self.reg(start);
        let length = if is_aligned { end } else { self.compute(Kind::GENERAL, Plain::binary(SUB, size, end, start)) };
        let padded = self.with_constant(Op::Add, bytes, length, step - 1);
        let mut inst = self.constant_form(Op::And, bytes, padded, step.wrapping_neg());
        if !is_aligned {
            inst = Plain::binary(ADD, size, self.compute(Kind::GENERAL, inst), start);
        }
        self.effect(inst.to(limit));
    }

    pub(super) fn loop_step(&mut self, construct: Value, stride: Stride, limit: Reg, next: Reg) -> Cond {
        let [end, step] = [1, 2].map(|index| self.function.arg(construct, index));
        let (bytes, size) = (self.bytes(end), self.size(end));
        let count = self.reg(self.function.loop_params(construct)[0]);
        if stride == Stride::Any {
            // Unlike `add`, `lea` keeps the flags.
            let sum = match self.immediate(step) {
                Some(step) => Mem::at(count, step),
                None => Mem::at(count, 0).indexed(self.reg(step), 1),
            };
            self.effect(Plain::binary(CMP, bytes, count, limit));
            self.effect(Plain::unary(LEA, size, sum).to(next));
            return BELOW;
        }
        let sum = match self.immediate(step) {
            Some(step) => Plain::unary(ADD_IMM, size, count).imm(step),
            None => Plain::binary(ADD, size, count, self.reg(step)),
        };
        self.effect(sum.to(next));
        let (test, goes_on) = match (stride, self.immediate(end)) {
            (Stride::Safe, Some(end)) => (Plain::unary(CMP_IMM, bytes, next).imm(end), BELOW),
            (Stride::Safe, None) => (Plain::binary(CMP, bytes, next, self.reg(end)), BELOW),
            _ => (Plain::binary(CMP, bytes, next, limit), !EQUAL),
        };
        self.effect(test);
        goes_on
    }
}
