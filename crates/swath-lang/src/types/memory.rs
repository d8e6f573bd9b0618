//! Which types can be the elements of a slice or an `Array`, and how they lie there.

use super::{Class, Head, Ty, Types};
use crate::Layout;
use swath_target::Shape;

impl Types<'_> {
    /// Whether it is a `#[repr(C)]` struct.
    pub fn is_record(&self, ty: Ty) -> bool {
        matches!(self.head(ty), Head::Struct(def) if def.is_record())
    }

    /// Whether it has several leaves, which in an array or a slice lie side by side as words.
    pub fn is_stored_as_words(&self, ty: Ty) -> bool {
        self.is_record(ty) || self.is_wide(ty)
    }

    /// A part of `ty`, or `ty` itself, that keeps it from having a layout. A variable is taken to have one.
    pub fn without_layout(&self, ty: Ty) -> Option<Ty> {
        match self.head(ty) {
            Head::Variable(class) if class.meets(Class::SCALAR) => None,
            Head::Array if self.value(self.parts(ty)[1]) != Some(0) => self.without_layout(self.inner(ty)),
            Head::Struct(def) if def.is_record() && !self.fields(ty).is_empty() => {
                self.fields(ty).iter().find_map(|&field| self.without_layout(field))
            }
            _ => Some(ty).filter(|_| self.scalar(ty).is_none()),
        }
    }

    pub fn layout(&self, ty: Ty, shape: Shape) -> Option<Layout> {
        match self.head(ty) {
            Head::Array => self.layout(self.inner(ty), shape)?.repeated(self.length(ty)),
            Head::Struct(def) if def.is_record() => {
                Layout::of_struct(self.fields(ty).iter().map(|&field| self.layout(field, shape)), shape)
            }
            _ => self.scalar(ty).map(|scalar| Layout::of_scalar(scalar, shape)),
        }
    }
}
