//! Runs explicit definitions.

use super::Interpreter;
use super::names::Value;
use crate::error::{Result, bail, ensure};
use crate::fuse::Noun;
use crate::structural::search;
use crate::syntax::{Body, Case, Definition, Name, Statement, Word};
use crate::{Array, Atom, Type};

const DEEPEST: usize = 20_000;

/// How a body ends.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return,
}

/// The values of the last sentence outside a test, and of the last one in the test that is running.
struct Results {
    body: Option<Noun>,
    test: Option<Noun>,
}

impl Interpreter {
    pub(crate) fn call(&mut self, definition: &Definition, x: Option<Noun>, y: Noun) -> Result<Noun> {
        let (body, valence) = if x.is_some() { (&definition.dyad, "dyad") } else { (&definition.monad, "monad") };
        ensure!(!body.is_empty(), Valence, "the definition is no {valence}");
        ensure!(self.scopes.depth() < DEEPEST, Stack, "definitions call each other over {DEEPEST} deep");
        self.scopes.enter();
        let result = self.run_body(body, x, y);
        self.scopes.leave();
        result
    }

    fn run_body(&mut self, body: &Body, x: Option<Noun>, y: Noun) -> Result<Noun> {
        // A chain passes through a single sentence. More could compute it again and again.
        let only = if let [Statement::Sentence(words)] = &body[..] { Some(words) } else { None };
        for (name, argument) in x.map(|x| (Name::X, x)).into_iter().chain([(Name::Y, y)]) {
            let argument = if only.is_some() { argument } else { self.computed(argument)? };
            self.scopes.set_local(name, Value::Noun(argument));
        }
        let mut results = Results { body: None, test: None };
        match only {
            Some(words) => results.body = self.noun_of(words)?,
            None => _ = self.statements(body, &mut results, false)?,
        }
        results.body.map_or_else(|| Array::zeros(Type::Boolean, &[0, 0]).map(Noun::from), Ok)
    }

    /// The value of a sentence in a definition. One that assigns a verb has none.
    fn noun_of(&mut self, words: &[Word]) -> Result<Option<Noun>> {
        let Some(outcome) = self.sentence(words)? else { return Ok(None) };
        match outcome.value {
            Value::Noun(noun) => Ok(Some(noun)),
            Value::Verb(_) if outcome.is_assignment => Ok(None),
            Value::Verb(verb) => {
                self.check_defined(&verb)?;
                bail!(Syntax, "a sentence of the definition gives a verb, where a noun is required")
            }
        }
    }

    fn statements(&mut self, body: &Body, results: &mut Results, in_test: bool) -> Result<Flow> {
        for statement in body {
            let flow = match statement {
                Statement::Sentence(words) => {
                    // The last value may be the array that this sentence amends, which could not then be done in place.
                    let result = if in_test { &mut results.test } else { &mut results.body };
                    *result = None;
                    *result = self.noun_of(words)?.map(|noun| self.computed(noun)).transpose()?;
                    Flow::Next
                }
                Statement::If(arms, otherwise) => self.choose(arms, otherwise, results, in_test)?,
                Statement::Assert(words) => {
                    let claim = self.noun_of(words)?.map(|claim| self.force(claim)).transpose()?;
                    let holds = claim.is_some_and(|claim| claim.atoms().all(|atom| atom.to_f64() == 1.0));
                    ensure!(holds, Assertion, "what follows `assert.` is not all 1");
                    Flow::Next
                }
                Statement::Select(value, cases) => self.select(value, cases, results, in_test)?,
                Statement::While { test, body, skips_first } => {
                    self.repeat(test, body, *skips_first, results, in_test)?
                }
                Statement::For(names, items, body) => self.iterate(*names, items, body, results, in_test)?,
                Statement::Break => Flow::Break,
                Statement::Continue => Flow::Continue,
                Statement::Return => Flow::Return,
            };
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// The value of a test, or how it has jumped away.
    fn value(&mut self, test: &Body, results: &mut Results) -> Result<Result<Option<Noun>, Flow>> {
        results.test = None;
        let flow = self.statements(test, results, true)?;
        Ok(if flow == Flow::Next { Ok(results.test.take()) } else { Err(flow) })
    }

    /// Whether a test holds, or how it has jumped away.
    fn test(&mut self, test: &Body, results: &mut Results) -> Result<Result<bool, Flow>> {
        Ok(match self.value(test, results)? {
            Ok(None) => Ok(true),
            Ok(Some(Noun::Traced(atom))) => Ok(self.decide(atom)?),
            Ok(Some(noun)) => Ok(self.force(noun)?.atoms().next().is_none_or(Atom::is_true)),
            Err(jump) => Err(jump),
        })
    }

    fn select(&mut self, value: &Body, cases: &[Case], results: &mut Results, in_test: bool) -> Result<Flow> {
        let value = match self.value(value, results)? {
            Ok(Some(value)) => self.force(value)?,
            Ok(None) => bail!(Control, "`select.` has no value before its first case"),
            Err(jump) => return Ok(jump),
        };
        let mut is_chosen = false;
        for case in cases {
            is_chosen = is_chosen
                || match self.value(&case.value, results)? {
                    Ok(Some(own)) => search::matches(&value, &self.force(own)?)?.atom(0).is_true(),
                    Ok(None) => true,
                    Err(jump) => return Ok(jump),
                };
            if is_chosen {
                let flow = self.statements(&case.body, results, in_test)?;
                if flow != Flow::Next || !case.falls_through {
                    return Ok(flow);
                }
            }
        }
        Ok(Flow::Next)
    }

    fn choose(
        &mut self,
        arms: &[(Body, Body)],
        otherwise: &Body,
        results: &mut Results,
        in_test: bool,
    ) -> Result<Flow> {
        for (test, body) in arms {
            match self.test(test, results)? {
                Ok(true) => return self.statements(body, results, in_test),
                Ok(false) => {}
                Err(jump) => return Ok(jump),
            }
        }
        self.statements(otherwise, results, in_test)
    }

    fn repeat(
        &mut self,
        test: &Body,
        body: &Body,
        mut skips: bool,
        results: &mut Results,
        in_test: bool,
    ) -> Result<Flow> {
        loop {
            self.take_step()?;
            let holds = if std::mem::take(&mut skips) { Ok(true) } else { self.test(test, results)? };
            let flow = match holds {
                Ok(true) => self.statements(body, results, in_test)?,
                Ok(false) => Flow::Break,
                Err(jump) => jump,
            };
            if let Some(end) = flow.ends_loop() {
                return Ok(end);
            }
        }
    }

    fn iterate(
        &mut self,
        names: Option<(Name, Name)>,
        items: &Body,
        body: &Body,
        results: &mut Results,
        in_test: bool,
    ) -> Result<Flow> {
        let items = match self.value(items, results)? {
            Ok(Some(items)) => self.force(items)?,
            Ok(None) => bail!(Control, "`for.` has no items before `do.`"),
            Err(jump) => return Ok(jump),
        };
        for index in 0..=items.tally() {
            self.take_step()?;
            let is_past_end = index == items.tally();
            if let Some((item_name, index_name)) = names {
                let item = if is_past_end { Array::zeros(Type::Boolean, &[0])? } else { items.item(index) };
                self.scopes.set_local(item_name, Value::Noun(item.into()));
                self.scopes.set_local(index_name, Value::Noun(Array::from(Atom::Integer(index as i64)).into()));
            }
            if !is_past_end && let Some(end) = self.statements(body, results, in_test)?.ends_loop() {
                return Ok(end);
            }
        }
        Ok(Flow::Next)
    }
}

impl Flow {
    /// How a loop ends after an iteration that ended this way, if it does.
    fn ends_loop(self) -> Option<Flow> {
        match self {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            Flow::Return => Some(Flow::Return),
        }
    }
}
