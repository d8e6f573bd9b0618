//! Finds unknown names in generic items. Their types are checked for each use, but a name means the same in all.
//!
//! It reads only the syntax. So a method or a field passes if any struct has one of that name.

use super::macros::{MACROS, unknown_macro};
use super::scopes::Scopes;
use super::sequence::is_adaptor;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::library;
use crate::names::{self, Resolver, Segment};
use crate::session::with_stack;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, ItemKind, LoopHead, Path, Pattern, PatternKind, Statement, Type, TypeKind};
use crate::unit::{Def, Namespace, Unit};
use crate::{Program, associated, hints, mentions};
use rustc_hash::FxHashSet;

/// What every number type has besides its constants and methods.
const MEMBERS_OF_NUMBERS: [&str; 4] = ["Signed", "Unsigned", "from", "from_bits"];

struct Walk<'w, 'a> {
    program: &'a Program,
    def: Def<'a>,
    /// The names in every `impl` and `struct`.
    members: &'w FxHashSet<&'a str>,
    fields: &'w FxHashSet<&'a str>,
    variables: Scopes<'a>,
    labels: Vec<&'a str>,
}

/// The first unknown name of each generic item.
pub(crate) fn unknown_names(program: &Program) -> Vec<Mistake> {
    if program.defs().all(|def| def.item.generics.is_empty()) {
        return Vec::new();
    }
    let library = |path| library::unit(path).ok().flatten().into_iter().flat_map(Unit::defs).collect::<Vec<Def>>();
    let defs = || program.defs().chain(library("complex"));
    let members = defs().filter(|def| def.item.owner.is_some()).chain(library("array")).map(Def::name);
    let (mut members, mut fields): (FxHashSet<&str>, _) = (members.collect(), FxHashSet::default());
    super::ndarray::built_in_names().for_each(|name| _ = members.insert(name));
    for def in defs() {
        if let ItemKind::Struct { fields: declared, .. } = &def.item.kind {
            fields.extend(declared.iter().filter_map(|(name, _)| name.map(|name| def.text(name))));
        }
    }
    let (members, fields) = (&members, &fields);
    let walk = |def| Walk { program, def, members, fields, variables: Scopes::default(), labels: Vec::new() }.item();
    program.defs().filter(|def| !def.item.generics.is_empty()).filter_map(|def| Some(*walk(def).err()?)).collect()
}

impl<'a> Walk<'_, 'a> {
    fn item(mut self) -> Result<()> {
        match &self.def.item.kind {
            ItemKind::Function(function) => {
                self.types(function.parameters.iter().map(|(_, ty)| ty).chain(&function.result))?;
                self.exprs(&function.identity)?;
                function.parameters.iter().try_for_each(|(pattern, _)| self.pattern(pattern))?;
                self.exprs(&function.body)
            }
            ItemKind::Const(ty, value) => self.types([ty]).and_then(|()| self.expr(value)),
            ItemKind::Struct { fields, .. } => self.types(fields.iter().map(|(_, ty)| ty)),
            ItemKind::Alias(ty) => self.types([ty]),
            _ => Ok(()),
        }
    }

    /// Runs `walk`, and then forgets the variables and labels that it declared.
    fn scoped(&mut self, walk: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (variables, labels) = (self.variables.len(), self.labels.len());
        walk(self)?;
        self.variables.truncate(variables);
        self.labels.truncate(labels);
        Ok(())
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<()> {
        exprs.into_iter().try_for_each(|expr| self.expr(expr))
    }

    fn expr(&mut self, expr: &'a Expr) -> Result<()> {
        with_stack(expr.span, || self.dispatch(expr))
    }

    fn dispatch(&mut self, expr: &'a Expr) -> Result<()> {
        match &expr.kind {
            ExprKind::Path(path) => self.path(path, Namespace::Values),
            ExprKind::Method(path, arguments) => self.exprs(arguments).and_then(|()| self.method(path)),
            ExprKind::Field(base, name) => self.expr(base).and_then(|()| self.field(*name)),
            ExprKind::Cast(inner, ty) | ExprKind::Repeat(inner, ty) => {
                self.expr(inner).and_then(|()| self.types([&**ty]))
            }
            ExprKind::Macro(name, arguments) => {
                let text = self.def.text(*name);
                if text != "s" && !MACROS.contains(&text.trim_start_matches("debug_")) {
                    return Err(unknown_macro(text, *name));
                }
                // The arguments of a message may have names of their own.
                self.exprs(arguments.iter().take_while(|argument| !matches!(argument.kind, ExprKind::Str(_))))
            }
            ExprKind::Struct(written) => {
                self.path(&written.path, Namespace::Types)?;
                written.fields.iter().try_for_each(|&(name, _)| self.field(name))?;
                self.children(expr)
            }
            ExprKind::Break(Some(label), _) | ExprKind::Continue(Some(label)) => {
                self.label(*label).and_then(|()| self.children(expr))
            }
            ExprKind::Block { statements, tail } => self.scoped(|walk| {
                statements.iter().try_for_each(|statement| walk.statement(statement))?;
                walk.exprs(tail.as_deref())
            }),
            ExprKind::Labelled(label, body) => self.scoped(|walk| {
                walk.labels.push(walk.def.text(*label));
                walk.expr(body)
            }),
            ExprKind::Closure(closure) => self.scoped(|walk| {
                walk.types(closure.parameters.iter().flat_map(|(_, ty)| ty).chain(&closure.result))?;
                closure.parameters.iter().try_for_each(|(pattern, _)| walk.pattern(pattern))?;
                walk.expr(&closure.body)
            }),
            ExprKind::Match(scrutinee, arms) => {
                self.expr(scrutinee)?;
                arms.iter().try_for_each(|arm| {
                    self.scoped(|walk| {
                        walk.pattern(&arm.pattern)?;
                        walk.exprs(arm.guard.iter().chain([&arm.body]))
                    })
                })
            }
            ExprKind::Loop(written) => self.scoped(|walk| {
                walk.labels.extend(written.label.map(|label| walk.def.text(label)));
                match &written.head {
                    LoopHead::Forever => {}
                    LoopHead::While(condition) => walk.expr(condition)?,
                    LoopHead::For(pattern, sequence) => walk.expr(sequence).and_then(|()| walk.pattern(pattern))?,
                }
                walk.expr(&written.body)
            }),
            _ => self.children(expr),
        }
    }

    /// In the order of the source.
    fn children(&mut self, expr: &'a Expr) -> Result<()> {
        let mut children = Vec::new();
        mentions::push_children(expr, &mut children);
        children.sort_by_key(|child| child.span.start);
        self.exprs(children)
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<()> {
        match statement {
            Statement::Let { pattern, ty, value } => {
                self.types(ty.as_deref())?;
                self.exprs(value.as_deref())?;
                self.pattern(pattern)
            }
            Statement::Expr { expr, .. } => self.expr(expr),
        }
    }

    fn pattern(&mut self, pattern: &'a Pattern) -> Result<()> {
        match &pattern.kind {
            PatternKind::Wildcard | PatternKind::Rest => Ok(()),
            PatternKind::Name { name, inner, .. } => {
                self.variables.declare(self.def.text(*name), 0);
                inner.iter().try_for_each(|inner| self.pattern(inner))
            }
            PatternKind::Constant(value) => self.expr(value),
            PatternKind::Range(range) => self.exprs(range.start.as_deref().into_iter().chain(range.end.as_deref())),
            PatternKind::Tuple(parts) | PatternKind::Array(parts) | PatternKind::Or(parts) => {
                parts.iter().try_for_each(|part| self.pattern(part))
            }
            PatternKind::Struct(path, fields) => {
                self.path(path, Namespace::Types)?;
                fields.iter().flat_map(|(name, _)| name).try_for_each(|&name| self.field(name))?;
                fields.iter().try_for_each(|(_, part)| self.pattern(part))
            }
            PatternKind::Reference(inner) => self.pattern(inner),
        }
    }

    fn types(&mut self, types: impl IntoIterator<Item = &'a Type>) -> Result<()> {
        types.into_iter().try_for_each(|ty| match &ty.kind {
            TypeKind::Inferred => Ok(()),
            TypeKind::Path(path) if self.def.text(path.span()) == "vec" => self.types(path.arguments()),
            TypeKind::Path(path) => self.path(path, Namespace::Types),
            TypeKind::Constant(value) => self.expr(value),
            TypeKind::Slice { elem: inner, .. } | TypeKind::Reference { target: inner, .. } => self.types([&**inner]),
            TypeKind::Array { elem, length } => self.types([&**elem, length]),
            TypeKind::Tuple(fields) => self.types(fields),
            TypeKind::Function { parameters, result } => self.types(parameters.iter().chain(result.as_deref())),
        })
    }

    /// A constant can stand where a type does, and a struct's name is a value. So `namespace` only shapes the message.
    fn path(&mut self, path: &'a Path, namespace: Namespace) -> Result<()> {
        let segments = names::segments(self.def.unit, path);
        let resolve = |namespace| Resolver::quiet(self.program).resolve(self.def.unit, &segments, namespace);
        let is_variable = path.prefix().is_empty() && self.variables.get(segments[0].text).is_some();
        let members = if is_variable || self.is_generic(segments[0].text) {
            &segments[1..]
        } else if let Ok((_, rest)) = resolve(Namespace::Values).or_else(|_| resolve(Namespace::Types)) {
            rest
        } else {
            let variables = self.variables.names().filter(|_| path.prefix().is_empty());
            let generics = self.def.item.generics.iter().map(|generic| self.def.text(generic.name));
            let explained = Resolver::new(self.program).resolve(self.def.unit, &segments, namespace);
            return explained.map(drop).map_err(|error| match namespace {
                Namespace::Values => hints::for_own(error, self.def.text(path.name), variables),
                Namespace::Types => hints::for_own(error, self.def.text(path.name), generics),
            });
        };
        members.iter().try_for_each(|&member| self.member(member))?;
        self.types(path.arguments())
    }

    fn is_generic(&self, name: &str) -> bool {
        self.def.item.generics.iter().any(|generic| self.def.text(generic.name) == name)
            || (self.def.item.owner.is_some() && matches!(name, "Self" | "self"))
    }

    /// What follows a type, as in `T::MAX`.
    fn member(&self, Segment { text, span }: Segment<'_>) -> Result<()> {
        let is_of_numbers = MEMBERS_OF_NUMBERS.contains(&text) || associated::find(text).is_some();
        if is_of_numbers || self.members.contains(text) || names::standard(text, Namespace::Values)?.is_some() {
            return Ok(());
        }
        let error = mistake(span, format!("no type has a function or constant `{text}`"));
        Err(hints::for_standard(error, text, associated::names().chain(MEMBERS_OF_NUMBERS)))
    }

    fn method(&mut self, path: &'a Path) -> Result<()> {
        let name = self.def.text(path.name);
        if !(name == "clone" || is_adaptor(name) || self.members.contains(name)) {
            let segments = names::segments(self.def.unit, path);
            Resolver::new(self.program).resolve(self.def.unit, &segments, Namespace::Values)?;
        }
        self.types(path.arguments())
    }

    fn field(&self, span: Span) -> Result<()> {
        let name = self.def.text(span);
        if name.starts_with(|first: char| first.is_ascii_digit()) || self.fields.contains(name) {
            return Ok(());
        }
        Err(mistake(span, format!("no struct has a field `{name}`")).suggest(name, self.fields.iter().copied()))
    }

    fn label(&self, span: Span) -> Result<()> {
        let name = self.def.text(span);
        if self.labels.contains(&name) {
            return Ok(());
        }
        Err(mistake(span, format!("no loop or block here has the label `{name}`"))
            .suggest(name, self.labels.iter().copied()))
    }
}
