//! Loops as basic blocks. Each is recorded from the end to the start.

use super::convention::Convention;
use super::cursors::Cursor;
use super::{Control, Lowering, Stride};
use crate::machine::{BlockId, Exit, Reg, Span};
use swath_ir::{Effect, Function, Op, Value};

impl<M: Control + Convention> Lowering<'_, '_, M> {
    pub(super) fn plain_loop(&mut self, construct: Value) {
        self.start_exit(construct);
        let head = self.head_label(construct);
        let latch = self.plan_latch(construct, Reg::NONE);
        self.latch(construct, &latch, |this| this.jump(head, latch.next));
        self.loop_body(construct, &latch);
        self.prepend(construct, |this| {
            let first = this.list(Reg::NONE, this.function.args(construct));
            this.jump(head, first);
            this.start(head);
        });
    }

    /// A `for` tests at the bottom, so one more test guards its entry.
    pub(super) fn counted_loop(&mut self, construct: Value) {
        let function = self.function;
        let (exit, head) = (self.start_exit(construct), self.head_label(construct));
        let (start, mut stride) = (function.arg(construct, 0), stride(function, construct));
        let kind = M::kind(function.ty(start));
        let mut limit = if stride == Stride::Safe { Reg::NONE } else { self.temporary(kind) };
        let count = self.temporary(kind);
        let mut cursors = Vec::new();
        if self.takes_cursors(construct) {
            let (before, counter) = (self.mark(), function.loop_params(construct)[0]);
            // The head has asked for the counter's register. Whether the body does too shows by its asking anew.
            let param = std::mem::replace(&mut self.scratch.facts[counter.index()].reg, Reg::NONE);
            let latch = self.plan_latch(construct, count);
            self.cursor_loop = Some(construct);
            self.loop_body(construct, &latch);
            self.cursor_loop = None;
            cursors.append(&mut self.scratch.cursors);
            if !self.fact(counter).reg.is_some() && !self.body.list(latch.next).contains(&count) {
                (stride, limit) = (Stride::Down, param);
            }
            let first = if stride == Stride::Down { param } else { self.reg(counter) };
            let params = self.list(first, function.carried(construct).0);
            self.body.lists.extend(cursors.iter().map(|cursor| cursor.reg));
            self.scratch.labels[head.index()].params = Span::new(params.start as usize, self.body.lists.len());
            let middle = self.mark();
            self.counted_latch(construct, &latch, Counting { head, exit, stride, limit, count }, &cursors);
            self.swap_since(before, middle);
        } else {
            let latch = self.plan_latch(construct, count);
            self.counted_latch(construct, &latch, Counting { head, exit, stride, limit, count }, &[]);
            self.loop_body(construct, &latch);
        }
        self.enter_counted_loop(construct, Counting { head, exit, stride, limit, count }, &cursors);
    }

    fn counted_latch(&mut self, construct: Value, latch: &Latch, counting: Counting, cursors: &[Cursor]) {
        let Counting { head, exit, stride, limit, count } = counting;
        self.latch(construct, latch, |this| {
            let (back, done, first) = (this.plain_label(), this.plain_label(), this.body.lists.len());
            this.body.lists.push(count);
            this.body.lists.extend_from_within(latch.next.range());
            for &cursor in cursors {
                let next = this.advance_cursor(construct, cursor);
                this.body.lists.push(next);
            }
            let args = Span::new(first, this.body.lists.len());
            let goes_on = M::loop_step(this, construct, stride, limit, count);
            this.end_block(Exit::Branch(goes_on, [back, done]));
            this.start(back);
            this.jump(head, args);
            this.start(done);
            this.jump(exit, latch.next);
        });
    }

    fn enter_counted_loop(&mut self, construct: Value, counting: Counting, cursors: &[Cursor]) {
        let (function, Counting { head, exit, stride, mut limit, .. }) = (self.function, counting);
        let start = function.arg(construct, 0);
        self.prepend(construct, |this| {
            if stride == Stride::Down {
                limit = this.temporary(M::WORD);
            }
            let first = if stride == Stride::Down { limit } else { this.reg(start) };
            let first = this.list(first, function.carried(construct).1);
            let starts: Vec<Reg> = cursors.iter().map(|_| this.temporary(M::WORD)).collect();
            this.body.lists.extend(&starts);
            let args = Span::new(first.start as usize, this.body.lists.len());
            if !is_nonempty(function, construct) {
                let runs = M::is_below(this, start, function.arg(construct, 1));
                let seldom = !function.node(construct).hints.cold;
                this.jump_if(!runs, exit, Span { start: first.start + 1, ..first }, seldom);
            }
            if limit.is_some() {
                M::loop_limit(this, construct, stride, limit);
            }
            cursors.iter().zip(starts).for_each(|(&cursor, to)| this.start_cursor(construct, cursor, to));
            this.jump(head, args);
            this.start(head);
        });
    }

    fn head_label(&mut self, construct: Value) -> BlockId {
        let params = self.list(Reg::NONE, self.function.loop_params(construct));
        let head = self.label(params);
        self.scratch.labels[head.index()].brief = self.function.node(construct).hints.cold;
        head
    }

    /// In a `for`, the latch defines `count`.
    fn plan_latch(&mut self, construct: Value, count: Reg) -> Latch {
        let function = self.function;
        if let Some(&last) = function.region(construct, 0).last()
            && function.op(last) == Op::Continue
            && function[last].label() == construct
            && self.use_count(construct) == 1
        {
            for &next in function.args(last).iter().filter(|&&next| is_next_count(function, construct, next)) {
                if self.use_count(next) == 1 {
                    self.scratch.facts[next.index()].reg = count;
                }
            }
            return Latch { next: self.list(Reg::NONE, function.args(last)), label: None };
        }
        let first = self.body.lists.len();
        for &param in function.carried(construct).0 {
            for _ in 0..1 + usize::from(self.is_pair(param)) {
                let next = self.temporary(M::kind(function.ty(param)));
                self.body.lists.push(next);
            }
        }
        let next = Span::new(first, self.body.lists.len());
        let label = self.label(next);
        self.targets_mut(construct).latch = label;
        Latch { next, label: Some(label) }
    }

    fn latch(&mut self, construct: Value, latch: &Latch, emit: impl FnOnce(&mut Self)) {
        self.prepend(construct, |this| {
            latch.label.into_iter().for_each(|label| this.start(label));
            emit(this);
        });
    }

    /// Computes last those next values of a loop that would otherwise be ready while their parameters are still in use,
    /// so that each can take its parameter's register. `jump` is their `continue`, and they go just before `place`.
    pub(super) fn select_next_values(&mut self, jump: Value, place: Value) {
        let (function, construct) = (self.function, self.function[jump].label());
        for (&param, &next) in function.carried(construct).0.iter().zip(function.args(jump)).rev() {
            let is_local = self.fact(next).loop_depth == self.fact(place).loop_depth;
            let is_movable = is_local && function.op(next).effect() == Effect::Pure && self.use_count(next) == 1;
            // Within a region, later instructions have higher numbers.
            let is_early = is_movable && self.is_wanted(next) && self.fact(param).last_user > next;
            if is_early && !(M::TESTS_GIVE_RESULTS && is_tested_for_overflow(function, next)) {
                self.select_at(next, place);
            }
        }
    }

    fn loop_body(&mut self, construct: Value, latch: &Latch) {
        match self.function.region(construct, 0) {
            [rest @ .., last] if latch.label.is_none() => {
                self.select_next_values(*last, *last);
                self.region(rest);
            }
            body => self.region(body),
        }
    }
}

/// Where the next values of a loop meet.
struct Latch {
    next: Span,
    /// There is none if the only `continue` ends the body.
    label: Option<BlockId>,
}

/// The blocks and registers of a `for`.
#[derive(Clone, Copy)]
struct Counting {
    head: BlockId,
    exit: BlockId,
    stride: Stride,
    limit: Reg,
    /// The next count.
    count: Reg,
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

/// Whether the test for its overflow comes just after `value`, which is not the last of its function.
fn is_tested_for_overflow(function: &Function, value: Value) -> bool {
    let test = Value(value.0 + 1);
    matches!(function.op(test), Op::AddOverflowsS | Op::AddOverflowsU | Op::SubOverflowsS | Op::MulOverflowsS)
        && function.args(test) == function.args(value)
}
