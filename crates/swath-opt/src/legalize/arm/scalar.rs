//! The operations on scalars that the AArch64 back end selects.

use crate::legalize::expand;
use crate::legalize::isa::{Lowering, Lowering::*};
use crate::legalize::val::Val;
use swath_ir::{Op, Op::*, Type};

pub fn aarch64<'e>(op: Op, ty: Type, args: &[Val<'e>]) -> Lowering<'e> {
    let a = args[0];
    match op {
        DivS | DivU | RemS | RemU => expand::by_constant(op, a, args[1]).map_or(Legal, Done),
        AddSatS | AddSatU | SubSatS | SubSatU | AbsDiffS | AbsDiffU | AvgS | AvgU | Pext | Pdep | IsFinite => Portable,
        RotateLeft | RotateRight | FloatToS | FloatToU if ty.lane_bits() < 32 => Portable,
        CountOnes => bit_count_from_table(a).map_or(Legal, Done),
        _ => Legal,
    }
}

/// Only vector registers can count bits, and the way there and back is long.
pub fn bit_count_from_table(v: Val) -> Option<Val> {
    let most = u8::try_from(v.range_u().1).ok()?;
    let counts = v.e.table(&BIT_COUNTS, u32::from(most) + 1);
    Some(counts.read(v.resize(v.e.usize.elem(), false), Type::I8).extend_u(v.elem()))
}

static BIT_COUNTS: [u8; 256] = {
    let (mut counts, mut byte) = ([0; 256], 0);
    while byte < counts.len() {
        counts[byte] = byte.count_ones() as u8;
        byte += 1;
    }
    counts
};
