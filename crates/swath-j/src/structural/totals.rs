//! Inserts of an associative primitive in long windows and in groups, in one or two passes over the items.
//!
//! Each step waits for the one before, so a kernel would gain nothing.

use super::arrange;
use crate::array::{Array, Element, join};
use crate::fuse::order;
use crate::scalar::Dyad;
use crate::scalar::machine::Binary;
use crate::{Result, Type};

#[derive(Clone, Copy)]
pub enum Parts<'a> {
    /// All runs of this many neighbours, which are two or more.
    Windows(usize),
    /// The number of groups, and the group of each item.
    Groups(usize, &'a [i64]),
}

/// `verb/` of each part of `y`. There is no result for other verbs, or if a total may have left the range of its type.
pub fn of(verb: Dyad, parts: Parts, y: &Array) -> Result<Option<Array>> {
    let Some((op, ty)) = verb.regrouped(y.ty()) else { return Ok(None) };
    let (count, longest) = match parts {
        Parts::Windows(length) => (y.tally() + 1 - length, length),
        Parts::Groups(count, _) => (count, y.tally()),
    };
    if op == Binary::Add && y.as_integers().is_some_and(|integers| may_overflow(integers, longest)) {
        return Ok(None);
    }
    // Each atom of an item has a list of its own.
    let lists = arrange::transpose(&y.to(ty)?.view(0, &[y.tally(), y.item_size()][..y.rank().min(2)]))?;
    let mut totals = Array::blank(ty, &[y.item_size(), count][2 - y.rank().min(2)..])?;
    let work = Work { parts, lists: &lists, totals: &mut totals, count, op };
    match (op, ty) {
        (Binary::Add, Type::Integer) => work.run(|a: i64, b| a + b),
        (Binary::Min, Type::Integer) => work.run(i64::min),
        (Binary::Max, Type::Integer) => work.run(i64::max),
        (Binary::Add, Type::Float) => work.run(|a: f64, b| a + b),
        (Binary::Mul, Type::Float) => work.run(|a: f64, b| a * b),
        (Binary::Min, Type::Float) => work.run(|a: f64, b| if a < b { a } else { b }),
        (Binary::Max, Type::Float) => work.run(|a: f64, b| if a > b { a } else { b }),
        (Binary::And, Type::Boolean) => work.run(|a: u8, b| a & b),
        (Binary::Or, Type::Boolean) => work.run(|a: u8, b| a | b),
        (Binary::Xor, Type::Boolean) => work.run(|a: u8, b| a ^ b),
        (Binary::And, _) => work.run(|a: i64, b| a & b),
        (Binary::Or, _) => work.run(|a: i64, b| a | b),
        _ => work.run(|a: i64, b| a ^ b),
    }
    if ty == Type::Float && !order::are_trusted(op, &totals) {
        return Ok(None);
    }
    Ok(Some(arrange::transpose(&totals)?.view(0, &join(&[count], y.item_shape()))))
}

/// False only if no sum of `count` of them overflows.
fn may_overflow(integers: &[i64], count: usize) -> bool {
    let limit = 1u64 << (62 - count.ilog2());
    integers.iter().fold(0, |all, &integer| all | (integer as u64).wrapping_add(limit)) >= 2 * limit
}

struct Work<'a> {
    parts: Parts<'a>,
    lists: &'a Array,
    totals: &'a mut Array,
    /// That of the totals of one list.
    count: usize,
    op: Binary,
}

impl Work<'_> {
    fn run<T: Element>(self, combine: impl Fn(T, T) -> T) {
        let identity = T::from_atom(order::identity(self.op, T::TYPE));
        let lists = self.lists.elements::<T>().chunks_exact(self.lists.count() / (self.totals.count() / self.count));
        for (list, totals) in lists.zip(self.totals.elements_mut::<T>().chunks_exact_mut(self.count)) {
            match self.parts {
                Parts::Windows(length) => slide(totals, list, length, identity, &combine),
                Parts::Groups(_, groups) => {
                    totals.fill(identity);
                    for (&atom, &group) in list.iter().zip(groups).rev() {
                        totals[group as usize] = combine(atom, totals[group as usize]);
                    }
                }
            }
        }
    }
}

/// The method of van Herk, Gil and Werman. In blocks of the windows' length, a window is a suffix of one block and a
/// prefix of the next. No atom is ever taken out of a total again, so rounding errors do not pile up.
///
/// ```text
/// a b c | d e f           (a + (b + c)),  (b + c) + d,  c + (d + e)
/// ```
fn slide<T: Copy>(totals: &mut [T], list: &[T], length: usize, identity: T, combine: impl Fn(T, T) -> T) {
    for (block, totals) in totals.chunks_mut(length).enumerate() {
        let (own, next) = list[block * length..].split_at(length);
        let (own, shared) = own.split_at(totals.len());
        let mut suffix = shared.iter().rfold(identity, |suffix, &atom| combine(atom, suffix));
        for (total, &atom) in totals.iter_mut().zip(own).rev() {
            suffix = combine(atom, suffix);
            *total = suffix;
        }
        let mut prefix = identity;
        for (total, &atom) in totals[1..].iter_mut().zip(next) {
            prefix = combine(prefix, atom);
            *total = combine(*total, prefix);
        }
    }
}
