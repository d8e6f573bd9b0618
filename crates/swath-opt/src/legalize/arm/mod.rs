//! What NEON does in one instruction, and what it does better than the portable expansions, on AArch64 and ARMv7.
//!
//! Arithmetic stays generic where it can, so that ranges and folding see through it. Selection, which knows how often
//! a value is used, then makes the accumulating and widening forms of it.

mod across;
mod convert;
mod float;
mod idiom;
mod integer;
mod lanes;
mod masks;
mod narrow;
mod scalar;
mod scalar_armv7;
mod shuffle;

pub use float::needs_ftz;

use super::emit::Emitter;
use super::expand::half;
use super::isa::{Isa, Pick};
use super::val::{Parts, Val};
use super::walk::Walk;
use crate::analysis::is_lane_by_lane;
use swath_ir::{Class, Elem, Flags, Op, Rule, Type, Value};
use swath_target::arm::Native;
use swath_target::{Arch, Target};

pub struct Neon;

/// The bits in a register, and in each of the halves that widening instructions read and narrowing ones write.
const REGISTER_BITS: u32 = 128;
const HALF_BITS: u32 = 64;

impl Isa for Neon {
    fn register_bits(&self, _: &Target, _: Elem) -> u32 {
        REGISTER_BITS
    }

    fn lanewise<'e>(&self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Option<Val<'e>> {
        let (a, b, e) = (args[0], args[args.len().min(2) - 1], args[0].e);
        let flags = if e.is_aarch64() { flags } else { flags | e.flush_permission() };
        let lowering = match op.rule() {
            _ if ty.lanes() == 1 && matches!(op, Op::HalfToFloat | Op::FloatToHalf) => {
                return Some(half::in_first_lane(op, a));
            }
            _ if ty.lanes() == 1 && e.is_aarch64() => scalar::aarch64(op, ty, args),
            _ if ty.lanes() == 1 => scalar_armv7::lower(op, ty, args),
            _ if is_lane_by_lane(&e.target, op, a.ty, ty, flags) => float::on_vfp(op, ty, args, flags),
            Rule::Choose => masks::select(a, b, args[2]),
            Rule::Convert(..) => convert::lower(op, ty.elem(), a),
            Rule::Same(Class::Float, _) | Rule::Test(Class::Float, _) => float::lower(op, a, b, flags),
            Rule::Test(..) => masks::test(op, a, b),
            _ => integer::lower(op, a, b),
        };
        lowering.finish(op, ty, args, flags)
    }

    fn idiom<'e>(&self, walk: &Walk<'e>, value: Value) -> Option<Val<'e>> {
        idiom::find(walk, value)
    }

    fn narrowing<'e>(&self, op: Op, ty: Type, v: Val<'e>, flags: Flags) -> Option<Val<'e>> {
        convert::narrowing(op, ty.elem(), v, flags)
    }

    fn widening<'e>(&self, op: Op, ty: Type, v: Val<'e>, flags: Flags) -> Option<Val<'e>> {
        convert::widening(op, ty.elem(), v, flags)
    }

    fn converts_from_memory(&self) -> bool {
        false
    }

    fn has_high_products(&self) -> bool {
        true
    }

    fn has_records(&self, target: &Target, field: Type) -> bool {
        (target.arch == Arch::Aarch64 || field.lane_bits() < 64) && field.bits() >= HALF_BITS && field.is_vector()
    }

    fn field<'e>(&self, records: Val<'e>, field: u32) -> Val<'e> {
        records.e.for_free(|| records.e.neon_imm(Native::Field, records.ty, &[records], field))
    }

    fn truncate<'e>(&self, v: Val<'e>) -> Val<'e> {
        v.convert(Op::FloatToS, Elem::I32)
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

    fn table_lanes(&self, _: &Target, elem: Elem) -> u32 {
        lanes::TABLE_BITS / elem.bits()
    }

    fn look_up<'e>(&self, table: Val<'e>, indexes: Val<'e>) -> Val<'e> {
        lanes::look_up(table, indexes)
    }

    fn mask_bits<'e>(&self, mask: Val<'e>) -> Val<'e> {
        masks::bits(mask)
    }

    fn summarize_mask<'e>(&self, op: Op, mask: Val<'e>) -> Option<Val<'e>> {
        masks::summarize(op, mask)
    }

    fn reduce<'e>(&self, op: Op, v: Val<'e>, flags: Flags) -> Option<Val<'e>> {
        across::reduce(op, v, flags)
    }

    fn across<'e>(&self, op: Op, ty: Type, args: &[Val<'e>]) -> Option<Val<'e>> {
        match op {
            Op::Compress | Op::Expand => Some(lanes::moved(op, args[0], args[1])),
            Op::PairDot => Some(across::pair_dot(args[0], args[1])),
            _ => Some(across::group_sum(op, args[0], ty.elem())),
        }
    }

    fn byte_dot(&self, _target: &Target, [_, is_signed]: [bool; 2]) -> (u64, [bool; 2]) {
        (if is_signed { Native::Sdot } else { Native::Udot }.imm(0), [is_signed; 2])
    }

    fn intrinsic<'e>(&self, ty: Type, args: &Parts<'e>, imm: u64) -> Val<'e> {
        lanes::intrinsic(ty, args, imm)
    }
}

impl Emitter {
    fn is_aarch64(&self) -> bool {
        self.target.arch == Arch::Aarch64
    }

    fn neon(&self, native: Native, ty: Type, args: &[Val]) -> Val<'_> {
        self.neon_imm(native, ty, args, 0)
    }

    fn neon_imm(&self, native: Native, ty: Type, args: &[Val], immediate: u32) -> Val<'_> {
        debug_assert!(self.is_aarch64() || native.row().on_armv7, "ARMv7 has no `{native}`");
        self.raw_imm(Op::Native, ty, args, native.imm(immediate as u8))
    }
}

impl<'e> Val<'e> {
    /// An instruction on this value and `others`, whose result has this value's type.
    fn neon(self, native: Native, others: &[Val<'e>]) -> Val<'e> {
        self.e.neon(native, self.ty, &[self].iter().chain(others).copied().collect::<Parts>())
    }

    /// The operands, if this is the instruction `native`.
    fn made_by<const N: usize>(self, native: Native) -> Option<[Val<'e>; N]> {
        self.matches(Op::Native).filter(|_| self.e.builder().func()[self.id].imm == native.imm(0))
    }

    /// The low `bits` bits of the register, as lanes of `elem`.
    fn sized(self, bits: u32, elem: Elem) -> Val<'e> {
        self.recast(Type::vector(elem, bits / elem.bits()))
    }

    /// The upper half of a whole register, as lanes of `elem`. Its use nearly always reads it in place.
    fn high(self, elem: Elem) -> Val<'e> {
        self.e.for_free(|| self.e.neon(Native::High, Type::vector(elem, HALF_BITS / elem.bits()), &[self]))
    }

    /// A whole register from this half and `high`.
    fn joined_with(self, high: Val<'e>) -> Val<'e> {
        self.e.neon(Native::Join, self.ty.with_lanes(2 * self.lanes()), &[self, high])
    }
}
