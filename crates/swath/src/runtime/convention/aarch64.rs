//! AAPCS64.

pub const HAS_JIT: bool = true;
pub const GENERAL: usize = 8;
pub const FLOAT: usize = 8;

pub struct Caller;

impl Caller {
    pub fn new(_parameters: impl Iterator<Item = crate::Scalar>) -> Caller {
        Caller
    }

    /// # Safety
    /// As for `Layout::call`, with this many words of arguments on the stack.
    #[inline(always)]
    pub unsafe fn call(&self, entry: *const u8, words: *mut u64, stack_words: usize) -> u32 {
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
