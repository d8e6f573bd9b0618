//! `x[i]` and `x[i] = value`.

use super::super::element::Element;
use super::array::{Array, Axis};
use super::formula::{Formula, Node};
use super::int::Int;
use super::loops::Sequence;
use super::value::{Items, Value};
use super::{Compiler, Result, raise, refuse};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use std::rc::Rc;
use swath::builder::Val;

/// What an index selects of an array.
enum Selection<'py> {
    /// A subscript for each axis.
    Element(Vec<Value<'py>>),
    View(Array),
    /// Where an array of `bool` with as many axes holds.
    Mask(Value<'py>),
    /// Arrays of subscripts, or anything rarer.
    Other(Vec<Value<'py>>),
}

fn is_subscript(value: &Value) -> bool {
    value.number_type().is_some_and(|ty| ty.element.is_integer())
}

fn as_slice<'v, 'py>(value: &'v Value<'py>) -> Option<&'v [Value<'py>]> {
    if let Value::Items(items) = value
        && items.is_slice()
    {
        Some(&items.values)
    } else {
        None
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn get_item(&mut self, base: Value<'py>, index: Value<'py>) -> Result<Value<'py>> {
        match &base {
            // Such as `np.mgrid`.
            Value::Object(object) if object.get_type().module()?.to_str()?.starts_with("numpy.lib") => {
                self.call_python(&self.helper("get_item")?, vec![base, index].into())
            }
            Value::Object(object) => {
                Ok(Value::of(object.get_item(self.constant(&index, "the index of this object")?)?))
            }
            Value::Items(items) => self.item(items, &index),
            Value::List(list) => self.list_item(list, &index),
            Value::Sequence(range) if matches!(**range, Sequence::Range { .. }) => {
                let place = self
                    .count(range)
                    .and_then(|len| self.subscript(&index, &len, "range object index out of range"))?;
                self.sequence_item(range, &place)
            }
            _ if !base.is_array() => {
                raise::<PyTypeError, _>(format!("'{}' object is not subscriptable", base.describe()))
            }
            _ => {
                let array = self.array(&base)?;
                match self.selection(&array, &index)? {
                    Selection::Element(subscripts) => self.read_element(&array, &subscripts),
                    Selection::View(view) => Ok(view.into()),
                    Selection::Mask(mask) => self.call_routine("where_true", vec![Value::Array(array), mask]),
                    Selection::Other(parts) => match self.take(&array, parts)? {
                        Some(taken) => Ok(taken),
                        None => self.call_python(&self.helper("get_item")?, vec![Value::Array(array), index].into()),
                    },
                }
            }
        }
    }

    pub(super) fn set_item(&mut self, base: Value<'py>, index: Value<'py>, value: Value<'py>) -> Result<()> {
        if let Some(list) = self.changing_list(&base)? {
            return self.set_list_item(&list, &index, &value);
        } else if !base.is_array() {
            return raise::<PyTypeError, _>(format!("'{}' object does not support item assignment", base.describe()));
        }
        let array = self.array(&base)?;
        match self.selection(&array, &index)? {
            Selection::Element(subscripts) => {
                let (stored, place) = (self.convert_to_store(&value, array.element)?, self.place(&array, &subscripts)?);
                if self.prepare_write(&array)? { self.store(&array, place, stored) } else { Ok(()) }
            }
            Selection::View(view) => self.assign_array(&view, value),
            Selection::Mask(mask) if value.number_type().is_some() => {
                drop(index);
                let stored = Value::number(array.element.strong(), self.convert_to_store(&value, array.element)?);
                let blended = self.elementwise("where", vec![mask, stored, Value::Array(array.clone())])?;
                self.assign_array(&array, blended)
            }
            Selection::Mask(mask) => self.call_routine("set_items", vec![Value::Array(array), mask, value]).map(drop),
            Selection::Other(_) => self.call_routine("set_items", vec![Value::Array(array), index, value]).map(drop),
        }
    }

    fn item(&mut self, items: &Items<'py>, index: &Value<'py>) -> Result<Value<'py>> {
        if let Some(constant) = index.as_constant(self.py) {
            let places = pyo3::types::PyTuple::new(self.py, 0..items.values.len())?.as_any().get_item(constant)?;
            return match places.extract::<Vec<usize>>() {
                Ok(places) => {
                    self.sequence_of(items.is_list(), places.iter().map(|&it| items.values[it].clone()).collect())
                }
                Err(_) => Ok(items.values[places.extract::<usize>()?].clone()),
            };
        }
        let types: Option<Vec<_>> = items.values.iter().map(Value::number_type).collect();
        let Some((&first, others)) = types.as_deref().and_then(<[_]>::split_first).filter(|_| is_subscript(index))
        else {
            return self.call_routine("picked", vec![self.tuple(items.values.clone()), index.clone()]);
        };
        let ty = others.iter().try_fold(first, |all, &own| self.promoted(all, own))?;
        let vals: Vec<Val> = items.values.iter().map(|it| self.convert(it, ty.element)).collect::<Result<_>>()?;
        let place = self.subscript(index, &(vals.len() as i64).into(), "tuple index out of range")?;
        let (table, place) = (self.b.array(vals)?, self.emit_index(&place)?);
        let val = self.b.read(table, place)?;
        let range =
            items.values.iter().filter_map(|it| if let Value::Int(int) = it { Some(self.range(int)) } else { None });
        match range.reduce(super::int::hull).filter(|_| ty == Element::INT.weak()) {
            Some(range) => Ok(Value::Int(self.symbol(val, super::int::hull(range, [0, 1])))),
            None => Ok(Value::number(ty, val)),
        }
    }

    fn selection(&mut self, array: &Array, index: &Value<'py>) -> Result<Selection<'py>> {
        let mut parts = match index {
            Value::Items(items) if !items.is_slice() && !items.is_list() => items.values.clone(),
            _ => vec![index.clone()],
        };
        let (rank, ellipsis) = (array.axes.len(), self.py.Ellipsis());
        let is_ellipsis = |part: &Value| matches!(part, Value::Object(object) if object.is(&ellipsis));
        if parts.len() == rank && parts.iter().all(is_subscript) {
            return Ok(Selection::Element(parts));
        } else if parts.len() == 1 && self.is_mask(array, &parts[0])? {
            return Ok(Selection::Mask(parts.remove(0)));
        }
        if let Some(ty) = parts.iter().filter_map(Value::number_type).find(|ty| ty.element.part.is_float()) {
            return raise::<PyIndexError, _>(format!(
                "only integers, slices, None and arrays are valid indices, not a {ty}"
            ));
        } else if !parts
            .iter()
            .all(|part| is_subscript(part) || part.is_none() || is_ellipsis(part) || as_slice(part).is_some())
        {
            return Ok(Selection::Other(parts));
        }
        let used = parts.iter().filter(|part| !part.is_none() && !is_ellipsis(part)).count();
        if used > rank {
            return raise::<PyIndexError, _>(format!(
                "too many indices for array: array is {rank}-dimensional, but {used} were indexed"
            ));
        }
        let (mut view, mut axes) = (array.with_axes(Vec::new()), array.axes.iter().enumerate());
        for part in &parts {
            if part.is_none() {
                view.axes.push(Axis { len: 1.into(), stride: 0.into() });
            } else if is_ellipsis(part) {
                view.axes.extend(axes.by_ref().take(rank - used).map(|(_, axis)| axis.clone()));
            } else if let Some((number, axis)) = axes.next() {
                let first = match as_slice(part) {
                    None => self.subscript(part, &axis.len, &out_of_bounds(number))?,
                    Some(slice) => {
                        let [first, len, step] = self.sliced(slice, &axis.len)?;
                        view.axes.push(Axis { len, stride: self.product(&axis.stride, &step)? });
                        first
                    }
                };
                view.offset = &view.offset + &self.product(&first, &axis.stride)?;
            }
        }
        view.axes.extend(axes.map(|(_, axis)| axis.clone()));
        Ok(Selection::View(view))
    }

    /// Whether `index` has a `bool` for each element of `array`. If it has as many axes, their lengths are checked.
    pub(super) fn is_mask(&mut self, array: &Array, index: &Value<'py>) -> Result<bool> {
        let is_boolean = index.is_array() && index.element_type() == Some(Element::BOOL.strong());
        if !is_boolean || self.formula(index)?.shape.len() != array.axes.len() {
            return Ok(false);
        }
        for (own, axis) in self.formula(index)?.shape.iter().zip(&array.axes).filter(|(own, axis)| **own != axis.len) {
            let fits = self.test("eq", own, &axis.len)?;
            self.check::<PyIndexError>(fits, "boolean index did not match indexed array")?;
        }
        Ok(true)
    }

    /// The first place, the count and the step that a `slice` takes of `len`. If it takes none, the place may be any.
    pub(super) fn sliced(&mut self, slice: &[Value<'py>], len: &Int) -> Result<[Int; 3]> {
        let step = if slice[2].is_none() { 1.into() } else { self.int(&slice[2])? };
        let is_backward = self.is_less(&step, &0.into());
        if !is_backward && !self.is_less(&0.into(), &step) {
            let (is_moving, is_forward) = (self.test("ne", &step, &0.into())?, self.test("gt", &step, &0.into())?);
            self.check::<PyValueError>(is_moving, "slice step cannot be zero")?;
            let (up, down) = (self.max(&step, &1.into())?, self.min(&step, &(-1).into())?);
            let with = |step| [slice[0].clone(), slice[1].clone(), Value::Int(step)];
            let (up, down) = (self.sliced(&with(up), len)?, self.sliced(&with(down), len)?);
            return Ok([
                self.select_int(is_forward, &up[0], &down[0])?,
                self.select_int(is_forward, &up[1], &down[1])?,
                step,
            ]);
        }
        // Each end needs a limit on one side only: past the other, the count is 0 anyway.
        let (lowest, highest) = if is_backward { (Int::from(-1), len + -1) } else { (Int::from(0), len.clone()) };
        let [low, high] = if is_backward { [&slice[1], &slice[0]] } else { [&slice[0], &slice[1]] };
        let low =
            if low.is_none() { lowest } else { self.end_of_slice(low, len).and_then(|it| self.max(&it, &lowest))? };
        let high = if high.is_none() {
            highest
        } else {
            self.end_of_slice(high, len).and_then(|it| self.min(&it, &highest))?
        };
        let (span, size) =
            (self.checked("subtract", &high, &low)?, if is_backward { &step * -1 } else { step.clone() });
        let count = self.steps_in(&span, &size)?;
        Ok([if is_backward { high } else { low }, self.max(&count, &0.into())?, step])
    }

    /// How many steps of `size` start within `span`. It is 0 or less if that is.
    pub(super) fn steps_in(&mut self, span: &Int, size: &Int) -> Result<Int> {
        if size.is(1) {
            return Ok(span.clone());
        }
        let span = self.max(span, &0.into())?;
        let raised = self.checked("add", &span, &(size + -1))?;
        self.divide_ints(false, &raised, size)
    }

    fn end_of_slice(&mut self, end: &Value<'py>, len: &Int) -> Result<Int> {
        self.int(end).and_then(|end| self.counted_from_start(&end, len))
    }

    fn counted_from_start(&mut self, index: &Int, len: &Int) -> Result<Int> {
        let zero = &Int::from(0);
        if self.is_at_most(zero, index) {
            return Ok(index.clone());
        } else if self.is_less(index, zero) {
            return Ok(index + len);
        }
        self.shared("wrap", [index, len], |this, _| {
            this.test("lt", index, zero).and_then(|is_negative| this.select_int(is_negative, &(index + len), index))
        })
    }

    /// The checked place that `index` names. The message may show the index and the length.
    pub(super) fn subscript(&mut self, index: &Value<'py>, len: &Int, message: &str) -> Result<Int> {
        let written = self.int(index)?;
        let place = self.counted_from_start(&written, len)?;
        if !self.is_at_most(&0.into(), &place) || !self.is_less(&place, len) {
            let (at, end) = (self.emit_index(&place)?, self.emit_index(len)?);
            let shown = [self.emit(&written)?, self.emit(len)?];
            let (is_inside, shown) = (self.b.lt(at, end)?, &shown[..message.matches("{}").count()]);
            self.raising(self.exception::<PyIndexError>(None), |b| b.assert_with(is_inside, message, shown))?;
            self.assume(&0.into(), &place);
            self.assume(&place, &(len + -1));
        }
        Ok(place)
    }

    /// The index in the slice.
    fn place(&mut self, array: &Array, subscripts: &[Value<'py>]) -> Result<Val> {
        // The slice's own check will do for an array that is all of it.
        if let ([axis], [subscript]) = (&array.axes[..], subscripts)
            && array.offset.is(0)
            && axis.stride.is(1)
            && array.buffer.len.as_ref() == Some(&axis.len)
        {
            let place = self.int(subscript).and_then(|written| self.counted_from_start(&written, &axis.len))?;
            return self.emit_index(&place);
        }
        let mut index = array.offset.clone();
        for (number, (axis, subscript)) in array.axes.iter().zip(subscripts).enumerate() {
            let place = self.subscript(subscript, &axis.len, &out_of_bounds(number))?;
            index = &index + &self.product(&place, &axis.stride)?;
        }
        self.emit_index(&index)
    }

    pub(super) fn read_element(&mut self, array: &Array, subscripts: &[Value<'py>]) -> Result<Value<'py>> {
        let place = self.place(array, subscripts)?;
        Ok(Value::number(array.element.strong(), self.load(array, place)?))
    }

    /// `array[parts]`, if those are integers and arrays of them, for all axes or for all but the last.
    fn take(&mut self, array: &Rc<Array>, mut parts: Vec<Value<'py>>) -> Result<Option<Value<'py>>> {
        let are_subscripts = parts.iter().all(|part| part.element_type().is_some_and(|ty| ty.element.is_integer()));
        if !are_subscripts || !(0..=1).contains(&(array.axes.len().wrapping_sub(parts.len()))) {
            return Ok(None);
        }
        let last = array.axes.get(parts.len()).map(|axis| axis.len.clone());
        for part in parts.iter_mut().filter(|part| last.is_some() && part.is_array()) {
            let own = self.array(part)?;
            *part = own.with_axes([&own.axes[..], &[Axis { len: 1.into(), stride: 0.into() }]].concat()).into();
        }
        let (mut shape, mut nodes) = self.broadcast_all(&parts)?;
        if let Some(len) = last {
            shape.splice(shape.len() - 1.., [len.clone()]);
            nodes.push(Rc::new(Node::Position(len)));
        }
        if shape.is_empty() {
            return refuse("an array without axes is used as an index", "convert it with `int`");
        }
        self.lazy(Formula { node: Rc::new(Node::Take(array.clone(), nodes)), element: array.element, shape }).map(Some)
    }
}

fn out_of_bounds(axis: usize) -> String {
    format!("index {{}} is out of bounds for axis {axis} with size {{}}")
}
