//! The meaning of integer operations, against Rust's own arithmetic on every pair of bytes.

use swath_ir::{Elem, Op, eval};

fn check(op: Op, want: impl Fn(u8, u8) -> Option<u8>) {
    let to = if matches!(op.rule(), swath_ir::Rule::Test(..)) { Elem::Bool } else { Elem::I8 };
    for [a, b] in (0..=u16::MAX).map(u16::to_le_bytes) {
        assert_eq!(
            eval::lane(op, Elem::I8, to, [a.into(), b.into(), 0], eval::Flush::Never),
            want(a, b).map(u64::from),
            "{op:?} {a} {b}"
        );
    }
}

macro_rules! agree {
    ($int:ty: $($op:ident |$a:ident, $b:ident| $want:expr,)*) => {
        $(check(Op::$op, |a, b| { let ($a, $b) = (a as $int, b as $int); Some($want as u8) });)*
    };
}

#[test]
fn integer_operations_are_rusts() {
    agree! { u8:
        Add |a, b| a.wrapping_add(b), Sub |a, b| a.wrapping_sub(b), Mul |a, b| a.wrapping_mul(b),
        Shl |a, b| a.wrapping_shl(b.into()), ShrU |a, b| a.wrapping_shr(b.into()),
        RotateLeft |a, b| a.rotate_left(b.into()), RotateRight |a, b| a.rotate_right(b.into()),
        MinU |a, b| a.min(b), MaxU |a, b| a.max(b), AbsDiffU |a, b| a.abs_diff(b),
        AddSatU |a, b| a.saturating_add(b), SubSatU |a, b| a.saturating_sub(b),
        MulHighU |a, b| (u16::from(a) * u16::from(b)) >> 8, AvgU |a, b| (u16::from(a) + u16::from(b)).div_ceil(2),
        CountOnes |a, _b| a.count_ones(), LeadingZeros |a, _b| a.leading_zeros(),
        TrailingZeros |a, _b| a.trailing_zeros(), ReverseBits |a, _b| a.reverse_bits(),
        LtU |a, b| a.lt(&b), LeU |a, b| a.le(&b), AddOverflowsU |a, b| a.overflowing_add(b).1,
        SubOverflowsU |a, b| a.overflowing_sub(b).1, MulOverflowsU |a, b| a.overflowing_mul(b).1,
    }
    agree! { i8:
        ShrS |a, b| a.wrapping_shr(b as u32), MinS |a, b| a.min(b), MaxS |a, b| a.max(b), Abs |a, _b| a.wrapping_abs(),
        AbsDiffS |a, b| a.abs_diff(b), AddSatS |a, b| a.saturating_add(b), SubSatS |a, b| a.saturating_sub(b),
        MulHighS |a, b| (i16::from(a) * i16::from(b)) >> 8, AvgS |a, b| (i16::from(a) + i16::from(b) + 1) >> 1,
        LtS |a, b| a.lt(&b), LeS |a, b| a.le(&b), AddOverflowsS |a, b| a.overflowing_add(b).1,
        SubOverflowsS |a, b| a.overflowing_sub(b).1, MulOverflowsS |a, b| a.overflowing_mul(b).1,
    }
    check(Op::DivU, u8::checked_div);
    check(Op::RemU, u8::checked_rem);
    check(Op::DivS, |a, b| (b != 0).then(|| (a as i8).wrapping_div(b as i8) as u8));
    check(Op::RemS, |a, b| (b != 0).then(|| (a as i8).wrapping_rem(b as i8) as u8));
}
