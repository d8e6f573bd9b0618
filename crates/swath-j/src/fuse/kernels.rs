//! When to compile, the cache of kernels, and calling them.

use super::Cells;
use super::formula::{Access, Formula, Id};
use super::generate::{self, Generated};
use super::report::{KernelUse, Outcome};
use crate::array::with_element;
use crate::scalar::Dyad;
use crate::{Array, Result};
use smallvec::SmallVec;
use swath::{Arg, Kernel, Target};
use swath_array::{Cache, Nest, Order, View, Work};

/// Arrays with fewer atoms never meet a kernel.
const TINY: usize = 32;
/// A job of this many atoms is compiled at once.
const LARGE: usize = 1000;
/// Smaller jobs are compiled when interpreting them has cost about as much as compiling will.
const WARM: usize = 20_000;

/// When an [`Interpreter`](crate::Interpreter) uses kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compile {
    /// For arrays of 1,000 atoms or more, and for smaller ones that keep coming. Never, where Swath has only its
    /// interpreter.
    #[default]
    Auto,
    /// For every scalar verb, even on atoms.
    Always,
    /// Never. Each verb is interpreted by itself, and gives the same bits.
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Template {
    Table,
    Insert,
    /// An insert that goes on from a float total, which this step of the verb reads.
    Resumed(Id),
    /// An insert of an associative primitive, which tests for no overflow or NaN at each step.
    Regrouped(Dyad, Order),
    Scan(Order),
}

pub struct Job<'a> {
    pub template: Template,
    pub term: &'a Formula,
    /// What an `Insert` or a `Scan` folds with.
    pub verb: Option<&'a Formula>,
    /// Those of a table are its rows, each of one item.
    pub cells: Cells,
    /// How far apart the rows of an input lie.
    pub stride: usize,
}

#[derive(Default)]
struct Entry {
    interpreted_atoms: usize,
    compiled: Option<Result<Generated, String>>,
}

pub struct Kernels {
    /// Arrays of fewer atoms are not considered.
    smallest: usize,
    is_forced: bool,
    pub target: Target,
    entries: Cache<Entry>,
    was_in_doubt: bool,
    pub uses: Option<Vec<KernelUse>>,
}

impl Kernels {
    pub fn new(compile: Compile, target: Target) -> Kernels {
        let smallest = match compile {
            Compile::Always => 1,
            Compile::Auto if !target.is_interpreter() => TINY,
            _ => usize::MAX,
        };
        let (is_forced, entries) = (compile == Compile::Always, Cache::default());
        Kernels { smallest, is_forced, target, entries, was_in_doubt: false, uses: None }
    }

    #[inline]
    pub fn considers(&self, count: usize) -> bool {
        count >= self.smallest
    }

    /// Whether the last job without a result had a kernel.
    pub fn was_in_doubt(&self) -> bool {
        self.was_in_doubt
    }

    /// Does the job in a kernel. There is no result if it is not worth compiling, or if the kernel is in doubt.
    pub fn run(&mut self, job: &Job, shape: &[usize]) -> Result<Option<Array>> {
        let (Cells { blocks, length, width }, nest) = (job.cells, job.nest());
        let atoms = blocks.saturating_mul(length).saturating_mul(width);
        let formulas =
            [Some(job.term), job.verb].map(|formula| formula.map(|formula| (&formula.steps, formula.result)));
        let entry = self.entries.entry(&(job.template, formulas, &nest.plan));
        let is_new = entry.compiled.is_none();
        if is_new && (self.is_forced || atoms >= LARGE || entry.interpreted_atoms >= WARM) {
            entry.compiled = Some(generate::kernel(self.target, job, &nest.plan));
        }
        let mut result = None;
        let outcome = match &entry.compiled {
            Some(Ok(generated)) => {
                let mut out = Array::blank(generated.stored, shape)?;
                match call(&generated.kernel, job, &nest, &mut out) {
                    Ok(false)
                        if generated.may_be_boolean && out.atoms().all(|atom| [0.0, 1.0].contains(&atom.to_f64())) =>
                    {
                        Outcome::Refused("only the interpreter can tell whether its 0s and 1s are booleans".into())
                    }
                    Ok(false) => {
                        result = Some(if generated.result == out.ty() { out } else { out.to(generated.result)? });
                        Outcome::Ran
                    }
                    Ok(true) => Outcome::Doubt,
                    Err(error) => Outcome::Refused(error.to_string()),
                }
            }
            Some(Err(reason)) => Outcome::Refused(reason.clone()),
            None => {
                entry.interpreted_atoms += atoms;
                Outcome::TooSmall
            }
        };
        if result.is_none() {
            self.was_in_doubt = outcome == Outcome::Doubt;
        }
        if let Some(uses) = &mut self.uses {
            let function = entry.compiled.iter().flatten().next().map(|generated| generated.function.clone());
            KernelUse::record(uses, job, atoms, outcome, function, is_new);
        }
        Ok(result)
    }
}

impl Job<'_> {
    pub fn work(&self) -> Work {
        match self.template {
            Template::Table => Work::Map,
            Template::Insert | Template::Resumed(_) => Work::Fold(1 << 1, Order::Backward),
            Template::Regrouped(_, order) => Work::Fold(1 << 1, order),
            Template::Scan(order) => Work::Scan(1, order),
        }
    }

    /// It has a view for each array that the term reads. A row of those is a list that is folded, or else an item.
    fn nest(&self) -> Nest {
        let Cells { blocks, length, width } = self.cells;
        let is_list = width == 1 && self.template != Template::Table;
        let view = |(_, _, access)| {
            let [row, column] = match access {
                Access::Only => return None,
                Access::Same => [self.stride as isize, 1],
                Access::ByRow => [1, 0],
                Access::ByColumn => [0, 1],
            };
            let strides = if is_list { [row, column, 0] } else { [length as isize * row, row, column] };
            Some(View::new([(blocks, strides[0]), (length, strides[1]), (width, strides[2])]))
        };
        let views: SmallVec<[View; 4]> = self.term.reads().filter_map(view).collect();
        let operations = self.term.steps.len() + self.verb.map_or(0, |verb| verb.steps.len());
        Nest::new(&[blocks, length, width], &[0, 1, 2], &views, self.work(), operations)
    }
}

/// The arguments are in the order in which [`generate::kernel`] declares them.
fn call(kernel: &Kernel, job: &Job, nest: &Nest, out: &mut Array) -> swath::Result<bool> {
    let mut arguments = SmallVec::<[Arg; 8]>::new();
    arguments.push(with_element!(out.ty(), T => Arg::from(out.elements_mut::<T>())));
    arguments.push(Arg::from(&nest.sizes[..]));
    for formula in [Some(job.term), job.verb].into_iter().flatten() {
        for (index, ty, access) in formula.reads() {
            arguments.push(with_element!(ty, T => {
                let elements = formula.inputs[index].elements::<T>();
                if access == Access::Only { Arg::from(elements[0]) } else { Arg::from(elements) }
            }));
        }
    }
    kernel.call(&mut arguments[..])
}
