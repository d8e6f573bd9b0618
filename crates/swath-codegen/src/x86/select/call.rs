//! Parameters, results and calls.

use super::integer::extension;
use super::{Selector, X86};
use crate::Linkage;
use crate::lower::Machine;
use crate::machine::{Class, Home, Kind, Reg};
use crate::x86::abi::{CALLER_SAVED, Location, Sequence};
use crate::x86::inst::{Area, Call, Callee, Fixed, Inst, Mem, Plain};
use crate::x86::moves;
use crate::x86::registers::{RAX, RDI, RSI, RSP, cond};
use crate::x86::scalar_table::*;
use swath_ir::{FuncId, TrapKind, Value};

const OUTGOING: Mem = Mem::at(RSP, 0);
const INCOMING: Mem = Mem::within(Area::Incoming, 0);
/// Where a function's own MXCSR is, after its caller's.
const OWN_MODE: i32 = 4;

/// A register, and the kind of the type that it is passed as. After a `recast` its own kind may differ.
type Passed = (Reg, Kind);

impl Selector<'_, '_> {
    pub(super) fn enter(&mut self) {
        let params = self.function.params();
        // C defines only the low byte of a `bool`.
        let is_raw = |this: &Self, param| this.is_entry && this.function.ty(param).is_bool() && this.is_wanted(param);
        let mut regs = Vec::with_capacity(params.len() + 2);
        for &param in params {
            let reg = if is_raw(self, param) { self.temporary(Kind::GENERAL) } else { self.reg(param) };
            regs.push((reg, self.kind_of(param)));
        }
        let sequence = if self.is_entry {
            regs.extend(self.result_pointers.iter().map(|&pointer| (pointer, Kind::GENERAL)));
            Sequence::c_arguments()
        } else {
            regs.extend(self.hidden_arguments(self.id));
            Sequence::internal_arguments()
        };
        self.receive(&regs, sequence, INCOMING, Inst::Enter);
        for (&param, &(raw, _)) in params.iter().zip(&regs) {
            if raw != self.reg(param) {
                self.define(param, extension(1, false, 4, raw.into()));
            }
        }
        if self.is_entry && self.stack_limit.is_some() {
            self.emit(Inst::StackLimit { result: self.stack_limit });
        }
        if self.is_entry && self.float_modes.is_some() {
            self.effect(Plain::unary(LEA, 8, Mem::within(Area::FloatModes, 0)).to(self.float_modes));
        }
        if !self.is_entry && self.unit.graph[self.id].checks_stack {
            self.effect(Plain::binary(CMP, 8, RSP, self.stack_limit));
            self.trap(Some(cond::BELOW), TrapKind::StackExhausted);
        }
    }

    pub(super) fn leave(&mut self, results: &[Value]) {
        if self.is_entry {
            for (index, &result) in results.iter().enumerate() {
                self.store(result, Mem::at(self.result_pointers[index], 0));
            }
            return self.emit(Inst::Return(Vec::new()));
        }
        let regs = self.regs(results);
        let in_registers = self.send(&regs, &mut Sequence::results(), INCOMING);
        self.emit(Inst::Return(in_registers));
    }

    pub(super) fn invoke(&mut self, call: Value) {
        let id = self.function[call].function();
        match (self.unit.module[id].attributes.external, self.unit.options.linkage) {
            (false, _) => {
                let mut regs = self.regs(self.function.args(call));
                regs.extend(self.hidden_arguments(id));
                let arguments = self.send_arguments(&regs, Sequence::internal_arguments());
                let clobbers = self.unit.piece(id).map_or(CALLER_SAVED, |piece| piece.clobbers);
                let results = self.regs(self.function.results(call));
                let stack_bytes = self.receive(&results, Sequence::results(), OUTGOING, |results| {
                    Inst::Call(Box::new(Call { callee: Callee::Internal(id), arguments, results, clobbers }))
                });
                self.reserve_outgoing(stack_bytes);
            }
            (true, Linkage::Jit) => self.call_through_slot(call, id),
            (true, Linkage::Object) => self.call_by_symbol(call, id),
        }
    }

    fn call_through_slot(&mut self, call: Value, id: FuncId) {
        let (args, results) = (self.function.args(call), self.function.results(call));
        let word = |index: usize| Mem::at(RSP, 8 * index as i32);
        self.reserve_outgoing(8 * args.len().max(results.len()) as u32);
        for (index, &arg) in args.iter().enumerate() {
            let bits = match (self.function.ty(arg).is_float(), self.bytes(arg)) {
                (true, bytes) => {
                    let inst = Plain::extract(if bytes == 8 { MOVQ_STORE } else { MOVD_STORE }, 16, self.reg(arg));
                    self.compute(Kind::GENERAL, inst)
                }
                (false, _) => self.extended(arg, false, 8),
            };
            self.effect(moves::store(Kind::GENERAL, bits, word(index)));
        }
        let slot = self.unit.data.slot(id);
        let context = self.compute(Kind::GENERAL, moves::load(Kind::GENERAL, Mem::within(Area::Data, slot as i32 + 8)));
        let (words, status) = (self.address_in_register(word(0)), self.temporary(Kind::GENERAL));
        self.call_host(Callee::Slot(slot), vec![(context, RDI), (words, RSI)], vec![(status, RAX)]);
        self.effect(Plain::binary(TEST, 4, status, status));
        self.trap(Some(!cond::EQUAL), TrapKind::HostFailed);
        results.iter().enumerate().for_each(|(index, &result)| self.load_result(result, word(index)));
    }

    fn call_by_symbol(&mut self, call: Value, id: FuncId) {
        let (name, results) = (&self.unit.module[id].name, self.function.results(call));
        let mut regs = Vec::new();
        for (index, &arg) in self.function.args(call).iter().enumerate() {
            let signed = self.unit.options.signed_host_params.iter().any(|(of, place)| of == name && *place == index);
            regs.push((self.extended(arg, signed, 4), self.kind_of(arg)));
        }
        let place = |index: usize, first: u32| Mem::within(Area::Arrays, first as i32 + 8 * index as i32);
        let (mut returned, mut first) = (Vec::new(), 0);
        if let &[result] = results {
            let kind = self.kind_of(result);
            if let Location::Register(physical) = Sequence::results().next(kind) {
                returned.push((self.temporary(kind), physical));
            }
        } else {
            first = self.reserve_array(8 * results.len() as u64);
            (0..results.len())
                .for_each(|index| regs.push((self.address_in_register(place(index, first)), Kind::GENERAL)));
        }
        let arguments = self.send_arguments(&regs, Sequence::c_arguments());
        self.call_host(Callee::Symbol(id), arguments, returned.clone());
        match (results, &returned[..]) {
            (&[result], &[(raw, _)]) if self.function.ty(result).is_bool() => {
                self.define(result, extension(1, false, 4, raw.into()));
            }
            (&[result], &[(raw, _)]) => self.copy(result, raw),
            _ => results.iter().enumerate().for_each(|(index, &result)| self.load_result(result, place(index, first))),
        }
    }

    /// The host runs in the mode that it called in.
    fn call_host(&mut self, callee: Callee, arguments: Vec<Fixed>, results: Vec<Fixed>) {
        let set_mode = |this: &mut Self, offset| {
            if this.float_modes.is_some() {
                this.effect(Plain::unary(LDMXCSR, 16, Mem::at(this.float_modes, offset)));
            }
        };
        set_mode(self, 0);
        self.emit(Inst::Call(Box::new(Call { callee, arguments, results, clobbers: CALLER_SAVED })));
        set_mode(self, OWN_MODE);
    }

    fn load_result(&mut self, result: Value, mem: Mem) {
        let bytes = self.bytes(result);
        match self.kind_of(result).class {
            Class::General => self.define(result, extension(bytes, false, 8, mem.into())),
            _ => self.define(result, moves::load(Kind::vector(bytes), mem)),
        }
    }

    fn regs(&mut self, values: &[Value]) -> Vec<Passed> {
        values.iter().map(|&value| (self.reg(value), self.kind_of(value))).collect()
    }

    fn kind_of(&self, value: Value) -> Kind {
        X86::kind(self.function.ty(value))
    }

    fn hidden_arguments(&self, callee: FuncId) -> impl Iterator<Item = Passed> + use<> {
        let node = &self.unit.graph[callee];
        let wanted = [(self.stack_limit, node.needs_stack_limit), (self.float_modes, node.reaches_host)];
        wanted.into_iter().filter(|&(reg, is_needed)| is_needed && reg.is_some()).map(|(reg, _)| (reg, Kind::GENERAL))
    }

    fn reserve_outgoing(&mut self, bytes: u32) {
        self.body.outgoing_bytes = self.body.outgoing_bytes.max(bytes);
    }

    fn send_arguments(&mut self, regs: &[Passed], mut sequence: Sequence) -> Vec<Fixed> {
        let in_registers = self.send(regs, &mut sequence, OUTGOING);
        self.reserve_outgoing(sequence.stack_bytes);
        in_registers
    }

    /// Stores the values that travel on the stack, and returns the others.
    fn send(&mut self, regs: &[Passed], sequence: &mut Sequence, stack: Mem) -> Vec<Fixed> {
        let mut in_registers = Vec::new();
        for &(reg, kind) in regs {
            match sequence.next(kind) {
                Location::Register(physical) => in_registers.push((reg, physical)),
                Location::Stack(displacement) => self.effect(moves::store(kind, reg, Mem { displacement, ..stack })),
            }
        }
        in_registers
    }

    /// Emits the instruction that defines the values in registers, then loads the others. Returns their size.
    fn receive(
        &mut self,
        regs: &[Passed],
        mut sequence: Sequence,
        stack: Mem,
        inst: impl FnOnce(Vec<Fixed>) -> Inst,
    ) -> u32 {
        let (mut in_registers, mut loads) = (Vec::with_capacity(regs.len()), Vec::new());
        for &(reg, kind) in regs {
            match sequence.next(kind) {
                Location::Register(physical) => in_registers.push((reg, physical)),
                // The entry's results never replace its arguments, so those can stay where they are.
                Location::Stack(offset) if self.is_entry && stack == INCOMING => {
                    self.body.homes[reg.index()] = Home::Argument(offset as u32);
                }
                Location::Stack(displacement) => loads.push(moves::load(kind, Mem { displacement, ..stack }).to(reg)),
            }
        }
        self.emit(inst(in_registers));
        loads.into_iter().for_each(|load| self.effect(load));
        sequence.stack_bytes
    }
}
