//! Stopping calls, and going on after a poll.

use crate::{function, host::with_host, kernels};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{cell::Cell, thread, time::Duration};
use swath::{Canceller, ErrorKind, Options, Threads, Trap};

/// Each takes `n: u64` and would run for years.
const ENDLESS: [&str; 9] = [
    "loop {}",
    "let mut x = n | 1; while x != 0 { x ^= x << 13; x ^= x >> 7; x ^= x << 17; } x",
    "let mut x = 1; for i in 0..n { x = x * 3 ^ i; } x",
    "let mut x = 0; for i in 0..n { x += i * i >> 3; } x",
    "let mut x = 0; for i in (0..n).step_by(n as usize % 7 + 1) { x = x * 3 ^ i; } x",
    "let mut x = 0; for i in 0..n { for j in 0..i & 3 { x = x * 5 + j; } } x",
    "fn g(n: u64) -> u64 { if n < 2 { n } else { g(n - 1) + g(n - 2) } } g(n % 64 + 100)",
    "#[inline(never)] fn g<const N: usize>(x: u64) -> u64 { if N == 0 { x * x + 1 } else { g::<{ N - 1 }>(g::<{ N - 1 }>(x)) } } g::<70>(n)",
    "let mut sum = 0; #[parallel] for i in 0..1000usize { let mut x = i as u64; for j in 0..n { x = x * 3 ^ j; } sum += x; } sum",
];

#[track_caller]
fn check_cancelled(outcome: swath::Result<u64>) {
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Trap(Trap::Cancelled));
}

#[test]
fn every_way_of_running_for_ever_can_be_stopped() {
    for body in ENDLESS {
        for kernel in kernels(&function(&format!("fn f(n: u64) -> u64 {{ {body} }}"))) {
            let canceller = Canceller::new();
            let call = || Threads::new(3).run(|| canceller.run(|| kernel.call::<u64>(u64::MAX)));
            thread::scope(|scope| {
                let running = scope.spawn(call);
                thread::sleep(Duration::from_millis(2));
                canceller.cancel();
                check_cancelled(running.join().unwrap());
            });
            check_cancelled(call());
        }
    }
}

#[test]
fn other_calls_go_on_and_a_handle_can_be_used_again() {
    for kernel in kernels(&function(&format!("fn f(n: u64) -> u64 {{ {} }}", ENDLESS[2]))) {
        let (call, expected) =
            (|| kernel.call::<u64>(100_000u64), (0..100_000).fold(1u64, |x, i| x.wrapping_mul(3) ^ i));
        let (stopped, other) = (Canceller::new(), Canceller::new());
        stopped.cancel();
        stopped.run(|| {
            let elsewhere = thread::scope(|scope| scope.spawn(|| (call().unwrap(), other.run(call).unwrap())).join());
            assert_eq!(elsewhere.unwrap(), (expected, expected));
            check_cancelled(other.run(call));
        });
        assert_eq!(call().unwrap(), expected);
        stopped.reset();
        assert_eq!((stopped.is_cancelled(), stopped.run(call).unwrap()), (false, expected));
    }
}

#[test]
fn a_loop_of_host_calls_stops_at_once_unless_polls_are_off() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let canceller = Canceller::new();
    let own = canceller.clone();
    let f = with_host("extern fn g(); fn f() -> u64 { for _ in 0..1000 { g(); } 0 }", move || {
        CALLS.fetch_add(1, Relaxed);
        own.cancel();
    });
    for (is_cancellable, calls) in
        [(true, 1), (false, 1000)].into_iter().filter(|_| !swath::Target::native().is_interpreter())
    {
        let kernel = f.clone().options(Options::new().cancellable(is_cancellable)).compile().unwrap();
        canceller.reset();
        let outcome = canceller.run(|| kernel.call::<u64>(()));
        assert_eq!((outcome.is_err(), CALLS.swap(0, Relaxed)), (is_cancellable, calls));
    }
}

/// Each poll pauses, and the host then uses the registers that it may.
#[test]
fn a_kernel_that_pauses_keeps_its_registers() {
    let source = "fn f(xs: &[f32], n: u64) -> u64 {
        let (mut sums, mut words) = ([splat::<8>(0.0f32); 14], [1u64, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
        let mut i = 0;
        loop {
            #[unroll] for k in 0..14 { sums[k] = sums[k] * 0.5 + load(xs, k); }
            #[unroll] for k in 0..10 { words[k] = words[k] * 3 + words[(k + 1) % 10]; }
            i = i * 5 + 1 & 0xffff;
            if i == n { break; }
        }
        let mut total = 0;
        for k in 0..14 { total = total * 7 + reduce(sums[k], add).to_bits() as u64 + words[k % 10]; }
        total
    }";
    let xs: Vec<f32> = (0..32).map(|k| k as f32 / 3.0).collect();
    let n = (0..300).fold(0u64, |i, _| (i * 5 + 1) & 0xffff);
    for kernel in kernels(&function(source)) {
        let (canceller, pauses) = (Canceller::new(), Cell::new(0));
        let confirm = || {
            pauses.set(pauses.get() + 1);
            std::hint::black_box(format!("{:?}", xs.iter().map(|x| x.sin()).collect::<Vec<_>>()));
            canceller.cancel();
            false
        };
        canceller.cancel();
        let paused = canceller.run_confirming(confirm, || kernel.call::<u64>((&xs, n))).unwrap();
        assert_eq!(paused, kernel.call::<u64>((&xs, n)).unwrap(), "{kernel:?}");
        assert!(pauses.get() > 0);
    }
}

#[test]
fn helpers_stop_only_once_the_calling_thread_has_confirmed_it() {
    for kernel in kernels(&function(&format!("fn f(n: u64) -> u64 {{ {} }}", ENDLESS[8]))).skip(1) {
        let (canceller, asked, caller) = (Canceller::new(), Cell::new(0), thread::current().id());
        let confirm = || {
            assert_eq!(thread::current().id(), caller);
            asked.set(asked.get() + 1);
            canceller.cancel();
            asked.get() == 50
        };
        canceller.cancel();
        check_cancelled(Threads::new(3).run(|| canceller.run_confirming(confirm, || kernel.call(u64::MAX))));
        assert_eq!(asked.get(), 50);
    }
}

/// Long loops are cut into chunks, whose ends must neither lose an iteration nor wrap.
#[test]
fn a_loop_in_chunks_runs_each_iteration_once() {
    const TOP: usize = usize::MAX;
    for (step, exit) in [("1", ""), ("3", ""), ("4", "if x == 1 { break; }"), ("step", "")] {
        let source = format!(
            "fn f(start: usize, end: usize, step: usize) -> u64 {{
                let mut x = 2;
                for i in (start..end).step_by({step}) {{ x = (x * 31 ^ i as u64) | 2; {exit} }}
                x
            }}"
        );
        let huge = (step == "step").then_some([(0, TOP, TOP / 9), (7, TOP, TOP >> 17)]).into_iter().flatten();
        let ranges = [(0, 0), (9, 3), (0, 1 << 17), (5, 300_001), (TOP - 200_000, TOP), (TOP - 5, TOP), (TOP - 5, 70)];
        let cases: Vec<_> =
            ranges.into_iter().map(|(start, end)| (start, end, step.parse().unwrap_or(5))).chain(huge).collect();
        for kernel in kernels(&function(&source)).skip(1) {
            for &(start, end, step) in &cases {
                let expected = (start..end).step_by(step).fold(2u64, |x, i| (x.wrapping_mul(31) ^ i as u64) | 2);
                assert_eq!(
                    kernel.call::<u64>((start, end, step)).unwrap(),
                    expected,
                    "{kernel:?} {start} {end} {step}"
                );
            }
        }
    }
}
