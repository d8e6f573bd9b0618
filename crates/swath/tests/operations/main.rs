//! The vector built-ins as source spells them: their answers, their cost, and the files generated from that.
//!
//! A run takes a seeded sample, and `SWATH_FULL=1` everything. `SWATH_BLESS=1` rewrites the generated files.

mod answers;
mod casts;
mod catalog;
mod costs;

use std::path::Path;

/// Every `step`th item, or all of them in a full run.
fn sample<T>(items: impl Iterator<Item = T>, step: usize) -> impl Iterator<Item = T> {
    items.step_by(if std::env::var_os("SWATH_FULL").is_some() { 1 } else { step })
}

/// Checks that the file at `path`, from the repository's root, is `text`.
fn check_generated(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    if std::env::var_os("SWATH_BLESS").is_some() {
        return std::fs::write(file, text).unwrap();
    }
    let found = std::fs::read_to_string(file).unwrap_or_default();
    let difference = text.lines().zip(found.lines().chain([""])).find(|(wanted, found)| wanted != found);
    assert!(found == text, "{path} is out of date; SWATH_BLESS=1 rewrites it. First difference: {difference:#?}");
}
