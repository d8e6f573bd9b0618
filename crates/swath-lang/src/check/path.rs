//! Paths in expressions: variables, constants and functions.

use super::builtin::Given;
use super::{Checker, Instance};
use crate::builtin::Builtin;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::names::{self, Named, Resolver, Segment};
use crate::source::Span;
use crate::syntax::ast::{ItemKind, Number, Path};
use crate::tree::{Kind, LocalId, Node};
use crate::types::{Head, Ty};
use crate::unit::{Def, Namespace};
use crate::{Scalar, associated, hints};

pub(super) enum Meaning<'a> {
    Value(Node<'a>),
    Builtin(Builtin, Given),
    /// A tuple struct, or one with no fields.
    Constructor(Ty),
    /// A function that makes an `Array` or a view of this type, such as `Array::zeros`.
    NdConstructor(Ty, Span),
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn path_value(&mut self, path: &'a Path, hint: Option<Ty>) -> Result<Node<'a>> {
        match self.meaning(path, true)? {
            Meaning::Value(node) => Ok(self.with_open_count(node)),
            Meaning::Builtin(builtin, given) => {
                self.builtin_value(builtin, given, hint, path.span()).map(|value| self.with_open_count(value))
            }
            Meaning::NdConstructor(_, name) => Err(mistake(name, format!("`{}` can only be called", self.text(name)))),
            Meaning::Constructor(ty) if self.types().fields(ty).is_empty() => {
                Ok(Node { ty, ..Node::unit(path.span()) })
            }
            Meaning::Constructor(ty) => {
                Err(mistake(path.span(), format!("`{}` is a type, not a value", self.show(ty))))
            }
        }
    }

    #[inline]
    pub(super) fn variable_named(&self, path: &Path) -> Option<LocalId> {
        if path.is_bare() { self.scopes.get(self.text(path.name)) } else { None }
    }

    /// A method's name `sees_locals` never.
    pub(super) fn meaning(&mut self, path: &'a Path, sees_locals: bool) -> Result<Meaning<'a>> {
        match self.variable_named(path).filter(|_| sees_locals) {
            Some(local) => self.local(local, path.name).map(Meaning::Value),
            None => self.beyond_variables(path, sees_locals),
        }
    }

    /// Most names that are no variable's are a generic's or a built-in's, and need no resolver.
    fn beyond_variables(&mut self, path: &'a Path, sees_locals: bool) -> Result<Meaning<'a>> {
        let (name, span) = (self.text(path.name), path.span());
        if sees_locals
            && path.is_bare()
            && let Some((generic, ty)) = self.instance.generic(name)
        {
            self.generic_uses += 1;
            return match generic.constant.zip(self.types().value(ty)) {
                Some((scalar, lane)) => Ok(Meaning::Value(Node::new(Kind::Lane(lane), Ty::scalar(scalar), span))),
                None => Err(mistake(span, format!("`{name}` is a type, not a value"))),
            };
        }
        if path.prefix().is_empty()
            && !self.instance.def.unit.may_declare(name)
            && let Some(builtin) = Builtin::from_name(name)
        {
            return Ok(Meaning::Builtin(builtin, self.given(builtin, path.arguments())?));
        }
        self.resolved(path, sees_locals)
    }

    /// The long way: through the file's items and imports, and the members of types.
    #[inline(never)]
    fn resolved(&mut self, path: &'a Path, sees_locals: bool) -> Result<Meaning<'a>> {
        let (name, span) = (self.text(path.name), path.span());
        let (scope, segments) = (self.instance.clone(), names::segments(self.instance.def.unit, path));
        if let Some(ty) =
            self.generic_type(segments[0], &scope)?.filter(|_| name == "Self" || !path.prefix().is_empty())
        {
            return self.member(ty, &segments[1..], path);
        }
        let resolve = |namespace| Resolver::quiet(self.session.program).resolve(scope.def.unit, &segments, namespace);
        let (named, rest) = match resolve(Namespace::Values) {
            Ok(found) => found,
            Err(error) => match resolve(Namespace::Types) {
                Ok((Named::Item(def), [])) => {
                    return self.item_type(def, path.arguments(), &scope, span).map(Meaning::Constructor);
                }
                _ => {
                    let explained =
                        Resolver::new(self.session.program).resolve(scope.def.unit, &segments, Namespace::Values);
                    return Err(self.suggest_local(explained.err().unwrap_or(error), path, sees_locals));
                }
            },
        };
        match named {
            _ if !rest.is_empty() => {
                let ty = self.named_type(named, path, &scope)?;
                self.member(ty, rest, path)
            }
            Named::Item(def) => self.item(def, path).map(Meaning::Value),
            Named::Builtin(builtin) => Ok(Meaning::Builtin(builtin, self.given(builtin, path.arguments())?)),
            Named::Constant(scalar, index) => self.associated(scalar, Some(index), path),
            _ => Err(mistake(span, format!("`{name}` is not a value"))),
        }
    }

    #[cold]
    fn suggest_local(&self, error: Box<Mistake>, path: &Path, sees_locals: bool) -> Box<Mistake> {
        let name = self.text(path.name);
        match self.scopes.get(name) {
            _ if !path.prefix().is_empty() => error,
            Some(_) if !sees_locals => error.help(format!("`x.{name}()` never means a variable: write `{name}(x)`")),
            _ if !sees_locals => error,
            // A variable is meant more often than an item that is spelled as closely.
            _ => hints::for_own(error, name, self.scopes.names()),
        }
    }

    pub(super) fn local(&mut self, id: LocalId, span: Span) -> Result<Node<'a>> {
        let local = &self.locals[id];
        if local.deferred && self.flow.may_be_unset(id) {
            let error = mistake(span, format!("`{}` may have no value here", local.name));
            return Err(error.note(local.span, "declared without one"));
        }
        self.generic_uses += u32::from(local.known.is_some());
        for frame in self.frames.iter_mut().rev().take_while(|frame| id < frame.first_local) {
            frame.captures.push(id);
        }
        Ok(Node::new(Kind::Local(id), local.ty, span))
    }

    /// A function or a constant.
    pub(super) fn item(&mut self, def: Def<'a>, path: &'a Path) -> Result<Node<'a>> {
        let instance = self.instantiate(def, path.arguments(), path.span())?;
        match &def.item.kind {
            ItemKind::Const(..) => Ok(Node::new(Kind::Const(def), self.session.constant_type(def)?, path.span())),
            _ => self.function_value(instance, path.span()),
        }
    }

    pub(super) fn function_value(&mut self, instance: Instance<'a>, span: Span) -> Result<Node<'a>> {
        self.open.site = Some(span).filter(|_| !instance.arguments.is_empty());
        let ty = self.signature(&instance).map_err(|error| self.session.blame(error, &instance, span))?;
        self.open.site = None;
        Ok(Node::new(Kind::Function(instance.def, self.make(Head::Tuple, &instance.arguments)), ty, span))
    }

    /// What `rest` names inside the type `ty`.
    fn member(&mut self, ty: Ty, rest: &[Segment<'a>], path: &'a Path) -> Result<Meaning<'a>> {
        let Some((last, between)) = rest.split_last() else { return Ok(Meaning::Constructor(ty)) };
        let ty = self.projected(ty, between)?;
        if let Head::NdArray(_) = self.head(ty) {
            return Ok(Meaning::NdConstructor(ty, last.span));
        }
        if let Head::Struct(def) = self.head(ty)
            && let Some(member) = def.member(last.text)
        {
            let node = self.item(member, path)?;
            if let (&Kind::Function(def, arguments), Some(owner)) = (&node.kind, &member.item.owner) {
                let own = self.ty(&owner.ty, &Instance::named(def, arguments, self.types()))?;
                self.equate(ty, own, path.span())?;
            }
            return Ok(Meaning::Value(node));
        }
        let Some(scalar) = self.types().scalar(self.types().lanes(ty).0) else {
            return Err(mistake(last.span, format!("`{}` has no function or constant `{}`", self.show(ty), last.text)));
        };
        let given = Given { elem: Some(Ty::scalar(scalar)), count: None };
        match (last.text, associated::find(last.text)) {
            (_, Some(index)) => self.associated(scalar, Some(index), path),
            ("from_bits", _) => Ok(Meaning::Builtin(Builtin::Bitcast, given)),
            ("from", _) => Ok(Meaning::Builtin(Builtin::Cast, given)),
            (name, _) => match names::standard(name, Namespace::Values)? {
                Some(Named::Builtin(builtin)) => Ok(Meaning::Builtin(builtin, given)),
                Some(Named::Item(def)) => {
                    let instance = self.instantiate(def, &[], path.span())?;
                    self.session.types.unify(instance.arguments.first().copied().unwrap_or(ty), ty);
                    self.function_value(instance, path.span()).map(Meaning::Value)
                }
                _ => self.associated(scalar, None, path),
            },
        }
    }

    fn associated(&mut self, scalar: Scalar, index: Option<usize>, path: &Path) -> Result<Meaning<'a>> {
        let name = self.text(path.name);
        match index.and_then(|index| associated::value(index, scalar, self.session.shape)) {
            Some((ty, bits)) => {
                let kind = if ty.is_wide() { Kind::Number(Number::int(bits, false)) } else { Kind::Lane(bits as u64) };
                Ok(Meaning::Value(Node::new(kind, Ty::scalar(ty), path.span())))
            }
            None if index.is_some() => Err(mistake(path.name, format!("`{scalar}` has no `{name}`: only floats do"))),
            None => Err(hints::for_standard(
                mistake(path.name, format!("`{scalar}` has no `{name}`")),
                name,
                associated::names(),
            )),
        }
    }
}
