//! `u^:n`

use crate::array::memory;
use crate::error::{Result, ensure};
use crate::fuse::Noun;
use crate::structural::search;
use crate::verb::{Form, Verb};
use crate::{Array, Atom, Interpreter};

/// The count that stands for infinity.
const UNTIL_FIXED: i64 = i64::MAX;

impl Interpreter {
    pub(super) fn power(&mut self, u: &Verb, counts: &Verb, x: Option<Noun>, y: Noun) -> Result<Noun> {
        let (mut y, x) = (self.computed(y)?, x.map(|x| self.computed(x)).transpose()?);
        let frame = match self.apply(counts, x.clone(), y.clone())? {
            Noun::Traced(test) if self.is_traced_boolean(test) => Atom::Boolean(self.decide(test)?).into(),
            counts => self.force(counts)?,
        };
        let counts = frame.to_counts()?;
        ensure!(!counts.is_empty(), Domain, "a power has no count");
        if counts.iter().any(|&count| count < 0) {
            return self.signed_powers(u, frame.shape(), &counts, x, y);
        }
        if frame.rank() == 0 {
            return self.iterate_verb(u, &x, y, counts[0]);
        }
        let mut ascending = counts.clone();
        ascending.sort_unstable();
        ascending.dedup();
        let (mut results, mut done) = (memory::scratch::<Array>(ascending.len())?, 0);
        for &count in &ascending {
            y = self.iterate_verb(u, &x, y, if count == UNTIL_FIXED { count } else { count - done })?;
            results.push(self.force(y.clone())?);
            done = count;
        }
        let result = |index: usize| results[ascending.partition_point(|&count| count < counts[index])].clone();
        self.collect(frame.shape(), |_, index| Ok(result(index.unwrap_or(0)))).map(Noun::from)
    }

    /// A negative count applies the inverse of `u`, or of `x&u`.
    fn signed_powers(&mut self, u: &Verb, frame: &[usize], counts: &[i64], x: Option<Noun>, y: Noun) -> Result<Noun> {
        let forward = match x {
            Some(x) => Verb::derive(Form::BondLeft(self.force(x)?, u.clone()))?,
            None => u.clone(),
        };
        let backward = self.inverse(&forward)?;
        let power = |j: &mut Self, count: i64| {
            j.iterate_verb(if count < 0 { &backward } else { &forward }, &None, y.clone(), count.saturating_abs())
        };
        if frame.is_empty() {
            return power(self, counts[0]);
        }
        self.collect(frame, |j, index| power(j, counts[index.unwrap_or(0)]).and_then(|y| j.force(y))).map(Noun::from)
    }

    fn iterate_verb(&mut self, u: &Verb, x: &Option<Noun>, mut y: Noun, count: i64) -> Result<Noun> {
        for _ in 0..count {
            let previous = if count == UNTIL_FIXED { Some(self.force(y.clone())?) } else { None };
            y = self.apply(u, x.clone(), y).and_then(|y| self.computed(y))?;
            if let Some(previous) = previous
                && search::matches(&previous, &self.force(y.clone())?)?.atom(0).is_true()
            {
                break;
            }
        }
        Ok(y)
    }
}
