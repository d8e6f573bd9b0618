//! The operations that need no control flow: calls, operators, aggregates, memory and variables.

use super::{Builder, Count, Definition, Generic, Operand, Outcome, Type, Value};
use crate::builtin::Builtin;
use crate::check::{GenericArgument, Probed};
use crate::diagnostic::Result;
use crate::substitute::Original;
use crate::syntax::ast::{Expr, ExprKind, Link, Operator, Path, Range};
use crate::types::{Head, Ty, Tys};
use crate::{Access, Scalar};
use smallvec::SmallVec;
use swath_target::Feature;

/// The built-ins that are written between their operands.
const INFIX: [(Builtin, &str); 16] = {
    use Builtin::*;
    [
        (Add, " + "),
        (Sub, " - "),
        (Mul, " * "),
        (Div, " / "),
        (Rem, " % "),
        (And, " & "),
        (Or, " | "),
        (Xor, " ^ "),
        (Shl, " << "),
        (Shr, " >> "),
        (Eq, " == "),
        (Ne, " != "),
        (Lt, " < "),
        (Le, " <= "),
        (Gt, " > "),
        (Ge, " >= "),
    ]
};

impl<'a> Builder<'a> {
    /// Calls a function value, or the function that a name means in the program.
    pub fn call(&mut self, callee: Operand<'_>, generics: &[Generic], operands: &[Operand<'_>]) -> Outcome<Value> {
        let name = if let Operand::Function(name) = callee { name } else { "the callee" };
        let probed = self.probed(callee)?;
        if let Probed::Named(Original::Builtin(Builtin::HasFeature | Builtin::Shuffle)) = probed {
            return Err(self.refusal(format!("`{name}` takes constants, so the builder has a method for it")));
        }
        let definition = self.result_of((name, probed), generics, operands)?;
        Ok(self.define_call(definition, operands, |builder| match callee {
            Operand::Function(name) => ExprKind::Path(builder.function_path(name, generics)),
            _ => builder.operand_kind(callee),
        }))
    }

    /// Calls a built-in, whatever the program means by its name.
    pub fn builtin(&mut self, name: &str, generics: &[Generic], operands: &[Operand<'_>]) -> Outcome<Value> {
        let callee = self.builtin_named(name)?;
        if let (Original::Builtin(builtin), &[left, right]) = (callee, operands)
            && let Some(&(_, symbol)) = INFIX.iter().find(|&&(infix, _)| infix == builtin)
        {
            return self.infix(builtin, symbol, [left, right]);
        }
        let definition = self.result_of((name, Probed::Named(callee)), generics, operands)?;
        Ok(self
            .define_call(definition, operands, |builder| ExprKind::Path(builder.record.path(["std", name], generics))))
    }

    /// Calls the function that is being built.
    pub fn recurse(&mut self, operands: &[Operand<'_>]) -> Outcome<Value> {
        let (name, ty) = (self.header.name.clone(), self.own_type());
        let definition = self.result_of((&name, Probed::Typed(ty)), &[], operands)?;
        self.header.is_settled = true;
        Ok(self.define_call(definition, operands, |builder| ExprKind::Path(builder.record.path(["self", &name], &[]))))
    }

    fn infix(&mut self, builtin: Builtin, symbol: &str, [left, right]: [Operand<'_>; 2]) -> Outcome<Value> {
        let types = [self.ty(left)?, self.ty(right)?];
        let ty = match self.operators.get(&(builtin, types)) {
            Some(&known) => known,
            None => {
                let ty = self.check(|checker, span| checker.probe_operator(builtin, types, span))?;
                *self.operators.entry((builtin, types)).or_insert(ty)
            }
        };
        Ok(self.define(Definition::of(ty), |builder| {
            let (first, at, operand) = (builder.operand(left), builder.record.word(symbol), builder.operand(right));
            ExprKind::Chain(Box::new(first), [Link { operator: Operator::Builtin(builtin), at, operand }].into())
        }))
    }

    fn result_of(
        &mut self,
        callee: (&str, Probed<'a>),
        generics: &[Generic],
        operands: &[Operand<'_>],
    ) -> Result<Definition> {
        let operands: SmallVec<[Probed; 4]> = operands.iter().map(|&it| self.probed(it)).collect::<Result<_>>()?;
        let generics = generics.iter().map(|generic| match *generic {
            Generic::Type(ref ty) => self.import(ty).map(GenericArgument::Type),
            Generic::Count(count) => Ok(GenericArgument::Constant(self.count(count))),
        });
        let generics: SmallVec<[GenericArgument; 2]> = generics.collect::<Result<_>>()?;
        let mut is_open = false;
        let ty = self.check(|checker, span| {
            let ty = checker.probe_call(callee, &generics, &operands, span)?;
            checker.solve_all()?;
            is_open = !checker.session.types.is_complete(ty);
            Ok(ty)
        })?;
        // A lane count that nothing fixes is the preferred one. Unless that is said, later uses would have a say in it.
        let annotation = match is_open.then(|| self.export(ty)) {
            Some(Type::Vector(elem, count)) if self.count(count) == self.count(Count::Lanes(elem)) => {
                Some(Type::Vector(elem, Count::Lanes(elem)))
            }
            _ => None,
        };
        Ok(Definition { annotation, ..Definition::of(ty) })
    }

    fn define_call(
        &mut self,
        definition: Definition,
        operands: &[Operand<'_>],
        callee: impl FnOnce(&mut Self) -> ExprKind,
    ) -> Value {
        self.define(definition, |builder| {
            let callee = Box::new(builder.expr(callee));
            ExprKind::Call(callee, builder.operands(["(", ")"], operands))
        })
    }

    pub fn has_feature(&mut self, name: &str) -> Outcome<Value> {
        if Feature::from_name(name).is_none() {
            let known = Feature::ALL.iter().map(|feature| feature.name());
            return Err(self.refuse(format!("unknown feature `{name}`")).suggest(name, known).into());
        }
        Ok(self.define(Definition::of(Ty::BOOL), |builder| {
            let callee = builder.record.expr(|record| ExprKind::Path(record.path(["std", "has_feature"], &[])));
            let name = builder.record.list(["(\"", "\")"], [name], |record, name| Expr {
                span: record.word(name),
                kind: ExprKind::Str(name.to_owned()),
            });
            ExprKind::Call(Box::new(callee), name)
        }))
    }

    pub fn shuffle(&mut self, sources: [Operand<'_>; 2], indexes: &[u32]) -> Outcome<Value> {
        let [first, second] = [self.ty(sources[0])?, self.ty(sources[1])?];
        let ty = self.check(|checker, span| {
            let operands = [first, second, checker.probe_array(Ty::scalar(Scalar::U32), indexes.len() as u64, span)?];
            let shuffle = Probed::Named(Original::Builtin(Builtin::Shuffle));
            checker.probe_call(("shuffle", shuffle), &[], &operands.map(Probed::Typed), span)
        })?;
        let lanes = 2 * self.session.types.length(first);
        if let Some(index) = indexes.iter().find(|&&index| u64::from(index) >= lanes) {
            return Err(self.refusal(format!("the index {index} lies outside the {lanes} lanes of both vectors")));
        }
        let indexes: Vec<Operand> = indexes.iter().map(|&index| Operand::Constant(Scalar::U32, index.into())).collect();
        Ok(self.define(Definition::of(ty), |builder| {
            let callee = builder.record.expr(|record| ExprKind::Path(record.path(["std", "shuffle"], &[])));
            let mut operands = builder.operands(["(", ", "], &sources).into_vec();
            operands.push(builder.expr(|builder| ExprKind::Array(builder.operands(["[", "]"], &indexes))));
            builder.record.word(")");
            ExprKind::Call(Box::new(callee), operands.into())
        }))
    }

    /// A value, or a variable, that starts as `operand`.
    pub fn copy(&mut self, operand: Operand<'_>, mutable: bool) -> Outcome<Value> {
        let ty = self.ty(operand)?;
        Ok(self.define(Definition { mutable, ..Definition::of(ty) }, |builder| builder.operand_kind(operand)))
    }

    pub fn set(&mut self, variable: Value, operand: Operand<'_>) -> Outcome<()> {
        let ty = self.writable(variable)?;
        self.require(self.ty(operand)?, ty)?;
        self.assign(|builder| builder.operand_kind(Operand::Value(variable)), operand);
        Ok(())
    }

    pub(super) fn writable(&self, variable: Value) -> Result<Ty> {
        let local = self.local(variable)?;
        if !local.mutable {
            return Err(self.refuse(format!("cannot change this `{}`: it is no variable", self.show(local.ty))));
        }
        if local.depth < self.scope.frame {
            let error = self.refuse("cannot change this variable: a closure captures by value");
            return Err(error.help("return the new value, or write to a mutable slice"));
        }
        Ok(local.ty)
    }

    pub(super) fn assign(&mut self, target: impl FnOnce(&mut Self) -> ExprKind, operand: Operand<'_>) {
        self.statement(|builder| {
            let (target, at) = (Box::new(builder.expr(target)), builder.record.word(" = "));
            ExprKind::Assign { target, operator: None, at, value: Box::new(builder.operand(operand)) }
        });
    }

    /// `base[index]`
    pub fn read(&mut self, base: Operand<'_>, index: Operand<'_>) -> Outcome<Value> {
        let ty = self.element(base, index)?;
        Ok(self.define(Definition::of(ty), |builder| builder.indexed(base, |builder| builder.operand(index))))
    }

    /// `base[index] = operand`
    pub fn write(&mut self, base: Operand<'_>, index: Operand<'_>, operand: Operand<'_>) -> Outcome<()> {
        let ty = self.element(base, index)?;
        self.require_mutable(base)?;
        self.require(self.ty(operand)?, ty)?;
        self.assign(|builder| builder.indexed(base, |builder| builder.operand(index)), operand);
        Ok(())
    }

    /// Requires that the elements or fields of `base` can be written.
    pub(super) fn require_mutable(&self, base: Operand<'_>) -> Result<()> {
        let whole = self.ty(base)?;
        match (self.session.types.head(whole), base) {
            (Head::Slice { mutable: true } | Head::Reference { mutable: true } | Head::NdArray(Access::Mutable), _) => {
                Ok(())
            }
            (
                Head::Array | Head::Vector | Head::Tuple | Head::Struct(_) | Head::NdArray(Access::Owned),
                Operand::Value(variable),
            ) => self.writable(variable).map(drop),
            _ => Err(self.refuse(format!("cannot write through `{}`, which is not mutable", self.show(whole)))),
        }
    }

    /// `&base[start..end]`, which is mutable if `base` is.
    pub fn slice(&mut self, base: Operand<'_>, [start, end]: [Operand<'_>; 2]) -> Outcome<Value> {
        let (whole, elem) = (self.ty(base)?, self.element(base, start)?);
        self.require(self.ty(end)?, Ty::USIZE)?;
        let mutable = match (self.session.types.head(whole), self.session.types.scalar(elem), base) {
            (Head::Slice { mutable }, ..) => mutable,
            (Head::Array, Some(_), Operand::Value(variable)) => self.writable(variable).is_ok(),
            _ => return Err(self.refusal(format!("`{}` has no slices", self.show(whole)))),
        };
        let ty = self.session.types.make(Head::Slice { mutable }, &[elem]);
        Ok(self.define(Definition::of(ty), |builder| {
            builder.record.word(if mutable { "&mut " } else { "&" });
            let range = |builder: &mut Self| builder.range(start, end);
            ExprKind::Borrow { place: Box::new(builder.expr(|builder| builder.indexed(base, range))), mutable }
        }))
    }

    pub(super) fn range(&mut self, start: Operand<'_>, end: Operand<'_>) -> Expr {
        self.expr(|builder| {
            let start = Some(Box::new(builder.operand(start)));
            builder.record.word("..");
            ExprKind::Range(Range { start, end: Some(Box::new(builder.operand(end))), inclusive: false })
        })
    }

    pub(super) fn element(&mut self, base: Operand<'_>, index: Operand<'_>) -> Result<Ty> {
        let whole = self.ty(base)?;
        if let Head::NdArray(_) = self.session.types.head(whole) {
            self.require_subscripts(whole, index)?;
            return Ok(self.session.types.inner(whole));
        }
        if !matches!(self.session.types.head(whole), Head::Slice { .. } | Head::Array | Head::Vector) {
            return Err(self.refuse(format!("`{}` cannot be indexed", self.show(whole))));
        }
        self.require(self.ty(index)?, Ty::USIZE)?;
        Ok(self.session.types.inner(whole))
    }

    pub(super) fn indexed(&mut self, base: Operand<'_>, index: impl FnOnce(&mut Self) -> Expr) -> ExprKind {
        let base = Box::new(self.operand(base));
        self.record.word("[");
        let index = Box::new(index(self));
        self.record.word("]");
        ExprKind::Index(base, index)
    }

    pub fn tuple(&mut self, fields: &[Operand<'_>]) -> Outcome<Value> {
        let types: Tys = fields.iter().map(|&field| self.ty(field)).collect::<Result<_>>()?;
        let ty = self.check(|checker, _| Ok(checker.session.types.make(Head::Tuple, &types)))?;
        let brackets = ["(", if fields.len() == 1 { ",)" } else { ")" }];
        Ok(self.define(Definition::of(ty), |builder| ExprKind::Tuple(builder.operands(brackets, fields))))
    }

    pub fn array(&mut self, elements: &[Operand<'_>]) -> Outcome<Value> {
        let first = elements.first().ok_or_else(|| self.refuse("an array needs an element, to have a type"))?;
        let elem = self.ty(*first)?;
        elements.iter().try_for_each(|&element| self.require(self.ty(element)?, elem))?;
        let ty = self.check(|checker, span| checker.probe_array(elem, elements.len() as u64, span))?;
        Ok(self.define(Definition::of(ty), |builder| ExprKind::Array(builder.operands(["[", "]"], elements))))
    }

    /// The variable `[fill; length]`.
    pub fn repeat(&mut self, fill: Operand<'_>, length: u64) -> Outcome<Value> {
        let elem = self.ty(fill)?;
        let ty = self.check(|checker, span| checker.probe_array(elem, length, span))?;
        Ok(self.define(Definition { mutable: true, ..Definition::of(ty) }, |builder| {
            builder.record.word("[");
            let fill = Box::new(builder.operand(fill));
            builder.record.word("; ");
            let length = Box::new(builder.record.count(Count::Fixed(length)));
            builder.record.word("]");
            ExprKind::Repeat(fill, length)
        }))
    }

    /// `message` is a format string, whose placeholders `values` fill in order.
    pub fn assert(&mut self, condition: Operand<'_>, message: Option<&str>, values: &[Operand<'_>]) -> Outcome<()> {
        use crate::syntax::format::{Fragment, fragments};
        self.require(self.ty(condition)?, Ty::BOOL)?;
        values.iter().try_for_each(|&value| self.ty(value).map(drop))?;
        let is_placeholder = |fragment: &Fragment| matches!(fragment, Fragment::Placeholder { .. });
        let placeholders = fragments(message.unwrap_or_default()).filter(is_placeholder).count();
        if placeholders != values.len() {
            let message = format!("the message has {placeholders} placeholders for {} values", values.len());
            return Err(self.refuse(message).into());
        }
        self.statement(|builder| {
            let name = builder.record.word("assert");
            let mut arguments = builder.operands(["!(", ""], &[condition]).into_vec();
            if let Some(text) = message {
                builder.record.word(", ");
                arguments
                    .push(Expr { span: builder.record.word(&format!("{text:?}")), kind: ExprKind::Str(text.into()) });
            }
            arguments.extend(builder.operands([if values.is_empty() { "" } else { ", " }, ")"], values));
            ExprKind::Macro(name, arguments.into())
        });
        Ok(())
    }

    pub fn dbg(&mut self, value: Operand<'_>) -> Outcome<()> {
        self.ty(value)?;
        self.statement(|builder| {
            let name = builder.record.word("dbg");
            ExprKind::Macro(name, builder.operands(["!(", ")"], &[value]))
        });
        Ok(())
    }

    /// `receiver.name(operands)`, after the receiver has been written.
    pub(super) fn method(&mut self, receiver: Expr, name: &str, operands: &[Operand<'_>]) -> Expr {
        self.record.word(".");
        let (start, path) = (receiver.span, Box::new(Path::bare(self.record.word(name))));
        let operands = [receiver].into_iter().chain(self.operands(["(", ")"], operands)).collect();
        Expr { kind: ExprKind::Method(path, operands), span: start.to(self.record.end()) }
    }

    pub(super) fn show(&self, ty: Ty) -> String {
        self.session.types.show(ty)
    }
}
