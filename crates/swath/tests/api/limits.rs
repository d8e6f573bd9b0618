//! Neither compiling nor calling depends on the stack that the caller's thread has left.

use crate::{check_error, function, kernels, targets};
use swath::{ErrorKind, Options, Target, Trap};

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(96 << 10).spawn(work).unwrap().join().unwrap();
}

const DEPTH: &str = "fn f(n: u64) -> u64 { if n == 0 { 0 } else { (f(n - 1) ^ n) * 3 } }";

#[test]
fn deep_programs_compile() {
    on_a_small_stack(|| {
        let nested =
            format!("fn f(x: i32) -> i32 {{ {}x + 1{} }}", "if x > 0 { ".repeat(100), " } else { 0 }".repeat(100));
        let chain: String = (1..100).map(|k| format!("fn g{k}(x: i32) -> i32 {{ g{}(x) }}\n", k - 1)).collect();
        let chain = format!("fn g0(x: i32) -> i32 {{ x + 1 }}\n{chain}fn f(x: i32) -> i32 {{ g99(x) }}");
        for source in [nested, chain] {
            kernels(&function(&source)).for_each(|kernel| assert_eq!(kernel.call::<i32>(1).unwrap(), 2));
        }
    });
}

/// Each is deep in another part of the compiler, which takes more stack as it goes.
#[test]
fn programs_at_the_limits_of_depth_compile() {
    let lines = |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let calls = lines(9000, &|k| format!("fn g{k}(x: i32) -> i32 {{ g{}(x) }}", k + 1));
    let constants = lines(250, &|k| format!("const C{k}: i32 = {}C{}{};", "(0 + ".repeat(12), k + 1, ")".repeat(12)));
    let (open, close) = ("while xs[0] < 2 { xs[0] += 1;".repeat(100), "}".repeat(100));
    let loops =
        lines(8, &|k| format!("#[inline(always)] fn g{k}(xs: &mut [i32]) {{ {open} g{}(xs); {close} }}", k + 1));
    let sources = [
        calls + "fn g9000(x: i32) -> i32 { x + 1 } fn f(x: i32) -> i32 { g0(x) }",
        constants + "const C250: i32 = 1; fn f(x: i32) -> i32 { x + C0 }",
        loops
            + "fn g8(xs: &mut [i32]) {} fn f(x: i32) -> i32 { let mut xs = [x; 99]; g0(&mut xs[x as usize..]); xs[1] }",
        format!("fn f(x: i32) -> i32 {{ let y = x; {} x + (y == y) as i32 }}", "let y = (y,);".repeat(4000)),
        format!("fn f(x: i32) -> i32 {{ let y = x; {} x + y[..].len() as i32 }}", "let y = [y];".repeat(2000)),
        format!("fn f(x: i32) -> i32 {{ let g = || x + 1; {} g() }}", "let g = move || g();".repeat(250)),
    ];
    on_a_small_stack(move || {
        sources.iter().for_each(|source| assert_eq!(function(source).compile().unwrap().call::<i32>(1).unwrap(), 2));
        let closures = format!("fn f() {{ let g = || (); {} g() }}", "let g = move || g();".repeat(300));
        check_error(function(&closures).compile(), ErrorKind::Compile, "256 deep");
    });
}

#[test]
fn recursion_gets_its_budget_and_then_traps() {
    on_a_small_stack(|| {
        let want = (1..=5000u64).fold(0u64, |all, n| (all ^ n).wrapping_mul(3));
        for target in targets() {
            let kernel = function(DEPTH).target(target).compile().unwrap();
            assert_eq!(kernel.call::<u64>(5000u64).unwrap(), want);
            check_error(kernel.call::<u64>(u64::MAX), ErrorKind::Trap(Trap::StackExhausted), "kernel.swath:1:");
            let tight = function(DEPTH).options(Options::new().target(target).stack_budget(16 << 10).unwrap());
            check_error(tight.compile().unwrap().call::<u64>(5000u64), ErrorKind::Trap(Trap::StackExhausted), "stack");
        }
    });
}

#[test]
fn a_large_frame_needs_none_of_the_callers_stack() {
    on_a_small_stack(|| {
        let source = "fn f(i: usize, j: usize) -> u8 { let mut big = [1u8; 900_000]; big[i] = 7; big[j] }";
        for kernel in kernels(&function(source)) {
            assert_eq!(kernel.call::<u8>((899_999usize, 899_999usize)).unwrap(), 7);
        }
    });
}

#[test]
fn constants_jump_tables_and_traps_work_behind_a_huge_table() {
    let source = "#[inline(never)] fn pick(table: &[u32], i: usize) -> u32 { table[i] }
        fn f(table: &[u32], i: usize, x: f64) -> f64 {
            let y = match i % 8 { 0 => x * 0.1, 1 => x + 0.2, 2 => x / 0.3, 3 => x - 0.4, 4 => x * x, _ => 0.7 };
            pick(table, i) as f64 + y
        }";
    let table: Vec<u32> = (0..600_000).collect();
    for kernel in kernels(&function(source).bind("table", &table[..]).unwrap()) {
        assert_eq!(kernel.call::<f64>((599_994usize, 6.0)).unwrap(), 599_994.0 + 6.0 / 0.3);
        check_error(kernel.call::<f64>((600_000usize, 1.0)), ErrorKind::Trap(Trap::OutOfRange), "kernel.swath:1:");
    }
}

#[test]
fn code_for_another_architecture_is_refused() {
    let (own, foreign) =
        if cfg!(target_arch = "x86_64") { ("x86_64", "aarch64") } else { (std::env::consts::ARCH, "avx2") };
    let compiled = function(DEPTH).target(foreign.parse().unwrap()).compile();
    let words = if Target::native().is_interpreter() { "only on Linux" } else { &format!("this machine is {own}") };
    check_error(compiled, ErrorKind::Unavailable, words);
}

#[test]
fn the_interpreter_can_be_stopped() {
    let limited = Options::new().target(Target::native().interpreted()).step_limit(1000);
    let kernel = function("fn f(x: i32) { while x > 0 {} }").options(limited).compile().unwrap();
    check_error(kernel.call::<()>(1), ErrorKind::Trap(Trap::StepLimit), "step limit");
    kernel.call::<()>(0).unwrap();
}
