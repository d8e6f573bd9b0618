//! Types as a builder's client states them, for every target at once.

use super::Builder;
use crate::diagnostic::{Result, mistake};
use crate::names::{self, Named, Resolver};
use crate::syntax::MAX_NESTING;
use crate::types::{Head, Ty, Tys};
use crate::unit::Namespace;
use crate::{Access, Scalar, library};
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
    /// A slice of records, arrays or slices.
    SliceOf {
        elem: Box<Type>,
        mutable: bool,
    },
    NdArray {
        elem: Box<Type>,
        rank: u64,
        access: Access,
    },
    Reference {
        target: Box<Type>,
        mutable: bool,
    },
    Complex(Scalar),
    /// A struct or an alias of the module. One with generics can be shown, but not declared.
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
            Type::SliceOf { ref elem, mutable } => {
                let elem = self.import_at(elem, depth + 1)?;
                self.check(|checker, span| checker.slice_type(elem, mutable, span))?
            }
            Type::NdArray { ref elem, rank, access } => {
                let elem = self.import_at(elem, depth + 1)?;
                self.check(|checker, span| checker.probe_nd_array(elem, rank, access, span))?
            }
            Type::Reference { ref target, mutable } => {
                let target = self.import_at(target, depth + 1)?;
                self.check(|checker, _| Ok(checker.borrow_of(target, mutable)))?
            }
            Type::Complex(part) => {
                let def = library::item("complex", "Complex")?.expect("the library defines it");
                self.check(|checker, span| checker.probe_struct(def, &[Ty::scalar(part)], span))?
            }
            Type::Other(ref name) => {
                let (program, segments) = (self.session.program, names::split(name));
                match Resolver::quiet(program).resolve(program.root(), &segments, Namespace::Types) {
                    Ok((Named::Item(def), [])) if def.item.generics.is_empty() => {
                        self.check(|checker, span| checker.probe_struct(def, &[], span))?
                    }
                    _ => {
                        let error = mistake(self.here, format!("the builder cannot declare anything of type `{name}`"));
                        return Err(error.help("it can name the module's structs and aliases that have no generics"));
                    }
                }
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
            (Head::Slice { mutable }, None) => Type::SliceOf { elem: Box::new(self.export(types.inner(ty))), mutable },
            (Head::NdArray(access), _) => {
                Type::NdArray { elem: Box::new(self.export(types.inner(ty))), rank: types.length(ty), access }
            }
            (Head::Reference { mutable }, _) => {
                Type::Reference { target: Box::new(self.export(types.inner(ty))), mutable }
            }
            (Head::Struct(def), Some(part)) if def.unit.is_library && def.name() == "Complex" => Type::Complex(part),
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
