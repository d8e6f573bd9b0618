//! `Array`s and their views.
//!
//! A view is a slice that spans its elements, the place of the first one in that, and for each axis an extent and a stride:
//!
//! ```text
//! a[[i, j]]      check(i < a.extents[0]); check(j < a.extents[1]); a.buffer[a.offset + i * a.strides[0] + j * a.strides[1]]
//! a.row(i)       check(i < a.extents[0]); the same buffer, the offset a.offset + i * a.strides[0], and the second axis
//! ```
//!
//! The access to the buffer is checked like any other, so no offset or stride can lead outside it, and the IR needs to
//! know nothing of axes. Strides may be negative, since the arithmetic wraps.

use super::layout::layout;
use super::place::{Place, one};
use super::{Flow, Lowerer};
use crate::Access;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::tree::{NdOperation, Node, Taken};
use crate::types::{Head, Ty};
use smallvec::SmallVec;
use swath_ir::{Op, Retyped, TrapKind, Type, Value, Values};

#[derive(Clone)]
pub(super) struct View {
    pub buffer: Value,
    /// It counts elements, as the strides do.
    pub offset: Value,
    pub axes: SmallVec<[Axis; 4]>,
    pub elem: Ty,
}

#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub extent: Value,
    pub stride: Value,
}

impl View {
    pub fn from_leaves(leaves: &[Value], elem: Ty) -> View {
        let (extents, strides) = leaves[2..].split_at((leaves.len() - 2) / 2);
        let axes = extents.iter().zip(strides).map(|(&extent, &stride)| Axis { extent, stride }).collect();
        View { buffer: leaves[0], offset: leaves[1], axes, elem }
    }

    pub fn leaves(&self) -> Values {
        let strides = self.axes.iter().map(|axis| axis.stride);
        [self.buffer, self.offset].into_iter().chain(self.extents()).chain(strides).collect()
    }

    fn extents(&self) -> impl Iterator<Item = Value> {
        self.axes.iter().map(|axis| axis.extent)
    }
}

impl<'a> Lowerer<'_, 'a> {
    /// All of `array`, which is an `Array` or a view.
    pub(super) fn nd_view(&mut self, array: &Node<'a>) -> Flow<View> {
        let leaves = self.viewed(array)?;
        Ok(self.view_of(&leaves, array.ty))
    }

    /// The same, from the leaves of a value of type `ty`.
    pub(super) fn view_of(&mut self, leaves: &[Value], ty: Ty) -> View {
        let elem = self.types().inner(ty);
        if self.types().head(ty) != Head::NdArray(Access::Owned) {
            return View::from_leaves(leaves, elem);
        }
        let operands = [leaves[0], self.b.usize(0), self.length(leaves[0])];
        let buffer = self.b.emit(Op::SubSlice, Type::slice(self.b.ty(leaves[0]).elem(), true), &operands, 0);
        self.row_major(buffer, &leaves[1..], elem)
    }

    fn row_major(&mut self, buffer: Value, extents: &[Value], elem: Ty) -> View {
        let (mut axes, mut stride) = (SmallVec::new(), self.b.usize(1));
        for &extent in extents.iter().rev() {
            axes.insert(0, Axis { extent, stride });
            stride = self.b.binary(Op::Mul, stride, extent);
        }
        View { buffer, offset: self.b.usize(0), axes, elem }
    }

    pub(super) fn nd_element(&mut self, array: &Node<'a>, subscripts: &Node<'a>, span: Span) -> Flow<Place> {
        let (view, subscripts) = (self.nd_view(array)?, self.value(subscripts)?);
        self.at(span);
        let mut index = view.offset;
        for (number, (axis, subscript)) in view.axes.iter().zip(subscripts).enumerate() {
            self.b.check_axis(subscript, axis.extent, number as u8);
            index = self.advanced(index, subscript, axis.stride);
        }
        Ok(self.element_at(view.buffer, index, view.elem, span)?)
    }

    /// `offset + steps * stride`.
    fn advanced(&mut self, offset: Value, steps: Value, stride: Value) -> Value {
        let distance = self.b.binary(Op::Mul, steps, stride);
        self.b.binary(Op::Add, offset, distance)
    }

    /// What is at place `index` of `axis`, which has such a place: a view of the other axes, or an element.
    pub(super) fn along(&mut self, view: &View, axis: usize, index: Value, span: Span) -> Result<Place> {
        let mut view = view.clone();
        view.offset = self.advanced(view.offset, index, view.axes.remove(axis).stride);
        if view.axes.is_empty() {
            return self.element_at(view.buffer, view.offset, view.elem, span);
        }
        Ok(view.leaves().into_iter().flat_map(Self::temporary).collect())
    }

    pub(super) fn nd_operation(
        &mut self,
        operation: &NdOperation<'a>,
        operand: &Node<'a>,
        ty: Ty,
        span: Span,
    ) -> Flow<Values> {
        if !matches!(self.types().head(operand.ty), Head::NdArray(_)) {
            let numbers = self.viewed(operand)?;
            return self.on_numbers(operation, &numbers, ty, span);
        }
        let mut view = self.nd_view(operand)?;
        self.at(span);
        match operation {
            NdOperation::Count => return Ok(one(self.product(&view))),
            NdOperation::AsSlice => return Ok(one(self.contiguous(&view, ty))),
            NdOperation::Permute(order) => view.axes = order.iter().map(|&axis| view.axes[axis]).collect(),
            NdOperation::Slice(taken) => view = self.sliced(view, taken, span)?,
            NdOperation::Diagonal => {
                let diagonal = view.axes.into_iter().reduce(|a, b| Axis {
                    extent: self.b.binary(Op::MinU, a.extent, b.extent),
                    stride: self.b.binary(Op::Add, a.stride, b.stride),
                });
                view.axes = diagonal.into_iter().collect();
            }
            _ => return Ok(view.extents().collect()),
        }
        Ok(view.leaves())
    }

    /// The operations whose operand has a number for each axis.
    fn on_numbers(&mut self, operation: &NdOperation<'a>, numbers: &[Value], ty: Ty, span: Span) -> Flow<Values> {
        let usize = self.b.func().usize;
        self.at(span);
        Ok(match operation {
            NdOperation::Pack => {
                let array = self.allocate_zeroed(self.leaf(ty));
                for (place, &number) in numbers.iter().enumerate() {
                    let place = self.b.usize(place as u64);
                    self.b.emit(Op::Store, Type::VOID, &[array, place, number], 0);
                }
                one(array)
            }
            NdOperation::Unpack => (0..self.leaf_count(ty))
                .map(|place| {
                    let place = self.b.usize(place as u64);
                    self.b.emit(Op::Load, usize, &[numbers[0], place], 0)
                })
                .collect(),
            NdOperation::Over(slice) => {
                let buffer = self.single(slice)?;
                self.at(span);
                let wanted = self.checked_product(numbers, 1, TrapKind::AssertionFailed);
                let given = self.element_count(buffer, slice.ty);
                let fits = self.b.binary(Op::Eq, wanted, given);
                self.b.check(fits, TrapKind::AssertionFailed);
                self.row_major(buffer, numbers, self.types().inner(ty)).leaves()
            }
            _ => {
                let layout = layout(self.session, self.types().inner(ty), span)?;
                let words = self.checked_product(numbers, layout.words, TrapKind::OutOfMemory);
                let buffer = self.b.emit(Op::Allocate, Type::owned(layout.word.elem(self.session.shape)), &[words], 0);
                [buffer].into_iter().chain(numbers.iter().copied()).collect()
            }
        })
    }

    fn checked_product(&mut self, factors: &[Value], first: u64, overflow: TrapKind) -> Value {
        let mut product = self.b.usize(first);
        for &factor in factors {
            if self.b.func().constant(product) == Some(1) {
                product = factor;
                continue;
            }
            let overflows = self.b.binary(Op::MulOverflowsU, product, factor);
            let fits = self.b.not(overflows);
            self.b.check(fits, overflow);
            product = self.b.binary(Op::Mul, product, factor);
        }
        product
    }

    /// The number of elements.
    fn product(&mut self, view: &View) -> Value {
        let count = view.extents().reduce(|a, b| self.b.binary(Op::Mul, a, b));
        count.expect("an `Array` has an axis")
    }

    /// `as_slice`, whose result has the type `ty`. An assertion fails unless the elements lie in a row, in order.
    fn contiguous(&mut self, view: &View, ty: Ty) -> Value {
        let (count, zero) = (self.product(view), self.b.usize(0));
        let dense = self.row_major(view.buffer, &view.extents().collect::<Values>(), view.elem);
        let is_empty = self.b.binary(Op::Eq, count, zero);
        for (axis, wanted) in view.axes.iter().zip(dense.axes) {
            let (agrees, is_short) =
                (self.b.binary(Op::Eq, axis.stride, wanted.stride), self.b.binary_imm(Op::Eq, axis.extent, 1));
            let holds = [is_short, is_empty].into_iter().fold(agrees, |all, other| self.b.binary(Op::Or, all, other));
            self.b.check(holds, TrapKind::AssertionFailed);
        }
        // The analysis of loops may read an index into the buffer itself as subscripts, which these are not.
        let flat = match view.axes.len() {
            1 => view.buffer,
            _ => self.b.emit(Op::Retype, self.b.ty(view.buffer), &[view.buffer], Retyped::Words as u64),
        };
        let start = self.b.select(is_empty, zero, view.offset);
        let end = self.b.binary(Op::Add, start, count);
        self.elements_between(flat, ty, [start, end])
    }

    fn sliced(&mut self, mut view: View, taken: &[Taken<'a>], span: Span) -> Flow<View> {
        for (number, (axis, taken)) in std::mem::take(&mut view.axes).into_iter().zip(taken).enumerate() {
            let (start, end, inclusive, step) = match taken {
                Taken::All => {
                    view.axes.push(axis);
                    continue;
                }
                Taken::One(index) => {
                    let index = self.place_on(axis, index)?;
                    self.at(span);
                    self.b.check_axis(index, axis.extent, number as u8);
                    view.offset = self.advanced(view.offset, index, axis.stride);
                    continue;
                }
                Taken::Range { start, end, inclusive, step } => (start, end, *inclusive, step),
            };
            let start = start.as_ref().map(|it| self.place_on(axis, it)).transpose()?;
            let end = end.as_ref().map(|it| self.place_on(axis, it)).transpose()?;
            let step = step.as_ref().map(|it| self.magnitude_and_sign(it)).transpose()?;
            self.at(span);
            let mut first = start.unwrap_or_else(|| self.b.usize(0));
            let end =
                end.map_or(axis.extent, |end| if inclusive { self.b.binary_imm(Op::AddSatU, end, 1) } else { end });
            self.check_between(first, end, axis.extent);
            let mut part = Axis { extent: self.b.binary(Op::Sub, end, first), ..axis };
            if let Some((size, is_backward)) = step {
                // A negative step starts at the last place of the range.
                let (last, back) = (self.b.binary_imm(Op::Sub, end, 1), self.b.neg(size));
                first = self.b.select(is_backward, last, first);
                let step = self.b.select(is_backward, back, size);
                part =
                    Axis { extent: self.steps(part.extent, size), stride: self.b.binary(Op::Mul, axis.stride, step) };
            }
            view.offset = self.advanced(view.offset, first, axis.stride);
            view.axes.push(part);
        }
        Ok(view)
    }

    /// The place on `axis` that the integer `node` names.
    fn place_on(&mut self, axis: Axis, node: &Node<'a>) -> Flow<Value> {
        let (size, is_negative) = self.magnitude_and_sign(node)?;
        if self.b.func().constant(is_negative) == Some(0) {
            return Ok(size);
        }
        let is_inside = self.b.binary(Op::LeU, size, axis.extent);
        let (from_end, beyond) = (self.b.binary(Op::Sub, axis.extent, size), self.b.usize(u64::MAX));
        let from_end = self.b.select(is_inside, from_end, beyond);
        Ok(self.b.select(is_negative, from_end, size))
    }

    /// The magnitude of an integer, as the nearest `usize`, and whether it is negative.
    fn magnitude_and_sign(&mut self, node: &Node<'a>) -> Flow<(Value, Value)> {
        let (mut value, mut is_negative, usize) = (self.single(node)?, self.b.bool(false), self.b.func().usize);
        if self.leaf(node.ty).scalar.is_signed() {
            (value, is_negative) = (self.b.unary(Op::Abs, value), self.b.binary_imm(Op::LtS, value, 0));
        }
        if self.b.ty(value).bits() > usize.bits() {
            value = self.b.binary_imm(Op::MinU, value, usize.elem().ones());
        }
        Ok((self.b.resize(value, usize.elem(), false), is_negative))
    }

    /// `view` with a buffer that spans only its own elements. Then two rows of one `Array` do not overlap.
    pub(super) fn narrowed(&mut self, mut view: View, span: Span) -> Result<View> {
        let (zero, mut is_empty) = (self.b.usize(0), self.b.bool(false));
        let (mut low, mut high) = (view.offset, self.b.binary_imm(Op::Add, view.offset, 1));
        for axis in &view.axes {
            let last = self.b.binary_imm(Op::Sub, axis.extent, 1);
            let (back, forth) =
                (self.b.binary(Op::MinS, axis.stride, zero), self.b.binary(Op::MaxS, axis.stride, zero));
            (low, high) = (self.advanced(low, last, back), self.advanced(high, last, forth));
            let has_none = self.b.binary(Op::Eq, axis.extent, zero);
            is_empty = self.b.binary(Op::Or, is_empty, has_none);
        }
        let [low, high] = [low, high].map(|bound| self.b.select(is_empty, zero, bound));
        let words = layout(self.session, view.elem, span)?.words;
        let operands = [view.buffer, self.in_words(low, words), self.in_words(high, words)];
        view.buffer = self.b.emit(Op::SubSlice, self.b.ty(view.buffer), &operands, 0);
        view.offset = self.b.binary(Op::Sub, view.offset, low);
        Ok(view)
    }
}
