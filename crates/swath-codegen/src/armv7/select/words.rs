//! Integers as 32-bit words: where each comes from, and how it becomes an operand.
//!
//! A word is traced through what only moves or clears whole words, such as extensions and shifts by 32. So those cost
//! nothing, and a half of a 64-bit value is computed only if something asks for it.

use super::{Selector, WORD};
use crate::armv7::immediate::rotated;
use crate::armv7::inst::{Plain, Second, Shift};
use crate::armv7::table::*;
use crate::machine::Reg;
use swath_ir::{Op, Value};

/// How many operands deep a word is traced.
const DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    /// Also all of a narrower value.
    Low,
    High,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Constant(u32),
    Of(Value, Half),
    In(Reg),
}

pub const ZERO: Word = Word::Constant(0);

impl Selector<'_, '_> {
    pub(super) fn low(&mut self, value: Value) -> Reg {
        self.half(value, Half::Low)
    }

    pub(super) fn half(&mut self, value: Value, half: Half) -> Reg {
        let word = self.word(value, half);
        self.hold(word)
    }

    pub(super) fn words(&self, value: Value) -> [Word; 2] {
        [Half::Low, Half::High].map(|half| self.word(value, half))
    }

    pub(super) fn word(&self, value: Value, half: Half) -> Word {
        match self.trace(value, half, DEPTH) {
            Word::Of(..) if half == Half::High && self.function.range(value).max() <= u32::MAX.into() => ZERO,
            word => word,
        }
    }

    /// The register of a word.
    pub(super) fn hold(&mut self, word: Word) -> Reg {
        match word {
            Word::Constant(bits) => self.integer(bits.into()),
            Word::In(reg) => reg,
            Word::Of(value, _) if !self.is_pair(value) => self.reg(value),
            Word::Of(value, half) => {
                // This also marks the value as wanted.
                let own = self.reg(value);
                self.state.halves.resize(self.function.value_count(), [Reg::NONE; 2]);
                if !self.asked(value)[half as usize].is_some() {
                    self.state.halves[value.index()][half as usize] =
                        if half == Half::Low { own } else { self.temporary(WORD) };
                }
                self.asked(value)[half as usize]
            }
        }
    }

    /// The registers that the selection of a 64-bit value must define; `Reg::NONE` for a half that nothing wants.
    pub(super) fn asked(&self, value: Value) -> [Reg; 2] {
        self.state.halves.get(value.index()).copied().unwrap_or([Reg::NONE; 2])
    }

    /// `asked`, for an instruction that writes both halves.
    pub(super) fn both_halves(&mut self, value: Value) -> [Reg; 2] {
        self.asked(value).map(|reg| if reg.is_some() { reg } else { self.temporary(WORD) })
    }

    fn trace(&self, value: Value, half: Half, depth: u32) -> Word {
        let (function, own) = (self.function, Word::Of(value, half));
        let (op, ty) = (function.op(value), function.ty(value));
        if !ty.is_scalar() || ty.is_float() {
            return own;
        } else if let Some(bits) = function.constant(value) {
            return Word::Constant((bits >> (32 * half as u32)) as u32);
        }
        let (Some(depth), &[a, ref rest @ ..]) = (depth.checked_sub(1), function.args(value)) else { return own };
        let of = |operand: Value, half: Half| self.trace(operand, half, depth);
        let count = rest.first().and_then(|&count| function.constant(count)).map(|count| count % 64);
        match (op, half, count) {
            (Op::Narrow, ..) => of(a, Half::Low),
            (Op::ExtendU, Half::High, _) => ZERO,
            (Op::ExtendU, ..) if self.is_zero_extended(a) => of(a, Half::Low),
            _ if !self.is_pair(value) => own,
            (Op::ExtendS, Half::Low, _) if function.ty(a).bits() == 32 => of(a, Half::Low),
            (Op::Shl, Half::Low, Some(32..)) | (Op::ShrU, Half::High, Some(32..)) => ZERO,
            (Op::Shl | Op::RotateLeft, Half::High, Some(32)) => of(a, Half::Low),
            (Op::ShrU | Op::ShrS | Op::RotateLeft, Half::Low, Some(32)) => of(a, Half::High),
            (Op::And | Op::Or | Op::Xor, ..) => match (op, of(a, half), of(rest[0], half)) {
                (Op::And, ZERO, _) | (Op::And, _, ZERO) => ZERO,
                (Op::And, word, Word::Constant(u32::MAX)) | (_, word, ZERO) | (_, ZERO, word) => word,
                _ => own,
            },
            _ => own,
        }
    }

    /// Whether the register of a value of up to 32 bits has zeros above it.
    fn is_zero_extended(&self, value: Value) -> bool {
        let (function, ty) = (self.function, self.function.ty(value));
        let by_constant = || function.is_constant(function.arg(value, 1));
        ty.bits() == 32
            || ty.is_bool()
            || match function.op(value) {
                Op::Const | Op::Read | Op::ExtendU | Op::ShrU | Op::DivU | Op::RemU => true,
                Op::And => by_constant(),
                _ => false,
            }
    }

    /// A value of up to 32 bits, extended to them.
    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Word {
        let ty = self.function.ty(value);
        match self.function.constant(value) {
            Some(bits) if signed => Word::Constant(ty.elem().signed(bits) as u32),
            _ if ty.bits() >= 32 || !ty.is_scalar() || (!signed && self.is_zero_extended(value)) => {
                self.word(value, Half::Low)
            }
            _ => {
                let result = self.temporary(WORD);
                self.extend(result, value, signed);
                Word::In(result)
            }
        }
    }

    /// Arithmetic on two words, with the one second that is best there.
    pub(super) fn data(&mut self, bits: u32, a: Word, b: Word) -> Plain {
        let (opcode, flags) = (bits & !SETS_FLAGS, bits & SETS_FLAGS);
        let swapped = match opcode {
            SUB => Some(RSB),
            SBC => Some(RSC),
            ADD | ADC | AND | ORR | EOR => Some(opcode),
            _ => (bits == TST).then_some(TST),
        };
        let rank = |word| if let Word::Constant(_) = word { 2 } else { u8::from(self.shift_of(word).is_some()) };
        let (bits, a, b) = match swapped {
            Some(swapped) if rank(a) > rank(b) => (swapped | flags, b, a),
            _ => (bits, a, b),
        };
        let first = self.hold(a);
        if let Word::Constant(constant) = b
            && rotated(constant).is_none()
            && let Some((other, constant)) = counterpart(bits, constant)
            && let Some(immediate) = rotated(constant)
        {
            return Plain::data(other, first, Second::immediate(immediate));
        }
        Plain::data(bits, first, self.second(b))
    }

    /// Emits `data`, and returns its result.
    pub(super) fn apply(&mut self, bits: u32, a: Word, b: Word) -> Word {
        let inst = self.data(bits, a, b);
        Word::In(self.compute(WORD, inst))
    }

    pub(super) fn mov(&mut self, word: Word) -> Plain {
        match word {
            Word::Constant(bits) if rotated(!bits).is_some() => {
                Plain::data(MVN, Reg::NONE, self.second(Word::Constant(!bits)))
            }
            _ => Plain::mov(self.second(word)),
        }
    }

    pub(super) fn second(&mut self, word: Word) -> Second {
        match (word, self.shift_of(word)) {
            (Word::Constant(bits), _) if let Some(bits) = rotated(bits) => Second::immediate(bits),
            (_, Some((operand, shift, count))) => Second::shifted(self.low(operand), shift, count),
            _ => self.hold(word).into(),
        }
    }

    /// The shift that gives a word, if its user can do that for nothing.
    fn shift_of(&self, word: Word) -> Option<(Value, Shift, u32)> {
        let Word::Of(value, _) = word else { return None };
        let (&[operand, count], bits) = (self.function.args(value), self.function.ty(value).bits()) else {
            return None;
        };
        if bits != 32 || !self.is_only_use(value) {
            return None;
        }
        let count = self.function.constant(count)? as u32 % 32;
        Some(match self.function.op(value) {
            Op::Shl => (operand, Shift::Left, count),
            Op::ShrU => (operand, Shift::Right, count),
            Op::ShrS => (operand, Shift::RightSigned, count),
            Op::RotateLeft => (operand, Shift::Rotate, (32 - count) % 32),
            _ => return None,
        })
    }
}

/// Another instruction and constant with the same result, and the same flags where those mean anything.
fn counterpart(bits: u32, constant: u32) -> Option<(u32, u32)> {
    let (other, constant) = match bits & !SETS_FLAGS {
        _ if bits == CMP => (CMN, constant.wrapping_neg()),
        ADD => (SUB, constant.wrapping_neg()),
        SUB => (ADD, constant.wrapping_neg()),
        ADC => (SBC, !constant),
        SBC => (ADC, !constant),
        AND => (BIC, !constant),
        _ => return None,
    };
    Some((other | bits & SETS_FLAGS, constant))
}
