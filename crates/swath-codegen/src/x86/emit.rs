//! From allocated instructions to bytes. Some stand for short sequences.

use super::X86;
use super::flags::{is_redundant, mentions, next_flag_test};
use super::inst::{Inst, Mem, Plain, Rm, Wide};
use super::opcode::Form;
use super::order;
use super::registers::*;
use super::scalar_table::*;
use crate::allocate::Move;
use crate::link::Reference;
use crate::machine::{Area, Cond, Exit, Home, Reg};
use crate::pseudo::{Callee, Pseudo};
use swath_target::Feature;

const CALL_RELATIVE: u8 = 0xe8;

#[derive(Default)]
pub struct Recent {
    /// The instruction that the flags come from, while its registers are unchanged.
    flags: Option<Plain>,
}

pub type Emitter<'a, 'unit> = crate::emit::Emitter<'a, 'unit, X86>;

impl Emitter<'_, '_> {
    pub(super) fn transfer_between(&mut self, step: Move, rest: &[Inst], exit: Exit) {
        let is_kept = |set: &Plain| matches!(set.rm, Rm::Reg(_)) && !mentions(set, step.to) && set.result != step.to;
        // A zero is best made by `xor`, unless that would destroy flags that a test is about to reuse.
        let tests_next = matches!(rest.first(), Some(Inst::Plain(next)) if next.opcode == CMP_IMM && next.imm == 0);
        let is_zero = is_general(step.to) && self.body.homes[step.from.index()] == Home::Integer(0);
        self.recent.flags = self.recent.flags.filter(|set| is_kept(set) && (tests_next || !is_zero));
        let keeps_flags = self.recent.flags.is_some();
        self.transfer(step, || keeps_flags || next_flag_test(rest, exit).is_some());
    }

    /// `rest` and `exit` are what follows in the block.
    pub(super) fn inst(&mut self, inst: &Inst, rest: &[Inst], exit: Exit) {
        let flags = self.recent.flags.take();
        match *inst {
            Inst::Plain(plain) => self.plain(plain, flags, || next_flag_test(rest, exit)),
            Inst::Pseudo(ref pseudo) => self.pseudo(pseudo),
            Inst::Set { fills, result, cond } => {
                self.put(Plain::extract(SETO.plus(cond.0), 1, Reg::NONE).to(result));
                if fills {
                    self.put(Plain::unary(MOVZX_8, 4, result).to(result));
                }
                self.recent.flags = flags.filter(|test| test.opcode.form == Form::Test && !mentions(test, result));
            }
            Inst::Choose { result, cond, size, yes, no } => {
                let (cond, yes, no) = if result == yes { (!cond, no, yes) } else { (cond, yes, no) };
                self.copy(result, no, size);
                self.put(Plain::binary(CMOVO.plus(cond.0), size.into(), result, yes).to(result));
                self.recent.flags = flags.filter(|test| test.opcode.form == Form::Test && !mentions(test, result));
            }
            Inst::Wide { operation, size, b, .. } => self.wide(operation, size.into(), b),
            // With one register for both halves, `mulx` keeps the upper.
            Inst::MulHigh { result, b, .. } => self.put(Plain::binary(MULX, 8, result, b).to(result)),
            Inst::SwapBytes { result, size, a } => {
                self.copy(result, a, size);
                let rex = u8::from(size == 8) << 3 | number(result) >> 3;
                self.out.raw(&[0x40 | rex, 0x0f, 0xc8 + (number(result) & 7)][usize::from(rex == 0)..]);
            }
            Inst::Switch { index, temporaries } => self.switch(index, temporaries, exit),
        }
    }

    fn pseudo(&mut self, inst: &Pseudo) {
        match *inst {
            Pseudo::Copy { to, from, kind } => self.copy(to, from, kind.bytes),
            Pseudo::Trap { cond, trap } => self.trap(cond, trap),
            Pseudo::Enter(_) => {}
            Pseudo::Call(ref call) => self.call(call.callee),
            Pseudo::Return(_) => {
                if self.frame.is_entry {
                    self.put(Plain::binary(XOR, 4, RAX, RAX).to(RAX));
                }
                self.epilogue(false);
            }
            Pseudo::StackLimit { result } => {
                self.put(Plain::unary(LEA, 8, Mem::at(RBP, -(self.unit.stack_depth() as i32))).to(result));
            }
        }
    }

    /// Emits an instruction whose operands need no more work.
    pub(super) fn put(&mut self, mut inst: Plain) {
        inst.legacy = !inst.opcode.is_general() && !self.unit.target.has(Feature::Avx);
        if let Rm::Mem(mem) = &mut inst.rm
            && let Some((base, start)) = self.frame.start_of(mem.area, RSP, RBP)
        {
            *mem = Mem { area: Area::Anywhere, base, displacement: mem.displacement + start, ..*mem };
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
            self.recent.flags = flags;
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
        self.recent.flags = Some(inst);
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
        self.put(Plain::unary(JMP, 4, target));
    }

    fn call(&mut self, callee: Callee) {
        if !matches!(callee, Callee::Internal(_)) {
            self.before_foreign_code();
        }
        match callee {
            Callee::Internal(id) => self.out.relative(CALL_RELATIVE, Reference::Function(id)),
            Callee::Symbol(id) => self.out.relative(CALL_RELATIVE, Reference::Import(id)),
            Callee::Slot(slot) => self.put(Plain::unary(CALL, 4, Mem::within(Area::Data, slot as i32))),
        }
    }
}
