//! Programs with the output, or the error, that J 9.7.1 gives for them. The programs are model-written.

use crate::{interpreter, outcome};
use swath_j::Compile;

/// One of each feature of the subset.
const CASES: &str = include_str!("cases.jsonl");
/// Empty frames, idioms, scopes, and what fusion could get wrong.
const CORNERS: &str = include_str!("corners.jsonl");
/// Scripts, recursion, gerunds, inverses, primes, tiles, overflow, and verbs that are done on many cells at once.
const EVERYDAY: &str = include_str!("everyday.jsonl");

fn check(cases: &str, compile: Compile) {
    let mut failures = Vec::new();
    for line in cases.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let wanted = case["out"].as_str().map(String::from).ok_or_else(|| case["error"].as_str().unwrap());
        let got = outcome(&mut interpreter(compile), case["j"].as_str().unwrap());
        if got != wanted {
            failures.push(format!("{line}\n    gave {got:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn cases_by_default() {
    assert_eq!(CASES.lines().count(), 350);
    check(CASES, Compile::Auto);
}

#[test]
fn cases_with_compilation_forced() {
    check(CASES, Compile::Always);
}

#[test]
fn cases_without_compilation() {
    check(CASES, Compile::Never);
}

#[test]
fn corners_in_each_mode() {
    [Compile::Auto, Compile::Always, Compile::Never].into_iter().for_each(|compile| check(CORNERS, compile));
}

#[test]
fn everyday_programs_in_each_mode() {
    [Compile::Auto, Compile::Always, Compile::Never].into_iter().for_each(|compile| check(EVERYDAY, compile));
}
