//! ELF object files. The code in them is the JIT's, so only calls of host functions need relocations.

use crate::Code;
use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope,
};
use swath_target::Arch;

/// An object file that exports each entry under its name. The code must be compiled with `Linkage::Object`.
pub fn object_file(entries: &[(&str, &Code)]) -> Result<Vec<u8>, String> {
    let architecture = match entries.first().map_or(Arch::X86_64, |(_, code)| code.arch) {
        Arch::X86_64 => Architecture::X86_64,
        Arch::Aarch64 => Architecture::Aarch64,
        Arch::Armv7 => Architecture::Arm,
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let text = object.section_id(StandardSection::Text);
    // Without this section the linker makes the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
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
            let (encoding, size, addend) = match code.arch {
                Arch::Aarch64 => (RelocationEncoding::AArch64Call, 26, 0),
                _ => (RelocationEncoding::X86Branch, 32, -4),
            };
            let flags = RelocationFlags::Generic { kind: RelocationKind::PltRelative, encoding, size };
            let relocation = Relocation { offset: start + u64::from(import.offset), symbol, addend, flags };
            object.add_relocation(text, relocation).map_err(|error| error.to_string())?;
        }
    }
    object.write().map_err(|error| error.to_string())
}
