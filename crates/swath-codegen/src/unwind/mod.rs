//! Unwind tables, by which a debugger, a profiler or a C++ exception gets from a function to its caller.
//!
//! A prologue or epilogue notes a [`FrameStep`] after each instruction that changes the way back:
//!
//! ```text
//! push rbp        StackPointer { depth: 16 }, Saved { reg: rbp, depth: 16 }
//! mov rbp, rsp    FramePointer { depth: 16 }
//! push rbx        Saved { reg: rbx, depth: 24 }
//! sub rsp, 40
//! ```
//!
//! Each file here writes those steps in one system's format. DWARF's holds all of them, so it is right at every
//! instruction. The others describe only the prologue.

#[cfg(feature = "object")]
pub mod apple;
#[cfg(feature = "object")]
pub mod arm;
#[cfg(feature = "object")]
pub mod dwarf;
pub mod windows;

use crate::machine::Reg;

/// A *depth* is a number of bytes below the stack pointer that the caller had before its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameStep {
    /// From here on the frame is found from the stack pointer, which is at this depth.
    StackPointer {
        depth: u32,
    },
    /// From here on it is found from the frame pointer, and the stack pointer may be anywhere.
    FramePointer {
        depth: u32,
    },
    /// The caller's value of a register is at this depth.
    Saved {
        reg: Reg,
        depth: u32,
    },
    /// The register has the caller's value again.
    Restored(Reg),
    /// On AArch64, the return address has got its signature, or has lost it.
    SignatureToggled,
    EpilogueStart,
    /// What held at `EpilogueStart` holds again, for the instructions that follow the return.
    EpilogueEnd,
}

/// The steps of one function, each with the offset of the first instruction for which it holds.
pub type FrameSteps = Vec<(u32, FrameStep)>;

fn prologue(steps: &[(u32, FrameStep)]) -> &[(u32, FrameStep)] {
    steps.split(|&(_, step)| step == FrameStep::EpilogueStart).next().unwrap_or_default()
}

/// The registers that the prologue saves, each with its depth.
fn saved(steps: &[(u32, FrameStep)]) -> impl Iterator<Item = (Reg, u32)> {
    prologue(steps).iter().filter_map(|&(_, step)| match step {
        FrameStep::Saved { reg, depth } => Some((reg, depth)),
        _ => None,
    })
}

/// The depth of the frame pointer, if the function sets that.
fn frame_pointer(steps: &[(u32, FrameStep)]) -> Option<u32> {
    prologue(steps).iter().find_map(|&(_, step)| match step {
        FrameStep::FramePointer { depth } => Some(depth),
        _ => None,
    })
}

/// How far below the frame pointer the lowest saved register is.
fn saved_bytes(steps: &[(u32, FrameStep)]) -> u32 {
    saved(steps).map(|(_, depth)| depth).max().unwrap_or(0).saturating_sub(frame_pointer(steps).unwrap_or(0))
}
