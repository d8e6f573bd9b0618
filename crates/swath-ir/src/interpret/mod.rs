//! Runs IR, and so defines it. It takes input IR, and lowered IR that has not been legalized.
//!
//! Calls and constructs live on explicit stacks, so a program's recursion never uses the host's.

mod access;
mod calls;
mod memory;

pub use memory::Buffer;

use crate::{Effect, Flags, FuncId, Function, Module, Op, Pos, TrapKind, Value, eval};
use calls::Closure;
use memory::{Memory, View};
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;
use swath_target::{Feature, Features};

/// An argument of a function that the interpreter runs, or of a host function that it calls.
#[derive(Debug)]
pub enum Argument<'a> {
    /// A scalar or a vector.
    Lanes(Vec<u64>),
    /// The little-endian elements of a slice. For a pointer, the object that it points to the start of.
    Memory(Buffer<'a>),
    /// A function without captures, and the flags of the place that names it.
    Function(FuncId, Flags),
}

/// Runs an `external` function, and gives one lane for each result, or `None` if it failed.
pub type Host<'a> = &'a mut dyn FnMut(FuncId, &mut [Argument<'_>]) -> Option<Vec<u64>>;

pub struct Settings<'a> {
    /// What `has_feature` and substitutes see.
    pub features: Features,
    /// How many calls and loop iterations may start.
    pub fuel: u64,
    /// The stack budget, in bytes, against which frames are estimated.
    pub stack: u64,
    pub host: Option<Host<'a>>,
}

impl Settings<'_> {
    pub fn new(features: Features) -> Self {
        Settings { features, fuel: u64::MAX, stack: 1 << 20, host: None }
    }
}

/// Why a run gave no results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Trap(TrapKind, Pos),
    OutOfFuel(Pos),
    /// A mistake that `specialize` would have reported, or lowered IR that strays outside its memory.
    Invalid(Box<crate::Error>),
}

type Lanes = SmallVec<[u64; 8]>;

/// Runs a verified function and returns the lanes of each result.
pub fn interpret(
    module: &Module,
    entry: FuncId,
    args: Vec<Argument>,
    settings: Settings,
) -> Result<Vec<Vec<u64>>, Stop> {
    let mut machine = Machine {
        module,
        flush: match (module[entry].attributes.flush_denormals, settings.features.has(Feature::Neon)) {
            (false, _) => eval::Flush::Never,
            (true, false) => eval::Flush::AfterRounding,
            (true, true) => eval::Flush::BeforeRounding,
        },
        settings,
        memory: Memory::new(&module.tables),
        layouts: vec![None; module.functions.len()],
        slots: Vec::new(),
        frames: Vec::new(),
        regions: Vec::new(),
        closures: Vec::new(),
        returned: Vec::new(),
        pos: module[entry].pos,
    };
    let mut slots = Vec::new();
    if args.len() != module[entry].params().len() {
        return Err(machine.invalid("the number of arguments is wrong"));
    }
    for (arg, ty) in args.into_iter().zip(module[entry].param_types()) {
        match arg {
            Argument::Lanes(lanes) => slots.extend(lanes),
            Argument::Memory(buffer) => slots.extend(machine.memory.add(buffer, ty.elem()).slots()),
            Argument::Function(function, flags) => slots.extend([Closure::bare(function, flags).code, 0]),
        }
    }
    let mut lanes = machine.run_call(entry, Flags::NONE, &slots)?.into_iter();
    Ok(module[entry].result_types.iter().map(|&ty| lanes.by_ref().take(slot_count(ty)).collect()).collect())
}

struct Machine<'a, 'b, 'h> {
    module: &'a Module,
    settings: Settings<'h>,
    flush: eval::Flush,
    memory: Memory<'a, 'b>,
    /// For each function that has run: where in a frame each value's slots start, and then the frame's size.
    layouts: Vec<Option<Rc<[u32]>>>,
    slots: Vec<u64>,
    frames: Vec<Frame<'a>>,
    regions: Vec<Region<'a>>,
    closures: Vec<Rc<calls::Captures>>,
    returned: Vec<u64>,
    /// The latest position outside the standard library.
    pos: Pos,
}

struct Frame<'a> {
    func: &'a Function,
    layout: Rc<[u32]>,
    base: usize,
    /// What its instructions gain from the call.
    flags: Flags,
    /// The caller's instruction, or `NONE` where the interpreter itself waits for the results.
    call: Value,
    outer_regions: usize,
    outer_locals: usize,
    stack_used: u64,
}

struct Region<'a> {
    label: Value,
    rest: &'a [Value],
    outer_locals: usize,
}

fn slot_count(ty: crate::Type) -> usize {
    match ty {
        crate::Type::VOID => 0,
        crate::Type::FUNC => 2,
        _ if ty.has_lanes() => ty.lanes() as usize,
        _ => 3,
    }
}

impl<'a> Machine<'a, '_, '_> {
    /// Runs until the newest frame has returned.
    fn run(&mut self) -> Result<(), Stop> {
        let depth = self.frames.len();
        while self.frames.len() >= depth {
            let func = self.frame().func;
            let region = self.regions.last_mut().expect("a frame has a region");
            let (&value, rest) = region.rest.split_first().expect("a region has a last instruction");
            region.rest = rest;
            if !func.attributes.library {
                self.pos = func[value].pos;
            }
            self.step(func, value)?;
        }
        Ok(())
    }

    #[inline]
    fn step(&mut self, func: &'a Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        match inst.op {
            op if op.is_lanewise() && inst.ty.is_scalar() => {
                let lanes = [0, 1, 2].map(|k| args.get(k).map_or(0, |&arg| self.scalar(arg)));
                let lane = eval::lane(op, func.ty(args[0]).elem(), inst.ty.elem(), lanes, self.flush);
                let lane = lane.ok_or_else(|| self.trap(TrapKind::DivisionByZero))?;
                self.slots_mut(value)[0] = lane;
            }
            Op::Const => self.slots_mut(value).fill(inst.imm),
            Op::Lanes => self.set(value, func.lane_list(value)),
            Op::HasFeature => self.set(value, &[self.settings.features.has(Feature::ALL[inst.imm as usize]).into()]),
            Op::Check if self.scalar(args[0]) != 0 => {}
            Op::Check | Op::Trap => return Err(self.trap(inst.trap_kind())),
            Op::Block => self.enter(value, 0),
            Op::If => self.enter(value, usize::from(self.scalar(args[0]) == 0)),
            Op::For if self.scalar(args[2]) == 0 => return Err(self.trap(TrapKind::AssertionFailed)),
            Op::For => self.iterate(value, Some(self.scalar(args[0])), &args[3..])?,
            Op::Loop => self.iterate(value, None, args)?,
            Op::Continue => {
                let label = inst.label();
                self.leave(label);
                let is_for = func.op(label) == Op::For;
                let next = is_for
                    .then(|| self.scalar(func.loop_params(label)[0]).saturating_add(self.scalar(func.arg(label, 2))));
                self.iterate(label, next, args)?;
            }
            Op::Break => {
                self.leave(inst.label());
                self.assign(func.results(inst.label()), args);
            }
            Op::Return => self.finish_call(args),
            Op::Unreachable | Op::Native | Op::Recast => {
                return Err(self.invalid(format!("`{}` cannot run here", inst.op.name())));
            }
            Op::Closure | Op::Identity | Op::Math => self.use_function(func, value)?,
            op if op.effect() == Effect::Calls => self.use_function(func, value)?,
            _ if !inst.ty.has_lanes() || !func.ty(args[0]).has_lanes() => self.access(func, value)?,
            op => {
                let operands: SmallVec<[_; 3]> = args.iter().map(|&arg| (func.ty(arg), self.slots(arg))).collect();
                let indexes = if op == Op::Shuffle { func.lane_list(value) } else { &[] };
                let mut out: SmallVec<[u64; 64]> = smallvec![0; inst.ty.lanes() as usize];
                if !eval::evaluate(op, inst.ty, inst.imm, &operands, indexes, self.flush, &mut out) {
                    return Err(self.trap(op.guard_trap()));
                }
                drop(operands);
                self.set(value, &out);
            }
        }
        Ok(())
    }

    /// Starts an iteration, or ends a `for` whose `counter` has run out.
    fn iterate(&mut self, label: Value, counter: Option<u64>, carried: &[Value]) -> Result<(), Stop> {
        let func = self.frame().func;
        if let Some(counter) = counter {
            if counter >= self.scalar(func.arg(label, 1)) {
                self.assign(func.results(label), carried);
                return Ok(());
            }
            self.assign(func.carried(label).0, carried);
            self.set(func.loop_params(label)[0], &[counter]);
        } else {
            self.assign(func.loop_params(label), carried);
        }
        self.enter(label, 0);
        self.burn_fuel()
    }

    fn burn_fuel(&mut self) -> Result<(), Stop> {
        self.settings.fuel = self.settings.fuel.checked_sub(1).ok_or(Stop::OutOfFuel(self.pos))?;
        Ok(())
    }

    fn enter(&mut self, label: Value, index: usize) {
        let rest = self.frame().func.region(label, index);
        self.regions.push(Region { label, rest, outer_locals: self.memory.count() });
    }

    fn leave(&mut self, label: Value) {
        while let Some(region) = self.regions.pop() {
            if region.label == label {
                return self.memory.release(region.outer_locals);
            }
        }
    }

    /// Copies all of `from` to `to` at once, since they may be the same values in another order.
    fn assign(&mut self, to: &[Value], from: &[Value]) {
        let slots = self.gather(from);
        self.scatter(to, &slots);
    }

    fn gather(&self, values: &[Value]) -> SmallVec<[u64; 16]> {
        let mut slots = SmallVec::new();
        values.iter().for_each(|&value| slots.extend_from_slice(self.slots(value)));
        slots
    }

    fn scatter(&mut self, values: &[Value], mut slots: &[u64]) {
        for &value in values {
            let (own, rest) = slots.split_at(self.slots(value).len());
            self.set(value, own);
            slots = rest;
        }
    }

    #[inline]
    fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1]
    }

    #[inline]
    fn span(&self, value: Value) -> std::ops::Range<usize> {
        let frame = self.frame();
        frame.base + frame.layout[value.index()] as usize..frame.base + frame.layout[value.index() + 1] as usize
    }

    #[inline]
    fn slots(&self, value: Value) -> &[u64] {
        &self.slots[self.span(value)]
    }

    #[inline]
    fn slots_mut(&mut self, value: Value) -> &mut [u64] {
        let span = self.span(value);
        &mut self.slots[span]
    }

    #[inline]
    fn scalar(&self, value: Value) -> u64 {
        let frame = self.frame();
        self.slots[frame.base + frame.layout[value.index()] as usize]
    }

    fn view(&self, value: Value) -> View {
        View::from_slots(self.slots(value), self.frame().func.ty(value).elem())
    }

    fn set(&mut self, value: Value, slots: &[u64]) {
        self.slots_mut(value).copy_from_slice(slots);
    }

    fn trap(&self, kind: TrapKind) -> Stop {
        Stop::Trap(kind, self.pos)
    }

    fn invalid(&self, message: impl Into<String>) -> Stop {
        Stop::Invalid(crate::Error::new(self.pos, message))
    }
}
