//! Short chains of operations that some target does in one instruction, and near misses that it must not.

use crate::guarded::PAGE;
use crate::harness::{INTEGERS, Kernel, Matrix, NUMBERS, types};
use crate::movement::chain;
use swath_ir::{Elem, Op, Op::*, Type, Value};

fn narrow_types() -> impl Iterator<Item = (Type, bool)> {
    types(&INTEGERS[..3]).filter(|ty| ty.lanes() <= 32).flat_map(|ty| [(ty, false), (ty, true)])
}

fn doubled(ty: Type) -> Type {
    ty.with_elem(Elem::int(2 * ty.lane_bits()))
}

/// Operands 0 and 1, extended to twice the width.
fn extended(k: &mut Kernel, ty: Type, signed: bool) -> [Value; 2] {
    [0, 1].map(|operand| {
        let input = k.input(ty, operand);
        k.b.resize(input, doubled(ty).elem(), signed)
    })
}

/// Runs each of `terms` as a case of its own, since a value that two of them share would be fused into neither.
fn each<const N: usize>(
    matrix: &mut Matrix,
    name: &str,
    ty: Type,
    terms: impl Fn(&mut Kernel) -> [Value; N],
    then: impl Fn(&mut Kernel, Value),
) {
    for index in 0..N {
        matrix.case(&format!("{name} {index}"), ty, |k| {
            let term = terms(k)[index];
            then(k, term);
        });
    }
}

#[test]
fn sums_of_wide_terms() {
    Matrix::run(24, |matrix| {
        for ((ty, signed), op) in narrow_types().flat_map(|shape| [(shape, Add), (shape, Sub)]) {
            let terms = |k: &mut Kernel| {
                let ([a, b], [x, y], width) =
                    (extended(k, ty, signed), [0, 1].map(|n| k.input(ty, n)), ty.lane_bits().into());
                let (other, wide, scalar) =
                    (extended(k, ty, !signed)[1], k.input(doubled(ty), 0), k.input(ty.lane(), 1));
                let (scalar, lane) = (
                    k.b.resize(scalar, doubled(ty).elem(), signed),
                    k.b.shuffle(b, b, (0..ty.lanes()).map(|_| ty.lanes() - 1)),
                );
                let (uniform, difference) =
                    (k.b.splat(scalar, ty.lanes()), k.b.binary(if signed { AbsDiffS } else { AbsDiffU }, x, y));
                let pairs = [
                    (Mul, a, b),
                    (Mul, a, other),
                    (Mul, a, uniform),
                    (Mul, lane, a),
                    (Mul, wide, lane),
                    (Add, a, b),
                    (Sub, a, b),
                    (Add, a, other),
                    (AbsDiffU, wide, a),
                ];
                let pairs = pairs.map(|(op, x, y)| k.b.binary(op, x, y));
                let shifts = [
                    (Mul, a, 100),
                    (Shl, a, 3),
                    (Shl, a, width),
                    (Shl, a, width + 1),
                    (ShrS, wide, 5),
                    (ShrU, wide, 5),
                ];
                let shifts = shifts.map(|(op, x, count)| k.b.binary_imm(op, x, count));
                let all = [&pairs[..], &shifts, &[a, k.b.convert(ExtendU, difference, doubled(ty).elem())]].concat();
                <[Value; 17]>::try_from(all).unwrap()
            };
            each(matrix, &format!("{}, signed {signed}, of term", op.name()), ty, terms, |k, term| {
                let total = k.input(doubled(ty), 2);
                k.keep(op, doubled(ty), &[total, term], 0);
            });
        }
    });
}

#[test]
fn shifted_rounded_and_saturated_narrowing() {
    Matrix::run(20, |matrix| {
        for (ty, signed) in narrow_types().filter(|(ty, _)| [2, 16].contains(&ty.lanes())) {
            let (width, sign) = (u64::from(ty.lane_bits()), ty.elem().sign_bit());
            let terms = |k: &mut Kernel| {
                let ([a, b], [x, y]) = (extended(k, ty, signed), [0, 1].map(|n| k.input(doubled(ty), n)));
                [x, k.b.binary(Add, x, y), k.b.binary(Add, a, b), k.b.binary(Sub, a, b), k.b.binary(Mul, a, b)]
            };
            let clamps: [&[(Op, u64)]; 7] = [
                &[],
                &[(MaxS, sign.wrapping_neg()), (MinS, sign - 1)],
                &[(MinS, 2 * sign - 1), (MaxS, 0)],
                &[(MaxS, 0), (MinU, 2 * sign - 1)],
                &[(MinU, 2 * sign - 1)],
                &[(MinS, sign - 1)],
                &[(MaxS, 0)],
            ];
            let shifts = [1, width - 1, width, width + 1].map(|count| [(count, 0), (count, 1 << (count - 1))]).concat();
            for ((count, bias), clamp) in
                [(0, 0)].iter().chain(&shifts).flat_map(|&shift| clamps.map(|clamp| (shift, clamp)))
            {
                let name = format!("narrowing, signed {signed}, + {bias} >> {count}, {clamp:?}, of term");
                each(matrix, &name, ty, terms, |k, term| {
                    let steps =
                        [(Add, bias), (if signed { ShrS } else { ShrU }, count)].into_iter().filter(|step| step.1 != 0);
                    let wide =
                        steps.chain(clamp.iter().copied()).fold(term, |v, (op, number)| k.b.binary_imm(op, v, number));
                    k.keep(Narrow, ty, &[wide], 0);
                });
            }
        }
    });
}

#[test]
fn floats_with_signs_and_lanes() {
    Matrix::run(6, |matrix| {
        for (ty, flush) in
            types(&[Elem::F32, Elem::F64]).filter(|ty| ty.lanes() <= 8).flat_map(|ty| [(ty, false), (ty, true)])
        {
            let terms = |k: &mut Kernel| {
                let ([a, b, c], scalar) = ([0, 1, 2].map(|n| k.input(ty, n)), k.input(ty.lane(), 1));
                let (uniform, lane) =
                    (k.b.splat(scalar, ty.lanes()), k.b.shuffle(b, b, (0..ty.lanes()).map(|_| ty.lanes() - 1)));
                let [negated, size, other_size] = [(FNeg, b), (FAbs, a), (FAbs, b)].map(|(op, v)| k.b.unary(op, v));
                let (difference, bound) = (k.b.binary(FSub, a, b), k.b.float(ty, 2.5));
                let chains: [(Op, &[Value]); 9] = [
                    (MulAdd, &[a, negated, c]),
                    (MulAdd, &[lane, negated, c]),
                    (MulAdd, &[a, uniform, c]),
                    (FMul, &[a, lane]),
                    (FAbs, &[difference]),
                    (FLt, &[size, other_size]),
                    (FLe, &[bound, size]),
                    (FLt, &[size, b]),
                    (FMinNum, &[negated, difference]),
                ];
                let mut all = chains.map(|(op, args)| k.b.apply(op, args)).to_vec();
                for op in [Floor, Ceil, Round, RoundEven, Trunc] {
                    let whole = k.b.unary(op, a);
                    all.push(k.b.convert(FloatToS, whole, ty.as_int().elem()));
                }
                <[Value; 14]>::try_from(all).unwrap()
            };
            each(matrix, &format!("flushed {flush}, float chain"), ty, terms, |k, term| {
                k.flush = flush;
                k.result(term);
            });
        }
    });
}

/// The records end with the page. Between the reads and their shuffles, a write may change them.
#[test]
fn interleaved_accesses() {
    Matrix::run(4, |matrix| {
        let shapes = types(&NUMBERS).filter(|ty| ty.lanes() <= 64).flat_map(|ty| [2, 3, 4].map(|stride| (ty, stride)));
        for ((ty, stride), is_disturbed) in shapes.flat_map(|shape| [(shape, false), (shape, true)]) {
            matrix.case(&format!("records of {stride}, disturbed {is_disturbed}"), ty, |k| {
                let (n, end) = (ty.lanes(), PAGE as u32 / ty.elem().bytes());
                let places: Vec<Value> =
                    (0..stride).map(|chunk| k.b.usize((end - (stride - chunk) * n).into())).collect();
                let chunks: Vec<Value> = places.iter().map(|&at| k.b.emit(Read, ty, &[k.memory, at], 0)).collect();
                let fresh = k.input(ty, 0);
                if is_disturbed {
                    k.b.emit(Write, Type::VOID, &[k.memory, places[0], fresh], 0);
                }
                let mut fields: Vec<Value> =
                    (0..stride).map(|field| chain(k, &chunks, |lane| lane * stride + field)).collect();
                let dropped = std::mem::replace(&mut fields[1], fresh);
                fields.rotate_left(1);
                let together = |chunk: u32| {
                    chain(k, &fields, |lane| (chunk * n + lane) % stride * n + (chunk * n + lane) / stride)
                };
                for (chunk, at) in (0..stride).map(together).collect::<Vec<_>>().into_iter().zip(places) {
                    k.b.emit(Write, Type::VOID, &[k.memory, at, chunk], 0);
                }
                k.result(dropped);
            });
        }
    });
}
