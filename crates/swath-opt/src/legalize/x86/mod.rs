//! What x86-64 does in one instruction, and what it does better than the portable expansions, from SSE4.2 to AVX-512.

mod blocks;
mod compare;
mod convert;
mod float;
mod integer;
mod lanes;
mod masks;
mod narrow;
mod pattern;
mod shift;
mod shuffle;

use super::emit::Emitter;
use super::isa::{Isa, Lowering, MaskRegisters, Pick, Support};
use super::val::{Parts, Val};
use swath_ir::{Class, Elem, Flags, Op, Rule, Type};
use swath_target::x86::Native;
use swath_target::{Feature, Target};

pub struct X86;

impl Isa for X86 {
    fn register_bits(&self, target: &Target, elem: Elem) -> u32 {
        target.shape().lanes(1, elem.is_float())
    }

    fn mask_registers(&self, target: &Target) -> Option<&'static dyn MaskRegisters> {
        target.has_avx512().then_some(&X86)
    }

    fn lanewise<'e>(&self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Option<Val<'e>> {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let lowering = match op.rule() {
            Rule::Choose => compare::select(a, b, args[2]),
            Rule::Convert(..) => convert::lower(op, ty, a, flags),
            Rule::Same(Class::Float, _) | Rule::Test(Class::Float, _) => float::lower(op, a, b, flags),
            _ if a.lanes() == 1 => integer::scalar(op, a, b),
            Rule::Test(..) => compare::test(op, a, b),
            _ => integer::vector(op, a, b),
        };
        lowering.finish(op, ty, args, flags)
    }

    fn narrowing<'e>(&self, op: Op, ty: Type, v: Val<'e>, flags: Flags) -> Option<Val<'e>> {
        match op {
            Op::Narrow => Some(narrow::wrapping(v, ty.elem())),
            Op::FloatToS | Op::FloatToU if ty.lane_bits() < 32 => Some(convert::to_small(op, ty.elem(), v, flags)),
            _ => None,
        }
    }

    fn narrow_mask<'e>(&self, mask: Val<'e>, elem: Elem) -> Val<'e> {
        narrow::pack(mask, elem, narrow::Saturate::Signed)
    }

    fn truncate<'e>(&self, v: Val<'e>) -> Val<'e> {
        convert::truncate(v, Elem::I32, true)
    }

    fn shuffle<'e>(&self, ty: Type, sources: &[Val<'e>], picks: &[Pick]) -> Val<'e> {
        shuffle::lower(ty, sources, picks)
    }

    fn build<'e>(&self, ty: Type, scalars: &[Val<'e>]) -> Val<'e> {
        lanes::build(ty, scalars)
    }

    fn extract<'e>(&self, v: Val<'e>, lane: u32) -> Val<'e> {
        lanes::extract(v, lane)
    }

    fn table_lanes(&self, target: &Target, elem: Elem) -> u32 {
        lanes::table_bits(target, elem) / elem.bits()
    }

    fn look_up<'e>(&self, table: Val<'e>, indexes: Val<'e>) -> Val<'e> {
        lanes::look_up(table, indexes)
    }

    fn mask_bits<'e>(&self, mask: Val<'e>) -> Val<'e> {
        masks::bits(mask)
    }

    fn across<'e>(&self, op: Op, ty: Type, args: &[Val<'e>]) -> Option<Val<'e>> {
        lanes::across(op, ty, args)
    }

    fn byte_dot(&self, target: &Target, _signs: [bool; 2]) -> (u64, [bool; 2]) {
        (if target.has_avx512() { Native::Pdpbusd } else { Native::PdpbusdVex }.imm(0), [false, true])
    }

    fn intrinsic<'e>(&self, ty: Type, args: &Parts<'e>, imm: u64) -> Val<'e> {
        lanes::intrinsic(ty, args, imm)
    }

    fn support(&self, target: &Target, op: Op, elem: Elem) -> Support {
        let (is_wide, tuning) = (elem.bits() >= 32, target.tuning);
        let (exists, is_slow) = match op {
            Op::ReadMasked | Op::WriteMasked if target.has_avx512() => (true, false),
            Op::ReadMasked => (is_wide && target.has(Feature::Avx), false),
            Op::WriteMasked => (is_wide && target.has(Feature::Avx), tuning.slow_masked_store),
            Op::ReadEach => (is_wide && target.has(Feature::Avx2), tuning.slow_gather),
            _ => (is_wide && target.has_avx512(), false),
        };
        match (exists, is_slow) {
            (false, _) => Support::None,
            (_, true) => Support::Slow,
            _ => Support::Fast,
        }
    }
}

/// Vector instructions work inside blocks of this many bits, with few exceptions.
const BLOCK_BITS: u32 = 128;

impl Emitter {
    fn has_avx2(&self) -> bool {
        self.target.has(Feature::Avx2)
    }

    fn has_avx512(&self) -> bool {
        self.mask_registers.is_some()
    }

    /// An instruction reads only the size and the register class from the types of its operands and result.
    fn native(&self, native: Native, ty: Type, args: &[Val]) -> Val<'_> {
        self.native_imm(native, ty, args, 0)
    }

    fn native_imm(&self, native: Native, ty: Type, args: &[Val], immediate: u32) -> Val<'_> {
        self.raw_imm(Op::Native, ty, args, native.imm(immediate as u8))
    }
}

impl<'e> Val<'e> {
    /// A two-operand instruction whose result has this value's type.
    fn native(self, native: Native, other: Val) -> Val<'e> {
        self.e.native(native, self.ty, &[self, other])
    }

    /// The whole register, as lanes of `elem`.
    fn register_as(self, elem: Elem) -> Val<'e> {
        self.recast(Type::vector(elem, self.ty.bits().max(BLOCK_BITS) / elem.bits()))
    }

    /// The one of four things that suits lanes of 8, 16, 32 or 64 bits.
    fn by_width<T: Copy>(self, choices: [T; 4]) -> T {
        choices[self.elem().bytes().ilog2() as usize]
    }

    /// The one of two things that suits `f32` or `f64`.
    fn by_precision<T>(self, single: T, double: T) -> T {
        if self.width() == 32 { single } else { double }
    }
}
