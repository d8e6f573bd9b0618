//! Lists. One that never changes is treated as a tuple. One that does holds items of one type, in columns that double.
//!
//! ```text
//! pairs.append((i, x))        a column of ints, and one of floats
//! rows.append(a[i, :k])       a column of offsets, one of lengths, and one with a copy of all elements
//! ```
//!
//! A column's buffer and length are variables of the builder, so all names for a list see each change.

use super::super::element::{Element, NumberType};
use super::super::outputs::Template;
use super::array::{Array, Axis, Buffer};
use super::int::{ANY, Int};
use super::join::Identical;
use super::marshal::Outgoing;
use super::value::{Items, Value};
use super::{Compiler, Result, Site, Stop, derived, raise, refuse};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::types::PyList;
use std::collections::BTreeSet;
use std::{cell::Cell, rc::Rc, slice};
use swath::builder::{Val, Var};

pub struct List<'py> {
    /// `None` if nothing is ever added.
    pub item: Option<ItemType<'py>>,
    /// Where it may have been made. A copy of the caller's list has none.
    pub sites: BTreeSet<Site>,
    /// The first has one element for each item.
    columns: Vec<Column>,
    /// How many constructs had been opened when it was made.
    pub age: u32,
    /// Whether a variable has taken it through a join, and now has columns of its own.
    pub is_moved: Cell<bool>,
}

#[derive(Clone, PartialEq)]
pub enum ItemType<'py> {
    Number(NumberType),
    Tuple(Identical<'py>, Vec<ItemType<'py>>),
    Array(Element, usize),
}

struct Column {
    element: Element,
    slice: Var,
    /// An `i64`.
    len: Var,
    /// Whether it has the elements of arrays. Those stay, since a view may outlive its item.
    is_pool: bool,
}

impl ItemType<'_> {
    /// The type of each column, and whether it is a pool.
    fn columns(&self) -> Vec<(Element, bool)> {
        match self {
            ItemType::Number(ty) => vec![(ty.element, false)],
            ItemType::Tuple(_, parts) => parts.iter().flat_map(ItemType::columns).collect(),
            &ItemType::Array(element, rank) => [vec![(Element::INT, false); 1 + rank], vec![(element, true)]].concat(),
        }
    }
}

impl List<'_> {
    fn origin(&self) -> Site {
        self.sites.first().copied().unwrap_or(1 << 32)
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    /// A new list or tuple.
    pub(super) fn sequence_of(&mut self, is_list: bool, values: Vec<Value<'py>>) -> Result<Value<'py>> {
        if !is_list {
            return Ok(self.tuple(values));
        }
        let site = self.fresh_site();
        if !self.s.lessons.lists.contains_key(&site) {
            let class = self.py.get_type::<PyList>().into_any();
            return Ok(Value::Items(Rc::new(Items { class, values, site: Some(site) })));
        }
        let sites = BTreeSet::from([site]);
        for value in &values {
            self.item_type(value).and_then(|own| self.learn_item(&sites, Some(own)))?;
        }
        let empty = self.list_vals(&sites, None)?;
        let list = self.list_of_vals(&sites, &mut empty.into_iter())?;
        values.iter().try_for_each(|value| self.append(&list, value))?;
        Ok(Value::List(list))
    }

    /// A list of the elements of a whole array, which cannot be changed.
    pub(super) fn given_list(&mut self, ty: NumberType, elements: &Array) -> Result<Value<'py>> {
        let len = self.emit(&elements.axes[0].len)?;
        let (slice, len) = (self.b.variable(elements.buffer.slice)?, self.b.variable(len)?);
        let columns = vec![Column { element: ty.element, slice, len, is_pool: false }];
        let (item, sites) = (Some(ItemType::Number(ty)), BTreeSet::new());
        Ok(Value::List(Rc::new(List { item, sites, columns, age: 0, is_moved: false.into() })))
    }

    fn learned_item(&self, sites: &BTreeSet<Site>) -> (Option<ItemType<'py>>, Vec<(Element, bool)>) {
        let item = sites.first().and_then(|site| self.s.lessons.lists[site].clone());
        let columns = item.as_ref().map_or(vec![(Element::INT, false)], ItemType::columns);
        (item, columns)
    }

    /// The slice and the length of each column of `list`, or of an empty one from those sites.
    pub(super) fn list_vals(&mut self, sites: &BTreeSet<Site>, list: Option<&List<'py>>) -> Result<Vec<Val>> {
        let mut vals = Vec::new();
        for (number, (element, _)) in self.learned_item(sites).1.into_iter().enumerate() {
            vals.extend(match list.map(|list| &list.columns[number]) {
                Some(column) => [self.b.get(column.slice)?, self.b.get(column.len)?],
                None => [self.empty_slice(element.stored(), true)?, self.b.constant(0i64)?],
            });
        }
        Ok(vals)
    }

    /// The reverse of `list_vals`.
    pub(super) fn list_of_vals(
        &mut self,
        sites: &BTreeSet<Site>,
        vals: &mut impl Iterator<Item = Val>,
    ) -> Result<Rc<List<'py>>> {
        let ((item, types), mut columns) = (self.learned_item(sites), Vec::new());
        for (element, is_pool) in types {
            let mut variable = || Ok::<_, Stop>(self.b.variable(vals.next().ok_or(Stop::Stale)?)?);
            columns.push(Column { element, slice: variable()?, len: variable()?, is_pool });
        }
        Ok(Rc::new(List { item, sites: sites.clone(), columns, age: self.s.opened, is_moved: false.into() }))
    }

    /// The list that `value` is, which is about to change.
    pub(super) fn changing_list(&mut self, value: &Value<'py>) -> Result<Option<Rc<List<'py>>>> {
        match value {
            Value::List(list) if !list.sites.is_empty() => Ok(Some(list.clone())),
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

    fn item_type(&mut self, value: &Value<'py>) -> Result<ItemType<'py>> {
        match value {
            _ if let Some(ty) = value.number_type() => Ok(ItemType::Number(ty)),
            _ if value.is_array() => self.formula(value).map(|it| ItemType::Array(it.element, it.shape.len())),
            Value::Items(items) if !items.is_list() && !items.values.is_empty() => {
                let parts = items.values.iter().map(|part| self.item_type(part)).collect::<Result<_>>()?;
                Ok(ItemType::Tuple(Identical(items.class.clone()), parts))
            }
            _ => refuse(
                format!("a list that changes holds numbers, arrays or tuples of those, not this {}", value.describe()),
                "make an array of it",
            ),
        }
    }

    /// Gives the lists from these sites one type of item, which also holds `own`.
    pub(super) fn learn_item(&mut self, sites: &BTreeSet<Site>, own: Option<ItemType<'py>>) -> Result<()> {
        let known = sites.iter().filter_map(|site| self.s.lessons.lists[site].clone());
        let all: Vec<_> = known.chain(own).collect();
        let Some((first, others)) = all.split_first() else { return Ok(()) };
        let item = Some(others.iter().try_fold(first.clone(), |all, other| self.common_item(&all, other))?);
        for &site in sites {
            self.s.is_stale |= self.s.lessons.lists.insert(site, item.clone()).flatten() != item;
        }
        Ok(())
    }

    fn common_item(&self, a: &ItemType<'py>, b: &ItemType<'py>) -> Result<ItemType<'py>> {
        match (a, b) {
            (&ItemType::Number(a), &ItemType::Number(b)) => self.promoted(a, b).map(ItemType::Number),
            (ItemType::Tuple(class, a), ItemType::Tuple(other, b)) if class == other && a.len() == b.len() => {
                let parts = a.iter().zip(b).map(|(a, b)| self.common_item(a, b)).collect::<Result<_>>()?;
                Ok(ItemType::Tuple(class.clone(), parts))
            }
            _ if a == b => Ok(a.clone()),
            _ => refuse("the items of a list that changes have different types", "give them one type"),
        }
    }

    /// Its elements as they are now.
    fn column(&mut self, list: &List, column: &Column) -> Result<Array> {
        if list.is_moved.get() {
            return refuse(
                "this list has two names, of which a branch or a loop assigns one",
                "copy it with `list(...)`",
            );
        }
        let (slice, len) = (self.b.get(column.slice)?, self.b.get(column.len)?);
        let origin = derived(list.origin(), column.is_pool.into());
        self.s.snapshots.extend(column.is_pool.then_some(origin));
        let buffer = Buffer { slice, owner: None, origins: [origin].into(), tag: (origin as i64).into(), len: None };
        let axes = vec![Axis { len: self.extent(len), stride: (column.element.width() as i64).into() }];
        Ok(Array { element: column.element, buffer: Rc::new(buffer), offset: 0.into(), axes })
    }

    pub(super) fn list_len(&mut self, list: &List) -> Result<Int> {
        Ok(self.column(list, &list.columns[0])?.axes.remove(0).len)
    }

    /// `np.array(list)`
    pub(super) fn array_of_list(&mut self, list: &List) -> Result<Array> {
        let numbers = self.column(list, &list.columns[0])?;
        match list.item {
            None => self.allocate(Element::FLOAT, &[0.into()]),
            Some(ItemType::Number(ty)) => self.copy(&numbers.into(), ty.element),
            _ => Err(Stop::Declined),
        }
    }

    pub(super) fn list_item(&mut self, list: &Rc<List<'py>>, index: &Value<'py>) -> Result<Value<'py>> {
        if matches!(index, Value::Items(items) if items.is_slice()) {
            return self.call_routine("part_of_list", vec![Value::List(list.clone()), index.clone()]);
        }
        let Some(item) = &list.item else { return raise::<PyIndexError, _>("list index out of range") };
        let place = self.list_len(list).and_then(|len| self.subscript(index, &len, "list index out of range"))?;
        self.read_item(list, item, &place, &mut list.columns.iter())
    }

    fn read_item(
        &mut self,
        list: &List,
        item: &ItemType<'py>,
        place: &Int,
        columns: &mut slice::Iter<Column>,
    ) -> Result<Value<'py>> {
        let mut next = |this: &mut Self| this.column(list, columns.next().expect("it has the item's columns"));
        let mut read = |this: &mut Self| {
            let column = next(this)?;
            this.emit_index(&(place * column.element.width() as i64)).and_then(|index| this.load(&column, index))
        };
        Ok(match item {
            &ItemType::Number(ty) if ty == Element::INT.weak() => {
                Value::Int(read(self).map(|it| self.symbol(it, ANY))?)
            }
            &ItemType::Number(ty) => Value::number(ty, read(self)?),
            ItemType::Tuple(class, parts) => {
                let parts = parts.iter().map(|part| self.read_item(list, part, place, columns));
                Value::items(class.0.clone(), parts.collect::<Result<_>>()?)
            }
            &ItemType::Array(element, rank) => {
                let ints = (0..=rank).map(|_| read(self).map(|it| self.extent(it))).collect::<Result<Vec<_>>>()?;
                let offset = &ints[0] * element.width() as i64;
                Array { offset, axes: self.dense(element, &ints[1..])?, ..next(self)? }.into()
            }
        })
    }

    pub(super) fn set_list_item(&mut self, list: &List<'py>, index: &Value<'py>, value: &Value<'py>) -> Result<()> {
        let len = self.list_len(list)?;
        let place = self.subscript(index, &len, "list assignment index out of range")?;
        self.write_to_list(list, Some(&place), value)
    }

    pub(super) fn append(&mut self, list: &List<'py>, value: &Value<'py>) -> Result<()> {
        self.write_to_list(list, None, value)
    }

    fn write_to_list(&mut self, list: &List<'py>, place: Option<&Int>, value: &Value<'py>) -> Result<()> {
        self.item_type(value).and_then(|own| self.learn_item(&list.sites, Some(own)))?;
        if self.s.is_stale { Ok(()) } else { self.write_item(list, place, value, &mut list.columns.iter()) }
    }

    /// Without a place, it appends.
    fn write_item(
        &mut self,
        list: &List,
        place: Option<&Int>,
        value: &Value<'py>,
        columns: &mut slice::Iter<Column>,
    ) -> Result<()> {
        if let Some(parts) = value.as_items() {
            return parts.iter().try_for_each(|part| self.write_item(list, place, part, columns));
        } else if value.is_array() {
            // The list has a copy, so the original must not change from now on, nor in a later iteration.
            let array = self.array(value)?;
            if array.buffer.origins.iter().any(|origin| self.s.rewritten.contains(origin)) {
                return refuse("an array that a loop writes is put into a list", "append a copy of it");
            }
            self.s.snapshots.extend(&array.buffer.origins);
            let (shape, pool) = (array.shape(), &columns.as_slice()[1 + array.axes.len()]);
            let start = self.size(&shape).and_then(|size| self.lengthen(list, pool, &size))?;
            let (offset, axes) = (&start * array.element.width() as i64, self.dense(array.element, &shape)?);
            let (target, formula) = (Array { offset, axes, ..self.column(list, pool)? }, self.formula(value)?);
            self.map(&target, &formula)?;
            let ints = [start].into_iter().chain(shape).map(Value::Int).collect();
            return self.write_item(list, place, &self.tuple(ints), columns).map(|()| _ = columns.next());
        }
        let column = columns.next().expect("it has the item's columns");
        let place = place.cloned().map_or_else(|| self.lengthen(list, column, &1.into()), Ok)?;
        let (elements, val) = (self.column(list, column)?, self.convert(value, column.element)?);
        self.emit_index(&(&place * column.element.width() as i64)).and_then(|index| self.store(&elements, index, val))
    }

    /// Returns its old length.
    fn lengthen(&mut self, list: &List, column: &Column, count: &Int) -> Result<Int> {
        let old = self.column(list, column)?.axes.remove(0).len;
        let (len, room) = (self.emit(&(&old + count))?, self.b.len(column.slice)?);
        let needed = self.emit_index(&(&(&old + count) * column.element.width() as i64))?;
        self.b.gt(needed, room).and_then(|is_full| self.b.begin_if(is_full))?;
        self.b.call("cold_path", ())?;
        self.b.call("grown", (column.slice, needed)).and_then(|larger| self.b.set(column.slice, larger))?;
        self.b.end().and_then(|()| self.b.set(column.len, len))?;
        Ok(old)
    }

    /// Drops all items from `len` on.
    pub(super) fn truncate(&mut self, list: &List, len: &Int) -> Result<()> {
        let len = self.list_len(list).and_then(|_| self.emit(len))?;
        Ok(list.columns.iter().filter(|it| !it.is_pool).try_for_each(|column| self.b.set(column.len, len))?)
    }

    /// Python gets its columns, and puts the items together.
    pub(super) fn list_template(&mut self, list: &List<'py>, out: &mut Outgoing) -> Result<Template> {
        let mut columns = Vec::new();
        for column in &list.columns {
            columns.push(self.column(list, column).and_then(|it| self.template(&it.into(), out))?);
        }
        let item = list.item.clone().unwrap_or(ItemType::Number(Element::INT.weak()));
        self.item_template(&item, &mut columns.into_iter())
    }

    fn item_template(&self, item: &ItemType<'py>, columns: &mut impl Iterator<Item = Template>) -> Result<Template> {
        let (helper, arguments) = match item {
            ItemType::Number(ty) => {
                (if ty.is_weak { "python_numbers" } else { "numpy_numbers" }, columns.take(1).collect())
            }
            ItemType::Array(_, rank) => ("arrays", columns.take(rank + 2).collect()),
            ItemType::Tuple(class, parts) => {
                let (class, parts) = (Template::Constant(class.0.clone().unbind()), parts.iter());
                let parts = parts.map(|part| self.item_template(part, columns));
                ("tuples", [Ok(class)].into_iter().chain(parts).collect::<Result<_>>()?)
            }
        };
        Ok(Template::Call(self.helper(helper)?.unbind(), arguments, Vec::new()))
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
