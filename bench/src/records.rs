//! Loops over records, against rustc on the same text.

use std::iter::repeat_with;

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::cases::Agreement;
use crate::contenders::{Source, Vectorizer};
use crate::loops::time;
use crate::table::{Table, figure};
use crate::toolchain::Toolchain;
use crate::workload::{Answer, Arguments, Entry, Workload};

/// The number of records or samples.
const N: usize = 1000;
/// It passes a constant signal unchanged, so repeated calls keep their values in range.
const STAGE: [f32; 7] = [0.5, 0.25, 0.25, 0.1, -0.1, 0.0, 0.0];

/// A function of `records.swath`, and its arguments as words.
type Row = (&'static str, fn(&mut Arguments) -> &mut Arguments);

#[rustfmt::skip]
const ROWS: [Row; 12] = [
    ("cascade", |a| a.given(true, stages().chain([0.5])).without_length().output::<f32>(N).input(N, Rng::f32)),
    ("cascade_of_any_length", |a| a.given(true, stages()).output::<f32>(N).input(N, Rng::f32)),
    ("stage_by_stage", |a| a.given(true, stages()).updated(N, Rng::f32)),
    ("lengths", |a| a.output::<f32>(N).input(3 * N, Rng::f32)),
    ("rotate", |a| a.updated(3 * N, Rng::f32).float(0.6).float(0.8)),
    ("advance", |a| a.updated(8 * N, |rng| rng.f32().to_bits()).float(0.01)),
    ("sold", |a| a.slice(&trades()).result::<u64>()),
    ("turnover", |a| a.output::<f64>(N).slice(&trades())),
    ("blend", |a| a.updated(4 * N, Rng::f32).input(4 * N, Rng::f32)),
    ("grey", |a| a.output::<u8>(N).input(3 * N, |rng| rng.u8(..))),
    ("multiply", |a| a.output::<f32>(2 * N).input(2 * N, Rng::f32).input(2 * N, Rng::f32)),
    ("power", |a| a.output::<f64>(N).input(2 * N, Rng::f64)),
];

pub fn race(tools: &Toolchain, rounds: usize) -> Result<Table> {
    let (twins, mut times) = (tools.rust_library("peers/records.rs")?, Vec::new());
    for (function, add) in ROWS {
        let swath = Source { file: "records.swath", function, binding: None }.entry(tools, None, Vectorizer::On)?;
        // SAFETY: it is the kernel's twin, and libraries are never unloaded.
        let twin = unsafe { Entry::new(twins.address(function)?) };
        let mut workload = Workload::packed(|arguments| {
            add(arguments);
            Ok(())
        })?;
        Answer::compare(&workload.answers(swath)?, &workload.answers(twin)?, Agreement::Exact).context(function)?;
        times.push(time(&mut workload, &[swath, twin], rounds as f64 * 3e-3));
    }
    let caption = "Swath's nanoseconds for an element, and its speed against rustc (above 1 is faster).";
    let mut table = Table::new(caption, ["records"].into_iter().chain(ROWS.map(|row| row.0)));
    table.add_summary();
    table.add_column("ns", times.iter().map(|times| Some(figure(times[0] * 1e9 / N as f64))));
    table.add_speeds("rustc", &times.iter().map(|times| Some(times[1] / times[0])).collect::<Vec<_>>());
    Ok(table)
}

fn stages() -> impl Iterator<Item = f32> {
    [STAGE; 4].into_iter().flatten()
}

/// The price is the first word. The second has the quantity in its low half, and `is_sale` in its seventh byte.
fn trades() -> Vec<u64> {
    let mut rng = Rng::with_seed(1);
    repeat_with(|| [rng.f64().to_bits(), rng.u64(..1000) | u64::from(rng.bool()) << 48]).take(N).flatten().collect()
}
