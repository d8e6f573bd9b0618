//! `Array`s, views and structs, and their types.

use super::{Builder, Operand, Operands, Ty, Val, Var};
use crate::runtime::stack;
use crate::{Result, Scalar};
use swath_lang::Access;
use swath_lang::build::Type;

impl Ty {
    /// `Array<element, rank>`, which owns its elements.
    pub fn owned(element: impl Into<Ty>, rank: usize) -> Ty {
        Ty::of_rank(element.into(), rank, Access::Owned)
    }

    /// `&Array<element, rank>`
    pub fn view(element: impl Into<Ty>, rank: usize) -> Ty {
        Ty::of_rank(element.into(), rank, Access::Shared)
    }

    /// `&mut Array<element, rank>`
    pub fn view_mut(element: impl Into<Ty>, rank: usize) -> Ty {
        Ty::of_rank(element.into(), rank, Access::Mutable)
    }

    fn of_rank(element: Ty, rank: usize, access: Access) -> Ty {
        Ty(Type::NdArray { elem: Box::new(element.0), rank: rank as u64, access })
    }

    /// `Complex<part>`
    pub fn complex(part: Scalar) -> Ty {
        Ty(Type::Complex(part.inner()))
    }

    /// A struct or an alias of the builder's module, such as `Particle` or `shapes::Point`. It has no generics.
    pub fn named(path: &str) -> Ty {
        Ty(Type::Other(path.to_owned()))
    }

    /// `&[element]` or `&mut [element]`, whose elements may also be records, arrays or slices.
    pub fn slice_of(element: impl Into<Ty>, mutable: bool) -> Ty {
        match element.into().0 {
            Type::Scalar(elem) => Ty(Type::Slice { elem, mutable }),
            elem => Ty(Type::SliceOf { elem: Box::new(elem), mutable }),
        }
    }

    /// `&target` or `&mut target`, of a struct.
    pub fn reference(target: impl Into<Ty>, mutable: bool) -> Ty {
        Ty(Type::Reference { target: Box::new(target.into().0), mutable })
    }
}

/// A view that one of these gives is mutable if its operand is. [`Builder::read`] and [`Builder::write`] reach the
/// elements, and [`Builder::call`] the library's other methods, as in `"array::fill"`.
impl Builder<'_> {
    /// A variable that holds a new `Array` of zeros, with an axis for each of `extents`.
    #[track_caller]
    pub fn zeros<'o>(&mut self, element: impl Into<Ty>, extents: impl Into<Operands<'o>>) -> Result<Var> {
        self.run(|inner| inner.zeros(element.into().0, &extents.into().0)).map(Var)
    }

    /// `Array::from_shape(extents, slice)`: a row-major view of all of `slice`.
    #[track_caller]
    pub fn view_of_slice<'o>(
        &mut self,
        slice: impl Into<Operand<'o>>,
        extents: impl Into<Operands<'o>>,
    ) -> Result<Val> {
        self.run(|inner| inner.view_of_slice(slice.into().0, &extents.into().0)).map(Val)
    }

    /// The length of one axis of an `Array` or a view.
    #[track_caller]
    pub fn extent<'o>(&mut self, array: impl Into<Operand<'o>>, axis: usize) -> Result<Val> {
        self.run(|inner| inner.extent(array.into().0, axis)).map(Val)
    }

    /// A view whose axis `k` is the axis `order[k]` of `array`. With the axes in order, it is a view of all of it.
    #[track_caller]
    pub fn permuted_axes<'o>(&mut self, array: impl Into<Operand<'o>>, order: &[usize]) -> Result<Val> {
        self.run(|inner| inner.permuted_axes(array.into().0, order)).map(Val)
    }

    /// A view of what lies at one place of `axis`, as a row does.
    #[track_caller]
    pub fn index_axis<'o>(
        &mut self,
        array: impl Into<Operand<'o>>,
        axis: usize,
        index: impl Into<Operand<'o>>,
    ) -> Result<Val> {
        self.run(|inner| inner.index_axis(array.into().0, axis, index.into().0)).map(Val)
    }

    /// A view with only `start..end;step` of `axis`, as in `s![...]`. They are integers of any type.
    #[track_caller]
    pub fn slice_axis<'o>(
        &mut self,
        array: impl Into<Operand<'o>>,
        axis: usize,
        start: impl Into<Operand<'o>>,
        end: impl Into<Operand<'o>>,
        step: impl Into<Operand<'o>>,
    ) -> Result<Val> {
        self.run(|inner| inner.slice_axis(array.into().0, axis, [start.into().0, end.into().0, step.into().0])).map(Val)
    }

    /// The elements of `array` as a slice. It traps unless they are contiguous and in row-major order.
    #[track_caller]
    pub fn as_slice<'o>(&mut self, array: impl Into<Operand<'o>>) -> Result<Val> {
        self.run(|inner| inner.as_slice(array.into().0)).map(Val)
    }

    /// A value of the struct `ty`, such as a `Complex`, from its fields in order.
    #[track_caller]
    pub fn structure<'o>(&mut self, ty: Ty, fields: impl Into<Operands<'o>>) -> Result<Val> {
        self.place();
        // The type of a field may hold constants, and those are computed by the interpreter.
        stack::with_room(|| self.inner.structure(ty.0, &fields.into().0).map_err(|refusal| self.error(refusal)))
            .map(Val)
    }

    /// Sets a field, counted from 0, of a variable or of what a mutable reference points to.
    #[track_caller]
    pub fn set_field<'o>(
        &mut self,
        target: impl Into<Operand<'o>>,
        index: usize,
        value: impl Into<Operand<'o>>,
    ) -> Result<()> {
        self.run(|inner| inner.set_field(target.into().0, index, value.into().0))
    }

    /// `&mut sequence[index]`, through which [`Builder::set_field`] changes one field of a record.
    #[track_caller]
    pub fn element_mut<'o>(&mut self, sequence: impl Into<Operand<'o>>, index: impl Into<Operand<'o>>) -> Result<Val> {
        self.run(|inner| inner.borrow_element(sequence.into().0, index.into().0)).map(Val)
    }
}
