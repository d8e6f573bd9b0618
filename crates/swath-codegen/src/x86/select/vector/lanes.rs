//! Between scalars and lanes, and compression.

use super::{BLOCK_BYTES, Selector};
use crate::machine::{Kind, Reg};
use crate::x86::inst::Plain;
use crate::x86::vector_table::opcode;
use swath_ir::{Elem, Op, Value};
use swath_target::Feature;
use swath_target::x86::Native::*;

const BLOCK: Kind = Kind::vector(BLOCK_BYTES);

impl Selector<'_, '_> {
    pub(super) fn splat(&mut self, value: Value) -> Plain {
        let (scalar, size) = (self.function.arg(value, 0), self.length(value));
        let (elem, has_avx2) = (self.function.ty(value).elem(), self.has(Feature::Avx2));
        let broadcast = opcode(match elem {
            _ if elem.is_int() && has_avx2 => {
                self.by_width(value, [Pbroadcastb, Pbroadcastw, Pbroadcastd, Pbroadcastq])
            }
            Elem::I64 | Elem::F64 if size == BLOCK_BYTES => Movddup,
            _ => self.by_precision(value, Broadcastss, Broadcastsd),
        });
        // AVX has broadcasts from memory alone, and only for 32 and 64 bits.
        let from_memory = has_avx2 || elem.bits() == 64 || (elem.bits() == 32 && self.has(Feature::Avx));
        if from_memory && let Some(mem) = self.load_of(scalar) {
            return Plain::unary(broadcast, size, mem);
        }
        if elem.is_int() && self.target.has_avx512() {
            let native = self.by_width(value, [PbroadcastbIn, PbroadcastwIn, PbroadcastdIn, PbroadcastqIn]);
            return Plain::unary(opcode(native), size, self.reg(scalar));
        }
        let lane = self.in_lowest_lane(scalar);
        let block = match elem.bytes() {
            _ if has_avx2 => return Plain::unary(broadcast, size, lane),
            4 => Plain::unary(opcode(Pshufd), BLOCK_BYTES, lane).imm(0),
            8 => Plain::unary(opcode(Pshufd), BLOCK_BYTES, lane).imm(0b01_00_01_00),
            bytes => {
                let indexes: [u8; 16] = std::array::from_fn(|k| k as u8 % bytes as u8);
                Plain::binary(opcode(Pshufb), BLOCK_BYTES, lane, self.vector_constant(&indexes))
            }
        };
        if size == BLOCK_BYTES {
            return block;
        }
        let block = self.compute(BLOCK, block);
        Plain::binary(opcode(Insertf128), size, block, block).imm(1)
    }

    fn in_lowest_lane(&mut self, scalar: Value) -> Reg {
        if self.function.ty(scalar).is_float() {
            return self.reg(scalar);
        }
        let code = opcode(self.by_precision(scalar, Movd, Movq));
        let from = self.operand(scalar, code, BLOCK_BYTES);
        self.compute(BLOCK, Plain::unary(code, BLOCK_BYTES, from))
    }

    /// An integer lane of the lowest block, zero-extended.
    pub(super) fn extract(&mut self, value: Value) -> Option<Plain> {
        let [vector, lane] = self.function.matches(value, Op::Extract)?;
        let lane = self.function.constant(lane).filter(|_| self.bytes(vector) <= BLOCK_BYTES)?;
        let native = match lane {
            0 if self.bytes(value) >= 4 => self.by_precision(value, MovdOut, MovqOut),
            _ => self.by_width(value, [Pextrb, Pextrw, Pextrd, Pextrq]),
        };
        Some(Plain::extract(opcode(native), BLOCK_BYTES, self.reg(vector)).imm(lane as i32))
    }

    pub(super) fn compress_or_expand(&mut self, value: Value) -> Option<Plain> {
        let (function, size) = (self.function, self.length(value));
        let &[vector, mask] = function.args(value) else { return None };
        let (vector, mask) = (self.reg(vector), self.exact_mask(mask, size / function.ty(value).elem().bytes()));
        let inst = match function.op(value) {
            Op::Compress => Plain::extract(opcode(self.by_precision(value, Pcompressd, Pcompressq)), size, vector),
            _ => Plain::unary(opcode(self.by_precision(value, Pexpandd, Pexpandq)), size, vector),
        };
        Some(inst.zero_masked(mask))
    }
}
