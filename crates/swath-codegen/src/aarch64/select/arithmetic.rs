//! Sums, products and logic, with the shifts, extensions and complements that their last operand can take.

use super::Selector;
use crate::aarch64::inst::Plain;
use crate::aarch64::opcode::*;
use crate::aarch64::registers::ZR;
use crate::machine::Reg;
use swath_ir::{Op, Value};

impl Selector<'_, '_> {
    pub(super) fn sum(&mut self, op: Op, a: Value, b: Value) -> Plain {
        let is_sub = op == Op::Sub;
        for (x, y) in [(a, b), (b, a)].into_iter().take(if is_sub { 1 } else { 2 }) {
            // With a constant to add, a plain product and an immediate save a register.
            if let Some([p, q]) = self.foldable(y, Op::Mul)
                && self.shifted_factor(q).is_none()
                && self.function.constant(x).is_none_or(|constant| constant == 0)
            {
                let addend = self.reg_or_zero(x);
                return self.product(p, q, addend, is_sub);
            }
            // x + (test as integer)
            if let Some([test]) = self.foldable(y, Op::ExtendU)
                && !is_sub
                && self.sets_flags(test)
                && self.is_only_use(test)
            {
                let (cond, x) = (self.condition(test), self.reg(x));
                return Plain::binary(when(sized(CSINC, self.size(y)), !cond), x, x);
            }
        }
        self.alu(if is_sub { Alu::Sub } else { Alu::Add }, a, b)
    }

    /// `n alu b`, where the two may be swapped unless it subtracts.
    pub(super) fn alu(&mut self, alu: Alu, a: Value, b: Value) -> Plain {
        let commutes = !matches!(alu, Alu::Sub | Alu::Subs);
        let is_swapped = commutes && !self.function.is_constant(b) && !self.folds(alu, b) && self.folds(alu, a);
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        if self.function.constant(a) == Some(0) {
            return self.with_shifted(alu, ZR, b);
        }
        let n = self.reg(a);
        self.with_operand(alu, n, b)
    }

    /// Whether `value` as the last operand saves an instruction.
    pub(super) fn folds(&self, alu: Alu, value: Value) -> bool {
        self.shift_of(alu, value).is_some()
            || if alu.is_logical() {
                self.complement_of(value).is_some()
            } else {
                self.foldable_extension(value).is_some()
            }
    }

    /// `n` is not the zero register.
    pub(super) fn with_operand(&mut self, alu: Alu, n: Reg, b: Value) -> Plain {
        let (size, elem) = (self.size(b), self.function.ty(b).elem());
        if let Some(bits) = self.function.constant(b) {
            // An `and` must leave zeros above a narrow integer. To the others those bits are free.
            let is_free = !matches!(alu, Alu::And | Alu::Ands) && elem.is_int();
            let signed = alu.immediate(size, n, elem.signed(bits) as u64).filter(|_| is_free);
            return signed.unwrap_or_else(|| self.with_constant(alu, size, n, bits));
        }
        let (unshifted, count) = match self.shift_of(alu, b) {
            Some((inner, Shift::Left, count @ ..=4)) => (inner, count),
            _ => (b, 0),
        };
        match self.foldable_extension(unshifted).filter(|_| !alu.is_logical()) {
            Some((inner, signed)) => alu.extended(size, n, self.reg(inner), (self.bytes(inner), signed), count),
            None => self.with_shifted(alu, n, b),
        }
    }

    fn with_shifted(&mut self, alu: Alu, n: Reg, b: Value) -> Plain {
        let complemented = self.complement_of(b).filter(|_| alu.is_logical());
        let b = complemented.unwrap_or(b);
        let (m, shift, count) = self.shift_of(alu, b).unwrap_or((b, Shift::Left, 0));
        let inst = alu.shifted(self.size(b), n, self.reg(m), shift, count);
        if complemented.is_some() { complementing(inst) } else { inst }
    }

    /// `n` is not the zero register.
    pub(super) fn with_constant(&mut self, alu: Alu, size: u32, n: Reg, constant: u64) -> Plain {
        let constant = if size == 8 { constant } else { constant & 0xffff_ffff };
        // A 32-bit `and` clears the upper half by itself.
        let narrow = || alu.immediate(4, n, constant).filter(|_| alu == Alu::And && constant >> 32 == 0);
        alu.immediate(size, n, constant).or_else(narrow).unwrap_or_else(|| alu.plain(size, n, self.integer(constant)))
    }

    pub(super) fn complement(&mut self, a: Value) -> Plain {
        let (m, shift, count) = self.shift_of(Alu::Orr, a).unwrap_or((a, Shift::Left, 0));
        complementing(Alu::Orr.shifted(self.size(a), ZR, self.reg(m), shift, count))
    }

    /// The complement of a `bool` is not that of its register.
    fn complement_of(&self, value: Value) -> Option<Value> {
        self.function.complemented(value).filter(|_| self.function.ty(value).is_int() && self.is_in_this_loop(value))
    }

    /// `value` as a shift by a constant that `alu` can do.
    fn shift_of(&self, alu: Alu, value: Value) -> Option<(Value, Shift, u32)> {
        let (op, &[inner, count]) = (self.function.op(value), self.function.args(value)) else { return None };
        let (bits, is_whole) = (8 * self.bytes(value), self.bytes(value) >= 4);
        let count = (self.function.constant(count)? % u64::from(bits)) as u32;
        let (shift, count) = match op {
            Op::Shl => (Shift::Left, count),
            Op::ShrU if is_whole => (Shift::Right, count),
            Op::ShrS if is_whole => (Shift::SignedRight, count),
            Op::RotateRight if is_whole && alu.is_logical() => (Shift::Rotate, count),
            Op::RotateLeft if is_whole && alu.is_logical() => (Shift::Rotate, (bits - count) % bits),
            _ => return None,
        };
        self.is_only_use(value).then_some((inner, shift, count))
    }

    pub(super) fn multiply(&mut self, a: Value, b: Value) -> Plain {
        let Some((alu, count)) = self.shifted_factor(b) else { return self.product(a, b, ZR, false) };
        let reg = self.reg(a);
        alu.shifted(self.size(a), reg, reg, Shift::Left, count)
    }

    /// A factor that is `1 + 2^count` or `1 - 2^count`.
    fn shifted_factor(&self, factor: Value) -> Option<(Alu, u32)> {
        let rest = i64::from(self.immediate(factor)?) - 1;
        let fits = rest.unsigned_abs().is_power_of_two() && rest.trailing_zeros() < 32;
        fits.then(|| (if rest < 0 { Alu::Sub } else { Alu::Add }, rest.trailing_zeros()))
    }

    /// `addend + a * b`, or `addend - a * b`.
    fn product(&mut self, a: Value, b: Value, addend: Reg, is_sub: bool) -> Plain {
        let long = |op| {
            let half =
                |value| self.function.matches(value, op).map(|[half]| half).filter(|&half| self.bytes(half) == 4);
            half(a).zip(half(b))
        };
        let (bits, (a, b)) = match (long(Op::ExtendS), long(Op::ExtendU)) {
            (Some(halves), _) => (SMADDL, halves),
            (_, Some(halves)) => (UMADDL, halves),
            _ => (sized(MADD, self.size(a)), (a, b)),
        };
        Plain::ternary(bits | if is_sub { MINUS_PRODUCT } else { 0 }, self.reg(a), self.reg(b), addend)
    }

    /// The exact product of two integers of at most 32 bits, in 64.
    pub(super) fn long_product(&mut self, signed: bool, a: Value, b: Value) -> Reg {
        let (a, b) = (self.extended(a, signed, 4), self.extended(b, signed, 4));
        self.general(Plain::ternary(if signed { SMADDL } else { UMADDL }, a, b, ZR))
    }
}
