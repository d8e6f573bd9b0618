//! The command's arguments. The comments here are its help.

use crate::failure::Result;
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;
use swath::{Options, System, Target, opencl::Device};

const VALUES: &str = "\
Values:
  3  -2.5e3  0xff  nan  -inf  true   a scalar
  max  add:reassoc,ftz               a function, with floating-point flags if any
  [1,2,3]  zeros:N  iota:N  random:N a slice
  @data.npy  @data.csv:COLUMN        a slice from a file; COLUMN is a name or a number from 1
  @data.csv:2:header=yes             with a switch: header=yes  header=no  sep=;  decimal=,  totals=keep
  text:STRING  @any.file             a slice of bytes";

const STATUS: &str = "Exit status: 0 success; 1 a compile error or a failed test; 2 bad usage or input data; 3 a trap.";

/// Compile, run and inspect portable SIMD kernels
#[derive(Parser)]
#[command(name = "swath", version, after_help = STATUS)]
pub struct Usage {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile and call a function; print its result and every `&mut` slice
    #[command(after_help = VALUES)]
    Run(Run),
    /// Measure compile latency and time per call
    #[command(after_help = VALUES)]
    Bench(Bench),
    /// Report errors and warnings
    Check(Check),
    /// Show each inlining, specialization, substitution and loop decision, with its reason
    Explain(Call),
    /// Show the optimized IR
    Ir {
        #[command(flatten)]
        call: Call,
        /// Show it after this pass instead, or before all with `input`
        #[arg(long, value_name = "PASS")]
        after: Option<String>,
    },
    /// Show the machine code or OpenCL C, with source lines
    Asm(Call),
    /// Write an object file with its C header, bitcode, or OpenCL C
    Build(Build),
    /// Run `#[test]` and `#[expect]`, and compare substitutes with their originals
    Test(Test),
    /// List the targets, their features, which can execute here, and the OpenCL devices
    Targets,
    /// Run J: a script, sentences, standard input, or a prompt on a terminal
    J(J),
    /// Serve a page on loopback that compiles a kernel while you edit it
    Explore(Explore),
    /// Print a script that makes a shell complete this command
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Call {
    /// The source or bitcode file
    pub file: PathBuf,
    /// The function's name
    #[arg(value_name = "FN")]
    pub function: String,
    /// A value for each parameter
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    pub arguments: Vec<Assignment>,
    #[command(flatten)]
    pub bindings: Bindings,
    #[command(flatten)]
    pub compiler: Compiler,
}

#[derive(Args)]
pub struct Bindings {
    /// Make a parameter a compile-time constant, or set a generic
    #[arg(long = "bind", value_name = "NAME=VALUE", value_parser = assignment)]
    pub bound: Vec<Assignment>,
    /// Start `random:N` from another seed
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct Compiler {
    /// native, interp, sse4.2, avx, avx2, avx512, aarch64, armv7 or opencl; also as in `avx2,-bmi1` or `interp:avx512`
    #[arg(long, value_name = "T", default_value = "native")]
    pub target: Target,
    #[command(flatten)]
    pub switches: Switches,
}

#[derive(Args)]
pub struct Switches {
    /// Run on this OpenCL device: its number in `swath targets`, a part of its name, `gpu` or `cpu`
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// Switch off an optional pass
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    skip_pass: Vec<String>,
    /// Make it an error if a vector operation would be done lane by lane
    #[arg(long)]
    forbid_lane_by_lane: bool,
    /// The stack that a call may use before it traps
    #[arg(long, value_name = "BYTES", default_value_t = Options::DEFAULT_STACK_BUDGET)]
    stack_budget: usize,
    /// Name the kernels for the `perf` profiler, as SWATH_PERF_MAP=1 does
    #[arg(long)]
    perf_map: bool,
    /// Tell gdb the names and lines of the kernels, as SWATH_GDB=1 does
    #[arg(long)]
    gdb: bool,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub call: Call,
    /// Write a `&mut` slice or array, or a returned array, as .npy or .csv
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    pub save: Vec<Assignment>,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub call: Call,
    /// Also give the compile time by pass
    #[arg(long)]
    pub passes: bool,
}

#[derive(Args)]
pub struct Check {
    /// The source or bitcode file
    pub file: PathBuf,
    #[command(flatten)]
    pub bindings: Bindings,
    #[command(flatten)]
    pub compiler: Compiler,
}

#[derive(Args)]
pub struct Build {
    /// The source or bitcode file
    pub file: PathBuf,
    /// The functions to export; without any, all that need no binding
    #[arg(value_name = "FN")]
    pub functions: Vec<String>,
    /// An object file (.o or .obj), bitcode (.swbc) or OpenCL C (.cl)
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Also write a C header
    #[arg(long, value_name = "H")]
    pub header: Option<PathBuf>,
    /// Put this before the name of each function in an object file
    #[arg(long, value_name = "TEXT")]
    pub prefix: Option<String>,
    /// Export a function even if it replaces the C library's of that name
    #[arg(long)]
    pub replace_libc: bool,
    /// linux (ELF), windows (COFF) or macos (Mach-O) [default: this machine's]
    #[arg(long, value_name = "S")]
    pub system: Option<System>,
    #[command(flatten)]
    pub bindings: Bindings,
    /// native, sse4.2, avx, avx2, avx512, aarch64, armv7 or opencl; if it is repeated, the object picks the best for the CPU
    #[arg(long = "target", value_name = "T", default_value = "native")]
    pub targets: Vec<Target>,
    #[command(flatten)]
    pub switches: Switches,
}

#[derive(Args)]
pub struct Test {
    /// Source or bitcode files, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Use only this target; may be repeated
    #[arg(long = "target", value_name = "T")]
    pub targets: Vec<Target>,
    /// Use only the functions whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub filter: String,
    /// Also list what passed
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub switches: Switches,
}

#[derive(Args)]
pub struct Explore {
    /// The source or bitcode file to start with; it is never written to
    pub file: Option<PathBuf>,
    /// The port, or 0 for any that is free [default: 7928 if that is free]
    #[arg(long)]
    pub port: Option<u16>,
    /// Stop a compilation that takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub time_limit: u32,
    /// Be the explorer's child process
    #[arg(long, hide = true)]
    pub worker: bool,
}

#[derive(Args)]
pub struct J {
    /// A script (`-` is standard input), and names to load from .npy or CSV: x=@data.npy, x=@data.csv[:COLUMN]
    #[arg(value_name = "FILE | NAME=@DATA")]
    pub arguments: Vec<PathBuf>,
    /// Run this, after any script; may be repeated
    #[arg(short = 'e', value_name = "SENTENCE", allow_hyphen_values = true)]
    pub sentences: Vec<String>,
    /// Show on standard error the kernels that each sentence used
    #[arg(long)]
    pub explain: bool,
    /// Show them with their machine code
    #[arg(long)]
    pub asm: bool,
    /// When to use kernels
    #[arg(long, value_name = "WHEN", value_enum, default_value = "auto")]
    pub compile: Compile,
    /// The target of the kernels
    #[arg(long, value_name = "T", default_value = "native")]
    pub target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Compile {
    /// For large arrays, and for small ones that keep coming
    Auto,
    /// For every scalar verb
    Always,
    /// Interpret each verb by itself
    Never,
}

/// `NAME=VALUE`.
#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

pub fn assignment(text: &str) -> Result<Assignment, String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok(Assignment { name: name.into(), value: value.into() }),
        _ => Err("write it as NAME=VALUE".into()),
    }
}

impl Compiler {
    pub fn options(&self) -> Result<Options> {
        let target = self.target()?;
        Ok(self.switches.options()?.target(target))
    }

    pub fn target(&self) -> Result<Target> {
        self.switches.target(self.target)
    }
}

impl Build {
    pub fn targets(&self) -> Result<Vec<Target>> {
        self.targets.iter().map(|&target| self.switches.target(target)).collect()
    }
}

impl Switches {
    /// `--device` stands for `--target opencl`, too.
    fn target(&self, given: Target) -> Result<Target> {
        match &self.device {
            None => Ok(given),
            Some(_) if [Target::native(), Target::opencl()].contains(&given) => Ok(Target::opencl()),
            Some(_) => Err(format!("--device is for the target `opencl`, not `{given}`").into()),
        }
    }

    pub fn options(&self) -> swath::Result<Options> {
        let options = Options::new().forbid_lane_by_lane(self.forbid_lane_by_lane).stack_budget(self.stack_budget)?;
        let options = if self.perf_map { options.perf_map(true) } else { options };
        let options = if self.gdb { options.gdb(true) } else { options };
        let device = self.device.as_deref().map(Device::find).transpose()?;
        let options = device.into_iter().fold(options, Options::device).target(Target::native());
        self.skip_pass.iter().try_fold(options, |options, pass| options.skip_pass(pass))
    }
}
