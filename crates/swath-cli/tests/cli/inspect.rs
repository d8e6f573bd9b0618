//! `swath check`, `explain`, `ir`, `asm` and `targets`.

use crate::Folder;

const SUM: &str = "fn twice(x: f32) -> f32 { x + x }
fn sum(xs: &[f32]) -> f32 {
    let mut sum = 0.0;
    #[vectorize]
    for i in 0..xs.len() { sum += twice(xs[i]); }
    sum
}";

#[test]
fn check_finds_what_only_compiling_shows() {
    let folder = Folder::new(SUM);
    folder.check_failure("check k.swath", 1, &["k.swath:5:", "reassoc"]);
    folder.check("check k.swath --target interp", "");
    let found = &folder.json("check k.swath")["diagnostics"][0];
    assert!(found["severity"] == "error" && found["file"] == "k.swath" && found["line"] == 5, "{found}");
}

#[test]
fn check_allows_a_helper_that_its_caller_guards() {
    let helper = "fn fast(x: u64) -> u64 { x86::blsr(x) }\n";
    let caller = "fn f(x: u64) -> u64 { if has_feature(\"bmi1\") { fast(x) } else { x & (x - 1) } }\n";
    Folder::new(&format!("{helper}{caller}")).check("check k.swath --target sse4.2", "");
    Folder::new(&format!("{caller}{helper}")).check("check k.swath --target sse4.2", "");
    Folder::new(helper).check_failure("check k.swath --target sse4.2", 1, &["k.swath:1:", "bmi1"]);
}

#[test]
fn check_covers_a_template_once_it_is_bound() {
    let folder = Folder::new("fn f<T>(x: T) -> T { x << 1 }");
    folder.check("check k.swath", "");
    folder.check("check k.swath --bind T=u8", "");
    folder.check_failure("check k.swath --bind T=f32", 1, &["k.swath:1:"]);
    folder.check_failure("check k.swath --bind U=f32", 2, &["`U`"]);
}

#[test]
fn a_warning_is_shown_and_is_no_failure() {
    let folder = Folder::new("fn g() {}\n#[substitute(g, when = \"avx\")]\nfn h() {}\nfn f() {}");
    folder.check_failure("check k.swath", 0, &["warning", "`g`"]);
    folder.check_failure("run k.swath f", 0, &["warning", "`g`"]);
}

#[test]
fn listings_work_for_any_target_and_show_the_source() {
    let folder = Folder::new(&SUM.replace("fn ", "#[fp(reassoc)] fn "));
    let shows = |line: &str, words: &[&str]| {
        let ran = folder.swath(&format!("{line} --target avx512"));
        assert!(ran.status == Some(0) && words.iter().all(|word| ran.out.contains(word)), "{line}: {ran:#?}");
    };
    shows("explain k.swath sum", &["twice", "k.swath:5:", "vectorized"]);
    shows("asm k.swath sum", &["vaddps", "zmm", "k.swath:5", "sum += twice(xs[i])"]);
    shows("ir k.swath sum", &["f32x16"]);
    shows("ir k.swath sum --after input", &["@twice"]);
    shows("ir k.swath sum --after specialize --json", &["\"in_loop\":true"]);
    folder.check_failure("ir k.swath sum --after specialise", 2, &["did you mean `specialize`"]);
    folder.check_failure("asm k.swath sum --target interp", 2, &["interpreter"]);
}

#[test]
fn targets_says_truly_which_can_run() {
    let folder = Folder::new("fn f() -> usize { lanes::<f32>() }");
    for target in folder.json("targets")["targets"].as_array().unwrap() {
        let ran = folder.swath(&format!("run k.swath f --target {}", target["name"].as_str().unwrap()));
        let wanted = if target["executable"] == true { target["lanes"]["f32"].to_string() } else { String::new() };
        assert_eq!(ran.out.trim(), wanted, "{target}");
    }
}
