//! Searching and sorting items.

use super::select;
use crate::array::{Array, Element, Lengths, memory, with_element};
use crate::error::{Result, ensure};
use crate::{Atom, Type, scalar};
use rustc_hash::FxHashMap;
use std::cmp::Ordering;

/// With no more items, or no more cells to look for, an index of the items does not pay.
const FEW: usize = 8;

/// `x -: y`
pub fn matches(x: &Array, y: &Array) -> Result<Array> {
    let same = x.shape() == y.shape() && x.atoms().zip(y.atoms()).all(|(x, y)| scalar::equal(x, y));
    Ok(Atom::Boolean(same).into())
}

/// `x i. y`
pub fn index_of(x: &Array, y: &Array) -> Result<Array> {
    let (frame, cell) = y.shape().split_at(y.rank().saturating_sub(x.item_shape().len()));
    let mut result = Array::blank(Type::Integer, frame)?;
    let (found, size, ty) = (result.elements_mut::<i64>(), x.item_size(), x.ty().max(y.ty()));
    if cell != x.item_shape() || x.count() == 0 {
        found.fill(if cell == x.item_shape() { 0 } else { x.tally() as i64 });
        return Ok(result);
    }
    let (items, wanted) = (x.to(ty)?, y.to(ty)?);
    if x.tally().min(found.len()) <= FEW {
        with_element!(ty, T => find_in_order::<T>(items.elements(), wanted.elements(), size, found));
    } else if ty == Type::Float {
        find_tolerantly(items.elements(), wanted.elements(), size, found)?;
    } else if size == 1 {
        let (items, wanted) = (items.to(Type::Integer)?, wanted.to(Type::Integer)?);
        find_exactly(items.elements::<i64>().iter().copied(), wanted.elements().iter().copied(), found)?;
    } else {
        let size = size * ty.bytes();
        find_exactly(items.bytes().chunks_exact(size), wanted.bytes().chunks_exact(size), found)?;
    }
    Ok(result)
}

fn same<T: Element>(x: &[T], y: &[T]) -> bool {
    x.iter().zip(y).all(|(x, y)| scalar::equal(x.to_atom(), y.to_atom()))
}

fn find_in_order<T: Element>(items: &[T], wanted: &[T], size: usize, found: &mut [i64]) {
    for (found, cell) in found.iter_mut().zip(wanted.chunks_exact(size)) {
        *found = items.chunks_exact(size).take_while(|item| !same(item, cell)).count() as i64;
    }
}

fn find_exactly<K: Eq + std::hash::Hash>(
    items: impl ExactSizeIterator<Item = K>,
    wanted: impl Iterator<Item = K>,
    found: &mut [i64],
) -> Result<()> {
    let (mut first, missing) = (FxHashMap::default(), items.len() as i64);
    for (item, index) in items.zip(0..) {
        if first.len() == first.capacity() {
            let bytes = first.len().saturating_mul(3 * size_of::<(K, i64)>());
            memory::claim(bytes)?;
            first.try_reserve(1).map_err(|_| memory::refused(bytes))?;
        }
        first.entry(item).or_insert(index);
    }
    found.iter_mut().zip(wanted).for_each(|(found, cell)| *found = first.get(&cell).copied().unwrap_or(missing));
    Ok(())
}

/// Tolerant equality cannot be hashed. In sorted items, those that match in one column are a few runs, each of which is
/// sorted by the next column.
fn find_tolerantly(items: &[f64], wanted: &[f64], size: usize, found: &mut [i64]) -> Result<()> {
    let item = |index: usize| &items[index * size..][..size];
    let mut sorted = order(items, items.len() / size, false)?;
    sorted.dedup_by(|later, earlier| item(*later) == item(*earlier));
    let mut runs = Vec::new();
    for (found, cell) in found.iter_mut().zip(wanted.chunks_exact(size)) {
        let mut first = items.len() / size;
        runs.push((&sorted[..], 0));
        while let Some((run, column)) = runs.pop() {
            if let &[only] = run {
                first = if same(item(only), cell) { first.min(only) } else { first };
                continue;
            }
            let value = |index: usize| items[index * size + column];
            let is_close = |index: usize| scalar::equal(value(index).into(), cell[column].into());
            let mut rest = &run[run.partition_point(|&index| value(index) < cell[column] && !is_close(index))..];
            while let Some(&start) = rest.first().filter(|&&index| is_close(index)) {
                let length = if column + 1 == size { 1 } else { rest.partition_point(|&i| value(i) == value(start)) };
                runs.push((&rest[..length], column + 1));
                rest = &rest[length..];
            }
        }
        *found = first as i64;
    }
    Ok(())
}

/// `x i: y`
pub fn index_of_last(x: &Array, y: &Array) -> Result<Array> {
    let (from_end, tally) = (index_of(&super::arrange::reverse(x)?, y)?, x.tally() as i64);
    let turn = |&index: &i64| if index == tally { tally } else { tally - 1 - index };
    Array::collect(from_end.shape(), from_end.elements().iter().map(turn))
}

/// `x e. y`
pub fn member(x: &Array, y: &Array) -> Result<Array> {
    let indexes = index_of(y, x)?;
    Array::collect(indexes.shape(), indexes.elements::<i64>().iter().map(|&index| u8::from(index < y.tally() as i64)))
}

/// For each item, the index of the first that matches it.
pub fn classes(y: &Array) -> Result<Array> {
    index_of(y, &y.raised(1))
}

/// `~: y`
pub fn nub_sieve(y: &Array) -> Result<Array> {
    let classes = classes(y)?;
    Array::collect(classes.shape(), classes.elements::<i64>().iter().zip(0..).map(|(&class, at)| u8::from(class == at)))
}

/// `~. y`
pub fn nub(y: &Array) -> Result<Array> {
    select::copy(&nub_sieve(y)?, y)
}

/// `x -. y`
pub fn less(x: &Array, y: &Array) -> Result<Array> {
    let x = x.raised(1);
    let Some(frame) = y.shape().strip_suffix(x.item_shape()) else { return Ok(x) };
    let unwanted = y.view(0, &crate::array::join(&[frame.iter().product()], x.item_shape()));
    let is_unwanted = member(&x, &unwanted)?;
    select::copy(&Array::collect(is_unwanted.shape(), is_unwanted.bytes().iter().map(|is| 1 - is))?, &x)
}

/// `x I. y`: how many items of `x`, which ascend or descend, come before each cell. There is no tolerance.
pub fn interval(x: &Array, y: &Array) -> Result<Array> {
    let item = x.item_shape();
    ensure!(y.rank() >= item.len(), Rank, "the right argument has fewer axes than an item of the left");
    let (frame, cell) = y.shape().split_at(y.rank() - item.len());
    ensure!(cell == item, Length, "cells of shape {} are not like items of shape {}", Lengths(cell), Lengths(item));
    if x.count() == 0 {
        return Array::zeros(Type::Integer, frame);
    }
    let (size, ty) = (x.item_size(), x.ty().max(y.ty()));
    let (x, y) = (x.to(ty)?, y.to(ty)?);
    with_element!(ty, T => {
        let item = |index: usize| &x.elements::<T>()[index * size..][..size];
        let before = if item(0) > item(x.tally() - 1) { Ordering::Greater } else { Ordering::Less };
        let search = |cell: &[T]| {
            let (mut low, mut high) = (0, x.tally());
            while low < high {
                let middle = (low + high - 1) / 2;
                if item(middle).partial_cmp(cell) == Some(before) { low = middle + 1 } else { high = middle }
            }
            low as i64
        };
        Array::collect(frame, y.elements().chunks_exact(size).map(search))
    })
}

/// `/: y` and `\: y`
pub fn grade<const DOWN: bool>(y: &Array) -> Result<Array> {
    let order = with_element!(y.ty(), T => order::<T>(y.elements(), y.tally(), DOWN))?;
    Array::collect(&[order.len()], order.iter().map(|&index| index as i64))
}

/// `x /: y` and `x \: y`
pub fn sort<const DOWN: bool>(x: &Array, y: &Array) -> Result<Array> {
    select::from(&grade::<DOWN>(y)?, x)
}

/// The indexes of `tally` items in sorted order. Equal items stay in theirs.
pub fn order<T: Element>(elements: &[T], tally: usize, down: bool) -> Result<Vec<usize>> {
    let (mut order, size) = (memory::scratch(tally)?, elements.len() / tally.max(1));
    if size == 1 {
        let mut keyed = memory::scratch(tally)?;
        let key = |element: &T| if down { !sort_key(element.to_atom()) } else { sort_key(element.to_atom()) };
        keyed.extend(elements.iter().map(key).zip(0..tally));
        keyed.sort_unstable();
        order.extend(keyed.iter().map(|&(_, index)| index));
        return Ok(order);
    }
    order.extend(0..tally);
    order.sort_unstable_by(|&a, &b| {
        let item = |index: usize| &elements[index * size..][..size];
        let ascending = item(a).partial_cmp(item(b)).unwrap_or(Ordering::Equal);
        (if down { ascending.reverse() } else { ascending }).then(a.cmp(&b))
    });
    Ok(order)
}

/// An integer that is ordered as the atoms of one type are.
fn sort_key(atom: Atom) -> i64 {
    match atom {
        Atom::Float(float) if float < 0.0 => -((-float).to_bits() as i64),
        Atom::Float(float) => float.abs().to_bits() as i64,
        _ => i64::from_atom(atom),
    }
}
