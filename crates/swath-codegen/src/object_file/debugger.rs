//! The ELF file by which a debugger learns of code in memory: the names of its functions, their frames, and their lines.

use super::{Writer, elf};
use crate::Code;
use crate::unwind::dwarf;
use gimli::write::{Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections};
use object::{SectionKind, SymbolScope};
use swath_ir::Pos;
use swath_target::System;

/// `code` must have unwind tables, and its `bytes` are loaded at `address`. `names` has one for each of its functions.
/// `locate` gives the name of a file, which is not empty and has no NUL, and a line in it.
pub fn debugger_file(
    code: &Code,
    address: u64,
    names: Vec<String>,
    locate: &dyn Fn(Pos) -> Option<(String, u32)>,
) -> Vec<u8> {
    let mut writer = Writer::new(code.arch, System::Linux);
    writer.add_named_code(code, names.into_iter(), SymbolScope::Dynamic);
    let text = address - code.prefix().len() as u64;

    let mut sections = Sections::new(EndianVec::new(gimli::LittleEndian));
    let frames = dwarf::frame_table(
        code.arch,
        gimli::DW_EH_PE_absptr,
        writer
            .functions
            .iter()
            .map(|function| (Address::Constant(text + function.range.start), function.size(), &function.frame[..])),
    );
    frames.write_debug_frame(&mut sections.debug_frame).expect("each step can be encoded");
    lines(code, address, locate).write(&mut sections).expect("the unit refers to nothing else");
    let Ok(()) = sections.for_each(|id, content| {
        if !content.slice().is_empty() {
            let section = writer.object.add_section(Vec::new(), id.name().into(), SectionKind::Debug);
            writer.object.append_section_data(section, content.slice(), 1);
        }
        Ok::<(), std::convert::Infallible>(())
    });
    elf::with_text_at(writer.object.write().expect("the file has no relocations"), code.arch, text)
}

/// A compilation unit that has only a table of lines, as an assembler's does.
fn lines(code: &Code, address: u64, locate: &dyn Fn(Pos) -> Option<(String, u32)>) -> DwarfUnit {
    let encoding = gimli::Encoding { version: 4, ..dwarf::encoding(code.arch) };
    let string = |text: &str| LineString::String(text.into());
    let mut program = LineProgram::new(encoding, Default::default(), string("."), None, string("swath"), None);
    program.begin_sequence(Some(Address::Constant(address)));
    for &(offset, pos) in &code.positions {
        let Some((file, line)) = locate(pos) else { continue };
        let file = program.add_file(string(&file), program.default_directory(), None);
        let row = program.row();
        (row.address_offset, row.file, row.line) = (offset.into(), file, line.into());
        program.generate_row();
    }
    program.end_sequence(code.text_len.into());

    let mut unit = DwarfUnit::new(encoding);
    unit.unit.line_program = program;
    let root = unit.unit.get_mut(unit.unit.root());
    root.set(gimli::DW_AT_name, AttributeValue::String("swath".into()));
    root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(address)));
    root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(code.text_len.into()));
    unit
}
