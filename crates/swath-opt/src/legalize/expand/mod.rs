//! A portable expansion for each lanewise operation outside the core that `Isa::lanewise` lists.
//!
//! An expansion gets one register or a scalar. It uses only operations that come before it in this order, so rewriting
//! ends: the core, comparisons and `select`, other integer operations, float operations, conversions, division.

mod bits;
mod convert;
mod division;
mod float;
mod fused;
pub mod half;
mod integer;
#[cfg(test)]
mod tests;

pub use bits::{leading_zeros_by_halves, shift_by_steps};
pub use division::by_constant;

use super::val::Val;
use swath_ir::{Class, Flags, Op, Rule, Type};

pub fn lanewise<'e>(op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Val<'e> {
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    let expanded = match op.rule() {
        Rule::Choose => Some(select(a, b, args[2])),
        Rule::Convert(..) => convert::expand(op, ty.elem(), a, flags),
        _ if op == Op::MulAdd => Some(fused::mul_add(a, b, args[2])),
        Rule::Same(Class::Float, _) | Rule::Test(Class::Float, _) => float::expand(op, a, b, flags),
        Rule::Test(..) => integer::test(op, a, b),
        _ if matches!(op, Op::DivS | Op::DivU | Op::RemS | Op::RemU) => Some(division::expand(op, a, b)),
        _ => integer::arithmetic(op, a, b).or_else(|| bits::expand(op, a, b)),
    };
    expanded.unwrap_or_else(|| panic!("the target must have `{}` on {}", op.name(), a.ty))
}

fn select<'e>(mask: Val<'e>, yes: Val<'e>, no: Val<'e>) -> Val<'e> {
    let mask = mask.mask_lanes(yes.elem());
    ((yes.to_int() & mask) | (no.to_int() & !mask)).bitcast(yes.ty)
}
