//! J's parser. It moves words from the right end of a sentence onto a stack, and whenever the four on top match a rule,
//! runs them.

use super::Interpreter;
use super::names::Value;
use crate::error::{Result, bail};
use crate::fuse::Noun;
use crate::structural::select::Amendment;
use crate::syntax::{Name, Word};
use crate::verb::{ALL, Adverb, Conjunction, Form, Operand, Verb};

pub enum Part {
    Noun(Noun),
    Verb(Verb),
    Adverb(Adverb),
    Conjunction(Conjunction),
    /// Only one that is about to be assigned.
    Name(Name),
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

/// The classes of the parts on top of the stack, and how many of those stay above the result.
const RULES: [([u16; 4], usize, Rule); 9] = [
    ([EDGE, VERB, NOUN, ANY], 1, Rule::Monad),
    ([CONTEXT, VERB, VERB, NOUN], 2, Rule::Monad),
    ([CONTEXT, NOUN, VERB, NOUN], 1, Rule::Dyad),
    ([CONTEXT, VERB | NOUN, ADVERB, ANY], 1, Rule::Adverb),
    ([CONTEXT, VERB | NOUN, CONJUNCTION, VERB | NOUN], 1, Rule::Conjunction),
    ([CONTEXT, VERB | NOUN, VERB, VERB], 1, Rule::Fork),
    ([EDGE, VALUE, VALUE, ANY], 1, Rule::Hook),
    ([NAME | NOUN, COPULA, VALUE, ANY], 0, Rule::Assignment),
    ([OPEN, VALUE, CLOSE, ANY], 0, Rule::Parentheses),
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
        let (mut is_assignment, mut top) = (false, [NOTHING; 4]);
        loop {
            let accepting = |depth: usize| ACCEPTING[depth][top[depth].trailing_zeros() as usize % 16];
            let rules = accepting(0) & accepting(1) & accepting(2) & accepting(3);
            if let Some(&(_, kept, rule)) = RULES.get(rules.trailing_zeros() as usize) {
                let target = match (words.last(), stack.last()) {
                    (Some(&Word::Name(name)), Some(&Part::Copula { is_global })) => Some((name, is_global)),
                    _ => None,
                };
                self.reduce(rule, stack, stack.len() - kept, target)?;
                is_assignment = rule == Rule::Assignment;
                let class = |depth: usize| stack.len().checked_sub(depth + 1).map_or(NOTHING, |at| stack[at].class());
                top = [class(0), class(1), class(2), class(3)];
                continue;
            }
            let part = match words.split_off_last() {
                Some(word) => self.part(word, top[0] == COPULA),
                None if top[0] == MARK => break,
                None => Part::Mark,
            };
            top = [part.class(), top[0], top[1], top[2]];
            stack.push(part);
        }
        stack.pop();
        match stack.pop() {
            None => Ok(None),
            Some(part) if stack.is_empty() => Ok(Some(Outcome { value: part.into_value()?, is_assignment })),
            Some(part) if stack.iter().chain([&part]).any(|part| part.class() & (OPEN | CLOSE) != 0) => {
                bail!(Syntax, "parentheses are empty or do not match")
            }
            Some(_) => bail!(Syntax, "the words do not make a sentence"),
        }
    }

    #[inline]
    fn part(&self, word: &Word, is_assigned: bool) -> Part {
        match *word {
            Word::Name(name) if is_assigned => Part::Name(name),
            Word::Name(name) => match self.scopes.value(name) {
                Some(Value::Noun(noun)) => Part::Noun(noun.clone()),
                Some(Value::Verb(verb)) => Part::Verb(Verb::named(name, verb.ranks())),
                None => Part::Verb(Verb::named(name, [ALL; 3])),
            },
            Word::Noun(ref array) => Part::Noun(array.clone().into()),
            Word::Verb(ref verb) => Part::Verb(verb.clone()),
            Word::Adverb(adverb) => Part::Adverb(adverb),
            Word::Conjunction(conjunction) => Part::Conjunction(conjunction),
            Word::Copula { is_global } => Part::Copula { is_global },
            Word::Open => Part::Open,
            Word::Close => Part::Close,
        }
    }

    /// Replaces the parts that end at `end` by their result, which is going to be assigned to `target`.
    fn reduce(&mut self, rule: Rule, stack: &mut Vec<Part>, end: usize, target: Option<(Name, bool)>) -> Result<()> {
        let length = if matches!(rule, Rule::Monad | Rule::Adverb | Rule::Hook) { 2 } else { 3 };
        let mut take = |depth: usize| std::mem::replace(&mut stack[end - 1 - depth], Part::Mark);
        let parts = (take(0), take(1), if length == 3 { take(2) } else { Part::Mark });
        stack[end - length] = match (rule, parts) {
            (Rule::Monad, (Part::Verb(verb), Part::Noun(y), _)) => Part::Noun(self.monad(&verb, y)?),
            (Rule::Dyad, (Part::Noun(x), Part::Verb(verb), Part::Noun(y))) => Part::Noun(match (verb.form(), target) {
                (Some(Form::Amend(m)), Some(target)) => self.amend_name(x, m, y, target)?,
                _ => self.dyad(&verb, x, y)?,
            }),
            (Rule::Adverb, (u, Part::Adverb(adverb), _)) => Part::Verb(adverb.derive(self.operand(u)?)?),
            (Rule::Conjunction, (u, Part::Conjunction(conjunction), v)) => {
                Part::Verb(conjunction.derive(self.operand(u)?, self.operand(v)?)?)
            }
            (Rule::Fork, (f, Part::Verb(g), Part::Verb(h))) => {
                let f = self.operand(f)?.into_verb();
                let is_cap = self.resolve(&f).is_ok_and(|f| f.is("[:"));
                Part::Verb(Verb::derive(if is_cap { Form::At(g, h) } else { Form::Fork(f, g, h) })?)
            }
            (Rule::Hook, (Part::Verb(f), Part::Verb(g), _)) => Part::Verb(Verb::derive(Form::Hook(f, g))?),
            (Rule::Hook, (Part::Noun(_), Part::Verb(verb), _)) => {
                bail!(
                    Syntax,
                    "{}",
                    self.check_defined(&verb)
                        .map_or_else(|error| error.to_string(), |()| "a verb has no right argument".into())
                )
            }
            (Rule::Hook, (Part::Noun(_), Part::Noun(_), _)) => bail!(Syntax, "two nouns have no verb between them"),
            (Rule::Hook, (Part::Adverb(_), Part::Noun(_), _)) => bail!(Syntax, "an adverb has nothing on its left"),
            (Rule::Hook, _) => bail!(Unsupported, "trains that make an adverb or a conjunction"),
            (Rule::Assignment, (Part::Name(name), Part::Copula { is_global }, value)) => {
                let value = match value.into_value()? {
                    Value::Noun(noun) => Value::Noun(self.computed(noun)?),
                    verb => verb,
                };
                self.assign(name, value.clone(), is_global)?;
                value.into()
            }
            (Rule::Assignment, _) => bail!(Domain, "only a name can be assigned to"),
            (Rule::Parentheses, (_, inside, _)) => inside,
            _ => unreachable!("the parts match their rule"),
        };
        stack.drain(end - length + 1..end);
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
            Value::Verb(verb) => Ok(Operand::Verb(verb)),
        }
    }
}

impl Part {
    #[inline]
    fn class(&self) -> u16 {
        match self {
            Part::Noun(_) => NOUN,
            Part::Verb(_) => VERB,
            Part::Adverb(_) => ADVERB,
            Part::Conjunction(_) => CONJUNCTION,
            Part::Name(_) => NAME,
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
