//! The values of numbers, bytes and strings.

use super::ast::{ExprKind, Number};
use crate::Scalar;
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use std::{borrow::Cow, num::IntErrorKind};

pub(super) fn number(text: &str, span: Span) -> Result<ExprKind> {
    if let Ok(magnitude) = text.parse::<u64>() {
        return Ok(ExprKind::Number(Number::int(magnitude.into(), false), None));
    }
    if let Ok(double) = text.parse::<f64>()
        && text.bytes().any(|byte| byte == b'.')
        && rounds_again_safely(double)
    {
        return Ok(ExprKind::Number(Number::Float(double as f32, double), None));
    }
    unusual_number(text, span)
}

/// One with a radix, a suffix, underscores or very many digits, or a wrong one.
fn unusual_number(text: &str, span: Span) -> Result<ExprKind> {
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] if text != "0bf16" => (2, &text[2..]),
        _ => (10, text),
    };
    let is_digit = |byte: u8| {
        matches!(byte, b'0'..=b'9' | b'_' | b'e' | b'E' | b'.' | b'+' | b'-')
            || (radix == 16 && byte.is_ascii_hexdigit())
    };
    let (digits, suffix) = rest.split_at(rest.bytes().position(|byte| !is_digit(byte)).unwrap_or(rest.len()));
    let digits = if digits.contains('_') { Cow::Owned(digits.replace('_', "")) } else { Cow::Borrowed(digits) };
    let has_fraction = radix == 10 && digits.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
    let fits = |scalar: &Scalar| if scalar.is_float() { radix == 10 } else { scalar.is_int() && !has_fraction };
    let ty = Scalar::from_name(suffix).filter(fits);
    if ty.is_none() && !suffix.is_empty() {
        return Err(mistake(span, format!("invalid suffix `{suffix}` on this number")));
    }
    let malformed = || mistake(span, format!("`{text}` is not a valid number"));
    if has_fraction || ty.is_some_and(Scalar::is_float) {
        let (single, double) = digits.parse().ok().zip(digits.parse().ok()).ok_or_else(malformed)?;
        return Ok(ExprKind::Number(Number::Float(single, double), ty));
    }
    match u128::from_str_radix(&digits, radix) {
        Ok(magnitude) => Ok(ExprKind::Number(Number::int(magnitude, false), ty)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err(mistake(span, "this literal is out of range for every integer type"))
        }
        Err(_) => Err(malformed()),
    }
}

/// Rounding twice errs only if the first rounding lands halfway between two `f32`s. Its last 28 bits are then zero, and
/// it is no `f32` itself.
fn rounds_again_safely(double: f64) -> bool {
    double.to_bits().trailing_zeros() < 28 || f64::from(double as f32) == double
}

pub(super) fn byte(text: &str, span: Span) -> Result<ExprKind> {
    match *bytes(text, span)? {
        [byte] => Ok(ExprKind::Number(Number::int(byte.into(), false), Some(Scalar::U8))),
        _ => Err(mistake(span, "a byte literal holds exactly one byte").help("for several, write `b\"...\"`")),
    }
}

/// The content of `b'x'` or `b"text"`.
pub(super) fn bytes(text: &str, span: Span) -> Result<Vec<u8>> {
    if !text.is_ascii() {
        return Err(mistake(span, "a byte literal holds only ASCII").help("write other bytes as `\\xHH`"));
    }
    unescape(&text[2..text.len() - 1], span)
}

/// The content of `"text"` or `r"text"`.
pub(super) fn string(text: &str, span: Span) -> Result<String> {
    if let Some(raw) = text.strip_prefix('r') {
        let quoted = raw.trim_matches('#');
        return Ok(quoted[1..quoted.len() - 1].to_owned());
    }
    String::from_utf8(unescape(&text[1..text.len() - 1], span)?).map_err(|_| mistake(span, "this is not valid UTF-8"))
}

fn unescape(content: &str, span: Span) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(content.len());
    let mut rest = content.as_bytes();
    loop {
        let (byte, after) = match rest {
            [] => return Ok(bytes),
            [b'\\', b'\n' | b'\r', after @ ..] => {
                rest = after.trim_ascii_start();
                continue;
            }
            [b'\\', b'n', after @ ..] | [b'\r', b'\n', after @ ..] => (b'\n', after),
            [b'\\', b'r', after @ ..] => (b'\r', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', b'0', after @ ..] => (0, after),
            [b'\\', byte @ (b'\\' | b'\'' | b'"'), after @ ..] => (*byte, after),
            [b'\\', b'x', high, low, after @ ..] if let Some(byte) = hex_byte(*high, *low) => (byte, after),
            [b'\\', after @ ..] => {
                let letter = content[content.len() - after.len()..].chars().next().unwrap_or(' ');
                let error = mistake(span, format!("unknown escape `\\{letter}`"));
                return Err(error.help("for a backslash, write `\\\\`"));
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}
