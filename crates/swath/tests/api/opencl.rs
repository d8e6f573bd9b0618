//! Kernels and buffers on an OpenCL device.

use crate::{check_error, function};
use swath::opencl::{Buffer, Device};
use swath::{Arg, Cache, ErrorKind, Function, Kernel, Module, Options, Target, Trap};

/// `None` without a device, which in CI is a failure.
fn device() -> Option<Device> {
    let found = Device::preferred().inspect_err(|reason| eprintln!("skipped: {reason}"));
    assert!(found.is_ok() || std::env::var_os("CI").is_none());
    found.ok()
}

fn on(device: Device, function: Function) -> Kernel {
    function.options(Options::new().device(device)).compile().unwrap()
}

/// The example of this name, on every target that runs here.
fn example(name: &str, source: &str) -> Vec<Kernel> {
    let function = Module::parse(source).unwrap().function(name).unwrap();
    crate::kernels(&function).skip(1).chain(device().map(|device| on(device, function.clone()))).collect()
}

fn random(seed: u64, count: usize, low: f32, high: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| low + (high - low) * rng.f32()).collect()
}

/// The normal distribution function, by its Taylor series.
fn normal(x: f64) -> f64 {
    let x = x.clamp(-8.0, 8.0);
    let terms = (0..200).scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 3))));
    0.5 + terms.sum::<f64>() * (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt()
}

#[test]
fn black_scholes_agrees_with_f64() {
    const COUNT: usize = 5003;
    let (spot, strike, years) =
        (random(1, COUNT, 5.0, 300.0), random(2, COUNT, 1.0, 300.0), random(3, COUNT, 0.01, 10.0));
    let (rate, volatility) = (0.02f32, 0.3f32);
    let prices = |i: usize| {
        let [spot, strike, years, rate, volatility] = [spot[i], strike[i], years[i], rate, volatility].map(f64::from);
        let (spread, discounted) = (volatility * years.sqrt(), strike * (-rate * years).exp());
        let d1 = (spot / discounted).ln() / spread + 0.5 * spread;
        let call = spot * normal(d1) - discounted * normal(d1 - spread);
        [call, call - spot + discounted]
    };
    let wanted: Vec<[f64; 2]> = (0..COUNT).map(prices).collect();
    for kernel in example("black_scholes", include_str!("../../../../examples/black_scholes.swath")) {
        let (mut call, mut put) = (vec![0f32; COUNT], vec![0f32; COUNT]);
        kernel.call::<()>((&mut call, &mut put, &spot, &strike, &years, rate, volatility)).unwrap();
        for i in 0..COUNT {
            let errors = [f64::from(call[i]) - wanted[i][0], f64::from(put[i]) - wanted[i][1]];
            assert!(errors.iter().all(|error| error.abs() <= 1e-4 * f64::from(spot[i])), "{kernel:?}: {i} {errors:?}");
        }
    }
}

#[test]
fn mandelbrot_is_the_same_image_everywhere() {
    let (width, height, limit) = (203usize, 131usize, 60u32);
    let steps = |at: usize| {
        let pixel = 3.0 / width as f32;
        let (re, im) = ((at % width) as f32 * pixel - 2.0, ((at / width) as f32 - 0.5 * height as f32) * pixel);
        let orbit = std::iter::successors(Some((0f32, 0f32)), |&(x, y)| Some((x * x - y * y + re, 2.0 * x * y + im)));
        orbit.take(limit as usize).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    };
    let wanted: Vec<u32> = (0..width * height).map(steps).collect();
    for kernel in example("mandelbrot", include_str!("../../../../examples/mandelbrot.swath")) {
        let mut counts = vec![0u32; width * height];
        kernel.call::<()>((&mut counts, width, limit)).unwrap();
        assert!(counts == wanted, "{kernel:?}");
    }
}

#[test]
fn the_matrix_product_is_right_and_checks_its_sizes() {
    let (rows, inner, columns) = (37usize, 19usize, 71usize);
    let whole = |seed, count| random(seed, count, -9.0, 9.0).into_iter().map(f32::round).collect::<Vec<_>>();
    let (a, b) = (whole(4, rows * inner), whole(5, inner * columns));
    let sum = |at: usize| (0..inner).map(|k| a[at / columns * inner + k] * b[k * columns + at % columns]).sum();
    let wanted: Vec<f32> = (0..rows * columns).map(sum).collect();
    for kernel in example("matrix_product", include_str!("../../../../examples/matrix_product.swath")) {
        let mut out = vec![0f32; rows * columns];
        let short = kernel.call::<()>((&mut out, &a, &b[1..], rows, inner, columns));
        check_error(short, ErrorKind::Trap(Trap::OutOfRange), "out of range");
        kernel.call::<()>((&mut out, &a, &b, rows, inner, columns)).unwrap();
        assert!(out == wanted, "{kernel:?}");
    }
}

#[test]
fn reductions_are_right_at_every_size() {
    let Some(device) = device() else { return };
    let sum = "fn f(xs: &[i16]) -> (i64, i16) {
        let (mut sum, mut least) = (7, i16::MAX);
        #[parallel] for i in 0..xs.len() { sum += xs[i] as i64; least = min(least, xs[i]); }
        (sum, least)
    }";
    let first_largest = "fn f(xs: &[i16]) -> usize {
        let (mut best, mut place) = (i16::MIN, 0);
        #[parallel] for i in 0..xs.len() { if xs[i] > best { best = xs[i]; place = i; } }
        place
    }";
    let [sum, first_largest] = [sum, first_largest].map(|source| on(device, function(source)));
    let all: Vec<i16> = random(6, 3_000_001, -500.0, 500.0).into_iter().map(|x| x as i16).collect();
    for xs in [0, 1, 17, 32, 33, 257, 4099, 70_001, all.len()].map(|count| &all[all.len() - count..]) {
        let wanted = (7 + xs.iter().map(|&x| i64::from(x)).sum::<i64>(), xs.iter().copied().fold(i16::MAX, i16::min));
        assert_eq!(sum.call::<(i64, i16)>(xs).unwrap(), wanted, "of {}", xs.len());
        let largest = xs.iter().max();
        assert_eq!(first_largest.call::<usize>(xs).unwrap(), xs.iter().position(|x| Some(x) == largest).unwrap_or(0));
    }
}

const SMOOTH: &str = "
    #[inline(never)]
    fn step(to: &mut [u32], from: &[u32]) {
        #[parallel] for i in 0..to.len() { to[i] = from[i] + from[(i + 1) % to.len()]; }
    }
    fn f(a: &mut [u32], b: &mut [u32], rounds: u32) -> u32 {
        for _ in 0..rounds { step(b, a); step(a, b); }
        a[0]
    }";

#[test]
fn buffers_keep_their_content_between_calls_and_threads() {
    let Some(device) = device() else { return };
    let (kernel, start) = (on(device, function(SMOOTH)), (0..1000).collect::<Vec<u32>>());
    let mut wanted = start.clone();
    let first = function(SMOOTH).compile().unwrap().call::<u32>((&mut wanted, &mut [0u32; 1000], 5u32)).unwrap();
    let check = || {
        let (mut a, mut b) = (device.upload(&start).unwrap(), device.zeros::<u32>(1000).unwrap());
        kernel.call::<u32>((&mut a, &mut b, 2u32)).unwrap();
        let mut on_host = b.to_vec().unwrap();
        let found = kernel.call::<u32>(&mut [Arg::from(&mut a), Arg::from(&mut on_host[..]), Arg::from(3u32)][..]);
        assert_eq!((found.unwrap(), a.to_vec().unwrap()), (first, wanted.clone()));
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(check)));
}

#[test]
fn buffers_refuse_misuse() {
    let Some(device) = device() else { return };
    let mut flags: Buffer<bool> = device.zeros(3).unwrap();
    assert_eq!(flags.to_vec().unwrap(), [false; 3]);
    check_error(flags.write(&[true]), ErrorKind::Usage, "has 3 elements, but the slice has 1");
    check_error(flags.read(&mut [true; 4]), ErrorKind::Usage, "has 3 elements, but the slice has 4");
    check_error(device.zeros::<f64>(usize::MAX / 4), ErrorKind::Unavailable, "holds at most");
    assert!(device.upload::<u8>(&[]).unwrap().to_vec().unwrap().is_empty());
    for kernel in crate::kernels(&function("fn f(flags: &[bool]) -> bool { flags[0] }")) {
        check_error(kernel.call::<bool>(&flags), ErrorKind::Usage, "a device's buffer was passed");
        check_error(kernel.call::<bool>(&mut [Arg::from(&flags)][..]), ErrorKind::Usage, "a device's buffer");
    }
}

#[test]
fn bindings_and_many_parameters_reach_the_device() {
    let Some(device) = device() else { return };
    let source = "fn f<T>(out: &mut [T], table: &[T], weights: [T; 60], op: fn(T, T) -> T, on: bool, by: i8) {
        let w = weights;
        #[parallel] for i in 0..out.len() {
            let mut x = table[i * 7 % table.len()];
            #[unroll] for k in 0..60 { x = op(x * 3, w[k]); }
            out[i] = if on { x + by as T } else { 0 };
        }
    }";
    let table: Vec<i64> = (0..3000).map(|k| k * k).collect();
    let bound = function(source).bind("op", "xor").unwrap().bind("table", &table[..]).unwrap();
    let (cache, weights) = (Cache::default(), (1..=60).collect::<Vec<i64>>());
    let [found, wanted] = [Options::new().device(device), Options::new()].map(|options| {
        let mut out = vec![0i64; 500];
        cache.compile(&bound.clone().options(options)).unwrap().call::<()>((&mut out, &weights, true, -3i8)).unwrap();
        out
    });
    assert!(found == wanted && cache.len() == 2);
}

#[test]
fn a_loop_far_longer_than_its_slice_traps_soon() {
    let Some(device) = device() else { return };
    let source = "fn f(xs: &[u8], n: usize) -> u8 {
        let mut seen = 0;
        #[parallel] for i in 0..n { seen |= xs[i * i]; }
        seen
    }";
    let kernel = on(device, function(source));
    check_error(kernel.call::<u8>((&[1u8, 2], 1usize << 50)), ErrorKind::Trap(Trap::OutOfRange), ":3:45: out of range");
    assert_eq!(kernel.call::<u8>((&[1u8, 2], 2usize)).unwrap(), 3);
}

#[test]
fn what_no_device_can_do_is_an_error_with_a_cure() {
    let check = |source: &str| function(source).target(Target::opencl()).check();
    let recursive = "fn f(n: u32) -> u32 { if n < 2 { n } else { f(n - 1) + f(n - 2) } }";
    check_error(check(recursive), ErrorKind::Compile, "write the recursion as a loop");
    check_error(check("extern fn log(x: i32); fn f() { log(1) }"), ErrorKind::Compile, "`log` is a host function");
    check_error(check("fn f(x: f64) -> f64 { opencl::native_exp(x) }"), ErrorKind::Compile, "only for `f32`");
    let arrays = "fn f(xs: &mut [u8]) { #[parallel] for i in 0..xs.len() {
        let (mut a, mut b) = ([0; 600_000], [0; 600_000]);
        (a[i], b[i / 2]) = (1, 2);
        xs[i] = a[i / 2] + b[i];
    } }";
    check_error(check(arrays), ErrorKind::Compile, "more than 1 MiB");
    let on_cpu = function("fn f(x: f32) -> f32 { opencl::native_exp(x) }").check();
    check_error(on_cpu, ErrorKind::Compile, "needs the feature `opencl`");
}

#[test]
fn deep_branches_and_any_names_make_valid_c() {
    let Some(device) = device() else { return };
    let arms: String = (0..300).map(|k| format!("{k} => {{ kernel[0] += {k}; }}\n")).collect();
    let source = format!(
        "#[inline(never)] fn sin(int: i32) -> i32 {{ int + 1 }} // ??/
        fn f(kernel: &mut [i32], kernel_len: i32, state: i32, é: i32, è: i32) -> i32 {{ // \\
            match kernel_len {{ {arms} _ => {{}} }} sin(state) + é - è + kernel.len() as i32 // \r}} /* \\
        }}"
    );
    let (function, mut xs) = (function(&source).target(Target::opencl()), [1]);
    assert_eq!(on(device, function.clone()).call::<i32>((&mut xs, 290, 1, 10, 4)).unwrap(), 9);
    assert_eq!(xs, [291]);
    let text = swath::opencl::source([&function, &function]).unwrap();
    assert!(text.is_ascii() && !text.contains(['\\', '\r']) && !text.contains("??/"), "{text}");
}

/// NVIDIA's compiler may give one place to two arrays that are declared among the statements.
#[test]
fn arrays_are_declared_before_all_statements() {
    let source = "fn f(xs: &[u8], key: usize) -> u32 {
        if xs.len() < 5 { return 0; }
        let mut counts = [0; 100];
        for i in 0..xs.len() { counts[xs[i] as usize] += 1; }
        counts[key]
    }";
    let text = function(source).target(Target::opencl()).assembly().unwrap().to_string();
    assert!(text.find("[100];").unwrap() < text.find("if (").unwrap(), "{text}");
}

#[test]
#[cfg(unix)]
#[allow(unsafe_code)]
fn a_child_of_fork_gets_an_error_and_can_drop_what_it_has_inherited() {
    let Some(device) = device() else { return };
    let f = function("fn f(xs: &mut [i32]) { #[parallel] for i in 0..xs.len() { xs[i] += 1; } }");
    let (kernel, mut buffer) = (on(device, f), device.upload(&[0; 9]).unwrap());
    kernel.call::<()>(&mut buffer).unwrap();
    // SAFETY: the child ends without running the parent's destructors, and the alarm ends it if it hangs.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            let outcomes = [
                kernel.call::<()>(&mut [0; 9]),
                kernel.call::<()>(&mut buffer),
                buffer.to_vec().map(drop),
                device.zeros::<u8>(1).map(drop),
                Target::opencl().check_executable(),
            ];
            drop((kernel, buffer));
            let is_refused =
                |outcome: &swath::Result<()>| outcome.as_ref().is_err_and(|e| e.to_string().contains("fork"));
            libc::_exit((!outcomes.iter().all(is_refused)).into());
        }
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0);
    }
    kernel.call::<()>(&mut buffer).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [2; 9]);
}
