//! Where paths meet: after an `if`, at the head of a loop, and after a function that returns in several places.
//!
//! ```text
//! s = 0                   first attempt:    `s` is an int at the head, but the body brings a float64
//! for x in a: s += x      second attempt:   `s` is a float64 variable, to which both paths are converted
//! ```
//!
//! What is the same on all paths, as the shape of `u` in `u = u + 1` is, needs no variable and stays known.

use super::super::element::{Element, NumberType};
use super::array::{Array, Axis, Buffer};
use super::expression::Truth;
use super::int::{ANY, COUNT, Int, Range, SIZE, hull};
use super::list::List;
use super::loops::Sequence;
use super::value::{Number, Object, Value, describe_array, describe_items};
use super::{Compiler, Result, Site, Stop, refuse};
use pyo3::{prelude::*, types::PyRange};
use std::collections::BTreeSet;
use std::rc::Rc;
use swath::builder::{Val, Var};

/// What a count may grow by in one iteration.
const SMALL_STEP: i128 = 1 << 8;

/// What is known of one variable.
#[derive(Clone, Default, PartialEq)]
pub struct Slot<'py> {
    ty: Option<Type<'py>>,
    may_be_unset: bool,
    may_be_none: bool,
}

#[derive(Clone, PartialEq)]
enum Type<'py> {
    Object(Identical<'py>),
    /// With the range of the constants that it may be, and 0.
    Int(Leaf, Range),
    /// With `Number::is_guarded`.
    Number(NumberType, bool),
    Items(Identical<'py>, Vec<Type<'py>>),
    Array(ArrayType),
    /// One that changes, from any of these sites.
    List(BTreeSet<Site>),
    /// The two that do not fit one another.
    Mixed([String; 2]),
}

#[derive(Clone)]
pub struct Identical<'py>(pub Object<'py>);

impl PartialEq for Identical<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

/// An integer, and whether it is what it was ahead of the construct.
#[derive(Clone, Copy, PartialEq)]
pub struct Leaf {
    range: Range,
    is_unchanged: bool,
}

#[derive(Clone, PartialEq)]
pub struct ArrayType {
    element: Element,
    origins: BTreeSet<Site>,
    has_same_buffer: bool,
    is_dense: bool,
    /// Those of `ints`.
    leaves: Vec<Leaf>,
}

/// The value of a variable on one path.
struct Parts<'py> {
    is_set: Truth,
    is_some: Truth,
    value: Option<Value<'py>>,
}

pub struct Join<'py> {
    site: Site,
    is_loop: bool,
    /// The values ahead of the construct.
    entry: Vec<Option<Value<'py>>>,
    /// The types that the variables have been declared for.
    declared: Vec<Slot<'py>>,
    variables: Vec<Var>,
    pub is_reached: bool,
    /// The lists that have arrived, and how many constructs had been opened ahead of this one.
    lists: Vec<Rc<List<'py>>>,
    age: u32,
}

/// The tag, the offset, the extents and the strides.
fn ints(array: &Array) -> Vec<Int> {
    let axes = array.axes.iter().map(|axis| &axis.len).chain(array.axes.iter().map(|axis| &axis.stride));
    [&array.buffer.tag, &array.offset].into_iter().chain(axes).cloned().collect()
}

impl Type<'_> {
    fn number_type(&self) -> Option<NumberType> {
        match *self {
            Type::Int(..) => Some(Element::INT.weak()),
            Type::Number(ty, _) => Some(ty),
            _ => None,
        }
    }

    fn describe(&self) -> String {
        match self {
            _ if let Some(ty) = self.number_type() => ty.to_string(),
            Type::Object(object) => Value::Object(object.0.clone()).describe(),
            Type::Items(class, items) => describe_items(&class.0, items.len()),
            Type::Array(array) => describe_array(array.element, array.rank()),
            Type::List(_) => "list".into(),
            _ => "object".into(),
        }
    }
}

impl ArrayType {
    fn rank(&self) -> usize {
        self.leaves.len() / 2 - 1
    }

    /// The leaves that do not follow from the others.
    fn own_leaves(&self) -> &[Leaf] {
        &self.leaves[..self.leaves.len() - if self.is_dense { self.rank() } else { 0 }]
    }
}

impl Leaf {
    fn merged(self, other: Leaf) -> Leaf {
        Leaf { range: hull(self.range, other.range), is_unchanged: self.is_unchanged && other.is_unchanged }
    }

    /// With one of a few ranges, so that the lessons of a loop come to an end.
    fn widened(self, limit: i128) -> Leaf {
        let [least, most] = self.range;
        let least = if least >= 0 {
            0
        } else if least >= -limit - SMALL_STEP {
            -limit
        } else {
            ANY[0]
        };
        Leaf { range: [least, if most <= limit + SMALL_STEP { limit } else { ANY[1] }], ..self }
    }

    /// Its value, if it needs no variable.
    fn known(self, entry: Option<&Int>) -> Option<Int> {
        let constant = (self.range[0] == self.range[1]).then(|| Int::from(self.range[0] as i64));
        constant.or(entry.filter(|_| self.is_unchanged).cloned())
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    /// Comes ahead of the construct. The head of a loop is reached from there.
    pub(super) fn open_join(&mut self, site: Site, is_loop: bool, entry: Vec<Option<Value<'py>>>) -> Result<Join<'py>> {
        self.evaluate_pending(|_| true)?;
        let mut join = Join {
            site,
            is_loop,
            entry: entry.clone(),
            declared: Vec::new(),
            variables: Vec::new(),
            is_reached: false,
            lists: Vec::new(),
            age: self.s.opened,
        };
        if is_loop {
            self.learn(&join, &entry)?;
        }
        self.declare(&mut join)?;
        if is_loop {
            self.arrive(&mut join, entry)?;
        }
        Ok(join)
    }

    /// Comes at the end of a path.
    pub(super) fn arrive(&mut self, join: &mut Join<'py>, values: Vec<Option<Value<'py>>>) -> Result<()> {
        let mut lists: Vec<Rc<List>> = Vec::new();
        values.iter().flatten().for_each(|value| collect_lists(value, &mut lists));
        for (number, list) in lists.iter().enumerate() {
            let is_outer = join.is_loop && join.is_reached && list.age <= join.age;
            list.is_moved.set(list.is_moved.get() || is_outer || lists[..number].iter().any(|it| Rc::ptr_eq(it, list)));
            self.list_len(list)?;
        }
        join.lists.extend(lists);
        join.is_reached = true;
        self.learn(join, &values)?;
        self.evaluate_risky()?;
        self.s.is_stale |= self.s.lessons.joins[&join.site] != join.declared;
        if self.s.is_stale {
            return Ok(());
        }
        let vals = self.flatten(join, &values)?;
        Ok(join.variables.iter().zip(vals).try_for_each(|(&variable, val)| self.b.set(variable, val))?)
    }

    /// The values where the paths have met.
    pub(super) fn joined(&mut self, join: &mut Join<'py>) -> Result<Vec<Option<Value<'py>>>> {
        join.lists.drain(..).for_each(|list| list.is_moved.set(true));
        if self.s.is_stale || self.s.lessons.joins.get(&join.site).is_some_and(|slots| *slots != join.declared) {
            self.s.is_stale = true;
            self.declare(join)?;
        }
        let vals: Vec<Val> =
            join.variables.iter().map(|&variable| self.b.get(variable)).collect::<swath::Result<_>>()?;
        let (mut vals, mut values) = (vals.into_iter(), vec![None; join.entry.len()]);
        for ((slot, entry), value) in join.declared.iter().zip(&join.entry).zip(&mut values) {
            let entry = self.apart(entry.as_ref())?.value;
            let own = match &slot.ty {
                Some(ty) => self.rebuild(ty, entry.as_ref(), &mut vals)?,
                None if slot.may_be_none => self.none(),
                None => continue,
            };
            let may_be_none = slot.may_be_none && slot.ty.is_some();
            let own = if may_be_none { Value::MaybeNone(next(&mut vals), Rc::new(own)) } else { own };
            *value = Some(if slot.may_be_unset { Value::MaybeUnset(next(&mut vals), Rc::new(own)) } else { own });
        }
        Ok(values)
    }

    fn declare(&mut self, join: &mut Join<'py>) -> Result<()> {
        join.declared = self.s.lessons.joins.get(&join.site).cloned().unwrap_or_default();
        let vals = self.flatten(join, &vec![None; join.entry.len()])?;
        join.variables = vals.into_iter().map(|val| self.b.variable(val)).collect::<swath::Result<_>>()?;
        Ok(())
    }

    fn apart(&mut self, value: Option<&Value<'py>>) -> Result<Parts<'py>> {
        Ok(match value {
            Some(Value::MaybeUnset(is_set, value)) => {
                Parts { is_set: Truth::Test(*is_set), ..self.apart(Some(value))? }
            }
            Some(Value::MaybeNone(is_some, value)) => {
                Parts { is_some: Truth::Test(*is_some), ..self.apart(Some(value))? }
            }
            _ => Parts {
                is_set: Truth::Known(value.is_some()),
                is_some: Truth::Known(!value.is_some_and(Value::is_none)),
                value: self.plain(value.filter(|value| !value.is_none()))?,
            },
        })
    }

    /// It is no formula, and a `range` is taken apart.
    fn plain(&mut self, value: Option<&Value<'py>>) -> Result<Option<Value<'py>>> {
        if let Some(Value::Sequence(sequence)) = value
            && let Sequence::Range { start, stop, step, .. } = &**sequence
        {
            let parts = [start, stop, step].map(|int| Value::Int(int.clone()));
            return Ok(Some(Value::items(self.py.get_type::<PyRange>().into_any(), parts.into())));
        }
        value.map(|value| self.settled(value.clone())).transpose()
    }

    fn learn(&mut self, join: &Join<'py>, values: &[Option<Value<'py>>]) -> Result<()> {
        let mut slots =
            self.s.lessons.joins.get(&join.site).cloned().unwrap_or_else(|| vec![Slot::default(); values.len()]);
        for ((slot, value), entry) in slots.iter_mut().zip(values).zip(&join.entry) {
            let (Parts { is_set, is_some, value }, entry) =
                (self.apart(value.as_ref())?, self.apart(entry.as_ref())?.value);
            slot.may_be_unset |= !matches!(is_set, Truth::Known(true));
            slot.may_be_none |= !matches!(is_some, Truth::Known(true));
            if let Some(value) = value {
                let own = self.type_of(&value, entry.as_ref(), join.is_loop)?;
                slot.ty = Some(slot.ty.take().map_or(Ok(own.clone()), |known| self.merged(known, own, join.is_loop))?);
            }
        }
        self.s.lessons.joins.insert(join.site, slots);
        Ok(())
    }

    fn type_of(&mut self, value: &Value<'py>, entry: Option<&Value<'py>>, is_loop: bool) -> Result<Type<'py>> {
        let leaf = |int: &Int, entry: Option<&Int>| Leaf { range: self.range(int), is_unchanged: entry == Some(int) };
        let constants = |int: &Int| hull([int.as_constant().unwrap_or(0).into(); 2], [0, 0]);
        Ok(match value {
            Value::Int(int) if is_loop => Type::Int(leaf(int, None).widened(COUNT), constants(int)),
            Value::Int(int) => Type::Int(leaf(int, entry.and_then(as_int)), constants(int)),
            Value::Number(number) => Type::Number(number.ty, number.is_guarded),
            _ if let Some(ty) = value.number_type() => Type::Number(ty, false),
            Value::Object(object) => Type::Object(Identical(object.clone())),
            Value::List(list) if !list.sites.is_empty() => Type::List(list.sites.clone()),
            Value::Items(items) if items.site.is_some() && items.values.iter().all(|it| it.number_type().is_some()) => {
                return self.changing_list(value).and(Err(Stop::Stale));
            }
            Value::Items(items) => {
                let each = items.values.iter().enumerate().map(|(place, item)| {
                    let (item, entry) = (self.settled(item.clone())?, self.plain(item_of(entry, place))?);
                    self.type_of(&item, entry.as_ref(), is_loop)
                });
                Type::Items(Identical(items.class.clone()), each.collect::<Result<_>>()?)
            }
            Value::Array(array) => {
                let entry = entry.and_then(as_array).filter(|entry| entry.axes.len() == array.axes.len());
                let before = entry.map(ints).unwrap_or_default();
                Type::Array(ArrayType {
                    element: array.element,
                    origins: array.buffer.origins.clone(),
                    has_same_buffer: entry.is_some_and(|entry| Rc::ptr_eq(&entry.buffer, &array.buffer)),
                    leaves: ints(array).iter().enumerate().map(|(place, int)| leaf(int, before.get(place))).collect(),
                    is_dense: self.is_dense(array)?,
                })
            }
            Value::Mixed(types) => Type::Mixed((**types).clone()),
            _ => {
                return refuse(format!("a branch or a loop cannot assign this {}", value.describe()), "assign it once");
            }
        })
    }

    fn merged(&mut self, known: Type<'py>, other: Type<'py>, is_loop: bool) -> Result<Type<'py>> {
        Ok(match (known, other) {
            (mixed @ Type::Mixed(_), _) | (_, mixed @ Type::Mixed(_)) => mixed,
            (Type::Int(a, x), Type::Int(b, y)) => Type::Int(a.merged(b), hull(x, y)),
            (Type::Int(_, constants), Type::Number(ty, _)) | (Type::Number(ty, _), Type::Int(_, constants))
                if is_too_narrow(ty, constants) =>
            {
                Type::Number(Element::INT.strong(), false)
            }
            (a, b) if let (Some(x), Some(y)) = (a.number_type(), b.number_type()) => {
                let (ty, is_counted) =
                    (self.promoted(x, y)?, |ty: &Type| matches!(ty, Type::Int(..) | Type::Number(_, true)));
                let is_narrow = ty.element.is_integer() && ty.element.part.bytes() < 8;
                match ty == Element::INT.weak() {
                    true => Type::Int(Leaf { range: ANY, is_unchanged: false }, [0, 0]),
                    false => Type::Number(ty, is_narrow && (is_counted(&a) || is_counted(&b))),
                }
            }
            (Type::Items(class, a), Type::Items(other, b)) if class == other && a.len() == b.len() => Type::Items(
                class,
                a.into_iter().zip(b).map(|(a, b)| self.merged(a, b, is_loop)).collect::<Result<_>>()?,
            ),
            (Type::Array(a), Type::Array(b)) if (a.element, a.rank()) == (b.element, b.rank()) => {
                let leaves =
                    a.leaves.iter().zip(&b.leaves).enumerate().map(|(place, (&old, &new))| match old.merged(new) {
                        leaf if is_loop && leaf != old && place > 0 => leaf.widened(SIZE),
                        leaf => leaf,
                    });
                Type::Array(ArrayType {
                    origins: &a.origins | &b.origins,
                    has_same_buffer: a.has_same_buffer && b.has_same_buffer,
                    is_dense: a.is_dense && b.is_dense,
                    leaves: leaves.collect(),
                    element: a.element,
                })
            }
            (Type::List(a), Type::List(b)) => self.learn_item(&(&a | &b), None).map(|()| Type::List(&a | &b))?,
            (a, b) if a == b => a,
            (a, b) => Type::Mixed([a.describe(), b.describe()]),
        })
    }

    /// A value for each variable. Where one of `values` is missing, any will do.
    fn flatten(&mut self, join: &Join<'py>, values: &[Option<Value<'py>>]) -> Result<Vec<Val>> {
        let mut vals = Vec::new();
        for ((slot, value), entry) in join.declared.iter().zip(values).zip(&join.entry) {
            let (Parts { is_set, is_some, value }, entry) =
                (self.apart(value.as_ref())?, self.apart(entry.as_ref())?.value);
            if let Some(ty) = &slot.ty {
                self.flatten_one(ty, value.as_ref(), entry.as_ref(), &mut vals)?;
                vals.extend(slot.may_be_none.then(|| self.emit_truth(is_some)).transpose()?);
            }
            if slot.may_be_unset && (slot.ty.is_some() || slot.may_be_none) {
                vals.push(self.emit_truth(is_set)?);
            }
        }
        Ok(vals)
    }

    fn flatten_one(
        &mut self,
        ty: &Type<'py>,
        value: Option<&Value<'py>>,
        entry: Option<&Value<'py>>,
        vals: &mut Vec<Val>,
    ) -> Result<()> {
        match ty {
            Type::Object(_) | Type::Mixed(_) => {}
            Type::List(sites) => {
                let list = if let Some(Value::List(list)) = value { Some(&**list) } else { None };
                vals.extend(self.list_vals(sites, list)?);
            }
            Type::Int(leaf, _) if leaf.known(entry.and_then(as_int)).is_some() => {}
            Type::Int(..) => vals.push(self.convert(value.unwrap_or(&Value::int(0)), Element::INT)?),
            Type::Number(ty, _) => vals.push(self.convert(value.unwrap_or(&Value::int(0)), ty.element)?),
            Type::Items(_, types) => {
                for (place, ty) in types.iter().enumerate() {
                    let (item, entry) = (self.plain(item_of(value, place))?, self.plain(item_of(entry, place))?);
                    self.flatten_one(ty, item.as_ref(), entry.as_ref(), vals)?;
                }
            }
            Type::Array(ty) => {
                let (array, entry) = (value.and_then(as_array), entry.and_then(as_array));
                if !ty.has_same_buffer || entry.is_none() {
                    let empty = self.empty_slice(ty.element.stored(), self.is_mutable(&ty.origins))?;
                    vals.push(array.map_or(empty, |array| array.buffer.slice));
                }
                let (own, before) = (array.map(ints).unwrap_or_default(), entry.map(ints).unwrap_or_default());
                for (place, _) in
                    ty.own_leaves().iter().enumerate().filter(|(place, leaf)| leaf.known(before.get(*place)).is_none())
                {
                    vals.push(self.emit(own.get(place).unwrap_or(&0.into()))?);
                }
            }
        }
        Ok(())
    }

    fn rebuild(
        &mut self,
        ty: &Type<'py>,
        entry: Option<&Value<'py>>,
        vals: &mut impl Iterator<Item = Val>,
    ) -> Result<Value<'py>> {
        Ok(match ty {
            Type::Object(object) => Value::Object(object.0.clone()),
            Type::List(sites) => Value::List(self.list_of_vals(sites, vals)?),
            Type::Mixed(types) => Value::Mixed(Rc::new(types.clone())),
            Type::Int(leaf, _) => {
                Value::Int(leaf.known(entry.and_then(as_int)).unwrap_or_else(|| self.symbol(next(vals), leaf.range)))
            }
            &Type::Number(ty, is_guarded) => Value::Number(Number { ty, val: next(vals), is_guarded }),
            Type::Items(class, types) => {
                let items = types.iter().enumerate().map(|(place, ty)| {
                    let entry = self.plain(item_of(entry, place))?;
                    self.rebuild(ty, entry.as_ref(), vals)
                });
                let items: Vec<Value> = items.collect::<Result<_>>()?;
                match items.iter().find(|item| matches!(item, Value::Mixed(_))) {
                    Some(mixed) => mixed.clone(),
                    None if class.0.is(self.py.get_type::<PyRange>()) => {
                        self.builtin("range", &class.0, items.into())?
                    }
                    None => Value::items(class.0.clone(), items),
                }
            }
            Type::Array(ty) => {
                let entry = entry.and_then(as_array);
                let slice =
                    entry.filter(|_| ty.has_same_buffer).map(|entry| entry.buffer.clone()).ok_or_else(|| next(vals));
                let before = entry.map(ints).unwrap_or_default();
                let own = ty.own_leaves().iter().enumerate();
                let own: Vec<Int> = own
                    .map(|(place, it)| it.known(before.get(place)).unwrap_or_else(|| self.symbol(next(vals), it.range)))
                    .collect();
                let (shape, strides) = own[2..].split_at(ty.rank());
                let axes = match ty.is_dense {
                    true => self.dense(ty.element, shape)?,
                    false => shape
                        .iter()
                        .zip(strides)
                        .map(|(len, stride)| Axis { len: len.clone(), stride: stride.clone() })
                        .collect(),
                };
                let new = |slice| {
                    Rc::new(Buffer { slice, owner: None, origins: ty.origins.clone(), tag: own[0].clone(), len: None })
                };
                Array { element: ty.element, buffer: slice.unwrap_or_else(new), offset: own[1].clone(), axes }.into()
            }
        })
    }
}

/// Such as `uint8` is for `best = -1`. The two then meet as an `int64`.
pub fn is_too_narrow(ty: NumberType, range: Range) -> bool {
    ty.element.is_integer()
        && ty.element.part.bytes() < 8
        && !range.iter().all(|end| ty.element.part.range().contains(end))
}

fn next(vals: &mut impl Iterator<Item = Val>) -> Val {
    vals.next().expect("`flatten` has given one for each")
}

fn as_int<'v>(value: &'v Value) -> Option<&'v Int> {
    if let Value::Int(int) = value { Some(int) } else { None }
}

fn as_array<'v>(value: &'v Value) -> Option<&'v Array> {
    if let Value::Array(array) = value { Some(array) } else { None }
}

fn item_of<'v, 'py>(value: Option<&'v Value<'py>>, place: usize) -> Option<&'v Value<'py>> {
    if let Some(Value::Items(items)) = value { items.values.get(place) } else { None }
}

fn collect_lists<'py>(value: &Value<'py>, lists: &mut Vec<Rc<List<'py>>>) {
    match value {
        Value::List(list) => lists.push(list.clone()),
        Value::MaybeUnset(_, value) | Value::MaybeNone(_, value) => collect_lists(value, lists),
        Value::Items(items) => items.values.iter().for_each(|item| collect_lists(item, lists)),
        _ => {}
    }
}
