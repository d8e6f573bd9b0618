//! What is known at one point of the code: whether it is reached, and which `let x;` may still lack a value.

use crate::tree::LocalId;

#[derive(Clone, Default)]
pub(super) struct Flow {
    pub unreachable: bool,
    /// Sorted. Those that some path to here leaves without a value.
    unset: Vec<LocalId>,
    /// Sorted. Those declared without a value that some path to here has given one.
    set: Vec<LocalId>,
}

impl Flow {
    pub const UNREACHABLE: Flow = Flow { unreachable: true, unset: Vec::new(), set: Vec::new() };

    pub fn declare(&mut self, local: LocalId) {
        self.unset.push(local);
    }

    pub fn may_be_unset(&self, local: LocalId) -> bool {
        !self.unreachable && self.unset.binary_search(&local).is_ok()
    }

    /// Records an assignment, and returns whether it is the first on every path.
    pub fn assign(&mut self, local: LocalId) -> bool {
        self.unset.retain(|&other| other != local);
        let place = self.set.binary_search(&local);
        if let Err(index) = place {
            self.set.insert(index, local);
        }
        place.is_err() || self.unreachable
    }

    /// Drops the locals of a scope that has ended.
    pub fn forget_from(&mut self, first: LocalId) {
        for list in [&mut self.unset, &mut self.set] {
            list.truncate(list.partition_point(|&local| local < first));
        }
    }

    /// Adds another path to the same point.
    pub fn join(&mut self, other: Flow) {
        if self.unreachable {
            *self = other;
        } else if !other.unreachable {
            for (list, more) in [(&mut self.unset, other.unset), (&mut self.set, other.set)] {
                list.extend(more);
                list.sort();
                list.dedup();
            }
        }
    }
}
