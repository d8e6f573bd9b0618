//! ELF object files. The code in them is the JIT's, so only calls of host functions need relocations.

use crate::Code;
use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationEncoding, RelocationFlags, RelocationKind,
    SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use swath_target::Arch;

/// An object file that exports each entry under its name. The code must be compiled with `Linkage::Object`.
pub fn object_file(entries: &[(&str, &Code)]) -> Result<Vec<u8>, String> {
    let architecture = match entries.first().map_or(Arch::X86_64, |(_, code)| code.arch) {
        Arch::X86_64 => Architecture::X86_64,
        Arch::Aarch64 => Architecture::Aarch64,
        Arch::Armv7 => Architecture::Arm,
        Arch::OpenCl => Architecture::Unknown,
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    // Without this section the linker makes the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    if architecture == Architecture::Arm {
        describe_armv7(&mut object);
    }
    let symbol = |name: &str, value, size, scope, section| {
        let (name, kind) = (name.as_bytes().to_vec(), SymbolKind::Text);
        Symbol { name, value, size, kind, scope, weak: false, section, flags: SymbolFlags::None }
    };

    let mut starts = Vec::new();
    for &(name, code) in entries {
        if object.symbol_id(name.as_bytes()).is_some() {
            return Err(format!("two functions would both be exported as `{name}`"));
        }
        let start = object.append_section_data(text, &code.bytes, Code::ALIGNMENT as u64);
        for (index, function) in code.functions.iter().enumerate() {
            let (name, scope) = match index {
                0 => (name.to_string(), SymbolScope::Dynamic),
                _ => (format!("{name}.{}.{index}", function.name), SymbolScope::Compilation),
            };
            let (value, size) = (start + u64::from(function.range.start), function.range.len() as u64);
            object.add_symbol(symbol(&name, value, size, scope, SymbolSection::Section(text)));
        }
        // Disassemblers and the linker tell instructions from data by these.
        let kinds: &[(&str, u32)] = match code.arch {
            Arch::X86_64 | Arch::OpenCl => &[],
            Arch::Aarch64 => &[("$x", 0), ("$d", code.text_len)],
            Arch::Armv7 => &[("$a", 0), ("$d", code.text_len)],
        };
        for &(name, offset) in kinds.iter().filter(|(_, offset)| (*offset as usize) < code.bytes.len()) {
            let place =
                symbol(name, start + u64::from(offset), 0, SymbolScope::Compilation, SymbolSection::Section(text));
            object.add_symbol(Symbol { kind: SymbolKind::Label, ..place });
        }
        starts.push(start);
    }
    for (&(_, code), start) in entries.iter().zip(starts) {
        for import in &code.imports {
            let name = &*import.name;
            if entries.iter().any(|&(exported, _)| exported == name) {
                return Err(format!("`{name}` is both exported and an `extern fn`"));
            }
            let known = object.symbol_id(name.as_bytes());
            let symbol = known.unwrap_or_else(|| {
                object.add_symbol(symbol(name, 0, 0, SymbolScope::Dynamic, SymbolSection::Undefined))
            });
            let call = |encoding, size| RelocationFlags::Generic { kind: RelocationKind::PltRelative, encoding, size };
            let (flags, addend) = match code.arch {
                Arch::X86_64 => (call(RelocationEncoding::X86Branch, 32), -4),
                Arch::Aarch64 => (call(RelocationEncoding::AArch64Call, 26), 0),
                // The instruction holds the addend.
                Arch::Armv7 => (RelocationFlags::Elf { r_type: elf::R_ARM_CALL }, 0),
                Arch::OpenCl => unreachable!("OpenCL has no machine code"),
            };
            let relocation = Relocation { offset: start + u64::from(import.offset), symbol, addend, flags };
            object.add_relocation(text, relocation).map_err(|error| error.to_string())?;
        }
    }
    object.write().map_err(|error| error.to_string())
}

/// Says what the code needs, so that the linker refuses to join it with code that passes floats in another way.
fn describe_armv7(object: &mut Object) {
    /// Tags and values, from "Addenda to the ABI for the Arm Architecture".
    const ATTRIBUTES: [[u8; 2]; 12] = [
        [6, 10],   // The architecture is v7,
        [7, b'A'], // in its application profile,
        [8, 1],    // with A32 instructions,
        [10, 5],   // VFPv4,
        [12, 2],   // and NEON that fuses.
        [20, 1],   // Subnormals are kept,
        [23, 3],   // as are infinities and NaN.
        [24, 1],   // It needs a stack that is aligned to 8 bytes,
        [25, 1],   // and keeps it so.
        [28, 1],   // Floats are passed in VFP registers.
        [34, 1],   // Accesses may be unaligned.
        [44, 2],   // It divides in hardware.
    ];
    const VENDOR: &[u8] = b"aeabi\0";
    const WHOLE_FILE: u8 = 1;
    let sized = |size: usize| (size as u32).to_le_bytes();
    let inner = 5 + ATTRIBUTES.as_flattened().len();
    let content =
        [b"A", &sized(4 + VENDOR.len() + inner)[..], VENDOR, &[WHOLE_FILE], &sized(inner), ATTRIBUTES.as_flattened()];
    let section = object.add_section(Vec::new(), b".ARM.attributes".to_vec(), SectionKind::Other);
    object.section_mut(section).flags =
        SectionFlags::Elf { sh_type: elf::SHT_ARM_ATTRIBUTES, sh_flags: Default::default() };
    object.append_section_data(section, &content.concat(), 1);
    object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: elf::EF_ARM_EABI_VER5 };
}
