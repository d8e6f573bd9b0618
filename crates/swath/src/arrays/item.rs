//! The Rust types that slices and arrays can hold.

#![allow(unsafe_code)]

use super::{Field, ItemType};
use crate::Element;
use std::mem::offset_of;

/// What a slice or an array can hold: a scalar, a [`Record`], or a fixed array of those.
///
/// # Safety
///
/// `ITEM_TYPE` has the type's size and all its fields, and any values of those make a valid value.
/// [`record!`](crate::record) sees to that.
pub unsafe trait Item: Sized + Send + Sync + 'static {
    /// How it lies in memory.
    const ITEM_TYPE: &'static ItemType;
}

/// A struct that a kernel can take by reference. Implement it with [`record!`](crate::record).
pub trait Record: Item {}

/// Lets kernels take a struct by reference, in slices and in arrays. List all its fields, in order.
///
/// Each field is an [`Item`]. A call checks their types and offsets against those of the kernel's `#[repr(C)]` struct.
///
/// ```
/// #[repr(C)]
/// struct Particle {
///     position: [f32; 3],
///     mass: f32,
/// }
/// swath::record!(Particle { position, mass });
///
/// let module = swath::Module::parse(
///     "#[repr(C)] struct Particle { position: [f32; 3], mass: f32 }
///      fn lift(particle: &mut Particle) { particle.position[2] += particle.mass; }",
/// )?;
/// let mut particle = Particle { position: [0.0; 3], mass: 2.0 };
/// module.function("lift")?.compile()?.call::<()>(&mut particle)?;
/// assert_eq!(particle.position, [0.0, 0.0, 2.0]);
/// # Ok::<(), swath::Error>(())
/// ```
///
/// A field cannot be left out:
///
/// ```compile_fail
/// struct Named { id: u32, name: String }
/// swath::record!(Named { id });
/// ```
#[macro_export]
macro_rules! record {
    ($name:ty { $($field:ident),+ $(,)? }) => {
        // SAFETY: the compiler gives the size, the offsets and the types, and the pattern shows that no field is missing.
        unsafe impl $crate::Item for $name {
            const ITEM_TYPE: &'static $crate::ItemType = {
                const FIELDS: &[$crate::Field] = &[$($crate::Field::constant(
                    ::core::stringify!($field),
                    ::core::mem::offset_of!($name, $field),
                    |record: &$name| &record.$field,
                )),+];
                let _ = |Self { $($field: _),+ }: &Self| ();
                &$crate::ItemType::constant_record(::core::stringify!($name), ::core::mem::size_of::<$name>(), FIELDS)
            };
        }

        impl $crate::Record for $name {}
    };
}

/// The language's `Complex<T>` in memory. With the feature `ndarray`, that of the crate `num-complex` serves too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex<T> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

// SAFETY: a scalar is its own only field.
unsafe impl<T: Element> Item for T {
    const ITEM_TYPE: &'static ItemType = &ItemType::scalar(T::SCALAR);
}

// SAFETY: an array has nothing but its elements.
unsafe impl<T: Item, const N: usize> Item for [T; N] {
    const ITEM_TYPE: &'static ItemType = &ItemType::constant_array(T::ITEM_TYPE, N);
}

impl<T: Element> Complex<T> {
    const FIELDS: &'static [Field] = &[
        Field::constant("re", offset_of!(Self, re), |z: &Self| &z.re),
        Field::constant("im", offset_of!(Self, im), |z: &Self| &z.im),
    ];
}

// SAFETY: those are all its fields.
unsafe impl<T: Element> Item for Complex<T> {
    const ITEM_TYPE: &'static ItemType = &ItemType::constant_record("Complex", size_of::<Self>(), Self::FIELDS);
}

impl<T: Element> Record for Complex<T> {}
