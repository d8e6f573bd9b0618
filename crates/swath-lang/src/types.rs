//! Source types, inference variables and unification.
//!
//! A type is a head and a list of parts, so one walk serves every kind. Lengths and const arguments are types too.
//! Types without variables are interned: two such types are equal just if their `Ty`s are.

use crate::unit::Def;
use crate::{HostType, Scalar, syntax::ast::ItemKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head<'a> {
    Scalar(Scalar),
    Never,
    /// A length, a lane count, or the lane of a const argument.
    Const(u64),
    Variable(Class),
    /// The element and the lane count.
    Vector,
    /// The element and the length.
    Array,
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

pub(crate) struct Entry<'a> {
    head: Head<'a>,
    parts: Tys,
    /// What a variable has become; for anything else, itself.
    link: Ty,
    size: u32,
    has_variables: bool,
}

pub(crate) struct Types<'a> {
    entries: Vec<Entry<'a>>,
    interned: FxHashMap<(Head<'a>, Tys), Ty>,
    /// A type has passed `MAX_TYPE_SIZE`, and something else stands in its place.
    pub overflowed: bool,
}

impl<'a> Types<'a> {
    pub fn new() -> Types<'a> {
        let mut types = Types { entries: Vec::with_capacity(96), interned: FxHashMap::default(), overflowed: false };
        types.interned.reserve(24);
        for head in Scalar::ALL.map(Head::Scalar).into_iter().chain([Head::Tuple, Head::Never]) {
            types.push(head, Tys::new(), 1, false);
        }
        types
    }

    fn push(&mut self, head: Head<'a>, parts: Tys, size: u32, has_variables: bool) -> Ty {
        let link = Ty(self.entries.len() as u32);
        self.entries.push(Entry { head, parts, link, size, has_variables });
        link
    }

    pub fn variable(&mut self, class: Class) -> Ty {
        if class == Class::BOOL { Ty::BOOL } else { self.push(Head::Variable(class), Tys::new(), 1, true) }
    }

    pub fn make(&mut self, head: Head<'a>, parts: &[Ty]) -> Ty {
        let (mut parts, mut size, mut has_variables) = (Tys::from_slice(parts), 1u32, false);
        for part in parts.iter_mut() {
            *part = self.root(*part);
            size = size.saturating_add(self[*part].size);
            has_variables |= self[*part].has_variables;
        }
        self.overflowed |= size > MAX_TYPE_SIZE;
        if size > MAX_TYPE_SIZE || (head == Head::Tuple && parts.is_empty()) {
            return Ty::UNIT;
        }
        if has_variables {
            return self.push(head, parts, size, true);
        }
        let fresh = Ty(self.entries.len() as u32);
        let ty = *self.interned.entry((head, Tys::from_slice(&parts))).or_insert(fresh);
        if ty == fresh { self.push(head, parts, size, false) } else { ty }
    }

    pub fn constant(&mut self, value: u64) -> Ty {
        self.make(Head::Const(value), &[])
    }

    pub fn function(&mut self, parameters: &[Ty], result: Ty) -> Ty {
        let mut parts = Tys::from_slice(parameters);
        parts.push(result);
        self.make(Head::Function, &parts)
    }

    fn root(&self, mut ty: Ty) -> Ty {
        while self[ty].link != ty {
            ty = self[ty].link;
        }
        ty
    }

    pub fn head(&self, ty: Ty) -> Head<'a> {
        self[self.root(ty)].head
    }

    pub fn parts(&self, ty: Ty) -> &[Ty] {
        &self[self.root(ty)].parts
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

    pub fn scalar(&self, ty: Ty) -> Option<Scalar> {
        if let Head::Scalar(scalar) = self.head(ty) { Some(scalar) } else { None }
    }

    pub fn value(&self, ty: Ty) -> Option<u64> {
        if let Head::Const(value) = self.head(ty) { Some(value) } else { None }
    }

    /// The length of an array or vector whose type is complete.
    pub fn length(&self, ty: Ty) -> u64 {
        self.value(self.parts(ty)[1]).unwrap_or_default()
    }

    /// The element and the lane count of a vector; for anything else, itself.
    pub fn lanes(&self, ty: Ty) -> (Ty, Option<Ty>) {
        if self.head(ty) == Head::Vector { (self.inner(ty), Some(self.parts(ty)[1])) } else { (ty, None) }
    }

    pub fn is_variable(&self, ty: Ty) -> bool {
        matches!(self.head(ty), Head::Variable(_))
    }

    /// Whether `ty` is, or holds, a type whose head passes `test`. A function holds nothing.
    pub fn holds(&self, ty: Ty, test: fn(Head<'a>) -> bool) -> bool {
        let head = self.head(ty);
        test(head) || (head != Head::Function && self.parts(ty).iter().any(|&part| self.holds(part, test)))
    }

    pub fn class(&self, ty: Ty) -> Class {
        match self.head(ty) {
            Head::Variable(class) => class,
            Head::Scalar(Scalar::Bool) => Class::BOOL,
            Head::Scalar(scalar) if scalar.is_float() => Class::FLOAT,
            Head::Scalar(_) => Class::INT,
            Head::Vector => Class::VECTOR,
            _ => Class::OTHER,
        }
    }

    /// Restricts `ty` to `class`, and returns whether that can be done.
    pub fn constrain(&mut self, ty: Ty, class: Class) -> bool {
        let (root, narrowed) = (self.root(ty), Class(self.class(ty).0 & class.0));
        if self.is_variable(root) && narrowed.0 != 0 {
            let entry = &mut self.entries[root.0 as usize];
            entry.head = Head::Variable(narrowed);
            entry.link = if narrowed == Class::BOOL { Ty::BOOL } else { root };
        }
        narrowed.0 != 0
    }

    /// Makes two types equal, and returns whether that can be done.
    pub fn unify(&mut self, a: Ty, b: Ty) -> bool {
        self.unify_within(a, b, &mut (2 * MAX_TYPE_SIZE))
    }

    fn unify_within(&mut self, a: Ty, b: Ty, fuel: &mut u32) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        // Linking the younger to the older keeps chains short.
        let (variable, other) = match (self.is_variable(a), self.is_variable(b)) {
            _ if a == b => return true,
            _ if !self.spend(fuel) => return false,
            (true, true) if a.0 < b.0 => (b, a),
            (true, _) => (a, b),
            (false, true) => (b, a),
            (false, false) => {
                let count = self[a].parts.len();
                return (self[a].head, count) == (self[b].head, self[b].parts.len())
                    && (0..count).all(|k| self.unify_within(self[a].parts[k], self[b].parts[k], fuel));
            }
        };
        let fits = !self.occurs(variable, other, fuel) && self.constrain(other, self.class(variable));
        if fits {
            self.entries[variable.0 as usize].link = other;
        }
        fits
    }

    fn occurs(&mut self, variable: Ty, ty: Ty, fuel: &mut u32) -> bool {
        let ty = self.root(ty);
        let mut inside = 0..if self[ty].has_variables { self[ty].parts.len() } else { 0 };
        ty == variable || inside.any(|k| !self.spend(fuel) || self.occurs(variable, self[ty].parts[k], fuel))
    }

    fn spend(&mut self, fuel: &mut u32) -> bool {
        *fuel = fuel.saturating_sub(1);
        self.overflowed |= *fuel == 0;
        *fuel > 0
    }

    /// `ty` with each variable replaced by what it has become.
    pub fn resolve(&mut self, ty: Ty) -> Ty {
        self.resolve_within(ty, &mut (2 * MAX_TYPE_SIZE))
    }

    fn resolve_within(&mut self, ty: Ty, fuel: &mut u32) -> Ty {
        let root = self.root(ty);
        if !self[root].has_variables || self.is_variable(root) {
            return root;
        }
        if !self.spend(fuel) {
            return Ty::UNIT;
        }
        let parts: Tys = (0..self[root].parts.len()).map(|k| self.resolve_within(self[root].parts[k], fuel)).collect();
        if parts == self[root].parts {
            return root;
        }
        let resolved = self.make(self[root].head, &parts);
        self.entries[root.0 as usize].link = resolved;
        resolved
    }

    pub fn is_complete(&mut self, ty: Ty) -> bool {
        let resolved = self.resolve(ty);
        !self[resolved].has_variables
    }

    /// The type as the source would spell it, cut short where it is very deep or wide.
    pub fn show(&self, ty: Ty) -> String {
        self.show_within(ty, 5)
    }

    fn show_within(&self, ty: Ty, depth: u32) -> String {
        let parts = self.parts(ty);
        let part = |k: usize| if depth == 0 { "...".to_owned() } else { self.show_within(parts[k], depth - 1) };
        let list = |count: usize| {
            (0..count.min(8)).map(part).chain((count > 8).then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
        };
        let prefix = |mutable: bool| if mutable { "&mut " } else { "&" };
        match self.head(ty) {
            Head::Scalar(scalar) => scalar.to_string(),
            Head::Never => "!".to_owned(),
            Head::Const(value) => value.to_string(),
            Head::Variable(Class::INT) => "{integer}".to_owned(),
            Head::Variable(Class::FLOAT) => "{float}".to_owned(),
            Head::Variable(Class::NUMBER) => "{number}".to_owned(),
            Head::Variable(_) => "_".to_owned(),
            Head::Vector => format!("vec<{}>", list(2)),
            Head::Array => format!("[{}; {}]", part(0), part(1)),
            Head::Slice { mutable } => format!("{}[{}]", prefix(mutable), part(0)),
            Head::Reference { mutable } => format!("{}{}", prefix(mutable), part(0)),
            Head::Tuple => format!("({}{})", list(parts.len()), if parts.len() == 1 { "," } else { "" }),
            Head::Function if self.root(parts[parts.len() - 1]) == Ty::UNIT => format!("fn({})", list(parts.len() - 1)),
            Head::Function => format!("fn({}) -> {}", list(parts.len() - 1), part(parts.len() - 1)),
            Head::Struct(def) if def.item.generics.is_empty() => def.name().to_owned(),
            Head::Struct(def) => format!("{}<{}>", def.name(), list(def.item.generics.len())),
        }
    }

    /// A complete type, as the host sees it.
    pub fn publish(&self, ty: Ty) -> HostType {
        let all = |types: &[Ty]| types.iter().map(|&ty| self.publish(ty)).collect::<Vec<_>>();
        let elem = || self.scalar(self.inner(ty)).unwrap_or(Scalar::Bool);
        match self.head(ty) {
            Head::Scalar(scalar) => HostType::Scalar(scalar),
            Head::Vector => HostType::Vector(elem(), self.length(ty) as u32),
            Head::Array => HostType::Array(Box::new(self.publish(self.inner(ty))), self.length(ty)),
            Head::Slice { mutable } => HostType::Slice { elem: elem(), mutable },
            Head::Reference { mutable } => {
                HostType::Reference { target: Box::new(self.publish(self.inner(ty))), mutable }
            }
            Head::Function => {
                let (parameters, result) = self.signature(ty);
                HostType::Function { parameters: all(&parameters), result: Box::new(self.publish(result)) }
            }
            Head::Struct(def) => {
                HostType::Struct { name: self.show(ty), fields: field_names(def).zip(all(self.fields(ty))).collect() }
            }
            _ => HostType::Tuple(all(self.parts(ty))),
        }
    }

    /// Undoes `publish`, for a type that holds no struct and that source could have.
    pub fn import(&mut self, ty: &HostType) -> Option<Ty> {
        let (head, parts): (Head, Tys) = match *ty {
            HostType::Scalar(scalar) => return Some(Ty::scalar(scalar)),
            HostType::Vector(elem, lanes) => (Head::Vector, [Ty::scalar(elem), self.constant(lanes.into())][..].into()),
            HostType::Slice { elem, mutable } => (Head::Slice { mutable }, [Ty::scalar(elem)][..].into()),
            HostType::Array(ref elem, length) => (Head::Array, [self.import(elem)?, self.constant(length)][..].into()),
            HostType::Tuple(ref fields) => {
                (Head::Tuple, fields.iter().map(|ty| self.import(ty)).collect::<Option<_>>()?)
            }
            HostType::Reference { ref target, mutable } => {
                (Head::Reference { mutable }, [self.import(target)?][..].into())
            }
            HostType::Function { ref parameters, ref result } => {
                let parts = parameters.iter().chain([&**result]).map(|ty| self.import(ty));
                (Head::Function, parts.collect::<Option<_>>()?)
            }
            HostType::Struct { .. } => return None,
        };
        let holds_view =
            |part: &Ty| self.holds(*part, |head| matches!(head, Head::Slice { .. } | Head::Reference { .. }));
        let is_storable = head != Head::Array || !holds_view(&parts[0]);
        Some(self.make(head, &parts)).filter(|_| is_storable && !self.overflowed)
    }
}

/// The names of a struct's fields; in a tuple struct, their numbers.
pub(crate) fn field_names(def: Def<'_>) -> impl Iterator<Item = String> {
    let fields = if let ItemKind::Struct(fields) = &def.item.kind { &fields[..] } else { &[] };
    fields.iter().enumerate().map(move |(k, (name, _))| name.map_or(k.to_string(), |name| def.text(name).to_owned()))
}

impl<'a> ops::Index<Ty> for Types<'a> {
    type Output = Entry<'a>;

    fn index(&self, ty: Ty) -> &Entry<'a> {
        &self.entries[ty.0 as usize]
    }
}
