//! The machine that computes at once, for arrays that are too small to compile for.

use super::machine::{Binary, Fault, Machine, Number, Operand, Term, Unary};
use super::{Dyad, Monad, math, meaning};
use crate::array::{Array, agree};
use crate::{Atom, Result, Type};
use std::cell::Cell;

/// Remembers the first fault.
#[derive(Default)]
struct Direct(Cell<Option<Fault>>);

thread_local! {
    static OVERFLOWS: Cell<u64> = const { Cell::new(0) };
}

/// How many results have overflowed on this thread. Nothing is promoted to floats before one has.
pub fn overflows() -> u64 {
    OVERFLOWS.get()
}

pub fn note_overflow() {
    OVERFLOWS.set(overflows() + 1);
}

/// Whether two atoms are equal within the tolerance.
#[inline]
pub fn equal(x: Atom, y: Atom) -> bool {
    meaning::equal(Operand(x), Operand(y)).0.is_true()
}

impl Monad {
    pub fn result_type(self, y: Type, promoted: bool) -> Type {
        meaning::monad(&Direct::default(), self, one(y), promoted).ty()
    }

    pub fn try_on(self, y: Atom, promoted: bool) -> Result<Atom, Fault> {
        let machine = Direct::default();
        machine.outcome(meaning::monad(&machine, self, Operand(y), promoted))
    }

    pub fn on_atom(self, y: Atom) -> Result<Atom> {
        promoting(|promoted| self.try_on(y, promoted)).map_err(|fault| fault.in_verb(self.spelling()))
    }

    pub fn on_array(self, y: &Array) -> Result<Array> {
        if y.rank() == 0 {
            return self.on_atom(y.atom(0)).map(Array::from);
        }
        map(y.shape(), self.result_type(y.ty(), false), self.spelling(), false, |index, promoted| {
            self.try_on(y.atom(index), promoted)
        })
    }
}

impl Dyad {
    pub fn result_type(self, x: Type, y: Type, promoted: bool) -> Type {
        meaning::dyad(&Direct::default(), self, one(x), one(y), promoted).ty()
    }

    pub fn try_on(self, x: Atom, y: Atom, promoted: bool) -> Result<Atom, Fault> {
        let machine = Direct::default();
        machine.outcome(meaning::dyad(&machine, self, Operand(x), Operand(y), promoted))
    }

    pub fn on_atoms(self, x: Atom, y: Atom) -> Result<Atom> {
        promoting(|promoted| self.try_on(x, y, promoted)).map_err(|fault| fault.in_verb(self.spelling()))
    }

    pub fn on_arrays(self, x: &Array, y: &Array) -> Result<Array> {
        if x.rank() == 0 && y.rank() == 0 {
            return self.on_atoms(x.atom(0), y.atom(0)).map(Array::from);
        }
        self.on_each_pair(x, y, false)
    }

    /// If `promoted`, it does not try integers first.
    pub fn on_each_pair(self, x: &Array, y: &Array, promoted: bool) -> Result<Array> {
        let shape = agree(x.shape(), y.shape())?;
        let [x_repeats, y_repeats] = [x, y].map(|array| shape[array.rank()..].iter().product::<usize>());
        map(shape, self.result_type(x.ty(), y.ty(), false), self.spelling(), promoted, |index, promoted| {
            self.try_on(x.atom(index / x_repeats), y.atom(index / y_repeats), promoted)
        })
    }
}

/// Tries again with floats if integers do not suffice.
#[inline]
pub fn promoting<T>(mut attempt: impl FnMut(bool) -> Result<T, Fault>) -> Result<T, Fault> {
    match attempt(false) {
        Err(Fault::Overflow) => attempt(true),
        outcome => outcome,
    }
}

fn one(ty: Type) -> Term<Direct> {
    Operand(Atom::Boolean(true).to(ty))
}

fn map(
    shape: &[usize],
    ty: Type,
    verb: &str,
    mut promoted: bool,
    result_at: impl Fn(usize, bool) -> Result<Atom, Fault>,
) -> Result<Array> {
    let mut result = Array::blank(ty, shape)?;
    let mut index = 0;
    while index < result.count() {
        match result_at(index, promoted) {
            Ok(atom) => {
                result.set(index, atom)?;
                index += 1;
            }
            Err(Fault::Overflow) if !promoted => (index, promoted) = (0, true),
            Err(fault) => return Err(fault.in_verb(verb)),
        }
    }
    Ok(result)
}

impl Direct {
    #[inline]
    fn outcome(&self, Operand(result): Term<Direct>) -> Result<Atom, Fault> {
        self.fail(Operand(result).is_nan(), Fault::NaN);
        if self.0.get() == Some(Fault::Overflow) {
            note_overflow();
        }
        self.0.get().map_or(Ok(result), Err)
    }
}

impl Machine for Direct {
    type Number = Atom;

    #[inline(always)]
    fn fail(&self, when: Term<Self>, fault: Fault) {
        if when.0.is_true() && self.0.get().is_none() {
            self.0.set(Some(fault));
        }
    }

    #[inline(always)]
    fn branch(
        &self,
        condition: Term<Self>,
        then: impl FnOnce() -> Term<Self>,
        otherwise: impl FnOnce() -> Term<Self>,
    ) -> Term<Self> {
        if condition.0.is_true() { then() } else { otherwise() }
    }

    fn repeat<const N: usize>(
        &self,
        mut state: [Term<Self>; N],
        more: impl Fn([Term<Self>; N]) -> Term<Self>,
        step: impl Fn([Term<Self>; N]) -> [Term<Self>; N],
    ) -> [Term<Self>; N] {
        while more(state).0.is_true() {
            state = step(state);
        }
        state
    }
}

impl Number for Atom {
    #[inline(always)]
    fn ty(self) -> Type {
        Atom::ty(self)
    }

    #[inline(always)]
    fn known(self) -> Option<Atom> {
        Some(self)
    }

    #[inline(always)]
    fn convert(self, ty: Type) -> Atom {
        self.to(ty)
    }

    #[inline]
    fn unary(self, op: Unary) -> Atom {
        match (op, self) {
            (Unary::IsNan, _) => Atom::Boolean(self.to_f64().is_nan()),
            (Unary::Not, Atom::Boolean(y)) => Atom::Boolean(!y),
            (Unary::Not, Atom::Integer(y)) => Atom::Integer(!y),
            (Unary::Neg, Atom::Integer(y)) => Atom::Integer(y.wrapping_neg()),
            (Unary::Abs, Atom::Integer(y)) => Atom::Integer(y.wrapping_abs()),
            (_, Atom::Float(y)) => Atom::Float(match op {
                Unary::Neg => -y,
                Unary::Abs => y.abs(),
                Unary::Floor => y.floor(),
                Unary::Sqrt => y.sqrt(),
                Unary::Not | Unary::IsNan => unreachable!("no {op:?} gives a float"),
                _ => math::call(op.built_in(), y, 0.0),
            }),
            _ => unreachable!("there is no {op:?} of {self:?}"),
        }
    }

    #[inline]
    fn binary(self, op: Binary, other: Atom) -> Atom {
        match (self, other) {
            (Atom::Float(x), Atom::Float(y)) => on_floats(op, x, y),
            (Atom::Integer(x), Atom::Integer(y)) => on_integers(op, x, y),
            (Atom::Boolean(x), Atom::Boolean(y)) => on_integers(op, x.into(), y.into()).to(Type::Boolean),
            _ => unreachable!("operands have one type"),
        }
    }

    #[inline(always)]
    fn select(self, then: Atom, otherwise: Atom) -> Atom {
        if self.is_true() { then } else { otherwise }
    }
}

#[inline]
fn on_floats(op: Binary, x: f64, y: f64) -> Atom {
    match op {
        Binary::Add => (x + y).into(),
        Binary::Sub => (x - y).into(),
        Binary::Mul => (x * y).into(),
        Binary::Div => (x / y).into(),
        Binary::Rem => (x % y).into(),
        Binary::Pow => math::call("pow", x, y).into(),
        Binary::Min => x.min(y).into(),
        Binary::Max => x.max(y).into(),
        Binary::Eq => (x == y).into(),
        Binary::Lt => (x < y).into(),
        Binary::Le => (x <= y).into(),
        _ => unreachable!("there is no {op:?} of floats"),
    }
}

#[inline]
fn on_integers(op: Binary, x: i64, y: i64) -> Atom {
    match op {
        Binary::Add => x.wrapping_add(y).into(),
        Binary::Sub => x.wrapping_sub(y).into(),
        Binary::Mul => x.wrapping_mul(y).into(),
        Binary::Div => x.wrapping_div(y).into(),
        Binary::Rem => x.wrapping_rem(y).into(),
        Binary::Min => x.min(y).into(),
        Binary::Max => x.max(y).into(),
        Binary::And => (x & y).into(),
        Binary::Or => (x | y).into(),
        Binary::Xor => (x ^ y).into(),
        Binary::ShiftLeft => x.wrapping_shl(y as u32).into(),
        Binary::ShiftRight => x.wrapping_shr(y as u32).into(),
        Binary::ShiftRightUnsigned => ((x as u64).wrapping_shr(y as u32) as i64).into(),
        Binary::Eq => (x == y).into(),
        Binary::Lt => (x < y).into(),
        Binary::Le => (x <= y).into(),
        Binary::AddOverflows => x.checked_add(y).is_none().into(),
        Binary::SubOverflows => x.checked_sub(y).is_none().into(),
        Binary::MulOverflows => x.checked_mul(y).is_none().into(),
        Binary::Pow => unreachable!("there is no {op:?} of integers"),
    }
}
