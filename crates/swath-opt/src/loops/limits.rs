//! How far a loop can run before something that its stages rely on stops being true.
//!
//! ```text
//! for i in 10..n { if c[i] { a[2 * i] = 0; } }    with a.len() == 100    the limit is 40, so stages stop at i == 50
//! ```
//!
//! Progress is a *distance*: the counter minus its start. A limit admits the iterations at distances below it.

use crate::analysis::{Affine, Assumption, Plan};
use crate::copier::{Copier, Operands};
use crate::formulas::place_in_object;
use crate::widen::Widener;
use swath_ir::{Builder, Function, Op::*, Value};

/// How many neighbours an assumption is compared with.
const NEIGHBOURS: usize = 32;

/// Which of `assumptions` follow from others: an index between two that are in range is in range too.
pub fn implied(plan: &Plan, assumptions: &[Assumption]) -> Vec<bool> {
    let form = |assumption: &Assumption| match *assumption {
        Assumption::Below { index, bound, margin, shift, .. } if assumptions.len() > 1 => {
            Some((Affine::of(plan.source, index), index, (bound, margin, shift, plan.option_of(assumption))))
        }
        _ => None,
    };
    let forms: Vec<_> = assumptions.iter().map(form).collect();
    let is_implied = |(place, own): (usize, &Option<(Affine, Value, _)>)| {
        let Some((linear, index, kind)) = own else { return false };
        let near = place.saturating_sub(NEIGHBOURS)..forms.len().min(place + NEIGHBOURS);
        let mut gaps = forms[near]
            .iter()
            .flatten()
            .filter(|other| other.2 == *kind)
            .filter_map(|other| other.0.minus(linear))
            .filter(|gap| gap.unsigned_abs() < 1 << 20);
        let cannot_wrap =
            || plan.at_start(linear).as_constant() >= Some(0) && plan.divergence.of(*index).stride() > Some(0);
        plan.source.range(kind.0).is_nonnegative()
            && gaps.clone().any(|gap| gap > 0)
            && (gaps.any(|gap| gap < 0) || cannot_wrap())
    };
    forms.iter().enumerate().map(is_implied).collect()
}

/// The least of the loop's own span and the limits of `assumptions`, for stages of at most `lanes` iterations.
pub fn least<'c>(
    plan: &Plan,
    assumptions: impl Iterator<Item = &'c Assumption>,
    copier: &Copier,
    b: &mut Builder,
    operands: &Operands,
    lanes: u32,
) -> (Value, Value) {
    let span = operands.span(b);
    let mut least = span;
    let assumptions: Vec<Assumption> = assumptions.copied().collect();
    for (assumption, _) in assumptions.iter().zip(implied(plan, &assumptions)).filter(|(_, is_implied)| !is_implied) {
        let mut limit = limit(plan, assumption, copier, b, operands, lanes);
        if let Some((option, holds)) = plan.option_of(assumption) {
            let (is_off, all) = (b.binary_imm(Xor, copier.get(option), holds.into()), b.usize(u64::MAX));
            limit = b.select(is_off, all, limit);
        }
        least = b.binary(MinU, least, limit);
    }
    copier.locate(b, plan.label);
    (span, least)
}

/// Whether `assumption` admits every iteration of the loop.
pub fn admits_all(
    plan: &Plan,
    assumption: &Assumption,
    copier: &Copier,
    b: &mut Builder,
    operands: &Operands,
) -> Value {
    let span = operands.span(b);
    if let Assumption::Below { index, bound, margin: 0, shift: 0, .. } = *assumption
        && let Some(stride @ 1..) = plan.divergence.of(index).stride()
        && plan.checks_by_start()
        && plan.source.range(bound).is_nonnegative()
    {
        if index == plan.source.for_loop(plan.label).counter {
            return b.binary(LeU, operands.end, copier.get(bound));
        }
        // A reach that is cut short is still beyond the bound.
        let last = b.binary_imm(Sub, span, 1);
        let last = b.binary_imm(MinU, last, plan.source.usize.elem().ones() / stride as u64);
        let reach = b.binary_imm(Mul, last, stride as u64);
        let room = b.binary(SubSatU, copier.get(bound), reach);
        let zero = b.usize(0);
        let start = plan.iteration(Some(copier), b, operands, zero).scalar(b, index);
        return b.binary(LtU, start, room);
    }
    let limit = limit(plan, assumption, copier, b, operands, 1);
    let admitted = covered(plan, b, limit, 1);
    b.binary(LeU, span, admitted)
}

/// The distance up to which whole groups of `lanes` iterations are admitted.
pub fn covered(plan: &Plan, b: &mut Builder, limit: Value, lanes: u32) -> Value {
    let step = plan.step.unwrap_or(1);
    // `max(bound, k) - k + k` would be a roundabout way to say what only the multiples of the step see.
    let undone = b.func().matches(limit, SubSatU).filter(|&[_, margin]| b.func().constant(margin) == Some(step - 1));
    let (whole, group) =
        (undone.map_or_else(|| b.binary_imm(AddSatU, limit, step - 1), |[bound, _]| bound), step * u64::from(lanes));
    if group.is_power_of_two() {
        return b.binary_imm(And, whole, group.wrapping_neg());
    }
    let groups = b.binary_imm(DivU, whole, group);
    b.binary_imm(Mul, groups, group)
}

fn limit(
    plan: &Plan,
    assumption: &Assumption,
    copier: &Copier,
    b: &mut Builder,
    operands: &Operands,
    lanes: u32,
) -> Value {
    let (source, usize) = (plan.source, plan.source.usize.elem());
    let zero = b.usize(0);
    let mut first = plan.iteration(Some(copier), b, operands, zero);
    let stride = |value: Value| plan.divergence.of(value).stride().unwrap_or(0);
    let address_stride = |access: Value| plan.divergence.address(access).stride().unwrap_or(0);
    let size = |access: Value| i64::from(source.ty(source.arg(access, 0)).elem().bytes());
    let holds = match *assumption {
        Assumption::Below { index, bound, margin, shift, .. } => {
            let bound =
                b.binary_imm(if margin < 0 { AddSatU } else { SubSatU }, copier.get(bound), margin.unsigned_abs());
            let bound = b.binary_imm(MinU, bound, usize.ones() >> shift);
            let (start, bound) = (first.scalar(b, index), b.binary_imm(Shl, bound, shift));
            return below(plan, b, start, stride(index), bound);
        }
        Assumption::Small { index, .. } => {
            let (start, bound) = (first.scalar(b, index), b.usize(usize.sign_bit()));
            return below(plan, b, start, stride(index), bound);
        }
        Assumption::Inside(access) => {
            let (address, base) = (address(&mut first, b, source, access), source.base(source.arg(access, 0)));
            let (start, extent) = place_in_object(copier, b, base, address);
            return below(plan, b, start, address_stride(access), extent);
        }
        Assumption::Unwrapped(extension) => {
            let (narrow, signed) = (source.arg(extension, 0), source.op(extension) == ExtendS);
            let (elem, start) = (source.ty(narrow).elem(), first.scalar(b, narrow));
            let start = b.binary_imm(Xor, start, if signed { elem.sign_bit() } else { 0 });
            let (start, bound) = (b.resize(start, usize, false), b.usize(elem.ones()));
            return below(plan, b, start, stride(narrow), bound);
        }
        Assumption::Covered { greatest, bound, .. } => {
            let greatest = b.usize(greatest);
            b.binary(LtU, greatest, copier.get(bound))
        }
        Assumption::Scaled { index, bound, .. } => {
            let (span, one, start) = (operands.span(b), b.usize(1), first.scalar(b, index));
            let second = plan.iteration(Some(copier), b, operands, one).scalar(b, index);
            let (stride, last) = (b.binary(Sub, second, start), b.binary(Sub, span, one));
            // Where both factors are small, the indexes cannot wrap on the way from one end to the other.
            let (most, pace) = (1 << (usize.bits() / 2 - 1), b.unary(Abs, stride));
            let (factors, reach) = (b.binary(Or, pace, last), b.binary(Mul, last, stride));
            let (is_small, end) = (b.binary_imm(LtU, factors, most), b.binary(Add, start, reach));
            let highest = b.binary(MaxU, start, end);
            let is_inside = b.binary(LtU, highest, copier.get(bound));
            b.binary(And, is_small, is_inside)
        }
        Assumption::Short => return b.usize(u64::from(u32::MAX) - 1),
        Assumption::Behind { earlier, later, both_ways } => {
            let mut ends = [later, earlier].map(|access| address(&mut first, b, source, access));
            if address_stride(earlier) < 0 {
                ends.reverse();
            }
            let pace = (address_stride(earlier) * size(earlier)).unsigned_abs();
            let mut reach = b.usize((pace * u64::from(lanes)).min(usize.sign_bit()));
            // A row of a narrow table is shorter than a stage, and still lies clear of the row before it.
            if plan.is_inner && pace < 1 << 16 {
                let span = operands.span(b);
                let trips = b.binary_imm(MinU, span, lanes.into());
                reach = b.binary_imm(Mul, trips, pace);
            }
            let is_clear = |b: &mut Builder, ends: [Value; 2]| {
                let gap = b.emit(Distance, source.usize, &ends, 0);
                let (gap, reach) = (b.binary_imm(Sub, gap, 1), b.binary_imm(Sub, reach, 1));
                b.binary(LeU, reach, gap)
            };
            let (forward, backward) =
                (is_clear(b, ends), if both_ways { is_clear(b, [ends[1], ends[0]]) } else { b.bool(true) });
            b.binary(And, forward, backward)
        }
        Assumption::Apart(one, other) => {
            // A loop so long that the spans below could overflow is left to scalar code.
            let pace = [one, other].map(|access| (address_stride(access) * size(access)).unsigned_abs());
            let (span, most) = (operands.span(b), usize.sign_bit() / pace[0].max(pace[1]).max(1));
            let (is_short, last) = (b.binary_imm(LtU, span, most.min(1 << 32)), b.binary_imm(SubSatU, span, 1));
            let last = b.binary_imm(DivU, last, plan.step.unwrap_or(1));
            let [one, other] = [one, other].map(|access| {
                let (start, stride) = (address(&mut first, b, source, access), address_stride(access));
                let (back, bytes) = (
                    b.binary_imm(Mul, last, stride.min(0) as u64),
                    b.binary_imm(Mul, last, (stride.abs() * size(access)) as u64),
                );
                (b.offset(start, back), bytes)
            });
            [(one, other), (other, one)].into_iter().fold(is_short, |holds, (inner, outer)| {
                let gap = b.emit(Distance, source.usize, &[inner.0, outer.0], 0);
                let is_outside = b.binary(LtU, outer.1, gap);
                b.binary(And, holds, is_outside)
            })
        }
    };
    let all = b.usize(u64::MAX);
    b.select(holds, all, zero)
}

fn address(first: &mut Widener, b: &mut Builder, source: &Function, access: Value) -> Value {
    let [pointer, index] = [0, 1].map(|k| first.scalar(b, source.arg(access, k)));
    b.offset(pointer, index)
}

/// The limit within which `start + stride * trip` stays in `0..bound`.
fn below(plan: &Plan, b: &mut Builder, start: Value, stride: i64, bound: Value) -> Value {
    let (step, pace) = (plan.step.unwrap_or(1), stride.unsigned_abs());
    let room = if stride > 0 {
        b.binary(SubSatU, bound, start)
    } else {
        let room = if stride == 0 { b.usize(u64::MAX) } else { b.binary_imm(Add, start, 1) };
        let (is_inside, zero) = (b.binary(LtU, start, bound), b.usize(0));
        b.select(is_inside, room, zero)
    };
    if pace == step || pace == 0 {
        return room;
    }
    let trips = b.binary_imm(AddSatU, room, pace - 1);
    let trips = b.binary_imm(DivU, trips, pace);
    let trips = b.binary_imm(MinU, trips, b.ty(trips).elem().ones() / step);
    b.binary_imm(Mul, trips, step)
}
