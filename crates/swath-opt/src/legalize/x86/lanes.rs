//! Single lanes, table look-ups, sums of neighbours, and intrinsics.

use super::BLOCK_BITS;
use crate::legalize::isa::Pick;
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Op, Type};
use swath_target::x86::Native::{self, *};
use swath_target::{Feature, Target};

pub fn build<'e>(ty: Type, scalars: &[Val<'e>]) -> Val<'e> {
    let (e, first) = (scalars[0].e, scalars[0]);
    if ty.bits() > BLOCK_BITS {
        let blocks = scalars.chunks((BLOCK_BITS / ty.lane_bits()) as usize).map(|block| e.join(block).whole());
        return e.join(&blocks.collect::<Parts>()).whole();
    }
    if ty.elem() == Elem::F64 {
        return e.native(Unpcklpd, ty, &[first.recast(ty), scalars[1].recast(ty)]);
    }
    let has_constants = scalars.iter().any(|scalar| scalar.is_constant());
    let start = match ty.elem() {
        _ if has_constants => e.constants(ty, |lane| scalars[lane as usize].constant().unwrap_or(0)),
        Elem::F32 => first.recast(ty),
        _ => e.native(first.by_width([Movd, Movd, Movd, Movq]), ty, &[first]),
    };
    let missing = (0..).zip(scalars).filter(|(lane, scalar)| !scalar.is_constant() && (has_constants || *lane > 0));
    missing.fold(start, |v, (lane, &scalar)| match ty.elem() {
        Elem::F32 => e.native_imm(Insertps, ty, &[v, scalar], lane << 4),
        _ => e.native_imm(scalar.by_width([Pinsrb, Pinsrw, Pinsrd, Pinsrq]), ty, &[v, scalar], lane),
    })
}

pub fn extract(v: Val, lane: u32) -> Val {
    let size = v.lanes().min(BLOCK_BITS / v.ty.lane_bits());
    let (block, lane) = (v.slice(lane / size * size, size), lane % size);
    match lane {
        _ if v.ty.is_int() => v.e.raw(Op::Extract, v.ty.lane(), &[block, v.e.index(lane)]),
        0 => block.recast(v.ty.lane()),
        _ => block.rearranged(|_| lane).recast(v.ty.lane()),
    }
}

pub fn table_bits(target: &Target, elem: Elem) -> u32 {
    match elem.bits() {
        8 if target.has_avx512_with(Feature::Avx512vbmi) => target.shape().int_vector_bits,
        16.. if target.has_avx512() => target.shape().int_vector_bits,
        32.. if target.has(Feature::Avx2) => 256,
        _ => BLOCK_BITS,
    }
}

pub fn look_up<'e>(table: Val<'e>, indexes: Val<'e>) -> Val<'e> {
    let (e, elem) = (table.e, table.elem());
    let bits = table.ty.bits().max(indexes.ty.bits()).max(BLOCK_BITS);
    let ty = Type::vector(elem, bits / elem.bits());
    let crosses_blocks = bits > BLOCK_BITS && table_bits(&e.target, elem) > BLOCK_BITS;
    let picks_words = !crosses_blocks && elem.bits() == 32 && e.target.has(Feature::Avx);
    // All but `pshufb` take their indexes modulo the register's lanes.
    let wraps = (crosses_blocks || picks_words) && table.lanes() == ty.lanes();
    let reduced = if wraps { indexes } else { indexes & u64::from(table.lanes() - 1) }.recast(ty.as_int());
    let found = match elem.bytes() {
        8 if crosses_blocks && !e.has_avx512() => e.native(Permd, ty, &[of_parts(reduced, Elem::I32), table]),
        _ if crosses_blocks => e.native(table.by_width([Permb, Permw, Permd, Permq]), ty, &[reduced, table]),
        _ if picks_words => e.native(Permilps, ty, &[table, reduced]),
        _ => {
            let block = table.register_as(elem);
            let copies = e.shuffle(&[block], ty.lanes(), |lane| Pick::new(0, lane % block.lanes()));
            copies.native(Pshufb, of_parts(reduced, Elem::I8))
        }
    };
    found.recast(table.ty.with_lanes(indexes.lanes()))
}

/// Turns the indexes of lanes into the indexes of their parts, which are `part` wide.
fn of_parts(indexes: Val, part: Elem) -> Val {
    let ratio = indexes.ty.lane_bits() / part.bits();
    let first = (indexes << u64::from(ratio.ilog2())).view(part).rearranged(|lane| lane / ratio * ratio);
    first + indexes.e.constants(first.ty, |lane| (lane % ratio).into())
}

pub fn across<'e>(op: Op, ty: Type, args: &[Val<'e>]) -> Option<Val<'e>> {
    let (v, e) = (args[0], args[0].e);
    let apply = |native, a, b| in_vector_register(native, ty, &[a, b], 0);
    Some(match (op, v.elem(), ty.elem()) {
        (Op::Compress | Op::Expand, ..) if e.has_avx512() && v.width() >= 32 => e.raw(op, ty, args),
        (Op::PairDot, ..) => apply(Pmaddwd, v, args[1]),
        (Op::GroupSumU, Elem::I8, Elem::I64) => match absolute_difference(v) {
            Some((a, b)) => apply(Psadbw, a, b),
            None => apply(Psadbw, v, v.with(0)),
        },
        (Op::GroupSumS, Elem::I8, Elem::I64) => apply(Psadbw, v ^ 0x80, v.with(0)) - 8 * 0x80,
        (Op::GroupSumU, Elem::I8, Elem::I16) => apply(Pmaddubsw, v, v.with(1)),
        (Op::GroupSumS, Elem::I8, Elem::I16) => apply(Pmaddubsw, v.with(1), v),
        (Op::GroupSumU | Op::GroupSumS, Elem::I8, Elem::I32) => {
            let pairs = v.group_sum(op, Elem::I16);
            apply(Pmaddwd, pairs, pairs.with(1))
        }
        (Op::GroupSumS, Elem::I16, Elem::I32) => apply(Pmaddwd, v, v.with(1)),
        (Op::GroupSumU, Elem::I16, Elem::I32) if v.is_at_most(i16::MAX as u64) => apply(Pmaddwd, v, v.with(1)),
        // No one instruction extends the sign within a lane, but this product does.
        (Op::GroupSumS, Elem::I32, Elem::I64) if v.ty.bits() >= BLOCK_BITS => {
            let pairs = v.view(Elem::I64);
            apply(Pmuldq, pairs, pairs.with(1)) + apply(Pmuldq, pairs.shr_u(32), pairs.with(1))
        }
        _ => return None,
    })
}

/// The operands of what `abs_diff_u` has become.
fn absolute_difference(v: Val) -> Option<(Val, Val)> {
    let [larger, smaller] = v.matches(Op::Sub)?;
    let [a, b] = larger.matches(Op::MaxU)?;
    (smaller.matches(Op::MinU)? == [a, b]).then_some((a, b))
}

/// Applies a vector instruction, though its operands or its result may be scalars.
fn in_vector_register<'e>(native: Native, ty: Type, args: &[Val<'e>], immediate: u8) -> Val<'e> {
    let args: Parts = args.iter().map(|&arg| if arg.lanes() == 1 { arg.doubled() } else { arg }).collect();
    args[0].e.native_imm(native, ty.with_lanes(ty.lanes().max(2)), &args, immediate.into()).slice(0, ty.lanes())
}

pub fn intrinsic<'e>(ty: Type, args: &Parts<'e>, imm: u64) -> Val<'e> {
    let e = args[0].e;
    let (native, immediate) = Native::from_imm(imm).expect("an intrinsic names an instruction");
    let widest = match native {
        Crc32 | Bzhi | Bextr | Div => return e.native(native, ty, args),
        // Its wider forms came with a later extension.
        Pclmulqdq => BLOCK_BITS,
        _ if native.row().encodings.has_evex() => 512,
        _ => 256,
    };
    let bits = widest.min(e.fitting(ty) * ty.lane_bits());
    let parts = (0..ty.bits() / bits).map(|k| {
        let own = args.iter().map(|arg| arg.piece(k * bits / arg.ty.lane_bits(), bits / arg.ty.lane_bits()));
        in_vector_register(native, ty.with_lanes(bits / ty.lane_bits()), &own.collect::<Parts>(), immediate)
    });
    e.join(&parts.collect::<Parts>())
}
