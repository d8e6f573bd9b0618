//! A raw entry gives back each register that its system's C convention makes it keep, after a trap too.

#![allow(unsafe_code)]

use crate::{function, kernels};
use std::ffi::c_void;

/// `rbx`, `rbp` and `r12` to `r15`, and then what Windows adds: `rsi`, `rdi` and the two halves of `xmm6` to `xmm15`.
type Registers = [u64; 28];
const KEPT: usize = if cfg!(windows) { 28 } else { 6 };

/// Loads `registers`, calls `entry` with the four `arguments`, and stores the registers again.
#[unsafe(naked)]
unsafe extern "sysv64" fn call_planted(registers: &mut Registers, entry: *const c_void, arguments: &[usize; 4]) -> u32 {
    std::arch::naked_asm!(
        "push rbx; push rbp; push r12; push r13; push r14; push r15; push rdi; sub rsp, 32",
        "mov r10, rdi; mov rax, rsi; mov r11, rdx",
        "mov rbx, [r10]; mov rbp, [r10 + 8]; mov r12, [r10 + 16]; mov r13, [r10 + 24]",
        "mov r14, [r10 + 32]; mov r15, [r10 + 40]; mov rsi, [r10 + 48]; mov rdi, [r10 + 56]",
        ".irp k, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups xmm\\k, [r10 + 16 * \\k - 32]",
        ".endr",
        #[cfg(windows)]
        "mov rcx, [r11]; mov rdx, [r11 + 8]; mov r8, [r11 + 16]; mov r9, [r11 + 24]",
        #[cfg(unix)]
        "mov rdi, [r11]; mov rsi, [r11 + 8]; mov rdx, [r11 + 16]; mov rcx, [r11 + 24]",
        "call rax",
        "add rsp, 32; pop r10",
        "mov [r10], rbx; mov [r10 + 8], rbp; mov [r10 + 16], r12; mov [r10 + 24], r13",
        "mov [r10 + 32], r14; mov [r10 + 40], r15; mov [r10 + 48], rsi; mov [r10 + 56], rdi",
        ".irp k, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups [r10 + 16 * \\k - 32], xmm\\k",
        ".endr",
        "pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx",
        "ret",
    )
}

/// Needs more general and vector registers than there are, and traps if `k` is out of range.
const HUNGRY: &str = "
    #[inline(never)]
    fn hungry(xs: &[u64], k: usize) -> u64 {
        let (mut words, mut floats) = ([1u64; 16], [1.5f64; 20]);
        for i in 0..xs.len() {
            #[unroll] for j in 0..16 { words[j] = words[j] / (xs[i] + 1) + words[(j + 1) % 16] + xs[k]; }
            #[unroll] for j in 0..20 { floats[j] = floats[j] / floats[(j + 1) % 20] + xs[i] as f64; }
        }
        words[3] + floats[7] as u64
    }";

#[test]
fn planted_values_come_back() {
    let xs: Vec<u64> = (0..40).collect();
    for entry in [
        "fn f(xs: &[u64], k: usize) -> u64 { hungry(xs, k) + 1 }",
        "fn f(xs: &[u64], k: usize) -> u64 { if xs.len() > 30 { f(&xs[1..], k) ^ xs[0] } else { hungry(xs, k) } }",
        "fn f(xs: &[u64], k: usize) -> u64 { let mut s = 0; #[parallel] for i in 0..999 { s += hungry(xs, k + i % 2); } s }",
    ] {
        for kernel in kernels(&function(&format!("{HUNGRY} {entry}"))) {
            let Some(entry) = kernel.as_ptr() else { continue };
            for k in [2, 99] {
                let planted: Registers = std::array::from_fn(|k| 0x0101_0101_0101_0101 * (k as u64 + 1));
                let (mut registers, mut result) = (planted, 0u64);
                let arguments = [xs.as_ptr().expose_provenance(), xs.len(), k, (&raw mut result).expose_provenance()];
                // SAFETY: those are the kernel's arguments.
                let status = unsafe { call_planted(&mut registers, entry, &arguments) };
                assert_eq!(registers[..KEPT], planted[..KEPT]);
                assert_eq!((status == 0).then_some(result), kernel.call::<u64>((&xs[..], k)).ok());
                assert_eq!(status == 0, k == 2);
            }
        }
    }
}
