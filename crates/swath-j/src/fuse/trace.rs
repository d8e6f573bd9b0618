//! Finds the formula of a user's own verb, by applying it to atoms that have no value yet.
//!
//! The ordinary interpreter does the work, so trains, names and explicit definitions need nothing of their own. It gives
//! up when it must know such an atom, and before it would change a global name. At a test, the verb is run again from
//! its start for each outcome.

use super::chain::LONGEST;
use super::formula::{Access, Formula, Id, Operation, Step};
use super::{Noun, ScalarVerb};
use crate::scalar::{Dyad, Monad};
use crate::verb::Verb;
use crate::{Error, ErrorKind, Interpreter, Result, Type};

/// How many verbs and loop iterations a trace may take. A loop or a recursion on the arguments never ends by itself.
const FUEL: u32 = 400;
/// The same for the search for a primitive, which even the smallest insert pays for.
const PRIMITIVE_FUEL: u32 = 16;

pub struct Trace {
    formula: Formula,
    /// Whether the arguments are single atoms, and not all atoms of two arrays of one shape.
    is_on_atoms: bool,
    /// The outcomes of the tests on the path that is being followed, and how many this run has passed.
    path: Vec<bool>,
    passed: usize,
    guard: Option<Id>,
    /// The test at which the run has stopped.
    undecided: Option<Id>,
    fuel: u32,
}

/// The error that ends a trace, or the attempt to do many cells at once. No user sees it.
pub fn give_up() -> Error {
    ErrorKind::Unsupported.because("the verb is not scalar")
}

impl Trace {
    pub fn spend_fuel(&mut self) -> Result<()> {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(give_up)?;
        Ok(())
    }
}

impl Interpreter {
    /// What `verb` does to `valence` atoms, or if it is not `on_atoms`, to each atom of arrays of one shape.
    pub(crate) fn trace(&mut self, verb: &Verb, valence: u8, on_atoms: bool) -> Option<ScalarVerb> {
        if self.trace.is_some() {
            return None;
        }
        if let (2, Some(dyad)) = (valence, self.resolve(verb).ok()?.scalar_dyad()) {
            return Some(ScalarVerb::Dyad(dyad));
        }
        let formula = self.formula_of(verb, valence, on_atoms, FUEL)?;
        (on_atoms || formula.uses(|step| matches!(step, Operation::Argument(_))))
            .then(|| ScalarVerb::Traced(Box::new(formula)))
    }

    /// The primitive that `verb` is, or merely applies, as `{{ x + y }}` does. A fold then takes that one's order, so the
    /// answer must not depend on whether a kernel will run.
    pub(crate) fn as_primitive(&mut self, verb: &Verb, on_atoms: bool) -> Result<Option<Dyad>> {
        if let Some(dyad) = self.resolve(verb)?.scalar_dyad() {
            return Ok(Some(dyad));
        }
        self.refuse_trace()?;
        Ok(self.formula_of(verb, 2, on_atoms, PRIMITIVE_FUEL).and_then(|formula| formula.as_primitive()))
    }

    fn formula_of(&mut self, verb: &Verb, valence: u8, is_on_atoms: bool, fuel: u32) -> Option<Formula> {
        let mut formula = Formula::default();
        (0..valence).for_each(|index| _ = formula.push(Operation::Argument(index).into()));
        let trace = Trace { formula, is_on_atoms, path: Vec::new(), passed: 0, guard: None, undecided: None, fuel };
        self.trace = Some(Box::new(trace));
        let result = self.follow(verb, valence);
        let mut formula = self.trace.take()?.formula;
        formula.push(Operation::Assemble(result.ok()?).into());
        Some(formula)
    }

    /// The result on the present path, and on all that branch off at its end.
    fn follow(&mut self, verb: &Verb, valence: u8) -> Result<Id> {
        let trace = self.tracing()?;
        (trace.passed, trace.guard) = (0, None);
        let outcome = self.apply(verb, (valence == 2).then_some(Noun::Traced(0)), Noun::Traced(Id::from(valence) - 1));
        let Some(test) = self.tracing()?.undecided.take() else { return self.trace_step(&outcome?) };
        let guard = self.tracing()?.guard;
        let mut arm = |holds: bool| {
            self.tracing()?.path.push(holds);
            let result = self.follow(verb, valence)?;
            self.tracing()?.path.pop();
            Ok(result)
        };
        let operation = Operation::Choice(test, arm(true)?, arm(false)?);
        Ok(self.tracing()?.formula.push(Step { guard, ..operation.into() }))
    }

    fn tracing(&mut self) -> Result<&mut Trace> {
        self.trace.as_deref_mut().ok_or_else(give_up)
    }

    /// The outcome of a test of a traced atom.
    pub(crate) fn decide(&mut self, atom: Id) -> Result<bool> {
        let mut test = atom;
        if !self.is_traced_boolean(atom) {
            let zero = self.tracing()?.formula.push(Operation::Constant(Type::Boolean, 0).into());
            test = self.traced(Operation::Dyad(Dyad::NotEqual, atom, zero)).and_then(|test| self.trace_step(&test))?;
        }
        let trace = self.tracing()?;
        let Some(&holds) = trace.path.get(trace.passed) else {
            trace.undecided = trace.is_on_atoms.then_some(test);
            return Err(give_up());
        };
        let formula = &mut trace.formula;
        let reached = if holds { test } else { formula.push(Operation::Monad(Monad::Not, test).into()) };
        trace.guard =
            Some(trace.guard.map_or(reached, |outer| formula.push(Operation::Dyad(Dyad::Lcm, outer, reached).into())));
        trace.passed += 1;
        Ok(holds)
    }

    /// Whether a traced atom is 0 or 1 whatever the arguments are.
    pub(crate) fn is_traced_boolean(&self, atom: Id) -> bool {
        let operation = self.trace.as_ref().map(|trace| trace.formula.steps[usize::from(atom)].operation);
        matches!(operation, Some(Operation::Dyad(verb, ..)) if verb.result_type(Type::Float, Type::Float, false) == Type::Boolean)
    }

    /// Applies `verb"n` where an argument is traced. Its result is traced too, since it has that argument's frame.
    pub(crate) fn trace_cells(&mut self, verb: &Verb, is_rank_0: bool, x: Option<Noun>, y: Noun) -> Result<Noun> {
        if x.iter().chain([&y]).any(|argument| argument.rank() > 0) {
            return Err(give_up());
        }
        let outer = self.tracing()?.is_on_atoms;
        self.tracing()?.is_on_atoms |= is_rank_0;
        let result = self.apply(verb, x, y);
        self.tracing()?.is_on_atoms = outer;
        self.trace_step(&result?).map(Noun::Traced)
    }

    pub(super) fn traced(&mut self, operation: Operation) -> Result<Noun> {
        let trace = self.tracing()?;
        let id = trace.formula.push(Step { is_alone: true, guard: trace.guard, ..operation.into() });
        if trace.formula.steps.len() > LONGEST { Err(give_up()) } else { Ok(Noun::Traced(id)) }
    }

    pub(crate) fn trace_step(&mut self, noun: &Noun) -> Result<Id> {
        match noun {
            Noun::Traced(id) => Ok(*id),
            Noun::Array(atom) if atom.rank() == 0 => Ok(self.tracing()?.formula.input(atom, Access::Only)),
            _ => Err(give_up()),
        }
    }

    /// Ends a trace, before something that it must not do.
    pub(crate) fn refuse_trace(&self) -> Result<()> {
        if self.trace.is_some() { Err(give_up()) } else { Ok(()) }
    }
}
