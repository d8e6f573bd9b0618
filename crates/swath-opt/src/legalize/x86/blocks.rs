//! Shuffles that keep every byte inside its 128-bit block.

use super::pattern::{BLOCK, Byte, Pattern};
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Type};
use swath_target::Feature;
use swath_target::x86::Native::*;

pub fn lower<'e>(p: &Pattern<'e>) -> Val<'e> {
    if p.sources.len() == 1 && (p.has_integer_forms() || !p.has_zeros()) {
        return of_one(p);
    }
    let matched = p.common_block().filter(|_| !p.has_zeros()).and_then(|block| match p.sources[..] {
        [a, b] => of_two(p, &block, a, b).or_else(|| deinterleave(p)),
        [_, _, _, _] => deinterleave(p).or_else(|| interleave_four(p)),
        _ => None,
    });
    match matched {
        Some(result) => result,
        None if p.can_permute() => p.permute(),
        None if p.sources.len() > 1
            && let Some(result) = p.blend_first() =>
        {
            result
        }
        None if p.unit >= 4 => {
            let moved: Parts = (0..p.sources.len()).map(|source| in_place(p, source)).collect();
            blend(&p.with(&moved, |k| p.bytes[k].map(|source, _| Byte::from(source, k))))
        }
        None => {
            let each = (0..p.sources.len()).map(|index| p.only(|source| source == index, Byte::Zero).lower());
            each.reduce(|all, next| all | next).expect("there are several sources")
        }
    }
}

/// A shuffle in which no byte moves.
pub fn blend<'e>(p: &Pattern<'e>) -> Val<'e> {
    let Some((&first, others)) = p.sources.split_first() else { return p.e.constant(p.ty, 0) };
    if p.has_zeros() {
        return blend(&p.with_zero_source());
    }
    let unit = p.unit.min(4);
    (1..).zip(others).fold(first, |blended, (index, &next)| {
        let takes = |unit: usize, lane: usize| p.run(unit, lane).place().is_some_and(|(source, _)| source == index);
        let bits = |unit: usize, lanes: usize| (0..lanes).map(|lane| usize::from(takes(unit, lane)) << lane).sum();
        let repeats = || (8..p.size() / 2).all(|lane| takes(2, lane) == takes(2, lane % 8));
        match unit {
            4 if p.size() < 64 && p.e.has_avx2() => {
                p.apply(p.by_domain(Pblendd, Blendps), &[blended, next], bits(4, p.size() / 4))
            }
            4 if p.size() < 64 => p.apply(Blendps, &[blended, next], bits(4, p.size() / 4)),
            2 if p.size() < 64 && repeats() => p.apply(Pblendw, &[blended, next], bits(2, 8)),
            _ => {
                let ty = Type::vector(Elem::int(8 * unit as u32), (p.size() / unit) as u32);
                let mask = p.e.constants(ty.mask(), |lane| takes(unit, lane as usize).into());
                mask.select(next.recast(ty), blended.recast(ty)).recast(p.ty)
            }
        }
    })
}

fn of_one<'e>(p: &Pattern<'e>) -> Val<'e> {
    let (source, common) = (p.sources[0], p.common_block());
    if p.unit >= 4 && !p.has_zeros() {
        let has_avx = p.e.target.has(Feature::Avx);
        match common {
            Some(block) if has_avx => return p.apply(p.by_domain(Pshufd, PermilpsImm), &[source], word_fields(&block)),
            Some(block) => return p.apply(Pshufd, &[source], word_fields(&block)),
            None if !p.has_integer_forms() => return p.apply(Permilps, &[source, p.indexes(4)], 0),
            None => {}
        }
    }
    let (k, _, at) = p.moves().next().expect("the source is used");
    let shifted = |k: usize| Some((k + at).wrapping_sub(p.moves().next()?.0)).filter(|&at| at < BLOCK);
    if p.is_in_blocks(|k| shifted(k).map_or(Byte::Zero, |at| Byte::from(0, at))) {
        return p.apply(if at > k { Psrldq } else { Pslldq }, &[source], at.abs_diff(k));
    }
    const ZEROED: u64 = 0x80;
    let index = |k: u32| p.bytes[k as usize].place().map_or(ZEROED, |(_, at)| (at % BLOCK) as u64);
    p.apply(Pshufb, &[source, p.e.constants(Type::vector(Elem::I8, p.size() as u32), index)], 0)
}

/// The immediate of `pshufd` and `shufps`.
fn word_fields(block: &[Byte; BLOCK]) -> usize {
    let field =
        |word: usize| block[4 * word..][..4].iter().find_map(|byte| byte.place()).map_or(word, |(_, at)| at / 4);
    (0..4).map(|word| field(word) << (2 * word)).sum()
}

fn of_two<'e>(p: &Pattern<'e>, block: &[Byte; BLOCK], a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    // The first source is the one that is used first, and that is how all of these begin.
    let (k, _, at) = p.moves().next()?;
    let (unit, is_high) = (p.unit.min(8), at % BLOCK >= BLOCK / 2);
    let unpacked = |unit: usize| {
        p.is_in_blocks(|k| Byte::from(k / unit % 2, usize::from(is_high) * 8 + k / (2 * unit) * unit + k % unit))
    };
    if let Some(unit) = [8, 4, 2, 1].into_iter().filter(|&other| other <= unit).find(|&unit| unpacked(unit)) {
        return Some(unpack(p, unit, is_high, a, b));
    }
    let by = at.wrapping_sub(k);
    if by < BLOCK && p.has_integer_forms() && p.is_in_blocks(|k| Byte::from((k + by) / BLOCK, (k + by) % BLOCK)) {
        return Some(p.apply(Palignr, &[b, a], by));
    }
    let halves = p.moves().all(|(k, source, _)| source == k % BLOCK / 8);
    (unit >= 4 && halves).then(|| p.apply(Shufps, &[a, b], word_fields(block)))
}

fn unpack<'e>(p: &Pattern<'e>, unit: usize, is_high: bool, a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let choices = match unit {
        1 => [Punpcklbw, Punpckhbw],
        2 => [Punpcklwd, Punpckhwd],
        4 => [p.by_domain(Punpckldq, Unpcklps), p.by_domain(Punpckhdq, Unpckhps)],
        _ => [p.by_domain(Punpcklqdq, Unpcklpd), p.by_domain(Punpckhqdq, Unpckhpd)],
    };
    p.apply(choices[usize::from(is_high)], &[a, b], 0)
}

/// Every second or fourth lane of as many sources. Each source is sorted by field, and the fields are transposed.
fn deinterleave<'e>(p: &Pattern<'e>) -> Option<Val<'e>> {
    let (stride, unit) = (p.sources.len(), p.unit);
    let (field, share) = (p.bytes[0].place()?.1 / unit, BLOCK / stride);
    let strided = |field: usize, k: usize| (k / unit * stride + field) * unit + k % unit;
    if unit > share || field >= stride || !p.is_in_blocks(|k| Byte::from(k / share, strided(field, k % share))) {
        return None;
    }
    let by_field = |k: usize| Byte::from(0, k - k % BLOCK + strided(k % BLOCK / share, k % share));
    let sorted: Parts = p.sources.iter().map(|&source| p.with(&[source], by_field).lower()).collect();
    let pairs: Parts = sorted.chunks(2).map(|pair| unpack(p, share, 2 * field >= stride, pair[0], pair[1])).collect();
    Some(if stride == 2 { pairs[0] } else { unpack(p, 8, field % 2 == 1, pairs[0], pairs[1]) })
}

/// One quarter of the interleaving of four sources.
fn interleave_four<'e>(p: &Pattern<'e>) -> Option<Val<'e>> {
    let (unit, quarter) = (p.unit, p.bytes[0].place()?.1 / 4);
    if unit > 4 || !p.is_in_blocks(|k| Byte::from(k / unit % 4, 4 * quarter + k / (4 * unit) * unit + k % unit)) {
        return None;
    }
    let pairs: Parts = p.sources.chunks(2).map(|pair| unpack(p, unit, quarter >= 2, pair[0], pair[1])).collect();
    Some(unpack(p, 2 * unit, quarter % 2 == 1, pairs[0], pairs[1]))
}

/// Moves the lanes of one source to their places. When three sources are interleaved, the lanes that this result does
/// not take go where the other two results want them, so that all three share the instruction.
fn in_place<'e>(p: &Pattern<'e>, index: usize) -> Val<'e> {
    let own = p.only(|source| source == index, Byte::Any);
    let own = own.with(&own.sources, |k| if own.bytes[k] == Byte::Zero { Byte::Any } else { own.bytes[k] });
    let (first, _, from) = own.moves().next().expect("the source is used");
    // Three is its own inverse, modulo four.
    let word = |k: usize| (from / 4 + 3 * (k / 4 + BLOCK - first / 4)) % 4;
    let spread = |k: usize| Byte::from(0, k - k % BLOCK + 4 * word(k) + k % 4);
    if p.sources.len() == 3 && own.is(spread) { p.with(&own.sources, spread).lower() } else { own.lower() }
}
