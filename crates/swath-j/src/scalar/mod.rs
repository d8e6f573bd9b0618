//! The scalar verbs, and the algebraic facts about them that folds and kernels use.

mod direct;
mod functions;
pub mod machine;
pub mod math;
pub mod meaning;

pub use direct::{equal, note_overflow, overflows, promoting};

use crate::{Atom, Type};
use machine::Binary;

/// What a verb does with NaN. A kernel tests for one only where it could get lost.
#[derive(Clone, Copy, PartialEq)]
pub enum Nan {
    /// It gives NaN for NaN, and for nothing else.
    Passes,
    /// It gives NaN for NaN, and for some other arguments.
    Makes,
    /// It gives anything for NaN, and never NaN for another argument.
    Hides,
    /// It gives anything for NaN, and NaN for some other arguments.
    Unruly,
}

macro_rules! verbs {
    ($valence:ident { $($verb:ident $spelling:literal $nan:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $valence {
            $($verb,)*
        }

        impl $valence {
            pub const fn spelling(self) -> &'static str {
                match self {
                    $($valence::$verb => $spelling,)*
                }
            }

            pub fn nan(self) -> Nan {
                match self {
                    $($valence::$verb => Nan::$nan,)*
                }
            }
        }
    };
}

verbs! { Monad {
    Conjugate "+" Passes,
    Negate "-" Passes,
    Signum "*" Hides,
    Reciprocal "%" Passes,
    Exponential "^" Passes,
    Logarithm "^." Passes,
    Magnitude "|" Passes,
    Floor "<." Hides,
    Ceiling ">." Hides,
    Decrement "<:" Passes,
    Increment ">:" Passes,
    Double "+:" Passes,
    Halve "-:" Passes,
    Square "*:" Passes,
    SquareRoot "%:" Passes,
    Not "-." Passes,
    PiTimes "o." Passes,
    Factorial "!" Unruly,
    BitNot "26 b." Hides,
}}

verbs! { Dyad {
    Plus "+" Makes,
    Minus "-" Makes,
    Times "*" Hides,
    Divide "%" Makes,
    Power "^" Unruly,
    Logarithm "^." Makes,
    Root "%:" Unruly,
    Residue "|" Unruly,
    Min "<." Hides,
    Max ">." Hides,
    Equal "=" Hides,
    NotEqual "~:" Hides,
    Less "<" Hides,
    LessOrEqual "<:" Hides,
    Greater ">" Hides,
    GreaterOrEqual ">:" Hides,
    FloorQuotient "<.@%" Hides,
    CeilingQuotient ">.@%" Hides,
    Gcd "+." Unruly,
    Lcm "*." Unruly,
    Nor "+:" Hides,
    Nand "*:" Hides,
    Binomial "!" Unruly,
    Circle "o." Unruly,
    BitAnd "17 b." Hides,
    BitAndNot "18 b." Hides,
    BitXor "22 b." Hides,
    BitOr "23 b." Hides,
    BitNot "26 b." Hides,
    Shift "33 b." Hides,
    SignedShift "34 b." Hides,
    Position "@." Hides,
}}

impl Dyad {
    pub fn is_comparison(self) -> bool {
        use Dyad::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    /// What an insert of no items gives.
    pub fn identity(self) -> Option<Atom> {
        use Dyad::*;
        match self {
            Plus | Minus | Residue | Gcd | NotEqual | Less | Greater | BitAndNot | BitXor | BitOr => Some(false.into()),
            Times | Divide | Power | Root | Lcm | Equal | LessOrEqual | GreaterOrEqual | Binomial => Some(true.into()),
            Min => Some(f64::INFINITY.into()),
            Max => Some(f64::NEG_INFINITY.into()),
            BitAnd => Some((-1).into()),
            _ => None,
        }
    }

    /// The associative operation that it is on items of type `ty` when nothing overflows, and that operation's type.
    pub fn regrouped(self, ty: Type) -> Option<(Binary, Type)> {
        use Dyad::*;
        Some(match (self, ty) {
            (Times | Min | Lcm, Type::Boolean) => (Binary::And, ty),
            (Max | Gcd, Type::Boolean) => (Binary::Or, ty),
            (NotEqual, Type::Boolean) => (Binary::Xor, ty),
            (Plus, _) => (Binary::Add, ty.max(Type::Integer)),
            (Times, Type::Float) => (Binary::Mul, ty),
            (Min, _) => (Binary::Min, ty),
            (Max, _) => (Binary::Max, ty),
            (BitAnd, Type::Boolean | Type::Integer) => (Binary::And, Type::Integer),
            (BitOr, Type::Boolean | Type::Integer) => (Binary::Or, Type::Integer),
            (BitXor, Type::Boolean | Type::Integer) => (Binary::Xor, Type::Integer),
            _ => return None,
        })
    }

    /// Whether each prefix of items of type `ty` can be folded from the fold of the one before.
    pub fn is_associative(self, ty: Type) -> bool {
        use Dyad::*;
        matches!(self, Times | Gcd | Lcm | BitAnd | BitOr | BitXor)
            || (self, ty) == (Equal, Type::Boolean)
            || self.regrouped(ty).is_some()
    }

    /// Whether a fold of items of type `ty` that overflows is done again with all of them as floats.
    pub fn folds_again_in_floats(self, ty: Type) -> bool {
        ty == Type::Integer && matches!(self, Dyad::Plus | Dyad::Minus | Dyad::Times)
    }

    /// The argument that gives much better code as a constant, if there is one.
    pub fn prefers_constant<T>(self, x: T, y: T) -> Option<T> {
        match self {
            Dyad::Residue | Dyad::Circle | Dyad::Root | Dyad::Shift | Dyad::SignedShift => Some(x),
            Dyad::Power | Dyad::FloorQuotient | Dyad::CeilingQuotient => Some(y),
            _ => None,
        }
    }
}
