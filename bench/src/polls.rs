//! What it costs that calls can be stopped: each kernel against itself without polls.

use anyhow::{Context, Result};

use crate::cases::{Case, Group};
use crate::contenders::Source;
use crate::loops::{Loop, time};
use crate::table::Table;
use crate::toolchain;
use crate::workload::{Entry, Workload};

pub fn race(cases: &[Case], loops: &[Loop], sizes: &[u32], rounds: usize) -> Result<Table> {
    let mut groups: Vec<(String, Vec<(&str, f64)>)> = Vec::new();
    let mut add = |group: String, name, source: Source, mut workload: Workload| {
        let function = source.bound_in(&toolchain::read(source.file)?)?;
        let [with, without] = [true, false].map(|polls| function.clone().cancellable(polls).compile());
        let kernels = [with?, without?];
        let addresses = kernels.iter().map(|kernel| kernel.as_ptr().context("Swath has no JIT on this machine"));
        // SAFETY: the workload is the kernel's, and `kernels` outlives the entries.
        let entries = addresses.map(|address| Ok(unsafe { Entry::new(address?) })).collect::<Result<Vec<_>>>()?;
        let times = time(&mut workload, &entries, rounds as f64 * 1e-3);
        match groups.iter_mut().find(|(known, _)| *known == group) {
            Some((_, rows)) => rows.push((name, times[0] / times[1])),
            None => groups.push((group, vec![(name, times[0] / times[1])])),
        }
        anyhow::Ok(())
    };
    for case in cases {
        let is_sized = case.group != Group::Chess;
        for &size in if is_sized { sizes } else { &[crate::speed::ONE_CALL as u32] } {
            let group = format!("{}{}", case.group.name(), if is_sized { format!(", {size}") } else { String::new() });
            add(group, case.name, case.source(), Workload::new(case, size as usize))?;
        }
    }
    for member in loops {
        add(member.suite.name().into(), &member.name, member.source(), member.timed_workload()?)?;
    }
    groups.push(("all".into(), groups.iter().flat_map(|(_, rows)| rows).copied().collect()));

    let caption = "The time of a call with polls, as a multiple of its time without.";
    let mut table = Table::new(caption, ["polls"].into_iter().chain(groups.iter().map(|(name, _)| name.as_str())));
    let mean = |rows: &[(&str, f64)]| (rows.iter().map(|row| row.1.ln()).sum::<f64>() / rows.len() as f64).exp();
    table.add_column("kernels", groups.iter().map(|(_, rows)| Some(rows.len().to_string())));
    table.add_column("geometric mean", groups.iter().map(|(_, rows)| Some(format!("{:.3}", mean(rows)))));
    let highest = |(_, rows): &mut (String, Vec<(&str, f64)>)| {
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(rows.iter().take(3).map(|(name, ratio)| format!("`{name}` {ratio:.2}")).collect::<Vec<_>>().join(", "))
    };
    table.add_column("highest", groups.iter_mut().map(highest));
    Ok(table)
}
