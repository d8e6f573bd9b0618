//! Slices and arrays of records, which are slices of words in the IR (see `crate::memory`).
//!
//! ```text
//! #[repr(C)] struct Point { x: f32, y: f32, z: f32 }            points[i].y     is    words[3 * i + 1]
//! #[repr(C)] struct Sample { time: f64, level: f32, id: u32 }   samples[i].id   is    retype::<u32>(words)[4 * i + 3]
//! ```

use super::Lowerer;
use super::layout::layout;
use super::place::{Part, Place};
use crate::Layout;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::types::{Head, Ty};
use smallvec::SmallVec;
use swath_ir::{Op, Reason, Retyped, Type, Value};

impl Lowerer<'_, '_> {
    /// How many elements of the IR's slice stand for one of the slice type `ty`.
    pub(super) fn words(&self, ty: Ty) -> u64 {
        let elem = self.types().inner(ty);
        let is_one = matches!(self.types().head(elem), Head::Scalar(_));
        if is_one { 1 } else { self.types().layout(elem, self.session.shape).map_or(1, |layout| layout.words) }
    }

    /// `count` elements, in words.
    pub(super) fn in_words(&mut self, count: Value, words: u64) -> Value {
        if words == 1 { count } else { self.b.binary_imm(Op::Mul, count, words) }
    }

    /// The length of `slice`, which has the type `ty`.
    pub(super) fn element_count(&mut self, slice: Value, ty: Ty) -> Value {
        match (self.length(slice), self.words(ty)) {
            (length, 1) => length,
            (length, words) => self.b.binary_imm(Op::DivU, length, words),
        }
    }

    /// The elements `from..to` of `slice`, which has the type `ty`.
    pub(super) fn elements_between(&mut self, slice: Value, ty: Ty, [from, to]: [Value; 2]) -> Value {
        let words = self.words(ty);
        if words > 1 {
            // Then the products cannot wrap.
            let count = self.element_count(slice, ty);
            self.check_between(from, to, count);
        }
        let operands = [slice, self.in_words(from, words), self.in_words(to, words)];
        self.b.emit(Op::SubSlice, self.leaf(ty).ty, &operands, 0)
    }

    /// Traps unless `from <= to <= length`.
    pub(super) fn check_between(&mut self, from: Value, to: Value, length: Value) {
        self.b.check_range(Op::LeU, from, to, Reason::RangeStart);
        self.b.check_range(Op::LeU, to, length, Reason::RangeEnd);
    }

    /// Element `index` of `slice`, which has the type `ty`.
    pub(super) fn slice_element(&mut self, slice: Value, ty: Ty, index: Value, span: Span) -> Result<Place> {
        let elem = self.types().inner(ty);
        if self.b.ty(slice).is_rows() {
            let row = Type::slice(self.b.ty(slice).elem(), self.b.ty(slice).is_mutable());
            return Ok(Self::temporary(self.b.emit(Op::Row, row, &[slice, index], 0)));
        }
        if !matches!(self.types().head(elem), Head::Scalar(_)) {
            let count = self.element_count(slice, ty);
            self.b.check_index(index, count);
        }
        self.element_at(slice, index, elem, span)
    }

    /// The place of the `elem` that has `index` such elements before it in `words`.
    pub(super) fn element_at(&mut self, words: Value, index: Value, elem: Ty, span: Span) -> Result<Place> {
        if let Head::Scalar(_) = self.types().head(elem) {
            return Ok(Part::Memory { slice: words, offset: Some(index), changes: true }.alone());
        }
        let first = self.in_words(index, layout(self.session, elem, span)?.words);
        self.spread_out(words, first, true, elem, span)
    }

    /// The place of a value of type `ty` that starts at the word `first` of `words`.
    pub(super) fn spread_out(
        &mut self,
        words: Value,
        first: Value,
        changes: bool,
        ty: Ty,
        span: Span,
    ) -> Result<Place> {
        let (whole, mut pieces) = (layout(self.session, ty, span)?, Vec::new());
        self.find_leaves(ty, 0, span, &mut pieces)?;
        let word = self.b.ty(words);
        let mut views = SmallVec::<[(Type, Retyped, Value); 4]>::new();
        let parts = pieces.into_iter().map(|(bytes, leaf)| {
            let wanted = Type::slice(leaf.word.elem(self.session.shape), word.is_mutable());
            let kind = if leaf.is_mixed { Retyped::Words } else { Retyped::Fields };
            let slice = match views.iter().find(|view| (view.0, view.1) == (wanted, kind)) {
                _ if !whole.is_mixed || (leaf.is_mixed && wanted.elem() == word.elem()) => words,
                Some(view) => view.2,
                None => {
                    views.push((wanted, kind, self.b.emit(Op::Retype, wanted, &[words], kind as u64)));
                    views[views.len() - 1].2
                }
            };
            let size = u64::from(wanted.elem().bytes());
            let start = self.in_words(first, u64::from(word.elem().bytes()) / size);
            let offset = if bytes == 0 { start } else { self.b.binary_imm(Op::Add, start, bytes / size) };
            Part::Memory { slice, offset: Some(offset), changes }
        });
        Ok(parts.collect())
    }

    /// Adds the offset in bytes and the layout of each leaf of a `ty` that starts at `start`.
    fn find_leaves(&self, ty: Ty, start: u64, span: Span, found: &mut Vec<(u64, Layout)>) -> Result<()> {
        let own = layout(self.session, ty, span)?;
        if self.types().is_wide(ty) {
            found.extend([0, 8].map(|offset| (start + offset, Layout::of_scalar(own.word, self.session.shape))));
            return Ok(());
        } else if !matches!(self.types().head(ty), Head::Struct(_)) {
            found.push((start, own));
            return Ok(());
        }
        let mut fields = self.types().fields(ty).iter().zip(own.offsets);
        fields.try_for_each(|(&field, offset)| self.find_leaves(field, start + offset, span, found))
    }
}
