//! What a target does with an operation, where both the cost model and `legalize` must know.

use swath_ir::{Elem, Flags, Function, Fusion, Op, Root, Type, Value};
use swath_target::{Arch, Feature, Target};

pub fn fusion(target: &Target) -> Fusion {
    match target.arch {
        Arch::X86_64 if target.has(Feature::Fma) => Fusion::Addends,
        Arch::X86_64 => Fusion::None,
        Arch::Aarch64 | Arch::Armv7 | Arch::OpenCl => Fusion::Products,
    }
}

/// Whether one instruction adds four products of bytes to each lane.
pub fn has_byte_dots(target: &Target) -> bool {
    target.has(Feature::Dotprod) || target.has(if target.has_avx512() { Feature::Avx512vnni } else { Feature::Avxvnni })
}

/// The side of a square of `elem` that is quick to transpose: every target interleaves within 128 bits in one instruction.
pub fn square_side(elem: Elem) -> Option<u32> {
    (elem.bytes() >= 4).then(|| 16 / elem.bytes())
}

/// `indexes` without the scalar that is added to all of its lanes, and that scalar.
pub fn without_addend(function: &Function, indexes: Value) -> (Value, Option<Value>) {
    let parts = |rest: Value, splat: Value| function.matches(splat, Op::Splat).map(|[addend]| (rest, Some(addend)));
    function.matches(indexes, Op::Add).and_then(|[x, y]| parts(x, y).or(parts(y, x))).unwrap_or((indexes, None))
}

/// Where a lane of `vector` lies in memory that never changes: the read, its lane, and whether that is extended by its sign.
pub fn lane_in_memory(function: &Function, vector: Value, mut lane: u32) -> Option<(Value, u32, bool)> {
    let is_extension = matches!(function.op(vector), Op::ExtendU | Op::ExtendS);
    let mut source = if is_extension { function.arg(vector, 0) } else { vector };
    while let Some([low, high]) = function.matches(source, Op::Shuffle) {
        let (index, count) = (function.lane_list(source)[lane as usize] as u32, function.ty(low).lanes());
        (source, lane) = if index < count { (low, index) } else { (high, index - count) };
    }
    let [pointer, _] = function.matches(source, Op::Read)?;
    let is_plain = function.ty(source).is_int() && function.ty(source).elem() == function.ty(pointer).elem();
    (is_plain && function.root(pointer) == Root::Constant).then_some((source, lane, function.op(vector) == Op::ExtendS))
}

/// Whether a lanewise operation from vectors of `operand` to vectors of `result` has to go to ARMv7's VFP.
pub fn is_lane_by_lane(target: &Target, op: Op, operand: Type, result: Type, flags: Flags) -> bool {
    if target.arch != Arch::Armv7 || !op.takes_flags() {
        return false;
    }
    let is_long = |ty: Type| ty.lane_bits() == 64;
    is_long(operand) || is_long(result) || matches!(op, Op::FDiv | Op::Sqrt) || !flags.has(Flags::FTZ)
}

pub fn is_division(op: Op) -> bool {
    matches!(op, Op::DivS | Op::DivU | Op::RemS | Op::RemU)
}
