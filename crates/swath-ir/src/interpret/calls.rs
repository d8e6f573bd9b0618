//! The meaning of function values and of the operations that call them.

use super::closures::{Captures, Closure};
use super::{Argument, Buffer, Code, Frame, Lanes, Machine, Stop, View};
use crate::{Flags, FuncId, Function, Inst, MathFn, MathKey, Op, TrapKind, Type, Value};
use smallvec::SmallVec;
use std::{cell::Cell, rc::Rc};

/// A function that is ready for its arguments.
struct Callee {
    id: FuncId,
    flags: Flags,
    captures: Option<Rc<Captures>>,
}

/// What a frame is taken to cost besides its locals.
const FRAME_BYTES: u64 = 64;
/// How many runs of the interpreter may be nested, each for a function applied to lanes.
const MAX_NESTED_RUNS: usize = 128;
/// The most memory that slots and locals really take, unless the stack budget is larger still.
const MAX_FRAME_MEMORY: u64 = 256 << 20;
/// What a call costs besides its arguments.
const CALL_WORK: u64 = 8;

/// Slices, each with the type that the callee takes it as.
type Views = SmallVec<[(View, Type); 4]>;

impl<'a> Machine<'a, '_, '_> {
    pub(super) fn make_closure(&mut self, func: &Function, value: Value) {
        let (inst, args) = (&func[value], func.args(value));
        let mut closure =
            Closure::new(inst.function(), inst.flags | self.frame().flags, inst.imm & Inst::ORIGINAL != 0);
        if !args.is_empty() {
            if self.heap.is_due() {
                self.collect_captures();
            }
            let slots: Vec<u64> = args.iter().flat_map(|&arg| self.slots(arg)).copied().collect();
            self.budget.charge(2 * CALL_WORK + slots.len() as u64);
            closure = self.heap.add(closure, Captures { types: args.iter().map(|&arg| func.ty(arg)).collect(), slots });
        }
        self.set(value, &closure.slots());
    }

    pub(super) fn collect_captures(&mut self) {
        let (mut roots, mut effort) = (Vec::new(), 0);
        for &Frame { code, base, .. } in &self.frames {
            let values = (0..code.func.value_count() as u32).map(Value);
            let functions = values.filter(|&value| code.func.ty(value) == Type::FUNC);
            roots.extend(functions.map(|value| Closure::from_slots(&self.slots[base..][code.span(value)])));
            effort += code.func.value_count() / 16;
        }
        self.heap.collect(roots, effort + self.frames.len());
    }

    /// Starts a `call`. `checked` remembers a callee whose signature fits it.
    pub(super) fn call_value(
        &mut self,
        func: &Function,
        call: Value,
        checked: &Cell<Option<FuncId>>,
    ) -> Result<(), Stop> {
        let (inst, args) = (&func[call], &func.args(call)[1..]);
        let callee = self.resolve(self.closure(func.arg(call, 0)), inst.flags | self.frame().flags)?;
        let plain = callee.captures.is_none().then_some(callee.id);
        if plain.is_none() || checked.get() != plain {
            self.check_signature(&callee, args, func.results(call), inst.lanes())?;
            checked.set(plain);
        }
        if plain.is_none() || args.iter().any(|&arg| !func.ty(arg).has_lanes()) {
            self.check_overlap(&callee, args)?;
        }
        match inst.lanes() {
            1 => self.call(&callee, call, args),
            lanes => self.call_lanes(&callee, args, lanes, func.results(call)),
        }
    }

    pub(super) fn use_function(&mut self, func: &'a Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        let flags = inst.flags | self.frame().flags;
        match inst.op {
            Op::Identity => {
                let named = &self.module[self.closure(args[0]).function()];
                let lane = named
                    .attributes
                    .identity
                    .ok_or_else(|| self.invalid(format!("`{}` has no identity", named.name)))?;
                self.set(value, &[lane & inst.ty.elem().ones()]);
            }
            Op::Math => {
                let key = MathKey {
                    function: MathFn::ALL[inst.imm as usize],
                    elem: inst.ty.elem(),
                    quick: flags.has(Flags::AFN),
                };
                let body = self.module.math_body(key).ok_or_else(|| self.invalid("the math library is not linked"))?;
                let callee = self.resolve(Closure::new(body, Flags::NONE, false), flags)?;
                self.call_lanes(&callee, args, inst.ty.lanes(), &[value])?;
            }
            Op::Reduce | Op::Scan => self.combine_lanes(value, flags)?,
            Op::Lift => {
                let lanes =
                    args.iter().chain(func.results(value)).map(|&value| func.ty(value).lanes()).fold(1, u32::max);
                self.call_lanes(
                    &Callee { id: inst.function(), flags, captures: None },
                    args,
                    lanes,
                    func.results(value),
                )?;
            }
            _ => self.call(&Callee { id: inst.function(), flags, captures: None }, value, args)?,
        }
        Ok(())
    }

    fn closure(&self, value: Value) -> Closure {
        Closure::from_slots(self.slots(value))
    }

    fn resolve(&mut self, closure: Closure, call_flags: Flags) -> Result<Callee, Stop> {
        let (mut id, flags) = (closure.function(), call_flags | closure.flags());
        if !closure.is_original() && !self.module.substitutes.is_empty() {
            self.budget.charge(self.module.substitutes.len() as u64);
            let winner = self.module.choose_substitute(id, self.features, flags).map_err(Stop::Invalid)?;
            id = winner.map_or(id, |substitute| substitute.replacement);
        }
        Ok(Callee { id, flags: self.module[id].attributes.inherited(flags), captures: self.heap.get(closure).cloned() })
    }

    fn check_signature(&self, callee: &Callee, args: &[Value], results: &[Value], lanes: u32) -> Result<(), Stop> {
        let (caller, called) = (self.frame().code.func, &self.module[callee.id]);
        let captured = callee.captures.as_ref().map_or(&[][..], |captures| &captures.types);
        let types = |values: &[Value]| values.iter().map(|&value| caller.ty(value)).collect::<SmallVec<[Type; 8]>>();
        called.check_call(captured, &types(args), &types(results), lanes).map_err(|message| self.invalid(message))
    }

    fn check_overlap(&mut self, callee: &Callee, args: &[Value]) -> Result<(), Stop> {
        let (mut views, mut open) = (Views::new(), SmallVec::<[Closure; 4]>::new());
        let captured = callee.captures.iter().flat_map(|captures| captures.iter());
        let passed = captured.chain(args.iter().map(|&arg| (self.frame().code.func.ty(arg), self.slots(arg))));
        self.find_views(callee.id, passed, &mut views, &mut open);
        let mut work = 0;
        // Closures that share their captures can reach exponentially many.
        while let Some(closure) = open.pop().filter(|_| work < self.budget.work) {
            let captured = self.heap.get(closure).into_iter().flat_map(|captures| captures.iter());
            self.find_views(closure.function(), captured, &mut views, &mut open);
            work += CALL_WORK + views.len() as u64;
        }
        self.budget.charge(work + (views.len() * views.iter().filter(|view| view.1.is_mutable()).count()) as u64);
        let clashes = |k: usize| (0..views.len()).any(|other| other != k && overlap(views[other], views[k]));
        match (0..views.len()).any(|k| views[k].1.is_mutable() && clashes(k)) {
            true => Err(self.trap(TrapKind::OverlappingSlices)),
            false => Ok(()),
        }
    }

    /// Sorts out the slices and the function values among the first arguments of `function`.
    fn find_views<'s>(
        &self,
        function: FuncId,
        passed: impl Iterator<Item = (Type, &'s [u64])>,
        views: &mut Views,
        closures: &mut SmallVec<[Closure; 4]>,
    ) {
        for ((given, slots), wanted) in passed.zip(self.module[function].param_types()) {
            if given.is_slice() {
                views.push((View::from_slots(slots, given.elem()), wanted));
            } else if given == Type::FUNC {
                closures.push(Closure::from_slots(slots));
            }
        }
    }

    fn call(&mut self, callee: &Callee, call: Value, args: &[Value]) -> Result<(), Stop> {
        if self.module[callee.id].attributes.external {
            return self.call_host(callee.id, call, args);
        }
        let &Frame { code, base, .. } = self.frame();
        let captured = callee.captures.as_ref().map_or(&[][..], |captures| &captures.slots);
        let first = self.push_frame(callee.id, callee.flags, captured, call)?;
        let mut to = first;
        for from in args.iter().flat_map(|&arg| code.span(arg)) {
            self.slots[to] = self.slots[base + from];
            to += 1;
        }
        self.budget.charge((to - first) as u64);
        Ok(())
    }

    /// Runs a function to its end, and returns the slots of its results.
    pub(super) fn run_call(&mut self, id: FuncId, flags: Flags, slots: &[u64]) -> Result<Lanes, Stop> {
        if self.module[id].attributes.external {
            return Err(self.invalid(format!("the host's `{}` cannot be used here", self.module[id].name)));
        }
        if self.nested_runs > MAX_NESTED_RUNS {
            return Err(self.trap(TrapKind::StackExhausted));
        }
        self.push_frame(id, flags, slots, Value::NONE)?;
        self.nested_runs += 1;
        self.run()?;
        self.nested_runs -= 1;
        Ok(std::mem::take(&mut self.returned))
    }

    fn run_callee(&mut self, callee: &Callee, args: &[u64]) -> Result<Lanes, Stop> {
        let captured = callee.captures.as_ref().map_or(&[][..], |captures| &captures.slots);
        self.run_call(callee.id, callee.flags, &captured.iter().chain(args).copied().collect::<Lanes>())
    }

    fn call_lanes(&mut self, callee: &Callee, args: &[Value], lanes: u32, results: &[Value]) -> Result<(), Stop> {
        let (func, params) = (self.frame().code.func, self.module[callee.id].params());
        for k in 0..lanes as usize {
            let mut slots = Lanes::new();
            for (&arg, &param) in args.iter().zip(&params[params.len() - args.len()..]) {
                let is_split = func.ty(arg).is_vector() && self.module[callee.id].ty(param).is_scalar();
                slots.extend_from_slice(if is_split { &self.slots(arg)[k..=k] } else { self.slots(arg) });
            }
            let returned = self.run_callee(callee, &slots)?;
            results.iter().zip(returned).for_each(|(&result, lane)| self.slots_mut(result)[k] = lane);
        }
        Ok(())
    }

    fn combine_lanes(&mut self, value: Value, flags: Flags) -> Result<(), Stop> {
        let func = self.frame().code.func;
        let (vector, lane) = (func.arg(value, 0), func.ty(value).lane());
        let callee = self.resolve(self.closure(func.arg(value, 1)), flags)?;
        let captured = callee.captures.as_ref().map_or(&[][..], |captures| &captures.types);
        self.module[callee.id]
            .check_call(captured, &[lane, lane], &[lane], 1)
            .map_err(|message| self.invalid(message))?;
        let mut lanes = Lanes::from(self.slots(vector));
        if func.op(value) == Op::Scan {
            for k in 1..lanes.len() {
                lanes[k] = self.run_callee(&callee, &[lanes[k - 1], lanes[k]])?[0];
            }
        }
        while lanes.len() > func.ty(value).lanes() as usize {
            let half = lanes.len() / 2;
            for k in 0..half {
                lanes[k] = self.run_callee(&callee, &[lanes[k], lanes[half + k]])?[0];
            }
            lanes.truncate(half);
        }
        self.set(value, &lanes);
        Ok(())
    }

    /// Fills the first slots of the new frame, and returns the one after them.
    fn push_frame(&mut self, id: FuncId, flags: Flags, slots: &[u64], call: Value) -> Result<usize, Stop> {
        let code = self.codes[id.0 as usize].get_or_init(|| Code::new(&self.module[id]));
        let (base, stack_used) = self.frames.last().map_or((0, 0), |outer| {
            (outer.base + outer.code.slot_count, outer.stack_used.saturating_add(FRAME_BYTES + code.local_bytes))
        });
        let end = base + code.slot_count;
        let memory = stack_used.max(code.local_bytes).saturating_add(size_of::<u64>() as u64 * end as u64);
        // As in machine code, only recursion is held to the budget.
        let recurses = || self.frames.iter().rev().any(|frame| std::ptr::eq(frame.code, code));
        if (stack_used > self.stack && recurses()) || memory > MAX_FRAME_MEMORY.max(self.stack) {
            return Err(self.trap(TrapKind::StackExhausted));
        }
        self.budget.charge(CALL_WORK);
        if !self.budget.start() {
            return Err(Stop::OutOfFuel(self.pos()));
        }
        if self.slots.len() < end {
            self.slots.resize(end, 0);
        }
        self.slots[base..].iter_mut().zip(slots).for_each(|(slot, &lane)| *slot = lane);
        self.frames.push(Frame { code, base, next: 0, flags, call, outer_locals: self.memory.count(), stack_used });
        Ok(base + slots.len())
    }

    pub(super) fn finish_call(&mut self, results: &[Value]) {
        let Frame { code, base, call, outer_locals, .. } = self.frames.pop().expect("a frame is running");
        self.memory.release(outer_locals);
        if call == Value::NONE {
            let slots = results.iter().flat_map(|&result| code.span(result));
            return self.returned.extend(slots.map(|slot| self.slots[base + slot]));
        }
        let &Frame { code: caller, base: outer, .. } = self.frame();
        for (&to, &from) in caller.func.results(call).iter().zip(results) {
            caller
                .span(to)
                .zip(code.span(from))
                .for_each(|(to, from)| self.slots[outer + to] = self.slots[base + from]);
            self.budget.charge(code.span(from).len() as u64);
        }
    }

    /// Slices go to the host as copies, and mutable ones are copied back. That is exact, since none overlap.
    fn call_host(&mut self, id: FuncId, call: Value, args: &[Value]) -> Result<(), Stop> {
        let (func, host_function) = (self.frame().code.func, &self.module[id]);
        let view = |&arg: &Value| func.ty(arg).is_slice().then(|| self.view(arg));
        let mut copies: Vec<Option<(View, Vec<u8>)>> = args
            .iter()
            .map(view)
            .map(|view| view.map(|view| (view, self.memory.bytes(view.object)[view.byte_range()].to_vec())))
            .collect();
        let described = args.iter().zip(host_function.param_types()).zip(&mut copies);
        let mut arguments: Vec<Argument> = described
            .map(|((&arg, ty), copy)| match copy {
                Some((_, bytes)) => {
                    Argument::Memory(if ty.is_mutable() { Buffer::Mutable(bytes) } else { Buffer::Shared(bytes) })
                }
                None => Argument::Lanes(self.slots(arg).to_vec()),
            })
            .collect();
        let Some(host) = &mut self.host else {
            return Err(self.invalid(format!("the host has not supplied `{}`", host_function.name)));
        };
        let lanes = host(id, &mut arguments).ok_or_else(|| self.trap(TrapKind::HostFailed))?;
        for (copy, ty) in copies.iter().zip(host_function.param_types()) {
            if let Some((view, bytes)) = copy.as_ref().filter(|_| ty.is_mutable()) {
                self.memory.bytes_mut(view.object)[view.byte_range()].copy_from_slice(bytes);
            }
        }
        func.results(call)
            .iter()
            .zip(lanes)
            .for_each(|(&result, lane)| self.set(result, &[lane & func.ty(result).elem().ones()]));
        Ok(())
    }
}

fn overlap((one, one_type): (View, Type), (other, other_type): (View, Type)) -> bool {
    one.overlaps(other) || (one_type.is_rows() && one.has_row(other)) || (other_type.is_rows() && other.has_row(one))
}
