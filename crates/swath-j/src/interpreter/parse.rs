//! J's parser. It moves words from the right end of a sentence onto a stack. Whenever the next word and the three on top
//! match a rule, it runs them first.

use super::Interpreter;
use super::names::Value;
use crate::error::{Result, bail, ensure};
use crate::fuse::Noun;
use crate::structural::select::Amendment;
use crate::syntax::{Name, Word};
use crate::verb::{ALL, Adverb, Conjunction, Form, Operand, Verb};
use std::rc::Rc;

pub enum Part {
    Noun(Noun),
    Verb(Verb),
    Adverb(Adverb),
    Conjunction(Conjunction),
    /// Only one that is about to be assigned.
    Name(Name),
    Names(Rc<[Name]>),
    Copula {
        is_global: bool,
    },
    Open,
    Close,
    /// The start of the sentence.
    Mark,
}

pub struct Outcome {
    pub value: Value,
    pub is_assignment: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Monad,
    /// A monad that has another verb on its left.
    InnerMonad,
    Dyad,
    Adverb,
    Conjunction,
    Fork,
    Hook,
    Assignment,
    Parentheses,
}

const NOUN: u16 = 1;
const VERB: u16 = 1 << 1;
const ADVERB: u16 = 1 << 2;
const CONJUNCTION: u16 = 1 << 3;
const NAME: u16 = 1 << 4;
const COPULA: u16 = 1 << 5;
const OPEN: u16 = 1 << 6;
const CLOSE: u16 = 1 << 7;
const MARK: u16 = 1 << 8;
const NOTHING: u16 = 1 << 9;
const EDGE: u16 = MARK | COPULA | OPEN;
const CONTEXT: u16 = EDGE | ADVERB | VERB | NOUN;
const VALUE: u16 = CONJUNCTION | ADVERB | VERB | NOUN;
const ANY: u16 = u16::MAX;

/// The classes of the next word, and of the parts on top of the stack.
const RULES: [([u16; 4], Rule); 9] = [
    ([EDGE, VERB, NOUN, ANY], Rule::Monad),
    ([CONTEXT, VERB, VERB, NOUN], Rule::InnerMonad),
    ([CONTEXT, NOUN, VERB, NOUN], Rule::Dyad),
    ([CONTEXT, VERB | NOUN, ADVERB, ANY], Rule::Adverb),
    ([CONTEXT, VERB | NOUN, CONJUNCTION, VERB | NOUN], Rule::Conjunction),
    ([CONTEXT, VERB | NOUN, VERB, VERB], Rule::Fork),
    ([EDGE, VALUE, VALUE, ANY], Rule::Hook),
    ([NAME | NOUN, COPULA, VALUE, ANY], Rule::Assignment),
    ([OPEN, VALUE, CLOSE, ANY], Rule::Parentheses),
];

/// For each depth in the stack and the bit of each class, the set of the rules that take it there.
const ACCEPTING: [[u16; 16]; 4] = {
    let (mut accepting, mut at) = ([[0; 16]; 4], 0);
    while at < RULES.len() * 64 {
        let (rule, depth, bit) = (at / 64, at / 16 % 4, at % 16);
        accepting[depth][bit] |= (RULES[rule].0[depth] >> bit & 1) << rule;
        at += 1;
    }
    accepting
};

impl Interpreter {
    /// Runs a sentence. An empty one has no outcome.
    pub(super) fn sentence(&mut self, words: &[Word]) -> Result<Option<Outcome>> {
        let (mut stack, mark) = (self.parser_stacks.pop().unwrap_or_default(), self.pending.mark());
        let outcome = self.parse(words, &mut stack);
        stack.clear();
        self.parser_stacks.push(stack);
        if self.pending.mark() != mark {
            let result =
                if let Ok(Some(Outcome { value: Value::Noun(noun), .. })) = &outcome { Some(noun) } else { None };
            self.settle(mark, result)?;
        }
        outcome
    }

    fn parse(&mut self, mut words: &[Word], stack: &mut Vec<Part>) -> Result<Option<Outcome>> {
        let (mut is_assignment, mut top) = (false, [NOTHING; 3]);
        loop {
            let mut next = words.split_off_last().map_or(Part::Mark, |word| self.part(word, top[0] == COPULA));
            while let Some(rule) = Rule::matching(next.class(), top) {
                match rule {
                    Rule::Assignment => next = self.assignment(next, stack)?,
                    Rule::Parentheses => (next, _) = (pop(stack), pop(stack)),
                    _ => self.reduce(rule, stack, || match (words.last(), &next) {
                        (Some(&Word::Name(name)), &Part::Copula { is_global }) => Some((name, is_global)),
                        _ => None,
                    })?,
                }
                is_assignment = rule == Rule::Assignment;
                let class = |depth: usize| stack.get(stack.len().wrapping_sub(depth)).map_or(NOTHING, Part::class);
                top = [class(1), class(2), class(3)];
            }
            if let Part::Mark = next {
                break;
            }
            top = [next.class(), top[0], top[1]];
            stack.push(next);
        }
        match stack.pop() {
            None => Ok(None),
            Some(part) if stack.is_empty() => Ok(Some(Outcome { value: part.into_value()?, is_assignment })),
            Some(part) if stack.iter().chain([&part]).any(|part| part.class() & (OPEN | CLOSE) != 0) => {
                bail!(Syntax, "parentheses are empty or do not match")
            }
            Some(_) => bail!(Syntax, "the words do not make a sentence"),
        }
    }

    #[inline(always)]
    fn part(&self, word: &Word, is_assigned: bool) -> Part {
        match *word {
            Word::Name(name) if is_assigned => Part::Name(name),
            Word::Name(name) => match self.scopes.value(name) {
                Some(Value::Noun(noun)) => Part::Noun(noun.clone()),
                Some(Value::Verb(verb)) => Part::Verb(Verb::named(name, verb.ranks())),
                None if name == Name::INV => Part::Adverb(Adverb::Inverse),
                None => Part::Verb(Verb::named(name, [ALL; 3])),
            },
            Word::Names(ref names) => Part::Names(names.clone()),
            Word::Noun(ref array) => Part::Noun(array.clone().into()),
            Word::Verb(ref verb) => Part::Verb(verb.clone()),
            Word::Adverb(adverb) => Part::Adverb(adverb),
            Word::Conjunction(conjunction) => Part::Conjunction(conjunction),
            Word::Copula { is_global } => Part::Copula { is_global },
            Word::Open => Part::Open,
            Word::Close => Part::Close,
        }
    }

    /// Replaces the parts on top of the stack by their result. `target` tells the name that this is going to be given.
    #[inline]
    fn reduce(&mut self, rule: Rule, stack: &mut Vec<Part>, target: impl Fn() -> Option<(Name, bool)>) -> Result<()> {
        let result = match rule {
            Rule::Monad | Rule::InnerMonad => {
                let outer = (rule == Rule::InnerMonad).then(|| pop_verb(stack));
                let (verb, y) = (pop_verb(stack).whole()?, pop_noun(stack));
                stack.push(Part::Noun(self.monad(&verb, y)?));
                let Some(outer) = outer else { return Ok(()) };
                Part::Verb(outer)
            }
            Rule::Dyad => {
                let (x, verb, y) = (pop_noun(stack), pop_verb(stack).whole()?, pop_noun(stack));
                Part::Noun(match verb.form() {
                    Some(Form::Amend(m)) if let Some(target) = target() => self.amend_name(x, m, y, target)?,
                    _ => self.dyad(&verb, x, y)?,
                })
            }
            _ => Part::Verb(self.derive(rule, stack)?),
        };
        stack.push(result);
        Ok(())
    }

    /// Takes the parts of a new verb from the stack.
    #[inline(never)]
    fn derive(&mut self, rule: Rule, stack: &mut Vec<Part>) -> Result<Verb> {
        match (rule, pop(stack), pop(stack)) {
            (Rule::Adverb, u, Part::Adverb(adverb)) => adverb.derive(self.operand(u)?),
            (Rule::Conjunction, u, Part::Conjunction(conjunction)) => {
                conjunction.derive(self.operand(u)?, self.operand(pop(stack))?)
            }
            (Rule::Fork, f, Part::Verb(g)) => {
                let f = self.operand(f)?.into_verb();
                Verb::fork(self.resolve(&f).is_ok_and(|f| f.is("[:")), f, g, pop_verb(stack))
            }
            (_, Part::Verb(f), Part::Verb(g)) => Verb::derive(Form::Hook(f, g)),
            (_, Part::Noun(_), Part::Verb(verb)) => match self.check_defined(&verb) {
                Ok(()) => bail!(Syntax, "a verb has no right argument"),
                Err(undefined) => bail!(Syntax, "{undefined}"),
            },
            (_, Part::Noun(_), Part::Noun(_)) => bail!(Syntax, "two nouns have no verb between them"),
            (_, Part::Adverb(_), Part::Noun(_)) => bail!(Syntax, "an adverb has nothing on its left"),
            _ => bail!(Unsupported, "trains that make an adverb or a conjunction"),
        }
    }

    /// Takes a copula and a value from the stack, and gives that value.
    fn assignment(&mut self, target: Part, stack: &mut Vec<Part>) -> Result<Part> {
        let Part::Copula { is_global } = pop(stack) else { unreachable!("the parts match their rule") };
        let value = match pop(stack).into_value()? {
            Value::Noun(noun) => Value::Noun(self.computed(noun)?),
            Value::Verb(verb) => Value::Verb(verb.whole()?),
        };
        match (target, &value) {
            (Part::Name(name), _) => self.assign(name, value.clone(), is_global)?,
            (Part::Names(names), _) if names.len() == 1 => self.assign(names[0], value.clone(), is_global)?,
            (Part::Names(names), Value::Noun(items)) => self.assign_items(&names, items, is_global)?,
            _ => bail!(Domain, "only a name can be assigned to"),
        }
        Ok(value.into())
    }

    /// `'a b' =. y`
    fn assign_items(&mut self, names: &[Name], y: &Noun, is_global: bool) -> Result<()> {
        let (from, tally) = (crate::vocabulary::verb("{"), y.shape().first().copied());
        ensure!(tally.is_none_or(|tally| tally == names.len()), Length, "{} names need as many items", names.len());
        for (&name, index) in names.iter().zip(0..) {
            let item = if tally.is_some() { self.dyad(&from, Noun::atom(index), y.clone())? } else { y.clone() };
            self.assign(name, Value::Noun(item), is_global)?;
        }
        Ok(())
    }

    /// `name =: x m} y`. If `y` is the value that the name is about to lose, its memory is used again.
    fn amend_name(&mut self, x: Noun, m: &crate::Array, y: Noun, (name, is_global): (Name, bool)) -> Result<Noun> {
        let (x, mut y) = (self.force(x)?, self.force(y)?);
        let amendment = Amendment::new(&x, m, &y)?;
        self.prepare_global_change()?;
        match self.scopes.assigned(name, is_global) {
            Some(Value::Noun(Noun::Array(old))) if old.shares_atoms(&y) && old.shape() == y.shape() => {
                drop(y);
                amendment.apply(old).map(|()| old.clone().into())
            }
            _ => amendment.apply(&mut y).map(|()| y.into()),
        }
    }

    fn operand(&mut self, part: Part) -> Result<Operand> {
        match part.into_value()? {
            Value::Noun(noun) => self.force(noun).map(Operand::Noun),
            // In J a gerund is a noun, so its name stands for what it is now.
            Value::Verb(verb) => {
                let is_gerund = |verb: &Verb| matches!(verb.form(), Some(Form::Gerund(_)));
                Ok(Operand::Verb(self.resolve(&verb).ok().filter(is_gerund).unwrap_or(verb)))
            }
        }
    }
}

impl Rule {
    #[inline]
    fn matching(next: u16, top: [u16; 3]) -> Option<Rule> {
        let accepting = |depth: usize, class: u16| ACCEPTING[depth][class.trailing_zeros() as usize % 16];
        let rules = accepting(0, next) & accepting(1, top[0]) & accepting(2, top[1]) & accepting(3, top[2]);
        RULES.get(rules.trailing_zeros() as usize).map(|&(_, rule)| rule)
    }
}

#[inline]
fn pop(stack: &mut Vec<Part>) -> Part {
    stack.pop().expect("the parts match their rule")
}

#[inline]
fn pop_noun(stack: &mut Vec<Part>) -> Noun {
    if let Part::Noun(noun) = pop(stack) { noun } else { unreachable!("the parts match their rule") }
}

#[inline]
fn pop_verb(stack: &mut Vec<Part>) -> Verb {
    if let Part::Verb(verb) = pop(stack) { verb } else { unreachable!("the parts match their rule") }
}

impl Part {
    #[inline]
    fn class(&self) -> u16 {
        match self {
            Part::Noun(_) => NOUN,
            Part::Verb(_) => VERB,
            Part::Adverb(_) => ADVERB,
            Part::Conjunction(_) => CONJUNCTION,
            Part::Name(_) | Part::Names(_) => NAME,
            Part::Copula { .. } => COPULA,
            Part::Open => OPEN,
            Part::Close => CLOSE,
            Part::Mark => MARK,
        }
    }

    fn into_value(self) -> Result<Value> {
        match self {
            Part::Noun(noun) => Ok(Value::Noun(noun)),
            Part::Verb(verb) => Ok(Value::Verb(verb)),
            Part::Adverb(_) | Part::Conjunction(_) => bail!(Unsupported, "adverbs and conjunctions as values"),
            _ => bail!(Syntax, "the words do not make a sentence"),
        }
    }
}

impl From<Value> for Part {
    fn from(value: Value) -> Part {
        match value {
            Value::Noun(noun) => Part::Noun(noun),
            Value::Verb(verb) => Part::Verb(verb),
        }
    }
}
