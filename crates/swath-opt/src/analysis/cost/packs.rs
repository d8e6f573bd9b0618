//! What straight-line code costs, as scalars and packed into vectors.
//!
//! A pack saves a handful of instructions, so these figures are finer than those for loops: they count half instructions,
//! and tell one shuffle from another. An operation that has no figure is never packed.

use crate::analysis::{MAX_FIELDS, Plan, Uniformity, is_lane_by_lane};
use rustc_hash::FxHashSet;
use swath_ir::{Elem, Flags, Op, Op::*, Type, Value};
use swath_target::{Arch, Feature, Target};

/// One plain instruction.
pub const PLAIN: u32 = 2;
/// What runs in a cycle.
pub const CYCLE: u32 = 4 * PLAIN;
/// A read that must wait until the writes which it straddles have reached the cache.
pub const STALL: u32 = super::STRADDLED * CYCLE / 2;
/// How much longer a vector takes than an integer to come back from a write. Measured on Zen 3.
pub const SLOWER_FORWARDING: u32 = 4 * CYCLE;
/// Moving a lane into or out of a mask. It is high enough that this is never done.
const MASK_LANE: u32 = 100 * PLAIN;
/// x86 shuffles within blocks of this many bits.
const BLOCK: u32 = 128;

/// The fields of a record that fill a vector of their own.
const PACKED_FIELDS: i64 = 4;
/// How many times as fast as scalars such records are when packed: from 2.3 to 4.3, measured on Zen 3.
const PACKED_GAIN: u32 = 3;

/// Whether a loop that costs `vector` when vectorized, and else `scalar`, is better left to `pack`. That is so if it writes
/// records, and reads others that are far apart: it would gather each field, where a pack reads them all at once.
pub fn is_better_packed(plan: &Plan, vector: u32, scalar: u32) -> bool {
    let (source, body) = (plan.source, plan.source.region(plan.label, 0));
    let has_record = |op: Op, least_stride: i64| {
        let is_apart = |access: &&Value| match plan.divergence.of(source.arg(**access, 1)) {
            Uniformity::Affine { stride, .. } => stride.unsigned_abs() >= least_stride as u64,
            other => !other.is_uniform(),
        };
        let place = |&access: &Value| (source.arg(access, 0), source.split_constant(source.arg(access, 1)));
        let places: FxHashSet<_> =
            body.iter().filter(|&&value| source.op(value) == op).filter(is_apart).map(place).collect();
        places.iter().any(|&(pointer, (index, offset))| {
            (1..PACKED_FIELDS).all(|field| places.contains(&(pointer, (index, offset.wrapping_add(field)))))
        })
    };
    vector > scalar / PACKED_GAIN && has_record(Write, PACKED_FIELDS) && has_record(Read, MAX_FIELDS + 1)
}

#[derive(Clone, Copy)]
pub struct Prices<'a> {
    pub target: &'a Target,
    /// All of the kernel runs with subnormals flushed.
    pub flushes: bool,
}

impl Prices<'_> {
    pub fn register_bits(self, elem: Elem) -> u32 {
        let shape = self.target.shape();
        if elem.is_float() { shape.float_vector_bits } else { shape.int_vector_bits }
    }

    pub fn registers(self, ty: Type) -> u32 {
        ty.bits().div_ceil(self.register_bits(ty.elem()))
    }

    fn is_x86(self) -> bool {
        self.target.arch == Arch::X86_64
    }

    /// An operation on scalars that has a result of `elem`.
    pub fn scalar(self, op: Op, elem: Elem) -> u32 {
        match op {
            Const | Narrow | Offset => 0,
            // Most often it is part of a load.
            ExtendU | ExtendS => PLAIN / 2,
            // One port multiplies integers.
            Mul | MulHighS | MulHighU => 3 * PLAIN,
            FDiv | Sqrt => 10 * PLAIN,
            FMin | FMax | FMinNum | FMaxNum | FloatToS if self.is_x86() => 5 * PLAIN,
            Select if elem.is_float() => 2 * PLAIN,
            MinS | MinU | MaxS | MaxU | Abs | SToFloat | CopySign => 2 * PLAIN,
            AddSatS | AddSatU | SubSatS | SubSatU | AbsDiffS | AbsDiffU | AvgU => 3 * PLAIN,
            Write => 3 * PLAIN / 2,
            _ => PLAIN,
        }
    }

    /// A read of a scalar. On x86 a single user takes it as an operand.
    pub fn scalar_read(self, users: u32) -> u32 {
        if self.is_x86() && users <= 1 { PLAIN / 2 } else { PLAIN }
    }

    /// A lanewise operation from `operand` to `result`. `is_uniform` says that its last operand has one number in all lanes.
    pub fn vector(self, op: Op, [operand, result]: [Type; 2], flags: Flags, is_uniform: bool) -> Option<u32> {
        let flags = if self.flushes { flags | Flags::FTZ } else { flags };
        if is_lane_by_lane(self.target, op, operand, result, flags) {
            return None;
        }
        let widest = if result.bits() > operand.bits() { result } else { operand };
        let (bits, is_x86, is_armv7) = (widest.lane_bits(), self.is_x86(), self.target.arch == Arch::Armv7);
        let (has_long, is_short) = (self.target.has_avx512(), bits < 64);
        let shift = match bits {
            _ if !is_x86 => Some(1),
            8 => is_uniform.then_some(3),
            16 => (is_uniform || has_long).then_some(1),
            _ => (is_uniform || self.target.has(Feature::Avx2)).then_some(1),
        };
        let instructions = match op {
            Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FNeg | FAbs | FEq | FNe | FLt | FLe | IsNan => 1,
            Bitcast => 0,
            Select | ExtendU | ExtendS | FloatToFloat => 1 + u32::from(is_x86 && widest.bits() > BLOCK),
            HalfToFloat | FloatToHalf if !is_x86 || self.target.has(Feature::F16c) => 1,
            Narrow | CopySign => 3,
            MulAdd if !is_x86 || self.target.has(Feature::Fma) => 1,
            Mul if bits == 16 || (bits == 8 && !is_x86) => 1,
            Mul if bits == 32 => 2,
            Mul if bits == 64 && has_long => 3,
            ShrS if bits == 64 && is_x86 && !has_long => 4 * shift?,
            Shl | ShrU | ShrS => shift?,
            RotateLeft if has_long && bits >= 32 => 1,
            RotateLeft => 2 * shift? + 1,
            MinS | MinU | MaxS | MaxU | Abs if is_short || has_long => 1,
            AddSatS | AddSatU | SubSatS | SubSatU | AvgU if bits <= 16 || !is_x86 => 1,
            AbsDiffS | AbsDiffU if is_short => 3,
            Eq | LtS if is_short || !is_armv7 => 1,
            Ne | LeS | LtU | LeU if is_short || !is_armv7 => 3,
            SwapBytes => 1,
            FDiv | Sqrt => 12,
            FMin | FMax | FMinNum | FMaxNum | FloatToS if is_short || op != FloatToS => 1 + 4 * u32::from(is_x86),
            SToFloat if operand.lane_bits() == 32 => 1,
            UToFloat if operand.lane_bits() == 32 => 4,
            SToFloat | UToFloat if operand.lane_bits() < 32 => 2,
            Floor | Ceil | Trunc | RoundEven if !is_armv7 => 1,
            _ => return None,
        };
        Some(instructions * PLAIN * self.registers(widest))
    }

    /// Putting one scalar into a vector. An integer has to cross over from the general registers, unless it is in memory.
    pub fn insert(self, elem: Elem, is_in_memory: bool) -> u32 {
        match elem {
            Elem::Bool => MASK_LANE,
            _ if elem.is_float() || is_in_memory => 3 * PLAIN / 2,
            _ => 5 * PLAIN / 2,
        }
    }

    pub fn extract(self, elem: Elem, lane: u32) -> u32 {
        match elem {
            Elem::Bool => MASK_LANE,
            _ if elem.is_float() && lane == 0 => 0,
            _ => PLAIN * (1 + u32::from(!elem.is_float()) + u32::from(lane * elem.bits() >= BLOCK)),
        }
    }

    /// A shuffle of one or two vectors of type `from`.
    pub fn shuffle(self, from: Type, indexes: &[u32]) -> u32 {
        if from.is_bool() {
            return MASK_LANE;
        }
        let (count, block) = (from.lanes(), BLOCK / from.lane_bits());
        let picks = || indexes.iter().zip(0u32..).map(|(&index, lane)| (index / count, index % count, lane));
        let has_two = picks().any(|(source, ..)| source != indexes[0] / count);
        let registers = self.registers(from.with_lanes(count.max(indexes.len() as u32)));
        let moves_blocks = picks().all(|(_, at, lane)| at % block == lane % block)
            && indexes.chunks(block as usize).all(|part| part.windows(2).all(|pair| pair[1] == pair[0] + 1));
        let stays_in_blocks = picks().all(|(_, at, lane)| at / block == lane / block);
        // A blend, an interleaving, or a half from each source.
        let is_simple = picks().all(|(_, at, lane)| at == lane)
            || picks().all(|(source, at, lane)| {
                source == lane % 2
                    && at % block / (block / 2) == indexes[0] / (block / 2)
                    && at % (block / 2) == lane % block / 2
            })
            || (block <= 4 && picks().all(|(source, _, lane)| source == lane % block / (block / 2)));
        let instructions = match (stays_in_blocks, has_two) {
            _ if moves_blocks => 1,
            (true, false) => 1,
            (true, true) => 1 + 2 * u32::from(!is_simple),
            (false, false) => 3,
            (false, true) => 6,
        };
        instructions * PLAIN * registers
    }

    /// The cycles until the result of an operation on `ty` is known.
    pub fn latency(self, op: Op, ty: Type) -> u32 {
        match op {
            Mul if ty.is_vector()
                && ty.lane_bits() >= 32
                && self.is_x86()
                && self.target.tuning.slow_vector_multiply =>
            {
                10
            }
            Mul => 3,
            RotateLeft if ty.is_vector() && !self.target.has_avx512() => 2,
            Shuffle if ty.bits() > BLOCK => 4,
            Build | Extract if !ty.is_float() => 4,
            Build => 2,
            // Arm's vector units take two cycles where its integer units take one.
            _ if ty.is_vector() && !self.is_x86() => super::latency(op).max(2),
            _ => super::latency(op),
        }
    }
}
