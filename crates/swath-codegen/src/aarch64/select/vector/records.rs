//! Interleaved loads and stores.

use super::{Selector, arrangement};
use crate::aarch64::inst::Transfer;
use crate::aarch64::vector::{load_records, store_records};
use crate::machine::Reg;
use smallvec::SmallVec;
use swath_ir::Value;

/// A field that some use wants. The walk meets it before the load that defines it.
pub struct Field {
    records: Value,
    index: u8,
    reg: Reg,
}

impl Selector<'_, '_> {
    pub(super) fn want_field(&mut self, value: Value, records: Value, index: u8) {
        // Asking for its register is what gets the load selected.
        self.reg(records);
        let reg = self.reg(value);
        self.state.fields.push(Field { records, index, reg });
    }

    pub(super) fn read_records(&mut self, value: Value) {
        let (function, count, kind) = (self.function, self.function[value].imm as u32, self.kind_of(value));
        let mut regs: SmallVec<[Reg; 4]> = (0..count).map(|_| self.temporary(kind)).collect();
        regs[0] = self.reg(value);
        let own: SmallVec<[Field; 4]> = self.state.fields.extract_if(.., |field| field.records == value).collect();
        own.iter().for_each(|field| regs[usize::from(field.index)] = field.reg);
        let bytes = count * self.bytes(value);
        let mem = self.address(function.arg(value, 0), function.arg(value, 1), bytes);
        self.structure(load_records(arrangement(function.ty(value)), count), &regs, Transfer::Load, bytes, mem);
        // Equal fields in different branches are different values.
        for field in own.iter().filter(|field| field.reg != regs[usize::from(field.index)]) {
            self.copy_register(field.reg, regs[usize::from(field.index)]);
        }
    }

    pub(super) fn write_records(&mut self, value: Value) {
        let (address, fields) = self.function.args(value).split_at(2);
        let regs: SmallVec<[Reg; 4]> = fields.iter().map(|&field| self.reg(field)).collect();
        let (count, lanes) = (fields.len() as u32, arrangement(self.function.ty(fields[0])));
        let bytes = count * self.bytes(fields[0]);
        let mem = self.address(address[0], address[1], bytes);
        self.structure(store_records(lanes, count), &regs, Transfer::Store, bytes, mem);
    }
}
