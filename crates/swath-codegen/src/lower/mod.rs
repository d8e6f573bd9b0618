//! Instruction selection's shared half: the walk, control flow, and the registers of values.
//!
//! The walk goes backward, so every use of a value is selected before the value. A pure instruction is selected only
//! if a use asked for its register: to fold an operand into a machine instruction, a selector just asks for that
//! operand's operands instead. Asking never emits anything, so what one selector emits stays together.

pub mod address;
mod blocks;
pub mod convention;
mod cursors;
mod facts;
mod flow;
mod forks;
mod loops;
mod patterns;
mod switch;

use crate::Trap;
use crate::link::Unit;
use crate::machine::{Body, Class, Cond, Home, Instruction, Kind, Reg, RegSet};
use crate::pseudo::Pseudo;
use blocks::{Label, Step};
use cursors::Cursor;
use facts::Fact;
use rustc_hash::FxHashMap;
use swath_ir::{Error, FuncId, Function, Op, Pos, TableId, TrapKind, Type, Value};
use swath_target::Target;

/// Instruction selection's other half.
pub trait Machine: Sized {
    type Inst: Instruction;
    /// What selection remembers from one instruction to the next.
    type State: Default;

    /// Of a pointer.
    const WORD: Kind = Kind::GENERAL;
    /// What a function that follows the C convention may destroy.
    const CALLER_SAVED: RegSet;
    /// Whether accesses ask for cursors. Only then is `advance` used, or `Stride::Down`.
    const HAS_CURSORS: bool = false;

    fn kind(ty: Type) -> Kind;

    /// The operand whose register already holds `value`, if there is one.
    fn alias(lowering: &Lowering<Self>, value: Value) -> Option<Value>;

    /// The register of `value`, and if it `is_pair` that of its upper half.
    fn regs(lowering: &mut Lowering<Self>, value: Value) -> [Reg; 2] {
        [lowering.reg(value), Reg::NONE]
    }

    /// Selects an instruction that is neither a constant nor control flow.
    fn select(lowering: &mut Lowering<Self>, value: Value);

    /// Sets the flags from a `bool`, and returns the test that passes if it is true.
    fn condition(lowering: &mut Lowering<Self>, value: Value) -> Cond;

    /// Defines the function's parameters.
    fn enter(lowering: &mut Lowering<Self>);

    fn leave(lowering: &mut Lowering<Self>, results: &[Value]);

    /// Sets the flags, and returns the test that passes if a `for` runs at all.
    fn loop_runs(lowering: &mut Lowering<Self>, construct: Value) -> Cond;

    /// Defines `limit` before a `for`, in the way that its `Stride` says.
    fn loop_limit(lowering: &mut Lowering<Self>, construct: Value, stride: Stride, limit: Reg);

    /// Defines the `next` count, and returns the test that passes if the `for` goes on.
    fn loop_step(lowering: &mut Lowering<Self>, construct: Value, stride: Stride, limit: Reg, next: Reg) -> Cond;

    /// Defines the cursor `to` as `from + term`.
    fn advance(_lowering: &mut Lowering<Self>, _to: Reg, _from: Reg, _term: address::Term) {}

    /// Compares `value` with a constant, and returns the tests that pass if it is equal, and if it is less.
    fn compare_case(lowering: &mut Lowering<Self>, value: Value, key: u64, signed: bool) -> [Cond; 2];

    /// Gives `value - lowest`, zero-extended, and the test that passes if that is not below `count`.
    fn case_index(lowering: &mut Lowering<Self>, value: Value, lowest: u64, count: u32) -> (Reg, Cond);

    /// Jumps to the case `index` of the block's exit.
    fn switch(lowering: &mut Lowering<Self>, index: Reg);
}

/// How a `for` tells with one comparison, and without its counter wrapping, that it is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// The next count cannot wrap, so it is compared with the end. There is no limit.
    Safe,
    /// The step is this power of two. The limit is the count after the last, wrapped, which the loop meets exactly.
    Exact(u64),
    /// The limit is `end - step`, or 0 if that would wrap. The loop goes on if the old count is below it.
    Any,
    /// Nothing wants the counter. The limit starts as `end - start` and is what counts: the loop goes on if it was above
    /// the step before that was subtracted.
    Down,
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
    scratch: &'a mut Scratch<M::Inst>,
    /// The `for` around the instruction being selected, if it takes cursors.
    cursor_loop: Option<Value>,
    /// The instruction being selected.
    current: Value,
    pos: Pos,
    cold: bool,
    /// The first instruction that has no selection.
    illegal: Option<Value>,
}

/// Storage that outlives a function's selection.
pub struct Scratch<I> {
    facts: Vec<Fact>,
    /// The steps so far, last first, except for those that are being emitted.
    steps: Vec<(Step<I>, Pos)>,
    labels: Vec<Label>,
    cursors: Vec<Cursor>,
    /// Equal constants share a register, whatever their types. These are by size, and by class.
    vectors: FxHashMap<(u8, [u8; 64]), Reg>,
    integers: FxHashMap<(u8, u64), Reg>,
}

impl<I> Default for Scratch<I> {
    fn default() -> Self {
        let (facts, steps, labels, cursors, vectors, integers) = Default::default();
        Scratch { facts, steps, labels, cursors, vectors, integers }
    }
}

/// Fills `body` with the function `id`.
pub fn lower<M: Machine>(
    unit: &mut Unit,
    id: FuncId,
    is_entry: bool,
    body: &mut Body<M::Inst>,
    scratch: &mut Scratch<M::Inst>,
) -> Result<(), Box<Error>> {
    let function = &unit.module[id];
    body.clear();
    body.kinds.resize(Reg::PHYSICAL_COUNT, Kind::GENERAL);
    body.homes.resize(Reg::PHYSICAL_COUNT, Home::None);
    scratch.steps.clear();
    scratch.labels.clear();
    scratch.vectors.clear();
    scratch.integers.clear();
    facts::gather(function, &mut scratch.facts);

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
        current: Value::NONE,
        pos: function.pos,
        cold: false,
        illegal: None,
    };
    lowering.place_arrays(function.body(), 0);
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
    pub fn reg(&mut self, value: Value) -> Reg {
        let mut source = value;
        while !self.fact(source).reg.is_some() {
            match M::alias(self, source) {
                Some(operand) => source = operand,
                None => self.add_reg(source),
            }
        }
        let reg = self.fact(source).reg;
        self.scratch.facts[value.index()].reg = reg;
        reg
    }

    fn add_reg(&mut self, value: Value) {
        let (function, inst) = (self.function, &self.function[value]);
        let (kind, elem) = (M::kind(inst.ty), inst.ty.elem());
        let lanes = || (0..inst.ty.lanes() as usize).filter_map(|k| function.constant_lane(value, k));
        let reg = match inst.op {
            // In a mask register each lane is a bit.
            Op::Const | Op::Lanes if kind.class != Class::Vector => {
                self.constant_bits(kind, lanes().rev().fold(0, |bits, lane| bits << 1 | lane))
            }
            Op::Const | Op::Lanes => {
                let (mut bytes, size) = ([0; 64], elem.bytes() as usize);
                let count = if inst.op == Op::Const { 1 } else { inst.ty.lanes() as usize };
                for (place, lane) in bytes.chunks_exact_mut(size).zip(lanes().take(count)) {
                    place.copy_from_slice(&lane.to_le_bytes()[..size]);
                }
                self.repeated(kind, &bytes[..(size * count).min(64)])
            }
            Op::Address => {
                let offset = self.unit.data.table(self.unit.module, TableId(inst.imm as u32));
                self.body.add_reg(kind, Home::DataAddress(offset))
            }
            _ => self.temporary(kind),
        };
        let fact = &mut self.scratch.facts[value.index()];
        (fact.reg, fact.is_wanted) = (reg, self.body.homes[reg.index()] == Home::None);
    }

    /// Gives each array in `region` its place in the frame, from `top` on. Regions that do not nest share the space.
    fn place_arrays(&mut self, region: &[Value], mut top: u64) {
        for &value in region {
            let inst = &self.function[value];
            if inst.op == Op::Alloca {
                let offset = self.add_array(&mut top, inst.imm.saturating_mul(inst.ty.elem().bytes().into()));
                self.scratch.facts[value.index()].reg = self.body.add_reg(M::WORD, Home::FrameAddress(offset));
            }
            self.function.regions(value).for_each(|inner| self.place_arrays(inner, top));
        }
    }

    /// The offset of an array that shares its space with no other.
    pub fn reserve_array(&mut self, bytes: u64) -> u32 {
        let mut top = self.body.array_bytes;
        self.add_array(&mut top, bytes)
    }

    /// The offset is meaningless once the frame is past its limit.
    fn add_array(&mut self, top: &mut u64, bytes: u64) -> u32 {
        let widest = self.unit.graph.widest_vector_bits / 8;
        let alignment = bytes.clamp(8, widest.max(16).into()).next_power_of_two();
        let offset = top.next_multiple_of(alignment);
        *top = offset + bytes.min(u32::MAX.into());
        self.body.array_bytes = self.body.array_bytes.max(*top);
        self.body.array_alignment = self.body.array_alignment.max(alignment as u32);
        offset.min(crate::MAX_FRAME_BYTES) as u32
    }

    /// A constant vector register of as many bytes, which must be a power of two.
    pub fn vector_constant(&mut self, bytes: &[u8]) -> Reg {
        self.repeated(Kind::vector(bytes.len().max(8) as u32), bytes)
    }

    fn repeated(&mut self, mut kind: Kind, pattern: &[u8]) -> Reg {
        // One zero serves all widths.
        if pattern.iter().all(|&byte| byte == 0) {
            kind = Kind::vector((self.unit.graph.widest_vector_bits / 8).clamp(16, 64));
        }
        let (mut bytes, mut filled) = ([0; 64], pattern.len());
        bytes[..filled].copy_from_slice(pattern);
        while filled < bytes.len() {
            bytes.copy_within(..filled, filled);
            filled *= 2;
        }
        *self.scratch.vectors.entry((kind.bytes, bytes)).or_insert_with(|| {
            self.body.vectors.push(bytes);
            self.body.add_reg(kind, Home::Vector(self.body.vectors.len() as u32 - 1))
        })
    }

    /// A constant general register.
    pub fn integer(&mut self, bits: u64) -> Reg {
        self.constant_bits(M::WORD, bits)
    }

    fn constant_bits(&mut self, kind: Kind, bits: u64) -> Reg {
        let known = self.scratch.integers.entry((kind.class as u8, bits));
        *known.or_insert_with(|| self.body.add_reg(kind, Home::Integer(bits)))
    }

    pub fn temporary(&mut self, kind: Kind) -> Reg {
        self.body.add_reg(kind, Home::None)
    }

    pub fn emit(&mut self, inst: impl Into<M::Inst>) {
        self.step(Step::Inst(inst.into()));
    }

    /// Defines `value` as what `from` holds.
    pub fn copy(&mut self, value: Value, from: Reg) {
        let to = self.reg(value);
        self.copy_register(to, from);
    }

    pub fn copy_register(&mut self, to: Reg, from: Reg) {
        self.emit(Pseudo::Copy { to, from, kind: self.body.kinds[to.index()] });
    }

    /// Traps if the flags pass the test; always, if there is none.
    pub fn trap(&mut self, cond: Option<Cond>, kind: TrapKind) {
        self.emit(Pseudo::Trap { cond, trap: Trap { kind, pos: self.pos } });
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

    /// Whether the instruction being selected may do the work of `read`: that has no other use, and memory is as it was.
    pub fn can_sink(&self, read: Value) -> bool {
        self.is_only_use(read) && self.fact(read).epoch == self.fact(self.current).epoch
    }

    fn fact(&self, value: Value) -> &Fact {
        &self.scratch.facts[value.index()]
    }
}
