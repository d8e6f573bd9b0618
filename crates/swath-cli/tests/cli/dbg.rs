//! What `dbg!` prints, and what a trap says, on every kind of target.

use crate::Folder;
use crate::opencl::{has_device, with_drivers};

const SOURCE: &str = "struct Point { x: f32, tags: [u8; 2] } struct Id(i8);
fn twice(x: i32) -> i32 { dbg!(x) * 2 }
fn values(xs: &[i32]) -> i32 {
    dbg!(Point { x: 1.0, tags: [2, 3] }, (Id(-4), true), &xs[1..], Array::from_shape_fn((2, 2), |(i, j)| i + 2 * j));
    dbg!();
    dbg!(twice(load::<2>(xs, 0)))[1]
}
fn each(xs: &[i32], ys: &mut [i32]) {
    #[parallel]
    for i in 0..ys.len() { ys[i] = xs[dbg!(xs[i]) as usize]; assert!(ys[i] != 0, \"{i} gives {:.1}\", ys[i] as f32); }
}";

#[derive(Debug)]
#[expect(dead_code, reason = "it is only printed")]
struct Point {
    x: f32,
    tags: [u8; 2],
}

#[test]
fn values_look_as_they_do_in_rust() {
    let folder = Folder::new(SOURCE);
    folder.swath("build k.swath -o k.swbc");
    let expected = format!(
        "[k.swath:4:5] Point {{ x: 1.0, tags: [2, 3] }} = {:?}
[k.swath:4:5] (Id(-4), true) = (Id(-4), true)
[k.swath:4:5] &xs[1..] = [6, 7]
[k.swath:4:5] Array::from_shape_fn((2, 2), |(i, j)| i + 2 * j) = [[0, 2], [1, 3]]
[k.swath:5:5]
[k.swath:2:27] x = 5
[k.swath:2:27] x = 6
[k.swath:6:5] twice(load::<2>(xs, 0)) = [10, 12]\n",
        Point { x: 1.0, tags: [2, 3] }
    );
    for how in ["k.swath", "k.swbc", "k.swath --target interp"] {
        let ran = folder.swath(&format!("run {how} values xs=[5,6,7]"));
        assert_eq!((ran.err.as_str(), ran.out.trim()), (expected.as_str(), "12"), "{how}");
    }
    folder.check_failure("build k.swath each -o k.o", 2, &["`dbg!`", "object file"]);
}

#[test]
fn a_parallel_loop_prints_and_explains_its_trap() {
    let folder = Folder::new(SOURCE);
    for target in ["native", "interp"].into_iter().chain(has_device(&folder).then_some("opencl")) {
        let said = |xs| with_drivers(&folder, &format!("run k.swath each xs={xs} ys=zeros:2 --target {target}")).err;
        let printed = |a, b| format!("[k.swath:10:39] xs[i] = {a}\n[k.swath:10:39] xs[i] = {b}\n");
        assert_eq!(said("[2,2,1]"), printed(2, 2));
        let trap = "error: k.swath:10:36: out of range: the index is 9, but the length is 3\n";
        assert_eq!(said("[2,9,1]"), printed(2, 9) + trap);
        assert_eq!(said("[1,2,0]"), printed(1, 2) + "error: k.swath:10:62: assertion failed: 1 gives 0.0\n");
    }
}
