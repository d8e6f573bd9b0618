//! Narrowing of integer vectors. An instruction halves the width, and can shift, round and saturate on the way.

use super::REGISTER_BITS;
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Op};
use swath_target::arm::Native::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saturate {
    Never,
    Signed,
    Unsigned,
    /// Signed lanes, to the unsigned range.
    ToUnsigned,
}

/// Narrows a vector that may span registers.
pub fn to(v: Val, elem: Elem, saturate: Saturate) -> Val {
    if v.elem() == elem {
        return v;
    }
    let halved: Parts = v.registers().chunks(2).map(|registers| halve(registers, saturate)).collect();
    to(v.e.join(&halved), elem, if saturate == Saturate::ToUnsigned { Saturate::Unsigned } else { saturate })
}

/// One register from one or two.
fn halve<'e>(registers: &[Val<'e>], saturate: Saturate) -> Val<'e> {
    let (e, half) = (registers[0].e, Elem::int(registers[0].ty.lane_bits() / 2));
    let emit = |v: Val<'e>| {
        let (native, source, count) = instruction(v, saturate);
        match native {
            // It stays generic, so that constants fold.
            Xtn => e.raw(Op::Narrow, v.ty.with_elem(half), &[v]),
            _ => e.neon_imm(native, v.ty.with_elem(half), &[source], count),
        }
    };
    let &[low, high] = registers else { return emit(registers[0]) };
    let [x, y] = [low, high].map(|v| instruction(v, saturate));
    let unzip = |native| x.1.sized(REGISTER_BITS, half).neon(native, &[y.1.sized(REGISTER_BITS, half)]);
    // The upper halves of sums have an instruction of their own, which selection makes of `shrn`.
    let are_sums = x.1.matches::<2>(Op::Add).is_some();
    match (x.0, y.0) {
        (Xtn, Xtn) if e.is_aarch64() => unzip(Uzp1),
        (Shrn, Shrn) if e.is_aarch64() && [x.2, y.2] == [half.bits(); 2] && !are_sums => unzip(Uzp2),
        _ => emit(low).joined_with(emit(high)),
    }
}

/// The instruction that halves `v`, with its operand and its count.
fn instruction(v: Val, saturate: Saturate) -> (Native, Val, u32) {
    let [plain, shifting, rounding] = match saturate {
        Saturate::Never => [Xtn, Shrn, Rshrn],
        Saturate::Signed => [Sqxtn, Sqshrn, Sqrshrn],
        Saturate::Unsigned => [Uqxtn, Uqshrn, Uqrshrn],
        Saturate::ToUnsigned => [Sqxtun, Sqshrun, Sqrshrun],
    };
    let (signed, wraps, top) = (saturate != Saturate::Unsigned, saturate == Saturate::Never, v.elem().sign_bit());
    let shift_by = |op: Op| {
        let [source, count] = v.matches(op)?;
        let count = count.constant().filter(|count| (1..=v.width() / 2).contains(count))?;
        (wraps || signed == (op == Op::ShrS) || source.is_at_most(top - 1)).then_some((source, count as u32))
    };
    let Some((source, count)) = shift_by(Op::ShrU).or_else(|| shift_by(Op::ShrS)) else { return (plain, v, 0) };
    let half_step = 1 << (count - 1);
    // The instruction's sum cannot overflow, which shows only where the result saturates.
    let has_room = |x: Val| x.bounds(signed).1 + i128::from(half_step) < i128::from(top) << u32::from(!signed);
    match source.matches(Op::Add) {
        Some([x, bias]) if bias.constant() == Some(half_step) && (wraps || has_room(x)) => (rounding, x, count),
        _ => (shifting, source, count),
    }
}
