//! Places: fields, elements, references, and assignment to them.

use super::Checker;
use crate::Access;
use crate::builtin::Builtin;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind};
use crate::tree::{Kind, LocalId, Node, SOME_ARRAY, Write};
use crate::types::{Class, Head, Ty, Tys};

impl<'a> Checker<'_, 'a> {
    /// What `node` refers to, through any number of references.
    pub(super) fn dereferenced(&self, mut node: Node<'a>) -> Node<'a> {
        while let Head::Reference { .. } = self.head(node.ty) {
            let target = self.types().inner(node.ty);
            node = node.wrap(Kind::Deref, target);
        }
        node
    }

    /// `*operand`. On a slice the `*` changes nothing, as in `&mut *xs`, unless the result `is_copied`.
    pub(super) fn deref(&mut self, operand: &'a Expr, is_copied: bool, span: Span) -> Result<Node<'a>> {
        let hint = matches!(operand.kind, ExprKind::Bytes(_)).then(|| self.reference(Ty::UNIT, false));
        let node = self.expr(operand, hint)?;
        match self.known(&node)? {
            Head::Reference { .. } => {
                Ok(Node { ty: self.types().inner(node.ty), kind: Kind::Deref(Box::new(node)), span })
            }
            Head::Slice { .. } if is_copied => self.array_behind(node, span),
            Head::Slice { .. } => Ok(node),
            Head::NdArray(Access::Shared | Access::Mutable) if !is_copied => Ok(node),
            _ => Err(mistake(span, format!("`{}` is no reference, so `*` does not apply", self.show(node.ty)))),
        }
    }

    /// The array that `slice` is all of. In Rust `&a` refers to the array, so that `*` and `clone` copy the elements.
    pub(super) fn array_behind(&self, slice: Node<'a>, span: Span) -> Result<Node<'a>> {
        match self.whole_array_type(&slice) {
            Some(ty) => Ok(Node::new(Kind::Deref(Box::new(slice)), ty, span)),
            None => Err(self.uncopyable(slice.ty, span)),
        }
    }

    /// The type of the array, if `slice` is `&array`, or a variable that always is.
    pub(super) fn whole_array_type(&self, slice: &Node<'a>) -> Option<Ty> {
        match &slice.kind {
            Kind::Borrow(array) if matches!(self.head(slice.ty), Head::Slice { .. }) => Some(array.ty),
            &Kind::Local(id) => self.locals[id].whole_array,
            _ => None,
        }
    }

    pub(super) fn uncopyable(&self, slice: Ty, span: Span) -> Box<Mistake> {
        mistake(span, format!("cannot copy the elements of `{}`, whose length is not known here", self.show(slice)))
            .help("give it the type of a reference to an array, `&[T; N]`, or use `copy_from_slice`")
    }

    pub(super) fn field(&mut self, base: &'a Expr, name: Span, span: Span) -> Result<Node<'a>> {
        let base = self.operand(base, None)?;
        self.known(&base)?;
        let index = self.field_index(base.ty, name)?;
        Ok(Node { ty: self.types().fields(base.ty)[index], kind: Kind::Field(Box::new(base), index), span })
    }

    pub(super) fn index(&mut self, base: &'a Expr, index: &'a Expr, span: Span) -> Result<Node<'a>> {
        let base = self.operand(base, None)?;
        let head = self.known(&base)?;
        if let Head::NdArray(_) = head {
            return self.nd_index(base, index, span);
        } else if !matches!(head, Head::Slice { .. } | Head::Array | Head::Vector) {
            return Err(mistake(base.span, format!("`{}` cannot be indexed", self.show(base.ty))));
        }
        if let ExprKind::Range(range) = &index.kind {
            return self.sub_slice(base, range, span);
        }
        let index = self.operand(index, Some(Ty::USIZE))?;
        if self.head(index.ty) == Head::Vector {
            let help = "use `gather` and `scatter` on a slice, or `permute` on a vector";
            return Err(mistake(index.span, "an index is a `usize`, not a vector").help(help));
        }
        let index = Box::new(self.fit(index, Ty::USIZE)?);
        Ok(Node { ty: self.element_type(base.ty), kind: Kind::Index(Box::new(base), index), span })
    }

    /// A row that is reached through a shared slice is shared too.
    pub(super) fn element_type(&mut self, sequence: Ty) -> Ty {
        let elem = self.types().inner(sequence);
        match (self.head(sequence), self.head(elem)) {
            (shared @ Head::Slice { mutable: false }, Head::Slice { .. }) => {
                self.make(shared, &[self.types().inner(elem)])
            }
            _ => elem,
        }
    }

    /// `base[a..b]` is a slice already, and is mutable if `base` is. A `&` before it can only take that away.
    fn sub_slice(&mut self, base: Node<'a>, range: &'a ast::Range, span: Span) -> Result<Node<'a>> {
        let slice = match self.head(base.ty) {
            Head::Array => {
                let mutable = self.writable(&base).unwrap_or(false);
                self.slice_of(base, mutable)?
            }
            Head::Vector => return Err(mistake(span, "a vector has no slices").help("use `low`, `high` or `shuffle`")),
            _ => base,
        };
        let mut bound =
            |expr: &'a Option<Box<Expr>>| expr.as_ref().map(|it| self.coerce(it, Ty::USIZE).map(Box::new)).transpose();
        let (start, end) = (bound(&range.start)?, bound(&range.end)?);
        Ok(Node {
            ty: slice.ty,
            kind: Kind::SubSlice { slice: Box::new(slice), start, end, inclusive: range.inclusive },
            span,
        })
    }

    pub(super) fn slice_of(&mut self, array: Node<'a>, mutable: bool) -> Result<Node<'a>> {
        let elem = self.types().inner(array.ty);
        self.require_layout(elem, "a slice", array.span)?;
        if mutable {
            self.change(&array, true)?;
        }
        let ty = self.make(Head::Slice { mutable }, &[elem]);
        Ok(array.wrap(Kind::Borrow, ty))
    }

    pub(super) fn borrow(&mut self, place: &'a Expr, mutable: bool, hint: Option<Ty>, span: Span) -> Result<Node<'a>> {
        let inner_hint =
            hint.map(|it| if let Head::Reference { .. } = self.head(it) { self.types().inner(it) } else { it });
        let place = self.operand(place, inner_hint)?;
        self.borrowed(place, mutable, hint).map(|node| Node { span, ..node })
    }

    /// `&place` or `&mut place`. For an array of scalars that is a slice, unless a reference is wanted.
    pub(super) fn borrowed(&mut self, place: Node<'a>, mutable: bool, hint: Option<Ty>) -> Result<Node<'a>> {
        let wants_reference = hint.is_some_and(|hint| matches!(self.head(hint), Head::Reference { .. } | Head::Array));
        let wants_slice = hint.is_some_and(|hint| matches!(self.head(hint), Head::Slice { .. }));
        let has_scalars = |array: Ty| self.types().class(self.types().inner(array)).is_within(Class::SCALAR);
        match self.head(place.ty) {
            Head::Slice { mutable: false } if mutable => Err(match &place.kind {
                Kind::SubSlice { slice, .. }
                    if let Kind::Borrow(array) = &slice.kind
                        && let Err(error) = self.writable(array) =>
                {
                    error
                }
                _ => self.read_only(&place),
            }),
            Head::Slice { .. } => {
                Ok(Node { ty: self.make(Head::Slice { mutable }, &[self.types().inner(place.ty)]), ..place })
            }
            Head::Array if wants_slice || (!wants_reference && has_scalars(place.ty)) => self.slice_of(place, mutable),
            Head::NdArray(Access::Shared) if mutable => Err(self.read_only(&place)),
            Head::NdArray(Access::Shared | Access::Mutable) => {
                Ok(Node { ty: self.with_access(place.ty, Access::borrowed(mutable)), ..place })
            }
            Head::NdArray(Access::Owned) if !wants_reference => {
                if mutable {
                    self.writable(&place)?;
                    self.writes.push(SOME_ARRAY);
                }
                let ty = self.with_access(place.ty, Access::borrowed(mutable));
                Ok(place.wrap(Kind::Borrow, ty))
            }
            Head::Function => Ok(place),
            _ => {
                if mutable {
                    self.change(&place, true)?;
                }
                let ty = self.reference(place.ty, mutable);
                Ok(place.wrap(Kind::Borrow, ty))
            }
        }
    }

    fn read_only(&self, view: &Node<'a>) -> Box<Mistake> {
        let shown = self.show(view.ty);
        let error = mistake(view.span, format!("cannot write through `{shown}`, which is not mutable"));
        match view.kind {
            Kind::Local(id) => error.note(self.locals[id].span, format!("declare this as `&mut {}`", &shown[1..])),
            _ => error,
        }
    }

    fn uncaptured(&self, id: LocalId, span: Span) -> Result<()> {
        if self.frames.last().is_some_and(|frame| id < frame.first_local) {
            let message = format!("cannot change `{}`: a closure captures by value", self.locals[id].name);
            return Err(mistake(span, message).help("return the new value, or write to a `&mut` slice"));
        }
        Ok(())
    }

    /// Requires that `place` may be changed. Returns whether it is more than a temporary.
    pub(super) fn writable(&self, place: &Node<'a>) -> Result<bool> {
        match &place.kind {
            &Kind::Local(id) if !self.locals[id].mutable => {
                let local = &self.locals[id];
                let error = mistake(place.span, format!("cannot change `{}`, which is not declared `mut`", local.name));
                Err(match self.head(local.ty) {
                    Head::Reference { mutable: true } => {
                        error.help(format!("to change what it refers to, write `*{}`", local.name))
                    }
                    _ => error.note(local.span, format!("write `mut {}` here", local.name)),
                })
            }
            &Kind::Local(id) => self.uncaptured(id, place.span).map(|()| true),
            Kind::Field(base, _) | Kind::Index(base, _) | Kind::Deref(base) => match (self.head(base.ty), &base.kind) {
                (
                    Head::Slice { mutable: false } | Head::Reference { mutable: false } | Head::NdArray(Access::Shared),
                    _,
                ) => Err(self.read_only(base)),
                (Head::Reference { .. }, &Kind::Local(id)) => self.uncaptured(id, base.span).map(|()| true),
                (Head::Slice { .. } | Head::Reference { .. } | Head::NdArray(Access::Mutable), _) => Ok(true),
                _ => self.writable(base),
            },
            Kind::Const(def) => Err(mistake(place.span, format!("cannot change the constant `{}`", def.name()))),
            Kind::Bytes(_) => Err(mistake(place.span, "cannot change a literal")),
            _ => Ok(false),
        }
    }

    /// Checks and records a change to `place`. A temporary may be borrowed, but not assigned to.
    pub(super) fn change(&mut self, place: &Node<'a>, is_borrow: bool) -> Result<()> {
        let is_row = matches!((&place.kind, self.head(place.ty)), (Kind::Index(..), Head::Slice { .. }));
        if is_row {
            return Err(
                mistake(place.span, "a slice of slices cannot be given other rows").help("use `copy_from_slice`")
            );
        } else if !self.writable(place)? && !is_borrow {
            return Err(mistake(place.span, "this cannot be assigned to"));
        }
        self.record_write(place);
        Ok(())
    }

    pub(super) fn record_write(&mut self, place: &Node<'a>) {
        let mut write: Write = Default::default();
        let mut node = place;
        loop {
            node = match &node.kind {
                Kind::Field(base, index) => {
                    write.1.insert(0, *index as u32);
                    base
                }
                Kind::Index(base, _) if !matches!(self.head(base.ty), Head::Slice { .. } | Head::NdArray(_)) => {
                    write.1.clear();
                    base
                }
                Kind::Deref(base) => base,
                &Kind::Local(id) => return self.writes.push((id, write.1)),
                _ => return self.writes.push(SOME_ARRAY),
            }
        }
    }

    pub(super) fn assign(&mut self, target: &'a Expr, value: &'a Expr, span: Span) -> Result<Node<'a>> {
        let mut first_set = Vec::new();
        let target = self.target(target, &mut first_set)?;
        let value = self.coerce(value, target.ty)?;
        for (id, at) in first_set {
            let (local, repeats) = (&self.locals[id], self.frames.last().is_some_and(|frame| frame.loops_since(id)));
            if (!self.flow.assign(id) || repeats) && !local.mutable {
                let error = mistake(at, format!("`{}` may be assigned twice, and is not declared `mut`", local.name));
                return Err(error.note(local.span, format!("write `mut {}` here", local.name)));
            }
        }
        Ok(Node::new(Kind::Assign(Box::new(target), Box::new(value)), Ty::UNIT, span))
    }

    /// The left side of `=`. Variables in it that were declared without a value are added to `deferred`.
    fn target(&mut self, expr: &'a Expr, deferred: &mut Vec<(LocalId, Span)>) -> Result<Node<'a>> {
        let node = match &expr.kind {
            ExprKind::Underscore => {
                return Ok(Node::new(Kind::Discard, self.variable(Class::ANY, expr.span), expr.span));
            }
            ExprKind::Tuple(fields) => {
                let fields: Vec<Node> =
                    fields.iter().map(|field| self.target(field, deferred)).collect::<Result<_>>()?;
                let ty = self.make(Head::Tuple, &fields.iter().map(|field| field.ty).collect::<Tys>());
                return Ok(Node::new(Kind::Record(fields.into()), ty, expr.span));
            }
            ExprKind::Path(path)
                if let Some(id) = self.scopes.get(self.text(path.span()))
                    && self.locals[id].deferred =>
            {
                self.uncaptured(id, expr.span)?;
                deferred.push((id, expr.span));
                self.writes.push((id, Default::default()));
                return Ok(Node::new(Kind::Local(id), self.locals[id].ty, expr.span));
            }
            _ => self.expr(expr, None)?,
        };
        self.change(&node, false).map(|()| node)
    }

    /// `target op= value`.
    pub(super) fn modify(&mut self, target: &'a Expr, builtin: Builtin, value: &'a Expr, at: Span) -> Result<Node<'a>> {
        let target = self.expr(target, None)?;
        self.change(&target, false)?;
        let value = self.operand(value, Some(self.operand_hint(target.ty, value)))?;
        if self.complex(target.ty).is_some() {
            return self.modify_complex(target, builtin, value, at);
        }
        let ty = self.operator(builtin, [(target.ty, target.span), (value.ty, value.span)], at)?;
        self.equate(target.ty, ty, value.span)?;
        Ok(Node::new(Kind::Modify(Box::new(target), builtin, Box::new(value)), Ty::UNIT, at))
    }
}
