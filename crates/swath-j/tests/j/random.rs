//! Kernels against the interpreter, which applies one verb at a time, on seeded random sentences and data.
//! Both must give the same types and the same bits.

use crate::{interpreter, is_full_run};
use fastrand::Rng;
use swath_j::{Array, Atom, Compile, Interpreter};

const EXACT_MONADS: &str = "+,-,*,%,|,<.,>.,<:,>:,+:,-:,*:,%:,-.,o.,26 b.";
const EXACT_DYADS: &str =
    "+,-,*,%,|,<.,>.,=,~:,<,<:,>,>:,+.,*.,+:,*:,!,17 b.,18 b.,22 b.,23 b.,26 b.,33 b.,34 b.,<.@%,>.@%";
const MATH_MONADS: &str = "^,^.,!,1&o.,2&o.,3&o.,5&o.,6&o.,7&o.,_1&o.,_2&o.,_3&o.,^&2,^&_3,^&0.5,2&%:";
const MATH_DYADS: &str = "^,^.,%:,o.";
/// Verbs that take any numbers, so that long chains of them have results.
const TOTAL_DYADS: &str = "+,-,*,+,-,*,%,|,<.,>.,=,<,>:";
const OWN_DYADS: &str = "{{ x + 2 * y }},{{ y - x }},(+ -:),(* - +),|@-,>.&|,(0 >. +),{{ x >. y }},-~,{{ 1000 | x + y * y }},\
    {{ x + y }},+\"0,{{ x * y }},{{ x + 1.1 ^ y }},{{ x - _0.5 * y }},{{ 0 < % x * y }},\
    {{ if. x > y do. x else. y - 1 end. }}\"0,{{ if. y > 0 do. x % y elseif. x do. 1 else. x end. }}\"0,+^:<\"0";

const INTEGER_EDGES: [i64; 10] =
    [i64::MAX, i64::MIN, i64::MAX - 1, 1 << 62, 3037000500, -3037000499, (1 << 53) + 1, 64, -64, 1_000_000_007];
const FLOAT_EDGES: [f64; 11] =
    [f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e150, 1e-150, 1.0 + 1e-14, 3.0 - 1e-15, 1.0 + 1e-13, 1e19, 1e15, 0.1];

/// Around the vector widths, and each count at which the runtime changes its way.
#[rustfmt::skip]
const SHAPES: [&[usize]; 27] = [
    &[], &[0], &[2], &[3], &[17], &[31], &[32], &[67], &[999], &[1000], &[1025], &[5, 1], &[0, 4], &[9, 2], &[40, 3],
    &[11, 8], &[11, 9], &[3, 37], &[27, 37], &[250, 4], &[2, 3, 5], &[4, 19, 14], &[10, 3, 2], &[3, 1, 20],
    &[33, 1], &[2, 35, 2], &[4321],
];

fn pick<'a>(rng: &mut Rng, list: &'a str) -> &'a str {
    rng.choice(list.split(',').collect::<Vec<_>>()).unwrap()
}

/// `kind` is 0 for booleans, 1 for integers and 2 for floats. Edge values are rare, as in real data.
fn array(rng: &mut Rng, kind: u8, shape: &[usize]) -> Array {
    let (count, lowest, step) =
        (shape.iter().product(), rng.i64(-1..=1) * 4 - 3, [0.25, 1.0, 0.1, 0.37][rng.usize(..4)]);
    let mut atoms: Vec<Atom> = std::iter::repeat_with(|| match kind {
        0 => rng.bool().into(),
        1 => rng.i64(lowest..8).into(),
        _ if lowest < 0 && rng.u8(..16) == 0 => (-0.0).into(),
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
    match rng.u8(..9) {
        8 => format!("({}) {right}", pick(rng, MATH_MONADS)),
        0 | 1 => format!("({}) {right}", pick(rng, EXACT_MONADS)),
        2 => format!("{} ({verb}) {right}", pick(rng, "a,r,2,0.5,0,_3")),
        3 => format!("({right}) ({verb}) {}", pick(rng, "a,r,1,7")),
        4 => format!("c (({verb})\"1) {right}"),
        _ => format!("({}) ({verb}) {right}", chain(rng, depth / 2)),
    }
}

fn sentence(rng: &mut Rng, shape: &[usize]) -> String {
    let depth = rng.u32(..4);
    let (term, verbs) =
        (chain(rng, depth), [TOTAL_DYADS, TOTAL_DYADS, EXACT_DYADS, OWN_DYADS, MATH_DYADS][rng.usize(..5)]);
    let (verb, rank, is_small) = (pick(rng, verbs), pick(rng, "_,_,1,2"), shape.iter().product::<usize>() < 200);
    match rng.u8(..12) {
        0..3 => format!("(({verb})/\"{rank}) {term}"),
        3 => format!("(({verb})/\\.\"{rank}) {term}"),
        4 => format!("(({})/\\\"{rank}) {term}", if is_small { verb } else { pick(rng, "+,<.,>.,-") }),
        5 => format!("{} ({verb})/\\ {term}", pick(rng, "2,3,_2,_5,33,_33,990")),
        6 if is_small => format!("c (({verb})\"0)/ {term}"),
        7 => format!("({}) {term}", pick(rng, MATH_MONADS)),
        8 => format!("y {} {term}", pick(rng, MATH_DYADS)),
        9 => format!("({}\"1) {term}", pick(rng, "(+/ % #),(>./ - <./),(- <./),(+/@:|),(7 | >./@:*:)")),
        10 if is_small => format!("({term}) +/ . * |: y"),
        _ => term,
    }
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

    fn compare(&mut self, sentence: &str) -> Result<(), String> {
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
        if got.shape() != wanted.shape() {
            return Err(format!("gave {got:?}, not {wanted:?}"));
        }
        let differ = |&(_, (a, b)): &(usize, (Atom, Atom))| match (a, b) {
            (Atom::Float(a), Atom::Float(b)) => a.to_bits() != b.to_bits(),
            _ => a != b,
        };
        match got.atoms().zip(wanted.atoms()).enumerate().find(differ) {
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
        let sentence = sentence(rng, shape);
        if let Err(failure) = pair.compare(&sentence) {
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

/// Verbs that are done on many cells at once, against the same with a test that stops that.
#[test]
fn cells_together_and_one_by_one() {
    const VERBS: &str = "|.;|:;,;,.;,:;{.;{:;}.;}:;#;$;+/;>./;-/;+/\\;-/\\.;2&{.;_5&{.;1&}.;1&|.;0 _1&{;2 3&$;2&#;/:~;~.;*:;-;3&*;\
        (, |.);(,. -);(0.5 , ]);(- {.);(* +/);(- <./);(+/ , #);+/\"1;|.\"1;*:@-\"0;(+/ -);(1 2 +/ ]);(,\"0/ ]);#.;3 4&#:;\
        1 2 3&i.;(e.&1 2);(9&(0}));(2 <./\\ ]);{{ y + {: y }};(+/ . * ])~";
    const FORMS: [&str; 8] =
        ["U\"1 y", "U\"2 y", "U\"_1 y", "3 U\\ y", "33 U\\ y", "_3 U\\ y", "U\\ y", "(3 | i. # y) U/. y"];
    let (mut j, verbs) = (interpreter(Compile::Auto), VERBS.split(';').collect::<Vec<_>>());
    for seed in seeds(0, 300) {
        let rng = &mut Rng::with_seed(seed);
        let shape: &[usize] = [&[40][..], &[36, 3], &[7, 2, 3], &[35, 1]][rng.usize(..4)];
        let atoms: Vec<i64> = (0..shape.iter().product()).map(|_| rng.i64(-3..9)).collect();
        j.set("y", Array::new(shape, &atoms).unwrap()).unwrap();
        let [u, v] = [(); 2].map(|()| verbs[rng.usize(..verbs.len())]);
        j.run_script(&format!("all =: ({u})@:({v})\neach =: {{{{ if. y do. end. all y }}}}")).unwrap();
        let form = FORMS[rng.usize(..FORMS.len())];
        let [all, each] = ["all", "each"].map(|verb| crate::outcome(&mut j, &form.replace('U', verb)));
        assert_eq!(all, each, "seed {seed}: {form} for ({u})@:({v}) on {shape:?}");
    }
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
            if let Err(failure) = pair.compare(&sentence) {
                let [x, y] = ["x", "y"].map(|name| pair.reference.get(name).unwrap().to_string());
                failures.push(format!("x =: {x}y =: {y}{sentence}\n    {failure}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Each fold, in each place where it can stand, on floats whose sum depends on its order.
#[test]
fn folds_of_floats() {
    let (mut pair, rng, mut failures) = (Pair::new(Compile::Always), &mut Rng::with_seed(2), Vec::new());
    let forms = ["U/ y", "U/\"1 y", "U/\\ y", "U/\\.\"1 y", "33 U/\\ y", "_33 U/\\ y", "(U/ % #)\"1 y", "(U/@|.)\"1 y"];
    for shape in [&[31][..], &[32], &[63], &[4200], &[3, 70], &[70, 3], &[40, 1]] {
        for verb in ["+", "*", "<.", ">.", "{{ x + y }}"] {
            let float = |rng: &mut Rng| match verb {
                "*" => 0.6 + 0.9 * rng.f64(),
                "<." | ">." => [0.0, -0.0, if verb == "<." { 1.0 } else { -1.0 }][rng.usize(..3)],
                _ => (rng.f64() - 0.5) * 1e4f64.powf(rng.f64()),
            };
            let mut floats: Vec<f64> = (0..shape.iter().product()).map(|_| float(rng)).collect();
            // That cell is folded again in J's order, and no other may be.
            if shape.len() > 1 {
                floats[0] = f64::INFINITY;
            }
            pair.set("y", Array::new(shape, &floats).unwrap());
            for sentence in forms.map(|form| form.replace('U', verb)) {
                failures
                    .extend(pair.compare(&sentence).err().map(|failure| format!("{shape:?}: {sentence}: {failure}")));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Between them, threads share cells, blocks of a list, blocks of rows, and strips of columns.
#[test]
fn threads_give_the_interpreters_bits() {
    let (mut pair, rng) = (Pair::new(Compile::Auto), &mut Rng::with_seed(3));
    for shape in [&[70_001][..], &[2, 40_000], &[9000, 9], &[40, 2000]] {
        let floats: Vec<f64> = (0..shape.iter().product()).map(|_| rng.f64() - 0.5).collect();
        pair.set("y", Array::new(shape, &floats).unwrap());
        for sentence in ["+/ *: y", "+/\"1 y", "-/\\. y"] {
            assert_eq!(swath::Threads::new(3).run(|| pair.compare(sentence)), Ok(()), "{shape:?}: {sentence}");
        }
    }
}

#[test]
fn folds_of_integers_that_overflow() {
    let (mut pair, rng) = (Pair::new(Compile::Always), &mut Rng::with_seed(4));
    for (shape, most) in [(&[20][..], 1 << 62), (&[70], 9), (&[70], 1 << 62), (&[3, 40], 5), (&[40, 3], 1 << 61)] {
        let integers: Vec<i64> = (0..shape.iter().product()).map(|_| rng.i64(-1..most)).collect();
        pair.set("y", Array::new(shape, &integers).unwrap());
        for form in ["U/ y", "U/\"1 y - 1", "U/\\ y", "U/\\. y", "3 U/\\ y", "{{ x U 3 * y }}/ , y"] {
            for sentence in ["+", "-", "*"].map(|verb| form.replace('U', verb)) {
                assert_eq!(pair.compare(&sentence), Ok(()), "{shape:?}: {sentence}");
            }
        }
    }
}

#[test]
fn a_sum_is_the_same_before_and_after_it_is_compiled_and_on_every_target() {
    let floats: Vec<f64> = (1..=999).map(|k| f64::from(k).sin() * 1e3).collect();
    // The order that the manual describes.
    let mut totals: Vec<f64> = (0..32).map(|first| floats.iter().skip(first).step_by(32).sum()).collect();
    while totals.len() > 1 {
        let (low, high) = totals.split_at(totals.len() / 2);
        totals = low.iter().zip(high).map(|(low, high)| low + high).collect();
    }
    assert_ne!(totals[0], floats.iter().rev().sum::<f64>());
    let forced = swath::Target::all().map(|target| Interpreter::with(Compile::Always, target.interpreted()));
    for mut j in forced.chain([interpreter(Compile::Auto), interpreter(Compile::Never)]) {
        j.set("y", Array::new(&[999], &floats).unwrap()).unwrap();
        for _ in 0..25 {
            assert_eq!(j.run("+/ y").unwrap().unwrap().as_floats(), Some(&totals[..]));
        }
    }
}

/// Whether a result is a boolean shows later: in the sign of its product with a float, or in the type of a power.
#[test]
fn a_choice_between_a_boolean_and_a_wider_type() {
    let mut pair = Pair::new(Compile::Always);
    let choice = "({{ if. x > y do. x else. 0 end. }}\"0)";
    for sentence in ["U/ 1 2 3", "U/ 4 2 3", "1 2 U 3 4", "~:/\\ 3 1 3 3 U 2", "(3 1 U 2) +/@:*\"1 ] 1 0"] {
        assert_eq!(pair.compare(&sentence.replace('U', choice)), Ok(()), "{sentence}");
    }
}
