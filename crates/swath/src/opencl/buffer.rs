//! Slices that live on a device.

#![allow(unsafe_code)]

use super::{Device, driver_error};
use crate::arguments::sealed::Argument;
use crate::{Arg, Element, Error, Result, Type};
use std::{fmt, marker::PhantomData, slice};

/// A slice in a device's memory, which is freed when this is dropped.
///
/// A kernel on that device takes `&buffer` for a `&[T]` and `&mut buffer` for a `&mut [T]`, and copies nothing.
pub struct Buffer<T> {
    memory: swath_opencl::Buffer,
    element: PhantomData<T>,
}

impl Device {
    /// A new buffer with a copy of `elements`.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the device refuses the memory.
    pub fn upload<T: Element>(self, elements: &[T]) -> Result<Buffer<T>> {
        let memory = swath_opencl::Buffer::with_content(self.0, bytes(elements)).map_err(driver_error)?;
        Ok(Buffer { memory, element: PhantomData })
    }

    /// A new buffer of `len` zeros.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the device refuses the memory.
    pub fn zeros<T: Element>(self, len: usize) -> Result<Buffer<T>> {
        let memory = swath_opencl::Buffer::zeroed(self.0, len.saturating_mul(size_of::<T>())).map_err(driver_error)?;
        Ok(Buffer { memory, element: PhantomData })
    }
}

impl<T: Element> Buffer<T> {
    /// The number of its elements.
    pub fn len(&self) -> usize {
        self.memory.bytes() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where it lives.
    pub fn device(&self) -> Device {
        Device(self.memory.device)
    }

    /// Replaces its content by `elements`, which must be as many.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the lengths differ, and [`Unavailable`](crate::ErrorKind::Unavailable) if
    /// the device fails.
    pub fn write(&mut self, elements: &[T]) -> Result<()> {
        self.check_length(elements.len())?;
        self.memory.write(bytes(elements)).map_err(driver_error)
    }

    /// Copies its content to `elements`, which must be as many.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the lengths differ, and [`Unavailable`](crate::ErrorKind::Unavailable) if
    /// the device fails.
    pub fn read(&self, elements: &mut [T]) -> Result<()> {
        self.check_length(elements.len())?;
        // SAFETY: an element has no padding, and the buffer holds only valid ones: kernels store a `bool` as 0 or 1.
        let bytes = unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements)) };
        self.memory.read(bytes).map_err(driver_error)
    }

    /// A copy of its content.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = vec![T::from_word(0); self.len()];
        self.read(&mut elements).map(|()| elements)
    }

    fn check_length(&self, given: usize) -> Result<()> {
        match self.len() {
            len if len == given => Ok(()),
            len => Err(Error::usage(format!("the buffer has {len} elements, but the slice has {given}"))),
        }
    }
}

fn bytes<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: an element has no padding.
    unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a Buffer<T>) -> Arg<'a> {
        Arg::buffer(Type::Slice(T::SCALAR), &buffer.memory, buffer.len())
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a mut Buffer<T>) -> Arg<'a> {
        Arg::buffer(Type::SliceMut(T::SCALAR), &buffer.memory, buffer.len())
    }
}

impl<T: Element> Argument for &Buffer<T> {
    const PASSED_AS: Type = Type::Slice(T::SCALAR);
    const IS_BUFFER: bool = true;

    fn to_arg(&mut self) -> Arg<'_> {
        Arg::from(&**self)
    }
}

impl<T: Element> Argument for &mut Buffer<T> {
    const PASSED_AS: Type = Type::SliceMut(T::SCALAR);
    const IS_BUFFER: bool = true;

    fn to_arg(&mut self) -> Arg<'_> {
        Arg::from(&mut **self)
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer([{}; {}] on {})", T::SCALAR, self.len(), self.device())
    }
}
