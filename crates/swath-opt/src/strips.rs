//! Cuts a loop that writes `words[i / 2^k]` into strips of 2^k iterations, which keep their word in a register.
//!
//! ```text
//! for i in 0..n {                           for w in 0..n / 8 {
//!     out[i / 8] |= bit(i) << (i % 8);          let mut word = out[w];
//! }                                   =>        for j in 0..8 { word |= bit(8 * w + j) << j; }
//!                                               out[w] = word;
//!                                           }
//! ```
//!
//! As written, each iteration waits for the store of the one before. In a strip the word is an ordinary reduction. That
//! serves bitmaps, packed nibbles and sums of neighbours alike. Strips run only where their checks are sure to hold.
//! Copies of the loop as it was written do the iterations before the first and after the last, and they alone trap.

use crate::analysis::{Divergence, Uniformity, has_extent};
use crate::copier::{self, Copier, Hook, Verbatim};
use crate::formulas::{place_in_object, room_below};
use crate::widen::Widener;
use crate::{Context, Log, Outcome, Topic};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Function, Hints, Module, Op::*, Type, Value, Values, Variable};

/// A larger body is not worth more copies.
const MAX_SIZE: usize = 200;
/// A strip up to this long is unrolled, so that the loop around it can be vectorized.
const MAX_UNROLLED: u64 = 4;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    for function in module.functions.iter_mut().filter(|_| context.options.is_enabled("strips")) {
        let is_slowed_write =
            |value| function.op(value) == Write && quotient(function, function.arg(value, 1)).is_some();
        if function.contains(function.body(), &mut { is_slowed_write }) {
            let b = context.builder(function, &module.tables);
            *function = copier::rebuild(function, b, &mut Cutter { log: context.log })?;
        }
    }
    Ok(())
}

/// The term `x >> k` of an index.
fn quotient(source: &Function, index: Value) -> Option<Value> {
    let term = source.split_constant(index).0?;
    let [_, count] = source.matches(term, ShrU)?;
    source.constant(count).filter(|count| (1..16).contains(count)).map(|_| term)
}

/// A loop that can be cut.
struct Strips<'a> {
    divergence: Divergence<'a>,
    /// `position >> shift`, where `position` moves by one in each iteration.
    quotient: Value,
    position: Value,
    shift: u64,
    descends: bool,
    /// A write to each word that is kept in a register. Every access that may reach it has the same operands.
    words: Values,
    /// The checks `index < bound` that strips leave out, and whether the index moves with the quotient.
    checks: SmallVec<[(Value, bool); 4]>,
}

impl<'a> Strips<'a> {
    fn find(source: &'a Function, label: Value) -> Option<Strips<'a>> {
        let (range, hints) = (source.for_loop(label), source.node(label).hints);
        let is_barrier = |value| matches!(source.op(value), For | Loop) || source.op(value).effect() == Effect::Calls;
        if hints.tuned
            || source.constant(range.step) != Some(1)
            || source.ty(range.counter) != source.usize
            || source.contains(range.body, &mut { is_barrier })
            || source.size(range.body) > MAX_SIZE
        {
            return None;
        }
        let mut accesses = Values::new();
        source.walk(range.body, &mut |value| {
            accesses.extend(matches!(source.op(value).effect(), Effect::Reads | Effect::Writes).then_some(value))
        });
        let mut divergence = Divergence::new(source, label);
        divergence.set(range.counter, Uniformity::with_stride(Some(1), true));
        range.carried.iter().for_each(|&param| divergence.set(param, Uniformity::Varying));
        divergence.solve();
        let moves = |value| matches!(divergence.of(value), Uniformity::Affine { stride: 1 | -1, steady: true });
        let is_fixed = |value| divergence.of(value) == Uniformity::Invariant;
        let slowed = |&access: &Value| {
            let found = (source.op(access) == Write).then(|| quotient(source, source.arg(access, 1)))??;
            (moves(source.arg(found, 0)) && is_fixed(source.arg(access, 0))).then_some(found)
        };
        let quotient = accesses.iter().find_map(slowed)?;
        if divergence.has_exit || !divergence.unwrapped.is_empty() {
            return None;
        }

        let mut words = Values::new();
        for &write in accesses.iter().filter(|access| slowed(access).is_some_and(|own| is_same(source, own, quotient)))
        {
            let (pointer, ty) = (source.arg(write, 0), source.ty(source.arg(write, 2)));
            let is_in_the_way = |&other: &Value| {
                let data = if source.op(other) == Write { source.arg(other, 2) } else { other };
                let is_word = is_same_place(source, write, other) && source.ty(data) == ty;
                let mut pointers = source.args(other).iter().filter(|&&arg| source.ty(arg).is_pointer());
                !is_word && pointers.any(|&arg| source.root(arg).interferes(source.root(pointer)))
            };
            if ty != source.ty(pointer).lane() || !has_extent(source, pointer) || accesses.iter().any(is_in_the_way) {
                return None;
            }
            if !words.iter().any(|&known| is_same_place(source, known, write)) {
                words.push(write);
            }
        }
        let mut checks = SmallVec::new();
        source.walk(range.body, &mut |check| {
            let test = source.checked(check).and_then(|test| source.matches(test, LtU));
            let Some([index, _]) = test.filter(|&[_, bound]| is_fixed(bound) && source.ty(bound) == source.usize)
            else {
                return;
            };
            if is_offset_from(&divergence, index, quotient) {
                checks.push((check, true));
            } else if moves(index) && range.body.contains(&check) {
                checks.push((check, false));
            }
        });
        let (position, shift) = (source.arg(quotient, 0), source.constant(source.arg(quotient, 1))?);
        let descends = divergence.of(position).stride() == Some(-1);
        Some(Strips { divergence, quotient, position, shift, descends, words, checks })
    }

    /// The greatest place within a strip.
    fn last(&self) -> u64 {
        (1 << self.shift) - 1
    }

    /// Gives the values of the iteration with this counter.
    fn iteration<'w>(&'w self, copier: &'w Copier, b: &mut Builder, counter: Value) -> Widener<'w> {
        let mut scalars = Widener::new(&[], &self.divergence, None, Some(copier), 1);
        scalars.define(b, copier.source.for_loop(self.divergence.label).counter, counter);
        scalars
    }

    /// The counter at which the first strip starts, and how many strips there are.
    fn extent(&self, copier: &Copier, b: &mut Builder, start: Value, end: Value) -> (Value, Value) {
        let source = copier.source;
        let position = self.iteration(copier, b, start).scalar(b, self.position);
        let to_next = if self.descends { b.binary_imm(Add, position, 1) } else { b.neg(position) };
        let (to_next, span) = (b.binary_imm(And, to_next, self.last()), b.binary(SubSatU, end, start));
        let before = b.binary(MinU, to_next, span);
        let (from, left) = (b.binary(Add, start, before), b.binary(Sub, span, before));
        let mut count = b.binary_imm(ShrU, left, self.shift);

        let mut first = self.iteration(copier, b, from);
        // The position must not wrap, each word must exist, and each check that is left out must hold.
        let quotients = b.usize((source.usize.elem().ones() >> self.shift) + 1);
        let mut limits = vec![(first.scalar(b, self.quotient), quotients, self.descends, 0)];
        for &write in &self.words {
            let [pointer, index] = [0, 1].map(|k| first.scalar(b, source.arg(write, k)));
            let address = b.offset(pointer, index);
            let (place, extent) = place_in_object(copier, b, source.base(source.arg(write, 0)), address);
            limits.push((place, extent, self.descends, 0));
        }
        for &(check, is_slowed) in &self.checks {
            let [index, bound] = [0, 1].map(|k| source.arg(source.arg(check, 0), k));
            let (descends, shift) =
                if is_slowed { (self.descends, 0) } else { (self.divergence.of(index).stride() < Some(0), self.shift) };
            limits.push((first.scalar(b, index), copier.get(bound), descends, shift));
        }
        for (index, bound, descends, shift) in limits {
            let room = room_below(b, index, bound, descends);
            let room = b.binary_imm(ShrU, room, shift);
            count = b.binary(MinU, count, room);
        }
        (from, count)
    }

    /// Builds `count` strips from the counter `from` on, and returns the carried values.
    fn emit(
        &self,
        copier: &mut Copier,
        b: &mut Builder,
        from: Value,
        count: Value,
        inits: &[Value],
    ) -> Outcome<Values> {
        let (source, label, length) = (copier.source, self.divergence.label, self.last() + 1);
        let hints = Hints { nonempty: false, ..source.node(label).hints };
        let (zero, one, is_unrolled) = (b.usize(0), b.usize(1), length <= MAX_UNROLLED);
        let first = self.iteration(copier, b, from).scalar(b, self.quotient);
        let outer_hints = if is_unrolled { hints } else { Hints { tuned: true, ..Hints::default() } };
        let (_, params) = b.begin_for([zero, count, one], inits, &[], outer_hints);
        let quotient = b.binary(if self.descends { Sub } else { Add }, first, params[0]);
        let passed = b.binary_imm(Shl, params[0], self.shift);
        let base = b.binary(Add, from, passed);
        let mut strip = Strip { strips: self, quotient, place: zero, words: SmallVec::new() };
        for &write in &self.words {
            let (ty, displacement) = (source.ty(source.arg(write, 2)), source.split_constant(source.arg(write, 1)).1);
            let address = [copier.get(source.arg(write, 0)), b.binary_imm(Add, quotient, displacement as u64)];
            let (variable, word) = (b.declare(ty), b.emit(Read, ty, &address, 0));
            b.set(variable, word);
            strip.words.push((variable, address));
        }
        let mut carried = Values::from_slice(&params[1..]);
        if is_unrolled {
            for place in 0..length {
                strip.place = b.usize(place);
                carried = strip.iterate(copier, b, base, &carried)?;
            }
        } else {
            let (range, variables) = ([zero, b.usize(length), one], strip.words.iter().map(|word| word.0));
            let (_, inner) = b.begin_for(range, &carried, &variables.collect::<Vec<_>>(), hints);
            strip.place = inner[0];
            let next = strip.iterate(copier, b, base, &inner[1..])?;
            carried = b.end(&next);
        }
        for &(variable, [pointer, index]) in &strip.words {
            if let Some(word) = b.get(variable) {
                b.emit(Write, Type::VOID, &[pointer, index, word], 0);
            }
        }
        Ok(b.end(&carried))
    }
}

fn is_same_place(source: &Function, one: Value, other: Value) -> bool {
    matches!(source.op(other), Read | Write)
        && (0..2).all(|k| is_same(source, source.arg(one, k), source.arg(other, k)))
}

/// Whether two values are computed alike. The two sides of a branch do not share theirs.
fn is_same(source: &Function, one: Value, other: Value) -> bool {
    fn within(source: &Function, one: Value, other: Value, depth: u32) -> bool {
        let is_alike = matches!(source.op(one), Add | Sub | ShrU) && source.op(one) == source.op(other) && depth > 0;
        one == other
            || (is_alike && (0..2).all(|k| within(source, source.arg(one, k), source.arg(other, k), depth - 1)))
    }
    within(source, one, other, 4)
}

/// Whether `value` is `term` plus invariants.
fn is_offset_from(divergence: &Divergence, value: Value, term: Value) -> bool {
    let is_sum_of = |x, y| divergence.of(y) == Uniformity::Invariant && is_offset_from(divergence, x, term);
    is_same(divergence.source, value, term)
        || (divergence.of(value) == Uniformity::Varying
            && divergence.source.matches(value, Add).is_some_and(|[x, y]| is_sum_of(x, y) || is_sum_of(y, x)))
}

struct Cutter<'a> {
    log: &'a mut Log,
}

impl Hook for Cutter<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, label: Value) -> Outcome<bool> {
        let source = copier.source;
        let Some(strips) = (source.op(label) == For).then(|| Strips::find(source, label)).flatten() else {
            return Ok(false);
        };
        self.log.remark(Topic::Loop, b.pos, || {
            format!("the loop is cut into strips of {}, which each write one element", strips.last() + 1)
        });
        let range = source.for_loop(label);
        let (start, end) = (copier.get(range.start), copier.get(range.end));
        let (from, count) = strips.extent(copier, b, start, end);
        let span = b.binary_imm(Shl, count, strips.shift);
        let (to, inits) = (b.binary(Add, from, span), copier.get_all(range.inits));
        copier.set(label, b.begin_block());
        let mut carried = as_written(copier, b, label, [start, from], inits)?;
        if b.is_reachable() {
            carried = strips.emit(copier, b, from, count, &carried)?;
        }
        let carried = as_written(copier, b, label, [to, end], carried)?;
        copier.set_all(source.results(label), &b.end(&carried));
        Ok(true)
    }
}

/// Copies the loop for a few iterations.
fn as_written(
    copier: &mut Copier,
    b: &mut Builder,
    label: Value,
    [from, to]: [Value; 2],
    inits: Values,
) -> Outcome<Values> {
    if !b.is_reachable() || b.is_empty_range(from, to) {
        return Ok(inits);
    }
    let range = [from, to, b.usize(1)];
    let (_, params) = b.begin_for(range, &inits, &[], Hints { tuned: true, cold: true, ..Hints::default() });
    let next = copier.iteration(b, label, &params, &mut Verbatim)?;
    copier.locate(b, label);
    Ok(b.end(&next))
}

/// Copies the body within a strip.
struct Strip<'a> {
    strips: &'a Strips<'a>,
    quotient: Value,
    /// How many of the strip's iterations have gone before.
    place: Value,
    /// The variable and the address of each of `Strips::words`.
    words: SmallVec<[(Variable, [Value; 2]); 2]>,
}

impl Strip<'_> {
    fn iterate(&mut self, copier: &mut Copier, b: &mut Builder, base: Value, carried: &[Value]) -> Outcome<Values> {
        let (label, counter) = (self.strips.divergence.label, b.binary(Add, base, self.place));
        let params: Values = [counter].into_iter().chain(carried.iter().copied()).collect();
        let next = copier.iteration(b, label, &params, self)?;
        copier.locate(b, label);
        Ok(next)
    }

    /// Whether the low bits of `value` count down within a strip or up, if they are the position's or their complement.
    fn counts_down(&self, source: &Function, value: Value) -> Option<bool> {
        let covers = |mask: Value| source.constant(mask).is_some_and(|mask| !mask & self.strips.last() == 0);
        match (source.op(value), source.args(value)) {
            _ if is_same(source, value, self.strips.position) => Some(self.strips.descends),
            (Narrow, &[x]) if source.ty(value).elem().ones() >= self.strips.last() => self.counts_down(source, x),
            (op @ (And | Xor), &[x, mask]) if covers(mask) => Some(self.counts_down(source, x)? != (op == Xor)),
            _ => None,
        }
    }
}

impl Hook for Strip<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let (source, strips) = (copier.source, self.strips);
        if is_same(source, value, strips.quotient) {
            copier.set(value, self.quotient);
        } else if let Some(k) = strips.words.iter().position(|&write| is_same_place(source, write, value)) {
            let variable = self.words[k].0;
            match source.op(value) {
                Read => copier.set(value, b.get(variable).expect("a word is read ahead of its strip")),
                _ => b.set(variable, copier.get(source.arg(value, 2))),
            }
        } else if let Some(down) =
            self.counts_down(source, value).filter(|_| source.range(value).max() <= strips.last())
        {
            let last = b.usize(strips.last());
            let remainder = if down { b.binary(Sub, last, self.place) } else { self.place };
            copier.set(value, b.resize(remainder, source.ty(value).elem(), false));
        } else {
            return Ok(strips.checks.iter().any(|&(check, _)| check == value));
        }
        Ok(true)
    }
}
