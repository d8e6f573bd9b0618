//! A template costs nothing, however large it is and however many operators share it.

use swath::{Function, Module, Target};

const STATEMENTS: usize = 500;
const LEVELS: usize = 6;

/// Each as an expression in `a` and `b`, and in Rust.
type Operator = (&'static str, fn(i32, i32) -> i32);
const OPERATORS: [Operator; 10] = [
    ("a + b", i32::wrapping_add),
    ("a - b", i32::wrapping_sub),
    ("a * b", i32::wrapping_mul),
    ("a & b", |a, b| a & b),
    ("a | b", |a, b| a | b),
    ("a ^ b", |a, b| a ^ b),
    ("min(a, b)", i32::min),
    ("max(a, b)", i32::max),
    ("(a >> 1) + b", |a, b| (a >> 1).wrapping_add(b)),
    ("if a > b { a - b } else { b }", |a, b| if a > b { a.wrapping_sub(b) } else { b }),
];

/// A loop of `STATEMENTS` statements, in which `apply` sets `a` from `a` and `b`.
fn body(apply: &str) -> String {
    let pairs: String =
        (0..STATEMENTS / 2).map(|k| format!("let b = x ^ (a << {}); let a = {apply};\n", 1 + k % 7)).collect();
    format!("{{ for i in 0..xs.len() {{ let x = xs[i]; let a = x; {pairs} out[i] = a; }} }}")
}

fn reference(operator: fn(i32, i32) -> i32, x: i32) -> i32 {
    (0..STATEMENTS / 2).fold(x, |a, k| operator(a, x ^ (a << (1 + k % 7))))
}

/// `level6` hands its parameter `op` down to the loop in `level0`.
fn template(op_type: &str, apply: &str) -> String {
    let head = |level| format!("fn level{level}(out: &mut [i32], xs: &[i32], op: {op_type})");
    let levels: String = (1..=LEVELS).map(|k| format!("{} {{ level{}(out, xs, op) }}\n", head(k), k - 1)).collect();
    format!("{} {}\n{levels}", head(0), body(apply))
}

/// The instructions of the innermost loops, without register numbers, addresses and moves between registers.
fn loops(function: &Function) -> Vec<String> {
    let listing = function.clone().target("avx2".parse().unwrap()).assembly().unwrap();
    let inside = listing.lines().iter().filter(|line| line.is_item && line.in_innermost_loop);
    let shape = |text: &str| {
        let operands = ["ymm", "xmm", "["].map(|kind| text.matches(kind).count());
        format!("{} {operands:?}", text.split_whitespace().next().unwrap_or_default())
    };
    let is_move = |shape: &String| (shape.starts_with("mov ") || shape.starts_with("vmov")) && shape.ends_with("0]");
    inside.map(|line| shape(&line.text)).filter(|shape| !is_move(shape)).collect()
}

/// Compares what `level6` gives for each `op_value` with a copy that was written for that operator.
fn check(template: String, op_value: impl Fn(usize) -> String) {
    let user = |k| format!("fn user{k}(out: &mut [i32], xs: &[i32]) {{ level{LEVELS}(out, xs, {}) }}\n", op_value(k));
    let shared = Module::parse(&(template + &(0..OPERATORS.len()).map(user).collect::<String>())).unwrap();
    let xs: Vec<i32> = (0..77).map(|k| k * 7_654_321 - 99).collect();
    for (k, (text, operator)) in OPERATORS.into_iter().enumerate() {
        let copy = crate::function(&format!("fn f(out: &mut [i32], xs: &[i32]) {}", body(text)));
        let specialized = shared.function(&format!("user{k}")).unwrap();
        let (wanted, found) = (loops(&copy), loops(&specialized));
        assert!(wanted.iter().filter(|line| !line.contains("[0,")).count() >= STATEMENTS / 2, "`{text}`: {wanted:?}");
        assert_eq!(found, wanted, "`{text}`");

        let mut out = vec![0; xs.len()];
        specialized.target(Target::native()).compile().unwrap().call::<()>((&mut out, &xs)).unwrap();
        assert_eq!(out, xs.iter().map(|&x| reference(operator, x)).collect::<Vec<_>>(), "`{text}`");
    }
}

#[test]
fn ten_operators_through_six_levels_give_the_loops_of_ten_copies() {
    check(template("fn(i32, i32) -> i32", "op(a, b)"), |k| format!("|a: i32, b: i32| {}", OPERATORS[k].0));
}

#[test]
fn so_do_ten_constant_opcodes() {
    let arms: String = OPERATORS.iter().enumerate().map(|(k, (text, _))| format!("{k} => {text}, ")).collect();
    check(template("u8", &format!("match op {{ {arms} _ => 0 }}")), |k| k.to_string());
}

#[test]
fn a_bound_operator_gives_the_loop_of_a_named_one() {
    let module = Module::parse(include_str!("../../../../examples/fold.swath")).unwrap();
    let bound = module.function("fold").unwrap().bind("T", "f32").unwrap().bind("op", "max").unwrap();
    assert_eq!(loops(&bound), loops(&module.function("largest").unwrap()));
    let explanation = module.function("largest").unwrap().explain().unwrap().to_string();
    assert!(explanation.contains("fold") && explanation.contains("kernel.swath:16:"), "{explanation}");
}
