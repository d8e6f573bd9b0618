//! Interleaved loads and stores. They take a run of registers, which allocation is told to fix.

use super::HALF_BITS;
use crate::armv7::inst::{Inst, Records};
use crate::armv7::registers::d;
use crate::armv7::select::Selector;
use crate::armv7::table::{VLD, VST};
use crate::machine::Reg;
use smallvec::SmallVec;
use swath_ir::{Type, Value};

/// The fields that the walk has met, of the loads that it has yet to reach: the load, the field, and its register.
pub type Fields = Vec<(Value, u32, Reg)>;

impl Selector<'_, '_> {
    pub(super) fn field(&mut self, value: Value, load: Value, field: u32) {
        let reg = self.reg(value);
        self.reg(load);
        self.state.fields.push((load, field, reg));
    }

    pub(super) fn read_records(&mut self, load: Value) {
        let mut regs: SmallVec<[Reg; 4]> = SmallVec::from_elem(self.reg(load), 1);
        for field in 1..self.function[load].imm as u32 {
            let found = self.state.fields.iter().rposition(|&(known, place, _)| (known, place) == (load, field));
            regs.push(match found {
                Some(index) => self.state.fields.remove(index).2,
                None => self.temporary(self.kind_of(load)),
            });
        }
        self.records(load, VLD, self.function.ty(load), &regs);
    }

    pub(super) fn write_records(&mut self, store: Value) {
        let fields = &self.function.args(store)[2..];
        let regs: SmallVec<[Reg; 4]> = fields.iter().map(|&field| self.reg(field)).collect();
        self.records(store, VST, self.function.ty(fields[0]), &regs);
    }

    fn records(&mut self, access: Value, bits: u32, field: Type, regs: &[Reg]) {
        let mem = self.address(self.function.arg(access, 0), self.function.arg(access, 1), field.elem().bytes());
        // The forms that take every other `d` register.
        let form = [0b1001, 0b0101, 0b0001][regs.len() - 2] << 8;
        let fields = regs.iter().zip(0..).map(|(&reg, place)| (reg, d(24 + 2 * place))).collect();
        let (bits, is_quad) = (bits | form | field.elem().bytes().ilog2() << 6, field.bits() > HALF_BITS);
        self.emit(Inst::Records(Box::new(Records { bits, is_quad, fields, mem })));
    }
}
