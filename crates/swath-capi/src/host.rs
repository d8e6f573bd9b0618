//! C callbacks as the bodies of `extern fn`s.

use crate::boundary::{Result, attempt, required, text};
use crate::{call::swath_array, error::swath_error, module::swath_module};
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use swath::{Scalar, Type, Value};

/// A slice that is lent for one call. A host function may write to it only if it is `&mut`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct swath_slice {
    pub data: *mut c_void,
    /// The number of elements.
    pub len: usize,
}

/// An argument or a result, of a host function or of swath_kernel_call. Use the member that is named like its type.
#[repr(C)]
#[derive(Clone, Copy)]
pub union swath_value {
    pub boolean: bool,
    pub i8: i8,
    pub i16: i16,
    pub i32: i32,
    pub i64: i64,
    pub isize: isize,
    pub u8: u8,
    pub u16: u16,
    pub u32: u32,
    pub u64: u64,
    pub usize: usize,
    pub f32: f32,
    pub f64: f64,
    /// The bits of the number.
    pub f16: u16,
    /// The bits of the number, which are the upper half of its `float`'s.
    pub bf16: u16,
    /// The low word, then the high one: on every target, the bytes of an `__int128`.
    pub i128: [u64; 2],
    pub u128: [u64; 2],
    pub slice: swath_slice,
    pub array: *mut swath_array,
}

/// The body of an `extern fn`. It returns NULL, or a message that ends the kernel's call with SWATH_HOST_FUNCTION_FAILED. The
/// message is copied as soon as it has returned. It runs on whichever thread calls the kernel, and must not leave by
/// `longjmp` or an exception.
pub type swath_host_function = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        arguments: *const swath_value,
        result: *mut swath_value,
    ) -> *const c_char,
>;

/// Supplies the `extern fn` called `name` to the functions that are taken from the module afterwards.
///
/// `signature`, such as "fn(&[f64], i32) -> f64", says what `function` expects, and is compared with the declaration
/// when a kernel is compiled. `release`, unless it is NULL, gets `context` exactly once: when the module and all that
/// was made from it no longer need it, or at once if this fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swath_module_define(
    module: Option<&mut swath_module>,
    name: *const c_char,
    signature: *const c_char,
    function: swath_host_function,
    context: *mut c_void,
    release: Option<unsafe extern "C" fn(context: *mut c_void)>,
) -> Option<Box<swath_error>> {
    let context = Context { pointer: context, release };
    attempt(|| {
        // SAFETY: by the header's contract.
        let (name, signature) = unsafe { (text(name, "name")?, text(signature, "signature")?) };
        let (function, (parameters, result)) = (required(function, "function")?, parse_signature(signature)?);
        let types = parameters.clone();
        let call = move |words: &[u64]| {
            let (arguments, mut outcome) = (to_values(&types, words), swath_value { u128: [0; 2] });
            // SAFETY: the arguments have the types that the caller said that `function` expects.
            let failure = unsafe { function(context.pointer(), arguments.as_ptr(), &raw mut outcome) };
            if failure.is_null() {
                // SAFETY: the bytes of any scalar were zeroed before C saw them.
                Ok(result.map_or(0, |scalar| unsafe { from_value(outcome, scalar) }.to_bits()))
            } else {
                // SAFETY: by the contract of `swath_host_function`.
                Err(unsafe { CStr::from_ptr(failure) }.to_string_lossy().into_owned())
            }
        };
        Ok(required(module, "module")?.0.define_raw(name, &parameters, result, call)?)
    })
}

struct Context {
    pointer: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut c_void)>,
}

// SAFETY: only the caller's own functions use the pointer, and the header says on which threads they run.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// A closure that named the field would capture only that, and release the context too soon.
    fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the caller asked for this call, and nothing uses the context after it.
            unsafe { release(self.pointer) }
        }
    }
}

fn parse_signature(signature: &str) -> Result<(Vec<Type>, Option<Scalar>)> {
    let refused = || swath_error::usage(format!("`{signature}` is not a signature such as `fn(&[f64], i32) -> f64`"));
    let compact: String = signature.split_whitespace().collect();
    let (parameters, rest) = compact.strip_prefix("fn(").and_then(|rest| rest.split_once(')')).ok_or_else(refused)?;
    let parse_type = |name: &str| {
        let element = |prefix| name.strip_prefix(prefix)?.strip_suffix(']');
        match (element("&["), element("&mut[")) {
            (Some(element), _) => element.parse().map(Type::Slice),
            (_, Some(element)) => element.parse().map(Type::SliceMut),
            _ => name.parse().map(Type::Scalar),
        }
    };
    let result = match rest {
        "" | "->()" => None,
        _ => Some(rest.strip_prefix("->").ok_or_else(refused)?.parse()?),
    };
    Ok((parameters.split_terminator(',').map(parse_type).collect::<swath::Result<_>>()?, result))
}

fn to_values(types: &[Type], words: &[u64]) -> Vec<swath_value> {
    let mut words = words.iter().copied();
    let mut next = || words.next().unwrap_or_default();
    let convert = |ty: &Type| match *ty {
        Type::Scalar(scalar) => to_value(Value::from_bits(scalar, next())),
        _ => {
            let data = ptr::with_exposed_provenance_mut(next() as usize);
            swath_value { slice: swath_slice { data, len: next() as usize } }
        }
    };
    types.iter().map(convert).collect()
}

pub(crate) fn to_value(value: Value) -> swath_value {
    let bits = value.to_wide_bits();
    match value.scalar().bytes() {
        1 => swath_value { u8: bits as u8 },
        2 => swath_value { u16: bits as u16 },
        4 => swath_value { u32: bits as u32 },
        8 => swath_value { u64: bits as u64 },
        _ => swath_value { u128: [bits as u64, (bits >> 64) as u64] },
    }
}

/// # Safety
/// The bytes of a `scalar` have been written.
pub(crate) unsafe fn from_value(value: swath_value, scalar: Scalar) -> Value {
    // SAFETY: by this function's contract, and all bits are valid in an integer.
    let bits = unsafe {
        match scalar.bytes() {
            1 => value.u8.into(),
            2 => value.u16.into(),
            4 => value.u32.into(),
            8 => value.u64.into(),
            _ => u128::from(value.u128[1]) << 64 | u128::from(value.u128[0]),
        }
    };
    Value::from_wide_bits(scalar, bits)
}
