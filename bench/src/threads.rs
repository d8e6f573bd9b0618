//! What a `#[parallel]` loop gains from threads, beside C that is threaded by hand.

use std::ffi::{c_int, c_void};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use swath::{Module, Threads};

use crate::cases;
use crate::contenders::{self, Peer};
use crate::table::{Table, figure};
use crate::toolchain::{self, OPTIMIZED, Toolchain};
use crate::workload::{Entry, Workload};

const OPTIONS: usize = 4_000_000;
const CASE: &str = "black_scholes_f32";

pub fn race(tools: &Toolchain, rounds: usize) -> Result<Table> {
    let case = cases::all().into_iter().find(|case| case.name == CASE).context("the suite has no Black-Scholes")?;
    let count = Threads::default_count();
    let module = Module::parse(&toolchain::read("../examples/black_scholes.swath")?)?;
    let kernel = module.function("black_scholes")?.compile()?;
    let hand = Peer::Hand.entry(tools, &case)?.context("the hand-written version is missing")?;
    let team = tools.c_library("peers/threads.c", OPTIMIZED)?;
    // SAFETY: both functions are as `threads.c` declares them, and `kernel` has the case's parameters and outlives its
    // entry.
    let (swath, threaded) = unsafe {
        let start: extern "C" fn(Entry, usize) -> c_int =
            std::mem::transmute::<*const c_void, _>(team.address("start_team")?);
        ensure!(start(hand, count) == 0, "cannot start {count} threads");
        let swath = kernel.as_ptr().context("Swath has no JIT on this machine")?;
        (Entry::new(swath), Entry::new(team.address("black_scholes_threaded")?))
    };
    [swath, threaded].into_iter().try_for_each(|entry| contenders::check(tools, &case, entry, &[OPTIONS]))?;

    let mut workload = Workload::new(&case, OPTIONS);
    let runs = [(swath, 1), (swath, count), (hand, 1), (threaded, count)];
    let mut best = [f64::INFINITY; 4];
    for _ in 0..rounds {
        for (best, (entry, threads)) in best.iter_mut().zip(runs) {
            // By the wall clock, since the work is on other threads too.
            let start = Instant::now();
            Threads::new(threads).run(|| workload.time(entry, 1));
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    let gains = [best[0] / best[1], best[2] / best[3]];
    let caption =
        format!("Black-Scholes on {OPTIONS} options. Swath gains {:.2} of what C gains.", gains[0] / gains[1]);
    let mut table = Table::new(caption, ["threads", "Swath", "hand-threaded C"]);
    let milliseconds = |first: usize| [first, first + 2].map(|run| Some(figure(best[run] * 1e3))).into_iter();
    table.add_column("ms on 1 thread", milliseconds(0));
    table.add_column(format!("ms on {count}"), milliseconds(1));
    table.add_column("gain", gains.into_iter().map(|gain| Some(format!("{gain:.2}"))));
    Ok(table)
}
