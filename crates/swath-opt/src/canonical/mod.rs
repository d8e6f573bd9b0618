//! Gives loops one spelling, so that the analysis need know no other.
//!
//! | written | becomes |
//! | --- | --- |
//! | `if !c { continue; } rest` | `if c { rest }` |
//! | `if c {} else { update }`, `if !c { a } else { b }` | the update, or the plain test, comes first |
//! | `if c { d[j] = x; } else { d[j] = y; }` | one write after the `if`: see `choices` |
//! | `k += step` in every iteration | `first + i * step`, and the last value is worked out after the loop |
//! | `met = true` in every iteration | `met` is set after the loop, if that has run |
//! | `for j in i..n`, signed or inclusive | `j` is the counter again: see `triangles` |
//! | `(p / m, p % m)` of the counter `p` | a loop over rows, and one over columns: see `flat` |
//! | `a[j + starts[i]]` in a loop over `j` | `starts[i]` is read ahead of the loop: see `invariants` |
//! | `if !(x <= best) { best = x; }` | `x > best`, up to the first NaN: see `unordered` |
//! | `if xs[i] > xs[at] { at = i; }` | `xs[at]` is carried beside `at`: see `follower` |
//!
//! One rewrite can uncover another, as the last value of an inner loop's `k` does for the outer one, so it runs in rounds.

mod choices;
mod flat;
mod follower;
mod invariants;
mod triangles;
mod unordered;

use crate::analysis::recurrences::induction_step;
use crate::analysis::{Affine, Local, find_loops, has_parallel_loop, has_unit_step, is_large_nest, jumps_out};
use crate::copier::{self, Copier, Hook};
use crate::formulas::affine;
use crate::{Context, Outcome};
use flat::Flat;
use follower::Follower;
use smallvec::SmallVec;
use std::mem::replace;
use swath_ir::{Builder, ForLoop, Function, Module, Op, Value, Values};
use triangles::Triangle;
use unordered::Unordered;

const MAX_ROUNDS: usize = 6;
/// Each `continue` that goes nests the rest of the body one deeper.
const MAX_CONTINUES: usize = 8;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    for function in module
        .functions
        .iter_mut()
        .filter(|function| context.options.is_enabled("canonical") || has_parallel_loop(function))
    {
        for _ in 0..MAX_ROUNDS {
            let (source, mut rewrites) = (&*function, Vec::new());
            find_loops(source, source.body(), &mut |label| {
                rewrites.extend(find(source, label).map(|rewrite| (label, rewrite)));
                false
            });
            if rewrites.is_empty() {
                break;
            }
            let b = context.builder(function, &module.tables);
            *function = copier::rebuild(function, b, &mut Rewriter { rewrites: &rewrites, turns: false })?;
        }
    }
    Ok(())
}

enum Rewrite {
    Branches,
    Invariants(Values),
    /// The place of each among the carried parameters, and its step.
    Inductions(Vec<(usize, Affine)>),
    /// The place of each carried parameter that is never read, and the invariant that it is set to.
    Settings(Vec<(usize, Value)>),
    Triangle(Triangle),
    Flat(Flat),
    Follower(Follower),
    Unordered(Unordered),
}

fn find(source: &Function, label: Value) -> Option<Rewrite> {
    if is_large_nest(source, label) {
        return None;
    }
    let range = || {
        triangles::find(source, label).map(Rewrite::Triangle).or_else(|| flat::find(source, label).map(Rewrite::Flat))
    };
    // The proof of a `#[parallel]` loop speaks of the ranges as they were written.
    find_in_body(source, label).or_else(|| range().filter(|_| !has_parallel_loop(source)))
}

fn find_in_body(source: &Function, label: Value) -> Option<Rewrite> {
    let ForLoop { carried, body, .. } = source.for_loop(label);
    if let Some(reads) = invariants::find(source, label) {
        return Some(Rewrite::Invariants(reads));
    } else if carried.is_empty() && !body.iter().any(|&value| source.op(value) == Op::If) {
        return None;
    }
    let (mut continues, mut can_exit, mut is_turned) = (Values::new(), false, false);
    source.walk(body, &mut |value| match source.op(value) {
        Op::Continue if source[value].label() == label => continues.push(value),
        _ if jumps_out(source, value, label) => can_exit = true,
        _ => {
            is_turned |=
                (is_backward(source, value) && !carried.is_empty()) || choices::shared_writes(source, value).is_some()
        }
    });
    let skips =
        continues.len() <= MAX_CONTINUES && body.iter().any(|&value| skipping_side(source, label, value).is_some());
    if skips || is_turned {
        return Some(Rewrite::Branches);
    } else if can_exit || carried.is_empty() {
        return None;
    }
    let inside = Local::defined_in(source, label);
    let induction = |k: usize| {
        if !source.ty(carried[k]).is_int() || !has_unit_step(source, label) {
            return None;
        }
        let step = induction_step(source, label, k, continues.iter().copied(), &|value| inside.get(value))?;
        Some((k, step))
    };
    let inductions: Vec<(usize, Affine)> = (0..carried.len()).filter_map(induction).collect();
    if !inductions.is_empty() {
        return Some(Rewrite::Inductions(inductions));
    }
    let &[jump] = &continues[..] else { return None };
    let is_setting = |&(k, next): &(usize, Value)| {
        !inside.get(next) && !source.contains(body, &mut |value| source.args(value).contains(&carried[k]))
    };
    let settings: Vec<(usize, Value)> = source.args(jump).iter().copied().enumerate().filter(is_setting).collect();
    if !settings.is_empty() {
        return Some(Rewrite::Settings(settings));
    }
    let is_parallel = source.node(label).hints.parallel;
    (0..carried.len()).find_map(|k| {
        let unordered = || unordered::find(source, label, jump, k).filter(|_| !is_parallel).map(Rewrite::Unordered);
        follower::find(source, label, &inside, jump, k).map(Rewrite::Follower).or_else(unordered)
    })
}

/// The side of the `if` that ends an iteration of `label`, where the other side just goes on.
fn skipping_side(source: &Function, label: Value, value: Value) -> Option<usize> {
    if source.op(value) != Op::If || source.node(value).hints.cold {
        return None;
    }
    let ends = |side: usize, op: Op, target: Value| {
        let is_jump = |jump: Value| source.op(jump) == Op::Break && source[jump].label() == value;
        let Some((&last, rest)) = source.region(value, side).split_last() else { return false };
        source.op(last) == op && source[last].label() == target && !source.contains(rest, &mut { is_jump })
    };
    (0..2).find(|&side| ends(side, Op::Continue, label) && ends(1 - side, Op::Break, value))
}

/// Whether a choice has the change of a carried value second, and its test can be negated for free.
fn is_backward(source: &Function, value: Value) -> bool {
    let is_carried = |value: Value| {
        source.op(value) == Op::Param && source[value].owner() != Value::NONE && source[value].position() > 0
    };
    let keeps_first = match source.op(value) {
        Op::Select => {
            is_carried(source.arg(value, 1)) && !is_carried(source.arg(value, 2)) && source.ty(value).is_scalar()
        }
        Op::If if source.node(value).is_diamond && !source.node(value).hints.cold => {
            let keeps = |side: usize| matches!(source.region(value, side), &[jump] if source.args(jump).iter().all(|&arg| is_carried(arg)));
            keeps(0) && !keeps(1)
        }
        _ => return false,
    };
    let test = source.arg(value, 0);
    keeps_first && (source.op(test).opposite().is_some() || source.complemented(test).is_some())
}

struct Rewriter<'a> {
    /// In the order of their labels.
    rewrites: &'a [(Value, Rewrite)],
    /// It is in a loop whose branches are rewritten.
    turns: bool,
}

impl Hook for Rewriter<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let source = copier.source;
        let results = match source.op(value) {
            Op::For if let Ok(index) = self.rewrites.binary_search_by_key(&value, |rewrite| rewrite.0) => {
                match &self.rewrites[index].1 {
                    Rewrite::Branches => self.branches(copier, b, value)?,
                    Rewrite::Inductions(steps) => self.inductions(copier, b, value, steps)?,
                    Rewrite::Settings(settings) => self.settings(copier, b, value, settings)?,
                    Rewrite::Triangle(triangle) => triangle.rebase(copier, b, value, self)?,
                    Rewrite::Flat(flat) => flat.unflatten(copier, b, value)?,
                    Rewrite::Invariants(reads) => invariants::hoist(copier, b, value, reads)?,
                    Rewrite::Unordered(unordered) => unordered.order(copier, b, value)?,
                    Rewrite::Follower(follower) => follower.carry(copier, b, value)?,
                }
            }
            Op::If
                if self.turns
                    && let Some(writes) = choices::shared_writes(source, value) =>
            {
                choices::sink(copier, b, value, writes)?
            }
            Op::Select if self.turns && is_backward(source, value) => {
                let [test, kept, changed] = [0, 1, 2].map(|k| copier.get(source.arg(value, k)));
                let opposite = b.not(test);
                copier.set(value, b.select(opposite, changed, kept));
                return Ok(true);
            }
            Op::If
                if self.turns && is_backward(source, value) && b.known(copier.get(source.arg(value, 0))).is_none() =>
            {
                let opposite = b.not(copier.get(source.arg(value, 0)));
                copier.set(value, b.begin_if(opposite));
                copier.region(b, source.region(value, 1), self)?;
                b.begin_else(&[]);
                copier.region(b, source.region(value, 0), self)?;
                b.end(&[])
            }
            _ => return Ok(false),
        };
        copier.set_all(source.results(value), &results);
        Ok(true)
    }
}

impl Rewriter<'_> {
    fn branches(&mut self, copier: &mut Copier, b: &mut Builder, label: Value) -> Outcome<Values> {
        let (source, outer) = (copier.source, replace(&mut self.turns, true));
        let operands = copier.operands(label);
        let (new, params) = b.begin_for(operands.range(), &operands.inits, &[], source.node(label).hints);
        copier.set(label, new);
        copier.set_all(source.loop_params(label), &params);
        let next = self.rest_of_body(copier, b, label, source.region(label, 0), MAX_CONTINUES)?;
        self.turns = outer;
        copier.locate(b, label);
        Ok(b.end(&next))
    }

    /// Copies `region`, after which the iteration ends, and returns the next carried values.
    fn rest_of_body<'c>(
        &mut self,
        copier: &mut Copier<'c>,
        b: &mut Builder,
        label: Value,
        region: &'c [Value],
        depth: usize,
    ) -> Outcome<Values> {
        let source = copier.source;
        let skip = |(place, &value): (usize, &Value)| Some((place, skipping_side(source, label, value)?));
        let Some((place, side)) = region.iter().enumerate().find_map(skip).filter(|_| depth > 0) else {
            return self.up_to(copier, b, region, Op::Continue, label);
        };
        copier.region(b, &region[..place], self)?;
        if !b.is_reachable() {
            return Ok(Values::new());
        }
        let (branch, test) = (region[place], copier.get(source.arg(region[place], 0)));
        copier.locate(b, branch);
        let goes_on = if side == 0 { b.not(test) } else { test };
        b.begin_if(goes_on);
        let results = self.up_to(copier, b, source.region(branch, 1 - side), Op::Break, branch)?;
        copier.set_all(source.results(branch), &results);
        let next = self.rest_of_body(copier, b, label, &region[place + 1..], depth - 1)?;
        b.begin_else(&next);
        let next = self.rest_of_body(copier, b, label, source.region(branch, side), depth - 1)?;
        copier.locate(b, branch);
        Ok(b.end(&next))
    }

    /// Copies `region`, but if it ends with the jump `op` to `target`, returns that jump's values instead of taking it.
    fn up_to<'c>(
        &mut self,
        copier: &mut Copier<'c>,
        b: &mut Builder,
        region: &'c [Value],
        op: Op,
        target: Value,
    ) -> Outcome<Values> {
        let (source, last) = (copier.source, region[region.len() - 1]);
        let is_wanted = source.op(last) == op && source[last].label() == target;
        copier.region(b, &region[..region.len() - usize::from(is_wanted)], self)?;
        Ok(if b.is_reachable() { copier.get_all(source.args(last)) } else { Values::new() })
    }

    fn settings(
        &mut self,
        copier: &mut Copier,
        b: &mut Builder,
        label: Value,
        settings: &[(usize, Value)],
    ) -> Outcome<Values> {
        let operands = copier.operands(label);
        // Nothing uses the loop's own results for them, so they are swept away.
        let (mut results, runs) = (copier.construct(b, label, self)?, operands.runs(b));
        for &(k, setting) in settings {
            let runs = b.splat(runs, b.ty(operands.inits[k]).lanes());
            results[k] = b.select(runs, copier.get(setting), operands.inits[k]);
        }
        Ok(results)
    }

    fn inductions(
        &mut self,
        copier: &mut Copier,
        b: &mut Builder,
        label: Value,
        steps: &[(usize, Affine)],
    ) -> Outcome<Values> {
        let (source, operands) = (copier.source, copier.operands(label));
        let (start, inits) = (operands.start, &operands.inits);
        let steps: SmallVec<[(usize, Value); 4]> = steps
            .iter()
            .map(|(k, step)| (*k, affine(b, step, b.ty(inits[*k]).elem(), &|atom| copier.get(atom))))
            .collect();
        let advance = |b: &mut Builder, values: &mut [Value], trips: Value| {
            for &(k, step) in &steps {
                let trips = b.resize(trips, b.ty(step).elem(), false);
                let added = b.binary(Op::Mul, trips, step);
                values[k] = b.binary(Op::Add, inits[k], added);
            }
        };
        let (_, mut params) = b.begin_for(operands.range(), inits, &[], source.node(label).hints);
        let trips = b.binary(Op::Sub, params[0], start);
        advance(b, &mut params[1..], trips);
        let mut next = copier.iteration(b, label, &params, self)?;
        // The loop no longer changes them, so they are swept away.
        if b.is_reachable() {
            steps.iter().for_each(|&(k, _)| next[k] = inits[k]);
        }
        copier.locate(b, label);
        let (mut results, trips) = (b.end(&next), operands.span(b));
        advance(b, &mut results, trips);
        Ok(results)
    }
}
