//! The command among other tools: `perf`, and a shell's completion.

use crate::{Folder, execute, swath_in};
use std::process::{Command, Stdio};
use std::{fs, iter};

const SPIN: &str = "
    #[inline(never)]
    fn spin<T>(n: T) -> T { let mut x = 3; for i in 0..n { x = x * x + i; } x }
    fn f<T>(n: T, offset: T) -> T { spin(n) + offset }";
const RUN: [&str; 6] = ["run", "k.swath", "f", "T=u64", "--bind", "offset=7"];

/// What `command` wrote to its map, if it made one. The map is removed.
fn perf_map(command: &mut Command) -> Option<String> {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    fs::read_to_string(&path).ok().inspect(|_| fs::remove_file(&path).unwrap())
}

#[test]
fn kernels_are_named_only_on_request() {
    let folder = Folder::new(SPIN);
    let run = |variable: &str, flags: &[&str]| {
        perf_map(swath_in(folder.path()).args(RUN).arg("n=1").args(flags).env("SWATH_PERF_MAP", variable))
    };
    assert_eq!(run("0", &[]), None);
    for map in [run("1", &[]), run("", &["--perf-map"])] {
        let map = map.unwrap();
        let names: Vec<&str> = map.lines().map(|line| line.splitn(3, ' ').nth(2).unwrap()).collect();
        assert!(names.len() == 2 && names[0] == "swath:f[T=u64,offset=7]" && names[1].contains("/spin"), "{map}");
    }
}

#[test]
fn an_address_is_named_only_once() {
    let folder = Folder::new(SPIN);
    let map = perf_map(swath_in(folder.path()).arg("bench").args(&RUN[1..]).args(["n=1", "--perf-map"])).unwrap();
    let mut starts: Vec<&str> = map.lines().map(|line| line.split(' ').next().unwrap()).collect();
    starts.sort_unstable();
    assert!(starts.len() >= 8 && iter::zip(&starts, &starts[1..]).all(|(a, b)| a != b), "{map}");
}

#[test]
fn perf_shows_the_names() {
    let folder = Folder::new(SPIN);
    let perf = |words: &str, rest: &[&str]| {
        execute(Command::new("perf").current_dir(folder.path()).args(words.split(' ')).args(rest))
    };
    let record = "record --output perf.data --no-buildid --no-buildid-cache --no-bpf-event --event cpu-clock:u --";
    let command = [&[env!("CARGO_BIN_EXE_swath")], &RUN[..], &["n=100000000", "--perf-map"]].concat();
    let Some(recorded) = perf(record, &command) else { return };
    if recorded.status != Some(0) && recorded.err.contains("perf_event") {
        return eprintln!("skipped: this system does not let perf sample");
    }
    let samples = perf("script --input perf.data --fields ip,sym,dso", &[]).unwrap().out;
    let named = samples.lines().find(|sample| sample.contains("swath:f[T=u64,offset=7]/spin"));
    let map = named.unwrap_or_else(|| panic!("{}\n{samples}", recorded.err)).rsplit('(').next().unwrap();
    fs::remove_file(map.trim_end_matches(')')).unwrap();
}

#[test]
fn bash_completes_commands_options_and_targets() {
    let folder = Folder::new("");
    folder.write("completions", folder.swath("completions bash").out);
    for (line, wanted) in [("expl", "explain explore"), ("run --perf", "--perf-map"), ("asm --target avx5", "avx512")] {
        let script = format!(
            "source completions; COMP_WORDS=(swath {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _swath swath \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let Some(ran) = execute(Command::new("bash").current_dir(folder.path()).args(["-c", &script])) else { return };
        assert_eq!(ran.out.trim(), wanted, "{}", ran.err);
    }
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(folder.swath(&format!("completions {shell}")).out.contains("perf-map"));
    }
}
