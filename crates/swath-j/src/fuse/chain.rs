//! Building chains of scalar verbs, and forcing them.

use super::formula::{Access, Formula, Id, Operation};
use super::kernels::{Job, Template};
use super::{Noun, trace};
use crate::array::{Shape, agree, count_atoms, join};
use crate::scalar::{Dyad, Monad};
use crate::{Array, Interpreter, Result, Type};
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// A longer chain is cut, which bounds the time for one compilation.
pub const LONGEST: usize = 96;
/// From this many atoms on, it is worth interpreting a few to learn their types before a kernel runs.
const WORTH_A_PROBE: usize = 1 << 16;

/// An array that has not been computed yet. It has at least one atom.
pub struct Chain {
    pub shape: Shape,
    formula: Formula,
    /// The length of a row, if an input is read by row or by column.
    columns: Option<usize>,
    value: OnceCell<Array>,
    /// Whether something else now answers for its errors.
    is_used: Cell<bool>,
    serial: u64,
}

/// The chains that nothing has used yet. One that is dropped, as in `# _ - y`, must still raise its errors.
#[derive(Default)]
pub struct Pending {
    chains: Vec<Rc<Chain>>,
    made: u64,
}

/// A verb that makes each atom from one atom of each argument.
pub enum ScalarVerb {
    Monad(Monad),
    Dyad(Dyad),
    Traced(Box<Formula>),
}

impl Chain {
    pub fn ty(&self) -> Type {
        self.value.get().map_or_else(|| self.formula.result_type(), Array::ty)
    }
}

impl Pending {
    /// For [`Interpreter::settle`].
    pub fn mark(&self) -> u64 {
        self.made
    }
}

impl Interpreter {
    pub(crate) fn scalar_monad(&mut self, verb: Monad, y: Noun) -> Result<Noun> {
        match &y {
            Noun::Traced(y) => self.traced(Operation::Monad(verb, *y)),
            Noun::Array(array) if !self.fuses(array.count()) => verb.on_array(array).map(Noun::from),
            _ => self.map(&ScalarVerb::Monad(verb), &y),
        }
    }

    pub(crate) fn scalar_dyad(&mut self, verb: Dyad, x: Noun, y: Noun) -> Result<Noun> {
        if x.is_traced() || y.is_traced() {
            let operation = Operation::Dyad(verb, self.trace_step(&x)?, self.trace_step(&y)?);
            return self.traced(operation);
        }
        if self.fuses(if x.rank() > y.rank() { x.count() } else { y.count() })
            && let Some(chain) = self.pair(&ScalarVerb::Dyad(verb), [&x, &y], [x.rank(), y.rank()])?
        {
            return Ok(chain);
        }
        verb.on_arrays(&self.force(x)?, &self.force(y)?).map(Noun::from)
    }

    /// Whether an array of `count` atoms is large enough to be left for later.
    #[inline]
    pub(crate) fn fuses(&self, count: usize) -> bool {
        self.kernels.considers(count) && self.trace.is_none()
    }

    /// Applies a monad to each atom.
    pub(crate) fn map(&mut self, verb: &ScalarVerb, y: &Noun) -> Result<Noun> {
        self.chain(verb, y.shape(), &[(y, Access::Same)], None)
    }

    /// Applies a dyad to the atoms of each pair of cells, in frames of these ranks. There is no chain if the result is
    /// empty, or if no one matrix lets both arguments be read whole, by row or by column.
    pub(crate) fn pair(
        &mut self,
        verb: &ScalarVerb,
        arguments: [&Noun; 2],
        frames: [usize; 2],
    ) -> Result<Option<Noun>> {
        let [(x_frame, x_cell), (y_frame, y_cell)] = [0, 1].map(|side| arguments[side].shape().split_at(frames[side]));
        let (frame, cell) = (agree(x_frame, y_frame)?, agree(x_cell, y_cell)?);
        let shape = join(frame, cell);
        let (count, cell_size) = (count_atoms(&shape)?, cell.iter().product::<usize>());
        let (mut operands, mut columns) = (arguments.map(|argument| (argument, Access::Same)), None);
        for ((argument, access), own_frame) in operands.iter_mut().zip([x_frame, y_frame]) {
            let (atoms, cells) = (argument.count(), own_frame.iter().product::<usize>());
            let split;
            (*access, split) = match atoms {
                _ if count == 0 => return Ok(None),
                1 => (Access::Only, None),
                _ if atoms == count => (Access::Same, None),
                _ if atoms == cells || cells * cell_size == count => (Access::ByRow, Some(count / atoms)),
                _ if cells == 1 && atoms == cell_size => (Access::ByColumn, Some(atoms)),
                _ => return Ok(None),
            };
            if split.is_some_and(|split| *columns.get_or_insert(split) != split) {
                return Ok(None);
            }
        }
        self.chain(verb, &shape, &operands, columns).map(Some)
    }

    fn chain(
        &mut self,
        verb: &ScalarVerb,
        shape: &[usize],
        operands: &[(&Noun, Access)],
        mut columns: Option<usize>,
    ) -> Result<Noun> {
        let (mut formula, mut ids) = (Formula::default(), SmallVec::<[Id; 2]>::new());
        for &(operand, access) in operands {
            ids.push(self.include(&mut formula, operand, access, &mut columns)?);
        }
        match verb {
            ScalarVerb::Monad(verb) => formula.push(Operation::Monad(*verb, ids[0]).into()),
            ScalarVerb::Dyad(verb) => formula.push(Operation::Dyad(*verb, ids[0], ids[1]).into()),
            ScalarVerb::Traced(verb) => formula.absorb(verb, &ids),
        };
        Ok(self.defer(shape, formula, columns))
    }

    /// Adds what reads `noun` to a formula whose rows have `columns` atoms, if that is settled yet.
    pub(super) fn include(
        &mut self,
        formula: &mut Formula,
        noun: &Noun,
        access: Access,
        columns: &mut Option<usize>,
    ) -> Result<Id> {
        match noun {
            Noun::Array(array) => return Ok(formula.input(array, access)),
            Noun::Chain(chain)
                if chain.value.get().is_none()
                    && matches!(access, Access::Same | Access::Only)
                    && formula.steps.len() + chain.formula.steps.len() <= LONGEST
                    && chain.columns.is_none_or(|own| *columns.get_or_insert(own) == own) =>
            {
                chain.is_used.set(true);
                return Ok(formula.absorb(&chain.formula, &[]));
            }
            _ => {}
        }
        Ok(formula.input(&self.force(noun.clone())?, access))
    }

    fn defer(&mut self, shape: &[usize], formula: Formula, columns: Option<usize>) -> Noun {
        let Pending { chains, made } = &mut self.pending;
        let (shape, value, is_used) = (Shape::from_slice(shape), OnceCell::new(), Cell::new(false));
        let chain = Rc::new(Chain { shape, formula, columns, value, is_used, serial: *made });
        *made += 1;
        chains.retain(|chain| !chain.is_used.get());
        chains.push(chain.clone());
        Noun::Chain(chain)
    }

    /// The same atoms in another shape.
    pub(crate) fn reshaped(&mut self, noun: Noun, shape: &[usize]) -> Result<Noun> {
        match noun {
            Noun::Chain(chain) if chain.value.get().is_none() => {
                chain.is_used.set(true);
                Ok(self.defer(shape, chain.formula.clone(), chain.columns))
            }
            _ => Ok(self.force(noun)?.view(0, shape).into()),
        }
    }

    #[inline]
    pub(crate) fn force(&mut self, noun: Noun) -> Result<Array> {
        match noun {
            Noun::Array(array) => Ok(array),
            Noun::Chain(chain) => self.force_chain(&chain),
            Noun::Traced(_) => Err(trace::give_up()),
        }
    }

    /// Forces a chain, and leaves a traced atom as it is.
    #[inline]
    pub(crate) fn computed(&mut self, noun: Noun) -> Result<Noun> {
        if let Noun::Chain(chain) = &noun { self.force_chain(chain).map(Noun::from) } else { Ok(noun) }
    }

    /// Forces the unused chains that were made since `mark`, other than `kept`.
    pub(crate) fn settle(&mut self, mark: u64, kept: Option<&Noun>) -> Result<()> {
        let is_kept = |chain: &Rc<Chain>| matches!(kept, Some(Noun::Chain(kept)) if Rc::ptr_eq(kept, chain));
        let mut outcome = Ok(());
        while let Some(at) = self.pending.chains.iter().position(|chain| chain.serial >= mark && !is_kept(chain)) {
            let chain = self.pending.chains.remove(at);
            if outcome.is_ok() && !chain.is_used.get() {
                outcome = self.force_chain(&chain).map(drop);
            }
        }
        outcome
    }

    fn force_chain(&mut self, chain: &Chain) -> Result<Array> {
        if let Some(value) = chain.value.get() {
            return Ok(value.clone());
        }
        chain.is_used.set(true);
        let (mut formula, count) = (chain.formula.clone(), chain.shape.iter().product());
        let columns = chain.columns.unwrap_or(count);
        prepare(&mut formula, count, columns)?;
        let value = loop {
            let sizes = [count / columns, 1, columns];
            let job = Job { template: Template::Table, term: &formula, verb: None, sizes, stride: columns };
            if let Some(value) = self.kernels.run(&job, &chain.shape)? {
                break value;
            }
            let mut value = None;
            let is_complete = formula.interpret(count, columns, |index, atom| match &mut value {
                Some(value) => Array::set(value, index, atom),
                None => value.insert(Array::blank(atom.ty(), &chain.shape)?).set(index, atom),
            })?;
            if let Some(value) = value.filter(|_| is_complete) {
                break value;
            }
        };
        Ok(chain.value.get_or_init(|| value).clone())
    }
}

/// Readies a formula for a kernel over `count` atoms.
pub fn prepare(formula: &mut Formula, count: usize, columns: usize) -> Result<()> {
    formula.fix_constants(count);
    while count >= WORTH_A_PROBE && !formula.interpret(4, columns, |_, _| Ok(()))? {}
    Ok(())
}
