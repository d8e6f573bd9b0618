//! Numbers and their digits.

use crate::array::{Array, Element, join};
use crate::error::{Result, ensure};
use crate::scalar::{Dyad, Monad};
use crate::{Atom, Type};

/// `#. y`
pub fn from_binary(y: &Array) -> Result<Array> {
    base(&Atom::Integer(2).into(), y)
}

/// `x #. y`
pub fn base(x: &Array, y: &Array) -> Result<Array> {
    let length = if y.rank() == 0 { x.count() } else { y.count() };
    ensure!(x.rank() == 0 || x.count() == length, Length, "there are {} radixes for {length} digits", x.count());
    let at = |list: &Array, place: usize| list.atom(if list.rank() == 0 { 0 } else { place });
    let start = Atom::Integer(0).to(x.ty().max(y.ty()).max(Type::Integer));
    let step = |value, place| Dyad::Plus.on_atoms(Dyad::Times.on_atoms(value, at(x, place))?, at(y, place));
    (0..length).try_fold(start, step).map(Array::from)
}

/// `#: y`, for `y` of any rank.
pub fn to_binary(y: &Array) -> Result<Array> {
    let mut places = usize::from(y.count() > 0);
    for atom in y.atoms() {
        let bits = match Monad::Floor.on_atom(Atom::Float(atom.to_f64().abs()))? {
            _ if atom.ty() != Type::Float => i64::from_atom(atom).unsigned_abs().checked_ilog2().unwrap_or(0),
            Atom::Float(huge) => {
                ensure!(huge.is_finite(), Domain, "an infinity has no binary digits");
                huge.log2() as u32
            }
            whole => i64::from_atom(whole).checked_ilog2().unwrap_or(0),
        };
        places = places.max(1 + bits as usize);
    }
    if y.ty() == Type::Float {
        return digits(&super::arrange::spread(&Atom::Integer(2).into(), &[places])?, y);
    }
    let bits = |atom| (0..places).rev().map(move |place| (i64::from_atom(atom) >> place & 1) as u8);
    Array::collect(&join(y.shape(), &[places]), y.atoms().flat_map(bits))
}

/// `x #: y`, for `y` of any rank.
pub fn digits(x: &Array, y: &Array) -> Result<Array> {
    let y = y.to_integers().unwrap_or_else(|_| y.clone());
    let ty = x.ty().max(y.ty()).max(Type::Integer);
    let (x, y) = (x.to(ty)?, y.to(ty)?);
    let mut result = Array::blank(ty, &join(y.shape(), x.shape()))?;
    for (number, mut rest) in y.atoms().enumerate() {
        for (place, radix) in x.atoms().enumerate().rev() {
            let digit = Dyad::Residue.on_atoms(radix, rest)?;
            result.set(number * x.count() + place, digit)?;
            rest = match (radix, rest, digit) {
                _ if !radix.is_true() || place == 0 => Atom::Integer(0),
                (Atom::Integer(radix), Atom::Integer(rest), Atom::Integer(digit)) => {
                    let quotient = (i128::from(rest) - i128::from(digit)) / i128::from(radix);
                    quotient.try_into().map_or(Atom::Float(quotient as f64), Atom::Integer)
                }
                _ => Dyad::Divide.on_atoms(Dyad::Minus.on_atoms(rest, digit)?, radix)?,
            };
        }
    }
    Ok(result)
}
