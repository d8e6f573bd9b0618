//! Object files: ELF for Linux, COFF for Windows and Mach-O for macOS.
//!
//! All code goes in one section, with its constants, and refers to itself by distances. So only the calls of host
//! functions and the unwind tables need relocations. A `Writer` collects what the formats share, and then each format's
//! `finish` adds its own.

mod coff;
mod debugger;
mod dispatch;
mod elf;
mod mach_o;
mod stack_check;
mod thread_local;

pub use debugger::debugger_file;
pub use dispatch::UNSUPPORTED_CPU;

use crate::Code;
use crate::stack_check::STACK_CHECK;
use crate::unwind::FrameSteps;
use object::write::{Object, Relocation, Result, SectionId, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind, SymbolFlags,
    SymbolKind, SymbolScope,
};
use std::ops::Range;
use swath_target::{Arch, System, Target};

/// The name of a function, and its code for each target, compiled with `Linkage::Object`. Of several versions, a call gets
/// the best that the CPU can run.
type Export<'a> = (&'a str, &'a [(Target, Code)]);

/// The content of an object file. All code must be for `arch` and `system`, and no name may stand for two functions.
pub fn object_file(arch: Arch, system: System, exports: &[Export]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(arch, system);
    for &(name, versions) in exports {
        if let [(_, code)] = versions {
            writer.add_code(name, code, SymbolScope::Dynamic);
        } else {
            dispatch::add_versions(&mut writer, name, versions);
        }
    }
    if exports.iter().any(|(_, versions)| versions.len() > 1) {
        dispatch::add_cpu_check(&mut writer);
    }
    let codes = exports.iter().flat_map(|&(_, versions)| versions).map(|(_, code)| code);
    if codes.flat_map(|code| &code.imports).any(|import| import.function == STACK_CHECK) {
        stack_check::add(&mut writer);
    }
    writer.relocate_text()?;
    match system {
        System::Linux => elf::finish(writer),
        System::Windows => coff::finish(writer),
        System::MacOs => mach_o::finish(writer),
    }
}

struct Writer {
    object: Object<'static>,
    arch: Arch,
    system: System,
    text: SectionId,
    /// In the order of their addresses.
    functions: Vec<Function>,
    references: Vec<Reference>,
}

/// A field of the text that refers to a symbol, which may be yet to come.
struct Reference {
    offset: u64,
    name: String,
    addend: i64,
    flags: RelocationFlags,
}

/// Some instructions of the text, and what an unwinder must know of them.
struct Function {
    range: Range<u64>,
    /// How many bytes precede the prologue.
    prefix: u32,
    /// The offsets count from the start of `range`.
    frame: FrameSteps,
}

impl Function {
    fn size(&self) -> u32 {
        (self.range.end - self.range.start) as u32
    }
}

impl Writer {
    fn new(arch: Arch, system: System) -> Writer {
        let architecture = match arch {
            Arch::X86_64 => Architecture::X86_64,
            Arch::Aarch64 => Architecture::Aarch64,
            Arch::Armv7 => Architecture::Arm,
            Arch::OpenCl => unreachable!("OpenCL has no machine code"),
        };
        let format = match system {
            System::Linux => BinaryFormat::Elf,
            System::Windows => BinaryFormat::Coff,
            System::MacOs => BinaryFormat::MachO,
        };
        let mut object = Object::new(format, architecture, Endianness::Little);
        let text = object.section_id(StandardSection::Text);
        Writer { object, arch, system, text, functions: Vec::new(), references: Vec::new() }
    }

    /// Adds `code`, with its entry as `name`. A function that was not inlined is `NAME.FUNCTION.NUMBER`.
    fn add_code(&mut self, name: &str, code: &Code, scope: SymbolScope) {
        let own = |(index, function): (usize, &crate::Symbol)| format!("{name}.{}.{index}", function.name);
        let callees = code.functions.iter().enumerate().skip(1).map(own);
        self.add_named_code(code, [name.to_owned()].into_iter().chain(callees), scope);
    }

    /// `names` has one for each function, and `scope` is that of the entry.
    fn add_named_code(&mut self, code: &Code, names: impl Iterator<Item = String>, scope: SymbolScope) {
        let alignment = Code::ALIGNMENT as u64;
        self.object.append_section_data(self.text, &code.prefix(), alignment);
        let start = self.object.append_section_data(self.text, &code.bytes, alignment);
        let at = |offset: u32| start + u64::from(offset);
        let checks = code.overlap_checks.as_ref().map_or(0, Vec::len) as u32;
        for (index, (function, name)) in code.functions.iter().zip(names).enumerate() {
            let (prefix, scope) = if index == 0 { (checks, scope) } else { (0, SymbolScope::Compilation) };
            let range = at(function.range.start) - u64::from(prefix)..at(function.range.end);
            let frame = function.frame.iter().map(|&(offset, step)| (prefix + offset, step)).collect();
            self.define(&name, Function { range, prefix, frame }, scope);
        }
        self.mark([start - u64::from(checks), at(code.text_len), at(code.bytes.len() as u32)]);
        code.imports.iter().for_each(|import| self.call(at(import.offset), &import.name));
    }

    /// Adds a function that is written by hand, and returns where it starts.
    fn add_bytes(&mut self, name: &str, bytes: &[u8], frame: FrameSteps, scope: SymbolScope) -> u64 {
        let start = self.object.append_section_data(self.text, bytes, 16);
        self.define(name, Function { range: start..start + bytes.len() as u64, prefix: 0, frame }, scope);
        start
    }

    fn define(&mut self, name: &str, function: Function, scope: SymbolScope) {
        let text = SymbolSection::Section(self.text);
        self.object.add_symbol(Symbol { scope, ..symbol(name, SymbolKind::Text, text, function.range.clone()) });
        self.functions.push(function);
    }

    /// Says where instructions start, and where data does. In ELF, ARM's disassemblers and linkers need that.
    fn mark(&mut self, [instructions, data, end]: [u64; 3]) {
        let marks: &[(&str, u64)] = match (self.system, self.arch) {
            (System::Linux, Arch::Aarch64) => &[("$x", instructions), ("$d", data)],
            (System::Linux, Arch::Armv7) => &[("$a", instructions), ("$d", data)],
            _ => &[],
        };
        for &(name, at) in marks.iter().filter(|&&(_, at)| at < end) {
            self.object.add_symbol(symbol(name, SymbolKind::Label, SymbolSection::Section(self.text), at..at));
        }
    }

    /// The symbol called `name`, which is left to the linker if the file does not define it.
    fn import(&mut self, name: &str) -> SymbolId {
        self.object.symbol_id(name.as_bytes()).unwrap_or_else(|| {
            let undefined = symbol(name, SymbolKind::Text, SymbolSection::Undefined, 0..0);
            self.object.add_symbol(Symbol { scope: SymbolScope::Dynamic, ..undefined })
        })
    }

    /// Makes the call or jump whose field is at `offset` lead to the function `name`.
    fn call(&mut self, offset: u64, name: &str) {
        let call = |encoding, size| RelocationFlags::Generic { kind: RelocationKind::PltRelative, encoding, size };
        let (flags, addend) = match self.arch {
            Arch::X86_64 => (call(RelocationEncoding::X86Branch, 32), -4),
            Arch::Aarch64 => (call(RelocationEncoding::AArch64Call, 26), 0),
            // The instruction holds the addend.
            _ => (RelocationFlags::Elf { r_type: object::elf::R_ARM_CALL }, 0),
        };
        self.references.push(Reference { offset, name: name.into(), addend, flags });
    }

    fn relocate_text(&mut self) -> Result<()> {
        // Apple's linker crashes unless they are in order.
        self.references.sort_by_key(|reference| reference.offset);
        for Reference { offset, name, addend, flags } in std::mem::take(&mut self.references) {
            let symbol = self.import(&name);
            self.object.add_relocation(self.text, Relocation { offset, symbol, addend, flags })?;
        }
        Ok(())
    }
}

/// A symbol that only this file sees.
fn symbol(name: &str, kind: SymbolKind, section: SymbolSection, range: Range<u64>) -> Symbol {
    let (name, value, size, scope) = (name.into(), range.start, range.end - range.start, SymbolScope::Compilation);
    Symbol { name, value, size, kind, scope, weak: false, section, flags: SymbolFlags::None }
}

/// Makes the field of `size` bits at `offset` refer to the place that is `addend` bytes past `symbol`.
fn relocation(offset: u64, kind: RelocationKind, size: u8, symbol: SymbolId, addend: u64) -> Relocation {
    let flags = RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size };
    Relocation { offset, symbol, addend: addend as i64, flags }
}
