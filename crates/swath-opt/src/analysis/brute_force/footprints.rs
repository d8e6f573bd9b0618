//! Checks `Footprint::meets_only_in_step` against the accesses that two neighbouring nests really make.

use super::kernels::{self, pick};
use super::{RUNS_OF_EACH_NEST, lowered, nest_count};
use crate::analysis::brute_force::trace::Trace;
use crate::analysis::{Access, Equalities, Footprint, Nest, find_loops};
use fastrand::Rng;
use swath_ir::Op;

#[test]
fn accesses_that_are_said_to_meet_in_step_do() {
    let mut confirmed = 0;
    for seed in 0..nest_count() {
        let mut rng = Rng::with_seed(seed);
        let text = neighbours(&mut rng);
        let module = lowered(&text);
        let (source, mut known, mut nests) = (&module.functions[0], Equalities::default(), Vec::new());
        for &check in source.body().iter().filter(|&&value| source.op(value) == Op::Check) {
            known.learn(source, source.arg(check, 0));
        }
        find_loops(source, source.body(), &mut |label| {
            nests.push(Nest::new(source, &module.functions, label));
            true
        });
        let [first, second] = &nests[..] else { continue };
        let is_in_step = |&[x, y]: &[Access; 2]| {
            let footprints = Footprint::of(first, &x, &known).zip(Footprint::of(second, &y, &known));
            footprints.is_some_and(|(x, y)| x.meets_only_in_step(&y))
        };
        let pairs = first.accesses.iter().flat_map(|&x| second.accesses.iter().map(move |&y| [x, y]));
        let claims: Vec<[Access; 2]> = pairs.filter(is_in_step).collect();
        for _ in 0..RUNS_OF_EACH_NEST {
            let trace = Trace::of(source, 1 << 40, &kernels::numbers(&mut rng));
            for [x, y] in claims.iter().filter(|_| trace.has_returned).flat_map(|&pair| trace.meetings(pair)) {
                assert_eq!(x.counters[0], y.counters[0], "on {:?}\n{text}\n{module}", trace.arguments());
                confirmed += 1;
            }
        }
    }
    assert!(confirmed > 2 * nest_count(), "only {confirmed} meetings were put to the test");
}

/// Two nests with one outer range. Each index is dense, or one step away from that.
fn neighbours(rng: &mut Rng) -> String {
    let ty = pick(rng, &["usize", "usize", "usize", "i32", "i64", "u32", "u8"]);
    let outer = pick(rng, &["0..n", "0..n", "1..n", "p..n", "(0..n).rev()"]);
    let assertion =
        pick(rng, &["", "", "assert_eq!(m, p);", "assert!(n == p && p == m);", "assert!(n == p || p == m);"]);
    let ranges =
        ["0..m", "0..m", "0..m", "1..m", "1..m - 1", "0..m + 1", "0..p", "(0..m).rev()", "0..=m", "p..m", "0..i"];
    let shapes: [(&[&str], &[&str]); 3] = [
        (&[], &["i", "2 * i", "n - i", "i * p", "i * 4611686018427387904", "0"]),
        (
            &["j"],
            &[
                "i * m + j",
                "i * (m + 1) + j",
                "2 * (i * m + j)",
                "(n - i) * m + j",
                "i * m - j + 9",
                "i * p + j",
                "j * n + i",
                "i",
                "i * m",
            ],
        ),
        (
            &["j", "k"],
            &["(i * m + j) * m + k", "(i * m + k) * m + j", "i * m + j", "i * m + j + k", "(i * m + j) * p + k"],
        ),
    ];
    let (counters, indexes) = pick(rng, &[shapes[0], shapes[1], shapes[1], shapes[1], shapes[2]]);
    let indexes: Vec<&str> =
        indexes.iter().copied().filter(|index| ty.ends_with(['e', '4']) || index.len() < 20).collect();
    let usual = (pick(rng, &ranges), pick(rng, &indexes));
    let mut nest = || {
        let (range, index) = (pick(rng, &ranges), pick(rng, &indexes));
        let (range, index) = (pick(rng, &[usual.0, usual.0, range]), pick(rng, &[usual.1, usual.1, usual.1, index]));
        let shift = pick(rng, &["", "", "", " + 1", " - 1", " + 2", " + m", " + p"]);
        let guard = pick(rng, &["true", "true", "true", "i % 4 == 0"]);
        let heads: String = counters.iter().map(|counter| format!("for {counter} in {range} {{ ")).collect();
        let ends = "}".repeat(counters.len());
        format!("for i in {outer} {{ {heads}if {guard} {{ a[({index}{shift}) as usize] += 1; }} {ends} }}\n")
    };
    format!("fn f(a: &mut [i64], n: {ty}, m: {ty}, p: {ty}) {{\n{assertion}\n{}{}}}\n", nest(), nest())
}
