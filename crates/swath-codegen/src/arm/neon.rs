//! Which NEON instruction does an operation.
//!
//! Each back end then only encodes a `Native` by its form.

use super::fuse;
use crate::lower::{Lowering, Machine};
use swath_ir::{Op, Value, Values};
use swath_target::arm::Native::{self, *};

/// An instruction whose result has the type of the value that it stands for.
pub struct Instruction {
    pub native: Native,
    /// With the accumulator first, if there is one.
    pub args: Values,
    pub immediate: u8,
}

impl Instruction {
    pub(super) fn new(native: Native, args: &[Value]) -> Instruction {
        Instruction { native, args: args.into(), immediate: 0 }
    }

    pub(super) fn with(self, immediate: u8) -> Instruction {
        Instruction { immediate, ..self }
    }
}

/// The instruction for a `native` or a lanewise operation on vectors. It may do the work of operands as well.
pub fn instruction<M: Machine>(lowering: &Lowering<M>, value: Value) -> Option<Instruction> {
    fuse::with_operands(lowering, value).or_else(|| alone(lowering, value))
}

pub(super) fn alone<M: Machine>(lowering: &Lowering<M>, value: Value) -> Option<Instruction> {
    let (function, inst) = (lowering.function, &lowering.function[value]);
    let args = function.args(value);
    let swapped = |native| Some(Instruction::new(native, &[args[1], args[0]]));
    let shift = |native| {
        let count = function.constant(args[1])? % u64::from(inst.ty.lane_bits());
        Some(Instruction::new(native, &args[..1]).with(count as u8))
    };
    let native = match inst.op {
        Op::Native => return Native::from_imm(inst.imm).map(|(native, imm)| Instruction::new(native, args).with(imm)),
        Op::Select => return Some(select(lowering, args[0], args[1], args[2])),
        Op::MulAdd => return Some(Instruction::new(Fmla, &[args[2], args[0], args[1]])),
        Op::Shl => return shift(Shl),
        Op::ShrS => return shift(Sshr),
        Op::ShrU => return shift(Ushr),
        Op::LtS => return swapped(Cmgt),
        Op::LeS => return swapped(Cmge),
        Op::LtU => return swapped(Cmhi),
        Op::LeU => return swapped(Cmhs),
        Op::FLt => return swapped(Fcmgt),
        Op::FLe => return swapped(Fcmge),
        Op::FloatToFloat if inst.ty.lane_bits() == 64 => Fcvtl,
        op => DIRECT.iter().find(|&&(known, _)| known == op)?.1,
    };
    Some(Instruction::new(native, args))
}

/// The operations that are an instruction with the same operands.
#[rustfmt::skip]
const DIRECT: [(Op, Native); 46] = [
    (Op::Add, Add), (Op::Sub, Sub), (Op::Mul, Mul), (Op::And, And), (Op::Or, Orr), (Op::Xor, Eor), (Op::Eq, Cmeq),
    (Op::FAdd, Fadd), (Op::FSub, Fsub), (Op::FMul, Fmul), (Op::FDiv, Fdiv), (Op::Sqrt, Fsqrt), (Op::FEq, Fcmeq),
    (Op::FNeg, Fneg), (Op::FAbs, Fabs), (Op::FMin, Fmin), (Op::FMax, Fmax),
    (Op::MinS, Smin), (Op::MinU, Umin), (Op::MaxS, Smax), (Op::MaxU, Umax), (Op::Abs, Abs), (Op::LeadingZeros, Clz),
    (Op::AddSatS, Sqadd), (Op::AddSatU, Uqadd), (Op::SubSatS, Sqsub), (Op::SubSatU, Uqsub),
    (Op::AbsDiffS, Sabd), (Op::AbsDiffU, Uabd), (Op::AvgS, Srhadd), (Op::AvgU, Urhadd),
    (Op::ExtendS, Sshll), (Op::ExtendU, Ushll), (Op::Narrow, Xtn), (Op::FloatToFloat, Fcvtn),
    (Op::HalfToFloat, Fcvtl), (Op::FloatToHalf, Fcvtn),
    (Op::SToFloat, Scvtf), (Op::UToFloat, Ucvtf), (Op::FloatToS, Fcvtzs), (Op::FloatToU, Fcvtzu),
    (Op::Floor, Frintm), (Op::Ceil, Frintp), (Op::Trunc, Frintz), (Op::Round, Frinta), (Op::RoundEven, Frintn),
];

/// Each of the three instructions overwrites another operand. The best one to lose is what a loop carries, since the
/// result most likely takes its place.
fn select<M: Machine>(lowering: &Lowering<M>, mask: Value, yes: Value, no: Value) -> Instruction {
    let forms = [(Bsl, [mask, yes, no]), (Bit, [no, yes, mask]), (Bif, [yes, no, mask])];
    let rank = |&(_, [kept, ..]): &(Native, [Value; 3])| match lowering.is_last_use(kept) {
        true => u8::from(lowering.function.op(kept) != Op::Param),
        false => 2,
    };
    let (native, args) = forms.into_iter().min_by_key(rank).unwrap_or(forms[0]);
    Instruction::new(native, &args)
}
