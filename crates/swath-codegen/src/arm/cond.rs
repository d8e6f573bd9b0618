//! The conditions. `!` gives the negation of each but `ALWAYS`.

use crate::machine::Cond;
use swath_ir::Op;

pub const EQUAL: Cond = Cond(0);
pub const CARRY: Cond = Cond(2);
/// Also a clear carry flag.
pub const LOWER: Cond = Cond(3);
pub const NEGATIVE: Cond = Cond(4);
pub const OVERFLOW: Cond = Cond(6);
pub const HIGHER: Cond = Cond(8);
pub const LESS: Cond = Cond(11);
pub const GREATER: Cond = Cond(12);
pub const ALWAYS: Cond = Cond(14);

/// The test for a comparison of integers, whose operands may be swapped, and whether it is signed.
pub fn relation(op: Op, is_swapped: bool) -> Option<(Cond, bool)> {
    let (conds, signed) = match op {
        Op::Eq => ([EQUAL; 2], false),
        Op::Ne => ([!EQUAL; 2], false),
        Op::LtU => ([LOWER, HIGHER], false),
        Op::LeU => ([!HIGHER, !LOWER], false),
        Op::LtS => ([LESS, GREATER], true),
        Op::LeS => ([!GREATER, !LESS], true),
        _ => return None,
    };
    Some((conds[usize::from(is_swapped)], signed))
}

/// The same for floats. Each fails if the operands are unordered, but for the last two.
pub fn float_relation(op: Op, is_swapped: bool) -> Option<Cond> {
    let conds = match op {
        Op::FEq => [EQUAL; 2],
        Op::FLt => [NEGATIVE, GREATER],
        Op::FLe => [!HIGHER, !LESS],
        Op::FNe => [!EQUAL; 2],
        Op::IsNan => [OVERFLOW; 2],
        _ => return None,
    };
    Some(conds[usize::from(is_swapped)])
}

/// The test that passes if the sum or difference that `op` asks about, and that has set the flags, overflows.
pub fn overflow(op: Op) -> Cond {
    match op {
        Op::AddOverflowsU => !LOWER,
        Op::SubOverflowsU => LOWER,
        _ => OVERFLOW,
    }
}

/// The flags N, Z, C and V, from high bit to low, in a state that passes `cond`.
pub fn passing(cond: Cond) -> u32 {
    [0b0100, 0, 0b0010, 0, 0b1000, 0, 0b0001, 0, 0b0010, 0, 0, 0b1000, 0, 0b0100][usize::from(cond.0)]
}
