//! Instruction selection for x86-64.
//!
//! In a general register, the bits above an 8-, 16- or 32-bit integer are unspecified, and a `bool` is 0 or 1.

mod address;
mod bits;
mod call;
mod carries;
mod condition;
mod control;
mod float;
mod integer;
mod memory;
mod vector;

use super::X86;
use super::inst::{Inst, Plain, Rm};
use super::opcode::Form;
use super::registers::{CALLEE_SAVED, GENERAL, HIGH_VECTORS, LOW_VECTORS, MASKS};
use super::scalar_table::*;
use crate::lower::{Lowering, Machine};
use crate::machine::{Class, Kind, Reg, RegSet};
use swath_ir::{Op, Type, Value};
use swath_target::Feature;

pub type Selector<'a, 'unit> = Lowering<'a, 'unit, X86>;

impl Machine for X86 {
    type Inst = Inst;
    type Plain = Plain;
    type State = ();

    const TESTS_GIVE_RESULTS: bool = true;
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

    fn emit_to(selector: &mut Selector, inst: Plain, result: Reg) {
        selector.effect(inst.to(result));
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
            _ if ty == Type::BOOL && (selector.sets_flags(value) || selector.orders_two_words(value)) => {
                let (cond, result) = (selector.condition(value), selector.reg(value));
                selector.emit(Inst::Set { fills: true, result, cond });
            }
            _ if ty.is_vector() || operand_types().any(Type::is_vector) => selector.select_vector(value),
            _ if ty.is_float() => selector.select_float(value),
            _ => selector.select_integer(value),
        }
    }
}

impl Selector<'_, '_> {
    /// Emits `inst` as it is.
    #[inline]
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
        let class = X86::kind(self.function.ty(value)).class;
        if let Some(mem) = (class == Class::General).then(|| self.load_of(operand)).flatten() {
            return self.define(value, integer::extension(self.bytes(value), false, 8, mem.into()));
        }
        let from = self.reg(operand);
        let inst = match class {
            Class::General => Plain::extract(if is_wide { MOVQ_STORE } else { MOVD_STORE }, 16, from),
            _ => Plain::unary(if is_wide { MOVQ } else { MOVD }, 16, Rm::Reg(from)),
        };
        self.define(value, inst);
    }
}
