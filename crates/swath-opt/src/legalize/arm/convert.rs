//! Conversions of vectors. Each instruction keeps the width of its lanes, or doubles or halves it.

use super::narrow::{self, Saturate};
use crate::analysis::is_lane_by_lane;
use crate::legalize::isa::Lowering::{self, *};
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Flags, Op, Op::*};

/// One step in one register. Only `i64` to `f32` is left without an instruction by the two functions below.
pub fn lower(op: Op, to: Elem, v: Val) -> Lowering {
    match op {
        SToFloat | UToFloat if to.bits() < v.ty.lane_bits() => Portable,
        _ => Legal,
    }
}

pub fn widening<'e>(op: Op, to: Elem, v: Val<'e>, flags: Flags) -> Option<Val<'e>> {
    let (e, double) = (v.e, Elem::int(2 * v.ty.lane_bits()));
    let then = |v: Val<'e>| e.lanewise(op, v.ty.with_elem(to), &[v], flags);
    match op {
        ExtendU | ExtendS if to != double => Some(then(v.convert(op, double))),
        _ if is_on_vfp(op, to, v, flags) => None,
        SToFloat | UToFloat => Some(then(v.resize(Elem::int(to.bits()), op == SToFloat))),
        FloatToS | FloatToU => Some(then(v.float_to_float(Elem::F64))),
        _ => None,
    }
}

pub fn narrowing(op: Op, to: Elem, v: Val, flags: Flags) -> Option<Val> {
    match op {
        Narrow => Some(narrow::to(v, to, Saturate::Never)),
        FloatToHalf if v.lanes() > v.e.fitting(v.ty) => {
            let join = |pair: &[_]| Val::convert(pair[0], op, to).joined_with(Val::convert(pair[1], op, to));
            Some(v.e.join(&v.registers().chunks(2).map(join).collect::<Parts>()))
        }
        _ if is_on_vfp(op, to, v, flags) => None,
        FloatToS | FloatToU => {
            let whole = v.e.lanewise(op, v.ty.as_int(), &[v], flags);
            Some(narrow::to(whole, to, if op == FloatToS { Saturate::Signed } else { Saturate::Unsigned }))
        }
        _ => None,
    }
}

fn is_on_vfp(op: Op, to: Elem, v: Val, flags: Flags) -> bool {
    is_lane_by_lane(&v.e.target, op, v.ty, v.ty.with_elem(to), flags | v.e.flush_permission())
}
