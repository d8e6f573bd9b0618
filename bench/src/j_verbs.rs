//! J's folds, windows, searches and verbs of one's own, beside plain C loops and Jsoftware's J.

use std::ffi::c_void;

use anyhow::{Context, Result, ensure};
use swath::Threads;
use swath_j::{Array, Interpreter};

use crate::clock::timed;
use crate::j::{Python, noun};
use crate::table::{Table, figure};
use crate::toolchain::{FAST_MATH, Toolchain};

const DATA: [&str; 6] = [
    "a =: 1 + 10007 | 7919 * i. 1e5",
    "h =: a * 900000000000000",
    "f =: a % 10007",
    "m =: 10000 10 $ 10 | a",
    "t =: 25000 4 $ f",
    "s =: 316 316 $ f",
];

/// A sentence, and its loop in `peers/j_verbs.c` if it has one.
const CASES: [(&str, Option<&str>); 26] = [
    ("*/ a", Some("product")),
    ("*/\\ a", Some("products")),
    ("+/ h", Some("huge_sum")),
    ("10 (+/ % #)\\ f", Some("moving_mean")),
    ("1000 +/\\ a", Some("moving_sum")),
    ("1000 >./\\ a", Some("moving_largest")),
    ("-/\\ a", Some("alternating_sums")),
    ("10 #. m", Some("decimal")),
    ("$ 1e4 #\"2 i. 1e9 2 0", None),
    ("{{ x + 3 * y }}/ a", None),
    ("{{ %: +/ *: y }}\"1 t", None),
    ("-:`(1 + 3 * ])@.(>&5000)\"0 a", None),
    ("3 3 (+/@,);._3 s", None),
    ("a (+/ % #)/. f", None),
    ("}.\"1 m", None),
    ("t +/ . * 4 4 $ f", None),
    ("s +/ . * s", None),
    ("10 #.^:_1 a", None),
    ("/:~ a", None),
    ("/: f", None),
    ("/:~\"1 m", None),
    ("~. f", None),
    ("f i. 2.5", None),
    ("+./\\ a > 5000", None),
    ("1 p: a", None),
    ("{{ s =. 0 for_k. y do. s =. s + k end. }} a", None),
];
const CALLS: usize = 5;

type Loop = unsafe extern "C" fn(*mut u64, *const i64, *const i64, *const f64, *const i64, usize) -> usize;

pub fn race(tools: &Toolchain, rounds: usize) -> Result<Table> {
    let mut python = Python::start("peers/j_verbs.py", &["jlanguage"])?;
    let (mut j, loops) = (Interpreter::new(), tools.c_library("peers/j_verbs.c", FAST_MATH)?);
    let version = python.read_line()?;
    for sentence in DATA {
        j.run(sentence)?;
        python.ask(&format!("1\t{sentence}"))?;
    }
    let mut rows = Vec::new();
    for (sentence, name) in CASES {
        let address = name.map(|name| loops.address(name)).transpose()?;
        // SAFETY: every loop of `peers/j_verbs.c` has this type.
        let plain = address.map(|address| unsafe { std::mem::transmute::<*const c_void, Loop>(address) });
        let heat = Threads::new(1).run(|| heat(&mut j, sentence, plain, &mut python, rounds));
        rows.push(heat.with_context(|| format!("`{sentence}`"))?);
    }
    let caption = "Microseconds for a J sentence on 100,000 atoms, and that time as a multiple of each peer's.";
    let names = CASES
        .map(|(sentence, _)| if sentence.contains('`') { format!("``{sentence}``") } else { format!("`{sentence}`") });
    let mut table = Table::new(caption, ["sentence"].into_iter().chain(names.iter().map(String::as_str)));
    table.add_column("µs", rows.iter().map(|times| Some(figure(times[0] * 1e6))));
    for (peer, name) in [(1, "C"), (2, &version)] {
        let ratio = |times: &[f64; 3]| times[peer].is_finite().then(|| format!("{:.2}", times[0] / times[peer]));
        table.add_column(format!("÷ {name}"), rows.iter().map(ratio));
    }
    Ok(table)
}

/// The best seconds for one call of Swath's J, C and Jsoftware's J, once all have given the same answer.
fn heat(
    j: &mut Interpreter,
    sentence: &str,
    plain: Option<Loop>,
    python: &mut Python,
    rounds: usize,
) -> Result<[f64; 3]> {
    let [a, h, f, m] = [noun(j, "a")?, noun(j, "h")?, noun(j, "f")?, noun(j, "m")?];
    let (((a, h), f), m) =
        a.as_integers().zip(h.as_integers()).zip(f.as_floats()).zip(m.as_integers()).context("bad data")?;
    // SAFETY: all five slices have as many elements as `a`, which is as far as a loop goes.
    let call = |plain: Loop, out: &mut [u64]| unsafe {
        plain(out.as_mut_ptr(), a.as_ptr(), h.as_ptr(), f.as_ptr(), m.as_ptr(), a.len())
    };
    let (answer, mut out) = (j.run(sentence)?.context("it has no value")?, vec![0; a.len()]);
    if let Some(plain) = plain {
        let count = call(plain, &mut out);
        ensure!(agrees(&answer, &out[..count]), "J and C disagree");
    }
    let total: f64 = answer.atoms().map(|atom| atom.to_f64()).sum();

    let mut best = [f64::INFINITY; 3];
    let mut note = |contender: usize, seconds: f64| best[contender] = best[contender].min(seconds / CALLS as f64);
    for round in 0..rounds {
        let (outcome, seconds) = timed(|| (0..CALLS).try_for_each(|_| j.run(sentence).map(drop)));
        outcome?;
        note(0, seconds);
        if let Some(plain) = plain {
            note(1, timed(|| (0..CALLS).for_each(|_| _ = call(plain, &mut out))).1);
        }
        if round % 5 == 0 {
            // More calls hide what it costs to reach J from Python.
            let repeats = (1e-3 / seconds).clamp(1.0, 100.0) as usize;
            let (seconds, sum) = python.ask(&format!("{}\t{sentence}", repeats * CALLS))?;
            ensure!(is_close(total, sum), "the two Js disagree");
            note(2, seconds / repeats as f64);
        }
    }
    Ok(best)
}

/// C has written the bits of integers or of floats, as J's type is.
fn agrees(answer: &Array, words: &[u64]) -> bool {
    let number = |&word: &u64| if answer.as_floats().is_some() { f64::from_bits(word) } else { word as i64 as f64 };
    answer.atoms().len() == words.len() && answer.atoms().zip(words).all(|(j, c)| is_close(j.to_f64(), number(c)))
}

fn is_close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 1e-9 * a.abs().min(b.abs())
}
