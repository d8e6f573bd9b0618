//! Builds plain loop nests around a language's formula. Lanes, unrolling and jamming are left to the optimizer.
//!
//! The axes that are kept go outside, and each of their positions is a *cell*. A fold takes a cell in one of two ways:
//!
//! ```text
//! let mut total = identity;                   let mut totals = [identity; CAPACITY];
//! for k in 0..n {                             for k in 0..n { for c in 0..width {
//!     total = combine(total, element(k));         totals[c] = combine(totals[c], element(k, c));
//! }                                           } }
//! store(total);                               for c in 0..width { store(c, totals[c]); }
//! ```
//!
//! A scan stores after each step instead. Threads share a kept axis, strips of the columns, or blocks of a folded axis.

use swath::Result;
use swath::builder::{Builder, For, Val};

/// How many totals [`Order::Dealt`] has. They keep the adders of any CPU busy.
pub const PARTIALS: usize = 32;
/// How many totals the blocks of a cell may have together: with one each, and with a row each.
pub(crate) const MOST_BLOCKS: usize = 1024;
pub(crate) const MOST_BLOCK_TOTALS: usize = 8192;

/// What a language does at each position of a nest.
pub trait Body {
    /// Builds the formula of one element.
    fn element(&mut self, b: &mut Builder, at: &Indexes) -> Result<Val>;

    /// Writes an element, or a total, at this index of the result.
    fn store(&mut self, b: &mut Builder, index: Val, value: Val) -> Result<()>;
}

/// How a fold or a scan takes in its elements. A total may have any type, such as a tuple.
pub trait Fold: Body {
    /// The total of no elements. If [`Fold::leading`] is not 0, any value of that type will do.
    fn identity(&mut self, b: &mut Builder) -> Result<Val>;

    /// The next total. In an order that regroups, `element` may be a total too.
    fn combine(&mut self, b: &mut Builder, total: Val, element: Val) -> Result<Val>;

    /// How many elements start a fold that has no identity. It is along one axis of at least that many, in a strict order.
    fn leading(&self) -> usize {
        0
    }

    /// The total of the first few elements, of which there are from 1 to [`Fold::leading`].
    fn start(&mut self, _: &mut Builder, elements: &[Val]) -> Result<Val> {
        Ok(elements[0])
    }
}

/// The order in which a fold takes its elements. None depends on the number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Strictly from the first to the last.
    #[default]
    Forward,
    /// Strictly from the last to the first.
    Backward,
    /// Forward, but a long axis is cut into [blocks](crate::block_length), whose totals are then combined.
    Regrouped,
    /// Like `Regrouped`, but the innermost axis is dealt in turn to [`PARTIALS`] scalar totals. Then the second half of
    /// those is folded into the first, until one is left. Floats so get vectors, and the same bits on every CPU.
    Dealt,
}

/// The shape of the loops. The default is right for any sizes, and uses one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schedule {
    /// Whether each running total is stored.
    pub is_scan: bool,
    /// Of a fold or a scan.
    pub order: Order,
    /// If the last axis is kept, it can be the innermost loop, over a row of at most this many totals.
    pub totals: Option<usize>,
    /// Which of the folded axes is cut into blocks. There may be 1,024, or with rows 8,192 totals in all.
    pub blocks: Option<usize>,
    /// Which loop is parallel: that of a kept axis, or one further the loop over blocks or strips.
    pub threads: Option<usize>,
}

/// One axis of [`Loops`]. All values are `usize`s, and a negative stride wraps.
#[derive(Clone, Debug)]
pub struct Axis {
    /// How many steps it has.
    pub len: Val,
    /// Whether a fold or a scan goes along it.
    pub is_folded: bool,
    /// How far a step moves in the result.
    pub result_stride: Val,
    /// How far it moves in each view.
    pub strides: Vec<Val>,
}

/// A position of a nest.
#[derive(Clone, Debug)]
pub struct Indexes {
    /// The index in the result.
    pub result: Val,
    /// The index in each view's slice.
    pub views: Vec<Val>,
}

/// A nest over sizes that are values of the function being built.
#[derive(Clone, Debug)]
pub struct Loops {
    /// From the outermost to the innermost.
    pub axes: Vec<Axis>,
    /// The index of the result's first element.
    pub result_offset: Val,
    /// That of each view's.
    pub offsets: Vec<Val>,
    /// How the loops are laid out.
    pub schedule: Schedule,
    /// The length of a block, if the schedule has any.
    pub block: Val,
    /// The width of a strip, if a row is to be cut into those.
    pub strip: Option<Val>,
}

/// What is done at a position. It may open loops of its own.
type Inside<'a, B> = &'a mut dyn FnMut(&mut Builder, &mut B, &Indexes) -> Result<()>;
/// What becomes of the total of a column, whose position it gets too.
type Sink<'a, F> = &'a mut dyn FnMut(&mut Builder, &mut F, Val, &Indexes, Val) -> Result<()>;

/// The part of a nest that gives one total, or one row of them.
#[derive(Clone)]
struct Cell {
    folded: Vec<Axis>,
    row: Option<Axis>,
    schedule: Schedule,
}

impl Loops {
    /// Builds the nest that stores each element.
    pub fn map<B: Body>(&self, b: &mut Builder, body: &mut B) -> Result<()> {
        self.cells(b, body, &self.axes, &mut |b, body, at| {
            let element = body.element(b, at)?;
            body.store(b, at.result, element)
        })
    }

    /// Builds the nest of a fold or a scan.
    pub fn fold<F: Fold>(&self, b: &mut Builder, fold: &mut F) -> Result<()> {
        let (folded, mut kept): (Vec<Axis>, Vec<Axis>) = self.axes.iter().cloned().partition(|axis| axis.is_folded);
        if fold.leading() > 0 {
            let has_enough = b.le(fold.leading(), folded[0].len)?;
            b.assert(has_enough)?;
        }
        let cell = Cell { folded, row: self.schedule.totals.and_then(|_| kept.pop()), schedule: self.schedule };
        let is_parallel = self.schedule.threads == Some(kept.len());
        let store: Sink<F> = &mut |b, fold, _, at, total| fold.store(b, at.result, total);
        self.cells(b, fold, &kept, &mut |b, fold, at| match (self.schedule.blocks, self.strip, &cell.row) {
            (Some(place), ..) => cell.in_blocks(b, fold, at, (place, self.block), is_parallel),
            (_, Some(strip), Some(row)) => {
                let (_, row, at) = row.begin_pieces(b, at, strip, is_parallel)?;
                Cell { row: Some(row), ..cell.clone() }.fold(b, fold, &at, store)?;
                b.end()
            }
            _ => cell.fold(b, fold, at, store),
        })
    }

    fn cells<B>(&self, b: &mut Builder, body: &mut B, kept: &[Axis], inside: Inside<B>) -> Result<()> {
        let mut at = Indexes { result: self.result_offset, views: self.offsets.clone() };
        for (place, axis) in kept.iter().enumerate() {
            let step = begin(b, axis.len, self.schedule.threads == Some(place))?;
            at = axis.advance(b, &at, step)?;
        }
        inside(b, body, &at)?;
        kept.iter().try_for_each(|_| b.end())
    }
}

impl Cell {
    fn fold<F: Fold>(&self, b: &mut Builder, fold: &mut F, at: &Indexes, sink: Sink<F>) -> Result<()> {
        let (identity, zero) = (fold.identity(b)?, b.constant(0usize)?);
        let (Some(row), Some(capacity)) = (&self.row, self.schedule.totals) else {
            let first = if fold.leading() > 0 { self.start(b, fold, at)? } else { identity };
            let total = b.variable(first)?;
            let dealt = self.folded.last().filter(|_| self.schedule.order == Order::Dealt);
            self.steps(b, fold, at, self.folded.len() - usize::from(dealt.is_some()), &mut |b, fold, at| {
                let element = if let Some(axis) = dealt { deal(b, fold, axis, at)? } else { fold.element(b, at)? };
                let so_far = b.get(total)?;
                let next = self.combine(b, fold, at, so_far, element)?;
                b.set(total, next)
            })?;
            let total = b.get(total)?;
            return if self.schedule.is_scan { Ok(()) } else { sink(b, fold, zero, at, total) };
        };
        let totals = b.array_variable(identity, capacity)?;
        if fold.leading() > 0 {
            let (column, at) = row.begin(b, at)?;
            let first = self.start(b, fold, &at)?;
            b.write(totals, column, first)?;
            b.end()?;
        }
        self.steps(b, fold, at, self.folded.len(), &mut |b, fold, at| {
            let (column, at) = row.begin(b, at)?;
            let (so_far, element) = (b.read(totals, column)?, fold.element(b, &at)?);
            let next = self.combine(b, fold, &at, so_far, element)?;
            b.write(totals, column, next)?;
            b.end()
        })?;
        if self.schedule.is_scan {
            return Ok(());
        }
        let (column, at) = row.begin(b, at)?;
        let total = b.read(totals, column)?;
        sink(b, fold, column, &at, total)?;
        b.end()
    }

    /// Folds each block of `length` steps along the folded axis at `place` by itself, and then their totals in order.
    fn in_blocks<F: Fold>(
        &self,
        b: &mut Builder,
        fold: &mut F,
        at: &Indexes,
        (place, length): (usize, Val),
        is_parallel: bool,
    ) -> Result<()> {
        let (identity, one) = (fold.identity(b)?, b.constant(1usize)?);
        let (width, capacity) = self.row.as_ref().map_or((one, MOST_BLOCKS), |row| (row.len, MOST_BLOCK_TOTALS));
        let (totals, mut part) = (b.array_variable(identity, capacity)?, self.clone());
        let (block, axis, start) = self.folded[place].begin_pieces(b, at, length, is_parallel)?;
        part.folded[place] = axis;
        part.fold(b, fold, &start, &mut |b, _, column, _, total| {
            let index = multiply_add(b, block, width, column)?;
            b.write(totals, index, total)
        })?;
        b.end()?;

        let blocks = pieces(b, self.folded[place].len, length)?;
        let column = begin(b, width, false)?;
        let total = b.variable(identity)?;
        let block = begin(b, blocks, false)?;
        let index = multiply_add(b, block, width, column)?;
        let (so_far, later) = (b.get(total)?, b.read(totals, index)?);
        let next = fold.combine(b, so_far, later)?;
        b.set(total, next)?;
        b.end()?;
        let at = self.row.as_ref().map_or(Ok(at.clone()), |row| row.advance(b, at, column))?;
        let total = b.get(total)?;
        fold.store(b, at.result, total)?;
        b.end()
    }

    /// Builds `inside` for each position of the first `depth` folded axes that comes after the leading ones.
    fn steps<F: Fold>(
        &self,
        b: &mut Builder,
        fold: &mut F,
        at: &Indexes,
        depth: usize,
        inside: Inside<F>,
    ) -> Result<()> {
        let mut at = at.clone();
        for axis in &self.folded[..depth] {
            let step = b.begin_for(For::range(fold.leading(), axis.len))?;
            at = self.at_step(b, axis, &at, step)?;
        }
        inside(b, fold, &at)?;
        (0..depth).try_for_each(|_| b.end())
    }

    /// The total of the leading elements.
    fn start(&self, b: &mut Builder, fold: &mut impl Fold, at: &Indexes) -> Result<Val> {
        let (mut elements, mut total) = (Vec::new(), fold.identity(b)?);
        for step in 0..fold.leading() {
            let step = b.constant(step)?;
            let at = self.at_step(b, &self.folded[0], at, step)?;
            elements.push(fold.element(b, &at)?);
            total = fold.start(b, &elements)?;
            if self.schedule.is_scan {
                fold.store(b, at.result, total)?;
            }
        }
        Ok(total)
    }

    fn combine(&self, b: &mut Builder, fold: &mut impl Fold, at: &Indexes, total: Val, element: Val) -> Result<Val> {
        let next = fold.combine(b, total, element)?;
        if self.schedule.is_scan {
            fold.store(b, at.result, next)?;
        }
        Ok(next)
    }

    fn at_step(&self, b: &mut Builder, axis: &Axis, at: &Indexes, mut step: Val) -> Result<Indexes> {
        if self.schedule.order == Order::Backward {
            let last = b.sub(axis.len, 1usize)?;
            step = b.sub(last, step)?;
        }
        axis.advance(b, at, step)
    }
}

impl Axis {
    /// Opens the loop along it, and gives its counter and position.
    fn begin(&self, b: &mut Builder, at: &Indexes) -> Result<(Val, Indexes)> {
        let step = begin(b, self.len, false)?;
        Ok((step, self.advance(b, at, step)?))
    }

    /// Opens a loop over pieces of `length` steps, and gives its counter, the piece as an axis, and where that starts.
    fn begin_pieces(
        &self,
        b: &mut Builder,
        at: &Indexes,
        length: Val,
        is_parallel: bool,
    ) -> Result<(Val, Axis, Indexes)> {
        let count = pieces(b, self.len, length)?;
        let piece = begin(b, count, is_parallel)?;
        let start = b.mul(piece, length)?;
        // With this, the compiler can prove that the pieces lie apart.
        let is_inside = b.le(start, self.len)?;
        b.assert(is_inside)?;
        let left = b.sub(self.len, start)?;
        Ok((piece, Axis { len: b.min(left, length)?, ..self.clone() }, self.advance(b, at, start)?))
    }

    fn advance(&self, b: &mut Builder, at: &Indexes, steps: Val) -> Result<Indexes> {
        let result = multiply_add(b, steps, self.result_stride, at.result)?;
        let views = self.strides.iter().zip(&at.views).map(|(&stride, &index)| multiply_add(b, steps, stride, index));
        Ok(Indexes { result, views: views.collect::<Result<_>>()? })
    }
}

/// The total along `axis` in [`Order::Dealt`]. The elements after the last whole round join the totals as one vector.
fn deal(b: &mut Builder, fold: &mut impl Fold, axis: &Axis, at: &Indexes) -> Result<Val> {
    let (identity, width) = (fold.identity(b)?, b.constant(PARTIALS)?);
    let (rounds, rest) = (b.div(axis.len, width)?, b.rem(axis.len, width)?);
    let (totals, last) = (b.array_variable(identity, PARTIALS)?, b.array_variable(identity, PARTIALS)?);
    // With a constant bound, the loop over the totals would be unrolled into scalar code.
    let (count, round) = (b.min(axis.len, width)?, begin(b, rounds, false)?);
    let step = b.mul(round, width)?;
    let start = axis.advance(b, at, step)?;
    let (column, within) = Axis { len: count, ..axis.clone() }.begin(b, &start)?;
    let (so_far, element) = (b.read(totals, column)?, fold.element(b, &within)?);
    let next = fold.combine(b, so_far, element)?;
    b.write(totals, column, next)?;
    b.end()?;
    b.end()?;

    let step = b.mul(rounds, width)?;
    let start = axis.advance(b, at, step)?;
    let (column, within) = Axis { len: rest, ..axis.clone() }.begin(b, &start)?;
    let element = fold.element(b, &within)?;
    b.write(last, column, element)?;
    b.end()?;

    let ty = b.type_of(identity)?;
    let pair = b.begin_closure(&[ty.clone(), ty])?;
    let both = fold.combine(b, pair[0], pair[1])?;
    b.ret(both)?;
    let combine = b.end_closure()?;
    let mut load =
        |array| b.slice(array, 0usize, width).and_then(|all| b.call_with("load", &[PARTIALS.into()], (all, 0usize)));
    let vectors = [load(totals)?, load(last)?];
    let vector = b.call(combine, vectors)?;
    b.call("reduce", (vector, combine))
}

fn begin(b: &mut Builder, len: Val, is_parallel: bool) -> Result<Val> {
    let range = For::range(0usize, len);
    b.begin_for(if is_parallel { range.parallel() } else { range })
}

/// `len / length`, rounded up.
fn pieces(b: &mut Builder, len: Val, length: Val) -> Result<Val> {
    let almost = b.sub(length, 1usize)?;
    let raised = b.add(len, almost)?;
    b.div(raised, length)
}

fn multiply_add(b: &mut Builder, x: Val, y: Val, z: Val) -> Result<Val> {
    let product = b.mul(x, y)?;
    b.add(z, product)
}
