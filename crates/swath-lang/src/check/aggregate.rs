//! Tuples, arrays and structs.

use super::Checker;
use super::path::Meaning;
use crate::Scalar;
use crate::diagnostic::{Result, mistake};
use crate::names::{self, Named, Resolver};
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind, ItemKind, Path};
use crate::tree::{Kind, Node};
use crate::types::{Class, Head, Ty, Tys, field_names};
use crate::unit::Namespace;

impl<'a> Checker<'_, 'a> {
    /// `expr`, converted toward `hint` if there is one.
    pub(super) fn adapted(&mut self, expr: &'a Expr, hint: Option<Ty>) -> Result<Node<'a>> {
        let node = self.expr(expr, hint)?;
        match hint {
            Some(hint) => self.adapt(node, hint),
            None => Ok(node),
        }
    }

    pub(super) fn tuple(&mut self, fields: &'a [Expr], hint: Option<Ty>, span: Span) -> Result<Node<'a>> {
        let hints: Tys =
            hint.filter(|&hint| self.head(hint) == Head::Tuple).map_or(&[][..], |it| self.types().parts(it)).into();
        let fields = fields.iter().enumerate().map(|(k, field)| self.adapted(field, hints.get(k).copied()));
        let fields: Vec<Node> = fields.collect::<Result<_>>()?;
        let ty = self.make(Head::Tuple, &fields.iter().map(|field| field.ty).collect::<Tys>());
        Ok(Node::new(Kind::Record(fields.into()), ty, span))
    }

    fn element_hint(&self, hint: Option<Ty>) -> Option<Ty> {
        hint.filter(|&hint| matches!(self.head(hint), Head::Array | Head::Slice { .. }))
            .map(|hint| self.types().inner(hint))
    }

    pub(super) fn array(&mut self, elements: &'a [Expr], hint: Option<Ty>, span: Span) -> Result<Node<'a>> {
        let mut hint = self.element_hint(hint);
        let elem = self.variable(Class::ANY, span);
        let mut nodes = Vec::with_capacity(elements.len());
        for element in elements {
            let node = self.operand(element, hint)?;
            nodes.push(self.fit(node, elem)?);
            hint = Some(elem);
        }
        let length = self.session.types.constant(elements.len() as u64);
        self.array_of(Kind::Array(nodes.into()), elem, length, span)
    }

    pub(super) fn repeat(
        &mut self,
        element: &'a Expr,
        length: &'a ast::Type,
        hint: Option<Ty>,
        span: Span,
    ) -> Result<Node<'a>> {
        let element = self.operand(element, self.element_hint(hint))?;
        let (elem, length) = (element.ty, self.constant_argument(length, Scalar::Usize, &self.instance.clone())?);
        self.array_of(Kind::Repeat(Box::new(element)), elem, length, span)
    }

    pub(super) fn array_of(&mut self, kind: Kind<'a>, elem: Ty, length: Ty, span: Span) -> Result<Node<'a>> {
        self.require_storable(elem, "an array", span)?;
        Ok(Node::new(kind, self.make(Head::Array, &[elem, length]), span))
    }

    /// `b"text"` is a slice, unless an array or a reference to one is wanted.
    pub(super) fn byte_string(&mut self, expr: &'a Expr, hint: Option<Ty>) -> Result<Node<'a>> {
        let ExprKind::Bytes(bytes) = &expr.kind else { return self.expr(expr, hint) };
        let length = self.session.types.constant(bytes.len() as u64);
        let array = self.array_of(Kind::Bytes(bytes.clone()), Ty::U8, length, expr.span)?;
        match hint.map(|hint| self.head(hint)) {
            Some(Head::Array) => Ok(array),
            _ => self.borrowed(array, false, hint),
        }
    }

    /// The struct that a literal or a pattern names.
    pub(super) fn struct_type(&mut self, path: &'a Path) -> Result<Ty> {
        let (scope, segments) = (self.instance.clone(), names::segments(self.instance.def.unit, path));
        let ty = match self.text(path.name) {
            "Self" if let Meaning::Constructor(ty) = self.meaning(path, false)? => ty,
            _ => match Resolver::new(self.session.program).resolve(scope.def.unit, &segments, Namespace::Types)? {
                (Named::Item(def), []) => self.item_type(def, path.arguments(), &scope, path.span())?,
                _ => Ty::UNIT,
            },
        };
        match self.head(ty) {
            Head::Struct(_) => Ok(ty),
            _ => Err(mistake(path.span(), format!("`{}` is not a struct", self.text(path.name)))),
        }
    }

    /// The place of the field `name` in a tuple or struct.
    pub(super) fn field_index(&self, ty: Ty, name: Span) -> Result<usize> {
        let (head, text) = (self.head(ty), self.text(name));
        let found = match head {
            Head::Struct(def)
                if let ItemKind::Struct { fields, .. } = &def.item.kind
                    && !text.starts_with(char::is_numeric) =>
            {
                fields.iter().position(|(own, _)| own.is_some_and(|own| def.text(own) == text))
            }
            Head::Struct(_) | Head::Tuple => text.parse().ok().filter(|&k| k < self.types().fields(ty).len()),
            _ => None,
        };
        found.ok_or_else(|| {
            let error = mistake(name, format!("`{}` has no field `{text}`", self.show(ty)));
            match head {
                Head::Struct(def) => {
                    let known: Vec<String> = field_names(def).collect();
                    error.note(def.item.name, "defined here").suggest(text, known.iter().map(String::as_str))
                }
                _ if crate::builtin::Builtin::from_name(text).is_some() => error.help(format!("call it: `.{text}()`")),
                _ => error,
            }
        })
    }

    pub(super) fn structure(&mut self, written: &'a ast::Struct, hint: Option<Ty>, span: Span) -> Result<Node<'a>> {
        let ast::Struct { path, fields: written, base } = written;
        let ty = self.struct_type(path)?;
        let hint = hint.filter(|&hint| self.head(hint) == self.head(ty)).unwrap_or(ty);
        let mut is_given = vec![false; self.types().fields(ty).len()];
        let mut fields = Vec::with_capacity(written.len());
        for (name, value) in written {
            let index = self.field_index(ty, *name)?;
            if std::mem::replace(&mut is_given[index], true) {
                return Err(mistake(*name, format!("the field `{}` is given twice", self.text(*name))));
            }
            let field = self.expr(value, Some(self.types().fields(hint)[index]))?;
            let field = self.fit(field, self.types().fields(ty)[index])?;
            self.require_storable(field.ty, "a struct", field.span)?;
            fields.push((index, field));
        }
        let base = base.as_ref().map(|base| self.coerce(base, ty).map(Box::new)).transpose()?;
        if base.is_none() {
            self.require_all_fields(ty, &is_given, path.span())?;
        }
        Ok(Node::new(Kind::Update { fields: fields.into(), base }, ty, span))
    }

    pub(super) fn require_all_fields(&self, ty: Ty, is_given: &[bool], span: Span) -> Result<()> {
        match (self.head(ty), is_given.iter().position(|given| !given)) {
            (Head::Struct(def), Some(index)) => {
                let name = field_names(def).nth(index).unwrap_or_default();
                Err(mistake(span, format!("the field `{name}` of `{}` is missing", def.name())))
            }
            _ => Ok(()),
        }
    }
}
