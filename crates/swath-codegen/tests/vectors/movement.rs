//! The operations that move or combine lanes, and those on masks.

use crate::harness::{INTEGERS, Kernel, Matrix, NUMBERS, types};
use crate::inputs::Random;
use swath_ir::{Elem, Hints, Op, Type, Value};

/// Indexes into two vectors of `n` lanes: the patterns that have sequences of their own, and random ones.
fn patterns(n: u32, count: u32, random: &mut Random) -> Vec<Vec<u32>> {
    let by = random.below(n.into()) as u32;
    let shapes: [&dyn Fn(u32) -> u32; 10] = [
        &|k| n - 1 - k % n,
        &|k| k + by,
        &|_| by,
        &|_| 0,
        &|k| k / 2 + k % 2 * n,
        &|k| k / 2 + k % 2 * n + n / 2,
        &|k| 2 * k + by % 2,
        &|k| k + (k * by / 3) % 2 * n,
        &|k| k ^ by,
        &|k| k + count,
    ];
    let mut all: Vec<Vec<u32>> = shapes.iter().map(|shape| (0..count).map(|k| shape(k) % (2 * n)).collect()).collect();
    for (run, span) in [(1, 2 * n), (1, n), (2, 2 * n), (4, 2 * n), (8, 2 * n), (1, 4), (1, 16)] {
        let starts: Vec<u32> = (0..count).map(|_| random.below(span.into()) as u32 * run).collect();
        let base = |k: u32| if span < n { k / span * span + k % 3 % 2 * n } else { 0 };
        all.push((0..count).map(|k| (base(k) + starts[(k / run) as usize] + k % run) % (2 * n)).collect());
    }
    all
}

#[test]
fn shuffles() {
    Matrix::run(10, |matrix| {
        let mut random = Random(3);
        for ty in types(&Elem::ALL).filter(|ty| ty.lanes() <= 128) {
            for count in types(&[Elem::I8]).map(Type::lanes).filter(|count| *count <= 4 * ty.lanes()) {
                let patterns = patterns(ty.lanes(), count, &mut random);
                matrix.case(&format!("shuffle to {count} lanes"), ty, |k| {
                    let (a, b, zero) = (k.input(ty, 0), k.input(ty, 2), k.b.constant(ty, 0));
                    for (pattern, other) in patterns.iter().flat_map(|pattern| [(pattern, b), (pattern, zero)]) {
                        let result = k.b.shuffle(a, other, pattern.iter().copied());
                        k.result(result);
                    }
                });
            }
        }
    });
}

/// Lane `k` of the result is lane `index(k)` of all `sources` in a row, by a chain of shuffles.
pub fn chain(k: &mut Kernel, sources: &[Value], index: impl Fn(u32) -> u32) -> Value {
    let n = k.b.ty(sources[0]).lanes();
    (0..).zip(sources).fold(sources[0], |all, (number, &source)| {
        k.b.shuffle(all, source, (0..n).map(|lane| if index(lane) / n == number { n + index(lane) % n } else { lane }))
    })
}

#[test]
fn strides() {
    Matrix::run(3, |matrix| {
        for (ty, stride) in types(&NUMBERS).flat_map(|ty| [2, 3, 4, 5].map(|stride| (ty, stride))) {
            matrix.case(&format!("stride {stride}"), ty, |k| {
                let n = ty.lanes();
                let sources: Vec<Value> = (0..stride as usize)
                    .map(|index| {
                        let input = k.input(ty.as_int(), index % 3);
                        let distinct = k.b.binary_imm(Op::Add, input, index as u64);
                        k.b.bitcast(distinct, ty)
                    })
                    .collect();
                for field in 0..stride {
                    let apart = chain(k, &sources, |lane| lane * stride + field);
                    let together =
                        chain(k, &sources, |lane| (field * n + lane) % stride * n + (field * n + lane) / stride);
                    k.result(apart);
                    k.result(together);
                }
            });
        }
    });
}

/// Each source fills only a few lanes, so the blocks of its shuffle can disagree inside a run that seems whole.
#[test]
fn sparse_picks_from_several_sources() {
    Matrix::run(1, |matrix| {
        let mut random = Random(4);
        for ty in types(&[Elem::I8, Elem::I16, Elem::F32]).filter(|ty| [256, 512].contains(&ty.bits())) {
            let (n, block) = (ty.lanes(), 128 / ty.lane_bits());
            let mut pick = |lane: u32| {
                let source = if random.below(n.into()) < 4 { 2 } else { lane % 2 };
                source * n + lane / block * block + random.below(u64::from(block / 2)) as u32 * 2 + lane % 2
            };
            let patterns: Vec<Vec<u32>> = (0..12).map(|_| (0..n).map(&mut pick).collect()).collect();
            matrix.case("sparse picks", ty, |k| {
                let sources = [0, 1, 2].map(|operand| k.input(ty, operand));
                let thirds = [(0..n).map(|lane| (n + lane) % 3 * n + (n + lane) / 3).collect()];
                for pattern in patterns.iter().chain(&thirds) {
                    let result = chain(k, &sources, |lane| pattern[lane as usize]);
                    k.result(result);
                }
            });
        }
    });
}

#[test]
fn single_lanes_and_slides() {
    Matrix::run(3, |matrix| {
        for ty in types(&Elem::ALL) {
            matrix.case("lanes", ty, |k| {
                let (a, b, x, n) = (k.input(ty, 0), k.input(ty, 1), k.input(ty.lane(), 2), ty.lanes());
                let constants = [0, 1, n / 2, n / 2 + 1, n - 1].map(|lane| k.b.usize((lane % n).into()));
                for index in constants.into_iter().chain([k.counter(n)]) {
                    let lane = k.b.emit(Op::Extract, ty.lane(), &[a, index], 0);
                    k.result(lane);
                    k.keep(Op::Splat, ty, &[lane], 0);
                    k.keep(Op::Insert, ty, &[a, index, x], 0);
                    k.keep(Op::Slide, ty, &[a, b, index], 0);
                }
                let (by, fixed) = (k.counter(n + 1), k.b.constant(ty.lane(), 1));
                k.keep(Op::Slide, ty, &[a, b, by], 0);
                k.keep(Op::Splat, ty, &[x], 0);
                let scalars = [x, k.input(ty.lane(), 0), k.input(ty.lane(), 1), fixed];
                for period in [3, 4] {
                    k.keep(
                        Op::Build,
                        ty,
                        &(0..n as usize).map(|lane| scalars[lane * 7 % period]).collect::<Vec<_>>(),
                        0,
                    );
                }
            });
        }
    });
}

#[test]
fn permutations() {
    Matrix::run(12, |matrix| {
        for ty in types(&Elem::ALL).filter(|ty| ty.lanes() <= 64) {
            for indexes in types(&INTEGERS).filter(|ty| ty.lanes() <= 64) {
                matrix.case(&format!("permute by {indexes}"), ty, |k| {
                    let args = [k.input(ty, 0), k.input(indexes, 2)];
                    k.keep(Op::Permute, indexes.with_elem(ty.elem()), &args, 0);
                });
            }
        }
    });
}

/// Masks in every form: from a comparison, negated, sparse, constant, and each deferred kind.
pub fn masks(k: &mut Kernel, ty: Type) -> Vec<Value> {
    let (mask, lanes) = (ty.mask(), ty.lanes());
    let numbers = if ty.is_bool() { ty.with_elem(Elem::I16) } else { ty };
    let (compared, other, count) = (k.mask(numbers, 0), k.mask(ty.with_elem(Elem::I8), 1), k.counter(lanes + 2));
    let (first, flag) = (k.b.emit(Op::FirstN, mask, &[count], 0), k.input(Type::BOOL, 0));
    let pattern: Vec<u64> = (0..lanes).map(|lane| u64::from(lane % 3 == 1)).collect();
    let (rest, uniform) = (k.b.not(first), k.b.splat(flag, lanes));
    let mut all = vec![compared, k.b.not(other), first, rest, k.b.binary(Op::And, rest, compared), uniform];
    all.extend([k.b.lanes(Elem::Bool, &pattern), k.b.constant(mask, 1), k.b.constant(mask, 0)]);
    if lanes <= 64 {
        let bits = k.input(Type::I64, 2);
        all.push(k.b.emit(Op::FromBits, mask, &[bits], 0));
    }
    all
}

#[test]
fn questions_about_masks() {
    Matrix::run(2, |matrix| {
        for ty in types(&NUMBERS) {
            matrix.case("masks", ty, |k| {
                let (a, b) = (k.input(ty, 0), k.input(ty, 1));
                for mask in masks(k, ty) {
                    k.result(mask);
                    k.keep(Op::Select, ty, &[mask, a, b], 0);
                    [Op::Any, Op::All].into_iter().for_each(|op| k.keep(op, Type::BOOL, &[mask], 0));
                    let counts = [Op::CountTrue, Op::FirstTrue, Op::ToBits];
                    counts[..if ty.lanes() > 64 { 2 } else { 3 }].iter().for_each(|&op| {
                        k.keep(op, if op == Op::ToBits { Type::I64 } else { k.b.func().usize }, &[mask], 0)
                    });
                }
            });
        }
    });
}

#[test]
fn compression() {
    Matrix::run(4, |matrix| {
        for (ty, op) in types(&Elem::ALL).flat_map(|ty| [(ty, Op::Compress), (ty, Op::Expand)]) {
            matrix.case(op.name(), ty, |k| {
                let a = k.input(ty, 2);
                masks(k, ty).into_iter().for_each(|mask| k.keep(op, ty, &[a, mask], 0));
            });
        }
    });
}

#[test]
fn reductions_and_scans() {
    use Op::*;
    Matrix::run(8, |matrix| {
        for ty in types(&Elem::ALL) {
            let operations: &[Op] = match ty.elem() {
                Elem::Bool => &[And, Or, Xor],
                Elem::F32 | Elem::F64 => &[FAdd, FMul, FMin, FMax, FMinNum, FMaxNum],
                _ => &[Add, Mul, And, Or, Xor, MinS, MinU, MaxS, MaxU, AddSatU],
            };
            for &op in operations {
                matrix.case(&format!("reduce and scan by {}", op.name()), ty, |k| {
                    let mut a = k.input(ty, 2);
                    k.keep(ReduceBy, ty.lane(), &[a], op as u64);
                    // A scan may regroup, so its sums and products must be exact.
                    if matches!(op, FAdd | FMul) {
                        let one = k.b.float(ty, 1.0);
                        a = k.b.binary(CopySign, one, a);
                    }
                    let scanned = k.b.emit(ScanBy, ty, &[a], op as u64);
                    let total = k.b.shuffle(scanned, scanned, (0..ty.lanes()).map(|_| ty.lanes() - 1));
                    k.result(scanned);
                    k.result(total);
                });
            }
        }
    });
}

#[test]
fn dot_products_of_bytes() {
    Matrix::run(2, |matrix| {
        for ty in types(&[Elem::I8]) {
            for to in types(&[Elem::I32]).filter(|to| to.bits() <= ty.bits()) {
                matrix.case(&format!("byte dots to {to}"), ty, |k| {
                    let operands = [k.input(ty, 0), k.input(ty, 1)];
                    for op in [Op::ByteDotS, Op::ByteDotU, Op::ByteDotUS] {
                        k.keep(op, to, &operands, 0);
                    }
                });
            }
        }
    });
}

#[test]
fn sums_of_neighbours() {
    Matrix::run(2, |matrix| {
        for ty in types(&INTEGERS) {
            for to in types(&INTEGERS).filter(|to| to.bits() == ty.bits() && to.lanes() < ty.lanes()) {
                matrix.case(&format!("group sums to {to}"), ty, |k| {
                    let (a, b) = (k.input(ty, 0), k.input(ty, 1));
                    for operand in [a, k.b.binary(Op::AbsDiffU, a, b), k.b.binary_imm(Op::ShrU, a, 1)] {
                        k.keep(Op::GroupSumU, to, &[operand], 0);
                        k.keep(Op::GroupSumS, to, &[operand], 0);
                    }
                    if (ty.elem(), to.elem()) == (Elem::I16, Elem::I32) {
                        k.keep(Op::PairDot, to, &[a, b], 0);
                    }
                });
            }
        }
    });
}

#[test]
fn vectors_and_masks_pass_through_constructs() {
    Matrix::run(2, |matrix| {
        for ty in types(&NUMBERS) {
            matrix.case("constructs", ty, |k| {
                let (all, a, b) = (masks(k, ty), k.input(ty, 0), k.input(ty, 1));
                let range = [k.b.usize(0), k.counter(4), k.b.usize(1)];
                let (label, params) = k.b.begin_for(range, &[a, all[2], all[7]], &[], Hints::default());
                let (next, is_some) =
                    (k.b.select(params[2], b, params[1]), k.b.emit(Op::Any, Type::BOOL, &[params[3]], 0));
                let (flipped, narrowed) =
                    (k.b.binary(Op::Xor, params[2], all[0]), k.b.binary(Op::And, params[3], all[1]));
                k.b.begin_if(is_some);
                k.b.begin_else(&[flipped]);
                let is_first = k.b.binary_imm(Op::Eq, params[0], 1);
                k.b.begin_if(is_first);
                k.b.break_to(label, &[b, all[3], all[5]]);
                k.b.end(&[]);
                let merged = k.b.end(&[all[1]])[0];
                k.b.end(&[next, merged, narrowed]).into_iter().for_each(|result| k.result(result));
            });
        }
    });
}
