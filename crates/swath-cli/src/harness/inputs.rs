//! Edge and random arguments for any signature.

use crate::values::Data;
use fastrand::Rng;
use swath::{Parameter, Scalar, Signature, Value};

/// How many combinations of edge values are tried; all of them if there are no more than this.
const EDGE_CASES: usize = 1200;
const RANDOM_CASES: usize = 500;
/// Past two of the widest vectors.
const LONGEST_SLICE: usize = 130;

/// The same cases every time. With `finite`, no float is NaN or infinite.
pub fn cases(signature: &Signature, finite: bool) -> impl Iterator<Item = Vec<Data>> {
    let parameters = signature.parameters();
    let edges: Vec<Vec<u64>> = parameters.iter().map(|parameter| edges(parameter.ty().element(), finite)).collect();
    let combinations = edges.iter().fold(1usize, |count, edges| count.saturating_mul(edges.len()));
    let edge_cases = combinations.min(EDGE_CASES);
    let mut rng = Rng::with_seed(0);
    (0..edge_cases + RANDOM_CASES).map(move |case| {
        let (mut digits, length) = (case, case % (LONGEST_SLICE + 1));
        let argument = |(parameter, edges): (&Parameter, &Vec<u64>)| {
            let counted = edges[digits % edges.len()];
            digits /= edges.len();
            let count = if parameter.is_scalar() { 1 } else { parameter.length().unwrap_or(length) };
            let element = |index| match () {
                _ if case >= edge_cases => random(parameter.ty().element(), &mut rng, finite),
                _ if index == 0 && combinations <= EDGE_CASES => counted,
                _ => edges[rng.usize(..edges.len())],
            };
            Data::from_bits(parameter.ty(), (0..count).map(element))
        };
        parameters.iter().zip(&edges).map(argument).collect()
    })
}

fn float_bits(scalar: Scalar, float: f64) -> u64 {
    if scalar == Scalar::F32 { (float as f32).to_bits().into() } else { float.to_bits() }
}

fn edges(scalar: Scalar, finite: bool) -> Vec<u64> {
    let bits = 8 * scalar.bytes() as u64;
    let sign = 1 << (bits - 1);
    let mut edges = if scalar.is_float() {
        let infinity = float_bits(scalar, f64::INFINITY);
        let least_normal = 1 << infinity.trailing_zeros();
        let mut positive = vec![0, 1, least_normal, infinity - 1];
        positive.extend([0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 100.0, 1e-3, 1e10].map(|float| float_bits(scalar, float)));
        positive.extend([infinity, float_bits(scalar, f64::NAN)].into_iter().filter(|_| !finite));
        positive.into_iter().flat_map(|magnitude| [magnitude, magnitude | sign]).collect()
    } else {
        let small = [0, 1, 2, 3, 7, 8, bits - 1, bits, bits + 1, 127, 128, 255, 256];
        let large = [sign - 1, sign, sign + 1, (1 << (bits / 2)) - 1, 1 << (bits / 2), u64::MAX - 1, u64::MAX];
        [&small[..], &large, &[u64::MAX / 3, !(u64::MAX / 3)]].concat()
    };
    edges.iter_mut().for_each(|edge| *edge = Value::from_bits(scalar, *edge).to_bits());
    edges.sort_unstable();
    edges.dedup();
    edges
}

/// Half are of any magnitude, and half are of the sizes that programs mostly see.
fn random(scalar: Scalar, rng: &mut Rng, finite: bool) -> u64 {
    let bits = 8 * scalar.bytes() as u32;
    match (scalar.is_float(), rng.bool()) {
        _ if scalar == Scalar::Bool => rng.bool().into(),
        (true, true) => float_bits(scalar, (rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..12))),
        // A float whose exponent has a zero is finite.
        (true, false) if finite => rng.u64(..) & !(1 << (bits - 2 - rng.u32(..4))),
        (false, true) => rng.u64(..) >> rng.u32(64 - bits..64),
        (_, false) => rng.u64(..),
    }
}
