//! Makes a nest of a loop that divides its counter into a row and a column.
//!
//! ```text
//! for p in 0..total {                  for i in 0..total / m { for j in 0..m { b[j * n + i] = a[i * m + j]; } }
//!     let (i, j) = (p / m, p % m);     for p in total / m * m..total { as it was written }
//!     b[j * n + i] = a[p];
//! }
//! ```
//!
//! The indexes are then affine, and nothing is divided. The second loop does a last, partial row, or all iterations if
//! `m` is not positive.

use crate::Outcome;
use crate::analysis::{Local, has_loops, has_unit_step, jumps_out};
use crate::copier::{AsWritten, Copier, Hook, Operands};
use swath_ir::{Builder, Demand, ForLoop, Function, Hints, Op, Value, Values};

/// A loop with no inner one is better off dividing by a constant than running rows of that length.
const MIN_CONSTANT_WIDTH: u64 = 16;
/// A larger loop is not worth a second copy.
const MAX_SIZE: usize = 400;

#[derive(Clone, Copy)]
pub struct Flat {
    /// The counter, or the same number in a narrower type.
    position: Value,
    width: Width,
    is_signed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Width {
    Constant(u64),
    Value(Value),
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Row,
    Column,
}

pub fn find(source: &Function, label: Value) -> Option<Flat> {
    let ForLoop { counter, start, body, .. } = source.for_loop(label);
    let is_of_counter = |flat: &Flat| {
        (flat.position == counter || source.matches(flat.position, Op::Narrow) == Some([counter]))
            && fits(source, counter, flat)
    };
    let divides = |&value: &Value| match split(source, value)? {
        (Part::Row, flat) if is_of_counter(&flat) => Some(flat),
        _ => None,
    };
    let flat = body.iter().find_map(divides)?;
    let pays = match flat.width {
        Width::Constant(width) => (MIN_CONSTANT_WIDTH..1 << 31).contains(&width) && has_loops(source, body),
        Width::Value(width) => !Local::defined_in(source, label).get(width),
    };
    let is_plain = source.constant(start) == Some(0)
        && has_unit_step(source, label)
        && source.node(label).hints.vectorize == Demand::Auto
        && !source.contains(body, &mut |value| jumps_out(source, value, label));
    (pays && is_plain && source.size(body) <= MAX_SIZE).then_some(flat)
}

/// Whether the division sees each value of `counter` as the number that it is.
fn fits(source: &Function, counter: Value, flat: &Flat) -> bool {
    source.range(counter).max() <= source.ty(flat.position).elem().ones() >> u32::from(flat.is_signed)
}

/// What `value` divides, and by what, if it is a quotient or a remainder.
fn split(source: &Function, value: Value) -> Option<(Part, Flat)> {
    let (op, &[position, by]) = (source.op(value), source.args(value)) else { return None };
    let width = source.constant(by).map_or(Width::Value(by), Width::Constant);
    let (part, width) = match (op, width) {
        (Op::DivU | Op::DivS, _) => (Part::Row, width),
        (Op::RemU | Op::RemS, _) => (Part::Column, width),
        (Op::ShrU, Width::Constant(count @ ..31)) => (Part::Row, Width::Constant(1 << count)),
        (Op::And, Width::Constant(mask)) => (Part::Column, Width::Constant(mask.checked_add(1)?)),
        _ => return None,
    };
    let is_whole = op != Op::And || matches!(width, Width::Constant(width) if width.is_power_of_two());
    let is_negative = matches!(width, Width::Constant(width) if width >= source.ty(value).elem().sign_bit());
    (is_whole && !is_negative).then_some((part, Flat { position, width, is_signed: matches!(op, Op::DivS | Op::RemS) }))
}

impl Flat {
    /// Builds the nest and the loop for what is left, and returns the results.
    pub fn unflatten(&self, copier: &mut Copier, b: &mut Builder, label: Value) -> Outcome<Values> {
        let (source, Operands { start: zero, end, step: one, inits }) = (copier.source, copier.operands(label));
        let (usize, own_type) = (source.usize.elem(), source.ty(self.position));
        let width = match self.width {
            Width::Constant(width) => b.constant(own_type, width),
            Width::Value(width) => copier.get(width),
        };
        let columns = if self.is_signed { b.binary_imm(Op::MaxS, width, 0) } else { width };
        let columns = b.resize(columns, usize, false);
        let (divisor, has_columns) = (b.binary_imm(Op::MaxU, columns, 1), b.binary_imm(Op::Ne, columns, 0));
        let rows = b.binary(Op::DivU, end, divisor);
        let rows = b.select(has_columns, rows, zero);

        let (_, outer) = b.begin_for([zero, rows, one], &inits, &[], Hints::default());
        let (_, mut params) = b.begin_for([zero, columns, one], &outer[1..], &[], Hints::default());
        let [row, column] = [outer[0], params[0]].map(|counter| b.resize(counter, own_type.elem(), false));
        let (wide_width, before) = (b.resize(width, usize, self.is_signed), b.binary(Op::Mul, row, width));
        let position = b.binary(Op::Add, before, column);
        let before = b.binary(Op::Mul, outer[0], wide_width);
        params[0] = b.binary(Op::Add, before, params[0]);
        let next = copier.iteration(b, label, &params, &mut Divided { flat: self, position, row, column })?;
        copier.locate(b, label);
        let next = b.end(&next);
        let inits = b.end(&next);

        let rest = Operands { start: b.binary(Op::Mul, rows, columns), end, step: one, inits };
        let hints = Hints { tuned: true, cold: true, ..Hints::default() };
        copier.for_loop_with(b, label, &rest, hints, &mut AsWritten { is_for_small_sizes: false })
    }
}

/// Puts the new counters in the places of the quotient and the remainder.
struct Divided<'a> {
    flat: &'a Flat,
    position: Value,
    row: Value,
    column: Value,
}

impl Hook for Divided<'_> {
    fn rewrite(&mut self, copier: &mut Copier, _: &mut Builder, value: Value) -> Outcome<bool> {
        let is_own = |found: &Flat| {
            let is_same_division = found.is_signed == self.flat.is_signed
                || (self.flat.is_signed && matches!(found.width, Width::Constant(_)));
            (found.position, found.width) == (self.flat.position, self.flat.width) && is_same_division
        };
        let new = match split(copier.source, value) {
            _ if value == self.flat.position => self.position,
            Some((Part::Row, found)) if is_own(&found) => self.row,
            Some((Part::Column, found)) if is_own(&found) => self.column,
            _ => return Ok(false),
        };
        copier.set(value, new);
        Ok(true)
    }
}
