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

/// x86 and ARM differ here, and the interpreter and the constant folder must follow the target.
#[test]
fn results_next_to_the_least_normal_number_are_those_of_the_cpu() {
    fn check<T: swath::Element + std::fmt::Debug>(name: &str, near_one: [T; 5], near_least: [T; 7], narrowed: &str) {
        let passed = function(&format!(
            "#[flush_denormals] fn f(a: {name}, b: {name}, c: {name}) -> ({name}, {name}, {name}, {name}, f32) {{
                (a * b, a / b, mul_add(a, b + b, c), mul_add(a, a, c), {narrowed})
            }}"
        ));
        let all: Vec<_> = kernels(&passed).collect();
        for (index, (a, b)) in near_least.into_iter().flat_map(|a| near_one.map(|b| (a, b))).enumerate() {
            let bound = passed.clone().bind("a", a).and_then(|f| f.bind("b", b)).unwrap();
            let bound = bound.bind("c", near_least[index % 7]).unwrap().compile().unwrap();
            for (place, c) in near_least.into_iter().enumerate() {
                let mut found: Vec<_> = all.iter().map(|kernel| kernel.call::<(T, T, T, T, f32)>((a, b, c))).collect();
                found.extend((place == index % 7).then(|| bound.call(())));
                let found: Vec<String> = found.into_iter().map(|results| format!("{:?}", results.unwrap())).collect();
                assert!(found.iter().all(|results| *results == found[0]), "{a:?} {b:?} {c:?}: {found:#?}");
            }
        }
    }
    macro_rules! check {
        ($float:ident, $narrowed:literal) => {
            let step = |number: $float, steps| $float::from_bits(number.to_bits().wrapping_add_signed(steps));
            let [a, b, c, d] = [0, 1, 2, 3].map(|steps| step($float::MIN_POSITIVE, steps));
            check(
                stringify!($float),
                [-4, -2, -1, 1, 2].map(|steps| step(1.0, steps)),
                [a, b, c, d, -a, -b, -c],
                $narrowed,
            );
        };
    }
    check!(f32, "(a as f64 * b as f64) as f32");
    check!(f64, "(b * f32::MIN_POSITIVE as f64) as f32");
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
