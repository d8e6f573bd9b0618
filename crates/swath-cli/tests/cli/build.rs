//! `swath build`: objects that gcc links and runs, and headers that C and C++ accept.

use crate::{Folder, execute, repository};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use swath::Target;

pub const LIBRARY: &str = "
extern fn tally(small: i8, xs: &[u8], scale: f32) -> f64;
const SQUARES: [u16; 4] = [0, 1, 4, 9];
#[fp(reassoc)]
fn dot(xs: &[f32], ys: &[f32]) -> f32 { let mut s = 0.0; for i in 0..xs.len() { s += xs[i] * ys[i]; } s }
fn softplus(xs: &mut [f64]) { for i in 0..xs.len() { xs[i] = ln_1p(exp(xs[i])); } }
fn square(i: usize) -> (u16, bool) { (SQUARES[i], i > 1) }
fn endless(n: u64) -> u64 { (endless(n + 1) ^ n) * 3 }
fn ask(xs: &[u8]) -> f64 { tally(-3, xs, 0.5) + 1.0 }
fn template<T>(x: T) -> T { x }
#[test]
fn not_exported() {}
";

pub const PROGRAM: &str = r#"
#include "k.h"
#include "k.h"
#include <assert.h>
double tally(int8_t small, const uint8_t *xs, size_t len, float scale) { return small + xs[len - 1] * scale; }
int main(void) {
    float xs[37], sum;
    double ys[37] = {[36] = 800}, asked;
    uint16_t squared;
    uint64_t never;
    bool large;
    for (int i = 0; i < 37; i++) xs[i] = i;
    assert(dot(xs, 37, xs, 37, &sum) == 0 && sum == 16206);
    assert(SWATH_TRAP_KIND(dot(xs, 37, xs, 36, &sum)) == SWATH_OUT_OF_RANGE);
    assert(softplus(ys, 37) == 0 && ys[0] > 0.693147 && ys[0] < 0.693148 && ys[36] > 799);
    assert(square(3, &squared, &large) == 0 && squared == 9 && large);
    assert(SWATH_TRAP_KIND(endless(0, &never)) == SWATH_STACK_EXHAUSTED);
    assert(ask((const uint8_t *)"\1\50", 2, &asked) == 0 && asked == 18);
}
"#;

/// Runs a compiler, which must have nothing to say. `false` if it is not installed.
#[track_caller]
pub fn compile(folder: &Folder, compiler: &str, line: &str) -> bool {
    let mut command = Command::new(compiler);
    command.current_dir(folder.path()).args(["-Wall", "-Wextra", "-Werror"]).args(line.split(' '));
    execute(&mut command).inspect(|ran| assert!(ran.status == Some(0) && ran.err.is_empty(), "{}", ran.err)).is_some()
}

/// The targets that this machine runs by itself, and the ARM ones, which qemu runs.
pub fn runnable_targets() -> impl Iterator<Item = Target> {
    Target::all().filter(|&target| target.check_executable().is_ok() || cross_tools(target).is_some())
}

/// The name of the cross compiler's system, and the emulator.
pub fn cross_tools(target: Target) -> Option<(&'static str, &'static str)> {
    let tools = [("aarch64", ("aarch64-linux-gnu", "qemu-aarch64")), ("armv7", ("arm-linux-gnueabihf", "qemu-arm"))];
    tools.into_iter().find(|(feature, _)| target.satisfies(feature).unwrap()).map(|(_, tools)| tools)
}

#[track_caller]
pub fn link_and_run(folder: &Folder, target: Target, program: &str) {
    link_and_run_with(folder, target, program, &["-fPIE -pie -Wl,--fatal-warnings,-z,text main.c k.o -o main"]);
}

/// Gives gcc each of the `lines`, which make `main` from `main.c`, and runs that.
#[track_caller]
pub fn link_and_run_with(folder: &Folder, target: Target, program: &str, lines: &[&str]) {
    folder.write("main.c", program);
    let (mut gcc, main) = ("gcc".to_string(), folder.path().join("main"));
    let mut command = Command::new(&main);
    if let Some((system, qemu)) = cross_tools(target) {
        (gcc, command) = (format!("{system}-gcc"), Command::new(qemu));
        command.args(["-L", &format!("/usr/{system}")]).arg(main);
    }
    if lines.iter().all(|line| compile(folder, &gcc, line)) {
        execute(&mut command).inspect(|ran| assert_eq!(ran.status, Some(0), "{target}: {}", ran.err));
    }
}

/// Has MinGW link `program`, which is in `language`, with `k.obj`. Runs that under Wine, and gives what it prints.
#[track_caller]
pub fn link_and_run_on_windows(folder: &Folder, language: &str, program: &str) -> Option<String> {
    // The first run sets Wine up.
    static WINE: Mutex<()> = Mutex::new(());
    folder.write("main.c", program);
    let line = format!("-O2 -static -Wl,--fatal-warnings -x {language} main.c -x none k.obj -o main.exe");
    folder.tool("wine --version").filter(|_| compile(folder, "x86_64-w64-mingw32-g++", &line))?;
    let mut shell = Command::new("bash");
    // Wine's server outlives the program, and would keep a pipe open.
    shell
        .args(["-c", r#"(source "$0" && wine main.exe) >out 2>err"#])
        .arg(repository().join("tools/windows/environment"));
    let _alone = WINE.lock().unwrap_or_else(PoisonError::into_inner);
    assert_eq!(execute(shell.current_dir(folder.path()))?.status, Some(0), "{}", folder.read("err"));
    Some(folder.read("out"))
}

#[test]
fn an_object_links_into_a_position_independent_executable_without_libm() {
    let folder = Folder::new(LIBRARY);
    for target in runnable_targets() {
        let exported = r#"{"functions":["dot","softplus","square","endless","ask"]}"#;
        folder.check(&format!("build k.swath -o k.o --header k.h --target {target} --json"), exported);
        link_and_run(&folder, target, PROGRAM);
    }
    let declaration = "int32_t dot(const float *xs, size_t xs_len, const float *ys, size_t ys_len, float *result);";
    assert!(folder.read("k.h").contains(declaration));
}

#[test]
fn a_host_function_takes_arguments_on_the_stack() {
    let folder = Folder::new(
        "extern fn total(a: i64, b: i64, c: i32, d: i64, e: i64, f: i64, g: i64, h: i64, i: i16, j: u8, x: f64) -> i16;
        fn ask(n: i64) -> i16 { total(n, 2, 3, 4, 5, 6, 7, 8, -n as i16, 200, 0.5) }",
    );
    let program = r#"#include "k.h"
        int16_t total(int64_t a, int64_t b, int32_t c, int64_t d, int64_t e, int64_t f, int64_t g, int64_t h,
                      int16_t i, uint8_t j, double x) {
            return a + b + c + d + e + f + g + h + i - j + 4 * x;
        }
        int main(void) { int16_t sum; return ask(7, &sum) || sum != -163; }"#;
    for target in runnable_targets() {
        folder.check(&format!("build k.swath -o k.o --header k.h --target {target}"), "");
        link_and_run(&folder, target, program);
    }
}

/// On ARMv7 an `f32` fills the gap that an `f64` has left, until one goes on the stack, and an `i64` skips odd places.
#[test]
fn arguments_of_mixed_widths_are_where_c_puts_them() {
    let types = "f32 f64 i32 i64 f32 f64 f64 f32 i32 f64 f64 i64 f64 f64 f32 i16 f64".split(' ');
    let each = |text: &dyn Fn(usize, &str) -> String| {
        types.clone().zip(0..).map(|(ty, k)| text(k, ty)).collect::<Vec<_>>().join(", ")
    };
    let c_type = |ty: &str| match ty {
        "f32" => "float".into(),
        "f64" => "double".into(),
        _ => format!("int{}_t", &ty[1..]),
    };
    let (parameters, doubled) = (each(&|k, ty| format!("x{k}: {ty}")), each(&|k, _| format!("x{k} * 2")));
    // With a vector, registers are handed out in other units.
    let folder = Folder::new(&format!(
        "extern fn check({parameters}) -> i64;
        fn plain({parameters}) -> i64 {{ check({doubled}) }}
        fn with_vectors({parameters}) -> i64 {{ check({doubled}) + reduce(iota::<i32, 4>() * x2, max) as i64 }}"
    ));
    let (declared, given) = (each(&|k, ty| format!("{} x{k}", c_type(ty))), each(&|k, _| (-1 - k as i32).to_string()));
    let is_right = each(&|k, _| format!("x{k} == -2 * ({k} + 1)")).replace(',', " &&");
    let program = format!(
        r#"#include "k.h"
        int64_t check({declared}) {{ return {is_right} ? 0x500000007 : 0; }}
        int main(void) {{
            int64_t a, b;
            return plain({given}, &a) || with_vectors({given}, &b) || a != 0x500000007 || b != a;
        }}"#
    );
    for target in runnable_targets() {
        folder.check(&format!("build k.swath -o k.o --header k.h --target {target}"), "");
        link_and_run(&folder, target, &program);
    }
}

/// On AArch64 a test of a bit reaches 32 KiB, and other branches and the constants 1 MiB.
#[test]
fn branches_and_constants_reach_across_a_huge_function() {
    let steps = if std::env::var_os("SWATH_FULL").is_some() { 200_000 } else { 3000 };
    let folder = Folder::new(&format!(
        "#[inline(never)] fn pick(xs: &[u64], i: usize) -> u64 {{ xs[i] }}
        fn mix(xs: &[u64], rounds: u32) -> u64 {{
            let mut h = xs[0];
            for round in 0..rounds {{
                if round & 2 == 0 {{
                    #[unroll] for k in 0..{steps}u64 {{ h = (h ^ (k + 1) * 0x9e3779b97f4a7c15).rotate_left(7) + h; }}
                }}
                h += match round {{ 0 => 3, 1 => pick(xs, 1), 2 => 5, 3 => 70, 4 => 9, 5 => pick(xs, 2), _ => 0 }};
            }}
            h
        }}"
    ));
    let program = format!(
        r#"#include "k.h"
        int main(void) {{
            uint64_t xs[] = {{1, 2}}, added[] = {{3, 2, 5, 70, 9}}, h = 1, found;
            for (int round = 0; round < 5; h += added[round++]) {{
                for (uint64_t k = 0; k < {steps} && !(round & 2); k++) {{
                    uint64_t mixed = h ^ (k + 1) * 0x9e3779b97f4a7c15;
                    h += mixed << 7 | mixed >> 57;
                }}
            }}
            return mix(xs, 2, 5, &found) || found != h || SWATH_TRAP_KIND(mix(xs, 2, 6, &found)) != SWATH_OUT_OF_RANGE
                || SWATH_TRAP_KIND(mix(xs, 0, 1, &found)) != SWATH_OUT_OF_RANGE;
        }}"#
    );
    for target in runnable_targets().filter(|&target| cross_tools(target).is_some()) {
        folder.check(&format!("build k.swath mix -o k.o --header k.h --target {target}"), "");
        link_and_run(&folder, target, &program);
    }
}

#[test]
fn bound_parameters_are_left_out() {
    let folder = Folder::new("fn pick<T>(xs: &[T], op: fn(T, T) -> T, x: T) -> T { op(xs[1], x) } fn other() {}");
    folder.check("build k.swath pick op=max --bind T=i16 --bind xs=[1,7] -o k.o --header k.h", "");
    link_and_run(
        &folder,
        Target::native(),
        "#include \"k.h\"\nint main(void) { int16_t r; return pick(3, &r) || r != 7; }",
    );
    assert!(!folder.read("k.h").contains("other"));
}

#[test]
fn the_header_is_valid_whatever_the_names_are() {
    let folder = Folder::new(
        "mod inner;
        fn double(int: i32, new: &[u8], new_len: u8, result: f32, NULL: u8, size_t: u8, _: u8, _X: u8) -> i32 { 2 * int }
        fn double_(xs: [f32; 2], p: (u8, u8), p_0: u8) {}",
    );
    folder.write("inner.swath", "fn class() -> u8 { 7 }");
    folder.check("build k.swath -o k.o --header k.h", "");
    compile(&folder, "g++", "-fsyntax-only -x c++ k.h");
    let main =
        "int32_t r; uint8_t c; return double__(4, 0, 0, 0, 0, 0, 0, 0, 0, &r) || inner_class(&c) || r + c != 15;";
    link_and_run(&folder, Target::native(), &format!("#include \"k.h\"\nint main(void) {{ {main} }}"));
}

#[test]
fn a_failed_build_changes_no_file() {
    let folder = Folder::new(LIBRARY);
    folder.write("k.o", "old");
    for (arguments, words) in [
        ("-o k.o --header no/k.h", "cannot write no/k.h"),
        ("-o k.o --header ./k.swath", "overwrite the source"),
        ("-o k.o --header k.o", "overwrite the object"),
        ("-o k.swath", "ends in .o"),
        ("dot dot -o k.o", "two functions called `dot`"),
        ("dot template -o k.o", "`T`"),
        ("dot -o k.o --bind zs=[1]", "`zs`"),
        ("-o k.o --target interp", "interpreter"),
    ] {
        folder.check_failure(&format!("build k.swath {arguments}"), 2, &[words]);
    }
    assert_eq!((folder.read("k.o").as_str(), folder.read("k.swath").as_str()), ("old", LIBRARY));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}
