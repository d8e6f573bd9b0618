//! From allocated instructions to words. Some stand for short sequences.

use super::Aarch64;
use super::inst::{Access, Direction, Inst, Mem, Plain, Probe, Structure, Transfer};
use super::jumps::Jump;
use super::opcode::*;
use super::registers::*;
use crate::allocate::Move;
use crate::assembler::Label;
use crate::link::Reference;
use crate::machine::{Area, Class, Cond, Exit, Kind, Reg};
use crate::pseudo::{Callee, Pseudo};

/// Makes a structure instruction advance its base by its size.
const POST_INDEX: u32 = 0x009f_0000;

#[derive(Default)]
pub struct Recent {
    /// A test that is not yet emitted, since the next jump may do it.
    test: Option<(Reg, Probe)>,
    /// The comparison that the flags come from, while its registers are unchanged.
    flags: Option<Plain>,
}

pub type Emitter<'a, 'unit> = crate::emit::Emitter<'a, 'unit, Aarch64>;

impl Emitter<'_, '_> {
    pub(super) fn inst(&mut self, inst: &Inst, exit: Exit) {
        if let Inst::Pseudo(Pseudo::Trap { cond, trap }) = *inst {
            return self.trap(cond, trap);
        }
        self.settle_test();
        let flags = self.recent.flags.take();
        match *inst {
            Inst::Plain(plain) | Inst::Anchor(plain) => self.plain(plain, flags),
            Inst::Pseudo(ref pseudo) => self.pseudo(pseudo),
            Inst::Access(access) => self.access(access),
            Inst::Structure(ref structure) => self.structure(structure),
            Inst::LookUp(ref look_up) => self.plain(Plain { n: look_up.1[0].0, ..look_up.0 }, flags),
            Inst::Advance { to, from, bytes } => self.add_constant(to, from, bytes.into()),
            Inst::Address { result, area, displacement } => self.load_address(result, Mem::within(area, displacement)),
            Inst::Test(reg, probe) => self.recent.test = Some((reg, probe)),
            Inst::Switch { index } => self.switch(index, exit),
            Inst::SetFloatMode(mode) => self.word(MSR_FPCR | number(mode)),
        }
    }

    pub(super) fn transfer(&mut self, step: Move) {
        self.settle_test();
        self.recent.flags = self.recent.flags.filter(|test| ![test.n, test.m].contains(&step.to));
        self.move_value(step);
    }

    pub(super) fn jump(&mut self, cond: Option<Cond>, to: Label) {
        let jump = match (cond, self.recent.test.take()) {
            (None, _) => Jump::Always,
            (Some(cond), None) => Jump::If(cond),
            (Some(cond), Some((reg, probe))) => Jump::Probing(reg, probe, cond),
        };
        self.out.jump(jump, to);
    }

    fn settle_test(&mut self) {
        let test = match self.recent.test.take() {
            None => None,
            Some((reg, Probe::Bytes(bytes))) => Alu::Subs.immediate(bytes.into(), reg, 0),
            Some((reg, Probe::Bit(bit))) => Alu::Ands.immediate(if bit < 32 { 4 } else { 8 }, reg, 1 << bit),
        };
        test.into_iter().for_each(|test| self.put(test.to(ZR)));
    }

    /// `flags` is where the flags came from.
    fn plain(&mut self, inst: Plain, flags: Option<Plain>) {
        if flags != Some(inst) {
            if inst.kept.is_some() {
                self.copy(inst.result, inst.kept);
            }
            self.put(inst);
        }
        let is_conditional = inst.bits & 0x7fe0_0000 == CCMP;
        self.recent.flags = if inst.sets_flags() {
            Some(inst).filter(|_| !is_conditional && [ZR, Reg::NONE].contains(&inst.result))
        } else {
            flags.filter(|test| ![test.n, test.m].contains(&inst.result))
        };
    }

    fn pseudo(&mut self, inst: &Pseudo) {
        match *inst {
            Pseudo::Copy { to, from, .. } => self.copy(to, from),
            Pseudo::Trap { .. } | Pseudo::Enter(_) => {}
            Pseudo::Call(ref call) => self.call(call.callee),
            Pseudo::Return(_) => {
                if self.frame.is_entry {
                    self.load_integer(x(0), 0);
                }
                self.epilogue(false);
            }
            Pseudo::StackLimit { result } => self.add_constant(result, FP, -i64::from(self.unit.stack_depth())),
        }
    }

    fn call(&mut self, callee: Callee) {
        match callee {
            Callee::Internal(id) => self.referring(BL, Reference::Function(id)),
            Callee::Symbol(id) => self.referring(BL, Reference::Import(id)),
            Callee::Slot(slot) => {
                self.access(Access::new(Direction::Load, Kind::GENERAL, SCRATCH, Mem::within(Area::Data, slot as i32)));
                self.put(Plain::unary(BLR, SCRATCH));
            }
        }
    }

    fn structure(&mut self, structure: &Structure) {
        let &Structure { mut bits, mem, next, .. } = structure;
        let first = structure.list[0].0;
        if let Transfer::Insert(kept) = structure.transfer {
            self.copy(first, kept);
        }
        let base = if next.is_some() {
            self.copy(next, mem.base);
            bits |= POST_INDEX;
            next
        } else if mem == Mem::at(mem.base, 0) {
            mem.base
        } else {
            self.load_address(SCRATCH, mem);
            SCRATCH
        };
        self.put(Plain::unary(bits, base).to(first));
    }

    fn switch(&mut self, index: Reg, exit: Exit) {
        let (table, entry) = (self.jump_table(exit), Kind { class: Class::General, bytes: 4 });
        self.load_reference(SCRATCH, Reference::Data(table));
        self.access(Access::new(Direction::LoadSigned(8), entry, OTHER_SCRATCH, Mem::indexed(SCRATCH, index, 2)));
        self.put(Alu::Add.plain(8, SCRATCH, OTHER_SCRATCH).to(SCRATCH));
        self.put(Plain::unary(BR, SCRATCH));
    }

    pub(super) fn put(&mut self, inst: Plain) {
        self.word(inst.encode());
    }

    pub(super) fn word(&mut self, word: u32) {
        self.out.raw(&word.to_le_bytes());
    }

    /// An instruction whose distance the linker fills in.
    pub(super) fn referring(&mut self, word: u32, reference: Reference) {
        self.out.refer(self.out.bytes.len(), reference);
        self.word(word);
    }
}
