//! Expressions: the dispatch, and literals, operators, casts and macros.

use super::Checker;
use super::builtin::Given;
use super::call::Argument;
use crate::Scalar;
use crate::builtin::{Builtin, Output, Typing};
use crate::diagnostic::{Result, mistake};
use crate::session::with_stack;
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind, Number, Operator};
use crate::tree::{Kind, Link, Node};
use crate::types::{Class, Head, Holds, Ty};

fn chained<'a>(first: Node<'a>, links: Vec<Link<'a>>, ty: Ty, span: Span) -> Node<'a> {
    if links.is_empty() { first } else { Node::new(Kind::Chain(Box::new(first), links.into()), ty, span) }
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn expr(&mut self, expr: &'a Expr, hint: Option<Ty>) -> Result<Node<'a>> {
        self.session.count_checked(expr.span)?;
        match expr.kind {
            ExprKind::Path(ref path) if let Some(local) = self.variable_named(path) => self.local(local, path.name),
            ExprKind::Number(number, suffix) => Ok(self.number(number, suffix, hint, expr.span)),
            _ => self.nested(expr, hint),
        }
    }

    /// Out of line, because its frame is large, and most expressions are a variable or a number.
    #[inline(never)]
    fn nested(&mut self, expr: &'a Expr, hint: Option<Ty>) -> Result<Node<'a>> {
        self.session.descend(expr.span)?;
        let node = with_stack(expr.span, || self.dispatch(expr, hint));
        self.session.ascend();
        node
    }

    fn dispatch(&mut self, expr: &'a Expr, hint: Option<Ty>) -> Result<Node<'a>> {
        let span = expr.span;
        match &expr.kind {
            &ExprKind::Number(number, suffix) => Ok(self.number(number, suffix, hint, span)),
            &ExprKind::Bool(holds) => Ok(Node::new(Kind::Lane(holds.into()), Ty::BOOL, span)),
            ExprKind::Bytes(_) => self.byte_string(expr, hint),
            ExprKind::Str(_) => Err(mistake(span, "there are no strings").help("write `b\"text\"` for bytes")),
            ExprKind::Underscore => Err(mistake(span, "`_` can only be assigned to")),
            ExprKind::Range(_) => Err(mistake(span, "a range can stand only in `for`, in `&xs[a..b]` or in a pattern")),
            ExprKind::Path(path) => self.path_value(path, hint),
            ExprKind::Unary(builtin, operand) => self.unary(*builtin, operand, hint, span),
            ExprKind::Deref(operand) => self.deref(operand, true, span),
            ExprKind::Borrow { place, mutable } => self.borrow(place, *mutable, hint, span),
            ExprKind::Chain(first, links) => self.chain(first, links, span),
            ExprKind::Assign { target, operator: None, value, .. } => self.assign(target, value, span),
            ExprKind::Assign { target, operator: Some(operator), at, value } => {
                self.modify(target, *operator, value, *at)
            }
            ExprKind::Cast(operand, ty) => self.cast(operand, ty, span),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ExprKind::Method(path, arguments) => self.method(path, arguments, span),
            ExprKind::Macro(name, arguments) => self.macro_call(*name, arguments, span),
            ExprKind::Field(base, name) => self.field(base, *name, span),
            ExprKind::Index(base, index) => self.index(base, index, span),
            ExprKind::Tuple(fields) => self.tuple(fields, hint, span),
            ExprKind::Array(elements) => self.array(elements, hint, span),
            ExprKind::Repeat(element, length) => self.repeat(element, length, hint, span),
            ExprKind::Struct(written) => self.structure(written, hint, span),
            ExprKind::Closure(written) => self.closure(written, hint, span),
            ExprKind::Block { statements, tail } => self.block(statements, tail.as_deref(), hint, span),
            ExprKind::Labelled(label, body) => self.labelled(*label, body, hint),
            &ExprKind::Flagged { flags, strict, ref inner } => self.expr(inner, hint).map(|inner| {
                let ty = inner.ty;
                inner.wrap(|inner| Kind::Flagged { flags, strict, inner }, ty)
            }),
            ExprKind::If(branches, otherwise) => self.if_chain(branches, otherwise.as_deref(), hint, span),
            ExprKind::Match(scrutinee, arms) => self.match_arms(scrutinee, arms, hint, span),
            ExprKind::Loop(written) => self.any_loop(written, hint),
            ExprKind::Break(label, value) => self.leave(*label, value.as_deref(), span),
            ExprKind::Continue(label) => self.next_iteration(*label, span),
            ExprKind::Return(value) => self.return_value(value.as_deref(), span),
        }
    }

    /// An expression whose value is used, and so is read from behind any references.
    pub(super) fn operand(&mut self, expr: &'a Expr, hint: Option<Ty>) -> Result<Node<'a>> {
        let checked = match &expr.kind {
            ExprKind::Deref(inner) => self.deref(inner, false, expr.span),
            _ => self.expr(expr, hint),
        };
        match checked {
            Ok(node) if matches!(self.head(node.ty), Head::Reference { .. }) => Ok(self.dereferenced(node)),
            checked => checked,
        }
    }

    /// An integer literal can be a float only if the place where it stands asks for one, or for a generic.
    fn number(&mut self, number: Number, suffix: Option<Scalar>, hint: Option<Ty>, span: Span) -> Node<'a> {
        let wanted = hint.map_or(Class::INT, |hint| self.types().class(self.types().lanes(hint).0));
        let class = match number {
            Number::Float(..) => Class::FLOAT,
            Number::Int { .. } if wanted.meets(Class::FLOAT) && wanted != Class::ANY => Class::NUMBER,
            Number::Int { .. } => Class::INT,
        };
        let ty = suffix.map_or_else(|| self.variable(class, span), Ty::scalar);
        self.open.numbers.push((number, ty, span));
        Node::new(Kind::Number(number), ty, span)
    }

    fn unary(&mut self, builtin: Builtin, operand: &'a Expr, hint: Option<Ty>, span: Span) -> Result<Node<'a>> {
        let operand = self.expr(operand, hint)?;
        self.call_builtin(builtin, Given::default(), vec![Argument::Checked(operand)].into(), span)
    }

    fn chain(&mut self, first: &'a Expr, links: &'a [ast::Link], span: Span) -> Result<Node<'a>> {
        // A literal takes its type from the other operand, unless that is a literal too.
        let follows =
            first.is_untyped_number() && !matches!(links[0].operand.kind, ExprKind::Number(Number::Int { .. }, None));
        let hint = follows.then(|| self.session.types.variable(Class::NUMBER));
        let mut first = self.operand(first, hint)?;
        let (mut ty, mut left) = (first.ty, first.span);
        let mut checked = Vec::with_capacity(links.len());
        for ast::Link { operator, at, operand } in links {
            let operand = match *operator {
                Operator::Builtin(builtin) => {
                    let operand = self.operand(operand, Some(self.operand_hint(ty, operand)))?;
                    if let Some(function) = self.overload(builtin, &[ty, operand.ty])? {
                        let so_far = chained(first, std::mem::take(&mut checked), ty, left);
                        left = left.to(operand.span);
                        first = self.call_overload(function, vec![so_far, operand], left)?;
                        ty = first.ty;
                        continue;
                    }
                    ty = self.operator(builtin, [(ty, left), (operand.ty, operand.span)], *at)?;
                    operand
                }
                Operator::AndAnd | Operator::OrOr => {
                    if ty != Ty::NEVER {
                        self.equate(Ty::BOOL, ty, left)?;
                    }
                    let skipped = self.flow.clone();
                    let operand = self.coerce(operand, Ty::BOOL)?;
                    self.flow.join(skipped);
                    ty = Ty::BOOL;
                    operand
                }
            };
            left = left.to(operand.span);
            checked.push(Link { operator: *operator, at: *at, operand, ty });
        }
        Ok(chained(first, checked, ty, span))
    }

    /// The type of `a op b`. Unlike the built-ins of the same names, `==` and `!=` also compare whole aggregates.
    pub(super) fn operator(&mut self, builtin: Builtin, operands: [(Ty, Span); 2], at: Span) -> Result<Ty> {
        let [(left, _), (right, span)] = operands;
        // Most operators join two scalars of one type, which the first already has.
        if let Typing::Lanewise(class, _, output @ (Output::Same | Output::Mask)) = builtin.typing()
            && self.types().class(left).is_within(class)
            && self.types().class(right).is_within(Class::SCALAR)
            && self.session.types.unify(left, right)
        {
            self.require_no_half_arithmetic(builtin, left, at)?;
            return Ok(if output == Output::Same { left } else { Ty::BOOL });
        }
        let is_aggregate = matches!(self.head(left), Head::Tuple | Head::Array | Head::Struct(_) | Head::Slice { .. });
        if !is_aggregate || !matches!(builtin, Builtin::Eq | Builtin::Ne) {
            return self.lanewise(builtin, Given::default(), &operands, at);
        }
        if self.types().holds(left, Holds::FUNCTION) {
            return Err(mistake(at, "functions cannot be compared"));
        }
        self.require_comparable(left, at)?;
        match (self.head(left), self.head(right)) {
            (Head::Slice { .. }, Head::Slice { .. } | Head::Array) | (Head::Array, Head::Slice { .. }) => {
                self.equate(self.types().inner(left), self.types().inner(right), span)?;
            }
            _ => self.equate(left, right, span)?,
        }
        Ok(Ty::BOOL)
    }

    fn cast(&mut self, operand: &'a Expr, written: &'a ast::Type, span: Span) -> Result<Node<'a>> {
        let ty = self.written(written)?;
        let elem = self.types().lanes(ty).0;
        let operand = self.operand(operand, None)?;
        // As in Rust, a literal takes the type that it is cast to. A negative one wraps instead.
        if let (&Kind::Number(number), Some(scalar)) = (&operand.kind, self.types().scalar(elem)) {
            let own = match number.integer() {
                Some((_, negative)) if scalar.is_wide() => scalar.with_sign(negative || scalar.is_signed()),
                Some((_, true)) => Scalar::I64,
                Some((magnitude, _)) if scalar.is_float() || magnitude > scalar.bounds(self.session.shape).1 => {
                    Scalar::U64
                }
                _ => scalar,
            };
            self.session.types.unify(operand.ty, Ty::scalar(own));
        }
        let given = Given { elem: Some(ty), count: None };
        self.call_builtin(Builtin::Cast, given, vec![Argument::Checked(operand)].into(), span)
    }
}
