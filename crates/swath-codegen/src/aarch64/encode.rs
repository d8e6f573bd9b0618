//! From instructions with physical registers to words.

use super::inst::{Access, Direction, Plain};
use super::registers::number;
use crate::machine::Class;

impl Plain {
    pub const fn encode(&self) -> u32 {
        self.bits | number(self.result) | number(self.n) << 5 | number(self.a) << 10 | number(self.m) << 16
    }

    /// Errs toward yes.
    pub const fn sets_flags(&self) -> bool {
        let is_arithmetic = matches!(self.bits & 0x3f00_0000, 0x3100_0000 | 0x2b00_0000);
        is_arithmetic || matches!(self.bits & 0x7f00_0000, 0x6a00_0000 | 0x7200_0000) || !self.result.is_some()
    }
}

/// When a displacement is added to the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// For the access alone.
    Offset,
    /// After the access, for good.
    Post,
    /// Before the access, for good.
    Pre,
}

impl Access {
    pub fn is_pair(&self) -> bool {
        self.regs[1].is_some()
    }

    /// Whether it could have this displacement.
    pub fn reaches(&self, displacement: i32, indexing: Indexing) -> bool {
        match self.scaled(displacement) {
            steps if self.is_pair() => matches!(steps, Some(-64..64)),
            Some(0..0x1000) if indexing == Indexing::Offset => true,
            _ => (-256..256).contains(&displacement),
        }
    }

    fn scaled(&self, displacement: i32) -> Option<i32> {
        let size = i32::from(self.kind.bytes);
        (displacement % size == 0).then(|| displacement / size)
    }

    /// The address must have a base, and a displacement that it `reaches`.
    pub fn encode(&self, indexing: Indexing) -> u32 {
        let (mem, size) = (self.mem, self.kind.bytes.ilog2());
        let shared = self.class_bit() | number(mem.base) << 5 | number(self.regs[0]);
        let steps = self.scaled(mem.displacement);
        if self.is_pair() {
            let opc = if self.kind.class == Class::General { 2 * (size - 2) } else { size - 2 };
            let (mode, is_load) = ([2, 1, 3][indexing as usize], u32::from(self.direction != Direction::Store));
            let steps = steps.unwrap_or(0) as u32 & 0x7f;
            return 0x2800_0000
                | opc << 30
                | mode << 23
                | is_load << 22
                | steps << 15
                | number(self.regs[1]) << 10
                | shared;
        }
        let opc = match self.direction {
            Direction::Store => 0,
            Direction::Load => 1,
            Direction::LoadSigned(8) => 2,
            Direction::LoadSigned(_) => 3,
        };
        let address = match steps {
            _ if mem.index.is_some() => 0x20_6800 | number(mem.index) << 16 | u32::from(mem.shift != 0) << 12,
            Some(steps @ 0..0x1000) if indexing == Indexing::Offset => 1 << 24 | (steps as u32) << 10,
            _ => (mem.displacement as u32 & 0x1ff) << 12 | [0, 1, 3][indexing as usize] << 10,
        };
        0x3800_0000 | (size & 3) << 30 | (opc | (size >> 2) << 1) << 22 | address | shared
    }

    /// The load relative to the program counter, without its distance, if there is one.
    pub fn literal(&self) -> Option<u32> {
        let exists = self.direction == Direction::Load && !self.is_pair() && self.kind.bytes >= 4;
        exists.then(|| 0x1800_0000 | (self.kind.bytes.ilog2() - 2) << 30 | self.class_bit() | number(self.regs[0]))
    }

    fn class_bit(&self) -> u32 {
        u32::from(self.kind.class == Class::Vector) << 26
    }
}
