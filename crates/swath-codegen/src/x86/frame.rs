//! The code that makes and leaves a stack frame.

use super::X86;
use super::emit::Emitter;
use super::inst::{Mem, Plain};
use super::opcode::Opcode;
use super::registers::*;
use super::scalar_table::*;
use crate::backend::Backend;
use crate::frame::PAGE_BYTES;
use crate::link::Reference;
use crate::lower::convention::OWN_MODE;
use crate::machine::{Area, Reg, members};

/// The bits of MXCSR that flush subnormal results and operands.
const FLUSH: i32 = 0x8040;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const RET: u8 = 0xc3;

impl Emitter<'_, '_> {
    pub fn prologue(&mut self) {
        self.stack_operation(PUSH, RBP);
        self.put(Plain::unary(MOV, 8, RSP).to(RBP));
        members(self.frame.saved).for_each(|reg| self.stack_operation(PUSH, reg));
        let mut left = self.frame.reserved;
        while left > 0 {
            let step = left.min(PAGE_BYTES);
            self.put(Plain::unary(SUB_IMM, 8, RSP).imm(step as i32));
            // Touching each page in turn cannot step over a guard page. Alignment may add to the last step.
            if step + self.frame.alignment > PAGE_BYTES {
                self.put(Plain::unary(OR_IMM, 4, Mem::at(RSP, 0)));
            }
            left -= step;
        }
        if self.frame.alignment > X86::STACK_ALIGNMENT {
            self.put(Plain::unary(AND_IMM, 8, RSP).imm(-(self.frame.alignment as i32)));
        }
        if self.frame.flushes {
            self.float_mode(STMXCSR, 0);
            self.float_mode(STMXCSR, OWN_MODE);
            self.put(Plain::unary(OR_IMM, 4, Mem::within(Area::FloatModes, OWN_MODE)).imm(FLUSH));
            self.float_mode(LDMXCSR, OWN_MODE);
        }
    }

    /// If `has_moved`, `rsp` may be anywhere.
    pub fn epilogue(&mut self, has_moved: bool) {
        if self.frame.flushes {
            self.float_mode(LDMXCSR, 0);
        }
        if has_moved || self.frame.alignment > X86::STACK_ALIGNMENT {
            self.put(Plain::unary(LEA, 8, Mem::at(RBP, -(self.frame.pushed as i32))).to(RSP));
        } else if self.frame.reserved > 0 {
            self.put(Plain::unary(ADD_IMM, 8, RSP).imm(self.frame.reserved as i32));
        }
        let saved = self.frame.saved;
        (0..16).rev().map(Reg).filter(|reg| saved & reg.bit() != 0).for_each(|reg| self.stack_operation(POP, reg));
        self.stack_operation(POP, RBP);
        if self.frame.is_entry {
            self.before_foreign_code();
        }
        self.out.raw(&[RET]);
    }

    /// Spares SSE code the penalty for dirty upper halves.
    pub fn before_foreign_code(&mut self) {
        if self.unit.graph.widest_vector_bits > 128 {
            self.out.raw(&VZEROUPPER);
        }
    }

    fn float_mode(&mut self, opcode: Opcode, offset: i32) {
        self.put(Plain::unary(opcode, 16, Mem::within(Area::FloatModes, offset)));
    }

    /// From an internal function's frame, follows the chain of `rbp` up to the frame that returns into the entry, and
    /// leaves `rbp` at the entry's. So a call costs no test of a status. It keeps `rax`.
    pub fn unwind(&mut self) {
        self.out.put_referring(&Plain::unary(LEA, 8, Mem::within(Area::Data, 0)).to(RCX), Reference::EntryEnd);
        let again = self.out.label();
        self.out.bind(again);
        self.put(Plain::binary(CMP, 8, RCX, Mem::at(RBP, 8)));
        self.put(Plain::unary(MOV, 8, Mem::at(RBP, 0)).to(RBP));
        self.out.jump(Some(cond::BELOW), again);
    }

    fn stack_operation(&mut self, opcode: u8, reg: Reg) {
        self.out.raw(&[0x41, opcode + (number(reg) & 7)][usize::from(number(reg) < 8)..]);
    }
}
