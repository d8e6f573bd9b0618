//! One evaluation: where the result goes, which kernel computes it, and the call.

#![allow(unsafe_code)]

use super::expression::Expression;
use super::hazard;
use super::kernel::{self, Compiled, Types};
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
use swath_array::{Nest, Overlap, Placed, Shape, View, Work, broadcast, memory_order};

/// For fewer elements the GIL is kept: getting it back from another thread can take milliseconds.
const FEWEST_WITHOUT_GIL: usize = 2048;

pub struct Settings {
    pub order: Layout,
    pub casting: &'static str,
    pub multiplies_powers: bool,
}

/// How a new result is laid out, as in NumPy.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Keep,
    C,
    Fortran,
    Any,
}

pub struct Job<'py> {
    operands: Operands<'py>,
    nest: Nest,
    types: Types,
    elements: usize,
    compiled: Arc<Compiled>,
    /// What the kernel writes to. It has no gaps, and an operand overlaps it only if it is the same view.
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
        let views: SmallVec<[View; 6]> = arrays.iter().map(|operand| view(&operand.array, operand.dtype)).collect();
        let mut types = Types {
            arrays: arrays.iter().map(|operand| (operand.node, operand.dtype, false)).collect(),
            facts: operands.facts.clone(),
            cast: None,
            multiplies_powers: settings.multiplies_powers,
        };
        let direct = out.filter(|_| reduction.is_none()).and_then(|out| direct_write(out, arrays, &views, &mut types));
        let order = direct.unwrap_or_else(|| match settings.order {
            Layout::Keep => memory_order(shape.len(), views.iter()),
            Layout::Fortran => (0..shape.len()).rev().collect(),
            Layout::Any if arrays.iter().all(|o| o.array.is_fortran_contiguous()) => (0..shape.len()).rev().collect(),
            Layout::C | Layout::Any => (0..shape.len()).collect(),
        });
        let work = expression.reduction.as_ref().zip(reduction).map_or(Work::Map, |(reduction, axis)| {
            Work::Fold(axis.map_or(u64::MAX, |axis| 1 << axis), kernel::order(&reduction.ufunc))
        });
        let nest = Nest::new(&shape, &order, &views, work, expression.nodes.len());
        let (compiled, elements) = (kernel::get(py, expression, &types, &nest.plan)?, shape.iter().product());
        if let Some(out) = out {
            check_cast(compiled.dtype, out, settings.casting)?;
        }
        let (result, out) = match out {
            Some(out) if types.cast.is_some() => (out.clone(), None),
            _ => (new_result(py, compiled.dtype, shape, order, reduction)?, out.cloned()),
        };
        Ok(Job { operands, nest, types, elements, compiled, result, out })
    }

    pub fn function(&self) -> &Function {
        &self.compiled.function
    }

    /// `expression` is the one that it was made for.
    pub fn run(self, expression: &Expression) -> PyResult<Array<'py>> {
        let Job { operands, nest, types, elements, compiled, result, out } = self;
        let (py, dtype) = (result.py(), types.cast.unwrap_or(compiled.dtype));
        let mut arguments = SmallVec::<[Arg; 12]>::new();
        arguments.push(Arg::from(&nest.sizes[..]));
        // SAFETY: `result` lives to the end of this function and is writable, and what overlaps it is not passed.
        arguments.push(unsafe { Span::of(&result, dtype).argument(dtype.stored(), true) }.or_raise()?);
        for (Operand { array, dtype, .. }, _) in operands.arrays.iter().zip(&types.arrays).filter(|(_, array)| !array.2)
        {
            // SAFETY: `operands` lives to the end of this function.
            arguments.push(unsafe { Span::of(array, *dtype).argument(dtype.stored(), false) }.or_raise()?);
        }
        for &(node, reading) in &compiled.numbers {
            arguments.push(reading.read(operands.numbers[node].as_ref().expect("it is a number"))?.into());
        }
        let mut call = || compiled.kernel.call::<u8>(&mut arguments[..]);
        let hazards = match if elements < FEWEST_WITHOUT_GIL { call() } else { crate::interrupt::detached(py, call)? } {
            Err(error) if error.kind() == ErrorKind::Trap(Trap::AssertionFailed) => {
                return Err(PyValueError::new_err(kernel::NEGATIVE_POWER));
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
    if arrays.iter().all(|operand| broadcast(&mut shape, operand.array.shape())) {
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
        None => broadcast(shape, out.shape()) && shape[..] == *out.shape(),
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

/// The order of the axes of `out`, if the kernel can write to it while it reads the operands. `types` then says so.
fn direct_write(out: &Array<'_>, arrays: &[Operand], views: &[View], types: &mut Types) -> Option<Shape> {
    let dtype = Dtype::of_number(&out.dtype()).filter(|&dtype| array::is_addressable(out, dtype))?;
    let (own, mut read) = (view(out, dtype), types.arrays.clone());
    let placed = |view, array, dtype: Dtype| Placed { view, address: array::address(array), bytes: dtype.bytes() };
    for ((operand, view), (.., is_result)) in arrays.iter().zip(views).zip(&mut read) {
        match placed(&own, out, dtype).overlap(placed(view, &operand.array, operand.dtype)) {
            Overlap::Apart => {}
            Overlap::Same if operand.dtype == dtype => *is_result = true,
            _ => return None,
        }
    }
    let order = Some(memory_order(out.ndim(), [&own].into_iter())).filter(|order| own.is_dense(order))?;
    (types.arrays, types.cast) = (read, Some(dtype));
    Some(order)
}

/// In the slice of its `Span`. A kernel can [address](array::is_addressable) it.
#[inline]
fn view(array: &Array<'_>, dtype: Dtype) -> View {
    View::new(array.shape().iter().zip(array.strides()).map(|(&len, &stride)| (len, stride >> dtype.bytes().ilog2())))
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
