//! Fuses neighbouring loops that stream the same array, and removes the local arrays that only linked them.
//!
//! ```text
//! let mut t = [0.0; 512];                   for i in 0..n {
//! for i in 0..n { t[i] = a[i] * b[i]; }         out[i] = a[i] * b[i] + c[i];
//! for i in 0..n { out[i] = t[i] + c[i]; }   }
//! ```
//!
//! The loops must have one range, and reach an element that either writes only in the same iteration. That is shown at
//! compile time, so there is no second copy. All checks stay, so the fused loop traps if either loop would have.
//!
//! Two nests are fused from the outside in, one level in each round. Once a write and a read of one element stand in one
//! body, the builder gives the read the value that was written. An array that is then never read goes: see `unread`.

mod groups;
mod streams;
mod unread;

use crate::analysis::Equalities;
use crate::copier::{self, Copier, Hook};
use crate::{Context, Log, Outcome, Topic};
use groups::Group;
use rustc_hash::FxHashSet;
use swath_ir::{Builder, Module, Value, Values};

const MAX_ROUNDS: usize = 6;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    for index in (0..module.functions.len()).filter(|_| context.options.is_enabled("fuse")) {
        let mut rounds = 0;
        while rounds < MAX_ROUNDS && fuse_once(module, index, context)? {
            rounds += 1;
        }
        if rounds > 0 {
            unread::remove(&mut module.functions[index], &module.tables, context)?;
        }
    }
    Ok(())
}

/// Returns whether any loops were fused.
fn fuse_once(module: &mut Module, index: usize, context: &mut Context) -> Outcome<bool> {
    let (source, mut groups) = (&module.functions[index], Vec::new());
    groups::find(source, &module.functions, source.body(), &Equalities::default(), &mut groups);
    if groups.is_empty() {
        return Ok(false);
    }
    let moved = groups.iter().flat_map(|group| group.ahead.iter().chain(&group.loops[1..])).copied().collect();
    let b = context.builder(source, &module.tables);
    module.functions[index] = copier::rebuild(source, b, &mut Fuser { groups: &groups, moved, log: context.log })?;
    Ok(true)
}

struct Fuser<'a> {
    groups: &'a [Group],
    /// What is built in the place of a group's first loop, and so not in its own.
    moved: FxHashSet<Value>,
    log: &'a mut Log,
}

impl Hook for Fuser<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let Some(group) = self.groups.iter().find(|group| group.loops[0] == value) else {
            return Ok(self.moved.contains(&value));
        };
        for &statement in &group.ahead {
            if b.is_reachable() {
                copier.locate(b, statement);
                copier.copy(b, statement, self)?;
            }
        }
        if b.is_reachable() {
            self.fuse(copier, b, &group.loops)?;
        }
        Ok(true)
    }
}

impl Fuser<'_> {
    /// Builds one loop that has the bodies of all `loops`, and carries all that they do.
    fn fuse(&mut self, copier: &mut Copier, b: &mut Builder, loops: &[Value]) -> Outcome {
        let (source, first) = (copier.source, loops[0]);
        for &label in &loops[1..] {
            self.log.remark(Topic::Loop, source[label].pos, || "loop fused with an earlier one".into());
        }
        let of_all =
            |part: &dyn Fn(Value) -> Values| -> Values { loops.iter().flat_map(|&label| part(label)).collect() };
        let inits = of_all(&|label| copier.operands(label).inits);
        copier.locate(b, first);
        let (_, params) = b.begin_for(copier.operands(first).range(), &inits, &[], source.node(first).hints);
        copier.set_all(&of_all(&|label| source.for_loop(label).carried.into()), &params[1..]);
        let mut next = Values::new();
        for &label in loops {
            let (&jump, statements) = source.region(label, 0).split_last().expect("a region ends with a jump");
            copier.set(source.for_loop(label).counter, params[0]);
            copier.region(b, statements, self)?;
            if b.is_reachable() {
                next.extend(copier.get_all(source.args(jump)));
            }
        }
        copier.locate(b, first);
        copier.set_all(&of_all(&|label| source.results(label).into()), &b.end(&next));
        Ok(())
    }
}
