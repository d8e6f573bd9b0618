//! Functions that are built by calls.

mod arrays;
mod misuse;
mod random;

use crate::{check_error, kernels};
use swath::Scalar::*;
use swath::builder::{Builder, Flags, For, Lanes, Ty};
use swath::{Cache, ErrorKind, Function, Module, Result, Target, Trap};

const TEMPLATES: &str = "
    fn fold<T>(xs: &[T], op: fn(T, T) -> T) -> T {
        let mut acc = splat(identity(op));
        for i in (0..xs.len()).step_by(lanes::<T>()) { acc = op(acc, load_or(xs, i, identity(op))); }
        reduce(acc, op)
    }
    fn apply<T, U>(out: &mut [U], xs: &[T], f: fn(T) -> U) { for i in 0..xs.len() { out[i] = f(xs[i]); } }
    fn repeated<const N: usize>(x: i32) -> i32 { x * N as i32 }
    struct Pair { low: i32, high: i32 }
    fn halves(x: i32) -> Pair { Pair { low: x & 0xffff, high: x >> 16 } }
    fn slow(x: i32) -> i32 { 1 }
    #[substitute(slow)]
    fn quick(x: i32) -> i32 { 2 }
    extern fn host(x: i32) -> i32;
";

/// Builds `f` beside the templates. What the builder prints must be source for the same machine code.
fn build(body: impl FnOnce(&mut Builder) -> Result<()>) -> Function {
    let module = Module::parse(TEMPLATES).unwrap();
    let mut b = Builder::extend(&module, "f").unwrap();
    body(&mut b).unwrap();
    let printed = crate::function(&format!("{TEMPLATES}{b}"));
    let function = b.finish().unwrap();
    assert_eq!(instructions(&function), instructions(&printed));
    function
}

fn instructions(function: &Function) -> Vec<String> {
    let listing = function.clone().target(Target::all().next().unwrap()).assembly().unwrap();
    listing.lines().iter().filter(|line| line.is_item).map(|line| line.text.clone()).collect()
}

#[test]
fn attributes_are_those_of_source() {
    let largest = build(|b| {
        let (x, y) = (b.parameter("x", F32)?, b.parameter("y", F32)?);
        b.result(F32)?;
        b.identity(f32::MIN);
        b.associative();
        b.commutative();
        b.flush_denormals();
        b.never_inline();
        let larger = b.max(x, y)?;
        b.ret(larger)
    });
    let fold = largest.module().function("fold").unwrap().bind("op", "f").unwrap();
    assert!(largest.ir_after("input").unwrap().to_string().contains("inline_never associative commutative"));
    assert_eq!(fold.compile().unwrap().call::<f32>(&[0f32; 0]).unwrap(), f32::MIN);
    assert_eq!(largest.compile().unwrap().call::<f32>((1e-40f32, 0f32)).unwrap(), 0.0);
}

#[test]
fn a_loop_gives_the_code_of_its_source() {
    let built = build(|b| {
        let (xs, ys) = (b.parameter("xs", Ty::slice(F32))?, b.parameter("ys", Ty::slice(F32))?);
        b.result(F32)?;
        b.set_flags(Flags::REASSOC | Flags::CONTRACT | Flags::FTZ);
        let (sum, length) = (b.variable(0f32)?, b.len(xs)?);
        let i = b.begin_for(For::range(0usize, length).vectorize())?;
        let (x, y) = (b.read(xs, i)?, b.read(ys, i)?);
        let product = b.mul(x, y)?;
        let next = b.add(sum, product)?;
        b.set(sum, next)?;
        b.end()?;
        b.ret(sum)
    });
    let written = crate::function(
        "#[fp(reassoc, contract, ftz)] fn f(xs: &[f32], ys: &[f32]) -> f32 {
            let mut sum = 0.0;
            for i in 0..xs.len() { sum += xs[i] * ys[i]; }
            sum
        }",
    );
    assert_eq!(instructions(&built), instructions(&written));
    let xs: Vec<f32> = (0..100).map(|k| k as f32).collect();
    kernels(&built).for_each(|kernel| assert_eq!(kernel.call::<f32>((&xs, &xs)).unwrap(), 328_350.0));
    Target::all().for_each(|target| _ = built.clone().target(target).ir_after("specialize").unwrap());
}

#[test]
fn signs_decide_the_operation() {
    for (ty, minus_seven, want) in [(I8, swath::Value::I8(-7), (-3, -4, true)), (U8, 249u8.into(), (124, 124, false))] {
        let function = build(|b| {
            let x = b.parameter("x", ty)?;
            b.result(Ty::tuple([I64, I64, Bool]))?;
            let two = b.number(ty, 2)?;
            let (quotient, shifted, is_less) = (b.div(x, two)?, b.shr(x, 1u32)?, b.lt(x, two)?);
            let fields = (b.cast(quotient, I64)?, b.cast(shifted, I64)?, is_less);
            let result = b.tuple(fields)?;
            b.ret(result)
        });
        for kernel in kernels(&function.bind("x", minus_seven).unwrap()) {
            assert_eq!(kernel.call::<(i64, i64, bool)>(()).unwrap(), want);
        }
    }
}

#[test]
fn constants_keep_their_bits() {
    use swath::Value;
    let floats = [-0.0, 1e-310, 0.1, f64::MAX, f64::INFINITY, f64::NEG_INFINITY];
    let integers = [Value::I64(i64::MIN), Value::U64(u64::MAX), Value::I8(-128), Value::Bool(true)];
    for value in floats.into_iter().flat_map(|x| [Value::F64(x), Value::F32(x as f32)]).chain(integers) {
        let function = build(|b| b.result(value.scalar()).and_then(|()| b.ret(value)));
        let results: swath::Values = function.compile().unwrap().call(()).unwrap();
        assert_eq!((results[0].scalar(), results[0].to_bits()), (value.scalar(), value.to_bits()));
    }
}

#[test]
fn jumps_leave_and_continue_the_loops_that_they_name() {
    // The sum of the odd numbers before each row's first zero, in the rows before the first negative number.
    let function = build(|b| {
        let xs = b.parameter("xs", Ty::slice(I32))?;
        b.result(I32)?;
        let (sum, length) = (b.variable(0)?, b.len(xs)?);
        let row = b.begin_for(For::range(0usize, length).step_by(3usize))?;
        let (rows, column) = (b.innermost_loop()?, b.variable(0usize)?);
        b.begin_loop()?;
        let is_done = b.eq(column, 3usize)?;
        b.begin_if(is_done)?;
        b.break_loop()?;
        b.end()?;
        let (index, next) = (b.add(row, column)?, b.add(column, 1usize)?);
        b.set(column, next)?;
        let x = b.read(xs, index)?;
        let (is_zero, is_negative, bit) = (b.eq(x, 0)?, b.lt(x, 0)?, b.and(x, 1)?);
        b.begin_if(is_zero)?;
        b.continue_at(rows)?;
        b.begin_else()?;
        b.begin_if(is_negative)?;
        b.break_from(rows)?;
        b.end()?;
        b.end()?;
        let is_even = b.eq(bit, 0)?;
        b.begin_if(is_even)?;
        b.continue_loop()?;
        b.end()?;
        let total = b.add(sum, x)?;
        b.set(sum, total)?;
        b.end()?;
        b.end()?;
        b.ret(sum)
    });
    let xs = [1, 2, 3, 5, 0, 7, 9, -1, 11, 13, 13, 13];
    kernels(&function).for_each(|kernel| assert_eq!(kernel.call::<i32>(&xs).unwrap(), 18));
}

#[test]
fn arrays_slices_and_reversed_loops() {
    let function = build(|b| {
        let out = b.parameter("out", Ty::slice_mut(I32))?;
        let (table, scratch) = (b.array([5, 6, 7, 8])?, b.array_variable(0, 4)?);
        let (sum, view) = (b.variable(0)?, b.slice(scratch, 1usize, 4usize)?);
        let i = b.begin_for(For::range(0usize, 3usize).rev().unroll())?;
        let entry = b.read(table, i)?;
        let total = b.add(sum, entry)?;
        b.set(sum, total)?;
        b.write(view, i, sum)?;
        b.end()?;
        b.write(scratch, 0usize, -1)?;
        let all = b.slice(scratch, 0usize, 4usize)?;
        b.call("copy_from_slice", (out, all)).map(drop)
    });
    for kernel in kernels(&function) {
        let mut out = [0; 4];
        kernel.call::<()>(&mut out).unwrap();
        assert_eq!(out, [-1, 18, 13, 7]);
    }
}

#[test]
fn vectors_have_the_width_of_each_target() {
    let function = build(|b| {
        let (out, xs) = (b.parameter("out", Ty::slice_mut(F64))?, b.parameter("xs", Ty::slice(F32))?);
        b.result(Usize)?;
        let (length, step) = (b.len(xs)?, b.lanes(F32)?);
        let i = b.begin_for(For::range(0usize, length).step_by(step))?;
        let loaded = b.call("load_or", (xs, i, 0f32))?;
        let wide = b.cast(loaded, F64)?;
        let root = b.call("sqrt", [wide])?;
        b.call("store_partial", (out, i, root))?;
        b.end()?;
        b.ret(step)
    });
    let xs: Vec<f32> = (0..37).map(|k| (k * k) as f32).collect();
    for kernel in kernels(&function) {
        let mut out = vec![0.0; 37];
        assert_eq!(kernel.call::<usize>((&mut out, &xs)).unwrap(), kernel.target().lanes(F32));
        assert!(out.iter().enumerate().all(|(k, &root)| root == k as f64));
    }
}

#[test]
fn lanes_can_be_shuffled_and_replaced() {
    let function = build(|b| {
        b.result(Ty::vector(I32, Lanes::Fixed(2)))?;
        let counted = b.call_with("iota", &[I32.into(), Lanes::Fixed(4).into()], ())?;
        assert_eq!(b.type_of(counted)?, Ty::vector(I32, Lanes::Fixed(4)));
        let changed = b.variable(counted)?;
        b.write(changed, 1usize, 40)?;
        let picked = b.shuffle(counted, changed, &[5, 3])?;
        b.ret(picked)
    });
    for kernel in kernels(&function) {
        let mut out = [0; 2];
        kernel.call::<()>(&mut out).unwrap();
        assert_eq!(out, [40, 3]);
    }
}

#[test]
fn templates_take_closures_and_names() {
    let function = build(|b| {
        let (out, xs) = (b.parameter("out", Ty::slice_mut(F64))?, b.parameter("xs", Ty::slice(I32))?);
        b.result(F64)?;
        let scale = b.variable(0.5)?;
        let x = b.begin_closure(&[I32.into()])?[0];
        // A parameter may be added late, and may have the name of a function.
        let (offset, float) = (b.parameter("max", F64)?, b.cast(x, F64)?);
        let y = b.call("mul_add", (float, scale, offset))?;
        b.ret(y)?;
        let affine = b.end_closure()?;
        b.set(scale, 100.0)?;
        b.call("apply", (out, xs, affine))?;
        let largest = b.call("fold", (out, "max"))?;
        b.ret(largest)
    });
    for kernel in kernels(&function) {
        let mut out = [0.0; 3];
        assert_eq!(kernel.call::<f64>((&mut out, &[2, 8, 4], 1.0)).unwrap(), 5.0);
        assert_eq!(out, [2.0, 5.0, 3.0]);
    }
}

#[test]
fn the_module_lends_generics_structs_substitutes_and_hosts() {
    let function = build(|b| {
        let x = b.parameter("x", I32)?;
        b.result(Ty::tuple([I32; 4]))?;
        let pair = b.call("halves", [x])?;
        let fields =
            [b.field(pair, 1)?, b.call_with("repeated", &[3.into()], [7])?, b.call("slow", [x])?, b.call("host", [x])?];
        let result = b.tuple(fields)?;
        b.ret(result)
    });
    let mut module = function.module().clone();
    module.define("host", |x: i32| -x).unwrap();
    for kernel in kernels(&module.function("f").unwrap()) {
        assert_eq!(kernel.call::<(i32, i32, i32, i32)>(0x50001).unwrap(), (5, 21, 2, -0x50001));
    }
}

#[test]
fn a_built_function_can_be_bound_called_and_recursive() -> Result<()> {
    let templates = Module::parse(TEMPLATES)?;
    let mut b = Builder::extend(&templates, "gcd")?;
    let (x, y) = (b.parameter("a", U32)?, b.parameter("b", U32)?);
    b.result(U32)?;
    b.identity(0u32);
    let is_done = b.eq(y, 0u32)?;
    b.begin_if(is_done)?;
    b.ret(x)?;
    b.begin_else()?;
    let rest = b.rem(x, y)?;
    let deeper = b.recurse([y, rest])?;
    b.ret(deeper)?;
    b.end()?;
    let gcd = b.finish()?;

    let mut b = Builder::extend(gcd.module(), "f")?;
    let operator = b.parameter("op", Ty::function([U32, U32], U32))?;
    b.result(U32)?;
    let (first, zero) = (b.call("gcd", [84u32, 36])?, b.call("identity", [operator])?);
    let (second, start) = (b.call(operator, (first, 8u32))?, b.call(operator, (zero, 0u32))?);
    let sum = b.add(second, start)?;
    b.ret(sum)?;
    let function = b.finish()?;
    for (operator, want) in [("gcd", 4), ("add", 20)] {
        kernels(&function.clone().bind("op", operator)?).for_each(|it| assert_eq!(it.call::<u32>(()).unwrap(), want));
    }
    check_error(templates.function("gcd"), ErrorKind::Usage, "there is no function `gcd`");
    Ok(())
}

#[test]
fn a_parameter_may_have_the_name_of_a_constant() -> Result<()> {
    let module = Module::parse("const n: i32 = 99;")?;
    let mut b = Builder::extend(&module, "f")?;
    let n = b.parameter("n", I32)?;
    b.result(I32)?;
    b.ret(n)?;
    assert_eq!(b.finish()?.compile()?.call::<i32>(5)?, 5);
    Ok(())
}

#[test]
fn flags_belong_to_the_operations_built_under_them() {
    let sum = |flags: Flags| {
        let mut b = Builder::new("f")?;
        let xs = b.parameter("xs", Ty::slice(F32))?;
        b.result(F32)?;
        let (sum, length) = (b.variable(0f32)?, b.len(xs)?);
        b.at("sheet", 7, 2);
        let i = b.begin_for(For::range(0usize, length).vectorize())?;
        let x = b.read(xs, i)?;
        let before = b.set_flags(flags);
        let next = b.add(sum, x)?;
        b.set_flags(before);
        b.set(sum, next)?;
        b.end()?;
        b.ret(sum)?;
        b.finish()?.target(Target::all().next().unwrap()).explain()
    };
    assert!(sum("reassoc".parse().unwrap()).unwrap().to_string().contains("[sheet:7:2]"));
    check_error(sum(Flags::CONTRACT), ErrorKind::Compile, "reassoc");
    check_error(sum(Flags::CONTRACT), ErrorKind::Compile, "sheet:7:2");
}

#[test]
fn a_trap_names_the_call_that_built_it() -> Result<()> {
    let mut b = Builder::new("f")?;
    let (xs, i) = (b.parameter("xs", Ty::slice(I32))?, b.parameter("i", Usize)?);
    b.result(I32)?;
    let (x, line) = (b.read(xs, i)?, line!());
    b.at("query", 2, 9);
    let quotient = b.div(1, x)?;
    b.ret(quotient)?;
    for kernel in kernels(&b.finish()?) {
        let error = kernel.call::<i32>((&[0], 1usize)).unwrap_err();
        let place = error.location().unwrap();
        assert_eq!((error.kind(), &*place.file, place.line), (ErrorKind::Trap(Trap::OutOfRange), file!(), line));
        assert_eq!(kernel.call::<i32>((&[0], 0usize)).unwrap_err().to_string(), "query:2:9: division by zero");
    }
    Ok(())
}

#[test]
fn the_cache_tells_functions_and_places_apart() -> Result<()> {
    let (cache, mut sizes) = (Cache::default(), Vec::new());
    for (number, line) in [(1, 1), (1, 1), (2, 1), (1, 2)] {
        let mut b = Builder::new("f")?;
        b.at("cell", line, 1);
        b.result(I32)?;
        b.ret(number)?;
        assert_eq!(cache.compile(&b.finish()?)?.call::<i32>(())?, number);
        sizes.push(cache.len());
    }
    assert_eq!(sizes, [1, 1, 2, 3]);
    Ok(())
}

#[test]
fn nesting_goes_as_deep_as_its_limit() -> Result<()> {
    let mut b = Builder::new("f")?;
    let x = b.parameter("x", I32)?;
    b.result(I32)?;
    let mut depth = 0;
    let refused = loop {
        let is_above = b.gt(x, depth)?;
        match b.begin_if(is_above) {
            Ok(()) => depth += 1,
            Err(error) => break error,
        }
    };
    assert!(depth > 250 && refused.to_string().contains("the limit is 256 levels"));
    for level in (0..depth).rev() {
        b.ret(level + 1)?;
        b.end()?;
    }
    b.ret(0)?;
    kernels(&b.finish()?).for_each(|kernel| assert_eq!(kernel.call::<i32>(77).unwrap(), 77));
    Ok(())
}
