//! Values, variables, and what else an operation takes.

use crate::{Element, Value};
use smallvec::SmallVec;
use swath_lang::build;

/// A value that never changes. It can be used until the construct in which it was made ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val(pub(super) build::Value);

/// A mutable variable. As an operand it stands for its value at that point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub(super) build::Value);

/// What an operation takes. Make it with `From`:
///
/// | from | meaning |
/// | --- | --- |
/// | a [`Val`] or a [`Var`] | its value |
/// | a number, a `bool` or a [`Value`] | a constant of just that type: `1usize`, `0.5f32` |
/// | a name, such as `"max"` | that function, as the callee or an argument of a call |
/// | `()` | no value, for [`Builder::ret`](super::Builder::ret) |
#[derive(Clone, Copy, Debug)]
pub struct Operand<'o>(pub(super) build::Operand<'o>);

/// The operands of a call: an array, a slice or a `Vec` of one kind of [`Operand`], or a tuple of several kinds.
#[derive(Clone, Debug)]
pub struct Operands<'o>(pub(super) SmallVec<[build::Operand<'o>; 4]>);

impl From<Val> for Operand<'_> {
    fn from(value: Val) -> Self {
        Operand(build::Operand::Value(value.0))
    }
}

impl From<Var> for Operand<'_> {
    fn from(variable: Var) -> Self {
        Operand(build::Operand::Value(variable.0))
    }
}

impl From<Value> for Operand<'_> {
    fn from(value: Value) -> Self {
        Operand(build::Operand::Constant(value.scalar().inner(), value.to_words()))
    }
}

impl<T: Element> From<T> for Operand<'_> {
    fn from(number: T) -> Self {
        Operand::from(number.into())
    }
}

impl<'o> From<&'o str> for Operand<'o> {
    fn from(name: &'o str) -> Self {
        Operand(build::Operand::Function(name))
    }
}

impl From<()> for Operand<'_> {
    fn from((): ()) -> Self {
        Operand(build::Operand::Nothing)
    }
}

impl<'o, T: Into<Operand<'o>>> FromIterator<T> for Operands<'o> {
    fn from_iter<I: IntoIterator<Item = T>>(operands: I) -> Self {
        Operands(operands.into_iter().map(|operand| operand.into().0).collect())
    }
}

impl<'o, T: Into<Operand<'o>>, const N: usize> From<[T; N]> for Operands<'o> {
    fn from(operands: [T; N]) -> Self {
        operands.into_iter().collect()
    }
}

impl<'o, T: Into<Operand<'o>>> From<Vec<T>> for Operands<'o> {
    fn from(operands: Vec<T>) -> Self {
        operands.into_iter().collect()
    }
}

impl<'o, T: Into<Operand<'o>> + Copy> From<&[T]> for Operands<'o> {
    fn from(operands: &[T]) -> Self {
        operands.iter().copied().collect()
    }
}

impl<'o, T: Into<Operand<'o>> + Copy> From<&Vec<T>> for Operands<'o> {
    fn from(operands: &Vec<T>) -> Self {
        operands[..].into()
    }
}

impl From<()> for Operands<'_> {
    fn from((): ()) -> Self {
        Operands(SmallVec::new())
    }
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt),+))*) => {$(
        impl<'o, $($ty: Into<Operand<'o>>),+> From<($($ty,)+)> for Operands<'o> {
            fn from(operands: ($($ty,)+)) -> Self {
                [$(operands.$index.into()),+].into()
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
