//! Types, lane counts and flags.

use crate::{Error, Result, Scalar};
use std::{fmt, ops, str::FromStr};
use swath_lang::build::{self, Count, Type};

/// The type of a [`Val`](super::Val). A [`Scalar`] and a [`Type`](crate::Type) convert to it. It prints as in source.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ty(pub(super) Type);

/// How many lanes a vector has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lanes {
    /// A power of two from 1 to 64, on every target.
    Fixed(u32),
    /// `lanes::<T>()`: as many as the target prefers for this type.
    Of(Scalar),
}

/// An argument for a generic: from a [`Ty`] or a [`Scalar`], or for a const generic from [`Lanes`] or a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generic(pub(super) build::Generic);

/// Floating-point permissions, as in `#[fp(...)]`. Join them with `|`, or parse `"reassoc,contract"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub(super) swath_ir::Flags);

impl Ty {
    /// `&[element]`
    pub fn slice(element: Scalar) -> Ty {
        Ty(Type::Slice { elem: element.inner(), mutable: false })
    }

    /// `&mut [element]`
    pub fn slice_mut(element: Scalar) -> Ty {
        Ty(Type::Slice { elem: element.inner(), mutable: true })
    }

    /// `vec<element, lanes>`
    pub fn vector(element: Scalar, lanes: Lanes) -> Ty {
        Ty(Type::Vector(element.inner(), lanes.count()))
    }

    /// `[element; length]`
    pub fn array(element: impl Into<Ty>, length: usize) -> Ty {
        Ty(Type::Array(Box::new(element.into().0), length as u64))
    }

    /// `(fields...)`
    pub fn tuple(fields: impl IntoIterator<Item = impl Into<Ty>>) -> Ty {
        Ty(Type::Tuple(all(fields)))
    }

    /// `fn(parameters...) -> result`
    pub fn function(parameters: impl IntoIterator<Item = impl Into<Ty>>, result: impl Into<Ty>) -> Ty {
        Ty(Type::Function(all(parameters), Box::new(result.into().0)))
    }

    /// The scalar that it is, or that a vector, a slice or an array of scalars holds.
    pub fn element(&self) -> Option<Scalar> {
        match self.0 {
            Type::Scalar(elem) | Type::Vector(elem, _) | Type::Slice { elem, .. } => Some(Scalar::of(elem)),
            Type::Array(ref inner, _) if let Type::Scalar(elem) = **inner => Some(Scalar::of(elem)),
            _ => None,
        }
    }

    /// Its lane count, if it is a vector.
    pub fn lanes(&self) -> Option<Lanes> {
        match self.0 {
            Type::Vector(_, Count::Fixed(count)) => Some(Lanes::Fixed(count as u32)),
            Type::Vector(_, Count::Lanes(elem)) => Some(Lanes::Of(Scalar::of(elem))),
            _ => None,
        }
    }
}

fn all(types: impl IntoIterator<Item = impl Into<Ty>>) -> Vec<Type> {
    types.into_iter().map(|ty| ty.into().0).collect()
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty(Type::Scalar(scalar.inner()))
    }
}

impl From<crate::Type> for Ty {
    fn from(ty: crate::Type) -> Ty {
        match ty {
            crate::Type::Scalar(scalar) => scalar.into(),
            crate::Type::Slice(element) => Ty::slice(element),
            crate::Type::SliceMut(element) => Ty::slice_mut(element),
            _ => Ty(Type::Other(ty.to_string())),
        }
    }
}

/// The type of no value.
impl From<()> for Ty {
    fn from((): ()) -> Ty {
        Ty(Type::Tuple(Vec::new()))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Lanes {
    fn count(self) -> Count {
        match self {
            Lanes::Fixed(count) => Count::Fixed(count.into()),
            Lanes::Of(scalar) => Count::Lanes(scalar.inner()),
        }
    }
}

impl From<Ty> for Generic {
    fn from(ty: Ty) -> Generic {
        Generic(build::Generic::Type(ty.0))
    }
}

impl From<Scalar> for Generic {
    fn from(scalar: Scalar) -> Generic {
        Ty::from(scalar).into()
    }
}

impl From<Lanes> for Generic {
    fn from(lanes: Lanes) -> Generic {
        Generic(build::Generic::Count(lanes.count()))
    }
}

impl From<usize> for Generic {
    fn from(number: usize) -> Generic {
        Generic(build::Generic::Count(Count::Fixed(number as u64)))
    }
}

impl Flags {
    /// No permission: every operation is exact.
    pub const NONE: Flags = Flags(swath_ir::Flags::NONE);
    /// A NaN, as operand or result, gives an unspecified value.
    pub const NNAN: Flags = Flags(swath_ir::Flags::NNAN);
    /// An infinity, as operand or result, gives an unspecified value.
    pub const NINF: Flags = Flags(swath_ir::Flags::NINF);
    /// The sign of zero may be lost.
    pub const NSZ: Flags = Flags(swath_ir::Flags::NSZ);
    /// `x / y` may become `x * (1 / y)`.
    pub const ARCP: Flags = Flags(swath_ir::Flags::ARCP);
    /// A multiply and an add may fuse.
    pub const CONTRACT: Flags = Flags(swath_ir::Flags::CONTRACT);
    /// Operations may be regrouped and reordered.
    pub const REASSOC: Flags = Flags(swath_ir::Flags::REASSOC);
    /// Math functions, `sqrt` and division may be approximate.
    pub const AFN: Flags = Flags(swath_ir::Flags::AFN);
    /// Subnormal operands and results may be treated as zero.
    pub const FTZ: Flags = Flags(swath_ir::Flags::FTZ);
    /// All but [`Flags::FTZ`].
    pub const FAST: Flags = Flags(swath_ir::Flags::FAST);
}

impl ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl FromStr for Flags {
    type Err = Error;

    fn from_str(names: &str) -> Result<Flags> {
        if names.is_empty() { Ok(Flags::NONE) } else { crate::binding::flags(names).map(Flags) }
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
