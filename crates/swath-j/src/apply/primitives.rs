//! The primitives that are not scalar, but need not force a chain.

use crate::fuse::Noun;
use crate::scalar::Dyad;
use crate::structural::{arrange, base};
use crate::{Interpreter, Result, Type};

/// `$ y`
pub fn shape(j: &mut Interpreter, y: Noun) -> Result<Noun> {
    arrange::list_of(known_shape(j, &y)?).map(Noun::from)
}

/// `# y`
pub fn tally(j: &mut Interpreter, y: Noun) -> Result<Noun> {
    Ok(Noun::atom(known_shape(j, &y)?.first().map_or(1, |&tally| tally as i64)))
}

/// `, y`
pub fn ravel(j: &mut Interpreter, y: Noun) -> Result<Noun> {
    let count = y.count();
    j.reshaped(y, &[count])
}

/// `x p. y`, by Horner's rule.
pub fn polynomial(j: &mut Interpreter, x: Noun, y: Noun) -> Result<Noun> {
    let coefficients = j.force(x)?;
    // J keeps to integers only for an atom.
    let may_be_integer =
        coefficients.ty() == Type::Integer && known_shape(j, &y)?.is_empty() && y.ty() == Type::Integer;
    let zero = if may_be_integer { Noun::atom(0) } else { Noun::atom(0.0) };
    if coefficients.count() == 0 {
        return j.scalar_dyad(Dyad::Times, zero, y);
    }
    // A chain would be cut many times, and its inputs have no room in registers.
    if coefficients.count() > 32
        && !may_be_integer
        && !y.is_traced()
        && let Some(values) = base::polynomial(&coefficients, &j.force(y.clone())?)?
    {
        return Ok(values.into());
    }
    coefficients.atoms().rev().try_fold(zero, |sum, coefficient| {
        let product = j.scalar_dyad(Dyad::Times, sum, y.clone())?;
        j.scalar_dyad(Dyad::Plus, Noun::atom(coefficient), product)
    })
}

/// A bitwise monad is its dyad with 0 on the left.
pub fn with_zero(j: &mut Interpreter, verb: Dyad, y: Noun) -> Result<Noun> {
    j.scalar_dyad(verb, Noun::atom(0), y)
}

/// A traced atom may stand for an array of any shape.
fn known_shape<'a>(j: &Interpreter, y: &'a Noun) -> Result<&'a [usize]> {
    if y.is_traced() {
        j.refuse_trace()?;
    }
    Ok(y.shape())
}
