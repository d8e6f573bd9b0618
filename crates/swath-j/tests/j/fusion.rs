//! Which kernels sentences use.

use swath::Target;
use swath_j::{Compile, Interpreter, KernelUse};

const DATA: &str = "x =: 0.5 * i. 2000\ny =: |. x\nk =: i. 2000\nm =: 50 40 $ x\nt =: 10 10 20 $ k\na =: 2.5\nb =: 3";

/// `None` where Swath has no machine code, and so nothing is compiled by default.
fn workspace() -> Option<Interpreter> {
    let mut j = Interpreter::new();
    j.run_script(DATA).unwrap();
    (!Target::native().is_interpreter()).then_some(j)
}

fn kernels(j: &mut Interpreter, sentence: &str) -> Vec<KernelUse> {
    let (outcome, kernels) = j.explain(sentence);
    outcome.unwrap();
    kernels
}

fn describe(j: &mut Interpreter, sentence: &str) -> String {
    kernels(j, sentence).iter().map(|kernel| format!("{kernel}\n")).collect()
}

#[test]
fn a_chain_and_its_fold_are_one_vectorized_kernel() {
    let Some(mut j) = workspace() else { return };
    j.run_script("sum =: +/\nsquare =: {{ y * y }}\nclip =: {{ if. y > 9 do. 9.0 else. y end. }}\"0").unwrap();
    #[rustfmt::skip]
    let sentences = [
        "+/ *: x - y", "(a * x) + b * y", "+/ x > 0.5", "x ([: +/ [: *: -) y", "x +/@:(*:@-) y", "(+/ % #) x * y",
        "sum square x - y", "+/ clip x", ">./ | x - y", "+/ k", "+/ m", "+/\"1 m", "+/ t", "+/\"2 t", "+/\"1 t", "-/ m",
        "+/ , *: m", "{{ x + 2 * y }}/ m", "+/\\ m", "-/\\. m", "x */ y", "x {{ x - 2 * y }}\"0/ y", "+/ *: m - i. 50",
        "+/\"1 m *\"1 i. 40", "+/\"1 ] 500 4 $ x", "1 2 3 p. x", "5 +/\\ x", "+/ 3 | k", "x +/ . * y", "+/@:*:\"1 m",
    ];
    for sentence in sentences {
        let [kernel] = &kernels(&mut j, sentence)[..] else { panic!("{sentence}:\n{}", describe(&mut j, sentence)) };
        assert!(kernel.succeeded(), "{sentence}: {kernel}");
        let remarks = kernel.function().unwrap().clone().target("avx2".parse().unwrap()).explain().unwrap().to_string();
        assert!(remarks.contains("loop vectorized"), "{sentence}:\n{remarks}");
    }
}

#[test]
fn a_kernel_serves_other_sizes_and_atoms() {
    let Some(mut j) = workspace() else { return };
    assert!(describe(&mut j, "+/ a * x - y").ends_with("a new kernel\n"));
    assert!(describe(&mut j, "+/ 7.25 * (100 {. y) - 100 {. x").ends_with("100 atoms: a cached kernel\n"));
}

#[test]
fn small_arrays_are_compiled_only_when_they_keep_coming() {
    let Some(mut j) = workspace() else { return };
    assert_eq!(describe(&mut j, "+/ *: i. 31"), "");
    assert!(kernels(&mut j, "- i. 999").iter().all(|kernel| kernel.function().is_none()));
    assert!(describe(&mut j, "-^:30 i. 999").contains("a new kernel"));
    assert!(kernels(&mut j, "+: i. 1000")[0].succeeded());
}

#[test]
fn a_chain_stays_fused_after_an_overflow() {
    let Some(mut j) = workspace() else { return };
    let [first, second] = &kernels(&mut j, "1 + k * 9007199254740992")[..] else { panic!() };
    assert!(!first.succeeded() && second.succeeded());
    assert!(
        second.to_string().contains("`a + b * c` (a: boolean, b: integers, c: integer, `*` in floats)"),
        "{second}"
    );
}

#[test]
fn forcing_compiles_even_atoms_and_for_any_target() {
    let mut j = Interpreter::with(Compile::Always, Target::native().interpreted());
    assert!(kernels(&mut j, "3 + 4")[0].succeeded());
    assert_eq!(j.run_script("-/ *: 1 2 3").unwrap(), "6\n");
}
