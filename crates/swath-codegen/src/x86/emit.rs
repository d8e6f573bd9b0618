//! From allocated instructions to bytes. Some stand for short sequences.

use super::X86;
use super::flags::{is_redundant, mentions, next_flag_test};
use super::frame::ENDBR64;
use super::inst::{Inst, Mem, Plain, Rm, Wide};
use super::opcode::{Form, Opcode, general};
use super::order;
use super::registers::*;
use super::scalar_table::*;
use crate::allocate::Move;
use crate::assembler::Label;
use crate::emit::{Emission, Indirect};
use crate::link::Reference;
use crate::machine::{Area, Cond, Exit, Home, Reg};
use crate::pseudo::{Callee, Word};
use swath_target::Feature;

const CALL_RELATIVE: u8 = 0xe8;
const NOTRACK: u8 = 0x3e;
const PREFETCHT0: Opcode = general(Form::Test, "0F 18 /1");
/// Pushes 8 bytes without being given that size, as `call` does.
const PUSH_WORD: Opcode = general(Form::Test, "FF /6");

#[derive(Default)]
pub struct Recent {
    /// The integer instruction that the flags come from, while its registers are unchanged.
    flags: Option<Plain>,
}

pub type Emitter<'a, 'unit> = crate::emit::Emitter<'a, 'unit, X86>;

impl Recent {
    /// After an instruction that writes `result` and leaves the flags alone.
    fn keep_test(&mut self, result: Reg) {
        self.flags.take_if(|test| test.opcode.form != Form::Test || mentions(test, result));
    }
}

impl Emission for X86 {
    type Recent = Recent;

    const STATUS: Reg = RAX;
    const CARRY: Cond = cond::BELOW;
    const RUNTIME_WORD_BYTES: u32 = 8;

    fn inst(emitter: &mut Emitter, inst: &Inst, rest: &[Inst], exit: Exit) {
        match *inst {
            Inst::Plain(plain) => return emitter.plain(plain, || next_flag_test(rest, exit)),
            Inst::Pseudo(ref pseudo) => emitter.pseudo(pseudo),
            Inst::Set { fills, result, cond } => {
                emitter.put(Plain::extract(SETO.plus(cond.0), 1, Reg::NONE).to(result));
                if fills {
                    emitter.put(Plain::unary(MOVZX_8, 4, result).to(result));
                }
                return emitter.recent.keep_test(result);
            }
            Inst::Choose { result, cond, size, yes, no } => {
                let (cond, yes, no) = if result == yes { (!cond, no, yes) } else { (cond, yes, no) };
                emitter.copy(result, no, size);
                emitter.put(Plain::binary(CMOVO.plus(cond.0), size.into(), result, yes).to(result));
                return emitter.recent.keep_test(result);
            }
            Inst::Wide { operation, size, b, .. } => emitter.wide(operation, size.into(), b),
            Inst::DivideTwoWords { divisor, .. } => {
                let done = emitter.out.label();
                emitter.put(Plain::binary(CMP, 8, RDX, divisor));
                emitter.out.jump(Some(!cond::BELOW), done);
                emitter.put(Plain::unary(DIV, 8, divisor));
                emitter.out.bind(done);
            }
            // With one register for both halves, `mulx` keeps the upper.
            Inst::MulHigh { result, b, .. } => emitter.put(Plain::binary(MULX, 8, result, b).to(result)),
            Inst::SwapBytes { result, size, a } => {
                emitter.copy(result, a, size);
                let rex = u8::from(size == 8) << 3 | number(result) >> 3;
                emitter.out.raw(&[0x40 | rex, 0x0f, 0xc8 + (number(result) & 7)][usize::from(rex == 0)..]);
            }
            Inst::Switch { index, temporaries } => emitter.switch(index, temporaries, exit),
        }
        emitter.recent.flags = None;
    }

    fn transfer(emitter: &mut Emitter, step: Move, rest: &[Inst], exit: Exit) {
        emitter.recent.flags.take_if(|set| {
            let is_kept = matches!(set.rm, Rm::Reg(_)) && !mentions(set, step.to) && set.result != step.to;
            // A zero is best made by `xor`, unless that would destroy flags that a test is about to reuse.
            let tests_next = matches!(rest.first(), Some(Inst::Plain(next)) if next.opcode == CMP_IMM && next.imm == 0);
            let is_zero = is_general(step.to) && emitter.body.homes[step.from.index()] == Home::Integer(0);
            !is_kept || (is_zero && !tests_next)
        });
        let keeps_flags = emitter.recent.flags.is_some();
        emitter.transfer(step, || keeps_flags || next_flag_test(rest, exit).is_some());
    }

    fn copy(emitter: &mut Emitter, to: Reg, from: Reg, bytes: u8) {
        emitter.copy(to, from, bytes);
    }

    fn jump(emitter: &mut Emitter, cond: Option<Cond>, to: Label) {
        emitter.out.jump(cond, to);
    }

    fn call(emitter: &mut Emitter, callee: Callee) {
        if !matches!(callee, Callee::Internal(_)) {
            emitter.before_foreign_code();
        }
        match callee {
            Callee::Internal(id) => emitter.out.relative(CALL_RELATIVE, Reference::Function(id)),
            Callee::Symbol(id) => emitter.out.relative(CALL_RELATIVE, Reference::Import(id)),
            Callee::Slot(slot) => emitter.put(Plain::unary(CALL, 4, Mem::within(Area::Data, slot as i32))),
        }
    }

    /// The callee pops the word.
    fn call_runtime(emitter: &mut Emitter, slot: u32, word: Word) -> Cond {
        const PUSH_NUMBER: u8 = 0x68;
        match word {
            Word::Number(number) => emitter.out.raw(&[&[PUSH_NUMBER][..], &number.to_le_bytes()].concat()),
            Word::In(reg) if reg.is_physical() => emitter.put(Plain::unary(PUSH_WORD, 4, reg)),
            Word::In(reg) => {
                let home = emitter.home_operand(reg, &Plain::unary(PUSH_WORD, 8, reg));
                emitter.put(Plain::unary(PUSH_WORD, 4, home));
            }
        }
        emitter.put(Plain::unary(CALL, 4, Mem::within(Area::Data, slot as i32)));
        !cond::EQUAL
    }

    fn prefetch(emitter: &mut Emitter, base: Reg, index: Reg, shift: u8) {
        emitter.put(Plain::unary(PREFETCHT0, 4, Mem::at(base, 0).indexed(index, 1 << shift)));
    }

    /// A switch needs none, since it jumps with `notrack`.
    fn landing_pad(emitter: &mut Emitter, branch: Indirect) {
        if branch == Indirect::Call {
            emitter.out.raw(&ENDBR64);
        }
    }

    fn stack_limit(emitter: &mut Emitter, result: Reg, depth: u32) {
        emitter.put(Plain::unary(LEA, 8, Mem::at(RBP, -(depth as i32))).to(result));
        let done = emitter.out.label();
        emitter.put(Plain::binary(CMP, 8, result, RBP));
        emitter.out.jump(Some(!cond::ABOVE), done);
        emitter.put(Plain::binary(XOR, 4, result, result).to(result));
        emitter.out.bind(done);
    }

    fn load_status(emitter: &mut Emitter, status: u32) {
        match status {
            0 => emitter.put(Plain::binary(XOR, 4, RAX, RAX).to(RAX)),
            _ => emitter.load_integer(RAX, status.into()),
        }
    }
}

impl Emitter<'_, '_> {
    /// Emits an instruction whose operands need no more work.
    #[inline]
    pub(super) fn put(&mut self, mut inst: Plain) {
        inst.legacy = !inst.opcode.is_general() && !self.unit.target.has(Feature::Avx);
        self.put_as_selected(&mut inst);
    }

    fn put_as_selected(&mut self, inst: &mut Plain) {
        if let Rm::Mem(mem) = &mut inst.rm
            && let Some((base, start)) = self.frame.start_of(mem.area, RSP, RBP)
        {
            (mem.area, mem.base, mem.displacement) = (Area::Anywhere, base, mem.displacement + start);
        }
        self.out.put(inst);
    }

    /// `next_test` tells what will read the flags.
    fn plain(&mut self, mut inst: Plain, next_test: impl Fn() -> Option<Cond>) {
        order::memory_last(&mut inst);
        if let Rm::Reg(reg) = inst.rm
            && reg.is_virtual()
        {
            inst.rm = self.home_operand(reg, &inst).into();
        }
        let is_general = inst.opcode.is_general();
        if is_general && inst.opcode.form == Form::Test {
            if let (CMP_IMM, Rm::Reg(reg), 0) = (inst.opcode, inst.rm, inst.imm) {
                inst = Plain::binary(TEST, inst.size.into(), reg, reg);
            }
            if self.recent.flags.as_ref().is_some_and(|flags| is_redundant(&inst, flags, &next_test)) {
                return;
            }
        }
        self.recent.flags = None;
        let (result, size, tie) = (inst.result, inst.size, inst.tie());
        let must_copy = inst.tied(tie).is_some_and(|tied| *tied != result);
        if must_copy {
            if is_general && let Some(sum) = order::as_address(&inst).filter(|_| next_test().is_none()) {
                return self.put(Plain::unary(LEA, size.into(), sum).to(result));
            }
            order::result_first(&mut inst);
        }
        if matches!(inst.opcode.form, Form::Gather | Form::Scatter) {
            self.copy(inst.mask, inst.b, size);
        }
        if must_copy && let Some(tied) = inst.tied(tie) {
            self.copy(result, std::mem::replace(tied, result), size);
        }
        if is_general {
            self.recent.flags = Some(inst);
        }
        self.put_as_selected(&mut inst);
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

    fn switch(&mut self, index: Reg, [base, target]: [Reg; 2], exit: Exit) {
        let table = self.jump_table(exit);
        self.put(Plain::unary(LEA, 8, Mem::within(Area::Data, table as i32)).to(base));
        self.put(Plain::unary(MOVSXD, 8, Mem::at(base, 0).indexed(index, 4)).to(target));
        self.put(Plain::binary(ADD, 8, target, base).to(target));
        if self.unit.protects_branches() {
            self.out.raw(&[NOTRACK]);
        }
        self.put(Plain::unary(JMP, 4, target));
    }
}
