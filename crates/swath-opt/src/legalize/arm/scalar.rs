//! The operations on scalars that the two back ends select.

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
        // Only vector registers can count bits, and the way there and back is long.
        CountOnes if a.is_at_most(u8::MAX.into()) => {
            let counts = a.e.table(&BIT_COUNTS, a.range_u().1 as u32 + 1);
            Done(counts.read(a.resize(a.e.usize.elem(), false), Type::I8).extend_u(ty.elem()))
        }
        _ => Legal,
    }
}

pub fn armv7<'e>(op: Op, ty: Type, args: &[Val<'e>]) -> Lowering<'e> {
    match op {
        Floor | Ceil | Trunc | Round | RoundEven | FMin | FMax | FMinNum | FMaxNum | CopySign => Portable,
        CountOnes if !args[0].is_at_most(u8::MAX.into()) => Portable,
        FloatToS | FloatToU | SToFloat | UToFloat if (if ty.is_int() { ty } else { args[0].ty }) == Type::I64 => {
            Portable
        }
        _ => aarch64(op, ty, args),
    }
}

static BIT_COUNTS: [u8; 256] = {
    let (mut counts, mut byte) = ([0; 256], 0);
    while byte < counts.len() {
        counts[byte] = byte.count_ones() as u8;
        byte += 1;
    }
    counts
};
