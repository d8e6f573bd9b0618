//! The meaning of the operations on slices and pointers.

use super::{Lanes, Machine, Stop, View};
use crate::{Elem, Function, Level, Op, Op::*, Reason, Table as Data, TrapKind, Value};
use std::result::Result;

/// Fills an `alloca`, and the lanes that a write may spoil, so that code which relies on them shows.
const JUNK: u8 = 0x5b;

/// How many bytes are filled or copied for one unit of work.
const BYTES_PER_WORK: u64 = 8;

impl Machine<'_, '_, '_> {
    pub(super) fn access(&mut self, func: &Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        let elem = inst.ty.elem();
        if matches!(inst.op, Alloca | Local | LocalCopy | Copy | Fill) {
            let stored = if inst.ty == crate::Type::VOID { func.ty(args[0]).elem() } else { elem };
            self.budget.charge(inst.imm.saturating_mul(stored.bytes().into()) / BYTES_PER_WORK);
        }
        let view = match inst.op {
            Table | Address => self.memory.whole(inst.imm as usize, elem),
            Alloca => self.memory.add_local(vec![JUNK; inst.imm as usize * elem.bytes() as usize], elem),
            Local => {
                let pattern = Data::from_lanes(elem, self.slots(args[0]).iter().copied()).bytes;
                self.memory.add_local(pattern.repeat(inst.imm as usize / func.ty(args[0]).lanes() as usize), elem)
            }
            LocalCopy => {
                let from = self.view(args[0]);
                self.require_range(from.len == inst.imm, Reason::Length, [from.len, inst.imm])?;
                self.memory.add_local(self.memory.bytes(from.object)[from.byte_range()].to_vec(), elem)
            }
            Allocate => self.allocate(self.scalar(args[0]), elem, func.usize.elem())?,
            Retype => self.view(args[0]).retyped(elem),
            Row => {
                let (rows, index) = (self.view(args[0]), self.scalar(args[1]));
                self.require_range(index < rows.len, Reason::INDEX, [index, rows.len])?;
                self.memory.whole(rows.object + 1 + (rows.start + index) as usize, elem)
            }
            SubSlice => {
                let (whole, from, to) = (self.view(args[0]), self.scalar(args[1]), self.scalar(args[2]));
                self.require_range(from <= to, Reason::RangeStart, [from, to])?;
                self.require_range(to <= whole.len, Reason::RangeEnd, [to, whole.len])?;
                View { start: whole.start + from, len: to - from, ..whole }
            }
            Offset => View { start: self.moved(func, args[0], self.scalar(args[1])), ..self.view(args[0]) },
            Len => return self.set_scalar(value, self.view(args[0]).len),
            Distance => {
                // Objects are taken to lie far apart.
                let [a, b] = [args[0], args[1]].map(|pointer| self.view(pointer)).map(|view| {
                    let object = (view.object as u64) << (elem.bits() / 4 * 3);
                    object.wrapping_add(view.start.wrapping_mul(view.elem.bytes().into()))
                });
                return self.set_scalar(value, a.wrapping_sub(b) & elem.ones());
            }
            Copy => {
                let (to, from) = (self.view(args[0]), self.view(args[1]));
                for len in [to.len, from.len].into_iter().filter(|_| func.ty(args[0]).is_slice()) {
                    self.require_range(inst.imm <= len, Reason::RangeEnd, [inst.imm, len])?;
                }
                let bytes = self.memory.bytes(from.object)[View { len: inst.imm, ..from }.byte_range()].to_vec();
                self.memory.bytes_mut(to.object)[View { len: inst.imm, ..to }.byte_range()].copy_from_slice(&bytes);
                return Ok(());
            }
            Fill => {
                let (to, pattern) = (self.view(args[0]), Lanes::from(self.slots(args[1])));
                let is_inside = (0..inst.imm)
                    .zip(pattern.iter().cycle())
                    .all(|(index, &lane)| self.memory.write(to, index, 0, to.elem, lane).is_some());
                return self.require(is_inside, inst.op);
            }
            _ if inst.ty.has_lanes() => return self.load(func, value),
            _ => return self.store(func, value),
        };
        self.set(value, &view.slots());
        Ok(())
    }

    fn allocate(&mut self, count: u64, elem: Elem, usize: Elem) -> Result<View, Stop> {
        let bytes = count.saturating_mul(elem.bytes().into());
        if bytes >= usize.sign_bit() {
            return Err(self.trap(TrapKind::OutOfMemory));
        }
        self.budget.charge(bytes / BYTES_PER_WORK);
        if self.budget.work == 0 {
            return Err(Stop::OutOfFuel(self.pos()));
        }
        if self.memory.is_due_to_collect() {
            self.collect_captures();
            let end = self.frame().base + self.frame().code.slot_count;
            self.memory.collect(self.slots[..end].iter().chain(self.heap.slots()));
        }
        self.memory.add_block(count, elem).ok_or_else(|| self.trap(TrapKind::OutOfMemory))
    }

    /// The element `count` places after `pointer`. It wraps as `usize` does, and may lie before the object.
    fn moved(&self, func: &Function, pointer: Value, count: u64) -> u64 {
        func.usize.elem().signed(self.view(pointer).start.wrapping_add(count)) as u64
    }

    fn set_scalar(&mut self, value: Value, lane: u64) -> Result<(), Stop> {
        self.set(value, &[lane]);
        Ok(())
    }

    /// For what only unchecked accesses can get wrong.
    fn require(&self, holds: bool, op: Op) -> Result<(), Stop> {
        if holds { Ok(()) } else { Err(self.invalid(format!("`{}` strays outside its object", op.name()))) }
    }

    fn require_range(&self, holds: bool, reason: Reason, values: [u64; 2]) -> Result<(), Stop> {
        if holds { Ok(()) } else { Err(self.out_of_range(reason, values)) }
    }

    fn outside(&self, slice: View, index: u64, lane: usize) -> Stop {
        self.out_of_range(Reason::INDEX, [index.saturating_add(lane as u64), slice.len])
    }

    /// The `(index, lane)` of the access that serves lane `k`, and whether that is in bounds.
    fn locate(&self, func: &Function, value: Value, k: usize) -> (u64, usize, bool) {
        let (inst, args) = (&func[value], func.args(value));
        let (index, k) = match inst.op {
            Gather | Scatter if inst.imm == 1 => (func.ty(args[1]).elem().signed(self.slots(args[1])[k]) as u64, 0),
            Gather | Scatter | ReadEach | WriteEach => (self.slots(args[1])[k], 0),
            LoadBits | StoreBits => (self.scalar(args[1]).checked_add(k as u64).map_or(u64::MAX, |bit| bit / 8), 0),
            _ => (self.scalar(args[1]), k),
        };
        if inst.op.level() == Level::Lowered {
            return (self.moved(func, args[0], index).wrapping_sub(self.view(args[0]).start), k, true);
        }
        (index, k, index.saturating_add(k as u64) < self.view(args[0]).len)
    }

    fn load(&mut self, func: &Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        let view = self.view(args[0]);
        for k in 0..inst.ty.lanes() as usize {
            let (index, place, is_inside) = self.locate(func, value, k);
            let is_active = match inst.op {
                LoadOr => is_inside,
                LoadMasked | ReadMasked | ReadEach => self.slots(args[2])[k] != 0,
                _ => true,
            };
            let lane = match inst.op {
                _ if !is_active => Some(self.slots(args[args.len() - 1])[k]),
                _ if !is_inside => return Err(self.outside(view, index, place)),
                LoadBits => self.memory.read(view, index, 0, Elem::I8).map(|byte| byte >> self.bit(args[1], k) & 1),
                _ => self.memory.read(view, index, place, inst.ty.elem()),
            };
            self.require(lane.is_some(), inst.op)?;
            self.slots_mut(value)[k] = lane.unwrap_or_default();
        }
        Ok(())
    }

    fn store(&mut self, func: &Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        let (view, elem) = (self.view(args[0]), func.ty(args[2]).elem());
        let mut lanes = Lanes::from_slice(self.slots(args[2]));
        self.budget.charge(2 * lanes.len() as u64);
        let mut mask = args.get(3).map(|&mask| Lanes::from(self.slots(mask)));
        if matches!(inst.op, WriteMasked | WriteCompressed) && inst.imm == 1 {
            let is_inside = |k| self.memory.read(view, self.locate(func, value, k).0, k, elem).is_some();
            self.require(is_inside(0) && is_inside(lanes.len() - 1), inst.op)?;
        }
        if let Some(mask) = mask.take_if(|_| matches!(inst.op, StoreCompressed | WriteCompressed)) {
            lanes = lanes.iter().zip(&mask).filter(|(_, active)| **active != 0).map(|(&lane, _)| lane).collect();
        }
        for (k, &lane) in lanes.iter().enumerate() {
            let (index, place, is_inside) = self.locate(func, value, k);
            if mask.as_ref().is_some_and(|mask| mask[k] == 0) || (inst.op == StorePartial && !is_inside) {
                continue;
            }
            if !is_inside {
                return Err(self.outside(view, index, place));
            }
            let written = if inst.op == StoreBits {
                let (byte, bit) =
                    (self.memory.read(view, index, 0, Elem::I8).unwrap_or_default(), self.bit(args[1], k));
                self.memory.write(view, index, 0, Elem::I8, byte & !(1 << bit) | lane << bit)
            } else {
                self.memory.write(view, index, place, elem, lane)
            };
            self.require(written.is_some(), inst.op)?;
        }
        Ok(())
    }

    fn bit(&self, first: Value, k: usize) -> u64 {
        self.scalar(first).wrapping_add(k as u64) % 8
    }
}
