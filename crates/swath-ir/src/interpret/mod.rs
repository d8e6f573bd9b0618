//! Runs IR, and so defines it. It takes input IR, and lowered IR that has not been legalized.
//!
//! Calls live on an explicit stack, so a program's recursion never uses the host's.

mod access;
mod calls;
mod closures;
mod code;
mod memory;

pub use memory::Buffer;

use crate::{Cause, Effect, Explanation, Flags, FuncId, Function, Module, Op, Pos, Reason, TrapKind, Value, eval};
use closures::{Closure, Heap};
use code::{Code, Step, slot_count};
use memory::{Memory, View};
use smallvec::{SmallVec, smallvec};
use std::cell::OnceCell;
use swath_target::{Feature, Features};

/// An argument of a function that the interpreter runs, or of a host function that it calls.
#[derive(Debug)]
pub enum Argument<'a> {
    /// A scalar or a vector.
    Lanes(Vec<u64>),
    /// The little-endian elements of a slice. For a pointer, the object that it points to the start of.
    Memory(Buffer<'a>),
    /// The elements of each row of a slice of slices.
    Rows(Vec<Buffer<'a>>),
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
    /// How much work may be done, in units of about one scalar instruction. Running out is like running out of fuel.
    pub work: u64,
    /// The stack budget, in bytes, against which frames are estimated.
    pub stack: u64,
    pub host: Option<Host<'a>>,
    /// Asked every few thousand steps whether the run is to end with `TrapKind::Cancelled`.
    pub is_cancelled: fn() -> bool,
}

impl Settings<'_> {
    pub fn new(features: Features) -> Self {
        Settings { features, fuel: u64::MAX, work: u64::MAX, stack: 1 << 20, host: None, is_cancelled: || false }
    }
}

/// Why a run gave no results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Trap(TrapKind, Pos, Explanation),
    OutOfFuel(Pos),
    /// A mistake that `specialize` would have reported, or lowered IR that strays outside its memory.
    Invalid(Box<crate::Error>),
}

type Lanes = SmallVec<[u64; 8]>;

/// What an instruction that is not scalar arithmetic costs, besides its lanes or bytes.
const OTHER_WORK: u64 = 8;

/// Runs a verified function and returns the lanes of each result. The bytes of a slice are packed, eight to a lane.
pub fn interpret(
    module: &Module,
    entry: FuncId,
    args: Vec<Argument>,
    mut settings: Settings,
) -> Result<Vec<Vec<u64>>, Stop> {
    interpret_metered(module, entry, args, &mut settings)
}

/// Like `interpret`, and leaves in `settings` what remains of the fuel and the work.
pub fn interpret_metered(
    module: &Module,
    entry: FuncId,
    args: Vec<Argument>,
    settings: &mut Settings,
) -> Result<Vec<Vec<u64>>, Stop> {
    let codes: Vec<OnceCell<Code>> = module.functions.iter().map(|_| OnceCell::new()).collect();
    let mut machine = Machine {
        module,
        entry,
        flush: match (module[entry].attributes.flush_denormals, settings.features.has(Feature::Neon)) {
            (false, _) => eval::Flush::Never,
            (true, false) => eval::Flush::AfterRounding,
            (true, true) => eval::Flush::BeforeRounding,
        },
        features: settings.features,
        stack: settings.stack,
        budget: Budget { fuel: settings.fuel, work: settings.work, unpolled: 0, is_cancelled: settings.is_cancelled },
        host: settings.host.as_mut().map(|host| &mut **host as Host),
        memory: Memory::new(&module.tables),
        codes: &codes,
        slots: Vec::new(),
        frames: Vec::new(),
        heap: Heap::default(),
        returned: Lanes::new(),
        nested_runs: 0,
    };
    let results = machine.run_entry(args);
    Budget { fuel: settings.fuel, work: settings.work, .. } = machine.budget;
    results
}

struct Machine<'a, 'b, 'h> {
    module: &'a Module,
    entry: FuncId,
    flush: eval::Flush,
    features: Features,
    stack: u64,
    budget: Budget,
    host: Option<Host<'h>>,
    memory: Memory<'a, 'b>,
    /// A function is translated when it first runs.
    codes: &'a [OnceCell<Code<'a>>],
    slots: Vec<u64>,
    frames: Vec<Frame<'a>>,
    heap: Heap,
    returned: Lanes,
    nested_runs: usize,
}

/// What is left of `Settings::fuel` and `Settings::work`.
#[derive(Clone, Copy)]
struct Budget {
    fuel: u64,
    work: u64,
    /// The work since `is_cancelled` was last asked.
    unpolled: u64,
    is_cancelled: fn() -> bool,
}

/// How much work is done between two questions whether to stop.
const POLLED_WORK: u64 = 1 << 14;

impl Budget {
    /// Pays for the start of a call or an iteration, and returns whether it could.
    fn start(&mut self) -> bool {
        let can = self.fuel > 0 && self.work > 0;
        self.fuel -= u64::from(can);
        can
    }

    fn charge(&mut self, work: u64) {
        self.work = self.work.saturating_sub(work);
        self.unpolled = self.unpolled.saturating_add(work);
    }

    fn is_due_to_poll(&self) -> bool {
        self.unpolled >= POLLED_WORK
    }
}

struct Frame<'a> {
    code: &'a Code<'a>,
    /// Its first slot.
    base: usize,
    /// The step after the one that it is at.
    next: usize,
    /// What its instructions gain from the call.
    flags: Flags,
    /// The caller's instruction, or `NONE` where the interpreter itself waits for the results.
    call: Value,
    outer_locals: usize,
    /// An estimate for this frame and those below it.
    stack_used: u64,
}

impl<'a, 'b> Machine<'a, 'b, '_> {
    fn run_entry(&mut self, args: Vec<Argument<'b>>) -> Result<Vec<Vec<u64>>, Stop> {
        let (entry, mut slots) = (&self.module[self.entry], Vec::new());
        if args.len() != entry.params().len() {
            return Err(self.invalid("the number of arguments is wrong"));
        }
        for (arg, ty) in args.into_iter().zip(entry.param_types()) {
            match arg {
                Argument::Lanes(lanes) => slots.extend(lanes),
                Argument::Memory(buffer) => slots.extend(self.memory.add(buffer, ty.elem()).slots()),
                Argument::Rows(rows) => slots.extend(self.memory.add_rows(rows, ty.elem()).slots()),
                Argument::Function(function, flags) => slots.extend(Closure::new(function, flags, false).slots()),
            }
        }
        let mut lanes = self.run_call(self.entry, Flags::NONE, &slots)?.into_iter();
        let results = entry.result_types.iter().map(|&ty| {
            let slots: Vec<u64> = lanes.by_ref().take(slot_count(ty)).collect();
            if ty.is_slice() && !ty.is_rows() { self.packed(View::from_slots(&slots, ty.elem())) } else { slots }
        });
        Ok(results.collect())
    }

    fn packed(&self, view: View) -> Vec<u64> {
        let words = self.memory.bytes(view.object)[view.byte_range()].chunks(size_of::<u64>());
        words.map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))).collect()
    }

    /// Runs until the newest frame has returned.
    fn run(&mut self) -> Result<(), Stop> {
        let depth = self.frames.len();
        while let Some(frame) = self.frames[depth - 1..].last_mut() {
            let code = frame.code;
            let at = code.run(frame.next, &mut self.slots[frame.base..], &mut self.budget, self.flush);
            frame.next = at + 1;
            let (func, (step, value)) = (code.func, &code.steps[at]);
            self.budget.charge(OTHER_WORK);
            if self.budget.work == 0 {
                return Err(Stop::OutOfFuel(self.pos()));
            }
            if self.budget.is_due_to_poll() {
                self.budget.unpolled = 0;
                if (self.budget.is_cancelled)() {
                    return Err(self.trap(TrapKind::Cancelled));
                }
            }
            match step {
                Step::Other => self.step(func, *value)?,
                Step::Call(checked) => self.call_value(func, *value, checked)?,
                Step::Allocate(alive) => {
                    self.memory.release(frame.outer_locals + alive);
                    self.access(func, *value)?;
                }
                Step::Iterate if self.budget.start() => {}
                Step::Iterate => return Err(Stop::OutOfFuel(self.pos())),
                _ if func.op(*value) == Op::Check => return Err(self.failed(func, *value)),
                _ if func.op(*value) == Op::For => return Err(self.trap(TrapKind::AssertionFailed)),
                _ => return Err(self.trap(TrapKind::DivisionByZero)),
            }
        }
        Ok(())
    }

    fn step(&mut self, func: &'a Function, value: Value) -> Result<(), Stop> {
        let (inst, args) = (&func[value], func.args(value));
        self.budget.charge(inst.ty.lanes().into());
        match inst.op {
            Op::Const => self.slots_mut(value).fill(inst.imm),
            Op::Lanes => self.set(value, func.lane_list(value)),
            Op::HasFeature => self.set(value, &[self.features.has(Feature::ALL[inst.imm as usize]).into()]),
            Op::Trap => return Err(self.failed(func, value)),
            Op::Prefetch | Op::Poll => {}
            Op::Return => self.finish_call(args),
            Op::Unreachable | Op::Native | Op::Recast | Op::AtAddress => {
                return Err(self.invalid(format!("`{}` cannot run here", inst.op.name())));
            }
            Op::Closure => self.make_closure(func, value),
            Op::Identity | Op::Math => self.use_function(func, value)?,
            op if op.effect() == Effect::Calls => self.use_function(func, value)?,
            _ if !inst.ty.has_lanes() || !func.ty(args[0]).has_lanes() => self.access(func, value)?,
            op => {
                self.budget.charge(func.ty(args[0]).lanes().into());
                let operands: SmallVec<[_; 3]> = args.iter().map(|&arg| (func.ty(arg), self.slots(arg))).collect();
                let indexes = if op == Op::Shuffle { func.lane_list(value) } else { &[] };
                let mut out: SmallVec<[u64; 64]> = smallvec![0; inst.ty.lanes() as usize];
                if !eval::evaluate(op, inst.ty, inst.imm, &operands, indexes, self.flush, &mut out) {
                    return Err(match op {
                        Op::Extract | Op::Insert => {
                            self.out_of_range(Reason::INDEX, [self.scalar(args[1]), func.ty(args[0]).lanes().into()])
                        }
                        _ => self.trap(op.guard_trap()),
                    });
                }
                drop(operands);
                self.set(value, &out);
            }
        }
        Ok(())
    }

    #[inline]
    fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1]
    }

    #[inline]
    fn slots(&self, value: Value) -> &[u64] {
        let &Frame { code, base, .. } = self.frame();
        &self.slots[base..][code.span(value)]
    }

    #[inline]
    fn slots_mut(&mut self, value: Value) -> &mut [u64] {
        let &Frame { code, base, .. } = self.frame();
        &mut self.slots[base..][code.span(value)]
    }

    #[inline]
    fn scalar(&self, value: Value) -> u64 {
        self.slots(value)[0]
    }

    fn view(&self, value: Value) -> View {
        View::from_slots(self.slots(value), self.frame().code.func.ty(value).elem())
    }

    #[inline]
    fn set(&mut self, value: Value, slots: &[u64]) {
        self.slots_mut(value).copy_from_slice(slots);
    }

    /// Where the innermost function outside the standard library is.
    fn pos(&self) -> Pos {
        let frame = self.frames.iter().rfind(|frame| !frame.code.func.attributes.library);
        frame.map_or(self.module[self.entry].pos, |frame| frame.code.func[frame.code.steps[frame.next - 1].1].pos)
    }

    fn trap(&self, kind: TrapKind) -> Stop {
        Stop::Trap(kind, self.pos(), Explanation::default())
    }

    /// The trap of a `check` or `trap`.
    fn failed(&self, func: &Function, value: Value) -> Stop {
        let values: Lanes = func.details(value).iter().map(|&detail| self.scalar(detail)).collect();
        Stop::Trap(func[value].trap_kind(), self.pos(), Explanation::of(&func[value], self.module, &values))
    }

    fn out_of_range(&self, reason: Reason, values: [u64; 2]) -> Stop {
        Stop::Trap(TrapKind::OutOfRange, self.pos(), Explanation::new(Cause::out_of_range(reason), None, &values))
    }

    fn invalid(&self, message: impl Into<String>) -> Stop {
        Stop::Invalid(crate::Error::new(self.pos(), message))
    }
}
