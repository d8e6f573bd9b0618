//! Where arguments and results travel. The callee-saved registers are C's in all functions.
//!
//! AAPCS-VFP packs floats into `s0` to `s15`, and starts a 64-bit integer at an even register. Between Swath's own
//! functions each value takes a register as allocation knows them, and the halves of an integer go their own ways.

use super::words::{Word, ZERO};
use super::{Selector, WORD};
use crate::arm::Mem;
use crate::arm::cond;
use crate::armv7::inst::{Inst, Plain};
use crate::armv7::registers::*;
use crate::armv7::table::*;
use crate::armv7::{Armv7, moves};
use crate::lower::convention::{self, Convention, Passed, Place, Sequence};
use crate::machine::{Area, Cond, Home, Kind, Reg};
use crate::pseudo::{Fixed, Pseudo};
use swath_ir::{Type, Value};
use swath_target::System;

impl Convention for Armv7 {
    /// `q0` to `q3`, and `q8` to `q13`.
    const ARGUMENTS: Sequence =
        Sequence { general: &[R0, R1, R2, R3], vectors: 0x0555_0055 << d(0).0, ..Sequence::EMPTY };
    const RESULTS: Sequence = Armv7::ARGUMENTS;

    /// It is right only for words.
    fn c_arguments(_system: System) -> Sequence {
        Sequence { vectors: 0, ..Armv7::ARGUMENTS }
    }

    fn receive_from_c(selector: &mut Selector, values: &[Value], regs: &[Passed]) {
        let (mut in_registers, mut floats) = (Vec::new(), Vec::new());
        for (&(reg, _), location) in regs.iter().zip(selector.locations(values, regs.len()).0) {
            match location {
                Location::General(physical) => in_registers.push((reg, physical)),
                Location::Float { single, is_double } => floats.push((reg, single, is_double)),
                Location::Stack { offset, .. } => selector.body.homes[reg.index()] = Home::Argument(offset),
            }
        }
        // A float that does not start a register is copied out of the one that it is a part of.
        let (singles, mut copies) = (selector.singles_per_register(), Vec::new());
        floats.sort_unstable_by_key(|&(_, single, _)| single);
        for sharing in floats.chunk_by(|a, b| a.1 / singles == b.1 / singles) {
            let first = sharing[0].1 / singles * singles;
            let whole = match sharing {
                &[(reg, single, _)] if single == first => reg,
                _ => selector.temporary(Kind::vector(4 * singles)),
            };
            in_registers.push((whole, d(first / 2)));
            copies.extend(sharing.iter().filter(|float| float.0 != whole).map(|&(reg, single, is_double)| {
                Plain::float(VMOV, is_double, &[whole], (single - first) >> u32::from(is_double)).part(0).to(reg)
            }));
        }
        selector.emit(Pseudo::Enter(in_registers));
        copies.into_iter().for_each(|copy| selector.emit(copy));
    }

    fn c_locations(selector: &Selector, values: &[Value], regs: &[Passed]) -> Vec<convention::Location> {
        let mut locations = selector.locations(values, regs.len()).0.into_iter();
        let last_part = |&value: &Value| match locations.nth(selector.is_pair(value).into()) {
            Some(Location::General(reg)) => convention::Location::Register(reg),
            Some(Location::Stack { offset, .. }) => convention::Location::Stack(offset),
            _ => convention::Location::Register(Reg::NONE),
        };
        values.iter().map(last_part).collect()
    }

    fn send_to_c(selector: &mut Selector, values: &[Value], regs: &[Passed]) -> Vec<Fixed> {
        let ((locations, stack_bytes), singles) =
            (selector.locations(values, regs.len()), selector.singles_per_register());
        selector.reserve_outgoing(stack_bytes);
        let mut in_registers: Vec<Fixed> = Vec::new();
        for (&(reg, kind), location) in regs.iter().zip(locations) {
            match location {
                Location::General(physical) => in_registers.push((reg, physical)),
                Location::Stack { offset, bytes } => {
                    Armv7::store(selector, reg, Kind { bytes, ..kind }, Place::within(Area::Outgoing, offset));
                }
                Location::Float { single, is_double } => {
                    let physical = d(single / singles * singles / 2);
                    let shared = in_registers.iter().position(|&(_, taken)| taken == physical);
                    let kept = shared.map_or(Reg::NONE, |index| in_registers.swap_remove(index).0);
                    let inst =
                        Plain::float(VMOV, is_double, &[reg], 0).part((single % singles) >> u32::from(is_double));
                    in_registers.push((selector.compute(Kind::vector(4 * singles), inst.keeping(kept)), physical));
                }
            }
        }
        in_registers
    }

    fn load(selector: &mut Selector, to: Reg, kind: Kind, place: Place) {
        selector.emit(Inst::Access(moves::load(kind, 4).to(to), place.into()));
    }

    fn store(selector: &mut Selector, from: Reg, kind: Kind, place: Place) {
        selector.emit(Inst::Access(moves::store(kind, 4, from), place.into()));
    }

    fn store_value(selector: &mut Selector, value: Value, place: Place) {
        selector.store(value, place.into(), selector.function.ty(value).elem().bytes());
    }

    fn load_address(selector: &mut Selector, to: Reg, place: Place) {
        selector.emit(Inst::Address(to, place.into()));
    }

    fn extended(selector: &mut Selector, value: Value, signed: bool, _bytes: u32) -> Reg {
        let word = selector.extended(value, signed);
        selector.hold(word)
    }

    fn store_word(selector: &mut Selector, value: Value, place: Place) {
        let mem = Mem::from(place);
        if selector.bytes(value) == 8 {
            return selector.store(value, mem, 8);
        }
        for (word, offset) in [(selector.extended(value, false), 0), (ZERO, 4)] {
            let reg = selector.hold(word);
            let kind = Kind { bytes: 4, ..selector.body.kinds[reg.index()] };
            selector.emit(Inst::Access(moves::store(kind, 4, reg), mem.plus(offset)));
        }
    }

    fn low_byte(selector: &mut Selector, value: Value, raw: Reg) {
        selector.define(value, Plain::unary(UXTB, raw));
    }

    fn has_failed(selector: &mut Selector, status: Reg) -> Cond {
        selector.test(CMP, Word::In(status), ZERO, cond::ALWAYS);
        !cond::EQUAL
    }

    fn is_stack_below(selector: &mut Selector, limit: Reg) -> Cond {
        selector.emit(Plain::data(CMP, SP, limit));
        cond::LOWER
    }

    fn set_float_mode(selector: &mut Selector, place: Place) {
        let mode = selector.temporary(WORD);
        Armv7::load(selector, mode, WORD, place);
        selector.emit(moves::set_float_mode(mode));
    }
}

/// Of a word, or a float, that is passed to or from C.
enum Location {
    General(Reg),
    /// From this `s` register on.
    Float {
        single: u32,
        is_double: bool,
    },
    Stack {
        offset: u32,
        bytes: u8,
    },
}

impl Selector<'_, '_> {
    /// The first `count` locations of `values` and of the pointers that follow them, and how much stack they take.
    fn locations(&self, values: &[Value], count: usize) -> (Vec<Location>, u32) {
        let mut types = values.iter().map(|&value| self.function.ty(value));
        let (mut locations, mut next_general, mut free_singles, mut stack_bytes) = (Vec::new(), 0u32, 0xffffu32, 0u32);
        while locations.len() < count {
            let ty = types.next().unwrap_or(Type::I32);
            let words = if ty.is_scalar() && ty.bits() == 64 { 2 } else { 1 };
            if ty.is_float() {
                // A single may fill a gap that a double has left, but not once a float has gone on the stack.
                let wanted = |single: u32| ((1 << words) - 1) << single;
                let found = (0..16).step_by(words as usize).find(|&single| !free_singles & wanted(single) == 0);
                free_singles = found.map_or(0, |single| free_singles & !wanted(single));
                if let Some(single) = found {
                    locations.push(Location::Float { single, is_double: words == 2 });
                    continue;
                }
            } else {
                next_general = next_general.next_multiple_of(words) + words;
                if next_general <= 4 {
                    locations.extend((next_general - words..next_general).map(|number| Location::General(Reg(number))));
                    continue;
                }
            }
            let (first, bytes) = (stack_bytes.next_multiple_of(4 * words), if ty.is_float() { 4 * words } else { 4 });
            stack_bytes = first + 4 * words;
            let offsets = (first..stack_bytes).step_by(bytes as usize);
            locations.extend(offsets.map(|offset| Location::Stack { offset, bytes: bytes as u8 }));
        }
        (locations, stack_bytes)
    }

    fn singles_per_register(&self) -> u32 {
        if self.unit.graph.widest_vector_bits > 0 { 4 } else { 2 }
    }
}
