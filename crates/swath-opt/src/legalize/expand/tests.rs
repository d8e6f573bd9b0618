//! Checks the portable expansions on a target that has only the core, since x86 overrides many of them.
//!
//! The operands are constants, so the builder folds each expansion to its answer.

use crate::legalize::emit::Emitter;
use crate::legalize::isa::{Isa, Pick};
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Flags, Function, Op, Op::*, Pos, Rule, Type, eval};
use swath_target::Target;

struct Core;

impl Isa for Core {
    fn register_bits(&self, _: &Target, _: Elem) -> u32 {
        128
    }

    fn lanewise<'e>(&self, op: Op, ty: Type, args: &[Val<'e>], flags: Flags) -> Option<Val<'e>> {
        let is_core = match op {
            Add | Sub | And | Or | Xor | Eq | LtS | ExtendU | ExtendS => true,
            FAdd | FSub | FMul | FDiv | Sqrt | FEq | FLt | FLe | FloatToFloat => true,
            Shl | ShrS | ShrU => args[1].constant().is_some(),
            Mul => ty.lanes() == 1 || args.iter().all(|arg| arg.is_at_most(u32::MAX.into())),
            SToFloat => args[0].elem() == Elem::I32,
            DivS | DivU | RemS | RemU | Narrow | Select => ty.lanes() == 1,
            _ => false,
        };
        is_core.then(|| args[0].e.raw_with(op, ty, args, 0, flags))
    }

    fn truncate<'e>(&self, v: Val<'e>) -> Val<'e> {
        let truncated = |lane| v.elem().float(v.constant_lane(lane)) as i64;
        v.e.constants(v.ty.with_elem(Elem::I32), |lane| i32::try_from(truncated(lane)).map_or(0x5555, |n| n as u64))
    }

    fn shuffle<'e>(&self, _: Type, _: &[Val<'e>], _: &[Pick]) -> Val<'e> {
        unreachable!("constants fold")
    }

    fn build<'e>(&self, _: Type, _: &[Val<'e>]) -> Val<'e> {
        unreachable!("constants fold")
    }

    fn extract<'e>(&self, _: Val<'e>, _: u32) -> Val<'e> {
        unreachable!("constants fold")
    }

    fn table_lanes(&self, _: &Target, _: Elem) -> u32 {
        unreachable!("no lanewise operation looks lanes up")
    }

    fn look_up<'e>(&self, _: Val<'e>, _: Val<'e>) -> Val<'e> {
        unreachable!("no lanewise operation looks lanes up")
    }

    fn mask_bits<'e>(&self, _: Val<'e>) -> Val<'e> {
        unreachable!("constants fold")
    }

    fn intrinsic<'e>(&self, _: Type, _: &Parts<'e>, _: u64) -> Val<'e> {
        unreachable!("the core has no intrinsics")
    }
}

fn emitter() -> Emitter {
    Emitter::new(Function::new("test".into(), Pos::NONE, Elem::I64), Vec::new(), &Target::SSE42, &Core, false)
}

fn edges(elem: Elem) -> [u64; 16] {
    let (sign, huge) = (elem.sign_bit(), 2f64.powi(63));
    let floats = [0.0, 0.5, 2.5, 0.49999997, 1e-40, 3e9, huge, f64::INFINITY];
    let lanes = match elem.is_float() {
        true => [floats, floats.map(|x| if x == huge { f64::NAN } else { -x })]
            .concat()
            .into_iter()
            .map(|x| elem.float_lane(x))
            .collect(),
        false => vec![
            1,
            2,
            7,
            10,
            33,
            0x80,
            sign - 1,
            sign,
            sign + 1,
            0x0123_4567_89ab_cdef,
            (1 << 60) + (1 << 36) + 1,
            !9,
            !6,
            !1,
            !0,
            0,
        ],
    };
    std::array::from_fn(|k| lanes[k] & elem.ones())
}

/// `op` on every pair of edge values.
fn check(op: Op, from: Elem, to: Elem, arity: usize) {
    let (e, edges) = (emitter(), edges(from));
    for turn in 0..if arity == 1 { 1 } else { 16 } {
        let operand = |index: usize, lane: u32| match edges[(lane as usize + index * turn) % 16] {
            0 if index == 1 && matches!(op, DivS | DivU | RemS | RemU) => 1,
            edge => edge,
        };
        let args: Parts = (0..arity).map(|index| e.constants(Type::vector(from, 16), |k| operand(index, k))).collect();
        let result = match op.rule() {
            Rule::Test(..) => e.test(op, &args, Flags::NONE),
            _ => e.lanewise(op, Type::vector(to, 16), &args, Flags::NONE),
        };
        for lane in 0..16 {
            let operands = [0, 1, 2].map(|index| operand(index, lane));
            let (wanted, found) = (
                eval::lane(op, from, result.elem(), operands, eval::Flush::Never).unwrap(),
                result.constant_lane(lane),
            );
            let is_nan = |lane| result.ty.is_float() && to.float(lane).is_nan();
            assert!(
                wanted == found || (is_nan(wanted) && is_nan(found)),
                "{op:?} {from:?} {operands:x?} gave {found:x}"
            );
        }
    }
}

#[test]
fn every_lanewise_operation_expands_into_the_core() {
    let numbers = || Elem::ALL.into_iter().filter(|&elem| elem != Elem::Bool);
    for (&op, from) in Op::ALL.iter().flat_map(|op| numbers().map(move |from| (op, from))) {
        match op.rule() {
            Rule::Same(class, arity) | Rule::Test(class, arity) if class.holds(from) => {
                check(op, from, from, arity.into())
            }
            _ => numbers().filter(|&to| op.converts(from, to)).for_each(|to| check(op, from, to, 1)),
        }
    }
}

#[test]
fn division_by_every_8_bit_constant() {
    let e = emitter();
    let dividends = e.iota(Type::vector(Elem::I8, 256));
    for (op, divisor) in [DivS, DivU].into_iter().flat_map(|op| (1..256).map(move |divisor| (op, divisor))) {
        let quotients = dividends.binary(op, divisor);
        for a in 0..256 {
            let wanted = if op == DivS { (a as i8).wrapping_div(divisor as i8) as u8 } else { a as u8 / divisor as u8 };
            assert_eq!(quotients.constant_lane(a), wanted.into(), "{op:?} of {a} by {divisor}");
        }
    }
}
