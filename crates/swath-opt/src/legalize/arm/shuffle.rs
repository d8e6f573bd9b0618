//! Shuffles with constant indexes: one instruction where they follow its pattern, and otherwise table look-ups.

use super::lanes::{insert, look_up_bytes};
use super::{HALF_BITS, REGISTER_BITS};
use crate::legalize::isa::Pick;
use crate::legalize::val::{Parts, Val};
use smallvec::SmallVec;
use swath_ir::{Elem, Type};
use swath_target::arm::Native::*;

pub fn lower<'e>(ty: Type, sources: &[Val<'e>], picks: &[Pick]) -> Val<'e> {
    if let Some(result) = with_one_scalar(ty, sources, picks) {
        return result;
    }
    let (e, size) = (sources[0].e, ty.elem().bytes());
    let sources: Parts = sources.iter().map(|&v| if v.lanes() == 1 { e.splat(ty.lanes(), v) } else { v }).collect();
    let bytes_of = |pick: &Pick| {
        let (source, first) = (pick.source.into(), u32::from(pick.lane) * size);
        (first..first + size).map(move |byte| Pick::new(source, byte))
    };
    let bytes = Shuffle { sources: &sources, picks: picks.iter().flat_map(bytes_of).collect(), elem: Elem::I8 };
    let forms: SmallVec<[Shuffle; 4]> = std::iter::successors(Some(bytes), Shuffle::in_wider_lanes).collect();
    forms.iter().rev().find_map(|form| form.in_one_step(ty)).unwrap_or_else(|| forms[0].by_table()).recast(ty)
}

/// A vector with one lane replaced by a scalar.
fn with_one_scalar<'e>(ty: Type, sources: &[Val<'e>], picks: &[Pick]) -> Option<Val<'e>> {
    let &[_, _] = sources else { return None };
    (0..2).find_map(|kept| {
        let lane = only_change(picks, kept).filter(|&lane| usize::from(picks[lane].source) != kept)?;
        let (v, scalar) = (sources[kept], sources[1 - kept].uniform().filter(|scalar| !scalar.is_constant())?);
        (v.ty == ty).then(|| insert(v, lane as u32, scalar))
    })
}

/// The one lane that is not the same lane of `source`.
fn only_change(picks: &[Pick], source: usize) -> Option<usize> {
    let mut changed = (0..picks.len()).filter(|&lane| picks[lane] != Pick::new(source, lane as u32));
    changed.next().filter(|_| changed.next().is_none())
}

/// The picks as lanes of `elem`.
struct Shuffle<'a, 'e> {
    sources: &'a [Val<'e>],
    picks: SmallVec<[Pick; 16]>,
    elem: Elem,
}

impl<'e> Shuffle<'_, 'e> {
    fn in_wider_lanes(&self) -> Option<Self> {
        let join = |pair: &[Pick]| {
            let is_whole =
                pair[0].lane.is_multiple_of(2) && pair.get(1)? == &Pick { lane: pair[0].lane + 1, ..pair[0] };
            (is_whole && self.elem != Elem::I64).then_some(Pick { lane: pair[0].lane / 2, ..pair[0] })
        };
        let picks = self.picks.chunks(2).map(join).collect::<Option<_>>()?;
        Some(Shuffle { sources: self.sources, picks, elem: Elem::int(2 * self.elem.bits()) })
    }

    fn in_one_step(&self, ty: Type) -> Option<Val<'e>> {
        if self.elem == Elem::I64 {
            return Some(self.by_halves(ty));
        }
        let furthest = self.picks.iter().map(|pick| u32::from(pick.lane)).max()?;
        let least = (furthest + 1).max(self.picks.len() as u32) * self.elem.bits();
        let mut sizes = [HALF_BITS, REGISTER_BITS].into_iter().filter(|&bits| bits >= least && self.sources.len() <= 2);
        sizes.find_map(|bits| self.by_pattern(bits))
    }

    fn by_halves(&self, ty: Type) -> Val<'e> {
        // A half of one lane would be a scalar.
        let elem = if ty.lane_bits() == 64 { Elem::I32 } else { ty.elem() };
        let half = |pick: Pick| match self.sources[usize::from(pick.source)] {
            source if pick.lane == 0 => source.sized(HALF_BITS, elem),
            source => source.high(elem),
        };
        match self.picks[..] {
            [Pick { source, lane: 0 }, high] if high == (Pick { source, lane: 1 }) => self.sources[usize::from(source)],
            [low, high] => half(low).joined_with(half(high)),
            _ => half(self.picks[0]),
        }
    }

    /// An instruction on the low `bits` bits of one or two sources.
    fn by_pattern(&self, bits: u32) -> Option<Val<'e>> {
        let (e, lanes, first) = (self.sources[0].e, bits / self.elem.bits(), u32::from(self.picks[0].lane));
        let (ty, last) = (Type::vector(self.elem, lanes), self.sources.len() - 1);
        let source = |index: usize| self.sources[index].recast(ty);
        let orders = [[0, last], [last, 0]];
        // `place` counts through the first operand and then the second.
        let follows = |order: [usize; 2], place: &dyn Fn(u32) -> u32| {
            let wanted = |k: u32| Pick::new(order[(place(k) / lanes) as usize], place(k) % lanes);
            (0..).zip(&self.picks).all(|(k, &pick)| pick == wanted(k))
        };
        if follows(orders[0], &|k| k) {
            return Some(source(0));
        }
        if follows(orders[0], &|_| first) {
            return Some(e.neon_imm(Dup, ty, &[source(0)], first));
        }
        for (native, span) in [(Rev16, 16), (Rev32, 32), (Rev64, 64)] {
            if span > self.elem.bits() && follows(orders[0], &|k| k ^ (span / self.elem.bits() - 1)) {
                return Some(source(0).neon(native, &[]));
            }
        }
        for order in orders {
            if follows(order, &|k| k + first) {
                return Some(e.neon_imm(Ext, ty, &order.map(source), first * self.elem.bytes()));
            }
            for (second, [zip, unzip, transpose]) in (0..).zip([[Zip1, Uzp1, Trn1], [Zip2, Uzp2, Trn2]]) {
                let patterns: [(_, &dyn Fn(u32) -> u32); 3] = [
                    (zip, &|k| k % 2 * lanes + k / 2 + second * lanes / 2),
                    (unzip, &|k| 2 * k + second),
                    (transpose, &|k| k % 2 * lanes + k / 2 * 2 + second),
                ];
                if let Some(&(native, _)) = patterns.iter().find(|(_, place)| follows(order, place)) {
                    return Some(e.neon(native, ty, &order.map(source)));
                }
            }
        }
        let (kept, lane) = (0..=last).find_map(|kept| Some((kept, only_change(&self.picks, kept)?)))?;
        let Pick { source: other, lane: from } = self.picks[lane];
        Some(e.neon_imm(Ins, ty, &[source(kept), source(other.into())], lane as u32 | u32::from(from) << 4))
    }

    /// The lanes are bytes.
    fn by_table(&self) -> Val<'e> {
        let (e, ty) = (self.sources[0].e, Type::vector(Elem::I8, self.picks.len() as u32));
        let is_from = |byte: u32, source: usize| usize::from(self.picks[byte as usize].source) == source;
        if self.sources.len() == 2 && (0..).zip(&self.picks).all(|(byte, pick)| pick.lane == byte) {
            let mask = e.constants(ty, |byte| if is_from(byte, 0) { u64::MAX } else { 0 });
            return mask.select(self.sources[0].recast(ty), self.sources[1].recast(ty));
        }
        // The sources take a step each, as they are seldom in consecutive registers. An index past the table gives zero.
        let step = |found, (source, &table): (usize, &Val<'e>)| {
            let index = |byte| if is_from(byte, source) { self.picks[byte as usize].lane.into() } else { 0xff };
            Some(look_up_bytes(found, table, e.constants(ty, index)))
        };
        let needed = self.sources.iter().enumerate().filter(|(_, source)| source.constant() != Some(0));
        needed.fold(None, step).unwrap_or_else(|| e.constant(ty, 0))
    }
}
