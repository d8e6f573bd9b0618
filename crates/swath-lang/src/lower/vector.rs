//! Built-ins that make vectors, move lanes or touch memory.

use super::builtin::{Operand, values_of};
use super::layout::Leaf;
use super::place::one;
use super::{Flow, Lowerer};
use crate::builtin::{Builtin, Role};
use crate::diagnostic::mistake;
use crate::source::Span;
use crate::tree::{Kind, Node};
use crate::types::{Head, Ty};
use swath_ir::{Op, TableId, Type, Value, Values};

impl<'a> Lowerer<'_, 'a> {
    /// `result` is the first leaf of the result.
    pub(super) fn vector_builtin(
        &mut self,
        builtin: Builtin,
        roles: &[Role],
        operands: &[Operand],
        result: Leaf,
    ) -> Values {
        let (mut values, Leaf { ty, scalar, .. }) = (values_of(operands), result);
        let position = |wanted: &[Role]| roles.iter().position(|role| wanted.contains(role));
        let lanes = match position(&[Role::Vector, Role::Active, Role::Indexes]) {
            Some(index) => self.b.ty(values[index]).lanes(),
            None if builtin == Builtin::Concat => ty.lanes() / 2,
            None => ty.lanes(),
        };
        for (value, _) in values.iter_mut().zip(roles).filter(|(_, role)| **role == Role::Spread) {
            *value = self.b.splat(*value, lanes);
        }
        let (first, last) =
            (values.first().copied().unwrap_or(Value::NONE), values.last().copied().unwrap_or(Value::NONE));
        let mut pick = |lane: &dyn Fn(u32) -> u32| self.b.shuffle(first, last, (0..ty.lanes()).map(lane));
        let op = match builtin {
            Builtin::Reverse => return one(pick(&|k| lanes - 1 - k)),
            Builtin::Concat | Builtin::Low => return one(pick(&|k| k)),
            Builtin::High => return one(pick(&|k| lanes / 2 + k)),
            Builtin::Interleave => {
                return [0, lanes].map(|from| pick(&|k| (from + k) / 2 + (from + k) % 2 * lanes))[..].into();
            }
            Builtin::Deinterleave => return [0, 1].map(|from| pick(&|k| 2 * k + from))[..].into(),
            Builtin::Splat => return one(self.b.splat(first, lanes)),
            Builtin::Iota => {
                let lane = |k: u32| if scalar.is_float() { scalar.float_lane(k.into()) } else { k.into() };
                return one(self.b.lanes(ty.elem(), &(0..lanes).map(lane).collect::<Vec<u64>>()));
            }
            Builtin::StoreCompressed => {
                self.b.emit(Op::StoreCompressed, Type::VOID, &values, 0);
                return one(self.b.emit(Op::CountTrue, ty, &[last], 0));
            }
            _ => builtin.operation(crate::Scalar::Bool).expect("each other built-in is one instruction"),
        };
        let indexes = position(&[Role::Indexes]).filter(|_| op != Op::Permute);
        let is_signed = indexes.is_some_and(|index| self.leaf(operands[index].ty).scalar.is_signed());
        let result = self.b.emit(op, ty, &values, is_signed.into());
        if ty == Type::VOID { Values::new() } else { one(result) }
    }

    /// The built-ins that look at more than the values of their arguments.
    pub(super) fn special_builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[Node<'a>],
        result: Ty,
        span: Span,
    ) -> Flow<Values> {
        let ty = self.leaf(result).ty;
        Ok(one(match (builtin, arguments) {
            (Builtin::Len, [sequence]) => self.sequence_length(sequence)?,
            (Builtin::IsEmpty, [sequence]) => {
                let length = self.sequence_length(sequence)?;
                self.b.binary_imm(Op::Eq, length, 0)
            }
            (Builtin::SplitAt | Builtin::SplitAtMut, [slice, middle]) => {
                let (whole, slice, middle) = (slice.ty, self.single(slice)?, self.single(middle)?);
                self.at(span);
                let halves = [[self.b.usize(0), middle], [middle, self.element_count(slice, whole)]];
                return Ok(halves.map(|half| self.elements_between(slice, whole, half))[..].into());
            }
            (Builtin::ToVec, [Node { kind: Kind::Array(elements), .. }]) => {
                let lanes: Values = elements.iter().map(|element| self.single(element)).collect::<Flow<_>>()?;
                self.b.emit(Op::Build, ty, &lanes, 0)
            }
            (Builtin::ToVec, [array]) => {
                let (slice, start) = (self.viewed(array)?[0], self.b.usize(0));
                self.b.emit(Op::Load, ty, &[slice, start], 0)
            }
            (Builtin::ToArray, [vector]) => {
                let vector = self.single(vector)?;
                self.allocate(Op::Local, vector, self.b.ty(vector).lanes().into())
            }
            (Builtin::Shuffle, [first, second, indexes]) => {
                let (first, second) = (self.single(first)?, self.single(second)?);
                let indexes = self.shuffle_indexes(indexes, 2 * self.b.ty(first).lanes())?;
                self.at(span);
                self.b.shuffle(first, second, indexes)
            }
            (Builtin::Prefetch, [sequence, index]) => return self.prefetch(sequence, index, span),
            _ => return Ok(Values::new()),
        }))
    }

    /// An array of tuples has a slice for each field. A vector has none, and a slice of slices holds no elements itself.
    fn prefetch(&mut self, sequence: &Node<'a>, index: &Node<'a>, span: Span) -> Flow<Values> {
        let (values, index) = (self.viewed(sequence)?, self.single(index)?);
        self.at(span);
        for (slice, leaf) in values.into_iter().zip(self.leaves(sequence.ty, span)?) {
            if self.b.ty(slice).is_slice() && !self.b.ty(slice).is_rows() {
                let words = match leaf.length {
                    Some(length) => length / self.types().length(sequence.ty).max(1),
                    None => self.words(sequence.ty),
                };
                let first = self.in_words(index, words);
                self.b.emit(Op::Prefetch, Type::VOID, &[slice, first], 0);
            }
        }
        Ok(Values::new())
    }

    fn sequence_length(&mut self, sequence: &Node<'a>) -> Flow<Value> {
        let values = self.viewed(sequence)?;
        Ok(match self.types().head(sequence.ty) {
            Head::Slice { .. } => self.element_count(values[0], sequence.ty),
            _ => self.b.usize(self.types().length(sequence.ty)),
        })
    }

    fn shuffle_indexes(&mut self, node: &Node<'a>, limit: u32) -> Flow<Vec<u32>> {
        self.types().require_lane(self.types().inner(node.ty), node.span)?;
        let held = if let Kind::Local(_) = node.kind { Some(self.viewed(node)?[0]) } else { None };
        let table = match held.map(|slice| self.b.func()[slice]).filter(|slice| slice.op == Op::Table) {
            Some(slice) => self.module[TableId(slice.imm as u32)].clone(),
            None => self
                .session
                .defined(None, node.span, |session| session.evaluate(node, &self.source.locals))
                .map_err(|error| error.help("`shuffle` takes constant indexes; `permute` takes any"))?[0]
                .clone(),
        };
        let is_signed = self.leaf(node.ty).scalar.is_signed();
        let numbers = (0..table.count()).filter_map(|k| table.get(k));
        let numbers = numbers.map(|lane| if is_signed { i128::from(table.elem.signed(lane)) } else { lane.into() });
        let checked = numbers.map(|number| {
            let outside = || {
                mistake(node.span, format!("the index {number} is out of range: the two vectors have {limit} lanes"))
            };
            Ok(u32::try_from(number).ok().filter(|&index| index < limit).ok_or_else(outside)?)
        });
        checked.collect()
    }
}
