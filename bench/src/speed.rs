//! How fast each contender's code runs.

use std::path::Path;

use anyhow::{Context, Result};

use crate::cases::{Case, Group};
use crate::contenders::{self, Peer, Vectorizer};
use crate::table::{Table, figure, names_below};
use crate::toolchain::Toolchain;
use crate::workload::{Entry, Workload};

/// Long beside the cost of reading the clock, and short enough that some run undisturbed.
const SAMPLE_SECONDS: f64 = 200e-6;
/// A size for which a workload is one call.
pub const ONE_CALL: usize = 1 << 20;
/// A kernel is named if the vectorizer makes it more than this many times slower.
const TOLERATED_SLOWDOWN: f64 = 1.2;

pub struct Race<'a> {
    pub tools: &'a Toolchain,
    /// The command whose code stands in for this process's JIT.
    pub swath: Option<&'a Path>,
    pub rounds: usize,
    /// Whether Swath without its vectorizer runs too.
    pub unvectorized: bool,
}

/// One case at one size.
struct Heat {
    workload: Workload,
    /// The elements, or chess positions, of one call.
    items: usize,
    /// Swath, then each peer that has the case, and then perhaps Swath without its vectorizer.
    runners: Vec<Option<Runner>>,
}

struct Runner {
    entry: Entry,
    cycles: usize,
    best_seconds: f64,
}

impl Race<'_> {
    /// Times cases of one group. One that fails to compile or to agree is left out, and added to `failures`.
    pub fn run(&self, cases: &[&Case], sizes: &[usize], failures: &mut Vec<String>) -> Result<Table> {
        let group = cases[0].group;
        let sizes = if group == Group::Chess { &[ONE_CALL] } else { sizes };
        let mut rows = Vec::new();
        for case in cases {
            match self.checked_entries(case, sizes) {
                Ok(entries) => {
                    let heats = sizes.iter().map(|&size| Heat::new(case, size, &entries));
                    rows.push((case.name, heats.collect::<Result<Vec<_>>>()?));
                }
                Err(error) => failures.push(format!("{}: {error:#}", case.name)),
            }
        }
        // Every round visits every heat, so a slow spell of the machine cannot cover all samples of one.
        for _ in 0..self.rounds {
            rows.iter_mut().flat_map(|(_, heats)| heats).for_each(Heat::sample);
        }
        Ok(tabulate(group, sizes, &rows))
    }

    fn checked_entries(&self, case: &Case, sizes: &[usize]) -> Result<Vec<Option<Entry>>> {
        let swath = |vectorizer| {
            let entry = case.source().entry(self.tools, self.swath, vectorizer)?;
            contenders::check(self.tools, case, entry, sizes).map(|()| entry)
        };
        let mut entries = vec![Some(swath(Vectorizer::On).context("Swath")?)];
        for peer in Peer::of(case.group) {
            let entry = peer.entry(self.tools, case)?;
            entry.map(|entry| contenders::check(self.tools, case, entry, sizes)).transpose().context(peer.name())?;
            entries.push(entry);
        }
        entries.push(
            self.unvectorized.then(|| swath(Vectorizer::Off)).transpose().context("Swath without its vectorizer")?,
        );
        Ok(entries)
    }
}

impl Heat {
    fn new(case: &Case, size: usize, entries: &[Option<Entry>]) -> Result<Heat> {
        let mut workload = Workload::new(case, size);
        let items = match (case.group, entries[0]) {
            (Group::Chess, Some(swath)) => workload.answers(swath)?[0].count(),
            _ => size,
        };
        let mut calibrate = |entry| {
            let best_seconds = (0..3).map(|_| workload.time(entry, 1)).fold(f64::INFINITY, f64::min);
            let cycles = (SAMPLE_SECONDS / (best_seconds * workload.calls as f64)).ceil() as usize;
            Runner { entry, cycles, best_seconds }
        };
        let runners = entries.iter().map(|entry| entry.map(&mut calibrate)).collect();
        Ok(Heat { workload, items, runners })
    }

    fn sample(&mut self) {
        for runner in self.runners.iter_mut().flatten() {
            // A short sample is taken again, with the caches and the predictors warm.
            for _ in 0..if runner.cycles > 1 { 2 } else { 1 } {
                runner.best_seconds = runner.best_seconds.min(self.workload.time(runner.entry, runner.cycles));
            }
        }
    }

    fn nanoseconds(&self, runner: usize) -> Option<f64> {
        Some(self.runners[runner].as_ref()?.best_seconds * 1e9 / self.items as f64)
    }

    /// How many times as fast as a peer Swath is.
    fn ratio(&self, peer: usize) -> Option<f64> {
        Some(self.nanoseconds(peer + 1)? / self.nanoseconds(0)?)
    }
}

fn tabulate(group: Group, sizes: &[usize], rows: &[(&str, Vec<Heat>)]) -> Table {
    let peers = Peer::of(group);
    let item = if group == Group::Chess { "position" } else { "element" };
    let caption =
        format!("Swath's nanoseconds per {item}, and its speed as a multiple of each peer's (above 1 is faster).");
    let mut table = Table::new(caption, [group.name()].into_iter().chain(rows.iter().map(|&(name, _)| name)));
    table.add_summary();
    for (index, size) in sizes.iter().enumerate() {
        let heats = || rows.iter().map(|(_, heats)| &heats[index]);
        let heading = if group == Group::Chess { "ns".into() } else { format!("ns at {size}") };
        table.add_column(heading, heats().map(|heat| heat.nanoseconds(0).map(figure)));
        let ratios = |peer: usize| heats().map(|heat| heat.ratio(peer)).collect::<Vec<_>>();
        for (at, peer) in peers.iter().enumerate() {
            table.add_speeds(peer.name(), &ratios(at));
        }
        let place = if group == Group::Chess { String::new() } else { format!(" at {size} elements") };
        add_unvectorized(&mut table, &place, rows.iter().map(|&(name, _)| name), &ratios(peers.len()));
    }
    table
}

/// Adds Swath's speeds as multiples of those without its vectorizer, if they were measured, and names the losses.
pub fn add_unvectorized<'a>(
    table: &mut Table,
    place: &str,
    names: impl Iterator<Item = &'a str>,
    ratios: &[Option<f64>],
) {
    if ratios.iter().any(Option::is_some) {
        table.add_speeds("unvectorized", ratios);
        let losses = names_below(1.0 / TOLERATED_SLOWDOWN, names, ratios);
        table.add_note(format!("Over {TOLERATED_SLOWDOWN} times slower than without the vectorizer{place}: {losses}."));
    }
}
