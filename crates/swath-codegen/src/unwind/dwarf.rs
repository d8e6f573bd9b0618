//! DWARF's call frame information, for `.eh_frame` and `.debug_frame`.

use super::FrameStep;
use crate::machine::Reg;
use gimli::write::{Address, CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry, FrameTable};
use gimli::{AArch64, Arm, DwEhPe, Encoding, Format, Register, X86_64};
use swath_target::Arch;

/// The table of some functions, each given by its address, its size and its steps.
pub fn frame_table<'a>(
    arch: Arch,
    address_encoding: DwEhPe,
    functions: impl Iterator<Item = (Address, u32, &'a [(u32, FrameStep)])>,
) -> FrameTable {
    let [stack_pointer, frame_pointer, return_address] = match arch {
        Arch::X86_64 => [X86_64::RSP, X86_64::RBP, X86_64::RA],
        Arch::Aarch64 => [AArch64::SP, AArch64::X29, AArch64::X30],
        _ => [Arm::SP, Arm::R11, Arm::LR],
    };
    let mut common =
        CommonInformationEntry::new(encoding(arch), 1, -(encoding(arch).address_size as i8), return_address);
    common.fde_address_encoding = address_encoding;
    if arch == Arch::X86_64 {
        common.add_instruction(CallFrameInstruction::Cfa(stack_pointer, 8));
        common.add_instruction(CallFrameInstruction::Offset(return_address, -8));
    } else {
        common.add_instruction(CallFrameInstruction::Cfa(stack_pointer, 0));
    }

    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (address, size, steps) in functions {
        let mut entry = FrameDescriptionEntry::new(address, size);
        for &(offset, step) in steps.iter().filter(|&&(offset, _)| offset < size) {
            let instruction = match step {
                FrameStep::StackPointer { depth } => CallFrameInstruction::Cfa(stack_pointer, depth as i32),
                FrameStep::FramePointer { depth } => CallFrameInstruction::Cfa(frame_pointer, depth as i32),
                FrameStep::Saved { reg, depth } => CallFrameInstruction::Offset(register(arch, reg), -(depth as i32)),
                FrameStep::Restored(reg) => CallFrameInstruction::Restore(register(arch, reg)),
                FrameStep::SignatureToggled => CallFrameInstruction::NegateRaState,
                FrameStep::EpilogueStart => CallFrameInstruction::RememberState,
                FrameStep::EpilogueEnd => CallFrameInstruction::RestoreState,
            };
            entry.add_instruction(offset, instruction);
        }
        table.add_fde(common, entry);
    }
    table
}

pub fn encoding(arch: Arch) -> Encoding {
    Encoding { address_size: if arch == Arch::Armv7 { 4 } else { 8 }, format: Format::Dwarf32, version: 1 }
}

/// Every back end numbers its vector registers from 32.
fn register(arch: Arch, reg: Reg) -> Register {
    const X86_64_GENERAL: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
    let number = reg.0 as u16;
    Register(match (arch, number.checked_sub(32)) {
        (Arch::X86_64, None) => X86_64_GENERAL[reg.index()],
        (_, None) => number,
        (Arch::X86_64, Some(vector)) => X86_64::XMM0.0 + vector,
        (Arch::Aarch64, Some(vector)) => AArch64::V0.0 + vector,
        (_, Some(double)) => Arm::D0.0 + double,
    })
}
