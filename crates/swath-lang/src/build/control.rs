//! Branches, loops, closures and jumps. Each construct is a scope from its `begin` to its `end`.

use super::record::{Record, binding};
use super::{Builder, Operand, Outcome, Type, Value};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::syntax::MAX_NESTING;
use crate::syntax::ast::{self, Expr, ExprKind, LoopHead, Pattern, Statement, TypeKind};
use crate::types::{Class, Holds, Ty, Tys};
use swath_ir::{Demand, Hints};

/// Names an open loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    builder: u32,
    depth: u32,
    scope: u32,
}

/// What a `for` counts: `(start..end).step_by(step).rev()`.
#[derive(Clone, Copy, Debug)]
pub struct Range<'t> {
    pub start: Operand<'t>,
    pub end: Operand<'t>,
    pub step: Option<Operand<'t>>,
    pub is_reversed: bool,
    pub hints: Hints,
}

pub(super) struct Scope {
    pub id: u32,
    /// The depth of the innermost closure's scope, or 0.
    pub frame: u32,
    pub statements: Vec<Statement>,
    /// Whether control can get to the end of `statements`.
    pub is_reached: bool,
    /// Where the construct starts, and its brace.
    pub start: Span,
    brace: Span,
    construct: Construct,
}

enum Construct {
    Body,
    If { condition: Expr },
    Else { condition: Expr, then: Expr, then_ends: bool },
    Loop { head: LoopHead, label: Span, hints: Hints, is_left: bool },
    Closure { name: Span, parameters: Vec<(Pattern, Option<ast::Type>)>, types: Tys, result: Option<Ty>, value: Value },
}

impl Scope {
    pub fn body(brace: Span) -> Scope {
        let construct = Construct::Body;
        Scope { id: 0, frame: 0, statements: Vec::with_capacity(8), is_reached: true, start: brace, brace, construct }
    }

    /// Writes the closing brace.
    pub fn block(&mut self, record: &mut Record) -> Expr {
        let statements = std::mem::take(&mut self.statements).into();
        Expr { kind: ExprKind::Block { statements, tail: None }, span: self.brace.to(record.word("}")) }
    }

    pub fn noun(&self) -> &'static str {
        match self.construct {
            Construct::Body => "function",
            Construct::If { .. } | Construct::Else { .. } => "`if`",
            Construct::Loop { .. } => "loop",
            Construct::Closure { .. } => "closure",
        }
    }
}

impl Builder<'_> {
    pub fn begin_if(&mut self, condition: Operand<'_>) -> Outcome<()> {
        self.require(self.ty(condition)?, Ty::BOOL)?;
        let start = self.begin("if ")?;
        let condition = self.operand(condition);
        self.open(start, Construct::If { condition });
        Ok(())
    }

    pub fn begin_else(&mut self) -> Outcome<()> {
        if !matches!(self.scope.construct, Construct::If { .. }) {
            let is_second = matches!(self.scope.construct, Construct::Else { .. });
            let reason =
                if is_second { "this `if` has one already" } else { "the innermost open construct is no `if`" };
            return Err(self.refusal(format!("cannot begin an `else`: {reason}")));
        }
        let (ended, then) = self.close();
        let Construct::If { condition } = ended.construct else { unreachable!("it was an `if` above") };
        self.record.word(" else");
        self.open(ended.start, Construct::Else { condition, then, then_ends: ended.is_reached });
        Ok(())
    }

    pub fn begin_loop(&mut self) -> Outcome<()> {
        self.begin("")?;
        let (label, start) = (self.write_next_label(), self.record.word("loop"));
        self.open(start, Construct::Loop { head: LoopHead::Forever, label, hints: Hints::default(), is_left: false });
        Ok(())
    }

    /// Returns the counter.
    pub fn begin_for(&mut self, range: Range<'_>) -> Outcome<Value> {
        let Range { start, end, step, is_reversed, hints } = range;
        let ty = self.ty(start)?;
        if self.session.types.class(ty) != Class::INT {
            return Err(self.refusal(format!("a range in `for` counts integers, not `{}`", self.show(ty))));
        }
        self.require(self.ty(end)?, ty)?;
        step.map_or(Ok(()), |step| self.require(self.ty(step)?, Ty::USIZE))?;
        self.begin("")?;
        for (attribute, is_wanted) in [
            ("#[vectorize] ", hints.vectorize == Demand::Always),
            ("#[vectorize(never)] ", hints.vectorize == Demand::Never),
            ("#[unroll] ", hints.unroll),
            ("#[parallel] ", hints.parallel),
        ] {
            self.record.word(if is_wanted { attribute } else { "" });
        }
        let (label, keyword) = (self.write_next_label(), self.record.word("for "));
        let counter = self.declare_inside(ty);
        let pattern = binding(self.name(counter), false);
        self.record.word(" in (");
        let mut sequence = self.range(start, end);
        self.record.word(")");
        if let Some(step) = step {
            sequence = self.method(sequence, "step_by", &[step]);
        }
        if is_reversed {
            sequence = self.method(sequence, "rev", &[]);
        }
        self.open(keyword, Construct::Loop { head: LoopHead::For(pattern, sequence), label, hints, is_left: true });
        Ok(counter)
    }

    /// Ends an `if`, an `else` or a loop.
    pub fn end(&mut self) -> Outcome<()> {
        match self.scope.construct {
            Construct::Body => return Err(self.refusal("there is no open `if` or loop to end".into())),
            Construct::Closure { .. } => return Err(self.refusal("a closure is ended by `end_closure`".into())),
            _ => {}
        }
        let (Scope { construct, start, is_reached, .. }, body) = self.close();
        let (kind, goes_on) = match construct {
            Construct::If { condition } => (ExprKind::If([(condition, body)].into(), None), true),
            Construct::Else { condition, then, then_ends } => {
                (ExprKind::If([(condition, then)].into(), Some(Box::new(body))), then_ends || is_reached)
            }
            Construct::Loop { head, label, hints, is_left } => {
                (ExprKind::Loop(Box::new(ast::Loop { label: Some(label), at: start, head, hints, body })), is_left)
            }
            Construct::Body | Construct::Closure { .. } => unreachable!("they were refused above"),
        };
        let expr = Expr { kind, span: start.to(self.record.end()) };
        self.scope.statements.push(Statement::Expr { expr, has_semicolon: true });
        self.scope.is_reached &= goes_on;
        Ok(())
    }

    /// Returns the parameters.
    pub fn begin_closure(&mut self, parameters: &[&Type]) -> Outcome<Vec<Value>> {
        let types: Tys = parameters.iter().map(|ty| self.import(ty)).collect::<Result<_>>()?;
        self.begin("let ")?;
        // Nobody can name it before its end, which gives it its type.
        let value = self.declare(Ty::UNIT, false);
        let name = self.name(value);
        self.record.word(" = ");
        let start = self.record.word("|");
        let values: Vec<Value> = types.iter().map(|&ty| self.declare_inside(ty)).collect();
        let written = values.iter().zip(parameters).enumerate().map(|(index, (&value, ty))| {
            self.record.word(if index == 0 { "" } else { ", " });
            let name = self.name(value);
            let (pattern, ty) = self.record.parameter(name, ty);
            (pattern, Some(ty))
        });
        let parameters = written.collect();
        self.record.word("|");
        self.open(start, Construct::Closure { name, parameters, types, result: None, value });
        (self.scope.frame, self.scope.is_reached) = (self.outer.len() as u32, true);
        Ok(values)
    }

    pub fn end_closure(&mut self) -> Outcome<Value> {
        let Construct::Closure { result, .. } = self.scope.construct else {
            let reason = format!("the innermost open construct is the {}", self.scope.noun());
            return Err(self.refusal(format!("cannot end a closure: {reason}")));
        };
        let result = result.unwrap_or(Ty::UNIT);
        self.require_result(result)?;
        let (ended, body) = self.close();
        let Construct::Closure { name, parameters, types, value, .. } = ended.construct else {
            unreachable!("it was a closure above")
        };
        // A body that never ends says nothing of the result.
        let nothing = (result == Ty::UNIT).then(|| ast::Type { kind: TypeKind::Tuple(Box::default()), span: name });
        let kind = ExprKind::Closure(Box::new(ast::Closure { parameters: parameters.into(), result: nothing, body }));
        let closure = Some(Box::new(Expr { kind, span: ended.start.to(self.record.word(";")) }));
        self.scope.statements.push(Statement::Let { pattern: binding(name, false), ty: None, value: closure });
        let ty = self.session.types.function(&types, result);
        self.retype(value, ty);
        Ok(value)
    }

    /// Requires that control cannot get to the end of a function or closure that has a `result`.
    pub(super) fn require_result(&self, result: Ty) -> Result<()> {
        if self.scope.is_reached && result != Ty::UNIT {
            let message = format!("the {} can end without giving its `{}`", self.scope.noun(), self.show(result));
            return Err(self.refuse(message).help("end every path with `ret`"));
        }
        Ok(())
    }

    /// Returns from the innermost closure, or else from the function.
    pub fn ret(&mut self, operand: Operand<'_>) -> Outcome<()> {
        let (ty, frame) = (self.ty(operand)?, self.scope.frame);
        if self.session.types.holds(ty, Holds::REFERENCE) {
            return Err(self.refuse("a reference cannot be returned").help("return the value itself").into());
        }
        let wanted = match &mut self.scope_at(frame).construct {
            Construct::Closure { result, .. } => *result.get_or_insert(ty),
            _ => self.header.result_type(),
        };
        self.require(ty, wanted).map_err(|error| match (frame, wanted) {
            (0, Ty::UNIT) => error.help("declare the function's `result` first"),
            _ => error,
        })?;
        self.header.has_returned |= frame == 0;
        self.statement(|builder| {
            builder.record.word("return ");
            ExprKind::Return(Some(Box::new(builder.operand(operand))))
        });
        self.scope.is_reached = false;
        Ok(())
    }

    /// The innermost loop.
    pub fn label(&mut self) -> Outcome<Label> {
        let mut depths = (self.scope.frame..=self.outer.len() as u32).rev();
        let depth = depths.find(|&depth| matches!(self.scope_at(depth).construct, Construct::Loop { .. }));
        let place = if self.scope.frame == 0 { "" } else { " in this closure" };
        let depth = depth.ok_or_else(|| self.refuse(format!("there is no open loop{place}")))?;
        Ok(Label { builder: self.id, depth, scope: self.scope_at(depth).id })
    }

    /// `break`, or else `continue`.
    pub fn jump(&mut self, label: Label, leaves: bool) -> Outcome<()> {
        let Label { builder, depth, scope } = label;
        if builder != self.id || self.open_scope(depth, scope).is_none() || depth < self.scope.frame {
            return Err(self.refusal("this loop has ended, or belongs to another function or closure".into()));
        }
        let is_reached = std::mem::replace(&mut self.scope.is_reached, false);
        if let Construct::Loop { is_left, .. } = &mut self.scope_at(depth).construct {
            *is_left |= leaves && is_reached;
        }
        self.statement(|builder| {
            builder.record.word(if leaves { "break " } else { "continue " });
            let label = Some(builder.record.numbered("'l", scope.into()));
            if leaves { ExprKind::Break(label, None) } else { ExprKind::Continue(label) }
        });
        Ok(())
    }

    pub(super) fn open_scope(&self, depth: u32, id: u32) -> Option<&Scope> {
        let innermost = (depth as usize == self.outer.len()).then_some(&self.scope);
        self.outer.get(depth as usize).or(innermost).filter(|scope| scope.id == id)
    }

    fn scope_at(&mut self, depth: u32) -> &mut Scope {
        self.outer.get_mut(depth as usize).unwrap_or(&mut self.scope)
    }

    /// Starts the line of a construct. Nothing may fail between this and `open`.
    fn begin(&mut self, keyword: &str) -> Result<Span> {
        // The body and each statement in it take a level too.
        if self.outer.len() as u32 + 2 >= MAX_NESTING {
            return Err(self.refuse(format!("nesting is too deep: the limit is {MAX_NESTING} levels")));
        }
        self.line();
        Ok(self.record.word(keyword))
    }

    fn write_next_label(&mut self) -> Span {
        let label = self.record.numbered("'l", u64::from(self.scopes_opened) + 1);
        self.record.word(": ");
        label
    }

    /// A value of the scope that is about to open.
    fn declare_inside(&mut self, ty: Ty) -> Value {
        let (depth, scope) = (self.outer.len() as u32 + 1, self.scopes_opened + 1);
        self.add_local(super::Local { ty, mutable: false, depth, scope, parameter: None })
    }

    fn open(&mut self, start: Span, construct: Construct) {
        self.scopes_opened += 1;
        let (Scope { frame, is_reached, .. }, brace) = (&self.scope, self.record.word(" {"));
        let (id, frame, is_reached) = (self.scopes_opened, *frame, *is_reached);
        let inner = Scope { id, frame, statements: Vec::new(), is_reached, start, brace, construct };
        self.outer.push(std::mem::replace(&mut self.scope, inner));
    }

    /// Goes back to the scope around the innermost one, which is returned with its block.
    fn close(&mut self) -> (Scope, Expr) {
        let outer = self.outer.pop().expect("a construct lies in the function's body");
        let mut ended = std::mem::replace(&mut self.scope, outer);
        self.line();
        let block = ended.block(&mut self.record);
        (ended, block)
    }
}
