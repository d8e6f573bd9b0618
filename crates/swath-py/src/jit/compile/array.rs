//! Arrays in memory. One is a flat slice, an offset, and an extent and a stride for each axis, so every view is free.

use super::super::element::Element;
use super::int::{Int, SIZE};
use super::value::Value;
use super::{Compiler, Result, Site, State, raise, refuse};
use crate::dtype::Dtype;
use pyo3::exceptions::{PyIndexError, PyValueError};
use std::collections::BTreeSet;
use std::rc::Rc;
use swath::Scalar;
use swath::builder::{Ty, Val, Var};

#[derive(Clone)]
pub struct Array {
    pub element: Element,
    pub buffer: Rc<Buffer>,
    /// It counts the elements of the slice, as the strides do.
    pub offset: Int,
    pub axes: Vec<Axis>,
}

#[derive(Clone, PartialEq)]
pub struct Axis {
    pub len: Int,
    pub stride: Int,
}

#[derive(Clone)]
pub struct Buffer {
    pub slice: Val,
    /// The `Array` that the slice is all of, unless it is an argument or has come through a variable.
    pub owner: Option<Var>,
    /// Where it may be from: the numbers of arguments' buffers, and the sites of allocations.
    pub origins: BTreeSet<Site>,
    /// Which of those it is from.
    pub tag: Int,
    /// The length of the slice, if that is known.
    pub len: Option<Int>,
}

impl Array {
    pub fn shape(&self) -> Vec<Int> {
        self.axes.iter().map(|axis| axis.len.clone()).collect()
    }

    pub fn with_axes(&self, axes: Vec<Axis>) -> Array {
        Array { axes, ..self.clone() }
    }

    pub fn is_same_view(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.buffer, &other.buffer)
            && (self.element, &self.offset, &self.axes) == (other.element, &other.offset, &other.axes)
    }
}

impl From<Array> for Value<'_> {
    fn from(array: Array) -> Self {
        Value::Array(Rc::new(array))
    }
}

/// An origin that marks an argument which must not be written, though another view of its buffer may be.
pub const READ_ONLY: Site = 1 << 31;

pub fn is_argument(origin: Site) -> bool {
    origin < 1 << 32
}

impl<'py> Compiler<'_, '_, 'py> {
    /// The axes of an array in C order.
    pub(super) fn dense(&mut self, element: Element, shape: &[Int]) -> Result<Vec<Axis>> {
        let (mut axes, mut stride) = (Vec::new(), Int::from(element.width() as i64));
        for (number, len) in shape.iter().enumerate().rev() {
            axes.insert(0, Axis { len: len.clone(), stride: stride.clone() });
            stride = if number > 0 { self.product(&stride, len)? } else { stride };
        }
        Ok(axes)
    }

    /// Whether it is known to lie in C order, with no gaps.
    pub(super) fn is_dense(&mut self, array: &Array) -> Result<bool> {
        let dense = self.dense(array.element, &array.shape())?;
        Ok(array.axes.iter().zip(dense).all(|(own, wanted)| own.len.is(1) || *own == wanted))
    }

    /// A test for whether it lies in C order, as NumPy's flag has it.
    pub(super) fn is_contiguous(&mut self, array: &Array) -> Result<Val> {
        let (size, mut all) = (self.size(&array.shape())?, self.b.constant(true)?);
        for (own, wanted) in array.axes.iter().zip(self.dense(array.element, &array.shape())?) {
            let (fits, is_single) =
                (self.test("eq", &own.stride, &wanted.stride)?, self.test("eq", &own.len, &1.into())?);
            all = self.b.or(fits, is_single).and_then(|fits| self.b.and(all, fits))?;
        }
        self.test("eq", &size, &0.into()).and_then(|is_empty| Ok(self.b.or(all, is_empty)?))
    }

    /// The number of elements.
    pub(super) fn size(&mut self, shape: &[Int]) -> Result<Int> {
        shape.iter().rev().try_fold(Int::from(1), |size, len| self.product(&size, len))
    }

    /// A new array of zeros.
    pub(super) fn allocate(&mut self, element: Element, shape: &[Int]) -> Result<Array> {
        let mut count = Int::from(element.width() as i64);
        for len in shape.iter().rev() {
            self.require_not_negative(len, "negative dimensions are not allowed")?;
            count = self.checked("multiply", &count, len)?;
        }
        let (origin, words) = (self.fresh_site(), self.emit_index(&count)?);
        self.s.allocated_at.insert(origin, self.s.depth);
        let owner = self.b.zeros(element.stored(), [words])?;
        let (slice, tag) = (self.b.as_slice(owner)?, Int::from(origin as i64));
        let buffer = Rc::new(Buffer { slice, owner: Some(owner), origins: [origin].into(), tag, len: Some(count) });
        self.remark(format!("allocates a {}", super::value::describe_array(element, shape.len())));
        Ok(Array { element, buffer, offset: 0.into(), axes: self.dense(element, shape)? })
    }

    /// A slice of no elements, for a variable that has no value yet.
    pub(super) fn empty_slice(&mut self, stored: Scalar, is_mutable: bool) -> Result<Val> {
        if let Some(place) = self.s.notes.empties.iter().position(|&known| known == Some((stored, is_mutable))) {
            return Ok(self.s.empties[place]);
        }
        let slice = self.b.parameter(&format!("empty{}", self.s.empties.len()), Ty::slice_of(stored, is_mutable))?;
        self.s.empties.push(slice);
        self.s.notes.empties.push(Some((stored, is_mutable)));
        Ok(slice)
    }

    /// Whether the slices of these origins have a mutable type.
    pub(super) fn is_mutable(&self, origins: &BTreeSet<Site>) -> bool {
        origins.iter().all(|&origin| !is_argument(origin) || self.s.lessons.written.contains(&origin))
    }

    /// Comes before each write to `array`, and says whether to build that.
    pub(super) fn prepare_write(&mut self, array: &Array) -> Result<bool> {
        let origins = &array.buffer.origins;
        if origins.iter().any(|origin| self.s.snapshots.contains(origin)) {
            return refuse(
                "this array is in a list that changes, or NumPy has made a view of it, so it cannot be written",
                "call `.copy()` on it first",
            );
        } else if origins.contains(&READ_ONLY) {
            let never = self.b.constant(false)?;
            return self.check::<PyValueError>(never, "assignment destination is read-only").map(|()| false);
        }
        self.evaluate_pending(|formula| formula.reads(origins))?;
        let State { allocated_at, depth, rewritten, .. } = &mut *self.s;
        rewritten.extend(origins.iter().filter(|origin| allocated_at.get(origin).unwrap_or(&0) < depth));
        if !self.is_mutable(origins) {
            self.s.lessons.written.extend(origins);
            self.s.is_stale = true;
        }
        Ok(!self.s.is_stale)
    }

    /// The element at the `usize` `index` of the slice.
    pub(super) fn load(&mut self, array: &Array, index: Val) -> Result<Val> {
        let slice = array.buffer.slice;
        let first = self.raising(self.exception::<PyIndexError>(None), |b| b.read(slice, index))?;
        if array.element.is_complex {
            let second = self.b.add(index, 1usize).and_then(|next| self.b.read(slice, next))?;
            return self.complex(array.element, [first, second]);
        }
        Ok(if array.element.part == Dtype::Bool { self.b.ne(first, 0u8)? } else { first })
    }

    pub(super) fn store(&mut self, array: &Array, index: Val, value: Val) -> Result<()> {
        let slice = array.buffer.slice;
        let first = match array.element {
            Element::BOOL => self.b.cast(value, Scalar::U8)?,
            Element { is_complex: true, .. } => self.b.field(value, 0)?,
            _ => value,
        };
        self.raising(self.exception::<PyIndexError>(None), |b| b.write(slice, index, first))?;
        if array.element.is_complex {
            let (next, second) = (self.b.add(index, 1usize)?, self.b.field(value, 1)?);
            self.b.write(slice, next, second)?;
        }
        Ok(())
    }

    /// The element of an array that must have just one.
    pub(super) fn only_element(&mut self, value: &Value<'py>) -> Result<Value<'py>> {
        let array = self.array(value)?;
        let size = self.size(&array.shape())?;
        if !size.is(1) {
            let is_one = self.test("eq", &size, &1.into())?;
            self.check::<PyValueError>(
                is_one,
                "only an array of one element is a number or a truth value: use any() or all()",
            )?;
        }
        let index = self.emit_index(&array.offset)?;
        Ok(Value::number(array.element.strong(), self.load(&array, index)?))
    }

    /// The real or the imaginary parts of a complex array.
    pub(super) fn part_of(&self, array: &Array, part: i64) -> Array {
        Array { element: Element::real(array.element.part), offset: &array.offset + part, ..array.clone() }
    }

    /// `shape` may have one -1. As in NumPy, the result is a view if it can be.
    pub(super) fn reshape(&mut self, array: &Array, mut shape: Vec<Int>) -> Result<Array> {
        let (size, open) = (self.size(&array.shape())?, shape.iter().position(|len| len.is(-1)));
        let mut known = Int::from(1);
        for (_, len) in shape.iter().enumerate().rev().filter(|(number, _)| Some(*number) != open) {
            self.require_not_negative(len, "only a constant extent can be -1 in a compiled `reshape`")?;
            known = self.checked("multiply", &known, len)?;
        }
        if let Some(open) = open {
            let divisor = self.max(&known, &1.into())?;
            shape[open] = if known.is(1) { size.clone() } else { self.divide_ints(false, &size, &divisor)? };
            known = self.checked("multiply", &known, &shape[open])?;
        }
        if known != size {
            let fits = self.test("eq", &known, &size)?;
            self.check::<PyValueError>(fits, "cannot reshape the array: the sizes differ")?;
        }
        // Axes of length 1 come and go freely.
        let mut own = array.axes.iter().filter(|axis| !axis.len.is(1));
        let kept = shape.iter().map(|len| match len.is(1) {
            true => Some(Axis { len: 1.into(), stride: 0.into() }),
            false => own.next().filter(|axis| axis.len == *len).cloned(),
        });
        if let Some(axes) = kept.collect::<Option<Vec<Axis>>>().filter(|_| own.next().is_none()) {
            return Ok(array.with_axes(axes));
        }
        let axes = self.dense(array.element, &shape)?;
        if self.is_dense(array)? {
            return Ok(array.with_axes(axes));
        } else if let [only] = &array.axes[..] {
            let axes = self.dense(Element::INT, &shape)?.into_iter();
            let axes = axes.map(|axis| Ok(Axis { stride: self.product(&axis.stride, &only.stride)?, ..axis }));
            return Ok(array.with_axes(axes.collect::<Result<_>>()?));
        }
        // It may be dense at run time, and NumPy's result would then be a view.
        let copy = self.copy(&array.clone().into(), array.element)?;
        self.s.snapshots.extend(array.buffer.origins.iter().chain(&copy.buffer.origins));
        Ok(copy.with_axes(axes))
    }

    /// The number of an axis, which may count from the end.
    pub(super) fn axis_number(&mut self, axis: &Value<'py>, rank: usize) -> Result<usize> {
        let Some(number) = self.int(axis)?.as_constant() else { return Err(super::Stop::Declined) };
        match usize::try_from(if number < 0 { number + rank as i64 } else { number }) {
            Ok(axis) if axis < rank => Ok(axis),
            _ => raise::<PyValueError, _>(format!("axis {number} is out of bounds for array of dimension {rank}")),
        }
    }

    /// An `i64` that is known to be an extent.
    pub(super) fn extent(&mut self, val: Val) -> Int {
        self.symbol(val, [0, SIZE])
    }
}
