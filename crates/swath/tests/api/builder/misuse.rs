//! Each mistake is an error that says what and where, and that builds nothing.

use super::TEMPLATES;
use crate::check_error;
use swath::Scalar::*;
use swath::builder::{Builder, For, Lanes, Ty, Val};
use swath::{ErrorKind, Module, Result};

/// The parameters of the function in which a mistake is made.
struct Given {
    x: Val,
    n: Val,
    xs: Val,
}

/// `misuse` stands on the line of this call.
#[track_caller]
fn check<T: std::fmt::Debug>(words: &str, misuse: impl FnOnce(&mut Builder, Given) -> Result<T>) {
    let module = Module::parse(TEMPLATES).unwrap();
    let mut b = Builder::extend(&module, "f").unwrap();
    let [x, n, xs] =
        [("x", F32.into()), ("n", U32.into()), ("xs", Ty::slice(F32))].map(|(name, ty)| b.parameter(name, ty));
    let error = misuse(&mut b, Given { x: x.unwrap(), n: n.unwrap(), xs: xs.unwrap() }).unwrap_err();
    assert!(error.to_string().contains(words), "expected `{words}`: {error}");
    let (place, first) = (error.location().unwrap(), std::panic::Location::caller().line());
    assert!(place.file == file!() && (first..first + 8).contains(&place.line), "{error}");
    assert!(error.to_string().contains(&place.to_string()), "{error}");
}

#[test]
fn wrong_types() {
    check("expected `f32`, found `u32`", |b, it| b.add(it.x, it.n));
    check("expected `u32`, found `i32`", |b, it| b.add(it.n, 1));
    check("`xor` needs", |b, it| b.xor(it.x, it.x));
    check("`exp` needs", |b, it| b.call("exp", [it.n]));
    check("expected `bool`, found `u32`", |b, it| b.begin_if(it.n));
    check("expected `bool`, found `f32`", |b, it| b.assert(it.x));
    check("expected `usize`, found `u32`", |b, it| b.read(it.xs, it.n));
    check("`f32` cannot be indexed", |b, it| b.read(it.x, 0usize));
    check("cannot write through `&[f32]`", |b, it| b.write(it.xs, 0usize, it.x));
    check("counts integers, not `f32`", |b, it| b.begin_for(For::range(it.x, it.x)));
    check("expected `u32`, found `usize`", |b, it| b.begin_for(For::range(it.n, 9usize)));
    check("expected `f32`, found `u32`", |b, it| b.variable(it.x).and_then(|v| b.set(v, it.n)));
    check("cannot cast `u32` to `bool`", |b, it| b.cast(it.n, Bool));
    check("the i32 300 does not fit u8", |b, _| b.number(U8, 300));
    check("`f32` has no field 0", |b, it| b.field(it.x, 0));
    check("expected `f32`, found `u32`", |b, it| b.array([it.x, it.n]));
    check("cannot be stored in an array", |b, it| b.array([it.xs]));
    check("a power of two from 1 to 64, not 3", |b, _| b.parameter("v", Ty::vector(F32, Lanes::Fixed(3))));
    check("a power of two from 1 to 64, not 128", |b, it| b.call_with("splat", &[128.into()], [it.x]));
    check("outside the 4 lanes", |b, it| b.call_with("splat", &[2.into()], [it.x]).and_then(|v| b.shuffle(v, v, &[4])));
}

#[test]
fn wrong_calls() {
    check("did you mean `fold`?", |b, it| b.call("fodl", (it.xs, "add")));
    check("did you mean `add`?", |b, it| b.call("fold", (it.xs, "addd")));
    check("`fold` takes 2 arguments, but 1 was given", |b, it| b.call("fold", [it.xs]));
    check("`xor` needs", |b, it| b.call("fold", (it.xs, "xor")));
    check("expected `fn(f32, f32) -> f32`", |b, it| b.call("fold", (it.xs, "slow")));
    check("is `f32`, not a function", |b, it| b.call(it.x, [it.x]));
    check("cannot infer a type", |b, _| b.call("repeated", [1]));
    check("takes a number", |b, _| b.call_with("repeated", &[F32.into()], [1]));
    check("can only be called, or passed", |b, _| b.variable("add"));
    check("did you mean `avx2`?", |b, _| b.has_feature("avx22"));
    check("has called itself", |b, it| b.recurse((it.x, it.n, it.xs)).and_then(|_| b.parameter("late", F32)));
}

#[test]
fn values_out_of_their_scope() {
    let foreign = Builder::new("g").unwrap().parameter("x", F32).unwrap();
    check("belongs to another function", |b, it| b.add(it.x, foreign));
    check("that has ended", |b, it| {
        let i = b.begin_for(For::range(it.n, it.n))?;
        b.end()?;
        b.begin_loop()?;
        b.add(i, i)
    });
    check("that has ended", |b, it| {
        let negated = b.begin_if(true).and_then(|()| b.neg(it.x))?;
        b.begin_else()?;
        b.neg(negated)
    });
    check("a closure captures by value", |b, it| {
        let variable = b.variable(it.x)?;
        b.begin_closure(&[])?;
        b.set(variable, it.x)
    });
}

#[test]
fn broken_structure() {
    check("no open `if` or loop", |b, _| b.end());
    check("is no `if`", |b, _| b.begin_else());
    check("has one already", |b, _| b.begin_if(true).and_then(|()| b.begin_else()).and_then(|()| b.begin_else()));
    check("there is no open loop", |b, _| b.break_loop());
    check("no open loop in this closure", |b, _| {
        b.begin_loop()?;
        b.begin_closure(&[])?;
        b.continue_loop()
    });
    check("this loop has ended", |b, _| {
        let ended = b.begin_loop().and_then(|()| b.innermost_loop())?;
        b.end()?;
        b.break_from(ended)
    });
    check("is ended by `end_closure`", |b, _| b.begin_closure(&[]).and_then(|_| b.end()));
    check("cannot end a closure", |b, _| b.end_closure());
    check("the closure can end without giving its `f32`", |b, it| {
        b.begin_closure(&[])?;
        b.begin_if(true).and_then(|()| b.ret(it.x)).and_then(|()| b.end())?;
        b.end_closure()
    });
}

#[test]
fn wrong_signatures() {
    check("declare the function's `result` first", |b, it| b.ret(it.x));
    check("expected `f32`, found `()`", |b, _| b.result(F32).and_then(|()| b.ret(())));
    check("declared once", |b, _| b.result(F32).and_then(|()| b.result(F32)));
    check("a reference cannot be returned", |b, _| b.result(Ty::reference(F32, false)));
    check("there is a parameter `x` already", |b, _| b.parameter("x", F32));
    for name in ["", "a b", "1st", "_7", "*/ #include"] {
        check("cannot be a name", |b, _| b.parameter(name, F32));
    }
    let module = Module::parse(TEMPLATES).unwrap();
    check_error(Builder::extend(&module, "fold"), ErrorKind::Compile, "the module has a `fold` already");
}

#[test]
fn unfinished_functions() -> Result<()> {
    let mut b = Builder::new("f")?;
    b.result(F32)?;
    b.begin_loop().and_then(|()| b.break_loop()).and_then(|()| b.end())?;
    check_error(b.finish(), ErrorKind::Compile, "the function can end without giving its `f32`");

    let mut b = Builder::new("f")?;
    b.at("script", 4, 1);
    b.begin_loop()?;
    b.at("script", 9, 1);
    check_error(b.finish(), ErrorKind::Compile, "the loop begun at script:4:1 has not ended");

    let mut b = Builder::new("f")?;
    b.identity(0);
    check_error(b.finish(), ErrorKind::Compile, "only a `fn(T, T) -> T` has an identity");
    Ok(())
}
