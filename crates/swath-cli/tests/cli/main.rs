//! The `swath` binary, used as people and scripts use it.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod arrays;
mod bitcode;
mod build;
mod build_checks;
mod build_frames;
mod build_systems;
mod build_versions;
mod dbg;
mod debugger;
mod docs;
mod explore;
mod harness;
mod inspect;
mod j;
mod opencl;
mod run;
mod semantics;
mod shell;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// A temporary working directory.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn swath_in(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_swath"));
    without_opencl(command.current_dir(folder));
    command
}

/// Without OpenCL's drivers, `swath test` is quick and prints the same on every machine.
fn without_opencl(command: &mut Command) -> &mut Command {
    command.env("OCL_ICD_VENDORS", "/nonexistent").env_remove("OCL_ICD_FILENAMES")
}

/// `None` if the program is not installed, which in CI is a failure.
fn execute(command: &mut Command) -> Option<Ran> {
    match command.output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound && std::env::var_os("CI").is_none() => {
            eprintln!("skipped: {:?} is not installed", command.get_program());
            None
        }
        output => {
            let (output, text) = (output.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
            Some(Ran { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) })
        }
    }
}

impl Folder {
    /// With `source` in `k.swath`.
    fn new(source: &str) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("k.swath", source);
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path().join(name)).unwrap()).into_owned()
    }

    /// Runs `swath` with the words of `line`.
    fn swath(&self, line: &str) -> Ran {
        execute(swath_in(self.path()).args(line.split_whitespace())).unwrap()
    }

    /// Runs the program that `line` names, which must succeed, and gives what it prints. `None` if it is not installed.
    #[track_caller]
    fn tool(&self, line: &str) -> Option<String> {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let ran = execute(Command::new(program).current_dir(self.path()).args(arguments.split_whitespace()))?;
        assert_eq!(ran.status, Some(0), "{line}\n{ran:#?}");
        Some(ran.out)
    }

    /// The command succeeds quietly, and prints just `wanted`.
    #[track_caller]
    fn check(&self, line: &str, wanted: &str) {
        let ran = self.swath(line);
        assert_eq!((ran.status, ran.out.trim_end(), ran.err.as_str()), (Some(0), wanted, ""), "swath {line}");
    }

    /// The command ends with `status`, and its messages hold all of `words`.
    #[track_caller]
    fn check_failure(&self, line: &str, status: i32, words: &[&str]) {
        let ran = self.swath(line);
        let says_all = words.iter().all(|word| ran.err.contains(word));
        assert!(ran.status == Some(status) && says_all, "swath {line}: expected {status} and {words:?}\n{ran:#?}");
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        let ran = self.swath(&format!("{line} --json"));
        serde_json::from_str(&ran.out).unwrap_or_else(|error| panic!("swath {line}: {error}\n{ran:#?}"))
    }
}
