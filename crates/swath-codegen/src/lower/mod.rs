//! Instruction selection's shared half: the walk, control flow, and the registers of values.
//!
//! The walk goes backward, so every use of a value is selected before the value. A pure instruction is selected only
//! if a use asked for its register: to fold an operand into a machine instruction, a selector just asks for that
//! operand's operands instead. Asking never emits anything, so what one selector emits stays together.

pub mod address;
mod arrays;
mod blocks;
mod constants;
mod control;
pub mod convention;
mod cursors;
mod facts;
mod flow;
mod forks;
mod loops;
mod patterns;
mod switch;
mod traps;

pub use control::{Control, Stride};

use crate::link::Unit;
use crate::machine::{BlockId, Body, Home, Instruction, Kind, Reg, RegSet};
use crate::pseudo::Pseudo;
use blocks::{Label, Step};
use convention::Convention;
use cursors::Cursor;
use facts::{Fact, Targets};
use rustc_hash::FxHashMap;
use swath_ir::{Error, FuncId, Function, Op, Pos, Type, Value};
use swath_target::Target;

/// How an instruction set holds and computes values. `Control` and `Convention` have the rest of its selection.
pub trait Machine: Sized {
    type Inst: Instruction;
    /// An instruction with one result, which is yet to be named.
    type Plain;
    /// What selection remembers from one instruction to the next.
    type State: Default;

    /// Of a pointer.
    const WORD: Kind = Kind::GENERAL;
    /// Whether selecting a test for overflow also gives the operation's result; see `take_over`.
    const TESTS_GIVE_RESULTS: bool = false;
    /// What a function that follows the C convention may destroy.
    const CALLER_SAVED: RegSet;

    fn kind(ty: Type) -> Kind;

    /// The operand whose register already holds `value`, if there is one.
    fn alias(lowering: &Lowering<Self>, value: Value) -> Option<Value>;

    /// The register of `value`, and if it `is_pair` that of its upper half.
    fn regs(lowering: &mut Lowering<Self>, value: Value) -> [Reg; 2] {
        [lowering.reg(value), Reg::NONE]
    }

    fn emit_to(lowering: &mut Lowering<Self>, inst: Self::Plain, result: Reg);

    /// Selects an instruction that is neither a constant nor control flow.
    fn select(lowering: &mut Lowering<Self>, value: Value);
}

/// The state of one function's selection.
pub struct Lowering<'a, 'unit, M: Machine> {
    pub function: &'unit Function,
    pub target: &'unit Target,
    pub unit: &'a mut Unit<'unit>,
    pub body: &'a mut Body<M::Inst>,
    pub id: FuncId,
    /// Whether the function gets the C convention.
    pub is_entry: bool,
    /// Parameters that the IR does not show, where the function has them.
    pub stack_limit: Reg,
    pub float_modes: Reg,
    pub result_pointers: Vec<Reg>,
    pub state: M::State,
    scratch: &'a mut Scratch,
    /// The `for` around the instruction being selected, if it takes cursors.
    cursor_loop: Option<Value>,
    /// Where among the frame's arrays its polls find the address that they watch.
    watched: Option<u32>,
    /// The instruction being selected.
    current: Value,
    pos: Pos,
    cold: bool,
    /// The first instruction that has no selection.
    illegal: Option<Value>,
}

/// Storage that outlives a function's selection.
#[derive(Default)]
pub struct Scratch {
    facts: Vec<Fact>,
    /// The first is blank.
    targets: Vec<Targets>,
    /// The steps so far, last first, except for those that are being emitted.
    steps: Vec<(Step, usize)>,
    labels: Vec<Label>,
    cursors: Vec<Cursor>,
    /// The registers of constants: by size, and by class.
    vectors: FxHashMap<(u8, [u64; 8]), Reg>,
    integers: FxHashMap<(u8, u64), Reg>,
}

/// Fills `body` with the function `id`.
pub fn lower<M: Control + Convention>(
    unit: &mut Unit,
    id: FuncId,
    is_entry: bool,
    body: &mut Body<M::Inst>,
    scratch: &mut Scratch,
) -> Result<(), Box<Error>> {
    let function = &unit.module[id];
    body.clear();
    // Growing step by step would copy a large function several times.
    body.insts.reserve(function.value_count());
    body.kinds.resize(Reg::PHYSICAL_COUNT, Kind::GENERAL);
    body.homes.resize(Reg::PHYSICAL_COUNT, Home::None);
    scratch.targets.clear();
    scratch.targets.push(Targets { exit: BlockId(0), fork: None, latch: BlockId(0) });
    scratch.steps.clear();
    scratch.labels.clear();
    scratch.vectors.clear();
    scratch.integers.clear();
    let has_arrays = facts::gather(function, &mut scratch.facts);

    let mut hidden = |is_needed| if is_needed { body.add_reg(M::WORD, Home::None) } else { Reg::NONE };
    let mut lowering = Lowering::<M> {
        function,
        target: unit.target,
        id,
        is_entry,
        stack_limit: hidden(unit.graph[id].needs_stack_limit),
        float_modes: hidden(unit.graph[id].reaches_host && unit.flushes_subnormals()),
        result_pointers: function.result_types.iter().filter(|_| is_entry).map(|_| hidden(true)).collect(),
        unit,
        body,
        state: M::State::default(),
        scratch,
        cursor_loop: None,
        watched: None,
        current: Value::NONE,
        pos: function.pos,
        cold: false,
        illegal: None,
    };
    if has_arrays {
        lowering.place_arrays(function.body(), 0);
    }
    lowering.function_body();
    if let Some(value) = lowering.illegal {
        let (inst, target) = (&function[value], lowering.target);
        let message =
            format!("internal error: `{}` of type {} has no instruction on {target}", inst.op.name(), inst.ty);
        return Err(Error::new(inst.pos, message));
    }
    blocks::assemble(scratch, body);
    Ok(())
}

impl<M: Machine> Lowering<'_, '_, M> {
    /// The register that holds `value`.
    #[inline]
    pub fn reg(&mut self, value: Value) -> Reg {
        let reg = self.fact(value).reg;
        if reg.is_some() { reg } else { self.first_reg(value) }
    }

    fn first_reg(&mut self, value: Value) -> Reg {
        let mut source = value;
        while let Some(operand) = M::alias(self, source) {
            source = operand;
            if self.fact(source).reg.is_some() {
                break;
            }
        }
        let mut reg = self.fact(source).reg;
        if !reg.is_some() {
            let inst = &self.function[source];
            let is_constant = matches!(inst.op, Op::Const | Op::Lanes | Op::Address);
            reg = if is_constant { self.constant(source) } else { self.temporary(M::kind(inst.ty)) };
            let fact = &mut self.scratch.facts[source.index()];
            (fact.reg, fact.is_wanted) = (reg, !is_constant);
        }
        self.scratch.facts[source.index()].is_aliased |= source != value;
        self.scratch.facts[value.index()].reg = reg;
        reg
    }

    /// The register of `value`, if the instructions for `user` may define it on their way, for all the uses that follow.
    /// An earlier use then gets another register, and `value` is selected for that alone.
    pub fn take_over(&mut self, value: Value, user: Value) -> Option<Reg> {
        // Those instructions always run, unless they are one part of a condition that branches.
        let is_whole_condition = matches!(self.function.op(self.current), Op::Check | Op::If)
            && self.without_complements(self.function.arg(self.current, 0)).0 == user;
        let may = (user == self.current || is_whole_condition) && self.is_nearby(value);
        let fact = &mut self.scratch.facts[value.index()];
        (may && fact.is_wanted && !fact.is_aliased).then(|| {
            fact.is_wanted = false;
            std::mem::replace(&mut fact.reg, Reg::NONE)
        })
    }

    pub fn temporary(&mut self, kind: Kind) -> Reg {
        self.body.add_reg(kind, Home::None)
    }

    #[inline]
    pub fn emit(&mut self, inst: impl Into<M::Inst>) {
        self.body.insts.push(inst.into());
        self.body.positions.push(self.pos);
    }

    /// Emits `inst` with the register of `value` as its result.
    pub fn define(&mut self, value: Value, inst: M::Plain) {
        let result = self.reg(value);
        M::emit_to(self, inst, result);
    }

    /// Emits `inst` with a new register as its result.
    pub fn compute(&mut self, kind: Kind, inst: M::Plain) -> Reg {
        let result = self.temporary(kind);
        M::emit_to(self, inst, result);
        result
    }

    /// Defines `value` as what `from` holds.
    pub fn copy(&mut self, value: Value, from: Reg) {
        let to = self.reg(value);
        self.copy_register(to, from);
    }

    pub fn copy_register(&mut self, to: Reg, from: Reg) {
        self.emit(Pseudo::Copy { to, from, kind: self.body.kinds[to.index()] });
    }

    /// Reports that legalization left an instruction that has no selection.
    pub fn reject(&mut self, value: Value) {
        self.illegal = Some(value);
    }

    /// Whether some use needs `value` in a register. That is final once the walk has reached it.
    pub fn is_wanted(&self, value: Value) -> bool {
        self.fact(value).is_wanted
    }

    /// Whether `value` has one use, which runs as often as it does, so that folding it into that use saves its work.
    pub fn is_only_use(&self, value: Value) -> bool {
        self.fact(value).uses == 1 && self.is_in_this_loop(value)
    }

    /// Whether the instruction being selected may well be the last to need `value`. It is a guess, for choosing forms.
    pub fn is_last_use(&self, value: Value) -> bool {
        let is_carried = self.function.op(value) == Op::Param && self.function[value].owner() != Value::NONE;
        let is_local = is_carried || (self.is_in_this_loop(value) && !self.function.is_constant(value));
        is_local && self.fact(value).last_user == self.current
    }

    /// Whether `value` is the instruction being selected, or only that needs it.
    pub fn is_made_here(&self, value: Value) -> bool {
        value == self.current || self.is_only_use(value)
    }

    pub fn use_count(&self, value: Value) -> u32 {
        self.fact(value).uses
    }

    /// Whether no loop holds the instruction being selected but not `value`.
    pub fn is_in_this_loop(&self, value: Value) -> bool {
        self.current != Value::NONE && self.fact(value).loop_depth == self.fact(self.current).loop_depth
    }

    /// Whether the instruction being selected may do the work of `read`: that has no other use, and memory is as it
    /// was.
    pub fn can_sink(&self, read: Value) -> bool {
        self.is_only_use(read) && self.is_nearby(read)
    }

    /// Whether `value` stands in the region of the instruction being selected, with no write, call or construct between.
    pub fn is_nearby(&self, value: Value) -> bool {
        self.fact(value).epoch == self.fact(self.current).epoch
    }

    fn targets(&self, construct: Value) -> Targets {
        self.scratch.targets[self.fact(construct).targets as usize]
    }

    fn targets_mut(&mut self, construct: Value) -> &mut Targets {
        let Scratch { facts, targets, .. } = &mut *self.scratch;
        let place = &mut facts[construct.index()].targets;
        if *place == 0 {
            *place = targets.len() as u32;
            targets.push(targets[0]);
        }
        &mut targets[*place as usize]
    }

    fn fact(&self, value: Value) -> &Fact {
        &self.scratch.facts[value.index()]
    }
}
