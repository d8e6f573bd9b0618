//! Optimizes each counted loop, outermost first: moves its checks and invariant reads ahead of it, and then vectorizes
//! it, or failing that unrolls it.
//!
//! ```text
//! for i in 0..n {                       check(n <= xs.len() && n <= ys.len());
//!     ys[i] = xs[i] + 1;                for i in (0..n / 32 * 32).step_by(32) { ys[i..i + 32] = xs[i..i + 32] + 1; }
//! }                                     the same in 8 lanes, for what is left
//!                                       the loop as it was written, if those could not run
//! ```
//!
//! `analysis::Plan` says what holds in the loop. `vectorize` and `tail` decide what to build, and `ahead`, `layout` and
//! `stage` build it. `tune` does both for a loop that is not vectorized.
//!
//! A loop becomes a row of *stages*, widest first, that run without checks as far as `assumptions` allows. A last copy of
//! the loop as it was written finishes, so it alone traps, leaves early, or meets an odd dependence.

mod accumulators;
mod advance;
mod ahead;
mod copies;
mod floats;
mod layout;
mod limits;
mod stage;
mod tail;
mod tune;
mod vectorize;
mod verdict;

use crate::analysis::{Hoisting, Obstacle, Plan, Role, fusion, is_deferred, is_large_nest, is_loop};
use crate::copier::{self, Copier, Hook, Operands};
use crate::{Context, Outcome};
use std::mem::replace;
use swath_ir::{Builder, Folding, Function, Fusion, Hints, Module, Op, Table, Value, Values};
use swath_target::Arch;
use verdict::Verdict;

/// A larger body takes longer than setting up its stages does.
const MAX_PEELED_SIZE: usize = 16;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    let (functions, mut rebuilt) = (&module.functions, Vec::new());
    for (index, function) in functions.iter().enumerate() {
        let has_work = |value| is_loop(function, value) || deferred(functions, function, value).is_some();
        if function.contains(function.body(), &mut { has_work }) {
            // Fusing now does it once for all the registers of an unrolled vector.
            let fusion = if context.options.portable { Fusion::None } else { fusion(context.target) };
            let folding = Folding { tables: &module.tables, flush: context.flush, fusion, legal: false };
            let mut b = Builder::folding(function.outline(), folding);
            b.reserve(function.value_count() + (3 * function.value_count()).min(2000) + 32);
            let mut loops = Loops {
                functions,
                tables: &module.tables,
                context,
                treatments: vec![Treatment::Copy; function.value_count()],
                is_copy: false,
            };
            rebuilt.push((index, copier::rebuild(function, b, &mut loops)?));
        }
    }
    rebuilt.into_iter().for_each(|(index, function)| module.functions[index] = function);
    if module.functions.len() > 1 {
        module.drop_unreached();
    }
    Ok(())
}

/// The `#[associative]` function that `value` calls, if its inlining has waited for this pass to see the call.
fn deferred<'a>(functions: &'a [Function], source: &Function, value: Value) -> Option<&'a Function> {
    let callee = (source.op(value) == Op::Invoke).then(|| &functions[source[value].function().0 as usize])?;
    is_deferred(callee).then_some(callee)
}

struct Loops<'a, 'c> {
    functions: &'a [Function],
    tables: &'a [Table],
    context: &'a mut Context<'c>,
    treatments: Vec<Treatment>,
    /// The code being built repeats what a stage has, and has had its remarks.
    is_copy: bool,
}

/// What becomes of an instruction in the code that is being built now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    Copy,
    /// It has been done ahead of its loop.
    Done,
    /// A check that cannot fail, or a `first_n` that is full.
    Holds,
}

impl Hook for Loops<'_, '_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let source = copier.source;
        let results = match source.op(value) {
            op if self.treatments[value.index()] != Treatment::Copy => {
                if op == Op::FirstN && self.treatments[value.index()] == Treatment::Holds {
                    copier.set(value, b.constant(source.ty(value), 1));
                }
                return Ok(true);
            }
            Op::For | Op::Loop if !source.node(value).hints.tuned => self.optimize(copier, b, value)?,
            _ => match deferred(self.functions, source, value) {
                Some(callee) => copier::inline(callee, &copier.get_all(source.args(value)), b)?,
                None => return Ok(false),
            },
        };
        copier.set_all(source.results(value), &results);
        Ok(true)
    }
}

impl Loops<'_, '_> {
    fn optimize(&mut self, copier: &mut Copier, b: &mut Builder, label: Value) -> Outcome<Values> {
        let source = copier.source;
        let (region, obstacle) = (source.region(label, 0), |what, cure| Obstacle::new(source[label].pos, what, cure));
        let unfit = match source.op(label) {
            Op::Loop => {
                Some(obstacle("its trip count is not known when it starts", "write it as a `for` over a range"))
            }
            _ if source.ty(source.for_loop(label).counter) != source.usize => {
                Some(obstacle("its counter is not a `usize`", "count in `usize`"))
            }
            _ if is_large_nest(source, label) => {
                Some(obstacle("it is a large nest", "its inner loops are considered instead"))
            }
            _ => None,
        };
        if let Some(obstacle) = unfit {
            self.report(source, label, Verdict::Scalar { obstacle, tuned: None })?;
            return self.nested(|this| copier.construct(b, label, this));
        }
        let mut operands = copier.operands(label);

        let is_launched =
            self.context.target.arch == Arch::OpenCl && source.params().first() == Some(&source.for_loop(label).start);
        let hoisting = match self.context.options.is_enabled("hoist") {
            false => Hoisting::Nothing,
            // Ahead of a loop of work items, a read would take a launch of its own.
            true if is_launched => Hoisting::NoReads,
            true => Hoisting::All,
        };
        let mut plan = Plan::new(self.functions, source, label, hoisting);
        plan.is_inner = b.open_loops() > 0;
        let design = if self.context.options.is_enabled("vectorize") && !source.node(label).hints.fallback {
            vectorize::design(&mut plan, self.functions, self.tables, self.context)
        } else {
            Err(obstacle("`vectorize` is switched off", "switch it on"))
        };
        // A search within another loop often ends at once, as at a word's first letter.
        let tries_first = plan.is_inner_search()
            && design.is_ok()
            && plan.step == Some(1)
            && plan.nesting == 0
            && source.size(region) <= MAX_PEELED_SIZE;
        if tries_first {
            copier.set(label, b.begin_block());
            self.peel_first(copier, b, label, &mut operands)?;
        }
        let is_guarded = plan.go_ahead(copier, b, &operands)?;
        self.treat(&plan.ahead, Treatment::Done);
        let mut results = match design {
            _ if !b.is_reachable() => {
                self.report(source, label, if tries_first { Verdict::EndsAtOnce } else { Verdict::AlwaysTraps })?;
                operands.inits.clone()
            }
            Ok(design) => {
                self.report(source, label, Verdict::Vectorized(&design))?;
                let was_copy = replace(&mut self.is_copy, true);
                let results = layout::emit(self, &plan, &design, copier, b, &operands)?;
                self.is_copy = was_copy;
                results
            }
            Err(obstacle) => {
                if self.context.options.is_enabled("hoist") {
                    plan.cover_byte_indexes();
                }
                let tuning = match self.context.options.is_enabled("tune") && !self.is_copy && !is_launched {
                    true => tune::design(&plan, self.functions, self.context.target),
                    false => tune::Tuning::default(),
                };
                if tuning.unroll > 1 {
                    self.context.unrolled.insert(source[label].pos, tuning.unroll);
                }
                self.report(source, label, Verdict::Scalar { obstacle, tuned: Some((&tuning, &plan)) })?;
                self.nested(|this| tune::emit(this, &plan, &tuning, copier, b, &operands))?
            }
        };
        self.treat(&plan.ahead, Treatment::Copy);
        if is_guarded {
            b.begin_else(&results);
            results = b.end(&operands.inits);
        }
        Ok(if tries_first { b.end(&results) } else { results })
    }

    /// Runs the first iteration, or leaves the block that stands for `label`, and moves `operands` on to the second.
    fn peel_first(&mut self, copier: &mut Copier, b: &mut Builder, label: Value, operands: &mut Operands) -> Outcome {
        let is_empty = b.binary(Op::LeU, operands.end, operands.start);
        b.begin_if_hinted(is_empty, Hints { cold: true, ..Hints::default() });
        b.break_to(copier.get(label), &operands.inits);
        b.end(&[]);
        let next = copier.iteration(b, label, &operands.first_params(), self)?;
        operands.inits.iter_mut().zip(next).for_each(|(carried, next)| *carried = next);
        copier.locate(b, label);
        operands.start = b.binary_imm(Op::Add, operands.start, 1);
        Ok(())
    }

    /// Copies the loop as it was written, from the counter `from` on.
    fn finish(
        &mut self,
        copier: &mut Copier,
        b: &mut Builder,
        label: Value,
        from: Value,
        carried: &[Value],
        is_short: bool,
    ) -> Outcome<Values> {
        let source = copier.source;
        let Operands { end, step, .. } = copier.operands(label);
        copier.locate(b, label);
        if b.is_empty_range(from, end) {
            return Ok(carried.into());
        }
        let (nonempty, vectorize) = (b.is_known_below(from, end), source.node(label).hints.vectorize);
        let hints = Hints { vectorize, cold: is_short, nonempty, tuned: true, ..Hints::default() };
        let (new, params) = b.begin_for([from, end, step], carried, &[], hints);
        copier.set(label, new);
        copier.set_all(source.loop_params(label), &params);
        copier.region(b, source.region(label, 0), self)?;
        Ok(b.end(&[]))
    }

    fn treat(&mut self, values: &[Value], treatment: Treatment) {
        values.iter().for_each(|value| self.treatments[value.index()] = treatment);
    }

    /// Runs `build` with what the plan's assumptions make certain left out.
    fn unchecked<T>(&mut self, plan: &Plan, build: impl FnOnce(&mut Self) -> T) -> T {
        let certain: Values = plan
            .assumptions
            .iter()
            .filter_map(|assumption| assumption.subject())
            .filter(|&value| plan.roles.get(value) == Role::Dropped)
            .collect();
        self.treat(&certain, Treatment::Holds);
        let built = build(self);
        self.treat(&certain, Treatment::Copy);
        built
    }

    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.context.log.depth += 1;
        let built = build(self);
        self.context.log.depth -= 1;
        built
    }
}
