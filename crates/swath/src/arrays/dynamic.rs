//! Views whose element type and rank are known only at run time.

#![allow(unsafe_code)]

use super::geometry::Geometry;
use crate::arguments::Form;
use crate::{Arg, Error, ItemType, Result, Scalar, Type};

impl<'a> Arg<'a> {
    /// Views `bytes` as an `&Array` of `item`, as [`View::with_strides`](crate::View::with_strides) would. With one axis
    /// whose stride is 1, it also serves as a slice of records.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the view reaches past `bytes`, they are not aligned for `item`, or a byte
    /// of a `bool` is neither 0 nor 1.
    pub fn from_view(item: &'a ItemType, bytes: &'a [u8], shape: &'a [usize], strides: &'a [isize]) -> Result<Arg<'a>> {
        Arg::view_of_bytes(item, bytes.as_ptr(), bytes.len(), Geometry { shape, strides }, false)
    }

    /// Does [`Arg::from_view`] for an `&mut Array`. It is also an error if two indexes may lead to one element.
    pub fn from_view_mut(
        item: &'a ItemType,
        bytes: &'a mut [u8],
        shape: &'a [usize],
        strides: &'a [isize],
    ) -> Result<Arg<'a>> {
        Arg::view_of_bytes(item, bytes.as_mut_ptr(), bytes.len(), Geometry { shape, strides }, true)
    }

    /// Does [`Arg::from_view`] or [`Arg::from_view_mut`] for the memory of another language, where `first` is the address
    /// of the element whose indexes are all 0. What lies between the elements is not touched.
    ///
    /// # Errors
    ///
    /// Those of the safe functions, except that a `bool` in a record may hold any byte.
    ///
    /// # Safety
    ///
    /// The elements are in one allocation, and may be read for `'a`. If `is_mutable`, they may be written too, and
    /// nothing else uses them meanwhile. If not, nothing writes to them.
    pub unsafe fn from_raw_view(
        item: &'a ItemType,
        first: *mut u8,
        shape: &'a [usize],
        strides: &'a [isize],
        is_mutable: bool,
    ) -> Result<Arg<'a>> {
        let geometry = Geometry { shape, strides };
        geometry.validate(item.size(), is_mutable)?;
        check_item(item, first, geometry)?;
        if item.as_scalar() == Some(Scalar::Bool) {
            // SAFETY: by this function's contract.
            unsafe { check_bools(item, first, Geometry { shape: &geometry.distinct_shape(), strides }) }?;
        }
        Ok(Arg::view_from_first(item, first, geometry, is_mutable))
    }

    fn view_of_bytes(
        item: &'a ItemType,
        start: *const u8,
        size: usize,
        geometry: Geometry<'a>,
        is_mutable: bool,
    ) -> Result<Arg<'a>> {
        let span = geometry.validate_within(item.size(), is_mutable, size / item.size().max(1))?;
        check_item(item, start, geometry)?;
        // SAFETY: the span is within the borrowed bytes.
        unsafe { check_bools(item, start, Geometry { shape: &[span.len], strides: &[1] }) }?;
        Ok(Arg::view_from_lowest(item, start, geometry, is_mutable))
    }

    /// A view that borrows all of its span.
    #[inline]
    pub(super) fn view_from_lowest(
        item: &'a ItemType,
        lowest: *const u8,
        geometry: Geometry<'a>,
        is_mutable: bool,
    ) -> Arg<'a> {
        let first = lowest.wrapping_add(geometry.span().offset * item.size());
        Arg::view_from_first(item, first, geometry, is_mutable).with_form(Form::View {
            item,
            geometry,
            borrows_gaps: true,
        })
    }

    /// A view that borrows only its elements.
    #[inline]
    pub(super) fn view_from_first(
        item: &'a ItemType,
        first: *const u8,
        geometry: Geometry<'a>,
        is_mutable: bool,
    ) -> Arg<'a> {
        // No kernel has as many axes as the largest `u8`.
        let rank = u8::try_from(geometry.shape.len()).unwrap_or(u8::MAX);
        let ty = if is_mutable { Type::ViewMut(item.first(), rank) } else { Type::View(item.first(), rank) };
        Arg::slice(ty, first, 0).with_form(Form::View { item, geometry, borrows_gaps: false })
    }
}

fn check_item(item: &ItemType, address: *const u8, geometry: Geometry) -> Result<()> {
    item.check_width()?;
    if geometry.is_empty() || address.addr().is_multiple_of(item.alignment()) {
        return Ok(());
    }
    Err(Error::usage(format!("the address of a `{item}` must be a multiple of {}", item.alignment())))
}

/// # Safety
/// The elements may be read.
unsafe fn check_bools(item: &ItemType, first: *const u8, geometry: Geometry) -> Result<()> {
    let mut largest = 0;
    // SAFETY: by this function's contract.
    for_each_bool(item, first.cast_mut(), geometry, |byte| largest = unsafe { byte.read() }.max(largest));
    if largest > 1 { Err(Error::usage(format!("the byte {largest} is not a `bool`"))) } else { Ok(()) }
}

/// Makes each `bool` of each record 0 or 1. A kernel sees a record as integers, so bitcode can write any byte there,
/// and so can source that copies a record of another language.
///
/// # Safety
/// The elements may be read and written.
pub(crate) unsafe fn tidy_bools(item: &ItemType, first: *mut u8, geometry: Geometry) {
    if item.as_scalar().is_none() {
        // SAFETY: by this function's contract.
        for_each_bool(item, first, geometry, |byte| unsafe { byte.write(byte.read().min(1)) });
    }
}

fn for_each_bool(item: &ItemType, first: *mut u8, geometry: Geometry, mut visit: impl FnMut(*mut u8)) {
    if item.as_scalar() == Some(Scalar::Bool) {
        geometry.for_each_element(|distance| visit(first.wrapping_offset(distance)));
    } else if item.has_bool() {
        item.for_each_scalar(|offset, scalar| {
            let address = |distance: isize| first.wrapping_offset(distance * item.size() as isize).wrapping_add(offset);
            if scalar == Scalar::Bool {
                geometry.for_each_element(|distance| visit(address(distance)));
            }
        });
    }
}
