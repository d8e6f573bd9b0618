//! The meaning of every pure operation. The interpreter and the constant folder both come here, so they agree.

use crate::{Class, Elem, Half, Op, Rule, Type};

/// One operand: its type, and its lanes.
pub type Operand<'a> = (Type, &'a [u64]);

/// Whether subnormals become zero. CPUs differ on a result that only rounding takes up to the least normal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    Never,
    /// On x86: if it is too small once rounded to the type's precision, with no bound on the exponent.
    AfterRounding,
    /// On ARM: if the exact result is too small.
    BeforeRounding,
}

/// Writes the lanes of a pure or guarded operation into `out`. Returns `false` if the guard fails, or if `op` is not
/// computed from lanes alone. `indexes` are a `shuffle`'s, and `flush` is the CPU's flush mode.
pub fn evaluate(op: Op, ty: Type, imm: u64, args: &[Operand], indexes: &[u64], flush: Flush, out: &mut [u64]) -> bool {
    let Some(&(from, a)) = args.first() else { return false };
    let operand = |index: usize| args.get(index).map_or(a, |arg| arg.1);
    let (b, c) = (operand(1), operand(2));
    if op.is_lanewise() {
        let mut results = (0..out.len()).map(|k| lane(op, from.elem(), ty.elem(), [a[k], b[k], c[k]], flush));
        return out.iter_mut().all(|slot| results.next().flatten().map(|result| *slot = result).is_some());
    }
    let mut fill = |value: &mut dyn FnMut(usize) -> u64| out.iter_mut().enumerate().for_each(|(k, o)| *o = value(k));
    let joined = |index: usize| if index < a.len() { a[index] } else { b[index - a.len()] };
    let active = || (0..a.len()).filter(|&k| b[k] != 0);
    let combine = |x: u64, y: u64| lane(Op::ALL[imm as usize], ty.elem(), ty.elem(), [x, y, 0], flush).unwrap_or(0);
    match op {
        Op::Splat => fill(&mut |_| a[0]),
        Op::Build => fill(&mut |k| args[k].1[0]),
        Op::Extract if b[0] < a.len() as u64 => fill(&mut |_| a[b[0] as usize]),
        Op::Insert if b[0] < a.len() as u64 => fill(&mut |k| if k as u64 == b[0] { c[0] } else { a[k] }),
        Op::Shuffle => fill(&mut |k| joined(indexes[k] as usize)),
        Op::Permute => fill(&mut |k| a[(b[k] % a.len() as u64) as usize]),
        Op::Slide if c[0] <= a.len() as u64 => fill(&mut |k| joined(k + c[0] as usize)),
        Op::Compress => {
            let mut kept = active();
            fill(&mut |_| kept.next().map_or(0, |k| a[k]));
        }
        Op::Expand => {
            let mut packed = a.iter();
            fill(&mut |k| if b[k] != 0 { packed.next().copied().unwrap_or(0) } else { 0 });
        }
        Op::Bitcast => {
            let (from_size, size) = (from.elem().bytes() as usize, ty.elem().bytes() as usize);
            let byte = |at: usize| a[at / from_size] >> (at % from_size * 8) & 0xff;
            fill(&mut |k| (0..size).map(|j| byte(k * size + j) << (j * 8)).sum());
        }
        Op::ReduceBy => {
            let mut lanes = a.to_vec();
            while lanes.len() > 1 {
                let (low, high) = lanes.split_at(lanes.len() / 2);
                lanes = low.iter().zip(high).map(|(&x, &y)| combine(x, y)).collect();
            }
            fill(&mut |_| lanes[0]);
        }
        Op::ScanBy => {
            let mut total = a[0];
            fill(&mut |k| {
                total = if k == 0 { total } else { combine(total, a[k]) };
                total
            });
        }
        Op::GroupSumU | Op::GroupSumS | Op::PairDot => {
            let group = a.len() / ty.lanes() as usize;
            let term = |k: usize| match op {
                Op::GroupSumU => a[k] as i64,
                Op::GroupSumS => from.elem().signed(a[k]),
                _ => from.elem().signed(a[k]) * from.elem().signed(b[k]),
            };
            fill(&mut |k| (k * group..(k + 1) * group).map(term).sum::<i64>() as u64 & ty.elem().ones());
        }
        Op::ByteDotS | Op::ByteDotU | Op::ByteDotUS => {
            let number = |lane: u64, is_signed: bool| if is_signed { Elem::I8.signed(lane) } else { lane as i64 };
            let product = |k: usize| number(a[k], op.byte_signs()[0]) * number(b[k], op.byte_signs()[1]);
            let terms = |lane: usize| (0..a.len()).filter(move |k| k / 4 % ty.lanes() as usize == lane);
            fill(&mut |lane| terms(lane).map(product).sum::<i64>() as u64 & ty.elem().ones());
        }
        Op::Any => fill(&mut |_| a.iter().any(|&lane| lane != 0).into()),
        Op::All => fill(&mut |_| a.iter().all(|&lane| lane != 0).into()),
        Op::CountTrue => fill(&mut |_| a.iter().filter(|&&lane| lane != 0).count() as u64),
        Op::FirstTrue => fill(&mut |_| a.iter().position(|&lane| lane != 0).unwrap_or(a.len()) as u64),
        Op::ToBits => fill(&mut |_| a.iter().rev().fold(0, |bits, &lane| bits << 1 | u64::from(lane != 0))),
        Op::FromBits => fill(&mut |k| (a[0] >> k & 1) * ty.elem().ones()),
        Op::FirstN => fill(&mut |k| u64::from((k as u64) < a[0]) * ty.elem().ones()),
        _ => return false,
    }
    true
}

/// One lane of a lanewise operation whose first operand has `from` lanes and whose result has `to` lanes. Unused
/// operands are ignored. Division by zero gives `None`.
#[inline]
pub fn lane(op: Op, from: Elem, to: Elem, operands: [u64; 3], flush: Flush) -> Option<u64> {
    lane_inlined(op, from, to, operands, flush)
}

/// For a constant `op`, an optimized build keeps only its case.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn lane_inlined(op: Op, from: Elem, to: Elem, [a, b, c]: [u64; 3], flush: Flush) -> Option<u64> {
    let result = match op.rule() {
        Rule::Same(Class::Float, _) if from == Elem::F32 => arithmetic_f32(op, [a, b, c], flush),
        Rule::Same(Class::Float, _) => arithmetic_f64(op, [a, b, c], flush),
        Rule::Same(..) => integer(op, from, a, b)?,
        Rule::Test(Class::Float, _) => all_ones_if(float_test(op, read(from, a, flush), read(from, b, flush))),
        Rule::Test(..) => all_ones_if(integer_test(op, from, a, b)),
        Rule::Convert(..) => convert(op, from, to, a, flush),
        Rule::Choose if a != 0 => b,
        Rule::Choose => c,
        Rule::Special => return None,
    };
    Some(result & to.ones())
}

fn all_ones_if(holds: bool) -> u64 {
    u64::from(holds).wrapping_neg()
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn integer(op: Op, elem: Elem, a: u64, b: u64) -> Option<u64> {
    let (x, y, bits) = (elem.signed(a), elem.signed(b), elem.bits());
    let count = b as u32 & (bits - 1);
    let saturate = |exact: i128| exact.clamp(-i128::from(elem.sign_bit()), i128::from(elem.sign_bit() - 1)) as u64;
    let mask_bits = || (0..bits).filter(move |bit| b >> bit & 1 != 0).zip(0..);
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::DivS | Op::DivU | Op::RemS | Op::RemU if b == 0 => return None,
        Op::DivS => x.wrapping_div(y) as u64,
        Op::DivU => a / b,
        Op::RemS => x.wrapping_rem(y) as u64,
        Op::RemU => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::ShrS => (x >> count) as u64,
        Op::ShrU => a >> count,
        Op::RotateLeft => a << count | a >> ((bits - count) % bits),
        Op::RotateRight => a >> count | a << ((bits - count) % bits),
        Op::MinS => x.min(y) as u64,
        Op::MinU => a.min(b),
        Op::MaxS => x.max(y) as u64,
        Op::MaxU => a.max(b),
        Op::Abs => x.unsigned_abs(),
        Op::AddSatS => saturate(i128::from(x) + i128::from(y)),
        Op::AddSatU => a.saturating_add(b).min(elem.ones()),
        Op::SubSatS => saturate(i128::from(x) - i128::from(y)),
        Op::SubSatU => a.saturating_sub(b),
        Op::MulHighS => ((i128::from(x) * i128::from(y)) >> bits) as u64,
        Op::MulHighU => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        Op::AbsDiffS => x.abs_diff(y),
        Op::AbsDiffU => a.abs_diff(b),
        Op::AvgS => ((i128::from(x) + i128::from(y) + 1) >> 1) as u64,
        Op::AvgU => ((u128::from(a) + u128::from(b) + 1) >> 1) as u64,
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a.leading_zeros() - (64 - bits)).into(),
        Op::TrailingZeros => a.trailing_zeros().min(bits).into(),
        Op::SwapBytes => a.swap_bytes() >> (64 - bits),
        Op::ReverseBits => a.reverse_bits() >> (64 - bits),
        Op::Pext => mask_bits().map(|(bit, rank): (u32, u32)| (a >> bit & 1) << rank).sum(),
        Op::Pdep => mask_bits().map(|(bit, rank): (u32, u32)| (a >> rank & 1) << bit).sum(),
        _ => unreachable!("{op:?} is not integer arithmetic"),
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn integer_test(op: Op, elem: Elem, a: u64, b: u64) -> bool {
    let (x, y) = (i128::from(elem.signed(a)), i128::from(elem.signed(b)));
    let overflows = |exact: i128| i128::from(elem.signed(exact as u64)) != exact;
    match op {
        Op::Eq => a == b,
        Op::Ne => a != b,
        Op::LtS => x < y,
        Op::LtU => a < b,
        Op::LeS => x <= y,
        Op::LeU => a <= b,
        Op::AddOverflowsS => overflows(x + y),
        Op::SubOverflowsS => overflows(x - y),
        Op::MulOverflowsS => overflows(x * y),
        Op::AddOverflowsU => a.checked_add(b).is_none_or(|sum| sum > elem.ones()),
        Op::SubOverflowsU => a < b,
        Op::MulOverflowsU => a.checked_mul(b).is_none_or(|product| product > elem.ones()),
        _ => unreachable!("{op:?} is not an integer test"),
    }
}

/// In flush mode a subnormal becomes a zero of its sign.
fn flushed(elem: Elem, lane: u64, flush: Flush) -> u64 {
    let exponent = elem.float_lane(f64::INFINITY);
    if flush != Flush::Never && lane & exponent == 0 { lane & elem.sign_bit() } else { lane }
}

fn read(elem: Elem, lane: u64, flush: Flush) -> f64 {
    elem.float(flushed(elem, lane, flush))
}

macro_rules! float_arithmetic {
    ($name:ident, $float:ident, $elem:expr) => {
        fn $name(op: Op, lanes: [u64; 3], flush: Flush) -> u64 {
            // Rust's `mul_add` and `round` are the C library's, and on Windows some of those round twice.
            let (fma, round) = (libm::Libm::<$float>::fma, libm::Libm::<$float>::round);
            let [a, b, c] = lanes.map(|lane| $float::from_bits(flushed($elem, lane, flush) as _));
            let sign = $elem.sign_bit();
            let result = match op {
                Op::FNeg => return lanes[0] ^ sign,
                Op::FAbs => return lanes[0] & !sign,
                Op::CopySign => return lanes[0] & !sign | lanes[1] & sign,
                Op::FAdd => a + b,
                Op::FSub => a - b,
                Op::FMul => a * b,
                Op::FDiv => a / b,
                Op::FMin | Op::FMax if a.is_nan() || b.is_nan() => $float::NAN,
                Op::FMinNum | Op::FMaxNum if a.is_nan() => b,
                Op::FMinNum | Op::FMaxNum if b.is_nan() => a,
                Op::FMin | Op::FMinNum => std::cmp::min_by(a, b, $float::total_cmp),
                Op::FMax | Op::FMaxNum => std::cmp::max_by(a, b, $float::total_cmp),
                Op::Sqrt => a.sqrt(),
                Op::MulAdd => fma(a, b, c),
                Op::Floor => a.floor(),
                Op::Ceil => a.ceil(),
                Op::Trunc => a.trunc(),
                Op::Round => round(a),
                Op::RoundEven => a.round_ties_even(),
                _ => unreachable!("{op:?} is not float arithmetic"),
            };
            if flush != Flush::Never && result.abs() == $float::MIN_POSITIVE {
                // Scaling leaves the rounding as it is, and takes the result and its error away from the subnormals.
                let scale = $float::EPSILON.powi(-3);
                let (least, signed) = ($float::MIN_POSITIVE * scale, scale.copysign(result));
                let (rounded, excess) = match op {
                    Op::FDiv => ((a * scale / b).abs(), fma(-least, b.abs(), a.abs() * scale)),
                    Op::FMul | Op::MulAdd => {
                        let (a, b) = if a.abs() < b.abs() { (a * signed, b) } else { (b * signed, a) };
                        let c = if op == Op::MulAdd { c * signed } else { 0.0 };
                        let rest = c - least;
                        let (excess, lost) = (fma(a, b, rest), (c - (rest - (rest - c))) - (least + (rest - c)));
                        (fma(a, b, c), if lost == 0.0 { excess } else { excess + lost })
                    }
                    _ => (least, 0.0),
                };
                if rounded < least || (flush == Flush::BeforeRounding && rounded == least && excess.is_sign_negative())
                {
                    return u64::from(result.to_bits()) & sign;
                }
            }
            flushed($elem, result.to_bits().into(), flush)
        }
    };
}

float_arithmetic!(arithmetic_f32, f32, Elem::F32);
float_arithmetic!(arithmetic_f64, f64, Elem::F64);

fn float_test(op: Op, a: f64, b: f64) -> bool {
    match op {
        Op::FEq => a == b,
        Op::FNe => a != b,
        Op::FLt => a < b,
        Op::FLe => a <= b,
        Op::IsNan => a.is_nan(),
        Op::IsFinite => a.is_finite(),
        _ => unreachable!("{op:?} is not a float test"),
    }
}

fn convert(op: Op, from: Elem, to: Elem, a: u64, flush: Flush) -> u64 {
    let largest = (to.sign_bit() - 1) as i64;
    match (op, to) {
        (Op::ExtendU | Op::Narrow, _) => a,
        (Op::ExtendS, _) => from.signed(a) as u64,
        (Op::FloatToS, _) => (from.float(a) as i64).clamp(!largest, largest) as u64,
        (Op::FloatToU, _) => (from.float(a) as u64).min(to.ones()),
        // Going through f64 would round twice.
        (Op::SToFloat, Elem::F32) => (from.signed(a) as f32).to_bits().into(),
        (Op::UToFloat, Elem::F32) => (a as f32).to_bits().into(),
        (Op::SToFloat, _) => (from.signed(a) as f64).to_bits(),
        (Op::UToFloat, _) => (a as f64).to_bits(),
        (Op::HalfToFloat, _) => to.float_lane(Half::F16.value(a as u16)),
        (Op::FloatToHalf, _) => Half::F16.nearest(from.float(a)).into(),
        (Op::FloatToFloat, _) => {
            let (number, least) = (read(from, a, flush), f32::MIN_POSITIVE);
            let is_flushed = match flush {
                Flush::Never => false,
                Flush::AfterRounding => ((2.0 * number) as f32).abs() < 2.0 * least,
                Flush::BeforeRounding => number.abs() < least.into(),
            };
            to.float_lane(if is_flushed { 0f64.copysign(number) } else { number })
        }
        _ => unreachable!("{op:?} is not a conversion"),
    }
}
