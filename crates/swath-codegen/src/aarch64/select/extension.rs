//! What the bits above a narrow integer hold, and how they get filled.

use super::Selector;
use crate::aarch64::inst::Direction;
use crate::aarch64::opcode::extension;
use crate::machine::{Kind, Reg};
use swath_ir::{Elem, Op, Value};

/// How far the operands of a value are followed.
const DEPTH: u32 = 3;

impl Selector<'_, '_> {
    /// Whether the register of a narrow integer is sure to be zero above it.
    pub(super) fn is_zero_extended(&self, value: Value) -> bool {
        self.has_zeros_above(value, DEPTH)
    }

    fn has_zeros_above(&self, value: Value, depth: u32) -> bool {
        let function = self.function;
        let (op, elem) = (function.op(value), function.ty(value).elem());
        let operand = |index| depth > 0 && self.has_zeros_above(function.arg(value, index), depth - 1);
        match op {
            _ if matches!(elem, Elem::Bool | Elem::I64) => true,
            Op::Const | Op::Read | Op::Extract | Op::ExtendU | Op::ShrU | Op::DivU | Op::RemU | Op::MinU | Op::MaxU => {
                true
            }
            Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros | Op::ReverseBits | Op::MulHighU => true,
            Op::Narrow => {
                let source = function.arg(value, 0);
                function.ty(source).is_scalar() && function.range(source).max() <= elem.ones() && operand(0)
            }
            // All that an instruction computes in 32 bits is.
            _ if elem == Elem::I32 => op.is_lanewise(),
            Op::And => function.is_constant(function.arg(value, 1)),
            _ => false,
        }
    }

    /// Whether the low 32 bits of the register of an 8- or 16-bit integer are sure to have its signed value.
    fn is_sign_extended(&self, value: Value) -> bool {
        matches!(self.function.op(value), Op::ExtendS | Op::ShrS | Op::MinS | Op::MaxS | Op::RemS)
    }

    /// Whether the low `bytes` bytes of the register of `value` are that, extended.
    pub(super) fn is_extended(&self, value: Value, signed: bool, bytes: u32) -> bool {
        self.bytes(value) >= bytes
            || (signed && bytes == 4 && self.is_sign_extended(value))
            || (self.is_zero_extended(value) && (!signed || self.function.range(value).is_nonnegative()))
    }

    /// A register whose low `bytes` bytes are `value`, extended.
    pub fn extended(&mut self, value: Value, signed: bool, bytes: u32) -> Reg {
        if self.is_extended(value, signed, bytes) {
            return self.reg(value);
        }
        if let Some(bits) = self.function.constant(value) {
            return self.integer(self.function.ty(value).elem().signed(bits) as u64 & Elem::int(8 * bytes).ones());
        }
        let result = self.temporary(Kind::GENERAL);
        self.extend_into(result, value, signed, bytes);
        result
    }

    pub(super) fn extend_into(&mut self, result: Reg, value: Value, signed: bool, bytes: u32) {
        if signed && self.sinkable_read(value) == Some(value) {
            return self.load(value, Direction::LoadSigned(bytes as u8), result);
        }
        let inst = extension(self.bytes(value), signed, bytes, self.reg(value));
        self.emit(inst.to(result));
    }

    /// The operand and the signedness of an extension that an instruction could do by itself, and save by that.
    pub(super) fn foldable_extension(&self, value: Value) -> Option<(Value, bool)> {
        let signed = self.function.op(value) == Op::ExtendS;
        let [inner] = self.foldable(value, if signed { Op::ExtendS } else { Op::ExtendU })?;
        let is_free = if signed { self.sinkable_read(inner) == Some(inner) } else { self.is_zero_extended(inner) };
        (!is_free && self.function.ty(inner).is_int()).then_some((inner, signed))
    }
}
