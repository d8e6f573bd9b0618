//! Chooses the type in which each reduction is kept between stages, and how a narrow term is brought to it.
//!
//! ```text
//! sum += xs[i] as u64      with bytes, in 32 lanes      a `u64x4`, and each eight bytes are summed in one instruction
//! ```

use crate::analysis::Plan;
use crate::analysis::recurrences::{Carried, Combiner, Kind, Widening, reduction};
use smallvec::SmallVec;
use swath_ir::{Op, Type, Value};
use swath_target::Target;

pub type Accumulators = SmallVec<[(Type, Option<Widening>); 4]>;

pub fn choose(plan: &Plan, carried: &Carried, target: &Target, lanes: u32) -> Accumulators {
    let register = target.shape().int_vector_bits;
    let describe = |(k, (kind, &param)): (usize, (&Kind, &Value))| {
        if let Some((bits, word)) = packed_bits(plan, carried, k) {
            return (word, Some(bits));
        }
        let elem = plan.source.ty(param).elem();
        let widening = matches!(kind, Kind::Reduction(Combiner::Op(Op::Add, _)))
            .then(|| reduction::widening(plan, k, target))
            .flatten();
        let bits = |widening: Widening| match widening {
            Widening::Groups { narrow, .. } => lanes * narrow.bits(),
            Widening::Bytes { .. } => lanes * 8,
            _ => lanes * 16,
        };
        match widening.filter(|&(widening, wide)| bits(widening) >= 2 * wide.bits()) {
            Some((Widening::Count, _)) => (plan.source.ty(param), Some(Widening::Count)),
            Some((widening, wide)) => (Type::vector(wide, bits(widening).min(register) / wide.bits()), Some(widening)),
            None if elem.is_int() => (Type::vector(elem, lanes.min(register / elem.bits())), None),
            None => (Type::vector(elem, lanes), None),
        }
    };
    carried.kinds.iter().zip(plan.source.carried(plan.label).0).enumerate().map(describe).collect()
}

/// How carried parameter `k` is given a bit in each iteration, if it is, and its type.
pub fn packed_bits(plan: &Plan, carried: &Carried, k: usize) -> Option<(Widening, Type)> {
    let is_sum = matches!(carried.kinds[k], Kind::Reduction(Combiner::Op(Op::Or | Op::Xor | Op::Add, _)));
    if !is_sum {
        return None;
    }
    let word = plan.source.for_loop(plan.label).carried[k];
    Some((reduction::packed_bits(plan, k)?, plan.source.ty(word)))
}
