//! From allocated instructions to words. Some stand for short sequences.

use super::Aarch64;
use super::encode::Indexing;
use super::inst::{Access, Direction, Inst, Plain, Probe, Structure, Transfer};
use super::jumps::Jump;
use super::opcode::*;
use super::registers::*;
use crate::allocate::Move;
use crate::arm::{Mem, cond};
use crate::assembler::Label;
use crate::emit::{Emission, Indirect};
use crate::link::Reference;
use crate::machine::{Area, Class, Cond, Exit, Kind, Reg};
use crate::pseudo::{Callee, Pseudo, Word};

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

impl Emission for Aarch64 {
    type Recent = Recent;

    const STATUS: Reg = x(0);
    const CARRY: Cond = cond::CARRY;
    const RUNTIME_WORD_BYTES: u32 = 16;

    fn inst(emitter: &mut Emitter, inst: &Inst, _rest: &[Inst], exit: Exit) {
        if let Inst::Pseudo(jumping @ (Pseudo::Trap { .. } | Pseudo::Poll { .. })) = inst {
            return emitter.pseudo(jumping);
        }
        emitter.settle_test();
        let flags = emitter.recent.flags.take();
        match *inst {
            Inst::Plain(plain) | Inst::Anchor(plain) => emitter.plain(plain, flags),
            Inst::Pseudo(ref pseudo) => emitter.pseudo(pseudo),
            Inst::Access(access) => emitter.access(access),
            Inst::Structure(ref structure) => emitter.structure(structure),
            Inst::LookUp(ref look_up) => emitter.plain(Plain { n: look_up.1[0].0, ..look_up.0 }, flags),
            Inst::Advance { to, from, bytes } => emitter.add_constant(to, from, bytes.into()),
            Inst::Address { result, area, displacement } => {
                emitter.load_address(result, Mem::within(area, displacement))
            }
            Inst::Test(reg, probe) => emitter.recent.test = Some((reg, probe)),
            Inst::Switch { index } => emitter.switch(index, exit),
            Inst::SetFloatMode(mode) => emitter.word(MSR_FPCR | number(mode)),
        }
    }

    fn transfer(emitter: &mut Emitter, step: Move, _rest: &[Inst], _exit: Exit) {
        emitter.settle_test();
        emitter.recent.flags = emitter.recent.flags.filter(|test| ![test.n, test.m].contains(&step.to));
        emitter.move_value(step);
    }

    fn copy(emitter: &mut Emitter, to: Reg, from: Reg, _bytes: u8) {
        emitter.copy(to, from);
    }

    fn jump(emitter: &mut Emitter, cond: Option<Cond>, to: Label) {
        let jump = match (cond, emitter.recent.test.take()) {
            (None, _) => Jump::Always,
            (Some(cond), None) => Jump::If(cond),
            (Some(cond), Some((reg, probe))) => Jump::Probing(reg, probe, cond),
        };
        emitter.out.jump(jump, to);
    }

    fn call(emitter: &mut Emitter, callee: Callee) {
        match callee {
            Callee::Internal(id) => emitter.referring(BL, Reference::Function(id)),
            Callee::Symbol(id) => emitter.referring(BL, Reference::Import(id)),
            Callee::Slot(slot) => {
                emitter.access(Access::new(
                    Direction::Load,
                    Kind::GENERAL,
                    SCRATCH,
                    Mem::within(Area::Data, slot as i32),
                ));
                emitter.put(Plain::unary(BLR, SCRATCH));
            }
        }
    }

    fn call_runtime(emitter: &mut Emitter, slot: u32, word: Word) -> Cond {
        match word {
            Word::Number(number) => emitter.load_integer(OTHER_SCRATCH, number.into()),
            Word::In(from) => emitter.move_value(Move { point: 0, to: OTHER_SCRATCH, from, kind: Kind::GENERAL }),
        }
        let pair = |direction, displacement| Access {
            regs: [OTHER_SCRATCH, LR],
            ..Access::new(direction, Kind::GENERAL, OTHER_SCRATCH, Mem::at(SP, displacement))
        };
        emitter.word(pair(Direction::Store, -16).encode(Indexing::Pre));
        Aarch64::call(emitter, Callee::Slot(slot));
        emitter.word(pair(Direction::Load, 16).encode(Indexing::Post));
        !cond::EQUAL
    }

    fn prefetch(emitter: &mut Emitter, base: Reg, index: Reg, shift: u8) {
        const PRFM_PLDL1KEEP: u32 = 0xf980_0000;
        emitter.put(Alu::Add.extended(8, base, index, (8, false), shift.into()).to(SCRATCH));
        emitter.put(Plain::unary(PRFM_PLDL1KEEP, SCRATCH));
    }

    fn landing_pad(emitter: &mut Emitter, branch: Indirect) {
        emitter.word(if branch == Indirect::Call { BTI_C } else { BTI_J });
    }

    fn stack_limit(emitter: &mut Emitter, result: Reg, depth: u32) {
        emitter.add_constant(result, FP, -i64::from(depth));
        emitter.put(Alu::Subs.plain(8, result, FP).to(ZR));
        emitter.put(Plain::binary(when(sized(CSEL, 8), !cond::HIGHER), result, ZR).to(result));
    }

    fn load_status(emitter: &mut Emitter, status: u32) {
        emitter.load_integer(x(0), status.into());
    }
}

impl Emitter<'_, '_> {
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
