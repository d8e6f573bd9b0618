//! What is particular to COFF: its unwind tables.

use super::{Writer, relocation};
use crate::unwind::windows;
use object::write::Result;
use object::{RelocationKind, SectionKind};

/// `.pdata` has three words for each function: its start, its end, and its `UNWIND_INFO` in `.xdata`.
pub fn finish(Writer { mut object, text, functions, .. }: Writer) -> Result<Vec<u8>> {
    let infos = object.add_section(Vec::new(), b".xdata".to_vec(), SectionKind::ReadOnlyData);
    let table = object.add_section(Vec::new(), b".pdata".to_vec(), SectionKind::ReadOnlyData);
    for function in functions {
        // A prologue must end within 255 bytes. What precedes it has no frame, so it needs no entry.
        let steps: Vec<_> = function.frame.iter().map(|&(offset, step)| (offset - function.prefix, step)).collect();
        let Some(info) = windows::unwind_info(&steps) else { continue };
        let (start, info) =
            (function.range.start + u64::from(function.prefix), object.append_section_data(infos, &info, 4));
        for (section, target) in [(text, start), (text, function.range.end), (infos, info)] {
            let (field, section) = (object.append_section_data(table, &[0; 4], 4), object.section_symbol(section));
            object.add_relocation(table, relocation(field, RelocationKind::ImageOffset, 32, section, target))?;
        }
    }
    object.write()
}
