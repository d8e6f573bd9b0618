//! `swath bench`.

use crate::call::{self, Prepared};
use crate::shaped::{self, Shaped};
use crate::{failure::Result, output::Output, usage::Bench};
use serde_json::json;
use std::num::NonZeroU64;
use std::time::{Duration, Instant};
use swath::{Arg, Function, Kernel, Target};

/// How long each of the two measurements goes on, once it has its fewest samples.
const SPAN: Duration = Duration::from_millis(200);
const FEWEST_SAMPLES: usize = 3;
/// A sample of calls lasts this long, so that reading the clock does not count.
const BATCH: Duration = Duration::from_micros(200);

pub fn bench(bench: &Bench, out: &mut Output) -> Result<()> {
    let mut prepared = call::prepare(&bench.call)?;
    let start = Instant::now();
    let kernel = prepared.bound.function.compile()?;
    // Later compilations find their program in the device's cache.
    let driver_us = (kernel.target() == Target::opencl()).then(|| 1e6 * start.elapsed().as_secs_f64());
    let mut arguments: Vec<Shaped> =
        call::arguments(kernel.signature(), &bench.call.arguments, bench.call.bindings.seed)?;
    let (call_ns, on_device) = match kernel.target() == Target::opencl() {
        true => shaped::lend(&mut arguments, false, |lent| nanoseconds_on_device(&kernel, lent))
            .map(|parts| (parts[0].1 + parts[1].1, parts.to_vec()))?,
        false => (1e9 * shaped::lend(&mut arguments, true, |lent| time_per_call(&kernel, lent))?, Vec::new()),
    };
    let compile_us = 1e6 * median(samples(SPAN, || timed(|| from_source(&mut prepared)?.compile()))?);
    let passes =
        if bench.passes { microseconds_by_pass(&mut prepared, Function::compile_times, SPAN)? } else { Vec::new() };

    if out.json {
        let rounded = |figure: f64| (figure * 100.0).round() / 100.0;
        let mut report = json!({"compile_us": rounded(compile_us), "call_ns": rounded(call_ns)});
        driver_us.into_iter().for_each(|time| report["first_compile_us"] = json!(rounded(time)));
        on_device.iter().for_each(|&(part, time)| report[format!("{part}_ns")] = json!(rounded(time)));
        passes.iter().for_each(|&(pass, time)| report["passes_us"][pass] = json!(rounded(time)));
        out.line(report);
    } else {
        out.line(format_args!("{:<16}{}", "target", kernel.target()));
        out.line(format_args!("{:<16}{compile_us:.1} µs", "compile"));
        passes.iter().for_each(|(pass, time)| out.line(format_args!("  {pass:<14}{time:.1} µs")));
        driver_us.into_iter().for_each(|time| out.line(format_args!("{:<16}{time:.1} µs", "first compile")));
        out.line(format_args!("{:<16}{call_ns:.1} ns", "call"));
        on_device.iter().for_each(|(part, time)| out.line(format_args!("  {part:<14}{time:.1} ns")));
    }
    Ok(())
}

/// Parses and binds again, from text and data that are in memory.
fn from_source(Prepared { files, options, bound, strides }: &mut Prepared) -> swath::Result<Function> {
    let function = files.parse()?.function(bound.function.name())?.options(options.clone());
    let function = strides.iter().try_fold(function, |function, (name, it)| function.strides(name, *it))?;
    bound.bindings.iter().try_fold(function, |function, (name, value)| function.bind(name, value.clone()))
}

fn time_per_call(kernel: &Kernel, arguments: &mut [Arg]) -> swath::Result<f64> {
    let mut batch = |calls| timed(|| kernel.repeat::<Vec<swath::Output>>(calls, &mut *arguments));
    let mut calls = NonZeroU64::MIN;
    while batch(calls)? < BATCH.as_secs_f64() {
        calls = calls.saturating_add(calls.get());
    }
    Ok(median(samples(SPAN, || batch(calls))?) / calls.get() as f64)
}

/// A call on a device, split in two. Repeating a call copies the slices only once, which tells the two apart.
fn nanoseconds_on_device(kernel: &Kernel, arguments: &mut [Arg]) -> swath::Result<[(&'static str, f64); 2]> {
    const REPEATS: u64 = 8;
    let mut typical = |repeats: u64| {
        let calls = NonZeroU64::MIN.saturating_add(repeats);
        samples(SPAN, || timed(|| kernel.repeat::<swath::Values>(calls, &mut *arguments)))
            .map(|times| 1e9 * median(times))
    };
    let (once, repeated) = (typical(0)?, typical(REPEATS)?);
    let running = ((repeated - once) / REPEATS as f64).clamp(0.0, once);
    Ok([("kernel", running), ("transfer", once - running)])
}

/// The median time of each phase, over as many compilations as fit into `span`.
pub fn microseconds_by_pass(
    prepared: &mut Prepared,
    times: impl Fn(&Function) -> swath::Result<Vec<(&'static str, Duration)>>,
    span: Duration,
) -> swath::Result<Vec<(&'static str, f64)>> {
    let runs = samples(span, || {
        let start = Instant::now();
        let function = from_source(prepared)?;
        Ok([vec![("parse", start.elapsed())], times(&function)?].concat())
    })?;
    let typical = |index: usize| 1e6 * median(runs.iter().map(|run| run[index].1.as_secs_f64()).collect());
    Ok(runs[0].iter().enumerate().map(|(index, &(pass, _))| (pass, typical(index))).collect())
}

/// The seconds that `work` takes, without those for dropping its result.
fn timed<T>(work: impl FnOnce() -> swath::Result<T>) -> swath::Result<f64> {
    let start = Instant::now();
    let _result = work()?;
    Ok(start.elapsed().as_secs_f64())
}

fn samples<T>(span: Duration, mut sample: impl FnMut() -> swath::Result<T>) -> swath::Result<Vec<T>> {
    let (start, mut all) = (Instant::now(), Vec::new());
    while all.len() < FEWEST_SAMPLES || start.elapsed() < span {
        all.push(sample()?);
    }
    Ok(all)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
