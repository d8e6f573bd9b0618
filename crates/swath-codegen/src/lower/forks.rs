//! Conditions that become branches, and so never a `bool`.

use super::convention::Convention;
use super::{Control, Lowering};
use crate::machine::{BlockId, Exit, Span};
use swath_ir::{Op, Value};

/// How deep `and` and `or` are turned into branches.
const MAX_CONDITION_DEPTH: u32 = 6;

impl<'unit, M: Control + Convention> Lowering<'_, 'unit, M> {
    /// Records the jump of `user` to the first of `targets` if `condition` holds, and else to the second. `before` is
    /// what precedes `user` in its region. Unless `are_shared`, nothing else leads to the targets. Returns false
    /// if it leaves the jump to the construct before `user`.
    pub(super) fn fork(
        &mut self,
        user: Value,
        before: &[Value],
        condition: Value,
        targets: [BlockId; 2],
        are_shared: bool,
    ) -> bool {
        let [yes, no] = targets;
        // In `if a && b`, where `b` runs only if `a` holds, each way out of the inner construct jumps on by itself.
        let (source, targets, before) = match (self.function.complemented(condition), before) {
            (Some(inner), [rest @ .., last]) if *last == condition && self.use_count(condition) == 1 => {
                (inner, [no, yes], rest)
            }
            _ => (condition, targets, before),
        };
        if let Some(&construct) = before.last()
            && matches!(self.function.op(construct), Op::If | Op::Block)
            && self.function.results(construct) == [source]
            && self.use_count(source) == 1
        {
            self.targets_mut(construct).fork = Some(targets);
            return false;
        }
        self.prepend(user, |this| match this.function.constant(condition) {
            Some(holds) => this.jump(if holds == 1 { yes } else { no }, Span::default()),
            None if are_shared || this.joined(condition, 0).is_some() => {
                this.jump_when(condition, false, no, 0);
                this.jump(yes, Span::default());
            }
            None => {
                let cond = M::condition(this, condition);
                this.end_block(Exit::Branch(cond, [yes, no]));
            }
        });
        true
    }

    /// Takes apart an `and` or `or` that is worth a branch for each part.
    fn joined(&self, mut condition: Value, depth: u32) -> Option<Joined> {
        let mut truth = true;
        if let Some(inner) = self.function.complemented(condition).filter(|_| self.is_only_use(condition)) {
            (condition, truth) = (inner, false);
        }
        let is_and = self.function.op(condition) == Op::And;
        let parts = self.function.matches(condition, if is_and { Op::And } else { Op::Or })?;
        let is_worth = depth < MAX_CONDITION_DEPTH && self.is_only_use(condition);
        is_worth.then_some(Joined { parts, parts_are: is_and, truth: truth == is_and })
    }

    /// Jumps if `condition` is `wanted`, and otherwise goes on.
    fn jump_when(&mut self, condition: Value, wanted: bool, to: BlockId, depth: u32) {
        match self.joined(condition, depth) {
            None => {
                let cond = M::condition(self, condition);
                self.jump_if(if wanted { cond } else { !cond }, to, Span::default(), false);
            }
            Some(Joined { parts, parts_are, truth }) if truth != wanted => {
                parts.into_iter().for_each(|part| self.jump_when(part, !parts_are, to, depth + 1));
            }
            Some(Joined { parts: [a, b], parts_are, .. }) => {
                let past = self.plain_label();
                self.jump_when(a, !parts_are, past, depth + 1);
                self.jump_when(b, parts_are, to, depth + 1);
                self.jump(past, Span::default());
                self.start(past);
            }
        }
    }

    /// Traps unless `condition` is `wanted`.
    pub(super) fn check(&mut self, check: Value, condition: Value, wanted: bool, depth: u32) {
        match self.joined(condition, depth) {
            Some(Joined { parts, parts_are, truth }) if truth == wanted => {
                parts.into_iter().for_each(|part| self.check(check, part, parts_are, depth + 1));
            }
            _ => {
                let cond = M::condition(self, condition);
                self.trap_at(Some(if wanted { !cond } else { cond }), check);
            }
        }
    }
}

struct Joined {
    parts: [Value; 2],
    parts_are: bool,
    /// What the whole condition is if both parts are as `parts_are` says.
    truth: bool,
}
