//! `swath build` with several targets: one object picks the best version for the CPU.

use crate::Folder;
use crate::build::{compile, link_and_run_on_windows};
use swath::Target;

/// `which` tells the versions apart. Its arguments fill the registers that the first call must keep.
pub const VERSIONS: &str = r#"
fn which(a: u64, b: u64, c: u64, d: u64, x: f64, e: u64, f: u64) -> u64 {
    if (a, b, c, d, x, e, f) != (1, 2, 3, 4, 0.5, 5, 6) { return 0; }
    level()
}
fn level() -> u64 { 1 }
#[substitute(level, when = "avx,!avx2")] fn level_avx() -> u64 { 2 }
#[substitute(level, when = "avx2,!avx512f")] fn level_avx2() -> u64 { 3 }
#[substitute(level, when = "avx512f")] fn level_avx512() -> u64 { 4 }
fn triple(xs: &mut [i32]) { for i in 0..xs.len() { xs[i] *= 3; } }
"#;

const PROGRAM: &str = r#"
#include "k.h"
#include <assert.h>
#include <stdio.h>
int main(void) {
    uint64_t first = 0, second = 0;
    int32_t xs[100] = {[99] = 5}, status = which(1, 2, 3, 4, 0.5, 5, 6, &first);
    assert(which(1, 2, 3, 4, 0.5, 5, 6, &second) == status && first == second && triple(xs, 100) == status);
    assert(status == SWATH_UNSUPPORTED_CPU ? xs[99] == 5 : status == 0 && first > 0 && xs[99] == 15);
    printf("%d", (int)first);
}
"#;

/// What `which` gives on this machine, if the object has a version for each level.
pub fn own_level() -> usize {
    Target::all().filter(|target| target.check_executable().is_ok()).count()
}

#[test]
fn each_cpu_gets_the_best_version_that_it_can_run() {
    let folder = Folder::new(VERSIONS);
    folder.write("main.c", PROGRAM);
    let targets = "--target avx2 --target sse4.2 --target avx512 --target avx";
    folder.check(
        &format!("build k.swath -o k.o --header k.h {targets} --json"),
        r#"{"functions":["which","level","triple"]}"#,
    );
    let as_library =
        ["-shared -nostdlib -Wl,-z,defs,-z,text k.o -o libk.so", "main.c -L. -lk -Wl,-rpath,$ORIGIN -o shared"];
    if !as_library.into_iter().chain(["-static main.c k.o -o static"]).all(|line| compile(&folder, "gcc", line)) {
        return;
    }
    for program in ["shared", "static"] {
        assert_eq!(folder.tool(&format!("{}/{program}", folder.path().display())), Some(own_level().to_string()));
    }
    for (cpu, level) in [
        ("core2duo", 0),
        ("Nehalem,-popcnt", 0),
        ("Nehalem", 1),
        ("SandyBridge", 2),
        ("Haswell", 3),
        ("Haswell,-bmi2", 2),
        ("Haswell,-abm", 2),
        // The CPU has AVX, but the system does not save its registers.
        ("Haswell,-xsave", 1),
        // The CPU has no leaf 7.
        ("Haswell,level=6,-xsave", 1),
    ] {
        folder
            .tool(&format!("qemu-x86_64 -cpu {cpu} static"))
            .inspect(|out| assert_eq!(*out, level.to_string(), "{cpu}"));
    }
}

#[test]
fn a_version_is_chosen_on_windows() {
    let folder = Folder::new(VERSIONS);
    let targets = "--target sse4.2 --target avx --target avx2 --target avx512";
    folder.check(&format!("build k.swath -o k.obj --header k.h --system windows {targets}"), "");
    link_and_run_on_windows(&folder, "c", PROGRAM).inspect(|out| assert_eq!(*out, own_level().to_string()));
}

#[test]
fn versions_that_cannot_share_an_object_are_refused() {
    let folder = Folder::new("fn f(x: u8) -> u8 { x } fn wide(x: vec<f32>) -> vec<f32> { x + x }");
    for (arguments, words) in [
        ("f -o k.o --target avx2 --target aarch64", "both `avx2` and `aarch64`: an object file has one architecture"),
        ("f -o k.o --target avx2 --target avx2,tune=zen2", "chosen by features alone"),
        ("f -o k.o --target avx2 --target interp:avx", "the interpreter has no machine code"),
        ("wide -o k.o --target sse4.2 --target avx2", "its versions must have one signature"),
        ("f -o k.swbc --target sse4.2 --target avx2", "a second --target goes only with an object file"),
    ] {
        folder.check_failure(&format!("build k.swath {arguments}"), 2, &[words]);
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
