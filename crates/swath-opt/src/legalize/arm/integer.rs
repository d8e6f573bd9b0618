//! Integer arithmetic on vectors, shifts, and operations on single bits.

use super::REGISTER_BITS;
use crate::legalize::expand;
use crate::legalize::isa::{Lowering, Lowering::*};
use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Op::*};
use swath_target::arm::Native;

pub fn lower<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    let (width, is_aarch64) = (a.width(), a.e.is_aarch64());
    match op {
        Add | Sub | And | Or => a.without_negations(op, b).map_or(Legal, Done),
        Xor | AddSatS | AddSatU | SubSatS | SubSatU => Legal,
        MinS | MinU | MaxS | MaxU | AbsDiffS | AbsDiffU | AvgS | AvgU | LeadingZeros if width < 64 => Legal,
        Abs if width < 64 || is_aarch64 => Legal,
        Mul => product(a, b),
        // The portable division goes through floats, which ARMv7 divides one at a time.
        DivS | DivU | RemS | RemU if !is_aarch64 => {
            Done(expand::by_constant(op, a, b).unwrap_or_else(|| a.lane_by_lane(op, b)))
        }
        Shl | ShrS | ShrU if b.constant().is_some() => Legal,
        Shl => Done(a.neon(Native::Ushl, &[b & (width - 1)])),
        ShrS | ShrU => Done(a.neon(if op == ShrS { Native::Sshl } else { Native::Ushl }, &[-(b & (width - 1))])),
        RotateLeft | RotateRight => match b.constant() {
            Some(count) => Done(rotated(a, if op == RotateLeft { count } else { count.wrapping_neg() } % width)),
            None => Portable,
        },
        CountOnes => Done(a.view(Elem::I8).neon(Native::Cnt, &[]).group_sum(GroupSumU, a.elem())),
        LeadingZeros => Done(expand::leading_zeros_by_halves(a)),
        TrailingZeros if is_aarch64 && width < 64 => Done(a.unary(ReverseBits).leading_zeros()),
        ReverseBits if is_aarch64 => Done(a.unary(SwapBytes).neon(Native::Rbit, &[])),
        _ => Portable,
    }
}

fn rotated(v: Val, left: u64) -> Val {
    let bytes = v.elem().bytes();
    if left.is_multiple_of(8) {
        let from = |byte: u32| byte / bytes * bytes + (byte + bytes - left as u32 / 8) % bytes;
        return v.view(Elem::I8).rearranged(from).bitcast(v.ty);
    }
    v.e.neon_imm(Native::Sri, v.ty, &[v << left, v], (v.width() - left) as u32)
}

fn product<'e>(a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    if let Some(zero) = [a, b].into_iter().find(|factor| factor.constant() == Some(0)) {
        return Done(zero);
    }
    match long_product(a, b) {
        Some(product) => Done(product),
        None if a.width() < 64 => Legal,
        None => {
            let [x, y] = [a, b].map(|v| v.view(Elem::I32));
            let crossed = (x * y.rearranged(|lane| lane ^ 1)).group_sum(GroupSumU, Elem::I64);
            Done((crossed << 32) + a.e.neon(Native::Umull, a.ty, &[a.narrow(Elem::I32), b.narrow(Elem::I32)]))
        }
    }
}

/// `umull` or `smull`, where both factors fit half the width, and getting them there costs less than it saves.
fn long_product<'e>(a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    let half = a.ty.lane_bits() / 2;
    let is_at_hand = |v: Val| extended(v).is_some() || v.is_constant() || v.uniform().is_some();
    if half < 8 || (half < 32 && !(is_at_hand(a) && is_at_hand(b))) {
        return None;
    }
    let native = if [a, b].iter().all(|v| v.is_at_most(Elem::int(half).ones())) {
        Native::Umull
    } else {
        (a.fits_signed(half) && b.fits_signed(half)).then_some(Native::Smull)?
    };
    Some(a.e.neon(native, a.ty, &[low_halves(a, b), low_halves(b, a)]))
}

fn extended(v: Val) -> Option<Val> {
    v.matches(ExtendU).or(v.matches(ExtendS)).map(|[narrow]| narrow)
}

/// The low half of each lane of `v`, if it can be in the same half of a register as that of the `other` factor.
fn low_halves<'e>(v: Val<'e>, other: Val<'e>) -> Val<'e> {
    let (e, half) = (v.e, Elem::int(v.ty.lane_bits() / 2));
    let Some(scalar) = extended(v).unwrap_or(v).uniform() else {
        let unmasked = v.matches(And).filter(|[_, mask]| mask.constant() == Some(half.ones()));
        return extended(v).unwrap_or_else(|| unmasked.map_or(v, |[v, _]| v).narrow(half));
    };
    // One register serves as both halves.
    let whole = e.splat(REGISTER_BITS / half.bits(), scalar.narrow(half));
    match extended(other).and_then(|narrow| narrow.made_by::<1>(Native::High)) {
        Some(_) => whole.high(half),
        None => e.raw(Recast, v.ty.with_elem(half), &[whole]),
    }
}
