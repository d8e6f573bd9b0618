//! Views of any rank and strides, and the arrays that kernels return.

use crate::{allocator, check_error, function, kernels};
use swath::ErrorKind::{self, Usage};
use swath::{Arg, Array, Function, ItemType, Module, Output, Scalar, Strides, Trap, Values, View, ViewMut};

const WEIGH: &str = "fn f(out: &mut Array<i32, 2>, a: &Array<i32, 2>) {
    for i in 0..a.nrows() { for j in 0..a.ncols() { out[[i, j]] += a[[i, j]] * (i + 3 * j) as i32; } }
}";

/// Where `[i, j]` is in the slice of a view.
fn place(index: [usize; 2], shape: [usize; 2], strides: [isize; 2]) -> usize {
    let along = |k: usize| strides[k].unsigned_abs() * if strides[k] < 0 { shape[k] - 1 - index[k] } else { index[k] };
    along(0) + along(1)
}

#[test]
fn any_strides_reach_their_elements_and_no_others() {
    let (mut rng, cells) = (fastrand::Rng::with_seed(1), Vec::from_iter(0..4000));
    let general: Vec<_> = kernels(&function(WEIGH)).collect();
    for case in 0..200 {
        let shape = [rng.usize(..5), rng.usize(..40)];
        let orders = [[40, 1], [1, 5], [-41, 1], [81, -2], [2, 11], [-1, -5], [0, 1], [3, 0], [1, 1]];
        let (written, read) = (orders[rng.usize(..6)], orders[rng.usize(..9)]);
        let mut expected = cells.clone();
        for (i, j) in (0..shape[0]).flat_map(|i| (0..shape[1]).map(move |j| (i, j))) {
            expected[place([i, j], shape, written)] += cells[place([i, j], shape, read)] * (i + 3 * j) as i32;
        }
        let (a, mut out) = (View::with_strides(&cells, shape, read).unwrap(), cells.clone());
        let arguments = (ViewMut::with_strides(&mut out, shape, written).unwrap(), a);
        let special = (case < 16).then(|| function(WEIGH).infer_strides(&arguments).unwrap().compile().unwrap());
        for kernel in general.iter().chain(&special) {
            out.clone_from(&cells);
            kernel.call::<()>((ViewMut::with_strides(&mut out, shape, written).unwrap(), a)).unwrap();
            assert!(out == expected, "{shape:?}, {written:?} and {read:?} on {kernel:?}");
        }
    }
}

#[test]
fn shapes_of_one_size_do_not_pass_for_each_other() {
    for kernel in kernels(&function(WEIGH)) {
        let mut out = [0; 6];
        let arguments = (ViewMut::new(&mut out, [2, 3]).unwrap(), View::new(&[1; 6], [3, 2]).unwrap());
        check_error(kernel.call::<()>(arguments), ErrorKind::Trap(Trap::OutOfRange), "");
    }
}

#[test]
fn a_view_that_cannot_be_is_refused() {
    check_error(View::new(&[0; 5], [2, 3]), Usage, "has 6 elements, not 5");
    check_error(View::with_strides(&[0; 6], [2, 3], [4, 1]), Usage, "needs 7 elements, not 6");
    check_error(View::with_strides(&[0; 6], [usize::MAX, 3], [0, 0]), Usage, "larger than memory");
    check_error(ViewMut::with_strides(&mut [0; 6], [2, 3], [2, 1]), Usage, "may coincide");
    let (kernel, cube) = (function(WEIGH).compile().unwrap(), View::new(&[0; 8], [2, 2, 2]).unwrap());
    let (square, mut out) = (View::new(&[0; 4], [2, 2]).unwrap(), [0; 4]);
    check_error(kernel.call::<()>((square, square)), Usage, "`out` was given a `&Array<i32, 2>`");
    check_error(kernel.call::<()>((ViewMut::new(&mut out, [2, 2]).unwrap(), cube)), Usage, "`&Array<i32, 3>`");
    let floats = View::new(&[0f32; 4], [2, 2]).unwrap();
    check_error(kernel.call::<()>((ViewMut::new(&mut out, [2, 2]).unwrap(), floats)), Usage, "is `i32` in the kernel");
    let strides = Strides { contiguous_axis: Some(2), may_be_negative: false };
    check_error(function(WEIGH).strides("a", strides).unwrap().compile(), Usage, "has no axis 2");
    check_error(function("fn f(a: &[u8]) {}").strides("a", strides).unwrap().compile(), Usage, "not a view");
}

#[test]
fn types_and_ranks_are_inferred_and_views_can_be_bound() {
    let sum = function("fn f<T, const N: usize>(a: &Array<T, N>) -> (T, usize) { (a.sum(), N) }");
    let cube = View::new(&[1u16, 2, 3, 4, 5, 6], [1, 3, 2]).unwrap();
    assert_eq!(sum.clone().infer(&cube).unwrap().compile().unwrap().call(cube).ok(), Some((21u16, 3usize)));
    assert_eq!(sum.infer(&&[1.5, 2.0]).unwrap().compile().unwrap().call(&[1.5, 2.0]).ok(), Some((3.5, 1usize)));
    let table = View::new(&[1, 2, 3, 4, 5, 6], [2, 3]).unwrap().t();
    let pick = function("fn f(a: &Array<i32, 2>, i: usize) -> i32 { a[[i, 1]] }").bind("a", table).unwrap();
    for kernel in kernels(&pick) {
        assert_eq!(kernel.call(2usize).ok(), Some(6));
        check_error(kernel.call::<i32>(3usize), ErrorKind::Trap(Trap::OutOfRange), "");
    }
}

#[test]
fn a_returned_array_is_an_argument_of_the_next_call() {
    let source = "fn f(n: usize) -> (u8, Array<i32, 2>, Array<bool, 1>) {
        (7, Array::from_shape_fn([n, 3], |(i, j)| (10 * i + j) as i32), Array::from_shape_fn(n, |i| i == 1))
    }";
    for (make, weigh) in kernels(&function(source)).zip(kernels(&function(WEIGH))) {
        let call = |n: usize| make.call::<(u8, Array<i32, 2>, Array<bool, 1>)>(n).unwrap();
        let ((seven, mut a, flags), b) = (call(2), call(2).1);
        assert_eq!((seven, a.shape(), &flags[..]), (7, [2, 3], &[false, true][..]));
        weigh.call::<()>((&mut a, &b)).unwrap();
        assert_eq!(a[..], [0, 4, 14, 20, 55, 96]);
        assert_eq!(call(0).1.shape(), [0, 3]);

        let outputs: Vec<Output> = make.call(1usize).unwrap();
        let Output::Array(array) = &outputs[1] else { panic!("{outputs:?}") };
        assert_eq!((array.item(), array.shape()), (&ItemType::scalar(Scalar::I32), &[1, 3][..]));
        assert_eq!(array.bytes(), bytemuck::bytes_of(&[0, 1, 2]));
        check_error(make.call::<Values>(1usize), Usage, "use `Vec<Output>`");
        check_error(make.call::<(u8, Array<i32, 1>, Array<bool, 1>)>(1usize), Usage, "expects it to return");
    }
}

#[test]
fn nothing_leaks_and_a_loop_keeps_its_memory_flat() {
    let source = "fn f(n: usize, rounds: usize, at: usize) -> Array<u64, 1> {
        let mut a = Array::zeros(n);
        for _ in 0..rounds {
            let ones = Array::from_elem(n, 1u64);
            a = Array::from_shape_fn(n, |i| a[i] + ones[i]);
        }
        a[at] += 1;
        a
    }";
    for kernel in kernels(&function(source)) {
        let call = |n: usize, at: usize| kernel.call::<Array<u64, 1>>((n, 40usize, at));
        // The arena's list and the source's table of lines stay. So would larger blocks, for the next call.
        drop((call(1, 0), call(1, 1).unwrap_err().to_string()));
        let (before, n) = (allocator::bytes_held(), if kernel.target().is_interpreter() { 500 } else { 15_000 });
        let (a, peak) = allocator::peak_bytes(|| call(n, 1).unwrap());
        assert_eq!(a[..3], [40, 41, 40]);
        assert!(kernel.target().is_interpreter() || peak < 5 * 8 * n as isize, "{peak} bytes on {kernel:?}");
        drop(a);
        check_error(call(n, n), ErrorKind::Trap(Trap::OutOfRange), "");
        check_error(call(usize::MAX / 9, 0), ErrorKind::Trap(Trap::OutOfMemory), "");
        assert_eq!(allocator::bytes_held(), before, "{kernel:?}");
    }
}

#[test]
fn a_returned_array_is_the_kernels_own_block() {
    let kernel = function("fn f(n: usize) -> Array<u8, 1> { Array::from_elem(n, 3) }").compile().unwrap();
    let (a, peak) = allocator::peak_bytes(|| kernel.call::<Array<u8, 1>>(1usize << 16).unwrap());
    assert!(a.iter().all(|&x| x == 3) && a.as_ptr().addr().is_multiple_of(64));
    assert!(kernel.target().is_interpreter() || peak < 70_000, "{peak}");
    assert!(kernel.as_ptr().is_none());
}

#[test]
fn a_host_function_may_call_a_kernel_that_allocates() {
    let inner = function("fn f(n: usize) -> Array<usize, 1> { Array::from_shape_fn(n, |i| i) }").compile().unwrap();
    let source = "extern fn sum_below(n: usize) -> usize;
        fn f(n: usize) -> usize { let a = Array::from_shape_fn(n, |i| sum_below(i)); a.sum() }";
    let mut module = Module::parse(source).unwrap();
    module
        .define("sum_below", move |n: usize| inner.call(n).map(|a: Array<usize, 1>| a.iter().sum::<usize>()))
        .unwrap();
    kernels(&module.function("f").unwrap()).for_each(|kernel| assert_eq!(kernel.call(5usize).ok(), Some(10usize)));
}

/// The same function, read from bitcode.
fn through_bitcode(function: &Function) -> Function {
    Module::from_bitcode("k.swbc", &function.module().to_bitcode().unwrap()).unwrap().function("f").unwrap()
}

#[test]
#[allow(unsafe_code)]
fn interleaved_views_of_another_language_are_both_written() {
    let swap = function(
        "fn f(a: &mut Array<u8, 1>, b: &mut Array<u8, 1>) {
        for i in 0..a.len() { (a[i], b[i]) = (b[i], a[i] + 100); }
    }",
    );
    for kernel in kernels(&swap).chain(kernels(&through_bitcode(&swap))) {
        let (mut cells, item) = (Vec::from_iter(0..150u8), ItemType::scalar(Scalar::U8));
        let start = cells.as_mut_ptr();
        // SAFETY: the two views have different elements of `cells`.
        let mut views = [0, 1].map(|k| unsafe { Arg::from_raw_view(&item, start.add(k), &[50], &[3], true) }.unwrap());
        kernel.call::<()>(&mut views[..]).unwrap();
        assert_eq!(cells, Vec::from_iter((0..50).flat_map(|k| [3 * k + 1, 3 * k + 100, 3 * k + 2])), "{kernel:?}");
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn the_arrays_of_ndarray_pass_as_they_are() {
    use ndarray::{Array2, s};
    let a = Array2::from_shape_fn((7, 50), |(i, j)| (i * j) as i32);
    let a = a.slice(s![..;-2, 3..]).reversed_axes();
    for kernel in kernels(&function(WEIGH)) {
        let mut out = Array2::from_elem((47, 8), 1);
        let mut expected = out.clone();
        a.indexed_iter().for_each(|((i, j), x)| expected[[i, 2 * j + 1]] += x * (i + 3 * j) as i32);
        kernel.call::<()>((out.slice_mut(s![.., 1..;2]), a)).unwrap();
        assert_eq!(out, expected);
    }
    let transpose = function("fn f(a: &Array<i32, 2>) -> Array<i32, 2> { a.t().to_owned() }").compile().unwrap();
    assert_eq!(transpose.call::<Array<i32, 2>>(&a.to_owned()).unwrap().as_ndarray(), a.t());
}
