//! Single lanes, table look-ups, compression, and intrinsics.

use super::REGISTER_BITS;
use super::across::pairwise;
use crate::legalize::val::{Parts, Val};
use swath_ir::{Elem, Op, Type};
use swath_target::arm::Native::{self, *};

/// The largest table that is looked up without a `select`.
pub const TABLE_BITS: u32 = 4 * REGISTER_BITS;
const REGISTER_BYTES: u32 = REGISTER_BITS / 8;

pub fn build<'e>(ty: Type, scalars: &[Val<'e>]) -> Val<'e> {
    let (e, first) = (scalars[0].e, scalars[0]);
    let has_constants = scalars.iter().any(|scalar| scalar.is_constant());
    let start = match has_constants {
        true => e.constants(ty, |lane| scalars[lane as usize].constant().unwrap_or(0)),
        false => e.splat(ty.lanes(), first),
    };
    let missing =
        (0..).zip(scalars).filter(|&(_, &scalar)| !scalar.is_constant() && (has_constants || scalar != first));
    missing.fold(start, |v, (lane, &scalar)| insert(v, lane, scalar))
}

/// A scalar that comes from a vector goes straight from lane to lane.
pub fn insert<'e>(v: Val<'e>, lane: u32, scalar: Val<'e>) -> Val<'e> {
    let extracted = scalar.matches(Op::Extract).and_then(|[source, index]| Some((source, index.constant()? as u32)));
    let (source, from) = extracted.unwrap_or((scalar, 0));
    v.e.neon_imm(Ins, v.ty, &[v, source], lane | from << 4)
}

pub fn extract(v: Val, lane: u32) -> Val {
    if v.ty.is_float() && lane == 0 {
        v.recast(v.ty.lane())
    } else {
        v.e.raw(Op::Extract, v.ty.lane(), &[v, v.e.index(lane)])
    }
}

pub fn look_up<'e>(table: Val<'e>, indexes: Val<'e>) -> Val<'e> {
    let (e, size) = (table.e, table.elem().bytes());
    let mut bytes = indexes & u64::from(table.lanes() - 1);
    if size > 1 {
        // The index of each lane's first byte goes into all of its bytes, which then count up.
        let firsts = match size {
            8 => (bytes << 3).view(Elem::I8).rearranged(|byte| byte / size * size),
            _ => (bytes * (u64::from(size) * (table.elem().ones() / 0xff))).view(Elem::I8),
        };
        bytes = firsts + e.constants(firsts.ty, |byte| (byte % size).into());
    }
    look_up_bytes(None, table, bytes).bitcast(indexes.ty.with_elem(table.elem()))
}

/// Looks up one register of bytes in a table of up to four. A byte that is not there is zero, or that of `fallback`.
pub fn look_up_bytes<'e>(fallback: Option<Val<'e>>, table: Val<'e>, indexes: Val<'e>) -> Val<'e> {
    let (e, tables) = (table.e, table.registers());
    let step = |found: Option<Val<'e>>, (first, tables): (u32, &[Val<'e>])| {
        let tables = tables.iter().map(|table| table.sized(REGISTER_BITS, Elem::I8));
        let args: Parts = found.into_iter().chain(tables).chain([indexes - u64::from(first)]).collect();
        Some(e.neon(if found.is_some() { Tbx } else { Tbl }, indexes.ty, &args))
    };
    let at_once = if e.is_aarch64() { tables.len() } else { 1 };
    (0..)
        .step_by(REGISTER_BYTES as usize)
        .zip(tables.chunks(at_once))
        .fold(fallback, step)
        .expect("a table has a register")
}

/// `compress` or `expand` of at most eight lanes, with the indexes of their bytes from a table.
pub fn moved<'e>(op: Op, v: Val<'e>, mask: Val<'e>) -> Val<'e> {
    let (e, size, row) = (v.e, v.elem().bytes(), v.ty.bits() / 8);
    let mut table = vec![0; (row << v.lanes()) as usize];
    for bits in 0..1u32 << v.lanes() {
        for (rank, lane) in (0..).zip((0..v.lanes()).filter(|lane| bits >> lane & 1 != 0)) {
            let (to, from) = if op == Op::Compress { (rank, lane) } else { (lane, rank) };
            (0..size).for_each(|byte| table[(bits * row + to * size + byte) as usize] = (from * size + byte) as u8);
        }
    }
    let at = mask.mask_bits().resize(e.usize.elem(), false) << u64::from(row.ilog2());
    let indexes = e.table(&table, table.len() as u32).read(at, Type::vector(Elem::I8, row));
    look_up_bytes(None, v, indexes).bitcast(v.ty)
}

/// All but the pairwise sums and the look-up work lane by lane.
pub fn intrinsic<'e>(ty: Type, args: &Parts<'e>, imm: u64) -> Val<'e> {
    let e = args[0].e;
    let (native, _) = Native::from_imm(imm).expect("an intrinsic names an instruction");
    match native {
        Addp | Faddp => pairwise(native, e.join(args)),
        _ if ty.lanes() == 1 => {
            let args = args.iter().map(|&arg| if arg.lanes() == 1 { arg.doubled() } else { arg });
            intrinsic(ty.with_lanes(2), &args.collect(), imm).lane(0)
        }
        Tbl => e.by_parts(e.fitting(ty), &args[1..], |part| look_up_bytes(None, args[0], part[0])),
        Tbx => e.by_parts(e.fitting(ty), &[args[0], args[2]], |part| look_up_bytes(Some(part[0]), args[1], part[1])),
        _ => e.by_parts(e.fitting(ty), args, |args| args[0].neon(native, &args[1..])),
    }
}
