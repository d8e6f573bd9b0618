//! From the types of an entry point to the scalars and slices by which the host calls it.

use crate::{Access, HostType, Layout, Parameter, Returned, Scalar, Signature, Slot};
use std::iter::repeat_n;
use swath_ir::{Flags, FuncId, Type};
use swath_target::Shape;

/// More than any array has.
const MAX_LENGTH: u64 = 64 << 20;

impl Signature {
    /// Its functions are not bound yet. The error says why the host cannot call it, after "it".
    pub(crate) fn of(
        declared: impl Iterator<Item = (String, HostType)>,
        result: HostType,
        shape: Shape,
    ) -> Result<Signature, &'static str> {
        let (mut slots, mut parameters) = (Slots { all: Vec::new(), shape }, Vec::new());
        for (name, ty) in declared {
            let first = slots.all.len();
            refuse_split_integers(&ty, false)?;
            slots.add_parameter(&ty).ok_or("passes a function inside a value, or takes an `Array` without `&`")?;
            parameters.push(Parameter { name, ty, slots: first..slots.all.len() });
        }
        refuse_split_integers(&result, false)?;
        let (first, mut results) = (slots.all.len(), Vec::new());
        if add_results(&result, shape, &mut results).is_none() {
            results.clear();
            let has_length = |slot: &Slot| matches!(slot, Slot::Slice { length: Some(_), .. });
            if slots.add(&result, true, None).is_none() || !slots.all[first..].iter().all(has_length) {
                return Err("returns a slice, a view, a function, or an `Array` beside an array of a fixed length");
            }
        }
        Ok(Signature { parameters, result, results, result_slots: first..slots.all.len(), slots: slots.all })
    }

    /// The types of the IR's parameters.
    pub(crate) fn slot_types(&self, shape: Shape) -> impl Iterator<Item = Type> {
        self.slots.iter().map(move |slot| match *slot {
            Slot::Scalar(scalar) => Type::scalar(scalar.elem(shape)),
            Slot::Slice { elem, mutable, .. } => Type::slice(elem.elem(shape), mutable),
            Slot::Rows { elem, mutable } => Type::rows(elem.elem(shape), mutable),
            Slot::Function(..) => Type::FUNC,
        })
    }

    /// The types of the IR's results.
    pub(crate) fn result_types(&self, shape: Shape) -> impl Iterator<Item = Type> {
        self.results.iter().map(move |result| match *result {
            Returned::Scalar(scalar) => Type::scalar(scalar.elem(shape)),
            Returned::Buffer(word) => Type::owned(word.elem(shape)),
        })
    }
}

impl Slot {
    pub(crate) const UNBOUND: Slot = Slot::Function(FuncId(u32::MAX), Flags::NONE);
}

/// Adds the leaves of `ty`, if all of them can be results of the IR.
fn add_results(ty: &HostType, shape: Shape, results: &mut Vec<Returned>) -> Option<()> {
    match *ty {
        HostType::Scalar(scalar) if scalar.is_wide() => results.extend([Returned::Scalar(Scalar::U64); 2]),
        HostType::Scalar(scalar) => results.push(Returned::Scalar(scalar)),
        HostType::NdArray { ref elem, rank, access: Access::Owned } => {
            results.push(Returned::Buffer(elem.layout(shape)?.word));
            results.extend(repeat_n(Returned::Scalar(Scalar::Usize), rank as usize));
        }
        HostType::Tuple(ref fields) => fields.iter().try_for_each(|ty| add_results(ty, shape, results))?,
        HostType::Struct { ref fields, .. } | HostType::Record { ref fields, .. } => {
            fields.iter().try_for_each(|(_, ty)| add_results(ty, shape, results))?;
        }
        _ => return None,
    }
    Some(())
}

/// An array of tuples or plain structs has a slice for each leaf, so the two words of a wide integer in it lie apart.
fn refuse_split_integers(ty: &HostType, is_in_array: bool) -> Result<(), &'static str> {
    let check = |part| refuse_split_integers(part, is_in_array);
    match ty {
        HostType::Scalar(scalar) if scalar.is_wide() && is_in_array => {
            Err("has an array of tuples or structs with a 128-bit integer; make them `#[repr(C)]` structs")
        }
        HostType::Array(elem, _) if !is_stored_as_words(elem) => refuse_split_integers(elem, true),
        HostType::Reference { target, .. } => check(target),
        HostType::Tuple(fields) => fields.iter().try_for_each(check),
        HostType::Struct { fields, .. } | HostType::Record { fields, .. } => {
            fields.iter().try_for_each(|it| check(&it.1))
        }
        _ => Ok(()),
    }
}

fn is_stored_as_words(ty: &HostType) -> bool {
    matches!(ty, HostType::Record { .. }) || matches!(ty, HostType::Scalar(scalar) if scalar.is_wide())
}

struct Slots {
    all: Vec<Slot>,
    shape: Shape,
}

impl Slots {
    fn add_parameter(&mut self, ty: &HostType) -> Option<()> {
        match *ty {
            HostType::Function { .. } => self.all.push(Slot::UNBOUND),
            HostType::Reference { ref target, mutable } if matches!(**target, HostType::Record { .. }) => {
                self.add_words(target, mutable, 1)?;
            }
            _ => self.add(ty, matches!(ty, HostType::Reference { mutable: true, .. }), None)?,
        }
        Some(())
    }

    /// How the host passes each leaf of `ty`, or with `changes` how it gets it back. In an array `ty` stands `times` times.
    fn add(&mut self, ty: &HostType, changes: bool, times: Option<u64>) -> Option<()> {
        let (shape, count) = (self.shape, times.unwrap_or(1));
        let word = |scalar| Layout::of_scalar(scalar, shape).word;
        match *ty {
            HostType::Scalar(scalar) if scalar.is_wide() && changes => self.add_words(ty, true, 1)?,
            HostType::Scalar(scalar) if scalar.is_wide() => self.all.extend([Slot::Scalar(Scalar::U64); 2]),
            HostType::Scalar(scalar) if !changes && times.is_none() => self.all.push(Slot::Scalar(scalar)),
            HostType::Scalar(scalar) => self.add_fixed(scalar, changes, count)?,
            HostType::Vector(elem, lanes) => self.add_fixed(elem, changes, count.checked_mul(lanes.into())?)?,
            HostType::Array(ref elem, length) if is_stored_as_words(elem) => {
                self.add_words(elem, changes, count.checked_mul(length)?)?;
            }
            HostType::Array(ref elem, length) => self.add(elem, changes, Some(count.saturating_mul(length)))?,
            HostType::Reference { ref target, .. } => self.add(target, changes, times)?,
            HostType::Tuple(ref fields) => fields.iter().try_for_each(|ty| self.add(ty, changes, times))?,
            HostType::Struct { ref fields, .. } | HostType::Record { ref fields, .. } => {
                fields.iter().try_for_each(|(_, ty)| self.add(ty, changes, times))?;
            }
            _ if times.is_some() => return None,
            HostType::Slice { elem, mutable } => self.all.push(Slot::Slice { elem: word(elem), mutable, length: None }),
            HostType::Records { ref elem, mutable } => {
                self.all.push(Slot::Slice { elem: elem.layout(shape)?.word, mutable, length: None });
            }
            HostType::Rows { elem, mutable } => self.all.push(Slot::Rows { elem: word(elem), mutable }),
            HostType::NdArray { access: Access::Owned, .. } | HostType::Function { .. } => return None,
            HostType::NdArray { ref elem, rank, access } => {
                let mutable = access == Access::Mutable;
                self.all.push(Slot::Slice { elem: elem.layout(shape)?.word, mutable, length: None });
                self.all.extend(repeat_n(Slot::Scalar(Scalar::Usize), 1 + rank as usize));
                self.all.extend(repeat_n(Slot::Scalar(Scalar::Isize), rank as usize));
            }
        }
        Some(())
    }

    fn add_words(&mut self, record: &HostType, mutable: bool, count: u64) -> Option<()> {
        let layout = record.layout(self.shape)?;
        self.add_fixed(layout.word, mutable, count.checked_mul(layout.words)?)
    }

    fn add_fixed(&mut self, elem: Scalar, mutable: bool, length: u64) -> Option<()> {
        (length <= MAX_LENGTH).then(|| self.all.push(Slot::Slice { elem, mutable, length: Some(length) }))
    }
}
