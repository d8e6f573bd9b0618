//! `i128` and `u128`, which the IR holds as two `i64`: the low word, then the high one.
//!
//! A built-in on them becomes a call of the function of its name in `library/wide.swath`. Only the conversions between
//! integers are made here, since they just pick or add a word.

use super::Lowerer;
use super::builtin::{Operand, values_of};
use super::place::one;
use crate::Scalar;
use crate::builtin::{Builtin, Typing};
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::types::Ty;
use smallvec::{SmallVec, smallvec};
use swath_ir::{Elem, Op, Type, Values};

impl Lowerer<'_, '_> {
    /// A built-in that has a wide integer among its operands, or as its result.
    pub(super) fn on_wide(&mut self, builtin: Builtin, operands: &[Operand], result: Ty, span: Span) -> Result<Values> {
        let Some(from) = self.types().scalar(self.types().lanes(operands[0].ty).0) else {
            let error = mistake(span, format!("`{}` does not take `{}`", builtin.name(), self.types().show(result)));
            return Err(error.help("write the value itself"));
        };
        let types: SmallVec<[Type; 3]> = self.leaves(result, span)?.iter().map(|leaf| leaf.ty).collect();
        let (mut name, mut is_signed, mut values) = (builtin.name(), from.is_signed(), values_of(operands));
        let mut generics = None;
        match builtin {
            Builtin::Bitcast => return Ok(values),
            Builtin::SaturatingCast if from.is_int() => generics = Some([operands[0].ty, result]),
            Builtin::Cast | Builtin::SaturatingCast => return self.wide_cast(operands[0], from, result, span),
            // Every width divides 2^64, so the low word of a count is enough.
            _ if matches!(builtin.typing(), Typing::Shift) => {
                let count = Operand::new(self.b.resize(operands[1].value, Elem::I64, false), Ty::scalar(Scalar::U64));
                if !from.is_wide() {
                    return self.instructions(builtin, &[operands[0], count], result, span);
                }
                values = values_of(&[operands[0], count]);
            }
            Builtin::Mul if operands.iter().all(|&factor| self.is_extended_i64(factor)) => {
                (name, is_signed, values) = ("word_product", true, smallvec![operands[0].value, operands[1].value]);
            }
            _ => {}
        }
        let generics = generics.unwrap_or([self.session.types.constant(is_signed.into()); 2]);
        self.call_library(["wide", name], &generics, &values, &types, span)
    }

    fn wide_cast(&mut self, x: Operand, from: Scalar, result: Ty, span: Span) -> Result<Values> {
        let to = self.types().scalar(result).expect("a vector holds no wide integer");
        let is_signed = self.session.types.constant(if from.is_wide() { from } else { to }.is_signed().into());
        if from.is_float() {
            return self.call_library(["wide", "from_float"], &[is_signed, x.ty], &[x.value], &[Type::I64; 2], span);
        }
        if to.is_float() {
            let ty = self.leaf(result).ty;
            return self.call_library(["wide", "to_float"], &[is_signed, result], &x.leaves(), &[ty], span);
        }
        Ok(match (from.is_wide(), to.is_wide()) {
            (true, true) => x.leaves(),
            (true, false) => one(self.b.resize(x.value, self.leaf(result).ty.elem(), false)),
            _ => {
                let low = self.b.resize(x.value, Elem::I64, from.is_signed());
                let high =
                    if from.is_signed() { self.b.binary_imm(Op::ShrS, low, 63) } else { self.b.constant(Type::I64, 0) };
                smallvec![low, high]
            }
        })
    }

    /// The product of two such is one instruction, as in `a as i128 * b as i128`.
    fn is_extended_i64(&self, x: Operand) -> bool {
        let func = self.b.func();
        func.matches(x.high, Op::ShrS).is_some_and(|[low, count]| low == x.value && func.constant(count) == Some(63))
    }

    /// The two words of a literal.
    pub(super) fn wide_constant(&mut self, bits: u128) -> Values {
        [bits as u64, (bits >> 64) as u64].map(|word| self.b.constant(Type::I64, word))[..].into()
    }
}
