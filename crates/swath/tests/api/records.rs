//! Structs in memory, slices of fixed arrays and of slices, and complex numbers.

use crate::{allocator, check_error, function, kernels};
use swath::ErrorKind::{self, Usage};
use swath::{Array, Complex, Trap, View};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Sample {
    is_on: bool,
    time: f64,
    tags: [i16; 3],
    at: Complex<f32>,
    channel: u8,
}
swath::record!(Sample { is_on, time, tags, at, channel });

const SAMPLE: &str =
    "#[repr(C)] struct Sample { is_on: bool, time: f64, tags: [i16; 3], at: Complex<f32>, channel: u8 }
    fn step(s: &mut Sample) {
        s.is_on = !s.is_on;
        s.time += s.tags[1] as f64;
        s.tags[2] -= s.channel as i16;
        s.at = s.at * s.at;
    }";

fn sample(k: u8) -> Sample {
    Sample {
        is_on: k.is_multiple_of(3),
        time: 0.5,
        tags: [-1, k.into(), 9],
        at: Complex { re: k.into(), im: 2.0 },
        channel: k,
    }
}

fn stepped(k: u8) -> Sample {
    let (x, tags) = (f32::from(k), [-1, k.into(), 9 - i16::from(k)]);
    let at = Complex { re: x * x - 4.0, im: 4.0 * x };
    Sample { is_on: !k.is_multiple_of(3), time: 0.5 + f64::from(k), tags, at, channel: k }
}

fn with_sample(source: &str) -> swath::Function {
    function(&format!("{SAMPLE} {source}"))
}

#[test]
fn a_slice_of_records_is_rusts_own() {
    for kernel in
        kernels(&with_sample("fn f(all: &mut [Sample]) -> usize { for s in all.iter_mut() { step(s); } all.len() }"))
    {
        for count in [0, 1, 70] {
            let mut all = Vec::from_iter((0..count).map(sample));
            assert_eq!(kernel.call(&mut all).ok(), Some(usize::from(count)));
            assert_eq!(all, Vec::from_iter((0..count).map(stepped)), "{kernel:?}");
        }
    }
}

#[test]
#[allow(unsafe_code)]
fn a_reference_to_a_record_is_one_pointer() {
    for kernel in kernels(&with_sample("fn f(state: &mut Sample) { step(state); }")) {
        assert_eq!(kernel.signature().to_string(), "(state: &mut Sample)");
        let (mut state, mut other) = (sample(4), sample(5));
        kernel.call::<()>(&mut state).unwrap();
        assert_eq!(state, stepped(4));
        check_error(kernel.call::<()>(&mut [state; 2]), Usage, "was given 2 elements");
        let Some(entry) = kernel.as_ptr() else { continue };
        // SAFETY: that is its signature in C.
        let entry = unsafe { std::mem::transmute::<*const std::ffi::c_void, extern "C" fn(&mut Sample) -> u32>(entry) };
        assert_eq!((entry(&mut other), other), (0, stepped(5)));
    }
}

#[test]
fn records_can_be_viewed_bound_and_returned() {
    let source = "fn f(a: &Array<Sample, 2>) -> Array<Sample, 1> {
        Array::from_shape_fn(a.nrows(), |i| { let mut s = a[[i, 1]]; step(&mut s); s })
    }";
    let all = Vec::from_iter((0..6).map(sample));
    let view = View::with_strides(&all, [3, 2], [-1, 3]).unwrap();
    let bound = with_sample(source).bind("a", view).unwrap();
    for (kernel, constant) in kernels(&with_sample(source)).zip(kernels(&bound)) {
        assert_eq!(kernel.call::<Array<Sample, 1>>(view).unwrap()[..], [5, 4, 3].map(stepped));
        assert_eq!(constant.call::<Array<Sample, 1>>(()).unwrap()[..], [5, 4, 3].map(stepped));
    }
}

#[test]
fn another_layout_is_refused_by_its_first_difference() {
    #[repr(C)]
    struct Pair {
        x: f32,
        y: u16,
    }
    swath::record!(Pair { x, y });
    for (fields, words) in [
        ("x: f32, y: i16", "the field `y` is `i16` in the kernel, not `u16`"),
        ("y: f32, x: u16", "has the field `y` in the place of `x`"),
        ("x: f32", "has no field `y`"),
        ("x: f32, y: u16, z: u16", "the field `z` is missing"),
    ] {
        let kernel = function(&format!("#[repr(C)] struct P {{ {fields} }} fn f(ps: &[P]) {{}}")).compile().unwrap();
        check_error(kernel.call::<()>(&[Pair { x: 0.0, y: 0 }]), Usage, words);
        check_error(kernel.call::<()>(&[0f32; 2]), Usage, "not `f32`");
    }
}

#[test]
fn slices_of_fixed_arrays_and_of_complex_numbers() {
    let source = "fn f(out: &mut [Complex<f64>], pixels: &[[u8; 3]]) {
        for (z, p) in out.iter_mut().zip(pixels) { *z *= Complex::new(p[0] as f64, p[2] as f64); }
    }";
    let pixels = Vec::from_iter((0..45u8).map(|k| [k, 0, 2 * k]));
    for kernel in kernels(&function(source)) {
        let mut out = vec![Complex { re: 0.0, im: 1.0 }; 45];
        kernel.call::<()>((&mut out, &pixels)).unwrap();
        assert_eq!(out, Vec::from_iter((0..45).map(f64::from).map(|k| Complex { re: -2.0 * k, im: k })));
        check_error(kernel.call::<()>((&mut out, &[[0u8; 4]])), Usage, "is `[u8; 3]` in the kernel, not `[u8; 4]`");
    }
}

const GAIN: &str = "fn f(out: &mut [&mut [f32]], input: &[&[f32]], state: &mut Sample) {
    for c in 0..out.len() { for i in 0..out[c].len() { out[c][i] = input[c][i] * state.at.im; } }
}";

#[test]
fn rows_have_lengths_of_their_own() {
    for kernel in kernels(&with_sample(GAIN)) {
        for count in [0, 3, 100] {
            let input = Vec::from_iter((0..count).map(|c| Vec::from_iter((0..c).map(|i| (c * i) as f32))));
            let mut out = Vec::from_iter(input.iter().map(|row| vec![0f32; row.len()]));
            kernel.call::<()>((&mut out, &input, &mut sample(0))).unwrap();
            assert!(out.iter().flatten().zip(input.iter().flatten()).all(|(y, x)| *y == 2.0 * x));
        }
        let short = kernel.call::<()>((&mut [&mut [0f32; 2][..]], &[&[1f32][..], &[1.0]], &mut sample(0)));
        check_error(short, ErrorKind::Trap(Trap::OutOfRange), "");
    }
}

#[test]
fn a_call_with_rows_and_a_record_allocates_nothing() {
    let (kernel, [mut left, mut right]) = (with_sample(GAIN).compile().unwrap(), [[0f32; 8]; 2]);
    let before = allocator::allocations();
    kernel.call::<()>((&mut [&mut left[..], &mut right], &[&[1f32; 8][..]; 2], &mut sample(0))).unwrap();
    assert!(kernel.target().is_interpreter() || allocator::allocations() == before);
    assert_eq!([left, right], [[2.0; 8]; 2]);
}
