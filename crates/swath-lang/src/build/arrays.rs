//! `Array`s and their views. `read` and `write` reach their elements, and the rest of their methods are library calls.

use super::{Builder, Definition, Generic, Operand, Outcome, Type, Value};
use crate::diagnostic::Result;
use crate::syntax::ast::{Expr, ExprKind, Range};
use crate::types::{Head, Ty};
use crate::{Access, Scalar};

impl Builder<'_> {
    /// The variable `Array::<elem>::zeros(extents)`.
    pub fn zeros(&mut self, elem: Type, extents: &[Operand<'_>]) -> Outcome<Value> {
        let ty = self.shaped(&elem, extents, Access::Owned)?;
        Ok(self.define(Definition { mutable: true, ..Definition::of(ty) }, |builder| {
            let path = builder
                .expr(|builder| ExprKind::Path(builder.record.path(["std", "Array", "zeros"], &[Generic::Type(elem)])));
            builder.record.word("(");
            let extents = builder.expr(|builder| ExprKind::Array(builder.operands(["[", "]"], extents)));
            builder.record.word(")");
            ExprKind::Call(Box::new(path), [extents].into())
        }))
    }

    /// `Array::from_shape(extents, slice)`
    pub fn view_of_slice(&mut self, slice: Operand<'_>, extents: &[Operand<'_>]) -> Outcome<Value> {
        let whole = self.ty(slice)?;
        let Head::Slice { mutable } = self.session.types.head(whole) else {
            return Err(self.refusal(format!("`{}` is no slice", self.show(whole))));
        };
        let ty = self.shaped(&self.export(self.session.types.inner(whole)), extents, Access::borrowed(mutable))?;
        Ok(self.define(Definition::of(ty), |builder| {
            let path = builder.expr(|builder| ExprKind::Path(builder.record.path(["std", "Array", "from_shape"], &[])));
            builder.record.word("(");
            let extents = builder.expr(|builder| ExprKind::Array(builder.operands(["[", "], "], extents)));
            let slice = builder.operand(slice);
            builder.record.word(")");
            ExprKind::Call(Box::new(path), [extents, slice].into())
        }))
    }

    fn shaped(&mut self, elem: &Type, extents: &[Operand<'_>], access: Access) -> Result<Ty> {
        extents.iter().try_for_each(|&extent| self.require(self.ty(extent)?, Ty::USIZE))?;
        self.import(&Type::NdArray { elem: Box::new(elem.clone()), rank: extents.len() as u64, access })
    }

    pub fn extent(&mut self, array: Operand<'_>, axis: usize) -> Outcome<Value> {
        let rank = self.require_axis(array, axis)?;
        Ok(self.define(Definition::of(Ty::USIZE), |builder| {
            let receiver = builder.operand(array);
            let all = builder.method(receiver, "dim", &[]);
            if rank == 1 {
                return all.kind;
            }
            builder.record.word(".");
            ExprKind::Field(Box::new(all), builder.record.numbered("", axis as u64))
        }))
    }

    /// `array.permuted_axes(order)`, of a view that is mutable if `array` is.
    pub fn permuted_axes(&mut self, array: Operand<'_>, order: &[usize]) -> Outcome<Value> {
        let rank = self.require_axis(array, 0)?;
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(self.refusal(format!("{order:?} does not name each of {rank} axes once")));
        }
        let order: Vec<Operand> = order.iter().map(|&axis| Operand::Constant(Scalar::Usize, axis as u128)).collect();
        let (ty, suffix) = self.view_type(array, rank)?;
        Ok(self.define(Definition::of(ty), |builder| {
            let receiver = builder.operand(array);
            let view = builder.method(receiver, &format!("view{suffix}"), &[]);
            builder.method_on(view, "permuted_axes", |builder| ExprKind::Array(builder.operands(["[", "]"], &order)))
        }))
    }

    pub fn index_axis(&mut self, array: Operand<'_>, axis: usize, index: Operand<'_>) -> Outcome<Value> {
        let rank = self.require_axis(array, axis)?;
        if rank == 1 {
            return Err(self.refuse("this leaves no axis").help("`read` gives an element").into());
        }
        self.require(self.ty(index)?, Ty::USIZE)?;
        let (ty, suffix) = self.view_type(array, rank - 1)?;
        Ok(self.define(Definition::of(ty), |builder| {
            let (receiver, axis) = (builder.operand(array), Operand::Constant(Scalar::Usize, axis as u128));
            builder.method(receiver, &format!("index_axis{suffix}"), &[axis, index]).kind
        }))
    }

    /// `array.slice(s![.., start..end;step, ..])`
    pub fn slice_axis(
        &mut self,
        array: Operand<'_>,
        axis: usize,
        [start, end, step]: [Operand<'_>; 3],
    ) -> Outcome<Value> {
        let rank = self.require_axis(array, axis)?;
        for operand in [start, end, step] {
            let ty = self.ty(operand)?;
            if !self.session.types.scalar(ty).is_some_and(|scalar| scalar.elem(self.session.shape).is_int()) {
                return Err(self.refusal(format!("expected an integer, found `{}`", self.show(ty))));
            }
        }
        let (ty, suffix) = self.view_type(array, rank)?;
        let of_axis = |builder: &mut Self, number: usize| {
            builder.record.word(if number == 0 { "![" } else { ", " });
            builder.expr(|builder| {
                if number != axis {
                    builder.record.word("..");
                    return ExprKind::Range(Range { start: None, end: None, inclusive: false });
                }
                let range = builder.range(start, end);
                builder.record.word(";");
                ExprKind::Tuple([range, builder.operand(step)].into())
            })
        };
        Ok(self.define(Definition::of(ty), |builder| {
            let receiver = builder.operand(array);
            builder.method_on(receiver, &format!("slice{suffix}"), |builder| {
                let (name, axes) =
                    (builder.record.word("s"), (0..rank).map(|number| of_axis(builder, number)).collect());
                builder.record.word("]");
                ExprKind::Macro(name, axes)
            })
        }))
    }

    pub fn as_slice(&mut self, array: Operand<'_>) -> Outcome<Value> {
        self.require_axis(array, 0)?;
        let (elem, mutable) = (self.session.types.inner(self.ty(array)?), self.require_mutable(array).is_ok());
        let ty = self.session.types.make(Head::Slice { mutable }, &[elem]);
        Ok(self.define(Definition::of(ty), |builder| {
            let receiver = builder.operand(array);
            builder.method(receiver, if mutable { "as_slice_mut" } else { "as_slice" }, &[]).kind
        }))
    }

    /// Requires one `usize` for an `Array` of one axis, and otherwise a tuple with one for each.
    pub(super) fn require_subscripts(&mut self, array: Ty, index: Operand<'_>) -> Result<()> {
        let wanted = match self.session.types.length(array) as usize {
            1 => Ty::USIZE,
            rank => self.session.types.make(Head::Tuple, &vec![Ty::USIZE; rank]),
        };
        self.require(self.ty(index)?, wanted)
    }

    /// Returns the rank.
    fn require_axis(&self, array: Operand<'_>, axis: usize) -> Result<usize> {
        let (ty, types) = (self.ty(array)?, &self.session.types);
        match types.head(ty) {
            Head::NdArray(_) if (axis as u64) < types.length(ty) => Ok(types.length(ty) as usize),
            Head::NdArray(_) => Err(self.refuse(format!("`{}` has no axis {axis}", self.show(ty)))),
            _ => Err(self.refuse(format!("`{}` is no `Array`", self.show(ty)))),
        }
    }

    /// The type of a view of `array` with `rank` axes, and the end of the name of a method that gives it.
    fn view_type(&mut self, array: Operand<'_>, rank: usize) -> Result<(Ty, &'static str)> {
        let (elem, mutable) = (self.session.types.inner(self.ty(array)?), self.require_mutable(array).is_ok());
        let ty =
            self.check(|checker, span| checker.probe_nd_array(elem, rank as u64, Access::borrowed(mutable), span))?;
        Ok((ty, if mutable { "_mut" } else { "" }))
    }

    /// `receiver.name(argument)`
    fn method_on(&mut self, receiver: Expr, name: &str, argument: impl FnOnce(&mut Self) -> ExprKind) -> ExprKind {
        self.record.word(".");
        let path = Box::new(self.record.path([name], &[]));
        self.record.word("(");
        let argument = self.expr(argument);
        self.record.word(")");
        ExprKind::Method(path, [receiver, argument].into())
    }
}
