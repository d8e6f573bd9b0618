//! A hash table that no cache holds, and columns of strings, against rustc.

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::cases::Agreement;
use crate::contenders::{Source, Vectorizer};
use crate::loops::time;
use crate::table::{Table, figure};
use crate::toolchain::Toolchain;
use crate::workload::{Answer, Entry, Workload};

/// Of 16 bytes each: 128 MiB.
const SLOTS: usize = 1 << 23;
const KEYS: usize = 1 << 21;
const WORDS: [&str; 8] = ["promo", "standard", "economy", "brushed", "plated", "brass", "nickel", "copper"];
const PATTERN: &[u8] = b"promo brushed";

pub fn race(tools: &Toolchain, rounds: usize) -> Result<Table> {
    let strings = ["prefixes", "fixed_suffixes", "searches", "comparisons", "numbers"];
    let groups = [
        ("", &["probe", "probe_without_prefetch"][..], KEYS, hash_table()?),
        (", 1 to 4 words", &strings, 1 << 16, column(1 << 16, 4)?),
        (", 1 to 100 words", &strings[2..4], 1 << 13, column(1 << 13, 100)?),
    ];
    let caption =
        "Swath's nanoseconds for a key or a string, and its speed as a multiple of rustc's (above 1 is faster).";
    let (mut table, mut rows) = (Table::new(caption, ["engine"]), Vec::new());
    for (note, functions, items, mut workload) in groups {
        for &function in functions {
            let swath = Source { file: "engine.swath", function, binding: None }.entry(tools, None, Vectorizer::On)?;
            // SAFETY: it is the kernel's twin, and libraries are never unloaded.
            let rustc = unsafe { Entry::new(tools.rust_library("peers/engine.rs")?.address(function)?) };
            Answer::compare(&workload.answers(swath)?, &workload.answers(rustc)?, Agreement::Exact)
                .context(function)?;
            let times = time(&mut workload, &[swath, rustc], rounds as f64 * 1e-2);
            table.add_row(&format!("{function}{note}"));
            rows.push((times[0] * 1e9 / items as f64, times[1] / times[0]));
        }
    }
    table.add_column("ns", rows.iter().map(|row| Some(figure(row.0))));
    table.add_column("× rustc", rows.iter().map(|row| Some(format!("{:.2}", row.1))));
    Ok(table)
}

/// It is half full, and holds half of the keys.
fn hash_table() -> Result<Workload> {
    let (mut rng, mut table) = (Rng::with_seed(1), vec![0u64; 2 * SLOTS]);
    let stored: Vec<u64> = (0..SLOTS / 2).map(|_| rng.u64(1..)).collect();
    for &key in &stored {
        let home = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        let slot = (home..).map(|slot| slot % SLOTS).find(|slot| table[2 * slot] == 0).context("the table is full")?;
        (table[2 * slot], table[2 * slot + 1]) = (key, key % 1000);
    }
    let keys: Vec<u64> = stored[..KEYS].iter().map(|&key| if rng.bool() { key } else { rng.u64(1..) }).collect();
    Workload::packed(|arguments| {
        arguments.constant(&table).constant(&keys).result::<u64>();
        Ok(())
    })
}

fn column(count: usize, most_words: usize) -> Result<Workload> {
    let (mut rng, mut text, mut offsets) = (Rng::with_seed(2), Vec::new(), vec![0]);
    for _ in 0..count {
        let words: Vec<&str> = (0..rng.usize(1..=most_words)).map(|_| WORDS[rng.usize(..WORDS.len())]).collect();
        text.extend(words.join(" ").bytes());
        offsets.push(text.len() as u32);
    }
    Workload::packed(|arguments| {
        arguments.constant(&text).constant(&offsets).constant(PATTERN).result::<u64>();
        Ok(())
    })
}
