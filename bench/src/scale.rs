//! What large programs, programs past a limit, and many kernels cost.
//!
//! An allocator keeps what it has once had, so each figure of memory comes from a process of its own.

#[path = "../../crates/swath/tests/api/scale/programs.rs"]
mod programs;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use swath::{Kernel, Module};

use crate::clock::timed;
use crate::table::{Table, figure};
use programs::{COSTLY_EXCESSES, Excess, PLAIN_EXCESSES, SHAPES, times};

/// Tells a child process what to measure: a kind of job, and its numbers.
const JOB: &str = "SWATH_BENCH_JOB";
const STATEMENTS: [usize; 2] = [2000, 20_000];
const CYCLES: usize = 200_000;
const ALIVE: usize = 100_000;
const THREADS: usize = 8;

pub fn measure(quick: bool) -> Result<Vec<Table>> {
    if let Ok(job) = std::env::var(JOB) {
        work(&job)?.iter().for_each(|figure| println!("{figure}"));
        return Ok(Vec::new());
    }
    let share = if quick { 10 } else { 1 };
    Ok(vec![growth(if quick { 1 } else { 5 })?, refusals()?, many_kernels(CYCLES / share, ALIVE / share)?])
}

fn growth(rounds: usize) -> Result<Table> {
    let mut rows = vec![[[f64::MAX; 3]; 2]; SHAPES.len()];
    // Rounds are outermost, so that a busy spell spoils no more than one sample of each figure.
    for (shape, size) in (0..rounds * SHAPES.len()).flat_map(|run| [0, 1].map(|size| (run % SHAPES.len(), size))) {
        let figures = in_child("compile", &[shape, STATEMENTS[size]])?;
        rows[shape][size].iter_mut().zip(figures).for_each(|(best, new)| *best = best.min(new));
    }
    let caption = "Milliseconds and peak MiB to compile a kernel of 2,000 statements, and one of 20,000.";
    let mut table = Table::new(caption, ["shape"].into_iter().chain(SHAPES.map(|(name, _)| name)));
    let ratios = |index: usize| rows.iter().map(move |row| Some(figure(row[1][index] / row[0][index])));
    for (index, unit) in ["ms", "MiB"].into_iter().enumerate() {
        table.add_column(format!("{unit} at 2,000"), rows.iter().map(|row| Some(figure(row[0][index]))));
        table.add_column("at 20,000", rows.iter().map(|row| Some(figure(row[1][index]))));
        table.add_column("ratio", ratios(index));
    }
    table.add_column("ratio of ms, repeated", ratios(2));
    Ok(table)
}

fn excesses() -> impl Iterator<Item = Excess> {
    PLAIN_EXCESSES.into_iter().chain(COSTLY_EXCESSES)
}

fn refusals() -> Result<Table> {
    let rows: Vec<Vec<f64>> = (0..excesses().count()).map(|it| in_child("refuse", &[it])).collect::<Result<_>>()?;
    let caption = "Milliseconds and peak MiB to refuse a program that passes a limit.";
    let mut table = Table::new(caption, ["excess"].into_iter().chain(excesses().map(|(name, ..)| name)));
    table.add_column("the error says", excesses().map(|(_, words, _)| Some(words.to_owned())));
    table.add_column("ms", rows.iter().map(|row| Some(figure(row[0]))));
    table.add_column("MiB", rows.iter().map(|row| Some(figure(row[1]))));
    Ok(table)
}

fn many_kernels(cycles: usize, alive: usize) -> Result<Table> {
    let rows = [
        (format!("{cycles} compiled and dropped"), in_child("cycle", &[cycles, 1])?),
        (format!("the same on {THREADS} threads"), in_child("cycle", &[cycles, THREADS])?),
        (format!("{alive} alive"), in_child("keep", &[alive, 1])?),
        ("the same, and every other dropped".to_owned(), in_child("keep", &[alive, 2])?),
    ];
    let caption = "Tiny kernels, each compiled and called: microseconds for each by the wall clock, the MiB by which the \
                   process has grown since the first thousand, and its mappings.";
    let mut table = Table::new(caption, ["kernels"].into_iter().chain(rows.iter().map(|(name, _)| name.as_str())));
    table.add_column("µs", rows.iter().map(|(_, row)| Some(figure(row[0]))));
    table.add_column("MiB", rows.iter().map(|(_, row)| Some(format!("{:.1}", row[1]))));
    table.add_column("mappings", rows.iter().map(|(_, row)| Some(row[2].to_string())));
    Ok(table)
}

fn in_child(kind: &str, numbers: &[usize]) -> Result<Vec<f64>> {
    let job = numbers.iter().fold(kind.to_owned(), |job, number| format!("{job} {number}"));
    let output = Command::new(std::env::current_exe()?).args(["--only", "scale"]).env(JOB, &job).output()?;
    ensure!(output.status.success(), "`{job}`: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)?.lines().map(|line| Ok(line.parse()?)).collect()
}

fn work(job: &str) -> Result<Vec<f64>> {
    let mut words = job.split(' ');
    let (kind, numbers): (_, Vec<usize>) = (words.next(), words.map(str::parse).collect::<Result<_, _>>()?);
    match (kind, &numbers[..]) {
        (Some("compile"), &[shape, statements]) => {
            let source = SHAPES[shape].1(statements);
            let (kernel, [time, memory]) = first_compile(&source)?;
            drop(kernel?);
            Ok(vec![time, memory, 1e3 * timed(|| compile(&source)).1])
        }
        (Some("refuse"), &[index]) => {
            let (name, words, program) = excesses().nth(index).context("there is no such program")?;
            let (outcome, figures) = first_compile(&program())?;
            ensure!(outcome.is_err_and(|error| error.to_string().contains(words)), "{name} was not refused by name");
            Ok(figures.to_vec())
        }
        (Some("cycle"), &[count, threads]) => many(count, |count| {
            let cycle = || (0..count / threads).try_for_each(|factor| checked_kernel(factor).map(drop));
            std::thread::scope(|scope| {
                let team: Vec<_> = (0..threads).map(|_| scope.spawn(cycle)).collect();
                team.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
            })
        }),
        (Some("keep"), &[count, every]) => many(count, |count| {
            let kernels: Vec<Kernel> = (0..count).map(checked_kernel).collect::<Result<_>>()?;
            let kept: Vec<(usize, Kernel)> = kernels.into_iter().enumerate().step_by(every).collect();
            kept.iter().try_for_each(|(factor, kernel)| check(kernel, *factor)).map(|()| kept)
        }),
        _ => bail!("`{job}` is no job"),
    }
}

/// The outcome, and the milliseconds and the peak MiB that it took.
fn first_compile(source: &str) -> Result<(swath::Result<Kernel>, [f64; 2])> {
    // This brings in most of the compiler's code, which is no part of the figure.
    SHAPES.iter().try_for_each(|(_, program)| compile(&program(10)).map(drop))?;
    std::fs::write("/proc/self/clear_refs", "5").context("cannot reset the peak of memory")?;
    let before = memory("VmRSS")?;
    let (outcome, seconds) = timed(|| compile(source));
    Ok((outcome, [1e3 * seconds, (memory("VmHWM")? - before).max(0.0)]))
}

/// The microseconds for each of `count` kernels, and the growth and the mappings while what `make` returns is alive.
fn many<T>(count: usize, make: impl Fn(usize) -> Result<T>) -> Result<Vec<f64>> {
    make(1000)?;
    let (before, start) = (memory("VmRSS")?, Instant::now());
    let _alive = make(count)?;
    let each = 1e6 * start.elapsed().as_secs_f64() / count as f64;
    Ok(vec![each, memory("VmRSS")? - before, std::fs::read_to_string("/proc/self/maps")?.lines().count() as f64])
}

fn compile(source: &str) -> swath::Result<Kernel> {
    Module::parse(source)?.function("f")?.compile()
}

fn checked_kernel(factor: usize) -> Result<Kernel> {
    let kernel = compile(&times(factor as u32))?;
    check(&kernel, factor).map(|()| kernel)
}

fn check(kernel: &Kernel, factor: usize) -> Result<()> {
    ensure!(kernel.call::<u32>(3u32)? as usize == 3 * factor, "the kernel for {factor} gives a wrong answer");
    Ok(())
}

/// A field of the process's status, in MiB.
fn memory(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes = line.and_then(|line| line.split_whitespace().nth(1)).context("the status lacks a field")?;
    Ok(kibibytes.parse::<f64>()? / 1024.0)
}
