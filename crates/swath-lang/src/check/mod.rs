//! The type checker: from the syntax of one function or constant, with its generics known, to a typed tree.
//!
//! It is one walk with unification, as in Rust. An expected type flows down only as a *hint*, which gives a literal or
//! a closure its type and never causes an error. Whether a value is a vector is always known at once, so broadcasting
//! and lifting are decided on the spot; element types and lane counts may follow later (see `infer` and `settle`).

mod aggregate;
mod builtin;
mod call;
mod closure;
mod control;
mod counts;
mod exhaustive;
mod expression;
mod flow;
mod generic_names;
mod infer;
mod macros;
mod moves;
mod ndarray;
mod overloads;
mod path;
mod pattern;
mod place;
mod probe;
mod scopes;
mod sequence;
mod settle;
mod ty;

pub(crate) use generic_names::unknown_names;
pub(crate) use probe::{GenericArgument, Probed};
pub(crate) use ty::Instance;

use crate::builtin::Builtin;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::session::Session;
use crate::source::Span;
use crate::syntax::ast::{self, Expr};
use crate::tree::{Body, Local, LocalId, Node, Write};
use crate::types::{Class, Head, Ty, Types};
use flow::Flow;
use scopes::Scopes;

pub(crate) struct Checker<'s, 'a> {
    pub session: &'s mut Session<'a>,
    /// The item that the code stands in.
    instance: Instance<'a>,
    locals: Vec<Local<'a>>,
    scopes: Scopes<'a>,
    /// The function, and then each closure that is open in it. A constant has no frame.
    frames: Vec<Frame<'a>>,
    flow: Flow,
    /// Every change to a variable so far.
    writes: Vec<Write>,
    /// Counts uses of generics and of `lanes`, to tell whether a condition depends on them.
    generic_uses: u32,
    open: infer::Open<'a>,
    lessons: closure::Lessons,
}

#[derive(Default)]
struct Frame<'a> {
    /// What `return` takes; nothing in a constant.
    result: Option<Ty>,
    /// The locals before this one belong to the frames outside.
    first_local: LocalId,
    captures: Vec<LocalId>,
    targets: Vec<control::Target<'a>>,
}

impl<'s, 'a> Checker<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>, instance: Instance<'a>) -> Checker<'s, 'a> {
        Checker {
            session,
            instance,
            locals: Vec::new(),
            scopes: Scopes::default(),
            frames: Vec::new(),
            flow: Flow::default(),
            writes: Vec::new(),
            generic_uses: 0,
            open: infer::Open::default(),
            lessons: closure::Lessons::default(),
        }
    }

    /// Checks the body of the instance, whose type is `ty`.
    pub fn function(mut self, function: &'a ast::Function, body: &'a Expr, ty: Ty) -> Result<Body<'a>> {
        loop {
            let checked = self.attempt(function, body, ty);
            if !self.lessons.take_news() {
                return self.lessons.unexplained().map_or(checked, Err);
            }
            self = Checker { lessons: self.lessons, ..Checker::new(self.session, self.instance) };
        }
    }

    fn attempt(&mut self, function: &'a ast::Function, body: &'a Expr, ty: Ty) -> Result<Body<'a>> {
        let (types, result) = self.types().signature(ty);
        self.locals = Vec::with_capacity(16);
        self.open.reserve();
        self.frames.push(Frame { result: Some(result), ..Frame::default() });
        let parameters = self.parameters(function.parameters.iter().map(|(pattern, _)| pattern), &types)?;
        let root = self.expr(body, Some(result))?;
        let root = self.fit(root, result).map_err(|error| self.explain_result(error, function, body))?;
        self.finish()?;
        let body = Body { locals: std::mem::take(&mut self.locals), parameters, root };
        moves::check(&body, self.types()).map(|()| body)
    }

    /// Checks an expression that stands outside any function.
    pub fn constant(mut self, expr: &'a Expr, ty: Ty) -> Result<Body<'a>> {
        self.frames.push(Frame::default());
        let root = self.coerce(expr, ty)?;
        self.finish()?;
        Ok(Body { locals: self.locals, parameters: Vec::new(), root })
    }

    #[cold]
    fn explain_result(&self, error: Box<Mistake>, function: &ast::Function, body: &Expr) -> Box<Mistake> {
        let Some(result) = &function.result else {
            return error.help("declare the result with `-> Type`, or end the statement with `;`");
        };
        let mut error = error.note(result.span, "expected because of this");
        if let ast::ExprKind::Block { statements, tail: None, .. } = &body.kind {
            error.span = Span { start: body.span.end - 1, end: body.span.end };
            if let Some(ast::Statement::Expr { expr, has_semicolon: true }) = statements.last() {
                return error.note(expr.span, "the `;` after this drops its value");
            }
        }
        error
    }

    /// The type of a built-in as a value, as close to `hint` as it can be.
    pub fn builtin_type(&mut self, builtin: Builtin, hint: Ty, span: Span) -> Result<Ty> {
        Ok(self.builtin_value(builtin, Default::default(), Some(hint), span)?.ty)
    }

    #[inline]
    fn types(&self) -> &Types<'a> {
        &self.session.types
    }

    #[inline]
    fn head(&self, ty: Ty) -> Head<'a> {
        self.types().head(ty)
    }

    fn show(&self, ty: Ty) -> String {
        self.types().show(ty)
    }

    #[inline]
    fn text(&self, span: Span) -> &'a str {
        self.instance.def.text(span)
    }

    fn make(&mut self, head: Head<'a>, parts: &[Ty]) -> Ty {
        self.session.types.make(head, parts)
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("code is checked inside a frame")
    }

    /// Runs `check`, and then forgets the names that it declared.
    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (outer, first_local) = (self.scopes.len(), self.locals.len());
        let checked = check(self);
        self.scopes.truncate(outer);
        self.flow.forget_from(first_local);
        checked
    }

    fn declare(&mut self, span: Span, ty: Ty, mutable: bool) -> LocalId {
        let (name, id) = (self.text(span), self.locals.len());
        self.locals.push(Local {
            name,
            span,
            ty,
            mutable,
            deferred: false,
            known: None,
            closure: None,
            whole_array: None,
        });
        self.scopes.declare(name, id);
        id
    }

    /// The value of `node`, if that was checked since `generic_uses` was `before` and generics alone decide it.
    fn decided(&mut self, node: &Node<'a>, before: u32) -> Result<Option<u64>> {
        if self.generic_uses == before { Ok(None) } else { self.fold_with_counts(node) }
    }

    /// Requires that the type of `node` is known by now, at least in its kind.
    fn known(&self, node: &Node<'a>) -> Result<Head<'a>> {
        match self.head(node.ty) {
            Head::Variable(class) if !class.is_within(Class::SCALAR) => {
                Err(mistake(node.span, "the type of this must be known here").help("add a type annotation"))
            }
            head => Ok(head),
        }
    }
}
