//! The text of an assertion or of `dbg!`, with its values filled in.
//!
//! It is a format string of Rust's, in which each placeholder names its value's type: `x is {i32}, y is {f32:.2}`.

use std::fmt::{self, Write};

/// Of a width or a precision, since bitcode could ask for any.
const MOST_DIGITS: usize = 100;

/// The name of the host function that `dbg!` calls, as `fn(is_text: bool, word: u64)`. Swath supplies it with a [`Printer`].
pub const PRINT: &str = "dbg!";

/// Puts the lines of `dbg!` together. It gets a word at a time, which needs no memory on any target: a value, or up to
/// eight bytes of the text. A line ends with its line feed.
#[derive(Default)]
pub struct Printer {
    text: Vec<u8>,
    values: Vec<u64>,
}

impl Printer {
    /// Writes to the standard error stream, if `word` ends a line.
    pub fn take(&mut self, is_text: bool, word: u64) {
        if !is_text {
            return self.values.push(word);
        }
        self.text.extend(word.to_le_bytes().into_iter().filter(|&byte| byte != 0));
        if self.text.ends_with(b"\n") {
            let (Printer { text, values }, mut line) = (std::mem::take(self), String::new());
            // A stream that has been closed is no reason to end the call.
            let _ = format_message(&mut line, &text, &values);
            let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
        }
    }
}

/// Writes `text` with the bits in `values`, in order. A value of 128 bits takes two, the low one first. One that is missing
/// is shown as `?`.
pub fn format_message(out: &mut dyn Write, text: &[u8], values: &[u64]) -> fmt::Result {
    let (text, mut values) = (String::from_utf8_lossy(text), values.iter());
    let mut rest = &*text;
    while let Some(start) = rest.find(['{', '}']) {
        out.write_str(&rest[..start])?;
        let (brace, after) = rest[start..].split_at(1);
        rest = match after.split_once('}') {
            Some((placeholder, after)) if brace == "{" && !placeholder.starts_with('{') => {
                let (ty, options) = placeholder.split_once(':').unwrap_or((placeholder, ""));
                let (low, high) = (values.next(), if ty.ends_with("128") { values.next() } else { Some(&0) });
                let bits = low.zip(high).map(|(&low, &high)| u128::from(high) << 64 | u128::from(low));
                out.write_str(&bits.map_or_else(|| "?".into(), |bits| format_value(ty, options, bits)))?;
                after
            }
            _ => {
                out.write_str(brace)?;
                after.strip_prefix(brace).unwrap_or(after)
            }
        };
    }
    out.write_str(rest)
}

/// `options` are like `#010x`, `8.3` or `?`.
fn format_value(ty: &str, options: &str, bits: u128) -> String {
    let number = |digits: &str| {
        digits.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok().map(|n: usize| n.min(MOST_DIGITS))
    };
    let (layout, precision) =
        options.split_once('.').map_or((options, None), |(layout, digits)| (layout, number(digits)));
    let style = options.trim_end_matches('?').chars().last().filter(char::is_ascii_alphabetic);
    let float = |x: &dyn Float| match (style, precision) {
        (Some('e'), Some(precision)) => format!("{x:.precision$e}"),
        (Some('e'), None) => format!("{x:e}"),
        (_, Some(precision)) => format!("{x:.precision$}"),
        _ if options.ends_with('?') => format!("{x:?}"),
        _ => format!("{x}"),
    };
    let unused = 128 - ty.get(1..).and_then(|bits| bits.parse().ok()).unwrap_or(64u32).clamp(1, 128);
    let (prefix, digits) = match (ty, style) {
        ("bool", _) => ("", (bits != 0).to_string()),
        ("f32", _) => ("", float(&f32::from_bits(bits as u32))),
        ("f64", _) => ("", float(&f64::from_bits(bits as u64))),
        (_, Some('x')) => ("0x", format!("{bits:x}")),
        (_, Some('X')) => ("0x", format!("{bits:X}")),
        (_, Some('o')) => ("0o", format!("{bits:o}")),
        (_, Some('b')) => ("0b", format!("{bits:b}")),
        _ if ty.starts_with('i') => ("", ((bits << unused).cast_signed() >> unused).to_string()),
        _ => ("", bits.to_string()),
    };
    let (sign, digits) = match digits.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => (if layout.contains('+') { "+" } else { "" }, &*digits),
    };
    let head = format!("{sign}{}", if layout.contains('#') { prefix } else { "" });
    let width = number(layout).unwrap_or(0);
    match head.clone() + digits {
        _ if layout.trim_start_matches(['+', '#']).starts_with('0') => {
            format!("{head}{digits:0>0$}", width.saturating_sub(head.len()))
        }
        whole if layout.contains('<') => format!("{whole:<width$}"),
        whole => format!("{whole:>width$}"),
    }
}

trait Float: fmt::Debug + fmt::Display + fmt::LowerExp {}
impl Float for f32 {}
impl Float for f64 {}

#[cfg(test)]
mod tests {
    fn check(text: &str, values: &[u64], expected: String) {
        let mut out = String::new();
        super::format_message(&mut out, text.as_bytes(), values).unwrap();
        assert_eq!(out, expected);
    }

    #[test]
    fn values_look_as_they_do_in_rust() {
        check("{{{i8}}} {u8} {bool}", &[0xfe, 0xfe, 1], format!("{{{}}} {} {}", -2i8, 254u8, true));
        check(
            "{u16:#06x} {i8:b} {i32:+05}|{u64:<4}|",
            &[255, 0x80, 7, 1],
            format!("{:#06x} {:b} {:+05}|{:<4}|", 255, -128i8, 7, 1),
        );
        check("{i128} {u128}", &[5, 1 << 63, 0, 1], format!("{} {}", i128::MIN + 5, 1u128 << 64));
        let (x, y) = (-0.1f32, 2.0f64);
        let bits = [x.to_bits().into(), x.to_bits().into(), y.to_bits(), y.to_bits()];
        check("{f32} {f32:8.3} {f64:?} {f64:.1e}", &bits, format!("{x} {x:8.3} {y:?} {y:.1e}"));
    }

    #[test]
    fn a_damaged_text_is_still_shown() {
        check("{u8} {i0:é.} } {", &[1], "1 ? } {".into());
    }
}
