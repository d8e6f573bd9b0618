//! A call that checks its arguments, and the arrays that it takes and gives.

use crate::boundary::{Result, attempt, bytes, handle, release, required};
use crate::host::{from_value, swath_slice, swath_value, to_value};
use crate::overlap::{self, Lent, PerAxis, Steps};
use crate::{error::swath_error, kernel::swath_kernel};
use smallvec::SmallVec;
use std::{ffi::c_void, slice};
use swath::{Arg, DynamicArray, Kernel, Output, Parameter, Type, Values};

/// An `Array`, or a view of one. Its elements have the type that the kernel declares.
#[repr(C)]
pub struct swath_array {
    /// The element whose indexes are all 0.
    pub data: *mut c_void,
    /// The number of axes.
    pub rank: usize,
    /// The extent of each axis.
    pub shape: *const usize,
    /// The distance between neighbours on each axis, in elements. It may be negative or 0. NULL means row-major order.
    pub strides: *const isize,
}

/// What the address of a returned `swath_array` is the start of.
#[repr(C)]
struct Returned {
    view: swath_array,
    array: DynamicArray,
    strides: PerAxis<isize>,
}

/// Calls a kernel with one value for each parameter of swath_function_signature, and stores one for each result.
///
/// - A scalar is in the member that is named like its type.
/// - A slice of scalars, records or fixed arrays is a `slice`. So is a reference to one record, with the length 1.
/// - A slice of slices is a `slice` of swath_slice.
/// - An `&Array` is an `array`. So is a returned `Array`, which is in row-major order; free it with swath_array_free.
///
/// It refuses a wrong count, length or rank, and memory that is written to and overlaps another argument. It runs in the
/// default floating-point mode. After a failure nothing is stored, and nothing has to be freed but the error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_kernel_call(
    kernel: Option<&swath_kernel>,
    arguments: *const swath_value,
    argument_count: usize,
    results: *mut swath_value,
    result_count: usize,
) -> Option<Box<swath_error>> {
    attempt(|| {
        let kernel = &required(kernel, "kernel")?.0;
        let signature = kernel.signature();
        if (argument_count, result_count) != (signature.parameters().len(), signature.results().len()) {
            let given = format!("{argument_count} arguments and room for {result_count} results");
            return Err(swath_error::usage(format!("the kernel is `fn{signature}`, but it was given {given}")));
        }
        required((result_count == 0 || !results.is_null()).then_some(()), "results")?;
        // SAFETY: by the header's contract.
        unsafe {
            let store = |index, value| results.add(index).write(value);
            call(kernel, list(arguments, argument_count, "arguments")?, store)
        }
    })
}

/// Frees an array that swath_kernel_call has returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_array_free(array: *mut swath_array) {
    // SAFETY: by the header's contract it came from `hand_over`.
    release((!array.is_null()).then(|| unsafe { Box::from_raw(array.cast::<Returned>()) }));
}

/// # Safety
/// `given` has a valid value for each parameter.
unsafe fn call(kernel: &Kernel, given: &[swath_value], store: impl Fn(usize, swath_value)) -> Result<()> {
    let (parameters, mut all) = (kernel.signature().parameters(), SmallVec::<[Lent; 8]>::new());
    for (parameter, value) in parameters.iter().zip(given) {
        // SAFETY: by this function's contract.
        unsafe { describe(parameter, value, &mut all) }?;
    }
    let mut rows = SmallVec::<[Arg; 16]>::new();
    let mut arguments = SmallVec::<[Arg; 8]>::new();
    let mut lent = all.iter();
    for (parameter, value) in parameters.iter().zip(given) {
        // SAFETY: by this function's contract. The arguments are used only if `overlap::check` passes them.
        arguments.push(unsafe {
            match parameter.ty() {
                Type::Scalar(scalar) => from_value(*value, scalar).into(),
                Type::Rows(_) | Type::RowsMut(_) => {
                    lent.by_ref().take(value.slice.len).try_for_each(|row| row.to_arg().map(|row| rows.push(row)))?;
                    false.into()
                }
                _ => lent.next().expect("it has been described").to_arg()?,
            }
        });
    }
    overlap::check(&all)?;
    let mut rows = &mut rows[..];
    for (index, parameter) in parameters.iter().enumerate().filter(|(_, parameter)| has_rows(parameter)) {
        // SAFETY: by this function's contract.
        let own = rows.split_off_mut(..unsafe { given[index].slice.len }).expect("each row has an argument");
        arguments[index] = Arg::from_rows(parameter.ty().element(), own)?;
    }

    if kernel.signature().results().iter().all(|result| result.ty().rank().is_none()) {
        let values: Values = kernel.call(&mut arguments[..])?;
        values.iter().enumerate().for_each(|(index, &value)| store(index, to_value(value)));
        return Ok(());
    }
    for (index, output) in kernel.call::<Vec<Output>>(&mut arguments[..])?.into_iter().enumerate() {
        match output {
            Output::Scalar(value) => store(index, to_value(value)),
            Output::Array(array) => store(index, swath_value { array: hand_over(array) }),
            _ => unreachable!("a result is a scalar or an array"),
        }
    }
    Ok(())
}

fn has_rows(parameter: &Parameter) -> bool {
    matches!(parameter.ty(), Type::Rows(_) | Type::RowsMut(_))
}

/// Adds the memory that `value` lends to `all`.
///
/// # Safety
/// `value` is valid for `parameter`.
unsafe fn describe<'a>(
    parameter: &'a Parameter,
    value: &'a swath_value,
    all: &mut SmallVec<[Lent<'a>; 8]>,
) -> Result<()> {
    let name = parameter.name();
    let of_slice = |it: &'a swath_slice| Lent {
        parameter,
        data: it.data,
        shape: slice::from_ref(&it.len),
        strides: Steps::Given(&[1]),
    };
    // SAFETY: by this function's contract, the member that is read is the one that was written.
    unsafe {
        match parameter.ty().rank() {
            None if matches!(parameter.ty(), Type::Scalar(_)) => {}
            None if has_rows(parameter) => {
                all.extend(list(value.slice.data.cast(), value.slice.len, name)?.iter().map(of_slice))
            }
            None => all.push(of_slice(&value.slice)),
            Some(rank) => {
                let array = required(value.array.as_ref(), name)?;
                if array.rank != rank {
                    return Err(swath_error::usage(format!("`{parameter}` was given {} axes", array.rank)));
                }
                let shape = list(array.shape, rank, "shape")?;
                let strides = match array.strides.is_null() {
                    true => Steps::RowMajor(row_major(shape)),
                    false => Steps::Given(list(array.strides, rank, "strides")?),
                };
                all.push(Lent { parameter, data: array.data, shape, strides });
            }
        }
    }
    Ok(())
}

impl Lent<'_> {
    /// Refuses what cannot be memory of the parameter's type.
    ///
    /// # Safety
    /// The elements may be read, and if the parameter is mutable, written.
    unsafe fn to_arg(&self) -> Result<Arg<'_>> {
        let Lent { parameter, data, shape, .. } = *self;
        let (ty, item, name) = (parameter.ty(), parameter.item(), parameter.name());
        // SAFETY: by this function's contract.
        let argument = unsafe {
            if ty.rank().is_some() || item.as_scalar().is_none() {
                required((!data.is_null() || shape.contains(&0)).then_some(()), name)?;
                Arg::from_raw_view(item, data.cast(), shape, self.strides(), ty.is_mutable())
            } else {
                match bytes(data, shape[0], item.size(), name)? {
                    [] => Arg::from_bytes_mut(ty.element(), &mut []),
                    all if ty.is_mutable() => {
                        Arg::from_bytes_mut(ty.element(), slice::from_raw_parts_mut(data.cast(), all.len()))
                    }
                    all => Arg::from_bytes(ty.element(), all),
                }
            }
        };
        argument.map_err(|why| swath_error::usage(format!("`{parameter}`: {why}")))
    }
}

fn hand_over(mut array: DynamicArray) -> *mut swath_array {
    let (data, rank, strides) = (array.bytes_mut().as_mut_ptr().cast(), array.shape().len(), row_major(array.shape()));
    let view = swath_array { data, rank, shape: std::ptr::null(), strides: std::ptr::null() };
    let returned = handle(Returned { view, array, strides });
    // SAFETY: it has just been allocated. The two lists may lie in it, so they have their addresses only now.
    unsafe {
        (*returned).view.shape = (*returned).array.shape().as_ptr();
        (*returned).view.strides = (*returned).strides.as_ptr();
    }
    returned.cast()
}

/// A shape that is too large for them is refused later.
fn row_major(shape: &[usize]) -> PerAxis<isize> {
    let stride =
        |axis: usize| shape[axis + 1..].iter().fold(1isize, |stride, &extent| stride.wrapping_mul(extent as isize));
    (0..shape.len()).map(stride).collect()
}

/// # Safety
/// `start` is null, or the address of `count` elements that outlive the result.
unsafe fn list<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    // SAFETY: by this function's contract.
    unsafe {
        let is_empty = bytes(start.cast(), count, size_of::<T>(), name)?.is_empty();
        Ok(if is_empty { &[] } else { slice::from_raw_parts(start, count) })
    }
}
