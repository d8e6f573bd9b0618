//! Runs ARM code in `runner.c` under qemu. The compiler and the interpreter stay on the host, where they are fast.

use crate::inputs::INPUTS;
use crate::job::Job;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use swath_target::Arch;

pub struct Qemu {
    arch: Arch,
    child: Child,
}

impl Qemu {
    /// Fails with the name of a tool that is missing.
    pub fn start(arch: Arch) -> Result<Qemu, &'static str> {
        static RUNNERS: [OnceLock<Option<PathBuf>>; 2] = [const { OnceLock::new() }; 2];
        let (compiler, emulator, runner) = match arch {
            Arch::Aarch64 => ("aarch64-linux-gnu-gcc", "qemu-aarch64", &RUNNERS[0]),
            _ => ("arm-linux-gnueabihf-gcc", "qemu-arm", &RUNNERS[1]),
        };
        let runner = runner.get_or_init(|| build(compiler)).as_ref().ok_or(compiler)?;
        let child = Command::new(emulator).arg(runner).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut qemu = Qemu { arch, child: child.map_err(|_| emulator)? };
        qemu.send(&INPUTS).expect("the runner takes the inputs");
        Ok(qemu)
    }

    /// Says what is wrong, if anything is.
    pub fn run(&mut self, job: &Job) -> Option<String> {
        let (mut results, mut memory) = (vec![0; job.size()], job.first_memory.clone());
        let mut exchange = || {
            [&job.code, &results, &memory].into_iter().try_for_each(|piece| self.send(piece))?;
            let output = self.child.stdout.as_mut().expect("it is piped");
            output.read_exact(&mut results).and_then(|()| output.read_exact(&mut memory))
        };
        if exchange().is_ok() {
            return job.judge(&results, &memory);
        }
        let status = self.child.wait().expect("the runner has ended");
        *self = Qemu::start(self.arch).expect("it has started before");
        Some(format!("{}: the runner ended with {status}", job.name))
    }

    fn send(&mut self, piece: &[u8]) -> io::Result<()> {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(&(piece.len() as u32).to_le_bytes()).and_then(|()| input.write_all(piece))
    }
}

/// Waiting closes the runner's input, which ends it.
impl Drop for Qemu {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

/// `None` if there is no such compiler.
fn build(compiler: &str) -> Option<PathBuf> {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    // Another test process may be running the last one.
    let (fresh, runner) = (tempfile::tempdir_in(&folder).unwrap(), folder.join(format!("runner-{compiler}")));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/runner.c");
    let mut command = Command::new(compiler);
    let status =
        command.args(["-O1", "-Wall", "-static", source, "-o"]).arg(fresh.path().join("runner")).status().ok()?;
    assert!(status.success(), "{compiler} cannot build {source}");
    std::fs::rename(fresh.path().join("runner"), &runner).unwrap();
    Some(runner)
}
