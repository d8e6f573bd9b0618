//! Spells out checked operations as a `check` and an unchecked operation on the same values.
//!
//! ```text
//! load xs, i          check(i < len); read pointer, i
//! a / b               check(b != 0); div a, b
//! ```
//!
//! Each bounds check has the form `index < bound` or `first_n(bound - index)`, which the loop pass knows how to move.

use super::items::{Item, Slice};
use crate::Outcome;
use crate::formulas::{bitmap, check_lanes, lane_of, lanes_below};
use swath_ir::{Builder, Cause, Elem, Error, Hints, Inst, Op, Op::*, Reason, TrapKind, Type, Value};

const MAX_FRAME_BYTES: u64 = 1 << 20;

/// A load or store of `slice`, with its other operands. If `blends`, a masked one reaches all lanes inside the slice.
pub fn lower(b: &mut Builder, inst: &Inst, slice: Slice, args: &[Value], blends: bool) -> Value {
    let (Slice { pointer, len }, index, ty) = (slice, args[0], inst.ty);
    let data = if ty == Type::VOID { b.ty(args[1]) } else { ty };
    let all_lanes = Cause::out_of_range(Reason::Index { width: data.lanes() as u8 });
    let one_lane = Cause::out_of_range(Reason::INDEX);
    match inst.op {
        Load | Store => {
            let bound = b.binary_imm(SubSatU, len, u64::from(data.lanes()) - 1);
            let holds = b.binary(LtU, index, bound);
            b.check_with(holds, all_lanes, &[index, len]);
            if inst.op == Load {
                b.emit(Read, ty, &[pointer, index], 0)
            } else {
                b.emit(Write, ty, &[pointer, index, args[1]], 0)
            }
        }
        LoadOr | StorePartial => {
            let inside = lanes_inside(b, len, index, data);
            masked(b, ty, pointer, index, inside, args[1])
        }
        LoadMasked | StoreMasked => {
            let (mask, lanes) = if inst.op == LoadMasked { (args[1], args[2]) } else { (args[2], args[1]) };
            let (inside, inactive) = (lanes_inside(b, len, index, data), b.not(mask));
            let fine = b.binary(Or, inside, inactive);
            check_lanes(b, fine, one_lane, |b, lane| [b.binary(AddSatU, index, lane), len].into_iter().collect());
            if !blends || data.is_scalar() {
                return masked(b, ty, pointer, index, mask, lanes);
            }
            let zeros = b.constant(data, 0);
            let present = masked(b, data, pointer, index, inside, zeros);
            if inst.op == LoadMasked {
                return b.select(mask, present, lanes);
            }
            let blended = b.select(mask, lanes, present);
            masked(b, ty, pointer, index, inside, blended)
        }
        StoreCompressed => {
            let (count, room) = (b.emit(CountTrue, b.ty(len), &[args[2]], 0), b.binary(SubSatU, len, index));
            let holds = b.binary(LeU, count, room);
            b.check_with(holds, all_lanes, &[index, len]);
            if data.is_scalar() {
                masked(b, ty, pointer, index, args[2], args[1])
            } else if data.lanes() < 32 {
                b.emit(WriteCompressed, ty, &[pointer, index, args[1], args[2]], 0)
            } else {
                // Away from the slice's end, a write of many lanes can be much cheaper.
                let is_near_end = b.binary_imm(LtU, room, data.lanes().into());
                b.begin_if_hinted(is_near_end, Hints { cold: true, ..Hints::default() });
                b.emit(WriteCompressed, ty, &[pointer, index, args[1], args[2]], 0);
                b.begin_else(&[]);
                b.emit(WriteCompressed, ty, &[pointer, index, args[1], args[2]], 1);
                b.end(&[]);
                Value::NONE
            }
        }
        Gather | Scatter => {
            let inside = lanes_below(b, index, inst.imm == 1, len);
            check_lanes(b, inside, one_lane, |b, lane| {
                let failing = lane_of(b, index, lane);
                [b.resize(failing, Elem::I64, inst.imm == 1), len].into_iter().collect()
            });
            let all = b.constant(data.mask(), 1);
            let lanes = if inst.op == Gather { b.constant(ty, 0) } else { args[1] };
            if data.is_scalar() {
                let index = b.resize(index, b.ty(len).elem(), false);
                return masked(b, ty, pointer, index, all, lanes);
            }
            let indexes = element_indexes(b, index, inst.imm == 1, len);
            if inst.op == Gather {
                b.emit(ReadEach, ty, &[pointer, indexes, all, lanes], 0)
            } else {
                b.emit(WriteEach, ty, &[pointer, indexes, lanes, all], 0)
            }
        }
        _ => bitmap(b, [pointer, len], index, data, args.get(1).copied()),
    }
}

fn lanes_inside(b: &mut Builder, len: Value, index: Value, data: Type) -> Value {
    if data.is_scalar() {
        return b.binary(LtU, index, len);
    }
    let room = b.binary(SubSatU, len, index);
    b.emit(FirstN, data.mask(), &[room], 0)
}

/// A masked read of `ty` with the fill `lanes`, or if `ty` is void a masked write of `lanes`.
fn masked(b: &mut Builder, ty: Type, pointer: Value, index: Value, mask: Value, lanes: Value) -> Value {
    let reads = ty != Type::VOID;
    if b.ty(mask).is_vector() || b.known(mask).is_some() {
        return if reads {
            b.emit(ReadMasked, ty, &[pointer, index, mask, lanes], 0)
        } else {
            b.emit(WriteMasked, ty, &[pointer, index, lanes, mask], 0)
        };
    }
    b.begin_if(mask);
    let result =
        if reads { b.emit(Read, ty, &[pointer, index], 0) } else { b.emit(Write, ty, &[pointer, index, lanes], 0) };
    b.begin_else(&[result][..reads.into()]);
    b.end(&[lanes][..reads.into()]).first().copied().unwrap_or(Value::NONE)
}

/// Indexes that are known to lie in `0..len`, as `read_each` and `write_each` take them.
fn element_indexes(b: &mut Builder, indexes: Value, signed: bool, len: Value) -> Value {
    let fits = |value: Value| b.func().range(value).max() <= i32::MAX as u64;
    // No object takes half of the address space.
    let is_narrow = b.ty(len) == Type::I32 || fits(indexes) || fits(len) || (signed && b.ty(indexes).lane_bits() == 32);
    b.resize(indexes, if is_narrow { Elem::I32 } else { Elem::I64 }, false)
}

/// Checks what a guarded operation needs of its operands.
pub fn guard(b: &mut Builder, op: Op, args: &[Value]) {
    let lanes = b.ty(args[0]).lanes().into();
    let holds = match op {
        Extract | Insert => {
            let lanes = b.usize(lanes);
            return b.check_index(args[1], lanes);
        }
        Slide => b.binary_imm(LeU, args[2], lanes),
        _ => {
            let divisor = b.func().matches(args[1], Splat).map_or(args[1], |[scalar]| scalar);
            b.binary_imm(Ne, divisor, 0)
        }
    };
    let holds = b.emit(All, Type::BOOL, &[holds], 0);
    b.check(holds, op.guard_trap());
}

pub fn sub_slice(b: &mut Builder, whole: Slice, from: Value, to: Value) -> Slice {
    b.check_range(LeU, from, to, Reason::RangeStart);
    b.check_range(LeU, to, whole.len, Reason::RangeEnd);
    Slice { pointer: b.offset(whole.pointer, from), len: b.binary(Sub, to, from) }
}

pub fn local(b: &mut Builder, elem: Elem, count: u64, content: &Item) -> Outcome<Slice> {
    if count * u64::from(elem.bytes()) > MAX_FRAME_BYTES {
        let error = Error::new(b.pos, "this array does not fit in a stack frame of 1 MiB, which is the limit");
        return Err(error.help("pass the memory in as a slice"));
    }
    let local = Slice { pointer: b.emit(Alloca, Type::pointer(elem, true), &[], count), len: b.usize(count) };
    match *content {
        Item::Slice(from) => {
            b.check_range(Eq, from.len, local.len, Reason::Length);
            copy(b, local, from, count);
        }
        Item::Lanes(fill) => _ = b.emit(Fill, Type::VOID, &[local.pointer, fill], count),
        Item::Function(_) => unreachable!("the verifier has checked the operand's type"),
    }
    Ok(local)
}

pub fn allocate(b: &mut Builder, elem: Elem, count: Value) -> Slice {
    let fits = b.binary_imm(LtU, count, b.ty(count).elem().sign_bit() / u64::from(elem.bytes()));
    b.check(fits, TrapKind::OutOfMemory);
    Slice { pointer: b.emit(Allocate, Type::pointer(elem, true), &[count], 0), len: count }
}

pub fn retype(b: &mut Builder, slice: Slice, elem: Elem, kind: u64) -> Slice {
    let from = b.ty(slice.pointer);
    let len = b.binary_imm(Mul, slice.len, (from.elem().bytes() / elem.bytes()).into());
    Slice { pointer: b.emit(Retype, from.with_elem(elem), &[slice.pointer], kind), len }
}

pub fn copy(b: &mut Builder, to: Slice, from: Slice, count: u64) {
    let needed = b.usize(count);
    b.check_range(LeU, needed, to.len, Reason::RangeEnd);
    b.check_range(LeU, needed, from.len, Reason::RangeEnd);
    b.emit(Copy, Type::VOID, &[to.pointer, from.pointer], count);
}

/// Traps if two slices share an element.
pub fn require_disjoint(b: &mut Builder, x: Slice, y: Slice) {
    // Two slices overlap if one is not empty and starts inside the other.
    for (inner, outer) in [(x, y), (y, x)] {
        let distance = b.emit(Distance, b.ty(x.len), &[inner.pointer, outer.pointer], 0);
        let size = b.binary_imm(Mul, outer.len, b.ty(outer.pointer).elem().bytes().into());
        let (is_outside, is_empty) = (b.binary(LeU, size, distance), b.binary_imm(Eq, inner.len, 0));
        let fine = b.binary(Or, is_outside, is_empty);
        b.check(fine, TrapKind::OverlappingSlices);
    }
}
