//! Float arithmetic, on vectors and scalars.

use super::{Lowering, Lowering::*};
use crate::legalize::val::Val;
use swath_ir::{Flags, Op, Op::*};
use swath_target::Feature;
use swath_target::x86::Native::*;

pub fn lower<'e>(op: Op, a: Val<'e>, b: Val<'e>, flags: Flags) -> Lowering<'e> {
    match op {
        FDiv if let Some(quotient) = by_estimated_root(a, b, flags) => Done(quotient),
        FAdd | FSub | FMul | FDiv | Sqrt | FNeg | Floor | Ceil | Trunc | RoundEven => Legal,
        FEq | FNe | FLt | FLe | IsNan => Legal,
        MulAdd if a.e.target.has(Feature::Fma) => Legal,
        FAbs if a.lanes() == 1 => Legal,
        FMin | FMax | FMinNum | FMaxNum if let Some(result) = in_one_step(op, a, b, flags) => Done(result),
        // Logic on a scalar's bits would take it to a general register and back.
        CopySign | FMin | FMax | FMinNum | FMaxNum if a.lanes() == 1 => {
            let args = [a, b].map(|v| v.register_as(v.elem()));
            Done(a.e.lanewise(op, args[0].ty, &args, flags).recast(a.ty))
        }
        FMin | FMax => Done(extreme(op, a, b, flags)),
        FMinNum | FMaxNum if flags.has(Flags::NSZ) => Done(b.is_nan().select(a, pick_by_order(op, a, b))),
        _ => Portable,
    }
}

/// `a / sqrt(x)` to 3 ULP, by one Newton step. It gives NaN where `x` is 0 or infinite. Before AVX-512 the estimate
/// is too rough, and takes subnormals for 0.
fn by_estimated_root<'e>(a: Val<'e>, root: Val<'e>, flags: Flags) -> Option<Val<'e>> {
    let is_allowed = flags.has(Flags::AFN | Flags::NINF) && a.e.has_avx512() && a.width() == 32 && a.lanes() > 1;
    let ([x], e) = (root.matches(Sqrt).filter(|_| is_allowed)?, a.e);
    let estimate = e.native(Rsqrt14ps, x.ty, &[x]);
    let error = e.lanewise(MulAdd, x.ty, &[x * estimate, estimate, x.with(-1.0)], Flags::NONE);
    let inverse = e.lanewise(MulAdd, x.ty, &[estimate * -0.5, error, estimate], Flags::NONE);
    Some(if a.constant() == Some(a.elem().float_lane(1.0)) { inverse } else { a * inverse })
}

/// `minps` or `maxps`: `first` if it is strictly less, or greater, and `second` on a tie or a NaN.
pub fn pick_by_order<'e>(op: Op, first: Val<'e>, second: Val<'e>) -> Val<'e> {
    let (single, double) = match (matches!(op, FMin | FMinNum), first.lanes()) {
        (true, 1) => (Minss, Minsd),
        (false, 1) => (Maxss, Maxsd),
        (true, _) => (Minps, Minpd),
        (false, _) => (Maxps, Maxpd),
    };
    first.native(first.by_precision(single, double), second)
}

/// The cases where flags or a constant make the instruction's treatment of NaN and zeros right.
fn in_one_step<'e>(op: Op, a: Val<'e>, b: Val<'e>, flags: Flags) -> Option<Val<'e>> {
    if flags.has(Flags::NNAN | Flags::NSZ) {
        return Some(pick_by_order(op, a, b));
    }
    let (x, bound) = if a.constant().is_some() { (b, a) } else { (a, b) };
    let number = bound.constant().map(|lane| x.elem().float(lane)).filter(|number| !number.is_nan())?;
    let is_tiny = number.abs() < f32::MIN_POSITIVE.into();
    let bound_wins_tie = number.is_sign_negative() == matches!(op, FMin | FMinNum);
    let gives_x_for_nan = matches!(op, FMin | FMax);
    let any_tie = !is_tiny || flags.has(Flags::NSZ);
    if is_tiny && number != 0.0 {
        None
    } else if any_tie || gives_x_for_nan != bound_wins_tie {
        Some(if gives_x_for_nan { pick_by_order(op, bound, x) } else { pick_by_order(op, x, bound) })
    } else if flags.has(Flags::NNAN) {
        Some(if bound_wins_tie { pick_by_order(op, x, bound) } else { pick_by_order(op, bound, x) })
    } else {
        // Adding zero turns the -0.0 of a tie into 0.0, and changes nothing else.
        (op == FMax).then(|| pick_by_order(op, bound, x) + 0.0)
    }
}

/// Both orders agree, except that each gives its own operand for zeros and for a NaN.
fn extreme<'e>(op: Op, a: Val<'e>, b: Val<'e>, flags: Flags) -> Val<'e> {
    let (one, other) = (pick_by_order(op, a, b), pick_by_order(op, b, a));
    if op == FMin || flags.has(Flags::NSZ) {
        one | other
    } else if flags.has(Flags::NNAN) {
        one & other
    } else {
        // Zeros of both signs give -0.0 - -0.0, which is 0.0.
        (one | other) - (one ^ other)
    }
}
