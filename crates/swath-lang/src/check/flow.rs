//! What is known at one point of the code: whether it is reached, and which `let x;` may still lack a value.

use crate::tree::LocalId;

#[derive(Clone, Default)]
pub(super) struct Flow {
    pub unreachable: bool,
    /// Sorted: the locals that some path to here leaves without a value, and whether all paths do.
    unset: Vec<(LocalId, bool)>,
}

impl Flow {
    pub const UNREACHABLE: Flow = Flow { unreachable: true, unset: Vec::new() };

    pub fn declare(&mut self, local: LocalId) {
        self.unset.push((local, true));
    }

    fn find(&self, local: LocalId) -> Result<usize, usize> {
        self.unset.binary_search_by_key(&local, |&(own, _)| own)
    }

    pub fn may_be_unset(&self, local: LocalId) -> bool {
        !self.unreachable && self.find(local).is_ok()
    }

    /// Records an assignment, and returns whether it is the first on every path.
    pub fn assign(&mut self, local: LocalId) -> bool {
        self.find(local).is_ok_and(|index| self.unset.remove(index).1) || self.unreachable
    }

    /// Drops the locals of a scope that has ended.
    pub fn forget_from(&mut self, first: LocalId) {
        self.unset.truncate(self.find(first).unwrap_or_else(|index| index));
    }

    /// Adds another path to the same point.
    pub fn join(&mut self, other: Flow) {
        if self.unreachable {
            *self = other;
        } else if !other.unreachable && self.unset != other.unset {
            let is_surely_unset = |flow: &Flow, local| flow.find(local).is_ok_and(|index| flow.unset[index].1);
            let either = self.unset.iter().chain(&other.unset);
            self.unset = either
                .map(|&(local, _)| (local, is_surely_unset(self, local) && is_surely_unset(&other, local)))
                .collect();
            self.unset.sort();
            self.unset.dedup();
        }
    }
}
