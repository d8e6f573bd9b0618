//! `swath build`: unwinders pass through an object's frames, and its code obeys the branch protection that it claims.

use crate::Folder;
use crate::build::{compile, cross_tools, link_and_run_on_windows, link_and_run_with, runnable_targets};
use swath::Target;

pub const FRAMES: &str = include_str!("programs/frames.swath");
pub const BUILD: &str = "build k.swath nested sparse flushing --header k.h";
const THROW: &str = include_str!("programs/throw.cpp");

/// Each target by itself, and then the ones that this machine runs as the versions of one object.
fn target_options(targets: impl Iterator<Item = Target>) -> Vec<String> {
    let each: Vec<String> = targets.map(|target| format!("--target {target}")).collect();
    let all = each.join(" ");
    each.into_iter().chain([all]).collect()
}

fn own_targets() -> impl Iterator<Item = Target> {
    runnable_targets().filter(|&target| cross_tools(target).is_none())
}

#[test]
fn a_backtrace_and_an_exception_pass_through_kernels() {
    let folder = Folder::new(FRAMES);
    for target in runnable_targets() {
        folder.check(&format!("{BUILD} -o k.o --target {target}"), "");
        link_and_run_with(
            &folder,
            target,
            THROW,
            &["-O2 -Wl,--fatal-warnings -x c++ main.c -x none k.o -lstdc++ -o main"],
        );
    }
}

#[test]
fn a_backtrace_and_an_exception_pass_through_kernels_on_windows() {
    let folder = Folder::new(FRAMES);
    for targets in ["--target sse4.2", "--target sse4.2 --target avx2 --target avx512"] {
        folder.check(&format!("{BUILD} -o k.obj --system windows {targets}"), "");
        link_and_run_on_windows(&folder, "c++", THROW);
    }
}

#[test]
fn each_x86_instruction_can_be_unwound_and_obeys_cet() {
    let folder = Folder::new(FRAMES);
    for targets in target_options(own_targets()) {
        folder.check(&format!("{BUILD} -o k.o {targets}"), "");
        let line = "-O1 -fcf-protection -Wl,-z,now main.c k.o -o main";
        link_and_run_with(&folder, Target::native(), include_str!("programs/step.c"), &[line]);
    }
}

#[test]
fn each_instruction_can_be_unwound_on_windows() {
    let folder = Folder::new(FRAMES);
    for targets in ["--target sse4.2", "--target sse4.2 --target avx2 --target avx512"] {
        folder.check(&format!("{BUILD} -o k.obj --system windows {targets}"), "");
        link_and_run_on_windows(&folder, "c", include_str!("programs/step_windows.c"));
    }
}

#[test]
fn a_library_keeps_its_marks() {
    let folder = Folder::new(FRAMES);
    folder.write("own.c", "void visit(void) {}");
    for (targets, gcc, option, marks) in [
        ("--target sse4.2 --target avx2", "gcc", "-fcf-protection", "x86 feature: IBT, SHSTK"),
        ("--target aarch64", "aarch64-linux-gnu-gcc", "-mbranch-protection=standard", "AArch64 feature: BTI, PAC"),
    ] {
        folder.check(&format!("{BUILD} -o k.o {targets}"), "");
        if compile(&folder, gcc, &format!("{option} -shared -nostartfiles own.c k.o -o libk.so")) {
            folder.tool("readelf --notes libk.so").inspect(|notes| assert!(notes.contains(marks), "{notes}"));
        }
    }
}

/// qemu enforces BTI in a library that is marked, and PAC everywhere. `unguarded` shows that it does.
#[test]
fn aarch64_code_obeys_bti_and_pac() {
    let folder = Folder::new(FRAMES);
    folder.write("k.swath", format!("{FRAMES} fn leaf(x: u8) -> u8 {{ x + 1 }}"));
    folder.write("own.c", r#"__asm__(".globl unguarded; .type unguarded, %function; unguarded: ret");"#);
    folder.check(&format!("{BUILD} leaf -o k.o --target aarch64"), "");
    let program = r#"#include "k.h"
        #include <assert.h>
        #include <signal.h>
        #include <unistd.h>
        size_t integer(void) { return 3; }
        double float_(void) { return 0.5; }
        void visit(void) {}
        void unguarded(void);
        static void succeed(int) { _exit(0); }
        int main(void) {
            typeof(nested) *volatile kernels[] = {nested, sparse, flushing};
            float out[1], xs[2] = {1, 2};
            size_t result;
            uint8_t byte;
            for (int k = 0; k < 3; k++) {
                assert(kernels[k](out, 1, xs, 2, 4, &result) == 0);
                assert(SWATH_TRAP_KIND(kernels[k](out, 1, xs, 2, 5, &result)) == SWATH_OUT_OF_RANGE);
            }
            assert(leaf(1, &byte) == 0 && byte == 2);
            signal(SIGILL, succeed);
            unguarded();
            return 1;
        }"#;
    let lines = [
        "-mbranch-protection=standard -shared -nostartfiles -Wl,-z,force-bti,--fatal-warnings own.c k.o -o libk.so",
        "main.c -L. -lk -Wl,-rpath,$ORIGIN -o main",
    ];
    link_and_run_with(&folder, "aarch64".parse().unwrap(), program, &lines);
}
