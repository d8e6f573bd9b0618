//! Making, joining and reordering arrays.

use crate::array::{Array, Lengths, Shape, Span, agree, count_atoms, join, to_length, with_element};
use crate::error::{Result, bail, ensure};
use crate::{Atom, Type};

/// `i. y`
pub fn integers(y: &Array) -> Result<Array> {
    let lengths = y.to_integers()?;
    let lengths = lengths.elements::<i64>();
    let shape: Shape = lengths.iter().map(|length| to_length(length.unsigned_abs())).collect();
    let mut result = Array::collect(&shape, 0i64..)?;
    for axis in (0..shape.len()).filter(|&axis| lengths[axis] < 0) {
        result = reverse_axis(&result, axis)?;
    }
    Ok(result)
}

/// `i: y`
pub fn steps(y: &Array) -> Result<Array> {
    let end = y.atom(0);
    let Some(width) = Atom::Float(2.0 * end.to_f64()).to_integer() else {
        bail!(Domain, "steps of 1 do not lead from the negative of {end} to it");
    };
    let shape = [to_length(width.unsigned_abs() + 1)];
    let doubled = (0..).map(|step| 2 * step * width.signum() - width);
    match width % 2 {
        0 => Array::collect(&shape, doubled.map(|step| step / 2)),
        _ => Array::collect(&shape, doubled.map(|step| step as f64 / 2.0)),
    }
}

/// `x $ y`. An infinite length stands for whatever uses up the items.
pub fn reshape(x: &Array, y: &Array) -> Result<Array> {
    let lengths = x.to_counts()?;
    ensure!(lengths.iter().all(|&length| length >= 0), Domain, "a length cannot be negative");
    let mut frame: Shape = lengths.iter().map(|&length| to_length(length as u64)).collect();
    let mut open = x.atoms().enumerate().filter(|(_, length)| length.to_f64().is_infinite());
    if let Some((axis, _)) = open.next() {
        frame[axis] = 1;
        ensure!(open.next().is_none() && !frame.contains(&0), Domain, "the infinite length is not determined");
        let others = count_atoms(&frame)?;
        ensure!(y.tally().is_multiple_of(others), Domain, "{} items do not divide into {others}", y.tally());
        frame[axis] = y.tally() / others;
    }
    let shape = join(&frame, y.item_shape());
    if count_atoms(&shape)? <= y.count() {
        return Ok(y.view(0, &shape));
    }
    ensure!(y.count() > 0, Length, "there are no items to repeat");
    let mut result = Array::blank(y.ty(), &shape)?;
    let (bytes, mut filled) = (result.bytes_mut(), y.bytes().len());
    bytes[..filled].copy_from_slice(y.bytes());
    while filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
    Ok(result)
}

/// An array of `shape` that holds only the atom `y`.
pub fn spread(y: &Array, shape: &[usize]) -> Result<Array> {
    with_element!(y.ty(), T => Array::collect(shape, std::iter::repeat(y.elements::<T>()[0])))
}

/// A list of `count` copies of `y`.
pub fn repeated(y: &Array, count: usize) -> Result<Array> {
    reshape(&list_of(&[count])?, &itemize(y)?)
}

/// `, y`
pub fn ravel(y: &Array) -> Result<Array> {
    Ok(y.view(0, &[y.count()]))
}

/// `,. y`
pub fn ravel_items(y: &Array) -> Result<Array> {
    Ok(y.view(0, &[y.tally(), y.item_size()]))
}

/// `,: y`
pub fn itemize(y: &Array) -> Result<Array> {
    count_atoms(&join(&[1], y.shape())).map(|_| y.raised(y.rank() + 1))
}

/// `x , y`
pub fn append(x: &Array, y: &Array) -> Result<Array> {
    append_cells(x, y, &[])
}

/// `x ,. y`
pub fn stitch(x: &Array, y: &Array) -> Result<Array> {
    let frame = agree(&x.shape()[..x.rank().min(1)], &y.shape()[..y.rank().min(1)])?;
    let framed = |array: &Array| if array.rank() == 0 { spread(array, frame) } else { Ok(array.clone()) };
    append_cells(&framed(x)?, &framed(y)?, frame)
}

/// `x ,: y`
pub fn laminate(x: &Array, y: &Array) -> Result<Array> {
    let item = |array: &Array| match array.rank() {
        0 if x.rank() + y.rank() > 0 => Ok(array.clone()),
        rank => itemize(&array.raised(rank.max(1))),
    };
    append(&item(x)?, &item(y)?)
}

/// Appends each cell of `y` to that of `x`. Both have this frame.
fn append_cells(x: &Array, y: &Array, frame: &[usize]) -> Result<Array> {
    let axis = frame.len();
    let rank = x.rank().max(y.rank()).max(axis + 1);
    let raise = |array: &Array| {
        let mut shape = Shape::from_slice(array.shape());
        shape.insert_many(axis, std::iter::repeat_n(1, rank - array.rank()));
        array.view(0, &shape)
    };
    // An atom is repeated to make an item like those of the other argument.
    let extend = |array: &Array, other: &Array| {
        if array.rank() > axis || rank == axis + 1 {
            return Ok(raise(array));
        }
        let mut shape = Shape::from_slice(other.shape());
        shape[axis] = 1;
        let repeats = shape[axis..].iter().product::<usize>().max(1);
        ravel(array)?.gather(&shape, (0..).map(|index| index / repeats))
    };
    let (x, y) = (extend(x, y)?, extend(y, x)?);
    let mut shape: Shape = x.shape().iter().zip(y.shape()).map(|(&x, &y)| x.max(y)).collect();
    shape[axis] = x.shape()[axis] + y.shape()[axis];
    let filled = [&x, &y].into_iter().filter(|array| array.count() > 0);
    let ty = filled.map(Array::ty).max().unwrap_or(x.ty().max(y.ty()));
    let is_padded = x.shape()[axis + 1..] != y.shape()[axis + 1..];
    let mut result = if is_padded { Array::zeros(ty, &shape) } else { Array::blank(ty, &shape) }?;
    result.paste_at(&x, axis, 0)?;
    result.paste_at(&y, axis, x.shape()[axis])?;
    Ok(result)
}

/// `|. y`
pub fn reverse(y: &Array) -> Result<Array> {
    if y.rank() == 0 { Ok(y.clone()) } else { reverse_axis(y, 0) }
}

fn reverse_axis(y: &Array, axis: usize) -> Result<Array> {
    let (length, blocks) = (y.shape()[axis], y.shape()[..axis].iter().product::<usize>());
    if y.count() == 0 {
        return Ok(y.clone());
    }
    if axis + 1 == y.rank() {
        let mut result = Array::blank(y.ty(), y.shape())?;
        with_element!(y.ty(), T => {
            for (to, from) in result.elements_mut::<T>().chunks_exact_mut(length).zip(y.elements::<T>().chunks_exact(length)) {
                to.iter_mut().zip(from.iter().rev()).for_each(|(to, from)| *to = *from);
            }
        });
        return Ok(result);
    }
    let cells = y.view(0, &join(&[blocks * length], &y.shape()[axis + 1..]));
    let frame = &y.shape()[..=axis];
    if blocks == 1 {
        return cells.gather(frame, (0..length).rev());
    }
    cells.gather(frame, (0..blocks).flat_map(|block| (block * length..(block + 1) * length).rev()))
}

/// `x |. y`
pub fn rotate(x: &Array, y: &Array) -> Result<Array> {
    let amounts = x.to_integers()?;
    ensure!(y.rank() == 0 || x.count() <= y.rank(), Length, "there are more rotations than axes");
    let y = &y.raised(if x.count() > 1 { x.count() } else { 0 });
    let mut result = y.clone();
    for (axis, (&amount, &length)) in amounts.elements::<i64>().iter().zip(y.shape()).enumerate() {
        let Some(split @ 1..) = amount.checked_rem_euclid(length as i64).map(|split| split as usize) else { continue };
        let mut spans: Vec<Span> = y.shape().iter().map(|&length| Span { from: 0, to: 0, length }).collect();
        let source = std::mem::replace(&mut result, Array::blank(y.ty(), y.shape())?);
        for (from, to, length) in [(split, 0, length - split), (0, length - split, split)] {
            spans[axis] = Span { from, to, length };
            result.paste(&source, &spans)?;
        }
    }
    Ok(result)
}

/// `|: y`
pub fn transpose(y: &Array) -> Result<Array> {
    permute(y, &(0..y.rank()).rev().collect::<Shape>())
}

/// `x |: y`
pub fn move_axes(x: &Array, y: &Array) -> Result<Array> {
    let last = super::select::positions(x, y.rank())?;
    let mut order: Shape = (0..y.rank()).filter(|axis| !last.contains(axis)).collect();
    ensure!(order.len() + last.len() == y.rank(), Index, "an axis is named twice in {}", Lengths(&last));
    order.extend(last);
    permute(y, &order)
}

fn permute(y: &Array, order: &[usize]) -> Result<Array> {
    let shape: Shape = order.iter().map(|&axis| y.shape()[axis]).collect();
    if order.is_sorted() || y.count() == 0 {
        return Ok(y.view(0, &shape));
    }
    let strides: Shape = order.iter().map(|&axis| y.shape()[axis + 1..].iter().product()).collect();
    let mut result = Array::blank(y.ty(), &shape)?;
    with_element!(y.ty(), T => copy_strided::<T>(result.elements_mut(), y.elements(), &shape, &strides));
    Ok(result)
}

/// For a shape of two or more axes.
fn copy_strided<T: Copy>(to: &mut [T], from: &[T], shape: &[usize], strides: &[usize]) {
    /// A strip of this many columns reads few enough cache lines that the next row finds them again.
    const STRIP: usize = 32;
    let size = to.len() / shape[0];
    if shape.len() > 2 {
        let items = to.chunks_exact_mut(size).enumerate();
        return items.for_each(|(i, item)| copy_strided(item, &from[i * strides[0]..], &shape[1..], &strides[1..]));
    }
    for start in (0..size).step_by(STRIP) {
        for (row, item) in to.chunks_exact_mut(size).enumerate() {
            for column in start..size.min(start + STRIP) {
                item[column] = from[row * strides[0] + column * strides[1]];
            }
        }
    }
}

/// The lengths as a list.
pub fn list_of(lengths: &[usize]) -> Result<Array> {
    Array::collect(&[lengths.len()], lengths.iter().map(|&length| length as i64))
}

/// The table with 1 on its diagonal.
pub fn identity_matrix(size: usize) -> Result<Array> {
    let mut matrix = Array::zeros(Type::Boolean, &[size, size])?;
    matrix.bytes_mut().iter_mut().step_by(size + 1).for_each(|atom| *atom = 1);
    Ok(matrix)
}
