//! Who reads the flags, and when a test would only set them as they are.

use super::inst::{Inst, Plain, Rm};

use super::registers::cond;
use super::scalar_table::*;
use crate::machine::{Cond, Exit, Instruction, Reg};
use crate::pseudo::Pseudo;

/// The test that reads the flags as they are before `insts`. Selection puts nothing but `lea` between the two.
pub fn next_flag_test(insts: &[Inst], exit: Exit) -> Option<Cond> {
    let mut rest =
        insts.iter().filter(|inst| !matches!(inst, Inst::Plain(plain) if plain.opcode == LEA) && !inst.does_nothing());
    match (rest.next(), exit) {
        (Some(&Inst::Set { cond, .. } | &Inst::Choose { cond, .. }), _) | (None, Exit::Branch(cond, _)) => Some(cond),
        (Some(&Inst::Pseudo(Pseudo::Trap { cond, .. })), _) => cond,
        (Some(&Inst::Pseudo(Pseudo::Poll { cond, .. })), _) => Some(cond),
        (Some(Inst::Plain(plain)), _) if [ADC, SBB, ADC_IMM, SBB_IMM].contains(&plain.opcode) => Some(cond::BELOW),
        _ => None,
    }
}

/// Whether the flags that `earlier` set serve as well as those of `test`, which compares integers.
pub fn is_redundant(test: &Plain, earlier: &Plain, next_test: impl Fn() -> Option<Cond>) -> bool {
    let tests_result =
        test.opcode == TEST && test.a == earlier.result && test.rm == Rm::Reg(test.a) && test.size == earlier.size;
    let describes_result = || {
        [ADD, SUB, AND, OR, XOR, ADD_IMM, SUB_IMM, AND_IMM, OR_IMM, XOR_IMM, NEG, ANDN, BLSR, BLSI]
            .contains(&earlier.opcode)
    };
    let reads_zero_or_sign = |cond: Cond| [cond::EQUAL, cond::SIGN].contains(&Cond(cond.0 & !1));
    test == earlier || (tests_result && describes_result() && next_test().is_some_and(reads_zero_or_sign))
}

pub fn mentions(inst: &Plain, reg: Reg) -> bool {
    inst.a == reg
        || match inst.rm {
            Rm::Reg(found) => found == reg,
            Rm::Mem(mem) => mem.base == reg || mem.index == reg,
        }
}
