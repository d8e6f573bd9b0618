//! The meaning of function values and of the operations that call them.

use super::{Argument, Buffer, Frame, Lanes, Machine, Region, Stop, View, slot_count};
use crate::{Flags, FuncId, Function, Inst, MathFn, MathKey, Op, TrapKind, Type, Value};
use smallvec::SmallVec;
use std::rc::Rc;

/// The two slots of a function value.
#[derive(Clone, Copy)]
pub(super) struct Closure {
    /// The function, whether it is the original, and the flags.
    pub code: u64,
    /// One more than the place of its captures in the machine's list, or 0.
    captures: u64,
}

#[derive(Default, PartialEq)]
pub(super) struct Captures {
    types: Vec<Type>,
    slots: Vec<u64>,
}

impl Closure {
    const ORIGINAL: u64 = 1 << 63;

    pub fn bare(function: FuncId, flags: Flags) -> Closure {
        Closure { code: Inst::function_imm(function) | u64::from(flags.bits()), captures: 0 }
    }

    fn function(self) -> FuncId {
        FuncId(((self.code & !Closure::ORIGINAL) >> 32) as u32)
    }
}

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

impl<'a> Machine<'a, '_, '_> {
    pub(super) fn use_function(&mut self, func: &'a Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        let flags = inst.flags | self.frame().flags;
        match inst.op {
            Op::Closure => {
                let mut closure = Closure::bare(inst.function(), flags);
                closure.code |= if inst.imm & Inst::ORIGINAL != 0 { Closure::ORIGINAL } else { 0 };
                if !args.is_empty() {
                    let captures = Captures {
                        types: args.iter().map(|&arg| func.ty(arg)).collect(),
                        slots: self.gather(args).to_vec(),
                    };
                    self.closures.push(Rc::new(captures));
                    closure.captures = self.closures.len() as u64;
                }
                self.set(value, &[closure.code, closure.captures]);
            }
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
                let callee = self.resolve(Closure::bare(body, Flags::NONE), flags)?;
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
            Op::Invoke => self.call(&Callee { id: inst.function(), flags, captures: None }, value, args)?,
            _ => {
                let callee = self.resolve(self.closure(args[0]), flags)?;
                self.check_signature(&callee, &args[1..], func.results(value), inst.lanes())?;
                self.check_overlap(&callee, &args[1..])?;
                match inst.lanes() {
                    1 => self.call(&callee, value, &args[1..])?,
                    lanes => self.call_lanes(&callee, &args[1..], lanes, func.results(value))?,
                }
            }
        }
        Ok(())
    }

    fn closure(&self, value: Value) -> Closure {
        Closure { code: self.slots(value)[0], captures: self.slots(value)[1] }
    }

    fn resolve(&self, closure: Closure, call_flags: Flags) -> Result<Callee, Stop> {
        let (mut id, flags) = (closure.function(), call_flags | Flags::from_bits(closure.code as u32));
        if closure.code & Closure::ORIGINAL == 0 {
            let winner = self.module.choose_substitute(id, self.settings.features, flags).map_err(Stop::Invalid)?;
            id = winner.map_or(id, |substitute| substitute.replacement);
        }
        let captures = closure.captures.checked_sub(1).map(|index| self.closures[index as usize].clone());
        Ok(Callee { id, flags: self.module[id].attributes.inherited(flags), captures })
    }

    fn check_signature(&self, callee: &Callee, args: &[Value], results: &[Value], lanes: u32) -> Result<(), Stop> {
        let (caller, called) = (self.frame().func, &self.module[callee.id]);
        let captured = callee.captures.as_ref().map_or(&[][..], |captures| &captures.types);
        let types = |values: &[Value]| values.iter().map(|&value| caller.ty(value)).collect::<SmallVec<[Type; 8]>>();
        called.check_call(captured, &types(args), &types(results), lanes).map_err(|message| self.invalid(message))
    }

    fn check_overlap(&self, callee: &Callee, args: &[Value]) -> Result<(), Stop> {
        let mut views = SmallVec::new();
        let skipped = self.collect_captured_views(callee.id, callee.captures.as_deref(), &mut views);
        for (&arg, ty) in args.iter().zip(self.module[callee.id].param_types().skip(skipped)) {
            self.collect_views(ty, self.slots(arg), &mut views);
        }
        let clashes = |k: usize| {
            views[..k].iter().any(|other: &(View, bool)| (other.1 || views[k].1) && other.0.overlaps(views[k].0))
        };
        if (0..views.len()).any(clashes) { Err(self.trap(TrapKind::OverlappingSlices)) } else { Ok(()) }
    }

    /// Finds the slices in a value that is passed as `ty`, and whether the callee may write each.
    fn collect_views(&self, ty: Type, slots: &[u64], views: &mut SmallVec<[(View, bool); 4]>) {
        if ty.is_slice() {
            views.push((View::from_slots(slots, ty.elem()), ty.is_mutable()));
        } else if ty == Type::FUNC && slots[1] != 0 {
            let function = Closure { code: slots[0], captures: slots[1] }.function();
            self.collect_captured_views(function, Some(&self.closures[slots[1] as usize - 1]), views);
        }
    }

    /// Returns how many captures there are.
    fn collect_captured_views(
        &self,
        function: FuncId,
        captures: Option<&Captures>,
        views: &mut SmallVec<[(View, bool); 4]>,
    ) -> usize {
        let Some(captures) = captures else { return 0 };
        captures.types.iter().zip(self.module[function].param_types()).fold(
            &captures.slots[..],
            |slots, (&given, wanted)| {
                self.collect_views(if wanted.accepts(given) { wanted } else { given }, slots, views);
                &slots[slot_count(given)..]
            },
        );
        captures.types.len()
    }

    fn call(&mut self, callee: &Callee, call: Value, args: &[Value]) -> Result<(), Stop> {
        if self.module[callee.id].attributes.external {
            return self.call_host(callee.id, call, args);
        }
        let mut slots = self.gather(args);
        slots.insert_from_slice(0, callee.captures.as_ref().map_or(&[], |captures| &captures.slots));
        self.push_frame(callee.id, callee.flags, &slots, call)
    }

    /// Runs a function to its end, and returns the slots of its results.
    pub(super) fn run_call(&mut self, id: FuncId, flags: Flags, slots: &[u64]) -> Result<Vec<u64>, Stop> {
        if self.module[id].attributes.external {
            return Err(self.invalid(format!("the host's `{}` cannot be used here", self.module[id].name)));
        }
        if self.frames.len() > MAX_NESTED_RUNS
            && self.frames.iter().filter(|frame| frame.call == Value::NONE).count() > MAX_NESTED_RUNS
        {
            return Err(self.trap(TrapKind::StackExhausted));
        }
        self.push_frame(id, flags, slots, Value::NONE)?;
        self.run()?;
        Ok(std::mem::take(&mut self.returned))
    }

    fn run_callee(&mut self, callee: &Callee, args: &[u64]) -> Result<Vec<u64>, Stop> {
        let captured = callee.captures.as_ref().map_or(&[][..], |captures| &captures.slots);
        self.run_call(callee.id, callee.flags, &captured.iter().chain(args).copied().collect::<Lanes>())
    }

    fn call_lanes(&mut self, callee: &Callee, args: &[Value], lanes: u32, results: &[Value]) -> Result<(), Stop> {
        let (func, params) = (self.frame().func, self.module[callee.id].params());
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
        let func = self.frame().func;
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

    fn push_frame(&mut self, id: FuncId, flags: Flags, slots: &[u64], call: Value) -> Result<(), Stop> {
        let func = &self.module[id];
        let layout = self.layouts[id.0 as usize].get_or_insert_with(|| lay_out(func)).clone();
        let (size, local_bytes) = (layout[func.value_count()], layout[func.value_count() + 1]);
        let outer = self.frames.last().map(|frame| frame.stack_used);
        let stack_used = outer.map_or(0, |used| used + FRAME_BYTES + u64::from(local_bytes));
        // As in machine code, only recursion is held to the budget.
        if stack_used > self.settings.stack && self.frames.iter().rev().any(|frame| std::ptr::eq(frame.func, func)) {
            return Err(self.trap(TrapKind::StackExhausted));
        }
        let base = self.frames.last().map_or(0, |frame| frame.base + frame.layout[frame.func.value_count()] as usize);
        self.slots.resize(self.slots.len().max(base + size as usize), 0);
        let (outer_regions, outer_locals) = (self.regions.len(), self.memory.count());
        self.frames.push(Frame { func, layout, base, flags, call, outer_regions, outer_locals, stack_used });
        self.regions.push(Region { label: Value::NONE, rest: func.body(), outer_locals });
        self.scatter(func.params(), slots);
        self.burn_fuel()
    }

    pub(super) fn finish_call(&mut self, results: &[Value]) {
        let slots = self.gather(results);
        let frame = self.frames.pop().expect("a frame is running");
        self.regions.truncate(frame.outer_regions);
        self.memory.release(frame.outer_locals);
        match frame.call {
            Value::NONE => self.returned = slots.to_vec(),
            call => self.scatter(self.frame().func.results(call), &slots),
        }
    }

    /// Slices go to the host as copies, and mutable ones are copied back. That is exact, since none overlap.
    fn call_host(&mut self, id: FuncId, call: Value, args: &[Value]) -> Result<(), Stop> {
        let (func, host_function) = (self.frame().func, &self.module[id]);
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
        let Some(host) = &mut self.settings.host else {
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

/// The first slot of each value, then the number of slots, then the bytes that locals take.
fn lay_out(func: &Function) -> Rc<[u32]> {
    let (mut layout, mut next, mut local_bytes) = (Vec::with_capacity(func.value_count() + 2), 0, 0u32);
    for inst in &func.insts {
        layout.push(next);
        next += slot_count(inst.ty) as u32;
        if inst.op.effect() == crate::Effect::Allocates {
            local_bytes = local_bytes.saturating_add((inst.imm as u32).saturating_mul(inst.ty.elem().bytes()));
        }
    }
    layout.extend([next, local_bytes]);
    layout.into()
}
