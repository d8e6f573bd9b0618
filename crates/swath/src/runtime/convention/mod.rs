//! This machine's C calling convention, for a signature that is known only at run time.
//!
//! A call is described by an array of words: the general argument registers, the float ones, the arguments on the stack,
//! and the results. The interpreter reads the same array.

#[cfg_attr(all(target_arch = "x86_64", target_pointer_width = "64", unix), path = "system_v.rs")]
#[cfg_attr(all(target_arch = "x86_64", windows), path = "win64.rs")]
#[cfg_attr(all(target_arch = "aarch64", target_pointer_width = "64", target_endian = "little"), path = "aarch64.rs")]
#[cfg_attr(all(target_arch = "arm", target_abi = "eabihf", target_endian = "little"), path = "armv7.rs")]
mod machine;

pub use machine::IS_KNOWN;

use crate::{Scalar, Signature, Type};
use machine::{Caller, FLOAT, GENERAL};

const REGISTERS: usize = GENERAL + FLOAT;

/// Where the parts of one kernel's calls go.
pub struct Layout {
    /// The word for each C parameter: scalars, slices' addresses and lengths, and then the results' addresses.
    pub places: Box<[u32]>,
    /// The words that receive the results. They are the last.
    pub results: std::ops::Range<usize>,
    caller: Caller,
}

impl Layout {
    /// `signature` is flat.
    pub fn new(signature: &Signature) -> Layout {
        let (mut general, mut float, mut stack) = (0..GENERAL, GENERAL..REGISTERS, REGISTERS..);
        let parameters = signature.parameters().iter().flat_map(|parameter| match parameter.ty() {
            Type::Scalar(scalar) => std::iter::repeat_n(scalar, 1),
            _ => std::iter::repeat_n(Scalar::Usize, 1 + usize::from(parameter.length().is_none())),
        });
        let result_words = signature.results().iter().map(|result| 1 + usize::from(result.ty().is_slice())).sum();
        let scalars = parameters.chain(std::iter::repeat_n(Scalar::Usize, result_words));
        let place = |scalar: Scalar| {
            let registers = if scalar.elem().is_float() && FLOAT > 0 { &mut float } else { &mut general };
            registers.next().or_else(|| stack.next())
        };
        let places = scalars.clone().filter_map(place).map(|place| place as u32).collect();
        Layout { places, results: stack.start..stack.start + result_words, caller: Caller::new(scalars) }
    }

    /// # Safety
    /// `entry` is a function with this layout that returns 32 bits, and is safe to call with the arguments in `words`.
    #[inline(always)]
    pub unsafe fn call(&self, entry: *const u8, words: *mut u64) -> u32 {
        // SAFETY: by this function's contract.
        unsafe { self.caller.call(entry, words, self.results.start - REGISTERS) }
    }
}
