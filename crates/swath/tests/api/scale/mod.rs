//! Large programs, programs past a limit, and many kernels. `bench/` measures what the same programs cost.

mod programs;

use crate::{allocator, check_error, function, is_full_run};
use programs::{COSTLY_EXCESSES, Excess, PLAIN_EXCESSES, SHAPES, times};
use std::collections::HashSet;
use swath::{Cache, ErrorKind, Function, Kernel, Module, Target};

#[test]
fn long_kernels_agree_with_the_interpreter() {
    let statements = if is_full_run() { 20_000 } else { 200 };
    let mut rng = fastrand::Rng::with_seed(1);
    let [before, xs] = [(); 2].map(|()| (0..statements + 100).map(|_| rng.u32(..)).collect::<Vec<u32>>());
    for (name, program) in SHAPES {
        let answer = |f: Function| {
            let mut out = before.clone();
            (f.compile().unwrap().call::<u32>((&mut out, &xs, 5usize)).unwrap(), out)
        };
        let f = function(&program(statements));
        assert!(answer(f.clone().target(Target::native().interpreted())) == answer(f), "{name}");
    }
}

fn check_refusals(excesses: &[Excess]) {
    for (_, words, program) in excesses {
        check_error(Module::parse(&program()).and_then(|it| it.function("f")?.compile()), ErrorKind::Compile, words);
    }
}

#[test]
fn programs_past_a_limit_are_refused_by_name() {
    let small_stack = std::thread::Builder::new().stack_size(96 << 10);
    small_stack.spawn(|| check_refusals(&PLAIN_EXCESSES)).unwrap().join().unwrap();
}

#[test]
fn programs_that_use_up_an_allowance_are_refused_by_name() {
    // The others take many seconds each without optimization.
    let quick = COSTLY_EXCESSES.len() - 2;
    check_refusals(&COSTLY_EXCESSES[if is_full_run() { 0 } else { quick }..]);
}

fn kernel(factor: u32) -> Kernel {
    function(&times(factor)).compile().unwrap()
}

#[test]
fn compiling_and_dropping_leaves_nothing_behind() {
    let cycle = |factors: std::ops::Range<u32>| factors.map(|factor| kernel(factor).as_ptr()).collect::<HashSet<_>>();
    drop(cycle(1000..1100));
    let (held, count) = (allocator::bytes_held(), if is_full_run() { 200_000 } else { 500 });
    let addresses = cycle(1000..1000 + count).len();
    // Scratch storage may settle a little higher, but a leak would take bytes in every cycle.
    assert!(allocator::bytes_held() - held < 500, "{held} bytes became {}", allocator::bytes_held());
    // Addresses come back in batches, so only a full run sees them again.
    assert!(addresses < 20_000, "{addresses} addresses were used");
}

#[test]
fn eight_threads_compile_and_call_at_once() {
    let module = Module::parse(
        "const SQUARES: [u32; 9] = { let mut all = [0; 9]; for i in 0..9 { all[i] = (i * i) as u32; } all };
         fn f(x: f32, by: usize) -> u32 { round(ln(exp(x))) as u32 * SQUARES[by] }",
    );
    let (f, cache, start) = (module.unwrap().function("f").unwrap(), Cache::new(24 << 10), std::sync::Barrier::new(8));
    let work = |thread: usize| {
        start.wait();
        let square = |by: usize| (by * by) as u32;
        for by in (0..9).map(|round| (round + thread) % 9) {
            let bound = f.clone().bind("by", by).unwrap();
            assert_eq!(cache.compile(&bound).unwrap().call::<u32>(3f32).unwrap(), 3 * square(by));
        }
        (0..20).map(|factor| (factor, kernel(factor))).collect::<Vec<_>>()
    };
    let kernels: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    // They outlive the threads that made them.
    assert!(kernels.iter().all(|(factor, kernel)| kernel.call::<u32>(3u32).unwrap() == 3 * factor));
}

/// The unit tests of the code pages hold 100,000 in every run.
#[test]
fn many_kernels_are_alive_together() {
    let count = if is_full_run() { 100_000 } else { 300 };
    let mut kernels: Vec<(u32, Kernel)> = (0..count).map(|factor| (factor, kernel(factor))).collect();
    kernels.retain(|(factor, _)| factor % 2 == 0);
    kernels.extend((count..count + count / 2).map(|factor| (factor, kernel(factor))));
    assert!(kernels.iter().all(|(factor, kernel)| kernel.call::<u32>(3u32).unwrap() == 3 * factor));
}

#[test]
fn the_interpreter_frees_what_closures_have_captured() {
    let source = "fn adder(k: u64) -> fn(u64) -> u64 { move |x| x + k }
        fn twice(g: fn(u64) -> u64) -> fn(u64) -> u64 { move |x| g(g(x)) }
        fn f(n: u64) -> u64 {
            let kept = twice(adder(n));
            let mut sum = 0;
            for i in 0..n { sum = twice(adder(i))(sum); }
            kept(sum)
        }";
    let kernel = function(source).target(Target::native().interpreted()).compile().unwrap();
    let (sum, peak) = allocator::peak_bytes(|| kernel.call::<u64>(10_000u64).unwrap());
    assert_eq!(sum, 10_000 * 9_999 + 20_000);
    assert!(peak < 200_000, "{peak} bytes");
}
