//! Making and comparing structs and arrays.

use super::layout::layout;
use super::place::Part;
use super::{Flow, Lowerer};
use crate::Scalar;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::tree::{Kind, Node};
use crate::types::Ty;
use crate::unit::Def;
use smallvec::smallvec;
use swath_ir::{Hints, Op, Value, Values};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn named_constant(&mut self, def: Def<'a>, ty: Ty, span: Span) -> Result<Values> {
        let (tables, leaves) = (self.session.constant(def)?, self.leaves(ty, span)?);
        let values = tables.iter().zip(leaves).map(|(table, leaf)| match leaf.passed(false).is_slice() {
            true => self.table(table),
            false => self.b.lanes(table.elem, &(0..table.count()).filter_map(|k| table.get(k)).collect::<Vec<u64>>()),
        });
        Ok(values.collect())
    }

    pub(super) fn structure(&mut self, fields: &[(usize, Node<'a>)], base: Option<&Node<'a>>, ty: Ty) -> Flow<Values> {
        let mut given = vec![None; self.types().fields(ty).len()];
        for (index, field) in fields {
            given[*index] = Some(self.value(field)?);
        }
        let (span, base) =
            (base.map_or(Span::NONE, |base| base.span), base.map(|base| self.place(base, false)).transpose()?);
        let mut values = Values::new();
        for (index, field) in given.into_iter().enumerate() {
            values.extend(match (field, &base) {
                (None, Some(base)) => {
                    self.read(&base[self.field_leaves(ty, index)], self.types().fields(ty)[index], span)?
                }
                (field, _) => field.unwrap_or_default(),
            });
        }
        Ok(values)
    }

    /// An array literal, which is a table if all of it is constant.
    pub(super) fn array(&mut self, node: &Node<'a>) -> Flow<Values> {
        let leaves = self.leaves(node.ty, node.span)?;
        if let Some(table) = self.session.fold_table(node, &self.source.locals)? {
            return Ok(smallvec![self.table(&table)]);
        }
        let slices: Values = leaves.into_iter().map(|leaf| self.allocate_zeroed(leaf)).collect();
        let elements = if let Kind::Array(elements) = &node.kind { &elements[..] } else { &[] };
        for (index, element) in elements.iter().enumerate() {
            let values = self.viewed(element)?;
            if self.types().is_stored_as_words(element.ty) {
                let index = self.b.usize(index as u64);
                self.set_record(slices[0], index, &values, element)?;
                continue;
            }
            for ((&slice, value), leaf) in slices.iter().zip(values).zip(self.leaves(element.ty, element.span)?) {
                let offset = Some(self.b.usize(index as u64 * leaf.size()));
                self.put(Part::Memory { slice, offset, changes: true }, value, leaf);
            }
        }
        Ok(slices)
    }

    /// `[element; N]`.
    pub(super) fn repeat(&mut self, mut element: &Node<'a>, ty: Ty, span: Span) -> Flow<Values> {
        while let Kind::Repeat(inner) = &element.kind {
            element = inner;
        }
        let (wholes, values) = (self.leaves(ty, span)?, self.viewed(element)?);
        self.at(span);
        if self.types().is_stored_as_words(element.ty) {
            let (words, each) = (self.allocate_zeroed(wholes[0]), layout(self.session, element.ty, span)?.words);
            let range = [0, wholes[0].size() / each, 1].map(|bound| self.b.usize(bound));
            let (_, counter) = self.b.begin_for(range, &[], &[], Hints::default());
            self.set_record(words, counter[0], &values, element)?;
            self.b.end(&[]);
            return Ok(smallvec![words]);
        }
        let slices =
            values.into_iter().zip(self.leaves(element.ty, span)?).zip(wholes).map(|((value, leaf), whole)| {
                let Some(step) = leaf.length else { return self.allocate(Op::Local, value, whole.size()) };
                let slice = self.allocate_zeroed(whole);
                let range = [0, whole.size(), step.max(1)].map(|bound| self.b.usize(bound));
                let (_, counter) = self.b.begin_for(range, &[], &[], Hints::default());
                self.put(Part::Memory { slice, offset: Some(counter[0]), changes: true }, value, leaf);
                self.b.end(&[]);
                slice
            });
        Ok(slices.collect())
    }

    /// Writes `values`, which are those of `record`, to the array `words`.
    fn set_record(&mut self, words: Value, index: Value, values: &[Value], record: &Node<'a>) -> Result<()> {
        let place = self.element_at(words, index, record.ty, record.span)?;
        self.write(&place, values, record.ty, record.span)
    }

    /// Whether two values of the type `ty` are equal throughout.
    pub(super) fn all_equal(&mut self, left: &[Value], right: &[Value], ty: Ty, span: Span) -> Result<Value> {
        let mut all = self.b.bool(true);
        for ((&a, &b), leaf) in left.iter().zip(right).zip(self.leaves(ty, span)?) {
            let equal = match self.b.ty(a).is_slice() {
                true => self.slices_equal(a, b, leaf.scalar),
                false => self.lanes_equal(a, b, leaf.scalar),
            };
            all = self.b.binary(Op::And, all, equal);
        }
        Ok(all)
    }

    fn lanes_equal(&mut self, a: Value, b: Value, scalar: Scalar) -> Value {
        let [a, b] = [a, b].map(|x| if scalar.is_half() { self.widen_half(x, scalar) } else { x });
        let equal = self.b.binary(if scalar.is_float() { Op::FEq } else { Op::Eq }, a, b);
        self.all(equal)
    }

    fn slices_equal(&mut self, a: Value, b: Value, scalar: Scalar) -> Value {
        let [length, other] = [a, b].map(|slice| self.length(slice));
        let [no, yes] = [false, true].map(|holds| self.b.bool(holds));
        let answer = self.b.begin_block();
        let require = |lowerer: &mut Self, holds: Value| {
            let fails = lowerer.b.not(holds);
            lowerer.b.begin_if(fails);
            lowerer.b.break_to(answer, &[no]);
            lowerer.b.end(&[]);
        };
        let same_length = self.b.binary(Op::Eq, length, other);
        require(self, same_length);
        let range = [self.b.usize(0), length, self.b.usize(1)];
        let (_, counter) = self.b.begin_for(range, &[], &[], Hints::default());
        let [x, y] = [a, b].map(|slice| self.b.emit(Op::Load, self.b.ty(slice).lane(), &[slice, counter[0]], 0));
        let same = self.lanes_equal(x, y, scalar);
        require(self, same);
        self.b.end(&[]);
        self.b.end(&[yes])[0]
    }

    pub(super) fn length(&mut self, slice: Value) -> Value {
        self.b.emit(Op::Len, self.b.func().usize, &[slice], 0)
    }
}
