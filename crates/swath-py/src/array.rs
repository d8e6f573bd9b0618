//! NumPy arrays and other buffers, as memory that a kernel can use.

#![allow(unsafe_code)]

use crate::{dtype::Dtype, python::imports};
use numpy::npyffi::{self, NPY_ARRAY_ALIGNED, NPY_ARRAY_C_CONTIGUOUS, NPY_ARRAY_WRITEABLE, NpyTypes};
use numpy::{PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::prelude::*;
use std::{ops::Range, ptr, slice};
use swath::{Arg, Scalar};

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// The addresses from the lowest element of an array or buffer to past its highest.
#[derive(Clone, PartialEq, Eq)]
pub struct Span(Range<usize>);

pub fn numpy(py: Python<'_>) -> &Bound<'_, PyModule> {
    imports(py).numpy.bind(py)
}

/// `numpy.asarray`, for what can hide nothing: a scalar, a range or a view of memory. See `foreign::plain` for the rest.
pub fn as_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    let py = object.py();
    Ok(numpy(py).call_method1(imports(py).names.asarray.bind(py), (object,))?.cast_into()?)
}

pub fn is_numpy_scalar(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive, and NumPy's type objects are static.
    unsafe {
        let generic = npyffi::get_type_object(object.py(), NpyTypes::PyGenericArrType_Type);
        pyo3::ffi::PyObject_TypeCheck(object.as_ptr(), generic) != 0
    }
}

/// Whether it is an element of a structured array.
pub fn is_numpy_record(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: as for `is_numpy_scalar`.
    unsafe {
        let void = npyffi::get_type_object(object.py(), NpyTypes::PyVoidArrType_Type);
        pyo3::ffi::PyObject_TypeCheck(object.as_ptr(), void) != 0
    }
}

pub fn has_buffer(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { pyo3::ffi::PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

/// The type of a buffer's elements, if they are in this machine's byte order.
pub fn buffer_dtype(buffer: &PyUntypedBuffer) -> Option<Dtype> {
    let kind = match ElementType::from_format(buffer.format()) {
        ElementType::SignedInteger { .. } => b'i',
        ElementType::UnsignedInteger { .. } => b'u',
        ElementType::Float { .. } => b'f',
        ElementType::Bool => b'b',
        ElementType::Unknown => return None,
    };
    let foreign: &[u8] = if cfg!(target_endian = "little") { b">!" } else { b"<" };
    let is_native = buffer.format().to_bytes().first().is_none_or(|order| !foreign.contains(order));
    Dtype::of_kind(kind, buffer.item_size()).filter(|_| is_native)
}

/// An uninitialized array with no gaps. `order` lists all axes, from the outermost in memory to the innermost.
pub fn empty<'py>(py: Python<'py>, dtype: Dtype, shape: &[usize], order: &[usize]) -> PyResult<Array<'py>> {
    let mut strides = smallvec::SmallVec::<[isize; 4]>::from_elem(0, shape.len());
    let mut stride = dtype.bytes();
    for &axis in order.iter().rev() {
        strides[axis] = stride as isize;
        stride = stride.wrapping_mul(shape[axis].max(1));
    }
    // SAFETY: NumPy refuses a shape whose size overflows, and otherwise allocates just what these strides cover.
    unsafe { new_array(dtype.descr(py), shape, strides.as_mut_ptr(), ptr::null_mut()) }
}

/// An uninitialized array in C order. A dtype that has axes of its own adds them to `shape`.
pub fn empty_of<'py>(descr: &Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Array<'py>> {
    // SAFETY: NumPy chooses the strides and allocates.
    unsafe { new_array(descr, shape, ptr::null_mut(), ptr::null_mut()) }
}

/// Does `empty_of` for memory that `owner` keeps alive.
///
/// # Safety
/// `data` has all elements, and may be written.
pub unsafe fn over_memory<'py>(
    descr: &Bound<'py, PyArrayDescr>,
    shape: &[usize],
    data: *mut u8,
    owner: Bound<'py, PyAny>,
) -> PyResult<Array<'py>> {
    // SAFETY: by this function's contract.
    with_base(unsafe { new_array(descr, shape, ptr::null_mut(), data) }?, owner)
}

/// The same with these strides in bytes.
///
/// # Safety
/// `address` leads to all elements, which outlive the array unless `owner` keeps them.
pub unsafe fn view_of_memory<'py>(
    descr: &Bound<'py, PyArrayDescr>,
    (shape, strides): (&[usize], &mut [isize]),
    address: usize,
    is_writable: bool,
    owner: Option<Bound<'py, PyAny>>,
) -> PyResult<Array<'py>> {
    // SAFETY: by this function's contract, and nothing else knows of the new array yet.
    let array = unsafe {
        let array = new_array(descr, shape, strides.as_mut_ptr(), ptr::with_exposed_provenance_mut(address))?;
        (*array.as_array_ptr()).fields.flags &= if is_writable { !0 } else { !NPY_ARRAY_WRITEABLE };
        array
    };
    owner.into_iter().try_fold(array, with_base)
}

/// The NumPy scalar that has the low bytes of `bits`. Its dtype is one of numbers.
pub fn scalar<'py>(descr: &Bound<'py, PyArrayDescr>, mut bits: u128) -> PyResult<Bound<'py, PyAny>> {
    assert!(descr.itemsize() <= size_of::<u128>() && !descr.has_object());
    // SAFETY: NumPy copies one element's bytes, which `bits` has.
    unsafe {
        let made =
            PY_ARRAY_API.PyArray_Scalar(descr.py(), (&raw mut bits).cast(), descr.as_dtype_ptr(), ptr::null_mut());
        Bound::from_owned_ptr_or_err(descr.py(), made)
    }
}

fn with_base<'py>(array: Array<'py>, owner: Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    // SAFETY: both are alive, and NumPy takes over the reference `owner`.
    let status = unsafe { PY_ARRAY_API.PyArray_SetBaseObject(array.py(), array.as_array_ptr(), owner.into_ptr()) };
    if status < 0 { Err(PyErr::fetch(array.py())) } else { Ok(array) }
}

/// # Safety
/// `strides` is null or has a number for each axis, and `data` is null or has all elements.
unsafe fn new_array<'py>(
    descr: &Bound<'py, PyArrayDescr>,
    shape: &[usize],
    strides: *mut isize,
    data: *mut u8,
) -> PyResult<Array<'py>> {
    let (py, descr, rank) = (descr.py(), descr.clone().into_dtype_ptr(), shape.len() as _);
    let flags = if data.is_null() { 0 } else { NPY_ARRAY_WRITEABLE };
    // SAFETY: by this function's contract. NumPy only reads the two lists, and takes over the reference `descr`.
    let array = unsafe {
        let (class, shape) = (npyffi::get_type_object(py, NpyTypes::PyArray_Type), shape.as_ptr() as _);
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            descr,
            rank,
            shape,
            strides,
            data.cast(),
            flags,
            ptr::null_mut(),
        );
        Bound::from_owned_ptr_or_err(py, array)?
    };
    Ok(array.cast_into()?)
}

/// A copy in C order, with the dtype `descr`.
pub fn copy_as<'py>(array: &Array<'py>, descr: &Bound<'py, PyArrayDescr>) -> PyResult<Array<'py>> {
    let copy = empty_of(descr, array.shape())?;
    copy_into(&copy, array).map(|()| copy)
}

/// An aligned copy in C order and this machine's byte order.
pub fn plain_copy<'py>(array: &Array<'py>, dtype: Dtype) -> PyResult<Array<'py>> {
    let order: Vec<usize> = (0..array.ndim()).collect();
    let copy = empty(array.py(), dtype, array.shape(), &order)?;
    match dtype {
        // A plain copy would keep bytes other than 0 and 1.
        Dtype::Bool => copy_into(&copy, &array.call_method1("view", ("uint8",))?.cast_into()?)?,
        _ => copy_into(&copy, array)?,
    }
    Ok(copy)
}

/// `to[...] = from`
pub fn copy_into(to: &Array<'_>, from: &Array<'_>) -> PyResult<()> {
    // SAFETY: both are arrays, and NumPy checks the rest.
    let status = unsafe { PY_ARRAY_API.PyArray_CopyInto(to.py(), to.as_array_ptr(), from.as_array_ptr()) };
    if status < 0 { Err(PyErr::fetch(to.py())) } else { Ok(()) }
}

fn fields<'a>(array: &'a Array<'_>) -> &'a npyffi::PyArrayObject_fields {
    // SAFETY: the array is alive, and callers read one field while they hold the GIL.
    unsafe { &(*array.as_array_ptr()).fields }
}

/// The address of the element whose indexes are all 0.
pub fn address(array: &Array<'_>) -> usize {
    fields(array).data.expose_provenance()
}

pub fn is_writable(array: &Array<'_>) -> bool {
    fields(array).flags & NPY_ARRAY_WRITEABLE != 0
}

/// Whether a kernel can index the elements where they are: in this machine's byte order, at multiples of their size.
pub fn is_addressable(array: &Array<'_>, dtype: Dtype) -> bool {
    let strides = array.shape().iter().zip(array.strides()).filter(|(len, _)| **len > 1);
    let offsets = strides.fold(address(array), |bits, (_, stride)| bits | stride.unsigned_abs());
    offsets & (dtype.bytes() - 1) == 0 && array.dtype().is_native_byteorder() != Some(false)
}

impl Span {
    pub fn of(array: &Array<'_>, dtype: Dtype) -> Span {
        Span::with_item_size(array, dtype.bytes())
    }

    pub fn between(addresses: Range<usize>) -> Span {
        Span(addresses)
    }

    pub fn with_item_size(array: &Array<'_>, size: usize) -> Span {
        let mut span = address(array)..address(array) + size;
        for (&len, &stride) in array.shape().iter().zip(array.strides()) {
            match len {
                0 => return Span(0..0),
                _ if stride < 0 => span.start -= (len - 1) * stride.unsigned_abs(),
                _ => span.end += (len - 1) * stride.unsigned_abs(),
            }
        }
        Span(span)
    }

    /// The commonest case, told quickly: an array in C order whose dtype is NumPy's own object for `dtype`.
    #[inline]
    pub fn of_plain(array: &Array<'_>, dtype: Dtype, is_mutable: bool) -> Option<Span> {
        let needed = NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_ALIGNED | if is_mutable { NPY_ARRAY_WRITEABLE } else { 0 };
        let descr = dtype.descr(array.py()).as_dtype_ptr();
        let is_plain = fields(array).flags & needed == needed && fields(array).descr == descr && !array.is_empty();
        is_plain.then(|| Span(address(array)..address(array) + array.len() * dtype.bytes()))
    }

    /// The buffer is contiguous.
    pub fn of_buffer(buffer: &PyUntypedBuffer) -> Span {
        let start = buffer.buf_ptr().expose_provenance();
        Span(if buffer.len_bytes() == 0 { 0..0 } else { start..start + buffer.len_bytes() })
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    pub fn end(&self) -> usize {
        self.0.end
    }

    pub fn overlaps(&self, other: &Span) -> bool {
        self.0.start < other.0.end && other.0.start < self.0.end
    }

    /// The memory as an argument. It is an error if it is not aligned, or if a byte is no `bool`.
    ///
    /// # Safety
    /// Its owner lives for `'a`. If `is_mutable` it is writable, and no other argument of the call overlaps it.
    /// As with any NumPy function, it is for the user to keep other threads from changing it meanwhile.
    pub unsafe fn argument<'a>(&self, element: Scalar, is_mutable: bool) -> swath::Result<Arg<'a>> {
        let start = if self.0.is_empty() {
            ptr::dangling_mut::<u64>().cast()
        } else {
            ptr::with_exposed_provenance_mut(self.0.start)
        };
        // SAFETY: by this function's contract.
        unsafe {
            if is_mutable {
                Arg::from_bytes_mut(element, slice::from_raw_parts_mut(start, self.0.len()))
            } else {
                Arg::from_bytes(element, slice::from_raw_parts(start, self.0.len()))
            }
        }
    }
}
