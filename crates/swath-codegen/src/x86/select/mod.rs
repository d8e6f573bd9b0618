//! Instruction selection for x86-64.
//!
//! In a general register, the bits above an 8-, 16- or 32-bit integer are unspecified, and a `bool` is 0 or 1.

mod address;
mod bits;
mod call;
mod condition;
mod counter;
mod float;
mod integer;
mod memory;
mod vector;

use super::X86;
use super::inst::{Inst, Plain, Rm};
use super::opcode::Form;
use super::registers::{CALLEE_SAVED, GENERAL, HIGH_VECTORS, LOW_VECTORS, MASKS, cond};
use super::scalar_table::*;
use crate::lower::{Lowering, Machine, Stride};
use crate::machine::{Class, Cond, Kind, Reg, RegSet};
use swath_ir::{Op, Type, Value};
use swath_target::Feature;

pub type Selector<'a, 'unit> = Lowering<'a, 'unit, X86>;

impl Machine for X86 {
    type Inst = Inst;
    type State = ();

    const CALLER_SAVED: RegSet = GENERAL & !CALLEE_SAVED | MASKS | LOW_VECTORS | HIGH_VECTORS;

    fn kind(ty: Type) -> Kind {
        match ty.is_vector() {
            true if ty.is_bool() => Kind::MASK,
            false if !ty.is_float() => Kind::GENERAL,
            _ => Kind::vector((ty.bits() / 8).max(8)),
        }
    }

    fn alias(selector: &Selector, value: Value) -> Option<Value> {
        selector.same_register(value, |operand| selector.is_zero_extended(operand))
    }

    fn select(selector: &mut Selector, value: Value) {
        let function = selector.function;
        let (op, ty) = (function.op(value), function.ty(value));
        let operand_types = || function.args(value).iter().map(|&arg| function.ty(arg));
        match op {
            Op::Read => selector.read(value),
            Op::Write => selector.write(value),
            Op::Invoke => selector.invoke(value),
            Op::Bitcast => selector.cross_bitcast(value),
            Op::Native => selector.select_vector(value),
            _ if ty == Type::BOOL && selector.sets_flags(value) => {
                let (cond, result) = (selector.condition(value), selector.reg(value));
                selector.emit(Inst::Set { fills: true, result, cond });
            }
            _ if ty.is_vector() || operand_types().any(Type::is_vector) => selector.select_vector(value),
            _ if ty.is_float() => selector.select_float(value),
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

    fn compare_case(selector: &mut Selector, value: Value, key: u64, signed: bool) -> [Cond; 2] {
        let (bytes, reg) = (selector.bytes(value), selector.reg(value));
        let test = match i32::try_from(selector.function.ty(value).elem().signed(key)) {
            Ok(key) => Plain::unary(CMP_IMM, bytes, reg).imm(key),
            Err(_) => Plain::binary(CMP, bytes, reg, selector.integer(key)),
        };
        selector.effect(test);
        [cond::EQUAL, if signed { cond::LESS } else { cond::BELOW }]
    }

    fn case_index(selector: &mut Selector, value: Value, lowest: u64, count: u32) -> (Reg, Cond) {
        let bytes = selector.bytes(value);
        let mut index = selector.reg(value);
        if lowest != 0 {
            index = selector.with_constant(Op::Add, bytes, index, lowest.wrapping_neg());
        }
        if bytes < 8 {
            index = selector.compute(Kind::GENERAL, integer::extension(bytes, false, 8, index.into()));
        }
        selector.effect(Plain::unary(CMP_IMM, 8, index).imm(count as i32));
        (index, !cond::BELOW)
    }

    fn switch(selector: &mut Selector, index: Reg) {
        let temporaries = [(); 2].map(|()| selector.temporary(Kind::GENERAL));
        selector.emit(Inst::Switch { index, temporaries });
    }
}

impl Selector<'_, '_> {
    /// Emits `inst` with the register of `value` as its result.
    pub fn define(&mut self, value: Value, inst: Plain) {
        let result = self.reg(value);
        self.effect(inst.to(result));
    }

    /// Emits `inst` with a new register as its result.
    pub fn compute(&mut self, kind: Kind, inst: Plain) -> Reg {
        let result = self.temporary(kind);
        self.effect(inst.to(result));
        result
    }

    /// Emits `inst` as it is.
    pub fn effect(&mut self, mut inst: Plain) {
        inst.legacy = !inst.opcode.is_general() && !self.has(Feature::Avx);
        if matches!(inst.opcode.form, Form::Gather | Form::Scatter) {
            inst.mask = self.temporary(self.body.kinds[inst.b.index()]);
        }
        self.emit(Inst::Plain(inst));
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    /// A `bitcast` between a general register and a vector one.
    fn cross_bitcast(&mut self, value: Value) {
        let (operand, is_wide) = (self.function.arg(value, 0), self.bytes(value) == 8);
        let from = self.reg(operand);
        let inst = match X86::kind(self.function.ty(value)).class {
            Class::General => Plain::extract(if is_wide { MOVQ_STORE } else { MOVD_STORE }, 16, from),
            _ => Plain::unary(if is_wide { MOVQ } else { MOVD }, 16, Rm::Reg(from)),
        };
        self.define(value, inst);
    }
}
