//! Plain reads and writes.

use super::integer::{Arithmetic, extension};
use super::{Selector, X86};
use crate::lower::Machine;
use crate::machine::{Class, Kind, Reg};
use crate::x86::inst::{Inst, Mem, Plain};
use crate::x86::moves;
use crate::x86::registers::cond;
use crate::x86::scalar_table::*;
use swath_ir::{Op, Type, Value};

impl Selector<'_, '_> {
    pub(super) fn read(&mut self, value: Value) {
        let (ty, bytes) = (self.function.ty(value), self.bytes(value));
        let mem = self.address(self.function.arg(value, 0), self.function.arg(value, 1));
        match X86::kind(ty).class {
            Class::General if ty.is_bool() => {
                self.effect(Plain::unary(CMP_IMM, 1, mem));
                let result = self.reg(value);
                self.emit(Inst::Set { fills: true, result, cond: !cond::EQUAL });
            }
            Class::General => self.define(value, extension(bytes, false, 8, mem.into())),
            Class::Vector if bytes < 4 => {
                let word = self.compute(Kind::GENERAL, extension(bytes, false, 4, mem.into()));
                self.define(value, Plain::unary(MOVD, 16, word));
            }
            Class::Vector if bytes >= 16 && ty.is_int() => self.define(value, Plain::unary(MOVDQU, bytes, mem)),
            Class::Vector => self.define(value, moves::load(Kind::vector(bytes), mem)),
            Class::Mask => self.reject(value),
        }
    }

    pub(super) fn write(&mut self, write: Value) {
        let [pointer, index, value] = [0, 1, 2].map(|k| self.function.arg(write, k));
        if X86::kind(self.function.ty(value)).class == Class::Mask {
            return self.reject(write);
        }
        let mem = self.address(pointer, index);
        if !self.update_in_place(value, [pointer, index], mem) {
            self.store(value, mem);
        }
    }

    /// Writes exactly the bytes of `value`, which is no mask.
    pub(super) fn store(&mut self, mut value: Value, mem: Mem) {
        let bytes = self.bytes(value);
        if let Some([operand]) = self.function.matches(value, Op::Bitcast) {
            value = operand;
        }
        let ty = self.function.ty(value);
        if let Some(immediate) = self.immediate(value).filter(|_| ty.is_scalar()) {
            return self.effect(Plain::unary(MOV_IMM, bytes, mem).imm(immediate));
        }
        let reg = self.reg(value);
        self.store_register(reg, ty, bytes, mem);
    }

    fn store_register(&mut self, reg: Reg, ty: Type, bytes: u32, mem: Mem) {
        let inst = match (X86::kind(ty).class, bytes) {
            (Class::General, _) => Plain::binary(MOV_STORE, bytes, reg, mem),
            (_, 2) => Plain::binary(PEXTRW_STORE, 16, reg, mem),
            (_, 16..) if ty.is_int() => Plain::binary(MOVDQU_STORE, bytes, reg, mem),
            _ => moves::store(Kind::vector(bytes), reg, mem),
        };
        self.effect(inst);
    }

    /// `x[i] = x[i] op y` as one instruction.
    fn update_in_place(&mut self, value: Value, place: [Value; 2], mem: Mem) -> bool {
        let function = self.function;
        let (op, ty) = (function.op(value), function.ty(value));
        let Some(arithmetic) = Arithmetic::of(op).filter(|_| ty.is_scalar() && ty.is_int() && self.is_only_use(value))
        else {
            return false;
        };
        let is_old = |operand| self.sinkable_read(operand) == Some(operand) && function.args(operand) == place;
        let other = match *function.args(value) {
            [old, other] if is_old(old) => other,
            [other, old] if is_old(old) && op.commutes() => other,
            _ => return false,
        };
        let bytes = self.bytes(value);
        let inst = match self.immediate(other) {
            Some(immediate) => Plain::unary(arithmetic.by_immediate, bytes, mem).imm(immediate),
            None => Plain::binary(arithmetic.in_place, bytes, self.reg(other), mem),
        };
        self.effect(inst);
        true
    }
}
