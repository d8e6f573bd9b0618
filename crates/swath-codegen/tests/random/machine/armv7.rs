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
    let (kept, mode): ([u32; 24], _) = (std::array::from_fn(|index| 0x0101_0101 * index as u32), float_mode());
    let mut found = kept;
    let status: u32;
    // SAFETY: The generator gives the entry this signature, and keeps it inside the memory. The registers that get the
    // patterns are saved on the stack, beside the address of `found`.
    unsafe {
        asm!(
            "push {{r4-r11}}", "vpush {{d8-d15}}", "push {{r2, r3}}",
            "ldm r2!, {{r4-r11}}", "vldmia r2, {{d8-d15}}",
            "blx r3",
            "pop {{r2, r3}}",
            "stm r2!, {{r4-r11}}", "vstmia r2, {{d8-d15}}",
            "vpop {{d8-d15}}", "pop {{r4-r11}}",
            inout("r0") memory => status, in("r1") result, in("r2") &mut found, in("r3") entry, clobber_abi("C"),
        );
    }
    assert_eq!((found, float_mode()), (kept, mode));
    status
}

/// FPSCR without its condition flags and its record of exceptions.
pub fn float_mode() -> u32 {
    let mode: u32;
    // SAFETY: It only reads a register.
    unsafe { asm!("vmrs {}, fpscr", out(reg) mode) };
    mode & 0x07ff_ff00
}

pub fn is_stack_aligned() -> bool {
    let stack: usize;
    // SAFETY: It only reads the stack pointer.
    unsafe { asm!("mov {}, sp", out(reg) stack) };
    stack.is_multiple_of(8)
}
