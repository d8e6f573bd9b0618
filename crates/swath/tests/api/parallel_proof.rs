//! The proof that iterations are independent accepts no loop whose iterations meet, and its run-time test passes on
//! ordinary sizes.

use crate::{function, is_full_run, parallel::spreads};
use std::collections::HashMap;
use swath::{Arg, Module, Scalar, Type, Value};

#[test]
fn the_accepted_loops_run_on_threads_and_agree_with_their_serial_form() {
    let source = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/parallel/accepted.swath"));
    let source = source.unwrap();
    let [parallel, serial] = [&source, &source.replace("#[parallel]", "")].map(|text| Module::parse(text).unwrap());
    let (mut count, mut unspread) = (0, Vec::new());
    for item in source.split("\n\n").filter(|item| item.contains("#[parallel]")) {
        let name = item.split("fn ").nth(1).unwrap().split('(').next().unwrap();
        let size = |parameter: &swath::Parameter| match item.split_once(&format!("// {}: ", parameter.name())) {
            Some((_, rest)) => rest.lines().next().unwrap().parse().unwrap(),
            None if matches!(parameter.ty(), Type::Scalar(_)) => 600,
            None => 720_000,
        };
        let [(got, is_spread), (want, _)] = [&parallel, &serial].map(|module| {
            let kernel = module.function(name).unwrap().compile().unwrap();
            let parameters = kernel.signature().parameters();
            let mut words: Vec<Vec<u64>> = parameters.iter().map(|p| vec![0; size(p)]).collect();
            let arguments = parameters.iter().zip(&mut words).map(|(parameter, words)| {
                let (element, count) = (parameter.ty().element(), words.len());
                let bytes = &mut bytemuck::cast_slice_mut::<u64, u8>(words)[..count * element.bytes()];
                bytes.chunks_mut(element.bytes()).enumerate().for_each(|(k, lane)| lane[0] = (k % 7) as u8);
                match parameter.ty() {
                    Type::Scalar(Scalar::Bool) => Arg::from(true),
                    Type::Scalar(scalar) => Arg::from(Value::from_bits(scalar, count as u64)),
                    _ => Arg::from_bytes_mut(element, bytes).unwrap(),
                }
            });
            let mut arguments: Vec<Arg> = arguments.collect();
            let (outcome, is_spread) = spreads(|| kernel.call::<swath::Values>(&mut arguments[..]));
            let results = outcome.unwrap_or_else(|error| panic!("{name}: {error}")).to_vec();
            ((words, results), is_spread || kernel.as_ptr().is_none())
        });
        assert!(got == want, "{name}");
        unspread.extend((!is_spread).then_some(name));
        count += 1;
    }
    assert!(count > 20 && unspread.is_empty(), "{unspread:?} of {count}");
}

/// An index as source text, and as a function of `[i, j, n, m]`.
enum Index {
    Name(usize),
    Number(u64),
    Apply(&'static str, Box<[Index; 2]>),
}

impl Index {
    fn leaf(random: &mut fastrand::Rng, names: std::ops::Range<usize>) -> Index {
        if random.u8(..3) == 0 { Index::Number(random.u64(1..5)) } else { Index::Name(random.usize(names)) }
    }

    fn apply(self, op: &'static str, other: Index) -> Index {
        Index::Apply(op, Box::new([self, other]))
    }

    /// Mostly rows and columns, which are often nearly right.
    fn random(random: &mut fastrand::Rng) -> Index {
        let (major, minor) = if random.u8(..4) == 0 { (1, 0) } else { (0, 1) };
        let mut index = Index::Name(major).apply("*", Index::leaf(random, 2..4).perturbed(random));
        if random.u8(..5) > 0 {
            index = index.apply("+", Index::Name(minor).perturbed(random));
        }
        index.perturbed(random).perturbed(random)
    }

    fn perturbed(self, random: &mut fastrand::Rng) -> Index {
        let ops = ["+", "+", "-", "*", "/", "%", "&", "|", "min"];
        if random.u8(..4) == 0 { self.apply(random.choice(ops).unwrap(), Index::leaf(random, 0..4)) } else { self }
    }

    fn text(&self) -> String {
        match self {
            Index::Name(k) => ["i", "j", "n", "m"][*k].into(),
            Index::Number(number) => format!("{number}usize"),
            Index::Apply("min", pair) => format!("min({}, {})", pair[0].text(), pair[1].text()),
            Index::Apply(op, pair) => format!("({} {op} {})", pair[0].text(), pair[1].text()),
        }
    }

    /// `None` where it wraps, which is left to the run-time test, or traps.
    fn value(&self, names: [u64; 4]) -> Option<u64> {
        let (op, x, y) = match self {
            Index::Name(k) => return Some(names[*k]),
            Index::Number(number) => return Some(*number),
            Index::Apply(op, pair) => (*op, pair[0].value(names)?, pair[1].value(names)?),
        };
        match op {
            "+" => Some(x + y),
            "-" => x.checked_sub(y),
            "*" => Some(x * y),
            "/" => x.checked_div(y),
            "%" => x.checked_rem(y),
            "&" => Some(x & y),
            "|" => Some(x | y),
            _ => Some(x.min(y)),
        }
    }
}

#[test]
fn no_accepted_loop_has_iterations_that_meet() {
    let (mut accepted, rounds) = (0, if is_full_run() { 10_000 } else { 120 });
    for seed in 0..rounds {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (write, step) = (Index::random(random), random.usize(1..3));
        let read =
            if random.bool() { Index::random(random) } else { Index::random(&mut fastrand::Rng::with_seed(seed)) };
        let (read, bound) = (read.perturbed(random), Index::leaf(random, 2..4).perturbed(random));
        let (low, high) = (Index::leaf(random, 0..4).perturbed(random), Index::leaf(random, 1..4));
        let (is_guarded, has_inner_bound) = (random.u8(..3) == 0, !bound.text().contains('j'));
        let bound = if has_inner_bound { bound } else { Index::Name(3) };
        let guard = if is_guarded { format!("{} < {}", low.text(), high.text()) } else { "true".into() };
        let source = format!(
            "fn f(out: &mut [u32], n: usize, m: usize) {{ #[parallel] for i in (0..n).step_by({step}) {{
                for j in 0..{} {{ if {guard} {{ out[{}] = out[{}] * 3 + 1; }} }}
            }} }}",
            bound.text(),
            write.text(),
            read.text()
        );
        if let Err(error) = function(&source).ir_after("parallel") {
            assert!(error.to_string().contains("may overlap"), "{source}\n{error}");
            continue;
        }
        accepted += 1;
        for (n, m) in (0..9).flat_map(|n| (0..9).map(move |m| (n, m))) {
            let mut visits = Vec::new();
            let ran = (0..n).step_by(step).try_for_each(|i| {
                (0..bound.value([i, 0, n, m])?).try_for_each(|j| {
                    let names = [i, j, n, m];
                    if !is_guarded || low.value(names)? < high.value(names)? {
                        visits.push((i, write.value(names)?, read.value(names)?));
                    }
                    Some(())
                })
            });
            let writers: HashMap<u64, u64> = visits.iter().map(|&(i, written, _)| (written, i)).collect();
            let is_own = |i: u64, element: u64| writers.get(&element).is_none_or(|&writer| writer == i);
            let is_apart = visits.iter().all(|&(i, written, read)| is_own(i, written) && is_own(i, read));
            assert!(ran.is_none() || is_apart, "n = {n}, m = {m}: {source}");
        }
    }
    assert!(accepted > rounds / 20, "only {accepted} were accepted");
}
