//! Arrays of any rank, records and rows: on the command line, in files, and in C headers.

use crate::build::{compile, link_and_run, runnable_targets};
use crate::{Folder, execute};
use std::process::Command;

const SOURCE: &str = "
#[repr(C)] struct Point { x: f32, y: f32 }
#[repr(C)] struct Body { id: u8, mass: f64, corners: [Point; 2], is_fixed: bool }
fn weigh(out: &mut Array<i32, 2>, a: &Array<i32, 2>) {
    for i in 0..a.nrows() { for j in 0..a.ncols() { out[[i, j]] += a[[i, j]] * (i + 3 * j) as i32; } }
}
fn grow(bodies: &mut [Body], by: &Point) {
    for b in bodies { b.mass *= by.x as f64; b.corners[1].y += by.y; b.is_fixed = b.id > 1; }
}
fn nudge(p: &mut Point) { p.x += p.y; }
fn rotate(zs: &mut [Complex<f64>], by: Complex<f64>) { for z in zs { *z *= by; } }
fn red(pixels: &[[u8; 3]]) -> u32 { let mut sum = 0; for p in pixels { sum += p[0] as u32; } sum }
fn add(out: &mut [&mut [i16]], rows: &[&[i16]]) {
    for c in 0..rows.len() { for i in 0..rows[c].len() { out[c][i] += rows[c][i]; } }
}
fn copy<T, const N: usize>(a: &Array<T, N>) -> Array<T, N> { a.to_owned() }
fn heavy(bodies: &Array<Body, 2>) -> (usize, Array<Body, 1>) { (bodies.len(), bodies.column(1).to_owned()) }
";

/// Runs `script` with NumPy as `np`. `false` if Python is not installed.
#[track_caller]
fn numpy(folder: &Folder, script: &str) -> bool {
    let mut python = Command::new("python3");
    let ran = execute(python.current_dir(folder.path()).args(["-c", &format!("import numpy as np\n{script}")]));
    match ran {
        Some(ran) if ran.err.contains("No module named 'numpy'") && std::env::var_os("CI").is_none() => {
            eprintln!("skipped: NumPy is not installed");
            false
        }
        _ => ran.inspect(|ran| assert_eq!(ran.status, Some(0), "{}", ran.err)).is_some(),
    }
}

#[test]
fn values_are_written_out_and_printed() {
    let folder = Folder::new(SOURCE);
    let body = "{id: 2, mass: 3.0, corners: [{x: 0.0, y: 0.0}, {x: 1.0, y: 5.0}], is_fixed: true}";
    for target in ["native", "interp"] {
        let check = |call: &str, printed: &str| folder.check(&format!("run k.swath {call} --target {target}"), printed);
        check("weigh out=zeros:2x2 a=[[1,2],[3,4]]", "out = [[0, 6], [3, 16]]");
        check("weigh out=iota:1x3 --bind a=iota:1x2", "out = [[0, 4, 2]]");
        check("grow bodies=[(2,1.5,[(0,0),(1,1)],false)] by={y:4,x:2}", &format!("bodies = [{body}]"));
        check("nudge p=(1,2) --json", r#"{"p": {"x": 3.0, "y": 2.0}}"#);
        check("rotate zs=[1+2j,3] by=1j", "zs = [{re: -2.0, im: 1.0}, {re: 0.0, im: 3.0}]");
        check("red pixels=[[1,2,3],[4,5,6]]", "5");
        check("add out=[[1],zeros:3] rows=[[1],iota:2]", "out = [[2], [0, 1, 0]]");
        check("copy T=u8 a=iota:2x1x2 --json", r#"{"result": [[[0, 1]], [[2, 3]]]}"#);
        check("copy T=u8 a=zeros:2x0", "[[], []]");
    }
    assert!(folder.json("bench k.swath copy T=f32 a=random:30x30")["call_ns"].is_number());
}

#[test]
fn a_wrong_value_is_refused_with_its_place() {
    let folder = Folder::new(SOURCE);
    for (call, words) in [
        ("weigh out=zeros:2x2 a=[[1,2],[3]]", "index 1 has the shape [1], but index 0 has [2]"),
        ("weigh out=zeros:4 a=iota:2x2", "`4` is not a shape like 2x3"),
        ("weigh out=zeros:99999999999x99999999999 a=iota:2x2", "more memory than there is"),
        ("nudge p={x:1}", "the field `y` is missing"),
        ("nudge p={x:1,y:2,z:3}", "`Point` has no field `z`"),
        ("grow bodies=[(256,1,[(0,0),(1,1)],false)] by=(1,1)", "at index 0, in `id`, `256` does not fit u8"),
        ("red pixels=[[1,2]]", "`[u8; 3]` takes 3 elements, not 2"),
        ("copy T=u8 a=iota:2x2x2 --save result=a.csv", "save it as .npy"),
    ] {
        folder.check_failure(&format!("run k.swath {call}"), 2, &[words]);
    }
    folder.check_failure("run k.swath weigh out=zeros:2x3 a=iota:3x2", 3, &["out of range"]);
}

#[test]
fn numpy_files_keep_their_shapes_and_fields() {
    let folder = Folder::new(SOURCE);
    let values = "
cube = np.arange(24, dtype='>i2').reshape(2, 3, 4)
point = [('x', 'f4'), ('y', 'f4')]
bodies = np.zeros((3, 2), [('mass', 'f4'), ('id', 'i8'), ('is_fixed', '?'), ('corners', point, (2,))])
bodies['id'], bodies['mass'], bodies['corners']['y'] = [[0, 1], [2, 3], [4, 5]], 1.5, [7, 8]
zs = np.array([1 + 2j, -3j], 'c8')
";
    let saves = "for name in ['cube', 'bodies', 'zs']: np.save(name, np.asfortranarray(globals()[name]))";
    if !numpy(&folder, &format!("{values}{saves}")) {
        return;
    }
    folder.check("run k.swath copy a=@cube.npy --save result=copy.npy", "saved to copy.npy");
    folder.check("run k.swath heavy bodies=@bodies.npy --save result.1=heavy.npy", "(6, saved to heavy.npy)");
    folder.check("run k.swath grow bodies=@bodies.npy by=(2,1) --save bodies=grown.npy", "bodies: saved to grown.npy");
    folder.check("run k.swath rotate zs=@zs.npy by=2j --save zs=turned.npy", "zs: saved to turned.npy");
    folder.check_failure("run k.swath weigh out=zeros:1x1 a=@cube.npy", 2, &["the shape is [2, 3, 4], not [_, _]"]);
    folder.check_failure("run k.swath nudge p=@bodies.npy", 2, &["the field `x` is missing"]);
    let checks = "
copy, heavy, grown, turned = (np.load(name + '.npy') for name in ['copy', 'heavy', 'grown', 'turned'])
assert copy.dtype == 'i2' and np.array_equal(copy, cube) and np.array_equal(turned, zs * 2j)
assert heavy.dtype == np.dtype([('id', 'u1'), ('mass', 'f8'), ('corners', point, (2,)), ('is_fixed', '?')], align=True)
assert all(np.array_equal(heavy[name], bodies[name][:, 1]) for name in bodies.dtype.names)
assert list(grown['id']) == list(range(6)) and all(grown['mass'] == 3) and np.all(grown['corners']['y'] == [7, 9])
assert np.array_equal(grown['is_fixed'], grown['id'] > 1)";
    numpy(&folder, &format!("{values}{checks}"));
}

#[test]
fn csv_holds_matrices_and_records() {
    let folder = Folder::new(&format!("{SOURCE} fn shift(ps: &mut [Point]) {{ for p in ps {{ nudge(p); }} }}"));
    folder.write("matrix.csv", "a;b;c\r\n1;2;3\r\n4;5;6\r\n");
    folder.check("run k.swath red pixels=@matrix.csv", "5");
    folder.check("run k.swath weigh out=@matrix.csv a=iota:2x3 --save out=out.csv", "out: saved to out.csv");
    assert_eq!(folder.read("out.csv"), "1,5,15\n7,21,41\n");
    for labelled in [
        ",a,b,c\n0,1,2,3\n1,4,5,6\n",
        "\"\",\"a\",\"b\",\"c\"\n\"ann\",1,2,3\n\"bob\",4,5,6\n",
        ",0,1,2\n0,1,2,3\n1,4,5,6\n",
    ] {
        folder.write("matrix.csv", labelled);
        folder.check("run k.swath copy T=u8 N=2 a=@matrix.csv", "[[1, 2, 3], [4, 5, 6]]");
    }
    for table in ["name,Y,X\nann,2,1\nbob,4,3.5\n", "1,2\n3.5,4\n", "x;y\n1;2\n3,5;4\n"] {
        folder.write("points.csv", table);
        folder.check("run k.swath shift ps=@points.csv --save ps=out.csv", "ps: saved to out.csv");
        assert_eq!(folder.read("out.csv"), "x,y\n3.0,2.0\n7.5,4.0\n");
    }
    folder.write("points.csv", "x,z\n1,2\n");
    folder.check_failure("run k.swath shift ps=@points.csv", 2, &["points.csv", "`y`"]);
}

const PROGRAM: &str = r#"
#include "k.h"
#include <assert.h>
int main(void) {
    int32_t cells[6] = {1, 2, 3, 4, 5, 6}, out[6] = {0};
    size_t shape[] = {2, 3}, other[] = {3, 2}, empty[] = {0, 3};
    ptrdiff_t backward[] = {-1, -2};
    assert(weigh(out, shape, NULL, cells + 5, shape, backward) == 0);
    assert(out[0] == 0 && out[1] == 12 && out[2] == 12 && out[3] == 5 && out[4] == 12 && out[5] == 7);
    assert(weigh(out, empty, NULL, cells, empty, backward) == 0);
    assert(SWATH_TRAP_KIND(weigh(out, shape, NULL, cells, other, NULL)) == SWATH_OUT_OF_RANGE);
    assert(SWATH_TRAP_KIND(weigh(out, shape, NULL, out + 5, shape, backward)) == SWATH_OVERLAPPING_SLICES);

    Point by = {1, 2};
    Body bodies[3] = {{1, 2, {{0, 0}, {0, 1}}, true}, {2, 3, {{0, 0}, {0, 5}}, false}, {9, 9, {{9, 9}, {9, 9}}, false}};
    assert(nudge(&by) == 0 && by.x == 3 && grow(bodies, 2, &by) == 0);
    assert(!bodies[0].is_fixed && bodies[1].is_fixed && bodies[1].mass == 9 && bodies[1].corners[1].y == 7);
    assert(bodies[2].mass == 9);

    Complex_f64 z = {1, 2};
    const uint8_t pixels[2][3] = {{1, 2, 3}, {4, 5, 6}};
    uint32_t sum;
    assert(rotate(&z, 1, 0, 1) == 0 && z.re == -2 && red(pixels, 2, &sum) == 0 && sum == 5);

    int16_t left[] = {1, 2}, right[] = {3}, more[] = {10, 20};
    swath_row_mut_i16 channels[] = {{left, 2}, {right, 1}};
    swath_row_i16 rows[] = {{more, 2}, {more + 1, 1}};
    assert(add(channels, 2, rows, 2) == 0 && left[1] == 22 && right[0] == 23);
    assert(SWATH_TRAP_KIND(add(channels, 1, rows, 2)) == SWATH_OUT_OF_RANGE);
}
"#;

#[test]
fn a_header_takes_views_records_and_rows_as_c_has_them() {
    let folder = Folder::new(SOURCE);
    for target in runnable_targets() {
        folder
            .check(&format!("build k.swath weigh grow nudge rotate red add -o k.o --header k.h --target {target}"), "");
        link_and_run(&folder, target, PROGRAM);
    }
    folder.check("build k.swath grow weigh --prefix other_ -o other.o --header other.h", "");
    folder.write("both.c", "#include \"k.h\"\n#include \"other.h\"\n");
    compile(&folder, "gcc", "-std=c99 -Wpedantic -fsyntax-only both.c");
    compile(&folder, "g++", "-x c++ -Wpedantic -fsyntax-only both.c");
    folder.check_failure("build k.swath heavy -o k.o", 2, &["`heavy` allocates"]);
}

#[test]
fn a_header_takes_halves_and_wide_integers() {
    let folder = Folder::new(
        "#[repr(C)] struct Entry { weight: f16, cents: i128 }
        fn total(entries: &[Entry], rest: &[u128], start: i128, by: bf16) -> (i128, f16) {
            let last = entries[entries.len() - 1];
            (start + last.cents * last.weight as i128 + rest[rest.len() - 1] as i128, by as f16)
        }",
    );
    let program = "#include \"k.h\"
        int main(void) {
            Entry entries[] = {{0, {0, 0}}, {0x4000, {UINT64_MAX, 0}}};
            swath_u128 rest[] = {{0, 0}, {5, 7}};
            swath_i128 sum, start = {0, -1};
            uint16_t one;
            return total(entries, 2, rest, 2, start, 0x3f80, &sum, &one) || sum.low != 3 || sum.high != 8 || one != 0x3c00;
        }";
    for target in runnable_targets() {
        folder.check(&format!("build k.swath -o k.o --header k.h --target {target}"), "");
        link_and_run(&folder, target, program);
    }
    compile(&folder, "g++", "-x c++ -Wpedantic -fsyntax-only k.h");
}

#[test]
fn the_examples_run_as_their_comments_say() {
    let example =
        |name: &str| Folder::new(&std::fs::read_to_string(crate::repository().join("examples").join(name)).unwrap());
    let settings = "settings={feedback:0.5,damping:0,mix:1}";
    let echoed = example("echo.swath")
        .json(&format!("run k.swath echo channels=[[1,0,0,0,0],[0,2,0,0,0]] tapes=zeros:2 loops=zeros:2x2 {settings}"));
    assert_eq!(echoed["channels"].to_string(), "[[1.0,0.0,1.0,0.0,0.5],[0.0,2.0,0.0,2.0,0.0]]");
    let found =
        example("nearest.swath").json("run k.swath search vectors=[[1,0],[0.6,0.8],[0,1]] query=[0.1,0.9] count=2");
    assert_eq!([&found["result"][0]["row"], &found["result"][1]["row"]], [2, 1]);
}
