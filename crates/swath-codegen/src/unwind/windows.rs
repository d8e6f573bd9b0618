//! The unwind data of Windows on x86-64, from Microsoft's "x64 exception handling".
//!
//! Windows wants the frame pointer set after the registers are pushed, and Swath sets it first. So the data tell of a
//! prologue with the same effect, in which the pushes are stores into an area that was reserved for them:
//!
//! ```text
//! push rbp        push rbp
//! mov rbp, rsp    sub rsp, 16;  lea rbp, [rsp + 16]
//! push rbx        mov [rsp + 8], rbx
//! ```
//!
//! Windows finds an epilogue by its instructions. Between `pop rbp` and `ret` there must be none.

use super::{FrameStep, frame_pointer, prologue, saved_bytes};
use crate::Code;
use crate::x86::registers::{RBP, is_general, number};

const VERSION: u8 = 1;
const PUSH_NONVOL: u8 = 0;
const ALLOC_LARGE: u8 = 1;
const ALLOC_SMALL: u8 = 2;
const SET_FPREG: u8 = 3;
const SAVE_NONVOL: u8 = 4;
const SAVE_XMM128: u8 = 8;

/// The `UNWIND_INFO` of a function. `None` if it has no frame, which is what Windows assumes without one.
pub fn unwind_info(steps: &[(u32, FrameStep)]) -> Option<Vec<u8>> {
    let (frame_depth, area) = (frame_pointer(steps)?, saved_bytes(steps).next_multiple_of(16));
    // A code has two bytes, and some have an operand of two more. The last to happen comes first.
    let mut codes = Vec::new();
    for &(offset, step) in prologue(steps).iter().rev() {
        let mut code = |operation: u8, info: u8, operand: Option<u32>| {
            codes.extend([u8::try_from(offset).expect("registers are saved first"), info << 4 | operation]);
            codes.extend(operand.into_iter().flat_map(|operand| (operand as u16).to_le_bytes()));
        };
        match step {
            FrameStep::Saved { reg: RBP, .. } => code(PUSH_NONVOL, number(RBP), None),
            FrameStep::Saved { reg, depth } => {
                let (operation, unit) = if is_general(reg) { (SAVE_NONVOL, 8) } else { (SAVE_XMM128, 16) };
                debug_assert!(depth.is_multiple_of(unit));
                code(operation, number(reg), Some((frame_depth + area - depth) / unit));
            }
            FrameStep::FramePointer { .. } => {
                code(SET_FPREG, 0, None);
                match area {
                    0 => {}
                    1..=128 => code(ALLOC_SMALL, (area / 8 - 1) as u8, None),
                    _ => code(ALLOC_LARGE, 0, Some(area / 8)),
                }
            }
            _ => {}
        }
    }
    let (prologue_bytes, slots) = (codes[0], (codes.len() / 2) as u8);
    let mut info = [&[VERSION, prologue_bytes, slots, ((area / 16) as u8) << 4 | number(RBP)], &codes[..]].concat();
    info.resize(info.len().next_multiple_of(4), 0);
    Some(info)
}

/// Appends each function's `UNWIND_INFO` to the data, and then `Code::function_table`.
pub fn append_function_table(code: &mut Code) {
    code.bytes.resize(code.bytes.len().next_multiple_of(4), 0);
    let mut table = Vec::new();
    for function in &code.functions {
        let Some(info) = unwind_info(&function.frame) else { continue };
        table.extend([function.range.start, function.range.end, code.bytes.len() as u32]);
        code.bytes.extend(info);
    }
    let start = code.bytes.len() as u32;
    code.bytes.extend(table.into_iter().flat_map(u32::to_le_bytes));
    code.function_table = start..code.bytes.len() as u32;
}
