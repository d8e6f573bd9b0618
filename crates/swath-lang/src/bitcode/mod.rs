//! A program as bitcode: what a file holds besides IR, and how it is read. docs/bitcode.md is the specification.
//!
//! The front end's output depends on a target's shape, and on the features that constants ask about. Each combination
//! that a file serves is a *variant*. A *symbol* is a function that others name, and has one definition for each
//! set of variants on which it differs.

mod codec;
mod link;
mod write;

pub use write::Wanted;

use crate::diagnostic::{Diagnostic, mistake};
use crate::lower::{Intrinsic, usage};
use crate::origin::Origins;
use crate::source::{File, Span};
use crate::unit::Unit;
use crate::{Attribute, Declaration, DeclaredParameter, DeclaredSubstitute, HostType, Program, Scalar, Signature};
use std::sync::Arc;
use swath_ir::bitcode::{Contents, MAGIC, Result, Sections, Tag, damaged};
use swath_ir::{Condition, Elem, Flags, FuncId, Function, Module, Pos, Room, Stage, Table, Type, verify_function};
use swath_target::Target;

const VARIANTS: Tag = *b"VARI";
const TABLES: Tag = *b"TABL";
const SYMBOLS: Tag = *b"FUNC";
const EXPORTS: Tag = *b"EXPO";
const NAMES: Tag = *b"NAME";
const TESTS: Tag = *b"test";
const PLACES: Tag = *b"line";

/// A bit for each variant.
type Variants = u64;

/// A file that has been read.
#[derive(Debug)]
pub(crate) struct Stored {
    pub bytes: Box<[u8]>,
    archive: Archive,
    /// The places of the exports, sorted by name.
    by_name: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct Archive {
    variants: Vec<Variant>,
    tables: Vec<Table>,
    symbols: Vec<Vec<Definition>>,
    exports: Vec<Export>,
    names: Names,
    tests: Tests,
}

#[derive(Clone, Copy, Debug)]
struct Variant {
    usize_bits: u32,
    int_vector_bits: u32,
    float_vector_bits: u32,
    when: Condition,
}

#[derive(Clone, Debug)]
struct Definition {
    variants: Variants,
    body: Body,
    substitutes: Vec<Replacement>,
}

#[derive(Clone, Debug)]
enum Body {
    /// It names symbols, and the file's tables.
    Code(Box<Function>),
    Intrinsic(Intrinsic),
    Extern(Extern),
}

#[derive(Clone, Debug)]
struct Extern {
    name: String,
    pos: Pos,
    parameters: Vec<HostType>,
    result: Option<Scalar>,
}

#[derive(Clone, Copy, Debug)]
struct Replacement {
    symbol: FuncId,
    when: Condition,
    library: bool,
    pos: Pos,
}

/// A function that the host can ask for.
#[derive(Clone, Debug)]
struct Export {
    name: String,
    pos: Pos,
    generics: Vec<String>,
    parameters: Vec<Declared>,
    presets: Vec<(String, Preset)>,
    instances: Vec<Instance>,
}

#[derive(Clone, Debug)]
struct Declared {
    name: String,
    text: String,
    is_function: bool,
    element_generic: Option<String>,
}

/// What a parameter was bound to when the file was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Preset {
    Name(String),
    /// A signed integer is extended by its sign.
    Scalar(Scalar, u128),
    /// A `usize` or `isize` takes 64 bits here.
    Slice(Scalar, Table),
}

/// An export with its generics bound.
#[derive(Clone, Debug, Default)]
struct Instance {
    arguments: Vec<String>,
    entries: Vec<(Variants, Entry)>,
    /// For a substitute: the entries of what it replaces.
    originals: Vec<(Variants, Entry)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Entry {
    Ready {
        symbol: FuncId,
        parameters: Vec<HostType>,
        result: HostType,
    },
    /// The source is wrong for these variants.
    Failed {
        pos: Pos,
        message: String,
    },
}

#[derive(Clone, Debug, Default)]
struct Names {
    /// Every `extern fn`, whether or not anything calls it.
    externs: Vec<String>,
    /// The names that mean something else than in an empty file.
    own: Vec<String>,
    choices: Vec<Choice>,
}

/// What a function-typed parameter of type `ty` gets if it is bound to `name`.
#[derive(Clone, Debug)]
struct Choice {
    variants: Variants,
    name: String,
    ty: HostType,
    symbol: FuncId,
}

/// What only `swath test` needs.
#[derive(Clone, Debug, Default)]
struct Tests {
    /// For each export.
    attributes: Vec<Vec<Attribute>>,
    substitutes: Vec<DeclaredSubstitute>,
}

/// The place of each position, from the first. Those of one file are together.
type Places = Vec<(String, Vec<(u32, u32)>)>;

impl Program {
    /// Whether `bytes` start as bitcode does.
    pub fn is_bitcode(bytes: &[u8]) -> bool {
        bytes.starts_with(&MAGIC)
    }

    /// Reads and verifies bitcode that messages call `name`.
    pub fn from_bitcode(name: &str, bytes: &[u8]) -> std::result::Result<Program, Diagnostic> {
        let refused = |why| Diagnostic::new(mistake(Span::NONE, format!("cannot read the bitcode {name}: {why}")), []);
        let (stored, places) = Stored::read(bytes).map_err(refused)?;
        // A file with an empty line for each position stands for the source.
        let (mut origins, mut count) = (Origins::default(), 0);
        for (file, places) in places {
            origins.extend(count, file, &places);
            count += places.len() as u32;
        }
        let file = Arc::new(File::built(name.to_owned(), "\n".repeat(count as usize), 1, origins));
        let unit = Unit::new(file, Vec::new(), String::new(), false).map_err(|error| Diagnostic::new(error, []))?;
        Ok(Program { units: vec![Arc::new(unit)], stored: Some(Arc::new(stored)), ..Program::default() })
    }

    /// The bytes that it was read from, if it is bitcode.
    pub fn bitcode(&self) -> Option<&[u8]> {
        self.stored.as_ref().map(|stored| &*stored.bytes)
    }

    /// What was bound of the function `name` when its bitcode was written: generics that have one value, and parameters.
    pub fn presets(&self, name: &str) -> Vec<(&str, Preset)> {
        let Some((_, export)) = self.stored.as_ref().and_then(|stored| stored.export(name)) else { return Vec::new() };
        let generics = export.generics.iter().enumerate().filter_map(|(index, generic)| {
            let mut values = export.instances.iter().map(|instance| &instance.arguments[index]);
            let first = values.next()?;
            values.all(|value| value == first).then(|| (generic.as_str(), Preset::Name(first.clone())))
        });
        generics.chain(export.presets.iter().map(|(name, preset)| (name.as_str(), preset.clone()))).collect()
    }
}

impl Stored {
    fn read(bytes: &[u8]) -> Result<(Stored, Places)> {
        let mut contents = Contents::open(bytes, &[VARIANTS, TABLES, SYMBOLS, EXPORTS, NAMES, TESTS, PLACES])?;
        let mut archive = Archive {
            variants: contents.read(VARIANTS)?,
            tables: contents.read(TABLES)?,
            symbols: contents.read(SYMBOLS)?,
            exports: contents.read(EXPORTS)?,
            names: contents.read(NAMES)?,
            tests: contents.read(TESTS)?,
        };
        archive.verify().map_err(damaged)?;
        let name = |index: usize| &archive.exports[index].name;
        let mut by_name: Vec<usize> = (0..archive.exports.len()).collect();
        by_name.sort_by_key(|&index| name(index));
        if let Some(&[twice, _]) = by_name.array_windows().find(|&&[a, b]| name(a) == name(b)) {
            return Err(damaged(format!("it has `{}` twice", name(twice))));
        }
        Ok((Stored { bytes: bytes.into(), archive, by_name }, contents.read(PLACES)?))
    }

    fn export(&self, name: &str) -> Option<(usize, &Export)> {
        let exports = &self.archive.exports;
        let index = self.by_name[self.by_name.binary_search_by_key(&name, |&index| &exports[index].name).ok()?];
        Some((index, &exports[index]))
    }

    pub fn function(&self, name: &str) -> Option<Declaration<'_>> {
        self.export(name).map(|(index, _)| self.declaration(index))
    }

    pub fn functions(&self) -> Vec<Declaration<'_>> {
        (0..self.archive.exports.len()).map(|index| self.declaration(index)).collect()
    }

    pub fn externs(&self) -> impl Iterator<Item = &str> {
        self.archive.names.externs.iter().filter_map(|path| path.rsplit("::").next())
    }

    /// The file has the types of only those `extern fn`s that its code calls, and not the names of their parameters.
    pub fn extern_signature(&self, name: &str) -> crate::diagnostic::Result<Signature> {
        let found = self.archive.symbols.iter().flatten().find_map(|definition| match &definition.body {
            Body::Extern(external) if external.name == name => {
                let parameters = (0..).map(|index| format!("_{index}")).zip(external.parameters.iter().cloned());
                let result = external.result.map_or(HostType::Tuple(Vec::new()), HostType::Scalar);
                // Scalars and their slices have the same slots on every target.
                Signature::of(parameters, result, swath_target::Target::native().shape()).ok()
            }
            _ => None,
        });
        found.ok_or_else(|| {
            usage(format!("nothing in the bitcode calls `extern fn {name}`, so it need not be supplied"))
        })
    }

    pub fn substitutes(&self) -> Vec<DeclaredSubstitute> {
        let declared = self.archive.tests.substitutes.iter();
        declared.filter(|substitute| self.export(&substitute.replacement).is_some()).cloned().collect()
    }

    fn declaration(&self, index: usize) -> Declaration<'_> {
        let export = &self.archive.exports[index];
        let parameters = export.parameters.iter().map(|declared| DeclaredParameter {
            name: &declared.name,
            text: &declared.text,
            is_function: declared.is_function,
            element_generic: declared.element_generic.as_deref(),
        });
        Declaration {
            name: export.name.clone(),
            pos: export.pos,
            generics: export.generics.iter().map(String::as_str).collect(),
            parameters: parameters.collect(),
            is_extern: false,
            tests: self.archive.tests.attributes.get(index).map_or(&[], Vec::as_slice),
        }
    }
}

impl Archive {
    /// Checks each part by itself. How the parts of one kernel fit together is checked when they are linked.
    fn verify(&mut self) -> std::result::Result<(), String> {
        if self.variants.len() > Variants::BITS as usize {
            return Err(format!("it has more than {} variants", Variants::BITS));
        }
        if let Some(variant) = self.variants.iter().find(|variant| !matches!(variant.usize_bits, 32 | 64)) {
            return Err(format!("it has a `usize` of {} bits", variant.usize_bits));
        }
        let (module, count) = (Module { tables: self.tables.clone(), ..Module::default() }, self.symbols.len());
        let with_usize =
            |bits| (0..).zip(&self.variants).filter(|it| it.1.usize_bits == bits).map(|it| 1 << it.0).sum();
        let widths: [(u32, Variants); 2] = [32, 64].map(|bits| (bits, with_usize(bits)));
        for Definition { variants, body, .. } in self.symbols.iter_mut().flatten() {
            match body {
                Body::Code(function) => {
                    for (bits, _) in widths.into_iter().filter(|(_, served)| served & *variants != 0) {
                        function.usize = Type::scalar(Elem::int(bits));
                        let verify = || verify_function(function, &module, count, Stage::Input);
                        Room::to_walk([&**function]).run(verify).flatten().map_err(|error| error.message)?;
                    }
                }
                Body::Extern(Extern { name, parameters, .. }) => {
                    let is_plain = |ty: &HostType| matches!(ty, HostType::Scalar(_) | HostType::Slice { .. });
                    if !(is_name(name) || name == swath_ir::PRINT) || !parameters.iter().all(is_plain) {
                        return Err(format!("{name:?} cannot be an `extern fn`"));
                    }
                }
                Body::Intrinsic(_) => {}
            }
        }
        let is_sound = |export: &Export| {
            let is_complete = |instance: &Instance| instance.arguments.len() == export.generics.len();
            export.name.split("::").all(is_name) && export.instances.iter().all(is_complete)
        };
        match self.exports.iter().find(|export| !is_sound(export)) {
            Some(export) => Err(format!("the function {:?} has a wrong name or wrong generics", export.name)),
            None => Ok(()),
        }
    }

    /// The file. Its positions are those of `program`.
    fn encode(&self, program: &Program) -> Result<Vec<u8>> {
        // A first pass finds the positions that are in use, so that the second can number them densely.
        let mut positions = self.sections(None).seen;
        positions.sort_unstable();
        positions.dedup();
        let mut places = Places::new();
        positions.retain(|&pos| {
            let Some(place) = program.locate(pos) else { return false };
            match places.last_mut() {
                Some((file, places)) if file == place.file => places.push((place.line, place.column)),
                _ => places.push((place.file.to_owned(), vec![(place.line, place.column)])),
            }
            true
        });
        let mut sections = self.sections(Some(&positions));
        sections.add(PLACES, &places);
        sections.finish()
    }

    fn sections<'a>(&self, positions: Option<&'a [Pos]>) -> Sections<'a> {
        let mut sections = Sections::new(positions);
        sections.add(VARIANTS, &self.variants);
        sections.add(TABLES, &self.tables);
        sections.add(SYMBOLS, &self.symbols);
        sections.add(EXPORTS, &self.exports);
        sections.add(NAMES, &self.names);
        sections.add(TESTS, &self.tests);
        sections
    }
}

impl Variant {
    fn serves(&self, target: &Target) -> bool {
        let shape = target.shape();
        (self.usize_bits, self.int_vector_bits, self.float_vector_bits)
            == (shape.usize_bits, shape.int_vector_bits, shape.float_vector_bits)
            && self.when.holds(target.features, Flags::NONE)
    }
}

/// Names become symbols of object files and text of C headers, so they are no freer than in source.
fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests;
