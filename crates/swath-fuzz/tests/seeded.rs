//! A fixed run of the fuzzer.

use std::process::Command;

/// `tools/cross` names the emulator that runs this test.
fn runner() -> String {
    std::env::var("SWATH_RUNNER").unwrap_or_default()
}

/// `counts` are the numbers of kernels in a usual run and in a full one.
fn fuzz(counts: [&str; 2], options: &[&str]) {
    let kernels = counts[usize::from(std::env::var_os("SWATH_FULL").is_some())];
    let runner = runner();
    let line: Vec<&str> =
        runner.split_whitespace().chain([env!("CARGO_BIN_EXE_swath-fuzz"), "--kernels", kernels]).collect();
    let output = Command::new(line[0]).args(&line[1..]).args(options).output().unwrap();
    let (finds, summary) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    eprint!("{summary}");
    assert!(output.status.success(), "{finds}");
    assert!(summary.contains(&format!("{kernels} kernels on")), "{summary}");
}

#[test]
fn machine_code_agrees_with_the_interpreter() {
    fuzz(if runner().is_empty() { ["120", "2000"] } else { ["5", "100"] }, &[]);
}

#[test]
#[cfg(all(unix, target_arch = "x86_64"))]
fn the_interpreter_agrees_with_rustc() {
    fuzz(["12", "12"], &["--rustc"]);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_device_agrees_with_the_interpreter() {
    if let Err(reason) = swath::Target::opencl().check_executable() {
        assert!(std::env::var_os("CI").is_none(), "{reason}");
        return eprintln!("skipped: {reason}");
    }
    fuzz(["8", "40"], &["--target", "opencl", "--parallel"]);
}
