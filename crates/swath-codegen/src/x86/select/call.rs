//! Where arguments and results travel.

use super::integer::extension;
use super::{Selector, X86};
use crate::lower::convention::{Convention, Place, Sequence};
use crate::machine::{Class, Cond, Kind, Reg};
use crate::x86::inst::{Mem, Plain};
use crate::x86::moves;
use crate::x86::registers::*;
use crate::x86::scalar_table::*;
use swath_ir::Value;
use swath_target::System;

impl Convention for X86 {
    const ARGUMENTS: Sequence = Sequence {
        general: &[RDI, RSI, RDX, RCX, R8, R9, R10, R11, RAX],
        vectors: 0x3fff << xmm(0).0,
        masks: MASKS,
        ..Sequence::EMPTY
    };
    const RESULTS: Sequence = Sequence { general: &[RAX, RDX, RCX, RSI, RDI, R8, R9, R10, R11], ..X86::ARGUMENTS };

    fn c_arguments(system: System) -> Sequence {
        match system {
            System::Linux | System::MacOs => {
                Sequence { general: &[RDI, RSI, RDX, RCX, R8, R9], vectors: 0xff << xmm(0).0, ..Sequence::EMPTY }
            }
            // The callee owns 32 bytes of the caller's stack, in which it may keep the first four arguments.
            System::Windows => Sequence {
                general: &[RCX, RDX, R8, R9],
                vectors: 0xf << xmm(0).0,
                stack_bytes: 32,
                is_positional: true,
                ..Sequence::EMPTY
            },
        }
    }

    fn load(selector: &mut Selector, to: Reg, kind: Kind, place: Place) {
        let inst = match kind.class {
            Class::General => extension(kind.bytes.into(), false, 8, Mem::from(place).into()),
            _ => moves::load(kind, place.into()),
        };
        selector.effect(inst.to(to));
    }

    fn store(selector: &mut Selector, from: Reg, kind: Kind, place: Place) {
        selector.effect(moves::store(kind, from, place.into()));
    }

    fn store_value(selector: &mut Selector, value: Value, place: Place) {
        selector.store(value, place.into());
    }

    fn load_address(selector: &mut Selector, to: Reg, place: Place) {
        selector.effect(Plain::unary(LEA, 8, Mem::from(place)).to(to));
    }

    fn extended(selector: &mut Selector, value: Value, signed: bool, bytes: u32) -> Reg {
        selector.extended(value, signed, bytes)
    }

    fn store_word(selector: &mut Selector, value: Value, place: Place) {
        let bits = if selector.function.ty(value).is_float() {
            let opcode = if selector.bytes(value) == 8 { MOVQ_STORE } else { MOVD_STORE };
            let inst = Plain::extract(opcode, 16, selector.reg(value));
            selector.compute(Kind::GENERAL, inst)
        } else {
            selector.extended(value, false, 8)
        };
        X86::store(selector, bits, Kind::GENERAL, place);
    }

    fn low_byte(selector: &mut Selector, value: Value, raw: Reg) {
        selector.define(value, extension(1, false, 4, raw.into()));
    }

    fn has_failed(selector: &mut Selector, status: Reg) -> Cond {
        selector.effect(Plain::binary(TEST, 4, status, status));
        !cond::EQUAL
    }

    fn is_stack_below(selector: &mut Selector, limit: Reg) -> Cond {
        selector.effect(Plain::binary(CMP, 8, RSP, limit));
        cond::BELOW
    }

    fn set_float_mode(selector: &mut Selector, place: Place) {
        selector.effect(Plain::unary(LDMXCSR, 16, Mem::from(place)));
    }
}
