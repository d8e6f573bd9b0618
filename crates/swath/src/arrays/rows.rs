//! Slices of slices as arguments. Rust does not say how a slice or a vector lies in memory, so each kind has a function
//! that reads one row.

#![allow(unsafe_code)]

use crate::arguments::{Form, sealed::Argument};
use crate::{Arg, Element, Error, Result, Scalar, Type};
use std::ptr;

impl<'a> Arg<'a> {
    /// A `&[&[element]]`, which is mutable if all the `rows` are.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) unless each row is a slice of `element` in this machine's memory.
    pub fn from_rows(element: Scalar, rows: &'a mut [Arg<'_>]) -> Result<Arg<'a>> {
        if let Some(index) = rows.iter().position(|row| !Type::Slice(element).accepts(row.ty) || row.is_buffer()) {
            return Err(Error::usage(format!("row {index} is not a `&[{element}]` in this machine's memory")));
        }
        unsafe fn read(rows: usize, index: usize) -> [usize; 2] {
            // SAFETY: by the contract of `Form::Rows`.
            let row = unsafe { &*ptr::with_exposed_provenance::<Arg>(rows).add(index) };
            [row.word as usize, row.len]
        }
        let ty = if rows.iter().all(|row| row.ty.is_mutable()) { Type::RowsMut } else { Type::Rows };
        Ok(Arg::slice(ty(element), rows.as_ptr(), rows.len()).with_form(Form::Rows(read)))
    }
}

/// # Safety
/// `rows` is the address of a borrowed slice of `R`, which has this index.
unsafe fn read_shared<T, R: AsRef<[T]>>(rows: usize, index: usize) -> [usize; 2] {
    // SAFETY: by this function's contract.
    let row = unsafe { &*ptr::with_exposed_provenance::<R>(rows).add(index) }.as_ref();
    [row.as_ptr().expose_provenance(), row.len()]
}

/// # Safety
/// As for `read_shared`, and the borrow is mutable.
unsafe fn read_mutable<T, R: AsMut<[T]>>(rows: usize, index: usize) -> [usize; 2] {
    // SAFETY: by this function's contract.
    let row = unsafe { &mut *ptr::with_exposed_provenance_mut::<R>(rows).add(index) }.as_mut();
    [row.as_mut_ptr().expose_provenance(), row.len()]
}

macro_rules! row_arguments {
    ($($variant:ident [$($mut:tt)?] $row:ty, $pointer:ident, $read:ident;)*) => {$(
        impl<'a, T: Element> From<&'a $($mut)? [$row]> for Arg<'a> {
            fn from(rows: &'a $($mut)? [$row]) -> Arg<'a> {
                let form = Form::Rows($read::<T, $row>);
                Arg::slice(Type::$variant(T::SCALAR), rows.$pointer(), rows.len()).with_form(form)
            }
        }

        row_arguments!(@ $variant [$($mut)?] [] [$row]);
        row_arguments!(@ $variant [$($mut)?] [] Vec<$row>);
        row_arguments!(@ $variant [$($mut)?] [const N: usize] [$row; N]);
    )*};
    (@ $variant:ident [$($mut:tt)?] [$($generics:tt)*] $container:ty) => {
        impl<T: Element, $($generics)*> Argument for &$($mut)? $container {
            const PASSED_AS: Type = Type::$variant(T::SCALAR);

            fn to_arg(&mut self) -> Arg<'_> {
                Arg::from(&$($mut)? self[..])
            }
        }
    };
}

row_arguments! {
    Rows [] &[T], as_ptr, read_shared;
    Rows [] &mut [T], as_ptr, read_shared;
    Rows [] Vec<T>, as_ptr, read_shared;
    RowsMut [mut] &mut [T], as_mut_ptr, read_mutable;
    RowsMut [mut] Vec<T>, as_mut_ptr, read_mutable;
}
