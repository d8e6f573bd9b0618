//! Masks as bits, and AVX-512's mask registers.

use super::X86;
use crate::legalize::isa::MaskRegisters;
use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Type};
use swath_target::x86::Native::*;

pub fn bits(mask: Val) -> Val {
    let (e, size) = (mask.e, mask.part_lanes().max(mask.e.fitting(mask.ty)));
    // Packing several registers into one costs less than joining their bits.
    let is_direct = mask.ty.is_bool() || (mask.width() >= 32 && mask.lanes() <= 2 * size);
    let parts = if is_direct { mask.pieces(size) } else { mask.mask_for(Elem::I8).registers() };
    let each = (0..).zip(parts).map(|(k, part)| {
        // An instruction takes at least a byte of a mask register, or a block of a vector.
        let least = if part.ty.is_bool() { 8 } else { super::BLOCK_BITS / part.ty.lane_bits() };
        let full = part.recast(part.ty.with_lanes(part.lanes().max(least)));
        (e.raw(Op::ToBits, Type::I64, &[full]) & (u64::MAX >> (64 - part.lanes()))) << u64::from(k * part.lanes())
    });
    each.reduce(|low, high| low | high).expect("a mask has a part")
}

impl MaskRegisters for X86 {
    fn slice<'e>(&self, mask: Val<'e>, first: u32, count: u32) -> Val<'e> {
        let (e, ty) = (mask.e, mask.ty.with_lanes(count));
        if first == 0 { e.raw(Op::Recast, ty, &[mask]) } else { e.native_imm(Kshiftrq, ty, &[mask], first) }
    }

    fn concat<'e>(&self, low: Val<'e>, high: Val<'e>) -> Val<'e> {
        let (e, ty) = (low.e, low.ty.with_lanes(2 * low.lanes()));
        match low.lanes() {
            8 => e.native(Kunpckbw, ty, &[high, low]),
            16 => e.native(Kunpckwd, ty, &[high, low]),
            32 => e.native(Kunpckdq, ty, &[high, low]),
            lanes => self.mask_of_bits(ty, low.mask_bits() | (high.mask_bits() << u64::from(lanes))),
        }
    }

    fn mask_of_bits<'e>(&self, ty: Type, bits: Val<'e>) -> Val<'e> {
        bits.e.native(KmovqIn, ty, &[bits])
    }
}
