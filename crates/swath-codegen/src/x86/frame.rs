//! A function's stack frame, and the code that makes and leaves it.
//!
//! From high addresses to low: stack arguments, the return address, the caller's `rbp` (where `rbp` points), saved
//! registers, the float modes, padding, arrays, spill slots, and outgoing arguments (where `rsp` points).

use super::assembler::Assembler;
use super::inst::{Area, Mem, Plain};
use super::opcode::Opcode;
use super::registers::*;
use super::scalar_table::*;
use crate::MAX_FRAME_BYTES;
use crate::allocate::Allocation;
use crate::link::{Reference, Unit};
use crate::machine::{Body, Reg, RegSet, members};
use swath_ir::{Error, FuncId};
use swath_target::Feature;

const STACK_ALIGNMENT: u32 = 16;
/// The return address and the caller's `rbp`.
const LINK_BYTES: u32 = 16;
const PAGE_BYTES: u32 = 4096;
/// The bits of MXCSR that flush subnormal results and operands.
const FLUSH: i32 = 0x8040;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const RET: u8 = 0xc3;

pub struct Frame {
    pub id: FuncId,
    pub is_entry: bool,
    pub saved: RegSet,
    /// What the prologue subtracts from `rsp` after its pushes.
    reserved: u32,
    alignment: u32,
    slots: u32,
    arrays: u32,
    flushes: bool,
    is_legacy: bool,
    uses_wide_registers: bool,
}

impl Frame {
    pub fn new<I>(
        unit: &Unit,
        id: FuncId,
        is_entry: bool,
        body: &Body<I>,
        allocation: &Allocation,
    ) -> Result<Frame, Box<Error>> {
        let mut saved = allocation.used & CALLEE_SAVED;
        if is_entry && unit.callees_trap {
            // A trap skips the epilogues of all frames below.
            saved |= unit.pieces.iter().flatten().fold(0, |all, piece| all | piece.saved);
        }
        let flushes = is_entry && unit.flushes_subnormals();
        let slots = u64::from(body.outgoing_bytes.next_multiple_of(allocation.slot_alignment));
        let arrays = (slots + allocation.slot_bytes).next_multiple_of(body.array_alignment.into());
        let pushed = 8 * u64::from(saved.count_ones());
        let below_rbp =
            (pushed + 8 * u64::from(flushes) + arrays + body.array_bytes).next_multiple_of(STACK_ALIGNMENT.into());
        if below_rbp > MAX_FRAME_BYTES {
            let function = &unit.module[id];
            let message =
                format!("`{}` needs a stack frame of {below_rbp} bytes, and the limit is 1 MiB", function.name);
            return Err(Error::new(function.pos, message).help("pass large arrays in as `&mut` slices"));
        }
        let node = &unit.graph[id];
        let needs_stack = arrays + body.array_bytes > 0 || flushes || node.reaches_host || !node.callees.is_empty();
        Ok(Frame {
            id,
            is_entry,
            saved,
            reserved: if needs_stack { (below_rbp - pushed) as u32 } else { 0 },
            alignment: allocation.slot_alignment.max(body.array_alignment),
            slots: slots as u32,
            arrays: arrays as u32,
            flushes,
            is_legacy: !unit.target.has(Feature::Avx),
            uses_wide_registers: unit.graph.widest_vector_bits > 128,
        })
    }

    /// The most that it takes, with the return address.
    pub fn bytes(&self) -> u64 {
        (LINK_BYTES + self.pushed() + self.reserved + self.alignment.saturating_sub(STACK_ALIGNMENT)).into()
    }

    fn pushed(&self) -> u32 {
        8 * self.saved.count_ones()
    }

    pub fn slot(&self, offset: u32) -> Mem {
        Mem::at(RSP, (self.slots + offset) as i32)
    }

    /// Gives an address in the frame its base register.
    pub fn locate(&self, mem: Mem) -> Mem {
        let (base, start) = match mem.area {
            Area::Anywhere | Area::Data => return mem,
            Area::Arrays => (RSP, self.arrays as i32),
            Area::Incoming => (RBP, LINK_BYTES as i32),
            Area::FloatModes => (RBP, -(self.pushed() as i32) - 8),
        };
        Mem { area: Area::Anywhere, base, displacement: mem.displacement + start, ..mem }
    }

    pub fn prologue(&self, out: &mut Assembler) {
        stack_operation(out, PUSH, RBP);
        out.put(&Plain::unary(MOV, 8, RSP).to(RBP));
        members(self.saved).for_each(|reg| stack_operation(out, PUSH, reg));
        let mut left = self.reserved;
        while left > 0 {
            let step = left.min(PAGE_BYTES);
            out.put(&Plain::unary(SUB_IMM, 8, RSP).imm(step as i32));
            // Touching each page in turn cannot step over a guard page. Alignment may add to the last step.
            if step + self.alignment > PAGE_BYTES {
                out.put(&Plain::unary(OR_IMM, 4, Mem::at(RSP, 0)));
            }
            left -= step;
        }
        if self.alignment > STACK_ALIGNMENT {
            out.put(&Plain::unary(AND_IMM, 8, RSP).imm(-(self.alignment as i32)));
        }
        if self.flushes {
            self.float_mode(out, STMXCSR, 0);
            self.float_mode(out, STMXCSR, 4);
            out.put(&Plain::unary(OR_IMM, 4, self.locate(Mem::within(Area::FloatModes, 4))).imm(FLUSH));
            self.float_mode(out, LDMXCSR, 4);
        }
    }

    /// If `has_moved`, `rsp` may be anywhere.
    pub fn epilogue(&self, out: &mut Assembler, has_moved: bool) {
        if self.flushes {
            self.float_mode(out, LDMXCSR, 0);
        }
        if has_moved || self.alignment > STACK_ALIGNMENT {
            out.put(&Plain::unary(LEA, 8, Mem::at(RBP, -(self.pushed() as i32))).to(RSP));
        } else if self.reserved > 0 {
            out.put(&Plain::unary(ADD_IMM, 8, RSP).imm(self.reserved as i32));
        }
        (0..16).rev().map(Reg).filter(|reg| self.saved & reg.bit() != 0).for_each(|reg| stack_operation(out, POP, reg));
        stack_operation(out, POP, RBP);
        if self.is_entry {
            self.before_foreign_code(out);
        }
        out.raw(&[RET]);
    }

    /// Spares SSE code the penalty for dirty upper halves.
    pub fn before_foreign_code(&self, out: &mut Assembler) {
        if self.uses_wide_registers {
            out.raw(&VZEROUPPER);
        }
    }

    fn float_mode(&self, out: &mut Assembler, opcode: Opcode, offset: i32) {
        let mem = self.locate(Mem::within(Area::FloatModes, offset));
        out.put(&Plain { legacy: self.is_legacy, ..Plain::unary(opcode, 16, mem) });
    }
}

/// From an internal function's frame, follows the chain of `rbp` up to the frame that returns into the entry, and
/// leaves `rbp` at the entry's. So a call costs no test of a status. It keeps `rax`.
pub fn unwind(out: &mut Assembler) {
    out.put_referring(&Plain::unary(LEA, 8, Mem::within(Area::Data, 0)).to(RCX), Reference::EntryEnd);
    let again = out.label();
    out.bind(again);
    out.put(&Plain::binary(CMP, 8, RCX, Mem::at(RBP, 8)));
    out.put(&Plain::unary(MOV, 8, Mem::at(RBP, 0)).to(RBP));
    out.jump(Some(cond::BELOW), again);
}

fn stack_operation(out: &mut Assembler, opcode: u8, reg: Reg) {
    out.raw(&[0x41, opcode + (number(reg) & 7)][usize::from(number(reg) < 8)..]);
}
