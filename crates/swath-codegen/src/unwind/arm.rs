//! The tables of 32-bit ARM, from "Exception Handling ABI for the Arm Architecture". An entry is a short program that
//! undoes the prologue:
//!
//! ```text
//! push {r4, fp, lr}    vsp = fp
//! add fp, sp, #4       vsp -= 20
//! vpush {d8, d9}       pop {d8, d9}
//!                      pop {r4, fp, lr}
//! ```

use super::{FrameStep, frame_pointer, saved, saved_bytes};
use crate::armv7::registers::{FP, is_general};

/// Asks for `__aeabi_unwind_cpp_pr1`, which every unwinder has built in.
const LONG_FORM: u8 = 0x81;
const FROM_REGISTER: u8 = 0x90;
const SUBTRACT: u8 = 0x40;
const POP_DOUBLES_FROM_D8: u8 = 0xd0;
const POP_FROM_R4: u16 = 0x8000;
const FINISH: u8 = 0xb0;

/// A function's entry in `.ARM.extab`.
pub fn table_entry(steps: &[(u32, FrameStep)]) -> Vec<u8> {
    let mut program = Vec::new();
    if frame_pointer(steps).is_some() {
        program.push(FROM_REGISTER | FP.0 as u8);
        program.extend((saved_bytes(steps) / 4).checked_sub(1).map(|words| SUBTRACT | words as u8));
        let doubles = saved(steps).filter(|&(reg, _)| !is_general(reg)).count() as u8;
        program.extend(doubles.checked_sub(1).map(|more| POP_DOUBLES_FROM_D8 | more));
        let general = saved(steps).filter(|&(reg, _)| is_general(reg)).fold(0, |set, (reg, _)| set | reg.bit());
        program.extend((POP_FROM_R4 | (general >> 4) as u16).to_be_bytes());
    }
    let words = (2 + program.len()).div_ceil(4);
    let mut entry = [&[LONG_FORM, words as u8 - 1], &program[..]].concat();
    entry.resize(4 * words, FINISH);
    // Each word is read from its highest byte down.
    entry.chunks_mut(4).for_each(<[u8]>::reverse);
    // The list of handlers is empty.
    entry.extend([0; 4]);
    entry
}
