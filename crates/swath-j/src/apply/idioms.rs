//! Combinations for which J gives another result than their parts would.

use crate::array::agree;
use crate::fuse::Noun;
use crate::scalar::Dyad;
use crate::verb::{Form, Verb};
use crate::{Array, Interpreter, Result};

/// The scalar verb that `u@v` is, if that is `<.@%` or `>.@%`.
pub fn quotient(u: &Verb, v: &Verb) -> Option<Dyad> {
    [("<.", Dyad::FloorQuotient), (">.", Dyad::CeilingQuotient)]
        .into_iter()
        .find_map(|(rounding, quotient)| (v.is("%") && u.is(rounding)).then_some(quotient))
}

/// Whether `u@v` may be a combination that is exact on integers.
pub fn is_exact(u: &Verb, v: &Verb) -> bool {
    let is_power = v.is("^") || matches!(v.form(), Some(Form::BondLeft(_, power)) if power.is("^"));
    quotient(u, v).is_some() || is_power && modulus(u).is_some()
}

/// Whether `u"ranks` is `+/@:*"1`, which gives floats unless both arguments are boolean.
pub fn is_float_dot_product(u: &Verb, ranks: [i64; 2]) -> bool {
    let is_sum = |verb: &Verb| matches!(verb.form(), Some(Form::Insert(plus)) if plus.is("+"));
    ranks == [1, 1] && matches!(u.form(), Some(Form::At(sum, times)) if is_sum(sum) && times.is("*"))
}

/// The `m` of `m&|`.
fn modulus(verb: &Verb) -> Option<i128> {
    let Some(Form::BondLeft(m, residue)) = verb.form() else { return None };
    m.as_integers().filter(|m_atoms| residue.is("|") && m.rank() == 0 && m_atoms[0] != 0).map(|m| m[0].into())
}

impl Interpreter {
    /// `m&|@^` and `m&|@(n&^)`, if `u@v` is one of them and the numbers are integers.
    pub(super) fn modular_power(&mut self, u: &Verb, v: &Verb, x: Option<&Noun>, y: &Noun) -> Result<Option<Array>> {
        let Some(modulus) = modulus(u) else { return Ok(None) };
        let bases = match (x, v.form()) {
            (Some(x), None) if v.is("^") => self.force(x.clone())?,
            (None, Some(Form::BondLeft(n, power))) if power.is("^") => n.clone(),
            _ => return Ok(None),
        };
        let (Ok(bases), Ok(exponents)) = (bases.to_integers(), self.force(y.clone())?.to_integers()) else {
            return Ok(None);
        };
        if exponents.elements::<i64>().iter().any(|&exponent| exponent < 0) {
            return Ok(None);
        }
        let shape = agree(bases.shape(), exponents.shape())?;
        let at = |array: &Array, index: usize| match shape[array.rank()..].iter().product::<usize>() {
            1 => array.elements::<i64>()[index],
            repeats => array.elements::<i64>()[index / repeats],
        };
        let powers = (0..shape.iter().product()).map(|index| power(at(&bases, index), at(&exponents, index), modulus));
        Array::collect(shape, powers).map(Some)
    }
}

/// The result has the sign of the modulus.
fn power(base: i64, exponent: i64, modulus: i128) -> i64 {
    let (mut power, mut square) = (1, i128::from(base));
    for bit in 0..i64::BITS - exponent.leading_zeros() {
        if exponent >> bit & 1 == 1 {
            power = power * square % modulus;
        }
        square = square * square % modulus;
    }
    ((power + modulus) % modulus) as i64
}
