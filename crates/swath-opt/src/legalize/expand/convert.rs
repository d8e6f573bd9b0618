//! Conversions between integers and floats, and narrowing.

use super::half;
use crate::legalize::isa::Pick;
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Flags, Op};

/// From here to twice this, consecutive `f64` are 1 apart, so an integer can stand in the low bits.
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_32: f64 = (1u64 << 32) as f64;

pub fn expand(op: Op, to: Elem, v: Val, flags: Flags) -> Option<Val> {
    Some(match op {
        Op::Narrow if v.lanes() > 1 => {
            let (ratio, source) = (v.ty.lane_bits() / to.bits(), v.view(to));
            v.e.shuffle(&[source], v.lanes(), |lane| Pick::new(0, lane * ratio))
        }
        Op::SToFloat | Op::UToFloat => to_float(op == Op::SToFloat, to, v)?,
        Op::FloatToS | Op::FloatToU => to_integer(op == Op::FloatToS, to, v, flags),
        Op::HalfToFloat => half::to_float(v),
        Op::FloatToHalf => half::from_float(v),
        _ => return None,
    })
}

fn to_float(signed: bool, to: Elem, v: Val) -> Option<Val> {
    Some(match (v.elem(), to) {
        (Elem::I8 | Elem::I16, _) => v.resize(Elem::I32, signed).s_to_float(to),
        (Elem::I32, _) if signed => return None,
        (Elem::I32, _) if v.is_at_most(i32::MAX as u64) => v.s_to_float(to),
        // The product is exact, so only the sum rounds.
        (Elem::I32, Elem::F32) => v.shr_u(16).s_to_float(to) * 65536.0 + (v & 0xffff).s_to_float(to),
        (Elem::I32, _) => small_to_double(v.extend_u(Elem::I64)),
        _ if v.is_at_most((1 << 52) - 1) => small_to_double(v).float_to_float(to),
        (_, Elem::F64) => {
            let (bias, high_scale) = (if signed { 1 << 31 } else { 0u64 }, TWO_52 * TWO_32);
            let high = (v.shr_u(32) ^ (high_scale.to_bits() | bias)).view(to);
            let low = ((v & u64::from(u32::MAX)) | TWO_52.to_bits()).view(to);
            (high - (high_scale + bias as f64 * TWO_32 + TWO_52)) + low
        }
        // The bits that `f64` cannot hold become one sticky bit, so that rounding twice does no harm.
        _ => {
            let is_exact = if signed { (v + (1 << 53)).shr_u(54) } else { v.shr_u(53) }.equals(0);
            let sticky = (v | ((v & 0x7ff) + 0x7ff)) & !0x7ff;
            let op = if signed { Op::SToFloat } else { Op::UToFloat };
            is_exact.select(v, sticky).convert(op, Elem::F64).float_to_float(to)
        }
    })
}

fn small_to_double(v: Val) -> Val {
    (v | TWO_52.to_bits()).view(Elem::F64) - TWO_52
}

fn to_integer(signed: bool, to: Elem, v: Val, flags: Flags) -> Val {
    let limit = 2f64.powi((to.bits() - u32::from(signed)) as i32);
    let (least, most) = if signed { (-limit, to.sign_bit() - 1) } else { (0.0, to.ones()) };
    let number = if signed && !flags.has(Flags::NNAN) { v.is_nan().select(v.with(0.0), v) } else { v };
    let above = number.with(least).flt(number).select(number, least);
    // Where the greatest integer is a float too, clamping is all that is needed.
    if to.bits() < v.ty.lane_bits() {
        let clamped = above.flt(most as f64).select(above, most as f64);
        let is_large = most > i32::MAX as u64;
        return if is_large { clamped.trunc().low_bits_of_integer() } else { clamped.truncated() }.narrow(to);
    }
    let in_range = match to {
        Elem::I32 if signed => above.truncated(),
        Elem::I32 => {
            let is_small = above.flt(limit / 2.0);
            is_small.select(above.truncated(), (above - limit / 2.0).truncated() ^ to.sign_bit())
        }
        _ => {
            let whole = above.float_to_float(Elem::F64).trunc();
            let high = (whole * TWO_32.recip()).floor();
            let low = (whole - high * TWO_32 + TWO_52).to_int() - TWO_52.to_bits();
            (high.low_bits_of_integer() << 32) + low
        }
    };
    above.flt(limit).select(in_range, most)
}

impl<'e> Val<'e> {
    /// Rounds floats toward zero, to `i32`. The result is unspecified where it does not fit.
    pub fn truncated(self) -> Val<'e> {
        self.e.join(&self.registers().into_iter().map(|part| self.e.isa.truncate(part)).collect::<Parts>())
    }

    /// Lanes whose low 32 bits are those of these whole `f64`, which are below 2^51 in magnitude.
    pub fn low_bits_of_integer(self) -> Val<'e> {
        (self + 1.5 * TWO_52).to_int()
    }
}
