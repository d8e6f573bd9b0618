//! Fusion. A scalar verb on a large array computes nothing: it gives a [`Chain`], which holds a formula for an atom.
//! Further scalar verbs extend the formula, a fold takes it into its own loop, and anything else forces it.
//!
//! A kernel does only the common case, and reports doubt if anything overflowed or failed. The formula is then
//! interpreted, which finds the error, or the step to promote to floats before the next try.

mod chain;
mod emit;
mod fold;
mod formula;
mod generate;
mod kernels;
pub mod order;
mod report;
mod spare;
mod trace;

pub use chain::{Chain, Pending, ScalarVerb};
pub use fold::{Cells, Fold};
pub use kernels::{Compile, Kernels};
pub use report::KernelUse;
pub use trace::{Trace, give_up};

use crate::apply::lift::Lifted;
use crate::{Array, Atom, Type};
use std::rc::Rc;

/// A noun, which may not have been computed yet.
#[derive(Clone)]
pub enum Noun {
    Array(Array),
    Chain(Rc<Chain>),
    /// An atom that depends on the arguments of the verb that is being traced: a step of the trace's formula.
    Traced(formula::Id),
    /// Many cells, to which a verb is being applied at once. It has the shape of one.
    Lifted(Rc<Lifted>),
}

impl Noun {
    pub fn atom(atom: impl Into<Atom>) -> Noun {
        Array::from(atom.into()).into()
    }

    #[inline]
    pub fn lifted(&self) -> Option<&Lifted> {
        if let Noun::Lifted(lifted) = self { Some(lifted) } else { None }
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        match self {
            Noun::Array(array) => array.shape(),
            Noun::Chain(chain) => &chain.shape,
            Noun::Traced(_) => &[],
            Noun::Lifted(lifted) => &lifted.shape,
        }
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Noun::Array(array) => array.count(),
            Noun::Chain(chain) => chain.count,
            Noun::Traced(_) => 1,
            Noun::Lifted(lifted) => lifted.shape.iter().product(),
        }
    }

    /// The type of its atoms. A chain may yet turn out wider.
    pub fn ty(&self) -> Type {
        match self {
            Noun::Array(array) => array.ty(),
            Noun::Chain(chain) => chain.ty(),
            Noun::Traced(_) => Type::Float,
            Noun::Lifted(lifted) => lifted.noun.ty(),
        }
    }

    pub fn is_traced(&self) -> bool {
        matches!(self, Noun::Traced(_))
    }
}

impl From<Array> for Noun {
    #[inline]
    fn from(array: Array) -> Noun {
        Noun::Array(array)
    }
}
