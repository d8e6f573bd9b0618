//! Bitcode, written and read back.

mod damaged;
mod same_code;

use crate::{check_error, kernels};
use std::fs;
use std::path::{Path, PathBuf};
use swath::builder::Builder;
use swath::{Cache, ErrorKind, Function, Module, Result, Scalar, Target};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn parse_file(path: &Path) -> Result<Module> {
    Module::parse_with(&path.display().to_string(), &fs::read_to_string(path).unwrap(), |path| fs::read_to_string(path))
}

fn read(bytes: &[u8]) -> Result<Module> {
    Module::from_bitcode("lib.swbc", bytes)
}

/// The bitcode of `source`, read back.
fn stored(source: &str) -> Module {
    read(&Module::parse(source).unwrap().to_bitcode().unwrap()).unwrap()
}

fn interpreted(function: &Function, target: &str) -> Result<swath::Kernel> {
    function.clone().target(target.parse::<Target>().unwrap().interpreted()).compile()
}

#[test]
fn function_parameters_are_bound_to_built_ins_and_own_functions() {
    let module = stored(
        "fn f(a: i32, op: fn(i32, i32) -> i32) -> i32 { op(a, 4) }
         fn max(a: i32, b: i32) -> i32 { 100 * a + b }
         fn first<T>(a: T, b: T) -> T { a }
         fn inverse<T>(a: T, b: T) -> T { sqrt(a) }
         use std::min as least;
         #[substitute(sub)] fn odd_sub(a: i32, b: i32) -> i32 { a - b - 1000 }",
    );
    let f = module.function("f").unwrap();
    let cases = [("mul", -28), ("max", -696), ("std::max", 4), ("first", -7), ("least", -7), ("rem_euclid", 1)];
    for (op, want) in cases.into_iter().chain([("sub", -1011), ("wrapping_sub", -1011)]) {
        kernels(&f.clone().bind("op", op).unwrap())
            .for_each(|it| assert_eq!(it.call::<i32>(-7).unwrap(), want, "{op}"));
    }
    let compiled = |op: &str| f.clone().bind("op", op).unwrap().compile();
    check_error(compiled("inverse"), ErrorKind::Usage, "cannot bind `op` to `inverse`: it cannot be a `fn(i32, i32)");
    check_error(compiled("pwo"), ErrorKind::Usage, "did you mean `pow`?");
    check_error(compiled("firts"), ErrorKind::Usage, "did you mean `first`?");
    check_error(compiled("atan2"), ErrorKind::Usage, "`atan2` needs");
    check_error(f.compile(), ErrorKind::Usage, "needs a function for its parameter `op`");
    assert_eq!(f.signature().unwrap().to_string(), "(a: i32) -> i32");
}

#[test]
fn bindings_are_kept_and_can_be_changed() -> Result<()> {
    let source = Module::parse(
        "fn f<T>(t: &[usize], k: isize, x: T, op: fn(T) -> T) -> (usize, isize, T) { (t[1], k, op(x)) }",
    )?;
    let bound =
        source.function("f")?.bind("T", "f32")?.bind("t", &[5usize, 6])?.bind("k", -3isize)?.bind("op", "neg")?;
    let f = read(&source.to_bitcode_with([&bound])?)?.function("f")?;
    assert!(!f.needs_binding());
    assert_eq!(f.compile()?.call::<(usize, isize, f32)>(4f32)?, (6, -3, -4.0));
    assert_eq!(interpreted(&f, "armv7")?.call::<(usize, isize, f32)>(4f32)?, (6, -3, -4.0));
    assert_eq!(f.bind("op", "sqrt")?.bind("x", 9)?.compile()?.call::<(usize, isize, f32)>(())?, (6, -3, 3.0));

    let write = |functions: &[Function]| source.to_bitcode_with(functions);
    check_error(write(&[bound.clone().bind("k", 0.5)?]), ErrorKind::Usage, "does not fit isize");
    check_error(write(&[bound.clone(), bound.clone()]), ErrorKind::Usage, "`f` is wanted twice");
    check_error(write(&[bound.clone(), bound.bind("k", 1)?]), ErrorKind::Usage, "only in their generics");
    check_error(write(&[crate::function("fn f() {}")]), ErrorKind::Usage, "not a function of this module");
    Ok(())
}

#[test]
fn an_instance_is_inferred_from_the_arguments() -> Result<()> {
    let source = Module::parse("fn f<T>(xs: &[T]) -> T { xs[0] + xs[1] }")?;
    let instances = [Scalar::U8, Scalar::F64].map(|ty| source.function("f").unwrap().bind("T", ty).unwrap());
    let f = read(&source.to_bitcode_with(&instances)?)?.function("f")?;
    assert_eq!(f.clone().infer(&&[200u8, 100])?.compile()?.call::<u8>(&[200u8, 100])?, 44);
    assert_eq!(f.clone().infer(&&[0.5, 2.0])?.compile()?.call::<f64>(&[0.5, 2.0])?, 2.5);
    check_error(f.infer(&&[1i64])?.compile(), ErrorKind::Usage, "it has `T=u8`, `T=f64`");
    Ok(())
}

#[test]
fn constants_follow_the_features_of_the_reading_target() -> Result<()> {
    let f = stored(
        "const A: u8 = if has_feature(\"bmi1\") { 1 } else if has_feature(\"lzcnt\") { 2 } else { 3 };
         const B: u8 = ten();
         fn ten() -> u8 { 10 }
         #[substitute(ten, when = \"fma\")] fn twenty() -> u8 { 20 }
         fn f() -> u8 { A + B }",
    );
    for (target, want) in
        [("avx2", 21), ("avx2,-bmi1", 22), ("avx512,-bmi1,-lzcnt", 23), ("avx,+bmi1", 11), ("armv7", 13)]
    {
        assert_eq!(interpreted(&f.function("f")?, target)?.call::<u8>(())?, want, "{target}");
    }
    Ok(())
}

#[test]
fn a_mistake_on_one_shape_spoils_only_what_reaches_it_there() -> Result<()> {
    let module =
        stored("fn wide() -> usize {\n 0x1_0000_0000 }\nfn f() -> bool { wide() > 0 } fn g() -> bool { true }");
    assert!(interpreted(&module.function("f")?, "avx2")?.call::<bool>(())?);
    assert!(interpreted(&module.function("g")?, "armv7")?.call::<bool>(())?);
    let error = interpreted(&module.function("f")?, "armv7").unwrap_err();
    assert!(error.to_string().contains("out of range for `usize`"), "{error}");
    assert_eq!(error.location().unwrap().to_string(), "kernel.swath:2:2");
    check_error(Module::parse("fn f() -> u8 { 1.5 }")?.to_bitcode(), ErrorKind::Compile, "mismatched types");
    Ok(())
}

#[test]
fn what_no_shape_changes_is_stored_once() {
    let size = |body: &str| {
        let source = format!("fn f(mut x: u32) -> u32 {{ {} x }}", body.repeat(200));
        Module::parse(&source).unwrap().to_bitcode().unwrap().len()
    };
    let (same, differing) = (size("x = x * 3 + 1;"), size("x = x * 3 + lanes::<u8>() as u32;"));
    assert!(same < 8_000 && differing > 3 * same, "{same} and {differing} bytes");
}

#[test]
fn hosts_traps_and_built_functions() -> Result<()> {
    let source = Module::parse("extern fn sum(xs: &[i8], by: i8) -> i32; extern fn unused();")?;
    let mut b = Builder::extend(&source, "f")?;
    let (xs, n) = (b.parameter("xs", swath::Type::Slice(Scalar::I8))?, b.parameter("n", Scalar::Usize)?);
    b.result(Scalar::I32)?;
    b.at("query.sql", 7, 3);
    let first = b.slice(xs, 0usize, n)?;
    let total = b.call("sum", (first, -2i8))?;
    b.ret(total)?;
    let mut module = read(&b.finish()?.module().to_bitcode()?)?;

    check_error(module.function("f")?.compile(), ErrorKind::Usage, "has not supplied `extern fn sum`");
    module.define("unused", || ())?;
    module.define("sum", |xs: &[i8], by: i8| xs.iter().map(|&x| i32::from(x * by)).sum::<i32>())?;
    for kernel in kernels(&module.function("f")?) {
        assert_eq!(kernel.call::<i32>((&[1i8, 2, 3], 2usize))?, -6);
        let error = kernel.call::<i32>((&[1i8], 2usize)).unwrap_err();
        assert_eq!(error.to_string(), "query.sql:7:3: out of range: the range ends at 2, but the length is 1");
    }
    module.define("sum", |x: f32| x)?;
    check_error(module.function("f")?.compile(), ErrorKind::Usage, "sum");
    check_error(Builder::extend(&module, "g"), ErrorKind::Compile, "a builder extends source");
    check_error(module.substitute("f", "f", ""), ErrorKind::Usage, "cannot be added to bitcode");
    Ok(())
}

#[test]
fn the_same_source_gives_the_same_bytes_and_one_cached_kernel() -> Result<()> {
    let path = repository().join("tests/bitcode/linking.swath");
    assert!(parse_file(&path)?.to_bitcode()? == parse_file(&path)?.to_bitcode()?);
    let cache = Cache::default();
    for number in [1, 2, 1] {
        let function = stored(&format!("fn f() -> i32 {{ {number} }}")).function("f")?;
        assert_eq!(cache.compile(&function)?.call::<i32>(())?, number);
    }
    assert_eq!(cache.len(), 2);
    Ok(())
}

#[test]
fn source_at_its_limits_can_be_stored() -> Result<()> {
    let nested = format!("{}x += 1;{}", "for _ in 0..1 { while x < 1 { ".repeat(60), "} }".repeat(60));
    let arms: String = (0..3000).map(|k| format!("if x == {k} {{ {k} }} else ")).collect();
    let tests = " && x > 0".repeat(3000);
    let f = stored(&format!("fn f(mut x: i32) -> (i32, bool) {{ {nested} ({arms}{{ -1 }}, true{tests}) }}"));
    assert_eq!(interpreted(&f.function("f")?, "avx2")?.call::<(i32, bool)>(0)?, (1, true));
    Ok(())
}
