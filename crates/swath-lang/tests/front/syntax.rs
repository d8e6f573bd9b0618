use crate::{assert_error, lower, parse, source};
use swath_lang::Program;

#[test]
fn a_mistake_in_the_text_is_named() {
    let cases = [
        ("fn f() { let x = 1 }", "expected `;`, found `}`"),
        ("fn f() {\n    let x = 1\n    let y = 2;\n}", "main.swath:2:14"),
        ("fn f() { g(1 2) }", "expected `,` or `)`, found `2`"),
        ("fn f() {\n    if true { }\n", "this `{` is never closed"),
        ("fn f(", "found the end of the file"),
        ("fn f(x) {}", "expected `:`"),
        ("let x = 1;", "expected an item"),
        ("/* /* */", "this comment is never closed"),
        ("fn f() { b\"abc }", "this string is never closed"),
        ("fn f() { 'a' }", "write a byte, such as `b'x'`"),
        ("fn f() { b'ab' }", "exactly one byte"),
        ("fn f() { b\"é\" }", "only ASCII"),
        ("fn f() { b\"\\q\" }", "unknown escape `\\q`"),
        ("fn f() { 1 − 2 }", "unexpected character `−`"),
        ("fn f() { 1u7 }", "invalid suffix `u7`"),
        ("fn f() { 1.5u8 }", "invalid suffix `u8`"),
        ("fn f() { 0b12 }", "`0b12` is not a valid number"),
        ("fn f() { 1e }", "`1e` is not a valid number"),
        ("fn f() { 340282366920938463463374607431768211456 }", "out of range for every integer type"),
        ("fn f() { 1 < 2 < 3 }", "comparisons cannot be chained"),
        ("fn f() { splat<4>(1) }", "`f::<T>(x)`"),
        ("fn f() { vec![1] }", "there is no `vec!`"),
        ("fn f() { if let 1 = 2 {} }", "use `match`"),
        ("fn f(xs: [f32]) {}", "write `&[T]` for a slice"),
        ("fn f<T: Copy>() {}", "generics take no bounds"),
        ("fn f<T, T>() {}", "declared twice"),
        ("fn f<const X: f32>() {}", "expected an integer type of up to 64 bits, or `bool`"),
        ("const N = 1;", "a constant needs a type"),
        ("static mut N: u8 = 1;", "no mutable globals"),
        ("enum E { A }", "there is no `enum`"),
        ("mod m { }", "move the items to `m.swath`"),
        ("mod m;", "cannot load the module `m`: there is no such file"),
        ("use m::f;", "cannot find the type or module `m`"),
        ("use a as b; use b as a;", "leads to itself"),
        ("impl S { fn f() {} }", "belongs to a struct"),
        ("extern fn f() {}", "an `extern fn` has no body"),
        ("fn f() {}\nfn f() {}", "`f` is defined twice"),
        ("struct S { x: u8, x: u8 }", "the field `x` is declared twice"),
        ("#[inlin] fn f() {}", "did you mean `inline`?"),
        ("#[inline(sometimes)] fn f() {}", "takes `always`, `never` or nothing"),
        ("#[fp(reasoc)] fn f() {}", "did you mean `reassoc`?"),
        ("#[fp] fn f() {}", "needs flags"),
        ("#![fp(fast)]", "belongs on a function, a block or a statement"),
        ("#[vectorize] fn f() {}", "belongs on a `for` loop"),
        ("fn f() { #[unroll] loop {} }", "belongs on a `for` loop"),
        ("fn f() { #[unroll(4)] for _ in 0..9 {} }", "does not take this argument"),
        ("#[test] const N: u8 = 1;", "belongs on a function"),
        ("#[intrinsic] fn f() {}", "unknown attribute"),
        ("#[substitute(when = \"avx\")] fn f() {}", "begins with the name of the original"),
        ("#[substitute(max, wen = \"avx\")] fn f() {}", "unknown argument `wen`"),
        ("#[substitute(max, tolerance = 0.5)] fn f() {}", "a whole number of ULPs"),
        ("#[substitute(f)] fn f() {}", "a substitute for itself"),
        ("#[substitute(lanes)] fn f() {}", "cannot be substituted"),
    ];
    for (text, words) in cases {
        assert_error(parse(text), words);
    }
}

#[test]
fn a_diagnostic_reads_as_rustcs_do() {
    let expected = "\
error: cannot change `größe`, which is not declared `mut`
 --> main.swath:3:16
  |
2 |     let größe = 1;
  |         ----- write `mut größe` here
3 |     let é = 2; größe = é;
  |                ^^^^^";
    let text = "fn f() {\n    let größe = 1;\n    let é = 2; größe = é;\n}\n";
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(lower(&text).unwrap_err().to_string(), expected);
    }
}

#[test]
fn modules_may_declare_each_other_and_keep_their_own_places() {
    let main = source("main", "mod inner;\nconst ONE: u8 = 1;\nfn f() -> u8 { inner::g() }");
    let inner = source("inner", "mod main;\nuse super::*;\nfn g() -> u8 { ONE + main::ONE + crate::TWO }");
    let mut load = |_: &str, name: &str| Ok(if name == "main" { main.clone() } else { inner.clone() });
    let program = Program::parse(main.clone(), &mut load).unwrap();
    assert_eq!(program.sources().count(), 2);
    let errors = program.check(&swath_target::Target::AVX2);
    assert_eq!(errors.iter().map(|error| error.location().unwrap().to_string()).collect::<Vec<_>>(), ["inner:3:41"]);
}

#[test]
fn a_column_counts_characters_far_into_a_line() {
    let line = format!("fn f() {{ /* {} */ x }}", "é→".repeat(300));
    let error = crate::lower(&format!("// ü\r\n{line}\r\n")).unwrap_err();
    let place = error.location().unwrap();
    assert_eq!((place.line, place.column, place.text), (2, 617, &line[..]));
}
