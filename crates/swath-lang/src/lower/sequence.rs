//! The head of a `for`. A range counts by itself; anything else is a count, and a way to make item number `k`.

use super::ndarray::View;
use super::place::Place;
use super::{Flow, Lowerer};
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::tree::{Cut, Node, Sequence};
use crate::types::{Head, Ty};
use swath_ir::{Counting, Elem, Hints, Op, TrapKind, Type, Value, Variable};

/// How many items a sequence has.
#[derive(Clone, Copy)]
enum Count {
    /// A `usize`, or 64 bits where a range may hold more than that counts.
    Exactly(Value),
    /// Up to and including item `last`, if there are `any`. `0..=u64::MAX` has more items than 64 bits can count.
    Through { last: Value, any: Value },
    /// As in Rust, `a..` has no end, and wraps.
    Endless,
}

/// A sequence whose operands have been evaluated.
enum Items {
    From(Value),
    Elements(Place, Ty),
    Pieces {
        slice: Value,
        ty: Ty,
        size: Value,
        cut: Cut,
    },
    Along(View, usize),
    /// With the number of the last item.
    Reversed(Box<Items>, Value),
    Numbered(Box<Items>),
    Pairs(Box<Items>, Box<Items>),
    /// Item `k` is item `op(k, operand)` of the inner ones.
    Moved(Box<Items>, Op, Value),
}

impl<'a> Lowerer<'_, 'a> {
    /// Opens the loop, and returns its label and the item of an iteration.
    pub(super) fn begin_sequence(
        &mut self,
        sequence: &Sequence<'a>,
        assigned: &[Variable],
        hints: Hints,
        span: Span,
    ) -> Flow<(Value, Place)> {
        let (inner, reversed_after_step) =
            if let Sequence::Rev(inner) = sequence { (&**inner, true) } else { (sequence, false) };
        let (inner, step) =
            if let Sequence::StepBy(inner, step) = inner { (&**inner, Some(step)) } else { (inner, None) };
        let (inner, reversed_before_step) = match inner {
            Sequence::Rev(inner) if !reversed_after_step => (&**inner, true),
            _ => (inner, false),
        };
        // Counting back from the last step needs the exact count, which an inclusive range may be too long to have.
        if let Sequence::Range { start, end: Some(end), inclusive } = inner
            && !(*inclusive && reversed_after_step && step.is_some() && self.leaf(start.ty).ty == Type::I64)
        {
            let range = self.range(start, end, *inclusive)?;
            let step = step.map(|step| self.single(step)).transpose()?;
            let range = match step {
                Some(_) => Counting { step, reversed_before_step, reversed_after_step, ..range },
                None => Counting { reversed_before_step: reversed_after_step, ..range },
            };
            self.at(span);
            let (label, number) = self.b.begin_counting(range, assigned, hints);
            return Ok((label, Self::temporary(number)));
        }
        let (items, count) = self.items(sequence)?;
        self.at(span);
        let count = self.trips(count);
        let range = [self.b.constant(self.b.ty(count), 0), count, self.b.constant(self.b.ty(count), 1)];
        let (label, counter) = self.b.begin_for(range, &[], assigned, hints);
        Ok((label, self.item(&items, counter[0], span)?))
    }

    fn range(&mut self, start: &Node<'a>, end: &Node<'a>, inclusive: bool) -> Flow<Counting> {
        let (leaf, start, end) = (self.leaf(start.ty), self.range_start(start)?, self.single(end)?);
        let signed = leaf.scalar.is_signed();
        Ok(Counting {
            start,
            end,
            signed,
            inclusive,
            step: None,
            reversed_before_step: false,
            reversed_after_step: false,
        })
    }

    fn range_start(&mut self, start: &Node<'a>) -> Flow<Value> {
        if let Head::Wide(wide) = self.types().head(start.ty) {
            let error = mistake(start.span, format!("a range in `for` cannot count in `{wide}`"));
            return Err(error.help(format!("count in `u64`, and add `k as {wide}` to the start")).into());
        }
        self.single(start)
    }

    fn items(&mut self, sequence: &Sequence<'a>) -> Flow<(Items, Count)> {
        Ok(match sequence {
            Sequence::Range { start, end: None, .. } => (Items::From(self.range_start(start)?), Count::Endless),
            Sequence::Range { start, end: Some(end), inclusive } => {
                let range = self.range(start, end, *inclusive)?;
                (Items::From(range.start), self.count_range(range))
            }
            Sequence::Elements(node, mutable) if self.types().head(node.ty) == Head::Array => {
                let (place, length) = (self.place(node, *mutable)?, self.types().length(node.ty));
                (Items::Elements(place, node.ty), Count::Exactly(self.b.usize(length)))
            }
            Sequence::Elements(node, _) => {
                let slice = self.single(node)?;
                (Items::Elements(Self::temporary(slice), node.ty), Count::Exactly(self.element_count(slice, node.ty)))
            }
            Sequence::Pieces { slice, size, cut } => self.pieces(slice, size, *cut)?,
            &Sequence::Along(ref array, axis) => {
                let view = self.nd_view(array)?;
                let count = Count::Exactly(view.axes[axis].extent);
                (Items::Along(view, axis), count)
            }
            Sequence::Rev(inner) => {
                let (items, count) = self.items(inner)?;
                let last = match count {
                    Count::Exactly(count) => self.b.binary_imm(Op::Sub, count, 1),
                    Count::Through { last, .. } => last,
                    Count::Endless => unreachable!("the checker refuses to reverse what has no end"),
                };
                (Items::Reversed(Box::new(items), last), count)
            }
            Sequence::Enumerate(inner) => {
                self.items(inner).map(|(it, count)| (Items::Numbered(Box::new(it)), count))?
            }
            Sequence::Zip(first, second) => {
                let ((first, count), (second, other)) = (self.items(first)?, self.items(second)?);
                (Items::Pairs(Box::new(first), Box::new(second)), self.shorter(count, other))
            }
            Sequence::Take(inner, most) => {
                let ((items, count), most) = (self.items(inner)?, self.single(most)?);
                (items, self.shorter(count, Count::Exactly(most)))
            }
            Sequence::StepBy(inner, step) => {
                let ((items, count), step) = (self.items(inner)?, self.single(step)?);
                let step = self.like_count(step, count);
                (Items::Moved(Box::new(items), Op::Mul, step), self.stepped(count, step))
            }
            Sequence::Skip(inner, skipped) => {
                let ((items, count), skipped) = (self.items(inner)?, self.single(skipped)?);
                let skipped = self.like_count(skipped, count);
                (Items::Moved(Box::new(items), Op::Add, skipped), self.skipped(count, skipped))
            }
        })
    }

    fn count_range(&mut self, range: Counting) -> Count {
        if range.inclusive && self.b.ty(range.start) == Type::I64 {
            let any = self.b.binary(if range.signed { Op::LeS } else { Op::LeU }, range.start, range.end);
            let top = self.b.binary(if range.signed { Op::MaxS } else { Op::MaxU }, range.end, range.start);
            return Count::Through { last: self.b.binary(Op::Sub, top, range.start), any };
        }
        let one = self.b.constant(Type::scalar(self.b.count_elem(range)), 1);
        Count::Exactly(self.b.count_steps(range, one))
    }

    /// `count` as a number. All that is more becomes 2^64 - 1, which no loop lives to see.
    fn trips(&mut self, count: Count) -> Value {
        match count {
            Count::Exactly(count) => count,
            Count::Through { last, any } => {
                let (all, none) = (self.b.binary_imm(Op::AddSatU, last, 1), self.b.constant(Type::I64, 0));
                self.b.select(any, all, none)
            }
            Count::Endless => self.b.constant(Type::I64, u64::MAX),
        }
    }

    fn shorter(&mut self, a: Count, b: Count) -> Count {
        match (a, b) {
            (Count::Endless, count) | (count, Count::Endless) => count,
            (Count::Through { last, any }, Count::Through { last: other_last, any: other_any }) => Count::Through {
                last: self.b.binary(Op::MinU, last, other_last),
                any: self.b.binary(Op::And, any, other_any),
            },
            _ => {
                let (a, b) = (self.trips(a), self.trips(b));
                Count::Exactly(self.least(a, b))
            }
        }
    }

    /// How many of `count` items `step_by` leaves.
    fn stepped(&mut self, count: Count, step: Value) -> Count {
        if let Count::Exactly(count) = count {
            return Count::Exactly(self.steps(count, step));
        }
        self.require_nonzero(step);
        match count {
            Count::Through { last, any } => Count::Through { last: self.b.binary(Op::DivU, last, step), any },
            _ => count,
        }
    }

    /// How many of `count` items `skip` leaves.
    fn skipped(&mut self, count: Count, skipped: Value) -> Count {
        match count {
            Count::Exactly(count) => Count::Exactly(self.b.binary(Op::SubSatU, count, skipped)),
            Count::Through { last, any } => {
                let reaches = self.b.binary(Op::LeU, skipped, last);
                let (last, any) = (self.b.binary(Op::SubSatU, last, skipped), self.b.binary(Op::And, any, reaches));
                Count::Through { last, any }
            }
            Count::Endless => count,
        }
    }

    fn require_nonzero(&mut self, size: Value) {
        let holds = self.b.binary_imm(Op::Ne, size, 0);
        self.b.check(holds, TrapKind::AssertionFailed);
    }

    /// The unsigned `number` in the type in which `count` items are numbered.
    fn like_count(&mut self, number: Value, count: Count) -> Value {
        match count {
            Count::Exactly(count) => self.like(number, count),
            _ => self.b.resize(number, Elem::I64, false),
        }
    }

    /// The lesser of two counts, in the narrower of their types.
    fn least(&mut self, a: Value, b: Value) -> Value {
        let (wide, narrow) = if self.b.ty(a).bits() < self.b.ty(b).bits() { (b, a) } else { (a, b) };
        let extended = self.like(narrow, wide);
        let least = self.b.binary(Op::MinU, wide, extended);
        self.like(least, narrow)
    }

    /// The unsigned `number` in the type of `other`.
    fn like(&mut self, number: Value, other: Value) -> Value {
        self.b.resize(number, self.b.ty(other).elem(), false)
    }

    /// `count / step`, rounded up. A step of 0 fails an assertion.
    pub(super) fn steps(&mut self, count: Value, step: Value) -> Value {
        let start = self.b.constant(self.b.ty(count), 0);
        let (reversed_before_step, reversed_after_step) = (false, false);
        let range = Counting {
            start,
            end: count,
            signed: false,
            inclusive: false,
            step: Some(step),
            reversed_before_step,
            reversed_after_step,
        };
        self.b.count_steps(range, step)
    }

    fn pieces(&mut self, slice: &Node<'a>, size: &Node<'a>, cut: Cut) -> Flow<(Items, Count)> {
        let (ty, slice, size) = (slice.ty, self.single(slice)?, self.single(size)?);
        let length = self.element_count(slice, ty);
        self.require_nonzero(size);
        let count = match cut {
            Cut::Chunks => self.steps(length, size),
            Cut::ChunksExact => self.b.binary(Op::DivU, length, size),
            Cut::Windows => {
                let overhang = self.b.binary_imm(Op::Sub, size, 1);
                self.b.binary(Op::SubSatU, length, overhang)
            }
        };
        Ok((Items::Pieces { slice, ty, size, cut }, Count::Exactly(count)))
    }

    fn item(&mut self, items: &Items, k: Value, span: Span) -> Result<Place> {
        let usize = self.b.func().usize.elem();
        match items {
            &Items::From(start) => {
                let distance = self.like(k, start);
                Ok(Self::temporary(self.b.binary(Op::Add, start, distance)))
            }
            Items::Elements(place, ty) => {
                let k = self.b.resize(k, usize, false);
                self.element(place, *ty, k, span)
            }
            &Items::Pieces { slice, ty, size, cut } => {
                let k = self.like(k, size);
                let start = if cut == Cut::Windows { k } else { self.b.binary(Op::Mul, k, size) };
                let mut end = self.b.binary(Op::Add, start, size);
                if cut == Cut::Chunks {
                    let length = self.element_count(slice, ty);
                    end = self.b.binary(Op::MinU, end, length);
                }
                Ok(Self::temporary(self.elements_between(slice, ty, [start, end])))
            }
            Items::Along(view, axis) => {
                let k = self.b.resize(k, usize, false);
                self.along(view, *axis, k, span)
            }
            &Items::Reversed(ref inner, last) => {
                let k = self.like(k, last);
                let k = self.b.binary(Op::Sub, last, k);
                self.item(inner, k, span)
            }
            Items::Moved(inner, op, operand) => {
                let k = self.like(k, *operand);
                let k = self.b.binary(*op, k, *operand);
                self.item(inner, k, span)
            }
            Items::Numbered(inner) => {
                let number = self.b.resize(k, usize, false);
                Ok(Self::temporary(number).into_iter().chain(self.item(inner, k, span)?).collect())
            }
            Items::Pairs(first, second) => {
                Ok(self.item(first, k, span)?.into_iter().chain(self.item(second, k, span)?).collect())
            }
        }
    }
}
