//! Kernels against the interpreter, which applies one verb at a time, on seeded random sentences and data.

use crate::{interpreter, is_full_run};
use fastrand::Rng;
use swath_j::{Array, Atom, Compile, Interpreter};

/// These round alike everywhere. The math functions may differ in the last bit, so nothing is applied after one.
const EXACT_MONADS: &str = "+,-,*,%,|,<.,>.,<:,>:,+:,-:,*:,%:,-.,o.,26 b.";
const EXACT_DYADS: &str =
    "+,-,*,%,|,<.,>.,=,~:,<,<:,>,>:,+.,*.,+:,*:,!,17 b.,18 b.,22 b.,23 b.,26 b.,33 b.,34 b.,<.@%,>.@%";
const MATH_MONADS: &str = "^,^.,!,1&o.,2&o.,3&o.,5&o.,6&o.,7&o.,_1&o.,_2&o.,_3&o.,^&2,^&_3,^&0.5,2&%:";
const MATH_DYADS: &str = "^,^.,%:,o.";
/// Verbs that take any numbers, so that long chains of them have results.
const TOTAL_DYADS: &str = "+,-,*,+,-,*,%,|,<.,>.,=,<,>:";
const OWN_DYADS: &str = "{{ x + 2 * y }},{{ y - x }},(+ -:),(* - +),|@-,>.&|,(0 >. +),{{ x >. y }},-~,{{ 1000 | x + y * y }},\
    {{ if. x > y do. x else. y - 1 end. }}\"0,{{ if. y > 0 do. x % y elseif. x do. 1 else. x end. }}\"0,+^:<\"0";

const INTEGER_EDGES: [i64; 10] =
    [i64::MAX, i64::MIN, i64::MAX - 1, 1 << 62, 3037000500, -3037000499, (1 << 53) + 1, 64, -64, 1_000_000_007];
const FLOAT_EDGES: [f64; 11] =
    [f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e150, 1e-150, 1.0 + 1e-14, 3.0 - 1e-15, 1.0 + 1e-13, 1e19, 1e15, 0.1];

/// Around the vector widths, and each count at which the runtime changes its way.
#[rustfmt::skip]
const SHAPES: [&[usize]; 24] = [
    &[], &[0], &[2], &[3], &[17], &[31], &[32], &[67], &[999], &[1000], &[1025], &[5, 1], &[0, 4], &[9, 2], &[40, 3],
    &[11, 8], &[11, 9], &[3, 37], &[27, 37], &[250, 4], &[2, 3, 5], &[4, 19, 14], &[10, 3, 2], &[3, 1, 20],
];

fn pick<'a>(rng: &mut Rng, list: &'a str) -> &'a str {
    rng.choice(list.split(',').collect::<Vec<_>>()).unwrap()
}

/// `kind` is 0 for booleans, 1 for integers and 2 for floats. Edge values are rare, as in real data.
fn array(rng: &mut Rng, kind: u8, shape: &[usize]) -> Array {
    let (count, lowest, step) = (shape.iter().product(), rng.i64(-1..=1) * 4 - 3, [0.25, 1.0][rng.usize(..2)]);
    let mut atoms: Vec<Atom> = std::iter::repeat_with(|| match kind {
        0 => rng.bool().into(),
        1 => rng.i64(lowest..8).into(),
        _ => (rng.i64(lowest..8) as f64 * step).into(),
    })
    .take(count)
    .collect();
    for _ in 0..if kind > 0 && count > 0 { rng.usize(..6).saturating_sub(3) } else { 0 } {
        let place = [0, count - 1, rng.usize(..count)][rng.usize(..3)];
        atoms[place] =
            if kind == 1 { rng.choice(INTEGER_EDGES).unwrap().into() } else { rng.choice(FLOAT_EDGES).unwrap().into() };
    }
    Array::new(shape, &atoms).unwrap()
}

/// `x` and `y` have the whole shape, `a` is an atom, `r` has an atom for each item and `c` for each column.
fn chain(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(rng, "x,y").into();
    }
    let (right, verbs) = (chain(rng, depth - 1), [TOTAL_DYADS, TOTAL_DYADS, EXACT_DYADS, OWN_DYADS][rng.usize(..4)]);
    let verb = pick(rng, verbs);
    match rng.u8(..8) {
        0 | 1 => format!("({}) {right}", pick(rng, EXACT_MONADS)),
        2 => format!("{} ({verb}) {right}", pick(rng, "a,r,2,0.5,0,_3")),
        3 => format!("({right}) ({verb}) {}", pick(rng, "a,r,1,7")),
        4 => format!("c (({verb})\"1) {right}"),
        _ => format!("({}) ({verb}) {right}", chain(rng, depth / 2)),
    }
}

/// A sentence, and the chain in it whose size bounds the rounding of a regrouped sum.
fn sentence(rng: &mut Rng, shape: &[usize]) -> (String, String) {
    let depth = rng.u32(..4);
    let (term, verbs) = (chain(rng, depth), [TOTAL_DYADS, TOTAL_DYADS, EXACT_DYADS, OWN_DYADS][rng.usize(..4)]);
    let (verb, rank, is_small) = (pick(rng, verbs), pick(rng, "_,_,1,2"), shape.iter().product::<usize>() < 200);
    let sentence = match rng.u8(..12) {
        0..3 => format!("(({verb})/\"{rank}) {term}"),
        3 => format!("(({verb})/\\.\"{rank}) {term}"),
        4 => format!("(({})/\\\"{rank}) {term}", if is_small { verb } else { pick(rng, "+,<.,>.,-") }),
        5 => format!("{} ({verb})/\\ {term}", pick(rng, "2,3,_2,_5")),
        6 if is_small => format!("c (({verb})\"0)/ {term}"),
        7 => format!("({}) {term}", pick(rng, MATH_MONADS)),
        8 => format!("y {} {term}", pick(rng, MATH_DYADS)),
        9 => format!("({}\"1) {term}", pick(rng, "(+/ % #),(>./ - <./),(- <./),(+/@:|),(7 | >./@:*:)")),
        _ => term.clone(),
    };
    (sentence, term)
}

struct Pair {
    compiled: Interpreter,
    reference: Interpreter,
    /// How many sentences had a result from a kernel.
    fused: usize,
}

impl Pair {
    fn new(compile: Compile) -> Pair {
        Pair { compiled: interpreter(compile), reference: interpreter(Compile::Never), fused: 0 }
    }

    fn set(&mut self, name: &str, value: Array) {
        self.compiled.set(name, value.clone()).unwrap();
        self.reference.set(name, value).unwrap();
    }

    /// Floats may differ by their last bits, and by those of `scale`.
    fn compare(&mut self, sentence: &str, scale: f64) -> Result<(), String> {
        let (got, kernels) = self.compiled.explain(sentence);
        if let Some(broken) = kernels.iter().map(ToString::to_string).find(|kernel| kernel.contains("because error")) {
            return Err(broken);
        }
        let (got, wanted) = match (got, self.reference.run(sentence)) {
            (Ok(Some(got)), Ok(Some(wanted))) => (got, wanted),
            // Of several errors a chain reports the one at the first atom, and not that of the first verb.
            (Err(_), Err(_)) => return Ok(()),
            (got, wanted) => return Err(format!("gave {got:?}, not {wanted:?}")),
        };
        self.fused += usize::from(kernels.iter().any(|kernel| kernel.succeeded()));
        let is_float = |array: &Array| array.as_floats().is_some();
        if got.shape() != wanted.shape() || got.atoms().len() > 0 && is_float(&got) != is_float(&wanted) {
            return Err(format!("gave {got:?}, not {wanted:?}"));
        }
        let is_close = |&(_, (a, b)): &(usize, (Atom, Atom))| match (a, b) {
            (Atom::Float(a), Atom::Float(b)) => a == b || (a - b).abs() <= 1e-12 * (a.abs().min(b.abs()) + scale),
            (Atom::Integer(a), Atom::Integer(b)) => a == b,
            _ => a.to_f64() == b.to_f64(),
        };
        match got.atoms().zip(wanted.atoms()).enumerate().find(|pair| !is_close(pair)) {
            Some((index, (got, wanted))) => Err(format!("gave {got:?} at {index}, not {wanted:?}")),
            None => Ok(()),
        }
    }
}

fn campaign(compile: Compile, shapes: &[&[usize]], seeds: std::ops::Range<u64>) {
    let (mut pair, mut failures) = (Pair::new(compile), Vec::new());
    for seed in seeds.clone() {
        let rng = &mut Rng::with_seed(seed);
        let shape = shapes[seed as usize % shapes.len()];
        let (items, columns) = (&shape[..shape.len().min(1)], &shape[shape.len().saturating_sub(1)..]);
        for (name, shape) in [("x", shape), ("y", shape), ("a", &[]), ("r", items), ("c", columns)] {
            let kind = rng.u8(..5).div_ceil(2);
            pair.set(name, array(rng, kind, shape));
        }
        let (sentence, term) = sentence(rng, shape);
        let magnitude = pair.reference.run(&format!("+/ (#~ <&_) | , {term}")).ok().flatten();
        let scale = magnitude.filter(|_| sentence.contains('/')).and_then(|sum| sum.atoms().next());
        if let Err(failure) = pair.compare(&sentence, scale.map_or(0.0, Atom::to_f64)) {
            failures.push(format!("seed {seed}, shape {shape:?}: {sentence}\n    {failure}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(pair.fused * 20 > seeds.count() || swath::Target::native().is_interpreter(), "few kernels ran");
}

fn seeds(first: u64, sample: u64) -> std::ops::Range<u64> {
    first..first + if is_full_run() { 20 * sample } else { sample }
}

#[test]
fn sentences_with_compilation_forced() {
    campaign(Compile::Always, &SHAPES, seeds(0, 240));
}

#[test]
fn sentences_by_default() {
    campaign(Compile::Auto, &SHAPES, seeds(1 << 20, 240));
}

/// From here on the first atoms are probed, and then any integer divisor is a constant.
#[test]
fn sentences_on_large_arrays() {
    campaign(Compile::Auto, &[&[65_535], &[65_536], &[131_071], &[512, 256]], seeds(1 << 21, 4));
}

#[test]
fn every_verb_on_every_type() {
    let (mut pair, rng, mut failures) = (Pair::new(Compile::Always), &mut Rng::with_seed(1), Vec::new());
    let monads = EXACT_MONADS.split(',').chain(MATH_MONADS.split(',')).map(|verb| (format!("({verb}) y"), 3));
    let dyads = EXACT_DYADS.split(',').chain(MATH_DYADS.split(',')).map(|verb| (format!("x ({verb}) y"), 9));
    for (sentence, combinations) in monads.chain(dyads) {
        for kinds in (0..combinations).flat_map(|kinds| std::iter::repeat_n(kinds, if is_full_run() { 200 } else { 8 }))
        {
            let length = [1, 2, 21][rng.usize(..3)];
            pair.set("x", array(rng, kinds / 3, &[length]));
            pair.set("y", array(rng, kinds % 3, &[length]));
            if let Err(failure) = pair.compare(&sentence, 0.0) {
                let [x, y] = ["x", "y"].map(|name| pair.reference.get(name).unwrap().to_string());
                failures.push(format!("x =: {x}y =: {y}{sentence}\n    {failure}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
