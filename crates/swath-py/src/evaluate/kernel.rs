//! Builds the kernel for an expression: its formula, in the loops that `swath_array` puts around it.

use super::expression::Expression;
use super::formula::{Formula, Step};
use super::hazard::HAZARDS;
use super::number::{self, Reading};
use super::{operands::Facts, ufuncs};
use crate::{dtype::Dtype, error::OrRaise, lock};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::sync::{Arc, LazyLock, Mutex};
use swath::builder::{Builder, Flags, Ty, Val, Var};
use swath::{Function, Kernel, Module, Result, Scalar};
use swath_array::{Body, Cache, Fold, Indexes, Order};

/// What a failed assertion in a kernel means.
pub const NEGATIVE_POWER: &str = "integers to negative integer powers are not allowed";

/// All that decides the kernel of an expression, but for its loops.
#[derive(Hash)]
pub struct Types {
    /// The node of each array, its type, and whether it is read where the result is about to be written.
    pub arrays: SmallVec<[(usize, Dtype, bool); 6]>,
    pub facts: Facts,
    /// The type of an `out` that the kernel writes to.
    pub cast: Option<Dtype>,
    pub multiplies_powers: bool,
}

/// It takes the sizes of the loops, the result, the arrays that are not the result, and `numbers`. It returns a bit for
/// each of the `HAZARDS` that it has met.
pub struct Compiled {
    pub function: Function,
    pub kernel: Kernel,
    /// Each with the node of its Python number.
    pub numbers: Vec<(usize, Reading)>,
    /// The type of the expression.
    pub dtype: Dtype,
}

struct Emitter<'a> {
    /// The last is the element.
    steps: &'a [Step],
    types: &'a Types,
    /// The type of an element, in which a reduction accumulates too, and the type that is written.
    accumulated: Dtype,
    written: Dtype,
    /// NumPy's function that reduces, and Swath's.
    reduction: Option<(&'a str, String)>,
    result: Val,
    arrays: Vec<Val>,
    numbers: Vec<Val>,
    hazards: [Var; HAZARDS.len()],
}

/// Partial products of floats can overflow and underflow where the running product does neither.
pub fn order(ufunc: &str) -> Order {
    if ufunc == "multiply" { Order::Forward } else { Order::Regrouped }
}

/// Compiles it, unless it is in the cache.
pub fn get(
    py: Python<'_>,
    expression: &Expression,
    types: &Types,
    plan: &swath_array::Plan,
) -> PyResult<Arc<Compiled>> {
    static KERNELS: LazyLock<Mutex<Cache<Option<Arc<Compiled>>>>> = LazyLock::new(Mutex::default);
    let key = (expression.serial, types, plan);
    if let Some(compiled) = lock(&KERNELS).entry(&key) {
        return Ok(compiled.clone());
    }
    let compiled = Arc::new(compile(py, expression, types, plan)?);
    Ok(lock(&KERNELS).entry(&key).insert(compiled).clone())
}

fn compile(py: Python<'_>, expression: &Expression, types: &Types, plan: &swath_array::Plan) -> PyResult<Compiled> {
    let library = ufuncs::library().or_raise()?;
    let (mut formula, term) = Formula::new(py, expression, types)?;
    let ufunc = expression.reduction.as_ref().map(|reduction| reduction.ufunc.as_str());
    let dtype = match (ufunc, term.dtype()) {
        (Some("add" | "multiply"), Dtype::Bool | Dtype::I8 | Dtype::I16 | Dtype::I32) => Dtype::I64,
        (Some("add" | "multiply"), Dtype::U8 | Dtype::U16 | Dtype::U32) => Dtype::U64,
        (_, dtype) => dtype,
    };
    let written = types.cast.unwrap_or(dtype);
    let accumulated = match (ufunc, dtype) {
        (None, _) => written,
        // NumPy's pairwise sum is far more accurate than running sums of the same type.
        (Some("add"), Dtype::F16 | Dtype::F32) => Dtype::F64,
        (Some("add"), Dtype::C64) => Dtype::C128,
        (_, Dtype::F16) => Dtype::F32,
        _ => dtype,
    };
    formula.finish(term, accumulated)?;
    let function = build(library, &formula, types, plan, ufunc, [accumulated, written]).or_raise()?;
    Ok(Compiled { kernel: function.compile().or_raise()?, function, numbers: formula.numbers, dtype })
}

fn build(
    library: &Module,
    formula: &Formula,
    types: &Types,
    plan: &swath_array::Plan,
    ufunc: Option<&str>,
    [accumulated, written]: [Dtype; 2],
) -> Result<Function> {
    let mut b = Builder::extend(library, "evaluate")?;
    b.at("<loops>", 1, 1);
    let (loops, result) = (plan.declare(&mut b)?, b.parameter("result", Ty::slice_mut(written.stored()))?);
    let (mut arrays, mut numbers) = (Vec::new(), Vec::new());
    for (k, &(_, dtype, is_result)) in types.arrays.iter().enumerate() {
        arrays.push(if is_result { result } else { b.parameter(&format!("array{k}"), Ty::slice(dtype.stored()))? });
    }
    for (k, (_, reading)) in formula.numbers.iter().enumerate() {
        numbers.push(b.parameter(&format!("number{k}"), reading.scalar())?);
    }
    b.result(Scalar::U8)?;
    let hazards = HAZARDS.iter().map(|_| b.variable(false)).collect::<Result<Vec<_>>>()?;
    let hazards: [Var; HAZARDS.len()] = hazards.try_into().expect("each has one");
    let reduction = ufunc.map(|ufunc| (ufunc, ufuncs::function(ufunc, accumulated)));
    let steps = &formula.steps;
    let mut emitter = Emitter { steps, types, accumulated, written, reduction, result, arrays, numbers, hazards };
    if ufunc.is_some() {
        loops.fold(&mut b, &mut emitter)?
    } else {
        loops.map(&mut b, &mut emitter)?
    };
    let mut met = b.constant(0u8)?;
    for (index, is_met) in hazards.into_iter().enumerate() {
        let bit = b.select(is_met, 1u8 << index, 0u8)?;
        met = b.or(met, bit)?;
    }
    b.ret(met)?;
    b.finish()
}

impl Body for Emitter<'_> {
    fn element(&mut self, b: &mut Builder, at: &Indexes) -> Result<Val> {
        let mut values: Vec<Val> = Vec::with_capacity(self.steps.len());
        for (line, step) in (1..).zip(self.steps) {
            // A listing then shows each step above its instructions.
            b.at("<formula>", line, 1);
            values.push(match *step {
                Step::Load(array) => {
                    let (_, dtype, is_result) = self.types.arrays[array];
                    let (slice, index) = (self.arrays[array], if is_result { at.result } else { at.views[array] });
                    let stored = if dtype.is_complex() {
                        b.call("complex::read", (slice, index))?
                    } else {
                        b.read(slice, index)?
                    };
                    match dtype {
                        Dtype::Bool => b.ne(stored, 0u8)?,
                        Dtype::F16 => b.call("half::from_bits", [stored])?,
                        _ => stored,
                    }
                }
                Step::Copy(step) => values[step],
                Step::Constant(value) => b.constant(value)?,
                Step::Number(index) => self.numbers[index],
                Step::Cast(operand, to) => b.cast(values[operand], to)?,
                Step::Note(index, is_met) => {
                    let either = b.or(self.hazards[index], values[is_met])?;
                    b.set(self.hazards[index], either)?;
                    either
                }
                Step::Call(ref function, ref operands) => {
                    b.call(function.as_str(), operands.iter().map(|&operand| values[operand]).collect::<Vec<_>>())?
                }
            });
        }
        b.at("<loops>", 1, 1);
        Ok(values[values.len() - 1])
    }

    fn store(&mut self, b: &mut Builder, index: Val, value: Val) -> Result<()> {
        let stored = match self.written {
            Dtype::C64 | Dtype::C128 => return b.call("complex::write", (self.result, index, value)).map(drop),
            Dtype::F16 => {
                let rounded = if self.accumulated == Dtype::F16 { value } else { b.call("half::nearest", [value])? };
                b.call("half::to_bits", [rounded])?
            }
            _ => b.cast(value, self.written.stored())?,
        };
        b.write(self.result, index, stored)
    }
}

impl Fold for Emitter<'_> {
    fn identity(&mut self, b: &mut Builder) -> Result<Val> {
        let (ufunc, _) = self.reduction.as_ref().expect("only a reduction folds");
        let [real, imaginary] = [*ufunc, if *ufunc == "multiply" { "add" } else { ufunc }]
            .map(|ufunc| number::identity(ufunc, self.accumulated));
        if self.accumulated.is_complex() { b.call("complex::complex", [real, imaginary]) } else { b.constant(real) }
    }

    fn combine(&mut self, b: &mut Builder, total: Val, element: Val) -> Result<Val> {
        let (ufunc, function) = self.reduction.as_ref().expect("only a reduction folds");
        let strict = b.set_flags(if order(ufunc) == Order::Forward { Flags::NONE } else { Flags::REASSOC });
        let next = b.call(function.as_str(), (total, element));
        b.set_flags(strict);
        next
    }
}
