//! Compiled kernels in gdb.

use crate::{Folder, execute, without_opencl};
use std::process::Command;

const SOURCE: &str = "#[inline(never)]
fn inner(xs: &[u32], i: usize) -> u32 {
    xs[i] * 3
}
fn outer<T>(xs: &[u32], i: T) -> u32 {
    inner(xs, i as usize) + inner(xs, 0)
}
";

/// Runs `swath` under gdb, which is given `commands` and stops at the third line of the source.
fn debug(arguments: &str, variable: &str, commands: &[&str]) -> Option<String> {
    let (folder, mut gdb) = (Folder::new(SOURCE), Command::new("gdb"));
    without_opencl(&mut gdb).current_dir(folder.path()).env("SWATH_GDB", variable);
    // The command's own debugging information would take seconds to read.
    folder.tool(&format!("objcopy --strip-debug {} swath", env!("CARGO_BIN_EXE_swath")))?;
    gdb.args(["-batch", "-nx", "-ex", "set breakpoint pending on", "-ex", "break k.swath:3", "-ex", "run"]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    execute(gdb.args(["--args", "./swath"]).args(arguments.split(' '))).map(|ran| ran.out)
}

const RUN: &str = "run k.swath outer T=u8 xs=[5,7] i=1";

#[test]
fn a_backtrace_has_the_names_and_lines_of_kernels_and_goes_on_to_their_caller() {
    for (arguments, variable) in [(format!("{RUN} --gdb"), ""), (RUN.into(), "1")] {
        let Some(out) = debug(&arguments, variable, &["backtrace"]) else { return };
        let frames: Vec<&str> = out.lines().filter(|line| line.starts_with('#')).collect();
        assert!(frames.len() > 2 && frames[0].ends_with("swath:outer[T=u8]/inner () at k.swath:3"), "{out}");
        assert!(frames[1].ends_with(" in swath:outer[T=u8] () at k.swath:6"), "{out}");
        assert!(frames[2..].iter().any(|frame| frame.contains("swath_cli::")), "{out}");
    }
}

#[test]
fn kernels_are_known_only_on_request_and_while_they_live() {
    debug(RUN, "0", &[]).inspect(|out| assert!(out.contains("exited normally"), "{out}"));
    let commands = ["maintenance info jit", "delete", "catch syscall exit_group", "continue", "maintenance info jit"];
    let Some(out) = debug(RUN, "1", &commands) else { return };
    assert!(out.contains("exit_group") && out.matches("symfile address").count() == 1, "{out}");
}
