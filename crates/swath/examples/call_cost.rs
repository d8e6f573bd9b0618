//! Measures what a safe call costs beyond the kernel: `cargo run --release -p swath --example call_cost`.

#![allow(unsafe_code)]

use std::{hint::black_box, time::Instant};
use swath::{Arg, Cache, Module, Values};

type Raw = unsafe extern "C" fn(*const f32, usize, f32, *mut f32) -> u32;

fn main() -> swath::Result<()> {
    let function = Module::parse("fn f(xs: &[f32], a: f32) -> f32 { a * xs[0] }")?.function("f")?;
    let (cache, xs) = (Cache::default(), [3.0f32; 8]);
    let kernel = cache.compile(&function)?;
    if let Some(pointer) = kernel.as_ptr() {
        let mut result = 0.0;
        // SAFETY: that is the kernel's C signature, and the arguments are valid.
        report("raw pointer", || unsafe {
            std::mem::transmute::<*const _, Raw>(black_box(pointer))(xs.as_ptr(), xs.len(), 2.0, &mut result)
        });
    }
    report("call", || black_box(&kernel).call::<f32>((&xs, 2.0f32)).ok());
    let mut arguments = [Arg::from(&xs[..]), Arg::from(2.0f32)];
    report("call, dynamic", || black_box(&kernel).call::<Values>(&mut arguments[..]).is_ok());
    report("cache hit", || cache.compile(black_box(&function)).is_ok());
    Ok(())
}

/// Prints the best of many short runs, which other work on the machine disturbs least.
fn report<T>(name: &str, mut work: impl FnMut() -> T) {
    const CALLS: u32 = 10_000;
    let run = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| _ = black_box(work()));
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    println!("{name:<16}{:5.1} ns", (0..500).map(run).fold(f64::INFINITY, f64::min));
}
