//! The operations that work lane by lane, with operands that vary, are the same in all lanes, or are constant.

use crate::harness::{INTEGERS, Kernel, Matrix, NUMBERS, types};
use crate::inputs::{Random, edges, lanes};
use swath_ir::{Class, Elem, Flags, Op, Rule, Type, Value};

fn operations() -> impl Iterator<Item = (Op, Type, usize)> {
    let classes = Op::ALL.iter().filter_map(|&op| match op.rule() {
        Rule::Same(class, count) | Rule::Test(class, count) => Some((op, class, count.into())),
        _ => None,
    });
    classes.flat_map(|(op, class, count)| {
        types(&Elem::ALL).filter(move |ty| class.holds(ty.elem())).map(move |ty| (op, ty, count))
    })
}

/// Keeps `op` of these operands, with a zero divisor replaced.
fn apply(k: &mut Kernel, op: Op, args: &[Value]) {
    let mut args = args.to_vec();
    if matches!(op, Op::DivS | Op::DivU | Op::RemS | Op::RemU) {
        args[1] = k.b.binary_imm(Op::MaxU, args[1], 1);
    }
    let result = k.b.apply(op, &args);
    k.result(result);
}

#[test]
fn varying_operands() {
    Matrix::run(8, |matrix| {
        for (op, ty, count) in operations() {
            matrix.case(op.name(), ty, |k| {
                let args: Vec<Value> = (0..count).map(|operand| k.input(ty, operand)).collect();
                apply(k, op, &args);
            });
        }
    });
}

#[test]
fn floats_with_subnormals_flushed() {
    Matrix::run(3, |matrix| {
        for (op, ty, count) in operations().filter(|(_, ty, _)| ty.is_float() && [1, 8].contains(&ty.lanes())) {
            matrix.case(&format!("flushed {}", op.name()), ty, |k| {
                k.flush = true;
                let mut args: Vec<Value> = (0..count).map(|operand| k.input(ty, operand)).collect();
                apply(k, op, &args);
                for lane in edges(ty.elem()) {
                    args[count - 1] = k.b.constant(ty, lane);
                    apply(k, op, &args);
                }
                conversions(ty.elem()).for_each(|(op, to)| convert(k, op, args[0], to));
            });
        }
    });
}

#[test]
fn uniform_and_constant_operands() {
    Matrix::run(40, |matrix| {
        for (op, ty, _) in operations().filter(|&(_, ty, count)| count == 2 && ty.lanes() <= 64) {
            matrix.case(&format!("uniform {}", op.name()), ty, |k| {
                let (a, scalar) = (k.input(ty, 1), k.input(ty.lane(), 2));
                let uniform = k.b.splat(scalar, ty.lanes());
                let varied = k.b.lanes(ty.elem(), &lanes(ty.elem(), 2)[3..][..ty.lanes() as usize]);
                apply(k, op, &[a, uniform]);
                apply(k, op, &[a, varied]);
            });
            matrix.case(&format!("constant {}", op.name()), ty, |k| {
                let a = k.input(ty, 0);
                for lane in edges(ty.elem()) {
                    let constant = k.b.constant(ty, lane);
                    apply(k, op, &[a, constant]);
                    if !op.commutes() {
                        apply(k, op, &[constant, a]);
                    }
                }
            });
        }
    });
}

/// An integer input whose range the compiler knows: `bits` bits, with or without a sign.
fn ranged(k: &mut Kernel, ty: Type, operand: usize, bits: u32, signed: bool) -> Value {
    let input = k.input(ty, operand);
    k.b.binary_imm(if signed { Op::ShrS } else { Op::ShrU }, input, (ty.lane_bits() - bits).into())
}

#[test]
fn operands_with_known_ranges() {
    Matrix::run(12, |matrix| {
        for ty in types(&INTEGERS).filter(|ty| ty.lanes() <= 32) {
            let half = ty.lane_bits() / 2;
            for (bits, signed) in
                [half - 1, half, half + 1, 2 * half - 1].map(|bits| [(bits, false), (bits, true)]).concat()
            {
                matrix.case(&format!("{bits} bits, signed {signed}"), ty, |k| {
                    let (a, b, any) = (ranged(k, ty, 0, bits, signed), ranged(k, ty, 1, bits, signed), k.input(ty, 2));
                    for op in [Op::Mul, Op::LtU, Op::LeU, Op::MulHighU] {
                        apply(k, op, &[a, b]);
                        apply(k, op, &[any, b]);
                    }
                    for (op, divisor) in [Op::DivS, Op::DivU, Op::RemS].map(|op| [(op, 7), (op, 10), (op, 3)]).concat()
                    {
                        let result = k.b.binary_imm(op, a, divisor);
                        k.result(result);
                    }
                    for (op, to) in conversions(ty.elem()) {
                        convert(k, op, a, to);
                    }
                });
            }
        }
    });
}

#[test]
fn division_by_constants() {
    Matrix::run(12, |matrix| {
        let mut random = Random(1);
        for ty in types(&INTEGERS).filter(|ty| [1, 16].contains(&ty.lanes())) {
            for first in (1..256).step_by(8) {
                let others: [u64; 4] = std::array::from_fn(|_| (random.next() >> random.below(64)) | 2);
                matrix.case(&format!("divisors from {first}"), ty, |k| {
                    let a = k.input(ty, 0);
                    for divisor in (first..first + 8).chain(others).filter(|divisor| divisor & ty.elem().ones() != 0) {
                        for op in [Op::DivS, Op::DivU] {
                            let result = k.b.binary_imm(op, a, divisor);
                            k.result(result);
                        }
                    }
                });
            }
        }
    });
}

/// The dividends lie on both sides of multiples of the divisor, up to the end of their known range.
#[test]
fn division_of_small_numbers() {
    Matrix::run(4, |matrix| {
        let ty = Type::vector(Elem::I32, 8);
        for (bits, signed) in [8, 15, 17, 22, 23, 24].map(|bits| [(bits, false), (bits, true)]).concat() {
            matrix.case(&format!("quotients of {bits} bits, signed {signed}"), ty, |k| {
                let (op, shift) = if signed { (Op::DivS, Op::ShrS) } else { (Op::DivU, Op::ShrU) };
                let any = ranged(k, ty, 0, bits, signed);
                for divisor in [3, 7, 41, 255, 1000, 65537, (1 << 22) - 1] {
                    let quotient = k.b.binary_imm(op, any, divisor);
                    let multiple = k.b.binary_imm(Op::Mul, quotient, divisor);
                    for step in [u64::MAX, 0, 1] {
                        let near = k.b.binary_imm(Op::Add, multiple, step);
                        let high = k.b.binary_imm(Op::Shl, near, (32 - bits).into());
                        let dividend = k.b.binary_imm(shift, high, (32 - bits).into());
                        let result = k.b.binary_imm(op, dividend, divisor);
                        k.result(result);
                    }
                }
            });
        }
    });
}

#[test]
fn tests_of_intervals() {
    Matrix::run(6, |matrix| {
        for ty in types(&INTEGERS).filter(|ty| [2, 32].contains(&ty.lanes())) {
            for (test, join) in [Op::LtS, Op::LtU].map(|test| [(test, Op::And), (test, Op::Or)]).concat() {
                matrix.case(&format!("interval by {} {}", test.name(), join.name()), ty, |k| {
                    let (x, edges) = (k.input(ty, 0), edges(ty.elem()).map(|lane| k.b.constant(ty, lane)));
                    for (low, high) in
                        [0, 3, 9, 10, 15].map(|low| [0, 1, 3, 9, 10, 15].map(|high| (low, high))).concat()
                    {
                        let (above, below) = (k.b.binary(test, edges[low], x), k.b.binary(test, x, edges[high]));
                        let moved = k.b.binary(Op::Add, x, edges[low]);
                        apply(k, join, &[above, below]);
                        apply(k, test, &[moved, edges[high]]);
                    }
                });
            }
        }
    });
}

fn conversions(from: Elem) -> impl Iterator<Item = (Op, Elem)> {
    Op::ALL.iter().flat_map(|&op| NUMBERS.map(|to| (op, to))).filter(move |&(op, to)| op.converts(from, to))
}

/// A NaN's payload is not specified, and only floats are compared without it. So a half is widened again.
fn convert(k: &mut Kernel, op: Op, operand: Value, to: Elem) {
    let converted = k.b.convert(op, operand, to);
    let result = if op == Op::FloatToHalf { k.b.convert(Op::HalfToFloat, converted, Elem::F32) } else { converted };
    k.result(result);
}

#[test]
fn casts() {
    Matrix::run(4, |matrix| {
        for ty in types(&Elem::ALL) {
            for (op, to) in conversions(ty.elem()) {
                matrix.case(&format!("{} to {}", op.name(), to.name()), ty, |k| {
                    // One operand comes straight from memory, and one from a register.
                    let (a, b) = (k.input(ty, 0), k.input(ty, 1));
                    let b = if ty.is_float() { k.b.unary(Op::FNeg, b) } else { k.b.not(b) };
                    convert(k, op, a, to);
                    convert(k, op, b, to);
                });
            }
        }
        for ty in types(&NUMBERS) {
            matrix.case("bitcast", ty, |k| {
                let a = k.input(ty, 0);
                for to in types(&NUMBERS).filter(|to| to.bits() == ty.bits() && *to != ty) {
                    let cast = k.b.bitcast(a, to);
                    let sum = k.b.binary(if to.is_float() { Op::FAdd } else { Op::Add }, cast, cast);
                    k.result(sum);
                }
            });
        }
    });
}

#[test]
fn saturating_casts() {
    Matrix::run(4, |matrix| {
        for ty in types(&INTEGERS) {
            for to in INTEGERS.into_iter().filter(|to| to.bits() < ty.lane_bits()) {
                matrix.case(&format!("saturating to {}", to.name()), ty, |k| {
                    let (a, sign) = (k.input(ty, 0), to.sign_bit());
                    for (least, most) in
                        [(sign.wrapping_neg(), sign - 1), (0, to.ones()), (0, sign - 1), (1, to.ones())]
                    {
                        let above = k.b.binary_imm(Op::MaxS, a, least);
                        let clamped = k.b.binary_imm(Op::MinS, above, most);
                        k.keep(Op::Narrow, ty.with_elem(to), &[clamped], 0);
                    }
                    let natural = k.b.binary_imm(Op::ShrU, a, 1);
                    for operand in [a, natural] {
                        let clamped = k.b.binary_imm(Op::MinU, operand, to.ones());
                        k.keep(Op::Narrow, ty.with_elem(to), &[clamped], 0);
                    }
                });
            }
        }
    });
}

/// Inputs are changed so that the flags cannot matter.
#[test]
fn minimum_and_maximum_with_flags() {
    Matrix::run(4, |matrix| {
        for ty in types(&NUMBERS).filter(|ty| Class::Float.holds(ty.elem()) && ty.lanes() <= 32) {
            for flags in [Flags::NNAN, Flags::NSZ, Flags::NNAN | Flags::NSZ] {
                matrix.case(&format!("min and max with {flags}"), ty, |k| {
                    let [a, b] = [0, 1].map(|operand| {
                        let (input, one) = (k.input(ty, operand), k.b.float(ty, 1.0));
                        let is_nan = k.b.unary(Op::IsNan, input);
                        if flags.has(Flags::NNAN) { k.b.select(is_nan, one, input) } else { input }
                    });
                    let others = [b, k.b.float(ty, 0.0), k.b.float(ty, -0.0), k.b.float(ty, 1.0)];
                    for (op, other) in
                        [Op::FMin, Op::FMax, Op::FMinNum, Op::FMaxNum].map(|op| others.map(|b| (op, b))).concat()
                    {
                        k.b.flags = flags;
                        let result = k.b.binary(op, a, other);
                        k.b.flags = Flags::NONE;
                        let result = if flags.has(Flags::NSZ) { k.b.binary_imm(Op::FAdd, result, 0) } else { result };
                        k.result(result);
                    }
                });
            }
        }
    });
}

/// The sum cancels the product almost exactly, at magnitudes from subnormal to huge.
#[test]
fn fused_products_that_cancel() {
    Matrix::run(1, |matrix| {
        for ty in [Type::F32, Type::F64].into_iter().flat_map(|ty| [ty, ty.with_lanes(8)]) {
            matrix.case("mul_add that cancels", ty, |k| {
                let [a, b, c] = [0, 1, 2].map(|operand| k.input(ty, operand));
                let least = if ty.elem() == Elem::F32 { -75 } else { -537 };
                for power in [0, least, least - 10, least + 8, least - 20] {
                    let scale = k.b.float(ty, 2f64.powi(power));
                    let [x, y] = [a, b].map(|v| k.b.binary(Op::FMul, v, scale));
                    let product = k.b.binary(Op::FMul, x, y);
                    let (opposite, tiny) = (k.b.unary(Op::FNeg, product), k.b.constant(ty, 1));
                    [opposite, product, c, tiny].into_iter().for_each(|z| apply(k, Op::MulAdd, &[x, y, z]));
                }
            });
        }
    });
}

#[test]
fn selects() {
    Matrix::run(6, |matrix| {
        for ty in types(&Elem::ALL) {
            for compared in NUMBERS.map(|elem| ty.with_elem(elem)) {
                matrix.case(&format!("select by {}", compared.elem().name()), ty, |k| {
                    let (mask, a, b) = (k.mask(compared, 0), k.input(ty, 0), k.input(ty, 1));
                    let [zero, one, ones] = [0, 1, u64::MAX].map(|lane| k.b.constant(ty, lane));
                    let mut arms = vec![(a, b), (b, a), (a, zero), (zero, a), (ones, a), (one, zero), (ones, zero)];
                    if ty.is_int() {
                        arms.extend(
                            [(Op::Add, b), (Op::Sub, b), (Op::Add, one)].map(|(op, y)| (k.b.binary(op, a, y), a)),
                        );
                    }
                    let negative = k.b.constant(compared.as_int(), 0);
                    let signs = k.input(compared.as_int(), 2);
                    let (opposite, negative) = (k.b.not(mask), k.b.binary(Op::LtS, signs, negative));
                    for (index, (yes, no)) in arms.into_iter().enumerate() {
                        k.keep(Op::Select, ty, &[mask, yes, no], 0);
                        k.keep(Op::Select, ty, &[[negative, opposite][index % 2], yes, no], 0);
                    }
                });
            }
        }
    });
}

#[test]
fn logic_on_three_values() {
    Matrix::run(3, |matrix| {
        let mut random = Random(2);
        for ty in types(&[Elem::Bool, Elem::I8, Elem::I32, Elem::I64]) {
            let choices: Vec<u64> = (0..30).map(|_| random.next()).collect();
            matrix.case("logic", ty, |k| {
                let sources = [Elem::I8, Elem::F32, Elem::I64].map(|elem| ty.with_elem(elem));
                for choices in choices.chunks(5) {
                    let leaves = [0, 1, 2].map(|n| if ty.is_bool() { k.mask(sources[n], n) } else { k.input(ty, n) });
                    let result = choices.iter().fold(leaves[0], |tree, &choice| {
                        let tree = if choice & 1 == 0 { k.b.not(tree) } else { tree };
                        let leaf = leaves[(choice >> 8) as usize % 3];
                        let leaf = if choice & 2 == 0 { k.b.not(leaf) } else { leaf };
                        k.b.binary([Op::And, Op::Or, Op::Xor][(choice >> 32) as usize % 3], tree, leaf)
                    });
                    k.result(result);
                }
            });
        }
    });
}
