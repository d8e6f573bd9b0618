//! Verbs on each row of a table, for rows too short to repay a call each.

use super::{search, select, sort};
use crate::array::{Array, with_element};
use crate::{Result, Type};

/// `/:"1 y` or `\:"1 y`
pub fn grade(y: &Array, down: bool) -> Result<Array> {
    let (mut orders, length) = (Array::blank(Type::Integer, y.shape())?, y.item_size());
    with_element!(y.ty(), T => {
        for (order, row) in orders.elements_mut().chunks_exact_mut(length).zip(y.elements::<T>().chunks_exact(length)) {
            sort::arrange(order, row, down)?;
        }
    });
    Ok(orders)
}

/// `x {"_1 y`, where the items of `y` have items.
pub fn from(x: &Array, y: &Array) -> Result<Array> {
    let (length, each) = (y.shape()[1], x.item_size());
    let mut positions = select::positions(x, length)?;
    for (row, positions) in positions.chunks_exact_mut(each).enumerate() {
        positions.iter_mut().for_each(|position| *position += row * length);
    }
    let items = y.view(0, &crate::array::join(&[y.tally() * length], &y.shape()[2..]));
    items.gather(x.shape(), positions.into_iter())
}

/// `x i."1 0 y`, for a table and a list or an atom.
pub fn index_of(x: &Array, y: &Array) -> Result<Array> {
    let (ty, length) = (x.ty().max(y.ty()), x.item_size());
    let (x, y) = (x.to(ty)?, y.to(ty)?);
    with_element!(ty, T => {
        let pairs = x.elements::<T>().chunks_exact(length).zip(y.elements::<T>().iter().cycle());
        Array::collect(&[x.tally()], pairs.map(|(row, &atom)| search::position(row, atom) as i64))
    })
}
