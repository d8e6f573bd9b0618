//! A function as plain data: an arena of instructions, and lists that give them order and nesting.

use crate::{Elem, Extent, Flags, FuncId, Op, Type};
use std::{fmt, ops, sync::Arc};
use swath_target::Features;

/// An instruction, and the value that it gives. A construct's value is its label.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    /// Fills a side table where there is no value.
    pub const NONE: Value = Value(u32::MAX);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// A place in the source. Only the front end can turn it into a file, line and column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pos(pub u32);

impl Pos {
    pub const NONE: Pos = Pos(0);
}

/// A run of values in a function's list pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct List {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// How many of `operands` are in use, or `POOLED` if the first two are a `List`.
    arity: u8,
    pub ty: Type,
    pub flags: Flags,
    operands: [Value; 3],
    pub pos: Pos,
    pub imm: u64,
}

const POOLED: u8 = u8::MAX;

impl Inst {
    /// An instruction, unless its operands would have to be pooled.
    #[inline]
    pub(crate) fn new(op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags, pos: Pos) -> Option<Inst> {
        let operands = [0, 1, 2].map(|k| args.get(k).copied().unwrap_or(Value::NONE));
        (args.len() <= 3).then_some(Inst { op, arity: args.len() as u8, ty, flags, operands, pos, imm })
    }

    /// All that makes two instructions equal, where their operands are not pooled.
    #[inline]
    pub(crate) fn key(&self) -> [u64; 4] {
        let [a, b, c] = self.operands.map(|operand| u64::from(operand.0));
        [self.op as u64 | u64::from(self.ty.code()) << 8 | u64::from(self.flags.bits()) << 32, a | b << 32, c, self.imm]
    }

    /// In a `closure`'s `imm`: substitutes do not apply, because this stands inside one.
    pub const ORIGINAL: u64 = 1;

    /// The `imm` of a `closure`. An `invoke` has its node in the lower half.
    pub const fn function_imm(function: FuncId) -> u64 {
        (function.0 as u64) << 32
    }

    /// What a `closure` or `invoke` names.
    pub const fn function(&self) -> FuncId {
        FuncId((self.imm >> 32) as u32)
    }

    /// How many lanes a `call` is applied to; 1 for a plain call.
    pub const fn lanes(&self) -> u32 {
        (self.imm >> 32) as u32
    }

    /// The construct that a `break` or `continue` names.
    #[inline]
    pub const fn label(&self) -> Value {
        Value(self.imm as u32)
    }

    /// The construct or call that a `param` or `result` belongs to; `Value::NONE` for the function's parameters.
    #[inline]
    pub const fn owner(&self) -> Value {
        Value((self.imm >> 32) as u32)
    }

    /// Which `param` or `result` of its owner this is.
    #[inline]
    pub const fn position(&self) -> usize {
        self.imm as u32 as usize
    }

    /// The operation of a `reduce_by` or `scan_by`.
    pub const fn combiner(&self) -> Op {
        Op::ALL[self.imm as usize]
    }
}

/// The parts of a construct or call that do not fit in its instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    pub params: List,
    pub results: List,
    /// The instructions of each region, in order; the last one ends the region. Only `if` has two.
    pub regions: [List; 2],
    pub hints: Hints,
    /// An `if` whose results come from the end of each region, and from nowhere else.
    pub is_diamond: bool,
}

/// The parts of `for counter in (start..end).step_by(step)`.
#[derive(Clone, Copy, Debug)]
pub struct ForLoop<'a> {
    pub counter: Value,
    pub start: Value,
    pub end: Value,
    pub step: Value,
    /// The parameters that `continue` sets, and their first values.
    pub carried: &'a [Value],
    pub inits: &'a [Value],
    pub body: &'a [Value],
}

impl ForLoop<'_> {
    pub fn range(&self) -> [Value; 3] {
        [self.start, self.end, self.step]
    }
}

/// What the source, or an earlier pass, asks of a construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    pub vectorize: Demand,
    /// `#[unroll]`: unroll fully, or it is an error.
    pub unroll: bool,
    pub parallel: bool,
    /// A `for` that is known to run at least once, so it needs no test on entry.
    pub nonempty: bool,
    /// A loop that is likely to run only a few times, or an `if` whose first region seldom runs.
    pub cold: bool,
    /// A loop that is sure to run only a few times, as one does over what a wider loop has left.
    pub brief: bool,
    /// A loop that the compiler has made in its final form.
    pub tuned: bool,
    /// A loop that runs where its nest is too small for vectors. It is tuned as scalar code, with no remark.
    pub fallback: bool,
    /// A loop of which no iteration reaches an element that another one writes.
    pub independent: bool,
    /// A loop of which this many iterations may run side by side, sharing their inner loops. 0 if none may.
    pub jam: u8,
    /// By how many iterations of the inner loop each of those must stay behind the one before.
    pub lag: u8,
    /// A loop, or an `if`, in which no read leaves its object, whether it is reached or not.
    pub reads_freely: bool,
}

/// Whether an optimization is left to the compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Demand {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub inline: Demand,
    /// The lane that `identity` gives.
    pub identity: Option<u64>,
    pub associative: bool,
    pub commutative: bool,
    /// As an entry point, it runs with subnormals flushed.
    pub flush_denormals: bool,
    /// Has no body: the host supplies it, under this function's name.
    pub external: bool,
    /// Stands for a built-in, so its instructions gain the flags of the `closure` and of the `call`.
    pub builtin: bool,
    /// Belongs to the standard library: it is inlined, its positions are the caller's, and it gains the call's `ftz`.
    pub library: bool,
    /// In lowered IR: it runs the parts of a `#[parallel]` loop in order, and a runtime may spread them instead.
    pub launches: bool,
    pub intrinsic: Option<Intrinsic>,
}

impl Attributes {
    /// What the function's instructions gain from a call that carries `flags`.
    pub fn inherited(&self, flags: Flags) -> Flags {
        match (self.builtin, self.library) {
            (true, _) => flags,
            (_, true) => flags & Flags::FTZ,
            _ => Flags::NONE,
        }
    }
}

/// Marks a function whose body is the portable meaning of one of a target's own instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic {
    /// A call that is still reachable after folding, on a target that lacks these, is an error.
    pub requires: Features,
    /// The `imm` of the `native` instruction that replaces a call. With none, the body is inlined, and selection
    /// finds the instruction in it.
    pub native: Option<u64>,
    /// The body only approximates the instruction, so a call is never folded.
    pub approximate: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub pos: Pos,
    pub attributes: Attributes,
    pub result_types: Vec<Type>,
    /// The integer type of lengths and indexes.
    pub usize: Type,
    /// In lowered IR, for each parameter that is a pointer or a stride. It may be empty, and the text form leaves it out.
    pub extents: Vec<Option<Extent>>,
    pub(crate) params: List,
    pub(crate) body: List,
    pub(crate) insts: Vec<Inst>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) lists: Vec<Value>,
    pub(crate) lane_pool: Vec<u64>,
}

impl Function {
    /// A function with no parameters, results or body.
    pub fn new(name: Arc<str>, pos: Pos, usize: Elem) -> Function {
        Function {
            name,
            pos,
            attributes: Attributes::default(),
            result_types: Vec::new(),
            usize: Type::scalar(usize),
            extents: Vec::new(),
            params: List::default(),
            body: List::default(),
            insts: Vec::new(),
            nodes: Vec::new(),
            lists: Vec::new(),
            lane_pool: Vec::new(),
        }
    }

    /// A function with this one's name, attributes and result types, and no parameters or body.
    pub fn outline(&self) -> Function {
        let empty = Function::new(self.name.clone(), self.pos, self.usize.elem());
        Function {
            attributes: self.attributes.clone(),
            result_types: self.result_types.clone(),
            extents: self.extents.clone(),
            ..empty
        }
    }

    /// The length of a side table that has an entry for each value. Some values may stand in no region.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn params(&self) -> &[Value] {
        self.list(self.params)
    }

    pub fn param_types(&self) -> impl ExactSizeIterator<Item = Type> {
        self.params().iter().map(|&param| self.ty(param))
    }

    /// The outermost region.
    #[inline]
    pub fn body(&self) -> &[Value] {
        self.list(self.body)
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self[value].op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self[value];
        match inst.operands.get(..inst.arity as usize) {
            Some(inline) => inline,
            None => self.list(List { start: inst.operands[0].0, len: inst.operands[1].0 }),
        }
    }

    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.args(value)[index]
    }

    /// The operands, if `value` is an `op` with `N` of them.
    #[inline]
    pub fn matches<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        if self.op(value) == op { self.args(value).try_into().ok() } else { None }
    }

    /// The lane that fills a `const`.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        (inst.op == Op::Const).then_some(inst.imm)
    }

    /// The lanes of a `lanes`, or the indexes of a `shuffle`.
    #[inline]
    pub fn lane_list(&self, value: Value) -> &[u64] {
        let inst = &self[value];
        &self.lane_pool[inst.imm as usize..][..inst.ty.lanes() as usize]
    }

    /// Lane `k` of a `const` or `lanes`.
    #[inline]
    pub fn constant_lane(&self, value: Value, k: usize) -> Option<u64> {
        if self.op(value) == Op::Lanes { Some(self.lane_list(value)[k]) } else { self.constant(value) }
    }

    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Const | Op::Lanes)
    }

    /// The operand of `!x`.
    #[inline]
    pub fn complemented(&self, value: Value) -> Option<Value> {
        let [x, ones] = self.matches(value, Op::Xor)?;
        (self.constant(ones) == Some(self.ty(value).elem().ones())).then_some(x)
    }

    #[inline]
    pub fn node(&self, owner: Value) -> &Node {
        debug_assert!(self.op(owner).has_node());
        &self.nodes[self[owner].imm as u32 as usize]
    }

    /// The parameters of a loop. A `for` has its counter first.
    #[inline]
    pub fn loop_params(&self, construct: Value) -> &[Value] {
        self.list(self.node(construct).params)
    }

    /// The parameters of a loop that `continue` sets, and their first values.
    #[inline]
    pub fn carried(&self, construct: Value) -> (&[Value], &[Value]) {
        let (params, args) = (self.loop_params(construct), self.args(construct));
        match self.op(construct) {
            Op::For => (&params[1..], &args[3..]),
            Op::Loop => (params, args),
            _ => (&[], &[]),
        }
    }

    #[inline]
    pub fn for_loop(&self, label: Value) -> ForLoop<'_> {
        debug_assert_eq!(self.op(label), Op::For);
        let (params, args) = (self.loop_params(label), self.args(label));
        ForLoop {
            counter: params[0],
            start: args[0],
            end: args[1],
            step: args[2],
            carried: &params[1..],
            inits: &args[3..],
            body: self.region(label, 0),
        }
    }

    /// The results of a construct or call.
    #[inline]
    pub fn results(&self, owner: Value) -> &[Value] {
        self.list(self.node(owner).results)
    }

    #[inline]
    pub fn region(&self, construct: Value, index: usize) -> &[Value] {
        self.list(self.node(construct).regions[index])
    }

    /// The regions of any instruction: none, one, or the two of an `if`.
    #[inline]
    pub fn regions(&self, value: Value) -> impl DoubleEndedIterator<Item = &[Value]> {
        let count = match self.op(value) {
            Op::If => 2,
            Op::Block | Op::Loop | Op::For => 1,
            _ => 0,
        };
        (0..count).map(move |index| self.region(value, index))
    }

    /// Visits the instructions of `region` and of all regions in it, in order. A construct comes before its content.
    pub fn walk(&self, region: &[Value], visit: &mut impl FnMut(Value)) {
        for &value in region {
            visit(value);
            if self.op(value).effect() == crate::Effect::Nests {
                self.regions(value).for_each(|inner| self.walk(inner, visit));
            }
        }
    }

    /// Whether any instruction in `region`, at any depth, passes `test`.
    pub fn contains(&self, region: &[Value], test: &mut impl FnMut(Value) -> bool) -> bool {
        region.iter().any(|&value| {
            test(value) || (self.op(value).has_node() && self.regions(value).any(|inner| self.contains(inner, test)))
        })
    }

    /// Every `invoke` and `lift`, in order.
    pub fn direct_calls(&self) -> Vec<Value> {
        let mut calls = Vec::new();
        self.walk(self.body(), &mut |value| {
            calls.extend(matches!(self.op(value), Op::Invoke | Op::Lift).then_some(value))
        });
        calls
    }

    /// How many instructions of `region` do work at run time.
    pub fn size(&self, region: &[Value]) -> usize {
        let mut size = 0;
        self.walk(region, &mut |value| {
            let is_free = matches!(self.op(value), Op::Const | Op::Break | Op::Return | Op::Block | Op::Unreachable);
            size += usize::from(!is_free);
        });
        size
    }

    #[inline]
    pub(crate) fn list(&self, list: List) -> &[Value] {
        &self.lists[list.start as usize..][..list.len as usize]
    }

    pub(crate) fn add_list(&mut self, values: &[Value]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(values);
        List { start, len: values.len() as u32 }
    }

    /// Shortens a list, in place, to the values that pass `keep`.
    pub(crate) fn retain(&mut self, list: List, keep: impl Fn(&mut Function, Value) -> bool) -> List {
        let mut len = 0;
        for index in list.start..list.start + list.len {
            let value = self.lists[index as usize];
            self.lists[(list.start + len) as usize] = value;
            len += u32::from(keep(self, value));
        }
        List { start: list.start, len }
    }

    pub(crate) fn node_mut(&mut self, owner: Value) -> &mut Node {
        let index = self[owner].imm as u32 as usize;
        &mut self.nodes[index]
    }

    /// Adds an instruction to the arena, and to no region.
    pub(crate) fn add(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags, pos: Pos) -> Value {
        if let Some(inst) = Inst::new(op, ty, args, imm, flags, pos) {
            return self.push(inst);
        }
        let value = self.add(op, ty, &[], imm, flags, pos);
        self.set_args(value, args);
        value
    }

    #[inline]
    pub(crate) fn push(&mut self, inst: Inst) -> Value {
        self.insts.push(inst);
        Value(self.insts.len() as u32 - 1)
    }

    pub(crate) fn set_args(&mut self, value: Value, args: &[Value]) {
        let none = Value::NONE;
        let (arity, operands) = match *args {
            [] => (0, [none; 3]),
            [a] => (1, [a, none, none]),
            [a, b] => (2, [a, b, none]),
            [a, b, c] => (3, [a, b, c]),
            _ => {
                let list = self.add_list(args);
                (POOLED, [Value(list.start), Value(list.len), none])
            }
        };
        let inst = &mut self.insts[value.index()];
        (inst.arity, inst.operands) = (arity, operands);
    }
}

impl ops::Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_instruction_takes_32_bytes_with_room_for_32_flags() {
        assert_eq!(size_of::<super::Inst>(), 32);
        assert_eq!(size_of::<crate::Flags>(), 4);
    }
}
