//! Shifts, rotations, and the operations on single bits.

use crate::legalize::val::Val;
use smallvec::SmallVec;
use swath_ir::{Elem, Op};

pub fn expand<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    let width = a.width();
    // A count that is the same in all lanes must stay visibly so.
    let opposite = || b.uniform().map_or_else(|| -b, |count| a.e.splat(a.lanes(), -count));
    Some(match op {
        Op::Shl | Op::ShrS | Op::ShrU if b.constant().is_none() => shift_by_steps(op, a, b),
        Op::RotateLeft => (a << b) | a.shr_u(opposite()),
        Op::RotateRight => a.shr_u(b) | (a << opposite()),
        Op::CountOnes => {
            let pairs = a - (a.shr_u(1) & stripes(1));
            let nibbles = (pairs & stripes(2)) + (pairs.shr_u(2) & stripes(2));
            let bytes = (nibbles + nibbles.shr_u(4)) & stripes(4);
            doublings(8, width).fold(bytes, |sum, distance| sum + sum.shr_u(distance)) & 0x7f
        }
        Op::LeadingZeros => {
            (!doublings(1, width).fold(a, |smear, distance| smear | smear.shr_u(distance))).count_ones()
        }
        Op::TrailingZeros => (!a & (a - 1)).count_ones(),
        Op::SwapBytes if a.lanes() > 1 => {
            a.view(Elem::I8).rearranged(|byte| byte ^ (a.elem().bytes() - 1)).bitcast(a.ty)
        }
        Op::SwapBytes => doublings(8, width).fold(a, swap_stripes),
        Op::ReverseBits => doublings(1, 8).fold(a.unary(Op::SwapBytes), swap_stripes),
        Op::Pext => moves(b).into_iter().fold(a & b, |x, (moved, by)| (x & !moved) | (x & moved).shr_u(by)),
        Op::Pdep => moves(b).into_iter().rev().fold(a, |x, (moved, by)| (x & !moved) | ((x << by) & moved)) & b,
        _ => return None,
    })
}

/// A shift by each lane's own count: every bit of the count picks a shift by a constant.
pub fn shift_by_steps<'e>(op: Op, v: Val<'e>, counts: Val<'e>) -> Val<'e> {
    let steps = u64::from(v.width().ilog2());
    let (mut v, mut bits) = (v, counts << (v.width() - steps));
    for step in (0..steps).rev() {
        v = bits.lt_s(0).select(v.binary(op, 1u64 << step), v);
        bits = bits + bits;
    }
    v
}

/// `leading_zeros` of a vector, from that of lanes half as wide.
pub fn leading_zeros_by_halves(v: Val) -> Val {
    let half = v.width() / 2;
    let (low, high) = v.view(Elem::int(half as u32)).leading_zeros().even_and_odd(false);
    high + high.equals(half).select(low, 0)
}

/// The powers of two from `first`, while below `end`.
fn doublings(first: u64, end: u64) -> impl Iterator<Item = u64> {
    (first.ilog2()..end.ilog2()).map(|power| 1 << power)
}

/// Runs of `run` ones and `run` zeros, with ones lowest.
const fn stripes(run: u64) -> u64 {
    u64::MAX / ((1 << run) + 1)
}

fn swap_stripes(v: Val, run: u64) -> Val {
    (v.shr_u(run) & stripes(run)) | ((v & stripes(run)) << run)
}

/// The bits that `pext` moves in each step, and how far. A bit moves by the count of zeros below it in `mask`, and step
/// `k` handles bit `k` of that count, which a prefix parity finds (the method of Hacker's Delight, section 7-4).
fn moves(mut mask: Val) -> SmallVec<[(Val, u64); 6]> {
    let width = mask.width();
    let mut zeros = !mask << 1;
    let steps = doublings(1, width).map(|distance| {
        let parity = doublings(1, width).fold(zeros, |parity, by| parity ^ (parity << by));
        let moved = parity & mask;
        mask = (mask ^ moved) | moved.shr_u(distance);
        zeros = zeros & !parity;
        (moved, distance)
    });
    steps.collect()
}
