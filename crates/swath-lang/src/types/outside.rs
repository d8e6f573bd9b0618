//! Types as messages show them, and as the host sees them.

use super::{Class, Head, Holds, Ty, Types, Tys};
use crate::unit::Def;
use crate::{HostType, Scalar, syntax::ast::ItemKind};

impl Types<'_> {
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
            Head::Scalar(scalar) | Head::Wide(scalar) => scalar.name().to_owned(),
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
            Head::NdArray(access) => format!("{}Array<{}>", access.prefix(), list(2)),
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
            Head::Scalar(scalar) | Head::Wide(scalar) => HostType::Scalar(scalar),
            Head::Vector => HostType::Vector(elem(), self.length(ty) as u32),
            Head::Array => HostType::Array(Box::new(self.publish(self.inner(ty))), self.length(ty)),
            Head::Slice { mutable } => match self.publish(self.inner(ty)) {
                HostType::Scalar(elem) => HostType::Slice { elem, mutable },
                HostType::Slice { elem, mutable: inner } => HostType::Rows { elem, mutable: mutable && inner },
                elem => HostType::Records { elem: Box::new(elem), mutable },
            },
            Head::NdArray(access) => {
                HostType::NdArray { elem: Box::new(self.publish(self.inner(ty))), rank: self.length(ty) as u32, access }
            }
            Head::Reference { mutable } => {
                HostType::Reference { target: Box::new(self.publish(self.inner(ty))), mutable }
            }
            Head::Function => {
                let (parameters, result) = self.signature(ty);
                HostType::Function { parameters: all(&parameters), result: Box::new(self.publish(result)) }
            }
            Head::Struct(def) => {
                let (name, fields) = (self.show(ty), field_names(def).zip(all(self.fields(ty))).collect());
                if def.is_record() { HostType::Record { name, fields } } else { HostType::Struct { name, fields } }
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
            HostType::Struct { .. }
            | HostType::Record { .. }
            | HostType::Records { .. }
            | HostType::Rows { .. }
            | HostType::NdArray { .. } => return None,
        };
        let is_storable = head != Head::Array || !self.holds(parts[0], Holds::VIEW);
        Some(self.make(head, &parts)).filter(|_| is_storable && !self.overflowed)
    }
}

/// The names of a struct's fields; in a tuple struct, their numbers.
pub(crate) fn field_names(def: Def<'_>) -> impl Iterator<Item = String> {
    let fields = if let ItemKind::Struct { fields, .. } = &def.item.kind { &fields[..] } else { &[] };
    fields.iter().enumerate().map(move |(k, (name, _))| name.map_or(k.to_string(), |name| def.text(name).to_owned()))
}
