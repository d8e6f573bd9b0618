//! From nested constructs to basic blocks. Each function here records its construct from the end to the start.

use super::blocks::Step;
use super::{Lowering, Machine, Stride};
use crate::machine::{BlockId, Exit, Reg, Span};
use swath_ir::{Effect, Function, Op, Value};

impl<'unit, M: Machine> Lowering<'_, 'unit, M> {
    pub(super) fn function_body(&mut self) {
        self.region(self.function.body());
        self.prepend(Value::NONE, |this| {
            let entry = this.plain_label();
            this.start(entry);
            M::enter(this);
        });
    }

    pub(super) fn region(&mut self, mut region: &'unit [Value]) {
        while let [rest @ .., value] = region {
            let (value, op) = (*value, self.function.op(*value));
            match op {
                Op::Block => self.block(value),
                Op::If => {
                    if let Some(before) = self.switch(region) {
                        region = before;
                        continue;
                    }
                    self.conditional(value, rest);
                }
                Op::Loop => self.plain_loop(value),
                Op::For => self.counted_loop(value),
                Op::Check => self.prepend(value, |this| this.check(value, this.function.arg(value, 0), true, 0)),
                Op::Break if let Some(targets) = self.fact(self.function[value].label()).fork => {
                    self.fork(value, rest, self.function.arg(value, 0), targets, true);
                }
                _ if op.effect() == Effect::Ends => self.prepend(value, |this| this.end(value)),
                _ if self.is_wanted(value) || matches!(op.effect(), Effect::Writes | Effect::Calls) => {
                    self.select_with_reads(value, value);
                }
                _ => {}
            }
            region = rest;
        }
    }

    /// Selects `value` where `place` stands.
    fn select_at(&mut self, value: Value, place: Value) {
        self.prepend(place, |this| {
            this.pos = this.function[value].pos;
            M::select(this, value);
        });
        self.scratch.facts[value.index()].is_wanted = false;
    }

    /// Also brings along the operands that it is the first to use and that come straight from memory, so that they hold
    /// a register only briefly.
    fn select_with_reads(&mut self, value: Value, place: Value) {
        self.select_at(value, place);
        let (function, epoch) = (self.function, self.fact(place).epoch);
        for &operand in function.args(value).iter().rev() {
            let fact = self.fact(operand);
            let is_first = fact.first_user == value && (place == value || fact.uses == 1);
            if !fact.is_wanted || !is_first || fact.epoch != epoch {
                continue;
            }
            let is_own_read = |&inner: &Value| function.op(inner) == Op::Read && self.can_sink(inner);
            if function.op(operand) == Op::Read {
                self.select_at(operand, place);
            } else if function.op(operand).effect() == Effect::Pure && function.args(operand).iter().all(is_own_read) {
                self.select_with_reads(operand, place);
            }
        }
    }

    /// Computes last those next values of a loop that would otherwise be ready while their parameters are still in use,
    /// so that each can take its parameter's register.
    fn select_next_values(&mut self, construct: Value, last: Value) {
        let function = self.function;
        for (&param, &next) in function.carried(construct).0.iter().zip(function.args(last)).rev() {
            let is_local = self.fact(next).loop_depth == self.fact(last).loop_depth;
            let is_movable = is_local && function.op(next).effect() == Effect::Pure && self.use_count(next) == 1;
            // Within a region, later instructions have higher numbers.
            if is_movable && self.is_wanted(next) && self.fact(param).last_user > next {
                self.select_with_reads(next, last);
            }
        }
    }

    fn end(&mut self, value: Value) {
        let (inst, args) = (&self.function[value], self.function.args(value));
        match inst.op {
            Op::Break | Op::Continue => {
                let fact = *self.fact(inst.label());
                let args = self.list(Reg::NONE, args);
                return self.jump(if inst.op == Op::Break { fact.exit } else { fact.latch }, args);
            }
            Op::Return => M::leave(self, args),
            Op::Trap => self.trap(None, inst.trap_kind()),
            _ => {}
        }
        self.step(Step::End(Exit::Leave));
    }

    /// Starts the block that follows `construct`, unless its `break`s fork.
    pub(super) fn start_exit(&mut self, construct: Value) -> BlockId {
        if let Some([yes, _]) = self.fact(construct).fork {
            return yes;
        }
        let results = self.list(Reg::NONE, self.function.results(construct));
        let exit = self.label(results);
        self.scratch.facts[construct.index()].exit = exit;
        self.prepend(construct, |this| this.start(exit));
        exit
    }

    fn block(&mut self, construct: Value) {
        self.start_exit(construct);
        self.region(self.function.region(construct, 0));
    }

    fn conditional(&mut self, construct: Value, before: &[Value]) {
        self.start_exit(construct);
        let no = self.arm(construct, 1);
        let yes = self.arm(construct, 0);
        self.fork(construct, before, self.function.arg(construct, 0), [yes, no], false);
    }

    /// Records one region of an `if`, and returns its label.
    pub(super) fn arm(&mut self, construct: Value, index: usize) -> BlockId {
        let (region, was_cold) = (self.function.region(construct, index), self.cold);
        let traps = region.last().is_some_and(|&last| self.function.op(last) == Op::Trap);
        self.cold |= traps || (index == 0 && self.function.node(construct).hints.cold);
        let label = self.plain_label();
        self.region(region);
        self.prepend(construct, |this| this.start(label));
        self.cold = was_cold;
        label
    }

    fn plain_loop(&mut self, construct: Value) {
        self.start_exit(construct);
        let head = self.head_label(construct);
        self.loop_body(construct, Reg::NONE, |this, next| this.jump(head, next));
        self.prepend(construct, |this| {
            let first = this.list(Reg::NONE, this.function.args(construct));
            this.jump(head, first);
            this.start(head);
        });
    }

    /// A `for` tests at the bottom, so one more test guards its entry.
    fn counted_loop(&mut self, construct: Value) {
        let function = self.function;
        let (exit, head) = (self.start_exit(construct), self.head_label(construct));
        let (start, stride) = (function.arg(construct, 0), stride(function, construct));
        let kind = M::kind(function.ty(start));
        let limit = if stride == Stride::Safe { Reg::NONE } else { self.temporary(kind) };
        let count = self.temporary(kind);
        self.loop_body(construct, count, |this, next| {
            let (back, done) = (this.plain_label(), this.plain_label());
            let goes_on = M::loop_step(this, construct, stride, limit, count);
            this.step(Step::End(Exit::Branch(goes_on, [back, done])));
            this.start(back);
            let first = this.body.lists.len();
            this.body.lists.push(count);
            this.body.lists.extend_from_within(next.range());
            this.jump(head, Span::new(first, this.body.lists.len()));
            this.start(done);
            this.jump(exit, next);
        });
        self.prepend(construct, |this| {
            let start = this.reg(start);
            let first = this.list(start, function.carried(construct).1);
            if !is_nonempty(function, construct) {
                let runs = M::loop_runs(this, construct);
                let seldom = !function.node(construct).hints.cold;
                this.jump_if(!runs, exit, Span { start: first.start + 1, ..first }, seldom);
            }
            if limit.is_some() {
                M::loop_limit(this, construct, stride, limit);
            }
            this.jump(head, first);
            this.start(head);
        });
    }

    fn head_label(&mut self, construct: Value) -> BlockId {
        let params = self.list(Reg::NONE, self.function.loop_params(construct));
        let head = self.label(params);
        self.scratch.labels[head.index()].brief = self.function.node(construct).hints.cold;
        head
    }

    /// Records a loop's body, and after it the latch, which `emit` gives from the next values. In a `for` it defines `count`.
    fn loop_body(&mut self, construct: Value, count: Reg, emit: impl FnOnce(&mut Self, Span)) {
        let function = self.function;
        let mut body = function.region(construct, 0);
        match body {
            [rest @ .., last]
                if function.op(*last) == Op::Continue
                    && function[*last].label() == construct
                    && self.use_count(construct) == 1 =>
            {
                for &next in function.args(*last).iter().filter(|&&next| is_next_count(function, construct, next)) {
                    if self.use_count(next) == 1 {
                        self.scratch.facts[next.index()].reg = count;
                    }
                }
                let next = self.list(Reg::NONE, function.args(*last));
                self.prepend(construct, |this| emit(this, next));
                self.select_next_values(construct, *last);
                body = rest;
            }
            _ => {
                let first = self.body.lists.len();
                for &param in function.carried(construct).0 {
                    let next = self.temporary(M::kind(function.ty(param)));
                    self.body.lists.push(next);
                }
                let next = Span::new(first, self.body.lists.len());
                let latch = self.label(next);
                self.scratch.facts[construct.index()].latch = latch;
                self.prepend(construct, |this| {
                    this.start(latch);
                    emit(this, next);
                });
            }
        }
        self.region(body);
    }
}

fn is_next_count(function: &Function, construct: Value, value: Value) -> bool {
    let step = || [function.loop_params(construct)[0], function.arg(construct, 2)];
    function.op(construct) == Op::For && function.matches(value, Op::Add).is_some_and(|operands| operands == step())
}

fn is_nonempty(function: &Function, construct: Value) -> bool {
    let bounds = [0, 1].map(|index| function.constant(function.arg(construct, index)));
    function.node(construct).hints.nonempty || matches!(bounds, [Some(start), Some(end)] if start < end)
}

fn stride(function: &Function, construct: Value) -> Stride {
    let [start, end, step] = [0, 1, 2].map(|index| function.arg(construct, index));
    let Some(step) = function.constant(step) else { return Stride::Any };
    let room = || function.ty(end).elem().ones() - function.range(end).max();
    let lands_on_end = || match function.matches(end, Op::Add) {
        Some([base, length] | [length, base]) if base == start => is_multiple(function, length, step),
        _ => is_multiple(function, start, step) && is_multiple(function, end, step),
    };
    match step.is_power_of_two() {
        _ if step <= 1 || step - 1 <= room() => Stride::Safe,
        true if lands_on_end() => Stride::Safe,
        true => Stride::Exact(step),
        false => Stride::Any,
    }
}

/// `step` is a power of two.
fn is_multiple(function: &Function, value: Value, step: u64) -> bool {
    let factor = if function.op(value) == Op::And { function.arg(value, 1) } else { value };
    function.constant(factor).is_some_and(|bits| bits.is_multiple_of(step))
}
