//! Decides what a callee is specialized for, and whether it is then inlined.
//!
//! ```text
//! power(x, 3)      `power` is compiled for n = 3 and folded. If that body is small, it is inlined.
//!                  Otherwise the call stays, and passes only `x`.
//! ```

use super::Specializer;
use super::items::{self, Item, Items, Key, Part, Setting, Split};
use super::walk::Walk;
use crate::analysis::{LIMIT_IN_LOOP, is_deferred, is_reducer};
use crate::{MAX_INSTRUCTIONS, Outcome, Topic, copier, too_many_instructions};
use swath_ir::{Builder, Demand, Error, Flags, FuncId, Function, Op, Pos, Room, Type};
use swath_target::Arch;

/// A body this small is no larger than its call, so it is inlined into a caller of any size.
const TINY: usize = 16;
const LIMIT: usize = 100;
/// A caller this large takes in only tiny bodies.
const CROWDED: usize = 50_000;
/// How many versions of one function, and how much work in all, constants may cause.
const MAX_VERSIONS: u32 = 64;
const CONSTANT_BUDGET: usize = 400_000;

/// What is known of an input function.
#[derive(Clone, Default)]
pub struct Facts {
    /// How often it is on the specializer's stack.
    pub active: u32,
    pub versions: u32,
    /// Whether it is so small that it needs no measuring.
    is_tiny: Option<bool>,
}

impl Specializer<'_, '_> {
    pub(super) fn inline_or_call(
        &mut self,
        b: &mut Builder,
        id: FuncId,
        flags: Flags,
        args: Items,
        lanes: u32,
        results: &[Type],
    ) -> Outcome<Items> {
        let (callee, pos) = (&self.input[id], b.pos);
        let attributes = &callee.attributes;
        let is_constant = args.iter().all(|arg| matches!(arg, Item::Lanes(value) if b.func().is_constant(*value)));
        let reason = match lanes {
            _ if attributes.external => None,
            1 if callee.result_types.contains(&Type::FUNC) => Some("it returns a function value"),
            _ if attributes.inline == Demand::Never || (lanes > 1 && !is_straight(callee)) => None,
            1 if is_reducer(callee) && !is_constant => None,
            _ if attributes.builtin => Some("it is a built-in"),
            _ if attributes.library => Some("it is from the standard library"),
            _ => (self.context.options.is_enabled("inline") && self.is_tiny(id)).then_some("it is tiny"),
        };
        let Some(reason) = reason else { return self.specialize(b, id, flags, &args, lanes, results) };

        let widen = |arg| if let Item::Lanes(value) = arg { Item::Lanes(b.splat(value, lanes)) } else { arg };
        let args = if lanes > 1 { args.into_iter().map(widen).collect() } else { args };
        // The library's own helpers are of no interest to its users.
        let is_inner = self.stack.last().is_some_and(|caller| self.input[caller.function].attributes.library);
        let remark = (!is_inner).then(|| self.context.log.open(Topic::Call, pos));
        self.enter(id, None, pos)?;
        let results = Room::to_walk([callee]).run(|| Walk::new(callee, flags, lanes, pos).inline(self, b, args))??;
        self.leave();
        if let Some(remark) = remark {
            let on_lanes = || if lanes > 1 { format!(" on {lanes} lanes") } else { String::new() };
            self.context.log.close(remark, || format!("`{}` inlined{}, because {reason}", callee.name, on_lanes()));
        }
        Ok(results)
    }

    fn is_tiny(&mut self, id: FuncId) -> bool {
        let callee = &self.input[id];
        let is_leaf = || {
            !callee.contains(callee.body(), &mut |value| {
                matches!(callee.op(value), Op::Call | Op::Reduce | Op::Scan | Op::Math)
            })
        };
        *self.facts[id.0 as usize].is_tiny.get_or_insert_with(|| callee.size(callee.body()) <= TINY && is_leaf())
    }

    fn specialize(
        &mut self,
        b: &mut Builder,
        id: FuncId,
        flags: Flags,
        args: &[Item],
        lanes: u32,
        results: &[Type],
    ) -> Outcome<Items> {
        let (input, callee, pos) = (self.input, &self.input[id], b.pos);
        let mut split = Split::default();
        args.iter().zip(callee.param_types()).for_each(|(arg, ty)| split.push(b, input, arg, ty));
        if is_reducer(callee) && !split.parts.iter().all(|part| part.is_constant()) {
            split.pass_constants(|_, _| false);
        }
        let caveat = self.limit_constants(id, &mut split, pos)?;

        let remark = self.context.log.open(Topic::Call, pos);
        let writes_shared = self.writes_shared_slice(b, &split);
        let setting = Setting { parallel_depth: writes_shared.then_some(0), ..self.setting };
        let lowered = self.version(Key { function: id, flags, parts: split.parts.clone(), setting }, pos)?;
        let (version, passed) = (&self.versions[lowered.0 as usize], split.passed());
        let limit = match b.open_loops() {
            _ if !self.context.options.is_enabled("inline") => 0,
            _ if b.func().value_count() > CROWDED => TINY,
            0 => LIMIT,
            _ => LIMIT_IN_LOOP,
        };
        let is_deferred = version.body.as_ref().is_some_and(is_deferred);
        let must_inline = self.context.target.arch == Arch::OpenCl && results.iter().any(|ty| ty.is_slice());
        let (inlines, reason) = match callee.attributes.inline {
            _ if lanes > 1 => (true, None),
            _ if callee.attributes.external => (false, Some("the host supplies it")),
            _ if must_inline && version.is_recursive => {
                let message =
                    format!("`{}` returns a slice and is recursive, which OpenCL does not allow", callee.name);
                return Err(Error::new(pos, message).help("return indexes"));
            }
            _ if must_inline => (true, Some("OpenCL C cannot return a slice")),
            _ if version.is_recursive => (false, Some("it is recursive")),
            Demand::Never => (false, Some("of `#[inline(never)]`")),
            _ if is_deferred => (true, Some("it is associative and small")),
            Demand::Always => (true, Some("of `#[inline(always)]`")),
            Demand::Auto if writes_shared && version.size > limit => {
                (true, Some("all iterations of a `#[parallel]` loop give it the same mutable slice"))
            }
            Demand::Auto => (version.size <= limit, None),
        };
        let size = version.size;
        self.context.log.close(remark, || {
            let known = items::describe(input, &split.parts);
            let known = if known.is_empty() { known } else { format!(" specialized for {known} and") };
            let outcome = match (reason, inlines) {
                _ if lanes > 1 => format!("applied to {lanes} lanes"),
                (Some(reason), true) => format!("inlined, because {reason}"),
                (Some(reason), false) => format!("called, because {reason}"),
                (None, true) => format!("inlined, because it is within the limit of {limit}"),
                (None, false) => {
                    format!("called, because it is over the limit of {limit} (`#[inline(always)]` lifts that)")
                }
            };
            let sizes = match version.body.as_ref().filter(|_| !callee.attributes.external) {
                Some(_) => format!("; size {} before folding, {size} after", callee.size(callee.body())),
                None => String::new(),
            };
            format!("`{}`{known} {outcome}{sizes}{caveat}", callee.name)
        });

        // Refusing before the copy is made keeps exponential inlining quick.
        if inlines && size > LIMIT_IN_LOOP && b.func().value_count() + size > MAX_INSTRUCTIONS + MAX_INSTRUCTIONS / 4 {
            return Err(too_many_instructions(pos));
        }
        b.pos = pos;
        let returned = results.iter().any(|ty| ty.is_slice()).then(|| super::result_parts(callee));
        let lowered_results: Option<Vec<Type>> = returned.as_deref().map(|parts| items::passed_types(parts).collect());
        let results = lowered_results.as_deref().unwrap_or(results);
        let values = match &version.body {
            _ if lanes > 1 => b.lift(lowered, &passed, results),
            Some(body) if inlines && !is_deferred => {
                Room::to_walk([body]).run(|| copier::inline(body, &passed, b))??
            }
            _ => b.invoke(lowered, &passed, results),
        };
        self.spend(if inlines { size } else { 0 }, pos)?;
        if b.func().value_count() > 2 * MAX_INSTRUCTIONS {
            return Err(too_many_instructions(pos));
        }
        Ok(Walk::join(self, b, &values, returned.as_deref()))
    }

    /// Whether a call in a `#[parallel]` loop may write a slice that the other iterations have too, as the buffer of a view
    /// is. Only the accesses of its body can be proved apart.
    fn writes_shared_slice(&self, b: &Builder, split: &Split) -> bool {
        let Some(depth) = self.setting.parallel_depth else { return false };
        let is_shared = |pointer| b.loop_depth(pointer) < depth || (depth == 0 && b.func().op(pointer) == Op::Param);
        split.mutable_pointers().any(is_shared)
    }

    /// Has those constants passed at run time that the callee is not to be specialized for, and says why.
    fn limit_constants(&self, id: FuncId, split: &mut Split, pos: Pos) -> Outcome<&'static str> {
        let (callee, facts) = (&self.input[id], &self.facts[id.0 as usize]);
        let is_same = |active: &super::Active| {
            active.function == id
                && active.parts.as_ref().is_some_and(|parts| items::have_same_functions(parts, &split.parts))
        };
        if let Some(start) = (facts.active > 0).then(|| self.stack.iter().rposition(is_same)).flatten() {
            self.forbid_forced_inlining(start, pos)?;
            let earlier = self.stack[start].parts.as_deref().unwrap_or_default();
            split.pass_constants(|index, part| earlier.get(index) == Some(&part));
            return Ok("");
        }
        let has_constants = split.parts.iter().any(|part| part.is_constant());
        let is_cheap = callee.attributes.inline == Demand::Always || callee.value_count() <= 4 * LIMIT;
        let is_spent =
            (facts.versions >= MAX_VERSIONS && !is_cheap) || (self.work > CONSTANT_BUDGET && facts.versions > 1);
        if callee.attributes.external || (has_constants && is_spent) {
            split.pass_constants(|_, _: Part| false);
        }
        Ok(if has_constants && is_spent {
            "; its constant arguments are passed at run time, because their budget is spent"
        } else {
            ""
        })
    }

    /// Fails if the cycle of calls from `start` on the stack holds a function that must be inlined.
    fn forbid_forced_inlining(&self, start: usize, pos: Pos) -> Outcome {
        let cycle = || self.stack[start..].iter().map(|active| &self.input[active.function]);
        let Some(forced) = cycle().find(|function| function.attributes.inline == Demand::Always) else { return Ok(()) };
        let names: Vec<String> =
            cycle().chain(cycle().take(1)).map(|function| format!("`{}`", function.name)).collect();
        let error =
            Error::new(pos, format!("`{}` is `#[inline(always)]` but recursive: {}", forced.name, names.join(" -> ")));
        let steps = self.stack[start + 1..].iter().zip(names.windows(2));
        let error = steps.fold(error, |error, (active, pair)| {
            error.note(active.called_at, format!("{} calls {} here", pair[0], pair[1]))
        });
        Err(error.help("remove the attribute, or write the recursion as a loop"))
    }
}

/// Whether a function of scalars becomes one of vectors by changing only its types.
fn is_straight(function: &Function) -> bool {
    let is_simple = |&value: &swath_ir::Value| {
        let op = function.op(value);
        op == Op::Return
            || (function.ty(value).is_scalar()
                && (op.is_lanewise() || matches!(op, Op::Const | Op::Math | Op::HasFeature)))
    };
    function.param_types().all(Type::is_scalar) && function.body().iter().all(is_simple)
}
