//! Builds a function in program order.
//!
//! A *plain* builder records what it is told, so the interpreter can check the compiler against untouched IR. A
//! *folding* one also simplifies (see `fold`), shares equal values and places a pure instruction outside every loop
//! that it does not depend on, so a pass is one walk that needs no clean-up after it.
//!
//! After a region's last instruction the builder is unreachable, and what it is told goes nowhere.

mod control;
mod ranges;
mod scratch;
mod sharing;
mod variables;

pub use ranges::Counting;
pub use variables::Variable;

use crate::{Effect, Elem, Flags, FuncId, Function, Inst, Node, Op, Pos, Rule, Table, Type, Value};
use rustc_hash::FxBuildHasher;
use scratch::Scratch;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// A short list of values.
pub type Values = SmallVec<[Value; INLINE_VALUES]>;

const INLINE_VALUES: usize = 10;

/// Maps a list that is nearly always short, several times faster than `collect` does.
#[inline]
pub fn map_values<T>(items: &[T], mut map: impl FnMut(&T) -> Value) -> Values {
    let mut values = Values::new();
    for item in items {
        values.push(map(item));
    }
    values
}

/// What a folding builder may assume and do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Folding<'m> {
    /// Reads from these fold.
    pub tables: &'m [Table],
    /// The code runs with subnormals flushed.
    pub flush: bool,
    /// How a multiply and an add are fused, where both permit it.
    pub fusion: Fusion,
    /// The caller has chosen vector and float operations that the target has. They may still fold to constants or to
    /// existing values, but never turn into other operations.
    pub legal: bool,
}

/// What a target's `mul_add` does in one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fusion {
    /// It has none.
    #[default]
    None,
    /// It can negate the product.
    Products,
    /// It can negate the addend too.
    Addends,
}

pub struct Builder<'m> {
    /// Given to the instructions that follow.
    pub pos: Pos,
    /// Given to the instructions that follow, where they take flags.
    pub flags: Flags,
    pub(crate) func: Function,
    pub(crate) folding: Option<Folding<'m>>,
    pub(crate) scratch: Box<Scratch>,
}

const CLOSED: u32 = u32::MAX;
/// The scope of values that stand in no region.
const NOWHERE: u32 = 0;

impl<'m> Builder<'m> {
    /// Builds the body of `func`, which has none yet.
    pub fn plain(func: Function) -> Builder<'m> {
        Builder::new(func, None)
    }

    pub fn folding(func: Function, folding: Folding<'m>) -> Builder<'m> {
        Builder::new(func, Some(folding))
    }

    fn new(func: Function, folding: Option<Folding<'m>>) -> Builder<'m> {
        let mut builder = Builder { pos: func.pos, flags: Flags::NONE, func, folding, scratch: Scratch::take() };
        builder.scratch.depth_of.push(CLOSED);
        builder.open_frame(Value::NONE);
        builder
    }

    /// Makes room for about this many more values.
    pub fn reserve(&mut self, values: usize) {
        self.func.insts.reserve(values);
        self.func.lists.reserve(values * 2);
        self.func.nodes.reserve(values.min(128) / 8);
        self.scratch.scope_of.reserve(values);
        if self.folding.is_some() {
            self.scratch.shared.reserve(values / 2);
        }
    }

    /// The function so far. Only closed constructs have their regions and results.
    #[inline]
    pub fn func(&self) -> &Function {
        &self.func
    }

    pub fn set_result_types(&mut self, types: Vec<Type>) {
        self.func.result_types = types;
    }

    pub fn set_extents(&mut self, extents: Vec<Option<crate::Extent>>) {
        self.func.extents = extents;
        self.scratch.ranges.clear();
    }

    /// Ends the function, with a `return` of nothing if its end can be reached.
    pub fn finish(mut self) -> Function {
        debug_assert_eq!(self.scratch.frames.len(), 1, "a construct is still open");
        if self.is_reachable() {
            self.ret(&[]);
        }
        let frame = self.close_frame();
        self.func.body = self.func.add_list(&frame.insts);
        self.func.params = self.func.add_list(&self.scratch.params);
        self.recycle(frame);
        self.scratch.give_back();
        self.func
    }

    /// Drops it, and keeps its working storage for the next.
    pub fn discard(mut self) {
        while !self.scratch.frames.is_empty() {
            let frame = self.close_frame();
            self.recycle(frame);
        }
        self.scratch.give_back();
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// Adds a parameter to the function.
    pub fn param(&mut self, ty: Type) -> Value {
        let param = self.bound(Op::Param, ty, Value::NONE, self.scratch.params.len(), self.scratch.frames[0].scope);
        self.scratch.params.push(param);
        param
    }

    /// Adds any instruction that neither has a node nor ends a region. Returns `Value::NONE` for one that has no
    /// result and was not needed.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        debug_assert!(!op.has_node() && !matches!(op.effect(), Effect::Ends | Effect::Bound));
        if self.folding.is_some() { self.fold(op, ty, args, imm) } else { self.append(op, ty, args, imm) }
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, lane: u64) -> Value {
        let lane = lane & ty.elem().ones();
        if self.folding.is_some() {
            self.share(Op::Const, ty, &[], lane)
        } else {
            self.append(Op::Const, ty, &[], lane)
        }
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, ty.elem().float_lane(number))
    }

    pub fn bool(&mut self, holds: bool) -> Value {
        self.constant(Type::BOOL, holds.into())
    }

    pub fn usize(&mut self, number: u64) -> Value {
        self.constant(self.func.usize, number)
    }

    /// A constant with these lanes.
    pub fn lanes(&mut self, elem: Elem, lanes: &[u64]) -> Value {
        let ty = Type::vector(elem, lanes.len() as u32);
        let mut lanes = SmallVec::<[u64; 64]>::from_slice(lanes);
        lanes.iter_mut().for_each(|lane| *lane &= elem.ones());
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let imm = self.intern_lanes(&lanes);
        self.emit(Op::Lanes, ty, &[], imm)
    }

    /// The `imm` of a `lanes` or `shuffle` with this list.
    pub fn intern_lanes(&mut self, lanes: &[u64]) -> u64 {
        let pool = &mut self.func.lane_pool;
        let start = self.scratch.lane_lists.entry(FxBuildHasher.hash_one(lanes)).or_insert(pool.len());
        if !pool[*start..].starts_with(lanes) {
            *start = pool.len();
            pool.extend_from_slice(lanes);
        }
        *start as u64
    }

    /// An operation whose result type follows from its rule: the operands' type, or for a test their mask.
    pub fn apply(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = self.ty(args[args.len() - 1]);
        self.emit(op, if matches!(op.rule(), Rule::Test(..)) { ty.mask() } else { ty }, args, 0)
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.apply(op, &[a])
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(op, &[a, b])
    }

    /// `op(a, constant)`.
    pub fn binary_imm(&mut self, op: Op, a: Value, lane: u64) -> Value {
        let b = self.constant(self.ty(a), lane);
        self.apply(op, &[a, b])
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_imm(Op::Xor, a, u64::MAX)
    }

    pub fn neg(&mut self, a: Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        self.binary(Op::Sub, zero, a)
    }

    pub fn select(&mut self, mask: Value, a: Value, b: Value) -> Value {
        self.apply(Op::Select, &[mask, a, b])
    }

    /// A conversion of each lane to `to`.
    pub fn convert(&mut self, op: Op, a: Value, to: Elem) -> Value {
        self.emit(op, self.ty(a).with_elem(to), &[a], 0)
    }

    /// Extends or narrows integer or `bool` lanes to `to`, if they differ.
    pub fn resize(&mut self, a: Value, to: Elem, signed: bool) -> Value {
        match self.ty(a).lane_bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.convert(Op::Narrow, a, to),
            std::cmp::Ordering::Less => self.convert(if signed { Op::ExtendS } else { Op::ExtendU }, a, to),
        }
    }

    pub fn bitcast(&mut self, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.emit(Op::Bitcast, ty, &[a], 0) }
    }

    /// `a` with `lanes` lanes: itself if it has them already, else a scalar in every lane.
    pub fn splat(&mut self, a: Value, lanes: u32) -> Value {
        let ty = self.ty(a);
        if ty.lanes() == lanes { a } else { self.emit(Op::Splat, ty.with_lanes(lanes), &[a], 0) }
    }

    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        let index = self.usize(lane.into());
        self.emit(Op::Extract, self.ty(vector).lane(), &[vector, index], 0)
    }

    pub fn shuffle(&mut self, a: Value, b: Value, indexes: impl IntoIterator<Item = u32>) -> Value {
        let indexes: SmallVec<[u64; 64]> = indexes.into_iter().map(u64::from).collect();
        let imm = self.intern_lanes(&indexes);
        self.emit(Op::Shuffle, self.ty(a).with_lanes(indexes.len() as u32), &[a, b], imm)
    }

    pub fn offset(&mut self, pointer: Value, count: Value) -> Value {
        self.emit(Op::Offset, self.ty(pointer), &[pointer, count], 0)
    }

    pub fn closure(&mut self, function: FuncId, captures: &[Value]) -> Value {
        self.emit(Op::Closure, Type::FUNC, captures, Inst::function_imm(function))
    }

    /// Calls a function value, on `lanes` lanes if that is above 1.
    pub fn call(&mut self, function: Value, args: &[Value], lanes: u32, result_types: &[Type]) -> Values {
        let operands: Values = [function].into_iter().chain(args.iter().copied()).collect();
        self.any_call(Op::Call, lanes, &operands, result_types)
    }

    pub fn invoke(&mut self, function: FuncId, args: &[Value], result_types: &[Type]) -> Values {
        self.scratch.memory.clear();
        self.any_call(Op::Invoke, function.0, args, result_types)
    }

    pub fn lift(&mut self, function: FuncId, args: &[Value], result_types: &[Type]) -> Values {
        self.any_call(Op::Lift, function.0, args, result_types)
    }

    fn any_call(&mut self, op: Op, upper_imm: u32, args: &[Value], result_types: &[Type]) -> Values {
        let imm = u64::from(upper_imm) << 32 | self.new_node(Node::default());
        let call = self.append(op, Type::VOID, args, imm);
        self.bind_results(call, result_types)
    }

    fn new_node(&mut self, node: Node) -> u64 {
        self.func.nodes.push(node);
        self.func.nodes.len() as u64 - 1
    }

    fn bind_results(&mut self, owner: Value, types: &[Type]) -> Values {
        let scope = self.scratch.scope_of[owner.index()];
        let mut results = Values::new();
        types.iter().for_each(|&ty| results.push(self.bound(Op::Result, ty, owner, results.len(), scope)));
        self.func.node_mut(owner).results = self.func.add_list(&results);
        results
    }

    fn bound(&mut self, op: Op, ty: Type, owner: Value, position: usize, scope: u32) -> Value {
        let value = self.create(op, ty, &[], u64::from(owner.0) << 32 | position as u64);
        self.scratch.scope_of[value.index()] = scope;
        value
    }

    /// The flags that an `op` gets now.
    #[inline]
    pub(crate) fn flags_for(&self, op: Op) -> Flags {
        if op.takes_flags() { self.flags } else { Flags::NONE }
    }

    fn create(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        self.scratch.scope_of.push(NOWHERE);
        self.func.add(op, ty, args, imm, self.flags_for(op), self.pos)
    }

    #[inline]
    fn place(&mut self, value: Value, depth: usize) {
        let frame = &mut self.scratch.frames[depth];
        if frame.reachable {
            frame.insts.push(value);
            self.scratch.scope_of[value.index()] = frame.scope;
        }
    }

    /// Adds an instruction here, as it is.
    pub(crate) fn append(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        let value = self.create(op, ty, args, imm);
        self.place(value, self.scratch.frames.len() - 1);
        value
    }

    /// Returns an equal value that is in scope, or else adds this one, as far outside loops as it can stand.
    pub fn share(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        let Some(inst) = Inst::new(op, ty, args, imm, self.flags_for(op), self.pos) else {
            let value = self.create(op, ty, args, imm);
            self.place_hoisted(value, args);
            return value;
        };
        let probe = self.scratch.shared.probe(&self.func, &inst);
        if probe.found != Value::NONE && self.in_scope(probe.found) {
            return probe.found;
        }
        let value = self.func.push(inst);
        self.scratch.scope_of.push(NOWHERE);
        self.scratch.shared.set(probe, value);
        self.place_hoisted(value, args);
        value
    }

    #[inline]
    fn place_hoisted(&mut self, value: Value, args: &[Value]) {
        let here = self.scratch.frames.len() - 1;
        let ready = args.iter().map(|&arg| self.depth(arg)).fold(0, u32::max) as usize;
        let depth = if args.is_empty() {
            0
        } else if ready < here && self.scratch.frames[here].loops > 0 && self.func.is_speculatable(value) {
            // Work is not moved out of a branch that seldom runs, where it would only hold a register.
            let floor = ready.max(self.scratch.frames[here].cold_depth as usize);
            (floor..here).find(|&depth| self.scratch.frames[depth + 1].is_loop).unwrap_or(here)
        } else {
            here
        };
        self.place(value, depth);
    }

    #[inline]
    fn depth(&self, value: Value) -> u32 {
        self.scratch.depth_of[self.scratch.scope_of[value.index()] as usize]
    }

    /// Whether `value` can be used here.
    #[inline]
    pub fn in_scope(&self, value: Value) -> bool {
        self.depth(value) != CLOSED
    }

    /// How many of the open loops `value` stands in.
    pub fn loop_depth(&self, value: Value) -> u32 {
        self.scratch.frames.get(self.depth(value) as usize).map_or(u32::MAX, |frame| frame.loops)
    }

    /// How many loops are open.
    pub fn open_loops(&self) -> u32 {
        self.scratch.frames[self.scratch.frames.len() - 1].loops
    }
}
