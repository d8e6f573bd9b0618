//! The counter of a `for`.

use super::Selector;
use crate::aarch64::inst::Plain;
use crate::aarch64::opcode::{Alu, CSEL, sized, when};
use crate::aarch64::registers::ZR;
use crate::aarch64::registers::cond::{EQUAL, HIGHER, LOWER};
use crate::lower::Stride;
use crate::machine::{Cond, Reg};
use swath_ir::Value;

impl Selector<'_, '_> {
    pub(super) fn loop_limit(&mut self, construct: Value, stride: Stride, limit: Reg) {
        let [start, end, step] = [0, 1, 2].map(|index| self.function.arg(construct, index));
        let (bytes, size, end) = (self.bytes(end), self.size(end), self.reg(end));
        let inst = match stride {
            Stride::Down if self.immediate(start) == Some(0) => return self.copy_register(limit, end),
            Stride::Down => self.with_operand(Alu::Sub, end, start),
            Stride::Exact(step) => {
                let start = self.reg_or_zero(start);
                let length = if start == ZR { end } else { self.general(Alu::Sub.plain(size, end, start)) };
                let padded = self.with_constant(Alu::Add, size, length, step - 1);
                let padded = self.general(padded);
                let rounded = self.with_constant(Alu::And, size, padded, step.wrapping_neg());
                if start == ZR { rounded } else { Alu::Add.plain(size, self.general(rounded), start) }
            }
            Stride::Safe | Stride::Any => {
                let step = self.reg(step);
                let room = self.general(Alu::Sub.plain(size, end, step));
                self.compare_registers(bytes, end, step);
                Plain::binary(when(sized(CSEL, size), LOWER), ZR, room)
            }
        };
        self.emit(inst.to(limit));
    }

    pub(super) fn loop_step(&mut self, construct: Value, stride: Stride, limit: Reg, next: Reg) -> Cond {
        let [end, step] = [1, 2].map(|index| self.function.arg(construct, index));
        if stride == Stride::Down {
            let rest = self.with_operand(Alu::Subs, limit, step);
            self.emit(rest.to(next));
            return HIGHER;
        }
        let (bytes, count) = (self.bytes(end), self.reg(self.function.loop_params(construct)[0]));
        if stride == Stride::Any {
            self.compare_registers(bytes, count, limit);
        }
        let sum = self.with_operand(Alu::Add, count, step);
        self.emit(sum.to(next));
        match stride {
            Stride::Any => {}
            Stride::Exact(_) => {
                self.compare_registers(bytes, next, limit);
                return !EQUAL;
            }
            _ if bytes >= 4 => {
                let test = self.with_operand(Alu::Subs, next, end);
                self.emit(test.to(ZR));
            }
            _ => {
                let end = self.reg(end);
                self.compare_registers(bytes, next, end);
            }
        }
        LOWER
    }
}
