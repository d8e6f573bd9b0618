//! Widens a check: all active lanes must pass it.
//!
//! ```text
//! check(i < len)            where `i` counts the lanes      check(i < len.saturating_sub(7))
//! check(ks[i] < len)        under the mask `m`              check(all((ks[i..i + 8] < len) | !m))
//! ```

use super::Widener;
use crate::formulas::{check_lanes, lane_of};
use swath_ir::{Builder, Hints, Op, TrapKind, Type, Value, Values};

/// The cache lines of all targets have at least this many bytes.
const LINE_BYTES: u64 = 64;

impl Widener<'_> {
    pub(super) fn check(&mut self, b: &mut Builder, value: Value) {
        if self.source.op(value) == Op::Prefetch {
            return self.prefetch(b, value);
        }
        self.take_exit(b, false);
        let holds = match self.holds_at_both_ends(b, value) {
            Some(holds) if b.func().constant(holds) == Some(1) => return,
            Some(holds) if self.mask.is_none() => holds,
            // Inactive lanes may be out of range, but seldom are.
            Some(holds) if b.func().constant(holds) != Some(0) && self.mask != self.present => {
                let is_open = b.not(holds);
                b.begin_if_hinted(is_open, Hints { cold: true, ..Hints::default() });
                self.check_active_lanes(b, value);
                b.end(&[]);
                return;
            }
            _ => return self.check_active_lanes(b, value),
        };
        self.locate(b, value);
        if self.exit.is_some() {
            self.leave_unless(b, holds);
        } else if self.source.details(value).is_empty() {
            b.check(holds, TrapKind::OutOfRange);
        } else if let &[index, limit] = self.source.details(value)
            && let Some(stride) = self.divergence.of(index).stride().filter(|_| self.divergence.of(limit).is_uniform())
            && let Some(cause) = self.source[value].cause().repeated(stride)
        {
            let details = [index, limit].map(|detail| self.scalar(b, detail));
            self.locate(b, value);
            b.check_with(holds, cause, &details);
        } else {
            let is_open = b.not(holds);
            b.begin_if_hinted(is_open, Hints { cold: true, ..Hints::default() });
            self.check_active_lanes(b, value);
            b.trap(TrapKind::OutOfRange);
            b.end(&[]);
        }
    }

    /// A lane past the one that leaves must not trap, so scalar code decides.
    fn leave_unless(&self, b: &mut Builder, holds: Value) {
        let Some(exit) = &self.exit else { return };
        let fails = b.not(holds);
        b.begin_if_hinted(fails, Hints { cold: true, ..Hints::default() });
        b.break_to(exit.label, &exit.state);
        b.end(&[]);
    }

    /// All of a run of indexes is in range if its two ends are. `None` if `check` is not about such a run.
    fn holds_at_both_ends(&mut self, b: &mut Builder, check: Value) -> Option<Value> {
        let (source, divergence) = (self.source, self.divergence);
        let [index, bound] = source.matches(source.arg(check, 0), Op::LtU)?;
        if !divergence.of(bound).is_uniform() || source[check].trap_kind() != TrapKind::OutOfRange {
            return None;
        }
        if let Some(stride) =
            divergence.of(index).stride().filter(|&stride| stride != 0 && source.ty(index) == source.usize)
        {
            let reach = stride * i64::from(self.lanes - 1);
            let (first, bound) = (self.scalar(b, index), self.scalar(b, bound));
            let lowest = b.binary_imm(Op::Add, first, reach.min(0) as u64);
            let bound = b.binary_imm(Op::SubSatU, bound, reach.unsigned_abs());
            return Some(b.binary(Op::LtU, lowest, bound));
        }
        // In `row + i / 8`, no index can have wrapped between two ends that are below the bound.
        let is_row =
            |&[row, _]: &[Value; 2]| divergence.of(row).is_uniform() && divergence.range(bound).is_nonnegative();
        let sum = source.matches(index, Op::Add).and_then(|[x, y]| [[x, y], [y, x]].into_iter().find(is_row));
        let (counter, shift) = self.slowed_counter(sum.map_or(index, |[_, quotient]| quotient))?;
        let row = match sum {
            Some([row, _]) => self.scalar(b, row),
            None => b.usize(0),
        };
        let (counter, bound) = (self.scalar(b, counter), self.scalar(b, bound));
        let [first, last] = [0, self.lanes - 1].map(|lane| {
            let quotient = super::memory::slowed_index(b, counter, shift, lane);
            b.binary(Op::Add, row, quotient)
        });
        let highest = b.binary(Op::MaxU, first, last);
        Some(b.binary(Op::LtU, highest, bound))
    }

    fn check_active_lanes(&mut self, b: &mut Builder, check: Value) {
        let condition = self.source.arg(check, 0);
        let mut passes = self.operand(b, condition, !self.divergence.of(condition).is_uniform());
        self.locate(b, check);
        if let Some(mask) = self.mask.filter(|_| b.ty(passes).is_vector() || self.mask != self.present) {
            let (all, inactive) = (b.splat(passes, self.lanes), b.not(mask));
            passes = b.binary(Op::Or, all, inactive);
        }
        if self.exit.is_none() {
            return self.require_lanes(b, check, passes);
        }
        let holds = b.emit(Op::All, Type::BOOL, &[passes], 0);
        self.leave_unless(b, holds);
    }

    /// Traps as the `check` or `trap` `site` does, unless all of the mask `passes`.
    pub(super) fn require_lanes(&mut self, b: &mut Builder, site: Value, passes: Value) {
        let (cause, details) = (self.source[site].cause(), self.source.details(site));
        if details.iter().all(|&detail| self.divergence.of(detail).is_uniform()) {
            let details: Values = details.iter().map(|&detail| self.scalar(b, detail)).collect();
            self.locate(b, site);
            let holds = b.emit(Op::All, Type::BOOL, &[passes], 0);
            return b.check_with(holds, cause, &details);
        }
        // What is built on the way to the trap is gone afterwards.
        let (totals, whole_reads) = (self.totals.len(), self.whole_reads.len());
        check_lanes(b, passes, cause, |b, lane| details.iter().map(|&detail| self.in_lane(b, detail, lane)).collect());
        self.totals.truncate(totals);
        self.whole_reads.truncate(whole_reads);
    }

    /// One lane of `value`. An extension is made of that lane alone.
    fn in_lane(&mut self, b: &mut Builder, value: Value, lane: Value) -> Value {
        let inst = &self.source[value];
        if self.varies(value) && matches!(inst.op, Op::ExtendS | Op::ExtendU) {
            let narrow = self.in_lane(b, self.source.arg(value, 0), lane);
            return b.emit(inst.op, inst.ty, &[narrow], 0);
        }
        let lanes = self.operand(b, value, !self.divergence.of(value).is_uniform());
        lane_of(b, lanes, lane)
    }

    /// Asks once for each cache line that the lanes reach. It does no harm that some may be inactive.
    fn prefetch(&mut self, b: &mut Builder, value: Value) {
        let [pointer, index] = [0, 1].map(|k| self.source.arg(value, k));
        if !self.divergence.of(pointer).is_uniform() && self.divergence.of(pointer).stride().is_none() {
            return;
        }
        let [along, stride] = [pointer, index].map(|part| self.divergence.of(part).stride());
        let (bytes, base) = (u64::from(self.source.ty(pointer).elem().bytes()), self.scalar(b, pointer));
        let pace = stride.map(|stride| stride.wrapping_add(along.unwrap_or(0)).unsigned_abs().saturating_mul(bytes));
        let lanes_per_line = pace.map_or(1, |pace| LINE_BYTES.checked_div(pace).unwrap_or(u64::MAX).max(1));
        for lane in (0..self.lanes).step_by(lanes_per_line.min(self.lanes.into()) as usize) {
            let first = match stride {
                Some(_) => self.scalar(b, index),
                None => {
                    let lane = b.usize(lane.into());
                    self.in_lane(b, index, lane)
                }
            };
            let step = stride.unwrap_or(0).wrapping_add(along.unwrap_or(0));
            let own = b.binary_imm(Op::Add, first, step.wrapping_mul(lane.into()) as u64);
            self.locate(b, value);
            b.emit(Op::Prefetch, Type::VOID, &[base, own], 0);
        }
    }
}
