//! Where arguments and results travel.

use super::Selector;
use crate::aarch64::Aarch64;
use crate::aarch64::inst::{Access, Direction, Inst, Probe};
use crate::aarch64::opcode::{Alu, extension};
use crate::aarch64::registers::*;
use crate::arm::cond;
use crate::lower::convention::{Convention, Place, Sequence};
use crate::machine::{Class, Cond, Kind, Reg};
use swath_ir::Value;
use swath_target::System;

const X0_TO_X15: [Reg; 16] = {
    let mut regs = [Reg::NONE; 16];
    let mut number = 0;
    while number < regs.len() {
        regs[number] = x(number as u32);
        number += 1;
    }
    regs
};

impl Convention for Aarch64 {
    const ARGUMENTS: Sequence = Sequence { general: &X0_TO_X15, vectors: 0x0fff_00ff << v(0).0, ..Sequence::EMPTY };
    const RESULTS: Sequence = Aarch64::ARGUMENTS;

    fn c_arguments(system: System) -> Sequence {
        let is_packed = system == System::MacOs;
        Sequence { general: &X0_TO_X15[..8], vectors: 0xff << v(0).0, is_packed, ..Sequence::EMPTY }
    }

    fn load(selector: &mut Selector, to: Reg, kind: Kind, place: Place) {
        selector.emit(Access::new(Direction::Load, kind, to, place.into()));
    }

    fn store(selector: &mut Selector, from: Reg, kind: Kind, place: Place) {
        selector.emit(Access::new(Direction::Store, kind, from, place.into()));
    }

    fn store_value(selector: &mut Selector, value: Value, place: Place) {
        selector.store(value, place.into());
    }

    fn load_address(selector: &mut Selector, result: Reg, Place { area, displacement, .. }: Place) {
        selector.emit(Inst::Address { result, area, displacement });
    }

    fn extended(selector: &mut Selector, value: Value, signed: bool, bytes: u32) -> Reg {
        selector.extended(value, signed, bytes)
    }

    fn store_word(selector: &mut Selector, value: Value, place: Place) {
        let bits = if selector.function.ty(value).is_float() {
            let inst = selector.in_other_class(value);
            selector.general(inst)
        } else {
            selector.extended(value, false, 8)
        };
        Aarch64::store(selector, bits, Kind::GENERAL, place);
    }

    fn low_byte(selector: &mut Selector, value: Value, raw: Reg) {
        selector.define(value, extension(1, false, 4, raw));
    }

    fn has_failed(selector: &mut Selector, status: Reg) -> Cond {
        selector.emit(Inst::Test(status, Probe::Bytes(4)));
        !cond::EQUAL
    }

    fn is_stack_below(selector: &mut Selector, limit: Reg) -> Cond {
        selector.emit(Alu::Subs.extended(8, SP, limit, (8, false), 0).to(ZR));
        cond::LOWER
    }

    fn set_float_mode(selector: &mut Selector, place: Place) {
        let mode = selector.temporary(Kind::GENERAL);
        Aarch64::load(selector, mode, Kind { class: Class::General, bytes: 4 }, place);
        selector.emit(Inst::SetFloatMode(mode));
    }
}
