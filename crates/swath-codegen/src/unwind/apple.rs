//! Apple's compact unwind encoding, from `compact_unwind_encoding.h`: 32 bits that say which registers lie below the frame
//! pointer.

use super::{FrameStep, frame_pointer, saved, saved_bytes};
use crate::machine::Reg;
use swath_target::Arch;

const X86_64_RBP_FRAME: u32 = 0x0100_0000;
/// With a frame of one word, the return address.
const X86_64_NO_FRAME: u32 = 0x0201_0000;
const ARM64_FRAME: u32 = 0x0400_0000;
const ARM64_NO_FRAME: u32 = 0x0200_0000;

pub fn encoding(arch: Arch, steps: &[(u32, FrameStep)]) -> u32 {
    match (arch, frame_pointer(steps)) {
        (Arch::X86_64, Some(frame_depth)) => X86_64_RBP_FRAME | x86_64_registers(steps, frame_depth),
        (Arch::X86_64, None) => X86_64_NO_FRAME,
        (_, Some(_)) => saved(steps).fold(ARM64_FRAME, |bits, (reg, _)| bits | arm64_pair(reg)),
        (_, None) => ARM64_NO_FRAME,
    }
}

/// How many words the registers take, and three bits for each word, from the lowest up.
fn x86_64_registers(steps: &[(u32, FrameStep)], frame_depth: u32) -> u32 {
    let bytes = saved_bytes(steps);
    let mut bits = (bytes / 8) << 16;
    for (reg, depth) in saved(steps) {
        let name = match reg.0 {
            3 => 1,                // rbx
            12..=15 => reg.0 - 10, // r12 to r15
            _ => continue,
        };
        bits |= name << (3 * (frame_depth + bytes - depth) / 8);
    }
    bits
}

/// Only whole pairs can be named, each in a fixed order. `aarch64/frame.rs` saves them so.
fn arm64_pair(reg: Reg) -> u32 {
    match reg.0 {
        19..=28 => 1 << ((reg.0 - 19) / 2),     // x19 to x28
        40..=47 => 0x100 << ((reg.0 - 40) / 2), // d8 to d15
        _ => 0,
    }
}
