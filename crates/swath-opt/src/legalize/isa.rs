//! What legalization asks of an instruction set.
//!
//! The required methods, with constants, `splat`, `bitcast`, `recast`, `read` and `write` in one register, are the core
//! that makes a back end correct. Every other method is an override, and `None` from it picks the portable expansion.

use super::val::{Parts, Val};
use super::walk::Walk;
use swath_ir::{Elem, Flags, Op, Type, Value};
use swath_target::Target;

pub trait Isa {
    /// The widest register in which all common operations on `elem` work.
    fn register_bits(&self, target: &Target, elem: Elem) -> u32;

    /// Without mask registers, a mask is integer lanes that are all ones or all zeros.
    fn mask_registers(&self, _target: &Target) -> Option<&'static dyn MaskRegisters> {
        None
    }

    /// An operation whose operands and result each fit a register. These have no portable expansion: `add`, `sub`,
    /// `and`, `or`, `xor`, `eq`, `lt_s`, shifts by a constant, extensions, products of numbers below 2^32, the four
    /// float operations, `sqrt`, `feq`, `flt`, `fle`, `float_to_float`, `s_to_float` from `i32`, and on scalars also
    /// `mul`, `div_s`, `div_u`, `rem_s`, `rem_u`, `narrow` and `select`.
    fn lanewise<'e>(&self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Option<Val<'e>>;

    /// A lanewise operation of the old function on vectors, where it is cheaper together with those before it.
    fn idiom<'e>(&self, _walk: &Walk<'e>, _value: Value) -> Option<Val<'e>> {
        None
    }

    /// A conversion to wider lanes, of a vector that may span registers.
    fn widening<'e>(&self, _op: Op, _ty: Type, _v: Val<'e>, _flags: Flags) -> Option<Val<'e>> {
        None
    }

    /// Whether a conversion to wider lanes can take its operand from memory, which is then read in small pieces.
    fn converts_from_memory(&self) -> bool {
        true
    }

    /// Whether `mul_high` of 32-bit lanes costs no more than a product of floats with its conversions.
    fn has_high_products(&self) -> bool {
        false
    }

    /// Whether `read_records` and `write_records` work on vectors like `field`, once cut to registers.
    fn has_records(&self, _target: &Target, _field: Type) -> bool {
        false
    }

    /// A field other than the first of a `read_records`.
    fn field<'e>(&self, _records: Val<'e>, _field: u32) -> Val<'e> {
        unreachable!("the target reads no records")
    }

    /// A conversion to narrower lanes, of a vector that may span registers.
    fn narrowing<'e>(&self, _op: Op, _ty: Type, _v: Val<'e>, _flags: Flags) -> Option<Val<'e>> {
        None
    }

    /// `narrow` of lanes that are all ones or all zeros.
    fn narrow_mask<'e>(&self, mask: Val<'e>, elem: Elem) -> Val<'e> {
        mask.narrow(elem)
    }

    /// Rounds floats in one register toward zero, to `i32`. The result is unspecified where it does not fit.
    fn truncate<'e>(&self, v: Val<'e>) -> Val<'e>;

    /// One register's worth of lanes, picked from vectors that each fit a register and have the same element.
    fn shuffle<'e>(&self, ty: Type, sources: &[Val<'e>], picks: &[Pick]) -> Val<'e>;

    fn build<'e>(&self, ty: Type, scalars: &[Val<'e>]) -> Val<'e>;

    fn extract<'e>(&self, v: Val<'e>, lane: u32) -> Val<'e>;

    /// The most lanes of `elem` that `look_up` takes as a table.
    fn table_lanes(&self, target: &Target, elem: Elem) -> u32;

    /// `permute` with one register of indexes, which are as wide as the table's lanes. The table may span registers.
    fn look_up<'e>(&self, table: Val<'e>, indexes: Val<'e>) -> Val<'e>;

    /// `to_bits` of a mask in integer lanes or mask registers, which may span registers.
    fn mask_bits<'e>(&self, mask: Val<'e>) -> Val<'e>;

    /// `any` or `all` of one register, or `count_true` or `first_true` of up to 64 lanes, without `mask_bits`. The
    /// mask is integer lanes.
    fn summarize_mask<'e>(&self, _op: Op, _mask: Val<'e>) -> Option<Val<'e>> {
        None
    }

    /// `reduce_by` in one register.
    fn reduce<'e>(&self, _op: Op, _v: Val<'e>, _flags: Flags) -> Option<Val<'e>> {
        None
    }

    /// `group_sum_u`, `group_sum_s`, `pair_dot`, `compress` or `expand`, in one register.
    fn across<'e>(&self, _op: Op, _ty: Type, _args: &[Val<'e>]) -> Option<Val<'e>> {
        None
    }

    /// The `native` that adds four products of bytes to each lane, and whether it takes each factor as signed. That differs
    /// from `signs` in one factor at most.
    fn byte_dot(&self, _target: &Target, _signs: [bool; 2]) -> (u64, [bool; 2]) {
        unreachable!("`has_byte_dots` holds only where there is one")
    }

    /// A `native` from an intrinsic, on vectors of any size.
    fn intrinsic<'e>(&self, ty: Type, args: &Parts<'e>, imm: u64) -> Val<'e>;

    /// How good the instruction is that does `read_masked`, `write_masked`, `read_each`, `write_each`, `compress` or
    /// `expand` on one register of `elem`. A masked read that uses integer lanes as its mask fills with zero.
    fn support(&self, _target: &Target, _op: Op, _elem: Elem) -> Support {
        Support::None
    }
}

/// A target's answer to a lanewise operation.
pub enum Lowering<'e> {
    /// The back end takes it as it is.
    Legal,
    Done(Val<'e>),
    Portable,
}

impl<'e> Lowering<'e> {
    /// The result of `Isa::lanewise`.
    pub fn finish(self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Option<Val<'e>> {
        match self {
            Lowering::Legal => Some(args[0].e.raw_with(op, ty, args, 0, flags)),
            Lowering::Done(result) => Some(result),
            Lowering::Portable => None,
        }
    }
}

/// The moves between mask registers and other places.
pub trait MaskRegisters {
    fn slice<'e>(&self, mask: Val<'e>, first: u32, count: u32) -> Val<'e>;

    fn concat<'e>(&self, low: Val<'e>, high: Val<'e>) -> Val<'e>;

    fn mask_of_bits<'e>(&self, ty: Type, bits: Val<'e>) -> Val<'e>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    None,
    Slow,
    Fast,
}

/// Where a lane of a shuffle comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub source: u16,
    pub lane: u16,
}

impl Pick {
    pub const fn new(source: usize, lane: u32) -> Pick {
        Pick { source: source as u16, lane: lane as u16 }
    }
}
