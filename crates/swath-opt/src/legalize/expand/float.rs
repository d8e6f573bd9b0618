//! Float operations on signs, orders and whole numbers.

use crate::legalize::val::Val;
use swath_ir::{Elem, Flags, Op};

pub fn expand<'e>(op: Op, a: Val<'e>, b: Val<'e>, flags: Flags) -> Option<Val<'e>> {
    let sign = a.elem().sign_bit();
    let one_if = |mask: Val<'e>| mask.select(a.with(1.0), 0.0);
    Some(match op {
        Op::FNeg => a ^ sign,
        Op::FAbs => a & !sign,
        Op::CopySign => a.fabs() | (b & sign),
        Op::FNe => !a.feq(b),
        Op::IsNan => a.fne(a),
        Op::IsFinite => a.fabs().flt(f64::INFINITY),
        // Of equal numbers only zeros differ, by their signs. A sum is NaN if either operand is.
        Op::FMin | Op::FMax => {
            let (first, tie) = if op == Op::FMin { (a.flt(b), a | b) } else { (b.flt(a), a & b) };
            let mut result = first.select(a, b);
            if !flags.has(Flags::NSZ) {
                result = a.feq(b).select(tie, result);
            }
            if flags.has(Flags::NNAN) { result } else { a.is_nan().select(a, result) }
        }
        Op::FMinNum | Op::FMaxNum => {
            let ordered = if op == Op::FMinNum { Op::FMin } else { Op::FMax };
            let a = if flags.has(Flags::NNAN) { a } else { a.is_nan().select(b, a) };
            let b = if flags.has(Flags::NNAN) { b } else { b.is_nan().select(a, b) };
            // A NaN is left only as both operands, and comes through any sequence.
            a.e.lanewise(ordered, a.ty, &[a, b], flags | Flags::NNAN)
        }
        // From this size on, all floats are whole, so adding it rounds.
        Op::RoundEven => {
            let whole = if a.elem() == Elem::F32 { 2f64.powi(23) } else { 2f64.powi(52) };
            a.fabs().flt(whole).select((a.fabs() + whole - whole).copysign(a), a)
        }
        Op::Floor => {
            let nearest = a.unary(Op::RoundEven);
            nearest - one_if(a.flt(nearest))
        }
        Op::Ceil => -(-a).floor(),
        Op::Trunc => a.fabs().floor().copysign(a),
        // With exactly a half, the float just below 0.5 would round up in the sum.
        Op::Round => (a + a.with(a.elem().float_lane(0.5) - 1).copysign(a)).trunc(),
        _ => return None,
    })
}
