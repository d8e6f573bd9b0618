//! Narrowings that are one instruction together with the operations before them.
//!
//! They are matched before legalization, where a vector is still whole, ranges are best, and a 64-bit `min` is one
//! operation.

use super::narrow::{self, Saturate};
use crate::legalize::val::Val;
use crate::legalize::walk::Walk;
use swath_ir::{Elem, Function, Op, Op::*, Value};
use swath_target::arm::Native;

pub fn find<'e>(walk: &Walk<'e>, value: Value) -> Option<Val<'e>> {
    let (old, to) = (walk.old, walk.old.ty(value).elem());
    let [wide] = old.matches(value, Narrow)?;
    let (inner, saturate) = unclamped(old, wide, to).unwrap_or((wide, Saturate::Never));
    let saturated = || (saturate != Saturate::Never).then(|| narrow::to(walk.get(inner), to, saturate));
    without_widening(walk, inner, to, saturate).or_else(saturated)
}

/// What `value` is without the bounds that saturating to `to` would repeat, if it has any.
fn unclamped(old: &Function, value: Value, to: Elem) -> Option<(Value, Saturate)> {
    let (range, wide) = (old.range(value), old.ty(value).elem());
    let without = |bounds: &[(Op, u64)], saturate| {
        let inside = |value: Value| {
            let is_bound =
                |&(op, bound): &(Op, u64)| old.op(value) == op && old.constant(old.arg(value, 1)) == Some(bound);
            bounds.iter().any(is_bound).then(|| old.arg(value, 0))
        };
        std::iter::successors(inside(value), |&value| inside(value)).last().map(|inner| (inner, saturate))
    };
    let signed = [(MinS, to.sign_bit() - 1), (MaxS, to.sign_bit().wrapping_neg() & wide.ones())];
    let from_unsigned = || {
        let (inner, _) = without(&[(MinU, to.ones())], Saturate::Unsigned)?;
        let natural = old.matches(inner, MaxS).filter(|&[_, least]| old.constant(least) == Some(0));
        Some(natural.map_or((inner, Saturate::Unsigned), |[x, _]| (x, Saturate::ToUnsigned)))
    };
    let from_signed = || without(&[(MinS, to.ones()), (MaxS, 0)], Saturate::ToUnsigned);
    let unsigned = range.fits(to.bits(), false).then(|| from_unsigned().or_else(from_signed)).flatten();
    unsigned.or_else(|| without(&signed, Saturate::Signed).filter(|_| range.fits(to.bits(), true)))
}

/// Saturating sums, means and fixed-point products, which are written in wide lanes only for want of room.
fn without_widening<'e>(walk: &Walk<'e>, value: Value, to: Elem, saturate: Saturate) -> Option<Val<'e>> {
    let (old, e) = (walk.old, walk.e);
    let shift = [ShrS, ShrU].into_iter().find_map(|op| old.matches(value, op));
    let (rounded, count) = shift.map_or(Some((value, 0)), |[x, count]| Some((x, old.constant(count)?)))?;
    let (core, bias) = old.split_constant(rounded);
    let (core, rounds) = (core?, bias != 0);
    let &[a, b] = old.args(core) else { return None };
    let signed = [a, b].iter().any(|&operand| old.op(operand) == ExtendS);
    let narrow = |operand: Value| match old.matches(operand, if signed { ExtendS } else { ExtendU }) {
        Some([x]) => (old.ty(x).elem() == to).then(|| walk.get(x)),
        None => {
            let scalar = walk.get(operand).uniform().filter(|_| old.range(operand).fits(to.bits(), signed))?;
            Some(e.splat(old.ty(operand).lanes(), scalar.narrow(to)))
        }
    };
    if !matches!(old.op(core), Add | Sub | Mul) || (rounds && (!(1..32).contains(&count) || bias != 1 << (count - 1))) {
        return None;
    }
    let keeps_range = saturate == if signed { Saturate::Signed } else { Saturate::Unsigned };
    let is_fraction = signed && keeps_range && old.op(value) == ShrS && to != Elem::I8;
    let natives = match (old.op(core), count, saturate) {
        (Add, 0, _) if keeps_range => [Native::Uqadd, Native::Sqadd],
        (Sub, 0, Saturate::Signed) if signed => [Native::Sqsub; 2],
        (Sub, 0, Saturate::ToUnsigned) if !signed => [Native::Uqsub; 2],
        (Add, 1, Saturate::Never) if rounds => [Native::Urhadd, Native::Srhadd],
        (Add, 1, Saturate::Never) => [Native::Uhadd, Native::Shadd],
        (Sub, 1, Saturate::Never) if !rounds => [Native::Uhsub, Native::Shsub],
        (Mul, ..) if is_fraction && count == u64::from(to.bits()) - 1 => {
            [if rounds { Native::Sqrdmulh } else { Native::Sqdmulh }; 2]
        }
        _ => return None,
    };
    let (a, b) = (narrow(a)?, narrow(b)?);
    Some(e.by_parts(e.fitting(a.ty), &[a, b], |args| args[0].neon(natives[usize::from(signed)], &args[1..])))
}
