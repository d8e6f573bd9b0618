//! The code that makes and leaves a stack frame.

use super::X86;
use super::emit::Emitter;
use super::inst::{Mem, Plain};
use super::moves;
use super::opcode::Opcode;
use super::registers::*;
use super::scalar_table::*;
use crate::frame::{Frame, Frames, PROBE_STEP};
use crate::link::Unit;
use crate::lower::convention::OWN_MODE;
use crate::machine::{Area, Kind, Reg, RegSet, members};
use crate::unwind::FrameStep::*;

/// The bits of MXCSR that flush subnormal results and operands.
const FLUSH: i32 = 0x8040;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const CLC: u8 = 0xf8;
const STC: u8 = 0xf9;
pub const RET: u8 = 0xc3;
pub const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
/// The part of a vector register that Windows keeps.
const XMM: Kind = Kind::vector(16);

impl Frames for X86 {
    const LINK_BYTES: u32 = 16;
    const STACK_ALIGNMENT: u32 = 16;

    /// Between Swath's own functions the callee may destroy what only Windows keeps, and the entry saves that for all.
    fn saved(unit: &Unit, changed: RegSet, is_entry: bool) -> (RegSet, u32) {
        let saved = changed & if is_entry { kept_by_c(unit.options.system) } else { CALLEE_SAVED };
        (saved, vector_places(saved).last().map_or(push_bytes(saved), |(_, depth)| depth))
    }

    fn prologue(emitter: &mut Emitter) {
        if emitter.frame.is_entry && emitter.unit.protects_branches() {
            emitter.out.raw(&ENDBR64);
        }
        emitter.stack_operation(PUSH, RBP);
        emitter.describe(StackPointer { depth: X86::LINK_BYTES });
        emitter.describe(Saved { reg: RBP, depth: X86::LINK_BYTES });
        emitter.put(Plain::unary(MOV, 8, RSP).to(RBP));
        emitter.describe(FramePointer { depth: X86::LINK_BYTES });
        for (reg, place) in members(emitter.frame.saved & GENERAL).zip(1..) {
            emitter.stack_operation(PUSH, reg);
            emitter.describe(Saved { reg, depth: X86::LINK_BYTES + 8 * place });
        }
        if vector_area_bytes(emitter.frame) > 0 {
            emitter.put(Plain::unary(SUB_IMM, 8, RSP).imm(vector_area_bytes(emitter.frame) as i32));
        }
        for (reg, depth) in vector_places(emitter.frame.saved) {
            emitter.put(moves::store(XMM, reg, Mem::at(RBP, -(depth as i32))));
            emitter.describe(Saved { reg, depth: X86::LINK_BYTES + depth });
        }
        for step in emitter.frame.steps() {
            emitter.put(Plain::unary(SUB_IMM, 8, RSP).imm(step as i32));
            if step == PROBE_STEP {
                emitter.put(Plain::unary(OR_IMM, 4, Mem::at(RSP, 0)));
            }
        }
        if emitter.frame.alignment > X86::STACK_ALIGNMENT {
            emitter.put(Plain::unary(AND_IMM, 8, RSP).imm(-(emitter.frame.alignment as i32)));
        }
        if emitter.frame.flushes {
            emitter.float_mode(STMXCSR, 0);
            emitter.float_mode(STMXCSR, OWN_MODE);
            emitter.put(Plain::unary(OR_IMM, 4, Mem::within(Area::FloatModes, OWN_MODE)).imm(FLUSH));
            emitter.float_mode(LDMXCSR, OWN_MODE);
        }
    }

    /// Windows unwinds an epilogue by recognizing it, so nothing may come between its `add` or `lea`, pops and `ret`.
    fn epilogue(emitter: &mut Emitter, has_trapped: bool) {
        if emitter.frame.flushes {
            emitter.float_mode(LDMXCSR, 0);
        }
        if emitter.frame.is_entry {
            emitter.before_foreign_code();
        }
        emitter.describe(EpilogueStart);
        let saved = emitter.frame.saved;
        for (reg, depth) in vector_places(saved) {
            emitter.put(moves::load(XMM, Mem::at(RBP, -(depth as i32))).to(reg));
            emitter.describe(Restored(reg));
        }
        let below_pushes = vector_area_bytes(emitter.frame) + emitter.frame.reserved;
        let sets_carry = emitter.frame.reports_traps && has_trapped;
        // An `add` to the stack pointer clears the carry flag.
        let adds = below_pushes > 0 && emitter.frame.alignment <= X86::STACK_ALIGNMENT && !sets_carry;
        if emitter.frame.reports_traps && !adds {
            emitter.out.raw(&[if has_trapped { STC } else { CLC }]);
        }
        if adds {
            emitter.put(Plain::unary(ADD_IMM, 8, RSP).imm(below_pushes as i32));
        } else if below_pushes > 0 || emitter.frame.alignment > X86::STACK_ALIGNMENT {
            emitter.put(Plain::unary(LEA, 8, Mem::at(RBP, -(push_bytes(saved) as i32))).to(RSP));
        }
        for reg in (0..16).rev().map(Reg).filter(|reg| saved & reg.bit() != 0).chain([RBP]) {
            emitter.stack_operation(POP, reg);
            emitter.describe(Restored(reg));
        }
        emitter.describe(StackPointer { depth: 8 });
        emitter.out.raw(&[RET]);
        emitter.describe(EpilogueEnd);
    }
}

/// The size of the general registers in `saved`, which are pushed right below the frame pointer.
fn push_bytes(saved: RegSet) -> u32 {
    8 * (saved & GENERAL).count_ones()
}

/// Each vector register in `saved`, and how far below the frame pointer it is kept. They follow the pushes, aligned.
fn vector_places(saved: RegSet) -> impl Iterator<Item = (Reg, u32)> {
    let first = push_bytes(saved).next_multiple_of(16) + 16;
    members(saved & LOW_VECTORS).zip((first..).step_by(16))
}

fn vector_area_bytes(frame: &Frame) -> u32 {
    frame.pushed - push_bytes(frame.saved)
}

impl Emitter<'_, '_> {
    /// Spares SSE code the penalty for dirty upper halves.
    pub fn before_foreign_code(&mut self) {
        if self.unit.graph.widest_vector_bits > 128 {
            self.out.raw(&VZEROUPPER);
        }
    }

    fn float_mode(&mut self, opcode: Opcode, offset: i32) {
        self.put(Plain::unary(opcode, 16, Mem::within(Area::FloatModes, offset)));
    }

    fn stack_operation(&mut self, opcode: u8, reg: Reg) {
        self.out.raw(&[0x41, opcode + (number(reg) & 7)][usize::from(number(reg) < 8)..]);
    }
}
