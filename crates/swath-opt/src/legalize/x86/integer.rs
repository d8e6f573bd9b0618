//! Integer arithmetic, and operations on single bits.

use super::{Lowering, Lowering::*, shift};
use crate::legalize::expand;
use crate::legalize::val::Val;
use swath_ir::{Elem, Op, Op::*};
use swath_target::Feature;
use swath_target::x86::Native::*;

pub fn scalar<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    let has = |feature| a.e.target.has(feature);
    match op {
        DivS | DivU | RemS | RemU => expand::by_constant(op, a, b).map_or(Legal, Done),
        AddSatS | AddSatU | SubSatS | SubSatU | AbsDiffS | AbsDiffU | AvgS | AvgU | ReverseBits => Portable,
        Pext | Pdep if !has(Feature::Bmi2) => Portable,
        // With a constant mask, most of the expansion folds.
        Pext | Pdep if a.e.target.tuning.slow_pext && b.is_constant() => Portable,
        CountOnes if !has(Feature::Popcnt) => Portable,
        _ => Legal,
    }
}

pub fn vector<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    let (width, avx512) = (a.width(), a.e.has_avx512());
    let counts = a.e.target.has_avx512_with(if width < 32 { Feature::Avx512bitalg } else { Feature::Avx512vpopcntdq });
    match op {
        Add | Sub | And | Or if let Some(result) = a.without_negations(op, b) => Done(result),
        Add | Sub => masked_sum(op, a, b).or_else(|| masked_sum(Add, b, a).filter(|_| op == Add)).map_or(Legal, Done),
        And | Or | Xor => Legal,
        Mul => product(a, b),
        Shl | ShrS | ShrU | RotateLeft | RotateRight => shift::lower(op, a, b),
        MinS | MinU | MaxS | MaxU | Abs if width < 64 || avx512 => Legal,
        AddSatS | AddSatU | SubSatS | SubSatU | AvgU if width <= 16 => Legal,
        AvgS if width <= 16 => {
            let sign = a.elem().sign_bit();
            Done((a ^ sign).binary(AvgU, b ^ sign) ^ sign)
        }
        MulHighS | MulHighU if width == 16 => Legal,
        MulHighS | MulHighU if width < 64 => Done(high_product(op == MulHighS, a, b)),
        CountOnes if counts => Legal,
        CountOnes => {
            let (low, high) = nibble_tables(a, |nibble| nibble.count_ones(), |nibble| nibble.count_ones());
            Done((low + high).group_sum(GroupSumU, a.elem()).recast(a.ty))
        }
        LeadingZeros if avx512 && width >= 32 => Legal,
        LeadingZeros => Done(leading_zeros(a)),
        TrailingZeros if counts => Done((!a & (a - 1)).count_ones()),
        TrailingZeros if avx512 && width >= 32 => Done(a.with(width) - (!a & (a - 1)).leading_zeros()),
        ReverseBits => {
            let reversed = |nibble: u8| u32::from(nibble.reverse_bits());
            let (low, high) = nibble_tables(a.unary(SwapBytes), reversed, |nibble| reversed(nibble) >> 4);
            Done((low | high).recast(a.ty))
        }
        _ => Portable,
    }
}

/// a + select(k, x, 0) => select(k, a + x, a), which is one masked instruction.
fn masked_sum<'e>(op: Op, a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    let [mask, yes, no] = b.matches(Select).filter(|_| a.e.has_avx512())?;
    (no.constant() == Some(0)).then(|| mask.select(a.binary(op, yes), a))
}

fn product<'e>(a: Val<'e>, b: Val<'e>) -> Lowering<'e> {
    const LOW: u64 = u32::MAX as u64;
    let is_short = |x: Val, y: Val| x.is_at_most(i16::MAX as u64) && y.fits_signed(16);
    match a.elem() {
        _ if b.constant() == Some(0) => Done(b),
        _ if a.constant() == Some(0) => Done(a),
        Elem::I8 => {
            let (x, y) = (a.register_as(Elem::I16), b.register_as(Elem::I16));
            Done((((x * y) & 0xff) | (x.shr_u(8) * (y & 0xff00))).recast(a.ty))
        }
        // Half as many micro-operations as `pmulld` on Intel's cores.
        Elem::I32 if is_short(a, b) || is_short(b, a) => Done(a.native(Pmaddwd, b)),
        Elem::I64 if a.is_at_most(LOW) && b.is_at_most(LOW) => {
            let unmasked =
                |v: Val<'e>| v.matches(And).filter(|[_, mask]| mask.constant() == Some(LOW)).map_or(v, |v| v[0]);
            Done(unmasked(a).native(Pmuludq, unmasked(b)))
        }
        Elem::I64 if a.fits_signed(32) && b.fits_signed(32) => Done(a.native(Pmuldq, b)),
        Elem::I64 if !a.e.has_avx512() => by_one_shift(a, b).map_or(Portable, Done),
        _ => Legal,
    }
}

/// A product with a neighbour of a power of two.
fn by_one_shift<'e>(a: Val<'e>, b: Val<'e>) -> Option<Val<'e>> {
    let (factor, shifted) =
        (b.constant()?, |power: u64| power.is_power_of_two().then(|| a << u64::from(power.ilog2())));
    shifted(factor.wrapping_sub(1)).map(|most| most + a).or_else(|| Some(shifted(factor.wrapping_add(1))? - a))
}

/// Multiplies the even lanes and the odd ones at twice the width.
fn high_product<'e>(signed: bool, a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let (x, y) = (a.register_as(a.elem()), b.register_as(b.elem()));
    if a.width() == 8 {
        let ((x0, x1), (y0, y1)) = (x.even_and_odd(signed), y.even_and_odd(signed));
        return ((x0 * y0).shr_u(8) | ((x1 * y1) & 0xff00)).recast(a.ty);
    }
    let multiply = |x: Val<'e>, y| x.native(if signed { Pmuldq } else { Pmuludq }, y);
    let odd = |v: Val<'e>| if v.uniform().is_some() { v } else { v.rearranged(|lane| lane | 1) };
    let products = [odd(multiply(x, y)), multiply(odd(x), odd(y))];
    let pick = |lane: u32| crate::legalize::isa::Pick::new(lane as usize % 2, lane);
    a.e.shuffle(&products, x.lanes(), pick).recast(a.ty)
}

fn leading_zeros(v: Val) -> Val {
    match v.elem() {
        Elem::I8 => {
            let in_high = |nibble: u8| (nibble << 4).leading_zeros();
            let (low, high) = nibble_tables(v, |nibble| nibble.leading_zeros(), in_high);
            low.min_u(high).recast(v.ty)
        }
        // The exponent of the nearest float tells. A cleared bit below the top one keeps it from rounding up, and the
        // sign of a negative number gives an exponent too large.
        Elem::I32 => {
            let exponent = (v & !v.shr_u(8)).s_to_float(Elem::F32).to_int().shr_u(23);
            v.with(127 + 31).native(Psubusw, exponent).min_u(32)
        }
        _ => expand::leading_zeros_by_halves(v),
    }
}

/// Looks up the low and the high half of each byte, each in its own table.
fn nibble_tables<'e>(v: Val<'e>, low: impl Fn(u8) -> u32, high: impl Fn(u8) -> u32) -> (Val<'e>, Val<'e>) {
    let bytes = v.register_as(Elem::I8);
    let table = |entry: &dyn Fn(u8) -> u32| v.e.constants(bytes.ty, |lane| entry(lane as u8 % 16).into());
    (table(&low).native(Pshufb, bytes & 0xf), table(&high).native(Pshufb, bytes.shr_u(4)))
}
