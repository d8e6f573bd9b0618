//! The steps that the backward walk records, and how they become a body's blocks.

use super::{Lowering, Machine, Scratch};
use crate::machine::{Block, BlockId, Body, Cond, Exit, Loop, Reg, Span};
use swath_ir::Value;

/// Until `assemble`, a `BlockId` numbers a label.
pub enum Step<I> {
    Start(BlockId),
    Inst(I),
    End(Exit),
}

#[derive(Clone, Copy, Default)]
pub struct Label {
    pub params: Span,
    pub cold: bool,
    /// Heads a loop that runs only a few times.
    pub brief: bool,
    is_reached: bool,
    block: Option<BlockId>,
}

impl<M: Machine> Lowering<'_, '_, M> {
    /// Runs `emit`, whose steps are in the order of execution and come before all that were recorded so far.
    pub(super) fn prepend(&mut self, value: Value, emit: impl FnOnce(&mut Self)) {
        self.current = value;
        self.pos = if value == Value::NONE { self.function.pos } else { self.function[value].pos };
        let first = self.scratch.steps.len();
        emit(self);
        self.scratch.steps[first..].reverse();
    }

    pub(super) fn step(&mut self, step: Step<M::Inst>) {
        self.scratch.steps.push((step, self.pos));
    }

    pub(super) fn label(&mut self, params: Span) -> BlockId {
        self.scratch.labels.push(Label { params, cold: self.cold, ..Label::default() });
        BlockId(self.scratch.labels.len() as u32 - 1)
    }

    pub(super) fn plain_label(&mut self) -> BlockId {
        self.label(Span::default())
    }

    /// Adds to the body's lists: `first`, if there is one, then the registers of `values`.
    pub(super) fn list(&mut self, first: Reg, values: &[Value]) -> Span {
        let start = self.body.lists.len();
        self.body.lists.extend(first.is_some().then_some(first));
        for &value in values {
            let [low, high] = M::regs(self, value);
            self.body.lists.push(low);
            self.body.lists.extend(high.is_some().then_some(high));
        }
        Span::new(start, self.body.lists.len())
    }

    pub(super) fn start(&mut self, label: BlockId) {
        self.step(Step::Start(label));
    }

    pub(super) fn jump(&mut self, to: BlockId, args: Span) {
        self.step(Step::End(Exit::Jump(to, args)));
    }

    /// Jumps by way of a block of its own, which leaves the allocator room for moves. Otherwise goes on.
    pub(super) fn jump_if(&mut self, cond: Cond, to: BlockId, args: Span, seldom: bool) {
        let (edge, next) = (self.plain_label(), self.plain_label());
        self.scratch.labels[edge.index()].cold |= seldom || self.scratch.labels[to.index()].cold;
        self.step(Step::End(Exit::Branch(cond, [edge, next])));
        self.start(edge);
        self.jump(to, args);
        self.start(next);
    }
}

/// Moves the steps into `body`, without the blocks that nothing reaches.
pub fn assemble<I>(scratch: &mut Scratch<I>, body: &mut Body<I>) {
    let Scratch { steps, labels, .. } = scratch;
    let mut open = None;
    while let Some((step, pos)) = steps.pop() {
        match (step, open) {
            (Step::Start(id), _) if labels[id.index()].is_reached || body.blocks.is_empty() => {
                labels[id.index()].block = Some(BlockId(body.blocks.len() as u32));
                open = Some((labels[id.index()], body.insts.len()));
            }
            (Step::Inst(inst), Some(_)) => {
                body.insts.push(inst);
                body.positions.push(pos);
            }
            (Step::End(exit), Some((label, first))) => {
                let (this, insts) = (body.blocks.len(), Span::new(first, body.insts.len()));
                body.blocks.push(Block { insts, params: label.params, exit, pos, cold: label.cold, in_loop: None });
                body.successors(this).iter().for_each(|to| labels[to.index()].is_reached = true);
                if let Exit::Jump(to, _) = exit
                    && let Label { block: Some(head), brief, .. } = labels[to.index()]
                {
                    body.loops.push(Loop {
                        head,
                        latch: BlockId(this as u32),
                        parent: None,
                        is_innermost: true,
                        brief,
                    });
                }
                open = None;
            }
            _ => {}
        }
    }
    let rename = |id: &mut BlockId| *id = labels[id.index()].block.expect("every label that is reached starts a block");
    for block in &mut body.blocks {
        match &mut block.exit {
            Exit::Jump(to, _) => rename(to),
            Exit::Branch(_, both) => both.iter_mut().for_each(rename),
            Exit::Switch(cases) => body.cases[cases.range()].iter_mut().for_each(rename),
            Exit::Leave => {}
        }
    }
    body.loops.sort_unstable_by_key(|found| found.head);
    find_members(body);
}

/// Sets each block's `in_loop`, and the nesting of loops. Of two loops around one block, the inner has the higher number.
fn find_members<I>(body: &mut Body<I>) {
    for (index, found) in body.loops.iter().enumerate() {
        body.blocks[found.latch.index()].in_loop = Some(index as u32);
    }
    for index in (0..body.blocks.len()).rev() {
        let entered_from = |to: &BlockId| {
            let inner = body.blocks[to.index()].in_loop?;
            let Loop { head, parent, .. } = body.loops[inner as usize];
            if head == *to { parent } else { Some(inner) }
        };
        let reached = || body.successors(index).iter().filter_map(entered_from);
        let Some(inner) = body.blocks[index].in_loop.or_else(|| reached().max()) else { continue };
        let outer = reached().filter(|&outer| outer < inner).max();
        body.blocks[index].in_loop = Some(inner);
        if let Some(outer) = outer {
            let parent = &mut body.loops[inner as usize].parent;
            *parent = Some(outer).max(*parent);
            body.loops[outer as usize].is_innermost = false;
        }
    }
}
