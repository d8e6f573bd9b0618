//! Vectors. `neon` picks the instruction for most operations, and it is encoded here by its form.

mod lanes;
mod records;

use super::Selector;
use crate::arm;
use crate::arm::neon::{self, Instruction};
use crate::armv7::inst::{Field, Inst, Plain};
use crate::armv7::table::{self, *};
use crate::machine::Reg;
use swath_ir::{Elem, Flags, Op, Type, Value};
use swath_target::arm::{Form, Native};

/// The bits of a `d` register.
const HALF_BITS: u32 = 64;

impl Selector<'_, '_> {
    pub(super) fn select_vector(&mut self, value: Value) {
        let (function, inst) = (self.function, &self.function[value]);
        match inst.op {
            Op::Splat => self.splat(value),
            Op::Extract => self.extract(value),
            Op::ReadRecords => self.read_records(value),
            Op::WriteRecords => self.write_records(value),
            Op::FDiv | Op::Sqrt => self.in_each_lane(value),
            Op::FAdd | Op::FSub | Op::FMul | Op::MulAdd if !inst.flags.has(Flags::FTZ) => self.in_each_lane(value),
            Op::FAdd | Op::FSub | Op::FMul | Op::MulAdd | Op::FNeg | Op::FAbs if inst.ty.elem() == Elem::F64 => {
                self.in_each_lane(value);
            }
            _ => match neon::instruction(self, value).filter(|found| is_encodable(function, found)) {
                Some(instruction) => self.native(value, &instruction),
                None => self.reject(value),
            },
        }
    }

    fn native(&mut self, value: Value, instruction: &Instruction) {
        let Instruction { native, ref args, immediate } = *instruction;
        let (ty, immediate) = (self.function.ty(value), u32::from(immediate));
        let inst = match native {
            Native::Zip1 | Native::Uzp1 | Native::Trn1 => return self.exchange(value, native, args[0], args[1], false),
            Native::Zip2 | Native::Uzp2 | Native::Trn2 => return self.exchange(value, native, args[1], args[0], true),
            Native::Tbl | Native::Tbx => return self.look_up(value, args),
            Native::Dup => return self.duplicate(value, args[0], immediate),
            Native::Field => return arm::records::field(self, value, args[0], instruction.immediate),
            Native::Ins => self.insert(args[0], immediate % 16, args[1], immediate / 16),
            Native::High => self.double_move(args[0], 1),
            Native::Join => self.upper_half(args[1]).part(1).keeping(self.reg(args[0])),
            Native::Ext => self.on_vectors(VEXT | immediate << 8, ty, args),
            _ => match self.regular(ty, instruction) {
                Some(inst) => inst,
                None => return self.reject(value),
            },
        };
        self.define(value, inst);
    }

    /// An instruction that has a row of its own in the table.
    fn regular(&mut self, ty: Type, instruction: &Instruction) -> Option<Plain> {
        let (row, bits) = (instruction.native.row(), table::native(instruction.native)?);
        let (kept, args) = instruction.args.split_at(row.accumulates.into());
        let (source, count) = (self.function.ty(args[args.len() - 1]), u32::from(instruction.immediate));
        // A size stands lower in the instructions of one operand. In a shift it is the count's leading bit.
        let sized = |ty: Type| bits | ty.elem().bytes().ilog2() << if args.len() == 1 { 18 } else { 20 };
        let shift = |field: u32| bits | (field & 0x3f) << 16 | (field >> 6) << 7;
        let inst = match (row.form, instruction.native) {
            (_, Native::Sshl | Native::Ushl) => self.on_vectors(sized(ty), ty, &[args[1], args[0]]),
            (Form::Same | Form::Pairs, _) => self.on_vectors(sized(source), ty, args),
            (Form::Bytes | Form::Float, _) => self.on_vectors(bits, ty, args),
            (Form::ShiftLeft, _) => self.on_vectors(shift(ty.lane_bits() + count), ty, args),
            (Form::ShiftRight, _) => self.on_vectors(shift(2 * ty.lane_bits() - count), ty, args),
            (Form::Long, _) => self.on_registers(sized(source), args, [true; 2]),
            (Form::Wide, _) => self.on_registers(sized(source), args, [true, false]),
            (Form::ShiftLong, _) => self.on_registers(shift(source.lane_bits() + count), args, [true; 2]),
            (Form::Narrow, _) => self.on_registers(sized(ty), args, [false; 2]),
            (Form::ShiftNarrow, _) => self.on_registers(shift(2 * ty.lane_bits() - count), args, [false; 2]),
            (Form::Across | Form::Quads | Form::Table | Form::Special, _) => return None,
        };
        Some(inst.keeping(kept.first().map_or(Reg::NONE, |&kept| self.reg(kept))))
    }

    /// An instruction on `d` or on `q` registers, as `ty` needs.
    fn on_vectors(&mut self, bits: u32, ty: Type, args: &[Value]) -> Plain {
        self.on_registers(bits | quad(ty), args, [quad(ty) == 0; 2])
    }

    /// `are_halves` tells whether the last operand is a `d` register, and the one before it.
    fn on_registers(&mut self, bits: u32, args: &[Value], are_halves: [bool; 2]) -> Plain {
        let mut inst = Plain::new(bits, Field::Dd);
        for ((&arg, field), is_half) in args.iter().rev().zip([Field::Dm, Field::Dn]).zip(are_halves) {
            let (reg, part) = if is_half { self.double(arg) } else { (self.reg(arg), 0) };
            inst = inst.with(field.part(reg, part));
        }
        inst
    }

    /// The `d` register of a vector of at most 64 bits, which may be the upper half of another.
    fn double(&mut self, value: Value) -> (Reg, u32) {
        match self.function.matches(value, Op::Native) {
            Some([whole]) if self.function[value].imm == Native::High.imm(0) => (self.reg(whole), 1),
            _ => (self.reg(value), 0),
        }
    }

    fn double_move(&mut self, from: Value, part: u32) -> Plain {
        Plain::float(VMOV, true, &[self.reg(from)], part).part(0)
    }

    /// An instruction that writes `value` to a `d` register: its own, if that narrows and serves nothing else.
    fn upper_half(&mut self, value: Value) -> Plain {
        let ty = self.function.ty(value);
        let own = (self.is_only_use(value) && ty.is_int()).then(|| neon::instruction(self, value)).flatten();
        let narrowing = own.filter(|found| matches!(found.native.row().form, Form::Narrow | Form::ShiftNarrow));
        narrowing.and_then(|found| self.regular(ty, &found)).unwrap_or_else(|| {
            let (reg, part) = self.double(value);
            Plain::float(VMOV, true, &[reg], part)
        })
    }

    /// The result of a `vzip`, `vuzp` or `vtrn` that replaces `kept`, which `is_second` among the operands.
    fn exchange(&mut self, value: Value, native: Native, kept: Value, other: Value, is_second: bool) {
        let ty = self.function.ty(value);
        let bits = match native {
            // With two lanes the three are one.
            _ if ty.lanes() == 2 => VTRN,
            Native::Zip1 | Native::Zip2 => VZIP,
            Native::Uzp1 | Native::Uzp2 => VUZP,
            _ => VTRN,
        };
        let (own, others) = if is_second { (Field::Dm, Field::Dd) } else { (Field::Dd, Field::Dm) };
        let plain = Plain::new(bits | quad(ty) | ty.elem().bytes().ilog2() << 18, own).with(others.of(self.reg(other)));
        let (plain, spare) = (plain.keeping(self.reg(kept)).to(self.reg(value)), self.temporary(self.kind_of(value)));
        self.emit(Inst::Exchange { plain, spare });
    }

    /// One instruction takes eight indexes.
    fn look_up(&mut self, value: Value, args: &[Value]) {
        const TWO_REGISTERS: u32 = 1 << 8;
        let [table, indexes] = [2, 1].map(|from_end| self.reg(args[args.len() - from_end]));
        let (bits, kept) = if args.len() == 3 { (VTBX, self.reg(args[0])) } else { (VTBL, Reg::NONE) };
        let inst = Plain::new(bits | TWO_REGISTERS, Field::Dd).with(Field::Dn.of(table));
        let halves = 0..self.function.ty(value).bits().div_ceil(HALF_BITS);
        self.define_in_steps(value, kept, halves.map(|half| inst.with(Field::Dm.part(indexes, half)).part(half)));
    }
}

fn quad(ty: Type) -> u32 {
    if ty.bits() > HALF_BITS { QUAD } else { 0 }
}

fn is_encodable(function: &swath_ir::Function, instruction: &Instruction) -> bool {
    let is_double = |&arg: &Value| function.ty(arg).elem() == Elem::F64;
    let row = instruction.native.row();
    row.on_armv7 && !(row.form == Form::Float && instruction.args.iter().any(is_double))
}
