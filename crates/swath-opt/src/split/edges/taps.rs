//! Finds the edges of a loop whose tests stand in inner loops, as those of a filter with a run-time size do.
//!
//! ```text
//! for x in 0..w { for k in 0..size { if x + k >= pad && x + k < w + pad { sum += ...; } } out[x] = sum; }
//! ```
//!
//! The interior is where a test is simple for every `k`. So its limit is on the least value that the inner loops give it,
//! and leaves room for the greatest.

use super::{Finder, Limit, MAX_MARGIN, Simple, stripped};
use crate::Outcome;
use crate::analysis::{Affine, is_loop};
use crate::copier::{Copier, Hook};
use crate::formulas::{affine, saturating_product};
use smallvec::SmallVec;
use swath_ir::{Builder, ForLoop, Function, Op::*, Value, Values};

/// Inner loops, each with what one of its iterations adds to a value.
pub type Taps = SmallVec<[(Value, i64); 2]>;

/// Whether the loops inside `label` only gather results for it to write.
pub fn only_gathers(source: &Function, label: Value) -> bool {
    let writes = |value: Value| source.contains(&[value], &mut |inner| source.op(inner) == Write);
    !source.contains(source.for_loop(label).body, &mut |inner| is_loop(source, inner) && writes(inner))
}

impl Finder<'_> {
    /// Gives each inner loop one range throughout the interior, if it can.
    pub(super) fn fix_taps(&mut self) -> Option<()> {
        let (source, mut inner_loops) = (self.source, Values::new());
        source.walk(source.for_loop(self.edges.label).body, &mut |value| {
            inner_loops.extend(is_loop(source, value).then_some(value))
        });
        inner_loops.into_iter().try_for_each(|inner| {
            let ForLoop { start, end, step, .. } = (source.op(inner) == For).then(|| source.for_loop(inner))?;
            (!self.inside.get(step)).then_some(())?;
            match self.unclip(inner, end) {
                Some(()) => self.unclip(inner, start),
                None => self.slide(inner),
            }
        })
    }

    /// Takes a bound such as `min(x + 1, size)` or `pad.saturating_sub(x)` to be what does not move.
    fn unclip(&mut self, inner: Value, edge: Value) -> Option<()> {
        if !self.inside.get(edge) {
            return Some(());
        }
        let (op @ (MinU | MaxU | SubSatU), &[a, b]) = (self.source.op(edge), self.source.args(edge)) else {
            return None;
        };
        let [value, bound] = if self.inside.get(a) { [a, b] } else { [b, a] };
        let (_, stride) = self.moving(value).filter(|_| !self.inside.get(bound))?;
        // A window that ends with the data, as `min(x + size, n)` does, moves in the interior.
        (op != MinU || self.is_upper_edge(bound, stride) != Some(true)).then_some(())?;
        let is_upper = op == MaxU || (op == SubSatU && value == a);
        self.edges.simple.push((edge, if op == SubSatU { Simple::Zero } else { Simple::Operand(bound) }));
        self.limit_for(inner, edge, value, Affine::atom(bound), is_upper)
    }

    /// Counts a window such as `x..x + size` from 0, as far as its end does not wrap.
    fn slide(&mut self, inner: Value) -> Option<()> {
        let (source, ForLoop { start, end, step, .. }) = (self.source, self.source.for_loop(inner));
        [start, end].into_iter().for_each(|edge| _ = self.visit(edge));
        let size = self.form(end, 6) - &self.moving(start)?.0;
        (source.constant(step) == Some(1) && size.atoms().all(|atom| !self.inside.get(atom))).then_some(())?;
        self.limit_for(inner, inner, start, size.clone() * -1 + -1, true)?;
        self.edges.windows.push((inner, size));
        Some(())
    }

    /// Keeps `value` at or below `bound` in the interior if `is_upper`, and otherwise at or above it, as the `edge` of the
    /// loop `inner` needs.
    fn limit_for(&mut self, inner: Value, edge: Value, value: Value, bound: Affine, is_upper: bool) -> Option<()> {
        let ((moving, stride), ty, taps) =
            (self.moving(value)?, self.source.ty(value), Taps::from_slice(&[(inner, 0)]));
        let limit = Limit { edge, moving, stride, taps, ty, bound, is_upper, is_inclusive: true, signed: false };
        self.edges.limits.push(limit);
        Some(())
    }

    /// The inner loop that `value` counts, if that has one range even at the edges.
    fn counted_by(&self, value: Value) -> Option<Value> {
        let source = self.source;
        let inner = (self.inside.get(value) && source.op(value) == Param).then(|| source[value].owner())?;
        let ForLoop { counter, start, end, .. } = (inner != self.edges.label).then(|| source.for_loop(inner))?;
        (counter == value && !self.inside.get(start) && !self.inside.get(end)).then_some(inner)
    }

    /// Takes a test such as `k <= x` to hold, as it does for every `k` once `x` has reached the end of that loop.
    pub(super) fn visit_counter_test(&mut self, edge: Value) -> Option<()> {
        let (LtU | LeU, &[a, b]) = (self.source.op(edge), self.source.args(edge)) else { return None };
        let (inner, value) = self.counted_by(a).map(|inner| (inner, b)).or_else(|| Some((self.counted_by(b)?, a)))?;
        self.limit_for(inner, edge, value, Affine::atom(self.source.for_loop(inner).end), false)?;
        self.edges.simple.push((edge, Simple::Truth(value == b)));
        Some(())
    }

    /// Like `moving`, for a value that inner counters move too. Its form has them at their starts.
    pub(super) fn moving_with_taps(&self, value: Value) -> Option<(Affine, i64, Taps)> {
        let (source, whole, mut taps) = (self.source, self.integer_form(value)?, Taps::new());
        let mut form = whole.clone();
        for (atom, inner) in whole.atoms().filter_map(|atom| Some((atom, self.counted_by(atom)?))) {
            taps.push((inner, form.constant_stride(atom).filter(|factor| (1..=MAX_MARGIN).contains(&factor.abs()))?));
            form = form.with(atom, &Affine::atom(source.for_loop(inner).start));
        }
        self.stride_of(&form).map(|stride| (form, stride, taps))
    }

    /// Whether a test of a tap is about the upper edge. The bound of a lower one is the padding, which an index subtracts.
    pub(super) fn is_upper_tap(&self, bound: Value) -> bool {
        let (source, ForLoop { end, body, .. }) = (self.source, self.source.for_loop(self.edges.label));
        let (bound, is_read) = (Affine::of(source, bound), |value: Value| source.op(value) == Read);
        let is_subtracted = |atom: Value| {
            let subtracts = |term: &(_, i128)| term.1 < 0 && Affine::term(term.0, 1) == Affine::atom(atom);
            source.contains(body, &mut |read| {
                is_read(read) && Affine::address(source, read).terms().iter().any(subtracts)
            })
        };
        stripped(source, end).0.is_some_and(|end| bound.has(end)) || !bound.atoms().all(is_subtracted)
    }
}

impl Limit {
    /// How far the inner loops can move the value against the direction of its stride, and in all.
    pub(super) fn reach(&self, copier: &Copier, b: &mut Builder) -> [Value; 2] {
        let (source, elem) = (copier.source, self.ty.elem());
        let (mut back, mut all) = (b.constant(self.ty, 0), b.constant(self.ty, 0));
        for &(inner, factor) in self.taps.iter().filter(|tap| tap.1 != 0) {
            let ForLoop { start, end, .. } = source.for_loop(inner);
            let trips = b.binary(SubSatU, copier.get(end), copier.get(start));
            let steps = b.binary_imm(SubSatU, trips, 1);
            let steps = b.binary_imm(MinU, steps, elem.ones() & b.ty(steps).elem().ones());
            let (steps, size) = (b.resize(steps, elem, false), b.constant(self.ty, factor.unsigned_abs()));
            let way = saturating_product(b, steps, size);
            all = b.binary(AddSatU, all, way);
            if (factor < 0) != (self.stride < 0) {
                back = b.binary(Add, back, way);
            }
        }
        [back, all]
    }
}

/// Copies the loop `inner` so that it counts from 0 to `size`.
pub(super) fn copy_window(
    copier: &mut Copier,
    b: &mut Builder,
    inner: Value,
    size: &Affine,
    hook: &mut dyn Hook,
) -> Outcome {
    let (source, operands) = (copier.source, copier.operands(inner));
    let ty = b.ty(operands.start);
    let (zero, size) = (b.constant(ty, 0), affine(b, size, ty.elem(), &|atom| copier.get(atom)));
    let (new, mut params) = b.begin_for([zero, size, operands.step], &operands.inits, &[], source.node(inner).hints);
    params[0] = b.binary(Add, operands.start, params[0]);
    copier.set(inner, new);
    copier.set_all(source.loop_params(inner), &params);
    copier.region(b, source.region(inner, 0), hook)?;
    copier.locate(b, inner);
    copier.set_all(source.results(inner), &b.end(&[]));
    Ok(())
}
