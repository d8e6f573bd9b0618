//! x86-64 instructions, with virtual registers until allocation replaces them.

use super::opcode::{Form, Opcode, Scheme};
use super::registers::*;
use crate::lower::convention::Place;
use crate::machine::{Area, Cond, Instruction, Reg, RegSet, Role, Visit};
use crate::pseudo::Pseudo;

#[derive(Clone, Debug)]
pub enum Inst {
    Plain(Plain),
    Pseudo(Pseudo),
    /// 1 if the flags pass the test, else 0: in the low byte, or if it `fills`, in the whole register.
    Set {
        fills: bool,
        result: Reg,
        cond: Cond,
    },
    /// `yes` if the flags pass the test, else `no`.
    Choose {
        result: Reg,
        cond: Cond,
        size: u8,
        yes: Reg,
        no: Reg,
    },
    /// One of the instructions that work on `rdx:rax`.
    Wide {
        operation: Wide,
        size: u8,
        result: Reg,
        a: Reg,
        b: Reg,
    },
    /// `high:low / divisor`, or `low` if that does not fit.
    DivideTwoWords {
        result: Reg,
        high: Reg,
        low: Reg,
        divisor: Reg,
    },
    /// `mulx`, which takes `a` in `rdx`.
    MulHigh {
        result: Reg,
        a: Reg,
        b: Reg,
    },
    /// Jumps to the case `index` of the block's exit.
    Switch {
        index: Reg,
        temporaries: [Reg; 2],
    },
    SwapBytes {
        result: Reg,
        size: u8,
        a: Reg,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wide {
    MulHigh {
        signed: bool,
    },
    /// Only the flags matter.
    MulOverflows {
        signed: bool,
    },
    Divide {
        signed: bool,
        remainder: bool,
        may_overflow: bool,
    },
}

impl From<Pseudo> for Inst {
    fn from(pseudo: Pseudo) -> Inst {
        Inst::Pseudo(pseudo)
    }
}

/// An instruction that a table row describes. `Form` says what the operands mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plain {
    pub opcode: Opcode,
    /// In bytes: the operands' size, or the vector length (16, 32 or 64; less counts as 16).
    pub size: u8,
    /// Whether the encoding is legacy SSE. The selector sets it.
    pub legacy: bool,
    pub result: Reg,
    pub a: Reg,
    pub b: Reg,
    pub rm: Rm,
    /// The write mask. In a gather or scatter, the temporary copy of `b` that the instruction clears.
    pub mask: Reg,
    pub zeroing: bool,
    pub imm: i32,
}

/// Which input of a `Plain` its result overwrites.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tie {
    None,
    A,
    B,
    Rm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    /// A constant or a spilled value turns into a memory operand by itself, where the instruction allows one.
    Reg(Reg),
    Mem(Mem),
}

impl From<Reg> for Rm {
    fn from(reg: Reg) -> Rm {
        Rm::Reg(reg)
    }
}

impl From<Mem> for Rm {
    fn from(mem: Mem) -> Rm {
        Rm::Mem(mem)
    }
}

impl From<Place> for Mem {
    fn from(Place { area, base, displacement }: Place) -> Mem {
        Mem { area, ..Mem::at(base, displacement) }
    }
}

/// `area + base + index * scale + displacement`. The constant data allows no index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub area: Area,
    pub base: Reg,
    /// A vector, in a gather or scatter.
    pub index: Reg,
    pub scale: u8,
    pub displacement: i32,
    /// One element, repeated by EVEX.
    pub broadcast: bool,
}

impl Mem {
    pub const fn at(base: Reg, displacement: i32) -> Mem {
        Mem { area: Area::Anywhere, base, index: Reg::NONE, scale: 1, displacement, broadcast: false }
    }

    pub const fn within(area: Area, displacement: i32) -> Mem {
        Mem { area, ..Mem::at(Reg::NONE, displacement) }
    }

    pub const fn indexed(self, index: Reg, scale: u8) -> Mem {
        Mem { index, scale, ..self }
    }
}

impl Plain {
    /// For the forms that read `rm` alone.
    pub fn unary(opcode: Opcode, size: u32, rm: impl Into<Rm>) -> Plain {
        Plain::ternary(opcode, size, Reg::NONE, Reg::NONE, rm)
    }

    /// For the forms that have `a` and `rm`.
    pub fn binary(opcode: Opcode, size: u32, a: Reg, rm: impl Into<Rm>) -> Plain {
        Plain::ternary(opcode, size, a, Reg::NONE, rm)
    }

    /// For the forms that have `a`, `b` and `rm`.
    pub fn ternary(opcode: Opcode, size: u32, a: Reg, b: Reg, rm: impl Into<Rm>) -> Plain {
        let size = if opcode.is_general() { size } else { size.max(16) } as u8;
        let (result, mask) = (Reg::NONE, Reg::NONE);
        Plain { opcode, size, legacy: false, result, a, b, rm: rm.into(), mask, zeroing: false, imm: 0 }
    }

    /// For the form `Store` with a register as its result.
    pub fn extract(opcode: Opcode, size: u32, a: Reg) -> Plain {
        Plain::binary(opcode, size, a, Reg::NONE)
    }

    pub fn imm(self, imm: i32) -> Plain {
        Plain { imm, ..self }
    }

    pub fn to(self, result: Reg) -> Plain {
        Plain { result, ..self }
    }

    /// Under a write mask: for a store, a blend, a result that is a mask, or a `Ternary` that keeps lanes of `a`.
    pub fn masked(self, mask: Reg) -> Plain {
        Plain { mask, ..self }
    }

    /// Inactive lanes become zero.
    pub fn zero_masked(self, mask: Reg) -> Plain {
        Plain { mask, zeroing: true, ..self }
    }

    /// Inactive lanes come from `others`. For the forms `Unary`, `Binary`, `Shift` and `Store`.
    pub fn merge_masked(self, mask: Reg, others: Reg) -> Plain {
        Plain { mask, b: others, ..self }
    }

    /// The input that the result overwrites.
    #[inline]
    pub fn tie(&self) -> Tie {
        let two_operands = self.legacy || self.opcode.scheme == Scheme::General;
        match self.opcode.form {
            Form::Unary | Form::Binary | Form::Shift | Form::Store if self.b.is_some() => Tie::B,
            Form::Binary | Form::Blend if two_operands => Tie::A,
            Form::Ternary | Form::Gather => Tie::A,
            Form::Shift if two_operands => Tie::Rm,
            Form::Update | Form::UpdateByCl => Tie::Rm,
            _ => Tie::None,
        }
    }

    /// The register of that input, unless it is in memory.
    pub fn tied(&mut self, tie: Tie) -> Option<&mut Reg> {
        match (tie, &mut self.rm) {
            (Tie::A, _) => Some(&mut self.a),
            (Tie::B, _) => Some(&mut self.b),
            (Tie::Rm, Rm::Reg(reg)) => Some(reg),
            _ => None,
        }
    }

    /// Whether it is an FMA instruction whose result may overwrite any of its inputs.
    pub fn has_free_order(&self) -> bool {
        self.opcode.is_fused() && (self.zeroing || !self.mask.is_some())
    }

    #[inline]
    fn registers(&mut self, visit: &mut impl Visit) {
        let Opcode { form, scheme, .. } = self.opcode;
        let allowed = if scheme == Scheme::NoEvex { !HIGH_VECTORS } else { !0 };
        let is_indexed = matches!(form, Form::Gather | Form::Scatter);
        let tie = self.tie();
        let role = |input: Tie| if tie == input { Role::Tied } else { Role::Use };
        let (mut a_role, mut b_role) = (role(Tie::A), role(Tie::B));
        let (b_allowed, result_allowed) = match form {
            Form::UpdateByCl => (RCX.bit(), !RCX.bit()),
            Form::Blend if self.legacy => (xmm(0).bit(), !xmm(0).bit()),
            _ => (allowed, allowed),
        };
        let any_order = self.has_free_order();
        let may_swap = any_order || (self.opcode.commutes && a_role == Role::Tied);
        // Emission moves an operand that is in memory to `rm`.
        let memory = self.opcode.memory_bytes(self.size).filter(|_| matches!(self.rm, Rm::Reg(_)));
        let swappable = memory.map_or(Role::Tied, Role::TiedOrMemory);
        if any_order {
            (a_role, b_role) = (swappable, swappable);
        } else if may_swap {
            a_role = swappable;
        } else if self.opcode.commutes {
            a_role = memory.map_or(Role::Use, Role::UseOrMemory);
        }
        visit(&mut self.a, a_role, allowed);
        visit(&mut self.b, b_role, b_allowed);
        match &mut self.rm {
            Rm::Reg(reg) => {
                let rm_role = match (role(Tie::Rm), memory) {
                    (Role::Tied, _) => Role::Tied,
                    // Only EVEX can shift memory by an immediate.
                    (_, Some(_)) if form == Form::Shift && scheme != Scheme::GeneralVex => Role::Use,
                    (_, Some(bytes)) if may_swap => Role::TiedOrMemory(bytes),
                    (_, Some(bytes)) => Role::UseOrMemory(bytes),
                    (_, None) => Role::Use,
                };
                visit(reg, rm_role, allowed);
            }
            Rm::Mem(mem) => {
                visit(&mut mem.base, Role::Use, allowed);
                // Bochs, which runs the tests of AVX-512, cannot decode a vector index in the upper registers.
                visit(&mut mem.index, Role::Use, !HIGH_VECTORS);
            }
        }
        visit(&mut self.mask, if is_indexed { Role::EarlyDef } else { Role::Use }, allowed);
        visit(&mut self.result, if is_indexed { Role::EarlyDef } else { Role::Def }, result_allowed);
    }
}

impl Instruction for Inst {
    #[inline]
    fn registers(&mut self, visit: &mut impl Visit) {
        match self {
            Inst::Plain(plain) => plain.registers(visit),
            Inst::Pseudo(pseudo) => pseudo.registers(visit),
            Inst::SwapBytes { result: to, a: from, .. } => {
                visit(from, Role::Tied, !0);
                visit(to, Role::Def, !0);
            }
            Inst::Set { result, .. } => visit(result, Role::Def, !0),
            Inst::Choose { result, yes, no, .. } => {
                visit(no, Role::Tied, !0);
                visit(yes, Role::Tied, !0);
                visit(result, Role::Def, !0);
            }
            Inst::Wide { operation, result, a, b, .. } => {
                let in_rax = matches!(operation, Wide::Divide { remainder: false, .. } | Wide::MulOverflows { .. });
                visit(a, Role::Use, RAX.bit());
                visit(b, Role::Use, !RAX.bit() & !RDX.bit());
                visit(result, Role::Def, if in_rax { RAX } else { RDX }.bit());
            }
            Inst::DivideTwoWords { result, high, low, divisor } => {
                visit(high, Role::Use, RDX.bit());
                visit(low, Role::Use, RAX.bit());
                visit(divisor, Role::Use, !RAX.bit() & !RDX.bit());
                visit(result, Role::Def, RAX.bit());
            }
            Inst::MulHigh { result, a, b } => {
                visit(a, Role::Use, RDX.bit());
                visit(b, Role::Use, !0);
                visit(result, Role::Def, !0);
            }
            Inst::Switch { index, temporaries } => {
                visit(index, Role::Use, !0);
                temporaries.iter_mut().for_each(|temporary| visit(temporary, Role::EarlyDef, !0));
            }
        }
    }

    fn clobbers(&self) -> RegSet {
        match self {
            Inst::Wide { .. } | Inst::DivideTwoWords { .. } => RAX.bit() | RDX.bit(),
            Inst::Pseudo(pseudo) => pseudo.clobbers(),
            _ => 0,
        }
    }

    fn as_pseudo(&self) -> Option<&Pseudo> {
        if let Inst::Pseudo(pseudo) = self { Some(pseudo) } else { None }
    }
}
