//! The verifier refuses what could make input IR unsafe.

use swath_ir::{Stage, parse, verify};

/// `body` has its lines separated by `;`.
#[track_caller]
fn check(body: &str, problem: &str) {
    let text = format!("fn @f(shared: &i32, i: i64, x: i32, c: bool) {{\n{}\n}}", body.replace(';', "\n"));
    let error = verify(&parse(&text).unwrap(), Stage::Input).unwrap_err();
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
