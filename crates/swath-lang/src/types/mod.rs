//! Source types.
//!
//! A type is a head and a list of parts, so one walk serves every kind. Lengths and const arguments are types too.
//! Types without variables are interned: two such types are equal just if their `Ty`s are.

mod memory;
mod outside;
mod unify;

pub(crate) use outside::field_names;

use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::unit::Def;
use crate::{Access, Scalar};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::ops;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Ty(u32);

pub(crate) type Tys = SmallVec<[Ty; 4]>;

impl Ty {
    pub const BOOL: Ty = Ty::scalar(Scalar::Bool);
    pub const U8: Ty = Ty::scalar(Scalar::U8);
    pub const USIZE: Ty = Ty::scalar(Scalar::Usize);
    pub const UNIT: Ty = Ty(Scalar::ALL.len() as u32);
    /// Of an expression that never gives a value.
    pub const NEVER: Ty = Ty(Ty::UNIT.0 + 1);

    pub const fn scalar(scalar: Scalar) -> Ty {
        Ty(scalar as u32)
    }

    const fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a variable may still become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Class(u8);

impl Class {
    pub const BOOL: Class = Class(1);
    pub const INT: Class = Class(2);
    pub const FLOAT: Class = Class(4);
    pub const BITS: Class = Class(3);
    pub const NUMBER: Class = Class(6);
    pub const SCALAR: Class = Class(7);
    const OTHER: Class = Class(8);
    pub const NOT_VECTOR: Class = Class(15);
    pub const VECTOR: Class = Class(16);
    pub const ANY: Class = Class(31);

    pub fn meets(self, other: Class) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_within(self, other: Class) -> bool {
        self.0 & !other.0 == 0
    }

    pub fn describe(self) -> &'static str {
        match self {
            Class::BOOL => "`bool`",
            Class::INT => "an integer",
            Class::FLOAT => "a float",
            Class::BITS => "an integer or `bool`",
            Class::NUMBER => "a number",
            _ => "a number or `bool`",
        }
    }
}

/// Kinds of type that another may be, or have among its parts.
#[derive(Clone, Copy)]
pub(crate) struct Holds(u16);

impl Holds {
    const NOTHING: Holds = Holds(0);
    const SHARED_SLICE: Holds = Holds(1);
    const MUTABLE_SLICE: Holds = Holds(2);
    const SHARED_REFERENCE: Holds = Holds(4);
    pub const MUTABLE_REFERENCE: Holds = Holds(8);
    pub const FUNCTION: Holds = Holds(16);
    pub const VECTOR: Holds = Holds(32);
    /// A variable, which may have become any of the others since.
    const VARIABLE: Holds = Holds(64);
    /// An `Array`, or a view of one.
    pub const ND_ARRAY: Holds = Holds(128);
    pub const REFERENCE: Holds = Holds::SHARED_REFERENCE.or(Holds::MUTABLE_REFERENCE);
    pub const SLICE: Holds = Holds::SHARED_SLICE.or(Holds::MUTABLE_SLICE);
    /// Something whose elements lie elsewhere: a slice, a reference or an `Array`.
    pub const VIEW: Holds = Holds::SLICE.or(Holds::REFERENCE).or(Holds::ND_ARRAY);
    /// Something through which memory can be changed.
    pub const WRITER: Holds = Holds::MUTABLE_SLICE.or(Holds::MUTABLE_REFERENCE).or(Holds::FUNCTION).or(Holds::ND_ARRAY);

    pub const fn or(self, other: Holds) -> Holds {
        Holds(self.0 | other.0)
    }

    fn meets(self, other: Holds) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head<'a> {
    /// One lane of the IR.
    Scalar(Scalar),
    /// `i128` or `u128`, which takes two values of the IR.
    Wide(Scalar),
    Never,
    /// A length, a lane count, or the lane of a const argument.
    Const(u64),
    Variable(Class),
    /// The element and the lane count.
    Vector,
    /// The element and the length.
    Array,
    /// `Array<T, N>` or a view of one: the element and the rank.
    NdArray(Access),
    Slice {
        mutable: bool,
    },
    Reference {
        mutable: bool,
    },
    Tuple,
    /// The parameters, then the result.
    Function,
    /// The generic arguments, then the fields.
    Struct(Def<'a>),
}

/// The most heads in one type. Tuples of tuples could otherwise double with each line of source.
pub(crate) const MAX_TYPE_SIZE: u32 = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    head: Head<'a>,
    /// Where its parts lie in the pool.
    first: u32,
    count: u16,
    size: u16,
    /// What a variable has become; for anything else, itself.
    link: Ty,
    class: Class,
    holds: Holds,
}

pub(crate) struct Types<'a> {
    entries: Vec<Entry<'a>>,
    pool: Vec<Ty>,
    /// By the hash of the head and the parts; or if that is taken, by the next number that is not.
    interned: FxHashMap<u64, Ty>,
    /// A type has passed `MAX_TYPE_SIZE`, and something else stands in its place.
    pub overflowed: bool,
}

/// The types that have a constant `Ty`.
const FIXED: [Entry<'static>; Ty::NEVER.index() + 1] = {
    let (mut entries, mut index) = ([Entry::new(Head::Never, Ty::NEVER); _], 0);
    while index < Scalar::ALL.len() {
        let scalar = Scalar::ALL[index];
        let head = if scalar.is_wide() { Head::Wide(scalar) } else { Head::Scalar(scalar) };
        entries[index] = Entry::new(head, Ty(index as u32));
        index += 1;
    }
    entries[Ty::UNIT.index()] = Entry::new(Head::Tuple, Ty::UNIT);
    entries
};

impl<'a> Entry<'a> {
    /// The entry of `ty`, without parts.
    const fn new(head: Head<'a>, ty: Ty) -> Entry<'a> {
        let (class, holds) = match head {
            Head::Variable(class) => (class, Holds::VARIABLE),
            Head::Scalar(Scalar::Bool) => (Class::BOOL, Holds::NOTHING),
            Head::Scalar(scalar) => (if scalar.is_float() { Class::FLOAT } else { Class::INT }, Holds::NOTHING),
            Head::Wide(_) => (Class::INT, Holds::NOTHING),
            Head::Vector => (Class::VECTOR, Holds::VECTOR),
            Head::Slice { mutable: false } => (Class::OTHER, Holds::SHARED_SLICE),
            Head::Slice { mutable: true } => (Class::OTHER, Holds::MUTABLE_SLICE),
            Head::Reference { mutable: false } => (Class::OTHER, Holds::SHARED_REFERENCE),
            Head::Reference { mutable: true } => (Class::OTHER, Holds::MUTABLE_REFERENCE),
            Head::NdArray(_) => (Class::OTHER, Holds::ND_ARRAY),
            Head::Function => (Class::OTHER, Holds::FUNCTION),
            _ => (Class::OTHER, Holds::NOTHING),
        };
        Entry { head, first: 0, count: 0, size: 1, link: ty, class, holds }
    }

    #[inline]
    fn parts(&self) -> ops::Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }
}

impl<'a> Types<'a> {
    pub fn new() -> Types<'a> {
        let mut entries = Vec::with_capacity(100);
        entries.extend_from_slice(&FIXED);
        let interned = FxHashMap::with_capacity_and_hasher(28, FxBuildHasher);
        Types { entries, pool: Vec::with_capacity(128), interned, overflowed: false }
    }

    pub fn variable(&mut self, class: Class) -> Ty {
        if class == Class::BOOL {
            return Ty::BOOL;
        }
        let ty = Ty(self.entries.len() as u32);
        self.entries.push(Entry::new(Head::Variable(class), ty));
        ty
    }

    pub fn make(&mut self, head: Head<'a>, parts: &[Ty]) -> Ty {
        if head == Head::Tuple && parts.is_empty() {
            return Ty::UNIT;
        }
        let (first, fresh) = (self.pool.len(), Ty(self.entries.len() as u32));
        let (mut size, mut inside, mut hash) = (1u32, Holds::NOTHING, FxBuildHasher.hash_one(head));
        for &part in parts {
            let part = self.root(part);
            self.pool.push(part);
            size = size.saturating_add(self[part].size.into());
            (inside, hash) = (inside.or(self[part].holds), FxBuildHasher.hash_one((hash, part)));
        }
        self.overflowed |= size > MAX_TYPE_SIZE;
        let known = match head {
            _ if size > MAX_TYPE_SIZE => Ty::UNIT,
            _ if inside.meets(Holds::VARIABLE) => fresh,
            _ => loop {
                let known = *self.interned.entry(hash).or_insert(fresh);
                if known == fresh || (self[known].head == head && self.parts(known).iter().eq(&self.pool[first..])) {
                    break known;
                }
                hash = hash.wrapping_add(1);
            },
        };
        if known != fresh {
            self.pool.truncate(first);
            return known;
        }
        let entry = Entry::new(head, fresh);
        let holds = entry.holds.or(if head == Head::Function { Holds(inside.0 & Holds::VARIABLE.0) } else { inside });
        self.entries.push(Entry { first: first as u32, count: parts.len() as u16, size: size as u16, holds, ..entry });
        fresh
    }

    pub fn constant(&mut self, value: u64) -> Ty {
        self.make(Head::Const(value), &[])
    }

    pub fn function(&mut self, parameters: &[Ty], result: Ty) -> Ty {
        let mut parts = SmallVec::<[Ty; 8]>::from_slice(parameters);
        parts.push(result);
        self.make(Head::Function, &parts)
    }

    #[inline]
    fn root(&self, mut ty: Ty) -> Ty {
        while self[ty].link != ty {
            ty = self[ty].link;
        }
        ty
    }

    #[inline]
    pub fn head(&self, ty: Ty) -> Head<'a> {
        self[self.root(ty)].head
    }

    #[inline]
    pub fn class(&self, ty: Ty) -> Class {
        self[self.root(ty)].class
    }

    pub fn parts(&self, ty: Ty) -> &[Ty] {
        &self.pool[self[self.root(ty)].parts()]
    }

    /// The first part: the element of a vector, array or slice, or the target of a reference.
    pub fn inner(&self, ty: Ty) -> Ty {
        self.parts(ty)[0]
    }

    /// The fields of a tuple or struct.
    pub fn fields(&self, ty: Ty) -> &[Ty] {
        let skipped = if let Head::Struct(def) = self.head(ty) { def.item.generics.len() } else { 0 };
        &self.parts(ty)[skipped..]
    }

    /// The parameters and the result of a function.
    pub fn signature(&self, ty: Ty) -> (Tys, Ty) {
        let parts = self.parts(ty);
        (Tys::from_slice(&parts[..parts.len() - 1]), parts[parts.len() - 1])
    }

    #[inline]
    pub fn scalar(&self, ty: Ty) -> Option<Scalar> {
        Scalar::ALL.get(self.root(ty).index()).copied()
    }

    #[inline]
    pub fn is_wide(&self, ty: Ty) -> bool {
        matches!(self.head(ty), Head::Wide(_))
    }

    /// The wide integer that `ty` is, or is a slice of.
    pub fn wide_part(&self, ty: Ty) -> Option<Scalar> {
        match self.head(ty) {
            Head::Wide(wide) => Some(wide),
            Head::Slice { .. } => self.wide_part(self.inner(ty)),
            _ => None,
        }
    }

    /// Requires that a vector can hold `elem`, which is some scalar.
    pub fn require_lane(&self, elem: Ty, span: Span) -> Result<()> {
        match self.head(elem) {
            Head::Wide(wide) => Err(mistake(span, format!("a vector cannot hold `{wide}`"))
                .help("lanes have at most 64 bits: use a loop, or `mul_high` for the upper half of a product")),
            _ => Ok(()),
        }
    }

    pub fn value(&self, ty: Ty) -> Option<u64> {
        if let Head::Const(value) = self.head(ty) { Some(value) } else { None }
    }

    /// The length of an array or vector, or the rank of an `Array`, whose type is complete.
    pub fn length(&self, ty: Ty) -> u64 {
        self.value(self.parts(ty)[1]).unwrap_or_default()
    }

    /// The element and the lane count of a vector; for anything else, itself.
    #[inline]
    pub fn lanes(&self, ty: Ty) -> (Ty, Option<Ty>) {
        match self[self.root(ty)] {
            Entry { head: Head::Vector, first, .. } => (self.pool[first as usize], Some(self.pool[first as usize + 1])),
            _ => (ty, None),
        }
    }

    #[inline]
    pub fn is_variable(&self, ty: Ty) -> bool {
        matches!(self.head(ty), Head::Variable(_))
    }

    /// Whether it is a scalar, a vector, a slice or a function: one value of the IR, with no place behind it.
    #[inline]
    pub fn is_plain(&self, ty: Ty) -> bool {
        matches!(self.head(ty), Head::Scalar(_) | Head::Vector | Head::Slice { .. } | Head::Function)
    }
}

impl<'a> ops::Index<Ty> for Types<'a> {
    type Output = Entry<'a>;

    #[inline]
    fn index(&self, ty: Ty) -> &Entry<'a> {
        &self.entries[ty.index()]
    }
}
