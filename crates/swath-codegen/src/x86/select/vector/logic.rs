//! Bitwise logic, on vectors and on mask registers.

use super::{MASK_LENGTH, Selector};
use crate::x86::inst::Plain;
use crate::x86::vector_table::opcode;
use smallvec::SmallVec;
use swath_ir::{Class, Op, Rule, Value};
use swath_target::Feature;
use swath_target::x86::Native::*;

/// The truth tables of the three operands of `vpternlog`.
const COLUMNS: [u8; 3] = [0xf0, 0xcc, 0xaa];

type Leaves = SmallVec<[Value; 3]>;

impl Selector<'_, '_> {
    pub(super) fn logic(&mut self, value: Value) -> Plain {
        let (function, op) = (self.function, self.function.op(value));
        let (a, b, is_mask) = (function.arg(value, 0), function.arg(value, 1), function.ty(value).is_bool());
        let special = if is_mask { self.mask_logic(value) } else { self.ternary_logic(value) };
        if let Some(inst) = special {
            return inst;
        }
        let negated = |value: Value| function.complemented(value).filter(|_| self.is_in_this_loop(value));
        let (column, a, b) = match (op, negated(a), negated(b)) {
            (Op::And, Some(a), _) => (0, a, b),
            (Op::And, _, Some(b)) => (0, b, a),
            (Op::And, ..) => (1, a, b),
            (Op::Or, ..) => (2, a, b),
            _ => (3, a, b),
        };
        let size = if is_mask { MASK_LENGTH } else { self.length(value) };
        let row = match size {
            _ if is_mask => [Kandnq, Kandq, Korq, Kxorq],
            64 if function.ty(value).lane_bits() == 64 => [Pandnq, Pandq, Porq, Pxorq],
            32 if !self.has(Feature::Avx2) => [Andnps, Andps, Orps, Xorps],
            _ if self.comes_from_floats(a) || self.comes_from_floats(b) => [Andnps, Andps, Orps, Xorps],
            _ => [Pandn, Pand, Por, Pxor],
        };
        self.binary(opcode(row[column]), size, a, b)
    }

    /// Staying in the float unit saves some cores a cycle.
    fn comes_from_floats(&self, value: Value) -> bool {
        let op = self.function.op(value);
        let is_cast = op == Op::Bitcast && self.function.ty(self.function.arg(value, 0)).is_float();
        is_cast || matches!(op.rule(), Rule::Test(Class::Float, _))
    }

    pub(super) fn negation(&mut self, value: Value) -> Plain {
        let elem = self.function.ty(value).elem();
        let sign = &elem.sign_bit().to_le_bytes()[..elem.bytes() as usize];
        let (size, operand) = (self.length(value), self.reg(self.function.arg(value, 0)));
        Plain::binary(opcode(Xorps), size, operand, self.vector_constant(&sign.repeat(size as usize / sign.len())))
    }

    fn mask_logic(&mut self, value: Value) -> Option<Plain> {
        let function = self.function;
        if let Some(operand) = function.complemented(value) {
            return Some(Plain::unary(opcode(Knotq), 16, self.reg(operand)));
        }
        // A comparison under a mask is their `and`.
        let [a, b] = function.matches(value, Op::And)?;
        let is_test = |value: Value| matches!(function.op(value).rule(), Rule::Test(..)) && self.is_only_use(value);
        let (mask, test) = [(a, b), (b, a)].into_iter().find(|&(_, test)| is_test(test))?;
        Some(self.comparison(test)?.masked(self.reg(mask)))
    }

    /// Several operations on three values as one `vpternlog`.
    fn ternary_logic(&mut self, value: Value) -> Option<Plain> {
        let mut leaves = Leaves::new();
        let table = self.target.has_avx512().then(|| self.truth_table(value, &mut leaves, 0))??;
        let &[a, b, c] = &leaves[..] else { return None };
        let (code, size) = (opcode(self.by_precision(value, Pternlogd, Pternlogq)), self.length(value));
        Some(Plain::ternary(code, size, self.reg(a), self.reg(b), self.operand(c, code, size)).imm(table.into()))
    }

    fn truth_table(&self, value: Value, leaves: &mut Leaves, depth: u32) -> Option<u8> {
        const DEEPEST: u32 = 3;
        let (function, op, known) = (self.function, self.function.op(value), leaves.len());
        if function.constant(value) == Some(function.ty(value).elem().ones()) {
            return Some(u8::MAX);
        }
        if matches!(op, Op::And | Op::Or | Op::Xor) && (depth == 0 || (depth <= DEEPEST && self.is_only_use(value))) {
            let mut table = |index: usize| self.truth_table(function.arg(value, index), leaves, depth + 1);
            match (op, table(0).zip(table(1))) {
                (Op::And, Some((a, b))) => return Some(a & b),
                (Op::Or, Some((a, b))) => return Some(a | b),
                (_, Some((a, b))) => return Some(a ^ b),
                _ if depth == 0 => return None,
                _ => leaves.truncate(known),
            }
        }
        let index = leaves.iter().position(|&leaf| leaf == value).unwrap_or(known);
        let column = COLUMNS.get(index).copied()?;
        leaves.extend((index == known).then_some(value));
        Some(column)
    }
}
