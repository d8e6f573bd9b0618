//! The two thread-local words in which an ELF object keeps the bounds of a stack.
//!
//! The function that finds them is written for each instruction set in the form that linkers expect, since they rewrite
//! it in an executable. It works in a shared library too.

use super::{Reference, Writer, symbol};
use crate::aarch64::opcode::{AUTIASP, PACIASP};
use crate::aarch64::registers::{FP, LR};
use crate::unwind::FrameStep::{Restored, Saved, SignatureToggled, StackPointer};
use object::write::{StandardSection, SymbolSection};
use object::{RelocationFlags, SymbolKind, SymbolScope, elf};
use swath_target::Arch;

const BOUNDS: &str = "swath.bounds";
const GET_ADDRESS: &str = "__tls_get_addr";

/// Adds the words, and `swath.stack_bounds`, which returns their address.
pub fn add_stack_bounds(writer: &mut Writer) {
    let section = writer.object.section_id(StandardSection::UninitializedTls);
    let start = writer.object.append_section_bss(section, 16, 8);
    writer.object.add_symbol(symbol(BOUNDS, SymbolKind::Tls, SymbolSection::Section(section), start..start + 16));

    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (bytes, frame, references): (Vec<u8>, _, _) = match writer.arch {
        Arch::X86_64 => {
            let code: [&[u8]; 5] = [
                &[0x50],                               // push rax
                &[0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0], // lea rdi, [rip + bounds@tlsgd]
                &[0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0], // call __tls_get_addr
                &[0x59],                               // pop rcx
                &[0xc3],                               // ret
            ];
            let frame = vec![(1, StackPointer { depth: 16 }), (18, StackPointer { depth: 8 })];
            (
                code.concat(),
                frame,
                vec![(5, elf::R_X86_64_TLSGD, BOUNDS, -4), (13, elf::R_X86_64_PLT32, GET_ADDRESS, -4)],
            )
        }
        Arch::Aarch64 => {
            let code = words(&[
                PACIASP,
                0xa9bf_7bfd, // stp x29, x30, [sp, #-16]!
                0x9000_0000, // adrp x0, :tlsdesc:bounds
                0xf940_0001, // ldr x1, [x0, :tlsdesc_lo12:bounds]
                0x9100_0000, // add x0, x0, :tlsdesc_lo12:bounds
                0xd63f_0020, // blr x1
                0xd53b_d041, // mrs x1, tpidr_el0
                0x8b00_0020, // add x0, x1, x0
                0xa8c1_7bfd, // ldp x29, x30, [sp], #16
                AUTIASP,
                0xd65f_03c0, // ret
            ]);
            let frame = vec![
                (4, SignatureToggled),
                (8, StackPointer { depth: 16 }),
                (8, Saved { reg: FP, depth: 16 }),
                (8, Saved { reg: LR, depth: 8 }),
                (36, StackPointer { depth: 0 }),
                (36, Restored(FP)),
                (36, Restored(LR)),
                (40, SignatureToggled),
            ];
            let references = vec![
                (8, elf::R_AARCH64_TLSDESC_ADR_PAGE21, BOUNDS, 0),
                (12, elf::R_AARCH64_TLSDESC_LD64_LO12, BOUNDS, 0),
                (16, elf::R_AARCH64_TLSDESC_ADD_LO12, BOUNDS, 0),
                (20, elf::R_AARCH64_TLSDESC_CALL, BOUNDS, 0),
            ];
            (code, frame, references)
        }
        Arch::Armv7 => {
            let code = words(&[
                0xe59f_0004, // ldr r0, 1f
                0xe08f_0000, // add r0, pc, r0
                0xeaff_fffe, // b __tls_get_addr
                0,           // 1: .word bounds(tlsgd)
            ]);
            (code, Vec::new(), vec![(8, elf::R_ARM_JUMP24, GET_ADDRESS, 0), (12, elf::R_ARM_TLS_GD32, BOUNDS, 0)])
        }
        Arch::OpenCl => unreachable!("OpenCL has no machine code"),
    };
    let start = writer.add_bytes("swath.stack_bounds", &bytes, frame, SymbolScope::Compilation);
    let end = start + bytes.len() as u64;
    writer.mark([start, if writer.arch == Arch::Armv7 { end - 4 } else { end }, end]);
    for (offset, r_type, name, addend) in references {
        let flags = RelocationFlags::Elf { r_type };
        writer.references.push(Reference { offset: start + offset, name: name.into(), addend, flags });
    }
}
