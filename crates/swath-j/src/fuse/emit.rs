//! The machine that records scalar verbs with Swath's builder. What is known already it computes at once.

use crate::scalar::machine::{Binary, Fault, Machine, Number, Operand, Term, Unary};
use crate::{Atom, Type};
use std::cell::{Cell, OnceCell, RefCell};
use swath::builder::{Builder, Flags, Val, Var};
use swath::{Scalar, Value};

pub struct Emitter<'m> {
    builder: RefCell<Option<Builder<'m>>>,
    /// The first error of the builder. Operators cannot return one, so from then on every value is the placeholder.
    error: OnceCell<swath::Error>,
    placeholder: Val,
    /// Whether the open closure has met a fault.
    doubt: Cell<Option<Var>>,
    /// Faults count only where this holds.
    guard: Cell<Option<Val>>,
    /// The parameters that are atoms.
    uniform: Vec<Val>,
}

#[derive(Clone, Copy)]
pub enum Built<'e> {
    Known(Atom),
    Value(&'e Emitter<'e>, Val, Type),
    /// A boolean as it is kept in memory.
    Byte(&'e Emitter<'e>, Val),
}

/// How atoms are kept in memory, and passed to and from closures.
pub fn stored(ty: Type) -> Scalar {
    if ty == Type::Boolean { Scalar::U8 } else { computed(ty) }
}

fn computed(ty: Type) -> Scalar {
    match ty {
        Type::Boolean => Scalar::Bool,
        Type::Integer => Scalar::I64,
        Type::Float => Scalar::F64,
    }
}

impl<'e> Emitter<'e> {
    pub fn new(builder: Builder<'e>, placeholder: Val, uniform: Vec<Val>) -> Emitter<'e> {
        let builder = RefCell::new(Some(builder));
        Emitter {
            builder,
            error: OnceCell::new(),
            placeholder,
            doubt: Cell::new(None),
            guard: Cell::new(None),
            uniform,
        }
    }

    /// Gives the builder back, or its first error.
    pub fn finish(&self) -> swath::Result<Builder<'e>> {
        self.error.get().cloned().map_or_else(|| Ok(self.builder.take().expect("it ends once")), Err)
    }

    /// A closure that returns the result of `body`, as it is stored, and whether that is in doubt.
    pub fn closure(&'e self, parameters: &[Scalar], body: impl FnOnce(&[Val]) -> Operand<Built<'e>>) -> Val {
        let types: Vec<_> = parameters.iter().map(|&scalar| scalar.into()).collect();
        let Some(parameters) = self.attempt(|b| b.begin_closure(&types)) else { return self.placeholder };
        let Some(doubt) = self.attempt(|b| b.variable(false)) else { return self.placeholder };
        self.doubt.set(Some(doubt));
        let result = match body(&parameters).0 {
            Built::Byte(_, byte) => byte,
            result => {
                let value = self.value(result);
                self.build(|b| b.cast(value, stored(result.ty())))
            }
        };
        self.build(|b| {
            let both = b.tuple((result, doubt))?;
            b.ret(both)?;
            b.end_closure()
        })
    }

    /// A stored atom as a number.
    pub fn load(&'e self, atom: Val, ty: Type) -> Operand<Built<'e>> {
        Operand(if ty == Type::Boolean { Built::Byte(self, atom) } else { Built::Value(self, atom, ty) })
    }

    pub fn guard(&'e self, guard: Option<Operand<Built<'e>>>) {
        self.guard.set(guard.map(|guard| self.value(guard.0)));
    }

    /// An operation on stored atoms of type `ty`, which is not `Float`.
    pub fn on_stored(&'e self, op: Binary, operands: [Val; 2], ty: Type) -> Operand<Built<'e>> {
        self.load(self.binary(op, operands), ty)
    }

    fn binary(&self, op: Binary, [x, y]: [Val; 2]) -> Val {
        let name = match op {
            Binary::Add => "add",
            Binary::Sub => "sub",
            Binary::Mul => "mul",
            Binary::Div => "div",
            Binary::Rem => "rem",
            Binary::Pow => "pow",
            Binary::Min => "min",
            Binary::Max => "max",
            Binary::And => "and",
            Binary::Or => "or",
            Binary::Xor => "xor",
            Binary::ShiftLeft => "shl",
            Binary::ShiftRight | Binary::ShiftRightUnsigned => "shr",
            Binary::Eq => "eq",
            Binary::Lt => "lt",
            Binary::Le => "le",
            Binary::AddOverflows => "overflowing_add",
            Binary::SubOverflows => "overflowing_sub",
            Binary::MulOverflows => "overflowing_mul",
        };
        self.build(|b| {
            let x = if op == Binary::ShiftRightUnsigned { b.cast(x, Scalar::U64)? } else { x };
            let outer = b.set_flags(if matches!(op, Binary::Min | Binary::Max) {
                Flags::NNAN | Flags::NSZ
            } else {
                Flags::NONE
            });
            let result = b.call(name, [x, y])?;
            b.set_flags(outer);
            match op {
                Binary::ShiftRightUnsigned => b.cast(result, Scalar::I64),
                Binary::AddOverflows | Binary::SubOverflows | Binary::MulOverflows => b.field(result, 1),
                _ => Ok(result),
            }
        })
    }

    pub fn build(&self, work: impl FnOnce(&mut Builder) -> swath::Result<Val>) -> Val {
        self.attempt(work).unwrap_or(self.placeholder)
    }

    fn attempt<T>(&self, work: impl FnOnce(&mut Builder) -> swath::Result<T>) -> Option<T> {
        let mut builder = self.builder.borrow_mut();
        let builder = builder.as_mut().filter(|_| self.error.get().is_none())?;
        work(builder).map_err(|error| self.error.set(error)).ok()
    }

    fn value(&self, number: Built) -> Val {
        self.build(|b| match number {
            Built::Value(_, value, _) => Ok(value),
            Built::Byte(_, byte) => b.ne(byte, 0u8),
            Built::Known(atom) => b.constant(Value::from_bits(computed(atom.ty()), atom.to_bits())),
        })
    }

    fn variable(&self, initial: Built) -> Option<Var> {
        let initial = self.value(initial);
        self.attempt(|b| b.variable(initial))
    }

    fn assign(&self, variable: Option<Var>, number: Built) {
        let value = self.value(number);
        variable.and_then(|variable| self.attempt(|b| b.set(variable, value)));
    }

    fn read(&'e self, variable: Option<Var>, ty: Type) -> Operand<Built<'e>> {
        Operand(Built::Value(self, variable.map_or(self.placeholder, |variable| self.build(|b| b.get(variable))), ty))
    }
}

impl<'e> Machine for &'e Emitter<'e> {
    type Number = Built<'e>;

    fn fail(&self, when: Term<Self>, _: Fault) {
        if when.0.known() != Some(false.into()) {
            let when = self.guard.get().map_or(when, |guard| when & Operand(Built::Value(self, guard, Type::Boolean)));
            self.assign(self.doubt.get(), (self.read(self.doubt.get(), Type::Boolean) | when).0);
        }
    }

    fn branch(
        &self,
        condition: Term<Self>,
        then: impl FnOnce() -> Term<Self>,
        otherwise: impl FnOnce() -> Term<Self>,
    ) -> Term<Self> {
        if let Some(condition) = condition.0.known() {
            return if condition.is_true() { then() } else { otherwise() };
        }
        let (condition, result) = (self.value(condition.0), self.variable(Built::Known(0.0.into())));
        self.attempt(|b| b.begin_if(condition));
        self.assign(result, then().0);
        self.attempt(|b| b.begin_else());
        self.assign(result, otherwise().0);
        self.attempt(|b| b.end());
        self.read(result, Type::Float)
    }

    fn repeat<const N: usize>(
        &self,
        mut state: [Term<Self>; N],
        more: impl Fn([Term<Self>; N]) -> Term<Self>,
        step: impl Fn([Term<Self>; N]) -> [Term<Self>; N],
    ) -> [Term<Self>; N] {
        while let Some(more) = more(state).0.known() {
            if !more.is_true() {
                return state;
            }
            state = step(state);
        }
        let variables = state.map(|number| (self.variable(number.0), number.ty()));
        let read = || variables.map(|(variable, ty)| self.read(variable, ty));
        self.attempt(|b| b.begin_loop());
        let is_done = self.value((!more(read())).0);
        self.attempt(|b| b.begin_if(is_done).and_then(|()| b.break_loop()).and_then(|()| b.end()));
        variables.iter().zip(step(read())).for_each(|(&(variable, _), next)| self.assign(variable, next.0));
        self.attempt(|b| b.end());
        read()
    }
}

impl<'e> Built<'e> {
    fn emitter(self) -> Option<&'e Emitter<'e>> {
        if let Built::Value(emitter, ..) | Built::Byte(emitter, _) = self { Some(emitter) } else { None }
    }
}

impl From<Atom> for Built<'_> {
    fn from(atom: Atom) -> Self {
        Built::Known(atom)
    }
}

impl Number for Built<'_> {
    fn ty(self) -> Type {
        match self {
            Built::Known(atom) => atom.ty(),
            Built::Value(_, _, ty) => ty,
            Built::Byte(..) => Type::Boolean,
        }
    }

    fn known(self) -> Option<Atom> {
        if let Built::Known(atom) = self { Some(atom) } else { None }
    }

    fn is_uniform(self) -> bool {
        match self {
            Built::Known(_) => true,
            Built::Value(e, value, _) | Built::Byte(e, value) => e.uniform.contains(&value),
        }
    }

    fn convert(self, ty: Type) -> Self {
        match self {
            Built::Known(atom) => Built::Known(atom.to(ty)),
            _ if ty == Type::Boolean => (!Operand(self).eq(0)).0,
            Built::Value(_, _, Type::Boolean) if ty == Type::Float => Operand(self).select(1.0, 0.0).0,
            Built::Value(e, value, _) | Built::Byte(e, value) => {
                Built::Value(e, e.build(|b| b.cast(value, computed(ty))), ty)
            }
        }
    }

    fn unary(self, op: Unary) -> Self {
        let Some(e) = self.emitter() else { return self.known().map_or(self, |atom| atom.unary(op).into()) };
        let operand = e.value(self);
        Built::Value(
            e,
            e.build(|b| b.call(op.built_in(), [operand])),
            if op == Unary::IsNan { Type::Boolean } else { self.ty() },
        )
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        // A result's type does not depend on the values.
        let sample = |number: Self| number.known().unwrap_or(Atom::Boolean(true).to(number.ty()));
        let sample = sample(self).binary(op, sample(other));
        match self.emitter().or(other.emitter()) {
            Some(e) => Built::Value(e, e.binary(op, [e.value(self), e.value(other)]), sample.ty()),
            None => Built::Known(sample),
        }
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        let Some(e) = self.emitter() else {
            return if self.known().is_some_and(Atom::is_true) { then } else { otherwise };
        };
        let operands = [self, then, otherwise].map(|number| e.value(number));
        Built::Value(e, e.build(|b| b.call("select", operands)), then.ty())
    }
}
