//! What the widening engine cannot do, and how a user gets around it.
//!
//! | in a loop | obstacle |
//! | --- | --- |
//! | `y[i] = fib(x[i])` | a called function is recursive |
//! | `y[i] = report(x[i])`, where the host defines `report` | a host function is called |

use super::divergence::Divergence;
use swath_ir::{Demand, Effect, Elem, Function, Op, Pos, Value, Values};

/// Why a loop stays scalar, or a function cannot be applied to lanes at once.
#[derive(Clone, Copy, Debug)]
pub struct Obstacle {
    pub pos: Pos,
    pub what: &'static str,
    pub cure: &'static str,
    /// The language forbids it in a function that is applied to vectors.
    pub is_forbidden: bool,
    /// The code is in vectors already.
    pub is_needless: bool,
}

impl Obstacle {
    pub fn new(pos: Pos, what: &'static str, cure: &'static str) -> Obstacle {
        Obstacle { pos, what, cure, is_forbidden: false, is_needless: false }
    }
}

const IN_VECTORS: &str = "it already uses vectors";
/// The most instructions that calls may bring into widened code.
const CALL_BUDGET: usize = 100_000;

/// Looks through the code of `divergence`, which is solved if it is a loop, and through all that it calls.
pub fn find_obstacle(functions: &[Function], divergence: &Divergence) -> Option<Obstacle> {
    let mut search = Search { functions, stack: Vec::new(), budget: CALL_BUDGET, found: None };
    search.body(divergence, &[]);
    search.found
}

struct Search<'a> {
    functions: &'a [Function],
    stack: Vec<usize>,
    budget: usize,
    found: Option<Obstacle>,
}

impl Search<'_> {
    /// `local_params` are those that point into an array of a called function, which no other lane sees.
    fn body(&mut self, divergence: &Divergence, local_params: &[Value]) {
        let source = divergence.source;
        let is_local = |pointer: Value| {
            let base = source.base(pointer);
            divergence.label == Value::NONE && (source.op(base) == Op::Alloca || local_params.contains(&base))
        };
        divergence.walk(divergence.region(), &mut |value| {
            let (inst, is_loop) = (&source[value], divergence.label != Value::NONE);
            let mut report = |what, cure, is_forbidden| {
                let is_needless = what == IN_VECTORS && is_loop;
                if self.found.is_none_or(|found| (is_needless, is_forbidden) > (found.is_needless, found.is_forbidden))
                {
                    self.found = Some(Obstacle { pos: inst.pos, what, cure, is_forbidden, is_needless });
                }
            };
            let results = if inst.op.has_node() { source.results(value) } else { &[] };
            let carried = if inst.op.has_node() { source.carried(value).0 } else { &[] };
            let is_called = inst.op.effect() == Effect::Calls;
            match inst.op {
                _ if inst.op.effect() == Effect::Writes && !is_loop && !is_local(source.arg(value, 0)) => {
                    report("a called function writes to a slice", "return the value and store it in the caller", true);
                }
                Op::Alloca if is_loop && inst.ty.elem() != Elem::Bool => {}
                _ if divergence.is_private(value) && !divergence.address(value).is_uniform() => report(
                    "a local array has another index in each iteration",
                    "index it by constants, or use a `const` table",
                    false,
                ),
                _ if is_called
                    && source.args(value).iter().any(|&arg| {
                        source.op(source.base(arg)) == Op::Alloca && source.base(arg) > divergence.label
                    }) =>
                {
                    report("a large function gets a local array", "mark it `#[inline(always)]`", false)
                }
                Op::Alloca => report(
                    "a local array is indexed by a variable",
                    "index it by constants, or use a `const` table",
                    false,
                ),
                Op::Allocate => report("an `Array` is allocated", "allocate it ahead of the loop", false),
                Op::AtAddress if !is_loop || !divergence.of(source.arg(value, 0)).is_uniform() => {
                    report("a slice is chosen anew in each iteration", "loop over the rows outside", false)
                }
                Op::Retype
                    if !is_loop
                        || !divergence.of(source.arg(value, 0)).is_uniform()
                        || source.arg(value, 0) > divergence.label =>
                {
                    report("a local array holds records", "use a struct without `#[repr(C)]`", false)
                }
                Op::Native => report("an intrinsic works on one value at a time", "use portable operations", false),
                // `[0; 8]` is written as a vector.
                Op::Write
                    if source.op(source.base(source.arg(value, 0))) == Op::Alloca
                        && source.is_constant(source.arg(value, 2))
                        && source.ty(source.arg(value, 2)).is_vector() =>
                {
                    report("a whole array is assigned", "index it only by constants", false)
                }
                _ if inst.ty.is_vector() || source.args(value).iter().any(|&arg| source.ty(arg).is_vector()) => {
                    report(IN_VECTORS, "write the function for scalars", false);
                }
                Op::Distance => {
                    report("a call checks slices for overlap", "make the call on slices of different arrays", false)
                }
                Op::Copy | Op::Fill => report("a whole array is assigned", "index it only by constants", false),
                Op::ReadMasked | Op::ReadEach | Op::WriteMasked | Op::WriteCompressed | Op::WriteEach => {
                    report(IN_VECTORS, "write the function for scalars", false);
                }
                _ if results.iter().chain(carried).any(|&merged| source.ty(merged).is_pointer()) => {
                    report("a slice is chosen anew in each iteration", "index one slice instead", false);
                }
                _ if is_called
                    && source.args(value).iter().any(|&arg| {
                        source.ty(arg).is_pointer()
                            && if is_loop { !divergence.of(arg).is_uniform() } else { source.op(arg) == Op::Offset }
                    }) =>
                {
                    report(
                        "a large function gets another slice in each iteration",
                        "mark it `#[inline(always)]`",
                        false,
                    );
                }
                _ if is_called => {
                    let index = inst.function().0 as usize;
                    let callee = &self.functions[index];
                    if &*callee.name == swath_ir::PRINT {
                        report("`dbg!` prints", "remove it", false);
                    } else if callee.attributes.external {
                        report("a host function is called", "call it outside", true);
                    } else if self.stack.contains(&index) {
                        report("a called function is recursive", "write the recursion as a loop", true);
                    } else if callee.attributes.inline == Demand::Never && is_loop {
                        report("an `#[inline(never)]` function is called", "remove the attribute", false);
                    } else if let Some(left) = self.budget.checked_sub(callee.value_count()) {
                        self.budget = left;
                        self.stack.push(index);
                        let pairs = callee.params().iter().zip(source.args(value));
                        let local: Values = pairs.filter(|&(_, &arg)| is_local(arg)).map(|(&param, _)| param).collect();
                        self.body(&Divergence::new(callee, Value::NONE), &local);
                        self.stack.pop();
                    } else {
                        report("the called functions are too large", "split the work into several loops", false);
                    }
                }
                _ => {}
            }
        });
    }
}
