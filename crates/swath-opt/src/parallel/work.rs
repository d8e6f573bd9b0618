//! Estimates, ahead of a loop, how many instructions one iteration takes. It decides only how a range is cut.
//!
//! ```text
//! #[parallel] for i in 0..n { for j in 0..m { body } }      about m times the size of `body`
//! ```
//!
//! `analysis::cost` gives a number while compiling. This builds IR instead, since `m` is known only at run time.

use crate::analysis::proof::Proof;
use crate::copier::Copier;
use crate::formulas::saturating_product;
use swath_ir::{Builder, Extent, ForLoop, Function, Op, Type, Value};

/// Stands for the trip count of a loop that ends on its data.
const UNKNOWN_TRIPS: u64 = 1024;
/// Stands for a call that may take any time.
const UNKNOWN_CALL: u64 = 1 << 16;

/// Builds the estimate for `region`, in 64 bits.
pub fn of(proof: &mut Proof, functions: &[Function], copier: &Copier, b: &mut Builder, region: &[Value]) -> Value {
    let source = copier.source;
    let mut total = b.constant(Type::I64, region.len() as u64);
    for &value in region {
        let (op, args) = (source.op(value), source.args(value));
        let (once, trips) = match op {
            Op::Invoke => {
                let callee = &functions[source[value].function().0 as usize];
                let has = |ops: [Op; 2]| callee.contains(callee.body(), &mut |inner| ops.contains(&callee.op(inner)));
                let is_open = callee.attributes.external || has([Op::Invoke; 2]);
                let size =
                    b.constant(Type::I64, if is_open { UNKNOWN_CALL } else { callee.size(callee.body()) as u64 });
                let slice = callee.extents.iter().position(|&extent| extent == Some(Extent::NextParam));
                match has([Op::For, Op::Loop]) {
                    true => (size, slice.and_then(|k| proof.estimate(copier, b, None, args[k + 1]))),
                    false => (size, Some(b.constant(Type::I64, 1))),
                }
            }
            Op::For => {
                let ForLoop { start, end, body, .. } = source.for_loop(value);
                let trips = proof.estimate(copier, b, Some(start), end);
                (of(proof, functions, copier, b, body), trips)
            }
            Op::Loop => (of(proof, functions, copier, b, source.region(value, 0)), None),
            _ => {
                // A rare branch, such as that of `sin` for huge angles, would make the chunks far too small.
                let is_cold = op == Op::If && source.node(value).hints.cold;
                for inner in source.regions(value).skip(is_cold.into()) {
                    let work = of(proof, functions, copier, b, inner);
                    total = b.binary(Op::AddSatU, total, work);
                }
                continue;
            }
        };
        let trips = trips.unwrap_or_else(|| b.constant(Type::I64, UNKNOWN_TRIPS));
        let work = saturating_product(b, trips, once);
        total = b.binary(Op::AddSatU, total, work);
    }
    total
}
