//! Parameters, results and calls.
//!
//! Between Swath's own functions more values go in registers than C allows, and there is no status.

use super::{Lowering, Machine};
use crate::machine::{Area, Class, Cond, Home, Kind, Reg, RegSet, members};
use crate::pseudo::{Call, Callee, Fixed, Pseudo};
use crate::{Linkage, STACK_CHECK, overlap};
use swath_ir::{FuncId, TrapKind, Value};
use swath_target::System;

/// Where in `Area::FloatModes` a function's own mode is, after its caller's.
pub const OWN_MODE: i32 = 4;
/// Of a host function's argument or result in memory.
const WORD_BYTES: u32 = 8;

/// What calls need from an instruction set.
pub trait Convention: Machine {
    const ARGUMENTS: Sequence;
    /// The first location is also that of a C function's result.
    const RESULTS: Sequence;

    fn c_arguments(system: System) -> Sequence;

    /// Defines the entry's parameters. `regs` are those of `values` and then of pointers, here and in `send_to_c`.
    fn receive_from_c(lowering: &mut Lowering<Self>, values: &[Value], regs: &[Passed]) {
        let regs = lowering.sized_for_c(values, regs);
        lowering.receive(&regs, lowering.c_arguments(), Area::Incoming, Pseudo::Enter);
    }

    /// Where C passes each of the entry's `values`, whose registers start `regs`. It need be right only for words.
    fn c_locations(lowering: &Lowering<Self>, values: &[Value], regs: &[Passed]) -> Vec<Location> {
        let mut sequence = lowering.c_arguments();
        lowering.sized_for_c(values, regs)[..values.len()].iter().map(|&(_, kind)| sequence.next(kind)).collect()
    }

    /// Stores the arguments of a host function that travel on the stack, and returns the others.
    fn send_to_c(lowering: &mut Lowering<Self>, values: &[Value], regs: &[Passed]) -> Vec<Fixed> {
        let regs = lowering.sized_for_c(values, regs);
        lowering.send_arguments(&regs, lowering.c_arguments())
    }

    /// Reads `kind.bytes` bytes, which in a general register are zero-extended.
    fn load(lowering: &mut Lowering<Self>, to: Reg, kind: Kind, place: Place);

    /// Writes `kind.bytes` bytes.
    fn store(lowering: &mut Lowering<Self>, from: Reg, kind: Kind, place: Place);

    fn store_value(lowering: &mut Lowering<Self>, value: Value, place: Place);

    fn load_address(lowering: &mut Lowering<Self>, to: Reg, place: Place);

    /// A register whose low `bytes` bytes are `value`, extended.
    fn extended(lowering: &mut Lowering<Self>, value: Value, signed: bool, bytes: u32) -> Reg;

    /// Writes the bits of a scalar, zero-extended to 64.
    fn store_word(lowering: &mut Lowering<Self>, value: Value, place: Place);

    /// Defines `value` as the low byte of `raw`, which is all that C defines of a `bool`.
    fn low_byte(lowering: &mut Lowering<Self>, value: Value, raw: Reg);

    /// Sets the flags, and returns the test that passes if a 32-bit `status` is not 0.
    fn has_failed(lowering: &mut Lowering<Self>, status: Reg) -> Cond;

    /// Sets the flags, and returns the test that passes if the stack pointer is below `limit`.
    fn is_stack_below(lowering: &mut Lowering<Self>, limit: Reg) -> Cond;

    fn set_float_mode(lowering: &mut Lowering<Self>, place: Place);
}

/// `area + base + displacement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub area: Area,
    pub base: Reg,
    pub displacement: i32,
}

impl Place {
    pub const fn at(base: Reg, displacement: i32) -> Place {
        Place { area: Area::Anywhere, base, displacement }
    }

    pub const fn within(area: Area, displacement: u32) -> Place {
        Place { area, base: Reg::NONE, displacement: displacement as i32 }
    }
}

#[derive(Clone, Copy)]
pub enum Location {
    Register(Reg),
    /// At this distance from the caller's stack pointer.
    Stack(u32),
}

/// Hands out the locations of a list of values, in order. For `(f32, u8, ..., u8, u16)`, with nine `u8`s:
///
/// ```text
/// System V   xmm0   rdi rsi rdx rcx r8 r9   stack + 0, 8, 16, 24
/// Windows    xmm0   rdx r8 r9               stack + 32, 40, ..., 80
/// AAPCS64    s0     w0 ... w7               stack + 0, 8
/// Apple      s0     w0 ... w7               stack + 0, 2
/// ```
pub struct Sequence {
    pub general: &'static [Reg],
    pub vectors: RegSet,
    pub masks: RegSet,
    /// How much of the stack is taken.
    pub stack_bytes: u32,
    /// Whether each value uses up a register of every class, as on Windows.
    pub is_positional: bool,
    /// Whether a value on the stack has its own size and alignment instead of a word's, as on Apple's ARM systems.
    pub is_packed: bool,
}

impl Sequence {
    pub const EMPTY: Sequence =
        Sequence { general: &[], vectors: 0, masks: 0, stack_bytes: 0, is_positional: false, is_packed: false };

    pub fn next(&mut self, kind: Kind) -> Location {
        let register = self.take(kind.class);
        if self.is_positional {
            self.take(if kind.class == Class::General { Class::Vector } else { Class::General });
        }
        register.map(Location::Register).unwrap_or_else(|| {
            let bytes = u32::from(kind.bytes);
            let offset = self.stack_bytes.next_multiple_of(if self.is_packed { bytes } else { 1 });
            self.stack_bytes = offset + bytes;
            Location::Stack(offset)
        })
    }

    fn take(&mut self, class: Class) -> Option<Reg> {
        let lowest = |set: &mut RegSet| members(*set).next().inspect(|taken| *set &= !taken.bit());
        match class {
            Class::General => self.general.split_off_first().copied(),
            Class::Vector => lowest(&mut self.vectors),
            Class::Mask => lowest(&mut self.masks),
        }
    }
}

/// A register, and the kind of the type that it is passed as. After a `recast` its own kind may differ.
pub type Passed = (Reg, Kind);

impl<M: Convention> Lowering<'_, '_, M> {
    /// Defines the function's parameters.
    pub(super) fn enter(&mut self) {
        let params = self.function.params();
        let is_raw = |this: &Self, param| this.is_entry && this.function.ty(param).is_bool() && this.is_wanted(param);
        let (mut regs, mut raws) = (Vec::with_capacity(params.len() + 2), Vec::new());
        for &param in params {
            if is_raw(self, param) {
                let raw = self.temporary(M::WORD);
                regs.push((raw, M::WORD));
                raws.push((param, raw));
            } else {
                regs.extend(self.registers_of(param));
            }
        }
        if self.is_entry {
            regs.extend(self.result_pointers.iter().map(|&pointer| (pointer, M::WORD)));
            M::receive_from_c(self, params, &regs);
            if self.unit.options.distrusts_caller && overlap::is_possible(self.function) {
                self.unit.slices = overlap::slices(self.function, &M::c_locations(self, params, &regs));
            }
        } else {
            regs.extend(self.hidden_arguments(self.id));
            self.receive(&regs, M::ARGUMENTS, Area::Incoming, Pseudo::Enter);
        }
        raws.into_iter().for_each(|(param, raw)| M::low_byte(self, param, raw));
        self.prepare_hidden_arguments();
    }

    /// The entry defines them, and a recursive function checks the stack against one.
    fn prepare_hidden_arguments(&mut self) {
        if self.is_entry && self.unit.checks_thread_stack() {
            self.check_thread_stack();
        } else if self.is_entry && self.stack_limit.is_some() {
            self.emit(Pseudo::StackLimit { result: self.stack_limit });
        }
        if self.is_entry && self.float_modes.is_some() {
            M::load_address(self, self.float_modes, Place::within(Area::FloatModes, 0));
        }
        if !self.is_entry && self.unit.graph[self.id].checks_stack {
            let is_below = M::is_stack_below(self, self.stack_limit);
            self.trap(Some(is_below), TrapKind::StackExhausted);
        }
    }

    /// Calls the [stack check](crate::stack_check), which gives the stack limit.
    fn check_thread_stack(&mut self) {
        let [budget_limit, need, here, answer, status] = [(); 5].map(|()| self.temporary(M::WORD));
        self.emit(Pseudo::StackLimit { result: budget_limit });
        let most = u64::MAX >> (65 - 8 * M::WORD.bytes);
        let constant = self.unit.data.constant(&self.unit.unchecked_stack_bytes().min(most).to_le_bytes());
        M::load(self, need, M::WORD, Place::within(Area::Data, constant));
        let place = Place::within(Area::Outgoing, self.reserve_for_host(1));
        [here, answer].into_iter().for_each(|reg| M::load_address(self, reg, place));
        let arguments =
            self.send_arguments(&[budget_limit, need, here, answer].map(|reg| (reg, M::WORD)), self.c_arguments());
        let callee = match self.unit.options.linkage {
            Linkage::Jit => Callee::Slot(self.unit.data.slot(STACK_CHECK)),
            Linkage::Object => Callee::Symbol(STACK_CHECK),
        };
        let results = vec![(status, M::RESULTS.general[0])];
        self.emit(Pseudo::Call(Box::new(Call { callee, arguments, results, clobbers: M::CALLER_SAVED })));
        let has_failed = M::has_failed(self, status);
        self.trap(Some(has_failed), TrapKind::StackExhausted);
        if self.stack_limit.is_some() {
            M::load(self, self.stack_limit, M::WORD, place);
        }
    }

    pub(super) fn leave(&mut self, results: &[Value]) {
        if self.is_entry {
            for (index, &result) in results.iter().enumerate() {
                M::store_value(self, result, Place::at(self.result_pointers[index], 0));
            }
            return self.emit(Pseudo::Return(Vec::new()));
        }
        let regs = self.passed(results);
        let (in_registers, _) = self.send(&regs, M::RESULTS, Area::Incoming);
        self.emit(Pseudo::Return(in_registers));
    }

    pub fn invoke(&mut self, call: Value) {
        let id = self.function[call].function();
        match (self.unit.module[id].attributes.external, self.unit.options.linkage) {
            (false, _) => self.call_internal(call, id),
            (true, Linkage::Jit) => self.call_through_slot(call, id),
            (true, Linkage::Object) => self.call_by_symbol(call, id),
        }
    }

    fn call_internal(&mut self, call: Value, id: FuncId) {
        let mut regs = self.passed(self.function.args(call));
        regs.extend(self.hidden_arguments(id));
        let arguments = self.send_arguments(&regs, M::ARGUMENTS);
        let clobbers = self.unit.piece(id).map_or(M::CALLER_SAVED, |piece| piece.clobbers);
        let results = self.passed(self.function.results(call));
        let stack_bytes = self.receive(&results, M::RESULTS, Area::Outgoing, |results| {
            Pseudo::Call(Box::new(Call { callee: Callee::Internal(id), arguments, results, clobbers }))
        });
        self.reserve_outgoing(stack_bytes);
    }

    fn call_through_slot(&mut self, call: Value, id: FuncId) {
        let (args, results) = (self.function.args(call), self.function.results(call));
        let reported: &[TrapKind] = if self.unit.module[id].attributes.launches { &TrapKind::ALL[..] } else { &[] };
        let first = self.reserve_for_host(args.len().max(results.len()).max(reported.len()));
        let word = |index: usize| Place::within(Area::Outgoing, first + WORD_BYTES * index as u32);
        args.iter().enumerate().for_each(|(index, &arg)| M::store_word(self, arg, word(index)));
        let slot = self.unit.data.slot(id);
        let [context, words, status] = [(); 3].map(|()| self.temporary(M::WORD));
        M::load(self, context, M::WORD, Place::within(Area::Data, slot + u32::from(M::WORD.bytes)));
        M::load_address(self, words, word(0));
        let arguments = self.send_arguments(&[(context, M::WORD), (words, M::WORD)], self.c_arguments());
        self.call_host(Callee::Slot(slot), arguments, vec![(status, M::RESULTS.general[0])]);
        let has_failed = M::has_failed(self, status);
        self.trap(Some(has_failed), TrapKind::HostFailed);
        for (index, &kind) in reported.iter().enumerate() {
            let flag = self.temporary(M::WORD);
            M::load(self, flag, M::WORD, word(index));
            let is_set = M::has_failed(self, flag);
            self.trap(Some(is_set), kind);
        }
        results.iter().enumerate().for_each(|(index, &result)| self.load_result(result, word(index)));
    }

    fn call_by_symbol(&mut self, call: Value, id: FuncId) {
        let (name, results) = (&self.unit.module[id].name, self.function.results(call));
        let mut regs = Vec::new();
        for (index, &arg) in self.function.args(call).iter().enumerate() {
            let signed = self.unit.options.signed_host_params.iter().any(|(of, place)| of == name && *place == index);
            regs.push((M::extended(self, arg, signed, 4), self.kind_of(arg)));
            if self.is_pair(arg) {
                regs.extend(self.registers_of(arg).skip(1));
            }
        }
        let place = |index: usize, first: u32| Place::within(Area::Arrays, first + WORD_BYTES * index as u32);
        let (mut returned, mut first) = (Vec::new(), 0);
        if let &[result] = results {
            let (kind, mut sequence) = (self.kind_of(result), M::RESULTS);
            for _ in 0..1 + usize::from(self.is_pair(result)) {
                if let Location::Register(physical) = sequence.next(kind) {
                    returned.push((self.temporary(kind), physical));
                }
            }
        } else {
            first = self.reserve_array(u64::from(WORD_BYTES) * results.len() as u64);
            for index in 0..results.len() {
                let pointer = self.temporary(M::WORD);
                M::load_address(self, pointer, place(index, first));
                regs.push((pointer, M::WORD));
            }
        }
        let arguments = M::send_to_c(self, self.function.args(call), &regs);
        self.call_host(Callee::Symbol(id), arguments, returned.clone());
        match (results, &returned[..]) {
            (&[result], &[(raw, _)]) if self.function.ty(result).is_bool() => M::low_byte(self, result, raw),
            (&[result], _) => {
                for ((to, kind), &(from, _)) in self.registers_of(result).zip(&returned) {
                    self.emit(Pseudo::Copy { to, from, kind });
                }
            }
            _ => results.iter().enumerate().for_each(|(index, &result)| self.load_result(result, place(index, first))),
        }
    }

    /// The host runs in the mode that it called in.
    fn call_host(&mut self, callee: Callee, arguments: Vec<Fixed>, results: Vec<Fixed>) {
        let set_mode = |this: &mut Self, offset| {
            if this.float_modes.is_some() {
                M::set_float_mode(this, Place::at(this.float_modes, offset));
            }
        };
        set_mode(self, 0);
        self.emit(Pseudo::Call(Box::new(Call { callee, arguments, results, clobbers: M::CALLER_SAVED })));
        set_mode(self, OWN_MODE);
    }

    fn load_result(&mut self, result: Value, place: Place) {
        let bytes = self.bytes(result) >> u32::from(self.is_pair(result));
        for ((to, kind), offset) in self.registers_of(result).zip([0, bytes as i32]) {
            let place = Place { displacement: place.displacement + offset, ..place };
            M::load(self, to, Kind { bytes: bytes as u8, ..kind }, place);
        }
    }

    fn passed(&mut self, values: &[Value]) -> Vec<Passed> {
        values.iter().flat_map(|&value| self.registers_of(value)).collect()
    }

    fn registers_of(&mut self, value: Value) -> impl Iterator<Item = Passed> + use<M> {
        let kind = self.kind_of(value);
        M::regs(self, value).into_iter().filter(|reg| reg.is_some()).map(move |reg| (reg, kind))
    }

    fn hidden_arguments(&self, callee: FuncId) -> impl Iterator<Item = Passed> + use<M> {
        let node = &self.unit.graph[callee];
        let wanted = [(self.stack_limit, node.needs_stack_limit), (self.float_modes, node.reaches_host)];
        wanted.into_iter().filter(|&(reg, is_needed)| is_needed && reg.is_some()).map(|(reg, _)| (reg, M::WORD))
    }

    fn c_arguments(&self) -> Sequence {
        M::c_arguments(self.unit.options.system)
    }

    /// `regs`, each with the size that it takes among C's stack arguments. They are those of `values`, then pointers.
    fn sized_for_c(&self, values: &[Value], regs: &[Passed]) -> Vec<Passed> {
        let mut regs = regs.to_vec();
        if self.c_arguments().is_packed {
            regs.iter_mut().zip(values).for_each(|((_, kind), &value)| *kind = self.exact_kind(value));
        }
        regs
    }

    /// Makes room for words whose address the host gets, above what its convention lets it overwrite. Returns their
    /// offset in `Area::Outgoing`.
    fn reserve_for_host(&mut self, words: usize) -> u32 {
        let first = self.c_arguments().stack_bytes;
        self.reserve_outgoing(first + WORD_BYTES * words as u32);
        first
    }

    pub fn reserve_outgoing(&mut self, bytes: u32) {
        self.body.outgoing_bytes = self.body.outgoing_bytes.max(bytes);
    }

    fn send_arguments(&mut self, regs: &[Passed], sequence: Sequence) -> Vec<Fixed> {
        let (in_registers, stack_bytes) = self.send(regs, sequence, Area::Outgoing);
        self.reserve_outgoing(stack_bytes);
        in_registers
    }

    /// Stores the values that travel on the stack. Returns the others, and the size of those.
    fn send(&mut self, regs: &[Passed], mut sequence: Sequence, stack: Area) -> (Vec<Fixed>, u32) {
        let mut in_registers = Vec::new();
        for &(reg, kind) in regs {
            match sequence.next(kind) {
                Location::Register(physical) => in_registers.push((reg, physical)),
                Location::Stack(offset) => M::store(self, reg, kind, Place::within(stack, offset)),
            }
        }
        (in_registers, sequence.stack_bytes)
    }

    /// Emits the instruction that defines the values in registers, then loads the others. Returns their size.
    fn receive(
        &mut self,
        regs: &[Passed],
        mut sequence: Sequence,
        stack: Area,
        inst: impl FnOnce(Vec<Fixed>) -> Pseudo,
    ) -> u32 {
        let (mut in_registers, mut loads) = (Vec::with_capacity(regs.len()), Vec::new());
        for &(reg, kind) in regs {
            match sequence.next(kind) {
                Location::Register(physical) => in_registers.push((reg, physical)),
                // The entry's results never replace its arguments, so those can stay where they are.
                Location::Stack(offset) if self.is_entry && stack == Area::Incoming => {
                    self.body.homes[reg.index()] = Home::Argument(offset);
                }
                Location::Stack(offset) => loads.push((reg, kind, offset)),
            }
        }
        self.emit(inst(in_registers));
        loads.into_iter().for_each(|(reg, kind, offset)| M::load(self, reg, kind, Place::within(stack, offset)));
        sequence.stack_bytes
    }
}
