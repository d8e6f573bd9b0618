//! Comparisons of integer vectors, and `select`.

use super::float::pick_by_order;
use super::{Lowering, Lowering::*};
use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Op::*};
use swath_target::x86::Native::*;

pub fn test<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    let has_min = a.width() < 64;
    let is_natural = |v: Val| v.is_at_most(v.elem().sign_bit() - 1);
    match op {
        Eq | LtS => Legal,
        Ne | LeS | LtU | LeU if a.e.has_avx512() => Legal,
        // The sum can flip the sign bit at no cost.
        LtU if let Some([x, offset]) = a.matches(Add).filter(|[_, offset]| offset.is_constant() && b.is_constant()) => {
            Done((x + (offset ^ a.elem().sign_bit())).lt_s(b ^ a.elem().sign_bit()))
        }
        LeU if has_min => Done(a.min_u(b).equals(a)),
        LtU if has_min && !(is_natural(a) && is_natural(b)) => Done(match (a.constant(), b.constant()) {
            (_, Some(bound @ 1..)) => a.le_u(bound - 1),
            (Some(bound), _) if bound != a.elem().ones() => b.max_u(bound + 1).equals(b),
            _ => !b.le_u(a),
        }),
        _ => Portable,
    }
}

pub fn select<'e>(mask: Val<'e>, yes: Val<'e>, no: Val<'e>) -> Lowering<'e> {
    let e = mask.e;
    if let Some(opposite) = mask.complemented() {
        return Done(opposite.select(no, yes));
    }
    // `minps` gives its second operand unless the first is less, just as this does. But it flushes subnormals.
    if let Some([low, high]) = mask.matches(FLt).filter(|_| !e.flush) {
        if (low, high) == (yes, no) {
            return Done(pick_by_order(FMin, yes, no));
        } else if (low, high) == (no, yes) {
            return Done(pick_by_order(FMax, yes, no));
        }
    }
    if yes.lanes() == 1 || e.has_avx512() || mask.constant().is_some() {
        return Legal;
    }
    let (lanes, ones) = (mask.bitcast(yes.ty), yes.elem().ones());
    let added = |op: Op| yes.matches(op).filter(|[base, _]| *base == no).map(|[_, step]| step);
    Done(match (yes.constant(), no.constant()) {
        (Some(1), Some(0)) if yes.ty.is_int() => -mask,
        (_, Some(0)) => lanes & yes,
        (Some(0), _) => (!mask).bitcast(yes.ty) & no,
        (Some(all), _) if all == ones => lanes | no,
        // select(m, x + y, x) => x + (m & y), which shortens the chain through x.
        _ if let Some(step) = added(Add) => no + mask.select(step, 0),
        _ if let Some(step) = added(Sub) => no - mask.select(step, 0),
        // A blend looks only at signs, so a test of the sign need not run.
        _ => match mask.matches(LtS) {
            Some([signs, zero]) if zero.constant() == Some(0) && signs.elem() != Elem::I16 => {
                e.native(yes.by_width([Pblendvb, Pblendvb, Blendvps, Blendvpd]), yes.ty, &[no, yes, signs])
            }
            _ => return Legal,
        },
    })
}
