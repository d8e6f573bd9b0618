//! The host's floating-point mode reaches only raw entries, and those on all their threads.

#![allow(unsafe_code)]

use crate::{function, host::with_host, kernels};
use std::arch::asm;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use swath::{Target, Threads};

/// The bits of the control register that record exceptions, and those that tell each mode from the default.
const BITS: (u32, [u32; 5]) = match cfg!(target_arch = "x86_64") {
    true => (0x3f, [0x8040, 0x4000, 0x2000, 0x6000, 0x1f80]),
    false => (0xf800_00ff, [1 << 24, 1 << 22, 2 << 22, 3 << 22, 0x1f00]),
};

#[derive(Clone, Copy, Debug)]
enum Mode {
    Flush,
    Upward,
    Downward,
    TowardZero,
    /// Most ARM cores cannot do this, and ignore it.
    Unmasked,
}

const MODES: [Mode; 5] = [Mode::Flush, Mode::Upward, Mode::Downward, Mode::TowardZero, Mode::Unmasked];

/// Flips `bits` in the control register, and returns what it held. Each C library has its own `fenv_t`, so none is used.
fn flip(bits: u32) -> u32 {
    let mut before = 0usize;
    // SAFETY: the tests do no arithmetic of their own in another mode.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            asm!("stmxcsr [{}]", in(reg) &raw mut before);
            asm!("ldmxcsr [{}]", in(reg) &(before as u32 ^ bits));
        }
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {0}, fpcr", "eor {1}, {1}, {0}", "msr fpcr, {1}", inout(reg) before, inout(reg) bits as usize => _);
        #[cfg(target_arch = "arm")]
        asm!("vmrs {0}, fpscr", "eor {1}, {1}, {0}", "vmsr fpscr, {1}", inout(reg) before, inout(reg) bits => _);
    }
    before as u32
}

fn present_mode() -> u32 {
    flip(0) & !BITS.0
}

/// Goes from the default mode to `mode`, or back.
fn toggle(mode: Mode) {
    flip(BITS.1[mode as usize]);
}

/// Runs `work`, which must leave the thread in `mode`.
fn in_mode<T>(mode: Mode, work: impl FnOnce() -> T) -> T {
    toggle(mode);
    let (before, result, after) = (present_mode(), black_box(work)(), present_mode());
    toggle(mode);
    assert_eq!(before, after, "{mode:?}");
    result
}

#[test]
fn the_same_code_is_compiled_in_any_mode() {
    let source = "const THIRD: f32 = 1.0 / 3.0;
        fn f(x: f32, by: f32) -> (f32, f32, f64, f64) {
            let tiny: f32 = 1e-37;
            (tiny / 1000.0 + x * 0.1, THIRD * by, sin(0.001) + 1.0 / 0.0f64.max(0.3), 1e308 * 10.0)
        }";
    let listings = || {
        let function = function(source).bind("by", 0.7f64).unwrap();
        Target::all().map(|target| function.clone().target(target).ir().unwrap().to_string()).collect::<Vec<_>>()
    };
    let wanted = listings();
    MODES.into_iter().for_each(|mode| assert_eq!(in_mode(mode, listings), wanted, "{mode:?}"));
}

#[test]
fn a_call_gives_rusts_answer_in_any_mode() {
    let source = "fn f(out: &mut [f32], xs: &[f32], y: f64) -> f64 {
        for i in 0..out.len() { out[i] = if xs[i] != 0.0 { 1e-38 / xs[i] } else { 0.0 }; }
        sin(y)
    }";
    let xs: [f32; 37] = std::array::from_fn(|i| i as f32 - 9.0);
    let wanted = xs.map(|x| if x != 0.0 { 1e-38 / x } else { 0.0 }.to_bits());
    for kernel in kernels(&function(source)) {
        for mode in MODES {
            let mut out = [1.0f32; 37];
            let sine: f64 = in_mode(mode, || kernel.call((&mut out, &xs, 1e-12))).unwrap();
            assert_eq!((out.map(f32::to_bits), sine), (wanted, 1e-12), "{kernel:?} {mode:?}");
            assert!(in_mode(mode, || kernel.call::<f64>((&mut out, &xs[1..], 0.0))).is_err());
        }
    }
}

#[test]
fn a_host_function_gets_the_default_mode_and_cannot_change_it() {
    let source =
        "extern fn g() -> u32; fn f(x: f32) -> (u32, f32) { let mode = g(); (mode, (x + mode as f32 * 0.0) * 0.5) }";
    let g = || (present_mode(), toggle(Mode::Flush)).0;
    for kernel in kernels(&with_host(source, g)) {
        let found: (u32, f32) = in_mode(Mode::Upward, || kernel.call(f32::MIN_POSITIVE)).unwrap();
        assert_eq!(found, (present_mode(), f32::MIN_POSITIVE / 2.0), "{kernel:?}");
    }
}

#[test]
fn all_threads_have_the_mode_of_the_call() {
    static HELPED: AtomicBool = AtomicBool::new(false);
    let source = "extern fn g(); fn f(xs: &mut [f32]) { #[parallel] for i in 0..xs.len() { g(); xs[i] *= 0.5; } }";
    // The caller waits until another thread has come.
    let caller = std::thread::current().id();
    let g = move || {
        HELPED.fetch_or(std::thread::current().id() != caller, Relaxed);
        while !HELPED.load(Relaxed) {
            std::thread::yield_now();
        }
    };
    let kernel = with_host(source, g).compile().unwrap();
    // SAFETY: that is the kernel's C signature.
    let raw =
        unsafe { std::mem::transmute::<*const _, extern "C" fn(*mut f32, usize) -> u32>(kernel.as_ptr().unwrap()) };
    let halves = |threads: &Threads, call: &dyn Fn(&mut [f32])| {
        let mut xs = [f32::MIN_POSITIVE; 64];
        HELPED.store(false, Relaxed);
        threads.run(|| call(&mut xs));
        xs
    };
    let (safely, directly) = (|xs: &mut [f32]| kernel.call(xs).unwrap(), |xs: &mut [f32]| _ = raw(xs.as_mut_ptr(), 64));
    let flushing = Threads::with_pool(2, |job| drop(std::thread::spawn(|| in_mode(Mode::Flush, job))));
    let kept = [f32::MIN_POSITIVE / 2.0; 64];
    assert_eq!((halves(&flushing, &safely), halves(&flushing, &directly)), (kept, kept));
    assert_eq!(in_mode(Mode::Flush, || halves(&Threads::new(2), &safely)), kept);
    assert_eq!(in_mode(Mode::Flush, || halves(&Threads::new(2), &directly)), [0.0; 64]);
    assert_eq!(halves(&Threads::new(2), &directly), kept);
}
