//! `swath test` fails when it should. That it passes when it should is shown by the filetests.

use crate::Folder;

#[track_caller]
fn fails(source: &str, words: &[&str]) {
    Folder::new(source).check_failure("test k.swath", 1, words);
}

#[track_caller]
fn passes(source: &str) {
    let report = Folder::new(source).json("test k.swath");
    assert!(report["failed"] == 0 && report["passed"] != 0, "{report:#}");
}

const ADD: &str = "fn f(xs: &mut [i32]) { for i in 0..xs.len() { xs[i] += 5; } }";

#[test]
fn a_test_runs_on_each_target_or_is_reported() {
    let folder = Folder::new("#[test]\nfn narrow() {\n assert!(lanes::<u8>() > 16);\n}");
    folder.check_failure("test .", 1, &["`narrow` on sse4.2", "k.swath:3:2: assertion failed"]);
    folder.check_failure("test . --target interp:avx512 --filter narrow", 0, &[]);
    let report = folder.json("test k.swath");
    for target in swath::Target::all() {
        let entry = report["tests"].as_array().unwrap().iter().find(|entry| entry["target"] == target.to_string());
        assert_eq!(entry.unwrap()["status"] == "skipped", target.check_executable().is_err());
    }
    folder.check_failure("test missing", 2, &["cannot read missing"]);
}

#[test]
fn a_test_for_a_cpu_that_is_not_here_is_interpreted() {
    fails("#[test(when = \"avx512f\")] fn f() { assert!(lanes::<u8>() < 64); }", &["avx512", "assertion failed"]);
}

#[test]
fn traps_can_be_expected() {
    let trapping = "fn f() { let xs = [1]; let k = xs[0] as usize; xs[k]; }";
    passes(&format!("#[test(trap = \"out of range\")] {trapping}"));
    passes(&format!("#[test] {trapping} //~ trap: out of range"));
    fails(&format!("#[test(trap = \"division by zero\")] {trapping}"), &["found k.swath:1:", "out of range"]);
    fails(&format!("#[test] {trapping}\n//~ trap: out of range"), &["k.swath:2: expected a trap"]);
    fails("#[test(trap = \"out of range\")] fn f() {}", &["the call returned"]);
    fails("#[test] fn f(x: u8) {}", &["takes `x: u8`"]);
}

#[test]
fn a_failed_expectation_shows_function_target_rule_counts_and_listing() {
    fails(
        &format!("#[expect(asm, \"ret\", count = 77, when = \"avx512f\")]\n{ADD}"),
        &["k.swath:1:", "`f` on avx512", "expected exactly 77 of `ret` in asm, found ", "vpaddd", "\n> "],
    );
    passes(&format!("#[expect(asm, \"ret\", count = 0, in_loop)] #[expect(asm, \"add\", in_loop)] {ADD}"));
    passes(&format!("#[expect(asm, \"padd\", in_loop, when = \"x86_64\")] {ADD}"));
    passes(&format!("#[expect(asm, \"xs\\\\[i\\\\]\", count = 0)] {ADD}"));
    passes("#[inline(never)] fn g() -> i32 { g() + 1 } #[expect(ir, \"call\", at_least = 1)] fn f() -> i32 { g() }");
    passes(
        "#[expect(asm, \"shl|lea\", bind = \"T=u32 k=8\", target = \"avx2,-bmi2\")] fn f<T>(x: T, k: T) -> T { x * k }",
    );
}

#[test]
fn a_rule_that_could_never_fail_is_an_error() {
    for (arguments, words) in [
        ("asm, \"x\", count = 0, when = \"avx2,!avx\"", "applies to no target"),
        ("asm, \"x\", count = 0, target = \"interp\"", "applies to no target"),
        ("asm, \"x\", count = 0, when = \"avx513f\"", "unknown feature `avx513f`"),
        ("vectorise, \"x\", count = 0", "unknown pass `vectorise`"),
        ("asm, \"(\", count = 0", "not a regular expression"),
        ("asm, \"x\", cont = 0", "`cont` is unknown"),
        ("asm, \"x\", count = 0, at_most = 1", "cannot stand beside"),
        ("asm, \"x\", count = \"few\"", "whole number"),
        ("asm", "write it as"),
    ] {
        fails(&format!("#[expect({arguments})] {ADD}"), &["k.swath:1:", words]);
    }
}

#[test]
fn diagnostics_must_be_just_those_expected() {
    passes("fn f() -> i32 { y }\n//~^ error: `y`");
    fails("fn f() -> i32 { y } //~ error: words of the comment alone", &["expected an error", "unexpected error"]);
    fails("fn f() -> i32 { y } //~ error: `y`\nfn g() -> i32 { z }", &["unexpected error", "`z`"]);
    fails("fn f() -> i32 { 1 } //~ error:", &["k.swath:1: expected an error"]);
    fails("fn f() -> i32 { 1 } //~ warning:", &["k.swath:1: expected a warning"]);
    fails("fn f() -> i32 { 1 } //~ eror: x", &["`//~` takes"]);
    fails("fn f() -> i32 { y }", &["`y`"]);
}

#[test]
fn substitutes_are_compared_with_their_originals() {
    let pair = |signature: &str, original: &str, arguments: &str, replacement: &str| {
        format!("fn g{signature} {{ {original} }}\n#[substitute(g, {arguments})] fn h{signature} {{ {replacement} }}")
    };
    let (bits, float) = ("(x: u64) -> u64", "(x: f32) -> f32");
    passes(&pair(bits, "x & (x - 1)", "when = \"bmi1\"", "x86::blsr(x)"));
    fails(
        &pair(bits, "x & (x - 1)", "when = \"bmi1\"", "x86::blsi(x)"),
        &["substitute `h` for `g`", "x=1", "original:   0"],
    );
    fails(&pair(bits, "x", "when = \"avx512f\"", "if x == 1 << 63 { 0 } else { x }"), &["x=9223372036854775808"]);
    fails(&pair(bits, "x", "when = \"avx2,!bmi1\"", "x * x / x"), &["avx2,-bmi1", "division by zero"]);
    passes(&pair(float, "x / 3.0", "when = \"avx\", tolerance = 1", "x * (1.0 / 3.0)"));
    fails(&pair(float, "x / 3.0", "when = \"avx\"", "x * (1.0 / 3.0)"), &["0 ULP"]);
    fails(&pair("<T>(xs: &mut [T])", "", "when = \"avx\"", "if xs.len() > 40 { xs[40] = xs[0]; }"), &["xs=["]);
    // Most random arguments would keep this loop busy for years.
    passes(&pair(bits, "let mut s = 0; for _ in 0..x { s += 2; } s", "when = \"avx512f\"", "2 * x"));
}
