//! From nested constructs to basic blocks. Each function here records its construct from the end to the start.

use super::convention::Convention;
use super::{Control, Lowering};
use crate::machine::{BlockId, Exit, Reg};
use crate::pseudo::Pseudo;
use swath_ir::{Effect, Op, Value};

impl<'unit, M: Control + Convention> Lowering<'_, 'unit, M> {
    pub(super) fn function_body(&mut self) {
        self.region(self.function.body());
        self.prepend_at(Value::NONE, self.function.pos, |this| {
            let entry = this.plain_label();
            this.start(entry);
            this.enter();
            this.start_watching();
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
                Op::Prefetch => self.prepend(value, |this| this.prefetch(value)),
                Op::Poll => self.prepend(value, |this| this.poll(value)),
                Op::Break if let Some(targets) = self.targets(self.function[value].label()).fork => {
                    self.fork(value, rest, self.function.arg(value, 0), targets, true);
                }
                _ if op.effect() == Effect::Ends => self.prepend(value, |this| this.end(value)),
                _ if self.is_wanted(value) || matches!(op.effect(), Effect::Writes | Effect::Calls) => {
                    self.select_at(value, value);
                }
                _ => {}
            }
            region = rest;
        }
    }

    #[inline(always)]
    fn select_alone(&mut self, value: Value, place: Value) {
        self.prepend_at(place, self.function[value].pos, |this| M::select(this, value));
        self.scratch.facts[value.index()].is_wanted = false;
    }

    /// Selects `value` where `place` stands. It brings along the operands that it is the first to use and that come
    /// straight from memory, so that they hold a register only briefly.
    pub(super) fn select_at(&mut self, value: Value, place: Value) {
        let function = self.function;
        self.select_alone(value, place);
        // In an unrolled loop that would make the first read the last, and prefetchers want them in order.
        if function.op(value) == Op::Write && function.ty(function.arg(value, 2)).is_vector() {
            return;
        }
        for &operand in function.args(value).iter().rev() {
            let fact = self.fact(operand);
            let is_first = || fact.first_user == value && (place == value || fact.uses == 1);
            if !fact.comes_from_memory || !fact.is_wanted || !is_first() || fact.epoch != self.fact(place).epoch {
                continue;
            }
            if function.op(operand) == Op::Read {
                self.select_alone(operand, place);
            } else if function.args(operand).iter().all(|&read| self.can_sink(read)) {
                self.select_at(operand, place);
            }
        }
    }

    fn prefetch(&mut self, value: Value) {
        let [pointer, index] = [0, 1].map(|k| self.function.arg(value, k));
        let shift = self.function.ty(pointer).elem().bytes().ilog2() as u8;
        let [base, index] = [pointer, index].map(|part| M::regs(self, part)[0]);
        self.emit(Pseudo::Prefetch { base, index, shift });
    }

    fn end(&mut self, value: Value) {
        let (inst, args) = (&self.function[value], self.function.args(value));
        match inst.op {
            Op::Break | Op::Continue => {
                let targets = self.targets(inst.label());
                let args = self.list(Reg::NONE, args);
                return self.jump(if inst.op == Op::Break { targets.exit } else { targets.latch }, args);
            }
            Op::Return => self.leave(args),
            Op::Trap => self.trap_at(None, value),
            _ => {}
        }
        self.end_block(Exit::Leave);
    }

    /// Starts the block that follows `construct`, unless its `break`s fork.
    pub(super) fn start_exit(&mut self, construct: Value) -> BlockId {
        if let Some([yes, _]) = self.targets(construct).fork {
            return yes;
        }
        let results = self.result_list(construct);
        let exit = self.label(results);
        self.targets_mut(construct).exit = exit;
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
        if self.fork(construct, before, self.function.arg(construct, 0), [yes, no], false)
            && let &[jump] = self.function.region(construct, 0)
            && self.function.op(jump) == Op::Continue
        {
            self.select_next_values(jump, construct);
        }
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
}
