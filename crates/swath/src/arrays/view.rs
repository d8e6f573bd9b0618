//! A slice seen as an array of any rank.

use super::Item;
use super::geometry::{Geometry, row_major};
use crate::arguments::sealed::Argument;
use crate::{Arg, Error, Result, Strides, Type};

/// A slice with a shape and strides, for a parameter of the type `&Array<T, N>`.
///
/// ```
/// let module = swath::Module::parse("fn corner(a: &Array<i32, 2>) -> i32 { a[[0, 1]] }")?;
/// let corner = module.function("corner")?.compile()?;
/// let matrix = swath::View::new(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// assert_eq!(corner.call::<i32>(matrix)?, 2);
/// assert_eq!(corner.call::<i32>(matrix.t())?, 4);
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Debug)]
pub struct View<'a, T, const N: usize> {
    elements: &'a [T],
    axes: Axes<N>,
}

/// A [`View`] for a parameter of the type `&mut Array<T, N>`.
#[derive(Debug)]
pub struct ViewMut<'a, T, const N: usize> {
    elements: &'a mut [T],
    axes: Axes<N>,
}

/// Those of a view or an array have been validated.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axes<const N: usize> {
    pub shape: [usize; N],
    strides: [isize; N],
}

impl<'a, T: Item, const N: usize> View<'a, T, N> {
    /// All of `elements`, in row-major order.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) unless the shape has just that many elements.
    pub fn new(elements: &'a [T], shape: [usize; N]) -> Result<Self> {
        Ok(View { axes: Axes::filling(elements, shape)?, elements })
    }

    /// Strides count elements, and may be negative or 0. The view's lowest element is the first of `elements`.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the view reaches past the end of `elements`.
    pub fn with_strides(elements: &'a [T], shape: [usize; N], strides: [isize; N]) -> Result<Self> {
        Ok(View { axes: Axes { shape, strides }.within(elements, false)?, elements })
    }

    /// The transpose, which has the axes in the opposite order.
    #[must_use]
    pub fn t(self) -> Self {
        View { axes: self.axes.reversed(), ..self }
    }

    pub(super) fn from_axes(elements: &'a [T], axes: Axes<N>) -> Self {
        View { elements, axes }
    }
}

impl<'a, T: Item, const N: usize> ViewMut<'a, T, N> {
    /// As [`View::new`].
    pub fn new(elements: &'a mut [T], shape: [usize; N]) -> Result<Self> {
        Ok(ViewMut { axes: Axes::filling(elements, shape)?, elements })
    }

    /// As [`View::with_strides`]. It is also an error if two indexes may lead to one element.
    pub fn with_strides(elements: &'a mut [T], shape: [usize; N], strides: [isize; N]) -> Result<Self> {
        Ok(ViewMut { axes: Axes { shape, strides }.within(elements, true)?, elements })
    }

    /// The transpose, which has the axes in the opposite order.
    #[must_use]
    pub fn t(self) -> Self {
        ViewMut { axes: self.axes.reversed(), ..self }
    }

    pub(super) fn from_axes(elements: &'a mut [T], axes: Axes<N>) -> Self {
        ViewMut { elements, axes }
    }
}

impl<const N: usize> Axes<N> {
    pub fn row_major(shape: [usize; N]) -> Axes<N> {
        let mut strides = [0; N];
        row_major(&shape, &mut strides);
        Axes { shape, strides }
    }

    fn filling<T>(elements: &[T], shape: [usize; N]) -> Result<Axes<N>> {
        let axes = Axes::row_major(shape);
        match axes.geometry().validate(size_of::<T>(), false)?.len {
            count if count == elements.len() => Ok(axes),
            count => Err(Error::usage(format!("the shape {shape:?} has {count} elements, not {}", elements.len()))),
        }
    }

    fn within<T>(self, elements: &[T], is_mutable: bool) -> Result<Axes<N>> {
        self.geometry().validate_within(size_of::<T>(), is_mutable, elements.len()).map(|_| self)
    }

    fn reversed(mut self) -> Axes<N> {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    pub fn geometry(&self) -> Geometry<'_> {
        Geometry { shape: &self.shape, strides: &self.strides }
    }

    pub fn describe(&self) -> Option<Strides> {
        Some(Strides::of(&self.shape, &self.strides))
    }
}

impl<T, const N: usize> Clone for View<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for View<'_, T, N> {}

impl<'a, T: Item, const N: usize> From<&'a View<'_, T, N>> for Arg<'a> {
    #[inline]
    fn from(view: &'a View<'_, T, N>) -> Arg<'a> {
        Arg::view_from_lowest(T::ITEM_TYPE, view.elements.as_ptr().cast(), view.axes.geometry(), false)
    }
}

impl<'a, T: Item, const N: usize> From<&'a mut ViewMut<'_, T, N>> for Arg<'a> {
    #[inline]
    fn from(view: &'a mut ViewMut<'_, T, N>) -> Arg<'a> {
        Arg::view_from_lowest(T::ITEM_TYPE, view.elements.as_mut_ptr().cast(), view.axes.geometry(), true)
    }
}

macro_rules! view_arguments {
    ($($variant:ident $view:ty, |$name:ident| $borrowed:expr;)*) => {$(
        impl<T: Item, const N: usize> Argument for $view {
            const PASSED_AS: Type = Type::$variant(T::ITEM_TYPE.first(), N as u8);

            #[inline]
            fn to_arg(&mut self) -> Arg<'_> {
                let $name = self;
                Arg::from($borrowed)
            }

            fn known_strides(&self) -> Option<Strides> {
                self.axes.describe()
            }
        }
    )*};
}

view_arguments! {
    View View<'_, T, N>, |view| &*view;
    View &View<'_, T, N>, |view| *view;
    ViewMut ViewMut<'_, T, N>, |view| view;
    ViewMut &mut ViewMut<'_, T, N>, |view| &mut **view;
}
