//! Replaces the bounds checks of neighbouring elements by the one or two that decide them all.
//!
//! ```text
//! check i + 1 < len;  ...  check i < len;  ...  check i + 3 < len;          check i < len;  check i + 3 < len;  ...
//! ```
//!
//! Those stand where the first one stood. Only a trap can come between, and of several traps any may be reported.

use crate::analysis::LimitCheck;
use crate::copier::Copier;
use rustc_hash::FxHashMap;
use swath_ir::{Builder, Effect, Function, Op, TrapKind, Value, Values};

#[derive(Default)]
pub struct Merged {
    /// For each check that has neighbours: an index into `sets`.
    set_of: FxHashMap<Value, usize>,
    sets: Vec<Set>,
}

/// Checks that differ only in their offsets.
struct Set {
    first: Value,
    lowest: (Value, LimitCheck),
    highest: (Value, LimitCheck),
}

impl Merged {
    pub fn find(source: &Function) -> Merged {
        let mut merged = Merged::default();
        merged.add_region(source, source.body());
        merged
    }

    fn add_region(&mut self, source: &Function, region: &[Value]) {
        let mut open = FxHashMap::default();
        for &value in region {
            if matches!(source.op(value).effect(), Effect::Nests | Effect::Calls) {
                open = FxHashMap::default();
                super::open_regions(source, value).for_each(|inner| self.add_region(source, inner));
            }
            // An index between two that pass could only fail if they had wrapped around a huge length.
            let is_bounded =
                |check: &LimitCheck| cannot_wrap(source, check) || source.range(check.length).is_nonnegative();
            let Some(check) = LimitCheck::of(source, value).filter(is_bounded) else { continue };
            let index = *open.entry((check.index, check.length, check.is_inclusive)).or_insert(self.sets.len());
            match self.sets.get_mut(index) {
                None => self.sets.push(Set { first: value, lowest: (value, check), highest: (value, check) }),
                Some(set) if check.offset < set.lowest.1.offset => set.lowest = (value, check),
                Some(set) if check.offset > set.highest.1.offset => set.highest = (value, check),
                Some(_) => {}
            }
            self.set_of.insert(value, index);
        }
    }

    /// Builds what stands for `value` and returns `true`, if it is one of the checks.
    pub fn emit(&self, copier: &Copier, b: &mut Builder, value: Value) -> bool {
        let found = (copier.source.op(value) == Op::Check).then(|| self.set_of.get(&value));
        let Some(set) = found.flatten().map(|&index| &self.sets[index]) else { return false };
        if set.first != value {
            return true;
        }
        let (source, [(_, low), (_, high)]) = (copier.source, [set.lowest, set.highest]);
        for (check, limit) in [set.highest, set.lowest].into_iter().take(if cannot_wrap(source, &low) { 1 } else { 2 })
        {
            copier.locate(b, check);
            let index = high.index.map_or_else(|| b.usize(0), |index| copier.get(index));
            let index = b.binary_imm(Op::Add, index, limit.offset as u64);
            let holds = b.binary(limit.test(), index, copier.get(limit.length));
            // The check has moved up, so its details are made anew from what is there already.
            let rebuilt = |&detail: &Value| match source.split_constant(detail) {
                _ if detail == limit.length => Some(copier.get(detail)),
                (None, number) => Some(b.constant(source.ty(detail), number as u64)),
                (Some(base), offset) if Some(base) == high.index || base < value => {
                    Some(b.binary_imm(Op::Add, copier.get(base), offset as u64))
                }
                _ => None,
            };
            match source.details(check).iter().map(rebuilt).collect::<Option<Values>>() {
                Some(details) => b.check_with(holds, source[check].cause(), &details),
                None => b.check(holds, TrapKind::OutOfRange),
            }
        }
        true
    }
}

/// Whether the index grows with the offset from this one's on, so that the highest offset decides alone.
fn cannot_wrap(source: &Function, check: &LimitCheck) -> bool {
    check.offset >= 0 && check.index.is_none_or(|index| source.range(index).is_nonnegative())
}
