//! Between scalars and lanes.

use super::{HALF_BITS, quad};
use crate::armv7::inst::{Field, Inst, Plain};
use crate::armv7::select::words::Half;
use crate::armv7::select::{Selector, WORD};
use crate::armv7::table::*;
use crate::machine::Reg;
use swath_ir::{Op, Value};

/// A lane of `bytes` bytes, by its `d` register and its first byte there.
#[derive(Clone, Copy)]
struct Lane {
    bytes: u32,
    half: u32,
    byte: u32,
}

impl Lane {
    fn new(bytes: u32, index: u32) -> Lane {
        Lane { bytes, half: index * bytes / 8, byte: index * bytes % 8 }
    }

    /// The one of `forms` for 8, 16 or 32 bits that moves this lane to or from a general register.
    fn transfer(self, forms: [u32; 3]) -> u32 {
        forms[self.bytes.ilog2() as usize] | (self.byte >> 2) << 21 | (self.byte & 3) << 5
    }

    fn read(self, vector: Reg) -> Plain {
        let bits = self.transfer([VMOV_FROM_8, VMOV_FROM_16, VMOV_FROM_32]);
        Plain::new(bits, Field::R12).with(Field::Dn.part(vector, self.half))
    }

    fn write(self, from: Reg) -> Plain {
        Plain::new(self.transfer([VMOV_TO_8, VMOV_TO_16, VMOV_TO_32]), Field::Dn)
            .with(Field::R12.of(from))
            .part(self.half)
    }
}

impl Selector<'_, '_> {
    pub(super) fn splat(&mut self, value: Value) {
        let (ty, scalar) = (self.function.ty(value), self.function.arg(value, 0));
        let (size, is_quad) = (ty.elem().bytes().ilog2(), ty.bits() > HALF_BITS);
        if let Some(read) = self.sinkable_read(scalar).filter(|_| ty.lane_bits() < 64) {
            let (pointer, index) = (self.function.arg(read, 0), self.function.arg(read, 1));
            let (mem, result) = (self.address(pointer, index, ty.elem().bytes()), self.reg(value));
            let inst = Plain::new(VLD1_DUP | size << 6 | u32::from(is_quad) << 5, Field::Dd);
            self.emit(Inst::Access(inst.to(result), mem));
        } else if ty.is_float() {
            self.duplicate(value, scalar, 0);
        } else if self.is_pair(scalar) {
            let inst = self.insertion(scalar, 8, 0);
            self.define_in_steps(value, Reg::NONE, (0..2).map(|half| inst.part(half)));
        } else {
            let bits = [VDUP_8, VDUP_16, VDUP_32][size as usize] | if is_quad { DUP_QUAD } else { 0 };
            let inst = Plain::new(bits, Field::Dn).with(Field::R12.of(self.low(scalar)));
            self.define(value, inst);
        }
    }

    /// Defines each lane of `value`, which may be a scalar float, as one lane of `source`.
    pub(super) fn duplicate(&mut self, value: Value, source: Value, index: u32) {
        let ty = self.function.ty(value);
        let lane = Lane::new(ty.elem().bytes(), index);
        if lane.bytes == 8 {
            let inst = self.double_move(source, lane.half);
            return self.define_in_steps(value, Reg::NONE, (0..ty.lanes()).map(|half| inst.part(half)));
        }
        let inst = Plain::new(VDUP_LANE | quad(ty) | (2 * lane.byte + lane.bytes) << 16, Field::Dd);
        let inst = inst.with(Field::Dm.part(self.reg(source), lane.half));
        self.define(value, inst);
    }

    pub(super) fn extract(&mut self, value: Value) {
        let vector = self.function.arg(value, 0);
        match self.function.constant(self.function.arg(value, 1)) {
            Some(index) if self.function.ty(value).is_float() => self.duplicate(value, vector, index as u32),
            Some(index) => self.extract_integer(value, vector, index as u32),
            None => self.reject(value),
        }
    }

    /// Defines `value` as a lane of its own size.
    pub(in crate::armv7::select) fn extract_integer(&mut self, value: Value, vector: Value, index: u32) {
        let (lane, from) = (Lane::new(self.bytes(value), index), self.reg(vector));
        if lane.bytes < 8 {
            self.define(value, lane.read(from));
        } else if self.asked(value).iter().all(|reg| reg.is_some()) {
            let ([low, high], inst) = (self.asked(value), Plain::new(VMOV_FROM_DOUBLE, Field::R12));
            self.emit(Plain { high, ..inst.with(Field::Dm.part(from, index)).to(low) });
        } else {
            self.define_halves(value, |_, half| Lane::new(4, 2 * index + half as u32).read(from));
        }
    }

    /// An instruction that writes an integer to a lane of `bytes` bytes.
    pub(in crate::armv7::select) fn insertion(&mut self, integer: Value, bytes: u32, index: u32) -> Plain {
        let low = self.low(integer);
        if bytes < 8 {
            return Lane::new(bytes, index).write(low);
        }
        let inst = Plain::new(VMOV_TO_DOUBLE, Field::Dm).with(Field::R12.of(low));
        inst.with(Field::R16.of(self.half(integer, Half::High))).part(index)
    }

    /// `vector` with one lane replaced by a scalar, or by the lane `from` of another vector.
    pub(super) fn insert(&mut self, vector: Value, index: u32, mut source: Value, mut from: u32) -> Plain {
        let bytes = self.function.ty(vector).elem().bytes();
        if let Some([whole, lane]) = self.function.matches(source, Op::Extract)
            && let Some(lane) = self.function.constant(lane).filter(|_| bytes >= 4)
        {
            (source, from) = (whole, lane as u32);
        }
        let ty = self.function.ty(source);
        let inst = match bytes {
            _ if ty.is_scalar() && !ty.is_float() => self.insertion(source, bytes, index),
            4 | 8 => Plain::float(VMOV, bytes == 8, &[self.reg(source)], from).part(index),
            _ => {
                let read = Lane::new(bytes, from).read(self.reg(source));
                Lane::new(bytes, index).write(self.compute(WORD, read))
            }
        };
        inst.keeping(self.reg(vector))
    }
}
