//! `#[flush_denormals]` holds for the whole call, and for nothing else.

use crate::{function, host::with_host, kernels};
use std::hint::black_box;

const TINY: f32 = f32::MIN_POSITIVE;

fn rust_keeps_subnormals() -> bool {
    (black_box(TINY) * black_box(0.5)).to_bits() != 0 && (black_box(f32::from_bits(1)) * black_box(1e30)).to_bits() != 0
}

#[test]
fn results_and_operands_are_flushed_whether_passed_or_bound() {
    let body = "fn f(xs: &mut [f32], a: f32, b: f32) -> f32 { for i in 0..xs.len() { xs[i] *= b; } a * b }";
    for (a, b) in [(TINY, 0.5), (TINY / 4.0, 1e10)] {
        for (attribute, want) in [("#[flush_denormals]", 0.0), ("", a * b)] {
            let passed = function(&format!("{attribute} {body}"));
            let bound = passed.clone().bind("a", a).unwrap().bind("b", b).unwrap();
            for (passed, bound) in kernels(&passed).zip(kernels(&bound)) {
                let (mut xs, mut ys) = ([a; 37], [a; 37]);
                let results: [f32; 2] = [passed.call((&mut xs, a, b)).unwrap(), bound.call(&mut ys).unwrap()];
                assert_eq!((results, xs, ys), ([want; 2], [want; 37], [want; 37]), "{attribute} {passed:?}");
                assert!(rust_keeps_subnormals());
            }
        }
    }
}

#[test]
fn the_callers_mode_is_back_in_host_calls_and_after_traps() {
    let source = "extern fn g(fail: bool);
        #[inline(never)] fn pick(xs: &[f32], i: usize) -> f32 { xs[i] }
        #[flush_denormals] fn f(xs: &[f32], i: usize, fail: bool) -> f32 { g(fail); pick(xs, i) * 0.5 }";
    let g = |fail: bool| if fail || !rust_keeps_subnormals() { Err("failed") } else { Ok(()) };
    for kernel in kernels(&with_host(source, g)) {
        for (i, fail, want) in [(0usize, false, Some(0.0)), (1, false, None), (0, true, None)] {
            assert_eq!(kernel.call::<f32>((&[TINY], i, fail)).ok(), want, "{kernel:?}");
            assert!(rust_keeps_subnormals(), "{kernel:?}");
        }
    }
}
