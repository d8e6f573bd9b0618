//! Which memory a pointer can reach.

use crate::{Elem, Function, Op, Retyped, Value};

/// The object that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A table or a shared parameter: nothing writes it while this function runs.
    Constant,
    /// This mutable parameter, `alloca` or `allocate`, which overlaps no other object.
    Object(Value),
    /// The fields of one type in the records that such an object holds.
    Fields(Value, Elem),
    /// Chosen at run time.
    Unknown,
}

impl Root {
    /// Whether a write through one could be seen through the other.
    pub fn interferes(self, other: Root) -> bool {
        match (self, other) {
            (Root::Constant, _) | (_, Root::Constant) => false,
            (Root::Fields(..), Root::Fields(..)) => self == other,
            (Root::Object(a) | Root::Fields(a, _), Root::Object(b) | Root::Fields(b, _)) => a == b,
            _ => true,
        }
    }
}

/// How many elements lie behind a pointer parameter, or what a number says about one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Count(u64),
    NextParam,
    /// It is a stride, or the offset, of a view. If that is mutable, different subscripts reach different elements.
    Stride,
}

impl Function {
    /// The extent of the function's parameter `value`, or of the one `before` places earlier.
    pub fn extent(&self, value: Value, before: usize) -> Option<Extent> {
        let inst = &self[value];
        let is_own = inst.op == Op::Param && inst.owner() == Value::NONE;
        *self.extents.get(inst.position().checked_sub(before).filter(|_| is_own)?)?
    }

    /// Whether `value` is the parameter that gives a slice's length.
    pub fn is_length(&self, value: Value) -> bool {
        self.extent(value, 1) == Some(Extent::NextParam)
    }

    /// `pointer` without its offsets.
    pub fn base(&self, mut pointer: Value) -> Value {
        while self.op(pointer) == Op::Offset {
            pointer = self.arg(pointer, 0);
        }
        pointer
    }

    pub fn root(&self, pointer: Value) -> Root {
        let base = self.base(pointer);
        let inst = &self[base];
        match inst.op {
            Op::Address => Root::Constant,
            Op::Alloca | Op::Allocate => Root::Object(base),
            Op::Retype if inst.imm == Retyped::Frozen as u64 => Root::Constant,
            Op::Retype => match self.root(self.arg(base, 0)) {
                Root::Object(object) if inst.imm == Retyped::Fields as u64 => Root::Fields(object, inst.ty.elem()),
                whole => whole,
            },
            Op::AtAddress if let &[_, rows] = self.args(base) => self.root(rows),
            Op::Param if inst.owner() == Value::NONE && inst.ty.is_mutable() => Root::Object(base),
            Op::Param if inst.owner() == Value::NONE => Root::Constant,
            _ => Root::Unknown,
        }
    }

    /// `value` as something, or nothing, plus a constant.
    pub fn split_constant(&self, value: Value) -> (Option<Value>, i64) {
        let signed = |lane: u64| self.ty(value).elem().signed(lane);
        if let Some(lane) = self.constant(value) {
            return (None, signed(lane));
        }
        match self.matches(value, Op::Add).and_then(|[rest, last]| Some((rest, self.constant(last)?))) {
            Some((rest, lane)) => (Some(rest), signed(lane)),
            None => (Some(value), 0),
        }
    }
}
