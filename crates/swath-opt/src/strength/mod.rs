//! Strength reduction: a product of an innermost loop's counter becomes a value that the loop adds to.
//!
//! ```text
//! for k in (s..n).step_by(2) {                   let mut t = s * m;
//!     use(b[k * m + j], b[(k + 1) * m + j]);     for k in (s..n).step_by(2) {
//! }                                        =>        use(b[j..][t], b[j + m..][t]);
//!                                                    t += 2 * m;
//!                                                }
//! ```
//!
//! Products that grow alike share one such value, and what sets them apart moves into pointers ahead of the loop. So the
//! copies of an unrolled access cost nothing each. It steps an index and not a pointer, because that serves every slice
//! with the same stride, and the checks that remain. Both sides wrap alike.

mod rescale;

use crate::analysis::{Affine, Local};
use crate::copier::{self, Copier, Hook, emit_like};
use crate::{Context, Outcome};
use rescale::{Rescaler, Scaled};
use smallvec::SmallVec;
use swath_ir::{Builder, Function, Module, Op::*, Value, Values, Variable, map_values};
use swath_target::Arch;

/// More stepped values would take the registers of the loop's own.
const MAX_STEPPED: usize = 4;
/// How many operations may lie between the counter and a product.
const MAX_DEPTH: u32 = 6;
/// x86 multiplies by up to this much in an address, or with one `lea`.
const MAX_FREE_FACTOR: u64 = 9;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    // On ARM, cursors serve constant strides.
    let takes_constants = !context.target.arch.is_arm();
    for function in module.functions.iter_mut().filter(|_| context.options.is_enabled("strength")) {
        let (mut loops, mut scaled) = (Vec::new(), Vec::new());
        function.walk(function.body(), &mut |value| match Strided::find(function, value, takes_constants) {
            None if context.target.arch == Arch::X86_64 => scaled.extend(Scaled::find(function, value)),
            found => loops.extend(found),
        });
        if !loops.is_empty() || !scaled.is_empty() {
            let b = context.builder(function, &module.tables);
            let mut stepper = Stepper { loops, replaced: SmallVec::new(), rescaler: Rescaler(scaled) };
            *function = copier::rebuild(function, b, &mut stepper)?;
        }
    }
    Ok(())
}

/// An innermost loop with products of its counter.
struct Strided {
    label: Value,
    inside: Local<bool>,
    products: Values,
}

impl Strided {
    fn find(source: &Function, label: Value, takes_constants: bool) -> Option<Strided> {
        if source.op(label) != For || source.node(label).hints.cold {
            return None;
        }
        let body = source.for_loop(label).body;
        let is_costly = |value: Value| match (source.op(value), source.args(value)) {
            (Mul, &[_, y]) if source.ty(value).is_vector() => !source.is_constant(y),
            _ if source.ty(value).is_vector() => false,
            (Mul, &[_, y]) => source.constant(y).is_none_or(|factor| takes_constants && factor > MAX_FREE_FACTOR),
            (Shl, &[_, y]) => {
                takes_constants && source.constant(y).is_some_and(|count| count > MAX_FREE_FACTOR.ilog2().into())
            }
            _ => false,
        };
        if source.contains(body, &mut |value| matches!(source.op(value), For | Loop))
            || !source.contains(body, &mut { is_costly })
        {
            return None;
        }
        let mut found = Strided { label, inside: Local::defined_in(source, label), products: Values::new() };
        source.walk(body, &mut |value| {
            if is_costly(value) && found.is_linear(source, value, MAX_DEPTH) {
                // In `(k * m + j) * n`, only the outer product is needed.
                found.products.retain(|&mut inner| !is_part_of(source, inner, value, MAX_DEPTH));
                found.products.push(value);
            }
        });
        // One shift costs no more than one sum.
        (found.products.len() > 1 || source.op(*found.products.first()?) == Mul).then_some(found)
    }

    /// Whether `value` is the counter times an invariant, plus an invariant.
    fn is_linear(&self, source: &Function, value: Value, depth: u32) -> bool {
        let is_linear = |value: Value| depth > 0 && self.is_linear(source, value, depth - 1);
        let is_fixed = |value: Value| !self.inside.get(value);
        match (source.op(value), source.args(value)) {
            (Param, _) => value == source.for_loop(self.label).counter,
            (Add | Sub | Mul, &[x, y]) => (is_fixed(x) && is_linear(y)) || (is_fixed(y) && is_linear(x)),
            (Shl, &[x, count]) => is_fixed(count) && is_linear(x),
            (Narrow | Splat, &[x]) => is_linear(x),
            _ => false,
        }
    }

    /// A linear value in the first iteration.
    fn first(&self, copier: &Copier, b: &mut Builder, value: Value) -> Value {
        let source = copier.source;
        match source.op(value) {
            _ if !self.inside.get(value) => copier.get(value),
            Param => copier.get(source.for_loop(self.label).start),
            _ => {
                let args = map_values(source.args(value), |&arg| self.first(copier, b, arg));
                emit_like(b, source, value, source.ty(value), &args)
            }
        }
    }

    /// What each iteration adds to a linear value.
    fn step(&self, copier: &Copier, b: &mut Builder, value: Value) -> Value {
        let (source, op) = (copier.source, copier.source.op(value));
        if op == Param {
            return copier.get(source.for_loop(self.label).step);
        }
        let operand = |&arg: &Value| match op {
            _ if self.inside.get(arg) => self.step(copier, b, arg),
            Add | Sub => b.constant(source.ty(arg), 0),
            _ => copier.get(arg),
        };
        let args = map_values(source.args(value), operand);
        emit_like(b, source, value, source.ty(value), &args)
    }

    /// `product - leader`, for two products with the same step.
    fn gap(&self, copier: &Copier, b: &mut Builder, product: Value, leader: Value) -> Value {
        let source = copier.source;
        let [[x, factor], [y, other]] = [product, leader].map(|value| {
            let [x, y] = [0, 1].map(|k| source.arg(value, k));
            if self.inside.get(x) { [x, y] } else { [y, x] }
        });
        // (x + c) * m - x * m => c * m.
        if source.ty(product).is_scalar()
            && (source.op(product), factor) == (source.op(leader), other)
            && let Some(rows) = Affine::of(source, x).minus(&Affine::of(source, y))
        {
            let rows = b.constant(source.ty(product), rows as u64);
            return b.binary(source.op(product), rows, copier.get(factor));
        }
        let [product, leader] = [product, leader].map(|value| self.first(copier, b, value));
        b.binary(Sub, product, leader)
    }
}

fn is_part_of(source: &Function, part: Value, whole: Value, depth: u32) -> bool {
    part == whole
        || (depth > 0 && part < whole && source.args(whole).iter().any(|&arg| is_part_of(source, part, arg, depth - 1)))
}

/// A value that the new loop carries. It stands for the old product `leader`.
struct Stepped {
    leader: Value,
    step: Value,
    variable: Variable,
}

struct Stepper {
    loops: Vec<Strided>,
    /// For each product of the loop being copied: a stepped value, and what is to be added to that.
    replaced: SmallVec<[(Value, [Value; 2]); 4]>,
    /// For the other innermost loops.
    rescaler: Rescaler,
}

impl Hook for Stepper {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        if let Some(&(_, [stepped, gap])) = self.replaced.iter().find(|(product, _)| *product == value) {
            copier.set(value, b.binary(Add, stepped, gap));
            return Ok(true);
        }
        let Ok(index) = self.loops.binary_search_by_key(&value, |found| found.label) else {
            return self.rescaler.rewrite(copier, b, value);
        };
        let (source, found, range) = (copier.source, &self.loops[index], copier.source.for_loop(value));
        let (mut stepped, mut places) = (SmallVec::<[Stepped; MAX_STEPPED]>::new(), SmallVec::<[_; 4]>::new());
        for &product in &found.products {
            let step = found.step(copier, b, product);
            let place = stepped.iter().position(|known| known.step == step).unwrap_or(stepped.len());
            if place == MAX_STEPPED {
                continue;
            } else if place == stepped.len() {
                let (variable, first) = (b.declare(source.ty(product)), found.first(copier, b, product));
                b.set(variable, first);
                stepped.push(Stepped { leader: product, step, variable });
            }
            places.push((product, place, found.gap(copier, b, product, stepped[place].leader)));
        }

        let variables: SmallVec<[Variable; MAX_STEPPED]> = stepped.iter().map(|stepped| stepped.variable).collect();
        let bounds = [range.start, range.end, range.step].map(|bound| copier.get(bound));
        let (label, params) = b.begin_for(bounds, &copier.get_all(range.inits), &variables, source.node(value).hints);
        copier.set(value, label);
        copier.set_all(source.loop_params(value), &params);
        let current = map_values(&stepped, |&Stepped { step, variable, .. }| {
            let now = b.get(variable).expect("it has been set ahead of the loop");
            let next = b.binary(Add, now, step);
            b.set(variable, next);
            now
        });
        self.replaced = places.iter().map(|&(product, place, gap)| (product, [current[place], gap])).collect();
        copier.region(b, range.body, self)?;
        self.replaced.clear();
        copier.locate(b, value);
        copier.set_all(source.results(value), &b.end(&[]));
        Ok(true)
    }
}
