//! The arrays that kernels return. Each keeps the block that the kernel allocated.

#![allow(unsafe_code)]

use super::geometry::{Geometry, PerAxis, row_major};
use super::view::Axes;
use super::{Item, ItemType, View, ViewMut};
use crate::arguments::sealed::Argument;
use crate::runtime::arena::Block;
use crate::{Arg, Error, Result, Strides, Type};
use std::ops::{Deref, DerefMut};
use std::{fmt, marker::PhantomData, slice};

/// An `Array<T, N>` that a kernel has returned. It derefs to its elements in row-major order, and a reference to it can
/// be passed to another kernel.
///
/// ```
/// let module = swath::Module::parse(
///     "fn diagonal(n: usize) -> Array<u8, 2> {
///         let mut a = Array::zeros([n, n]);
///         for i in 0..n { a[[i, i]] = 1; }
///         a
///     }",
/// )?;
/// let a: swath::Array<u8, 2> = module.function("diagonal")?.compile()?.call(2usize)?;
/// assert_eq!((a.shape(), &a[..]), ([2, 2], &[1, 0, 0, 1][..]));
/// assert_eq!(a.get([1, 1]), Some(&1));
/// # Ok::<(), swath::Error>(())
/// ```
pub struct Array<T, const N: usize> {
    block: Block,
    axes: Axes<N>,
    elements: PhantomData<T>,
}

/// An [`Array`] whose type and rank are known only at run time.
pub struct DynamicArray {
    block: Block,
    item: ItemType,
    shape: PerAxis<usize>,
}

impl DynamicArray {
    /// Bitcode may give any extents with any block, and any byte for a `bool` in a record.
    pub(crate) fn new(mut block: Block, item: &ItemType, shape: PerAxis<usize>) -> Result<DynamicArray> {
        let mut strides = PerAxis::from_elem(0, shape.len());
        row_major(&shape, &mut strides);
        let geometry = Geometry { shape: &shape, strides: &strides };
        let validated = geometry.validate_within(item.size(), false, block.len() / item.size());
        validated.map_err(|error| Error::usage(format!("the kernel has returned a damaged array: {error}")))?;
        // SAFETY: the block holds these elements.
        unsafe { super::tidy_bools(item, block.as_mut_ptr(), geometry) };
        Ok(DynamicArray { block, item: item.clone(), shape })
    }

    /// The type of its elements.
    pub fn item(&self) -> &ItemType {
        &self.item
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements in row-major order. They start at a multiple of 64, and stay there when the array is moved.
    pub fn bytes(&self) -> &[u8] {
        &self.block[..self.size()]
    }

    /// The same for writing.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let size = self.size();
        &mut self.block[..size]
    }

    fn size(&self) -> usize {
        self.shape.iter().product::<usize>() * self.item.size()
    }
}

impl<T: Item, const N: usize> Array<T, N> {
    /// `array` is new, has this rank, and its type has accepted `T`'s.
    pub(crate) fn of(array: DynamicArray) -> Array<T, N> {
        const { assert!(align_of::<T>() <= 64, "a returned array is aligned to only 64 bytes") };
        let axes = Axes::row_major(std::array::from_fn(|axis| array.shape[axis]));
        Array { block: array.block, axes, elements: PhantomData }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.axes.shape
    }

    /// The element at `index`, unless that is outside the shape.
    pub fn get(&self, index: [usize; N]) -> Option<&T> {
        let step = |offset: usize, (index, extent)| (index < extent).then(|| offset * extent + index);
        index.into_iter().zip(self.shape()).try_fold(0, step).map(|offset| &self[offset])
    }

    /// A view of all of it.
    pub fn view(&self) -> View<'_, T, N> {
        View::from_axes(self, self.axes)
    }

    /// The same for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, N> {
        let axes = self.axes;
        ViewMut::from_axes(self, axes)
    }
}

impl<T: Item, const N: usize> Deref for Array<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block is aligned, and `DynamicArray::new` has seen to it that it holds this many valid elements.
        unsafe { slice::from_raw_parts(self.block.as_ptr().cast(), self.shape().iter().product()) }
    }
}

impl<T: Item, const N: usize> DerefMut for Array<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { slice::from_raw_parts_mut(self.block.as_mut_ptr().cast(), self.shape().iter().product()) }
    }
}

impl<'a, T: Item, const N: usize> From<&'a Array<T, N>> for Arg<'a> {
    fn from(array: &'a Array<T, N>) -> Arg<'a> {
        Arg::view_from_lowest(T::ITEM_TYPE, array.block.as_ptr(), array.axes.geometry(), false)
    }
}

impl<'a, T: Item, const N: usize> From<&'a mut Array<T, N>> for Arg<'a> {
    fn from(array: &'a mut Array<T, N>) -> Arg<'a> {
        Arg::view_from_lowest(T::ITEM_TYPE, array.block.as_mut_ptr(), array.axes.geometry(), true)
    }
}

impl<T: Item, const N: usize> Argument for &Array<T, N> {
    const PASSED_AS: Type = Type::View(T::ITEM_TYPE.first(), N as u8);

    fn to_arg(&mut self) -> Arg<'_> {
        Arg::from(*self)
    }

    fn known_strides(&self) -> Option<Strides> {
        self.axes.describe()
    }
}

impl<T: Item, const N: usize> Argument for &mut Array<T, N> {
    const PASSED_AS: Type = Type::ViewMut(T::ITEM_TYPE.first(), N as u8);

    fn to_arg(&mut self) -> Arg<'_> {
        Arg::from(&mut **self)
    }

    fn known_strides(&self) -> Option<Strides> {
        self.axes.describe()
    }
}

impl<T: Item + fmt::Debug, const N: usize> fmt::Debug for Array<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("shape", &self.shape()).field("elements", &&self[..]).finish()
    }
}

impl fmt::Debug for DynamicArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DynamicArray({:?} of {})", self.shape(), self.item)
    }
}
