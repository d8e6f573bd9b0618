//! Widens control flow. Where lanes agree it stays as it is. Where they diverge, each path runs under a mask, and a
//! jump blends its values into variables of the construct that it names.

use super::{Role, Shape, Widener};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Elem, Hints, Op, Type, Value, Values, Variable};

/// A diverging branch with more instructions than this is skipped when no lane takes it.
const WORTH_SKIPPING: usize = 24;

/// Where the jumps of one kind to one open construct go.
pub(super) struct Target {
    label: Value,
    op: Op,
    /// The real construct, or `NONE` if lanes diverge.
    new: Value,
    /// Whether each value is lanes, and not a scalar.
    widened: SmallVec<[bool; 4]>,
    values: SmallVec<[(Variable, Type); 4]>,
    /// The lanes that have jumped.
    arrived: Option<(Variable, Type)>,
    /// Stands for the jump's own mask in blending.
    blend: Option<Value>,
    /// The only jump, if it ends the widened code. Its values are then built on demand.
    last: Option<Value>,
}

/// How a vector iteration is given up, for scalar code to run again.
pub struct Exit {
    /// The loop to `break`, and its results: the number of this iteration, then the state at its start.
    pub label: Value,
    pub state: Values,
    /// The iterations before the first lane that leaves need not be run again.
    pub skips: bool,
    pub leaving: Option<Value>,
}

impl Widener<'_> {
    /// Emits the whole loop body or function. `present` are the lanes that exist, if not all do.
    pub fn body(&mut self, b: &mut Builder, present: Option<Value>) {
        let (source, label, region) = (self.source, self.shapes.label, self.shapes.region());
        (self.mask, self.present) = (self.mask.or(present), present);
        let (op, types): (Op, SmallVec<[Type; 4]>) = match label {
            Value::NONE => (Op::Return, source.result_types[..].into()),
            _ => (Op::Continue, source.carried(label).0.iter().map(|&param| source.ty(param)).collect()),
        };
        let mut target = self.masked_target(b, label, op, types.iter().map(|&ty| (ty, true)), false);
        let last = region[region.len() - 1];
        if source.op(last) == op && !region.iter().any(|&value| self.shapes.flow(value).is_escaped) {
            target.last = Some(last);
        }
        self.targets.push(target);
        self.region(b, region);
        if let Some(exit) = &self.exit {
            self.take_exit(b, exit.skips);
            self.exit = None;
            for (write, mask) in std::mem::take(&mut self.pending) {
                self.mask = mask;
                self.access(b, write);
            }
        }
        self.mask = self.present;
    }

    /// After `body`: the lanes of result `k`, or of the next value of carried parameter `k`.
    pub fn outcome(&mut self, b: &mut Builder, k: usize, elem: Elem) -> Value {
        let target = &self.targets[0];
        match (target.last, b.get(target.values[k].0)) {
            (Some(jump), _) => self.lanes_as(b, self.source.arg(jump, k), elem),
            (_, Some(merged)) => b.resize(merged, elem, false),
            (None, None) => b.constant(Type::vector(elem, self.lanes), 0),
        }
    }

    fn region(&mut self, b: &mut Builder, region: &[Value]) {
        self.is_dead = false;
        for &value in region {
            let role = self.role(value);
            if self.is_dead || !b.is_reachable() {
                break;
            }
            match self.source.op(value).effect() {
                _ if role == Role::Dropped => {}
                Effect::Nests => self.construct(b, value),
                Effect::Ends => self.jump(b, value),
                Effect::Traps => self.check(b, value),
                Effect::Calls => self.call(b, value),
                Effect::Writes if self.exit.is_some() => self.pending.push((value, self.mask)),
                Effect::Reads | Effect::Writes => self.access(b, value),
                _ if role == Role::Watched => {
                    let condition = self.vector(b, self.source.arg(value, 0));
                    let taken = self.within(b, condition);
                    self.watched.push((value, taken));
                }
                _ => {}
            }
        }
        self.is_dead = true;
    }

    /// The active lanes in which `condition` holds.
    pub(super) fn within(&self, b: &mut Builder, condition: Value) -> Value {
        self.mask.map_or(condition, |mask| b.binary(Op::And, mask, condition))
    }

    pub(super) fn active(&self, b: &mut Builder) -> Value {
        self.mask.unwrap_or_else(|| b.constant(Type::vector(Elem::Bool, self.lanes), 1))
    }

    /// Runs `body`, which is not masked, only if some lane is active. Otherwise its results are zeros of `types`.
    pub(super) fn if_any(
        &mut self,
        b: &mut Builder,
        types: &[Type],
        body: impl FnOnce(&mut Self, &mut Builder) -> Values,
    ) -> Values {
        let Some(mask) = self.mask.filter(|_| self.mask != self.present) else { return body(self, b) };
        let any = b.emit(Op::Any, Type::BOOL, &[mask], 0);
        b.begin_if(any);
        let results = body(self, b);
        b.begin_else(&results);
        let zeros: Values = types.iter().map(|&ty| b.constant(ty, 0)).collect();
        b.end(&zeros)
    }

    fn leave(&mut self, b: &mut Builder, lanes: Value) {
        if let Some(exit) = &mut self.exit {
            exit.leaving = Some(exit.leaving.map_or(lanes, |earlier| b.binary(Op::Or, earlier, lanes)));
        }
    }

    /// Gives up the iteration if a lane has left. It comes before anything that such a lane must not do.
    pub(super) fn take_exit(&mut self, b: &mut Builder, skips: bool) {
        let Some(exit) = &mut self.exit else { return };
        let Some(leaving) = exit.leaving.take() else { return };
        let any = b.emit(Op::Any, Type::BOOL, &[leaving], 0);
        b.begin_if_hinted(any, Hints { cold: true, ..Hints::default() });
        let mut state = exit.state.clone();
        if skips {
            let passed = b.emit(Op::FirstTrue, b.func().usize, &[leaving], 0);
            state[0] = b.binary(Op::Add, state[0], passed);
        }
        b.break_to(exit.label, &state);
        b.end(&[]);
    }

    fn check(&mut self, b: &mut Builder, value: Value) {
        let (source, condition) = (self.source, self.source.arg(value, 0));
        self.take_exit(b, false);
        let mut holds = match (source.matches(condition, Op::LtU), self.mask) {
            _ if self.shapes.of(condition).is_uniform() => self.scalar(b, condition),
            // All of a run of indexes is in range if its two ends are.
            (Some([index, bound]), None)
                if self.shapes.of(index).stride().is_some()
                    && self.shapes.of(bound).is_uniform()
                    && source.ty(index) == source.usize
                    && source[value].trap_kind() == swath_ir::TrapKind::OutOfRange =>
            {
                let reach = self.shapes.of(index).stride().unwrap_or(0) * i64::from(self.lanes - 1);
                let (first, bound) = (self.scalar(b, index), self.scalar(b, bound));
                let (lowest, bound) = (
                    b.binary_imm(Op::Add, first, reach.min(0) as u64),
                    b.binary_imm(Op::SubSatU, bound, reach.unsigned_abs()),
                );
                b.binary(Op::LtU, lowest, bound)
            }
            (Some([index, bound]), None)
                if let Some((counter, shift)) = self.slowed_counter(index)
                    && self.shapes.of(bound).is_uniform()
                    && source[value].trap_kind() == swath_ir::TrapKind::OutOfRange =>
            {
                let (counter, bound) = (self.scalar(b, counter), self.scalar(b, bound));
                let [first, last] =
                    [0, self.lanes - 1].map(|lane| super::memory::slowed_index(b, counter, shift, lane));
                let highest = b.binary(Op::MaxU, first, last);
                b.binary(Op::LtU, highest, bound)
            }
            _ => self.vector(b, condition),
        };
        self.locate(b, value);
        if let Some(mask) = self.mask.filter(|_| b.ty(holds).is_vector() || self.mask != self.present) {
            let (all, inactive) = (b.splat(holds, self.lanes), b.not(mask));
            holds = b.binary(Op::Or, all, inactive);
        }
        let holds = b.emit(Op::All, Type::BOOL, &[holds], 0);
        match &self.exit {
            // A lane past the one that leaves must not trap, so scalar code decides.
            Some(exit) => {
                let fails = b.not(holds);
                b.begin_if_hinted(fails, Hints { cold: true, ..Hints::default() });
                b.break_to(exit.label, &exit.state);
                b.end(&[]);
            }
            None => b.check(holds, source[value].trap_kind()),
        }
    }

    fn call(&mut self, b: &mut Builder, value: Value) {
        let source = self.source;
        let args: Values =
            source.args(value).iter().map(|&arg| self.operand(b, arg, !self.shapes.of(arg).is_uniform())).collect();
        self.locate(b, value);
        let results = super::call(
            b,
            self.functions,
            &self.functions[source[value].function().0 as usize],
            &args,
            self.lanes,
            self.mask,
        );
        self.define_all(b, source.results(value), &results);
    }

    fn operand(&mut self, b: &mut Builder, value: Value, widened: bool) -> Value {
        if widened { self.vector(b, value) } else { self.scalar(b, value) }
    }

    fn varies(&self, value: Value) -> bool {
        self.shapes.of(value) == Shape::Varying
    }

    fn define_all(&mut self, b: &mut Builder, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.define(b, old, new));
    }

    fn jump(&mut self, b: &mut Builder, jump: Value) {
        let (source, inst) = (self.source, &self.source[jump]);
        if self.role(jump) == Role::Watched {
            self.watched.push((jump, self.active(b)));
        }
        self.locate(b, jump);
        match inst.op {
            Op::Unreachable => {}
            _ if self.shapes.leaves(jump) => {
                let lanes = self.active(b);
                self.leave(b, lanes);
            }
            Op::Trap => {
                let active = self.active(b);
                let any = b.emit(Op::Any, Type::BOOL, &[active], 0);
                let none = b.not(any);
                b.check(none, inst.trap_kind());
            }
            op => self.arrive(b, if op == Op::Return { Value::NONE } else { inst.label() }, op, source.args(jump)),
        }
    }

    /// Takes the active lanes to a target, with `args`.
    fn arrive(&mut self, b: &mut Builder, label: Value, op: Op, args: &[Value]) {
        let Some(index) = self.targets.iter().rposition(|target| (target.label, target.op) == (label, op)) else {
            return;
        };
        if self.targets[index].last.is_some() {
            return;
        }
        let values: Values =
            args.iter().enumerate().map(|(k, &arg)| self.operand(b, arg, self.targets[index].widened[k])).collect();
        let target = &self.targets[index];
        if target.new != Value::NONE {
            return if op == Op::Break { b.break_to(target.new, &values) } else { b.continue_to(target.new, &values) };
        }
        let active = self.active(b);
        for (&(variable, ty), value) in target.values.iter().zip(values) {
            let earlier = b.get(variable).filter(|_| ty.is_vector());
            let blended = earlier.map_or(value, |earlier| b.select(target.blend.unwrap_or(active), value, earlier));
            b.set(variable, blended);
        }
        if let Some((arrived, _)) = target.arrived {
            let all = b.get(arrived).map_or(active, |earlier| b.binary(Op::Or, earlier, active));
            b.set(arrived, all);
        }
    }

    fn masked_target(
        &self,
        b: &mut Builder,
        label: Value,
        op: Op,
        types: impl Iterator<Item = (Type, bool)>,
        counts: bool,
    ) -> Target {
        let mut declare = |ty: Type| (b.declare(ty), ty);
        let (widened, values) =
            types.map(|(ty, widened)| (widened, declare(if widened { ty.with_lanes(self.lanes) } else { ty }))).unzip();
        let arrived = counts.then(|| declare(Type::vector(Elem::Bool, self.lanes)));
        Target { label, op, new: Value::NONE, widened, values, arrived, blend: None, last: None }
    }

    /// Gives a value to every variable that a jump in `region` sets, before code that may not run or may run again.
    fn initialize(&self, b: &mut Builder, region: &[Value]) -> SmallVec<[Variable; 8]> {
        let source = self.source;
        let is_named = |target: &&Target| {
            let names = |jump: Value| {
                source.op(jump) == target.op && (target.op == Op::Return || source[jump].label() == target.label)
            };
            source.contains(region, &mut { names })
                || (target.op == Op::Break
                    && target.label < region[region.len() - 1]
                    && source.op(target.label) == Op::For)
        };
        let variables =
            self.targets.iter().filter(is_named).flat_map(|target| target.values.iter().chain(&target.arrived));
        let initialize = |&(variable, ty): &(Variable, Type)| {
            let value = b.get(variable).unwrap_or_else(|| b.constant(ty, 0));
            b.set(variable, value);
            variable
        };
        variables.map(initialize).collect()
    }

    fn construct(&mut self, b: &mut Builder, label: Value) {
        let (source, flow, entry) = (self.source, self.shapes.flow(label), self.mask);
        let is_loop = matches!(source.op(label), Op::Loop | Op::For);
        if is_loop || !flow.diverges {
            self.take_exit(b, false);
        }
        if !flow.diverges {
            let types: SmallVec<[Type; 4]> =
                source.results(label).iter().map(|&result| self.new_type(result)).collect();
            let results =
                if is_loop { self.if_any(b, &types, |this, b| this.uniform(b, label)) } else { self.uniform(b, label) };
            self.define_all(b, source.results(label), &results);
            (self.mask, self.is_dead) = (entry, false);
            return;
        }
        let falls_through = |region: &[Value]| {
            source.op(region[region.len() - 1]) == Op::Break && source[region[region.len() - 1]].label() == label
        };
        let is_simple = source.op(label) == Op::If
            && !flow.is_escaped
            && self.shapes.regions(label).all(|region| falls_through(region) && !self.is_skippable(label, region))
            && flow.breaks as usize == self.shapes.regions(label).count();
        if !is_simple {
            let types = source.results(label).iter().map(|&result| (source.ty(result), true));
            let target = self.masked_target(b, label, Op::Break, types, flow.is_escaped);
            self.targets.push(target);
        }
        match source.op(label) {
            Op::If => self.branches(b, label, is_simple),
            Op::Block => self.region(b, source.region(label, 0)),
            _ => self.diverging_loop(b, label),
        }
        (self.mask, self.is_dead) = (entry, flow.breaks == 0 && source.op(label) != Op::For);
        let Some(target) = self.targets.pop_if(|_| !is_simple) else { return };
        for (&result, &(variable, ty)) in source.results(label).iter().zip(&target.values) {
            let value = b.get(variable).unwrap_or_else(|| b.constant(ty, 0));
            self.define(b, result, value);
        }
        if let Some((arrived, _)) = target.arrived {
            self.mask = b.get(arrived);
            self.is_dead |= self.mask.is_none();
        }
    }

    fn new_type(&self, value: Value) -> Type {
        if self.varies(value) { self.source.ty(value).with_lanes(self.lanes) } else { self.source.ty(value) }
    }

    fn uniform(&mut self, b: &mut Builder, label: Value) -> Values {
        let (source, (params, first), entry) = (self.source, self.source.carried(label), self.mask);
        let fixed: Values = source.args(label)[..source.args(label).len() - first.len()]
            .iter()
            .map(|&arg| self.scalar(b, arg))
            .collect();
        // A `for` gives its parameters as its results, so the two have one type.
        let is_for = source.op(label) == Op::For;
        let carries: SmallVec<[bool; 4]> = (0..params.len())
            .map(|k| self.varies(params[k]) || (is_for && self.varies(source.results(label)[k])))
            .collect();
        let first: Values =
            first.iter().zip(&carries).map(|(&first, &widened)| self.operand(b, first, widened)).collect();
        let hints = Hints { tuned: true, ..source.node(label).hints };
        self.locate(b, label);
        let (new, new_params) = match source.op(label) {
            Op::If => (b.begin_if_hinted(fixed[0], hints), Values::new()),
            Op::For => b.begin_for([fixed[0], fixed[1], fixed[2]], &first, &[], hints),
            Op::Loop => b.begin_loop(&first, &[], hints),
            _ => (b.begin_block(), Values::new()),
        };
        for (&param, mut new) in source.loop_params(label).iter().zip(new_params) {
            if !self.varies(param) && b.ty(new).is_vector() {
                new = b.extract(new, 0);
            }
            self.define(b, param, new);
        }
        let gives = source.results(label).iter().map(|&result| self.varies(result)).collect();
        for (op, widened) in [(Op::Break, gives), (Op::Continue, carries)] {
            self.targets.push(Target {
                label,
                op,
                new,
                widened,
                values: SmallVec::new(),
                arrived: None,
                blend: None,
                last: None,
            });
        }
        for (side, region) in source.regions(label).enumerate() {
            if side == 1 {
                b.begin_else(&[]);
            }
            self.mask = entry;
            self.region(b, region);
            self.close_dead_end(b, new, label);
        }
        self.targets.truncate(self.targets.len() - 2);
        b.end(&[])
    }

    /// A real region whose source ended in a trap, under a mask that may be empty, still has to be left.
    fn close_dead_end(&mut self, b: &mut Builder, new: Value, label: Value) {
        if b.is_reachable() {
            let zeros: Values =
                self.source.results(label).iter().map(|&result| b.constant(self.new_type(result), 0)).collect();
            b.break_to(new, &zeros);
        }
    }

    fn is_skippable(&self, label: Value, region: &[Value]) -> bool {
        let source = self.source;
        let is_cold = source.node(label).hints.cold && std::ptr::eq(region, source.region(label, 0));
        let is_heavy = || {
            source.size(region) > WORTH_SKIPPING
                || source.contains(region, &mut |value| source.op(value).effect() == Effect::Calls)
        };
        // What an exit, a waiting write or a watcher records must stay in scope.
        let is_recorded =
            || source.contains(region, &mut |value| matches!(self.role(value), Role::Watched | Role::Packed { .. }));
        (is_cold || is_heavy()) && !self.shapes.has_exit && !is_recorded()
    }

    fn branches(&mut self, b: &mut Builder, label: Value, is_simple: bool) {
        let (source, flow, entry) = (self.source, self.shapes.flow(label), self.mask);
        let condition = self.vector(b, source.arg(label, 0));
        self.choices.set(label, if is_simple { condition } else { Value::NONE });
        // With the skippable branch last, the blending is skipped with it.
        let writes = || {
            source
                .regions(label)
                .any(|region| source.contains(region, &mut |value| source.op(value).effect() == Effect::Writes))
        };
        let swaps = !is_simple && self.is_skippable(label, source.region(label, 0)) && !writes();
        for side in if swaps { [1, 0] } else { [0, 1] } {
            self.locate(b, label);
            self.mask = entry;
            let (region, holds) = (source.region(label, side), if side == 0 { condition } else { b.not(condition) });
            let taken = self.within(b, holds);
            if flow.exits[side] {
                self.leave(b, taken);
                continue;
            }
            // The iteration counts only if no lane leaves, and then all take the other branch.
            self.mask = if flow.exits[1 - side] { entry } else { Some(taken) };
            if is_simple || !self.is_skippable(label, region) {
                self.region(b, region);
                continue;
            }
            self.initialize(b, region);
            let any = b.emit(Op::Any, Type::BOOL, &[taken], 0);
            b.begin_if_hinted(any, Hints { cold: side == 0 && source.node(label).hints.cold, ..Hints::default() });
            self.region(b, region);
            b.end(&[]);
        }
    }

    /// A result of a simple `if`.
    pub(super) fn chosen(&mut self, b: &mut Builder, result: Value, elem: Elem) -> Value {
        let (source, shapes) = (self.source, self.shapes);
        let (label, position) = (source[result].owner(), source[result].position());
        let arms: Values = shapes
            .regions(label)
            .map(|region| self.lanes_as(b, source.arg(region[region.len() - 1], position), elem))
            .collect();
        self.locate(b, label);
        b.select(self.choices.get(label), arms[0], arms[arms.len() - 1])
    }

    /// Runs until no lane continues. A lane that has left computes on, and nothing of that is kept.
    fn diverging_loop(&mut self, b: &mut Builder, label: Value) {
        let (source, flow, region) = (self.source, self.shapes.flow(label), self.source.region(label, 0));
        let (params, is_for) = (source.loop_params(label), source.op(label) == Op::For);
        let firsts = source
            .args(label)
            .iter()
            .enumerate()
            .filter(|&(k, _)| !is_for || !(1..3).contains(&k))
            .map(|(_, &first)| first);
        let mut first: Values =
            firsts.zip(params).map(|(first, &param)| self.operand(b, first, self.varies(param))).collect();
        first.push(self.active(b));
        let assigned = self.initialize(b, region);
        self.locate(b, label);
        let (new, new_params) = b.begin_loop(&first, &assigned, Hints { tuned: true, ..Hints::default() });
        self.define_all(b, params, &new_params);
        let (live, carried) = (new_params[params.len()], source.carried(label).0);
        // With one way out, a result can be overwritten in every live lane: the last time is the one that counts.
        if let Some(own) = self.targets.last_mut().filter(|_| flow.breaks + u32::from(is_for) == 1 && !flow.is_escaped)
        {
            own.blend = Some(live);
        }
        let types = carried.iter().map(|&param| (source.ty(param), self.varies(param)));
        let target = self.masked_target(b, label, Op::Continue, types, true);
        self.targets.push(target);
        self.mask = Some(live);
        let mut next = Values::new();
        if is_for {
            let (counter, end) = (self.vector(b, params[0]), self.vector(b, source.arg(label, 1)));
            let step = self.operand(b, source.arg(label, 2), self.varies(params[0]));
            let advance = if source.constant(source.arg(label, 2)) == Some(1) { Op::Add } else { Op::AddSatU };
            next.push(b.binary(advance, new_params[0], step));
            let goes_on = b.binary(Op::LtU, counter, end);
            let is_done = b.not(goes_on);
            self.mask = Some(b.binary(Op::And, live, is_done));
            self.arrive(b, label, Op::Break, carried);
            self.mask = Some(b.binary(Op::And, live, goes_on));
        }
        self.region(b, region);
        let target = self.targets.pop().expect("the loop's own target is open");
        next.extend(target.values.iter().chain(&target.arrived).filter_map(|&(variable, _)| b.get(variable)));
        if next.len() == new_params.len() {
            let any = b.emit(Op::Any, Type::BOOL, &[next[params.len()]], 0);
            b.begin_if(any);
            b.continue_to(new, &next);
            b.end(&[]);
        }
        b.break_to(new, &[]);
        b.end(&[]);
    }
}
