//! Function values, and what they have captured.

use super::code::slot_count;
use crate::{Flags, FuncId, Inst, Type};
use std::rc::Rc;

/// The two slots of a function value.
#[derive(Clone, Copy)]
pub(super) struct Closure {
    /// The function, whether it is the original, and the flags.
    code: u64,
    /// One more than the place of its captures in the `Heap`, or 0.
    captures: u64,
}

pub(super) struct Captures {
    pub types: Vec<Type>,
    pub slots: Vec<u64>,
}

/// A function value can be returned, so its captures do not end with any frame. They are collected instead.
#[derive(Default)]
pub(super) struct Heap {
    places: Vec<Option<Rc<Captures>>>,
    free: Vec<usize>,
    /// How many more can be added before it is worth collecting.
    credit: usize,
}

impl Closure {
    const ORIGINAL: u64 = 1 << 63;

    /// One without captures.
    pub fn new(function: FuncId, flags: Flags, is_original: bool) -> Closure {
        let code = Inst::function_imm(function) | u64::from(flags.bits());
        Closure { code: if is_original { code | Closure::ORIGINAL } else { code }, captures: 0 }
    }

    pub fn from_slots(slots: &[u64]) -> Closure {
        Closure { code: slots[0], captures: slots[1] }
    }

    pub fn slots(self) -> [u64; 2] {
        [self.code, self.captures]
    }

    pub fn function(self) -> FuncId {
        FuncId(((self.code & !Closure::ORIGINAL) >> 32) as u32)
    }

    pub fn flags(self) -> Flags {
        Flags::from_bits(self.code as u32)
    }

    pub fn is_original(self) -> bool {
        self.code & Closure::ORIGINAL != 0
    }

    fn place(self) -> Option<usize> {
        usize::try_from(self.captures.checked_sub(1)?).ok()
    }
}

impl Captures {
    /// The type and the slots of each.
    pub fn iter(&self) -> impl Iterator<Item = (Type, &[u64])> {
        let mut rest = &self.slots[..];
        self.types.iter().map(move |&ty| (ty, rest.split_off(..slot_count(ty)).unwrap_or_default()))
    }
}

impl Heap {
    /// `closure` with these captures.
    pub fn add(&mut self, closure: Closure, captures: Captures) -> Closure {
        let place = self.free.pop().unwrap_or(self.places.len());
        self.places.resize(self.places.len().max(place + 1), None);
        self.places[place] = Some(Rc::new(captures));
        self.credit = self.credit.saturating_sub(1);
        Closure { captures: place as u64 + 1, ..closure }
    }

    pub fn get(&self, closure: Closure) -> Option<&Rc<Captures>> {
        self.places.get(closure.place()?)?.as_ref()
    }

    /// All that is captured.
    pub fn slots(&self) -> impl Iterator<Item = &u64> {
        self.places.iter().flatten().flat_map(|captures| &captures.slots)
    }

    pub fn is_due(&self) -> bool {
        self.credit == 0
    }

    /// Frees what `roots` do not reach. A root may be the junk of a slot that has not been set. It took `effort` to find
    /// them, which later additions must pay for.
    pub fn collect(&mut self, mut roots: Vec<Closure>, effort: usize) {
        const LEAST_CREDIT: usize = 256;
        let mut kept = vec![None; self.places.len()];
        while let Some(root) = roots.pop() {
            if let Some(place) = root.place()
                && let Some(captures) = self.places.get_mut(place).and_then(Option::take)
            {
                let functions = captures.iter().filter(|&(ty, _)| ty == Type::FUNC);
                roots.extend(functions.map(|(_, slots)| Closure::from_slots(slots)));
                kept[place] = Some(captures);
            }
        }
        self.free = (0..kept.len()).filter(|&place| kept[place].is_none()).collect();
        self.credit = LEAST_CREDIT.max(effort).max(self.free.len()).max(kept.len() - self.free.len());
        self.places = kept;
    }
}
