//! What names stand for.

use super::Interpreter;
use crate::error::{Result, bail, ensure};
use crate::fuse::Noun;
use crate::syntax::Name;
use crate::verb::{Form, Verb};

const LONGEST_ALIAS: usize = 10_000;

#[derive(Clone)]
pub enum Value {
    Noun(Noun),
    Verb(Verb),
}

#[derive(Default)]
pub struct Scopes {
    globals: Vec<Option<Value>>,
    /// Those of all running definitions.
    locals: Vec<(Name, Value)>,
    /// Where the locals of each running definition begin.
    frames: Vec<usize>,
}

impl Scopes {
    #[inline]
    pub fn value(&self, name: Name) -> Option<&Value> {
        self.local(name).map(|at| &self.locals[at].1).or_else(|| self.global(name))
    }

    /// What an assignment to `name` would replace.
    pub fn assigned(&mut self, name: Name, is_global: bool) -> Option<&mut Value> {
        match self.local(name) {
            Some(at) => (!is_global).then(|| &mut self.locals[at].1),
            None if is_global || self.frames.is_empty() => self.globals.get_mut(name.0)?.as_mut(),
            None => None,
        }
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    pub fn enter(&mut self) {
        self.frames.push(self.locals.len());
    }

    pub fn leave(&mut self) {
        self.locals.truncate(self.frames.pop().unwrap_or(0));
    }

    #[inline]
    pub fn set_local(&mut self, name: Name, value: Value) {
        match self.local(name) {
            Some(at) => self.locals[at].1 = value,
            None => self.locals.push((name, value)),
        }
    }

    #[inline]
    fn local(&self, name: Name) -> Option<usize> {
        (*self.frames.last()?..self.locals.len()).find(|&at| self.locals[at].0 == name)
    }

    #[inline]
    fn global(&self, name: Name) -> Option<&Value> {
        self.globals.get(name.0)?.as_ref()
    }
}

impl Interpreter {
    pub(super) fn assign(&mut self, name: Name, value: Value, is_global: bool) -> Result<()> {
        if !is_global && self.scopes.depth() > 0 {
            self.scopes.set_local(name, value);
            return Ok(());
        }
        self.prepare_global_change()?;
        ensure!(self.scopes.local(name).is_none(), Domain, "`{}` is a local name; use `=.`", self.names.text(name));
        let globals = &mut self.scopes.globals;
        globals.resize(globals.len().max(name.0 + 1), None);
        globals[name.0] = Some(value);
        Ok(())
    }

    /// What was to fail earlier must do so before a change that outlasts the sentence.
    pub(super) fn prepare_global_change(&mut self) -> Result<()> {
        self.refuse_side_effect()?;
        self.settle(0, None)
    }

    /// Ends a trace, or the attempt to do all cells at once, before something that must happen once for each.
    pub(crate) fn refuse_side_effect(&self) -> Result<()> {
        if self.is_lifting { Err(crate::fuse::give_up()) } else { self.refuse_trace() }
    }

    pub(crate) fn verb_named(&self, name: Name) -> Result<Verb> {
        match (self.scopes.value(name), self.scopes.global(name)) {
            (Some(Value::Verb(verb)), _) | (_, Some(Value::Verb(verb))) => Ok(verb.clone()),
            (_, Some(_)) => bail!(Domain, "`{}` was a verb, and is now a noun", self.names.text(name)),
            (_, None) => bail!(Value, "`{}` is not defined", self.names.text(name)),
        }
    }

    /// What `verb` is now, if it is a name.
    #[inline]
    pub(crate) fn resolve(&self, verb: &Verb) -> Result<Verb> {
        if let Some(Form::Named(_)) = verb.form() { self.follow_names(verb) } else { Ok(verb.clone()) }
    }

    fn follow_names(&self, verb: &Verb) -> Result<Verb> {
        let mut verb = verb.clone();
        for _ in 0..LONGEST_ALIAS {
            let Some(&Form::Named(name)) = verb.form() else { return Ok(verb) };
            verb = self.verb_named(name)?;
        }
        bail!(Stack, "a name stands for itself")
    }
}
