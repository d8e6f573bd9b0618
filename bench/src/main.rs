//! Races Swath against clang, gcc, hand-written AVX2, LLVM ORC, Cranelift and rustc. See `docs/performance.md`.
//!
//! Every contender is a function with Swath's C calling convention, so all are called alike, on the same buffers.

mod cases;
mod chart;
mod clock;
mod contenders;
mod cranelift;
mod engine;
mod forms;
mod instructions;
mod j;
mod j_verbs;
mod latency;
mod loops;
mod numbers;
mod opencl;
mod page;
mod polls;
mod python;
mod records;
mod scale;
mod speed;
mod table;
mod threads;
mod toolchain;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use cases::{Case, Group};
use loops::{Loop, Suite};
use table::Table;
use toolchain::Toolchain;

/// Races Swath against clang, gcc, hand-written AVX2, LLVM ORC, Cranelift and rustc, after checking all answers.
#[derive(Parser)]
struct Options {
    /// Measure only these kernels, or those whose names contain a word that is no kernel's, or a group: suite,
    /// applications, routines, chess, tsvc, polybench or nests
    filters: Vec<String>,
    /// Take a tenth of the samples
    #[arg(long)]
    quick: bool,
    /// Measure only these parts
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,
    /// The numbers of elements
    #[arg(long, value_delimiter = ',', default_value = "4096,37", value_parser = clap::value_parser!(u32).range(1..=1 << 26))]
    sizes: Vec<u32>,
    /// Also race Swath under `--skip-pass vectorize`, and name the kernels that the vectorizer slows down
    #[arg(long)]
    unvectorized: bool,
    /// Print the tables as Markdown
    #[arg(long)]
    markdown: bool,
    /// Write the figures, and the chart of speed and latency, into docs/performance.md
    #[arg(long, conflicts_with_all = ["filters", "quick", "sizes", "swath"])]
    publish: bool,
    /// Race the object code of another `swath` command, which may be a debug build. Implies `--only speed,tsvc,polybench,nests`
    #[arg(long, value_name = "COMMAND")]
    swath: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// How fast the code runs
    Speed,
    /// The same for the 151 loops of TSVC-2, against clang and gcc
    Tsvc,
    /// The same for the 30 kernels of PolyBench/C
    Polybench,
    /// The same for 24 nests that are in neither suite
    Nests,
    /// The same for the suite, with no contender using AVX-512. It is measured only if asked for
    Avx2,
    /// PolyBench on `Array` against its flat form, and loops over records against rustc
    Arrays,
    /// How soon Swath, LLVM ORC and Cranelift have compiled it
    Latency,
    /// Where Swath's compile time goes
    Passes,
    /// How soon a kernel is ready from source, from the builder and from bitcode. It is measured only if asked for
    Forms,
    /// Large programs, programs past a limit, and many kernels. It is measured only if asked for
    Scale,
    /// J sentences, against fused C loops, NumPy and numexpr
    J,
    /// How many instructions the code takes on AArch64. It needs qemu, and is measured only if asked for
    Aarch64,
    /// The Python package, against Numba and numexpr. It is built, and measured, only if asked for
    Python,
    /// 16-bit floats against intrinsics, and 128-bit integers against rustc
    Numbers,
    /// Probes of a hash table, and strings, against rustc
    Engine,
    /// What it costs that calls can be stopped. It is measured only if asked for
    Polls,
    /// What `#[parallel]` gains from threads
    Threads,
    /// The examples on an OpenCL device, beside hand-written kernels. It is measured only if asked for
    Opencl,
}

impl Part {
    fn suite(self) -> Option<Suite> {
        match self {
            Part::Tsvc => Some(Suite::Tsvc),
            Part::Polybench => Some(Suite::Polybench),
            Part::Nests => Some(Suite::Nests),
            _ => None,
        }
    }
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // Swath's own messages already begin with the word.
            eprintln!("error: {}", format!("{error:#}").trim_start_matches("error: "));
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    if latency::serve_cold()? {
        return Ok(());
    }
    let (mut cases, mut loops) = (cases::all(), loops::all()?);
    let names: Vec<String> =
        cases.iter().map(|case| case.name.into()).chain(loops.iter().map(|member| member.name.clone())).collect();
    cases.retain(|case| options.selects(case.name, case.group.name(), &names));
    loops.retain(|member| options.selects(&member.name, member.suite.name(), &names));
    let mut run = Run { options, cases: &cases, loops: &loops, failures: Vec::new(), speed: None, latency: None };
    let parts: Vec<Part> = options.parts().into_iter().filter(|&part| run.has_kernels_for(part)).collect();
    ensure!(!parts.is_empty(), "no kernel of these parts matches; the kernels are {}", names.join(", "));
    for part in parts {
        let figures = run.measure(part)?;
        print!("{figures}");
        ensure!(run.failures.is_empty(), "some kernels were not timed:\n{}", run.failures.join("\n"));
        if let Some(name) = part.to_possible_value().filter(|_| options.publish) {
            page::publish(name.get_name(), &figures)?;
        }
    }
    match (&run.speed, &run.latency) {
        (Some(speed), Some(latency)) if options.publish => page::publish_chart(&chart::draw(speed, latency)),
        _ => Ok(()),
    }
}

struct Run<'a> {
    options: &'a Options,
    cases: &'a [Case],
    loops: &'a [Loop],
    failures: Vec<String>,
    /// The suite's tables, which the chart shows.
    speed: Option<Table>,
    latency: Option<Table>,
}

impl<'a> Run<'a> {
    /// The figures of one part, as paragraphs.
    fn measure(&mut self, part: Part) -> Result<String> {
        let options = self.options;
        let render = |table: &Table| table.render(options.markdown || options.publish) + "\n";
        let rounds = if options.quick { 10 } else { 100 };
        let is_asked_for = !options.filters.is_empty();
        Ok(match part {
            Part::Speed | Part::Avx2 => {
                let is_native = part == Part::Speed;
                let tools = if is_native { Toolchain::find()? } else { Toolchain::find()?.without_avx512()? };
                let race = speed::Race {
                    tools: &tools,
                    swath: options.swath.as_deref(),
                    rounds,
                    unvectorized: options.unvectorized,
                };
                let sizes: Vec<usize> = options.sizes.iter().map(|&size| size as usize).collect();
                let mut figures = tools.describe() + "\n\n";
                for members in self.groups(|case| is_native || is_asked_for || case.group == Group::Suite) {
                    let table = race.run(&members, &sizes, &mut self.failures)?;
                    figures += &render(&table);
                    self.speed = self.speed.take().or(is_native.then_some(table));
                }
                figures
            }
            Part::Tsvc | Part::Polybench | Part::Nests => {
                let (tools, swath, unvectorized) = (Toolchain::find()?, options.swath.as_deref(), options.unvectorized);
                let members = self.loops_of(part);
                let is_whole = !is_asked_for || options.filters.iter().any(|filter| filter == members[0].suite.name());
                let race = loops::Race { tools: &tools, swath, rounds, unvectorized };
                format!(
                    "{}\n\n{}",
                    tools.describe_with_gcc()?,
                    render(&race.run(&members, is_whole, &mut self.failures)?)
                )
            }
            Part::Arrays => {
                let tools = Toolchain::find()?;
                let shaped = loops::shaped::race(&self.loops_of(Part::Polybench), tools.target, rounds / 2)?;
                format!("{}\n\n{}{}", tools.describe(), render(&shaped), render(&records::race(&tools, rounds)?))
            }
            Part::Latency => {
                let timed = self.groups(|case| is_asked_for || case.group == Group::Suite).concat();
                let table = self.latency.insert(latency::race(&Toolchain::find()?, &timed, rounds)?);
                let (name, cold) = (timed[0].name, latency::cold(timed[0], rounds)? * 1e6);
                format!("{}The first compilation in a new process, of {name}, takes {cold:.0} µs.\n\n", render(table))
            }
            Part::Passes => {
                render(&latency::by_pass(&self.groups(|case| is_asked_for || case.shows_passes).concat(), rounds)?)
            }
            Part::Aarch64 => {
                let tools = Toolchain::find()?;
                let groups =
                    self.groups(|case| case.group == Group::Suite || (is_asked_for && case.group != Group::Chess));
                let count = |members: &Vec<&Case>| instructions::count(&tools, members, options.swath.as_deref());
                groups.iter().map(|members| Ok(render(&count(members)?))).collect::<Result<_>>()?
            }
            Part::Numbers => numbers::race(Toolchain::find()?, rounds)?.iter().map(render).collect(),
            Part::Engine => render(&engine::race(&Toolchain::find()?, rounds)?),
            Part::Polls => render(&polls::race(self.cases, self.loops, &options.sizes, rounds)?),
            Part::Forms => render(&forms::race(rounds)?),
            Part::Scale => scale::measure(options.quick)?.iter().map(render).collect(),
            Part::J => {
                let tools = Toolchain::find()?;
                let [fused, verbs] =
                    [j::race(&tools, rounds)?, j_verbs::race(&tools, rounds)?].map(|table| render(&table));
                format!("{fused}{}\n\n{verbs}", j::overhead(rounds)?)
            }
            Part::Python => {
                let (versions, tables) = python::race(rounds)?;
                format!("{versions}\n\n{}", tables.iter().map(render).collect::<String>())
            }
            Part::Threads => render(&threads::race(&Toolchain::find()?, rounds)?),
            Part::Opencl => render(&opencl::race(rounds)?),
        })
    }

    fn has_kernels_for(&self, part: Part) -> bool {
        if part.suite().is_some() { !self.loops_of(part).is_empty() } else { !self.cases.is_empty() }
    }

    fn loops_of(&self, part: Part) -> Vec<&'a Loop> {
        self.loops.iter().filter(|member| Some(member.suite) == part.suite()).collect()
    }

    /// The cases that pass `test`, for each group that has any.
    fn groups(&self, test: impl Fn(&Case) -> bool) -> Vec<Vec<&'a Case>> {
        let members = |group| self.cases.iter().filter(|case| case.group == group && test(case)).collect::<Vec<_>>();
        Group::ALL.into_iter().map(members).filter(|members| !members.is_empty()).collect()
    }
}

impl Options {
    /// `names` are those of all kernels, so that `s111` does not select `s1111` too.
    fn selects(&self, name: &str, group: &str, names: &[String]) -> bool {
        let matches =
            |filter: &String| filter == name || filter == group || (name.contains(filter) && !names.contains(filter));
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    fn parts(&self) -> Vec<Part> {
        match () {
            _ if !self.only.is_empty() => self.only.clone(),
            _ if self.swath.is_some() => vec![Part::Speed, Part::Tsvc, Part::Polybench, Part::Nests],
            _ if !self.filters.is_empty() => {
                vec![Part::Speed, Part::Tsvc, Part::Polybench, Part::Nests, Part::Latency, Part::Passes]
            }
            _ => vec![
                Part::Speed,
                Part::Tsvc,
                Part::Polybench,
                Part::Nests,
                Part::Arrays,
                Part::Latency,
                Part::Passes,
                Part::Numbers,
                Part::Engine,
                Part::Threads,
                Part::J,
            ],
        }
    }
}
