//! What a trap says about itself, wherever the optimizer has moved its check.

use crate::{function, kernels};
use swath::{ErrorKind, Trap};

/// `body` is given `xs`, which has 100 elements, `ys`, which has 200, the 200 indexes `ks`, and `n`, which is 150.
#[track_caller]
fn check(body: &str, expected: &str) {
    let source = format!("fn f(xs: &[i32], ys: &mut [i32], ks: &[i32], n: usize) {{ {body} }}");
    let ks: Vec<i32> = (0..200).map(|k| if k == 70 { -3 } else { k % 100 }).collect();
    for kernel in kernels(&function(&source)) {
        let error = kernel.call::<()>((&[1; 100], &mut [0; 200], &ks, 150usize)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Trap(Trap::OutOfRange));
        let message = error.to_string();
        assert_eq!(message.split_once("out of range: ").map(|parts| parts.1), Some(expected), "{kernel:?}: {message}");
    }
}

#[track_caller]
fn check_index(body: &str, index: isize, length: usize) {
    let wrapped = if index < 0 { format!(" ({index})") } else { String::new() };
    check(body, &format!("the index is {}{wrapped}, but the length is {length}", index.cast_unsigned()));
}

#[test]
fn a_single_access_names_its_index_and_the_length() {
    check_index("ys[0] = xs[n];", 150, 100);
    check_index("ys[300] = 1;", 300, 200);
    check_index("ys[0] = xs[n - 151];", -1, 100);
    check_index("ys[0] = xs[50..50][0];", 0, 0);
    check_index("ys[0] = [1, 2, 3][..][n];", 150, 3);
}

#[test]
fn a_loop_names_the_first_index_that_fails() {
    check_index("for i in 0..n { ys[i] = xs[i]; }", 100, 100);
    check_index("for i in 120..n { ys[i] = xs[i]; }", 120, 100);
    check_index("for i in 0..n { ys[i] = xs[3 * i + 2]; }", 101, 100);
    check_index("for i in (1..n).step_by(7) { ys[i] = xs[i]; }", 106, 100);
    check_index("for i in 0..n { ys[i] = xs[90 - i]; }", -1, 100);
    check_index("for i in 0..n { if ks[i] != 0 { ys[i] = xs[i]; } }", 101, 100);
    check_index("for i in 0..n { if xs[i] == 0 { break; } ys[i] = 1; }", 100, 100);
    check_index("for i in 0..n { ys[i] = xs[..10][i / 8]; }", 10, 10);
    check_index("for i in 0..n { for j in 0..n { ys[j] += xs[i]; } }", 100, 100);
    check_index("for i in 0..n { ys[i] = xs[ks[i] as usize]; }", -3, 100);
    check_index("for i in 0..n { ys[i] = xs[ks[i] as u8 as usize]; }", 253, 100);
}

#[test]
fn a_vector_names_the_first_lane_that_fails() {
    check_index("store(ys, 0, load::<8>(xs, n - 53));", 100, 100);
    check_index("store(ys, 0, load::<8>(xs, n));", 150, 100);
    check_index("for i in (0..n).step_by(16) { store(ys, i, load::<8>(xs, i)); }", 100, 100);
    check_index("store(ys, 0, load_masked::<8>(xs, n - 53, iota::<i32, 8>() > 4, 0));", 102, 100);
    check_index("store(ys, 0, gather(xs, load::<8>(ks, 64)));", -3, 100);
    check_index("store_compressed(ys, n + 48, load::<8>(xs, 0), splat(true));", 200, 200);
    check_index("ys[0] = any(load_bits::<8>(b\"ab\", n - 140)) as i32;", 2, 2);
}

#[test]
fn a_range_names_the_end_that_is_wrong() {
    check("ys[0] = xs[10..n][0];", "the range ends at 150, but the length is 100");
    check("ys[0] = xs[n..20][0];", "the range starts at 150, but ends at 20");
    check("for i in 0..n { ys[i] = xs[i..i + 4][3]; }", "the range ends at 101, but the length is 100");
}

#[test]
fn a_chunk_on_another_thread_brings_its_numbers_back() {
    let source = "fn f(ys: &mut [u32], ks: &[u32], xs: &[u32]) { #[parallel] for i in 0..ys.len() { ys[i] = xs[ks[i] as usize]; } }";
    let (mut ys, mut ks) = (vec![0u32; 1 << 19], vec![0u32; 1 << 19]);
    ks[400_000] = 77;
    for kernel in kernels(&function(source)).skip(1) {
        let error = swath::Threads::new(2).run(|| kernel.call::<()>((&mut ys, &ks, &[5u32; 3]))).unwrap_err();
        assert_eq!(error.index_and_length(), Some((77, 3)), "{kernel:?}");
    }
}

/// `body` is given `xs`, which holds the numbers below 100, and `n`, which is 70.
#[track_caller]
fn check_message(body: &str, expected: &str) {
    let source = format!("const LIMIT: i32 = 70; fn f(ys: &mut [i32], xs: &[i32], n: usize) {{ {body} }}");
    let (written, xs) = (function(&source), (0..100).collect::<Vec<i32>>());
    let stored = swath::Module::from_bitcode("f.swbc", &written.module().to_bitcode().unwrap()).unwrap();
    for kernel in kernels(&written).chain(stored.function("f").unwrap().compile()) {
        let error = kernel.call::<()>((&mut [0; 100], &xs, 70usize)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Trap(Trap::AssertionFailed), "{kernel:?}: {error}");
        assert!(error.to_string().ends_with(&format!(": assertion failed{expected}")), "{kernel:?}: {error}");
    }
}

#[test]
fn an_assertion_has_its_message() {
    check_message("assert!(n <\n  { 7 });", ": n < { 7 }");
    check_message("assert_eq!(xs[n] - 71, 0);", ": xs[n] - 71 == 0 (left: -1, right: 0)");
    check_message("assert_ne!(n as f32, 70.0, \"{{{LIMIT}}}\");", ": {70} (left: 70.0, right: 70.0)");
    check_message("panic!(\"{1:#x} {0} {m:03} {}\", true, n, m = xs[2]);", ": 0x46 true 002 true");
    check_message("assert!(n == 0, \"{xs:?} {n} {n} {n} {n} {n} {}\", \"é\");", ": <xs> 70 70 70 70 <n> é");
    check_message("assert!(n > 0, \"{}\", xs[1000]); unreachable!()", ": `unreachable!` was reached");
    check_message("panic!(\"{} {}\", -(n as i128) << 64, n as f16)", &format!(": {} 70", -70i128 << 64));
    check_message("panic!()", "");
}

#[test]
fn an_assertion_in_a_loop_has_the_values_of_the_iteration_that_fails() {
    let each = |assertion: &str| format!("for i in 0..xs.len() {{ let x = xs[i]; {assertion}; ys[i] = x * 3; }}");
    check_message(&each("assert!(x != LIMIT, \"{x} at {i}\")"), ": 70 at 70");
    check_message(&each("assert!(i < n, \"row {}\", i + 1)"), ": row 71");
    check_message(&each("assert!(i < n)"), ": i < n");
    check_message(&each("assert!(n < 9, \"{n} is too many\")"), ": 70 is too many");
    check_message(&each("assert!(x < 70, \"{:.1}\", xs[i - 1] as f64 / 2.0)"), ": 34.5");
    check_message(&each("if x > 40 { assert_eq!(x / 70, 0) }"), ": x / 70 == 0 (left: 1, right: 0)");
    check_message(&format!("#[parallel] {}", each("assert!(x != LIMIT, \"{x}\")")), ": 70");
}

#[test]
fn a_built_assertion_has_its_message() -> swath::Result<()> {
    let mut b = swath::builder::Builder::new("f")?;
    let x = b.parameter("x", swath::Scalar::F32)?;
    let holds = b.call("gt", (x, 0.0f32))?;
    b.assert_with(holds, "\"x\" is {:.1}", (x,))?;
    for kernel in kernels(&b.finish()?) {
        assert!(kernel.call::<()>(-2.0f32).unwrap_err().to_string().ends_with("assertion failed: \"x\" is -2.0"));
    }
    Ok(())
}
