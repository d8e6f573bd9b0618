//! The instruction for each lanewise operation that has one.

use super::Selector;
use swath_ir::{Elem, Op, Value};
use swath_target::x86::Native::{self, *};

/// In the immediate of `roundps`.
const NO_INEXACT_EXCEPTION: u8 = 8;

impl Selector<'_, '_> {
    /// The instruction and its immediate.
    pub(super) fn instruction_for(&self, value: Value) -> Option<(Native, u8)> {
        let (function, op) = (self.function, self.function.op(value));
        let (from, to) = (function.ty(*function.args(value).first()?).elem(), function.ty(value).elem());
        let width = to.bytes().ilog2() as usize;
        // A list has the instructions from 8 bits up, or from 64 bits down.
        let up = |natives: &[Native]| natives.get(width).copied();
        let down = |natives: &[Native]| natives.get(3 - width).copied();
        let shift = |natives: &[Native]| {
            Some((down(natives)?, (function.constant(function.arg(value, 1))? % u64::from(to.bits())) as u8))
        };
        let round = |mode: u8| Some((down(&[Roundpd, Roundps])?, mode | NO_INEXACT_EXCEPTION));
        let native = match op {
            Op::Add => up(&[Paddb, Paddw, Paddd, Paddq]),
            Op::Sub => up(&[Psubb, Psubw, Psubd, Psubq]),
            Op::Mul => down(&[Pmullq, Pmulld, Pmullw]),
            Op::MinS => up(&[Pminsb, Pminsw, Pminsd, Pminsq]),
            Op::MinU => up(&[Pminub, Pminuw, Pminud, Pminuq]),
            Op::MaxS => up(&[Pmaxsb, Pmaxsw, Pmaxsd, Pmaxsq]),
            Op::MaxU => up(&[Pmaxub, Pmaxuw, Pmaxud, Pmaxuq]),
            Op::Abs => up(&[Pabsb, Pabsw, Pabsd, Pabsq]),
            Op::AddSatS => up(&[Paddsb, Paddsw]),
            Op::AddSatU => up(&[Paddusb, Paddusw]),
            Op::SubSatS => up(&[Psubsb, Psubsw]),
            Op::SubSatU => up(&[Psubusb, Psubusw]),
            Op::AvgU => up(&[Pavgb, Pavgw]),
            Op::MulHighS => (to == Elem::I16).then_some(Pmulhw),
            Op::MulHighU => (to == Elem::I16).then_some(Pmulhuw),
            Op::CountOnes => up(&[Popcntb, Popcntw, Popcntd, Popcntq]),
            Op::LeadingZeros => down(&[Plzcntq, Plzcntd]),
            Op::Shl => return shift(&[PsllqImm, PslldImm, PsllwImm]),
            Op::ShrU => return shift(&[PsrlqImm, PsrldImm, PsrlwImm]),
            Op::ShrS => return shift(&[PsraqImm, PsradImm, PsrawImm]),
            Op::FAdd => down(&[Addpd, Addps]),
            Op::FSub => down(&[Subpd, Subps]),
            Op::FMul => down(&[Mulpd, Mulps]),
            Op::FDiv => down(&[Divpd, Divps]),
            Op::Sqrt => down(&[Sqrtpd, Sqrtps]),
            Op::RoundEven => return round(0),
            Op::Floor => return round(1),
            Op::Ceil => return round(2),
            Op::Trunc => return round(3),
            Op::HalfToFloat => Some(Cvtph2ps),
            // The immediate 0 rounds to nearest even.
            Op::FloatToHalf => Some(Cvtps2ph),
            _ => conversion(op, from, to),
        };
        let is_available = |native: &Native| native.row().encodings.has_vex() || self.target.has_avx512();
        native.filter(is_available).map(|native| (native, 0))
    }
}

fn conversion(op: Op, from: Elem, to: Elem) -> Option<Native> {
    use Elem::*;
    let [signed, unsigned] = match (from, to) {
        (I8, I16) => [Pmovsxbw, Pmovzxbw],
        (I8, I32) => [Pmovsxbd, Pmovzxbd],
        (I8, I64) => [Pmovsxbq, Pmovzxbq],
        (I16, I32) => [Pmovsxwd, Pmovzxwd],
        (I16, I64) => [Pmovsxwq, Pmovzxwq],
        (I32, I64) => [Pmovsxdq, Pmovzxdq],
        (I32, F32) => [Cvtdq2ps, Cvtudq2ps],
        (I32, F64) => [Cvtdq2pd, Cvtudq2pd],
        (I64, F32) => [Cvtqq2ps, Cvtuqq2ps],
        (I64, F64) => [Cvtqq2pd, Cvtuqq2pd],
        (F32, F64) => [Cvtps2pd; 2],
        (F64, F32) => [Cvtpd2ps; 2],
        _ => return None,
    };
    match op {
        Op::ExtendS | Op::SToFloat | Op::FloatToFloat => Some(signed),
        Op::ExtendU | Op::UToFloat => Some(unsigned),
        _ => None,
    }
}
