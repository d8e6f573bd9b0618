//! A function as the interpreter runs it: a flat list of steps over numbered slots.
//!
//! Constructs become jumps, and scalar arithmetic has its operands looked up once. Those steps are most of any run, and
//! need nothing but the frame's slots.

use super::Budget;
use crate::{Effect, Elem, FuncId, Function, Op, Type, Value, eval};
use smallvec::SmallVec;
use std::{cell::Cell, ops::Range};

pub(super) struct Code<'a> {
    pub func: &'a Function,
    /// Each with the instruction that it is a part of.
    pub steps: Vec<(Step<'a>, Value)>,
    /// The slots of each value. Those of the parameters come first, in order.
    spans: Vec<Range<Slot>>,
    /// The step that each label stands before.
    labels: Vec<usize>,
    pub slot_count: usize,
    /// The most memory that its locals take at once.
    pub local_bytes: u64,
}

type Slot = u32;
type Label = u32;

pub(super) enum Step<'a> {
    Set {
        to: Slot,
        lane: u64,
    },
    Lane {
        op: Op,
        from: Elem,
        into: Elem,
        to: Slot,
        operands: [Slot; 3],
    },
    /// All at once, since they may be the same values in another order.
    Assign {
        to: &'a [Value],
        from: &'a [Value],
    },
    Jump(Label),
    JumpUnless(Slot, Label),
    /// Leaves a `for` whose count is done.
    Count {
        counter: Slot,
        end: Slot,
        done: Label,
    },
    Advance {
        counter: Slot,
        step: Slot,
    },
    /// Pays for an iteration.
    Iterate,
    /// Traps unless the slot is nonzero.
    Require(Slot),
    /// This many of the frame's locals are still alive.
    Allocate(usize),
    /// With the latest callee without captures whose signature was found to fit.
    Call(Cell<Option<FuncId>>),
    /// Whatever else its instruction does.
    Other,
}

pub(super) fn slot_count(ty: Type) -> usize {
    match ty {
        Type::VOID => 0,
        Type::FUNC => 2,
        _ if ty.has_lanes() => ty.lanes() as usize,
        _ => 3,
    }
}

impl<'a> Code<'a> {
    pub fn new(func: &'a Function) -> Code<'a> {
        let (mut spans, mut next) = (vec![0..0; func.value_count()], 0);
        for value in func.params().iter().copied().chain((0..func.value_count() as u32).map(Value)) {
            if spans[value.index()].is_empty() {
                let start = next;
                next += slot_count(func.ty(value)) as Slot;
                spans[value.index()] = start..next;
            }
        }
        let steps = Vec::with_capacity(func.value_count());
        let code = Code { func, steps, spans, labels: Vec::new(), slot_count: next as usize, local_bytes: 0 };
        let mut translator = Translator { code, open: Vec::new() };
        translator.region(func.body(), Locals::default());
        translator.code
    }

    #[inline]
    pub fn span(&self, value: Value) -> Range<usize> {
        let span = &self.spans[value.index()];
        span.start as usize..span.end as usize
    }

    /// Runs from the step `next` on, and returns the first step that needs more than `slots`, traps, or is not paid for.
    /// Now and then it leaves an iteration to its caller, which polls.
    pub fn run(&self, mut next: usize, slots: &mut [u64], budget: &mut Budget, flush: eval::Flush) -> usize {
        let mut work = 0;
        loop {
            let mut after = next + 1;
            match self.steps[next].0 {
                Step::Set { to, lane } => slots[to as usize] = lane,
                Step::Lane { op, from, into, to, operands: [a, b, c] } => {
                    let operands = [slots[a as usize], slots[b as usize], slots[c as usize]];
                    let Some(lane) = lane(op, from, into, operands, flush) else { break };
                    slots[to as usize] = lane;
                }
                Step::Assign { to, from } => work += self.assign(to, from, slots),
                Step::Jump(label) => after = self.labels[label as usize],
                Step::JumpUnless(condition, label) if slots[condition as usize] == 0 => {
                    after = self.labels[label as usize];
                }
                Step::Count { counter, end, done } if slots[counter as usize] >= slots[end as usize] => {
                    after = self.labels[done as usize];
                }
                Step::JumpUnless(..) | Step::Count { .. } => {}
                Step::Advance { counter, step } => {
                    slots[counter as usize] = slots[counter as usize].saturating_add(slots[step as usize]);
                }
                Step::Iterate => {
                    budget.charge(std::mem::take(&mut work));
                    if budget.is_due_to_poll() || !budget.start() {
                        break;
                    }
                }
                Step::Require(holds) if slots[holds as usize] != 0 => {}
                Step::Require(_) | Step::Allocate(_) | Step::Call(_) | Step::Other => break,
            }
            (next, work) = (after, work + 1);
        }
        budget.charge(work);
        next
    }

    /// Returns how many slots it has copied.
    #[inline]
    fn assign(&self, to: &[Value], from: &[Value], slots: &mut [u64]) -> u64 {
        if let (&[to], &[from]) = (to, from)
            && self.span(from).len() == 1
        {
            slots[self.span(to).start] = slots[self.span(from).start];
            return 1;
        }
        let mut saved: SmallVec<[u64; 16]> = SmallVec::new();
        from.iter().flat_map(|&value| self.span(value)).for_each(|slot| saved.push(slots[slot]));
        to.iter().flat_map(|&value| self.span(value)).zip(&saved).for_each(|(slot, &lane)| slots[slot] = lane);
        saved.len() as u64
    }
}

/// `eval::lane`, with a copy for each of the commonest operations in which nothing is left to dispatch on.
#[inline]
fn lane(op: Op, from: Elem, into: Elem, operands: [u64; 3], flush: eval::Flush) -> Option<u64> {
    macro_rules! with_copies_for {
        ($($common:ident)*) => {
            match op {
                $(Op::$common => eval::lane_inlined(Op::$common, from, into, operands, flush),)*
                _ => eval::lane(op, from, into, operands, flush),
            }
        };
    }
    with_copies_for!(Add Sub Mul And Or Xor Shl ShrU Eq Ne LtS LtU LeS LeU)
}

struct Translator<'a> {
    code: Code<'a>,
    open: Vec<Construct>,
}

#[derive(Clone, Copy)]
struct Construct {
    value: Value,
    /// Where `continue` and `break` go.
    head: Label,
    end: Label,
}

/// The locals that are alive at some place.
#[derive(Clone, Copy, Default)]
struct Locals {
    count: usize,
    bytes: u64,
}

impl<'a> Translator<'a> {
    fn region(&mut self, region: &[Value], mut locals: Locals) {
        let func = self.code.func;
        for &value in region {
            let (inst, args) = (&func[value], func.args(value));
            let step = match inst.op {
                op if op.is_lanewise() && inst.ty.is_scalar() => {
                    let operands = [0, 1, 2].map(|k| self.slot(*args.get(k).unwrap_or(&args[0])));
                    Step::Lane {
                        op,
                        from: func.ty(args[0]).elem(),
                        into: inst.ty.elem(),
                        to: self.slot(value),
                        operands,
                    }
                }
                Op::Const if inst.ty.is_scalar() => Step::Set { to: self.slot(value), lane: inst.imm },
                Op::Check => Step::Require(self.slot(args[0])),
                Op::Call => Step::Call(Cell::new(None)),
                Op::Break | Op::Continue => self.jump(value),
                op if op.effect() == Effect::Nests => {
                    self.construct(value, locals);
                    continue;
                }
                Op::Local | Op::LocalCopy | Op::Alloca => {
                    locals.bytes = locals.bytes.saturating_add(inst.imm.saturating_mul(inst.ty.elem().bytes().into()));
                    locals.count += 1;
                    self.code.local_bytes = self.code.local_bytes.max(locals.bytes);
                    Step::Allocate(locals.count - 1)
                }
                _ => Step::Other,
            };
            self.add(step, value);
        }
    }

    fn construct(&mut self, value: Value, locals: Locals) {
        let (func, [head, other, end]) = (self.code.func, [(); 3].map(|()| self.new_label()));
        let (op, args, (carried, first)) = (func.op(value), func.args(value), func.carried(value));
        self.assign(carried, first, value);
        if op == Op::For {
            self.add(Step::Require(self.slot(args[2])), value);
            self.assign(&func.loop_params(value)[..1], &args[..1], value);
        }
        self.place(head);
        match op {
            Op::If => self.add(Step::JumpUnless(self.slot(args[0]), other), value),
            Op::For => {
                let counter = self.slot(func.loop_params(value)[0]);
                self.add(Step::Count { counter, end: self.slot(args[1]), done: other }, value);
                self.add(Step::Iterate, value);
            }
            Op::Loop => self.add(Step::Iterate, value),
            _ => {}
        }
        self.open.push(Construct { value, head, end });
        self.region(func.region(value, 0), locals);
        self.place(other);
        match op {
            Op::If => self.region(func.region(value, 1), locals),
            Op::For => self.assign(func.results(value), carried, value),
            _ => {}
        }
        self.open.pop();
        self.place(end);
    }

    /// Passes the values of a `break` or `continue`, and returns its last step.
    fn jump(&mut self, value: Value) -> Step<'a> {
        let (func, label) = (self.code.func, self.code.func[value].label());
        let target = *self.open.iter().rfind(|open| open.value == label).expect("the verifier has checked the label");
        if func.op(value) == Op::Break {
            self.assign(func.results(label), func.args(value), value);
            return Step::Jump(target.end);
        }
        self.assign(func.carried(label).0, func.args(value), value);
        if func.op(label) == Op::For {
            let [counter, step] = [func.loop_params(label)[0], func.arg(label, 2)].map(|value| self.slot(value));
            self.add(Step::Advance { counter, step }, value);
        }
        Step::Jump(target.head)
    }

    fn assign(&mut self, to: &'a [Value], from: &'a [Value], value: Value) {
        if !to.is_empty() {
            self.add(Step::Assign { to, from }, value);
        }
    }

    fn add(&mut self, step: Step<'a>, value: Value) {
        self.code.steps.push((step, value));
    }

    fn slot(&self, value: Value) -> Slot {
        self.code.spans[value.index()].start
    }

    fn new_label(&mut self) -> Label {
        self.code.labels.push(0);
        self.code.labels.len() as Label - 1
    }

    fn place(&mut self, label: Label) {
        self.code.labels[label as usize] = self.code.steps.len();
    }
}
