//! Makes a [`Function`] from calls instead of source, for those who have a syntax tree of their own.
//!
//! ```
//! use swath::Scalar::F64;
//! use swath::builder::{Builder, Flags, For, Ty};
//!
//! let mut b = Builder::new("sum_of_squares")?;
//! let xs = b.parameter("xs", Ty::slice(F64))?;
//! b.result(F64)?;
//! b.set_flags(Flags::REASSOC);
//! let sum = b.variable(0.0)?;
//! let length = b.len(xs)?;
//! let i = b.begin_for(For::range(0usize, length))?;
//! let x = b.read(xs, i)?;
//! let square = b.mul(x, x)?;
//! let next = b.add(sum, square)?;
//! b.set(sum, next)?;
//! b.end()?;
//! b.ret(sum)?;
//! let kernel = b.finish()?.compile()?;
//! assert_eq!(kernel.call::<f64>(&[1.0, 2.0, 3.0])?, 14.0);
//! # Ok::<(), swath::Error>(())
//! ```
//!
//! Types and operations are those of the language: nothing converts by itself, and a scalar beside a vector is
//! broadcast. Each call is checked at once, and one that fails builds nothing. Errors, traps and remarks name the line
//! of Rust that made the call, or the place given to [`Builder::at`].
//!
//! # Errors
//!
//! A call fails with [`ErrorKind::Compile`](crate::ErrorKind::Compile) where the source that it stands for would be
//! wrong, and where it is given a value of another function or of a construct that has ended.

mod arrays;
mod control;
mod operand;
mod operations;
mod ty;

pub use control::{For, Loop};
pub use operand::{Operand, Operands, Val, Var};
pub use ty::{Flags, Generic, Lanes, Ty};

use crate::runtime::{stack, with_default_float_mode};
use crate::{Error, Function, Module, Result, Target, Value};
use std::sync::LazyLock;
use std::{fmt, panic};
use swath_ir::Demand;
use swath_lang::Origin;
use swath_lang::build::{self, Outcome, Refusal};

/// One function under construction. It prints as the source that it is equal to.
pub struct Builder<'m> {
    inner: build::Builder<'m>,
    module: &'m Module,
    target: Target,
    /// Whether the client names the places.
    has_own_place: bool,
}

impl Builder<'static> {
    /// Starts a function that calls only built-ins and the standard library.
    #[track_caller]
    pub fn new(name: &str) -> Result<Builder<'static>> {
        static EMPTY: LazyLock<Result<Module>> = LazyLock::new(|| Module::parse(""));
        Builder::extend(EMPTY.as_ref().map_err(Error::clone)?, name)
    }
}

impl<'m> Builder<'m> {
    /// Starts a function that can call those of `module`, and to which its substitutes and host functions apply.
    /// `module` stays as it is: [`Function::module`] gives the one that has the new function too.
    #[track_caller]
    pub fn extend(module: &'m Module, name: &str) -> Result<Builder<'m>> {
        Builder::for_target(module, name, Target::native())
    }

    /// Like [`Builder::extend`], but the calls are checked with the lane counts of `target`, which the function keeps.
    #[track_caller]
    pub fn for_target(module: &'m Module, name: &str, target: Target) -> Result<Builder<'m>> {
        let origin = caller();
        let start = || build::Builder::new(module.program(), name, &target.machine, origin).map_err(Error::diagnosed);
        let inner = stack::with_room(start)?;
        Ok(Builder { inner, module, target, has_own_place: false })
    }

    /// Ends the function. It can be bound, cached, explained and compiled for any target, like one from source.
    #[track_caller]
    pub fn finish(mut self) -> Result<Function> {
        let program = self.run(build::Builder::finish)?;
        Ok(Function::new(&self.module.extended(program), self.inner.function_name().to_owned()).target(self.target))
    }

    /// Adds a parameter. That can be done at any time, and its value can be used anywhere.
    #[track_caller]
    pub fn parameter(&mut self, name: &str, ty: impl Into<Ty>) -> Result<Val> {
        self.run(|inner| inner.parameter(name, ty.into().0)).map(Val)
    }

    /// Declares the type of the result, before the first [`Builder::ret`]. Without it the function returns nothing.
    #[track_caller]
    pub fn result(&mut self, ty: impl Into<Ty>) -> Result<()> {
        self.run(|inner| inner.result(ty.into().0))
    }

    /// The type of `operand`. A vector has the fixed lane count that it has on the builder's target.
    #[track_caller]
    pub fn type_of<'o>(&mut self, operand: impl Into<Operand<'o>>) -> Result<Ty> {
        self.run(|inner| inner.type_of(operand.into().0)).map(Ty)
    }

    /// Gives the operations that are built from now on these permissions, and returns those that held before.
    pub fn set_flags(&mut self, flags: Flags) -> Flags {
        Flags(std::mem::replace(&mut self.inner.flags, flags.0))
    }

    /// Says that what is built from now on stands at this place of the client's own source.
    ///
    /// Places are part of a [`Cache`](crate::Cache)'s key, since a kernel's traps name them.
    pub fn at(&mut self, file: &str, line: u32, column: u32) {
        let origin = &mut self.inner.origin;
        if origin.file != file {
            origin.file = file.to_owned().into();
        }
        (origin.line, origin.column, self.has_own_place) = (line, column, true);
    }

    /// `#[inline(always)]`
    pub fn always_inline(&mut self) {
        self.inner.attributes().inline = Demand::Always;
    }

    /// `#[inline(never)]`
    pub fn never_inline(&mut self) {
        self.inner.attributes().inline = Demand::Never;
    }

    /// `#[flush_denormals]`
    pub fn flush_denormals(&mut self) {
        self.inner.attributes().flush_denormals = true;
    }

    /// `#[identity(value)]`, on a function of two values of that type.
    pub fn identity(&mut self, value: impl Into<Value>) {
        let value = value.into();
        self.inner.identity(value.scalar().inner(), value.to_words());
    }

    /// `#[associative]`
    pub fn associative(&mut self) {
        self.inner.attributes().associative = true;
    }

    /// `#[commutative]`
    pub fn commutative(&mut self) {
        self.inner.attributes().commutative = true;
    }

    /// Makes one call of the inner builder, at the place of the client's.
    #[track_caller]
    fn run<T>(&mut self, call: impl FnOnce(&mut build::Builder<'m>) -> Outcome<T>) -> Result<T> {
        self.place();
        with_default_float_mode(|| call(&mut self.inner)).map_err(|refusal| self.error(refusal))
    }

    #[track_caller]
    fn place(&mut self) {
        if !self.has_own_place {
            self.inner.origin = caller();
        }
    }

    #[cold]
    fn error(&self, refusal: Refusal) -> Error {
        Error::diagnosed(self.inner.report(refusal))
    }
}

#[track_caller]
fn caller() -> Origin {
    let place = panic::Location::caller();
    Origin { file: place.file().into(), line: place.line(), column: place.column() }
}

impl fmt::Display for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

impl fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Builder").field(&self.inner.function_name()).finish()
    }
}
