//! Places, and reading and writing them.
//!
//! An array is a value in the source and a slice in the IR. Reading one copies it only if its place can change, and a
//! variable takes over a slice that nothing else has.

use super::layout::Leaf;
use super::{Flow, Lowerer};
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::tree::{Kind, LocalId, Node, Pattern, PatternKind};
use crate::types::{Head, Holds, Ty};
use smallvec::SmallVec;
use swath_ir::{Op, Type, Value, Values, Variable};

/// Where one leaf of a place is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Value(Value),
    Variable(Variable),
    /// One lane of a vector variable.
    Lane(Variable, Value),
    /// In `slice`: from `offset` on, or with none all of it.
    Memory {
        slice: Value,
        offset: Option<Value>,
        changes: bool,
    },
}

pub(super) type Place = SmallVec<[Part; 2]>;

impl Part {
    pub fn alone(self) -> Place {
        Place::from_buf_and_len([self; _], 1)
    }
}

/// The leaves of a value that has one.
pub(super) fn one(value: Value) -> Values {
    Values::from_buf_and_len([value; _], 1)
}

/// What is known of a slice that this function has allocated.
#[derive(Clone, Copy)]
pub(super) struct Allocation {
    /// The depth of the source block that it ends with.
    depth: u32,
    /// A variable has it.
    claimed: bool,
}

impl<'a> Lowerer<'_, 'a> {
    /// The place that `node` is or refers to. Any other value gets a temporary one, which can be written if `changes`.
    pub(super) fn place(&mut self, node: &Node<'a>, changes: bool) -> Flow<Place> {
        match &node.kind {
            &Kind::Local(id) => match &self.source.places[id] {
                Some((place, _)) => Ok(Place::from_slice(place)),
                None if let Some(lane) = self.source.locals[id].known => {
                    Ok(Self::temporary(self.b.constant(self.leaf(node.ty).ty, lane)))
                }
                None => Err(mistake(
                    node.span,
                    format!("`{}` is a variable, and this must be a constant", self.source.locals[id].name),
                )
                .into()),
            },
            Kind::Field(base, index) => Ok(self.place(base, changes)?[self.field_leaves(base.ty, *index)].into()),
            Kind::Index(base, index) if let Head::NdArray(_) = self.types().head(base.ty) => {
                self.nd_element(base, index, node.span)
            }
            Kind::Index(base, index) => {
                let (place, index) = (self.place(base, changes)?, self.single(index)?);
                self.at(node.span);
                Ok(self.element(&place, base.ty, index, node.span)?)
            }
            Kind::Deref(slice) if matches!(self.types().head(slice.ty), Head::Slice { .. }) => {
                Ok(Part::Memory { slice: self.single(slice)?, offset: None, changes: true }.alone())
            }
            Kind::Deref(inner) => self.place(inner, changes),
            Kind::Borrow(inner) if let Head::Reference { mutable } = self.types().head(node.ty) => {
                let place = self.place(inner, mutable)?;
                // Reading a slice's element now makes a bad index trap here, even if the reference is never used.
                if matches!(&inner.kind, Kind::Index(base, _) if matches!(self.types().head(base.ty), Head::Slice { .. }))
                {
                    self.view(&place, inner.ty, inner.span)?;
                }
                Ok(place)
            }
            _ => {
                let values = self.value(node)?;
                let is_view = matches!(self.types().head(node.ty), Head::Slice { .. });
                Ok(self.hold(values, node.ty, changes && !is_view, node.span)?)
            }
        }
    }

    /// The value of a variable of one leaf that is no array or reference. Most reads are such.
    #[inline]
    pub(super) fn plain_variable(&self, id: LocalId, ty: Ty) -> Option<Value> {
        match self.source.places[id].as_ref().filter(|_| self.types().is_plain(ty))?.0[0] {
            Part::Value(value) => Some(value),
            Part::Variable(variable) => self.b.get(variable),
            _ => None,
        }
    }

    /// Element `index` of the slice, array or vector at `place`.
    pub(super) fn element(&mut self, place: &Place, ty: Ty, index: Value, span: Span) -> Result<Place> {
        let head = self.types().head(ty);
        if let Head::Slice { .. } = head {
            let slice = self.read(place, ty, span)?[0];
            return self.slice_element(slice, ty, index, span);
        }
        // Checking each index by itself keeps the offsets from wrapping, or from straying into a neighbouring row.
        let (length, elem) = (self.b.usize(self.types().length(ty)), self.types().inner(ty));
        self.b.check_index(index, length);
        if let (true, Some(Part::Memory { slice, offset, changes })) =
            (self.types().is_stored_as_words(elem), place.first().copied())
        {
            let skipped = self.in_words(index, self.words(ty));
            let first = offset.map_or(skipped, |offset| self.b.binary(Op::Add, offset, skipped));
            return self.spread_out(slice, first, changes, elem, span);
        }
        let leaves = self.leaves(elem, span)?;
        let parts = place.iter().zip(leaves).map(|(&part, leaf)| match part {
            Part::Memory { slice, offset, changes } => {
                let skipped = if leaf.size() == 1 { index } else { self.b.binary_imm(Op::Mul, index, leaf.size()) };
                let offset = Some(offset.map_or(skipped, |offset| self.b.binary(Op::Add, offset, skipped)));
                Part::Memory { slice, offset, changes }
            }
            Part::Value(vector) => Part::Value(self.b.emit(Op::Extract, leaf.ty, &[vector, index], 0)),
            Part::Variable(variable) | Part::Lane(variable, _) => Part::Lane(variable, index),
        });
        Ok(parts.collect())
    }

    /// The value at `place`. An array in it is a view, which is good only until the place changes.
    pub(super) fn view(&mut self, place: &[Part], ty: Ty, span: Span) -> Result<Values> {
        if let Some(leaf) = self.plain_leaf(ty) {
            return Ok(one(self.get(place[0], leaf)));
        }
        let leaves = self.leaves(ty, span)?;
        Ok(place.iter().zip(leaves).map(|(&part, leaf)| self.get(part, leaf)).collect())
    }

    /// The value at `place`, which later changes to that leave as it is.
    pub(super) fn read(&mut self, place: &[Part], ty: Ty, span: Span) -> Result<Values> {
        if self.types().is_plain(ty) {
            return self.view(place, ty, span);
        }
        let leaves = self.leaves(ty, span)?;
        let values = place.iter().zip(leaves).map(|(&part, leaf)| match (self.get(part, leaf), part, leaf.length) {
            (view, Part::Memory { changes: true, .. }, Some(length)) => self.allocate(Op::LocalCopy, view, length),
            (value, ..) => value,
        });
        Ok(values.collect())
    }

    pub(super) fn get(&mut self, part: Part, leaf: Leaf) -> Value {
        match (part, leaf.length) {
            (Part::Value(value) | Part::Memory { slice: value, offset: None, .. }, _) => value,
            (Part::Variable(variable), _) => self.current(variable),
            (Part::Lane(variable, index), _) => {
                let vector = self.current(variable);
                self.b.emit(Op::Extract, leaf.ty, &[vector, index], 0)
            }
            (Part::Memory { slice, offset: Some(offset), .. }, None) => {
                self.b.emit(Op::Load, leaf.ty, &[slice, offset], 0)
            }
            (Part::Memory { slice, offset: Some(offset), .. }, Some(length)) => {
                self.part_of_slice(slice, offset, length)
            }
        }
    }

    pub(super) fn part_of_slice(&mut self, slice: Value, offset: Value, length: u64) -> Value {
        let end = self.b.binary_imm(Op::Add, offset, length);
        self.b.emit(Op::SubSlice, self.b.ty(slice), &[slice, offset, end], 0)
    }

    fn current(&self, variable: Variable) -> Value {
        self.b.get(variable).expect("the checker has shown that the variable has a value")
    }

    pub(super) fn write(&mut self, place: &[Part], values: &[Value], ty: Ty, span: Span) -> Result<()> {
        for ((&part, &value), &leaf) in place.iter().zip(values).zip(&self.leaves(ty, span)?) {
            self.put(part, value, leaf);
        }
        Ok(())
    }

    pub(super) fn put(&mut self, part: Part, value: Value, leaf: Leaf) {
        match (part, leaf.length) {
            (_, Some(length)) => {
                let to = self.get(part, leaf);
                self.b.emit(Op::Copy, Type::VOID, &[to, value], length);
            }
            (Part::Variable(variable), _) => self.b.set(variable, value),
            (Part::Lane(variable, index), _) => {
                let vector = self.current(variable);
                let changed = self.b.emit(Op::Insert, self.b.ty(vector), &[vector, index, value], 0);
                self.b.set(variable, changed);
            }
            (Part::Memory { slice, offset: Some(offset), .. }, _) => {
                self.b.emit(Op::Store, Type::VOID, &[slice, offset, value], 0);
            }
            _ => unreachable!("the checker allows writes only to what can change"),
        }
    }

    /// A `local` or a `local_copy`.
    pub(super) fn allocate(&mut self, op: Op, source: Value, length: u64) -> Value {
        let slice = self.b.emit(op, Type::slice(self.b.ty(source).elem(), true), &[source], length);
        self.frame.allocations.insert(slice, Allocation { depth: self.frame.depth, claimed: false });
        slice
    }

    /// A fresh slice of zeros for an array's leaf.
    pub(super) fn allocate_zeroed(&mut self, leaf: Leaf) -> Value {
        let zero = self.b.constant(leaf.ty, 0);
        self.allocate(Op::Local, zero, leaf.size())
    }

    /// A new place with `values` in it.
    pub(super) fn hold(&mut self, values: Values, ty: Ty, changes: bool, span: Span) -> Result<Place> {
        if let Some(leaf) = self.plain_leaf(ty) {
            return Ok(self.register(values[0], leaf, changes).alone());
        }
        let leaves = self.leaves(ty, span)?;
        let parts = values.into_iter().zip(leaves).map(|(value, leaf)| match leaf.length {
            Some(length) => {
                let is_free = self.frame.allocations.get(&value).is_some_and(|allocation| !allocation.claimed);
                let slice = if changes && !is_free { self.allocate(Op::LocalCopy, value, length) } else { value };
                Part::Memory { slice, offset: None, changes }
            }
            None => self.register(value, leaf, changes),
        });
        Ok(parts.collect())
    }

    /// A new place for a leaf that is no array.
    pub(super) fn register(&mut self, value: Value, leaf: Leaf, changes: bool) -> Part {
        if !changes {
            return Part::Value(value);
        }
        let variable = self.b.declare(leaf.ty);
        self.b.set(variable, value);
        Part::Variable(variable)
    }

    /// Gives a variable of one leaf its first value.
    pub(super) fn bind_plain(&mut self, id: LocalId, value: Value, leaf: Leaf) {
        let part = self.register(value, leaf, self.source.locals[id].mutable);
        self.source.places[id] = Some((part.alone(), self.frame.depth));
    }

    /// Makes `place` that of a variable, whose arrays now live as long as it does.
    pub(super) fn settle(&mut self, id: LocalId, place: Place) {
        for part in &place {
            if let Part::Memory { slice, .. } = part
                && let Some(allocation) = self.frame.allocations.get_mut(slice)
            {
                *allocation = Allocation { depth: allocation.depth.min(self.frame.depth), claimed: true };
            }
        }
        self.source.places[id] = Some((place, self.frame.depth));
    }

    /// The value of `node`, where the variables of the blocks from `depth` inward end. Such a one is not copied.
    pub(super) fn moved(&mut self, node: &Node<'a>, depth: u32) -> Flow<Values> {
        if let Kind::Local(id) = node.kind
            && let Some((place, declared)) = self.source.places[id].clone()
            && declared >= depth
            && self.source.locals[id].mutable
        {
            let values = self.view(&place, node.ty, node.span)?;
            for value in &values {
                let is_array = place.iter().any(|part| matches!(part, Part::Memory { slice, .. } if slice == value));
                self.frame.allocations.entry(*value).and_modify(|it| it.claimed &= !is_array || depth == 0);
            }
            return Ok(values);
        }
        self.value(node)
    }

    /// Requires that no slice or closure among `values` sees an array of a block deeper than `depth`.
    pub(super) fn require_outliving(&self, values: &[Value], ty: Ty, depth: u32, span: Span) -> Result<()> {
        if self.frame.allocations.is_empty() {
            return Ok(());
        }
        let leaves = self.leaves(ty, span)?;
        match values.iter().zip(leaves).find(|(value, leaf)| !leaf.ty.has_lanes() && self.depth_seen(**value) > depth) {
            Some((_, leaf)) => {
                let what = if leaf.ty == Type::FUNC { "closure" } else { "slice" };
                Err(mistake(span, format!("this {what} would outlive its array")).help("declare the array further out"))
            }
            None => Ok(()),
        }
    }

    fn depth_seen(&self, value: Value) -> u32 {
        let (func, mut deepest, mut open) = (self.b.func(), 0, vec![value]);
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(value) = open.pop() {
            deepest = deepest.max(self.frame.allocations.get(&value).map_or(0, |allocation| allocation.depth));
            if seen.insert(value) {
                open.extend(func.viewed_by(value));
            }
        }
        deepest
    }

    /// Gives the variables of `pattern` their values from `place`. A reference becomes another name for its target.
    pub(super) fn bind(&mut self, pattern: &Pattern<'a>, place: &Place) -> Result<()> {
        match &pattern.kind {
            &PatternKind::Bind(id, None) if let Some(leaf) = self.plain_leaf(self.source.locals[id].ty) => {
                let value = self.get(place[0], leaf);
                self.bind_plain(id, value, leaf);
                Ok(())
            }
            &PatternKind::Bind(id, ref inner) => {
                inner.iter().try_for_each(|inner| self.bind(inner, place))?;
                let (ty, mutable, span) = (self.source.locals[id].ty, self.source.locals[id].mutable, pattern.span);
                let own = match self.types().head(ty) {
                    Head::Reference { .. } if !mutable => place.clone(),
                    _ if self.frame.returned == Some(id) => {
                        let values = self.view(place, ty, span)?;
                        self.hold_in_result(values, ty, span)?
                    }
                    _ => {
                        self.refuse_mutable_reference(ty, span)?;
                        let values = self.read(place, ty, span)?;
                        self.hold(values, ty, mutable, span)?
                    }
                };
                self.settle(id, own);
                Ok(())
            }
            PatternKind::Parts(parts) => parts.iter().try_for_each(|(index, part)| {
                let inner = self.part_of(place, pattern, *index)?;
                self.bind(part, &inner)
            }),
            _ => Ok(()),
        }
    }

    /// The field or element `index` of what `pattern` is matched against.
    pub(super) fn part_of(&mut self, place: &Place, pattern: &Pattern<'a>, index: usize) -> Result<Place> {
        if self.types().head(pattern.ty) != Head::Array {
            return Ok(place[self.field_leaves(pattern.ty, index)].into());
        }
        let index = self.b.usize(index as u64);
        self.element(place, pattern.ty, index, pattern.span)
    }

    /// Gives the variables of `let pattern;` their places.
    pub(super) fn declare(&mut self, pattern: &Pattern<'a>) -> Result<()> {
        match &pattern.kind {
            &PatternKind::Bind(id, ref inner) => {
                let ty = self.source.locals[id].ty;
                self.refuse_mutable_reference(ty, pattern.span)?;
                let parts = self.leaves(ty, pattern.span)?.into_iter().map(|leaf| match leaf.length {
                    Some(_) => Part::Memory { slice: self.allocate_zeroed(leaf), offset: None, changes: true },
                    None => Part::Variable(self.b.declare(leaf.ty)),
                });
                let place = parts.collect();
                self.settle(id, place);
                inner.iter().try_for_each(|inner| self.declare(inner))
            }
            PatternKind::Parts(parts) => parts.iter().try_for_each(|(_, part)| self.declare(part)),
            _ => Ok(()),
        }
    }

    /// A `&mut` to anything but a slice is a name for a place, and so is no value.
    pub(super) fn refuse_mutable_reference(&self, ty: Ty, span: Span) -> Result<()> {
        if self.types().holds(ty, Holds::MUTABLE_REFERENCE) {
            let message = format!("`{}` can only be passed to a function, or named by `let`", self.types().show(ty));
            return Err(mistake(span, message).help("such a reference cannot be chosen, stored, assigned or returned"));
        }
        Ok(())
    }
}
