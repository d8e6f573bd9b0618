//! How one atom of a result is computed from atoms of arrays.

use crate::scalar::machine::Fault;
use crate::scalar::{Dyad, Monad, promoting};
use crate::{Array, Atom, Error, Result, Type};
use smallvec::SmallVec;

/// The number of a step.
pub type Id = u16;

/// Straight-line code. The steps alone decide a kernel, and the inputs are its arguments.
#[derive(Clone, Default)]
pub struct Formula {
    pub steps: Vec<Step>,
    pub inputs: Vec<Array>,
    pub result: Id,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub operation: Operation,
    /// The result is to have at least this type, as some atom has shown.
    pub widened: Type,
    /// Whether its verb is applied to each atom by itself, so that an overflow promotes no other.
    pub is_alone: bool,
    /// The boolean step that says whether this one is reached.
    pub guard: Option<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Input(Id, Type, Access),
    Constant(Type, u64),
    /// An argument of the verb that the formula stands for, counted from the left.
    Argument(u8),
    Monad(Monad, Id),
    Dyad(Dyad, Id, Id),
    /// The second if the first holds, else the third, in a type that all atoms share.
    Choice(Id, Id, Id),
    /// An atom that was computed alone, in a type that all atoms share.
    Assemble(Id),
}

/// Which atom of an input serves a place in the result, when that is taken as a matrix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    Only,
    Same,
    ByRow,
    ByColumn,
}

/// Why a formula has no value at some place.
enum Stop {
    Widen(usize, Type),
    Failed(Error),
}

impl Formula {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.inputs.clear();
    }

    /// Adds a step, unless an equal one is there.
    #[inline]
    pub fn push(&mut self, step: Step) -> Id {
        let known = self.steps.iter().position(|known| *known == step);
        self.result = known.unwrap_or_else(|| (self.steps.len(), self.steps.push(step)).0) as Id;
        self.result
    }

    pub fn input(&mut self, array: &Array, access: Access) -> Id {
        let access = if array.count() == 1 { Access::Only } else { access };
        let Some(index) = self.inputs.iter().position(|known| known.shares_atoms(array)) else {
            // No step can read a new input yet.
            self.result = self.steps.len() as Id;
            self.steps.push(Operation::Input(self.inputs.len() as Id, array.ty(), access).into());
            self.inputs.push(array.clone());
            return self.result;
        };
        self.push(Operation::Input(index as Id, array.ty(), access).into())
    }

    /// Adds the steps of `other`, with `arguments` for its own.
    pub fn absorb(&mut self, other: &Formula, arguments: &[Id]) -> Id {
        if self.steps.is_empty() && arguments.is_empty() {
            self.steps.extend_from_slice(&other.steps);
            self.inputs.extend_from_slice(&other.inputs);
            self.result = other.result;
            return self.result;
        }
        let mut ids = SmallVec::<[Id; 16]>::new();
        for step in &other.steps {
            let new = |id: Id| ids[usize::from(id)];
            ids.push(match step.operation {
                Operation::Input(index, _, access) => self.input(&other.inputs[usize::from(index)], access),
                Operation::Argument(index) => arguments[usize::from(index)],
                operation => self.push(Step { operation: operation.map(new), guard: step.guard.map(new), ..*step }),
            });
        }
        self.result = ids[usize::from(other.result)];
        self.result
    }

    /// Makes constants of the atoms that gain by it. Each new value costs a compilation, which `count` atoms must repay
    /// unless it is one of the few that programs are full of.
    pub fn fix_constants(&mut self, count: usize) {
        for at in 0..self.steps.len() {
            let Operation::Dyad(verb, x, y) = self.steps[at].operation else { continue };
            let Some(operand) = verb.prefers_constant(x, y) else { continue };
            let operation = &mut self.steps[usize::from(operand)].operation;
            if let Operation::Input(index, ty, Access::Only) = *operation {
                let atom = self.inputs[usize::from(index)].atom(0);
                let is_common = atom.to_f64().abs() <= 16.0 && (2.0 * atom.to_f64()).fract() == 0.0;
                if is_common || ty == Type::Integer && count >= 1 << 17 {
                    *operation = Operation::Constant(ty, atom.to_bits());
                }
            }
        }
    }

    /// Computes the first `count` atoms without a kernel, and gives them to `write`. If a step turns out to need a wider
    /// type, it notes that and returns false.
    pub fn interpret(
        &mut self,
        count: usize,
        columns: usize,
        mut write: impl FnMut(usize, Atom) -> Result<()>,
    ) -> Result<bool> {
        let mut values = SmallVec::<[Atom; 16]>::from_elem(false.into(), self.steps.len());
        for index in 0..count {
            match self.interpret_at(index, columns, &mut values) {
                Ok(()) => write(index, values[usize::from(self.result)])?,
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Widen(step, ty)) => {
                    self.steps[step].widened = ty;
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn interpret_at(&self, index: usize, columns: usize, values: &mut [Atom]) -> Result<(), Stop> {
        for (at, step) in self.steps.iter().enumerate() {
            let value = |id: Id| values[usize::from(id)];
            let apply = |spelling, attempt: &dyn Fn(bool) -> Result<Atom, Fault>| {
                let outcome = if step.is_alone { promoting(attempt) } else { attempt(step.widened == Type::Float) };
                outcome.map_err(|fault| match fault {
                    Fault::Overflow => Stop::Widen(at, Type::Float),
                    _ => Stop::Failed(fault.in_verb(spelling)),
                })
            };
            let assemble = |atom: Atom| match atom.ty() {
                ty if ty > step.widened => Err(Stop::Widen(at, ty)),
                _ => Ok(atom.to(step.widened)),
            };
            values[at] = match step.operation {
                _ if step.guard.is_some_and(|guard| !value(guard).is_true()) => false.into(),
                Operation::Input(input, _, access) => self.inputs[usize::from(input)].atom(match access {
                    Access::Only => 0,
                    Access::Same => index,
                    Access::ByRow => index / columns,
                    Access::ByColumn => index % columns,
                }),
                Operation::Constant(ty, bits) => Atom::from_bits(ty, bits),
                Operation::Argument(_) => unreachable!("a verb's formula is absorbed or compiled"),
                Operation::Monad(verb, y) => apply(verb.spelling(), &|promoted| verb.try_on(value(y), promoted))?,
                Operation::Dyad(verb, x, y) => {
                    apply(verb.spelling(), &|promoted| verb.try_on(value(x), value(y), promoted))?
                }
                Operation::Choice(test, a, b) => assemble(value(if value(test).is_true() { a } else { b }))?,
                Operation::Assemble(atom) => assemble(value(atom))?,
            };
        }
        Ok(())
    }

    /// The type that a kernel's result has.
    pub fn result_type(&self) -> Type {
        match self.steps[usize::from(self.result)].operation {
            Operation::Input(_, ty, _) => ty,
            Operation::Dyad(verb, ..) if verb.is_comparison() => Type::Boolean,
            _ => self.types(&[])[usize::from(self.result)],
        }
    }

    /// The type of each step in a kernel, where nothing overflows that has not been widened.
    pub fn types(&self, arguments: &[Type]) -> SmallVec<[Type; 16]> {
        let mut types = SmallVec::<[Type; 16]>::new();
        for step in &self.steps {
            let (ty, promoted) = (|id: Id| types[usize::from(id)], step.widened == Type::Float);
            types.push(match step.operation {
                Operation::Input(_, ty, _) | Operation::Constant(ty, _) => ty,
                Operation::Argument(index) => arguments[usize::from(index)],
                Operation::Monad(verb, y) => verb.result_type(ty(y), promoted),
                Operation::Dyad(verb, x, y) => verb.result_type(ty(x), ty(y), promoted),
                // The verb of a fold is never widened, so it gets the type that serves most often.
                Operation::Choice(_, a, b) if ty(a) != ty(b) && !arguments.is_empty() => Type::Integer,
                // Whether some atom takes the arm with the wider type is not known yet.
                Operation::Choice(_, a, b) => step.widened.max(ty(a).min(ty(b))),
                Operation::Assemble(a) => step.widened.max(ty(a)),
            });
        }
        types
    }

    /// Whether it makes integers of the booleans that one arm of a choice gives, as the verb of a fold does.
    pub fn widens_booleans(&self, arguments: &[Type]) -> bool {
        let types = self.types(arguments);
        let is_boolean = |id: Id| types[usize::from(id)] == Type::Boolean;
        self.steps
            .iter()
            .any(|step| matches!(step.operation, Operation::Choice(_, a, b) if is_boolean(a) != is_boolean(b)))
    }

    /// Each `Input` step's array, and how that is read.
    pub fn reads(&self) -> impl Iterator<Item = (usize, Type, Access)> {
        self.steps.iter().filter_map(|step| match step.operation {
            Operation::Input(index, ty, access) => Some((usize::from(index), ty, access)),
            _ => None,
        })
    }

    /// Whether the result depends on a step with such an operation.
    pub fn uses(&self, is_wanted: impl Fn(Operation) -> bool) -> bool {
        let mut uses = Vec::new();
        for step in &self.steps {
            uses.push(is_wanted(step.operation) || step.operation.operands().any(|id| uses[usize::from(id)]));
        }
        uses[usize::from(self.result)]
    }

    /// The primitive that this formula of a dyad is, if it does nothing else.
    pub fn as_primitive(&self) -> Option<Dyad> {
        let mut operations = self.steps.iter().skip(2).map(|step| step.operation);
        match (operations.next()?, operations.next()?, operations.next()) {
            (Operation::Dyad(verb, 0, 1), Operation::Assemble(2), None) => Some(verb),
            _ => None,
        }
    }
}

impl Operation {
    fn map(self, new: impl Fn(Id) -> Id) -> Operation {
        match self {
            Operation::Input(..) | Operation::Constant(..) | Operation::Argument(_) => self,
            Operation::Monad(verb, y) => Operation::Monad(verb, new(y)),
            Operation::Dyad(verb, x, y) => Operation::Dyad(verb, new(x), new(y)),
            Operation::Choice(test, a, b) => Operation::Choice(new(test), new(a), new(b)),
            Operation::Assemble(atom) => Operation::Assemble(new(atom)),
        }
    }

    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Operation::Input(..) | Operation::Constant(..) | Operation::Argument(_) => [None; 3],
            Operation::Monad(_, y) | Operation::Assemble(y) => [Some(y), None, None],
            Operation::Dyad(_, x, y) => [Some(x), Some(y), None],
            Operation::Choice(test, a, b) => [Some(test), Some(a), Some(b)],
        };
        operands.into_iter().flatten()
    }
}

impl From<Operation> for Step {
    fn from(operation: Operation) -> Step {
        Step { operation, widened: Type::Boolean, is_alone: false, guard: None }
    }
}
