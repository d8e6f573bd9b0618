//! Constructs, and the instructions that end their regions.
//!
//! A construct's results are settled when it ends, from the `break`s that name it.

use super::variables::{Changes, Mark, Variable};
use super::{Builder, CLOSED, Values};
use crate::{Hints, Node, Op, TrapKind, Type, Value};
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
    pub cold_depth: usize,
    label: Value,
    /// Which region of its construct this is.
    region: usize,
    exits: SmallVec<[Exit; 2]>,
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
    pub fn is_reachable(&self) -> bool {
        self.frames[self.frames.len() - 1].reachable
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
            self.top().cold_depth = self.frames.len() - 1;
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
        self.variables.restore(first.variables);
        self.facts.truncate(first.facts);
        self.func.node_mut(label).regions[0] = self.func.add_list(&first.insts);
        self.spare_regions.push(first.insts);
        self.open_frame(label);
        (self.top().region, self.top().exits) = (1, first.exits);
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
            self.facts.order(range[0], params[0], false);
            self.facts.order(params[0], range[1], true);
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
        let carried: SmallVec<[Variable; 4]> = assigned.iter().copied().filter(|&v| self.get(v).is_some()).collect();
        let mut args: Values = range.iter().chain(first).copied().collect();
        args.extend(carried.iter().filter_map(|&variable| self.get(variable)));
        let mut types: SmallVec<[Type; 8]> = range.iter().take(1).chain(first).map(|&arg| self.ty(arg)).collect();
        let own = types.len();
        types.extend(carried.iter().map(|&variable| self.variables.ty(variable)));

        self.memory.clear();
        let label = self.begin(op, &args, hints);
        let scope = self.top().scope;
        let mut params: Values =
            types.iter().enumerate().map(|(k, &ty)| self.bound(Op::Param, ty, label, k, scope)).collect();
        self.func.node_mut(label).params = self.func.add_list(&params);
        carried.iter().zip(params.drain(own..)).for_each(|(&variable, param)| self.set(variable, param));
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
        self.variables.restore(frame.variables);
        self.func.node_mut(label).regions[frame.region] = self.func.add_list(&frame.insts);

        let set: SmallVec<[Variable; 4]> =
            if op == Op::For { frame.carried.clone() } else { self.variables.merge(&mut frame.exits) };
        let mut results = self.join(&frame);
        let own = results.len().saturating_sub(set.len());
        set.iter().zip(results.drain(own..)).for_each(|(&variable, result)| self.set(variable, result));
        self.spare_regions.push(frame.insts);
        results
    }

    /// Places a closed construct, or what can stand for it, and returns the value of each result.
    fn join(&mut self, frame: &Frame) -> Values {
        let (label, exits) = (frame.label, &frame.exits[..]);
        let (op, folds) = (self.func.op(label), self.folding.is_some());
        if folds && op == Op::Block && exits.iter().all(|exit| Some(&exit.inst) == frame.insts.last()) {
            return self.splice(frame);
        }
        self.facts.truncate(frame.facts);
        if folds
            && op == Op::If
            && let Some(results) = self.select_instead(label, exits)
        {
            return results;
        }
        self.place(label, self.frames.len() - 1);
        if op == Op::For {
            let types: SmallVec<[Type; 8]> = self.func.carried(label).0.iter().map(|&param| self.ty(param)).collect();
            return self.bind_results(label, &types);
        }
        let Some(first) = exits.first() else {
            self.terminate(Op::Unreachable, &[], 0);
            return Values::new();
        };

        // Where every exit gives the same value from outside, that needs no result.
        let column = |k: usize| exits.iter().map(move |exit| exit.values[k]);
        let branch = (folds && op == Op::If && exits.len() == 2 && exits[0].region != exits[1].region)
            .then(|| self.func.arg(label, 0));
        let truths = |k: usize| {
            [0, 1].map(|side| {
                self.func.constant(exits[side].values[k]).filter(|_| self.ty(first.values[k]) == Type::BOOL)
            })
        };
        // A result that is true on one side and false on the other is the condition.
        let decided: SmallVec<[usize; 2]> = (0..first.values.len())
            .filter(|&k| branch.is_some() && matches!(truths(k), [Some(a), Some(b)] if a != b))
            .collect();
        let is_fixed = |k: usize| folds && self.in_scope(first.values[k]) && column(k).all(|v| v == first.values[k]);
        let varying: SmallVec<[usize; 8]> =
            (0..first.values.len()).filter(|&k| !is_fixed(k) && !decided.contains(&k)).collect();
        let least_mutable = |k: usize| column(k).map(|v| self.ty(v)).find(|ty| !ty.is_mutable());
        let types: SmallVec<[Type; 8]> =
            varying.iter().map(|&k| least_mutable(k).unwrap_or(self.ty(first.values[k]))).collect();
        for exit in exits {
            self.func.set_args(exit.inst, &varying.iter().map(|&k| exit.values[k]).collect::<Values>());
        }
        let mut results = first.values.clone();
        varying.iter().zip(self.bind_results(label, &types)).for_each(|(&k, result)| results[k] = result);
        for (k, condition) in decided.into_iter().zip(branch.into_iter().cycle()) {
            results[k] = if self.func.constant(first.values[k]) == Some(1) { condition } else { self.not(condition) };
        }
        if op == Op::If && exits.iter().all(|exit| exit.region == first.region) {
            self.assume(self.func.arg(label, 0), first.region == 0);
        }
        results
    }

    /// Moves the content of a block that is only left at its end into the region around it.
    fn splice(&mut self, frame: &Frame) -> Values {
        let depth = self.frames.len() - 1;
        for &inst in &frame.insts[..frame.insts.len() - frame.exits.len()] {
            self.place(inst, depth);
            if self.func.op(inst).has_node() {
                self.func
                    .results(inst)
                    .iter()
                    .for_each(|result| self.scope_of[result.index()] = self.frames[depth].scope);
            }
        }
        self.top().reachable &= !frame.exits.is_empty();
        frame.exits.first().map(|exit| exit.values.clone()).unwrap_or_default()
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
        let values = if is_for { self.with_carried(depth, values) } else { values.into() };
        let changes = if is_for { Changes::new() } else { self.variables.changes_since(self.frames[depth].variables) };
        let inst = self.terminate(Op::Break, if is_for { &values } else { &[] }, label.0.into());
        let frame = &mut self.frames[depth];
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

    pub fn trap(&mut self, kind: TrapKind) {
        self.terminate(Op::Trap, &[], kind as u64);
    }

    pub(crate) fn terminate(&mut self, op: Op, args: &[Value], imm: u64) -> Value {
        let inst = self.append(op, Type::VOID, args, imm);
        self.top().reachable = false;
        inst
    }

    fn with_carried(&self, depth: usize, values: &[Value]) -> Values {
        let carried = self.frames[depth].carried.iter().filter_map(|&variable| self.get(variable));
        values.iter().copied().chain(carried).collect()
    }

    fn frame_of(&self, label: Value) -> usize {
        self.frames.iter().rposition(|frame| frame.label == label).expect("the label names an open construct")
    }

    fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function's own region stays open")
    }

    pub(crate) fn scope(&self) -> u32 {
        self.frames[self.frames.len() - 1].scope
    }

    pub(crate) fn is_open(&self, scope: u32) -> bool {
        self.depth_of[scope as usize] != CLOSED
    }

    pub(super) fn open_frame(&mut self, label: Value) {
        let is_loop = label != Value::NONE && matches!(self.func.op(label), Op::Loop | Op::For);
        let outer = self.frames.last();
        let mut insts = self.spare_regions.pop().unwrap_or_else(|| Vec::with_capacity(32));
        insts.clear();
        let frame = Frame {
            scope: self.depth_of.len() as u32,
            insts,
            reachable: outer.is_none_or(|outer| outer.reachable),
            is_loop,
            loops: outer.map_or(0, |outer| outer.loops) + u32::from(is_loop),
            cold_depth: outer.map_or(0, |outer| outer.cold_depth),
            label,
            region: 0,
            exits: SmallVec::new(),
            carried: SmallVec::new(),
            variables: self.variables.mark(),
            facts: self.facts.len(),
        };
        self.depth_of.push(self.frames.len() as u32);
        self.frames.push(frame);
    }

    fn close_frame(&mut self) -> Frame {
        let frame = self.frames.pop().expect("a construct is open");
        self.depth_of[frame.scope as usize] = CLOSED;
        frame
    }
}
