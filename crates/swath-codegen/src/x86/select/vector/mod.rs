//! Selection for vectors, masks and natives. Legalization has left only what is one instruction, or nearly so.

mod lanes;
mod lanewise;
mod logic;
mod masks;
mod memory;

use super::Selector;
use crate::x86::inst::Plain;
use crate::x86::vector_table::opcode;
use swath_ir::{Op, Rule, Value};
use swath_target::Feature;
use swath_target::x86::{Form, Native};

impl Selector<'_, '_> {
    pub(super) fn select_vector(&mut self, value: Value) {
        let (op, args) = (self.function.op(value), self.function.args(value));
        let inst = match op {
            Op::Native if self.function[value].imm == Native::Div.imm(0) => return self.divide_two_words(value),
            Op::Native => {
                Native::from_imm(self.function[value].imm).map(|(native, imm)| self.native(native, imm, value))
            }
            Op::Splat => Some(self.splat(value)),
            Op::Extract => self.extract(value),
            Op::Compress | Op::Expand => self.compress_or_expand(value),
            Op::ToBits => Some(self.mask_bits(args[0])),
            Op::Select => Some(self.blend(value)),
            Op::And | Op::Or | Op::Xor => Some(self.logic(value)),
            Op::FNeg => Some(self.negation(value)),
            Op::MulAdd => {
                let native = self.by_precision(value, Native::Fmadd213ps, Native::Fmadd213pd);
                Some(self.fused(opcode(native), self.bytes(value), [args[0], args[1], args[2]]))
            }
            Op::ReadMasked => Some(self.read_masked(value)),
            Op::ReadEach => Some(self.read_each(value)),
            Op::WriteMasked => return self.write_masked(value),
            Op::WriteEach => return self.write_each(value),
            _ if matches!(op.rule(), Rule::Test(..)) => self.comparison(value),
            _ => self.instruction_for(value).map(|(native, imm)| self.native(native, imm, value)),
        };
        match inst {
            Some(inst) => self.define(value, inst),
            None => self.reject(value),
        }
    }

    /// The instruction `native` on the operands of `value`.
    fn native(&mut self, native: Native, imm: u8, value: Value) -> Plain {
        let native = self.for_this_target(native);
        let (code, size, args) = (opcode(native), self.length(value), self.function.args(value));
        let inst = match native.row().form {
            Form::Unary | Form::Shift(_) => Plain::unary(code, size, self.operand(args[0], code, size)),
            Form::Out => Plain::extract(code, size, self.reg(args[0])),
            Form::Masks => self.binary(code, MASK_LENGTH, args[0], args[1]),
            Form::General => self.binary(code, self.bytes(args[1]), args[0], args[1]),
            Form::Ternary => {
                Plain::ternary(code, size, self.reg(args[0]), self.reg(args[1]), self.operand(args[2], code, size))
            }
            Form::Blend => {
                Plain::ternary(code, size, self.reg(args[0]), self.reg(args[2]), self.operand(args[1], code, size))
            }
            _ => self.binary(code, size, args[0], args[1]),
        };
        inst.imm(imm.into())
    }

    /// The blends have other opcodes without VEX.
    fn for_this_target(&self, native: Native) -> Native {
        match native {
            _ if self.has(Feature::Avx) => native,
            Native::Pblendvb => Native::PblendvbSse,
            Native::Blendvps => Native::BlendvpsSse,
            Native::Blendvpd => Native::BlendvpdSse,
            _ => native,
        }
    }

    /// The vector length in bytes: that of the widest operand or result.
    fn length(&self, value: Value) -> u32 {
        let function = self.function;
        let bits =
            function.args(value).iter().fold(function.ty(value).bits(), |most, &arg| most.max(function.ty(arg).bits()));
        BLOCK_BYTES.max(bits / 8)
    }

    /// The one of four things that suits the lanes of `value`, of 8, 16, 32 or 64 bits.
    fn by_width<T: Copy>(&self, value: Value, choices: [T; 4]) -> T {
        choices[self.function.ty(value).elem().bytes().ilog2() as usize]
    }

    /// The one of two things that suits lanes of 32 bits, or of 64.
    fn by_precision<T>(&self, value: Value, single: T, double: T) -> T {
        if self.function.ty(value).lane_bits() == 64 { double } else { single }
    }

    fn is_zero(&self, value: Value) -> bool {
        self.function.constant(value) == Some(0)
    }
}

const BLOCK_BYTES: u32 = 16;
/// The size that sets `VEX.L`, as instructions on two mask registers must.
const MASK_LENGTH: u32 = 32;
