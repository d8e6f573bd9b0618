//! Moves a loop into a function of a part of its range, and of the values that it uses.
//!
//! ```text
//! for i in 0..n { sum += xs[i] * s; }      fn part(from, to, xs, s) {      // `xs` and `s` are its captures
//!                                              let mut sum = 0;
//!                                              for i in from..to { sum += xs[i] * s; }
//!                                              sum
//!                                          }
//! ```

use crate::Outcome;
use crate::analysis::recurrences::Partials;
use crate::analysis::{Survey, length_param};
use crate::copier::{Copier, Hook, Verbatim};
use rustc_hash::FxHashSet;
use swath_ir::{Builder, Extent, Function, Hints, Op, Root, Type, Value, Values};

pub struct Outline<'a> {
    pub source: &'a Function,
    pub label: Value,
    pub partials: Partials,
    /// What the loop uses from outside. A pointer has no offset, so that distinct ones are distinct objects.
    pub captures: Vec<Value>,
    pub extents: Vec<Option<Extent>>,
    /// What is built again from the captures, in order.
    rebuilt: Vec<Value>,
}

impl<'a> Outline<'a> {
    /// The bases `guarded` lose their extents, without which no later pass writes back lanes that it has not changed.
    pub fn new(survey: &Survey<'a>, label: Value, partials: Partials, guarded: &[Value]) -> Outline<'a> {
        let source = survey.source;
        let firsts = source.carried(label).1.iter().enumerate().filter(|(k, _)| partials.starts_as_first(*k));
        let mut wanted: Vec<Value> = firsts.map(|(_, &first)| first).chain([source.for_loop(label).step]).collect();
        source.walk(source.region(label, 0), &mut |value| wanted.extend_from_slice(source.args(value)));
        let (mut outside, mut rebuilt, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        while let Some(value) = wanted.pop() {
            if !seen.insert(value) || survey.is_inside(value, label) {
                continue;
            } else if matches!(
                source.op(value),
                Op::Const | Op::Lanes | Op::Address | Op::Offset | Op::Retype | Op::AtAddress | Op::Splat
            ) {
                rebuilt.push(value);
                wanted.extend_from_slice(source.args(value));
            } else {
                outside.push(value);
                wanted.extend(length_param(source, value));
            }
        }
        // Sorting also puts each length behind its pointer again.
        outside.sort_unstable();
        rebuilt.sort_unstable();
        let extent = |&value: &Value| match source.op(value) {
            _ if guarded.iter().any(|&base| source.root(base).interferes(Root::Object(value)))
                && source.ty(value).is_pointer() =>
            {
                None
            }
            _ if guarded.contains(&value) => None,
            Op::Alloca => Some(Extent::Count(source[value].imm)),
            _ => source.extent(value, 0),
        };
        Outline { source, label, partials, extents: outside.iter().map(extent).collect(), captures: outside, rebuilt }
    }

    pub fn counter_type(&self) -> Type {
        self.source.ty(self.source.for_loop(self.label).counter)
    }

    pub fn result_types(&self) -> Vec<Type> {
        self.source.results(self.label).iter().map(|&result| self.source.ty(result)).collect()
    }

    /// An empty function, named after the loop's own.
    pub fn function(&self, role: &str, result_types: Vec<Type>) -> Function {
        let name = format!("{}.{role}", self.source.name);
        let mut function = Function::new(name.into(), self.source[self.label].pos, self.source.usize.elem());
        function.result_types = result_types;
        function
    }

    /// A copier that has all that the loop uses, given the new value of each capture.
    pub fn enter(&self, b: &mut Builder, captures: &[Value]) -> Outcome<Copier<'_>> {
        let mut copier = Copier::new(self.source);
        copier.set_all(&self.captures, captures);
        copier.region(b, &self.rebuilt, &mut Verbatim)?;
        copier.locate(b, self.label);
        Ok(copier)
    }

    /// The values that the carried parameters start a part with.
    pub fn seeds(&self, copier: &Copier, b: &mut Builder, functions: &[Function]) -> Values {
        let (params, firsts) = self.source.carried(self.label);
        let seed = |k: usize| {
            self.partials.neutral(b, functions, k, self.source.ty(params[k])).unwrap_or_else(|| copier.get(firsts[k]))
        };
        (0..params.len()).map(seed).collect()
    }

    /// Builds the loop over `from..to`, and returns its partial results.
    pub fn part(
        &self,
        b: &mut Builder,
        functions: &[Function],
        range: [Value; 2],
        captures: &[Value],
    ) -> Outcome<Values> {
        let (source, label) = (self.source, self.label);
        let mut copier = self.enter(b, captures)?;
        let seeds = self.seeds(&copier, b, functions);
        let hints = Hints { parallel: false, nonempty: false, ..source.node(label).hints };
        let (new, params) =
            b.begin_for([range[0], range[1], copier.get(source.for_loop(label).step)], &seeds, &[], hints);
        copier.set(label, new);
        copier.set_all(source.loop_params(label), &params);
        copier.region(b, source.region(label, 0), &mut Shared)?;
        copier.locate(b, label);
        Ok(b.end(&[]))
    }
}

/// Copies the inside of a loop whose memory other threads use too.
pub struct Shared;

impl Hook for Shared {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let op = copier.source.op(value);
        let may_write_back = matches!(op, Op::WriteCompressed | Op::WriteMasked);
        if may_write_back {
            b.emit(op, Type::VOID, &copier.get_all(copier.source.args(value)), 0);
        }
        Ok(may_write_back)
    }
}
