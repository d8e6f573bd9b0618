//! Selection for vectors and natives.

use super::Selector;
use swath_ir::Value;

impl Selector<'_, '_> {
    pub(super) fn select_vector(&mut self, value: Value) {
        self.reject(value);
    }
}
