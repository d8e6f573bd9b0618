use std::arch::asm;
use swath_target::System;

pub const DEFAULT_MODE: u32 = 0;

pub fn host_address(_system: System) -> usize {
    extern "C" fn host(_context: usize, words: &mut [u64; 2]) -> u32 {
        super::host_adapter(words)
    }
    host as *const () as usize
}

pub fn call(_system: System, entry: *const u8, memory: *mut u8, result: &mut u64) -> u32 {
    let (kept, mode): ([u64; 18], _) =
        (std::array::from_fn(|index| 0x0101_0101_0101_0101 * index as u64), float_mode());
    let mut found = kept;
    let status: usize;
    // SAFETY: The generator gives the entry this signature, and keeps it inside the memory. `x19` cannot be an operand,
    // so it is saved on the stack, beside the address of `found`.
    unsafe {
        asm!(
            "stp x19, x2, [sp, #-16]!",
            "ldp x19, x20, [x2]", "ldp x21, x22, [x2, #16]", "ldp x23, x24, [x2, #32]", "ldp x25, x26, [x2, #48]",
            "ldp x27, x28, [x2, #64]",
            "ldp d8, d9, [x2, #80]", "ldp d10, d11, [x2, #96]", "ldp d12, d13, [x2, #112]", "ldp d14, d15, [x2, #128]",
            "blr x3",
            "ldr x2, [sp, #8]",
            "stp x19, x20, [x2]", "stp x21, x22, [x2, #16]", "stp x23, x24, [x2, #32]", "stp x25, x26, [x2, #48]",
            "stp x27, x28, [x2, #64]",
            "stp d8, d9, [x2, #80]", "stp d10, d11, [x2, #96]", "stp d12, d13, [x2, #112]", "stp d14, d15, [x2, #128]",
            "ldr x19, [sp], #16",
            inout("x0") memory => status, in("x1") result, in("x2") &mut found, in("x3") entry,
            out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _, out("x25") _, out("x26") _,
            out("x27") _, out("x28") _, clobber_abi("C"),
        );
    }
    assert_eq!((found, float_mode()), (kept, mode));
    status as u32
}

pub fn float_mode() -> u32 {
    let mode: u64;
    // SAFETY: It only reads a register.
    unsafe { asm!("mrs {}, fpcr", out(reg) mode) };
    mode as u32
}

pub fn is_stack_aligned() -> bool {
    let stack: usize;
    // SAFETY: It only reads the stack pointer.
    unsafe { asm!("mov {}, sp", out(reg) stack) };
    stack.is_multiple_of(16)
}
