//! Puts one test ahead of a nest, and builds the nest twice: once with all that the test makes certain, and once as it
//! was written, for when the test fails.
//!
//! ```text
//! for i in 0..n {                          if n * n <= a.len() && n <= x.len() {
//!     for j in 0..i {                          for i in 0..n {
//!         x[i] -= a[i * n + j] * x[j];             let mut t = x[i];
//!     }                                            for j in 0..i { t -= a[i * n + j] * x[j]; }    // with no checks
//! }                                                x[i] = t;
//!                                              }
//!                                          } else { the nest as it was }
//! ```
//!
//! The first copy has no bounds checks that the sizes decide, counts in `usize` where the source has a narrower type,
//! keeps fixed elements in variables, and has a hint on each loop whose iterations are known to be independent. The
//! second copy is seldom run but to trap, so no later pass spends time on it.

mod arrange;
mod branches;
mod hints;
mod jamming;
mod pieces;
mod plan;
mod promote;
mod reorder;
mod schedule;
mod test;

use crate::analysis::{Cell, Watchers, find_loops};
use crate::copier::{self, AsWritten, Copier, Hook, Operands, Verbatim};
use crate::formulas::affine;
use crate::{Context, Log, Outcome, Topic};
use plan::{Permits, Version};
use promote::Held;
use smallvec::SmallVec;
use swath_ir::{Attributes, Builder, Function, Hints, Module, Op, Value, Values, Variable};

/// Returns whether a narrow counter has been widened.
pub fn run(module: &mut Module, context: &mut Context) -> Outcome<bool> {
    let has =
        |attribute: fn(&Attributes) -> bool| module.functions.iter().any(|function| attribute(&function.attributes));
    let permits = Permits {
        tests: context.options.is_enabled("version"),
        reorders: context.options.is_enabled("interchange"),
        jams: context.options.is_enabled("jam"),
        promotes: context.options.is_enabled("promote"),
        watchers: Watchers {
            has_host: has(|attributes| attributes.external),
            has_threads: has(|attributes| attributes.launches),
        },
    };
    let mut has_widened = false;
    for index in (0..module.functions.len()).filter(|_| permits.tests || permits.promotes) {
        let mut next = rebuild(module, index, context, permits, &mut has_widened)?;
        if next == Next::Schedule {
            next = rebuild(module, index, context, permits, &mut has_widened)?;
        }
        if next != Next::Done {
            rebuild(module, index, context, Permits { tests: false, ..permits }, &mut has_widened)?;
        }
    }
    Ok(has_widened)
}

/// What a function that has been rebuilt is worth another look for.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// A test has given an inner loop a fixed range, and so far nothing else.
    Schedule,
    /// A loop that has become innermost has new cells.
    Promote,
    Done,
}

fn rebuild(
    module: &mut Module,
    index: usize,
    context: &mut Context,
    permits: Permits,
    has_widened: &mut bool,
) -> Outcome<Next> {
    let (source, functions, mut versions) = (&module.functions[index], &module.functions[..], Vec::new());
    find_loops(source, source.body(), &mut |label| {
        plan::plan(source, functions, label, permits).map(|version| versions.push(version)).is_some()
    });
    // The other nests wait for the next look, so that none gets its test twice.
    let next = if versions.iter().any(|version| !version.fixed_ends.is_empty()) {
        versions.retain(|version| !version.fixed_ends.is_empty());
        Next::Schedule
    } else if versions.iter().any(|version| !version.schedules.is_empty()) {
        Next::Promote
    } else {
        Next::Done
    };
    *has_widened |= versions.iter().any(|version| !version.widened.is_empty());
    if !versions.is_empty() {
        let b = context.builder(source, &module.tables);
        let mut hook = Versioner { versions: &versions, open: None, held: Vec::new(), log: context.log };
        module.functions[index] = copier::rebuild(source, b, &mut hook)?;
    }
    Ok(next)
}

struct Versioner<'a> {
    /// In the order of their labels.
    versions: &'a [Version<'a>],
    /// The one whose fast copy is being built.
    open: Option<&'a Version<'a>>,
    held: Vec<Held>,
    log: &'a mut Log,
}

impl Hook for Versioner<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let source = copier.source;
        let Some(version) = self.open else {
            let found = (source.op(value) == Op::For)
                .then(|| self.versions.binary_search_by_key(&value, |version| version.label));
            let Some(Ok(index)) = found else { return Ok(false) };
            let results = self.nest(copier, b, &self.versions[index])?;
            copier.set_all(source.results(value), &results);
            return Ok(true);
        };
        match source.op(value) {
            Op::Check => return Ok(version.decided.contains(&value)),
            Op::ExtendS | Op::ExtendU
                if let Some((_, form)) = version.widened.iter().find(|known| known.0 == value) =>
            {
                let wide = affine(b, form, source.ty(value).elem(), &|atom| copier.get(atom));
                copier.set(value, wide);
            }
            Op::MinU if let Some(&[_, fixed]) = version.fixed_ends.iter().find(|known| known[0] == value) => {
                copier.set(value, copier.get(fixed));
            }
            op @ (Op::Read | Op::Write)
                if let Some(held) = self.held.iter().find(|held| held.accesses.contains(&value)) =>
            {
                if op == Op::Read {
                    copier.set(value, b.get(held.variable).expect("a cell has a value from before its loop"));
                } else {
                    b.set(held.variable, copier.get(source.arg(value, 2)));
                }
            }
            Op::If if version.flattened.contains(&value) => self.flatten(copier, b, value)?,
            Op::For => {
                let results = self.any_loop(copier, b, version, value)?;
                copier.set_all(source.results(value), &results);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn assigned(&self, _: &Function, _: Value) -> SmallVec<[Variable; 8]> {
        self.held.iter().filter(|held| held.is_written).map(|held| held.variable).collect()
    }
}

impl<'a> Versioner<'a> {
    fn nest(&mut self, copier: &mut Copier, b: &mut Builder, version: &'a Version<'a>) -> Outcome<Values> {
        let label = version.label;
        let holds = test::build(copier, b, &version.conditions);
        let holds = version.truths.iter().fold(holds, |all, &truth| b.binary(Op::And, all, copier.get(truth)));
        let fails = b.not(holds);
        let has_test = b.known(holds).is_none();
        match b.known(holds) {
            Some(false) => return copier.construct(b, label, &mut Verbatim),
            Some(true) => {}
            None => {
                self.log.remark(Topic::Loop, b.pos, || describe(version));
                b.begin_if_hinted(fails, Hints { cold: true, ..Hints::default() });
                let results =
                    AsWritten { is_for_small_sizes: version.schedules.iter().any(|schedule| schedule.needs_size) }
                        .copy(copier, b, label)?;
                b.begin_else(&results);
            }
        }
        self.open = Some(version);
        copier.locate(b, label);
        let results = self.any_loop(copier, b, version, label)?;
        self.open = None;
        Ok(if has_test { b.end(&results) } else { results })
    }

    /// Does both sides of a branch, and selects its results.
    fn flatten(&mut self, copier: &mut Copier, b: &mut Builder, branch: Value) -> Outcome {
        let (source, mut sides) = (copier.source, SmallVec::<[Values; 2]>::new());
        for (&jump, rest) in source.regions(branch).filter_map(|side| side.split_last()) {
            copier.region(b, rest, self)?;
            sides.push(copier.get_all(source.args(jump)));
        }
        copier.locate(b, branch);
        for (k, &result) in source.results(branch).iter().enumerate() {
            copier.set(result, b.select(copier.get(source.arg(branch, 0)), sides[0][k], sides[1][k]));
        }
        Ok(())
    }

    fn any_loop(&mut self, copier: &mut Copier, b: &mut Builder, version: &Version, label: Value) -> Outcome<Values> {
        if let Some(schedule) = version.schedules.iter().find(|schedule| schedule.label == label) {
            return self.reorder(copier, b, schedule).map(|()| Values::new());
        }
        let cells: SmallVec<[&Cell; 4]> = version.cells.iter().filter(|cell| cell.label == label).collect();
        if cells.is_empty() {
            return self.copy_loop(copier, b, label, &copier.operands(label));
        }
        for cell in &cells {
            self.log.remark(Topic::Loop, copier.source[cell.accesses[0]].pos, || match cell.meets {
                Some(_) => "an element stays in a register, and the loop is cut where it overwrites that".into(),
                None => "an element stays in a register while its loop runs".into(),
            });
        }
        self.promote(copier, b, label, &cells)
    }

    fn copy_loop(
        &mut self,
        copier: &mut Copier,
        b: &mut Builder,
        label: Value,
        operands: &Operands,
    ) -> Outcome<Values> {
        let gained = self.open.and_then(|version| version.hints.iter().find(|gained| gained.0 == label));
        let hints = gained.map_or(copier.source.node(label).hints, |gained| gained.1);
        copier.for_loop_with(b, label, operands, hints, self)
    }
}

fn describe(version: &Version) -> String {
    let shown = [
        (!version.decided.is_empty(), "its checks hold"),
        (!version.fixed_ends.is_empty(), "no strided iterator ends early"),
        (!version.widened.is_empty(), "its narrow counters do not wrap"),
        (
            !version.hints.is_empty()
                || !version.schedules.is_empty()
                || version.cells.iter().any(|cell| cell.needs_test),
            "its accesses lie apart",
        ),
    ];
    let shown: Vec<&str> = shown.into_iter().filter(|(is_shown, _)| *is_shown).map(|(_, text)| text).collect();
    format!("one test ahead of the loop shows that {}; if it fails, scalar code runs", shown.join(", and that "))
}
