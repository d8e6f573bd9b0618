//! From the types of an entry point to the scalars and slices by which the host calls it.

use crate::{HostType, Parameter, Scalar, Signature, Slot};
use swath_ir::{Flags, FuncId, Type};
use swath_target::Shape;

/// More than any array has.
const MAX_LENGTH: u64 = 64 << 20;

impl Signature {
    /// There is none if a function lies inside a value, or a slice inside an array. Its functions are not bound yet.
    pub(crate) fn of(declared: impl Iterator<Item = (String, HostType)>, result: HostType) -> Option<Signature> {
        let (mut slots, mut parameters) = (Vec::new(), Vec::new());
        for (name, ty) in declared {
            let first = slots.len();
            match ty {
                HostType::Function { .. } => slots.push(Slot::UNBOUND),
                _ => add_slots(&ty, matches!(ty, HostType::Reference { mutable: true, .. }), None, &mut slots)?,
            }
            parameters.push(Parameter { name, ty, slots: first..slots.len() });
        }
        let first = slots.len();
        add_slots(&result, false, None, &mut slots)?;
        let scalar = |slot: Slot| if let Slot::Scalar(scalar) = slot { Some(scalar) } else { None };
        let results: Option<Vec<Scalar>> = slots.drain(first..).map(scalar).collect();
        if results.is_none() {
            add_slots(&result, true, None, &mut slots)?;
        }
        let (results, result_slots) = (results.unwrap_or_default(), first..slots.len());
        Some(Signature { parameters, result, slots, results, result_slots })
    }

    /// The types of the IR's parameters.
    pub(crate) fn slot_types(&self, shape: Shape) -> impl Iterator<Item = Type> {
        self.slots.iter().map(move |slot| match *slot {
            Slot::Scalar(scalar) => Type::scalar(scalar.elem(shape)),
            Slot::Slice { elem, mutable, .. } => Type::slice(elem.elem(shape), mutable),
            Slot::Function(..) => Type::FUNC,
        })
    }
}

impl Slot {
    pub(crate) const UNBOUND: Slot = Slot::Function(FuncId(u32::MAX), Flags::NONE);
}

/// How the host passes each leaf of `ty`, or with `changes` how it gets it back. In an array `ty` stands `times` times.
fn add_slots(ty: &HostType, changes: bool, times: Option<u64>, slots: &mut Vec<Slot>) -> Option<()> {
    let mut fixed = |elem: Scalar, count: u64| {
        let length = times.unwrap_or(1).checked_mul(count).filter(|&length| length <= MAX_LENGTH)?;
        slots.push(Slot::Slice { elem, mutable: changes, length: Some(length) });
        Some(())
    };
    match *ty {
        HostType::Scalar(scalar) if !changes && times.is_none() => slots.push(Slot::Scalar(scalar)),
        HostType::Scalar(scalar) => fixed(scalar, 1)?,
        HostType::Vector(elem, lanes) => fixed(elem, lanes.into())?,
        HostType::Slice { elem, mutable } if times.is_none() => slots.push(Slot::Slice { elem, mutable, length: None }),
        HostType::Slice { .. } | HostType::Function { .. } => return None,
        HostType::Array(ref elem, length) => {
            add_slots(elem, changes, Some(times.unwrap_or(1).saturating_mul(length)), slots)?;
        }
        HostType::Reference { ref target, .. } => add_slots(target, changes, times, slots)?,
        HostType::Tuple(ref fields) => fields.iter().try_for_each(|ty| add_slots(ty, changes, times, slots))?,
        HostType::Struct { ref fields, .. } => {
            fields.iter().try_for_each(|(_, ty)| add_slots(ty, changes, times, slots))?;
        }
    }
    Some(())
}
