//! Loops over chains of iterator adaptors, such as `(u64::MIN..=u64::MAX).rev().step_by(3).zip(xs.iter())`.

use super::super::{Generator, Habit, SEEN};
use crate::{sketch, values};
use swath::Scalar;

/// An iterator, and what Rust lets follow it.
struct Chain {
    text: String,
    /// The pattern for an item.
    pattern: String,
    /// The numbers that the pattern gives.
    numbers: Vec<(String, Scalar)>,
    /// It is a `DoubleEndedIterator`.
    is_reversible: bool,
    /// It is an `ExactSizeIterator`.
    is_exact: bool,
    /// It may have too many items to run through.
    is_long: bool,
    /// Whether an adaptor may pass over nearly 2^64 items. Rust takes no time for one such leap in a range.
    may_leap: bool,
}

impl Generator {
    pub(super) fn chain_loop(&mut self, depth: u32) -> String {
        let (mut chain, label) = (self.chain(2), self.name("'l"));
        if chain.is_long || !self.scope.loops.is_empty() {
            chain.text += &self.fill(".take($u % 12)", Scalar::Usize.into(), 0);
        }
        self.scoped(|this| {
            let mut body = String::new();
            for (number, scalar) in &chain.numbers {
                body += &sketch::statement(&super::observation(this.rng.usize(..SEEN), number, *scalar));
                this.declare(number, (*scalar).into(), false);
            }
            this.scope.loops.push(label.clone());
            body += &if this.chance(30) { this.block(depth) } else { String::new() };
            format!("{label}: for {} in {} {{\n{body}}}", chain.pattern, chain.text)
        })
    }

    /// Its `zip`s nest `depth` deep.
    fn chain(&mut self, depth: u32) -> Chain {
        let mut chain = self.rng.bool().then(|| self.slice_chain()).flatten().unwrap_or_else(|| self.range_chain());
        for _ in 0..self.rng.u8(..5) {
            match self.rng.u8(..8) {
                0..2 if chain.is_reversible => chain.text += ".rev()",
                2 => self.enumerate(&mut chain),
                3 | 4 if depth > 0 => self.zip(&mut chain, depth - 1),
                _ => self.thin(&mut chain),
            }
        }
        chain
    }

    fn range_chain(&mut self) -> Chain {
        let (name, scalar) = (self.name("k"), self.pick(&crate::generate::NUMBERS));
        let scalar = if values::is_integer(scalar) { scalar } else { Scalar::U64 };
        let start = self.pick(&["$x", "$k", "$T::MIN", "$T::MIN", "$T::MAX - $e"]);
        let dots = self.pick(&["..", "..=", "..="]);
        let end = self.pick(&["$x", "$k", "$T::MAX", "$T::MAX", "$T::MIN + $e"]);
        let is_open = self.chance(25);
        let range = if is_open { format!("({start}..)") } else { format!("({start}{dots}{end})") };
        // Rust promises a length only where every target's `usize` could hold it, with a few old exceptions.
        let is_exact = match dots {
            _ if is_open => false,
            ".." => !matches!(scalar, Scalar::I64 | Scalar::U64),
            _ => scalar.bytes() <= 2,
        };
        Chain {
            text: self.fill(&range, scalar.into(), 0),
            pattern: name.clone(),
            numbers: vec![(name, scalar)],
            is_reversible: !is_open,
            is_exact,
            is_long: is_open || scalar.bytes() > 1,
            may_leap: true,
        }
    }

    /// Over a slice that the loop's body cannot change.
    fn slice_chain(&mut self) -> Option<Chain> {
        let slice = self.find(|scope| &scope.slices, |slice| !slice.is_mutable)?;
        let name = self.name("x");
        let (items, pattern, numbers) = match self.rng.u8(..5) {
            0 => ("iter()".into(), format!("&{name}"), vec![(name, slice.element)]),
            1 => ("iter().copied()".into(), name.clone(), vec![(name, slice.element)]),
            _ => {
                let (cut, size) = (self.pick(&["chunks", "chunks_exact", "windows"]), self.amount(1, true));
                let numbers = vec![(format!("{name}[0]"), slice.element), (format!("{name}.len()"), Scalar::Usize)];
                (format!("{cut}({size})"), name, numbers)
            }
        };
        let text = format!("{}.{items}", slice.name);
        Some(Chain { text, pattern, numbers, is_reversible: true, is_exact: true, is_long: false, may_leap: true })
    }

    fn enumerate(&mut self, chain: &mut Chain) {
        let index = self.name("k");
        chain.text += ".enumerate()";
        chain.pattern = format!("({index}, {})", chain.pattern);
        chain.numbers.push((index, Scalar::Usize));
        chain.is_reversible &= chain.is_exact;
    }

    /// Rust's `zip` skips its items one by one, and so does its `rev` to make the two sides equally long.
    fn zip(&mut self, chain: &mut Chain, depth: u32) {
        let other = self.chain(depth);
        chain.text += &format!(".zip({})", other.text);
        chain.pattern = format!("({}, {})", chain.pattern, other.pattern);
        chain.numbers.extend(other.numbers);
        chain.is_exact &= other.is_exact;
        chain.is_reversible &= other.is_reversible && chain.is_exact && !chain.is_long && !other.is_long;
        chain.is_long &= other.is_long;
        chain.may_leap = false;
    }

    /// Adds `step_by`, `skip` or `take`.
    fn thin(&mut self, chain: &mut Chain) {
        let (adaptor, leaps) = (self.pick(&["step_by", "skip", "take"]), chain.may_leap && self.chance(30));
        let amount = self.amount(usize::from(adaptor == "step_by"), leaps);
        chain.text += &format!(".{adaptor}({amount})");
        chain.is_reversible &= chain.is_exact;
        chain.is_long &= adaptor != "take" || leaps;
        chain.may_leap &= !leaps;
    }

    /// A `usize` of at least `least`, unless the kernel has the habit of trapping.
    fn amount(&mut self, least: usize, may_be_huge: bool) -> String {
        let least = if self.has(Habit::Traps) && self.chance(10) { 0 } else { least };
        let template = match self.rng.u8(..8) {
            0..3 if may_be_huge => self.pick(&["usize::MAX - $e", "usize::MAX / 3", "1 << 63", "1 << 32"]).into(),
            0 => "300".into(),
            1..5 => format!("{least} + $e"),
            _ => format!("{least} + $u % 9"),
        };
        self.fill(&template, Scalar::Usize.into(), 0)
    }
}
