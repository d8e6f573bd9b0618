use std::arch::asm;

pub const DEFAULT_MODE: u32 = 0x1f80;

pub fn call(entry: *const u8, memory: *mut u8, result: &mut u64) -> u32 {
    const KEPT: [u64; 5] = [0x1111, 0x2222, 0x3333, 0x4444, 0x5555];
    let (mut status, [mut rbx, mut r12, mut r13, mut r14, mut r15], mode) = (0u32, KEPT, float_mode());
    // SAFETY: The generator gives the entry this signature, and keeps it inside the memory. `rbx` cannot be an operand,
    // so it is saved on the stack, twice to keep that aligned.
    unsafe {
        asm!(
            "push rbx", "push rbx", "mov rbx, rdx", "call rcx", "mov rdx, rbx", "pop rbx", "pop rbx",
            in("rcx") entry, in("rdi") memory, in("rsi") result, inout("rdx") rbx, inout("eax") status,
            inout("r12") r12, inout("r13") r13, inout("r14") r14, inout("r15") r15,
            clobber_abi("C"),
        );
    }
    assert_eq!(([rbx, r12, r13, r14, r15], float_mode()), (KEPT, mode));
    status
}

/// MXCSR without its record of exceptions.
pub fn float_mode() -> u32 {
    let mut mode = 0u32;
    // SAFETY: It writes the four bytes of `mode`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &mut mode) };
    mode & !0x3f
}

pub fn is_stack_aligned() -> bool {
    let stack: usize;
    // SAFETY: It only reads the stack pointer.
    unsafe { asm!("mov {}, rsp", out(reg) stack) };
    stack.is_multiple_of(16)
}
