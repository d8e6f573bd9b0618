//! Selection for vectors, masks and natives.

use super::Selector;
use crate::machine::Cond;
use crate::x86::registers::cond;
use swath_ir::Value;

impl Selector<'_, '_> {
    pub(super) fn select_vector(&mut self, value: Value) {
        self.reject(value);
    }

    /// Sets the flags from `any` or `all`.
    pub(super) fn vector_condition(&mut self, value: Value) -> Cond {
        self.reject(value);
        cond::EQUAL
    }
}
