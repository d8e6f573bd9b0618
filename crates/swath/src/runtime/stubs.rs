//! The ways from the cold paths of machine code into the runtime. `cold_paths.rs` in `swath-codegen` has the contract.
//!
//! The code saves nothing before it comes here, since that would cost its fast path registers. So each stub saves all
//! that a Rust function may change, aligns the stack, and calls that function with the address of the word on top of
//! the caller's stack. It leaves the flags as "not equal" if the function returns anything but 0.

use super::{cancel, notes};

#[cfg(target_arch = "x86_64")]
macro_rules! stub {
    ($function:path) => {{
        // The stubs are the same on all systems, so they call in one convention.
        unsafe extern "sysv64" fn serve(word: *mut usize) -> u32 {
            // SAFETY: only the stub calls this, for machine code.
            unsafe { $function(word) }.into()
        }
        if is_x86_feature_detected!("avx") {
            stub!(serve, "mov eax, 0xe7; xor edx, edx; xsave64 [rsp]; vzeroupper", "mov eax, 0xe7; xor edx, edx; xrstor64 [rsp]")
        } else {
            stub!(serve, "fxsave64 [rsp]", "fxrstor64 [rsp]")
        }
    }};
    // With the components 0xe7, which end with those of AVX-512, `xsave` writes at most 2688 bytes. It needs its header
    // cleared.
    ($serve:ident, $save:literal, $restore:literal) => {{
        #[unsafe(naked)]
        unsafe extern "sysv64" fn stub() {
            std::arch::naked_asm!(
                "endbr64; push rbp; mov rbp, rsp",
                "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
                "sub rsp, 2688; and rsp, -64",
                "lea rdi, [rsp + 512]; mov ecx, 8; xor eax, eax; rep stosq",
                $save,
                "lea rdi, [rbp + 16]; call {serve}; mov ecx, eax",
                $restore,
                "test ecx, ecx; lea rsp, [rbp - 72]",
                "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
                "pop rbp; ret 8",
                serve = sym $serve,
            )
        }
        stub as *const () as usize
    }};
}

#[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
macro_rules! stub {
    ($function:path) => {{
        unsafe extern "C" fn serve(word: *mut usize) -> u32 {
            // SAFETY: only the stub calls this, for machine code.
            unsafe { $function(word) }.into()
        }
        #[cfg(target_arch = "aarch64")]
        #[unsafe(naked)]
        unsafe extern "C" fn stub() {
            std::arch::naked_asm!(
                // `bti c`
                "hint #34",
                "stp x29, x30, [sp, #-16]!",
                "mov x29, sp",
                ".irp pair, \"x0, x1\", \"x2, x3\", \"x4, x5\", \"x6, x7\", \"x8, x9\", \"x10, x11\", \"x12, x13\", \"x14, x15\"",
                "stp \\pair, [sp, #-16]!",
                ".endr",
                "sub sp, sp, #512",
                "mov x16, sp",
                ".irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d",
                "st1 {{\\four}}, [x16], #64",
                ".endr",
                "add x0, x29, #16",
                "bl {serve}",
                "cmp w0, #0",
                ".irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d",
                "ld1 {{\\four}}, [sp], #64",
                ".endr",
                ".irp pair, \"x14, x15\", \"x12, x13\", \"x10, x11\", \"x8, x9\", \"x6, x7\", \"x4, x5\", \"x2, x3\", \"x0, x1\", \"x29, x30\"",
                "ldp \\pair, [sp], #16",
                ".endr",
                "ret",
                serve = sym serve,
            )
        }
        // The upper doubles are moved by their encodings, which an assembler without NEON would refuse by name.
        #[cfg(target_arch = "arm")]
        #[unsafe(naked)]
        unsafe extern "C" fn stub() {
            std::arch::naked_asm!(
                "push {{r0-r4, lr}}",
                "add r0, sp, #24",
                // `vpush {d0-d15}` and `vpush {d16-d31}`
                ".inst 0xed2d0b20, 0xed6d0b20",
                "mov r4, sp",
                "bic r1, r4, #7",
                "mov sp, r1",
                "bl {serve}",
                "cmp r0, #0",
                "mov sp, r4",
                // `vpop {d16-d31}` and `vpop {d0-d15}`
                ".inst 0xecfd0b20, 0xecbd0b20",
                "pop {{r0-r4, pc}}",
                serve = sym serve,
            )
        }
        stub as *const () as usize
    }};
}

/// No machine code runs here.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")))]
macro_rules! stub {
    ($function:path) => {
        $function as *const () as usize
    };
}

/// The content of the slot for `swath_codegen::NOTE`.
pub fn note() -> [usize; 2] {
    [stub!(notes::note), 0]
}

/// The content of the slot for `swath_codegen::SHOULD_STOP`.
pub fn should_stop() -> [usize; 2] {
    [stub!(cancel::should_stop), cancel::first_watched()]
}
