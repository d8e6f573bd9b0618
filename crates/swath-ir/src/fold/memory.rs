//! Rules for addresses, reads and writes, and what the builder remembers of memory's content.

use crate::{Builder, Effect, Level, Op, Op::*, Root, Type, Value, Values};
use smallvec::SmallVec;

/// Values that mutable memory is known to hold, oldest first.
#[derive(Default)]
pub(crate) struct Memory(SmallVec<[Content; REMEMBERED]>);

const REMEMBERED: usize = 16;

#[derive(Clone, Copy)]
struct Content {
    pointer: Value,
    index: Value,
    value: Value,
    /// It is known until this scope closes.
    scope: u32,
}

impl Memory {
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Builder<'_> {
    pub(super) fn fold_offset(&mut self, pointer: Value, count: Value) -> Option<Value> {
        if self.func.constant(count) == Some(0) {
            return Some(pointer);
        }
        let [base, first] = self.func.matches(pointer, Offset)?;
        let sum = self.func.constant(first)?.wrapping_add(self.func.constant(count)?);
        let sum = self.usize(sum);
        Some(self.offset(base, sum))
    }

    /// The offset goes outside, so that all accesses of one type to one object have one base.
    pub(super) fn fold_retype(&mut self, ty: Type, pointer: Value, kind: u64) -> Option<Value> {
        let [base, count] = self.func.matches(pointer, Offset)?;
        let retyped = self.emit(Retype, ty, &[base], kind);
        let count = self.binary_imm(Mul, count, (self.ty(base).elem().bytes() / ty.elem().bytes()).into());
        Some(self.offset(retyped, count))
    }

    /// Two pointers into one object are as far apart as their offsets.
    pub(super) fn fold_distance(&mut self, a: Value, b: Value) -> Option<Value> {
        if self.func.base(a) != self.func.base(b) {
            return None;
        }
        let [from_a, from_b] = [a, b].map(|mut pointer| {
            let mut total = self.usize(0);
            while let Some([inner, count]) = self.func.matches(pointer, Offset) {
                (pointer, total) = (inner, self.binary(Add, total, count));
            }
            total
        });
        let elements = self.binary(Sub, from_a, from_b);
        Some(self.binary_imm(Mul, elements, self.ty(a).elem().bytes().into()))
    }

    pub(super) fn fold_access(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        if op.level() == Level::Input {
            // A checked access may trap, so it stays as it is.
            return self.append(op, ty, args, imm);
        }
        if matches!(op, Copy | Fill) {
            self.forget(args[0], None);
            return self.append(op, ty, args, imm);
        }
        let mut args = Values::from_slice(args);
        if !matches!(op, ReadEach | WriteEach) {
            (args[0], args[1]) = self.arrange_address(args[0], args[1]);
        }
        let (pointer, index) = (args[0], args[1]);
        let mask = args.get(if op.effect() == Effect::Reads { 2 } else { 3 }).filter(|_| op != WriteRecords);
        match (op, mask.and_then(|&mask| self.known(mask))) {
            (ReadRecords, _) if self.func.root(pointer) == Root::Constant => self.share(op, ty, &args, imm),
            (ReadMasked | ReadEach, Some(false)) => args[3],
            (_, Some(false)) => Value::NONE,
            (Read, _) | (ReadMasked, Some(true)) => self.fold_read(ty, pointer, index),
            (Write, _) | (WriteMasked | WriteCompressed, Some(true)) => {
                self.forget(pointer, Some((index, self.ty(args[2]))));
                self.remember(pointer, index, args[2]);
                self.append(Write, ty, &args[..3], 0)
            }
            _ => {
                if op.effect() == Effect::Writes {
                    self.forget(pointer, None);
                }
                self.append(op, ty, &args, imm)
            }
        }
    }

    /// Arranges an address so that the pointer has what the innermost loop does not change, and the index the rest.
    fn arrange_address(&mut self, mut pointer: Value, mut index: Value) -> (Value, Value) {
        if let Some([base, count]) = self.func.matches(pointer, Offset)
            && (self.func.is_constant(count)
                || (self.func.is_constant(index)
                    && self.loop_depth(count) == self.open_loops()
                    && self.open_loops() > 0))
        {
            (pointer, index) = (base, self.binary(Add, index, count));
        }
        let (Some(sum), displacement) = self.func.split_constant(index) else { return (pointer, index) };
        if let Some([varying, steady]) = self.func.matches(sum, Sub)
            && self.loop_depth(varying) > self.loop_depth(pointer).max(self.loop_depth(steady))
        {
            let back = self.neg(steady);
            return (self.offset(pointer, back), self.binary_imm(Add, varying, displacement as u64));
        }
        let Some((varying, steady)) = self.func.matches(sum, Add).and_then(|[a, b]| self.by_variance(a, b)) else {
            return (pointer, index);
        };
        if self.loop_depth(varying) <= self.loop_depth(pointer).max(self.loop_depth(steady)) {
            return (pointer, index);
        }
        // `row + 1` and `row + 2` share one pointer.
        let (steady, more) = self.func.split_constant(steady);
        let pointer = steady.map_or(pointer, |steady| self.offset(pointer, steady));
        (pointer, self.binary_imm(Add, varying, displacement.wrapping_add(more) as u64))
    }

    fn fold_read(&mut self, ty: Type, pointer: Value, index: Value) -> Value {
        if self.func.root(pointer) == Root::Constant {
            return self.read_table(ty, pointer, index).unwrap_or_else(|| self.share(Read, ty, &[pointer, index], 0));
        }
        let is_here = |known: &&Content| {
            (known.pointer, known.index) == (pointer, index) && self.ty(known.value) == ty && self.is_open(known.scope)
        };
        if let Some(known) = self.scratch.memory.0.iter().find(is_here) {
            return known.value;
        }
        let value = self.append(Read, ty, &[pointer, index], 0);
        self.remember(pointer, index, value);
        value
    }

    /// The length of a table, or 0 if the builder has not been given it.
    pub fn table_count(&self, table: u64) -> u64 {
        self.folding.and_then(|folding| folding.tables.get(table as usize)).map_or(0, |table| table.count())
    }

    fn read_table(&mut self, ty: Type, pointer: Value, index: Value) -> Option<Value> {
        let [] = self.func.matches(pointer, Address)?;
        let (table, first) = (self.folding?.tables.get(self.func[pointer].imm as usize)?, self.func.constant(index)?);
        let lanes = (0..u64::from(ty.lanes())).map(|k| table.get(first.checked_add(k)?));
        let lanes: SmallVec<[u64; 16]> = lanes.collect::<Option<_>>().filter(|_| table.elem == ty.elem())?;
        Some(self.lanes(ty.elem(), &lanes))
    }

    fn remember(&mut self, pointer: Value, index: Value, value: Value) {
        if self.scratch.memory.0.len() == REMEMBERED {
            self.scratch.memory.0.remove(0);
        }
        let scope = self.scope();
        self.scratch.memory.0.push(Content { pointer, index, value, scope });
    }

    /// Drops what a write through `pointer` may change. `place` is its index and type, if it has one of each.
    fn forget(&mut self, pointer: Value, place: Option<(Value, Type)>) {
        let (func, root) = (&self.func, self.func.root(pointer));
        let elements =
            |ty: Type| i128::from((ty.lanes() * ty.elem().bytes()).div_ceil(func.ty(pointer).elem().bytes()));
        let is_beside = |known: &Content, (index, ty): (Value, Type)| {
            let ((x, written), (y, held)) = (func.split_constant(index), func.split_constant(known.index));
            let gap = i128::from(func.usize.elem().signed(held.wrapping_sub(written) as u64));
            // Further apart, the distance in bytes could wrap.
            let is_small = gap.abs() < 1 << 28;
            known.pointer == pointer
                && x == y
                && is_small
                && (gap >= elements(ty) || -gap >= elements(func.ty(known.value)))
        };
        self.scratch
            .memory
            .0
            .retain(|known| !root.interferes(func.root(known.pointer)) || place.is_some_and(|p| is_beside(known, p)));
    }
}
