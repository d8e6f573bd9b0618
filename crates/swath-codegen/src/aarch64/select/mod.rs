//! Instruction selection for AArch64.
//!
//! In a general register, the bits above an 8-, 16- or 32-bit integer are unspecified, and a `bool` is 0 or 1.

mod address;
mod arithmetic;
mod call;
mod condition;
mod counter;
mod extension;
mod float;
mod integer;
mod memory;
mod vector;

pub use address::MAX_DATA_DISPLACEMENT;

use super::Aarch64;
use super::inst::{Inst, Plain};
use super::opcode::{Alu, FMOV_FROM_GENERAL, FMOV_TO_GENERAL, extension, set, wide};
use super::registers::{GENERAL, SAVED_GENERAL, VECTORS, ZR, cond};
use crate::lower::address::Term;
use crate::lower::{Lowering, Machine, Stride};
use crate::machine::{Class, Cond, Kind, Reg, RegSet};
use swath_ir::{Op, Type, Value};

pub type Selector<'a, 'unit> = Lowering<'a, 'unit, Aarch64>;

impl Machine for Aarch64 {
    type Inst = Inst;
    type State = memory::Lists;

    const CALLER_SAVED: RegSet = GENERAL & !SAVED_GENERAL | VECTORS;
    const HAS_CURSORS: bool = true;

    fn kind(ty: Type) -> Kind {
        if ty.is_vector() || ty.is_float() { Kind::vector((ty.bits() / 8).max(8)) } else { Kind::GENERAL }
    }

    fn alias(selector: &Selector, value: Value) -> Option<Value> {
        selector.same_register(value, |operand| selector.is_zero_extended(operand))
    }

    fn select(selector: &mut Selector, value: Value) {
        let function = selector.function;
        let (op, ty) = (function.op(value), function.ty(value));
        let has_vector_operand = || function.args(value).iter().any(|&arg| function.ty(arg).is_vector());
        match op {
            Op::Read => selector.read(value),
            Op::Write => selector.write(value),
            Op::Invoke => selector.invoke(value),
            Op::Bitcast => {
                let inst = selector.in_other_class(function.arg(value, 0));
                selector.define(value, inst);
            }
            _ if op == Op::Native || ty.is_vector() || has_vector_operand() => selector.select_vector(value),
            _ if selector.sets_flags(value) => {
                let cond = selector.condition(value);
                selector.define(value, set(cond));
            }
            _ if ty.is_float() || matches!(op, Op::FloatToS | Op::FloatToU) => selector.select_float(value),
            _ => selector.select_integer(value),
        }
    }

    fn condition(selector: &mut Selector, value: Value) -> Cond {
        selector.condition(value)
    }

    fn enter(selector: &mut Selector) {
        selector.enter();
    }

    fn leave(selector: &mut Selector, results: &[Value]) {
        selector.leave(results);
    }

    fn loop_runs(selector: &mut Selector, construct: Value) -> Cond {
        let [start, end] = [0, 1].map(|index| selector.function.arg(construct, index));
        selector.compare(Op::LtU, start, end)
    }

    fn loop_limit(selector: &mut Selector, construct: Value, stride: Stride, limit: Reg) {
        selector.loop_limit(construct, stride, limit);
    }

    fn loop_step(selector: &mut Selector, construct: Value, stride: Stride, limit: Reg, next: Reg) -> Cond {
        selector.loop_step(construct, stride, limit, next)
    }

    fn advance(selector: &mut Selector, to: Reg, from: Reg, term: Term) {
        selector.add_term(to, from, term);
    }

    fn compare_case(selector: &mut Selector, value: Value, key: u64, signed: bool) -> [Cond; 2] {
        let (size, reg) = (selector.size(value), selector.extended(value, signed, 4));
        let key = if signed { selector.function.ty(value).elem().signed(key) as u64 } else { key };
        let test = selector.with_constant(Alu::Subs, size, reg, key);
        selector.emit(test.to(ZR));
        [cond::EQUAL, if signed { cond::LESS } else { cond::LOWER }]
    }

    fn case_index(selector: &mut Selector, value: Value, lowest: u64, count: u32) -> (Reg, Cond) {
        let (bytes, size) = (selector.bytes(value), selector.size(value));
        let index = if lowest == 0 {
            selector.extended(value, false, 8)
        } else {
            let reg = selector.reg(value);
            let difference = selector.with_constant(Alu::Sub, size, reg, lowest);
            let difference = selector.general(difference);
            if bytes < 4 { selector.general(extension(bytes, false, 8, difference)) } else { difference }
        };
        let test = selector.with_constant(Alu::Subs, size, index, count.into());
        selector.emit(test.to(ZR));
        (index, !cond::LOWER)
    }

    fn switch(selector: &mut Selector, index: Reg) {
        selector.emit(Inst::Switch { index });
    }
}

impl Selector<'_, '_> {
    /// Emits `inst` with the register of `value` as its result.
    pub fn define(&mut self, value: Value, inst: Plain) {
        let result = self.reg(value);
        self.emit(inst.to(result));
    }

    /// Emits `inst` with a new register as its result.
    pub fn compute(&mut self, kind: Kind, inst: Plain) -> Reg {
        let result = self.temporary(kind);
        self.emit(inst.to(result));
        result
    }

    /// `compute` for a general register.
    pub fn general(&mut self, inst: Plain) -> Reg {
        self.compute(Kind::GENERAL, inst)
    }

    /// The size of the instructions that compute an integer.
    pub fn size(&self, value: Value) -> u32 {
        self.bytes(value).max(4)
    }

    /// For the operands that read register 31 as zero.
    pub fn reg_or_zero(&mut self, value: Value) -> Reg {
        if self.function.constant(value) == Some(0) { ZR } else { self.reg(value) }
    }

    /// Moves at most 8 bytes from a general register to a vector one, or back.
    pub fn in_other_class(&mut self, value: Value) -> Plain {
        let bits = if self.kind_of(value).class == Class::General { FMOV_FROM_GENERAL } else { FMOV_TO_GENERAL };
        Plain::unary(wide(bits, self.bytes(value)), self.reg(value))
    }
}
