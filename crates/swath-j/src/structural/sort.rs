//! Grading and sorting items.

use super::select;
use crate::array::{Array, Element, memory, with_element};
use crate::{Atom, Result};
use std::cmp::Ordering;

const FEW: usize = 12;

/// `/: y` and `\: y`
pub fn grade<const DOWN: bool>(y: &Array) -> Result<Array> {
    let mut order = Array::collect(&[y.tally()], 0i64..)?;
    if y.count() > 1 {
        with_element!(y.ty(), T => arrange::<T>(order.elements_mut(), y.elements(), DOWN))?;
    }
    Ok(order)
}

/// `x /: y` and `x \: y`
pub fn sort<const DOWN: bool>(x: &Array, y: &Array) -> Result<Array> {
    select::from(&grade::<DOWN>(y)?, x)
}

/// Fills `order` with the indexes of the items in sorted order. Equal items stay in theirs.
///
/// Items are sorted by their first atoms: by counting if those span a short range, and else as single words, with the
/// atom's leading bits above the index. Only items that tie on that are compared whole.
pub fn arrange<T: Element>(order: &mut [i64], elements: &[T], down: bool) -> Result<()> {
    let (tally, size) = (order.len(), elements.len() / order.len());
    let flip = if down { -1 } else { 0 };
    let keys = || elements.iter().step_by(size).map(|element| key(element.to_atom()) ^ flip);
    // So few are ranked by comparing all pairs, which takes no branch.
    if size == 1 && tally <= FEW {
        let mut all = [0; FEW];
        all.iter_mut().zip(keys()).for_each(|(place, key)| *place = key);
        for (index, &own) in all[..tally].iter().enumerate() {
            let ahead =
                all[..tally].iter().enumerate().filter(|&(at, &key)| (key < own) | ((key == own) & (at < index)));
            order[ahead.count()] = index as i64;
        }
        return Ok(());
    }
    let (least, most) = keys().fold((i64::MAX, i64::MIN), |(least, most), key| (key.min(least), key.max(most)));
    let (range, index_bits) = (most.abs_diff(least), tally.ilog2() + 1);
    let dropped_bits = (index_bits + 1).saturating_sub(range.leading_zeros());
    let word = |key: i64, index: i64| ((key.wrapping_sub(least) as u64 >> dropped_bits) as i64) << index_bits | index;
    if range < 2 * tally as u64 {
        let mut starts = memory::filled(range as usize + 1, 0usize)?;
        keys().for_each(|key| starts[(key - least) as usize] += 1);
        starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (key, index) in keys().zip(0..) {
            let start = &mut starts[(key - least) as usize];
            order[*start] = word(key, index);
            *start += 1;
        }
    } else {
        order.iter_mut().zip(keys().zip(0..)).for_each(|(place, (key, index))| *place = word(key, index));
        order.sort_unstable();
    }
    let index = |word: i64| word & ((1 << index_bits) - 1);
    if size > 1 || dropped_bits > 0 {
        let item = |word: i64| &elements[index(word) as usize * size..][..size];
        for ties in order.chunk_by_mut(|a, b| a >> index_bits == b >> index_bits) {
            ties.sort_unstable_by(|&a, &b| {
                let ascending = item(a).partial_cmp(item(b)).unwrap_or(Ordering::Equal);
                (if down { ascending.reverse() } else { ascending }).then(a.cmp(&b))
            });
        }
    }
    order.iter_mut().for_each(|word| *word = index(*word));
    Ok(())
}

/// An integer that is ordered as the atoms of one type are. Neighbouring floats differ by 1 in it.
#[inline]
pub fn key(atom: Atom) -> i64 {
    match atom {
        Atom::Float(float) if float < 0.0 => -((-float).to_bits() as i64),
        Atom::Float(float) => float.abs().to_bits() as i64,
        _ => i64::from_atom(atom),
    }
}
