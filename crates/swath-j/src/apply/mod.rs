//! Applying verbs to nouns.

mod choice;
mod cut;
mod idioms;
mod insert;
mod inverse;
pub mod lift;
mod lifted;
mod partition;
mod power;
pub mod primitives;
mod rank;

use crate::error::{Result, bail};
use crate::fuse::Noun;
use crate::structural::select::{self, Amendment};
use crate::verb::{ALL, Form, Verb};
use crate::vocabulary::{Meaning, Primitive};
use crate::{Array, Interpreter, Type};

impl Interpreter {
    pub(crate) fn apply(&mut self, verb: &Verb, x: Option<Noun>, y: Noun) -> Result<Noun> {
        match x {
            Some(x) => self.dyad(verb, x, y),
            None => self.monad(verb, y),
        }
    }

    pub(crate) fn monad(&mut self, verb: &Verb, y: Noun) -> Result<Noun> {
        self.take_step()?;
        if y.lifted().is_some()
            && let Some(result) = self.lifted(verb, None, &y)?
        {
            return Ok(result);
        }
        let form = match verb {
            Verb::Primitive(primitive) => return self.primitive_monad(primitive, y),
            Verb::Derived(derived) => &derived.form,
        };
        if self.is_stack_short() {
            return self.on_more_stack(|j| j.monad(verb, y));
        }
        match form {
            Form::Named(_) => self.monad(&self.resolve(verb)?, y),
            Form::Explicit(definition) => self.call(definition, None, y),
            Form::Constant(noun) => Ok(noun.clone().into()),
            Form::Insert(u) => self.insert(u, y, 0),
            Form::Prefix(u) => self.affixes(u, y, 0, false),
            Form::Suffix(u) => self.affixes(u, y, 0, true),
            Form::Reflex(u) => self.dyad(u, y.clone(), y),
            Form::Rank(u, ranks) => self.ranked_monad(u, ranks[0], y),
            Form::BondLeft(m, v) => self.dyad(v, m.clone().into(), y),
            Form::BondRight(u, n) => self.dyad(u, y, n.clone().into()),
            Form::At(u, v) | Form::Appose(u, v) => self.at(u, v, None, y),
            Form::Under(u, v) => self.under(u, v, None, y),
            Form::Power(u, counts) => self.power(u, counts, None, y),
            Form::Hook(f, g) => self.monad(g, y.clone()).and_then(|right| self.dyad(f, y, right)),
            Form::Fork(f, g, h) => {
                let right = self.monad(h, y.clone())?;
                self.monad(f, y).and_then(|left| self.dyad(g, left, right))
            }
            Form::Valences(u, _) => self.monad(u, y),
            Form::Key(u) => self.force(y).and_then(|y| self.obliques(u, y)).map(Noun::from),
            Form::Gerund(_)
            | Form::Agenda(..)
            | Form::Itself
            | Form::Whole(_)
            | Form::Memo(..)
            | Form::Cut(..)
            | Form::Fill(..) => self.either_valence(verb, form, None, y),
            Form::Amend(_) => bail!(Unsupported, "composite item (monadic `m}}`)"),
            Form::Inner(..) => bail!(Unsupported, "determinant (monadic `u . v`)"),
        }
    }

    pub(crate) fn dyad(&mut self, verb: &Verb, x: Noun, y: Noun) -> Result<Noun> {
        self.take_step()?;
        if (x.lifted().is_some() || y.lifted().is_some())
            && let Some(result) = self.lifted(verb, Some(&x), &y)?
        {
            return Ok(result);
        }
        let form = match verb {
            Verb::Primitive(primitive) => return self.primitive_dyad(primitive, x, y),
            Verb::Derived(derived) => &derived.form,
        };
        if self.is_stack_short() {
            return self.on_more_stack(|j| j.dyad(verb, x, y));
        }
        match form {
            Form::Named(_) => self.dyad(&self.resolve(verb)?, x, y),
            Form::Explicit(definition) => self.call(definition, Some(x), y),
            Form::Constant(noun) => Ok(noun.clone().into()),
            Form::Insert(u) => self.ranked_dyad(u, [u.ranks()[1], ALL], x, y),
            Form::Prefix(u) => self.array_dyad([0, ALL], x, y, |j, x, y| j.infixes(u, x, y)),
            Form::Key(u) => self.array_dyad([ALL; 2], x, y, |j, x, y| j.key(u, x, y)),
            Form::Reflex(u) => self.dyad(u, y, x),
            Form::Amend(m) => {
                let (x, mut y) = (self.force(x)?, self.force(y)?);
                Amendment::new(&x, m, &y)?.apply(&mut y).map(|()| y.into())
            }
            Form::Inner(u, v) => self.inner_product(u, v, x, y),
            &Form::Rank(ref u, [_, left, right]) => {
                let is_dot_product = idioms::is_float_dot_product(u, [left, right]);
                // A chain of booleans may turn out wider.
                let (y, x) = match is_dot_product && x.ty().max(y.ty()) == Type::Boolean {
                    true => (self.computed(y)?, self.computed(x)?),
                    false => (y, x),
                };
                let is_float = is_dot_product && x.ty().max(y.ty()) == Type::Integer;
                let result = self.ranked_dyad(u, [left, right], x, y)?;
                if is_float { self.force(result)?.to(Type::Float).map(Noun::from) } else { Ok(result) }
            }
            Form::At(u, v) => self.at(u, v, Some(x), y),
            Form::Appose(u, v) => {
                let right = self.monad(v, y)?;
                self.monad(v, x).and_then(|left| self.dyad(u, left, right))
            }
            Form::Under(u, v) => self.under(u, v, Some(x), y),
            Form::Power(u, counts) => self.power(u, counts, Some(x), y),
            Form::Hook(f, g) => self.monad(g, y).and_then(|right| self.dyad(f, x, right)),
            Form::Fork(f, g, h) => {
                let right = self.dyad(h, x.clone(), y.clone())?;
                self.dyad(f, x, y).and_then(|left| self.dyad(g, left, right))
            }
            Form::BondLeft(..) | Form::BondRight(..) => bail!(Valence, "a bond is no dyad"),
            Form::Suffix(u) => self.array_dyad([0, ALL], x, y, |j, x, y| j.outfixes(u, x, y)),
            Form::Valences(_, v) => self.dyad(v, x, y),
            Form::Gerund(_)
            | Form::Agenda(..)
            | Form::Itself
            | Form::Whole(_)
            | Form::Memo(..)
            | Form::Cut(..)
            | Form::Fill(..) => self.either_valence(verb, form, Some(x), y),
        }
    }

    /// The forms whose monad and dyad are alike.
    #[inline(never)]
    fn either_valence(&mut self, verb: &Verb, form: &Form, x: Option<Noun>, y: Noun) -> Result<Noun> {
        let on_arrays = |j: &mut Self, x: Option<Array>, y: Array| match form {
            Form::Cut(u, kind) => j.cut(u, *kind, x, y),
            Form::Fill(u, fill) => select::with_fill(u.is("|."), fill, x.as_ref(), &y),
            _ => bail!(Unsupported, "a gerund, other than ahead of `@.` or `/`"),
        };
        match (form, x) {
            (Form::Agenda(verbs, selector), x) => self.agenda(verb, (verbs, selector), x, y),
            (Form::Itself, x) => self.recurse(x, y),
            (Form::Whole(u), x) => self.as_whole(u, x, y),
            (Form::Memo(u, memory), x) => self.remembered(u, memory, x, y),
            (_, Some(x)) => self.array_dyad([verb.ranks()[1], ALL], x, y, |j, x, y| on_arrays(j, Some(x), y)),
            (_, None) => self.force(y).and_then(|y| on_arrays(self, None, y)).map(Noun::from),
        }
    }

    fn primitive_monad(&mut self, primitive: &'static Primitive, y: Noun) -> Result<Noun> {
        match primitive.monad {
            Meaning::Scalar(verb) => self.scalar_monad(verb, y),
            Meaning::Nouns(verb) => verb(self, y),
            Meaning::Framed(verb) => verb(&self.force(y)?).map(Noun::from),
            Meaning::Cells(_) if y.count() == 0 && y.rank() as i64 > primitive.ranks[0] => {
                self.ranked_monad(&Verb::Primitive(primitive), primitive.ranks[0], y)
            }
            Meaning::Cells(verb) => {
                let y = self.force(y)?;
                self.each_cell(primitive.ranks[0], &y, |_, y| verb(&y)).map(Noun::from)
            }
            Meaning::Missing => bail!(Valence, "`{}` is no monad", primitive.spelling),
            Meaning::Outside(name) => bail!(Unsupported, "{name} (monadic `{}`)", primitive.spelling),
        }
    }

    fn primitive_dyad(&mut self, primitive: &'static Primitive, x: Noun, y: Noun) -> Result<Noun> {
        let ranks = [primitive.ranks[1], primitive.ranks[2]];
        let is_ragged = ranks[0] > 0 && x.rank() as i64 > ranks[0];
        match primitive.dyad {
            Meaning::Scalar(verb) => self.scalar_dyad(verb, x, y),
            Meaning::Nouns(verb) if !is_ragged => verb(self, x, y),
            Meaning::Nouns(verb) => {
                self.array_dyad(ranks, x, y, |j, x, y| verb(j, x.into(), y.into()).and_then(|result| j.force(result)))
            }
            Meaning::Framed(verb) if !is_ragged => verb(&self.force(x)?, &self.force(y)?).map(Noun::from),
            Meaning::Cells(_) if is_ragged && x.count() == 0 => {
                self.ranked_dyad(&Verb::Primitive(primitive), ranks, x, y)
            }
            Meaning::Cells(verb) | Meaning::Framed(verb) => self.array_dyad(ranks, x, y, |_, x, y| verb(&x, &y)),
            Meaning::Missing => bail!(Valence, "`{}` is no dyad", primitive.spelling),
            Meaning::Outside(name) => bail!(Unsupported, "{name} (dyadic `{}`)", primitive.spelling),
        }
    }

    fn at(&mut self, u: &Verb, v: &Verb, x: Option<Noun>, y: Noun) -> Result<Noun> {
        if let Some(power) = self.modular_power(u, v, x.as_ref(), &y)? {
            return Ok(power.into());
        }
        match (idioms::quotient(u, v), x) {
            (Some(quotient), Some(x)) => self.scalar_dyad(quotient, x, y),
            (_, x) => self.apply(v, x, y).and_then(|inner| self.monad(u, inner)),
        }
    }

    fn under(&mut self, u: &Verb, v: &Verb, x: Option<Noun>, y: Noun) -> Result<Noun> {
        let inverse = self.inverse(v)?;
        let (y, x) = (self.monad(v, y)?, x.map(|x| self.monad(v, x)).transpose()?);
        self.apply(u, x, y).and_then(|result| self.monad(&inverse, result))
    }

    /// Each row of `x` meets the whole of `y`, in a chain that `u` folds.
    fn inner_product(&mut self, u: &Verb, v: &Verb, x: Noun, y: Noun) -> Result<Noun> {
        if y.rank() == 1 && x.rank() > 1 && v.scalar_dyad().is_some() {
            return self.ranked_dyad(v, [1, 1], x, y).and_then(|pairs| self.ranked_monad(u, 1, pairs));
        }
        if x.rank() > 1 && v.scalar_dyad().is_some() && self.fuses(x.count()) && y.count() <= lift::SMALL_CELL {
            let (inner, frame) = (Verb::derive(Form::Inner(u.clone(), v.clone()))?, &x.shape()[..x.rank() - 1]);
            if let Some(result) = self.lift_cells(&inner, frame, Some((&x, frame.len())), (&y, 0))? {
                return Ok(result.into());
            }
        }
        self.array_dyad([v.ranks()[1].saturating_add(1), ALL], x, y, |j, x, y| {
            j.dyad(v, x.into(), y.into()).and_then(|pairs| j.monad(u, pairs)).and_then(|result| j.force(result))
        })
    }

    /// Applies a verb, and computes the result.
    fn array_of(&mut self, verb: &Verb, x: Option<Array>, y: Array) -> Result<Array> {
        self.apply(verb, x.map(Noun::from), y.into()).and_then(|result| self.force(result))
    }
}
