//! PolyBench written on `Array`, against the same kernels on flat slices.
//!
//! A view is too many arguments for `Workload` to pass, so all forms are called through `Kernel::call`.

use anyhow::{Context, Result};
use swath::{Arg, Kernel, Strides, Target, Type, Value};

use super::race::low;
use super::{Loop, Signs, data};
use crate::cases::Agreement;
use crate::clock::timed;
use crate::contenders::Source;
use crate::table::{Table, figure};
use crate::toolchain;
use crate::workload::{Answer, Workload};

const FILE: &str = "polybench_arrays.swath";

/// `loops` are PolyBench's.
pub fn race(loops: &[&Loop], target: Target, rounds: usize) -> Result<Table> {
    let measured = loops.iter().map(|member| measure(member, target, rounds).context(member.name.clone()));
    let times: Vec<[f64; 3]> = measured.collect::<Result<_>>()?;
    let caption = "The microseconds of a call on flat slices, and the speed on `Array` as a multiple of that (above 1 is \
                   faster): compiled for row-major order, and for any strides.";
    let mut table = Table::new(caption, ["polybench"].into_iter().chain(loops.iter().map(|member| &*member.name)));
    table.add_summary();
    table.add_column("µs", times.iter().map(|times| Some(figure(times[0] * 1e6))));
    for (form, heading) in [(1, "flat, row-major"), (2, "flat, any strides")] {
        table.add_speeds(heading, &times.iter().map(|times| Some(times[0] / times[form])).collect::<Vec<_>>());
    }
    Ok(table)
}

/// The seconds of a call in each form.
fn measure(member: &Loop, target: Target, rounds: usize) -> Result<[f64; 3]> {
    let flat = member.source().bound_in(&member.text)?;
    let general = Source { file: FILE, ..member.source() }.bound_in(&toolchain::read(FILE)?)?;
    let mut row_major = general.clone();
    for view in general.signature()?.parameters() {
        if let Some(rank) = view.ty().rank() {
            let strides = Strides { contiguous_axis: Some(rank - 1), may_be_negative: false };
            row_major = row_major.strides(view.name(), strides)?;
        }
    }
    let kernels = [flat, row_major, general].into_iter().map(|function| function.target(target).compile());
    let (kernels, mut workload) = (kernels.collect::<swath::Result<Vec<_>>>()?, member.workload(Signs::AsTimed)?);

    call(member, &kernels[0], &mut workload)?;
    let reference = [workload.outputs()];
    for kernel in &kernels[1..] {
        call(member, kernel, &mut workload)?;
        Answer::compare(&[workload.outputs()], &reference, Agreement::Scaled(1e-9))?;
    }
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..rounds.max(8) {
        for (kernel, own) in kernels.iter().zip(&mut samples) {
            own.push(call(member, kernel, &mut workload)?);
        }
    }
    Ok(samples.map(low))
}

/// The seconds of one call on fresh data.
fn call(member: &Loop, kernel: &Kernel, workload: &mut Workload) -> Result<f64> {
    let (parameters, sizes) = (kernel.signature().parameters(), data::sizes(member.suite, &member.name));
    let mut layouts = Vec::new();
    for parameter in parameters {
        let shape: Vec<usize> = data::factors(&sizes, parameter.name())?.iter().map(|&size| size as usize).collect();
        let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
        layouts.push(((0..shape.len()).map(stride).collect::<Vec<_>>(), shape));
    }
    workload.restore_outputs();
    let (mut buffers, mut arguments) = (workload.buffers().into_iter(), Vec::new());
    for (parameter, (strides, shape)) in parameters.iter().zip(&layouts) {
        let mut buffer = || buffers.next().context("both forms must have the same arrays");
        arguments.push(match parameter.ty() {
            Type::Scalar(scalar) if scalar.is_float() => data::size_of(&sizes, parameter.name())?.into(),
            Type::Scalar(scalar) => Value::from_bits(scalar, shape[0] as u64).into(),
            Type::Slice(element) | Type::SliceMut(element) => Arg::from_bytes_mut(element, buffer()?)?,
            _ => Arg::from_view_mut(parameter.item(), buffer()?, shape, strides)?,
        });
    }
    let (outcome, seconds) = timed(|| kernel.call::<()>(&mut arguments[..]));
    Ok(outcome.map(|()| seconds)?)
}
