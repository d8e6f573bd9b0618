//! Measures the worst error of each math function against CORE-MATH, and prints the table of docs/math.md.

#![cfg(all(unix, target_arch = "x86_64"))]

mod functions;
mod measure;
mod samples;

use clap::Parser;
use functions::{FUNCTIONS, MathFunction};
use measure::{Version, Worst};
use std::process::ExitCode;
use swath::Target;

/// Measures the math library's errors, in ULPs. Exits with 1 if one is over its bound.
#[derive(Parser)]
struct Settings {
    /// The functions to measure, instead of all
    names: Vec<String>,
    /// Try all 2^32 inputs of the f32 functions of one argument
    #[arg(long)]
    exhaustive: bool,
    /// The number of random inputs for the others
    #[arg(long, default_value_t = 1 << 22)]
    samples: usize,
    /// The targets; the table has the worst of them
    #[arg(long, default_values = ["avx2", "avx2,-fma"])]
    target: Vec<Target>,
}

fn main() -> swath::Result<ExitCode> {
    let settings = Settings::parse();
    if let Some(name) = settings.names.iter().find(|&name| FUNCTIONS.iter().all(|function| function.name != name)) {
        eprintln!("error: there is no math function `{name}`");
        return Ok(ExitCode::from(2));
    }
    let (versions, mut is_good) = (Version::all(&settings.target), true);
    println!("| function | `f32` | `f32`, `afn` | `f64` | `f64`, `afn` |\n| --- | --- | --- | --- | --- |");
    for function in FUNCTIONS.iter().filter(|f| settings.names.is_empty() || settings.names.contains(&f.name.into())) {
        let [single, double] = measured(function, &versions, settings.samples, settings.exhaustive)?;
        single.iter().chain(&double).for_each(|worst| eprintln!("{} {worst}", function.name));
        is_good &= single.iter().chain(&double).all(Worst::is_within_bound);
        let cell = |all: &[Worst], is_quick| {
            all.iter().filter(|worst| worst.version.is_quick == is_quick).map(|worst| worst.ulps).fold(0.0, f64::max)
        };
        let [a, b] = [false, true].map(|is_quick| (100.0 * cell(&single, is_quick)).ceil() / 100.0);
        println!("| `{}` | {a:.2} | {b:.2} | {} | {} |", function.name, cell(&double, false), cell(&double, true));
    }
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The worst case of each version, for f32 and for f64.
fn measured(
    function: &MathFunction,
    versions: &[Version],
    samples: usize,
    is_exhaustive: bool,
) -> swath::Result<[Vec<Worst>; 2]> {
    let single = if is_exhaustive && !function.is_binary() {
        measure::exhaustive(function, versions)?
    } else {
        measure::sampled::<f32>(function, versions, samples)?
    };
    Ok([single, measure::sampled::<f64>(function, versions, samples)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(targets: &[Target], samples: usize) {
        let mut failures = Vec::new();
        for function in FUNCTIONS {
            let all = measured(function, &Version::all(targets), samples, false).unwrap().concat();
            failures.extend(all.iter().filter(|w| !w.is_within_bound()).map(|w| format!("{} {w}", function.name)));
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }

    #[test]
    fn machine_code_is_within_the_bounds() {
        let targets: Vec<Target> = Target::all().filter(|target| target.check_executable().is_ok()).collect();
        eprintln!("this machine executes {targets:?}");
        check(&targets, if std::env::var_os("SWATH_FULL").is_some() { 1 << 21 } else { 1 << 14 });
    }

    #[test]
    fn the_interpreter_is_within_the_bounds() {
        check(&[Target::native().interpreted()], 64);
    }
}
