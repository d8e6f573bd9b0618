//! How Rust values become the arguments of a call.

use crate::arrays::geometry::Geometry;
use crate::{Element, Error, Item, ItemType, Record, Result, Scalar, Strides, Type, Value};
use std::{marker::PhantomData, ptr};

/// One argument whose type is known only at run time: a scalar, or borrowed memory. Make it with `From`.
#[derive(Debug)]
pub struct Arg<'a> {
    pub(crate) ty: Type,
    /// A scalar's register, or an exposed address. For a view, that is the address of its element `[0, 0, ..]`.
    pub(crate) word: u64,
    /// The number of elements in a slice.
    pub(crate) len: usize,
    pub(crate) form: Form<'a>,
    borrow: PhantomData<&'a mut [u8]>,
}

/// What an argument has besides a word and a length.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form<'a> {
    Plain,
    /// The high word of a 128-bit integer.
    Wide(u64),
    /// The address is that of a buffer's handle, and the elements are on its device.
    Buffer,
    Records(&'a ItemType),
    View {
        item: &'a ItemType,
        /// It has been validated.
        geometry: Geometry<'a>,
        /// Whether what lies between the elements is borrowed too.
        borrows_gaps: bool,
    },
    /// Reads the address and the length of a row, given the outer slice's address and an index that is in it.
    Rows(unsafe fn(usize, usize) -> [usize; 2]),
}

/// The arguments of a call, in the order of the parameters that are not bound.
///
/// They are one of the following, a tuple of up to 16 of those, `()`, or a `&mut [Arg]` of any length.
///
/// | parameter | argument |
/// | --- | --- |
/// | a scalar | that scalar |
/// | `&[T]` | a reference to a slice, an array or a vector of an [`Item`]; on an OpenCL device also to a buffer |
/// | `&R` | a reference to a [`Record`] |
/// | `&Array<T, N>` | a [`View`](crate::View), a reference to an [`Array`](crate::Array), or an array of `ndarray` |
/// | `&[&[T]]` | a reference to a slice, an array or a vector of slices or vectors |
pub trait Arguments: sealed::Arguments {}

pub(crate) mod sealed {
    use super::*;

    pub trait Arguments {
        /// Shows each argument. Only a caller that owns `self` may write through a mutable slice.
        fn visit(&mut self, visit: &mut impl FnMut(&Arg<'_>));
        fn visit_types(&self, visit: &mut impl FnMut(Type));
        fn visit_strides(&self, visit: &mut impl FnMut(Option<Strides>));
        fn has_buffers(&self) -> bool;
    }

    pub trait Argument {
        const PASSED_AS: Type;
        const IS_BUFFER: bool = false;
        fn to_arg(&mut self) -> Arg<'_>;

        fn known_strides(&self) -> Option<Strides> {
            None
        }
    }
}
use sealed::Argument;

impl<'a> Arg<'a> {
    /// Views `bytes` as a `&[element]`. They must be aligned for the type, and a whole number of valid elements.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if they are not.
    pub fn from_bytes(element: Scalar, bytes: &'a [u8]) -> Result<Arg<'a>> {
        check_bytes(element, bytes)?;
        Arg::aligned(Type::Slice(element), bytes.as_ptr(), bytes.len())
    }

    /// Views `bytes` as a `&mut [element]`, under the conditions of [`Arg::from_bytes`].
    pub fn from_bytes_mut(element: Scalar, bytes: &'a mut [u8]) -> Result<Arg<'a>> {
        check_bytes(element, bytes)?;
        Arg::aligned(Type::SliceMut(element), bytes.as_mut_ptr(), bytes.len())
    }

    /// The argument's type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    fn aligned(ty: Type, start: *const u8, bytes: usize) -> Result<Arg<'a>> {
        let alignment = ty.element().alignment();
        if bytes > 0 && !start.addr().is_multiple_of(alignment) {
            return Err(Error::usage(format!("the address of a `{ty}` must be a multiple of {alignment}")));
        }
        Ok(Arg::slice(ty, start, bytes / ty.element().bytes()))
    }

    #[inline]
    pub(crate) fn slice<T>(ty: Type, start: *const T, len: usize) -> Arg<'a> {
        Arg { ty, word: start.expose_provenance() as u64, len, form: Form::Plain, borrow: PhantomData }
    }

    #[inline]
    pub(crate) fn with_form(self, form: Form<'a>) -> Arg<'a> {
        Arg { form, ..self }
    }

    #[inline]
    fn items<T: Item>(start: *const T, len: usize, is_mutable: bool) -> Arg<'a> {
        let form = if const { T::ITEM_TYPE.as_scalar().is_some() } { Form::Plain } else { Form::Records(T::ITEM_TYPE) };
        let ty = if is_mutable { const { slice_type::<T>(true) } } else { const { slice_type::<T>(false) } };
        Arg::slice(ty, start, len).with_form(form)
    }

    #[cfg(feature = "opencl")]
    pub(crate) fn buffer(ty: Type, handle: &'a swath_opencl::Buffer, len: usize) -> Arg<'a> {
        Arg::slice(ty, handle, len).with_form(Form::Buffer)
    }

    #[inline]
    pub(crate) fn is_buffer(&self) -> bool {
        matches!(self.form, Form::Buffer)
    }

    /// The value of a scalar.
    pub(crate) fn value(&self) -> Value {
        let high = if let Form::Wide(high) = self.form { high } else { 0 };
        Value::read(self.ty.element(), &mut [self.word, high].into_iter())
    }

    pub(crate) fn address(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.word as usize)
    }

    /// The same scalar or slice without its borrow, which the holder must see to.
    pub(crate) fn detached(&self) -> Arg<'static> {
        let form = if self.is_buffer() { Form::Buffer } else { Form::Plain };
        Arg { ty: self.ty, word: self.word, len: self.len, form, borrow: PhantomData }
    }
}

const fn slice_type<T: Item>(is_mutable: bool) -> Type {
    match (T::ITEM_TYPE.as_scalar(), is_mutable) {
        (Some(scalar), false) => Type::Slice(scalar),
        (Some(scalar), true) => Type::SliceMut(scalar),
        (None, false) => Type::Records(T::ITEM_TYPE.first()),
        (None, true) => Type::RecordsMut(T::ITEM_TYPE.first()),
    }
}

/// Refuses bytes that are not the representation of a slice.
pub(crate) fn check_bytes(element: Scalar, bytes: &[u8]) -> Result<()> {
    if !bytes.len().is_multiple_of(element.bytes()) {
        return Err(Error::usage(format!("{} bytes are not a whole number of `{element}`", bytes.len())));
    }
    // Unlike a search, a maximum is found in vectors.
    match (element == Scalar::Bool).then(|| bytes.iter().copied().fold(0, u8::max)).filter(|&byte| byte > 1) {
        Some(byte) => Err(Error::usage(format!("the byte {byte} is not a `bool`"))),
        None => Ok(()),
    }
}

impl From<Value> for Arg<'_> {
    #[inline]
    fn from(value: Value) -> Self {
        let (scalar, words) = (value.scalar(), value.to_words());
        let form = if scalar.is_wide() { Form::Wide((words >> 64) as u64) } else { Form::Plain };
        Arg { ty: Type::Scalar(scalar), word: words as u64, len: 0, form, borrow: PhantomData }
    }
}

impl<T: Element> From<T> for Arg<'_> {
    #[inline]
    fn from(value: T) -> Self {
        Arg::from(value.into())
    }
}

impl<'a, T: Item> From<&'a [T]> for Arg<'a> {
    #[inline]
    fn from(slice: &'a [T]) -> Arg<'a> {
        Arg::items(slice.as_ptr(), slice.len(), false)
    }
}

impl<'a, T: Item> From<&'a mut [T]> for Arg<'a> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Arg<'a> {
        Arg::items(slice.as_mut_ptr(), slice.len(), true)
    }
}

impl<R: Record> Argument for &R {
    const PASSED_AS: Type = slice_type::<R>(false);

    #[inline]
    fn to_arg(&mut self) -> Arg<'_> {
        Arg::from(std::slice::from_ref(*self))
    }
}

impl<R: Record> Argument for &mut R {
    const PASSED_AS: Type = slice_type::<R>(true);

    #[inline]
    fn to_arg(&mut self) -> Arg<'_> {
        Arg::from(std::slice::from_mut(*self))
    }
}

macro_rules! slice_arguments {
    ($([$($generics:tt)*] $container:ty,)*) => {$(
        impl<T: Item, $($generics)*> Argument for &$container {
            const PASSED_AS: Type = slice_type::<T>(false);

            #[inline]
            fn to_arg(&mut self) -> Arg<'_> {
                Arg::from(&self[..])
            }
        }

        impl<T: Item, $($generics)*> Argument for &mut $container {
            const PASSED_AS: Type = slice_type::<T>(true);

            #[inline]
            fn to_arg(&mut self) -> Arg<'_> {
                Arg::from(&mut self[..])
            }
        }
    )*};
}

slice_arguments! { [] [T], [] Vec<T>, [const N: usize] [T; N], }

impl<A: Argument> Arguments for A {}

impl<A: Argument> sealed::Arguments for A {
    #[inline]
    fn visit(&mut self, visit: &mut impl FnMut(&Arg<'_>)) {
        visit(&self.to_arg());
    }

    #[inline]
    fn visit_types(&self, visit: &mut impl FnMut(Type)) {
        visit(A::PASSED_AS);
    }

    fn visit_strides(&self, visit: &mut impl FnMut(Option<Strides>)) {
        visit(self.known_strides());
    }

    #[inline]
    fn has_buffers(&self) -> bool {
        A::IS_BUFFER
    }
}

impl Arguments for &mut [Arg<'_>] {}

impl sealed::Arguments for &mut [Arg<'_>] {
    #[inline]
    fn visit(&mut self, visit: &mut impl FnMut(&Arg<'_>)) {
        self.iter().for_each(visit);
    }

    #[inline]
    fn visit_types(&self, visit: &mut impl FnMut(Type)) {
        self.iter().map(Arg::ty).for_each(visit);
    }

    fn visit_strides(&self, visit: &mut impl FnMut(Option<Strides>)) {
        self.iter().for_each(|argument| match argument.form {
            Form::View { geometry, .. } => visit(Some(Strides::of(geometry.shape, geometry.strides))),
            _ => visit(None),
        });
    }

    #[inline]
    fn has_buffers(&self) -> bool {
        cfg!(feature = "opencl") && self.iter().any(Arg::is_buffer)
    }
}

/// Calls a macro once for each size of tuple, with a type name and a field index for each field.
macro_rules! for_each_tuple {
    ($apply:ident) => {
        for_each_tuple!($apply [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
    };
    ($apply:ident [$($done:tt)*]) => {
        $apply!($($done)*);
    };
    ($apply:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $apply!($($done)*);
        for_each_tuple!($apply [$($done)* $name $index] $($rest)*);
    };
}
pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Argument),*> Arguments for ($($name,)*) {}

        impl<$($name: Argument),*> sealed::Arguments for ($($name,)*) {
            #[inline]
            fn visit(&mut self, _visit: &mut impl FnMut(&Arg<'_>)) {
                $(_visit(&self.$index.to_arg());)*
            }

            #[inline]
            fn visit_types(&self, _visit: &mut impl FnMut(Type)) {
                $(_visit($name::PASSED_AS);)*
            }

            fn visit_strides(&self, _visit: &mut impl FnMut(Option<Strides>)) {
                $(_visit(self.$index.known_strides());)*
            }

            #[inline]
            fn has_buffers(&self) -> bool {
                false $(|| $name::IS_BUFFER)*
            }
        }
    };
}

for_each_tuple!(tuple);
