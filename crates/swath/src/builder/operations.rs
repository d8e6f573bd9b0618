//! Constants, variables, calls, operators and memory.

use super::{Builder, Generic, Operand, Operands, Val, Var};
use crate::runtime::stack;
use crate::{Result, Scalar, Value};
use smallvec::SmallVec;

/// A method for each of the commonest built-ins, which no name of the module can hide.
macro_rules! builtins {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),+);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<'o>(&mut self, $($operand: impl Into<Operand<'o>>),+) -> Result<Val> {
            self.run(|inner| inner.builtin(stringify!($name), &[], &[$($operand.into().0),+])).map(Val)
        }
    )*};
}

impl Builder<'_> {
    /// A constant. Rust's numbers are operands as they are, so this is needed only to have a [`Val`].
    #[track_caller]
    pub fn constant(&mut self, value: impl Into<Value>) -> Result<Val> {
        self.run(|inner| inner.copy(Operand::from(value.into()).0, false)).map(Val)
    }

    /// The constant of type `ty` that is the number `value`. It is an error if `ty` has no such number.
    #[track_caller]
    pub fn number(&mut self, ty: Scalar, value: impl Into<Value>) -> Result<Val> {
        let value = value.into();
        match value.convert(ty) {
            Some(converted) => self.constant(converted),
            None => self.run(|inner| Err(inner.refusal(format!("the {} {value} does not fit {ty}", value.scalar())))),
        }
    }

    /// A variable, with the type of its first value.
    #[track_caller]
    pub fn variable<'o>(&mut self, initial: impl Into<Operand<'o>>) -> Result<Var> {
        self.run(|inner| inner.copy(initial.into().0, true)).map(Var)
    }

    /// The value that `variable` has now.
    #[track_caller]
    pub fn get(&mut self, variable: Var) -> Result<Val> {
        self.run(|inner| inner.copy(Operand::from(variable).0, false)).map(Val)
    }

    /// `variable = value`
    #[track_caller]
    pub fn set<'o>(&mut self, variable: Var, value: impl Into<Operand<'o>>) -> Result<()> {
        self.run(|inner| inner.set(variable.0, value.into().0))
    }

    /// Calls a function value, or what a name means in the module's source: one of its functions, a built-in such as
    /// `"exp"` or `"load_or"`, or an intrinsic such as `"x86::pext"`. Generics are inferred from the arguments.
    ///
    /// A function of scalars that is given vectors works lane by lane.
    #[track_caller]
    pub fn call<'o>(&mut self, callee: impl Into<Operand<'o>>, arguments: impl Into<Operands<'o>>) -> Result<Val> {
        self.call_with(callee, &[], arguments)
    }

    /// Like [`Builder::call`], with generic arguments: `callee::<generics>(arguments)`.
    ///
    /// Where nothing fixes a vector's lane count, it is the one that the target prefers for its elements.
    #[track_caller]
    pub fn call_with<'o>(
        &mut self,
        callee: impl Into<Operand<'o>>,
        generics: &[Generic],
        arguments: impl Into<Operands<'o>>,
    ) -> Result<Val> {
        let generics: SmallVec<[_; 2]> = generics.iter().map(|generic| generic.0.clone()).collect();
        let (callee, arguments) = (callee.into().0, arguments.into().0);
        self.place();
        // A signature may hold constants, and those are computed by the interpreter.
        stack::with_room(|| self.inner.call(callee, &generics, &arguments).map_err(|refusal| self.error(refusal)))
            .map(Val)
    }

    /// Calls the function that is being built. All its parameters and its result must have been declared.
    #[track_caller]
    pub fn recurse<'o>(&mut self, arguments: impl Into<Operands<'o>>) -> Result<Val> {
        self.run(|inner| inner.recurse(&arguments.into().0)).map(Val)
    }

    builtins! {
        /// `a + b`
        add(a, b);
        /// `a - b`
        sub(a, b);
        /// `a * b`
        mul(a, b);
        /// `a / b`
        div(a, b);
        /// `a % b`
        rem(a, b);
        /// `-a`
        neg(a);
        /// `a & b`, of integers, `bool`s or masks.
        and(a, b);
        /// `a | b`
        or(a, b);
        /// `a ^ b`
        xor(a, b);
        /// `!a`
        not(a);
        /// `a << count`
        shl(a, count);
        /// `a >> count`, which is arithmetic on signed types.
        shr(a, count);
        /// `a == b`
        eq(a, b);
        /// `a != b`
        ne(a, b);
        /// `a < b`
        lt(a, b);
        /// `a <= b`
        le(a, b);
        /// `a > b`
        gt(a, b);
        /// `a >= b`
        ge(a, b);
        /// The smaller of the two, or NaN if either is.
        min(a, b);
        /// The larger of the two, or NaN if either is.
        max(a, b);
        /// `a` where `condition` holds, and elsewhere `b`.
        select(condition, a, b);
        /// The length of a slice, an array or a vector, as a `usize`.
        len(sequence);
    }

    /// `value as to`, in each lane of a vector.
    #[track_caller]
    pub fn cast<'o>(&mut self, value: impl Into<Operand<'o>>, to: Scalar) -> Result<Val> {
        self.run(|inner| inner.builtin("cast", &[Generic::from(to).0], &[value.into().0])).map(Val)
    }

    /// `lanes::<element>()`, as a `usize`.
    #[track_caller]
    pub fn lanes(&mut self, element: Scalar) -> Result<Val> {
        self.run(|inner| inner.builtin("lanes", &[Generic::from(element).0], &[])).map(Val)
    }

    /// `has_feature(name)`
    #[track_caller]
    pub fn has_feature(&mut self, name: &str) -> Result<Val> {
        self.run(|inner| inner.has_feature(name)).map(Val)
    }

    /// The lanes at `indexes` of `a` followed by `b`.
    #[track_caller]
    pub fn shuffle<'o>(
        &mut self,
        a: impl Into<Operand<'o>>,
        b: impl Into<Operand<'o>>,
        indexes: &[u32],
    ) -> Result<Val> {
        self.run(|inner| inner.shuffle([a.into().0, b.into().0], indexes)).map(Val)
    }

    /// `sequence[index]`, of a slice, an array, a vector or an `Array`. An index is a `usize`, and for several
    /// axes a tuple of those.
    #[track_caller]
    pub fn read<'o>(&mut self, sequence: impl Into<Operand<'o>>, index: impl Into<Operand<'o>>) -> Result<Val> {
        self.run(|inner| inner.read(sequence.into().0, index.into().0)).map(Val)
    }

    /// `sequence[index] = value`, in a mutable slice or view, or in a variable.
    #[track_caller]
    pub fn write<'o>(
        &mut self,
        sequence: impl Into<Operand<'o>>,
        index: impl Into<Operand<'o>>,
        value: impl Into<Operand<'o>>,
    ) -> Result<()> {
        self.run(|inner| inner.write(sequence.into().0, index.into().0, value.into().0))
    }

    /// `&sequence[start..end]`, of a slice or an array. It is mutable if `sequence` is.
    #[track_caller]
    pub fn slice<'o>(
        &mut self,
        sequence: impl Into<Operand<'o>>,
        start: impl Into<Operand<'o>>,
        end: impl Into<Operand<'o>>,
    ) -> Result<Val> {
        self.run(|inner| inner.slice(sequence.into().0, [start.into().0, end.into().0])).map(Val)
    }

    /// `[elements...]`. An array of constants is a table.
    #[track_caller]
    pub fn array<'o>(&mut self, elements: impl Into<Operands<'o>>) -> Result<Val> {
        self.run(|inner| inner.array(&elements.into().0)).map(Val)
    }

    /// A variable that starts as `[fill; length]`, for scratch space.
    #[track_caller]
    pub fn array_variable<'o>(&mut self, fill: impl Into<Operand<'o>>, length: usize) -> Result<Var> {
        self.run(|inner| inner.repeat(fill.into().0, length as u64)).map(Var)
    }

    /// `(fields...)`
    #[track_caller]
    pub fn tuple<'o>(&mut self, fields: impl Into<Operands<'o>>) -> Result<Val> {
        self.run(|inner| inner.tuple(&fields.into().0)).map(Val)
    }

    /// A field of a tuple or a struct, counted from 0, also through a reference.
    #[track_caller]
    pub fn field<'o>(&mut self, value: impl Into<Operand<'o>>, index: usize) -> Result<Val> {
        self.run(|inner| inner.field(value.into().0, index)).map(Val)
    }

    /// Traps unless `condition` holds.
    #[track_caller]
    pub fn assert<'o>(&mut self, condition: impl Into<Operand<'o>>) -> Result<()> {
        self.run(|inner| inner.assert(condition.into().0, None, &[]))
    }

    /// The same with a message, such as `"row {} has the price {:.2}"`, whose placeholders `values` fill in order.
    #[track_caller]
    pub fn assert_with<'o>(
        &mut self,
        condition: impl Into<Operand<'o>>,
        message: &str,
        values: impl Into<Operands<'o>>,
    ) -> Result<()> {
        self.run(|inner| inner.assert(condition.into().0, Some(message), &values.into().0))
    }

    /// Prints `value` to the standard error stream each time that the kernel gets here, as `dbg!` does.
    #[track_caller]
    pub fn dbg<'o>(&mut self, value: impl Into<Operand<'o>>) -> Result<()> {
        self.run(|inner| inner.dbg(value.into().0))
    }
}
