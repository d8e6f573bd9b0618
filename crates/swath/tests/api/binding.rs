//! Constants, generics, function values, substitutes and options.

use crate::{check_error, function, kernels, targets};
use swath::{ErrorKind, Module, Options, Scalar, Target};

const POLYNOMIAL: &str = "fn f<T>(out: &mut [T], x: T, coefficients: &[T]) {
    let mut y: T = 0;
    for k in 0..coefficients.len() { y = y * x + coefficients[k]; }
    out[0] = y;
}";

#[test]
fn a_bound_slice_is_copied_and_fixes_its_generic_before_a_literal_can() {
    let mut coefficients = vec![1.0f32, 2.0, 3.0];
    let bound = function(POLYNOMIAL).bind("x", 10).unwrap().bind("coefficients", &coefficients).unwrap();
    coefficients.fill(0.0);
    for kernel in kernels(&bound) {
        let mut out = [0.0f32];
        kernel.call::<()>(&mut out).unwrap();
        assert_eq!(out, [123.0]);
    }
}

#[test]
fn generics_are_inferred_from_the_parameters_that_are_left() {
    let source = "fn f<A, B, const N: usize>(op: fn(B, B) -> B, a: A, bs: &[B]) -> B { op(a as B, bs[N]) }";
    let arguments = (300i32, &[1u8, 2, 3]);
    let inferred = function(source).bind("op", "max").unwrap().bind("N", 2).unwrap().infer(&arguments).unwrap();
    kernels(&inferred).for_each(|kernel| assert_eq!(kernel.call::<u8>(arguments).unwrap(), 44));
}

#[test]
fn flags_go_with_a_function_value() {
    let sum = function(
        "fn f(xs: &[f32], op: fn(f32, f32) -> f32) -> f32 {
            let mut all = 0.0;
            #[vectorize]
            for i in 0..xs.len() { all = op(all, xs[i]); }
            all
        }",
    );
    let check = |op: &str| sum.clone().target("avx2".parse().unwrap()).bind("op", op)?.check();
    check("add:reassoc,ftz").unwrap();
    check_error(check("add"), ErrorKind::Compile, "reassoc");
    check_error(check("add:reasoc"), ErrorKind::Usage, "did you mean `reassoc`");
    sum.bind("op", "add").unwrap().target(Target::native().interpreted()).check().unwrap();
}

#[test]
fn mistakes_in_binding_are_named() {
    let check = |name: &str, value: swath::Binding, words: &str| {
        let compiled = function(POLYNOMIAL).bind("T", Scalar::U8).unwrap().bind(name, value).and_then(|f| f.compile());
        check_error(compiled, ErrorKind::Usage, words);
    };
    check("coeficients", 1.into(), "did you mean `coefficients`");
    check("x", 256.into(), "256 does not fit u8");
    check("x", 1.5.into(), "1.5 does not fit u8");
    check("x", "max".into(), "the name `max`");
    check("x.y", 1.into(), "unknown parameter `x.y`");
    check("coefficients", (&[1i8]).into(), "`&[i8]`");
    check("out", (&[1u8]).into(), "may write to it");
    check("T", (&[1u8]).into(), "a type or a number");
    check("T", "u7".into(), "u7");
    check_error(function(POLYNOMIAL).compile(), ErrorKind::Usage, "`T`");
    check_error(Module::parse(POLYNOMIAL).unwrap().function("g"), ErrorKind::Usage, "`g`");
}

#[test]
fn the_interpreter_refuses_what_the_compiler_refuses() {
    let unguarded = function("fn f(x: u64, run: bool) -> u64 { if run { x86::blsr(x) } else { x } }");
    for target in ["sse4.2", "interp:sse4.2"].map(|name| name.parse().unwrap()) {
        check_error(unguarded.clone().target(target).check(), ErrorKind::Compile, "bmi1");
        unguarded.clone().target(target).bind("run", false).unwrap().check().unwrap();
    }
}

#[test]
fn the_host_adds_substitutes() {
    let original =
        Module::parse("fn g() -> i32 { 1 } fn h() -> i32 { 2 } fn wide() -> i64 { 3 } fn f() -> i32 { g() }");
    let (original, mut module) = (original.clone().unwrap(), original.unwrap());
    assert!(module.substitute("g", "wide", "").unwrap_err().to_string().contains("signature"));
    assert!(module.substitute("g", "h", "avx3").unwrap_err().to_string().contains("unknown feature `avx3`"));
    assert_eq!(module, original);
    module.substitute("g", "h", "avx").unwrap();
    assert_ne!(module, original);
    for target in targets() {
        let call = |module: &Module| module.function("f")?.target(target).compile()?.call::<i32>(());
        assert_eq!(call(&module).unwrap(), if target.satisfies("avx").unwrap() { 2 } else { 1 });
        assert_eq!(call(&original).unwrap(), 1);
    }
}

#[test]
fn modules_come_from_the_loader() {
    let load = |path: &std::path::Path| match path.to_str() {
        Some("lib/shapes.swath") => Ok("fn area(side: i32) -> i32 {\n 100 / side\n}".to_owned()),
        _ => Err(std::io::ErrorKind::NotFound.into()),
    };
    let module = Module::parse_with("lib/main.swath", "mod shapes;", load).unwrap();
    let error = module.function("shapes::area").unwrap().compile().unwrap().call::<i32>(0).unwrap_err();
    assert!(error.to_string().starts_with("lib/shapes.swath:2:"), "{error}");
    check_error(Module::parse_with("lib/main.swath", "mod sizes;", load), ErrorKind::Compile, "lib/sizes.swath");
    check_error(Module::parse("mod shapes;"), ErrorKind::Compile, "parse_with");
}

#[test]
fn any_optional_pass_can_be_switched_off() {
    let sum = function("fn f(xs: &[i32]) -> i32 { let mut s = 0; for i in 0..xs.len() { s += xs[i] * 3; } s }");
    let xs: Vec<i32> = (0..100).collect();
    assert!(Options::optional_passes().any(|pass| pass == "vectorize"));
    for pass in Options::optional_passes() {
        sum.clone().target("avx2".parse().unwrap()).ir_after(pass).unwrap();
        for kernel in kernels(&sum.clone().options(Options::new().skip_pass(pass).unwrap())) {
            assert_eq!(kernel.call::<i32>(&xs).unwrap(), 14850, "without {pass}");
        }
    }
    let avx2 = Options::new().target("avx2".parse().unwrap());
    let has_vectors = |options| sum.clone().options(options).ir().unwrap().to_string().contains("i32x8");
    assert!(has_vectors(avx2.clone()) && !has_vectors(avx2.skip_pass("vectorize").unwrap()));
    check_error(Options::new().skip_pass("specialize"), ErrorKind::Usage, "unknown optional pass");
}

#[test]
fn lane_by_lane_code_can_be_forbidden() {
    let divide = function("fn f(xs: &mut [u64]) { store(xs, 0, load::<4>(xs, 0) / load::<4>(xs, 4)); }");
    let avx2 = Options::new().target("avx2".parse().unwrap());
    assert!(divide.clone().options(avx2.clone()).explain().unwrap().to_string().contains("lane by lane"));
    check_error(divide.options(avx2.forbid_lane_by_lane(true)).check(), ErrorKind::Compile, "lane by lane");
}
