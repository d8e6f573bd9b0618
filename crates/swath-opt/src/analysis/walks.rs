//! How the accesses of a nest walk through memory along each of its loops, which is what a schedule is chosen by.
//!
//! ```text
//! c[i * n + j] += a[i * n + k] * b[k * n + j]         along:  i      j      k
//!                                                          c  Far    Near   Still
//!                                                          a  Far    Still  Near
//!                                                          b  Still  Near   Far
//! ```

use super::accesses::Access;
use super::affine::Affine;
use super::bounds::Bounds;
use super::cost;
use super::nest::Nest;
use super::roles::MAX_FIELDS;
use swath_ir::{Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    Still,
    /// To a neighbour, or to the next record.
    Near,
    Far,
}

/// Some accesses of a nest, with their indexes.
pub struct Walks<'n> {
    nest: &'n Nest<'n>,
    pub all: Vec<(&'n Access, Affine)>,
    /// How many loops stand around the deepest.
    depth: usize,
}

impl<'n> Walks<'n> {
    /// `None` unless each access is to one element.
    pub fn new(bounds: &mut Bounds<'n, '_>, accesses: &[&'n Access]) -> Option<Walks<'n>> {
        let all = accesses.iter().map(|&access| Some((access, bounds.index(access)?))).collect::<Option<_>>()?;
        let depth = accesses.iter().map(|access| bounds.nest.depth(access.level)).max()?;
        Some(Walks { nest: bounds.nest, all, depth })
    }

    /// The accesses in the deepest loops, which take nearly all of the time.
    pub fn hot(&self) -> impl Iterator<Item = &(&'n Access, Affine)> + Clone {
        self.all.iter().filter(|(access, _)| self.nest.depth(access.level) == self.depth)
    }

    pub fn writes(&self) -> impl Iterator<Item = &(&'n Access, Affine)> + Clone {
        self.all.iter().filter(|(access, _)| access.writes)
    }

    pub fn along(&self, index: &Affine, level: usize) -> Walk {
        let Some(counter) = self.nest.counter(level) else { return Walk::Far };
        let is_computed = |atom: Value| self.nest.source.op(atom) != Op::Param && self.nest.varies(atom, level);
        match index.constant_stride(counter).map(i64::abs) {
            _ if index.atoms().any(|atom| is_computed(atom) && self.depends(atom, counter, 4)) => Walk::Far,
            Some(0) => Walk::Still,
            Some(..=MAX_FIELDS) => Walk::Near,
            _ => Walk::Far,
        }
    }

    /// Whether `value` may change with `counter`.
    fn depends(&self, value: Value, counter: Value, depth: u32) -> bool {
        let source = self.nest.source;
        let through_operands = || source.args(value).iter().any(|&arg| self.depends(arg, counter, depth - 1));
        value == counter
            || (self.nest.varies(value, 0) && (depth == 0 || source.op(value) == Op::Result || through_operands()))
    }

    /// Whether a hot access walks in this way along `level`.
    pub fn any_hot(&self, level: usize, walk: Walk) -> bool {
        self.hot().any(|(_, index)| self.along(index, level) == walk)
    }

    /// Whether the deepest loops only read bytes or short integers, each along its row. Vectors along those rows have
    /// instructions that multiply and sum several at once, which lanes for different rows could not use.
    pub fn sums_narrow_rows(&self) -> bool {
        let is_narrow_row = |(access, index): &(&Access, Affine)| match self.along(index, access.level) {
            Walk::Near => !access.writes && self.nest.source.ty(access.pointer).elem().bytes() <= 2,
            walk => walk == Walk::Still,
        };
        let is_float = |value: Value| self.nest.source.ty(value).is_float();
        let has_floats = |level: usize| {
            self.nest.source.contains(self.nest.source.region(self.nest.loops[level].label, 0), &mut { is_float })
        };
        self.hot().all(|hot| is_narrow_row(hot) && !has_floats(hot.0.level))
    }

    /// Whether all writes stay on one element along `level`, as those of a sum do.
    pub fn accumulates_along(&self, level: usize) -> bool {
        self.writes()
            .all(|(access, index)| !self.nest.is_within(access.level, level) || self.along(index, level) == Walk::Still)
    }

    /// What an iteration costs, roughly, if `level` is innermost or gets the lanes.
    pub fn cost(&self, level: usize) -> u32 {
        let cost = |(_, index): &(&Access, Affine)| match self.along(index, level) {
            Walk::Still => 0,
            Walk::Near => 1,
            Walk::Far => cost::FAR_ACCESS,
        };
        self.hot().map(cost).sum()
    }

    /// The hot reads that move along `lanes` and their own loop, and that each iteration of `between` makes again.
    pub fn reread(&self, lanes: usize, between: usize) -> impl Iterator<Item = &(&'n Access, Affine)> + Clone {
        self.hot().filter(move |(access, index)| {
            !access.writes && self.along(index, lanes) != Walk::Still && self.along(index, between) == Walk::Still
        })
    }
}
