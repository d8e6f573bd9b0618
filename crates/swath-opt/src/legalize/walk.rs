//! The walk over a function: its constructs and calls, whose vectors become lists of registers.

use super::demand::{self, Demand};
use super::emit::Emitter;
use super::records::Records;
use super::val::{Val, map_parts};
use crate::Outcome;
use swath_ir::{Effect, Elem, Error, Function, Op, Type, Value, Values};

/// One operation can become thousands of instructions, so the limit before this pass does not bound its result.
const MOST_VALUES: usize = 2_000_000;

pub struct Walk<'e> {
    pub old: &'e Function,
    pub e: &'e Emitter,
    pub demands: Vec<Demand>,
    /// For each old value, the new one. For a shuffle that only shuffles use, its place in `origins`.
    pub values: Vec<Value>,
    /// For each lane of such shuffles, the old value and the lane that it comes from.
    pub origins: Vec<(Value, u32)>,
    /// A second form of some old values: of a `read` its narrow pieces, and of a `scan_by` its total.
    pub companions: Vec<Value>,
    /// The old instructions that took more than one instruction for each register.
    pub emulated: Vec<Emulation>,
    pub wants_remarks: bool,
    /// Only where the target reads and writes records.
    pub records: Option<Records>,
}

pub struct Emulation {
    pub value: Value,
    /// How many instructions it takes for each register; none if it goes lane by lane.
    pub per_register: Option<u32>,
}

impl<'e> Walk<'e> {
    /// Builds the legal form of `old`, and returns the instructions that were emulated: all of them if `wants_remarks`,
    /// and otherwise those that went lane by lane.
    pub fn run(old: &'e Function, e: &'e Emitter, wants_remarks: bool) -> Outcome<Vec<Emulation>> {
        let none = vec![Value::NONE; old.value_count()];
        let (mut demands, origins, emulated) = (demand::analyze(old), Vec::new(), Vec::new());
        let has_records = e.isa.has_records(&e.target, Type::vector(Elem::I8, e.register_lanes(Elem::I8)));
        let records = has_records.then(|| Records::find(old, e, &mut demands));
        let mut walk =
            Walk { old, e, demands, companions: none.clone(), values: none, origins, emulated, wants_remarks, records };
        e.builder().reserve(old.value_count() * 2 + 32);
        for &param in old.params() {
            let registers: Values = walk.layout(old.ty(param), None).map(|ty| e.builder().param(ty)).collect();
            walk.receive(&[param], &registers, false);
        }
        let result_types = old.result_types.iter().flat_map(|&ty| walk.layout(ty, None)).collect();
        e.builder().set_result_types(result_types);
        walk.region(old.body())?;
        Ok(walk.emulated)
    }

    pub fn get(&self, old: Value) -> Val<'e> {
        self.e.val(self.values[old.index()])
    }

    fn region(&mut self, region: &[Value]) -> Outcome {
        self.forget_reads();
        let emulated_before = self.emulated.len();
        for &value in region {
            self.e.builder().pos = self.old[value].pos;
            if self.old.op(value).effect() == Effect::Nests {
                self.construct(value)?;
                self.forget_reads();
            } else {
                self.instruction(value)
            }
            let builder = self.e.builder();
            if builder.func().value_count() > MOST_VALUES {
                let message = "the kernel has more than two million instructions once its vectors are split into \
                    registers and its operations emulated, which is the limit";
                return Err(Error::new(self.old[value].pos, message));
            }
            if !builder.is_reachable() {
                break;
            }
        }
        // What only works out the details of a trap is of no interest.
        let explains = |&last: &Value| self.old.op(last) == Op::Trap && !self.old.args(last).is_empty();
        if region.last().is_some_and(explains) && region != self.old.body() {
            self.emulated.truncate(emulated_before);
        }
        Ok(())
    }

    fn instruction(&mut self, value: Value) {
        let (old, e, inst, args) = (self.old, self.e, &self.old[value], self.old.args(value));
        match inst.op {
            Op::Break => {
                let values = self.send(args, Some(old.results(inst.label())));
                e.builder().break_to(self.values[inst.label().index()], &values);
            }
            Op::Continue => {
                let values = self.send(args, Some(old.carried(inst.label()).0));
                e.builder().continue_to(self.values[inst.label().index()], &values);
            }
            Op::Return => {
                let values = self.send(args, None);
                e.builder().ret(&values);
            }
            Op::Trap => {
                let details = self.send(args, None);
                e.builder().trap_with(inst.cause(), &details);
            }
            // The builder adds it after a construct that nothing leaves.
            Op::Unreachable => {}
            Op::Invoke => {
                let (args, results) = (self.send(args, None), old.results(value));
                let types: Vec<Type> = results.iter().flat_map(|&result| self.layout(old.ty(result), None)).collect();
                let registers = e.builder().invoke(inst.function(), &args, &types);
                self.receive(results, &registers, false);
                self.forget_reads();
            }
            _ => self.operation(value),
        }
    }

    fn construct(&mut self, value: Value) -> Outcome {
        let (old, e, hints) = (self.old, self.e, self.old.node(value).hints);
        let (params, first) = old.carried(value);
        let (first, mut taken) = (self.send(first, Some(params)), 0);
        let arg = |index: usize| self.values[old.arg(value, index).index()];
        let known = if old.op(value) == Op::If { e.builder().known(arg(0)) } else { None };
        let (label, registers) = match old.op(value) {
            Op::If if known.is_none() => (e.builder().begin_if_hinted(arg(0), hints), Values::new()),
            Op::Loop => e.builder().begin_loop(&first, &[], hints),
            Op::For => e.builder().begin_for([arg(0), arg(1), arg(2)], &first, &[], hints),
            _ => {
                taken = usize::from(known == Some(false));
                (e.builder().begin_block(), Values::new())
            }
        };
        self.values[value.index()] = label;
        self.receive(old.loop_params(value), &registers, true);
        self.region(old.region(value, taken))?;
        if old.op(value) == Op::If && known.is_none() {
            e.builder().begin_else(&[]);
            self.region(old.region(value, 1))?;
        }
        e.builder().pos = old[value].pos;
        let results = e.builder().end(&[]);
        if e.builder().is_reachable() {
            self.receive(old.results(value), &results, true);
        }
        Ok(())
    }

    /// The lanes that a mask is kept for. With no `receiver`, it passes between functions.
    fn mask_elem(&self, ty: Type, receiver: Option<Value>) -> Elem {
        receiver.and_then(|value| self.demands[value.index()].elem).unwrap_or(self.e.usual_mask_elem(ty.lanes()))
    }

    /// The types of the registers that a value of type `ty` passes in.
    fn layout(&self, ty: Type, receiver: Option<Value>) -> std::iter::RepeatN<Type> {
        if !ty.is_vector() {
            return std::iter::repeat_n(ty, 1);
        }
        let data = if ty.is_bool() { ty.with_elem(self.mask_elem(ty, receiver)) } else { ty };
        let part = data.with_lanes(self.e.fitting(data));
        let part = if ty.is_bool() { self.e.mask_type(part) } else { part };
        std::iter::repeat_n(part, (ty.lanes() / part.lanes()) as usize)
    }

    fn send(&self, values: &[Value], receivers: Option<&[Value]>) -> Values {
        let mut registers = Values::new();
        for (k, &value) in values.iter().enumerate() {
            let (ty, receiver) = (self.old.ty(value), receivers.map(|receivers| receivers[k]));
            if !ty.is_vector() {
                registers.push(self.values[value.index()]);
                continue;
            }
            let v = if ty.is_bool() { self.get(value).mask_for(self.mask_elem(ty, receiver)) } else { self.get(value) };
            let layout = self.layout(ty, receiver);
            (0..).zip(layout).for_each(|(index, part)| registers.push(v.piece(index * part.lanes(), part.lanes()).id));
        }
        registers
    }

    fn receive(&mut self, receivers: &[Value], mut registers: &[Value], is_local: bool) {
        for &receiver in receivers {
            let own;
            (own, registers) =
                registers.split_at(self.layout(self.old.ty(receiver), is_local.then_some(receiver)).len());
            self.values[receiver.index()] = match *own {
                [register] => register,
                _ => self.e.join(&map_parts(own, |&id| self.e.val(id))).id,
            };
        }
    }
}
