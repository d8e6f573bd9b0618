//! The counter of a `for`, and the cursors that move with it.

use super::words::{Half, Word, ZERO};
use super::{Selector, WORD};
use crate::armv7::inst::{Inst, Mem, Plain};
use crate::armv7::registers::cond::{ALWAYS, EQUAL, HIGHER, LOWER};
use crate::armv7::table::*;
use crate::lower::Stride;
use crate::lower::address::Term;
use crate::machine::{Cond, Reg};
use swath_ir::Value;

impl Selector<'_, '_> {
    pub(super) fn loop_limit(&mut self, construct: Value, stride: Stride, limit: Reg) {
        let [start, end, step] = [0, 1, 2].map(|index| self.word(self.function.arg(construct, index), Half::Low));
        let inst = match stride {
            Stride::Down if start == ZERO => self.mov(end),
            Stride::Down => self.data(SUB, end, start),
            Stride::Exact(step) => {
                let length = if start == ZERO { end } else { self.apply(SUB, end, start) };
                let padded = self.apply(ADD, length, Word::Constant(step as u32 - 1));
                let whole = self.data(AND, padded, Word::Constant(step.wrapping_neg() as u32));
                let whole = if start == ZERO { return self.emit(whole.to(limit)) } else { self.compute(WORD, whole) };
                self.data(ADD, Word::In(whole), start)
            }
            Stride::Safe | Stride::Any => {
                let room = self.apply(SUB | SETS_FLAGS, end, step);
                self.choose(LOWER, ZERO, room)
            }
        };
        self.emit(inst.to(limit));
    }

    pub(super) fn loop_step(&mut self, construct: Value, stride: Stride, limit: Reg, next: Reg) -> Cond {
        let function = self.function;
        let [end, step] = [1, 2].map(|index| self.word(function.arg(construct, index), Half::Low));
        if stride == Stride::Down {
            let inst = self.data(SUB | SETS_FLAGS, Word::In(limit), step);
            self.emit(inst.to(next));
            return HIGHER;
        }
        let counter = function.loop_params(construct)[0];
        if function.ty(counter) != function.usize {
            self.reject(counter);
        }
        let count = Word::In(self.reg(counter));
        if stride == Stride::Any {
            self.test(CMP, count, Word::In(limit), ALWAYS);
        }
        let sum = self.data(ADD, count, step);
        self.emit(sum.to(next));
        match stride {
            Stride::Safe => self.test(CMP, Word::In(next), end, ALWAYS),
            Stride::Exact(_) => self.test(CMP, Word::In(next), Word::In(limit), ALWAYS),
            Stride::Any | Stride::Down => {}
        }
        if let Stride::Exact(_) = stride { !EQUAL } else { LOWER }
    }

    pub(super) fn advance(&mut self, to: Reg, from: Reg, term: Term) {
        let mut mem = Mem::at(from, term.displacement as i32);
        if term.value != Value::NONE && term.scale > 0 && term.scale.count_ones() == 1 {
            (mem.index, mem.shift) = (self.low(term.value), term.scale.ilog2() as u8);
        } else if term.value != Value::NONE {
            let scale = self.hold(Word::Constant(term.scale as u32));
            let inst = Plain::multiply(MLA, self.low(term.value), scale, from);
            mem.base = self.compute(WORD, inst);
        }
        self.emit(Inst::Address(to, mem));
    }
}
