//! Numeric literals.

use crate::error::{Result, bail};
use crate::{Array, Atom};

/// The noun that adjacent numbers spell.
pub fn list(texts: &[&str]) -> Result<Array> {
    let mut atoms = texts.iter().map(|text| number(text)).collect::<Result<Vec<Atom>>>()?;
    // One exponent makes J read all of them as floats, before it finds that they are whole.
    if texts.iter().any(|text| text.contains(['e', 'E'])) {
        atoms
            .iter_mut()
            .for_each(|atom| *atom = if let Atom::Integer(_) = atom { whole(atom.to_f64()) } else { *atom });
    }
    Array::new(&[atoms.len()][..usize::from(atoms.len() > 1)], &atoms)
}

pub fn number(text: &str) -> Result<Atom> {
    match text {
        "0" | "_0" => return Ok(false.into()),
        "1" => return Ok(true.into()),
        "_" => return Ok(f64::INFINITY.into()),
        "__" => return Ok(f64::NEG_INFINITY.into()),
        "_." => bail!(Unsupported, "the indeterminate number `_.`"),
        _ => {}
    }
    if let Some(atom) = decimal(text) {
        return Ok(atom);
    }
    let is_real = |part: &str| matches!(part, "_" | "__") || decimal(part).is_some();
    let has_parts = |letters: &str| text.split_once(letters).is_some_and(|(a, b)| is_real(a) && is_real(b));
    for (letter, constant) in [('p', std::f64::consts::PI), ('x', std::f64::consts::E)] {
        if let Some((factor, exponent)) = text.split_once(letter).and_then(|(a, b)| decimal(a).zip(decimal(b))) {
            let scaled = factor.to_f64() * constant.powf(exponent.to_f64());
            return Ok(if scaled.is_nan() { 0.0 } else { scaled }.into());
        }
    }
    let kind = match () {
        _ if ["j", "ad", "ar"].into_iter().any(has_parts) => "complex numbers",
        _ if has_parts("r") => "rational numbers",
        _ if text.strip_suffix('x').is_some_and(is_real) => "extended integers",
        _ if text.split_once('b').is_some_and(|(base, digits)| is_real(base) && !digits.is_empty()) => "other bases",
        _ => bail!(IllFormedNumber, "`{text}`"),
    };
    bail!(Unsupported, "{kind}, as in `{text}`")
}

fn decimal(text: &str) -> Option<Atom> {
    let unsigned = text.strip_prefix('_').unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let text = text.replace('_', "-");
    if let Ok(integer) = text.parse::<i64>() {
        return Some(integer.into());
    }
    let float = text.parse::<f64>().ok()?;
    Some(if text.contains('.') { float.into() } else { whole(float) })
}

/// As an integer, if it is one.
fn whole(float: f64) -> Atom {
    if float.fract() == 0.0 && float.abs() < i64::MAX as f64 { Atom::Integer(float as i64) } else { float.into() }
}
