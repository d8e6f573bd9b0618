//! Values, and what else can be an operand: whether it may be used here, its type, and its syntax.

use super::{Builder, Generic, Outcome, Type};
use crate::Scalar;
use crate::check::Probed;
use crate::diagnostic::Result;
use crate::names::{self, Resolver};
use crate::source::Span;
use crate::substitute::Original;
use crate::syntax::ast::{Expr, ExprKind, Path};
use crate::types::Ty;
use crate::unit::Namespace;

/// A parameter, a result of an operation, or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    builder: u32,
    index: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand<'t> {
    Value(Value),
    /// A signed integer is extended by its sign.
    Constant(Scalar, u128),
    /// A function, by the name that source would use.
    Function(&'t str),
    /// `()`
    Nothing,
}

pub(super) struct Local {
    pub ty: Ty,
    pub mutable: bool,
    /// How many constructs were open around its scope, and which scope that is.
    pub depth: u32,
    pub scope: u32,
    /// Its place among the function's parameters, if it is one.
    pub parameter: Option<u32>,
}

impl<'a> Builder<'a> {
    pub fn type_of(&mut self, operand: Operand<'_>) -> Outcome<Type> {
        let ty = self.ty(operand)?;
        Ok(self.export(ty))
    }

    /// A new value in the innermost scope.
    pub(super) fn declare(&mut self, ty: Ty, mutable: bool) -> Value {
        let (depth, scope) = (self.outer.len() as u32, self.scope.id);
        self.add_local(Local { ty, mutable, depth, scope, parameter: None })
    }

    pub(super) fn add_local(&mut self, local: Local) -> Value {
        self.locals.push(local);
        Value { builder: self.id, index: self.locals.len() as u32 - 1 }
    }

    pub(super) fn retype(&mut self, value: Value, ty: Ty) {
        self.locals[value.index as usize].ty = ty;
    }

    /// What is known of `value`, if it can be used here.
    pub(super) fn local(&self, value: Value) -> Result<&Local> {
        let local = self.locals.get(value.index as usize).filter(|_| value.builder == self.id);
        let local = local.ok_or_else(|| self.refuse("this value belongs to another function"))?;
        if self.open_scope(local.depth, local.scope).is_none() {
            let error = self.refuse("this value was made inside a branch, a loop or a closure that has ended");
            return Err(error.help("to carry a value out, `set` a variable that was made before"));
        }
        Ok(local)
    }

    pub(super) fn ty(&self, operand: Operand<'_>) -> Result<Ty> {
        match operand {
            Operand::Value(value) => Ok(self.local(value)?.ty),
            Operand::Constant(scalar, _) => Ok(Ty::scalar(scalar)),
            Operand::Nothing => Ok(Ty::UNIT),
            Operand::Function(name) => {
                let error = self.refuse(format!("the name `{name}` can only be called, or passed in a call"));
                Err(error.help("a closure that calls it is a value"))
            }
        }
    }

    pub(super) fn probed(&self, operand: Operand<'_>) -> Result<Probed<'a>> {
        let Operand::Function(name) = operand else { return self.ty(operand).map(Probed::Typed) };
        let program = self.session.program;
        let function = Resolver::new(program).function(program.root(), &names::split(name));
        function.map(Probed::Named)
    }

    /// Writes the name of `value`.
    pub(super) fn name(&mut self, value: Value) -> Span {
        match self.locals[value.index as usize].parameter {
            Some(index) => self.record.word(&self.header.parameters[index as usize].name),
            None => self.record.numbered("_", value.index.into()),
        }
    }

    /// Writes an operand that has been checked.
    pub(super) fn operand(&mut self, operand: Operand<'_>) -> Expr {
        self.expr(|builder| builder.operand_kind(operand))
    }

    pub(super) fn operand_kind(&mut self, operand: Operand<'_>) -> ExprKind {
        match operand {
            Operand::Value(value) => ExprKind::Path(Path::bare(self.name(value))),
            Operand::Constant(scalar, bits) => self.record.constant(scalar, bits),
            Operand::Function(name) => ExprKind::Path(self.function_path(name, &[])),
            Operand::Nothing => ExprKind::Tuple(self.operands(["(", ")"], &[])),
        }
    }

    pub(super) fn operands(&mut self, [open, close]: [&str; 2], operands: &[Operand<'_>]) -> Box<[Expr]> {
        self.record.word(open);
        let separated = operands.iter().enumerate().map(|(index, &operand)| {
            self.record.word(if index == 0 { "" } else { ", " });
            self.operand(operand)
        });
        let written = separated.collect();
        self.record.word(close);
        written
    }

    /// Writes a function's name so that neither a parameter nor the new function can hide it.
    pub(super) fn function_path(&mut self, name: &str, generics: &[Generic]) -> Path {
        let (program, segments) = (self.session.program, names::split(name));
        let prefix = match segments[..] {
            [only] => match Resolver::quiet(program).declared(program.root(), only, Span::NONE, Namespace::Values) {
                Ok(Some(_)) => Some("self"),
                _ => Some("std"),
            },
            _ => None,
        };
        self.record.path(prefix.into_iter().chain(segments.iter().map(|segment| segment.text)), generics)
    }

    pub(super) fn builtin_named(&self, name: &str) -> Result<Original<'a>> {
        let builtin = crate::builtin::Builtin::from_name(name).map(Original::Builtin);
        builtin.ok_or_else(|| self.refuse(format!("`{name}` is no built-in")))
    }
}
