//! Resolves a call: its substitute, its checks, and the operations that call a function for each lane.
//!
//! ```text
//! reduce(v, |a, b| a + b)      the function is one operation, so this is `reduce_by add v`, with no call
//! ```

use super::items::{Closure, Item, Items, Slice};
use super::{Specializer, access, rows};
use crate::{Outcome, Topic};
use smallvec::SmallVec;
use swath_ir::{Builder, Error, Flags, FuncId, Function, Op, Pos, Type, Value, Values};
use swath_target::Arch;

impl Specializer<'_, '_> {
    /// Calls a function value with the builder's flags. There are no results if the call never returns.
    ///
    /// The `types` of the arguments are those of the input, since a pointer does not say whether it may be written.
    pub(super) fn call(
        &mut self,
        b: &mut Builder,
        closure: &Closure,
        (args, types): (&[Item], &[Type]),
        lanes: u32,
        results: &[Type],
    ) -> Outcome<Items> {
        let (input, pos, flags) = (self.input, b.pos, b.flags | closure.flags);
        let id = if closure.original { closure.function } else { self.substitute(closure.function, flags, pos)? };
        let callee = &input[id];
        let args: Items = closure.captures().iter().chain(args).cloned().collect();
        // The verifier has checked the captures.
        let captures: SmallVec<[Type; 4]> = callee.param_types().take(closure.captures().len()).collect();
        callee.check_call(&captures, types, results, lanes).map_err(|message| Error::new(pos, message))?;

        let mut slices = SmallVec::new();
        self.collect_slices(callee, &args, &mut slices);
        for (index, &one) in slices.iter().enumerate() {
            let others = slices[..index].iter().filter(|other| one.1.is_mutable() || other.1.is_mutable());
            others.for_each(|&other| self.require_disjoint(b, one, other));
        }
        if !b.is_reachable() {
            return Ok(Items::new());
        }
        match self.intrinsic(b, callee, &args, lanes)? {
            Some(result) => Ok([Item::Lanes(result)].into_iter().collect()),
            None => self.inline_or_call(b, id, callee.attributes.inherited(flags), args, lanes, results),
        }
    }

    /// A call of a function of scalars that gives one value of `ty`.
    pub(super) fn call_for_lanes(
        &mut self,
        b: &mut Builder,
        closure: &Closure,
        args: &[Value],
        ty: Type,
    ) -> Outcome<Value> {
        let (pos, flags) = (b.pos, b.flags);
        let (items, types): (Items, SmallVec<[Type; 2]>) =
            args.iter().map(|&arg| (Item::Lanes(arg), b.ty(arg))).unzip();
        let results = self.call(b, closure, (&items, &types), ty.lanes(), &[ty])?;
        (b.pos, b.flags) = (pos, flags);
        Ok(match results.first() {
            Some(&Item::Lanes(result)) => result,
            _ => b.constant(ty, 0),
        })
    }

    /// The function that a call of `original` with `flags` reaches.
    pub(super) fn substitute(&mut self, original: FuncId, flags: Flags, pos: Pos) -> Outcome<FuncId> {
        let (input, target) = (self.input, self.context.target);
        let winner = input.choose_substitute(original, target.features, flags)?;
        for candidate in input.substitutes_of(original) {
            self.context.log.remark(Topic::Substitute, pos, || {
                let (name, own, when) = (&input[original].name, &input[candidate.replacement].name, candidate.when);
                let winner = winner.filter(|_| when.holds(target.features, flags));
                match winner.map(|winner| (winner, &input[winner.replacement].name)) {
                    Some((winner, _)) if winner == candidate => {
                        format!("`{own}` substitutes `{name}`, because \"{when}\" holds")
                    }
                    Some((winner, best)) if winner.library == candidate.library => {
                        format!(
                            "`{own}` loses to `{best}`, whose condition \"{}\" is stronger than \"{when}\"",
                            winner.when
                        )
                    }
                    Some((_, best)) => {
                        format!("`{own}` loses to `{best}`, because the user's substitute beats the library's")
                    }
                    None if when.holds(target.features, when.flags) => {
                        format!(
                            "`{own}` does not substitute `{name}`, because the call lacks {}",
                            when.flags.without(flags)
                        )
                    }
                    None => {
                        format!("`{own}` does not substitute `{name}`, because \"{when}\" does not hold on {target}")
                    }
                }
            });
        }
        Ok(winner.map_or(original, |winner| winner.replacement))
    }

    fn require_disjoint(&self, b: &mut Builder, (x, x_type): (Slice, Type), (y, y_type): (Slice, Type)) {
        let func = b.func();
        if !func.root(x.pointer).interferes(func.root(y.pointer))
            || (x_type.elem() != y_type.elem() && !self.input.uses(Op::Retype))
        {
            return;
        }
        match (x_type.is_rows(), y_type.is_rows()) {
            (true, false) => rows::require_disjoint(b, x, x_type, y),
            (false, true) => rows::require_disjoint(b, y, y_type, x),
            _ => access::require_disjoint(b, x, y),
        }
    }

    /// Finds the slices among the arguments of `callee`, and the type that it takes each as.
    fn collect_slices(&self, callee: &Function, args: &[Item], slices: &mut SmallVec<[(Slice, Type); 4]>) {
        for (arg, ty) in args.iter().zip(callee.param_types()) {
            match arg {
                Item::Slice(slice) => slices.push((*slice, ty)),
                Item::Function(closure) => {
                    self.collect_slices(&self.input[closure.function], closure.captures(), slices)
                }
                Item::Lanes(_) => {}
            }
        }
    }

    /// The target's own instruction for a call, where the callee's portable body is not to be used.
    fn intrinsic(&mut self, b: &mut Builder, callee: &Function, args: &[Item], lanes: u32) -> Outcome<Option<Value>> {
        let (Some(intrinsic), target) = (callee.attributes.intrinsic, self.context.target) else { return Ok(None) };
        if let Some(missing) =
            intrinsic.requires.difference(target.features).iter().last().map(|feature| feature.name())
        {
            let error = Error::new(
                b.pos,
                format!("`{}` needs the feature `{missing}`, which the target {target} lacks", callee.name),
            );
            return Err(error.help(format!("call it under `if has_feature(\"{missing}\")`, or from a substitute")));
        }
        let mut values: Values =
            args.iter().filter_map(|arg| if let Item::Lanes(value) = arg { Some(*value) } else { None }).collect();
        let folds = !intrinsic.approximate && values.iter().all(|&value| b.func().is_constant(value));
        // OpenCL's built-ins work lane by lane on vectors.
        let fits = lanes == 1 || target.arch == Arch::OpenCl;
        let Some(native) = intrinsic.native.filter(|_| fits && !folds) else { return Ok(None) };
        self.context
            .log
            .remark(Topic::Call, b.pos, || format!("`{}` is one of the target's own instructions", callee.name));
        let mut ty = callee.result_types[0];
        if lanes > 1 {
            values.iter_mut().for_each(|value| *value = b.splat(*value, lanes));
            ty = ty.with_lanes(lanes);
        }
        Ok(Some(b.emit(Op::Native, ty, &values, native)))
    }

    /// The one operation that a function of two arguments is, with the flags that it has in a call from here.
    fn sole_operation(&self, b: &Builder, closure: &Closure, lane: Type) -> Option<(Op, Flags)> {
        let callee = &self.input[closure.function];
        let &[operation, exit] = callee.body() else { return None };
        let is_plain = self.input.substitutes_of(closure.function).next().is_none() && closure.captures.is_none();
        let op = callee.op(operation);
        let is_whole =
            callee.args(operation) == callee.params() && callee.matches(exit, Op::Return) == Some([operation]);
        let fits = callee.ty(operation) == lane && callee.param_types().all(|ty| ty == lane);
        let flags = callee[operation].flags | callee.attributes.inherited(b.flags | closure.flags);
        (is_plain && is_whole && fits && (op.associates() || matches!(op, Op::FAdd | Op::FMul))).then_some((op, flags))
    }

    pub(super) fn reduce(&mut self, b: &mut Builder, mut vector: Value, combine: &Closure) -> Outcome<Value> {
        if let Some((op, flags)) = self.sole_operation(b, combine, b.ty(vector).lane()) {
            b.flags = flags;
            return Ok(b.emit(Op::ReduceBy, b.ty(vector).lane(), &[vector], op as u64));
        }
        while b.ty(vector).is_vector() {
            let half = b.ty(vector).lanes() / 2;
            let halves = [0, half].map(|first| b.shuffle(vector, vector, first..first + half));
            vector = self.call_for_lanes(b, combine, &halves, b.ty(halves[0]))?;
        }
        Ok(vector)
    }

    pub(super) fn scan(&mut self, b: &mut Builder, vector: Value, combine: &Closure) -> Outcome<Value> {
        let ty = b.ty(vector);
        if let Some((op, flags)) = self.sole_operation(b, combine, ty.lane())
            && (op.associates() || flags.has(Flags::REASSOC))
        {
            b.flags = flags;
            return Ok(b.emit(Op::ScanBy, ty, &[vector], op as u64));
        }
        let what = || format!("`scan` with `{}`", self.input[combine.function].name);
        let cure = "only an associative built-in, or a float one with `reassoc`, can be regrouped";
        if ty.is_vector() {
            if self.context.options.forbid_lane_by_lane {
                return Err(Error::new(b.pos, format!("{} would be done lane by lane", what())).help(cure));
            }
            self.context.log.remark(Topic::Operation, b.pos, || format!("{} is done lane by lane: {cure}", what()));
        }
        let mut totals: Values = (0..ty.lanes()).map(|k| b.extract(vector, k)).collect();
        for k in 1..totals.len() {
            totals[k] = self.call_for_lanes(b, combine, &[totals[k - 1], totals[k]], ty.lane())?;
        }
        Ok(b.emit(Op::Build, ty, &totals, 0))
    }
}
