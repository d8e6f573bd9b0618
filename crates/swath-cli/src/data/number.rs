//! Conversion of text and numbers to a primitive type, which never wraps and never rounds to an integer.

use super::Element;

/// Any primitive value, without loss.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// Why a value has no place in a type.
#[derive(Clone, Copy)]
pub enum Misfit {
    NotANumber,
    NotWhole,
    OutOfRange,
}

impl Misfit {
    pub fn describe(self, text: &str, element: Element) -> String {
        let text = excerpt(text);
        match self {
            _ if element == Element::Bool => format!("`{text}` is not a bool: write true, false, 1 or 0"),
            Misfit::NotANumber => format!("`{text}` is not a number"),
            Misfit::NotWhole => format!("`{text}` does not fit {element}: it is not a whole number"),
            Misfit::OutOfRange => format!("`{text}` does not fit {element}: it is out of range"),
        }
    }
}

/// As much of a user's text as belongs in a message, on one line.
pub fn excerpt(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(48).collect();
    if characters.next().is_some() { start + "..." } else { start }
}

pub trait Primitive: Copy {
    fn to_number(self) -> Number;
    fn from_number(number: Number) -> Result<Self, Misfit>;
    fn from_text(text: &str) -> Result<Self, Misfit>;
}

impl Primitive for bool {
    fn to_number(self) -> Number {
        Number::Integer(self.into())
    }

    fn from_number(number: Number) -> Result<Self, Misfit> {
        match u8::from_number(number)? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(Misfit::OutOfRange),
        }
    }

    fn from_text(text: &str) -> Result<Self, Misfit> {
        text.to_ascii_lowercase().parse().or_else(|_| Self::from_number(Number::Integer(parse_integer(text)?)))
    }
}

macro_rules! integers {
    ($($primitive:ty),*) => {$(
        impl Primitive for $primitive {
            fn to_number(self) -> Number {
                Number::Integer(self.into())
            }

            fn from_number(number: Number) -> Result<Self, Misfit> {
                let whole = match number {
                    Number::Integer(whole) => whole,
                    // The cast saturates only far outside every element type.
                    Number::Float(float) if float.trunc() == float => float as i128,
                    Number::Float(_) => return Err(Misfit::NotWhole),
                };
                whole.try_into().map_err(|_| Misfit::OutOfRange)
            }

            fn from_text(text: &str) -> Result<Self, Misfit> {
                Self::from_number(Number::Integer(parse_integer(text)?))
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($primitive:ty),*) => {$(
        impl Primitive for $primitive {
            fn to_number(self) -> Number {
                Number::Float(self.into())
            }

            fn from_number(number: Number) -> Result<Self, Misfit> {
                match number {
                    Number::Integer(whole) => Ok(whole as Self),
                    Number::Float(float) if float.is_finite() && (float as Self).is_infinite() => {
                        Err(Misfit::OutOfRange)
                    }
                    Number::Float(float) => Ok(float as Self),
                }
            }

            // Parsed as this type directly: by way of f64, an f32 would be rounded twice.
            fn from_text(text: &str) -> Result<Self, Misfit> {
                match text.parse::<Self>() {
                    Ok(float) if float.is_infinite() && text.contains(|c: char| c.is_ascii_digit()) => {
                        Err(Misfit::OutOfRange)
                    }
                    Ok(float) => Ok(float),
                    Err(_) => Ok(parse_integer(text)? as Self),
                }
            }
        }
    )*};
}
floats!(f32, f64);

/// Reads an integer in hexadecimal or in any decimal spelling, such as `3.0` or `1.5e3`, exactly.
fn parse_integer(text: &str) -> Result<i128, Misfit> {
    if let Ok(whole) = text.parse() {
        return Ok(whole);
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if let Some(digits) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Misfit::NotANumber);
        }
        return i128::from_str_radix(digits, 16).map(|whole| sign * whole).map_err(|_| Misfit::OutOfRange);
    }
    match text.parse::<f64>() {
        Err(_) => Err(Misfit::NotANumber),
        Ok(float) if float.is_nan() => Err(Misfit::NotWhole),
        Ok(float) if float.abs() > 1e30 => Err(Misfit::OutOfRange),
        Ok(_) => whole_decimal(unsigned).map(|whole| sign * whole).ok_or(Misfit::NotWhole),
    }
}

/// Works on the digits, since an f64 has too few bits to tell `9007199254740993.0` from its neighbours.
fn whole_decimal(text: &str) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - significant.len() as i64;
    significant.parse::<i128>().ok()?.checked_mul(10i128.checked_pow(zeros.try_into().ok()?)?)
}
