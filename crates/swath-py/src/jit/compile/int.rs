//! Python's `int`s, as sums of multiples of symbols. Most checks of overflow, sign and bounds are so decided here.
//!
//! ```text
//! for i in range(1, n):       `i` is a symbol between 1 and n - 1
//!     a[n - i - 1]            n - i - 1 >= n - (n - 1) - 1 = 0, so the index does not count from the end
//! ```
//!
//! Equal sums are equal numbers, so `len(a[2:])` is known to be `len(a[1:-1])`.

use super::{Compiler, Result};
use pyo3::exceptions::PyOverflowError;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Add, Mul, Sub};
use swath::Scalar;
use swath::builder::Val;

pub type Range = [i128; 2];
pub const ANY: Range = [i64::MIN as i128, i64::MAX as i128];
/// What a loop counts by small steps is taken to stay below this. It would take months to get much further.
pub const COUNT: i128 = 1 << 62;
/// A result within this magnitude needs no check. The room above it is for what a count may exceed `COUNT` by.
const SAFE: i128 = (1 << 63) - (1 << 60);
/// No extent, stride or offset is larger.
pub const SIZE: i128 = 1 << 48;
/// How many steps a proof may take.
const FUEL: u32 = 48;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Int {
    /// Symbols and their factors, from the oldest symbol on. The arithmetic wraps.
    terms: SmallVec<[(usize, i64); 2]>,
    constant: i64,
}

struct Symbol {
    /// An `i64`.
    val: Val,
    range: Range,
    /// It is at least each of the first, and at most each of the second.
    bounds: [SmallVec<[Int; 1]>; 2],
    /// It is one of these, if there are any.
    cases: SmallVec<[Int; 2]>,
}

#[derive(Default)]
pub struct Ints {
    symbols: Vec<Symbol>,
    /// Those that are not negative here.
    pub facts: Vec<Int>,
    /// What a test says where it fails, and where it holds.
    pub tests: FxHashMap<Val, [Vec<Int>; 2]>,
    /// The results of operations and the values of sums, each with the scope that it was built in.
    shared: FxHashMap<(&'static str, Int, Int), (Int, u32)>,
    emitted: FxHashMap<Int, (Val, u32)>,
    read: FxHashMap<Val, (Int, u32)>,
}

impl From<i64> for Int {
    fn from(constant: i64) -> Int {
        Int { terms: SmallVec::new(), constant }
    }
}

impl Int {
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is(&self, number: i64) -> bool {
        self.as_constant() == Some(number)
    }
}

impl Add<&Int> for &Int {
    type Output = Int;

    fn add(self, other: &Int) -> Int {
        let mut sum = self + other.constant;
        for &(symbol, factor) in &other.terms {
            match sum.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(place) => sum.terms[place].1 = sum.terms[place].1.wrapping_add(factor),
                Err(place) => sum.terms.insert(place, (symbol, factor)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }
}

impl Add<i64> for &Int {
    type Output = Int;

    fn add(self, number: i64) -> Int {
        Int { terms: self.terms.clone(), constant: self.constant.wrapping_add(number) }
    }
}

impl Sub<&Int> for &Int {
    type Output = Int;

    fn sub(self, other: &Int) -> Int {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Int {
    type Output = Int;

    fn mul(self, number: i64) -> Int {
        let terms = self.terms.iter().map(|&(symbol, factor)| (symbol, factor.wrapping_mul(number)));
        Int { terms: terms.filter(|term| term.1 != 0).collect(), constant: self.constant.wrapping_mul(number) }
    }
}

pub fn hull(a: Range, b: Range) -> Range {
    [a[0].min(b[0]), a[1].max(b[1])]
}

fn product_range(a: Range, b: Range) -> Range {
    let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| a[i].saturating_mul(b[j]));
    corners.into_iter().map(|corner| [corner; 2]).reduce(hull).expect("there are four")
}

fn clipped(range: Range, limits: Range) -> Range {
    range.map(|end| end.clamp(limits[0], limits[1]))
}

impl Ints {
    /// By the ranges of its symbols alone, as if nothing wrapped.
    fn plain_range(&self, int: &Int) -> Range {
        int.terms.iter().fold([int.constant.into(); 2], |sum, &(symbol, factor)| {
            let term = product_range(self.symbols[symbol].range, [factor.into(); 2]);
            [0, 1].map(|end| sum[end].saturating_add(term[end]))
        })
    }

    /// Replaces the newest symbol by one of its bounds, or by each of its cases, until the ranges decide.
    fn proves(&self, goal: &Int, fuel: &mut u32, uses_facts: bool) -> bool {
        let [least, most] = self.plain_range(goal);
        if least >= 0 || most < 0 || *fuel == 0 {
            return least >= 0;
        }
        *fuel -= 1;
        let Some(&(newest, factor)) = goal.terms.last().filter(|term| term.1.unsigned_abs() < 1 << 20) else {
            return false;
        };
        let rest = Int { terms: goal.terms[..goal.terms.len() - 1].into(), constant: goal.constant };
        let (symbol, with) = (&self.symbols[newest], |part: &Int| &rest + &(part * factor));
        let helps =
            |fact: &&Int| fact.terms.last().is_some_and(|term| term.0 == newest && term.1.signum() == factor.signum());
        let mut facts = self.facts.iter().rev().filter(|_| uses_facts).filter(helps).take(4);
        facts.any(|fact| is_modest(fact) && self.proves(&(goal - fact), fuel, false))
            || symbol.bounds[usize::from(factor < 0)]
                .iter()
                .any(|it| is_modest(it) && self.proves(&with(it), fuel, uses_facts))
            || (!symbol.cases.is_empty()
                && symbol.cases.iter().all(|it| is_modest(it) && self.proves(&with(it), fuel, uses_facts)))
    }
}

/// Whether its numbers are too small to wrap in a proof.
fn is_modest(int: &Int) -> bool {
    int.terms.iter().map(|term| term.1).chain([int.constant]).all(|number| number.unsigned_abs() < 1 << 36)
}

impl Compiler<'_, '_, '_> {
    pub(super) fn scope(&self) -> u32 {
        self.s.scopes.last().copied().unwrap_or(0)
    }

    /// A new number, which the `i64` `val` holds.
    pub(super) fn symbol(&mut self, val: Val, range: Range) -> Int {
        self.bounded(val, range, Default::default())
    }

    pub(super) fn bounded(&mut self, val: Val, range: Range, bounds: [SmallVec<[Int; 1]>; 2]) -> Int {
        let symbols = &mut self.s.ints.symbols;
        symbols.push(Symbol { val, range: clipped(range, ANY), bounds, cases: SmallVec::new() });
        Int { terms: [(symbols.len() - 1, 1)].into_iter().collect(), constant: 0 }
    }

    /// The number that `val`, of another integer type, holds. It must fit.
    pub(super) fn read_int(&mut self, val: Val, range: Range) -> Result<Int> {
        if let Some((known, _)) = self.s.ints.read.get(&val).filter(|known| self.is_in_scope(known.1)) {
            return Ok(known.clone());
        }
        let wide = self.b.cast(val, Scalar::I64)?;
        let (int, scope) = (self.symbol(wide, range), self.scope());
        self.s.ints.read.insert(val, (int.clone(), scope));
        Ok(int)
    }

    pub(super) fn range(&self, int: &Int) -> Range {
        let [least, most] = clipped(self.s.ints.plain_range(int), ANY);
        [if least < 0 && self.is_at_most(&0.into(), int) { 0 } else { least }, most]
    }

    /// Whether that is certain.
    pub(super) fn is_at_most(&self, low: &Int, high: &Int) -> bool {
        match is_modest(low) && is_modest(high) {
            true => self.s.ints.proves(&(high - low), &mut { FUEL }, true),
            false => self.s.ints.plain_range(low)[1] <= self.s.ints.plain_range(high)[0],
        }
    }

    pub(super) fn is_less(&self, low: &Int, high: &Int) -> bool {
        !low.is(i64::MAX) && self.is_at_most(&(low + 1), high)
    }

    /// Records that `low <= high` from here to the end of the construct.
    pub(super) fn assume(&mut self, low: &Int, high: &Int) {
        self.s.ints.facts.extend(difference(low, high));
    }

    /// As an `i64`.
    pub(super) fn emit(&mut self, int: &Int) -> Result<Val> {
        if let Some(&(known, _)) = self.s.ints.emitted.get(int).filter(|known| self.is_in_scope(known.1)) {
            return Ok(known);
        }
        let mut sum = None;
        for &(symbol, factor) in &int.terms {
            let val = self.s.ints.symbols[symbol].val;
            sum = Some(match (sum, factor) {
                (None, 1) => val,
                (None, _) => self.b.mul(val, factor)?,
                (Some(sum), 1) => self.b.add(sum, val)?,
                (Some(sum), -1) => self.b.sub(sum, val)?,
                (Some(sum), _) => self.b.mul(val, factor).and_then(|term| self.b.add(sum, term))?,
            });
        }
        let val = match (sum, int.constant) {
            (None, constant) => self.b.constant(constant)?,
            (Some(sum), 0) => sum,
            (Some(sum), constant) => self.b.add(sum, constant)?,
        };
        let scope = self.scope();
        self.s.ints.emitted.insert(int.clone(), (val, scope));
        Ok(val)
    }

    /// As a `usize`, which wraps if it is negative.
    pub(super) fn emit_index(&mut self, int: &Int) -> Result<Val> {
        match int.as_constant() {
            Some(number) => Ok(self.b.constant(number as usize)?),
            None => self.emit(int).and_then(|val| Ok(self.b.cast(val, Scalar::Usize)?)),
        }
    }

    /// The result of `operation`, which `build` gives the first time that it is asked for.
    pub(super) fn shared(
        &mut self,
        operation: &'static str,
        [a, b]: [&Int; 2],
        build: impl FnOnce(&mut Self, [Val; 2]) -> Result<Int>,
    ) -> Result<Int> {
        let key = (operation, a.clone(), b.clone());
        if let Some((known, _)) = self.s.ints.shared.get(&key).filter(|known| self.is_in_scope(known.1)) {
            return Ok(known.clone());
        }
        let operands = [self.emit(a)?, self.emit(b)?];
        let (result, scope) = (build(self, operands)?, self.scope());
        self.s.ints.shared.insert(key, (result.clone(), scope));
        Ok(result)
    }

    /// A product of extents, strides and indexes, which cannot overflow.
    pub(super) fn product(&mut self, a: &Int, b: &Int) -> Result<Int> {
        self.product_within(a, b, [-SIZE, SIZE])
    }

    /// A product that is known to lie within `limits`.
    pub(super) fn product_within(&mut self, a: &Int, b: &Int, limits: Range) -> Result<Int> {
        match (a.as_constant(), b.as_constant()) {
            (Some(number), _) => Ok(b * number),
            (_, Some(number)) => Ok(a * number),
            _ => {
                let range = clipped(product_range(self.range(a), self.range(b)), limits);
                self.shared("mul", if a.terms < b.terms { [a, b] } else { [b, a] }, |this, [a, b]| {
                    let product = this.b.mul(a, b)?;
                    Ok(this.symbol(product, range))
                })
            }
        }
    }

    /// Python's `+`, `-` or `*`, by NumPy's name.
    pub(super) fn checked(&mut self, operator: &str, a: &Int, b: &Int) -> Result<Int> {
        let (x, y) = (self.range(a), self.range(b));
        let (range, builtin) = match operator {
            "add" => ([x[0] + y[0], x[1] + y[1]], "overflowing_add"),
            "subtract" => ([x[0] - y[1], x[1] - y[0]], "overflowing_sub"),
            _ => (product_range(x, y), "overflowing_mul"),
        };
        match operator {
            _ if range[0] < -SAFE || range[1] > SAFE => self.overflowing(builtin, [a, b], range),
            "add" => Ok(a + b),
            "subtract" => Ok(a - b),
            _ => self.product_within(a, b, ANY),
        }
    }

    /// The result of a function that also says whether it has overflowed.
    pub(super) fn overflowing(&mut self, function: &'static str, operands: [&Int; 2], range: Range) -> Result<Int> {
        self.shared(function, operands, |this, operands| {
            let pair = this.b.call(function, operands)?;
            let (result, has_overflowed) = (this.b.field(pair, 0)?, this.b.field(pair, 1)?);
            this.check_not::<PyOverflowError>(
                has_overflowed,
                "an int has left 64 bits: use floats, or np.int64, which wraps",
            )?;
            Ok(this.symbol(result, range))
        })
    }

    pub(super) fn min(&mut self, a: &Int, b: &Int) -> Result<Int> {
        self.extreme(false, a, b)
    }

    pub(super) fn max(&mut self, a: &Int, b: &Int) -> Result<Int> {
        self.extreme(true, a, b)
    }

    fn extreme(&mut self, is_max: bool, a: &Int, b: &Int) -> Result<Int> {
        for (low, high) in [(a, b), (b, a)] {
            if self.is_at_most(low, high) {
                return Ok(if is_max { high } else { low }.clone());
            }
        }
        let (x, y, name) = (self.range(a), self.range(b), if is_max { "max" } else { "min" });
        let range = [0, 1].map(|end| if is_max { x[end].max(y[end]) } else { x[end].min(y[end]) });
        self.shared(name, [a, b], |this, operands| {
            let (val, mut bounds): (_, [SmallVec<_>; 2]) = (this.b.call(name, operands)?, Default::default());
            bounds[usize::from(!is_max)].extend([a.clone(), b.clone()]);
            let result = this.bounded(val, range, bounds);
            this.s.ints.symbols[result.terms[0].0].cases = [a.clone(), b.clone()].into();
            Ok(result)
        })
    }

    pub(super) fn select_int(&mut self, condition: Val, a: &Int, b: &Int) -> Result<Int> {
        let (x, y) = (self.emit(a)?, self.emit(b)?);
        let (val, range) = (self.b.select(condition, x, y)?, hull(self.range(a), self.range(b)));
        let result = self.symbol(val, range);
        self.s.ints.symbols[result.terms[0].0].cases = [a.clone(), b.clone()].into();
        Ok(result)
    }

    /// Builds the comparison `builtin`, and notes what it says.
    pub(super) fn test(&mut self, builtin: &str, a: &Int, b: &Int) -> Result<Val> {
        let operands = [self.emit(a)?, self.emit(b)?];
        let holds = self.b.call(builtin, operands)?;
        let ordered = |low: &Int, high: &Int, gap: i64| Vec::from_iter(difference(low, high).map(|it| &it + -gap));
        let equal = [ordered(a, b, 0), ordered(b, a, 0)].concat();
        let unequal =
            [(a, b), (b, a)].into_iter().filter(|(x, y)| self.is_at_most(x, y)).flat_map(|(x, y)| ordered(x, y, 1));
        let says = match builtin {
            "lt" => [ordered(b, a, 0), ordered(a, b, 1)],
            "le" => [ordered(b, a, 1), ordered(a, b, 0)],
            "gt" => [ordered(a, b, 0), ordered(b, a, 1)],
            "ge" => [ordered(a, b, 1), ordered(b, a, 0)],
            "eq" => [unequal.collect(), equal],
            _ => [equal, unequal.collect()],
        };
        self.s.ints.tests.insert(holds, says);
        Ok(holds)
    }

    /// Takes `test` to have this outcome from here to the end of the construct.
    pub(super) fn assume_test(&mut self, test: Val, holds: bool) {
        let Ints { facts, tests, .. } = &mut self.s.ints;
        facts.extend(tests.get(&test).into_iter().flat_map(|says| says[usize::from(holds)].iter().cloned()));
    }
}

fn difference(low: &Int, high: &Int) -> Option<Int> {
    (is_modest(low) && is_modest(high)).then(|| high - low)
}
