//! The head of a `for`. A range counts by itself; anything else is a count, and a way to make item number `k`.

use super::place::Place;
use super::{Flow, Lowerer};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::tree::{Cut, Node, Sequence};
use crate::types::{Head, Ty};
use swath_ir::{Counting, Hints, Op, TrapKind, Type, Value, Variable};

/// A sequence whose operands have been evaluated.
enum Items {
    From(Value),
    Elements(Place, Ty),
    Pieces {
        slice: Value,
        size: Value,
        cut: Cut,
    },
    /// With the count.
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
        if let Sequence::Range { start, end, inclusive } = inner {
            let range = self.range(start, end.as_ref(), *inclusive)?;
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
        let range = [self.b.constant(self.b.ty(count), 0), count, self.b.constant(self.b.ty(count), 1)];
        let (label, counter) = self.b.begin_for(range, &[], assigned, hints);
        Ok((label, self.item(&items, counter[0], span)?))
    }

    /// A range without an end stops after the greatest number of its type.
    fn range(&mut self, start: &Node<'a>, end: Option<&Node<'a>>, inclusive: bool) -> Flow<Counting> {
        let (leaf, start) = (self.leaf(start.ty), self.single(start)?);
        let (end, inclusive) = match end {
            Some(end) => (self.single(end)?, inclusive),
            None => (self.b.constant(leaf.ty, leaf.scalar.bounds(self.session.shape).1 as u64), true),
        };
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

    /// The items, and how many there are: a `usize`, or 64 bits where a range may hold more than that counts.
    fn items(&mut self, sequence: &Sequence<'a>) -> Flow<(Items, Value)> {
        let (inner, operand) = match sequence {
            Sequence::Range { start, end, inclusive } => {
                let range = self.range(start, end.as_ref(), *inclusive)?;
                let one = self.b.constant(Type::scalar(self.b.count_elem(range)), 1);
                return Ok((Items::From(range.start), self.b.count_steps(range, one)));
            }
            Sequence::Elements(node, mutable) if self.types().head(node.ty) == Head::Array => {
                return Ok((
                    Items::Elements(self.place(node, *mutable)?, node.ty),
                    self.b.usize(self.types().length(node.ty)),
                ));
            }
            Sequence::Elements(node, _) => {
                let slice = self.single(node)?;
                return Ok((Items::Elements(Self::temporary(slice), node.ty), self.length(slice)));
            }
            Sequence::Pieces { slice, size, cut } => return self.pieces(slice, size, *cut),
            Sequence::Rev(inner) => {
                return self.items(inner).map(|(it, count)| (Items::Reversed(Box::new(it), count), count));
            }
            Sequence::Enumerate(inner) => {
                return self.items(inner).map(|(it, count)| (Items::Numbered(Box::new(it)), count));
            }
            Sequence::Zip(first, second) => {
                let ((first, count), (second, other)) = (self.items(first)?, self.items(second)?);
                return Ok((Items::Pairs(Box::new(first), Box::new(second)), self.least(count, other)));
            }
            Sequence::StepBy(inner, operand) | Sequence::Skip(inner, operand) | Sequence::Take(inner, operand) => {
                (inner, operand)
            }
        };
        let ((items, count), operand) = (self.items(inner)?, self.single(operand)?);
        let wide = self.like(operand, count);
        Ok(match sequence {
            Sequence::StepBy(..) => (Items::Moved(Box::new(items), Op::Mul, wide), self.steps(count, wide)),
            Sequence::Skip(..) => {
                (Items::Moved(Box::new(items), Op::Add, wide), self.b.binary(Op::SubSatU, count, wide))
            }
            _ => (items, self.least(count, operand)),
        })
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
    fn steps(&mut self, count: Value, step: Value) -> Value {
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

    fn pieces(&mut self, slice: &Node<'a>, size: &Node<'a>, cut: Cut) -> Flow<(Items, Value)> {
        let (slice, size) = (self.single(slice)?, self.single(size)?);
        let (length, has_size) = (self.length(slice), self.b.binary_imm(Op::Ne, size, 0));
        self.b.check(has_size, TrapKind::AssertionFailed);
        let count = match cut {
            Cut::Chunks => self.steps(length, size),
            Cut::ChunksExact => self.b.binary(Op::DivU, length, size),
            Cut::Windows => {
                let overhang = self.b.binary_imm(Op::Sub, size, 1);
                self.b.binary(Op::SubSatU, length, overhang)
            }
        };
        Ok((Items::Pieces { slice, size, cut }, count))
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
            &Items::Pieces { slice, size, cut } => {
                let k = self.like(k, size);
                let start = if cut == Cut::Windows { k } else { self.b.binary(Op::Mul, k, size) };
                let mut end = self.b.binary(Op::Add, start, size);
                if cut == Cut::Chunks {
                    let length = self.length(slice);
                    end = self.b.binary(Op::MinU, end, length);
                }
                Ok(Self::temporary(self.b.emit(Op::SubSlice, self.b.ty(slice), &[slice, start, end], 0)))
            }
            Items::Reversed(inner, count) => {
                let (last, k) = (self.b.binary_imm(Op::Sub, *count, 1), self.like(k, *count));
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
