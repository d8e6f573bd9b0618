//! How the results of a call become Rust values.

use crate::arguments::for_each_tuple;
use crate::scalar::next_words;
use crate::{Array, DynamicArray, Element, Item, ItemType, Type, Value};
use smallvec::SmallVec;
use std::ops::Deref;

/// The results of a call: one scalar or [`Array`], a tuple of up to 16 of those, or `()`. For any number and types,
/// there are [`Values`], which takes only scalars, and `Vec<Output>`.
pub trait Results: sealed::Results {}

/// Scalar results whose number and types are known only at run time. Up to four need no allocation.
#[derive(Clone, Debug, PartialEq)]
pub struct Values(SmallVec<[Value; 4]>);

/// A result whose type is known only at run time.
#[derive(Debug)]
#[non_exhaustive]
pub enum Output {
    /// A number or a `bool`.
    Scalar(Value),
    /// An `Array`.
    Array(DynamicArray),
}

pub(crate) mod sealed {
    use super::*;

    #[derive(Debug)]
    pub enum Wanted {
        Any,
        Scalars,
        Types(&'static [Type], &'static [&'static ItemType]),
    }

    pub trait Results: Sized {
        const WANTED: Wanted;
        /// `words` starts with those of the scalars.
        fn read(types: &[Type], words: &[u64], arrays: &mut impl Iterator<Item = DynamicArray>) -> Self;
    }

    pub trait Returned {
        const RETURNED_AS: Type;
        const RETURNED_ITEM: &ItemType;
        fn take(words: &mut impl Iterator<Item = u64>, arrays: &mut impl Iterator<Item = DynamicArray>) -> Self;
    }
}
use sealed::{Returned, Wanted};

impl<T: Element> Returned for T {
    const RETURNED_AS: Type = Type::Scalar(T::SCALAR);
    const RETURNED_ITEM: &ItemType = T::ITEM_TYPE;

    #[inline]
    fn take(words: &mut impl Iterator<Item = u64>, _: &mut impl Iterator<Item = DynamicArray>) -> T {
        T::from_words(next_words(T::SCALAR, words))
    }
}

impl<T: Item, const N: usize> Returned for Array<T, N> {
    const RETURNED_AS: Type = Type::Array(T::ITEM_TYPE.first(), if N < 255 { N as u8 } else { u8::MAX });
    const RETURNED_ITEM: &ItemType = T::ITEM_TYPE;

    fn take(_: &mut impl Iterator<Item = u64>, arrays: &mut impl Iterator<Item = DynamicArray>) -> Array<T, N> {
        Array::of(next(arrays))
    }
}

fn next(arrays: &mut impl Iterator<Item = DynamicArray>) -> DynamicArray {
    arrays.next().expect("there is an array for each result of that type")
}

impl<R: Returned> Results for R {}

impl<R: Returned> sealed::Results for R {
    const WANTED: Wanted = Wanted::Types(&[R::RETURNED_AS], &[R::RETURNED_ITEM]);

    #[inline]
    fn read(_: &[Type], words: &[u64], arrays: &mut impl Iterator<Item = DynamicArray>) -> R {
        R::take(&mut words.iter().copied(), arrays)
    }
}

impl Results for Values {}

impl sealed::Results for Values {
    const WANTED: Wanted = Wanted::Scalars;

    #[inline]
    fn read(types: &[Type], words: &[u64], _: &mut impl Iterator<Item = DynamicArray>) -> Values {
        let mut words = words.iter().copied();
        Values(types.iter().map(|ty| Value::read(ty.element(), &mut words)).collect())
    }
}

impl Deref for Values {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl Results for Vec<Output> {}

impl sealed::Results for Vec<Output> {
    const WANTED: Wanted = Wanted::Any;

    fn read(types: &[Type], words: &[u64], arrays: &mut impl Iterator<Item = DynamicArray>) -> Vec<Output> {
        let mut words = words.iter().copied();
        let output = |&ty| match ty {
            Type::Scalar(scalar) => Output::Scalar(Value::read(scalar, &mut words)),
            _ => Output::Array(next(arrays)),
        };
        types.iter().map(output).collect()
    }
}

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Returned),*> Results for ($($name,)*) {}

        impl<$($name: Returned),*> sealed::Results for ($($name,)*) {
            const WANTED: Wanted = Wanted::Types(&[$($name::RETURNED_AS),*], &[$($name::RETURNED_ITEM),*]);

            #[inline]
            #[allow(clippy::unused_unit)]
            fn read(_: &[Type], words: &[u64], _arrays: &mut impl Iterator<Item = DynamicArray>) -> Self {
                let mut _words = words.iter().copied();
                ($($name::take(&mut _words, _arrays),)*)
            }
        }
    };
}

for_each_tuple!(tuple);
