//! Between a call's records, views, rows and returned arrays, and the scalars and slices of `Signature::flat`.
//!
//! ```text
//! ps: &[Particle]       a slice of the particles' words
//! a: &Array<f64, 2>     a slice that spans it, the offset of [0, 0] in that, two extents and two strides
//! rows: &[&[f32]]       a slice of `usize`, with the address and the length of each row
//! x: i128               its low and its high word, and `&[i128]` is a slice of those
//! -> Array<f64, 2>      a block's address and length, and two extents
//! ```

#![allow(unsafe_code)]

use crate::arguments::Form;
use crate::arrays::geometry::{Geometry, PerAxis};
use crate::arrays::{Accepted, tidy_bools};
use crate::runtime::arena::{Block, Scope};
use crate::{Arg, DynamicArray, Error, ItemType, Parameter, Result, Type};
use smallvec::SmallVec;
use std::{ptr, slice};

/// A call with no more rows than this allocates nothing.
const FEW_ROWS: usize = 64;

/// What the flat arguments of one call point to. It must stay where it is while they are in use.
pub struct Scratch {
    rows: SmallVec<[[usize; 2]; FEW_ROWS]>,
    copies: Vec<Compacted>,
    /// Whether the code is sure to touch nothing but a view's elements. The interpreter and a device take the whole
    /// span, and bitcode may index all of it.
    spares_gaps: bool,
}

/// A view's elements without its gaps, and with its axes in the same order.
struct Compacted {
    block: Block,
    /// The caller's element `[0, 0, ..]`, and its strides.
    original: (*mut u8, PerAxis<isize>),
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    size: usize,
    is_mutable: bool,
}

/// Where the flat arguments of a call go.
pub struct Parts<'a> {
    pub words: &'a mut [u64],
    pub places: slice::Iter<'a, u32>,
    /// A device takes them as they are.
    pub for_device: Option<&'a mut Vec<Arg<'static>>>,
}

impl Parts<'_> {
    #[inline(always)]
    fn add(&mut self, part: &Arg, with_length: bool) {
        match &mut self.for_device {
            Some(all) => all.push(part.detached()),
            None => place(part, with_length, self.words, &mut self.places),
        }
    }
}

/// Writes `argument` to the next one or two of `places`.
#[inline(always)]
pub fn place(argument: &Arg<'_>, with_length: bool, words: &mut [u64], places: &mut slice::Iter<'_, u32>) {
    let mut write = |word| places.next().map(|&place| words[place as usize] = word);
    write(argument.word);
    if with_length && argument.ty.is_slice() {
        write(argument.len as u64);
    }
}

impl Scratch {
    #[inline]
    pub fn new(spares_gaps: bool) -> Scratch {
        Scratch { rows: SmallVec::new(), copies: Vec::new(), spares_gaps }
    }

    /// This comes before `flatten`, with the rows of all arguments, so that the table does not move.
    pub fn reserve_rows(&mut self, count: usize) {
        self.rows.reserve_exact(count);
    }

    /// Checks all of `argument` but its `Type`, and adds its flat arguments to `parts`.
    ///
    /// # Safety
    /// The parameter's type accepts the argument's, and `accepted` is used for no other parameter.
    #[inline]
    pub unsafe fn flatten(
        &mut self,
        parameter: &Parameter,
        accepted: &Accepted,
        argument: &Arg,
        parts: &mut Parts,
    ) -> Result<()> {
        if !parameter.is_flat() {
            // SAFETY: by this function's contract.
            return unsafe { self.flatten_array(parameter, accepted, argument, parts) };
        }
        check_length(parameter, argument.len)?;
        parts.add(argument, parameter.length().is_none());
        Ok(())
    }

    /// # Safety
    /// As for `flatten`.
    unsafe fn flatten_array(
        &mut self,
        parameter: &Parameter,
        accepted: &Accepted,
        argument: &Arg,
        parts: &mut Parts,
    ) -> Result<()> {
        let refused = |why: String| Error::usage(format!("`{parameter}` was given {why}"));
        let scalar = ItemType::scalar(argument.ty.element());
        let (item, may_touch_gaps) = match argument.form {
            Form::Plain | Form::Buffer => (&scalar, true),
            Form::Wide(high) => {
                [argument.word, high].into_iter().for_each(|word| parts.add(&Arg::from(word), true));
                return Ok(());
            }
            Form::Records(item) => (item, true),
            Form::View { item, borrows_gaps, .. } => (item, borrows_gaps),
            Form::Rows(read) => {
                let first = self.rows.len();
                // SAFETY: the argument borrows that many rows.
                let rows = (0..argument.len).map(|index| unsafe { read(argument.word as usize, index) });
                self.rows.extend(rows.map(|[start, length]| [start, parameter.words(length)]));
                parts.add(&Arg::slice(parameter.ty(), self.rows[first..].as_ptr(), 2 * argument.len), true);
                return Ok(());
            }
        };
        parameter
            .item()
            .check_again(item, accepted)
            .map_err(|why| refused(format!("elements of another type: {why}")))?;
        let (mut first, mut geometry) = (argument.address(), geometry_of(argument));
        let ty = Type::slice(parameter.word, parameter.ty().is_mutable());
        // An empty view may have any address, and a buffer's is its handle's.
        let words = |start: *mut u8, elements: usize| match argument.form {
            Form::Buffer => Arg::slice(ty, start, parameter.words(elements)).with_form(Form::Buffer),
            _ if elements == 0 => Arg::slice(ty, ptr::dangling::<u128>(), 0),
            _ => Arg::slice(ty, start, parameter.words(elements)),
        };
        if parameter.ty().rank().is_none() {
            if !geometry.is_contiguous(0) {
                return Err(refused(format!("a view with the stride {}, which is not a slice", geometry.strides[0])));
            }
            check_length(parameter, geometry.shape[0])?;
            parts.add(&words(first, geometry.shape[0]), parameter.length().is_none());
            return Ok(());
        }

        let contiguous_axis = parameter.strides.and_then(|strides| strides.contiguous_axis);
        if let Some(axis) = contiguous_axis.filter(|&axis| !geometry.is_contiguous(axis)) {
            return Err(refused(format!("{geometry}, but was compiled for a stride of 1 on axis {axis}")));
        } else if !parameter.passes_offset() && geometry.is_reversed() {
            return Err(refused(format!("{geometry}, but was compiled for strides that are not negative")));
        }
        if !may_touch_gaps && !self.spares_gaps && geometry.may_have_gaps() {
            // SAFETY: the argument borrows its elements.
            let copy = unsafe { Compacted::new(first, geometry, item.size(), ty.is_mutable(), contiguous_axis) }?;
            let copy = self.copies.push_mut(copy);
            (first, geometry.strides) = (copy.block.as_mut_ptr(), &copy.strides);
        }
        let span = geometry.span();
        parts.add(&words(first.wrapping_sub(span.offset * item.size()), span.len), true);
        if parameter.passes_offset() {
            parts.add(&Arg::from(span.offset), true);
        }
        geometry.shape.iter().for_each(|&extent| parts.add(&Arg::from(extent), true));
        // A stride that does not matter is 1, which the fastest code expects.
        let stride = |axis: usize| if geometry.shape[axis] > 1 && span.len > 0 { geometry.strides[axis] } else { 1 };
        parameter.passed_strides().for_each(|axis| parts.add(&Arg::from(stride(axis)), true));
        Ok(())
    }

    /// Gives the caller what was written to copies.
    ///
    /// # Safety
    /// The arguments are still borrowed.
    #[inline]
    pub unsafe fn write_back(&mut self) {
        // SAFETY: by this function's contract.
        self.copies.iter_mut().filter(|copy| copy.is_mutable).for_each(|copy| unsafe { copy.transfer(true) });
    }
}

#[inline]
fn check_length(parameter: &Parameter, given: usize) -> Result<()> {
    match parameter.length() {
        Some(length) if length != given => Err(Error::usage(format!("`{parameter}` was given {given} elements"))),
        _ => Ok(()),
    }
}

/// A slice is a view with one axis.
#[inline]
fn geometry_of<'a>(argument: &'a Arg) -> Geometry<'a> {
    match argument.form {
        Form::View { geometry, .. } => geometry,
        _ => Geometry { shape: slice::from_ref(&argument.len), strides: &[1] },
    }
}

/// The element type, the shape, and the elements in row-major order of a slice or a view that is not on a device.
pub fn copy_elements(argument: &Arg) -> (ItemType, PerAxis<usize>, Vec<u8>) {
    let (geometry, first) = (geometry_of(argument), argument.address());
    let item = match argument.form {
        Form::Plain => {
            let item = ItemType::scalar(argument.ty.element());
            // SAFETY: the argument borrows that many elements.
            let bytes = unsafe { slice::from_raw_parts(first, argument.len * item.size()) };
            return (item, geometry.shape.into(), bytes.to_vec());
        }
        Form::Records(item) | Form::View { item, .. } => item,
        Form::Buffer | Form::Rows(_) | Form::Wide(_) => unreachable!("its elements are not at its address"),
    };
    let mut bytes = Vec::new();
    geometry.for_each_element(|distance| {
        let (element, start) = (first.wrapping_offset(distance * item.size() as isize), bytes.len());
        bytes.resize(start + item.size(), 0);
        item.for_each_scalar(|offset, scalar| {
            // SAFETY: the argument borrows its elements. Their padding, which may be uninitialized, is not read.
            let field = unsafe { slice::from_raw_parts(element.add(offset), scalar.bytes()) };
            bytes[start + offset..][..field.len()].copy_from_slice(field);
        });
    });
    (item.clone(), geometry.shape.into(), bytes)
}

/// Makes the `bool`s valid that a call has written to the records of `argument`.
///
/// # Safety
/// The argument was accepted for `parameter`, and its caller owns it.
pub unsafe fn tidy(parameter: &Parameter, argument: &Arg) {
    if parameter.ty().is_mutable() {
        // SAFETY: by this function's contract, the elements have that type and are borrowed mutably.
        unsafe { tidy_bools(parameter.item(), argument.address(), geometry_of(argument)) };
    }
}

impl Compacted {
    /// # Safety
    /// The elements, which have `size` bytes, may be read.
    unsafe fn new(
        first: *mut u8,
        geometry: Geometry,
        size: usize,
        is_mutable: bool,
        contiguous_axis: Option<usize>,
    ) -> Result<Compacted> {
        let shape = geometry.distinct_shape();
        let mut order: PerAxis<usize> = (0..shape.len()).filter(|&axis| geometry.strides[axis] != 0).collect();
        order.sort_by_key(|&axis| (Some(axis) != contiguous_axis, geometry.strides[axis].unsigned_abs()));
        let (mut strides, mut count) = (PerAxis::from_elem(0, shape.len()), 1);
        for axis in order {
            strides[axis] = count as isize;
            count *= shape[axis];
        }
        let original = (first, geometry.strides.into());
        let mut copy =
            Compacted { block: zeroed(count.saturating_mul(size))?, original, shape, strides, size, is_mutable };
        // SAFETY: by this function's contract.
        unsafe { copy.transfer(false) };
        Ok(copy)
    }

    /// # Safety
    /// The original's elements may be read, or with `is_back` written.
    unsafe fn transfer(&mut self, is_back: bool) {
        let (block, (first, strides), size) = (self.block.as_mut_ptr(), &self.original, self.size as isize);
        Geometry { shape: &self.shape, strides }.for_each_pair(&self.strides, |there, here| {
            // SAFETY: by this function's contract, and the block has all elements.
            unsafe {
                let (there, here) = (first.offset(there * size), block.offset(here * size));
                let (from, to) = if is_back { (here, there) } else { (there, here) };
                ptr::copy_nonoverlapping(from, to, size as usize);
            }
        });
    }
}

pub fn copied(bytes: &[u8]) -> Result<Block> {
    let mut block = zeroed(bytes.len())?;
    block.copy_from_slice(bytes);
    Ok(block)
}

fn zeroed(bytes: usize) -> Result<Block> {
    Block::zeroed(bytes).ok_or_else(|| Error::unavailable(format!("cannot get {bytes} bytes for an array")))
}

/// Takes the returned arrays out of `scope`. Leaves the words of the scalar `results` at the start of `words`.
pub fn take_arrays(results: &[Parameter], words: &mut [u64], scope: &Scope) -> Result<Vec<DynamicArray>> {
    let (mut arrays, mut kept, mut next) = (Vec::<DynamicArray>::new(), 0, 0);
    for result in results {
        let Some(rank) = result.ty().rank() else {
            let count = result.words(1);
            words.copy_within(next..next + count, kept);
            (kept, next) = (kept + count, next + count);
            continue;
        };
        let (address, extents) = (words[next] as usize, &words[next + 2..][..rank]);
        next += 2 + rank;
        let block = match scope.take(address) {
            Some(block) => block,
            // The same array has been returned twice, or it is empty.
            None => {
                let earlier = arrays.iter().map(DynamicArray::bytes).find(|bytes| bytes.as_ptr().addr() == address);
                copied(earlier.unwrap_or_default())?
            }
        };
        arrays.push(DynamicArray::new(block, result.item(), extents.iter().map(|&word| word as usize).collect())?);
    }
    Ok(arrays)
}
