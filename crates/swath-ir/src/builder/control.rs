//! Constructs, and the instructions that end their regions.
//!
//! A construct's results are settled when it ends, from the `break`s that name it.

use super::variables::{Changes, Mark, Variable};
use super::{Builder, CLOSED, Values, map_values};
use crate::{Hints, Node, Op, Type, Value};
use smallvec::SmallVec;

/// An open region.
pub(super) struct Frame {
    pub scope: u32,
    pub insts: Vec<Value>,
    pub reachable: bool,
    pub is_loop: bool,
    /// How many loops are open, with this one.
    pub loops: u32,
    /// The depth of the innermost open region that seldom runs, or 0.
    pub cold_depth: u32,
    label: Value,
    /// Which region of its construct this is.
    region: usize,
    exits: Vec<Exit>,
    /// The variables that follow a loop's own parameters.
    carried: SmallVec<[Variable; 4]>,
    variables: Mark,
    facts: usize,
}

/// A `break` that names an open construct.
pub(super) struct Exit {
    pub inst: Value,
    pub values: Values,
    pub changes: Changes,
    region: usize,
}

/// The most instructions, selects included, that may run in vain to save a branch.
const SPECULATION_BUDGET: usize = 4;

impl Builder<'_> {
    /// Whether control can come to the next instruction.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.scratch.frames[self.scratch.frames.len() - 1].reachable
    }

    /// Opens a `block` and returns its label.
    pub fn begin_block(&mut self) -> Value {
        self.begin(Op::Block, &[], Hints::default())
    }

    /// Opens the first region of an `if` and returns its label.
    pub fn begin_if(&mut self, condition: Value) -> Value {
        self.begin_if_hinted(condition, Hints::default())
    }

    pub fn begin_if_hinted(&mut self, condition: Value, hints: Hints) -> Value {
        let label = self.begin(Op::If, &[condition], hints);
        if hints.cold {
            self.top().cold_depth = self.scratch.frames.len() as u32 - 1;
        }
        self.assume(condition, true);
        label
    }

    /// Ends the first region of the innermost `if`, with `values` as results if its end can be reached, and opens the
    /// second.
    pub fn begin_else(&mut self, values: &[Value]) {
        let label = self.top().label;
        self.break_to(label, values);
        let first = self.close_frame();
        self.scratch.variables.restore(first.variables);
        self.scratch.facts.truncate(first.facts);
        self.func.node_mut(label).regions[0] = self.func.add_list(&first.insts);
        self.scratch.spare_regions.push(first.insts);
        self.open_frame(label);
        self.top().region = 1;
        let unused = std::mem::replace(&mut self.top().exits, first.exits);
        self.scratch.spare_exits.push(unused);
        self.assume(self.func.arg(label, 0), false);
    }

    /// Opens a `loop` and returns its label and one parameter for each of `first`. `assigned` must hold, once each,
    /// the variables from outside that the loop sets.
    pub fn begin_loop(&mut self, first: &[Value], assigned: &[Variable], hints: Hints) -> (Value, Values) {
        self.begin_any_loop(Op::Loop, &[], first, assigned, hints)
    }

    /// Like `begin_loop`, for a `for` over `[start, end, step]`. The counter comes before the other parameters.
    pub fn begin_for(
        &mut self,
        range: [Value; 3],
        first: &[Value],
        assigned: &[Variable],
        hints: Hints,
    ) -> (Value, Values) {
        let (label, params) = self.begin_any_loop(Op::For, &range, first, assigned, hints);
        if self.folding.is_some() {
            self.scratch.facts.order(range[0], params[0], false);
            self.scratch.facts.order(params[0], range[1], true);
        }
        (label, params)
    }

    fn begin_any_loop(
        &mut self,
        op: Op,
        range: &[Value],
        first: &[Value],
        assigned: &[Variable],
        hints: Hints,
    ) -> (Value, Values) {
        let (mut carried, mut args) = (SmallVec::<[Variable; 4]>::new(), Values::from_slice(range));
        args.extend_from_slice(first);
        for &variable in assigned {
            if let Some(value) = self.get(variable) {
                carried.push(variable);
                args.push(value);
            }
        }

        self.scratch.memory.clear();
        let label = self.begin(op, &args, hints);
        let (scope, mut params) = (self.top().scope, Values::new());
        for &arg in range.first().into_iter().chain(first) {
            params.push(self.bound(Op::Param, self.ty(arg), label, params.len(), scope));
        }
        for &variable in &carried {
            let param = self.bound(Op::Param, self.scratch.variables.ty(variable), label, params.len(), scope);
            params.push(param);
            self.set(variable, param);
        }
        self.func.node_mut(label).params = self.func.add_list(&params);
        params.truncate(params.len() - carried.len());
        self.top().carried = carried;
        (label, params)
    }

    fn begin(&mut self, op: Op, args: &[Value], hints: Hints) -> Value {
        let node = self.new_node(Node { hints, ..Node::default() });
        let label = self.create(op, Type::VOID, args, node);
        self.open_frame(label);
        label
    }

    /// Closes the innermost construct and returns its results. If the region's end can be reached, a loop continues
    /// with `values`, and anything else has them as results. An `if` with one region gets an empty second one.
    ///
    /// A construct that nothing leaves has no results, and the builder is unreachable after it.
    pub fn end(&mut self, values: &[Value]) -> Values {
        let label = self.top().label;
        let op = self.func.op(label);
        match op {
            Op::If if self.top().region == 0 => {
                self.begin_else(values);
                self.break_to(label, &[]);
            }
            Op::Loop | Op::For => self.continue_to(label, values),
            _ => self.break_to(label, values),
        }
        let mut frame = self.close_frame();
        self.scratch.variables.restore(frame.variables);
        self.func.node_mut(label).regions[frame.region] = self.func.add_list(&frame.insts);

        let set: SmallVec<[Variable; 4]> = if op == Op::For {
            std::mem::take(&mut frame.carried)
        } else {
            self.scratch.variables.merge(&mut frame.exits)
        };
        let mut results = self.join(&frame);
        let own = results.len().saturating_sub(set.len());
        set.iter().zip(&results[own..]).for_each(|(&variable, &result)| self.set(variable, result));
        results.truncate(own);
        self.recycle(frame);
        results
    }

    /// Places a closed construct, or what can stand for it, and returns the value of each result.
    fn join(&mut self, frame: &Frame) -> Values {
        let (label, exits) = (frame.label, &frame.exits[..]);
        let (op, folds) = (self.func.op(label), self.folding.is_some());
        if folds && op == Op::Block && exits.iter().all(|exit| Some(&exit.inst) == frame.insts.last()) {
            return self.splice(frame);
        }
        self.scratch.facts.truncate(frame.facts);
        if folds
            && op == Op::If
            && let Some(results) = self.select_instead(label, exits)
        {
            return results;
        }
        self.place(label, self.scratch.frames.len() - 1);
        if op == Op::For {
            let types: SmallVec<[Type; 8]> = self.func.carried(label).0.iter().map(|&param| self.ty(param)).collect();
            return self.bind_results(label, &types);
        }
        let Some(first) = exits.first() else {
            self.terminate(Op::Unreachable, &[], 0);
            return Values::new();
        };

        let ends = |side: usize| self.func.region(label, side).last() == Some(&exits[side].inst);
        let is_diamond = op == Op::If && exits.len() == 2 && ends(0) && ends(1);
        self.func.node_mut(label).is_diamond = is_diamond;
        let results = if first.values.is_empty() { Values::new() } else { self.merge_exits(label, exits) };
        if op == Op::If && exits.iter().all(|exit| exit.region == first.region) {
            self.assume(self.func.arg(label, 0), first.region == 0);
        }
        results
    }

    /// Gives a construct a result for each value that its exits differ in, and returns all of its values.
    fn merge_exits(&mut self, label: Value, exits: &[Exit]) -> Values {
        let (first, folds) = (&exits[0].values[..], self.folding.is_some());
        let is_branch = folds && self.func.op(label) == Op::If && matches!(exits, [a, b] if a.region != b.region);
        let (mut varying, mut decided) = (SmallVec::<[usize; 8]>::new(), SmallVec::<[usize; 2]>::new());
        let mut types = SmallVec::<[Type; 8]>::new();
        for (k, &value) in first.iter().enumerate() {
            let column = || exits.iter().map(|exit| exit.values[k]);
            let truths = || [value, exits[1].values[k]].map(|value| self.func.constant(value));
            // A result that is true on one side and false on the other is the condition.
            if is_branch && self.ty(value) == Type::BOOL && matches!(truths(), [Some(a), Some(b)] if a != b) {
                decided.push(k);
            } else if !(folds && self.in_scope(value) && column().all(|other| other == value)) {
                varying.push(k);
                types.push(column().map(|other| self.ty(other)).find(|ty| !ty.is_mutable()).unwrap_or(self.ty(value)));
            }
        }
        for exit in exits {
            self.func.set_args(exit.inst, &map_values(&varying, |&k| exit.values[k]));
        }
        let mut results = Values::from_slice(first);
        varying.iter().zip(&self.bind_results(label, &types)).for_each(|(&k, &result)| results[k] = result);
        for &k in &decided {
            let condition = self.func.arg(label, 0);
            results[k] = if self.func.constant(first[k]) == Some(1) { condition } else { self.not(condition) };
        }
        results
    }

    /// Moves the content of a block that is only left at its end into the region around it.
    fn splice(&mut self, frame: &Frame) -> Values {
        let depth = self.scratch.frames.len() - 1;
        for &inst in &frame.insts[..frame.insts.len() - frame.exits.len()] {
            self.place(inst, depth);
            if self.func.op(inst).has_node() {
                self.func
                    .results(inst)
                    .iter()
                    .for_each(|result| self.scratch.scope_of[result.index()] = self.scratch.frames[depth].scope);
            }
        }
        self.top().reachable &= !frame.exits.is_empty();
        frame.exits.first().map(|exit| Values::from_slice(&exit.values)).unwrap_or_default()
    }

    /// Replaces an `if` that does little and has no effect by its two regions and `select`s.
    fn select_instead(&mut self, label: Value, exits: &[Exit]) -> Option<Values> {
        let [when_true, when_false] = exits else { return None };
        let func = &self.func;
        let (first_end, first) = func.region(label, 0).split_last()?;
        let (second_end, second) = func.region(label, 1).split_last()?;
        let differing = || when_true.values.iter().zip(&when_false.values).filter(|(a, b)| a != b);
        let is_cheap =
            |&inst: &Value| func.is_speculatable(inst) && func.ty(inst).is_scalar() && func.op(inst).is_quick();
        let converts = [*first_end, *second_end] == [when_true.inst, when_false.inst]
            && !func.node(label).hints.cold
            && first.len() + second.len() + differing().count() <= SPECULATION_BUDGET
            && first.iter().chain(second).all(is_cheap)
            && differing().all(|(&a, _)| func.ty(a).is_scalar() && !(self.is_legal() && func.ty(a).is_float()));
        if !converts {
            return None;
        }
        let (condition, speculated): (Value, Values) =
            (func.arg(label, 0), first.iter().chain(second).copied().collect());
        let mut copies = Values::new();
        let copy_of = |copies: &Values, v: Value| speculated.iter().position(|&s| s == v).map_or(v, |k| copies[k]);
        let outer = (self.pos, self.flags);
        for &old in &speculated {
            let inst = self.func[old];
            let args: Values = self.func.args(old).iter().map(|&arg| copy_of(&copies, arg)).collect();
            (self.pos, self.flags) = (inst.pos, inst.flags);
            copies.push(self.emit(inst.op, inst.ty, &args, inst.imm));
        }
        (self.pos, self.flags) = outer;
        let pairs = when_true.values.iter().zip(&when_false.values);
        // What both regions give may be a vector, which a scalar condition cannot select.
        let merge =
            |(&a, &b)| if a == b { a } else { self.select(condition, copy_of(&copies, a), copy_of(&copies, b)) };
        Some(pairs.map(merge).collect())
    }

    /// Leaves the open construct `label`, which gets `values` as results.
    pub fn break_to(&mut self, label: Value, values: &[Value]) {
        if !self.is_reachable() {
            return;
        }
        let depth = self.frame_of(label);
        let is_for = self.func.op(label) == Op::For;
        let values = if is_for { self.with_carried(depth, values) } else { Values::from_slice(values) };
        let changes = if is_for {
            Changes::new()
        } else {
            self.scratch.variables.changes_since(self.scratch.frames[depth].variables)
        };
        let inst = self.terminate(Op::Break, if is_for { &values } else { &[] }, label.0.into());
        let frame = &mut self.scratch.frames[depth];
        frame.exits.push(Exit { inst, values, changes, region: frame.region });
    }

    /// Starts the next iteration of the open loop `label`.
    pub fn continue_to(&mut self, label: Value, values: &[Value]) {
        if self.is_reachable() {
            let values = self.with_carried(self.frame_of(label), values);
            self.terminate(Op::Continue, &values, label.0.into());
        }
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.terminate(Op::Return, values, 0);
    }

    pub(crate) fn terminate(&mut self, op: Op, args: &[Value], imm: u64) -> Value {
        let inst = self.append(op, Type::VOID, args, imm);
        self.top().reachable = false;
        inst
    }

    fn with_carried(&self, depth: usize, values: &[Value]) -> Values {
        let mut all = Values::from_slice(values);
        self.scratch.frames[depth]
            .carried
            .iter()
            .filter_map(|&variable| self.get(variable))
            .for_each(|value| all.push(value));
        all
    }

    fn frame_of(&self, label: Value) -> usize {
        self.scratch.frames.iter().rposition(|frame| frame.label == label).expect("the label names an open construct")
    }

    fn top(&mut self) -> &mut Frame {
        self.scratch.frames.last_mut().expect("the function's own region stays open")
    }

    /// The number of the region that is being built. What is folded in it may rest on its facts.
    pub fn scope(&self) -> u32 {
        self.scratch.frames[self.scratch.frames.len() - 1].scope
    }

    pub fn is_open(&self, scope: u32) -> bool {
        self.scratch.depth_of[scope as usize] != CLOSED
    }

    pub(super) fn open_frame(&mut self, label: Value) {
        let is_loop = label != Value::NONE && matches!(self.func.op(label), Op::Loop | Op::For);
        let mut insts = self.scratch.spare_regions.pop().unwrap_or_else(|| Vec::with_capacity(32));
        insts.clear();
        let exits = self.scratch.spare_exits.pop().unwrap_or_default();
        let outer = self.scratch.frames.last();
        let frame = Frame {
            scope: self.scratch.depth_of.len() as u32,
            insts,
            reachable: outer.is_none_or(|outer| outer.reachable),
            is_loop,
            loops: outer.map_or(0, |outer| outer.loops) + u32::from(is_loop),
            cold_depth: outer.map_or(0, |outer| outer.cold_depth),
            label,
            region: 0,
            exits,
            carried: SmallVec::new(),
            variables: self.scratch.variables.mark(),
            facts: self.scratch.facts.len(),
        };
        self.scratch.depth_of.push(self.scratch.frames.len() as u32);
        self.scratch.frames.push(frame);
    }

    pub(super) fn recycle(&mut self, mut frame: Frame) {
        frame.exits.clear();
        self.scratch.spare_regions.push(frame.insts);
        self.scratch.spare_exits.push(frame.exits);
    }

    pub(super) fn close_frame(&mut self) -> Frame {
        let frame = self.scratch.frames.pop().expect("a construct is open");
        self.scratch.depth_of[frame.scope as usize] = CLOSED;
        frame
    }
}
