//! Carries in a variable what a loop would read back from memory that it has just written.
//!
//! That turns `y[r] += ...` into a reduction and `a[i] += a[i - 1]` into a scan, which can be vectorized.

use crate::copier::{self, Copier, Hook};
use crate::loops::Linear;
use crate::widen::Shapes;
use crate::{Context, Outcome};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Function, Module, Op, Root, Type, Value, Variable};

const MAX_ACCESSES: usize = 64;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    for function in module.functions.iter_mut().filter(|_| context.options.is_enabled("forward")) {
        if function.contains(function.body(), &mut |value| !find_cells(function, value).is_empty()) {
            *function = copier::rebuild(
                function,
                context.builder(function, &module.tables),
                &mut Forwarder { open: SmallVec::new() },
            )?;
        }
    }
    Ok(())
}

/// An element that `read` gets from the `write` of the iteration before.
#[derive(Clone, Copy)]
struct Cell {
    read: Value,
    write: Value,
    /// It is the same element all along, so only its last value has to be written.
    is_fixed: bool,
}

fn find_cells(source: &Function, label: Value) -> SmallVec<[Cell; 2]> {
    let is_mutable_read =
        |&value: &Value| source.op(value) == Op::Read && matches!(source.root(source.arg(value, 0)), Root::Object(_));
    let region = if source.op(label) == Op::For { source.region(label, 0) } else { &[] };
    let is_barrier =
        |value: Value| matches!(source.op(value), Op::For | Op::Loop) || source.op(value).effect() == Effect::Calls;
    if !region.iter().any(is_mutable_read) || source.contains(region, &mut { is_barrier }) {
        return SmallVec::new();
    }
    let mut accesses = SmallVec::<[Value; 8]>::new();
    source.walk(region, &mut |value| {
        accesses.extend(matches!(source.op(value).effect(), Effect::Reads | Effect::Writes).then_some(value))
    });
    let (shapes, counter) = (Shapes::new(source, label), source.loop_params(label)[0]);
    if accesses.len() > MAX_ACCESSES || shapes.has_exit || shapes.flow(label).continues != 1 {
        return SmallVec::new();
    }
    let mut inside = shapes.table(false);
    source.walk(region, &mut |value| inside.set(value, true));
    let is_outside = |value: Value| {
        !inside.get(value)
            && (value < label || !matches!(source.op(value), Op::Param | Op::Result) || source[value].owner() < label)
    };
    let cell = |&read: &Value| {
        let (pointer, index) = (source.arg(read, 0), source.arg(read, 1));
        let mut others = accesses
            .iter()
            .copied()
            .filter(|&other| other != read && source.root(source.arg(other, 0)).interferes(source.root(pointer)));
        let write = others.clone().find(|&other| source.op(other).effect() == Effect::Writes)?;
        let is_plain = source.op(write) == Op::Write
            && write > read
            && source.ty(source.arg(write, 2)) == source.ty(read)
            && source.ty(read) == source.ty(pointer).lane();
        let gap = is_plain
            .then(|| Linear::address(source, write).minus(&Linear::address(source, read)))
            .flatten()
            .filter(|_| is_outside(pointer))?;
        let is_fixed = gap == 0 && is_outside(index) && others.clone().all(|other| other == write);
        let trails = source.split_constant(index).0 == Some(counter)
            && source.constant(source.arg(label, 2)).is_some_and(|step| gap > 0 && step == gap as u64);
        let is_sole_write =
            region.contains(&write) && others.all(|other| other == write || source.op(other) == Op::Read);
        (is_fixed || (trails && is_sole_write)).then_some(Cell { read, write, is_fixed })
    };
    let has_extent = |read: &&Value| crate::loops::has_extent(source, source.arg(**read, 0));
    region.iter().filter(|value| is_mutable_read(value)).filter(has_extent).filter_map(cell).collect()
}

struct Forwarder {
    /// The cells of the loop being copied.
    open: SmallVec<[(Cell, Variable); 2]>,
}

impl Hook for Forwarder {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let source = copier.source;
        if let Some(&(cell, variable)) = self.open.iter().find(|(cell, _)| value == cell.read || value == cell.write) {
            match b.get(variable).filter(|_| value == cell.read) {
                Some(held) => copier.set(value, held),
                None => b.set(variable, copier.get(source.arg(value, 2))),
            }
            return Ok(value == cell.read || cell.is_fixed);
        }
        let cells = find_cells(source, value);
        if cells.is_empty() {
            return Ok(false);
        }
        let args = copier.get_all(source.args(value));
        let mut places = SmallVec::<[_; 2]>::new();
        for cell in cells {
            let (old_pointer, old_index, ty) =
                (source.arg(cell.read, 0), source.arg(cell.read, 1), source.ty(cell.read));
            let index = if cell.is_fixed {
                copier.get(old_index)
            } else {
                b.binary_imm(Op::Add, args[0], source.split_constant(old_index).1 as u64)
            };
            // The loop's own checks have not run yet. If the element is not there, they trap, or nothing is done.
            let address = b.offset(copier.get(old_pointer), index);
            let (place, extent) = crate::loops::place_in_object(copier, b, source.base(old_pointer), address);
            let (exists, zero, variable) = (b.binary(Op::LtU, place, extent), b.constant(ty, 0), b.declare(ty));
            b.begin_if(exists);
            let first = b.emit(Op::Read, ty, &[copier.get(old_pointer), index], 0);
            b.begin_else(&[first]);
            let first = b.end(&[zero])[0];
            b.set(variable, first);
            self.open.push((cell, variable));
            places.push([copier.get(old_pointer), index]);
        }
        let results = copier.construct(b, value, &args, self)?;
        copier.set_all(source.results(value), &results);
        for ((cell, variable), [pointer, index]) in self.open.drain(..).zip(places) {
            if let Some(last) = b.get(variable).filter(|_| cell.is_fixed) {
                let has_run = b.binary(Op::LtU, args[0], args[1]);
                b.begin_if(has_run);
                b.emit(Op::Write, Type::VOID, &[pointer, index, last], 0);
                b.end(&[]);
            }
        }
        Ok(true)
    }

    fn assigned(&self, _: &Function, _: Value) -> SmallVec<[Variable; 8]> {
        self.open.iter().map(|&(_, variable)| variable).collect()
    }
}
