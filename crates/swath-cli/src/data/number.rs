//! Conversion of text and numbers to a primitive type, which never wraps and never rounds to an integer.

use super::Element;
use half::{bf16, f16};
use swath::Value;

/// Any primitive value, without loss.
#[derive(Clone, Copy)]
pub enum Number {
    Integer { is_negative: bool, size: u128 },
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
        u8::from(self).to_number()
    }

    fn from_number(number: Number) -> Result<Self, Misfit> {
        match u8::from_number(number)? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(Misfit::OutOfRange),
        }
    }

    fn from_text(text: &str) -> Result<Self, Misfit> {
        text.to_ascii_lowercase().parse().or_else(|_| Self::from_number(parse_integer(text)?))
    }
}

macro_rules! integers {
    ($($primitive:ty),*) => {$(
        impl Primitive for $primitive {
            fn to_number(self) -> Number {
                Number::Integer { is_negative: self < Self::default(), size: self.abs_diff(0).into() }
            }

            fn from_number(number: Number) -> Result<Self, Misfit> {
                let (is_negative, size) = match number {
                    Number::Integer { is_negative, size } => (is_negative, size),
                    Number::Float(float) if float.trunc() != float => return Err(Misfit::NotWhole),
                    Number::Float(float) if float.abs() >= u128::MAX as f64 => return Err(Misfit::OutOfRange),
                    Number::Float(float) => (float < 0.0, float.abs() as u128),
                };
                let whole = match is_negative {
                    true => 0i128.checked_sub_unsigned(size).and_then(|whole| whole.try_into().ok()),
                    false => size.try_into().ok(),
                };
                whole.ok_or(Misfit::OutOfRange)
            }

            fn from_text(text: &str) -> Result<Self, Misfit> {
                text.parse().or_else(|_| Self::from_number(parse_integer(text)?))
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128, u8, u16, u32, u64, u128);

macro_rules! floats {
    ($($primitive:ty),*) => {$(
        impl Primitive for $primitive {
            fn to_number(self) -> Number {
                Number::Float(self.into())
            }

            fn from_number(number: Number) -> Result<Self, Misfit> {
                match number {
                    Number::Integer { is_negative, size } => Ok(if is_negative { -(size as Self) } else { size as Self }),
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
                    Err(_) => Self::from_number(parse_integer(text)?),
                }
            }
        }
    )*};
}
floats!(f32, f64);

macro_rules! halves {
    ($($primitive:ty),*) => {$(
        impl Primitive for $primitive {
            fn to_number(self) -> Number {
                Number::Float(self.into())
            }

            fn from_number(number: Number) -> Result<Self, Misfit> {
                let rounded = Value::F64(f64::from_number(number)?).convert(<Self as swath::Element>::SCALAR);
                rounded.and_then(|value| value.try_into().ok()).ok_or(Misfit::OutOfRange)
            }

            fn from_text(text: &str) -> Result<Self, Misfit> {
                Self::from_number(Number::Float(f64::from_text(text)?))
            }
        }
    )*};
}
halves!(f16, bf16);

/// Reads an integer in hexadecimal or in any decimal spelling, such as `3.0` or `1.5e3`, exactly.
fn parse_integer(text: &str) -> Result<Number, Misfit> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let size = match (unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")), text.parse::<f64>()) {
        (Some(digits), _) if !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            u128::from_str_radix(digits, 16).map_err(|_| Misfit::OutOfRange)?
        }
        (_, Err(_)) => return Err(Misfit::NotANumber),
        (_, Ok(float)) if float.is_nan() => return Err(Misfit::NotWhole),
        (_, Ok(float)) => {
            let misfit = if float.abs() >= u128::MAX as f64 { Misfit::OutOfRange } else { Misfit::NotWhole };
            whole_decimal(unsigned).ok_or(misfit)?
        }
    };
    Ok(Number::Integer { is_negative: text.starts_with('-') && size != 0, size })
}

/// Works on the digits, since an f64 has too few bits to tell `9007199254740993.0` from its neighbours.
fn whole_decimal(text: &str) -> Option<u128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - significant.len() as i64;
    significant.parse::<u128>().ok()?.checked_mul(10u128.checked_pow(zeros.try_into().ok()?)?)
}
