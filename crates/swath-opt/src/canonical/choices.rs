//! Moves a write that both sides of an `if` make to after it, so that every iteration is seen to make it.
//!
//! ```text
//! if c { d[j] = x; } else { d[j] = y; }        d[j] = if c { x } else { y };
//! ```
//!
//! The checks stay on their sides, so a trap keeps its position.

use crate::Outcome;
use crate::analysis::Affine;
use crate::copier::{Copier, Hook};
use crate::formulas::affine;
use swath_ir::{Builder, Effect, Function, Op, Value, Values, Variable};

/// The writes with which the two sides of `branch` end, if they reach one element.
pub fn shared_writes(source: &Function, branch: Value) -> Option<[Value; 2]> {
    (source.op(branch) == Op::If && source.node(branch).is_diamond && !source.node(branch).hints.cold).then_some(())?;
    let last_write = |side: usize| {
        let (_, rest) = source.region(branch, side).split_last()?;
        let last = *rest.iter().rfind(|&&value| source.op(value).effect() != Effect::Pure)?;
        (source.op(last) == Op::Write && source.args(last).len() == 3).then_some(last)
    };
    let writes = [last_write(0)?, last_write(1)?];
    let place = |write: Value| {
        (source.arg(write, 0), Affine::of(source, source.arg(write, 1)), source.ty(source.arg(write, 2)))
    };
    let [first, second] = writes.map(place);
    // What both sides name is from before the `if`.
    (first == second && !first.1.is_lost).then_some(writes)
}

pub fn sink(copier: &mut Copier, b: &mut Builder, branch: Value, writes: [Value; 2]) -> Outcome<Values> {
    let (source, write) = (copier.source, writes[0]);
    let data = b.declare(source.ty(source.arg(write, 2)));
    let results = copier.construct(b, branch, &mut Sinker { writes, data })?;
    if let Some(data) = b.get(data).filter(|_| b.is_reachable()) {
        copier.locate(b, write);
        let form = Affine::of(source, source.arg(write, 1));
        let index = affine(b, &form, source.usize.elem(), &|atom| copier.get(atom));
        b.emit(Op::Write, source[write].ty, &[copier.get(source.arg(write, 0)), index, data], source[write].imm);
    }
    Ok(results)
}

struct Sinker {
    writes: [Value; 2],
    data: Variable,
}

impl Hook for Sinker {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let is_sunk = self.writes.contains(&value);
        if is_sunk {
            b.set(self.data, copier.get(copier.source.arg(value, 2)));
        }
        Ok(is_sunk)
    }
}
