//! A slice of slices, which is a table with two words for each row.
//!
//! ```text
//! row rows, i      check(i < len / 2); the pointer at_address(table[2 * i]), and the length table[2 * i + 1]
//! ```
//!
//! Nothing writes the table, so its reads are shared and leave loops. The host has checked that mutable rows are disjoint.

use super::access;
use super::items::Slice;
use swath_ir::{Builder, Hints, Op, Reason, Retyped, Type, Value};

const WORDS: u64 = 2;

pub fn count(b: &mut Builder, rows: Slice) -> Value {
    b.binary_imm(Op::DivU, rows.len, WORDS)
}

/// The row at `index`, which has the type `ty`.
pub fn row(b: &mut Builder, rows: Slice, index: Value, ty: Type) -> Slice {
    let count = count(b, rows);
    b.check_index(index, count);
    let table = b.emit(Op::Retype, b.ty(rows.pointer), &[rows.pointer], Retyped::Frozen as u64);
    let first = b.binary_imm(Op::Mul, index, WORDS);
    let [address, len] = [0, 1].map(|word| {
        let place = b.binary_imm(Op::Add, first, word);
        b.emit(Op::Read, b.ty(rows.len), &[table, place], 0)
    });
    let pointer = Type::pointer(ty.elem(), b.ty(rows.pointer).is_mutable());
    Slice { pointer: b.emit(Op::AtAddress, pointer, &[address, b.func().base(rows.pointer)], 0), len }
}

pub fn between(b: &mut Builder, rows: Slice, from: Value, to: Value) -> Slice {
    let count = count(b, rows);
    b.check_range(Op::LeU, from, to, Reason::RangeStart);
    b.check_range(Op::LeU, to, count, Reason::RangeEnd);
    let [from, to] = [from, to].map(|bound| b.binary_imm(Op::Mul, bound, WORDS));
    Slice { pointer: b.offset(rows.pointer, from), len: b.binary(Op::Sub, to, from) }
}

/// Traps if `slice` shares an element with one of `rows`, whose type is `ty`.
pub fn require_disjoint(b: &mut Builder, rows: Slice, ty: Type, slice: Slice) {
    let range = [b.usize(0), count(b, rows), b.usize(1)];
    let (_, counter) = b.begin_for(range, &[], &[], Hints { tuned: true, ..Hints::default() });
    let row = row(b, rows, counter[0], ty);
    access::require_disjoint(b, row, slice);
    b.end(&[]);
}
