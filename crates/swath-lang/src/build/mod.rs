//! Builds one function, call by call, and adds it to a program.
//!
//! What is built is the syntax tree that the parser would make, with a `let` for each value. So it is checked and
//! lowered for any target as source is, and every type rule and built-in exists once. Each call also asks the checker
//! for the type of its one operation, so that a mistake is reported by the call that makes it.
//!
//! A call first checks and then writes, so one that fails changes nothing.

mod arrays;
mod control;
mod function;
mod operand;
mod operation;
mod record;
mod structs;
mod ty;

pub use control::{Label, Range};
pub use operand::{Operand, Value};
pub use ty::{Count, Generic, Type};

use crate::Program;
use crate::builtin::Builtin;
use crate::check::{Checker, Instance};
use crate::diagnostic::{Diagnostic, Mistake, Result, mistake};
use crate::origin::{Origin, Origins};
use crate::session::Session;
use crate::source::{File, Span};
use crate::syntax::ast::{Expr, ExprKind, Statement};
use crate::types::Ty;
use crate::unit::{self, Def};
use control::Scope;
use operand::Local;
use record::{Record, binding};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use swath_ir::Flags;
use swath_target::Target;

/// Why a call failed. [`Builder::report`] says it with the place.
pub struct Refusal(Box<Mistake>);

pub type Outcome<T> = std::result::Result<T, Refusal>;

impl From<Box<Mistake>> for Refusal {
    fn from(mistake: Box<Mistake>) -> Refusal {
        Refusal(mistake)
    }
}

pub struct Builder<'a> {
    /// The place of the calls that follow.
    pub origin: Origin,
    /// The permissions of the operations that follow.
    pub flags: Flags,
    /// Tells its values from those of other builders.
    id: u32,
    session: Session<'a>,
    /// What the checker is told that it is looking at, and the span in it that stands for `origin`.
    stand_in: Def<'a>,
    here: Span,
    header: function::Header,
    record: Record,
    origins: Origins,
    locals: Vec<Local>,
    /// The result of each operator on the types that it has been checked for. Most calls repeat a few of these.
    operators: FxHashMap<(Builtin, [Ty; 2]), Ty>,
    /// The innermost open construct, and those around it, from the function's body on.
    scope: Scope,
    outer: Vec<Scope>,
    scopes_opened: u32,
}

impl<'a> Builder<'a> {
    /// Starts a function that sees the names of `program`. Its types are checked with the lane counts of `target`.
    pub fn new(
        program: &'a Program,
        name: &str,
        target: &Target,
        origin: Origin,
    ) -> std::result::Result<Builder<'a>, Diagnostic> {
        static BUILDERS: AtomicU32 = AtomicU32::new(0);
        let stand_in = unit::stand_in();
        let mut record = Record::new(program.units.last().map_or(1, |last| last.file.end() + 1));
        record.text.reserve(512);
        let mut origins = Origins::default();
        origins.set(0, &origin);
        let builder = Builder {
            flags: Flags::NONE,
            id: BUILDERS.fetch_add(1, Ordering::Relaxed),
            session: Session::new(program, target).map_err(|error| Diagnostic::new(error, program.files()))?,
            stand_in,
            here: stand_in.item.name,
            header: function::Header::new(name, origin.clone()),
            scope: Scope::body(record.word("{")),
            record,
            origin,
            origins,
            locals: Vec::with_capacity(16),
            operators: FxHashMap::default(),
            outer: Vec::new(),
            scopes_opened: 0,
        };
        builder.require_new_name(name).map_err(|error| builder.report(error.into()))?;
        Ok(builder)
    }

    /// Joins a refusal to the place of the call that met it.
    pub fn report(&self, refusal: Refusal) -> Diagnostic {
        let (unit, mut origins) = (&self.stand_in.unit.file, Origins::default());
        origins.set(0, &self.origin);
        let here = File::built(String::new(), " ".repeat(unit.source.text.len()), unit.start, origins);
        let mut mistake = refusal.0;
        // The library's text means nothing to the client.
        if self.session.program.locate(mistake.span.pos()).is_none() {
            mistake.span = self.here;
        }
        Diagnostic::new(mistake, self.session.program.files().chain([Arc::new(here)]))
    }

    /// A refusal of the present call.
    pub fn refusal(&self, message: String) -> Refusal {
        self.refuse(message).into()
    }

    fn refuse(&self, message: impl Into<String>) -> Box<Mistake> {
        mistake(self.here, message)
    }

    /// Runs the checker on one operation, and settles its type.
    fn check(&mut self, probe: impl FnOnce(&mut Checker<'_, 'a>, Span) -> Result<Ty>) -> Result<Ty> {
        let mut checker = Checker::new(&mut self.session, Instance::plain(self.stand_in));
        let ty = probe(&mut checker, self.here)?;
        checker.finish()?;
        Ok(self.session.types.resolve(ty))
    }

    fn require(&mut self, found: Ty, expected: Ty) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        self.check(|checker, span| checker.probe_fit(found, expected, span).map(|()| expected)).map(drop)
    }

    /// Starts a line of the record.
    fn line(&mut self) {
        /// Deeper lines are indented no further, so that the text grows linearly.
        const INDENT: &str = "\n                                ";
        self.origins.set(self.record.text.len() as u32, &self.origin);
        self.record.word(&INDENT[..INDENT.len().min(5 + 4 * self.outer.len())]);
    }

    /// Adds the statement that `write` writes.
    fn statement(&mut self, write: impl FnOnce(&mut Self) -> ExprKind) {
        self.line();
        let expr = self.expr(write);
        self.record.word(";");
        self.scope.statements.push(Statement::Expr { expr, has_semicolon: true });
    }

    fn expr(&mut self, write: impl FnOnce(&mut Self) -> ExprKind) -> Expr {
        let start = self.record.end();
        let kind = write(self);
        Expr { kind, span: start.to(self.record.end()) }
    }

    /// Adds a `let` whose value `write` writes, under the present flags.
    fn define(&mut self, definition: Definition, write: impl FnOnce(&mut Self) -> ExprKind) -> Value {
        let Definition { ty, mutable, annotation } = definition;
        self.line();
        self.record.word(if mutable { "let mut " } else { "let " });
        let value = self.declare(ty, mutable);
        let pattern = binding(self.name(value), mutable);
        let ty = annotation.map(|annotation| {
            self.record.word(": ");
            Box::new(self.record.ty(&annotation))
        });
        self.record.word(" = ");
        let expr = self.flagged(write);
        self.record.word(";");
        self.scope.statements.push(Statement::Let { pattern, ty, value: Some(Box::new(expr)) });
        value
    }

    fn flagged(&mut self, write: impl FnOnce(&mut Self) -> ExprKind) -> Expr {
        if self.flags.is_empty() {
            return self.expr(write);
        }
        self.record.word("{ #[fp(");
        let mut left = self.flags;
        for (name, flags) in Flags::NAMED.into_iter().filter(|&(_, flags)| self.flags.has(flags)) {
            if left.has(flags) {
                left = left.without(flags);
                self.record.word(name);
                self.record.word(if left.is_empty() { ")] { " } else { ", " });
            }
        }
        let inner = Box::new(self.expr(write));
        self.record.word(" } }");
        Expr { span: inner.span, kind: ExprKind::Flagged { flags: self.flags, strict: false, inner } }
    }
}

/// What a `let` says besides its value.
struct Definition {
    ty: Ty,
    mutable: bool,
    annotation: Option<Type>,
}

impl Definition {
    fn of(ty: Ty) -> Definition {
        Definition { ty, mutable: false, annotation: None }
    }
}
