//! Integer division: through a multiplication where the divisor is constant, and through floats on vectors.

use crate::legalize::val::Val;
use swath_ir::{Elem, Op};

pub fn expand<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let signed = matches!(op, Op::DivS | Op::RemS);
    match by_constant(op, a, b) {
        Some(result) => result,
        None if a.width() == 64 => a.lane_by_lane(op, b),
        None if matches!(op, Op::DivS | Op::DivU) => through_floats(a, b, signed),
        None => a - through_floats(a, b, signed) * b,
    }
}

/// A float with more bits than the integers never rounds a quotient up to the next integer.
fn through_floats<'e>(a: Val<'e>, b: Val<'e>, signed: bool) -> Val<'e> {
    if a.width() < 32 {
        let [x, y] = [a, b].map(|v| v.resize(Elem::I32, signed).s_to_float(Elem::F32));
        return (x / y).truncated().narrow(a.elem());
    }
    let [x, y] = [a, b].map(|v| v.convert(if signed { Op::SToFloat } else { Op::UToFloat }, Elem::F64));
    (x / y).trunc().low_bits_of_integer().narrow(Elem::I32)
}

/// Division by a constant other than zero (Granlund and Montgomery, "Division by invariant integers using
/// multiplication").
pub fn by_constant<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    let (divisor, elem) = (b.constant().filter(|&divisor| divisor != 0)?, a.elem());
    let is_natural = || divisor < elem.sign_bit() && a.is_at_most(elem.sign_bit() - 1);
    let signed = matches!(op, Op::DivS | Op::RemS) && !is_natural();
    let quotient = || match small_quotient(a, divisor, signed) {
        Some(quotient) => quotient,
        None if signed => signed_quotient(a, elem.signed(divisor)),
        None => unsigned_quotient(a, divisor),
    };
    Some(match op {
        Op::DivS | Op::DivU => quotient(),
        _ if !signed && divisor.is_power_of_two() => a & (divisor - 1),
        _ => a - quotient() * b,
    })
}

/// Vectors of 32 bits have no cheap `mul_high`, but small dividends need none.
fn small_quotient(a: Val, divisor: u64, signed: bool) -> Option<Val> {
    if a.lanes() == 1 || a.elem() != Elem::I32 || divisor.is_power_of_two() || divisor >= 1 << 22 {
        return None;
    }
    let most = a.range_u().1;
    let mut reciprocals = (1..32).filter_map(|shift| Some((exact_factor(divisor, most, shift)?, u64::from(shift))));
    if let Some((factor, shift)) = reciprocals.next().filter(|(factor, _)| !signed && factor * most <= u32::MAX.into())
    {
        return Some((a * factor).shr_u(shift));
    }
    // The reciprocal is rounded up, and its error stays below the gap between one quotient and the next.
    let nearest = Elem::F32.float_lane(1.0 / divisor as f64);
    let reciprocal = nearest + u64::from(Elem::F32.float(nearest) * (divisor as f64) < 1.0);
    let is_small = if signed { a.fits_signed(23) } else { most < 1 << 22 };
    (is_small && !a.e.isa.has_high_products()).then(|| (a.s_to_float(Elem::F32) * reciprocal).truncated())
}

fn unsigned_quotient(a: Val, divisor: u64) -> Val {
    let (width, most) = (a.ty.lane_bits(), a.range_u().1);
    let zeros = divisor.trailing_zeros();
    if divisor.is_power_of_two() {
        return a.shr_u(u64::from(zeros));
    }
    if divisor > most / 2 {
        return a.lt_u(divisor).select(a.with(0), 1);
    }
    match reciprocal(divisor, most, width) {
        Some((factor, shift)) => a.binary(Op::MulHighU, factor).shr_u(shift),
        None if zeros > 0 => {
            let (factor, shift) = reciprocal(divisor >> zeros, most >> zeros, width).expect("a spare bit is enough");
            a.shr_u(u64::from(zeros)).binary(Op::MulHighU, factor).shr_u(shift)
        }
        // The factor has one bit more than a lane, which adds `a` to the product.
        None => {
            let shift = divisor.ilog2();
            let high = a.binary(Op::MulHighU, (u128::MAX >> (127 - width - shift)).div_ceil(divisor.into()) as u64);
            ((a - high).shr_u(1) + high).shr_u(u64::from(shift))
        }
    }
}

fn signed_quotient(a: Val, divisor: i64) -> Val {
    let (magnitude, width, sign) = (divisor.unsigned_abs(), a.width(), a.elem().sign_bit());
    let quotient = if magnitude == 1 {
        a
    } else if magnitude.is_power_of_two() {
        let shift = u64::from(magnitude.ilog2());
        let sign_bits = if shift == 1 { a } else { a.sign_fill() };
        (a + sign_bits.shr_u(width - shift)).shr_s(shift)
    } else {
        let (factor, shift) = reciprocal(magnitude, sign, width as u32).expect("a spare bit is enough");
        let high = a.binary(Op::MulHighS, factor);
        // A factor with its top bit set was taken as negative.
        let floor = if factor >= sign { high + a } else { high }.shr_s(shift);
        floor + a.shr_u(width - 1)
    };
    if divisor < 0 { -quotient } else { quotient }
}

/// A factor of `width` bits, and the shift that follows `mul_high`. The divisor is not a power of two.
fn reciprocal(divisor: u64, most: u64, width: u32) -> Option<(u64, u64)> {
    (0..=divisor.ilog2()).find_map(|shift| Some((exact_factor(divisor, most, width + shift)?, shift.into())))
}

/// A factor with `a / divisor == (a * factor) >> shift` for all `a` up to `most`.
fn exact_factor(divisor: u64, most: u64, shift: u32) -> Option<u64> {
    let (factor, scale) = ((1u128 << shift).div_ceil(divisor.into()), 1u128 << shift);
    ((factor * u128::from(divisor) - scale) * u128::from(most) < scale).then_some(factor as u64)
}
