//! System V x86-64, which Linux and macOS have.

use super::REGISTERS;

pub const IS_KNOWN: bool = true;
pub const GENERAL: usize = 6;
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
        let mut status = entry.expose_provenance();
        // SAFETY: by this function's contract. The stack is aligned on entry to an `asm!` block, stays so by padding an
        // odd number of words, and is restored from r12, which the callee preserves.
        unsafe {
            let (general, float) =
                (|k: usize| words.add(k).read(), |k: usize| f64::from_bits(words.add(GENERAL + k).read()));
            std::arch::asm!(
                "mov r12, rsp",
                "test r11, r11",
                "jz 3f",
                "test r11, 1",
                "jz 2f",
                "push r11",
                "2: push qword ptr [r10 + 8 * r11 - 8]",
                "dec r11",
                "jnz 2b",
                "3: call rax",
                "mov rsp, r12",
                inout("rax") status,
                in("r10") words.add(REGISTERS), in("r11") stack_words, out("r12") _,
                in("rdi") general(0), in("rsi") general(1), in("rdx") general(2),
                in("rcx") general(3), in("r8") general(4), in("r9") general(5),
                in("xmm0") float(0), in("xmm1") float(1), in("xmm2") float(2), in("xmm3") float(3),
                in("xmm4") float(4), in("xmm5") float(5), in("xmm6") float(6), in("xmm7") float(7),
                clobber_abi("sysv64"),
            );
        }
        status as u32
    }
}
