//! J sentences, from their text, beside fused C loops, NumPy and numexpr.

use std::ffi::c_void;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use swath::Threads;
use swath_array::{Nest, Order, View, Work};
use swath_j::{Array, Interpreter};

use crate::clock::timed;
use crate::python;
use crate::table::{Table, figure};
use crate::toolchain::{self, FAST_MATH, Toolchain};

/// A sentence, its loop in `peers/j.c`, and its expressions for NumPy and for numexpr.
#[rustfmt::skip]
const CASES: [(&str, &str, [&str; 2]); 10] = [
    ("+/ x",                  "sum",          ["x.sum()",                   "sum(x)"]),
    ("+/ k",                  "sum_integers", ["k.sum()",                   "sum(k)"]),
    (">./ x",                 "largest",      ["x.max()",                   "max(x)"]),
    ("+/ m",                  "column_sums",  ["m.sum(0)",                  "sum(m, axis=0)"]),
    ("+/\"1 m",               "row_sums",     ["m.sum(1)",                  "sum(m, axis=1)"]),
    ("+/\"2 t",               "middle_sums",  ["t.sum(1)",                  "sum(t, axis=1)"]),
    ("+/ *: x - y",           "distance",     ["((x - y) ** 2).sum()",      "sum((x - y) ** 2)"]),
    ("x ([: +/ [: *: -) y",   "distance",     ["((x - y) ** 2).sum()",      "sum((x - y) ** 2)"]),
    ("(a * x) + b * y",       "blend",        ["a * x + b * y",             "a * x + b * y"]),
    ("+/ x > 0.5",            "count_above",  ["np.count_nonzero(x > 0.5)", "sum(where(x > 0.5, 1, 0))"]),
];
const LIBRARIES: [&str; 2] = ["NumPy", "numexpr"];
/// The shapes of `t`. The matrix `m` has its last axis, and the lists have all its atoms.
const SHAPES: [[usize; 3]; 2] = [[10, 10, 100], [100, 100, 1000]];
/// A sample covers at least this many atoms.
const SAMPLE_ATOMS: usize = 2_000_000;

type Loop = unsafe extern "C" fn(*mut f64, *const f64, *const f64, *const i64, usize, usize, usize, f64, f64);

pub fn race(tools: &Toolchain, rounds: usize) -> Result<Table> {
    let (mut python, loops) =
        (Python::start("peers/j.py", &["numpy", "numexpr"])?, tools.c_library("peers/j.c", FAST_MATH)?);
    let caption = format!(
        "Microseconds for a J sentence, and that time as a multiple of each peer's (below 1 is faster). {}, on one thread.",
        python.read_line()?
    );
    let names = CASES.map(|(sentence, ..)| format!("`{sentence}`"));
    let mut table = Table::new(caption, ["sentence"].into_iter().chain(names.iter().map(String::as_str)));
    for shape in SHAPES {
        let (mut j, mut rows) = (workspace(shape)?, Vec::new());
        for (sentence, name, expressions) in CASES {
            // SAFETY: every loop of `peers/j.c` has this type.
            let fused = unsafe { std::mem::transmute::<*const c_void, Loop>(loops.address(name)?) };
            let heat = Threads::new(1).run(|| heat(&mut j, sentence, fused, (&mut python, expressions), shape, rounds));
            rows.push(heat.with_context(|| format!("`{sentence}`"))?);
        }
        let count: usize = shape.iter().product();
        table.add_column(format!("µs at {count}"), rows.iter().map(|times| Some(figure(times[0] * 1e6))));
        for (peer, name) in ["C"].iter().chain(&LIBRARIES).enumerate() {
            table.add_column(
                format!("÷ {name}"),
                rows.iter().map(|times| Some(format!("{:.2}", times[0] / times[peer + 1]))),
            );
        }
    }
    let mut j = workspace(SHAPES[1])?;
    let gains = CASES.iter().map(|(sentence, ..)| Ok(Some(format!("{:.2}", gain(&mut j, sentence, rounds)?))));
    table.add_column("gain from 2 threads", gains.collect::<Result<Vec<_>>>()?.into_iter());
    Ok(table)
}

/// How many times sooner two threads end than one, by the wall clock. Their bits must agree.
fn gain(j: &mut Interpreter, sentence: &str, rounds: usize) -> Result<f64> {
    let (mut best, mut answers) = ([f64::INFINITY; 2], [const { Vec::new() }; 2]);
    for turn in 0..2 * rounds.div_ceil(5) {
        let start = Instant::now();
        let answer = Threads::new(1 + turn % 2).run(|| j.run(sentence))?.context("it has no value")?;
        best[turn % 2] = best[turn % 2].min(start.elapsed().as_secs_f64());
        answers[turn % 2] = answer.atoms().map(|atom| atom.to_f64().to_bits()).collect();
    }
    ensure!(answers[0] == answers[1], "`{sentence}` differs on two threads");
    Ok(best[0] / best[1])
}

/// What interpreting adds to a call of the kernel.
pub fn overhead(rounds: usize) -> Result<String> {
    let mut j = workspace([100, 100, 100])?;
    let (sum, kernels) = j.explain("+/ k");
    let kernel = kernels.first().and_then(|kernel| kernel.function()).context("`+/ k` used no kernel")?.compile()?;
    let (k, mut out) = (noun(&j, "k")?, [0i64]);
    let (k, mut best) = (k.as_integers().context("`k` is no integer")?, [f64::INFINITY; 2]);
    let nest = Nest::new(&[k.len()], &[0], &[View::dense(&[k.len()])], Work::Fold(1, Order::Regrouped), 1);
    let alone = Threads::new(1);
    for _ in 0..10 * rounds {
        let (result, through_j) = alone.run(|| timed(|| j.run("+/ k")));
        let (in_doubt, direct) = alone.run(|| timed(|| kernel.call::<bool>((&mut out, &nest.sizes[..], k))));
        ensure!(result?.is_some() && !in_doubt?, "the sum failed");
        best = [best[0].min(through_j), best[1].min(direct)];
    }
    ensure!(sum?.is_some_and(|sum| sum.as_integers() == Some(&out)), "J and its kernel disagree");
    let ([through_j, direct], percent) = (best.map(|seconds| figure(seconds * 1e6)), 100.0 * (best[0] / best[1] - 1.0));
    Ok(format!(
        "Summing a million integers takes {through_j} µs through J, and {direct} µs in its kernel ({percent:+.1}%)."
    ))
}

/// `peers/j.py` makes the same data.
fn workspace([blocks, rows, columns]: [usize; 3]) -> Result<Interpreter> {
    let mut j = Interpreter::new();
    j.run_script(&format!(
        "k =: 10007 | 7919 * i. {}\nx =: k % 10007\ny =: |. x\na =: 2.5\nb =: 1.5
         m =: {} {columns} $ x\nt =: {blocks} {rows} {columns} $ x",
        blocks * rows * columns,
        blocks * rows
    ))?;
    Ok(j)
}

pub fn noun(j: &Interpreter, name: &str) -> Result<Array> {
    j.get(name).cloned().with_context(|| format!("`{name}` is not defined"))
}

/// The best seconds for one call of J, C, NumPy and numexpr, once all have given the same answer.
fn heat(
    j: &mut Interpreter,
    sentence: &str,
    fused: Loop,
    (python, expressions): (&mut Python, [&str; 2]),
    shape: [usize; 3],
    rounds: usize,
) -> Result<[f64; 4]> {
    let (count, [x, y, k]) = (shape.iter().product::<usize>(), [noun(j, "x")?, noun(j, "y")?, noun(j, "k")?]);
    let (x, y, k) =
        x.as_floats().zip(y.as_floats()).zip(k.as_integers()).map(|((x, y), k)| (x, y, k)).context("bad data")?;
    // C writes to memory that is ready, and that is aligned as J's is.
    let mut memory = vec![1.0; count + 512];
    let skipped = memory.as_ptr().align_offset(4096);
    let out = &mut memory[skipped..][..count];
    // SAFETY: all four slices have `count` elements, which is as far as a loop goes.
    let call_c = |out: &mut [f64]| unsafe {
        fused(out.as_mut_ptr(), x.as_ptr(), y.as_ptr(), k.as_ptr(), count, shape[1], shape[2], 2.5, 1.5);
    };
    let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs();
    call_c(out);
    let answer = j.run(sentence)?.context("it has no value")?;
    ensure!(answer.atoms().zip(&*out).all(|(j, &c)| is_close(j.to_f64(), c)), "J and C disagree");
    let total: f64 = answer.atoms().map(|atom| atom.to_f64()).sum();

    let [blocks, rows, columns] = shape;
    let (calls, mut best) = (SAMPLE_ATOMS.div_ceil(count), [f64::INFINITY; 4]);
    let mut note = |contender: usize, seconds: f64| best[contender] = best[contender].min(seconds / calls as f64);
    for round in 0..if calls > 1 { rounds } else { rounds.div_ceil(5) } {
        let (outcome, seconds) = timed(|| (0..calls).try_for_each(|_| j.run(sentence).map(drop)));
        outcome?;
        note(0, seconds);
        note(1, timed(|| (0..calls).for_each(|_| call_c(out))).1);
        for (peer, expression) in expressions.iter().enumerate().filter(|_| round % 5 == 0) {
            let (seconds, sum) =
                python.ask(&format!("{blocks} {rows} {columns}\t{}\t{expression}\t{calls}", LIBRARIES[peer]))?;
            ensure!(is_close(total, sum), "J and {} disagree", LIBRARIES[peer]);
            note(2 + peer, seconds);
        }
    }
    Ok(best)
}

/// A script of `peers`, running.
pub struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Python {
    pub fn start(script: &str, packages: &[&str]) -> Result<Python> {
        let mut command = Command::new(python::interpreter(packages)?);
        command.arg(toolchain::locate(script)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let answers = BufReader::new(child.stdout.take().context("Python has no output")?);
        Ok(Python { child, answers })
    }

    pub fn read_line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "Python has failed; it needs NumPy, numexpr and jlanguage");
        Ok(line.trim_end().into())
    }

    /// The seconds that the calls take, and the sum of the result.
    pub fn ask(&mut self, line: &str) -> Result<(f64, f64)> {
        writeln!(self.child.stdin.as_mut().context("Python has no input")?, "{line}")?;
        let answer = self.read_line()?;
        let (seconds, sum) = answer.split_once(' ').context("Python's answer is garbled")?;
        Ok((seconds.parse()?, sum.parse()?))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.child.wait();
    }
}
