//! The verifier refuses what could make input IR unsafe.

use swath_ir::{Stage, parse, verify};

/// `body` has its lines separated by `;`.
#[track_caller]
fn check(body: &str, problem: &str) {
    check_module(&format!("fn @f(shared: &i32, i: i64, x: i32, c: bool) {{;{body};}}"), problem);
}

#[track_caller]
fn check_module(text: &str, problem: &str) {
    let error = verify(&parse(&text.replace(';', "\n")).unwrap(), Stage::Input).unwrap_err();
    assert!(error.message.contains(problem), "{}", error.message);
}

#[test]
fn shared_slices_stay_shared() {
    check("store shared, i, x; return", "rule");
    check("s: &mut.i32 = sub_slice shared, i, i; return", "rule");
    check("s: &mut.i32 = block 'a {; break 'a shared; }; return", "wrong types");
}

#[test]
fn unchecked_access_is_the_compilers_own() {
    check("v: i32 = read shared, i; return", "does not belong");
    check("v: i64 = load shared, i; return", "rule");
    check("v: i32 = load shared, x; return", "rule");
}

#[test]
fn a_local_does_not_escape() {
    check("s: &mut.i32 = block 'a {; l: &mut.i32 = local #4 x; break 'a l; }; return", "escapes");
    check("g: fn = block 'a {; l: &mut.i32 = local #4 x; h: fn = closure @f l; break 'a h; }; return", "escapes");
    check("loop 'a (s: &i32) shared {; l: &mut.i32 = local #4 x; continue 'a l; }; unreachable", "escapes");
}

#[test]
fn control_flow_is_whole() {
    check("block 'a {; y: i32 = add x, x; break 'a; }; z: i32 = add y, y; return", "not in scope");
    check("block 'a {; break 'a; }; break 'a", "no enclosing construct");
    check("block 'a {; continue 'a; }; return", "only a loop");
    check("block 'a {; break 'a; }; unreachable", "can be reached");
    check("y: i32 = add x, x", "terminator");
}

#[test]
fn passes_are_told_no_facts() {
    check("for 'a nonempty (k: i64) i, i, i {; continue 'a; }; return", "rule");
    check("for 'a tuned (k: i64) i, i, i {; continue 'a; }; return", "rule");
    check("v: i32x2 = lanes <3 3>; return", "rule");
    check("l: &mut.i32 = local #4 x; copy #4294967296 l, shared; return", "rule");
    check_module("fn @g(a: i32, b: i64) -> i32 associative {; return a; }", "these parameters and results");
}

#[test]
fn only_values_are_operands() {
    check("y: i32 = check out_of_range c; return", "rule");
    check("block 'a {; break 'a; }; g: fn = closure @f 'a; return", "rule");
    check("p: *i32 = block 'a {; trap out_of_range; }; return", "rule");
    check_module("fn @g(p: *i32) {; return; }", "these parameters and results");
    check_module("fn @g() {; }", "a region is empty");
}

#[test]
fn functions_fit_together() {
    let writer = "fn @g(s: &mut.i32) {; return; }; fn @h(s: &i32)";
    check_module(&format!("{writer} {{; c: fn = closure @g s; return; }}"), "does not take these captures");
    check_module(&format!("{writer} {{; return; }}; substitute @h by @g when \"\""), "lacks the signature");
}

#[test]
fn an_intrinsic_names_an_instruction_of_its_architecture() {
    for attribute in ["\"x86_64\" native 0x80000000", "\"neon\" native 0x1"] {
        check_module(&format!("fn @f(x: i32) -> i32 library intrinsic {attribute} {{;return x;}}"), "its instruction");
    }
}
