//! Checks what the analysis claims against every access that small nests really make.
//!
//! A claim, such as "these two accesses never meet", comes with conditions on the values before its nest. Each random
//! nest runs on many small arguments, and wherever the conditions hold, its trace must bear the claim out. Every claim
//! gets `Bounds` of its own, so that it cannot lean on the conditions of another.

mod footprints;
mod kernels;
mod trace;

use super::{Access, Affine, Among, Bounds, Cell, Nest, Span, Watchers, find_cells, find_loops};
use crate::{Log, Options, optimize};
use fastrand::Rng;
use std::collections::BTreeMap;
use swath_ir::{Binding, Function, Module, Value};
use swath_lang::{Program, Request, Source};
use swath_target::Target;
use trace::{Event, Trace};

const RUNS_OF_EACH_NEST: usize = 16;

enum Claim {
    /// The check never fails.
    Decided(Value),
    /// The access's index is this form, which is at least the second one.
    Index(Access, Affine, Affine),
    /// A loop with a step of 1 runs over just this span.
    Span(Span),
    /// The counter stays within its hull.
    Hull(Span),
    /// The index lies within its slice at each corner of these hulls.
    Inside(Access, Affine, Vec<Span>),
    Apart([Access; 2], Among),
    /// Where the two meet in one run of this level, the second is so many rows and columns later.
    Offset([Access; 2], usize, (Option<i64>, Option<i64>)),
    Cell(usize, Cell),
}

#[test]
fn what_the_analysis_claims_is_true() {
    let nests = nest_count();
    let mut confirmed = BTreeMap::<&str, u64>::new();
    for seed in 0..nests {
        let mut rng = Rng::with_seed(seed);
        let text = kernels::random(&mut rng);
        let module = lowered(&text);
        let (source, mut found) = (&module.functions[0], Vec::new());
        find_loops(source, source.body(), &mut |label| {
            let nest = Nest::new(source, &module.functions, label);
            found.push((claims(&nest), nest));
            true
        });
        for _ in 0..RUNS_OF_EACH_NEST {
            let trace = run(source, &mut rng);
            for (claims, nest) in &found {
                for (conditions, claim) in claims.iter().filter(|(conditions, _)| trace.meets(nest, conditions)) {
                    let (name, cases) = (claim.name(), claim.cases(nest, &trace));
                    assert!(
                        !cases.contains(&false),
                        "wrong: {name} if {conditions:?}, on {:?}\n{text}\n{module}",
                        trace.arguments()
                    );
                    *confirmed.entry(name).or_default() += u64::from(!cases.is_empty());
                }
            }
        }
    }
    eprintln!("claims that were put to the test: {confirmed:?}");
    assert!(confirmed.len() == 8 && confirmed.values().all(|&count| count > nests / 4), "{confirmed:?}");
}

/// A condition that is too strict gives the right answer, so the claims alone would not show it.
#[test]
fn a_triangle_that_fits_passes_its_test() {
    for (outer, inner) in [("0..n", "i + 1..n"), ("0..n", "i..n"), ("(0..n).rev()", "i + 1..n"), ("0..n", "0..i + 1")] {
        for index in ["j * p + i", "i * p + j", "m + j * p + i"] {
            let nest = format!("for i in {outer} {{ for j in {inner} {{ a[{index}] += 1; }} }}");
            let module = lowered(&format!("fn f(a: &mut [i64], n: usize, m: usize, p: usize) {{ {nest} }}"));
            let (source, mut decided) = (&module.functions[0], 0);
            let trace = Trace::of(source, 4 * 7 + 5, &[5, 0, 7]);
            find_loops(source, source.body(), &mut |label| {
                let found = Nest::new(source, &module.functions, label);
                let is_met = |claim: &&(Vec<Affine>, Claim)| {
                    matches!(claim.1, Claim::Decided(_)) && trace.meets(&found, &claim.0)
                };
                decided += claims(&found).iter().filter(is_met).count();
                true
            });
            assert_eq!(decided, 1, "{nest}");
        }
    }
}

fn nest_count() -> u64 {
    if std::env::var_os("SWATH_FULL").is_some() { 20_000 } else { 400 }
}

/// The function `f`, as the passes that reason about nests get it.
fn lowered(text: &str) -> Module {
    let file = Source { name: "nest.swath".into(), text: text.into() };
    let program = Program::parse(file, &mut |_, _| Err("there is no such file".into()));
    let input = program.and_then(|program| program.lower(&Request::new("f", &Target::AVX2)));
    let input = input.unwrap_or_else(|error| panic!("{error}"));
    let (bindings, options) =
        (vec![Binding::Passed; input.signature.slots.len()], Options { check_only: true, ..Options::default() });
    optimize(&input.module, input.entry, &bindings, &Target::AVX2, &options, &mut Log::default()).unwrap()
}

/// In some runs, the slice is just long enough for what the nest reaches, or one short.
fn run<'a>(source: &'a Function, rng: &mut Rng) -> Trace<'a> {
    let numbers = kernels::numbers(rng);
    let roomy = Trace::of(source, 1 << 40, &numbers);
    match roomy.greatest_index().filter(|_| rng.u8(..3) == 0) {
        Some(greatest) => Trace::of(source, greatest + rng.u64(0..2), &numbers),
        None => roomy,
    }
}

/// All that the analysis can be brought to say, each with its conditions.
fn claims(nest: &Nest) -> Vec<(Vec<Affine>, Claim)> {
    let mut all = Vec::new();
    let mut ask = |question: &dyn Fn(&mut Bounds) -> Option<Claim>| {
        let mut bounds = Bounds::new(nest);
        all.extend(question(&mut bounds).map(|claim| (bounds.conditions, claim)));
    };
    for &check in nest.checks.iter().filter(|check| !check.is_conditional && nest.runs_fully(check.level)) {
        ask(&|bounds| bounds.decide(check).map(|()| Claim::Decided(check.value)));
    }
    for level in 0..nest.loops.len() {
        let has_unit_step = nest.source.constant(nest.source.for_loop(nest.loops[level].label).step) == Some(1);
        ask(&|bounds| bounds.span(level).filter(|_| has_unit_step).cloned().map(Claim::Span));
        nest.path(level).for_each(|outer| ask(&|bounds| bounds.hull(level, outer).map(Claim::Hull)));
    }
    for (place, &first) in nest.accesses.iter().enumerate() {
        ask(&|bounds| {
            let index = bounds.index(&first)?;
            Some(Claim::Index(first, index.clone(), bounds.lowest(&index, Some(first.level))?))
        });
        for outer in nest.path(first.level) {
            ask(&|bounds| {
                bounds.require_inside(&first, outer)?;
                let levels = nest.path(first.level).take_while(|&level| level >= outer);
                let hulls = levels.map(|level| bounds.hull(level, outer)).collect::<Option<_>>()?;
                Some(Claim::Inside(first, bounds.index(&first)?, hulls))
            });
        }
        for &second in nest.accesses[place..].iter().filter(|second| first.writes || second.writes) {
            let (pair, shared) =
                ([first, second], || nest.path(first.level).filter(|&level| nest.is_within(second.level, level)));
            for run in shared() {
                ask(&|bounds| {
                    let offset = bounds.offset(&first, &second, run).filter(|&offset| offset != (None, None))?;
                    Some(Claim::Offset(pair, run, offset))
                });
                for distinct in shared().filter(|&level| level >= run).map(Some).chain([None]) {
                    let among = Among { run, distinct };
                    ask(&|bounds| bounds.separate(&first, &second, among).map(|()| Claim::Apart(pair, among)));
                }
            }
        }
    }
    for level in 0..nest.loops.len() {
        let (mut bounds, mut cells) = (Bounds::new(nest), Vec::new());
        find_cells(&mut bounds, level, &[], Watchers { has_host: false, has_threads: false }, true, &mut cells);
        // As in the pass `version`, a cell that asks for no test gets none.
        let is_tested = |cell: &Cell| cell.needs_test || !bounds.widened.is_empty();
        let conditions = |cell: &Cell| if is_tested(cell) { bounds.conditions.clone() } else { Vec::new() };
        all.extend(cells.into_iter().map(|cell| (conditions(&cell), Claim::Cell(level, cell))));
    }
    all
}

impl Claim {
    fn name(&self) -> &'static str {
        match self {
            Claim::Decided(..) => "a decided check",
            Claim::Index(..) => "a least index",
            Claim::Span(..) => "a span",
            Claim::Hull(..) => "a hull",
            Claim::Inside(..) => "a read inside its slice",
            Claim::Apart(..) => "accesses apart",
            Claim::Offset(..) => "an offset",
            Claim::Cell(..) => "a cell",
        }
    }

    /// For each event, or pair of events, that it speaks of: whether it is right there.
    fn cases(&self, nest: &Nest, trace: &Trace) -> Vec<bool> {
        let depths: Vec<usize> = (0..nest.loops.len()).map(|level| nest.path(level).count() - 1).collect();
        let depth = |level: usize| depths[level];
        let in_one_run = |level: usize, [x, y]: [&Event; 2]| x.counters[..depth(level)] == y.counters[..depth(level)];
        let lead =
            |level: usize, [x, y]: [&Event; 2]| y.counters[depth(level)].wrapping_sub(x.counters[depth(level)]) as i64;
        match self {
            Claim::Decided(check) => trace.events(*check).map(|event| event.outcome != 0).collect(),
            Claim::Index(access, index, least) => {
                let is_right = |event: &Event| {
                    event.value(index) as u64 == event.outcome && event.value(index) >= event.value(least)
                };
                trace.events(access.value).map(is_right).collect()
            }
            Claim::Span(span) => {
                let trips = |entry: &Event| (entry.value(&span.high) + 1 - entry.value(&span.low)).max(0);
                trace.events(span.counter).map(|entry| trips(entry) == entry.outcome.into()).collect()
            }
            Claim::Hull(span) => {
                let is_inside =
                    |event: &Event| (event.value(&span.low)..=event.value(&span.high)).contains(&event.outcome.into());
                trace.events(nest.loops[span.level].label).map(is_inside).collect()
            }
            Claim::Inside(access, index, hulls) => {
                let with_ends = |forms: Vec<Affine>, hull: &Span| {
                    forms
                        .iter()
                        .flat_map(|form| [&hull.low, &hull.high].map(|end| form.with(hull.counter, end)))
                        .collect()
                };
                let corners = hulls.iter().fold(vec![index.clone()], with_ends);
                let is_inside = |event: &Event| {
                    corners.iter().all(|corner| (0..trace.length.into()).contains(&event.value(corner)))
                };
                trace.events(access.value).map(is_inside).collect()
            }
            Claim::Apart(pair, Among { run, distinct }) => {
                let is_asked = |events: [&Event; 2]| {
                    in_one_run(*run, events) && distinct.is_none_or(|level| lead(level, events) != 0)
                };
                let did_run = pair.iter().all(|access| trace.events(access.value).next().is_some());
                trace.meetings(*pair).map(|events| !is_asked(events)).chain(did_run.then_some(true)).collect()
            }
            Claim::Offset(pair, run, (rows, columns)) => {
                let is_right = |events: [&Event; 2]| {
                    rows.is_none_or(|rows| lead(*run, events) == rows)
                        && columns.is_none_or(|columns| lead(pair[1].level, events) == columns)
                };
                trace.meetings(*pair).filter(|&events| in_one_run(*run, events)).map(is_right).collect()
            }
            Claim::Cell(level, cell) => {
                let (own, others): (Vec<&Access>, Vec<&Access>) =
                    nest.accesses_in(*level).partition(|access| cell.accesses.contains(&access.value));
                let own_events = || own.iter().flat_map(|access| trace.events(access.value));
                let mut cases: Vec<bool> =
                    own_events().map(|event| event.value(&cell.index) as u64 == event.outcome).collect();
                cases.push(cell.is_written == own.iter().any(|access| access.writes));
                for rival in others.iter().filter(|other| cell.is_written || other.writes) {
                    // The loop is cut after the iteration `meets`, so only its later reads may be stale.
                    let is_cut = |[read, write]: [&Event; 2]| {
                        let is_at = |meets: &Affine| write.value(meets) as u64 == write.counters[depth(*level)];
                        !cell.is_written
                            && cell.meets.as_ref().is_some_and(is_at)
                            && (lead(*level, [read, write]) != 0 || read.time < write.time)
                    };
                    let meetings = own.iter().flat_map(|&&access| trace.meetings([access, **rival]));
                    cases.extend(meetings.filter(|&events| in_one_run(*level, events)).map(is_cut));
                }
                let is_inside = |start: &Event| (start.value(&cell.index) as u64) < trace.length;
                cases.extend(trace.events(cell.label).filter(|_| cell.is_certain).map(is_inside));
                cases
            }
        }
    }
}
