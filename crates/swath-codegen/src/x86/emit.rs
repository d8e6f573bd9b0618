//! From allocated blocks to bytes: jumps, trap paths, and the instructions that stand for short sequences.

use super::abi::CALLER_SAVED;
use super::assembler::{Assembler, Label};
use super::flags::{is_redundant, mentions, next_flag_test};
use super::frame::{self, Frame};
use super::inst::{Area, Callee, Inst, Mem, Plain, Rm, Wide};
use super::opcode::Form;
use super::order;
use super::registers::*;
use super::scalar_table::*;
use crate::Trap;
use crate::allocate::Allocation;
use crate::layout::Layout;
use crate::link::{Piece, Reference, Unit};
use crate::machine::{BlockId, Body, Cond, Exit, Home, Reg};
use swath_target::Feature;

/// The most instructions of a block that are repeated in place of a jump to it.
const MAX_REPEATED: usize = 8;
const CALL_RELATIVE: u8 = 0xe8;
const JMP_RELATIVE: u8 = 0xe9;

pub struct Emitter<'a, 'unit> {
    pub unit: &'a mut Unit<'unit>,
    pub body: &'a Body<Inst>,
    pub frame: &'a Frame,
    pub out: &'a mut Assembler,
    allocation: &'a Allocation,
    layout: &'a Layout,
    is_legacy: bool,
    /// Each trap's path, which is emitted last.
    traps: Vec<(Label, Trap)>,
    /// The instruction that the flags come from, while its registers are unchanged.
    flags: Option<Plain>,
}

pub fn emit(
    unit: &mut Unit,
    body: &Body<Inst>,
    allocation: &Allocation,
    layout: &Layout,
    frame: &Frame,
    out: &mut Assembler,
) -> Piece {
    out.reset(body.blocks.len());
    out.set_pos(unit.module[frame.id].pos);
    frame.prologue(out);
    let is_legacy = !unit.target.has(Feature::Avx);
    let mut emitter = Emitter { unit, body, frame, out, allocation, layout, is_legacy, traps: Vec::new(), flags: None };
    emitter.blocks();
    let unwinder = emitter.trap_paths();
    let piece = emitter.out.finish();
    let callees = emitter.unit.graph[frame.id].callees.iter();
    let inherited =
        callees.fold(0, |all, &id| all | emitter.unit.piece(id).map_or(CALLER_SAVED, |piece| piece.clobbers));
    Piece {
        unwinder: emitter.out.offset(unwinder),
        clobbers: (allocation.used | inherited) & CALLER_SAVED,
        saved: frame.saved,
        frame_bytes: frame.bytes(),
        ..piece
    }
}

impl Emitter<'_, '_> {
    fn blocks(&mut self) {
        let (body, order) = (self.body, &self.layout.order);
        let mut open_loop: Option<(u32, Label)> = None;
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
                open_loop = Some((inner, self.out.start_loop(!body.loops[inner as usize].brief && !block.cold)));
            }
            self.out.bind(Label(id.0));
            self.flags = None;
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
        let mut moves = self.allocation.moves[first_moves[0] as usize..first_moves[1] as usize].iter().peekable();
        for (index, point) in (points.start..points.end).enumerate() {
            self.out.set_pos(if index < insts.len() {
                body.positions[block.insts.start as usize + index]
            } else {
                block.pos
            });
            while let Some(&found) = moves.next_if(|found| found.point == point) {
                let is_kept =
                    |set: &Plain| matches!(set.rm, Rm::Reg(_)) && !mentions(set, found.to) && set.result != found.to;
                // A zero is best made by `xor`, unless that would destroy flags that a test is about to reuse.
                let tests_next =
                    matches!(insts.get(index), Some(Inst::Plain(next)) if next.opcode == CMP_IMM && next.imm == 0);
                let is_zero = is_general(found.to) && body.homes[found.from.index()] == Home::Integer(0);
                self.flags = self.flags.filter(|set| is_kept(set) && (tests_next || !is_zero));
                let keeps_flags = self.flags.is_some();
                self.transfer(found, || keeps_flags || next_flag_test(&insts[index..], block.exit).is_some());
            }
            if let Some(inst) = insts.get(index) {
                self.inst(inst, &insts[index + 1..], block.exit);
            }
        }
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
                self.out.jump(Some(cond), Label(taken.0));
                if Some(other) != next {
                    self.out.jump(None, Label(other.0));
                }
            }
            Exit::Switch(_) | Exit::Leave => {}
        }
    }

    fn go_to(&mut self, to: BlockId, next: Option<BlockId>, may_repeat: bool) {
        match to {
            _ if Some(to) == next => {}
            _ if self.is_repeated(to) && may_repeat => self.block(to, next),
            _ => self.out.jump(None, Label(to.0)),
        }
    }

    /// `rest` and `exit` are what follows in the block.
    fn inst(&mut self, inst: &Inst, rest: &[Inst], exit: Exit) {
        let flags = self.flags.take();
        match *inst {
            Inst::Plain(plain) => self.plain(plain, flags, || next_flag_test(rest, exit)),
            Inst::Copy { to, from, kind } => self.copy(to, from, kind.bytes),
            Inst::Set { fills, result, cond } => {
                self.put(Plain::extract(SETO.plus(cond.0), 1, Reg::NONE).to(result));
                if fills {
                    self.put(Plain::unary(MOVZX_8, 4, result).to(result));
                }
                self.flags = flags.filter(|test| test.opcode.form == Form::Test && !mentions(test, result));
            }
            Inst::Choose { result, cond, size, yes, no } => {
                let (cond, yes, no) = if result == yes { (!cond, no, yes) } else { (cond, yes, no) };
                self.copy(result, no, size);
                self.put(Plain::binary(CMOVO.plus(cond.0), size.into(), result, yes).to(result));
                self.flags = flags.filter(|test| test.opcode.form == Form::Test && !mentions(test, result));
            }
            Inst::Wide { operation, size, b, .. } => self.wide(operation, size.into(), b),
            // With one register for both halves, `mulx` keeps the upper.
            Inst::MulHigh { result, b, .. } => self.put(Plain::binary(MULX, 8, result, b).to(result)),
            Inst::SwapBytes { result, size, a } => {
                self.copy(result, a, size);
                let rex = u8::from(size == 8) << 3 | number(result) >> 3;
                self.out.raw(&[0x40 | rex, 0x0f, 0xc8 + (number(result) & 7)][usize::from(rex == 0)..]);
            }
            Inst::Trap { cond, trap } => {
                if self.traps.last().is_none_or(|&(_, last)| last != trap) {
                    self.traps.push((self.out.label(), trap));
                }
                self.out.jump(cond, self.traps[self.traps.len() - 1].0);
            }
            Inst::Switch { index, temporaries } => self.switch(index, temporaries, exit),
            Inst::Enter(_) => {}
            Inst::Call(ref call) => self.call(call.callee),
            Inst::Return(_) => {
                if self.frame.is_entry {
                    self.put(Plain::binary(XOR, 4, RAX, RAX).to(RAX));
                }
                self.frame.epilogue(self.out, false);
            }
            Inst::StackLimit { result } => {
                // A check must leave room for all that can be pushed before the next.
                let deepest = self.unit.unchecked_stack_bytes().into_iter().max();
                let budget = self.unit.options.stack_budget.min(i32::MAX as usize) as u64;
                let depth = budget.saturating_sub(deepest.unwrap_or(0) + 16);
                self.put(Plain::unary(LEA, 8, Mem::at(RBP, -(depth as i32))).to(result));
            }
        }
    }

    /// Emits an instruction whose operands need no more work.
    pub(super) fn put(&mut self, mut inst: Plain) {
        inst.legacy = self.is_legacy && !inst.opcode.is_general();
        if let Rm::Mem(mem) = &mut inst.rm {
            *mem = self.frame.locate(*mem);
        }
        self.out.put(&inst);
    }

    /// `flags` is where the flags came from, and `next_test` tells what will read them.
    fn plain(&mut self, mut inst: Plain, flags: Option<Plain>, next_test: impl Fn() -> Option<Cond>) {
        order::memory_last(&mut inst);
        if let Rm::Reg(reg) = inst.rm
            && reg.is_some()
            && !reg.is_physical()
        {
            inst.rm = self.home_operand(reg, &inst).into();
        }
        if let (CMP_IMM, Rm::Reg(reg), 0) = (inst.opcode, inst.rm, inst.imm) {
            inst = Plain::binary(TEST, inst.size.into(), reg, reg);
        }
        if flags.is_some_and(|flags| is_redundant(&inst, &flags, &next_test)) {
            self.flags = flags;
            return;
        }
        let (result, size) = (inst.result, inst.size);
        if inst.tied().is_some_and(|tied| *tied != result) {
            if let Some(sum) = order::as_address(&inst).filter(|_| next_test().is_none()) {
                return self.put(Plain::unary(LEA, size.into(), sum).to(result));
            }
            order::result_first(&mut inst);
        }
        if matches!(inst.opcode.form, Form::Gather | Form::Scatter) {
            self.copy(inst.mask, inst.b, size);
        }
        if let Some(tied) = inst.tied() {
            self.copy(result, std::mem::replace(tied, result), size);
        }
        self.put(inst);
        self.flags = Some(inst);
    }

    fn wide(&mut self, operation: Wide, size: u32, operand: Reg) {
        let zero = |reg| Plain::binary(XOR, 4, reg, reg).to(reg);
        match operation {
            Wide::MulHigh { signed } | Wide::MulOverflows { signed } => {
                self.put(Plain::unary(if signed { IMUL_WIDE } else { MUL_WIDE }, size, operand));
            }
            Wide::Divide { signed: false, .. } => {
                self.put(zero(RDX));
                self.put(Plain::unary(DIV, size, operand));
            }
            Wide::Divide { may_overflow: false, .. } => self.divide_signed(size, operand),
            // `idiv` would fault on `MIN / -1`, so any division by -1 is a negation.
            Wide::Divide { remainder, .. } => {
                let (negate, done) = (self.out.label(), self.out.label());
                self.put(Plain::unary(CMP_IMM, size, operand).imm(-1));
                self.out.jump(Some(cond::EQUAL), negate);
                self.divide_signed(size, operand);
                self.out.jump(None, done);
                self.out.bind(negate);
                self.put(if remainder { zero(RDX) } else { Plain::unary(NEG, size, RAX) });
                self.out.bind(done);
            }
        }
    }

    fn divide_signed(&mut self, size: u32, divisor: Reg) {
        const CQO: [u8; 2] = [0x48, 0x99];
        self.out.raw(&CQO[usize::from(size == 4)..]);
        self.put(Plain::unary(IDIV, size, divisor));
    }

    /// The table holds each case's distance from the table.
    fn switch(&mut self, index: Reg, [base, target]: [Reg; 2], exit: Exit) {
        let Exit::Switch(cases) = exit else { unreachable!("a switch ends its block") };
        let table = self.unit.data.reserve(4 * cases.range().len(), 4);
        for (place, case) in self.body.cases[cases.range()].iter().enumerate() {
            self.out.case(table, place as u32, Label(self.layout.targets[case.index()].0));
        }
        self.put(Plain::unary(LEA, 8, Mem::within(Area::Data, table as i32)).to(base));
        self.put(Plain::unary(MOVSXD, 8, Mem::at(base, 0).indexed(index, 4)).to(target));
        self.put(Plain::binary(ADD, 8, target, base).to(target));
        self.put(Plain::unary(JMP, 4, target));
    }

    fn call(&mut self, callee: Callee) {
        if !matches!(callee, Callee::Internal(_)) {
            self.frame.before_foreign_code(self.out);
        }
        match callee {
            Callee::Internal(id) => self.out.relative(CALL_RELATIVE, Reference::Function(id)),
            Callee::Symbol(id) => self.out.relative(CALL_RELATIVE, Reference::Import(id)),
            Callee::Slot(slot) => self.put(Plain::unary(CALL, 4, Mem::within(Area::Data, slot as i32))),
        }
    }

    /// Each path puts its status in `eax` and goes to the entry's way out. Returns the label of the unwinder.
    fn trap_paths(&mut self) -> Label {
        let (unwinder, way_out) = (self.out.label(), self.out.label());
        let unwinds = self.frame.is_entry && self.unit.callees_trap;
        let traps = std::mem::take(&mut self.traps);
        for (index, &(label, trap)) in traps.iter().enumerate() {
            self.out.bind(label);
            self.out.set_pos(trap.pos);
            let status = self.unit.add_trap(trap);
            self.load_integer(RAX, status.into());
            if !self.frame.is_entry {
                self.unit.callees_trap = true;
                self.out.relative(JMP_RELATIVE, Reference::Unwinder);
            } else if unwinds || index + 1 < traps.len() {
                self.out.jump(None, way_out);
            }
        }
        if unwinds {
            self.out.bind(unwinder);
            frame::unwind(self.out);
        }
        if unwinds || (self.frame.is_entry && !traps.is_empty()) {
            self.out.bind(way_out);
            self.frame.epilogue(self.out, unwinds);
        }
        unwinder
    }
}
