//! Rolls up a loop whose body is several copies of the same statements, each for the next element.
//!
//! ```text
//! for i in (0..n).step_by(3) {                 check the first and the last index;
//!     a[i] += p * b[i];                        for j in 0..n.div_ceil(3) * 3 {
//!     a[i + 1] += p * b[i + 1];                    a[j] += p * b[j];
//!     a[i + 2] += p * b[i + 2];                }
//! }
//! ```
//!
//! As it is written, such a loop has a stride, and vectors would be shuffled apart and together again for nothing. The copies
//! may stand in any order, and so may their reads and checks: `copies` pairs them by what they compute.

mod accumulators;
mod body;
mod checks;
mod copies;
mod emit;

use crate::analysis::find_loops;
use crate::copier::{self, Copier, Hook};
use crate::{Context, Log, Outcome, Topic};
use accumulators::{Accumulator, Users};
use body::Body;
use checks::Checks;
use copies::Template;
use swath_ir::{Builder, Demand, Effect, ForLoop, Function, Module, Op, Value};

/// The time to pair the copies in a body is quadratic.
const MAX_SIZE: usize = 1024;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    if !context.options.is_enabled("roll") || !context.options.is_enabled("vectorize") {
        return Ok(());
    }
    for function in &mut module.functions {
        let (source, mut users, mut rolls) = (&*function, None, Vec::new());
        find_loops(source, source.body(), &mut |label| {
            if is_worth_a_look(source, label) {
                rolls.extend(plan(source, label, &mut users));
            }
            false
        });
        if rolls.is_empty() {
            continue;
        }
        let b = context.builder(source, &module.tables);
        *function = copier::rebuild(source, b, &mut Roller { rolls: &rolls, log: context.log })?;
    }
    Ok(())
}

struct Roll<'a> {
    body: Body<'a>,
    checks: Checks,
    accumulators: Vec<Accumulator>,
    template: Template,
}

/// Whether the loop is straight code on scalars that may have a stride, and does something at least twice.
fn is_worth_a_look(source: &Function, label: Value) -> bool {
    let ForLoop { step, carried, body, .. } = source.for_loop(label);
    let Some(step) = source.constant(step).filter(|_| body.len() <= MAX_SIZE) else { return false };
    let (mut has_stride, mut reads, mut writes) = (step > 1, 0, 0);
    for &value in &body[..body.len() - 1] {
        let inst = &source[value];
        match inst.op {
            Op::Read => reads += 1,
            Op::Write => writes += 1,
            // It is written once for all the copies.
            Op::Prefetch => return false,
            Op::Mul | Op::Shl => has_stride |= inst.ty == source.usize,
            op if matches!(op.effect(), Effect::Pure | Effect::Guarded | Effect::Traps) => {}
            _ => return false,
        }
    }
    let last = &source[body[body.len() - 1]];
    has_stride
        && (writes >= 2 || (writes == 0 && reads >= 2 && !carried.is_empty()))
        && (last.op == Op::Continue && last.label() == label)
        && source.node(label).hints.vectorize != Demand::Never
}

fn plan<'a>(source: &'a Function, label: Value, users: &mut Option<Users>) -> Option<Roll<'a>> {
    let body = Body::new(source, label)?;
    let accumulators = accumulators::find(&body, users)?;
    let checks = Checks::sort(&body)?;
    let template = Template::find(&body, &checks, &accumulators)?;
    Some(Roll { body, checks, accumulators, template })
}

struct Roller<'r, 'a> {
    /// In the order of their labels.
    rolls: &'r [Roll<'a>],
    log: &'r mut Log,
}

impl Hook for Roller<'_, '_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let found = (copier.source.op(value) == Op::For)
            .then(|| self.rolls.binary_search_by_key(&value, |roll| roll.body.label));
        let Some(Ok(index)) = found else { return Ok(false) };
        let roll = &self.rolls[index];
        let Some(results) = emit::rolled(roll, copier, b)? else { return Ok(false) };
        let text = || format!("loop rolled up: its body is {} copies of the same statements", roll.template.copies);
        self.log.remark(Topic::Loop, copier.source[value].pos, text);
        copier.set_all(copier.source.results(value), &results);
        Ok(true)
    }
}
