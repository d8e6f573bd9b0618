//! Masked reads and writes, gathers and scatters.

use super::Selector;
use crate::machine::Reg;
use crate::x86::inst::{Mem, Plain};
use crate::x86::opcode::Opcode;
use crate::x86::vector_table::opcode;
use swath_ir::Value;
use swath_target::x86::Native::{self, *};

impl Selector<'_, '_> {
    pub(super) fn read_masked(&mut self, value: Value) -> Plain {
        let [pointer, index, mask, fill] = [0, 1, 2, 3].map(|k| self.function.arg(value, k));
        let (size, mem, mask) = (self.length(value), self.address(pointer, index), self.mask_of_access(mask, value));
        if !self.target.has_avx512() {
            return Plain::binary(opcode(self.by_precision(value, Maskmovps, Maskmovpd)), size, mask, mem);
        }
        let code = opcode(self.by_width(value, [Movdqu8, Movdqu16, Movdqu, Movdqu64]));
        self.filled(Plain::unary(code, size, mem), mask, fill)
    }

    pub(super) fn write_masked(&mut self, write: Value) {
        let [pointer, index, value, mask] = [0, 1, 2, 3].map(|k| self.function.arg(write, k));
        let (size, mem, mask) = (self.length(write), self.address(pointer, index), self.mask_of_access(mask, value));
        let inst = if self.target.has_avx512() {
            let code = opcode(self.by_width(value, [Movdqu8Out, Movdqu16Out, MovdquOut, Movdqu64Out]));
            Plain::binary(code, size, self.reg(value), mem).masked(mask)
        } else {
            Plain::ternary(
                opcode(self.by_precision(value, MaskmovpsOut, MaskmovpdOut)),
                size,
                self.reg(value),
                mask,
                mem,
            )
        };
        self.effect(inst);
    }

    pub(super) fn read_each(&mut self, value: Value) -> Plain {
        let [pointer, indexes, mask, fill] = [0, 1, 2, 3].map(|k| self.function.arg(value, k));
        let natives = [[Pgatherdd, Pgatherdq], [Pgatherqd, Pgatherqq]];
        let (code, mem, mask) = self.indexed(natives, pointer, indexes, mask, fill);
        Plain::ternary(code, self.length(value), self.reg(fill), mask, mem)
    }

    pub(super) fn write_each(&mut self, write: Value) {
        let [pointer, indexes, value, mask] = [0, 1, 2, 3].map(|k| self.function.arg(write, k));
        let natives = [[Pscatterdd, Pscatterdq], [Pscatterqd, Pscatterqq]];
        let (code, mem, mask) = self.indexed(natives, pointer, indexes, mask, value);
        let inst = Plain::ternary(code, self.length(write), self.reg(value), mask, mem);
        self.effect(inst);
    }

    /// `natives` has a row for each width of the indexes, and a column for each width of the data.
    fn indexed(
        &mut self,
        natives: [[Native; 2]; 2],
        pointer: Value,
        indexes: Value,
        mask: Value,
        data: Value,
    ) -> (Opcode, Mem, Reg) {
        let [single, double] = self.by_precision(indexes, natives[0], natives[1]);
        let scale = self.function.ty(data).elem().bytes() as u8;
        let mem = Mem::at(self.reg(pointer), 0).indexed(self.reg(indexes), scale);
        let widest = if self.bytes(indexes) > self.bytes(data) { indexes } else { data };
        (opcode(self.by_precision(data, single, double)), mem, self.mask_of_access(mask, widest))
    }

    fn mask_of_access(&mut self, mask: Value, data: Value) -> Reg {
        let ty = self.function.ty(data);
        self.exact_mask(mask, ty.lanes().max(super::BLOCK_BYTES / ty.elem().bytes()))
    }
}
