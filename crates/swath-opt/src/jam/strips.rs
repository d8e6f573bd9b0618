//! Cache tiling for a transposition: its columns are cut into strips, and all rows run for one strip before the next.
//!
//! ```text
//! for i in 0..n {                                for first in (0..m).step_by(256) {
//!     for j in 0..m { b[j][i] = a[i][j]; }           for i in 0..n {
//! }                                                      for j in first..min(first + 256, m) { b[j][i] = a[i][j]; } } }
//! ```
//!
//! Each row touches a cache line of `b` for every column, and the next rows want the same lines. Those of a strip are still
//! in the cache by then. Rows that may be jammed with no lag meet only within one column, so the order is allowed.

use super::stays_inside;
use crate::analysis::{Affine, Local, has_loops, has_unit_step};
use crate::copier::Copier;
use swath_ir::{Builder, Effect, ForLoop, Function, Hints, Op, Value};

/// Measured on Zen 3, with `f32` and sides from 500 to 2,000. Narrower strips spend too long on starting their rows.
pub const COLUMNS: u64 = 256;

/// The inner loop of the jammed loop `label`, if the two transpose something and do nothing else.
pub fn find(source: &Function, label: Value) -> Option<Value> {
    let ForLoop { counter: row, body, .. } = source.for_loop(label);
    let mut statements = body.iter().copied().filter(|&value| source.op(value).effect() != Effect::Pure);
    let inner = statements.next().filter(|&inner| has_unit_step(source, inner) && statements.count() == 1)?;
    let ForLoop { counter: column, start, end, carried, body, .. } = source.for_loop(inner);
    let is_transposed = |value: Value| {
        matches!(source.op(value), Op::Read | Op::Write) && {
            let address = Affine::address(source, value);
            let is_far = |stride: Affine| stride.as_constant().is_none_or(|stride| stride.abs() >= COLUMNS.into());
            matches!(address.constant_stride(row), Some(1 | -1)) && address.stride(column).is_some_and(is_far)
        }
    };
    let inside = Local::defined_in(source, label);
    let is_plain = source.node(label).hints.lag == 0
        && carried.is_empty()
        && source.carried(label).0.is_empty()
        && !has_loops(source, body)
        && stays_inside(source, inner);
    let is_wide = !inside.get(start) && !inside.get(end) && source.range(end).max() > COLUMNS;
    (is_plain && is_wide && source.contains(body, &mut { is_transposed })).then_some(inner)
}

/// Opens the loop over the strips of `inner`, and returns the range of one.
pub fn begin(copier: &Copier, b: &mut Builder, inner: Value) -> [Value; 2] {
    let (operands, width) = (copier.operands(inner), b.usize(COLUMNS));
    let first =
        b.begin_for([operands.start, operands.end, width], &[], &[], Hints { tuned: true, ..Hints::default() }).1[0];
    let left = b.binary(Op::Sub, operands.end, first);
    let columns = b.binary(Op::MinU, left, width);
    [first, b.binary(Op::Add, first, columns)]
}
