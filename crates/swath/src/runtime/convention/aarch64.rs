//! AAPCS64, and Apple's form of it.
//!
//! They differ in the arguments on the stack. The standard gives each a word, and Apple only its own size and alignment:
//!
//! ```text
//!            u8   u16   f32   u8   u64
//! standard   0    8     16    24   32
//! Apple      0    2     4     8    16
//! ```

use super::REGISTERS;
use crate::Scalar;
use smallvec::SmallVec;
use swath_target::System;

pub const IS_KNOWN: bool = true;
pub const GENERAL: usize = 8;
pub const FLOAT: usize = 8;

pub struct Caller {
    /// The offset of each argument on the stack, if they are packed. Otherwise it is empty.
    packed_offsets: Box<[usize]>,
}

impl Caller {
    pub fn new(parameters: impl Iterator<Item = Scalar>) -> Caller {
        Caller::for_system(parameters, System::NATIVE)
    }

    fn for_system(parameters: impl Iterator<Item = Scalar>, system: System) -> Caller {
        let (mut general, mut float, mut end) = (0..GENERAL, 0..FLOAT, 0usize);
        let on_stack =
            parameters.filter(|it| if it.elem().is_float() { float.next() } else { general.next() }.is_none());
        let offsets = on_stack.map(|scalar| {
            end = end.next_multiple_of(scalar.bytes()) + scalar.bytes();
            end - scalar.bytes()
        });
        Caller { packed_offsets: if system == System::MacOs { offsets.collect() } else { Box::default() } }
    }

    /// # Safety
    /// As for `Layout::call`, with this many words of arguments on the stack.
    #[inline(always)]
    pub unsafe fn call(&self, entry: *const u8, words: *mut u64, stack_words: usize) -> u32 {
        // SAFETY: by this function's contract.
        unsafe {
            if self.packed_offsets.is_empty() {
                Caller::call_with_words(entry, words, stack_words)
            } else {
                self.call_packed(entry, std::slice::from_raw_parts(words, REGISTERS + stack_words))
            }
        }
    }

    /// # Safety
    /// As for `call`.
    #[inline(never)]
    unsafe fn call_packed(&self, entry: *const u8, words: &[u64]) -> u32 {
        let mut packed = SmallVec::<[u64; 48]>::from_slice(words);
        let stack: &mut [u8] = bytemuck::cast_slice_mut(&mut packed[REGISTERS..]);
        // Each word is written whole, and the next ones overwrite what lies beyond its value.
        for (&offset, word) in self.packed_offsets.iter().zip(&words[REGISTERS..]) {
            stack[offset..][..8].copy_from_slice(&word.to_le_bytes());
        }
        // SAFETY: by this function's contract.
        unsafe { Caller::call_with_words(entry, packed.as_mut_ptr(), words.len() - REGISTERS) }
    }

    /// # Safety
    /// As for `call`.
    #[inline(always)]
    unsafe fn call_with_words(entry: *const u8, words: *mut u64, stack_words: usize) -> u32 {
        let status: u32;
        // SAFETY: by this function's contract. The stack grows by a pair of words at a time, so it stays aligned and
        // skips no guard page, and it is restored from x20, which the callee preserves.
        unsafe {
            std::arch::asm!(
                "mov x20, sp",
                "ldp x0, x1, [x10]", "ldp x2, x3, [x10, #16]", "ldp x4, x5, [x10, #32]", "ldp x6, x7, [x10, #48]",
                "ldp d0, d1, [x10, #64]", "ldp d2, d3, [x10, #80]", "ldp d4, d5, [x10, #96]", "ldp d6, d7, [x10, #112]",
                "cbz x11, 3f",
                "add x10, x10, #128",
                "add x12, x10, x11, lsl #3",
                "tbz x11, #0, 2f",
                "ldr x13, [x12, #-8]!",
                "str x13, [sp, #-16]!",
                "2: cmp x12, x10",
                "b.eq 3f",
                "ldp x13, x14, [x12, #-16]!",
                "stp x13, x14, [sp, #-16]!",
                "b 2b",
                "3: blr x9",
                "mov sp, x20",
                out("x0") status, in("x9") entry, in("x10") words, in("x11") stack_words, out("x20") _,
                clobber_abi("C"),
            );
        }
        status
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::*;

    /// Copies the first three words of its arguments on the stack to its first argument.
    #[unsafe(naked)]
    unsafe extern "C" fn copy_stack() {
        std::arch::naked_asm!("ldp x1, x2, [sp]", "ldr x3, [sp, #16]", "stp x1, x2, [x0]", "str x3, [x0, #16]", "ret")
    }

    #[test]
    fn apple_packs_the_arguments_on_the_stack() {
        let parameters = [[Usize; GENERAL], [F64; FLOAT]].concat().into_iter().chain([I8, U16, F32, U8, U64]);
        let stack = [-2i64 as u64, 0x1234, 0x3f80_0000, 7, u64::MAX - 1];
        let seen = |system| {
            let (mut seen, mut words) = ([0u64; 3], [&[0; REGISTERS][..], &stack].concat());
            words[0] = seen.as_mut_ptr().expose_provenance() as u64;
            let caller = Caller::for_system(parameters.clone(), system);
            // SAFETY: the callee reads three words of the stack, and writes as many to `seen`.
            unsafe { caller.call(copy_stack as *const u8, words.as_mut_ptr(), stack.len()) };
            seen
        };
        assert_eq!(seen(System::Linux), stack[..3]);
        assert_eq!(seen(System::MacOs), [0x3f80_0000_1234_fffe, 7, u64::MAX - 1]);
    }
}
