//! Whether two accesses can reach the same element, by the cheapest test that decides.
//!
//! 1. **A constant distance.** `a[i + 3]` and `a[i]` meet three iterations apart: see `distance`.
//! 2. **Strides and bounds.** `x[i]` and `x[j]` never meet where `j < i`. `a[r * n + c]` is two subscripts, `r` and `c`,
//!    if the columns lie within `n` of one another, and two accesses meet only where both subscripts are equal. What
//!    this needs of the sizes becomes conditions of the nest's `Bounds`.
//! 3. **A test ahead of one loop**, which the vectorizer makes for what is left: see `Assumption`.
//!
//! ```text
//! for i in 0..n { for j in 0..m { a[i * pitch + j] += 1; } }      two rows never meet, on condition that m <= pitch
//! ```
//!
//! The prover in `proof` decides more, and takes a hundred times as long, so only `#[parallel]` uses it.

use super::accesses::Access;
use super::affine::{Affine, index_parts};
use super::bounds::Bounds;
use super::polynomial::Monomial;
use super::roles::MAX_FIELDS;
use super::views::{has_subscripts, hides_stride, is_stride};
use swath_ir::{Function, Value};

/// A constant factor below this is taken to be the size of a record, and not the length of a row, unless another
/// counter runs along it.
const MIN_ROW: u128 = 16;
const TYPICAL_SIZE: i128 = 1024;
/// Pairs are tested one by one, so this bounds the time.
const MAX_ACCESSES: usize = 96;

/// When, in one loop, a second access reaches an element that a first one reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distance {
    Never,
    /// This many iterations later.
    After(i64),
    Unknown,
}

/// For two addresses that each iteration moves by `stride`, which is not 0.
pub fn distance(first: &Affine, second: &Affine, stride: i64) -> Distance {
    match first.minus(second) {
        Some(gap) if gap % stride != 0 => Distance::Never,
        Some(gap) => Distance::After(gap / stride),
        None => Distance::Unknown,
    }
}

/// An index or a subscript, and the level at which it is used.
pub type Subscript = (Affine, usize);

/// Which pairs of iterations a question is about.
#[derive(Clone, Copy)]
pub struct Among {
    /// All pairs within one run of the loop at this level.
    pub run: usize,
    /// Of those, only the ones that differ in the counter at this level, which is `run` or lies inside it.
    pub distinct: Option<usize>,
}

impl Among {
    /// Two different iterations of one run of a loop.
    pub fn iterations(level: usize) -> Among {
        Among { run: level, distinct: Some(level) }
    }
}

/// Each pair of `accesses` that may reach the same object, where one writes. A write is paired with itself too.
pub fn conflicts<'x>(source: &Function, accesses: &[&'x Access]) -> Option<Vec<[&'x Access; 2]>> {
    if accesses.len() > MAX_ACCESSES {
        return None;
    }
    let mut pairs = Vec::new();
    for (index, &write) in accesses.iter().enumerate().filter(|(_, access)| access.writes) {
        let others = accesses
            .iter()
            .enumerate()
            .filter(|&(k, other)| write.shares_object(other, source) && !(other.writes && k < index));
        pairs.extend(others.map(|(_, &other)| [write, other]));
    }
    Some(pairs)
}

impl Bounds<'_, '_> {
    /// Shows that none of `accesses` reaches an element that another one writes.
    pub fn separate_all(&mut self, accesses: &[&Access], among: Among) -> Option<()> {
        let pairs = conflicts(self.nest.source, accesses)?;
        self.attempt(|bounds| pairs.iter().try_for_each(|[first, second]| bounds.separate(first, second, among)))
    }

    /// The index of a plain access within its object.
    pub fn index(&mut self, access: &Access) -> Option<Affine> {
        let source = self.nest.source;
        if let Some((_, known)) = self.indexes.iter().find(|known| known.0 == access.value) {
            return Some(known.clone());
        }
        let is_certain = !access.is_conditional && self.nest.runs_fully(access.level);
        let index = access
            .is_plain(source)
            .then(|| self.read(&index_parts(source, access.value).1, Some(access.level), is_certain))?;
        self.indexes.push((access.value, index.clone()));
        Some(index)
    }

    /// Shows that two accesses reach different elements.
    pub fn separate(&mut self, first: &Access, second: &Access, among: Among) -> Option<()> {
        if !self.have_one_base(first, second, among.run) {
            return None;
        }
        self.attempt(|bounds| {
            let (x, y) = ((bounds.index(first)?, first.level), (bounds.index(second)?, second.level));
            // A read and a write of one element ask the same as that write and itself.
            let question = (x.clone(), y.clone(), among.run, among.distinct);
            if !bounds.separated.contains(&question) {
                let subscripts = bounds.subscripts(first.pointer, [&x, &y]);
                let differs = |[x, y]: &[Subscript; 2]| bounds.attempt(|bounds| bounds.differ_as_wholes(x, y, among));
                subscripts.iter().find_map(differs).or_else(|| bounds.differ(&x, &y, among))?;
                bounds.require_exact(&x.0, x.1)?;
                bounds.require_exact(&y.0, y.1)?;
                bounds.separated.push(question);
            }
            Some(())
        })
    }

    /// Whether two accesses index the same object throughout the loop at `level`, so that their indexes can be compared.
    fn have_one_base(&self, first: &Access, second: &Access, level: usize) -> bool {
        let base = self.nest.source.base(first.pointer);
        base == self.nest.source.base(second.pointer) && !self.nest.varies(base, level)
    }

    /// The subscripts of two indexes into a view, axis by axis. There are none unless two or more of its strides are not
    /// known: then no single one is the length of a row.
    fn subscripts(&self, pointer: Value, indexes: [&Subscript; 2]) -> Vec<[Subscript; 2]> {
        let source = self.nest.source;
        let atoms = || indexes.iter().flat_map(|index| index.0.atoms());
        let mut strides: Vec<Value> = atoms().filter(|&atom| is_stride(source, atom)).collect();
        strides.sort_unstable();
        strides.dedup();
        let hides = |atom: Value| !strides.contains(&atom) && hides_stride(source, atom);
        if strides.len() < 2 || !has_subscripts(source, pointer) || atoms().any(hides) {
            return Vec::new();
        }
        let rest = |whole: &Affine| whole.filtered(|atoms, _| atoms.iter().all(|atom| !strides.contains(atom)));
        let on_axis = |stride: Option<&Value>| {
            indexes.map(|(whole, level)| (stride.map_or_else(|| rest(whole), |&it| whole.factor_of(it)), *level))
        };
        strides.iter().map(Some).chain([None]).map(on_axis).collect()
    }

    fn differ(&mut self, x: &Subscript, y: &Subscript, among: Among) -> Option<()> {
        self.differ_as_wholes(x, y, among).or_else(|| {
            let row = self.row_length(x, y, among.run)?;
            let [(x_row, x_column), (y_row, y_column)] = [x, y].map(|whole| split(whole, &row));
            // Each round must take something out of the columns.
            (x_column != *x || y_column != *y).then_some(())?;
            self.attempt(|bounds| {
                let by_rows = bounds.differ(&x_row, &y_row, among);
                let by_columns = by_rows.or_else(|| bounds.differ(&x_column, &y_column, among));
                by_columns
                    .or_else(|| bounds.differ_on_the_diagonal([&x_row, &x_column], [&y_row, &y_column], among))?;
                bounds.require_one_row([&x_column, &y_column], &row, among.run)
            })
        })
    }

    /// Keeps two columns less than a row apart, so that equal indexes have equal rows and equal columns.
    fn require_one_row(&mut self, [x, y]: [&Subscript; 2], row: &Affine, run: usize) -> Option<()> {
        [(x, y), (y, x)].into_iter().try_for_each(|(high, low)| {
            let room = self.least_difference(low, high, run)? + row + -1;
            // A test that fails for square matrices would only send the nest down its slow path.
            let room = self.lowest(&room, self.nest.loops[run].parent)?;
            let size = |term: &(Monomial<Value>, i128)| term.1.saturating_mul(TYPICAL_SIZE.pow(term.0.len() as u32));
            let is_likely = row.as_constant().is_some()
                || room.terms().iter().map(size).fold(0, i128::saturating_add) > -TYPICAL_SIZE / 2;
            if is_likely { self.require_everywhere(&room, None, true) } else { None }
        })
    }

    /// An element of the upper triangle and one of the lower are the same only on the diagonal, where a row is a column.
    fn differ_on_the_diagonal(&mut self, x: [&Subscript; 2], y: [&Subscript; 2], among: Among) -> Option<()> {
        // Where the matrix starts is no part of a column.
        let is_fixed = |atoms: &[Value]| !atoms.is_empty() && atoms.iter().all(|&atom| !self.nest.varies(atom, 0));
        let origin = x[1].0.filtered(|atoms, factor| is_fixed(atoms) && y[1].0.coefficient(atoms) == factor);
        let [x_column, y_column] = [x[1], y[1]].map(|column| (column.0.clone() - &origin, column.1));
        let (x, y) = ([x[0], &x_column], [y[0], &y_column]);
        [(x, y), (y, x)].into_iter().find_map(|([upper_row, upper_column], [lower_row, lower_column])| {
            self.attempt(|bounds| {
                for (high, low) in [(upper_column, upper_row), (lower_row, lower_column)] {
                    bounds.require_everywhere(&(high.0.clone() - &low.0), Some(high.1), false)?;
                }
                bounds
                    .differ_as_wholes(upper_row, lower_column, among)
                    .or_else(|| bounds.differ_as_wholes(upper_column, lower_row, among))
            })
        })
    }

    /// Where two accesses in a loop over rows meet: how many rows later the second comes, and how many iterations of its
    /// own loop. `None` in either place stands for any number.
    pub fn offset(&mut self, first: &Access, second: &Access, rows: usize) -> Option<(Option<i64>, Option<i64>)> {
        let nest = self.nest;
        if !self.have_one_base(first, second, rows) {
            return None;
        }
        let (x, y) = ((self.index(first)?, first.level), (self.index(second)?, second.level));
        let apart = |x: &Subscript, y: &Subscript, level: usize| {
            let counter = nest.counter(level)?;
            let is_own =
                x.0.atoms().all(|atom| atom == counter || !nest.varies(atom, rows)) && nest.has_unit_step(level);
            Some(x.0.minus(&y.0)? * x.0.constant_stride(counter).filter(|stride| stride.abs() == 1 && is_own)?)
        };
        let columns = |x: &Subscript, y: &Subscript| {
            apart(x, y, first.level).filter(|_| first.level == second.level && first.level != rows)
        };
        self.require_exact(&x.0, x.1)?;
        self.require_exact(&y.0, y.1)?;
        let Some(row) = self.row_length(&x, &y, rows) else { return Some((None, columns(&x, &y))) };
        let [(x_row, x_column), (y_row, y_column)] = [&x, &y].map(|whole| split(whole, &row));
        self.require_one_row([&x_column, &y_column], &row, rows)?;
        Some((apart(&x_row, &y_row, rows), columns(&x_column, &y_column)))
    }

    fn differ_as_wholes(&mut self, x: &Subscript, y: &Subscript, among: Among) -> Option<()> {
        let (nest, parent) = (self.nest, self.nest.loops[among.run].parent);
        let (level, is_distinct) = (among.distinct.unwrap_or(among.run), among.distinct.is_some());
        let counter = nest.counter(level);
        let has_one_counter = x.0.atoms().all(|atom| Some(atom) == counter || !nest.varies(atom, among.run));
        if let Some(gap) = x.0.minus(&y.0).filter(|_| has_one_counter)
            && let Some(stride) = nest.stride(&x.0, level)
        {
            // Two runs of an inner loop may start at different remainders of its step.
            let step = nest.source.constant(nest.source.for_loop(nest.loops[level].label).step);
            let step = step.filter(|step| level == among.run && (1..1 << 16).contains(step)).unwrap_or(1);
            match stride.minus(&Affine::default()).map(|stride| stride * step as i64) {
                Some(0) => return (gap != 0).then_some(()),
                Some(pace) if gap % pace != 0 => return Some(()),
                Some(_) if gap == 0 => return is_distinct.then_some(()),
                None if gap == 0 && is_distinct => {
                    let either = [stride.clone() + -1, stride * -1 + -1];
                    return either
                        .iter()
                        .find_map(|size| self.attempt(|bounds| bounds.require_everywhere(size, parent, false)));
                }
                _ => {}
            }
        }
        [(x, y), (y, x)].into_iter().find_map(|(high, low)| {
            self.attempt(|bounds| {
                let least = bounds.least_difference(high, low, among.run)?;
                bounds.require_everywhere(&(least + -1), parent, false)
            })
        })
    }

    /// The least that `x - y` can be, when the two are taken from any iterations of the loop at `level`.
    fn least_difference(&mut self, x: &Subscript, y: &Subscript, level: usize) -> Option<Affine> {
        Some(self.lowest_within(&x.0, x.1, level)? + &self.lowest_within(&(y.0.clone() * -1), y.1, level)?)
    }

    /// What seems to be the length of a row: a factor of the counters of all terms that are not columns.
    fn row_length(&self, x: &Subscript, y: &Subscript, level: usize) -> Option<Affine> {
        let nest = self.nest;
        let moving =
            || x.0.terms().iter().chain(y.0.terms()).filter(|term| term.0.iter().any(|&atom| nest.varies(atom, level)));
        let mut products = moving().filter(|term| term.0.len() > 1).peekable();
        let Some((first, _)) = products.peek().copied() else {
            let sizes = || moving().map(|term| term.1.unsigned_abs());
            let largest = sizes().max()?;
            let has_columns = largest > MAX_FIELDS as u128 && sizes().any(|size| size < largest);
            return (largest >= MIN_ROW || has_columns).then(|| Affine::from(largest as i128));
        };
        let is_common = |atom: &&Value| !nest.varies(**atom, 0) && products.clone().all(|term| term.0.contains(atom));
        first.iter().find(is_common).map(|&atom| Affine::atom(atom))
    }
}

/// `whole` as `row * length + column`.
fn split((whole, level): &Subscript, length: &Affine) -> (Subscript, Subscript) {
    let row = match (length.atoms().next(), length.constant()) {
        (Some(atom), _) => whole.factor_of(atom),
        (None, length) => {
            let multiples = whole.filtered(|monomial, factor| !monomial.is_empty() && factor % length == 0);
            multiples.divided(length) + (whole.constant() + length / 2).div_euclid(length)
        }
    };
    let column = whole.clone() - &(row.clone() * length);
    // In `i * n + (n - 1 - j)`, the second `n` belongs to the column.
    if column.terms().iter().all(|term| term.1 < 0) && column.atoms().next().is_some() {
        return ((row + -1, *level), (column + length, *level));
    }
    ((row, *level), (column, *level))
}
