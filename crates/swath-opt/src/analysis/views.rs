//! Reads an index into a mutable view as its subscripts, whatever its strides are at run time.
//!
//! ```text
//! a[[i, j]]      offset + i * s + j * t      `s` and `t` are strides, so the subscripts are `i` and `j`
//! a[[i, j]]      i * s + j                   where the last stride is known to be 1, `j` is what is left
//! ```
//!
//! The host has checked that different subscripts reach different elements. So two accesses differ if they do in the factor
//! of any stride, or in what is left.

use swath_ir::{Effect, Extent, Function, Op, Retyped, Value};

/// How many instructions are looked at for one value.
const FUEL: u32 = 64;

pub fn is_stride(source: &Function, value: Value) -> bool {
    (value.index() < source.value_count()) && source.extent(value, 0) == Some(Extent::Stride)
}

/// Whether the indexes behind `pointer` are made of subscripts, if they have strides. Those into `as_slice` are not.
pub fn has_subscripts(source: &Function, pointer: Value) -> bool {
    let base = source.base(pointer);
    match source.matches(base, Op::Retype) {
        Some([whole]) => source[base].imm == Retyped::Fields as u64 && has_subscripts(source, whole),
        None => source.op(base) == Op::Param && source[base].owner() == Value::NONE,
    }
}

/// Whether an index that a check would refuse may lie inside the object at `base`, at an element that seems to be apart.
pub fn has_gaps(source: &Function, base: Value) -> bool {
    source.op(base) == Op::Retype || source.extents.contains(&Some(Extent::Stride))
}

/// Whether `value` may hold a multiple of a stride, as the offset of a view that an `if` has chosen does.
pub fn hides_stride(source: &Function, value: Value) -> bool {
    fn search(source: &Function, value: Value, fuel: &mut u32) -> bool {
        *fuel = fuel.saturating_sub(1);
        if *fuel == 0 || value.index() >= source.value_count() {
            return true;
        }
        let inst = &source[value];
        match inst.op {
            Op::Param if inst.owner() == Value::NONE => is_stride(source, value),
            Op::Param => source.op(inst.owner()) != Op::For || inst.position() > 0,
            Op::Result => true,
            op if op.effect() == Effect::Reads => false,
            _ => source.args(value).iter().any(|&arg| search(source, arg, fuel)),
        }
    }
    search(source, value, &mut { FUEL })
}
