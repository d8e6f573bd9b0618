//! Edge and random arguments for any signature.

use crate::shaped::Shaped;
use crate::values::float_bits;
use fastrand::Rng;
use swath::{Parameter, Scalar, Signature, Type, Value};

/// How many combinations of edge values are tried; all of them if there are no more than this.
const EDGE_CASES: usize = 1200;
const RANDOM_CASES: usize = 500;
/// Past two of the widest vectors.
const LONGEST_SLICE: usize = 130;
/// Slices of large records are shorter.
const MOST_BYTES: usize = 4096;

/// The same cases every time. With `finite`, no float is NaN or infinite.
pub fn cases(signature: &Signature, finite: bool) -> impl Iterator<Item = Vec<Shaped>> {
    let parameters = signature.parameters();
    let edges: Vec<Vec<u128>> = parameters.iter().map(|parameter| edges(parameter.ty().element(), finite)).collect();
    let combinations = edges.iter().fold(1usize, |count, edges| count.saturating_mul(edges.len()));
    let edge_cases = combinations.min(EDGE_CASES);
    let mut rng = Rng::with_seed(0);
    (0..edge_cases + RANDOM_CASES).map(move |case| {
        let (mut digits, length) = (case, case % (LONGEST_SLICE + 1));
        let argument = |(parameter, edges): (&Parameter, &Vec<u128>)| {
            let counted = edges[digits % edges.len()];
            digits /= edges.len();
            let (first, mut is_first) = (parameter.ty().element(), true);
            Shaped::filled(parameter, &shape(parameter, case, length), |scalar| match std::mem::take(&mut is_first) {
                _ if case >= edge_cases => random(scalar, &mut rng, finite),
                true if combinations <= EDGE_CASES => counted,
                _ if scalar == first => edges[rng.usize(..edges.len())],
                _ => rng.choice(self::edges(scalar, finite)).unwrap_or_default(),
            })
        };
        parameters.iter().zip(&edges).map(argument).collect()
    })
}

/// About `length` elements. All views of a case have equal extents on an axis, and in two cases of three on all axes.
fn shape(parameter: &Parameter, case: usize, length: usize) -> Vec<usize> {
    let length = length.min(1 + MOST_BYTES / parameter.item().size());
    match (parameter.ty(), parameter.ty().rank()) {
        (Type::Rows(_) | Type::RowsMut(_), _) => vec![case % 4, length],
        (_, Some(rank)) => {
            let side = (length as f64).powf(1.0 / rank as f64) as usize;
            (0..rank).map(|axis| side + if case % 3 == 2 && axis < 3 { axis } else { 0 }).collect()
        }
        _ if parameter.is_scalar() => vec![1],
        _ => vec![parameter.length().unwrap_or(length)],
    }
}

fn edges(scalar: Scalar, finite: bool) -> Vec<u128> {
    let bits = 8 * scalar.bytes() as u128;
    let sign = 1 << (bits - 1);
    let mut edges = if scalar.is_float() {
        let infinity = float_bits(scalar, f64::INFINITY);
        let least_normal = 1 << infinity.trailing_zeros();
        let mut positive = vec![0, 1, least_normal, infinity - 1];
        positive.extend([0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 100.0, 1e-3, 1e10].map(|float| float_bits(scalar, float)));
        positive.retain(|&bits| bits != infinity);
        positive.extend([infinity, float_bits(scalar, f64::NAN)].into_iter().filter(|_| !finite));
        positive.into_iter().flat_map(|magnitude| [magnitude, magnitude | sign]).collect()
    } else {
        let small = [0, 1, 2, 3, 7, 8, bits - 1, bits, bits + 1, 127, 128, 255, 256];
        let large = [sign - 1, sign, sign + 1, (1 << (bits / 2)) - 1, 1 << (bits / 2), u128::MAX - 1, u128::MAX];
        [&small[..], &large, &[u128::MAX / 3, !(u128::MAX / 3)]].concat()
    };
    edges.iter_mut().for_each(|edge| *edge = Value::from_wide_bits(scalar, *edge).to_wide_bits());
    edges.sort_unstable();
    edges.dedup();
    edges
}

/// Half are of any magnitude, and half are of the sizes that programs mostly see.
fn random(scalar: Scalar, rng: &mut Rng, finite: bool) -> u128 {
    let bits = 8 * scalar.bytes() as u32;
    match (scalar.is_float(), rng.bool()) {
        _ if scalar == Scalar::Bool => rng.bool().into(),
        (true, true) => float_bits(scalar, (rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..12))),
        // A float whose exponent has a zero is finite.
        (true, false) if finite => rng.u128(..) & !(1 << (bits - 2 - rng.u32(..4))),
        (false, true) => rng.u128(..) >> rng.u32(128 - bits..128),
        (_, false) => rng.u128(..),
    }
}
