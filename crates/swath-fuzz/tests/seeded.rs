//! A fixed run of the fuzzer.

#![cfg(unix)]

use std::process::Command;

#[test]
fn machine_code_agrees_with_the_interpreter() {
    // `tools/cross` names the emulator that runs this test.
    let runner = std::env::var("SWATH_RUNNER").unwrap_or_default();
    let kernels = match (std::env::var_os("SWATH_FULL").is_some(), runner.is_empty()) {
        (true, true) => "2000",
        (true, false) => "400",
        (false, true) => "120",
        (false, false) => "20",
    };
    let line: Vec<&str> =
        runner.split_whitespace().chain([env!("CARGO_BIN_EXE_swath-fuzz"), "--kernels", kernels]).collect();
    let output = Command::new(line[0]).args(&line[1..]).output().unwrap();
    let (finds, summary) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    eprint!("{summary}");
    assert!(output.status.success(), "{finds}");
    assert!(summary.contains(&format!("{kernels} kernels on")), "{summary}");
}
