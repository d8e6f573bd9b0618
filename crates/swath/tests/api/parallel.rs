//! `#[parallel]` loops on threads.

use crate::{check_error, function, host::with_host, kernels};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use swath::{ErrorKind, Function, Kernel, Threads, Trap};

const LARGE: usize = 400_003;

/// The machine code only: the interpreter runs a loop in order, and would be slow.
fn compiled(function: &Function) -> impl Iterator<Item = Kernel> {
    kernels(function).filter(|kernel| kernel.as_ptr().is_some())
}

/// Runs `work` on three threads, and says whether it asked for the other two.
pub fn spreads<T>(work: impl FnOnce() -> T) -> (T, bool) {
    let jobs = Arc::new(AtomicUsize::new(0));
    let counted = jobs.clone();
    let spawn = move |job| {
        counted.fetch_add(1, Relaxed);
        std::thread::spawn(job);
    };
    (Threads::with_pool(3, spawn).run(work), jobs.load(Relaxed) > 0)
}

fn noise(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..count).map(|_| random.f32() * 2.0 - 0.9).collect()
}

#[test]
fn float_sums_have_the_same_bits_on_any_number_of_threads() {
    let source = "#[fp(reassoc)] fn f(xs: &[f32]) -> (f32, f32) {
        let (mut sum, mut most) = (1.0, 0.0);
        #[parallel] for i in 0..xs.len() { sum += xs[i] * xs[i]; most = max(most, xs[i]); }
        (sum, most)
    }";
    let xs = noise(LARGE);
    let exact: f64 = 1.0 + xs.iter().map(|&x| f64::from(x * x)).sum::<f64>();
    for kernel in compiled(&function(source)) {
        let (sum, most): (f32, f32) = Threads::new(1).run(|| kernel.call(&xs)).unwrap();
        assert!((f64::from(sum) / exact - 1.0).abs() < 1e-5, "{kernel:?}: {sum} for {exact}");
        assert_eq!(most, xs.iter().copied().fold(0.0, f32::max));
        for count in [2, 3, 8] {
            assert_eq!(Threads::new(count).run(|| kernel.call(&xs)).ok(), Some((sum, most)), "{kernel:?}");
        }
    }
}

#[test]
fn every_kind_of_reduction_gives_what_the_loop_gives_in_order() {
    let items = "#[associative] #[identity(0x100000000)]
        fn compose(f: u64, g: u64) -> u64 {
            let (scale, offset) = ((f >> 32) * (g >> 32), (f & 0xffffffff) * (g >> 32) + g);
            scale << 32 | offset & 0xffffffff
        }";
    let cases = [
        ("let mut a = 5u64;", "a += x;", "a"),
        ("let mut a = 5u64;", "if x % 3 == 0 { a -= x; } else if x > 9 { a += 1; }", "a"),
        ("let mut a = 1u64; let mut b = 0u8;", "a *= x | 1; b ^= x as u8;", "a + b as u64"),
        ("let mut a = false;", "if x == 77 { a = true; }", "a as u64"),
        ("let mut a = true;", "a = a && x != 77;", "a as u64"),
        ("let mut a = splat::<4>(1u64);", "a += iota::<u64, 4>() * x;", "reduce(a, xor)"),
        ("let mut a = 0u64;", "for k in 0..x % 4 { a += k * x; }", "a"),
        ("let mut best = 0u64; let mut at = 0;", "if x > best { best = x; at = i; }", "best + at as u64"),
        ("let mut best = 9.0f32; let mut at = 0;", "let y = x as f32; if y < best { best = y; at = i; }", "at as u64"),
        ("let mut a = 0x100000000u64;", "a = compose(a, (x | 1) << 32 | x);", "a"),
        ("let mut a = 0x100000000u64;", "a = compose((x | 1) << 32 | x, a);", "a"),
    ];
    let xs: Vec<u64> = noise(LARGE).iter().map(|x| u64::from(x.to_bits() % 50_000)).collect();
    for (before, step, result) in cases {
        let [serial, parallel] = ["", "#[parallel]"].map(|attribute| {
            let body = format!("{before} {attribute} for i in 0..xs.len() {{ let x = xs[i]; {step} }} {result}");
            function(&format!("{items} fn f(xs: &[u64]) -> u64 {{ {body} }}")).compile().unwrap()
        });
        for count in [0, 1, 1000, LARGE] {
            let (got, is_spread) = spreads(|| parallel.call::<u64>(&xs[..count]).unwrap());
            assert_eq!(got, serial.call::<u64>(&xs[..count]).unwrap(), "{step} over {count}");
            assert!(
                count == 1000 || is_spread == (count == LARGE && parallel.as_ptr().is_some()),
                "{step} over {count}"
            );
        }
    }
}

#[test]
fn values_of_every_type_reach_the_threads() {
    let source = "fn f(out: &mut [f64], a: f32, b: i8, c: bool, d: u64, step: usize) {
        let (v, table) = (iota::<f32, 4>() * a, [b as f64, d as f64, 3.0]);
        let m = v > 1.0;
        #[parallel] for i in (3..out.len()).step_by(step) {
            out[i] = if c { table[i % 3] + reduce(select(m, v * i as f32, v), max) as f64 } else { 1.0 };
        }
    }";
    for kernel in compiled(&function(source)) {
        let mut out = vec![0.0f64; LARGE];
        let (outcome, is_spread) = spreads(|| kernel.call::<()>((&mut out, 0.5f32, -3i8, true, 9u64, 5usize)));
        let want = |i: usize| if i % 5 == 3 { [-3.0, 9.0, 3.0][i % 3] + f64::from(1.5 * i as f32) } else { 0.0 };
        assert!(outcome.is_ok() && is_spread && out.iter().enumerate().all(|(i, &x)| x == want(i)), "{kernel:?}");
    }
}

#[test]
fn a_trap_on_any_thread_is_the_calls_error() {
    let source = "fn f(out: &mut [u32], xs: &[u32]) {
        #[parallel] for i in 0..out.len() {
            out[i] = 100 / xs[i];
        }
    }";
    for (kernel, zero) in compiled(&function(source)).zip([LARGE - 1, LARGE / 2, 0].into_iter().cycle()) {
        let (mut out, mut xs) = (vec![0u32; LARGE], vec![1u32; LARGE]);
        xs[zero] = 0;
        let outcome = spreads(|| kernel.call::<()>((&mut out, &xs))).0;
        check_error(outcome, ErrorKind::Trap(Trap::DivisionByZero), ":3:");
        xs[zero] = 2;
        check_error(kernel.call::<()>((&mut out, &xs[1..])), ErrorKind::Trap(Trap::OutOfRange), ":3:");
        assert!(kernel.call::<()>((&mut out, &xs)).is_ok() && out[zero] == 50);
    }
}

#[test]
fn host_functions_run_on_the_threads_and_their_errors_come_back() {
    let source = "extern fn g(i: usize); fn f(n: usize) { #[parallel] for i in 0..n { g(i); } }";
    let (caller, meeting) = (std::thread::current().id(), Barrier::new(2));
    let waiting = Mutex::new(Vec::new());
    // The first call on each of two threads waits for the other, which proves that there are two.
    let g = move |_: usize| {
        let me = std::thread::current().id();
        if !waiting.lock().unwrap().contains(&me) {
            waiting.lock().unwrap().push(me);
            meeting.wait();
        }
        if me == caller { Ok(()) } else { Err("far away") }
    };
    let kernel = with_host(source, g).compile().unwrap();
    if kernel.as_ptr().is_some() {
        check_error(Threads::new(2).run(|| kernel.call::<()>(64usize)), ErrorKind::Trap(Trap::HostFailed), "far away");
    }
}

#[test]
fn workers_flush_subnormals_only_when_asked() {
    for (attribute, want) in [("#[flush_denormals]", 0.0), ("", f32::MIN_POSITIVE / 2.0)] {
        let body = "fn f(xs: &mut [f32]) { #[parallel] for i in 0..xs.len() { xs[i] *= 0.5; } }";
        for kernel in compiled(&function(&format!("{attribute} {body}"))) {
            let mut xs = vec![f32::MIN_POSITIVE; LARGE];
            Threads::new(3).run(|| kernel.call::<()>(&mut xs)).unwrap();
            assert!(xs.iter().all(|&x| x == want), "{attribute} {kernel:?}");
        }
    }
}

#[test]
fn a_pool_may_drop_its_jobs_or_panic() {
    let kernel = function("fn f(n: usize) -> usize { let mut a = 0; #[parallel] for i in 0..n { a ^= i * i; } a }");
    let (kernel, want) = (kernel.compile().unwrap(), (0..LARGE).fold(0, |a, i| a ^ i.wrapping_mul(i)));
    for threads in [Threads::with_pool(4, drop), Threads::with_pool(4, |_| panic!("the pool is closed"))] {
        assert_eq!(threads.run(|| kernel.call::<usize>(LARGE)).unwrap(), want);
    }
}

#[test]
fn recursion_through_a_parallel_loop_keeps_to_the_stack_budget() {
    let source = "fn f(depth: u32, width: usize) -> u64 {
        let mut count = 1;
        if depth > 0 { #[parallel] for i in 0..width { count += f(depth - 1, width); } }
        count
    }";
    for kernel in compiled(&function(source)) {
        assert_eq!(kernel.call::<u64>((3u32, 20usize)).unwrap(), 8421);
        check_error(kernel.call::<u64>((u32::MAX, 1usize)), ErrorKind::Trap(Trap::StackExhausted), "stack");
    }
}

#[test]
fn index_arithmetic_that_wraps_keeps_the_loop_in_order() {
    let source = "fn f(out: &mut [u32], rows: u32, cols: u32, used: u32) {
        #[parallel] for r in 0..rows {
            for c in 0..min(cols, used) { if r % 2 == 0 { out[(r * cols + c) as usize] = r; } }
        }
    }";
    for kernel in compiled(&function(source)) {
        let mut out = [0u32; 4];
        let (outcome, is_spread) = spreads(|| kernel.call::<()>((&mut out, 400_001u32, 1u32 << 31, 4u32)));
        assert!(outcome.is_ok() && !is_spread && out == [400_000; 4], "{kernel:?}");
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[allow(unsafe_code)]
fn a_child_of_fork_gets_threads_of_its_own() {
    let source = "extern fn g(); fn f(n: usize) { #[parallel] for i in 0..n { g(); } }";
    let helped = Arc::new(AtomicUsize::new(0));
    let seen = helped.clone();
    // The caller waits until a thread of the pool has come.
    let g = move || {
        if std::thread::current().name().is_some_and(|name| name.starts_with("swath-")) {
            seen.store(1, Relaxed);
        }
        let start = std::time::Instant::now();
        while seen.load(Relaxed) == 0 && start.elapsed().as_secs() < 60 {
            std::thread::yield_now();
        }
        if seen.load(Relaxed) == 1 { Ok(()) } else { Err("no thread came") }
    };
    let kernel = with_host(source, g).compile().unwrap();
    let call = || Threads::new(2).run(|| kernel.call::<()>(64usize));
    call().unwrap();
    helped.store(0, Relaxed);
    // SAFETY: the child only calls a kernel, and ends without running the parent's destructors.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::_exit(call().is_err().into());
        }
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0);
    }
}
