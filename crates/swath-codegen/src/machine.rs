//! Machine code before register allocation: SSA in basic blocks, for any instruction set.

use crate::pseudo::Pseudo;
use std::ops::Range;
use swath_ir::Pos;

/// A register. The first 64 are the machine's own. After allocation, an operand that is still virtual stands for that
/// register's `Home` in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u32);

impl Reg {
    pub const NONE: Reg = Reg(u32::MAX);
    pub const PHYSICAL_COUNT: usize = 64;

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn is_some(self) -> bool {
        self.0 != Reg::NONE.0
    }

    pub const fn is_physical(self) -> bool {
        self.index() < Reg::PHYSICAL_COUNT
    }

    pub const fn is_virtual(self) -> bool {
        self.is_some() && !self.is_physical()
    }

    /// The set of this physical register alone.
    pub const fn bit(self) -> RegSet {
        1 << self.0
    }
}

/// Physical registers, a bit for each.
pub type RegSet = u64;

/// The registers of `set`, lowest first.
pub fn members(mut set: RegSet) -> impl Iterator<Item = Reg> + Clone {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| Reg(set.trailing_zeros()));
        set &= set.wrapping_sub(1);
        lowest
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General,
    /// Vectors and scalar floats.
    Vector,
    Mask,
}

/// What a virtual register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub class: Class,
    /// How much of the register a move must keep.
    pub bytes: u8,
}

impl Kind {
    pub const GENERAL: Kind = Kind { class: Class::General, bytes: 8 };
    pub const MASK: Kind = Kind { class: Class::Mask, bytes: 8 };

    pub const fn vector(bytes: u32) -> Kind {
        Kind { class: Class::Vector, bytes: bytes as u8 }
    }
}

/// Where a virtual register's value is found when it is in no physical one. All but `None` and `Slot` are constants:
/// no instruction defines them, and they are made anew wherever they are needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    None,
    /// At this offset among the frame's spill slots.
    Slot(u32),
    Integer(u64),
    /// `Body::vectors[_]`.
    Vector(u32),
    /// The address of this offset in the constant data.
    DataAddress(u32),
    /// The address of this offset among the frame's arrays.
    FrameAddress(u32),
    /// At this offset among the stack arguments, which nothing overwrites.
    Argument(u32),
}

impl Home {
    pub const fn is_constant(self) -> bool {
        !matches!(self, Home::None | Home::Slot(_))
    }
}

/// What a displacement counts from. Only `Anywhere` has a base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Anywhere,
    /// The constant data.
    Data,
    /// The frame's arrays.
    Arrays,
    /// The caller's stack arguments, which the stack results replace.
    Incoming,
    /// The stack arguments of a call, and then its stack results.
    Outgoing,
    /// In an entry that flushes subnormals: four bytes of the caller's float mode, then four of its own.
    FloatModes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    /// A use that may instead read this many bytes of the register's home. Only one use of an instruction does.
    UseOrMemory(u8),
    /// A use that the instruction overwrites with its result. If the result gets another register, emission copies
    /// first, so that one must differ from all inputs. Of several tied uses, any can be the one.
    Tied,
    /// Like `UseOrMemory`, and in a register like `Tied`.
    TiedOrMemory(u8),
    /// A use on a cold path, which finds the value wherever it is: in a register, or at home.
    Anywhere,
    Def,
    /// A result or temporary that shares no register with an input.
    EarlyDef,
}

impl Role {
    pub const fn is_def(self) -> bool {
        matches!(self, Role::Def | Role::EarlyDef)
    }

    pub const fn is_tied(self) -> bool {
        matches!(self, Role::Tied | Role::TiedOrMemory(_))
    }

    pub const fn memory_bytes(self) -> Option<u8> {
        if let Role::UseOrMemory(bytes) | Role::TiedOrMemory(bytes) = self { Some(bytes) } else { None }
    }
}

/// All that the shared code knows about one instruction set's instructions.
pub trait Instruction: From<Pseudo> {
    /// Visits the fields that can hold a register, each with the physical ones that it may get. The order is always the
    /// same: inputs, early results, other results.
    fn registers(&mut self, visit: &mut impl Visit);

    fn as_pseudo(&self) -> Option<&Pseudo>;

    /// The registers that it destroys after reading its inputs, apart from its results.
    fn clobbers(&self) -> RegSet {
        self.as_pseudo().map_or(0, Pseudo::clobbers)
    }

    /// Visits those of `registers` that are virtual.
    #[inline]
    fn operands(&mut self, mut visit: impl Visit) {
        self.registers(&mut |reg: &mut Reg, role, allowed| {
            if reg.is_virtual() {
                visit(reg, role, allowed);
            }
        });
    }

    /// Whether allocation has left it with no effect.
    fn does_nothing(&self) -> bool {
        matches!(self.as_pseudo(), Some(Pseudo::Copy { to, from, .. }) if to == from)
    }
}

pub trait Visit: FnMut(&mut Reg, Role, RegSet) {}

impl<F: FnMut(&mut Reg, Role, RegSet)> Visit for F {}

/// A test of the flags, in the machine's own encoding. On x86 and ARM alike the lowest bit negates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl std::ops::Not for Cond {
    type Output = Cond;

    fn not(self) -> Cond {
        Cond(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of elements in one of a body's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// How a block ends. Only a jump leads to a block that has parameters or several predecessors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// With arguments in `Body::lists`.
    Jump(BlockId, Span),
    /// To the first block if the flags pass the test.
    Branch(Cond, [BlockId; 2]),
    /// The last instruction jumps to one of these `Body::cases`.
    Switch(Span),
    /// The last instruction returns or traps.
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub insts: Span,
    /// In `Body::lists`.
    pub params: Span,
    pub exit: Exit,
    /// The source of the exit.
    pub pos: Pos,
    /// Seldom runs, so it is placed out of line.
    pub cold: bool,
    /// The innermost loop that can repeat after this block. A block on a way out lies among a loop's and is not in it.
    pub in_loop: Option<u32>,
}

/// A run of blocks that is entered only at its head. Only its last block, the latch, jumps back there.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub head: BlockId,
    pub latch: BlockId,
    pub parent: Option<u32>,
    pub is_innermost: bool,
    /// Runs only a few times.
    pub brief: bool,
}

/// One function. Blocks stand in the source's order, so every edge but a latch's leads forward.
#[derive(Debug)]
pub struct Body<I> {
    pub insts: Vec<I>,
    /// The source of each instruction.
    pub positions: Vec<Pos>,
    pub blocks: Vec<Block>,
    /// In the order of their heads.
    pub loops: Vec<Loop>,
    pub lists: Vec<Reg>,
    pub cases: Vec<BlockId>,
    /// For each register, as is `homes`.
    pub kinds: Vec<Kind>,
    pub homes: Vec<Home>,
    /// For each class, the size of its widest register.
    pub widest: [u8; 3],
    /// Vector constants, each repeated to fill its array.
    pub vectors: Vec<[u8; 64]>,
    /// The size and alignment of the frame's arrays.
    pub array_bytes: u64,
    pub array_alignment: u32,
    /// The stack that calls need for arguments and results.
    pub outgoing_bytes: u32,
}

impl<I> Default for Body<I> {
    fn default() -> Self {
        Body {
            insts: Vec::new(),
            positions: Vec::new(),
            blocks: Vec::new(),
            loops: Vec::new(),
            lists: Vec::new(),
            cases: Vec::new(),
            kinds: Vec::new(),
            homes: Vec::new(),
            widest: [8; 3],
            vectors: Vec::new(),
            array_bytes: 0,
            array_alignment: 1,
            outgoing_bytes: 0,
        }
    }
}

impl<I> Body<I> {
    /// Empties it and keeps its storage.
    pub fn clear(&mut self) {
        self.insts.clear();
        self.positions.clear();
        self.blocks.clear();
        self.loops.clear();
        self.lists.clear();
        self.cases.clear();
        self.kinds.clear();
        self.homes.clear();
        self.vectors.clear();
        self.widest = [8; 3];
        (self.array_bytes, self.array_alignment, self.outgoing_bytes) = (0, 1, 0);
    }

    pub fn add_reg(&mut self, kind: Kind, home: Home) -> Reg {
        self.widest[kind.class as usize] = self.widest[kind.class as usize].max(kind.bytes);
        self.kinds.push(kind);
        self.homes.push(home);
        Reg(self.kinds.len() as u32 - 1)
    }

    pub fn list(&self, span: Span) -> &[Reg] {
        &self.lists[span.range()]
    }

    /// Numbers the places between which values can move: one before each instruction, and one before each exit.
    pub fn points(&self, block: usize) -> Span {
        let insts = self.blocks[block].insts.range();
        Span::new(insts.start + block, insts.end + block + 1)
    }

    /// A switch may name a block more than once.
    pub fn successors(&self, block: usize) -> &[BlockId] {
        match &self.blocks[block].exit {
            Exit::Jump(to, _) => std::slice::from_ref(to),
            Exit::Branch(_, both) => both,
            Exit::Switch(cases) => &self.cases[cases.range()],
            Exit::Leave => &[],
        }
    }
}
