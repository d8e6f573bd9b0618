//! `swath run` and `swath bench`: values in, values out, and errors.

use crate::{Folder, execute, repository, swath_in};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::{fs, process::Stdio};

const KERNELS: &str = "
fn same<T>(x: T) -> T { x }
fn copy<T>(out: &mut [T], xs: &[T]) { for i in 0..xs.len() { out[i] = xs[i]; } }
fn keep<T>(xs: &mut [T]) {}
fn apply(op: fn(i32, i32) -> i32, a: i32, b: i32) -> i32 { op(a, b) }
fn nothing() {}
struct Point { x: f32, y: i8 }
fn shapes(p: Point, total: &mut Point) -> (u64, (bool, Point), (i8,)) { total.y += p.y; (u64::MAX, (true, p), (1,)) }
fn wide(v: vec<i16, 4>) -> (vec<i16, 4>, bool) { (v * 2, false) }
fn clash(result: &mut [u8]) -> u8 { 1 }
";

#[test]
fn scalars_are_exact_in_and_out() {
    let folder = Folder::new(KERNELS);
    for (ty, given, printed) in [
        ("u64", "18446744073709551615", "18446744073709551615"),
        ("i64", "-9223372036854775808", "-9223372036854775808"),
        ("i128", "-0x80000000000000000000000000000000", "-170141183460469231731687303715884105728"),
        ("u128", "3e38", "300000000000000000000000000000000000000"),
        ("f16", "0.33333", "0.3333"),
        ("bf16", "-257", "-256.0"),
        ("isize", "-2.5e3", "-2500"),
        ("u8", "0xff", "255"),
        ("bool", "true", "true"),
        ("f32", "0.1", "0.1"),
        ("f32", "3", "3.0"),
        ("f32", "-0.0", "-0.0"),
        ("f32", "1e-45", "1e-45"),
        ("f64", "1.7976931348623157e308", "1.7976931348623157e308"),
        ("f64", "nan", "\"nan\""),
        ("f32", "inf", "\"inf\""),
        ("f64", "-inf", "\"-inf\""),
    ] {
        folder
            .check(&format!("run k.swath same --bind T={ty} x={given} --json"), &format!("{{\"result\": {printed}}}"));
        folder.check(&format!("run k.swath same T={ty} --bind x={given}"), printed.trim_matches('"'));
    }
}

#[test]
fn a_value_that_does_not_fit_is_an_error() {
    let folder = Folder::new(KERNELS);
    for (ty, given) in [("u8", "256"), ("u32", "-1"), ("i8", "0xff"), ("i32", "1.5"), ("i64", "nan"), ("f32", "1e39")] {
        folder.check_failure(&format!("run k.swath same T={ty} x={given}"), 2, &["`x", given, ty]);
        folder.check_failure(&format!("run k.swath keep T={ty} xs=[0,{given}]"), 2, &["`xs", "index 1", given]);
    }
    folder.check_failure("run k.swath keep T=i8 xs=iota:129", 2, &["128", "i8"]);
    folder.check_failure("run k.swath keep T=u16 xs=text:a", 2, &["u8"]);
    for count in ["1000000000000000", "18446744073709551615"] {
        folder.check_failure(&format!("run k.swath keep T=f64 xs=zeros:{count}"), 2, &["more memory"]);
    }
    for malformed in ["zeros:-1", "zeros:", "ones:3", "[1,2", "[1,,2]", "3", ""] {
        folder.check_failure(&format!("run k.swath keep T=f64 xs={malformed}"), 2, &["`xs"]);
    }
}

#[test]
fn slices_come_in_every_form() {
    let folder = Folder::new(KERNELS);
    folder.write("bytes.bin", [0, 255, 10]);
    folder.write("table.csv", "day;price\r\n1;2,5\r\n2;4\r\n");
    for (arguments, printed) in [
        ("T=usize xs=[1,0x10,]", "[1, 16]"),
        ("T=bool xs=[true,false]", "[true, false]"),
        ("T=f32 xs=[]", "[]"),
        ("T=f32 xs=[\"-inf\",nan]", "[-inf, nan]"),
        ("T=f64 xs=zeros:2", "[0.0, 0.0]"),
        ("T=i8 xs=iota:3", "[0, 1, 2]"),
        ("xs=text:a=é", "[97, 61, 195, 169]"),
        ("T=u8 xs=@bytes.bin", "[0, 255, 10]"),
        ("T=f32 xs=@table.csv:price", "[2.5, 4.0]"),
        ("T=u16 xs=@table.csv:1", "[1, 2]"),
    ] {
        folder.check(&format!("run k.swath keep {arguments}"), &format!("xs = {printed}"));
    }
}

#[test]
fn random_values_are_seeded_and_the_same_when_bound() {
    let folder = Folder::new(KERNELS);
    let copied = |rest: &str| folder.json(&format!("run k.swath copy T=f32 out=random:50 {rest}"))["out"].clone();
    let first = copied("xs=random:50");
    assert!(first.as_array().unwrap().iter().all(|x| (0.0..1.0).contains(&x.as_f64().unwrap())));
    assert_eq!(first, copied("--bind xs=random:50"));
    assert_ne!(first, copied("xs=random:50 --seed 1"));
    assert_ne!(first, copied("xs=[]"));
}

#[test]
fn results_keep_their_shape() {
    let folder = Folder::new(KERNELS);
    let shapes = "run k.swath shapes p.x=0.5 --bind p.y=-3 total.x=1 total.y=10";
    folder.check(shapes, "(18446744073709551615, (true, {x: 0.5, y: -3}), (1))\ntotal = {x: 1.0, y: 7}");
    folder.check(
        &format!("{shapes} --json"),
        r#"{"result": [18446744073709551615, [true, {"x": 0.5, "y": -3}], [1]], "total": {"x": 1.0, "y": 7}}"#,
    );
    folder.check("run k.swath wide v=iota:4 --json", r#"{"result": [[0, 2, 4, 6], false]}"#);
    folder.check("run k.swath nothing --json", "{}");
    folder.check("run k.swath clash result=[5] --json", r#"{"return": 1, "result": [5]}"#);
    folder.check_failure("run k.swath wide v=iota:5", 2, &["4 elements, not 5"]);
    folder.check_failure("run k.swath shapes p=1", 2, &["p.x, p.y"]);
}

#[test]
fn a_saved_slice_gives_its_type_to_the_next_run() {
    let folder = Folder::new(KERNELS);
    folder.check("run k.swath keep T=i16 xs=[-7,9] --save xs=a.npy --save xs=a.csv", "xs: saved to a.npy");
    folder.check("run k.swath copy out=zeros:2 xs=@a.npy --json", r#"{"out": [-7, 9]}"#);
    folder.check("run k.swath copy out=zeros:2 --bind xs=@a.npy --bind T=f32", "out = [-7.0, 9.0]");
    folder.check_failure("run k.swath copy out=zeros:2 xs=@a.npy T=u8", 2, &["a.npy", "-7", "u8"]);
    folder.check_failure("run k.swath copy out=zeros:1 xs=@a.npy --save out=a.csv", 3, &["k.swath:3:", "out of range"]);
    assert_eq!(folder.read("a.csv"), "-7\n9\n");
    folder.check_failure("run k.swath copy out=zeros:2 xs=@a.npy --save xs=b.npy", 2, &["`xs`", "has out"]);
    folder.check_failure("run k.swath copy out=zeros:2 xs=@a.npy --save out=b.txt", 2, &[".npy or .csv"]);
    folder.check_failure("run k.swath copy out=zeros:2 xs=@a.npy --save out=no/b.npy", 2, &["cannot write no/b.npy"]);
}

#[test]
fn bad_usage_says_what_to_do() {
    let folder = Folder::new(KERNELS);
    folder.write("latin.swath", b"// a\n// \xe9\n");
    for (line, words) in [
        ("run missing.swath f", "cannot read missing.swath"),
        ("run . f", "cannot read ."),
        ("run latin.swath f", "line 2 is not UTF-8"),
        ("run k.swath aply", "did you mean `apply`"),
        ("run k.swath apply a=1 b=2", "`op=NAME`"),
        ("run k.swath apply op=maxx a=1 b=2", "did you mean `max`"),
        ("run k.swath apply op=max:quick a=1 b=2", "unknown flag `quick`"),
        ("run k.swath apply op=max", "no value for `a: i32`, `b: i32`"),
        ("run k.swath apply op=max a=1 b=2 c=3", "unknown parameter `c`"),
        ("run k.swath apply op=max a=1 b=2 --bind a=3", "`a` is given twice"),
        ("run k.swath apply op=max 1 2", "NAME=VALUE"),
        ("run k.swath keep xs=[1]", "`T=f32`"),
        ("run k.swath keep T=u8 --bind xs=[1]", "may write to it"),
        ("run k.swath keep xs=@missing.npy", "cannot read missing.npy"),
        ("run k.swath nothing --target avx2,-bmi", "did you mean `bmi1`"),
        ("run k.swath nothing --skip-pass inlining", "unknown optional pass"),
    ] {
        folder.check_failure(line, 2, &[words]);
    }
    for target in swath::Target::all().filter(|target| target.check_executable().is_err()) {
        let is_arm = matches!(target.to_string().as_str(), "aarch64" | "armv7");
        let cause = if is_arm || !cfg!(target_arch = "x86_64") { "this machine is" } else { "this CPU lacks" };
        let refusal = format!("cannot run `{target}` code: {cause}");
        folder.check_failure(&format!("run k.swath nothing --target {target}"), 2, &[&refusal]);
    }
}

#[test]
fn where_there_is_no_machine_code_a_run_says_so_and_interprets() {
    let folder = Folder::new("fn f(x: i32) -> i32 { x * 6 }");
    let line = ["-cpu", "core2duo", env!("CARGO_BIN_EXE_swath"), "run", "k.swath", "f", "x=7"];
    let mut command = std::process::Command::new("qemu-x86_64");
    let Some(ran) = crate::execute(command.args(line).current_dir(folder.path())) else { return };
    assert_eq!((ran.status, ran.out.as_str()), (Some(0), "42\n"));
    assert_eq!(ran.err, "warning: kernels are interpreted, about a thousand times slower: this CPU lacks SSE4.2\n");
}

#[test]
fn an_error_anywhere_in_the_file_stops_a_run() {
    let folder = Folder::new("mod other;\nfn f() -> i32 { other::one() }");
    folder.write("other.swath", "fn one() -> i32 { 1 }");
    folder.check("run k.swath f", "1");
    folder.write("other.swath", "fn one() -> i32 { 1 }\nfn two() -> i32 { 2.0 }");
    folder.check_failure("run k.swath f", 1, &["other.swath:2:19"]);
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let folder = Folder::new(KERNELS);
    let run = |stdout: Stdio| {
        execute(swath_in(folder.path()).args("run k.swath keep T=u8 xs=zeros:100000".split(' ')).stdout(stdout))
            .unwrap()
    };
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = run(writer.into());
    assert_eq!((closed.status, closed.err.as_str()), (Some(0), ""));
    let full = run(fs::File::options().write(true).open("/dev/full").unwrap().into());
    assert!(full.status == Some(2) && full.err.contains("cannot write the output"), "{full:?}");
}

#[test]
fn bench_reports_both_figures_or_the_trap() {
    let folder = Folder::new(&fs::read_to_string(repository().join("examples/fold.swath")).unwrap());
    let report = folder.json("bench k.swath fold T=i32 xs=iota:100 op=add --passes");
    for figure in [&report["compile_us"], &report["call_ns"], &report["passes_us"]["specialize"]] {
        assert!(figure.as_f64().unwrap() > 0.0, "{report}");
    }
    Folder::new(KERNELS).check_failure("bench k.swath copy T=u8 out=[] xs=[1]", 3, &["out of range"]);
}

#[test]
fn several_outputs_are_saved_together_or_not_at_all() {
    let folder = Folder::new("fn f(a: &mut [u8], b: &mut [u8]) {}");
    folder.write("a.csv", "old");
    fs::create_dir(folder.path().join("sub")).unwrap();
    for (link, target) in [("link.csv", "a.csv"), ("sub/ahead.csv", "../new.csv"), ("here", ".")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    for (a, b) in [
        ("a.csv", "a.csv"),
        ("a.csv", "./a.csv"),
        ("a.csv", "link.csv"),
        ("new.csv", "sub/../new.csv"),
        ("new.csv", "here/new.csv"),
        ("new.csv", "sub/ahead.csv"),
    ] {
        folder.check_failure(&format!("run k.swath f a=[1] b=[2] --save a={a} --save b={b}"), 2, &["two outputs", b]);
    }
    folder.write("kept.csv", "kept");
    fs::set_permissions(folder.path().join("kept.csv"), fs::Permissions::from_mode(0o444)).unwrap();
    folder.check_failure("run k.swath f a=[1] b=[2] --save a=a.csv --save b=kept.csv", 2, &["kept.csv", "read-only"]);
    folder.check_failure("run k.swath f a=[1] b=[2] --save a=a.csv --save b=none/b.csv", 2, &["cannot write"]);
    assert_eq!([folder.read("a.csv"), folder.read("kept.csv")], ["old", "kept"]);
    folder.json("run k.swath f a=[1] b=[2] --save a=link.csv --save b=sub/ahead.csv");
    assert_eq!([folder.read("a.csv"), folder.read("new.csv")], ["1\n", "2\n"]);
}

#[test]
fn halves_and_wide_integers_pass_through_files() {
    let folder = Folder::new(KERNELS);
    folder.check("run k.swath keep T=f16 xs=[0.1,65504,-inf] --save xs=h.npy", "xs: saved to h.npy");
    assert!(folder.read("h.npy").contains("'descr': '<f2'"));
    folder.check("run k.swath keep xs=@h.npy", "xs = [0.1, 65500.0, -inf]");
    folder.check("run k.swath keep T=bf16 xs=@h.npy --json", r#"{"xs": [0.1, 65500.0, "-inf"]}"#);
    folder.check_failure("run k.swath keep T=f16 xs=iota:70000", 2, &["69999, which does not fit f16"]);

    let cents = "id,cents\n1,-99999999999999999999999999999999999999\n2,1e30\n";
    folder.write("in.csv", cents);
    folder.check("run k.swath copy T=i128 out=zeros:2 xs=@in.csv:cents --save out=out.csv", "out: saved to out.csv");
    assert_eq!(folder.read("out.csv"), format!("{}\n{}\n", 1 - 10i128.pow(38), 10i128.pow(30)));
    folder.check_failure("run k.swath keep T=u128 xs=iota:2 --save xs=w.npy", 2, &["no dtype for u128", ".csv"]);
}
