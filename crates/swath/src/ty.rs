//! The kinds of arguments and results, and which can stand for which.

use crate::Scalar;
use std::fmt;
use swath_lang::HostType;

/// The type of a value that can cross between the host and a kernel.
///
/// Where the elements are records or fixed arrays, it has the first scalar in them, and
/// [`Parameter::item`](crate::Parameter::item) has the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// `T`
    Scalar(Scalar),
    /// `&[T]`
    Slice(Scalar),
    /// `&mut [T]`
    SliceMut(Scalar),
    /// `&[R]` or `&R`, where `R` is a record or a fixed array
    Records(Scalar),
    /// `&mut [R]` or `&mut R`
    RecordsMut(Scalar),
    /// `&[&[T]]`
    Rows(Scalar),
    /// `&mut [&mut [T]]`
    RowsMut(Scalar),
    /// `&Array<T, N>`, with its rank
    View(Scalar, u8),
    /// `&mut Array<T, N>`
    ViewMut(Scalar, u8),
    /// `Array<T, N>`, which is a result
    Array(Scalar, u8),
}

impl Type {
    /// The scalar itself, or the type of the elements.
    #[inline]
    pub const fn element(self) -> Scalar {
        match self {
            Type::Scalar(element) | Type::Slice(element) | Type::SliceMut(element) => element,
            Type::Records(element) | Type::RecordsMut(element) | Type::Rows(element) | Type::RowsMut(element) => {
                element
            }
            Type::View(element, _) | Type::ViewMut(element, _) | Type::Array(element, _) => element,
        }
    }

    /// Whether it is a `&mut`.
    #[inline]
    pub const fn is_mutable(self) -> bool {
        matches!(self, Type::SliceMut(_) | Type::RecordsMut(_) | Type::RowsMut(_) | Type::ViewMut(..))
    }

    /// The number of axes, if it is an `Array` or a view of one.
    #[inline]
    pub const fn rank(self) -> Option<usize> {
        match self {
            Type::View(_, rank) | Type::ViewMut(_, rank) | Type::Array(_, rank) => Some(rank as usize),
            _ => None,
        }
    }

    pub(crate) fn of(ty: &HostType) -> Option<Type> {
        match *ty {
            HostType::Scalar(scalar) => Some(Type::Scalar(Scalar::of(scalar))),
            HostType::Slice { elem, mutable } => Some(Type::slice(Scalar::of(elem), mutable)),
            _ => None,
        }
    }

    pub(crate) fn slice(element: Scalar, is_mutable: bool) -> Type {
        if is_mutable { Type::SliceMut(element) } else { Type::Slice(element) }
    }

    #[inline]
    pub(crate) const fn is_slice(self) -> bool {
        !matches!(self, Type::Scalar(_))
    }

    /// Whether machine code takes it as it is.
    #[inline]
    pub(crate) const fn is_plain(self) -> bool {
        matches!(self, Type::Scalar(_) | Type::Slice(_) | Type::SliceMut(_))
    }

    /// Whether an argument of type `given` can be passed for this type, if its `ItemType` fits too.
    #[inline]
    pub(crate) fn accepts(self, given: Type) -> bool {
        match (self, given) {
            (Type::Scalar(a), Type::Scalar(b))
            | (Type::Slice(a), Type::Slice(b) | Type::SliceMut(b))
            | (Type::SliceMut(a), Type::SliceMut(b)) => a == b,
            _ => self.accepts_array(given),
        }
    }

    /// A slice serves as a view of one axis, and such a view as a slice of records.
    fn accepts_array(self, given: Type) -> bool {
        let rank = |ty| match ty {
            Type::Scalar(_) | Type::Rows(_) | Type::RowsMut(_) => None,
            _ => ty.rank().or(Some(1)),
        };
        (given.is_mutable() || !self.is_mutable())
            && match (self, given) {
                (Type::Rows(a) | Type::RowsMut(a), Type::Rows(b) | Type::RowsMut(b)) => a == b,
                _ => !self.is_plain() && rank(self).is_some() && rank(self) == rank(given),
            }
    }

    /// As source spells it, with `item` for the elements.
    pub(crate) fn with_item(self, item: impl fmt::Display) -> impl fmt::Display {
        let borrow = if self.is_mutable() { "&mut " } else { "&" };
        fmt::from_fn(move |f| match self {
            Type::Scalar(_) => item.fmt(f),
            Type::Slice(_) | Type::SliceMut(_) | Type::Records(_) | Type::RecordsMut(_) => {
                write!(f, "{borrow}[{item}]")
            }
            Type::Rows(_) | Type::RowsMut(_) => write!(f, "{borrow}[{borrow}[{item}]]"),
            Type::View(_, rank) | Type::ViewMut(_, rank) => write!(f, "{borrow}Array<{item}, {rank}>"),
            Type::Array(_, rank) => write!(f, "Array<{item}, {rank}>"),
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Records(first) | Type::RecordsMut(first) => self.with_item(format_args!("{{{first}, ..}}")).fmt(f),
            _ => self.with_item(self.element()).fmt(f),
        }
    }
}
