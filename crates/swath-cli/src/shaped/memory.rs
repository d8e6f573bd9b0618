//! Arguments as the memory that a kernel takes, and back.

use super::{Shaped, columns, has_rows};
use crate::values::Data;
use swath::{Arg, ItemType, Type};

/// Vectors that straddle cache lines are slower, and whether they do should not be the allocator's whim.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

struct Block {
    lines: Vec<CacheLine>,
    size: usize,
}

/// What one argument points to, besides its own slices.
struct Lent {
    /// The elements, or each row. There is none if the argument's own slices serve.
    blocks: Vec<Block>,
    strides: Vec<isize>,
}

/// Gives `call` the arguments, and keeps what it writes. With `aligns`, all start on a cache line.
pub fn lend<R>(
    all: &mut [Shaped],
    aligns: bool,
    call: impl FnOnce(&mut [Arg]) -> swath::Result<R>,
) -> swath::Result<R> {
    let mut lent: Vec<Lent> = all.iter().map(|shaped| Lent::new(shaped, aligns)).collect();
    let (mut arguments, mut rows) = (Vec::new(), Vec::from_iter(all.iter().map(|_| Vec::new())));
    for ((shaped, lent), rows) in all.iter_mut().zip(&mut lent).zip(&mut rows) {
        let (element, mut blocks) = (shaped.ty.element(), lent.blocks.iter_mut().map(Block::bytes_mut));
        arguments.push(if has_rows(shaped.ty) {
            *rows = blocks.map(|row| Arg::from_bytes_mut(element, row)).collect::<swath::Result<_>>()?;
            Arg::from_rows(element, rows)?
        } else {
            match (shaped.ty, blocks.next()) {
                (Type::Slice(_) | Type::SliceMut(_), Some(bytes)) => Arg::from_bytes_mut(element, bytes)?,
                (_, Some(bytes)) => Arg::from_view_mut(&shaped.item, bytes, &shaped.shape, &lent.strides)?,
                (_, None) => shaped.parts[0].borrow()?,
            }
        });
    }
    let result = call(&mut arguments)?;
    for (shaped, lent) in all.iter_mut().zip(&mut lent).filter(|(shaped, _)| shaped.ty.is_mutable()) {
        if !lent.blocks.is_empty() {
            shaped.parts = lent.blocks.iter_mut().flat_map(|block| unpack(&shaped.item, block.bytes_mut())).collect();
        }
    }
    Ok(result)
}

impl Lent {
    fn new(shaped: &Shaped, aligns: bool) -> Lent {
        let blocks = match shaped.ty {
            Type::Scalar(_) => Vec::new(),
            Type::Slice(_) | Type::SliceMut(_) if !aligns => Vec::new(),
            ty if has_rows(ty) => {
                shaped.parts.chunks(1).map(|row| pack(&shaped.item, row, row[0].array.len())).collect()
            }
            _ => vec![pack(&shaped.item, &shaped.parts, shaped.count())],
        };
        let (shape, is_column_major) = (&shaped.shape, shaped.is_column_major);
        let faster_axes = |axis: usize| if is_column_major { &shape[..axis] } else { &shape[axis + 1..] };
        let stride = |axis| faster_axes(axis).iter().product::<usize>() as isize;
        Lent { blocks, strides: (0..shape.len()).map(stride).collect() }
    }
}

impl Block {
    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.size]
    }
}

fn pack(item: &ItemType, parts: &[Data], count: usize) -> Block {
    let size = count * item.size();
    let mut block = Block { lines: vec![CacheLine([0; 64]); size.div_ceil(64)], size };
    pack_into(block.bytes_mut(), item, parts);
    block
}

/// Writes the columns `parts` to their places in `elements`.
pub fn pack_into(elements: &mut [u8], item: &ItemType, parts: &[Data]) {
    if let [only] = parts {
        return elements.copy_from_slice(only.bytes());
    }
    for ((place, scalar), part) in columns(item).into_iter().zip(parts) {
        let offsets = place.offsets(elements.len() / item.size(), item.size());
        for (offset, number) in offsets.zip(part.bytes().chunks(scalar.bytes())) {
            elements[offset..][..number.len()].copy_from_slice(number);
        }
    }
}

/// Undoes `pack_into`.
pub fn unpack(item: &ItemType, elements: &[u8]) -> Vec<Data> {
    match &columns(item)[..] {
        [(_, scalar)] => vec![Data::from_bytes(*scalar, elements)],
        all => {
            all.iter().map(|(at, it)| Data::from_bytes(*it, &at.gather(elements, item.size(), it.bytes()))).collect()
        }
    }
}
