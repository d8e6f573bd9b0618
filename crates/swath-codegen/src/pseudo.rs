//! The instructions that every instruction set has, because the shared half of selection emits them.

use crate::Trap;
use crate::machine::{Cond, Kind, Reg, RegSet, Role, Visit};
use swath_ir::{FuncId, Pos};

#[derive(Clone, Debug)]
pub enum Pseudo {
    /// Costs nothing where both sides get one register.
    Copy {
        to: Reg,
        from: Reg,
        kind: Kind,
    },
    /// Traps if the flags pass the test; always, if there is none.
    Trap {
        cond: Option<Cond>,
        trap: Trap,
        /// What its path tells the runtime.
        words: Words,
    },
    /// Asks the runtime whether to stop, if the flags pass the test.
    Poll {
        cond: Cond,
        /// Where among the frame's arrays the address is kept that the function watches, if it is.
        watched: Option<u32>,
        pos: Pos,
    },
    /// Asks for the cache line at `base + (index << shift)`, which need not exist.
    Prefetch {
        base: Reg,
        index: Reg,
        shift: u8,
    },
    /// Defines the parameters that arrive in registers.
    Enter(Vec<Fixed>),
    Call(Box<Call>),
    Return(Vec<Fixed>),
    /// The lowest stack pointer that a recursive function may have.
    StackLimit {
        result: Reg,
    },
}

pub type Words = smallvec::SmallVec<[Reg; 4]>;

/// What the runtime is given.
#[derive(Clone, Copy)]
pub enum Word {
    /// A register, or the home of one.
    In(Reg),
    Number(u32),
}

/// A virtual register, and the physical one that a convention puts it in.
pub type Fixed = (Reg, Reg);

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Fixed>,
    pub results: Vec<Fixed>,
    pub clobbers: RegSet,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Internal(FuncId),
    /// A host function, by its symbol.
    Symbol(FuncId),
    /// A host function, whose address is at this offset in the constant data.
    Slot(u32),
}

impl Pseudo {
    /// See `Instruction::registers`.
    pub fn registers(&mut self, visit: &mut impl Visit) {
        match self {
            Pseudo::Copy { to, from, .. } => {
                visit(from, Role::Tied, !0);
                visit(to, Role::Def, !0);
            }
            Pseudo::Trap { words, .. } => words.iter_mut().for_each(|word| visit(word, Role::Anywhere, !0)),
            Pseudo::Poll { .. } => {}
            Pseudo::Prefetch { base, index, .. } => [base, index].into_iter().for_each(|reg| visit(reg, Role::Use, !0)),
            Pseudo::Enter(params) => visit_fixed(params, Role::Def, visit),
            Pseudo::Call(call) => {
                visit_fixed(&mut call.arguments, Role::Use, visit);
                visit_fixed(&mut call.results, Role::Def, visit);
            }
            Pseudo::Return(results) => visit_fixed(results, Role::Use, visit),
            Pseudo::StackLimit { result } => visit(result, Role::Def, !0),
        }
    }

    pub fn clobbers(&self) -> RegSet {
        if let Pseudo::Call(call) = self { call.clobbers } else { 0 }
    }
}

pub fn visit_fixed(list: &mut [Fixed], role: Role, visit: &mut impl Visit) {
    list.iter_mut().for_each(|(reg, physical)| visit(reg, role, physical.bit()));
}
