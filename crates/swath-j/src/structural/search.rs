//! Searching for items.

use super::{select, sort};
use crate::array::{Array, Element, Lengths, memory, with_element};
use crate::error::{Result, ensure};
use crate::{Atom, Type, scalar};
use rustc_hash::FxHashMap;
use std::cmp::Ordering;

/// With no more items, or no more cells to look for, an index of the items does not pay.
const FEW: usize = 8;

/// `x -: y`
pub fn matches(x: &Array, y: &Array) -> Result<Array> {
    let same = x.shape() == y.shape()
        && match (x.ty(), y.ty()) {
            (a, b) if a == b && x.bytes() == y.bytes() => true,
            (Type::Float, Type::Float) => same::<f64>(x.elements(), y.elements()),
            _ => x.atoms().zip(y.atoms()).all(|(x, y)| scalar::equal(x, y)),
        };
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
    if found.len() <= FEW || x.tally() <= FEW && (size > 1 || ty == Type::Float) {
        with_element!(ty, T => find_in_order::<T>(items.elements(), wanted.elements(), size, found));
    } else if ty == Type::Float {
        if !find_floats(&items, &wanted, size, found)? {
            find_tolerantly(items.elements(), wanted.elements(), size, found)?;
        }
    } else if size == 1 {
        let (items, wanted) = (items.to(Type::Integer)?, wanted.to(Type::Integer)?);
        find_integers(items.elements(), wanted.elements(), found)?;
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
        *found = match cell {
            &[atom] => position(items, atom),
            _ => items.chunks_exact(size).take_while(|item| !same(item, cell)).count(),
        } as i64;
    }
}

/// That of the first atom that equals `wanted`, or else their number.
#[inline]
pub fn position<T: Element>(atoms: &[T], wanted: T) -> usize {
    /// A run of this many atoms is tested without a branch, and so in vectors.
    const RUN: usize = 32;
    let is_wanted = |atom: &T| scalar::equal(atom.to_atom(), wanted.to_atom());
    let skipped = RUN
        * atoms.chunks_exact(RUN).take_while(|run| !run.iter().fold(false, |any, atom| any | is_wanted(atom))).count();
    skipped + atoms[skipped..].iter().take_while(|atom| !is_wanted(atom)).count()
}

/// Integers in a short range index a table.
fn find_integers(items: &[i64], wanted: &[i64], found: &mut [i64]) -> Result<()> {
    let (least, most) =
        items.iter().fold((i64::MAX, i64::MIN), |(least, most), &item| (item.min(least), item.max(most)));
    let (range, Ok(missing)) = (most.abs_diff(least), u32::try_from(items.len())) else {
        return find_exactly(items.iter(), wanted.iter(), found);
    };
    if range / 4 > (items.len() + wanted.len()) as u64 {
        return find_exactly(items.iter().copied(), wanted.iter().copied(), found);
    }
    // The last place serves all that is out of range.
    let mut first = memory::filled(range as usize + 2, missing)?;
    items.iter().enumerate().rev().for_each(|(index, item)| first[(item - least) as usize] = index as u32);
    let place = |wanted: &i64| (wanted.wrapping_sub(least) as u64).min(range + 1) as usize;
    found.iter_mut().zip(wanted).for_each(|(found, wanted)| *found = first[place(wanted)].into());
    Ok(())
}

/// In cells of several floats, each is first replaced by the index of the first that equals it.
fn find_floats(items: &Array, wanted: &Array, size: usize, found: &mut [i64]) -> Result<bool> {
    if size == 1 {
        return find_in_buckets(items.elements(), wanted.elements(), found);
    }
    let indexes = |floats: &Array| {
        let mut indexes = memory::filled(floats.count(), 0)?;
        find_in_buckets(items.elements(), floats.elements(), &mut indexes).map(|is_done| is_done.then_some(indexes))
    };
    let (Some(items), Some(wanted)) = (indexes(items)?, indexes(wanted)?) else { return Ok(false) };
    find_exactly(items.chunks_exact(size), wanted.chunks_exact(size), found).map(|()| true)
}

/// Floats that are equal within the tolerance lie in one bucket of neighbouring floats, or in two that adjoin. It gives
/// false if two different floats lie about as close as that, which is rare in real data.
fn find_in_buckets(items: &[f64], wanted: &[f64], found: &mut [i64]) -> Result<bool> {
    /// The tolerance spans at most this many floats.
    const NEAR: i64 = 1 << 9;
    const BUCKET_BITS: u32 = 14;
    // Round numbers lie in the middle of theirs.
    let bucket = |float: f64, offset: i64| (sort::key(float.into()) + offset + (1 << (BUCKET_BITS - 1))) >> BUCKET_BITS;
    let mut first = FxHashMap::default();
    for (&item, index) in items.iter().zip(0..) {
        make_room(&mut first)?;
        if first.entry(bucket(item, 0)).or_insert((item, index)).0 != item {
            return Ok(false);
        }
    }
    for (found, &float) in found.iter_mut().zip(wanted) {
        let look = |bucket: i64| match first.get(&bucket) {
            Some(&(item, index)) if scalar::equal(item.into(), float.into()) => index,
            _ => items.len() as i64,
        };
        let [low, high] = [bucket(float, -NEAR), bucket(float, NEAR)];
        *found = look(low);
        if low != high {
            if look(high).max(*found) < items.len() as i64 {
                return Ok(false);
            }
            *found = look(high).min(*found);
        }
    }
    Ok(true)
}

#[inline]
fn make_room<K: Eq + std::hash::Hash, V>(map: &mut FxHashMap<K, V>) -> Result<()> {
    if map.len() == map.capacity() {
        let bytes = map.len().saturating_mul(5 * size_of::<(K, V)>());
        memory::claim(bytes)?;
        map.try_reserve(3 * map.len() + 1).map_err(|_| memory::refused(bytes))?;
    }
    Ok(())
}

fn find_exactly<K: Eq + std::hash::Hash>(
    items: impl ExactSizeIterator<Item = K>,
    wanted: impl Iterator<Item = K>,
    found: &mut [i64],
) -> Result<()> {
    let (mut first, missing) = (FxHashMap::default(), items.len() as i64);
    for (item, index) in items.zip(0..) {
        make_room(&mut first)?;
        first.entry(item).or_insert(index);
    }
    found.iter_mut().zip(wanted).for_each(|(found, cell)| *found = first.get(&cell).copied().unwrap_or(missing));
    Ok(())
}

/// Tolerant equality cannot be hashed. In sorted items, those that match in one column are a few runs, each of which is
/// sorted by the next column.
fn find_tolerantly(items: &[f64], wanted: &[f64], size: usize, found: &mut [i64]) -> Result<()> {
    let item = |index: usize| &items[index * size..][..size];
    let mut order = memory::filled(items.len() / size, 0)?;
    sort::arrange(&mut order, items, false)?;
    let mut sorted: Vec<usize> = order.into_iter().map(|index| index as usize).collect();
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
        let items = x.elements::<T>();
        if size == 1 && y.count() * FEW >= items.len() && items.is_sorted() {
            return Array::collect(frame, y.elements::<T>().iter().map(|atom| items.partition_point(|item| item < atom) as i64));
        }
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

/// `= y`
pub fn self_classify(y: &Array) -> Result<Array> {
    let (count, groups) = groups(y)?;
    let mut table = Array::zeros(Type::Boolean, &[count, y.tally()])?;
    let marks = table.bytes_mut();
    groups.elements::<i64>().iter().enumerate().for_each(|(at, &group)| marks[group as usize * y.tally() + at] = 1);
    Ok(table)
}

/// How many different items there are, and which of them each is.
pub fn groups(y: &Array) -> Result<(usize, Array)> {
    let (mut groups, mut count) = (classes(y)?.take_unshared()?, 0);
    let numbers = groups.elements_mut::<i64>();
    for at in 0..numbers.len() {
        let first = numbers[at] as usize;
        numbers[at] = if first == at { count as i64 } else { numbers[first] };
        count += usize::from(first == at);
    }
    Ok((count, groups))
}

/// `x E. y`
pub fn occurrences(x: &Array, y: &Array) -> Result<Array> {
    ensure!(x.rank() <= y.rank(), Rank, "the pattern has more axes than what is searched");
    ensure!(y.rank() <= 1, Unsupported, "`E.` in a table");
    let ty = x.ty().max(y.ty());
    let (x, y) = (x.to(ty)?, y.to(ty)?);
    with_element!(ty, T => {
        let (pattern, list) = (x.elements::<T>(), y.elements::<T>());
        let is_at = |at: usize| list.get(at..at + pattern.len()).is_some_and(|run| same(run, pattern));
        Array::collect(y.shape(), (0..).map(is_at).map(u8::from))
    })
}
