//! What is particular to ELF: its unwind tables, and the notes that tell a linker what the code needs and obeys.

use super::{Writer, relocation};
use crate::unwind::{arm, dwarf};
use gimli::write::{Address, EhFrame, EndianVec, RelocateWriter, RelocationTarget};
use object::elf::{SectionHeader32, SectionHeader64};
use object::write::{Object, Relocation, Result, StandardSection};
use object::{FileFlags, LittleEndian, RelocationFlags, RelocationKind, SectionFlags, SectionKind, elf, pod};
use swath_target::Arch;

/// The number of the text's section, which is the first that is added.
const TEXT: usize = 1;

pub fn finish(mut writer: Writer) -> Result<Vec<u8>> {
    // Without this section the linker makes the stack executable.
    writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    if writer.arch == Arch::Armv7 {
        describe_armv7(&mut writer.object);
        add_arm_tables(&mut writer)?;
        return writer.object.write().map(link_index_to_text);
    }
    mark_as_protected(&mut writer);
    add_eh_frame(&mut writer)?;
    writer.object.write()
}

/// A linker keeps a mark only if every object has it.
fn mark_as_protected(Writer { object, arch, .. }: &mut Writer) {
    /// The guarded control stack, which is a shadow stack.
    const AARCH64_GCS: u32 = 1 << 2;
    let (property, marks) = if *arch == Arch::X86_64 {
        (
            elf::GNU_PROPERTY_X86_FEATURE_1_AND,
            elf::GNU_PROPERTY_X86_FEATURE_1_IBT | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
        )
    } else {
        let marks = elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI | elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC | AARCH64_GCS;
        (elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND, marks)
    };
    object.add_elf_gnu_property_u32(property, marks);
}

fn add_eh_frame(writer: &mut Writer) -> Result<()> {
    let functions = writer
        .functions
        .iter()
        .enumerate()
        .map(|(symbol, function)| (Address::Symbol { symbol, addend: 0 }, function.size(), &function.frame[..]));
    let table = dwarf::frame_table(writer.arch, gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4, functions);
    let mut content = EhFrame(Relocated { bytes: EndianVec::new(gimli::LittleEndian), relocations: Vec::new() });
    table.write_eh_frame(&mut content).expect("each step can be encoded");

    let Writer { object, text, functions, .. } = writer;
    let (section, text) = (object.section_id(StandardSection::EhFrame), object.section_symbol(*text));
    object.append_section_data(section, content.0.bytes.slice(), 8);
    for field in content.0.relocations {
        let RelocationTarget::Symbol(index) = field.target else { unreachable!("the table refers only to functions") };
        let start = functions[index].range.start;
        object.add_relocation(section, relocation(field.offset as u64, RelocationKind::Relative, 32, text, start))?;
    }
    Ok(())
}

/// A section that `gimli` writes.
struct Relocated {
    bytes: EndianVec<gimli::LittleEndian>,
    relocations: Vec<gimli::write::Relocation>,
}

impl RelocateWriter for Relocated {
    type Writer = EndianVec<gimli::LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// `.ARM.exidx` has two words for each function: its address, and that of its entry in `.ARM.extab`.
fn add_arm_tables(Writer { object, text, functions, .. }: &mut Writer) -> Result<()> {
    let entries = object.add_section(Vec::new(), b".ARM.extab".to_vec(), SectionKind::ReadOnlyData);
    let index = object.add_section(Vec::new(), b".ARM.exidx".to_vec(), SectionKind::ReadOnlyData);
    object.section_mut(index).flags =
        SectionFlags::Elf { sh_type: elf::SHT_ARM_EXIDX, sh_flags: elf::SHF_ALLOC | elf::SHF_LINK_ORDER };
    for function in functions {
        let entry = object.append_section_data(entries, &arm::table_entry(&function.frame), 4);
        for (section, target) in [(*text, function.range.start), (entries, entry)] {
            // The word holds the addend.
            let offset = object.append_section_data(index, &(target as u32).to_le_bytes(), 4);
            let (symbol, flags) = (object.section_symbol(section), RelocationFlags::Elf { r_type: elf::R_ARM_PREL31 });
            object.add_relocation(index, Relocation { offset, symbol, addend: 0, flags })?;
        }
    }
    Ok(())
}

/// The header of `.ARM.exidx` must name the section that it is for. `object` has no way to say that, nor an address.
fn link_index_to_text(mut file: Vec<u8>) -> Vec<u8> {
    let is_index = |section: &&mut SectionHeader32<_>| section.sh_type.get(LittleEndian) == elf::SHT_ARM_EXIDX;
    sections_32(&mut file).iter_mut().filter(is_index).for_each(|index| index.sh_link.set(LittleEndian, TEXT as u32));
    file
}

pub fn with_text_at(mut file: Vec<u8>, arch: Arch, address: u64) -> Vec<u8> {
    match arch {
        Arch::Armv7 => sections_32(&mut file)[TEXT].sh_addr.set(LittleEndian, address as u32),
        _ => sections_64(&mut file)[TEXT].sh_addr.set(LittleEndian, address),
    }
    file
}

fn sections_32(file: &mut [u8]) -> &mut [SectionHeader32<LittleEndian>] {
    let (header, _) = pod::from_bytes::<elf::FileHeader32<LittleEndian>>(file).expect("a file has a header");
    let (start, count) = (header.e_shoff.get(LittleEndian) as usize, header.e_shnum.get(LittleEndian).into());
    pod::slice_from_bytes_mut(&mut file[start..], count).expect("the header is right").0
}

fn sections_64(file: &mut [u8]) -> &mut [SectionHeader64<LittleEndian>] {
    let (header, _) = pod::from_bytes::<elf::FileHeader64<LittleEndian>>(file).expect("a file has a header");
    let (start, count) = (header.e_shoff.get(LittleEndian) as usize, header.e_shnum.get(LittleEndian).into());
    pod::slice_from_bytes_mut(&mut file[start..], count).expect("the header is right").0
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
