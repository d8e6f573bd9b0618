//! Chooses the order of the loops in one piece of a nest, from the way that its accesses walk through memory.
//!
//! There are two goals. A piece that accumulates, and whose reads are shared among its results, becomes a *tile*:
//!
//! ```text
//! for i { for k { for j {                    for j {                       // gets the lanes
//!     c[i][j] += a[i][k] * b[k][j];              for i {                   // six rows side by side
//! } } }                                              for k { ... } } }     // with `c` in registers
//! ```
//!
//! Any other piece gets the loop with the nearest accesses innermost, which is an *interchange*. A loop may move only if
//! its iterations are independent whatever the other counters are, so the operations on each element keep their order.

use super::pieces::Piece;
use crate::analysis::{Access, Affine, Among, Bounds, Span, Walk, Walks, constant_trips, cost};
use smallvec::SmallVec;
use swath_ir::{Effect, Hints, Op, Value};

/// An innermost loop that is shorter than this is not worth an interchange.
const MIN_TRIPS: i128 = 4;
/// With fewer steps than this in all, the nest as it was written is quicker than a tile.
const MIN_VOLUME: i128 = 48;
/// A larger body has enough work to fill the units by itself.
const MAX_TILED_SIZE: usize = 60;

type Levels = SmallVec<[usize; 4]>;

/// The levels of a piece in a new order, and what is done with them.
#[derive(Default)]
pub struct Arrangement {
    /// Outermost first.
    pub levels: Levels,
    /// The level whose iterations become lanes.
    lanes: Option<usize>,
    /// The level whose iterations run side by side, and how many at a time.
    jammed: Option<(usize, u8)>,
    /// It is a tile whose lanes are outermost, and whose reads may be made early.
    pub reads_freely: bool,
    /// It has added the condition that its loops are long enough.
    pub needs_size: bool,
}

impl Arrangement {
    pub fn as_written(piece: &Piece) -> Arrangement {
        Arrangement { levels: piece.band.clone(), ..Arrangement::default() }
    }

    /// What later passes are told about the loop at `level`.
    pub fn hints(&self, level: usize) -> Hints {
        let independent = self.lanes == Some(level);
        let jam = match self.jammed {
            Some((jammed, rows)) if jammed == level => rows,
            _ => 0,
        };
        Hints { independent, reads_freely: independent && self.reads_freely, jam, ..Hints::default() }
    }
}

/// A better order for the loops of `piece`, if there is one. `decided` are the checks that are gone.
pub fn choose(bounds: &mut Bounds, piece: &Piece, decided: &[Value], is_whole_nest: bool) -> Option<Arrangement> {
    if piece.band.len() == 1 {
        return None;
    }
    let accesses = piece.accesses(bounds.nest);
    let walks = Walks::new(bounds, &accesses)?;
    let mut chooser = Chooser { bounds, piece, accesses: &accesses, walks: &walks, decided };
    chooser.tile().or_else(|| chooser.interchange(is_whole_nest))
}

struct Chooser<'c, 'n, 'a> {
    bounds: &'c mut Bounds<'n, 'a>,
    piece: &'c Piece<'c>,
    accesses: &'c [&'n Access],
    walks: &'c Walks<'n>,
    decided: &'c [Value],
}

impl Chooser<'_, '_, '_> {
    fn tile(&mut self) -> Option<Arrangement> {
        let band = &self.piece.band;
        let sums = self.sums_of_tile()?;
        let (lanes, rows) = self.lanes_and_rows(&sums)?;
        let reads_freely = sums.len() == 1 && self.can_read_early();
        if self.would_gather(lanes, rows, reads_freely) || (!reads_freely && self.are_linked(lanes, rows)) {
            return None;
        }

        // The loops that the tile has no use for come first, unless one panel can serve all of a loop. The sums are last.
        let pair = if reads_freely { [lanes, rows] } else { [rows, lanes] };
        let mut levels: Levels =
            band.iter().copied().filter(|level| !sums.contains(level) && !pair.contains(level)).collect();
        let batch = levels.last().copied().filter(|&batch| reads_freely && self.shares_gathers(batch, lanes, rows));
        levels.retain(|level| Some(*level) != batch);
        levels.extend([pair[0]].into_iter().chain(batch).chain([pair[1]]));
        levels.extend(band.iter().copied().filter(|level| sums.contains(level)));

        // The order of iterations changes within each run of the loop `run`.
        let first_moved = band.iter().zip(&levels).find(|(old, new)| old != new).map_or(usize::MAX, |(&old, _)| old);
        let run = first_moved.min(lanes).min(rows);
        for &level in band {
            let passes_a_sum = !sums.contains(&level) && sums.iter().any(|&sum| sum < level);
            if (pair.contains(&level) || passes_a_sum) && !self.is_independent(level, run) {
                return None;
            }
        }
        if band[0] == 0 {
            // Where the size cannot be tested, the tile runs whatever it is.
            _ = self.require_volume([pair[0], pair[1], sums[0]]);
        }
        let source = self.bounds.nest.source;
        let trips = constant_trips(source, source.for_loop(self.bounds.nest.loops[rows].label).range());
        let jammed = Some((rows, cost::tile_rows(trips)));
        Some(Arrangement { levels, lanes: Some(lanes), jammed, reads_freely, needs_size: false })
    }

    /// The levels along which the piece accumulates, if it is fit to be a tile.
    fn sums_of_tile(&self) -> Option<Levels> {
        let (nest, inner) = (self.bounds.nest, self.inner_levels());
        let levels = self.piece.band.iter().chain(&inner).copied();
        let sums: Levels = levels.filter(|&level| self.walks.accumulates_along(level)).collect();
        let is_whole_sum = |level: &usize| sums.contains(level) && !nest.loops[*level].can_exit;
        if sums.is_empty()
            || !inner.iter().all(is_whole_sum)
            || nest.source.size(self.piece.statements) > MAX_TILED_SIZE
        {
            return None;
        }
        Some(sums)
    }

    /// The lanes run along the elements that are written, and the rows are those that share the most reads.
    fn lanes_and_rows(&self, sums: &[usize]) -> Option<(usize, usize)> {
        let walks = self.walks;
        let is_free_of_sums =
            |level: usize| !sums.contains(&level) && sums.iter().all(|&sum| !self.are_linked(level, sum));
        let candidates = self.piece.band.iter().copied().filter(|&level| is_free_of_sums(level));
        let (_, written) = walks.writes().next()?;
        let lanes = candidates.clone().rfind(|&level| walks.along(written, level) == Walk::Near)?;
        let shared_reads = |level: &usize| walks.reread(lanes, *level).count();
        let rows = candidates.filter(|level| *level != lanes && shared_reads(level) > 0).max_by_key(shared_reads)?;
        Some((lanes, rows))
    }

    /// Whether nothing guards the reads, and conditions can keep them inside their objects for the whole of a tile.
    fn can_read_early(&mut self) -> bool {
        let (source, piece) = (self.bounds.nest.source, self.piece);
        let may_fault = |value: Value| source.op(value).effect() == Effect::Guarded && !source.is_speculatable(value);
        let may_trap = |value: Value| {
            matches!(source.op(value), Op::Check | Op::Trap | Op::Unreachable) && !self.decided.contains(&value)
        };
        let mut reads = self.accesses.iter().filter(|access| !access.writes);
        if source.contains(piece.statements, &mut |value| may_trap(value) || may_fault(value))
            || piece.prelude.iter().any(|&value| may_fault(value))
            || reads.clone().any(|read| read.is_conditional)
        {
            return false;
        }
        self.bounds.attempt(|bounds| reads.try_for_each(|read| bounds.require_inside(read, piece.band[0]))).is_some()
    }

    /// Whether the lanes of a hot access lie far apart. With panels, that does not matter for what all rows read.
    fn would_gather(&self, lanes: usize, rows: usize, has_panels: bool) -> bool {
        let (walks, has_panels) = (self.walks, has_panels && !self.walks.sums_narrow_rows());
        let is_in_panel =
            |access: &Access| has_panels && walks.reread(lanes, rows).any(|(read, _)| read.value == access.value);
        walks.hot().any(|(access, index)| walks.along(index, lanes) == Walk::Far && !is_in_panel(access))
    }

    /// Whether the panels are gathered, and are the same in all iterations at `batch`.
    fn shares_gathers(&self, batch: usize, lanes: usize, rows: usize) -> bool {
        let (walks, panels) = (self.walks, || self.walks.reread(lanes, rows).map(|(_, index)| index));
        panels().any(|index| walks.along(index, lanes) == Walk::Far)
            && panels().all(|index| walks.along(index, batch) == Walk::Still)
            && !self.are_linked(lanes, batch)
            && !self.are_linked(lanes, rows)
    }

    /// A tile does the work of all its rows and lanes, however few there are, so a small nest must fail the test.
    fn require_volume(&mut self, levels: [usize; 3]) -> Option<()> {
        let mut volume = Affine::from(1);
        for level in levels {
            let Span { low, high, .. } = self.bounds.hull(level, 0)?;
            volume = volume * &(high - &low + 1);
        }
        self.bounds.require_everywhere(&(volume + -MIN_VOLUME), None, true)
    }

    fn interchange(&mut self, is_whole_nest: bool) -> Option<Arrangement> {
        let (walks, band, inner) = (self.walks, &self.piece.band, self.inner_levels());
        let last = band[band.len() - 1];
        let streams = |level: &usize| walks.any_hot(*level, Walk::Near) && !walks.accumulates_along(*level);
        let best = band.iter().copied().filter(streams).min_by_key(|&level| walks.cost(level))?;
        let cost_as_written = inner.iter().chain([&last]).map(|&level| walks.cost(level)).min()?;
        if walks.cost(best) + cost::FAR_ACCESS / 2 >= cost_as_written {
            return None;
        }

        // A loop may move inwards if its own iterations are independent, or those of all loops that it passes.
        let gets_lanes = self.is_independent(best, best);
        let mut passed = band.iter().copied().filter(|&level| level > best);
        let may_move = gets_lanes || (inner.is_empty() && passed.all(|level| self.is_independent(level, best)));
        if !may_move {
            return None;
        }
        if is_whole_nest {
            let Span { low, high, .. } = self.bounds.hull(best, band[0])?;
            self.bounds.require_everywhere(&(high - &low + (1 - MIN_TRIPS)), None, true)?;
        }
        // Rows gain from running side by side if they update one array, or read neighbouring columns of another.
        let is_transposed = |(_, index): &(&Access, Affine)| {
            walks.along(index, best) == Walk::Far && walks.along(index, last) == Walk::Near
        };
        let rows_gain = walks.accumulates_along(last) || walks.hot().any(is_transposed);
        let jams = gets_lanes && inner.is_empty() && rows_gain && !self.are_linked(best, last);
        Some(Arrangement {
            levels: band.iter().copied().filter(|&level| level != best).chain([best]).collect(),
            lanes: gets_lanes.then_some(best),
            jammed: jams.then_some((last, cost::JAMMED_ROWS)),
            reads_freely: false,
            needs_size: is_whole_nest,
        })
    }

    /// Whether the iterations at `level` are independent, whatever the counters from `run` on are.
    fn is_independent(&mut self, level: usize, run: usize) -> bool {
        self.bounds.separate_all(self.accesses, Among { run, distinct: Some(level) }).is_some()
    }

    /// Whether the range at either level depends on the counter at the other.
    fn are_linked(&self, one: usize, other: usize) -> bool {
        let (outer, inner) = (one.min(other), one.max(other));
        let counter = self.bounds.nest.counter(outer).unwrap_or(Value::NONE);
        self.bounds.span(inner).is_none_or(|span| span.low.has(counter) || span.high.has(counter))
    }

    /// The levels of the loops among the statements.
    fn inner_levels(&self) -> Levels {
        let nest = self.bounds.nest;
        (0..nest.loops.len())
            .filter(|&level| nest.source.contains(self.piece.statements, &mut |value| value == nest.loops[level].label))
            .collect()
    }
}
