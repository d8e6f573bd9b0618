//! Instruction selection for ARMv7.
//!
//! In a general register, the bits above an 8- or 16-bit integer are unspecified, and a `bool` is 0 or 1. A 64-bit
//! integer takes two registers, which have nothing to do with each other.

mod call;
mod condition;
mod control;
mod float;
mod integer;
mod memory;
mod pairs;
mod vector;
mod words;

use super::Armv7;
use super::inst::{Inst, Plain};
use super::registers::{CALLEE_SAVED, DOUBLES, GENERAL};
use crate::arm::records::Fields;
use crate::lower::{Lowering, Machine};
use crate::machine::{Class, Kind, Reg, RegSet};
use swath_ir::{Op, Type, Value};
use words::Half;

pub type Selector<'a, 'unit> = Lowering<'a, 'unit, Armv7>;

const WORD: Kind = Kind { class: Class::General, bytes: 4 };

#[derive(Default)]
pub struct State {
    /// For each 64-bit value, the registers of the halves that have been asked for.
    halves: Vec<[Reg; 2]>,
    fields: Fields,
}

impl AsMut<Fields> for State {
    fn as_mut(&mut self) -> &mut Fields {
        &mut self.fields
    }
}

impl Machine for Armv7 {
    type Inst = Inst;
    type Plain = Plain;
    type State = State;

    const WORD: Kind = WORD;
    const CALLER_SAVED: RegSet = (GENERAL | DOUBLES) & !CALLEE_SAVED;

    fn kind(ty: Type) -> Kind {
        if ty.is_vector() || ty.is_float() { Kind::vector((ty.bits() / 8).max(8)) } else { WORD }
    }

    fn alias(selector: &Selector, value: Value) -> Option<Value> {
        let (function, args) = (selector.function, selector.function.args(value));
        let is_same = match function.op(value) {
            Op::Retype | Op::AtAddress => return Some(args[0]),
            Op::Bitcast | Op::Recast => true,
            Op::Extract => function.constant(args[1]) == Some(0),
            _ => false,
        };
        let is_in_vector = |value: Value| selector.kind_of(value).class == Class::Vector;
        (is_same && is_in_vector(value) && is_in_vector(args[0])).then(|| args[0])
    }

    fn regs(selector: &mut Selector, value: Value) -> [Reg; 2] {
        let high = if selector.is_pair(value) { selector.half(value, Half::High) } else { Reg::NONE };
        [selector.low(value), high]
    }

    fn emit_to(selector: &mut Selector, inst: Plain, result: Reg) {
        selector.emit(inst.to(result));
    }

    fn select(selector: &mut Selector, value: Value) {
        let function = selector.function;
        let (op, ty) = (function.op(value), function.ty(value));
        let operand_types = || function.args(value).iter().map(|&arg| function.ty(arg));
        match op {
            Op::Read => selector.read(value),
            Op::Write => selector.write(value),
            Op::Offset => selector.offset(value),
            Op::Invoke => selector.invoke(value),
            Op::Bitcast | Op::Recast => selector.cross_bitcast(value),
            _ if ty.is_vector() || operand_types().any(Type::is_vector) => selector.select_vector(value),
            _ if selector.sets_flags(value) => {
                let cond = selector.condition(value);
                selector.define_truth(value, cond);
            }
            _ if ty.is_float() || operand_types().any(Type::is_float) => selector.select_float(value),
            _ if selector.is_pair(value) => selector.select_pair(value),
            _ => selector.select_integer(value),
        }
    }
}

impl Selector<'_, '_> {
    /// Defines `value` by instructions that each write a part of it, and keep what the one before has left.
    fn define_in_steps(&mut self, value: Value, mut kept: Reg, steps: impl ExactSizeIterator<Item = Plain>) {
        let last = steps.len() - 1;
        for (index, step) in steps.enumerate() {
            let result = if index == last { self.reg(value) } else { self.temporary(self.kind_of(value)) };
            self.emit(step.keeping(kept).to(result));
            kept = result;
        }
    }
}
