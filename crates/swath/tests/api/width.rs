//! `usize` on a target where it has another width than on this machine.

use crate::{check_error, function};
use swath::{ErrorKind, Module, Scalar, Target};

/// One of each width, whichever this machine has.
fn targets() -> [Target; 2] {
    ["interp:armv7", "interp:avx2"].map(|name| name.parse().unwrap())
}

#[test]
fn arguments_and_results_keep_their_numbers() {
    let source = "fn f(out: &mut [isize], xs: &[usize], ys: &[usize], k: isize) -> (isize, u32) {
        for i in 0..out.len() { out[i] += k * (xs[i] + ys[i]) as isize; }
        (k - 1, usize::BITS)
    }";
    for (target, bits) in targets().into_iter().zip([32, 64]) {
        let kernel = function(source).target(target).bind("ys", &[10usize, 20, 30]).unwrap().compile().unwrap();
        let mut out = [-1isize, 0, 1];
        assert_eq!(kernel.call::<(isize, u32)>((&mut out, &[1usize, 2, 3], -2isize)).unwrap(), (-3, bits));
        assert_eq!(out, [-23, -44, -65]);
    }
    assert_eq!(targets().map(|target| target.lanes(Scalar::Usize)), [4, 4]);
}

#[test]
fn a_host_function_gets_this_machines_width() {
    let source = "extern fn shift(xs: &mut [isize], by: isize) -> isize;
        fn f() -> isize { let mut xs = [-5, 6]; shift(&mut xs, -1) + xs[0] * xs[1] }";
    let shift = |xs: &mut [isize], by: isize| xs.iter_mut().map(|x| std::mem::replace(x, *x + by)).sum::<isize>() - 2;
    let mut module = Module::parse(source).unwrap();
    module.define("shift", shift).unwrap();
    for target in targets() {
        let kernel = module.function("f").unwrap().target(target).compile().unwrap();
        assert_eq!(kernel.call::<isize>(()).unwrap(), -31);
    }
}

#[test]
fn a_number_that_does_not_fit_is_refused() {
    let [narrow, wide] = targets();
    let same = function("fn f(n: usize, xs: &[usize]) -> usize { n + xs[0] }").target(narrow);
    check_error(same.clone().bind("n", 1u64 << 32).unwrap().check(), ErrorKind::Usage, "does not fit usize");
    if let Ok(large) = usize::try_from(1u64 << 32) {
        let (kernel, words) = (same.compile().unwrap(), "4294967296 does not fit the target's `usize`");
        check_error(kernel.call::<usize>((large, &[0usize])), ErrorKind::Usage, words);
        check_error(kernel.call::<usize>((0usize, &[large])), ErrorKind::Usage, words);
        check_error(same.bind("xs", &[large]).unwrap().check(), ErrorKind::Usage, words);
    } else {
        let most = function("fn f() -> usize { usize::MAX }").target(wide).compile().unwrap();
        check_error(most.call::<usize>(()), ErrorKind::Usage, "does not fit this machine's `usize`");
    }
}
