//! A fixed run of the fuzzer.

#![cfg(unix)]

use std::process::Command;

#[test]
fn machine_code_agrees_with_the_interpreter() {
    let kernels = if std::env::var_os("SWATH_FULL").is_some() { "2000" } else { "120" };
    let output = Command::new(env!("CARGO_BIN_EXE_swath-fuzz")).args(["--kernels", kernels]).output().unwrap();
    let (finds, summary) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    eprint!("{summary}");
    assert!(output.status.success(), "{finds}");
    assert!(summary.contains(&format!("{kernels} kernels on")), "{summary}");
}
