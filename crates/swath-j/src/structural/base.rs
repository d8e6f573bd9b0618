//! Numbers and their digits.

use super::arrange::spread;
use crate::array::{Array, Element, join, with_element};
use crate::error::{Result, ensure};
use crate::scalar::{Dyad, Monad};
use crate::{Atom, Type};

/// `#. y`, for `y` of any rank.
pub fn from_binary(y: &Array) -> Result<Array> {
    base(&Atom::Integer(2).into(), y)
}

/// `x #. y`, for `y` of any rank.
pub fn base(x: &Array, y: &Array) -> Result<Array> {
    let (length, frame) = y.shape().split_last().map_or((x.count(), &[][..]), |(&length, frame)| (length, frame));
    ensure!(x.rank() == 0 || x.count() == length, Length, "there are {} radixes for {length} digits", x.count());
    let ty = x.ty().max(y.ty()).max(Type::Integer);
    let mut result = Array::zeros(ty, frame)?;
    if length == 0 || result.count() == 0 {
        return Ok(result);
    }
    let list = |list: &Array| if list.rank() == 0 { spread(list, &[length]) } else { Ok(list.clone()) };
    let (x, y) = (list(&x.to(ty)?)?, list(y)?);
    let is_plain = with_element!(y.ty(), T => if ty == Type::Float {
        horner(&mut result, &x, &y, |value: f64, radix, digit: T| Some(value * radix + digit.to_atom().to_f64()))
            && !result.elements::<f64>().iter().any(|value| value.is_nan())
    } else {
        horner(&mut result, &x, &y, |value: i64, radix, digit: T| value.checked_mul(radix)?.checked_add(i64::from_atom(digit.to_atom())))
    });
    // After an overflow or a NaN, the verbs themselves tell what each step gives.
    for number in (0..result.count()).filter(|_| !is_plain) {
        let digit = |place: usize| y.atom(number * length + place);
        let step = |value, place| Dyad::Plus.on_atoms(Dyad::Times.on_atoms(value, x.atom(place))?, digit(place));
        result.set(number, (0..length).try_fold(Atom::Integer(0).to(ty), step)?)?;
    }
    Ok(result)
}

/// Takes each row of `digits` into its atom of `values`. It gives false if a step has no result.
fn horner<V: Element, D: Element>(
    values: &mut Array,
    radixes: &Array,
    digits: &Array,
    step: impl Fn(V, V, D) -> Option<V>,
) -> bool {
    let radixes = radixes.elements::<V>();
    values.elements_mut::<V>().iter_mut().zip(digits.elements::<D>().chunks_exact(radixes.len())).all(|(value, row)| {
        let total = radixes.iter().zip(row).try_fold(*value, |value, (&radix, &digit)| step(value, radix, digit));
        total.map(|total| *value = total).is_some()
    })
}

/// `x p. y` in floats, unless a NaN comes up.
pub fn polynomial(x: &Array, y: &Array) -> Result<Option<Array>> {
    let (x, y, mut values) = (x.to(Type::Float)?, y.to(Type::Float)?, Array::zeros(Type::Float, y.shape())?);
    for (values, points) in values.elements_mut::<f64>().chunks_mut(256).zip(y.elements::<f64>().chunks(256)) {
        for coefficient in x.elements::<f64>().iter().rev() {
            values.iter_mut().zip(points).for_each(|(value, point)| *value = coefficient + *value * point);
        }
    }
    Ok(Some(values).filter(|values| !values.elements::<f64>().iter().any(|value| value.is_nan())))
}

/// `x #.^:_1 y`, for an atom `x` and `y` of any rank. There are as many digits as the largest number needs.
pub fn all_digits(x: &Array, y: &Array) -> Result<Array> {
    let largest = y.atoms().fold(1.0, |largest, atom| atom.to_f64().abs().max(largest));
    let radix = x.atom(0).to_f64().abs();
    let places =
        if radix > 1.0 { Monad::Floor.on_atom((largest.ln() / radix.ln()).into())?.to_f64() + 1.0 } else { 1.0 };
    ensure!(places.is_finite(), Domain, "an infinity has no digits");
    digits(&spread(x, &[places as usize])?, y)
}

/// `#: y`, for `y` of any rank.
pub fn to_binary(y: &Array) -> Result<Array> {
    let mut places = usize::from(y.count() > 0);
    let all_bits = y.as_integers().map(|all| all.iter().fold(0, |bits, number| bits | number.unsigned_abs()));
    if let Some(all_bits) = all_bits {
        places = places.max((u64::BITS - all_bits.leading_zeros()) as usize);
    }
    for atom in y.atoms().filter(|_| all_bits.is_none()) {
        let bits = match Monad::Floor.on_atom(Atom::Float(atom.to_f64().abs()))? {
            Atom::Float(huge) => {
                ensure!(huge.is_finite(), Domain, "an infinity has no binary digits");
                huge.log2() as u32
            }
            whole => i64::from_atom(whole).checked_ilog2().unwrap_or(0),
        };
        places = places.max(1 + bits as usize);
    }
    if y.ty() == Type::Float {
        return digits(&spread(&Atom::Integer(2).into(), &[places])?, y);
    }
    let (mut result, y) = (Array::blank(Type::Boolean, &join(y.shape(), &[places]))?, y.to(Type::Integer)?);
    for (bits, &number) in result.bytes_mut().chunks_exact_mut(places.max(1)).zip(y.elements::<i64>()) {
        bits.iter_mut().rev().zip(0..).for_each(|(bit, place)| *bit = (number >> place & 1) as u8);
    }
    Ok(result)
}

/// `x #: y`, for `y` of any rank.
pub fn digits(x: &Array, y: &Array) -> Result<Array> {
    let y = y.to_integers().unwrap_or_else(|_| y.clone());
    let ty = x.ty().max(y.ty()).max(Type::Integer);
    let (x, y) = (x.to(ty)?, y.to(ty)?);
    let mut result = Array::blank(ty, &join(y.shape(), x.shape()))?;
    if let Some(radixes) =
        x.as_integers().filter(|radixes| !radixes.is_empty() && radixes.iter().all(|&radix| radix >= 0))
    {
        for (digits, &number) in result.elements_mut::<i64>().chunks_exact_mut(radixes.len()).zip(y.elements::<i64>()) {
            let mut rest = number;
            for (digit, &radix) in digits.iter_mut().zip(radixes).rev() {
                (rest, *digit) = if radix == 0 { (0, rest) } else { (rest.div_euclid(radix), rest.rem_euclid(radix)) };
            }
        }
        return Ok(result);
    }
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
