//! Integer comparisons, `select`, and the ways from a mask to a general register.
//!
//! No instruction gathers the sign bits of a vector, so each question about a mask has its own sum across the lanes.

use super::across::pairwise;
use super::{HALF_BITS, REGISTER_BITS, float};
use crate::legalize::isa::{Lowering, Lowering::*};
use crate::legalize::val::Val;
use swath_ir::{Elem, Flags, Op, Op::*, Type};
use swath_target::arm::Native;

pub fn test<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    if a.width() == 64 && !a.e.is_aarch64() {
        return match op {
            Eq => {
                let words = a.view(Elem::I32).equals(b.view(Elem::I32));
                Done((words & words.rearranged(|lane| lane ^ 1)).bitcast(a.ty))
            }
            LtS => Done(a.binary(SubSatS, b).sign_fill()),
            _ => Portable,
        };
    }
    let tested = a.matches(And).filter(|_| b.constant() == Some(0));
    match (op, tested) {
        (Ne, Some([x, y])) => Done(x.neon(Native::Cmtst, &[y])),
        (Eq, Some([x, y])) => Done(!x.neon(Native::Cmtst, &[y])),
        (Ne, None) if b.constant() == Some(0) => Done(a.neon(Native::Cmtst, &[a])),
        (Eq | LtS | LtU | LeS | LeU, _) => Legal,
        _ => Portable,
    }
}

/// Logic leaves all of its operands alive, which the three selecting instructions do not.
pub fn select<'e>(mask: Val<'e>, yes: Val<'e>, no: Val<'e>) -> Lowering<'e> {
    if let Some(bounded) = float::as_bound(mask, yes, no) {
        return Done(bounded);
    }
    let ones = yes.elem().ones();
    let bits = match (yes.constant(), no.constant()) {
        (Some(1), Some(0)) => -mask,
        (_, Some(0)) => yes.to_int() & mask,
        (Some(0), _) => no.to_int() & !mask,
        (Some(lane), _) if lane == ones => no.to_int() | mask,
        (_, Some(lane)) if lane == ones => yes.to_int() | !mask,
        _ => return Legal,
    };
    Done(bits.bitcast(yes.ty))
}

/// `to_bits`: each lane keeps the bit that is its own, and they are added up.
pub fn bits(mask: Val) -> Val {
    let e = mask.e;
    let is_direct = u64::from(mask.lanes()) <= mask.width() && mask.ty.bits() <= 2 * REGISTER_BITS;
    let mask = if is_direct { mask } else { mask.mask_for(Elem::I8) };
    let own = mask.regrouped(e.fitting(mask.ty)) & e.constants(mask.ty, |lane| 1 << (lane % mask.ty.lane_bits()));
    if u64::from(mask.lanes()) > mask.width() {
        let bytes = (0..3).fold(own, |v, _| pairwise(Native::Addp, v)).whole();
        return bytes.sized(HALF_BITS.max(2 * mask.lanes()), Elem::int(mask.lanes())).lane(0).extend_u(Elem::I64);
    }
    let (sum, all) = (own.reduce(Add, Flags::NONE), u64::MAX >> (64 - mask.lanes()));
    // Saying how small it is saves later checks.
    sum.extend_u(Elem::I64) & all
}

/// `any`, `all`, `count_true` or `first_true` of a mask in integer lanes.
pub fn summarize(op: Op, mask: Val) -> Option<Val> {
    let usize = mask.e.usize.elem();
    match op {
        Any | All => {
            let (mask, is_any) = mask.complemented().map_or((mask, op == Any), |inner| (inner, op != Any));
            let word = any_or_all(mask, if is_any { Native::Umaxp } else { Native::Uminp });
            let neutral = if is_any { 0 } else { u64::MAX };
            Some(if op == Any { word.differs(neutral) } else { word.equals(neutral) })
        }
        CountTrue => Some((-mask.reduce(Add, Flags::NONE).narrow(Elem::I8)).extend_u(usize)),
        // Narrowing leaves the same number of bits for each lane, and they fill a word.
        _ if mask.e.is_aarch64() && mask.ty.bits() == REGISTER_BITS => {
            let pairs = mask.whole().view(Elem::I16).shr_u(4).narrow(Elem::I8);
            let per_lane = HALF_BITS / mask.lanes();
            Some(pairs.bitcast(Type::I64).unary(TrailingZeros).shr_u(u64::from(per_lane.ilog2())))
        }
        _ => None,
    }
}

/// Combines the words of one register until a general register holds them.
fn any_or_all(mask: Val, native: Native) -> Val {
    let mut v = mask;
    while v.ty.bits() > v.e.usize.bits() {
        v = if v.ty.bits() == REGISTER_BITS && !v.e.is_aarch64() {
            let (low, high) = v.view(Elem::I32).halves();
            if native == Native::Umaxp { low | high } else { low & high }
        } else {
            pairwise(native, v.view(Elem::I16))
        };
    }
    let word = Elem::int(v.ty.bits());
    v.sized(HALF_BITS.max(2 * word.bits()), word).lane(0)
}
