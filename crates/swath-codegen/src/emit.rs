//! From allocated blocks to bytes: the jumps between them, the rotation of loops, and the paths of traps.

use crate::allocate::{Allocation, Move};
use crate::assembler::{Assembler, Encoding, Label};
use crate::cold_paths::ColdPaths;
use crate::frame::{Frame, Frames};
use crate::layout::Layout;
use crate::link::{Piece, Unit};
use crate::lower::Machine;
use crate::machine::{BlockId, Body, Cond, Exit, Loop, Reg};
use crate::overlap::{self, Overlap};
use crate::pseudo::{Callee, Pseudo, Word};
use rustc_hash::FxHashSet;

/// The most instructions of a block that are repeated in place of a jump to it.
const MAX_REPEATED: usize = 8;

/// How an instruction set turns allocated instructions into bytes.
pub trait Emission: Machine + Encoding {
    /// What emission remembers within a block.
    type Recent: Default;

    /// Where a function returns its status.
    const STATUS: Reg;
    /// The test that passes if the carry flag is set.
    const CARRY: Cond;
    /// How far `call_runtime` moves the stack pointer for its word.
    const RUNTIME_WORD_BYTES: u32;

    /// `rest` and `exit` are what follows in the block, here and in `transfer`. A `Pseudo` goes to `Emitter::pseudo`.
    fn inst(emitter: &mut Emitter<Self>, inst: &Self::Inst, rest: &[Self::Inst], exit: Exit);

    /// Makes one of allocation's moves, and keeps the flags if anything reads them.
    fn transfer(emitter: &mut Emitter<Self>, step: Move, rest: &[Self::Inst], exit: Exit);

    /// Between two registers of one class, which may be the same. `bytes` matters only for vectors.
    fn copy(emitter: &mut Emitter<Self>, to: Reg, from: Reg, bytes: u8);

    /// Jumps if the flags pass the test; always, if there is none.
    fn jump(emitter: &mut Emitter<Self>, cond: Option<Cond>, to: Label);

    fn call(emitter: &mut Emitter<Self>, callee: Callee);

    /// Calls the address in the constant data at `slot`, with `word` on top of the stack. Only the flags change. Returns
    /// the test that passes if the answer is yes.
    fn call_runtime(emitter: &mut Emitter<Self>, slot: u32, word: Word) -> Cond;

    /// See `Pseudo::Prefetch`. The line is wanted for reading, in every level of the cache.
    fn prefetch(emitter: &mut Emitter<Self>, base: Reg, index: Reg, shift: u8);

    /// Marks a place that an indirect branch may lead to. See `Unit::protects_branches`.
    fn landing_pad(_emitter: &mut Emitter<Self>, _branch: Indirect) {}

    /// Puts in `result` the address that is `depth` bytes below the frame pointer, or 0 if there is none: the main thread of
    /// a Windows program has its stack in the first few MiB. It may change the flags.
    fn stack_limit(emitter: &mut Emitter<Self>, result: Reg, depth: u32);

    /// Puts a status where the entry returns it.
    fn load_status(emitter: &mut Emitter<Self>, status: u32);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indirect {
    Call,
    /// The jump to a case.
    Switch,
}

pub struct Emitter<'a, 'unit, M: Emission> {
    pub unit: &'a mut Unit<'unit>,
    pub body: &'a Body<M::Inst>,
    pub frame: &'a Frame,
    pub out: &'a mut Assembler<M>,
    pub recent: M::Recent,
    allocation: &'a Allocation,
    layout: &'a Layout,
    pub(crate) cold_paths: ColdPaths,
    /// For each of `Body::vectors`, the size and the offset that `pooled_vector` gave last.
    pooled: Vec<(usize, u32)>,
}

pub fn emit<M: Frames + Overlap>(
    unit: &mut Unit,
    body: &Body<M::Inst>,
    allocation: &Allocation,
    layout: &Layout,
    frame: &Frame,
    out: &mut Assembler<M>,
) -> Piece {
    out.reset(body.blocks.len());
    out.set_pos(unit.module[frame.id].pos);
    let recent = M::Recent::default();
    let pooled = vec![(0, 0); body.vectors.len()];
    let mut emitter =
        Emitter { pooled, unit, body, frame, out, recent, allocation, layout, cold_paths: ColdPaths::default() };
    M::prologue(&mut emitter);
    emitter.blocks();
    emitter.emit_cold_paths();
    let piece = emitter.out.finish();
    let callees = emitter.unit.graph[frame.id].callees.iter();
    let inherited =
        callees.fold(0, |all, &id| all | emitter.unit.piece(id).map_or(M::CALLER_SAVED, |piece| piece.clobbers));
    Piece {
        reports_traps: frame.reports_traps,
        clobbers: (allocation.used | inherited) & M::CALLER_SAVED,
        frame_bytes: frame.bytes,
        overlap_checks: overlap::checks(&mut emitter),
        ..piece
    }
}

impl<M: Frames> Emitter<'_, '_, M> {
    fn blocks(&mut self) {
        let (body, order) = (self.body, &self.layout.order);
        let mut open_loop: Option<(u32, Label)> = None;
        let cases = if self.unit.protects_branches() { &body.cases[..] } else { &[] };
        let cases: FxHashSet<BlockId> = cases.iter().map(|case| self.layout.targets[case.index()]).collect();
        for (place, &id) in order.iter().enumerate() {
            let block = &body.blocks[id.index()];
            let inner = block.in_loop.filter(|&inner| body.loops[inner as usize].is_innermost);
            let inner = inner.filter(|&inner| block.cold == body.blocks[body.loops[inner as usize].head.index()].cold);
            if let Some((_, end)) = open_loop.take_if(|(open, _)| Some(*open) != inner) {
                self.out.bind(end);
            }
            let next = order.get(place + 1).copied();
            let is_starting = inner.filter(|_| open_loop.is_none());
            // A head that the latch repeats runs only once, as the loop's guard.
            let is_guard = is_starting.is_some_and(|inner| self.is_rotated(inner, id));
            if let Some(inner) = is_starting.filter(|_| !is_guard) {
                let Loop { brief, parent, .. } = body.loops[inner as usize];
                // The loop over the chunks of a long loop enters that too seldom to mind its padding.
                let is_nested =
                    parent.map(|id| body.loops[id as usize]).is_some_and(|it| !it.brief || it.parent.is_some());
                open_loop = Some((inner, self.out.start_loop(!brief && !block.cold, is_nested)));
            }
            self.out.bind(Label(id.0));
            if cases.contains(&id) {
                M::landing_pad(self, Indirect::Switch);
            }
            self.recent = M::Recent::default();
            self.block(id, next);
        }
        open_loop.into_iter().for_each(|(_, end)| self.out.bind(end));
    }

    fn is_rotated(&self, inner: u32, first: BlockId) -> bool {
        let found = self.body.loops[inner as usize];
        let stays = |to: &BlockId| self.layout.targets[to.index()] != found.head;
        first == found.head
            && self.layout.targets[found.latch.index()] == found.latch
            && self.is_repeated(first)
            && self.body.successors(first.index()).iter().all(stays)
    }

    /// Whether a jump to the block becomes a copy of it: a small loop head that tests, or a small latch.
    fn is_repeated(&self, id: BlockId) -> bool {
        let (block, moves) = (&self.body.blocks[id.index()], &self.layout.first_moves[id.index()..]);
        let Some(inner) = block.in_loop else { return false };
        let leaves = |to: &BlockId| self.body.blocks[to.index()].in_loop != Some(inner);
        matches!(block.exit, Exit::Branch(_, both) if both.iter().any(leaves))
            && block.insts.range().len() + (moves[1] - moves[0]) as usize <= MAX_REPEATED
    }

    /// Emits a block that `next` will follow.
    fn block(&mut self, id: BlockId, next: Option<BlockId>) {
        let (body, layout) = (self.body, self.layout);
        let (block, points) = (&body.blocks[id.index()], body.points(id.index()));
        let insts = &body.insts[block.insts.range()];
        let first_moves = &layout.first_moves[id.index()..];
        let mut moves = &self.allocation.moves[first_moves[0] as usize..first_moves[1] as usize];
        let mut transfer = |this: &mut Self, point: u32, rest: &[M::Inst]| {
            while let [first, others @ ..] = moves
                && first.point == point
            {
                M::transfer(this, *first, rest, block.exit);
                moves = others;
            }
        };
        for (index, (inst, &pos)) in insts.iter().zip(&body.positions[block.insts.range()]).enumerate() {
            self.out.set_pos(pos);
            transfer(self, points.start + index as u32, &insts[index..]);
            M::inst(self, inst, &insts[index + 1..], block.exit);
        }
        self.out.set_pos(block.pos);
        transfer(self, points.end - 1, &[]);
        match block.exit {
            Exit::Jump(to, _) => {
                self.go_to(layout.targets[to.index()], next, block.in_loop >= body.blocks[to.index()].in_loop)
            }
            Exit::Branch(cond, both) => {
                let [yes, no] = both.map(|to| layout.targets[to.index()]);
                let stays =
                    |to: BlockId| body.blocks[to.index()].in_loop >= block.in_loop && !body.blocks[to.index()].cold;
                let is_inverted = Some(yes) == next || (Some(no) != next && stays(no) && !stays(yes));
                let (cond, taken, other) = if is_inverted { (!cond, no, yes) } else { (cond, yes, no) };
                M::jump(self, Some(cond), Label(taken.0));
                if Some(other) != next {
                    M::jump(self, None, Label(other.0));
                }
            }
            Exit::Switch(_) | Exit::Leave => {}
        }
    }

    fn go_to(&mut self, to: BlockId, next: Option<BlockId>, may_repeat: bool) {
        match to {
            _ if Some(to) == next => {}
            _ if self.is_repeated(to) && may_repeat => self.block(to, next),
            _ => M::jump(self, None, Label(to.0)),
        }
    }

    pub fn pseudo(&mut self, inst: &Pseudo) {
        match *inst {
            Pseudo::Copy { to, from, kind } => M::copy(self, to, from, kind.bytes),
            Pseudo::Trap { cond, trap, ref words } => self.trap(cond, trap, words),
            Pseudo::Poll { cond, watched, pos } => self.poll(cond, watched, pos),
            Pseudo::Prefetch { base, index, shift } => M::prefetch(self, base, index, shift),
            Pseudo::Enter(_) => {}
            Pseudo::Call(ref call) => {
                M::call(self, call.callee);
                if self.unit.reports_traps(call.callee) {
                    self.pass_trap_on();
                }
            }
            Pseudo::Return(_) => {
                if self.frame.is_entry {
                    M::load_status(self, 0);
                }
                M::epilogue(self, false);
            }
            Pseudo::StackLimit { result } => M::stack_limit(self, result, self.unit.stack_depth()),
        }
    }

    /// The offset in the constant data of the first `size` bytes of `Home::Vector(index)`.
    pub fn pooled_vector(&mut self, index: u32, size: usize) -> u32 {
        let last = &mut self.pooled[index as usize];
        if last.0 != size {
            *last = (size, self.unit.data.constant(&self.body.vectors[index as usize][..size]));
        }
        last.1
    }

    /// The offset in the constant data of a table that holds, in 32 bits, each case's distance from the table.
    pub fn jump_table(&mut self, exit: Exit) -> u32 {
        let Exit::Switch(cases) = exit else { unreachable!("a switch ends its block") };
        let table = self.unit.data.reserve(4 * cases.range().len(), 4);
        for (place, case) in self.body.cases[cases.range()].iter().enumerate() {
            self.out.case(table, place as u32, Label(self.layout.targets[case.index()].0));
        }
        table
    }
}
