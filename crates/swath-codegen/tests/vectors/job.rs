//! Machine code with its expected results, run here or sent to the AVX-512 emulator.
//!
//! The emulator is about a hundred times slower than the host, so it gets finished code and only runs it.

use crate::guarded::{self, Guarded};
use crate::inputs::{self, INPUTS};
use serde::{Deserialize, Serialize};
use std::{env, fs, process::Command};
use swath_ir::Elem;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub first_memory: Vec<u8>,
    /// What the results, one after the other, and last the memory must hold.
    pub expected: Vec<Lanes>,
    /// ARM flushes before it rounds, so a result that would round up to the least normal number becomes zero.
    pub flushes_early: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lanes {
    /// The place in `Elem::ALL`.
    pub elem: usize,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Job {
    pub fn size(&self) -> usize {
        self.code.len() + self.expected.iter().map(|lanes| lanes.bytes.len()).sum::<usize>()
    }

    /// Says what is wrong, if anything is.
    pub fn run(&self, inputs: &mut Guarded) -> Option<String> {
        let (mut results, mut memory) = (Guarded::new(&vec![0; self.size()]), Guarded::new(&self.first_memory));
        assert_eq!(guarded::call(&self.code, [inputs, &mut results, &mut memory]), 0);
        self.judge(results.bytes(), memory.bytes())
    }

    /// Says how what the code has left differs from what it should have.
    pub fn judge(&self, mut results: &[u8], memory: &[u8]) -> Option<String> {
        self.expected.iter().enumerate().find_map(|(index, wanted)| {
            let is_memory = index + 1 == self.expected.len();
            let found = if is_memory { memory } else { results.split_off(..wanted.bytes.len())? };
            let place = if is_memory { "memory".to_string() } else { format!("result {index}") };
            difference(wanted, found, self.flushes_early)
                .map(|difference| format!("{}: {place}, {difference}", self.name))
        })
    }
}

fn difference(wanted: &Lanes, found: &[u8], flushes_early: bool) -> Option<String> {
    let (elem, lane) =
        (Elem::ALL[wanted.elem], |bytes: &[u8]| bytes.iter().rfold(0, |lane, &b| lane << 8 | u64::from(b)));
    let size = elem.bytes() as usize;
    let mut pairs = wanted.bytes.chunks(size).zip(found.chunks(size)).enumerate();
    let least_normal = if elem == Elem::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let is_flushed = |a: u64, b: u64| {
        flushes_early && elem.is_float() && elem.float(a).abs() == least_normal && b == a & elem.sign_bit()
    };
    let is_wrong = |&(_, (a, b)): &(_, (&[u8], &[u8]))| {
        a != b && !inputs::agree(elem, lane(a), lane(b)) && !is_flushed(lane(a), lane(b))
    };
    let (index, (wanted, found)) = (wanted.bytes != found).then(|| pairs.find(is_wrong))??;
    Some(format!("lane {index}: wanted {:#x}, found {:#x}", lane(wanted), lane(found)))
}

const FAILURE: &str = "wrong: ";

/// Runs `jobs` under `tools/run-avx512`, and returns what went wrong.
pub fn emulate(jobs: Vec<Job>) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, postcard::to_stdvec(&(serde_bytes::Bytes::new(&INPUTS), jobs)).unwrap()).unwrap();
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/run-avx512"));
    command.arg("--file").arg(file.path()).arg("--env").arg(format!("SWATH_JOBS={}", file.path().display()));
    command.arg(env::current_exe().unwrap()).args(["--ignored", "--nocapture", "run_jobs_from_a_file"]);
    let output = command.output().expect("tools/run-avx512 starts");
    let text = String::from_utf8_lossy(&output.stdout);
    let mut failures: Vec<String> = text.lines().filter_map(|line| Some(line.strip_prefix(FAILURE)?.into())).collect();
    if !output.status.success() || !text.contains("1 passed") {
        failures.push(format!("{}: {}", text.lines().last().unwrap_or(""), String::from_utf8_lossy(&output.stderr)));
    }
    failures
}

#[test]
#[ignore = "the other tests start it inside the emulator"]
fn run_jobs_from_a_file() {
    let Some(path) = env::var_os("SWATH_JOBS") else { return };
    let (inputs, jobs): (serde_bytes::ByteBuf, Vec<Job>) = postcard::from_bytes(&fs::read(path).unwrap()).unwrap();
    let mut inputs = Guarded::new(&inputs);
    for job in jobs {
        // If the code faults, this is the last line.
        println!("{}", job.name);
        job.run(&mut inputs).inspect(|failure| println!("{FAILURE}{failure}"));
    }
}
