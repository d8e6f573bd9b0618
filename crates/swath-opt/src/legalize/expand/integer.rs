//! Integer comparisons and arithmetic.

use crate::legalize::val::Val;
use swath_ir::{Elem, Op};

pub fn test<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    let sign = a.elem().sign_bit();
    Some(match op {
        Op::Ne => !a.equals(b),
        Op::LeS => match (a.constant(), b.constant()) {
            (_, Some(bound)) if bound != sign - 1 => a.lt_s(bound.wrapping_add(1)),
            (Some(bound), _) if bound != sign => a.with(bound.wrapping_sub(1)).lt_s(b),
            _ => !b.lt_s(a),
        },
        Op::LtU if a.is_at_most(sign - 1) && b.is_at_most(sign - 1) => a.lt_s(b),
        Op::LtU => (a ^ sign).lt_s(b ^ sign),
        Op::LeU => !b.lt_u(a),
        Op::AddOverflowsU => (a + b).lt_u(a),
        Op::SubOverflowsU => a.lt_u(b),
        Op::AddOverflowsS => (((a + b) ^ a) & ((a + b) ^ b)).lt_s(0),
        Op::SubOverflowsS => ((a ^ b) & (a ^ (a - b))).lt_s(0),
        Op::MulOverflowsU => a.binary(Op::MulHighU, b).differs(0),
        Op::MulOverflowsS => a.binary(Op::MulHighS, b).differs((a * b).sign_fill()),
        _ => return None,
    })
}

pub fn arithmetic<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    // Where a signed sum or difference overflows, `a` tells the direction.
    let saturated = |overflows: Op, exact: Val<'e>| {
        let limit = a.shr_u(a.width() - 1) + (a.elem().sign_bit() - 1);
        a.e.test(overflows, &[a, b], Default::default()).select(limit, exact)
    };
    let has_min = a.lanes() > 1 && a.width() < 64;
    Some(match op {
        Op::MinS => a.lt_s(b).select(a, b),
        Op::MinU => a.lt_u(b).select(a, b),
        Op::MaxS => a.lt_s(b).select(b, a),
        Op::MaxU => a.lt_u(b).select(b, a),
        Op::Abs => a.lt_s(0).select(-a, a),
        Op::AddSatS => saturated(Op::AddOverflowsS, a + b),
        Op::SubSatS => saturated(Op::SubOverflowsS, a - b),
        Op::AddSatU if has_min => a.min_u(!b) + b,
        Op::AddSatU => (a + b).lt_u(a).select(a.with(u64::MAX), a + b),
        Op::SubSatU if has_min => a.max_u(b) - b,
        Op::SubSatU => a.lt_u(b).select(a.with(0), a - b),
        Op::AbsDiffS if has_min => a.max_s(b) - a.min_s(b),
        Op::AbsDiffS => a.lt_s(b).select(b - a, a - b),
        Op::AbsDiffU if has_min => a.max_u(b) - a.min_u(b),
        Op::AbsDiffU => a.lt_u(b).select(b - a, a - b),
        Op::AvgS => (a | b) - (a ^ b).shr_s(1),
        Op::AvgU => (a | b) - (a ^ b).shr_u(1),
        Op::Mul if a.width() == 64 => wide_product(a, b),
        Op::MulHighU if a.width() == 64 => high_product(a, b),
        Op::MulHighS if a.width() == 64 => a.binary(Op::MulHighU, b) - (a.sign_fill() & b) - (b.sign_fill() & a),
        Op::MulHighS | Op::MulHighU => {
            let [a_wide, b_wide] = [a, b].map(|v| v.resize(Elem::int(2 * v.ty.lane_bits()), op == Op::MulHighS));
            (a_wide * b_wide).shr_u(a.width()).narrow(a.elem())
        }
        _ => return None,
    })
}

const LOW: u64 = u32::MAX as u64;

/// The low and the high 32 bits.
fn digits(v: Val) -> (Val, Val) {
    if v.is_at_most(LOW) { (v, v.with(0)) } else { (v & LOW, v.shr_u(32)) }
}

/// A 64-bit product, from products of 32-bit digits.
fn wide_product<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let ((a0, a1), (b0, b1)) = (digits(a), digits(b));
    a0 * b0 + ((a0 * b1 + a1 * b0) << 32)
}

/// The upper half of an unsigned 64-bit product. No sum here can carry.
fn high_product<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let ((a0, a1), (b0, b1)) = (digits(a), digits(b));
    let first = a1 * b0 + (a0 * b0).shr_u(32);
    let second = a0 * b1 + (first & LOW);
    a1 * b1 + first.shr_u(32) + second.shr_u(32)
}
