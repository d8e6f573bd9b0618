//! Gives an inner loop over a signed or inclusive range the counter that it was written with.
//!
//! The front end counts such a range from 0. Where its start moves with an outer loop, that skews the nest, and no
//! counter walks along a row any more:
//!
//! ```text
//! for i in 0..n { for k in 0..max(n, i) - i { a[(i + k) * n + i] } }      for i in 0..n { for j in i..n { a[j * n + i] } }
//! ```
//!
//! Counters are unsigned, so the start must be known not to be negative.

use crate::Outcome;
use crate::analysis::{Affine, Length, has_unit_step};
use crate::copier::{Copier, Hook};
use swath_ir::{Builder, ForLoop, Function, Op, Value, Values};

/// The loop runs from `length.bottom`, and up to or below `length.top`.
pub struct Triangle {
    length: Length,
    is_inclusive: bool,
}

pub fn find(source: &Function, label: Value) -> Option<Triangle> {
    let ForLoop { counter, start, end, body, .. } = source.for_loop(label);
    (source.constant(start) == Some(0) && has_unit_step(source, label)).then_some(())?;
    let (length, is_inclusive) = match (source.op(end), source.args(end)) {
        (Op::Select, &[has_any, count, zero]) if source.constant(zero) == Some(0) => {
            (Length::of_inclusive(source, has_any, count)?, true)
        }
        (Op::ExtendU, &[narrow]) => (Length::of(source, narrow)?, false),
        (Op::AddSatU, &[length, one]) if source.constant(one) == Some(1) => (up_to_outer_end(source, length)?, true),
        _ => (Length::of(source, end).or_else(|| up_to_outer_end(source, end))?, false),
    };
    let (bottom, is_wide) = (length.bottom, source.ty(length.bottom) == source.usize);
    let first = Affine::of(source, bottom);
    let is_counter = |atom: Value| loop_of(source, atom).is_some();
    let fits = || match (length.signed, is_inclusive && is_wide) {
        (true, _) => source.range(bottom).is_nonnegative(),
        // The greatest number of the type is left out. From a small start, no loop lives to see it.
        (false, true) => source.usize.bits() == 64 && is_small(source, bottom, 6),
        (false, false) => true,
    };
    (first.atoms().any(is_counter) && source.ty(bottom).bits() <= source.usize.bits() && fits()).then_some(())?;
    // A reversed range would be skewed by the change, so the indexes must come out shorter.
    let moving_terms =
        |form: &Affine| form.terms().iter().filter(|term| term.0.iter().copied().any(is_counter)).count();
    let (mut before, mut after) = (0, 0);
    source.walk(body, &mut |value| {
        if matches!(source.op(value), Op::Read | Op::Write) {
            let index = Affine::index(source, value).as_intended(source);
            before += moving_terms(&index);
            after += moving_terms(&index.with(counter, &(Affine::atom(counter) - &first)));
        }
    });
    (after < before).then_some(Triangle { length, is_inclusive })
}

/// Reads `n - i`, `n - (i + 1)` or `(n - 1) - i`, where `i` counts up to `n`. The folder has dropped the `max` of such a length.
fn up_to_outer_end(source: &Function, length: Value) -> Option<Length> {
    let [top, bottom] = source.matches(length, Op::Sub)?;
    let (Some(counter), later @ (0 | 1)) = source.split_constant(bottom) else { return None };
    let sooner = Affine::of(source, loop_of(source, counter)?.end).minus(&Affine::of(source, top))?;
    (0..=1 - later).contains(&sooner).then_some(Length { top, bottom, signed: false })
}

/// The loop that `value` is the counter of.
fn loop_of(source: &Function, value: Value) -> Option<ForLoop<'_>> {
    let inst = &source[value];
    let is_first = inst.op == Op::Param && inst.owner() != Value::NONE && inst.position() == 0;
    (is_first && source.op(inst.owner()) == Op::For).then(|| source.for_loop(inst.owner()))
}

/// Whether `value` is a sum of small constants, and of counters that go up by one from such a sum.
fn is_small(source: &Function, value: Value, depth: u32) -> bool {
    let (inst, is_small) = (&source[value], |value: Value| depth > 0 && is_small(source, value, depth - 1));
    match inst.op {
        Op::Const => inst.imm < 1 << 32,
        Op::Add => source.args(value).iter().all(|&term| is_small(term)),
        _ => {
            loop_of(source, value).is_some_and(|outer| source.constant(outer.step) == Some(1) && is_small(outer.start))
        }
    }
}

impl Triangle {
    /// Builds the loop `label` with its new counter, and returns its results.
    pub fn rebase(&self, copier: &mut Copier, b: &mut Builder, label: Value, hook: &mut dyn Hook) -> Outcome<Values> {
        let (source, operands) = (copier.source, copier.operands(label));
        let (usize, [bottom, top]) =
            (source.usize.elem(), [self.length.bottom, self.length.top].map(|old| copier.get(old)));
        let more = u64::from(self.is_inclusive);
        let end = if self.length.signed {
            let top = b.binary_imm(Op::MaxS, top, more.wrapping_neg());
            let end = b.binary_imm(Op::Add, top, more);
            b.resize(end, usize, false)
        } else {
            let top = b.resize(top, usize, false);
            b.binary_imm(Op::AddSatU, top, more)
        };
        let start = b.resize(bottom, usize, false);
        let (new, mut params) =
            b.begin_for([start, end, operands.step], &operands.inits, &[], source.node(label).hints);
        let own = b.resize(params[0], b.ty(bottom).elem(), false);
        params[0] = b.binary(Op::Sub, params[0], start);
        copier.set(label, new);
        copier.set_all(source.loop_params(label), &params);
        let narrow_count = b.binary(Op::Sub, own, bottom);
        let mut hook = Narrowed { counter: source.for_loop(label).counter, narrow_count, rest: hook };
        copier.region(b, source.region(label, 0), &mut hook)?;
        copier.locate(b, label);
        Ok(b.end(&[]))
    }
}

/// Works out the old counter in the range's own type, where adding the start to it again folds away.
struct Narrowed<'h> {
    counter: Value,
    narrow_count: Value,
    rest: &'h mut dyn Hook,
}

impl Hook for Narrowed<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let source = copier.source;
        if source.matches(value, Op::Narrow) == Some([self.counter]) && source.ty(value) == b.ty(self.narrow_count) {
            copier.set(value, self.narrow_count);
            return Ok(true);
        }
        self.rest.rewrite(copier, b, value)
    }
}
