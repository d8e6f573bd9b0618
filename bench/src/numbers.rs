//! Dot products of 16-bit floats and of bytes against intrinsics, and 128-bit integers against rustc.

use anyhow::{Context, Result};
use fastrand::Rng;
use swath::{Element, bf16, f16};

use crate::cases::Agreement;
use crate::contenders::{Source, Vectorizer};
use crate::loops::time;
use crate::table::{Table, figure};
use crate::toolchain::{Library, OPTIMIZED, Toolchain};
use crate::workload::{Answer, Arguments, Entry, Workload};

/// A text embedding, and more than the first cache holds.
const LENGTHS: [usize; 2] = [768, 1 << 16];
/// So many that a predictor cannot learn their signs.
const ROWS: usize = 1 << 14;

/// A function of `numbers.swath`, a note on its data, and its arguments for a number of elements.
type Row = (&'static str, &'static str, fn(&mut Arguments, usize) -> &mut Arguments);

const HALVES: [Row; 2] = [
    ("dot_f16", "", |a, n| two_vectors(a, n, f16::from_f32)),
    ("dot_bf16", "", |a, n| two_vectors(a, n, bf16::from_f32)),
];

const BYTES: [Row; 3] = [
    ("dot_i8", "", |a, n| a.input(n, |rng| rng.i8(..)).input(n, |rng| rng.i8(..)).result::<i32>()),
    ("dot_u8", "", |a, n| a.input(n, |rng| rng.u8(..)).input(n, |rng| rng.u8(..)).result::<i32>()),
    ("dot_mixed", "", |a, n| a.input(n, |rng| rng.u8(..)).input(n, |rng| rng.i8(..)).result::<i32>()),
];

#[rustfmt::skip]
const DECIMALS: [Row; 9] = [
    ("checked_sum", "", |a, n| wide_result(a.slice(&column(n, 100)))),
    ("checked_dot", ", 50 by 49 bits", |a, n| wide_result(a.slice(&column(n, 50)).slice(&column(n, 49)))),
    ("checked_dot", ", 80 by 30 bits", |a, n| wide_result(a.slice(&column(n, 80)).slice(&column(n, 30)))),
    ("widening_sum", "", |a, n| wide_result(a.input(n, |rng| rng.i64(..)))),
    ("greatest", "", |a, n| wide_result(a.slice(&column(n, 100)))),
    ("checked_division", ", 50 by 20 bits", |a, n| division(a, n, [50, 20])),
    ("checked_division", ", 120 by 40 bits", |a, n| division(a, n, [120, 40])),
    ("checked_division", ", 120 by 80 bits", |a, n| division(a, n, [120, 80])),
    ("rescale", "", |a, n| a.output::<u64>(2 * n).slice(&column(n, 100))),
];

pub fn race(tools: Toolchain, rounds: usize) -> Result<[Table; 2]> {
    let measure = |tools: &Toolchain, twins: Library, &(function, _, add): &Row, size: usize| {
        let swath = Source { file: "numbers.swath", function, binding: None }.entry(tools, None, Vectorizer::On)?;
        // SAFETY: it is the kernel's twin, and libraries are never unloaded.
        let twin = unsafe { Entry::new(twins.address(function)?) };
        let mut workload = Workload::packed(|arguments| {
            add(arguments, size);
            Ok(())
        })?;
        Answer::compare(&workload.answers(swath)?, &workload.answers(twin)?, Agreement::Within(1e-4))
            .context(function)?;
        let seconds = time(&mut workload, &[swath, twin], rounds as f64 * 1e-2);
        anyhow::Ok((seconds[0] * 1e9 / size as f64, seconds[1] / seconds[0]))
    };
    let (mut decimals, mut dots) = (Vec::new(), Vec::new());
    let rustc = tools.rust_library("peers/decimals.rs")?;
    for row in &DECIMALS {
        decimals.push((format!("{}{}", row.0, row.1), measure(&tools, rustc, row, ROWS)?));
    }
    let mut race_dots = |tools: &Toolchain, level: &str| {
        for (file, rows) in [("peers/halves.c", &HALVES[..]), ("peers/bytes.c", &BYTES)] {
            let intrinsics = tools.c_library(file, OPTIMIZED)?;
            for (row, length) in rows.iter().flat_map(|row| LENGTHS.map(|length| (row, length))) {
                dots.push((format!("{}, {length}, {level}", row.0), measure(tools, intrinsics, row, length)?));
            }
        }
        anyhow::Ok(())
    };
    if tools.target.satisfies("avx512f")? {
        race_dots(&tools, "AVX-512")?;
    }
    race_dots(&tools.without_avx512()?, "AVX2")?;
    Ok([table("dot product, length, vectors", "intrinsics", &dots), table("i128", "rustc", &decimals)])
}

/// Each row has a name, Swath's nanoseconds, and its speed against the peer.
fn table(kind: &str, peer: &str, rows: &[(String, (f64, f64))]) -> Table {
    let caption = format!("Swath's nanoseconds for an element, and its speed against {peer} (above 1 is faster).");
    let mut table = Table::new(&caption, [kind]);
    rows.iter().for_each(|(name, _)| table.add_row(name));
    table.add_column("ns", rows.iter().map(|(_, (nanoseconds, _))| Some(figure(*nanoseconds))));
    table.add_column(&format!("× {peer}"), rows.iter().map(|(_, (_, speed))| Some(format!("{speed:.2}"))));
    table
}

fn two_vectors<T: Element>(arguments: &mut Arguments, length: usize, round: fn(f32) -> T) -> &mut Arguments {
    arguments.input(length, |rng| round(rng.f32())).input(length, |rng| round(rng.f32())).result::<f32>()
}

/// The words of numbers of either sign, and never 0, that have up to this many bits.
fn column(length: usize, bits: u32) -> Vec<u64> {
    let mut rng = Rng::with_seed(bits.into());
    let numbers = (0..length).map(|_| rng.i128(-1 << bits..1 << bits) | 1);
    numbers.flat_map(|number| [number as u64, (number >> 64) as u64]).collect()
}

fn wide_result(arguments: &mut Arguments) -> &mut Arguments {
    arguments.result::<u64>().result::<u64>()
}

fn division(arguments: &mut Arguments, length: usize, bits: [u32; 2]) -> &mut Arguments {
    arguments.output::<u64>(2 * length).slice(&column(length, bits[0])).slice(&column(length, bits[1]))
}
