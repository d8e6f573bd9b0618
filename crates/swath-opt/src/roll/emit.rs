//! Builds the rolled loop, which counts the copies from 0.
//!
//! ```text
//! for i in from..to { a[2 * i] = 0; a[2 * i + 1] = 0; }        for j in 0..2 * (to - from) { a[2 * from + j] = 0; }
//! ```

use super::Roll;
use super::accumulators::Accumulator;
use super::checks::Span;
use crate::Outcome;
use crate::analysis::{Affine, Term};
use crate::copier::{AsWritten, Copier, emit_like};
use crate::formulas::affine;
use swath_ir::{Builder, Elem, Hints, Op, TrapKind, Value, Values};

/// Inside another loop, fewer copies than this in all are done sooner as they were written. Measured on Zen 3.
const FEW_COPIES: u64 = 16;

/// Returns the loop's results, or builds nothing if it is known to be too short to gain.
pub fn rolled(roll: &Roll, copier: &mut Copier, b: &mut Builder) -> Outcome<Option<Values>> {
    let (source, label) = (copier.source, roll.body.label);
    let args = copier.get_all(source.args(label));
    let few_trips = if b.open_loops() > 0 { (FEW_COPIES - 1) / roll.template.copies as u64 } else { 0 };
    let (distance, few) = (b.binary(Op::SubSatU, args[1], args[0]), b.binary_imm(Op::Mul, args[2], few_trips));
    let is_long = b.binary(Op::LtU, few, distance);
    if let Some(is_long) = b.known(is_long) {
        return Ok(is_long.then(|| checked_loop(roll, copier, b, distance, &args)));
    }
    b.begin_if(is_long);
    let results = checked_loop(roll, copier, b, distance, &args);
    b.begin_else(&results);
    copier.locate(b, label);
    let mut as_written = AsWritten { is_for_small_sizes: false };
    let results = if few_trips > 0 { as_written.copy(copier, b, label)? } else { args[3..].into() };
    Ok(Some(b.end(&results)))
}

/// The checks, and then the loop. Its end lies `distance` beyond its start, which is not 0.
fn checked_loop(roll: &Roll, copier: &mut Copier, b: &mut Builder, distance: Value, args: &[Value]) -> Values {
    let (source, label) = (copier.source, roll.body.label);
    let distance = b.binary_imm(Op::Sub, distance, 1);
    let last_trip = b.binary(Op::DivU, distance, args[2]);
    for &check in &roll.checks.steady {
        copier.locate(b, check);
        let (holds, details) = (copier.get(source.arg(check, 0)), source.details(check));
        match details.iter().any(|&detail| roll.body.inside.get(detail)) {
            true => b.check(holds, source[check].trap_kind()),
            false => b.check_with(holds, source[check].cause(), &copier.get_all(details)),
        }
    }
    for span in &roll.checks.spans {
        check_span(roll, copier, b, span, last_trip);
    }
    if !b.is_reachable() {
        return args[3..].into();
    }
    copier.locate(b, label);
    let trips = b.binary_imm(Op::Add, last_trip, 1);
    let range = [b.usize(0), b.binary_imm(Op::Mul, trips, roll.template.copies as u64), b.usize(1)];
    let hints = Hints { vectorize: source.node(label).hints.vectorize, ..Hints::default() };
    let (_, params) = b.begin_for(range, &args[3..], &[], hints);
    let next = body(roll, copier, b, &params);
    copier.locate(b, label);
    b.end(&next)
}

/// The value of `form` in the loop's first iteration, plus `count` times `stride`.
fn advanced(
    roll: &Roll,
    copier: &Copier,
    b: &mut Builder,
    (form, elem): (&Affine, Elem),
    count: Value,
    stride: i64,
) -> Value {
    let start = copier.source.arg(roll.body.label, 0);
    let first = affine(b, form, elem, &|atom| copier.get(if atom == roll.body.counter { start } else { atom }));
    let count = b.resize(count, elem, false);
    let moved = b.binary_imm(Op::Mul, count, stride.unsigned_abs());
    b.binary(if stride < 0 { Op::Sub } else { Op::Add }, first, moved)
}

fn check_span(roll: &Roll, copier: &Copier, b: &mut Builder, span: &Span, last_trip: Value) {
    let (usize, zero) = (copier.source.usize.elem(), b.usize(0));
    let (first, last) = if span.stride > 0 { (span.lowest, span.highest) } else { (span.highest, span.lowest) };
    for ((offset, check), trip) in [(first, zero), (last, last_trip)] {
        copier.locate(b, check);
        let index = advanced(roll, copier, b, (&(span.index.clone() + i128::from(offset)), usize), trip, span.stride);
        let holds = b.binary(span.test, index, copier.get(span.length));
        check_for_all_trips(roll, copier, b, check, holds);
    }
    // An index that has gone this far has passed the length, even if it has wrapped around since.
    let most = b.usize((usize.sign_bit() - 1 - span.highest.0.abs_diff(span.lowest.0)) / span.stride.unsigned_abs());
    let holds = b.binary(Op::LeU, last_trip, most);
    check_for_all_trips(roll, copier, b, last.1, holds);
}

/// Traps unless `holds`, which says that the body's `check` never fails.
fn check_for_all_trips(roll: &Roll, copier: &Copier, b: &mut Builder, check: Value, holds: Value) {
    let source = copier.source;
    if let &[index, limit] = source.details(check)
        && let Some(form) = roll.body.value_form(index).filter(|_| !roll.body.inside.get(limit))
        && let Some(cause) = source[check].cause().repeated(form.stride)
    {
        let zero = b.usize(0);
        let first = advanced(roll, copier, b, (&form.affine, source.ty(index).elem()), zero, form.stride);
        return b.check_with(holds, cause, &[first, copier.get(limit)]);
    }
    b.check(holds, TrapKind::OutOfRange);
}

/// Builds the template, and returns the next values of the parameters.
fn body(roll: &Roll, copier: &mut Copier, b: &mut Builder, params: &[Value]) -> Values {
    let Roll { body, template, accumulators, .. } = roll;
    let (source, mut next) = (copier.source, Values::from_slice(&params[1..]));
    copier.set_all(source.carried(body.label).0, &next);
    for &value in [body.counter].iter().chain(body.values).filter(|&&value| template.values.get(value)) {
        copier.locate(b, value);
        let (ty, operands) = (source.ty(value), copier.get_all(body.operands(value)));
        let new = match body.form(value) {
            Some(form) if body.is_access(value) => {
                let base = source.base(source.arg(value, 0));
                let index = (&(form.affine.clone() - &Affine::atom(base)), source.usize.elem());
                let index = advanced(roll, copier, b, index, params[0], form.stride / template.copies);
                let args: Values = [copier.get(base), index].into_iter().chain(operands).collect();
                emit_like(b, source, value, ty, &args)
            }
            Some(form) => {
                advanced(roll, copier, b, (&form.affine, ty.elem()), params[0], form.stride / template.copies)
            }
            None => emit_like(b, source, value, ty, &operands),
        };
        copier.set(value, new);
        if !b.is_reachable() {
            return next;
        }
    }
    for (position, accumulator) in accumulators.iter().enumerate() {
        let chain = match accumulator {
            Accumulator::Sum { chain, .. } => chain,
            Accumulator::Choices(links) => {
                next[position] = copier.get(links[0]);
                continue;
            }
        };
        copier.locate(b, chain.links[0]);
        b.flags = accumulators.iter().fold(chain.flags, |flags, other| match other {
            Accumulator::Sum { chain, sink } if *sink == position => flags & chain.flags,
            _ => flags,
        });
        for &(_, term) in template.terms.iter().filter(|(sink, _)| *sink == position) {
            next[position] = match term {
                Term::Product(sum) => {
                    let factors = copier.get_all(&source.args(sum)[..2]);
                    b.apply(Op::MulAdd, &[factors[0], factors[1], next[position]])
                }
                _ => b.binary(chain.op_for(term), next[position], copier.get(term.value())),
            };
        }
    }
    next
}
