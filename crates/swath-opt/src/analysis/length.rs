//! Reads the count of a signed, reversed or inclusive range, which the front end has made a loop from 0.
//!
//! ```text
//! for i in a..b { use(i); }      with `i64` bounds, is      for k in 0..max(b, a) - a { use(a + k); }
//! ```

use super::affine::Affine;
use swath_ir::{Function, Op::*, Value};

/// `max(top, bottom) - bottom`.
#[derive(Clone, Copy)]
pub struct Length {
    pub top: Value,
    pub bottom: Value,
    pub signed: bool,
}

impl Length {
    pub fn of(source: &Function, value: Value) -> Option<Length> {
        let (maximum, bottom) = match (source.op(value), source.args(value)) {
            (SubSatU, &[top, bottom]) => return Some(Length { top, bottom, signed: false }),
            (MaxS, &[top, bottom]) if source.constant(bottom) == Some(0) => {
                return Some(Length { top, bottom, signed: true });
            }
            (Sub, &[maximum, bottom]) => (maximum, bottom),
            // The folder turns the subtraction of a constant into an addition.
            (Add, &[maximum, minus]) if source.is_constant(minus) => (maximum, *source.args(maximum).last()?),
            _ => return None,
        };
        let (op @ (MaxS | MaxU), &[x, y]) = (source.op(maximum), source.args(maximum)) else { return None };
        if ![x, y].contains(&bottom) || Affine::of_all(source, &[value, bottom]) != Affine::atom(maximum) {
            return None;
        }
        Some(Length { top: if x == bottom { y } else { x }, bottom, signed: op == MaxS })
    }

    /// The length in `if bottom <= top { length + 1 } else { 0 }`, which is the count of an inclusive range.
    pub fn of_inclusive(source: &Function, has_any: Value, count: Value) -> Option<Length> {
        let (AddSatU | Add, &[wide, one]) = (source.op(count), source.args(count)) else { return None };
        let length = Length::of(source, source.matches(wide, ExtendU).map_or(wide, |[narrow]| narrow))?;
        let tested = source.matches(has_any, if length.signed { LeS } else { LeU });
        (tested == Some([length.bottom, length.top]) && source.constant(one) == Some(1)).then_some(length)
    }
}
