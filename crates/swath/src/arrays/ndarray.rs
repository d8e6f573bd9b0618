//! The arrays of the crate `ndarray` as arguments, and returned arrays as its views.

#![allow(unsafe_code)]

use super::geometry::Geometry;
use super::{Array, Complex, Item, ItemType, Record};
use crate::arguments::sealed::Argument;
use crate::{Arg, Element, Strides, Type};
use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Data, DataMut, Dim, Dimension, IntoDimension};

// SAFETY: it is `#[repr(C)]`, with the same two fields.
unsafe impl<T: Element> Item for num_complex::Complex<T> {
    const ITEM_TYPE: &'static ItemType = Complex::<T>::ITEM_TYPE;
}

impl<T: Element> Record for num_complex::Complex<T> {}

/// The rank may be one that is known only at run time.
impl<'a, T: Item, D: Dimension> From<&'a ArrayRef<T, D>> for Arg<'a> {
    fn from(array: &'a ArrayRef<T, D>) -> Arg<'a> {
        let geometry = Geometry { shape: array.shape(), strides: array.strides() };
        Arg::view_from_first(T::ITEM_TYPE, array.as_ptr().cast(), geometry, false)
    }
}

/// `ndarray` sees to it that the elements of a mutable array differ, and that no other array has them.
impl<'a, T: Item, D: Dimension> From<&'a mut ArrayRef<T, D>> for Arg<'a> {
    fn from(array: &'a mut ArrayRef<T, D>) -> Arg<'a> {
        let first = array.as_mut_ptr().cast();
        Arg::view_from_first(T::ITEM_TYPE, first, Geometry { shape: array.shape(), strides: array.strides() }, true)
    }
}

macro_rules! array_arguments {
    ($($variant:ident [$($generics:tt)*] $array:ty, |$name:ident| $borrowed:expr;)*) => {$(
        impl<T: Item, const N: usize, $($generics)*> Argument for $array
        where
            Dim<[usize; N]>: Dimension,
        {
            const PASSED_AS: Type = Type::$variant(T::ITEM_TYPE.first(), N as u8);

            fn to_arg(&mut self) -> Arg<'_> {
                let $name = self;
                Arg::from($borrowed)
            }

            fn known_strides(&self) -> Option<Strides> {
                Some(Strides::of(self.shape(), self.strides()))
            }
        }
    )*};
}

array_arguments! {
    View [] ArrayView<'_, T, Dim<[usize; N]>>, |array| &**array;
    View [] &ArrayRef<T, Dim<[usize; N]>>, |array| *array;
    View [S: Data<Elem = T>] &ArrayBase<S, Dim<[usize; N]>, T>, |array| &***array;
    ViewMut [] ArrayViewMut<'_, T, Dim<[usize; N]>>, |array| &mut **array;
    ViewMut [] &mut ArrayRef<T, Dim<[usize; N]>>, |array| &mut **array;
    ViewMut [S: DataMut<Elem = T>] &mut ArrayBase<S, Dim<[usize; N]>, T>, |array| &mut ***array;
}

impl<T: Item, const N: usize> Array<T, N>
where
    [usize; N]: IntoDimension,
{
    /// The same memory as a view of the crate `ndarray`.
    pub fn as_ndarray(&self) -> ArrayView<'_, T, <[usize; N] as IntoDimension>::Dim> {
        ArrayView::from_shape(self.shape(), self).expect("an array fills its shape")
    }

    /// The same for writing.
    pub fn as_ndarray_mut(&mut self) -> ArrayViewMut<'_, T, <[usize; N] as IntoDimension>::Dim> {
        ArrayViewMut::from_shape(self.shape(), self).expect("an array fills its shape")
    }
}
