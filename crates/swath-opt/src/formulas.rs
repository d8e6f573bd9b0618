//! Short pieces of IR that several passes build.

use crate::analysis::{Affine, length_param};
use crate::copier::Copier;
use swath_ir::{Builder, Cause, Elem, Extent, Hints, Op, Op::*, Reason, Type, Value, Values};

/// The mask of the `indexes` that lie in `0..len`. It compares in the indexes' own width.
pub fn lanes_below(b: &mut Builder, indexes: Value, signed: bool, len: Value) -> Value {
    let (ty, usize) = (b.ty(indexes), b.ty(len).elem());
    if ty.lane_bits() >= usize.bits() {
        let len = b.resize(len, ty.elem(), false);
        let len = b.splat(len, ty.lanes());
        return b.binary(LtU, indexes, len);
    }
    let greatest = ty.elem().ones() >> u32::from(signed);
    if signed || b.func().range(indexes).max() < greatest {
        let count = b.binary_imm(MinU, len, greatest + u64::from(signed));
        let count = b.resize(count, ty.elem(), false);
        let count = b.splat(count, ty.lanes());
        return b.binary(LtU, indexes, count);
    }
    // The count of valid indexes may not fit their type, but the last one does.
    let (last, has_any) = (b.binary_imm(Sub, len, 1), b.binary_imm(Ne, len, 0));
    let last = b.binary_imm(MinU, last, greatest);
    let last = b.resize(last, ty.elem(), false);
    let [last, has_any] = [last, has_any].map(|scalar| b.splat(scalar, ty.lanes()));
    let inside = b.binary(LeU, indexes, last);
    b.binary(And, inside, has_any)
}

/// Reads `lanes` bits, which are known to exist, as a mask. `is_from_top` says that a word's highest bit comes first.
pub fn load_bits(b: &mut Builder, pointer: Value, bit: Value, lanes: u32, is_from_top: bool) -> Value {
    let (mask, endless) = (Type::vector(Elem::Bool, lanes), b.usize(u64::MAX));
    if !is_from_top {
        return bitmap(b, [pointer, endless], bit, mask, None);
    }
    let run = BitRun::new(b, pointer, bit, lanes);
    let [early, late] = [(run.whole, run.first), (b.ty(pointer).lane(), run.last)].map(|(ty, index)| {
        let word = b.emit(Read, ty, &[pointer, index], 0);
        let word = if ty == b.ty(pointer).lane() { word } else { b.unary(SwapBytes, word) };
        let word = b.resize(word, Elem::I64, false);
        b.binary_imm(Shl, word, (64 - ty.bits()).into())
    });
    let (early, late) = (b.binary(Shl, early, run.shift), run.shift_by_rest(b, ShrU, late));
    let bits = b.binary(Or, early, late);
    let bits = b.binary_imm(ShrU, bits, (64 - lanes).into());
    let backward = b.emit(FromBits, mask, &[bits], 0);
    b.shuffle(backward, backward, (0..lanes).rev())
}

/// Where some bits lie: in one `whole` integer at the element `first`, and perhaps in the element `last` after it.
struct BitRun {
    whole: Type,
    first: Value,
    last: Value,
    /// How many bits of `whole` come before them.
    shift: Value,
}

impl BitRun {
    fn new(b: &mut Builder, pointer: Value, bit: Value, lanes: u32) -> BitRun {
        let width = b.ty(pointer).elem().bits();
        let (first, shift) = (b.binary_imm(DivU, bit, width.into()), b.binary_imm(RemU, bit, width.into()));
        let reach = b.binary_imm(Add, shift, u64::from(lanes) - 1);
        let reach = b.binary_imm(DivU, reach, width.into());
        let (last, shift) = (b.binary(Add, first, reach), b.resize(shift, Elem::I64, false));
        BitRun { whole: Type::scalar(Elem::int(lanes.max(width))), first, last, shift }
    }

    /// Shifts by what is left of `whole`. That takes two steps, because it may be all 64 bits.
    fn shift_by_rest(&self, b: &mut Builder, op: Op, x: Value) -> Value {
        let (once, rest) = (b.binary_imm(op, x, 1), b.binary_imm(Xor, self.shift, u64::from(self.whole.bits()) - 1));
        b.binary(op, once, rest)
    }
}

/// Reads a mask at `bit`, or writes `stored` there.
pub fn bitmap(b: &mut Builder, [pointer, len]: [Value; 2], bit: Value, mask: Type, stored: Option<Value>) -> Value {
    let (lanes, element) = (u64::from(mask.lanes()), b.ty(pointer).lane());
    let run @ BitRun { whole, first, last, shift } = BitRun::new(b, pointer, bit, mask.lanes());
    // The bits may straddle one element more than they fill.
    let (holds, width) = (b.binary(LtU, last, len), (whole.bits() / element.bits() + 1) as u8);
    b.check_with(holds, Cause::out_of_range(Reason::Index { width }), &[first, len]);
    let read = |b: &mut Builder, ty: Type, index: Value| {
        let narrow = b.emit(Read, ty, &[pointer, index], 0);
        b.resize(narrow, Elem::I64, false)
    };
    let Some(stored) = stored else {
        let (low, high) = (read(b, whole, first), read(b, element, last));
        let (low, high) = (b.binary(ShrU, low, shift), run.shift_by_rest(b, Shl, high));
        let bits = b.binary(Or, low, high);
        return b.emit(FromBits, mask, &[bits], 0);
    };
    let (bits, all) = (b.emit(ToBits, Type::I64, &[stored], 0), b.constant(Type::I64, u64::MAX >> (64 - lanes)));
    let low = [bits, all].map(|x| b.binary(Shl, x, shift));
    let high = [bits, all].map(|x| run.shift_by_rest(b, ShrU, x));
    for (ty, index, [bits, all]) in [(whole, first, low), (element, last, high)] {
        let (old, others) = (read(b, ty, index), b.not(all));
        let kept = b.binary(And, old, others);
        let new = b.binary(Or, kept, bits);
        let new = b.resize(new, ty.elem(), false);
        b.emit(Write, Type::VOID, &[pointer, index, new], 0);
    }
    Value::NONE
}

/// For how many steps of one, up or down, an index that starts at `start` stays below `bound`.
pub fn room_below(b: &mut Builder, start: Value, bound: Value, descends: bool) -> Value {
    if !descends {
        return b.binary(SubSatU, bound, start);
    }
    let (is_inside, room, zero) = (b.binary(LtU, start, bound), b.binary_imm(Add, start, 1), b.usize(0));
    b.select(is_inside, room, zero)
}

/// Traps unless all of the mask `passes`. `details` is given a lane that fails, and what it builds runs only then:
///
/// ```text
/// if !all(indexes < len) { let lane = first_true(!(indexes < len)); trap(indexes[lane], len) }
/// ```
pub fn check_lanes(b: &mut Builder, passes: Value, cause: Cause, details: impl FnOnce(&mut Builder, Value) -> Values) {
    let (holds, pos) = (b.emit(Op::All, Type::BOOL, &[passes], 0), b.pos);
    if !b.is_reachable() || b.known(holds) == Some(true) {
        return;
    }
    let fails = b.not(holds);
    b.begin_if_hinted(fails, Hints { cold: true, ..Hints::default() });
    let failing = b.not(passes);
    let lane = b.emit(Op::FirstTrue, b.func().usize, &[failing], 0);
    let details = details(b, lane);
    b.pos = pos;
    b.trap_with(cause, &details);
    b.end(&[]);
    b.assume(holds, true);
}

/// A scalar stands for all lanes.
pub fn lane_of(b: &mut Builder, lanes: Value, lane: Value) -> Value {
    if b.ty(lanes).is_vector() { b.emit(Op::Extract, b.ty(lanes).lane(), &[lanes, lane], 0) } else { lanes }
}

pub fn saturating_product(b: &mut Builder, x: Value, y: Value) -> Value {
    if b.func().constant(y) == Some(1) {
        return x;
    }
    let (overflows, product) = (b.binary(MulOverflowsU, x, y), b.binary(Mul, x, y));
    let most = b.constant(b.ty(x), u64::MAX);
    b.select(overflows, most, product)
}

/// The index of the new pointer `address` within the object at the old pointer `base`, and that object's length.
pub fn place_in_object(copier: &Copier, b: &mut Builder, base: Value, mut address: Value) -> (Value, Value) {
    let mut index = b.usize(0);
    while let Some([inner, count]) = b.func().matches(address, Offset) {
        (address, index) = (inner, b.binary(Add, index, count));
    }
    (index, object_length(copier, b, base))
}

fn object_length(copier: &Copier, b: &mut Builder, base: Value) -> Value {
    let source = copier.source;
    match (source.op(base), source.extent(base, 0)) {
        (Alloca, _) => b.usize(source[base].imm),
        (Allocate, _) => copier.get(source.arg(base, 0)),
        (Retype, _) => {
            let words = object_length(copier, b, source.arg(base, 0));
            b.binary_imm(Mul, words, crate::analysis::parts_of_a_word(source, base))
        }
        (_, Some(Extent::Count(count))) => b.usize(count),
        _ if let Some(length) = length_param(source, base) => copier.get(length),
        _ => b.usize(b.table_count(source[base].imm)),
    }
}

/// Builds `form` in the integer type `elem`. `atom` gives the new value of each atom, which is read as signed.
pub fn affine(b: &mut Builder, form: &Affine, elem: Elem, atom: &impl Fn(Value) -> Value) -> Value {
    let mut sum = b.constant(Type::scalar(elem), 0);
    for (monomial, coefficient) in form.terms().iter().filter(|term| !term.0.is_empty()) {
        let mut product = b.constant(Type::scalar(elem), 1);
        // Older values first, so that products leave as many loops as they can.
        for &factor in monomial.iter().rev() {
            let factor = b.resize(atom(factor), elem, true);
            product = b.binary(Mul, product, factor);
        }
        let term = b.binary_imm(Mul, product, coefficient.unsigned_abs() as u64);
        sum = b.binary(if *coefficient < 0 { Sub } else { Add }, sum, term);
    }
    b.binary_imm(Add, sum, form.constant() as u64)
}

/// Reads the element `index` of the object at the old pointer `base` if it exists, and otherwise gives zero. Also returns
/// whether it exists.
pub fn read_if_present(copier: &Copier, b: &mut Builder, base: Value, index: Value) -> (Value, Value) {
    let (pointer, ty) = (copier.get(base), copier.source.ty(base).lane());
    let (_, extent) = place_in_object(copier, b, base, pointer);
    let (exists, zero) = (b.binary(LtU, index, extent), b.constant(ty, 0));
    let read = |b: &mut Builder| Values::from_elem(b.emit(Read, ty, &[pointer, index], 0), 1);
    (either(b, exists, read, &[zero])[0], exists)
}

/// `if condition { build() } else { otherwise }`.
pub fn either(
    b: &mut Builder,
    condition: Value,
    build: impl FnOnce(&mut Builder) -> Values,
    otherwise: &[Value],
) -> Values {
    match b.known(condition) {
        Some(true) => build(b),
        Some(false) => otherwise.into(),
        None => {
            b.begin_if(condition);
            let values = build(b);
            b.begin_else(&values);
            b.end(otherwise)
        }
    }
}

/// `x / y`, rounded up. `y` is not 0.
pub fn divide_up(b: &mut Builder, x: Value, y: Value) -> Value {
    let (whole, rest) = (b.binary(DivU, x, y), b.binary(RemU, x, y));
    let partial = b.binary_imm(MinU, rest, 1);
    b.binary(Add, whole, partial)
}
