//! The head of a `for`. A range counts by itself; anything else is a count, and a way to make item number `k`.

use super::place::Place;
use super::{Flow, Lowerer};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::tree::{Cut, Node, Sequence};
use crate::types::{Head, Ty};
use swath_ir::{Counting, Hints, Op, TrapKind, Value, Variable};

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
        let range = [self.b.usize(0), count, self.b.usize(1)];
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

    /// The items, and how many there are.
    fn items(&mut self, sequence: &Sequence<'a>) -> Flow<(Items, Value)> {
        let (inner, operand) = match sequence {
            Sequence::Range { start, end, inclusive } => {
                let range = self.range(start, end.as_ref(), *inclusive)?;
                let one = self.b.usize(1);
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
                return Ok((Items::Pairs(Box::new(first), Box::new(second)), self.b.binary(Op::MinU, count, other)));
            }
            Sequence::StepBy(inner, operand) | Sequence::Skip(inner, operand) | Sequence::Take(inner, operand) => {
                (inner, operand)
            }
        };
        let ((items, count), operand) = (self.items(inner)?, self.single(operand)?);
        Ok(match sequence {
            Sequence::StepBy(..) => (Items::Moved(Box::new(items), Op::Mul, operand), self.steps(count, operand)),
            Sequence::Skip(..) => {
                (Items::Moved(Box::new(items), Op::Add, operand), self.b.binary(Op::SubSatU, count, operand))
            }
            _ => (items, self.b.binary(Op::MinU, count, operand)),
        })
    }

    /// `count / step`, rounded up. A step of 0 fails an assertion.
    fn steps(&mut self, count: Value, step: Value) -> Value {
        let start = self.b.usize(0);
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
        match items {
            &Items::From(start) => {
                let distance = self.b.resize(k, self.b.ty(start).elem(), false);
                Ok(Self::temporary(self.b.binary(Op::Add, start, distance)))
            }
            Items::Elements(place, ty) => self.element(place, *ty, k, span),
            &Items::Pieces { slice, size, cut } => {
                let start = if cut == Cut::Windows { k } else { self.b.binary(Op::Mul, k, size) };
                let mut end = self.b.binary(Op::Add, start, size);
                if cut == Cut::Chunks {
                    let length = self.length(slice);
                    end = self.b.binary(Op::MinU, end, length);
                }
                Ok(Self::temporary(self.b.emit(Op::SubSlice, self.b.ty(slice), &[slice, start, end], 0)))
            }
            Items::Reversed(inner, count) => {
                let last = self.b.binary_imm(Op::Sub, *count, 1);
                let k = self.b.binary(Op::Sub, last, k);
                self.item(inner, k, span)
            }
            Items::Moved(inner, op, operand) => {
                let k = self.b.binary(*op, k, *operand);
                self.item(inner, k, span)
            }
            Items::Numbered(inner) => Ok(Self::temporary(k).into_iter().chain(self.item(inner, k, span)?).collect()),
            Items::Pairs(first, second) => {
                Ok(self.item(first, k, span)?.into_iter().chain(self.item(second, k, span)?).collect())
            }
        }
    }
}
