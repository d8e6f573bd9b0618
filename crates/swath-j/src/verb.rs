//! Verbs, and how modifiers and trains derive them.

use crate::error::{Result, bail, ensure};
use crate::scalar::Dyad;
use crate::structural::select;
use crate::syntax::{Definition, Name};
use crate::vocabulary::{self, Primitive};
use crate::{Array, ErrorKind};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// An infinite rank.
pub const ALL: i64 = i64::MAX;
/// Freeing a verb recurses, on whatever stack the caller has.
const DEEPEST: usize = 500;

/// The ranks of the monad, and of the dyad's left and right arguments.
pub type Ranks = [i64; 3];

/// The results of a verb for the integers `x` and `y`.
pub type Memory = RefCell<FxHashMap<(Option<u64>, u64), Array>>;

#[derive(Clone)]
pub enum Verb {
    Primitive(&'static Primitive),
    Derived(Rc<Derived>),
}

pub struct Derived {
    pub form: Form,
    ranks: Ranks,
    depth: usize,
    /// Whether it has a `$:` that no [`Form::Whole`] is around.
    has_self: bool,
}

pub enum Form {
    /// Looked up at each call.
    Named(Name),
    Explicit(Definition),
    Constant(Array),
    Insert(Verb),
    Prefix(Verb),
    Suffix(Verb),
    Key(Verb),
    Reflex(Verb),
    Amend(Array),
    /// `u . v`
    Inner(Verb, Verb),
    /// A negative rank counts the axes of the frame.
    Rank(Verb, Ranks),
    /// `m&v`
    BondLeft(Array, Verb),
    /// `u&n`
    BondRight(Verb, Array),
    /// `u@:v`. This and the next two have infinite ranks; `u@v` is a `Rank` of it.
    At(Verb, Verb),
    /// `u&:v`
    Appose(Verb, Verb),
    /// `u&.:v`
    Under(Verb, Verb),
    /// The second verb gives the counts.
    Power(Verb, Verb),
    Hook(Verb, Verb),
    Fork(Verb, Verb, Verb),
    /// ``u`v``, which in J is a noun.
    Gerund(Vec<Verb>),
    /// `m@.v`
    Agenda(Vec<Verb>, Verb),
    /// `$:`
    Itself,
    /// The verb that each `$:` in it stands for.
    Whole(Verb),
    /// `u : v`
    Valences(Verb, Verb),
    /// `u M.`, with its results for integer atoms.
    Memo(Verb, Box<Memory>),
    /// `u;.n`
    Cut(Verb, i64),
    /// `|.!.f` or `{.!.f`
    Fill(Verb, Array),
}

#[derive(Clone, Copy)]
pub enum Adverb {
    Insert,
    Prefix,
    Suffix,
    Key,
    Reflex,
    Amend,
    Bitwise,
    Inverse,
    Memo,
}

#[derive(Clone, Copy)]
pub enum Conjunction {
    Rank,
    Atop,
    At,
    Compose,
    Appose,
    Dual,
    Under,
    Power,
    Dot,
    Tie,
    Agenda,
    Valences,
    Cut,
    Fit,
}

/// What a modifier or a train is made from.
pub enum Operand {
    Noun(Array),
    Verb(Verb),
}

impl Verb {
    pub fn named(name: Name, ranks: Ranks) -> Verb {
        Verb::leaf(Form::Named(name), ranks)
    }

    pub fn explicit(definition: Definition) -> Verb {
        Verb::leaf(Form::Explicit(definition), [ALL; 3])
    }

    pub fn constant(noun: Array) -> Verb {
        Verb::leaf(Form::Constant(noun), [ALL; 3])
    }

    pub fn itself() -> Verb {
        Verb::leaf(Form::Itself, [ALL; 3])
    }

    fn leaf(form: Form, ranks: Ranks) -> Verb {
        Verb::Derived(Rc::new(Derived { has_self: matches!(form, Form::Itself), form, ranks, depth: 0 }))
    }

    /// As a verb that is applied or named, and so will be no part of a larger one.
    #[inline]
    pub fn whole(self) -> Result<Verb> {
        let is_open = self.derived().is_some_and(|verb| verb.has_self && !matches!(verb.form, Form::Gerund(_)));
        if is_open { Verb::derive(Form::Whole(self)) } else { Ok(self) }
    }

    pub fn derive(form: Form) -> Result<Verb> {
        let depth = 1 + form.operands().map(|verb| verb.derived().map_or(0, |verb| verb.depth)).max().unwrap_or(0);
        ensure!(depth <= DEEPEST, Stack, "a verb is nested over {DEEPEST} deep");
        let ranks = match &form {
            Form::Prefix(_) | Form::Suffix(_) => [ALL, 0, ALL],
            Form::Reflex(u) => [ALL, u.ranks()[2], u.ranks()[1]],
            Form::Inner(..) => [2, ALL, ALL],
            Form::Rank(_, ranks) => ranks.map(|rank| if rank < 0 { ALL } else { rank }),
            Form::Whole(u) | Form::Memo(u, _) | Form::Fill(u, _) => u.ranks(),
            Form::Valences(u, v) => [u.ranks()[0], v.ranks()[1], v.ranks()[2]],
            Form::Cut(_, kind) => [ALL, if kind.abs() == 3 { 2 } else { 1 }, ALL],
            _ => [ALL; 3],
        };
        let has_self = !matches!(form, Form::Whole(_)) && form.operands().filter_map(Verb::derived).any(|u| u.has_self);
        Ok(Verb::Derived(Rc::new(Derived { form, ranks, depth, has_self })))
    }

    /// `f g h`, which is `g@:h` if `f` is, or names, the cap `[:`.
    pub fn fork(is_capped: bool, f: Verb, g: Verb, h: Verb) -> Result<Verb> {
        Verb::derive(if is_capped { Form::At(g, h) } else { Form::Fork(f, g, h) })
    }

    pub fn ranked(self, ranks: Ranks) -> Result<Verb> {
        Verb::derive(Form::Rank(self, ranks))
    }

    /// None of them is negative.
    pub fn ranks(&self) -> Ranks {
        match self {
            Verb::Primitive(primitive) => primitive.ranks,
            Verb::Derived(derived) => derived.ranks,
        }
    }

    fn derived(&self) -> Option<&Derived> {
        if let Verb::Derived(derived) = self { Some(derived) } else { None }
    }

    pub fn form(&self) -> Option<&Form> {
        self.derived().map(|derived| &derived.form)
    }

    /// The verbs of a gerund, or else this one.
    pub fn tied(&self) -> &[Verb] {
        if let Some(Form::Gerund(verbs)) = self.form() { verbs } else { std::slice::from_ref(self) }
    }

    /// Empty unless it is a primitive.
    pub fn spelling(&self) -> &'static str {
        if let Verb::Primitive(primitive) = self { primitive.spelling } else { "" }
    }

    pub fn is(&self, spelling: &str) -> bool {
        self.spelling() == spelling
    }

    pub fn scalar_dyad(&self) -> Option<Dyad> {
        if let Verb::Primitive(primitive) = self { primitive.scalar_dyad() } else { None }
    }
}

impl Form {
    pub fn operands(&self) -> impl Iterator<Item = &Verb> {
        use Form::*;
        let operands = match self {
            Named(_) | Explicit(_) | Constant(_) | Amend(_) | Gerund(_) | Itself => [None; 3],
            Agenda(_, u) | Whole(u) | Memo(u, _) | Cut(u, _) | Fill(u, _) => [Some(u), None, None],
            Insert(u) | Prefix(u) | Suffix(u) | Key(u) | Reflex(u) | Rank(u, _) | BondLeft(_, u) | BondRight(u, _) => {
                [Some(u), None, None]
            }
            Inner(u, v) | At(u, v) | Appose(u, v) | Under(u, v) | Power(u, v) | Hook(u, v) | Valences(u, v) => {
                [Some(u), Some(v), None]
            }
            Fork(f, g, h) => [Some(f), Some(g), Some(h)],
        };
        let tied = if let Gerund(verbs) | Agenda(verbs, _) = self { &verbs[..] } else { &[] };
        tied.iter().chain(operands.into_iter().flatten())
    }
}

impl Operand {
    /// A noun as the verb that gives it.
    pub fn into_verb(self) -> Verb {
        match self {
            Operand::Noun(noun) => Verb::constant(noun),
            Operand::Verb(verb) => verb,
        }
    }
}

impl Adverb {
    pub fn derive(self, operand: Operand) -> Result<Verb> {
        Verb::derive(match (self, operand) {
            (Adverb::Insert, Operand::Verb(u)) => Form::Insert(u),
            (Adverb::Prefix, Operand::Verb(u)) => Form::Prefix(u),
            (Adverb::Suffix, Operand::Verb(u)) => Form::Suffix(u),
            (Adverb::Key, Operand::Verb(u)) => Form::Key(u),
            (Adverb::Reflex, Operand::Verb(u)) => Form::Reflex(u),
            (Adverb::Inverse, Operand::Verb(u)) => Form::Power(u, Verb::constant(crate::Atom::Integer(-1).into())),
            (Adverb::Memo, Operand::Verb(u)) => Form::Memo(u, Box::default()),
            (Adverb::Amend, Operand::Noun(m)) => Form::Amend(m),
            (Adverb::Bitwise, Operand::Noun(m)) => {
                let found = m
                    .to_integers()?
                    .atoms()
                    .next()
                    .filter(|_| m.rank() == 0)
                    .and_then(|m| vocabulary::primitive(&format!("{m} b.")));
                return found.ok_or_else(|| ErrorKind::Unsupported.because("`m b.` other than 17 18 22 23 26 33 34"));
            }
            (Adverb::Amend, Operand::Verb(_)) => bail!(Unsupported, "`}}` after a verb"),
            (Adverb::Bitwise, Operand::Verb(_)) => bail!(Unsupported, "`b.` after a verb"),
            (_, Operand::Noun(_)) => bail!(Domain, "the adverb needs a verb on its left"),
        })
    }
}

impl Conjunction {
    pub fn derive(self, left: Operand, right: Operand) -> Result<Verb> {
        use {Conjunction::*, Operand::Noun};
        let (u, v) = match (self, left, right) {
            (Rank, u, Noun(n)) => return u.into_verb().ranked(ranks(&n)?),
            (Rank, u, Operand::Verb(v)) => return u.into_verb().ranked(v.ranks()),
            (Compose, Noun(m), Operand::Verb(v)) => return Verb::derive(Form::BondLeft(m, v)),
            (Compose, Operand::Verb(u), Noun(n)) => return Verb::derive(Form::BondRight(u, n)),
            (Power, Operand::Verb(u), Noun(n)) if n.rank() == 0 && n.atom(0) == true.into() => return Ok(u),
            (Power, Operand::Verb(u), Noun(n)) => (u, n.to_counts().map(|_| Verb::constant(n))?),
            (Tie, Operand::Verb(u), Operand::Verb(v)) => {
                return Verb::derive(Form::Gerund([u.tied(), v.tied()].concat()));
            }
            (Agenda, Operand::Verb(m), right) => {
                ensure!(m.tied().len() > 1, Domain, "`@.` needs a gerund on its left");
                return match right {
                    Operand::Verb(v) => Verb::derive(Form::Agenda(m.tied().to_vec(), v)),
                    Noun(n) if n.rank() == 0 => Ok(m.tied()[select::position_of(&n, m.tied().len())?].clone()),
                    Noun(_) => bail!(Unsupported, "trains that `@.` makes of a gerund"),
                };
            }
            (Valences, Noun(_), _) => bail!(Unsupported, "definitions with `:`, other than those of verbs by 3 and 4"),
            (Cut, Operand::Verb(u), Noun(n)) if n.rank() == 0 => {
                let kind = n.to_counts()?[0];
                ensure!((-3..=3).contains(&kind), Domain, "`;.` takes a number from _3 to 3");
                ensure!(kind != 0, Unsupported, "subarrays (`;.0`)");
                return Verb::derive(Form::Cut(u, kind));
            }
            (Fit, Operand::Verb(u), Noun(n)) => {
                ensure!(
                    (u.is("|.") || u.is("{.")) && n.rank() == 0,
                    Unsupported,
                    "`!.`, other than a fill for `|.` or `{{.`"
                );
                return Verb::derive(Form::Fill(u, n));
            }
            (Cut | Fit, ..) => bail!(Domain, "the conjunction needs a verb on its left and an atom on its right"),
            (Atop, Operand::Verb(u), Noun(n)) => (u, Verb::constant(n)),
            (_, Operand::Verb(u), Operand::Verb(v)) => (u, v),
            _ => bail!(Domain, "the conjunction needs a verb where it has a noun"),
        };
        let (form, ranks): (fn(Verb, Verb) -> Form, Ranks) = match self {
            Atop => (Form::At, v.ranks()),
            At => (Form::At, [ALL; 3]),
            Compose => (Form::Appose, [v.ranks()[0]; 3]),
            Appose => (Form::Appose, [ALL; 3]),
            Dual => (Form::Under, [v.ranks()[0]; 3]),
            Under => (Form::Under, [ALL; 3]),
            Power => (Form::Power, [ALL; 3]),
            Dot => (Form::Inner, [ALL; 3]),
            Valences => (Form::Valences, [ALL; 3]),
            Rank | Tie | Agenda | Cut | Fit => unreachable!("it is dealt with above"),
        };
        let verb = Verb::derive(form(u, v))?;
        if ranks == [ALL; 3] { Ok(verb) } else { verb.ranked(ranks) }
    }
}

fn ranks(n: &Array) -> Result<Ranks> {
    ensure!(n.rank() <= 1, Rank, "ranks are an atom or a list");
    ensure!((1..=3).contains(&n.count()), Length, "a verb has one to three ranks, not {}", n.count());
    let ranks = n.to_counts()?;
    Ok(match ranks[..] {
        [monad, left, right] => [monad, left, right],
        [left, right] => [right, left, right],
        _ => [ranks[0]; 3],
    })
}
