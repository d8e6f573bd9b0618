//! The command on the target `opencl`, with a driver and without.

use crate::{Folder, Ran, execute, repository, swath_in};
use std::process::Command;

const SOURCE: &str = "fn double(xs: &mut [i32]) { #[parallel] for i in 0..xs.len() { xs[i] *= 2; } }";

/// Runs `swath` with this machine's drivers, which other tests do without.
pub fn with_drivers(folder: &Folder, line: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_swath"));
    execute(command.current_dir(folder.path()).args(line.split_whitespace())).unwrap()
}

/// In CI it is a failure to have none.
pub fn has_device(folder: &Folder) -> bool {
    let has_one = with_drivers(folder, "targets --json").out.replace(' ', "").contains("\"default\":true");
    if !has_one {
        assert!(std::env::var_os("CI").is_none());
        eprintln!("skipped: there is no OpenCL device");
    }
    has_one
}

#[test]
fn without_a_driver_it_says_what_to_install() {
    let folder = Folder::new(SOURCE);
    folder.check_failure("run k.swath double xs=[1] --target opencl", 2, &["install", "pocl-opencl-icd"]);
    assert!(folder.swath("targets").out.contains("pocl-opencl-icd"));
    assert!(folder.swath("explain k.swath double --target opencl").out.contains("each iteration is a work item"));
}

#[test]
fn a_device_is_listed_chosen_and_used() {
    let folder = Folder::new(&format!("{SOURCE} #[test] fn not_there() {{ assert!(!has_feature(\"opencl\")); }}"));
    let json = |line| serde_json::from_str::<serde_json::Value>(&with_drivers(&folder, line).out).unwrap();
    let listed = json("targets --json");
    let Some(device) = listed["devices"].as_array().unwrap().iter().find(|device| device["default"] == true) else {
        assert!(std::env::var_os("CI").is_none());
        return eprintln!("skipped: there is no OpenCL device");
    };
    let by_name = device["name"].as_str().unwrap().split(' ').next().unwrap().to_uppercase();
    for choice in ["--target opencl".to_owned(), format!("--device {}", device["index"]), format!("--device {by_name}")]
    {
        assert_eq!(with_drivers(&folder, &format!("run k.swath double xs=[1,-4] {choice}")).out, "xs = [2, -8]\n");
    }
    let times = json("bench k.swath double xs=zeros:100 --target opencl --json");
    assert!(["call_ns", "kernel_ns", "transfer_ns"].iter().all(|key| times[key].is_number()), "{times}");
    for (line, status, words) in [
        ("run k.swath double xs=[1] --device 99", 2, "no OpenCL device `99`; the choices are 0"),
        ("run k.swath double xs=[1] --device 0 --target sse4.2", 2, "--device is for the target `opencl`"),
        ("test k.swath", 1, "`not_there` on opencl"),
    ] {
        let ran = with_drivers(&folder, line);
        assert!(ran.status == Some(status) && ran.err.contains(words), "swath {line}: {ran:#?}");
    }
}

#[test]
fn build_refuses_what_does_not_go_together() {
    let folder = Folder::new(SOURCE);
    folder.check_failure("build k.swath -o k.cl --target avx2", 2, &["OpenCL C is for the target `opencl`"]);
    folder.check_failure("build k.swath -o k.o --target opencl", 2, &["goes in a .cl file"]);
    folder.check_failure("build k.swath -o k.cl --header k.h", 2, &["--header"]);
    assert!(!folder.path().join("k.cl").exists());
}

/// A compiler that is no driver's, and holds the files to OpenCL C 1.2 and nothing more.
#[test]
fn clang_accepts_what_build_writes() {
    let folder = Folder::new("");
    let examples = ["black_scholes", "mandelbrot", "matrix_product"].map(|name| format!("examples/{name}.swath"));
    let tests = ["tests/opencl/serial_code.swath one_slice_of_any_address_space vectors_go_in_and_come_out".to_owned()];
    for line in examples.into_iter().chain(tests) {
        let mut build = swath_in(&repository());
        let ran = execute(build.arg("build").args(line.split(' ')).arg("-o").arg(folder.path().join("k.cl"))).unwrap();
        assert!(ran.status == Some(0) && folder.read("k.cl").contains("__kernel void swath_"), "{line}: {ran:?}");
        let options = ["-cl-std=CL1.2", "--target=spir64", "-pedantic-errors", "-fsyntax-only", "k.cl"];
        let Some(ran) = execute(Command::new("clang-22").args(options).current_dir(folder.path())) else { return };
        assert_eq!(ran.status, Some(0), "{line}\n{}", ran.err);
    }
}
