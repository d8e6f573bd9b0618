//! `f16` and `bf16`, which the IR holds as lanes of `i16`.
//!
//! Every conversion passes through `f32`, which holds both exactly. So do the built-ins that never round, such as `<` and
//! `max`. `library/half.swath` has the steps that take more than an instruction or two.

use super::Lowerer;
use super::builtin::Operand;
use super::place::one;
use crate::Scalar;
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::types::{Head, Ty};
use smallvec::SmallVec;
use swath_ir::{Elem, Op, Value, Values};

impl Lowerer<'_, '_> {
    /// A built-in whose first operand is a half, applied to the same numbers as `f32`.
    pub(super) fn on_halves(
        &mut self,
        builtin: Builtin,
        operands: &[Operand],
        result: Ty,
        span: Span,
    ) -> Result<Values> {
        let (half, to) = (self.leaf(operands[0].ty).scalar, self.leaf(result).scalar);
        builtin.require_no_arithmetic(half, span)?;
        if builtin == Builtin::Cast && half == to {
            return Ok(one(operands[0].value));
        }
        let widen = |operand: &Operand| Operand::new(self.widen_half(operand.value, half), self.as_f32(operand.ty));
        let operands: SmallVec<[Operand; 3]> = operands.iter().map(widen).collect();
        if !to.is_half() {
            return self.instructions(builtin, &operands, result, span);
        }
        let own = self.as_f32(result);
        let exact = self.instructions(builtin, &operands, own, span)?[0];
        self.nearest_half(Operand::new(exact, own), to, span).map(one)
    }

    /// The same number as an `f32`.
    pub(super) fn widen_half(&mut self, x: Value, half: Scalar) -> Value {
        if half == Scalar::F16 {
            return self.b.convert(Op::HalfToFloat, x, Elem::F32);
        }
        let word = self.b.convert(Op::ExtendU, x, Elem::I32);
        let bits = self.b.binary_imm(Op::Shl, word, 16);
        self.b.bitcast(bits, self.b.ty(x).with_elem(Elem::F32))
    }

    /// Rounds `x`, which is no half, once.
    pub(super) fn nearest_half(&mut self, x: Operand, half: Scalar, span: Span) -> Result<Value> {
        let (from, ty) = (self.types().lanes(x.ty).0, self.b.ty(x.value));
        // An integer that an `f32` does not hold exactly is far beyond the largest `f16`.
        let is_exact = |from: Scalar| match from {
            Scalar::F64 => false,
            _ => from == Scalar::F32 || half == Scalar::F16 || from.bits(self.session.shape) <= 16,
        };
        let single = if self.types().scalar(from).is_some_and(is_exact) {
            let own = self.as_f32(x.ty);
            self.instructions(Builtin::Cast, &[x], own, span)?[0]
        } else {
            self.call_library(["half", "rounded_to_odd"], &[from], &x.leaves(), &[ty.with_elem(Elem::F32)], span)?[0]
        };
        Ok(match half {
            Scalar::F16 => self.b.convert(Op::FloatToHalf, single, Elem::I16),
            _ => self.call_library(["half", "nearest_bf16"], &[], &[single], &[ty.with_elem(Elem::I16)], span)?[0],
        })
    }

    /// As many lanes of `f32`.
    fn as_f32(&mut self, ty: Ty) -> Ty {
        let (single, count) = (Ty::scalar(Scalar::F32), self.types().lanes(ty).1);
        count.map_or(single, |count| self.session.types.make(Head::Vector, &[single, count]))
    }
}
