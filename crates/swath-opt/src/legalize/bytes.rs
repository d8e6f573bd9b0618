//! Sums of products of bytes, with the instruction that adds four of them to each lane.
//!
//! x86's takes one unsigned and one signed operand, and ARM's two of a kind. An operand of the other kind has its top bit
//! flipped, which moves it by 128, and the products with that 128 are taken off again:
//!
//! ```text
//! dot(a, b)  =  dot(a ^ 0x80, b) - dot(0x80, b)
//! ```

use super::val::Val;
use crate::analysis::has_byte_dots;
use swath_ir::{Elem, Op, Type};

/// `op` is one of the `byte_dot`s, and `ty` its result.
pub fn dot<'e>(op: Op, ty: Type, a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let (e, piece_lanes) = (a.e, 4 * ty.lanes());
    if ty.lanes() > e.fitting(ty) {
        // Each register of the result takes its own part of each piece.
        let part = ty.with_lanes(e.fitting(ty));
        let own = |v: Val<'e>, first: u32| {
            e.join(&v.pieces(piece_lanes).iter().map(|piece| piece.slice(first, 4 * part.lanes())).collect::<Vec<_>>())
        };
        let firsts = (0..piece_lanes).step_by(4 * part.lanes() as usize);
        return e.join(&firsts.map(|first| dot(op, part, own(a, first), own(b, first))).collect::<Vec<_>>());
    }
    let signs = op.byte_signs();
    let (pairs, zeros) = (a.pieces(piece_lanes).into_iter().zip(b.pieces(piece_lanes)), e.constant(ty, 0));
    if !has_byte_dots(&e.target) || ty.is_scalar() {
        return pairs.fold(zeros, |sums, (a, b)| {
            let (a, b) = (a.even_and_odd(signs[0]), b.even_and_odd(signs[1]));
            sums + a.0.pair_dot(b.0) + a.1.pair_dot(b.1)
        });
    }
    let (native, wanted) = e.isa.byte_dot(&e.target, signs);
    let add = |sums: Val<'e>, [a, b]: [Val<'e>; 2]| e.raw_imm(Op::Native, ty, &[sums, a, b], native);
    let Some(flipped) = (0..2).find(|&k| signs[k] != wanted[k]) else {
        return pairs.fold(zeros, |sums, (a, b)| add(sums, [a, b]));
    };
    let (mut sums, mut excess) = (zeros, zeros);
    for (a, b) in pairs {
        let (mut moved, mut bias) = ([a, b], [a, b]);
        (moved[flipped], bias[flipped]) = (moved[flipped] ^ Elem::I8.sign_bit(), a.with(Elem::I8.sign_bit()));
        (sums, excess) = (add(sums, moved), add(excess, bias));
    }
    sums - excess
}
