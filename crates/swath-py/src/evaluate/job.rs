//! One evaluation: where the result goes, which kernel computes it, and the call.

#![allow(unsafe_code)]

use super::expression::Expression;
use super::hazard;
use super::loops::{self, Access, Compiled, Plan, Word};
use super::nest::{self, Form, Nest, Order, Shape};
use super::operands::{self, Operand, Operands};
use super::scope::Scope;
use crate::array::{self, Array, Span};
use crate::{dtype::Dtype, error::OrRaise, foreign};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::sync::Arc;
use swath::{Arg, ErrorKind, Function, Trap};

/// For fewer elements the GIL is kept: getting it back from another thread can take milliseconds.
const FEWEST_WITHOUT_GIL: usize = 2048;

pub struct Settings {
    pub order: Order,
    pub casting: &'static str,
    pub multiplies_powers: bool,
}

pub struct Job<'py> {
    operands: Operands<'py>,
    nest: Nest,
    plan: Plan,
    compiled: Arc<Compiled>,
    /// What the kernel writes to. It has no gaps, and an operand overlaps it only if it is read as `Access::Result`.
    result: Array<'py>,
    /// Where the result is then copied to, if the kernel cannot write there itself.
    out: Option<Array<'py>>,
}

impl<'py> Job<'py> {
    pub fn new(
        expression: &Expression,
        scope: &Scope<'py>,
        out: Option<&Array<'py>>,
        settings: &Settings,
    ) -> PyResult<Job<'py>> {
        let (py, operands) = (scope.py(), Operands::find(expression, scope, settings)?);
        let arrays = &operands.arrays;
        let mut shape = common_shape(expression, arrays)?;
        let reduction = reduced_axis(expression, &shape)?;
        if let Some(out) = out {
            check_out(out, &mut shape, reduction)?;
        }
        if shape.iter().try_fold(1isize, |count, &len| count.checked_mul(len.max(1) as isize)).is_none() {
            return Err(PyValueError::new_err(format!("the shape {} has too many elements", tuple(&shape))));
        }
        let direct = out.filter(|_| reduction.is_none()).and_then(|out| direct_write(out, arrays));
        let order = match &direct {
            Some((_, order)) => order.clone(),
            None => nest::axis_order(settings.order, shape.len(), arrays.iter().map(|operand| &operand.array)),
        };
        let nest = Nest::new(&shape, &order, arrays, reduction);
        let access = |(operand, &stride): (&Operand, &isize)| match out.filter(|_| direct.is_some()) {
            Some(out) if is_same_view(operand, out) => Access::Result,
            _ => Access::stepping(stride),
        };
        let accesses = arrays.iter().zip(&nest.innermost().strides).map(access);
        let plan = Plan {
            form: nest.form,
            depth: nest.axes.len(),
            arrays: arrays
                .iter()
                .zip(accesses)
                .map(|(operand, access)| (operand.node, operand.dtype, access))
                .collect(),
            facts: operands.facts.clone(),
            cast: direct.as_ref().map(|&(dtype, _)| dtype),
            multiplies_powers: settings.multiplies_powers,
        };
        let compiled = expression.kernel(&plan, || loops::compile(py, expression, &plan))?;
        if let Some(out) = out {
            check_cast(compiled.dtype, out, settings.casting)?;
        }
        let (result, out) = match out {
            Some(out) if direct.is_some() => (out.clone(), None),
            _ => (new_result(py, compiled.dtype, shape, order, reduction)?, out.cloned()),
        };
        Ok(Job { operands, nest, plan, compiled, result, out })
    }

    pub fn function(&self) -> &Function {
        &self.compiled.function
    }

    /// `expression` is the one that it was made for.
    pub fn run(self, expression: &Expression) -> PyResult<Array<'py>> {
        let Job { operands, nest, plan, compiled, result, out } = self;
        let spans: SmallVec<[Span; 6]> = operands.arrays.iter().map(|o| Span::of(&o.array, o.dtype)).collect();
        let positions = nest.positions();
        let task_size = if compiled.is_ordered { positions.max(1) } else { nest.task_size() };
        let tasks = positions.div_ceil(task_size);
        let axis = |index: usize| nest.axes.get(index).or(nest.reduced.as_ref()).expect("the plan has this axis");
        let dtype = plan.cast.unwrap_or(compiled.dtype);
        let mut arguments = SmallVec::<[Arg; 16]>::new();
        // SAFETY: `result` lives to the end of this function and is writable, and what overlaps it is not passed.
        arguments.push(unsafe { Span::of(&result, dtype).argument(dtype.stored(), true) }.or_raise()?);
        for (span, &(_, dtype, _)) in spans.iter().zip(&plan.arrays).filter(|(_, array)| array.2 != Access::Result) {
            // SAFETY: `operands` lives to the end of this function.
            arguments.push(unsafe { span.argument(dtype.stored(), false) }.or_raise()?);
        }
        let (py, dtype) = (result.py(), compiled.accumulated);
        let partials = (nest.form == Form::Total).then(|| array::empty(py, dtype, &[tasks], &[0])).transpose()?;
        if let Some(partials) = &partials {
            // SAFETY: `partials` lives to the end of this function, and nothing else knows of it.
            arguments.push(unsafe { Span::of(partials, dtype).argument(dtype.stored(), true) }.or_raise()?);
        }
        for &word in &compiled.words {
            arguments.push(match word {
                Word::Positions => positions.into(),
                Word::Tasks => tasks.into(),
                Word::TaskSize => task_size.into(),
                Word::Len(index) => axis(index).len.into(),
                Word::Stride(index, operand) => (axis(index).strides[operand] as usize).into(),
                Word::Origin(operand) => {
                    let Operand { array, dtype, .. } = &operands.arrays[operand];
                    ((array::address(array) - spans[operand].start()) >> dtype.bytes().ilog2()).into()
                }
                Word::Number(node, reading) => {
                    reading.read(operands.numbers[node].as_ref().expect("the plan says that it is a number"))?.into()
                }
            });
        }
        let elements = positions * nest.reduced.as_ref().map_or(1, |axis| axis.len.max(1));
        let mut call = || compiled.kernel.call::<u8>(&mut arguments[..]);
        let hazards = match if elements < FEWEST_WITHOUT_GIL { call() } else { crate::interrupt::detached(py, call)? } {
            Err(error) if error.kind() == ErrorKind::Trap(Trap::AssertionFailed) => {
                return Err(PyValueError::new_err(loops::NEGATIVE_POWER));
            }
            outcome => outcome.or_raise()?,
        };
        if let Some(values) = operands.foreign.values() {
            if hazards & hazard::GIVES_ZERO != 0 {
                foreign::call(py, "check_division_by_zero", (values,))?;
            }
            if let Some(reduction) = &expression.reduction {
                foreign::call(py, "check_reduction", (&reduction.ufunc, values, &result))?;
            }
        }
        out.as_ref().map(|out| array::copy_into(out, &result)).transpose()?;
        if hazards != 0 {
            hazard::report(py, hazards)?;
        }
        Ok(out.unwrap_or(result))
    }
}

fn common_shape(expression: &Expression, arrays: &[Operand]) -> PyResult<Shape> {
    let mut shape = Shape::new();
    if arrays.iter().all(|operand| nest::broadcast(&mut shape, operand.array.shape())) {
        return Ok(shape);
    }
    let describe = |o: &Operand| format!("`{}` {}", operands::name(expression, o.node), tuple(o.array.shape()));
    let shapes: Vec<String> = arrays.iter().map(describe).collect();
    Err(PyValueError::new_err(format!("operands could not be broadcast together: {}", shapes.join(", "))))
}

/// `None` if nothing is reduced, and `Some(None)` if all axes are.
fn reduced_axis(expression: &Expression, shape: &[usize]) -> PyResult<Option<Option<usize>>> {
    let Some(reduction) = &expression.reduction else { return Ok(None) };
    let rank = shape.len() as isize;
    let axis = match reduction.axis {
        Some(axis) if (-rank..rank).contains(&axis) => Some(axis.rem_euclid(rank) as usize),
        Some(axis) if rank > 0 || !(-1..=0).contains(&axis) => {
            let raise = |py: Python| {
                array::numpy(py).getattr("exceptions")?.call_method1("AxisError", (axis, rank)).map(PyErr::from_value)
            };
            return Err(Python::attach(raise)?);
        }
        _ => None,
    };
    let is_empty = axis.map_or(shape.contains(&0), |axis| shape[axis] == 0);
    if is_empty && matches!(reduction.ufunc.as_str(), "minimum" | "maximum") {
        return Err(PyValueError::new_err(format!("a zero-size array has no {}", reduction.ufunc)));
    }
    Ok(Some(axis))
}

/// As in NumPy, the operands are broadcast to the shape of `out`, but `out` is never broadcast.
fn check_out(out: &Array<'_>, shape: &mut Shape, reduction: Option<Option<usize>>) -> PyResult<()> {
    if !array::is_writable(out) {
        return Err(PyValueError::new_err("`out` is read-only"));
    }
    let mut wanted = shape.clone();
    let fits = match reduction {
        None => nest::broadcast(shape, out.shape()) && shape[..] == *out.shape(),
        Some(None) => {
            wanted.clear();
            out.len() == 1
        }
        Some(Some(axis)) => {
            wanted.remove(axis);
            wanted[..] == *out.shape() || (wanted.is_empty() && out.len() == 1)
        }
    };
    let misfit = || format!("`out` has the shape {}, but the result has {}", tuple(out.shape()), tuple(&wanted));
    if fits { Ok(()) } else { Err(PyValueError::new_err(misfit())) }
}

fn check_cast(dtype: Dtype, out: &Array<'_>, casting: &str) -> PyResult<()> {
    let (py, to) = (out.py(), out.dtype());
    let from = dtype.descr(py);
    if from.is_equiv_to(&to) || array::numpy(py).call_method1("can_cast", (from, &to, casting))?.is_truthy()? {
        return Ok(());
    }
    Err(PyTypeError::new_err(format!(
        "cannot cast the result from {dtype} to {to} for `out` with casting=\"{casting}\""
    )))
}

/// The type of `out` and the order of its axes, if the kernel can write to it while it reads the operands.
fn direct_write(out: &Array<'_>, arrays: &[Operand]) -> Option<(Dtype, Shape)> {
    let dtype = Dtype::of(&out.dtype()).filter(|&dtype| array::is_addressable(out, dtype))?;
    let (span, order) = (Span::of(out, dtype), nest::axis_order(Order::Keep, out.ndim(), [out].into_iter()));
    let is_safe = |o: &Operand| !span.overlaps(&Span::of(&o.array, o.dtype)) || is_same_view(o, out);
    (nest::is_dense(out, dtype.bytes(), &order) && arrays.iter().all(is_safe)).then_some((dtype, order))
}

/// Whether each element of the operand is read only for the element of `out` that replaces it.
fn is_same_view(operand: &Operand, out: &Array<'_>) -> bool {
    let rank = out.ndim();
    array::address(&operand.array) == array::address(out)
        && Dtype::of(&out.dtype()) == Some(operand.dtype)
        && (0..rank).all(|axis| nest::stride(&operand.array, rank, axis) == nest::stride(out, rank, axis))
}

fn new_result(
    py: Python<'_>,
    dtype: Dtype,
    mut shape: Shape,
    mut order: Shape,
    reduction: Option<Option<usize>>,
) -> PyResult<Array<'_>> {
    match reduction {
        None => {}
        Some(None) => return array::empty(py, dtype, &[], &[]),
        Some(Some(reduced)) => {
            shape.remove(reduced);
            order =
                order.iter().filter(|&&axis| axis != reduced).map(|&axis| axis - usize::from(axis > reduced)).collect();
        }
    }
    array::empty(py, dtype, &shape, &order)
}

/// A shape as Python writes it.
fn tuple(shape: &[usize]) -> String {
    let lens: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lens.join(", "), if lens.len() == 1 { "," } else { "" })
}
