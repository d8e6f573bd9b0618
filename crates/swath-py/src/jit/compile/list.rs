//! Lists. One that never changes is treated as a tuple. One that does holds numbers of one type, in a buffer that doubles.
//!
//! Its buffer and its length are variables of the builder, so all names for it see each change.

use super::super::element::{Element, NumberType};
use super::array::{Array, Axis, Buffer};
use super::int::{ANY, Int};
use super::join::Type;
use super::value::{Items, Value};
use super::{Compiler, Result, Site, Stop, raise, refuse};
use pyo3::exceptions::PyValueError;
use pyo3::types::PyList;
use std::rc::Rc;
use swath::builder::Var;

pub struct List {
    pub ty: NumberType,
    /// `None` for a copy of the caller's list.
    site: Option<Site>,
    slice: Var,
    /// An `i64`.
    len: Var,
}

impl<'py> Compiler<'_, '_, 'py> {
    /// A new list or tuple.
    pub(super) fn sequence_of(&mut self, is_list: bool, values: Vec<Value<'py>>) -> Result<Value<'py>> {
        if !is_list {
            return Ok(self.tuple(values));
        }
        let site = self.fresh_site();
        let Some(learned) = self.s.lessons.lists.get(&site) else {
            return Ok(Value::Items(Rc::new(Items {
                class: self.py.get_type::<PyList>().into_any(),
                values,
                site: Some(site),
            })));
        };
        let ty = learned.as_ref().and_then(Type::number_type).unwrap_or(Element::INT.weak());
        let empty = self.empty_slice(ty.element.stored(), true)?;
        let list = Rc::new(List { ty, site: Some(site), slice: self.b.variable(empty)?, len: self.b.variable(0i64)? });
        values.iter().try_for_each(|value| self.append(&list, value))?;
        Ok(Value::List(list))
    }

    /// A list of the elements of a whole array, which cannot be changed.
    pub(super) fn given_list(&mut self, ty: NumberType, elements: &Array) -> Result<Value<'py>> {
        let len = self.emit(&elements.axes[0].len)?;
        Ok(Value::List(Rc::new(List {
            ty,
            site: None,
            slice: self.b.variable(elements.buffer.slice)?,
            len: self.b.variable(len)?,
        })))
    }

    /// The list that `value` is, which is about to change.
    pub(super) fn changing_list(&mut self, value: &Value<'py>) -> Result<Option<Rc<List>>> {
        match value {
            Value::List(list) if list.site.is_some() => Ok(Some(list.clone())),
            Value::Items(items) if let Some(site) = items.site => {
                self.s.lessons.lists.insert(site, None);
                self.s.is_stale = true;
                Err(Stop::Stale)
            }
            Value::List(_) => {
                refuse("a list that is passed in cannot be changed", "pass an array, or return a new list")
            }
            Value::Items(items) if items.is_list() => {
                refuse("this list cannot be changed", "copy it with `list(...)` first")
            }
            _ => Ok(None),
        }
    }

    /// Its elements as they are now.
    pub(super) fn list_elements(&mut self, list: &List) -> Result<Array> {
        let (slice, len, origin) = (self.b.get(list.slice)?, self.list_len(list)?, list.site.unwrap_or(1 << 32));
        let buffer =
            Rc::new(Buffer { slice, owner: None, origins: [origin].into(), tag: (origin as i64).into(), len: None });
        let axes = vec![Axis { len, stride: (list.ty.element.width() as i64).into() }];
        Ok(Array { element: list.ty.element, buffer, offset: 0.into(), axes })
    }

    pub(super) fn list_len(&mut self, list: &List) -> Result<Int> {
        let len = self.b.get(list.len)?;
        Ok(self.extent(len))
    }

    pub(super) fn list_item(&mut self, list: &Rc<List>, index: &Value<'py>) -> Result<Value<'py>> {
        if matches!(index, Value::Items(items) if items.is_slice()) {
            return self.call_routine("part_of_list", vec![Value::List(list.clone()), index.clone()]);
        }
        let elements = self.list_elements(list)?;
        let place = self.subscript(index, &elements.axes[0].len, "list index out of range")?;
        let place = self.emit_index(&(&place * list.ty.element.width() as i64))?;
        let val = self.load(&elements, place)?;
        Ok(if list.ty == Element::INT.weak() { Value::Int(self.symbol(val, ANY)) } else { Value::number(list.ty, val) })
    }

    pub(super) fn set_list_item(&mut self, list: &List, index: &Value<'py>, value: &Value<'py>) -> Result<()> {
        let elements = self.list_elements(list)?;
        let place = self.subscript(index, &elements.axes[0].len, "list assignment index out of range")?;
        self.write_to_list(list, &elements, &place, value)
    }

    fn write_to_list(&mut self, list: &List, elements: &Array, place: &Int, value: &Value<'py>) -> Result<()> {
        let (site, Some(own)) = (list.site.expect("it is a list that can change"), value.number_type()) else {
            return refuse(
                format!("a list that changes holds only numbers, not this {}", value.describe()),
                "use an array with one more axis",
            );
        };
        let known = self.s.lessons.lists[&site].as_ref().and_then(Type::number_type);
        let ty = known.map_or(Ok(own), |known| self.promoted(known, own))?;
        self.s.lessons.lists.insert(site, Some(Type::Number(ty, false)));
        self.s.is_stale |= ty != list.ty;
        if self.s.is_stale {
            return Ok(());
        }
        let (val, place) = (self.convert(value, ty.element)?, self.emit_index(&(place * ty.element.width() as i64))?);
        self.store(elements, place, val)
    }

    pub(super) fn append(&mut self, list: &List, value: &Value<'py>) -> Result<()> {
        let len = self.list_len(list)?;
        let (used, room) = (self.emit_index(&(&len * list.ty.element.width() as i64))?, self.b.len(list.slice)?);
        let is_full = self.b.eq(used, room)?;
        self.b.begin_if(is_full)?;
        self.b.call("cold_path", ())?;
        self.b.call("grown", [list.slice]).and_then(|larger| self.b.set(list.slice, larger))?;
        self.b.end()?;
        let (elements, longer) = (self.list_elements(list)?, self.emit(&(&len + 1))?);
        self.b.set(list.len, longer)?;
        self.write_to_list(list, &elements, &len, value)
    }

    /// Drops all elements from `len` on.
    pub(super) fn truncate(&mut self, list: &List, len: &Int) -> Result<()> {
        self.emit(len).and_then(|len| Ok(self.b.set(list.len, len)?))
    }

    /// `np.array(value, element)`, of a number or of nested tuples and lists of numbers.
    pub(super) fn array_of_items(&mut self, value: &Value<'py>, element: Option<Element>) -> Result<Array> {
        let (mut shape, mut level) = (Vec::new(), vec![value.clone()]);
        while let Some(len) = level.first().and_then(Value::as_items).map(<[_]>::len) {
            if !level.iter().all(|it| it.as_items().is_some_and(|items| items.len() == len)) {
                return raise::<PyValueError, _>(
                    "setting an array element with a sequence: the shape is inhomogeneous",
                );
            }
            shape.push(Int::from(len as i64));
            level = level.iter().filter_map(Value::as_items).flatten().cloned().collect();
        }
        let types: Vec<NumberType> =
            level.iter().map(Value::number_type).collect::<Option<_>>().ok_or(Stop::Declined)?;
        let mut types = types.into_iter().map(|ty| ty.element.strong());
        let first = types.next().unwrap_or(Element::FLOAT.strong());
        let common = types.try_fold(first, |all, own| self.promoted(all, own))?;
        let array = self.allocate(element.unwrap_or(common.element), &shape)?;
        for (place, number) in level.iter().enumerate() {
            let (index, val) =
                (self.b.constant(place * array.element.width())?, self.convert_to_store(number, array.element)?);
            self.store(&array, index, val)?;
        }
        Ok(array)
    }
}
