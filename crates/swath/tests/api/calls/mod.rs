//! Arguments, results and traps.

#![allow(unsafe_code)]

mod cancelling;
mod explanations;
mod real_time;

use crate::{allocator, check_error, function, kernels};
use swath::{Arg, ErrorKind, Kernel, Scalar, Target, Trap, Value, Values};

const AXPY: &str = "fn f(ys: &mut [f32], xs: &[f32], a: f32) -> usize {
    for i in 0..xs.len() { ys[i] += a * xs[i]; }
    xs.len()
}";

#[test]
fn every_scalar_type_goes_in_and_comes_out() {
    let swap = function("fn f<T>(a: T, b: T) -> (T, T) { (b, a) }");
    for &scalar in Scalar::ALL {
        let [a, b] = [0xf1f2_f3f4_f5f6_f7f8, 0].map(|bits| Value::from_bits(scalar, bits));
        for kernel in kernels(&swap.clone().bind("T", scalar).unwrap()) {
            assert_eq!(*kernel.call::<Values>(&mut [a.into(), b.into()][..] as &mut [Arg]).unwrap(), [b, a]);
        }
    }
}

#[test]
fn more_arguments_than_registers_keep_their_places() {
    let types = [Scalar::F64, Scalar::I8, Scalar::F32, Scalar::U64, Scalar::I16];
    let values: Vec<Value> = (0..120).map(|k| Value::from_bits(types[k % 5], 1 + k as u64)).collect();
    let list = |part: &dyn Fn(usize) -> String| (0..values.len()).map(part).collect::<Vec<_>>().join(", ");
    let source = format!(
        "fn f({}) -> ({}) {{ ({}) }}",
        list(&|k| format!("p{k}: {}", values[k].scalar())),
        list(&|k| values[k].scalar().to_string()),
        list(&|k| format!("p{k}")),
    );
    for kernel in kernels(&function(&source)) {
        let mut arguments: Vec<Arg> = values.iter().map(|&value| value.into()).collect();
        assert_eq!(*kernel.call::<Values>(&mut arguments[..]).unwrap(), values);
    }
}

#[test]
fn wrong_types_are_refused_before_anything_runs() {
    for kernel in kernels(&function(AXPY)) {
        let (mut ys, xs) = ([1.0f32; 3], [2.0f32; 3]);
        check_error(kernel.call::<usize>((&mut ys, &xs, 2.0f64)), ErrorKind::Usage, "`a` was given a `f64`");
        check_error(kernel.call::<usize>((&ys, &xs, 2.0f32)), ErrorKind::Usage, "`ys` was given a `&[f32]`");
        check_error(kernel.call::<usize>((&mut ys, &[2u32; 3], 2.0f32)), ErrorKind::Usage, "`xs` was given a `&[u32]`");
        check_error(kernel.call::<usize>((&mut ys, &xs)), ErrorKind::Usage, "called with (&mut [f32], &[f32])");
        check_error(kernel.call::<usize>((&mut ys, &xs, 2.0f32, 1)), ErrorKind::Usage, "called with");
        check_error(kernel.call::<u64>((&mut ys, &xs, 2.0f32)), ErrorKind::Usage, "expects it to return `u64`");
        check_error(kernel.call::<()>((&mut ys, &xs, 2.0f32)), ErrorKind::Usage, "expects it to return `()`");
        assert_eq!(ys, [1.0; 3]);
        assert_eq!(kernel.call::<usize>((&mut ys, &mut xs.to_vec(), 2.0f32)).unwrap(), 3);
        assert_eq!(ys, [5.0; 3]);

        let times = 10.try_into().unwrap();
        check_error(kernel.repeat::<usize>(times, (&ys, &xs, 2.0f32)), ErrorKind::Usage, "`ys` was given");
        assert_eq!((kernel.repeat::<usize>(times, (&mut ys, &xs, 2.0f32)).unwrap(), ys), (3, [45.0; 3]));
    }
}

#[test]
fn structs_and_arrays_are_taken_apart() {
    let source = "struct Scale { by: i32, offsets: [i32; 2] }
        fn f(scale: &Scale, x: i32) -> (i32, [i32; 2]) { (x, [x * scale.by + scale.offsets[0], scale.offsets[1]]) }";
    for kernel in kernels(&function(source)) {
        assert_eq!(
            kernel.signature().to_string(),
            "(scale.by: i32, scale.offsets: &[i32; 2], x: i32, result.0: &mut [i32; 1], result.1: &mut [i32; 2])"
        );
        let (mut first, mut second) = ([0], [0, 0]);
        kernel.call::<()>((3, &[10, 20], 2, &mut first, &mut second)).unwrap();
        assert_eq!((first, second), ([2], [16, 20]));
        let short = kernel.call::<()>((3, &[10], 2, &mut first, &mut second));
        check_error(short, ErrorKind::Usage, "`scale.offsets: &[i32; 2]` was given 1 elements");
    }
}

#[test]
fn bytes_are_a_slice_only_if_they_are_valid() {
    let words = [0u64; 2];
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    check_error(Arg::from_bytes(Scalar::F32, &bytes[..6]), ErrorKind::Usage, "not a whole number");
    check_error(Arg::from_bytes(Scalar::F32, &bytes[1..5]), ErrorKind::Usage, "multiple of 4");
    check_error(Arg::from_bytes(Scalar::Bool, &[1, 2]), ErrorKind::Usage, "not a `bool`");
    for kernel in kernels(&function("fn f(xs: &[f32]) -> usize { xs.len() }")) {
        assert_eq!(kernel.call::<usize>(&mut [Arg::from_bytes(Scalar::F32, bytes).unwrap()][..]).unwrap(), 4);
    }
}

#[test]
fn a_trap_has_its_kind_and_place_and_the_kernel_goes_on_working() {
    let source = "fn f(xs: &[i32], i: usize, d: i32) -> i32 {\n assert!(d >= 0);\n let x = xs[i];\n x / d\n}";
    for kernel in kernels(&function(source)) {
        let cases =
            [(0usize, -1, Trap::AssertionFailed, 2), (1, 1, Trap::OutOfRange, 3), (0, 0, Trap::DivisionByZero, 4)];
        for (i, d, trap, line) in cases {
            let error = kernel.call::<i32>((&[6], i, d)).unwrap_err();
            assert_eq!((error.kind(), error.location().unwrap().line), (ErrorKind::Trap(trap), line), "{kernel:?}");
            assert!(error.to_string().starts_with(&format!("kernel.swath:{line}:")), "{error}");
        }
        assert_eq!(kernel.call::<i32>((&[6], 0usize, 2)).unwrap(), 3);
    }
}

#[test]
fn a_call_allocates_nothing() {
    let recursive = function("fn f(n: u64) -> u64 { if n < 2 { n } else { f(n - 1) + f(n - 2) } }");
    for (axpy, fibonacci) in kernels(&function(AXPY)).zip(kernels(&recursive)).skip(1) {
        let (mut ys, xs) = ([0.0f32; 50], [1.0f32; 50]);
        let before = allocator::allocations();
        axpy.call::<usize>((&mut ys, &xs, 2.0f32)).unwrap();
        axpy.call::<Values>(&mut [Arg::from(&mut ys[..]), Arg::from(&xs[..]), 2.0f32.into()][..]).unwrap();
        assert_eq!(fibonacci.call::<u64>(10u64).unwrap(), 55);
        assert_eq!((allocator::allocations(), ys), (before, [4.0; 50]));
    }
}

#[test]
fn the_raw_pointer_has_the_c_convention() {
    type Axpy = unsafe extern "C" fn(*mut f32, usize, *const f32, usize, f32, *mut usize) -> u32;
    for kernel in kernels(&function(AXPY)) {
        let Some(pointer) = kernel.as_ptr() else {
            assert!(kernel.target().is_interpreter());
            continue;
        };
        let (mut ys, xs, mut count) = ([1.0; 3], [2.0; 3], 0);
        // SAFETY: the type is the kernel's, and the lengths are at most those of the arrays.
        let mut call = |ys_len| unsafe {
            std::mem::transmute::<*const _, Axpy>(pointer)(ys.as_mut_ptr(), ys_len, xs.as_ptr(), 3, 2.0, &mut count)
        };
        assert_eq!(kernel.trap(call(0)).unwrap().kind(), ErrorKind::Trap(Trap::OutOfRange));
        assert!(kernel.trap(call(3)).is_none());
        assert_eq!((ys, count), ([5.0; 3], 3));
    }
}

#[test]
fn eight_threads_compile_and_call_at_once() {
    let times = function("fn f(x: i64, by: i64) -> i64 { x * by }");
    let shared: Kernel = times.compile().unwrap();
    std::thread::scope(|scope| {
        for thread in 0..8i64 {
            let (times, shared) = (&times, &shared);
            scope.spawn(move || {
                for by in (0..100).map(|k| 8 * k + thread) {
                    let own = times.clone().bind("by", by).unwrap().compile().unwrap();
                    assert_eq!([own.call(7i64), shared.call((7i64, by))].map(Result::<i64, _>::unwrap), [7 * by; 2]);
                }
            });
        }
    });
}

#[test]
fn code_that_this_cpu_lacks_is_refused_but_can_be_interpreted() {
    let lanes = function("fn f() -> usize { lanes::<u8>() }");
    for target in Target::all() {
        let interpreted = lanes.clone().target(target.interpreted()).compile().unwrap();
        assert_eq!(interpreted.call::<usize>(()).unwrap(), target.lanes(Scalar::U8));
        if target.check_executable().is_err() {
            check_error(lanes.clone().target(target).compile(), ErrorKind::Unavailable, &format!("`interp:{target}`"));
        }
    }
}
