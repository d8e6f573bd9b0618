//! What each atom of one proof stands for, and the conditions on them that are left to a run-time test.

use super::polynomial::{Atom, Life, Polynomial};
use super::search::Given;
use crate::copier::Copier;
use rustc_hash::FxHashMap;
use swath_ir::{Builder, Elem, Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Its bits as an unsigned number. Of a vector: those of the lane that the access is looked at in.
    Value(Value),
    Quotient(Value, Divisor),
    /// How many iterations of this loop have been done.
    Trips(Value),
    /// How many iterations lie between the two that are compared.
    Gap,
    /// Which of the elements that an access reaches is looked at.
    Lane,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Divisor {
    Constant(u64),
    Value(Value),
}

#[derive(Default)]
pub struct Unknowns {
    /// Each with the most that it can be.
    origins: Vec<(Origin, u64)>,
    indexes: FxHashMap<Origin, u32>,
    /// None may be negative.
    conditions: Vec<Polynomial>,
}

impl Unknowns {
    pub fn atom(&mut self, origin: Origin, life: Life, most: u64) -> Atom {
        let index = *self.indexes.entry(origin).or_insert_with(|| {
            self.origins.push((origin, most));
            self.origins.len() as u32 - 1
        });
        Atom { life, index }
    }

    pub fn origin(&self, atom: Atom) -> (Origin, u64) {
        self.origins[atom.index as usize]
    }

    /// Whether no value of its atoms makes `polynomial` negative.
    pub fn is_certain(&self, polynomial: &Polynomial) -> bool {
        let mut negative = polynomial.terms().iter().filter(|term| term.1 < 0);
        let least = negative.try_fold(polynomial.constant().max(0), |sum, (monomial, coefficient)| {
            let most = |product: i128, &atom: &Atom| product.checked_mul(self.origin(atom).1.into());
            sum.checked_add(monomial.iter().try_fold(*coefficient, most)?)
        });
        least.is_some_and(|least| least >= 0) && !polynomial.is_lost
    }

    /// Has `polynomial >= 0` tested at run time, unless it could hardly hold.
    pub fn condition(&mut self, polynomial: Polynomial) -> Option<Given> {
        if polynomial.is_lost || polynomial.terms().iter().all(|term| term.1 < 0) {
            return None;
        }
        // An unrolled loop asks the same with many constants, and the strongest serves them all.
        let gap = |known: &Polynomial| Some(known.clone() - &polynomial).filter(|gap| gap.atoms().next().is_none());
        let found = self.conditions.iter().enumerate().find_map(|(index, known)| Some((index, gap(known)?.constant())));
        match found {
            Some((index, 1..)) => self.conditions[index] = polynomial,
            Some(_) => {}
            None if self.conditions.len() == Given::BITS as usize => return None,
            None => self.conditions.push(polynomial),
        }
        Some(1 << found.map_or(self.conditions.len() - 1, |(index, _)| index))
    }

    /// Builds the test of the conditions `given`. Where a sum does not fit 64 bits, it errs toward failing.
    pub fn test(&self, copier: &Copier, b: &mut Builder, given: Given) -> Value {
        let mut holds = b.bool(true);
        for (_, condition) in self.conditions.iter().enumerate().filter(|(index, _)| given >> index & 1 == 1) {
            let [plus, minus] = [1, -1].map(|sign| self.sum(copier, b, condition, sign));
            let (fits, is_covered) = (b.binary_imm(Op::Ne, minus, u64::MAX), b.binary(Op::LeU, minus, plus));
            holds = [fits, is_covered].into_iter().fold(holds, |all, one| b.binary(Op::And, all, one));
        }
        holds
    }

    /// Builds the saturating sum of the magnitudes of the terms that have this sign.
    pub fn sum(&self, copier: &Copier, b: &mut Builder, polynomial: &Polynomial, sign: i128) -> Value {
        let mut sum = b.constant(Type::I64, 0);
        for (monomial, coefficient) in polynomial.terms().iter().filter(|term| term.1.signum() == sign) {
            let mut product = b.constant(Type::I64, u64::try_from(coefficient.abs()).unwrap_or(u64::MAX));
            for &atom in monomial {
                let factor = self.evaluate(copier, b, atom);
                product = saturating_product(b, factor, product);
            }
            sum = b.binary(Op::AddSatU, sum, product);
        }
        sum
    }

    fn evaluate(&self, copier: &Copier, b: &mut Builder, atom: Atom) -> Value {
        let wide = |b: &mut Builder, value: Value| b.resize(copier.get(value), Elem::I64, false);
        match self.origin(atom).0 {
            Origin::Value(value) => wide(b, value),
            Origin::Quotient(dividend, divisor) => {
                let divisor = match divisor {
                    Divisor::Constant(number) => b.constant(Type::I64, number),
                    Divisor::Value(value) => wide(b, value),
                };
                let (dividend, divisor) = (wide(b, dividend), b.binary_imm(Op::MaxU, divisor, 1));
                b.binary(Op::DivU, dividend, divisor)
            }
            _ => unreachable!("only values are known ahead of a loop"),
        }
    }
}

pub fn saturating_product(b: &mut Builder, x: Value, y: Value) -> Value {
    if b.func().constant(y) == Some(1) {
        return x;
    }
    let (overflows, product) = (b.binary(Op::MulOverflowsU, x, y), b.binary(Op::Mul, x, y));
    let most = b.constant(b.ty(x), u64::MAX);
    b.select(overflows, most, product)
}
