//! Which built-ins are one instruction, a sequence, or done lane by lane, as `explain` and the IR tell it.

use crate::catalog::{self, Entry, Gives, NUMBERS, PARAMETERS};
use crate::{check_generated, sample};
use std::fmt::Write;
use swath::{Function, Line, Module, Options, Scalar, Target};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cost {
    Native,
    Sequence,
    LaneByLane,
    /// Lane by lane, for want of `ftz`.
    NeedsFtz,
}

/// A function that has the entry's expression alone on line 2.
fn function(entry: &Entry, scalar: Scalar, lanes: usize, target: Target) -> Function {
    let body = format!("let r = {};\nstore(out, i, {});", entry.expression, entry.vector());
    let source = format!("fn f<T, const N: usize>({PARAMETERS}, i: usize) {{ {}\n{body} }}", catalog::prologue(&body));
    let function = Module::parse(&source).and_then(|module| module.function("f")?.bind("T", scalar)?.bind("N", lanes));
    function.unwrap_or_else(|error| panic!("{error}")).target(target)
}

fn cost(entry: &Entry, scalar: Scalar, lanes: usize, target: Target) -> Cost {
    let function = function(entry, scalar, lanes, target);
    let is_own = |line: &&Line| line.location.as_ref().is_some_and(|location| location.line == 2);
    let remarks = function.explain().unwrap_or_else(|error| panic!("{error}"));
    let says = |words: &[&str]| {
        remarks.lines().iter().filter(is_own).any(|line| words.iter().all(|word| line.text.contains(word)))
    };
    let is_sequence = match entry.gives {
        // An access also has its bounds check, which does not count.
        Gives::Loaded | Gives::Stored => says(&["`read", "emulated"]) || says(&["`write", "emulated"]),
        _ => {
            let is_free = |line: &Line| {
                ["= const ", "= lanes ", "= recast ", "= bitcast ", "= native high"]
                    .iter()
                    .any(|op| line.text.contains(op))
            };
            let ir = function.ir().unwrap();
            ir.lines().iter().filter(is_own).filter(|line| line.is_item && !is_free(line)).count() > 1
        }
    };
    match says(&["lane by lane"]) {
        true if says(&["lane by lane", "ftz"]) => Cost::NeedsFtz,
        true => Cost::LaneByLane,
        false if is_sequence => Cost::Sequence,
        false => Cost::Native,
    }
}

/// As many lanes as fill a register with the wider of the entry's operand and result.
fn filling_lanes(entry: &Entry, scalar: Scalar, target: Target) -> usize {
    let result = NUMBERS.into_iter().find(|to| entry.name.trim_end_matches('>').ends_with(to.name()));
    target.lanes(scalar).min(target.lanes(result.unwrap_or(scalar)))
}

const INTRODUCTION: &str = "\
# What each vector operation costs

Every built-in works on every target. These tables say how, for a vector that fills one register.

| mark | meaning |
| --- | --- |
| `1` | one instruction, or none. For a memory access that leaves out the bounds check |
| `s` | a short sequence of instructions |
| `L` | lane by lane, in scalar instructions |
| `F` | lane by lane, unless it has the flag `ftz` |

A cell such as `sss1 1s` has the marks of `sse4.2`, `avx`, `avx2` and `avx512`, and then those of `aarch64` and `armv7`.
One mark stands for a whole group, or for all six.
`swath explain` names each operation that a kernel emulates or does lane by lane. [Targets](targets.md) describes the
sequences, and how to forbid lane-by-lane code.

This page is made from the compiler's output by `SWATH_BLESS=1 cargo test -p swath --test operations`.
";

#[test]
fn the_page_of_operations_is_current() {
    let mut page = String::from(INTRODUCTION);
    for (title, entries) in catalog::groups() {
        let columns: Vec<Scalar> =
            NUMBERS.into_iter().filter(|&t| entries.iter().any(|entry| (entry.takes)(t, 2))).collect();
        let names: Vec<&str> = columns.iter().map(|scalar| scalar.name()).collect();
        writeln!(page, "\n## {title}\n\n| | {} |\n|{}", names.join(" | "), " --- |".repeat(columns.len() + 1)).unwrap();
        for entry in &entries {
            let cell = |&scalar: &Scalar| {
                let mark = |target| {
                    ['1', 's', 'L', 'F'][cost(entry, scalar, filling_lanes(entry, scalar, target), target) as usize]
                };
                let group = |names: &[&str]| {
                    let targets = names.iter().filter(|_| (entry.takes)(scalar, 2)).map(|name| name.parse().unwrap());
                    let marks: String = targets.map(mark).collect();
                    if marks.chars().all(|mark| marks.starts_with(mark)) {
                        marks.chars().take(1).collect()
                    } else {
                        marks
                    }
                };
                let (x86, arm) = (group(&["sse4.2", "avx", "avx2", "avx512"]), group(&["aarch64", "armv7"]));
                if x86 == arm && x86.len() < 2 { x86 } else { format!("{x86} {arm}") }
            };
            let (name, rest) = entry
                .name
                .split_once(" by ")
                .map_or((&entry.name[..], String::new()), |(name, rest)| (name, format!(" by {rest}")));
            writeln!(page, "| `{name}`{rest} | {} |", columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
                .unwrap();
        }
    }
    check_generated("docs/operations.md", &page);
}

/// The whole list of what goes lane by lane on `avx2`, `avx512` and `aarch64`.
fn has_no_instruction(name: &str, scalar: Scalar, target: &str) -> bool {
    let is_small = scalar.bytes() < 4;
    match name {
        "div" | "rem" => scalar.bytes() == 8 && !scalar.is_float(),
        "gather" => is_small || target == "aarch64",
        "scatter" => is_small || target != "avx512",
        "load_masked" | "store_masked" => is_small && target == "avx2",
        _ => false,
    }
}

#[test]
fn only_the_listed_operations_go_lane_by_lane() {
    let shapes = NUMBERS.into_iter().flat_map(|scalar| (1..=6).map(move |power| (scalar, 1 << power)));
    let cases =
        shapes.flat_map(|(scalar, lanes)| catalog::entries(scalar, lanes).into_iter().map(move |e| (e, scalar, lanes)));
    for (entry, scalar, lanes) in sample(cases, 11) {
        for name in ["avx2", "avx512", "aarch64"] {
            let target: Target = name.parse().unwrap();
            let strict = Options::new().target(target).forbid_lane_by_lane(true);
            let error = function(&entry, scalar, lanes, target).options(strict).check().err();
            let case = format!("{} of {lanes} x {scalar} on {name}: {error:?}", entry.name);
            assert_eq!(error.is_some(), has_no_instruction(&entry.name, scalar, name), "{case}");
            assert!(error.is_none_or(|error| error.to_string().contains("lane by lane")), "{case}");
        }
    }
}
