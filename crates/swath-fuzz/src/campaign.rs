//! Tries one seed after another, and reports what fails.

use crate::case::{Case, Input};
use crate::census::Census;
use crate::check::{Setup, Verdict, check, uses_any};
use crate::{generate, report, rustc, shrink::Find, system};
use fastrand::Rng;
use std::io::Write;
use std::time::{Duration, Instant};
use std::{collections::BTreeMap, fs, io, path::PathBuf};
use swath::{Options, Target};

const SWITCHES: [&str; 6] =
    ["-bmi1,-bmi2,-lzcnt,-popcnt", "-fma", "-avx2", "tune=intel", "tune=zen2", "width=256,tune=skylake"];

/// Checks Swath's machine code against its interpreter on random kernels. Exits with 1 if they disagree.
#[derive(clap::Parser)]
pub struct Settings {
    /// The first seed; each seed gives one kernel
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after this many kernels
    #[arg(long, default_value_t = 1000)]
    kernels: u64,
    /// Start no kernel after this many seconds
    #[arg(long)]
    seconds: Option<u64>,
    /// A target to check, instead of all that this machine can execute; may be repeated
    #[arg(long)]
    target: Vec<Target>,
    /// Shrink and report this many failures of each kind, and only count the others
    #[arg(long, default_value_t = 3)]
    finds: usize,
    /// The time allowed for shrinking one failure
    #[arg(long, default_value_t = 60)]
    shrink_seconds: u64,
    /// Write each find to SEED.swath in this folder, instead of printing it
    #[arg(long)]
    save: Option<PathBuf>,
    /// Mark the loops of every kernel `#[parallel]`, instead of those of one in four
    #[arg(long)]
    parallel: bool,
    /// Write kernels that are valid Rust too, and check the interpreter against `rustc`, or `$RUSTC`
    #[arg(long, conflicts_with = "parallel")]
    rustc: bool,
    /// Write only nests over matrices and loops with affine indexes, instead of one kernel in three
    #[arg(long, conflicts_with = "rustc")]
    nests: bool,
    /// Count the kernels that each optional pass changes and that get each remark, and run nothing
    #[arg(long)]
    census: bool,
    /// Leave out a kernel that fails if its code has this instruction, which the emulator gets wrong; may be repeated
    #[arg(long, value_name = "MNEMONIC")]
    distrust: Vec<String>,
    /// Print the kernels, and run nothing
    #[arg(long)]
    print: bool,
}

/// How the compiler refuses what no device can do.
const BEYOND_OPENCL: [&str; 3] =
    ["OpenCL device has no recursion", "cannot allocate an", "cannot take a slice of slices"];

/// Returns the number of kernels that failed.
pub fn run(settings: &Settings) -> io::Result<usize> {
    let (targets, start) = (targets(settings)?, Instant::now());
    if settings.rustc && !settings.print {
        eprintln!("the second oracle is {}", rustc::version()?);
    }
    let has_time = |_: &u64| settings.seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds);
    let (mut kernels, mut calls, mut traps, mut failures) = (0, 0, 0, BTreeMap::<String, usize>::new());
    let (mut refused, mut distrusted, mut census) = (0, 0, Census::default());
    for seed in (0..settings.kernels).map(|k| settings.seed.wrapping_add(k)).take_while(has_time) {
        let mut rng = Rng::with_seed(seed);
        let (case, mut inputs) = draw(settings, seed, &mut rng);
        if settings.print {
            println!("// Seed {seed}\n{}", case.sketch);
            continue;
        }
        kernels += 1;
        // There a crash ends this process, which then has named the seed.
        if cfg!(windows) {
            eprint!("seed {seed}\r");
        }
        if settings.census {
            census.count(&case, &inputs[0], targets[targets.len() - 1])?;
            continue;
        }
        match check(&case, &inputs, &setups(&targets, &mut rng))? {
            Verdict::Agreed(trapped) => (calls, traps) = (calls + inputs.len(), traps + trapped),
            Verdict::Failed(failure) if BEYOND_OPENCL.iter().any(|it| failure.kind.contains(it)) => refused += 1,
            Verdict::Failed(failure) if uses_any(&case, &inputs[0], &failure, &settings.distrust) => distrusted += 1,
            Verdict::Failed(failure) => {
                let count = failures.entry(failure.kind.clone()).or_default();
                *count += 1;
                if *count <= settings.finds {
                    publish(Find { case, input: inputs.swap_remove(failure.input), failure }, seed, settings)?;
                }
            }
        }
    }
    print!("{census}");
    let names: Vec<String> = targets.iter().map(Target::to_string).collect();
    eprintln!("{kernels} kernels on {}; {calls} inputs agreed, {traps} of them by trapping", names.join(" "));
    if refused > 0 {
        eprintln!("{refused} of the kernels recurse, allocate or take rows, and were left out on opencl");
    }
    if distrusted > 0 {
        eprintln!("{distrusted} of the kernels failed with an instruction that is distrusted, and were left out");
    }
    failures.iter().for_each(|(kind, count)| eprintln!("{count} failed: {kind}"));
    Ok(failures.values().sum())
}

/// One kernel in three is made of nests.
fn draw(settings: &Settings, seed: u64, rng: &mut Rng) -> (Case, Vec<Input>) {
    let case = if settings.rustc {
        generate::rust::case(rng.fork())
    } else if settings.nests || seed % 3 == 2 {
        return generate::nests::case(rng.fork(), settings.parallel);
    } else {
        generate::case(rng.fork(), settings.parallel)
    };
    let inputs = case.inputs(rng);
    (case, inputs)
}

fn targets(settings: &Settings) -> io::Result<Vec<Target>> {
    if !settings.target.is_empty() {
        settings.target.iter().try_for_each(|&target| check_executable(target))?;
        return Ok(settings.target.clone());
    }
    let mut targets = Vec::new();
    for target in Target::all() {
        match target.check_executable() {
            Ok(()) => targets.push(target),
            Err(reason) => eprintln!("skipped: {reason}"),
        }
    }
    // It differs from the named ones in its tuning.
    targets.extend(Some(Target::native()).filter(|native| !targets.contains(native)));
    Ok(targets)
}

/// Asks in a child process, since a driver starts threads, after which this process could not fork.
fn check_executable(target: Target) -> io::Result<()> {
    let ask = |mut pipe: io::PipeWriter| _ = target.check_executable().map_err(|reason| write!(pipe, "{reason}"));
    let (obstacle, _) = system::isolated(60, false, ask)?;
    if obstacle.is_empty() { Ok(()) } else { Err(io::Error::other(obstacle)) }
}

/// Each target with arguments passed and bound. One of them also goes without an optional pass, and with a switch.
/// `opencl`, whose builds are slow, gets only one of those.
fn setups(targets: &[Target], rng: &mut Rng) -> Vec<Setup> {
    let (passes, chosen): (Vec<&str>, _) = (Options::optional_passes().collect(), rng.usize(..targets.len()));
    let mut setups = Vec::new();
    for (index, &target) in targets.iter().enumerate() {
        if target == Target::opencl() {
            let skipped_pass = rng.choice(&passes).copied().filter(|_| rng.u8(0..4) == 0);
            setups.push(Setup { target, binds: rng.u8(0..4) == 0, skipped_pass });
            continue;
        }
        setups.extend([false, true].map(|binds| Setup { target, binds, skipped_pass: None }));
        if index == chosen {
            setups.push(Setup { target, binds: false, skipped_pass: rng.choice(&passes).copied() });
            let switched = rng.choice(SWITCHES).and_then(|switch| format!("{target},{switch}").parse().ok());
            setups.extend(switched.map(|target| Setup { target, binds: false, skipped_pass: None }));
        }
    }
    setups
}

fn publish(mut find: Find, seed: u64, settings: &Settings) -> io::Result<()> {
    eprintln!("seed {seed} on {}: {}", find.failure.setup.target, find.failure.kind);
    find.shrink(Instant::now() + Duration::from_secs(settings.shrink_seconds))?;
    let text = report::filetest(&find, seed, &find.culprits()?)?;
    match &settings.save {
        Some(folder) => {
            fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(format!("{seed}.swath")), text))?
        }
        None => println!("{text}"),
    }
    Ok(())
}
