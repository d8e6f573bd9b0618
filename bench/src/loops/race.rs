//! Checks and times the loops of one suite.

use std::iter::repeat_with;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use swath::Scalar;

use super::{Loop, Signs, Suite};
use crate::cases::Agreement;
use crate::clock::timed;
use crate::contenders::Vectorizer;
use crate::speed::add_unvectorized;
use crate::table::{Table, figure, names_below};
use crate::toolchain::{Compiler, Library, Toolchain, UNOPTIMIZED};
use crate::workload::{Answer, Entry, Workload};

/// Unless loops are aligned, a small one's time can double with its place in the file.
const OPTIMIZED: [&str; 4] = ["-O3", "-march=native", "-fno-math-errno", "-falign-loops=64"];
/// Long beside the cost of reading the clock. Many more calls would take the values of some loops out of range.
const SAMPLE_SECONDS: f64 = 30e-6;
const FEWEST_ROUNDS: usize = 8;
/// A loop is named if its speed is below this share of the faster C compiler's.
const TIE: f64 = 0.9;

pub struct Race<'a> {
    pub tools: &'a Toolchain,
    /// The command whose code stands in for this process's JIT.
    pub swath: Option<&'a Path>,
    /// 100 for a full measurement.
    pub rounds: usize,
    /// Whether Swath without its vectorizer runs too.
    pub unvectorized: bool,
}

/// A compiler's code for a suite: that of the ordered loops, and that of the regrouped ones.
struct Twins([Library; 2]);

/// The seconds of one call, and those of Swath's compilation.
struct Times {
    swath: f64,
    clang: f64,
    gcc: f64,
    unvectorized: Option<f64>,
    compilation: Option<f64>,
}

impl Race<'_> {
    /// Times loops of one suite, which are all of them if `is_whole`. One that fails to compile or to agree is left out,
    /// and added to `failures`.
    pub fn run(&self, loops: &[&Loop], is_whole: bool, failures: &mut Vec<String>) -> Result<Table> {
        let suite = loops[0].suite;
        let build = |compiler, flags: [Vec<&str>; 2]| -> Result<Twins> {
            let [ordered, regrouped] = flags.map(|flags| self.tools.c_library_by(compiler, suite.twins(), &flags));
            Ok(Twins([ordered?, regrouped?]))
        };
        let reference = build(Compiler::Clang, [UNOPTIMIZED.to_vec(), [UNOPTIMIZED, &["-DREGROUP"]].concat()])?;
        let peers = [build(Compiler::Clang, flags(Compiler::Clang))?, build(Compiler::Gcc, flags(Compiler::Gcc))?];
        let mut rows = Vec::new();
        for member in loops {
            match self.measure(member, &reference, &peers) {
                Ok(times) => rows.push((member.name.as_str(), times)),
                Err(error) => failures.push(format!("{}: {error:#}", member.name)),
            }
        }
        let mut table = tabulate(suite, &rows);
        if let Some(swath) = rows.iter().map(|(_, times)| times.compilation).sum::<Option<f64>>().filter(|_| is_whole) {
            let [clang, gcc] =
                [self.compile_seconds(Compiler::Clang, suite)?, self.compile_seconds(Compiler::Gcc, suite)?];
            let [swath, clang, gcc, sooner] = [swath * 1e3, clang * 1e3, gcc * 1e3, clang / swath].map(figure);
            table.add_note(format!(
                "Compiling all of them takes Swath {swath} ms, clang {clang} ms and gcc {gcc} ms: \
                 Swath is ready {sooner} times sooner than clang."
            ));
        }
        Ok(table)
    }

    fn measure(&self, member: &Loop, reference: &Twins, [clang, gcc]: &[Twins; 2]) -> Result<Times> {
        let swath = |vectorizer| member.source().entry(self.tools, self.swath, vectorizer);
        let mut entries = vec![swath(Vectorizer::On)?, clang.entry(member)?, gcc.entry(member)?];
        if self.unvectorized {
            entries.push(swath(Vectorizer::Off)?);
        }
        check(member, &entries, reference.entry(member)?)?;
        let seconds = self.rounds as f64 * if member.suite == Suite::Tsvc { 1.5e-3 } else { 6e-3 };
        let mut workload = member.timed_workload()?;
        let times = time(&mut workload, &entries, seconds);
        ensure!(
            workload.outputs_are_ordinary(),
            "repeated calls give infinite or subnormal values, which distort times"
        );

        let compile = || timed(|| member.source().bound_in(&member.text)?.compile().context(member.name.clone())).1;
        let compilation = self.swath.is_none().then(|| low(repeat_with(compile).take(self.rounds / 5).collect()));
        Ok(Times { swath: times[0], clang: times[1], gcc: times[2], unvectorized: times.get(3).copied(), compilation })
    }

    fn compile_seconds(&self, compiler: Compiler, suite: Suite) -> Result<f64> {
        flags(compiler).iter().map(|flags| self.tools.compile_seconds(compiler, suite.twins(), flags)).sum()
    }
}

impl Twins {
    fn entry(&self, member: &Loop) -> Result<Entry> {
        let address = self.0[usize::from(member.regroups())].address(&member.name);
        // SAFETY: it is the loop's twin, and libraries are never unloaded.
        Ok(unsafe { Entry::new(address.context("its twin must be REGROUPED if it has `reassoc`, and else ORDERED")?) })
    }
}

/// For the ordered loops, and for the regrouped ones.
fn flags(compiler: Compiler) -> [Vec<&'static str>; 2] {
    // gcc would turn one of two equal loops into a jump to the other.
    let own = if compiler == Compiler::Gcc { "-fno-ipa-icf" } else { "-fveclib=libmvec" };
    let ordered = [&OPTIMIZED[..], &[own]].concat();
    let regrouped = [&ordered[..], &["-ffast-math", "-DREGROUP"]].concat();
    [ordered, regrouped]
}

/// `entries` are Swath's, clang's, gcc's and perhaps that of Swath without its vectorizer.
fn check(member: &Loop, entries: &[Entry], reference: Entry) -> Result<()> {
    let has_doubles = member.signature()?.parameters().iter().any(|parameter| parameter.ty().element() == Scalar::F64);
    let tolerance = if has_doubles { 1e-9 } else { 1e-4 };
    // With random signs, the solvers of PolyBench would have no stable answer.
    let scrambled = (member.suite == Suite::Tsvc).then_some(Signs::Random);
    for signs in scrambled.into_iter().chain([Signs::AsTimed]) {
        let mut workload = member.workload(signs)?;
        let references = workload.answers(reference)?;
        for (&entry, contender) in entries.iter().zip(["Swath", "clang", "gcc", "Swath without its vectorizer"]) {
            let answers = workload.answers(entry).context(contender)?;
            Answer::compare(&answers, &references, Agreement::Scaled(tolerance)).context(contender)?;
        }
    }
    Ok(())
}

/// The seconds of one call of each entry. They take turns for `seconds` in all.
pub fn time(workload: &mut Workload, entries: &[Entry], seconds: f64) -> Vec<f64> {
    let reading_the_clock = low(repeat_with(|| timed(|| ()).1).take(40).collect());
    let sample = |workload: &mut Workload, entry, calls: usize| {
        workload.restore_outputs();
        workload.time(entry, calls) - reading_the_clock / (calls * workload.calls) as f64
    };
    let peer = entries[1];
    let calls = 1 + (SAMPLE_SECONDS / (sample(workload, peer, 1).max(30e-9) * workload.calls as f64)) as usize;

    let (mut samples, mut spent) = (vec![Vec::new(); entries.len()], 0.0);
    while samples[0].len() < FEWEST_ROUNDS || spent < seconds {
        let round =
            || entries.iter().zip(&mut samples).for_each(|(&entry, own)| own.push(sample(workload, entry, calls)));
        spent += timed(round).1;
    }
    samples.into_iter().map(low).collect()
}

/// The sample that an eighth lie below. The least will not do: in a virtual machine the thread's clock sometimes stalls.
pub fn low(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 8]
}

fn tabulate(suite: Suite, rows: &[(&str, Times)]) -> Table {
    let caption = "Swath's microseconds for a call, its speed as a multiple of each peer's and of the faster one's \
                   (above 1 is faster), and its microseconds to compile.";
    let names = || rows.iter().map(|&(name, _)| name);
    let mut table = Table::new(caption, [suite.name()].into_iter().chain(names()));
    table.add_summary();
    table.add_column("µs", rows.iter().map(|(_, times)| Some(figure(times.swath * 1e6))));
    let ratios = |peer: fn(&Times) -> Option<f64>| -> Vec<_> {
        rows.iter().map(|(_, times)| Some(peer(times)? / times.swath)).collect()
    };
    let to_faster = ratios(|times| Some(times.clang.min(times.gcc)));
    table.add_speeds("clang", &ratios(|times| Some(times.clang)));
    table.add_speeds("gcc", &ratios(|times| Some(times.gcc)));
    table.add_speeds("faster", &to_faster);
    table.add_note(format!("Under {TIE} of the faster compiler's speed: {}.", names_below(TIE, names(), &to_faster)));
    add_unvectorized(&mut table, "", names(), &ratios(|times| times.unvectorized));
    table.add_column("µs to compile", rows.iter().map(|(_, times)| Some(figure(times.compilation? * 1e6))));
    table
}
