//! Widens reads and writes, by the way that their addresses move from lane to lane.
//!
//! | access | in vectors |
//! | --- | --- |
//! | `xs[k]` | one scalar read |
//! | `xs[i]`, `xs[n - i]` | one vector, which is reversed if need be |
//! | `rgb[3 * i + 1]` | whole records, and shuffles |
//! | `xs[i / 2]` | neighbouring elements, each repeated |
//! | `xs[i * pitch]` | a scalar for each lane, through a pointer that is stepped |
//! | `xs[i * pitch]`, `xs[i * pitch + 1]`, ... | a piece of each row, and shuffles: see `blocks` |
//! | `xs[ks[i]]` | a gather or a scatter |

mod blocks;

use super::Widener;
use crate::analysis::{Affine, MAX_FIELDS, Packed, Role, Uniformity};
use crate::formulas::affine;
use smallvec::SmallVec;
use swath_ir::{Builder, Elem, Op, Type, Value, Values, map_values};

impl Widener<'_> {
    pub(super) fn access(&mut self, b: &mut Builder, access: Value) {
        let (source, role, stride) = (self.source, self.role(access), self.divergence.address(access).stride());
        if let Role::Block { columns, side, is_due } = role
            && self.lanes >= side.into()
            && let Some(rows) = self.strided(b, columns[0])
        {
            if is_due {
                self.block(b, &columns[..side.into()], &rows);
            }
            return;
        } else if source.op(access) == Op::Write {
            return self.write(b, access, role, stride);
        }
        // It may have been read early.
        if self.is_built(b, access) {
            return;
        }
        if role != Role::Inside {
            self.take_exit(b, false);
        }
        let mask = if role == Role::Inside { self.present } else { self.mask };
        let ty = source.ty(access).with_lanes(self.lanes);
        let value = match (stride, role) {
            (Some(0), _) => {
                let address = self.address(b, access, 0);
                let read =
                    |_: &mut Self, b: &mut Builder| Values::from_elem(b.emit(Op::Read, ty.lane(), &address, 0), 1);
                if role == Role::Inside { read(self, b)[0] } else { self.if_any(b, &[ty.lane()], read)[0] }
            }
            (Some(stride @ (1 | -1)), _) => {
                let [pointer, index] = self.address(b, access, stride);
                let absent = if self.fills_with_ones && ty.elem().is_float() { ty.elem().float_lane(1.0) } else { 0 };
                let (mask, absent) = (self.oriented_mask(b, mask, stride), b.constant(ty, absent));
                let value = b.emit(Op::ReadMasked, ty, &[pointer, index, mask, absent], 0);
                self.oriented(b, value, stride)
            }
            (Some(stride @ 2..=MAX_FIELDS), _) if mask == self.present && 2 * self.lanes <= Type::MAX_LANES => {
                let (before, after) = if let Role::Strided { before, after } = role { (before, after) } else { (0, 0) };
                self.deinterleave(b, access, stride as u32, before.into(), after.into())
            }
            (None, _)
                if let Some((counter, shift)) = self.slowed_counter(source.arg(access, 1))
                    && mask.is_none()
                    && self.divergence.of(source.arg(access, 0)).is_uniform() =>
            {
                self.whole_reads.push(access);
                self.repeated(b, access, counter, shift)
            }
            _ if let Some(found) = self.look_up(b, access) => found,
            (None, _) if let Some(pointers) = self.strided(b, access) => {
                let zero = b.usize(0);
                let elements = map_values(&pointers, |&pointer| b.emit(Op::Read, ty.lane(), &[pointer, zero], 0));
                b.emit(Op::Build, ty, &elements, 0)
            }
            _ => {
                let ([pointer, indexes], mask, zeros) = (self.addresses(b, access), self.active(b), b.constant(ty, 0));
                b.emit(Op::ReadEach, ty, &[pointer, indexes, mask, zeros], 0)
            }
        };
        self.define(b, access, value);
    }

    fn write(&mut self, b: &mut Builder, access: Value, role: Role, stride: Option<i64>) {
        let value = self.vector(b, self.source.arg(access, 2));
        match (stride, role) {
            (_, Role::Packed { keep, has_room }) => {
                let mut mask = self.active(b);
                // A write that is not kept stays until the next one, so only the last lane's shows.
                if keep != Value::NONE {
                    let last: SmallVec<[u64; 64]> = (1..=self.lanes).map(|k| u64::from(k == self.lanes)).collect();
                    let (keep, last) = (self.vector(b, keep), b.lanes(Elem::Bool, &last));
                    mask = b.binary(Op::Or, keep, last);
                }
                let [pointer, index] = self.address(b, access, 1);
                b.emit(Op::WriteCompressed, Type::VOID, &[pointer, index, value, mask], has_room.into());
            }
            (Some(stride @ (1 | -1)), _) => {
                let [pointer, index] = self.address(b, access, stride);
                let (value, mask) = (self.oriented(b, value, stride), self.oriented_mask(b, self.mask, stride));
                b.emit(
                    Op::WriteMasked,
                    Type::VOID,
                    &[pointer, index, value, mask],
                    (role == Role::Inside && self.present.is_none()).into(),
                );
            }
            (Some(stride), Role::Field { fields, is_last }) if self.mask == self.present => {
                if is_last {
                    self.interleave(b, &fields[..stride as usize]);
                }
            }
            (None, _) if let Some(pointers) = self.strided(b, access) => {
                for (lane, pointer) in (0..).zip(pointers) {
                    let (zero, element) = (b.usize(0), b.extract(value, lane));
                    b.emit(Op::Write, Type::VOID, &[pointer, zero, element], 0);
                }
            }
            _ => {
                let ([pointer, indexes], mask) = (self.addresses(b, access), self.active(b));
                b.emit(Op::WriteEach, Type::VOID, &[pointer, indexes, value, mask], 0);
            }
        }
    }

    /// The pointer and index of the lowest lane of an access with this stride.
    fn address(&mut self, b: &mut Builder, access: Value, stride: i64) -> [Value; 2] {
        let [pointer, index] = [0, 1].map(|k| self.scalar(b, self.source.arg(access, k)));
        self.locate(b, access);
        [pointer, b.binary_imm(Op::Add, index, (stride.min(0) * i64::from(self.lanes - 1)) as u64)]
    }

    /// A pointer for each lane, if all are active and lie a stride apart that is known only at run time. Stepping a
    /// pointer is quicker than multiplying lanes and taking them apart again.
    fn strided(&mut self, b: &mut Builder, access: Value) -> Option<Values> {
        let (source, divergence) = (self.source, self.divergence);
        let is_plain = self.mask.is_none()
            && divergence.label != Value::NONE
            && !self.is_mirrored
            && source.ty(source.arg(access, 0)).elem() != Elem::Bool;
        let (counter, address) =
            is_plain.then(|| (source.for_loop(divergence.label).counter, Affine::address(source, access)))?;
        let is_known = |atom: Value| atom == counter || divergence.of(atom).is_uniform();
        let stride = address.stride(counter).filter(|_| address.atoms().all(is_known))?
            * i128::from(divergence.of(counter).stride()?);
        let stride = self.affine(b, &stride);
        let [pointer, index] = self.address(b, access, 0);
        let first = b.offset(pointer, index);
        let mut pointers = Values::from_elem(first, 1);
        (1..self.lanes as usize).for_each(|lane| pointers.push(b.offset(pointers[lane - 1], stride)));
        Some(pointers)
    }

    /// Lane 0 of a `usize` whose atoms are uniform or affine.
    pub fn affine(&mut self, b: &mut Builder, form: &Affine) -> Value {
        let atoms: SmallVec<[(Value, Value); 2]> = form.atoms().map(|atom| (atom, self.scalar(b, atom))).collect();
        affine(b, form, self.source.usize.elem(), &|atom| {
            atoms.iter().find(|known| known.0 == atom).map_or(atom, |known| known.1)
        })
    }

    /// One pointer, and an index from it for each lane.
    fn addresses(&mut self, b: &mut Builder, access: Value) -> [Value; 2] {
        let source = self.source;
        let (mut pointer, mut parts) = (source.arg(access, 0), Values::from_elem(source.arg(access, 1), 1));
        let is_small = |value: Value| self.divergence.range(value).max() <= i32::MAX as u64;
        // An offset that was moved into the pointer may leave a negative index behind.
        if let Some(stride @ 1..) =
            self.divergence.address(access).stride().filter(|stride| stride * i64::from(self.lanes) < 1 << 31)
        {
            let [pointer, index] = self.address(b, access, 0);
            return [b.offset(pointer, index), super::iota(b, Elem::I32, self.lanes, stride)];
        }
        while let Some([inner, count]) = source
            .matches(pointer, Op::Offset)
            .filter(|_| !self.divergence.of(pointer).is_uniform() || !is_small(parts[0]) || parts.len() > 1)
        {
            pointer = inner;
            parts.push(count);
        }
        let is_signed_word =
            || source.matches(parts[0], Op::ExtendS).is_some_and(|[word]| source.ty(word).lane_bits() <= 32);
        let is_table = source.op(pointer) == Op::Address;
        let elem = if is_table || (parts.len() == 1 && (is_small(parts[0]) || is_signed_word())) {
            Elem::I32
        } else {
            source.usize.elem()
        };
        let parts: Values = parts.iter().map(|&part| self.lanes_as(b, part, elem)).collect();
        debug_assert_ne!(self.divergence.of(pointer), Uniformity::Varying);
        let pointer = self.scalar(b, pointer);
        self.locate(b, access);
        [pointer, parts[1..].iter().fold(parts[0], |sum, &part| b.binary(Op::Add, sum, part))]
    }

    /// Turns `value` round if the lanes do not lie in the order of elements that are `stride` apart.
    pub fn oriented(&self, b: &mut Builder, value: Value, stride: i64) -> Value {
        if (stride < 0) != self.is_mirrored { b.shuffle(value, value, (0..self.lanes).rev()) } else { value }
    }

    fn oriented_mask(&self, b: &mut Builder, mask: Option<Value>, stride: i64) -> Value {
        let mask = mask.unwrap_or_else(|| b.constant(Type::vector(Elem::Bool, self.lanes), 1));
        self.oriented(b, mask, stride)
    }

    /// Reads whole records and picks one field. The last vector is moved back to end at the last element that is read.
    fn deinterleave(&mut self, b: &mut Builder, access: Value, stride: u32, before: u32, after: u32) -> Value {
        let (lanes, [pointer, index]) = (self.lanes, self.address(b, access, 0));
        let (ty, last_start) =
            (self.source.ty(access).with_lanes(lanes), before + stride * (lanes - 1) + after + 1 - lanes);
        let start = |chunk: u32| (chunk * lanes).min(last_start);
        let read = |chunk: u32| {
            let index = b.binary_imm(Op::Add, index, (i64::from(start(chunk)) - i64::from(before)) as u64);
            let unread = i64::from(stride) - i64::from(before + after + 1);
            self.read_part(b, ty, [pointer, index], stride, i64::from(start(chunk)) + unread)
        };
        let chunks: Values = (0..stride).map(read).collect();
        let place = |element: u32| element / lanes * lanes + element - start(element / lanes);
        pick(b, &chunks, (0..lanes).map(|k| place(before + stride * k)))
    }

    /// The mask for `lanes` elements of a partial vector's records, which have `stride` each, from element `passed` on.
    fn present_part(&self, b: &mut Builder, lanes: u32, stride: u32, passed: i64) -> Option<Value> {
        let count = b.emit(Op::CountTrue, self.source.usize, &[self.present?], 0);
        let elements = b.binary_imm(Op::Mul, count, stride.into());
        let left = b.binary_imm(if passed < 0 { Op::Add } else { Op::SubSatU }, elements, passed.unsigned_abs());
        Some(b.emit(Op::FirstN, Type::vector(Elem::Bool, lanes), &[left], 0))
    }

    fn read_part(&self, b: &mut Builder, ty: Type, [pointer, index]: [Value; 2], stride: u32, passed: i64) -> Value {
        let Some(mask) = self.present_part(b, ty.lanes(), stride, passed) else {
            return b.emit(Op::Read, ty, &[pointer, index], 0);
        };
        let zeros = b.constant(ty, 0);
        b.emit(Op::ReadMasked, ty, &[pointer, index, mask, zeros], 0)
    }

    /// For an index `counter >> shift`, as in a bitmap or an enlarged image: the counter and the shift.
    pub(super) fn slowed_counter(&self, index: Value) -> Option<(Value, u32)> {
        let source = self.source;
        let [counter, shift] = source.matches(index, Op::ShrU)?;
        let shift = source.constant(shift).filter(|shift| (1..=6).contains(shift))?;
        // A 64-bit counter that wrapped between two lanes would have given an index that no object has.
        let ty = source.ty(counter);
        let never_wraps = || ty == source.usize && (ty.bits() == 64 || source.range(counter).max() < ty.elem().ones());
        (self.divergence.of(counter).stride() == Some(1) && never_wraps()).then_some((counter, shift as u32))
    }

    /// Reads `pointer[counter >> shift]`. Lane `k` wants the element `k >> shift` places after lane 0's, or the next
    /// one if the counter's low bits carry. Of those, only the last may lie outside, and then no lane wants it.
    fn repeated(&mut self, b: &mut Builder, access: Value, counter: Value, shift: u32) -> Value {
        let (lanes, ty, low_bits) = (self.lanes, self.source.ty(access), (1 << shift) - 1);
        let [pointer, counter] = [self.source.arg(access, 0), counter].map(|value| self.scalar(b, value));
        self.locate(b, access);
        let count = (lanes >> shift).max(1);
        let [whole, last] = [(0, count), (lanes - 1, 1)].map(|(lane, length)| {
            let index = slowed_index(b, counter, shift, lane);
            b.emit(Op::Read, ty.with_lanes(length), &[pointer, index], 0)
        });
        let last = b.splat(last, count);
        let [own, next] = [0, 1].map(|carry| b.shuffle(whole, last, (0..lanes).map(|k| (k >> shift) + carry)));
        let elem = Elem::int(ty.lane_bits());
        let rooms: SmallVec<[u64; 64]> = (0..lanes).map(|k| !u64::from(k) & low_bits).collect();
        let (rooms, phase) = (b.lanes(elem, &rooms), b.binary_imm(Op::And, counter, low_bits));
        let phase = b.resize(phase, elem, false);
        let phase = b.splat(phase, lanes);
        let carries = b.binary(Op::LtS, rooms, phase);
        b.select(carries, next, own)
    }

    /// The low `elem` bits of a word that each iteration puts together from the next few bytes.
    pub(super) fn packed(&mut self, b: &mut Builder, value: Value, elem: Elem) -> Option<Value> {
        let word = Packed::find(self.source, value)?;
        let is_field = |&read: &Value| matches!(self.role(read), Role::Strided { .. });
        let is_dense = self.divergence.address(word.reads[0]).stride() == Some(word.reads.len() as i64);
        if !is_dense || !word.reads.iter().all(is_field) {
            return None;
        }
        let (size, [pointer, index]) = (word.reads.len() as u32, self.address(b, word.reads[0], 0));
        // There may be more bytes than a vector can have lanes.
        let chunk = (self.lanes * size).min(Type::MAX_LANES);
        let read = |first: u32| {
            let index = b.binary_imm(Op::Add, index, first.into());
            let bytes = self.read_part(b, Type::vector(Elem::I8, chunk), [pointer, index], size, first.into());
            b.bitcast(bytes, Type::vector(word.elem(), chunk / size))
        };
        let parts = (0..self.lanes * size).step_by(chunk as usize).map(read).collect();
        let words = super::joined(b, parts);
        let words = if word.is_big_endian { b.unary(Op::SwapBytes, words) } else { words };
        Some(b.resize(words, elem, false))
    }

    /// Writes whole records, given the access to each field.
    fn interleave(&mut self, b: &mut Builder, accesses: &[Value]) {
        let source = self.source;
        let data = |&access: &Value| if source.op(access) == Op::Write { source.arg(access, 2) } else { access };
        let fields: Values = accesses.iter().map(|access| self.vector(b, data(access))).collect();
        let (lanes, stride, [pointer, index]) = (self.lanes, accesses.len() as u32, self.address(b, accesses[0], 0));
        for first in (0..stride).map(|chunk| chunk * lanes) {
            let chunk =
                pick(b, &fields, (first..first + lanes).map(|element| element % stride * lanes + element / stride));
            let index = b.binary_imm(Op::Add, index, first.into());
            match self.present_part(b, lanes, stride, first.into()) {
                Some(mask) => b.emit(Op::WriteMasked, Type::VOID, &[pointer, index, chunk, mask], 0),
                None => b.emit(Op::Write, Type::VOID, &[pointer, index, chunk], 0),
            };
        }
    }
}

/// One lane of `counter >> shift`, given the counter of lane 0.
pub(super) fn slowed_index(b: &mut Builder, counter: Value, shift: u32, lane: u32) -> Value {
    let counter = b.binary_imm(Op::Add, counter, lane.into());
    b.binary_imm(Op::ShrU, counter, shift.into())
}

/// A shuffle of two to four vectors.
fn pick(b: &mut Builder, vectors: &[Value], indexes: impl Iterator<Item = u32>) -> Value {
    let both = 0..2 * b.ty(vectors[0]).lanes();
    let (low, high) = match *vectors {
        [low, high] => (low, high),
        _ => (b.shuffle(vectors[0], vectors[1], both.clone()), b.shuffle(vectors[2], vectors[vectors.len() - 1], both)),
    };
    b.shuffle(low, high, indexes)
}
