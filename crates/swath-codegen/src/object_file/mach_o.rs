//! What is particular to Mach-O: its unwind tables, and the oldest macOS that the code runs on.
//!
//! The file does not claim `MH_SUBSECTIONS_VIA_SYMBOLS`, so the linker keeps the text in one piece.

use super::{Writer, relocation};
use crate::unwind::apple;
use object::write::{MachOBuildVersion, Result};
use object::{RelocationKind, SectionKind, macho};
use swath_target::Arch;

/// `__compact_unwind` has for each function its address, its size, its encoding, and two words for a handler.
pub fn finish(Writer { mut object, arch, text, functions, .. }: Writer) -> Result<Vec<u8>> {
    let mut version = MachOBuildVersion::default();
    version.platform = macho::PLATFORM_MACOS;
    // A linker warns of an object that asks for a later version than its program does.
    version.minos = if arch == Arch::X86_64 { macho::Version::new(10, 9, 0) } else { macho::Version::new(11, 0, 0) };
    object.set_macho_build_version(version);

    let table = object.add_section(b"__LD".to_vec(), b"__compact_unwind".to_vec(), SectionKind::Debug);
    let text = object.section_symbol(text);
    for function in functions {
        let entry = [0, 0, function.size(), apple::encoding(arch, &function.frame), 0, 0, 0, 0].map(u32::to_le_bytes);
        let field = object.append_section_data(table, entry.as_flattened(), 8);
        object.add_relocation(table, relocation(field, RelocationKind::Absolute, 64, text, function.range.start))?;
    }
    object.write()
}
