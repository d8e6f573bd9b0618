//! Shifts and rotations of vectors: by a constant, by one count for all lanes, and by each lane's own.

use super::{Lowering, Lowering::*};
use crate::legalize::expand;
use crate::legalize::isa::Pick;
use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Op::*, Type};
use swath_target::x86::Native::{self, *};

pub fn lower<'e>(op: Op, v: Val<'e>, counts: Val<'e>) -> Lowering<'e> {
    let (width, avx512) = (v.width(), v.e.has_avx512());
    let constant = counts.constant().map(|count| count % width);
    match (op, constant) {
        (_, Some(0)) => Done(v),
        (RotateLeft | RotateRight, _) => rotation(op, v, counts, constant),
        (ShrS, Some(count)) if count == width - 1 && (width == 8 || width == 64) && !avx512 => Done(v.lt_s(0)),
        // Where only a logical shift exists, the sign is moved with it, and then spread by a subtraction.
        (ShrS, _) if width == 8 || (width == 64 && !avx512) => {
            let sign = v.with(v.elem().sign_bit()).shr_u(counts);
            Done((v.shr_u(counts) ^ sign) - sign)
        }
        (Shl, Some(1)) => Done(v + v),
        (_, Some(_)) if width > 8 => Legal,
        _ => Done(match counts.uniform() {
            Some(count) if width == 8 => bytes_by_scalar(op, v, count),
            // On AVX2 a shift by each lane's count takes no more work than the other kind.
            Some(count) if width == 16 || !v.e.has_avx2() => by_register(op, v, count_register(count)),
            _ => by_lanes(op, v, counts),
        }),
    }
}

fn rotation<'e>(op: Op, v: Val<'e>, counts: Val<'e>, constant: Option<u64>) -> Lowering<'e> {
    let (bytes, has_rotation) = (v.elem().bytes(), v.e.has_avx512() && v.width() >= 32);
    let left = constant.map(|count| if op == RotateLeft { count } else { v.width() - count } as u32);
    Done(match left {
        Some(left) if has_rotation => v.e.native_imm(v.by_precision(ProldImm, ProlqImm), v.ty, &[v], left),
        None if has_rotation && op == RotateLeft => v.native(v.by_precision(Prolvd, Prolvq), counts),
        None if has_rotation => v.native(v.by_precision(Prorvd, Prorvq), counts),
        Some(left) if left % 8 == 0 => {
            let source = |byte: u32| byte / bytes * bytes + (byte + bytes - left / 8) % bytes;
            v.view(Elem::I8).rearranged(source).bitcast(v.ty)
        }
        _ => return Portable,
    })
}

/// Shifts 16-bit lanes, and clears what has crossed from the neighbour.
fn bytes_by_scalar<'e>(op: Op, v: Val<'e>, count: Val<'e>) -> Val<'e> {
    let words = v.register_as(Elem::I16);
    let counts = v.e.splat(words.lanes(), (count & 7).extend_u(Elem::I16));
    words.binary(op, counts).recast(v.ty) & v.e.splat(v.lanes(), count.with(0xff).binary(op, count))
}

/// The count, modulo the width, in the low 64 bits of a vector register.
fn count_register(count: Val) -> Val {
    let reduced = (count & (count.width() - 1)).resize(Elem::I32, false);
    count.e.native(Movd, Type::vector(Elem::I32, 4), &[reduced])
}

fn by_register<'e>(op: Op, v: Val<'e>, count: Val<'e>) -> Val<'e> {
    v.native(instruction(op, v, [[Psllw, Pslld, Psllq], [Psrlw, Psrld, Psrlq], [Psraw, Psrad, Psraq]]), count)
}

fn by_lanes<'e>(op: Op, v: Val<'e>, counts: Val<'e>) -> Val<'e> {
    let (e, width) = (v.e, v.width());
    let reduced = || counts & (width - 1);
    match width {
        _ if (width >= 32 && e.has_avx2()) || (width == 16 && e.has_avx512()) => {
            let choices = [[Psllvw, Psllvd, Psllvq], [Psrlvw, Psrlvd, Psrlvq], [Psravw, Psravd, Psravq]];
            v.native(instruction(op, v, choices), reduced())
        }
        16 | 32 if op == Shl && counts.is_constant() => {
            v * e.constants(v.ty, |lane| 1 << (counts.constant_lane(lane) % width))
        }
        16 if e.has_avx2() => {
            let pairs = v.register_as(Elem::I32);
            let (even_counts, odd_counts) = reduced().register_as(Elem::I16).even_and_odd(false);
            let (even, odd) = match op {
                Shl => (pairs, pairs & 0xffff_0000),
                _ => (v.register_as(Elem::I16).even_and_odd(op == ShrS).0, pairs),
            };
            let halves = [even.binary(op, even_counts), odd.binary(op, odd_counts)].map(|half| half.view(Elem::I16));
            e.shuffle(&halves, halves[0].lanes(), |lane| Pick::new(lane as usize % 2, lane)).recast(v.ty)
        }
        // The count becomes the exponent of a float. Its overflow at 2^31 gives just the bit that is wanted.
        32 if op == Shl => v * ((reduced() << 23) + u64::from(1f32.to_bits())).view(Elem::F32).truncated(),
        64 => {
            let halves = [by_register(op, v, reduced()), by_register(op, v, reduced().rearranged(|_| 1))];
            e.shuffle(&halves, 2, |lane| Pick::new(lane as usize, lane))
        }
        _ => expand::shift_by_steps(op, v, counts),
    }
}

/// Picks from the rows `shl`, `shr_u` and `shr_s`, and the columns for 16, 32 and 64 bits.
fn instruction(op: Op, v: Val, choices: [[Native; 3]; 3]) -> Native {
    let row = usize::from(op == ShrU) + 2 * usize::from(op == ShrS);
    choices[row][v.elem().bytes().ilog2() as usize - 1]
}
