//! Addressing modes, and reads that become memory operands.

use super::Selector;
use crate::machine::{Home, Kind, Reg};
use crate::x86::inst::{Area, Mem, Plain, Rm};
use crate::x86::opcode::{Form, Opcode, Scheme};
use crate::x86::scalar_table::LEA;
use swath_ir::{Op, Value};
use swath_target::Feature;

/// Leaves room in 32 bits for the frame's size, or for the distance to the constant data.
const MAX_DISPLACEMENT: i64 = 1 << 29;

/// `value * scale + displacement`, where `value` may be `Value::NONE`.
struct Term {
    value: Value,
    scale: i64,
    displacement: i64,
}

impl Selector<'_, '_> {
    /// The element `index` behind `pointer`.
    pub fn address(&mut self, mut pointer: Value, index: Value) -> Mem {
        let function = self.function;
        let element_bytes = i64::from(function.ty(pointer).elem().bytes());
        let mut term = self.term(index, element_bytes, 0);
        while let Some([base, count]) = function.matches(pointer, Op::Offset) {
            let inner = self.term(count, element_bytes, term.displacement);
            term = match (inner.value, term.value) {
                (Value::NONE, _)
                    if self.is_only_use(pointer) || self.is_fixed(base) || self.is_in_this_loop(pointer) =>
                {
                    Term { displacement: inner.displacement, ..term }
                }
                (_, Value::NONE) if self.is_only_use(pointer) => inner,
                _ => break,
            };
            pointer = base;
        }
        let (base, displacement) = (self.reg(pointer), term.displacement as i32);
        let mem = match self.body.homes[base.index()] {
            Home::FrameAddress(offset) => Mem::within(Area::Arrays, displacement + offset as i32),
            Home::DataAddress(offset) if term.value == Value::NONE => {
                Mem::within(Area::Data, displacement + offset as i32)
            }
            _ => Mem::at(base, displacement),
        };
        if term.value == Value::NONE { mem } else { mem.indexed(self.reg(term.value), term.scale as u8) }
    }

    /// Whether the address takes no register of its own.
    fn is_fixed(&self, pointer: Value) -> bool {
        matches!(self.function.op(pointer), Op::Alloca | Op::Address)
    }

    /// Moves what it can of `value` into the scale and the displacement. All of it wraps alike, at the value's width.
    fn term(&self, value: Value, scale: i64, displacement: i64) -> Term {
        let function = self.function;
        let mut term = Term { value, scale, displacement };
        loop {
            let (op, value) = (function.op(term.value), term.value);
            let constant = match op {
                Op::Const => self.immediate(value),
                Op::Add | Op::Sub | Op::Shl | Op::Mul => self.immediate(function.arg(value, 1)),
                _ => None,
            };
            let Some(constant) = constant.map(i64::from) else { return term };
            let (scale, displacement) = match op {
                Op::Const | Op::Add => (term.scale, term.displacement + constant * term.scale),
                Op::Sub => (term.scale, term.displacement - constant * term.scale),
                Op::Shl if (0..4).contains(&constant) => (term.scale << constant, term.displacement),
                Op::Mul => (term.scale * constant, term.displacement),
                _ => return term,
            };
            if !matches!(scale, 1 | 2 | 4 | 8) || displacement.abs() > MAX_DISPLACEMENT {
                return term;
            }
            if op == Op::Const {
                return Term { value: Value::NONE, scale, displacement };
            }
            term = Term { value: function.arg(value, 0), scale, displacement };
        }
    }

    /// An `add` as one `lea`, where that saves a shift.
    pub(super) fn scaled_sum(&mut self, a: Value, b: Value) -> Option<Mem> {
        let (base, index) = [(a, b), (b, a)].into_iter().find(|&(_, index)| {
            self.function.op(index) == Op::Shl && self.is_only_use(index) && self.term(index, 1, 0).scale > 1
        })?;
        let Term { value, scale, displacement } = self.term(index, 1, 0);
        let mem = match self.immediate(base).map(|constant| displacement + i64::from(constant)) {
            _ if value == Value::NONE => return None,
            Some(sum) if sum.abs() <= MAX_DISPLACEMENT => Mem::at(Reg::NONE, sum as i32),
            _ => Mem::at(self.reg(base), displacement as i32),
        };
        Some(mem.indexed(self.reg(value), scale as u8))
    }

    pub(super) fn offset(&mut self, value: Value) {
        let mem = self.address(self.function.arg(value, 0), self.function.arg(value, 1));
        self.define(value, Plain::unary(LEA, 8, mem));
    }

    pub(super) fn address_in_register(&mut self, mem: Mem) -> Reg {
        self.compute(Kind::GENERAL, Plain::unary(LEA, 8, mem))
    }

    /// The `read` that gives the bytes of `value`, if the instruction being selected may do it.
    pub fn sinkable_read(&self, value: Value) -> Option<Value> {
        let read = match self.function.matches(value, Op::Bitcast) {
            Some([operand]) if self.is_only_use(value) => operand,
            _ => value,
        };
        let is_plain = self.function.op(read) == Op::Read && !self.function.ty(read).is_bool();
        (is_plain && self.can_sink(read)).then_some(read)
    }

    /// Where `value` is read from, if the instruction being selected may do that.
    pub fn load_of(&mut self, value: Value) -> Option<Mem> {
        let read = self.sinkable_read(value)?;
        Some(self.address(self.function.arg(read, 0), self.function.arg(read, 1)))
    }

    /// `value` as the `rm` operand of `opcode`: memory where that reads no byte too many, and needs no alignment.
    pub fn operand(&mut self, value: Value, opcode: Opcode, size: u32) -> Rm {
        let size = if opcode.is_general() { size } else { size.max(16) };
        let has_evex = self.target.has_avx512() && matches!(opcode.scheme, Scheme::Vector | Scheme::EvexOnly);
        let fits = opcode
            .memory_bytes(size as u8)
            .is_some_and(|bytes| u32::from(bytes) <= self.bytes(value) && (bytes < 16 || self.has(Feature::Avx)));
        let is_allowed = opcode.form != Form::Shift || opcode.scheme == Scheme::GeneralVex || has_evex;
        if fits
            && is_allowed
            && let Some(mem) = self.load_of(value)
        {
            return mem.into();
        }
        if let Some([lane]) = self.function.matches(value, Op::Splat)
            && has_evex
            && self.bytes(lane) == u32::from(opcode.broadcast)
            && self.is_only_use(value)
            && let Some(mem) = self.load_of(lane)
        {
            return Mem { broadcast: true, ..mem }.into();
        }
        self.reg(value).into()
    }

    /// The operands of a commutative operation, with one that can be in memory second.
    pub fn commuted(&self, a: Value, b: Value) -> (Value, Value) {
        let rank = |value| match self.sinkable_read(value) {
            Some(_) => 2,
            None => u8::from(self.function.is_constant(value)),
        };
        if rank(a) > rank(b) { (b, a) } else { (a, b) }
    }
}
