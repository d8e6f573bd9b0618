//! One parsed file, with an index of its items by name.

use crate::diagnostic::{Result, mistake};
use crate::source::{File, MAX_SOURCE_BYTES, Source, Span};
use crate::syntax::{self, ast};
use ast::{Item, ItemKind};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

#[derive(Debug)]
pub(crate) struct Unit {
    pub file: Arc<File>,
    /// What stands before the names of its items: nothing in the main file, and `m::` in a module.
    pub prefix: String,
    pub is_library: bool,
    /// In the order of their names in the text.
    pub items: Vec<Item>,
    /// For each `mod` of a user's file, by the offset of its name: the module's place among the program's units.
    pub modules: Vec<(u32, usize)>,
    /// The unit that declared this one first.
    pub parent: Option<usize>,
    /// For a built function: the unit whose names it sees behind its own.
    pub extends: Option<usize>,
    /// The place of each item, sorted.
    by_name: Vec<(Key, usize)>,
    pub has_globs: bool,
    /// A bit for the `sketch` of each item's name. Most names that are looked up are not the file's, and end here.
    sketches: u128,
}

/// As in Rust, a module or type and a function may share a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Namespace {
    Types,
    Values,
}

impl Unit {
    pub fn parse(file: Arc<File>, prefix: String, is_library: bool) -> Result<Unit> {
        let items = syntax::parse(&file, is_library)?;
        Unit::new(file, items, prefix, is_library)
    }

    pub fn new(file: Arc<File>, items: Vec<Item>, prefix: String, is_library: bool) -> Result<Unit> {
        let entry = |(index, item): (usize, &Item)| {
            ((hash(file.text(item.name)), item.scope.map_or(0, |scope| scope.start)), index)
        };
        let rest = |index: usize| {
            let item = &items[index];
            (
                file.text(item.name),
                item.owner.as_ref().map(|owner| file.text(owner.name)),
                item.is_in(Namespace::Values),
            )
        };
        let mut by_name: Vec<(Key, usize)> = items.iter().enumerate().map(entry).collect();
        by_name.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| (rest(a.1), a.1).cmp(&(rest(b.1), b.1))));
        let mut alike = by_name.array_windows().filter(|[a, b]| a.0 == b.0 && rest(a.1) == rest(b.1));
        if let Some(pair) = alike.find(|[a, _]| !matches!(rest(a.1).0, "*" | "_")) {
            let [first, second] = pair.map(|(_, index)| items[index].name);
            let error = mistake(second, format!("`{}` is defined twice", file.text(second)));
            return Err(error.note(first, "first defined here"));
        }
        let has_globs = items.iter().any(|item| matches!(item.kind, ItemKind::UseAll(_)));
        let sketches = items.iter().fold(0, |all, item| all | sketch(file.text(item.name)));
        Ok(Unit {
            sketches,
            file,
            prefix,
            is_library,
            items,
            modules: Vec::new(),
            parent: None,
            extends: None,
            by_name,
            has_globs,
        })
    }

    /// If not, `name` means here what it does in an empty file.
    #[inline]
    pub fn may_declare(&self, name: &str) -> bool {
        self.sketches & sketch(name) != 0 || self.has_globs || self.extends.is_some()
    }

    pub fn defs(&self) -> impl Iterator<Item = Def<'_>> {
        self.items.iter().map(|item| Def { unit: self, item })
    }

    /// The items called `name` in blocks that open before `place`, from the last such block to the file itself.
    fn named_before<'a>(&'a self, name: &str, place: u32) -> impl Iterator<Item = Def<'a>> {
        let (wanted, entries) =
            if self.sketches & sketch(name) == 0 { (0, &[][..]) } else { (hash(name), &self.by_name[..]) };
        let before = entries[..entries.partition_point(|&(key, _)| key <= (wanted, place))].iter().rev();
        let defs = before
            .take_while(move |((own, _), _)| *own == wanted)
            .map(|&(_, index)| Def { unit: self, item: &self.items[index] });
        defs.filter(move |def| def.name() == name)
    }

    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = Def<'a>> {
        self.named_before(name, u32::MAX)
    }

    /// The items that `name` reaches from `place`, innermost first. Each `use path::*` is called `*`.
    pub fn visible<'a>(&'a self, name: &str, place: Span) -> impl Iterator<Item = Def<'a>> {
        self.named_before(name, place.start).filter(move |def| def.item.is_visible_at(place))
    }
}

/// A function for the checker to stand in when it looks at something that has no source.
pub(crate) fn stand_in() -> Def<'static> {
    static UNIT: LazyLock<Unit> = LazyLock::new(|| {
        let source = Source { name: String::new(), text: "fn built() {}".to_owned() };
        // Its offsets lie between those of programs and those of the library.
        let file = Arc::new(File::new(source, 3 * MAX_SOURCE_BYTES as u32));
        Unit::parse(file, String::new(), false).expect("an empty function parses")
    });
    Def { unit: &UNIT, item: &UNIT.items[0] }
}

/// The hash of an item's name, and where its block starts.
type Key = (u64, u32);

fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

#[inline]
fn sketch(name: &str) -> u128 {
    let [first, last] = [name.bytes().next(), name.bytes().next_back()].map(|byte| usize::from(byte.unwrap_or(0)));
    1 << ((first + 5 * last + 19 * name.len()) % 128)
}

impl Item {
    pub fn is_in(&self, namespace: Namespace) -> bool {
        match self.kind {
            ItemKind::Function(_) | ItemKind::Const(..) => namespace == Namespace::Values,
            ItemKind::Struct { .. } | ItemKind::Alias(_) | ItemKind::Module => namespace == Namespace::Types,
            ItemKind::Use(_) | ItemKind::UseAll(_) => true,
        }
    }

    /// Whether its bare name reaches it from `place`.
    pub fn is_visible_at(&self, place: Span) -> bool {
        self.owner.is_none() && self.scope.is_none_or(|scope| scope.holds(place))
    }
}

/// An item, and the file that it stands in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Def<'a> {
    pub unit: &'a Unit,
    pub item: &'a Item,
}

impl<'a> Def<'a> {
    /// Differs for any two items of a program and the library.
    pub fn id(self) -> u32 {
        self.item.name.start
    }

    pub fn text(self, span: Span) -> &'a str {
        self.unit.file.text(span)
    }

    pub fn name(self) -> &'a str {
        self.text(self.item.name)
    }

    /// The name that reaches it from the main file.
    pub fn path(self) -> String {
        match &self.item.owner {
            Some(owner) => [&self.unit.prefix, self.text(owner.name), "::", self.name()].concat(),
            None if self.unit.prefix.is_empty() => self.name().to_owned(),
            None => [&self.unit.prefix, self.name()].concat(),
        }
    }

    pub fn function(self) -> Option<&'a ast::Function> {
        if let ItemKind::Function(function) = &self.item.kind { Some(function) } else { None }
    }

    /// Whether it is a `#[repr(C)]` struct.
    pub fn is_record(self) -> bool {
        matches!(self.item.kind, ItemKind::Struct { is_record: true, .. })
    }

    pub fn is_extern(self) -> bool {
        self.function().is_some_and(|function| function.attributes.external)
    }

    /// The function or constant `name` in an `impl` of this struct.
    pub fn member(self, name: &str) -> Option<Def<'a>> {
        let belongs = |def: &Def<'a>| def.item.owner.as_ref().is_some_and(|owner| def.text(owner.name) == self.name());
        self.unit.named(name).find(belongs)
    }
}

impl PartialEq for Def<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Def<'_> {}

impl Hash for Def<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}
