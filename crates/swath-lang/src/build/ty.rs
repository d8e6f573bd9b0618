//! Types as a builder's client states them, for every target at once.

use super::Builder;
use crate::Scalar;
use crate::diagnostic::{Result, mistake};
use crate::syntax::MAX_NESTING;
use crate::types::{Head, Ty, Tys};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    Vector(Scalar, Count),
    Slice {
        elem: Scalar,
        mutable: bool,
    },
    Array(Box<Type>, u64),
    Tuple(Vec<Type>),
    Function(Vec<Type>, Box<Type>),
    /// A struct that a function of the module gave. It can be shown, but not declared.
    Other(String),
}

/// A lane count, or the value of a const generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Count {
    Fixed(u64),
    /// `lanes::<T>()`
    Lanes(Scalar),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Generic {
    Type(Type),
    Count(Count),
}

impl Builder<'_> {
    /// What `ty` is on the target that is built for.
    pub(super) fn import(&mut self, ty: &Type) -> Result<Ty> {
        self.import_at(ty, 0)
    }

    fn import_at(&mut self, ty: &Type, depth: u32) -> Result<Ty> {
        if depth > MAX_NESTING {
            return Err(self.refuse(format!("this type is nested too deep: the limit is {MAX_NESTING} levels")));
        }
        let mut all = |types: &[Type]| types.iter().map(|ty| self.import_at(ty, depth + 1)).collect::<Result<Tys>>();
        Ok(match *ty {
            Type::Scalar(scalar) => Ty::scalar(scalar),
            Type::Vector(elem, count) => {
                self.session.types.require_lane(Ty::scalar(elem), self.here)?;
                let count = self.count(count);
                if !count.is_power_of_two() || count > 64 {
                    let message = format!("a vector's lane count is a power of two from 1 to 64, not {count}");
                    return Err(self.refuse(message));
                }
                let count = self.session.types.constant(count);
                self.session.types.make(Head::Vector, &[Ty::scalar(elem), count])
            }
            Type::Slice { elem, mutable } => self.session.types.make(Head::Slice { mutable }, &[Ty::scalar(elem)]),
            Type::Array(ref elem, length) => {
                let elem = self.import_at(elem, depth + 1)?;
                self.check(|checker, span| checker.probe_array(elem, length, span))?
            }
            Type::Tuple(ref fields) => {
                let fields = all(fields)?;
                self.session.types.make(Head::Tuple, &fields)
            }
            Type::Function(ref parameters, ref result) => {
                let (parameters, result) = (all(parameters)?, self.import_at(result, depth + 1)?);
                self.session.types.function(&parameters, result)
            }
            Type::Other(ref name) => {
                let error = mistake(self.here, format!("the builder cannot declare anything of type `{name}`"));
                return Err(error.help("take its fields, or hand it on to a function of the module"));
            }
        })
    }

    pub(super) fn count(&self, count: Count) -> u64 {
        match count {
            Count::Fixed(count) => count,
            Count::Lanes(elem) => elem.lanes(self.session.shape).into(),
        }
    }

    pub(super) fn export(&self, ty: Ty) -> Type {
        let types = &self.session.types;
        let all = |parts: &[Ty]| parts.iter().map(|&part| self.export(part)).collect();
        match (types.head(ty), types.parts(ty).first().and_then(|&elem| types.scalar(elem))) {
            (Head::Scalar(scalar) | Head::Wide(scalar), _) => Type::Scalar(scalar),
            (Head::Vector, Some(elem)) => Type::Vector(elem, Count::Fixed(types.length(ty))),
            (Head::Slice { mutable }, Some(elem)) => Type::Slice { elem, mutable },
            (Head::Array, _) => Type::Array(Box::new(self.export(types.inner(ty))), types.length(ty)),
            (Head::Tuple, _) => Type::Tuple(all(types.parts(ty))),
            (Head::Function, _) => {
                let (parameters, result) = types.signature(ty);
                Type::Function(all(&parameters), Box::new(self.export(result)))
            }
            _ => Type::Other(types.show(ty)),
        }
    }
}

/// Prints as source would spell it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut record = super::record::Record::new(0);
        record.ty(self);
        f.write_str(&record.text)
    }
}
