//! The host's part of a call: it steps through the routines of a plan, and launches their kernels.

use super::executable::Resources;
use super::{Argument, Buffer, Executable, Stop};
use crate::plan::{Action, Launch, Routine};
use opencl3::types::cl_mem;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::hash_map::Entry;
use swath_ir::{Effect, Explanation, FuncId, Function, Op, TrapKind, Value, eval};

pub struct Call<'a> {
    /// Asked between launches. A kernel that is on the device cannot be stopped.
    pub is_cancelled: fn() -> bool,
    pub executable: &'a Executable,
    pub resources: &'a mut Resources,
    /// How many launches the device may still be working on.
    pub pending: u32,
    /// The buffer of each `alloca`. No function is active twice, so one serves the whole call.
    arrays: FxHashMap<(FuncId, Value), Buffer>,
}

#[derive(Clone)]
pub enum Slot {
    Lanes(SmallVec<[u64; 2]>),
    /// A buffer, and a count of elements.
    Pointer(cl_mem, u64),
}

pub struct Frame<'a> {
    pub function: &'a Function,
    routine: &'a Routine,
    slots: Vec<Slot>,
    /// Whether the iterations of its `#[parallel]` loop may run side by side.
    may_spread: bool,
}

/// An instruction that ends a region, and its operands.
pub type Jump = (Value, Vec<Slot>);

impl<'a> Call<'a> {
    pub fn new(executable: &'a Executable, resources: &'a mut Resources, is_cancelled: fn() -> bool) -> Call<'a> {
        Call { executable, resources, is_cancelled, pending: 0, arrays: FxHashMap::default() }
    }

    pub fn run(&mut self, arguments: &[Argument]) -> Result<Vec<u64>, Stop> {
        let slot = |argument: &Argument| match argument {
            Argument::Scalar(lane) => Slot::scalar(*lane),
            Argument::Memory(buffer) => Slot::Pointer(buffer.handle(), 0),
        };
        let entry = self.executable.plan.routines.len() - 1;
        let results = self.routine(entry, arguments.iter().map(slot).collect(), true)?;
        Ok(results.iter().map(|result| result.lanes()[0]).collect())
    }

    fn routine(&mut self, index: usize, arguments: Vec<Slot>, may_spread: bool) -> Result<Vec<Slot>, Stop> {
        let plan = &self.executable.plan;
        let (routine, function) = (&plan.routines[index], &plan.module[plan.routines[index].function]);
        let mut frame = Frame { function, routine, slots: vec![Slot::scalar(0); function.value_count()], may_spread };
        frame.set_all(function.params(), arguments);
        Ok(self.region(&mut frame, function.body())?.1)
    }

    fn region(&mut self, frame: &mut Frame<'a>, mut region: &[Value]) -> Result<Jump, Stop> {
        let function = frame.function;
        loop {
            let (value, mut length) = (region[0], 1);
            let jump = match frame.routine.actions.get(&value) {
                Some(action) => {
                    length = if let Action::Serial { length, .. } = action { *length } else { 1 };
                    self.act(frame, value, action)?
                }
                None if function.op(value).effect() == Effect::Nests => self.construct(frame, value)?,
                None => self.instruction(frame, value)?,
            };
            if let Some(jump) = jump {
                return Ok(jump);
            }
            region = &region[length..];
        }
    }

    fn act(&mut self, frame: &mut Frame<'a>, value: Value, action: &Action) -> Result<Option<Jump>, Stop> {
        let function = frame.function;
        let launch = || Launch::new(&self.executable.plan.module, function, value);
        let results = match *action {
            Action::Serial { kernel, ref outputs, ref exits, .. } => return self.serial(frame, kernel, outputs, exits),
            Action::Spread(kernel) => self.spread(frame, kernel, value, frame.may_spread).map(|()| Vec::new())?,
            Action::Share { kernel, finish, commutes } => self.share(frame, &launch(), kernel, finish, commutes)?,
            Action::Call(routine) => {
                let arguments = self.get_all(frame, function.args(value).iter().copied())?;
                self.routine(routine, arguments, true)?
            }
            Action::Enter(routine) => {
                let launch = launch();
                let arguments = self.get_all(frame, launch.part_arguments())?;
                self.routine(routine, arguments, frame.scalar(launch.may_spread) != 0)?
            }
        };
        frame.set_all(function.results(value), results);
        Ok(None)
    }

    fn construct(&mut self, frame: &mut Frame<'a>, label: Value) -> Result<Option<Jump>, Stop> {
        let (function, op) = (frame.function, frame.function.op(label));
        let (carried, first) = function.carried(label);
        let mut values = self.get_all(frame, first.iter().copied())?;
        let side = usize::from(op == Op::If && frame.scalar(function.arg(label, 0)) == 0);
        let mut counting = (op == Op::For).then(|| [0, 1, 2].map(|k| frame.scalar(function.arg(label, k))));
        loop {
            if (self.is_cancelled)() {
                return Err(Stop::Trap(TrapKind::Cancelled, function[label].pos, Explanation::default()));
            }
            if let Some([counter, end, step]) = &mut counting {
                if counter >= end {
                    break;
                }
                frame.slots[function.loop_params(label)[0].index()] = Slot::scalar(*counter);
                *counter = counter.saturating_add(*step);
            }
            frame.set_all(carried, values);
            let jump;
            (jump, values) = self.region(frame, function.region(label, side))?;
            if function.op(jump) == Op::Return || function[jump].label() != label {
                return Ok(Some((jump, values)));
            } else if function.op(jump) == Op::Break {
                break;
            }
        }
        frame.set_all(function.results(label), values);
        Ok(None)
    }

    fn instruction(&mut self, frame: &mut Frame<'a>, value: Value) -> Result<Option<Jump>, Stop> {
        let (function, inst) = (frame.function, &frame.function[value]);
        let args = self.get_all(frame, function.args(value).iter().copied())?;
        frame.slots[value.index()] = match (inst.op, &args[..]) {
            // `get` makes these where they are used, since a kernel may have been given their place.
            (Op::Const | Op::Lanes | Op::Address | Op::Alloca, _) => return Ok(None),
            (Op::Check, [holds, ..]) if holds.lanes()[0] != 0 => return Ok(None),
            (Op::Prefetch, _) => return Ok(None),
            (Op::Check, [_, details @ ..]) | (Op::Trap, details) => {
                let values: Vec<u64> = details.iter().map(|detail| detail.lanes()[0]).collect();
                let explanation = Explanation::of(inst, &self.executable.plan.module, &values);
                return Err(Stop::Trap(inst.trap_kind(), inst.pos, explanation));
            }
            (op, _) if op.effect() == Effect::Ends => return Ok(Some((value, args))),
            (Op::Offset, [Slot::Pointer(buffer, at), count]) => {
                Slot::Pointer(*buffer, at.wrapping_add(count.lanes()[0]))
            }
            (Op::Retype, [Slot::Pointer(buffer, at)]) => {
                let each = function.ty(function.arg(value, 0)).elem().bytes() / inst.ty.elem().bytes();
                Slot::Pointer(*buffer, at.wrapping_mul(each.into()))
            }
            (Op::Distance, [Slot::Pointer(buffer, at), Slot::Pointer(other, from)]) => {
                let size = |side| u64::from(function.ty(function.arg(value, side)).elem().bytes());
                let bytes = at.wrapping_mul(size(0)).wrapping_sub(from.wrapping_mul(size(1)));
                Slot::scalar(if buffer == other { bytes } else { 1 << 63 })
            }
            (op, _) => {
                let types = function.args(value).iter().map(|&arg| function.ty(arg));
                let operands: SmallVec<[eval::Operand; 3]> = types.zip(args.iter().map(Slot::lanes)).collect();
                let indexes = if op == Op::Shuffle { function.lane_list(value) } else { &[] };
                let flushes = self.executable.plan.module[FuncId(0)].attributes.flush_denormals;
                let flush = if flushes { eval::Flush::AfterRounding } else { eval::Flush::Never };
                let mut lanes = smallvec![0; inst.ty.lanes() as usize];
                let is_computed = eval::evaluate(op, inst.ty, inst.imm, &operands, indexes, flush, &mut lanes);
                assert!(is_computed, "the host cannot compute `{}`", op.name());
                Slot::Lanes(lanes)
            }
        };
        Ok(None)
    }

    pub fn get(&mut self, frame: &Frame, value: Value) -> Result<Slot, Stop> {
        let (inst, Executable { plan, device, tables, .. }) = (&frame.function[value], self.executable);
        Ok(match (inst.op, tables) {
            (Op::Const, _) => Slot::Lanes(smallvec![inst.imm; inst.ty.lanes() as usize]),
            (Op::Lanes, _) => Slot::Lanes(frame.function.lane_list(value).into()),
            (Op::Address, Some(tables)) => Slot::Pointer(tables.handle(), plan.tables.starts[&inst.imm]),
            (Op::Alloca, _) => {
                let bytes = inst.imm as usize * inst.ty.elem().bytes() as usize;
                let array = match self.arrays.entry((frame.routine.function, value)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert(Buffer::unset(device, bytes)?),
                };
                Slot::Pointer(array.handle(), 0)
            }
            _ => frame.slots[value.index()].clone(),
        })
    }

    fn get_all(&mut self, frame: &Frame, values: impl Iterator<Item = Value>) -> Result<Vec<Slot>, Stop> {
        values.map(|value| self.get(frame, value)).collect()
    }
}

impl Frame<'_> {
    pub fn scalar(&self, value: Value) -> u64 {
        self.function.constant(value).unwrap_or_else(|| self.slots[value.index()].lanes()[0])
    }

    pub fn set_all(&mut self, values: &[Value], slots: Vec<Slot>) {
        values.iter().zip(slots).for_each(|(value, slot)| self.slots[value.index()] = slot);
    }
}

impl Slot {
    fn scalar(lane: u64) -> Slot {
        Slot::Lanes(smallvec![lane])
    }

    /// A pointer's are its offset.
    pub fn lanes(&self) -> &[u64] {
        match self {
            Slot::Lanes(lanes) => lanes,
            Slot::Pointer(_, offset) => std::slice::from_ref(offset),
        }
    }
}
