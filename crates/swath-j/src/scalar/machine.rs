//! The few operations in which the scalar verbs are written.
//!
//! A [`Machine`] either does them at once or records them in a kernel, so one definition serves both.

use crate::{Atom, Error, ErrorKind, Type};
use std::ops;

/// Why an atom has no result of the expected type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It is no integer, so the verb must be applied again, promoted to floats.
    Overflow,
    Domain,
    Index,
    NaN,
    Complex,
    /// J has a result for an argument that is not whole, and the subset has none.
    Fraction,
    /// Likewise for this left argument of `o.`.
    Circle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    Floor,
    IsNan,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Tan,
    Sinh,
    Cosh,
    Tanh,
    Asin,
    Acos,
    Atan,
}

/// Both operands have one type. Integers wrap, and their divisor is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Pow,
    /// These two may give anything for a NaN, and either of two zeros.
    Min,
    Max,
    And,
    Or,
    Xor,
    /// The counts of shifts are taken modulo 64.
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Eq,
    Lt,
    Le,
    AddOverflows,
    SubOverflows,
    MulOverflows,
}

/// A number as some machine holds it.
pub trait Number: Copy + From<Atom> {
    fn ty(self) -> Type;
    /// Its value, unless that will only be known when a kernel runs.
    fn known(self) -> Option<Atom>;
    /// Whether it is the same for all atoms that a kernel computes, so that work on it alone costs nothing.
    fn is_uniform(self) -> bool {
        false
    }
    /// Converts as [`Atom::to`] does.
    fn convert(self, ty: Type) -> Self;
    fn unary(self, op: Unary) -> Self;
    fn binary(self, op: Binary, other: Self) -> Self;
    fn select(self, then: Self, otherwise: Self) -> Self;
}

pub trait Machine {
    type Number: Number;
    /// Notes a fault. The work goes on, with values that mean nothing.
    fn fail(&self, when: Term<Self>, fault: Fault);
    /// Evaluates only the arm that is chosen. Both give floats.
    fn branch(
        &self,
        condition: Term<Self>,
        then: impl FnOnce() -> Term<Self>,
        otherwise: impl FnOnce() -> Term<Self>,
    ) -> Term<Self>;
    /// Takes steps, which keep the types of the state, while `more` holds.
    fn repeat<const N: usize>(
        &self,
        state: [Term<Self>; N],
        more: impl Fn([Term<Self>; N]) -> Term<Self>,
        step: impl Fn([Term<Self>; N]) -> [Term<Self>; N],
    ) -> [Term<Self>; N];
}

pub type Term<M> = Operand<<M as Machine>::Number>;

/// Gives a [`Number`] operators, which take literals too and convert to the wider of two types.
#[derive(Clone, Copy)]
pub struct Operand<N>(pub N);

impl<N: Number> Operand<N> {
    #[inline(always)]
    pub fn ty(self) -> Type {
        self.0.ty()
    }

    #[inline(always)]
    pub fn to(self, ty: Type) -> Self {
        if self.ty() == ty { self } else { Operand(self.0.convert(ty)) }
    }

    #[inline(always)]
    pub fn float(self) -> Self {
        self.to(Type::Float)
    }

    #[inline(always)]
    pub fn unary(self, op: Unary) -> Self {
        Operand(self.0.unary(op))
    }

    #[inline(always)]
    pub fn binary(self, op: Binary, other: impl Into<Self>) -> Self {
        let other = other.into();
        let ty = self.ty().max(other.ty());
        Operand(self.to(ty).0.binary(op, other.to(ty).0))
    }

    #[inline(always)]
    pub fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        let (then, otherwise) = (then.into(), otherwise.into());
        let ty = then.ty().max(otherwise.ty());
        Operand(self.0.select(then.to(ty).0, otherwise.to(ty).0))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    #[inline(always)]
    pub fn is_nan(self) -> Self {
        self.unary(Unary::IsNan)
    }

    #[inline(always)]
    pub fn eq(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::Eq, other)
    }

    #[inline(always)]
    pub fn lt(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::Lt, other)
    }

    #[inline(always)]
    pub fn le(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::Le, other)
    }

    #[inline(always)]
    pub fn gt(self, other: impl Into<Self>) -> Self {
        other.into().lt(self)
    }

    #[inline(always)]
    pub fn ge(self, other: impl Into<Self>) -> Self {
        other.into().le(self)
    }
}

impl<N: Number, A: Into<Atom>> From<A> for Operand<N> {
    #[inline(always)]
    fn from(atom: A) -> Self {
        Operand(atom.into().into())
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<N: Number, R: Into<Operand<N>>> ops::$name<R> for Operand<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: R) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, }

impl<N: Number> ops::Neg for Operand<N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl<N: Number> ops::Not for Operand<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl Unary {
    /// Its name in Swath.
    pub fn built_in(self) -> &'static str {
        match self {
            Unary::Neg => "neg",
            Unary::Not => "not",
            Unary::Abs => "abs",
            Unary::Floor => "floor",
            Unary::IsNan => "is_nan",
            Unary::Sqrt => "sqrt",
            Unary::Exp => "exp",
            Unary::Ln => "ln",
            Unary::Sin => "sin",
            Unary::Cos => "cos",
            Unary::Tan => "tan",
            Unary::Sinh => "sinh",
            Unary::Cosh => "cosh",
            Unary::Tanh => "tanh",
            Unary::Asin => "asin",
            Unary::Acos => "acos",
            Unary::Atan => "atan",
        }
    }
}

impl Fault {
    /// The error for a fault of the verb that is spelled `verb`.
    pub fn in_verb(self, verb: &str) -> Error {
        match self {
            Fault::Domain | Fault::Overflow => {
                ErrorKind::Domain.because(format!("`{verb}` does not take this argument"))
            }
            Fault::Index => ErrorKind::Index.because(format!("`{verb}` has no verb with this index")),
            Fault::NaN => ErrorKind::NaN.because(format!("`{verb}` has no result for this argument")),
            Fault::Complex => ErrorKind::Unsupported.because(format!("complex numbers, which `{verb}` would give")),
            Fault::Fraction => ErrorKind::Unsupported.because(format!("dyadic `{verb}` on numbers that are not whole")),
            Fault::Circle => {
                ErrorKind::Unsupported.because("`o.` with a left argument other than 1 2 3 5 6 7 _1 _2 _3")
            }
        }
    }
}
