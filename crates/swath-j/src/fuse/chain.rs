//! Building chains of scalar verbs, and forcing them.

use super::formula::{Access, Formula, Id, Operation, Step};
use super::kernels::{Job, Template};
use super::spare::Spare;
use super::{Cells, Noun, trace};
use crate::apply::lift::Lifted;
use crate::array::{Shape, agree, count_atoms, join};
use crate::scalar::{Dyad, Monad};
use crate::{Array, Interpreter, Result, Type};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// A longer chain is cut, which bounds the time for one compilation.
pub const LONGEST: usize = 96;
/// From this many atoms on, it is worth interpreting a few to learn their types before a kernel runs.
const WORTH_A_PROBE: usize = 1 << 16;

/// An array that has not been computed yet. It has at least one atom.
pub struct Chain {
    pub shape: Shape,
    pub count: usize,
    /// It learns which steps must be widened.
    pub(super) formula: RefCell<Spare>,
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

impl ScalarVerb {
    /// If not, the shape of its result is not that of its arguments.
    pub fn uses_all_arguments(&self) -> bool {
        let ScalarVerb::Traced(formula) = self else { return true };
        let is_used = |step: &Step| {
            !matches!(step.operation, Operation::Argument(_)) || formula.uses(|own| own == step.operation)
        };
        formula.steps.iter().all(is_used)
    }
}

impl Chain {
    pub fn ty(&self) -> Type {
        self.value.get().map_or_else(|| self.formula.borrow().result_type(), Array::ty)
    }

    /// Whether its formula can be a part of one whose rows have `columns` atoms, if that is settled yet. If so, that one
    /// answers for its errors from now on.
    pub(super) fn join(&self, columns: &mut Option<usize>) -> bool {
        let joins = self.value.get().is_none() && self.columns.is_none_or(|own| *columns.get_or_insert(own) == own);
        self.is_used.set(joins || self.is_used.get());
        joins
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
        let [x, y] = arguments;
        // The commonest cases by far, told quickly.
        if frames == [x.rank(), y.rank()] {
            match (x.shape(), y.shape()) {
                _ if x.count() == 0 || y.count() == 0 => {}
                ([], shape) => return self.chain(verb, shape, &[(x, Access::Only), (y, Access::Same)], None).map(Some),
                (shape, []) => return self.chain(verb, shape, &[(x, Access::Same), (y, Access::Only)], None).map(Some),
                (shape, other) if shape.iter().eq(other) => {
                    return self.chain(verb, shape, &[(x, Access::Same), (y, Access::Same)], None).map(Some);
                }
                _ => {}
            }
        }
        let ((x_frame, x_cell), (y_frame, y_cell)) = (x.shape().split_at(frames[0]), y.shape().split_at(frames[1]));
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
        let (mut formula, mut ids) = (Spare::new(), [0; 2]);
        for (id, &(operand, access)) in ids.iter_mut().zip(operands) {
            *id = self.include(&mut formula, operand, access, &mut columns)?;
        }
        match verb {
            ScalarVerb::Monad(verb) => formula.push(Operation::Monad(*verb, ids[0]).into()),
            ScalarVerb::Dyad(verb) => formula.push(Operation::Dyad(*verb, ids[0], ids[1]).into()),
            ScalarVerb::Traced(verb) => formula.absorb(verb, &ids),
        };
        Ok(self.defer(shape, formula, columns))
    }

    /// Adds what reads `noun` to a formula whose rows have `columns` atoms, if that is settled yet.
    #[inline]
    fn include(
        &mut self,
        formula: &mut Formula,
        noun: &Noun,
        access: Access,
        columns: &mut Option<usize>,
    ) -> Result<Id> {
        match noun {
            Noun::Array(array) => return Ok(formula.input(array, access)),
            Noun::Chain(chain)
                if matches!(access, Access::Same | Access::Only)
                    && formula.steps.len() + chain.formula.borrow().steps.len() <= LONGEST
                    && chain.join(columns) =>
            {
                return Ok(formula.absorb(&chain.formula.borrow(), &[]));
            }
            _ => {}
        }
        Ok(formula.input(&self.force(noun.clone())?, access))
    }

    fn defer(&mut self, shape: &[usize], formula: Spare, columns: Option<usize>) -> Noun {
        let Pending { chains, made } = &mut self.pending;
        let (count, value, is_used) = (shape.iter().product(), OnceCell::new(), Cell::new(false));
        let formula = RefCell::new(formula);
        let chain = Rc::new(Chain { shape: join(shape, &[]), count, formula, columns, value, is_used, serial: *made });
        *made += 1;
        while chains.pop_if(|chain| chain.is_used.get()).is_some() {}
        chains.push(chain.clone());
        Noun::Chain(chain)
    }

    /// The same atoms in another shape.
    pub(crate) fn reshaped(&mut self, noun: Noun, shape: &[usize]) -> Result<Noun> {
        match noun {
            Noun::Chain(chain) if chain.join(&mut None) => {
                let mut formula = Spare::new();
                formula.absorb(&chain.formula.borrow(), &[]);
                Ok(self.defer(shape, formula, chain.columns))
            }
            _ => Ok(self.force(noun)?.view(0, shape).into()),
        }
    }

    #[inline]
    pub(crate) fn force(&mut self, noun: Noun) -> Result<Array> {
        match noun {
            Noun::Array(array) => Ok(array),
            Noun::Chain(chain) => self.force_chain(&chain),
            Noun::Traced(_) | Noun::Lifted(_) => Err(trace::give_up()),
        }
    }

    /// Forces a chain, and leaves a traced atom as it is.
    #[inline]
    pub(crate) fn computed(&mut self, noun: Noun) -> Result<Noun> {
        match &noun {
            Noun::Chain(chain) => self.force_chain(chain).map(Noun::from),
            Noun::Lifted(lifted) => Ok(Lifted::noun(lifted.cut.clone(), self.force(lifted.noun.clone())?.into())),
            _ => Ok(noun),
        }
    }

    /// Forces the unused chains that were made since `mark`, other than `kept`.
    pub(crate) fn settle(&mut self, mark: u64, kept: Option<&Noun>) -> Result<()> {
        if self.pending.chains.last().is_none_or(|last| last.serial < mark) {
            return Ok(());
        }
        let kept = kept.map(|kept| kept.lifted().map_or(kept, |lifted| &lifted.noun));
        let (mut outcome, mut chains) = (Ok(()), std::mem::take(&mut self.pending.chains));
        chains.retain(|chain| {
            let stays = chain.serial < mark || matches!(kept, Some(Noun::Chain(kept)) if Rc::ptr_eq(kept, chain));
            if !stays && !chain.is_used.get() && outcome.is_ok() {
                outcome = self.force_chain(chain).map(drop);
            }
            stays
        });
        self.pending.chains = chains;
        outcome
    }

    fn force_chain(&mut self, chain: &Chain) -> Result<Array> {
        if let Some(value) = chain.value.get() {
            return Ok(value.clone());
        }
        chain.is_used.set(true);
        let (mut formula, count) = (chain.formula.borrow_mut(), chain.count);
        let columns = chain.columns.unwrap_or(count);
        prepare(&mut formula, count, columns)?;
        let value = loop {
            let cells = Cells { blocks: chain.columns.map_or(1, |columns| count / columns), length: 1, width: columns };
            let job = Job { template: Template::Table, term: &formula, verb: None, cells, stride: columns };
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
#[inline]
pub fn prepare(formula: &mut Formula, count: usize, columns: usize) -> Result<()> {
    formula.fix_constants(count);
    while count >= WORTH_A_PROBE && !formula.interpret(4, columns, |_, _| Ok(()))? {}
    Ok(())
}
