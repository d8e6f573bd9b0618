use std::arch::{asm, naked_asm};
use swath_target::System;

pub const DEFAULT_MODE: u32 = 0x1f80;

pub fn host_address(system: System) -> usize {
    extern "sysv64" fn host(_context: usize, words: &mut [u64; 2]) -> u32 {
        super::host_adapter(words)
    }
    extern "win64" fn windows_host(_context: usize, words: &mut [u64; 2]) -> u32 {
        super::host_adapter(words)
    }
    /// Overwrites the 32 bytes that are the callee's.
    #[unsafe(naked)]
    extern "win64" fn scribble() {
        naked_asm!(".irp at, 8, 16, 24, 32", r"mov qword ptr [rsp + \at], -1", ".endr", "jmp {}", sym windows_host)
    }
    if system == System::Windows { scribble as *const () as usize } else { host as *const () as usize }
}

pub fn call(system: System, entry: *const u8, memory: *mut u8, result: &mut u64) -> u32 {
    // `rbx`, `rbp` and `r12` to `r15`, and what only Windows keeps: `rsi`, `rdi` and `xmm6` to `xmm15`.
    let mut planted: [u64; 28] = std::array::from_fn(|index| 0x0101_0101_0101_0101 * (index as u64 + 1));
    let (mut arguments, mode) =
        ([memory.expose_provenance(), std::ptr::from_mut(result).expose_provenance()], float_mode());
    let kept = if system == System::Windows { planted.len() } else { 6 };
    if system != System::Windows {
        // System V takes its arguments in `rdi` and `rsi`.
        [planted[7], planted[6]] = std::mem::take(&mut arguments).map(|address| address as u64);
    }
    let mut found = planted;
    let status: u32;
    // SAFETY: The generator gives the entry this signature, and keeps it inside the memory. `rbx` and `rbp` cannot be
    // operands, so they are saved on the stack, beside the address of `found`.
    unsafe {
        asm!(
            "push rbx", "push rbp", "push r10", "sub rsp, 40",
            "mov rbx, [r10]", "mov rbp, [r10 + 8]", "mov rsi, [r10 + 48]", "mov rdi, [r10 + 56]",
            ".irp n, 12, 13, 14, 15", r"mov r\n, [r10 + 8 * \n - 80]", ".endr",
            ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", r"movups xmm\n, [r10 + 16 * \n - 32]", ".endr",
            "call r11",
            "add rsp, 40", "pop r10",
            "mov [r10], rbx", "mov [r10 + 8], rbp", "mov [r10 + 48], rsi", "mov [r10 + 56], rdi",
            ".irp n, 12, 13, 14, 15", r"mov [r10 + 8 * \n - 80], r\n", ".endr",
            ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", r"movups [r10 + 16 * \n - 32], xmm\n", ".endr",
            "pop rbp", "pop rbx",
            in("r11") entry, in("r10") &mut found, in("rcx") arguments[0], in("rdx") arguments[1], out("eax") status,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _, clobber_abi("sysv64"),
        );
    }
    assert_eq!((&found[..kept], float_mode()), (&planted[..kept], mode));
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
