//! What a path means, apart from variables and generics.
//!
//! A bare name is looked for among the file's items, innermost block first; then in its `use path::*`s; then among the
//! built-ins; and last in the library's prelude, which is therefore parsed only for a program that needs it.

use crate::builtin::Builtin;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::substitute::Original;
use crate::syntax::ast::{ItemKind, Path};
use crate::unit::{Def, Namespace, Unit};
use crate::{Access, Program, Scalar, associated, hints, library};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(crate) enum Named<'a> {
    Item(Def<'a>),
    Module(&'a Unit),
    Builtin(Builtin),
    Scalar(Scalar),
    /// `Array` or one of its other names, such as `ArrayView2`, and the rank if the name gives it.
    NdArray(Access, Option<u32>),
    /// Such as `f32::MAX`, with its place in the table of `associated`.
    Constant(Scalar, usize),
    /// Rust's `std` and a few of its modules, all of which stand for the built-in names.
    Standard,
}

#[derive(Clone, Copy)]
pub(crate) struct Segment<'t> {
    pub text: &'t str,
    pub span: Span,
}

pub(crate) type Segments<'t> = SmallVec<[Segment<'t>; 3]>;

pub(crate) fn segments<'t>(unit: &'t Unit, path: &Path) -> Segments<'t> {
    let mut segments = Segments::new();
    path.prefix()
        .iter()
        .chain([&path.name])
        .for_each(|&span| segments.push(Segment { text: unit.file.text(span), span }));
    segments
}

/// The segments of a name that the host gives.
pub(crate) fn split(path: &str) -> Segments<'_> {
    if path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':') {
        return Segments::from_buf_and_len([Segment { text: path, span: Span::NONE }; _], 1);
    }
    path.split("::").map(|text| Segment { text: text.trim(), span: Span::NONE }).collect()
}

/// Bounds the imports that one path may lead through, so that a cycle of them ends.
const MAX_IMPORTS: usize = 256;

pub(crate) struct Resolver<'a> {
    program: &'a Program,
    /// The `use path::*`s that have been searched, with the name that was sought.
    searched: SmallVec<[(u32, Span); 4]>,
    imports: usize,
    suggests: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(program: &'a Program) -> Resolver<'a> {
        Resolver { program, searched: SmallVec::new(), imports: 0, suggests: true }
    }

    /// For a caller that drops the errors, and so need not pay for their suggestions.
    pub fn quiet(program: &'a Program) -> Resolver<'a> {
        Resolver { suggests: false, ..Resolver::new(program) }
    }

    /// Follows `path` from `unit`. It stops at a type, and returns the segments that are left.
    pub fn resolve<'p, 't>(
        &mut self,
        unit: &'a Unit,
        path: &'p [Segment<'t>],
        namespace: Namespace,
    ) -> Result<(Named<'a>, &'p [Segment<'t>])> {
        let namespace_of = |index: usize| if index + 1 == path.len() { namespace } else { Namespace::Types };
        let found = self.first(unit, path[0], namespace_of(0))?;
        let mut named = found.ok_or_else(|| self.missing(unit, path[0], namespace_of(0), None))?;
        for (index, &segment) in path.iter().enumerate().skip(1) {
            named = match (self.inside(named, segment, namespace_of(index))?, named) {
                (Some(inner), _) => inner,
                (None, Named::Module(module)) => {
                    return Err(self.missing(module, segment, namespace_of(index), Some(path[index - 1].text)));
                }
                (None, Named::Standard) => {
                    return Err(mistake(segment.span, format!("Swath has no `{}` of Rust's library", segment.text)));
                }
                (None, _) => return Ok((named, &path[index..])),
            };
        }
        Ok((named, &[]))
    }

    /// The function, or the built-in, that a substitute or the host names.
    pub fn function(&mut self, unit: &'a Unit, path: &[Segment<'_>]) -> Result<Original<'a>> {
        let (named, rest) = self.resolve(unit, path, Namespace::Values)?;
        let named = match (named, rest) {
            (Named::Item(owner), [member]) => owner.member(member.text).map(Named::Item),
            (_, []) => Some(named),
            _ => None,
        };
        match named {
            Some(Named::Item(def)) if def.function().is_some() => Ok(Original::Function(def)),
            Some(Named::Builtin(builtin)) => Ok(Original::Builtin(builtin)),
            _ => Err(mistake(path[0].span, format!("`{}` is not a function", path[path.len() - 1].text))),
        }
    }

    /// What the `use` `def` imports.
    pub fn import(&mut self, def: Def<'a>, namespace: Namespace) -> Result<Named<'a>> {
        let (ItemKind::Use(path) | ItemKind::UseAll(path)) = &def.item.kind else { return Ok(Named::Item(def)) };
        self.imports += 1;
        if self.imports > MAX_IMPORTS {
            let message = format!("this import leads to itself, or through more than {MAX_IMPORTS} others");
            return Err(mistake(def.item.name, message));
        }
        let path: Segments = path.iter().map(|&span| Segment { text: def.text(span), span }).collect();
        match self.resolve(def.unit, &path, namespace)? {
            (named, []) => Ok(named),
            (_, [rest, ..]) => Err(mistake(rest.span, format!("`{}` cannot be imported", rest.text))),
        }
    }

    fn first(&mut self, unit: &'a Unit, name: Segment<'_>, namespace: Namespace) -> Result<Option<Named<'a>>> {
        match self.declared(unit, name, name.span, namespace)? {
            Some(named) => Ok(Some(named)),
            None => match (name.text, namespace) {
                ("self", Namespace::Types) => Ok(Some(Named::Module(unit))),
                ("crate", Namespace::Types) => Ok(self.program.units.first().map(|main| Named::Module(main))),
                ("super", Namespace::Types) => self.inside(Named::Module(unit), name, namespace),
                _ => standard(name.text, namespace),
            },
        }
    }

    fn inside(&mut self, outer: Named<'a>, name: Segment<'_>, namespace: Namespace) -> Result<Option<Named<'a>>> {
        Ok(match (outer, name.text) {
            (Named::Module(unit), "super") => unit.parent.map(|parent| Named::Module(&self.program.units[parent])),
            (Named::Module(unit), _) => self.declared(unit, name, Span::NONE, namespace)?,
            (Named::Standard, "cmp" | "hint") => Some(outer),
            (Named::Scalar(scalar), "consts") if scalar.is_float() => Some(outer),
            (Named::Standard, text) => standard(text, namespace)?,
            (Named::Scalar(scalar), text) => associated::find(text).map(|index| Named::Constant(scalar, index)),
            _ => None,
        })
    }

    /// An item or import of `unit` that is visible at `place`.
    pub fn declared(
        &mut self,
        mut unit: &'a Unit,
        name: Segment<'_>,
        mut place: Span,
        namespace: Namespace,
    ) -> Result<Option<Named<'a>>> {
        loop {
            match (self.declared_in(unit, name, place, namespace)?, unit.extends) {
                (None, Some(extended)) => (unit, place) = (&self.program.units[extended], Span::NONE),
                (found, _) => return Ok(found),
            }
        }
    }

    fn declared_in(
        &mut self,
        unit: &'a Unit,
        name: Segment<'_>,
        place: Span,
        namespace: Namespace,
    ) -> Result<Option<Named<'a>>> {
        // A `use` may turn out to import nothing in this namespace.
        for def in unit.visible(name.text, place).filter(|def| def.item.is_in(namespace)) {
            match &def.item.kind {
                ItemKind::Module => return self.module(def).map(|module| Some(Named::Module(module))),
                ItemKind::Use(path) if path[0] == name.span => {}
                ItemKind::Use(_) => match self.quietly(|resolver| resolver.import(def, namespace)) {
                    Ok(named) => return Ok(Some(named)),
                    Err(error) if self.imports > MAX_IMPORTS => return Err(error),
                    Err(_) => {}
                },
                _ => return Ok(Some(Named::Item(def))),
            }
        }
        if !unit.has_globs {
            return Ok(None);
        }
        for glob in unit.visible("*", place) {
            if !self.searched.contains(&(glob.id(), name.span)) {
                self.searched.push((glob.id(), name.span));
                let source = self.import(glob, Namespace::Types)?;
                if let Some(named) = self.inside(source, name, namespace)? {
                    return Ok(Some(named));
                }
            }
        }
        Ok(None)
    }

    fn quietly<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        let suggests = std::mem::replace(&mut self.suggests, false);
        let found = search(self);
        self.suggests = suggests;
        found
    }

    fn module(&self, def: Def<'a>) -> Result<&'a Unit> {
        let found = match def.unit.modules.binary_search_by_key(&def.id(), |&(id, _)| id) {
            Ok(index) => Some(&*self.program.units[def.unit.modules[index].1]),
            Err(_) => library::sibling(def.unit, def.name())?,
        };
        found.ok_or_else(|| mistake(def.item.name, format!("cannot find the module `{}`", def.name())))
    }

    fn missing(&self, unit: &Unit, name: Segment<'_>, namespace: Namespace, module: Option<&str>) -> Box<Mistake> {
        let kind = if namespace == Namespace::Types { "the type or module " } else { "" };
        let place = module.map_or("this scope".to_owned(), |module| format!("the module `{module}`"));
        let error = mistake(name.span, format!("cannot find {kind}`{}` in {place}", name.text));
        let declares_it = |def: Def| {
            let body = def.function().and_then(|function| function.body.as_ref());
            body.is_some_and(|body| body.span.holds(name.span))
                && def.item.generics.iter().any(|generic| def.text(generic.name) == name.text)
        };
        match self.suggests {
            false => error,
            true if unit.defs().any(declares_it) => {
                error.help("an item cannot use the generics of the function around it, but a `let` can")
            }
            true if unit.is_library => hints::for_standard(error, name.text, own_names(unit, name.span, namespace)),
            true if module.is_some() => error.suggest(name.text, own_names(unit, name.span, namespace)),
            true => {
                let error = match namespace {
                    Namespace::Values => hints::for_standard(error, name.text, standard_functions()),
                    Namespace::Types => error.suggest(name.text, standard_types()),
                };
                hints::for_own(error, name.text, own_names(unit, name.span, namespace))
            }
        }
    }
}

/// A name that every file can use.
pub(crate) fn standard(name: &str, namespace: Namespace) -> Result<Option<Named<'static>>> {
    Ok(match (namespace, name) {
        (Namespace::Types, "std" | "core") => Some(Named::Standard),
        (Namespace::Types, _) => match Scalar::from_name(name) {
            Some(scalar) => Some(Named::Scalar(scalar)),
            None if name == "Complex" => library::item("complex", name)?.map(Named::Item),
            None if let Some(rest) = name.strip_prefix("Array") => array_type(rest),
            None => library::unit(name)?.map(Named::Module),
        },
        (Namespace::Values, _) => match Builtin::from_name(name) {
            Some(builtin) => Some(Named::Builtin(builtin)),
            None => match library::item("prelude", name)? {
                Some(def) => Some(Named::Item(def)),
                None => library::item("strings", name)?.map(Named::Item),
            },
        },
    })
}

/// The type whose name is `Array` and then `rest`, as in the `ndarray` crate.
fn array_type(rest: &str) -> Option<Named<'static>> {
    let forms = [("ViewMut", Access::Mutable), ("View", Access::Shared), ("", Access::Owned)];
    let (digit, access) = forms.into_iter().find_map(|(word, access)| Some((rest.strip_prefix(word)?, access)))?;
    match *digit.as_bytes() {
        [] => Some(Named::NdArray(access, None)),
        [digit @ b'1'..=b'6'] => Some(Named::NdArray(access, Some((digit - b'0').into()))),
        _ => None,
    }
}

/// The items of `unit` that could stand at `place`, for suggestions.
fn own_names(unit: &Unit, place: Span, namespace: Namespace) -> impl Iterator<Item = &str> {
    unit.defs().filter(move |def| def.item.is_in(namespace) && def.item.is_visible_at(place)).map(Def::name)
}

fn standard_functions() -> impl Iterator<Item = &'static str> {
    let files = ["prelude", "strings"].map(|path| library::unit(path).ok().flatten());
    Builtin::all().map(Builtin::name).chain(files.into_iter().flatten().flat_map(Unit::defs).map(Def::name))
}

fn standard_types() -> impl Iterator<Item = &'static str> {
    Scalar::ALL.map(Scalar::name).into_iter().chain(["vec", "Array", "Complex", "arm", "opencl", "x86"])
}
