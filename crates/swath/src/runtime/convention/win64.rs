//! Windows on x86-64.
//!
//! The first four arguments go by position, in a general or a float register. So they are four words whatever their
//! types, and each is loaded into both of its registers.

use super::REGISTERS;

pub const IS_KNOWN: bool = true;
pub const GENERAL: usize = 4;
pub const FLOAT: usize = 0;

pub struct Caller;

impl Caller {
    pub fn new(_parameters: impl Iterator<Item = crate::Scalar>) -> Caller {
        Caller
    }

    /// # Safety
    /// As for `Layout::call`, with this many words of arguments on the stack.
    #[inline(always)]
    pub unsafe fn call(&self, entry: *const u8, words: *mut u64, stack_words: usize) -> u32 {
        // SAFETY: by this function's contract.
        unsafe { call(entry, words, stack_words) }
    }
}

/// It is a function of its own, with unwind data, because Windows could not walk a stack through inline assembly that
/// has moved the stack pointer.
#[unsafe(naked)]
unsafe extern "C" fn call(entry: *const u8, words: *mut u64, stack_words: usize) -> u32 {
    std::arch::naked_asm!(
        ".seh_proc {this}",
        "push rbp",
        ".seh_pushreg rbp",
        "mov rbp, rsp",
        ".seh_setframe rbp, 0",
        ".seh_endprologue",
        "mov rax, rcx",
        "test r8, r8",
        "jz 3f",
        // An odd number of words is padded, so that the stack stays aligned.
        "test r8, 1",
        "jz 2f",
        "push r8",
        "2: push qword ptr [rdx + 8 * r8 + 8 * {registers} - 8]",
        "dec r8",
        "jnz 2b",
        // The callee owns 32 bytes below the arguments.
        "3: sub rsp, 32",
        "mov rcx, [rdx]; mov r8, [rdx + 16]; mov r9, [rdx + 24]; mov rdx, [rdx + 8]",
        "movq xmm0, rcx; movq xmm1, rdx; movq xmm2, r8; movq xmm3, r9",
        "call rax",
        "lea rsp, [rbp]",
        "pop rbp",
        "ret",
        ".seh_endproc",
        this = sym call,
        registers = const REGISTERS,
    )
}
