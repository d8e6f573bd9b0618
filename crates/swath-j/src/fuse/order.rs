//! The order in which an insert takes its items, in a kernel and in the interpreter alike.
//!
//! J's order, `a + (b + (c + d))`, is one chain in which each step waits for the one before. Vectors need another, but
//! floats round differently in each. So the order is fixed by the shape alone: it does not depend on the CPU, the
//! threads, or whether the sentence has been compiled. With four partial totals instead of 32, a list of nine would give
//!
//! ```text
//! (((a + e) + i) + (c + g)) + ((b + f) + (d + h))
//! ```

use super::Cells;
use crate::scalar::Dyad;
use crate::scalar::machine::{Binary, Number, Operand};
use crate::{Array, Atom, Type};
use swath_array::{Order, PARTIALS, block_length};

/// That of `verb` on items of type `ty`.
pub fn of(verb: Dyad, ty: Type, cells: Cells) -> Order {
    match verb.regrouped(ty) {
        Some(_) if ty != Type::Float || cells.length >= PARTIALS && cells.width > 1 => Order::Regrouped,
        Some(_) if cells.length >= PARTIALS => Order::Dealt,
        _ => Order::Backward,
    }
}

/// What a kernel gives for the items of one of `cells`, if they are floats and are not to be folded in J's order.
pub fn total(verb: Dyad, ty: Type, cells: Cells, item: impl Fn(usize) -> f64) -> Option<(Binary, f64)> {
    let order = Some(of(verb, ty, cells)).filter(|&order| ty == Type::Float && order != Order::Backward)?;
    let (op, block) = (verb.regrouped(ty)?.0, block_length(cells.length, cells.width));
    let combine = |left: f64, right: f64| combine::<Atom>(op, left.into(), right.into()).0.to_f64();
    let block_total = |start: usize| {
        let (mut totals, mut count) =
            ([identity(op, ty).to_f64(); PARTIALS], if order == Order::Dealt { PARTIALS } else { 1 });
        for step in 0..block.min(cells.length - start) {
            totals[step & (count - 1)] = combine(totals[step & (count - 1)], item(start + step));
        }
        while count > 1 {
            count /= 2;
            (0..count).for_each(|at| totals[at] = combine(totals[at], totals[at + count]));
        }
        totals[0]
    };
    (0..cells.length).step_by(block).map(block_total).reduce(combine).map(|total| (op, total))
}

/// Integers never shrink a product, so an infinity is right in any order. A NaN is an infinity times 0, which is 0.
pub fn products_of_integers(mut products: Array) -> Array {
    for product in products.elements_mut::<f64>() {
        *product = if product.abs() > 0.0 { *product } else { 0.0 };
    }
    products
}

/// Each arm is a loop without a branch, which can use vectors.
pub fn are_trusted(op: Binary, totals: &Array) -> bool {
    let all = |op| totals.elements::<f64>().iter().fold(true, |all, &total| all & is_trusted(op, total));
    match op {
        Binary::Add => all(Binary::Add),
        Binary::Mul => all(Binary::Mul),
        _ => true,
    }
}

/// One step of a regrouped insert of floats. It has no test for NaN, which shows in the result.
pub fn combine<N: Number>(op: Binary, left: Operand<N>, right: Operand<N>) -> Operand<N> {
    match op {
        Binary::Min => left.lt(right).select(left, right),
        Binary::Max => left.gt(right).select(left, right),
        _ => left.binary(op, right),
    }
}

/// The atom that `op` can take in without any change, even to the sign of a zero.
pub fn identity(op: Binary, ty: Type) -> Atom {
    match (op, ty) {
        (Binary::Add, Type::Float) => (-0.0).into(),
        (Binary::Min, Type::Float) => f64::INFINITY.into(),
        (Binary::Max, Type::Float) => f64::NEG_INFINITY.into(),
        (Binary::Min, _) => i64::MAX.into(),
        (Binary::Max, _) => i64::MIN.into(),
        (Binary::And, Type::Integer) => (-1).into(),
        _ => Atom::Boolean(matches!(op, Binary::Mul | Binary::And)).to(ty),
    }
}

/// Whether a regrouped total differs only by rounding from the one that J's order gives. A partial total that left the
/// range of floats shows in the whole.
#[inline]
pub fn is_trusted(op: Binary, total: f64) -> bool {
    match op {
        Binary::Add => total.is_finite(),
        Binary::Mul => total.is_normal(),
        _ => true,
    }
}
