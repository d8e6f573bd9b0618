//! Narrowing of integer vectors.
//!
//! The packing instructions saturate, so lanes are masked first unless they are known to fit, and a clamp that the
//! packing would repeat is dropped. They also keep to their 128-bit blocks, which one shuffle at the end puts right.

use super::BLOCK_BITS;
use crate::legalize::isa::Pick;
use crate::legalize::val::{Parts, Val};
use smallvec::SmallVec;
use swath_ir::{Elem, Op, Type};
use swath_target::x86::Native::{self, *};

/// The range that signed lanes are clamped to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saturate {
    Signed,
    Unsigned,
}

/// AVX-512's moves from 16 bits, then from 32, then from 64, each with the narrowest result first.
const WRAPPING_MOVES: [Native; 6] = [Pmovwb, Pmovdb, Pmovdw, Pmovqb, Pmovqw, Pmovqd];
const SIGNED_MOVES: [Native; 6] = [Pmovswb, Pmovsdb, Pmovsdw, Pmovsqb, Pmovsqw, Pmovsqd];
const UNSIGNED_MOVES: [Native; 6] = [Pmovuswb, Pmovusdb, Pmovusdw, Pmovusqb, Pmovusqw, Pmovusqd];

pub fn wrapping(v: Val, to: Elem) -> Val {
    let e = v.e;
    let fits = [(v.is_at_most(to.ones()), Saturate::Unsigned), (v.fits_signed(to.bits()), Saturate::Signed)];
    let saturate = fits.into_iter().find(|&(fits, _)| fits).map(|(_, saturate)| saturate);
    let registers = v.registers();
    let unlimited = registers.iter().map(|&part| clamped(part, Op::MinU, to.ones())).collect::<Option<Parts>>();
    if let Some(unlimited) = unlimited.filter(|_| has_move(v)) {
        return by_moves(e.join(&unlimited), to, UNSIGNED_MOVES);
    }
    if let Some(saturate) = saturate.filter(|_| v.width() < 64 || e.has_avx512()) {
        let unclamped: Parts = registers.iter().map(|&part| without_clamp(part, to, saturate)).collect();
        if unclamped != registers || !has_move(v) {
            return pack(e.join(&unclamped), to, saturate);
        }
    }
    if has_move(v) {
        by_moves(v, to, WRAPPING_MOVES)
    } else if v.ty.bits() <= BLOCK_BITS {
        let ratio = v.ty.lane_bits() / to.bits();
        e.shuffle(&[registers[0].view(to)], v.lanes(), |lane| Pick::new(0, lane * ratio))
    } else if to == Elem::I32 || saturate.is_some() {
        pack(v, to, saturate.unwrap_or(Saturate::Unsigned))
    } else {
        pack(v & to.ones(), to, Saturate::Unsigned)
    }
}

fn without_clamp(v: Val, to: Elem, saturate: Saturate) -> Val {
    let (least, most) = match saturate {
        Saturate::Signed => (to.sign_bit().wrapping_neg() & v.elem().ones(), to.sign_bit() - 1),
        Saturate::Unsigned => (0, to.ones()),
    };
    let inside = |op: Op, bound: u64| clamped(v, op, bound);
    let natural = || inside(Op::MinU, most).filter(|x| x.is_at_most(x.elem().sign_bit() - 1));
    inside(Op::MinS, most).or(inside(Op::MaxS, least)).or_else(natural).map_or(v, |x| without_clamp(x, to, saturate))
}

/// `x`, if `v` is `op(x, bound)`.
fn clamped(v: Val, op: Op, bound: u64) -> Option<Val> {
    v.matches(op).filter(|[_, c]| c.constant() == Some(bound)).map(|[x, _]| x)
}

/// Whether AVX-512's narrowing moves beat packing, which handles two registers at a time.
fn has_move(v: Val) -> bool {
    v.e.has_avx512() && (v.width() == 64 || v.lanes() == v.e.fitting(v.ty))
}

fn by_moves(v: Val, to: Elem, moves: [Native; 6]) -> Val {
    let native = moves[v.by_width([0, 0, 1, 3]) + to.bytes().ilog2() as usize];
    v.e.by_parts(v.e.fitting(v.ty), &[v], |part| v.e.native(native, part[0].ty.with_elem(to), part))
}

/// Narrows with saturation. Without AVX-512, lanes of 64 bits only lose their upper half.
pub fn pack(v: Val, to: Elem, saturate: Saturate) -> Val {
    let e = v.e;
    match saturate {
        Saturate::Signed if has_move(v) => by_moves(v, to, SIGNED_MOVES),
        _ if has_move(v) => by_moves(v.max_s(0), to, UNSIGNED_MOVES),
        _ => {
            let lanes = e.fitting(v.ty.with_elem(to));
            let parts = (0..v.lanes()).step_by(lanes as usize).map(|first| v.slice(first, lanes));
            e.join(&parts.map(|part| pack_register(part, to, saturate)).collect::<Parts>())
        }
    }
}

/// Makes one register of the result.
fn pack_register(v: Val, to: Elem, saturate: Saturate) -> Val {
    let (e, mut registers) = (v.e, v.registers());
    // The lane of `v` that each lane of the registers holds.
    let mut order: SmallVec<[u8; 64]> = (0..v.lanes() as u8).collect();
    while registers[0].elem() != to {
        if registers.len() == 1 && registers[0].ty.bits() > BLOCK_BITS {
            registers = registers[0].pieces(registers[0].lanes() / 2);
        }
        let (ty, is_alone) = (registers[0].ty, registers.len() == 1);
        let half = Elem::int(ty.lane_bits() / 2);
        let is_unsigned = half == to && saturate == Saturate::Unsigned;
        let (native, immediate) = match (half, is_unsigned) {
            (Elem::I32, _) => (Shufps, 0b10_00_10_00),
            (Elem::I16, true) => (Packusdw, 0),
            (Elem::I16, false) => (Packssdw, 0),
            (_, true) => (Packuswb, 0),
            (_, false) => (Packsswb, 0),
        };
        let packed = Type::vector(half, if is_alone { ty.lanes() } else { 2 * ty.lanes() });
        let pack = |pair: &[Val]| e.native_imm(native, packed, &[pair[0], pair[pair.len() - 1]], immediate);
        registers = registers.chunks(2).map(pack).collect();
        if !is_alone {
            let (lanes, block) = (ty.lanes() as usize, (BLOCK_BITS / ty.lane_bits()) as usize);
            let source = |k: usize| {
                let (start, within) = (k - k % (2 * lanes), k % (2 * lanes));
                start + within / block % 2 * lanes + within / (2 * block) * block + within % block
            };
            order = (0..order.len()).map(|k| order[source(k)]).collect();
        }
    }
    let mut place = order.clone();
    (0..).zip(&order).for_each(|(k, &lane)| place[usize::from(lane)] = k);
    registers[0].rearranged(|lane| place[lane as usize].into())
}
