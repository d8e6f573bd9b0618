//! Runs every `.swath` and `.swbc` file under `tests/` and `examples/` as `swath test` does.
//!
//! `SWATH_TARGET` restricts them to one target, which then must be able to run.

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::{Path, PathBuf};
use swath::Target;
use swath_cli::harness::{self, Outcome, Settings};

fn main() {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap();
    let only: Option<Target> = std::env::var("SWATH_TARGET").ok().map(|name| name.parse().unwrap());
    match only {
        Some(target) => target.check_executable().unwrap(),
        None => Target::all().filter_map(|target| target.check_executable().err()).for_each(|why| eprintln!("{why}")),
    }
    let trial = |path: PathBuf| Trial::test(path.display().to_string(), move || check(&path, only));
    let files = harness::find_files(&["tests".into(), "examples".into()]).unwrap();
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).collect()).exit()
}

fn check(path: &Path, only: Option<Target>) -> Result<(), Failed> {
    let outcomes = harness::run_file(
        path,
        &Settings { targets: Vec::from_iter(only), spares_device: true, ..Settings::default() },
    )?;
    let failures: Vec<String> =
        outcomes.iter().filter(|outcome| outcome.is_failure()).map(Outcome::to_string).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n\n").into()) }
}
