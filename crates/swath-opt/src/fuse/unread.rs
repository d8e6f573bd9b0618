//! Removes the local arrays that are written and never read.
//!
//! ```text
//! let mut t = [0.0; 512];
//! for i in 0..n { t[i] = a[i] * b[i]; out[i] = a[i] * b[i] + c[i]; }      for i in 0..n { out[i] = a[i] * b[i] + c[i]; }
//! ```
//!
//! Their bounds checks stay. With the writes gone, the array and the loop that cleared it are dead code.

use crate::copier::{self, Copier, Hook};
use crate::{Context, Outcome, Topic};
use swath_ir::{Builder, Effect, Function, Op, Table, Value, Values};

pub fn remove(function: &mut Function, tables: &[Table], context: &mut Context) -> Outcome {
    let (source, mut arrays) = (&*function, Values::new());
    source.walk(source.body(), &mut |value| {
        let op = source.op(value);
        if op.effect() == Effect::Allocates {
            arrays.push(value);
        }
        // Any other use of a pointer may lead to a read.
        let harmless = usize::from(op == Op::Offset || op.effect() == Effect::Writes);
        for &pointer in source.args(value)[harmless..].iter().filter(|&&arg| source.ty(arg).is_pointer()) {
            arrays.retain(|array| *array != source.base(pointer));
        }
    });
    for &array in &arrays {
        context.log.retract(Topic::Array, source[array].pos);
        context.log.remark(Topic::Array, source[array].pos, || "array removed: the fused loops never read it".into());
    }
    if !arrays.is_empty() {
        *function = copier::rebuild(source, context.builder(source, tables), &mut Remover { arrays })?;
    }
    Ok(())
}

struct Remover {
    arrays: Values,
}

impl Hook for Remover {
    fn rewrite(&mut self, copier: &mut Copier, _: &mut Builder, value: Value) -> Outcome<bool> {
        let source = copier.source;
        Ok(source.op(value).effect() == Effect::Writes && self.arrays.contains(&source.base(source.arg(value, 0))))
    }
}
