//! Verbs that choose and verbs that recurse: `m@.v`, `$:` and `u M.`.

use crate::array::agree;
use crate::error::Result;
use crate::fuse::Noun;
use crate::scalar::Dyad;
use crate::structural::select;
use crate::verb::{Memory, Verb};
use crate::{Array, Atom, ErrorKind, Interpreter, Type};

impl Interpreter {
    /// `agenda` is `verbs@.selector`. If the selector gives an array, each of its atoms chooses for one cell.
    pub(super) fn agenda(
        &mut self,
        agenda: &Verb,
        (verbs, selector): (&[Verb], &Verb),
        x: Option<Noun>,
        y: Noun,
    ) -> Result<Noun> {
        let count = x.as_ref().map_or(0, Noun::count).max(y.count());
        // A scalar selector chooses for each atom, and that can be a kernel.
        if x.iter().chain([&y]).any(|noun| noun.rank() > 0)
            && x.iter().chain([&y]).all(|noun| noun.lifted().is_none())
            && self.fuses(count)
            && self.is_scalar(selector, 1 + u8::from(x.is_some()))
        {
            return self.apply(&agenda.clone().ranked([0; 3])?, x, y);
        }
        let (y, x) = (self.computed(y)?, x.map(|x| self.computed(x)).transpose()?);
        let indexes = match self.apply(selector, x.clone(), y.clone())? {
            Noun::Traced(index) if verbs.len() == 2 && self.is_traced_boolean(index) => {
                Array::from(Atom::Boolean(self.decide(index)?))
            }
            index @ Noun::Traced(_) => self.decide_among(verbs.len(), index)?,
            indexes => self.force(indexes)?,
        };
        if indexes.rank() == 0 {
            return self.apply(&verbs[select::position_of(&indexes, verbs.len())?], x, y);
        }
        let (frame, chosen) = (indexes.shape(), select::positions(&indexes, verbs.len())?);
        let (y, x) = (self.force(y)?, x.map(|x| self.force(x)).transpose()?);
        let cell = |array: &Array, index: Option<usize>| {
            let (own, cell) = array.shape().split_at(array.rank().min(frame.len()));
            let repeats: usize = agree(own, frame)?[own.len()..].iter().product();
            super::rank::cell_or_fill(array, cell, index.map(|index| index / repeats))
        };
        x.iter().chain([&y]).try_for_each(|array| cell(array, None).map(drop))?;
        let results = self.collect(frame, |j, index| {
            let x = x.as_ref().map(|x| cell(x, index)).transpose()?;
            j.array_of(&verbs[index.map_or(0, |index| chosen[index])], x, cell(&y, index)?)
        });
        results.map(Noun::from)
    }

    /// Which of `count` verbs a traced index names.
    fn decide_among(&mut self, count: usize, index: Noun) -> Result<Array> {
        let position = self.scalar_dyad(Dyad::Position, Noun::atom(count as i64), index)?;
        let mut chosen = 0;
        while chosen + 1 < count as i64 {
            let is_chosen = self.scalar_dyad(Dyad::Equal, Noun::atom(chosen), position.clone())?;
            if self.trace_step(&is_chosen).and_then(|test| self.decide(test))? {
                break;
            }
            chosen += 1;
        }
        Ok(Atom::Integer(chosen).into())
    }

    /// Applies a verb that `$:` stands for meanwhile.
    pub(super) fn as_whole(&mut self, verb: &Verb, x: Option<Noun>, y: Noun) -> Result<Noun> {
        let outer = self.whole_verb.replace(verb.clone());
        let result = self.apply(verb, x, y);
        self.whole_verb = outer;
        result
    }

    /// `$:`
    pub(super) fn recurse(&mut self, x: Option<Noun>, y: Noun) -> Result<Noun> {
        let verb = self.whole_verb.clone().ok_or_else(|| ErrorKind::Stack.because("`$:` stands for itself"))?;
        // A chain would be computed again at each level.
        let (y, x) = (self.computed(y)?, x.map(|x| self.computed(x)).transpose()?);
        self.apply(&verb, x, y)
    }

    /// `u M.`
    pub(super) fn remembered(&mut self, u: &Verb, memory: &Memory, x: Option<Noun>, y: Noun) -> Result<Noun> {
        self.refuse_trace()?;
        let (y, x) = (self.force(y)?, x.map(|x| self.force(x)).transpose()?);
        let integer = |noun: &Array| (noun.rank() == 0 && noun.ty() != Type::Float).then(|| noun.atom(0).to_bits());
        let key = x.as_ref().map_or(Some(None), |x| integer(x).map(Some)).zip(integer(&y));
        if let Some(known) = key.and_then(|key| memory.borrow().get(&key).cloned()) {
            return Ok(known.into());
        }
        let result = self.array_of(u, x, y)?;
        memory.borrow_mut().extend(key.map(|key| (key, result.clone())));
        Ok(result.into())
    }
}
