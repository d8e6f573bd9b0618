//! A shuffle of registers, described byte by byte, so that one matcher serves every lane width.

use crate::legalize::emit::Emitter;
use crate::legalize::val::{Parts, Val};
use smallvec::SmallVec;
use swath_ir::{Elem, Type};
use swath_target::x86::Native;

/// The bytes in a 128-bit block.
pub const BLOCK: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    Any,
    Zero,
    From { source: u8, at: u8 },
}

impl Byte {
    pub const fn from(source: usize, at: usize) -> Byte {
        Byte::From { source: source as u8, at: at as u8 }
    }

    pub const fn place(self) -> Option<(usize, usize)> {
        match self {
            Byte::From { source, at } => Some((source as usize, at as usize)),
            _ => None,
        }
    }

    /// Changes where a byte comes from, if it comes from a source.
    pub fn map(self, change: impl FnOnce(usize, usize) -> Byte) -> Byte {
        self.place().map_or(self, |(source, at)| change(source, at))
    }
}

#[derive(Clone)]
pub struct Pattern<'e> {
    pub e: &'e Emitter,
    /// The type of the whole register.
    pub ty: Type,
    /// Each is used, and they stand in the order of their first use.
    pub sources: Parts<'e>,
    pub bytes: SmallVec<[Byte; 64]>,
    /// The largest power of two such that aligned runs of that many bytes move as one.
    pub unit: usize,
}

impl<'e> Pattern<'e> {
    pub fn new(e: &'e Emitter, ty: Type, sources: &[Val<'e>], byte: impl Fn(usize) -> Byte) -> Pattern<'e> {
        let mut used = Parts::new();
        let mut renumber = |source: usize, at| {
            let known = used.iter().position(|&known| known == sources[source]);
            used.extend(known.is_none().then_some(sources[source]));
            Byte::from(known.unwrap_or(used.len() - 1), at)
        };
        let bytes = (0..ty.bits() as usize / 8).map(|k| byte(k).map(&mut renumber)).collect();
        let mut pattern = Pattern { e, ty, sources: used, bytes, unit: 1 };
        while pattern.unit < pattern.size() && pattern.moves_as_runs(2 * pattern.unit) {
            pattern.unit *= 2;
        }
        pattern
    }

    /// Another shuffle into a register of this type.
    pub fn with(&self, sources: &[Val<'e>], byte: impl Fn(usize) -> Byte) -> Pattern<'e> {
        Pattern::new(self.e, self.ty, sources, byte)
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    fn moves_as_runs(&self, unit: usize) -> bool {
        (0..self.size() / unit).all(|index| {
            let first = self.run(unit, index);
            let expected = |k: usize| first.map(|source, at| Byte::from(source, at + k));
            (0..unit).all(|k| [Byte::Any, expected(k)].contains(&self.bytes[index * unit + k]))
        })
    }

    /// Where the aligned run `index` of `unit` bytes starts.
    pub fn run(&self, unit: usize, index: usize) -> Byte {
        let known = self.bytes[index * unit..][..unit].iter().find(|&&byte| byte != Byte::Any);
        known.map_or(Byte::Any, |byte| byte.map(|source, at| Byte::from(source, at / unit * unit)))
    }

    /// Whether every byte that matters is what `expected` says.
    pub fn is(&self, expected: impl Fn(usize) -> Byte) -> bool {
        self.bytes.iter().enumerate().all(|(k, &byte)| byte == Byte::Any || byte == expected(k))
    }

    /// Like `is`, where `expected` describes one block, and all blocks do the same.
    pub fn is_in_blocks(&self, expected: impl Fn(usize) -> Byte) -> bool {
        self.is(|k| expected(k % BLOCK).map(|source, at| Byte::from(source, k - k % BLOCK + at)))
    }

    /// What each block does, if all do the same. Blocks agree by whole runs, so that `unit` holds for the result too.
    pub fn common_block(&self) -> Option<[Byte; BLOCK]> {
        let unit = self.unit.min(BLOCK);
        let block = std::array::from_fn(|k| {
            let known =
                (k..self.size()).step_by(BLOCK).map(|at| self.run(unit, at / unit)).find(|&run| run != Byte::Any);
            known.map_or(Byte::Any, |run| run.map(|source, at| Byte::from(source, at % BLOCK + k % unit)))
        });
        self.is_in_blocks(|k| block[k]).then_some(block)
    }

    /// Each byte that comes from a source: its place in the result, the source, and its place there.
    pub fn moves(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.bytes.iter().enumerate().filter_map(|(k, byte)| byte.place().map(|(source, at)| (k, source, at)))
    }

    pub fn has_zeros(&self) -> bool {
        self.bytes.contains(&Byte::Zero)
    }

    /// The same shuffle, with its zeros taken from one more source.
    pub fn with_zero_source(&self) -> Pattern<'e> {
        let sources: Parts = self.sources.iter().copied().chain([self.e.constant(self.ty, 0)]).collect();
        self.with(
            &sources,
            |k| if self.bytes[k] == Byte::Zero { Byte::from(sources.len() - 1, k) } else { self.bytes[k] },
        )
    }

    /// The part of the shuffle that takes from `wanted` sources. The other bytes become `others`.
    pub fn only(&self, wanted: impl Fn(usize) -> bool, others: Byte) -> Pattern<'e> {
        self.with(&self.sources, |k| self.bytes[k].map(|source, _| if wanted(source) { self.bytes[k] } else { others }))
    }

    /// A constant with the index of each run of `unit` bytes, counted through all sources.
    pub fn indexes(&self, unit: usize) -> Val<'e> {
        let ty = Type::vector(Elem::int(8 * unit as u32), (self.size() / unit) as u32);
        let index = |(source, at): (usize, usize)| ((source * self.size() + at) / unit) as u64;
        self.e.constants(ty, |lane| self.run(unit, lane as usize).place().map_or(0, index))
    }

    /// Applies an instruction, to give a register of this type.
    pub fn apply(&self, native: Native, args: &[Val], immediate: usize) -> Val<'e> {
        self.e.native_imm(native, self.ty, args, immediate as u32)
    }

    /// Whether the instructions for integers exist at this size.
    pub fn has_integer_forms(&self) -> bool {
        self.size() == BLOCK || self.e.has_avx2()
    }

    /// Of two instructions with the same effect, the one that spares the data a move between execution domains.
    pub fn by_domain(&self, integer: Native, float: Native) -> Native {
        if self.ty.is_float() || !self.has_integer_forms() { float } else { integer }
    }
}
